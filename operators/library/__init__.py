"""Operators for postures."""
