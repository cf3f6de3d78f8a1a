"""The body model, and the mannequin."""

import csv
import json
from math import radians

import bmesh
import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    POSES,
    PROPS,
    census,
    evaluated_shape,
    in_degrees,
    keyed_frames,
    miss,
    random_body_pose,
    shared_data,
)

from natural_hand import api
from natural_hand.rig.anatomy.body.angles import values_for
from natural_hand.rig.anatomy.body.default import default_build
from natural_hand.rig.anatomy.body.model import BodyModel
from natural_hand.rig.anatomy.body.table import RANGES


def head_of(body, bone):
    rig = body.rig.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array(rig.matrix_world @ rig.pose.bones[bone].head)


def skin_of(body):
    return next(each for each in body.rig.children if each.name.startswith("Body Skin"))


@given(st.integers(0, 10**6))
def test_angles_come_back_from_motions_and_mirror(seed):
    model, pose = BodyModel(default_build("FEMALE")), random_body_pose(seed)
    motions = model.motions(model.values(pose))
    np.testing.assert_allclose(values_for(model, motions), model.values(pose), atol=1e-6)
    mirrored = model.motions(model.values(pose.mirrored()))
    for name in ("fingertip", "toe_tip"):
        left = model.located(mirrored, f"{name}.L") * (-1, 1, 1)
        np.testing.assert_allclose(left, model.located(motions, f"{name}.R"), atol=1e-6)


def test_each_joint_turns_the_way_that_it_says(body):
    def moved(bone, **angles):
        body.apply_pose(api.BodyPose())
        before = head_of(body, bone)
        body.apply_pose(in_degrees(**angles))
        return np.sign((head_of(body, bone) - before).round(2)).tolist()

    assert moved("head", spine_bend=30) == [0, -1, -1]
    assert moved("head", spine_side=30) == [1, 0, -1]
    assert moved("upper_arm.R", spine_twist=30)[:2] == [1, -1]
    assert moved("forearm.L", shoulder_raise=60) == [1, -1, 1]
    assert moved("wrist.R", elbow_bend=90) == [0, -1, 1]
    assert moved("shin.R", hip_spread=30) == [-1, 0, 1]
    assert moved("foot.L", knee_bend=90) == [0, 1, 1]
    assert moved("toes.L", ankle_bend=20)[2] == 1
    body.apply_pose(in_degrees(elbow_bend=90, forearm_twist=80))
    for side, hand in body.hands.items():  # Palms down: the thumbs are on the inside.
        points = hand.landmarks()
        assert (points[17, 0] > points[2, 0]) == (side == "L")
        assert points[12, 2] < points[9, 2]


@pytest.mark.parametrize(("sex", "stature"), [("MALE", 1.75), ("FEMALE", 1.5), ("MALE", 4.0)])
def test_the_skin_is_one_closed_surface_of_the_stature(sex, stature):
    body = api.add_body(sex=sex, stature=stature)
    points, _ = evaluated_shape(skin_of(body))
    assert [points[:, 2].min(), points[:, 2].max()] == pytest.approx([0, stature], abs=0.003)
    assert body.stature == pytest.approx(stature)
    mesh = bmesh.new()
    mesh.from_mesh(skin_of(body).data)
    assert all(edge.is_contiguous for edge in mesh.edges)
    assert {len(face.verts) for face in mesh.faces} == {4}
    assert len(mesh.verts) - len(mesh.edges) + len(mesh.faces) == 2
    assert 19 < mesh.calc_volume(signed=True) * 1000 / stature**2 * 1.75 / stature < 28  # A BMI.
    assert sorted(body.hands) == ["L", "R"]
    assert api.find_body(body.hands["L"].skin) == body


