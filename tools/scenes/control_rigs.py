"""Imitations of production control rigs, after the structure that their generators make.

On each, ``ik_arm_L`` and the like are 1 in IK and 0 in FK. ``ik_spine`` and ``hinge`` are on two.
"""

from itertools import pairwise

import bpy
from mathutils import Vector

from natural_hand.rig.blender.scene import editing
from scenes.rigging import (
    BACK,
    GIRTHS,
    SIDES,
    TRUNK,
    UP,
    Rigger,
    arm_points,
    leg_points,
    pole_angle,
    pole_place,
)

_LIMBS = {f"ik_{limb}_{side}": 1 for limb in ("arm", "leg") for side in SIDES}
_RADII = {"arm": (0.045, 0.036, 0.03), "leg": (0.068, 0.048, 0.034, 0.025)}
_FINGER = 0.009


def _ends(limb: str, side: str, droop: float) -> list[Vector]:
    return arm_points(side, droop)[0][1:] if limb == "arm" else leg_points(side)


def _stretch_chain(r: Rigger, names: list, points: list, owners: list, radii: list, cut=0) -> None:
    """Hang a handle from each owner, and from each handle a bendy bone that stretches to the next.

    The first ``cut`` bones are cut in two, with a handle that stays between its neighbours.
    """
    handles = [f"STR-{name}" for name in (*names, f"TIP-{names[-1]}")]
    tails = [*points[1:], 2 * points[-1] - points[-2]]
    for handle, head, tail, owner in zip(
        handles, points, tails, [*owners, owners[-1]], strict=True
    ):
        r.bone(handle, head, head.lerp(tail, 0.3), owner, control="lr")
    for n, (name, (head, tail)) in enumerate(zip(names, pairwise(points), strict=True)):
        bone, parent, flesh = f"DEF-{name}", handles[n], {"flesh": radii[n], "segments": 3}
        if n < cut:
            middle, helper = head.lerp(tail, 0.5), f"STR-H-2{name}"
            r.bone(helper, middle, head.lerp(tail, 0.65), owners[n])
            r.constrain(helper, "COPY_LOCATION", handles[n])
            r.constrain(helper, "COPY_LOCATION", handles[n + 1], influence=0.5)
            r.constrain(helper, "DAMPED_TRACK", handles[n + 1])
            r.like(f"STR-2{name}", helper, helper, control="lr")
            parent = r.bone(bone, head, middle, parent, **flesh)
            r.constrain(bone, "STRETCH_TO", f"STR-2{name}")
            bone, head = f"DEF-2{name}", middle
        r.bone(bone, head, tail, parent, **flesh)
        r.constrain(bone, "STRETCH_TO", handles[n + 1])


def _hinge(r: Rigger, control: str, socket: str) -> str:
    """Add a parent that stays on a socket, and turns with that or with the root."""
    name = r.like(f"HNG-{control}", control, None)
    r.constrain(name, "ARMATURE", {"root": "hinge", socket: "1 - hinge"})
    r.constrain(name, "COPY_LOCATION", socket)
    r.like(control, control, name, control="lr")
    return name


def _cloud_spine(r: Rigger) -> None:
    """Each FK control stands in the middle of its bone, and owns the handle at the end of that."""
    names = ["Hips", "Spine", "RibCage", "Chest", "Neck", "Head"]
    middles = [a.lerp(b, 0.5) for a, b in pairwise(TRUNK)]
    r.bone("P-MSTR-Torso", middles[0], middles[0] + 0.2 * BACK, "root", control="lr")
    parent = r.like("MSTR-Torso", "P-MSTR-Torso", "P-MSTR-Torso", control="lr")
    owners = [r.like("MSTR-Hips", parent, parent, control="lr")]
    r.bone("MSTR-Chest", middles[2], middles[2] + 0.2 * UP, parent, control="lr")
    for n, name in enumerate(names[:4]):
        parent = r.bone(f"FK-{name}", middles[n], middles[n] + 0.1 * UP, parent, control="lr")
        owners.append(parent)
        r.like(f"IK-{name}", parent, "MSTR-Torso")
        r.like(f"IK-CTR-{name}", parent, "MSTR-Chest")
        r.constrain(f"IK-{name}", "COPY_TRANSFORMS", f"IK-CTR-{name}", influence=min(n / 2, 1))
        r.constrain(parent, "COPY_TRANSFORMS", f"IK-{name}", "ik_spine")
    r.bone("FK-Neck", *TRUNK[4:6], parent, control="lr")
    r.bone("FK-Head", *TRUNK[5:7], None)
    _hinge(r, "FK-Head", r.like("ROOT-Head", "FK-Head", "FK-Neck"))
    owners[5:] = ["FK-Head"]
    owners = [
        r.bone(f"ORG-{n}", *e, o) for n, e, o in zip(names, pairwise(TRUNK), owners, strict=True)
    ]
    _stretch_chain(r, names, TRUNK, owners, GIRTHS)


