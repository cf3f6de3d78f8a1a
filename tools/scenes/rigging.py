"""Building a skinned control rig from a list of bones, constraints and switches."""

from math import atan2

import bpy
import numpy as np
from mathutils import Matrix, Vector

from natural_hand.rig.blender.scene import editing
from scenes.characters import clothe

SIDES = {"L": 1, "R": -1}
BACK, UP = Vector((0, 1, 0)), Vector((0, 0, 1))
TRUNK = [Vector((0, y, z)) for y, z in ((0, 0.93), (-0.01, 1.05), (-0.02, 1.17), (-0.01, 1.3))]
TRUNK += [Vector((0, y, z)) for y, z in ((0.01, 1.48), (0, 1.58), (0, 1.78))]
"""The heads of the pelvis, three spine bones, the neck and the head, and the crown."""
GIRTHS = (0.105, 0.1, 0.105, 0.115, 0.045, 0.085)
_FINGERS = {
    "index": (0.09, -0.027, 0.042, 0.025, 0.023),
    "middle": (0.094, -0.006, 0.046, 0.028, 0.024),
    "ring": (0.089, 0.014, 0.043, 0.027, 0.024),
    "pinky": (0.081, 0.032, 0.034, 0.02, 0.021),
}
_THUMB = (
    (0.022, -0.022, -0.01),
    (0.052, -0.052, -0.02),
    (0.076, -0.07, -0.026),
    (0.098, -0.086, -0.03),
)


def arm_points(side: str, droop: float) -> tuple[list[Vector], dict[str, list[Vector]]]:
    """Return the joints from the collar to the knuckles, and four points for each digit."""
    shoulder, turn = Vector((0.18, 0.01, 1.43)), Matrix.Rotation(droop, 3, "Y")

    def at(*point: float) -> Vector:
        return (shoulder + turn @ Vector(point)) * Vector((SIDES[side], 1, 1))

    digits = {"thumb": [at(0.54 + x, y, z) for x, y, z in _THUMB]}
    for name, (x, y, *links) in _FINGERS.items():
        ends = np.cumsum([0, *links])
        digits[name] = [at(0.54 + x + each, y, -1.2 * each**2) for each in ends]
    collar = Vector((0.03 * SIDES[side], -0.03, 1.44))
    return [collar, at(0, 0, 0), at(0.28, 0.025, 0), at(0.54, 0, 0), at(0.63, 0, 0)], digits


def leg_points(side: str) -> list[Vector]:
    """Return the hip, the knee, the ankle, the ball and the tip of the toes."""
    points = (0, 0.92), (-0.025, 0.5), (0.01, 0.08), (-0.12, 0.025), (-0.19, 0.025)
    return [Vector((0.095 * SIDES[side], y, z)) for y, z in points]


def pole_place(top: Vector, middle: Vector, end: Vector) -> Vector:
    """Return a point out from an elbow or a knee, in the plane of its limb."""
    return middle + 0.45 * (middle - top - (middle - top).project(end - top)).normalized()


