"""The postures and the motion space, on the evaluated skin. Distances are in millimetres."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from support import FINGERS, Anatomy

from natural_hand import api
from natural_hand.presets import shipped_postures
from natural_hand.rig.anatomy.hand.model import DIGITS

CORNERS = {
    "EMPTY": (-1, -1),
    "CUP": (0, -1),
    "CAGE": (1, -1),
    "HALT": (-1, 1),
    "GRASP": (0, 1),
    "FIST": (1, 1),
}


@pytest.fixture
def body(hand):
    return Anatomy(hand)


def bend(joints, at):
    before, after = joints[at] - joints[at - 1], joints[at + 1] - joints[at]
    return np.degrees(np.arccos(before @ after / np.linalg.norm(before) / np.linalg.norm(after)))


def tips_to_palm(body, skin):
    return np.array([skin.gap(body.phalanx(finger, "distal"), body.palm) for finger in FINGERS])


def thumb_clearance(body, skin):
    return min(skin.gap(body.digit("thumb"), body.digit(finger)) for finger in FINGERS[:2])


def test_the_sixteen_postures_ship_and_the_taxonomy_uses_the_twelve_alone(bare):
    others = {"INACTIVE", "FALSE_FIST", "THUMB_OPPOSED", "THUMB_ADDUCTED", "OK", "VICTORY"}
    assert set(api.postures()) >= {
        *CORNERS,
        *others,
        *(f"PINCH_{name.upper()}" for name in FINGERS),
    }
    assert api.posture_pose("INACTIVE") == api.Pose()
    assert not any(any(api.posture_pose(name).offsets.values()) for name in CORNERS)
    for name in api.postures():
        bare.apply_posture(name)
        assert bare.pose.values == pytest.approx(api.posture_pose(name).values, abs=1e-6), name


def test_the_gestures_and_everyday_postures_ship_with_thumbnails():
    names = "ATTENTION COWABUNGA HITCHHIKE PEACE POINT ROCK_N_ROLL SHOOT THUMB_UP BIG SMALL CLAW"
    names += " HOOK FLAT COUNT_ONE COUNT_FIVE KEY_GRIP WRITING_GRIP CROSSED_FINGERS"
    assert set(names.split()) <= set(api.postures())
    assert all(each.thumbnail.is_file() for each in shipped_postures.postures().values())


def test_every_posture_has_a_short_description_of_its_own():
    words = [each.description for each in shipped_postures.postures().values()]
    assert len(set(words)) == len(words)
    assert all(15 <= len(each) <= 60 and not each.endswith(".") for each in words)


@pytest.mark.long
def test_no_digit_passes_through_another(body):
    for name in api.postures():
        skin = body.posed(name)
        for one, other in combinations(DIGITS, 2):
            assert skin.gap(body.digit(one), body.digit(other)) > -2, (name, one, other)


def test_fist(body):
    skin = body.posed("FIST")
    assert all(-3 < gap < 0.5 for gap in tips_to_palm(body, skin))
    tips = np.array([skin.tip(finger) for finger in FINGERS])
    centred = tips - tips.mean(axis=0)
    line = np.linalg.svd(centred)[2][0]
    assert np.linalg.norm(np.cross(centred, line), axis=1).max() < 4
    for finger in FINGERS[:2]:
        assert -1 < skin.gap(body.digit("thumb"), body.phalanx(finger, "middle")) < 1.5
    joints = body.hand.landmarks()
    across = joints[4] - joints[3]
    assert across[0] / np.linalg.norm(across) > 0.9


def test_flexing_the_fingers_alone_closes_the_hand(body):
    skin = body.posed(api.Pose(**{f"{finger}_flex": np.radians(58) for finger in FINGERS}))
    assert all(-5 < gap < 2.5 for gap in tips_to_palm(body, skin))
    assert thumb_clearance(body, skin) > 0
    for one, other in pairwise(FINGERS):
        assert -1 < skin.gap(body.digit(one), body.digit(other)) < 2


def test_cup_would_hold_water(body):
    flat = body.posed("EMPTY").palm_hollow()
    skin = body.posed("CUP")
    for one, other in pairwise(FINGERS):
        assert 0 <= skin.gap(body.digit(one), body.digit(other)) <= 1.5
        # The shorter finger's pad lies against its neighbour too, so no slit opens at the tips.
        short, long = (one, other) if one == "index" else (other, one)
        assert skin.gap(body.phalanx(short, "middle"), body.digit(long)) <= 1.5
    assert skin.gap(body.digit("thumb"), body.digit("index")) <= 1.5
    assert skin.palm_hollow() > flat + 1.5


def test_cage_is_a_closed_box_with_straight_tips(body):
    skin = body.posed("CAGE")
    assert np.abs(tips_to_palm(body, skin)).max() < 1.5
    for one, other in pairwise(DIGITS):
        assert abs(skin.gap(body.digit(one), body.digit(other))) < 1.5
    joints = body.hand.landmarks()
    assert max(bend(joints, dip) for dip in (7, 11, 15, 19)) < 12
    assert min(bend(joints, pip) for pip in (6, 10, 14, 18)) > 75


def test_grasp_has_five_pads_on_one_sphere_and_facing_it(body):
    skin = body.posed("GRASP")
    centre, radius, misses = skin.pad_sphere()
    assert np.abs(misses).max() < 4
    assert 40 < radius < 75
    for point, normal in map(skin.pad, DIGITS):
        assert normal @ (centre - point) / radius > 0.55


@pytest.mark.parametrize("finger", FINGERS)
def test_a_pinch_closes_pad_towards_pad(body, finger):
    skin = body.posed(f"PINCH_{finger.upper()}")
    gap, facing = skin.pinch(finger)
    assert -1 < gap < 2
    assert facing > 130
    assert np.linalg.norm(skin.pad("thumb")[0] - skin.pad(finger)[0]) < 3


def test_ok_closes_and_the_thumbs_end_postures_touch_the_palm(body):
    assert abs(body.posed("OK").pinch("index")[0]) < 1
    for name in ("THUMB_ADDUCTED", "THUMB_OPPOSED"):
        skin = body.posed(name)
        assert abs(skin.gap(body.phalanx("thumb", "distal"), body.palm)) < 1.5
    assert np.linalg.norm((skin.tip("thumb") - body.hand.landmarks()[17] * 1000)[:2]) < 12


KAPANDJI = [
    ("index", "base", [19]),  # The radial side of the next loop, on the proximal phalanx.
    ("index", "pip", [29]),
    ("index", "pad", [9]),
    *((finger, "tip", [0, 1]) for finger in FINGERS),
    *(("little", joint, [6, 7]) for joint in ("dip", "pip", "base")),
    ("heart", "crease", [14, 15]),
]


@pytest.mark.long
@pytest.mark.parametrize(("part", "mark", "places"), KAPANDJI)
def test_the_thumb_tip_reaches_each_kapandji_site(body, part, mark, places):
    marked = body.marks[f"{part}_{mark}"]
    site = [marked[place] if place < len(marked) else marked[0] + place for place in places]
    finger = part if part in FINGERS else "little"
    names = [name for name in body.hand.limits if name.startswith(("thumb", finger))]
    low, high = np.array([body.hand.limits[name] for name in names]).T

    def miss(values):
        skin = body.posed(api.Pose(**dict(zip(names, values, strict=True))))
        return skin.tip("thumb") - skin.points[site].mean(axis=0)

    def closest(start):
        values = np.clip([api.posture_pose(start).values[name] for name in names], low, high - 0.01)
        for _ in range(25):
            error = miss(values)
            if np.linalg.norm(error) < 1:
                break
            steps = np.eye(len(names)) * 0.01
            slopes = np.array([miss(values + step) - error for step in steps]).T / 0.01
            downhill = slopes.T @ -error
            slopes[:, np.where(downhill < 0, values <= low, values >= high - 0.01)] = 0
            step = slopes.T @ np.linalg.solve(slopes @ slopes.T + 30 * np.eye(3), -error)
            values = np.clip(values + step.clip(-0.3, 0.3), low, high - 0.01)
        return np.linalg.norm(error)

    starts = (f"PINCH_{finger.upper()}", "THUMB_OPPOSED", "EMPTY")
    assert any(closest(start) < 3 for start in starts)


def test_the_pad_passes_through_the_taxonomy():
    for name, (flexion, spread) in {**CORNERS, "INACTIVE": (0, 0)}.items():
        pose = api.posture_pose(name)
        assert api.motion_pose(flexion=flexion, spread=spread).values == pytest.approx(pose.values)
        assert shipped_postures.motion_space().nearest(pose) == pytest.approx((flexion, spread))
    assert api.motion_pose(flexion=7, spread=7) == api.motion_pose(flexion=1, spread=1)


@pytest.mark.parametrize("angle", np.radians([0, 30, 90, 135]))
def test_a_drag_across_the_pad_has_no_jump_and_no_kink(angle):
    path = np.outer(np.linspace(-1, 1, 401), (np.cos(angle), np.sin(angle)))
    poses = [api.motion_pose(flexion=flexion, spread=spread) for flexion, spread in path]
    values = np.degrees([list(pose.values.values()) for pose in poses])
    assert np.abs(np.diff(values, axis=0)).max() < 0.7
    assert np.abs(np.diff(values, n=2, axis=0)).max() < 0.03


@pytest.mark.long
@pytest.mark.parametrize("spread", [-1, -0.5, 0, 0.5, 1])
def test_on_the_pad_the_thumb_never_passes_through_a_finger(body, spread):
    for flexion in np.linspace(0, 1, 15):
        skin = body.posed(api.motion_pose(flexion=flexion, spread=spread))
        assert thumb_clearance(body, skin) > -0.5, flexion


def test_two_keys_from_grasp_to_fist_keep_the_thumb_clear_too(body):
    start, end = (api.posture_pose(name).values for name in ("GRASP", "FIST"))
    for way in np.linspace(0, 1, 21):
        pose = api.Pose(**{name: start[name] + way * (end[name] - start[name]) for name in start})
        assert thumb_clearance(body, body.posed(pose)) > -0.5, way
