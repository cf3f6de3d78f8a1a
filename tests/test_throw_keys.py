"""What a throw writes, what it leaves alone, and what it refuses."""

import bpy
import numpy as np
import pytest
from support import (
    GOAL,
    MM,
    RELEASE,
    add_ball,
    assert_sound,
    ball_at,
    census,
    enter_tweak_mode,
    keyed_frames,
    keys_of,
    sampled,
    select_only,
)

from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.api.throw.interface import preview_throw
from natural_hand.rig.blender.animation.fcurves import curves_by_name
from natural_hand.rig.blender.props import holds
from natural_hand.rig.blender.versions import animation_curves
from natural_hand.rig.errors import BadValueError, GripError, RigError, ThrowError

WAVING = api.BodyPose({"shoulder_raise.L": 2.0, "spine_side": 0.2})


def state(body, ball):
    markers = [(each.name, each.frame) for each in bpy.context.scene.timeline_markers]
    return census(), keys_of(body.rig), keys_of(ball), markers, len(ball.constraints)


def animate(body, *frames):
    body.apply_pose(WAVING)
    for frame in frames:
        body.insert_keys(frame)


def test_a_rerun_replaces_the_throw_and_clearing_leaves_nothing(body, ball, scene):
    scene.timeline_markers.new("Release", frame=3)
    before, place = state(body, ball), ball.location.copy()
    body.throw(ball, GOAL, RELEASE)
    first = state(body, ball)
    assert {("Release", RELEASE), ("Release", 3)} < set(first[3])
    go_to_frame(RELEASE + 1)
    later = body.throw(ball, (4, -5, 1), 150, lower="JUMP_SAME", side="L")
    assert keyed_frames(body.rig)[1] > RELEASE + 30
    assert_sound(body, ball, later, (4, -5, 1), "L")
    go_to_frame(150)
    assert api.clear_throws(ball) == 1
    assert state(body, ball) == before
    assert ball.location == place
    assert np.linalg.norm(body.joints()["pelvis"][:2]) < 0.01


@pytest.mark.long
@pytest.mark.parametrize("nla", [False, True])
def test_it_blends_from_and_to_the_animation_round_it(body, ball, nla):
    body.insert_keys(1)
    animate(body, 20, 30, 140)
    theirs, action = keys_of(body.rig), body.rig.animation_data.action
    outside = sampled(body, np.array([1, 10, 135]))
    for _ in range(2):
        throw = body.throw(ball, GOAL, RELEASE, nla=nla or None)
    assert_sound(body, ball, throw, GOAL)
    np.testing.assert_allclose(sampled(body, np.array([1, 10, 135])), outside, atol=2e-3)
    for end in throw.frames:
        assert np.abs(np.diff(sampled(body, end + np.array([-1, 0, 1])), axis=0)).max() < 0.15
    if nla:
        strips = [strip for track in body.rig.animation_data.nla_tracks for strip in track.strips]
        assert (strips[0].action, keys_of(body.rig)) == (action, set())
        assert body.throw(ball, GOAL, RELEASE + 5).frames  # Strips now play it, so it is one again.
        assert len(body.rig.animation_data.nla_tracks) == len(strips) == 3
    else:
        assert theirs < keys_of(body.rig)
        api.clear_throws(ball)
        assert keys_of(body.rig) == theirs


def test_keys_in_the_way_stay_unless_they_are_to_be_replaced(body, ball):
    animate(body, 1, 55)
    before = state(body, ball)
    with pytest.raises(ThrowError, match="keys in the way of the throw, from frame 55 to 55"):
        body.throw(ball, GOAL, RELEASE, nla=False)
    assert state(body, ball) == before
    assert_sound(body, ball, body.throw(ball, GOAL, RELEASE, replace=True), GOAL)
    curve = animation_curves(body.rig)[8]
    name, key = (curve.data_path, curve.array_index), curve.keyframe_points[5]
    key.co_ui.y += 0.1
    frame, value = key.co
    body.throw(ball, GOAL, RELEASE)
    assert curves_by_name(body.rig)[name].evaluate(frame) == pytest.approx(value, abs=0.01)


@pytest.mark.long
def test_a_ball_is_picked_up_thrown_and_stays_mended(body, ball):
    ball.location = place = (-0.3, -0.45, 0.093)
    taken = body.key_reach(ball, grip=True).frames[1]
    reach = keys_of(body.rig)
    with pytest.raises(ThrowError, match=rf"cannot start before frame {taken:g}. Release at frame"):
        body.throw(ball, GOAL, taken + 10)
    for _ in range(2):
        throw = body.throw(ball, GOAL, 80)
    assert reach < keys_of(body.rig)
    assert_sound(body, ball, throw, GOAL)
    frames = np.array([1, taken - 1, taken, 60, 79.5, 85])
    path = ball_at(ball, frames)
    np.testing.assert_allclose(path[:3], [place] * 3, atol=MM)
    api.mend_holds(ball)
    np.testing.assert_allclose(ball_at(ball, frames), path, atol=MM)
    assert [body.hands["R"].held(frame) for frame in (70, 81)] == [[ball], []]


