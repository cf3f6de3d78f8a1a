"""The tables of the default hand, written in millimetres and degrees for a length of 190 mm.

Sources (in full in docs/sources.md):

- Link lengths: between Buryanov and Kotiuk's radiographs and Buchholz's ratios to hand length.
- Finger widths: Greiner's survey, between the means of women and men. Breadth: ANSUR II.
- End ranges: near the AAOS figures, widened where the Kapandji sites or a fist need it.
- Ovoid shifts of the index and middle mcp and pip: subject MS3 of the paper's Table 1. Nothing was
  measured for the other joints, which take those shifts in proportion to their size.
- The 18.4 mm between the thumb's two tmc axes: the paper's section 5.3.
- Obliquity of the thumb's ip and mcp: after Hollister.
- Everything else is our own choice, tuned until the taxonomy's postures come out right on the skin.
"""

from dataclasses import dataclass, replace
from functools import cache
from math import radians

import numpy as np
from numpy.typing import ArrayLike

from ...kinematics.axis import Lock
from ...kinematics.constraints import Coupling, Free, Habit, Rule, SpreadLimit, Term
from ...kinematics.curve import Curve
from ...kinematics.transforms import Array, Vector, as_vector, rotation, unit
from .table import AxisRow, DigitRow, HandTable, SegmentRow

MM = 0.001
LENGTH = 0.190
BREADTH = 0.086

Three = tuple[float, float, float]
Five = tuple[float, float, float, float, float]


@dataclass(frozen=True)
class _Finger:
    """Triples are for the mcp, the pip and the dip."""

    name: str
    base: Vector
    knuckle: Vector
    links: Three
    width: float
    fan: float
    """How far the straight finger points radially."""
    roll: float
    """How far its palm side faces radially."""
    bow: float
    """How far the pip and the dip each turn the straight finger radially, towards its neighbour."""
    neutral: Three
    obliquity: Three
    shift: Three
    spread: tuple[float, float]
    """End range of the straight finger: ulnar (negative), radial."""
    radial: Five
    ulnar: Five
    """The share of that range that is left, from straight to fully flexed in four equal steps."""
    containing: tuple[Three, Three]
    getting: tuple[Three, Three]
    """The pip's and the dip's angles, with the mcp at each of ``_CLOSING``."""


OPEN, CLOSED = -35.0, 90.0
_CLOSING = (55.0, 80.0, CLOSED)
_OUTWARD = (1.0, 0.92, 0.7, 0.32, 0.0)
_INWARD = (1.0, 0.85, 0.55, 0.22, 0.0)

# fmt: off
_FINGERS = (
    _Finger(
        "index", base=(-12, 22, 2), knuckle=(-25.9, 86.5, 3), links=(43.5, 25.5, 23), width=20.2,
        fan=4, roll=-2.2, bow=-1.5, neutral=(22, 27, 12), obliquity=(0, 0, 0),
        shift=(4.5, 5.0, 3.0), spread=(-18, 22), radial=_OUTWARD, ulnar=_INWARD,
        containing=((46, 76, 88), (13, 5, 3)), getting=((67, 106, 108), (44, 76, 77)),
    ),
    _Finger(
        "middle", base=(-2, 24, 3), knuckle=(-4.5, 88.5, 5), links=(47.5, 29.5, 24.5), width=20.4,
        fan=0.5, roll=0, bow=0, neutral=(25, 32, 14), obliquity=(0, -1, -1),
        shift=(5.6, 6.3, 3.6), spread=(-15, 15), radial=_OUTWARD, ulnar=_INWARD,
        containing=((51, 87, 102), (14, 7, 6)), getting=((67, 102, 104), (43, 73, 75)),
    ),
    _Finger(
        "ring", base=(8, 22, 2), knuckle=(16, 83.5, 2.5), links=(44.5, 28.5, 24), width=19.0,
        fan=-2.5, roll=-1.7, bow=1.7, neutral=(27, 35, 15), obliquity=(0, 0, 0),
        shift=(5.0, 5.8, 3.4), spread=(-20, 15), radial=_INWARD, ulnar=_OUTWARD,
        containing=((53, 91, 106), (15, 9, 8)), getting=((66, 98, 99), (43, 73, 75)),
    ),
    _Finger(
        "little", base=(17, 19, 0), knuckle=(35.5, 75, -2), links=(36, 21, 22), width=16.9,
        fan=-7, roll=-2, bow=2.4, neutral=(28, 35, 16), obliquity=(0, -1, -1),
        shift=(4.2, 4.4, 2.8), spread=(-30, 18), radial=_INWARD, ulnar=_OUTWARD,
        containing=((52, 87, 101), (15, 8, 7)), getting=((64, 94, 95), (43, 71, 73)),
    ),
)
# fmt: on

