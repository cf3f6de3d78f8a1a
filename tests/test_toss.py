"""Gentle throws, with one hand and with two, measured as they play."""

import json
from dataclasses import replace

import numpy as np
import pytest
from measures.tosses import ours, real_ranges, skin_depths
from scenes.handled_props import axe
from scenes.rooms import Room, after
from scenes.throws import facing_pair, recorded_bodies, red_ball
from shots import whole_state
from support import GOAL, MM, ROOT, ball_at, keyed_frames, sampled, shared_data, sweep

from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.api.throw.shape import centre_of_mass, shape_of
from natural_hand.api.throw.styles import half_named
from natural_hand.presets.throw_file import read_style
from natural_hand.rig.blender.animation.sampling import world_matrices
from natural_hand.rig.errors import FormatError, ThrowError
from natural_hand.rig.kinematics.transforms import transform_points
from natural_hand.rig.motion.throw.delivery import overarm

TOSSES = ["UNDERARM", "CHEST_PASS", "RELAXED", "UNDERARM_BOTH", "OVERHEAD"]
NEAR = (0.3, -3.3, 1.4)


@pytest.mark.parametrize("style", sweep(TOSSES, "UNDERARM", "CHEST_PASS"))
def test_a_toss_hits_with_no_stride_and_an_upright_trunk(body, style):
    ball = red_ball(0.04 if style in ("UNDERARM", "RELAXED") else 0.11)
    throw = body.throw(ball, NEAR, 50, upper=style)
    assert np.linalg.norm(ball_at(ball, [throw.arrival_frame])[0] - NEAR) < 3 * MM
    assert 4.5 < np.linalg.norm(throw.velocity) < 8
    assert len(keyed_frames(body.rig)) <= 30
    frames, poses = np.arange(*throw.frames), []
    for frame in frames:
        go_to_frame(frame)
        poses.append(body.joints())
    for side in "LR":
        assert np.ptp([each[f"toes.{side}"] for each in poses], axis=0).max() < 6 * MM
    leans = np.array([each["neck"] - each["pelvis"] for each in poses])
    assert np.degrees(np.arctan2(leans[:, 1], leans[:, 2])).max() < 16
    depths = skin_depths(body, ball, np.arange(44, 53))
    assert depths.max() < 4 * MM < -depths[-1]
    assert depths[:4].min() > -4 * MM


@pytest.mark.long
@pytest.mark.parametrize(("style", "seconds"), [("UNDERARM", 0.65), ("RELAXED", 0.5)])
def test_a_toss_and_its_catch_lie_within_the_real_ones(style, seconds):
    shared_data("throws/more")
    (thrower, room), ball = facing_pair(), red_ball()
    thrower.throw(ball, room.body, 50, upper=style, flight_time=seconds)
    contact = room.body.catch(ball).contact_frame
    own = ours(thrower, room.body, 50).as_throw() | ours(room.body, thrower, contact).as_catch()
    ranges = real_ranges(style) | real_ranges(None)
    ranges["stride"][0] = 0
    assert {n: own[n] for n, (low, _, high) in ranges.items() if not low <= own[n] <= high} == {}


@pytest.mark.long
def test_the_style_and_the_speed_suit_the_distance_and_the_prop(body):
    small, large = red_ball(), red_ball(0.12)
    cases = [(small, 3), (small, 7), (small, 25), (large, 3), (large, 7), (large, 10)]
    found = []
    for ball, distance in cases:
        throw = body.throw(ball, (0, -distance, 1.4), 90, upper="AUTO", landing="STOP")
        found.append((throw.style, round(float(np.linalg.norm(throw.velocity)))))
        api.clear_throws(ball)
    assert [style for style, _ in found] == [
        "UNDERARM",
        "RELAXED",
        "MIDDLE",
        "UNDERARM_BOTH",
        "CHEST_PASS",
        "OVERHEAD",
    ]
    assert found[0][1] < found[1][1] < found[2][1] < 25


@pytest.mark.parametrize("style", sweep(["AUTO", "UNDERARM", "CHEST_PASS", "MIDDLE"], "AUTO"))
def test_a_seated_body_stays_on_its_seat(body, style):
    room, ball = Room(body), red_ball(0.11 if style == "CHEST_PASS" else 0.04)
    room.chair()
    after(body.key_sit())
    hips = body.joints()["pelvis"]
    throw = body.throw(ball, room.at(*NEAR), 80, upper=style, landing="STOP")
    go_to_frame(80)
    assert np.linalg.norm(body.joints()["pelvis"] - hips) < MM
    assert np.linalg.norm(ball_at(ball, [throw.arrival_frame])[0] - room.at(*NEAR)) < 3 * MM
    assert skin_depths(body, ball, np.arange(70, 81, 2)).max() < 5 * MM


