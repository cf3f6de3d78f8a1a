"""Reaching for a target, measured on the evaluated bones."""

from math import degrees, radians

import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    FAR,
    LOW,
    MM,
    NEAR,
    against_actor,
    census,
    make_body,
    place,
    shared_data,
    survey_reaches,
)

from natural_hand import api
from natural_hand.api.body.handle import poser_of, reaching_of
from natural_hand.api.reach.solve import Dragging, shortfall_text
from natural_hand.presets.strategy_file import shipped_strategies
from natural_hand.rig.anatomy.body.table import PARENTS
from natural_hand.rig.errors import BadValueError, ReachError
from natural_hand.rig.solvers.reach.task import Task

LIMBS = [f"{name}.{side}" for name in ("shin", "foot", "forearm", "hand") for side in "LR"]


def lengths(joints):
    return [np.linalg.norm(joints[name] - joints[PARENTS[name]]) for name in LIMBS]


def assert_stands(body, before, *, slip=2 * MM):
    """The balls of the feet stay, no bone stretches, and the weight is over the feet."""
    joints, size = body.joints(), body.stature / 1.75
    for name in ("toes.L", "toes.R"):
        assert np.linalg.norm(joints[name] - before[name]) < slip * size
    np.testing.assert_allclose(lengths(joints), lengths(before), atol=MM * size)
    feet = np.array([before[f"{name}.{side}"] for name in ("foot", "toes") for side in "LR"])
    centre, margin = body.centre_of_mass()[:2], 0.07 * size
    assert (feet.min(0)[:2] - margin < centre).all()
    assert (centre < feet.max(0)[:2] + margin).all()
    assert min(each[2] for each in joints.values()) > feet[:, 2].min() - 0.02 * size


@pytest.mark.parametrize("strategy", ["TORSION", "CROUCH", "SIT_AND_RISE"])
def test_the_jacobian_is_the_slope_of_the_rows(body, strategy):
    reaching = reaching_of(body, "R", None, "HAND", strategy)
    task = Task(reaching.setting(reaching.strategies[0]), oriented=True, whole=True)
    random = np.random.default_rng(3)
    unknowns = task.setting.rest[task.free, None] + random.normal(0, 0.2, (len(task.free), 20))
    way = random.normal(0, 3e-4, unknowns.shape)
    jacobian = task.body(unknowns.astype(np.float32))[1].copy()
    ahead, behind = (task.body((unknowns + s * way).astype(np.float32))[0].copy() for s in (1, -1))
    slopes = np.einsum("brn,nb->rb", jacobian, way)
    assert np.abs(slopes).mean() > 1e-4
    errors = np.abs((ahead - behind) / 2 - slopes)[
        : task.task_rows.stop
    ]  # Soft tasks move one limb.
    assert np.percentile(errors, 90, axis=1).max() < 2e-5


@pytest.mark.parametrize("side", "LR")
@pytest.mark.parametrize(
    ("target", "seat", "strategy"),
    [
        (NEAR, None, "DIRECT"),
        (FAR, None, "TORSION"),
        (LOW, None, "CROUCH"),
        ((-0.15, -0.15, 2.22), None, "TIPTOE"),
        ((-0.2, -0.1, 0.8), 0.45, "NORMAL_SIT"),
        ((-0.2, 0.1, 1.85), 0.45, "SIT_AND_RISE"),
    ],
)
def test_the_first_strategy_that_reaches_is_taken(body, target, seat, strategy, side):
    target, before = np.multiply(target, (1 if side == "R" else -1, 1, 1)), body.joints()
    assert body.reach(target, side=side, seat_height=seat).strategy == strategy
    assert np.linalg.norm(place(body, side=side) - target) < 1.1 * MM
    if seat is None:
        assert_stands(body, before)
    elif strategy == "NORMAL_SIT":
        assert seat < body.joints()["pelvis"][2] < seat + 0.14


@pytest.mark.long
@settings(max_examples=25)
@given(st.floats(-1.1, 1.1), st.floats(-1.1, 0.8), st.floats(0.05, 2.3), st.sampled_from("LR"))
def test_any_target_gives_a_sound_pose_and_its_true_shortfall(body, x, y, z, side):
    body.apply_pose(api.BodyPose())
    before, reach = body.joints(), body.reach((x, y, z), side=side, closest=True)
    gap = np.linalg.norm(place(body, side=side) - (x, y, z))
    assert gap == pytest.approx(reach.shortfall, abs=2 * MM)
    assert_stands(body, before)
    for name, (low, high) in body.ranges.items():
        assert low - 1e-4 <= reach.pose.angles.get(name, 0) <= high + 1e-4


