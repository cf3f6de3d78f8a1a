"""Reading landmarks from tables with a header: a row for each frame, or a row for each landmark."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ..anatomy.recognition.landmarks import disproportion
from ..errors import BadValueError, brief
from ..kinematics.transforms import Array, Indices
from . import csv_keys
from .cells import MISSING, Row, decimal_mark, delimiter_of, is_number, rows_of
from .csv_bare import bare_header, is_bare, read_bare
from .csv_header import Header, hands_among, header_of, span_of
from .layouts import layout_of
from .names import IMAGE, LEFT, METRIC, RIGHT, JointSet, joint_sets, side_in
from .spaces import sample_of
from .table import Table, table_of
from .text import open_text
from .timeline import timeline_of
from .tracks import NO_HAND, Detections, Recording, Timeline, joined

_TITLE_ROWS = 60
_UNIT = re.compile(r"[(\[]?(m|cm|mm|px|units?|-)[)\]]?", re.IGNORECASE)
_MOST_ROWS_A_FRAME = 52
_UNLIKE = 0.55
"""The disproportion of columns that are named as joints but are no places. By eye."""


@dataclass(eq=False)
class _Block:
    """The points of one set of joints, (entries, joints, 3), and what their names say."""

    points: Array
    joints: JointSet
    words: frozenset[str]
    name: str


def read_csv(path: Path) -> Recording:
    """Read a table, after any title rows."""
    with open_text(path) as file:
        start = list(islice(file, _TITLE_ROWS))
        return read_rows(rows_of(chain(start, file), delimiter_of(start)))


def read_rows(rows: Iterator[Row]) -> Recording:
    """Read the rows of a table. Its header is the last before the numbers begin."""
    start = list(islice(rows, 2 * _TITLE_ROWS))
    header: Header | BadValueError | None = None
    first = 0
    for place, (line, cells) in enumerate(start[:_TITLE_ROWS]):
        if isinstance(header, Header) and _are_numbers(cells, header.places):
            break
        if is_bare(cells):
            if header is None:
                return read_bare(start[:place], start[place:], rows)
            break
        try:
            if found := header_of(line, cells):
                header, first = found, place + 1
        except BadValueError as error:  # It may be a title that speaks of x and y.
            header = error
    if header is None and (names := bare_header(start)):
        header, first = header_of(0, names[1]), names[0]
    if not isinstance(header, Header):
        raise header or BadValueError(
            f"none of its first {_TITLE_ROWS} rows names columns for x, y and z, "
            "or is a hand's numbers"
        )
    warnings: list[str] = []
    table = _table(header, start[first:], rows, warnings)
    return (_read_wide if header.hands else _read_long)(header, table, warnings)


def _are_numbers(cells: list[str], places: list[int]) -> bool:
    return sum(is_number(cells[n]) for n in places if n < len(cells)) >= 3


def _is_of_units(cells: list[str], places: list[int]) -> bool:
    """Whether a row under the header only gives some columns' units."""
    own = [cells[n] for n in places if n < len(cells) and cells[n]]
    return all(map(_UNIT.fullmatch, own)) and not any(map(str.isdigit, "".join(cells)))


def _table(header: Header, start: list[Row], rest: Iterator[Row], warnings: list[str]) -> Table:
    names, places = header.names, header.places
    if start and _is_of_units(start[0][1], places):
        start = start[1:]
    whole = [cells for _, cells in start if len(cells) >= len(names) and cells != names]
    keys = [
        n
        for n in sorted(set(range(len(names))) - set(places))
        if csv_keys.may_be_key(names[n], of_joints=not header.hands)
        or any(not is_number(c[n]) and c[n].lower() not in MISSING for c in whole[:3])
    ]
    decimal = decimal_mark(cells[n] for cells in whole[:20] for n in places[:63])
    table = table_of(
        _whole_rows(chain(start, rest), header, warnings), names, places, keys,
        decimal, 2 if header.hands else _MOST_ROWS_A_FRAME,
    )  # fmt: skip
    table.check(list(range(len(places))))
    return table