_TOGETHER, _APART = -14.0, 5.0
"""Spreads at which containing and getting hold alone. Relaxed fingers close mostly as a fist."""

_THUMB_BASE = np.array([-23.5, 19.5, -7.0])
_THUMB_ALONG = unit([-0.604, 0.785, -0.136])
_THUMB_PALM = np.array([0.68, 0.425, -0.597])
_THUMB_LINKS = (46.0, 32.5, 28.0)
_THUMB_WIDTH = 21.8
_LEVER = 25.0
"""The length of a skin motor."""


def _axis(
    name: str,
    end_range: tuple[float, float],
    *,
    neutral: float = 0,
    obliquity: float = 0,
    twist: float = 0,
    shift: float = 0,
    lock: Lock = "DORSAL",
    offset: float = 0,
) -> AxisRow:
    low, high = map(radians, end_range)
    angles = radians(neutral), radians(obliquity), radians(twist)
    turn_z = name.endswith("_z")
    return AxisRow(name, "z" if turn_z else "x", low, high, *angles, shift * MM, lock, offset * MM)


def _segment(
    name: str, parent: str | None, ends: ArrayLike, palm: ArrayLike, *axes: AxisRow
) -> SegmentRow:
    head, tail = np.asarray(ends)
    return SegmentRow(
        name, parent, as_vector(head * MM), as_vector(tail * MM), as_vector(palm), axes
    )


def _angles(*points: tuple[float, float]) -> Curve:
    return Curve(tuple(radians(x) for x, _ in points), tuple(radians(y) for _, y in points))


def _joints(start: ArrayLike, along: Array, links: Three) -> Array:
    return np.cumsum(np.vstack([np.asarray(start), along * np.array(links)[:, None]]), axis=0)


def _thumb() -> tuple[list[SegmentRow], list[Rule]]:
    joints = _joints(_THUMB_BASE, _THUMB_ALONG, _THUMB_LINKS)
    mcp_neutral = 14
    tmc = (
        _axis(
            "thumb_tmc_x",
            (-14, 98),
            neutral=28,
            obliquity=-52,
            twist=48,
            shift=3,
            lock="VOLAR",
            offset=-10,
        ),
        _axis("thumb_tmc_z", (-30, 28), obliquity=8, twist=43, offset=8.4),
    )
    mcp = (
        _axis("thumb_mcp_z", (-15, 15)),
        _axis("thumb_mcp_x", (-15, 68), neutral=mcp_neutral, obliquity=13, shift=4.2),
    )
    ip = _axis("thumb_ip", (-25, 85), neutral=12, obliquity=5, shift=4.0)
    segments = [
        _segment("thumb_metacarpal", "carpus", joints[0:2], _THUMB_PALM, *tmc),
        _segment("thumb_proximal", "thumb_metacarpal", joints[1:3], _THUMB_PALM, *mcp),
        _segment("thumb_distal", "thumb_proximal", joints[2:4], _THUMB_PALM, ip),
    ]
    flexion = tuple(radians(angle - mcp_neutral) for angle in (0, 17, 34, 51, 68))
    radial, ulnar = (1.0, 1.0, 0.97, 0.9, 0.8), (0.6, 0.6, 0.55, 0.45, 0.35)
    rules: list[Rule] = [
        Free("thumb_tmc_x", "thumb_oppose"),
        Free("thumb_mcp_x", "thumb_flex"),
        SpreadLimit(
            "thumb_mcp_z", "thumb_spread", "thumb_mcp_x", 1.0,
            Curve(flexion, radial), Curve(flexion, ulnar),
        ),
        Free("thumb_ip", "thumb_tip"),
    ]  # fmt: skip
    return segments, rules


def _finger_axes(finger: _Finger) -> tuple[Array, Array]:
    fan = rotation((0, 0, 1), radians(finger.fan))
    return fan[:, 1], rotation(fan[:, 1], radians(finger.roll)) @ (0, 0, -1)


