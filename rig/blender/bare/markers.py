"""The markers of a hand's joints: empties to drag, and the lines between them.

The lines are one mesh, the guide, whose vertices are hooked to the markers, which are its children.
"""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...anatomy.hand.model import DIGITS, SIDES, Side
from ...errors import RigError
from ...skin.bare.joints import HandJoints
from .. import stored
from ..scene import armature_of, link

_MARK = "natural_hand_marker"
"""The property that holds a guide's record, and a marker's name."""
_MESH = f"{_MARK}_mesh"
"""Starts the names of the properties in which a guide points to its meshes."""
_FORMAT = 1
_WRIST, _PALM = "Wrist", "Palm"
_SIZE = 0.022
"""A marker's radius, against the hand's length."""


def _names(digit: str) -> list[str]:
    joints = ("Base", "Knuckle", "End") if digit == "thumb" else ("Knuckle", "Middle", "End")
    return [f"{digit.title()} {joint}" for joint in (*joints, "Tip")]


def guide_of(obj: bpy.types.Object) -> bpy.types.Object | None:
    """Return the guide that an object is, or is a marker of."""
    if _MARK not in obj:
        return None
    return obj if obj.type == "MESH" else obj.parent


def meshes_of(guide: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the meshes whose hand a guide marks."""
    return [
        each
        for name, each in guide.items()
        if name.startswith(_MESH) and each and each.users_collection
    ]


def guides_on(objects: Sequence[bpy.types.Object]) -> dict[Side, bpy.types.Object]:
    """Return the guides that mark a hand of any of some meshes."""
    guides = (each for each in bpy.context.scene.objects if _MARK in each and each.type == "MESH")
    return {side_of(each): each for each in guides if not set(objects).isdisjoint(meshes_of(each))}


def side_of(guide: bpy.types.Object) -> Side:
    """Return the side of a guide's hand."""
    with stored.record(guide, _MARK, _FORMAT) as fields:
        return SIDES[SIDES.index(fields["side"])]


def markers_of(guide: bpy.types.Object) -> dict[str, bpy.types.Object]:
    """Return a guide's markers by their names, such as "Index Tip"."""
    return {str(each[_MARK]): each for each in guide.children if each.get(_MARK, _PALM) != _PALM}


def read_markers(guide: bpy.types.Object) -> HandJoints:
    """Return where the markers are. A finger whose markers are all deleted is left out."""
    bpy.context.view_layer.update()
    places = {
        name: np.array(each.matrix_world.translation) for name, each in markers_of(guide).items()
    }
    digits = [each for each in DIGITS if each == "thumb" or places.keys() & _names(each)]
    for name in (_WRIST, *(name for digit in digits for name in _names(digit))):
        if name not in places:
            raise RigError(
                f"The marker '{name}' of '{guide.name}' is gone. Undo, or hide and show the markers."
            )
    if len(digits) < 2:
        raise RigError(f"'{guide.name}' has no finger left. Undo, or hide and show the markers.")
    joints = (np.array([places[name] for name in _names(digit)]) for digit in digits)
    return HandJoints(side_of(guide), places[_WRIST], dict(zip(DIGITS, joints, strict=False)))


def marker_names(joints: HandJoints) -> list[str]:
    """Return the name of the marker of each of a hand's ``points``."""
    return [_WRIST, *(name for digit in joints.digits for name in _names(digit))]


def add_guide(
    joints: HandJoints, meshes: Sequence[bpy.types.Object], rig: bpy.types.Object | None
) -> bpy.types.Object:
    """Add the markers of a hand. Its ``rig`` goes to its rest position, where they belong."""
    side, names, length = joints.side, marker_names(joints), joints.shape.length
    edges = [(n if n % 4 else 0, n + 1) for n in range(len(names) - 1)]
    mesh = bpy.data.meshes.new(f"Hand Markers.{side}")
    mesh.from_pydata(np.zeros((len(names), 3)).tolist(), edges, [])
    guide, anchor = bpy.data.objects.new(mesh.name, mesh), rig or meshes[0]
    guide.parent, guide.matrix_parent_inverse = anchor, anchor.matrix_world.inverted_safe()
    guide.hide_select = guide.hide_render = guide.show_in_front = True
    is_resting = not rig or armature_of(rig).pose_position == "REST"
    guide[_MARK] = stored.dumps(_FORMAT, {"side": side, "was_resting": is_resting})
    for number, each in enumerate(meshes):
        guide[f"{_MESH} {number}"] = each
    link(guide, beside=meshes[0])
    for number, (name, point) in enumerate(zip(names, joints.points, strict=True)):
        marker = _add_empty(guide, name, "SPHERE", _SIZE * length)
        marker.location = point.tolist()
        hook: Any = guide.modifiers.new(name, "HOOK")
        hook.object, hook.matrix_inverse, hook.falloff_type = marker, Matrix(), "NONE"
        hook.vertex_indices_set([number])
    arrow = _add_empty(guide, _PALM, "SINGLE_ARROW", 0.45 * length)
    arrow.location = ((joints.wrist + 2 * joints.shape.knuckles.mean(axis=0)) / 3).tolist()
    arrow.rotation_euler = Vector(-joints.back).to_track_quat("Z", "Y").to_euler()
    arrow.hide_select = arrow.show_name = True
    if rig:
        armature_of(rig).pose_position = "REST"
    return guide


def _add_empty(guide: bpy.types.Object, name: str, shape: Any, size: float) -> bpy.types.Object:
    empty = bpy.data.objects.new(f"{name}.{side_of(guide)}", None)
    empty.empty_display_type, empty.empty_display_size = shape, size
    empty.parent, empty.show_in_front, empty[_MARK] = guide, True, name
    empty.lock_rotation = empty.lock_scale = (True, True, True)
    link(empty, beside=guide)
    return empty


def remove_guides(guides: Sequence[bpy.types.Object]) -> None:
    """Remove some guides with their markers, and let their rig show its pose again."""
    layer = bpy.context.view_layer.objects
    for guide in guides:
        with stored.record(guide, _MARK, _FORMAT) as fields:
            if guide.parent and guide.parent.type == "ARMATURE" and not fields["was_resting"]:
                armature_of(guide.parent).pose_position = "POSE"
        gone, mesh = [guide, *(each for each in guide.children if _MARK in each)], guide.data
        if layer.active in gone and (shown := [m for m in meshes_of(guide) if m.visible_get()]):
            layer.active = shown[0]
            shown[0].select_set(True)
        for each in gone:
            bpy.data.objects.remove(each)
        bpy.data.batch_remove([mesh])
