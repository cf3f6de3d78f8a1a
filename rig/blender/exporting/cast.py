"""What goes into an exported file: an armature's bones, its meshes and its props."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ..character import deform_copy
from ..character.lookup import carrying_wrist
from ..hand.record import HandRig, read_record
from ..meshes.prop_mesh import parts_of
from ..meshes.rest_character import carrying_bone, deforms, meshes_of
from ..names import is_inside
from ..props import holds
from ..reach.display import SHOWS
from ..scene import armature_of

MARKERS = {
    "ik_hand_gun": "hand_r",
    "ik_hand_r": "hand_r",
    "ik_hand_l": "hand_l",
    "ik_foot_r": "foot_r",
    "ik_foot_l": "foot_l",
}
"""Unreal's bones that tell its IK where a limb is, and the bone that each stands for."""
_FOLLOWS = ("CHILD_OF", "COPY_TRANSFORMS")


@dataclass(frozen=True, eq=False)
class Cast:
    """An armature, and all that is exported with it."""

    armature: bpy.types.Object
    rig: bpy.types.Object | None
    """The armature that has its natural hands, which may be itself."""
    only_deform: bool

    @cached_property
    def bones(self) -> Mapping[str, str | None]:
        """The parent of each exported bone, parents first."""
        armature = self.armature
        is_theirs = self.rig != armature or is_inside(armature.data)
        whole = is_theirs and not self.only_deform and not deform_copy.has_controls(armature)
        names = armature_of(armature).bones.keys()
        markers = [name for name in names if name.lower().startswith(("ik_hand", "ik_foot"))]
        parents = deform_copy.kept_bones(armature, whole=whole, also=markers)

        def depth(name: str | None) -> int:
            return 0 if name is None else 1 + depth(parents[name])

        return {name: parents[name] for name in sorted(parents, key=depth)}

    @cached_property
    def scale(self) -> float:
        """The armature's scale in the world. The file has it applied, as engines prefer."""
        return float(self.armature.matrix_world.median_scale) or 1.0

    @cached_property
    def skins(self) -> list[bpy.types.Object]:
        """The meshes that it deforms."""
        return [e for e in meshes_of(self.armature) if deforms(self.armature, e) and _is_shown(e)]

    @cached_property
    def props(self) -> list[bpy.types.Object]:
        """The objects that its hands hold at some time."""
        return [each for each in holds.held_props() if self.holds_of(each)]

    def holds_of(self, prop: bpy.types.Object) -> list[holds.Switch]:
        """Return the switches at which one of its hands takes a prop."""
        return [s for s in holds.switches(prop) if s.holder and s.holder.armature == self.armature]

    @cached_property
    def riders(self) -> Mapping[bpy.types.Object, str | None]:
        """The rigid objects that the user has put on it, with their bones if they have any."""
        found: dict[bpy.types.Object, str | None] = {}
        for each in bpy.context.scene.objects:
            if each in self.skins or each in self.props or _is_ours(each) or not _is_shown(each):
                continue
            if each.parent == self.armature and each.type not in ("ARMATURE", "CAMERA", "LIGHT"):
                if bone := carrying_bone(self.armature, each):
                    found[each] = self.socket(bone)
                elif each.type == "MESH":
                    found[each] = None
            elif (bone := self._followed(each)) and any(p.type == "MESH" for p in parts_of(each)):
                found[each] = self.socket(bone)
        return found

    def _followed(self, obj: bpy.types.Object) -> str:
        constraints: list[Any] = [each for each in obj.constraints if each.type in _FOLLOWS]
        return next((each.subtarget for each in constraints if each.target == self.armature), "")

    @cached_property
    def parts(self) -> Mapping[bpy.types.Object, bpy.types.Object]:
        """The parent of each object that hangs from a prop or a rider, parents first."""
        tops = [*self.props, *self.riders]
        found, waiting = {}, tops[:]
        for parent in waiting:
            for each in parent.children:
                is_taken = each in tops or each in self.skins or each == self.armature
                is_thing = each.type not in ("CAMERA", "LIGHT") and not _is_ours(each)
                if is_thing and not is_taken and each.users_scene and _is_shown(each):
                    found[each] = parent
                    waiting.append(each)
        return found

    @property
    def objects(self) -> list[bpy.types.Object]:
        """All but the armature, parents first."""
        return [*self.skins, *self.props, *self.riders, *self.parts]

    @cached_property
    def markers(self) -> Mapping[str, str]:
        """The ``MARKERS`` that it has and no constraint moves, by the names of its own bones."""
        names, posed = {name.lower(): name for name in self.bones}, self.armature.pose.bones
        pairs = ((names.get(marker), names.get(limb)) for marker, limb in MARKERS.items())
        return {a: b for a, b in pairs if a and b and not posed[a].constraints}

    def wrist(self, side: Any) -> str:
        """Return the bone that carries what one of its hands holds."""
        assert self.rig
        return carrying_wrist(HandRig(self.rig, read_record(self.rig, side)))

    def socket(self, bone: str) -> str | None:
        """Return the exported bone that stands for any bone: itself, or the one at its joint."""
        bones = armature_of(self.armature).bones
        if bone in self.bones or bone not in bones:
            return bone if bone in self.bones else None
        names = [name for name in self.bones if name not in self.markers]
        gaps = np.array(
            [(bones[name].head_local - bones[bone].head_local).length for name in names]
        )
        return names[int(np.argmax(gaps <= gaps.min() + 1e-3 * bones[bone].length))]


def node_name(obj: bpy.types.Object) -> str:
    """Return what an object's copy is called until the file is written.

    The user's object keeps its name meanwhile, and a bone may have the same one.
    """
    return f"NaturalHandNode{obj.session_uid}_"


def _is_shown(obj: bpy.types.Object) -> bool:
    return not obj.hide_render or obj.visible_get()


def _is_ours(obj: bpy.types.Object) -> bool:
    """Whether an object is a helper, such as a hold's empty or a reach volume."""
    marks = [name for name in obj.keys() if name.startswith("natural_hand")]  # noqa: SIM118
    return any(obj.type == "EMPTY" or name == SHOWS for name in marks)
