"""Styles of throwing as JSON, shipped or the user's. docs/formats.md describes them."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..rig.anatomy.hand.model import DIGITS, SIDES
from ..rig.errors import BadValueError, brief, finite, positive
from ..rig.kinematics.transforms import Array
from ..rig.motion.key_reduction import SmoothKeys
from ..rig.motion.throw.delivery import Delivery, curve
from ..rig.motion.throw.style import PHASES, POINTS, Half, Style
from .documents import FOLDER, check_free, checked_name, reading, write_atomically

FORMAT = 2
_FIELDS = {"upper": ("events", "speed", "paths"), "lower": ("events", "contacts", "paths")}
_DELIVERY = ("wrist", "forearm", "fingers", "roll", "hands", "lob", "toss")
"""Format 1 has none, and throws overarm."""
_LONGEST, _SHORTEST_PHASE = 30.0, 0.01
_LENGTHS = {"sternum": (0.5, 1.5), "hip": (0.5, 1.5), "toes": (0.5, 1.5), "shoulder": (0.3, 3)}
_LENGTHS |= {"root": (0, 50)} | dict.fromkeys(("elbow", "wrist", "knee", "ankle"), (0.05, 1.3))
"""How far each point can lie from its origin."""


@cache
def shipped_styles() -> tuple[Style, ...]:
    """Return the halves that come with the add-on. The first of each kind is the usual one."""
    found = map(read_style, sorted((FOLDER / "throws").glob("*.json")))
    return tuple(sorted(found, key=lambda each: (each.is_toss, each.name != "MIDDLE")))


def read_style(path: Path) -> Style:
    """Return the style in a file, or name the file and the field at fault."""
    with reading(path, FORMAT, ("name", "description", "source", "delivery", *_FIELDS)) as document:
        halves = {kind: _half(kind, document[kind]) for kind in _FIELDS if kind in document}
        if not halves:
            raise BadValueError("it has neither an 'upper' nor a 'lower' half")
        if "delivery" in document and "upper" in halves:
            halves["upper"] = replace(halves["upper"], own_delivery=_delivery(document["delivery"]))
        texts = [document.get(field, "") for field in ("description", "source")]
        if not all(isinstance(each, str) for each in texts):
            raise BadValueError("'description' and 'source' must be text")
        return Style(checked_name("name", document.get("name")), texts[0], texts[1], halves)


def write_style(path: Path, style: Style, *, overwrite: bool) -> None:
    """Write a style to a file, with one control point a line."""
    check_free(path, overwrite=overwrite)
    data: dict[str, Any] = {"format": FORMAT, "name": style.name}
    data |= {"description": style.description, "source": style.source}
    for kind, half in style.halves.items():
        paths = {
            name: np.column_stack([path.times, path.values, path.slopes]).round(4) + 0.0
            for name, path in half.paths.items()
        }
        fields = {"events": np.round(half.events, 4), "speed": round(half.speed, 2), "paths": paths}
        fields["contacts"] = {side: np.round(each, 4) for side, each in half.contacts.items()}
        data[kind] = {field: fields[field] for field in _FIELDS[kind]}
    if "upper" in style.halves:
        data["delivery"] = _delivery_data(style.halves["upper"].delivery)
    write_atomically(path, (_as_json(data, "") + "\n").encode())


def _delivery_data(delivery: Delivery) -> dict[str, Any]:
    curves = [
        (each * (1, 180 / np.pi)).round(4) + 0.0 for each in (delivery.wrist, delivery.forearm)
    ]
    rest = dict(delivery.fingers), delivery.roll, delivery.hands, delivery.lob, delivery.is_toss
    return dict(zip(_DELIVERY, (*curves, *rest), strict=True))


def _delivery(given: object) -> Delivery:
    fields, curves = _with_keys("delivery", given, _DELIVERY), []
    for name in ("wrist", "forearm"):
        times, degrees = _rows(f"the delivery's {name}", fields[name], 2).T
        if np.abs(times).max() > _LONGEST or (np.diff(times) <= 0).any() or max(abs(degrees)) > 180:
            raise BadValueError(f"the delivery's {name} needs times in order, each with degrees")
        curves.append(curve(times.tolist(), degrees.tolist()))
    fingers = {}
    for digit, given_times in _with_keys("fingers", fields["fingers"], DIGITS).items():
        start, opened, end = _rows(f"the {digit}'s opening", [given_times], 3)[0].tolist()
        if not -10 <= start < opened < end <= 20:
            raise BadValueError(f"the {digit}'s opening needs three rising numbers, -10 to 20")
        fingers[digit] = start, opened, end
    seconds, along, off = _rows("roll", [fields["roll"]], 3)[0].tolist()
    if not (0.005 <= seconds <= 0.3 and 0.01 <= along <= 1 and 0 <= off <= 1):
        raise BadValueError("roll must be 0.005 to 0.3 s, then 0.01 to 1 and 0 to 1 hand lengths")
    if fields["hands"] not in (1, 2) or not isinstance(fields["toss"], bool):
        raise BadValueError("hands must be 1 or 2, and toss true or false")
    if not 0.1 <= (lob := finite("lob", fields["lob"])) <= 3:
        raise BadValueError(f"lob must be from 0.1 to 3, not {lob:g}")
    roll, hands = (seconds, along, off), int(fields["hands"])
    return Delivery(curves[0], curves[1], fingers, roll, hands, lob, fields["toss"])


def _as_json(value: Any, indent: str) -> str:
    inner = indent + "  "
    if isinstance(value, dict):
        lines = [f'{inner}"{key}": {_as_json(each, inner)}' for key, each in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if np.ndim(value) == 2:
        return "[\n" + ",\n".join(inner + _as_json(row, "") for row in value) + f"\n{indent}]"
    return json.dumps(
        value.tolist() if isinstance(value, np.ndarray) else value, ensure_ascii=False
    )


def _half(kind: str, given: object) -> Half:
    fields = _with_keys(kind, given, _FIELDS[kind])
    events = _rows(f"{kind} events", [fields["events"]], len(PHASES[kind]) + 1)[0]
    if np.diff(events).min() < _SHORTEST_PHASE:
        raise BadValueError(f"each phase of the {kind} half must last at least {_SHORTEST_PHASE} s")
    if np.abs(events).max() > _LONGEST or (kind == "upper" and events[2]):
        raise BadValueError(f"the {kind} events must be seconds from the release, which is 0")
    listed = _with_keys(f"{kind} paths", fields["paths"], POINTS[kind])
    paths = {name: _path(name, rows) for name, rows in listed.items()}
    if kind == "upper":
        return Half(tuple(events.tolist()), paths, speed=positive("speed", fields["speed"]))
    contacts = {}
    for side, spans in _with_keys("contacts", fields["contacts"], SIDES).items():
        rows = _rows(f"the contacts of {side}", spans, 2)
        if np.diff(rows.ravel()).min() <= 0:
            raise BadValueError(f"the contacts of {side} must follow one another")
        contacts[side] = tuple((start, end) for start, end in rows.tolist())
    return Half(tuple(events.tolist()), paths, contacts)


def _with_keys(what: str, given: object, keys: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(given, Mapping) or set(given) != {key.lower() for key in keys}:
        raise BadValueError(f"{what} must have exactly these: {', '.join(keys)}")
    return {key: given[key.lower()] for key in keys}


def _rows(what: str, given: object, width: int) -> Array:
    rows: list[Any] = given if isinstance(given, list) and given else [given]
    for row in rows:
        if not isinstance(row, list) or len(row) != width:
            raise BadValueError(f"{what} needs rows of {width} numbers, not {brief(row)}")
    return np.array([[finite(what, each) for each in row] for row in rows])


def _path(name: str, given: object) -> SmoothKeys:
    rows = _rows(name, given, 7)
    times, values, slopes = rows[:, 0], rows[:, 1:4], rows[:, 4:]
    if len(rows) < 2 or np.abs(times).max() > _LONGEST or np.diff(times).min() <= 0:
        raise BadValueError(f"{name} needs two or more points in order, within {_LONGEST:g} s of 0")
    low, high = _LENGTHS[name.partition(".")[0]]
    lengths = np.linalg.norm(values.clip(-99, 99), axis=1)
    if lengths.min() < low or lengths.max() > high or np.abs(slopes).max() > 500:
        raise BadValueError(f"{name} must stay {low} to {high} lengths of its limb from its origin")
    return SmoothKeys(times, values, slopes)
