"""Reachable volumes in the scene: storing and showing them."""
