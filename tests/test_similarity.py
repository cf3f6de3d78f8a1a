"""Distances between poses and clips, finding like poses, and spelling."""

import csv
import json
from math import radians
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import DEFAULT, performance
from support import assert_same_pose, keys_of, random_poses

from natural_hand import api, cli
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.operators.library.similarity import found
from natural_hand.rig.anatomy.hand.model import DIGITS
from natural_hand.rig.anatomy.hand.pose import poses_of
from natural_hand.rig.motion.hand import clips
from natural_hand.rig.motion.hand.distances import METRICS, joint_to_joint


def clip(names, frames):
    return poses_of(performance(names, frames)[0], list(DEFAULT.mechanism.controls))


@given(st.integers(0, 10**6), st.sampled_from(list(METRICS)))
def test_each_metric_is_one(seed, metric):
    poses = random_poses(5, seed)
    table = api.pose_distances(poses, poses, metric=metric)
    assert np.allclose(table, table.T)
    assert not table.diagonal().any()
    assert (table[:, None] <= table[:, :, None] + table[None] + 1e-9).all()
    parts = api.joint_differences(poses[0], poses[1], metric=metric)
    assert np.sqrt(np.mean(np.square([*parts.values()]))) == pytest.approx(table[0, 1])


def test_one_turned_joint_gives_the_distances_worked_by_hand():
    relaxed, bent = api.Pose(), api.Pose(tweaks={"index_middle": (radians(30), 0, 0)})

    def distance(metric, **options):
        return api.pose_distances([relaxed], [bent], metric=metric, **options)[0, 0]

    assert distance("ROTATION") == distance("rotation") == pytest.approx(30 / 15**0.5)
    assert distance("EULER") == pytest.approx(30 / 15**0.5, rel=1e-3)
    assert distance("PAPER") == pytest.approx(30 * (2 / 10) ** 0.5, rel=1e-3)
    assert distance("ROTATION", weights={"index": 0}) == pytest.approx(0, abs=1e-9)
    assert distance("ROTATION", weights={"index": 4}) == pytest.approx(30 / 6**0.5)


def test_positions_are_those_of_the_evaluated_bones(bare):
    points = []
    for name in ("CUP", "PEACE"):
        bare.apply_posture(name)
        points.append(np.delete(bare.landmarks(), [0, 1, 5, 9, 13, 17], axis=0))
    expected = np.sqrt(((points[0] - points[1]) ** 2).sum(axis=1).mean())
    actual = api.pose_distances(api.posture_pose("CUP"), api.posture_pose("PEACE"))
    assert actual[0, 0] == pytest.approx(expected, rel=0.01)


def test_the_papers_measure_wraps_and_cannot_see_an_even_bend():
    eulers = np.zeros((2, 15, 3))
    eulers[0, 3:6, 0], eulers[1, :2, 0] = 60, (175, -175)
    assert not joint_to_joint(eulers)[0].any()
    assert joint_to_joint(eulers)[1, :2, 0].tolist() == [10, 175]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "nearness"}, "Unknown metric"),
        ({"weights": {"pinky": 1}}, "Unknown digit"),
        ({"weights": dict.fromkeys(DIGITS, 0)}, "all zero"),
        ({"poses_b": ["FIST"]}, "must each be a Pose"),
    ],
)
def test_bad_comparisons_are_refused(options, message):
    with pytest.raises(api.NaturalHandError, match=message):
        api.pose_distances(**{"poses_a": [api.Pose()], "poses_b": [api.Pose()], **options})
    assert api.pose_distances([], [api.Pose()]).shape == (0, 1)


@pytest.mark.parametrize("metric", METRICS)
def test_a_slowed_clip_is_near_its_original_only_with_warping(metric):
    story = ("HALT", "FIST", "PEACE")
    quick, slow, other = clip(story, 30), clip(story, 75), clip(("HALT", "CUP", "OK"), 30)

    def distance(to, **options):
        return api.clip_distance(quick, to, metric=metric, **options)

    assert distance(quick) == pytest.approx(0, abs=1e-9)
    assert distance(slow) < 0.1 * min(distance(other), distance(slow, warp=False))
    assert distance(slow, velocity=5) > 2 * distance(slow)
    assert distance(other, velocity=5, warp=False) > distance(other, warp=False)


@given(st.integers(0, 10**6), st.integers(1, 7), st.integers(1, 7))
def test_warping_a_row_at_a_time_equals_the_plain_recursion(seed, rows, columns):
    costs, best = np.random.default_rng(seed).random((rows, columns)), {(-1, -1): 0.0}
    for (i, j), cost in np.ndenumerate(costs):
        ways = (((i - 1, j), 1), ((i, j - 1), 1), ((i - 1, j - 1), 2))
        best[i, j] = min(best.get(cell, np.inf) + weight * cost for cell, weight in ways)
    assert clips._warped(costs) == pytest.approx(best[rows - 1, columns - 1] / (rows + columns))


