"""Finger moves go with the body's moves when those are retimed."""

import numpy as np
import pytest
from shots import in_shot, retime, whole_state
from support import ahead

from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.api.hand.handle import hand_rig_of
from natural_hand.api.moves.fingers import pose_at
from natural_hand.api.moves.handle import stored_move
from natural_hand.rig.blender.animation.clips import strips_of
from natural_hand.rig.errors import RigError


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
