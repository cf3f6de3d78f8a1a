"""A carry to the mouth, which tips the prop and rights it again."""

from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...rig.anatomy.body.pose import NECK
from ...rig.anatomy.body.table import FORWARD, UP
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.meshes.rest_character import meshes_of
from ...rig.blender.scene import frames_per_second
from ...rig.errors import ReachError
from ...rig.kinematics.transforms import Array, inverse, rotation, transform_points, unit
from ...rig.motion.reach.timing import DRINK
from ...rig.solvers.grip.standing import rim_of
from ..moves.shot import Shot
from ..reach.commit import Plan, key_plan
from ..reach.passage import Passage, samples_between
from ..reach.postures import NoPostureError, Posture, PostureSearch
from ..reach.stage import Attempt
from .bearing import Bearing, placed
from .keying import note, room_for, staying
from .options import Options

# By eye. Lengths are in body space.
_HEAD, _UNDER_THE_CROWN, _UNDER_THE_NOSE = 0.08, 0.19, 0.038
"""The half width of a usual head, and where that has its mouth."""
_NOSES, _NOSE = np.linspace(0.11, 0.2, 19), 0.008
"""How far under the crown the tip of a nose is looked for, and how far it stands out at least."""
_AT_THE_LIPS, _TIPS = np.radians(18), np.radians([[50, 40, 30], [80, 62, 45]])
"""How far a prop is tipped as it arrives; and then, in order of choice, a cup and a bottle."""
_BOTTLE, _OFF_THE_LIPS = 0.022, 0.003
"""The largest radius of a bottle's mouth, and the gap between the rim and the lips."""
_HEAD_BACK = DRINK.head_tilt / 2
"""The recorded people drained a can, and a sip takes less."""
_LOWERED, _TURN_COST = 0.1 * FORWARD - 0.16 * UP, 0.02
"""Where the rim ends, from the lips; and the strain that it is worth to turn it by a step less."""


def mouth_of(poser: BodyPoser) -> Array:
    """Return the lips in the stance. They lie under the nose of a mesh that has one."""
    model = poser.body.model
    width, depth, ahead = model.build.girths["head"].tolist()
    size, crown = max(width / _HEAD, 0.95), model.points["crown"]
    to_world = poser.to_world() @ poser.motions()[model.skeleton.index["head"]]
    graph, far = bpy.context.evaluated_depsgraph_get(), 3 * depth + abs(ahead)
    shown: list[Any] = [
        each.evaluated_get(graph) for each in meshes_of(poser.body.rig) if each.visible_get()
    ]
    meshes = [each for each in shown if len(each.data.polygons)]

    def front(down: float) -> float:
        start, found = crown + far * FORWARD - down * size * UP, []
        for each in meshes:
            to_own = np.array(each.matrix_world.inverted_safe()) @ to_world
            is_hit, point, *_ = each.ray_cast(
                transform_points(to_own, start), to_own[:3, :3] @ -FORWARD
            )
            found += [(transform_points(inverse(to_own), point) - crown) @ FORWARD] * is_hit
        return float(max((each for each in found if each > 0), default=depth + ahead))

    nose = float(_NOSES[np.argmax([front(each) for each in _NOSES])])
    has_nose = front(nose) > front(nose + _UNDER_THE_NOSE / 1.5) + _NOSE and nose > _NOSES[0]
    has_nose = has_nose and front(nose) > front(nose - _UNDER_THE_NOSE) + _NOSE
    down = nose + _UNDER_THE_NOSE if has_nose else _UNDER_THE_CROWN
    return np.asarray(crown + front(down) * FORWARD - down * size * UP)