@pytest.mark.long
@pytest.mark.parametrize("name", ["rocketbox", "rigify"])
def test_a_character_reaches_wherever_it_stands(name):
    if name != "rigify":
        shared_data("characters")
    body = make_body(name)
    body.rig.location.x += 3
    body.rig.delta_rotation_euler.z = body.rig.delta_rotation_euler.z + 1
    body.rig.scale *= 1.5
    before, to_world = body.joints(), poser_of(body).to_world()
    for target in (NEAR, LOW):
        point = (to_world @ (*target, 1))[:3]
        assert body.reach(point).strategy
        assert np.linalg.norm(place(body) - point) < 4 * MM
        assert_stands(body, before)


@pytest.mark.parametrize(
    ("part", "joint", "target", "within"),
    [
        ("WRIST", "hand.R", NEAR, 0.002),
        ("ELBOW", "forearm.R", (-0.3, -0.25, 1.3), 0.06),
        ("HEAD", "head", (0.0, -0.3, 1.55), 0.2),
        ("KNEE", "shin.R", (-0.1, -0.35, 0.75), 0.07),
        ("FOOT", "toes.R", (-0.1, -0.5, 0.3), 0.08),
    ],
)
def test_other_parts_reach(body, part, joint, target, within):
    before = body.joints()
    assert body.reach(target, part=part).strategy
    assert np.linalg.norm(body.joints()[joint] - target) < within
    assert np.linalg.norm(body.joints()["toes.L"] - before["toes.L"]) < MM


def test_the_hand_turns_as_asked_and_the_head_looks(body):
    assert body.reach((-0.45, -0.35, 1.15), pointing=(0, -1, 0), facing=(0, 0, 1)).strategy
    wrist, index, middle, little = body.hands["R"].landmarks()[[0, 5, 9, 17]]
    palm = np.cross(index - wrist, little - wrist)
    assert (middle - wrist)[1] / np.linalg.norm(middle - wrist) < -0.97
    assert palm[2] / np.linalg.norm(palm) > 0.9
    assert degrees(body.pose.angles["neck_twist"]) < -10
    assert degrees(body.pose.angles["neck_bend"]) > 10


def test_the_arm_goes_round_the_trunk_and_never_into_it(body):
    assert body.reach((0.35, -0.1, 1.1), strategy="DIRECT").strategy
    joints = body.joints()
    arm = np.linspace(joints["forearm.R"], joints["hand.R"], 9)
    spine = np.linspace(joints["pelvis"], joints["neck"], 9)
    assert np.linalg.norm(arm[:, None] - spine, axis=2).min() > 0.1


def test_out_of_reach_nothing_moves_unless_asked(body):
    before, target = body.joints(), (-0.2, -2.0, 1.1)
    reach = body.reach(target)
    assert (reach.strategy, reach.pose) == (None, None)
    np.testing.assert_array_equal(list(body.joints().values()), list(before.values()))
    assert shortfall_text(reach) == f"{reach.shortfall * 100:.0f} cm short"
    body.reach(target, closest=True)
    assert np.linalg.norm(place(body) - target) == pytest.approx(reach.shortfall, abs=2 * MM)
    assert body.reach((0, -1e200, 0)).shortfall == pytest.approx(1e200, rel=1e-3)


def test_a_report_says_what_single_reaches_say(body):
    targets = [NEAR, FAR, LOW, (0, -2, 1)]
    report, single = body.reach_report(targets), [body.reach(each) for each in targets]
    assert [each.strategy for each in report] == [each.strategy for each in single]
    assert report[-1].shortfall == pytest.approx(single[-1].shortfall, abs=0.01)
    assert body.reach_report([]) == []


def test_a_drag_follows_through_the_strategies(body):
    drag, names = Dragging(reaching_of(body, "R", None, "HAND"), closest=False), []
    for point in np.linspace(NEAR, LOW, 50):
        names.append(drag.follow(point).strategy)
        assert np.linalg.norm(place(body) - point) < 1.1 * MM
    assert (names[0], names[-1]) == ("DIRECT", "CROUCH")


