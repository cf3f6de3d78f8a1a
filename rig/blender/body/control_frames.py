"""Reading the controls of an evaluated rig: their channels, and the frames those start from."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np

from ...kinematics.channels import LOCATION, ROTATION, SCALE
from ...kinematics.controls import ControlChain
from ...kinematics.transforms import Array, inverse
from ..animation.fcurves import rotation_path
from .dependencies import constraints_of

if TYPE_CHECKING:
    from .pose import BodyPoser


class ControlReader:
    """Reads the controls of one poser. Matrices are in the armature's space."""

    def __init__(self, poser: "BodyPoser") -> None:
        self._poser, self._controls, rig = poser, poser.layout.controls, poser.body.rig
        self.owners = [each.owner(rig) for each in self._controls]
        self._modes = tuple(each.rotation_mode for each in self.owners)

    @cached_property
    def _overruled(self) -> list[int]:
        """The controls in which an IK has a say: its seeds, and FK bones that copy its chain."""
        return [
            number
            for number, (control, owner) in enumerate(zip(self._controls, self.owners, strict=True))
            if control.is_seed or (not control.link and _copies_a_twin(owner))
        ]

    def read(self, evaluated: bpy.types.Object) -> tuple[Array, Array]:
        """Return the (controls, 10) channels, and the matrices that there would be without them.

        The latter are worked back from the result, so they hold whatever stands in for a parent: a
        hinge, a Child Of or an Armature constraint. Only if an IK has a say do they come from the
        parent.
        """
        rows, matrices = np.zeros((len(self.owners), 10)), []
        to_armature = evaluated.matrix_world.inverted_safe()
        for row, control in zip(rows, self._controls, strict=True):
            owner: Any = control.owner(evaluated)
            turn = getattr(owner, rotation_path(owner))[:]
            row[LOCATION], row[SCALE] = owner.location, owner.scale
            row[ROTATION][: len(turn)] = turn
            matrices.append(to_armature @ owner.matrix_world if control.link else owner.matrix)
        posed = np.array(matrices).reshape(-1, 4, 4)
        bases = self._loose(posed[None]).bases(rows[None])[0]
        zeros = posed @ np.linalg.pinv(bases)
        for number in self._overruled:
            own, leader = self._controls[number].owner(evaluated), self._poser.leaders[number]
            is_led = leader in self._overruled
            above = self._controls[leader].owner(evaluated) if is_led else own.parent
            zeros[number] = own.bone.matrix_local
            if above:
                matrix = zeros[leader] @ bases[leader] if is_led else np.array(above.matrix)
                zeros[number] = matrix @ inverse(np.array(above.bone.matrix_local)) @ zeros[number]
        return rows, zeros

    def chain(self, rows: Array, zeros: Array) -> tuple[ControlChain, Array]:
        """Return the controls as a chain at some frames, and their own transforms there."""
        chain = self._loose(zeros.copy())
        bases, leaders = chain.bases(rows), np.array(chain.leaders, dtype=np.intp)
        led = np.flatnonzero(leaders >= 0)
        posed = (zeros @ bases)[:, leaders[led]]
        chain.links[:, led] = inverse(posed) @ zeros[:, led]
        hinges = list(chain.hinges)
        chain.links[:, hinges, :3, :3] = zeros[:, hinges, :3, :3]
        return chain, bases

    def _loose(self, links: Array) -> ControlChain:
        hinges = tuple(number for number, each in enumerate(self._controls) if each.is_hinged)
        return ControlChain(self._poser.leaders, self._modes, self._location_axes, links, hinges)

    @cached_property
    def _location_axes(self) -> Array:
        axes = np.tile(np.eye(3), (len(self.owners), 1, 1))
        for number, bone in enumerate(getattr(each, "bone", None) for each in self.owners):
            if bone and not bone.use_local_location:
                above = bone.parent.matrix_local.inverted() if bone.parent else np.eye(4)
                axes[number] = (np.array(above) @ np.array(bone.matrix_local))[:3, :3].T
        return axes


def _copies_a_twin(bone: bpy.types.PoseBone) -> bool:
    """Whether a bone can be made to take the rotation of another that lies just as it does."""
    own, rig = constraints_of(bone), bone.id_data
    if any(each.type in ("ARMATURE", "CHILD_OF") for each in own):
        return False
    copies = (c for c in own if c.type in ("COPY_ROTATION", "COPY_TRANSFORMS") and c.target == rig)
    twins = [rig.pose.bones.get(c.subtarget) for c in copies if c.mix_mode == "REPLACE"]
    return any(
        twin and (twin.bone.head_local - bone.bone.head_local).length < 0.01 * bone.bone.length
        for twin in twins
    )