def _cloud_limb(r: Rigger, limb: str, side: str, points: list, above: str) -> None:
    kinds = ("UpperArm", "Forearm", "Wrist") if limb == "arm" else ("Thigh", "Knee", "Foot", "Toes")
    names, switch = [f"{kind}.{side}" for kind in kinds], f"ik_{limb}_{side}"
    fk = ik = org = socket = r.bone(f"ROOT-{names[0]}", *points[:2], above, control="lr")
    master, pole = f"IK-MSTR-{names[2]}", f"IK-POLE-{names[0]}"
    out = pole_place(*points[:3])
    for control, ends in ((master, points[2:4]), (pole, (out, out + 0.1 * UP))):
        r.bone(f"P-{control}", *ends, None)
        r.constrain(f"P-{control}", "ARMATURE", {"root": "1 - follow", above: "follow"})
        r.like(control, f"P-{control}", f"P-{control}", control="lr")
    target = master
    if limb == "leg":
        r.bone(
            f"ROLL-{names[2]}", points[2] + 0.1 * BACK, points[2] + 0.2 * BACK, master, control="r"
        )
        target = r.bone(f"RIK-{names[2]}", points[3], points[2], master)
        r.constrain(target, "COPY_ROTATION", f"ROLL-{names[2]}", local=True)
    for n, (name, ends) in enumerate(zip(names, pairwise(points), strict=True)):
        fk = r.bone(f"FK-{name}", *ends, fk, control="lr")
        ik = r.bone(f"IK-{name}", *ends, (ik, ik, target, master)[n])
        org = r.bone(f"ORG-{name}", *ends, org)
        r.constrain(org, "COPY_TRANSFORMS", fk)
        if n < 3:
            r.constrain(org, "COPY_TRANSFORMS", ik, switch)
    if limb == "leg":
        r.like(fk, fk, None, control="lr")
        r.constrain(fk, "ARMATURE", {f"FK-{names[2]}": f"1 - {switch}", ik: switch})
    _hinge(r, f"FK-{names[0]}", socket)
    r.constrain(f"IK-{names[1]}", "IK", f"IK-{names[2]}", chain_count=2, pole=pole)
    _stretch_chain(r, names, points, [f"ORG-{name}" for name in names], _RADII[limb], cut=2)
    turned = {"from_min_y_rot": -1, "from_max_y_rot": 1, "to_min_y_rot": 0.9, "to_max_y_rot": -0.9}
    maps = {"map_from": "ROTATION", "map_to": "ROTATION", "from_rotation_mode": "SWING_TWIST_Y"}
    r.constrain(f"STR-{names[0]}", "TRANSFORM", f"ORG-{names[0]}", local=True, **maps, **turned)


def cloud(droop: float = 0.7, **options: bool) -> bpy.types.Object:
    """In CloudRig's manner: FK and IK chains drive handles, between which bendy bones stretch."""
    r = Rigger("Cloud")
    r.switches = {**_LIMBS, "ik_spine": 0, "hinge": 0, "follow": 0}
    r.bone("root", (0, 0, 0), (0, 0.4, 0), None, control="lr")
    _cloud_spine(r)
    for side in SIDES:
        arm, digits = arm_points(side, droop)
        collar = r.bone(f"FK-Shoulder.{side}", *arm[:2], "ORG-Neck", control="lr")
        _stretch_chain(r, [f"Shoulder.{side}"], arm[:2], [collar], [0.04])
        _cloud_limb(r, "arm", side, arm[1:], collar)
        _cloud_limb(r, "leg", side, leg_points(side), "ORG-Hips")
        for digit, points in digits.items():
            names = [f"Finger_{digit.title()}{n}.{side}" for n in (1, 2, 3)]
            owners = [f"ORG-Wrist.{side}"]
            for name, ends in zip(names, pairwise(points), strict=True):
                owners.append(r.bone(f"FK-{name}", *ends, owners[-1], control="lr"))
            _stretch_chain(r, names, points, owners[1:], [_FINGER] * 3)
    return r.build(**options)


