"""The solver, its Jacobians, and fingertips that follow a target."""

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FINGERS, MM, Anatomy, Surface, keyed_frames, random_poses, select_only

from natural_hand import api
from natural_hand.rig.anatomy.hand.default import default_table
from natural_hand.rig.anatomy.hand.model import DIGITS, HandModel
from natural_hand.rig.solvers.hand import fingertips
from natural_hand.rig.solvers.least_squares import solve

MODELS = [HandModel(default_table(), side) for side in "LR"]


@given(st.integers(0, 10**6), st.sampled_from(MODELS), st.sampled_from(DIGITS))
def test_jacobians_equal_finite_differences(seed, model, digit):
    pose = random_poses(1, seed)[0]
    pose = api.Pose(tweaks={f"{digit}_proximal": (0.1, 0.2, -0.3)}, **pose.values)
    names = list(model.mechanism.controls)
    at = np.array([pose.values[name] for name in names])
    problems = [fingertips.tip_problem(model, pose, digit, np.zeros(3), names)]
    if digit != "thumb":
        problems.append(fingertips.touch_problem(model, pose, digit, at * 0, names))
    for problem in problems:
        steps = np.eye(len(at)) * 1e-7
        expected = (
            np.array([problem(at + step)[0] - problem(at - step)[0] for step in steps]) / 2e-7
        )
        np.testing.assert_allclose(problem(at)[1], expected.T, atol=1e-7)
    tip = model.landmarks(at, pose.tweaks)[4 + 4 * DIGITS.index(digit)]
    np.testing.assert_allclose(problems[0](at)[0], tip, atol=1e-12)


@given(st.integers(0, 10**6))
def test_the_solver_finds_the_optimum_within_limits_for_each_row(seed):
    random = np.random.default_rng(seed)
    matrices, goals = random.normal(size=(6, 8, 4)), random.normal(size=(6, 8)) * 3

    def problem(unknowns, rows):
        return (matrices[rows] @ unknowns[..., None])[..., 0] - goals[rows], matrices[rows]

    best = solve(problem, np.zeros((6, 4)), -np.ones(4), np.ones(4), tolerance=1e-7, steps=60)
    uphill = np.einsum("bmn,bm->bn", matrices, problem(best, np.arange(6))[0])
    np.testing.assert_allclose(np.clip(best - uphill, -1, 1), best, atol=1e-3)


@pytest.mark.parametrize("offsets", [False, True])
@pytest.mark.parametrize("digit", DIGITS)
def test_a_fingertip_reaches_what_it_can_on_a_placed_hand(digit, offsets):
    hand, tip = api.add_hand(side="L", skin=False), 4 + 4 * DIGITS.index(digit)
    hand.rig.location, hand.rig.scale = (1, 2, 3), (2, 2, 2)
    hand.rig.pose.bones["wrist.L"].rotation_quaternion = (0.5, 0.5, -0.5, 0.5)
    misses = []
    for pose in random_poses(20):
        hand.apply_pose(pose if offsets else api.Pose(**pose.parameters))
        target = hand.landmarks()[tip]
        hand.apply_pose(api.Pose(), digits=[digit])
        before = hand.pose
        reported = hand.move_fingertip(digit, target, offsets=offsets)
        misses.append(np.linalg.norm(hand.landmarks()[tip] - target))
        assert reported == pytest.approx(misses[-1], abs=0.02 * MM)
        assert hand.pose.blend(before, digits=[digit]) == before
        assert offsets or hand.pose.offsets == before.offsets
    assert np.percentile(misses, 85) < 0.3 * MM
    assert max(misses) < 4 * MM


def test_a_far_target_is_pointed_at_and_the_shortfall_is_told(bare):
    miss = bare.move_fingertip("index", (0, 1, 0))
    assert miss == pytest.approx(1 - bare.landmarks()[8, 1], abs=2 * MM)
    assert bare.landmarks()[8, 1] > 0.17
    assert np.isfinite(bare.move_fingertip("index", (1e30, 0, 0)))


def test_a_slow_drag_never_makes_the_finger_jump(bare):
    path = []
    for way in np.linspace(0, 1, 80):
        bare.move_fingertip("middle", (0, 0.19 - 0.12 * way, -0.07 * np.sin(way * 2.6)))
        path.append(bare.landmarks()[9:13])
    assert np.linalg.norm(np.diff(path, axis=0), axis=-1).max() < 8 * MM


@pytest.mark.long
@pytest.mark.parametrize("profile", ["DEFAULT", "WOMAN_SMALL", "MAN_LARGE", "SUBJECT_FS1"])
def test_touch_closes_on_the_skin(hand, profile):
    hand.apply_profile(profile)
    body = Anatomy(hand)
    for finger, start in zip(FINGERS, ("HALT", "FIST", "INACTIVE", "GRASP"), strict=True):
        hand.apply_posture(start)
        assert hand.touch(finger) < 0.5 * MM
        gap, facing = Surface(body).pinch(finger)
        assert -1.2 < gap < 1
        assert facing > 125


def test_the_operators_take_the_cursor_or_an_object_and_obey_auto_key(addon, active, scene):
    active.apply_posture("GRASP")
    targets = active.landmarks()[[8, 12]]
    active.apply_posture("HALT", digits=["index", "middle"])
    scene.cursor.location = targets[0]
    addon.move_fingertip(digit="index", target="CURSOR")
    with pytest.raises(RuntimeError, match="Select one other object"):
        addon.move_fingertip(digit="middle", target="OBJECT")
    bpy.ops.object.empty_add(location=targets[1])
    select_only(active.rig, bpy.context.object)
    scene.tool_settings.use_keyframe_insert_auto = True
    addon.move_fingertip(digit="middle", target="OBJECT")
    np.testing.assert_allclose(active.landmarks()[[8, 12]], targets, atol=0.2 * MM)
    scene.frame_set(4)
    addon.touch(finger="ring")
    assert keyed_frames(active.rig) == [1, 4]
