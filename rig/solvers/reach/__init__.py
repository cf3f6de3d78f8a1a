"""Whole-body reach, and its volumes (Rodríguez and others)."""