def _auto_limb(r: Rigger, limb: str, side: str, points: list, above: str) -> None:
    """The deforming halves hang from the trajectory bone, and only constraints place them."""
    kinds = ("arm", "forearm", "hand") if limb == "arm" else ("thigh", "leg", "foot")
    (upper, lower, end), s, switch = kinds, f".{side.lower()}", f"ik_{limb}_{side}"
    handle, pole, out = f"c_{end}_ik{s}", f"c_{limb}_pole{s}", pole_place(*points[:3])
    r.bone(handle, *points[2:4], None, control="lr")
    r.bone(pole, out, out + 0.1 * UP, None, control="l")
    r.constrain(handle, "CHILD_OF", "c_traj")
    r.constrain(pole, "CHILD_OF", handle if limb == "leg" else "c_traj")
    target = r.like(f"c_{end}_ik_offset{s}", handle, handle, control="lr")
    if limb == "leg":
        spin = r.bone(f"c_foot_spin_ik{s}", *points[3:], target, control="r")
        target = r.like(f"foot_ik_target{s}", target, spin)
    fk = ik = base = above
    for kind, ends in zip(kinds[:2], pairwise(points), strict=False):
        fk = r.bone(f"c_{kind}_fk{s}", *ends, fk, control="r")
        ik, base = r.bone(f"{kind}_ik{s}", *ends, ik), r.bone(kind + s, *ends, base)
        r.constrain(base, "COPY_ROTATION", r.like(f"{kind}_fk{s}", fk, fk))
        r.constrain(base, "COPY_ROTATION", ik, switch)
    r.constrain(ik, "IK", target, chain_count=2, pole=pole)
    fk = r.bone(f"c_{end}_fk{s}", *points[2:4], fk, control="r")
    r.bone(end + s, *points[2:4], base, flesh=_RADII[limb][2])
    r.constrain(end + s, "COPY_ROTATION", fk)
    r.constrain(end + s, "COPY_ROTATION", target, switch)
    joint = r.like(f"c_stretch_{limb}{s}", base, upper + s, 0.2, control="l")
    halves, (thick, thin) = [a.lerp(b, 0.5) for a, b in pairwise(points)], _RADII[limb][:2]
    still = r.bone(f"{upper}_twist{s}", points[0], halves[0], above)
    r.constrain(still, "DAMPED_TRACK", joint)
    r.like(f"c_{upper}_twist_offset{s}", still, still, flesh=thick, control="r")
    r.bone(f"{upper}_stretch{s}", halves[0], points[1], "c_traj", flesh=thick)
    r.bone(f"{lower}_stretch{s}", points[1], halves[1], "c_traj", flesh=thin)
    r.constrain(f"{upper}_stretch{s}", "COPY_LOCATION", still, head_tail=1)
    r.constrain(f"{lower}_stretch{s}", "COPY_LOCATION", joint)
    for kind, aim in ((upper, joint), (lower, end + s)):
        r.constrain(f"{kind}_stretch{s}", "COPY_ROTATION", kind + s)
        r.constrain(f"{kind}_stretch{s}", "STRETCH_TO", aim)
    twist = r.bone(f"{lower}_twist{s}", halves[1], points[2], f"{lower}_stretch{s}", flesh=thin)
    r.constrain(twist, "COPY_ROTATION", end + s)
    r.constrain(twist, "DAMPED_TRACK", end + s)
    if limb == "leg":
        toes = r.bone(f"toes_01{s}", *points[3:], end + s, flesh=_RADII[limb][3])
        for kind, parent, by in (("fk", fk, ""), ("ik", target, switch)):
            control = r.like(f"c_toes_{kind}{s}", toes, parent, control="r")
            r.constrain(toes, "COPY_ROTATION", control, by)


