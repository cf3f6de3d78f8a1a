"""Closing a hand on a surface."""
