"""Hands on a character: what they leave alone, how they blend, and taking them off."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from skeletons import build, snapshot, wave
from support import (
    MM,
    Flesh,
    assert_same_pose,
    census,
    generate_rigify,
    keys_of,
    run_python,
    select_only,
    skin_points,
)

from natural_hand import api
from natural_hand.api.hand.handle import hand_rig_of, model_of
from natural_hand.rig.anatomy.hand.pose import pose_array
from natural_hand.rig.blender.hand.pose import model_to_world
from natural_hand.rig.blender.scene import editing
from natural_hand.rig.kinematics.transforms import transform_points


@pytest.fixture
def character():
    return build("unreal").armature


def model_miss(hand):
    """How far the character's joints are from where the solvers think that they are."""
    model, pose = model_of(hand), hand.pose
    points = model.landmarks(pose_array(pose, model.mechanism.controls), pose.tweaks)
    return np.abs(
        transform_points(model_to_world(hand_rig_of(hand)), points) - hand.landmarks()
    ).max()


def link_character(path, *, override):
    armature = build("unreal").armature
    armature.pose.bones["head"].driver_add("location", 0).driver.expression = "0"
    collection = bpy.data.collections.new("Library")
    for each in (armature, *armature.children):
        collection.objects.link(each)
    bpy.data.libraries.write(str(path), {collection})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(path), link=True) as (_, loaded):
        loaded.collections = ["Library"]
    collection, scene = loaded.collections[0], bpy.context.scene
    if override:
        collection = collection.override_hierarchy_create(
            scene, bpy.context.view_layer, do_fully_editable=True
        )
    else:
        scene.collection.children.link(collection)
    return next(each for each in collection.objects if each.type == "ARMATURE")


def test_attach_moves_nothing_and_detach_leaves_nothing(character):
    select_only(character)
    bpy.ops.object.mode_set(mode="POSE")
    before, points, counts = snapshot(character), skin_points(character), census()
    hands = api.attach_hands(character)
    assert (bpy.context.mode, bpy.context.object) == ("POSE", character)
    assert np.abs(skin_points(character) - points).max() < 0.01 * MM
    assert hands["L"].rig == hands["R"].rig
    assert (hands["L"].character, hands["L"].skin, hands["L"].influence) == (character, None, 1)
    for each in (character, hands["L"].rig, bpy.data.objects["Flesh"]):
        assert api.find_hands(each) == hands
    hands["L"].key_motion("GETTING", 1, 20)
    hands["R"].key_influence(3)
    api.detach_hands(character)
    assert (snapshot(character), census()) == (before, counts)
    assert np.array_equal(skin_points(character), points)


def test_fingers_follow_a_moving_scaled_wrist_with_no_lag(character, scene):
    wave(character, "arm1R")
    hand = api.attach_hands(character)["R"]
    assert hand.influence == 1
    hand.apply_posture("GRASP")
    hand.set_tweaks(index_middle=(0.1, 0.2, 0.1))
    character.pose.bones["hand_r"].scale = (1.3, 1.3, 1.3)
    for frame in (20, 3, 11):
        scene.frame_set(frame)
        assert model_miss(hand) < 0.01 * MM


def test_connected_bones_go_where_the_model_does(character):
    with editing(character) as bones:
        for bone in (each for each in bones if "_02_" in each.name or "_03_" in each.name):
            bone.parent.tail, bone.use_connect = bone.head, True
    hand = api.attach_hands(character)["L"]
    hand.apply_posture("FIST")
    assert model_miss(hand) < 0.01 * MM


def test_animated_fingers_stay_until_taken_over(character, scene):
    wave(character, "index_01_r")
    scene.frame_set(14)
    keys, points = keys_of(character), skin_points(character)
    hands = api.attach_hands(character)
    assert (hands["L"].influence, hands["R"].influence) == (1, 0)
    hands["R"].apply_posture("FIST")
    assert np.abs(skin_points(character) - points).max() < 0.01 * MM
    hands["R"].take_over()
    assert np.abs(skin_points(character) - points).max() < 0.05 * MM
    held = skin_points(character)
    scene.frame_set(2)
    assert np.abs(skin_points(character) - held).max() < 0.01 * MM
    assert keys_of(character) == keys


