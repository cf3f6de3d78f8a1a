"""Reading landmarks from tables: a row for each frame, or a row for each landmark."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ..anatomy.hand.model import Side
from ..errors import BadValueError, brief
from ..kinematics.transforms import Array, Indices
from .cells import MISSING, NUMBER, Row, delimiter_of, number_in, rows_of
from .text import open_text
from .tracks import (
    LAYOUTS,
    UNUSED,
    HandTrack,
    Recording,
    check_frame_count,
    from_numbers,
    joint_named,
    side_named,
    words_of,
)

_TITLE_ROWS = 60
_UNIT = re.compile(r"[(\[]?(m|cm|mm|px|units?)[)\]]?", re.IGNORECASE)
"""A cell of a row of units under the header."""
_ROLES = {
    "time": {"time", "timestamp", "t", "seconds", "sec", "ms"},
    "frame": {"frame", "frames", "sample"},
    "joint": {"landmark", "joint", "point", "keypoint", "lm", "bone"},
    "hand": {"hand", "handedness", "side", "label"},
}
_NOT_PLACES = {"rot", "rotation", "quat", "q", "qx", "orientation", "velocity", "vel", "normal"}
_SECONDS = {"ms": 1e-3, "us": 1e-6, "ns": 1e-9, "s": 1.0, "sec": 1.0, "seconds": 1.0}


@dataclass
class _Columns:
    """What a header says."""

    names: list[str]
    roles: dict[str, int] = field(default_factory=dict)
    places: dict[tuple[Side | int, int | None, int], int] = field(default_factory=dict)
    """The column of each hand, joint and axis. The joint is None with a row for each landmark."""
    named: bool = False
    """Whether the joints have names, and so are MediaPipe's numbers already."""


def read_csv(path: Path) -> Recording:
    """Read a table, after any title rows."""
    with open_text(path) as file:
        start = list(islice(file, _TITLE_ROWS))
        rows = rows_of(chain(start, file), delimiter_of(start))
        for number, cells in islice(rows, _TITLE_ROWS):
            if columns := _header(number, cells):
                is_long = all(joint is None for _, joint, _ in columns.places)
                return (_read_long if is_long else _read_wide)(columns, rows)
            if sum(bool(NUMBER.fullmatch(cell)) for cell in cells) >= 40:
                return _read_bare(chain([(number, cells)], rows), cells)
    raise BadValueError(
        f"none of its first {_TITLE_ROWS} rows names columns for x, y and z, or is a hand's numbers"
    )


def _header(number: int, cells: list[str]) -> _Columns | None:
    columns, world = _Columns(cells), any("world" in words_of(cell) for cell in cells)
    twice = None
    for place, cell in enumerate(cells):
        words = words_of(
            re.sub(r"[(\[].*?[)\]]", "", cell) if not re.search(r"\[\d+\]", cell) else cell
        )
        axes = [word for word in words if word in ("x", "y", "z")]
        if len(axes) != 1:
            role = next((role for role, names in _ROLES.items() if names & set(words)), None)
            if role and len(words) <= 3 and not {"score", "rate", "confidence"} & set(words):
                taken = columns.roles.setdefault(role, place)
                columns.roles[role] = place if "label" in words_of(cells[taken]) else taken
        elif not _NOT_PLACES & set(words) and world == ("world" in words):
            numbers = [int(word) for word in words if word.isdigit() and len(word) < 6]
            joint = joint_named(cell)
            columns.named |= joint is not None
            joint = numbers.pop() if joint is None and numbers else joint
            key = side_named(cell) or (numbers[0] if numbers else 0), joint, "xyz".index(axes[0])
            if joint != UNUSED:
                twice = cell if key in columns.places else twice
                columns.places[key] = place
    if len(columns.places) < (3 if any(joint is None for _, joint, _ in columns.places) else 30):
        return None
    if twice:
        raise BadValueError(f"row {number} has the column {brief(twice)} twice")
    if not any(axis == 2 for _, _, axis in columns.places):
        raise BadValueError(
            f"row {number} names no z columns. A hand cannot be fitted without depth."
        )
    return columns


