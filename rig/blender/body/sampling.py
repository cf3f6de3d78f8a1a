"""Reading a body as it plays: its pose, its controls and its place in the world, at any frames."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...anatomy.body.angles import values_for
from ...kinematics.channels import LOCATION, ROTATION, SCALE
from ...kinematics.controls import ControlChain
from ...kinematics.transforms import Array, inverse
from ..animation.clips import clips_of, holds_still, is_static
from ..animation.fcurves import KeyChannel, Name, rotation_path
from ..animation.ownership import bone_in
from ..animation.sampling import Sampler
from ..names import added_bones
from .control_bones import is_in_use
from .control_frames import ControlReader
from .pose import BodyPoser


@dataclass(frozen=True, eq=False)
class BodyFrames:
    """A body at some frames. Every array starts with an axis of those."""

    world: Array
    """(4, 4): the armature object's matrix."""
    basis: Array
    """(4, 4): the part of that which its own channels give, without its parent or constraints."""
    place: Array
    """(4, 4): from body space to the armature's, as the root bone has it."""
    motions: Array
    """(segments, 4, 4): from the stance, in body space."""
    rows: Array
    """(controls, 10): the controls' channels."""
    zeros: Array
    """(controls, 4, 4): each control in the armature's space, were its own channels at zero."""
    in_use: Array
    """(controls,): 1 where a control has an effect, as the IK and FK switches stand."""

    @property
    def to_world(self) -> Array:
        """(4, 4): from body space to the world."""
        return np.asarray(self.world @ self.place)

    def at(self, rows: Any) -> "BodyFrames":
        """Return some of the frames."""
        return BodyFrames(*(getattr(self, each.name)[rows] for each in fields(self)))


