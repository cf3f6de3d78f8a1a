"""Operators that pose, key, attach and edit a hand."""
