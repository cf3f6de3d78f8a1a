"""Catching, and games of catch, measured as they play."""

import bpy
import numpy as np
import pytest
from measures.tosses import skin_depths
from scenes.handled_props import hammer
from scenes.rooms import Room, after
from scenes.shots import ahead
from scenes.throws import facing_pair, red_ball
from shots import in_shot, legs_at, whole_state
from support import MM, ball_at, sampled, select_only, shared_data, sweep

from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene
from natural_hand.api.moves.handle import stored_move
from natural_hand.api.moves.interface import summaries
from natural_hand.rig.blender.animation.sampling import world_matrices
from natural_hand.rig.errors import BadValueError, GripError, NaturalHandWarning, ThrowError

pytestmark = pytest.mark.filterwarnings("error::natural_hand.rig.errors.NaturalHandWarning")


def speeds(ball, first, last, step=0.25):
    places = ball_at(ball, np.arange(first, last, step))
    return np.linalg.norm(np.diff(places, axis=0), axis=1) * bpy.context.scene.render.fps / step


def assert_caught(body, ball, move, depth=3 * MM):
    """The prop neither jumps nor stops dead, stays out of the skin, and ends in the hand."""
    contact, rate = move.contact_frame, bpy.context.scene.render.fps / 24
    before, later = (
        speeds(ball, contact - 1, contact + 0.1),
        speeds(ball, contact, contact + 8 * rate),
    )
    assert later.max() < 1.08 * before.max()
    assert later[round(6 * rate)] > 0.6
    sides = speeds(ball, contact - 0.02, contact + 0.03, 0.02)
    assert sides[1] == pytest.approx(sides[0], rel=0.2)
    depths = skin_depths(body, ball, contact + rate * np.array([-0.5, 0, 0.5, 1, 2, 4, 8]))
    assert -4 * MM < depths[-1] <= depths.max() < depth
    assert move.stale is None


def flying(room, points, radius=0.05):
    """Return a ball that passes some points of a room at some frames."""
    ball = red_ball(radius)
    for frame, point in points.items():
        ball.location = room.at(*point)
        ball.keyframe_insert("location", frame=frame)
    return ball


CASES = [("AUTO", 0.037), ("L", 0.037), ("BOTH", 0.12), ("R", 0.09), ("BOTH", 0.02)]


@pytest.mark.parametrize("case", sweep(CASES, CASES[0], CASES[1]))
def test_a_ball_is_met_slowed_and_held_by_a_few_key_poses(case):
    side, radius = case
    (thrower, room), ball = facing_pair(), red_ball(radius)
    body = room.body
    thrower.throw(ball, body, 50, upper="AUTO")
    free, still = ball_at(ball, np.arange(50, 62)), sampled(body, np.array([1.0, 40]))
    move = body.catch(ball, side=side)
    assert_caught(body, ball, move)
    np.testing.assert_allclose(ball_at(ball, np.arange(50, 62)), free, atol=1e-5)
    np.testing.assert_allclose(sampled(body, np.array([1.0, 40])), still, atol=1e-4)
    assert len(stored_move(move).main.timing[0]) <= 10
    assert body.hands["L" if side == "L" else "R"].held(move.frames[1]) == [ball]
    assert np.ptp(legs_at(body, [1, move.contact_frame]), axis=0).max() < MM
    assert room.body.moves() == [move]


@pytest.mark.long
@pytest.mark.parametrize("name", ["makehuman", "rocketbox", "quaternius", "rigify"])
def test_characters_catch_and_throw_on(name):
    shared_data("characters")
    (other, room), ball = facing_pair(name), red_ball()
    moves = other.play_catch(room.body, ball, 2)
    assert_caught(room.body, ball, moves[1], 4 * MM)
    assert speeds(ball, moves[0].contact_frame, moves[3].frames[1]).max() < 8
    assert other.hands["R"].held(moves[3].frames[1]) == [ball]


@pytest.mark.parametrize("base", sweep(["strips", "cycle", "parent", "key poses"], "strips"))
def test_a_catch_lies_over_a_shot_and_changes_nothing_round_it(base):
    body, ball = in_shot(base), red_ball()
    for frame, point in (
        (50, (0, -4, 1.3)),
        (60, (0, -2, 1.8)),
        (70, (0, -0.4, 1.5)),
        (76, (0, 0.6, 0.8)),
    ):
        ball.location = ahead(body, frame, point)
        ball.keyframe_insert("location", frame=frame)
    frames = np.array([1.0, 30, 130, 200])
    state, before, legs = whole_state(), sampled(body, frames), legs_at(body, [60, 70, 75])
    move = body.catch(ball)
    assert_caught(body, ball, move)
    kept = slice(2 if base == "parent" else 4)
    np.testing.assert_allclose(sampled(body, frames)[kept], before[kept], atol=1e-4)
    np.testing.assert_allclose(legs_at(body, [60, 70, 75]), legs, atol=1e-4)
    move.remove()
    assert whole_state() == state


