"""What several test files share.

The scenes and measures that the docs' figures use too are in ``tools/scenes`` and
``tools/measures``. Tests take them from here.
"""

# ruff: noqa: F401

import os
import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np
import pytest
from measures.bodies import miss
from measures.characters import Flesh, skin_points
from measures.grips import Gaps, gripping_digits
from measures.reaches import against_actor, agreement, gains_of_rising, survey_reaches
from measures.skin import FINGERS, Anatomy, Surface, evaluated_shape
from measures.throws import ball_at, learn_pitch, misses, peaks, sampled
from scenes import props
from scenes.bodies import CHARACTERS, POSES, in_degrees, make_body
from scenes.characters import FILES, FOLDER, HANDS, clothe, generate_rigify, load, make_hand
from scenes.props import PROPS, add_ball
from scenes.segments import cut_up, loose_object, shuffled
from scenes.shots import ahead, with_clip
from scenes.throws import GOAL, RELEASE, thrown

from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.hand.handle import hand_rig_of, model_of
from natural_hand.api.reach.solve import part_in_world
from natural_hand.rig.anatomy.body.table import FREE, RANGES
from natural_hand.rig.anatomy.hand.controls import CONTROLS
from natural_hand.rig.blender.hand.pose import control_bones
from natural_hand.rig.blender.names import bones_by_role, deform_bone
from natural_hand.rig.blender.scene import units_per_metre
from natural_hand.rig.blender.versions import animation_curves
from natural_hand.rig.kinematics.transforms import transform_points

ROOT = Path(__file__).resolve().parent.parent
SCRIPTS = ROOT / "tests" / "scripts"
MM = 0.001
NEAR, FAR, LOW = (-0.2, -0.4, 1.2), (0.75, -0.55, 1.2), (-0.25, -0.4, 0.1)
"""Targets that the mannequin's right hand reaches upright, by twisting and by crouching."""