def auto(droop: float = 0.0, **options: bool) -> bpy.types.Object:
    """In Auto-Rig Pro's manner: a reversed pelvis, Child Of on the handles, and loose halves."""
    r = Rigger("Auto", "XYZ")
    r.switches = dict(_LIMBS)
    r.bone("c_pos", (0, 0, 0), (0, 0.4, 0), None, control="lr")
    r.like("c_traj", "c_pos", "c_pos", 0.7, control="lr")
    parent = r.bone("c_root_master.x", *TRUNK[:2], "c_traj", control="lr")
    r.bone("c_root.x", TRUNK[1], TRUNK[0], parent, control="lr")
    r.like("root.x", "c_root.x", "c_root.x", flesh=GIRTHS[0])
    for n, name in enumerate(("spine_01", "spine_02", "spine_03", "neck", "head"), 1):
        if name == "head":
            parent = r.bone("head_scale_fix.x", *TRUNK[5:], parent)
        parent = r.bone(f"c_{name}.x", *TRUNK[n : n + 2], parent, control="lr")
        r.like(f"{name}.x", parent, parent, flesh=GIRTHS[n])
    for side in SIDES:
        (arm, digits), leg, s = arm_points(side, droop), leg_points(side), f".{side.lower()}"
        collar = r.bone(f"c_shoulder{s}", *arm[:2], "c_spine_03.x", control="lr")
        r.like(f"shoulder{s}", collar, collar, flesh=0.04)
        hip = r.bone(
            f"c_thigh_b{s}", leg[0] + 0.06 * UP, leg[0], "c_root.x", flesh=0.03, control="lr"
        )
        _auto_limb(r, "arm", side, arm[1:], collar)
        _auto_limb(r, "leg", side, leg, hip)
        for digit, points in digits.items():
            parent = f"hand{s}"
            for n, ends in enumerate(pairwise(points), 1):
                parent = r.bone(f"c_{digit}{n}{s}", *ends, parent, flesh=_FINGER, control="r")
    return r.build(**options)


def _toon_chain(r: Rigger, names: list, points: list, owners: list, radii: list, top: str) -> str:
    """Add deforming bones, in a line of their own, that go from one toon handle to the next."""
    handles = [name.replace("_def", "_toon") for name in (*names, f"end_{names[-1]}")]
    for handle, head, owner in zip(handles, points, [*owners, owners[-1]], strict=True):
        r.bone(handle, head, head + 0.03 * BACK, owner, control="l")
    for n, (name, ends) in enumerate(zip(names, pairwise(points), strict=True)):
        top = r.bone(name, *ends, top, flesh=radii[n])
        r.constrain(name, "COPY_LOCATION", handles[n])
        r.constrain(name, "COPY_ROTATION", r.like(f"{name}_mstr", name, owners[n]))
        r.constrain(name, "STRETCH_TO", handles[n + 1])
    return top


