"""Retargeting a pose that was made on the default hand to a hand of other proportions.

The pose's ``Meaning`` becomes goals for an ``Adaptation``, which minimises their squares together
with the overlaps and the change of pose. The fingers are solved first and then the thumb, or the
other way round where the fingers close over it. Solved at once, they would dodge each other by
leaving a fist half open.

A character's spheres were measured on its mesh, so its contacts close on them. Our own hand's are
presumed, so its contacts keep the gaps that the same spheres have on the default hand, and a hand
that is nearly the default gets nearly the shipped values.

Controls are radians, and lengths are shares of the hand's. The method is our own.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise, product
from math import radians

import numpy as np
from numpy.typing import NDArray

from ...anatomy.hand.collision_spheres import CollisionSpheres, collision_spheres_of
from ...anatomy.hand.controls import FINGERS, OFFSETS
from ...anatomy.hand.model import HandModel
from ...anatomy.hand.pose import Pose, digit_of, pose_array
from ...anatomy.hand.variation import is_default
from ...kinematics.transforms import Array, unit
from . import posture_goals as goals
from .adaptation import GIVE, PALM_GIVE, Adaptation, allowed_gaps
from .finger_roles import cast_fingers, recast
from .posture_goals import SOFTNESS, Goal
from .posture_meaning import FOLDED, TOUCHING, default_spheres, meaning_of

__all__ = ["Adaptation", "adapt"]

# Tuning, by eye unless a source is given.
_PINCH, _LEAN, _PLACE = 3.0, 0.3, 0.15
"""The weights of closing a pinch, of the thumb's other contacts, and of where they are."""
_CLOSE, _KEEP, _CROSS = 0.15, 0.5, 0.6
"""The weights of a fingertip's gap from a character's palm and from our own, and of a crossing."""
_SEAL = 0.3
"""The weight of a slit between fingers that are held together."""
_SIDE = 0.6
"""How far a fingertip's sides stand out of its sphere, against how far its end does."""
_PAD = 0.55
"""Below this cosine from its bone, a fingertip is met on the pad that its sphere was sized to."""
_NEARBY = 0.05
"""The distance over which the palm's height is averaged."""
_AIM, _BEND = 0.05, 0.04
"""For each radian, the weights of a finger's aim and of its two bends."""
_LEVEL, _ABREAST = 0.04, 0.7
"""The same for the angle between the fingertips of a row, and for any past the widest."""
_ROW_ANGLE = radians(12)
"""The widest angle between any two fingers that lie side by side."""
_CLENCHED = radians(180)
"""The whole bend beyond which the palm, and not its neighbours, says where a finger lies."""
_RESTING = 0.022
"""On the default hand, spheres with a narrower gap than this are skin on skin."""
_FOLDED_REACH = 0.2
"""How far a thumb goes for another closed finger, if the one that it held is missing."""


@lru_cache(maxsize=1024)
def adapt(model: HandModel, pose: Pose) -> Pose:
    """Return the pose that does on this hand what ``pose`` does on the default one."""
    if pose == Pose() or _is_default(model):
        return pose
    return _Retargeting(model, pose).solve()


@lru_cache(maxsize=32)
def _is_default(model: HandModel) -> bool:
    return is_default(model.table)


