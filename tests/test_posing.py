"""Blending, copying between hands, tweaks and relaxed limits."""

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import MM, assert_same_pose, keyed_frames, random_poses, select_only

from natural_hand import api
from natural_hand.api.hand.handle import model_of
from natural_hand.rig.anatomy.hand.controls import JOINTS
from natural_hand.rig.anatomy.hand.model import DIGITS
from natural_hand.rig.blender.versions import animation_curves

TWEAKS = {"index_middle": (0.2, -0.3, 0.4), "thumb_metacarpal": (-0.1, 0.2, 0.3)}


@given(st.floats(0, 1), st.sets(st.sampled_from(DIGITS)))
def test_a_blend_moves_the_chosen_digits_that_share_of_the_way(bare, blend, digits):
    bare.apply_posture("HALT")
    start, end = bare.pose.values, api.posture_pose("OK").values
    bare.apply_posture("OK", blend=blend, digits=digits)
    for name, value in bare.pose.values.items():
        share = blend if name.split("_")[0] in digits else 0
        assert value == pytest.approx(start[name] + share * (end[name] - start[name]), abs=1e-6)


def test_a_copy_to_the_other_hand_is_its_mirror_image(bare):
    left = api.add_hand(side="L", skin=False)
    wrist = bare.rig.pose.bones["wrist.R"]
    wrist.location, wrist.rotation_quaternion = (0.3, 0.1, 0.2), (0.8, 0.2, -0.4, 0.4)
    for pose in random_poses(8):
        bare.apply_pose(api.Pose(tweaks=TWEAKS, **pose.values))
        bare.copy_to(left, wrist=True)
        np.testing.assert_allclose(left.landmarks() * (-1, 1, 1), bare.landmarks(), atol=0.01 * MM)


def test_the_operators_reach_either_hand_or_both(addon, active, scene):
    with pytest.raises(RuntimeError, match="no left hand"):
        addon.apply_posture(posture="FIST", hands="BOTH")
    assert active.pose == api.Pose()
    left, fist = api.add_hand(side="L", skin=False), api.posture_pose("FIST")
    addon.apply_posture(posture="FIST", hands="OTHER")
    assert_same_pose(left.pose, fist)
    addon.copy_pose(mode="SWAP")
    assert_same_pose(active.pose, fist)
    assert left.pose == api.Pose()
    scene.tool_settings.use_keyframe_insert_auto = True
    addon.copy_pose(mode="MIRROR", digits={"index"})
    assert_same_pose(left.pose, api.Pose().blend(fist, digits=["index"]))
    assert {curve.data_path.split('"')[1][:5] for curve in animation_curves(left.rig)} == {
        "index",
        "wrist",
    }
    assert not keyed_frames(active.rig)
    second = api.add_hand(side="L", skin=False)
    with pytest.raises(RuntimeError, match="Select one left hand"):
        addon.copy_pose()
    select_only(active.rig, second.rig)
    addon.copy_pose(mode="COPY", digits=set(DIGITS))
    assert_same_pose(second.pose, fist)


@pytest.mark.parametrize("side", ["L", "R"])
def test_tweaks_turn_the_bones_as_numpy_says(side):
    hand, random = api.add_hand(side=side, skin=False), np.random.default_rng(1)
    model = model_of(hand)
    for pose in random_poses(5):
        hand.apply_pose(pose)
        plain = hand.landmarks()
        hand.set_tweaks(**{name: random.uniform(-0.5, 0.5, 3) for name in JOINTS})
        values = [hand.pose.values[name] for name in model.mechanism.controls]
        expected = model.landmarks(values, hand.pose.tweaks)
        np.testing.assert_allclose(hand.landmarks(), expected, atol=0.01 * MM)
        assert np.abs(expected - plain).max() > 5 * MM


def test_a_tweak_is_keyed_only_once_it_is_used(bare, scene):
    bare.insert_keys(1)
    assert len(animation_curves(bare.rig)) == 20
    bare.set_tweaks(index_middle=(0, 0, 0.3))
    bare.insert_keys(5)
    bare.apply_pose(api.Pose())
    bare.insert_keys(9)
    assert len(animation_curves(bare.rig)) == 23
    scene.frame_set(5)
    assert bare.pose.tweaks["index_middle"] == pytest.approx((0, 0, 0.3))
    scene.frame_set(9)
    assert bare.pose.tweaks == {}


def test_relaxed_limits_let_a_finger_bend_further_and_change_nothing_else(addon, active):
    active.apply_posture("OK")
    before, size = active.landmarks(), len(active.rig.data.bones)
    drivers = len(active.rig.animation_data.drivers)
    bpy.ops.object.mode_set(mode="POSE")
    addon.relax_limits(relaxed=True)
    assert (active.limits_relaxed, active.rig.mode) == (True, "POSE")
    np.testing.assert_allclose(active.landmarks(), before, atol=0.01 * MM)
    active.set_parameters(middle_flex=-1.7)
    loose = active.landmarks()[12]
    addon.relax_limits(relaxed=False)
    assert np.linalg.norm(active.landmarks()[12] - loose) > 40 * MM
    assert (len(active.rig.data.bones), len(active.rig.animation_data.drivers)) == (size, drivers)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda hand: hand.apply_posture("CUP", blend=float("nan")), "finite"),
        (lambda hand: hand.apply_posture("CUP", digits=["pinky"]), "Unknown digit"),
        (lambda hand: hand.set_tweaks(index=(0, 0, 0)), "Unknown joint"),
        (lambda hand: hand.set_tweaks(index_middle=0.5), "three numbers"),
        (lambda hand: hand.copy_to(hand.rig), "must be a Hand"),
        (lambda hand: hand.touch("thumb"), "Unknown finger"),
        (lambda hand: hand.move_fingertip("index", (0, 1)), "three numbers"),
        (lambda hand: hand.move_fingertip("toe", (0, 1, 2)), "Unknown digit"),
    ],
)
def test_bad_input_changes_nothing(bare, use, message):
    with pytest.raises(api.NaturalHandError, match=message):
        use(bare)
    assert bare.pose == api.Pose()
