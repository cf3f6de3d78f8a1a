"""Operators that attach, pose and rig a body."""
