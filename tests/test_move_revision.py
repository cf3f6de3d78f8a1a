"""Changing one's mind about a move: editing, retiming, updating and removing it."""

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shots import BASES, bones_at, in_shot, offset_layer, push_down, retime, whole_state
from support import (
    GOAL,
    LOW,
    MM,
    NEAR,
    add_ball,
    ahead,
    assert_sound,
    ball_at,
    keyed_frames,
    make_body,
    place,
    select_only,
    sweep,
)

from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.api.moves.handle import stored_move
from natural_hand.rig.blender.versions import animation_curves
from natural_hand.rig.errors import RigError
from natural_hand.rig.motion.key_matching import present_frames


def miss(body, move, target, side="R"):
    go_to_frame(stored_move(move).times[1])
    return np.linalg.norm(place(body, side=side) - target)


def assert_flies(move, ball, target):
    """The ball leaves the hand without a jump, and passes through the target."""
    release, arrival = stored_move(move).times[1], stored_move(move).request["flight"]
    assert np.linalg.norm(ball_at(ball, [release + arrival])[0] - target) < 2 * MM
    steps = np.diff(ball_at(ball, release + np.arange(-3, 0.2, 0.02)), 2, axis=0)
    assert np.linalg.norm(steps, axis=1).max() < 4 * MM


def nudge(move, bone, pose, by):
    """Edit one key pose of a bone's first curve. Return that curve and the key's time."""
    curves = stored_move(move).main.clip.curves()
    curve = next(each for (path, _), each in curves.items() if f'"{bone}"].rot' in path)
    key = curve.keyframe_points[pose]
    key.co_ui.y += by
    curve.id_data.update_tag()
    return (curve.data_path, curve.array_index), key.co.x


def value_of(move, name, time):
    return stored_move(move).main.clip.curves()[name].evaluate(time)


@pytest.mark.parametrize("base", ["still", "strips"])
def test_update_follows_the_target_and_keeps_edits_as_offsets(base):
    body = in_shot(base)
    target = add_ball(ahead(body, 60, (-0.3, -0.4, 1.2)), 0.02)
    go_to_frame(40)
    body.key_reach(target, duration=20)
    (move,) = body.moves()
    name, time = nudge(move, "forearm.R", 2, 0.3)
    edited = bones_at(body, np.arange(40, 80, 1.5))
    assert move.update().stale is None
    assert np.abs(bones_at(body, np.arange(40, 80, 1.5)) - edited).max() < 0.5 * MM
    target.location.z += 0.08
    assert move.stale == "Its target has moved"
    for _ in range(2):
        assert (move.update().stale, move.miss) == (None, 0)
    assert miss(body, move, target.location) < 2 * MM
    kept = value_of(move, name, time)
    move.remove()
    go_to_frame(40)
    body.key_reach(target, duration=20)
    assert kept - value_of(body.moves()[0], name, time) == pytest.approx(0.3, abs=0.03)


def test_an_edit_of_the_arrival_is_kept_and_its_miss_is_told(body):
    body.key_reach(NEAR)
    (move,) = body.moves()
    nudge(move, "upper_arm.R", -1, 0.2)
    assert move.update().miss == pytest.approx(miss(body, move, NEAR), abs=1e-4)
    assert move.miss > 0.03


def test_a_key_pose_that_was_added_or_moved_is_kept(body):
    body.key_reach(LOW, duration=30)
    (move,), frames = body.moves(), keyed_frames(body.rig)
    retime(body.rig.animation_data.action, 1, between=(frames[1], frames[1]))
    go_to_frame(frames[3] + 1)
    bone = body.rig.pose.bones["head"]
    bone.rotation_euler.x += 0.2
    wanted = bone.rotation_euler.x
    bone.keyframe_insert("rotation_euler", index=0)
    move.update()
    assert frames[1] + 1 in keyed_frames(body.rig)
    go_to_frame(frames[3] + 1)
    assert bone.rotation_euler.x == pytest.approx(wanted, abs=0.01)


