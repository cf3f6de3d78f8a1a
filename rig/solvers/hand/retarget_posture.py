"""Retargeting a pose that was made on the default hand to a hand of other proportions.

Within the controls' limits, it minimises the weighted sum of the squares of:

- each control's change;
- each overlap of two collision spheres, beyond a small allowance;
- if the thumb touched a finger, its gap from that finger and its distance from the same spot.

The fingers' spreads, their bends and the thumb are solved in turn. Controls are radians, and
residuals are metres in the hand model's space. The method is our own.
"""

from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from ...anatomy.hand.collision_spheres import CollisionSpheres, collision_spheres_of
from ...anatomy.hand.controls import CONTROLS, FINGERS
from ...anatomy.hand.default import default_table
from ...anatomy.hand.model import HandModel
from ...anatomy.hand.pose import Pose, digit_of, pose_array
from ...kinematics.transforms import Array, Indices, transform_points, unit
from .controls import chain_of, control_limits, solve_controls

# Tuning, by eye unless a source is given.
# Lengths are shares of the hand's, and weights are such shares for each radian.
_TOUCHING, _GIVE, _PALM_GIVE = 0.03, 0.006, 0.02
"""The widest gap of a contact, and the overlap allowed between digits and with the palm."""
_STAY = {"thumb": 0.02, "finger": 0.02, "offset": 0.03}
"""The weights of a control's change."""
_PINCH, _LEAN, _PLACE = 3.0, 0.3, 0.15
"""The weights of closing a pinch, of any other contact, and of where on the finger it is."""
_PINCH_ALONG, _PINCH_FACING = 0.8, -0.2
"""A pinch lies beyond this share of the finger, and above this cosine from its palm side."""
_SOFTNESS = 0.004
"""The width over which an overlap's cost sets in."""
_SEEDS, _SEED_SCATTER, _SEED_GAIN = 400, 0.45, 0.9
"""Random starts, their deviation in radians, and the share of the cost that the best must beat."""
_CLOSINGS = 21
"""The samples of a finger's path from relaxed to posed."""
_TOLERANCE, _STEPS = 4e-5, 40


@dataclass(frozen=True)
class DigitContact:
    """Where the thumb's tip lies on a finger."""

    finger: str
    along: float
    """From 0 at the first ball of the finger to 1 at its tip."""
    direction: Array
    """From the finger to the thumb, in the frame of the finger's bone."""

    @property
    def is_pinch(self) -> bool:
        """Whether the finger meets the thumb halfway, rather than being leant on."""
        return bool(self.along > _PINCH_ALONG and self.direction[2] > _PINCH_FACING)


@lru_cache(maxsize=512)
def adapt(model: HandModel, pose: Pose) -> Pose:
    """Return the pose that does on this hand what ``pose`` does on the default one."""
    spheres, contact = collision_spheres_of(model), _contact(pose)
    fingers = [digit.name for digit in model.table.digits[1:]]
    if contact and contact.finger not in fingers:
        place = FINGERS.index(contact.finger)
        stand_in = min(fingers, key=lambda finger: abs(FINGERS.index(finger) - place))
        pose, contact = _lent(pose, contact.finger, stand_in), replace(contact, finger=stand_in)
    controls = list(model.mechanism.controls)
    spreads = [name for name in controls if name.endswith("spread") and digit_of(name) != "thumb"]
    bends = [name for name in controls if digit_of(name) != "thumb" and name not in spreads]
    one, other = spheres.pair_digits
    # In turn, since together they would dodge each other by leaving a fist half open.
    parted = Adaptation(spheres, pose, spreads, (one != other) & (one != "thumb")).solve().values
    pose = pose.replace(**{name: max(parted[name], pose.values[name]) for name in spreads})
    pose = Adaptation(spheres, pose, bends, one == other).solve()
    moving = ("thumb", contact.finger) if contact and contact.is_pinch else ("thumb",)
    names = [name for name in controls if digit_of(name) in moving]
    counted = (one == "thumb") | ((one == other) & np.isin(one, moving))
    return Adaptation(spheres, pose, names, counted, contact).solve()


