"""Picking up, carrying and putting down among furniture, measured on the meshes as they play."""

import bpy
import numpy as np
import pytest
from mathutils import Euler
from measures.grips import Gaps
from measures.rooms import played, world_points
from scenes import props
from scenes.rooms import SHOTS, Room, after, partner
from scenes.shots import ahead, with_clip
from shots import bones_at, retime, whole_state
from support import MM, keyed_frames, make_body, sampled, shared_data, sweep

from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.rig.errors import BadValueError, GripError, NaturalHandWarning, ReachError

pytestmark = pytest.mark.filterwarnings("error::natural_hand.rig.errors.NaturalHandWarning")


@pytest.fixture
def room(body):
    return Room(body)


@pytest.fixture
def mug(room):
    """A mug that has just been taken from a table."""
    room.table()
    mug = room.stand(props.mug(), -0.2, -0.48, 0.75, turn=150)
    after(room.body.key_reach(mug, grip=True))
    return mug


def whole_shot(room, prop, step=2):
    return played(room, prop, np.arange(1, room.body.moves()[-1].frames[1] + step, step))


def assert_clear(shot):
    for name, depths in shot.depths.items():
        allowed = 3 * MM + depths[0] if name not in ("Chair", "Floor") else 8 * MM + depths[0]
        assert depths.max() < allowed, (name, shot.frames[depths.argmax()])
    assert shot.slide < 3 * MM
    assert (shot.toes[0, :, 2] - shot.toes[:, :, 2]).max() < 3 * MM


def lean(body):
    joints = body.joints()
    trunk = joints["neck"] - joints["pelvis"]
    return np.degrees(np.arccos(trunk[2] / np.linalg.norm(trunk)))


def test_a_mug_is_taken_drunk_from_and_put_down(room, mug):
    body = room.body
    assert lean(body) < 25
    drink = body.key_carry("MOUTH")
    after(drink)
    put = body.key_put_down(room.at(0.05, -0.5, 1.1))
    after(put)
    after(body.key_return())
    assert [(each.kind, each.stale) for each in body.moves()] == [
        (kind, None) for kind in ("REACH", "CARRY", "PUT_DOWN", "RETURN")
    ]
    assert len(keyed_frames(body.rig)) < 42
    shot = whole_shot(room, mug)
    assert_clear(shot)
    assert np.ptp(shot.hips[:, 2]) < 0.06
    assert shot.tilts.max() > 35
    assert shot.tilts[shot.frames >= put.frames[0]].max() < 10
    go_to_frame(shot.frames[shot.tilts.argmax()])
    head = world_points(body_skin(body))
    head = head[head[:, 2] > body.joints()["neck"][2] + 0.04]
    gaps = np.linalg.norm(world_points(mug)[::3, None] - head, axis=2)
    assert gaps.min() < 0.015
    go_to_frame(shot.frames[-1])
    base = world_points(mug)[np.argsort(world_points(mug)[:, 2])[:48]]
    np.testing.assert_allclose(base.mean(axis=0), room.at(0.05, -0.5, 0.75), atol=2 * MM)
    np.testing.assert_allclose(*bones_at(body, (1, shot.frames[-1])).swapaxes(0, 1), atol=1e-4)


def body_skin(body):
    meshes = [each for each in body.rig.children if each.type == "MESH"]
    return max(meshes, key=lambda each: each.dimensions.z)


@pytest.mark.long
def test_the_fingers_come_and_go_without_brushing(room, mug):
    body, arrival = room.body, bpy.context.scene.frame_current
    first, last = body.key_put_down(room.at(0, -0.5, 0.75)).frames
    gaps, depths = Gaps(body.hands["R"]), []
    for frame in (*range(arrival - 8, arrival, 2), *np.arange(last - 14, last, 2)):
        go_to_frame(frame)
        depths.append(gaps.measure(mug)[0])
    assert max(depths) < 3
    assert not body.hands["R"].held(last)
    assert min(gaps.measure(mug)[1].values()) > 10
    assert first == arrival


