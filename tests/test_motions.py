"""Keyed motions."""

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    FINGERS,
    Anatomy,
    Surface,
    assert_same_pose,
    enter_tweak_mode,
    keys_of,
)

from natural_hand import api
from natural_hand.rig.blender.hand.keys import EASINGS
from natural_hand.rig.blender.versions import animation_curves


def go_to(frame):
    bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)


def pose_keys(curve):
    return [key for key in curve.keyframe_points if key.type != "BREAKDOWN"]


def keyed_frames(rig):
    return sorted({key.co.x for curve in animation_curves(rig) for key in pose_keys(curve)})


@pytest.mark.long
@given(st.integers(-40, 40), st.floats(3, 90), st.floats(0, 1), st.sampled_from(sorted(EASINGS)))
def test_a_motion_fills_its_range_with_one_key_a_posture(bare, start, length, overlap, easing):
    bare.rig.animation_data.action = None
    names = ["HALT", "OK", "POINT"]
    bare.key_motion(names, start, start + length, overlap=overlap, easing=easing)
    curves = animation_curves(bare.rig)
    assert [(len(pose_keys(each)), each.group.name) for each in curves] == [(3, "Hand.R")] * 20
    assert start <= keyed_frames(bare.rig)[0] < keyed_frames(bare.rig)[-1] < start + length + 1e-4
    for frame, name in ((start, "HALT"), (start + length, "POINT")):
        go_to(frame)
        assert_same_pose(bare.pose, api.posture_pose(name))


@pytest.mark.parametrize(
    ("motion", "names"),
    [("GETTING", ("HALT", "GRASP", "FIST")), ("containing", ("EMPTY", "CUP", "CAGE"))],
)
def test_the_two_motions_pass_through_the_taxonomy_both_ways(bare, motion, names):
    bare.key_motion(motion, 1, 41, overlap=0)
    bare.key_motion(motion, 41, 81, overlap=0, reverse=True)
    for frame, name in zip((1, 21, 41, 61, 81), names + names[1::-1], strict=True):
        go_to(frame)
        assert_same_pose(bare.pose, api.posture_pose(name))


def closure(hand, frame):
    go_to(frame)
    low, high = (api.posture_pose(name).values for name in ("HALT", "FIST"))
    names = [f"{finger}_flex" for finger in FINGERS]
    return np.array([(hand.parameters[n] - low[n]) / (high[n] - low[n]) for n in names])


def test_overlap_lets_the_little_finger_lead_and_easing_shapes_the_start(bare):
    bare.key_motion(["HALT", "FIST"], 1, 41, overlap=0.6)
    assert np.diff(closure(bare, 18)).min() > 0.08
    early = {}
    for easing in EASINGS:
        bare.key_motion(["HALT", "FIST"], 1, 41, overlap=0, easing=easing)
        early[easing] = closure(bare, 5)[0]
    assert early["LINEAR"] == pytest.approx(0.1, abs=1e-4)
    assert max(early["SMOOTH"], early["EACH"]) < 0.04 < 0.2 < early["SNAP"]


@pytest.mark.long
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("overlap", [0, 0.4, 1])
def test_the_thumb_stays_out_of_the_fingers(hand, overlap, reverse):
    body = Anatomy(hand)
    hand.key_motion("GETTING", 1, 25, overlap=overlap, reverse=reverse)
    for frame in range(1, 14) if reverse else range(13, 26):
        go_to(frame)
        skin = Surface(body)
        assert min(skin.gap(body.digit("thumb"), body.digit(each)) for each in FINGERS[:2]) > -1.5


def test_a_rerun_replaces_its_own_keys_and_no_others(bare, tmp_path):
    bare.apply_posture("OK")
    bare.insert_keys(1)
    bare.insert_keys(7.5)
    bare.key_motion("CONTAINING", 100, 130)
    theirs = keys_of(bare.rig)
    bare.key_motion("GETTING", 1, 30)
    curve = next(each for each in animation_curves(bare.rig) if "ring_flex" in each.data_path)
    edited = next(key for key in curve.keyframe_points if 8 < key.co.x < 30)
    edited.co.y += 0.1
    theirs.add((curve.data_path, 0, *edited.co))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    hand = api.find_hands(bpy.data.objects["Hand.R"])["R"]
    hand.key_motion(["CUP", "POINT"], 3, 40, overlap=0)
    assert theirs <= keys_of(hand.rig)
    assert {key[2] for key in keys_of(hand.rig) - theirs} & {*keyed_frames(hand.rig)} == {3, 40}


def test_chosen_digits_are_keyed_alone_and_keep_the_other_digits_motion(bare):
    bare.key_motion("GETTING", 1, 30)
    before = {key for key in keys_of(bare.rig) if "index" not in key[0]}
    bare.key_motion(["FIST", "POINT"], 1, 30, digits=["index"])
    assert before <= keys_of(bare.rig)
    assert len(keys_of(bare.rig) - before) == 8


def test_a_motion_lands_on_the_scenes_frames_in_nla_tweak_mode(bare):
    bare.insert_keys(1)
    bare.insert_keys(51)
    enter_tweak_mode(bare.rig, 101)
    for start in (111, 113):
        bare.key_motion(["HALT", "FIST"], start, 131, overlap=0)
    assert keyed_frames(bare.rig) == [1, 13, 31, 51]


@pytest.mark.skipif(bpy.app.version < (4, 4), reason="actions have slots from 4.4")
def test_two_rigs_that_share_an_action_keep_to_their_slots(bare):
    other = api.add_hand(skin=False)
    bare.key_motion("GETTING", 1, 30)
    action, before = bare.rig.animation_data.action, keys_of(bare.rig)
    other.rig.animation_data.action = action
    other.rig.animation_data.action_slot = action.slots.new("OBJECT", "Other")
    for end in (20, 25):
        other.key_motion(["CUP", "OK"], 1, end, overlap=0)
    assert (keys_of(bare.rig), keyed_frames(other.rig)) == (before, [1, 25])


def test_the_operator_keys_a_list_on_both_hands(addon, active):
    left = api.add_hand(side="L", skin=False)
    steps = [{"name": name} for name in ("CUP", "OK", "FIST")]
    addon.key_motion(motion="POSTURES", postures=steps, start=1, end=21, overlap=0, hands="BOTH")
    assert keyed_frames(active.rig) == keyed_frames(left.rig) == [1, 11, 21]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("WAVING", 1, 20), {}, "Unknown motion"),
        ((["CUP"], 1, 20), {}, "two or more"),
        ((["CUP", "CUPP"], 1, 20), {}, "Did you mean CUP"),
        (("GETTING", 20, 1), {}, "after start"),
        (("GETTING", 1, 20), {"easing": "BOUNCE"}, "Unknown easing"),
        (("GETTING", 1, 20), {"overlap": 2}, "from 0 to 1"),
        (("GETTING", 1, 20), {"digits": []}, "at least one digit"),
        (("GETTING", 1, 20), {}, "locked"),
    ],
)
def test_a_refused_motion_changes_no_key(bare, arguments, options, message):
    bare.key_motion("CONTAINING", 1, 20)
    before = keys_of(bare.rig)
    animation_curves(bare.rig)[3].lock = True
    with pytest.raises(api.NaturalHandError, match=message):
        bare.key_motion(*arguments, **options)
    assert keys_of(bare.rig) == before
