"""The scripting interface: keys, respect for the scene, and bad input."""

import json

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import census, delete_bone, enter_tweak_mode, keyed_frames, link_hand

from natural_hand import api
from natural_hand.api.hand import create as api_scene
from natural_hand.rig.blender.versions import animation_curves

NOT_NUMBERS = [float("nan"), float("inf"), -float("inf"), "0.2", None, True, 10**400, [1]]


def test_a_new_hand_is_relaxed_and_found_again(hand):
    assert list(hand.parameters.values()) == [0] * 12
    assert api.find_hands(hand.rig) == api.find_hands(hand.skin) == {"R": hand}
    assert hand.landmarks().shape == (21, 3)
    assert api.find_hands(bpy.data.objects.new("Other", bpy.data.armatures.new("Other"))) == {}
    assert api.add_hand(skin=False).skin is None


@given(st.floats(-50, 50), st.data())
def test_values_are_clamped_and_the_rest_stay(bare, value, data):
    name = data.draw(st.sampled_from(sorted(bare.limits)))
    before = bare.pose.values
    bare.set_parameters(**{name: value})
    assert bare.pose.values == pytest.approx(
        before | {name: np.clip(value, *bare.limits[name])}, abs=1e-6
    )


def test_a_control_that_the_user_made_a_quaternion_still_works(bare):
    bare.set_parameters(index_flex=0.5)
    expected = bare.landmarks()
    bare.rig.pose.bones["index_flex.R"].rotation_mode = "QUATERNION"
    assert bare.parameters["index_flex"] == pytest.approx(0.5)
    np.testing.assert_allclose(bare.landmarks(), expected, atol=1e-6)
    bare.insert_keys(1)
    bare.set_parameters(index_flex=0.1)
    bpy.context.scene.frame_set(1)
    assert bare.parameters["index_flex"] == pytest.approx(0.5)


def test_keys_play_back_at_fractional_frames_in_one_group(bare, scene):
    for frame, name in ((1, "HALT"), (10.5, "OK")):
        bare.apply_posture(name)
        expected = bare.landmarks()
        bare.insert_keys(frame)
    assert keyed_frames(bare.rig) == [1, 10.5]
    assert [curve.group.name for curve in animation_curves(bare.rig)] == ["Hand.R"] * 20
    scene.frame_set(1)
    assert bare.parameters == pytest.approx(api.posture_pose("HALT").parameters, abs=1e-6)
    scene.frame_set(10, subframe=0.5)
    np.testing.assert_allclose(bare.landmarks(), expected, atol=1e-6)


def test_keys_land_on_the_scenes_frame_in_nla_tweak_mode(bare, scene):
    bare.insert_keys(1)
    bare.insert_keys(21)
    enter_tweak_mode(bare.rig, 101)
    bare.apply_posture("FIST")
    bare.insert_keys(111)
    assert keyed_frames(bare.rig) == [1, 11, 21]


@pytest.mark.parametrize("mode", ["OBJECT", "POSE", "EDIT"])
def test_adding_a_hand_keeps_the_mode_and_the_selection(mode):
    bpy.ops.object.armature_add()
    theirs = bpy.context.object
    bpy.ops.object.mode_set(mode=mode)
    hand = api.add_hand()
    assert (bpy.context.object, theirs.mode, hand.rig.mode) == (theirs, mode, "OBJECT")
    assert bpy.context.selected_objects == [theirs]
    assert set(bpy.context.scene.objects) == {theirs, hand.rig, hand.skin}


@pytest.mark.parametrize("hidden", ["hide_viewport", "layer"])
def test_a_hand_can_be_added_while_the_active_collection_is_hidden(scene, hidden):
    collection = bpy.data.collections.new("Props")
    scene.collection.children.link(collection)
    layer = bpy.context.view_layer.layer_collection.children["Props"]
    bpy.context.view_layer.active_layer_collection = layer
    (layer if hidden == "layer" else collection).hide_viewport = True
    assert api.add_hand(skin=False).rig.visible_get()


def test_a_hand_can_be_added_while_a_hidden_object_is_in_pose_mode():
    bpy.ops.object.armature_add()
    theirs = bpy.context.object
    bpy.ops.object.mode_set(mode="POSE")
    theirs.hide_viewport = True
    assert api.add_hand(skin=False).landmarks()[12, 1] > 0.1
    assert (theirs.mode, theirs.hide_viewport) == ("POSE", True)