def test_a_held_pose_is_taken_over_at_once(character):
    character.pose.bones["middle_02_l"].rotation_quaternion = (0.96, 0.1, 0.2, 0.15)
    character.pose.bones["middle_02_l"].keyframe_insert("rotation_quaternion")
    points = skin_points(character)
    assert api.attach_hands(character)["L"].influence == 1
    assert np.abs(skin_points(character) - points).max() < 0.05 * MM


def test_a_keyed_influence_blends_angles_and_keeps_the_bones_joined(character, scene):
    hand = api.attach_hands(character)["R"]
    rest = hand.landmarks()
    hand.apply_posture("FIST")
    fist = hand.landmarks()
    for frame, value in ((1, 0), (21, 1)):
        hand.influence = value
        hand.key_influence(frame)

    def links(points):
        return np.diff(points[5:9], axis=0)

    def bend(points):
        first, second, _ = links(points) / np.linalg.norm(links(points), axis=1)[:, None]
        return np.arccos(first @ second)

    scene.frame_set(1)
    assert np.abs(hand.landmarks() - rest).max() < 0.001 * MM
    scene.frame_set(11)
    assert hand.influence == pytest.approx(0.5)
    assert bend(hand.landmarks()) == pytest.approx(bend(fist) / 2, abs=0.08)
    lengths = [np.linalg.norm(links(each), axis=1) for each in (rest, hand.landmarks())]
    assert np.abs(lengths[0] - lengths[1]).max() < 0.01 * MM


def test_paste_flipped_mirrors_the_fingers(character):
    hands = api.attach_hands(character)
    hands["R"].apply_posture("ROCK_N_ROLL")
    select_only(hands["R"].rig)
    bpy.ops.object.mode_set(mode="POSE")
    hands["R"].rig.data.collections["Offsets"].is_visible = True
    bpy.ops.pose.select_all(action="DESELECT")
    bpy.ops.object.select_pattern(pattern="*.R")
    bpy.ops.pose.copy()
    bpy.ops.pose.paste(flipped=True)
    assert np.abs(hands["L"].landmarks() * (-1, 1, 1) - hands["R"].landmarks()).max() < 0.1 * MM


@pytest.mark.parametrize(("fingers", "radius"), [(0.7, 0.010), (1.0, 0.0085), (1.45, 0.006)])
def test_postures_adapt_to_stubby_and_long_fingers(fingers, radius):
    hand = api.attach_hands(build("unreal", fingers=fingers, radius=radius).armature)["R"]
    flesh = Flesh(hand)
    for number, finger in enumerate(("index", "middle", "ring", "little")):
        hand.apply_posture(f"PINCH_{finger.upper()}")
        assert flesh.pinch_gap(finger) < 1
        tips, joints = (hand.landmarks()[[n, n + 4 + 4 * number]] for n in (4, 3))
        cores = tips + (joints - tips) / np.linalg.norm(joints - tips, axis=1)[:, None] * radius
        assert np.linalg.norm(cores[0] - cores[1]) > 1.6 * radius
    hand.apply_posture("FIST")
    depth = 1.45 - hand.landmarks()[12, 2]
    assert radius * 0.5 < depth < 35 * MM


def test_own_postures_come_back_as_saved(character):
    hand = api.attach_hands(character)["R"]
    hand.apply_pose(api.posture_pose("FIST"))
    pose = hand.pose
    api.save_posture("mine", pose)
    hand.apply_posture("mine")
    assert_same_pose(hand.pose, pose)


def test_tables_can_be_edited_on_a_character(character, tmp_path):
    character.scale = (0.5, 0.5, 0.5)
    hand = api.attach_hands(character)["L"]
    rest = hand.landmarks()
    hand.limits_relaxed = True
    assert np.abs(hand.landmarks() - rest).max() < 0.01 * MM
    hand.edit_axis("index_pip", obliquity=0.2, high=1.2, shift=2 * MM)
    hand.apply_posture("CLAW")
    assert model_miss(hand) < 0.01 * MM
    hand.save_profile(tmp_path / "stiff.json")
    hand.apply_profile("MAN_LARGE")
    assert hand.axes["index_pip"]["high"] > 1.9
    own = api.add_hand(skin=False)
    for each in (hand, own):
        each.load_profile(tmp_path / "stiff.json")
        assert each.axes["index_pip"]["high"] == pytest.approx(1.2)
    assert np.abs(hand.landmarks()[5] - rest[5]).max() < 2 * MM


