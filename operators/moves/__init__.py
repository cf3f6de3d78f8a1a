"""Revising the moves that a file remembers."""
