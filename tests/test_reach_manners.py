"""Stooping, squatting and the timing of a reach, against the recordings."""

from math import degrees

import numpy as np
import pytest
from measures.reach_timing import measured_constants
from measures.replays import median_errors, played, replay
from measures.takes import Move, median, shared_moves
from support import LOW, MM, NEAR, make_body, shared_data

from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.api.reach.strategies import is_shipped, strategies_of, strategy_named
from natural_hand.rig.blender.reach import store as reach_store
from natural_hand.rig.errors import BadValueError
from natural_hand.rig.motion.reach import timing

FLOOR = (-0.15, -0.4, 0.06)
HANGING = np.array((-0.2, 0, 0.8))
OWN = {"priority": 1, "ranges": {"spine_bend": [30, 35]}}


def standing_still(body):
    return Move(played(body, 1, 1), "R", 0, 0)


def seconds(end, width=0.05, start=HANGING):
    return timing.reach_seconds(np.array(start), np.array(end), width)


def test_a_longer_lower_or_finer_reach_takes_longer():
    level = [seconds(HANGING - (0, length, 0)) for length in (0, 0.05, 0.3, 0.7)]
    assert 0.1 < level[0] < level[1] < 0.5 < level[2] < level[3] < 0.9
    assert 1.3 * level[3] < seconds(HANGING - (0, 0, 0.7)) < 1.3
    assert seconds(HANGING, start=FLOOR) == pytest.approx(seconds(FLOOR))
    assert seconds((0.15, -0.4, 0.06), start=FLOOR) == pytest.approx(level[2])
    assert 1.1 < seconds(NEAR, 0.01) / seconds(NEAR, 0.15) < 1.5


def test_the_speed_is_a_bell_that_peaks_early():
    gone = timing.share_gone(np.linspace(0, 1, 101))
    speeds = np.diff(gone) * 100
    assert gone[[0, -1]] == pytest.approx([0, 1])
    assert 35 < speeds.argmax() < 48
    assert 1.6 < speeds.max() < 1.8
    assert 0 < speeds.min() <= max(speeds[0], speeds[-1]) < 0.05


def test_a_stoop_and_a_squat_are_taken_only_when_asked_for(body):
    assert body.reach(FLOOR).strategy == "CROUCH"
    for turn in ({}, {"pointing": (0, -1, -0.5), "facing": (1, 0, 0)}):
        for name in ("STOOP", "SQUAT"):
            assert body.reach(FLOOR, strategy=name, **turn).strategy == name
            assert standing_still(body).manner == name.lower()


def test_a_stoop_bends_less_for_a_higher_target(body):
    leans = []
    for target in (FLOOR, (-0.2, -0.5, 0.5), (-0.2, -0.85, 0.8)):
        assert body.reach(target, strategy="STOOP").strategy
        leans.append(standing_still(body).trunk)
    assert leans[0] > 75 > 60 > max(leans[1:])


@pytest.mark.parametrize("name", ["Stoop", "STOOP", "Squat"])
@pytest.mark.parametrize("is_stored", [False, True])
def test_an_own_strategy_takes_the_place_of_one_shipped_later(body, name, is_stored):
    if is_stored:
        data = {"order": {name: True, "DIRECT": True}, "own": [OWN | {"name": name}]}
        reach_store.write_strategies(body.rig, data)
    else:
        assert body.add_strategy(OWN | {"name": name}) == name
    body.strategies = body.strategies  # The list is stored again.
    assert [s.name for s in strategies_of(body.rig) if s.name.upper() == name.upper()] == [name]
    assert body.reach(NEAR).strategy == body.reach(NEAR, strategy=name.upper()).strategy == name
    assert 29.9 < degrees(body.pose.angles["spine_bend"]) < 35.1
    with pytest.raises(BadValueError, match="exists"):
        body.add_strategy({"name": name})
    body.remove_strategy(name)
    assert is_shipped(strategy_named(body.rig, name))
    assert name.upper() not in body.strategies


@pytest.mark.long
@pytest.mark.parametrize("strategy", ["STOOP", "SQUAT"])
def test_the_feet_stay_on_the_way_down_and_up(body, strategy):
    go_to_frame(body.key_reach(LOW, strategy=strategy).frames[1])
    take = played(body, 1, body.key_reach(NEAR).frames[1])
    assert np.ptp(take.middle("upper_arm")[:, 2]) > 0.5
    for toes in (take.joints["toes.L"], take.joints["toes.R"]):
        assert np.linalg.norm(toes - toes[0], axis=1).max() < 2 * MM


def test_the_constants_are_those_of_the_recordings():
    shared_data("pickup")
    shared_data("reach")
    for name, measured in measured_constants().items():
        assert np.ravel(getattr(timing, name)) == pytest.approx(measured, abs=0.01), name


@pytest.mark.long
@pytest.mark.parametrize(("manner", "every"), [("stoop", 1), ("squat", 3), ("shelf", 8)])
def test_a_replay_is_like_its_take(manner, every):
    shared_data("pickup")
    shared_data("reach")
    body, moves = make_body("MALE"), [each for each in shared_moves() if each.manner == manner]
    replays = [replay(body, each) for each in moves[::every]]
    assert all(each.reach.strategy for each in replays)
    np.testing.assert_array_less(median_errors(replays), (0.1, 15, 0.2))
    ours = [each.ours for each in replays]
    assert median(ours, "bow") == pytest.approx(median(moves, "bow"), abs=0.05)
    assert 0.38 < median(ours, "peak") < 0.5
