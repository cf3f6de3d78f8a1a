"""The panels and overlays of a hand."""
