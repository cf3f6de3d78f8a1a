"""A body in the scene: its record, its pose and its keys."""
