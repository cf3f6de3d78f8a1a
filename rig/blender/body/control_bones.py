"""Which bones of an armature take a body's pose: those that its animator keys."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import bpy
import numpy as np

from ...anatomy.body.table import ARM, FORWARD, LEG, PARENTS, SPINE, kind_of
from ...kinematics.transforms import Array, inverse, transform_points
from ..character.lookup import CONSTRAINT
from ..ik_targets import TargetLink
from .record import BodyRig

STRETCH = "IK_Stretch"
"""The property with which a Rigify limb grows to reach its handle."""
IK_FK = "IK_FK"
"""The property that blends a Rigify limb from its IK controls at 0 to its FK controls at 1."""
_POLE = 0.45
"""In body space: how far from its elbow or knee a pole that is an object goes. By eye."""
_COPIES = ("COPY_TRANSFORMS", "COPY_ROTATION", "COPY_LOCATION")


@dataclass(frozen=True)
class ControlBone:
    """A bone that goes wherever one segment goes, or an IK target that does."""

    bone: str
    segment: str
    twist: float = 1.0
    """How much of a forearm's twist it takes."""
    moves: bool = False
    """Whether its parent leaves it in the wrong place, so that it needs a location."""
    shrinks: bool = False
    """Whether it starts a Rigify IK limb, which gives a little even with its stretch off."""
    switch: str | None = None
    """The bone whose properties say whether this one is in use, on a Rigify limb."""
    link: TargetLink | None = None
    """The way to it, if it is an object."""
    is_point: bool = False
    """Whether only its place counts, as with a pole."""
    is_seed: bool = False
    """Whether it is in an IK chain, and only tells that where to start."""
    is_hinged: bool = False
    """Whether it goes with its leader but does not turn with it."""

    def owner(self, rig: bpy.types.Object) -> Any:
        """Return the pose bone or the object that has its channels."""
        return self.link.object_of(rig) if self.link else rig.pose.bones[self.bone]


@dataclass(frozen=True)
class ControlLayout:
    """How to write a pose, and where to read it."""

    controls: tuple[ControlBone, ...]
    """Parents first."""
    shown: dict[str, str]
    """The bone that shows each segment's motion."""
    cleared: tuple[str, ...] = ()
    """Controls that would add to the pose, such as tweaks."""
    stretchers: tuple[str, ...] = ()
    """The bones that have the ``STRETCH`` property."""
    is_driven: bool = False
    """Whether constraints stand between the controls and the flesh."""
    leaders: tuple[int, ...] | None = None
    """If the controls were found by trying them: for each, the one that carried it, or -1."""
    turned_by: Mapping[str, str] = field(default_factory=dict)
    """The bones that show a segment's rotation better than those of ``shown`` do."""

    @property
    def is_tried(self) -> bool:
        """Whether the controls were found by trying them."""
        return self.leaders is not None


def is_rigify(rig: bpy.types.Object, body_map: Mapping[str, str]) -> bool:
    """Whether an armature has the controls that Rigify generates for a human."""
    bones, arm = rig.pose.bones, body_map["upper_arm.L"]
    names = ("torso", _rigify_name(arm, "{}_fk"), _rigify_name(arm, "ORG-{}"))
    return arm.startswith("DEF-") and all(name in bones for name in names)


def target_rest(body: BodyRig, link: TargetLink) -> Array:
    """Return where an IK target or a pole would leave its limb at rest, in the armature's space."""
    bone = body.rig.pose.bones[link.bone]
    ik: Any = bone.constraints[link.constraint]
    tip = np.array(bone.bone.tail_local if ik.use_tail else bone.bone.head_local)
    points = body.model.build.points
    ends = [f"{kind}.{side}" for kind in ("hand", "foot") for side in "LR"]
    local = transform_points(inverse(body.place), tip)
    end = min(ends, key=lambda name: float(np.linalg.norm(points[name] - local)))
    matrix = body.rest(body.bones.get(end, link.bone))
    matrix[:3, 3] = tip
    if link.field == "pole_target":
        lower = str(PARENTS[end])
        out = FORWARD * (_POLE if kind_of(end) == "foot" else -_POLE)
        out = body.model.fits[str(PARENTS[lower])][:3, :3].T @ out
        matrix[:3, 3] = transform_points(body.place, points[lower] + out)
    return matrix


