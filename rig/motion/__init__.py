"""Paths between poses."""
