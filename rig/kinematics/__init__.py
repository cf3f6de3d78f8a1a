"""Skeletons, natural joint axes and constraints, with no knowledge of hands."""
