"""The model and its Blender rig. Internal: scripts use ``natural_hand.api``."""
