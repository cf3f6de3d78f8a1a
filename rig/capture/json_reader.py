"""Reading landmarks from JSON. Trackers share no layout, so it goes by shapes and common keys."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import BadValueError, brief
from ..kinematics.transforms import Array
from .clocks import clock_seconds, second_in, unwrapped
from .csv_header import header_of
from .csv_reader import read_rows
from .json_joints import DEEPEST, Joints, NoHandError, is_number, joints_in, parse
from .json_keys import MOST_HANDS, Keys, keys_of, lists_hands
from .layouts import layout_of
from .leap_reader import is_leap, read_leap
from .names import LEFT, METRIC, RIGHT, words_of
from .text import open_text
from .timeline import timeline_of
from .tracks import NO_HAND, Detections, Recording, Timeline, check_frame_count, joined

_FEWEST_COLUMNS = 40
"""Of a table with a row for each frame."""
_DAMAGED = 17, 33
"""The joints of COCO's body and of MediaPipe's."""


@dataclass(eq=False)
class _Hand:
    joints: Joints | None
    label: int = 0
    image: Joints | None = None
    """The same joints in the camera's image."""
    is_metric: bool = False
    is_flat: bool = False
    """Whether its key says that it has two dimensions."""


@dataclass(eq=False)
class _Frame:
    hands: list[_Hand] = field(default_factory=list)
    time: float | None = None
    number: float | None = None


def is_json(path: Path) -> bool:
    """Whether a file of no telling suffix, such as a log, starts as JSON does."""
    with open_text(path) as file:
        start = "".join(file.read(200).split())
    return start.startswith(('{"', "[{", "[["))


def read_json(path: Path) -> Recording:
    """Read one JSON document, or one on each line."""
    warnings: list[str] = []
    with open_text(path) as file:
        document = parse(file.read(), warnings)
    if is_leap(document):
        recording = read_leap(document)
    elif records := _records(document):
        names = list(dict.fromkeys(key for record in records[:1000] for key in record))
        cells = (["" if r.get(n) is None else str(r[n]) for n in names] for r in records)
        recording = read_rows(enumerate([names, *cells]))
    else:
        recording = _Walker().recording(document)
    recording.warnings += warnings
    return recording


def _records(document: Any) -> list[dict[str, Any]] | None:
    """Return the rows of a document that is a table, with an object for each row."""
    for node in [[document], *document.values()] if isinstance(document, dict) else [document]:
        if isinstance(node, list) and node and isinstance(node[0], dict) and _is_row(node[0]):
            return node if all(isinstance(each, dict) for each in node) else None
    return None


def _is_row(record: dict[str, Any]) -> bool:
    if any(isinstance(value, list | tuple | dict) for value in record.values()):
        return False
    keys = keys_of(tuple(record))
    is_keyed = keys.numbers or keys.times or any(key != "name" for key, _ in keys.labels)
    is_long = "x" in record and "y" in record and bool(is_keyed)
    return is_long or (len(record) > _FEWEST_COLUMNS and bool(header_of(1, list(record))))


def _together(tracks: list[list[_Frame]]) -> list[_Frame]:
    """Return the frames of several hands side by side."""
    moments = [tuple(_moments(track)) for track in tracks if len(track) > 1]
    if all(moments) and len(set(moments)) > 1:  # Each hand has only the frames where it was seen.
        by_moment: dict[float, _Frame] = {}
        for own in (frame for track in tracks for frame in track):
            for moment in _moments([own]):
                by_moment.setdefault(moment, _Frame([], own.time, own.number)).hands += own.hands
        return [by_moment[moment] for moment in sorted(by_moment)]
    frames = [_Frame() for _ in range(max(map(len, tracks), default=0))]
    for track in tracks:
        for frame, own in zip(frames, track or [_Frame()], strict=False):
            frame.hands += own.hands or [_Hand(None)]
            frame.time = own.time if frame.time is None else frame.time
            frame.number = own.number if frame.number is None else frame.number
    return frames


def _moments(frames: list[_Frame]) -> list[float]:
    """Return each frame's number, or else its time, if all have one."""
    for moments in ([each.number for each in frames], [each.time for each in frames]):
        if None not in moments:
            return moments  # type: ignore[return-value]
    return []


def _unsided(node: dict[str, Any], keys: Keys) -> list[str]:
    """Return the keys of no side that may hold hands. Bare numbers are the last resort."""
    held = [key for key in keys.holders.get(0, []) if isinstance(node[key], list | dict)]
    flat = [k for k in held if k in keys.vague and node[k] and is_number(next(iter(node[k])))]
    flat = [key for key in flat if isinstance(node[key], list)]
    return [key for key in held if key not in flat] or flat


