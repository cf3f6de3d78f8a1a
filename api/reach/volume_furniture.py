"""The furniture that volumes respect on request, and how to tell that it has changed."""

import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import bpy
import numpy as np

from ...rig.blender.meshes.furniture import Meshes
from ...rig.blender.meshes.rest_character import read_floats
from ...rig.errors import ReachError
from ...rig.kinematics.transforms import Array
from ...rig.solvers.reach.distance_table import DistanceTable
from ...rig.solvers.reach.furnished import clearance_of, resting_motions
from ..moves.surroundings import (
    AROUND,
    Obstacles,
    checked_obstacles,
    furniture_round,
    without_enclosing,
)
from .solve import Reaching

VolumeObstacles: TypeAlias = Obstacles | bool
"""False stands for none, and True for the visible meshes."""

_BOX = AROUND + np.array([(-0.3, -0.3, 0.3), (0.3, 0.5, 0)])
"""In floor space. A volume has the very farthest reaches, also from a seat behind the feet."""
_LOOSER = 3
"""Furniture may move this many times as far as a body's proportions may change."""


@dataclass(frozen=True, eq=False)
class Furnishing:
    """The furniture round a body, as a stored tree remembers it."""

    names: tuple[str, ...] | None
    """The objects that were named, or None for all that are visible."""
    signature: Array
    meshes: Meshes


def furnish(
    reaching: Reaching, obstacles: VolumeObstacles, without: Collection[bpy.types.Object] = ()
) -> Furnishing | None:
    """Make a body keep clear of some obstacles from now on, and return them if there are any."""
    if obstacles is False:
        return None
    named = None if obstacles is True else checked_obstacles(obstacles)
    if named == ():
        return None
    meshes = furniture_round(reaching.rig, named, reaching.from_world, _BOX, without=without)
    names = None if named is None else tuple(each.name for each in named)
    found = Furnishing(names, _signature(meshes), meshes)
    if meshes and reaching.strategies:
        setting = reaching.setting(reaching.strategies[0])
        resting = resting_motions(setting)
        if meshes := without_enclosing(meshes, reaching.model, resting):
            reaching.clearance = clearance_of(setting, DistanceTable(meshes, _BOX), resting)
    return found


@contextmanager
def naming_obstacle(reaching: Reaching, furnishing: Furnishing | None) -> Iterator[None]:
    """If the block finds no pose for a body only because of furniture, say which is in its way."""
    try:
        yield
    except ReachError:
        clearance = reaching.clearance
        if not (furnishing and clearance):
            raise
        reaching.clearance = None
        free = next(reaching.reachers())
        centres = clearance.spheres.placed(reaching.model.motions(free.settled()))
        gaps = clearance.furniture.distances(centres, clearance.needed)[0] - clearance.needed
        name = furnishing.meshes.object_at(centres[gaps.argmin()]).name
        raise ReachError(
            f"'{name}' leaves no room for {free.setting.strategy.label}. Move it or the body."
        ) from None


def signature_now(reaching: Reaching, names: Collection[str] | None) -> Array:
    """Return the signature of the furniture as it is now. It evaluates the scene."""
    objects = bpy.context.scene.objects
    named = None if names is None else [objects[name] for name in names if name in objects]
    return _signature(furniture_round(reaching.rig, named, reaching.from_world, _BOX))


def _signature(meshes: Meshes) -> Array:
    """Return for each object where its points lie in floor space, and a checksum of its shape."""
    clouds: dict[bpy.types.Object, list[Array]] = {}
    for owner, points, _ in meshes.pieces:
        clouds.setdefault(owner, []).append(points)
    rows, depsgraph = [], bpy.context.evaluated_depsgraph_get()
    for owner, parts in clouds.items():
        points = np.nan_to_num(np.vstack(parts)).T.clip(*_BOX[..., None])
        turns = np.cos(np.arange(points.shape[1]))  # A turn of a regular shape moves these.
        places = points.min(1), points.max(1), points.mean(1), points @ turns / np.abs(turns).sum()
        mesh: Any = owner.evaluated_get(depsgraph).data if owner.type == "MESH" else None
        shape = zlib.crc32(read_floats(mesh.vertices, "co", 3).tobytes()) if mesh else 0
        rows.append((shape, owner.name, np.ravel(places) / _LOOSER))
    return np.ravel([[shape, *places] for shape, _, places in sorted(rows, key=lambda r: r[:2])])