@pytest.mark.long
@pytest.mark.parametrize("sex", ["MALE", "FEMALE"])
def test_percentiles_agree_with_the_survey(sex):
    path = shared_data(f"anthropometry/ANSUR II {sex} Public.csv")
    rows = list(csv.DictReader(path.read_text(encoding="latin-1").splitlines()))
    for percentile in (5, 50, 95):
        body = api.add_body(sex=sex, percentile=percentile)
        stature = np.percentile([float(row["stature"]) for row in rows], percentile)
        assert body.stature * 1000 == pytest.approx(stature, abs=2)
        peers = [row for row in rows if abs(float(row["stature"]) - stature) < 10]
        body.apply_pose(api.BodyPose())
        points, _ = evaluated_shape(skin_of(body))
        measures = {
            "bideltoidbreadth": np.ptp(points[points[:, 2] > 0.75 * body.stature, 0]),
            "footlength": np.ptp(points[points[:, 2] < 0.04, 1]),
            "lateralfemoralepicondyleheight": head_of(body, "shin.L")[2],
        }
        for name, metres in measures.items():
            usual = np.median([float(row[name]) for row in peers])
            assert metres * 1000 == pytest.approx(usual, rel=0.05), (name, percentile)


def test_bones_follow_any_pose_within_their_limits(body):
    body.rig.location, body.rig.rotation_euler, body.rig.scale = (3, 1, 2), (0.2, 0, 2), (2, 2, 2)
    body.rig.pose.bones["root"].location = (0.5, 0.2, 0)
    for seed in range(25):
        pose = random_body_pose(seed, at_ends=seed > 10)
        assert miss(body, pose) < 0.05
        assert dict(body.pose.angles) == pytest.approx(dict(pose.angles), abs=2e-3)
        assert body.pose.shift == pytest.approx(pose.shift, abs=1e-4)


def test_limits_hold_a_bone_that_is_turned_by_hand(body):
    bones = body.rig.pose.bones
    bones["shin.L"].rotation_euler.x, bones["forearm.R"].rotation_euler.x = -1, 2.9
    assert body.pose.angles["knee_bend.L"] == pytest.approx(0, abs=1e-4)
    assert body.pose.angles["elbow_bend.R"] == pytest.approx(radians(150), abs=1e-4)
    body.set_ranges({"elbow_bend": (0.3, 1.0), "elbow_bend.L": (0.6, 2.0)})
    assert body.pose.angles["elbow_bend.R"] == pytest.approx(1.0, abs=1e-4)
    assert body.pose.angles["elbow_bend.L"] == pytest.approx(0.6, abs=1e-4)
    body.set_ranges({"elbow_bend.R": RANGES["elbow_bend.R"]})
    assert (body.ranges["elbow_bend.R"], body.ranges["elbow_bend.L"][1]) == (
        RANGES["elbow_bend.R"],
        2,
    )


def test_the_centre_of_mass_is_where_anatomy_has_it(body):
    body.apply_pose(api.BodyPose())
    x, y, z = body.centre_of_mass()
    assert (x, z / 1.75) == pytest.approx((0, 0.56), abs=0.015)
    assert -0.08 < y < 0.02
    body.apply_pose(in_degrees(shoulder_raise=150))
    assert 0.03 < body.centre_of_mass()[2] - z < 0.08


def test_the_skin_keeps_its_volume(body):
    def volume():
        mesh = bmesh.new()
        mesh.from_object(skin_of(body), bpy.context.evaluated_depsgraph_get())
        return mesh.calc_volume()

    at_rest = volume()
    for pose in POSES.values():
        body.apply_pose(pose)
        assert volume() == pytest.approx(at_rest, rel=0.05)


def test_profiles_are_saved_loaded_and_kept_in_the_file(body, tmp_path):
    for name in api.body_profiles():
        body.apply_profile(name)
    body.apply_profile("ELDERLY")
    ranges = body.ranges
    assert ranges["knee_bend.R"][1] == pytest.approx(radians(115))
    body.save_profile(tmp_path / "old.json")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "body.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "body.blend"))
    assert api.find_body(bpy.data.objects["Body"]).ranges == ranges
    other = api.add_body(stature=1.5)
    other.load_profile(tmp_path / "old.json")
    np.testing.assert_allclose(list(other.ranges.values()), list(ranges.values()), atol=1e-5)
    other.apply_pose(in_degrees(knee_bend=140))
    assert other.pose.angles["knee_bend.L"] == pytest.approx(radians(115), abs=1e-4)


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({"knee_bend": [50, 20]}, "low end above its high end"),
        ({"knee_bend": [0, 170]}, "can only be narrowed"),
        ({"kne_bend.L": [0, 20]}, "Did you mean knee_bend.L"),
        ({"knee_bend": [0, "x"]}, "finite number"),
        ({"knee_bend": 3}, "a low and a high end"),
        ({"pelvis_turn": [0, 1]}, "has no range"),
        ([], "must map joints"),
    ],
)
def test_a_bad_profile_is_named_and_changes_nothing(body, tmp_path, ranges, message):
    body.apply_profile("STIFF_BACK")
    before = body.ranges
    (tmp_path / "bad.json").write_text(json.dumps({"format": 1, "ranges": ranges}))
    with pytest.raises(api.NaturalHandError, match=f"bad.json: .*{message}"):
        body.load_profile(tmp_path / "bad.json")
    assert body.ranges == before