def _numbers(row: Row, places: list[int], names: list[str]) -> list[float]:
    number, cells = row
    if len(cells) < max(places) + 1 or any(cells[len(names) :]):
        raise BadValueError(f"row {number} has {len(cells)} cells instead of {len(names)}")
    try:
        return [float(cells[place]) for place in places]
    except ValueError:
        return [number_in(number, names[place], cells[place]) for place in places]


def _read_bare(rows: Iterator[Row], first: list[str]) -> Recording:
    """With no header, a row ends in a hand's numbers. Before them may be a frame or a time."""
    places = [
        n for n, cell in enumerate(first) if NUMBER.fullmatch(cell) or cell.lower() in MISSING
    ]
    widths = [hands * joints * 3 for hands in (1, 2) for joints in LAYOUTS]
    while len(places) not in widths and not first[places[-1]]:
        places.pop()
    spare = next((n for n in range(3) if len(places) - n in widths), 0)
    names, values = [str(n + 1) for n in range(len(first))], array("d")
    for count, row in enumerate(rows):
        check_frame_count(count)
        values.extend(_numbers(row, places, names))
    table = np.array(values).reshape(-1, len(places))
    recording = Recording([HandTrack(each) for each in from_numbers(table[:, spare:], "it")])
    for column in table[:, :spare].T:
        if len(column) > 1 and (np.diff(column) > 0).all():
            if (column == column.round()).all() and np.diff(column).min() == 1:
                recording.numbers = column
            else:
                recording.times = column
    return recording


def _hand_named(cell: str, *, is_label: bool) -> Side | int:
    """A column called "label" may hold a gesture, such as the letter L, rather than a side."""
    if is_label and cell.lower() not in ("left", "right"):
        return 0
    return side_named(cell) or (int(cell) if cell in ("1", "2") else 0)


def _table(columns: _Columns, rows: Iterator[Row]) -> tuple[Array, Array, list[Side | int]]:
    """Return each row's coordinates; its line, frame, time, hand and joint; and the hands."""
    places, roles = list(columns.places.values()), columns.roles
    values, keys = array("d"), array("d")
    hands: dict[Side | int, int] = {}
    is_label = "hand" in roles and "label" in words_of(columns.names[roles["hand"]])
    for number, cells in rows:
        if cells == columns.names:  # Files that were joined repeat their header.
            continue
        if not values and all(_UNIT.fullmatch(cells[n]) for n in places if n < len(cells)):
            continue
        check_frame_count(number / 52)
        values.extend(_numbers((number, cells), places, columns.names))
        cell = {role: cells[place] if place < len(cells) else "" for role, place in roles.items()}
        hand = hands.setdefault(_hand_named(cell.get("hand", ""), is_label=is_label), len(hands))
        joint: float | None = joint_named(cell.get("joint", ""))
        columns.named |= joint is not None
        counts = [
            number_in(number, role, cell[role]) if role in cell else np.nan
            for role in ("frame", "time")
        ]
        if joint is None and "joint" in cell:
            joint = number_in(number, "joint", cell["joint"])
        keys.extend([number, *counts, hand, np.nan if joint is None else joint])
    if not values:
        raise BadValueError("it has a header but no rows")
    return np.array(values).reshape(-1, len(places)), np.array(keys).reshape(-1, 5), list(hands)


def _frames(columns: _Columns, keys: Array, otherwise: Array) -> tuple[Recording, Indices]:
    """Return a recording with no tracks yet, and the frame that each row belongs to."""
    recording, by = Recording([]), otherwise
    for role, column in (("time", keys[:, 2]), ("frame", keys[:, 1])):
        if role in columns.roles:
            by = column
    if not np.isfinite(by).all():
        raise BadValueError(f"row {keys[np.isnan(by).argmax(), 0]:.0f} has no frame or time")
    numbers, first, frames = np.unique(by, return_index=True, return_inverse=True)
    if "frame" in columns.roles:
        recording.numbers = numbers
    if "time" in columns.roles and np.isfinite(keys[first, 2]).all():
        recording.times, words = keys[first, 2], words_of(columns.names[columns.roles["time"]])
        recording.notes["second"] = next((_SECONDS[w] for w in words if w in _SECONDS), None)
    return recording, frames


