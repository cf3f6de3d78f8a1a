"""Throwing and catching."""
