"""Bodies on other people's characters."""

import json

import bpy
import numpy as np
import pytest
from humanoids import add_leg_ik, armature_from, humanoid, quadruped
from hypothesis import given, settings
from hypothesis import strategies as st
from skeletons import build, disguise, snapshot, to_rest
from support import (
    CHARACTERS,
    POSES,
    census,
    generate_rigify,
    in_degrees,
    keys_of,
    load,
    miss,
    random_body_pose,
    select_only,
    shared_data,
    sweep,
)

from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.rig.blender.scene import editing

PARTS = {"upper_arm": "arm", "forearm": "fore", "hand": "paw", "thigh": "leg", "shin": "low"}
PARTS |= {"foot": "boot", "toes": "front", "clavicle": "collar"}


def assert_follows(body, millimetres=0.1, poses=None):
    """The poses reach the deform bones, and writing what was read changes nothing."""
    for pose in poses or (*POSES.values(), *map(random_body_pose, range(3))):
        assert miss(body, pose) < millimetres
        before = body.joints()
        body.apply_pose(body.pose)
        for name in ("hand.L", "hand.R", "foot.L", "foot.R"):
            gap = np.linalg.norm(body.joints()[name] - before[name])
            assert gap / body.stature * 1750 < millimetres, name


@pytest.mark.long
@pytest.mark.parametrize("name", sweep(CHARACTERS, "makehuman", "robot"))
def test_every_shared_character_takes_poses(name):
    shared_data("characters")
    character = load(name)
    before = snapshot(character)
    body = api.attach_body(character)
    assert (body.rig, len(body.hands)) == (character, 0 if name == "kaykit" else 2)
    assert [row[:4] for row in snapshot(character)[0]] == [row[:4] for row in before[0]]
    assert all("l" in bone.lower() for role, bone in body.bones.items() if role.endswith(".L"))
    assert {bone[-1].lower() for role, bone in body.bones.items() if role.endswith(".R")} != {"l"}
    assert_follows(body)
    body.apply_pose(in_degrees(elbow_bend=90, forearm_twist=80))
    joints = body.joints()
    left = joints["thigh.L"] - joints["thigh.R"]
    for side, hand in body.hands.items():  # Palms down: the thumbs are on the inside.
        points = hand.landmarks()
        assert ((points[5] - points[3]) @ left > 0) == (side == "L")
    api.detach_body(character)
    assert api.find_body(character) is None


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "mirror"), [("makehuman", None), ("rocketbox", "object"), ("quaternius", "data")]
)
def test_names_rolls_facing_and_scale_do_not_matter(name, mirror):
    shared_data("characters")
    character = load(name)
    to_rest(character)
    bones = api.body_map_of(character)
    places = {
        role: np.array(character.matrix_world @ character.data.bones[bone].head_local)
        for role, bone in bones.items()
        if role[-2] == "." and not role.startswith("toes")
    }
    moved = disguise(character, 3, scale=0.01, mirror=mirror)
    body = api.attach_body(character)
    joints = body.joints()
    for role, place in places.items():
        twin = role[:-1] + "LR"[role[-1] == "L"] if mirror else role
        np.testing.assert_allclose(joints[twin], moved[:3] @ [*place, 1], atol=1e-4, err_msg=role)
    assert_follows(body, poses=[POSES["wave"]])


@pytest.mark.long
@settings(max_examples=12)
@given(
    spine=st.integers(1, 7),
    droop=st.floats(-0.2, 1.45),
    twists=st.sampled_from([None, "chain", "leaf"]),
    tail=st.booleans(),
)
def test_any_spine_rest_pose_and_twist_bones(spine, droop, twists, tail):
    open_scene(None)
    body = api.attach_body(humanoid(spine=spine, droop=droop, twists=twists, tail=tail))
    expected = {f"{part}.{s}": f"{bone}.{s}" for part, bone in PARTS.items() for s in "LR"}
    expected |= {"root": "root", "pelvis": "hips", "neck": "neck", "head": "head"}
    assert {role: body.bones[role] for role in expected} == expected
    assert_follows(body, poses=[POSES["squat"], random_body_pose(spine)])


