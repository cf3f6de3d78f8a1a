"""Laying a prop between the pads of a hand that has a style's pose, before anything settles.

Of all the ways that a prop's sites allow, that of the least misfit and cost goes first. The cost is
that of rotating the prop, or else the caller's, such as an arm's. Lengths are hand millimetres.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from heapq import heapify, heappop, heappush
from typing import TypeAlias

import numpy as np

from ...anatomy.hand.grip_style import GripStyle
from ...anatomy.hand.pose import digit_of
from ...anatomy.hand.skin_spheres import SkinSpheres
from ...kinematics.transforms import Array, inverse, rotation, transform_points, unit
from .prop_shape import Site, site_axes
from .signed_distance import PropSurface, distances

Preference: TypeAlias = Callable[[Array], Array]
"""Takes (n, 4, 4) offsets of the prop in the hand, and returns the misfit that each is worth."""

# Tuning, by eye.
_ROTATION_COST = 0.4
"""The misfit that a small rotation of the prop is worth, for each square radian."""
_REST_SHARE, _MANY_PADS = 0.7, 4
"""A rest's weight in placing the prop. With fewer pads than this it has none."""
_PROBES = 30
"""About how many points of the skin judge a placement."""
_PALM, _SKEW = np.array([0.0, 75.0, -5.0]), np.array([0.48, 0.6, 0.64])
"""The middle of a palm that is spread on a ball, and a direction that is unlikely to be one."""
_ROLLS, _SLANTS = 8, np.radians([0, -16, 20])
"""The ways round a round site among which a preference chooses, and of a haft across the palm."""
_LOOSE_SLANTS, _SLANT_COST = np.radians([-15, -29]), 0.12
"""The same for a glass or a mug's handle that is taken from above, and the first one's misfit."""


@dataclass(frozen=True)
class Adjustment:
    """What a user changes about a grip."""

    flip: bool = False
    roll: float = 0.0
    """In radians, about the line from the little finger to the thumb."""
    slide: float = 0.0
    """How far the hand goes along that line, as it was before a flip."""

    def of(self, site: Site) -> Site:
        """Return a site so changed. A hand that is flipped or rolled away leaves the trigger."""
        along, _, across = site.axes.T
        centre, half = site.centre + along * self.slide, site.half
        if self.flip:
            along, across = -along, -across if site.by_knuckles else across
        if half[1:].all():
            shares = np.array([np.cos(self.roll), np.sin(self.roll)])
            half = np.array(
                [half[0], *(np.hypot(*each * shares) for each in (half[1:], half[:0:-1]))]
            )
        trigger = None if self.flip or np.cos(self.roll) < 0.6 else site.trigger
        axes = site_axes(along, across, self.roll)
        return replace(site, centre=centre, axes=axes, half=half, trigger=trigger)


AS_FOUND = Adjustment()


