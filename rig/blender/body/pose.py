"""Reading and writing the pose of a body's armature."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property, lru_cache
from math import hypot, inf
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...anatomy.body.angles import values_for
from ...anatomy.body.model import BodyModel
from ...anatomy.body.pose import COLUMNS
from ...anatomy.body.table import kind_of, label_of
from ...errors import RigError
from ...kinematics.transforms import Array, inverse, nearest_rotation, rotated, transform_points
from ..animation.fcurves import KeyChannel, transform_channels
from ..hand.pose import check_posable, evaluated_rig
from ..scene import armature_of
from ..versions import animation_curves
from .control_bones import STRETCH, ControlBone, find_controls, is_in_use
from .record import BodyRig

_PASSES, _SETTLED = (8, 2), (5e-5, 1e-3)
"""The most passes over a pose, and the change that ends them: alone, and in a series."""
_LEAST_RESPONSE = 0.15
"""The least share of a change of its scale that is taken to reach an IK limb's length."""
_SCALES = 0.9, 1.5
"""The ends of that scale, lest it run away in a series on a limb that does not respond."""
_FOLLOWED = 0.012
"""In body space: how far a wrist or an ankle may lie from where it was sent."""
_NOWHERE, _WHOLE = Vector(), Vector((1, 1, 1))
_CHANNELS = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")


class BodyPoser:
    """Moves one body. It is good while the armature's bones and constraints stay as they are.

    ``evaluate`` gives the armature as Blender poses it.
    """

    def __init__(
        self, body: BodyRig, evaluate: Callable[[], bpy.types.Object] | None = None
    ) -> None:
        self.body, self.layout = body, find_controls(body)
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
            return self.body.place
        return np.asarray(np.array(evaluated.pose.bones[root].matrix) @ self._from_root)

    def to_world(self) -> Array:
        """Return the (4, 4) similarity from body space to the world."""
        evaluated = self.evaluate()
        return np.asarray(np.array(evaluated.matrix_world) @ self.to_armature(evaluated))

    def motions(self) -> Array:
        """Return the (segments, 4, 4) motions from the stance that the evaluated bones show."""
        evaluated = self.evaluate()
        bones = evaluated.pose.bones
        matrices = np.array([bones[name].matrix for name in self.layout.shown.values()])
        return np.asarray(self.motions_of(matrices[None], self.to_armature(evaluated)[None])[0])

    def motions_of(self, matrices: Array, places: Array) -> Array:
        """Return the (frames, segments, 4, 4) motions that the bones of ``layout.shown`` show.

        ``matrices`` are theirs in the armature's space, and ``places`` are ``to_armature``.
        """
        heads = self._shown_heads
        motions = inverse(places)[:, None] @ matrices @ self._from_shown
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
        if armature_of(rig).pose_position == "REST":
            raise RigError(f"'{rig.name}' is in Rest Position. Switch it to Pose Position.")

    def write(self, values: Array, *, continuing: bool = False) -> None:
        """Pose the controls.

        ``continuing`` is for a pose near the last one, as in a drag. It starts from that one, and
        leaves out the controls that are not in use.
        """
        self.check_ready()
        self._clear()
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
            if not bones[name].matrix_basis.is_identity:
                bones[name].matrix_basis = Matrix()
        for name in self.layout.stretchers:
            if bones[name][STRETCH]:
                bones[name][STRETCH] = 0.0
                rig.update_tag(refresh={"OBJECT"})

    def show(self, values: Array) -> None:
        """Write a pose, or leave the rig as it was and say why it does not follow."""
        check_posable(self.body.rig)
        with self.restored(always=False):
            self.write(values)
            self.check_follows(values)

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

    def channels(self) -> list[KeyChannel]:
        """Return what holds a pose: each control's turn, and what else is needed or has keys."""
        bones, found = self.body.rig.pose.bones, []
        keyed = {curve.data_path for curve in animation_curves(self.body.rig)}
        controls = {control.bone: control for control in self.layout.controls}
        for name in (*controls, *self.layout.cleared):
            scales = (KeyChannel(bones[name], n, "scale") for n in range(3))
            found += [
                each
                for each in (*transform_channels(bones[name]), *scales)
                if each.address[0] in keyed
                or (name in controls and _needs(controls[name], each.path))
            ]
        return found + [KeyChannel(bones[n], -1, f'["{STRETCH}"]') for n in self.layout.stretchers]

    def check_follows(self, values: Array) -> None:
        """Refuse a rig whose bones have not gone where ``write`` sent them."""
        model, shown = self.body.model, self.motions()
        sent = model.motions(values)
        astray = [
            f"'{self.body.bones[name]}' ({label_of(name)})"
            for name in self.layout.shown
            if kind_of(name) in ("pelvis", "hand", "foot")
            and np.linalg.norm(model.located(shown, name) - model.located(sent, name)) > _FOLLOWED
        ]
        if astray:
            raise RigError(
                f"Constraints or drivers of '{self.body.rig.name}' keep {', '.join(astray)} from "
                "following a pose. Switch them off, or correct the body map."
            )

    @contextmanager
    def restored(self, *, always: bool = True) -> Iterator[None]:
        """Put back all that ``write`` changes: after the block, or only if it fails."""
        rig, names = self.body.rig, [*(r.bone for r in self.layout.controls), *self.layout.cleared]
        bones = rig.pose.bones
        kept = {(name, path): getattr(bones[name], path)[:] for name in names for path in _CHANNELS}
        stretches = {name: bones[name][STRETCH] for name in self.layout.stretchers}
        try:
            yield
        except BaseException:
            always = True
            raise
        finally:
            if always:
                _put_back(rig, kept, stretches)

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
        return np.asarray(inverse(self.body.rest(self.body.bones["root"])) @ self.body.place)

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
        return inverse(np.array([self.stood(b, name) for name, b in self.layout.shown.items()]))

    @cached_property
    def _stances(self) -> Array:
        return np.array(
            [self.stood(control.bone, control.segment) for control in self.layout.controls]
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
    return {"location": control.moves, "scale": control.shrinks}.get(path, True)


def _put_back(
    rig: bpy.types.Object, kept: Mapping[tuple[str, str], Any], stretches: Mapping[str, float]
) -> None:
    for (name, path), value in kept.items():
        setattr(rig.pose.bones[name], path, value)
    for name, value in stretches.items():
        rig.pose.bones[name][STRETCH] = value
    rig.update_tag(refresh={"OBJECT"})


def set_basis(bone: bpy.types.PoseBone, basis: Any, moves: bool) -> None:
    """Set a bone's channels, in its own rotation mode. Rounding leaves no trace in them."""
    location, turn, scale = basis.decompose()
    bone.location = location if moves or location.length > 1e-4 * bone.length else _NOWHERE
    bone.scale = scale if (scale - _WHOLE).length > 1.5e-4 else _WHOLE
    mode: Any = bone.rotation_mode
    if mode == "QUATERNION":
        bone.rotation_quaternion = turn
    elif mode == "AXIS_ANGLE":
        bone.rotation_axis_angle = (turn.angle, *turn.axis)
    else:
        bone.rotation_euler = turn.to_euler(mode)
