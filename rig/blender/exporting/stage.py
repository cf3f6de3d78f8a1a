"""A scene of clean copies at rest, in metres, for Blender's exporters to write."""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...kinematics.transforms import Array, solid_inverse
from ...motion.node_curves import Recording, halfway
from ..builders.material import PLAIN
from ..builders.skin_object import is_hand_skin
from ..meshes.prop_mesh import SHAPED
from ..names import ROLE
from ..scene import armature_of, editing, units_per_metre
from .cast import Cast, node_name
from .meshes import final_copy, share_with_helper
from .recording import Recorded, in_metres

_MADE = ("objects", "armatures", "meshes", "materials", "scenes")
_RIGID = 3e-4
"""A prop that moves less against its bone, in metres and in radians, is fixed to it."""
_PHALANX = re.compile(r"(DEF-\w+_(?:proximal|middle|distal))(\.[LR])")


@dataclass(frozen=True, eq=False)
class Stage:
    """What a writer must know to animate the file of a stage."""

    rests: Mapping[str, Array]
    """The matrix in the world of each node that the clips move."""
    names: Mapping[str, str]
    """What the copies are to be called in the file."""
    clips: list[Recording]

    def named(self, text: str) -> str:
        """Return a name of the file's as the user is to see it."""
        text = text.replace(PLAIN, "")
        return re.sub(r"NaturalHandNode\d+_", lambda found: self.names[found[0]], text)


@contextmanager
def staged(cast: Cast, recorded: Recorded, rate: float) -> Iterator[Stage]:
    """Make a new scene the current one, with the copies in it. All is removed afterwards."""
    source, metres, user = cast.armature, 1 / units_per_metre(), bpy.context.scene
    first, joints = recorded.clips[0].worlds, _helper_joints(cast)
    rests = {node_name(source): _solid(first[node_name(source)][0])}
    bones = {
        name: in_metres(np.array(armature_of(source).bones[name].matrix_local), cast.scale)
        for name in cast.bones
    }
    bones |= {helper: bones[child] for helper, (_, child) in joints.items()}
    rests |= {name: rests[node_name(source)] @ each for name, each in bones.items()}
    to_armature = solid_inverse(np.array(source.matrix_world))
    skins = {
        each: in_metres(to_armature @ np.array(each.matrix_world), cast.scale)
        for each in cast.skins
    }
    rigid = _rigid_rests(cast, recorded, rests)
    # Blender's FBX importer ignores the keys of a mesh that is a bone's child.
    pivots = {
        each: f"{node_name(each)} Pivot"
        for each, (parent, _) in rigid.items()
        if isinstance(parent, str) and each.type in SHAPED and _shifts(recorded, each, parent)
    }
    clips = [_with_helpers(each, bones, joints, pivots) for each in recorded.clips]

    with _new_scene(rate) as scene:
        # Evaluating a prop here writes back to the user's objects, so it must be the same moment.
        for field in ("frame_map_old", "frame_map_new"):
            setattr(scene.render, field, getattr(user.render, field))
        scene.frame_current, scene.frame_subframe = user.frame_current, user.frame_subframe
        scene.name = node_name(source)
        armature = _add_armature(cast, bones, joints, metres * cast.scale)
        armature.matrix_basis = Matrix(rests[node_name(source)].tolist())
        copies = {each: _add_copy(each, source, metres * cast.scale) for each in skins}
        copies |= {each: _add_copy(each, source, metres) for each in rigid}
        for each, local in skins.items():
            copy: Any = copies[each]
            copy.parent, copy.matrix_parent_inverse = armature, Matrix(local.tolist())
            copy.modifiers.new("Armature", "ARMATURE").object = armature
            if is_hand_skin(each):
                share_with_helper(copy, joints)
        for each, (parent, rest) in rigid.items():
            copy, rests[node_name(each)] = copies[each], rest
            if each in pivots:
                pivot = bpy.data.objects.new(pivots[each], None)
                scene.collection.objects.link(pivot)
                copy.parent, copy, rests[pivot.name] = pivot, pivot, rest
            if isinstance(parent, str):
                copy.parent, copy.parent_type, copy.parent_bone = armature, "BONE", parent
            else:
                copy.parent = armature if parent == source else copies.get(parent)
            scene.view_layers[0].update()
            copy.matrix_world = Matrix(rest.tolist())
        scene.view_layers[0].update()
        # Some engines find a clip's nodes by name.
        names = {node_name(e): e.name + " Object" * (e.name in bones) for e in (source, *copies)}
        yield Stage(rests, names, clips)


def _solid(matrix: Array) -> Array:
    """Return a matrix that can be inverted. Animators scale things to zero, to hide them."""
    is_flat = np.linalg.norm(matrix[:3, :3], axis=0).min() < 1e-9
    return np.column_stack([np.eye(4)[:, :3], matrix[:, 3]]) if is_flat else matrix


