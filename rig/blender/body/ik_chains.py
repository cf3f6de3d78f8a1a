"""What an IK limb needs besides its handle: a pole, or the bones of its chain to start from."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from ...anatomy.body.tears import distances_to_lines
from ...anatomy.recognition.find_controls import WHOLE, Choice, ControlFinder
from .dependencies import Dependencies, constraints_of, ik_chain
from .stand_in import StandIn

_AT_A_JOINT, _STRAIGHT = 0.01, 0.003
"""In body space: how near a bone starts to its joint, and a straight limb's knee is to its line."""


def steer(
    copy: StandIn,
    graph: Dependencies,
    finder: ControlFinder,
    limb: tuple[str, ...],
    *,
    has_shapes: bool,
) -> None:
    """Add what tells a limb in IK where its elbow or knee points. ``limb`` names its segments."""
    upper, lower, end = limb
    top, middle, tip = (copy.body.model.build.points[name] for name in limb)
    is_straight = distances_to_lines(middle, top, tip) < _STRAIGHT
    for ik, chain, starts in _chains(copy, graph, limb):
        handle = finder.choice_for(end, "handle")
        is_own = starts[lower].name == copy.body.bones[lower]
        target, pole = (
            copy.name_of(ik.target, ik.subtarget),
            copy.name_of(ik.pole_target, ik.pole_subtarget),
        )
        if not handle and target and (is_own or not finder.choice_for(lower, "joint")):
            finder.choose_target(
                copy.index[target], end, "handle"
            )  # No nudge bends a straight one.
        elif not (handle and _bends(handle, copy.index[starts[lower].name])):
            continue
        if pole:
            finder.choose_target(copy.index[pole], upper, "pole")
        turned = handle.control.turned if handle else None
        is_held = (
            end in copy.body.bones
            and turned
            and turned.turns[copy.index[copy.body.bones[end]]] > WHOLE
        )
        is_needed = is_straight or (not has_shapes and not (pole and is_held and end not in starts))
        numbers = [copy.index[each.name] for each in (*chain, chain[-1].parent) if each]
        for role, bone in starts.items():
            is_wanted = bone.custom_shape or is_needed or (role == upper and not pole)
            if is_wanted and not graph.is_driven(bone.name):
                seed = copy.tried(bone.name, turns=False, moves=False, is_shown=True)
                above = tuple(numbers[chain.index(bone) + 1 :])
                finder.put(Choice(seed, role, moves=False, kind="seed", parents=above))
        own = finder.choice_for(end, "joint")
        if own and getattr(copy.owner(own.control.name), "parent", None) in chain:
            finder.put(Choice(own.control, end, moves=False, parents=tuple(numbers)))


def _bends(handle: Choice, bone: int) -> bool:
    return bool(handle.control.shifted and handle.control.shifted.moves(bone))


def _chains(
    copy: StandIn, graph: Dependencies, limb: tuple[str, ...]
) -> Iterator[tuple[Any, list[bpy.types.PoseBone], dict[str, bpy.types.PoseBone]]]:
    """Yield each IK constraint that bends a limb, with its chain and the bones at the joints."""
    body, points = copy.body, copy.body.model.build.points
    names = graph.upstream(body.bones[each] for each in limb[1:] if each in body.bones)
    for bone in (body.rig.pose.bones[name] for name in names):
        for ik in (each for each in constraints_of(bone) if each.type == "IK"):
            chain, now = (
                ik_chain(bone, ik),
                copy.evaluate().pose.bones[bone.name].constraints[ik.name],
            )
            starts = {
                role: each
                for each in chain
                for role in limb
                if np.linalg.norm(copy.head(each.name) - points[role]) < _AT_A_JOINT
            }
            if limb[1] in starts and now.influence and not now.mute:
                yield ik, chain, starts
