"""Each of a character's clips keeps its own fingers, and the editors list their keys."""

import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skeletons import build, wave
from support import MM, census, select_only
from test_bake import farthest, film

from natural_hand import api
from natural_hand.rig.blender.versions import animation_curves, assign_action, select_bone

FRAMES = (1, 8, 17)


@pytest.fixture(params=["separate", "inside"])
def inside(request):
    return request.param == "inside"


def with_clips(inside):
    """Return a right hand, and how each clip looked before. Only Type moves the fingers."""
    character, looks = build("unreal").armature, {}
    for name, bone in (("Type", "index_01_r"), ("Bow", "chest"), ("Wave", "arm1R")):
        assign_action(character, None)
        for each in dict.fromkeys(("chest", "arm1R", bone)):
            wave(character, each, angle=0.8 * (each == bone))
        action = character.animation_data.action
        action.name, action.use_fake_user = name, True
        looks[name] = film(character, FRAMES)
        straighten(character)
    return api.attach_hands(character, inside=inside)["R"], looks


def straighten(character):
    """Blender would leave the character's own bone as the last clip has it."""
    character.pose.bones["index_01_r"].rotation_quaternion = (1, 0, 0, 0)


def play(hand, name):
    assign_action(hand.character, bpy.data.actions.get(name))
    straighten(hand.character)
    return film(hand.character, FRAMES)


def layered(hand):
    """Key a motion over a cycle of finger keys, which takes a layer."""
    hand.key_motion("GETTING", 1, 20)
    for curve in (each for each in animation_curves(hand.rig) if each.group.name == "Hand.R"):
        curve.modifiers.new("CYCLES")
        curve.id_data.update_tag()
    hand.key_motion(["FIST", "PEACE"], 6, 12)
    assert hand.rig.animation_data.nla_tracks


def test_a_clip_has_its_own_fingers_and_no_others(inside):
    hand, looks = with_clips(inside)
    hand.key_motion(["HALT", "FIST"], 1, 17)
    hand.influence = 0.8
    looks["Wave"] = film(hand.character, FRAMES)
    for name in ("Type", "Bow", "Wave", "Bow"):
        assert farthest(play(hand, name), looks[name]) < 0.01 * MM, name
    assert not hand.moves()
    hand.apply_posture("POINT")
    hand.set_tweaks(ring_middle=(0.3, 0, 0.2))
    hand.insert_keys(1)
    assert farthest(film(hand.character, FRAMES), looks["Bow"]) > 20 * MM
    looks["Bow"] = film(hand.character, FRAMES)
    for name in ("Wave", "Type", "Bow"):
        assert farthest(play(hand, name), looks[name]) < 0.01 * MM, name


def test_a_script_need_not_update_between_a_clip_and_its_keys(inside):
    hand, _ = with_clips(inside)
    postures, poses = {"Wave": "FIST", "Bow": "POINT"}, {}
    for name, posture in postures.items():
        assign_action(hand.character, bpy.data.actions[name])
        hand.apply_posture(posture)
        hand.insert_keys(1)
        poses[name] = hand.parameters
    for name, pose in poses.items():
        play(hand, name)
        assert hand.parameters == pytest.approx(pose)


def test_layers_go_and_come_with_their_clip(inside, tmp_path):
    hand, looks = with_clips(inside)
    layered(hand)
    looks["Wave"], moves = film(hand.character, FRAMES), len(hand.moves())
    assert farthest(play(hand, "Type"), looks["Type"]) < 0.01 * MM
    assert not hand.moves()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    hand = api.find_hands(bpy.data.objects["Character"])["R"]
    bpy.data.actions["Wave"].name = "Hello"
    assert farthest(play(hand, "Hello"), looks["Wave"]) < 0.01 * MM
    assert len(hand.moves()) == moves
    hand.moves()[-1].remove()
    bpy.ops.wm.save_mainfile()
    assert not hand.rig.animation_data.nla_tracks


def test_a_copy_of_a_clip_starts_with_its_fingers_and_then_has_its_own(inside):
    hand, _ = with_clips(inside)
    hand.key_motion(["HALT", "FIST"], 1, 17)
    first = film(hand.character, FRAMES)
    copy = bpy.data.actions["Wave"].copy()
    assert farthest(play(hand, copy.name), first) < 0.01 * MM
    hand.key_motion(["PEACE", "CUP"], 1, 17)
    assert farthest(play(hand, "Wave"), first) < 0.01 * MM