@pytest.mark.parametrize(
    "point", sweep([(-1.1, -0.3, 1.4), (0, -0.4, 0.45), (0, -1.6, 1.2)], (-1.1, -0.3, 1.4))
)
def test_a_body_steps_or_crouches_on_feet_that_do_not_slide(point):
    (thrower, room), ball = facing_pair(), red_ball()
    thrower.throw(
        ball,
        room.at(*point),
        50,
        upper="UNDERARM",
        flight_time=0.7 if point[2] < 1 else 1.1,
        landing="STOP",
    )
    move, toes = room.body.catch(ball), []
    assert_caught(room.body, ball, move)
    for frame in np.arange(*move.frames, 0.5):
        go_to_frame(frame)
        toes.append([room.body.joints()[name] for name in ("toes.L", "toes.R", "pelvis")])
    toes, moved = np.array(toes), np.linalg.norm(np.diff(toes, axis=0), axis=2)
    assert np.ptp(toes[:, 2], axis=0).max() > 0.25
    assert (
        moved[:, :2]
        * (toes[1:, :2, 2] < toes[0, :2, 2] + MM)
        * (toes[:-1, :2, 2] < toes[0, :2, 2] + MM)
    ).max() < 5 * MM
    assert (toes[0, :2, 2] - toes[:, :2, 2]).max() < 5 * MM


def test_the_head_follows_the_ball(body):
    room = Room(body)
    ball = flying(
        room, {1: (2.5, -4, 1.4), 30: (0.6, -1.3, 2.9), 42: (0, -0.3, 1.4), 46: (0, 0, 0.5)}
    )
    go_to_frame(body.catch(ball).contact_frame - 7)
    assert body.pose.angles["neck_bend"] < -0.25
    assert body.pose.angles["neck_twist"] + body.pose.angles["spine_twist"] > 0.15


@pytest.mark.long
def test_a_hammer_is_caught_by_its_handle_with_one_hand():
    (thrower, room), (prop, truth) = facing_pair(), hammer()
    thrower.throw(prop, room.body, 50, upper="UNDERARM")
    move = room.body.catch(prop)
    assert summaries([room.body.rig])[0].side == "R"
    go_to_frame(move.frames[1])
    palm = room.body.hands["R"].landmarks()[[0, 5, 9, 13, 17]].mean(axis=0)
    own = (np.linalg.inv(np.array(prop.matrix_world)) @ np.append(palm, 1))[:3]
    assert np.linalg.norm(own - np.linspace(*truth.handle, 20), axis=1).min() < 0.07


@pytest.mark.parametrize("is_baked", sweep([True, False], True))
def test_a_rigid_body_is_taken_out_of_its_simulation(body, scene, is_baked):
    ball, scene.frame_end = red_ball(0.05), 60
    ball.location = 0, -0.45, 6
    with bpy.context.temp_override(object=ball, active_object=ball):
        bpy.ops.rigidbody.object_add()
    scene.rigidbody_world.point_cache.frame_end = 60
    with bpy.context.temp_override(point_cache=scene.rigidbody_world.point_cache):
        bpy.ops.ptcache.bake(bake=True) if is_baked else None

    def heights():
        return np.array(
            [scene.frame_set(n) or ball.matrix_world.translation.z for n in range(1, 50)]
        )

    free, move = heights(), body.catch(ball)
    caught, contact = heights(), int(move.contact_frame)
    np.testing.assert_allclose(caught[:contact], free[:contact], atol=2 * MM)
    assert caught[-1] > 1
    assert (np.diff(caught[contact - 1 : contact + 5], 2) > 0).all()
    move.remove()
    np.testing.assert_allclose(heights(), free, atol=2 * MM)


@pytest.mark.long
def test_a_game_follows_its_first_throw_and_its_players_and_leaves_no_trace(tmp_path):
    (other, room), ball = facing_pair(), red_ball()
    body, state = room.body, whole_state()
    moves = body.play_catch(other, ball, 3)
    assert [each.kind for each in moves] == ["THROW", "CATCH"] * 3
    contact = moves[1].contact_frame
    moves[0].update(release_frame=moves[0].contact_frame - 5, upper="RELAXED")
    assert moves[1].contact_frame < contact - 6
    assert [each.stale for each in moves] == [None] * 6
    other.rig.location.x += 0.9
    assert moves[0].stale == "Its target has moved"
    other.update_moves()
    assert [each.stale for each in moves] == [None] * 6
    assert speeds(ball, 1, moves[-1].frames[1], 0.5).max() < 9
    assert_caught(other, ball, moves[-1])
    assert np.ptp(legs_at(other, moves[-1].frames), axis=0).max() < 0.01

    names, places = (body.rig.name, other.rig.name), world_matrices(ball, np.arange(1.0, 200, 7))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "game.blend"))
    open_scene(tmp_path / "game.blend")
    np.testing.assert_allclose(
        world_matrices(bpy.data.objects["Sphere"], np.arange(1.0, 200, 7)), places, atol=1e-5
    )
    for move in [m for name in names for m in api.find_body(bpy.data.objects[name]).moves()]:
        move.remove()
    assert whole_state() == state


