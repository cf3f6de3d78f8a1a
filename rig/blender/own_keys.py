"""An action's record of the keys that our tools wrote, so that a rerun replaces only those."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import bpy

from ..errors import FormatError, check_format
from .keys import SAME_FRAME
from .versions import slot_number

FORMAT = 1
_PROPERTY = "natural_hand_motions"

Name = tuple[str, int]
"""What an owner calls a channel, and its index."""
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
    stale: list[tuple[Name, float]]
    """The keys of earlier motions that nobody has changed."""
    _records: list[dict[str, Any]]

    def remove_stale(self, curves: Mapping[Name, bpy.types.FCurve]) -> None:
        """Remove the earlier motions' keys."""
        for name, time in self.stale:
            if key := key_at(curves[name], time):
                curves[name].keyframe_points.remove(key)

    def record(self, keys: Iterable[tuple[Name, Any]]) -> None:
        """Note the keys that the motion has written."""
        listed = [[*name, *key.co] for name, key in keys]
        new = {"side": self.owner, "slot": slot_number(self.rig), "span": self.span, "keys": listed}
        action: Any = self.rig.animation_data.action
        action[_PROPERTY] = json.dumps({"format": FORMAT, "motions": [*self._records, new]})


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
        return OwnKeys(rig, owner, span, [], [])
    stale, (start, end) = [], (window[0] - SAME_FRAME, window[1] + SAME_FRAME)
    try:
        stored = json.loads(action[_PROPERTY])
        check_format(f"The action '{action.name}'", stored["format"], FORMAT)
        for record in stored["motions"]:
            ours = record["side"] == owner and record["slot"] in (0, slot_number(rig))
            if ours and record["span"][0] < overlap[1] and overlap[0] < record["span"][1]:
                listed, record["keys"] = record["keys"], []
                for name, index, time, value in listed:
                    if (name, index) not in curves or not start < float(time) < end:
                        record["keys"].append([name, index, time, value])
                    elif key := key_at(curves[name, index], time):
                        stale += [((name, index), time)] * (abs(key.co.y - value) < 1e-6)
        records = [record for record in stored["motions"] if record["keys"]]
    except (ValueError, TypeError, LookupError) as error:
        raise FormatError(
            f"The property {_PROPERTY} of the action '{action.name}' is damaged. Delete it."
        ) from error
    return OwnKeys(rig, owner, span, stale, records)
