"""Measures of evaluated bones and meshes, which the tests assert on and the figures print."""
