"""The motion of a throw, measured on the evaluated bones and the evaluated ball."""

from itertools import product
from math import radians

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from mathutils import Matrix, Vector
from support import (
    GOAL,
    MM,
    RELEASE,
    add_ball,
    assert_sound,
    ball_at,
    evaluated_shape,
    peaks,
    sampled,
    shared_data,
    thrown,
)

from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.rig.anatomy.body.pose import COLUMNS
from natural_hand.rig.anatomy.body.table import PARENTS, THROWING
from natural_hand.rig.errors import ThrowError
from natural_hand.rig.kinematics.transforms import transform_points
from natural_hand.rig.motion.throw.ballistics import Launch
from natural_hand.rig.solvers.body.analytic_ik import Posing

LEGS = [n for n, name in enumerate(PARENTS) if name.startswith(("thigh", "shin"))]
STYLES = list(product(api.throw_styles("upper")[:4], api.throw_styles("lower")[:4]))


@pytest.mark.long
def test_all_sixteen_hit_in_an_athletes_sequence(body, ball, scene):
    assert len(STYLES) == 16
    for number, (upper, lower) in enumerate(STYLES):
        side, scene.render.fps = "RL"[number % 3 == 1], (24, 30, 60)[number % 3]
        throw = body.throw(ball, GOAL, 100, upper=upper, lower=lower, side=side)
        assert_sound(body, ball, throw, GOAL, side)
        *turns, (wrist, _) = peaks(body, side, 100).values()
        legs = sampled(body, np.arange(*throw.frames, scene.render.fps / 60))[:, LEGS, :3, :3]
        assert np.einsum("fsij,fsij->fs", legs[1:], legs[:-1]).min() > 1 + 2 * np.cos(radians(22))
        times = [ms for _, ms in turns]
        assert times == sorted(times), (upper, lower)
        assert times[2] < 0 < times[3]
        assert 12 < wrist < 14, (upper, lower)


@pytest.mark.long
def test_the_arm_styles_differ_by_where_the_wrist_is(body, ball):
    out, up = {}, {}
    for upper in api.throw_styles("upper")[:4]:
        body.throw(ball, GOAL, RELEASE, upper=upper)
        go_to_frame(RELEASE)
        x, _, up[upper] = body.joints()["hand.R"] - body.joints()["upper_arm.R"]
        out[upper] = -x
    assert sorted(out, key=out.get) == ["INTERNAL", "HIGH", "MIDDLE", "EXTERNAL"]
    assert up["EXTERNAL"] < 0.15 < up["MIDDLE"] < up["HIGH"]


@pytest.mark.parametrize("gravity", [9.81, 5.0])
def test_a_jumpers_centre_of_mass_follows_a_parabola(body, ball, scene, gravity):
    scene.gravity.z = -gravity
    lift, land = body.throw(ball, GOAL, RELEASE, lower="JUMP_OPPOSITE").phases["last"]
    frames = np.linspace(lift, land, 40)
    centres = poser_of(body).body.model.centre_of_mass(sampled(body, frames))
    seconds = (frames - lift) / 24
    straight = centres + np.outer(seconds**2 / 2, (0, 0, gravity))
    assert np.abs(straight - np.linspace(straight[0], straight[-1], 40)).max() < 5 * MM
    assert 0.35 < centres[:, 2].max() - centres[0, 2] < 0.5


def test_joints_stay_in_their_ranges_and_no_speed_jumps(body, ball):
    durations = {"cocking": 0.15, "swing": 0.6, "deceleration": 0.9, "previous": 0.3, "last": 0.5}
    throw = body.throw(ball, GOAL, RELEASE, durations=durations, lean=0.3, delay=0.05)
    assert {n: (b - a) / 24 for n, (a, b) in throw.phases.items()} == pytest.approx(durations)
    assert_sound(body, ball, throw, GOAL)
    ranges = body.ranges | {f"{name}.R": np.radians(ends) for name, ends in THROWING.items()}
    least_twist = 0
    for frame in np.arange(*throw.frames, 0.75):
        go_to_frame(frame)
        angles = body.pose.angles
        assert all(low - 0.03 < angles[name] < high + 0.03 for name, (low, high) in ranges.items())
        least_twist = min(least_twist, angles["shoulder_twist.R"])
    assert least_twist < radians(-90)  # The mannequin's own limit gives way.
    model = poser_of(body).body.model
    for frame in {each for ends in throw.phases.values() for each in ends}:
        motions = sampled(body, frame + np.array([-0.02, 0, 0.02]))
        for name in ("pelvis", "hand.R"):
            before, after = np.diff(model.located(motions, name), axis=0) * 24 / 0.02
            assert np.linalg.norm(after - before) < 0.15 + 0.06 * np.linalg.norm(after)


