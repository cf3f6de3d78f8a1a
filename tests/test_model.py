"""The hand's tables and constraints, in numpy."""

import csv
import json
from dataclasses import FrozenInstanceError

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import MM, shared_data

from natural_hand import api
from natural_hand.rig.anatomy.hand.controls import CONTROLS, FINGERS, OFFSETS, PARAMETERS
from natural_hand.rig.anatomy.hand.default import BREADTH, LENGTH, default_table
from natural_hand.rig.anatomy.hand.model import HandModel
from natural_hand.rig.anatomy.hand.table_format import table_from_data, table_to_data
from natural_hand.rig.kinematics.constraints import Coupling

MODEL = HandModel(default_table().without_motors())
AXES = MODEL.mechanism.skeleton.axes
ROWS = {axis.name: axis for row in MODEL.table.segments for axis in row.axes}
values = st.lists(st.floats(-3, 3), min_size=20, max_size=20)


def array(**degrees):
    return np.radians([degrees.get(name, 0) for name in MODEL.mechanism.controls])


def turned(**degrees):
    return dict(zip(AXES, np.degrees(MODEL.mechanism.angles(array(**degrees))), strict=True))


def test_25_axes_come_down_to_20_and_then_12():
    assert len(AXES) == 25
    assert sorted(MODEL.mechanism.controls) == sorted(CONTROLS)
    assert (len(CONTROLS), len(PARAMETERS), len(OFFSETS)) == (20, 12, 8)
    coupled = {rule.axis for rule in MODEL.table.rules if isinstance(rule, Coupling)}
    assert coupled == {"thumb_tmc_z", "middle_cmc_z", "ring_cmc_z", "little_cmc_x", "little_cmc_z"}


def test_the_joints_have_the_papers_axes_in_its_order():
    order = {row.name: "".join(axis.turn for axis in row.axes) for row in MODEL.table.segments}
    assert (order["thumb_metacarpal"], order["little_metacarpal"]) == ("xz", "xz")
    assert {order[name] for name in order if name.endswith("proximal")} == {"zx"}
    assert {order[name] for name in order if name.endswith(("_middle", "distal"))} == {"x"}
    assert ROWS["thumb_tmc_z"].offset - ROWS["thumb_tmc_x"].offset == pytest.approx(18.4 * MM)
    assert all(bool(row.shift) == (row.turn == "x") for row in ROWS.values())


def test_zero_is_the_relaxed_hand():
    np.testing.assert_allclose(
        HandModel(default_table()).mechanism.angles(np.zeros(20)), 0, atol=1e-12
    )


def test_straightening_the_joints_gives_the_joint_table():
    skeleton = MODEL.mechanism.skeleton
    motions = skeleton.motions(np.array([-ROWS[name].neutral for name in AXES]))
    for row, segment, motion in zip(MODEL.table.segments, skeleton.segments, motions, strict=True):
        np.testing.assert_allclose((motion @ segment.rest)[:3, 3], row.head, atol=1e-9)


@given(values)
def test_every_axis_stays_in_its_range(controls):
    for axis, angle in zip(AXES.values(), MODEL.mechanism.angles(controls), strict=True):
        assert axis.low <= angle <= axis.high


@given(st.lists(values, min_size=1, max_size=3))
def test_a_batch_equals_its_poses_and_the_left_mirrors_the_right(batch):
    right = np.array([MODEL.landmarks(controls) for controls in batch])
    np.testing.assert_allclose(
        HandModel(MODEL.table, "L").landmarks(batch), right * (-1, 1, 1), atol=1e-12
    )


@pytest.mark.parametrize("finger", FINGERS)
def test_abduction_narrows_to_nothing_as_the_finger_closes(finger):
    spread, flex = f"{finger}_spread", f"{finger}_flex"
    shares = {
        asked: [
            abs(turned(**{spread: asked, flex: f})[f"{finger}_mcp_z"] / asked)
            for f in range(-40, 71, 10)
        ]
        for asked in (10, -10)
    }
    for side in shares.values():
        assert (side[0], side[-1]) == pytest.approx((1, 0))
        assert max(np.diff(side)) <= 1e-9
    assert shares[10][7] > shares[-10][7] + 0.05


@pytest.mark.parametrize(
    ("finger", "tip", "way"),
    [("index", 8, -1), ("middle", 12, -1), ("ring", 16, 1), ("little", 20, 1)],
)
def test_positive_spread_fans_out_and_positive_flex_closes(finger, tip, way):
    rest = MODEL.landmarks(array())[tip]
    assert (MODEL.landmarks(array(**{f"{finger}_spread": 10}))[tip] - rest)[0] * way > 5 * MM
    assert MODEL.landmarks(array(**{f"{finger}_flex": 30}))[tip][1] < rest[1] - 30 * MM


