"""A prop that changes hands, through native constraints. docs/formats.md describes what is stored.

Each switch is a Copy Transforms constraint on the prop, keyed on until the next one, and a hidden
empty. A hold's empty follows the wrist. A rest's is an offset to the prop's own place, so that its
parent and its keys go on working.
"""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...errors import RigError, check_format
from ..animation.fcurves import SAME_FRAME, KeyChannel, action_time, insert_keys
from ..animation.sampling import evaluated_at
from ..scene import link
from ..versions import animation_curves, curve_collection, playing_curves

FORMAT = 1
_PROPERTY, _SIDE = "natural_hand_switch", "natural_hand_side"
_PLACED = "natural_hand_seated"
"""On a hold that puts its prop into the hand, wherever it lay."""


@dataclass(frozen=True)
class Holder:
    """The bone that carries a prop, and the side of its hand."""

    armature: bpy.types.Object
    bone: str
    side: str


@dataclass(frozen=True)
class Switch:
    """A frame from which a prop is in one hand, or at rest."""

    frame: float
    constraint: Any

    @property
    def holder(self) -> Holder | None:
        """Who has the prop, if anyone."""
        anchor = self.constraint.target
        follow = _follow_of(anchor)
        if follow is None or follow.target is None:
            return None
        return Holder(follow.target, follow.subtarget, str(anchor.get(_SIDE)))


def own_constraints(prop: bpy.types.Object) -> list[Any]:
    """Return the constraints that we put on a prop."""
    found: list[Any] = [each for each in prop.constraints if each.type == "COPY_TRANSFORMS"]
    return [each for each in found if each.target and each.target.get(_PROPERTY) is not None]


def switches(prop: bpy.types.Object) -> list[Switch]:
    """Return the switches of a prop's active action, in order. Their keys say when they are."""
    curves, found = {each.data_path: each for each in animation_curves(prop)}, []
    for constraint in own_constraints(prop):
        curve = curves.get(constraint.path_from_id("influence"))
        times = [key.co.x for key in curve.keyframe_points if key.co.y > 0.5] if curve else []
        if times:
            found.append(
                Switch(prop.animation_data.nla_tweak_strip_time_to_scene(times[0]), constraint)
            )
    return _in_order(found)


def holder_before(prop: bpy.types.Object, frame: float) -> Holder | None:
    """Return who has a prop just before a frame."""
    earlier = [each for each in switches(prop) if each.frame < frame - SAME_FRAME]
    return earlier[-1].holder if earlier else None


def held_props() -> list[bpy.types.Object]:
    """Return the scene's objects that have switches."""
    return [
        each for each in bpy.context.scene.objects if each.constraints and own_constraints(each)
    ]


def check_switchable(prop: bpy.types.Object) -> None:
    """Refuse a prop whose switches cannot be rewritten."""
    paths = {each.path_from_id("influence") for each in own_constraints(prop)}
    for each in own_constraints(prop):
        check_format(f"The hold of '{prop.name}'", each.target[_PROPERTY], FORMAT)
    active = animation_curves(prop)
    if any(each.data_path in paths and each not in active for each in playing_curves(prop)):
        raise RigError(f"The holds of '{prop.name}' are in an NLA strip. Tweak it first, with Tab.")
    if any(each.data_path in paths and each.lock for each in active):
        raise RigError(f"The channels that hold '{prop.name}' are locked")


def add_switch(prop: bpy.types.Object, frame: float, holder: Holder | None) -> None:
    """From a frame on, let a hand carry a prop, or let it rest. It replaces a switch there."""
    for each in switches(prop):
        if abs(each.frame - frame) < SAME_FRAME:
            remove_switch(prop, each.constraint)
    earlier = switches(prop)
    _rewrite(prop, _in_order([*earlier, _new_switch(prop, frame, holder)]))


def add_throw(
    prop: bpy.types.Object, frame: float, taking: tuple[float, Holder, Matrix] | None
) -> list[Switch]:
    """From a frame on, leave a prop to its own keys. Return the new switches.

    ``taking`` is when a hand gets it, and where it lies against the hand's bone.
    """
    earlier, new = switches(prop), []
    if taking:
        new.append(_new_switch(prop, *taking[:2]))
        _follow_of(new[0].constraint.target).inverse_matrix = taking[2]
        new[0].constraint.target[_PLACED] = True
    new.append(_new_switch(prop, frame, None))
    _rewrite(prop, _in_order([*earlier, *new]))
    return new


def offset_in_hand(hold: Switch) -> Matrix:
    """Return where a hold has its prop against the hand's bone."""
    anchor = hold.constraint.target
    follow = _follow_of(anchor)
    offset: Matrix = follow.inverse_matrix @ anchor.matrix_basis
    return offset


def _follow_of(anchor: bpy.types.Object) -> Any:
    """Return the constraint by which a hold's empty follows the hand, or None."""
    return next((each for each in anchor.constraints if each.type == "CHILD_OF"), None)


def _in_order(found: list[Switch]) -> list[Switch]:
    return sorted(found, key=lambda each: each.frame)


def _new_switch(prop: bpy.types.Object, frame: float, holder: Holder | None) -> Switch:
    kind = "Hold" if holder else "Rest"
    anchor = bpy.data.objects.new(f"{prop.name} {kind}", None)
    anchor[_PROPERTY], anchor.rotation_mode = FORMAT, "QUATERNION"
    anchor.empty_display_size = max(prop.dimensions[:]) / 4
    link(anchor, beside=prop)
    anchor.hide_viewport = anchor.hide_render = True
    if holder:
        follow: Any = anchor.constraints.new("CHILD_OF")
        follow.target, follow.subtarget = holder.armature, holder.bone
        follow.set_inverse_pending, anchor[_SIDE] = False, holder.side
    constraint: Any = prop.constraints.new("COPY_TRANSFORMS")
    constraint.name, constraint.target = f"Natural Hand {kind}", anchor
    constraint.show_expanded = False
    return Switch(frame, constraint)


