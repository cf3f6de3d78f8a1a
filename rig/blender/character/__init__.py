"""Natural hands on the user's character."""
