"""Parsing JSON, and telling whether one of its nodes is a hand's joints."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ..errors import BadValueError
from ..kinematics.transforms import Array
from .clocks import is_time
from .layouts import JOINT_SIZES, may_hold_hands
from .names import JointSet, joint_sets, side_in, words_of

DEEPEST = 32
_BETWEEN = re.compile(r"[\s,]*")
_NAMES = ("name", "joint", "jointname", "joint_name", "landmark", "landmark_name", "bone", "id")
_HOLDERS = ("position", "pos", "translation", "location", "p", "pose", "transform", "matrix")
"""The keys under which a joint keeps its place, the likeliest first."""
_OF_A_ROW = {"frame", "hand", "handedness", "side", "landmarks", "keypoints", "joints", "hands"}
_FEWEST_JOINTS, _LARGEST_JOINT = 10, 16
_NUMBER = re.compile(r"-?\d+\.?\d*(?:[eE][-+]?\d+)?")


@dataclass(eq=False)
class Joints:
    """The numbers of one hand or two, as a node has them."""

    values: Array
    """Flat."""
    size: int | None
    """How many of them a joint has, if that shows."""
    is_xr: bool = False
    label: int = 0


class NoHandError(BadValueError):
    """A list of points that is no hand. It may be a body's, or a face's."""


def parse(text: str, warnings: list[str]) -> Any:
    """Return one JSON document, or the list of those that a log has one after another."""
    decoder, documents, at = json.JSONDecoder(object_hook=_object), list[Any](), 0
    try:
        while (at := _BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            document, at = decoder.raw_decode(text, at)
            documents.append(document)
    except RecursionError:
        raise BadValueError(f"it is nested more than {DEEPEST} deep") from None
    except ValueError as error:
        is_last_line = text[at - 1] in "\r\n" and "\n" not in text[at:].strip()
        if len(documents) < 2 or not is_last_line:
            raise BadValueError(f"it is not valid JSON: {error}") from error
        warnings.append("Its last line is cut short and is left out.")
    return documents[0] if len(documents) == 1 else documents


def _object(fields: dict[str, Any]) -> Any:
    """Keys go to lower case. A point becomes a tuple, which takes a fraction of the memory."""
    kind, keys = _kind_of(tuple(fields))
    if kind == "point":
        x, y, z = fields[keys[0]], fields[keys[1]], fields[keys[2]]
        return {"x": x, "y": y, "z": z} if type(x) is list else (x, y, z)
    if kind == "list":  # As JavaScript writes a typed array.
        return [fields[key] for key in keys]
    return fields if kind == "lower" else dict(zip(keys, fields.values(), strict=True))


@lru_cache(maxsize=1024)
def _kind_of(keys: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    lower = tuple(key.lower().strip() for key in keys)
    is_row = any(is_time(words) or _OF_A_ROW & set(words) for words in map(words_of, keys))
    if {*"xyz"} <= set(lower) and not is_row and not set(lower) & set(_NAMES[:-1]):
        return "point", tuple(keys[lower.index(axis)] for axis in "xyz")
    if len(keys) > 2 and set(keys) == set(map(str, range(len(keys)))):
        return "list", tuple(map(str, range(len(keys))))
    return "lower" if lower == keys else "other", lower


def _point(node: Any, depth: int = 0) -> Any:
    """Return the numbers of a node that is one joint, or None."""
    if isinstance(node, tuple):
        return node
    if isinstance(node, list):
        if len(node) == 4 and all(isinstance(row, list) and len(row) == 4 for row in node):
            node = [number for row in node for number in row]
        return node if len(node) in JOINT_SIZES and _is_scalar(node[0]) else None
    if isinstance(node, str) and depth:  # As in "0.1,0.2,0.3".
        return _point(_NUMBER.findall(node))
    if not isinstance(node, dict) or depth > 2:
        return None
    if "x" in node and "y" in node and _is_scalar(node["x"]):
        return node["x"], node["y"], node.get("z", 0)
    held = (_point(node[key], depth + 1) for key in _holders(tuple(node)))
    return next(filter(None, held), None)


@lru_cache(maxsize=1024)
def _holders(keys: tuple[str, ...]) -> list[str]:
    if any(_OF_A_ROW - {"hand", "side", "handedness"} & set(words_of(key)) for key in keys):
        return []  # A frame may have a position of its own.
    others = ("matrix", "position", "elements", "world", "coords", "coordinates", "xyz")
    return [key for key in _HOLDERS if key in keys] + [k for k in keys if k.endswith(others)]


def _is_scalar(value: object) -> bool:
    return not isinstance(value, list | tuple | dict)


def is_number(value: object) -> bool:
    """Whether a value is a number. Some writers quote theirs."""
    try:
        return isinstance(value, int | float | str) and abs(float(value)) < 1e30
    except (ValueError, OverflowError):
        return False


def joints_in(node: Any, where: str) -> list[Joints]:
    """Return the hands whose joints a node lists. Most nodes have none."""
    if isinstance(node, dict):
        if isinstance(node.get("x"), list) and isinstance(node.get("y"), list):
            depths = node["z"] if isinstance(node.get("z"), list) else [0] * len(node["x"])
            return joints_in(list(zip(node["x"], node["y"], depths, strict=False)), where)
        if len(node) < _FEWEST_JOINTS:
            return _by_digit(node, where)
        return list(_named(tuple(node), list(node.values()), where))
    if not isinstance(node, list) or len(node) < _FEWEST_JOINTS:
        return []
    first = node[0] if node[0] is not None else next((n for n in node if n is not None), None)
    if _is_scalar(first):
        numbers = node if is_number(node[0]) and is_number(node[-1]) else _numbers_among(node)
        return [Joints(_array(numbers, where), None)] if may_hold_hands(len(numbers)) else []
    if not (point := _point(first)):
        return []
    if isinstance(first, dict):
        if any(isinstance(v, list | dict) and len(v) > _LARGEST_JOINT for v in first.values()):
            return []  # A frame, with the place of a head or a camera.
        for key in (key for key in _NAMES if isinstance(first.get(key), str)):
            names = tuple(str(isinstance(each, dict) and each.get(key)) for each in node)
            if "None" not in names and (hands := list(_named(names, node, where))):
                return hands
    if not may_hold_hands(len(node) * len(point), len(point)):
        raise NoHandError(f"{where} has {len(node)} joints, but a hand has 21, 25 or 26")
    is_plain = point is first and None not in node and [] not in node
    rows = node if is_plain else [_point(each) or _gap(each, len(point)) for each in node]
    return [Joints(_array(rows, where, len(node) * len(point)), len(point))]


def _numbers_among(node: list[Any]) -> list[Any]:
    """A row may have a label at either end."""
    return [each for each in node if each is None or isinstance(each, float) or is_number(each)]


def _gap(node: Any, size: int) -> Any:
    return [None] * size if not node or isinstance(node, dict) else node


def _array(numbers: list[Any], where: str, count: int = -1) -> Array:
    try:
        return np.array(numbers, dtype=float).reshape(count)
    except (TypeError, ValueError, OverflowError):
        raise BadValueError(f"{where} has a joint that is not three numbers") from None


@lru_cache(maxsize=256)
def _sets(names: tuple[str, ...]) -> list[JointSet]:
    sets = joint_sets(list(map(words_of, names))) if len(names) < 1000 else []
    return [each for each in sets if len(each.members) >= _FEWEST_JOINTS]


def _named(names: tuple[str, ...], nodes: list[Any], where: str) -> Iterator[Joints]:
    for each in _sets(names):
        joints = range(21) if each.is_named else sorted(each.members)
        points = [_point(nodes[each.members[j]], 1) if j in each.members else None for j in joints]
        known = [point for point in points if point]
        size = len(known[0]) if len(known) >= _FEWEST_JOINTS else 0
        if size and may_hold_hands(len(points) * size, size):
            values = _array([p or [None] * size for p in points], where, len(points) * size)
            yield Joints(values, size, each.is_xr, side_in(each.words))


def _by_digit(node: dict[str, Any], where: str) -> list[Joints]:
    """Return a hand that has a list of joints for each digit, and a wrist."""
    if "thumb" not in node:
        return []
    names, nodes = [], []
    for key, value in node.items():
        is_digit = isinstance(value, list | dict) and not _point(value)
        own = (value.items() if isinstance(value, dict) else enumerate(value)) if is_digit else ()
        for joint, each in own or [("", value)]:
            names.append("wrist" if key == "palmbase" else f"{key}_{joint}")
            nodes.append(each)
    return list(_named(tuple(names), nodes, where))
