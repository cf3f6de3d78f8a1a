"""Keying the plan of a move among furniture, checking it as it plays, and recording it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...rig.blender.animation.fcurves import frame_range
from ...rig.blender.animation.ownership import OwnKeys
from ...rig.blender.moves import runs
from ...rig.kinematics.transforms import Array, transform_points
from ...rig.motion.layering import columns_in
from ...rig.motion.reach.detours import Guide
from ...rig.solvers.reach.task import Setting
from ..moves.body_keys import key_body
from ..moves.fingers import Fingers, key_fingers
from ..moves.posed import PlannedMotion
from ..moves.reduction import Reduction
from ..moves.shot import Room, Shot
from ..moves.staleness import note_move
from .passage import hand_tolerances
from .stage import Stage

KEY_POSES = 6
"""The most for each stretch of a move, unless it steps or passes close to furniture."""

# By eye.
_CANDIDATES = 60
"""No more frames may be key poses, and no more are looked at as they play."""
_SLIDES = 0.0018, 0.008
"""In body space: how far a foot should slide at most, and how far before more poses are taken."""
_POSES_A_STEP, _FINENESS = 3, 3.0
"""The key poses that a step adds; how much more closely a move is followed once it has grazed."""


@dataclass(frozen=True, eq=False)
class Plan:
    """A move that is ready to be keyed."""

    stage: Stage
    motion: PlannedMotion
    moment: float
    """The frame of its arrival."""
    setting: Setting
    guides: Sequence[Guide]
    """Its hands at all its frames."""
    fingers: Sequence[Fingers]
    depth: float
    """How deep it goes into furniture."""
    needed: Sequence[float] = ()
    stops: Sequence[float] = ()
    """Frames that are key poses, and frames at which those have the motion exactly."""
    has_steps: bool = False
    hands_on_prop: int = 0


def key_plan(plan: Plan, room: Room, *, dense: bool, is_late: bool = False) -> OwnKeys:
    """Key a plan, and return the body's keys. One that ``is_late`` has a key pose before it."""
    stage, shot, motion = plan.stage, plan.stage.shot, plan.motion
    first, last = motion.frames[[0, -1]].tolist()
    own, below = columns_in(stage.model, motion.regions), shot.sampler.base(motion.frames)
    values = shot.sampler.values(below).copy()
    values[:, own] = motion.values[:, own]
    hands = hand_tolerances(
        stage, motion.frames, stage.model.motions(values), plan.guides, plan.hands_on_prop
    )
    most = KEY_POSES - is_late + len(plan.stops) * bool(plan.hands_on_prop)
    if (
        plan.has_steps
        or stage.attempt.grazes
        or (hands and stage.furniture)
        or plan.hands_on_prop > 1
    ):
        most = stage.attempt.key_poses + 2 * _POSES_A_STEP * plan.has_steps
    spacing = max(round((last - first) / _CANDIDATES), 1)
    reduction = Reduction(
        None if dense else most,
        plan.moment,
        frame_range((first, last), 1 if dense else spacing),
        plan.needed,
        np.hstack([each.values for each in plan.fingers]) if plan.fingers else None,
        plan.setting.planted,
        _SLIDES,
        plan.stops,
        hands,
        _FINENESS**stage.attempt.grazes,
    )
    main, keys = key_body(shot, motion, reduction, room)
    for each in plan.fingers:
        key_fingers(shot, each, keys, plan.moment, room, each.hand.model.side)
    rows = np.unique(np.linspace(0, len(motion.frames) - 1, _CANDIDATES).round().astype(int))
    guides = [each.at(rows) for each in plan.guides]
    stage.check_clear(motion.frames[rows], motion.regions, guides, plan.depth)
    return main


def note_plan(
    plan: Plan,
    main: OwnKeys,
    request: Mapping[str, Any],
    objects: Mapping[str, bpy.types.Object | None],
    pose: Array,
) -> None:
    """Record a keyed plan, which leaves the body in some values, with the furniture near it."""
    stage, shot, effector = plan.stage, plan.stage.shot, plan.setting.effector
    hand = stage.model.motions(plan.motion.values)[:, stage.model.skeleton.index[effector.segment]]
    near = stage.objects_near(
        transform_points(stage.to_room(plan.motion.frames) @ hand, effector.point)
    )
    fields = {
        "kind": shot.kind,
        "takes": sorted(plan.motion.regions),
        "pose": pose.round(4).tolist(),
    }
    shown = shot.poser.layout.shown
    segments = [each.name for each in stage.model.skeleton.lineage(effector.segment)]
    bones = [shown[name] for name in segments if name in shown][-1:]
    fields |= {"stays": not plan.motion.returns, **request}
    note_move(shot.edit, main, fields, {**objects, **near}, bones)
    runs.end_runs(shot.edit, shot.rig)


def override_text(shot: Shot, miss: float) -> str:
    """Return why a move that was solved rightly misses by some metres."""
    return (
        f"As it plays, the {shot.label} would miss by {miss * 100:.1f} cm: constraints, drivers or "
        f"strips of '{shot.rig.name}' override its keys. Switch those off, or correct the body map."
    )
