"""Making armatures, drivers, skins and widgets."""
