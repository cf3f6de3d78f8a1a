"""The trackers' own layouts, and what people add to them. Any other warning fails a test."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recordings import (
    assert_hands,
    reader,
    text,
    with_xr_joints,
    xyz,
    y_up,
)
from takes import FRAMES, IMAGE, LEFT, LEFT_IMAGE, RIGHT, WORLD, columns, flat, seen, with_gaps

from natural_hand import api
from natural_hand.rig.kinematics.transforms import rotation

pytestmark = pytest.mark.filterwarnings("error")
RANDOM = np.random.default_rng(0)
POSE, FACE = RANDOM.random((FRAMES, 33, 4)), RANDOM.normal(0.5, 0.04, (FRAMES, 468, 3))
XR_NAMES = [
    "wrist",
    *(f"thumb-{j}" for j in ("metacarpal", "phalanx-proximal", "phalanx-distal", "tip")),
    *(
        f"{finger}-finger-{joint}"
        for finger in ("index", "middle", "ring", "pinky")
        for joint in (
            "metacarpal",
            "phalanx-proximal",
            "phalanx-intermediate",
            "phalanx-distal",
            "tip",
        )
    ),
]
WEBXR, OPENXR = (with_xr_joints(y_up(RIGHT), palm=palm) for palm in (False, True))


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


@pytest.fixture
def right(read):
    """What the clean file of the right hand's image gives."""
    (found,) = read(IMAGE)
    assert (found.side, found.is_metric, found.up) == ("R", False, "-Y")
    return found.landmarks


def matrices(points):
    """By columns, as WebXR fills them."""
    whole = np.tile(np.eye(4), (*points.shape[:-1], 1, 1))
    whole[..., :3, :3] = rotation((0.6, 0, 0.8), points[..., 0] * 20)
    whole[..., 3, :3] = points
    return whole.reshape(*points.shape[:-1], 16)


def quaternions(points):
    some = np.random.default_rng(1).normal(size=(*points.shape[:-1], 4))
    return some / np.linalg.norm(some, axis=-1, keepdims=True)


