"""Small characters in the conventions of other programs, and ways to disguise any character."""

from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix, Quaternion, Vector
from support import clothe

from natural_hand.rig.anatomy.hand.model import DIGITS
from natural_hand.rig.blender.meshes.rest_character import meshes_of
from natural_hand.rig.blender.scene import editing

# A right hand with dead-straight fingers, in millimetres: X ulnar, Y distal, Z dorsal.
BASES = {"index": (-12, 24, 0), "middle": (-2, 25, 0), "ring": (8, 24, 0), "little": (17, 22, 0)}
KNUCKLES = {"index": (-26, 88), "middle": (-5, 91), "ring": (15, 86), "little": (34, 77)}
LINKS = {
    "index": (42, 25, 22),
    "middle": (46, 29, 23),
    "ring": (43, 27, 23),
    "little": (34, 20, 21),
}
THUMB = ((-22, 22, -6), (-47, 52, -16), (-63, 79, -22), (-74, 103, -26))
CARPAL = (-13, 11, -2)


@dataclass(frozen=True)
class Convention:
    wrist: str | None
    bone: str
    """With {s} for the side, {d} for the digit and {n} for the joint."""
    digits: str = "Thumb Index Middle Ring Pinky"
    sides: tuple = ("L", "R")
    joints: tuple = (0, 1, 2, 3, 4)
    """What the metacarpal, the three joints and the end are called."""
    metacarpals: tuple = ()
    ends: bool = False
    carpal: bool = False
    shared_carpals: bool = False
    hierarchy: str = "chains"
    body: bool = True


FOUR = DIGITS[1:]
WORDS = ("Left", "Right")
XR = ("metacarpal", "proximal", "intermediate", "distal", "tip")
CONVENTIONS = {
    "mixamo": Convention("rig7:{s}Hand", "rig7:{s}Hand{d}{n}", sides=WORDS, ends=True),
    "unreal": Convention(
        "hand_{s}", "{d}_0{n}_{s}", "thumb index middle ring pinky", ("l", "r"), metacarpals=FOUR
    ),
    "vroid": Convention("J_Bip_{s}_Hand", "J_Bip_{s}_{d}{n}", "Thumb Index Middle Ring Little"),
    "makehuman": Convention("wrist.{s}", "finger{d}-{n}.{s}", "1 2 3 4 5", metacarpals=FOUR),
    "biped": Convention(
        "Bip01 {s} Hand",
        "Bip01 {s} Finger{d}{n}",
        "0 1 2 3 4",
        joints=("M", "", 1, 2, "Nub"),
        ends=True,
    ),
    "daz": Convention(
        "{s}Hand", "{s}{d}{n}", "Thumb Index Mid Ring Pinky", ("l", "r"), shared_carpals=True
    ),
    "creator": Convention("CC_Base_{s}_Hand", "CC_Base_{s}_{d}{n}", "Thumb Index Mid Ring Pinky"),
    "openxr": Convention(
        "{s}_wrist", "{s}_{d}_{n}", joints=XR, metacarpals=FOUR, ends=True, body=False
    ),
    "webxr": Convention(
        "wrist-{s}",
        "{d}-{n}-{s}",
        joints=XR,
        metacarpals=FOUR,
        ends=True,
        hierarchy="none",
        body=False,
    ),
    "steamvr": Convention(
        "wrist_{s}",
        "finger_{d}_{n}_{s}",
        sides=("l", "r"),
        joints=("meta", 0, 1, 2, "end"),
        metacarpals=FOUR,
        ends=True,
        body=False,
    ),
    "oculus": Convention(
        "b_{s}_wrist",
        "b_{s}_{d}{n}",
        sides=("l", "r"),
        joints=(0, 1, 2, 3, "_null"),
        metacarpals=("little",),
        ends=True,
        carpal=True,
        body=False,
    ),
    "rigify_export": Convention("DEF-hand.{s}", "DEF-f_{d}.0{n}.{s}", hierarchy="strays"),
    "bvh": Convention("{s}Wrist", "{s}Finger{d}{n}", "1 2 3 4 5", WORDS),
    "no_hand_bone": Convention(None, "{d}{n}.{s}"),
}


