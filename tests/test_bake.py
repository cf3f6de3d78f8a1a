"""Baking to plain keys, and exporting them."""

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mathutils.kdtree import KDTree
from skeletons import build, wave
from support import MM, census, generate_rigify, keyed_frames, keys_of, skin_points

from natural_hand import api, cli
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene
from natural_hand.rig.blender.versions import animation_curves, assign_action
from natural_hand.rig.kinematics.channels import compose, decompose
from natural_hand.rig.motion.key_reduction import joined, reduce_keys

FRAMES = (1, 7, 13, 20)


@pytest.fixture
def acting():
    """A character whose arm moves while its right hand closes."""
    character = build("unreal").armature
    wave(character, "arm1R")
    hand = api.attach_hands(character)["R"]
    hand.key_motion("GETTING", 1, 20)
    return hand


def film(armature, frames=FRAMES):
    shots = []
    for frame in frames:
        go_to_frame(frame)
        shots.append(skin_points(armature))
    return np.array(shots)


def farthest(one, other):
    return np.linalg.norm(one - other, axis=-1).max()


@given(st.integers(0, 10**6))
def test_channels_give_their_transforms_back(seed):
    random = np.random.default_rng(seed)
    channels = np.hstack([random.normal(size=(9, 7)), random.uniform(0.1, 3, (9, 3))])
    channels[0, 7:] *= -1
    again = decompose(compose(channels))
    assert np.allclose(compose(again), compose(channels))
    assert ((again[1:, 3:7] * again[:-1, 3:7]).sum(axis=1) >= 0).all()


@given(st.integers(0, 10**6), st.floats(0.01, 3))
def test_reduced_keys_stay_within_their_tolerance(seed, tolerance):
    values, times = np.random.default_rng(seed).normal(size=(60, 3)).cumsum(axis=0), np.arange(60.0)
    assert (
        farthest(joined(times, values, reduce_keys(times, values, tolerance)), values) <= tolerance
    )
    assert len(reduce_keys(times, np.outer(times, (1, 2, 3)), tolerance)) == 2


def test_a_character_gets_keys_on_its_own_bones_and_can_go_back(acting, scene):
    character = acting.character
    character.pose.bones["index_02_r"].rotation_mode = "ZXY"
    character.pose.bones["ring_02_r"].rotation_mode = "AXIS_ANGLE"
    character.data.bones["arm1R"].use_local_location = False
    for frame in (1, 20):
        character.location.x = frame / 50
        character.keyframe_insert("location", frame=frame)
        acting.influence = 0.5 + frame / 40
        acting.key_influence(frame)
    original, keys, ours = character.animation_data.action, keys_of(character), keys_of(acting.rig)
    expected = film(character)

    assert api.bake(character, frames=(1, 20)) == character
    assert scene.frame_current == 20
    assert character.animation_data.action != original
    assert farthest(film(character), expected) < 0.01 * MM
    assert (acting.influence, keyed_frames(character)) == (0, list(range(1, 21)))

    counts = census()
    api.bake(character, frames=range(1, 21))
    assert census() == counts
    acting.take_over()
    assert (character.animation_data.action, keys_of(character)) == (original, keys)
    assert keys_of(acting.rig) == ours
    assert farthest(film(character), expected) < 0.01 * MM

    api.bake(character, frames=(1, 20))
    api.detach_hands(character)
    assert farthest(film(character), expected) < 0.01 * MM


def test_a_bake_that_the_user_has_edited_is_kept(acting):
    edited = api.bake(acting.rig, frames=(1, 5)).animation_data.action
    animation_curves(acting.character)[0].keyframe_points[0].co.y += 0.1
    name = edited.name
    api.bake(acting.rig, frames=(1, 5))
    assert edited in bpy.data.actions.values(), name


def test_the_nla_and_fractional_steps(acting):
    data = acting.character.animation_data
    data.nla_tracks.new().strips.new("Wave", 4, data.action)
    data.action, data.action_blend_type = None, "ADD"
    expected = film(acting.character, (2.5, 9.5, 11.25))
    api.bake(acting.character, frames=(2, 11.25), step=0.5)
    assert farthest(film(acting.character, (2.5, 9.5, 11.25)), expected) < 0.01 * MM