def test_the_release_point_and_the_lean_move_the_release(body, ball):
    usual = np.array(body.throw(ball, GOAL, RELEASE).release_point)
    leaning = body.throw(ball, GOAL, RELEASE, lean=0.35).release_point
    assert leaning[0] > usual[0] + 0.15
    wanted = usual + (0.05, 0.05, -0.22)
    throw = body.throw(ball, GOAL, RELEASE, release_point=wanted, lean=0.1)
    assert np.linalg.norm(ball_at(ball, [RELEASE])[0] - wanted) < 5 * MM
    assert_sound(body, ball, throw, GOAL)


@pytest.mark.long
def test_a_toss_is_smaller_than_a_shot(body, ball):
    sizes = []
    for speed in (6, 22):
        throw = body.throw(ball, (0, -3, 1), RELEASE, speed=speed)
        assert_sound(body, ball, throw, (0, -3, 1))
        motions = sampled(body, np.arange(*throw.frames))
        sizes.append((np.ptp(motions[:, 0, 1, 3]), np.ptp(np.arctan2(*motions[:, 3, 1::-1, 0].T))))
    assert (np.divide(*sizes) < 0.6).all()


@pytest.mark.long
@settings(max_examples=8)
@example(bearing=3.05, distance=3.2, height=1.8, speed=21.3, style=("EXTERNAL", "JUMP_OPPOSITE"))
@given(
    st.floats(-3.1, 3.1),
    st.floats(3, 12),
    st.floats(0, 3),
    st.floats(13, 28),
    st.sampled_from(STYLES),
)
def test_any_target_is_hit(body, ball, bearing, distance, height, speed, style):
    target = distance * np.sin(bearing), -distance * np.cos(bearing), height
    throw = body.throw(ball, target, 90, speed=speed, upper=style[0], lower=style[1])
    assert np.linalg.norm(throw.velocity) == pytest.approx(speed, rel=1e-3)
    assert_sound(body, ball, throw, target)


def test_a_target_that_the_run_up_passes_is_refused(body, ball):
    with pytest.raises(api.NaturalHandError, match=r"too near.* 2\.\d m"):
        body.throw(ball, (0, -1.8, 1.5), 90, speed=21, lower="JUMP_SAME")
    assert not body.moves()


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "lower"), [("makehuman", "JUMP_SAME"), ("vrm", "GROUNDED_OPPOSITE")]
)
def test_a_character_throws(name, lower):
    shared_data("characters")
    body, ball, throw = thrown(name, lower=lower, radius=0.06)
    assert_sound(body, ball, throw, transform_points(poser_of(body).to_world(), GOAL))


@pytest.mark.long
def test_a_giant_in_centimetres_throws_under_the_scenes_gravity(scene):
    scene.unit_settings.scale_length, scene.gravity.z = 0.01, -981
    body, ball = api.add_body(), add_ball(np.zeros(3), 25)
    body.rig.scale, body.rig.location, body.rig.rotation_euler.z = [3] * 3, (500, 0, 200), 1
    ball.data.transform(Matrix.Translation((40, 0, 0)))
    ball.rotation_mode = "QUATERNION"
    target = np.array([2500.0, -1500, 300])
    throw = body.throw(ball, target, RELEASE)
    assert_sound(body, ball, throw, target)
    a, b, c = ball_at(ball, RELEASE + np.array([1.3, 3.3, 5.3]))
    np.testing.assert_allclose((a - 2 * b + c) * 12**2, (0, 0, -981), atol=100)
    assert np.linalg.norm(throw.velocity) == pytest.approx(22, rel=1e-3)