def test_renamed_bones_are_followed(character):
    hand = api.attach_hands(character)["R"]
    hand.apply_posture("CUP")
    before = hand.landmarks()
    for bone in (*character.data.bones, *hand.rig.data.bones):
        bone.name = f"x {bone.name}"
    assert np.abs(hand.landmarks() - before).max() < 0.001 * MM
    hand.insert_keys(1)
    hand = api.reattach_hands(character)["R"]
    hand.apply_posture("FIST")
    bpy.context.scene.frame_set(2)
    assert np.abs(hand.landmarks() - before).max() < 0.01 * MM


def test_a_duplicated_character_takes_hands_of_its_own(character):
    first = api.attach_hands(character)["R"]
    twin = character.copy()
    bpy.context.scene.collection.objects.link(twin)
    second = api.attach_hands(twin)["R"]
    before = second.landmarks()
    first.apply_posture("FIST")
    assert np.array_equal(second.landmarks(), before)


@pytest.mark.long
def test_rigify_with_ik_and_after_generating_again(capfd):
    rig, scene = generate_rigify(), bpy.context.scene
    before, points = snapshot(rig), skin_points(rig)
    hand = api.attach_hands(rig)["L"]
    assert np.abs(skin_points(rig) - points).max() < 0.05 * MM
    api.detach_hands(rig)
    assert snapshot(rig) == before

    hand = api.attach_hands(rig)["L"]
    hand.key_motion("GETTING", 1, 20)
    hand.edit_axis("index_pip", high=1.8)
    scene.frame_set(17)
    posed, keys = hand.landmarks(), keys_of(hand.rig)
    for name in ("hand_ik.L", "hand_tweak.L"):
        rig.pose.bones[name].location = (0.03, -0.04, 0.02)
        assert model_miss(hand) < 0.05 * MM
        rig.pose.bones[name].location = (0, 0, 0)

    select_only(bpy.data.objects["metarig"])
    bpy.ops.pose.rigify_generate()
    with pytest.raises(api.NaturalHandError, match="Reattach"):
        hand.take_over()
    hand = api.reattach_hands(rig)["L"]
    assert np.abs(hand.landmarks() - posed).max() < 0.05 * MM
    assert (keys_of(hand.rig), hand.axes["index_pip"]["high"]) == (keys, pytest.approx(1.8))
    assert "cycle" not in "".join(capfd.readouterr()).lower()


def test_an_overridden_character_keeps_its_hands_and_influence(tmp_path):
    character = link_character(tmp_path / "library.blend", override=True)
    hand = api.attach_hands(character)["R"]
    rest = hand.landmarks()
    hand.apply_posture("FIST")
    fist = hand.landmarks()
    for frame, value in ((1, 0), (9, 1)):
        hand.influence = value
        hand.key_influence(frame)
    api.reattach_hands(character)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    character = bpy.data.objects["Character", None]
    for frame, expected in ((1, rest), (9, fist)):
        bpy.context.scene.frame_set(frame)
        assert np.abs(api.find_hands(character)["R"].landmarks() - expected).max() < 0.01 * MM
    api.detach_hands(character)
    assert not keys_of(character)


def test_a_saved_character_plays_without_the_add_on(character, scene, tmp_path):
    hand = api.attach_hands(character)["R"]
    hand.key_motion("GETTING", 1, 20)
    scene.frame_set(20)
    expected = hand.landmarks()[7]
    scene.frame_set(1)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    script = (
        "import bpy, sys; bpy.ops.wm.open_mainfile(filepath=sys.argv[1], use_scripts=False);"
        "bpy.context.scene.frame_set(20);"
        "head = bpy.data.objects['Character'].pose.bones['index_03_r'].head;"
        "print(*head, file=open(sys.argv[2], 'w'))"
    )
    run_python("-c", script, tmp_path / "shot.blend", tmp_path / "head.txt")
    assert np.abs(np.loadtxt(tmp_path / "head.txt") - expected).max() < 0.01 * MM