def test_a_failed_build_leaves_nothing(monkeypatch):
    def fail(*_):
        raise MemoryError

    before = census()
    monkeypatch.setattr(api_scene, "add_skin", fail)
    with pytest.raises(MemoryError):
        api.add_hand()
    assert census() == before


@pytest.mark.parametrize("name", ["length", "breadth"])
@pytest.mark.parametrize("size", [0, -0.19, 1e-9, 1e9, *NOT_NUMBERS[:4]])
def test_a_bad_size_is_refused_by_name(name, size):
    before = census()
    with pytest.raises(api.NaturalHandError, match=f"^{name} must"):
        api.add_hand(**{name: size})
    assert census() == before


@pytest.mark.parametrize("value", NOT_NUMBERS, ids=lambda value: type(value).__name__)
def test_a_bad_value_is_refused_by_name_and_nothing_is_set(bare, value):
    with pytest.raises(api.NaturalHandError, match=r"^ring_flex must be a finite number"):
        bare.set_parameters(index_flex=0.5, ring_flex=value)
    with pytest.raises(api.NaturalHandError, match=r"^frame must"):
        bare.insert_keys(value)
    with pytest.raises(api.NaturalHandError, match=r"^spread must"):
        api.motion_pose(flexion=0, spread=value)
    assert bare.pose == api.Pose()
    assert not keyed_frames(bare.rig)


def test_unknown_names_list_the_valid_ones(bare):
    with pytest.raises(api.NaturalHandError, match=r"Did you mean FIST\?.*CUP.*VICTORY"):
        bare.apply_posture("FISST")
    with pytest.raises(api.NaturalHandError, match=r"'self'.*thumb_oppose.*little_tip"):
        bare.set_parameters(self=1)
    with pytest.raises(api.NaturalHandError, match="L, R"):
        api.add_hand(side="left")
    with pytest.raises(api.NaturalHandError, match="must be a Pose"):
        bare.apply_pose({"index_flex": 1})
    with pytest.raises(api.NaturalHandError, match="must be a Blender object"):
        api.find_hands("Hand.R")
    bare.apply_posture("cup")
    assert bare.pose != api.Pose()


@pytest.mark.parametrize(
    "bone", ["index_flex.R", "wrist.R", "DEF-ring_distal.R", "MCH-thumb_tmc_z.R"]
)
def test_a_deleted_bone_gets_a_message(bare, bone):
    delete_bone(bare.rig, bone)
    for use in (
        lambda: bare.pose,
        lambda: bare.apply_posture("CUP"),
        lambda: bare.insert_keys(1),
        bare.landmarks,
    ):
        with pytest.raises(api.NaturalHandError, match=f"lost its bone {bone}"):
            use()


def test_a_deleted_property_rig_or_record_gets_a_message(bare):
    del bare.rig["nh_table_03.R"]
    with pytest.raises(api.NaturalHandError, match="nh_table_03"):
        bare.apply_posture("CUP")
    del bare.rig.data["natural_hand"]
    with pytest.raises(api.NaturalHandError, match="no longer holds"):
        bare.apply_posture("CUP")
    bpy.data.objects.remove(bare.rig)
    with pytest.raises(api.NaturalHandError, match="is gone"):
        bare.landmarks()


def test_landmarks_are_never_stale(hand):
    hand.apply_posture("FIST")
    fist = hand.landmarks()
    hand.apply_posture("HALT")
    hand.landmarks()
    hand.rig.hide_viewport = True
    hand.apply_posture("FIST")
    np.testing.assert_array_equal(hand.landmarks(), fist)
    hand.skin.hide_viewport = True
    with pytest.raises(api.NaturalHandError, match="does not evaluate"):
        hand.landmarks()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps({"format": 2}), "format 2.*newer Natural Hand"),
        ("{", "damaged"),
        ('{"format":1}', "table"),
    ],
)
def test_a_newer_or_damaged_rig_is_refused(bare, text, message):
    bare.rig.data["natural_hand"]["R"] = text
    with pytest.raises(api.NaturalHandError, match=f"Hand.R.*{message}"):
        api.find_hands(bare.rig)


def test_a_linked_rig_asks_for_an_override(tmp_path):
    hand = api.find_hands(link_hand(tmp_path / "library.blend", override=False))["R"]
    with pytest.raises(api.NaturalHandError, match="Library Override"):
        hand.apply_posture("FIST")
