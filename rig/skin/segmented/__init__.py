"""A hierarchy from loose polygons (Chang and Duan)."""
