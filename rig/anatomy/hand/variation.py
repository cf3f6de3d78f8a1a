"""The ways in which one person's hand differs from the default, as numbers that can be fitted.

Each digit has a row of them, and zero changes nothing. One is about as far as people differ.
"""

from dataclasses import astuple, replace
from math import isclose, radians

import numpy as np

from ...kinematics.constraints import Coupling, Habit, Rule
from ...kinematics.curve import Curve
from ...kinematics.transforms import Array, as_vector, rotation, unit
from .default import default_table
from .model import straight_frame
from .pose import digit_of
from .table import AxisRow, DigitRow, HandTable, SegmentRow

BASE, LINKS, AIM, BOW, OBLIQUITY, SHIFT, OWN = (
    slice(start, end)
    for start, end in ((0, 3), (3, 6), (6, 9), (9, 11), (11, 14), (14, 17), (17, 21))
)
"""``OWN`` is a finger's four habits, or the lie of the two axes at the thumb's base."""
WIDTH = OWN.stop

BASE_SPREAD, LINK_SPREAD, _SHIFT, _HABIT = 0.06, 0.2, 0.012, 0.25
_ANGLE = radians(5)
_SAME = 2e-5
"""In metres or radians. It allows for a profile's rounding and for a bone's single precision."""


def is_default(table: HandTable) -> bool:
    """Whether a hand is the default one at some size.

    Relaxed limits and the skin's motors make no difference. Nor do plain hinges, which are there to
    be compared with the natural axes in the same pose.
    """
    usual = default_table().without_motors()
    own = table.without_motors().resized(usual.length, table.breadth * usual.length / table.length)
    numbers = astuple(replace(own, relaxed=False))
    return any(_agree(numbers, astuple(each)) for each in (usual, usual.with_hinges()))


def _agree(one: object, other: object) -> bool:
    if isinstance(one, tuple) and isinstance(other, tuple):
        return len(one) == len(other) and all(map(_agree, one, other))
    if isinstance(one, float | int) and isinstance(other, float | int):
        return isclose(one, other, abs_tol=_SAME)
    return one == other


def varied(table: HandTable, digits: Array, palm: float) -> HandTable:
    """Return the tables varied by (digits, ``WIDTH``) numbers, and one for the palm's folding."""
    rows = {row.name: row for row in table.segments}
    own = {}
    for digit, numbers in zip(table.digits, np.clip(digits, -4.5, 4.5), strict=True):
        _vary_digit(rows, digit, numbers, table.length)
        own[digit.name] = numbers[OWN]
    rules = tuple(_varied_rule(rule, own, max(1 + palm, 0.0)) for rule in table.rules)
    return replace(table, segments=tuple(rows.values()), rules=rules)


def _vary_digit(rows: dict[str, SegmentRow], digit: DigitRow, numbers: Array, size: float) -> None:
    bones, is_thumb = [rows[name] for name in digit.segments[-3:]], digit.name == "thumb"
    head = bones[0].head + numbers[BASE] * BASE_SPREAD * size
    if not is_thumb:
        rows[digit.segments[0]] = replace(rows[digit.segments[0]], tail=as_vector(head))
    orientation, axes = np.eye(3), straight_frame(bones[0])[:3, :3].T
    for axis, angle in zip(axes, numbers[AIM] * _ANGLE * (1.6 if is_thumb else 1), strict=True):
        orientation = orientation @ rotation(axis, angle)
    for place, row in enumerate(bones):
        if place:  # A finger bows sideways; a thumb's two bones are turned about their length.
            about = np.subtract(row.tail, row.head) if is_thumb else row.palm
            orientation = orientation @ rotation(
                unit(about), numbers[BOW][place - 1] * _ANGLE * (2 if is_thumb else 0.7)
            )
        tail = head + orientation @ np.subtract(row.tail, row.head) * np.exp(
            numbers[LINKS][place] * LINK_SPREAD
        )
        joint = [
            _varied_axis(axis, numbers[OBLIQUITY][place], numbers[SHIFT][place] * _SHIFT * size)
            if axis.turn == "x"
            else axis
            for axis in row.axes
        ]
        if is_thumb and not place:
            joint = _varied_saddle(joint[0], joint[1], numbers[OWN])
        ends = as_vector(head), as_vector(tail), as_vector(orientation @ row.palm)
        rows[row.name] = SegmentRow(row.name, row.parent, *ends, tuple(joint))
        head = tail


def _varied_axis(axis: AxisRow, obliquity: float, shift: float) -> AxisRow:
    """A shift that passes zero becomes one with the other lock."""
    signed = float(shift) + (axis.shift if axis.lock == "DORSAL" else -axis.shift)
    return replace(
        axis,
        obliquity=axis.obliquity + float(obliquity) * _ANGLE,
        shift=abs(signed),
        lock="DORSAL" if signed >= 0 else "VOLAR",
    )


def _varied_saddle(swing: AxisRow, spread: AxisRow, numbers: Array) -> list[AxisRow]:
    first, second, lean, closing = numbers.tolist()
    apart = 1 - 0.3 * closing
    return [
        replace(swing, twist=swing.twist + 2 * first * _ANGLE, offset=swing.offset * apart),
        replace(
            spread,
            twist=spread.twist + 2 * second * _ANGLE,
            obliquity=spread.obliquity + 2 * lean * _ANGLE,
            offset=spread.offset * apart,
        ),
    ]


def _varied_rule(rule: Rule, own: dict[str, Array], folding: float) -> Rule:
    if isinstance(rule, Habit):
        first = 0 if rule.axis.endswith("pip") else 2
        containing, getting = own[digit_of(rule.axis)][first : first + 2] * _HABIT
        bend = np.maximum(rule.getting.y, 0)
        return replace(
            rule,
            containing=Curve(
                rule.containing.x, tuple((rule.containing.y + bend * containing).tolist())
            ),
            getting=Curve(rule.getting.x, tuple((rule.getting.y + bend * getting).tolist())),
        )
    # The ring finger's metacarpal follows the little finger's, and so is scaled already.
    if isinstance(rule, Coupling) and rule.axis.startswith(("middle_cmc", "little_cmc")):
        terms = (
            replace(term, curve=Curve(term.curve.x, tuple(y * folding for y in term.curve.y)))
            for term in rule.terms
        )
        return replace(rule, terms=tuple(terms))
    return rule
