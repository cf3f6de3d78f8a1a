"""The data that ships with the add-on, and its readers."""
