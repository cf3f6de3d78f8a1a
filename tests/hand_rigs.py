"""Hands as riggers make them: in a grip, with many palm bones, or under layers of controls.

A ``Design`` is the right side of a character, in the millimetres of ``skeletons``. Each function
of ``KINDS`` rigs the same flesh in another way, so a plain hand shows what any other should do.
"""

from dataclasses import dataclass, field
from itertools import pairwise

import bpy
import numpy as np
from skeletons import KNUCKLES, LINKS, THUMB
from support import clothe

from natural_hand.rig.anatomy.hand.model import DIGITS
from natural_hand.rig.blender.scene import editing
from natural_hand.rig.kinematics.transforms import rotation, unit

FOLDED_THUMB = ((-22, 22, -6), (-20, 54, -31), (6, 66, -42), (31, 66, -38))


@dataclass
class Bone:
    head: tuple
    tail: tuple
    parent: str | None
    radius: float | None = 0
    """Of its flesh. A bone with None does not deform."""
    constraints: list = field(default_factory=list)
    """The type, the target and the settings of each."""
    handles: tuple = ()


@dataclass
class Design:
    bones: dict
    points: dict
    """The joints and the tip of each digit."""
    digits: dict
    """The bones that should be found for each."""

    def phalanges(self):
        """Yield the digit, the number, the name, the head and the tail of each."""
        for digit, names in self.digits.items():
            for number, name in enumerate(names):
                yield digit, number, name, *self.points[digit][number : number + 2]


def plain(curls=(0, 0, 0), *, trigger=False, thumb=THUMB, digits=DIGITS, ends=False):
    """``curls`` are the degrees at each joint. With ``trigger`` the index stays straight."""
    bones = {
        "arm": Bone((0, -520, 0), (10, -260, 0), "chest"),
        "forearm": Bone((10, -260, 0), (0, 0, 0), "arm", 20),
        "hand": Bone((0, 0, 0), (0, 85, 0), "forearm", 14),
    }
    design = Design(bones, {}, {})
    for digit in digits:
        points = np.array(thumb, dtype=float)
        if digit != "thumb":
            angles = np.radians(np.cumsum(curls)) * (digit != "index" or not trigger)
            links = rotation((1, 0, 0), -angles)[:, :, 1] * np.array(LINKS[digit])[:, None]
            points = np.cumsum([(*KNUCKLES[digit], 0), *links], axis=0)
        names = design.digits[digit] = [f"{digit}{number}" for number in (1, 2, 3)]
        design.points[digit] = points
        for name, parent, link in zip(names, ["hand", *names], pairwise(points), strict=False):
            bones[name] = Bone(*link, parent, 8.5)
        if ends:
            bones[f"{digit}4"] = Bone(points[3], 2 * points[3] - points[2], names[2])
    return design


def mitten(stub):
    """Two bones for all fingers, and two for a thumb whose first is some millimetres long."""
    design = plain(digits=())
    base = np.array((-25.0, 50, -5))
    design.points["thumb"] = np.array(
        [base, base + np.array((-0.93, 0.2, -0.3)) * stub, (-65, 70, -15)]
    )
    design.points["index"] = np.array([(0.0, 80, 0), (0, 125, -5), (0, 170, -15)])
    for digit, word, radius in (("thumb", "thumb", 9), ("index", "fingers", 18)):
        names = design.digits[digit] = [f"{word}1", f"{word}2"]
        for name, parent, link in zip(
            names, ["hand", *names], pairwise(design.points[digit]), strict=False
        ):
            design.bones[name] = Bone(*link, parent, radius)
    return design


def palm_bones(design, counts=(1, 1, 2, 3)):
    """Some bones in the palm for each finger. They all start at one place."""
    for digit, count in zip(DIGITS[1:], counts, strict=True):
        first = design.bones[design.digits[digit][0]]
        way = np.array([(0, 18, 0), (first.head[0] * 0.6, 32, 0), (first.head[0] * 0.7, 48, 0)])
        for number, link in enumerate(pairwise([*way[:count], first.head])):
            design.bones[f"p{digit[1]}{digit[0]}{number}"] = Bone(*link, first.parent, 7)
            first.parent = f"p{digit[1]}{digit[0]}{number}"


def correctives(design, name="{0}_{1}"):
    """A small weighted bone on either side of each joint."""
    for digit, _, bone, head, tail in list(design.phalanges()):
        out = np.cross(tail - head, (0, 0, 1) if digit == "thumb" else (1, 0, 0))
        for word, size in (("a", 13), ("b", -11)):
            off = out / np.linalg.norm(out) * size
            design.bones[name.format(bone, word)] = Bone(head + off, head + off * 0.6, bone, 2)