def test_twist_bones_share_the_forearms_twist():
    rig = humanoid(twists="leaf")
    body, turns = api.attach_body(rig), []
    for twist in (0, 80):
        body.apply_pose(in_degrees(elbow_bend=40, forearm_twist=twist))
        bones = rig.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones
        turns.append([bones[f"{n}.L"].matrix.to_quaternion() for n in ("fore", "fore_half", "paw")])
    angles = [2 * np.arccos(abs(one.dot(other))) for one, other in zip(*turns, strict=True)]
    assert np.degrees(angles) == pytest.approx([20, 60, 80], abs=0.1)


@pytest.mark.long
def test_rigify_takes_poses_on_its_controls_in_ik_and_in_fk(scene):
    rig = generate_rigify()
    body, bones = api.attach_body(rig), rig.pose.bones
    switches = [bones[f"{limb}_parent.{side}"] for limb in ("upper_arm", "thigh") for side in "LR"]
    bones["hand_tweak.L"].location, bones["chest"].rotation_quaternion = (
        (0.05, 0, 0),
        (1, 0.2, 0, 0),
    )
    assert_follows(body, 2, [*POSES.values(), random_body_pose(1)])
    body.apply_pose(POSES["squat"])
    body.insert_keys(1)
    keyed = {path.split('"')[1] for path, *_ in keys_of(rig)}
    assert {"torso", "hand_ik.L", "hand_fk.L", "foot_ik.R", "thigh_parent.R"} <= keyed
    assert not [name for name in keyed if name.startswith(("DEF", "ORG", "MCH"))]
    in_ik = body.joints()
    for bone in switches:
        assert bone["IK_Stretch"] == 0
        bone["IK_FK"] = 1.0
    rig.update_tag()
    for name, place in body.joints().items():
        np.testing.assert_allclose(place, in_ik[name], atol=0.002, err_msg=name)
    assert_follows(body, 0.1, [POSES["wave"]])


def test_a_deform_only_export_of_rigify_has_a_body():
    rig = generate_rigify()
    for bone in rig.pose.bones:
        for constraint in list(bone.constraints):
            bone.constraints.remove(constraint)
    rig.animation_data_clear()
    with editing(rig) as bones:
        for bone in [each for each in bones if not each.name.startswith("DEF")]:
            bones.remove(bone)
    body = api.attach_body(rig)
    assert [body.bones[role] for role in ("pelvis", "clavicle.L", "thigh.R", "head")] == [
        "DEF-spine", "DEF-shoulder.L", "DEF-thigh.R", "DEF-spine.006",
    ]  # fmt: skip
    assert_follows(body, poses=[POSES["squat"]])


def test_a_rig_made_by_hand_takes_poses_on_its_handles():
    rig = humanoid()
    add_leg_ik(rig)
    body = api.attach_body(rig)
    assert_follows(body, 2, [POSES["squat"], POSES["stride"]])
    assert rig.pose.bones["handle.L"].location.length > 0.1


def test_a_rig_that_cannot_follow_is_refused_by_name(scene):
    rig, target = humanoid(), bpy.data.objects.new("Anchor", None)
    scene.collection.objects.link(target)
    rig.pose.bones["paw.L"].constraints.new("COPY_LOCATION").target = target
    before = snapshot(rig), census()
    with pytest.raises(api.NaturalHandError, match=r"keep 'paw\.L' \(Hand L\) from following"):
        api.attach_body(rig)
    assert (snapshot(rig), census()) == before


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (quadruped, "stands on four legs, .*front0"),
        (lambda: armature_from({"Lid": (None, (0, 0, 0), (0, 0, 1))}), "under 'Lid' make no pair"),
        (lambda: armature_from({}), "no bones"),
        (lambda: build("openxr").armature, "no humanoid"),
    ],
)
def test_what_is_no_humanoid_is_refused(make, message):
    rig = make()
    before = snapshot(rig), census()
    with pytest.raises(api.NaturalHandError, match=message):
        api.attach_body(rig)
    assert (snapshot(rig), census()) == before


