"""Reaches and throws inside shots that are already animated, measured as they play."""

import bpy
import numpy as np
import pytest
from shots import (
    BASES,
    WALKS,
    all_keys,
    bones_at,
    in_shot,
    legs_at,
    new_curves,
    push_down,
    slide,
    whole_state,
)
from support import (
    GOAL,
    LOW,
    MM,
    NEAR,
    add_ball,
    ahead,
    assert_sound,
    ball_at,
    enter_tweak_mode,
    make_body,
    place,
    sampled,
    shared_data,
    sweep,
    with_clip,
)

from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.rig.blender.animation.clips import playing_curves
from natural_hand.rig.blender.versions import animation_curves
from natural_hand.rig.errors import ReachError, RigError, ThrowError

DOOR = (-0.3, -0.4, 1.25)


def assert_no_pop(body, frames):
    """No joint's velocity jumps by more than a brisk motion's does in a fifth of a frame."""
    for frame in frames:
        steps = np.diff(bones_at(body, frame + np.array([-0.2, 0, 0.2]))[0], 2, axis=0)
        assert np.linalg.norm(steps, axis=2).max() < 4 * MM, frame


@pytest.mark.parametrize("base", BASES)
def test_a_reach_arrives_and_changes_nothing_else(base):
    body = in_shot(base)
    frames, state = np.arange(1, 330, 7.3), whole_state()
    before, legs = bones_at(body, frames), legs_at(body, np.arange(50, 100, 2.5))
    clips = {each: all_keys(each) for each in bpy.data.actions}
    target = ahead(body, 72, DOOR)
    go_to_frame(50)
    reach = body.key_reach(target, duration=22)
    (move,) = body.moves()
    assert (move.kind, move.frames[0], reach.frames, move.stale) == ("REACH", 50, (50, 72), None)
    go_to_frame(72)
    assert np.linalg.norm(place(body) - target) < 2 * MM
    outside = (frames < 50) | ((frames > move.frames[1]) & (base not in ("still", "parent")))
    assert np.abs(bones_at(body, frames[outside]) - before[:, outside]).max() < 0.1 * MM
    assert_no_pop(body, move.frames)
    if base in WALKS:
        assert np.abs(legs_at(body, np.arange(50, 100, 2.5)) - legs).max() < 1e-5
        assert all(all_keys(action) == keys for action, keys in clips.items())
    else:
        assert not body.rig.animation_data.nla_tracks
    move.remove()
    assert whole_state() == state
    assert np.abs(bones_at(body, frames) - before).max() < 1e-5


@pytest.mark.parametrize("base", BASES)
def test_a_throw_hits_and_changes_nothing_else(base):
    body, ball = in_shot(base), add_ball(np.array([0, 0, 0.06]), 0.06)
    frames, state = np.arange(1, 330, 7.3), whole_state()
    before, legs = bones_at(body, frames), legs_at(body, np.arange(60, 130, 2.5))
    target = ahead(body, 100, (1, -8, 1.5))
    throw = body.throw(ball, target, 100, speed=15)
    (move,) = body.moves()
    assert (move.kind, move.frames, move.stale) == ("THROW", throw.frames, None)
    assert np.linalg.norm(ball_at(ball, [throw.arrival_frame])[0] - target) < 2 * MM
    hand = poser_of(body).body.model.located(sampled(body, np.array([90.0, 100])), "hand.R")
    assert np.linalg.norm(ball_at(ball, [90, 100]) - hand, axis=1).max() < 0.22
    if base not in ("still", "parent"):
        outside = (frames < move.frames[0]) | (frames > move.frames[1])
        assert np.abs(bones_at(body, frames[outside]) - before[:, outside]).max() < 0.1 * MM
    assert_no_pop(body, move.frames)
    if base in WALKS:
        assert np.abs(legs_at(body, np.arange(60, 130, 2.5)) - legs).max() < 1e-5
    move.remove()
    assert whole_state() == state
    assert np.abs(bones_at(body, frames) - before).max() < 1e-5


