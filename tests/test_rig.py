"""The bones equal numpy, whatever the user does to the rig."""

import json

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from support import (
    MM,
    ROOT,
    SCRIPTS,
    link_hand,
    random_poses,
    run_python,
    select_only,
    worst_bone_error,
)

from natural_hand import api
from natural_hand.api.hand.handle import model_of
from natural_hand.rig.anatomy.hand.controls import CONTROLS
from natural_hand.rig.anatomy.hand.default import default_table
from natural_hand.rig.anatomy.hand.model import HandModel
from natural_hand.rig.anatomy.hand.table import DigitRow, HandTable
from natural_hand.rig.blender.hand.record import HandRig
from natural_hand.rig.blender.hand.rig import build_hand_rig
from natural_hand.rig.blender.versions import select_bone

TOLERANCE = 0.01 * MM


@pytest.fixture(params="LR")
def either(request):
    return api.add_hand(side=request.param)


def test_bones_equal_numpy(either):
    assert worst_bone_error(either, count=150) < TOLERANCE


@pytest.mark.parametrize(
    "options", [{"hinges": True}, {"length": 0.15, "breadth": 0.09}, {"skin": False}]
)
def test_bones_equal_numpy_with_build_options(options):
    assert worst_bone_error(api.add_hand(**options)) < TOLERANCE


@pytest.mark.parametrize("length", [0.001, 0.03, 12.0, 3000.0])
def test_any_size_is_the_same_hand(bare, length):
    sized = api.add_hand(length=length, skin=False)
    for each in (bare, sized):
        each.apply_posture("FIST")
    np.testing.assert_allclose(sized.landmarks() * 0.19 / length, bare.landmarks(), atol=TOLERANCE)


def test_after_clear_pose(either):
    either.apply_posture("FIST")
    select_only(either.rig)
    bpy.ops.object.mode_set(mode="POSE")
    for collection in either.rig.data.collections:
        collection.is_visible = True
    bpy.ops.pose.select_all(action="SELECT")
    bpy.ops.pose.transforms_clear()
    assert either.pose == api.Pose()
    bpy.ops.pose.user_transforms_clear(only_selected=False)
    assert worst_bone_error(either) < TOLERANCE


@pytest.mark.parametrize("scale", [0.01, 2.5, 100])
def test_after_applying_transforms(either, scale):
    either.apply_posture("GRASP")
    place = Matrix.LocRotScale((scale, 0, 0), Matrix.Rotation(0.7, 3, (1, 2, 3)), [scale] * 3)
    either.rig.matrix_world = place
    select_only(either.rig, either.skin)
    bpy.ops.object.transform_apply()
    assert tuple(either.rig.scale) == (1, 1, 1)
    assert worst_bone_error(either, place=place) < TOLERANCE


def test_a_duplicate_is_a_hand_of_its_own(either):
    select_only(either.rig, either.skin)
    bpy.ops.object.duplicate()
    copy = api.find_hands(bpy.context.object)[either.side]
    before = either.landmarks()
    assert copy.skin not in (None, either.skin)
    assert worst_bone_error(copy) < TOLERANCE
    np.testing.assert_array_equal(either.landmarks(), before)


def test_after_renaming_everything(either):
    skin = either.skin
    either.rig.name = either.rig.data.name = skin.name = 'main "gauche" 手'
    for number, bone in enumerate(list(either.rig.data.bones)):
        bone.name = f'b"{number}]'
    assert worst_bone_error(either) < TOLERANCE
    either.apply_posture("CUP")
    either.insert_keys(3)
    assert either.parameters == pytest.approx(api.posture_pose("CUP").parameters, abs=1e-6)
    assert either.skin == skin


def test_on_a_library_override_and_after_reopening_it(tmp_path):
    hand = api.find_hands(link_hand(tmp_path / "library.blend", override=True))["R"]
    assert hand.rig.override_library
    assert hand.skin.override_library
    assert worst_bone_error(hand) < TOLERANCE
    hand.apply_posture("VICTORY")
    before = hand.landmarks()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    rig = next(each for each in bpy.context.scene.objects if each.type == "ARMATURE")
    np.testing.assert_allclose(api.find_hands(rig)["R"].landmarks(), before, atol=TOLERANCE)


def test_unit_scale_sizes_new_hands_and_leaves_old_ones(bare, scene):
    scene.unit_settings.scale_length = 0.01
    in_centimetres = api.add_hand(skin=False)
    np.testing.assert_allclose(in_centimetres.landmarks() * 0.01, bare.landmarks(), atol=TOLERANCE)
    assert worst_bone_error(bare) < TOLERANCE
    assert worst_bone_error(in_centimetres) * 0.01 < TOLERANCE


