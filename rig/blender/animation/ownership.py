"""An action's record of the keys that our tools wrote. docs/formats.md describes it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import bpy
import numpy as np

from ...errors import finite
from ...kinematics.curve import hermite
from ...kinematics.transforms import Array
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

Entry = Mapping[str, Any]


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
        rig, found = self.clip.owner, {}
        renamed = present_bones(rig, self.entry.get("bones", {}))
        for path, index, *numbers in self.entry["keys"]:
            rows = np.array(numbers, dtype=float).reshape(len(numbers), -1).T
            rows = np.pad(rows, ((0, 0), (0, 3 - len(numbers))))
            if "move" not in self.entry and self.owner in ("L", "R"):
                path = _path_of_control(rig, path, self.owner)
            elif renamed and (name := bone_in(path)) in renamed:
                path = _BONE.sub(lambda _, n=name: rig.pose.bones[renamed[n]].path_from_id(), path)  # type: ignore[misc]
            found[path, index] = np.vstack([found.get((path, index), rows[:0]), rows])
        return {name: rows[rows[:, 0].argsort()] for name, rows in found.items()}

    @cached_property
    def _curves(self) -> dict[Name, Array]:
        """The (keys, 2) times and values that its curves had when they were first looked at."""
        curves, none = self.clip.curves(), np.zeros((0, 2))
        return {n: read_keys(curves[n]) if n in curves else none for n in self.written}

    @cached_property
    def timing(self) -> tuple[Array, Array]:
        """The times of the key poses as written, and as they are now."""
        if not self.written:
            return np.zeros(1), np.zeros(1)
        return present_frames([*self.written.values()], [*self._curves.values()])

    def now(self, times: Array | float) -> Array:
        """Return the scene's frames of some times of the move as it was written."""
        return self.clip.to_scene(mapped(times, *self.timing))

    @cached_property
    def _numbers(self) -> dict[Name, Array]:
        """For each key that was written, its place on its curve, or -1."""
        poses, present = self.timing
        return {
            name: key_numbers(self._curves[name], present[poses.searchsorted(rows[:, 0])])
            for name, rows in self.written.items()
        }

    @cached_property
    def keys(self) -> dict[Name, Array]:
        """The present times of its keys, whether they were edited or not."""
        found = {name: self._curves[name][n[n >= 0], 0] for name, n in self._numbers.items()}
        return {name: times for name, times in found.items() if len(times)}

    def unedited(self) -> dict[Name, Array]:
        """Return the present times of those keys whose values nobody has changed."""
        found = {}
        for name in self.keys:
            numbers = self._numbers[name]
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
            times, values = self._curves[name].T
            is_in = (present[0] - SAME_FRAME < times) & (times < present[-1] + SAME_FRAME)
            if len(rows) > 1 and is_in.any():
                then = np.interp(times[is_in], present, poses)
                amounts = values[is_in] - hermite(*rows.T, then)
                amounts[(np.abs(amounts) < _EDITED) | (then < poses[0] + SAME_FRAME)] = 0
                if amounts.any():
                    found[name] = np.column_stack([then, amounts])
        return found

    def without(self, gone: Mapping[Name, Array]) -> Entry:
        """Return the entry without the keys that are now at some times."""
        left = dict(self.written)
        for name in gone.keys() & self.keys.keys():
            numbers = self._numbers[name]
            left[name] = left[name][
                ~among(self._curves[name][numbers, 0], gone[name]) | (numbers < 0)
            ]
        return {**self.entry, **listed(self.clip.owner, left)}


def own_keys(clip: Clip) -> list[OwnKeys]:
    """Return all that a clip's action records for its owner."""
    slots = (0, clip.slot)
    return [OwnKeys(clip, each) for each in entries_of(clip.action) if each["slot"] in slots]


def claimed(owned: Iterable[OwnKeys]) -> dict[Name, Array]:
    """Return the present times of the keys of several moves together."""
    found: dict[Name, Array] = {}
    for name, times in (item for each in owned if each.owner != REST for item in each.keys.items()):
        found[name] = np.append(found.get(name, ()), times)
    return found


def listed(owner: bpy.types.Object, keys: Mapping[Name, Array]) -> dict[str, Any]:
    """Return an entry's fields for some (keys, 3) times, values and slopes."""
    rows = [[*name, *each.T.round(7).tolist()] for name, each in keys.items() if len(each)]
    return {"keys": rows, "bones": bone_places(owner, {bone_in(row[0]) for row in rows})}


def bone_in(path: str) -> str:
    """Return the name of the bone in a data path, or an empty one."""
    match = _BONE.match(path)
    return bpy.utils.unescape_identifier(match[1]) if match else ""


def entries_of(action: Any) -> tuple[Entry, ...]:
    """Return the entries of an action's record, which must not be changed in place."""
    if action is None or action.get(PROPERTY) is None:
        return ()
    what = f"The property {PROPERTY} of the action '{action.name}'"
    with stored.reading(what, "Delete it."):
        return _parsed(action[PROPERTY], what)


@lru_cache(maxsize=256)
def _parsed(text: str, what: str) -> tuple[Entry, ...]:
    entries = tuple(stored.loads(text, what, FORMAT)["motions"])
    for entry in entries:
        first, last = (finite("span", each) for each in entry["span"])
        if not isinstance(entry["side"], str) or not isinstance(entry["slot"], int) or last < first:
            raise ValueError("a motion has no owner, slot or span")
        for path, index, *numbers in entry["keys"]:
            is_named = isinstance(path, str) and isinstance(index, int) and len(numbers) in (2, 3)
            if not is_named or not np.isfinite(np.array(numbers, dtype=float)).all():
                raise ValueError("a row of keys is not whole")
    return entries


def _path_of_control(rig: bpy.types.Object, name: str, side: str) -> str:
    """Formats 1 and 2 list a hand's keys by the name of the control or of the tweaked joint."""
    roles = control_bone(name, side), deform_bone(name, side)
    bones = (each for each in rig.pose.bones if each.bone.get(ROLE) in roles) if rig.pose else ()
    return next((each.path_from_id("rotation_euler") for each in bones), name)