@pytest.mark.long
@pytest.mark.parametrize(
    "clip", sweep(["Walk_Loop", "Sprint_Loop", "Idle_Loop", "gestures"], "Walk_Loop")
)
def test_a_character_takes_a_ball_and_throws_it_over_its_own_clip(clip):
    shared_data("characters")
    body = with_clip(clip)
    frames = np.arange(1, 200, 3.7)
    before, legs = bones_at(body, frames), legs_at(body, frames)
    source = body.rig.animation_data.action
    keys, ball = all_keys(source), add_ball(ahead(body, 50, (-0.3, -0.35, 1.1)), 0.035)
    place_of_ball, target = np.array(ball.location), ahead(body, 110, (0, -10, 1))
    go_to_frame(30)
    body.key_reach(ball, grip=True, duration=20)
    throw = body.throw(ball, target, 110, speed=14)
    assert [each.stale for each in body.moves()] == [None, None]
    np.testing.assert_allclose(ball_at(ball, [1, 49.9, 50]), [place_of_ball] * 3, atol=MM)
    for frame in (50, 75, 105):
        go_to_frame(frame)
        tips = body.hands["R"].landmarks()[[4, 8, 12]]
        assert np.linalg.norm(tips - ball_at(ball, [frame]), axis=1).max() < 0.07
    assert np.linalg.norm(ball_at(ball, [throw.arrival_frame])[0] - target) < 2 * MM
    outside = (frames < 30) | (frames > throw.frames[1])
    assert np.abs(bones_at(body, frames[outside]) - before[:, outside]).max() < 0.1 * MM
    assert (np.abs(legs_at(body, frames) - legs).max() < 1e-4) == (clip != "Idle_Loop")
    assert all_keys(source) == keys


@pytest.mark.parametrize(
    ("using", "moved"), [("ARM", set()), ("UPPER_BODY", {"head"}), ("BODY", {"head", "pelvis"})]
)
def test_using_says_how_much_of_the_body_moves(body, using, moved):
    before = body.joints()
    target = (-0.2, -0.45, 1.2) if using == "ARM" else (-0.1, -0.62, 1.1)
    go_to_frame(body.key_reach(target, using=using).frames[1])
    gaps = {name: np.linalg.norm(body.joints()[name] - before[name]) for name in ("head", "pelvis")}
    assert {name for name, gap in gaps.items() if gap > 0.1 * MM} == moved
    assert np.linalg.norm(place(body) - target) < 2 * MM


def test_a_seated_clip_is_not_stood_up(body):
    body.reach(NEAR, seat_height=0.45)
    body.insert_keys(1)
    legs = legs_at(body, [30])
    assert body.key_reach((-0.3, -0.1, 1.0)).frames
    assert np.abs(legs_at(body, [30]) - legs).max() < 1e-6


@pytest.mark.long
def test_the_whole_body_can_be_taken_from_a_walk():
    body, ball = in_shot("keys"), add_ball(np.array([0, 0, 0.093]), 0.093)
    target, before = ahead(body, 100, GOAL), bones_at(body, [40, 180])
    throw = body.throw(ball, target, 100, using="BODY")
    assert_sound(body, ball, throw, target)
    assert np.abs(bones_at(body, [40, 180]) - before).max() < 0.1 * MM


def test_a_posed_arm_and_head_stay_and_those_at_rest_relax(body):
    rest = body.pose.angles
    go_to_frame(body.key_reach(LOW).frames[1])
    assert all(abs(body.pose.angles[n] - rest[n]) > 0.1 for n in ("shoulder_raise.L", "neck_bend"))
    body.moves()[0].remove()
    posed = {"elbow_bend.L": 1.7, "shoulder_raise.L": 0.7, "neck_twist": 0.6}
    body.apply_pose(api.BodyPose(posed))
    go_to_frame(1)
    go_to_frame(body.key_reach(LOW).frames[1])
    assert {name: body.pose.angles[name] for name in posed} == pytest.approx(posed, abs=1e-3)


def test_a_layered_reach_eases_back_unless_it_stays_or_another_follows():
    body = in_shot("strips")
    one, other = ahead(body, 70, DOOR), ahead(body, 70, (-0.1, -0.4, 1.4))
    go_to_frame(50)
    body.key_reach(one, duration=20)
    go_to_frame(70)
    body.key_reach(other, duration=20)
    for frame in range(70, 91, 2):  # The hand does not drop to the side between the two.
        go_to_frame(frame)
        assert place(body)[2] > one[2] - 0.05
    body.moves()[1].update(stay=True)
    go_to_frame(200)
    assert place(body)[2] > one[2] - 0.2
    body.moves()[1].update(stay=None)
    go_to_frame(200)
    assert place(body)[2] < one[2] - 0.3


