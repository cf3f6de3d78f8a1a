"""Rig Hand finds the joints and the weights of any mesh of a hand, or says why not."""

import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mathutils import Matrix
from measures.bare_hands import misses, points_of, pull, strains, weight_sums
from measures.skin import evaluated_shape
from scenes import bare_hands, characters
from scenes.bare_hands import ArtistsHand, add_mesh, modified, random_placement, sculpt
from support import census, shared_data, sweep

from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.rig.anatomy.hand.model import DIGITS
from natural_hand.rig.kinematics.transforms import transform_points
from natural_hand.rig.skin.bare.graph import graph_of, welded_surface
from natural_hand.rig.skin.bare.loose_parts import joined


def assert_rigged(meshes, artists, side="R", joints=4.0, tips=1.5):
    before = points_of(meshes)
    hands = api.rig_hands(meshes)
    assert list(hands) == [side]
    assert hands[side].warnings == []
    assert np.abs(points_of(meshes) - before).max() < 1e-4 * artists.length
    assert np.less(misses(hands[side], artists), (joints, tips)).all(), misses(hands[side], artists)
    for each in meshes:
        assert weight_sums(each, hands[side].character) == pytest.approx(1, abs=1e-5)
    return hands[side]


def placed(mesh, artists, seed):
    mesh.matrix_world = matrix = random_placement(seed)
    points = transform_points(np.array(matrix), artists.landmarks)
    return ArtistsHand(points, artists.length * matrix.median_scale)


@pytest.mark.parametrize("seed", sweep(range(8), 0, 1))
def test_a_hand_at_any_scale_and_turn(seed):
    side = "RL"[seed % 2]
    mesh, artists = sculpt(side=side)
    artists = placed(mesh, artists, seed)
    hand = assert_rigged([mesh], artists, side)
    assert pull(hand, [mesh], artists) < 0.3
    hand.apply_posture("FIST")
    tips, wrist = hand.landmarks()[8::4], hand.landmarks()[0]
    assert np.linalg.norm(tips - wrist, axis=1).max() < 0.5 * artists.length


@pytest.mark.parametrize("posture", sweep(["CUP", "GRASP", "CLAW", "FLAT", "INACTIVE"], "CUP"))
def test_curled_and_touching_fingers(posture):
    mesh, artists = sculpt(posture, 1.0)
    digits = DIGITS[
        posture == "FLAT" :
    ]  # There the thumb sinks into the index, so neither is clear.
    assert pull(assert_rigged([mesh], artists), [mesh], artists, digits) < 0.3


def _soup(mesh):
    points, faces = evaluated_shape(mesh)
    corners = points[np.concatenate(faces)]
    noise = np.random.default_rng(0).normal(size=corners.shape) * 1e-6
    return [add_mesh(corners + noise, np.arange(len(corners)).reshape(-1, 4).tolist())]


def _pieces(mesh):
    points, faces = evaluated_shape(mesh)
    bands = np.digitize(points[np.array(faces)[:, 0], 1], (0.05, 0.11, 0.15))
    pieces = []
    for band in range(4):
        used, corners = np.unique(np.array(faces)[bands == band], return_inverse=True)
        pieces.append(add_mesh(points[used], corners.reshape(-1, 4).tolist()))
    return pieces


def _holes(mesh):
    points, faces = evaluated_shape(mesh)
    random = np.random.default_rng(0)
    return [
        add_mesh(points, [f[:: random.choice((1, -1))] for f in faces if random.random() > 0.1])
    ]


def _glove(mesh):
    return [
        add_mesh(*evaluated_shape(mesh)),
        add_mesh(*evaluated_shape(modified(mesh, "DISPLACE", strength=0.002))),
    ]


def _coarse(mesh):
    ratio = 75 / len(mesh.data.polygons)
    return [add_mesh(*evaluated_shape(modified(mesh, "DECIMATE", ratio=ratio)))]


KINDS = {each.__name__[1:]: each for each in (_soup, _pieces, _holes, _glove, _coarse)}