@pytest.mark.parametrize("finger", FINGERS)
def test_containing_leaves_the_tip_and_getting_rolls_it_in(finger):
    def dip_and_pip(flex, spread):
        angles = turned(**{f"{finger}_flex": flex, f"{finger}_spread": spread})
        return [
            angles[name] + np.degrees(ROWS[name].neutral)
            for name in (f"{finger}_dip", f"{finger}_pip")
        ]

    assert dip_and_pip(60, -15)[0] < 10
    assert dip_and_pip(60, 10)[0] > 65
    ratios = [np.divide(*dip_and_pip(flex, 10)) for flex in (0, 30, 60)]
    assert np.ptp(ratios) > 0.2


def test_an_offset_adds_to_the_habit():
    plain, offset = turned(ring_flex=20), turned(ring_flex=20, ring_curl=15, ring_tip=-7)
    changes = {name: offset[name] - plain[name] for name in AXES if offset[name] != plain[name]}
    assert changes == pytest.approx({"ring_pip": 15, "ring_dip": -7})


@pytest.mark.parametrize(
    ("control", "followers"),
    [
        ("thumb_spread", {"thumb_tmc_z"}),
        ("thumb_oppose", {"middle_cmc_z", "little_cmc_x", "ring_cmc_z"}),
        ("little_flex", {"little_cmc_x", "ring_cmc_z"}),
        ("little_spread", {"little_cmc_z"}),
        ("index_flex", set()),
    ],
)
def test_the_unconditional_couplings_follow_their_sources(control, followers):
    moved = {name for name, angle in turned(**{control: 14}).items() if abs(angle) > 0.1}
    assert {name for name in moved if "cmc" in name or name == "thumb_tmc_z"} == followers


def test_opposition_folds_the_palm():
    rest, folded = MODEL.landmarks(array()), MODEL.landmarks(array(thumb_oppose=70, little_flex=30))
    assert folded[17][2] < rest[17][2] - 10 * MM
    assert np.linalg.norm(folded[17] - folded[5]) < np.linalg.norm(rest[17] - rest[5])


def test_hinges_are_square_and_unshifted_and_move_the_tips():
    hinged = HandModel(MODEL.table.with_hinges())
    for name, axis in hinged.mechanism.skeleton.axes.items():
        if "mcp" in name or name.endswith("ip"):
            assert (axis.shift, axis.direction @ axis.along) == pytest.approx((0, 0))
    closed = array(**{f"{finger}_flex": 60 for finger in FINGERS})
    misses = np.linalg.norm(hinged.landmarks(closed) - MODEL.landmarks(closed), axis=1)
    assert misses[8::4].min() > 2 * MM


def test_tables_survive_json():
    assert (
        table_from_data(json.loads(json.dumps(table_to_data(default_table())))) == default_table()
    )


@given(st.data())
def test_damaged_tables_read_or_get_a_message(data):
    document = node = table_to_data(MODEL.table)
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if (
            not (isinstance(node[key], dict | list) and node[key])
            or data.draw(st.integers(0, 4)) == 4
        ):
            break
        node = node[key]
    node[key] = data.draw(st.sampled_from([None, "x", float("nan"), [], {}, [1], -1.0, True]))
    try:
        table = table_from_data(document)
    except api.NaturalHandError as error:
        message = str(error)
    else:
        message = "table"
        assert np.isfinite(
            HandModel(table).landmarks(np.zeros(len(HandModel(table).mechanism.controls)))[0]
        ).all()
    assert "table" in message


def test_a_pose_is_a_frozen_value():
    pose = api.Pose(index_flex=0.5, ring_tip=-0.25)
    assert {pose} == {api.Pose(index_flex=0.5).replace(ring_tip=-0.25)}
    assert (pose.parameters["index_flex"], pose.offsets["ring_tip"]) == (0.5, -0.25)
    assert repr(pose) == "Pose(index_flex=0.5, ring_tip=-0.25)"
    with pytest.raises(FrozenInstanceError):
        pose.parameters = {}


def test_the_default_size_lies_between_the_means_of_ansur():
    means = []
    for sex in ("FEMALE", "MALE"):
        with shared_data(f"anthropometry/ANSUR II {sex} Public.csv").open(
            encoding="latin-1"
        ) as file:
            sizes = [
                (float(row["handlength"]), float(row["handbreadth"]))
                for row in csv.DictReader(file)
            ]
        means.append(np.mean(sizes, axis=0) * MM)
        for extreme in (min, max):
            length, breadth = np.array(extreme(sizes, key=lambda size: size[1] / size[0])) * MM
            assert api.add_hand(length=length, breadth=breadth).skin
    assert (means[0] < (LENGTH, BREADTH)).all()
    assert (means[1] > (LENGTH, BREADTH)).all()