def mend(prop: bpy.types.Object) -> float:
    """Make every switch seamless again. Return the most that the prop shifted in a hand."""
    return _rewrite(prop, switches(prop))


def clear(prop: bpy.types.Object) -> None:
    """Remove all that we put on a prop."""
    for constraint in own_constraints(prop):
        remove_switch(prop, constraint)


def world_at(shown: bpy.types.Object, frame: float, bone: str | None = None) -> Matrix:
    """Return where an object, or one of its bones, is at a frame."""
    (matrix,) = (
        each.matrix_world @ (each.pose.bones[bone].matrix if bone else Matrix())
        for each in evaluated_at(shown, np.array([frame]))
    )
    return matrix


def remove_switch(prop: bpy.types.Object, constraint: Any) -> None:
    """Remove a switch's constraint, its keys and its empty."""
    anchor = constraint.target
    _remove_keys(prop, constraint)
    prop.constraints.remove(constraint)
    if not _users(anchor):
        bpy.data.objects.remove(anchor)


def _users(anchor: bpy.types.Object) -> int:
    return sum(c.target == anchor for each in bpy.data.objects for c in own_constraints(each))


def _remove_keys(prop: bpy.types.Object, constraint: Any) -> None:
    for curve in animation_curves(prop):
        if curve.data_path == constraint.path_from_id("influence"):
            curve_collection(prop).remove(curve)


def _rewrite(prop: bpy.types.Object, ordered: list[Switch]) -> float:
    """Aim each switch at where the one before leaves the prop, and then key them all."""
    for each in ordered:
        _remove_keys(prop, each.constraint)
        if _users(each.constraint.target) > 1:  # A duplicated prop shares its original's empties.
            each.constraint.target = each.constraint.target.copy()
            link(each.constraint.target, beside=prop)
    for constraint in own_constraints(prop):
        constraint.influence = 0.0
    shifts = [0.0]
    for before, each in zip([None, *ordered], ordered, strict=False):
        if each.constraint.target.get(_PLACED):
            continue
        own = place = world_at(prop, each.frame)
        if before:
            before.constraint.influence = 1.0
            place = world_at(prop, each.frame)
            before.constraint.influence = 0.0
        if each.holder:
            shifts.append(_aim_hold(each, each.holder, place))
        else:
            _aim_rest(prop, each, own, place)
    key_switches(prop, ordered)
    return max(shifts)


def key_switches(prop: bpy.types.Object, ordered: list[Switch]) -> None:
    """Key each switch on until the next."""
    for each in ordered:
        _remove_keys(prop, each.constraint)
    for each, after in zip(ordered, [*ordered[1:], None], strict=False):
        keys = [(each.frame - 1, 0.0), (each.frame, 1.0), *([(after.frame, 0.0)] if after else [])]
        for frame, each.constraint.influence in keys:
            insert_keys(prop, [KeyChannel(each.constraint, -1, "influence")], frame, group="Holds")
    paths = {each.constraint.path_from_id("influence"): each.constraint for each in ordered}
    now = action_time(prop, bpy.context.scene.frame_float)
    for curve in (each for each in animation_curves(prop) if each.data_path in paths):
        for key in curve.keyframe_points:
            key.interpolation = "CONSTANT"
        paths[curve.data_path].influence = curve.evaluate(now)


def _aim_hold(switch: Switch, holder: Holder, place: Matrix) -> float:
    anchor = switch.constraint.target
    follow = _follow_of(anchor)
    was = world_at(anchor, switch.frame)
    is_new = follow.inverse_matrix == Matrix()
    # Whatever the empty's own transform or keys add is kept, and allowed for.
    hand = world_at(holder.armature, switch.frame, holder.bone)
    added = (hand @ follow.inverse_matrix).inverted_safe() @ was
    follow.inverse_matrix = hand.inverted_safe() @ place @ added.inverted_safe()
    return 0.0 if is_new else float((was.translation - place.translation).length)


def _aim_rest(prop: bpy.types.Object, switch: Switch, own: Matrix, place: Matrix) -> None:
    constraint, anchor = switch.constraint, switch.constraint.target
    parent = world_at(prop.parent, switch.frame) if prop.parent else Matrix()
    to_local = (parent @ prop.matrix_parent_inverse).inverted_safe() if prop.parent else Matrix()
    start, end = to_local @ own, to_local @ place
    if prop.parent and not all(each.to_3x3().normalized().is_orthogonal for each in (start, end)):
        # No offset can hold a shear, so the empty stands for the prop on its parent.
        constraint.mix_mode, constraint.owner_space = "REPLACE", "WORLD"
        anchor.parent, anchor.matrix_basis = prop.parent, Matrix()
        anchor.matrix_parent_inverse = parent.inverted_safe() @ place
        return
    constraint.mix_mode, anchor.parent = "BEFORE_SPLIT", None
    constraint.owner_space = "LOCAL" if prop.parent else "WORLD"
    (here, turn, size), (there, new_turn, new_size) = start.decompose(), end.decompose()
    anchor.location, anchor.rotation_quaternion = there - here, new_turn @ turn.inverted()
    anchor.scale = Vector([b / a if a else 1.0 for a, b in zip(size[:], new_size[:], strict=True)])
