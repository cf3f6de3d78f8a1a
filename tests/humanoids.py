"""Whole skeletons without meshes, in shapes that the shared characters do not have."""

import bpy
import numpy as np
from mathutils import Matrix, Vector

from natural_hand.rig.blender.scene import editing


def armature_from(bones):
    """Build bones from ``{name: (parent, head, tail)}``."""
    rig = bpy.data.objects.new("Figure", bpy.data.armatures.new("Figure"))
    bpy.context.scene.collection.objects.link(rig)
    with editing(rig) as edit:
        for name, (parent, head, tail) in bones.items():
            bone = edit.new(name)
            bone.head, bone.tail, bone.parent = head, tail, edit.get(parent or "")
    return rig


def chain(bones, parent, names, points):
    for name, head, tail in zip(names, points, points[1:], strict=False):
        bones[name], parent = (parent, tuple(head), tuple(tail)), name


def humanoid(*, spine=3, droop=0.0, twists=None, tail=False):
    """``droop`` lowers the arms from a T. ``twists`` is "chain" or "leaf"."""
    bones = {"root": (None, (0, 0, 0), (0, 0.3, 0))}
    backs = [f"back{n}" for n in range(spine)]
    heights = [0.95, *np.linspace(1.05, 1.5, spine + 1), 1.6, 1.75]
    chain(bones, "root", ["hips", *backs, "neck", "head"], [(0, 0, z) for z in heights])
    if tail:
        chain(bones, "hips", ["t0", "t1", "t2"], [(0, 0.1 + n / 4, 0.9) for n in range(4)])
    for side, x in (("L", 1), ("R", -1)):
        shoulder, turn = Vector((0.18 * x, 0, 1.43)), Matrix.Rotation(droop * x, 3, "Y")
        arm = [
            shoulder + turn @ Vector((x * a, y, 0))
            for a, y in ((0, 0), (0.29, 0.02), (0.55, 0), (0.66, 0))
        ]
        names = [f"{name}.{side}" for name in ("collar", "arm", "fore", "paw")]
        chain(bones, backs[-1], names, [(0.03 * x, -0.03, 1.45), *arm])
        leg = [(0, 0.92), (-0.02, 0.5), (0, 0.08), (-0.13, 0.02), (-0.2, 0.02)]
        names = [f"{name}.{side}" for name in ("leg", "low", "boot", "front")]
        chain(bones, "hips", names, [(0.1 * x, y, z) for y, z in leg])
        for upper, lower in (("arm", "fore"), ("fore", "paw"), ("leg", "low")) if twists else ():
            _, head, end = bones[f"{upper}.{side}"]
            middle = (np.array(head) + end) / 2
            bones[f"{upper}_half.{side}"] = (f"{upper}.{side}", middle, end)
            if twists == "chain":
                bones[f"{lower}.{side}"] = (f"{upper}_half.{side}", *bones[f"{lower}.{side}"][1:])
    rig = armature_from({name: (None, *row[1:]) for name, row in bones.items()})
    with editing(rig) as edit:
        for name, (parent, *_) in bones.items():
            edit[name].parent = edit.get(parent or "")
    return rig


def add_leg_ik(rig):
    """Give the legs IK with poles, and feet that copy their handles, as a rigger would."""
    with editing(rig) as edit:
        for side in "LR":
            boot = edit[f"boot.{side}"]
            for name, head in (
                ("handle", boot.head),
                ("pole", edit[f"low.{side}"].head + Vector((0, -0.5, 0))),
            ):
                bone = edit.new(f"{name}.{side}")
                bone.head, bone.tail, bone.roll = head, head + boot.vector, boot.roll
                bone.parent, bone.use_deform = edit["root"], False
    for side in "LR":
        ik = rig.pose.bones[f"low.{side}"].constraints.new("IK")
        ik.target, ik.subtarget, ik.chain_count = rig, f"handle.{side}", 2
        ik.pole_target, ik.pole_subtarget, ik.pole_angle = rig, f"pole.{side}", -np.pi / 2
        copy = rig.pose.bones[f"boot.{side}"].constraints.new("COPY_ROTATION")
        copy.target, copy.subtarget = rig, f"handle.{side}"


def quadruped():
    bones = {}
    spine = [(0, y, 0.8) for y in (0.5, 0.2, -0.1, -0.5)] + [(0, -0.7, 1.0), (0, -0.9, 1.0)]
    chain(bones, None, ["rump", "loin", "withers", "neck", "skull"], spine)
    for side, x in (("L", 0.15), ("R", -0.15)):
        for name, parent, y in (("hind", "rump", 0.5), ("front", "withers", -0.4)):
            points = [(x, y, 0.75), (x, y + 0.03, 0.42), (x, y, 0.1), (x, y - 0.1, 0)]
            chain(bones, parent, [f"{name}{n}.{side}" for n in range(3)], points)
    return armature_from(bones)