def half_turns(design):
    """A small weighted bone on the back of each joint, which hangs from the bone before."""
    for _, _, name, head, tail in list(design.phalanges()):
        out = unit(np.cross((1, 0, 0), tail - head)) * 8
        half = {"influence": 0.5, "owner_space": "LOCAL", "target_space": "LOCAL"}
        turn = [("COPY_ROTATION", name, half)]
        design.bones[f"k_{name}"] = Bone(
            head + out, head + 1.7 * out, design.bones[name].parent, 3, turn
        )


def stubs(design):
    """A bone of 2 mm before each knuckle, as robots have for spreading."""
    for _, number, name, head, _ in list(design.phalanges()):
        if not number:
            bone = design.bones[name]
            design.bones[f"{name}_s"] = Bone(head - (0, 2, 0), head, bone.parent)
            bone.parent = f"{name}_s"


def cut_in_two(design):
    """Two deforming bones for each phalanx."""
    for _, _, name, head, tail in list(design.phalanges()):
        for below in design.bones.values():
            below.parent = f"{name}_2" if below.parent == name else below.parent
        design.bones[name].tail = (head + tail) / 2
        design.bones[f"{name}_2"] = Bone((head + tail) / 2, tail, name, 8.5)


def pivots(design):
    """The hand and the fingers hang from a pivot at the knuckles, and each digit from its tip."""
    design.bones["pivot"] = Bone((0, 92, 0), (0, 60, 0), "forearm", None)
    design.bones["hand"].parent = "pivot"
    for digit, number, name, head, _ in list(design.phalanges()):
        if not number:
            bone, tip = design.bones[name], design.points[digit][3]
            parent = "pivot" if bone.parent == "hand" else bone.parent
            design.bones[f"{name}_master"] = Bone(tip, head, parent, None)
            bone.parent = f"{name}_master"


def deforming_handles(design):
    """A handle above each bone, with the same head, which was left on Deform."""
    for _, _, name, head, tail in list(design.phalanges()):
        bone = design.bones[name]
        design.bones[f"{name}_h"] = Bone(head, head + (tail - head) / 3, bone.parent)
        bone.parent = f"{name}_h"


def stretch_chains(design, *, bendy=True):
    """FK controls, originals that copy them, handles, and bendy bones from handle to handle."""
    bones = design.bones
    links = [("hand", np.zeros(3), np.array((0, 85, 0))), *(p[2:] for p in design.phalanges())]
    names = [name for name, *_ in links]
    for name, head, tail in links:
        above = bones[name].parent
        fk, original = (f"{kind}-{above}" if above in names else above for kind in ("FK", "ORG"))
        bones[f"FK-{name}"] = Bone(head, tail, fk, None)
        copy = [("COPY_TRANSFORMS", f"FK-{name}", {})]
        bones[f"ORG-{name}"] = Bone(head, tail, original, None, copy)
        bones[f"STR-{name}"] = Bone(head, head + (tail - head) / 4, f"ORG-{name}", None)
        bones[name].parent = f"STR-{name}"
    for other in bones.values():
        other.parent = "ORG-hand" if other.parent == "hand" else other.parent
    _stretch(design, "STR-", "ORG-", bendy)


def _stretch(design, prefix, carrier, bendy):
    for digit, number, name, head, tail in list(design.phalanges()):
        ahead = f"{prefix}{digit}{number + 2 if number < 2 else 'T'}"
        if number == 2:
            design.bones[ahead] = Bone(tail, tail + (tail - head) / 4, carrier + name, None)
        design.bones[name].constraints.append(("STRETCH_TO", ahead, {}))
        design.bones[name].handles = (prefix + name, ahead) if bendy else ()


def toon_handles(design):
    """Controls under a master, and a chain of deforming bones that only stretch between handles."""
    bones = design.bones
    for digit, number, name, head, tail in list(design.phalanges()):
        if not number:
            bones[f"{digit}_ctrl"] = Bone(head, design.points[digit][3], bones[name].parent, None)
        above = f"fk_{digit}{number}" if number else bones[name].parent
        add = {"mix_mode": "ADD", "owner_space": "LOCAL", "target_space": "LOCAL"}
        bones[f"fk_{name}"] = Bone(
            head, tail, above, None, [("COPY_ROTATION", f"{digit}_ctrl", add)]
        )
        bones[f"toon_{name}"] = Bone(head, head + (tail - head) / 4, f"fk_{name}", None)
        bones[name].constraints += [
            ("COPY_LOCATION", f"toon_{name}", {}),
            ("COPY_ROTATION", f"fk_{name}", {}),
        ]
    _stretch(design, "toon_", "fk_", False)


