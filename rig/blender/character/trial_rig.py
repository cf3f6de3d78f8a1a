"""A copy of a character in a scene of its own, on which to try what constraints would do.

No mesh deforms there, and nothing that is tried touches the user's character.
"""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...kinematics.transforms import Array, inverse
from ..meshes.rest_character import read_floats
from ..scene import armature_of
from .lookup import own_constraints


class TrialRig:
    """A ``with`` block. The copy has no animation and no pose, and is made when first needed."""

    def __init__(self, character: bpy.types.Object) -> None:
        self._character, self._undo = character, ExitStack()
        self._scene: Any = None
        self._copy: Any = None
        self._holds: dict[tuple[str, str], Any] = {}

    def __enter__(self) -> "TrialRig":
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def prepare(self, bones: Iterable[str], mode: str = "REPLACE") -> None:
        """Make some bones ready to be moved. Doing so for many at once saves Blender's time.

        The modes are "REPLACE", which places a bone, and "UNDER" and "FIRST", which turn it before
        its own pose does, as the last of its constraints and as the first.
        """
        self._open()
        for name in (name for name in bones if (name, mode) not in self._holds):
            target = bpy.data.objects.new("Natural Hand Trial", None)
            self._made.append(target)
            stack = self._copy.pose.bones[name].constraints
            hold = self._holds[name, mode] = stack.new("COPY_TRANSFORMS")
            hold.target, hold.influence = target, 0.0
            hold.owner_space = "POSE" if mode == "REPLACE" else "LOCAL"
            hold.mix_mode = "BEFORE_SPLIT" if mode == "UNDER" else "REPLACE"
            if mode == "FIRST":
                stack.move(len(stack) - 1, 0)

    def motions(self, held: Mapping[tuple[str, str], Array]) -> dict[str, Array]:
        """Return each bone's (4, 4) motion from rest, while some bones are held in some modes."""
        self._open()
        for name, mode in held:
            self.prepare([name], mode)
        for key, hold in self._holds.items():
            if key in held:
                hold.target.matrix_world = Matrix(held[key].tolist())
            if hold.influence != (key in held):
                hold.influence = float(key in held)
        layer = self._scene.view_layers[0]
        layer.update()
        posed = self._copy.evaluated_get(layer.depsgraph).pose.bones
        matrices = read_floats(posed, "matrix", 16).reshape(-1, 4, 4).transpose(0, 2, 1)
        return dict(zip(posed.keys(), matrices @ self._from_rest, strict=True))

    def _open(self) -> None:
        if self._scene is not None:
            return
        armature = armature_of(self._character)
        if armature.pose_position != "POSE":
            self._undo.callback(setattr, armature, "pose_position", armature.pose_position)
            armature.pose_position = "POSE"
        self._scene, self._copy = bpy.data.scenes.new("Natural Hand Trial"), self._character.copy()
        self._made = [self._scene, self._copy]
        self._undo.callback(bpy.data.batch_remove, self._made)
        self._copy.hide_viewport = False
        if data := self._copy.animation_data:
            data.use_tweak_mode = data.use_nla = False
            data.action = None
        for _, constraint in own_constraints(self._copy):
            constraint.enabled = False
        for bone in self._copy.pose.bones:
            bone.matrix_basis = Matrix()
        self._from_rest = inverse(np.array([b.bone.matrix_local for b in self._copy.pose.bones]))
        self._scene.collection.objects.link(self._copy)
