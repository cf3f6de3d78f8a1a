"""A copy of an armature to try things on, at rest and alone in a scene of its own."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Quaternion, Vector

from ...anatomy.recognition.find_controls import Candidate, Nudge
from ...kinematics.transforms import Array, bases_of, inverse, transform_points, unit
from ..character.lookup import CONSTRAINT
from ..ik_targets import TargetLink
from .control_bones import target_rest
from .dependencies import State, set_switch
from .record import BodyRig

# By eye.
_TURN, _SHIFT = 0.15, 0.03
"""The radians of a nudge, and its length in body space."""
_AXIS = unit((0.55, 0.62, 0.56))
"""Along no limb of a usual rest pose."""
_BY_THE_END = 0.3
"""A control so near a wrist or an ankle is nudged up its limb, which a straight one can follow."""


class StandIn:
    """The copy, with copies of its IK targets. No mesh deforms with it, and no key plays on it."""

    def __init__(self, body: BodyRig, scene: Any, links: Mapping[str, TargetLink]) -> None:
        self.body, self._scene, self._links = body, scene, links
        self.names = [*body.rig.pose.bones.keys(), *links]
        self.index = {name: number for number, name in enumerate(self.names)}
        self._to_body = inverse(body.place)
        self._start: Array = np.zeros(0)
        self._undo: Array = np.zeros(0)
        self._reset: list[bpy.types.PoseBone] = []

    def narrow(self, needed: Collection[str]) -> None:
        """Let only some bones count. The others keep their poses and lose their constraints."""
        for bone in self.body.rig.pose.bones:
            # A rigger may have bent a hidden IK chain, to tell it which way to go.
            is_bent = bone.is_in_ik_chain and not (bone.custom_shape or bone.bone.use_deform)
            if bone.name in needed and not is_bent:
                self._reset.append(bone)
            for constraint in () if bone.name in needed else bone.constraints:
                constraint.mute = True

    def evaluate(self) -> bpy.types.Object:
        """Return the copy as Blender poses it."""
        layer = self._scene.view_layers[0]
        layer.update()
        return self.body.rig.evaluated_get(layer.depsgraph)

    def owner(self, name: str) -> Any:
        """Return a pose bone, or an IK target."""
        link, rig = self._links.get(name), self.body.rig
        return link.object_of(rig) if link else rig.pose.bones[name]

    def name_of(self, target: bpy.types.Object | None, bone: str) -> str | None:
        """Return the name of what a constraint aims at, if that is a bone or an IK target here."""
        if target == self.body.rig:
            return bone if bone in self.index else None
        return next((name for name in self._links if self.owner(name) == target), None)

    def matrices(self) -> Array:
        """Return the (names, 4, 4) matrices in body space."""
        shown: Any = self.evaluate()
        bones = np.empty((len(shown.pose.bones), 4, 4), dtype=np.float32)
        shown.pose.bones.foreach_get("matrix", bones.ravel())
        to_armature = shown.matrix_world.inverted_safe()
        others = [to_armature @ each.object_of(shown).matrix_world for each in self._links.values()]
        return np.asarray(
            self._to_body @ np.vstack([bones.swapaxes(1, 2), np.reshape(others, (-1, 4, 4))])
        )

    def head(self, name: str) -> Array:
        """Return where a bone or a target starts at rest."""
        return np.asarray(self._start[self.index[name], :3, 3])

    def turns(self) -> Array:
        """Return the (names, 3, 3) rotations since the last ``reset``, whatever the stretch."""
        frames = [each[:, :3, :3] + 1e-9 * np.eye(3) for each in (self.matrices(), self._start)]
        now, then = (bases_of(each[..., 1], each[..., 0]) for each in frames)
        return np.asarray(now @ then.swapaxes(1, 2))

    def reset(self, state: State) -> None:
        """Go back to rest, with some switches set."""
        rig, still = self.body.rig, Matrix()
        for bone in self._reset:
            bone.matrix_basis = still
        for path, value in state.items():
            set_switch(rig, path, value)
        rig.update_tag(refresh={"OBJECT"})
        for name, link in self._links.items():
            self.evaluate()
            rest = Matrix(target_rest(self.body, link).tolist())
            self.owner(name).matrix_world = rig.matrix_world @ rest
        self._start = self.matrices()
        self._undo = np.linalg.pinv(self._start).astype(float)

    def tried(self, name: str, *, turns: bool, moves: bool, is_shown: bool) -> Candidate:
        """Turn and shift a bone or a target a little, and return what that did."""
        number, start = self.index[name], self._start[self.index[name]]
        head, local = start[:3, 3], self._undo[number, :3, :3]
        turned = shifted = None
        for sign in (1, -1) if turns else ():  # A limit may stop it one way.
            turn = Quaternion(unit(local @ _AXIS + 1e-12).tolist(), sign * _TURN)
            turned = turned or self._nudged(name, turn.to_matrix().to_4x4(), 0.2 * _TURN)
        if moves:
            way, owner = local @ self._way_from(head) * _SHIFT, self.owner(name)
            if name not in self._links and not owner.bone.use_local_location:
                way = np.array(owner.bone.matrix) @ way
            shifted = self._nudged(name, Matrix.Translation(Vector(way.tolist())), 0.2 * _SHIFT)
        bone = getattr(self.owner(name), "bone", None)
        is_hidden = bool(
            bone and bone.collections and not any(c.is_visible for c in bone.collections)
        )
        return Candidate(name, number, head, turned, shifted, is_shown, is_hidden)

    def _way_from(self, head: Array) -> Array:
        points = self.body.model.build.points
        limbs = [
            (f"{a}.{s}", f"{b}.{s}")
            for a, b in (("upper_arm", "hand"), ("thigh", "foot"))
            for s in "LR"
        ]
        top, end = min(limbs, key=lambda each: float(np.linalg.norm(points[each[1]] - head)))
        is_near = np.linalg.norm(points[end] - head) < _BY_THE_END
        return unit(points[top] - points[end]) if is_near else -_AXIS

    def _nudged(self, name: str, change: Matrix, least: float) -> Nudge | None:
        owner = self.owner(name)
        before = owner.matrix_basis.copy()
        owner.matrix_basis = before @ change
        motions = self.matrices() @ self._undo
        owner.matrix_basis = before
        own, heads = motions[self.index[name]].copy(), self._start[:, :3, 3]
        if change.translation.length:  # A control that aims at something turns as it goes.
            head = heads[self.index[name]]
            shift, own = transform_points(own, head) - head, np.eye(4)
            own[:3, 3] = shift
        nudge = Nudge(own, motions.astype(np.float32), heads)
        is_right_kind = (
            bool(change.translation.length) or np.abs(own[:3, :3] - np.eye(3)).max() > least / 2
        )
        return nudge if is_right_kind and nudge.size > least else None


@contextmanager
def stand_in(
    body: BodyRig, links: Mapping[str, TargetLink], riders: Iterable[bpy.types.Object]
) -> Iterator[StandIn]:
    """Give a stand-in for a body, and then remove it.

    ``links`` name its IK targets, and ``riders`` are other objects that belong to its mechanism.
    """
    scene: Any = bpy.data.scenes.new("Natural Hand Trial")
    made: list[Any] = [scene]
    free = [body.rig, *(each.object_of(body.rig) for each in links.values())]
    twins: dict[Any, Any] = {}
    try:
        for original in dict.fromkeys((*free, *riders)):
            made.append(twin := original.copy())
            twins[original], twin.hide_viewport = twin, False
            if data := twin.animation_data:
                data.use_tweak_mode = False
                data.action, data.use_nla = None, False
            scene.collection.objects.link(twin)
        for original, twin in twins.items():
            _rewire(twin, twins, is_free=original in free)
        rig = twins[body.rig]
        rig.parent, rig.matrix_world = None, body.rig.matrix_world
        if rig.data.pose_position == "REST":
            made.append(data := rig.data.copy())
            rig.data, data.pose_position = data, "POSE"
        scene.frame_set(bpy.context.scene.frame_current)
        yield StandIn(replace(body, rig=rig), scene, links)
    finally:
        bpy.data.batch_remove(made)


def _rewire(twin: Any, twins: Mapping[Any, Any], *, is_free: bool) -> None:
    """Let a copy follow the other copies, and no hand of ours. A free one can be put anywhere."""
    if twin.parent in twins:
        kept = twin.parent_type, twin.parent_bone, twin.matrix_parent_inverse.copy()
        twin.parent = twins[twin.parent]
        twin.parent_type, twin.parent_bone, twin.matrix_parent_inverse = kept
    if is_free:
        twin.constraints.clear()
    for hook in (each for each in twin.modifiers if each.type == "HOOK" and each.object in twins):
        kept = hook.matrix_inverse.copy()
        hook.object = twins[hook.object]
        hook.matrix_inverse = kept
    for owner in (twin, *(twin.pose.bones if twin.pose else ())):
        for constraint in list(owner.constraints):
            if constraint.name.startswith(CONSTRAINT):
                constraint.driver_remove("influence")
                owner.constraints.remove(constraint)
                continue
            for field in ("target", "pole_target"):
                if other := twins.get(getattr(constraint, field, None)):
                    setattr(constraint, field, other)
