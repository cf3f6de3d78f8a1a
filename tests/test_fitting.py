"""Calibrating, fitting and cleaning recordings, and keying them."""

import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recordings import DEFAULT, jitter, performance, values_of
from skeletons import build
from support import MM, census, enter_tweak_mode, keyed_frames, keys_of, select_only, shared_data

from natural_hand import api, cli
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.api.hand.capture_fit import calibrated_table
from natural_hand.api.hand.handle import model_of
from natural_hand.rig.anatomy.hand import editing, variation
from natural_hand.rig.anatomy.hand.model import HandModel
from natural_hand.rig.kinematics.transforms import transform_points
from natural_hand.rig.solvers.hand.fit_landmarks import FitProblem, align, first_guess

VALUES, TRUE = performance()
QUEST = "hand_motion/quest_webxr_handy/Handy-poses-right.json"


def noisy(landmarks, deviation=1.5 * MM):
    return landmarks + np.random.default_rng(0).normal(0, deviation, landmarks.shape)


def mean_miss(one, other):
    return np.nanmean(np.linalg.norm(one - other, axis=-1))


def played(hand, frames):
    shots = []
    for frame in frames:
        go_to_frame(frame)
        shots.append(hand.landmarks())
    return np.array(shots)


def shape_miss(actual, expected):
    return mean_miss(transform_points(align(actual, expected)[:, None], actual), expected)


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_the_jacobian_equals_finite_differences(seed):
    random, targets = np.random.default_rng(seed), TRUE[seed % 80 :][:2]
    problem = FitProblem(
        DEFAULT, targets, first_guess(DEFAULT, targets, offsets=True), offsets=True
    )
    at = np.hstack([random.uniform(-0.2, 0.6, (2, 20)), np.zeros((2, 6))])
    rows = np.arange(2)
    for column, step in enumerate(1e-6 * np.eye(26)):
        expected = (problem(at + step, rows)[0] - problem(at - step, rows)[0]) / 2e-6
        np.testing.assert_allclose(problem(at, rows)[1][..., column], expected, atol=1e-6)


@pytest.mark.parametrize(("side", "scale"), [("R", 1.0), ("L", 1000.0)])
def test_the_default_hand_is_found_again_in_any_units(side, scale):
    given = TRUE * scale * ((-1, 1, 1) if side == "L" else 1)
    fit = api.fit_poses(given, side=side)
    assert fit.error == pytest.approx(mean_miss(fit.landmarks, given))
    assert fit.error < 0.25 * MM * scale
    assert mean_miss(DEFAULT.landmarks(values_of(fit.poses)), DEFAULT.landmarks(VALUES)) < 1.5 * MM


@pytest.mark.long
def test_frames_are_independent_and_twelve_axes_leave_the_offsets():
    order = np.random.default_rng(0).permutation(40)
    fit, shuffled = (api.fit_poses(each, axes=12) for each in (TRUE[:80:2], TRUE[:80:2][order]))
    assert np.abs(fit.landmarks[order] - shuffled.landmarks).max() < 0.05 * MM
    assert not any(any(pose.offsets.values()) for pose in fit.poses)


def test_calibration_finds_another_person(tmp_path):
    numbers = np.random.default_rng(3).normal(0, 0.6, (5, variation.WIDTH))
    table = variation.varied(DEFAULT.table, numbers, -0.5)
    table = editing.with_axis(table, "index_pip", shift=11 * MM, lock="DORSAL")
    person = HandModel(table.resized(0.17, 0.077))
    given = performance(api.postures()[:37], 120, person)[1]
    fit = api.fit_poses(given)
    assert fit.error < 0.5 * MM
    assert editing.axis_rows(calibrated_table(fit))["index_pip"].shift > 6 * MM
    fit.save_profile(tmp_path / "person.json")
    hand = api.add_hand()
    hand.load_profile(tmp_path / "person.json")
    hand.apply_pose(fit.poses[50])
    assert shape_miss(hand.landmarks()[None], given[50:51]) < 0.8 * MM


def test_impossible_poses_stay_inside_the_limits():
    fit = api.fit_poses(noisy(TRUE[:30] * (1, 1, -1), 8 * MM))
    controls = fit._tracked.model.mechanism.controls
    for pose in fit.poses:
        assert all(c.low <= pose.values[name] <= c.high for name, c in controls.items())


def test_smoothing_halves_the_jitter_and_nears_the_truth():
    truth = performance(frames=240)[1]
    raw, smooth = (api.fit_poses(noisy(truth), smoothing=each).landmarks for each in (None, 0.5))
    assert jitter(smooth) < 0.5 * jitter(raw)
    assert mean_miss(smooth, truth) < 0.75 * mean_miss(raw, truth)


def test_smoothing_keeps_a_quick_pinch_closed():
    given = performance(("HALT", "HALT", "PINCH_INDEX", "HALT", "HALT"), 25)[1]
    gaps = [
        np.linalg.norm(each[12, 4] - each[12, 8])
        for each in (given, api.fit_poses(given, smoothing=1).landmarks)
    ]
    assert gaps[1] < gaps[0] + 2 * MM


