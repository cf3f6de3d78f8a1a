"""From a prop and a grip style to the hand's controls and the prop's offset in the hand.

The style gives a pose for the prop's width. Each site of the prop is laid between that pose's pads,
and the one with the least misfit and rotation is kept. ``contact`` then settles the hand, coarsely
and again finely on the skin of the new pose. If that grip is flawed, a second start is tried, and
the lesser ``Outcome.flaw`` wins.

Controls are (controls,) radians. Lengths are hand millimetres, along the axes of the hand model,
and an offset is (4, 4). The kinds of grip follow Feix et al. 2016. The method is our own.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ...anatomy.hand.collision_spheres import CollisionSpheres
from ...anatomy.hand.controls import FINGERS
from ...anatomy.hand.grip_style import HAND_MM, GripStyle
from ...anatomy.hand.pose import Pose, digit_of, pose_array
from ...anatomy.hand.skin_spheres import SkinSpheres
from ...kinematics.transforms import Array, inverse, rotation_about, transform_points, unit
from .closing import close_digits
from .contact import GripState, Pull, SkinGaps, motions_of
from .prop_shape import PropShape, Site, site_axes
from .signed_distance import PropSurface, distances

TOUCHING, SUNK = 3.0, 2.0
"""The widest gap that counts as a contact, and the most that skin may lie in the prop."""

# Tuning, by eye unless a source is given.
_ROOM_FOR_FOUR = 76.0
"""The length of a handle's hole that takes four fingers."""
_TINY, _SMALL, _THIN, _PEN, _CARD = 28, (90, 13), 16, 230, 4
"""A bead's length, a match's length and width, a pen's width and length, a card's thickness."""
_SLAB, _SLAB_WIDTHS = 0.35, (45, 100)
"""A slab's thickness over its width, and the widths at which it is held by its edges."""
_SHAFT, _SHAFT_RATIO, _PRISM_RATIO = 70, 1.6, 1.1
"""A shaft's least length, and its least length over its width: in general, and as a prism."""
_TRIPOD = 52
"""The width up to which three fingertips hold a round thing."""
_SEARCH, _POLISH = (0.3, 0.3, 0.2, 0.2, 0.12, 0.08), (0.1, 0.06, 0.03)
"""The trust regions of the rounds, in radians."""
_CLEARANCE = 0.15
"""The gap that the skin aims for."""
_PAD_PULL, _REST_PULL = (0.8, 12.0), (0.3, 6.0)
"""The weight and reach of a ``Pull``: on a pad, and on a part that the prop only rests on."""
_FREE_GAP, _FREE_DEPTH = 0.7 * TOUCHING, 0.6 * SUNK
"""A pad's gap and the skin's depth that are no flaw."""
_WORST_GAP, _DEPTH_COST, _FLAWED = 6, 3, 0.5
"""The most flaw of one pad, the weight of depth, and the flaw that earns a second start."""
_ROTATION_COST = 0.4
"""The misfit that a small rotation of the prop is worth, for each square radian."""
_REST_SHARE, _MANY_PADS = 0.7, 4
"""A rest's weight in placing the prop. With fewer pads than this it has none."""
_PROBES = 30
"""About how many points of the skin judge a placement."""
_OFF_PALM_STEP, _OFF_PALM_STEPS = 4, 10
"""How a prop is moved out of the palm."""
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

    @property
    def depth(self) -> float:
        """How far the skin lies in the prop."""
        return max(0.0, -min(self.gaps.values()))

    def flaw(self, squeeze: float) -> float:
        """Return the millimetres by which the grip misses its targets, all told."""
        loose = sum(min(max(gap - _FREE_GAP, 0), _WORST_GAP) for gap in self.pads.values())
        return _DEPTH_COST * max(self.depth - squeeze - _FREE_DEPTH, 0) + loose


