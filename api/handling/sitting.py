"""What ``Body.key_sit`` and ``Body.key_stand`` do."""

from dataclasses import dataclass, replace
from math import atan2, radians
from typing import Any

import numpy as np

from ...rig.anatomy.body.support import Footing, natural_seat
from ...rig.anatomy.body.table import FORWARD, UP
from ...rig.blender.animation.sampling import evaluated_at, world_matrices
from ...rig.blender.meshes.prop_mesh import read_surface
from ...rig.blender.meshes.rest_character import meshes_of, read_floats
from ...rig.blender.scene import frames_per_second
from ...rig.errors import ReachError
from ...rig.kinematics.transforms import (
    Array,
    as_vector,
    inverse,
    rotation,
    rotation_about,
    transform_points,
    unit,
)
from ...rig.motion.reach.steps import FARTHEST
from ..moves.shot import Shot
from ..reach.commit import Plan, key_plan
from ..reach.passage import Passage, samples_between
from ..reach.postures import PostureSearch
from ..reach.solve import Reaching
from ..reach.stage import Attempt, RetryError, Stage
from .held import held_props
from .keying import note, room_for, staying
from .options import Options

# By eye. Lengths are in body space.
_SECONDS, _LEAN = 1.5, radians(42)
"""The time to sit down or to rise, and how far the trunk leans on the way."""
_HEIGHTS = 0.17, 0.85
"""Of a seat, in heights of the hips."""
_LOOKED_AT, _EVEN = np.arange(0.02, 0.9, 0.02), 0.035
"""The distances at which a seat is followed, and by how much its height may differ there."""
_ON_THE_SEAT, _OFF_THE_BACK = 0.62, 0.035
"""The share of the thigh that lies on a seat, and the room before its back."""
_BACKREST = 0.2, 0.4
"""How high over a seat its back is looked for, and how far off."""
_SAME_PLACE, _SAME_WAY = 0.1, radians(20)
"""Feet that are this near to their place before a seat stay."""
_STANDING = 0.88
"""Hips that are this share as high as in the stance stand."""
_SITS_ON, _SUNK = (0.03, 0.18), 0.002
"""How far under the hips' joints the skin that sits may lie, and how deep it may sink."""
_NEEDS = frozenset(["legs", "trunk"])


def key_sit(shot: Shot, options: Options, attempt: Attempt) -> None:
    """Key the way onto a seat: the one that is given, that behind the body, or one of thin air."""
    if shot.seat_at(options.start) is not None and options.target is None:
        raise ReachError(f"The body sits already at frame {options.start:g}")
    point = _target(options)
    stage, regions, last = _entered(shot, options, attempt, point)
    standing = stage.reaching(last, regions, "R", part="HEAD")
    seat = _Seats(stage, standing).at(point) if options.seat_height is None else None
    height = options.seat_height or (seat.point[2] * standing.metres if seat else None)
    height = height and height + attempt.padding * standing.metres
    height = height or natural_seat(stage.model) * standing.metres
    reaching = stage.reaching(last, regions, "R", part="HEAD", seat_height=height)
    _key(stage, options, regions, _before(reaching, seat) if seat else reaching, last, height)


def key_stand(shot: Shot, options: Options, attempt: Attempt) -> None:
    """Key the way up from a seat or a crouch, onto the feet where they are."""
    stage, regions, last = _entered(shot, options, attempt, None)
    reaching = stage.reaching(last, regions, "R", part="HEAD")
    motions = stage.shown(options.start)[1]
    head = transform_points(inverse(reaching.floor), stage.model.located(motions, "head"))
    if head[2] > (1 + _STANDING) / 2 * stage.model.points["head"][2]:
        raise ReachError(f"The body stands already at frame {options.start:g}")
    _key(stage, options, regions, reaching, last, None)


def _target(options: Options) -> Array | None:
    """Return a point of the world over the seat. An object's is over the middle of its box."""
    target = options.target_object
    if target is None:
        return None if options.target is None else np.array(options.target, dtype=float)
    if target.type == "EMPTY":
        return np.asarray(world_matrices(target, np.array([options.start]))[0, :3, 3])
    corners = read_surface(target, np.eye(4), "sit on")[0]
    return np.asarray((corners.min(axis=0) + corners.max(axis=0)) / 2)


