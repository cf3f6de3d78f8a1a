"""Changing a hand's tables, and checking that the result is still a hand."""

from collections.abc import Iterator
from dataclasses import replace
from math import degrees, pi
from typing import Any

import numpy as np

from ...errors import BadValueError, brief, finite, unknown
from ...kinematics.constraints import Coupling, Habit, Rule, SpreadLimit
from ...kinematics.curve import Curve
from .default import default_table
from .model import HandModel
from .table import AxisRow, HandTable

AXIS_FIELDS = ("low", "high", "obliquity", "twist", "shift", "lock")
MOST_POINTS = 16
BREADTH_SHARES = (0.3, 0.7)
"""The breadths, as shares of the length, at which the skin keeps its form."""
_CURVE_FIELDS = {SpreadLimit: ("radial", "ulnar"), Habit: ("containing", "getting")}


def axis_rows(table: HandTable) -> dict[str, AxisRow]:
    """Return the natural joint axes by name, without the skin motors."""
    return {axis.name: axis for row in table.segments if not row.motor for axis in row.axes}


def curves(table: HandTable) -> dict[str, Curve]:
    """Return the joints' curves, by names like ``index_pip.getting``."""
    axes = axis_rows(table)
    return {
        f"{rule.axis}.{key}": curve
        for rule in table.rules
        if rule.axis in axes
        for key, curve in _curves_of(rule)
    }


def with_axis(table: HandTable, name: str, /, **fields: Any) -> HandTable:
    """Return the tables with some fields of one axis changed."""
    if not isinstance(name, str) or name not in axis_rows(table):
        raise unknown("axis", name, axis_rows(table))
    for field, value in fields.items():
        if field not in AXIS_FIELDS:
            raise unknown("field", field, AXIS_FIELDS)
        if field != "lock":
            fields[field] = finite(f"{name}.{field}", value)
        elif value not in ("DORSAL", "VOLAR"):
            raise unknown("lock", value, ("DORSAL", "VOLAR"))
    segments = tuple(
        replace(
            row,
            axes=tuple(replace(axis, **fields) if axis.name == name else axis for axis in row.axes),
        )
        for row in table.segments
    )
    return replace(table, segments=segments)


def with_curve(table: HandTable, name: str, points: Any) -> HandTable:
    """Return the tables with one curve passing through other (x, y) points."""
    if not isinstance(name, str) or name not in curves(table):
        raise unknown("curve", name, curves(table))
    try:
        x, y = zip(*((finite(name, a), finite(name, b)) for a, b in points), strict=True)
    except (TypeError, ValueError):
        raise BadValueError(f"{name} needs pairs of finite numbers, not {brief(points)}") from None
    curve, (axis, _, key) = Curve(x, y), name.partition(".")

    def changed(rule: Rule) -> Rule:
        if isinstance(rule, Coupling):
            terms = (
                replace(term, curve=curve) if term.source == key else term for term in rule.terms
            )
            return replace(rule, terms=tuple(terms))
        field: dict[str, Any] = {key: curve}
        return replace(rule, **field)

    return replace(
        table, rules=tuple(changed(rule) if rule.axis == axis else rule for rule in table.rules)
    )


def with_ranges_of(table: HandTable, other: HandTable) -> HandTable:
    """Return the tables with another hand's ranges and curves, for the joints that both have."""
    theirs, rules = axis_rows(other), {rule.axis: rule for rule in other.rules}

    def ranged(axis: AxisRow) -> AxisRow:
        like = theirs.get(axis.name, axis)
        return replace(
            axis,
            low=like.low - like.neutral + axis.neutral,
            high=like.high - like.neutral + axis.neutral,
            lock=like.lock,
        )

    def taken(rule: Rule) -> Rule:
        like = rules.get(rule.axis, rule)
        return like if like.sources == rule.sources else rule

    return replace(
        table,
        segments=tuple(replace(row, axes=tuple(map(ranged, row.axes))) for row in table.segments),
        rules=tuple(map(taken, table.rules)),
        relaxed=other.relaxed,
    )


def with_motors(table: HandTable) -> HandTable:
    """Return the tables with the default skin motors, unless they have their own."""
    if any(row.motor for row in table.segments):
        return table
    full = default_table().resized(table.length, table.breadth)
    motors = tuple(row for row in full.segments if row.motor)
    rules = tuple(rule for rule in full.rules if rule.axis in {row.axes[0].name for row in motors})
    return replace(table, segments=table.segments + motors, rules=table.rules + rules)


