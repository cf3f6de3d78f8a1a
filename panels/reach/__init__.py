"""The panels and overlays of reach."""
