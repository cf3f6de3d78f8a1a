"""Adding life to the fingers."""

from typing import Any

CLASSES: tuple[Any, ...] = ()
