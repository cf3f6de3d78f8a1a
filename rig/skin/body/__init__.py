"""The mannequin's skin."""
