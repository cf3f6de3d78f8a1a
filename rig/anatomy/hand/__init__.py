"""The hand's tables, model and poses."""
