"""Reading and writing animation."""
