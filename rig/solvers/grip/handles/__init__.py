"""Finding a prop's handles from its shape alone."""
