"""The operators on moves, and what the Moves panel reads. ``drive_moves.py`` uses them by mouse."""

import json

import bpy
import numpy as np
import pytest
from support import ROOT, keyed_frames, keys_of, place, select_only

from natural_hand import api
from natural_hand.api.moves.interface import rigs_with_moves, summaries
from natural_hand.api.throw.interface import preview_throw
from natural_hand.operators.base import ReportingOperator
from natural_hand.panels.moves import survey
from natural_hand.rig.blender.animation.ownership import PROPERTY

NEAR, OTHER, GOAL = (-0.25, -0.4, 1.2), (-0.3, -0.35, 1.35), (0, -7, 1.5)


@pytest.fixture(autouse=True)
def reports(addon, monkeypatch):
    """The kinds and texts of what the operators report, apart from errors."""
    said = []

    def report(operator, kinds, text):
        said.append((*kinds, text))
        bpy.types.Operator.__getattribute__(operator, "report")(kinds, text)

    def attribute(operator, name):
        if name == "report":
            return lambda kinds, text: report(operator, kinds, text)
        return bpy.types.Operator.__getattribute__(operator, name)

    monkeypatch.setattr(ReportingOperator, "__getattribute__", attribute)
    return said


@pytest.fixture
def passed(monkeypatch):
    """The options that each update was given."""
    given, update = [], api.Move.update
    monkeypatch.setattr(api.Move, "update", lambda m, **own: given.append(own) or update(m, **own))
    return given


def add_target(location):
    target = bpy.data.objects.new("Target", None)
    bpy.context.scene.collection.objects.link(target)
    target.location = location
    bpy.context.view_layer.update()
    return target


def listed(owner):
    select_only(owner.rig)
    return summaries(rigs_with_moves(owner.rig))


def surveyed(owner):
    survey.notice()
    survey.read(rigs_with_moves(owner.rig), 10)
    return survey


def sway(body):
    """Give the arm keys of the user's that lie in the way of any move."""
    for frame, angle in ((1, 0.0), (8, 0.2), (16, 0.0), (90, 0.2)):
        bone = body.rig.pose.bones[body.bones["upper_arm.R"]]
        bone.rotation_euler.x = angle
        bone.keyframe_insert("rotation_euler", frame=frame)


def test_the_list_has_the_moves_of_a_body_and_its_hands_in_order(addon, body, ball, scene):
    target = add_target(NEAR)
    body.throw(ball, GOAL, 90)
    body.key_reach(target, side="R", duration=10)
    body.hands["L"].key_motion("GETTING", 15, 30)
    moves = listed(body)
    assert [(m.kind, m.side, m.target, m.prop) for m in moves] == [
        ("REACH", "R", "Target", ""),
        ("MOTION", "L", "", ""),
        ("THROW", "R", "", ball.name),
    ]
    for move, frame in zip(moves, (11, 30, 90), strict=True):
        addon.jump_to_move(move=move.name)
        assert scene.frame_current == frame
    addon.remove_move()
    assert [each.kind for each in listed(body)] == ["REACH", "MOTION"]
    assert not scene.timeline_markers
    with pytest.raises(RuntimeError, match="No move plays at frame 90"):
        addon.remove_move()
    with pytest.raises(RuntimeError, match="This move is gone"):
        addon.update_move(move=moves[2].name)


@pytest.mark.parametrize("operator", ["update_move", "update_moves"])
def test_a_stale_move_is_shown_and_updated(addon, body, scene, operator):
    target = add_target(NEAR)
    select_only(body.rig)
    addon.key_reach(target="OBJECT", object=target.name, duration=10)
    assert [*surveyed(body).reasons.values()] == [None]
    target.location = OTHER
    bpy.context.view_layer.update()
    assert not survey.is_done
    assert [*surveyed(body).reasons.values()] == ["Its target has moved"]
    getattr(addon, operator)()
    scene.frame_set(11)
    np.testing.assert_allclose(place(body), OTHER, atol=3e-3)
    assert [*surveyed(body).reasons.values()] == [None]


