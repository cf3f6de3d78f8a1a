"""What ``Body.key_hand_over`` does."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...rig.anatomy.body.table import UP
from ...rig.blender.animation.edit import AnimationEdit
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.body.sampling import BodySampler
from ...rig.blender.moves.record import move_on, moves_on, present
from ...rig.blender.moves.removal import withdraw_move
from ...rig.blender.scene import frames_per_second, units_per_metre
from ...rig.errors import NaturalHandError, ReachError
from ...rig.kinematics.transforms import Array, transform_points
from ...rig.motion.reach.steps import EASY, FARTHEST
from ...rig.motion.reach.timing import STEP_SECONDS
from ..moves.surroundings import Obstacles, checked_obstacles
from ..reach.keys import key_reach
from ..reach.options import ReachOptions
from ..reach.solve import Target, shortfall_text
from .keys import key_move, same_move
from .options import checked_side, options_of

# By eye. Lengths are in body space.
_UNDER_THE_SHOULDERS = 0.27
_LATER, _SOONEST = 0.3, 1.2
"""The seconds by which the taker comes after the prop, and the fewest that it takes."""


def key_hand_over(
    posers: tuple[BodyPoser, BodyPoser],
    sides: tuple[str, str],
    start: float,
    target: Target | None,
    obstacles: Obstacles,
    keying: Mapping[str, Any],
) -> tuple[str, str]:
    """Key the giver's carry and the taker's reach, or neither. Return their names.

    ``keying`` has the carry's ``duration``, and ``dense`` and ``replace`` for both.
    """
    giver, named = posers[0].body.rig, checked_obstacles(obstacles)
    point, fewest = _meeting(posers, (checked_side(sides[0]), checked_side(sides[1])), start)
    earlier = same_move(moves_on(giver), "CARRY", start, sides[0])
    restored = options_of(earlier) if earlier else None
    shared = {"start": start, "obstacles": named, "using": "AUTO", "upright": True, "turn": None}
    given = (
        ReachOptions.DEFAULTS
        | shared
        | dict(keying)
        | {"side": sides[0], "target": point if target is None else target}
    )
    name = key_move("CARRY", posers[0], given)
    giving = move_on(giver, name)
    assert giving is not None
    frames = round(max(giving.times[1] - start + _LATER * frames_per_second(), fewest))
    taking = {
        "target": giving.prop,
        "side": sides[1],
        "grip": True,
        "stay": True,
        "duration": frames,
        "dense": keying["dense"],
        "replace": keying["replace"],
    }
    try:
        reach, other = key_reach(
            posers[1], ReachOptions.DEFAULTS | taking | {"start": start, "obstacles": named}
        )
        if reach.frames is None:
            raise ReachError(
                f"'{posers[1].body.rig.name}' cannot take the prop: {shortfall_text(reach)}"
            )
    except NaturalHandError:
        giving = present(giving)
        if restored:
            key_move("CARRY", posers[0], restored, giving)
        else:
            with AnimationEdit() as edit:
                withdraw_move(edit, giving)
        raise
    return name, other


def _meeting(
    posers: tuple[BodyPoser, BodyPoser], sides: tuple[str, str], frame: float
) -> tuple[Array, float]:
    """Return the point of the world where the prop changes hands, and the taker's fewest frames.

    It lies between the two shoulders, nearer to the smaller body.
    """
    shoulders, sizes = [], []
    for poser, side in zip(posers, sides, strict=True):
        with BodySampler(poser) as sampler:
            base, model = sampler.base(np.array([frame])), poser.body.model
        own = [
            model.located(base.motions[0], f"upper_arm.{s}")
            for s in (side * 2 if len(side) == 1 else "LR")
        ]
        hips = model.located(base.motions[0], "pelvis")
        point = (np.mean(own, axis=0) + hips) / 2
        point[2] = hips[2] + (model.points["upper_arm.L"] - model.points["pelvis"])[2]
        shoulders.append(transform_points(base.to_world[0], point - _UNDER_THE_SHOULDERS * UP))
        sizes.append(float(np.linalg.norm(base.to_world[0, :3, 0])))
    apart = float(np.linalg.norm((shoulders[1] - shoulders[0])[:2]))
    if apart / sum(sizes) > FARTHEST + EASY / 2:
        raise ReachError(
            f"The two stand {apart / units_per_metre():.1f} m apart, which is too far to hand "
            "anything over. Bring them nearer."
        )
    steps = 2 * STEP_SECONDS * (apart / sum(sizes) > 0.9 * EASY)
    return np.average(shoulders, axis=0, weights=sizes[::-1]), (
        _SOONEST + steps
    ) * frames_per_second()
