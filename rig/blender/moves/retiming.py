"""Bringing a move's fingers and its prop along, after the user has retimed its body's keys."""

from collections.abc import Sequence

import numpy as np

from ...kinematics.transforms import Array
from ..animation import layers
from ..animation.clips import Clip
from ..animation.edit import AnimationEdit
from ..animation.fcurves import SAME_FRAME, Name
from ..props import holds
from .record import StoredMove


def bring_along(edit: AnimationEdit, moves: Sequence[StoredMove]) -> None:
    """Move all other keys and the holds of some moves to where their main keys now are.

    A move that is keyed again reads the fingers and the prop as its neighbours leave them, so those
    must be in step first. All keys of a curve move at once, since they may pass each other.
    """
    shifts: dict[Clip, dict[Name, list[Array]]] = {}
    for move in moves:
        then = np.array(move.request["frames"])
        for own in (each for each in move.parts() if each.owner != "Body"):
            origin, rate = own.entry["timing"]
            for name, times in own.keys.items():
                frames = (own.written[name][:, 0] - origin) / rate
                due = own.clip.to_action(frames + np.interp(frames, then, move.times - then))
                is_left = len(times) == len(due) and np.allclose(times, own.written[name][:, 0])
                if is_left and np.abs(due - times).max() > SAME_FRAME:
                    shifts.setdefault(own.clip, {}).setdefault(name, []).append(np.c_[times, due])
    switches = {each.prop: holds.switches(each.prop) for each in moves if each.prop}
    moments = {each.name: each.times[1] for each in moves}
    for clip, curves in shifts.items():
        rows = {name: np.vstack(each) for name, each in curves.items()}
        edit.move_keys(clip, rows)
        due = np.concatenate([each[:, 1] for each in rows.values()])
        layers.cover(edit, clip, (float(due.min()), float(due.max())), "A retimed move")
    for prop, found in switches.items():
        moved = [holds.Switch(moments.get(s.move, s.frame), s.constraint) for s in found]
        if any(abs(a.frame - b.frame) > SAME_FRAME for a, b in zip(found, moved, strict=True)):
            holds.key_switches(edit, prop, sorted(moved, key=lambda each: each.frame))