def test_a_script_may_still_pair_the_actions_of_a_separate_rig():
    hand, _ = with_clips(False)
    hand.key_motion(["HALT", "FIST"], 1, 17)
    first, fingers = film(hand.character, FRAMES), hand.rig.animation_data.action
    assign_action(hand.rig, other := fingers.copy())
    play(hand, "Type")
    assert (hand.rig.animation_data.action, hand.influence) == (other, 1)
    assert farthest(play(hand, "Wave"), first) < 0.01 * MM


def test_a_separate_rig_with_no_keys_holds_its_pose_in_every_clip():
    hand, _ = with_clips(False)
    hand.apply_posture("FIST")
    pose = hand.parameters
    play(hand, "Type")
    assert (hand.parameters, hand.influence) == (pose, 1)


@pytest.mark.long
@pytest.mark.parametrize("layers", [False, True])
def test_each_clip_is_baked_as_it_plays(inside, layers):
    hand, looks = with_clips(inside)
    layered(hand) if layers else hand.key_motion(["HALT", "FIST"], 1, 17)
    looks["Wave"] = film(hand.character, FRAMES)
    play(hand, "Bow")
    hand.key_motion(["PEACE", "CUP"], 1, 17)
    looks["Bow"] = film(hand.character, FRAMES)
    baked = api.bake(hand.rig, actions=[bpy.data.actions[name] for name in looks], copy=True)
    assert farthest(film(hand.character, FRAMES), looks["Bow"]) < 0.01 * MM
    for name, look in looks.items():
        assign_action(baked, bpy.data.actions[f"{name} Baked"])
        assert farthest(film(baked, FRAMES), look) < 0.01 * MM, name
        assert farthest(play(hand, name), look) < 0.01 * MM, name


@pytest.mark.long
def test_every_clip_moves_inside_and_is_cleaned_by_detach():
    hand, own = with_clips(False)
    layered(hand)
    looks = own | {"Wave": film(hand.character, FRAMES)}
    play(hand, "Bow")
    hand.key_motion(["PEACE", "CUP"], 1, 17)
    looks["Bow"] = film(hand.character, FRAMES)
    play(hand, "Type")
    character = hand.character
    hand = api.reattach_hands(character, inside=True)["R"]
    for name in ("Type", "Wave", "Bow"):
        assert farthest(play(hand, name), looks[name]) < 0.01 * MM, name
    api.detach_hands(character)
    assert sorted(bpy.data.actions.keys()) == sorted(own)
    assert not character.animation_data.nla_tracks


@pytest.mark.long
def test_detach_removes_the_fingers_of_every_clip(inside):
    hand, looks = with_clips(inside)
    character, before = hand.character, census()["actions"]
    layered(hand)
    play(hand, "Bow")
    hand.key_motion(["PEACE", "CUP"], 1, 17)
    api.detach_hands(character)
    assert (census()["actions"], list(character.keys())) == (before, [])
    for name in ("Wave", "Bow", "Type"):
        assign_action(character, bpy.data.actions[name])
        straighten(character)
        assert farthest(film(character, FRAMES), looks[name]) < 0.01 * MM
        assert len(animation_curves(character)) == (12 if name == "Type" else 8)


@pytest.mark.long
@settings(max_examples=4)
@given(st.booleans(), st.integers(0, 10**6))
def test_clips_keep_their_fingers_in_any_order_of_work(inside, seed):
    bpy.ops.wm.read_homefile(use_empty=True)
    (hand, looks), random = with_clips(inside), np.random.default_rng(seed)
    hand.insert_keys(1)
    for name in random.choice([*looks], 7).tolist():
        if random.random() < 0.3:
            play(hand, "No clip")
        assert farthest(play(hand, name), looks[name]) < 0.01 * MM
        if random.random() < 0.6:
            hand.take_over()
            hand.set_parameters(**{random.choice([*hand.limits]): 0.3})
            hand.insert_keys(int(random.integers(1, 18)))
            looks[name] = film(hand.character, FRAMES)