def test_two_balls_are_thrown_in_turn(body, ball):
    other = add_ball(np.array([1.0, 0, 0.06]), 0.06)
    first, second = body.throw(ball, GOAL, 40), body.throw(other, (3, -8, 1), 110)
    assert_sound(body, ball, first, GOAL)
    assert_sound(body, other, second, (3, -8, 1))
    np.testing.assert_allclose(ball_at(other, [50])[0], (1, 0, 0.06), atol=MM)


def test_an_armature_that_moves_does_not_take_the_throw_along(body, ball):
    for frame, body.rig.location.x in ((1, 0), (200, 1.5)):
        body.rig.keyframe_insert("location", frame=frame)
    throw = body.throw(ball, GOAL, RELEASE)
    np.testing.assert_allclose(ball_at(ball, [throw.arrival_frame])[0], GOAL, atol=0.005)
    toes = poser_of(body).body.model.located(sampled(body, RELEASE + np.r_[-2:6]), "toes.L")
    assert np.ptp(toes, axis=0).max() < 5 * MM


def test_a_file_plays_and_can_be_thrown_again(body, ball, tmp_path):
    arrival = body.throw(ball, GOAL, RELEASE).arrival_frame
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    body, ball = api.find_body(bpy.data.objects["Body"]), bpy.data.objects["Sphere"]
    np.testing.assert_allclose(ball_at(ball, [arrival])[0], GOAL, atol=MM)
    ball.name, body.rig.name = "Other", "Thrower"
    body.throw(ball, GOAL, 120)
    assert len(holds.switches(ball)) == 2


def test_a_baked_throw_is_the_same_throw(body, ball):
    body.throw(ball, GOAL, RELEASE)
    frames = RELEASE + np.array([-10, -2, -1, 0])
    before = sampled(body, frames)
    api.bake(body.rig, frames=(40, 70))
    np.testing.assert_allclose(sampled(body, frames), before, atol=2e-3)


def test_the_preview_is_what_gets_keyed(body, ball):
    before, preview = state(body, ball), preview_throw(body, ball, GOAL, RELEASE)
    for _ in range(3):
        paths = preview.paths(np.array([2.0, -7, 2.5]), None)
    assert state(body, ball) == before
    throw = body.throw(ball, (2, -7, 2.5), RELEASE)
    assert np.linalg.norm(paths.ball[0] - throw.release_point) < 0.02
    go_to_frame(RELEASE)
    assert np.linalg.norm(paths.wrist - body.joints()["hand.R"], axis=1).min() < 0.02


@pytest.mark.long
@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"speed": 5}, ThrowError, r"too far for 5 m/s. It needs [89]\.\d m/s"),
        ({"release_point": (-2, -1, 2)}, ThrowError, "out of the arm's reach by 1.. cm"),
        ({"release_frame": 10}, ThrowError, "Release at frame 2. or later"),
        ({"durations": {"swing": 0}}, BadValueError, "The swing phase must be from 0.02"),
        ({"durations": {"swng": 1}}, BadValueError, "Did you mean swing"),
        ({"target": (0, 0, 1)}, ThrowError, "within 1 m of the thrower"),
        ({"target": (0, np.nan, 1)}, BadValueError, "target"),
        ({"target": (0, -1e300, 1)}, api.NaturalHandError, "far"),
        ({"upper": "JUMP_SAME"}, BadValueError, "Unknown upper style"),
        ({"lower": "../x.json"}, api.NaturalHandError, "no such file"),
        ({"arc": "LOW"}, BadValueError, "FLAT, HIGH"),
        ({"speed": 900}, ThrowError, "too fast"),
        ({"drag": 2, "mass": 0.001}, ThrowError, "The air would stop"),
    ],
)
def test_a_bad_throw_leaves_the_earlier_one(body, ball, arguments, error, message):
    body.throw(ball, GOAL, RELEASE)
    before = state(body, ball)
    with pytest.raises(error, match=message):
        body.throw(**{"ball": ball, "target": GOAL, "release_frame": RELEASE} | arguments)
    assert state(body, ball) == before


def test_a_ball_that_cannot_be_thrown_is_named(body, ball):
    def refused(error, message):
        before = state(body, ball)
        with pytest.raises(error, match=message):
            body.throw(ball, GOAL, RELEASE)
        assert state(body, ball) == before

    ball.scale = [2] * 3
    refused(GripError, "too wide for this hand by")
    ball.scale = [1] * 3
    limit = ball.constraints.new("LIMIT_LOCATION")
    refused(RigError, "moved by a constraint")
    ball.constraints.remove(limit)
    ball.keyframe_insert("location", frame=200)
    refused(ThrowError, "already animated")
    body.insert_keys(1)
    enter_tweak_mode(body.rig, 1)
    refused(RigError, "tweaking an NLA strip")


def test_the_operators_and_the_command(addon, ball, command, tmp_path):
    addon.add_body()
    rig = bpy.context.object
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    select_only(rig, ball)
    addon.throw(
        location=GOAL, release_frame=45, upper="HIGH", timed=True, flight_time=0.5, swing=0.3
    )
    np.testing.assert_allclose(ball_at(ball, [57])[0], GOAL, atol=MM)
    addon.clear_throws()
    assert not keyed_frames(ball)
    line = "throw a.blend --ball Sphere --target 0 -9 1.5 --frame 45 --flight-time 0.5 -o b.blend"
    assert "arrives at frame 57.0" in command(line)
    np.testing.assert_allclose(ball_at(bpy.data.objects["Sphere"], [57])[0], GOAL, atol=MM)
