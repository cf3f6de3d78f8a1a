"""Made-up recordings of a hand, whose truth is known."""

import json
from functools import cache

import numpy as np

from natural_hand import api
from natural_hand.rig.anatomy.hand.default import default_table
from natural_hand.rig.anatomy.hand.model import HandModel
from natural_hand.rig.anatomy.hand.pose import pose_array
from natural_hand.rig.kinematics.curve import monotone_spline
from natural_hand.rig.kinematics.transforms import rotation

DEFAULT = HandModel(default_table().without_motors())
SHAPES = ("HALT", "CUP", "FIST", "PINCH_INDEX", "CLAW", "POINT", "GRASP")


def values_of(poses):
    return np.array([pose_array(pose, DEFAULT.mechanism.controls) for pose in poses])


def performance(names=SHAPES, frames=90, model=DEFAULT):
    """The controls and the landmarks of a right hand that travels through some postures."""
    keys = values_of(map(api.posture_pose, names))
    values = monotone_spline(np.linspace(0, 1, len(keys)), keys, np.linspace(0, 1, frames))
    way = np.linspace(0, 1, frames)
    turned = model.landmarks(values) @ rotation((0.6, 0, 0.8), way).transpose(0, 2, 1)
    return values, turned + np.outer(way, (0.1, 0.05, -0.03))[:, None] + (0.2, -0.1, 0.3)


@cache
def short_clip():
    return performance(frames=8)[1].round(5)


def with_xr_joints(landmarks, *, palm):
    """The 25 joints of WebXR, or the 26 of OpenXR."""
    joints = landmarks
    for knuckle in (17, 13, 9, 5):
        joints = np.insert(joints, knuckle, 0.7 * landmarks[:, 0] + 0.3 * landmarks[:, knuckle], 1)
    return np.insert(joints, 0, landmarks[:, [0, 9]].mean(axis=1), 1) if palm else joints


def jitter(landmarks):
    return np.sqrt((np.diff(landmarks, 2, axis=0) ** 2).sum(axis=2).mean())


def y_up(landmarks):
    """On the axes of a headset."""
    return landmarks[..., [0, 2, 1]] * (1, 1, -1)


def y_down(landmarks):
    """On the axes of a camera."""
    return landmarks[..., [0, 2, 1]] * (1, -1, 1)


def in_image(landmarks, aspect=4 / 3):
    """As MediaPipe gives them, from a camera that sees 60 degrees and looks along Y."""
    points = y_down(landmarks)
    span = points[..., 2].mean(axis=1)[:, None, None] / 0.87
    return (points - points[:, :1] * (0, 0, 1)) / span * (1, aspect, 1) + (0.5, 0.5, 0)


def in_world(landmarks):
    """As MediaPipe's world landmarks: round the middle knuckle, on the camera's axes."""
    return y_down(landmarks - landmarks[:, 9:10] + 0.004)


def text(rows, delimiter=",", newline="\n"):
    return "".join(delimiter.join(map(str, row)) + newline for row in rows)


def xyz(points):
    return [dict(zip("xyz", point, strict=True)) for point in points.tolist()]


def reader(folder):
    """Return what saves an array, a document or a text, and reads it as a recording."""

    def written(content, suffix=".csv", encoding="utf-8", **options):
        path = folder / f"take{suffix}"
        if isinstance(content, np.ndarray):
            np.save(path := path.with_suffix(".npy"), content, allow_pickle=True)
        elif suffix == ".json" and not isinstance(content, str):
            path.write_text(json.dumps(content), encoding=encoding)
        else:
            path.write_bytes(content.encode(encoding))
        return api.read_capture(path, **options)

    return written


def assert_hands(captures, **expected):
    assert [each.side for each in captures] == sorted(expected)
    for each in captures:
        np.testing.assert_allclose(each.landmarks, expected[each.side], atol=1e-7)