def check_table(table: HandTable) -> None:
    """Refuse tables that would not make a working hand, naming the field at fault."""
    narrowest, widest = BREADTH_SHARES
    if table.length <= 0 or not narrowest * 0.999 <= table.breadth / table.length <= widest * 1.001:
        raise BadValueError(
            f"length must be positive, and breadth from {narrowest} to {widest} of it"
        )
    for row in table.segments:
        along = np.subtract(row.tail, row.head) / table.length
        if not (0.02 < np.linalg.norm(along) < 1 and np.linalg.norm(row.head) < 2 * table.length):
            raise BadValueError(f"{row.name}: head and tail are out of proportion to the length")
        if not np.linalg.norm(np.cross(along, row.palm)) > 1e-3 * np.linalg.norm(row.palm):
            raise BadValueError(f"{row.name}.palm must point across the bone")
    for digit in table.digits:
        if not 0.02 < digit.width / table.length < 0.3:
            raise BadValueError(f"{digit.name}.width is out of proportion to the length")
    check_joints(table)


def check_joints(table: HandTable) -> None:
    """Refuse axes and curves that would not work, whatever the hand's proportions."""
    for row in table.segments:
        for axis in row.axes:
            _check_axis(axis, table.length)
    for rule in table.rules:
        _check_rule(rule)
    mechanism = HandModel(table).mechanism
    for name, angle in zip(
        mechanism.skeleton.axes, mechanism.angles([0.0] * len(mechanism.controls)), strict=True
    ):
        if abs(angle) > 1e-6:
            raise BadValueError(
                f"The curves of {name} must be zero at zero, which is the relaxed hand"
            )


def check_same_joints(table: HandTable, like: HandTable) -> None:
    """Refuse tables that differ from others in more than their numbers."""

    def structure(each: HandTable) -> dict[str, object]:
        return {
            "segments": [
                (row.name, row.parent, row.motor, [(a.name, a.turn) for a in row.axes])
                for row in each.segments
            ],
            "digits": [(digit.name, digit.segments) for digit in each.digits],
            "rules": [
                (type(rule), rule.axis, getattr(rule, "control", ""), rule.sources)
                for rule in each.rules
            ],
        }

    for (field, mine), theirs in zip(
        structure(table).items(), structure(like).values(), strict=True
    ):
        if mine != theirs:
            raise BadValueError(
                f"table.{field} must name the same parts as the hand's, in their order"
            )


def _curves_of(rule: Rule) -> Iterator[tuple[str, Curve]]:
    if isinstance(rule, Coupling):
        yield from ((term.source, term.curve) for term in rule.terms)
    yield from ((field, getattr(rule, field)) for field in _CURVE_FIELDS.get(type(rule), ()))


def _check_axis(axis: AxisRow, length: float) -> None:
    if not (axis.neutral - 2.3 <= axis.low <= axis.neutral <= axis.high <= axis.neutral + 2.3):
        raise BadValueError(
            f"{axis.name}: low and high must lie on either side of the relaxed angle, "
            f"{degrees(axis.neutral):.0f}°, and within 130° of it"
        )
    if abs(axis.neutral) > 1.2 or abs(axis.obliquity) > 1.4 or abs(axis.twist) > pi + 1e-6:
        raise BadValueError(
            f"{axis.name}: obliquity must be within 80°, twist 180° and neutral 68°"
        )
    if not (0 <= axis.shift <= 0.15 * length and abs(axis.offset) <= 0.3 * length):
        raise BadValueError(
            f"{axis.name}: shift must be from 0 to 15% of the length, and offset 30%"
        )


def _check_rule(rule: Rule) -> None:
    if isinstance(rule, Habit) and not -pi < rule.together < rule.apart - 1e-3 < pi:
        raise BadValueError(f"{rule.axis}: together must be less than apart")
    if isinstance(rule, SpreadLimit) and abs(rule.sign) != 1:
        raise BadValueError(f"{rule.axis}: sign must be 1 or -1")
    for key, curve in _curves_of(rule):
        if (
            len(curve.x) > MOST_POINTS
            or np.abs(curve.x + curve.y).max() > pi
            or min(np.diff(curve.x)) < 0.01
        ):
            raise BadValueError(
                f"{rule.axis}.{key} may have {MOST_POINTS} points, 1° or more apart, within 180°"
            )