def _shear(character):
    parent = bpy.data.objects.new("Parent", None)
    bpy.context.scene.collection.objects.link(parent)
    character.parent, character.rotation_euler, parent.scale = parent, (0, 0, 0.7), (1, 2, 1)


def _edit(character):
    select_only(character)
    bpy.ops.object.mode_set(mode="EDIT")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda c: setattr(c, "scale", (1, 1.2, 1)), "not uniform.*Apply > Scale"),
        (lambda c: setattr(c, "matrix_world", Matrix.Scale(0, 4)), "zero.*Apply > Scale"),
        (_shear, "shear"),
        (_edit, "Edit Mode"),
        (api.attach_hands, "already has natural hands. Use Reattach"),
    ],
)
def test_a_character_that_cannot_take_hands_is_left_alone(character, spoil, message):
    spoil(character)
    before = snapshot(character), census()
    with pytest.raises(api.NaturalHandError, match=message):
        api.attach_hands(character)
    assert (snapshot(character), census()) == before


def test_a_mapped_bone_of_no_length_is_refused_with_its_hand(character):
    bone_map = api.bone_map_of(character)
    with editing(character) as bones:
        bones["ring_02_l"].head = bones["ring_01_l"].head
    before, message = (snapshot(character), census()), "'ring_01_l' of 'Character' has zero length"
    with pytest.raises(api.NaturalHandError, match=message):
        api.attach_hands(character, bone_map={"L": bone_map["L"]})
    assert (snapshot(character), census()) == before
    (hand,) = api.attach_hands(character, bone_map=bone_map).values()
    assert (hand.side, [message in each for each in hand.warnings]) == ("R", [True])


def test_other_objects_are_refused(tmp_path):
    fingerless, own = build(digits=()).armature, api.add_hand(skin=False)
    empty = bpy.data.objects.new("Empty", None)
    for given, message in (
        (fingerless, "no hand that can be recognised.*bone map"),
        (empty, "'Empty' has no armature"),
        (None, "Select a character"),
        (own.rig, "already a natural hand"),
    ):
        with pytest.raises(api.NaturalHandError, match=message):
            api.attach_hands(given)
    with pytest.raises(api.NaturalHandError, match="Use Attach first"):
        api.detach_hands(fingerless)
    with pytest.raises(api.NaturalHandError, match="no character"):
        own.influence = 0.5
    with pytest.raises(api.NaturalHandError, match="Library Override"):
        api.attach_hands(link_character(tmp_path / "library.blend", override=False))


def test_the_operators(addon, character, tmp_path):
    wave(character, "index_01_l")
    select_only(bpy.data.objects["Flesh"])
    addon.find_bones()
    fields = bpy.context.window_manager.natural_hand.bone_map
    fields.side, fields.digit = "R", "little"
    assert (fields.metacarpal, fields.joint_2) == ("pinky_00_r", "pinky_03_r")
    fields.joint_2 = ""
    addon.save_bone_map(filepath=str(tmp_path / "map.json"))
    addon.attach()
    hands = api.find_hands(character)
    assert "little_tip" not in hands["R"].limits
    addon.choose_hand(side="L")
    addon.take_over()
    addon.motion_pad(flexion=1, spread=1)
    pose = hands["L"].pose
    addon.apply_posture(posture="FIST")
    assert hands["L"].pose.values == pytest.approx(pose.values, abs=2e-3)
    addon.key_influence()
    addon.flip_palms()
    addon.reattach()
    assert "little_tip" not in hands["L"].limits
    addon.load_bone_map(filepath=str(tmp_path / "map.json"))
    addon.reattach()
    assert "little_tip" in hands["L"].limits
    addon.bake(start=1, end=4)
    assert hands["L"].influence == 0
    addon.detach()
    assert api.find_hands(character) == {}
