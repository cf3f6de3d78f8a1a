"""The path and the timing of a reach."""
