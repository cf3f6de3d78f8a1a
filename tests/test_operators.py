"""The operators, as the panel calls them. ``test_executable.py`` uses them by mouse."""

import re

import bpy
import numpy as np
import pytest
from support import delete_bone, keyed_frames, select_only

from natural_hand import api, operators
from natural_hand.api.hand.handle import model_of
from natural_hand.rig.blender.versions import animation_curves


def test_add_selects_the_hand_at_the_cursor(addon, scene):
    scene.cursor.location = (1, 2, 3)
    addon.add_hand(side="L", length=0.3, breadth=0.15, skin=False)
    (hand,) = api.find_hands(bpy.context.object).values()
    assert (hand.side, hand.skin, bpy.context.selected_objects) == ("L", None, [hand.rig])
    assert (model_of(hand).table.length, model_of(hand).table.breadth) == pytest.approx((0.3, 0.15))
    np.testing.assert_allclose(hand.landmarks()[0], (1, 2, 3))


def test_errors_are_reports(addon, active):
    with pytest.raises(RuntimeError, match=r"^Error: length must be greater than zero"):
        addon.add_hand(length=-1)
    with pytest.raises(RuntimeError, match=r"^Error: Unknown posture"):
        addon.apply_posture(posture="WAVE")


@pytest.mark.parametrize("how", ["rig", "skin", "pose mode"])
def test_posing_works_from_the_rig_the_skin_and_pose_mode(addon, active, how):
    select_only(active.skin if how == "skin" else active.rig)
    if how == "pose mode":
        bpy.ops.object.mode_set(mode="POSE")
    addon.apply_posture(posture="OK")
    assert active.pose.values == pytest.approx(api.posture_pose("OK").values, abs=1e-6)
    addon.motion_pad(flexion=1, spread=1)
    expected = api.posture_pose("OK").replace(**api.posture_pose("FIST").parameters)
    assert active.pose.values == pytest.approx(expected.values, abs=1e-6)
    addon.reset(controls="OFFSETS")
    assert active.pose.values == pytest.approx(api.posture_pose("FIST").values, abs=1e-6)
    addon.reset()
    assert active.pose == api.Pose()
    assert not keyed_frames(active.rig)
    addon.select_control(control="ring_tip")
    assert [bone.name for bone in bpy.context.selected_pose_bones] == ["ring_tip.R"]


def test_every_posing_operator_obeys_auto_key(addon, active, scene):
    scene.tool_settings.use_keyframe_insert_auto = True
    scene.frame_set(2)
    addon.motion_pad(flexion=0.5)
    assert len(animation_curves(active.rig)) == 12
    scene.frame_set(5)
    addon.apply_posture(posture="OK")
    scene.frame_set(9)
    addon.reset()
    assert keyed_frames(active.rig) == [2, 5, 9]
    scene.frame_set(5)
    assert active.pose.values == pytest.approx(api.posture_pose("OK").values, abs=1e-6)


def test_auto_key_in_replace_mode_adds_no_key(addon, active, scene):
    addon.insert_keys()
    scene.tool_settings.use_keyframe_insert_auto = True
    scene.tool_settings.auto_keying_mode = "REPLACE_KEYS"
    addon.apply_posture(posture="FIST")
    scene.frame_set(7)
    addon.apply_posture(posture="HALT")
    assert keyed_frames(active.rig) == [1]
    scene.frame_set(1)
    assert active.parameters == pytest.approx(api.posture_pose("FIST").parameters, abs=1e-6)


def test_a_disabled_operator_says_why(addon, active):
    def refuses(reason):
        with pytest.raises(RuntimeError, match=reason):
            addon.insert_keys()

    bpy.ops.object.mode_set(mode="EDIT")
    refuses("Edit Mode")
    with pytest.raises(RuntimeError, match="Object or Pose Mode"):
        addon.add_hand()
    bpy.ops.object.mode_set(mode="OBJECT")
    delete_bone(active.rig, "thumb_tip.R")
    refuses("lost its bone thumb_tip.R")
    bpy.context.view_layer.objects.active = None
    refuses("Select a natural hand")


OFF_THE_SCENE = re.compile(
    r"(save|rename|delete|export|refresh|revert)_(?!grip)|export$|import_postures|compare"
)


@pytest.mark.parametrize(
    "operator", [each for each in operators.CLASSES if issubclass(each, bpy.types.Operator)]
)
def test_each_operator_is_one_undo_step_with_a_redo_panel_and_tooltips(addon, operator):
    name = operator.bl_idname.split(".")[1]
    assert ({"REGISTER", "UNDO"} <= operator.bl_options) != bool(OFF_THE_SCENE.match(name))
    described = getattr(addon, name).get_rna_type()
    assert described.description
    assert [each.identifier for each in described.properties if not each.description] == []
