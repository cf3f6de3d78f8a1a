"""Readers for recorded hands."""
