"""An action's record of the keys that our tools wrote. docs/formats.md describes it."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...errors import finite
from ...kinematics.curve import hermite
from ...kinematics.transforms import Array, Indices
from ...motion.key_matching import SAME_VALUE, key_numbers, mapped, present_frames
from .. import stored
from ..names import ROLE, bone_places, control_bone, deform_bone, present_bones
from .clips import Clip
from .fcurves import SAME_FRAME, Name, among, read_keys

FORMAT = 3
PROPERTY = "natural_hand_motions"
LEAD, REST = "Lead", "Rest"
"""Owners that are no moves. A lead key keeps the pose from before a move that has been removed,
until the one after it is updated. A rest is what a channel read before it had a curve."""
_BONE = re.compile(r'pose\.bones\["((?:[^"\\]|\\.)*)"\]')
_EDITED = 1e-5
_ALIKE = 0.6
"""A move that has this share of another's values could be taken for it."""
_OUTDATED = 64
"""The most records that are remembered beyond one for each action."""


class Entry(dict[str, Any]):
    """One entry of a record, which is never changed. It keeps what is slow to work out from it."""

    located: tuple[bytes, "_Located"] | None = None
    is_checked = False
    """Whether it has a request, which has been found sound."""

    @cached_property
    def text(self) -> str:
        """Its JSON."""
        return json.dumps(self, separators=(",", ":"))

    @cached_property
    def rows(self) -> dict[Name, Array]:
        """The (keys, 3) times, values and slopes of each channel, under the name that it had."""
        found: dict[Name, Array] = {}
        for path, index, *numbers in self["keys"]:
            rows = np.zeros((np.size(numbers[0]), 3))
            rows.T[: len(numbers)] = np.reshape(numbers, (len(numbers), -1))
            if (path, index) in found:  # Format 1 has a row for each key.
                rows = np.unique(np.vstack([found[path, index], rows]), axis=0)
            found[path, index] = rows
        return found

    @cached_property
    def distinctive(self) -> set[tuple[Name, float]]:
        """The values of those channels that change."""
        changing = (item for item in self.rows.items() if np.ptp(item[1][:, 1]) > SAME_VALUE)
        return {(name, value) for name, rows in changing for value in rows[:, 1].round(6).tolist()}


@dataclass(frozen=True, eq=False)
class _Located:
    """Where an entry's keys are on some curves."""

    timing: tuple[Array, Array]
    numbers: dict[Name, Indices]
    """For each key that was written, its place on its curve, or -1."""
    times: dict[Name, Array]


_records: dict[str, tuple[Entry, ...]] = {}
"""The entries of the texts that were last read or written."""