@pytest.mark.long
def test_update_all_mends_a_chain_in_order(body):
    ball, state = add_ball(np.array(NEAR), 0.04), whole_state()
    rest = bones_at(body, [1])
    go_to_frame(10)
    go_to_frame(body.key_reach(ball, grip=True).frames[1])
    body.key_reach((-0.3, -0.3, 1.5))
    body.throw(ball, GOAL, 120)
    take, lift, throw = body.moves()
    assert body.update_moves() == []
    for curve in (each for each in animation_curves(ball) if each.data_path == "location"):
        curve.keyframe_points[0].co_ui.y += 0.1 * (curve.array_index == 2)
    assert take.stale == "Its target has moved"
    assert body.update_moves() == [take, lift, throw]
    assert [each.stale for each in body.moves()] == [None] * 3
    np.testing.assert_allclose(
        ball_at(ball, [take.frames[1]])[0], np.add(NEAR, (0, 0, 0.1)), atol=MM
    )
    assert miss(body, lift, (-0.3, -0.3, 1.5)) < 2 * MM
    assert_flies(throw, ball, GOAL)
    take.remove()
    assert np.abs(bones_at(body, [1]) - rest).max() < 1e-5
    assert body.update_moves() == [lift, throw]
    assert_flies(throw, ball, GOAL)
    for each in (lift, throw):
        each.remove()
    assert whole_state() == state
    assert np.abs(bones_at(body, [1]) - rest).max() < 1e-5


@pytest.mark.parametrize("editor", ["Dope Sheet", "NLA", "pushed down"])
def test_a_move_that_was_shifted_and_scaled_is_still_known(body, ball, scene, editor):
    state = whole_state()
    first, last = body.throw(ball, GOAL, 60, nla=editor == "NLA" or None).frames
    (move,), length = body.moves(), 1.5 * (last - first)
    if editor == "Dope Sheet":
        retime(body.rig.animation_data.action, 30, 1.5, about=60)
    else:
        strip = stored_move(move).main.clip.strip or push_down(body.rig)
        strip.scale, strip.frame_start_ui = 1.5, 90 - 1.5 * (60 - first)
    assert move.frames == pytest.approx((90 - 1.5 * (60 - first), 90 + 1.5 * (last - 60)))
    assert move.stale == "It has been retimed"
    assert (move.update().stale, move.options["release_frame"]) == (None, 90)
    assert np.ptp(move.frames) == pytest.approx(length, rel=0.25)
    assert_flies(move, ball, GOAL)
    assert [m.frame for m in scene.timeline_markers if m.name == "Release"] == [90]
    move.remove()
    assert whole_state() == state


def test_all_of_a_throw_can_be_shifted_together(body, ball):
    body.throw(ball, GOAL, 60)
    for action in bpy.data.actions:
        retime(action, 10)
    assert body.moves()[0].stale is None
    assert api.clear_throws(ball) == 1
    assert len(bpy.data.actions) == len(bpy.context.scene.timeline_markers) == 0


@given(st.integers(0, 10**6), st.floats(-50, 50), st.floats(0.3, 3), st.integers(0, 7))
def test_key_poses_are_found_by_their_values(seed, shift, scale, edited):
    random = np.random.default_rng(seed)
    frames, values = np.cumsum(random.integers(2, 9, 8)).astype(float), random.normal(size=(5, 8))
    now, changed = frames * scale + shift, values.copy()
    changed[:, edited] += 0.1
    theirs = np.array([(now[0] - 30, 0.5), (now[-1] + 30, 0.5)])
    present = [
        np.vstack([theirs[:1], np.column_stack([now, each]), theirs[1:]]) for each in changed
    ]
    found = present_frames([np.column_stack([frames, each]) for each in values], present)
    np.testing.assert_allclose(found, [frames, now], atol=2e-3)


