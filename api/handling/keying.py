"""Finding room for the keys of a move that stays, and recording it."""

from collections.abc import Collection, Mapping
from typing import Any

import bpy
import numpy as np

from ...rig.blender.animation.ownership import OwnKeys
from ...rig.kinematics.transforms import Array, smoothstep
from ...rig.motion.layering import columns_in
from ..moves.posed import PlannedMotion, controls_for
from ..moves.shot import Room, Shot
from ..reach.commit import Plan, note_plan
from ..reach.passage import TAKEN_OVER
from .options import Options

_STILL = np.radians(6)
"""By eye: a clip that turns no joint by more goes on under a move, as breathing does."""


def room_for(
    shot: Shot, options: Options, needs: Collection[str], regions: frozenset[str], last: float
) -> tuple[Room, float]:
    """Return where a move's keys go, and the frame at which they start. Refuse busy limbs."""
    shot.check_free(needs, options.start, last)
    room = shot.room(
        controls_for(shot, regions), options.start, last, nla=None, replace=options.replace
    )
    if room.has_later_keys and not (
        room.is_layer or room.is_followed or shot.former or options.replace
    ):
        room = Room()
    return room, max(options.start, min(room.earliest, options.start + 1))


def staying(
    shot: Shot, frames: Array, values: Array, regions: frozenset[str], moment: float
) -> PlannedMotion:
    """Return a motion that has taken over from the clip before a frame, and keeps its last pose.

    A prop would swing with an arm that only added to a walk, so there it replaces the clip.
    """
    weights = smoothstep(0, TAKEN_OVER, (frames - frames[0]) / (moment - frames[0]))
    watched = np.linspace(frames[0], 2 * frames[-1] - frames[0], 13).round()
    below = shot.sampler.values(shot.sampler.base(watched))[:, columns_in(shot.model, regions)]
    is_lively = bool(np.ptp(below, axis=0).max() > _STILL)
    return PlannedMotion(frames, values, weights, regions, returns=False, replaces=is_lively)


def note(
    plan: Plan,
    main: OwnKeys,
    options: Options,
    needs: Collection[str],
    request: Mapping[str, Any],
    prop: bpy.types.Object | None = None,
) -> None:
    """Record a keyed plan."""
    fields = {
        "side": "R",
        "options": options.stored(plan.moment - options.start),
        "times": [options.start, plan.moment, plan.motion.frames[-1]],
        "needs": sorted(needs),
        "overwrote": options.replace,
    }
    objects = {"target": options.target_object, "prop": prop}
    note_plan(plan, main, fields | dict(request), objects, plan.motion.values[-1])
