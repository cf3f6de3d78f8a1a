"""Binding meshes to the bones of Rig Hand, and freeing them again.

A finger's weight is taken from the bone that carried the hand, and from no other, so the character
plays as before until a finger moves. It is taken in whole steps of a power of two. That is exact in
single precision, so adding it back gives the very weight that there was.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...kinematics.transforms import Array, Indices
from .. import stored
from ..builders.skin_object import assign_weights
from ..meshes.rest_character import carrying_bone, deforms, in_position
from .bones import FORMAT, MARK
from .meshes import read_weights, shaping_modifiers

STEPS = 1024
_PARENT = f"{MARK}_parent"
"""The property that points to the parent that a mesh had."""


@dataclass
class Binding:
    """What has been done to one mesh object, besides giving it the groups of our bones."""

    modifier: str = ""
    """The Armature modifier, if we added it."""
    parenting: dict[str, Any] | None = None
    """How it was parented, if we changed that."""
    groups: list[str] = field(default_factory=list)
    """Those of the user's bones that we added."""
    filled: dict[str, list[int]] = field(default_factory=dict)
    """The vertices that had no weight, under the bone that they were given to."""
    vertices: int = 0
    """How many the mesh had. With any other number, ``filled`` no longer holds."""


def bound_meshes(rig: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the meshes that have been bound to the hands of an armature."""
    return [each for each in bpy.data.objects if each.get(MARK) and deforms(rig, each)]


def read_binding(obj: bpy.types.Object) -> Binding:
    """Return what has been done to a mesh."""
    if not obj.get(MARK):
        return Binding()
    with stored.record(obj, MARK, FORMAT) as fields:
        return Binding(**{name: fields[name] for name in asdict(Binding())})


def _write(obj: bpy.types.Object, binding: Binding) -> None:
    mesh: Any = obj.data
    obj[MARK] = stored.dumps(FORMAT, vars(binding) | {"vertices": len(mesh.vertices)})


def bind(obj: bpy.types.Object, rig: bpy.types.Object, *, adopt: bool) -> None:
    """Let an armature deform a mesh. With ``adopt``, the mesh becomes its child where it stands."""
    binding = read_binding(obj)
    if not deforms(rig, obj):
        if adopt:
            with in_position(rig, "REST") as depsgraph:
                world = obj.evaluated_get(depsgraph).matrix_world.copy()
            binding.parenting = {
                "type": obj.parent_type,
                "bone": obj.parent_bone,
                "inverse": np.array(obj.matrix_parent_inverse).tolist(),
                "to_rig": np.array(rig.matrix_world).tolist(),
            }
            if obj.parent:
                obj[_PARENT] = obj.parent
            obj.parent, obj.parent_type = rig, "OBJECT"
            obj.matrix_parent_inverse = (
                rig.matrix_world.inverted() @ world @ obj.matrix_basis.inverted_safe()
            )
        before, active = shaping_modifiers(obj), obj.modifiers.active
        modifier: Any = obj.modifiers.new("Armature", "ARMATURE")
        modifier.object, binding.modifier = rig, modifier.name
        place = obj.modifiers.find(before[-1].name) + 1 if before else 0
        obj.modifiers.move(obj.modifiers.find(modifier.name), place)
        obj.modifiers.active = active or modifier
    _write(obj, binding)


def fill(obj: bpy.types.Object, bone: str, vertices: Indices) -> None:
    """Give one of the user's bones some vertices that have no weight, until the mesh is freed."""
    binding = read_binding(obj)
    if bone not in obj.vertex_groups:
        binding.groups.append(_new_group(obj, bone).name)
    obj.vertex_groups[bone].add(vertices.tolist(), 1.0, "REPLACE")
    binding.filled[bone] = np.union1d(binding.filled.get(bone, vertices), vertices).tolist()
    _write(obj, binding)


def give(obj: bpy.types.Object, bone: str, vertices: Indices, weights: Array) -> None:
    """Give one of our bones its weights. It gets a group without any too, as Mirror needs."""
    group = obj.vertex_groups.get(bone) or _new_group(obj, bone)
    assign_weights(group, vertices[weights > 0], weights[weights > 0])


def divide(
    obj: bpy.types.Object,
    carrier: str,
    vertices: Indices,
    held: Array,
    shares: Mapping[str, Array],
) -> None:
    """Pass shares of the weight that a bone ``held`` at some vertices on to the finger bones."""
    parts = np.column_stack([np.zeros(len(held)), *shares.values()])
    parts[:, 0] = 1 - parts.sum(axis=1)
    largest = np.arange(len(held)), parts.argmax(axis=1)
    parts = np.floor(np.maximum(parts, 0) * held[:, None] * STEPS) / STEPS
    parts[largest] += held - parts.sum(axis=1)
    for bone, weights in zip(shares, parts.T[1:], strict=True):
        give(obj, bone, vertices, weights)
    if (is_changed := parts[:, 0] != held).any():
        assign_weights(obj.vertex_groups[carrier], vertices[is_changed], parts[is_changed, 0])


def take_back(obj: bpy.types.Object, carriers: Mapping[str, str | None]) -> None:
    """Empty the groups of some of our bones, and add each one's weights to its carrier's."""
    mesh: Any = obj.data
    groups, every = obj.vertex_groups, np.arange(len(mesh.vertices))
    own = [name for name in carriers if name in groups]
    weights = read_weights(obj, every) if any(carriers[name] for name in own) else {}
    for carrier in {carriers[name] or "" for name in own} - {""}:
        taken = [weights[name] for name in own if carriers[name] == carrier and name in weights]
        changed = np.flatnonzero(np.nansum([every * 0, *taken], axis=0))
        total = np.nansum([*taken, weights.get(carrier, every * 0)], axis=0)[changed]
        if len(changed):
            assign_weights(groups.get(carrier) or _new_group(obj, carrier), changed, total)
    for name in own:
        groups[name].remove(every.tolist())


def free(obj: bpy.types.Object, rig: bpy.types.Object, bones: Sequence[str]) -> None:
    """Undo ``bind`` and ``fill``, and remove the groups of our ``bones``."""
    binding, groups = read_binding(obj), obj.vertex_groups
    mesh: Any = obj.data
    for bone, vertices in binding.filled.items():
        if bone in groups and binding.vertices == len(mesh.vertices):
            groups[bone].remove(vertices)
    active = getattr(groups.active, "name", "")
    for name in (name for name in (*bones, *binding.groups) if name in groups):
        groups.remove(groups[name])
    if active in groups:
        groups.active = groups[active]
    ours = (m for m in obj.modifiers if binding.modifier and getattr(m, "object", None) == rig)
    if modifier := next((each for each in ours if each.type == "ARMATURE"), None):
        obj.modifiers.remove(modifier)
    if binding.parenting and obj.parent == rig:
        parent, world = obj.get(_PARENT), obj.matrix_world.copy()
        with stored.reading(f"The property {MARK} of '{obj.name}'", "Delete it."):
            obj.parent, obj.parent_type = parent, binding.parenting["type"] if parent else "OBJECT"
            obj.parent_bone = binding.parenting["bone"]
            obj.matrix_parent_inverse = Matrix(binding.parenting["inverse"])
            if not parent and not np.allclose(
                np.array(rig.matrix_world), binding.parenting["to_rig"]
            ):
                obj.matrix_world = world
    obj.pop(_PARENT, None)
    obj.pop(MARK, None)


def riding_bone(obj: bpy.types.Object, rig: bpy.types.Object) -> str | None:
    """Return the bone that carries a mesh whole, if it does not deform it."""
    return None if deforms(rig, obj) else carrying_bone(rig, obj)


def _new_group(obj: bpy.types.Object, name: str) -> bpy.types.VertexGroup:
    active = obj.vertex_groups.active_index
    group = obj.vertex_groups.new(name=name)
    obj.vertex_groups.active_index = max(active or 0, 0)
    return group
