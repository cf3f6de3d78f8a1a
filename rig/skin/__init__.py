"""The generated skin: cage, weights, UVs and texture, in numpy alone."""
