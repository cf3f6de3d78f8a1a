"""Reading landmarks from JSON. Trackers share no layout, so it goes by shapes and common keys."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..anatomy.hand.model import Side
from ..errors import BadValueError
from ..kinematics.transforms import Array
from .leap_reader import is_leap, read_leap
from .text import open_text
from .tracks import LAYOUTS, UNUSED, Recording, check_frame_count, gathered, joint_named, side_named

DEEPEST = 32
_NOWHERE = (np.nan, np.nan, np.nan)
_TIMES = {"timestamp_ms": 1e-3, "time_ms": 1e-3, "timestamp": None, "time": None, "t": None}
_LABELS = ("handedness", "handednesses", "multi_handedness", "side", "hand", "label", "type")


@dataclass(eq=False)
class _Frame:
    hands: list[tuple[Side | None, Array | None]] = field(default_factory=list)
    time: float | None = None
    number: float | None = None


def read_json(path: Path) -> Recording:
    """Read one JSON document, or one on each line."""
    document = _parse(path)
    if is_leap(document):
        return read_leap(document)
    walker = _Walker()
    frames = walker.frames(document, "the top", 0, in_sequence=False)
    sightings: dict[Side | int, dict[int, Array]] = {}
    for number, frame in enumerate(frames):
        taken: set[Side | int] = set()
        for place, (side, points) in enumerate(frame.hands):
            key = side if side and side not in taken else place
            if points is not None:
                sightings.setdefault(key, {})[number] = points
                taken.add(key)
    times, numbers = (
        np.array([getattr(frame, name) for frame in frames], dtype=float)
        for name in ("time", "number")
    )
    return Recording(
        gathered(len(frames), sightings),
        times if np.isfinite(times).all() else None,
        numbers if np.isfinite(numbers).all() and (np.diff(numbers) > 0).all() else None,
        walker.notes,
    )


def _parse(path: Path) -> Any:
    with open_text(path) as file:
        text = file.read()
    decoder, documents, at = json.JSONDecoder(object_pairs_hook=_object), [], 0
    try:
        while (at := _skip(text, at)) < len(text):
            document, at = decoder.raw_decode(text, at)
            documents.append(document)
    except RecursionError:
        raise BadValueError(f"it is nested more than {DEEPEST} deep") from None
    except ValueError as error:
        raise BadValueError(f"it is not valid JSON: {error}") from error
    return documents[0] if len(documents) == 1 else documents


def _skip(text: str, at: int) -> int:
    while at < len(text) and text[at].isspace():
        at += 1
    return at


def _object(pairs: list[tuple[str, Any]]) -> Any:
    """Keys go to lower case. A point becomes a tuple, which takes a fraction of the memory."""
    fields = {key if joint_named(key) is not None else key.lower(): value for key, value in pairs}
    is_point = "x" in fields and "y" in fields and not isinstance(fields["x"], list)
    if is_point and "z" in fields and "name" not in fields:
        return fields["x"], fields["y"], fields["z"]
    return fields


def _point(node: Any) -> Any:
    """Return the three coordinates that a node holds, or None."""
    if isinstance(node, dict):
        if "x" in node and "y" in node:
            return node["x"], node["y"], node.get("z", "missing")
        pose = node.get("pose") or node.get("transform") or node
        return _point(pose.get("position") or pose.get("pos")) if isinstance(pose, dict) else None
    is_point = isinstance(node, list | tuple) and len(node) in (3, 4, 7)
    return node[:3] if is_point and not isinstance(node[0], list | tuple | dict) else None


def _hand(node: Any, where: str) -> Array | None:
    """Return the 21 points if a node is one hand's joints."""
    if isinstance(node, list) and node and isinstance(node[0], dict) and "name" in node[0]:
        named = {str(each.get("name")): each for each in node if isinstance(each, dict)}
        node = named if joint_named(str(node[0]["name"])) is not None else node
    if isinstance(node, dict):
        joints = {joint_named(key): _point(value) for key, value in node.items()}
        if sum(bool(joints[key]) for key in joints.keys() - {None, UNUSED}) < 10:
            return None
        rows = [joints.get(number) or _NOWHERE for number in range(21)]
    elif not isinstance(node, list) or not node:
        return None
    elif len(node) / 3 in LAYOUTS and _is_number(node[0]):
        rows = [node[3 * joint : 3 * joint + 3] for joint in LAYOUTS[len(node) // 3]]
    elif len(node) > 10 and _point(next((each for each in node if each is not None), None)):
        if len(node) not in LAYOUTS:
            raise BadValueError(f"{where} has {len(node)} joints, but a hand has 21, 25 or 26")
        rows = [_NOWHERE if node[n] is None else _point(node[n]) for n in LAYOUTS[len(node)]]
    else:
        return None
    try:
        return np.array(rows, dtype=float).reshape(21, 3)
    except (TypeError, ValueError, OverflowError):
        raise BadValueError(f"{where} has a joint that is not three numbers") from None


def _sides(node: Any, depth: int = 0) -> list[Side | None]:
    """Return the side of each hand in a label, or in MediaPipe's lists of categories."""
    if isinstance(node, str):
        return [side_named(node)]
    if depth > 4 or not isinstance(node, list | dict):
        return []
    found = [
        _sides(each, depth + 1) for each in (node.values() if isinstance(node, dict) else node[:2])
    ]
    firsts = [next(filter(None, each), None) for each in found]
    return firsts if isinstance(node, list) else [next(filter(None, firsts), None)]


def _together(tracks: list[list[_Frame]]) -> list[_Frame]:
    """Return the frames of several hands side by side."""
    frames = [_Frame() for _ in range(max(map(len, tracks), default=0))]
    for track in tracks:
        for frame, own in zip(frames, track or [_Frame()], strict=False):
            frame.hands += own.hands or [(None, None)]
            frame.time = own.time if frame.time is None else frame.time
    return frames


def _is_number(value: object) -> bool:
    """Some writers quote their numbers."""
    try:
        return isinstance(value, int | float | str) and abs(float(value)) < 1e30
    except (ValueError, OverflowError):
        return False


def _seen(frames: list[_Frame]) -> bool:
    return any(points is not None for frame in frames for _, points in frame.hands)


def _labelled(frames: list[_Frame], sides: list[Side | None]) -> list[_Frame]:
    for frame in frames if any(sides) else ():
        labels = sides + [None] * len(frame.hands)
        frame.hands = [
            (own or side, p) for (own, p), side in zip(frame.hands, labels, strict=False)
        ]
    return frames


class _Walker:
    """Finds the frames under any node. A list is a sequence, unless it is of one frame's hands."""

    def __init__(self) -> None:
        self.notes: dict[str, object] = {}

    def frames(self, node: Any, where: str, depth: int, *, in_sequence: bool) -> list[_Frame]:
        if depth > DEEPEST:
            raise BadValueError(f"it is nested more than {DEEPEST} deep")
        if (points := _hand(node, where)) is not None:
            return [_Frame([(None, points)])]
        if isinstance(node, dict):
            return self._in_object(node, where, depth, in_sequence=in_sequence)
        if not isinstance(node, list) or (node and isinstance(node[0], int | float | str)):
            return []
        check_frame_count(len(node))
        of_hands = len(node) <= 2 and (in_sequence or where.endswith(("hands", "hand_landmarks")))
        parts = [
            self.frames(each, f"{where}[{n}]", depth + 1, in_sequence=in_sequence or not of_hands)
            for n, each in enumerate(node)
        ]
        if of_hands or (len(parts) == 2 and min(map(len, parts)) > 1):
            return _together(parts)
        return [frame for part in parts for frame in part or [_Frame()]]

    def _in_object(
        self, node: dict[str, Any], where: str, depth: int, *, in_sequence: bool
    ) -> list[_Frame]:
        def under(key: str) -> list[_Frame]:
            path = f"{where}.{key}" if depth else key
            return self.frames(node[key], path, depth + 1, in_sequence=in_sequence)

        frames: list[_Frame] = []
        if node.get("valid", True) is not False:
            keys = [
                key for key in node if isinstance(node[key], list | dict) and key not in _LABELS[:3]
            ]
            # Metres go before pixels, and a hand before whatever else was tracked.
            keys.sort(
                key=lambda key: ("world" not in key, "hand" not in key and "joint" not in key)
            )
            sided = {
                side_named(key[:1]) or "R": key
                for key in reversed(keys)
                if key.startswith(("left", "right"))
            }
            frames = _together(
                [_labelled(under(key), [side]) for side, key in sorted(sided.items())]
            )
            others = (
                key
                for key in keys
                if not key.startswith(("face", "pose_", "left", "right", "camera"))
            )
            frames = frames if _seen(frames) else next(filter(_seen, map(under, others)), [])
        frames = _labelled(
            frames, next(filter(any, (_sides(node.get(key)) for key in _LABELS)), [])
        ) or [_Frame()]
        self._note(node, frames)
        return frames

    def _note(self, node: dict[str, Any], frames: list[_Frame]) -> None:
        numbers = {k: float(v) for k, v in node.items() if _is_number(v)}
        if "jointpositions" in node:
            self.notes["up"] = "Y"
        for key in numbers.keys() & {"fps", "rate", "framerate", "frame_rate"}:
            self.notes["rate"] = numbers[key]
        if len(frames) == 1 and "names" not in node:  # Named poses were not recorded in a row.
            frames[0].number = numbers.get("frame", frames[0].number)
            for key in (key for key in reversed(_TIMES) if key in numbers):
                frames[0].time = numbers[key]
                self.notes |= {"second": _TIMES[key]} if _TIMES[key] else {}
