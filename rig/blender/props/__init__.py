"""Props in the scene: placing, holding and throwing them."""
