"""What operators and panels ask about a throw, beyond the public ``Body``. Internal."""

from typing import Any

import bpy

from ...rig.kinematics.transforms import Array, transform_points
from ..body.handle import Body, poser_of
from .options import DEFAULTS, LONGEST_PHASE, MOST_DELAY, MOST_LEAN
from .plan import easy_release
from .preview import Paths, ThrowPreview
from .styles import CUTOFF, styles

__all__ = [
    "CUTOFF",
    "LONGEST_PHASE",
    "MOST_DELAY",
    "MOST_LEAN",
    "Paths",
    "ThrowPreview",
    "default_release_frame",
    "default_target",
    "preview_throw",
    "styles",
]

_AHEAD = (0, -7, 1.5)
"""In the body's own space. By eye."""


def default_target(body: Body) -> Array:
    """Return a world-space target before a body, seven metres off for a man."""
    return transform_points(poser_of(body).to_world(), _AHEAD)


def default_release_frame(body: Body, ball: bpy.types.Object) -> float:
    """Return a release frame that leaves a body the time to throw a ball."""
    return easy_release(body.rig, ball, body.stature)


def preview_throw(
    body: Body, ball: bpy.types.Object, target: Any, release_frame: float, **options: Any
) -> ThrowPreview:
    """Plan what ``Body.throw`` would key, given its options. The scene stays as it is."""
    given = {"ball": ball, "target": target, "release_frame": release_frame}
    return ThrowPreview(poser_of(body), DEFAULTS | options | given)
