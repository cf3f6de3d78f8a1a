"""A prop that changes hands, through native constraints. docs/formats.md describes what is stored.

Each switch is a Copy Transforms constraint on the prop, keyed on until the next one, and a hidden
empty. A hold's empty follows the wrist. A rest's is an offset to the prop's own place, so that its
parent and its keys go on working.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...errors import check_format
from ..animation import layers
from ..animation.clips import Clip, clips_of
from ..animation.edit import AnimationEdit
from ..animation.fcurves import SAME_FRAME, KeyChannel, Track, check_unlocked, read_keys
from ..animation.ownership import entries_of
from ..animation.sampling import evaluated_at
from ..scene import link
from ..versions import assign_action

FORMAT = 1
_PROPERTY, _SIDE = "natural_hand_switch", "natural_hand_side"
_PLACED = "natural_hand_seated"
"""On a switch that is never aimed: it puts its prop into the hand, or on a path of its own."""
_MOVE = "natural_hand_move"
_LENGTHS = "natural_hand_lengths"
"""On a hold: those of its bone and of the armature's first, by which Apply Scale is noticed."""
JUST_BEFORE = 0.02
"""The frames before its switch at which a prop is looked at, since a switch hides where it was."""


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
        follow = follow_of(anchor)
        if follow is None or follow.target is None:
            return None
        return Holder(follow.target, follow.subtarget, str(anchor.get(_SIDE)))

    @property
    def move(self) -> str:
        """The name of the move that added it, or an empty one."""
        return str(self.constraint.target.get(_MOVE, ""))


def own_constraints(prop: bpy.types.Object) -> list[Any]:
    """Return the constraints that we put on a prop."""
    found: list[Any] = [each for each in prop.constraints if each.type == "COPY_TRANSFORMS"]
    return [each for each in found if each.target and each.target.get(_PROPERTY) is not None]


def switches(prop: bpy.types.Object) -> list[Switch]:
    """Return a prop's switches, in order. Their keys say when they are."""
    constraints, found = own_constraints(prop), {}
    for clip in clips_of(prop) if constraints else ():
        curves = clip.curves()
        for constraint in constraints:
            curve = curves.get(_influence(constraint).name)
            times = [key.co.x for key in curve.keyframe_points if key.co.y > 0.5] if curve else []
            if times:
                found[constraint.name] = Switch(float(clip.to_scene(times[0])), constraint)
    return _in_order(list(found.values()))


def is_placed(switch: Switch) -> bool:
    """Whether a switch puts its prop somewhere, and does not take it from where it is."""
    return bool(switch.constraint.target.get(_PLACED))


def holder_before(prop: bpy.types.Object, frame: float) -> Holder | None:
    """Return who has a prop just before a frame."""
    earlier = [each for each in switches(prop) if each.frame < frame - SAME_FRAME]
    return earlier[-1].holder if earlier else None


def let_go_after(prop: bpy.types.Object, frame: float) -> float | None:
    """Return the first frame after one at which a prop leaves the hand that has it, if it does."""
    later = [each.frame for each in switches(prop) if each.frame > frame + SAME_FRAME]
    return later[0] if later and holder_before(prop, frame + 2 * SAME_FRAME) else None


def free_until(prop: bpy.types.Object, taker: tuple[Any, str], span: tuple[float, float]) -> float:
    """Return the last of some frames, or one just before an armature's hand takes a prop in them.

    From then on the prop is wherever that hand is, which says nothing of where it should go.
    """
    for each in switches(prop):
        is_taken = each.holder and (each.holder.armature, each.holder.side) == taker
        if is_taken and span[0] < each.frame < span[1] + SAME_FRAME:
            return each.frame - JUST_BEFORE
    return span[1]


def held_props() -> list[bpy.types.Object]:
    """Return the scene's objects that have switches."""
    return [
        each for each in bpy.context.scene.objects if each.constraints and own_constraints(each)
    ]


def check_switchable(prop: bpy.types.Object) -> None:
    """Refuse a prop whose switches cannot be rewritten."""
    names = {_influence(each).name for each in own_constraints(prop)}
    for each in own_constraints(prop):
        check_format(f"The hold of '{prop.name}'", each.target[_PROPERTY], FORMAT)
    for clip in clips_of(prop):
        check_unlocked(prop, (curve for name, curve in clip.curves().items() if name in names))


def add_switch(
    edit: AnimationEdit, prop: bpy.types.Object, frame: float, holder: Holder | None, move: str
) -> None:
    """From a frame on, let a hand carry a prop, or let it rest. It replaces a switch there."""
    remove_switches(edit, prop, [s for s in switches(prop) if abs(s.frame - frame) < SAME_FRAME])
    _rewrite(edit, prop, _in_order([*switches(prop), _new_switch(edit, prop, frame, holder, move)]))