@dataclass
class Built:
    armature: bpy.types.Object
    digits: dict
    """For each side, the three bones of each digit."""
    joints: dict
    """For each side, the (4, 3) joints and tip of each digit."""


def build(name="vroid", *, mesh=True, digits=DIGITS, phalanges=3, fingers=1.0, radius=0.0085):
    """A character in a T-pose that faces -Y, with its palms down."""
    style = CONVENTIONS[name]
    bones, flesh, built = {}, {}, Built(None, {}, {})
    if style.body:
        bones |= {
            "hips": ((0, 0, 1), None),
            "chest": ((0, 0, 1.35), "hips"),
            "head": ((0, 0, 1.6), "chest"),
        }
    for side, word, sign in zip("LR", style.sides, (1, -1), strict=True):

        def at(point, sign=sign):
            return np.array(
                [sign * (0.7 + point[1] / 1000), point[0] / 1000, 1.45 + point[2] / 1000]
            )

        wrist = parent = None
        if style.body:
            limbs = {
                "arm": ("chest", (0.18, 0, 1.45), (0.45, 0.01, 1.45)),
                "leg": (
                    "hips",
                    (0.1, 0, 0.95),
                    (0.1, 0, 0.5),
                    (0.1, 0.02, 0.08),
                    (0.1, -0.12, 0.01),
                ),
            }
            for limb, (parent, *points) in reversed(limbs.items()):
                for number, (x, y, z) in enumerate(points):
                    bones[f"{limb}{number}{side}"] = ((sign * x, y, z), parent)
                    parent = f"{limb}{number}{side}"
        wrist = style.wrist.format(s=word) if style.wrist else parent
        if style.wrist:
            bones[wrist] = (at((0, 0, 0)), parent)
        built.digits[side], built.joints[side] = {}, {}
        for digit, label in zip(DIGITS, style.digits.split(), strict=True):
            if digit not in digits:
                continue
            names = [style.bone.format(s=word, d=label, n=joint) for joint in style.joints]
            if digit == "thumb":
                points, base = list(THUMB), CARPAL if style.carpal else None
            else:
                x, y = KNUCKLES[digit]
                points = [(x, y + fingers * step, 0) for step in np.cumsum((0, *LINKS[digit]))]
                base = BASES[digit] if digit in style.metacarpals else None
            if phalanges == 2 and digit != "thumb":
                del points[2], names[3]
            chain = list(zip(names, [base, *points], strict=True))[
                base is None : None if style.ends else -1
            ]
            parent = {"chains": wrist, "strays": "hips", "none": None}[style.hierarchy]
            if style.shared_carpals and digit != "thumb":
                outer = digit in ("ring", "little")
                parent = f"{word}Carpal{1 + outer}"
                bones[parent] = (at((12 if outer else -8, 22, 0)), wrist)
            for bone, point in chain:
                bones[bone] = (at(point), parent)
                parent = None if style.hierarchy == "none" else bone
            built.digits[side][digit] = names[1:-1]
            built.joints[side][digit] = np.array([at(point) for point in points])
            flesh |= {
                bone: (at(a), at(b))
                for bone, a, b in zip(names[1:], points, points[1:], strict=False)
            }
        flesh[wrist] = (at((0, 0, 0)), at((0, 85, 0)))

    armature = built.armature = bpy.data.objects.new(
        "Character", bpy.data.armatures.new("Character")
    )
    bpy.context.scene.collection.objects.link(armature)
    with editing(armature) as edit_bones:
        for bone, (head, _) in bones.items():
            edit_bones.new(bone).head = head
            edit_bones[bone].tail = np.add(head, (0, 0, 0.02))
        for bone, (_, parent) in bones.items():
            edit_bones[bone].parent = edit_bones[parent] if parent else None
    if mesh:
        clothe(armature, flesh, radius)
    bpy.context.view_layer.update()
    return built


def to_rest(armature):
    armature.animation_data_clear()
    for bone in armature.pose.bones:
        bone.matrix_basis = Matrix()


