"""A flight that meets the scene, measured on the prop as it plays."""

from itertools import pairwise

import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import handled_props, props
from scenes.rooms import Room
from scenes.throws import red_ball
from shots import whole_state
from support import GOAL, MM, ball_at, sweep

from natural_hand.api.throw.interface import preview_throw
from natural_hand.rig.blender.animation.sampling import world_matrices
from natural_hand.rig.blender.versions import animation_curves
from natural_hand.rig.errors import BadValueError, NaturalHandWarning
from natural_hand.rig.kinematics.transforms import transform_points
from natural_hand.rig.motion.throw.bounces import Material, Solid, State, Tumbler

pytestmark = pytest.mark.filterwarnings("error::natural_hand.rig.errors.NaturalHandWarning")
_WALLS = [((-3, -7, 0), (3, -7.1, 6)), ((-3, -7, 0), (-3.1, 1.4, 6)), ((3, -7, 0), (3.1, 1.4, 6))]


@pytest.fixture
def room(body):
    room = Room(body)
    room.floor.scale = 20, 20, 1
    return room


def corners_in(room, prop, frames):
    """Return the prop's (frames, vertices, 3) points in the room's own space."""
    matrices = np.linalg.inv(room.matrix) @ world_matrices(prop, frames)
    return transform_points(matrices[:, None], [each.co[:] for each in prop.data.vertices])


def test_a_ball_bounces_by_its_bounciness_rolls_and_rests_with_few_keys(body):
    ball = red_ball(0.06)
    throw = body.throw(ball, (0, -3.3, 1.2), 50, upper="UNDERARM", bounciness=0.7)
    for frame in throw.impacts[:3]:
        heights = ball_at(ball, frame + np.array([-0.02, 0, 0.02]))[:, 2]
        assert heights[1] == pytest.approx(0.06, abs=MM)
        assert (heights[2] - heights[1]) / (heights[0] - heights[1]) == pytest.approx(0.7, abs=0.02)
    frames = throw.impacts[-1] + np.array([6, 6.1])
    matrices = world_matrices(ball, frames)
    underside = np.append(matrices[0, :3, 3] - (0, 0, 0.06), 1)
    slip = np.linalg.norm(matrices[1] @ np.linalg.inv(matrices[0]) @ underside - underside)
    assert slip < 0.2 * np.linalg.norm(matrices[1, :3, 3] - matrices[0, :3, 3])
    assert np.ptp(ball_at(ball, throw.end_frame + np.array([-2, 0, 50])), axis=0).max() < 4 * MM
    counts = {each.data_path: len(each.keyframe_points) for each in animation_curves(ball)}
    assert counts["location"] < 12 + 2 * len(throw.impacts)
    assert counts["rotation_euler"] < 12 + 4 * len(throw.impacts)


def test_a_script_of_the_release_still_gets_a_ball_that_passes_walls_and_stops(room, ball):
    room.solid("Walls", _WALLS)
    throw = room.body.throw(ball, room.at(*GOAL), 60)
    assert throw.impacts == ()
    assert np.linalg.norm(ball_at(ball, [throw.arrival_frame])[0] - room.at(*GOAL)) < 3 * MM
    assert ball_at(ball, [500])[0, 2] == pytest.approx(0.093, abs=0.01)


@pytest.mark.parametrize("kind", sweep(["ball", "bottle", "axe", "sword", "mug"], "ball", "axe"))
def test_any_prop_stays_out_of_the_walls_and_comes_to_lie_on_the_floor(room, kind):
    makers = {"ball": lambda: red_ball(0.09), "bottle": lambda: props.bottle(65), "mug": props.mug}
    prop = makers[kind]() if kind in makers else getattr(handled_props, kind)()[0]
    room.solid("Walls", _WALLS)
    throw = room.body.throw(prop, room.at(1, -6, 1.5), 50, speed=13, landing="BOUNCE")
    points = corners_in(room, prop, np.arange(50, throw.end_frame + 1, 0.5))
    assert -7 - 6 * MM < points[..., 1].min() < -6.9
    assert points[..., 2].min() > -8 * MM
    assert points[-1, :, 2].min() < 4 * MM


@pytest.mark.long
def test_a_ball_rolls_off_a_table_and_its_throw_follows_the_table(room):
    table, ball = room.table(edge=2.5), red_ball()
    throw = room.body.throw(ball, room.at(0, -2.7, 0.79), 50, upper="UNDERARM", bounciness=0.1)
    heights = corners_in(room, ball, np.array([throw.impacts[0], throw.end_frame]))[..., 2].min(
        axis=1
    )
    np.testing.assert_allclose(heights, (0.75, 0), atol=3 * MM)
    table.location.x += 5
    (move,) = room.body.moves()
    assert move.stale == "The furniture has moved"
    move.update()
    assert corners_in(room, ball, np.array([throw.impacts[0] + 4]))[..., 2].min() < 0.5