@pytest.mark.parametrize("kind", sweep(KINDS, "pieces", "coarse"))
def test_meshes_as_people_make_them(kind):
    mesh, artists = sculpt()
    meshes = KINDS[kind](mesh)
    bpy.data.objects.remove(mesh)
    rest = points_of(meshes)
    assert_rigged(meshes, artists, tips=2.0 if kind == "coarse" else 1.5).apply_posture("FIST")
    _, firsts, seams = np.unique(rest.round(4), axis=0, return_index=True, return_inverse=True)
    posed = points_of(meshes)
    assert np.abs(posed - posed[firsts][seams.ravel()]).max() < 0.0005  # No seam opens.


def test_a_mirrored_object_is_the_other_hand():
    mesh, artists = sculpt()
    mesh.scale.x = -1
    assert_rigged([mesh], ArtistsHand(artists.landmarks * (-1, 1, 1), 0.19), "L")


@pytest.mark.long
@pytest.mark.parametrize("gap", [0.004, 0.03])
def test_two_hands_whose_thumbs_nearly_touch(gap):
    right, _ = sculpt("HALT", 1.0)
    points, faces = evaluated_shape(right)
    left = add_mesh(points * (-1, 1, 1) + (2 * points[:, 0].min() - gap, 0, 0), faces)
    rest, hands = points_of([left]), api.rig_hands([left, right])
    assert list(hands) == ["L", "R"]
    hands["R"].apply_posture("FIST")
    assert np.abs(points_of([left]) - rest).max() < 1e-5


def robot(fingers=4, gap=0.0):
    """A hand of capsules on a slab, whose fingers are nearer to each other than their parts are."""
    knuckles = np.c_[
        (np.arange(fingers) - (fingers - 1) / 2) * 0.0175, [0.09] * fingers, [0] * fingers
    ]
    steps = np.array([(0, 0, 0), (0, 0.04, -0.004), (0, 0.068, -0.014), (0, 0.092, -0.028)])
    edge = knuckles[0, 0] - 0.006
    thumb = np.array(
        [
            (edge, 0.015, -0.006),
            (edge - 0.028, 0.045, -0.014),
            (edge - 0.04, 0.073, -0.022),
            (edge - 0.046, 0.097, -0.032),
        ]
    )
    lines = [thumb, *(knuckle + steps for knuckle in knuckles)]
    ends = {}
    for number, line in enumerate(lines):
        for joint in range(3):
            way = (line[joint + 1] - line[joint]) / np.linalg.norm(line[joint + 1] - line[joint])
            ends[f"{number}{joint}"] = (
                line[joint] + way * (0.006 + gap),
                line[joint + 1] + way * 0.002,
            )
    holder = bpy.data.objects.new("Holder", bpy.data.armatures.new("Holder"))
    capsules = characters.clothe(holder, ends)
    digits = add_mesh(*evaluated_shape(capsules), "Digits")
    bpy.data.batch_remove([holder, capsules])
    bpy.ops.mesh.primitive_cube_add(location=(0, 0.04, 0), scale=(-edge + 0.003, 0.05, 0.012))
    return [digits, bpy.context.object], np.array(lines)


@pytest.mark.parametrize("case", sweep([(4, 0), (4, 0.003), (3, 0), (2, 0)], (4, 0.003), (2, 0)))
def test_a_robot_stays_rigid_with_three_to_five_digits(case):
    fingers, gap = case
    meshes, lines = robot(fingers, gap)
    hand = api.rig_hands(meshes)["R"]
    found = hand.landmarks()[1 : 5 + 4 * fingers].reshape(-1, 4, 3)
    assert np.isnan(hand.landmarks()[5 + 4 * fingers :]).all()
    assert np.linalg.norm(found - lines, axis=2)[:, 1:].max() < 0.005
    assert strains(hand, meshes).max() < 1e-4