def test_arcs_times_drag_and_spin(body, ball):
    flat, high = (body.throw(ball, GOAL, RELEASE, speed=12, arc=arc) for arc in ("FLAT", "high"))
    assert high.velocity[2] > 2 * flat.velocity[2] > 0
    assert_sound(body, ball, high, GOAL)
    timed = body.throw(ball, GOAL, RELEASE, flight_time=0.75, spin=2)
    assert timed.arrival_frame == RELEASE + 18
    turns = []
    for frame in (RELEASE + 2, RELEASE + 5):
        go_to_frame(frame)
        turns.append(ball.matrix_world.to_quaternion())
    top = (turns[1] @ turns[0].inverted()) @ Vector((0, 0, 1))
    np.testing.assert_allclose(top, (0, 1, 0), atol=0.1)  # A quarter of a turn, backwards.
    dragged = body.throw(ball, (0, -10, 1.8), RELEASE, drag=0.25)
    step = np.diff(ball_at(ball, dragged.arrival_frame + np.array([-0.1, 0.1])), axis=0)
    assert np.linalg.norm(step) * 120 == pytest.approx(22 * 0.92, rel=0.01)
    assert ball_at(ball, [400])[0, 2] == pytest.approx(0.093, abs=0.02)


def test_without_gravity_the_ball_flies_straight(body, ball, scene):
    scene.use_gravity = False
    throw = body.throw(ball, GOAL, RELEASE)
    middle = ball_at(ball, [(RELEASE + throw.arrival_frame) / 2])[0]
    np.testing.assert_allclose(middle, np.add(throw.release_point, GOAL) / 2, atol=MM)
    with pytest.raises(ThrowError, match="A jump needs gravity"):
        body.throw(ball, GOAL, RELEASE, lower="JUMP_SAME")


def test_the_fingers_hold_the_ball_and_leave_it_in_turn(body, ball):
    body.throw(ball, GOAL, RELEASE)
    hand, left = body.hands["R"], {}
    for frame in (1, 50, *np.arange(RELEASE - 2, RELEASE + 0.6, 0.1)):
        go_to_frame(frame)
        centre = np.array(ball.matrix_world.translation)
        gaps = np.linalg.norm(hand.landmarks()[[4, 20, 12]] - centre, axis=1) - 0.093
        if frame < 51:
            assert gaps.max() < 0.02
        left = dict.fromkeys(np.flatnonzero(gaps > 0.045), frame) | left
        if frame % 0.5 < 0.1:
            assert np.linalg.norm(evaluated_shape(hand.skin)[0] - centre, axis=1).min() > 0.085
    assert left[0] < left[2]
    assert left[1] < left[2]


def test_narrowed_joints_hold_and_the_feet_still_stay(body, ball):
    body.set_ranges({"knee_bend": (0, radians(45)), "shoulder_twist.R": (radians(-60), 1)})
    throw = body.throw(ball, GOAL, RELEASE, speed=14)
    assert_sound(body, ball, throw, GOAL)
    go_to_frame(RELEASE - 1.5)
    assert body.pose.angles["shoulder_twist.R"] > radians(-62)


@given(st.integers(0, 10**6), st.sampled_from("LR"))
def test_a_limb_in_closed_form_finds_the_pose_that_it_came_from(body, seed, side):
    model, random = poser_of(body).body.model, np.random.default_rng(seed)
    joints = [f"{name}.{side}" for name in (*THROWING, "elbow_bend")]
    columns, values = [COLUMNS[name] for name in joints], np.zeros((20, len(model.shares)))
    values[:, columns] = random.uniform(*(model.limits[:, columns] + [[0.1], [-0.1]]), (20, 4))
    names = [f"{name}.{side}" for name in ("upper_arm", "forearm", "hand")]
    shoulder, elbow, wrist = (model.located(model.motions(values), name) for name in names)
    posing = Posing(model, model.limits, np.zeros_like(values))
    posing.limb(names, np.array([0.0, -1, 0]), np.eye(3), elbow - shoulder, wrist - shoulder)
    np.testing.assert_allclose(posing.values, values, atol=1e-4)


@given(st.floats(0.5, 40), st.floats(-8, 8), st.floats(0, 0.04), st.booleans())
def test_the_speed_that_a_refusal_names_is_enough(distance, height, drag, is_high):
    gravity, start, target = np.array([0.5, 0, -9.81]), np.zeros(3), np.array([0, distance, height])
    with pytest.raises(ThrowError, match="It needs") as refusal:
        Launch(gravity, drag, 0.1).flight(start, target)
    needed = float(str(refusal.value).split()[-2])
    flight = Launch(gravity, drag, needed, is_high=is_high).flight(start, target)
    assert np.linalg.norm(flight.velocity) == pytest.approx(needed, rel=1e-3)
    np.testing.assert_allclose(flight.at(np.array([flight.seconds]))[0][0], target, atol=0.005)
    with pytest.raises(ThrowError):
        Launch(gravity, drag, 0.97 * needed - 0.1).flight(start, target)
