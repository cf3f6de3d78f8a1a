"""Joining hands to a character, and parting them.

Our bones are in the character's armature or in a child of it, and share its space either way, so
the object's scale never matters. None of them hangs from a bone of the character's. Each bone that
we drive has a socket, which rides on our model and lies on that bone at rest, and a relay, which
copies the socket inside a copy of the character's own hierarchy. The bone copies its relay in local
space. A partial influence thus blends joint angles, and no finger comes apart.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import bpy
import numpy as np

from ...anatomy.hand.model import SIDES, HandModel
from ...anatomy.hand.pose import pose_array
from ...anatomy.recognition.hand_map import HandMap
from ...anatomy.recognition.measure_hand import HandShape
from ...kinematics.skeleton import Skeleton
from ...kinematics.transforms import Array, as_vector, inverse
from ...solvers.hand.fit_to_character import CharacterFit
from ..builders.armature import BonePlan, write_bones
from ..builders.bone_collections import ensure_collection, remove_collections
from ..builders.widgets import remove_unused_shapes
from ..hand.record import (
    Attachment,
    HandRig,
    clear_records,
    is_attached,
    read_attachment,
    write_attachment,
)
from ..hand.rig import WRIST_SHARE, build_hand_rig
from ..names import (
    INSIDE,
    ROLE,
    WRIST,
    control_bone,
    deform_bone,
    follower_bone,
    influence_property,
    is_inside,
    socket_bone,
)
from ..scene import armature_of, editing, link
from ..versions import curve_collection
from . import rigify
from .influence import add_influence
from .lookup import CONSTRAINT, TWIST, own_constraints
from .wiring import SocketLayout

_INHERITANCE = ("use_inherit_rotation", "inherit_scale", "use_local_location")


def new_rig(character: bpy.types.Object) -> bpy.types.Object:
    """Add an empty armature for a character's hands."""
    name = f"{character.name} Hands"
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    rig.parent, rig.show_in_front = character, True
    rig.lock_location = rig.lock_rotation = rig.lock_scale = (True, True, True)
    armature_of(rig).display_type = "STICK"
    link(rig, beside=character)
    return rig


def empty_rig(rig: bpy.types.Object) -> None:
    """Take the hands out of a rig. Its animation, and any bones of the user's, stay."""
    mark = INSIDE if is_inside(rig.data) else ROLE
    ours = [bone for bone in rig.pose.bones if bone.bone.get(mark)]
    paths = (*(bone.path_from_id() for bone in ours), '["nh_table_')
    for curve in list(rig.animation_data.drivers if rig.animation_data else ()):
        if curve.data_path.startswith(paths):
            rig.animation_data.drivers.remove(curve)
    for name in [name for name in rig.keys() if name.startswith("nh_table_")]:  # noqa: SIM118
        del rig[name]
    names = [bone.name for bone in ours]
    with editing(rig) as bones:
        for name in names:
            bones.remove(bones[name])
    clear_records(armature_of(rig))


def vacate(character: bpy.types.Object) -> None:
    """Take all that the hands have built into a character out of it, but their keys."""
    release(character, keep_keys=False)
    empty_rig(character)
    remove_collections(armature_of(character))
    for side in SIDES:
        character.pop(influence_property(side), None)
    remove_unused_shapes()


def build_hand(
    rig: bpy.types.Object,
    character: bpy.types.Object,
    fit: CharacterFit,
    layout: SocketLayout,
    record: tuple[HandMap, HandShape, bool],
) -> None:
    """Build one hand into a character's rig, and constrain the character to it."""
    side, bones = fit.model.side, armature_of(character).bones
    if rig == character:
        armature_of(rig)[INSIDE] = True
    hand, shape, had_animation_data = record
    sockets = {
        fit.segments.get(name) or _spare_socket(fit, layout.goes_with.get(name), number): driven
        for number, (name, driven) in enumerate(layout.drives.items())
    }
    build_hand_rig(HandRig(rig, fit.model), fit.place)
    plans = list(_plans(fit, bones, layout.follows, sockets))
    names = {str(bone.get(ROLE)): bone.name for bone in armature_of(rig).bones}
    write_bones(rig, plans, np.eye(4), names)

    wrist = rig.pose.bones[names[control_bone(WRIST, side)]]
    wrist.lock_location = wrist.lock_rotation = wrist.lock_scale = (True, True, True)
    ensure_collection(armature_of(rig), "Controls").unassign(wrist)
    ensure_collection(armature_of(rig), "Mechanism").assign(wrist)
    _copy(rig.pose.bones[names[follower_bone(side)]], character, layout.follows, "POSE")
    for socket, driven in sockets.items():
        relay = rig.pose.bones[names[socket_bone(socket, side, relayed=True)]]
        _copy(relay, rig, names[socket_bone(socket, side)], "POSE")
        if layout.is_underlay:
            sockets[socket] = _underlay(character, driven, relay)
            continue
        for flag in _INHERITANCE:
            setattr(relay.bone, flag, getattr(bones[driven], flag))
        # A bone that does not hang from the wrist has no local space in common with its relay.
        _copy(character.pose.bones[driven], rig, relay.name, "LOCAL" if relay.parent else "POSE")
    tips = {digit: as_vector(joints[-1]) for digit, joints in shape.joints.items()}
    stored = Attachment(
        hand, sockets, tips, had_animation_data, dict(fit.rest.values), layout.is_underlay
    )
    write_attachment(armature_of(rig), side, stored)
    add_influence(rig, side)