def disguise(armature, seed, *, scale=1.0, mirror=None, ends=None):
    """Give a character random rolls, tails, names and turn. Return how its world space moved.

    ``mirror`` is "object" or "data", and ``ends`` is "added" or "removed".
    """
    random, meshes = np.random.default_rng(seed), meshes_of(armature)
    for each in meshes:
        if each.parent_type == "BONE":  # It hangs from a tail, which is about to move.
            bpy.data.objects.remove(each)
    meshes, before = meshes_of(armature), armature.matrix_world.copy()
    if ends == "removed":
        _remove_ends(armature, meshes)
    # The data takes a turn and the scale, and the object another turn.
    inner = Quaternion(random.normal(size=4)).normalized().to_matrix().to_4x4() @ Matrix.Scale(
        1 / scale, 4
    )
    inner = inner @ Matrix.Scale(-1 if mirror == "data" else 1, 4, (1, 0, 0)) @ before
    for each in meshes:
        each.data = each.data.copy()
        each.data.transform(inner @ before.inverted() @ each.matrix_world, shape_keys=True)
        each.parent, each.matrix_parent_inverse, each.matrix_basis = armature, Matrix(), Matrix()
    with editing(armature) as bones:
        for bone in list(bones) if ends == "added" else ():
            if not bone.children and bone.parent:
                end = bones.new(f"{bone.name}_end")
                end.head, end.parent = bone.head + (bone.head - bone.parent.head) * 0.8, bone
                end.tail = end.head + bone.vector
        for bone in bones:
            bone.use_connect = False
        for bone in bones:
            bone.head = inner @ bone.head
            bone.tail = bone.head + Vector(random.normal(size=3)) * 0.1 / scale
            bone.roll = random.uniform(-3, 3)
    for bone, number in zip(list(armature.data.bones), random.permutation(999), strict=False):
        bone.name = f"b{number}"
    outer = Quaternion(random.normal(size=4)).normalized().to_matrix().to_4x4() @ Matrix.Scale(
        scale, 4
    )
    armature.parent = None
    armature.matrix_world = outer @ Matrix.Scale(-1 if mirror == "object" else 1, 4, (1, 0, 0))
    bpy.context.view_layer.update()
    return np.array(armature.matrix_world @ inner @ before.inverted())


def _remove_ends(armature, meshes):
    """Delete the bones that are named as ends, and give their weights to the bone before."""
    words = ("end", "tip", "leaf")
    ends = [b for b in armature.data.bones if b.name.lower().rstrip("_lr").endswith(words)]
    for mesh, bone in ((mesh, bone) for mesh in meshes for bone in ends):
        name = bone.parent.name if bone.parent else bone.name.replace("tip", "phalanx-distal")
        group, heir = mesh.vertex_groups.get(bone.name), mesh.vertex_groups.get(name)
        for vertex in mesh.data.vertices if group and heir else ():
            for weight in [each.weight for each in vertex.groups if each.group == group.index]:
                heir.add([vertex.index], weight, "ADD")
    names = [bone.name for bone in ends]
    with editing(armature) as bones:
        for name in names:
            bones.remove(bones[name])


def snapshot(armature):
    """All that a user would notice about an armature."""
    data = armature.animation_data
    return (
        [
            (
                bone.name,
                np.array(bone.bone.matrix_local).tolist(),
                np.array(bone.matrix_basis).tolist(),
                bone.rotation_mode,
                [each.name for each in bone.constraints],
            )
            for bone in armature.pose.bones
        ],
        data and (data.action, len(data.drivers), len(data.nla_tracks)),
        list(armature.keys()),
        armature.data.pose_position,
        [each.name for each in armature.children],
    )


def wave(armature, bone, frames=(1, 20), angle=0.8):
    """Key a turn of one bone."""
    posed = armature.pose.bones[bone]
    for frame, share in zip(frames, (0, 1), strict=True):
        posed.rotation_quaternion = Quaternion((1, 0.3, 0.2), angle * share)
        posed.keyframe_insert("rotation_quaternion", frame=frame)
    bpy.context.scene.frame_set(frames[0])
