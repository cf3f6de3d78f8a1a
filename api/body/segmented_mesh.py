"""Rigging a mesh whose parts are told apart only by material, colour or object."""

from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np

from ...rig.blender.builders.segmented_rig import build_segment_rig
from ...rig.blender.meshes.loose_mesh import CRITERIA, read_loose_mesh
from ...rig.blender.scene import all_or_nothing, units_per_metre
from ...rig.errors import BadValueError, RigError, brief, finite, unknown
from ...rig.skin.segmented.parts import segmented
from ...rig.skin.segmented.polygons import welded, without_lids, wound_outwards

_TOLERANCE = 2e-4
"""Against the mesh's largest side."""
SURFACES = ("MESH", "CURVE", "SURFACE", "FONT")


def rig_segments(
    objects: Iterable[bpy.types.Object] | bpy.types.Object,
    *,
    parts: str = "AUTO",
    tolerance: float | None = None,
    root: str | None = None,
) -> bpy.types.Object:
    """Rig a copy of some objects' polygons, and return the new armature. The objects stay.

    ``parts`` is what tells them apart: "MATERIAL", "OBJECT", "COLOUR", or "AUTO" for whichever
    gives most. Vertices within ``tolerance`` metres are shared. ``root`` names the torso's part.
    """
    if not isinstance(parts, str) or parts not in ("AUTO", *CRITERIA):
        raise unknown("way to tell parts apart", parts, ("AUTO", *CRITERIA))
    if tolerance is not None and finite("tolerance", tolerance) < 0:
        raise BadValueError(f"tolerance must not be negative, not {tolerance:g}")
    surfaces = _surfaces(objects)
    if bpy.context.mode not in ("OBJECT", "POSE"):
        raise RigError("Switch to Object or Pose Mode")
    loose = read_loose_mesh(surfaces)
    size = float(np.ptp(loose.polygons.points, axis=0).max())
    reach = _TOLERANCE * size if tolerance is None else tolerance * units_per_metre()
    polygons = welded(loose.polygons, reach)
    if size < 5e-3 or not len(polygons.corners):
        raise RigError(f"'{surfaces[0].name}' is too small to hold bones. Scale it up.")
    labels, names = loose.labelled(parts)
    polygons = wound_outwards(without_lids(polygons, labels[polygons.origins]))
    whole = segmented(polygons, labels[polygons.origins[polygons.starts]], names, root)
    with all_or_nothing():
        return build_segment_rig(whole, loose, surfaces[0])


def _surfaces(objects: object) -> list[bpy.types.Object]:
    given = [objects] if isinstance(objects, bpy.types.Object) else objects
    listed: list[Any] = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(each, bpy.types.Object) for each in listed):
        raise BadValueError(f"objects must be Blender objects, not {brief(objects)}")
    try:
        surfaces = [each for each in dict.fromkeys(listed) if each.type in SURFACES]
    except ReferenceError:
        raise BadValueError("One of the objects has been deleted") from None
    if not surfaces:
        raise RigError("Select the meshes of all the parts")
    return surfaces
