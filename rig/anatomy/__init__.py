"""The hand as tables, and the poses that it takes."""
