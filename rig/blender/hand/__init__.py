"""A hand in the scene: its rig, its record, its pose and its keys."""
