"""Reading meshes into arrays."""
