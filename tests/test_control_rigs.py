"""Bodies on production control rigs, on IK targets that are objects, and on leaning bind poses."""

import json
from math import radians

import bpy
import numpy as np
import pytest
from humanoids import humanoid
from hypothesis import given, settings
from hypothesis import strategies as st
from mathutils import Matrix, Vector
from scenes.control_rigs import RIGS, auto, cloud, with_empties
from scenes.rigging import switch
from support import (
    FAR,
    MM,
    NEAR,
    POSES,
    add_ball,
    census,
    clothe,
    keys_of,
    miss,
    misses,
    part_in_world,
    poser_of,
    random_body_pose,
    sampled,
    transform_points,
)

from natural_hand import api
from natural_hand.api.body import attach
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene
from natural_hand.rig.anatomy.body.default import default_build
from natural_hand.rig.anatomy.body.model import BodyModel
from natural_hand.rig.blender.meshes.rest_character import meshes_of, read_floats
from natural_hand.rig.blender.scene import editing
from natural_hand.rig.errors import RigError
from natural_hand.rig.solvers.body.limb_feedback import corrections

PARTS = ("pelvis", "spine_1", "upper_arm.L", "thigh.L", "foot.L")
MAPS = {
    "cloud": ("DEF-Hips", "DEF-Spine", "DEF-UpperArm.L", "DEF-Thigh.L", "DEF-Foot.L"),
    "auto": ("root.x", "spine_01.x", "c_arm_twist_offset.l", "c_thigh_twist_offset.l", "foot.l"),
    "blen": ("pelvis_def", "spine_1_def", "arm_def_L", "thigh_def_L", "foot_def_L"),
    "spline": ("hips", "spine", "upper_arm.L", "thigh.L", "foot.L"),
}


@pytest.fixture(autouse=True)
def no_hands(monkeypatch):
    """Building the hands takes most of the time of attaching, and is not what is tested here."""

    def refuse(*_, **__):
        raise RigError("No hands")

    monkeypatch.setattr(attach, "attach_hands", refuse)


def skin(rig):
    """Return the evaluated points of all meshes."""
    depsgraph = bpy.context.evaluated_depsgraph_get()
    meshes = [each.evaluated_get(depsgraph) for each in meshes_of(rig)]
    points = (read_floats(each.data.vertices, "co", 3) for each in meshes)
    return np.vstack([*map(transform_points, (np.array(m.matrix_world) for m in meshes), points)])


def hand_size(body, chosen=None):
    """Return how far the skin of the right hand lies from its wrist, and which points that is."""
    gaps = np.linalg.norm(skin(body.rig) - body.joints()["hand.R"], axis=1)
    chosen = gaps < 0.2 if chosen is None else chosen
    return gaps[chosen].max(), chosen


def off_target(body, target):
    return np.linalg.norm(part_in_world(poser_of(body), "HAND", "R") - target)


def in_world(body, point):
    return transform_points(poser_of(body).to_world(), point)


def state(rig):
    bases = [np.array(each.matrix_basis).tolist() for each in rig.pose.bones]
    return bases, census(), len(bpy.data.scenes)


def aim_at_empties(rig, names, count):
    for bone in (rig.pose.bones[name] for name in names):
        ik = bone.constraints.new("IK")
        ik.target, ik.chain_count = bpy.data.objects.new(bone.name, None), count
        ik.target.location = bone.bone.tail_local
        bpy.context.scene.collection.objects.link(ik.target)


@pytest.mark.long
@pytest.mark.parametrize("name", MAPS)
def test_a_control_rig_takes_poses_on_its_controls_in_ik_and_in_fk(name):
    rig = RIGS[name]()
    rig.location, rig.rotation_euler.z, before = (2, -1, 0.3), 1, state(rig)[0]
    body = api.attach_body(rig)
    assert (tuple(body.bones[part] for part in PARTS), state(rig)[0]) == (MAPS[name], before)
    size, hand = hand_size(body)
    for switches in ({}, {"ik_": 0, "ik_spine": 1, "hinge": 1}):
        switch(rig, **switches)
        for pose in (POSES["stride"], POSES["wave"]):
            assert miss(body, pose) < 1
            assert hand_size(body, hand)[0] == pytest.approx(size, abs=0.02)
            model = poser_of(body).body.model
            assert np.abs(model.values(body.pose) - model.values(pose)).max() < radians(3)
    body.insert_keys(1)
    keyed = [rig.pose.bones[path.split('"')[1]] for path, *_ in keys_of(rig)]
    assert name == "spline" or all(each.custom_shape for each in keyed)


def test_handles_left_on_deform_and_without_shapes_are_no_flesh():
    body = api.attach_body(auto(shapes=False, on_deform=True))
    assert tuple(body.bones[part] for part in PARTS) == MAPS["auto"]
    assert body.reach(FAR).strategy
    assert off_target(body, FAR) < 2 * MM