@pytest.mark.parametrize("base", ["still", "strips"])
def test_under_a_users_layer_update_aims_from_the_true_release(base):
    body, ball = in_shot(base), add_ball(np.array([0, 0, 0.06]), 0.06)
    target = ahead(body, 80, GOAL)
    start = np.array(body.throw(ball, target, 80).release_point)
    (move,) = body.moves()
    offset_layer(body, "spine_2", 0.25)
    polished = bones_at(body, [70, 80])
    go_to_frame(70)
    assert np.linalg.norm(ball_at(ball, [70])[0] - body.joints()["hand.R"]) < 0.2
    assert move.stale == "The body plays differently"
    assert move.update().stale is None
    assert np.abs(bones_at(body, [70, 80]) - polished).max() < 2 * MM
    assert np.linalg.norm(ball_at(ball, [80])[0] - start) > 0.05
    assert_flies(move, ball, target)


@pytest.mark.parametrize("name", ["MALE", pytest.param("rocketbox", marks=pytest.mark.long)])
def test_renamed_bones_confuse_nothing(name):
    body = make_body(name)
    ball = add_ball(np.array([0, 0, 0.06]), 0.06)
    count = len(animation_curves(body.rig))
    body.throw(ball, GOAL, 60)
    for role in ("upper_arm.R", "hand.R", "pelvis", "shin.L"):
        body.rig.data.bones[body.bones[role]].name = f'my "{role}"'
    (move,) = body.moves()
    assert move.stale is None
    assert_flies(move.update(target=(2, -8, 1)), ball, (2, -8, 1))
    move.remove()
    assert len(animation_curves(body.rig)) == count


def test_a_deleted_ball_is_named_and_can_be_replaced(body, ball, scene):
    body.throw(ball, GOAL, 60)
    select_only(ball)
    bpy.ops.object.delete()
    (move,) = body.moves()
    assert move.stale == "Its prop has been deleted"
    with pytest.raises(api.NaturalHandError, match="has no ball"):
        move.update()
    other = add_ball(np.zeros(3), 0.06)
    assert_flies(move.update(ball=other), other, GOAL)
    assert len(scene.timeline_markers) == 7
    assert (
        len(
            [
                each
                for each in scene.objects
                if each.type == "EMPTY" and each.name.startswith("Sphere")
            ]
        )
        == 2
    )


@pytest.mark.parametrize("linked", [False, True])
def test_a_duplicated_character_has_moves_of_its_own(body, ball, scene, linked):
    throw = body.throw(ball, GOAL, 60)
    select_only(body.rig)
    bpy.ops.object.duplicate(linked=linked)
    twin = api.find_body(bpy.context.object)
    (move,) = twin.moves()
    assert "copy" in move.stale
    move.remove()
    assert (twin.moves(), body.moves()[0].stale, len(scene.timeline_markers)) == ([], None, 7)
    assert_sound(body, ball, throw, GOAL)
    with pytest.raises(RigError, match="This move is gone"):
        move.update()


def test_a_duplicated_ball_is_cleared_alone(body, ball):
    throw = body.throw(ball, GOAL, 60)
    select_only(ball)
    bpy.ops.object.duplicate()
    copy = bpy.context.object
    assert api.clear_throws(copy) == 1
    assert len(copy.constraints) == len(animation_curves(copy)) == 0
    assert_sound(body, ball, throw, GOAL)


def test_the_moves_of_a_hand(hand):
    ball, state = add_ball(np.array([0.3, 0, 0]), 0.03), whole_state()
    hand.key_motion(["HALT", api.Pose(index_flex=0.5)], 1, 20)
    go_to_frame(40)
    hand.grip(ball)
    hand.pick_up(ball)
    hand.release(ball, 60)
    hand.spell("AB", 100)
    motion, pick_up, release, spelling = moves = hand.moves()
    assert [each.kind for each in moves] == ["MOTION", "PICK_UP", "RELEASE", "SPELL"]
    assert [each.stale for each in moves] == [None] * 4
    assert motion.update(end=25).frames == (1, 25)
    go_to_frame(25)
    assert hand.parameters["index_flex"] == pytest.approx(0.5)
    assert spelling.update(text="ABC").frames == (100, 124)
    release.update(frame=70)
    assert hand.held(65) == [ball]
    ball.location.x += 0.002
    assert pick_up.stale
    assert pick_up.update().stale is None
    for each in moves:
        each.remove()
    assert whole_state() == state