def suited_styles(shape: PropShape) -> list[str]:
    """Return the styles in which a person would take a prop, the likeliest first."""
    length, width, thickness = shape.size
    if length < _TINY or (length < _SMALL[0] and width < _SMALL[1]):
        names = ["PINCH"]
    elif width < _THIN:
        names = ["WRITING" if length < _PEN else "POWER", "PINCH"]
    elif thickness < _CARD:
        names = ["LATERAL", "PINCH"]
    elif thickness < _SLAB * width and width > _SLAB_WIDTHS[0]:
        names = ["EDGES", "LATERAL"] if width < _SLAB_WIDTHS[1] else ["FLAT"]
    elif length > _SHAFT and length > (_PRISM_RATIO if shape.is_prism else _SHAFT_RATIO) * width:
        names = ["POWER"]
    else:
        names = ["TRIPOD", "PINCH"] if width < _TRIPOD else ["SPHERE"]
    return [hook_for(shape), *names] if shape.handle else names


def hook_for(shape: PropShape) -> str:
    """Return the style for a handle, which may not have room for four fingers."""
    return "HANDLE" if shape.handle and shape.handle.room < _ROOM_FOR_FOUR else "HOOK"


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

    def placed_in_hand(self, style: GripStyle, sites: list[Site]) -> Outcome:
        """Return the grip with the prop put into the hand by one of some sites."""
        shape = style.shape(sites[0].width)
        values = self._values(shape.pose)
        skin = self._skin_in(values)
        pads = self._parts(style.pads)
        site, offset_in_hand = self._best_offset(style, sites, skin, values, unit(shape.along))
        usual = GripState(values, offset_in_hand)
        best = self._settled(style, skin, usual, usual, site.centre)
        if best.flaw(self.squeeze) > _FLAWED and style.site != "HANDLE":
            offset_in_hand = self._off_the_palm(skin, usual)
            start = GripState(
                self._closed_on(offset_in_hand, values, {*map(digit_of, pads)}), offset_in_hand
            )
            other = self._settled(style, skin, start, usual, site.centre)
            best = min(best, other, key=lambda each: each.flaw(self.squeeze))
        return best

    def in_place(self, style: GripStyle, width: float) -> Outcome:
        """Return the grip of a prop that stays where it is."""
        values, offset_in_hand = self._values(style.shape(width).pose), np.eye(4)
        digits = {*map(digit_of, self._parts(style.pads))}
        closed = GripState(self._closed_on(offset_in_hand, values, digits), offset_in_hand)
        skin = self._skin_in(closed.values)
        best = self._settled(style, skin, closed, closed, None)
        if best.flaw(self.squeeze) > _FLAWED:
            usual = GripState(values, offset_in_hand)
            other = self._settled(style, skin, usual, usual, None)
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

    def _off_the_palm(self, skin: SkinSpheres, state: GripState) -> Array:
        """Return the nearest offset, straight out from the palm, that is clear of it."""
        model = self._spheres.model
        roots = [model.mechanism.skeleton.index[d.segments[0]] for d in model.table.digits]
        own = np.flatnonzero(np.isin(skin.segments, [0, *roots]))[::4]
        motions = motions_of(model, state.values)[skin.segments[own]]
        centres = transform_points(motions, skin.centres[own])
        offset_in_hand = state.offset_in_hand.copy()
        for _ in range(_OFF_PALM_STEPS):
            gaps = distances(self._surface, transform_points(inverse(offset_in_hand), centres))
            if (gaps > skin.radii[own] - SUNK).all():
                break
            offset_in_hand[2, 3] -= _OFF_PALM_STEP
        return offset_in_hand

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

    def _best_offset(
        self, style: GripStyle, sites: list[Site], skin: SkinSpheres, values: Array, along: Array
    ) -> tuple[Site, Array]:
        """Lay each site between the pads, and keep the one that fits best and rotates least."""
        motions = motions_of(self._spheres.model, values)[skin.segments]
        points = transform_points(motions, skin.centres + skin.normals * skin.radii[:, None])
        normals = (motions[:, :3, :3] @ skin.normals[..., None])[..., 0]
        pads = self._parts(style.pads)
        patches = [skin.patch(*each) for each in (pads | self._parts(style.rests)).items()]
        spots = np.array([points[each].mean(axis=0) for each in patches])
        facing = unit([normals[each].mean(axis=0) for each in patches])
        is_thumb = np.array([digit_of(name) == "thumb" for name in pads])
        across = facing[: len(pads)][~is_thumb].mean(axis=0) - facing[: len(pads)][is_thumb].sum(0)
        across = across if style.across is None else np.array(style.across)
        rest_share = 0.0 if len(pads) < _MANY_PADS else _REST_SHARE
        shares = np.where(np.arange(len(patches)) < len(pads), 1.0, rest_share)
        shares[: len(pads)][is_thumb] = 0 if style.site == "HANDLE" else max(1, (len(pads) - 1) / 2)
        probes = np.vstack([spots, points[:: len(points) // _PROBES + 1]])

        def tried(site: Site, rotation: Array) -> tuple[float, Site, Array]:
            depths = np.linalg.norm(facing @ axes * site.half, axis=1)
            offset_in_hand = np.eye(4)
            offset_in_hand[:3, :3] = rotation
            centre = np.average(spots + facing * depths[:, None], axis=0, weights=shares)
            offset_in_hand[:3, 3] = centre - rotation @ site.centre
            gaps = distances(self._surface, transform_points(inverse(offset_in_hand), probes))
            misfit = np.abs(gaps[: len(spots)]).mean() + np.minimum(gaps, 0).sum() / -len(spots)
            return misfit + _rotation_cost(rotation), site, offset_in_hand

        axes, options = site_axes(along, across), []
        for site in sites:
            own = site.axes
            if site.is_round:
                keep = 2 if style.site == "UNDERSIDE" else 0
                own = _least_rotated(own, axes, keep)
            options.append((site, axes @ own.T))
        if style.site == "WHOLE":
            options.append((sites[0], np.eye(3)))
        options.sort(key=lambda each: round(_rotation_cost(each[1]), 6))
        best = tried(*options[0])
        for site, rotation in options[1:]:
            if _rotation_cost(rotation) < best[0]:
                best = min(best, tried(site, rotation), key=lambda each: each[0])
        return best[1:]

    def _settled(
        self,
        style: GripStyle,
        skin: SkinSpheres,
        start: GripState,
        usual: GripState,
        pivot: Array | None,
    ) -> Outcome:
        state, pads = start, self._parts(style.pads)
        for strides in (_SEARCH, _POLISH):
            skin = skin if strides is _SEARCH else self._skin_in(state.values)
            contact = SkinGaps(skin, self._surface)
            pulls = [Pull(skin.patch(*each), *_PAD_PULL) for each in pads.items()]
            pulls += [
                Pull(skin.patch(*each), *_REST_PULL) for each in self._parts(style.rests).items()
            ]
            state = contact.settle(
                state, usual, pulls,
                strides=strides, clearance=_CLEARANCE - self.squeeze, pivot=pivot,
            )  # fmt: skip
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
        )


def _rotation_cost(rotation: Array) -> float:
    """Return the millimetres of misfit that a rotation of the prop is worth."""
    return _ROTATION_COST * (3 - float(np.trace(rotation)))


def _least_rotated(own: Array, wanted: Array, keep: int) -> Array:
    """Rotate axes about one of them, to where they differ least from some others."""
    one, other = (keep + 1) % 3, (keep + 2) % 3
    dots = own.T @ wanted
    angle = np.arctan2(dots[other, one] - dots[one, other], dots[one, one] + dots[other, other])
    return np.asarray(rotation_about(np.zeros(3), own[:, keep], angle)[:3, :3] @ own)