def test_fingers_on_a_free_handle_come_along():
    rig = auto()
    with editing(rig) as bones:
        handle = bones.new("grip.r")
        handle.head, handle.tail = bones["hand.r"].head, bones["hand.r"].tail
        handle.parent, handle.use_deform = bones["c_traj"], False
        for finger in bones["hand.r"].children:
            finger.parent = handle
    rig.pose.bones["grip.r"].custom_shape = rig.pose.bones["c_traj"].custom_shape
    body = api.attach_body(rig)
    size, hand = hand_size(body)
    assert body.reach(NEAR).strategy
    assert hand_size(body, hand)[0] == pytest.approx(size, abs=0.02)


@pytest.mark.long
def test_a_pose_holds_as_a_slider_plays_from_ik_to_fk():
    rig = auto()
    with editing(rig) as bones:
        knob = bones.new("knob")
        knob.head, knob.tail, knob.use_deform = (1, 0, 0), (1, 0, 0.1), False
    for variable in (curve.driver.variables[0] for curve in rig.animation_data.drivers):
        variable.type, target = "TRANSFORMS", variable.targets[0]
        target.id, target.bone_target, target.transform_space = rig, "knob", "LOCAL_SPACE"
    for frame, value in ((9, 0), (1, 1)):
        rig.pose.bones["knob"].location.x = value
        rig.pose.bones["knob"].keyframe_insert("location", frame=frame)
    body = api.attach_body(rig)
    assert miss(body, POSES["wave"]) < 1
    in_ik = body.joints()
    go_to_frame(9)
    for name, place in body.joints().items():
        np.testing.assert_allclose(place, in_ik[name], atol=2 * MM, err_msg=name)


@pytest.mark.long
def test_moves_keep_the_feet_of_hinged_fk_legs_planted():
    rig = cloud()
    switch(rig, ik_=0, ik_spine=1, hinge=1)
    rig.pose.bones["root"].location = 3, 2, 0
    body = api.attach_body(rig)
    body.apply_pose(POSES["stand"])
    target = in_world(body, FAR)
    frames = body.key_reach(target).frames
    go_to_frame(frames[1])
    assert off_target(body, target) < 2 * MM
    toes = poser_of(body).body.model.located(sampled(body, np.arange(*frames)), "toes.L")
    assert np.ptp(toes, axis=0).max() < 2 * MM
    ball = add_ball((3.5, 1.5, 0.05), 0.04)
    throw = body.throw(ball, in_world(body, (0, -9, 1)), 80, speed=15)
    assert misses(body, ball, throw)["slide"] < 5 * MM


@pytest.mark.long
@pytest.mark.parametrize("is_animated", [False, True])
def test_moves_key_update_and_remove_ik_targets_that_are_objects(is_animated):
    body = api.attach_body(with_empties())
    handle, pole = (bpy.data.objects[f"arm {kind}.R"] for kind in ("target", "pole"))
    for frame, pose in ((60, "wave"), (1, "stand"))[not is_animated :]:
        body.apply_pose(POSES[pose])
        body.insert_keys(frame)
    assert {path for path, *_ in keys_of(pole)} == {"location"}
    objects = [each for each in bpy.data.objects if each.animation_data]
    before, path = [keys_of(each) for each in objects], sampled(body, np.array([1.0, 20, 60]))
    go_to_frame(5)
    body.key_reach(NEAR, duration=15)
    (move,) = body.moves()
    assert bool(handle.animation_data.nla_tracks) == is_animated
    move.update(target=(-0.35, -0.3, 1.3))
    go_to_frame(20)
    assert (off_target(body, (-0.35, -0.3, 1.3)) < 2 * MM, move.stale) == (True, None)
    move.remove()
    assert [keys_of(each) for each in objects] == before
    assert not any(each.animation_data.nla_tracks for each in objects)
    np.testing.assert_allclose(sampled(body, np.array([1.0, 20, 60])), path, atol=1e-3)


def test_a_throw_goes_onto_ik_targets_and_comes_off_again():
    body, ball = api.attach_body(with_empties()), add_ball((0.5, -0.5, 0.05), 0.04)
    throw = body.throw(ball, (0, -9, 1), 50, speed=15)
    assert keys_of(bpy.data.objects["leg target.L"])
    assert misses(body, ball, throw)["slide"] < 5 * MM
    body.moves()[0].remove()
    assert not bpy.data.actions