def _phalanges(finger: _Finger) -> list[SegmentRow]:
    name = finger.name
    along, palm = _finger_axes(finger)
    bows = rotation(palm, -np.radians(finger.bow * np.arange(3)))
    joints = _joints(finger.knuckle, bows @ along, finger.links)
    ranges = {"mcp_x": (OPEN, CLOSED), "pip": (-4, 115), "dip": (-12, 85)}
    mcp, pip, dip = (
        _axis(f"{name}_{joint}", end_range, neutral=neutral, obliquity=obliquity, shift=shift)
        for (joint, end_range), neutral, obliquity, shift in zip(
            ranges.items(), finger.neutral, finger.obliquity, finger.shift, strict=True
        )
    )
    spread = _axis(f"{name}_mcp_z", finger.spread)
    return [
        _segment(f"{name}_proximal", f"{name}_metacarpal", joints[0:2], palm, spread, mcp),
        _segment(f"{name}_middle", f"{name}_proximal", joints[1:3], palm, pip),
        _segment(f"{name}_distal", f"{name}_middle", joints[2:4], palm, dip),
    ]


def _finger_rules(finger: _Finger) -> list[Rule]:
    name, mcp = finger.name, f"{finger.name}_mcp_x"
    relaxed = finger.neutral[0]
    steps = tuple(radians(CLOSED * step / 4 - relaxed) for step in range(5))
    rules: list[Rule] = [
        Free(mcp, f"{name}_flex"),
        SpreadLimit(
            f"{name}_mcp_z", f"{name}_spread", mcp, 1.0 if name in ("index", "middle") else -1.0,
            Curve(steps, finger.radial), Curve(steps, finger.ulnar),
        ),
    ]  # fmt: skip
    knots = np.array([OPEN, 0, relaxed, *_CLOSING]) - relaxed
    for place, (joint, control) in enumerate([("pip", "curl"), ("dip", "tip")]):
        neutral = finger.neutral[1 + place]
        containing, getting = (
            _angles(*zip(knots, np.array([-2, 2, neutral, *habit[place]]) - neutral, strict=True))
            for habit in (finger.containing, finger.getting)
        )
        rules.append(
            Habit(
                f"{name}_{joint}", f"{name}_{control}", mcp, f"{name}_spread",
                radians(_TOGETHER), radians(_APART), containing, getting,
            )
        )  # fmt: skip
    return rules


def _palm() -> tuple[list[SegmentRow], list[Rule]]:
    """The metacarpals of the fingers, and the five couplings that fold the palm."""
    axes = {
        "middle": (_axis("middle_cmc_z", (-4, 7), obliquity=62, twist=180),),
        "index": (),  # It moves as one with the middle finger's.
        "ring": (_axis("ring_cmc_z", (-5, 12), obliquity=40, twist=-75),),
        "little": (
            _axis("little_cmc_x", (-8, 24), obliquity=24, twist=14, shift=2.5, lock="VOLAR"),
            _axis("little_cmc_z", (-4, 7), obliquity=12, twist=-70, offset=5),
        ),
    }
    fingers = {finger.name: finger for finger in _FINGERS}
    segments = [
        _segment(
            f"{name}_metacarpal",
            "middle_metacarpal" if name == "index" else "carpus",
            (fingers[name].base, fingers[name].knuckle),
            (0, 0, -1),
            *joint,
        )
        for name, joint in axes.items()
    ]

    def follows(source: str, *points: tuple[float, float]) -> Term:
        return Term(source, _angles(*points))

    rules: list[Rule] = [
        Coupling("thumb_tmc_z", (follows("thumb_spread", (-15, -27), (15, 27)),)),
        Coupling("middle_cmc_z", (follows("thumb_tmc_x", (-42, -2.4), (70, 4)),)),
        Coupling(
            "little_cmc_x",
            (
                follows(
                    "little_mcp_x", (-63, -7), (-28, -6), (-12, -0.8), (0, 0), (28, 5), (62, 8)
                ),
                follows("thumb_tmc_x", (-42, -1.5), (0, 0), (35, 4), (70, 13)),
            ),
        ),
        Coupling(
            "little_cmc_z",
            (follows("little_mcp_z", (-30, -3), (-10, -2), (0, 0), (10, 4.5), (18, 6.5)),),
        ),
        Coupling("ring_cmc_z", (follows("little_cmc_x", (-8, -4), (24, 12)),)),
    ]
    return segments, rules