def test_the_options_of_a_reach_pass_on_only_what_differs(addon, body, scene, passed):
    body.key_reach(NEAR, duration=10, using="ARM", pointing=(0, -1, 0.1))
    name, target = listed(body)[0].name, add_target(OTHER)
    scene.cursor.location = (-0.25, -0.375, 1.25)
    addon.edit_reach(move=name, using="ARM", location=NEAR)
    addon.edit_reach(move=name, stay="EASE_BACK", orient=False)
    addon.edit_reach(move=name, target="OBJECT", object=target.name)
    addon.edit_reach(move=name, target="CURSOR")
    assert passed == [
        {},
        {"stay": False, "pointing": None},
        {"target": target},
        {"target": (-0.25, -0.375, 1.25)},
    ]
    keys = keys_of(body.rig)
    with pytest.raises(RuntimeError, match="out of reach"):
        addon.edit_reach(move=name, location=(0, -5, 1))
    with pytest.raises(RuntimeError, match="not those of the reach"):
        addon.edit_throw(move=name)
    assert keys_of(body.rig) == keys


def test_the_options_of_a_throw_keep_what_the_dialog_cannot_show(addon, body, ball, passed):
    style = ROOT / "tests/stored/throw_style_1.json"
    body.throw(ball, GOAL, 60, upper=style, speed=14.3, durations={"cocking": 0.31})
    addon.edit_throw(move=listed(body)[0].name, using="UPPER_BODY", release_frame=70)
    assert passed == [{"using": "UPPER_BODY", "release_frame": 70}]
    options = body.moves()[0].options
    assert (options["upper"], options["speed"]) == (str(style), 14.3)


def test_the_moves_of_a_hand_alone_are_revised(addon, hand, ball, passed):
    hand.key_motion([api.Pose(index_flex=0.3), "FIST"], 1, 12)
    hand.spell("ab", 20)
    hand.pick_up(ball, frame=70)
    hand.release(ball, frame=90)
    motion, spelling, pick_up, release = (each.name for each in listed(hand))
    addon.edit_motion(move=motion, end=15)
    addon.edit_motion(move=motion, postures=[{"name": "(its own pose)"}, {"name": "OK"}])
    addon.edit_spelling(move=spelling, text="ba")
    addon.edit_pick_up(move=pick_up, approach=5)
    addon.edit_release(move=release, frame=95)
    assert passed[1].pop("motion")[1] == "OK"
    assert passed == [{"end": 15}, {}, {"text": "ba"}, {"approach": 5}, {"frame": 95}]
    hand.rig.location.x += 0.1
    assert any(surveyed(hand).reasons.values())
    addon.update_moves()
    assert not any(surveyed(hand).reasons.values())


def test_a_capture_can_only_be_removed(addon, bare, tmp_path):
    np.save(tmp_path / "take.npy", bare.landmarks() + np.linspace(0, 0.05, 6)[:, None, None])
    bare.key_capture(api.read_capture(tmp_path / "take.npy")[0])
    (move,) = listed(bare)
    assert not move.has_options
    with pytest.raises(RuntimeError, match="does not keep its recording"):
        addon.update_move(move=move.name)
    addon.remove_move(move=move.name)
    assert not listed(bare)


def test_a_throw_of_an_earlier_release_is_updated_once_it_has_a_target(addon):
    bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests/stored/throw_1.blend"))
    body = api.find_body(bpy.data.objects["Body"])
    (move,) = (each for each in listed(body) if each.kind == "THROW")
    assert (move.is_whole, move.has_options, move.prop) == (False, True, "Ball")
    with pytest.raises(RuntimeError, match="has no target"):
        addon.update_move(move=move.name)
    addon.edit_throw(move=move.name, target="LOCATION", location=GOAL)
    assert [each.is_whole for each in listed(body) if each.kind == "THROW"] == [True]


