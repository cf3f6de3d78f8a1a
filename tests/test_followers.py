"""Finger moves go with the body's moves when those are retimed."""

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from measures.pops import motion_of
from shots import in_shot, push_down, retime, whole_state
from support import ahead, load

from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.api.hand.handle import hand_rig_of
from natural_hand.api.moves.fingers import pose_at
from natural_hand.api.moves.handle import stored_move
from natural_hand.rig.blender.animation import fcurves
from natural_hand.rig.blender.animation.clips import strips_of
from natural_hand.rig.blender.versions import animation_curves
from natural_hand.rig.errors import RigError
from natural_hand.rig.motion.key_matching import present_frames


def reach(body, start, side="L", **options):
    point = ahead(body, start + 16, (0.25 if side == "L" else -0.25, -0.28, 1.25 + start / 900))
    go_to_frame(start)
    options = {"using": "ARM", "stay": True, "duration": 16} | options
    body.key_reach(point, side=side, **options)
    return next(each for each in body.moves() if abs(stored_move(each).times[0] - start) < 1)


def fingers(hand, frames):
    return np.array([[*pose_at(hand_rig_of(hand), each).values.values()] for each in frames])


def spans(hand):
    return [tuple(np.round(stored_move(each).times[::2], 1)) for each in hand.moves()]


def shift(move, by):
    clip = stored_move(move).main.clip
    clip.strip.frame_start_ui += by


def scale_strips(body, factor):
    for clip in (each for each in strips_of(body.rig) if "Motion" not in each.strip.name):
        if "Fingers" not in clip.strip.name:
            start, clip.strip.scale = clip.strip.frame_start, clip.strip.scale * factor
            clip.strip.frame_start_ui = start * factor


def gesturing(base="cycle"):
    """A reach, two motions in a row, another reach, and a motion long after."""
    body = in_shot(base)
    hand, first = body.hands["L"], reach(body, 10)
    hand.key_motion("BECKON", 26, 46)
    hand.key_motion("WIGGLE", 46, 66)
    second = reach(body, 66)
    hand.key_motion("BECKON", 200, 220)
    return body, hand, first, second


@pytest.mark.parametrize("factor", [1.5, 0.75])
def test_motions_between_scaled_moves_are_scaled_with_them_once(factor):
    body, hand, first, _ = gesturing()
    frames = np.arange(27, 66, 0.5)
    before = fingers(hand, frames)
    for total in (factor, factor**2):
        scale_strips(body, factor)
        assert first.stale == "It has been retimed"
        body.update_moves()
        due = [*np.multiply([(26, 46), (46, 66)], total), (200, 220)]
        assert np.abs(np.subtract(spans(hand), due)).max() < 1
        first_frame, last_frame = spans(hand)[0][0], spans(hand)[1][1]
        now = np.interp(frames, (26, 66), (first_frame, last_frame))
        assert np.abs(fingers(hand, now) - before).max() < 0.05
        assert body.update_moves() == []


def test_motions_keep_their_speed_after_a_reach_that_comes_earlier():
    body, hand, first, _ = gesturing()
    shift(first, -6)
    body.update_moves()
    assert spans(hand) == [(20, 40), (40, 60), (200, 220)]


def test_a_motion_is_not_stretched_to_a_reach_that_comes_later():
    body, hand, _, second = gesturing()
    before = fingers(hand, range(26, 66))
    shift(second, 40)
    body.update_moves()
    assert spans(hand) == [(26, 46), (46, 66), (200, 220)]
    assert np.abs(fingers(hand, range(26, 66)) - before).max() < 1e-4


def test_the_other_arms_reach_takes_no_motion_along():
    body = in_shot("cycle")
    move, hand = reach(body, 10, "R"), body.hands["L"]
    hand.key_motion("BECKON", 26, 46)
    shift(move, 8)
    body.update_moves()
    assert spans(hand) == [(26, 46)]


def test_a_motion_that_the_user_has_placed_stays():
    body = in_shot("cycle")
    move, hand = reach(body, 10), body.hands["L"]
    hand.key_motion("BECKON", 26, 46)
    retime(stored_move(hand.moves()[0]).main.clip.action, 20)
    shift(move, 8)
    hand.key_motion("WIGGLE", 12, 24)
    body.update_moves()
    assert spans(hand) == [(12, 24), (46, 66)]


def test_a_motion_is_not_moved_onto_other_keys():
    body = in_shot("still")
    hand = body.hands["L"]
    move = reach(body, 10)
    hand.key_motion("BECKON", 26, 46)
    hand.key_motion("WIGGLE", 52, 70)
    clip = stored_move(move).main.clip
    for name in stored_move(move).main.keys:
        for key in clip.curves()[name].keyframe_points:
            key.co_ui.x += 12
    before = whole_state()
    with pytest.raises(
        RigError, match=r"motion at frames 26 to 46 .* in the way at frames 38 to 58"
    ):
        body.update_moves()
    assert whole_state() == before