def _motor(
    name: str, parent: str, at: ArrayLike, push: ArrayLike, **lifts: dict[int, float]
) -> tuple[SegmentRow, Rule]:
    """A lever that lifts the skin ``at`` a point, by millimetres for degrees of each source."""
    tip, towards = np.asarray(at, dtype=float), unit(push)
    arm = unit(np.cross(np.cross(towards, (0, 1, 0)), towards))
    row = _segment(name, parent, (tip - arm * _LEVER, tip), towards, _axis(name, (-30, 30)))
    terms = (
        Term(source, Curve(tuple(map(radians, lift)), tuple(y / _LEVER for y in lift.values())))
        for source, lift in lifts.items()
    )
    return replace(row, motor=True), Coupling(name, tuple(terms))


def _motors() -> list[tuple[SegmentRow, Rule]]:
    """The paper's skin motors: five knuckles, four finger pads and four mounds of the palm."""
    motors = []
    for finger in _FINGERS:
        name = finger.name
        along, palm = _finger_axes(finger)
        knuckle = np.array(finger.knuckle)
        pad = knuckle + along * finger.links[0] * 0.7 + palm * 10
        motors += [
            _motor(
                f"{name}_knuckle", f"{name}_metacarpal", knuckle - palm * 11, along - palm,
                **{f"{name}_flex": {-30: -1.0, 0: 0, 30: 2.0, 58: 4.4}},
            ),
            _motor(
                f"{name}_pad", f"{name}_proximal", pad, palm - 0.35 * along,
                **{f"{name}_pip": {-35: -0.5, 0: 0, 36: 1.2, 70: 6.4}},
            ),
        ]  # fmt: skip
    thumb_mcp = _THUMB_BASE + _THUMB_ALONG * _THUMB_LINKS[0]
    return [
        *motors,
        _motor(
            "thumb_knuckle", "thumb_metacarpal", thumb_mcp - _THUMB_PALM * 11,
            _THUMB_ALONG - _THUMB_PALM, thumb_flex={-29: -1.0, 0: 0, 25: 1.6, 54: 3.4},
        ),
        _motor(
            "thumb_mound", "thumb_metacarpal", (-24, 34, -24), (-0.1, -0.2, -1),
            thumb_oppose={-42: -1.5, 0: 0, 25: 3.2, 70: 3.8},
        ),
        _motor(
            "palm_heel", "little_metacarpal", (30, 40, -19), (0.45, 0, -1),
            little_flex={-30: -0.5, 0: 0, 30: 2.6, 56: 5.2},
        ),
        _motor(  # It fills what would be a hole through the fist.
            "palm_pad", "index_metacarpal", (-26, 80, -13), (-0.15, 0, -1),
            index_flex={-30: 0, 0: 0, 34: 1.6, 58: 8.5},
        ),
        _motor(  # It also gives way to the tip of the index finger in a fist.
            "thumb_web", "thumb_metacarpal", (-40, 55, -4), (-0.45, -0.3, 0.85),
            thumb_spread={-15: 4.0, 0: 0}, index_flex={35: 0, 60: 7.0},
        ),
    ]  # fmt: skip


@cache
def default_table() -> HandTable:
    """Return the tables of an adult hand, midway between a woman's and a man's."""
    thumb, thumb_rules = _thumb()
    palm, palm_rules = _palm()
    motors = _motors()
    segments = [
        _segment("carpus", None, ((0, 0, 0), (0, 22, 0)), (0, 0, -1)),
        *thumb,
        *palm,
        *(row for finger in _FINGERS for row in _phalanges(finger)),
        *(row for row, _ in motors),
    ]
    rules = [
        *thumb_rules,
        *(rule for finger in _FINGERS for rule in _finger_rules(finger)),
        *palm_rules,
        *(rule for _, rule in motors),
    ]
    parts = ("metacarpal", "proximal", "middle", "distal")
    digits = [
        DigitRow("thumb", tuple(row.name for row in thumb), _THUMB_WIDTH * MM),
        *(
            DigitRow(finger.name, tuple(f"{finger.name}_{x}" for x in parts), finger.width * MM)
            for finger in _FINGERS
        ),
    ]
    return HandTable(LENGTH, BREADTH, tuple(segments), tuple(digits), tuple(rules))