@pytest.mark.parametrize("name", ["godot", "steamvr", "webxr"])
def test_a_lone_hand_is_no_body(name):
    shared_data("characters")
    with pytest.raises(api.NaturalHandError, match="no humanoid"):
        api.attach_body(load(name))


def test_a_map_is_edited_saved_and_checked(addon, tmp_path):
    rig = humanoid(spine=5)
    select_only(rig)
    addon.find_body_bones()
    fields = bpy.context.window_manager.natural_hand.body_map
    fields.spine_3, fields.toes_L = "back4", ""
    addon.attach_body()
    body = api.find_body(rig)
    assert (body.bones["spine_3"], body.ranges["toes_bend.L"]) == ("back4", (0, 0))
    body.apply_profile("ELDERLY")
    addon.save_body_map(filepath=str(tmp_path / "map"))
    saved, ranges = api.load_body_map(tmp_path / "map.json"), body.ranges
    assert api.attach_body(rig).bones == saved
    for change, message in (
        ({"shin.L": ""}, "needs a bone for shin.L"),
        ({"head": "hips"}, "uses 'hips' twice"),
        ({"head": "Kopf"}, "'Kopf', which the armature lacks"),
        ({"tail": "t0"}, "Unknown part"),
        ({"thigh.L": "leg.R", "thigh.R": "leg.L", "shin.L": "low.R", "shin.R": "low.L"}, "crossed"),
    ):
        with pytest.raises(api.NaturalHandError, match=message):
            api.attach_body(rig, body_map=saved | change)
    assert (body.bones, body.ranges) == (saved, ranges)
    addon.detach_body()
    assert not rig.children


def test_edits_of_the_armature_tell():
    rig = humanoid()
    body = api.attach_body(rig)
    with editing(rig) as bones:
        bones["paw.L"].head.x += 0.04
        bones["paw.R"].head.x -= 0.04
    assert miss(body, POSES["wave"]) < 0.1
    rig.data.bones["low.R"].name = "Knie"
    assert miss(body, POSES["wave"]) < 0.1
    with editing(rig) as bones:
        bones["fore.R"].head.z += 0.01
        bones["fore.R"].name = "Elle"
    with pytest.raises(api.NaturalHandError, match=r"lost its bone 'fore\.R'"):
        body.apply_pose(POSES["wave"])
    assert api.attach_body(rig).bones["forearm.R"] == "Elle"


@pytest.mark.parametrize("change", [{"format": 2}, {"points": {}}, {"bones": 3}, {"sex": None}])
def test_a_damaged_record_says_so_and_can_be_detached(change):
    rig = humanoid()
    body = api.attach_body(rig)
    rig["natural_hand_body"] = json.dumps(json.loads(rig["natural_hand_body"]) | change)
    with pytest.raises(api.NaturalHandError, match=r"damaged|newer"):
        body.joints()
    api.detach_body(rig)
    assert api.attach_body(rig).stature > 1.7


def test_a_character_in_its_rest_position_attaches_but_takes_no_pose():
    rig = humanoid()
    rig.data.pose_position = "REST"
    body = api.attach_body(rig)
    assert rig.data.pose_position == "REST"
    with pytest.raises(api.NaturalHandError, match="Rest Position"):
        body.apply_pose(POSES["wave"])


def test_an_overridden_character_keeps_its_body_in_the_file(scene, tmp_path):
    collection = bpy.data.collections.new("Cast")
    collection.objects.link(humanoid())
    bpy.data.libraries.write(str(tmp_path / "cast.blend"), {collection})
    open_scene(None)
    with bpy.data.libraries.load(str(tmp_path / "cast.blend"), link=True) as (_, linked):
        linked.collections = ["Cast"]
    scene, layer = bpy.context.scene, bpy.context.view_layer
    cast = linked.collections[0].override_hierarchy_create(scene, layer, do_fully_editable=True)
    body = api.attach_body(cast.objects[0])
    body.apply_profile("STIFF_BACK")
    body.apply_pose(POSES["wave"])
    before = body.joints()["hand.R"], body.ranges
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    body = api.find_body(bpy.context.scene.objects["Figure"])
    np.testing.assert_allclose(body.joints()["hand.R"], before[0], atol=1e-5)
    assert body.ranges == before[1]
