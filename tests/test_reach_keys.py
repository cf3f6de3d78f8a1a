"""A keyed reach, measured frame by frame."""

import bpy
import numpy as np
import pytest
from support import (
    FAR,
    LOW,
    MM,
    NEAR,
    add_ball,
    keyed_frames,
    keys_of,
    make_body,
    place,
    shared_data,
)

from natural_hand.api.body.handle import poser_of
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.rig.errors import BadValueError


def played(frames, measure):
    found = []
    for frame in frames:
        go_to_frame(frame)
        found.append(measure())
    return np.array(found)


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "target"), [("MALE", NEAR), ("MALE", FAR), ("FEMALE", LOW), ("rocketbox", LOW)]
)
def test_the_path_is_curved_and_bell_shaped_on_planted_feet(name, target):
    if name == "rocketbox":
        shared_data("characters")
    body = make_body(name)
    start = place(body)
    first, last = body.key_reach(target).frames
    frames = np.arange(first, last + 0.1, 0.5)
    path = played(frames, lambda: place(body))
    np.testing.assert_allclose(path[[0, -1]], [start, target], atol=2 * MM)
    speeds = np.linalg.norm(np.diff(path[::2], axis=0), axis=1)
    assert 0.3 < speeds.argmax() / len(speeds) < 0.5
    assert max(speeds[0], speeds[-1]) < 0.15 * speeds.max()
    assert 1.01 < speeds.sum() / np.linalg.norm(path[-1] - path[0]) < 1.5
    toes = played(frames, lambda: [body.joints()[f"toes.{side}"] for side in "LR"])
    assert np.linalg.norm(toes - toes[0], axis=2).max() < 2 * MM
    turns = played(frames[::2], lambda: puppet_turns(body))
    cosines = (np.einsum("fsij,fsij->fs", turns[1:], turns[:-1]) - 1) / 2
    assert np.degrees(np.arccos(cosines.min())) < 25


def puppet_turns(body):
    return poser_of(body).motions()[:, :3, :3]


def test_the_gaze_leads_and_the_hand_opens(body):
    body.hands["R"].apply_posture("FIST")
    target = (-0.6, -0.3, 1.2)
    assert body.key_reach(target, duration=20).frames == (1, 21)
    twist = played((9, 21), lambda: body.pose.angles["neck_twist"])
    gone = played((1, 9, 21), lambda: place(body))
    assert twist[0] / twist[1] > 0.8
    assert np.linalg.norm(gone[1] - gone[0]) < 0.5 * np.linalg.norm(gone[2] - gone[0])
    tips = played((1, 14), lambda: body.hands["R"].landmarks()[[0, 8]])
    closed, opened = np.linalg.norm(tips[:, 1] - tips[:, 0], axis=1)
    assert opened > closed + 0.05


def test_a_further_target_takes_longer_at_any_frame_rate(body, scene):
    def seconds(target, rate):
        scene.render.fps = rate
        scene.frame_set(1)
        first, last = body.key_reach(target).frames
        assert keyed_frames(body.rig)[-1] == last  # The earlier reach is gone.
        return (last - first) / rate

    assert 0.5 < seconds((-0.3, -0.2, 1.0), 24) < seconds(FAR, 24) < 1.6
    assert seconds(FAR, 60) == pytest.approx(seconds(FAR, 24), abs=0.04)


@pytest.mark.parametrize("target", [NEAR, LOW])
def test_a_reach_ends_in_a_grip(body, scene, target):
    ball = add_ball(np.array(target))
    last = body.key_reach(ball, grip=True).frames[1]
    assert body.hands["R"].held(last) == [ball]
    places = played((1, last - 1, last), lambda: ball.matrix_world.translation.copy())
    np.testing.assert_allclose(places, [target] * 3, atol=MM)
    tips = body.hands["R"].landmarks()[[4, 8, 12]]
    assert np.linalg.norm(tips - target, axis=1).max() < 0.035 + 0.02
    body.key_reach((-0.3, -0.3, 1.5))
    scene.frame_set(100)
    assert np.linalg.norm(np.array(ball.matrix_world.translation) - (-0.3, -0.3, 1.5)) < 0.04


def test_keys_of_the_user_are_not_overwritten_unasked(body):
    body.insert_keys(10)
    body.insert_keys(90)
    before = keys_of(body.rig)
    body.key_reach(NEAR)
    body.moves()[0].remove()
    assert body.key_reach((0, -5, 1)).frames is None
    assert keys_of(body.rig) == before
    assert body.key_reach(NEAR, replace=True).frames
    assert {key for key in before if key[2] == 90} < keys_of(body.rig)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"duration": 0}, "from 2 to 1,000"), ({"grip": True}, "must be an object")],
)
def test_a_bad_reach_keys_nothing(body, arguments, message):
    with pytest.raises(BadValueError, match=message):
        body.key_reach(NEAR, **arguments)
    assert not bpy.data.actions