@pytest.mark.parametrize(
    "options",
    [{"stature": 0}, {"stature": float("nan")}, {"stature": 1e-4}, {"sex": "X"}, {"percentile": 0}],
)
def test_bad_sizes_add_nothing(options):
    before = census()
    with pytest.raises(api.NaturalHandError, match=next(iter(options))):
        api.add_body(**options)
    assert census() == before


def test_it_survives_apply_scale_renaming_and_other_units(scene):
    scene.unit_settings.scale_length = 0.01
    body = api.add_body(stature=1.6)
    assert head_of(body, "head")[2] > 140
    body.rig.scale = (1.25, 1.25, 1.25)
    with bpy.context.temp_override(selected_editable_objects=[body.rig]):
        bpy.ops.object.transform_apply()
    body.rig.data.bones["forearm.L"].name = "Unterarm"
    assert body.stature == pytest.approx(2.0)
    assert miss(body, POSES["wave"]) < 0.05


def test_keys_play_and_bake(body, scene):
    for frame, name in ((1, "stand"), (10.5, "wave"), (20, "squat")):
        body.apply_pose(POSES[name])
        body.insert_keys(frame)
    assert keyed_frames(body.rig) == [1, 10.5, 20]
    scene.frame_set(10, subframe=0.5)
    assert dict(body.pose.angles) == pytest.approx(dict(POSES["wave"].angles), abs=1e-4)
    scene.frame_set(14)
    wrist = head_of(body, "DEF-index_distal.R")
    baked = api.bake(body.rig, frames=(1, 20))
    scene.frame_set(14)
    found = baked.matrix_world @ baked.pose.bones["DEF-index_distal.R"].head
    np.testing.assert_allclose(found, wrist, atol=1e-4)


def test_its_hands_grip(body):
    body.apply_pose(in_degrees(elbow_bend=90))
    bottle = PROPS["bottle 66"]()
    grip = body.hands["L"].grip(bottle)
    assert (grip.style, grip.loose) == ("POWER", {})
    body.hands["R"].grip(bottle, move="HAND")
    assert np.linalg.norm(body.hands["R"].landmarks()[9] - body.hands["L"].landmarks()[9]) < 0.2


def test_the_operators(addon, scene, tmp_path):
    scene.cursor.location = (1, 2, 0)
    addon.add_body(sex="FEMALE", percentile=5)
    body = api.find_body(bpy.context.object)
    assert (body.stature, *body.joints()["pelvis"][:2]) == pytest.approx((1.525, 1, 2), abs=1e-3)
    body.apply_pose(POSES["wave"])
    addon.key_body()
    scene.tool_settings.use_keyframe_insert_auto = True
    scene.frame_set(7)
    addon.pose_body(pose="MIRROR")
    assert keyed_frames(body.rig) == [1, 7]
    assert body.joints()["hand.L"][2] > body.joints()["head"][2]
    addon.set_range(joint="hip_bend.L", low=0, high=1, both=True)
    addon.save_body_profile(filepath=str(tmp_path / "hips"))
    addon.apply_body_profile(profile="HEALTHY")
    addon.load_body_profile(filepath=str(tmp_path / "hips.json"))
    addon.set_range(joint="hip_bend.L", reset=True)
    assert body.ranges["hip_bend.R"] == pytest.approx((0, 1), abs=1e-5)
    assert body.ranges["hip_bend.L"] == RANGES["hip_bend.L"]
