"""Reaching for a target, and the space that a body can reach."""