def add_throw(
    edit: AnimationEdit,
    prop: bpy.types.Object,
    frame: float,
    taking: tuple[float, Holder, Matrix] | None,
    move: str,
    *,
    on_empty: bool,
) -> bpy.types.Object:
    """From a frame on, leave a prop to its own keys, or ``on_empty`` to those of a new empty.

    ``taking`` is when a hand gets it, and where it lies against the hand's bone. Return the object
    that is to take the keys.
    """
    if taking:
        add_placed(edit, prop, *taking, move)
    ordered, flight = switches(prop), _new_switch(edit, prop, frame, None, move)
    if on_empty:
        flight.constraint.target[_PLACED] = True
    else:
        flight.constraint.mix_mode = "BEFORE_SPLIT"
    key_switches(edit, prop, _in_order([*ordered, flight]))
    carrier: bpy.types.Object = flight.constraint.target if on_empty else prop
    return carrier


def add_placed(
    edit: AnimationEdit,
    prop: bpy.types.Object,
    frame: float,
    carrier: Holder | bpy.types.Object,
    offset: Matrix,
    move: str,
) -> None:
    """From a frame on, put a prop at an offset against a hand's bone, or against an object."""
    ordered = switches(prop)
    switch = _new_switch(edit, prop, frame, carrier if isinstance(carrier, Holder) else None, move)
    anchor = switch.constraint.target
    anchor[_PLACED] = True
    if isinstance(carrier, Holder):
        follow_of(anchor).inverse_matrix = offset
    else:
        anchor.parent, anchor.matrix_parent_inverse = carrier, offset
    key_switches(edit, prop, _in_order([*ordered, switch]))


def offset_in_hand(hold: Switch, frame: float) -> Matrix:
    """Return where a hold has its prop against the hand's bone, in which it may shift."""
    anchor = hold.constraint.target
    basis = anchor.matrix_basis
    if Clip(anchor).playing():
        (basis,) = (each.matrix_basis.copy() for each in evaluated_at(anchor, np.array([frame])))
    offset: Matrix = follow_of(anchor).inverse_matrix @ basis
    return offset


def follow_applied_scale(anchor: bpy.types.Object) -> None:
    """If an object is a hold's empty, keep its prop in the hand when Apply Scale resizes the bones.

    Its offset is in the bone's units, which that changes.
    """
    follow = follow_of(anchor) if anchor.get(_PROPERTY) is not None else None
    bones = getattr(getattr(follow and follow.target, "data", None), "bones", {})
    if follow is None or follow.subtarget not in bones or anchor.library:
        return
    now = np.array([bones[follow.subtarget].length, bones[0].length])
    own, first = now / np.array(anchor.get(_LENGTHS, now))
    if abs(own - 1) > 1e-4 and abs(own / first - 1) < 1e-3:
        follow.inverse_matrix = Matrix.Scale(own, 4) @ follow.inverse_matrix
    if list(anchor.get(_LENGTHS, ())) != now.tolist():
        anchor[_LENGTHS] = now.tolist()


def follow_of(anchor: bpy.types.Object) -> Any:
    """Return the constraint by which a hold's empty follows the hand, or None."""
    return next((each for each in anchor.constraints if each.type == "CHILD_OF"), None)


def _in_order(found: list[Switch]) -> list[Switch]:
    return sorted(found, key=lambda each: each.frame)


def _influence(constraint: Any) -> KeyChannel:
    return KeyChannel(constraint, -1, "influence")


def _new_switch(
    edit: AnimationEdit, prop: bpy.types.Object, frame: float, holder: Holder | None, move: str
) -> Switch:
    kind = "Hold" if holder else "Rest"
    anchor = bpy.data.objects.new(f"{prop.name} {kind}", None)
    edit.on_undo(bpy.data.objects.remove, anchor)
    anchor[_MOVE] = move
    anchor[_PROPERTY], anchor.rotation_mode = FORMAT, "QUATERNION"
    anchor.empty_display_size = max(prop.dimensions[:]) / 4
    link(anchor, beside=prop)
    anchor.hide_viewport = anchor.hide_render = True
    if holder:
        follow: Any = anchor.constraints.new("CHILD_OF")
        follow.target, follow.subtarget = holder.armature, holder.bone
        follow.set_inverse_pending, anchor[_SIDE] = False, holder.side
        follow_applied_scale(anchor)
        _inherit_keys(edit, prop, anchor)
    constraint: Any = prop.constraints.new("COPY_TRANSFORMS")
    constraint.name, constraint.target = f"Natural Hand {kind}", anchor
    constraint.show_expanded, constraint.influence = False, 0.0
    edit.on_undo(prop.constraints.remove, constraint)
    return Switch(frame, constraint)


