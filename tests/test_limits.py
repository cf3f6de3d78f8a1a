"""A control stops at its limit while it is edited, and keys stay as they are."""

from math import radians

import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, select_only

from natural_hand import api
from natural_hand.api.hand.interface import control_bones
from natural_hand.api.library.interface import Gesture, stop_again, stop_at_limits
from natural_hand.rig.anatomy.hand.controls import CONTROLS, OFFSETS
from natural_hand.rig.blender.versions import animation_curves


def set_directly(hand, name, value, gesture=None, *, key=False):
    """Set a control's channel as the interface does, and return what it holds once evaluated."""
    bpy.context.view_layer.update()
    bone = control_bones(hand)[name]
    bone.rotation_euler.x = value
    if key:
        bone.keyframe_insert("rotation_euler", index=0)
    if gesture:
        stop_at_limits(hand, bpy.context.view_layer.depsgraph, lambda _: gesture)
    bpy.context.view_layer.update()
    return bone.rotation_euler.x


def keys_of(hand):
    return [key.co.y for curve in animation_curves(hand.rig) for key in curve.keyframe_points]


@given(st.sampled_from(CONTROLS), st.floats(-7, 7))
def test_a_control_holds_a_value_within_its_limits(active, name, value):
    expected = np.clip(value, *active.limits[name])
    assert set_directly(active, name, value) == pytest.approx(expected, abs=2e-5)


def test_the_limits_follow_the_tables(active):
    high = active.limits["index_flex"][1]
    active.limits_relaxed = True
    assert set_directly(active, "index_flex", 5) == pytest.approx(high + radians(45))
    active.limits_relaxed = False
    active.edit_axis("index_mcp_x", high=active.axes["index_mcp_x"]["high"] - 0.3)
    assert set_directly(active, "index_flex", 4) == pytest.approx(high - 0.3)


@settings(max_examples=15)
@given(st.sampled_from(OFFSETS), st.sampled_from(["HALT", "FIST", "CUP"]), st.sampled_from([-1, 1]))
def test_a_dragged_offset_stops_where_its_joint_does(active, name, posture, sign):
    active.apply_posture(posture)
    set_directly(active, name, 3 * sign)
    at_the_end = active.landmarks()
    kept = set_directly(active, name, 2.9 * sign, Gesture.FIELD)
    np.testing.assert_allclose(active.landmarks(), at_the_end, atol=1e-5)
    set_directly(active, name, kept - 0.05 * sign, Gesture.FIELD)
    assert np.abs(active.landmarks() - at_the_end).max() > 3e-4


def test_keys_past_the_limit_stay_and_play(active, scene):
    scene.tool_settings.use_keyframe_insert_auto = True
    set_directly(active, "index_flex", 3, key=True)
    scene.frame_set(2)
    scene.frame_set(1)
    set_directly(active, "ring_flex", 3, Gesture.FIELD)
    assert control_bones(active)["index_flex"].rotation_euler.x == 3
    assert keys_of(active) == [3]


def test_a_cancel_puts_back_a_value_that_was_keyed_past_the_limit(bare, scene):
    scene.tool_settings.use_keyframe_insert_auto = True
    set_directly(bare, "index_flex", 3, key=True)
    assert set_directly(bare, "index_flex", 2, Gesture.TURNING) < 1.3
    assert set_directly(bare, "index_flex", 3, Gesture.TURNED) == 3
    assert keys_of(bare) == [3]


def test_auto_keying_keys_the_limit_also_after_an_undo(active, scene):
    scene.tool_settings.use_keyframe_insert_auto = True
    limit, bone = active.limits["index_flex"][1], control_bones(active)["index_flex"]
    set_directly(active, "index_flex", 3, Gesture.FIELD, key=True)
    assert keys_of(active) == pytest.approx([limit])
    bone.rotation_euler.x = 3
    bone.keyframe_insert("rotation_euler", index=0)
    stop_again(active)
    assert [bone.rotation_euler.x, *keys_of(active)] == pytest.approx([limit, limit])


@pytest.mark.parametrize("name", ["Body", "Character"])
def test_a_released_rig_stops_too(addon, name):
    bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests/stored/scene_1.blend"))
    select_only(bpy.data.objects[name])
    for hand in api.find_hands(bpy.data.objects[name]).values():
        assert set_directly(hand, "thumb_tip", -3) == pytest.approx(hand.limits["thumb_tip"][0])