class _Retargeting:
    """The goals of one pose on one hand, and the order in which they are met."""

    def __init__(self, model: HandModel, pose: Pose) -> None:
        self._spheres, self._meaning = collision_spheres_of(model), meaning_of(pose)
        self._model, self._is_character = self._spheres.model, model.table.is_tailored
        self._roles = cast_fingers([d.name for d in model.table.digits[1:]], self._meaning)
        self._start = recast(self._model, pose, self._meaning, self._roles)
        clenched = {role for role in FINGERS if self._meaning.bend(role) > _CLENCHED}
        self._clenched = self._players(clenched.difference(self._meaning.covering))
        self._overhangs = _overhangs(self._spheres) * self._is_character
        self._least = self._least_gaps()
        # On our own hand the pad leaves the offsets to the animator, so its postures need none.
        with_offsets = {digit_of(name) for name, value in self._start.offsets.items() if value}
        self._controls = [
            name
            for name in model.mechanism.controls
            if self._is_character or name not in OFFSETS or digit_of(name) in with_offsets
        ]

    def solve(self) -> Pose:
        """Return the adapted pose."""
        one, other = self._spheres.pair_digits
        shaping = list(self._finger_goals())
        pose = self._shape_fingers(shaping)
        finger = self._touched()
        if self._meaning.is_thumb_on_palm or (finger is None and self._holds_a_finger()):
            covering = self._players(self._meaning.covering)
            counted = (one == "thumb") & ~np.isin(other, covering)
            lying = list(self._palm_goals())
            pose = self._step(pose, ["thumb"], counted, lying).solve()
            if not covering:
                return pose
            everything = np.ones(len(one), dtype=bool)
            return self._step(pose, ["thumb", *covering], everything, [*lying, *shaping]).solve()
        if finger is None:
            return self._step(pose, ["thumb"], one == "thumb", []).solve()
        return self._meet(pose, finger)

    def _shape_fingers(self, shaping: Sequence[Goal]) -> Pose:
        """Solve the fingers. Clenched ones close first, and then part or join only by spreading."""
        (one, other), clenched = self._spheres.pair_digits, self._clenched
        in_fist = (one != other) & np.isin(one, clenched) & np.isin(other, clenched)
        pose = self._step(self._start, self._roles, (one != "thumb") & ~in_fist, shaping).solve()
        if not in_fist.any():
            return pose
        spreads = [f"{finger}_spread" for finger in clenched]
        aims = [self._bends_of(pose), *self._seals(clenched)]
        step = Adaptation(self._spheres, pose, spreads, one != "thumb", aims, self._least)
        return step.solve(step.usual)

    def _rows(self) -> list[list[str]]:
        """Return the rows of fingers that lie side by side, without the clenched ones."""
        rows = map(self._players, self._meaning.together)
        rows_open = ([finger for finger in row if finger not in self._clenched] for row in rows)
        return [row for row in rows_open if len(row) > 1]

    def _step(
        self, pose: Pose, digits: Collection[str], counted: NDArray[np.bool_], aims: Sequence[Goal]
    ) -> Adaptation:
        names = [name for name in self._controls if digit_of(name) in digits]
        aims = [*aims, self._clear_of_thenar]
        return Adaptation(self._spheres, pose, names, counted, aims, self._least)

    @cached_property
    def _clear_of_thenar(self) -> Goal:
        spheres = self._spheres
        tips = [sphere for finger in self._roles for sphere in spheres.of(finger)[-2:]]
        one, other = np.array([*product(tips, spheres.thenar)]).T
        return goals.kept_apart(one, other, np.full(len(one), -PALM_GIVE))

    def _players(self, roles: Collection[str | None]) -> list[str]:
        return [finger for finger, role in self._roles.items() if role in roles]

    def _gap(self, usual: float, give: float) -> float:
        """Return the gap to aim for, given the one on the default hand."""
        return -give / 2 if self._is_character and usual < _RESTING else usual

    def _least_gaps(self) -> Array:
        least = allowed_gaps(self._spheres)
        if self._is_character:
            one, other = self._spheres.pairs
            with_thumb = self._spheres.pair_digits[0] == "thumb"
            is_pinch = np.isin(self._spheres.pair_digits[1], self._players([self._meaning.pinched]))
            sides = _SIDE * (self._overhangs[one] + self._overhangs[other])
            return np.asarray(least + sides * (with_thumb & ~is_pinch))
        pairs = zip(*self._spheres.pair_digits, strict=True)
        usual = [self._meaning.gaps[one, "palm" if one == other else other] for one, other in pairs]
        return np.asarray(np.minimum(least, np.subtract(usual, SOFTNESS)))

    def _bends_of(self, pose: Pose) -> Goal:
        """Keep the fingers' outer joints, whose habits would change with their spreads."""
        mechanism = self._model.mechanism
        bends = [n for a, n in mechanism.skeleton.columns.items() if a.endswith(("pip", "dip"))]
        angles = mechanism.angles(pose_array(pose, mechanism.controls))
        return goals.bent(bends, angles[bends], _BEND)

    def _finger_goals(self) -> Iterator[Goal]:
        meaning, spheres = self._meaning, self._spheres
        yield self._bends_of(self._start)
        for finger, role in self._roles.items():
            end, gap = spheres.of(finger)[-2:], meaning.gaps[role, "palm"]
            if not self._is_character and finger in self._clenched:
                yield goals.gap_of(end, spheres.palm, gap, _KEEP)
            elif gap < _RESTING:
                yield goals.no_further(end, spheres.palm, SOFTNESS - PALM_GIVE / 2, _CLOSE)
        aiming = [finger for finger in self._roles if finger not in self._clenched]
        if self._is_character and aiming:
            roots = np.array([spheres.of(finger)[0] for finger in aiming])
            aims = np.array([meaning.aims[self._roles[finger]] for finger in aiming])
            aims[:, 0] *= len(self._roles) > 1  # A mitten has no neighbour to spread from.
            yield goals.aimed(roots, unit(aims), _AIM)
        yield from self._row_goals()
        for one, other in meaning.crossed:
            if len(pair := self._players((one, other))) == 2:
                across = meaning.tips[other][0] - meaning.tips[one][0] + SOFTNESS
                first, second = (spheres.of(finger)[-1] for finger in pair)
                yield goals.crossing(first, second, across, _CROSS)

    def _row_goals(self) -> Iterator[Goal]:
        """Close the slits between fingers that are held together, and keep them side by side."""
        for row in self._rows():
            yield from self._seals(row)
            if self._is_character:
                bones, lengths = map(np.array, zip(*map(self._phalanges, row), strict=True))
                yield goals.abreast(bones, lengths, _ROW_ANGLE, _ABREAST, _LEVEL)

    def _seals(self, fingers: Sequence[str]) -> Iterator[Goal]:
        for pair in pairwise(fingers):
            one, other = (self._roles[finger] for finger in pair)
            if any(one in row and other in row for row in self._meaning.together):
                gap = 0.0 if self._is_character else self._meaning.slits[one] + SOFTNESS
                first, second = map(self._spheres.outer_half, pair)
                yield goals.no_further(first, second, gap, _SEAL)

    def _phalanges(self, finger: str) -> tuple[list[int], list[float]]:
        """Return a sphere of each of three phalanges, and their lengths. Two have one halved."""
        _, *own = self._model.digit(finger).segments
        names, skeleton = [*own[:2], own[-1]], self._model.mechanism.skeleton
        lengths = [skeleton[name].length / names.count(name) for name in names]
        return [self._spheres.segments.index(name) for name in names], lengths

    def _holds_a_finger(self) -> bool:
        contacts = self._meaning.contacts.items()
        return any(c.gap < TOUCHING and self._meaning.bend(f) > FOLDED for f, c in contacts)

    def _touched(self) -> str | None:
        """Return the finger of this hand that the thumb is to meet, if any."""
        meaning, is_holding = self._meaning, self._holds_a_finger()
        gaps = {finger: meaning.contacts[role].gap for finger, role in self._roles.items()}
        for finger in sorted(gaps, key=gaps.__getitem__):
            role = self._roles[finger]
            reach = _FOLDED_REACH if is_holding and meaning.bend(role) > FOLDED else TOUCHING
            if role == meaning.pinched or gaps[finger] < reach:
                return finger
        return None

    def _meet(self, pose: Pose, finger: str) -> Pose:
        """Bring the thumb to a finger. A pinching finger comes too, and takes its row along."""
        meaning, spheres, role = self._meaning, self._spheres, self._roles[finger]
        contact, along = meaning.contacts[role], spheres.of(finger)
        tip, host = spheres.of("thumb")[-1], along[round(contact.along * (len(along) - 1))]
        gap = self._gap(min(each.gap for each in meaning.contacts.values()), GIVE)
        is_pinch, (one, other) = role == meaning.pinched, spheres.pair_digits
        host = host if is_pinch else _nearest_edge(spheres, host)
        cosines = contact.end_on, contact.direction[1]
        shares = np.interp(cosines, (_PAD, 1), (0, 1)) if is_pinch else (_SIDE, _SIDE)
        gap += float(self._overhangs[[tip, host]] @ shares)
        reach = spheres.radii[[tip, host]].sum() / self._model.table.length + gap
        place = tip, host, contact.direction * reach, _PLACE
        aims = [
            goals.gap_of(np.array([tip]), np.array([host]), gap, _PINCH if is_pinch else _LEAN),
            goals.placed_on(*place),
        ]
        moving = ["thumb"]
        if is_pinch:
            moving += self._players(next((row for row in meaning.together if role in row), [role]))
            aims += self._row_goals()
        step = self._step(pose, moving, np.isin(one, moving) | np.isin(other, moving), aims)
        starts = [step.usual, step.seed(*place)]
        if is_pinch and self._is_character:
            # Spread the other way, a well bent finger brings its tip nearer to a short thumb.
            starts.append(np.where(np.array(step.names) == f"{finger}_spread", np.pi, starts[1]))
        return step.solve(*starts)

    def _palm_goals(self) -> Iterator[Goal]:
        """Lay the thumb's tip as far across the row of knuckles, and as far up the palm."""
        spheres, thumb = self._spheres, self._spheres.of("thumb")
        usual, own = (
            _knuckles(default_spheres().model, FINGERS),
            _knuckles(self._model, self._roles),
        )
        x, y, z = self._meaning.tips["thumb"]
        across = (x - usual[0, 0]) / (usual[-1, 0] - usual[0, 0])
        up = y / usual[:, 1].mean()
        place = own[0, 0] + across * (own[-1, 0] - own[0, 0]), up * own[:, 1].mean()
        gap = self._meaning.gaps["thumb", "palm"] if self._meaning.is_thumb_on_palm else 0.0
        gap = self._gap(gap, GIVE)
        height = z - _skin_under(default_spheres(), (x, y)) if self._meaning.is_thumb_on_palm else 0
        height = min(height, -spheres.radii[thumb[-1]] / self._model.table.length)
        yield goals.placed_at(
            thumb[-1], np.append(place, _skin_under(spheres, place) + height), _PLACE
        )
        yield goals.gap_of(thumb[-2:], spheres.palm, gap, _LEAN)


