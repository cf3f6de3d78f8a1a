"""The objects for which an armature's IK constraints reach."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import bpy


class TargetLink(NamedTuple):
    """The way to such an object. It holds on an evaluated armature too, and on a copy."""

    bone: str
    constraint: str
    field: str
    """Either "target" or "pole_target"."""

    def object_of(self, rig: bpy.types.Object) -> Any:
        """Return the object."""
        return getattr(rig.pose.bones[self.bone].constraints[self.constraint], self.field)


def ik_targets(
    rig: bpy.types.Object, bones: Iterable[bpy.types.PoseBone] | None = None
) -> dict[bpy.types.Object, TargetLink]:
    """Return the targets and poles that are whole objects, of some bones or of all."""
    found: dict[bpy.types.Object, TargetLink] = {}
    for bone in rig.pose.bones if bones is None else bones:
        for constraint in (each for each in bone.constraints if each.type == "IK"):
            for field, part in (("target", "subtarget"), ("pole_target", "pole_subtarget")):
                target = getattr(constraint, field)
                if target and target != rig and not getattr(constraint, part):
                    found.setdefault(target, TargetLink(bone.name, constraint.name, field))
    return found