@pytest.mark.parametrize(("error", "share"), [(0.2 * MM, 0.75), (2 * MM, 0.4)])
def test_keys_are_reduced_within_the_error(acting, error, share):
    character, frames = acting.character, range(1, 81)
    character.scale = (2, 2, 2)
    character.pose.bones["middle_01_r"].rotation_mode = "XYZ"
    acting.key_motion("GETTING", 1, 80)
    expected = film(character, frames)
    every = len(keys_of(api.bake(character, frames=frames)))
    api.bake(character, frames=frames, error=error)
    assert error / 20 < farthest(film(character, frames), expected) < error
    assert len(keys_of(character)) < every * share


def test_several_actions(acting):
    character, rig = acting.character, acting.rig
    waving, closing = character.animation_data.action, rig.animation_data.action
    both = film(character)
    for each in (character, rig):
        each.animation_data.action = None
    wave(character, "chest", frames=(5, 9))
    bowing = character.animation_data.action
    character.pose.bones["chest"].rotation_quaternion = (1, 0, 0, 0)
    waving.name, bowing.name = "Wave", "Bow"
    api.bake(character, actions=[(waving, closing), bowing])
    assert rig.animation_data.action is None
    assert farthest(film(character), both) < 0.01 * MM
    assign_action(character, bpy.data.actions["Bow Baked"])
    assert keyed_frames(character) == [5, 6, 7, 8, 9]


def test_our_own_hand_gets_a_deform_only_copy(hand):
    hand.key_motion("CONTAINING", 1, 20)
    wave(hand.rig, "wrist.R")
    hand.rig.keyframe_insert("location", frame=1)
    hand.rig.location.z = 0.3
    hand.rig.keyframe_insert("location", frame=20)
    expected, skin = film(hand.rig), hand.skin
    api.bake(hand.rig, frames=(1, 20))
    counts = census()
    copy = api.bake(hand.rig, frames=(1, 20))
    assert (census(), copy.name, hand.skin) == (counts, "Hand.R Baked", skin)
    assert all(bone.name.startswith("DEF-") for bone in copy.data.bones)
    assert copy.data.bones["DEF-index_middle.R"].parent.name == "DEF-index_proximal.R"
    assert (len(copy.animation_data.drivers), api.find_hands(copy)) == (0, {})
    assert farthest(film(hand.rig), expected) == 0
    bpy.data.objects.remove(hand.rig)
    assert farthest(film(copy), expected) < 0.01 * MM


@pytest.mark.long
def test_rigify_gets_a_deform_only_copy():
    rig, scene = generate_rigify(), bpy.context.scene
    for frame in (1, 20):
        rig.pose.bones["hand_ik.R"].location = (0.01 * frame, 0, 0.01 * frame)
        rig.pose.bones["hand_ik.R"].keyframe_insert("location", frame=frame)
    api.attach_hands(rig)["R"].key_motion("GETTING", 1, 20)
    copy = api.bake(rig, frames=(1, 20))
    assert set(copy.data.bones.keys()) == {b.name for b in rig.data.bones if b.use_deform}
    assert "DEF-hand.R" in [b.name for b in copy.data.bones["DEF-f_ring.03.R"].parent_recursive]
    scene.frame_set(17)
    for bone in copy.pose.bones:
        assert (bone.head - rig.pose.bones[bone.name].head).length < 0.01 * MM
    tip = "DEF-f_index.03.R"
    assert (copy.pose.bones[tip].tail - rig.pose.bones[tip].tail).length < 0.01 * MM


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frames": (9, 1)}, "first frame and a later"),
        ({"frames": 5}, "first frame and a later"),
        ({"frames": (1, 10**6)}, "at most 200,000"),
        ({"step": 0}, "step must be greater"),
        ({"error": -1}, "negative"),
        ({"actions": ["Wave"]}, "must be Blender actions"),
        ({"actions": []}, "at least one"),
    ],
)
def test_bad_options_change_nothing(acting, options, message):
    before = census()
    with pytest.raises(api.NaturalHandError, match=message):
        api.bake(acting.character, **options)
    assert (census(), acting.influence) == (before, 1)


