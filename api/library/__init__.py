"""The postures, and distances between them."""