def test_what_is_in_the_way_is_named_by_the_preview_and_the_throw(room, ball):
    room.solid("Screen", [((-1, -4, 0), (1, -4.02, 3))])
    target, options = room.at(*GOAL), {"speed": 14, "landing": "BOUNCE"}
    paths = preview_throw(room.body, ball, target, 60, **options).paths(target, None)
    assert paths.obstruction.startswith("'Screen' is in the way, 5")
    with pytest.warns(NaturalHandWarning, match="'Screen' is in the way"):
        throw = room.body.throw(ball, target, 60, **options)
    played = ball_at(ball, np.arange(throw.impacts[0], throw.impacts[2], 0.5))
    assert np.linalg.norm(played[:, None] - paths.later, axis=2).min(axis=1).max() < 0.12
    assert room.body.throw(ball, target, 60, **options, obstacles=[room.floor]).impacts[0] > 75


@pytest.mark.long
def test_a_prop_sticks_in_a_board_and_moves_with_it(room):
    board, ball = room.solid("Board", [((-1, -5, 1), (1, -5.1, 2.5))]), red_ball(0.03)
    board.keyframe_insert("location", frame=100)
    board.location.z += 0.5
    board.keyframe_insert("location", frame=120)
    before = whole_state()
    throw = room.body.throw(ball, room.at(0, -5, 1.7), 50, speed=15, landing="STICK")
    stuck, lifted = ball_at(ball, [throw.end_frame + 1, 120])
    assert np.linalg.norm(stuck - room.at(0, -4.97, 1.7)) < 0.01
    np.testing.assert_allclose(lifted - stuck, (0, 0, 0.5), atol=MM)
    room.body.moves()[0].remove()
    assert whole_state() == before


def test_the_rigid_bodies_take_a_prop_with_its_speed_and_its_spin(room, scene):
    ball, before = red_ball(0.05), whole_state()
    with pytest.warns(NaturalHandWarning, match="'Floor' is no rigid body"):
        throw = room.body.throw(ball, room.at(0, -4, 1), 40, upper="UNDERARM", landing="RIGID_BODY")
    matrices, simulated = [], []
    for frame in range(1, int(throw.arrival_frame) + 5):
        scene.frame_set(frame)
        matrices.append(ball.matrix_world.copy())
        simulated.append(not ball.rigid_body.kinematic)
    assert simulated[-3:] == [True] * 3 != simulated[-8:-5]
    steps = np.diff([each.translation for each in matrices[-9:]], axis=0) * 24
    assert np.abs(np.diff(steps, axis=0) - (0, 0, -9.81 / 24)).max() < 0.25
    turns = [each.to_quaternion() for each in matrices[-9:]]
    angles = [abs(a.dot(b)) for a, b in pairwise(turns)]
    assert np.ptp(np.arccos(angles)) < 0.1 * np.arccos(angles[0])
    room.body.moves()[0].remove()
    assert (ball.rigid_body, scene.rigidbody_world, whole_state()) == (None, None, before)
    assert not bpy.data.collections


def test_a_bounce_that_would_never_end_is_cut_off_with_its_speed(body, ball):
    with pytest.warns(NaturalHandWarning, match=r"still moves at [\d.]+ m/s after 16 s"):
        throw = body.throw(ball, (0, -3.3, 1.2), 50, upper="UNDERARM", bounciness=1, friction=0)
    assert throw.end_frame < 50 + 17 * 24
    for options in ({"bounciness": 1.2}, {"friction": -1}, {"landing": "FLOAT"}):
        with pytest.raises(BadValueError, match=next(iter(options))):
            body.throw(ball, GOAL, 60, **options)


class Corner:
    """A floor, and a wall at an X of 1."""

    def gaps(self, centre, points):
        both = np.column_stack([points[:, 2], 1 - points[:, 0]])
        return both.min(axis=1), np.array([(0.0, 0, 1), (-1, 0, 0)])[both.argmin(axis=1)]

    def headway(self, starts, way):
        return min((1 - starts[:, 0].max()) / way[0], 1) if way[0] > 0 else 1

    def is_past(self, place, velocity):
        return False


@settings(max_examples=12)
@given(st.tuples(*[st.floats(-9, 9)] * 6), st.floats(0, 0.8), st.floats(0.2, 1.5), st.booleans())
def test_a_solid_gains_no_energy_and_passes_through_nothing(motion, bounciness, friction, is_ball):
    corners = np.array(np.meshgrid(*[(-1.0, 1)] * 3)).reshape(3, -1).T * (0.1, 0.05, 0.02)
    solid = Solid.ball(0.05) if is_ball else Solid(corners, 5e-4, np.eye(3) * 0.003)
    start = State(0, np.array([0, 0, 1.0]), np.array(motion[:3]), np.eye(3), np.array(motion[3:]))
    tumbler = Tumbler(solid, Material(bounciness, friction), Corner(), np.array([0, 0, -9.81]))
    course = tumbler.course(start, 0)
    energies = [
        9.81 * s.place[2] + (s.velocity @ s.velocity + s.spin @ solid.inertia @ s.spin) / 2
        for s in course.states
    ]
    assert max(energies) < energies[0] + 0.01
    assert course.is_at_rest
    places, rotations, _ = course.at(np.linspace(0, course.seconds, 400))
    points = (places[:, None] + solid.points @ rotations.swapaxes(1, 2)).reshape(-1, 3)
    assert Corner().gaps(None, points)[0].min() - solid.radius > -6 * MM