def _whole_rows(rows: Iterator[Row], header: Header, warnings: list[str]) -> Iterator[Row]:
    """Yield rows as long as the header. One may end before a hand that was not seen."""
    names, places, width = header.names, header.places, len(header.names)
    spans = [
        sorted(c for n in hand.members.values() for c in header.points[n] if c is not None)
        for hand in header.hands
    ]
    halves = [span[len(span) // 2] for span in spans if len(span) in (126, 150, 156)]
    for line, cells in rows:
        if len(cells) != width:
            is_cut = any(s[0] < len(cells) <= s[-1] for s in spans or [places])
            if (is_cut and len(cells) not in halves) or any(cells[width:]):
                if is_cut and line > 2 and next(rows, None) is None:
                    warnings.append(f"Its last row, {line}, is cut short and is left out.")
                    return
                raise BadValueError(f"row {line} has {len(cells)} cells instead of {width}")
            if len(cells) <= places[0] and not any(map(str.isdigit, cells[0][:1])):
                continue  # A note between the rows, or under them.
            cells = (cells + [""] * width)[:width]
        if cells != names:  # Files that were joined repeat their header.
            yield line, cells


def _coordinates(header: Header, table: Table, points: list[int | None]) -> Array:
    """Return (rows, points, 3), with NaN for a point of None and zero for a z that is lacking."""
    order: dict[int | None, int] = {column: place for place, column in enumerate(header.places)}
    columns = [c for n in points for c in ([None] * 3 if n is None else header.points[n])]
    values = table.values.take([order.get(column, 0) for column in columns], axis=1)
    values[:, [column is None for column in columns]] = 0
    values = values.reshape(len(values), -1, 3)
    values[:, [n is None for n in points]] = np.nan
    return values


def _keyed_rows(table: Table, numbers: Array | None) -> Indices:
    """Return the rows that have a frame number. Only an empty one may lack it."""
    if numbers is None:
        return np.arange(len(table.lines))
    lacking = np.isnan(numbers) & np.isfinite(table.values).any(axis=1)
    if lacking.any() or np.isnan(numbers).all():
        raise BadValueError(f"row {table.lines[lacking.argmax()]} has no frame")
    return np.flatnonzero(np.isfinite(numbers))


def _read_wide(header: Header, table: Table, warnings: list[str]) -> Recording:
    numbers, (times, second) = csv_keys.frame_numbers(table), csv_keys.times_of(table, warnings)
    rows, slots, blocks = _keyed_rows(table, numbers), csv_keys.slots_of(table), []
    for hand in header.hands:
        points = _coordinates(header, table, [hand.members.get(j) for j in span_of(hand)])
        column = header.points[min(hand.members.values())][0]
        blocks.append(_Block(points[rows], hand, hand.words, header.names[column or 0]))
    hands, up = _hands(blocks, table, rows, warnings)
    numbers, times = (None if each is None else each[rows] for each in (numbers, times))
    if numbers is not None and slots is None:
        _refuse_slips(table.lines[rows], numbers)
    if numbers is None and len(hands) > 1:  # Each row is a whole frame.
        timeline = Timeline(np.arange(len(rows)), times=times, second=second)
    else:
        timeline = timeline_of(numbers, times, 0 * rows if slots is None else slots[rows], second)
    return Recording(joined(hands), timeline, up, warnings=warnings)


def _refuse_slips(lines: Indices, numbers: Array) -> None:
    """With no column for the hand, a number that is doubled where the next is lacking is a slip."""
    steps = np.append(np.diff(numbers), 1)
    doubled = np.flatnonzero(steps == 0)
    if len(doubled) and (steps[doubled + 1] == 2).all() and np.median(steps) == 1:
        first, second = lines[doubled[0] :][:2]
        raise BadValueError(f"rows {first} and {second} are for the same frame and hand")


def _read_long(header: Header, table: Table, warnings: list[str]) -> Recording:
    numbers, (times, second) = csv_keys.frame_numbers(table), csv_keys.times_of(table, warnings)
    rows, slots = _keyed_rows(table, numbers), csv_keys.slots_of(table)
    slots = np.zeros(len(table.lines), dtype=np.intp) if slots is None else slots
    names, joints = csv_keys.joints_of(table) or _joints_in_order(table, numbers, times, slots)
    sets = hands_among(joint_sets(names))
    if not sets:
        raise BadValueError(NO_HAND)
    if len(sets) > 1:  # The joints' names tell the hands apart.
        slots = slots * 0
    whose = 3 * slots + (csv_keys.labels_of(table) if len(sets) == 1 else 0)
    numbers, times = (None if each is None else each[rows] for each in (numbers, times))
    firsts, entries = _entries(numbers, times, whose[rows], joints[rows])
    blocks, values = [], _coordinates(header, table, list(range(len(header.points))))[rows]
    for hand in sets:
        span, places = span_of(hand), np.full(len(names), -1)
        places[list(hand.members.values())] = [joint - span[0] for joint in hand.members]
        own = places[joints[rows]] >= 0
        for place, words in enumerate(header.words):
            points = np.full((len(firsts), len(span), 3), np.nan)
            points[entries[own], places[joints[rows]][own]] = values[own, place]
            name = header.names[header.points[place][0] or 0]
            blocks.append(_Block(points, hand, hand.words | set(words), name))
    hands, up = _hands(blocks, table, rows[firsts], warnings)
    numbers, times = (None if each is None else each[firsts] for each in (numbers, times))
    timeline = timeline_of(numbers, times, slots[rows[firsts]], second)
    return Recording(joined(hands), timeline, up, warnings=warnings)


def _joints_in_order(
    table: Table, numbers: Array | None, times: Array | None, slots: Indices
) -> tuple[list[tuple[str, ...]], Indices]:
    """With no column for the joint, each hand's rows are its joints in turn."""
    keys = [np.nan_to_num(each) for each in (numbers, times, slots) if each is not None]
    seen = np.isfinite(table.values).any(axis=1)
    changes = np.logical_or.reduce([np.diff(key[seen]) != 0 for key in keys])
    for lengths in (np.bincount(np.append(0, np.cumsum(changes))), seen.sum()):
        for count in (21, 26, 25):
            if not (lengths % count).any() and (np.ndim(lengths) or numbers is None):
                return [(str(n),) for n in range(count)], (np.cumsum(seen) - 1) % count
    raise BadValueError("it has x, y and z, but no column named landmark or joint")


def _repeats(*keys: Array | Indices) -> Indices:
    """Return how many earlier rows have each row's keys."""
    order, rows = np.lexsort(keys), np.arange(len(keys[0]))
    is_new = np.append(True, np.logical_or.reduce([np.diff(key[order]) != 0 for key in keys]))
    repeats = np.empty_like(rows)
    repeats[order] = rows - np.maximum.accumulate(np.where(is_new, rows, 0))
    return repeats


def _entries(
    numbers: Array | None, times: Array | None, hands: Indices, joints: Indices
) -> tuple[Indices, Indices]:
    """Return the first row of each detection, in the file's order, and each row's detection."""
    moments = numbers
    if moments is None and times is not None and np.isfinite(times).all():
        moments = times if 10 * len(np.unique(times)) <= len(times) else None
    if moments is None:  # A hand begins again with its first joint.
        moments, starts = np.zeros(len(joints)), joints == joints[0]
        for hand in np.unique(hands):
            moments[hands == hand] = np.cumsum(starts[hands == hand])
    keys = np.unique(moments, return_inverse=True)[1] * (np.ptp(hands) + 1) + hands - hands.min()
    repeats = _repeats(joints, keys)
    _, firsts, entries = np.unique(keys * (repeats.max() + 1) + repeats, True, True)
    return np.sort(firsts), np.argsort(np.argsort(firsts))[entries]


def _hands(
    blocks: list[_Block], table: Table, rows: Indices, warnings: list[str]
) -> tuple[list[Detections], str | None]:
    """Return each hand in its best space, with its image beside, and the format's own up."""
    if len(blocks) > 1:
        blocks = [each for each in blocks if not _is_unlike(each)] or blocks
    by_hand: dict[tuple[int, int | None], list[_Block]] = {}
    has_both = {side_in(block.words) for block in blocks} >= {LEFT, RIGHT}
    for block in blocks:  # An L with no R beside it may stand for "landmark".
        side = side_in(block.words if has_both else block.words - {"l", "r"})
        by_hand.setdefault((side, block.joints.number), []).append(block)
    hands, up = [], None
    for (side, number), own in by_hand.items():
        best, *others = sorted(own, key=_rank)
        for other in (each for each in others if _rank(each) == _rank(best)):
            warnings.append(
                f"Columns like {brief(best.name)} are read, and not those like {brief(other.name)}."
            )
        parts, is_xr = _parts(best)
        beside = (_parts(e)[0] for e in others if _rank(best)[1] == 0 < _rank(e)[1])
        images = next((each for each in beside if len(each) == len(parts)), [])
        labels = csv_keys.labels_of(table, number)[rows] * (len(parts) == 1)
        for place, (points, label) in enumerate(parts):
            own_labels = np.full(len(rows), label or side) if label or side else labels
            image = images[place][0] if images else None
            hands.append(Detections(np.arange(len(rows)), points, own_labels, image))
        up = "Y" if is_xr else up
    return hands, up


def _is_unlike(block: _Block) -> bool:
    """Whether columns that are named for joints hold something else, such as their angles."""
    if block.words & IMAGE or not np.nan_to_num(block.points[..., 2]).any():
        return False
    try:
        hands = [sample_of(points) for points, _ in _parts(block)[0]]
    except BadValueError:
        return True
    return any(disproportion(each) > _UNLIKE for each in hands if len(each))


def _rank(block: _Block) -> tuple[bool, int]:
    """Depth goes first, and then metres, then what does not say, then the image."""
    space = 0 if block.words & {*METRIC, "w"} else 2 if block.words & IMAGE else 1
    return not np.nan_to_num(block.points[..., 2]).any(), space + bool(
        block.words & {"px", "pixel"}
    )


def _parts(block: _Block) -> tuple[list[tuple[Array, int]], bool]:
    """Return the hands among a block's joints, and whether they are a headset's."""
    if block.joints.is_named:
        return [(block.points, 0)], block.joints.is_xr
    values = block.points.reshape(len(block.points), -1)
    layout = layout_of(values, "it", 3)
    return layout.points(values), layout.is_xr
