"""Hands in a character's own armature: what they leave alone, and that every tool still works."""

import bpy
import numpy as np
import pytest
from shots import all_keys
from skeletons import build, snapshot, wave
from support import (
    MM,
    add_ball,
    assert_sound,
    census,
    keys_of,
    load,
    select_only,
    shared_data,
    skin_points,
)
from test_attach import link_character, model_miss
from test_bake import assert_same_cloud, farthest, film

from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.api.hand.interface import hand_of_active_bone, recognised_bone_map
from natural_hand.api.interface import select_only_bone
from natural_hand.rig.blender.names import added_bones
from natural_hand.rig.blender.versions import animation_curves


@pytest.fixture
def character():
    return build("unreal").armature


def state(character):
    """What Detach must give back. Edit Mode rounds the rest pose."""
    bones, *rest = snapshot(character)
    data = character.data
    return (
        [(name, (np.round(at, 4) + 0).tolist(), *more) for name, at, *more in bones],
        rest,
        (list(data.keys()), [each.name for each in data.collections_all], data.display_type),
        {each.name: (all_keys(each), list(each.keys())) for each in bpy.data.actions},
        census(),
    )


@pytest.mark.long
def test_attach_moves_nothing_and_detach_leaves_nothing(character):
    character.data.collections.new("Controls").assign(character.data.bones["head"])
    character.data.bones["hand_l"].name = "wrist.L"
    character.data.bones["head"].name = "index_flex.R"
    character.data.use_mirror_x = True
    wave(character, "arm1R")
    select_only(character)
    bpy.ops.object.mode_set(mode="POSE")
    select_only_bone(character, "chest")
    before, points, own = state(character), skin_points(character), character.data.bones.keys()
    bone_map = api.bone_map_of(character)

    hands = api.attach_hands(character, inside=True)
    assert hands["L"].rig == hands["L"].character == character
    assert [bpy.context.active_pose_bone] == bpy.context.selected_pose_bones
    assert bpy.context.active_pose_bone.name == "chest"
    assert np.abs(skin_points(character) - points).max() < 0.01 * MM
    added = [character.data.bones[name] for name in added_bones(character)]
    assert len(added) + len(own) == len(character.data.bones)
    assert not any(bone.use_deform for bone in added)
    assert {"index_flex_nh.L", "index_flex_nh.R", "ring_flex.L"} <= added_bones(character)
    assert character.data.collections["Controls"].bones.keys() == ["index_flex.R"]
    assert recognised_bone_map(character) == bone_map

    hands["R"].key_motion("GETTING", 1, 20)
    hands["L"].insert_keys(3)
    hands["L"].key_influence(3)
    hands["R"].edit_axis("index_pip", high=1.3)
    keys = keys_of(character)
    api.reattach_hands(character)
    bpy.context.scene.frame_set(15)
    assert keys_of(character) == keys
    assert model_miss(hands["R"]) < 0.01 * MM
    bpy.context.scene.frame_set(1)
    api.detach_hands(character)
    assert state(character) == before
    assert character.data.use_mirror_x


def test_detach_takes_out_layers_and_brings_the_clip_back(character):
    wave(character, "arm1R")
    before = state(character)
    hand = api.attach_hands(character, inside=True)["R"]
    hand.insert_keys(1)
    hand.insert_keys(30)
    for curve in [c for c in animation_curves(character) if "index_flex" in c.data_path]:
        curve.modifiers.new("CYCLES")
        curve.id_data.update_tag()
    hand.key_motion("GETTING", 5, 20)
    assert character.animation_data.action is None
    api.detach_hands(character)
    assert state(character) == before
    assert character.animation_data.action_blend_type == "REPLACE"


def test_detach_spares_the_keys_of_another_character(character):
    other = build("unreal").armature
    for each in (character, other):
        api.attach_hands(each, inside=True)["R"].key_motion("GETTING", 1, 20)
    spare, keys = other.animation_data.action.copy(), keys_of(other)
    api.detach_hands(character)
    assert (keys_of(other), character.animation_data) == (keys, None)
    assert all_keys(spare) == all_keys(other.animation_data.action)


def test_a_duplicate_has_hands_of_its_own(character):
    first = api.attach_hands(character, inside=True)["R"]
    select_only(character)
    bpy.ops.object.duplicate()
    second = api.find_hands(bpy.context.object)["R"]
    before = first.landmarks()
    second.apply_posture("FIST")
    assert np.array_equal(first.landmarks(), before)
    assert model_miss(second) < 0.01 * MM