def test_moves_are_known_after_saving(body, tmp_path):
    body.key_reach(add_ball(np.array(NEAR), 0.04), grip=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    body = api.find_body(bpy.data.objects["Body"])
    (move,) = body.moves()
    assert (move.stale, move.options["target"]) == (None, bpy.data.objects["Sphere"])
    assert move.update(duration=30).frames == (1, 31)


SESSIONS = [(base, seed) for base in BASES for seed in (0, 1)]


@pytest.mark.long
@pytest.mark.parametrize(
    "session", sweep(SESSIONS, ("still", 0), ("key poses", 0), ("strips", 0)), ids=str
)
def test_a_random_session_plays_as_asked_and_can_be_taken_back(session):
    base, seed = session
    body, random = in_shot(base), np.random.default_rng([seed, len(base)])
    balls = [add_ball(np.array([n, 0, 0.06]), 0.06) for n in range(2)]
    frames, state, targets = np.arange(1, 390, 9.7), whole_state(), {}
    before = bones_at(body, frames)

    def reach():
        frame, side = int(random.integers(20, 300)), random.choice(["L", "R"]).item()
        point = (0.25 if side == "L" else -0.25, -0.35, 1.25) + random.uniform(-0.08, 0.08, 3)
        target = ahead(body, frame + 16, point)
        go_to_frame(frame)
        body.key_reach(target, side=side, duration=16)

    def throw():
        frame = int(random.integers(60, 300))
        body.throw(random.choice(balls), ahead(body, frame, (0, -7, 1)), frame, speed=13)

    def any_move():
        return body.moves()[random.integers(len(body.moves()))]

    def retarget():
        move = any_move()
        move.update(target=np.add(move.options["target"], random.uniform(-0.04, 0.04, 3)))

    def shift():
        stored = stored_move(any_move())
        first, last = stored.frames
        others = [each.frames for each in body.moves() if each.frames != stored.frames]
        if all(b < first - 4 or a > last + 4 for a, b in others):
            ends = stored.main.clip.to_action(np.array([first, last]))
            retime(stored.main.clip.action, int(random.integers(1, 3)), between=ends)

    steps = [reach, throw, reach, retarget, shift, lambda: nudge(any_move(), "forearm.R", 1, 0.02)]
    steps.append(lambda: any_move().remove())
    done = 0
    for step in (reach, throw, *random.choice(steps, 9)):
        if not body.moves() and step not in (reach, throw):
            continue
        last_state = whole_state()
        try:
            step()
        except StopIteration:
            continue
        except api.NaturalHandError:
            assert whole_state() == last_state
            continue
        done += 1
        try:
            body.update_moves()
        except api.NaturalHandError:
            continue
        for move in body.moves():
            options = targets[move] = move.options
            assert move.stale is None
            if move.kind == "THROW":
                assert_flies(move, options["ball"], options["target"])
            else:
                assert miss(body, move, options["target"], options["side"]) < move.miss + 3 * MM
        earlier = frames < min((each.frames[0] for each in body.moves()), default=np.inf)
        if base not in ("still", "parent"):
            earlier |= frames > max((each.frames[1] for each in body.moves()), default=np.inf)
            assert np.abs(bones_at(body, frames[earlier]) - before[:, earlier]).max() < 0.1 * MM
    assert done > 4
    for move in random.permutation(body.moves()):
        move.remove()
    assert np.abs(bones_at(body, frames) - before).max() < 1e-5
    assert whole_state() == state


def test_a_reach_is_not_aimed_at_a_prop_that_its_own_hand_has_picked_up():
    body = in_shot("strips")
    ball = add_ball(ahead(body, 50, (-0.3, -0.4, 1.2)), 0.03)
    go_to_frame(30)
    go_to_frame(body.key_reach(ball, duration=20).frames[1])
    body.hands["R"].grip(ball)
    body.hands["R"].pick_up(ball)
    grip, lies = body.hands["R"].pose.values, ball_at(ball, [1])[0]
    for _ in range(2):
        body.update_moves()
        assert miss(body, body.moves()[0], lies) < 2 * MM
    assert body.hands["R"].pose.values == pytest.approx(grip, abs=1e-4)
    assert body.update_moves() == []


@pytest.mark.long
def test_a_target_that_the_body_carries_is_reached_by_the_arm_alone(body):
    ball = add_ball(np.array((-0.05, -0.35, 1.2)), 0.04)
    go_to_frame(body.key_reach(ball, grip=True).frames[1] + 5)
    with pytest.raises(api.NaturalHandError, match="moves its own target"):
        body.key_reach(ball, side="L", using="BODY")
    go_to_frame(body.key_reach(ball, side="L", grip=True).frames[1])
    assert body.hands["L"].held() == [ball]
    assert np.linalg.norm(place(body, side="L") - ball.matrix_world.translation[:]) < 0.05


@pytest.mark.long
def test_a_key_of_the_users_does_not_hide_what_was_pushed_down():
    body = in_shot("keys")
    target = ahead(body, 70, NEAR)
    go_to_frame(50)
    body.key_reach(target, duration=20)
    before = bones_at(body, [20, 70])
    go_to_frame(300)
    body.insert_keys(300)
    assert np.abs(bones_at(body, [20, 70]) - before).max() < 0.1 * MM


@pytest.mark.parametrize("scale", [0.8, 1.5])
def test_a_throw_that_was_scaled_and_snapped_leaves_no_key_behind(body, ball, scale):
    state = whole_state()
    body.throw(ball, GOAL, 70)
    retime(body.rig.animation_data.action, 0, scale, about=70)
    for curve in animation_curves(body.rig):
        for key in curve.keyframe_points:
            key.co_ui.x = round(key.co.x)
        curve.keyframe_points.deduplicate()
    assert_flies(body.moves()[0].update(), ball, GOAL)
    assert not body.rig.animation_data.nla_tracks
    body.moves()[0].remove()
    assert whole_state() == state


def test_stepped_keys_and_a_ready_ball_outlast_an_update(body, ball):
    body.throw(ball, GOAL, 60)
    in_hand = ball_at(ball, [5])
    go_to_frame(60)
    body.rig.pose.bones["forearm.R"].keyframe_insert("rotation_euler")
    body.moves()[0].update()
    np.testing.assert_allclose(ball_at(ball, [5]), in_hand, atol=MM)
    api.clear_throws(ball)
    go_to_frame(100)
    body.key_reach(NEAR)
    for key in (key for curve in animation_curves(body.rig) for key in curve.keyframe_points):
        key.interpolation = "CONSTANT"
    body.moves()[0].update(target=LOW)
    assert np.ptp(bones_at(body, [100, 101, 102]), axis=1).max() < 1e-6


def test_a_throw_is_not_moved_across_a_grip_of_its_ball(body):
    ball = add_ball(np.array((0.3, -0.4, 1.1)), 0.04)
    go_to_frame(40)
    body.key_reach(ball, side="L", grip=True, duration=20)
    body.throw(ball, GOAL, 130, side="L")
    before = whole_state()
    with pytest.raises(api.NaturalHandError, match=r"takes 'Sphere' at frame 60|both need"):
        body.moves()[1].update(release_frame=55, side="R", using="ARM")
    assert whole_state() == before