def _hands_of(frames: list[_Frame]) -> Iterator[_Hand]:
    return (hand for frame in frames for hand in frame.hands if hand.joints)


def _seen(frames: list[_Frame]) -> bool:
    return any(hand.joints for frame in frames for hand in frame.hands)


class _Walker:
    """Finds the frames under any node. A list is a sequence, unless it is of one frame's hands."""

    def __init__(self) -> None:
        self.up: str | None = None
        self.rate: float | None = None
        self.second: float | None = None
        self.warnings: list[str] = []
        self._refusals: dict[str, NoHandError] = {}
        self._keys_with_hands: set[str] = set()

    def recording(self, document: Any) -> Recording:
        frames = self._frames(document, "the top", "", 0, in_sequence=False)
        for key, error in self._refusals.items():
            if key in self._keys_with_hands or not _seen(frames):
                raise error
        if not _seen(frames):
            raise BadValueError(NO_HAND)
        check_frame_count(len(frames))
        detections = self._detections(frames)
        return Recording(detections, self._timeline(frames), self.up, self.rate, self.warnings)

    def _detections(self, frames: list[_Frame]) -> Detections:
        """Hands that are written alike are read together, so that they share one layout."""
        kinds: dict[tuple[object, ...], list[tuple[int, _Hand]]] = {}
        # A frame whose metres are lacking cannot take the image's numbers in their place.
        is_metric = any(hand.is_metric for hand in _hands_of(frames))
        for entry, frame in enumerate(frames):
            for hand in frame.hands:
                if hand.joints and hand.is_metric == is_metric:
                    shapes = [j and (len(j.values), j.size) for j in (hand.joints, hand.image)]
                    kinds.setdefault((*shapes, hand.is_flat), []).append((entry, hand))
        parts = []
        for (_, has_image, is_flat), own in kinds.items():
            entries, labels = np.array([(entry, hand.label) for entry, hand in own]).T
            points = self._points([hand.joints for _, hand in own])
            images = self._points([hand.image for _, hand in own]) if has_image else []
            for place, (each, label) in enumerate(points):
                image = images[place][0] if len(images) == len(points) else None
                each[..., 2] *= not is_flat
                parts.append(Detections(entries, each, np.where(labels, labels, label), image))
        return joined(parts)

    def _points(self, joints: list[Any]) -> list[tuple[Array, int]]:
        values = np.array([each.values for each in joints])
        layout = layout_of(values, "it", joints[0].size)
        self.up = "Y" if layout.is_xr or joints[0].is_xr else self.up
        return layout.points(values)

    def _timeline(self, frames: list[_Frame]) -> Timeline:
        times = unwrapped(np.array([frame.time for frame in frames], dtype=float))
        numbers = np.array([frame.number for frame in frames], dtype=float)
        labels = [[hand.label for hand in frame.hands if hand.joints] for frame in frames]
        slots = np.array([own[0] if len(own) == 1 else 0 for own in labels])
        if np.isfinite(numbers).all():
            return timeline_of(numbers, times, slots, self.second)
        # A log may have a record for each hand, and not for each frame.
        if max(map(len, labels)) == 1 and (np.abs(np.diff(slots)) == 2).sum() > len(slots) / 4:
            return timeline_of(None, times, slots, self.second)
        return Timeline(np.arange(len(frames)), times=times, second=self.second)

    def _frames(
        self, node: Any, where: str, key: str, depth: int, *, in_sequence: bool, count: int = 0
    ) -> list[_Frame]:
        """Return the frames under a node. ``count`` is of the labels that lie beside it."""
        if depth > DEEPEST:
            raise BadValueError(f"it is nested more than {DEEPEST} deep")
        try:
            if hands := joints_in(node, where):
                self._keys_with_hands.add(key)
                return [_Frame([_Hand(each, each.label) for each in hands])]
        except NoHandError as error:
            # Among hands, a list of about their length is a damaged one, and not a body.
            self._refusals.setdefault(key if _DAMAGED[0] < len(node) < _DAMAGED[1] else "\0", error)
            return []
        if isinstance(node, dict):
            return self._in_object(node, where, depth, in_sequence=in_sequence)
        if not isinstance(node, list) or (node and isinstance(node[0], int | float | str)):
            return []
        check_frame_count(len(node))
        says_so = (lists_hands(key) and not where.endswith("]")) or len(node) == count > 1
        most = (MOST_HANDS if says_so else 2) if in_sequence else 2 * says_so
        of_hands = len(node) <= most
        parts = [
            self._frames(
                n, f"{where}[{at}]", key, depth + 1, in_sequence=in_sequence or not of_hands
            )
            for at, n in enumerate(node)
        ]
        if of_hands or (len(parts) == 2 and min(map(len, parts)) > 1):
            return _together(parts)
        return [frame for part in parts for frame in part or [_Frame()]]

    def _in_object(
        self, node: dict[str, Any], where: str, depth: int, *, in_sequence: bool
    ) -> list[_Frame]:
        keys = keys_of(tuple(node))
        labels = keys.labels_in(node)

        def under(key: str, *, in_sequence: bool = in_sequence) -> list[_Frame]:
            if not isinstance(node[key], list | dict):
                return []
            path, own = f"{where}.{key}" if depth else key, "" if keys.series else key
            return self._frames(
                node[key], path, own, depth + 1, in_sequence=in_sequence, count=len(labels)
            )

        frames: list[_Frame] = []
        if keys.series and not (in_sequence and len(node) <= 2):
            for number, key in keys.series:
                own = under(key, in_sequence=True) or [_Frame()]
                own[0].number = number if len(own) == 1 and own[0].number is None else own[0].number
                frames += own
        elif keys.series:
            frames = _together([under(key) for _, key in keys.series])
        elif not any(node[flag] in (False, 0) for flag in keys.flags):
            sided = [
                self._held(keys.holders[s], under, s) for s in (LEFT, RIGHT) if s in keys.holders
            ]
            frames = _together([each for each in sided if each]) if sided else []
            frames = frames or self._held(_unsided(node, keys), under, 0, warn=not in_sequence)
        for frame in frames if labels else ():
            for hand, label in zip(frame.hands, labels, strict=False):
                hand.label = hand.label or label
        frames = frames or [_Frame()]
        self._note(node, keys, frames)
        return frames

    def _held(
        self,
        keys: list[str],
        under: Callable[[str], list[_Frame]],
        side: int,
        *,
        warn: bool = False,
    ) -> list[_Frame]:
        """Return the frames under the first of some keys that has any, with their image."""
        found = ((key, own) for key in keys if _seen(own := under(key)))
        key, frames = next(found, ("", []))
        words = set(words_of(key))
        if words & METRIC:
            images: list[_Frame] = next((f for k, f in found if METRIC.isdisjoint(words_of(k))), [])
            for frame, seen in zip(frames, images, strict=False):
                for hand, image in zip(frame.hands, seen.hands, strict=False):
                    hand.image, hand.label = image.joints, hand.label or image.label
            self.up = "-Y" if {"world", "landmarks"} <= words else self.up  # MediaPipe's name.
        elif words & {"hand", "h"} and any(map(str.isdigit, words)):
            frames = _together([frames, *(own for _, own in found)])  # As "hand_0" and "hand_1".
        elif warn and len(frames) > 1 and not words & {"frames", "landmarks", "joints"}:
            for other, _ in islice(found, 1):
                self.warnings.append(f"{brief(key)} is read, and not {brief(other)}.")
        for hand in _hands_of(frames) if side or words & {*METRIC, "2d"} else ():
            hand.label = hand.label or side
            hand.is_metric |= not words.isdisjoint(METRIC)
            hand.is_flat |= "2d" in words
        return frames

    def _note(self, node: dict[str, Any], keys: Keys, frames: list[_Frame]) -> None:
        for key in keys.rates:
            self.rate = (
                float(node[key]) if is_number(node[key]) and float(node[key]) > 0 else self.rate
            )
        if "names" in node:  # Named poses were not recorded in a row.
            return
        for key in keys.numbers if len(frames) == 1 else ():
            frames[0].number = float(node[key]) if is_number(node[key]) else frames[0].number
        for key in keys.times:
            times = node[key] if isinstance(node[key], list) else [node[key]]
            seconds = [self._time(each, key) for each in times] if len(times) == len(frames) else []
            if any(each is not None for each in seconds):
                for frame, time in zip(frames, seconds, strict=True):
                    frame.time = time
                return

    def _time(self, value: Any, key: str) -> float | None:
        if is_number(value):
            self.second = second_in(words_of(key)) or self.second
            return float(value)
        seconds = clock_seconds(value) if isinstance(value, str) else None
        self.second = self.second if seconds is None else 1.0
        return seconds
