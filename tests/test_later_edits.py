"""What users do to a character after attaching: it keeps working, or Reattach mends it."""

import bpy
import numpy as np
import pytest
from humanoids import humanoid
from hypothesis import given, settings
from hypothesis import strategies as st
from mathutils import Quaternion
from shots import in_editor, push_down
from skeletons import build, to_rest, wave
from support import MM, POSES, add_ball, keys_of, miss, place, select_only, skin_points

from natural_hand import api
from natural_hand.rig.blender.body.record import new_holder
from natural_hand.rig.blender.scene import editing

FRAMES = (1, 8, 15, 30)


def acting(convention="unreal", *, inside=False, turn=(1.2, 0, 0.5), scale=1.3):
    """A turned and scaled character whose right hand closes on a ball, and carries it."""
    character = build(convention).armature
    character.location, character.rotation_euler = (1, 2, 0.3), turn
    character.scale = (scale,) * 3
    hand = api.attach_hands(character, inside=inside)["R"]
    bpy.context.scene.frame_set(15)
    ball = add_ball((0, 0, 0), 0.035 * abs(scale))
    hand.grip(ball)
    hand.pick_up(ball)
    return character, ball


def apply(character, *, with_rig=False, **parts):
    others = (each for each in character.children if with_rig or each.type == "MESH")
    select_only(character, *others)
    bpy.ops.object.transform_apply(**parts)


def played(character, ball):
    found = []
    for frame in FRAMES:
        bpy.context.scene.frame_set(frame)
        corners = np.array(ball.matrix_world)[:3] @ np.vstack([np.eye(3) * 0.03, np.ones(3)])
        hand = api.find_hands(character)["R"]
        found.append(np.vstack([skin_points(character), corners.T, hand.landmarks()]))
    return np.array(found)


def assert_grips(character):
    hand = api.find_hands(character)["L"]
    size = np.linalg.norm(np.diff(hand.landmarks()[[0, 9, 10, 11, 12]], axis=0), axis=1).sum()
    ball = add_ball((0, 0, 0), 0.2 * size)
    hand.grip(ball)
    bpy.context.view_layer.update()
    centre = np.array(ball.matrix_world.translation)
    gaps = np.linalg.norm(hand.landmarks()[[4, 8, 12]] - centre, axis=1) / size - 0.2
    assert ((gaps > -0.01) & (gaps < 0.12)).all(), gaps
    assert np.linalg.norm(skin_points(character) - centre, axis=1).min() > 0.18 * size


@pytest.mark.long
@pytest.mark.parametrize(
    ("convention", "inside", "with_rig", "location"),
    [
        ("unreal", False, False, False),
        ("unreal", False, True, True),
        ("webxr", False, False, True),
        ("mixamo", True, False, False),
    ],
)
def test_apply_transform_changes_nothing_that_plays(convention, inside, with_rig, location):
    character, ball = acting(convention, inside=inside)
    before = played(character, ball)
    apply(character, with_rig=with_rig, location=location)
    assert character.scale[:] == (1, 1, 1)
    assert np.abs(played(character, ball) - before).max() < 0.05 * MM
    assert_grips(character)


@pytest.mark.long
@settings(max_examples=3)
@given(st.tuples(*[st.floats(-3, 3)] * 3), st.sampled_from([0.01, 2.5]), st.booleans())
def test_any_part_of_a_transform_can_be_applied_twice(turn, scale, scale_first):
    bpy.ops.wm.read_homefile(use_empty=True)
    character, ball = acting(turn=turn, scale=scale)
    before = played(character, ball)
    for is_scale in (scale_first, not scale_first):
        apply(character, location=not is_scale, rotation=not is_scale, scale=is_scale)
        assert np.abs(played(character, ball) - before).max() < 0.05 * MM


@pytest.mark.long
@pytest.mark.parametrize("inside", [False, True])
@pytest.mark.parametrize("stretch", [(-1, 1, 1), (1.5, 1, 1)], ids=["mirror", "stretch"])
def test_an_applied_mirror_or_stretch_is_noticed_and_mended(stretch, inside):
    character, _ = acting(inside=inside, turn=(0, 0, 0), scale=1)
    hand, ball = api.find_hands(character)["L"], add_ball((0, 0, 0), 0.035)
    keys = keys_of(hand.rig)
    character.scale = stretch
    apply(character)
    with pytest.raises(api.NaturalHandError, match=r"rest pose .* has changed .* Reattach"):
        hand.grip(ball)
    if stretch[0] < 0:
        with pytest.raises(api.NaturalHandError, match="Reattach"):
            hand.apply_posture("FIST")
    api.reattach_hands(character)
    assert keys_of(hand.rig) == keys
    assert_grips(character)
    hand.apply_posture("FIST")
    points = hand.landmarks()
    assert points[12, 2] < points[9, 2] - 0.01  # The palms face down.


