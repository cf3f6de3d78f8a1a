"""Natural hands on real characters."""

import bpy
import numpy as np
import pytest
from measures.characters import fanning
from skeletons import disguise, snapshot, to_rest
from support import FILES, MM, Flesh, load, make_hand, shared_data, skin_points

from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.api.hand.handle import model_of
from natural_hand.rig.kinematics.transforms import transform_points

SIDES = {"godot": "R", "steamvr": "R", "webxr": "R", "webxr_left": "L"}
DIGIT_COUNTS = {"robot": 4, "zombie": 2}


@pytest.fixture(params=FILES)
def name(request):
    shared_data("characters")
    return request.param


@pytest.mark.long
def test_it_attaches_unmoved_pinches_and_detaches(name):
    character = load(name)
    to_rest(character)
    before, points = snapshot(character), skin_points(character)
    hands = api.attach_hands(character)
    assert "".join(hands) == SIDES.get(name, "LR")
    size = model_of(next(iter(hands.values()))).table.length / 0.19
    assert np.linalg.norm(skin_points(character) - points, axis=1).max() < 0.1 * MM * size
    for hand in hands.values():
        fingers = [digit.name for digit in model_of(hand).table.digits[1:]]
        assert bool(hand.warnings) == (name == "vrm")  # Its weights are erratic.
        assert len(fingers) + 1 == DIGIT_COUNTS.get(name, 5)
        # The VRM's thumb has no flesh, and the robot's cannot reach its third finger.
        flesh = Flesh(hand)
        for finger in fingers[: {"vrm": 0, "robot": 2}.get(name)]:
            hand.apply_posture(f"PINCH_{finger.upper()}")
            assert flesh.pinch_gap(finger) < 3
        hand.apply_posture("CUP")
        assert max(fanning(hand).values()) < 15
    api.detach_hands(character)
    assert snapshot(character) == before


@pytest.mark.long
@pytest.mark.parametrize(
    "options",
    [
        {"scale": 0.01, "ends": "removed"},
        {"scale": 100, "mirror": "data", "ends": "added"},
        {"mirror": "object"},
    ],
    ids=["small", "large", "mirrored"],
)
def test_a_disguise_gives_the_same_fingertips(name, options):
    def tips():
        found = {}
        for side, hand in api.attach_hands(character).items():
            found[side] = []
            for posture in ("FIST", "CUP", "GRASP", "PINCH_INDEX"):
                hand.apply_posture(posture)
                found[side].append(hand.landmarks()[4::4])
            size = model_of(hand).table.length / 0.19
        api.detach_hands(character)
        return found, size

    if name == "vrm" and "ends" in options:
        pytest.skip("with no usable flesh, only the end bones say where its fingertips are")
    character = load(name)
    to_rest(character)
    expected, size = tips()
    moved = disguise(character, len(name), **options)
    actual, _ = tips()
    for side, points in expected.items():
        other = {"L": "R", "R": "L"}[side] if "mirror" in options else side
        misses = np.linalg.norm(actual[other] - transform_points(moved, points), axis=-1)
        assert np.nanmax(misses) < 1 * MM * size


@pytest.mark.long
@pytest.mark.parametrize("name", ["makehuman", "rocketbox", "godot", "webxr_left", "robot"])
def test_no_digit_sinks_into_another_in_the_taxonomy(name):
    shared_data("characters")
    hand = make_hand(name)
    hand.take_over()
    flesh = Flesh(hand)
    for posture in api.postures(category="Taxonomy"):
        hand.apply_posture(posture)
        assert flesh.sinking() < 3.5, posture
    hand.apply_posture("EMPTY")
    hand.set_parameters(index_spread=-0.3, middle_spread=0.25)
    assert flesh.sinking() > 3.5  # The measure can tell.


@pytest.mark.long
def test_a_character_with_no_fingers_is_refused():
    open_scene(shared_data("characters/kaykit_no_fingers/Mage.glb"))
    character = next(each for each in bpy.data.objects if each.type == "ARMATURE")
    for _ in range(2):
        with pytest.raises(api.NaturalHandError, match="no hand that can be recognised"):
            api.attach_hands(character)
        disguise(character, 0)


def test_a_dancing_robot_keeps_its_dance():
    shared_data("characters")
    character = load("robot")
    bpy.context.scene.frame_set(20)
    points = skin_points(character)
    api.attach_hands(character)
    bpy.context.scene.frame_set(20)
    assert np.abs(skin_points(character) - points).max() < 0.3 * MM


def test_motion_capture_with_stubs_for_fingers_is_refused():
    open_scene(next(shared_data("throws").glob("*.bvh")))
    with pytest.raises(api.NaturalHandError, match="no hand"):
        api.attach_hands(bpy.context.object)