def _spare_socket(fit: CharacterFit, joint: str | None, number: int) -> str:
    """Name the socket of a bone that is not in the map, after the segment that it rides on."""
    return f"{fit.segments[joint] if joint else 'palm'}_{number}"


def _segment_of(socket: str, skeleton: Skeleton) -> str:
    names = (socket, socket.rpartition("_")[0], skeleton.segments[0].name)
    return next(name for name in names if name in skeleton.index)


def _underlay(character: bpy.types.Object, driven: str, relay: Any) -> str:
    """Put a relay's turn under that of a Rigify bone's controls. Return the bone that takes it."""
    bones, (carrier, aimer) = character.pose.bones, rigify.inlets(character, driven)
    _copy(bones[carrier], relay.id_data, relay.name, "LOCAL").mix_mode = "BEFORE_SPLIT"
    if aimer:
        _copy(bones[aimer], relay.id_data, relay.name, "LOCAL").name = TWIST
        bones[aimer].constraints.move(len(bones[aimer].constraints) - 1, 0)
    return carrier


def _plans(
    fit: CharacterFit, bones: Any, follows: str, sockets: Mapping[str, str]
) -> Iterator[BonePlan]:
    """Plan the follower, the sockets and the relays, in the armature's space."""
    model, side, scale = fit.model, fit.model.side, float(np.linalg.norm(fit.place[:3, 0]))
    size, skeleton = 0.05 * model.table.length * scale, model.mechanism.skeleton
    motions = model.mechanism.motions(pose_array(fit.rest, model.mechanism.controls))
    follower = follower_bone(side)
    yield BonePlan(follower, None, np.array(bones[follows].matrix_local), size, "Mechanism")
    yield BonePlan(
        control_bone(WRIST, side),
        follower,
        fit.place / (scale, scale, scale, 1),
        model.table.length * WRIST_SHARE * scale,
        "Mechanism",
    )
    socket_of = {driven: socket for socket, driven in sockets.items()}

    def carrier(driven: str) -> str | None:
        """The relay or the follower that stands for the bone's parent."""
        for above in bones[driven].parent_recursive:
            if above.name == follows:
                return follower
            if above.name in socket_of:
                return socket_bone(socket_of[above.name], side, relayed=True)
        return None

    for socket, driven in sockets.items():
        segment = _segment_of(socket, skeleton)
        rest = np.array(bones[driven].matrix_local)
        relaxed = fit.place @ inverse(motions[skeleton.index[segment]]) @ inverse(fit.place)
        relaxed = relaxed @ fit.mends.get(segment, np.eye(4)) @ rest
        name = socket_bone(socket, side)
        yield BonePlan(name, deform_bone(segment, side), relaxed, size, "Mechanism")
        relay = socket_bone(socket, side, relayed=True)
        yield BonePlan(relay, carrier(driven), rest, size, "Mechanism")


def _copy(bone: bpy.types.PoseBone, target: bpy.types.Object, source: str, space: str) -> Any:
    constraint: Any = bone.constraints.new("COPY_TRANSFORMS")
    constraint.name, constraint.show_expanded = CONSTRAINT, False
    constraint.target, constraint.subtarget = target, source
    constraint.owner_space = constraint.target_space = space
    return constraint


def socket_plans(
    rig: bpy.types.Object, old: HandModel, new: HandModel, place: Array
) -> list[BonePlan]:
    """Return where the sockets go when a hand's tables change: along with their segments."""
    plans, scale = [], float(np.linalg.norm(place[:3, 0]))
    roles = {bone.get(ROLE): bone for bone in armature_of(rig).bones}
    sockets = read_attachment(rig, old.side).driven if is_attached(rig.data) else {}
    for socket in sockets:
        role, segment = socket_bone(socket, old.side), _segment_of(socket, old.mechanism.skeleton)
        before, after = (each.mechanism.skeleton[segment] for each in (old, new))
        if role in roles:
            rest = inverse(place) @ np.array(roles[role].matrix_local) * (scale, scale, scale, 1)
            moved = after.rest @ inverse(before.rest) @ rest
            plans.append(BonePlan(role, None, moved, roles[role].length / scale, "Mechanism"))
    return plans


def release(character: bpy.types.Object, *, keep_keys: bool) -> None:
    """Take our constraints and their drivers off a character."""
    data, curves = character.animation_data, curve_collection(character)
    for bone, constraint in list(own_constraints(character)):
        path = constraint.path_from_id("influence")
        if data and (driver := data.drivers.find(path)):
            data.drivers.remove(driver)
        keys = None if keep_keys or curves is None else curves.find(path)
        if keys and not keys.id_data.library:
            curves.remove(keys)
        # Blender deletes the F-curves under a constraint's path along with it.
        saved = keep_keys and curves is not None and curves.find(path)
        if saved:
            saved.data_path = ""
        bone.constraints.remove(constraint)
        if saved:
            saved.data_path = path


def remove_rig(rig: bpy.types.Object) -> None:
    """Delete a rig, and what only it used. Its children stay where they are."""
    for child in rig.children:
        world = child.matrix_world.copy()
        child.parent, child.matrix_world = None, world
    used = [rig.data, rig.animation_data and rig.animation_data.action]
    bpy.data.objects.remove(rig)
    bpy.data.batch_remove([block for block in used if block and not block.users])
    remove_unused_shapes()
