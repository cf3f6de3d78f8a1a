"""Which of a scene's meshes are furniture to a body."""

import warnings
from collections.abc import Collection, Iterable
from functools import cache
from typing import TypeAlias

import bpy
import numpy as np

from ...rig.anatomy.body.model import BodyModel
from ...rig.anatomy.body.table import TRUNK
from ...rig.blender.animation.clips import is_static
from ...rig.blender.animation.fcurves import SAME_FRAME
from ...rig.blender.animation.sampling import world_matrices
from ...rig.blender.meshes.furniture import Meshes, pieces_in
from ...rig.blender.meshes.prop_mesh import checked_prop, parts_of
from ...rig.blender.moves.record import StoredMove
from ...rig.blender.props import holds
from ...rig.blender.reach.display import is_display
from ...rig.errors import BadValueError, NaturalHandWarning, brief
from ...rig.kinematics.transforms import Array

Obstacles: TypeAlias = Iterable[bpy.types.Object] | bpy.types.Object | bpy.types.Collection | None
"""None stands for the visible meshes."""

AROUND = np.array([(-1.35, -1.35, -0.5), (1.35, 1.35, 2.5)])
"""In body space: the box round the feet that a body and what it holds can get into."""


def checked_obstacles(obstacles: object) -> tuple[bpy.types.Object, ...] | None:
    """Return the objects that a user has named, or refuse what is none."""
    if obstacles is None:
        return None
    if isinstance(obstacles, bpy.types.Collection):
        return tuple(each for each in obstacles.all_objects if each.visible_get())
    listed = [obstacles] if isinstance(obstacles, bpy.types.Object) else obstacles
    objects = None if isinstance(listed, str) or not isinstance(listed, Iterable) else [*listed]
    if objects is None or not all(isinstance(each, bpy.types.Object) for each in objects):
        raise BadValueError(f"obstacles must be objects or a collection, not {brief(obstacles)}")
    return tuple(dict.fromkeys(map(checked_prop, objects)))


def obstacles_of(move: StoredMove) -> list[bpy.types.Object] | None:
    """Return those that a move was given, and that still exist."""
    return None if move.request["options"].get("obstacles") is None else move.objects("obstacle")


def furniture_round(
    rig: bpy.types.Object,
    named: Collection[bpy.types.Object] | None,
    from_world: Array,
    box: Array,
    *,
    frame: float | None = None,
    without: Collection[bpy.types.Object] = (),
) -> Meshes:
    """Return the furniture in a (2, 3) box of some space, where it is at a frame or now.

    That is the ``named`` objects with their children, or else all that is visible and no part of a
    character. What a hand holds at that frame is no furniture.
    """
    now = bpy.context.scene.frame_float
    after = (now if frame is None else frame) + 2 * SAME_FRAME
    held = (each for each in holds.held_props() if holds.holder_before(each, after))
    gone = {part for each in (*without, *held) for part in (each, *each.children_recursive)}
    if named is None:
        objects = {each for each in bpy.context.view_layer.objects if _is_furniture(each)}
    else:
        objects = {part for each in named for part in parts_of(each) if _rig_of(part) != rig}

    @cache
    def moves(owner: bpy.types.Object) -> Array:
        if frame is None or abs(frame - now) < SAME_FRAME or is_static(owner):
            return from_world
        then = world_matrices(owner, np.array([frame]))[0]
        return np.asarray(from_world @ then @ np.array(owner.matrix_world.inverted_safe()))

    return Meshes(pieces_in(objects - gone, moves, box), box)


def _is_furniture(obj: bpy.types.Object) -> bool:
    is_solid = obj.display_type not in ("WIRE", "BOUNDS") or not obj.hide_render
    return obj.visible_get() and is_solid and not is_display(obj) and _rig_of(obj) is None


def _rig_of(obj: bpy.types.Object) -> bpy.types.Object | None:
    """Return the armature that deforms or carries an object, if one does."""
    rigs = [getattr(m, "object", None) for m in obj.modifiers if m.type == "ARMATURE"]
    while obj.parent and not any(rigs):
        obj = obj.parent
        rigs = [obj] * (obj.type == "ARMATURE")
    return next(filter(None, rigs), None)


def without_enclosing(furniture: Meshes, model: BodyModel, motions: Array) -> Meshes:
    """Return furniture without the meshes that a body's trunk already passes through.

    No move could be clear of those. ``motions`` lead to the furniture's space.
    """
    spine = np.array([model.located(motions, name) for name in (*TRUNK, "crown")])
    while furniture and np.isfinite(along := furniture.cast(spine[:-1], spine[1:])).any():
        number = int(along.argmin())
        span = spine[number + 1] - spine[number]
        through = furniture.object_at(spine[number] + span * along[number] / np.linalg.norm(span))
        warnings.warn(
            f"The body starts inside '{through.name}', so that is no obstacle to it.",
            NaturalHandWarning,
            stacklevel=2,
        )
        furniture = furniture.without([through])
    return furniture