def test_a_carry_aims_the_prop_and_follows_its_target(room, mug):
    body, target = room.body, bpy.data.objects.new("Place", None)
    bpy.context.scene.collection.objects.link(target)
    target.location = room.at(-0.1, -0.45, 1.2)
    carry = body.key_carry(target)
    shot = played(room, mug, np.append(1, np.linspace(*carry.frames, 12)))
    assert shot.tilts.max() < 10
    np.testing.assert_allclose(shot.places[-1, :3, 3], target.location, atol=2 * MM)
    target.location = room.at(-0.3, -0.4, 1.05)
    assert carry.stale == "Its target has moved"
    turn = Euler((0.3, 0, mug.matrix_world.to_euler().z))
    go_to_frame(carry.update(turn=turn).frames[1])
    np.testing.assert_allclose(mug.matrix_world.translation, target.location, atol=2 * MM)
    np.testing.assert_allclose(mug.matrix_world.to_3x3(), turn.to_matrix(), atol=0.01)


@pytest.mark.long
def test_a_chain_is_mended_after_changes_and_removed_without_trace(room):
    body, table = room.body, room.table()
    mug = room.stand(props.mug(), -0.2, -0.48, 0.75, turn=150)
    mug.scale = 1, 1, 1.15
    before = whole_state()
    after(body.key_reach(mug, grip=True))
    after(body.key_carry("BODY"))
    after(body.key_put_down(table))
    after(body.key_return())
    for each in (table, mug):
        each.location.z += 0.06
    assert body.moves()[2].stale
    assert body.update_moves()
    assert not any(each.stale for each in body.moves())
    go_to_frame(body.moves()[-1].frames[1])
    assert world_points(mug)[:, 2].min() == pytest.approx(
        world_points(table)[:, 2].max(), abs=2 * MM
    )
    retime(body.rig.animation_data.action, 30, 1.2)
    body.moves()[1].remove()
    body.update_moves()
    shot = whole_shot(room, mug, step=4)
    assert shot.tilts.max() < 10
    assert shot.places[:, 2, 3].min() > shot.places[0, 2, 3] - 2 * MM
    assert not any(each.stale for each in body.moves())
    for each in (table, mug):
        each.location.z -= 0.06
    for each in reversed(body.moves()):
        each.remove()
    go_to_frame(1)
    assert whole_state() == before


@pytest.mark.parametrize(
    "case",
    sweep(
        [
            ("MALE", "seated"),
            ("makehuman", "step"),
            ("quaternius", "lift"),
            ("rigify", "stoop"),
        ]
    ),
)
def test_a_shot_stays_clear_on_planted_feet(case):
    name, shot = case
    if name in ("makehuman", "quaternius"):
        shared_data("characters")
    room = Room(make_body(name))
    prop = SHOTS[shot](room)
    found = whole_shot(room, prop, step=3)
    assert_clear(found)
    assert not any(each.stale for each in room.body.moves())
    assert np.linalg.norm(found.places[-1, :3, 3] - found.places[0, :3, 3]) > 0.1
    np.testing.assert_allclose(found.hips[-1], found.hips[0], atol=0.03)
    if shot in ("step", "lift"):
        assert found.tilts.max() < 10
        assert np.ptp(found.toes, axis=0).max() > 0.2


@pytest.mark.long
def test_both_palms_stay_on_a_box(room):
    box, body = room.box(0, -0.42, 0), room.body
    after(body.key_reach(box, grip=True, side="BOTH"))
    first, last = body.key_carry("BODY").frames
    for frame in np.linspace(first, last, 5):
        go_to_frame(frame)
        for hand in body.hands.values():
            depth, gaps = Gaps(hand).measure(box)
            assert depth < 4
            assert gaps["middle"] < 5
    assert world_points(box)[:, 2].min() > 0.6