def test_the_active_phase_is_where_the_wrist_moves_at_any_scale():
    path = np.outer(np.clip((np.arange(100) - 30) / 30, 0, 1), (0.3, 0.1, 0))
    path[45] = np.nan
    for scale in (1, 1000):
        assert api.active_phase(path * scale) == pytest.approx((30, 60), abs=1.1)


def test_the_table_keeps_names_as_text(tmp_path):
    names = ["=SUM(A1)", "<b>&", "FIST", "CAGE"]
    for name, pose in zip(names[:2], random_poses(2), strict=True):
        api.save_posture(name, pose)
    for suffix in ("csv", "svg"):
        api.save_distance_table(names, tmp_path / f"table.{suffix}", metric="PAPER")
    rows = list(csv.reader((tmp_path / "table.csv").read_text("utf-8-sig").splitlines()))
    assert rows[0][1] == rows[1][0] == "'=SUM(A1)"
    expected = api.pose_distances(*map(api.posture_pose, names[2:]), metric="PAPER")[0, 0]
    assert float(rows[3][4]) == pytest.approx(expected, abs=0.01)
    picture = ElementTree.parse(tmp_path / "table.svg").getroot()
    assert {*names, f"{expected:.1f}"} <= {each.text for each in picture}
    with pytest.raises(api.NaturalHandError, match="exists"):
        api.save_distance_table(names, tmp_path / "table.csv")


def test_the_operators_find_mark_warn_and_export(addon, active, scene, tmp_path, capfd):
    active.apply_pose(api.posture_pose("SHOOT").blend(api.Pose(), 0.03))
    addon.find_similar()
    assert found[0][0] == "SHOOT"
    addon.compare(posture="FIST")
    addon.save_posture(posture="Bang")
    assert "nearly the same as 'SHOOT'" in capfd.readouterr().out

    active.key_motion(["HALT", "FIST", "HALT", "FIST", "CUP"], 1, 41, overlap=0)
    scene.timeline_markers.new("Mine", frame=2)
    for _ in range(2):
        addon.find_in_animation(posture="FIST")
    assert sorted(marker.frame for marker in scene.timeline_markers) == [2, 11, 31]
    assert active.find_pose("PEACE") == []

    addon.export_distances(filepath=str(tmp_path / "gestures"), category="Gestures")
    assert sorted(path.name for path in tmp_path.glob("gestures*")) == [
        "gestures.csv",
        "gestures.svg",
    ]


def test_the_command_compares_postures_and_recordings(tmp_path, capsys):
    for name, frames in (("quick", 20), ("slow", 50)):
        np.save(tmp_path / f"{name}.npy", performance(("HALT", "FIST"), frames)[1])
    api.export_posture("CUP", tmp_path / "cup.json")
    items = [str(tmp_path / name) for name in ("quick.npy", "slow.npy", "cup.json")]
    assert cli.main(["compare", *items, "CUP", "-o", str(tmp_path / "table.csv")]) == 0
    table = json.loads(capsys.readouterr().out)["distances"]
    assert table[2][3] == 0 < table[0][1] < table[0][2] / 10
    assert cli.main(["compare", "POINT"]) == 0
    assert json.loads(capsys.readouterr().out)["nearest"]["POINT"] == 0


def test_the_alphabet_has_the_right_fingers_up(bare):
    up = {
        "1111": "B45",
        "1000": "DLZ1",
        "1100": "HRUV23",
        "1110": "W6",
        "0111": "F9",
        "0001": "IJY",
        "0000": "AEMNST",
        "1101": "7",
        "1011": "8",
    }
    for fingers, signs in up.items():
        for sign in signs:
            bare.apply_posture(f"ASL_{sign}")
            points = bare.landmarks()
            assert (
                "".join(str(int(y > 0.045)) for y in points[8::4, 1] - points[5::4, 1]) == fingers
            ), sign
    assert len(api.postures(category="ASL")) == 37


def test_spelling(addon, active):
    addon.spell(text="Zoë 2", start=5, frames=10)
    for frame, sign in ((5, "Z"), (18, "O"), (25, "E"), (49, "2")):
        go_to_frame(frame)
        assert_same_pose(active.pose, api.posture_pose(f"ASL_{sign}"))
    keys = keys_of(active.rig)
    with pytest.raises(api.NaturalHandError, match="no '!'"):
        active.spell("hi!")
    assert keys_of(active.rig) == keys
    active.spell("ll", 100)
    go_to_frame(107)
    assert api.pose_distances(active.pose, api.posture_pose("ASL_L")) > 0.004
