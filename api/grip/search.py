"""Finding a grip in a scene, or the reason why there is none. Nothing changes."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property

import bpy
import numpy as np

from ...presets import shipped_postures
from ...presets.grip_styles import grip_styles
from ...rig.anatomy.hand.grip_style import GripStyle
from ...rig.anatomy.hand.pose import Pose, digit_of
from ...rig.anatomy.hand.skin_spheres import SkinSpheres
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand.record import HandRig
from ...rig.blender.props.saved_grips import Role, SavedGrip
from ...rig.errors import GripError
from ...rig.kinematics.transforms import Array, inverse, transform_points, unit
from ...rig.solvers.grip.choices import Choice, Chooser
from ...rig.solvers.grip.handles.find import BREADTH
from ...rig.solvers.grip.search import SUNK, TOUCHING, Gripper, Outcome
from ...rig.solvers.grip.seating import Adjustment, Preference, rotation_costs
from ...rig.solvers.grip.signed_distance import PropSurface
from ...rig.solvers.grip.surfaces import OnSupport, OtherHand, WithHand
from .hand_space import HandSpace, hand_space, skin_reader, trying_poses
from .known_props import placed_prop
from .other_hands import HOLLOW, as_obstacle, hand_on
from .saved import in_own_space, saved_choices

# By eye, in hand millimetres.
_INDENT = 3.0
"""At a squeeze of 1."""
_PALM, _REACH = np.array([0.0, 90.0, -35.0]), 105.0
"""The middle of the space that the digits sweep, and its radius."""
_PALM_OVERLAP = 12.0
"""How far a prop that may not move can lie in the palm, which no finger can mend."""
_STRETCH = 2.0
"""How much wider than a style's widest a prop may be before it is refused."""
_FACE_TO_FACE, _CROWDED = 1.5, 0.08
"""The misfit that a second hand's facing the first is worth, and a millimetre from it."""
_STILL = np.eye(4)


@dataclass(frozen=True)
class Grip:
    """What a grip came to. Lengths are in metres."""

    style: str
    pose: Pose
    contacts: Mapping[str, float]
    """The gap of each phalanx that touches, and of the "palm". It is negative if pressed in."""
    loose: Mapping[str, float]
    """The gap of each of the style's pads that could not touch."""
    penetration: float
    """How far the skin lies in the prop, with the squeeze."""
    place: str = field(default="BODY", kw_only=True)
    """HAFT, LOOP, TRIGGER, FORE_END, BODY, SAVED, or HAND for one that cups the other hand."""
    choice: int = field(default=0, kw_only=True)
    choices: int = field(default=1, kw_only=True)
    """Its number from 0 among the prop's ranked grips, and how many those are."""


@dataclass(frozen=True)
class Request:
    """The options of ``Hand.grip``, once they are checked. Lengths are in the world."""

    style: str = "AUTO"
    move: str = "PROP"
    squeeze: float = 0.0
    at: Sequence[float] | None = None
    choice: int = 0
    flip: bool = False
    roll: float = 0.0
    slide: float = 0.0
    near: Sequence[float] | None = None
    """Where to take a large prop that has no handle."""
    pressed: Sequence[Array] | None = None
    """For a flat hand on a side: its place, and the ways of its fingers and its palm."""
    cup: tuple[Array, float] | None = None
    """The middle and the radius of an open vessel, whose body is taken from the side."""
    support: tuple[Array, Array] | None = None
    """A point of the surface that the prop lies on, and its normal. The fingers stay above it."""


@dataclass(frozen=True, eq=False)
class Found:
    """A grip, and how it is to come about."""

    grip: Grip
    motion: Array
    """The (4, 4) motion in the world that brings the prop into the hand."""
    role: Role
    saved: SavedGrip
    is_slanted: bool = False
    """Whether the fingers lie aslant, to suit an arm."""


