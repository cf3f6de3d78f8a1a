"""The hand's skin."""
