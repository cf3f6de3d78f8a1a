"""The ways to grip a prop, from the likeliest: by its handles, and then by its body.

All is in the space of the hand that is to grip, in hand millimetres. The kinds of grip follow Feix
et al. 2016.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Literal, TypeAlias

import numpy as np

from ...anatomy.hand.grip_style import GripStyle
from ...kinematics.transforms import Array, inverse, transform_points, unit
from .handles.find import BREADTH, LIKELY, HandleFinder
from .handles.handle import Handle
from .prop_shape import PropShape, Site, site_axes
from .seating import slanted
from .surfaces import OtherHand

Place: TypeAlias = Literal["HAFT", "LOOP", "TRIGGER", "FORE_END", "BODY", "SAVED", "HAND"]

# Tuning, by eye.
_LOOP_STYLES = {"HOOK": 76.0, "HANDLE": 36.0, "LOOP": 0.0}
"""The length of a loop's hole that each style needs."""
_TINY, _SMALL, _THIN, _PEN, _CARD = 28, (90, 13), 16, 230, 4
"""A bead's length, a match's length and width, a pen's width and length, a card's thickness."""
_SLAB, _SLAB_WIDTHS = 0.35, (45, 100)
"""A slab's thickness over its width, and the widths at which it is held by its edges."""
_SHAFT, _SHAFT_RATIO, _PRISM_RATIO = 70, 1.6, 1.1
"""A shaft's least length, and its least length over its width: in general, and as a prism."""
_TRIPOD = 52
"""The width up to which three fingertips hold a round thing."""
_BLOCK = 0.85
"""A prism that is thinner than this share of its width is a block, such as a book."""
_LARGE, _NEARBY = 330.0, (80.0, 55.0)
"""A larger prop is judged by the part that is this near to a point, and a tool by this near."""
_CLICKED, _IN_HAND = 32.0, 55.0
"""How near to a handle's axis a click is on it, and how near its centre a hand has it."""
_MOST_HANDLES, _UNLIKELY = 5, 0.08
_SLANTS, _SIDE_ROLLS = np.radians([0, 18, 36]), np.radians([0, -35, 35, 70])
"""How a fore-end may lie aslant in a palm, and how far round it the palm may go."""
_CUP = 28.0, 16.0, 0.5
"""How much wider a fist is than what it holds; how much lower a hand lies that cups it, and the
tangent by which that hand is turned round to the front."""


@dataclass(frozen=True, eq=False)
class Choice:
    """One way to grip. Of its styles the first that holds is taken, and of its sites the best."""

    place: Place
    styles: list[GripStyle]
    sites: list[Site]
    span: float | None = None
    """What must be within the style's widest, if not the first site's width."""


def suited_styles(shape: PropShape) -> list[str]:
    """Return the styles in which a person would take a prop's body, the likeliest first."""
    length, width, thickness = shape.size
    if length < _TINY or (length < _SMALL[0] and width < _SMALL[1]):
        return ["PINCH"]
    if width < _THIN:
        return ["WRITING" if length < _PEN else "POWER", "PINCH"]
    if thickness < _CARD:
        return ["LATERAL", "PINCH"]
    if thickness < _SLAB * width and width > _SLAB_WIDTHS[0]:
        return ["EDGES", "LATERAL"] if width < _SLAB_WIDTHS[1] else ["FLAT", "CLAMP"]
    is_block = shape.is_prism and thickness < _BLOCK * width and width > _SLAB_WIDTHS[1]
    others = ["CLAMP", "FLAT"] if is_block else []
    if length > _SHAFT and length > (_PRISM_RATIO if shape.is_prism else _SHAFT_RATIO) * width:
        return ["POWER", *others]
    return ["TRIPOD", "PINCH"] if width < _TRIPOD else [*others, "SPHERE"]


def sites_of(handle: Handle, up: Array) -> list[Site]:
    """Return a handle's sites. One that has no direction of its own is taken with its top up."""
    if handle.kind == "FORE_END":
        return _under(handle)
    is_fist = handle.kind != "LOOP"
    half = np.array([0, *(handle.size if is_fist else handle.size[::-1])]) / 2
    alongs = [handle.along] if handle.is_directed else [handle.along, -handle.along]
    alongs = [each for each in alongs if handle.is_directed or each @ up > -0.7]
    return [
        Site(
            handle.centre,
            site_axes(along, np.cross(along, facing) if is_fist else facing),
            half,
            handle.rolls == 0,
            is_fist,
            handle.trigger,
        )
        for along in alongs
        for facing in (handle.facing, -handle.facing)[: max(handle.rolls, 1)]
    ]


def _under(fore_end: Handle) -> list[Site]:
    """Return the ways for a palm under a fore-end, which may lie aslant in it and to one side."""
    half = np.array([0, *fore_end.size[::-1]]) / 2
    return [
        slanted(
            Site(fore_end.centre, site_axes(fore_end.along, fore_end.facing, roll), half), slant
        )
        for slant, roll in product(_SLANTS, _SIDE_ROLLS)
    ]


