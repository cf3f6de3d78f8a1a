"""From a prop and a style to a grip. Lengths are hand millimetres."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ...anatomy.hand.collision_spheres import CollisionSpheres
from ...anatomy.hand.controls import FINGERS
from ...anatomy.hand.grip_style import HAND_MM, GripStyle
from ...anatomy.hand.pose import Pose, digit_of, pose_array
from ...anatomy.hand.skin_spheres import SkinSpheres
from ...kinematics.transforms import Array, inverse, rotation, transform_points, unit
from .closing import close_digits
from .contact import GripState, Pull, SkinGaps, motions_of
from .prop_shape import PropShape, Site, seat_axes
from .signed_distance import PropSurface, distances

TOUCHING, SUNK = 3.0, 2.0
"""The widest gap that counts as a contact, and the most that skin may lie in the prop."""
_ROOM_FOR_FOUR = 76.0
_SEARCH, _POLISH = (0.3, 0.3, 0.2, 0.2, 0.12, 0.08), (0.1, 0.06, 0.03)
_CLEARANCE = 0.15
_WIDER, _OPEN_GAPS = 24.0, {"distal": 7.0, "middle": 3.0}
"""How much wider than the prop an approaching hand opens, and how far its phalanges stand off."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """A settled grip, and how good it is."""

    style: GripStyle
    hold: GripState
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
        loose = sum(min(max(gap - 0.7 * TOUCHING, 0), 6) for gap in self.pads.values())
        return 3 * max(self.depth - squeeze - 0.6 * SUNK, 0) + loose


def suited_styles(shape: PropShape) -> list[str]:
    """Return the styles in which a person would take a prop, the likeliest first."""
    length, width, thickness = shape.size
    if length < 28 or (length < 90 and width < 13):
        names = ["PINCH"]
    elif width < 16:
        names = ["WRITING" if length < 230 else "POWER", "PINCH"]
    elif thickness < 4:
        names = ["LATERAL", "PINCH"]
    elif thickness < 0.35 * width and width > 45:
        names = ["EDGES", "LATERAL"] if width < 100 else ["FLAT"]
    elif length > 70 and (length > 1.6 * width or (shape.is_prism and length > 1.1 * width)):
        names = ["POWER"]
    else:
        names = ["TRIPOD", "PINCH"] if width < 52 else ["SPHERE"]
    return [hook_for(shape), *names] if shape.handle else names


def hook_for(shape: PropShape) -> str:
    """Return the style for a handle, which may not have room for four fingers."""
    return "HANDLE" if shape.handle and shape.handle.room < _ROOM_FOR_FOUR else "HOOK"


class Gripper:
    """Finds grips of one hand on one prop.

    ``cover_in`` gives the hand's cover in a pose. It is exact there, and near it the skin goes with
    the bones. ``squeeze`` is the depth to which the skin presses in.
    """

    def __init__(
        self,
        balls: CollisionSpheres,
        cover_in: Callable[[Array], SkinSpheres],
        surface: PropSurface,
        postures: Mapping[str, Pose],
        squeeze: float,
    ) -> None:
        self._balls, self._cover_in, self._surface = balls, cover_in, surface
        self._postures, self.squeeze = postures, squeeze

    def seated(self, style: GripStyle, sites: list[Site]) -> Outcome:
        """Return the grip with the prop put into the hand by one of some sites."""
        shape = style.shape(sites[0].width)
        values = self._values(shape.pose)
        cover = self._cover_in(values)
        pads = self._parts(style.pads)
        site, seat = self._best_seat(style, sites, cover, values, unit(shape.along))
        usual = GripState(values, seat)
        best = self._settled(style, cover, usual, usual, site.centre)
        if best.flaw(self.squeeze) > 0.5 and style.site != "HANDLE":
            seat = self._off_the_palm(cover, usual)
            start = GripState(self._closed_on(seat, values, {*map(digit_of, pads)}), seat)
            other = self._settled(style, cover, start, usual, site.centre)
            best = min(best, other, key=lambda each: each.flaw(self.squeeze))
        return best

    def in_place(self, style: GripStyle, width: float) -> Outcome:
        """Return the grip of a prop that stays where it is."""
        values, seat = self._values(style.shape(width).pose), np.eye(4)
        digits = {*map(digit_of, self._parts(style.pads))}
        closed = GripState(self._closed_on(seat, values, digits), seat)
        cover = self._cover_in(closed.values)
        best = self._settled(style, cover, closed, closed, None)
        if best.flaw(self.squeeze) > 0.5:
            other = self._settled(
                style, cover, GripState(values, seat), GripState(values, seat), None
            )
            best = min(best, other, key=lambda each: each.flaw(self.squeeze))
        return best

    def opened(self, pose: Pose, wide: Pose, points: Array) -> Array:
        """Return a gripping hand opened towards ``wide``, a little wider than the prop's points."""
        start, model = self._values(pose), self._balls.model
        tried = start + np.linspace(0, 1, 21)[:, None] * (self._values(wide) - start)
        tips = model.landmarks(tried)[:, 4::4] * HAND_MM / model.table.length
        spans = np.nanmin(np.linalg.norm(tips[:, 1:3] - tips[:, :1], axis=2), axis=1)
        away = np.linalg.norm(points - np.nanmean(tips[0], axis=0), axis=1)
        nearby = points[away < max(away.min() + 70, np.partition(away, 200)[200])]
        thickness = PropShape(nearby, np.eye(3), tips[0, 0]).size[2]
        wanted = max(thickness, spans[0]) + _WIDER
        values = tried[int(np.minimum(spans, wanted).argmax())]
        cover, hold = self._cover_in(values), GripState(values, np.eye(4))
        parts = [each.name.partition("_")[2] for each in model.mechanism.skeleton.segments]
        clearance = np.array([_OPEN_GAPS.get(part, 0.0) for part in parts])[cover.segments]
        contact = SkinGaps(cover, self._surface)
        begin = GripState(start, hold.seat)
        return contact.settle(
            begin, hold, [], strides=_SEARCH, clearance=clearance, pivot=None
        ).values

    def _values(self, pose: Pose) -> Array:
        return pose_array(pose, self._balls.model.mechanism.controls)

    def _parts(self, parts: Mapping[str, str]) -> dict[str, str]:
        """Give a phalanx that this hand lacks to the digit's last, and keep at least one finger."""
        digits = {digit.name: digit.segments for digit in self._balls.model.table.digits}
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

    def _off_the_palm(self, cover: SkinSpheres, hold: GripState) -> Array:
        """Return the nearest seat, straight out from the palm, that is clear of it."""
        model = self._balls.model
        roots = [model.mechanism.skeleton.index[d.segments[0]] for d in model.table.digits]
        own = np.flatnonzero(np.isin(cover.segments, [0, *roots]))[::4]
        motions = motions_of(model, hold.values)[cover.segments[own]]
        centres, seat = transform_points(motions, cover.centres[own]), hold.seat.copy()
        for _ in range(10):
            gaps = distances(self._surface, transform_points(inverse(seat), centres))
            if (gaps > cover.radii[own] - SUNK).all():
                break
            seat[2, 3] -= 4
        return seat

    def _closed_on(self, seat: Array, values: Array, digits: set[str]) -> Array:
        """Close some digits from wide open: fingers to a fist, and the thumb in its plane."""
        names = list(self._balls.model.mechanism.controls)
        pose = Pose(**dict(zip(names, values.tolist(), strict=True)))
        spreads = {f"{each}_spread": pose.values[f"{each}_spread"] for each in FINGERS}
        ends = [
            pose.blend(self._postures[name].replace(**spreads), digits=digits & {*FINGERS})
            for name in ("FLAT", "FIST")
        ]
        if "thumb" in digits:
            ends[0] = ends[0].replace(thumb_flex=-0.4, thumb_tip=-0.3, thumb_spread=0.26)
            bent = {name: pose.values[name] + 0.5 for name in ("thumb_flex", "thumb_tip")}
            ends[1] = ends[1].replace(**bent, thumb_spread=pose.values["thumb_spread"] - 0.15)
        return close_digits(self._balls, self._surface, seat, *map(self._values, ends))

    def _best_seat(
        self, style: GripStyle, sites: list[Site], cover: SkinSpheres, values: Array, along: Array
    ) -> tuple[Site, Array]:
        """Lay each site between the pads, and keep the one that fits best and turns least."""
        motions = motions_of(self._balls.model, values)[cover.segments]
        skin = transform_points(motions, cover.centres + cover.normals * cover.radii[:, None])
        normals = (motions[:, :3, :3] @ cover.normals[..., None])[..., 0]
        pads = self._parts(style.pads)
        patches = [cover.patch(*each) for each in (pads | self._parts(style.rests)).items()]
        spots = np.array([skin[each].mean(axis=0) for each in patches])
        facing = unit([normals[each].mean(axis=0) for each in patches])
        is_thumb = np.array([digit_of(name) == "thumb" for name in pads])
        across = facing[: len(pads)][~is_thumb].mean(axis=0) - facing[: len(pads)][is_thumb].sum(0)
        across = across if style.across is None else np.array(style.across)
        shares = np.where(np.arange(len(patches)) < len(pads), 1.0, 0.0 if len(pads) < 4 else 0.7)
        shares[: len(pads)][is_thumb] = 0 if style.site == "HANDLE" else max(1, (len(pads) - 1) / 2)
        probes = np.vstack([spots, skin[:: len(skin) // 30 + 1]])

        def tried(site: Site, turn: Array) -> tuple[float, Site, Array]:
            depths = np.linalg.norm(facing @ axes * site.half, axis=1)
            seat = np.eye(4)
            seat[:3, :3] = turn
            centre = np.average(spots + facing * depths[:, None], axis=0, weights=shares)
            seat[:3, 3] = centre - turn @ site.centre
            gaps = distances(self._surface, transform_points(inverse(seat), probes))
            misfit = np.abs(gaps[: len(spots)]).mean() + np.minimum(gaps, 0).sum() / -len(spots)
            return misfit + _turn_cost(turn), site, seat

        axes, options = seat_axes(along, across), []
        for site in sites:
            own = site.axes
            if site.is_round:
                keep = 2 if style.site == "UNDERSIDE" else 0
                own = _least_turned(own, axes, keep)
            options.append((site, axes @ own.T))
        if style.site == "WHOLE":
            options.append((sites[0], np.eye(3)))
        options.sort(key=lambda each: round(_turn_cost(each[1]), 6))
        best = tried(*options[0])
        for site, turn in options[1:]:
            if _turn_cost(turn) < best[0]:
                best = min(best, tried(site, turn), key=lambda each: each[0])
        return best[1:]

    def _settled(
        self,
        style: GripStyle,
        cover: SkinSpheres,
        start: GripState,
        usual: GripState,
        pivot: Array | None,
    ) -> Outcome:
        hold, pads = start, self._parts(style.pads)
        for strides in (_SEARCH, _POLISH):
            cover = cover if strides is _SEARCH else self._cover_in(hold.values)
            contact = SkinGaps(cover, self._surface)
            pulls = [Pull(cover.patch(*each), 0.8, 12.0) for each in pads.items()]
            pulls += [
                Pull(cover.patch(*each), 0.3, 6.0) for each in self._parts(style.rests).items()
            ]
            hold = contact.settle(
                hold, usual, pulls,
                strides=strides, clearance=_CLEARANCE - self.squeeze, pivot=pivot,
            )  # fmt: skip
        gaps, model = contact.gaps(hold), self._balls.model
        index = model.mechanism.skeleton.index
        phalanges = [name for digit in model.table.digits for name in digit.segments[1:]]
        least = {name: float(gaps[cover.segments == index[name]].min()) for name in phalanges}
        on_palm = ~np.isin(cover.segments, [index[name] for name in phalanges])
        return Outcome(
            style,
            hold,
            least | {"palm": float(gaps[on_palm].min(initial=HAND_MM))},
            {name: float(gaps[cover.patch(name, face)].min()) for name, face in pads.items()},
        )


def _turn_cost(turn: Array) -> float:
    """Return the millimetres of misfit that a turn of the prop is worth."""
    return 0.4 * (3 - float(np.trace(turn)))


def _least_turned(own: Array, wanted: Array, keep: int) -> Array:
    """Turn axes about one of them, to where they differ least from some others."""
    one, other = (keep + 1) % 3, (keep + 2) % 3
    dots = own.T @ wanted
    angle = np.arctan2(dots[other, one] - dots[one, other], dots[one, one] + dots[other, other])
    return np.asarray(rotation(own[:, keep], angle) @ own)
