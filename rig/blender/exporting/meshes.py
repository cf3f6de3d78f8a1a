"""A mesh as an engine takes it: with its modifiers applied, and its shape keys kept."""

import warnings
from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np

from ...errors import NaturalHandWarning
from ..builders.material import plain_material
from ..meshes.rest_character import read_floats

_UNFIT = ("CLOTH", "SOFT_BODY", "COLLISION", "PARTICLE_SYSTEM", "DYNAMIC_PAINT", "FLUID")


def shape_keys(obj: bpy.types.Object) -> list[bpy.types.ShapeKey]:
    """Return the shape keys of an object that can be morph targets."""
    keys = obj.data.shape_keys if obj.type == "MESH" else None
    if keys is None or not keys.use_relative:
        return []
    return [each for each in keys.key_blocks[1:] if not each.mute]


def final_copy(
    original: bpy.types.Object, name: str, armature: bpy.types.Object
) -> bpy.types.Object:
    """Add an object to the current scene that has another's shape, unless an armature posed it.

    Blender applies no modifier to a mesh with shape keys, so each key is evaluated in turn.
    """
    keys = shape_keys(original)
    if not getattr(getattr(original.data, "shape_keys", None), "use_relative", True):
        text = f"'{original.name}' has absolute shape keys, so only one shape is exported"
        warnings.warn(text, NaturalHandWarning, stacklevel=2)
    is_skin = any(_is_left_out(each, armature) for each in original.modifiers)
    is_skin |= original.parent_type == "ARMATURE"
    # A copy of a rigid body would join the simulation, and spoil what that has baked.
    work = _bare_copy(original, armature) if keys or is_skin or original.hide_viewport else original
    objects = bpy.context.scene.collection.objects
    objects.link(work)
    try:
        mesh, shapes = _evaluated(work), _shapes(work, [each.name for each in keys])
        if any(len(each) != len(mesh.vertices) for each in shapes):
            warnings.warn(
                f"The modifiers of '{original.name}' give each shape key other vertices, so it is "
                "exported with its shape keys and without its modifiers.",
                NaturalHandWarning,
                stacklevel=2,
            )
            work.modifiers.clear()
            mesh, shapes = _evaluated(work), _shapes(work, [each.name for each in keys])
    finally:
        objects.unlink(work)
    mesh.name = name
    for number, material in enumerate(mesh.materials):
        own: Any = material and material.original
        mesh.materials[number] = own and plain_material(own)
    copy = bpy.data.objects.new(name, mesh)
    objects.link(copy)
    if keys:
        copy.shape_key_add(name="Basis")
    for key, points in zip(keys, shapes, strict=True):
        added = copy.shape_key_add(name=key.name, from_mix=False)
        added.data.foreach_set("co", points.ravel())
        added.slider_min, added.slider_max, added.value = -10, 10, key.value
    return copy


def _is_left_out(modifier: Any, armature: bpy.types.Object) -> bool:
    return modifier.type in _UNFIT or (modifier.type == "ARMATURE" and modifier.object == armature)


def _bare_copy(original: bpy.types.Object, armature: bpy.types.Object) -> bpy.types.Object:
    work: Any = original.copy()
    work.data, work.hide_viewport, work.show_only_shape_key = original.data.copy(), False, False
    work.parent, work.matrix_basis = None, original.matrix_world
    work.constraints.clear()
    work.animation_data_clear()
    for modifier in [each for each in work.modifiers if _is_left_out(each, armature)]:
        work.modifiers.remove(modifier)
    if shape_keys(work):
        work.data.shape_keys.animation_data_clear()
        for key in shape_keys(work):
            key.slider_min, key.slider_max, key.value = 0, 1, 0
    return work  # type: ignore[no-any-return]


def _evaluated(work: bpy.types.Object) -> bpy.types.Mesh:
    depsgraph = bpy.context.evaluated_depsgraph_get()
    return bpy.data.meshes.new_from_object(
        work.evaluated_get(depsgraph), preserve_all_data_layers=True, depsgraph=depsgraph
    )


def _shapes(work: Any, names: Iterable[str]) -> list[np.ndarray]:
    found = []
    for key in (work.data.shape_keys.key_blocks[name] for name in names):
        key.value = 1.0
        mesh = work.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        found.append(read_floats(mesh.vertices, "co", 3).astype(np.float32))
        key.value = 0.0
    return found


def share_with_helper(skin: bpy.types.Object, joints: dict[str, tuple[str, str]]) -> None:
    """Give each helper bone the weight that the two bones of its joint have in common.

    Linear skinning puts a vertex on the chord between where two bones would have it, which thins a
    bent joint. Over a bone that turns halfway, it follows two short chords instead.
    """
    groups = skin.vertex_groups
    shared = [
        (groups.new(name=helper).index, groups[one].index, groups[other].index)
        for helper, (one, other) in joints.items()
        if one in groups and other in groups
    ]
    for vertex in skin.data.vertices:
        before = {each.group: each.weight for each in vertex.groups}
        weights = dict(before)
        for helper, one, other in shared:
            if common := min(weights.get(one, 0.0), weights.get(other, 0.0)):
                weights[one] -= common
                weights[other] -= common
                weights[helper] = 2 * common
        for group, weight in weights.items():
            if not weight:
                groups[group].remove([vertex.index])
            elif weight != before.get(group):
                groups[group].add([vertex.index], weight, "REPLACE")
