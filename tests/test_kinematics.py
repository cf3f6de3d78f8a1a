"""The natural joint axis and the curves, against the paper and closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from natural_hand import api
from natural_hand.rig.kinematics.axis import Axis
from natural_hand.rig.kinematics.curve import Curve, monotone_spline
from natural_hand.rig.kinematics.transforms import rotation, transform_points

X, Y, Z = np.eye(3)
angles = st.floats(-1.5, 1.5)
locks = st.sampled_from(["VOLAR", "DORSAL"])
tables = st.lists(st.floats(-2, 2), min_size=2, max_size=7)


def matrix(turn=None, move=(0, 0, 0)):
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = np.eye(3) if turn is None else turn, move
    return result


@given(
    angle=angles, neutral=angles, oblique=st.floats(-0.6, 0.6), shift=st.floats(0, 9), lock=locks
)
def test_an_axis_is_the_papers_three_coordinate_systems(angle, neutral, oblique, shift, lock):
    first = matrix(rotation(Y, 0.3) @ rotation(X, neutral), move=(3, 40, -2))
    third = matrix(rotation(Z, oblique))
    along = (first @ third)[:3, 1]
    pivot = third[:3, 1] * shift / 2 * (1 if (lock == "VOLAR") == (angle > 0) else -1)
    second = matrix(move=pivot) @ matrix(rotation(X, angle)) @ matrix(move=-pivot)

    axis = Axis("a", first[:3, 3], first[:3, 0], along, -2, 2, shift, lock)
    np.testing.assert_allclose(
        axis.motion(angle) @ first @ third, first @ second @ third, atol=1e-9
    )


@pytest.mark.parametrize(("lock", "radii"), [("VOLAR", (27.5, 32.5)), ("DORSAL", (32.5, 27.5))])
def test_the_bone_turns_on_the_small_radius_towards_its_lock(lock, radii):
    axis = Axis("a", np.zeros(3), X, Y, -2, 2, shift=5, lock=lock)
    for angle, radius in zip((1.0, -1.0), radii, strict=True):
        chord = np.linalg.norm(transform_points(axis.motion(angle), 30 * Y) - 30 * Y)
        assert chord / (2 * np.sin(0.5)) == pytest.approx(radius)


def test_an_oblique_axis_sweeps_a_cone_and_turns_the_bone_about_itself():
    direction = rotation(Z, 0.2) @ X
    turns = Axis("a", np.zeros(3), direction, Y, -2, 2).motion(np.linspace(0, 1.5, 7))[:, :3, :3]
    np.testing.assert_allclose(turns @ Y @ direction, np.sin(0.2))
    assert abs((turns[-1] @ Y)[0]) > 0.15
    assert abs((turns[-1] @ Z)[0]) > 0.15


def test_a_curve_is_catmull_rom():
    p0, p1, p2, p3 = 1.0, 0.9, 0.5, 0.0
    t = np.linspace(0, 1, 9)
    cubic = (
        2 * p1
        + (p2 - p0) * t
        + (2 * p0 - 5 * p1 + 4 * p2 - p3) * t**2
        + (3 * p1 - p0 - 3 * p2 + p3) * t**3
    )
    np.testing.assert_allclose(Curve((0, 1, 2, 3), (p0, p1, p2, p3))(1 + t), cubic / 2, atol=1e-12)


@given(tables)
def test_a_curve_meets_its_points_holds_its_ends_and_keeps_its_bounds(values):
    knots = np.arange(len(values)) ** 1.5
    curve = Curve(tuple(knots), tuple(values))
    np.testing.assert_allclose(
        curve([-9, *knots, 99]), [values[0], *values, values[-1]], atol=1e-12
    )
    samples = curve(np.linspace(0, knots[-1], 200))
    assert curve.bounds[0] - 1e-12 <= samples.min() <= samples.max() <= curve.bounds[1] + 1e-12


@pytest.mark.parametrize("knots", [(0,), (0, 0), (1, 0)])
def test_a_curve_needs_rising_points(knots):
    with pytest.raises(api.NaturalHandError, match="rising"):
        Curve(knots, knots)


@given(tables)
def test_the_monotone_spline_never_overshoots(values):
    knots = np.arange(len(values)) ** 1.5
    for place in range(len(values) - 1):
        between = monotone_spline(
            knots, np.array(values), np.linspace(*knots[place : place + 2], 20)
        )
        low, high = sorted(values[place : place + 2])
        assert low - 1e-9 <= between.min() <= between.max() <= high + 1e-9
