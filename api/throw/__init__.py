"""Planning and keying a throw."""