class Adaptation:
    """The change of pose, the overlaps and the miss of a contact, by some controls.

    ``counted`` picks the pairs of spheres that are to be kept apart.
    """

    def __init__(
        self,
        spheres: CollisionSpheres,
        pose: Pose,
        names: list[str],
        counted: NDArray[np.bool_],
        contact: DigitContact | None = None,
    ) -> None:
        self._spheres, self._pose, self._names, self._contact = spheres, pose, names, contact
        self._size = size = spheres.model.table.length
        self._usual, self._stay = pose_array(pose, names), size * np.array([*map(_stay, names)])
        one, other = spheres.pairs
        self._one, self._other = one, other = one[counted], other[counted]
        on_palm = np.char.endswith(np.array(spheres.segments)[other], "metacarpal")
        touching = spheres.radii[one] + spheres.radii[other]
        # Fat fingers overlap even when relaxed, and may go on doing so.
        relaxed = np.linalg.norm(spheres.centres[one] - spheres.centres[other], axis=1)
        self._least = np.minimum(relaxed, touching - size * np.where(on_palm, _PALM_GIVE, _GIVE))
        self._points = dict(spheres.by_segment)
        if contact:
            along = spheres.of(contact.finger)
            self._ends = spheres.of("thumb")[-1:], along[[round(contact.along * (len(along) - 1))]]
            self._reach = float(spheres.radii[np.concatenate(self._ends)].sum())
            segment = spheres.model.mechanism.skeleton[spheres.segments[self._ends[1][0]]]
            spot = (
                spheres.centres[self._ends[1][0]]
                + segment.rest[:3, :3] @ contact.direction * self._reach
            )
            self._spot = {segment.name: np.append(spot, 1)[None]}
            self._marker = chain_of(spheres.model, pose, self._spot, names)
            self._firmness = _PINCH if contact.is_pinch else _LEAN
        self._chain = chain_of(spheres.model, pose, self._points, names)

    def solve(self) -> Pose:
        """Return the adapted pose."""
        model = self._spheres.model
        starts = [self._usual, self._seed()] if self._contact else [self._closed()]
        ends = [
            solve_controls(model, self, self._names, each, tolerance=_TOLERANCE, steps=_STEPS)
            for each in starts
        ]
        costs = [np.linalg.norm(self(each)[0]) for each in ends]
        # A near tie goes to the plain start, so that like hands get like poses.
        best = ends[-1] if costs[-1] < _SEED_GAIN * costs[0] else ends[0]
        return self._pose.replace(**dict(zip(self._names, best, strict=True)))

    def __call__(self, unknowns: Array) -> tuple[Array, Array]:
        centres, speeds = map(np.concatenate, zip(*self._chain(unknowns).values(), strict=True))

        def apart(one: Indices, other: Indices) -> tuple[Array, Array]:
            offsets = centres[one] - centres[other] + 1e-12 * self._size
            jacobian = np.einsum("pk,pkn->pn", unit(offsets), speeds[one] - speeds[other])
            return np.linalg.norm(offsets, axis=1), jacobian

        distances, jacobian = apart(self._one, self._other)
        # A soft edge, so that the solver sees a wall before it steps into it.
        spare = distances - self._least
        soft = np.hypot(spare, _SOFTNESS * self._size)
        sunk = (1 - spare / soft) / 2
        parts = [
            (self._stay * (unknowns - self._usual), np.diag(self._stay)),
            ((spare - soft) / 2, jacobian * sunk[:, None]),
        ]
        if self._contact:
            (distance, gradient), tip = apart(*self._ends), self._ends[0][0]
            ((spot, moving),) = self._marker(unknowns).values()
            gap = distance - self._reach + 0.5 * _GIVE * self._size
            parts += [
                (self._firmness * gap, self._firmness * gradient),
                (_PLACE * (centres[tip] - spot[0]), _PLACE * (speeds[tip] - moving[0])),
            ]
        rows, jacobian = map(np.concatenate, zip(*parts, strict=True))
        return rows, jacobian

    def _tried(self, seeds: Array) -> tuple[Array, Array, Array]:
        """Return the segments' motions, the spheres' centres and the overlaps, for many poses."""
        spheres, mechanism = self._spheres, self._spheres.model.mechanism
        values = np.tile(pose_array(self._pose, mechanism.controls), (len(seeds), 1))
        values[:, [list(mechanism.controls).index(name) for name in self._names]] = seeds
        motions = mechanism.motions(values)
        centres = transform_points(motions[:, spheres.segment_numbers], spheres.centres)
        apart = np.linalg.norm(centres[:, self._one] - centres[:, self._other], axis=2)
        return motions, centres, np.maximum(self._least - apart, 0)

    def _closed(self) -> Array:
        """Return a start in which each finger has closed only as far as it meets itself."""
        shares, segments = np.linspace(0, 1, _CLOSINGS), self._spheres.segments
        overlaps = self._tried(shares[:, None] * self._usual)[2] > 0
        one, other = (
            np.array([digit_of(segments[n]) for n in e]) for e in (self._one, self._other)
        )
        start = self._usual.copy()
        for place, digit in enumerate(map(digit_of, self._names)):
            blocked = overlaps[:, (one == digit) & (other == digit)].any(axis=1)
            start[place] *= shares[blocked.argmax()] if blocked.any() else 1.0
        return start

    def _seed(self) -> Array:
        """Return the best of many starts. A thumb that starts among the fingers stays caught."""
        spheres, mechanism = self._spheres, self._spheres.model.mechanism
        steps = np.random.default_rng(0).normal(0, _SEED_SCATTER, (_SEEDS, len(self._names)))
        seeds = np.clip(self._usual + steps, *control_limits(spheres.model, self._names))
        motions, centres, overlaps = self._tried(seeds)
        ((name, spot),) = self._spot.items()
        spots = transform_points(motions[:, mechanism.skeleton.index[name]], spot[0, :3])
        misses = (
            self._stay * (seeds - self._usual),
            overlaps,
            2 * _PLACE * (centres[:, self._ends[0][0]] - spots),
        )
        return np.asarray(seeds[(np.hstack(misses) ** 2).sum(axis=1).argmin()])