class Search:
    """One hand's search for a grip of one prop.

    ``later`` are the motions in the world that the hand and the prop will have made by then. It
    keeps clear of the ``other`` hand, which comes with its pose and its own such motion, or else
    of one that is on the prop now.
    """

    def __init__(
        self,
        hand: HandRig,
        prop: bpy.types.Object,
        request: Request,
        later: tuple[Array, Array] | None = None,
        other: tuple[HandRig, Pose, Array] | None = None,
    ) -> None:
        self._hand, self._prop, self._request, self._now = hand, prop, request, hand_space(hand)
        hand_motion, prop_motion = later or (_STILL, _STILL)
        self.space: HandSpace = replace(
            self._now, from_world=self._now.from_world @ inverse(hand_motion)
        )
        self._placed = placed_prop(prop, self.space.from_world @ prop_motion)
        is_now = later is None and request.move != "PROP"
        if (
            other is None
            and is_now
            and (found := hand_on(self._placed, self.space.from_world, hand))
        ):
            other = found, hand_pose.read_pose(found), _STILL
        self.other: OtherHand | None = None
        if other:
            self.other = as_obstacle(*other[:2], prop, self.space.from_world @ other[2])

    @property
    def _surface(self) -> PropSurface:
        surface: PropSurface = self._placed.surface
        if support := self._request.support:
            to_hand = self.space.from_world
            point, normal = transform_points(to_hand, support[0]), to_hand[:3, :3] @ support[1]
            surface = OnSupport(surface, point, unit(normal))
        return WithHand(surface, self.other) if self.other else surface

    def again(self, request: Request) -> "Search":
        """Return this search with the same choices, and a request that otherwise differs."""
        other = copy(self)
        other._request = request
        return other

    @property
    def _role(self) -> Role:
        return "second" if self.other else "first"

    @cached_property
    def choices(self) -> list[Choice]:
        """The ways to grip, from the likeliest. Any that is too wide gives way to others."""
        request, placed, up = self._request, self._placed, unit(self.space.from_world[:3, 2])
        known = placed.known
        chooser = Chooser(
            known.finder, known.points, placed.placement, up, grip_styles(), request.style
        )
        if request.move == "NOTHING":
            found = chooser.in_hand(HOLLOW, self._point_in_reach())
        elif request.pressed:
            (point, *ways), to_hand = request.pressed, self.space.from_world
            found = chooser.pressed(
                transform_points(to_hand, point), *unit(ways @ to_hand[:3, :3].T)
            )
        elif request.at is not None:
            found = chooser.at(self._on_surface(request.at))
        else:
            found = saved_choices(self._prop, placed, self._role, request.style)
            near = None if request.near is None else self._on_surface(request.near)
            beside = chooser.beside(self.other) if self.other else []
            found += beside or chooser.anywhere(near)
            if request.cup and not beside:
                to_hand, (centre, radius) = self.space.from_world, request.cup
                side = chooser.round_cup(
                    transform_points(to_hand, centre),
                    radius * float(np.linalg.norm(to_hand[:3, 0])),
                )
                place = next(
                    (n for n, each in enumerate(found) if each.place == "BODY"), len(found)
                )
                found[place:place] = side
        fitting = [each for each in found if _excess(each, each.styles[0]) < _STRETCH]
        return fitting or found[:1]

    def handle(self) -> Array | None:
        """Return the world's point that the first choice takes, unless that is the prop's body."""
        first, to_world = self.choices[0], inverse(self.space.from_world)
        return None if first.place == "BODY" else transform_points(to_world, first.sites[0].centre)

    def _on_surface(self, point: Sequence[float]) -> Array:
        return np.asarray(
            self._placed.surface.nearest(transform_points(self.space.from_world, [point]))[0]
        )

    def _point_in_reach(self) -> Array:
        surface, rays = self._placed.surface, np.vstack([np.eye(3), -np.eye(3)])
        (point,) = surface.nearest(_PALM[None])
        beyond = float(np.linalg.norm(point - _PALM)) - _REACH
        if beyond > 0 and not surface.hits(np.tile(_PALM, (6, 1)), rays).all():
            raise GripError(self._out_of_reach(beyond + 20))
        return np.asarray(point)

    def _out_of_reach(self, gap: float) -> str:
        name, by = self._prop.name, self.space.in_mm(gap)
        return f"'{name}' is out of the fingers' reach by {by}. Move it, or let Grip move it."

    def numbers(self) -> list[int]:
        """Return the choice that was asked for, and then those that may stand in for it.

        A tool is never taken by its blade or its barrel merely because its handle would not do.
        """
        choices = self.choices
        first = self._request.choice % len(choices)
        place = choices[first].place
        is_strict = self._request.move != "NOTHING" and place in ("HAFT", "TRIGGER", "SAVED")
        later = range(first + 1, len(choices))
        if is_strict and not self.other:
            later = range(0)
        return [first, *(n for n in later if choices[n].place in (place, "BODY", "HAND"))]

    def best(self, preference: Preference | None = None) -> Found:
        """Return the first grip of ``numbers`` that holds, or say why the first does not."""
        refusals = []
        for number in self.numbers():
            try:
                return self.grip(number, preference)
            except GripError as error:
                refusals.append(error)
        raise refusals[0]

    def grip(self, number: int, preference: Preference | None = None) -> Found:
        """Return the grip of one choice, or say why it does not hold."""
        choice, request, reasons = self.choices[number], self._request, []
        slide = request.slide * float(np.linalg.norm(self.space.from_world[:3, 0]))
        adjustment = Adjustment(request.flip, request.roll, slide)
        with trying_poses(self._hand):
            gripper = self._gripper(request.squeeze * _INDENT)
            for style in choice.styles:
                if (excess := _excess(choice, style)) >= _STRETCH:
                    by = f"{self.space.in_mm(excess)} ({style.label})"
                    reasons.append(f"'{self._prop.name}' is too wide for this hand by {by}")
                    continue
                if (
                    style.index
                    and request.style == "AUTO"
                    and not adjustment.of(choice.sites[0]).trigger
                ):
                    style = grip_styles()["POWER"]
                if request.move == "NOTHING":
                    outcome = gripper.in_place(style, choice.sites[0])
                else:
                    costs = self._facing_other(preference) if self.other else preference
                    outcome = gripper.placed_in_hand(style, choice.sites, adjustment, costs)
                if (reason := self._objection(outcome, gripper.squeeze)) is None:
                    return self._found(outcome, number)
                reasons.append(reason)
        raise GripError(reasons[0])

    def _facing_other(self, preference: Preference | None) -> Preference:
        def costs(offsets: Array) -> Array:
            assert self.other is not None
            facing = _FACE_TO_FACE * (1 - offsets[:, 2, :3] @ self.other.across)
            gaps = np.linalg.norm(transform_points(offsets, self.other.middle) - HOLLOW, axis=1)
            facing += _CROWDED * np.maximum(BREADTH - gaps, 0)
            return np.asarray(facing + (preference or rotation_costs)(offsets))

        return costs

    def opened(self, pose: Pose) -> Pose:
        """Return a grip of the prop as it lies, opened a little wider than that."""
        wide, placed = grip_styles()["POWER"].shapes[-1].pose, self._placed
        points = transform_points(placed.placement, placed.known.points[:40_000])
        with trying_poses(self._hand):
            return self.space.pose(self._gripper(0.0).opened(pose, wide, points))

    def _gripper(self, squeeze: float) -> Gripper:
        postures = {name: each.pose for name, each in shipped_postures.postures().items()}
        return Gripper(self.space.spheres, self._skin_in, self._surface, postures, squeeze)

    @cached_property
    def _skin_in(self) -> Callable[[Array], SkinSpheres]:
        return skin_reader(self._hand, self._now, self._prop)

    def _found(self, outcome: Outcome, number: int) -> Found:
        space, metres = self.space, self.space.metres
        grip = Grip(
            outcome.style.name,
            space.pose(outcome.state.values),
            {name: gap * metres for name, gap in outcome.gaps.items() if gap <= TOUCHING},
            {name: gap * metres for name, gap in outcome.pads.items() if gap > TOUCHING},
            outcome.depth * metres,
            place=self.choices[number].place,
            choice=number,
            choices=len(self.choices),
        )
        motion = inverse(space.from_world) @ outcome.state.offset_in_hand @ space.from_world
        saved = in_own_space(self._placed, grip.style, outcome.site)
        return Found(grip, motion, self._role, saved, outcome.site.keeps_turn)

    def _objection(self, outcome: Outcome, squeeze: float) -> str | None:
        """Return why a grip will not do, if it will not."""
        name, in_mm, is_fixed = self._prop.name, self.space.in_mm, self._request.move == "NOTHING"
        for part, gap in sorted(outcome.gaps.items(), key=lambda each: each[1]):
            is_root = part == "palm" or part.endswith("proximal")
            if -gap > squeeze + (_PALM_OVERLAP if is_fixed and is_root else 2 * SUNK):
                advice = (
                    "Move it, or let Grip move it." if is_fixed else "Try another style, or Next."
                )
                what = f"'{name}' or the other hand" if self.other else f"'{name}'"
                return f"{what} would lie {in_mm(-gap)} deep in the {digit_of(part)}. {advice}"
        gaps = sorted(outcome.pads.values())
        miss = gaps[min(1, len(gaps) - 1)]
        if miss <= TOUCHING:
            return None
        if is_fixed:
            return self._out_of_reach(miss)
        return (
            f"The pads stay {in_mm(miss)} off '{name}' ({outcome.style.label}). Try another style."
        )


def _excess(choice: Choice, style: GripStyle) -> float:
    return (choice.span or choice.sites[0].width) - style.widest


def opened_pose(hand: HandRig, prop: bpy.types.Object, pose: Pose, motion: Array) -> Pose:
    """Return a grip, opened a little wider than the prop as it would be after a world motion."""
    later = None if np.allclose(motion, _STILL, atol=1e-6) else (_STILL, motion)
    return Search(hand, prop, Request(move="NOTHING"), later).opened(pose)
