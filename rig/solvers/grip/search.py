"""From a prop and a grip style to the hand's controls and the prop's offset in the hand.

The style gives a pose for the prop's width, and ``seating`` lays the best of the prop's sites
between that pose's pads. ``contact`` then settles the hand, coarsely
and again finely on the skin of the new pose. If that grip is flawed, a second start is tried, and
the lesser ``Outcome.flaw`` wins.

Controls are (controls,) radians. Lengths are hand millimetres, along the axes of the hand model,
and an offset is (4, 4). The kinds of grip follow Feix et al. 2016. The method is our own.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ...anatomy.hand.collision_spheres import CollisionSpheres
from ...anatomy.hand.controls import FINGERS
from ...anatomy.hand.grip_style import HAND_MM, GripStyle
from ...anatomy.hand.pose import Pose, digit_of, pose_array
from ...anatomy.hand.skin_spheres import SkinSpheres
from ...kinematics.transforms import Array, inverse, transform_points
from .closing import close_digits
from .contact import Aim, GripState, Pull, SkinGaps, motions_of
from .prop_shape import PropShape, Site
from .seating import AS_FOUND, Adjustment, Preference, Seat, placements
from .signed_distance import PropSurface, SignedDistanceCache

TOUCHING, SUNK = 3.0, 2.0
"""The widest gap that counts as a contact, and the most that skin may lie in the prop."""

# Tuning, by eye unless a source is given.
_SEARCH, _POLISH = (0.3, 0.3, 0.2, 0.2, 0.12, 0.08), (0.1, 0.06, 0.03)
"""The trust regions of the rounds, in radians."""
_CLEARANCE = 0.15
"""The gap that the skin aims for."""
_PAD_PULL, _REST_PULL = (0.8, 12.0), (0.3, 6.0)
"""The weight and reach of a ``Pull``: on a pad, and on a part that the prop only rests on."""
_FREE_GAP, _FREE_DEPTH = 0.7 * TOUCHING, 0.6 * SUNK
"""A pad's gap and the skin's depth that are no flaw."""
_WORST_GAP, _DEPTH_COST, _FLAWED = 6, 3, 0.85
"""The most flaw of one pad, the weight of depth, and the flaw that earns a second start."""
_OFF_PALM, _SLIDES, _SHIFT_COST = np.arange(0.0, 41, 4), np.array([0.0, 6, 12, -6, 18]), 0.5
"""The steps of a prop out of the palm, and of a handle along itself where a guard or a gun's tang
lies in the hand; and the depth that each millimetre of those is worth."""
_PLACEMENTS = 3
"""The most that are settled, while the skin stays in the prop."""
_ON_TRIGGER, _ON_FRAME = (0.7, 0.7, 0.4), (0.08, 0.6, 0.8)
"""How much the index finger minds missing its place: forwards, upwards and sideways."""
_POLISHED_AIM = 0.45
_OPEN_THUMB = {"thumb_flex": -0.4, "thumb_tip": -0.3, "thumb_spread": 0.26}
_THUMB_CLOSES, _THUMB_ADDUCTS = 0.5, 0.15
"""Radians: the pose that a closing thumb starts from, and how far past the style's it goes."""
_WIDER, _OPEN_GAPS = 24.0, {"distal": 7.0, "middle": 3.0}
"""How much wider than the prop an approaching hand opens, and how far its phalanges stand off."""
_OPENINGS, _NEARBY, _NEARBY_POINTS = 21, 70, 200
"""The openings that are tried, and the depth and least points of the prop that they must span."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """A settled grip, and how good it is."""

    style: GripStyle
    state: GripState
    gaps: Mapping[str, float]
    """The least gap of each phalanx and of the "palm"."""
    pads: Mapping[str, float]
    """The gap of each of the style's pads."""
    site: Site
    """Where the hand has come to lie on the prop."""

    @property
    def depth(self) -> float:
        """How far the skin lies in the prop."""
        return max(0.0, -min(self.gaps.values()))

    def flaw(self, squeeze: float) -> float:
        """Return the millimetres by which the grip misses its targets, all told."""
        loose = sum(min(max(gap - _FREE_GAP, 0), _WORST_GAP) for gap in self.pads.values())
        return _DEPTH_COST * max(self.depth - squeeze - _FREE_DEPTH, 0) + loose


