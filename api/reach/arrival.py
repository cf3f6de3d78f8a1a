"""When a keyed reach arrives, with how much of the body, and in which pose."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import bpy
import numpy as np

from ...presets.grip_styles import grip_styles
from ...rig.anatomy.body.collision_capsules import effector_of
from ...rig.anatomy.body.flesh_spheres import Spheres, flesh_of
from ...rig.anatomy.hand.model import DIGITS
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation.clips import clips_of, is_static
from ...rig.blender.animation.sampling import world_matrices
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand.record import HandRig
from ...rig.blender.meshes.prop_mesh import read_surface
from ...rig.blender.moves.watch import rides_on
from ...rig.blender.props import holds
from ...rig.blender.scene import frames_per_second
from ...rig.errors import NaturalHandWarning, ReachError, RigError
from ...rig.kinematics.transforms import Array, determinant, inverse, transform_points, unit
from ...rig.motion.reach.timing import DWELL, reach_seconds
from ...rig.motion.throw.style import arm_length
from ...rig.solvers.reach.search import TOLERANCE
from ...rig.solvers.reach.task import place_of
from ..grip import carry
from ..grip.hand_flesh import Parting, hand_flesh
from ..grip.search import Request, Search
from ..hand.create import find_hands
from ..hand.handle import hand_rig_of
from ..library.postures import fitted_posture
from ..moves.shot import USING, Shot
from .grasp import Grasp, Grasping, parting
from .options import FRAMES, ReachOptions
from .passage import Passage
from .postures import NoPostureError, Posture, PostureSearch, aim_at
from .solve import Reach, Reaching, checked_direction, shortfall_text
from .stage import Attempt, Stage

# By eye. Lengths are in body space.
_WIDTH, _WIDTHS = 0.05, (0.01, 0.15)
"""The size of a target that is a point, and the range of that of a prop."""
_FARTHEST, _THERE = 1.2, 0.01
"""No reach takes longer than one of this length. A part that is this near has arrived."""
_HURRIED, _PATIENT, _AT_EASE = 0.6, 2.2, 1.0
"""The shares of its own time in which a reach may meet a target that passes, and the arm lengths
from the shoulder at which it likes to."""
_CORRECTIONS = 3
_SMALL = 0.35
"""A mesh that is no larger, and has a target inside it, is that target and no obstacle."""
_HOVER = 0.05
"""An empty hand stops so far off a surface that its target lies on."""
_DWELLS = 4
"""A reach rests on its prop only if it has so many times the frames of that."""


@dataclass(frozen=True, eq=False)
class Arrival:
    """The end of a reach. Without a ``posture`` it is out of reach."""

    frame: float
    needs: frozenset[str]
    """The regions that no other move may have meanwhile."""
    postures: PostureSearch
    """Its regions are those, and the arm and the head that are free to go along."""
    posture: Posture | None
    reach: Reach
    place: Array
    """Where the part is to be, in the world."""
    seconds: float
    """What it takes by itself, without steps."""
    seat_height: float | None
    hands: Sequence[HandRig] = ()
    """Those whose fingers take part."""
    prop: bpy.types.Object | None = None
    grasps: Sequence[Grasp] = ()
    partings: Sequence[Parting] = ()
    """For each grasp, how the hand comes to it."""
    dwell: float = 0.0
    """The last frames, in which the hand is there already."""
    drift: Callable[[], Array] = field(default_factory=lambda: partial(np.zeros, 3))
    """Returns how far the target has been moved since, as it is if it goes with the body."""

    @property
    def regions(self) -> frozenset[str]:
        """All that moves."""
        return self.postures.regions

    def passage(self, first: float) -> Passage:
        """Return the way there from a frame."""
        assert self.posture is not None
        stage = self.postures.stage
        return Passage(stage, self.regions, stage.shown(first), self.posture, self.seconds)


def ready_poses(hand: HandRig, part: str) -> tuple[Pose, Pose]:
    """Return the fingers at their widest, and as they arrive to touch or to take nothing yet."""
    if part == "FINGERTIP":
        return (fitted_posture(hand.model, "FLAT"),) * 2
    wide = grip_styles()["POWER"].shapes[-1].pose
    return wide, wide.blend(Pose(), 0.6)


def planned_arrival(shot: Shot, options: ReachOptions, attempt: Attempt) -> Arrival:
    """Return how a reach ends, or say why it cannot be made in this shot."""
    planner = _Planner(shot, options, attempt)
    arrival = planner.arrival()
    if arrival.posture is not None and planner.leaves_dragged_pose(arrival):
        planner = _Planner(shot, options, attempt, is_at_ease=True)
        arrival = planner.arrival()
    is_lost = arrival.posture is None and not planner.is_steady(arrival.frame)
    if is_lost and planner.solved(options.start, options.start + 1).reach.strategy:
        raise ReachError(
            f"The target leaves the reach between frames {options.start:g} and "
            f"{arrival.frame:g}, and ends {shortfall_text(arrival.reach)}. Start this reach "
            "sooner, give it fewer frames, or choose Closest Pose."
        )
    return arrival


class _Planner:
    def __init__(
        self, shot: Shot, options: ReachOptions, attempt: Attempt, *, is_at_ease: bool = False
    ) -> None:
        self._attempt = attempt
        self._shot, self._options, self._is_at_ease = shot, options, is_at_ease
        if not abs(determinant(shot.poser.to_world())) > 1e-30:
            raise RigError(f"'{shot.rig.name}' has a scale of zero")
        self._effectors = [effector_of(shot.model, options.part, side) for side in options.sides]
        self._effector, self._taker = self._effectors[0], (shot.rig, options.side)
        hands = filter(None, map(find_hands(shot.rig).get, options.sides))
        is_fingered = options.part in ("HAND", "FINGERTIP")
        self._hands = [hand_rig_of(h) for h in hands if is_fingered and not h.held(options.start)]
        for hand in self._hands:
            hand_keys.check_unlocked(hand, DIGITS)
        if options.grip and (len(self._hands) < len(options.sides) or options.part != "HAND"):
            raise ReachError(
                "To end in a grip, reach with a hand that has fingers and holds nothing"
            )
        target = options.target
        self._prop = target if options.grip and isinstance(target, bpy.types.Object) else None

    @cached_property
    def _middle(self) -> tuple[Array, float]:
        """The point to reach in the target's own space, and the target's width in the world."""
        if self._prop is None:
            return np.zeros(3), 0.0
        points, _ = read_surface(self._prop, np.eye(4), "grip")
        middle, width = (
            (points.min(axis=0) + points.max(axis=0)) / 2,
            np.median(np.ptp(points, axis=0)),
        )
        still, start = np.eye(4), self._options.start
        giver = carry.giver_at(self._hands[0], self._prop, start, still)
        handle = Search(self._hands[0], self._prop, Request(), (still, still), giver).handle()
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

    @cached_property
    def _seconds(self) -> float:
        start, model = np.array([self._options.start]), self._shot.model
        base = self._shot.sampler.base(start)
        scale = np.linalg.norm(base.to_world[0, :3, 0])
        width = np.clip(self._middle[1] / scale, *_WIDTHS) if self._prop else _WIDTH
        motion = base.motions[0, model.skeleton.index[self._effector.segment]]
        own, way = transform_points(motion, self._effector.point), self._seen_from(start, None)[0]
        across = way * (1, 1, 0)
        way -= across * (1 - _FARTHEST / max(float(np.linalg.norm(across)), _FARTHEST))
        return reach_seconds(own, own + way.clip(-2 * _FARTHEST, 2 * _FARTHEST), width)

    def _arrival_frame(self) -> float:
        """Return the frame that its own time gives, or that near it at which a target passes by."""
        options, model = self._options, self._shot.model
        if options.duration is not None:
            return options.start + options.duration
        count = max(round(self._seconds * frames_per_second()), FRAMES[0])
        if self.is_steady(options.start + count) or not options.limb.startswith("arm"):
            return options.start + count
        counts = np.unique(np.linspace(max(_HURRIED * count, 2), _PATIENT * count, 24).round())
        gaps = self._seen_from(options.start + counts, f"upper_arm.{options.side}")
        excess = np.linalg.norm(gaps, axis=1) - _AT_EASE * arm_length(model, options.side)
        costs = np.maximum(excess, 0) + _THERE * np.abs(np.log(counts / count))
        return options.start + float(counts[costs.argmin()])

    def arrival(self) -> Arrival:
        """Return the end of the reach, with its grip."""
        shot, options, frame = self._shot, self._options, self._arrival_frame()
        dwell = round(DWELL * frames_per_second()) if self._prop and self._is_at_rest(frame) else 0
        frame += dwell * (options.duration is None)
        found = self.solved(frame, frame)
        shot.check_free(found.needs, options.start, frame)
        if not found.reach.strategy and (self._prop or not options.closest):
            return replace(found, posture=None)
        if self._prop:
            found = self._gripping(found, self._prop)
        if found.passage(options.start).steps and options.duration is None:
            frame = options.start + round(
                found.passage(options.start).seconds * frames_per_second()
            )
            found = self._later(found, frame := frame + dwell)
        span = options.start, frame
        is_taking = any(holds.free_until(p, self._taker, span) < frame for p in holds.held_props())
        if self._prop or not is_taking:  # A pick-up on the way has keyed the fingers itself.
            found = replace(found, hands=self._hands)
        if isinstance(options.target, bpy.types.Object) and not is_static(options.target):
            before = self._targets(np.array([frame]))[0]
            found = replace(found, drift=lambda: self._targets(np.array([frame]))[0] - before)
        return replace(found, dwell=dwell * (frame - options.start >= _DWELLS * dwell))

    def _later(self, arrival: Arrival, frame: float) -> Arrival:
        """Return an arrival at a later frame, to which its steps have put it off."""
        self._shot.check_free(arrival.needs, self._options.start, frame)
        arrival.postures.frame = frame
        if self._prop and arrival.posture:
            carry.checked_giver(self._hands[0], self._prop, frame)
        return replace(arrival, frame=frame)

    def _is_at_rest(self, frame: float) -> bool:
        """Whether the target lies still at a frame, and the body stands idle until then."""
        ends = self._targets(np.array([frame - 1, frame]))
        base = self._shot.sampler.base(np.linspace(self._options.start, frame, 7).round())
        is_placed = np.allclose(base.to_world[0], base.to_world[-1], atol=1e-4)
        moved = np.linalg.norm(ends[1] - ends[0]) / np.linalg.norm(base.to_world[0, :3, 0])
        return bool(is_placed and moved < _THERE / 10 and self._shot.is_idle(base))

    def solved(self, frame: float, last: float) -> Arrival:
        """Return the pose that reaches the target as it is at a frame, or else the nearest."""
        shot, options = self._shot, self._options
        using, place = self._using(last), self._targets(np.array([frame]))[0]
        needs = frozenset([*options.limbs, *USING[using]])
        span = np.linspace(options.start, last, 3).round()
        idle = {"ARM": (), "UPPER_BODY": ("head",), "BODY": ("head", "arm.L", "arm.R")}[using]
        regions = needs | (
            frozenset(idle) if self._is_at_ease else shot.unposed(idle, span, is_loose=options.grip)
        )
        stage, seat = self._stage(frame, place), options.seat_height
        if seat is None and using == "BODY" and not options.strategy:
            seat = shot.seat_at(options.start, of_any=False)
        reaching = stage.reaching(
            frame,
            regions,
            options.side,
            part=options.part,
            seat_height=seat,
            strategy=options.strategy,
        )
        place, fingers = (
            (place, None) if self._prop else (self._hovering(stage, place), self._fingers(stage))
        )
        step = options.step if options.step is not None else True if self._prop else None
        if (
            (options.closest and not options.step)
            or not options.limb.startswith("arm")
            or not self._is_at_rest(frame)
        ):
            step = False
        postures = PostureSearch(
            stage, reaching, frame, regions, self._effectors, step=step, fingers=fingers
        )
        posture, reach = self._posture(postures, place, is_easy=not step or postures.is_easy(place))
        return Arrival(frame, needs, postures, posture, reach, place, self._seconds, seat)

    def _stage(self, frame: float, place: Array) -> Stage:
        options, span = self._options, (self._options.start, frame)
        own = [options.target] if isinstance(options.target, bpy.types.Object) else []
        stage = Stage(
            self._shot, span, options.obstacles, self._attempt, towards=place, without=own
        )
        if not own:
            point = transform_points(stage.from_world, place.clip(-1e15, 1e15))
            boxes = ((o, p.min(axis=0), p.max(axis=0)) for o, p, _ in stage.furniture.pieces)
            small = [
                o
                for o, a, b in boxes
                if (b - a < _SMALL).all() and ((a < point) & (point < b)).all()
            ]
            stage.furniture = stage.furniture.without(small)
        return stage

    def _hovering(self, stage: Stage, place: Array) -> Array:
        """Return a target off the furniture, since a hand cannot close on a point of a surface."""
        if self._options.part != "HAND" or not stage.furniture:
            return place
        point = transform_points(stage.from_world, place.clip(-1e15, 1e15))
        eyes = stage.model.located(stage.shown(stage.start)[1], "head")
        point += _THERE / 5 * unit(eyes - point + 1e-9)
        (gap,), (way,) = stage.furniture.distances(point[None], np.array([_HOVER]))
        if gap > _HOVER / 2:
            return place
        warnings.warn(
            f"The target lies on {stage.name_at(point)}, so the hand stops "
            f"{_HOVER * stage.metres * 100:.0f} cm off it. A Fingertip can touch it.",
            NaturalHandWarning,
            stacklevel=2,
        )
        return transform_points(stage.to_world, point + way * (_HOVER - gap))

    def _fingers(self, stage: Stage) -> Spheres | None:
        """Return the spheres of the hand as it arrives, if any furniture could touch them."""
        model, segment = stage.model, self._effector.segment
        if not stage.furniture or not self._effector.limb:
            return None
        if not self._hands:
            rough = flesh_of(model).where(flesh_of(model).on(model, [segment]))
            return replace(rough, margins=0 * rough.margins)
        flesh = hand_flesh(self._shot.poser, self._hands[0])
        centres = flesh.in_pose(ready_poses(self._hands[0], self._options.part)[1])
        segments = np.full(len(centres), model.skeleton.index[segment])
        return Spheres(segments, centres, flesh.radii, np.zeros(len(centres)))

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

    def _posture(
        self, postures: PostureSearch, place: Array, *, is_easy: bool
    ) -> tuple[Posture, Reach]:
        """Return the pose on planted feet that ``Body.reach`` takes, unless a better one is needed.

        That is so before a grip, among furniture, and where the body is to step.
        """
        options, planted = self._options, None
        aim = aim_at(place, *np.full((len(self._effectors) - 1, 3), np.nan))
        for row, name in enumerate(("pointing", "facing"), start=1):
            given = getattr(options, name)
            aim[0, row] = np.nan if given is None else checked_direction(name, given)
        if (is_easy and not self._prop) or not np.isnan(aim[0, 1:]).all():
            planted = self._planted(postures, place)
            if is_easy and planted[1].strategy and postures.is_clear(planted[0]):
                return planted
            aim[0, 2] -= np.nan_to_num(aim[0, 1] * (aim[0, 1] @ aim[0, 2]))
        try:
            posture = postures.corrected(postures.best(aim[None]), aim)
        except NoPostureError as error:
            planted = planted or self._planted(postures, place)
            is_needed = planted[1].strategy or (options.closest and not self._prop)
            if self._prop and error.obstacle is not None and planted[1].strategy:
                return planted  # A grip may still find room.
            if error.obstacle is not None or (is_needed and not postures.is_clear(planted[0])):
                point = postures.contact(planted[0]) if error.obstacle is None else error.obstacle
                raise postures.stage.blocked(point, "the reach") from None
            return planted
        return posture, Reach(posture.setting.strategy.name, 0.0)

    def _planted(self, postures: PostureSearch, place: Array) -> tuple[Posture, Reach]:
        """Solve for a place, and again for as much as the rig differs from the model."""
        reaching, options = postures.reaching, self._options
        goal, further = reaching.goal(place, options.pointing, options.facing)
        wanted = goal[:3].copy()
        reacher, found = reaching.choose(goal)
        solution = reacher.likeliest(goal, found)
        for _ in range(_CORRECTIONS):
            played = postures.played(Posture(reaching, reacher.setting, solution.values))[0]
            shown = transform_points(reaching.from_world @ played, self._effector.point)
            slip = shown - place_of(reacher.setting, solution.values)
            if np.linalg.norm(wanted - slip - goal[:3]) < TOLERANCE / 2:
                break
            goal[:3] = wanted - slip
            if followed := reacher.follow(goal, solution.values):
                solution = followed
            else:
                reacher, found = reaching.choose(goal)
                solution = reacher.likeliest(goal, found)
        reach = reaching.result(reacher, solution, further, taken=False)
        return Posture(reaching, reacher.setting, solution.values), reach

    def _gripping(self, arrival: Arrival, prop: bpy.types.Object) -> Arrival:
        """Return an arrival that has its grips. A hand whose turn was given closes as it is."""
        assert arrival.posture is not None
        options, stage = self._options, arrival.postures.stage
        grasping = Grasping(arrival.postures, self._hands, prop)
        if len(self._hands) > 1:
            posture, grasps = grasping.with_both_hands(arrival.posture, arrival.place)
        elif options.pointing is None and options.facing is None:
            posture, grasps = grasping.with_one_hand(arrival.posture, arrival.place)
        else:
            posture, grasps = grasping.closing(arrival.posture)
        return replace(
            arrival,
            posture=posture,
            reach=Reach(posture.setting.strategy.name, 0.0),
            place=transform_points(grasps[0].motion, self._effector.point),
            prop=prop,
            grasps=grasps,
            partings=[parting(stage, each, prop, grasping.prop_motion) for each in grasps],
        )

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
