"""A motion's holds and repeats, and the everyday cycles."""

import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from measures.life import landmarks_at, values_at
from support import MM, PROPS, keyed_frames, keys_of, make_hand, shared_data, sweep

from natural_hand import api
from natural_hand.rig.anatomy.hand.controls import CONTROLS, FINGERS
from natural_hand.rig.anatomy.hand.pose import pose_array

FLEXES = [CONTROLS.index(f"{finger}_flex") for finger in FINGERS]


def row_of(name):
    return pose_array(api.posture_pose(name), CONTROLS)


def rests_in(hand, name, frames):
    """The frames at which a hand has a posture."""
    misses = np.abs(values_at(hand, frames) - row_of(name)).max(axis=1)
    return np.asarray(frames)[misses < 1e-4].tolist()


def test_the_whole_hand_holds_each_posture(bare):
    bare.key_motion(["HALT", "GRASP", "CLAW"], 1, 36, hold=5)
    for name, first in (("HALT", 1), ("GRASP", 16), ("CLAW", 31)):
        frames = set(rests_in(bare, name, range(1, 37)))
        assert {*range(first, first + 6)} <= frames <= {*range(first - 1, first + 7)}


def test_a_path_holds_its_postures_and_goes_back_through_them(bare):
    bare.key_motion("GETTING", 0, 88, hold=4, repeats=2)
    assert rests_in(bare, "GRASP", range(89)) == [*range(14, 19), *range(42, 47), *range(70, 75)]


def test_a_list_goes_back_to_its_start_between_repeats(bare):
    bare.key_motion(["HALT", "GRASP"], 0, 50, repeats=3, overlap=0)
    assert rests_in(bare, "HALT", range(51)) == [0, 20, 40]
    assert rests_in(bare, "GRASP", range(51)) == [10, 30, 50]


@pytest.mark.long
@settings(max_examples=6)
@given(
    st.sampled_from(api.motions()),
    st.floats(-20, 20),
    st.floats(60, 120),
    st.integers(1, 2),
    st.sampled_from([0, 1, 1.5]),
    st.floats(0, 1),
    st.booleans(),
)
def test_any_motion_fills_its_range(bare, name, start, length, repeats, hold, overlap, reverse):
    options = {"repeats": repeats, "hold": hold, "overlap": overlap, "reverse": reverse}
    bare.key_motion(name, start, start + length, **options)
    frames, keys = keyed_frames(bare.rig), keys_of(bare.rig)
    assert start - 1e-4 < frames[0] < start + 0.51
    assert start + length - 0.51 < frames[-1] < start + length + 1e-4
    (move,) = bare.moves()
    assert move.options.items() >= options.items()
    move.update()
    assert len(keys_of(bare.rig)) == pytest.approx(len(keys), rel=0.05)
    move.remove()
    assert not bpy.data.actions


@pytest.mark.parametrize("name", ["DRUM", "WIGGLE", "BECKON"])
def test_repeats_join_without_a_seam(bare, name):
    bare.key_motion(name, 0, 80, repeats=4)
    values = values_at(bare, np.arange(0, 80.1, 0.5))
    assert values[40:80] == pytest.approx(values[80:120], abs=0.01)
    assert values[0] == pytest.approx(values[-1], abs=1e-5)
    kinks = np.abs(np.diff(values, 2, axis=0)).max(axis=1)
    assert kinks[[39, 79, 119]].max() <= 1.05 * kinks[42:77].max()


def test_a_wiggle_never_stops_and_runs_from_the_little_finger(bare):
    bare.key_motion("WIGGLE", 0, 60, repeats=3)
    flexes = values_at(bare, range(20, 41))[:, FLEXES]
    assert np.abs(np.diff(flexes, axis=0)).max(axis=1).min() > np.radians(3)
    assert flexes[:-1].argmin(axis=0).tolist() == [12, 8, 4, 0]


def test_drumming_fingers_land_in_turn_on_one_plane(bare):
    bare.key_motion("DRUM", 0, 30)
    tips = landmarks_at(bare, np.arange(31))[:, 8::4]
    heights = np.linalg.norm(tips - tips[0], axis=2)
    landings = 30 - (heights[::-1] > MM).argmax(axis=0)
    assert heights.max(axis=0).min() > 25 * MM
    assert (np.diff(landings) <= -2).all()
    assert np.linalg.svd(tips[0] - tips[0].mean(axis=0))[1][-1] < 3 * MM


def test_fingers_that_lie_on_something_drum_on_it(hand):
    grip = hand.grip(PROPS["bottle 66"]()).pose
    hand.key_motion("DRUM", 1, 21)
    for _ in range(2):
        values = values_at(hand, [1, 9, 21])
        assert values[[0, 2]] == pytest.approx(
            np.tile(pose_array(grip, CONTROLS), (2, 1)), abs=1e-4
        )
        assert (values[0] - values[1])[FLEXES].min() > 0.3
        hand.moves()[0].update()


def test_a_count_shows_each_number_for_a_while(bare):
    bare.key_motion("COUNT", 0, 50)
    for number, name in enumerate(("ONE", "TWO", "THREE", "FOUR", "FIVE"), start=1):
        assert len(rests_in(bare, f"COUNT_{name}", range(10 * number - 4, 10 * number + 1))) == 5
    bare.moves()[0].update(reverse=True)
    assert rests_in(bare, "COUNT_FIVE", [0, 50]) + rests_in(bare, "FIST", [0, 50]) == [0, 50]


@pytest.mark.parametrize("name", sweep(["zombie", "robot", "rocketbox"], "zombie"))
def test_cycles_use_the_fingers_that_a_character_has(name):
    shared_data("characters")
    hand = make_hand(name)
    hand.take_over()
    fingers = [n for n, finger in enumerate(FINGERS) if f"{finger}_flex" in hand.limits]
    for cycle in ("DRUM", "WIGGLE", "BECKON", "COUNT"):
        hand.key_motion(cycle, 0, 20)
        values = values_at(hand, range(21))
        moves = np.ptp(values[:, FLEXES], axis=0) > 0.3
        assert np.flatnonzero(moves).tolist() == (fingers[:1] if cycle == "BECKON" else fingers)
    if name == "zombie":
        with pytest.raises(api.NaturalHandError, match="This hand has no little"):
            hand.key_motion("WIGGLE", 0, 20, digits=["little"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hold": -1}, "hold must be"),
        ({"hold": None}, "hold must be"),
        ({"repeats": 0}, "repeats must be"),
        ({"repeats": 1.5}, "repeats must be"),
        ({"hold": 12}, "at least 29 frames after start, for this motion with its holds"),
        ({"repeats": 9}, "at least"),
    ],
)
def test_bad_input_changes_nothing(bare, options, message):
    with pytest.raises(api.NaturalHandError, match=message):
        bare.key_motion("DRUM", 1, 21, **options)
    assert not bpy.data.actions


def test_the_operators_key_a_cycle_and_change_it(addon, active):
    addon.key_motion(motion="BECKON", start=1, end=41, repeats=2)
    addon.edit_motion(hold=3)
    options = active.moves()[0].options
    assert (options["motion"], options["repeats"], options["hold"]) == ("BECKON", 2, 3)