def _blen_limb(r: Rigger, limb: str, side: str, points: list, above: str, top: str) -> None:
    """The FK controls themselves follow the IK chain, and correctives lie beside each joint."""
    kinds = ("arm", "forearm", "hand") if limb == "arm" else ("thigh", "shin", "foot", "toe")
    s, switch, out = f"_{side}", f"ik_{limb}_{side}", pole_place(*points[:3])
    pole = r.bone(f"{limb}_pole{s}", out, out + 0.1 * UP, "master", control="l")
    if limb == "arm":
        handle = r.bone(f"hand_ik_ctrl{s}", *points[2:4], "master", control="lr")
        pivot = r.bone(f"hand_ik_pivot_point{s}", points[3], points[2], handle, control="r")
        r.constrain(f"shoulder_auto{s}", "DAMPED_TRACK", handle, f"0.15 * {switch}")
    else:
        sole = points[2] * Vector((1, 1, 0)) + 0.06 * BACK
        handle = r.bone(f"sole_ctrl{s}", sole, sole - 0.2 * BACK, "master", control="lr")
        pivot = r.bone(f"foot_ik_ctrl{s}", points[3], points[2], handle, control="lr")
    fk, ik, owners = above, above, []
    for n, (kind, ends) in enumerate(zip(kinds, pairwise(points), strict=True)):
        free = {"control": "r"} if n == 3 else {}
        ik = r.bone(f"{kind}_ik{s}", *ends, (ik, ik, pivot, handle)[n], **free)
        fk = r.bone(f"{kind}_fk{s}", *ends, fk, control="r", connected=n > 0)
        r.constrain(fk, "COPY_ROTATION", ik, switch)
        owners.append(fk)
    r.constrain(f"{kinds[1]}_ik{s}", "IK", f"{kinds[2]}_ik{s}", chain_count=2, pole=pole)
    names = [f"{kind}_def{s}" for kind in kinds]
    _toon_chain(r, names, points, owners, _RADII[limb], top)
    for n in (1, 2):
        for word, way in (("up", 0.03 * BACK), ("low", -0.03 * BACK)):
            name = f"{kinds[n]}_fix_{word}{s}"
            r.bone(name, points[n] + way, points[n], names[n - 1], flesh=0.012)
            r.constrain(name, "COPY_ROTATION", owners[n], local=True, influence=0.4)


def blen(droop: float = 0.2, **options: bool) -> bpy.types.Object:
    """In BlenRig's manner: connected FK bones that masters bend, toon handles and correctives."""
    r = Rigger("Blen", "XYZ")
    r.switches = {**_LIMBS, "ik_spine": 0, "hinge": 0}
    r.bone("master", (0, 0, 0), (0, 0.4, 0), None, control="lr")
    parent = r.bone("master_torso", TRUNK[1], TRUNK[1] + 0.3 * BACK, "master", control="lr")
    owners = [r.bone("pelvis_ctrl", TRUNK[1], TRUNK[0], parent, control="r")]
    r.bone("torso_fk_ctrl", TRUNK[1], TRUNK[4], parent, control="r")
    r.bone("torso_ik_ctrl", TRUNK[4], TRUNK[4] + 0.1 * UP, parent, control="lr")
    for n, name in enumerate(("spine_1", "spine_2", "spine_3", "neck", "head"), 1):
        parent = r.bone(f"{name}_fk", *TRUNK[n : n + 2], parent, control="r", connected=n > 1)
        owners.append(parent)
        if n < 4:
            mixed = {"local": True, "mix_mode": "ADD"}
            r.constrain(parent, "COPY_ROTATION", "torso_fk_ctrl", "0.33 - 0.33 * ik_spine", **mixed)
            r.like(f"{name}_ik", parent, f"spine_{n - 1}_ik" if n > 1 else "master_torso")
            r.constrain(parent, "COPY_ROTATION", f"{name}_ik", "ik_spine")
    r.constrain(
        "spine_2_ik", "IK", r.like("chest_ik", "spine_3_fk", "torso_ik_ctrl"), chain_count=2
    )
    r.constrain("spine_3_ik", "COPY_ROTATION", "chest_ik")
    names = [f"{name}_def" for name in ("pelvis", "spine_1", "spine_2", "spine_3", "neck", "head")]
    _toon_chain(r, names, TRUNK, owners, GIRTHS, "master")
    for side in SIDES:
        (arm, digits), s = arm_points(side, droop), f"_{side}"
        collar = r.bone(f"shoulder_auto{s}", arm[0], arm[0].lerp(arm[3], 0.2), "spine_3_fk")
        collar = r.bone(f"shoulder{s}", *arm[:2], collar, control="r")
        top = _toon_chain(r, [f"clavi_def{s}"], arm[:2], [collar], [0.04], "spine_3_def")
        socket = r.bone(f"arm_hinge{s}", *arm[1:3], collar)
        r.constrain(socket, "COPY_ROTATION", r.like(f"arm_free{s}", socket, "master"), "hinge")
        _blen_limb(r, "arm", side, arm[1:], socket, top)
        _blen_limb(r, "leg", side, leg_points(side), "pelvis_ctrl", "pelvis_def")
        for digit, points in digits.items():
            parent = f"hand_def{s}"
            for n, ends in enumerate(pairwise(points), 1):
                parent = r.bone(f"fing_{digit}_{n}_def{s}", *ends, parent, flesh=_FINGER)
    return r.build(**options)


