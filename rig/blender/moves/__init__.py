"""Moves as a file stores them: their records, their holds and markers, and what they watch."""
