"""What Rig Hand works on: some meshes, and the armature that they may have."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import bpy

from ...rig.anatomy.hand.model import Side
from ...rig.blender.bare import bones, markers
from ...rig.blender.bare.binding import bound_meshes
from ...rig.blender.bare.meshes import BareMeshes, read_bare_meshes, shaping_modifiers
from ...rig.blender.character.lookup import character_of, check_character
from ...rig.blender.meshes.rest_character import deforms, meshes_of
from ...rig.blender.scene import is_linked
from ...rig.errors import BadValueError, RigError, brief
from ..hand.attach import character_behind
from ..hand.create import armatures_behind
from ..hand.rebuild import check_rebuildable

Objects = Iterable[bpy.types.Object] | bpy.types.Object


@dataclass(frozen=True, eq=False)
class Subject:
    """The meshes in which hands are, or are looked for."""

    objects: list[bpy.types.Object]
    rig: bpy.types.Object | None

    @property
    def name(self) -> str:
        """What a message calls it."""
        others = f" with {len(self.objects) - 1} more" * (len(self.objects) > 1)
        return f"'{self.objects[0].name}'{others}"

    @cached_property
    def meshes(self) -> BareMeshes:
        """All objects at rest, as one surface."""
        return read_bare_meshes(self.objects, self.rig)

    @property
    def guides(self) -> dict[Side, bpy.types.Object]:
        """Those of the markers that show."""
        return markers.guides_on(self.objects)

    def check_editable(self) -> None:
        """Refuse meshes or a rig that cannot be changed here."""
        if bpy.context.mode not in ("OBJECT", "POSE"):
            raise RigError("Switch to Object or Pose Mode")
        for each in self.objects:
            mesh: Any = each.data
            if is_linked(each) or is_linked(mesh):
                raise RigError(
                    f"'{each.name}' is linked from another file, so it cannot get weights. Rig it "
                    "in that file, or use Object > Relations > Make Local."
                )
            if mesh.users - mesh.use_fake_user > 1:
                raise RigError(
                    f"'{each.name}' shares its mesh with a linked duplicate, which would get the "
                    "same weights. Use Object > Relations > Make Single User."
                )
            if not all(
                getattr(m, "use_mirror_vertex_groups", True) for m in shaping_modifiers(each)
            ):
                raise RigError(f"Switch on Vertex Groups in the Mirror modifier of '{each.name}'")
        if self.rig:
            check_rebuildable(self.rig)
            check_character(self.rig)


def subject_of(objects: Objects) -> Subject:
    """Return what some objects stand for. An armature or a marker stands for its meshes."""
    given: Any = [objects] if isinstance(objects, bpy.types.Object) else objects
    listed = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(each, bpy.types.Object) for each in listed):
        raise BadValueError(f"objects must be Blender objects, not {brief(objects)}")
    try:
        guides = [guide for each in listed if (guide := markers.guide_of(each))]
    except ReferenceError:
        raise BadValueError("One of the objects has been deleted") from None
    meshes = [each for each in listed if each.type == "MESH" and not markers.guide_of(each)]
    meshes += [each for guide in guides for each in markers.meshes_of(guide)]
    behind = (rig for each in (*listed, *meshes) for rig in armatures_behind(each))
    rigs = list(dict.fromkeys(character_of(each) or each for each in behind))
    if len(rigs) > 1:
        raise RigError(
            f"The selection has two armatures, '{rigs[0].name}' and '{rigs[1].name}'. "
            "Select one character."
        )
    rig = character_behind(rigs[0]) if rigs else None
    if rig and bones.is_rigged(rig):
        meshes += bound_meshes(rig)
    if rig and not meshes:  # What only rides on a skinned character is a hat or a sword.
        meshes = [each for each in meshes_of(rig) if deforms(rig, each)] or meshes_of(rig)
    if not meshes:
        raise RigError("Select the mesh of a hand, or of a character")
    meshes += [
        each for guide in markers.guides_on(meshes).values() for each in markers.meshes_of(guide)
    ]
    return Subject(list(dict.fromkeys(meshes)), rig)
