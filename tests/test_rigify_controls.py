"""Rigify's own finger controls, on top of the natural hand."""

import bpy
import numpy as np
import pytest
from mathutils import Quaternion
from skeletons import wave
from support import MM, generate_rigify, keys_of, select_only, skin_points
from test_attach import model_miss
from test_bake import farthest, film

from natural_hand import api
from natural_hand.rig.blender.character import rigify

DIGITS = ("thumb", "index", "middle", "ring", "palm")
CONTROLS = {
    "f_index.01_master.L": ("rotation_quaternion", Quaternion((1, 0, 0), 0.4)),
    "f_middle.01_master.L": ("scale", (1, 0.85, 1)),
    "f_ring.02.L": ("rotation_quaternion", Quaternion((1, 0, 0), 0.5)),
    "thumb.01.L.001": ("location", (0.01, 0, 0)),
    "palm.L": ("rotation_euler", (0.3, 0, 0)),
}


def pose_controls(rig):
    for name, (path, value) in CONTROLS.items():
        setattr(rig.pose.bones[name], path, value)


def as_released(rig, monkeypatch):
    """Attach hands that replace Rigify's pose, as version 0.1 does."""
    with monkeypatch.context() as patch:
        patch.setattr(rigify, "is_rigify_hand", lambda *_: False)
        return api.attach_hands(rig)["L"]


@pytest.mark.parametrize("inside", [pytest.param(False, marks=pytest.mark.long), True])
def test_each_control_adds_to_our_pose(inside, capfd):
    rig = generate_rigify()
    hand, bones = api.attach_hands(rig, inside=inside)["L"], rig.pose.bones
    hand.apply_posture("GRASP")
    hand.set_tweaks(index_proximal=(0, 0.3, 0))
    bones["root"].scale = (1.5, 1.5, 1.5)
    assert model_miss(hand) < 0.05 * MM
    for name in ("f_index.02.L", "thumb.03.L"):
        assert (bones[name].head - bones[f"DEF-{name}"].head).length < 0.05 * MM
    for name, (path, value) in CONTROLS.items():
        before = hand.landmarks()
        setattr(bones[name], path, value)
        moved = np.linalg.norm(hand.landmarks() - before, axis=1)
        bones[name].matrix_basis.identity()
        digit = next(n for n, word in enumerate(DIGITS) if word in name)
        assert moved[4 + 4 * digit] > 3 * MM, name
        assert digit == 4 or np.delete(moved, range(1 + 4 * digit, 5 + 4 * digit)).max() < 0.01 * MM
    assert "cycle" not in "".join(capfd.readouterr()).lower()


@pytest.mark.long
def test_the_skin_is_as_when_our_pose_replaces_rigify_s(monkeypatch):
    rig = generate_rigify()
    hand = as_released(rig, monkeypatch)
    hand.key_motion(["CUP", "PINCH_LITTLE", "FIST"], 1, 20)
    expected = film(rig)
    api.reattach_hands(rig)
    assert farthest(film(rig), expected) < 0.1 * MM
    pose_controls(rig)
    assert farthest(film(rig), expected) > 5 * MM


@pytest.mark.long
def test_attach_and_take_over_double_no_pose(scene):
    rig = generate_rigify()
    pose_controls(rig)
    wave(rig, "f_index.02.R")
    expected = film(rig)
    hands = api.attach_hands(rig, inside=True)
    assert farthest(film(rig), expected) < 0.05 * MM
    hands["R"].apply_posture("FIST")
    hands["R"].take_over()
    assert hands["R"].influence == 1
    assert farthest(film(rig), expected) < 0.05 * MM
    hands["L"].apply_posture("CLAW")
    hands["L"].influence = 0.4
    points = skin_points(rig)
    hands["L"].take_over()
    assert farthest(skin_points(rig), points) < 0.5 * MM


@pytest.mark.long
@pytest.mark.parametrize("keyed", [False, True])
def test_reattach_doubles_no_pose_that_an_older_hand_took_over(monkeypatch, keyed):
    rig = generate_rigify()
    rig.pose.bones["f_index.01_master.L"].rotation_quaternion = Quaternion((1, 0, 0), 0.6)
    hand = as_released(rig, monkeypatch)
    if keyed:
        hand.insert_keys(1)
    points = skin_points(rig)
    api.reattach_hands(rig)
    assert farthest(skin_points(rig), points) < 0.1 * MM
    rig.pose.bones["f_index.01_master.L"].matrix_basis.identity()
    if keyed:
        api.reattach_hands(rig)
        rig.pose.bones["f_index.02.L"].rotation_quaternion = Quaternion((1, 0, 0), 0.6)
    assert farthest(skin_points(rig), points) > 5 * MM


@pytest.mark.long
def test_reattach_mends_hands_inside_after_generating_again():
    rig = generate_rigify()
    wave(rig, "hand_ik.L")
    hand = api.attach_hands(rig, inside=True)["L"]
    hand.key_motion("GETTING", 1, 20)
    expected, keys = film(rig), keys_of(rig)
    select_only(bpy.data.objects["metarig"])
    bpy.ops.pose.rigify_generate()
    with pytest.raises(api.NaturalHandError, match="Reattach"):
        hand.apply_posture("FIST")
    api.reattach_hands(rig)
    assert (keys_of(rig), len(hand.moves())) == (keys, 1)
    assert farthest(film(rig), expected) < 0.05 * MM
