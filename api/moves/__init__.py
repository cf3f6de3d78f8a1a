"""Moves: reading the shot, keying a body over it, and revising what was keyed."""