def key_drink(shot: Shot, options: Options, attempt: Attempt) -> None:
    """Key the prop in a hand to the lips, and a drink from it."""
    bearing, mouth = Bearing(shot, options, attempt), mouth_of(shot.poser)
    bearing.enter(transform_points(shot.poser.to_world(), mouth))
    bearing.use(bearing.usings[0])
    bearing.seating = min(bearing.seatings, key=lambda each: each.cost)
    (at_lips, tipped, lowered), place = _Drinker(bearing, mouth).postures()
    held, stage, rate = bearing.held, bearing.stage, frames_per_second()
    pace = (bearing.frame - options.start) / (bearing.seconds * rate)
    lengths = np.array([DRINK.tipping, DRINK.holding, DRINK.tipping]) * rate * pace
    stops = (bearing.frame + np.maximum(lengths.round(), 2).cumsum()).tolist()
    bearing.check_held(stops[-1])
    room, first = room_for(shot, options, bearing.needs, bearing.regions, stops[-1])
    frames, raising = samples_between(first, bearing.frame, *stops), bearing.passage(at_lips, first)
    values = bearing.carried(raising, frames[frames <= bearing.frame])
    for end, posture in zip(stops, (tipped, tipped, lowered), strict=True):
        own = frames[len(values) - 1 : frames.searchsorted(end) + 1]
        start = values[-1], shot.model.motions(values[-1])
        passage = Passage(stage, bearing.regions, start, posture, 0.0)
        values = np.vstack([values, passage.straight((own - own[0]) / np.ptp(own)).values[1:]])
    motion = replace(staying(shot, frames, values, bearing.regions, bearing.frame), replaces=True)
    reseating = bearing.reseating(first)
    plan = Plan(
        stage, motion, bearing.frame, at_lips.setting, reseating.guides(frames),
        reseating.fingers(frames) if reseating.shifts else [], raising.depth, stops=stops[:2],
        hands_on_prop=len(held.hands),
    )  # fmt: skip
    main = key_plan(plan, room, dense=options.dense, is_late=first > options.start)
    reseating.key()
    request = bearing.request(bearing.checked_miss(bearing.frame, place))
    note(plan, main, options, bearing.needs, request, held.prop)


class _Drinker:
    """The trunk and the head are posed first, since the mouth goes with them, and then the arm."""

    def __init__(self, bearing: Bearing, mouth: Array) -> None:
        self._bearing, self._mouth = bearing, mouth
        self._rim, self._radius = rim_of(bearing.held.outline.samples, bearing.held.up)
        self._arms = frozenset(f"arm.{side}" for side in bearing.held.sides)

    def postures(self) -> tuple[list[Posture], Array]:
        """Return those with the prop at the lips, tipped and lowered, and its first place."""
        bearing, held = self._bearing, self._bearing.held
        level = bearing.postures.at_ease().in_body_space
        if "head" in bearing.regions:
            level[NECK] = 0
        back = level.copy()
        back[NECK[0]] -= _HEAD_BACK * ("head" in bearing.regions)
        turns, costs = held.turns(held.up)
        is_bottle = self._radius < _BOTTLE * np.linalg.norm(bearing.stage.to_world[:3, 0])
        lips, tipping = self._search(level), self._search(back)
        places, low = (
            self._places(level, turns, _AT_THE_LIPS),
            self._places(level, turns, 0.0, _LOWERED),
        )
        for tip in _TIPS[int(is_bottle)]:
            aims = [bearing.aims(each) for each in (places, self._places(back, turns, tip), low)]
            try:
                first = lips.best(aims[0], costs + tipping.costs(aims[1], tipping.at_ease()))
                second = tipping.best(aims[1][[first.choice]])
                turned = np.abs(np.arange(len(turns)) - first.choice)
                third = lips.best(
                    aims[2], _TURN_COST * np.minimum(turned, len(turns) - turned) ** 2
                )
            except NoPostureError as error:
                obstacle = error.obstacle
                continue
            lips.regions = tipping.regions = bearing.regions
            first = lips.corrected(first, aims[0][first.choice])
            second = tipping.corrected(second, aims[1][first.choice])
            wholes = [bearing.postures.posture_of(e.in_body_space) for e in (first, second, third)]
            return wholes, places[first.choice]
        if obstacle is not None:
            raise bearing.stage.blocked(obstacle, "the arm that drinks")
        raise ReachError(
            f"The arm cannot bring '{held.prop.name}' to the mouth and tip it as it is held. Grip "
            "it from the side."
        )

    def _search(self, pose: Array) -> PostureSearch:
        bearing = self._bearing
        reaching = bearing.stage.reaching(
            bearing.frame, self._arms, bearing.held.sides[0], pose=pose
        )
        own = bearing.stage, reaching, bearing.frame, self._arms
        return PostureSearch(*own, bearing.held.effectors, step=False)

    def _places(self, pose: Array, turns: Array, tip: float, away: Array | float = 0.0) -> Array:
        """Return the prop's places with its rim on the lips of a pose, tipped towards them."""
        head = self._bearing.postures.shown(pose, ["head"])[0]
        ahead, size = unit(head[:3, :3] @ FORWARD * (1, 1, 0)), np.linalg.norm(head[:3, 0])
        tipping = rotation(np.cross(ahead, UP), tip)
        point = transform_points(head, self._mouth + away) + tipping @ ahead * (
            self._radius + _OFF_THE_LIPS * size
        )
        return placed(tipping @ turns, self._rim, point)
