"""One hand: making it, its handle, its motions and its captures."""