def find_controls(body: BodyRig) -> ControlLayout:
    """Return the controls of a body's armature, as its constraints are now."""
    bones = body.rig.pose.bones
    shown = {role: name for role, name in body.bones.items() if role != "root"}
    controls = _deforming(body, shown)
    if body.record.is_mannequin:
        layout = ControlLayout(tuple(controls), shown)
    elif is_rigify(body.rig, shown):
        layout = _rigify(body, shown, controls)
    else:
        found: dict[str, ControlBone] = {}
        for control in controls:
            for each in _sources(body, control, set()):
                found.setdefault(each.bone, each)
        is_driven = any(_constraints(each) for r in found for each in _line(bones[r]))
        is_driven |= found.keys() != {control.bone for control in controls}
        layout = ControlLayout(tuple(found.values()), shown, is_driven=is_driven)
    ordered = sorted(layout.controls, key=lambda control: len(bones[control.bone].parent_recursive))
    return replace(layout, controls=tuple(ordered))


def is_in_use(control: ControlBone, evaluated: bpy.types.Object) -> bool:
    """Whether a control has any effect, as its limb's switches stand."""
    if control.switch is None:
        return True
    switches = evaluated.pose.bones[control.switch]
    if "_fk" in control.bone:
        return bool(switches[IK_FK] > 0)
    is_idle_pole = "_ik_target" in control.bone and not switches.get("pole_vector")
    return bool(switches[IK_FK] < 1 and not is_idle_pole)


def _line(bone: bpy.types.PoseBone) -> list[bpy.types.PoseBone]:
    return [bone, *bone.parent_recursive]


def _deforming(body: BodyRig, shown: dict[str, str]) -> list[ControlBone]:
    """Return the mapped bones, those between them, and those that share their work."""
    bones, roles = body.rig.pose.bones, {name: role for role, name in shown.items()}
    segments = dict(roles)
    for name in roles:
        line = [each.name for each in bones[name].parent_recursive]
        top = next((n for n, each in enumerate(line) if each in roles), 0)
        segments |= {
            each: roles[line[top]]
            for each in line[:top]
            if bones[each].bone.use_deform or not _constraints(bones[each])
        }
    segments |= {name: role for name, role in body.record.strays.items() if name in bones}
    twists: dict[str, float] = {}
    for side in () if body.record.is_mannequin else "LR":
        shares = _twist_shares(body, shown, side)
        twists |= shares
        segments |= dict.fromkeys(shares, f"forearm.{side}")
        segments |= dict.fromkeys(_other_toes(body, shown, side), f"toes.{side}")

    def moves(name: str) -> bool:
        carrier = next(
            (segments[b.name] for b in bones[name].parent_recursive if b.name in segments), None
        )
        wanted: str | None = segments[name]
        if name in roles and wanted:
            wanted = PARENTS[wanted]
            while wanted and wanted not in shown:
                wanted = PARENTS[wanted]
        return carrier is None or carrier != wanted

    return [
        ControlBone(name, role, twists.get(name, 1.0), moves(name))
        for name, role in segments.items()
    ]


def _twist_shares(body: BodyRig, shown: dict[str, str], side: str) -> dict[str, float]:
    """Spread pronation along the forearm, so that neither the elbow nor the wrist takes it all."""
    if f"hand.{side}" not in shown:
        return {}
    forearm, hand = (body.rig.pose.bones[shown[f"{kind}.{side}"]] for kind in ("forearm", "hand"))
    aims = (
        (c for bone in forearm.parent.children for c in bone.constraints) if forearm.parent else ()
    )
    if any(c.type == "DAMPED_TRACK" and getattr(c, "subtarget", "") == forearm.name for c in aims):
        return {}  # Its skin fades from a bone that does not twist.
    elbow, wrist = (body.rest(bone.name)[:3, 3] for bone in (forearm, hand))
    span, shares = wrist - elbow, {}
    for bone in forearm.children_recursive:
        offset = body.rest(bone.name)[:3, 3] - elbow
        along = float(offset @ span / (span @ span))
        on_line = np.linalg.norm(offset - along * span) < 0.06 * np.linalg.norm(span)
        if on_line and 0.15 < along < 0.98 and bone.bone.use_deform and hand not in _line(bone):
            shares[bone.name] = (1 + along) / 2
    if any(_constraints(body.rig.pose.bones[name]) for name in shares):
        return {forearm.name: 0.0}  # The rig twists them by itself.
    return {forearm.name: 0.25 if shares else 0.5, **shares}


def _other_toes(body: BodyRig, shown: dict[str, str], side: str) -> list[str]:
    """Return the siblings of a toe, where each toe has its own bone."""
    if f"toes.{side}" not in shown:
        return []
    toe, foot = (body.rig.pose.bones[shown[f"{kind}.{side}"]] for kind in ("toes", "foot"))
    start, ankle = (body.rest(bone.name)[:3, 3] for bone in (toe, foot))
    return [
        bone.name
        for bone in foot.children
        if bone != toe
        and bone.bone.use_deform
        and np.linalg.norm(body.rest(bone.name)[:3, 3] - start)
        < 0.6 * np.linalg.norm(start - ankle)
    ]