def _rigid_rests(
    cast: Cast, recorded: Recorded, rests: Mapping[str, Array]
) -> dict[bpy.types.Object, tuple[Any, Array]]:
    """Return each rigid object's parent, a bone or an object or None, and its matrix at rest."""
    found: dict[Any, tuple[Any, Array]] = {}
    riders = {each: bone or cast.armature for each, bone in cast.riders.items()}
    for each, parent in {**recorded.props, **riders, **cast.parts}.items():
        if each in cast.parts and parent not in found:
            continue
        shown = (e.worlds for e in recorded.clips if e.worlds[node_name(each)][0, :3, :3].any())
        first = next(shown, recorded.clips[0].worlds)
        rest = first[node_name(each)][0]
        if parent is not None:
            node = parent if isinstance(parent, str) else node_name(parent)
            offset = recorded.offsets.get(each, solid_inverse(first[node][0]) @ rest)
            rest = (rests[node] if node in rests else found[parent][1]) @ offset
        found[each] = parent, _solid(rest)
    return found


def _shifts(recorded: Recorded, obj: bpy.types.Object, bone: str) -> bool:
    """Whether an object moves against a bone, in any clip or between them."""
    offsets = np.concatenate(
        [solid_inverse(e.worlds[bone]) @ e.worlds[node_name(obj)] for e in recorded.clips]
    )
    world = recorded.clips[0].worlds[bone][0]
    size = max(float(np.linalg.norm(offsets[0, :3, :3], axis=0).max()), 1e-12)
    changes = np.ptp(offsets, axis=0)
    metres = np.linalg.norm(world[:3, :3], axis=0).max() * changes[:3, 3].max()
    return bool(max(metres, changes[:3, :3].max() / size) > _RIGID)


@contextmanager
def _new_scene(rate: float) -> Iterator[bpy.types.Scene]:
    before = {kind: set(getattr(bpy.data, kind)) for kind in _MADE}

    def remove() -> None:
        made = [e for kind, old in before.items() for e in getattr(bpy.data, kind) if e not in old]
        bpy.data.batch_remove([each for each in made if each != scene])
        bpy.data.scenes.remove(scene)

    scene = bpy.data.scenes.new("Natural Hand Export")
    scene.render.fps = max(round(rate), 1)
    scene.render.fps_base = scene.render.fps / rate
    with ExitStack() as undo:
        undo.callback(remove)
        if window := bpy.context.window:  # The exporters and Edit Mode ask it for the scene.
            undo.callback(setattr, window, "view_layer", window.view_layer)
            undo.callback(setattr, window, "scene", window.scene)
            window.scene = scene
        undo.enter_context(bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]))
        yield scene


def _helper_joints(cast: Cast) -> dict[str, tuple[str, str]]:
    """Return the two bones of each finger joint of our own skin, by the name of its helper."""
    groups = {g.name for each in cast.skins if is_hand_skin(each) for g in each.vertex_groups}
    bones = armature_of(cast.armature).bones
    return {
        f"{found[1]}_half{found[2]}": (parent, name)
        for name, parent in cast.bones.items()
        if parent and name in groups and (found := _PHALANX.fullmatch(bones[name].get(ROLE, "")))
    }


def _with_helpers(
    clip: Recording,
    bones: Mapping[str, Array],
    joints: Mapping[str, tuple[str, str]],
    pivots: Mapping[bpy.types.Object, str],
) -> Recording:
    """Return a clip with the nodes that the stage adds."""
    worlds = {**clip.worlds, **{name: clip.worlds[node_name(o)] for o, name in pivots.items()}}
    for helper, (parent, child) in joints.items():
        unbent = worlds[parent] @ solid_inverse(bones[parent]) @ bones[child]
        worlds[helper] = halfway(unbent, worlds[child])
    return replace(clip, worlds=worlds)


def _add_armature(
    cast: Cast, bones: Mapping[str, Array], joints: Mapping[str, tuple[str, str]], metres: float
) -> bpy.types.Object:
    name, own = node_name(cast.armature), armature_of(cast.armature).bones
    armature = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    bpy.context.scene.collection.objects.link(armature)
    parents = {**cast.bones, **{helper: parent for helper, (parent, _) in joints.items()}}
    with editing(armature) as edit_bones:
        for bone, matrix in bones.items():
            model = own[joints[bone][1] if bone in joints else bone]
            new = edit_bones.new(bone)
            new.tail = (0, max(model.length * metres, 1e-3), 0)
            new.matrix, new.use_deform = Matrix(matrix.tolist()), model.use_deform
            new.parent = edit_bones.get(parents[bone] or "")
    return armature


def _add_copy(
    original: bpy.types.Object, armature: bpy.types.Object, metres: float
) -> bpy.types.Object:
    name, objects = node_name(original), bpy.context.scene.collection.objects
    if original.type in SHAPED:
        copy = final_copy(original, name, armature)
        if metres != 1:
            copy.data.transform(Matrix.Scale(metres, 4), shape_keys=True)  # type: ignore[call-arg]
        return copy
    objects.link(copy := bpy.data.objects.new(name, None))
    if original.instance_type == "COLLECTION":
        objects.link(instance := bpy.data.objects.new(f"{name} Instance", None))
        instance.parent, instance.scale, instance.instance_type = copy, [metres] * 3, "COLLECTION"
        instance.instance_collection = original.instance_collection
    return copy