def test_a_catch_that_its_throw_has_left_behind_is_kept_with_a_warning():
    (thrower, room), ball = facing_pair(), red_ball()
    thrower.throw(ball, room.body, 50, upper="UNDERARM")
    move = room.body.catch(ball, side="R")
    with pytest.warns(NaturalHandWarning, match=r"catch .* no longer fits.* \d+ cm out of reach"):
        thrower.throw(ball, room.at(4, -3, 1), 50, upper="UNDERARM")
    assert move.stale
    thrower.throw(ball, room.body, 80, upper="UNDERARM")
    assert move.contact_frame > 90
    assert_caught(room.body, ball, move)


def test_what_cannot_be_caught_is_refused_with_its_figure(body):
    room, still = Room(body), red_ball()
    cases = [
        (still, "does not move"),
        (flying(room, {20: (3, -5, 1.4), 35: (3, 5, 1.4)}), r"passes 1\d\d cm out of reach"),
        (flying(room, {20: (0, -20, 1.5), 32: (0, 20, 1.5)}), r"passes at 1\d\d m/s"),
        (flying(room, {1: (0, -1.5, 1.5), 7: (0, 1.5, 1.5)}), "free only from frame 1"),
        (
            flying(room, {20: (0, -4, 1.5), 50: (0, 4, 1.5)}, 0.5),
            r"too wide for both hands by \d+ mm",
        ),
    ]
    behind = flying(room, {20: (0, 4, 1.5), 50: (0, -4, 1.5)})
    state = whole_state()
    for ball, text in cases:
        with pytest.raises((ThrowError, GripError), match=text):
            body.catch(ball, obstacles=[])
    with pytest.raises(ThrowError, match="from behind"):
        body.catch(behind, step=False)
    with pytest.raises(BadValueError, match="side"):
        body.catch(behind, side="ALL")
    assert whole_state() == state


def test_a_full_hand_and_a_pane_of_glass_are_named(body):
    room, other = Room(body), red_ball()
    ball = flying(room, {20: (0, -4, 1.5), 50: (0, 3, 1.5)})
    body.hands["R"].grip(other)
    body.hands["R"].pick_up(other, frame=3)
    with pytest.raises(ThrowError, match="right hand holds 'Sphere'"):
        body.catch(ball, side="BOTH")
    move = body.catch(ball)
    assert stored_move(move).side == "L"
    move.remove()
    room.solid("Glass", [((-2, -0.16, 0), (2, -0.17, 3))])
    with pytest.raises(ThrowError, match="'Glass' is in the way"):
        body.catch(ball, step=False)


def test_the_operators_play_catch_and_revise_a_catch(addon):
    (other, room), ball = facing_pair(), red_ball()
    select_only(ball, room.body.rig)
    bpy.context.view_layer.objects.active = room.body.rig
    with pytest.raises(RuntimeError, match="Select two characters"):
        addon.play_catch()
    other.rig.select_set(True)
    addon.play_catch(throws=1)
    bpy.context.view_layer.objects.active = other.rig
    (listed,) = summaries([other.rig])
    assert (listed.kind, listed.side, listed.prop) == ("CATCH", "Both", ball.name)
    addon.edit_catch(move=listed.name, side="L")
    assert other.hands["L"].held(listed.moment + 9) == [ball]
    addon.throw(target="OBJECT", object=room.body.rig.name, to_hands=True, upper="AUTO", side="L")
    bpy.context.view_layer.objects.active = room.body.rig
    addon.catch()
    assert [each.kind for each in room.body.moves()] == ["THROW", "CATCH"]


@pytest.mark.long
def test_a_prop_is_picked_up_passed_caught_and_put_down():
    (other, room), ball = facing_pair(), red_ball(0.11)
    body, stand = room.body, room.solid("Stand", [((0.42, -0.15, 0), (0.9, -0.55, 0.85))])
    room.stand(ball, 0.55, -0.35, 0.85)
    after(body.key_reach(ball, grip=True, side="BOTH"))
    after(body.key_carry("BODY", side="BOTH"))
    throw = body.throw(ball, other, bpy.context.scene.frame_current + 40, upper="CHEST_PASS")
    assert (
        skin_depths(body, ball, np.arange(throw.frames[0], throw.release_frame, 3)).max() < 6 * MM
    )
    moves = [other.catch(ball), *other.play_catch(body, ball, 1)]
    after(moves[-1])
    after(body.key_put_down(stand, side="BOTH"))
    after(body.key_return())
    assert ball.matrix_world.translation.z == pytest.approx(
        room.at(0, 0, 0.85)[2] + 0.11, abs=3 * MM
    )
    assert speeds(ball, 1, body.moves()[-1].frames[1], 0.5).max() < 9
    assert [each.stale for each in (*body.moves(), *other.moves())] == [None] * 8
