"""Finger motion: paths between postures, distances and tracking."""
