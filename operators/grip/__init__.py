"""Gripping props, and carrying them."""