def test_the_palm_cups():
    mesh, _ = sculpt()
    hand = api.rig_hands(mesh)["R"]
    hand.apply_posture("EMPTY")
    flat, skin = hand.landmarks(), points_of([mesh])
    hand.apply_posture("PINCH_LITTLE")
    edge = np.linalg.norm(skin - (0.7 * flat[17] + 0.3 * flat[0]), axis=1) < 0.016
    assert (hand.landmarks() - flat)[17, 2] < -0.005
    assert (points_of([mesh]) - skin)[edge, 2].mean() < -0.002


def mannequin():
    body = api.add_body()
    truth = {side: ArtistsHand(hand.landmarks(), 0.19) for side, hand in body.hands.items()}
    shapes = [evaluated_shape(each) for each in bare_hands.scene_meshes()]
    open_scene(None)
    return [add_mesh(*each) for each in shapes], truth


@pytest.mark.long
def test_a_body_with_its_arms_at_its_sides_and_one_hand_by_a_point():
    meshes, truth = mannequin()
    rest = points_of(meshes)
    assert list(api.rig_hands(meshes, near=truth["L"].landmarks[9])) == ["L"]
    hands = api.rig_hands(meshes, near=truth["R"].landmarks[0])
    assert list(hands) == ["R"]
    for side, hand in api.find_hands(hands["R"].character).items():
        assert np.less(misses(hand, truth[side]), (4, 1.5)).all()
        hand.apply_posture("FIST")
    moved = np.linalg.norm(points_of(meshes) - rest, axis=1) > 1e-5
    assert (
        np.min(
            [np.linalg.norm(rest[moved] - each.landmarks[9], axis=1) for each in truth.values()], 0
        ).max()
        < 0.125
    )
    for each in meshes:
        assert weight_sums(each, hands["R"].character) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("name", sweep(bare_hands.FIVE_DIGITS, "webxr"))
def test_stripped_characters_get_their_artists_joints(name):
    shared_data("characters")
    meshes, truth = bare_hands.stripped(name, random_placement(len(name)))
    hands = api.rig_hands(meshes)
    assert hands.keys() == truth.keys()
    for side, hand in hands.items():
        assert hand.warnings == []
        assert np.less(misses(hand, truth[side]), (4, 1.5)).all(), misses(hand, truth[side])
        assert pull(hand, meshes, truth[side]) < 0.5
    assert min(weight_sums(each, hand.character).min() for each in meshes) > 0.999


@pytest.mark.long
@pytest.mark.parametrize(
    "name", [each for each, sides in bare_hands.MESHES.items() if sides != "?"]
)
def test_the_shared_meshes(name):
    shared_data("hand_meshes")
    meshes = bare_hands.load_mesh(name)
    hands = api.rig_hands(meshes)
    assert "".join(hands) == bare_hands.MESHES[name]
    assert all(np.isfinite(each.landmarks()).all() and not each.warnings for each in hands.values())
    bent = np.count_nonzero(strains(hands[bare_hands.MESHES[name][0]], meshes) > 1e-3)
    assert bent == (name != "gorec")  # Only the skin, or the mannequin's palm.


def test_a_flat_glove_says_that_its_palm_is_a_guess():
    shared_data("hand_meshes")
    with pytest.warns(api.NaturalHandWarning, match="palm's side is a guess"):
        (hand,) = api.rig_hands(bare_hands.load_mesh("lowpoly_glove")).values()
    assert "Flip Palm" in hand.warnings[0]
    (flipped,) = api.rig_hands(hand.character, flip=True).values()
    assert flipped.side != hand.side
    assert flipped.warnings == []


def assert_refused(meshes, words, **options):
    before = census(), [(len(m.vertex_groups), len(m.modifiers), list(m.keys())) for m in meshes]
    with pytest.raises(api.NaturalHandError, match=words):
        api.rig_hands(meshes, **options)
    assert before == (
        census(),
        [(len(m.vertex_groups), len(m.modifiers), list(m.keys())) for m in meshes],
    )