def test_the_two_arms_can_reach_at_once(body):
    left, right = (0.25, -0.35, 1.3), (-0.3, -0.5, 1.1)
    body.key_reach(right, duration=20)
    go_to_frame(5)
    body.key_reach(left, side="L", duration=15)
    go_to_frame(20)
    assert np.linalg.norm(place(body, side="L") - left) < 2 * MM
    go_to_frame(21)
    assert np.linalg.norm(place(body) - right) < 2 * MM
    assert [each.stale for each in body.moves()] == [None, None]


def test_a_target_on_a_moving_parent_is_met_and_thrown_on(body):
    cart, ball, goal = (add_ball(np.array(p), 0.04) for p in ((-0.6, 0, 0), (0.1, -0.4, 1.1), GOAL))
    ball.parent = cart
    slide(cart, (1.5, 0, 0), 100)
    slide(goal, (4, 0, 1), 150)
    go_to_frame(1)
    free = ball_at(ball, np.arange(1.0, 40))
    arrival = body.key_reach(ball, grip=True).frames[1]
    go_to_frame(arrival)
    assert (
        np.linalg.norm(body.hands["R"].landmarks()[[4, 8]] - ball_at(ball, [arrival]), axis=1).max()
        < 0.07
    )
    throw = body.throw(ball, goal, 90)
    np.testing.assert_allclose(
        ball_at(ball, np.arange(1, arrival)), free[: int(arrival) - 1], atol=1e-5
    )
    np.testing.assert_allclose(
        *(ball_at(o, [throw.arrival_frame]) for o in (ball, goal)), atol=2 * MM
    )


@pytest.mark.long
@pytest.mark.parametrize("name", sweep(["MALE", "rigify", "rocketbox"], "MALE", "rigify"))
def test_few_key_poses_on_shared_frames_in_a_group_for_each_bone(name):
    body = make_body(name)
    ball, rigs = add_ball(np.array([0, 0, 0.06]), 0.06), {body.rig, body.hands["R"].rig}
    for most, key in ((6, lambda: body.key_reach(LOW)), (24, lambda: body.throw(ball, GOAL, 100))):
        before = [each for rig in rigs for each in playing_curves(rig)]
        result = key()
        curves = [each for rig in rigs for each in new_curves(rig, before)]
        frames = np.unique([key.co.x for each in curves for key in each.keyframe_points])
        assert 3 < len(frames) <= most
        seconds = np.abs(frames[frames % 1 != 0] - 100) / bpy.context.scene.render.fps
        assert seconds.max(initial=0) < (1 / 6 if most == 24 else 1e-9)
        for curve in (each for each in curves if "constraints" not in each.data_path):
            assert np.ptp([key.co.y for key in curve.keyframe_points]) > 1e-4, curve.data_path
            assert f'"{curve.group.name}"' in curve.data_path
            assert {key.interpolation for key in curve.keyframe_points} == {"BEZIER"}
        if most == 24:
            assert_sound(body, ball, result, GOAL, stretch=(7 if name == "rigify" else 2) * MM)
        body.moves()[0].remove()


def test_dense_keys_are_on_every_frame(body):
    body.key_reach(NEAR, duration=15, dense=True)
    assert {len(each.keyframe_points) for each in animation_curves(body.rig)} == {16}


@pytest.mark.long
def test_rigify_is_keyed_in_ik_or_in_fk_as_each_limb_is_switched():
    body = make_body("rigify")
    body.rig.pose.bones["upper_arm_parent.R"]["IK_FK"] = 1.0
    body.rig.update_tag()
    go_to_frame(body.key_reach(LOW).frames[1])
    bones = {each.group.name for each in animation_curves(body.rig)}
    assert {"forearm_fk.R", "hand_ik.L", "torso"} <= bones
    assert not bones & {"hand_ik.R", "forearm_fk.L", "shin_fk.L", "upper_arm_ik_target.L"}
    assert np.linalg.norm(place(body) - LOW) < 2 * MM


def test_a_pose_that_has_no_keys_outlasts_a_layer(body, ball):
    body.apply_pose(api.BodyPose({"elbow_bend": 1.0, "spine_bend": 0.2}))
    before = bones_at(body, [1, 200])
    body.throw(ball, GOAL, 80, nla=True)
    assert np.abs(bones_at(body, [1, 200]) - before).max() < 1e-5
    api.clear_throws(ball)
    assert not body.rig.animation_data.nla_tracks
    assert np.abs(bones_at(body, [1, 200]) - before).max() < 1e-5