@pytest.mark.long
def test_life_stays_with_its_clip_and_goes_with_the_hands(inside):
    hand, looks = with_clips(inside)
    character = hand.character
    hand.key_motion(["HALT", "CUP"], 1, 17)
    hand.key_life(1, 20, amount=2)
    alive = film(character, FRAMES)
    assert farthest(play(hand, "Type"), looks["Type"]) < 0.01 * MM
    assert character.animation_data.action_blend_type == "REPLACE"
    assert farthest(play(hand, "Wave"), alive) < 0.01 * MM
    hand = api.reattach_hands(character, inside=True)["R"]
    assert any(curve.group.name == "Hand.R" for curve in animation_curves(character))
    assert farthest(play(hand, "Bow"), looks["Bow"]) < 0.01 * MM
    assert farthest(play(hand, "Wave"), alive) < 0.01 * MM
    assert [each.kind for each in hand.moves()] == ["MOTION", "LIFE"]
    api.detach_hands(character)
    data = character.animation_data
    assert (len(data.nla_tracks), data.action_blend_type, [*data.action.keys()]) == (
        0,
        "REPLACE",
        [],
    )
    assert sorted(bpy.data.actions.keys()) == sorted(looks)


@pytest.mark.long
@pytest.mark.parametrize("exporter", ["fbx", "gltf"])
def test_an_exporter_leaves_every_clip_as_it_was(exporter, tmp_path):
    hand, looks = with_clips(True)
    play(hand, "Bow")
    hand.apply_posture("POINT")
    looks["Bow"] = film(hand.character, FRAMES)
    play(hand, "Wave")
    layered(hand)
    looks["Wave"] = film(hand.character, FRAMES)
    options = {"export_reset_pose_bones": False} if exporter == "gltf" else {}
    getattr(bpy.ops.export_scene, exporter)(filepath=str(tmp_path / "out"), **options)
    assert farthest(film(hand.character, FRAMES), looks["Wave"]) < 0.01 * MM
    for name, look in looks.items():
        assert farthest(play(hand, name), look) < 0.01 * MM, name


@pytest.mark.long
def test_hands_from_a_library_keep_the_fingers_of_local_clips(inside, tmp_path):
    hand, looks = with_clips(inside)
    collection = bpy.data.collections.new("Library")
    for each in (hand.character, *hand.character.children):
        collection.objects.link(each)
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {collection, *bpy.data.actions})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, loaded):
        loaded.collections, loaded.actions = ["Library"], [*looks]
    scene, layer = bpy.context.scene, bpy.context.view_layer
    loaded.collections[0].override_hierarchy_create(scene, layer, do_fully_editable=True)
    for action in loaded.actions:
        action.copy().name = f"Own {action.name}"
    hand = api.find_hands(bpy.data.objects["Character", None])["R"]
    play(hand, "Own Wave")
    layered(hand)
    waving = film(hand.character, FRAMES)
    assert farthest(play(hand, "Own Type"), looks["Type"]) < 0.01 * MM
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    hand = api.find_hands(bpy.data.objects["Character", None])["R"]
    assert farthest(film(hand.character, FRAMES), looks["Type"]) < 0.01 * MM
    assert farthest(play(hand, "Own Wave"), waving) < 0.01 * MM


def listed_bones():
    """The bones whose channels the Dope Sheet lists, with Only Show Selected."""
    area = bpy.context.screen.areas[0]
    area.type = "DOPESHEET_EDITOR"
    area.spaces.active.dopesheet.show_only_selected = True
    bpy.context.view_layer.update()
    with bpy.context.temp_override(area=area):
        return {each.data_path.split('"')[1] for each in bpy.context.visible_fcurves or ()}


@pytest.mark.parametrize("mode", ["OBJECT", "POSE"])
@pytest.mark.parametrize("way", ["key", "motion"])
def test_the_editors_list_finger_keys_with_the_character(inside, mode, way):
    hand, _ = with_clips(inside)
    select_only(hand.character)
    bpy.ops.object.mode_set(mode=mode)
    for bone in hand.character.pose.bones:
        select_bone(bone, bone.name == "arm1R")
    hand.insert_keys(3) if way == "key" else hand.key_motion("GETTING", 1, 20)
    assert listed_bones() == {"arm1R", *(f"{name}.R" for name in hand.limits)}
    bpy.ops.object.mode_set(mode="OBJECT")
    select_only(bpy.data.objects["Flesh"])
    assert not listed_bones()
