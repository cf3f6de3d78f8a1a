"""The mannequin: an FK armature with limits, its skin, and a natural hand on each arm."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ...anatomy.body.default import REST, default_build
from ...anatomy.body.model import BodyModel
from ...anatomy.body.pose import values_of
from ...anatomy.body.table import LEFT, PARENTS, TRUNK, UP, Sex, kind_of
from ...anatomy.hand.model import HandModel
from ...kinematics.skeleton import Segment
from ...kinematics.transforms import Array, frame, inverse
from ...skin.body.build import SWINGS, build_body_skin
from ..builders.armature import BonePlan, aim_swing, swing_plan, write_bones
from ..builders.material import body_materials
from ..builders.skin_object import add_skin, add_skinned
from ..hand.record import HandRig
from ..hand.rig import COLOURS, build_hand_rig, dress
from ..names import WRIST, control_bone
from ..scene import armature_of, editing
from .record import BodyRecord, BodyRig, read_body, write_body

LIMIT = "Anatomical Range"
"""The name of the constraint that holds a bone within its joint's ranges."""
_MIDDLE_COLOUR = (1.0, 0.85, 0.3)
_BONES = {"root": "root"} | {
    name: control_bone(WRIST, name[-1]) if kind_of(name) == "hand" else name for name in PARENTS
}


def build_mannequin(
    rig: bpy.types.Object, sex: Sex, stature: float, scale: float, hands: Sequence[HandModel]
) -> None:
    """Fill an empty armature. ``scale`` takes body space to Blender units."""
    model, place = BodyModel(default_build(sex, stature)), np.diag([scale, scale, scale, 1.0])
    plans = {"root": BonePlan("root", None, np.eye(4), 0.42, "Controls")}
    for segment in (each for each in model.skeleton.segments if kind_of(each.name) != "hand"):
        rest = inverse(model.fits[segment.name]) @ segment.rest
        parent = segment.parent or "root"
        plans[segment.name] = BonePlan(segment.name, parent, rest, segment.length, "Body")
    swings = {name: swing_plan(plans[name]) for name in plans if kind_of(name) in SWINGS}
    write_bones(rig, [*plans.values(), *swings.values()], place, {})
    for name, plan in swings.items():
        aim_swing(rig, plan.name, name)
    for hand in hands:
        wrist = _wrist_frame(model, hand.side, scale)
        build_hand_rig(HandRig(rig, hand), wrist)
        add_skin(rig, hand, wrist, f"forearm.{hand.side}")
    with editing(rig) as bones:
        for hand in hands:
            bones[_BONES[f"hand.{hand.side}"]].parent = bones[f"forearm.{hand.side}"]
    armature_of(rig).display_type = "STICK"
    write_body(rig, BodyRecord(_BONES, model.build, is_mannequin=True))
    _set_up_controls(rig, model)
    set_limits(read_body(rig))

    skin = build_body_skin(sex, stature)
    mesh = bpy.data.meshes.new("Body Skin")
    mesh.from_pydata((skin.points * scale).tolist(), [], skin.quads.tolist(), shade_flat=False)
    for material in body_materials():
        mesh.materials.append(material)
    mesh.polygons.foreach_set("material_index", skin.materials.astype(np.int32))
    names = {f"{name}/swing": plan.name for name, plan in swings.items()}
    add_skinned(rig, mesh, [(names.get(k, k), v) for k, v in skin.weights.items()], subdivisions=1)


def _wrist_frame(model: BodyModel, side: str, scale: float) -> Array:
    name, back = f"hand.{side}", LEFT if side == "L" else -LEFT
    matrix = inverse(model.fits[name]) @ frame(model.points[name], x=np.cross(-UP, back), y=-UP)
    matrix[:3, 3] *= scale
    return np.asarray(matrix)


def _set_up_controls(rig: bpy.types.Object, model: BodyModel) -> None:
    for name in ("root", "pelvis"):
        bone = rig.pose.bones[name]
        bone.rotation_mode = "QUATERNION"
        bone.lock_location = bone.lock_rotation = (False, False, False)
    dress(rig.pose.bones["root"], "ground", _MIDDLE_COLOUR)
    for segment in model.skeleton.segments:
        bone, kind = rig.pose.bones[_BONES[segment.name]], kind_of(segment.name)
        if kind == "hand":
            bone.lock_location = bone.lock_scale = (True, True, True)
            continue
        dress(bone, "hoop", COLOURS.get(segment.name[-1], _MIDDLE_COLOUR))
        width, depth, ahead = model.build.girths[segment.name]
        spare = 0.075 if kind == "pelvis" else 0.03
        if kind == "upper_arm":
            width = depth
        if kind == "clavicle":
            width = depth = 0.075
        along = {"pelvis": 0.2, "head": 0.9, "clavicle": 0.85, "neck": 0.4}.get(kind, 0.5)
        bone.custom_shape_scale_xyz = np.array([width + spare, 0, depth + spare]) / segment.length
        lowered = -0.04 if kind == "foot" else ahead * (kind in TRUNK)
        bone.custom_shape_translation = np.array([0, along, lowered / segment.length]) * bone.length


def set_limits(body: BodyRig) -> None:
    """Give each bone its joint's axes as Euler angles, and hold them within the ranges."""
    skeleton = body.model.skeleton
    at_rest = dict(zip(skeleton.axes, values_of(REST) @ body.model.shares, strict=True))
    for segment in skeleton.segments[1:]:
        bone = body.rig.pose.bones[body.bones[segment.name]]
        channels, ends = _channels(body, segment), np.zeros((3, 2))
        for axis, (channel, sign) in zip(segment.axes, channels, strict=True):
            ends[channel] = sorted(
                sign * (end - at_rest[axis.name]) for end in (axis.low, axis.high)
            )
        order = [channel for channel, _ in channels]
        limit: Any = bone.constraints.get(LIMIT)
        if limit is None:
            bone.lock_rotation = [channel not in order for channel in range(3)]
            order += [channel for channel in range(3) if channel not in order]
            mode: Any = "".join("XYZ"[channel] for channel in reversed(order))
            bone.rotation_mode = mode
            limit = bone.constraints.new("LIMIT_ROTATION")
            limit.name, limit.owner_space, limit.euler_order = LIMIT, "LOCAL", mode
            limit.use_limit_x = limit.use_limit_y = limit.use_limit_z = True
            limit.use_transform_limit = True
        for letter, (low, high) in zip("xyz", ends, strict=True):
            setattr(limit, f"min_{letter}", low)
            setattr(limit, f"max_{letter}", high)


def shoulder_limit(body: BodyRig, side: str) -> Any:
    """Return the limit of a mannequin's shoulder, which a throw passes, or None."""
    return body.rig.pose.bones[body.bones[f"upper_arm.{side}"]].constraints.get(LIMIT)


def _channels(body: BodyRig, segment: Segment) -> list[tuple[int, float]]:
    """Return the bone's own axis that each of a joint's is, and whether it runs the same way."""
    stood = (
        body.model.fits[segment.name] @ inverse(body.place) @ body.rest(body.bones[segment.name])
    )
    parts = [axis.direction @ stood[:3, :3] for axis in segment.axes]
    return [(n := int(np.abs(each).argmax()), float(np.sign(each[n]))) for each in parts]
