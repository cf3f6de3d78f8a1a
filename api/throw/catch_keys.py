"""What ``Body.catch`` writes: the body's keys, the fingers', and the hold of the prop."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import ceil, floor
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...rig.anatomy.hand.model import DIGITS, SIDES
from ...rig.blender.animation.fcurves import SAME_FRAME, frame_range
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.hand.record import HandRig
from ...rig.blender.moves import runs
from ...rig.blender.moves.record import StoredMove
from ...rig.blender.props import holds, rigid_bodies
from ...rig.blender.props.reseating import key_settling
from ...rig.blender.scene import units_per_metre
from ...rig.errors import ThrowError
from ...rig.kinematics.transforms import Array, inverse, transform_points
from ...rig.motion.throw.carriage import Carriage
from ...rig.motion.throw.catch_poses import CLOSING, COVERING, slip_of
from ..grip.hand_space import reusing_skin
from ..grip.prop_outline import rigid_part
from ..grip.search import Request, Search
from ..hand.create import find_hands
from ..hand.handle import hand_rig_of
from ..handling.keying import staying
from ..moves.body_keys import key_body
from ..moves.fingers import Fingers, influence_at, key_fingers, planned_fingers, pose_at
from ..moves.posed import PlannedMotion, controls_for
from ..moves.reduction import Reduction
from ..moves.shot import Room, Shot, editing_shot
from ..moves.staleness import note_move
from ..reach.commit import override_text
from .ball import check_throwable, holder_of, palm_of
from .catch_options import CatchOptions, checked_options
from .clasp import Clasp, Clasping
from .incoming import Incoming, incoming_for
from .interception import Intercepting
from .shape import Shape, shape_of

KEY_POSES, _STEPPING_POSES = 10, 16

# By eye. Lengths are in body space, and seconds are those of a body of 1.75 m.
_RETURN, _OPENING = 0.55, (0.25, 0.85)
"""The seconds of easing back, and the shares of the rise between which the fingers open."""
_BULKY = 0.075
"""Two hands keep a prop of more radius, also over other animation."""
_STRAYS = 0.03, 0.004, 0.002
"""How far a hand may stray from its way: as it rises, alone on the prop, and with the other."""
_SLIDES = 0.003, 0.006
_MISS = 0.05
"""A palm that plays further from its place does not follow its keys."""
_INSTANT, _CHECKED = 0.04, 14
"""The frames of a finite difference, and how many are looked at for furniture."""


@dataclass(frozen=True, eq=False)
class _Timing:
    """The frames of a catch, and where its keys go."""

    first: float
    held: float
    last: float
    room: Room


def key_catch(poser: BodyPoser, given: Mapping[str, Any], former: StoredMove | None = None) -> str:
    """Key a catch with the arguments of ``Body.catch``, or in place of a ``former`` one."""
    options = checked_options(**given)
    with reusing_skin(), editing_shot(poser, "CATCH", ThrowError) as shot:
        check_throwable(shot.rig, options.ball)
        shape = shape_of(options.ball, "catch")
        _Catch(shot, options, incoming_for(shot, options, former), shape).key()
        return shot.name


def _by_its_handle(shape: Shape, hand: HandRig, prop: bpy.types.Object) -> Shape:
    """Return a prop round its haft, if it has one. An axe's centre of mass is in its head."""
    search = Search(hand, prop, Request(), (np.eye(4), np.eye(4)))
    first, to_world = search.choices[0], inverse(search.space.from_world)
    if first.place not in ("HAFT", "TRIGGER"):
        return shape
    site, size = first.sites[0], float(np.linalg.norm(to_world[:3, 0]))
    point, along = transform_points(to_world, site.centre), to_world[:3, :3] @ site.axes[:, 0]
    return shape.by_handle(prop, point, along, site.width * size)


