"""Closing a hand on a prop, and carrying it."""
