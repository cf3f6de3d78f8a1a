"""What operators and panels ask of a body or a segmented mesh, beyond ``Body``. Internal."""

from contextlib import AbstractContextManager

import bpy

from ...rig.anatomy.body.table import Ranges
from ...rig.blender.body.record import read_body, read_body_record
from ...rig.blender.builders.segmented_rig import bone_at, exploded_key
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.scene import armature_of
from .attach import attach_with_remarks, recognised_map
from .handle import Body, auto_keyed_body, poser_of
from .segmented_mesh import SURFACES

__all__ = [
    "SURFACES",
    "attach_with_remarks",
    "auto_keyed",
    "bone_at",
    "check_posable",
    "exploded_key",
    "narrowed_ranges",
    "part_names",
    "recognised_map",
]


def check_posable(body: Body) -> None:
    """Raise the reason why a body cannot be posed now, if there is one."""
    hand_pose.check_posable(body.rig)
    read_body(body.rig)


def auto_keyed(body: Body, *, if_moved: bool = False) -> AbstractContextManager[None]:
    """After the block, key a body as Auto Keying says: always, or only if the block moved it."""
    return auto_keyed_body(poser_of(body), if_moved=if_moved)


def narrowed_ranges(body: Body) -> Ranges:
    """Return the ends of the joints that have less than anatomy's range, in radians."""
    return read_body_record(body.rig).narrowed


def part_names(rig: bpy.types.Object) -> list[str]:
    """Return the parts of a rig that ``rig_segments`` has just made, the root first."""
    return [bone.name for bone in armature_of(rig).collections_all["Body"].bones]
