"""Files that a release wrote. They are never rewritten, and every later release must open them."""

import json
from math import radians

import bpy
import numpy as np
import pytest
from support import POSES, ROOT, ball_at, keyed_frames, miss

from natural_hand import api
from natural_hand.api.grip.interface import has_saved_grip
from natural_hand.presets.posture_marks import PostureMarks
from natural_hand.rig.blender.versions import assign_action

STORED = ROOT / "tests" / "stored"


def test_a_scene_of_format_1_opens_whole_and_can_be_edited():
    """It has a mannequin that carries a bottle, an attached character and a segmented rig."""
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "scene_1.blend"))
    expected, objects = json.loads((STORED / "scene_1.json").read_text()), bpy.data.objects
    bpy.context.scene.frame_set(25)
    for name in ("Body", "Character"):
        body = api.find_body(objects[name])
        np.testing.assert_allclose(
            list(body.joints().values()), expected[name]["joints"], atol=1e-4
        )
        np.testing.assert_allclose(body.hands["R"].landmarks(), expected[name]["hand"], atol=1e-4)
        assert body.ranges["knee_bend.L"][1] == pytest.approx(radians(115))
    np.testing.assert_allclose(objects["Bottle"].matrix_world, expected["Bottle"], atol=1e-4)
    hand = api.find_hands(objects["Body"])["R"]
    assert hand.held() == [objects["Bottle"]]
    hand.release(objects["Bottle"], 30)
    assert hand.held(31) == []
    assert api.reattach_hands(objects["Character"])["R"].influence == 1
    assert max(miss(api.find_body(objects[n]), POSES["wave"]) for n in ("Body", "Character")) < 0.1
    assert "Exploded" in objects["Tube Skin"].data.shape_keys.key_blocks


def test_a_body_profile_and_a_body_map_of_format_1_load(body):
    body.load_profile(STORED / "body_profile_1.json")
    assert np.degrees([body.ranges[n] for n in ("knee_bend.L", "wrist_side.R")]) == pytest.approx(
        np.array([(5, 90), (-10, 10)])
    )
    assert api.load_body_map(STORED / "body_map_1.json")["shin.L"] == "low.L"


def test_a_reach_store_and_a_strategy_of_format_1_open_whole():
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "reach_1.blend"))
    body = api.find_body(bpy.data.objects["Body"])
    (volume,), expected = body.reach_volumes(), json.loads((STORED / "reach_1.json").read_text())
    assert (body.strategies, volume.stale) == (["Bow", "CROUCH", "DIRECT"], None)
    assert volume.size == pytest.approx(expected["size"])
    assert volume.contains(expected["inside"]).all()
    assert not volume.contains(expected["outside"]).any()
    assert body.add_strategy(STORED / "strategy_1.json", overwrite=True) == "Bow"
    assert body.key_reach((-0.3, -0.7, 1.0), duration=4).strategy == "Bow"
    assert keyed_frames(body.rig)[-1] == 5  # The stored reach, to frame 7, was known as ours.


def test_a_throw_and_a_style_of_format_1_open_whole():
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "throw_1.blend"))
    body, ball = api.find_body(bpy.data.objects["Body"]), bpy.data.objects["Ball"]
    np.testing.assert_allclose(ball_at(ball, [52])[0], (1, -8, 1.5), atol=1e-3)
    style = STORED / "throw_style_1.json"
    body.throw(ball, (0, -9, 1), 120, upper=style, lower=style, flight_time=0.5)
    np.testing.assert_allclose(ball_at(ball, [132])[0], (0, -9, 1), atol=1e-3)
    assert api.clear_throws(ball) == 1
    assert keyed_frames(body.rig) == list(bpy.context.scene.timeline_markers) == []


def test_a_bake_a_capture_and_a_strip_of_format_1_are_known_as_ours():
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "records_1.blend"))
    objects = bpy.data.objects
    api.find_hands(objects["Character"])["R"].take_over()
    assert objects["Character"].animation_data.action.name == "Own"
    np.testing.assert_allclose(ball_at(objects["Ball"], [52])[0], (1, -8, 1.5), atol=1e-3)
    assert api.clear_throws(objects["Ball"]) == 1
    assert not objects["Body"].animation_data.nla_tracks
    hand = api.find_hands(objects["Hand.L"])["L"]
    action = hand.rig.animation_data.action
    hand.key_capture(api.Capture(np.array([hand.landmarks()] * 9), "L"))
    assert hand.rig.animation_data.action == action  # Keys of the user's would have gone to a copy.


def test_the_first_releases_reach_and_throw_show_as_moves():
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "shot_in_4_2.blend"))
    moves = api.find_body(bpy.data.objects["Body"]).moves()
    assert [(each.kind, each.stale) for each in moves] == [("REACH", None), ("THROW", None)]
    assert moves[0].frames[1] <= moves[1].frames[0]


def test_moves_of_format_3_play_the_same_and_can_be_changed(tmp_path):
    """It also has holds, a second hand, a saved grip and a volume among furniture."""
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "moves_3.blend"))
    expected, objects = json.loads((STORED / "moves_3.json").read_text()), bpy.data.objects
    bodies = [api.find_body(objects[name]) for name in expected["moves"]]
    props = [objects[name] for name in ("Mug", "Ball", "Rifle")]
    for frame, places in zip(expected["frames"], expected["places"], strict=True):
        bpy.context.scene.frame_set(frame)
        tips = [body.hands[side].landmarks()[8] for body in bodies for side in "LR"]
        found = [*tips, *(each.matrix_world.translation for each in props)]
        np.testing.assert_allclose(found, places, atol=2e-4)
    for body, listed in zip(bodies, expected["moves"].values(), strict=True):
        moves = [move for each in (body, *body.hands.values()) for move in each.moves()]
        assert [[each.kind, *each.frames] for each in moves] == listed
        assert [each.stale for each in moves] == [None] * len(moves)
    (volume,) = bodies[0].reach_volumes()
    assert (volume.furnished, volume.size) == (True, pytest.approx(expected["size"]))
    assert has_saved_grip(props[0])
    api.export(bodies[0].rig, tmp_path / "shot.glb")
    written = json.loads((tmp_path / "shot.glb.events.json").read_text())
    assert written == json.loads((STORED / "events_1.json").read_text())
    assert bodies[1].moves()[-1].update().kind == "SECOND_HAND"


def test_bare_hands_markers_and_fingers_of_clips_of_format_1_open_whole():
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "bare_1.blend"))
    objects = bpy.data.objects
    marked = objects["Index Middle.R"].matrix_world.translation[:]
    api.rig_hands(objects["Glove"])
    np.testing.assert_allclose(
        objects["Glove Rig"].matrix_world
        @ objects["Glove Rig"].data.bones["index_middle.R"].head_local,
        marked,
        atol=1e-5,
    )
    hand = api.find_hands(objects["Arm"])["R"]
    assert hand.moves() == []
    assign_action(objects["Arm"], bpy.data.actions["Wave"])
    hand.apply_posture("FIST")
    assert [each.kind for each in hand.moves()] == ["LIFE"]
    for name in ("Glove", "Sculpt"):
        api.unrig_hands(objects[name])
    assert objects["Sculpt"].vertex_groups.keys() == ["forearm.R", "hand.R", "Mask"]
    assert sorted(objects.keys()) == ["Arm", "Glove", "Sculpt"]


def test_posture_marks_of_format_1_load():
    marks = PostureMarks(STORED / "posture_marks_1.json").refresh()
    assert (marks.favourites, marks.recent) == (("fist",), ("ok", "cup"))