@settings(max_examples=25)
@given(
    place=st.integers(0, 63) | st.sampled_from([0, 63]),
    classes=st.sampled_from([[0], [7], [0, 0, 0, 1, 1, 1], ["A", "L", "R"], [3] * 9 + ["B"] * 3]),
    header=st.sampled_from([None, "{}", "{}.0", "feature_{}"]),
    first=st.integers(0, 1),
    frames=st.sampled_from([1, 2, FRAMES]),
)
def test_a_class_may_be_in_any_column_under_any_header(read, place, classes, header, first, frames):
    rows = flat(IMAGE)[:frames].tolist()
    for number, row in enumerate(rows):
        row.insert(place, classes[number * len(classes) // FRAMES])
    names = [[header.format(n + first) for n in range(64)]] if header else []
    assert_hands(read(text(names + rows)), R=read(IMAGE[:frames])[0].landmarks)


@pytest.mark.parametrize(
    "rows",
    [
        [
            [
                "elbow_x",
                "elbow_y",
                "elbow_z",
                "wrist_x",
                "wrist_y",
                "wrist_z",
                *columns("hand_{n}_{axis}"),
            ],
            *flat(POSE[:, :2, :3], IMAGE),
        ],
        [[*columns("pose_{axis}{n}", 33), *columns("RH_{axis}{n}")], *flat(POSE[..., :3], IMAGE)],
        [[*columns("{axis}_face_{n}", 468), *columns("{axis}_right_hand_{n}")], *flat(FACE, IMAGE)],
        [[*columns("lm{n}p{axis}"), *columns("lm{n}rot{axis}")], *flat(IMAGE, POSE[:, :21, :3])],
        [columns("{axis}{n}", 543), *flat(POSE[..., :3], FACE, IMAGE * 0, IMAGE)],
        [[*columns("h0_{axis}{n}"), *columns("h1_{axis}{n}")], *flat(IMAGE)],
        [[*"xyz"] * 21, *flat(IMAGE)],
        [columns("L{n}_{axis}"), *flat(IMAGE)],
        [[n // 3 for n in range(63)], *flat(IMAGE)],
        flat(POSE[:, :2, :3], IMAGE),
        flat(np.dstack([IMAGE, POSE[:, :21, :1]])),
        flat(POSE, FACE, IMAGE * 0, IMAGE),
        [[f'"{tuple(point)}"' for point in frame] for frame in IMAGE.tolist()],
        [["time", "hand", *"xyz"], *([f, 0, *p] for f in range(FRAMES) for p in IMAGE[f])],
        [[f, n, *p] for f in range(FRAMES) for n, p in enumerate(IMAGE[f])],
        [
            ["image", "id", *"xyz"],
            *([f"{f}.jpg", n, *p] for f in range(FRAMES) for n, p in enumerate(IMAGE[f])),
        ],
        [
            ["frame", "point", *"xyz"],
            *([f, f"lm_{n}", *IMAGE[f, n]] for n in range(21) for f in range(FRAMES)),
        ],
    ],
    ids=range(17),
)
def test_a_hand_is_found_among_other_columns(read, right, rows):
    assert_hands(read(text(rows)), R=right)


def test_holistic_in_every_order_with_frames_that_lack_a_hand(read):
    left, right = with_gaps(LEFT_IMAGE, 0, 1, 2), with_gaps(IMAGE, 2, 7)
    expected = {each.side: each.landmarks for each in read(np.stack([left, right], axis=1))}
    kaggle = np.hstack([FACE, left, POSE[..., :3], right])
    parts = {"face": FACE, "left_hand": left, "pose": POSE[..., :3], "right_hand": right}
    long = [
        [f + 20, f"{f}-{part}-{n}", part, n, *("" if np.isnan(v) else v for v in point)]
        for f in range(FRAMES)
        for part, points in parts.items()
        for n, point in enumerate(points[f, :40].tolist())
    ]
    keys = {"pose": POSE[..., :3], "leftHand": left, "rightHand": right}
    results = [
        {f"{key}Landmarks": [] if np.isnan(p[f]).any() else [xyz(p[f])] for key, p in keys.items()}
        for f in range(FRAMES)
    ]
    for content, suffix in (
        (np.nan_to_num(flat(POSE, FACE, left, right)), ".npy"),
        (np.nan_to_num(flat(POSE, left, right)).tolist(), ".json"),
        (np.hstack([POSE[..., :3], FACE, left, right]), ".npy"),
        (kaggle, ".npy"),
        (np.hstack([POSE[..., :3] * 0, FACE * 0, left, right]), ".npy"),
        (np.hstack([FACE * 0, left, POSE[..., :3] * 0, right]), ".npy"),
        (text([["frame", "row_id", "type", "landmark_index", *"xyz"], *long]), ".csv"),
        (results, ".json"),
    ):
        assert_hands(read(content, suffix), **expected)
    assert seen(read(flat(POSE, FACE, IMAGE * 0, IMAGE)[3])) == {"R": 1}
    with pytest.raises(api.NaturalHandError, match="holds no hand"):
        read(flat(POSE, FACE, IMAGE * 0, IMAGE * 0))


def test_two_hands_in_flat_rows_of_any_length(read):
    both, one = flat(LEFT, RIGHT).tolist(), flat(RIGHT).tolist()
    assert_hands(read(both, ".json"), L=LEFT, R=RIGHT)
    assert_hands(read([xyz(each) for each in np.hstack([RIGHT, LEFT])], ".json"), L=LEFT, R=RIGHT)
    ragged, left = one[:7] + both[7:], with_gaps(LEFT, *range(7))
    assert_hands(read(ragged, ".json"), L=left, R=RIGHT)
    assert_hands(read(text([*row, "wave"] for row in ragged)), L=left, R=RIGHT)
    assert_hands(read(text(flat([1] * FRAMES, LEFT, [2] * FRAMES, RIGHT))), L=LEFT, R=RIGHT)
    assert_hands(read(np.stack([LEFT, RIGHT])), L=LEFT, R=RIGHT)


def _poses(frame):
    return [
        {
            "pose": {"orientation": dict(zip("xyzw", (0, 0, 0, 1), strict=True)), "position": p},
            "radius": 0.01,
        }
        for p in xyz(frame)
    ]


@pytest.mark.parametrize(
    "content",
    [
        np.dstack([quaternions(OPENXR), OPENXR]),
        np.dstack([OPENXR, quaternions(OPENXR)]),
        np.dstack([OPENXR * 0, np.ones((FRAMES, 26, 1)), OPENXR, OPENXR[..., :1] * 0 + 0.01]),
        OPENXR[:, [1, 0, *range(2, 26)]],
        matrices(WEBXR).reshape(FRAMES, 25, 4, 4).swapaxes(2, 3),
        text(flat(np.dstack([quaternions(OPENXR), OPENXR]))),
        np.dstack([quaternions(OPENXR), OPENXR]).tolist(),
        [{"jointLocations": _poses(frame)} for frame in OPENXR],
        [
            {
                "rightHand": {
                    "isActive": 1,
                    "joints": [{"p": "{},{},{},0,0,0,1".format(*p)} for p in f],
                }
            }
            for f in OPENXR
        ],
        flat(matrices(WEBXR)).tolist(),
        [
            {"handedness": "right", "poses": dict(enumerate(f))}
            for f in flat(matrices(WEBXR)).tolist()
        ],
        [
            {n: {"transform": {"matrix": m}} for n, m in zip(XR_NAMES, f, strict=True)}
            for f in matrices(WEBXR).tolist()
        ],
        [
            [{"jointName": n, "position": p} for n, p in zip(XR_NAMES, xyz(f), strict=True)][::-1]
            for f in WEBXR
        ],
        text(
            [
                ["Joint", "Position_X", "Position_Y", "Position_Z"],
                *(
                    [n.upper().replace("-", ""), *p]
                    for f in WEBXR
                    for n, p in zip(XR_NAMES, f, strict=True)
                ),
            ]
        ),
    ],
    ids=range(14),
)
def test_a_headsets_joints_are_y_up_however_they_are_written(read, content):
    assert_hands(read(content, ".csv" if isinstance(content, str) else ".json"), R=RIGHT)


def leap_frame(number):
    points = (y_up(RIGHT[number]) * 1000).tolist()
    names = ("mcpPosition", "pipPosition", "dipPosition", "btipPosition")
    return {
        "hands": [{"id": 3, "type": "right", "direction": [0, 0, -1], "wrist": points[0]}],
        "pointables": [
            {
                "id": 30 + n,
                "handId": 3,
                "type": n,
                **dict(zip(names, points[1 + 4 * n :], strict=False)),
            }
            for n in range(5)
        ],
        "timestamp": 5_000_000 + 10_000 * number,
    }


@pytest.mark.parametrize("suffix", [".json", ".log"])
def test_a_leap_sockets_log(read, suffix):
    event = {"event": {"state": {"attached": True}, "type": "deviceEvent"}}
    messages = [{"serviceVersion": "2.3.1", "version": 6}, event, *map(leap_frame, range(FRAMES))]
    log = "\n".join(map(json.dumps, [*messages[:6], event, *messages[6:]]))
    captures = read(log, suffix)
    assert_hands(captures, R=RIGHT)
    assert (captures[0].rate, captures[0].units) == (pytest.approx(100), "MM")
    with pytest.warns(api.NaturalHandWarning, match="last line is cut short"):
        assert_hands(read(log[:-50], suffix), R=RIGHT[:-1])


@pytest.mark.parametrize(
    "content",
    [
        [
            {"landmarks": [xyz(i)], "worldLandmarks": [xyz(w)]}
            for i, w in zip(IMAGE, WORLD, strict=True)
        ],
        [
            {"rightHandLandmarks": xyz(i), "rightHandWorldLandmarks": xyz(w)}
            for i, w in zip(IMAGE, WORLD, strict=True)
        ],
        text([[*columns("{axis}{n}"), *columns("world_{axis}{n}")], *flat(IMAGE, WORLD)]),
        text(
            [
                ["frame", "landmark", "x (px)", "y (px)", "x (m)", "y (m)", "z (m)"],
                *(
                    [f, n, *IMAGE[f, n, :2] * (640, 480), *WORLD[f, n]]
                    for f in range(FRAMES)
                    for n in range(21)
                ),
            ]
        ),
    ],
    ids=range(4),
)
def test_world_landmarks_stand_upright_and_travel_as_the_image_shows(read, content):
    (found,) = read(content, ".csv" if isinstance(content, str) else ".json")
    assert (found.side, found.is_metric) == ("R", True)
    np.testing.assert_allclose(
        found.landmarks - found.landmarks[:, :1], RIGHT - RIGHT[:, :1], atol=1e-6
    )
    assert np.ptp(RIGHT[:, 0], axis=0).max() > 0.09
    np.testing.assert_allclose(found.landmarks[:, 0], RIGHT[:, 0], atol=0.012)


def test_world_landmarks_alone_stand_upright(read):
    (found,) = read(WORLD)
    np.testing.assert_allclose(
        found.landmarks - found.landmarks[:, :1], RIGHT - RIGHT[:, :1], atol=1e-6
    )


def test_an_image_stays_one_off_its_edge_in_pixels_and_from_its_wrist(read, right):
    off = IMAGE.copy()
    off[3] -= (0.8, 0, 0)
    assert not read(off)[0].is_metric
    assert_hands(read(IMAGE * (640, 480, 640)), R=right)
    with pytest.warns(api.NaturalHandWarning, match="taken as 640 wide"):
        assert_hands(read(IMAGE * (640, 480, 1)), R=right)
    with pytest.warns(api.NaturalHandWarning, match="no real size and no travel"):
        assert_hands(read((IMAGE - IMAGE[:, :1]) * 3), R=right - right[:, :1])


CONFIDENT = np.dstack([IMAGE[..., :2], RANDOM.uniform(0.4, 0.95, (FRAMES, 21))])


@pytest.mark.parametrize(
    "content",
    [
        {
            "people": [
                {
                    "pose_keypoints_2d": POSE[0, :25, :3].ravel().tolist(),
                    "hand_right_keypoints_3d": [],
                    "hand_right_keypoints_2d": (CONFIDENT[0] * (640, 480, 1)).ravel().tolist(),
                }
            ]
        },
        CONFIDENT,
        CONFIDENT * (640, 480, 1),
        IMAGE * (1, 1, 0),
        IMAGE[..., :2],
        [[{"x": x, "y": y, "score": c} for x, y, c in frame] for frame in CONFIDENT.tolist()],
        text(flat([4] * FRAMES, (IMAGE - IMAGE[:, :1])[..., :2])),
        text(flat(IMAGE[..., :2], LEFT_IMAGE[..., :2])),
        text([["frame", "joint", "x", "y", "confidence"], [0, 0, 1, 2, 0.5]]),
    ],
    ids=range(9),
)
def test_a_file_with_no_depth_is_refused_for_that(read, content):
    with pytest.raises(api.NaturalHandError, match="cannot be fitted without depth"):
        read(content, ".csv" if isinstance(content, str) else ".json", side="R")


def test_what_lies_beside_a_hand_in_json_is_not_taken_for_one(read):
    frames = [
        {"pose": {"landmarks": xyz(POSE[f, :, :3])}, "body": POSE[f, :25, :3].tolist(),
         "weights": POSE[f].ravel()[:63].tolist(), "head": [0, 1, 2], "headPosition": [0, 1, 2],
         "right": {"landmarks": xyz(RIGHT[f]) if f else []}, "hands": []}
        for f in range(FRAMES)
    ]  # fmt: skip
    document = {"counts": list(range(63)), "take": frames}
    assert_hands(read(document, ".json"), R=with_gaps(RIGHT, 0))


def test_a_log_with_rows_for_frames_without_a_hand_and_three_spaces(read):
    names = ["frame_index", "timestamp_ms", "tracked", "hand_index", "handedness", "landmark_index"]
    names += [*columns("normalized_{axis}", 1), "pixel_x", "pixel_y", *columns("world_{axis}_m", 1)]
    rows = [[f, 20 * f, "false", -1, *[""] * 10] for f in range(70)]
    rows += [
        [70 + f, 1400 + 20 * f, "true", 0, "Right", n, *p, *(p[:2] * 500).round(), *WORLD[f, n]]
        for f in range(FRAMES)
        for n, p in enumerate(IMAGE[f])
    ]
    (found,) = read(text([names, *rows]))
    assert found.summary == "82 frames (12 seen), 50 a second, metres, -Y up"
    np.testing.assert_allclose(found.landmarks[70:], RIGHT, atol=0.012)


def test_a_depth_whose_name_lacks_the_others_unit(read, right):
    names = [f"{name}_{n}" for n in range(21) for name in ("x_px", "y_px", "z")]
    assert_hands(read(text([names, *flat(IMAGE * (640, 480, 640))])), R=right)


def test_frames_under_their_numbers(read):
    frames = {str(f): [xyz(RIGHT[f])] if f > 1 else [] for f in range(FRAMES)}
    assert_hands(read(frames, ".json"), R=with_gaps(RIGHT, 0, 1))