@pytest.mark.parametrize(
    ("ends", "count", "is_straight"), [(("paw", "boot"), 3, False), (("fore", "low"), 2, True)]
)
def test_bare_ik_targets_without_poles(ends, count, is_straight):
    rig = humanoid()
    with editing(rig) as bones:
        for upper, lower in (("arm", "fore"), ("leg", "low")) * is_straight:
            for side in "LR":
                bones[f"{upper}.{side}"].tail.y = bones[f"{lower}.{side}"].head.y = 0
    aim_at_empties(rig, [f"{name}.{side}" for name in ends for side in "LR"], count)
    body = api.attach_body(rig)
    assert max(miss(body, POSES[name]) for name in ("squat", "wave")) < 1


def test_a_finger_that_stays_behind_refuses_every_pose(scene):
    rig = auto()
    body, anchor = api.attach_body(rig), bpy.data.objects.new("Anchor", None)
    scene.collection.objects.link(anchor)
    anchor.location = rig.data.bones["c_index1.r"].head_local
    rig.pose.bones["c_index1.r"].constraints.new("COPY_LOCATION").target = anchor
    before = state(rig)
    for verb in (body.reach, body.key_reach, lambda _: api.attach_body(rig)):
        with pytest.raises(api.NaturalHandError, match=r"would tear 'Auto'.*'c_index\d\.r'"):
            verb(NEAR)
        assert state(rig) == before


def test_a_mesh_that_does_not_go_with_its_bones_is_refused():
    rig = humanoid()
    ends = {each.name: (each.head_local, each.tail_local) for each in rig.data.bones[1:]}
    clothe(rig, ends, 0.03).modifiers.new("Again", "ARMATURE").object = rig
    before = state(rig)
    with pytest.raises(api.NaturalHandError, match="would tear 'Flesh'"):
        api.attach_body(rig)
    assert state(rig) == before


def test_hands_that_cannot_be_built_are_reported_and_do_not_block_the_body():
    remarks = []
    body = attach.attach_with_remarks(auto(), None, remarks, inside=False)
    assert (body.hands, remarks) == ({}, ["The hands were left out. No hands"])


def leaning(degrees, axis, bone):
    """Return a skeleton whose bind pose leans, and which one bone stands upright."""
    rig, pivot = humanoid(), Vector((0, 0, 0.95))
    lean = Matrix.Translation(pivot) @ Matrix.Rotation(radians(degrees), 4, axis)
    lean @= Matrix.Translation(-pivot)
    with editing(rig) as bones:
        for each in bones:
            each.transform(lean)
    rest = rig.data.bones[bone].matrix_local
    rig.pose.bones[bone].matrix_basis = rest.inverted() @ lean.inverted() @ rest
    return rig


@settings(max_examples=8)
@given(
    degrees=st.floats(8, 90) | st.floats(-90, -8),
    axis=st.sampled_from("XY"),
    bone=st.sampled_from(["hips", "root"]),
)
def test_up_is_where_the_character_stands_as_posed(degrees, axis, bone):
    open_scene(None)
    rig = leaning(degrees, axis, bone)
    body = api.attach_body(rig)
    body.apply_pose(api.BodyPose())
    heads = rig.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones
    np.testing.assert_allclose(heads["head"].head, (0, 0, 1.6), atol=0.02)
    np.testing.assert_allclose(heads["front.L"].head, (0.1, -0.13, 0.02), atol=0.02)


@pytest.mark.parametrize("change", [{"floor": [[2, 0, 0, 0]] * 3}, {"flesh": {"hips": "tail"}}])
def test_a_damaged_floor_or_list_of_flesh_says_so(change):
    rig = leaning(40, "X", "hips")
    body = api.attach_body(rig)
    rig["natural_hand_body"] = json.dumps(json.loads(rig["natural_hand_body"]) | change)
    with pytest.raises(api.NaturalHandError, match="damaged"):
        body.joints()


@given(seed=st.integers(0, 999), shift=st.tuples(*[st.floats(-0.02, 0.02)] * 3))
def test_feedback_brings_back_a_wrist_whose_shoulder_lies_elsewhere(seed, shift):
    model = BodyModel(default_build("MALE", 1.75))
    pose = random_body_pose(seed)
    wanted = model.motions(model.values(api.BodyPose({**pose.angles, "elbow_bend.R": 1.2})))[None]
    shown, index = wanted.copy(), model.skeleton.index
    shown[:, [index[f"{name}.R"] for name in ("upper_arm", "forearm", "hand")], :3, 3] += shift
    turns = corrections(model, wanted, shown, swivels=True)[0, :, :3, :3]
    joints = [model.located(shown[0], f"{name}.R") for name in ("upper_arm", "forearm", "hand")]
    upper, lower = np.diff(joints, axis=0)
    wrist = joints[0] + turns[index["upper_arm.R"]] @ upper + turns[index["forearm.R"]] @ lower
    assert np.linalg.norm(wrist - model.located(wanted[0], "hand.R")) < 0.7 * MM
