"""Rigging a hand that is only a mesh."""
