"""The geometry under moves among furniture: distances, steps, and how props stand."""

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import props

from natural_hand.api.grip.prop_outline import outline_of
from natural_hand.api.moves.surroundings import AROUND, furniture_round
from natural_hand.rig.anatomy.body.default import default_build
from natural_hand.rig.anatomy.body.model import BodyModel
from natural_hand.rig.anatomy.body.table import UP
from natural_hand.rig.kinematics.transforms import rotation, rotation_about, transform_points, unit
from natural_hand.rig.motion.reach.steps import Steps
from natural_hand.rig.solvers.body.clearance import swept_depths
from natural_hand.rig.solvers.grip.standing import rim_of, settled_up

SEEDS = st.integers(0, 2**32 - 1)


def in_scene(named=None):
    return furniture_round(None, named, np.eye(4), AROUND)


def test_distances_are_exact_where_asked_and_never_too_large():
    bpy.ops.mesh.primitive_cube_add(size=0.6, location=(0, 0, 1))
    points = np.random.default_rng(0).uniform((-1, -1, 0), (1, 1, 2), (3000, 3))
    beyond = np.abs(points - (0, 0, 1)) - 0.3
    true = np.abs(np.linalg.norm(beyond.clip(0), axis=1) + beyond.max(axis=1).clip(max=0))
    found = in_scene().distances(points, np.full(len(points), 0.1))[0]
    assert (found < true + 1e-5).all()
    np.testing.assert_allclose(found[true < 0.1], true[true < 0.1], atol=1e-5)


def test_a_point_that_jumps_through_a_plane_is_noticed():
    bpy.ops.mesh.primitive_plane_add(size=1, location=(0, 0, 1))
    paths = np.array([[(0, 0, 1.05), (0.8, 0, 1.05)], [(0, 0, 0.96), (0.8, 0, 0.96)]])
    np.testing.assert_allclose(
        swept_depths(in_scene(), paths, np.zeros(2))[1], (0.04, 0), atol=1e-5
    )


def test_curves_and_instances_are_furniture_and_hidden_meshes_are_not():
    bpy.ops.mesh.primitive_cube_add(size=0.2, location=(0, 0, 0.1))
    cube, shelf = bpy.context.object, bpy.data.collections.new("Shelf")
    bpy.ops.curve.primitive_bezier_circle_add(radius=0.2, location=(1, 0, 0.5))
    bpy.context.object.data.bevel_depth = 0.05
    shelf.objects.link(cube.copy())
    bpy.ops.object.collection_instance_add(collection="Shelf", location=(-1, 0, 1))
    cube.hide_set(True)
    tops = [in_scene().under(np.array([x, 0.001, 2])) for x in (1.2, -1, 0)]
    assert [each[1][2] for each in tops[:2]] == pytest.approx((0.55, 1.2), abs=0.005)
    assert tops[2] is None


@given(SEEDS)
def test_steps_end_on_their_footing_with_one_foot_always_down(seed):
    model, rng = BodyModel(default_build("MALE")), np.random.default_rng(seed)
    end = rotation_about(np.zeros(3), UP, rng.uniform(-3, 3))
    end[:2, 3] = rng.uniform(0.1, 0.7, 2) * rng.choice((-1, 1), 2)
    steps = Steps(model, np.array([np.eye(4)] * 2), np.array([end] * 2))
    feet = steps.feet(np.linspace(0, 1, 200))
    np.testing.assert_allclose(feet[[0, -1]], [steps.start, steps.end], atol=1e-9)
    balls = transform_points(feet, [model.points[f"toes.{side}"] for side in "LR"])
    assert np.linalg.norm(np.diff(balls, axis=0), axis=2).min(axis=1).max() < 1e-9
    tips = transform_points(feet, [model.points[f"toe_tip.{side}"] for side in "LR"])
    assert tips[..., 2].min() > tips[0, 0, 2] - 1e-4


@given(SEEDS)
def test_a_box_topples_onto_a_face(seed):
    rng = np.random.default_rng(seed)
    turn = rotation(unit(rng.normal(size=3)), rng.uniform(0, 3))
    corners = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * rng.uniform(0.05, 0.3, 3) @ turn.T
    assert np.abs(settled_up(corners, np.zeros(3), UP) @ turn).max() > np.cos(0.003)


def test_a_mugs_rim_leaves_its_handle_out():
    centre, radius = rim_of(outline_of(props.mug()).samples, UP)
    np.testing.assert_allclose([*centre, radius], (0, 0, 0.095, 0.041), atol=0.002)