@pytest.mark.parametrize("base", ["still", "cycle"])
@pytest.mark.parametrize("start", [14, 60])
def test_a_plain_reach_hides_no_finger_motion(base, start):
    body = in_shot(base)
    hand = body.hands["L"]
    hand.key_motion("BECKON", start, start + 20)
    before = fingers(hand, range(start, start + 21))
    reach(body, 10)
    assert np.abs(fingers(hand, range(start, start + 21)) - before).max() < 1e-4


@pytest.mark.long
def test_a_pin_and_its_drumming_go_with_the_reach_that_brings_the_hand():
    body = in_shot("key poses")
    move, hand = reach(body, 4), body.hands["L"]
    hand.pin(20, 44, digits=["palm"])
    hand.key_motion("DRUM", 20, 44)
    shift(move, 10)
    body.update_moves()
    assert [(each.options["start"], each.options["end"]) for each in hand.moves()] == [(30, 54)] * 2
    assert not any(each.stale for each in (*body.moves(), *hand.moves()))
    assert motion_of([body], [], range(10, 70)).pops() == []


def test_a_shot_that_is_scaled_whole_in_the_dope_sheet_is_not_scaled_again():
    body, hand, first, _ = gesturing("still")
    retime(stored_move(first).main.clip.action, 0, 1.5)
    body.update_moves()
    assert spans(hand) == [(39, 69), (69, 99), (300, 330)]


@given(st.floats(0.3, 3), st.floats(-40, 40), st.lists(st.floats(-1, 1), min_size=2, max_size=6))
def test_moved_keys_keep_the_shape_of_their_curve(scale, offset, values):
    empty = bpy.data.objects.new("Empty", None)
    for number, empty.location.x in enumerate(values):
        empty.keyframe_insert("location", index=0, frame=10 * number)
    (curve,) = animation_curves(empty)
    for key in curve.keyframe_points:
        key.handle_left_type = key.handle_right_type = "FREE"
    times, frames = 10.0 * np.arange(len(values)), np.linspace(0, 10 * len(values) - 10, 23)
    before = [curve.evaluate(each) for each in frames]
    fcurves.move_keys(curve, np.c_[times, scale * times + offset])
    assert np.allclose([curve.evaluate(scale * at + offset) for at in frames], before, atol=1e-4)


@pytest.mark.long
@pytest.mark.parametrize("factor", [1.4, 0.7])
def test_motions_on_a_characters_own_hands_follow_its_pushed_down_action(factor):
    body = api.attach_body(load("rigify"))
    hand = body.hands["L"]
    for start in (10, 50):
        reach(body, start)
        hand.key_motion("BECKON", start + 16, start + 40)
    frames = np.arange(10, 66, 0.5)
    before = fingers(hand, frames)
    push_down(body.rig)
    scale_strips(body, factor)
    body.update_moves()
    due = [(26 * factor, 50 * factor), (66 * factor, 66 * factor + 24)]
    assert np.abs(np.subtract(spans(hand), due)).max() < 0.1
    assert np.abs(fingers(hand, frames * factor) - before)[32:80].max() < 0.05
    assert motion_of([body], [], range(5, round(100 * factor))).pops() == []
    assert body.update_moves() == []


@pytest.mark.parametrize(("motion", "repeats"), [("BECKON", 1), ("WIGGLE", 2), ("GETTING", 1)])
@pytest.mark.parametrize(("by", "scale"), [(20, 1), (-45, 1), (0, 1.5), (7, 0.5)])
def test_a_gesture_that_is_made_thrice_is_told_apart_after_a_retiming(
    hand, motion, repeats, by, scale
):
    starts = np.array([10, 44, 78])
    for start in starts.tolist():
        hand.key_motion(motion, start, start + 30, repeats=repeats)
    retime(hand.rig.animation_data.action, by, scale)
    due = np.c_[starts, starts + 30] * scale + by
    assert np.abs(spans(hand) - due).max() < 0.1
    hand.moves()[1].update()
    assert np.abs(spans(hand) - due).max() < 0.1
    hand.moves()[0].remove()
    assert np.abs(spans(hand) - due[1:]).max() < 0.1


def test_the_breakdowns_between_two_motions_go_with_either(hand):
    for start, postures in ((1, ["FLAT", "ASL_M"]), (30, ["ASL_E", "FLAT"])):
        hand.key_motion(postures, start, start + 12)
    assert hand.untangle().breakdowns
    for move in hand.moves():
        move.remove()
    assert not animation_curves(hand.rig)


def test_a_lone_pose_that_has_lost_keys_is_not_taken_for_a_like_one():
    written = [np.array([[10.0, 0, 0]])] * 3
    present = [np.array([[10.0, 0], [50, 0]]), *[np.array([[50.0, 0]])] * 2]
    assert present_frames(written, present)[1].tolist() == [10]


def test_a_slower_shot_pushes_the_motions_after_it_that_it_would_run_into():
    body = in_shot("cycle")
    for start in (10, 50):
        reach(body, start, "R")
    for start in (72, 120):
        body.hands["L"].key_motion("BECKON", start, start + 20)
    scale_strips(body, 1.5)
    body.update_moves()
    assert spans(body.hands["L"]) == [(105, 125), (153, 173)]
