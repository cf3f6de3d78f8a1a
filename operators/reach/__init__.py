"""Operators for reach, its strategies and its volumes."""
