"""An arm that follows a prop, through native constraints. docs/formats.md describes what is stored.

Blender's IK on a character's own bones misses wherever their tails are not at the joints. So the IK
runs on a chain in a small armature of ours, which hangs from the character's chest, and
the arm's controls copy bones that ride on that chain. They do so in local space where they can, so
that no joint comes apart at a partial influence.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...errors import RigError
from ...kinematics.transforms import Array, frame, inverse, nearest_rotation, unit
from ..animation.edit import AnimationEdit
from ..animation.fcurves import KeyChannel
from ..character.lookup import ARM
from ..scene import armature_of, editing, link
from ..versions import curve_collection

FORMAT = 1
INFLUENCE = "influence"
_PROPERTY, _SIDE = "natural_hand_arm", "natural_hand_side"
LINKS = ("Collar", "Upper", "Fore", "Hand")
"""The chain's bones, under a root that copies the character's. The last turns with the prop."""
_SHRUG, _STIFF = 0.3, 0.92
"""By eye: the radians by which the collar bone may help, and how loath it is to."""
_TARGET = "Target"
_INHERITS = ("use_inherit_rotation", "inherit_scale", "use_local_location")


@dataclass(frozen=True, eq=False)
class ArmControl:
    """A bone of the character that is to ride on one of the ``LINKS``."""

    bone: str
    link: str
    matrix: Array
    """Its (4, 4) matrix in the armature's space, while the hand is on the prop."""
    moves: bool
    """Whether it is a handle, which its parent does not bring to its place."""


@dataclass(frozen=True, eq=False)
class PosedArm:
    """An arm whose hand is on a prop, in its armature's space."""

    root: str
    """The bone that it hangs from."""
    root_matrix: Array
    joints: Array
    """(4, 3): the collar bone's start, the shoulder, the elbow and the wrist."""
    hinge: Array
    """The elbow's axis."""
    controls: Sequence[ArmControl]
    """Parents first."""


def second_arms(character: bpy.types.Object, side: str | None = None) -> list[bpy.types.Object]:
    """Return the armatures of ours that a character's arms follow, or one arm."""
    if not any(each.get(_PROPERTY) for each in bpy.data.armatures):
        return []
    found = (each for each in character.children if each.users and is_second_arm(each))
    return [each for each in found if side in (None, armature_of(each)[_SIDE])]


def is_second_arm(obj: bpy.types.Object) -> bool:
    """Whether an object is one of those."""
    return obj.type == "ARMATURE" and obj.data.get(_PROPERTY) is not None


def arm_constraints(arm: bpy.types.Object) -> list[tuple[Any, Any]]:
    """Return each of the character's bones that follows an arm of ours, with its constraint."""
    bones: Any = arm.parent.pose.bones if arm.parent and arm.parent.pose else ()
    return [
        (b, c) for b in bones for c in b.constraints if c.name.startswith(ARM) and c.target == arm
    ]


def influence_channels(arm: bpy.types.Object) -> list[KeyChannel]:
    """Return what holds an arm's influence: its property, or on an override the constraints."""
    if arm.parent and arm.parent.override_library:
        return [KeyChannel(each, -1, INFLUENCE) for _, each in arm_constraints(arm)]
    return [KeyChannel(arm, -1, f'["{INFLUENCE}"]')]


def prop_of(arm: bpy.types.Object) -> bpy.types.Object | None:
    """Return what an arm of ours follows, unless that has been deleted."""
    target = arm.pose.bones.get(_TARGET)
    return next((each.target for each in target.constraints), None) if target else None


def check_free(character: bpy.types.Object, side: str) -> None:
    """Refuse to pose an arm that follows a prop now."""
    for arm in second_arms(character, side):
        is_on = any(each.enabled for _, each in arm_constraints(arm))
        if is_on and any(each.read() for each in influence_channels(arm)):
            raise RigError(
                "This arm is the second hand on a prop here. Release it, or remove that move."
            )


def paused(character: bpy.types.Object) -> AbstractContextManager[None]:
    """Within the block, a character's arms play their own animation."""
    return _switched(character, is_on=False)


def resumed(character: bpy.types.Object) -> AbstractContextManager[None]:
    """Within the block, arms that are ``paused`` follow their props again."""
    return _switched(character, is_on=True)


@contextmanager
def _switched(character: bpy.types.Object, *, is_on: bool) -> Iterator[None]:
    pairs = [each for arm in second_arms(character) for each in arm_constraints(arm)]
    names = [(bone.name, each.name) for bone, each in pairs if each.enabled != is_on]
    try:
        for bone, name in names:
            character.pose.bones[bone].constraints[name].enabled = is_on
        yield
    finally:
        for bone, name in names:
            character.pose.bones[bone].constraints[name].enabled = not is_on