def _entered(
    shot: Shot, options: Options, attempt: Attempt, point: Array | None
) -> tuple[Stage, frozenset[str], float]:
    last = options.start + (options.duration or max(round(_SECONDS * frames_per_second()), 2))
    stage = Stage(shot, (options.start, last), options.obstacles, attempt, towards=point)
    span = np.linspace(options.start, last, 3).round()
    return stage, _NEEDS | shot.unposed(("head", "arm.L", "arm.R"), span), last


def _key(
    stage: Stage,
    options: Options,
    regions: frozenset[str],
    reaching: Reaching,
    last: float,
    seat: float | None,
) -> None:
    """Key the way to the pose at ease on a footing. What the hands hold stays level."""
    shot, held = stage.shot, held_props(stage.shot, options.start)
    end = PostureSearch(stage, reaching, last, regions, [], step=False).at_ease().in_body_space
    regions |= {f"arm.{hand.model.side}" for each in held for hand in each.hands}
    whole = stage.reaching(last, regions, "R", part="HEAD", seat_height=seat).on(
        reaching.floor, reaching.footing
    )
    posture = PostureSearch(stage, whole, last, regions, [], step=False).posture_of(end)

    def passage_from(frame: float) -> Passage:
        return Passage(
            stage, regions, stage.shown(frame), posture, _SECONDS, manner="IDLE", lean=_LEAN
        )

    if not options.duration:
        last = options.start + max(
            round(passage_from(options.start).seconds * frames_per_second()), 2
        )
    room, first = room_for(shot, options, _NEEDS, regions, last)
    frames, passage = samples_between(first, last), passage_from(first)
    values = passage.steered(
        frames, passage.leaving_clip(frames), [each.as_one(each.guides()) for each in held]
    )
    plan = Plan(
        stage, staying(shot, frames, values, regions, last), last, posture.setting,
        [guide for each in held for guide in each.guides()], [], passage.depth,
        has_steps=passage.steps is not None,
        hands_on_prop=max((len(e.hands) for e in held), default=0),
    )  # fmt: skip
    main = key_plan(plan, room, dense=options.dense, is_late=first > options.start)
    if seat and (depth := _depth_in_seat(stage, last)) > _SUNK and not stage.attempt.is_last:
        stage.attempt.padding += depth
        raise RetryError("The body sinks into its seat")
    note(plan, main, options, _NEEDS, {"seat": seat})