class _Catch:
    def __init__(self, shot: Shot, options: CatchOptions, incoming: Incoming, shape: Shape) -> None:
        self._shot, self._options, self._incoming, self._shape = shot, options, incoming, shape
        hands = {side: hand_rig_of(hand) for side, hand in find_hands(shot.rig).items()}
        if hands and not shape.is_round:
            self._shape = shape = _by_its_handle(shape, next(iter(hands.values())), options.ball)
        search = Intercepting(shot, options, incoming, shape, hands)
        self._found, self._rate, self._metres = search.best(), search.rate, search.metres
        self._contact, self._meeting = self._found.frame, self._found.meeting
        self._hands = [hands[side] for side in self._meeting.sides if side in hands]
        self._holder = holder_of(shot.poser, hands.get(side := self._meeting.sides[0]), side)
        self._free = incoming.matrices(self._contact + np.array([-_INSTANT, 0]))
        """The prop's matrices in its free flight: an instant before the contact, and at it."""
        to_body = inverse(shot.sampler.base(np.array([self._contact])).to_world[0])
        place = transform_points(to_body @ self._free[1], shape.centre)
        self._meeting = replace(self._meeting, place=place + slip_of(self._meeting.velocity))
        self._to_body = to_body

    @property
    def _needs(self) -> frozenset[str]:
        stretch = self._meeting.stretch
        needs_legs = stretch.is_stepping[0] or stretch.crouch[0] > 0
        parts = self._found.free & {"trunk", *["legs"] * bool(needs_legs)}
        return frozenset([*(f"arm.{side}" for side in self._meeting.sides), *parts])

    def key(self) -> None:
        shot, options, contact = self._shot, self._options, self._contact
        looks = "trunk" in self._needs or shot.unposed(["head"], np.array([floor(contact)]))
        regions = self._needs | ({"head"} if looks else set())
        timing = self._timing(regions)
        whole = frame_range((timing.first, timing.last), 1)
        near = contact + np.arange(-2, 3, 0.25) * max(round(self._rate / 24), 1)
        frames = _merged(np.append(whole, contact), near, frame_range(whole[[0, -1]], 0.5))
        frames = frames[(frames >= timing.first) & (frames <= timing.last)]
        attitude, clasps, carriage = self._clasped()
        motion = self._motion(carriage, regions, frames, timing)
        fingers = [self._fingers(each, n, frames, timing) for n, each in enumerate(clasps)]
        is_on = (frames > contact - 1) & (frames <= timing.held)
        strays = np.where(is_on, _STRAYS[len(carriage.sides)], _STRAYS[0])
        most = _STEPPING_POSES if self._meeting.stretch.is_stepping[0] else KEY_POSES
        reduction = Reduction(
            None if options.dense else most + 2 * motion.returns,
            contact,
            np.append(whole[np.abs(whole - contact) > 0.3], contact),
            [contact + CLOSING * self._rate],
            np.hstack([each.values for each in fingers]) if fingers else None,
            SIDES if "legs" in regions else (),
            _SLIDES,
            hands={f"hand.{side}": strays for side in carriage.sides},
        )
        main, keys = key_body(shot, motion, reduction, timing.room)
        for each in fingers:
            key_fingers(shot, each, keys, contact, timing.room, each.hand.model.side)
        stage = self._found.stage
        stage.check_clear(np.linspace(timing.first, timing.last, _CHECKED), regions, [], 0.0)
        miss = self._key_hold(attitude, carriage)
        request = {
            "kind": "CATCH",
            "side": carriage.sides[0],
            "options": options.stored(),
            "times": [timing.first, contact, timing.last],
            "busy": (timing.held - contact) / (timing.last - contact),
            "needs": sorted(self._needs),
            "takes": sorted(regions),
            "pose": motion.values[-1].round(4).tolist(),
            "stays": not motion.returns,
            "both": len(carriage.sides) > 1,
            "overwrote": options.replace,
            "miss": miss,
            "seat": shot.seat_at(timing.first),
        }
        place = transform_points(stage.to_room(np.array([contact])), self._meeting.place)
        objects = {"prop": options.ball, **stage.objects_near(place)}
        note_move(shot.edit, main, request, objects, [self._holder.bone])
        runs.end_runs(shot.edit, shot.rig)

    def _timing(self, regions: frozenset[str]) -> _Timing:
        """Unless told, a catch stays if that changes no animation after it, or if it has to."""
        shot, options, contact, meeting = self._shot, self._options, self._contact, self._meeting
        first = max(
            round(contact - meeting.rise * self._rate), ceil(self._found.earliest - SAME_FRAME)
        )
        soonest = ceil(contact + 0.6 * meeting.giving * self._rate)
        held = max(
            min(ceil(contact + meeting.ending * self._rate), shot.next_start(contact)), soonest
        )
        shot.check_free(self._needs, first, held)
        controls = controls_for(shot, regions)
        room = shot.room(controls, first, held, nla=None, replace=options.replace)
        is_last = not room.is_layer and (room.is_followed or not room.has_later_keys)
        must = meeting.stretch.is_stepping[0] or (
            len(meeting.sides) > 1 and meeting.radius > _BULKY
        )
        if options.stay is False and meeting.stretch.is_stepping[0]:
            raise ThrowError(
                "A catch that steps cannot ease back. Key a Return, or allow no steps."
            )
        last = (
            held
            if (is_last or must if options.stay is None else options.stay)
            else held + round(_RETURN * self._rate)
        )
        if last > held:
            room = shot.room(controls, first, last, nla=None, replace=options.replace)
        elif not (is_last or room.is_layer or shot.former or options.replace):
            room = Room()
        return _Timing(
            float(max(first, min(room.earliest, first + 1))), float(held), float(last), room
        )

    def _clasped(self) -> tuple[Array, list[Clasp], Carriage]:
        """Return the prop's attitude in carriage space, and how the hands close on it so."""
        meeting, shape, shot = self._meeting, self._shape, self._shot
        turn = self._to_body[:3, :3] @ rigid_part(self._free[1])[:3, :3] * units_per_metre()
        attitude = meeting.frame.T @ turn
        clasps, points = [], []
        if len(self._hands) == len(meeting.sides):
            clasping = Clasping(shot.poser, self._options.ball, shape, attitude)
            clasps = clasping.clasps(self._hands, meeting.turns)
            points = [each.point for each in clasps]
        for side, own in zip(meeting.sides, meeting.turns, strict=True) if not clasps else ():
            middle, normal = palm_of(shot.model, side)
            points.append(middle - normal * (shape.points @ attitude.T @ own @ normal).min())
        return (
            attitude,
            clasps,
            Carriage(meeting.sides, np.array(points), meeting.turns, meeting.radius),
        )

    def _motion(
        self, carriage: Carriage, regions: frozenset[str], frames: Array, timing: _Timing
    ) -> PlannedMotion:
        shot, contact, meeting = self._shot, self._contact, self._meeting
        base = shot.sampler.base(frames)
        watched = np.linspace(max(timing.first, self._incoming.first), contact, 8)
        centres = transform_points(self._incoming.matrices(watched), self._shape.centre)
        centres = np.column_stack([np.interp(frames, watched, each) for each in centres.T])
        prop, below = transform_points(inverse(base.to_world), centres), shot.sampler.values(base)
        meeting = replace(meeting, below=below[[np.abs(frames - contact).argmin()]])
        ends = (timing.held - contact) / self._rate, timing.last > timing.held
        meeting = replace(meeting, hurry=min(ends[0] / meeting.ending, 1))
        seconds = (frames - contact) / self._rate
        values, weights = meeting.poses(
            carriage, regions, seconds, ends, (below, base.motions[0]), prop
        )
        if timing.last > timing.held:
            return PlannedMotion(frames, values, weights, regions, returns=True)
        return replace(staying(shot, frames, values, regions, contact), weights=weights)

    def _fingers(self, clasp: Clasp, number: int, frames: Array, timing: _Timing) -> Fingers:
        """They open on the way up, and close after the contact. A second hand lets go to return."""
        hand, first, contact = clasp.hand, timing.first, self._contact
        is_late = bool(number and self._meeting.is_small)
        closed = min(contact + (COVERING if is_late else CLOSING) * self._rate, timing.held)
        opening, opened = (first + each * (contact - first) for each in _OPENING)
        poses = [*[pose_at(hand, first)] * 2, clasp.ready, clasp.ready, clasp.pose]
        times = [first, opening, opened, contact + is_late * (closed - contact) / 3, closed]
        influences = [(first, influence_at(hand, first)), (opened, 1.0), (timing.held, 1.0)]
        if number and timing.last > timing.held:
            poses += [clasp.pose, clasp.ready, pose_at(hand, timing.last)]
            times += [timing.held, (2 * timing.held + timing.last) / 3, timing.last]
            influences.append((timing.last, influence_at(hand, timing.last)))
        return planned_fingers(hand, frames, poses, dict.fromkeys(DIGITS, times), influences)

    def _key_hold(self, attitude: Array, carriage: Carriage) -> float:
        """Let the prop slide onto the palm as that plays. Return by how many metres that is off."""
        shot, shape, prop, contact = self._shot, self._shape, self._options.ball, self._contact
        stood = shot.poser.stood(self._holder.bone, f"hand.{carriage.sides[0]}")
        place = transform_points(inverse(self._to_body), self._meeting.place)

        def measured() -> tuple[Array, float]:
            shown = map(shot.sampler.at, (contact - _INSTANT, contact))
            bones = np.array(
                [np.array(s.matrix_world @ s.pose.bones[self._holder.bone].matrix) for s in shown]
            )
            palm = transform_points(bones[1] @ inverse(stood), carriage.points[0])
            return bones, float(np.linalg.norm(palm - place)) / units_per_metre()

        bones, miss = measured()
        if miss > _MISS * self._metres and not shot.edits:
            raise ThrowError(override_text(shot, miss))
        shot.unmute()
        if shot.former:
            bones, miss = measured()
        flying = inverse(bones) @ self._free
        seated = stood @ flying[1]
        if not shape.is_round:
            stretch = rigid_part(self._free[1])[:3, :3].T @ self._free[1, :3, :3]
            seated[:3, :3] = carriage.turns[0].T @ attitude @ stretch / units_per_metre()
        seated[:3, 3] = carriage.points[0] - seated[:3, :3] @ shape.centre
        offset = Matrix((inverse(stood) @ seated).tolist())
        holds.add_placed(shot.edit, prop, contact, self._holder, offset, shot.name)
        scale = Matrix(self._free[1].tolist()).to_scale()
        key_settling(shot.edit, prop, (contact - _INSTANT, contact), flying, scale, shot.name)
        if self._incoming.is_simulated:
            rigid_bodies.key_simulated(shot.edit, prop, contact, shot.name, is_on=False)
        return miss * (miss > _MISS * self._metres)


def _merged(*frames: Array) -> Array:
    """Return some sets of frames as one, without those that lie close beside an earlier set's."""
    found = np.unique(frames[0])
    for more in frames[1:]:
        found = np.union1d(found, more[np.abs(more[:, None] - found).min(axis=1) > 0.1])
    return found