@pytest.mark.long
def test_a_prop_is_handed_over(room):
    bottle = SHOTS["hand_over"](room)
    other = next(api.find_body(o) for o in bpy.context.scene.objects if o.name == "Body.001")
    arrival = other.moves()[0].frames[1]
    assert room.body.hands["R"].held(arrival - 1) == other.hands["R"].held(arrival) == [bottle]
    go_to_frame(arrival)
    marks = [each.hands["R"].landmarks() for each in (room.body, other)]
    assert np.linalg.norm(marks[0][:, None] - marks[1], axis=2).min() > 0.012
    places = played(room, bottle, np.arange(arrival - 3, arrival + 3)).places[:, :3, 3]
    assert np.linalg.norm(np.diff(places, axis=0), axis=1).max() < 0.02


@pytest.mark.long
def test_a_hand_over_that_fails_keys_nothing(room, mug):
    other, before = partner(room, 5), room.body.moves()
    with pytest.raises(ReachError, match="too far to hand"):
        room.body.key_hand_over(other)
    other.rig.location = room.at(0, -1.3, 0)
    other.set_ranges({"elbow_bend": (2.5, 2.6), "shoulder_raise": (-0.9, -0.8)})
    with pytest.raises(api.NaturalHandError):
        room.body.key_hand_over(other)
    assert (room.body.moves(), other.moves()) == (before, [])


@pytest.mark.long
def test_a_carry_over_a_walk_holds_steady_until_the_return():
    shared_data("characters")
    body = with_clip("Walk_Loop")
    bottle, clip = props.bottle(65), sampled(body, np.array([5.0, 130, 141]))
    bottle.location = ahead(body, 30, (-0.3, -0.42, 1.0))
    go_to_frame(10)
    after(body.key_reach(bottle, grip=True, duration=20))
    after(body.key_carry("BODY"))
    tilts = []
    for frame in range(55, 100, 4):
        go_to_frame(frame)
        tilts.append(bottle.matrix_world.to_quaternion().to_matrix()[2][2])
    assert np.degrees(np.arccos(min(tilts))) < 12
    go_to_frame(100)
    held = bones_at(body, (99, 100))
    back = body.key_return(duration=20)
    np.testing.assert_allclose(bones_at(body, (99, 100)), held, atol=1e-3)
    np.testing.assert_allclose(sampled(body, np.array([5.0, 130, 141])), clip, atol=1e-4)
    body.moves()[1].update()
    np.testing.assert_allclose(sampled(body, np.array([5.0, 130, 141])), clip, atol=1e-4)
    back.remove()
    assert np.abs(sampled(body, np.array([5.0, 130, 141])) - clip).max() > 0.05


@pytest.mark.long
def test_a_reach_goes_round_what_is_named_and_through_what_is_not(room):
    body, target = room.body, room.at(-0.2, -0.55, 1.0)
    table, mark = room.table(edge=0.2, height=0.9), room.stand(props.ball(10), 1, 1, 0)

    def depth(**options):
        go_to_frame(1)
        frames = body.key_reach(target, **options).frames
        return played(room, mark, np.arange(*frames, 1.5)).depths["Table"].max()

    assert depth(obstacles=[]) > 0.01
    assert depth() < 3 * MM
    assert depth(obstacles=[table]) < 3 * MM
    assert body.moves()[0].options["obstacles"] == [table]
    table.location.z += 0.01
    assert body.moves()[0].stale == "The furniture has moved"


def test_it_steps_only_where_it_may(room):
    body, toes = room.body, room.body.joints()["toes.L"]
    assert body.key_reach(room.at(0, -1.4, 1.2), step=False).frames is None
    assert body.reach(room.at(0, -1.4, 1.2)).strategy is None
    after(body.key_reach(room.at(0, -1.4, 1.2)))
    assert np.linalg.norm(body.joints()["toes.L"] - toes) > 0.5


def test_it_stands_on_the_floor_that_is_there(room):
    room.solid("Dais", [((-0.6, 0.4, 0), (0.6, -0.3, 0.2))])
    body = room.body
    body.apply_pose(api.BodyPose(body.pose.angles, (0, 0, 0.2 / 0.92)))
    toes = body.joints()["toes.L"]
    after(body.key_reach(room.at(-0.2, -0.45, 0.45)))
    np.testing.assert_allclose(body.joints()["toes.L"], toes, atol=0.012)


