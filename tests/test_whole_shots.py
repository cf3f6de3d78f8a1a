"""Tools one after another, as the shots of docs/shots.md use them."""

import bpy
import numpy as np
import pytest
from measures.pops import Motion, motion_of
from random_shots import scale_moves
from scenes import handled_props, props
from scenes.rooms import Room, after, partner
from scenes.shots import with_clip
from shots import walk
from support import select_only, shared_data

from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.api.hand import life
from natural_hand.rig.anatomy.body.pose import STANDING
from natural_hand.rig.blender.animation.clips import clips_of
from natural_hand.rig.solvers.grip.resting import _Ground


def test_a_pop_is_one_step_that_dwarfs_its_neighbours():
    paths = np.zeros((20, 2, 3))
    paths[:, 0, 0], paths[8:, 1, 2] = np.linspace(0, 1, 20) ** 2 * 4, 0.05
    assert [each[:2] for each in Motion(1, ["quick", "jumpy"], paths).pops()] == [("jumpy", 8)]


@pytest.mark.long
def test_a_seated_body_stays_on_its_chair_whatever_the_reach_is_told(body, addon):
    room = Room(body)
    room.chair(height=0.38)
    after(body.key_sit())
    hips = body.joints()["pelvis"]
    select_only(body.rig)
    for number, told in enumerate(({"seated": True}, {}, {"using": "ARM", "stay": "STAY"}, {})):
        point = room.at(-0.2, 0.1 - 0.03 * number, 0.9 + 0.05 * number)
        assert addon.key_reach(target="LOCATION", location=point, **told) == {"FINISHED"}
        assert np.linalg.norm(body.joints()["pelvis"] - hips) < 0.03, told
    assert body.key_stand().kind == "STAND"


@pytest.mark.long
@pytest.mark.parametrize("side", ["R", "L"])
def test_hold_puts_a_rifle_where_the_other_hand_reaches_it(body, side):
    rifle, hand = handled_props.rifle()[0], body.hands[side]
    walk(body, 3)
    go_to_frame(1)
    hand.grip(rifle)
    hand.pick_up(rifle)
    after(body.key_carry("BODY", side=side))
    muzzle = np.array(rifle.matrix_world.to_3x3().normalized())[:, 0]
    assert muzzle[0] * (1 if side == "R" else -1) > 0.4
    assert muzzle[1] < -0.3 < 0.1 < muzzle[2]
    bpy.context.scene.frame_end = 60
    assert body.key_second_hand(rifle, side="L" if side == "R" else "R").miss == 0


@pytest.mark.long
def test_the_automatic_release_waits_for_a_carry_and_any_order_removes_a_game(body):
    room = Room(body)
    ball, other = room.stand(props.ball(80), -0.2, -0.42, 0), partner(room, apart=3.5)
    after(body.key_reach(ball, grip=True))
    after(carry := body.key_carry("BODY", duration=40))
    throw, catch, back, last = body.play_catch(other, ball, 2)
    assert throw.frames[0] >= carry.frames[1]
    for move in (catch, throw, back, last, *body.moves()[:2]):
        move.remove()
    assert (len(ball.constraints), len(bpy.context.scene.timeline_markers)) == (0, 0)


@pytest.mark.long
def test_layered_moves_follow_a_moved_mug_and_scaled_strips(body):
    room = Room(body)
    room.table()
    for frame, bend in ((1, 0), (150, 0.05), (300, 0)):
        body.apply_pose(STANDING.replace({"spine_side": bend}))
        body.insert_keys(frame)
    mug = room.stand(props.mug(), -0.2, -0.45, 0.75, turn=150)
    go_to_frame(1)
    after(body.key_reach(mug, grip=True, stay=True))
    after(body.key_carry("MOUTH"))
    body.key_put_down(room.at(-0.02, -0.48, 0.75))
    go_to_frame(1)
    mug.location.x += 0.05
    bpy.context.view_layer.update()
    body.update_moves()
    assert [(each.stale, each.miss) for each in body.moves()] == [(None, 0)] * 3
    for strip in (each.strip for each in clips_of(body.rig) if each.is_layer):
        start, strip.scale = strip.frame_start, strip.scale * 1.25
        strip.frame_start_ui = 1 + (start - 1) * 1.25
    body.update_moves()
    assert motion_of([body], [mug], range(1, round(body.moves()[-1].frames[1]))).pops() == []


@pytest.mark.parametrize("scale", [1.25, 1.1, 0.7, 1.3])
def test_a_scaled_strip_holds_its_end(body, scale):
    walk(body, 3)
    body.key_reach((-0.2, -0.4, 1.2), stay=True, duration=63)
    clip = next(each for each in reversed(clips_of(body.rig)) if each.is_layer)
    clip.strip.scale, clip.strip.frame_start_ui = scale, 166.0
    for later in (0, 0.75, 30):
        time, _ = clip.time_and_influence(clip.strip.frame_end + later)
        assert time == pytest.approx(clip.strip.action_frame_end, abs=1e-3)


def test_a_heel_beside_a_tables_edge_is_not_under_it():
    class Edge:
        def nearest(self, points):
            return np.where(
                points[:, 1:2] < 0, points * (1, 0, 1) + (0, 0, 1e-9), points * (1, 1, 0)
            )

    points = np.array([(0, -7, -0.6), (0, 20, -3.0), (0, 20, 3.0)])
    assert _Ground(Edge()).hits(points, points).tolist() == [False, True, False]


