"""Reading and writing the pose of a body's armature."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property, lru_cache
from math import hypot, inf
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...anatomy.body.angles import values_for
from ...anatomy.body.model import BodyModel
from ...anatomy.body.pose import COLUMNS
from ...anatomy.body.table import kind_of
from ...errors import RigError
from ...kinematics.transforms import Array, inverse, nearest_rotation, rotated, transform_points
from ..animation.fcurves import KeyChannel, transform_channels
from ..hand.pose import check_editable, check_posable, evaluated_rig
from ..props import second_arm
from ..scene import armature_of
from ..versions import animation_curves
from .channels import channels_kept, restoring, set_basis
from .closed_loop import write_corrected
from .control_bones import STRETCH, ControlBone, ControlLayout, is_in_use, target_rest
from .pose_checks import check_follows, strains
from .record import BodyRig
from .tried_controls import layout_of

_PASSES, _SETTLED = (8, 2), (5e-5, 1e-3)
"""The most passes over a pose, and the change that ends them: alone, and in a series."""
_LEAST_RESPONSE = 0.15
"""The least share of a change of its scale that is taken to reach an IK limb's length."""
_SCALES = 0.9, 1.5
"""The ends of that scale, lest it run away in a series on a limb that does not respond."""


class BodyPoser:
    """Moves one body. It is good while the armature's bones and constraints stay as they are.

    ``evaluate`` gives the armature as Blender poses it.
    """

    def __init__(
        self,
        body: BodyRig,
        evaluate: Callable[[], bpy.types.Object] | None = None,
        layout: ControlLayout | None = None,
    ) -> None:
        self.body, self.layout = body, layout or layout_of(body, BodyPoser)
        self.evaluate = evaluate or (lambda: evaluated_rig(body.rig))

    def showing(self, evaluated: bpy.types.Object) -> "BodyPoser":
        """Return a poser that reads another evaluation of the same armature."""
        other = copy(self)
        other.evaluate = lambda: evaluated
        return other

    def to_armature(self, evaluated: bpy.types.Object) -> Array:
        """Return the (4, 4) similarity from body space to the armature's, as the root has it."""
        root = self.body.bones.get("root")
        if root is None:
            return self.body.standing
        return np.asarray(np.array(evaluated.pose.bones[root].matrix) @ self._from_root)

    def to_world(self) -> Array:
        """Return the (4, 4) similarity from body space to the world."""
        evaluated = self.evaluate()
        return np.asarray(np.array(evaluated.matrix_world) @ self.to_armature(evaluated))

    def motions(self) -> Array:
        """Return the (segments, 4, 4) motions from the stance that the evaluated bones show."""
        evaluated = self.evaluate()
        bones = evaluated.pose.bones
        matrices = np.array([bones[name].matrix for name in self.read_bones])
        return np.asarray(self.motions_of(matrices[None], self.to_armature(evaluated)[None])[0])

    @cached_property
    def read_bones(self) -> list[str]:
        """The bones that show the pose."""
        return [*self.layout.shown.values(), *self.layout.turned_by.values()]

    def motions_of(self, matrices: Array, places: Array) -> Array:
        """Return the (frames, segments, 4, 4) motions that the ``read_bones`` show.

        ``matrices`` are theirs in the armature's space, and ``places`` are ``to_armature``.
        """
        heads = self._shown_heads
        motions = inverse(places)[:, None] @ matrices @ self._from_shown
        motions, turns = motions[:, : len(heads)], motions[:, len(heads) :]
        if self.layout.is_tried:
            moved = transform_points(inverse(places)[:, None], matrices[:, : len(heads), :3, 3])
            moved[:, 0] = moved[:, self._hips].mean(axis=1)
            motions[:, [list(self.layout.shown).index(n) for n in self.layout.turned_by]] = turns
        else:
            moved = transform_points(motions, heads)
        motions[..., :3, :3] = nearest_rotation(motions[..., :3, :3])
        motions[..., :3, 3] = moved - rotated(motions[..., :3, :3], heads)
        return np.asarray(motions[:, self._showers])

    def read(self) -> Array:
        """Return the values of the pose, which may lie outside the ranges."""
        return values_for(self.body.model, self.motions())

    def check_ready(self) -> None:
        """Refuse an armature that would not show a pose."""
        rig = self.body.rig
        check_posable(rig)
        for target in self.targets:
            check_editable(target)
        if armature_of(rig).pose_position == "REST":
            raise RigError(f"'{rig.name}' is in Rest Position. Switch it to Pose Position.")

    def write(self, values: Array, *, continuing: bool = False, checked: bool = True) -> None:
        """Pose the controls.

        ``continuing`` is for a pose near the last one, as in a drag. It starts from that one, and
        leaves out the controls that are not in use. A stand-in need not be ``checked``.
        """
        if checked:
            self.check_ready()
        self._clear()
        if self.layout.is_tried:
            write_corrected(self, values, continuing=continuing)
            return
        evaluated, wanted = self.evaluate(), self.wanted(values)
        controls = [c for c in self.layout.controls if not continuing or is_in_use(c, evaluated)]
        bones = self.body.rig.pose.bones
        scales = {
            control: _CounterScale(bones[control.bone].scale.y if continuing else 1.0)
            for control in controls
            if control.shrinks
        }
        # A limb's length is measured once it has found its handle. In a series it is near it.
        cold = 0 if not scales else 1 if continuing else 2
        before: dict[str, Matrix] = {}
        for number in range(_PASSES[continuing] if self.layout.is_driven else 1):
            evaluated = self.evaluate() if number else evaluated
            place = self.to_armature(evaluated)
            bases = self.bases(place @ wanted, evaluated)
            for control, scale in scales.items():
                if number >= cold:
                    scale.correct(self._lacking(control, evaluated, place), hastily=continuing)
                bases[control.bone] @= Matrix.Scale(scale.value, 4)
            changes = {c: _change(before.get(c.bone), bases[c.bone]) for c in controls}
            if number > cold and max(changes.values()) < _SETTLED[continuing]:
                break
            before = bases
            for control in (each for each in controls if changes[each]):
                set_basis(bones[control.bone], bases[control.bone], control.moves)

    def _clear(self) -> None:
        """Take away what would add to a pose."""
        rig = self.body.rig
        bones = rig.pose.bones
        for name in self.layout.cleared:
            if self.layout.is_tried:  # Its scale may be the character's proportions.
                bones[name].matrix_basis = Matrix.Diagonal((*bones[name].scale[:], 1))
            elif not bones[name].matrix_basis.is_identity:
                bones[name].matrix_basis = Matrix()
        for name in self.layout.stretchers:
            if bones[name][STRETCH]:
                bones[name][STRETCH] = 0.0
                rig.update_tag(refresh={"OBJECT"})

    def show(self, values: Array) -> None:
        """Write a pose, or leave the rig as it was and say why it does not follow."""
        self.check_ready()
        with second_arm.paused(self.body.rig), self.restored(always=False):
            before = strains(self, self.evaluate())
            self.write(values)
            check_follows(self, values, before)

    def _lacking(self, control: ControlBone, evaluated: bpy.types.Object, place: Array) -> float:
        """Return a limb's due length, over the one that Blender's IK has given it."""
        skeleton, posed = self.body.model.skeleton, evaluated.pose.bones
        first = skeleton.index[control.segment]
        limb = skeleton.segments[first : first + 3]
        top, middle, end = (posed[self.layout.shown.get(s.name, control.bone)].head for s in limb)
        due = (limb[0].length + limb[1].length) * hypot(*place[:3, 0])
        return float(due / ((middle - top).length + (end - middle).length))

    def wanted(self, values: Array) -> Array:
        """Return the controls' (..., controls, 4, 4) matrices in body space, for some poses."""
        motions = self.body.model.motions(values)[..., self.segments, :, :]
        return np.asarray(motions @ self.untwisted(values, self.layout.controls) @ self._stances)

    def untwisted(self, values: Array, controls: Sequence[ControlBone]) -> Array:
        """Return the (..., controls, 4, 4) turns that leave each control its share of a twist."""
        skeleton = self.body.model.skeleton
        turns = np.tile(np.eye(4), (*values.shape[:-1], len(controls), 1, 1))
        for number, control in enumerate(controls):
            if kind_of(control.segment) == "forearm" and control.twist != 1:
                column = COLUMNS[f"forearm_twist{control.segment[-2:]}"]
                angle = (control.twist - 1) * (values[..., column] - self.at_rest[column])
                turns[..., number, :, :] = skeleton[control.segment].axes[1].motion(angle)
        return turns

    @cached_property
    def segments(self) -> list[int]:
        """The number of each control's segment."""
        return [self.body.model.skeleton.index[each.segment] for each in self.layout.controls]

    @cached_property
    def leaders(self) -> tuple[int, ...]:
        """For each control, the nearest one above it, or -1.

        A head that keeps the rotation of another control, as Rigify's does, goes with that one.
        """
        if self.layout.leaders is not None:
            return self.layout.leaders
        names, bones = list(self._links), self.body.rig.pose.bones
        found = [names.index(link[3]) if link[3] else -1 for link in self._links.values()]
        for number, control in enumerate(self.layout.controls):
            parent = bones[control.bone].parent if control.segment == "head" else None
            for each in parent.constraints if parent and not control.moves else ():
                source = getattr(each, "subtarget", "")
                if (
                    each.type == "COPY_ROTATION"
                    and each.influence == 1
                    and source in names[:number]
                ):
                    found[number] = names.index(source)
        return tuple(found)

    def bases(self, wanted: Array, evaluated: bpy.types.Object) -> dict[str, Matrix]:
        """Return the controls' own transforms, for one pose's matrices in the armature's space.

        A parent that is no control is expected to go along with the nearest control above it. Where
        constraints make that wrong, another evaluation shows it.
        """
        posed, bases = evaluated.pose.bones, {}
        matrices = map(Matrix, wanted.tolist())
        goals = dict(zip((control.bone for control in self.layout.controls), matrices, strict=True))
        for name, (bone, rest, parent, leader) in self._links.items():
            options = {}
            if parent:
                matrix = goals.get(parent.name) or posed[parent.name].matrix
                if leader and parent.name not in goals:
                    matrix = goals[leader] @ posed[leader].matrix.inverted_safe() @ matrix
                options = {"parent_matrix": matrix, "parent_matrix_local": parent.matrix_local}
            bases[name] = bone.convert_local_to_pose(goals[name], rest, invert=True, **options)
        return bases

    @cached_property
    def targets(self) -> list[bpy.types.Object]:
        """The controls that are objects."""
        return [each.owner(self.body.rig) for each in self.layout.controls if each.link]

    def channels(self) -> list[KeyChannel]:
        """Return what holds a pose: each control's turn, and what else is needed or has keys."""
        rig, bones, found = self.body.rig, self.body.rig.pose.bones, []
        keyed = {(o, c.data_path) for o in (rig, *self.targets) for c in animation_curves(o)}
        controls = {control.owner(rig): control for control in self.layout.controls}
        for owner in (*controls, *(bones[name] for name in self.layout.cleared)):
            scales = (KeyChannel(owner, n, "scale") for n in range(3))
            found += [
                each
                for each in (*transform_channels(owner), *scales)
                if (owner.id_data, each.address[0]) in keyed
                or (owner in controls and _needs(controls[owner], each.path))
            ]
        return found + [KeyChannel(bones[n], -1, f'["{STRETCH}"]') for n in self.layout.stretchers]

    @contextmanager
    def restored(self, *, always: bool = True) -> Iterator[None]:
        """Put back all that ``write`` changes: after the block, or only if it fails."""
        rig, bones = self.body.rig, self.body.rig.pose.bones
        owners = [each.owner(rig) for each in self.layout.controls]
        stretches = {name: bones[name][STRETCH] for name in self.layout.stretchers}

        def restore() -> None:
            for name, value in stretches.items():
                bones[name][STRETCH] = value
            rig.update_tag(refresh={"OBJECT"})

        with (
            restoring(restore, always=always),
            channels_kept([*owners, *(bones[n] for n in self.layout.cleared)], always=always),
        ):
            yield

    def stood(self, bone: str, segment: str) -> Array:
        """Return a bone's matrix in body space, in the stance."""
        return np.asarray(self.body.model.fits[segment] @ self._from_place @ self.body.rest(bone))

    @property
    def at_rest(self) -> Array:
        """The values of the pose in which the armature rests."""
        return _values_at_rest(self.body.model)

    @cached_property
    def _from_place(self) -> Array:
        return inverse(self.body.place)

    @cached_property
    def _from_root(self) -> Array:
        return np.asarray(inverse(self.body.rest(self.body.bones["root"])) @ self.body.standing)

    @cached_property
    def _shown_heads(self) -> Array:
        return np.array([self.body.model.skeleton[name].head for name in self.layout.shown])

    @cached_property
    def _showers(self) -> list[int]:
        """For each segment, the place in ``layout.shown`` of itself or the nearest above it."""
        shown = list(self.layout.shown)
        numbers: dict[str | None, int] = {}
        for segment in self.body.model.skeleton.segments:
            is_shown = segment.name in shown
            numbers[segment.name] = (
                shown.index(segment.name) if is_shown else numbers[segment.parent]
            )
        return list(numbers.values())

    @cached_property
    def _from_shown(self) -> Array:
        pairs = (*self.layout.shown.items(), *self.layout.turned_by.items())
        return inverse(np.array([self.stood(bone, name) for name, bone in pairs]))

    @cached_property
    def _hips(self) -> list[int]:
        return [list(self.layout.shown).index(f"thigh.{side}") for side in "LR"]

    @cached_property
    def _stances(self) -> Array:
        body, controls = self.body, self.layout.controls
        rests = [target_rest(body, c.link) if c.link else body.rest(c.bone) for c in controls]
        fits = [body.model.fits[each.segment] for each in controls]
        return np.asarray(
            np.reshape(fits, (-1, 4, 4)) @ self._from_place @ np.reshape(rests, (-1, 4, 4))
        )

    @cached_property
    def _links(self) -> dict[str, tuple[Any, Matrix, Any, str | None]]:
        """Each control's bone and rest, its parent, and the nearest control above it."""
        names, links = [control.bone for control in self.layout.controls], {}
        for bone in (self.body.rig.pose.bones[name].bone for name in names):
            leader = next((b.name for b in bone.parent_recursive if b.name in names), None)
            links[bone.name] = bone, bone.matrix_local, bone.parent, leader
        return links