def test_a_saved_file_plays_with_no_addon_no_auto_run_and_no_cycles(either, tmp_path):
    poses = random_poses(6)
    for frame, pose in enumerate(poses, start=1):
        either.apply_pose(pose)
        either.insert_keys(frame)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "hand.blend"))
    output = run_python(
        SCRIPTS / "play_file.py", tmp_path / "hand.blend", tmp_path / "tips.json", 6
    )
    assert "cycle" not in output.lower()
    model = model_of(either)
    expected = model.landmarks(
        [[pose.values[name] for name in model.mechanism.controls] for pose in poses]
    )
    tips = json.loads((tmp_path / "tips.json").read_text())
    np.testing.assert_allclose(tips, expected[:, 4::4], atol=TOLERANCE)


def test_drivers_are_simple_and_valid(hand):
    hand.landmarks()
    drivers = [curve.driver for curve in hand.rig.animation_data.drivers]
    assert len(drivers) > 50
    assert all(driver.is_simple_expression and driver.is_valid for driver in drivers)


def test_the_wrist_moves_the_whole_hand(hand):
    hand.apply_posture("GRASP")
    before = hand.landmarks()
    move = Matrix.LocRotScale((0.1, 0.2, 0.3), Matrix.Rotation(2.0, 3, (1, 1, 0)), (2, 2, 2))
    hand.rig.pose.bones["wrist.R"].matrix_basis = move
    np.testing.assert_allclose(
        hand.landmarks(), before @ np.array(move)[:3, :3].T + move.translation, atol=TOLERANCE
    )


def test_only_shaped_coloured_one_channel_controls_show():
    colours = set()
    for side in "LR":
        rig = api.add_hand(side=side).rig
        shown = {
            bone.name for each in rig.data.collections if each.is_visible for bone in each.bones
        }
        assert shown == {f"{name}.{side}" for name in ("wrist", *CONTROLS[:12])}
        for name in CONTROLS:
            bone = rig.pose.bones[f"{name}.{side}"]
            assert bone.custom_shape
            assert not bone.bone.use_deform
            assert [*bone.lock_rotation, *bone.lock_location, *bone.lock_scale] == [False] + [
                True
            ] * 8
        colours.add(rig.data.bones[f"index_flex.{side}"].color.custom.normal[:])
    assert len(colours) == 2


def test_both_sides_fit_in_one_armature_and_paste_flipped(bare):
    build_hand_rig(HandRig(bare.rig, HandModel(model_of(bare).table, "L")))
    left = api.find_hands(bare.rig)["L"]
    bare.apply_posture("OK")
    bare.rig.data.collections["Offsets"].is_visible = True
    select_only(bare.rig)
    bpy.ops.object.mode_set(mode="POSE")
    for name in CONTROLS:
        select_bone(bare.rig.pose.bones[f"{name}.R"], True)
    bpy.ops.pose.copy()
    bpy.ops.pose.paste(flipped=True)
    np.testing.assert_allclose(left.landmarks(), bare.landmarks() * (-1, 1, 1), atol=TOLERANCE)


def test_digits_and_phalanges_are_data(scene):
    full = default_table().without_motors()
    rows = tuple(
        row
        for row in full.segments
        if not row.name.startswith(("ring_p", "ring_mi", "ring_d", "index_d"))
    )
    axes = {axis.name for row in rows for axis in row.axes}
    digits = tuple(
        DigitRow(
            each.name, each.segments[:3] if each.name == "index" else each.segments, each.width
        )
        for each in full.digits
        if each.name != "ring"
    )
    rules = tuple(rule for rule in full.rules if rule.axis in axes)
    rig = bpy.data.objects.new("Toon", bpy.data.armatures.new("Toon"))
    scene.collection.objects.link(rig)
    build_hand_rig(
        HandRig(rig, HandModel(HandTable(full.length, full.breadth, rows, digits, rules)))
    )
    toon = api.find_hands(rig)["R"]
    assert worst_bone_error(toon) < TOLERANCE
    toon.apply_posture("FIST")
    assert np.flatnonzero(np.isnan(toon.landmarks()[:, 0])).tolist() == [13, 14, 15, 16]


def test_a_rig_of_format_1_opens_whole():
    stored = ROOT / "tests" / "stored"
    bpy.ops.wm.open_mainfile(filepath=str(stored / "rig_1.blend"))
    hand = api.find_hands(bpy.data.objects["Hand.L"])["L"]
    np.testing.assert_allclose(
        hand.landmarks(), json.loads((stored / "rig_1.json").read_text()), atol=TOLERANCE
    )
    assert hand.skin
    assert worst_bone_error(hand) < TOLERANCE