def shared_data(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs ../shared/data/{name}")
    return path


def sweep(cases, *quick):
    """Cases for ``parametrize``, of which all but the quick ones run only with ``--long``."""
    assert set(quick) <= set(cases)
    return [pytest.param(case, marks=() if case in quick else pytest.mark.long) for case in cases]


def run(*command, status=0, cwd=None, timeout=600, **environment):
    """Run a child process, check its status and return all that it printed."""
    done = subprocess.run(
        [str(part) for part in command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        cwd=cwd,
        timeout=timeout,
        env=os.environ | {name: str(value) for name, value in environment.items()},
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def run_python(*arguments, **options):
    return run(sys.executable, *arguments, **options)


def random_poses(count, seed=0):
    """Poses near rest, across the ranges and beyond them."""
    random = np.random.default_rng(seed)
    values = random.uniform(-1.2, 1.6, (count, 20)) * random.choice([0.05, 0.4, 1.0], (count, 20))
    return [api.Pose(**dict(zip(CONTROLS, row, strict=True))) for row in values]


def worst_bone_error(hand, *, place=None, count=25):
    """How far any deform bone is from numpy's, in the model's units.

    The controls are set directly and unclamped, as an animator sets them. ``place`` is the
    transform from the model to the world.
    """
    model = model_of(hand)
    segments = model.mechanism.skeleton.segments
    controls = control_bones(hand_rig_of(hand))
    bones = bones_by_role(hand.rig, [deform_bone(each.name, hand.side) for each in segments])
    to_model = np.linalg.inv(np.eye(4) if place is None else np.array(place))
    worst = 0.0
    for pose in random_poses(count):
        for name, bone in controls.items():
            bone.rotation_euler.x = pose.values[name]
        rig = hand.rig.evaluated_get(bpy.context.evaluated_depsgraph_get())
        motions = model.mechanism.motions([pose.values[name] for name in controls])
        for segment, motion, bone in zip(segments, motions, bones, strict=True):
            posed = rig.pose.bones[bone.name]
            # The third point is off the bone's line, so that a wrong roll shows.
            points = [posed.head, posed.tail, posed.head + posed.z_axis * posed.length]
            actual = transform_points(to_model @ np.array(rig.matrix_world), np.array(points))
            side = segment.head + segment.rest[:3, 2] * segment.length
            expected = transform_points(motion, [segment.head, segment.tail, side])
            worst = max(worst, np.linalg.norm(actual - expected, axis=1).max())
    return worst


def select_only(*objects):
    bpy.context.view_layer.update()
    for each in bpy.context.view_layer.objects:
        each.select_set(each in objects)
    bpy.context.view_layer.objects.active = objects[0]


def keyed_frames(rig):
    return sorted({key.co.x for curve in animation_curves(rig) for key in curve.keyframe_points})


def keys_of(rig):
    """Every key of the active action, as (data path, index, frame, value)."""
    return {
        (curve.data_path, curve.array_index, *key.co)
        for curve in animation_curves(rig)
        for key in curve.keyframe_points
    }


def assert_same_pose(actual, expected):
    assert actual.values == pytest.approx(expected.values, abs=1e-5)
    assert actual.tweaks.keys() == expected.tweaks.keys()
    for name, turn in expected.tweaks.items():
        assert actual.tweaks[name] == pytest.approx(turn, abs=1e-5)


def enter_tweak_mode(rig, start):
    """Push the action into a strip that starts at a frame, and edit it there."""
    data = rig.animation_data
    track = data.nla_tracks.new()
    strip = track.strips.new("Acting", start, data.action)
    data.action = None
    data.nla_tracks.active, track.select, strip.select = track, True, True
    editor = bpy.context.screen.areas[0]
    editor.type = "NLA_EDITOR"
    select_only(rig)
    with bpy.context.temp_override(area=editor):
        bpy.ops.nla.tweakmode_enter()


def census():
    kinds = ("objects", "armatures", "meshes", "materials", "images", "actions")
    return {kind: len(getattr(bpy.data, kind)) for kind in kinds}


def delete_bone(rig, name):
    select_only(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.remove(rig.data.edit_bones[name])
    bpy.ops.object.mode_set(mode="OBJECT")


def link_hand(path, *, override):
    """Save a skinned hand to a library, link it into an empty file and return its rig."""
    hand = api.add_hand()
    collection = bpy.data.collections.new("Library")
    for each in (hand.rig, hand.skin):
        collection.objects.link(each)
    bpy.data.libraries.write(str(path), {collection})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(path), link=True) as (_, loaded):
        loaded.collections = ["Library"]
    collection = loaded.collections[0]
    if override:
        scene, layer = bpy.context.scene, bpy.context.view_layer
        collection = collection.override_hierarchy_create(scene, layer, do_fully_editable=True)
    else:
        bpy.context.scene.collection.children.link(collection)
    return next(each for each in collection.objects if each.type == "ARMATURE")


def random_body_pose(seed, *, at_ends=False):
    """A pose within the ranges, or with every joint near one end."""
    random = np.random.default_rng(seed)
    shares = random.choice([0.01, 0.99], len(RANGES)) if at_ends else random.random(len(RANGES))
    angles = {
        name: (low + (high - low) * share) * (0.6 if name in FREE else 1)
        for (name, (low, high)), share in zip(RANGES.items(), shares, strict=True)
    }
    return api.BodyPose(angles, random.uniform(-0.4, 0.4, 3))


def place(body, part="HAND", side="R"):
    """Where the part that reaches is, in the world."""
    return part_in_world(poser_of(body), part, side)


def assert_sound(body, ball, throw, target, side="R", stretch=2 * MM):
    """The feet hold, the ball leaves smoothly and clear of the head, and it hits."""
    found = misses(body, ball, throw, side)
    assert max(found["slide"], found["sunk"]) < 5 * MM
    assert found["jump"] < MM
    assert found["stretch"] < stretch
    assert found["kick"] < 0.15
    assert found["head"] > 0
    gap = np.linalg.norm(ball_at(ball, [throw.arrival_frame])[0] - target)
    assert gap < 0.01 * units_per_metre()
