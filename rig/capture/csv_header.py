"""What a table's header says: which columns are the x, y and z of which joint of which hand."""

import re
from dataclasses import dataclass
from typing import TypeAlias

from ..errors import BadValueError, brief
from .layouts import may_hold_hands
from .names import IMAGE, METRIC, JointSet, is_body, joint_sets, words_of
from .tracks import NO_DEPTH

Point: TypeAlias = list[int | None]
"""The columns of an x, a y and a z."""

_NOT_PLACES = {"rot", "rotation", "quat", "quaternion", "q", "orientation", "ori", "euler", "angle"}
_NOT_PLACES |= {"velocity", "vel", "acc", "acceleration", "normal", "direction", "scale", "bbox"}
_SPACES = {*IMAGE, *METRIC, "rel", "relative", "depth"}
_UNIT = re.compile(r"[(\[]\D*?[)\]]")
_FEWEST_JOINTS = 10
"""Fewer belong to an arm or a body."""


@dataclass(eq=False)
class Header:
    """The columns of a table that has a row for each frame, or else one for each landmark."""

    names: list[str]
    words: list[tuple[str, ...]]
    """What the names of each point's columns say, besides the axis."""
    points: list[Point]
    hands: list[JointSet]
    """Their members are places among the points. With a row for each landmark there are none."""

    @property
    def places(self) -> list[int]:
        """The columns that hold a hand's coordinates."""
        used = [n for hand in self.hands for n in hand.members.values()] or range(len(self.points))
        return sorted({column for n in used for column in self.points[n] if column is not None})


def header_of(line: int, cells: list[str]) -> Header | None:
    """Return what a row says as a header, or None if it names no joints and no axes."""
    points, twice = _points([_UNIT.sub("", cell) for cell in cells])
    if twice:  # Two sets of columns may differ only in their units.
        points, twice = min((points, twice), _points(cells), key=lambda each: len(each[1]))
    words = list(points)
    sets = [each for each in joint_sets(words) if len(each.members) >= _FEWEST_JOINTS]
    if not sets:
        words = [w for w in words if None not in points[w][:2] and not any(map(str.isdigit, w))]
        if not words or len(twice) > _FEWEST_JOINTS:
            return None
    header = Header(cells, words, [points[each] for each in words], hands_among(sets))
    again = [header.points[each.twice] for each in header.hands if each.twice is not None]
    used = set(header.places)
    repeated = [column for column, first in twice.items() if first in used]
    for column in repeated + [column for point in again for column in point if column is not None]:
        raise BadValueError(f"row {line} has the column {brief(cells[column])} twice")
    _check_axes(line, header)
    return header


def _points(cells: list[str]) -> tuple[dict[tuple[str, ...], Point], dict[int, int | None]]:
    """Return the columns by what they say besides their axis, and those that repeat an earlier."""
    points: dict[tuple[str, ...], Point] = {}
    twice, names = {}, list(map(words_of, cells))
    if any("py" in words for words in names):  # Then "px" is a position's x, and no pixel.
        names = [tuple(w[1] if w in ("px", "py", "pz") else w for w in words) for words in names]
    for column, words in enumerate(names):
        axes = [word for word in words if word in ("x", "y", "z")]
        if len(axes) == 1 and not _NOT_PLACES & set(words):
            point = points.setdefault(tuple(w for w in words if w != axes[0]), [None] * 3)
            axis = "xyz".index(axes[0])
            if point[axis] is None:
                point[axis] = column
            else:
                twice[column] = point[axis]
    _lend_depths(points)
    return points, twice


def _lend_depths(points: dict[tuple[str, ...], Point]) -> None:
    """Join an x and a y to a z whose name differs only in its unit, as in x_px, y_px and z."""

    def stem(words: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(word for word in words if word not in _SPACES)

    depths = {stem(w): w for w, point in points.items() if point[:2] == [None, None]}
    for words, point in list(points.items()):
        if point[2] is None and None not in point[:2] and stem(words) in depths:
            point[2] = points.pop(depths.pop(stem(words)))[2]


def hands_among(sets: list[JointSet]) -> list[JointSet]:
    """Return the sets of joints that may be hands. If none of some is, say why."""
    sets = [each for each in sets if len(each.members) >= _FEWEST_JOINTS]
    hands = [each for each in sets if each.is_named or may_hold_hands(3 * len(span_of(each)), 3)]
    hands = [each for each in hands if not is_body(each.words)] or [
        each for each in hands if each.is_named or len(span_of(each)) == 21
    ]
    if sets and not hands:
        first, last = min(sets[-1].members), max(sets[-1].members)
        raise BadValueError(f"its joints run from {first} to {last}, but a hand has 21, 25 or 26")
    return hands


def span_of(joints: JointSet) -> range:
    """Return all the joints of a set, with those that it lacks. Holistic numbers its parts on."""
    return range(21) if joints.is_named else range(min(joints.members), max(joints.members) + 1)


def _check_axes(line: int, header: Header) -> None:
    used = set(header.places)
    if not any(point[2] in used for point in header.points):
        raise BadValueError(f"row {line} names no z columns. {NO_DEPTH}")
    for hand in header.hands:
        joints = hand.members if hand.is_named else span_of(hand)
        points = {
            j: header.points[hand.members[j]] if j in hand.members else [None] for j in joints
        }
        has_depth = any(point[-1] is not None for point in points.values())
        for joint, point in points.items():
            if None in point[: 2 + has_depth]:
                axis = "xyz"[point.index(None)]
                raise BadValueError(f"it has no column for the {axis} of joint {joint}")
