"""Reading recordings as trackers write them and as people save them."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import assert_hands, reader, short_clip, text, with_xr_joints, xyz, y_down, y_up
from support import shared_data

from natural_hand import api
from natural_hand.rig.capture import capture

pytestmark = pytest.mark.filterwarnings("error")
RIGHT = short_clip()
LEFT = RIGHT * (-1, 1, 1)
FINGER_NAMES = ("INDEX_FINGER", "MIDDLE_FINGER", "RING_FINGER", "PINKY")
NAMES = [
    "WRIST",
    *(f"THUMB_{joint}" for joint in ("CMC", "MCP", "IP", "TIP")),
    *(f"{name}_{joint}" for name in FINGER_NAMES for joint in ("MCP", "PIP", "DIP", "TIP")),
]


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


def wide(names=range(21), pattern="{axis}{name}", points=RIGHT):
    header = ["frame", *(pattern.format(axis=a, name=name) for name in names for a in "xyz")]
    return [header, *([n, *row.ravel().tolist()] for n, row in enumerate(points))]


def long(names=range(21)):
    return [
        ["time", "hand", "landmark", "x", "y", "z", "visibility"],
        *(
            [frame / 50, side, name, *points[frame, number].tolist(), 0.9]
            for frame in range(len(RIGHT))
            for side, points in (("Right", RIGHT), ("Left", LEFT))
            for number, name in enumerate(names)
        ),
    ]


@given(
    table=st.sampled_from([wide, long]),
    delimiter=st.sampled_from(",;\t"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    case=st.sampled_from([str.upper, str.lower, str.title]),
    title=st.sampled_from(["", "sep=;", "Prise n° 3, hand x, y and z; 2 hands", "# comment"]),
    seed=st.integers(0, 99),
)
def test_a_table_reads_the_same_however_it_was_saved(
    read, table, delimiter, decimal, encoding, newline, case, title, seed
):
    rows = table()
    rows[0] = list(map(case, rows[0]))
    order = np.random.default_rng(seed).permutation(len(rows[0]))
    quote = '"{}"' if decimal == delimiter else "{}"
    rows = [[quote.format(str(row[n]).replace(".", decimal)) for n in order] for row in rows]
    rows.insert(3, [""] * (seed % 2 * len(order)))
    captures = read(title + newline * 2 + text(rows, delimiter, newline), encoding=encoding)
    assert_hands(captures, R=RIGHT, **({"L": LEFT} if table is long else {}))


@pytest.mark.parametrize(
    "rows",
    [
        wide(pattern="{name}_{axis}"),
        wide(pattern="landmark_{name}.{axis} (m)"),
        wide(range(1, 22)),
        wide(NAMES, "{name}_{axis}"),
        wide(NAMES, "right_hand_{name}_{axis}"),
        wide(range(25), points=with_xr_joints(y_up(RIGHT), palm=False) * 1000),
        wide(range(26), points=with_xr_joints(y_up(RIGHT), palm=True) * 100),
        wide()[1:],
        [wide()[0], ["", *["(m)"] * 63], *wide()[1:]],
        [row[1:] for row in wide()[1:]],
        [[*row, "label" if number == 0 else "LR"[number % 2]] for number, row in enumerate(wide())],
    ],
)
def test_columns_in_any_naming(read, rows):
    assert_hands(read(text(rows)), R=RIGHT)


def test_two_hands_named_joints_and_times(read):
    captures = read(text(long(NAMES)))
    assert_hands(captures, L=LEFT, R=RIGHT)
    assert captures[0].times == pytest.approx(np.arange(8) / 50)
    both = zip(
        wide(pattern="R_{name}{axis}"), wide(pattern="L_{name}{axis}", points=LEFT), strict=True
    )
    assert_hands(read(text(one + other[1:] for one, other in both)), L=LEFT, R=RIGHT)


def test_empty_cells_zeros_and_skipped_frames_are_gaps(read):
    rows, expected = wide(), RIGHT.copy()
    rows[2][5], rows[4][1:], rows[5][1:] = "", [""] * 63, [0] * 63
    del rows[7]
    expected[1, 1] = expected[3] = expected[4] = expected[6] = np.nan
    assert_hands(read(text(rows)), R=expected)


def test_a_hand_that_is_mislabelled_for_a_frame_stays_one_hand(read):
    labels = ["Right", None, "Right", "Left", *["Right"] * 4]
    frames = [
        {"timestamp": str(n * 40), "hands": [{"handedness": labels[n], "landmarks": xyz(each)}]}
        for n, each in enumerate(RIGHT)
    ]
    captures = read(frames, ".json")
    assert_hands(captures, R=RIGHT)
    assert captures[0].times[1] == pytest.approx(0.04)


def _spoiled(row, column, value):
    rows = wide()
    rows[row][column : column + 1] = value
    return text(rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (_spoiled(3, 4, ["oops"]), "row 4, column 'x1': 'oops' is not a number"),
        (_spoiled(3, 4, []), "row 4 has 63 cells instead of 64"),
        (_spoiled(3, 4, [0, 5]), "row 4 has 65 cells"),
        (_spoiled(3, 0, [1]), "rows 3 and 4 are for the same frame"),
        (_spoiled(0, 6, ["x0"]), "row 1 has the column 'x0' twice"),
        (_spoiled(0, 6, ["note"]), "no column for the z of joint 1"),
        (text([row[:-3] for row in wide()]), "run from 0 to 19"),
        (text([[n, *row.T.ravel()] for n, row in enumerate(RIGHT)]), "do not make a hand"),
        (
            text([[c for n, c in enumerate(row) if n % 3 or not n] for row in wide()]),
            "no z columns",
        ),
        (text(wide()[:1]), "no rows"),
        (text(wide(points=RIGHT * 30)), "Give its units"),
        ("", "none of its first"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_table_names_its_row_and_cause(read, content, message):
    with pytest.raises(api.NaturalHandError, match=f"take.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    "document",
    [
        RIGHT.tolist(),
        RIGHT.reshape(8, 63).tolist(),
        {"fps": 25, "Frames": [{"Landmarks": xyz(each)} for each in RIGHT]},
        {"landmarks": with_xr_joints(y_up(RIGHT), palm=True).tolist(), "side": "right"},
        [
            {"hands": [{"handedness": "Right", "joints": dict(zip(NAMES, xyz(f), strict=True))}]}
            for f in RIGHT
        ],
        [
            {"joints": [{"name": n, "position": p} for n, p in zip(NAMES, f.tolist(), strict=True)]}
            for f in RIGHT
        ],
        [
            {
                "landmarks": [xyz(f * 3)],
                "worldLandmarks": [xyz(y_down(f))],
                "handedness": [[{"categoryName": "Right"}]],
            }
            for f in RIGHT
        ],
        "\n".join(json.dumps({"t": n / 30, "landmarks": f.tolist()}) for n, f in enumerate(RIGHT)),
    ],
    ids=range(8),
)
def test_json_of_one_hand(read, document):
    assert_hands(read(document, ".json", "utf-16"), R=RIGHT)


@pytest.mark.parametrize(
    "document",
    [
        {"left": LEFT.tolist(), "right": RIGHT.tolist()},
        {
            "hands": [
                {"side": "R", "frames": RIGHT.tolist()},
                {"side": "L", "frames": LEFT.tolist()},
            ]
        },
        [{"leftHand": xyz(a), "rightHand": xyz(b)} for a, b in zip(LEFT, RIGHT, strict=True)],
        [
            {"multi_hand_landmarks": [xyz(a), xyz(b)][:: 1 if n % 3 else -1]}
            for n, (a, b) in enumerate(zip(LEFT, RIGHT, strict=True))
        ],
        np.stack([RIGHT, LEFT], axis=1).tolist(),
    ],
    ids=range(5),
)
def test_json_of_two_hands(read, document):
    assert_hands(read(document, ".json"), L=LEFT, R=RIGHT)


def test_arrays_of_any_shape(read):
    for array in (RIGHT, RIGHT.reshape(8, 63), with_xr_joints(y_up(RIGHT), palm=False)):
        assert_hands(read(array), R=RIGHT)
    assert_hands(read(RIGHT[2].ravel()), R=RIGHT[2:3])
    for shape in ((8, 2, 21, 3), (8, 42, 3), (8, 126)):
        assert_hands(read(np.stack([LEFT, RIGHT], axis=1).reshape(shape)), L=LEFT, R=RIGHT)


def test_options_settle_what_the_data_cannot(read):
    with pytest.warns(api.NaturalHandWarning, match="5.67 cm long"):
        (found,) = read(y_up(RIGHT) * 30, units="CM", up="Y", rate=100)
    np.testing.assert_allclose(found.landmarks, RIGHT * 0.3, atol=1e-9)
    assert found.times[-1] == pytest.approx(0.07)
    assert_hands(read(LEFT, side="R"), R=RIGHT)
    flat = RIGHT[:1] * 0
    flat[0, 1:, :2] = [
        (x, 0.09 + 0.03 * n - 0.05 * (x < -0.03))
        for x in (-0.04, -0.02, 0, 0.02, 0.04)
        for n in range(4)
    ]
    with pytest.raises(api.NaturalHandError, match="Give its side"):
        read(flat)
    with pytest.raises(api.NaturalHandError, match="Unknown units"):
        read(RIGHT, units="feet")


def test_image_coordinates_lose_their_aspect(read):
    centred = RIGHT - RIGHT[:, :1]
    image = centred[..., [0, 2, 1]] * (1.2, -1.2 * 16 / 9, 1.2) + (0.5, 0.6, 0)
    (found,) = read(image)
    assert (found.side, found.is_metric) == ("R", False)
    np.testing.assert_allclose(found.landmarks - found.landmarks[:, :1], centred, atol=0.004)


@pytest.mark.parametrize(
    ("content", "suffix", "message"),
    [
        (np.array([{"a": 1}]), ".npy", "no plain array"),
        (np.zeros((4, 20, 3)), ".npy", r"shape \(4, 20, 3\)"),
        (np.zeros((4, 21, 3)), ".npy", "holds no hand"),
        (np.array(["x"]), ".npy", "must hold numbers"),
        ("cos\nsystem\n", ".npy", "not in numpy's"),
        ("[" * 100_000, ".json", "nested more than 32"),
        ("[" * 40 + "]" * 40, ".json", "nested more than 32"),
        ('{"frames": [1,', ".json", "not valid JSON.*line 1"),
        (str(RIGHT.tolist())[1:], ".json", "not valid JSON"),
        ({"frames": RIGHT[:, :20].tolist()}, ".json", r"frames\[0\] has 20 joints"),
        ([[*RIGHT[0, :20].tolist(), ["a", 1, 2]]], ".json", "not three numbers"),
        ({"frames": [{"pointables": [], "hands": 3}]}, ".json", "frame 1 is not a Leap frame"),
    ],
    ids=range(12),
)
def test_what_is_no_recording_is_refused(read, content, suffix, message):
    with pytest.raises(api.NaturalHandError, match=message):
        read(content, suffix)


def test_limits(read, monkeypatch, tmp_path):
    with pytest.raises(api.NaturalHandError, match="more than 5,000,000 frames"):
        read(_spoiled(8, 0, [10**9]))
    with pytest.raises(api.NaturalHandError, match="no such file"):
        api.read_capture(tmp_path / "none.csv")
    monkeypatch.setattr(capture, "LARGEST_FILE", 100)
    with pytest.raises(api.NaturalHandError, match="larger than 100 bytes"):
        read(RIGHT)


@pytest.mark.parametrize(
    ("name", "sides", "frames", "seconds"),
    [
        ("leap/grab.json", "R", 374, 3.3),
        ("leap/pinch-57fps.json", "R", 133, 2.35),
        ("quest_webxr_handy/Handy-poses-right.json", "R", 55, None),
        ("dex_retargeting/human_joint_right.npy", "R", 621, None),
        ("contactpose/full1_use_camera.json", "LR", 1, None),
        ("contactpose/full28_use_light_bulb.json", "R", 1, None),
    ],
)
def test_real_recordings(name, sides, frames, seconds):
    captures = api.read_capture(shared_data(f"hand_motion/{name}"))
    assert "".join(each.side for each in captures) == sides
    for each in captures:
        assert each.landmarks.shape == (frames, 21, 3)
        assert 0.06 < np.linalg.norm(each.landmarks[0, 9] - each.landmarks[0, 0]) < 0.12
        assert (each.times is None) if seconds is None else abs(each.times[-1] - seconds) < 0.01