def test_a_narrowed_joint_stays_narrow(body):
    high = (-0.2, -0.15, 2.15)
    assert body.reach(high).strategy == "DIRECT"
    body.apply_profile("STIFF_RIGHT_SHOULDER")
    assert body.reach(high, strategy="DIRECT", closest=True).shortfall > 0.05
    assert degrees(body.pose.angles["shoulder_raise.R"]) < 70.01
    assert body.reach(np.multiply(high, (-1, 1, 1)), side="L").strategy == "DIRECT"


def test_one_who_sits_is_balanced_by_the_seat(body):
    body.add_strategy({"name": "Stool", "seated": True, "root": "SEAT"})
    assert body.reach((-0.3, 0.3, 1.2), strategy="Stool").strategy == "Stool"
    assert body.centre_of_mass()[1] > body.joints()["foot.R"][1] + 0.15


def test_strategies_can_be_ordered_added_saved_and_removed(body, tmp_path):
    off = ("NAIVE_SIT", "STOOP", "SQUAT")
    assert body.strategies == [s.name for s in shipped_strategies() if s.name not in off]
    body.strategies = ["crouch", "DIRECT"]
    assert body.reach(NEAR).strategy == "CROUCH"
    with pytest.raises(ReachError, match="Every seated strategy is switched off"):
        body.reach(NEAR, seat_height=0.45)
    fields = {"name": "../Bow", "priority": 1, "ranges": {"spine_bend": [30, 35]}}
    assert body.add_strategy(fields) == body.reach(NEAR).strategy == "../Bow"
    assert radians(29.9) < body.pose.angles["spine_bend"] < radians(35.1)
    body.save_strategy("../Bow", tmp_path / "bow.json")
    body.remove_strategy("../Bow")
    assert body.strategies == ["CROUCH", "DIRECT"]
    body.add_strategy(tmp_path / "bow.json")
    assert body.reach(NEAR).strategy == "../Bow"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": "direct"}, "is shipped"),
        ({"ranges": {"knee_bend": [50, 10]}}, "low end above its high end"),
        ({"ranges": {"knee_bend": [200, 210]}}, "outside anatomy's"),
        ({"ranges": {"kne_bend": [0, 1]}}, "knee_bend"),
        ({"root": "SEAT"}, "needs 'seated'"),
        ({"colour": [2, 0, 0]}, "from 0 to 1"),
        ({"constraints": "GAZE"}, "must be a list"),
    ],
)
def test_a_bad_strategy_is_refused(body, fields, message):
    before = body.strategies, census()
    with pytest.raises(BadValueError, match=message):
        body.add_strategy({"name": "Mine"} | fields)
    assert (body.strategies, census()) == before


def test_contradictory_limits_are_named(body):
    body.set_ranges({"knee_bend": (0, radians(10))})
    with pytest.raises(ReachError, match="needs Knee Bend L from 15° to 135°, but on this body"):
        body.reach(LOW, strategy="CROUCH")
    assert body.reach(NEAR).strategy == "DIRECT"
    body.add_strategy({"name": "Afloat", "rise": [0.5, 0.6]})
    with pytest.raises(ReachError, match="cannot keep this body planted and balanced"):
        body.reach(NEAR, strategy="Afloat")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": (0, float("nan"), 1)}, "target"),
        ({"target": (0, 1)}, "target"),
        ({"side": "X"}, "side"),
        ({"part": "NOSE"}, "part"),
        ({"strategy": "CROUCHED"}, "CROUCH"),
        ({"strategy": "DIRECT", "seat_height": 0.4}, "takes no seat_height"),
        ({"seat_height": 3}, "seat_height must be from"),
        ({"pointing": (0, 0, 0)}, "must be a direction"),
        ({"pointing": (0, 0, 1), "facing": (0, 0, -2)}, "must not be parallel"),
    ],
)
def test_bad_arguments_are_named(body, arguments, message):
    for call in (body.reach, body.key_reach):
        with pytest.raises(BadValueError, match=message):
            call(**{"target": NEAR} | arguments)
    assert not bpy.data.actions


@pytest.mark.long
@pytest.mark.parametrize("percentile", [5, 50, 95])
@pytest.mark.parametrize("sex", ["FEMALE", "MALE"])
def test_reaches_are_those_of_the_survey(sex, percentile):
    shared_data("anthropometry")
    for ours, theirs in survey_reaches(sex, percentile).values():
        assert ours == pytest.approx(theirs, rel=0.04)


@pytest.mark.long
def test_what_actors_reached_is_reached(body):
    paths = sorted(shared_data("reach").glob("*.amc"))
    assert len(paths) > 10
    assert [path.name for path in paths if not against_actor(body, path)[0].strategy] == []