@pytest.mark.parametrize("shape", sweep(["cube", "monkey", "torus", "plane", "cone"], "cube"))
def test_what_has_no_hand(shape):
    getattr(bpy.ops.mesh, f"primitive_{shape}_add")()
    assert_refused([bpy.context.object], "No hand was found in")


@pytest.mark.long
def test_a_fist_and_fused_fingers():
    assert_refused([sculpt("FIST", 1.0)[0]], "closed fist")
    assert_refused([modified(sculpt("FIST", 1.0)[0], "REMESH", voxel_size=0.002)], "closed fist")
    assert_refused([modified(sculpt("FLAT", 1.0)[0], "REMESH", voxel_size=0.002)], "are fused")


@pytest.mark.long
def test_a_foot():
    shared_data("characters")
    (mesh,), _ = bare_hands.stripped("makehuman", Matrix())
    points, faces = evaluated_shape(mesh)
    toe = points[np.argmin(points[:, 1] + 9 * (points[:, 2] > 0.1) + 9 * (points[:, 0] < 0))]
    assert_refused([mesh], "looks like a foot", near=toe)
    is_foot = (points[:, 2] < 0.15) & (points[:, 0] > 0)
    foot = add_mesh(points, [face for face in faces if is_foot[list(face)].all()])
    assert_refused([foot], "looks like a foot")


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "words"), [("makehuman", "already has finger bones"), ("kaykit", "No hand was found")]
)
def test_rigged_characters_that_cannot_gain_fingers(name, words):
    shared_data("characters")
    characters.load(name)
    assert_refused([each for each in bare_hands.scene_meshes() if each.vertex_groups], words)


def test_meshes_that_cannot_be_changed(tmp_path):
    mesh, _ = sculpt()
    bpy.context.scene.collection.objects.link(mesh.copy())
    assert_refused([mesh], "linked duplicate")
    bpy.data.libraries.write(str(tmp_path / "hand.blend"), {mesh})
    open_scene(None)
    with bpy.data.libraries.load(str(tmp_path / "hand.blend"), link=True) as (_, wanted):
        wanted.objects = ["Sculpt"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    assert_refused(wanted.objects, "linked from another file")


def test_bad_arguments():
    assert_refused([add_mesh(np.eye(3), [])], "has no faces")
    assert_refused([add_mesh(np.zeros((3, 3)), [(0, 1, 2)])], "has no size")
    assert_refused([add_mesh(np.eye(3) * np.nan, [(0, 1, 2)])], "not finite")
    assert_refused([add_mesh(np.eye(3), [(0, 1, 2)])], "near must be three numbers", near="palm")
    assert_refused([], "Select the mesh")
    with pytest.raises(api.NaturalHandError, match="must be Blender objects"):
        api.rig_hands("Sculpt")


@settings(max_examples=15)
@given(st.integers(1, 30), st.floats(0.02, 0.1), st.integers(0, 9))
def test_distances_do_not_depend_on_the_mesh(cuts, spacing, seed):
    """A flat square, however it is cut up and turned, is as far across as it is in space."""
    steps = np.linspace(0, 1, cuts + 1)
    points = np.array([(x, y, 0) for x in steps for y in steps]) @ np.array(
        random_placement(seed).to_quaternion().to_matrix()
    )
    at = np.arange(len(points)).reshape(cuts + 1, -1)
    quads = np.c_[
        at[:-1, :-1].ravel(), at[1:, :-1].ravel(), at[1:, 1:].ravel(), at[:-1, 1:].ravel()
    ]
    corners = np.vstack([quads[:, :3], quads[:, [0, 2, 3]]])
    surface, _ = welded_surface(points[corners.ravel()], np.arange(corners.size).reshape(-1, 3))
    graph = graph_of(surface, spacing)
    assert len(surface.points) == len(points)
    assert joined(graph) is graph
    assert graph.areas.sum() == pytest.approx(1)
    direct = np.linalg.norm(graph.points - graph.points[0], axis=1)
    found = graph.distances(0)
    assert (found > direct - 1e-9).all()
    assert (found < 1.42 * direct + 2 * spacing).all()
