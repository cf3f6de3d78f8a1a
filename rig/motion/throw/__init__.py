"""The kinematic throw (Fradet and others)."""
