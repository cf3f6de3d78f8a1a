"""The panel and the preview of a throw."""
