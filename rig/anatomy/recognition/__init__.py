"""Finding and measuring the hands and the body of a foreign character."""