def add_second_arm(
    edit: AnimationEdit,
    character: bpy.types.Object,
    side: str,
    prop: bpy.types.Object,
    posed: PosedArm,
) -> bpy.types.Object:
    """Let an arm follow a prop from a pose on it, at an influence of 1. Return our armature."""
    name = f"{character.name} Second Hand.{side}"
    data = bpy.data.armatures.new(name)
    edit.on_undo(bpy.data.armatures.remove, data)
    arm = bpy.data.objects.new(name, data)
    edit.on_undo(bpy.data.objects.remove, arm)
    data[_PROPERTY], data[_SIDE], arm[INFLUENCE] = FORMAT, side, 1.0
    holder: Any = arm
    holder.id_properties_ui(INFLUENCE).update(
        min=0.0, max=1.0, default=1.0, subtype="FACTOR",
        description="From the arm's own animation at 0 to the hand on the prop at 1",
    )  # fmt: skip
    arm.parent, arm.hide_render = character, True
    arm.lock_location = arm.lock_rotation = arm.lock_scale = (True, True, True)
    link(arm, beside=character)
    # The chain is built where it would be if its root were at rest.
    to_rest = np.array(armature_of(character).bones[posed.root].matrix_local) @ inverse(
        posed.root_matrix
    )
    _build(arm, character, posed, to_rest)
    bones = arm.pose.bones
    _constrain(bones["Root"], "COPY_TRANSFORMS", character, posed.root, "POSE")
    _constrain(bones["Hand"], "COPY_ROTATION", arm, _TARGET, "POSE")
    ik = _constrain(bones["Fore"], "IK", arm, _TARGET)
    ik.chain_count, ik.use_stretch, ik.iterations = 2 + _has_collar(posed), False, 1000
    bones["Collar"].lock_ik_y = True
    for axis in "xz":
        fields = {"use_ik_limit": True, "ik_min": -_SHRUG, "ik_max": _SHRUG, "ik_stiffness": _STIFF}
        for name, value in fields.items():
            setattr(bones["Collar"], f"{name}_{axis}", value)
    bones["Fore"].lock_ik_y = bones["Fore"].lock_ik_z = True
    follow = _constrain(bones[_TARGET], "CHILD_OF", prop)
    follow.set_inverse_pending = False
    to_prop = inverse(np.array(prop.matrix_world)) @ np.array(character.matrix_world)
    follow.inverse_matrix = Matrix((to_prop @ inverse(to_rest)).tolist())
    edit.on_undo(_release, arm)
    _connect(arm, character, posed, to_rest)
    return arm


def _has_collar(posed: PosedArm) -> bool:
    return any(each.link == LINKS[0] for each in posed.controls)


def _is_local(character: bpy.types.Object, posed: PosedArm, control: ArmControl) -> bool:
    """Whether a control hangs from the root or from another that copies in local space."""
    parent = character.pose.bones[control.bone].parent
    above = [each for each in posed.controls if parent and each.bone == parent.name]
    return not control.moves and parent is not None and (parent.name == posed.root or bool(above))


def _build(
    arm: bpy.types.Object, character: bpy.types.Object, posed: PosedArm, to_rest: Array
) -> None:
    theirs = armature_of(character).bones
    collar, shoulder, elbow, wrist = posed.joints @ to_rest[:3, :3].T + to_rest[:3, 3]
    hinge, size = to_rest[:3, :3] @ posed.hinge, float(np.linalg.norm(wrist - elbow))

    def along(head: Array, way: Array) -> Array:
        return frame(head, x=np.cross(way, np.cross(hinge, way)), y=way)

    with editing(arm) as bones:

        def add(name: str, matrix: Array, parent: str | None, length: float = size / 4) -> Any:
            bone, rigid = bones.new(name), matrix.copy()
            rigid[:3, :3] = nearest_rotation(matrix[:3, :3])
            bone.tail, bone.use_deform = (0, length, 0), False
            bone.matrix, bone.parent = Matrix(rigid.tolist()), bones[parent] if parent else None
            return bone

        add("Root", np.array(theirs[posed.root].matrix_local), None)
        span = shoulder - collar if _has_collar(posed) else (elbow - shoulder) / 4
        add("Collar", along(shoulder - span, unit(span)), "Root", float(np.linalg.norm(span)))
        add(
            "Upper",
            along(shoulder, unit(elbow - shoulder)),
            "Collar",
            float(np.linalg.norm(elbow - shoulder)),
        )
        add("Fore", along(elbow, unit(wrist - elbow)), "Upper", size)
        for name, parent in (("Hand", "Fore"), (_TARGET, None)):
            add(name, along(wrist, unit(wrist - elbow)), parent)
        sockets = {each.bone: f"Socket {n}" for n, each in enumerate(posed.controls)}
        for number, control in enumerate(posed.controls):
            add(f"Rider {number}", to_rest @ control.matrix, control.link)
            own, is_local = theirs[control.bone], _is_local(character, posed, control)
            parent = sockets.get(own.parent.name, "Root") if is_local else None
            socket = add(sockets[control.bone], np.array(own.matrix_local), parent)
            for field in _INHERITS:
                setattr(socket, field, getattr(own, field))
    hidden = armature_of(arm).collections.new("Mechanism")
    hidden.is_visible = False
    for bone in armature_of(arm).bones:
        hidden.assign(bone)