def _inherit_keys(edit: AnimationEdit, prop: bpy.types.Object, anchor: bpy.types.Object) -> None:
    """A hold that is made again keeps the keys by which later moves shift its prop in the hand."""
    for old in (each.target for each in own_constraints(prop)):
        if old.get(_MOVE) == anchor[_MOVE] and follow_of(old) and Clip(old).playing():
            action, anchor.scale = old.animation_data.action, old.scale
            assign_action(anchor, edit.new_action(action.name, action))


def mend(edit: AnimationEdit, prop: bpy.types.Object) -> float:
    """Make every switch seamless again. Return the most that the prop shifted in a hand."""
    return _rewrite(edit, prop, switches(prop))


def clear(edit: AnimationEdit, prop: bpy.types.Object) -> None:
    """Remove all that we put on a prop."""
    remove_switches(edit, prop, [Switch(0, each) for each in own_constraints(prop)])


def world_at(shown: bpy.types.Object, frame: float, bone: str | None = None) -> Matrix:
    """Return where an object, or one of its bones, is at a frame."""
    (matrix,) = (
        each.matrix_world @ (each.pose.bones[bone].matrix if bone else Matrix())
        for each in evaluated_at(shown, np.array([frame]))
    )
    return matrix


def remove_switches(edit: AnimationEdit, prop: bpy.types.Object, gone: list[Switch]) -> None:
    """Remove some switches with their keys and their empties. Each other lasts until the next."""

    def destroy(constraint: Any) -> None:
        anchor = constraint.target
        prop.constraints.remove(constraint)
        if not _users(anchor):
            action = Clip(anchor).action
            bpy.data.objects.remove(anchor)
            if action and not action.users and entries_of(action):
                bpy.data.actions.remove(action)

    for each in gone:
        _switch_off(edit, prop, each.constraint)
        edit.on_commit(partial(destroy, each.constraint))
    if gone:
        key_switches(edit, prop, switches(prop))


def remove_strays(edit: AnimationEdit, move: str) -> None:
    """Remove the empties of a move whose prop has been deleted."""
    used = {
        each.target
        for prop in bpy.data.objects
        if prop.users_scene
        for each in own_constraints(prop)
    }
    strays = [each for each in bpy.data.objects if each.get(_MOVE) == move and each not in used]
    edit.on_commit(partial(bpy.data.batch_remove, strays))


def _users(anchor: bpy.types.Object) -> int:
    return sum(c.target == anchor for each in bpy.data.objects for c in own_constraints(each))


def _switch_off(edit: AnimationEdit, prop: bpy.types.Object, constraint: Any) -> None:
    name = _influence(constraint).name
    for clip in clips_of(prop):
        if curve := clip.curves().get(name):
            edit.remove_keys(clip, {name: read_keys(curve)[:, 0]})
            layers.tidy(edit, clip)
    edit.set(constraint, "influence", 0.0)


def _rewrite(edit: AnimationEdit, prop: bpy.types.Object, ordered: list[Switch]) -> float:
    """Aim each switch at where the one before leaves the prop, and then key them all."""
    for constraint in own_constraints(prop):
        _switch_off(edit, prop, constraint)
    for constraint in (each.constraint for each in ordered):
        if _users(constraint.target) > 1:  # A duplicated prop shares its original's empties.
            link(copy := constraint.target.copy(), beside=prop)
            edit.on_undo(bpy.data.objects.remove, copy)
            edit.set(constraint, "target", copy)
        anchor, follow = constraint.target, follow_of(constraint.target)
        aimed = [(anchor, each) for each in ("parent", "matrix_parent_inverse", "matrix_basis")]
        aimed += [(constraint, "mix_mode"), (constraint, "owner_space")]
        for struct, field in [(follow, "inverse_matrix")] if follow else aimed:
            edit.set(struct, field, getattr(struct, field))
    shifts = [0.0]
    for before, each in zip([None, *ordered], ordered, strict=False):
        if is_placed(each):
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
    key_switches(edit, prop, ordered)
    return max(shifts)


def key_switches(edit: AnimationEdit, prop: bpy.types.Object, ordered: list[Switch]) -> None:
    """Key each switch on until the next."""
    tracks = []
    for each, after in zip(ordered, [*ordered[1:], None], strict=False):
        _switch_off(edit, prop, each.constraint)
        keys = [(each.frame - 1, 0.0), (each.frame, 1.0), *([(after.frame, 0.0)] if after else [])]
        frames, values = np.array(keys).T
        channel, held = _influence(each.constraint), np.full(len(keys), np.nan)
        tracks.append(Track(channel, frames, values, held, group="Holds"))
    if tracks:
        edit.write(Clip(prop), tracks, notes_rests=False)


def _aim_hold(switch: Switch, holder: Holder, place: Matrix) -> float:
    anchor = switch.constraint.target
    follow = follow_of(anchor)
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