def _depth_in_seat(stage: Stage, frame: float) -> float:
    """Return how far the skin under the hips and the thighs plays below what it sits on."""
    if not stage.furniture or stage.shot.edits:
        return 0.0
    seen, depth = stage.shot.sampler.read(np.array([frame])), 0.0
    motions = stage.from_world @ seen.to_world[0] @ seen.motions[0]
    hips, *knees = (stage.model.located(motions, name) for name in ("pelvis", "shin.L", "shin.R"))
    middle, reach = (2 * hips + sum(knees) / 2) / 3, stage.model.skeleton["thigh.L"].length * 0.7
    for mesh in (each for each in meshes_of(stage.shot.rig) if each.visible_get()):
        for shown in evaluated_at(mesh, np.array([frame])):
            own: Any = shown.data
            matrix = stage.from_world @ np.array(shown.matrix_world)
            points = read_floats(own.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]
        under = hips[2] - points[:, 2]
        is_near = np.linalg.norm(points - middle, axis=1) < reach
        points = points[is_near & (under > _SITS_ON[0]) & (under < _SITS_ON[1])]
        points = points[:: len(points) // 1500 + 1]
        tops = points * (1, 1, 0) + UP * (hips[2] - _SITS_ON[0])
        depths = tops[:, 2] - points[:, 2] - stage.furniture.cast(tops, points)
        depth = max(depth, depths.max(initial=0))
    return depth


@dataclass(frozen=True, eq=False)
class _Seat:
    """Where the hips go on a seat, at its height, and the way that it faces. In floor space."""

    point: Array
    facing: Array


class _Seats:
    """Finds a seat among the furniture, in the floor space of a body that stands."""

    def __init__(self, stage: Stage, standing: Reaching) -> None:
        self._stage, self._standing, self._model = stage, standing, stage.model
        self._to_room = stage.from_world @ standing.to_world
        self._low, self._high = np.multiply(_HEIGHTS, stage.model.hips).tolist()

    def _cast(self, starts: Array, ends: Array) -> Array:
        if not self._stage.furniture:
            return np.full(len(starts), np.inf)
        return self._stage.furniture.cast(
            *(transform_points(self._to_room, e) for e in (starts, ends))
        )

    def _heights(self, points: Array, top: float | None = None) -> Array:
        """Return those of the seats under some points, and minus infinity where there is none."""
        top, flat = top or self._high, points * (1, 1, 0)
        return np.asarray(top - self._cast(flat + top * UP, flat + self._low * UP))

    def at(self, target: Array | None) -> _Seat | None:
        """Return the seat at a point of the world, or the one behind the body if there is one."""
        if target is None:
            behind = -np.outer(_LOOKED_AT, FORWARD)
            heights = self._heights(behind)
            is_even = np.isfinite(heights[:-6]) & np.isclose(
                heights[:-6], heights[6:], rtol=0, atol=_EVEN
            )
            if not is_even.any():
                return None
            point = behind[is_even.argmax() + 6]
        else:
            point = self._standing.near(target)[0]
            if np.linalg.norm(point[:2]) > FARTHEST + 0.6:
                metres = np.linalg.norm(point[:2]) * self._standing.metres
                raise ReachError(f"The seat is {metres:.1f} m away, which is more than a few steps")
        top = (
            self._high if target is None else float(np.clip(point[2] + 0.2, self._low, self._high))
        )
        (height,) = self._heights(point[None], top)
        if not np.isfinite(height):
            low, high = (each * self._standing.metres for each in (self._low, self._high))
            raise ReachError(
                f"There is nothing to sit on there, between {low:.2f} and {high:.2f} m up"
            )
        return self._on(point * (1, 1, 0) + height * UP)

    def _on(self, point: Array) -> _Seat:
        """A seat faces away from its back. One that has none faces the body's feet."""
        ways, above = (
            rotation(UP, np.radians(np.arange(0, 360, 5))) @ FORWARD,
            point + _BACKREST[0] * UP,
        )
        nearness = 1 / self._cast(np.tile(above, (len(ways), 1)), above + _BACKREST[1] * ways) ** 2
        away = -nearness @ ways
        has_back = np.linalg.norm(away) > 0.25 * nearness.sum() > 0
        facing = unit(away if has_back else -point * (1, 1, 0) + 1e-9 * FORWARD)
        facing = FORWARD if facing @ FORWARD > np.cos(_SAME_WAY) else facing
        heights = self._heights(point + np.outer(_LOOKED_AT, facing), point[2] + 2 * _EVEN)
        edge = _LOOKED_AT[np.append(np.abs(heights - point[2]) < _EVEN, False).argmin() - 1]
        (back,) = self._cast(above[None], above[None] - facing)
        thigh = self._model.skeleton["thigh.L"].length
        girth = float(self._model.build.girths["pelvis"][1] - self._model.build.girths["pelvis"][2])
        return _Seat(
            point + facing * max(edge - _ON_THE_SEAT * thigh, girth + _OFF_THE_BACK - back), facing
        )


def _before(reaching: Reaching, seat: _Seat) -> Reaching:
    """Return a seated body whose hips are on a seat, with its feet moved if they must be."""
    own = reaching.footing.seat
    assert own is not None
    heading, hips = atan2(seat.facing[0], -seat.facing[1]), np.array(own.hips)
    motion = rotation_about(hips, UP, heading)
    motion[:2, 3] += (seat.point - hips)[:2]
    if heading == 0 and np.linalg.norm(motion[:2, 3]) < _SAME_PLACE:
        own, motion = replace(own, hips=as_vector([*seat.point[:2], hips[2]])), np.eye(4)
    return reaching.on(reaching.floor @ motion, Footing(reaching.footing.feet, own))
