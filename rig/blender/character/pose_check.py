"""Checking hands that have just been built: that a pose moves the character's bones and skin."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from math import radians
from typing import Any

import bpy
import numpy as np

from ...anatomy.hand.model import Side
from ...anatomy.recognition.hand_map import HandMap
from ...anatomy.recognition.hand_parts import parts_of
from ...anatomy.recognition.left_out import digit_words
from ...anatomy.recognition.rest_character import RestCharacter
from ...kinematics.transforms import Array, inverse, nearest_rotation, transform_points
from ...solvers.hand.fit_to_character import CharacterFit
from ..hand.pose import write_pose
from ..hand.record import HandRig
from ..meshes.rest_character import deforms, in_position, meshes_of, read_floats
from ..names import bones_by_role, follower_bone, socket_bone
from .influence import write_influence
from .lookup import links
from .wiring import what_holds

# Tuning, by eye.
_ANGLE = 0.3, radians(4)
"""How far a joint's turn may be from ours: a share of it, and an angle. Controls may add to it."""
_STRETCH = 0.1
"""How much a link's length may change."""
_LAG = 0.5
"""The share of its bone's motion that skin may miss. Weights blend, so it always misses some."""


@dataclass(frozen=True, eq=False)
class _Seen:
    """The evaluated scene in one pose, in the armature's space."""

    theirs: dict[str, Array]
    """The motion from rest of each bone of the maps."""
    ours: dict[str, Array]
    """That of the socket which stands for it."""
    skin: Array
    """As the points of the surface at rest, or NaN where a mesh is not evaluated."""


def check_hands(
    rig: bpy.types.Object,
    character: bpy.types.Object,
    rest: RestCharacter,
    hands: Mapping[Side, tuple[HandMap, CharacterFit]],
) -> dict[Side, dict[str, str]]:
    """Return the fault of each digit that does not follow a pose. It leaves the hands posed."""
    seen = []
    with in_position(character, "POSE"):
        for is_posed in (False, True):
            for side, (_, fit) in hands.items():
                write_influence(rig, side, 1.0)
                write_pose(
                    HandRig(rig, fit.model), (fit.trial if is_posed else fit.rest).values, {}
                )
            seen.append(_look(rig, character, hands))
        shown = character.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones
        is_on = {  # Keys may hold an influence down.
            side: all(shown[b.name].constraints[c.name].influence == 1 for b, c in linked.values())
            for side, linked in ((side, links(rig, side)) for side in hands)
        }
    with np.errstate(all="ignore"):  # A bone may be scaled to zero, and then shows no fault.
        return {
            side: dict(_faults(character, rest, hand, *seen)) if is_on[side] else {}
            for side, (hand, _) in hands.items()
        }


def _look(
    rig: bpy.types.Object,
    character: bpy.types.Object,
    hands: Mapping[Side, tuple[HandMap, CharacterFit]],
) -> _Seen:
    depsgraph = bpy.context.evaluated_depsgraph_get()

    def motion(holder: bpy.types.Object, name: str) -> Array:
        bone = holder.evaluated_get(depsgraph).pose.bones[name]
        return np.array(bone.matrix @ bone.bone.matrix_local.inverted())

    theirs, ours = {}, {}
    for side, (hand, fit) in hands.items():
        roles = [follower_bone(side), *(socket_bone(fit.segments[n], side) for n in hand.bones)]
        for name, socket in zip((hand.wrist, *hand.bones), bones_by_role(rig, roles), strict=True):
            theirs[name], ours[name] = motion(character, name), motion(rig, socket.name)
    skin, to_armature = [np.empty((0, 3))], inverse(np.array(character.matrix_world))
    for each in meshes_of(character):
        shown: Any = each.evaluated_get(depsgraph)
        points = read_floats(shown.data.vertices, "co", 3) * (1 if shown.is_evaluated else np.nan)
        matrix = to_armature @ np.array(shown.matrix_world)
        skin.append(points @ matrix[:3, :3].T + matrix[:3, 3])
    return _Seen(theirs, ours, np.vstack(skin))


