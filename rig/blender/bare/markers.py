"""The markers of a hand's joints: beads to drag, the lines between them, and an arrow.

They are children of a hidden empty, the guide, since Blender would draw a line to a parent that
shows. The lines are one mesh whose vertices are hooked to the beads. Each hand has a collection.
"""

from collections.abc import Sequence
from typing import Any

import bmesh
import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...anatomy.hand.model import DIGITS, SIDES, Side
from ...errors import RigError
from ...skin.bare.joints import HandJoints
from .. import stored
from ..scene import armature_of

_MARK = "natural_hand_marker"
"""The property that holds the name of a guide's child, and marks their collection."""
_RECORD = f"{_MARK}s"
"""The property that holds a guide's record."""
_MESH = f"{_MARK}_mesh"
"""Starts the names of the properties in which a guide points to its meshes."""
_FORMAT = 1
_WRIST, _PALM, _LINES = "Wrist", "Palm", "Lines"
_COLOURS = {"L": (0.1, 0.5, 1.0, 1.0), "R": (1.0, 0.3, 0.1, 1.0)}
_SIZE = 0.017
"""A marker's radius, against the hand's length."""


def _names(digit: str) -> list[str]:
    joints = ("Base", "Knuckle", "End") if digit == "thumb" else ("Knuckle", "Middle", "End")
    return [f"{digit.title()} {joint}" for joint in (*joints, "Tip")]


def guide_of(obj: bpy.types.Object) -> bpy.types.Object | None:
    """Return the guide that an object is, or is a marker of."""
    guide = obj.parent if obj.get(_MARK) else obj
    return guide if guide and guide.get(_RECORD) else None


def meshes_of(guide: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the meshes whose hand a guide marks."""
    return [
        each
        for name, each in guide.items()
        if name.startswith(_MESH) and each and each.users_collection
    ]


def any_shown() -> bool:
    """Whether the scene has markers. It is quick enough for a panel to ask."""
    return bool(_collections())


def guides_on(objects: Sequence[bpy.types.Object]) -> dict[Side, bpy.types.Object]:
    """Return the guides that mark a hand of any of some meshes."""
    guides = (each for c in _collections() for each in c.objects if guide_of(each) == each)
    return {side_of(each): each for each in guides if not set(objects).isdisjoint(meshes_of(each))}


def _collections() -> list[bpy.types.Collection]:
    return [each for each in bpy.context.scene.collection.children_recursive if each.get(_MARK)]


def side_of(guide: bpy.types.Object) -> Side:
    """Return the side of a guide's hand."""
    with stored.record(guide, _RECORD, _FORMAT) as fields:
        return SIDES[SIDES.index(fields["side"])]


def markers_of(guide: bpy.types.Object) -> dict[str, bpy.types.Object]:
    """Return a guide's markers by their names, such as "Index Tip"."""
    return {
        str(each[_MARK]): each
        for each in guide.children
        if each.get(_MARK, _PALM) not in (_PALM, _LINES)
    }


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
                f"The marker '{name}' of '{guide.name}' is gone. Undo, or cancel the markers."
            )
    if len(digits) < 2:
        raise RigError(f"'{guide.name}' has no finger left. Undo, or cancel the markers.")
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
    guide, anchor = bpy.data.objects.new(f"Hand Markers.{side}", None), rig or meshes[0]
    guide.parent, guide.matrix_parent_inverse = anchor, anchor.matrix_world.inverted_safe()
    is_resting = not rig or armature_of(rig).pose_position == "REST"
    guide[_RECORD] = stored.dumps(_FORMAT, {"side": side, "was_resting": is_resting})
    for number, each in enumerate(meshes):
        guide[f"{_MESH} {number}"] = each
    collection = bpy.data.collections.new(guide.name)
    collection[_MARK], collection.hide_render, guide.hide_viewport = True, True, True
    collection.objects.link(guide)
    bpy.context.scene.collection.children.link(collection)

    edges = [(n if n % 4 else 0, n + 1) for n in range(len(names) - 1)]
    wire, bead = bpy.data.meshes.new(_LINES), _bead(_SIZE * length, _COLOURS[side])
    wire.from_pydata(joints.points.tolist(), edges, [])
    lines = _add_child(guide, _LINES, wire)
    for number, (name, point) in enumerate(zip(names, joints.points.tolist(), strict=True)):
        hook: Any = lines.modifiers.new(name, "HOOK")
        hook.object, hook.falloff_type = _add_child(guide, name, bead), "NONE"
        hook.object.location = hook.center = point
        hook.matrix_inverse = Matrix.Translation(point).inverted()
        hook.vertex_indices_set([number])
    arrow = _add_child(guide, _PALM, None)
    arrow.empty_display_type, arrow.empty_display_size = "SINGLE_ARROW", 0.45 * length
    arrow.location = ((joints.wrist + 2 * joints.shape.knuckles.mean(axis=0)) / 3).tolist()
    arrow.rotation_euler = Vector((-joints.back).tolist()).to_track_quat("Z", "Y").to_euler()
    arrow.hide_select = lines.hide_select = True
    if rig:
        armature_of(rig).pose_position = "REST"
    return guide


def _bead(radius: float, colour: tuple[float, ...]) -> bpy.types.Mesh:
    mesh, shape = bpy.data.meshes.new("Marker"), bmesh.new()
    bmesh.ops.create_icosphere(shape, subdivisions=2, radius=radius)
    shape.to_mesh(mesh)
    shape.free()
    material: Any = bpy.data.materials.new("Marker")
    material.diffuse_color = colour
    mesh.materials.append(material)
    return mesh


def _add_child(guide: bpy.types.Object, name: str, mesh: bpy.types.Mesh | None) -> bpy.types.Object:
    child = bpy.data.objects.new(f"{name}.{side_of(guide)}", mesh)
    child.parent, child.show_in_front, child[_MARK] = guide, True, name
    child.lock_rotation = child.lock_scale = (True, True, True)
    guide.users_collection[0].objects.link(child)
    return child


def remove_guides(guides: Sequence[bpy.types.Object]) -> None:
    """Remove some guides with their markers, and let their rig show its pose again."""
    layer = bpy.context.view_layer.objects
    for guide in guides:
        with stored.record(guide, _RECORD, _FORMAT) as fields:
            if guide.parent and guide.parent.type == "ARMATURE" and not fields["was_resting"]:
                armature_of(guide.parent).pose_position = "POSE"
        gone = [guide, *(each for each in guide.children if each.get(_MARK))]
        shapes: set[Any] = {each.data for each in gone if each.data}
        materials = {each for mesh in shapes for each in mesh.materials if each and each.users == 1}
        if layer.active in gone and (shown := [m for m in meshes_of(guide) if m.visible_get()]):
            layer.active = shown[0]
            shown[0].select_set(True)
        for each in gone:
            bpy.data.objects.remove(each)
        bpy.data.batch_remove(
            [*shapes, *materials, *(c for c in _collections() if not c.all_objects)]
        )
