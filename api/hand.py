"""The handle on one hand in the scene."""

from collections.abc import Collection

import bpy

from ..rig.anatomy.model import HandModel, Side
from ..rig.anatomy.pose import Pose, checked_values
from ..rig.blender import hand_state, keys
from ..rig.blender.record import read_record, recorded_sides
from ..rig.blender.skin_object import find_skin
from ..rig.blender.versions import animation_curves
from ..rig.errors import BadValueError, RigError, brief
from ..rig.kinematics.transforms import Array
from .library import posture_pose


class Hand:
    """One hand of a rig. Get one from ``add_hand`` or ``find_hands``.

    It holds no state: the control bones do. Like any reference to Blender's data it lasts until the
    next undo or file load. Angles are in radians from the relaxed hand.
    """

    def __init__(self, rig: bpy.types.Object, side: Side) -> None:
        self._rig = rig
        self._side = side

    def __repr__(self) -> str:
        return f"<Hand {self._side} of {self._rig!r}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hand) and (self._rig, self._side) == (other._rig, other._side)

    def __hash__(self) -> int:
        return hash((self._rig, self._side))

    @property
    def side(self) -> Side:
        """Which hand it is: "L" or "R"."""
        return self._side

    @property
    def rig(self) -> bpy.types.Object:
        """The armature object."""
        try:
            self._rig.name  # noqa: B018 - the only way to learn whether the object still exists
        except ReferenceError:
            raise RigError(
                "This hand's rig is gone. After an undo or a load, use find_hands."
            ) from None
        return self._rig

    @property
    def skin(self) -> bpy.types.Object | None:
        """The generated mesh object, if the hand has one."""
        return find_skin(self.rig, self._side)

    @property
    def parameters(self) -> dict[str, float]:
        """The twelve action parameters."""
        return self.pose.parameters

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        """The lowest and the highest value of each parameter and offset."""
        return {
            name: (each.low, each.high) for name, each in model_of(self).mechanism.controls.items()
        }

    @property
    def pose(self) -> Pose:
        """The parameters and offsets as they stand."""
        return Pose(**hand_state.read_controls(self.rig, model_of(self)))

    def set_parameters(self, /, **values: float) -> None:
        """Set some parameters or offsets, clamped to their limits. The others stay."""
        hand_state.write_controls(self.rig, model_of(self), checked_values(values))

    def apply_pose(self, pose: Pose) -> None:
        """Set all parameters and offsets."""
        if not isinstance(pose, Pose):
            raise BadValueError(f"pose must be a Pose, not {brief(pose)}")
        self.set_parameters(**pose.values)

    def apply_posture(self, name: str) -> None:
        """Take one of the poses that ``postures()`` names."""
        self.apply_pose(posture_pose(name))

    def insert_keys(self, frame: float) -> None:
        """Key all parameters and offsets as they stand, at a frame that may be fractional."""
        refused = write_keys(self, keys.checked_frame(frame))
        if refused:
            raise RigError(
                f"Blender refused to key {', '.join(refused)}. Are their channels locked?"
            )

    def landmarks(self) -> Array:
        """Return the (21, 3) joints and tips in world space, in MediaPipe's order."""
        return hand_state.read_landmarks(self.rig, model_of(self))


def model_of(hand: Hand) -> HandModel:
    """Return the tables that a hand was built from."""
    if hand.side not in recorded_sides(hand.rig):
        raise RigError(f"'{hand.rig.name}' no longer holds this hand")
    return read_record(hand.rig, hand.side)


def write_keys(
    hand: Hand,
    frame: float,
    controls: Collection[str] | None = None,
    options: frozenset[str] = frozenset(),
) -> list[str]:
    """Key some of a hand's controls, or all, and return the bones that took no key."""
    hand_state.check_posable(hand.rig)
    bones = hand_state.control_bones(hand.rig, model_of(hand))
    chosen = [bone for name, bone in bones.items() if controls is None or name in controls]
    return keys.key_controls(hand.rig, chosen, frame, group=f"Hand.{hand.side}", options=options)


def keyed_controls(hand: Hand) -> set[str]:
    """Return the controls that the rig's active action animates."""
    paths = {curve.data_path for curve in animation_curves(hand.rig) if curve.array_index == 0}
    bones = hand_state.control_bones(hand.rig, model_of(hand))
    return {name for name, bone in bones.items() if bone.path_from_id("rotation_euler") in paths}


def auto_key(hand: Hand, controls: Collection[str]) -> None:
    """Key some controls at the current frame, if and as Auto Keying says."""
    options = keys.auto_key_options()
    if options is not None:
        write_keys(hand, bpy.context.scene.frame_float, controls, options)