def _faults(
    character: bpy.types.Object,
    rest: RestCharacter,
    hand: HandMap,
    before: _Seen,
    after: _Seen,
) -> Iterator[tuple[str, str]]:
    parts, owners = parts_of(rest, hand), rest.surface.owners
    has_skin = {parts[bone] for bone in rest.surface.weighted & parts.keys()}
    skinned = [k for k, v in hand.digits.items() if has_skin & {rest.index[name] for name in v}]
    for digit, names in hand.digits.items():
        if not _bones_follow(
            rest, (hand.metacarpals.get(digit, hand.wrist), *names), before, after
        ):
            yield digit, is_held(what_holds(character, names))
        elif has_skin and digit not in skinned:
            yield digit, "No skin is weighted to the bones of the {}."
        elif len(before.skin) == len(after.skin) == len(owners):
            for name in names[1:]:
                own = np.isin(
                    owners, [b for b, joint in parts.items() if joint == rest.index[name]]
                )
                motion = after.theirs[name] @ inverse(before.theirs[name])
                if _lag(motion, before.skin[own], after.skin[own]) > _LAG:
                    yield (
                        digit,
                        f"The skin of the {{}} does not follow. {_what_holds_skin(character)}",
                    )
                    break


def is_held(cause: str) -> str:
    """Return the fault of a digit whose bones do not go where they are driven."""
    return f"A pose does not move the {{}} rightly: {cause}. Switch that off, and Reattach."


def sentences(side: Side, faults: Mapping[str, str]) -> list[str]:
    """Return one sentence for all digits with the same fault, in whose text {} stands for them."""
    return [
        fault.replace("{}", digit_words(side, *(k for k in faults if faults[k] == fault)), 1)
        for fault in dict.fromkeys(faults.values())
    ]


def _bones_follow(rest: RestCharacter, names: tuple[str, ...], *seen: _Seen) -> bool:
    """Whether each joint turns about as far as ours, and no link stretches."""
    for place, (above, name) in enumerate(pairwise(names)):
        theirs, ours = (
            _angle(*(inverse(each[above]) @ each[name] for each in pair))
            for pair in ([each.theirs for each in seen], [each.ours for each in seen])
        )
        if abs(theirs - ours) > _ANGLE[0] * ours + _ANGLE[1]:
            return False
        first, second = (
            np.linalg.norm(np.subtract(*(_head(rest, each, bone) for bone in (above, name))))
            for each in seen
        )
        if place and abs(second - first) > _STRETCH * first:
            return False
    return True


def _head(rest: RestCharacter, seen: _Seen, name: str) -> Array:
    return transform_points(seen.theirs[name], rest.heads[rest.index[name]])


def _angle(one: Array, other: Array) -> float:
    first, second = (nearest_rotation(np.nan_to_num(each[:3, :3])) for each in (one, other))
    return float(np.arccos(np.clip((np.trace(first.T @ second) - 1) / 2, -1, 1)))


def _lag(motion: Array, before: Array, after: Array) -> float:
    """Return how far some skin is from where its bone would take it, against how far that is."""
    carried = before @ motion[:3, :3].T + motion[:3, 3]
    misses, ways = (np.nansum(np.linalg.norm(carried - each, axis=1)) for each in (after, before))
    return float(misses / (ways + 1e-5 * np.nansum(np.abs(before)) + 1e-30))


def _what_holds_skin(character: bpy.types.Object) -> str:
    modifier: Any
    for mesh in (each for each in meshes_of(character) if deforms(character, each)):
        own = [m for m in mesh.modifiers if getattr(m, "object", None) == character]
        for modifier in own:
            if not any(m.show_viewport and getattr(m, "use_vertex_groups", True) for m in own):
                return (
                    f"The modifier '{modifier.name}' of '{mesh.name}' is off, or uses no weights."
                )
    return "Check its weights, and the mesh's modifiers."