@pytest.mark.long
@pytest.mark.parametrize("layered", [False, True])
def test_a_separate_rig_moves_inside_with_its_keys_and_moves(character, layered):
    character.data.bones["head"].name = "index_flex.R"
    wave(character, "arm1R")
    hand, ball = api.attach_hands(character)["R"], add_ball((0, 0, 0), 0.03)
    hand.key_motion("GETTING", 1, 10)
    if layered:
        for curve in animation_curves(hand.rig):
            curve.modifiers.new("CYCLES")
            curve.id_data.update_tag()
    hand.key_motion(["FIST", "POINT"], 12, 20)
    left = api.find_hands(character)["L"]
    left.grip(ball)
    left.pick_up(ball, 14)
    left.influence = 0.7
    frames, moves = (1, 6, 11.5, 16, 25), [(m.kind, m.frames) for m in hand.moves()]
    expected = film(character, frames)

    hands = api.reattach_hands(character, inside=True)
    assert [o for o in bpy.data.objects if o.type == "ARMATURE"] == [character]
    assert farthest(film(character, frames), expected) < 0.01 * MM
    assert [(m.kind, m.frames) for m in hands["R"].moves()] == moves
    assert (hands["L"].held(20), hands["L"].moves()[0].stale) == ([ball], None)
    hands["R"].moves()[-1].update()
    assert farthest(film(character, frames), expected) < 0.01 * MM
    assert all(each.users for each in bpy.data.actions)


def test_a_bake_is_the_character_s_own_skeleton(character, command, tmp_path):
    character.data.bones["head"].use_deform = False
    own = {bone.name: bone.parent and bone.parent.name for bone in character.data.bones}
    wave(character, "arm1R")
    api.attach_hands(character, inside=True)["R"].key_motion("GETTING", 1, 20)
    expected, keys = film(character), keys_of(character)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    baked = api.bake(character, frames=(1, 20))
    assert {bone.name: bone.parent and bone.parent.name for bone in baked.data.bones} == own
    assert (api.find_hands(baked), keys_of(character)) == ({}, keys)
    assert farthest(film(baked), expected) < 0.01 * MM
    assert "head" not in api.bake(character, frames=(1, 2), copy=True).data.bones

    command("export shot.blend -o out.glb")
    open_scene(tmp_path / "out.glb")
    exported = bpy.data.objects["Character"]
    assert set(exported.data.bones.keys()) == own.keys()
    for actual, points in zip(film(exported), expected, strict=True):
        assert_same_cloud(actual, points, 0.3 * MM)


def test_where_there_is_no_room_the_operator_falls_back(addon, character, tmp_path, capfd):
    twin = character.copy()
    before = census()
    with pytest.raises(api.NaturalHandError, match="shares its armature"):
        api.attach_hands(character, inside=True)
    assert census() == before
    bpy.data.objects.remove(twin)
    linked = link_character(tmp_path / "library.blend", override=True)
    with pytest.raises(api.NaturalHandError, match="comes from a library"):
        api.attach_hands(linked, inside=True)
    select_only(linked)
    addon.attach(inside=True)
    assert api.find_hands(linked)["R"].rig != linked
    assert "an armature of their own" in "".join(capfd.readouterr())


@pytest.mark.parametrize("inside", [False, True])
def test_selecting_a_control_keeps_the_character_in_pose_mode(addon, character, inside):
    select_only(character)
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="SELECT")
    addon.attach(inside=inside)
    addon.choose_hand(side="L")
    addon.select_control(control="index_tip")
    assert (bpy.context.mode, character.mode, character.select_get()) == ("POSE", "POSE", True)
    assert [bone.name for bone in bpy.context.selected_pose_bones] == ["index_tip.L"]
    assert bpy.context.active_pose_bone.name == "index_tip.L"
    character.data.bones.active = character.data.bones["head"]
    assert hand_of_active_bone(api.find_hands(character)).side == "L"
    bpy.ops.object.mode_set(mode="OBJECT")
    assert {each.mode for each in bpy.data.objects} == {"OBJECT"}


@pytest.mark.long
@pytest.mark.parametrize("name", ["makehuman", "rocketbox", "quaternius", "rigify"])
def test_a_whole_shot(name, capfd):
    shared_data("characters")
    rig = load(name)
    body_map = api.body_map_of(rig)
    body = api.attach_body(rig, inside=True)
    assert (body.hands["R"].rig, api.body_map_of(rig)) == (rig, body_map)
    ball, goal = add_ball((-0.25, -0.4, 1.1), 0.035), (0.5, -6, 1.2)
    body.key_reach(ball, grip=True)
    assert body.hands["R"].held(45) == [ball]
    throw = body.throw(ball, goal, 100)
    assert_sound(body, ball, throw, goal, stretch=5 * MM)
    assert [each.stale for each in body.moves()] == [None, None]
    api.detach_hands(rig)
    assert [each.kind for each in body.moves()] == ["REACH", "THROW"]
    assert "cycle" not in "".join(capfd.readouterr()).lower()