class BodySampler(Sampler):
    """Reads one body. ``base`` is the shot as it was before a move, and ``read`` as it is now."""

    def __init__(self, poser: BodyPoser) -> None:
        super().__init__(poser.body.rig)
        self.poser, self.rig = poser, poser.body.rig
        self._reader = ControlReader(poser)
        self.bones = self._reader.owners
        """The controls: pose bones, and any IK targets that are objects."""
        self._known: dict[float, BodyFrames] = {}
        self._still: dict[tuple[float, float], tuple[bool, bool]] = {}
        self._values: dict[bytes, Array] = {}
        self._frozen: BodyFrames | None = None

    def __enter__(self) -> "BodySampler":
        return self

    @cached_property
    def channels(self) -> list[list[KeyChannel | None]]:
        """Each control's ten channels. Euler angles have no fourth."""
        found = []
        for bone in self.bones:
            paths = {"location": 3, rotation_path(bone): 4, "scale": 3}
            places = [(path, n) for path, size in paths.items() for n in range(size)]
            found.append(
                [KeyChannel(bone, n, p) if n < len(getattr(bone, p)) else None for p, n in places]
            )
        return found

    def names(self, controls: Any = None) -> set[Name]:
        """Return the armature's channels of all controls, or of those that a mask chooses."""
        return self.names_by_owner(controls)[self.rig]

    def names_by_owner(self, controls: Any = None) -> dict[bpy.types.Object, set[Name]]:
        """Return the same for the armature, and then for each IK target among the controls."""
        found: dict[bpy.types.Object, set[Name]] = {self.rig: set()}
        for number in range(len(self.bones)) if controls is None else np.flatnonzero(controls):
            found.setdefault(self.bones[number].id_data, set()).update(self._names[number])
        return found

    @cached_property
    def _names(self) -> list[list[Name]]:
        return [[each.name for each in row if each] for row in self.channels]

    def freeze(self, frame: float | None) -> None:
        """Let the base keep the pose that now plays at a frame. The object may still move."""
        self._known, self._still = {}, {}
        self._frozen = None if frame is None else self.read(np.array([frame]))

    def read_late(self, frame: float, delay: float) -> None:
        """Let the base have at a frame what plays a little later, once some strips have ended."""
        self._known[round(frame, 5)] = self.read(np.array([frame + delay])).at(0)

    def base(self, frames: Array) -> BodyFrames:
        """Return the body at some frames. Each is evaluated once, and a still body only once."""
        span = float(frames.min()), float(frames.max())
        if span not in self._still:
            is_within = (
                a <= span[0] and span[1] <= b and all(s) for (a, b), s in self._still.items()
            )
            self._still[span] = (True, True) if any(is_within) else self._stillness(np.array(span))
        is_posed, is_placed = self._still[span]
        if is_placed and (is_posed or self._frozen):
            one = self._remembered(frames[:1], is_still=is_posed)
            found = one.at(np.zeros(len(frames), dtype=int))
        else:
            found = self._remembered(frames, is_still=False)
        if self._frozen is None:
            return found
        frozen = self._frozen.at(np.zeros(len(frames), dtype=int))
        zeros = (found.place @ inverse(frozen.place))[:, None] @ frozen.zeros
        objects = [n for n, each in enumerate(self.poser.layout.controls) if each.link]
        zeros[:, objects] = found.zeros[:, objects]
        return replace(found, motions=frozen.motions, rows=frozen.rows, zeros=zeros)

    def _remembered(self, frames: Array, *, is_still: bool) -> BodyFrames:
        new = [each for each in dict.fromkeys(frames.round(5).tolist()) if each not in self._known]
        if new:
            is_idle = is_still and not any(map(clips_of, (self.rig, *self.poser.targets)))
            found = self.read(np.array(new), evaluated=self.poser.evaluate() if is_idle else None)
            self._known |= {frame: found.at(number) for number, frame in enumerate(new)}
        rows = [self._known[each] for each in frames.round(5).tolist()]
        return BodyFrames(*(np.array([getattr(r, f.name) for r in rows]) for f in fields(rows[0])))

    def _stillness(self, span: Array) -> tuple[bool, bool]:
        """Return whether the pose stays the same in some frames, and whether the place does."""
        rig, root = self.rig, self.poser.body.bones.get("root")
        carriers = (
            {"", root, *(b.name for b in rig.pose.bones[root].parent_recursive)} if root else {""}
        )
        is_posed = all(each is None or is_static(each) for each in self._followed)
        is_posed &= all(self._holds_still(each, span) for each in self.poser.targets)
        is_placed = is_posed and not rig.constraints and (not rig.parent or is_static(rig.parent))
        is_placed &= rig.parent_type == "OBJECT" and not self._is_object_driven
        for clip in (each for each in clips_of(rig) if each.meets(span)):
            curves = [(bone_in(c.data_path), c) for c in clip.playing().values()]
            posing = [c for bone, c in curves if bone in self._moving and bone not in carriers]
            is_posed = is_posed and holds_still(clip, posing, span)
            placing = [
                c for bone, c in curves if bone in carriers and not c.data_path.startswith("[")
            ]
            is_placed = is_placed and holds_still(clip, placing, span)
        # A body that moves past its IK targets changes its pose.
        return is_posed and (is_placed or not self.poser.targets), is_placed

    def _holds_still(self, target: bpy.types.Object, span: Array) -> bool:
        """Whether an IK target stays where it is, unless the armature carries it."""
        data, parent = target.animation_data, target.parent
        if target.constraints or (data and data.drivers):
            return False
        is_carried = parent and parent != self.rig and not is_static(parent)
        return not is_carried and all(
            holds_still(c, c.playing().values(), span) for c in clips_of(target)
        )

    @cached_property
    def _moving(self) -> set[str]:
        """The bones that can move the body. Its fingers cannot."""
        hands = [self.poser.layout.shown.get(f"hand.{side}") for side in "LR"]
        bones = self.rig.pose.bones
        fingers = {b.name for name in hands if name for b in bones[name].children_recursive}
        return set(bones.keys()) - fingers - added_bones(self.rig)

    @cached_property
    def _followed(self) -> set[Any]:
        """The other objects that constraints make those bones follow."""
        bones = self.rig.pose.bones
        targets = {getattr(c, "target", None) for n in self._moving for c in bones[n].constraints}
        targets -= {self.rig, *self.poser.targets}
        return {each for each in targets if not each or each.parent != self.rig}

    @cached_property
    def _is_object_driven(self) -> bool:
        drivers = self.rig.animation_data.drivers if self.rig.animation_data else ()
        return any(each.data_path.startswith(("loc", "rot", "scale", "delta")) for each in drivers)

    def read(self, frames: Array, evaluated: bpy.types.Object | None = None) -> BodyFrames:
        """Evaluate the body at some frames, or read one evaluation that is at hand."""
        layout, count, size = self.poser.layout, len(frames), len(self.bones)
        world, basis, place = np.empty((3, count, 4, 4))
        rows, zeros = np.zeros((count, size, 10)), np.empty((count, size, 4, 4))
        in_use = np.ones((count, size))
        order = {name: number for number, name in enumerate(self.rig.pose.bones.keys())}
        posed = np.empty((count, len(order), 4, 4), dtype=np.float32)
        for number, frame in enumerate(frames.tolist()):
            shown: Any = evaluated or self.at(frame)
            world[number], basis[number] = shown.matrix_world, shown.matrix_basis
            place[number] = self.poser.to_armature(shown)
            shown.pose.bones.foreach_get("matrix", posed[number].ravel())
            if layout.is_tried:
                rows[number], zeros[number] = self._reader.read(shown)
            else:
                self._read_rows(shown, order, rows[number])
            in_use[number] = [is_in_use(each, shown) for each in layout.controls]
        matrices = posed.swapaxes(2, 3)
        flesh = matrices[:, [order[name] for name in self.poser.read_bones]].astype(float)
        motions = self.poser.motions_of(flesh, place)
        if not layout.is_tried:
            parents = [order[each.parent.name] if each.parent else 0 for each in self.bones]
            zeros = self._zeros(matrices[:, parents].astype(float))
        return BodyFrames(world, basis, place, motions, rows, zeros, in_use)

    def _read_rows(self, shown: Any, order: Mapping[str, int], rows: Array) -> None:
        numbers = [order[each.bone] for each in self.poser.layout.controls]
        for path, columns, chosen in self._parts:
            values = np.empty((len(order), columns.stop - columns.start), dtype=np.float32)
            shown.pose.bones.foreach_get(path, values.ravel())
            rows[chosen, columns] = values[numbers][chosen]

    @cached_property
    def _parts(self) -> list[tuple[str, slice, Any]]:
        """Each property of the controls, with its columns and the controls that use it."""
        paths = np.array([rotation_path(each) for each in self.bones])
        turns = [
            (str(p), slice(3, 6) if "euler" in p else ROTATION, paths == p) for p in set(paths)
        ]
        return [("location", LOCATION, slice(None)), ("scale", SCALE, slice(None)), *turns]

    def _zeros(self, parents: Array) -> Array:
        rests = np.array([each.bone.matrix_local for each in self.bones])
        zeros = parents @ self._offsets
        for number, bone in enumerate(each.bone for each in self.bones):
            if bone.parent is None:
                zeros[:, number] = rests[number]
            elif not bone.use_inherit_rotation:
                zeros[:, number, :3, :3] = rests[number, :3, :3]
        return np.asarray(zeros)

    @cached_property
    def _offsets(self) -> Array:
        """Each control at rest, seen from its parent."""
        bones = [each.bone for each in self.bones]
        parents = np.array([b.parent.matrix_local if b.parent else np.eye(4) for b in bones])
        return np.asarray(inverse(parents) @ np.array([each.matrix_local for each in bones]))

    def chain(self, frames: BodyFrames) -> tuple[ControlChain, Array]:
        """Return the controls as a chain at some frames, and their own transforms there."""
        return self._reader.chain(frames.rows, frames.zeros)

    def values(self, frames: BodyFrames) -> Array:
        """Return the (frames, values) poses, with no jumps of a whole turn between them."""
        is_still = (frames.motions == frames.motions[0]).all()
        motions = frames.motions[:1] if is_still else frames.motions
        if (state := motions.tobytes()) not in self._values:
            values = self._values[state] = values_for(self.poser.body.model, motions)
            values[:, 3:] = np.unwrap(values[:, 3:], axis=0)
        return np.repeat(self._values[state], len(frames.motions) if is_still else 1, axis=0)