def assert_same_cloud(actual, expected, tolerance):
    """Exporters split and reorder vertices."""
    tree = KDTree(len(actual))
    for number, point in enumerate(actual):
        tree.insert(point, number)
    tree.balance()
    assert max(tree.find(point)[2] for point in expected) < tolerance


@pytest.mark.long
@pytest.mark.parametrize("kind", ["glb", "fbx"])
@pytest.mark.parametrize("source", ["character", "own hand"])
def test_the_command_attaches_poses_and_exports(source, kind, tmp_path):
    def run(*words):
        assert cli.main([str(word) for word in words]) == 0

    shot, output = tmp_path / "shot.blend", tmp_path / f"out.{kind}"
    if source == "character":
        wave(build("mixamo").armature, "arm1R")
        bpy.ops.export_scene.gltf(filepath=str(tmp_path / "in.glb"))
        run("attach", tmp_path / "in.glb", "--posture", "HALT", "--frame", 1, "-o", shot)
    else:
        run("add", "--posture", "HALT", "--frame", 1, "-o", shot)
    run(
        "pose",
        shot,
        "--side",
        "both",
        "--posture",
        "FIST",
        "--frame",
        20,
        "-o",
        shot,
        "--overwrite",
    )
    hand = next(
        iter(api.find_hands(next(o for o in bpy.data.objects if api.find_hands(o))).values())
    )
    expected = film(hand.character or hand.rig)
    if hand.skin:  # Away from the fingertips, engines lack Preserve Volume.
        go_to_frame(1)
        expected = expected[:, expected[0, :, 1] > 0.18]
    run("export", shot, "-o", output)
    open_scene(output)
    (armature,) = (each for each in bpy.data.objects if each.type == "ARMATURE")
    assert len(bpy.data.actions) == 1
    for actual, points in zip(film(armature), expected, strict=True):
        assert_same_cloud(actual, points, 0.3 * MM)


@pytest.mark.long
@pytest.mark.parametrize("kind", ["glb", "fbx"])
def test_the_command_exports_several_actions(acting, kind, tmp_path, capsys):
    acting.character.animation_data.action.name = "Wave"
    acting.rig.animation_data.action.name = "Close"
    shot, output = str(tmp_path / "shot.blend"), tmp_path / f"out.{kind}"
    bpy.ops.wm.save_as_mainfile(filepath=shot)
    assert cli.main(["export", shot, "--action", "Wove", "-o", str(output)]) == 1
    assert "Did you mean Wave?" in capsys.readouterr().err
    assert (
        cli.main(["export", shot, "--action", "Wave", "--action", "Close", "-o", str(output)]) == 0
    )
    open_scene(output)
    names = sorted(action.name.split("|")[-1].split("_")[0] for action in bpy.data.actions)
    assert names == ["Close", "Wave"]


def test_the_command_will_not_hide_a_pose_behind_animated_fingers(tmp_path, capsys):
    wave(build().armature, "J_Bip_L_Index1")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "in.blend"))
    words = [
        "attach",
        str(tmp_path / "in.blend"),
        "--posture",
        "CUP",
        "-o",
        str(tmp_path / "a.blend"),
    ]
    assert cli.main(words) == 1
    assert "--take-over" in capsys.readouterr().err
    assert cli.main([*words, "--take-over", "--save-map", str(tmp_path / "map.json")]) == 0
    assert api.load_bone_map(tmp_path / "map.json")["L"]["wrist"] == "J_Bip_L_Hand"
    assert cli.main(["bake", words[-1], "--copy", "-o", str(tmp_path / "b.blend")]) == 0
    assert keyed_frames(bpy.data.objects["Character Baked"])