@dataclass(frozen=True, eq=False)
class Chooser:
    """Ranks the grips of one prop for one hand."""

    finder: HandleFinder
    points: Array
    """Of the prop's surface, in no order. They and the finder are in the prop's own space."""
    placement: Array
    """The (4, 4) rigid motion from there to the hand's."""
    up: Array
    styles: dict[str, GripStyle]
    asked: str
    """A style's name, or "AUTO"."""

    @cached_property
    def _handles(self) -> list[Handle]:
        """Of a ring's equal places, the top goes first."""
        found = [each.moved(self.placement) for each in self.finder.handles]
        return sorted(
            found, key=lambda h: -h.score + 0.01 * (h.kind == "LOOP") * (h.facing @ self.up)
        )

    @cached_property
    def _likely(self) -> list[Handle]:
        found = [each for each in self._handles if each.score > LIKELY and each.kind != "FORE_END"]
        return found[:_MOST_HANDLES]

    def anywhere(self, near: Array | None = None) -> list[Choice]:
        """Return all choices. A large prop with no handle is taken ``near`` a point."""
        by_handle = self._by_handles(self._likely)
        is_large = near is not None and self._shape(None).size[0] > _LARGE
        by_body = self._by_body(self._shape(near if is_large else None, _NEARBY[0]))
        rest = [h for h in self._handles if _UNLIKELY < h.score <= LIKELY and h.kind != "FORE_END"]
        return [*by_handle, *by_body, *self._by_handles(rest[:2])]

    def at(self, point: Array) -> list[Choice]:
        """Return the choices at a point of the surface."""
        own = [each for each in self._likely if each.kind != "HAFT" and _is_on(each, point)]
        whole = self._shape(point)
        is_plain = not self._likely and whole.size[0] <= _LARGE
        bar = (
            None
            if is_plain
            else self.finder.bar_at(transform_points(inverse(self.placement), point))
        )
        bars = [bar.moved(self.placement)] if bar else []
        if bars and self._likely:  # The edge faces as it does from the proper handle.
            bars = [_rolled_like(bars[0], self._likely[0])]
        reach = _NEARBY[bool(whole.size[0] <= _LARGE or self._likely)]
        is_whole = is_plain or (whole.size[0] <= _LARGE and self._likely[0].kind == "LOOP")
        shape = whole if is_whole else self._shape(point, reach)
        return [*self._by_handles([*own[:1], *bars[: not is_whole]]), *self._by_body(shape)]

    def pressed(self, point: Array, along: Array, inwards: Array) -> list[Choice]:
        """Return the choice of a flat hand on a point, with its fingers along a way."""
        site = Site(
            point + inwards, site_axes(along, inwards), np.array([0, 0, 1.0]), is_exact=True
        )
        return [Choice("BODY", [self.styles["FLAT"]], [site])]

    def round_cup(self, centre: Array, radius: float) -> list[Choice]:
        """Return the choice of a hand round the side of an upright cup."""
        axes = site_axes(self.up, np.eye(3)[np.abs(self.up).argmin()])
        return [
            Choice(
                "BODY",
                [self.styles["POWER"]],
                [Site(centre, axes, np.array([0, radius, radius]), True)],
            )
        ]

    def in_hand(self, middle: Array, point: Array) -> list[Choice]:
        """Return the choices of a hand that stays, nearest to a ``point`` of the surface."""
        own = [each for each in self._likely if np.linalg.norm(each.centre - middle) < _IN_HAND]
        own = [each for each in own if not each.trigger or each.along[0] < -0.5]
        is_part = self._shape(None).size[0] > _LARGE
        is_part |= bool(self._likely) and self._likely[0].kind != "LOOP"
        return [
            *self._by_handles(own),
            *self._by_body(self._shape(point, _NEARBY[0] if is_part else None)),
        ]

    def beside(self, other: OtherHand) -> list[Choice]:
        """Return the choices of a second hand: the next handle, the fore-end or the far side."""
        held = min(
            self._likely, key=lambda h: np.linalg.norm(h.centre - other.middle), default=None
        )
        is_held = held is not None and np.linalg.norm(held.centre - other.middle) < BREADTH
        free = [
            each for each in self._likely if np.linalg.norm(each.centre - other.middle) > BREADTH
        ]
        if held is None or (held.kind == "LOOP" and self._likely[0].kind == "LOOP"):
            loops = [each for each in free if each.kind == "LOOP" or not is_held]
            return [*self._by_handles(loops), *self._opposite(other)]
        best = self._likely[0]
        if np.linalg.norm(best.centre - other.middle) > BREADTH and (best.trigger or not is_held):
            return [*self._by_handles([best]), *self._along(held, other)]
        if best.trigger:
            fore_ends = [each for each in self._handles if each.kind == "FORE_END"]
            fore_ends = [each for each in fore_ends if each.score > 0.3 * fore_ends[0].score]
            others = [each for each in free if fore_ends and not each.trigger]
            return self._by_handles([*fore_ends, *others[:2]]) or self._cupping(best, other)
        return [*self._along(held, other), *self._cupping(held, other)]

    def _along(self, held: Handle, other: OtherHand) -> list[Choice]:
        """Return the choices on the same haft, or else over its pommel."""
        back, along = inverse(self.placement), held.along
        bars = self.finder.bars_beside(transform_points(back, other.middle), back[:3, :3] @ along)
        found = [each.moved(self.placement) for each in bars]
        centre = held.centre + along * ((other.middle - held.centre) @ along - BREADTH)
        steps = (transform_points(self.placement, self.points[:3000]) - centre) @ along
        found += [replace(held, centre=centre)] * int(steps.min() < 0)
        return self._by_handles([replace(each, rolls=0) for each in found])

    def _cupping(self, held: Handle, other: OtherHand) -> list[Choice]:
        """Return the grip of the other hand's fist, as on a pistol."""
        centre = held.centre + held.along * ((other.middle - held.centre) @ held.along - _CUP[1])
        across = other.across - held.along * (other.across @ held.along)
        axes = site_axes(held.along, -unit(across) - _CUP[2] * other.knuckles)
        half = np.array([0, *np.add(held.size, _CUP[0])]) / 2
        site = Site(centre + other.knuckles * _CUP[0] / 3, axes, half, by_knuckles=True)
        return [Choice("HAND", [self.styles["CUPPING"]], [site])]

    def _opposite(self, other: OtherHand) -> list[Choice]:
        """Return the choices on a body, with the palm towards the other hand's."""
        shape, found = self._shape(None), []
        middle = shape.middle
        away = middle - other.middle
        away = unit(away + other.across * 30)
        far = shape.points[(shape.points @ away).argmax()]
        far = middle + away * ((far - middle) @ away)
        for choice in self._by_body(replace(shape, focus=far)):
            sites = choice.sites
            if choice.styles[0].site == "SHAFT":
                steps = np.sign(away @ sites[0].axes[:, 0]) * np.array([1, 0.5, 0, -0.5, -1])
                slack = min(max(shape.size[0] - BREADTH, 0) / 2, 2 * BREADTH)
                places = [middle + sites[0].axes[:, 0] * slack * step for step in steps]
                sites = [s for p in places for s in replace(shape, focus=p).sites("SHAFT")]
                sites = [each for each in sites if each.width < choice.styles[0].widest] or sites
            found.append(replace(choice, sites=sites))
        if self.asked == "AUTO" and all(each.styles[0].name != "SPHERE" for each in found):
            found.append(
                Choice("BODY", [self.styles["SPHERE"]], replace(shape, focus=far).sites("WHOLE"))
            )
        return found

    def _shape(self, focus: Array | None, reach: float | None = None) -> PropShape:
        points = self.points
        if focus is not None and reach:
            centre = transform_points(inverse(self.placement), focus)
            nearby = points[np.linalg.norm(points - centre, axis=1) < reach]
            points = nearby if len(nearby) > 50 else points
        axes = self.placement[:3, :3] * (1, 1, np.sign(np.linalg.det(self.placement)))
        moved = points[:12_000] @ self.placement[:3, :3].T + self.placement[:3, 3]
        return PropShape(moved, axes, self.up, focus)

    def _by_body(self, shape: PropShape) -> list[Choice]:
        found = []
        for name in suited_styles(shape) if self.asked == "AUTO" else [self.asked]:
            style = self.styles[name]
            span = {"UNDERSIDE": shape.size[1], "SPINE": shape.size[2]}.get(style.site)
            found.append(Choice("BODY", [style], shape.sites(style.site), span))
        return found

    def _by_handles(self, handles: list[Handle]) -> list[Choice]:
        """Return the choices of those that the style which was asked for can take."""
        named = [(each, self._styles_for(each)) for each in handles]
        return [
            Choice(handle.kind, [self.styles[name] for name in names], sites_of(handle, self.up))
            for handle, names in named
            if names
        ]

    def _styles_for(self, handle: Handle) -> list[str]:
        asked = self.styles.get(self.asked)
        if handle.kind == "LOOP":
            if self.asked in ("AUTO", "HOOK"):  # A hook has as many fingers as fit.
                return [name for name, room in _LOOP_STYLES.items() if sum(handle.room) >= room]
            return [self.asked] if asked and asked.site == "HANDLE" else []
        if asked is None:
            return ["TRIGGER" if handle.trigger else "POWER"]
        return [self.asked] if asked.index or self.asked == "POWER" else []


def _is_on(handle: Handle, point: Array) -> bool:
    step = (point - handle.centre) @ handle.along
    out = np.linalg.norm(point - handle.centre - step * handle.along)
    is_near = abs(step) < max(*handle.room, 45) + 10 and out < max(*handle.size, _CLICKED) * 0.7
    return bool(is_near or (handle.trigger and np.linalg.norm(point - handle.trigger.face) < 20))


def _rolled_like(bar: Handle, best: Handle) -> Handle:
    """Return a bar facing as a handle does, if it continues that one."""
    if best.kind != "HAFT" or bar.along @ best.along < 0.8:
        return bar
    facing = unit(best.facing - bar.along * (best.facing @ bar.along))
    size = bar.size if abs(facing @ bar.facing) > 0.7 else bar.size[::-1]
    return replace(bar, facing=facing, size=size, rolls=best.rolls)
