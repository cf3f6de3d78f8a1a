"""Writing a baked armature for other programs, from the command line. Internal."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...rig.blender.animation import bake_bones
from ...rig.blender.animation.sampling import Samples, evaluated_at
from ...rig.blender.character import deform_copy
from ...rig.blender.character.lookup import own_constraints
from ...rig.blender.meshes.prop_mesh import parts_of
from ...rig.blender.meshes.rest_character import meshes_of
from ...rig.blender.props import holds
from ...rig.blender.versions import action_curves, assign_action, curves_for
from ...rig.errors import BadValueError
from ...rig.kinematics.transforms import Array
from ..grip.carry import clear_holds
from .scene_files import last_words

EXPORTS = (".glb", ".gltf", ".fbx")


def free_props(holder: bpy.types.Object, frames: Array) -> list[bpy.types.Object]:
    """Give plain keys to the props that an armature holds or throws, in place of all else."""
    props = [
        prop
        for prop in holds.held_props()
        if any(each.holder and each.holder.armature == holder for each in holds.switches(prop))
    ]
    paths = [
        np.array([each.matrix_world.copy() for each in evaluated_at(p, frames)]) for p in props
    ]
    for prop, path in zip(props, paths, strict=True):
        clear_holds(prop)
        prop.animation_data_clear()
        prop.parent, action = None, bpy.data.actions.new(prop.name)
        bake_bones.write_object_keys(prop, curves_for(action, prop), Samples(frames, path, {}))
        assign_action(prop, action)
    return props


def export(
    armature: bpy.types.Object,
    actions: Sequence[bpy.types.Action],
    props: Sequence[bpy.types.Object],
    path: Path,
) -> None:
    """Write an armature with its meshes, actions and props. It strips the scene."""
    kept = [armature, *meshes_of(armature), *(part for each in props for part in parts_of(each))]
    deform_copy.take_names(armature)
    for bone, constraint in list(own_constraints(armature)):
        bone.constraints.remove(constraint)
    data = armature.animation_data
    for curve in list(data.drivers):
        data.drivers.remove(curve)
    for track in list(data.nla_tracks):
        data.nla_tracks.remove(track)
    bpy.data.batch_remove([each for each in bpy.data.actions if _moves_bones(each, actions)])
    for action in actions:
        action.name = action.name.removesuffix(" Baked")
        if props:  # One clip must have them all.
            continue
        track = data.nla_tracks.new()
        track.mute = True
        track.strips.new(action.name, int(action.frame_range[0]), action)
    scene, (start, end) = bpy.context.scene, actions[0].frame_range[:]
    scene.frame_start, scene.frame_end = int(start), math.ceil(end)
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for each in bpy.context.view_layer.objects:
        each.select_set(each in kept)
    try:
        _export(
            str(path.absolute()), path.suffix.lower(), several=len(actions) > 1, merged=bool(props)
        )
    except (RuntimeError, OSError) as error:
        raise BadValueError(f"Blender cannot write {path}. {last_words(error)}") from error


def _moves_bones(action: bpy.types.Action, exported: Sequence[bpy.types.Action]) -> bool:
    """Both exporters would take any other action that fits the bones as well."""
    curves = () if action in exported else action_curves(action)
    return any(curve.data_path.startswith("pose.bones") for curve in curves)


def _export(path: str, kind: str, *, several: bool, merged: bool) -> None:
    operators: Any = bpy.ops
    if kind == ".fbx":
        operators.export_scene.fbx(
            filepath=path,
            use_selection=True,
            add_leaf_bones=False,
            bake_anim_use_nla_strips=False,
            bake_anim_use_all_actions=several,
            bake_anim_simplify_factor=0,
        )
    else:
        operators.export_scene.gltf(
            filepath=path,
            export_format="GLB" if kind == ".glb" else "GLTF_SEPARATE",
            use_selection=True,
            export_apply=True,
            export_force_sampling=True,
            export_animation_mode="ACTIVE_ACTIONS" if merged else "ACTIONS",
        )
