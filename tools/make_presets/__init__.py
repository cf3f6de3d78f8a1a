"""What writes the shipped presets."""