def test_a_layer_is_polished_in_tweak_mode(addon, body, scene):
    sway(body)
    body.key_reach(NEAR, duration=12, using="ARM")
    (move,), data = listed(body), body.rig.animation_data
    assert move.is_in_strip
    addon.tweak_move(move=move.name)
    assert data.use_tweak_mode
    assert [each.is_tweaked for each in listed(body)] == [True]
    assert not addon.update_move.poll()
    addon.jump_to_move(move=move.name)
    np.testing.assert_allclose(place(body), NEAR, atol=3e-3)
    bone = body.rig.pose.bones[body.bones["upper_arm.R"]]
    bone.rotation_euler.x += 0.2
    bone.keyframe_insert("rotation_euler")
    addon.leave_tweak_mode()
    scene.frame_set(13)
    polished = place(body)
    assert (data.use_tweak_mode, data.action) == (False, None)
    assert np.linalg.norm(polished - NEAR) > 0.02
    addon.update_move(move=move.name)
    np.testing.assert_allclose(place(body), polished, atol=3e-3)
    assert listed(body)[0].miss > 0.02


def test_tweak_mode_is_refused_where_it_cannot_work(addon, body):
    body.key_reach(NEAR, duration=12)
    with pytest.raises(RuntimeError, match="in the active action"):
        addon.tweak_move(move=listed(body)[0].name)
    addon.remove_move()
    sway(body)
    body.key_reach(NEAR, duration=12)
    body.rig.animation_data.nla_tracks["Reach"].mute = True
    with pytest.raises(RuntimeError, match="is muted"):
        addon.tweak_move(move=listed(body)[0].name)


def test_a_miss_is_a_warning_in_centimetres(addon, body, reports):
    select_only(body.rig)
    addon.key_reach(location=(-0.2, -1.0, 1.4), using="ARM", closest=True, duration=8)
    addon.update_move()
    miss = f"isses by {listed(body)[0].miss * 100:.1f} cm"
    assert [(kind, miss in text) for kind, text in reports] == [("WARNING", True)] * 2


@pytest.mark.parametrize("field", ["times", "watch", "frames", "objects", "miss", None])
def test_a_damaged_record_gives_a_message(addon, body, field):
    body.key_reach(NEAR, duration=8)
    name, action = listed(body)[0].name, body.rig.animation_data.action
    record = json.loads(action[PROPERTY])
    next(each for each in record["motions"] if "request" in each)["request"][field] = "x"
    action[PROPERTY] = json.dumps(record) if field else "{"
    assert surveyed(body).problem or survey.reasons[name]
    if field != "objects":  # That reads as an object which has been deleted.
        for operator in (addon.update_move, addon.edit_reach):
            with pytest.raises(RuntimeError, match=r"^Error: The .* is damaged"):
                operator(move=name)


def test_key_reach_passes_on_how_it_joins_the_shot(addon, body):
    select_only(body.rig)
    addon.key_reach(location=NEAR, duration=10, using="ARM", stay="EASE_BACK", dense=True)
    options = body.moves()[0].options
    assert (options["using"], options["stay"], options["dense"]) == ("ARM", False, True)
    assert len(keyed_frames(body.rig)) > 15


def test_a_throw_and_its_preview_meet_a_moving_object(addon, body, ball, scene):
    target = add_target(GOAL)
    for frame, x in ((1, -2), (100, 2)):
        target.location.x = x
        target.keyframe_insert("location", frame=frame)
    scene.frame_set(1)
    met = preview_throw(body, ball, target, 60, flight_time=0.5).target
    assert not keyed_frames(body.rig)
    select_only(body.rig, ball)
    addon.throw(target="OBJECT", object=target.name, release_frame=60, timed=True, flight_time=0.5)
    scene.frame_set(72)
    for point in (ball.matrix_world.translation, met):
        np.testing.assert_allclose(point, target.location, atol=0.01)
    target.location.z += 1
    target.keyframe_insert("location")
    assert body.moves()[0].stale == "Its target has moved"


def test_the_command_passes_on_how_a_throw_joins_the_shot(command, body, ball, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "in.blend"))
    aim = f"--ball {ball.name} --target 0 -7 1.5 --frame 60"
    command(f"throw in.blend {aim} --using upper_body --no-stay --dense -o out.blend")
    options = api.find_body(bpy.data.objects["Body"]).moves()[0].options
    assert (options["using"], options["stay"], options["dense"]) == ("UPPER_BODY", False, True)
