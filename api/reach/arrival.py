"""When a keyed reach arrives, with how much of the body, and in which pose."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import inf

import bpy
import numpy as np

from ...rig.anatomy.body.collision_capsules import Effector, effector_of
from ...rig.anatomy.body.support import moved
from ...rig.anatomy.hand.model import DIGITS
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation.clips import clips_of, is_static
from ...rig.blender.animation.sampling import world_matrices
from ...rig.blender.body.sampling import BodyFrames
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand.record import HandRig
from ...rig.blender.meshes.prop_mesh import read_surface
from ...rig.blender.moves.watch import rides_on
from ...rig.blender.props import holds
from ...rig.blender.scene import frames_per_second
from ...rig.errors import GripError, ReachError, RigError
from ...rig.kinematics.transforms import Array, as_vector, determinant, inverse, transform_points
from ...rig.motion.layering import columns_in
from ...rig.motion.reach.timing import reach_seconds
from ...rig.motion.throw.style import arm_length
from ...rig.solvers.reach.search import TOLERANCE, Reacher, ReachSolution
from ...rig.solvers.reach.task import place_of
from ..grip import carry
from ..grip.search import Request, Search, opened_pose
from ..hand.create import find_hands
from ..hand.handle import hand_rig_of
from ..moves.posed import PlannedMotion, Posed
from ..moves.shot import USING, Shot
from .options import FRAMES, ReachOptions
from .solve import Direction, Reach, Reaching, shortfall_text

# By eye. Lengths are in body space.
_WIDTH, _WIDTHS = 0.05, (0.01, 0.15)
"""The size of a target that is a point, and the range of that of a prop."""
_FARTHEST, _THERE = 1.5, 0.01
"""No reach takes longer than one of this length. A part that is this near has arrived."""
_HURRIED, _PATIENT, _AT_EASE = 0.6, 2.2, 1.0
"""The shares of its own time in which a reach may meet a target that passes, and the arm lengths
from the shoulder at which it likes to."""
_CORRECTIONS = 3
_ROLLS = np.radians([0, 60, -60, 180, 120, -120]).tolist()
"""The ways round a haft that are tried, if the arm cannot turn to take it rightly."""


@dataclass(frozen=True, eq=False)
class Arrival:
    """The end of a reach. Without a ``solution`` it is out of reach."""

    frame: float
    needs: frozenset[str]
    """The regions that no other move may have meanwhile."""
    regions: frozenset[str]
    """Those, and the arm and the head that are free to go along."""
    reaching: Reaching
    reacher: Reacher
    solution: ReachSolution | None
    reach: Reach
    place: Array
    """Where the part is to be, in the world."""
    hand: HandRig | None = None
    """The hand whose fingers take part."""
    prop: bpy.types.Object | None = None
    grip: tuple[Pose, Pose] | None = None
    """The fingers at their widest, and on the prop."""
    drift: Callable[[], Array] = field(default_factory=lambda: partial(np.zeros, 3))
    """Returns how far the target has been moved since, as it is if it goes with the body."""

    @property
    def effector(self) -> Effector:
        """The part that reaches."""
        return self.reacher.setting.effector

    def in_floor_space(self, values: Array) -> Array:
        """Return a pose to start a path from. Whatever the reach leaves alone is as at its end."""
        assert self.solution is not None
        model, start = self.reaching.model, self.solution.values.copy()
        own = columns_in(model, self.regions)
        start[own] = moved(model, values, inverse(self.reaching.floor))[own]
        return start


def planned_arrival(shot: Shot, options: ReachOptions, slip: Array) -> Arrival:
    """Return how a reach ends, or say why it cannot be made in this shot.

    ``slip`` is how far from the model's the part is known to play, in the world.
    """
    planner = _Planner(shot, options, slip)
    arrival = planner.arrival(planner.arrival_frame())
    if arrival.solution is not None and planner.leaves_dragged_pose(arrival):
        planner = _Planner(shot, options, slip, is_at_ease=True)
        arrival = planner.arrival(planner.arrival_frame())
    is_lost = arrival.solution is None and not planner.is_steady(arrival.frame)
    if is_lost and planner.solved(options.start, options.start + 1).reach.strategy:
        raise ReachError(
            f"The target leaves the reach between frames {options.start:g} and "
            f"{arrival.frame:g}, and ends {shortfall_text(arrival.reach)}. Start this reach "
            "sooner, give it fewer frames, or choose Closest Pose."
        )
    return arrival


class _Planner:
    def __init__(
        self, shot: Shot, options: ReachOptions, slip: Array, *, is_at_ease: bool = False
    ) -> None:
        self._slip = slip
        self._shot, self._options, self._is_at_ease = shot, options, is_at_ease
        if not abs(determinant(shot.poser.to_world())) > 1e-30:
            raise RigError(f"'{shot.rig.name}' has a scale of zero")
        self._effector = effector_of(shot.model, options.part, options.side)
        hand = find_hands(shot.rig).get(options.side)
        is_free = hand and options.part in ("HAND", "FINGERTIP") and not hand.held(options.start)
        self._hand = hand_rig_of(hand) if hand and is_free else None
        self._taker = shot.rig, options.side
        if self._hand:
            hand_keys.check_unlocked(self._hand, DIGITS)
        if options.grip and (self._hand is None or options.part != "HAND"):
            raise ReachError(
                "To end in a grip, reach with a hand that has fingers and holds nothing"
            )
        target = options.target
        self._prop = target if options.grip and isinstance(target, bpy.types.Object) else None

    @cached_property
    def _middle(self) -> tuple[Array, float]:
        """The point to reach in the target's own space, and the target's width in the world."""
        if self._prop is None or self._hand is None:
            return np.zeros(3), 0.0
        points, _ = read_surface(self._prop, np.eye(4), "grip")
        middle, width = (
            (points.min(axis=0) + points.max(axis=0)) / 2,
            np.median(np.ptp(points, axis=0)),
        )
        still, start = np.eye(4), self._options.start
        giver = carry.giver_at(self._hand, self._prop, start, still)
        handle = Search(self._hand, self._prop, Request(), (still, still), giver).handle()
        to_own = np.array(self._prop.matrix_world.inverted_safe())
        return transform_points(to_own, middle if handle is None else handle), float(width)

    def _targets(self, frames: Array) -> Array:
        """Return the target in the world at some frames."""
        target = self._options.target
        if isinstance(target, bpy.types.Object):
            free = [holds.free_until(target, self._taker, (self._options.start, n)) for n in frames]
            return transform_points(world_matrices(target, np.array(free)), self._middle[0])
        return np.tile(target, (len(frames), 1))

    def _seen_from(self, frames: Array, point: str | None) -> Array:
        """Return how the target lies from a joint or from the part, in body space."""
        base, model = self._shot.sampler.base(frames), self._shot.model
        motions = base.motions[:, model.skeleton.index[self._effector.segment]]
        own = (
            model.located(base.motions, point)
            if point
            else transform_points(motions, self._effector.point)
        )
        targets = np.clip(self._targets(frames), -1e15, 1e15)
        return np.asarray(transform_points(inverse(base.to_world), targets) - own)

    def is_steady(self, frame: float) -> bool:
        """Whether the target stays where it is against the body, from the start to a frame."""
        ends = self._seen_from(np.array([self._options.start, frame]), "pelvis")
        return bool(np.linalg.norm(ends[1] - ends[0]) < 3 * _THERE)

    def arrival_frame(self) -> float:
        """Return the frame that Fitts's law gives, or that near it at which a target passes by."""
        options, model = self._options, self._shot.model
        if options.duration is not None:
            return options.start + options.duration
        start = np.array([options.start])
        scale = np.linalg.norm(self._shot.sampler.base(start).to_world[0, :3, 0])
        width = np.clip(self._middle[1] / scale, *_WIDTHS) if self._prop else _WIDTH
        motion = self._shot.sampler.base(start).motions[
            0, model.skeleton.index[self._effector.segment]
        ]
        own, way = transform_points(motion, self._effector.point), self._seen_from(start, None)[0]
        way *= _FARTHEST / max(float(np.linalg.norm(way)), _FARTHEST)
        count = max(round(reach_seconds(own, own + way, width) * frames_per_second()), FRAMES[0])
        if self.is_steady(options.start + count) or not options.limb.startswith("arm"):
            return options.start + count
        counts = np.unique(np.linspace(max(_HURRIED * count, 2), _PATIENT * count, 24).round())
        gaps = self._seen_from(options.start + counts, f"upper_arm.{options.side}")
        excess = np.linalg.norm(gaps, axis=1) - _AT_EASE * arm_length(model, options.side)
        costs = np.maximum(excess, 0) + _THERE * np.abs(np.log(counts / count))
        return options.start + float(counts[costs.argmin()])

    def arrival(self, frame: float) -> Arrival:
        """Return the end of a reach that arrives at a frame, with its grip."""
        shot, options = self._shot, self._options
        found = self.solved(frame, frame)
        shot.check_free(found.needs, options.start, frame)
        if not found.reach.strategy and (self._prop or not options.closest):
            return replace(found, solution=None)
        span = options.start, frame
        is_taking = any(holds.free_until(p, self._taker, span) < frame for p in holds.held_props())
        if self._prop or not is_taking:  # A pick-up on the way has keyed the fingers itself.
            found = replace(found, hand=self._hand)
        if isinstance(options.target, bpy.types.Object) and not is_static(options.target):
            before = self._targets(np.array([frame]))[0]
            found = replace(found, drift=lambda: self._targets(np.array([frame]))[0] - before)
        return self._gripping(found, self._hand, self._prop) if self._hand and self._prop else found

    def solved(self, frame: float, last: float) -> Arrival:
        """Return the pose that reaches the target as it is at a frame, or else the nearest."""
        shot, options = self._shot, self._options
        using = self._using(last)
        needs = frozenset([options.limb, *USING[using]])
        span = np.linspace(options.start, last, 3).round()
        idle = {"ARM": (), "UPPER_BODY": ("head",), "BODY": ("head", "arm.L", "arm.R")}[using]
        regions = needs | (frozenset(idle) if self._is_at_ease else shot.unposed(idle, span))
        base = shot.sampler.base(np.array([options.start, frame]))
        stood = base.at(0 if "legs" in regions else 1)
        reaching = Reaching(
            shot.poser,
            side=options.side,
            part=options.part,
            seat_height=options.seat_height,
            strategy=options.strategy,
            shown=(stood.motions, base.to_world[1]),
            played=(shot.sampler.values(base)[1], regions),
        )
        place = self._targets(np.array([frame]))[0]
        reacher = next(reaching.reachers())
        unsolved = Arrival(frame, needs, regions, reaching, reacher, None, Reach(None, inf), place)
        return self._reached(unsolved, base, (options.pointing, options.facing))

    def _using(self, last: float) -> str:
        options = self._options
        needs_legs = options.limb == "legs" or options.strategy or options.seat_height is not None
        if options.using in ("ARM", "UPPER_BODY") and needs_legs:
            raise ReachError("A knee, a foot, a seat and a strategy need the legs. Use Whole Body.")
        if options.using == "ARM" and options.limb == "head":
            raise ReachError("The head cannot reach with the arm alone. Use Upper Body.")
        using = "BODY" if needs_legs else self._shot.using(options.using, options.start, last)
        if options.using == "AUTO" and isinstance(options.target, bpy.types.Object):
            frame = holds.free_until(options.target, self._taker, (options.start, last))
            is_carried = not needs_legs and rides_on(options.target, self._shot.rig, frame)
            using = "ARM" if is_carried else using  # More of the body would take it along.
        return "UPPER_BODY" if (using, options.limb) == ("ARM", "head") else using

    def _reached(
        self, arrival: Arrival, base: BodyFrames, directions: tuple[Direction, Direction]
    ) -> Arrival:
        """Solve for an arrival's place, and again for as much as the rig differs from the model."""
        reaching = arrival.reaching
        goal, further = reaching.goal(arrival.place, *directions)
        wanted = goal[:3].copy()
        reacher, found = reaching.choose(goal)
        solution = reacher.likeliest(goal, found)
        for _ in range(_CORRECTIONS):
            arrival = replace(arrival, reacher=reacher, solution=solution)
            motion = reaching.from_world @ self._in_world(arrival, base)
            slip = transform_points(motion, self._effector.point) - place_of(
                reacher.setting, solution.values
            )
            if np.linalg.norm(wanted - slip - goal[:3]) < TOLERANCE / 2:
                break
            goal[:3] = wanted - slip
            if followed := reacher.follow(goal, solution.values):
                solution = followed
            else:
                reacher, found = reaching.choose(goal)
                solution = reacher.likeliest(goal, found)
        reach = reaching.result(reacher, solution, further, taken=False)
        return replace(arrival, reacher=reacher, solution=solution, reach=reach)

    def _in_world(self, arrival: Arrival, base: BodyFrames) -> Array:
        """Return the motion from the stance to the world that the part's bone will have."""
        assert arrival.solution is not None
        shot, frames = self._shot, np.array([self._options.start, arrival.frame + 1e-6])
        end = moved(shot.model, arrival.solution.values, arrival.reaching.floor)
        values = np.array([shot.sampler.values(base)[0], end])
        motion = PlannedMotion(frames, values, np.array([0.0, 1.0]), arrival.regions, returns=False)
        found = base.to_world[1] @ Posed(shot, motion).reached(self._effector.segment)[1]
        found[:3, 3] += self._slip
        return np.asarray(found)

    def _gripping(self, arrival: Arrival, hand: HandRig, prop: bpy.types.Object) -> Arrival:
        """Seat the prop in the hand that has arrived, and reach again to where that puts the hand.

        If the arm cannot turn so, or its turn was given, the fingers close from where they are.
        """
        shot, effector, options = self._shot, self._effector, self._options
        carry.checked_giver(hand, prop, arrival.frame)
        base = shot.sampler.base(np.array([options.start, arrival.frame]))
        now = (
            shot.poser.to_world()
            @ shot.poser.motions()[shot.model.skeleton.index[effector.segment]]
        )
        moved_prop = world_matrices(prop, np.array([arrival.frame]))[0]
        moved_prop = moved_prop @ np.array(prop.matrix_world.inverted_safe())

        def grip(found: Arrival, pose: Pose) -> Arrival:
            motion = now @ inverse(self._in_world(found, base)) @ moved_prop
            return replace(found, prop=prop, grip=(opened_pose(hand, prop, pose, motion), pose))

        then = self._in_world(arrival, base)
        later, request = (then @ inverse(now), moved_prop), Request(near=as_vector(arrival.place))
        giver = carry.giver_at(hand, prop, arrival.frame, moved_prop)
        for roll in _ROLLS:
            found = Search(hand, prop, replace(request, roll=roll), later, giver).best()
            if options.pointing is not None or options.facing is not None:
                break
            wanted = inverse(found.motion) @ then
            pointing, facing = effector.directions @ wanted[:3, :3].T
            other = replace(arrival, place=transform_points(wanted, effector.point))
            if (other := self._reached(other, base, (pointing, facing))).reach.strategy:
                return grip(other, found.grip.pose)
            if found.grip.place != "HAFT":
                break
        with suppress(GripError):
            closing = Search(hand, prop, Request(move="NOTHING"), later, giver)
            return grip(arrival, closing.best().grip.pose)
        raise GripError(f"The hand reaches '{prop.name}', but cannot turn so as to grip it")

    def leaves_dragged_pose(self, arrival: Arrival) -> bool:
        """Put a body at ease that has no keys and has been dragged to the target. Say if it was."""
        shot, start = self._shot, np.array([self._options.start])
        is_there = np.linalg.norm(self._seen_from(start, None)) < _THERE + arrival.reach.shortfall
        owned = shot.sampler.names_by_owner().items()
        if not is_there or any(own & c.playing().keys() for o, own in owned for c in clips_of(o)):
            return False
        side, part, seat = self._options.side, self._options.part, self._options.seat_height
        reaching = Reaching(shot.poser, side=side, part=part, seat_height=seat)
        for channel in shot.poser.channels():
            shot.edit.set_channel(channel, channel.read())
        for bone in (shot.rig.pose.bones[name] for name in shot.poser.layout.cleared):
            shot.edit.set(bone, "matrix_basis", bone.matrix_basis)
        reaching.show(next(reaching.reachers()).settled())
        shot.sampler.freeze(None)
        return True
