"""Baking, and writing scene files for other programs."""
