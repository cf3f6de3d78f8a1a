"""Taking the digits round each other in the keys that a move writes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...rig.anatomy.hand.model import HandModel
from ...rig.anatomy.hand.pose import digit_of
from ...rig.blender.animation.clips import Clip
from ...rig.blender.animation.edit import AnimationEdit
from ...rig.blender.animation.fcurves import SAME_FRAME, Name, among
from ...rig.blender.character.digit_surface import digit_surface
from ...rig.blender.character.lookup import character_of
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand.breakdowns import read_finger_curves, write_detours
from ...rig.blender.hand.record import HandRig
from ...rig.kinematics.curve import hermite
from ...rig.kinematics.transforms import Array
from ...rig.motion.hand.digit_spheres import DigitSpheres, digit_spheres_of
from ...rig.motion.hand.untangling import KeyedDigits, Untangling

_NEW_FRAME = 60.0
"""By eye: the effort of a key between a body's key poses, so that it is the last resort."""
_REMEMBERED = 16
_spheres: dict[HandModel, DigitSpheres] = {}


def spheres_of(hand: HandRig) -> DigitSpheres:
    """Return the spheres of a hand's digits. A character's are measured once on its mesh."""
    if hand.model not in _spheres:
        if len(_spheres) >= _REMEMBERED:
            del _spheres[next(iter(_spheres))]
        surface = digit_surface(hand) if character_of(hand.rig) else None
        _spheres[hand.model] = digit_spheres_of(hand.model, surface)
    return _spheres[hand.model]


def add_breakdowns(
    edit: AnimationEdit,
    hand: HandRig,
    clip: Clip,
    written: Mapping[Name, Array],
    inner: Collection[float] = (),
) -> dict[Name, Array]:
    """Untangle the keys that a move has just written. Return the (keys, 3) rows that it adds.

    The keys at the ``inner`` frames are no poses of their own, and may change.
    """
    owners = {each.name: digit_of(name) for (name, _), each in hand_keys.channels(hand).items()}
    own = {name: rows[:, 0] for name, rows in written.items() if name in owners and len(rows)}
    if not own:
        return {}
    times = np.concatenate([*own.values()])
    first, last = float(times.min()), float(times.max())
    soft = clip.to_action(np.array([*inner]))
    for name in own:  # A key of the user's is a pose, wherever it is.
        soft = soft[among(soft, own[name])]
    curves = read_finger_curves(hand, spheres_of(hand), clip, (first, last), soft.tolist())
    movable = {owners[name] for name in own}
    poses = {
        digit: at[(first - SAME_FRAME < at) & (at < last + SAME_FRAME)] if digit in movable else at
        for digit, at in curves.keyed.poses.items()
    }
    keyed = replace(curves.keyed, poses=poses, in_step=_is_in_step([*poses.values()]))
    untangling = Untangling(keyed, movable)
    untangling.mend(first, last)
    return write_detours(edit, curves, untangling.detours.values())


def _is_in_step(poses: Sequence[Array]) -> bool:
    keyed = [each for each in poses if len(each)]
    if len({len(each) for each in keyed}) != 1:
        return False
    return bool((np.max(keyed, axis=0)[:-1] <= np.min(keyed, axis=0)[1:]).all())


def untangled_keys(
    hand: HandRig, frames: Array, values: Array, slopes: Array, poses: Array
) -> dict[int, tuple[Array, Array, Array]]:
    """Return the frames, values and slopes of those controls that must take a detour, by column.

    All controls have (keys, controls) values on the same frames, of which only the ``poses`` must
    stay. A detour keeps to those frames if it can.
    """
    spheres = spheres_of(hand)
    keyed = KeyedDigits(
        spheres,
        lambda at: hermite(frames, values, slopes, at),
        dict.fromkeys(spheres.digits, poses),
        dict.fromkeys(spheres.digits, frames[~among(frames, poses)]),
    )
    untangling = Untangling(keyed, spheres.digits, _NEW_FRAME)
    found: dict[int, Array] = {}
    untangling.mend(frames[0], frames[-1])
    for detour in untangling.detours.values():
        at, new_values, new_slopes = detour.keys()
        for n in np.flatnonzero(detour.changed[0]):
            column = int(spheres.columns[detour.span.digit][n])
            rows = found.get(column, np.array([frames, values[:, column], slopes[:, column]]))
            rows = np.hstack([[at, new_values[:, n], new_slopes[:, n]], rows])
            found[column] = rows[:, np.unique(rows[0], return_index=True)[1]]
    return {column: (rows[0], rows[1], rows[2]) for column, rows in found.items()}
