"""Shipped postures keep their meaning on other hands. Distances are in millimetres."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from measures.characters import fanning, phalanges
from skeletons import build
from support import FINGERS, Anatomy, Flesh, Surface

from natural_hand import api
from natural_hand.api.library.interface import pad_values
from natural_hand.rig.anatomy.hand.pose import pose_array
from natural_hand.rig.solvers.hand.posed_spheres import SpherePoser
from natural_hand.rig.solvers.hand.posture_meaning import default_spheres, meaning_of


def hand_with(fingers, side="R", **options):
    """A character of which only some fingers are mapped."""
    armature = build(**options).armature
    bones = api.bone_map_of(armature)[side]
    kept = {key: each for key, each in bones.items() if key in fingers or key not in FINGERS}
    return api.attach_hands(armature, bone_map={side: kept})[side]


def raised(hand, posture):
    """A 1 for each finger that is straight, and a 0 for each that is closed."""
    hand.apply_posture(posture)
    reaches = [
        np.linalg.norm(bones.sum(axis=0)) / np.linalg.norm(bones, axis=1).sum()
        for bones in phalanges(hand).values()
    ]
    return "".join("1" if reach > 0.95 else "0" if reach < 0.6 else "?" for reach in reaches)


def skin_in(body, posture):
    body.hand.apply_posture(posture)
    return Surface(body)


SIGNS = {
    "POINT": ("1", "10", "100"),
    "SHOOT": ("1", "10", "100"),
    "COUNT_ONE": ("1", "10", "100"),
    "VICTORY": ("1", "11", "110"),
    "COUNT_THREE": ("1", "11", "111"),
    "ROCK_N_ROLL": ("1", "11", "101"),
    "COWABUNGA": ("1", "01", "001"),
    "FIST": ("0", "00", "000"),
}
FEWER = [each for count in (1, 2, 3) for each in combinations(FINGERS, count)]
QUICK = [FINGERS[:1], FINGERS[:2], FINGERS[1:]]


@pytest.mark.parametrize(
    "fingers",
    [pytest.param(each, marks=() if each in QUICK else pytest.mark.long) for each in FEWER],
    ids="-".join,
)
def test_signs_keep_their_meaning_whichever_fingers_a_hand_has(fingers):
    hand = hand_with(fingers, "LR"[FEWER.index(fingers) % 2])
    for posture, patterns in SIGNS.items():
        assert raised(hand, posture) == patterns[len(fingers) - 1], posture
    hand.apply_posture("OK")
    assert Flesh(hand).pinch_gap(fingers[0]) < 3
    for finger in fingers:
        hand.apply_posture(f"PINCH_{finger.upper()}")
        assert Flesh(hand).pinch_gap(finger) < 3


def test_two_fingers_make_a_v_and_count_three_with_the_thumb():
    hand = api.attach_hands(build(digits=("thumb", "index", "middle")).armature)["R"]
    assert raised(hand, "POINT") == "10"
    for posture in ("VICTORY", "PEACE", "ROCK_N_ROLL"):
        hand.apply_posture(posture)
        assert fanning(hand)["knuckle to tip"] > 15

    def thumb_to_knuckle(posture):
        hand.apply_posture(posture)
        return np.linalg.norm(np.subtract(*hand.landmarks()[[4, 9]])) * 1000

    assert thumb_to_knuckle("COUNT_TWO") < 40 < 80 < thumb_to_knuckle("COUNT_THREE")


@pytest.mark.parametrize("seed", range(3))
def test_fingers_held_together_lie_side_by_side_at_any_proportions(seed):
    random = np.random.default_rng(seed)
    built = build(
        ("mixamo", "unreal", "oculus")[seed],
        fingers=random.uniform(0.8, 1.2),
        radius=random.uniform(0.006, 0.0095),
        phalanges=2 if seed == 2 else 3,
    )
    hand = api.attach_hands(built.armature)["LR"[seed % 2]]
    for posture in ("CUP", "EMPTY", "FLAT", "HOOK", "ASL_B"):
        hand.apply_posture(posture)
        assert max(fanning(hand).values()) < 15, posture
        joints = hand.landmarks()
        assert (np.diff(joints[8::4] @ (joints[17] - joints[5])) > 0).all(), posture
    hand.apply_posture("CROSSED_FINGERS")
    joints = hand.landmarks()
    assert (joints[12] - joints[8]) @ (joints[9] - joints[5]) < 0


@pytest.mark.parametrize(
    "options", [{"length": 0.003}, {"length": 0.165, "side": "L"}, {"length": 7}, {"hinges": True}]
)
def test_the_default_hand_takes_the_shipped_values_at_any_size(options):
    hand = api.add_hand(skin=False, **options)
    for _ in range(2):
        for name in ("FIST", "CUP", "PINCH_LITTLE", "ASL_M"):
            hand.apply_posture(name)
            assert hand.pose.values == pytest.approx(api.posture_pose(name).values, abs=1e-6)
        hand.limits_relaxed = True


@pytest.mark.long
def test_a_hand_that_is_nearly_the_default_takes_nearly_the_shipped_values():
    hand = api.add_hand(breadth=0.0861, skin=False)
    for name in api.postures():
        hand.apply_posture(name)
        assert hand.pose.values == pytest.approx(api.posture_pose(name).values, abs=0.03), name


@pytest.mark.long
@pytest.mark.parametrize("shape", [0.078, 0.094, "subject_fs2"])
def test_contacts_hold_on_our_own_hand_at_other_proportions(shape):
    hand = api.add_hand(breadth=None if isinstance(shape, str) else shape)
    if isinstance(shape, str):
        hand.apply_profile(shape)
    body = Anatomy(hand)
    for finger in FINGERS:
        assert abs(skin_in(body, f"PINCH_{finger.upper()}").pinch(finger)[0]) < 1
    fist = skin_in(body, "FIST")
    assert all(-3 < fist.gap(body.phalanx(f, "distal"), body.palm) < 0 for f in FINGERS)
    assert all(-1 < fist.gap(body.digit("thumb"), body.digit(f)) < 2 for f in FINGERS[:2])
    # The pad sets no offsets on this hand, and still arrives at the same fist.
    assert not any(hand.pose.offsets.values())
    assert pad_values(hand, 1, 1) == pytest.approx(hand.pose.parameters, abs=1e-6)
    cup = skin_in(body, "CUP")
    for one, other in pairwise(("thumb", *FINGERS)):
        assert -0.5 < cup.gap(body.digit(one), body.digit(other)) < 1.5


def test_the_users_own_postures_are_not_adapted():
    hand = api.add_hand(breadth=0.1, skin=False)
    api.save_posture("Mine", api.posture_pose("FIST"))
    hand.apply_posture("Mine")
    assert hand.pose.values == pytest.approx(api.posture_pose("FIST").values, abs=1e-5)


def test_the_meaning_is_read_from_the_pose():
    meanings = {name: meaning_of(api.posture_pose(name)) for name in api.postures()}
    tucked = {name: len(each.covering) for name, each in meanings.items() if each.covering}
    assert tucked == {"FALSE_FIST": 3, "ASL_M": 3, "ASL_N": 2, "ASL_T": 1}
    assert {n for n, each in meanings.items() if each.crossed} == {"CROSSED_FINGERS", "ASL_R"}
    assert [meanings[name].pinched for name in ("OK", "SMALL", "HOOK")] == ["index", "index", None]
    assert [meanings[name].together for name in ("CUP", "HALT")] == [(FINGERS,), ()]


@pytest.mark.parametrize("seed", range(3))
def test_posed_spheres_agree_with_the_mechanism_and_with_their_differences(seed):
    spheres = default_spheres()
    mechanism = spheres.model.mechanism
    names = list(mechanism.controls)
    values = pose_array(api.Pose(), names) + np.random.default_rng(seed).uniform(-0.2, 0.4, 20)
    poser, every = SpherePoser(spheres, api.Pose(), names), np.arange(len(spheres.radii))
    posed, motions = poser(values), mechanism.motions(values)[spheres.segment_numbers]
    moved = np.einsum("sij,sj->si", motions[:, :3, :3], spheres.centres) + motions[:, :3, 3]
    np.testing.assert_allclose(posed.centres * spheres.model.table.length, moved, atol=1e-9)
    along, turning = posed.vectors(every, np.eye(3)[1])
    for column, step in enumerate(np.eye(20) * 1e-6):
        near = poser(values + step)
        speeds = (near.centres - posed.centres) / 1e-6
        np.testing.assert_allclose(speeds, posed.speeds[..., column], atol=1e-4)
        turns = (near.vectors(every, np.eye(3)[1])[0] - along) / 1e-6
        np.testing.assert_allclose(turns, turning[..., column], atol=1e-4)