def test_an_arm_that_gets_another_rest_pose_takes_its_hand_along():
    character = build("vroid", mesh=False).armature
    hand = api.attach_hands(character)["R"]
    hand.influence = 0
    arm = character.pose.bones[api.bone_map_of(character)["R"]["wrist"]].parent
    arm.rotation_quaternion = Quaternion((0.3, 0.2, 1), 0.8)
    before = hand.landmarks()
    select_only(character)
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.armature_apply()
    bpy.ops.object.mode_set(mode="OBJECT")
    hand.take_over()
    assert np.abs(hand.landmarks() - before).max() < 0.1 * MM
    assert hand.move_fingertip("index", before[8]) < 0.1 * MM


def test_a_moved_finger_joint_is_noticed_but_still_poses():
    character, _ = acting()
    hand = api.find_hands(character)["R"]
    with editing(character) as bones:
        bones["index_02_r"].head.z += 0.01
    hand.apply_posture("FIST")
    with pytest.raises(api.NaturalHandError, match="Reattach"):
        hand.move_fingertip("index", (0, 0, 0))
    tip = api.reattach_hands(character)["R"].landmarks()[8]
    assert hand.move_fingertip("index", tip) < 0.1 * MM


@pytest.mark.parametrize("inside", [False, True])
@pytest.mark.parametrize("where", ["meta", "solo", "muted solo"])
def test_attach_leaves_fingers_that_move_in_a_meta_strip_or_a_soloed_track(where, inside):
    character = build("unreal").armature
    wave(character, "index_01_r")
    push_down(character).select = True
    track = character.animation_data.nla_tracks[0]
    if where == "meta":
        in_editor(character, bpy.ops.nla.meta_add)
    else:
        wave(character, "head")
        track.is_solo, track.mute = True, where == "muted solo"

    def skin():
        return [bpy.context.scene.frame_set(n) or skin_points(character) for n in FRAMES]

    before = np.array(skin())
    assert np.ptp(before, axis=0).max() > 0.02
    hands = api.attach_hands(character, inside=inside)
    assert (hands["R"].influence, hands["L"].influence) == (0, 1)
    assert np.abs(skin() - before).max() < 0.1 * MM


def duplicate_visible():
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.object.duplicate()
    (copy,) = (each for each in bpy.context.selected_objects if each.parent is None)
    copy.location.x += 2
    return copy


@pytest.mark.parametrize("is_old", [False, True])
def test_a_duplicate_has_a_body_of_its_own(is_old, tmp_path):
    body = api.attach_body(humanoid())
    body.apply_profile("STIFF_BACK")
    body.strategies = ["CROUCH", "DIRECT"]
    if is_old:  # Release 0.1 kept the body on a hidden empty.
        new_holder(body.rig, "Body")["natural_hand_body"] = body.rig.pop("natural_hand_body")
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "old.blend"))
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "old.blend"))
        body = api.find_body(bpy.data.objects["Figure"])
    before, twin = place(body), api.find_body(duplicate_visible())
    assert (twin.ranges, twin.strategies) == (body.ranges, ["CROUCH", "DIRECT"])
    twin.reach((1.8, -0.4, 1.2))
    assert np.linalg.norm(place(twin) - (1.8, -0.4, 1.2)) < 2 * MM
    assert np.array_equal(place(body), before)
    api.detach_body(body.rig)
    assert (api.find_body(body.rig), body.rig.children, list(body.rig.keys())) == (None, (), [])
    assert api.find_body(twin.rig)


def test_a_body_to_which_a_mirror_is_applied_still_faces_its_front():
    body = api.attach_body(humanoid())
    body.apply_pose(POSES["wave"])
    joints = body.joints()
    to_rest(body.rig)
    body.rig.scale.x = -1
    apply(body.rig)
    for mirrored in (body, api.attach_body(body.rig)):
        assert miss(mirrored, POSES["wave"]) < 0.1
        for name, point in mirrored.joints().items():
            assert np.abs(point * (-1, 1, 1) - joints[name]).max() < 1 * MM, name
