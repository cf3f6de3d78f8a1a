"""The body's tables, model and poses."""