def with_empties(droop: float = 0.6, *, poles: bool = True) -> bpy.types.Object:
    """A plain skeleton whose limbs reach for empties, from which its hands and feet take turns."""
    r = Rigger("Puppet")
    parent = r.bone("root", (0, 0, 0), (0, 0.4, 0), None)
    for n, name in enumerate(("hips", "spine", "ribs", "chest", "neck", "head")):
        parent = r.bone(name, *TRUNK[n : n + 2], parent, flesh=GIRTHS[n])
    limbs = {"arm": ("upper_arm", "forearm", "hand"), "leg": ("thigh", "shin", "foot", "toe")}
    for side in SIDES:
        arm, digits = arm_points(side, droop)
        collar = r.bone(f"shoulder.{side}", *arm[:2], "chest", flesh=0.04)
        for limb, parent in (("arm", collar), ("leg", "hips")):
            links = pairwise(_ends(limb, side, droop))
            for kind, ends, radius in zip(limbs[limb], links, _RADII[limb], strict=True):
                parent = r.bone(f"{kind}.{side}", *ends, parent, flesh=radius)
        for digit, points in digits.items():
            parent = f"hand.{side}"
            for n, ends in enumerate(pairwise(points), 1):
                parent = r.bone(f"{digit}{n}.{side}", *ends, parent, flesh=_FINGER)
    rig = r.build()
    for side in SIDES:
        for limb, (_, lower, end, *_) in limbs.items():
            lower, end = (rig.pose.bones[f"{kind}.{side}"] for kind in (lower, end))
            ik = lower.constraints.new("IK")
            ik.target, ik.chain_count = _empty(f"{limb} target.{side}"), 2
            ik.target.matrix_world = end.bone.matrix_local
            end.constraints.new("COPY_ROTATION").target = ik.target
            if poles:
                ik.pole_target = _empty(f"{limb} pole.{side}")
                ik.pole_target.location = pole_place(*_ends(limb, side, droop)[:3])
                ik.pole_angle = pole_angle(lower.bone, ik.pole_target.location)
    bpy.context.view_layer.update()
    return rig


def with_spline(droop: float = 0.6) -> bpy.types.Object:
    """The same, but its spine lies on a curve that is hooked to a hip and a chest control."""
    rig, ends = with_empties(droop), {"waist": TRUNK[1], "bust": TRUNK[3]}
    with editing(rig) as bones:
        for name, head in ends.items():
            bone = bones.new(name)
            bone.head, bone.tail, bone.parent = head, head + TRUNK[4] - TRUNK[3], bones["hips"]
            bone.use_deform, bone.roll = False, bones["chest"].roll
    curve = bpy.data.objects.new("Backbone", bpy.data.curves.new("Backbone", "CURVE"))
    bpy.context.scene.collection.objects.link(curve)
    curve.parent, curve.data.dimensions = rig, "3D"
    points = curve.data.splines.new("BEZIER").bezier_points
    points.add(1)
    for number, (name, head) in enumerate(ends.items()):
        point = points[number]
        point.co, point.handle_left, point.handle_right = head, head - 0.08 * UP, head + 0.08 * UP
        hook = curve.modifiers.new(name, "HOOK")
        hook.object, hook.subtarget = rig, name
        hook.vertex_indices_set(range(3 * number, 3 * number + 3))
        hook.matrix_inverse = rig.data.bones[name].matrix_local.inverted()
    spline = rig.pose.bones["ribs"].constraints.new("SPLINE_IK")
    spline.target, spline.chain_count = curve, 2
    copy = rig.pose.bones["chest"].constraints.new("COPY_TRANSFORMS")
    copy.target, copy.subtarget = rig, "bust"
    bpy.context.view_layer.update()
    return rig


def _empty(name: str) -> bpy.types.Object:
    empty = bpy.data.objects.new(name, None)
    bpy.context.scene.collection.objects.link(empty)
    return empty


RIGS = {"cloud": cloud, "auto": auto, "blen": blen, "empties": with_empties, "spline": with_spline}