def _nearest_edge(spheres: CollisionSpheres, sphere: int) -> int:
    """Return the sphere on the thumb's side of a section. Only a mitten's has more than one."""
    name = spheres.segments[sphere]
    own, axes = spheres.on(name), spheres.model.mechanism.skeleton[name].rest[:3, :2]
    aside, along = ((spheres.centres[own] - spheres.centres[sphere]) @ axes).T
    return int(own[np.where(np.abs(along) < 0.01 * spheres.radii[sphere], aside, -1).argmax()])


def _skin_under(spheres: CollisionSpheres, place: tuple[float, float]) -> float:
    """Return the Z of the relaxed palm's skin about a place."""
    size = spheres.model.table.length
    centres, radii = spheres.centres[spheres.palm] / size, spheres.radii[spheres.palm] / size
    weights = 1 / (((centres[:, :2] - place) ** 2).sum(axis=1) + _NEARBY**2) ** 2
    return float(np.average(centres[:, 2] - radii, weights=weights))


def _overhangs(spheres: CollisionSpheres) -> Array:
    """Return how far each digit's end stands out of its last sphere, which is sized to its pad."""
    overhangs = np.zeros(len(spheres.radii))
    for digit in spheres.model.table.digits:
        tip, end = spheres.of(digit.name)[-1], spheres.model.last_segment(digit.name).tail
        overhangs[tip] = max(np.linalg.norm(end - spheres.centres[tip]) - spheres.radii[tip], 0)
    return overhangs / spheres.model.table.length


def _knuckles(model: HandModel, fingers: Collection[str]) -> Array:
    heads = [model.mechanism.skeleton[f"{finger}_proximal"].head for finger in fingers]
    return np.array(heads) / model.table.length