@dataclass(frozen=True, eq=False)
class OwnKeys:
    """The keys that one move has in one clip, wherever they are now. Times are the action's."""

    clip: Clip
    entry: Entry

    @property
    def owner(self) -> str:
        """Whose they are: a hand's side, "Body", "Throw", or one of ``LEAD`` and ``REST``."""
        return str(self.entry["side"])

    @property
    def move(self) -> str | None:
        """The name of the move. Formats 1 and 2 have none."""
        return self.entry.get("move")

    @cached_property
    def written(self) -> dict[Name, Array]:
        """The (keys, 3) times, values and slopes as written, under the channels' present paths."""
        rig, rows = self.clip.owner, self.entry.rows
        if "move" not in self.entry and self.owner in ("L", "R"):
            rows = {
                (_path_of_control(rig, p, self.owner), n): each for (p, n), each in rows.items()
            }
        if renamed := present_bones(rig, self.entry.get("bones", {})):
            rows = {(_renamed(p, renamed), n): each for (p, n), each in rows.items()}
        return rows

    @cached_property
    def _curves(self) -> dict[Name, Array]:
        """The (keys, 2) times and values that its curves had when they were first looked at."""
        curves, none = self.clip.curves(), np.zeros((0, 2))
        return {n: read_keys(curves[n]) if n in curves else none for n in self.written}

    @cached_property
    def _located(self) -> _Located:
        state = b"|".join(name[0].encode() + keys.tobytes() for name, keys in self._curves.items())
        if self.entry.located is None or self.entry.located[0] != state:
            poses = present = np.zeros(1)
            if self.written:
                poses, present = present_frames(
                    [*self.written.values()], [*self._curves.values()], self._twins
                )
            numbers = {
                name: key_numbers(self._curves[name], present[poses.searchsorted(rows[:, 0])])
                for name, rows in self.written.items()
            }
            times = {name: self._curves[name][n[n >= 0], 0] for name, n in numbers.items()}
            found = {name: each for name, each in times.items() if len(each)}
            self.entry.located = state, _Located((poses, present), numbers, found)
        return self.entry.located[1]

    def _twins(self) -> list[list[Array]]:
        """Return the keys of the other moves here that have mostly the same values, as written."""
        own, none = self.entry.distinctive, np.zeros((0, 3))
        others = (each for each in own_keys(self.clip) if each.entry is not self.entry)
        alike = (o for o in others if len(own & o.entry.distinctive) > _ALIKE * len(own))
        return [[each.entry.rows.get(name, none) for name in self.entry.rows] for each in alike]

    @property
    def timing(self) -> tuple[Array, Array]:
        """The times of the key poses as written, and as they are now."""
        return self._located.timing

    @property
    def keys(self) -> dict[Name, Array]:
        """The present times of its keys, whether they were edited or not."""
        return self._located.times

    @property
    def is_retimed(self) -> bool:
        """Whether any key pose has been moved in its action."""
        return bool(np.abs(np.subtract(*self.timing)).max() > SAME_FRAME)

    def now(self, times: Array | float) -> Array:
        """Return the scene's frames of some times of the move as it was written."""
        return self.clip.to_scene(mapped(times, *self.timing))

    def unedited(self) -> dict[Name, Array]:
        """Return the present times of those keys whose values nobody has changed."""
        found = {}
        for name in self.keys:
            numbers = self._located.numbers[name]
            times, values = self._curves[name][numbers].T
            is_same = np.abs(values - self.written[name][:, 1]) < SAME_VALUE
            found[name] = times[is_same & (numbers >= 0)]
        return found

    def offsets(self) -> dict[Name, Array]:
        """Return what the user has added to each edited curve, as (keys, 2) times and amounts.

        The times are those of the move as it was written. Keys put between its own count too.
        """
        (poses, present), found = self.timing, {}
        for name, rows in self.written.items():
            keys = self._curves[name]
            if len(keys) == len(rows) and np.abs(keys - rows[:, :2]).max() < _EDITED:
                continue
            times, values = keys.T
            is_in = (present[0] - SAME_FRAME < times) & (times < present[-1] + SAME_FRAME)
            if len(rows) > 1 and is_in.any():
                then = np.interp(times[is_in], present, poses)
                amounts = values[is_in] - hermite(rows[:, 0], rows[:, 1], rows[:, 2], then)
                is_own = np.abs(values[is_in, None] - rows[:, 1]).min(axis=1) < SAME_VALUE
                # In an action the first pose is what the move starts from, and so is no offset.
                is_start = (then < poses[0] + SAME_FRAME) & (not self.clip.is_layer)
                amounts[(np.abs(amounts) < _EDITED) | is_start | (is_own & self.is_retimed)] = 0
                if amounts.any():
                    found[name] = np.column_stack([then, amounts])
        return found

    def without(self, gone: Mapping[Name, Array]) -> dict[str, Any]:
        """Return the entry without the keys that are now at some times."""
        left = dict(self.written)
        for name in gone.keys() & self.keys.keys():
            numbers = self._located.numbers[name]
            left[name] = left[name][
                ~among(self._curves[name][numbers, 0], gone[name]) | (numbers < 0)
            ]
        return {**self.entry, **listed(self.clip.owner, left)}


def own_keys(clip: Clip) -> list[OwnKeys]:
    """Return all that a clip's action records for its owner."""
    entries = entries_of(clip.action)
    slots = (0, clip.slot) if entries else ()
    return [OwnKeys(clip, each) for each in entries if each["slot"] in slots]


def claimed(owned: Iterable[OwnKeys]) -> dict[Name, Array]:
    """Return the present times of the keys of several moves together."""
    found: dict[Name, Array] = {}
    for name, times in (item for each in owned if each.owner != REST for item in each.keys.items()):
        found[name] = np.append(found[name], times) if name in found else times
    return found


