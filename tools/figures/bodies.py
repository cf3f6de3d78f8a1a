"""Draw the mannequins and real characters in the same poses, and print how well they follow."""

import argparse
import os
import sys
from math import radians
from pathlib import Path

import bpy
import numpy as np

from figures.characters import ROOT, load
from figures.studio import Figure, render_figures, snapshot
from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.rig.anatomy.body.pose import STANDING
from natural_hand.rig.blender.meshes.rest_character import meshes_of
from natural_hand.rig.kinematics.transforms import transform_points

CHARACTERS = ("makehuman", "rocketbox", "female", "zombie", "quaternius", "robot", "vrm", "kaykit")


def in_degrees(shift: tuple = (0, 0, 0), **angles: float) -> api.BodyPose:
    """Return a pose. A name that ends in ``_L`` or ``_R`` is one side's."""
    names = {n[:-2] + "." + n[-1] if n[-1] in "LR" else n: radians(v) for n, v in angles.items()}
    return api.BodyPose(names, shift)


# fmt: off
POSES = {
    "stand": STANDING,
    "stride": in_degrees(
        (0, 0, -0.034), hip_bend_L=26, knee_bend_L=8, hip_bend_R=-12, knee_bend_R=22,
        toes_bend_R=30, shoulder_raise_R=25, shoulder_swing_R=10, shoulder_raise_L=-12,
        shoulder_swing_L=-25, elbow_bend_R=50, elbow_bend_L=20, spine_twist=12, neck_twist=-12,
    ),
    "wave": in_degrees(
        spine_side=10, neck_side=-10, neck_twist=-20, clavicle_lift_R=25, shoulder_raise_R=125,
        shoulder_swing_R=-30, shoulder_twist_R=-10, elbow_bend_R=45, forearm_twist_R=60,
        shoulder_raise_L=14, shoulder_swing_L=-55, shoulder_twist_L=85, elbow_bend_L=82,
        wrist_bend_L=-50, hip_spread=6, ankle_side=6,
    ),
    "squat": in_degrees(
        (0, 0.16, -0.565), pelvis_bend=18, spine_bend=35, neck_bend=-35, hip_bend=118,
        hip_spread=14, knee_bend=120, ankle_bend=20, shoulder_raise=100, shoulder_swing=35,
        elbow_bend_L=130, elbow_bend_R=10, forearm_twist_R=-80, clavicle_forward=15,
    ),
}
# fmt: on


def make_body(name: str) -> api.Body:
    """Start a scene with a mannequin, "MALE" or "FEMALE", or with a character."""
    if name.isupper():
        open_scene(None)
        return api.add_body(sex=name, percentile=50)
    return api.attach_body(load(name))


def figure_of(body: api.Body, turn: float, label: str = "", extras: tuple = ()) -> Figure:
    """Return a body as it stands, at a stature of 1.75, turned by some degrees."""
    to_body = np.linalg.inv(poser_of(body).to_world())
    return Figure(snapshot([*meshes_of(body.rig), *extras], to_body), turn, label)


def miss(body: api.Body, pose: api.BodyPose) -> float:
    """Apply a pose, and return how far the bones that deform wrists and ankles are from it.

    The result is in millimetres at a stature of 1.75 m.
    """
    body.apply_pose(pose)
    poser = poser_of(body)
    model, to_body = poser.body.model, np.linalg.inv(poser.to_world())
    motions = model.motions(model.values(pose))
    rig, gaps = body.rig.evaluated_get(bpy.context.evaluated_depsgraph_get()), []
    for part, bone in body.bones.items():
        if part.startswith(("hand", "foot", "forearm")):
            head = transform_points(to_body, rig.matrix_world @ rig.pose.bones[bone].head)
            gaps.append(np.linalg.norm(head - model.located(motions, part)))
    return 1000 * float(max(gaps))


def main() -> None:
    """Draw the sheet."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bodies", nargs="+", default=["MALE", "FEMALE", *CHARACTERS])
    parser.add_argument("--turns", nargs="+", type=float, default=[30])
    parser.add_argument("--pixels", type=int, default=130)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs/pictures/bodies.jpg")
    options, columns = parser.parse_args(), []
    for name in options.bodies:
        body, figures, misses = make_body(name), {}, []
        for label, pose in POSES.items():
            misses.append(miss(body, pose))
            figures[label] = figure_of(body, 0)
        print(f"{name:12} {body.stature:.2f} m, off by {max(misses):.3f} mm")
        columns += [[Figure(f.parts, turn) for f in figures.values()] for turn in options.turns]
    open_scene(None)
    render_figures(list(zip(*columns, strict=True)), options.output, (1.2, 2.2), options.pixels)


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # Blender hangs at exit once Rigify has been enabled.
