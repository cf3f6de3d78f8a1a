"""An action's record of the keys that our tools wrote, so that a rerun replaces only those."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...errors import FormatError, check_format
from ...kinematics.transforms import Array
from ..versions import slot_number
from .fcurves import SAME_FRAME, Name, among, read_keys, remove_keys

FORMAT = 2
"""Format 1 has a row for each key, where this has one for each curve."""
_PROPERTY = "natural_hand_motions"

Span = tuple[float, float]


def key_at(curve: bpy.types.FCurve, time: float) -> Any:
    """Return the key of a curve at a time, or None."""
    return next((key for key in curve.keyframe_points if abs(key.co.x - time) < SAME_FRAME), None)


@dataclass(frozen=True)
class OwnKeys:
    """One owner's motion over a span of the active action, and the earlier ones it replaces."""

    rig: bpy.types.Object
    owner: str
    span: Span
    stale: dict[Name, Array]
    """The times of those keys of earlier motions that nobody has changed."""
    _records: list[dict[str, Any]]

    def theirs(self, curves: Mapping[Name, bpy.types.FCurve]) -> dict[Name, Array]:
        """Return the times of all other keys."""
        times = {name: read_keys(curve)[:, 0] for name, curve in curves.items()}
        return {n: each[~among(each, self.stale.get(n, each[:0]))] for n, each in times.items()}

    def remove_stale(self, curves: Mapping[Name, bpy.types.FCurve]) -> None:
        """Remove the earlier motions' keys."""
        for name, times in self.stale.items():
            remove_keys(curves[name], times)

    def record(self, keys: Mapping[Name, Array]) -> None:
        """Note the frames and the values of the keys that the motion has written."""
        listed = [_row(name, rows) for name, rows in keys.items() if len(rows)]
        new = {"side": self.owner, "slot": slot_number(self.rig), "span": self.span, "keys": listed}
        motions = [*self._records, *[new] * bool(listed)]
        action: Any = self.rig.animation_data.action
        action[_PROPERTY] = json.dumps(
            {"format": FORMAT, "motions": motions}, separators=(",", ":")
        )


def own_keys(
    rig: bpy.types.Object,
    owner: str,
    curves: Mapping[Name, bpy.types.FCurve],
    span: Span,
    overlap: Span,
    window: Span,
) -> OwnKeys:
    """Find the keys within a ``window`` of the motions that cross ``overlap``. Nothing changes."""
    action = rig.animation_data.action if rig.animation_data else None
    if action is None or action.get(_PROPERTY) is None:
        return OwnKeys(rig, owner, span, {}, [])
    found: dict[Name, list[Array]] = {}
    start, end = window[0] - SAME_FRAME, window[1] + SAME_FRAME
    try:
        stored = json.loads(action[_PROPERTY])
        check_format(f"The action '{action.name}'", stored["format"], FORMAT)
        for record in stored["motions"]:
            ours = record["side"] == owner and record["slot"] in (0, slot_number(rig))
            if ours and record["span"][0] < overlap[1] and overlap[0] < record["span"][1]:
                listed, record["keys"] = record["keys"], []
                for name, index, *numbers in listed:
                    keys = np.array(numbers, dtype=float).reshape(2, -1).T
                    is_in = (start < keys[:, 0]) & (keys[:, 0] < end) & ((name, index) in curves)
                    if not is_in.all():
                        record["keys"].append(_row((name, index), keys[~is_in]))
                    if is_in.any():
                        found.setdefault((name, index), []).append(keys[is_in])
        records = [record for record in stored["motions"] if record["keys"]]
    except (ValueError, TypeError, LookupError) as error:
        raise FormatError(
            f"The property {_PROPERTY} of the action '{action.name}' is damaged. Delete it."
        ) from error
    stale = {name: _unchanged(curves[name], np.vstack(keys)) for name, keys in found.items()}
    return OwnKeys(rig, owner, span, stale, records)


def _row(name: Name, keys: Array) -> list[Any]:
    return [*name, *keys.T.round(7).tolist()]


def _unchanged(curve: bpy.types.FCurve, written: Array) -> Array:
    keys = np.vstack([read_keys(curve), (np.inf, 0)])
    gaps = np.abs(keys[keys[:, 0].searchsorted(written[:, 0] - SAME_FRAME)] - written)
    return np.asarray(written[(gaps < (SAME_FRAME, 1e-6)).all(axis=1), 0])
