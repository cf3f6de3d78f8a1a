"""Finding hands in skeletons of every convention, and bone maps."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skeletons import CONVENTIONS, build, disguise
from support import MM, ROOT, sweep

from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.presets.bone_names import hints_of
from natural_hand.rig.anatomy.hand.model import DIGITS
from natural_hand.rig.blender.scene import editing
from natural_hand.rig.kinematics.transforms import transform_points


def found_digits(armature):
    return {
        side: {digit: hand[digit] for digit in DIGITS if digit in hand}
        for side, hand in api.bone_map_of(armature).items()
    }


@pytest.mark.long
@pytest.mark.parametrize("mesh", [True, False])
@pytest.mark.parametrize("name", CONVENTIONS)
def test_each_convention_is_found_and_closes_towards_its_palm(name, mesh):
    built = build(name, mesh=mesh)
    assert found_digits(built.armature) == built.digits
    for side, hand in api.attach_hands(built.armature).items():
        rest, joints = hand.landmarks(), np.concatenate(list(built.joints[side].values()))
        miss = np.linalg.norm(rest[1:] - joints, axis=1).reshape(5, 4)
        assert miss[:, :3].max() < 0.05 * MM
        assert miss[:, 3].max() < (1 if mesh or CONVENTIONS[name].ends else 4.5) * MM
        hand.apply_posture("FIST")
        moved = hand.landmarks() - rest
        assert (moved[6::4, 2] < -25 * MM).all()
        assert (np.abs(moved[8::4, 1]) < 12 * MM).all()


@pytest.mark.parametrize("mesh", [True, False])
@pytest.mark.parametrize("name", CONVENTIONS)
def test_names_rolls_and_tails_do_not_matter(name, mesh):
    built = build(name, mesh=mesh)
    disguise(built.armature, seed=len(name))
    bones, world = built.armature.data.bones, built.armature.matrix_world
    found = found_digits(built.armature)
    assert found.keys() == {"L", "R"}
    wrists = [np.array(world @ bones[found[side]["index"][0]].head_local) for side in "LR"]
    for side, hand in found.items():
        heads = np.array(
            [world @ bones[bone].head_local for chain in hand.values() for bone in chain]
        )
        expected = np.concatenate([joints[:3] for joints in built.joints[side].values()])
        spans = [np.linalg.norm(each[:, None] - each, axis=2) for each in (heads, expected)]
        assert np.abs(spans[0] - spans[1]).max() < 0.01 * MM
    assert np.linalg.norm(wrists[0] - wrists[1]) > 1


@pytest.mark.long
@settings(max_examples=12)
@given(
    seed=st.integers(0, 10**6),
    name=st.sampled_from(["mixamo", "unreal", "vroid", "daz"]),
    scale=st.sampled_from([0.01, 1.0, 100.0]),
    mirror=st.sampled_from([None, "object", "data"]),
    ends=st.sampled_from([None, "added"]),
)
def test_a_disguised_character_gets_the_same_fingertips(seed, name, scale, mirror, ends):
    def tips(armature):
        hands = api.attach_hands(armature)
        for hand in hands.values():
            hand.apply_posture("PINCH_MIDDLE")
        return {side: hand.landmarks()[4::4] for side, hand in hands.items()}

    open_scene(None)
    armature = build(name).armature
    expected = tips(armature)
    api.detach_hands(armature)
    moved = disguise(armature, seed, scale=scale, mirror=mirror, ends=ends)
    actual = tips(armature)
    for side, other in zip("LR", "RL" if mirror else "LR", strict=True):
        assert np.abs(actual[other] - transform_points(moved, expected[side])).max() < 0.5 * MM


@pytest.mark.long
@pytest.mark.parametrize("phalanges", [2, 3])
@pytest.mark.parametrize("count", sweep([2, 3, 4, 5], 3))
def test_fewer_digits_and_joints(count, phalanges):
    built = build(digits=DIGITS[:count], phalanges=phalanges)
    assert found_digits(built.armature) == built.digits
    hand = api.attach_hands(built.armature)["L"]
    for posture in api.postures():
        hand.apply_posture(posture)
    assert len(hand.parameters) == 12
    assert np.isfinite(hand.landmarks()).all(axis=1).tolist() == [n <= 4 * count for n in range(21)]
    assert hand.touch("index") < 1 * MM
    assert hand.move_fingertip("index", hand.landmarks()[8]) < 1 * MM
    if count < 5:
        with pytest.raises(api.NaturalHandError, match="Unknown digit 'little'"):
            hand.touch("little")


def test_names_say_which_finger_is_missing():
    built = build(digits=("thumb", "index", "middle", "little"))
    assert found_digits(built.armature) == built.digits


def test_props_and_helpers_on_a_hand_are_left_out():
    built = build("unreal")
    with editing(built.armature) as bones:
        extras = {
            "weapon": ("hand_r", (-0.76, 0.0, 1.42)),
            "blade": ("weapon", (-0.76, -0.4, 1.42)),
            "half": ("index_01_r", bones["index_02_r"].head[:]),
            "bulge": ("half", np.add(bones["index_02_r"].head, (0, 0, 0.008))),
        }
        for name, (parent, head) in extras.items():
            bone = bones.new(name)
            bone.head, bone.tail, bone.parent = head, np.add(head, 0.01), bones[parent]
    assert found_digits(built.armature) == built.digits


@pytest.mark.parametrize("disguised", [False, True])
def test_toes_are_no_fingers(disguised):
    armature = build(digits=(), mesh=False).armature
    with editing(armature) as bones:
        for side, sign in (("L", 1), ("R", -1)):
            for toe in range(5):
                parent = bones[f"leg2{side}"]
                for joint in range(3):
                    bone = bones.new(f"toe{toe}{joint}{side}")
                    bone.head = (
                        sign * (0.07 + 0.017 * toe),
                        -0.12 + 0.007 * toe - 0.017 * joint,
                        0.015,
                    )
                    bone.tail, bone.parent, parent = bone.head * 1.01, parent, bone
    if disguised:
        disguise(armature, 1)
    assert api.bone_map_of(armature) == {}


def test_words_are_found_in_any_spelling():
    assert hints_of("mixamorig:LeftHandPinky2") == {"left", "hand", "little"}
    assert hints_of("DEF-f_index.01.R") == {"index", "right"}
    assert hints_of("左親指１") == {"left", "thumb"}
    assert not hints_of("Spring earring_girl")


def test_a_bone_map_goes_through_a_file_and_corrects_the_thumb(tmp_path):
    armature = build().armature
    bone_map = api.bone_map_of(armature)
    bone_map["R"]["thumb_roll"] = 40.0
    del bone_map["L"], bone_map["R"]["little"]
    api.save_bone_map(bone_map, tmp_path / "map.json")
    assert api.load_bone_map(tmp_path / "map.json") == bone_map

    def bend(hand):
        before = hand.landmarks()
        hand.set_parameters(thumb_tip=hand.parameters["thumb_tip"] + 0.02)
        way = hand.landmarks()[4] - before[4]
        return way / np.linalg.norm(way)

    plain = bend(api.attach_hands(armature)["R"])
    api.detach_hands(armature)
    hands = api.attach_hands(armature, bone_map=bone_map)
    assert list(hands) == ["R"]
    assert np.isnan(hands["R"].landmarks()[17:]).all()
    assert np.degrees(np.arccos(plain @ bend(hands["R"]))) == pytest.approx(40, abs=3)
    assert api.bone_map_of(armature) == bone_map


def test_swapping_the_sides_flips_the_palms():
    armature = build().armature
    found = api.bone_map_of(armature)
    hand = api.attach_hands(armature, bone_map={"L": found["R"], "R": found["L"]})["R"]
    hand.apply_posture("FIST")
    assert hand.landmarks()[10, 2] > 1.47


def test_the_stored_bone_map_of_format_1_attaches():
    bone_map = api.load_bone_map(ROOT / "tests" / "stored" / "bone_map_1.json")
    armature = build("unreal").armature
    api.attach_hands(armature, bone_map=bone_map)
    assert api.bone_map_of(armature) == bone_map
    assert bone_map["R"]["thumb_roll"] == 12


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"thumb": ["J_Bip_R_Thumb1"]}, r"R\.thumb needs two or three"),
        ({"thumb": None}, "needs a thumb"),
        ({"wrist": 3}, r"R\.wrist needs the name"),
        ({"wrist": "paw"}, "'paw', which the armature lacks"),
        ({"wrist": "J_Bip_R_Index1"}, "twice"),
        ({"wrist": "J_Bip_R_Index3", "index": ["J_Bip_R_Index1", "J_Bip_R_Index2"]}, "hangs from"),
        ({"pinky": []}, "Unknown field of R 'pinky'"),
        ({"metacarpals": {"thumb": "hips"}}, r"R\.metacarpals"),
        ({"thumb_roll": "much"}, r"R\.thumb_roll"),
    ],
)
def test_a_bad_map_is_refused(change, message, tmp_path):
    armature = build(mesh=False).armature
    hand = api.bone_map_of(armature)["R"] | change
    (tmp_path / "map.json").write_text(json.dumps({"format": 1, "hands": {"R": hand}}))
    with pytest.raises(api.NaturalHandError, match=message):
        api.attach_hands(armature, bone_map=api.load_bone_map(tmp_path / "map.json"))
    assert api.find_hands(armature) == {}