def test_finger_motions_do_not_hide_strips(bare):
    bare.key_motion(["HALT", "FIST"], 1, 20)
    push_down(bare.rig)
    before = bones_at(bare, [5, 15, 40])
    bare.key_motion(["POINT", "CUP"], 50, 70)
    assert np.abs(bones_at(bare, [5, 15, 40]) - before).max() < 1e-6
    go_to_frame(90)
    assert bare.pose.values == pytest.approx(api.posture_pose("CUP").values, abs=1e-5)
    assert [each.frames for each in bare.moves()] == [(1, 20), (46, 70)]


@pytest.mark.long
def test_bad_input_names_the_move_and_changes_nothing(body, ball):
    def refused(error, message, call):
        before = whole_state()
        with pytest.raises(error, match=message):
            call()
        assert whole_state() == before

    body.key_reach(NEAR, duration=30)
    go_to_frame(10)
    refused(
        ReachError,
        "the reach at frames 1 to 31 both need the right arm. Retime",
        lambda: body.key_reach(LOW),
    )
    refused(ReachError, "both need the legs", lambda: body.key_reach(LOW, side="L", using="BODY"))
    refused(ThrowError, "retime the reach at frames 1 to 31", lambda: body.throw(ball, GOAL, 40))
    refused(
        ThrowError,
        r"9\d° from straight ahead",
        lambda: body.throw(ball, (-9, 0.5, 1), 90, using="ARM"),
    )
    refused(api.NaturalHandError, "Did you mean ARM", lambda: body.key_reach(LOW, using="arms"))
    refused(api.NaturalHandError, "Unknown option 'speed'", lambda: body.moves()[0].update(speed=3))
    refused(
        ReachError,
        "of the reach at frames 1 to 31 is out of reach",
        lambda: body.moves()[0].update(target=GOAL),
    )
    runaway = add_ball(np.array(NEAR), 0.04)
    slide(runaway, (0, -30, 0))
    for key in animation_curves(runaway)[1].keyframe_points:
        key.co_ui.y += 30 * 49 / 199
    go_to_frame(50)
    refused(
        ReachError,
        "leaves the reach between frames 50 and",
        lambda: body.key_reach(runaway, duration=20),
    )
    curve = next(each for each in animation_curves(body.rig) if "forearm.R" in each.data_path)
    curve.lock = True
    for call in (body.moves()[0].update, body.moves()[0].remove, lambda: body.key_reach(LOW)):
        refused(RigError, "'forearm.R' on 'Body' are locked. Unlock", call)
    curve.lock = False
    enter_tweak_mode(body.rig, 1)
    for call in (body.moves()[0].update, body.moves()[0].remove, lambda: body.key_reach(LOW)):
        refused(RigError, "reach.* tweaking an NLA strip. Leave", call)


def test_a_miss_is_no_success(body):
    limit = body.rig.pose.bones["forearm.R"].constraints.new("LIMIT_ROTATION")
    limit.owner_space, limit.use_limit_x, limit.use_limit_y, limit.use_limit_z = (
        "LOCAL",
        True,
        True,
        True,
    )
    before = whole_state()
    with pytest.raises(ReachError, match=r"would miss by \d+\.\d cm"):
        body.key_reach((-0.15, -0.3, 1.4))
    assert whole_state() == before


def test_bones_that_turn_by_an_axis_and_an_angle_take_a_layer(body):
    for name in ("upper_arm.R", "forearm.R", "spine_2"):
        bone = body.rig.pose.bones[name]
        bone.constraints.remove(bone.constraints[0])
        bone.rotation_mode = "AXIS_ANGLE"
    BASES["strips"](body)
    before = bones_at(body, [20, 120])
    go_to_frame(50)
    go_to_frame(body.key_reach(DOOR).frames[1])
    assert np.linalg.norm(place(body) - DOOR) < 2 * MM
    assert np.abs(bones_at(body, [20, 120]) - before).max() < 0.1 * MM


def test_a_release_gives_the_fingers_back_to_their_clip():
    shared_data("characters")
    body = with_clip("Walk_Loop")
    body.hands["R"].influence = 0
    before, ball = bones_at(body, [130, 200]), add_ball(ahead(body, 50, (-0.3, -0.35, 1.1)), 0.035)
    go_to_frame(30)
    body.key_reach(ball, grip=True, duration=20)
    body.hands["R"].release(ball, 90)
    assert np.abs(bones_at(body, [130, 200]) - before).max() < 0.1 * MM