class Seat:
    """Where a hand has a prop of some width, when it has a style's pose and these motions."""

    def __init__(
        self,
        style: GripStyle,
        width: float,
        skin: SkinSpheres,
        motions: Array,
        pads: Mapping[str, str],
        rests: Mapping[str, str],
    ) -> None:
        self.style, motions = style, motions[skin.segments]
        points = transform_points(motions, skin.centres + skin.normals * skin.radii[:, None])
        normals = (motions[:, :3, :3] @ skin.normals[..., None])[..., 0]
        patches = [skin.patch(*each) for each in {**pads, **rests}.items()]
        self._spots = np.array([points[each].mean(axis=0) for each in patches])
        self._facing = facing = unit([normals[each].mean(axis=0) for each in patches])
        is_thumb = np.array([digit_of(name) == "thumb" for name in pads])
        across = facing[: len(pads)][~is_thumb].mean(axis=0) - facing[: len(pads)][is_thumb].sum(0)
        across = across if style.across is None else np.array(style.across)
        self.axes = site_axes(unit(style.shape(width).along), across)
        """(3, 3): where a site's axes are to point."""
        rest_share = 0.0 if len(pads) < _MANY_PADS else _REST_SHARE
        self._shares = np.where(np.arange(len(patches)) < len(pads), 1.0, rest_share)
        thumb_share = 0 if style.site == "HANDLE" else max(1, (len(pads) - 1) / 2)
        self._shares[: len(pads)][is_thumb] = thumb_share
        self._probes = np.vstack([self._spots, points[:: len(points) // _PROBES + 1]])
        knuckles = skin.spheres.model.table.digits[1:]
        bases = [skin.spheres.model.mechanism.skeleton.index[d.segments[2]] for d in knuckles]
        self._middle = np.mean([points[skin.segments == n].mean(axis=0) for n in bases], axis=0)

    def centre_for(self, site: Site) -> Array:
        """Return where a site's centre is to be. A handle's is level with the fingers' middle."""
        depths = np.linalg.norm(self._facing @ self.axes * site.half, axis=1)
        centre = np.average(
            self._spots + self._facing * depths[:, None], axis=0, weights=self._shares
        )
        along = self.axes[:, 0]
        return np.asarray(centre + along * ((self._middle - centre) @ along) * site.by_knuckles)

    def offset_for(self, site: Site) -> Array:
        """Return the (4, 4) motion that brings a site here."""
        offset_in_hand = np.eye(4)
        offset_in_hand[:3, :3] = self.axes @ site.axes.T
        offset_in_hand[:3, 3] = self.centre_for(site) - offset_in_hand[:3, :3] @ site.centre
        return offset_in_hand

    def misfit(self, surface: PropSurface, offset_in_hand: Array) -> float:
        """Return how far the pads lie from a prop, and the skin in it."""
        gaps = distances(surface, transform_points(inverse(offset_in_hand), self._probes))
        count = len(self._spots)
        return float(np.abs(gaps[:count]).mean() - np.minimum(gaps, 0).sum() / count)


def placements(
    seat: Seat, sites: list[Site], surface: PropSurface, preference: Preference | None
) -> Iterator[Site]:
    """Yield the sites, turned as far as they may be, from the least misfit and cost."""
    options = [each for site in sites for each in _turned(seat, site, is_free=bool(preference))]
    may_slant, upright = preference and not (sites[0].trigger or sites[0].is_exact), 0
    if may_slant and sites[0].by_knuckles:
        options = [slanted(each, angle) for angle in _SLANTS for each in options]
    elif may_slant and seat.style.site in ("SHAFT", "HANDLE"):
        upright = len(options)
        options += [replace(slanted(e, a), keeps_turn=True) for a in _LOOSE_SLANTS for e in options]
    if seat.style.site == "WHOLE" and not sites[0].is_exact and sites[0].inwards is None:
        options.append(replace(sites[0], axes=seat.axes))
    offsets = np.array([seat.offset_for(each) for each in options])
    costs = (preference or rotation_costs)(offsets) if len(options) > 1 else np.zeros(1)
    # A misfit is only measured when an option's cost alone does not put it behind another.
    queue = [(round(float(cost), 6), False, number) for number, cost in enumerate(costs)]
    heapify(queue)
    while queue:
        total, is_measured, number = heappop(queue)
        if is_measured or not queue:
            yield options[number]
        else:
            # Fingers close on a slanted glass as well as on a straight one, if not in this pose.
            own = offsets[number % upright if upright else number]
            total += _SLANT_COST * (number // upright if upright else 0) ** 2
            heappush(queue, (total + seat.misfit(surface, own), True, number))


def slanted(site: Site, angle: float) -> Site:
    """Return a site whose length lies aslant in the palm, with its thumb's end more forwards."""
    along, side, across = site.axes.T
    return replace(site, axes=site_axes(np.cos(angle) * along - np.sin(angle) * side, across))


def rotation_costs(offsets: Array) -> Array:
    """Return the usual ``Preference``, which is for turning the prop or the hand little."""
    return np.asarray(_ROTATION_COST * (4 - np.trace(offsets, axis1=1, axis2=2)))


def _turned(seat: Seat, site: Site, *, is_free: bool) -> list[Site]:
    """Return a round site as it is nearest to the seat, and if ``is_free`` in other ways too."""
    if site.inwards is not None:
        palm = unit(seat.centre_for(site) - _PALM)
        turn = site_axes(site.inwards, _SKEW) @ site_axes(palm, _SKEW).T
        twists = rotation(site.inwards, np.arange(_ROLLS) * 2 * np.pi / _ROLLS)
        return [replace(site, axes=each @ turn @ seat.axes) for each in twists]
    if is_free and seat.style.site == "WHOLE" and site.is_round:  # A ball: from every side.
        ways = np.vstack([np.eye(3), -np.eye(3)]) @ seat.axes.T
        turns = [(way, each) for way in ways for each in ways if abs(way @ each) < 0.5]
        return [replace(site, axes=site_axes(*each)) for each in turns]
    if not site.is_round or seat.style.site == "WHOLE":
        return [site]
    keep = 2 if seat.style.site == "UNDERSIDE" else 0
    one, other, dots = (keep + 1) % 3, (keep + 2) % 3, site.axes.T @ seat.axes
    angle = np.arctan2(dots[other, one] - dots[one, other], dots[one, one] + dots[other, other])
    angles = angle + np.arange(_ROLLS if is_free else 1) * 2 * np.pi / _ROLLS
    return [replace(site, axes=each @ site.axes) for each in rotation(site.axes[:, keep], angles)]