def _constraints(bone: bpy.types.PoseBone) -> list[Any]:
    return [
        each
        for each in bone.constraints
        if each.enabled and not each.name.startswith(CONSTRAINT) and "LIMIT" not in each.type
    ]


def _sources(body: BodyRig, control: ControlBone, seen: set[str]) -> Iterator[ControlBone]:
    """Yield a bone, and the controls that it copies or reaches for, in a rig made by hand."""
    bones, is_copy = body.rig.pose.bones, False
    seen.add(control.bone)
    for constraint in _constraints(bones[control.bone]):
        source = getattr(constraint, "subtarget", "")
        if getattr(constraint, "target", None) != body.rig or source not in bones or source in seen:
            continue
        if constraint.type in _COPIES:
            is_copy |= constraint.type == "COPY_TRANSFORMS" and constraint.influence == 1
            yield from _sources(body, replace(control, bone=source, moves=True), seen)
        elif constraint.type == "IK":
            end = next(
                (name for name, up in PARENTS.items() if up == control.segment), control.segment
            )
            yield ControlBone(_handle(body, source), end, moves=True)
            if constraint.pole_target == body.rig and constraint.pole_subtarget in bones:
                upper = PARENTS[control.segment] or control.segment
                yield ControlBone(constraint.pole_subtarget, upper, moves=True)
    if not is_copy:
        yield control


def _handle(body: BodyRig, target: str) -> str:
    """Return the top control over an IK target, as of a foot's roll, that carries no other limb."""
    bones, place = body.rig.pose.bones, body.rest(target)[:3, 3]
    near = 0.3 * float(np.linalg.norm(body.place[:3, 0]))
    shared = {each.name for name in body.bones.values() for each in _line(bones[name])}
    handle = target
    for bone in bones[target].parent_recursive:
        if bone.name in shared or np.linalg.norm(body.rest(bone.name)[:3, 3] - place) > near:
            break
        handle = bone.name
    return handle


def _rigify_name(deform: str, pattern: str) -> str:
    """Return a name that Rigify derives from a deform bone's, such as ``thigh_fk.L``."""
    base, dot, suffix = deform.removeprefix("DEF-").partition(".")
    return f"{pattern.format(base)}{dot}{suffix}"


def _rigify_switch(body: BodyRig, shown: dict[str, str], segment: str) -> str | None:
    """Return the bone that has the switches of a segment's limb, if it is in one."""
    kind, _, side = segment.partition(".")
    first = next((limb[0] for limb in (ARM[1:], LEG) if kind in limb), None)
    name = _rigify_name(shown[f"{first}.{side}"], "{}_parent") if first else ""
    bone = body.rig.pose.bones.get(name)
    return name if bone and bone.get(IK_FK) is not None else None


def _rigify(body: BodyRig, shown: dict[str, str], deforming: list[ControlBone]) -> ControlLayout:
    """Match both the FK and the IK controls, so that the pose holds at any blend of the two."""
    bones, controls = body.rig.pose.bones, {}
    cleared, stretchers = ["hips", "chest"], []
    for control in (each for each in deforming if each.bone.startswith("DEF-")):
        kind = kind_of(control.segment)
        patterns = {"{}_fk": kind in ("pelvis", *SPINE), "{}": False}
        patterns |= {"{}_ik": kind in ("hand", "foot"), "{}_ik_target": True}
        for pattern, moves in patterns.items():
            name = _rigify_name(control.bone, pattern)
            shrinks = pattern == "{}_ik" and kind in ("upper_arm", "thigh")
            switch = _rigify_switch(body, shown, control.segment) if pattern != "{}" else None
            controls[name] = ControlBone(name, control.segment, 0.0, moves, shrinks, switch)
        extras = ("{}_tweak", "tweak_{}", "{}_heel_ik", "{}_spin_ik")
        cleared += [_rigify_name(control.bone, pattern) for pattern in extras]
        stretchers.append(_rigify_name(control.bone, "{}_parent"))
    torso = "spine_1" if "spine_1" in shown else "pelvis"
    controls |= {name: ControlBone(name, name) for name in ("neck", "head") if name in shown}
    controls["torso"] = ControlBone("torso", torso, moves=True)
    originals = {role: f"ORG-{name.removeprefix('DEF-')}" for role, name in shown.items()}
    return ControlLayout(
        tuple(control for name, control in controls.items() if name in bones),
        {role: name if name in bones else shown[role] for role, name in originals.items()},
        tuple(name for name in cleared if name in bones),
        tuple(
            name for name in stretchers if name in bones and bones[name].get(STRETCH) is not None
        ),
        is_driven=True,
    )
