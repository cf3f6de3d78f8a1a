"""The space in which the solvers see a hand, and its skin in any pose."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

import bpy
import numpy as np

from ...rig.anatomy.hand.collision_spheres import CollisionSpheres, collision_spheres_of
from ...rig.anatomy.hand.grip_style import HAND_MM
from ...rig.anatomy.hand.model import HandModel
from ...rig.anatomy.hand.pose import Pose, poses_of
from ...rig.anatomy.hand.skin_spheres import SkinSpheres, skin_spheres_of
from ...rig.blender.character import baked_actions, influence
from ...rig.blender.character import lookup as character
from ...rig.blender.character.rest_changes import check_in_step
from ...rig.blender.character.skin_samples import SkinReader
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand.record import HandRig
from ...rig.blender.meshes.prop_mesh import parts_of
from ...rig.blender.scene import pose_kept, units_per_metre
from ...rig.errors import RigError
from ...rig.kinematics.transforms import Array, inverse
from ...rig.solvers.grip.contact import motions_of

_STUMP = 65.0
"""The hand millimetres of our own hand's forearm, which a gun's stock must pass."""
_readers: list[dict[tuple[object, ...], SkinReader]] = []


@dataclass(frozen=True, eq=False)
class HandSpace:
    """The space of the solvers: a right hand, in hand millimetres."""

    from_world: Array
    metres: float
    """In a hand millimetre."""
    spheres: CollisionSpheres

    def in_mm(self, length: float) -> str:
        """Return a length as a message gives it."""
        real = length * self.metres * 1000
        return f"{real:,.0f} mm" if real > 2 else f"{real:.2g} mm"

    def pose(self, values: Array) -> Pose:
        """Return the pose of the solvers' values."""
        return poses_of(values[None], list(self.spheres.model.mechanism.controls))[0]


def hand_space(hand: HandRig) -> HandSpace:
    """Return the solvers' space for a hand as it stands."""
    scale = hand.model.table.length / HAND_MM
    to_world = hand_pose.model_to_world(hand) @ np.diag([hand.model.sign * scale, scale, scale, 1])
    sizes = np.linalg.norm(to_world[:3, :3], axis=0)
    if sizes.min() < 0.9 * sizes.max():
        raise RigError(f"'{hand.rig.name}' or its wrist has a scale that is not uniform")
    return HandSpace(
        inverse(to_world), float(sizes.mean()) / units_per_metre(), _spheres(hand.model)
    )


@lru_cache(maxsize=16)
def _spheres(model: HandModel) -> CollisionSpheres:
    return collision_spheres_of(HandModel(model.table.without_motors()))


@contextmanager
def trying_poses(hand: HandRig) -> Iterator[None]:
    """Let the block pose the skin, and then put all back."""
    owner, side = character.character_of(hand.rig), hand.model.side
    if owner:
        check_in_step(hand)
        if baked_actions.is_baked(owner):
            raise RigError(f"'{owner.name}' plays baked keys. Use Edit Again first.")
    before = influence.read_influence(hand.rig, side) if owner else 1.0
    with pose_kept(hand.rig):
        try:
            if before < 1:
                influence.write_influence(hand.rig, side, 1.0)
            yield
        finally:
            if before < 1:
                influence.write_influence(hand.rig, side, before)


@contextmanager
def reusing_skin() -> Iterator[None]:
    """Within the block no mesh is edited, so the places on a hand's skin are picked only once."""
    _readers.append({})
    try:
        yield
    finally:
        _readers.pop()


def skin_reader(
    hand: HandRig, space: HandSpace, prop: bpy.types.Object
) -> Callable[[Array], SkinSpheres]:
    """Return what poses a hand while it is ``trying_poses``, and reads its skin without a prop."""
    known, key = _readers[-1] if _readers else {}, (hand.rig, prop, space.from_world.tobytes())
    if key not in known:
        known[key] = SkinReader(hand, space.spheres, space.from_world, parts_of(prop), _STUMP)
    reader = known[key]

    def skin_in(values: Array) -> SkinSpheres:
        hand_keys.write_whole(hand, space.pose(values))
        motions = motions_of(space.spheres.model, values)
        return skin_spheres_of(space.spheres, reader.read(motions), motions)

    return skin_in