class Rigger:
    """Collects a rig, and builds it in one pass."""

    def __init__(self, name: str, mode: str = "QUATERNION") -> None:
        self.name, self._mode = name, mode
        self._bones: dict[str, dict] = {}
        self._constraints: list[tuple] = []
        self.switches: dict[str, float] = {}

    def bone(self, name: str, head: Vector, tail: Vector, parent: str | None, **more) -> str:
        """Add a bone. ``flesh`` is a radius; ``control`` names its free channels, from "lr"."""
        self._bones[name] = {"head": Vector(head), "tail": Vector(tail), "parent": parent, **more}
        return name

    def like(self, name: str, other: str, parent: str | None, share: float = 1, **more) -> str:
        """Add a bone that starts and points as another does."""
        head, tail = (self._bones[other][end] for end in ("head", "tail"))
        return self.bone(name, head, head.lerp(tail, share), parent, **more)

    def constrain(self, bone: str, kind: str, target: str | dict, by: str = "", **fields) -> None:
        """Add a constraint, whose influence is an expression ``by`` of the switches.

        The target of an Armature constraint is such an expression for each of some bones.
        """
        self._constraints.append((bone, kind, target, by, fields))

    def build(self, *, shapes: bool = True, on_deform: bool = False) -> bpy.types.Object:
        """Return the skinned rig. ``on_deform`` leaves Deform on for all bones, as on new ones."""
        rig = bpy.data.objects.new(self.name, bpy.data.armatures.new(self.name))
        bpy.context.scene.collection.objects.link(rig)
        self.bone("properties", (0, 0.5, 0), (0, 0.6, 0), None)
        with editing(rig) as bones:
            for name, row in self._bones.items():
                bone = bones.new(name)
                bone.head, bone.tail = row["head"], row["tail"]
                bone.align_roll(UP if abs(bone.vector.normalized().y) > 0.8 else -BACK)
                bone.use_deform = on_deform or "flesh" in row
                bone.inherit_scale = "NONE" if "flesh" in row else "FULL"
                bone.bbone_segments = row.get("segments", 1)
            for name, row in self._bones.items():
                bones[name].parent = bones.get(row["parent"] or "")
                bones[name].use_connect = row.get("connected", False)
        shape = bpy.data.objects.new("Widget", bpy.data.meshes.new("Widget")) if shapes else None
        for name, row in self._bones.items():
            bone = rig.pose.bones[name]
            bone.rotation_mode = self._mode
            if free := row.get("control"):
                bone.custom_shape = shape
                bone.lock_location = ["l" not in free] * 3
                bone.lock_rotation = ["r" not in free] * 3
        for name, value in self.switches.items():
            rig.pose.bones["properties"][name] = float(value)
        for row in self._constraints:
            self._add_constraint(rig, *row)
        self._skin(rig)
        bpy.context.view_layer.update()
        return rig

    def _add_constraint(self, rig, bone, kind, target, by, fields) -> None:
        added, fields = rig.pose.bones[bone].constraints.new(kind), dict(fields)
        if kind == "ARMATURE":
            for name, weight in target.items():
                each = added.targets.new()
                each.target, each.subtarget = rig, name
                self._drive(rig, each, "weight", weight)
        else:
            added.target, added.subtarget = rig, target
        if kind == "CHILD_OF":
            added.set_inverse_pending = False
            added.inverse_matrix = rig.data.bones[target].matrix_local.inverted()
        if kind == "STRETCH_TO":
            added.volume = "NO_VOLUME"
            added.rest_length = (self._bones[target]["head"] - self._bones[bone]["head"]).length
        if pole := fields.pop("pole", None):
            added.pole_target, added.pole_subtarget = rig, pole
            added.pole_angle = pole_angle(rig.data.bones[bone], self._bones[pole]["head"])
        if fields.pop("local", False):
            added.owner_space = added.target_space = "LOCAL"
        for field, value in fields.items():
            setattr(added, field, value)
        if by:
            self._drive(rig, added, "influence", by)

    def _drive(self, rig: bpy.types.Object, owner: object, field: str, expression: str) -> None:
        driver = owner.driver_add(field).driver
        driver.expression = expression
        for name in (each for each in self.switches if each in expression):
            variable = driver.variables.new()
            variable.name, variable.targets[0].id = name, rig
            variable.targets[0].data_path = f'pose.bones["properties"]["{name}"]'

    def _skin(self, rig: bpy.types.Object) -> None:
        rows = {name: row for name, row in self._bones.items() if row.get("flesh")}
        for radius in sorted({row["flesh"] for row in rows.values()}):
            ends = {
                name: (
                    row["head"],
                    row["tail"] + (row["tail"] - row["head"]).normalized() * radius / 2,
                )
                for name, row in rows.items()
                if row["flesh"] == radius
            }
            clothe(rig, ends, radius)


def pole_angle(lower: bpy.types.Bone, pole: Vector) -> float:
    """Return the angle with which a pole leaves a chain of two bones at rest."""
    top = lower.parent
    line = (lower.tail_local - top.head_local).normalized()
    across, out = (
        v - v.project(line) for v in (top.matrix_local.col[0].xyz, pole - top.head_local)
    )
    return atan2(out.cross(across).dot(line), out.dot(across))


def switch(rig: bpy.types.Object, frame: float | None = None, **values: float) -> None:
    """Set those of a rig's switches whose names start with some words, and key them at a frame."""
    bone = rig.pose.bones["properties"]
    for name in bone.keys():  # noqa: SIM118 - a bone is no mapping
        for value in (v for start, v in values.items() if name.startswith(start)):
            bone[name] = float(value)
            if frame is not None:
                bone.keyframe_insert(f'["{name}"]', frame=frame)
    rig.update_tag()
    bpy.context.view_layer.update()