def test_gaps_are_bridged_and_outliers_rejected():
    truth = performance(frames=180)[1]
    given = truth.copy()
    given[40:45] = given[70:76, 5:9] = given[0] = np.nan
    given[100, 8] += 0.08
    given[120] = noisy(given[120], 0.05)
    fit = api.fit_poses(given, smoothing=0)
    assert np.linalg.norm(fit.landmarks - truth, axis=2).max() < 6 * MM
    alone = api.fit_poses(given)
    assert np.isnan(alone.landmarks[42]).all()
    assert (alone.poses[42], np.isfinite(alone.landmarks[72]).all()) == (api.Pose(), True)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (TRUE[:, :20], {}, r"shape \(frames, 21, 3\)"),
        (TRUE[:0], {}, "shape"),
        ("hand", {}, "array of numbers"),
        (TRUE * np.nan, {}, "No frame has enough"),
        (TRUE * 0, {}, "No frame has enough"),
        (TRUE, {"axes": 16}, "12 or 20"),
        (TRUE, {"side": "both"}, "Unknown side"),
        (TRUE, {"smoothing": 2}, "from 0 to 1"),
    ],
)
def test_bad_landmarks_are_refused(given, options, message):
    with pytest.raises(api.NaturalHandError, match=message):
        api.fit_poses(given, **options)


@pytest.mark.parametrize(("axes", "most"), [(20, 2.0), (12, 4.0)])
def test_accuracy_on_the_quest_poses(axes, most):
    (recorded,) = api.read_capture(shared_data(QUEST))
    assert (
        mean_miss(api.fit_poses(recorded.landmarks, axes=axes).landmarks, recorded.landmarks)
        < most * MM
    )


def test_a_capture_becomes_few_keys_at_the_scenes_rate(bare, scene):
    truth = performance(frames=241)[1]
    recorded = api.Capture(truth * (-1, 1, 1), "L", np.arange(241) / 60)
    bare.key_capture(recorded, start=11, smoothing=0, error=0)
    every, exact = len(keys_of(bare.rig)), played(bare, range(11, 108))
    assert (keyed_frames(bare.rig)[0], keyed_frames(bare.rig)[-1]) == (11, 107)
    assert shape_miss(exact[::2], truth[::5]) < 1 * MM
    counts = census()
    bare.key_capture(recorded, start=11, smoothing=0, error=2 * MM)
    assert (census(), scene.frame_current) == (counts, 107)
    assert len(keys_of(bare.rig)) < every / 4
    assert np.linalg.norm(played(bare, range(11, 108)) - exact, axis=2).max() < 2 * MM


@pytest.mark.long
@pytest.mark.parametrize("side", ["L", "R"])
def test_the_wrist_and_the_persons_proportions(side):
    given = TRUE * 0.9 * ((-1, 1, 1) if side == "L" else 1)
    hand = api.add_hand(side=side)
    hand.key_capture(
        api.Capture(given, side), smoothing=0, error=0.5 * MM, wrist=True, calibrate=True
    )
    assert mean_miss(played(hand, range(1, 91, 9)), given[::9] - given[0, 0]) < 1 * MM


def test_the_users_keys_are_never_lost(bare):
    for frame in (5, 200):
        bare.insert_keys(frame)
    original, keys = bare.rig.animation_data.action, keys_of(bare.rig)
    bare.key_capture(api.Capture(TRUE[:20], "R"))
    assert keyed_frames(bare.rig)[-1] == 200
    bare.rig.animation_data.action = original
    assert (keys_of(bare.rig), original.use_fake_user) == (keys, True)


def test_in_tweak_mode_the_keys_land_at_the_scenes_frames(bare):
    bare.insert_keys(1)
    bare.insert_keys(100)
    enter_tweak_mode(bare.rig, 51)
    bare.key_capture(api.Capture(TRUE[:20], "R"), start=60, smoothing=0)
    assert shape_miss(played(bare, [60, 79]), TRUE[[0, 19]]) < 2 * MM


def test_a_pinch_stays_closed_on_a_character_of_other_proportions():
    hand = api.attach_hands(build("unreal", fingers=1.25).armature)["L"]
    given = performance(("HALT", "PINCH_MIDDLE", "PINCH_MIDDLE"), 21)[1]
    hand.key_capture(api.Capture(given, "R"), error=0.5 * MM)
    (points,) = played(hand, [20])
    size = model_of(hand).table.length / 0.19
    assert (
        np.linalg.norm(points[4] - points[12])
        < np.linalg.norm(given[19, 4] - given[19, 12]) * size + 2 * MM
    )
    with pytest.raises(api.NaturalHandError, match="keeps its own wrist"):
        hand.key_capture(api.Capture(given, "R"), wrist=True)


@pytest.mark.long
def test_a_baked_clip_comes_back_onto_the_controls(addon):
    character = build("mixamo").armature
    hand = api.attach_hands(character)["R"]
    hand.key_motion(["HALT", "CLAW", "FIST"], 1, 40)
    expected = played(hand, range(1, 41, 3))
    api.bake(character, frames=(1, 40))
    api.detach_hands(character)
    keys, hand = keys_of(character), api.attach_hands(character)["R"]
    assert mean_miss(api.capture_armature(character)[1].landmarks[::3], expected) < 0.01 * MM
    select_only(character)
    addon.capture_armature(start=1, smoothing=0, error=1)
    hand.take_over()
    assert mean_miss(played(hand, range(1, 41, 3)), expected) < 2 * MM
    assert keys_of(character) == keys


@pytest.mark.long
def test_the_operator_and_the_command(addon, active, tmp_path, capsys):
    np.save(tmp_path / "take.npy", TRUE[:30] * 1000)
    addon.import_capture(filepath=str(tmp_path / "take.npy"), start=3, rate=48, axes="12")
    assert (keyed_frames(active.rig)[0], keyed_frames(active.rig)[-1]) == (3, 18)
    with pytest.raises(RuntimeError, match="no such file"):
        addon.import_capture(filepath=str(tmp_path / "none.csv"))
    assert (
        cli.main(["fit", str(tmp_path / "take.npy"), "--wrist", "-o", str(tmp_path / "a.blend")])
        == 0
    )
    assert "Hand R: 30 frames" in capsys.readouterr().out
    assert keyed_frames(bpy.data.objects["Hand.R"])[-1] == 30
