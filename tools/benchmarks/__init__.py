"""Speed against its targets, one subject a module."""