def keys_before(own: OwnKeys) -> dict[Name, tuple[Array, float]]:
    """Return what a move has to start from, on the curves where that is another move's or a lead.

    That is the value of the last key before it, with the times of any leads between the two.
    """
    others = [each for each in own_keys(own.clip) if each.entry != own.entry and each.owner != REST]
    theirs, leads = (claimed(o for o in others if (o.owner == LEAD) == n) for n in (False, True))
    curves, found = own.clip.curves(), {}
    for name in own.keys.keys() & {*theirs, *leads}:
        keys, none = read_keys(curves[name]), np.zeros(0)
        is_lead, is_theirs = (among(keys[:, 0], each.get(name, none)) for each in (leads, theirs))
        is_lead &= ~is_theirs  # A move that has been updated may end on one.
        first = last = int(keys[:, 0].searchsorted(own.keys[name][0] - SAME_FRAME))
        while first and is_lead[first - 1]:
            first -= 1
        if first and is_theirs[first - 1] and not is_theirs[last]:
            found[name] = keys[first:last, 0], float(keys[first - 1, 1])
        elif first < last:
            found[name] = none, float(keys[first, 1])
    return found


def listed(owner: bpy.types.Object, keys: Mapping[Name, Array]) -> dict[str, Any]:
    """Return an entry's fields for some (keys, 3) times, values and slopes."""
    keys = {name: each for name, each in keys.items() if len(each)}
    rows = [[*name, *each.T.round(7).tolist()] for name, each in keys.items()]
    return {"keys": rows, "bones": bone_places(owner, {bone_in(path) for path, _ in keys})}


def bone_in(path: str) -> str:
    """Return the name of the bone in a data path, or an empty one."""
    match = _BONE.match(path)
    return bpy.utils.unescape_identifier(match[1]) if match else ""


def entries_of(action: Any) -> tuple[Entry, ...]:
    """Return the entries of an action's record, which must not be changed in place."""
    text = None if action is None else action.get(PROPERTY)
    if text is None:
        return ()
    if isinstance(text, str) and text in _records:
        return _records[text]
    what = f"The property {PROPERTY} of the action '{action.name}'"
    with stored.reading(what, "Delete it."):
        return _remember(text, _parsed(text, what))


def text_of(entries: Sequence[Entry]) -> str:
    """Return the record of some entries. Those that it had before are not written out again."""
    joined = ",".join(each.text for each in entries)
    text = stored.dumps(FORMAT, {"motions": []}).replace("[]", f"[{joined}]")
    _remember(text, tuple(entries))
    return text


def _remember(text: str, entries: tuple[Entry, ...]) -> tuple[Entry, ...]:
    if len(_records) > len(bpy.data.actions) + _OUTDATED:
        for each in _records.keys() - {str(a.get(PROPERTY)) for a in bpy.data.actions}:
            del _records[each]
    _records[text] = entries
    return entries


def _parsed(text: str, what: str) -> tuple[Entry, ...]:
    entries = tuple(map(Entry, stored.loads(text, what, FORMAT)["motions"]))
    for entry in entries:
        first, last = (finite("span", each) for each in entry["span"])
        if not isinstance(entry["side"], str) or not isinstance(entry["slot"], int) or last < first:
            raise ValueError("a motion has no owner, slot or span")
        for path, index, *numbers in entry["keys"]:
            is_named = isinstance(path, str) and isinstance(index, int) and len(numbers) in (2, 3)
            if not is_named or not np.isfinite(np.array(numbers, dtype=float)).all():
                raise ValueError("a row of keys is not whole")
    return entries


def _renamed(path: str, names: Mapping[str, str]) -> str:
    name = bpy.utils.escape_identifier(names.get(bone_in(path), bone_in(path)))
    return _BONE.sub(lambda _: f'pose.bones["{name}"]', path, count=1)


def _path_of_control(rig: bpy.types.Object, name: str, side: str) -> str:
    """Formats 1 and 2 list a hand's keys by the name of the control or of the tweaked joint."""
    roles = control_bone(name, side), deform_bone(name, side)
    bones = (each for each in rig.pose.bones if each.bone.get(ROLE) in roles) if rig.pose else ()
    return next((each.path_from_id("rotation_euler") for each in bones), name)