@pytest.mark.long
def test_a_prop_in_a_cupboard_is_refused_by_name(room):
    walls = [((x, -0.3, 0), (x + 0.02, -0.7, 1.3)) for x in (-0.45, 0.1)]
    walls += [((-0.45, y, 0), (0.12, y - 0.02, 1.3)) for y in (-0.3, -0.7)]
    room.solid(
        "Cupboard", walls + [((-0.45, -0.3, z), (0.12, -0.7, z + 0.02)) for z in (0.98, 1.3)]
    )
    ball, before = room.stand(props.ball(70), -0.2, -0.5, 1.0), whole_state()
    with pytest.raises(ReachError, match="'Cupboard' is in the way"):
        room.body.key_reach(ball, grip=True)
    assert whole_state() == before


def test_bad_places_are_refused_and_nothing_changes(room, mug):
    body, ramp = room.body, room.solid("Ramp", [((0.1, -0.4, 0.9), (0.5, -0.7, 0.92))])
    ramp.data.transform(Euler((0.6, 0, 0)).to_matrix().to_4x4())
    bpy.context.view_layer.update()
    before = whole_state()
    for call, error, message in (
        (lambda: body.key_put_down(room.at(0, -9, 1)), ReachError, "nothing under"),
        (lambda: body.key_put_down(ramp), ReachError, "'Ramp' slopes by 34°"),
        (lambda: body.key_put_down(mug), GripError, "is in the hand"),
        (lambda: body.key_carry(room.at(0, -0.5, 0.72)), ReachError, "'Table' is in the way"),
        (lambda: body.key_carry(room.at(0, -0.3, 3.5)), ReachError, "short"),
        (lambda: body.key_carry("BODY", side="L"), GripError, "left hand holds nothing"),
        (lambda: body.key_carry("BODY", side="BOTH"), GripError, "nothing together"),
        (lambda: body.key_carry("EAR"), BadValueError, "MOUTH"),
        (lambda: body.key_carry("BODY", obstacles="Table"), BadValueError, "must be objects"),
        (lambda: body.key_sit(room.at(1, 1, 0.4)), ReachError, "nothing to sit on"),
    ):
        with pytest.raises(error, match=message):
            call()
        assert whole_state() == before


def test_an_empty_hand_and_an_idle_body_say_so(room):
    with pytest.raises(GripError, match="right hand holds nothing at frame 1"):
        room.body.key_put_down(room.at(0, -0.4, 0))
    with pytest.raises(ReachError, match="No move"):
        room.body.key_return()
    with pytest.raises(ReachError, match="stands already"):
        room.body.key_stand()
    assert not bpy.data.actions


def test_a_mesh_round_the_body_is_no_obstacle(body):
    bpy.ops.mesh.primitive_cube_add()
    with pytest.warns(NaturalHandWarning, match="starts inside 'Cube'"):
        assert body.key_reach((-0.2, -0.4, 0.9)).frames


@pytest.mark.long
def test_the_operators_key_and_edit_a_chain(addon, room):
    body, operators = room.body, bpy.ops.natural_hand
    room.table()
    ball = room.stand(props.ball(70), -0.2, -0.45, 0.75)
    bpy.context.view_layer.objects.active = body.rig
    operators.key_pick_up(prop=ball.name)
    operators.key_put_down(target="LOCATION", location=room.at(0, -0.45, 0.75))
    end = bpy.context.scene.frame_current
    go_to_frame(end - 3)
    operators.edit_handling(location=room.at(-0.1, -0.55, 0.75))
    go_to_frame(end)
    middle = (world_points(ball).min(axis=0) + world_points(ball).max(axis=0)) / 2
    np.testing.assert_allclose(middle, room.at(-0.1, -0.55, 0.75) + (0, 0, 0.035), atol=2 * MM)
