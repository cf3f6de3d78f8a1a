"""Which hand and which moment each row of a recording is. Any other warning fails a test."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recordings import (
    assert_hands,
    reader,
    text,
    xyz,
)
from support import shared_data
from takes import FRAMES, LEFT, RIGHT, columns, flat, seen, with_gaps

from natural_hand import api

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


@settings(max_examples=25)
@given(
    order=st.lists(st.booleans(), min_size=FRAMES, max_size=FRAMES),
    wrong=st.sets(st.tuples(st.integers(0, FRAMES - 1), st.booleans()), max_size=2),
    labels=st.sampled_from([("Left", "Right"), ("", "")]),
    has_index=st.booleans(),
    clock=st.sampled_from(["frame", "time"]),
)
def test_two_hands_are_told_apart_in_any_order_despite_wrong_labels(
    read, order, wrong, labels, has_index, clock
):
    rows = [[clock, *["hand_index"] * has_index, "handedness", "landmark", *"xyz"]]
    for frame, is_first in enumerate(order):
        for index, is_right in enumerate((is_first, not is_first)):
            label, points = labels[is_right ^ ((frame, is_right) in wrong)], (LEFT, RIGHT)[is_right]
            keys = [frame if clock == "frame" else frame / 25, *[index] * has_index, label]
            rows += [[*keys, n, *point] for n, point in enumerate(points[frame].tolist())]
    assert_hands(read(text(rows)), L=LEFT, R=RIGHT)


def test_hands_that_take_turns_under_one_index_are_two(read):
    turns = np.vstack([LEFT[:5], RIGHT[5:]])
    expected = {"L": with_gaps(LEFT, *range(5, FRAMES)), "R": with_gaps(RIGHT, *range(5))}
    assert_hands(read(turns), **expected)
    rows = [[f, 0, "Left" if f < 5 else "Right", *turns[f].ravel()] for f in range(FRAMES)]
    assert_hands(
        read(text([["frame", "hand_id", "label", *columns("{axis}{n}")], *rows])), **expected
    )


@pytest.mark.parametrize(
    ("ghost", "label", "message"),
    [
        (RIGHT[3] + 0.3, None, "further hand in 1 frame"),
        (RIGHT[3] + 0.002, "Right", "further hand in 1 frame"),
        (LEFT[3], None, "stray left hand in 1 frame"),
        (LEFT[3], "Left", "stray left hand in 1 frame"),
    ],
    ids=range(4),
)
def test_a_stray_detection_is_left_out_and_reported(read, ghost, label, message):
    frames = [{"hands": [{"type": label and "Right", "points": each}]} for each in RIGHT.tolist()]
    frames[3]["hands"].insert(0, {"type": label, "points": ghost.tolist()})
    with pytest.warns(api.NaturalHandWarning, match=message):
        (found,) = read(frames, ".json")
    np.testing.assert_allclose(found.landmarks, RIGHT, atol=0.003)
    assert message in found.warnings[0]


def timed(times, name="time"):
    rows = ([time, *row] for time, row in zip(times, flat(RIGHT), strict=True))
    return text([[name, *columns("{axis}{n}")], *rows])


def _clock(seconds):
    minutes, second = divmod(seconds, 60)
    return int(minutes // 60 % 24), int(minutes % 60), second


@settings(max_examples=25)
@given(
    written=st.sampled_from(
        [
            lambda s: (
                f"2031-05-0{1 + int(s // 86400)}T" + "{:02}:{:02}:{:06.3f}Z".format(*_clock(s))
            ),
            lambda s: "{:02}:{:02}:{:06.3f}".format(*_clock(s)),
            lambda s: "{:02}:{:02}:{:06.3f}".format(*_clock(s)).replace(".", ":"),
            lambda s: "{1:02}:{2:05.2f}".format(*_clock(s)),
            lambda s: "5/1/2031 {}:{:02}:{:05.2f} {}".format(
                (_clock(s)[0] - 1) % 12 + 1, *_clock(s)[1:], "AP"[_clock(s)[0] // 12] + "M"
            ),
            lambda s: "2031-05-01_{:02}-{:02}-{:09.6f}".format(*_clock(s)),
            lambda s: 1.9e9 + s,
            lambda s: 47_000 + s / 86_400,
            lambda s: round((1.9e9 + s) * 1000),
        ]
    ),
    start=st.sampled_from([0, 3599, 46799, 86399]),
    blank=st.sets(st.integers(0, FRAMES - 1), max_size=2),
    is_json=st.booleans(),
)
def test_times_are_read_from_any_clock_and_blank_ones_filled(read, written, start, blank, is_json):
    times = ["" if n in blank else written(start + n / 4) for n in range(FRAMES)]
    records = [{"timestamp": t, "joints": p} for t, p in zip(times, RIGHT.tolist(), strict=True)]
    captures = read(records, ".json") if is_json else read(timed(times))
    assert_hands(captures, R=RIGHT)
    np.testing.assert_allclose(captures[0].times, np.arange(FRAMES) / 4, atol=1e-4)


def test_frames_are_spread_over_a_slow_clocks_ticks(read):
    captures = read(timed(f"10:00:0{(n + 2) // 4}" for n in range(FRAMES)))
    assert_hands(captures, R=RIGHT)
    np.testing.assert_allclose(captures[0].times, np.arange(FRAMES) / 4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (timed([n % 6 for n in range(FRAMES)], "frame"), "2 takes, which are joined"),
        (timed([n % 6 / 30 for n in range(FRAMES)]), "2 takes, which are joined"),
        (timed([f"10:{n:02}:00" for n in range(FRAMES)]), "60 s apart"),
        (
            text(
                [
                    ["frame", "joint", *"xyz"],
                    *([f, n, *p] for f in range(FRAMES) for n, p in enumerate(RIGHT[f])),
                    [FRAMES - 1, 4, 1, 2, 3],
                ]
            ),
            "too few joints in 1 frame",
        ),
        (timed(["noon"] * FRAMES), "such as 'noon', cannot be read"),
        (timed(range(FRAMES)) + "12,0.1,0.2", "last row, 14, is cut short"),
        (
            text([[*columns("raw_{axis}{n}"), *columns("fine_{axis}{n}")], *flat(RIGHT, RIGHT)]),
            "not those like 'fine_x0'",
        ),
    ],
    ids=range(7),
)
def test_what_is_in_doubt_is_read_with_a_warning(read, content, message):
    with pytest.warns(api.NaturalHandWarning, match=f"take.csv: .*{message}"):
        assert_hands(read(content), R=RIGHT)


def test_json_that_is_a_table_or_has_a_record_for_each_hand(read):
    hands = [
        (f, side, p[f]) for f in range(FRAMES) for side, p in (("Left", LEFT), ("Right", RIGHT))
    ]
    for document in (
        [
            {"frame": f, "hand": side, "id": n, **p}
            for f, side, own in hands
            for n, p in enumerate(xyz(own))
        ],
        [
            {"frame": f, "hand": side, **dict(zip(columns("{axis}{n}"), p.flat, strict=True))}
            for f, side, p in hands
        ],
        [{"t": f / 30 + len(side) / 1e4, "side": side, "points": xyz(p)} for f, side, p in hands],
        {f"frame_{f}": {"hand_0": xyz(LEFT[f]), "hand_1": xyz(RIGHT[f])} for f in range(FRAMES)},
        [
            {"Left Hand": xyz(np.vstack([a, b])), "Right Hand": []}
            for a, b in zip(RIGHT, LEFT, strict=True)
        ],
    ):
        assert_hands(read(document, ".json"), L=LEFT, R=RIGHT)
    assert_hands(read([{"label": "L", "landmarks": xyz(each)} for each in RIGHT], ".json"), R=RIGHT)


def test_snapshots_at_uneven_times_stay_apart(read):
    moments = [0, 900, 901, 1500]
    rows = [
        [f"10:{at // 60:02}:{at % 60:02}", side, *points[n].ravel()]
        for n, at in enumerate(moments)
        for side, points in (("Left", LEFT), ("Right", RIGHT))
    ]
    with pytest.warns(api.NaturalHandWarning, match="900 s apart"):
        captures = read(text([["time", "hand", *columns("{axis}{n}")], *rows]))
    assert_hands(captures, L=LEFT[:4], R=RIGHT[:4])
    assert captures[0].times.tolist() == moments


def test_the_side_shows_with_some_fingers_unseen(read):
    for first in (1, 5, 13, 17):
        partial = LEFT.copy()
        partial[:, first : first + 4] = np.nan
        assert_hands(read(partial), L=partial)


def test_a_real_signers_clips_are_all_of_one_hand(read):
    for letter in "AJQZ":
        files = sorted(shared_data(f"hand_motion/asl_mediapipe/{letter}").glob("*.npy"))
        with warnings.catch_warnings(action="ignore", category=api.NaturalHandWarning):
            assert seen(read(text([*np.load(file), 0] for file in files))) == {"L": 40}