def rotation_helpers(design):
    """A helper above each control adds a master's bend. Only the first control does not deform."""
    bones, add = design.bones, {"owner_space": "LOCAL", "target_space": "LOCAL"}
    for digit, number, name, head, tail in list(design.phalanges()):
        above = f"c_{digit}1" if number == 1 else bones[name].parent
        if not number:
            bones[f"{digit}_all"] = Bone(head + (0, 0, 20), tail + (0, 0, 20), above, None)
            bones[f"c_{name}"] = Bone(head, tail, f"{name}_rot", None)
            bones[name].constraints.append(("COPY_ROTATION", f"c_{name}", {}))
        else:
            bones[name].parent = f"{name}_rot"
        bones[f"{name}_rot"] = Bone(
            head, tail, above, None, [("COPY_ROTATION", f"{digit}_all", add)]
        )


def constrained_parents(design):
    """Deforming bones with no parent, which Armature constraints tie to a chain of controls."""
    names = {name for _, _, name, _, _ in design.phalanges()}
    for _, _, name, head, tail in list(design.phalanges()):
        bone = design.bones[name]
        above = f"c_{bone.parent}" if bone.parent in names else bone.parent
        design.bones[f"c_{name}"] = Bone(head, tail, above, None)
        bone.parent, bone.constraints = None, [("ARMATURE", f"c_{name}", {})]


def loose_handles(design):
    """Bendy bones between handles that all hang from the hand: no bone carries a digit."""
    for digit, _, name, head, tail in list(design.phalanges()):
        palm = design.bones[f"{digit}1"].parent
        design.bones[f"h_{name}"] = Bone(head, head + (tail - head) / 4, palm, None)
        design.bones[name].constraints.append(("COPY_LOCATION", f"h_{name}", {}))
    _stretch(design, "h_", "", True)
    for digit in design.digits:
        design.bones[f"h_{digit}T"].parent = design.bones[f"h_{digit}1"].parent


def finger_ik(design):
    """Each digit reaches for a target that hangs from the hand."""
    for digit, names in design.digits.items():
        tip = design.points[digit][3]
        design.bones[f"{digit}_goal"] = Bone(tip, tip + (0, 0, 15), "hand", None)
        design.bones[names[2]].constraints.append(("IK", f"{digit}_goal", {"chain_count": 3}))


KINDS = {
    each.__name__: each
    for each in (
        palm_bones,
        correctives,
        half_turns,
        stubs,
        cut_in_two,
        pivots,
        deforming_handles,
        stretch_chains,
        toon_handles,
        rotation_helpers,
        constrained_parents,
        loose_handles,
        finger_ik,
    )
}


def place(point, side="R"):
    """Where a point of a design is on a character in a T-pose, with its palms down."""
    x, y, z = np.asarray(point, dtype=float) / 1000
    return np.array([(0.7 + y) * (1 if side == "L" else -1), x, 1.45 + z])


def make(design, *, sides="R", mesh=True, left=None):
    """Build a design. ``left`` is another design for that side."""
    armature = bpy.data.objects.new("Character", bpy.data.armatures.new("Character"))
    bpy.context.scene.collection.objects.link(armature)
    designs = {side: left if left and side == "L" else design for side in sides}
    rows = [(f"{k}.{s}", s, v) for s, each in designs.items() for k, v in each.bones.items()]
    with editing(armature) as bones:
        for name, parent, height in (
            ("hips", None, 1),
            ("chest", "hips", 1.35),
            ("foot", "hips", 0),
        ):
            bone = bones.new(name)
            bone.head, bone.tail = (0, 0, height), (0, 0, height + 0.1)
            bone.parent = bones.get(parent or "")
        for name, side, row in rows:
            bone = bones.new(name)
            bone.head, bone.tail = place(row.head, side), place(row.tail, side)
            bone.use_deform = row.radius is not None
            bone.align_roll(np.cross(place((1, 0, 0), side) - place((0, 0, 0), side), bone.vector))
        for name, side, row in rows:
            bone = bones[name]
            bone.parent = bones.get(f"{row.parent}.{side}") or bones.get(row.parent or "")
            for end, handle in zip(("start", "end"), row.handles, strict=False):
                bone.bbone_segments, bone.bbone_easein, bone.bbone_easeout = 4, 0.3, 0.3
                setattr(bone, f"bbone_handle_type_{end}", "TANGENT")
                setattr(bone, f"bbone_custom_handle_{end}", bones[f"{handle}.{side}"])
    for name, side, row in rows:
        for kind, target, settings in row.constraints:
            constraint = armature.pose.bones[name].constraints.new(kind)
            aim = constraint.targets.new() if kind == "ARMATURE" else constraint
            aim.target, aim.subtarget = armature, f"{target}.{side}"
            for setting, value in settings.items():
                setattr(constraint, setting, value)
            if kind == "STRETCH_TO":
                constraint.rest_length = armature.data.bones[name].length
    for radius in sorted({row.radius for *_, row in rows if row.radius and mesh}):
        ends = {n: (place(r.head, s), place(r.tail, s)) for n, s, r in rows if r.radius == radius}
        clothe(armature, ends, radius / 1000).name = f"Flesh {radius}"
    bpy.context.view_layer.update()
    return armature
