"""The docs' pictures and figures of accuracy."""