class _CounterScale:
    """The search for the scale that undoes what Blender's IK adds to a limb's length."""

    def __init__(self, value: float) -> None:
        self.value = value
        self._last: tuple[float, float] | None = None

    def correct(self, lacking: float, *, hastily: bool) -> None:
        """Take a step, given the factor that the limb's length lacks at the present scale.

        The IK takes back most of a step on a nearly straight limb. ``hastily`` allows for as much
        as it took back of the last one, which is the secant method.
        """
        step, response = self.value * (lacking - 1), 1.0
        if hastily and self._last and self._last[0] != self.value:
            response = (self._last[1] - step) / (self.value - self._last[0])
        self._last = self.value, step
        self.value += step / min(max(response, _LEAST_RESPONSE), 1)
        if hastily:
            self.value = min(max(self.value, _SCALES[0]), _SCALES[1])


@lru_cache(maxsize=16)
def _values_at_rest(model: BodyModel) -> Array:
    return values_for(model, inverse(np.array(list(model.fits.values()))))


def _change(before: Matrix | None, now: Matrix) -> float:
    if before is None:
        return inf
    return float(max(row.length for row in (now - before).row))


def _needs(control: ControlBone, path: str) -> bool:
    return {"location": control.moves, "scale": control.shrinks}.get(path, not control.is_point)
