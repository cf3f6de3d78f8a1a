"""A whole body: attaching one, its handle, and rigging a segmented mesh."""