@pytest.mark.long
def test_the_automatic_release_waits_for_the_second_hand_to_let_go(addon):
    shared_data("characters")
    body, rifle, ball = with_clip("Walk_Loop"), handled_props.rifle()[0], props.ball(60)
    go_to_frame(1)
    body.hands["R"].grip(rifle)
    body.hands["R"].pick_up(rifle)
    after(body.key_carry("BODY"))
    second = body.key_second_hand(rifle, end=50)
    select_only(body.rig)
    addon.throw(ball=ball.name, side="L", target="LOCATION", location=(0, -9, 0), upper="AUTO")
    assert body.moves()[-1].frames[0] >= second.frames[1]


@pytest.mark.long
def test_a_second_hand_leaves_earlier_moves_fresh_and_its_end_leaves_its_grip(body):
    rifle, hand = handled_props.rifle()[0], body.hands["R"]
    walk(body, 5)
    go_to_frame(1)
    after(body.key_reach((0.25, -0.3, 1.25), side="L", using="ARM", stay=False, duration=10))
    hand.grip(rifle)
    hand.pick_up(rifle)
    body.key_carry("BODY")
    body.key_second_hand(rifle, frame=50)
    for frame in (5, 60):
        go_to_frame(frame)
        assert [each.stale for each in body.moves()] == [None] * 3
    body.hands["L"].key_motion("WIGGLE", 66, 90)
    go_to_frame(60)
    before = body.hands["L"].landmarks()
    body.hands["L"].release(rifle, frame=100)
    go_to_frame(60)
    assert np.abs(body.hands["L"].landmarks() - before).max() < 1e-4
    body.moves()[-1].update()
    assert [each.kind for each in body.hands["L"].moves()] == ["MOTION"]


@pytest.mark.long
def test_a_pin_that_eases_in_over_a_reach_leaves_it_fresh(body):
    room, hand = Room(body), body.hands["L"]
    table = room.table(height=0.95)
    after(body.key_reach(room.at(0.2, -0.42, 1.05), side="L", stay=True))
    hand.rest_on(table)
    frame = bpy.context.scene.frame_current
    hand.pin(frame, frame + 20, digits=["palm"])
    assert hand.moves()[0].frames[0] < frame - 2
    assert body.update_moves() == []


def test_a_motion_renews_only_the_life_that_it_changes(body, monkeypatch):
    hand, renewed = body.hands["R"], []
    hand.key_motion("BECKON", 1, 20)
    for start in (30, 100):
        hand.key_life(start, start + 20)
    monkeypatch.setattr(life, "key_life", lambda *_, start, **__: renewed.append(start))
    hand.key_motion("BECKON", 100, 124)
    assert renewed == [100]


@pytest.mark.long
def test_a_hand_over_takes_the_frames_and_the_dense_keys_that_it_is_given(body, addon):
    room = Room(body)
    bottle, other = props.bottle(60), partner(room, apart=1.3)
    body.hands["R"].grip(bottle)
    body.hands["R"].pick_up(bottle)
    select_only(body.rig)
    addon.key_hand_over(taker=other.rig.name, duration=31, dense=True)
    giving, taking = (each.moves()[-1].options for each in (body, other))
    assert (giving["duration"], giving["dense"], taking["dense"]) == (31, True, True)


@pytest.mark.long
@pytest.mark.parametrize("factor", [1.6, 0.85])
def test_a_game_of_catch_is_retimed_as_a_whole(body, factor):
    room = Room(body)
    ball, other = room.stand(props.ball(80), -0.2, -0.42, 0), partner(room, apart=3.5)
    go_to_frame(100)
    after(body.key_reach(ball, grip=True))
    moves = body.play_catch(other, ball, 2)
    releases = [each.contact_frame for each in moves[::2]]
    scale_moves([body, other], factor)
    for each in (body, other, body):
        each.update_moves()
    assert [each.stale for each in (*body.moves(), *other.moves())] == [None] * 5
    assert np.allclose([m.contact_frame for m in moves[::2]], np.multiply(releases, factor), atol=1)
    frames = range(round(100 * factor), round(moves[-1].frames[1]))
    assert motion_of([body, other], [ball], frames).pops() == []
    assert any(hand.held(frames[-1]) for hand in body.hands.values())


@pytest.mark.long
def test_a_hand_that_has_followed_a_prop_does_not_keep_it_in_a_catch(body):
    ball, other = props.ball(70), partner(Room(body), apart=3.2)
    body.hands["R"].grip(ball)
    body.hands["R"].pick_up(ball)
    after(body.key_carry("BODY"))
    body.key_second_hand(ball, end=40)
    *_, catch = body.play_catch(other, ball, 2)
    with pytest.raises(api.NaturalHandError, match="second hand on"):
        catch.update(side="L")


@pytest.mark.parametrize("path", ["location[0]", '["share"]', "empty_display_size"])
def test_a_target_may_have_a_constraint_whose_influence_is_driven(body, path):
    target, source = (bpy.data.objects.new(name, None) for name in ("Target", "Source"))
    for each in (target, source):
        bpy.context.scene.collection.objects.link(each)
    target.location, source["share"] = (-0.2, -0.35, 1.2), 0.5
    constraint = target.constraints.new("COPY_ROTATION")
    constraint.target, driver = source, constraint.driver_add("influence").driver
    driver.type, variable = "AVERAGE", driver.variables.new().targets[0]
    variable.id, variable.data_path = source, path
    body.key_reach(target)
    assert [each.stale for each in body.moves()] == [None]