def test_an_axe_tumbles_about_its_centre_of_mass(body):
    prop, _ = axe()
    centre = shape_of(prop, "throw").centre
    assert np.linalg.norm(centre - np.mean(prop.bound_box, axis=0)) > 0.03
    throw = body.throw(prop, GOAL, 60, speed=13)
    frames = np.linspace(60, throw.arrival_frame, 40)
    matrices = world_matrices(prop, frames)
    places = transform_points(matrices, centre) + np.outer(
        ((frames - 60) / 24) ** 2 / 2, (0, 0, 9.81)
    )
    assert np.abs(places - np.linspace(places[0], places[-1], 40)).max() < 2 * MM
    turns = matrices[1:, :3, :3] @ np.linalg.inv(matrices[:-1, :3, :3])
    assert np.arcsin(turns[:, 2, 1]).sum() > np.pi  # End over end, and forwards.


def test_the_centre_of_mass_of_an_open_mesh_is_its_surfaces():
    points = np.array([(0.0, 0, 0), (3, 0, 0), (0, 3, 0), (0, 0, 3)])
    closed = np.array([(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)])
    np.testing.assert_allclose(centre_of_mass(points, closed), 0.75)
    np.testing.assert_allclose(centre_of_mass(points, closed[:, ::-1]), 0.75)
    np.testing.assert_allclose(centre_of_mass(points, closed[:1]), (1, 1, 0))


def test_a_style_of_the_first_format_is_delivered_as_the_shipped_hard_ones():
    old, shipped = (
        read_style(ROOT / "tests/stored/throw_style_1.json").halves["upper"],
        half_named("upper", "HIGH"),
    )
    assert old.own_delivery is None
    times, plain = np.linspace(-1, 1, 99), replace(shipped, own_delivery=None).delivery
    np.testing.assert_allclose(shipped.delivery.wrist_at(times), plain.wrist_at(times), atol=1e-9)
    np.testing.assert_allclose(
        shipped.delivery.forearm_at(times), plain.forearm_at(times), atol=1e-9
    )
    assert old.delivery.fingers == shipped.delivery.fingers == overarm(old.events, 1).fingers


def test_the_delivery_of_a_file_moves_the_wrist(body, tmp_path):
    data, ball = json.loads((ROOT / "presets/throws/underarm.json").read_text()), red_ball()
    file, bends = tmp_path / "style.json", []
    for degrees in (-30, 20):
        data["delivery"]["wrist"] = [[0, degrees]]
        file.write_text(json.dumps(data))
        body.throw(ball, NEAR, 50, upper=file)
        go_to_frame(50)
        bends.append(np.degrees(body.pose.angles["wrist_bend.R"]))
    np.testing.assert_allclose(bends, (-30, 20), atol=4)
    for name, value in (
        ("hands", 3),
        ("roll", [0, 0, 0]),
        ("wrist", [[1, 0], [0, 0]]),
        ("lob", "x"),
    ):
        file.write_text(json.dumps(data | {"delivery": data["delivery"] | {name: value}}))
        with pytest.raises(FormatError, match=name):
            body.throw(ball, NEAR, 50, upper=file)


@pytest.mark.long
def test_learning_finds_a_toss_and_may_take_a_shipped_ones_name():
    shared_data("throws/more")
    actor = recorded_bodies("33_01")["33_01"]
    kinds = {}
    for name, frame in (("Underarm", 57), ("Over", 391), ("Both", 333)):
        upper, lower = read_style(
            api.learn_throw(name, [(actor, (frame - 10, frame + 10))])
        ).halves.values()
        assert upper.delivery.is_toss
        assert lower.stands
        kinds[name] = upper.delivery.hands, bool(upper.at(np.zeros(1))["wrist.R"][0, 2] > 0)
    assert kinds == {"Underarm": (1, False), "Over": (1, True), "Both": (2, False)}
    assert [each.upper() for each in api.throw_styles()].count("UNDERARM") == 1
    with pytest.raises(ThrowError, match="both hands"):
        api.learn_throw("Mixed", [(actor, (47, 67)), (actor, (323, 343))])


def test_a_throw_with_both_hands_needs_both_free(body):
    ball, other = red_ball(0.11), red_ball()
    body.hands["L"].grip(other)
    body.hands["L"].pick_up(other, frame=5)
    before, pose = whole_state(), sampled(body, np.array([50.0]))
    with pytest.raises(ThrowError, match="The other hand holds"):
        body.throw(ball, NEAR, 60, upper="CHEST_PASS")
    assert whole_state() == before
    np.testing.assert_allclose(sampled(body, np.array([50.0])), pose, atol=1e-6)


def test_a_stored_style_of_the_second_format_opens_whole():
    upper, lower = read_style(ROOT / "tests/stored/throw_style_2.json").halves.values()
    assert (upper.delivery.hands, upper.delivery.is_toss, lower.stands) == (2, True, True)
    assert np.degrees(upper.delivery.forearm[:, 1]).tolist() == pytest.approx([0, -30, 0])
