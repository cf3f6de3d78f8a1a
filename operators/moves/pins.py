"""Pinning fingertips, and resting a hand on a surface."""

from typing import Any

CLASSES: tuple[Any, ...] = ()