def _stay(control: str) -> float:
    if digit_of(control) == "thumb":
        return _STAY["thumb"]
    return _STAY["offset" if control.endswith(("curl", "tip")) else "finger"]


@cache
def _default_spheres() -> CollisionSpheres:
    return collision_spheres_of(HandModel(default_table().without_motors()))


def _contact(pose: Pose) -> DigitContact | None:
    """Return where the default hand's thumb touches a finger in a pose, if it does."""
    spheres = _default_spheres()
    mechanism = spheres.model.mechanism
    motions = mechanism.motions(pose_array(pose, mechanism.controls))[spheres.segment_numbers]
    centres, tip = transform_points(motions, spheres.centres), spheres.of("thumb")[-1]
    gaps = np.linalg.norm(centres - centres[tip], axis=1) - spheres.radii - spheres.radii[tip]
    finger = min(FINGERS, key=lambda name: gaps[spheres.of(name)].min())
    along = spheres.of(finger)
    place = int(gaps[along].argmin())
    if gaps[along[place]] > _TOUCHING * spheres.model.table.length:
        return None
    rest = spheres.model.mechanism.skeleton[spheres.segments[along[place]]].rest
    bone = (motions[along[place]] @ rest)[:3, :3]
    return DigitContact(
        finger, place / (len(along) - 1), bone.T @ unit(centres[tip] - centres[along[place]])
    )


def _lent(pose: Pose, missing: str, stand_in: str) -> Pose:
    """Give one finger the bend of another, which the hand lacks."""
    values = pose.values
    actions = [name.partition("_")[2] for name in CONTROLS if digit_of(name) == missing]
    return pose.replace(
        **{f"{stand_in}_{a}": values[f"{missing}_{a}"] for a in actions if a != "spread"}
    )
