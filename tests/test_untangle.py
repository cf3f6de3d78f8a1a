"""In-betweens in which no digit passes through another, measured on the evaluated skin."""

import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from measures.tangles import LIMIT, Digits, key_transition
from shots import retime, whole_state
from support import GOAL, NEAR, add_ball, keyed_frames, keys_of, make_hand, shared_data, sweep

from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.panels.hand.tangles import Lookout
from natural_hand.presets import shipped_postures
from natural_hand.rig.blender.animation.clips import playing_curves
from natural_hand.rig.blender.versions import animation_curves

POSTURES = st.sampled_from(sorted(shipped_postures.postures()))


def key_postures(hand, *names, step=12):
    for number, name in enumerate(names):
        hand.apply_posture(name)
        hand.insert_keys(1 + step * number)


def breakdowns(rig):
    curves = playing_curves(rig)
    return [(c, key) for c in curves for key in c.keyframe_points if key.type == "BREAKDOWN"]


def played(hand, frames):
    return np.array([go_to_frame(each) or [*hand.pose.values.values()] for each in frames])


def test_the_thumb_goes_round_the_index_finger_with_one_breakdown(hand):
    digits, frames = Digits(hand), key_transition(hand, "CUP", "FIST", "plain")
    theirs, (tangle,) = keys_of(hand.rig), hand.tangles()
    assert digits.excess(frames)[0] > 2 * LIMIT
    assert str(tangle) == "Thumb passes through Index at frame 7"
    assert hand.untangle() == api.Untangled(1, ())
    assert digits.excess(frames)[0] < LIMIT
    assert theirs < keys_of(hand.rig)
    assert len(keyed_frames(hand.rig)) == 3
    assert all("thumb" in c.data_path and k.co.x % 1 == 0 for c, k in breakdowns(hand.rig))


@settings(max_examples=8)
@given(POSTURES, POSTURES, st.sampled_from(["untangled", "SMOOTH", "EACH", "SNAP", "LINEAR"]))
def test_no_motion_tangles(hand, first, last, keys):
    frames = key_transition(hand, first, last, keys)
    assert Digits(hand).excess(frames)[0] < LIMIT


@pytest.mark.parametrize("name", sweep(["makehuman", "rocketbox", "female"], "rocketbox"))
def test_no_motion_tangles_on_a_character(name):
    shared_data("characters")
    hand = api.find_hands(make_hand(name).rig)["L"]
    hand.take_over()
    digits, random, plain = Digits(hand), np.random.default_rng(1), []
    for pair in [("CUP", "FIST"), *random.choice(api.postures(), (3, 2)).tolist()]:
        plain.append(digits.excess(key_transition(hand, *pair, "plain"))[0])
        for keys in ("untangled", "SMOOTH"):
            assert digits.excess(key_transition(hand, *pair, keys))[0] < LIMIT, (pair, keys)
    assert max(plain) > LIMIT


@pytest.mark.long
def test_a_spelling_is_clean_from_letter_to_letter(hand):
    digits, text = Digits(hand), "MSTANRE"
    hand.spell(text)
    for start in 5 + 10 * np.arange(len(text) - 1):
        assert digits.excess(np.linspace(start, start + 6, 13))[0] < LIMIT
    hand.moves()[0].remove()
    assert not animation_curves(hand.rig)


def test_a_grips_approach_is_clean(hand):
    digits, ball = Digits(hand), add_ball(np.array([0.3, 0, 0]), 0.02)
    key_postures(hand, "ASL_M")
    go_to_frame(20)
    hand.grip(ball)
    hand.pick_up(ball, approach=16)
    assert breakdowns(hand.rig)
    assert digits.excess(np.linspace(4, 20, 33))[0] < LIMIT


@pytest.mark.long
@pytest.mark.parametrize("posture", sweep(["ASL_M", "FIST", "ASL_T"], "ASL_M"))
def test_a_reach_and_a_throw_open_the_hand_cleanly_on_their_own_key_poses(body, posture):
    hand, ball = body.hands["R"], add_ball(np.array(NEAR), 0.03)
    hand.apply_posture(posture)
    first, last = body.key_reach(ball, grip=True).frames
    assert len(keyed_frames(body.rig)) <= 6
    digits, throw = Digits(hand), body.throw(ball, GOAL, 70)
    assert digits.excess(np.linspace(first, last, 25))[0] < LIMIT
    assert digits.excess(np.linspace(68, throw.frames[1], 41))[0] < LIMIT