def _refuse_repeats(lines: Array, *keys: Array | Indices) -> None:
    order = np.lexsort(keys)
    same = np.logical_and.reduce([np.diff(key[order]) == 0 for key in keys])
    if same.any():
        first, second = lines[order][same.argmax() :][:2]
        raise BadValueError(f"rows {first:.0f} and {second:.0f} are for the same frame and hand")


def _landmarks(points: Array, joints: list[int], *, named: bool) -> Array:
    """Return (frames, 21, 3) of the points of some joints, which count from zero or one."""
    first = 0 if named or min(joints) == 0 else 1
    count = 21 if named else max(joints) + 1 - first
    if count not in LAYOUTS or min(joints) < 0:
        raise BadValueError(
            f"its joints run from {min(joints)} to {max(joints)}, but a hand has 21, 25 or 26"
        )
    whole = np.full((len(points), count, 3), np.nan)
    whole[:, np.array(joints) - first] = points
    return whole[:, LAYOUTS[count]]


def _read_wide(columns: _Columns, rows: Iterator[Row]) -> Recording:
    columns.roles.pop("joint", None)
    columns.places = {key: place for key, place in columns.places.items() if key[1] is not None}
    values, keys, labels = _table(columns, rows)
    recording, frames = _frames(columns, keys, np.arange(len(keys)) * 1.0)
    _refuse_repeats(keys[:, 0], frames, keys[:, 3])
    order = {key: place for place, key in enumerate(columns.places)}
    for hand in dict.fromkeys(hand for hand, _, _ in order):
        joints = sorted({joint for owner, joint, _ in order if owner == hand and joint is not None})
        for joint in range(joints[0], joints[-1] + 1):
            for axis in (axis for axis in range(3) if (hand, joint, axis) not in order):
                raise BadValueError(f"it has no column for the {'xyz'[axis]} of joint {joint}")
        points = values[:, [[order[hand, joint, axis] for axis in range(3)] for joint in joints]]
        halves = [(points, joints)]
        if len(joints) in (42, 50, 52):
            halves = [(half, joints[: len(joints) // 2]) for half in np.split(points, 2, axis=1)]
        for half, numbers in halves:
            seen = _landmarks(half, numbers, named=columns.named)
            for place, label in enumerate(labels):
                track, own = np.full((frames.max() + 1, 21, 3), np.nan), keys[:, 3] == place
                track[frames[own]] = seen[own]
                sides = [each for each in (hand, label) if isinstance(each, str)]
                recording.tracks.append(HandTrack(track, sides[0] if sides else None))
    return recording


def _read_long(columns: _Columns, rows: Iterator[Row]) -> Recording:
    if "joint" not in columns.roles:
        spare = [
            n for n, name in enumerate(columns.names) if name.lower() in ("id", "index", "name")
        ]
        if not spare:
            raise BadValueError("it has x, y and z, but no column named landmark or joint")
        columns.roles["joint"] = spare[0]
    if len(columns.places) != 3:
        raise BadValueError("with a row for each landmark, it needs one column each for x, y and z")
    columns.places = dict(sorted(columns.places.items(), key=lambda item: item[0][2]))
    values, keys, labels = _table(columns, rows)
    if np.isnan(keys[:, 4]).any():
        raise BadValueError(f"row {keys[np.isnan(keys[:, 4]).argmax(), 0]:.0f} names no joint")
    used = (keys[:, 4] != UNUSED) | (not columns.named)
    values, keys = values[used], keys[used]
    recording, frames = _frames(
        columns, keys, np.cumsum((keys[:, 4] == keys[0, 4]) & (keys[:, 3] == 0)) * 1.0
    )
    _refuse_repeats(keys[:, 0], frames, keys[:, 3], keys[:, 4])
    joints, slots = np.unique(keys[:, 4].clip(-9, 999).astype(int), return_inverse=True)
    for place, label in enumerate(labels):
        points, own = np.full((frames.max() + 1, len(joints), 3), np.nan), keys[:, 3] == place
        points[frames[own], slots[own]] = values[own]
        seen = _landmarks(points, joints.tolist(), named=columns.named)
        recording.tracks.append(HandTrack(seen, label if isinstance(label, str) else None))
    return recording
