"""What operators and panels ask about a throw, beyond the public ``Body``. Internal."""

from typing import Any

import bpy
import numpy as np

from ...rig.blender.scene import units_per_metre
from ...rig.kinematics.transforms import Array, transform_points
from ...rig.motion.throw.ballistics import Launch
from ..body.handle import Body, poser_of
from .options import DEFAULTS, LONGEST_PHASE, MOST_DELAY, MOST_LEAN, has_body
from .plan import easy_release
from .preview import Paths, ThrowPreview
from .proposal import proposed_style
from .styles import CUTOFF, half_named, styles

__all__ = [
    "CUTOFF",
    "LONGEST_PHASE",
    "MOST_DELAY",
    "MOST_LEAN",
    "Paths",
    "ThrowPreview",
    "default_release_frame",
    "default_target",
    "likely_targets",
    "preview_throw",
    "proposal_for",
    "styles",
]

_AHEAD = (0, -7, 1.5)
"""In the body's own space. By eye."""
_NEARER = (0, -5.5, 1.4), (0, -3.7, 1.3), (0, -2.6, 1.2), (0, -1.8, 1.1), (0, -1.3, 0.8)
_SEATED, _RELEASE = 0.4, 0.78
"""As shares of the stature: the height of seated hips, and of a usual release. By eye."""


def default_target(body: Body) -> Array:
    """Return a world-space target before a body, seven metres off for a man."""
    return transform_points(poser_of(body).to_world(), _AHEAD)


def likely_targets(body: Body) -> Array:
    """Return the default target, and then nearer and lower ones."""
    return transform_points(poser_of(body).to_world(), [_AHEAD, *_NEARER])


def proposal_for(
    body: Body, ball: bpy.types.Object | None, target: Any, speed: float | None
) -> tuple[str, float]:
    """Return the style and about the m/s that a target gets, as the scene stands. It only reads."""
    units, hips = units_per_metre(), body.joints()["pelvis"]
    floor = hips * (1, 1, 0) + poser_of(body).to_world()[:3, 3] * (0, 0, 1)
    way = (
        np.array(target.matrix_world.translation if hasattr(target, "type") else target) - floor
    ) / units
    width, stature = float(np.median(ball.dimensions[:])) / units if ball else 0.0, body.stature
    is_seated = bool((hips - floor)[2] / units < _SEATED * stature)
    style = proposed_style(way, width, stature, speed, is_seated=is_seated)
    gravity, lob = (
        np.array(bpy.context.scene.gravity) / units,
        half_named("upper", style).delivery.lob,
    )
    rise = way[2] - _RELEASE * stature if not has_body(target) else 0.0
    goal = np.array([max(np.hypot(*way[:2]) - 0.3 * stature, 0.1), 0, rise])
    flight = Launch(gravity, 0.0, 1.0, lob=lob).flight(np.zeros(3), goal)
    return style, float(np.linalg.norm(flight.velocity))


def default_release_frame(body: Body, ball: bpy.types.Object) -> float:
    """Return a release frame that leaves a body the time to throw a ball."""
    return easy_release(body.rig, ball, body.stature)


def preview_throw(
    body: Body, ball: bpy.types.Object, target: Any, release_frame: float, **options: Any
) -> ThrowPreview:
    """Plan what ``Body.throw`` would key, given its options. The scene stays as it is."""
    given = {"ball": ball, "target": target, "release_frame": release_frame}
    return ThrowPreview(poser_of(body), DEFAULTS | options | given)