class Gripper:
    """Finds grips of one hand on one prop.

    ``skin_in`` gives the hand's skin in a pose. It is exact there, and near it the skin goes with
    the bones. ``squeeze`` is the depth to which the skin presses in.
    """

    def __init__(
        self,
        spheres: CollisionSpheres,
        skin_in: Callable[[Array], SkinSpheres],
        surface: PropSurface,
        postures: Mapping[str, Pose],
        squeeze: float,
    ) -> None:
        self._spheres, self._skin_in, self._surface = spheres, skin_in, surface
        self._postures, self.squeeze = postures, squeeze
        self._last: SkinGaps | None = None

    def placed_in_hand(
        self,
        style: GripStyle,
        sites: list[Site],
        adjustment: Adjustment = AS_FOUND,
        preference: Preference | None = None,
    ) -> Outcome:
        """Return the grip with the prop put into the hand by one of some sites."""
        values = self._values(style.shape(sites[0].width).pose)
        skin = self._skin_in(values)
        seat, found = self._seat(style, sites[0], skin, values), []
        for site in islice(placements(seat, sites, self._surface, preference), _PLACEMENTS):
            found.append(self._placed(style, skin, values, (seat, adjustment.of(site))))
            if found[-1].depth < self.squeeze + SUNK:
                break
        return min(found, key=lambda each: each.flaw(self.squeeze))

    def _placed(
        self, style: GripStyle, skin: SkinSpheres, values: Array, place: tuple[Seat, Site]
    ) -> Outcome:
        seat, site = place
        usual = GripState(values, seat.offset_for(site))
        if site.by_knuckles:
            usual = GripState(
                values, self._cleared(skin, usual, seat.axes[:, 0] * _SLIDES[:, None])
            )
        best = self._settled(style, skin, (usual, usual), place, is_fixed=False)
        if best.flaw(self.squeeze) > _FLAWED and style.site != "HANDLE":
            offset_in_hand, digits = usual.offset_in_hand, {*map(digit_of, self._parts(style.pads))}
            if not site.by_knuckles:  # Off the palm, the fingers would no longer wrap a handle.
                offset_in_hand = self._cleared(skin, usual, np.outer(_OFF_PALM, (0, 0, -1)))
            start = GripState(self._closed_on(offset_in_hand, values, digits), offset_in_hand)
            other = self._settled(style, skin, (start, usual), place, is_fixed=False)
            best = min(best, other, key=lambda each: each.flaw(self.squeeze))
        return best

    def in_place(self, style: GripStyle, site: Site, *, starts: int = 2) -> Outcome:
        """Return the grip of a prop that stays where it is, with the width of a site."""
        values, offset_in_hand = self._values(style.shape(site.width).pose), np.eye(4)
        digits = {*map(digit_of, self._parts(style.pads))}
        closed = GripState(self._closed_on(offset_in_hand, values, digits), offset_in_hand)
        skin = self._skin_in(closed.values)
        place = self._seat(style, site, skin, values), site
        best = self._settled(style, skin, (closed, closed), place, is_fixed=True)
        if best.flaw(self.squeeze) > _FLAWED and (starts > 1 or best.depth > SUNK):
            usual = GripState(values, offset_in_hand)
            other = self._settled(style, skin, (usual, usual), place, is_fixed=True)
            best = min(best, other, key=lambda each: each.flaw(self.squeeze))
        return best

    def opened(self, pose: Pose, wide: Pose, points: Array) -> Array:
        """Return a gripping hand opened towards ``wide``, a little wider than the prop's points."""
        start, model = self._values(pose), self._spheres.model
        tried = start + np.linspace(0, 1, _OPENINGS)[:, None] * (self._values(wide) - start)
        tips = model.landmarks(tried)[:, 4::4] * HAND_MM / model.table.length
        spans = np.nanmin(np.linalg.norm(tips[:, 1:3] - tips[:, :1], axis=2), axis=1)
        away = np.linalg.norm(points - np.nanmean(tips[0], axis=0), axis=1)
        enough = np.partition(away, _NEARBY_POINTS)[_NEARBY_POINTS]
        nearby = points[away < max(away.min() + _NEARBY, enough)]
        thickness = PropShape(nearby, np.eye(3), tips[0, 0]).size[2]
        wanted = max(thickness, spans[0]) + _WIDER
        values = tried[int(np.minimum(spans, wanted).argmax())]
        skin, state = self._skin_in(values), GripState(values, np.eye(4))
        parts = [each.name.partition("_")[2] for each in model.mechanism.skeleton.segments]
        clearance = np.array([_OPEN_GAPS.get(part, 0.0) for part in parts])[skin.segments]
        contact = SkinGaps(skin, self._surface)
        begin = GripState(start, state.offset_in_hand)
        return contact.settle(
            begin, state, [], strides=_SEARCH, clearance=clearance, pivot=None
        ).values

    def _values(self, pose: Pose) -> Array:
        return pose_array(pose, self._spheres.model.mechanism.controls)

    def _parts(self, parts: Mapping[str, str]) -> dict[str, str]:
        """Give a phalanx that this hand lacks to the digit's last, and keep at least one finger."""
        digits = {digit.name: digit.segments for digit in self._spheres.model.table.digits}
        fingers = [name for name in parts if digit_of(name) in FINGERS]
        if fingers and not any(digit_of(name) in digits for name in fingers):
            stand_in = f"{[*digits][1]}_{fingers[0].partition('_')[2]}"
            parts = {**parts, stand_in: parts[fingers[0]]}
        digits["palm"] = ("palm",)
        return {
            name if name in own else own[-1]: face
            for name, face in parts.items()
            if (own := digits.get(digit_of(name)))
        }

    def _cleared(self, skin: SkinSpheres, state: GripState, shifts: Array) -> Array:
        """Return an offset after the first of (n, 3) shifts that clears the palm, or the best."""
        model = self._spheres.model
        roots = [model.mechanism.skeleton.index[d.segments[0]] for d in model.table.digits]
        own = np.flatnonzero(np.isin(skin.segments, [0, *roots]))[::4]
        motions = motions_of(model, state.values)[skin.segments[own]]
        centres = transform_points(motions, skin.centres[own])
        cache, tried = SignedDistanceCache(self._surface, len(own)), []
        for shift in shifts:
            offset_in_hand = state.offset_in_hand.copy()
            offset_in_hand[:3, 3] += shift
            gaps = cache(transform_points(inverse(offset_in_hand), centres), skin.radii[own])[0]
            depth = float(np.maximum(skin.radii[own] - SUNK - gaps, 0).sum())
            tried.append(
                (depth + _SHIFT_COST * float(np.linalg.norm(shift)) * bool(depth), offset_in_hand)
            )
            if not depth:
                break
        return min(tried, key=lambda each: each[0])[1]

    def _closed_on(self, offset_in_hand: Array, values: Array, digits: set[str]) -> Array:
        """Close some digits from wide open: fingers to a fist, and the thumb in its plane."""
        names = list(self._spheres.model.mechanism.controls)
        pose = Pose(**dict(zip(names, values.tolist(), strict=True)))
        spreads = {f"{each}_spread": pose.values[f"{each}_spread"] for each in FINGERS}
        ends = [
            pose.blend(self._postures[name].replace(**spreads), digits=digits & {*FINGERS})
            for name in ("FLAT", "FIST")
        ]
        if "thumb" in digits:
            ends[0] = ends[0].replace(**_OPEN_THUMB)
            bent = {name: pose.values[name] + _THUMB_CLOSES for name in ("thumb_flex", "thumb_tip")}
            ends[1] = ends[1].replace(
                **bent, thumb_spread=pose.values["thumb_spread"] - _THUMB_ADDUCTS
            )
        return close_digits(self._spheres, self._surface, offset_in_hand, *map(self._values, ends))

    def _seat(self, style: GripStyle, site: Site, skin: SkinSpheres, values: Array) -> Seat:
        parts = self._parts(style.pads), self._parts(style.rests)
        return Seat(style, site.width, skin, motions_of(self._spheres.model, values), *parts)

    def _aim(self, style: GripStyle, site: Site, skin: SkinSpheres) -> Aim | None:
        """Return where the index finger's pad goes, on a gun."""
        trigger, across = site.trigger, site.axes[:, 2]
        if trigger is None or style.index is None:
            return None
        (name,) = self._parts({"index_distal": "pad"})
        patch = skin.patch(name, "pad")
        spheres = skin.centres[patch]
        sphere = int(patch[np.linalg.norm(spheres - spheres.mean(axis=0), axis=1).argmin()])
        axes = np.array([trigger.muzzle, np.cross(across, trigger.muzzle), across])
        if style.index == "TRIGGER":
            point = trigger.face + trigger.muzzle * skin.radii[sphere]
            return Aim(sphere, point, np.diag(_ON_TRIGGER) @ axes)
        point = trigger.frame - across * (trigger.thickness / 2 + skin.radii[sphere])
        return Aim(sphere, point + 30 * trigger.muzzle, np.diag(_ON_FRAME) @ axes)

    def _settled(
        self,
        style: GripStyle,
        skin: SkinSpheres,
        states: tuple[GripState, GripState],
        place: tuple[Seat, Site],
        *,
        is_fixed: bool,
    ) -> Outcome:
        """Settle from the first of two states, while keeping near the second."""
        (state, usual), (seat, site), pads = states, place, self._parts(style.pads)
        for strides in (_SEARCH, _POLISH):
            skin = skin if strides is _SEARCH else self._skin_in(state.values)
            aim = self._aim(style, site, skin)
            if aim and strides is _POLISH:  # It must not press the finger into a thin guard.
                aim = replace(aim, weights=aim.weights * _POLISHED_AIM)
            contact = self._last = SkinGaps(skin, self._surface, aim, self._last)
            pulls = [Pull(skin.patch(*each), *_PAD_PULL) for each in pads.items()]
            pulls += [
                Pull(skin.patch(*each), *_REST_PULL) for each in self._parts(style.rests).items()
            ]
            state = contact.settle(
                state, usual, pulls, strides=strides, clearance=_CLEARANCE - self.squeeze,
                pivot=None if is_fixed else site.centre, turns=not site.keeps_turn,
            )  # fmt: skip
        back = inverse(state.offset_in_hand)
        centre, axes = transform_points(back, seat.centre_for(site)), back[:3, :3] @ seat.axes
        gaps, model = contact.gaps(state), self._spheres.model
        index = model.mechanism.skeleton.index
        phalanges = [name for digit in model.table.digits for name in digit.segments[1:]]
        least = {name: float(gaps[skin.segments == index[name]].min()) for name in phalanges}
        on_palm = ~np.isin(skin.segments, [index[name] for name in phalanges])
        return Outcome(
            style,
            state,
            least | {"palm": float(gaps[on_palm].min(initial=HAND_MM))},
            {name: float(gaps[skin.patch(name, face)].min()) for name, face in pads.items()},
            replace(site, centre=centre, axes=axes),
        )