def _connect(
    arm: bpy.types.Object, character: bpy.types.Object, posed: PosedArm, to_rest: Array
) -> None:
    """Let the character's controls copy their sockets, and those their riders."""
    for number, control in enumerate(posed.controls):
        rider, socket = f"Rider {number}", f"Socket {number}"
        arm.pose.bones[rider].scale = np.linalg.norm((to_rest @ control.matrix)[:3, :3], axis=0)
        _constrain(arm.pose.bones[socket], "COPY_TRANSFORMS", arm, rider, "POSE")
        is_local = _is_local(character, posed, control)
        kind = "COPY_TRANSFORMS" if is_local or control.moves else "COPY_ROTATION"
        bone = character.pose.bones[control.bone]
        constraint = _constrain(bone, kind, arm, socket, "LOCAL" if is_local else "POSE")
        constraint.name, constraint.show_expanded = ARM, False
        if not character.override_library:  # Blender does not save a driver that is added to one.
            curve = constraint.driver_add(INFLUENCE)
            curve.keyframe_points.clear()
            for modifier in list(curve.modifiers):
                curve.modifiers.remove(modifier)
            curve.driver.type = "AVERAGE"
            source = curve.driver.variables.new().targets[0]
            source.id, source.data_path = arm, f'["{INFLUENCE}"]'


def _constrain(bone: Any, kind: str, target: Any, subtarget: str = "", space: str = "") -> Any:
    constraint = bone.constraints.new(kind)
    constraint.target, constraint.subtarget = target, subtarget
    if space:
        constraint.owner_space = constraint.target_space = space
    return constraint


def _release(arm: bpy.types.Object) -> None:
    for bone, constraint in arm_constraints(arm):
        constraint.driver_remove(INFLUENCE)
        curves = curve_collection(bone.id_data)
        if curves is not None and (keys := curves.find(constraint.path_from_id(INFLUENCE))):
            curves.remove(keys)
        bone.constraints.remove(constraint)


def remove_second_arm(edit: AnimationEdit, arm: bpy.types.Object) -> None:
    """Switch an arm of ours off, and delete it when the edit is committed."""
    for _, constraint in arm_constraints(arm):
        edit.set(constraint, "enabled", False)
    edit.on_commit(partial(_delete, arm))


def _delete(arm: bpy.types.Object) -> None:
    _release(arm)
    used = [arm.data, arm.animation_data and arm.animation_data.action]
    bpy.data.objects.remove(arm)
    bpy.data.batch_remove([each for each in used if each and not each.users])


def is_displaced(arm: bpy.types.Object) -> bool:
    """Whether an arm of ours has left its character's space, as after Apply Transform."""
    offset = np.array(arm.matrix_parent_inverse @ arm.matrix_basis)
    return bool(np.abs(offset - np.eye(4)).max() > 1e-4)


def follow_applied_transform(arm: bpy.types.Object) -> None:
    """Give an arm of ours the transform that has been applied to its character."""
    data = armature_of(arm)
    if is_displaced(arm) and not arm.library and data.users - data.use_fake_user == 1:
        offset = arm.matrix_parent_inverse @ arm.matrix_basis
        data.transform(offset)
        follow: Any = arm.pose.bones[_TARGET].constraints[0]
        follow.inverse_matrix = follow.inverse_matrix @ offset.inverted_safe()
        arm.matrix_parent_inverse = arm.matrix_basis = Matrix()
        arm.update_tag(refresh={"OBJECT", "DATA"})