@pytest.mark.long
@settings(max_examples=5)
@given(st.lists(POSTURES, min_size=5, max_size=5), st.sampled_from(["BEZIER", "LINEAR", "QUAD"]))
def test_untangle_changes_only_its_frames_and_no_pose(bare, names, interpolation):
    bare.rig.animation_data.action = None
    key_postures(bare, *names[:2], "CUP", "FIST", *names[2:])
    for key in (key for curve in animation_curves(bare.rig) for key in curve.keyframe_points):
        key.interpolation = interpolation
    outside = np.concatenate([np.arange(-3, 25, 1.3), [25, 37], np.arange(37.5, 80, 1.3)])
    before, theirs = played(bare, outside), keys_of(bare.rig)
    assert bare.untangle((25, 37)).breakdowns
    np.testing.assert_allclose(played(bare, outside), before, atol=2e-3)
    assert theirs < keys_of(bare.rig)
    assert bare.untangle().left == ()
    assert bare.tangles() == []


def test_a_rerun_replaces_its_breakdowns_and_keeps_those_that_were_edited(bare):
    key_postures(bare, "HALT", "CUP", "FIST", "ASL_M")
    theirs, frames = keys_of(bare.rig), np.arange(1, 37, 0.7)
    bare.untangle()
    once = played(bare, frames)
    bare.untangle()
    np.testing.assert_allclose(played(bare, frames), once, atol=1e-4)
    retime(bare.rig.animation_data.action, 10)
    for frame in (11, 23, 35, 47):
        bare.apply_posture("HALT")
        bare.insert_keys(frame)
    assert bare.untangle().breakdowns == 0
    assert len(keys_of(bare.rig)) == len(theirs)
    keys = [key for curve in animation_curves(bare.rig) for key in curve.keyframe_points]
    assert {key.handle_left_type for key in keys} == {"AUTO_CLAMPED"}

    key_transition(bare, "CUP", "FIST", "untangled")
    curve, key = breakdowns(bare.rig)[0]
    key.co_ui.y += 0.05
    edited = curve.data_path, 0, *key.co
    bare.untangle()
    assert edited in keys_of(bare.rig)


def test_clean_keys_get_no_breakdown(bare):
    key_postures(bare, "HALT", "GRASP", "INACTIVE", "EMPTY")
    state = whole_state()
    assert bare.untangle() == api.Untangled(0, ())
    assert whole_state() == state


def test_keys_on_a_few_channels_in_a_scaled_strip_with_a_tweak(hand):
    key_postures(hand, "CUP", "FIST")
    hand.set_tweaks(index_middle=(0.1, 0, 0.1))
    data = hand.rig.animation_data
    strip = data.nla_tracks.new().strips.new("Acting", 101, data.action)
    strip.scale, data.action = 2, None
    assert [round(each.frame) for each in hand.tangles((90, 130))] == [pytest.approx(113, abs=2)]
    assert hand.untangle((1, 90)).breakdowns == 0
    assert hand.untangle().left == ()
    assert data.action is None
    assert Digits(hand).excess(np.linspace(101, 125, 25))[0] < LIMIT


def test_a_thumb_without_keys_steps_aside_and_comes_back(hand):
    hand.apply_posture("FIST")
    fingers = ["index", "middle", "ring", "little"]
    hand.key_motion(["HALT", "FIST"], 1, 13, digits=fingers, overlap=0)
    assert not [each for each in keys_of(hand.rig) if "thumb" in each[0]]
    hand.untangle()
    assert Digits(hand).excess(np.linspace(1, 13, 25))[0] < LIMIT
    go_to_frame(30)
    assert hand.pose.values == pytest.approx(api.posture_pose("FIST").values, abs=1e-5)


def test_an_update_keeps_an_edit_to_a_breakdown(bare):
    bare.key_motion(["CUP", "FIST"], 1, 13, overlap=0)
    curve, key = breakdowns(bare.rig)[0]
    key.co_ui.y += 0.05
    edited = curve.data_path, *key.co
    for _ in range(2):
        bare.moves()[0].update()
        found = [(c.data_path, *k.co) for c, k in breakdowns(bare.rig)]
        assert pytest.approx(edited, abs=1e-5) in found


def test_the_sidebar_says_when_it_is_needed(addon, active):
    key_postures(active, "HALT", "CUP", "FIST", step=70)
    lookout = Lookout()
    lookout.notice()
    assert lookout.look(active, 60)
    words, _, frame = lookout.message.rpartition(" ")
    assert (words, int(frame)) == ("Thumb passes through Index at frame", pytest.approx(103, abs=9))
    addon.untangle(start=1, end=71)
    assert not breakdowns(active.rig)
    addon.untangle()
    lookout.notice()
    assert lookout.look(active, 60)
    assert lookout.message == ""


@pytest.mark.parametrize(
    ("frames", "message"),
    [((5, 5), "a later one"), ((), "a later one"), ("all", "a later one"), (None, "locked")],
)
def test_a_refusal_changes_nothing(bare, frames, message):
    with pytest.raises(api.NaturalHandError, match="no finger keys"):
        bare.untangle()
    key_postures(bare, "CUP", "FIST")
    animation_curves(bare.rig)[0].lock = True
    state = whole_state()
    with pytest.raises(api.NaturalHandError, match=message):
        bare.untangle(frames)
    assert whole_state() == state
    assert not bpy.data.actions.get("Easing")
