"""The skin, as Blender evaluates it."""

from dataclasses import replace

import bmesh
import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree
from support import FINGERS, Anatomy

from natural_hand import api
from natural_hand.rig.anatomy.hand.default import default_table
from natural_hand.rig.skin.hand.build import straight_cage

HALF_CLOSED = api.Pose(**{f"{finger}_flex": np.radians(30) for finger in FINGERS})


@pytest.mark.parametrize("side", "LR")
def test_the_cage_is_a_closed_quad_surface_that_faces_out(side):
    mesh = bmesh.new()
    mesh.from_mesh(api.add_hand(side=side).skin.data)
    assert 1150 <= len(mesh.faces) <= 1350
    assert all(len(face.verts) == 4 for face in mesh.faces)
    assert all(edge.is_contiguous for edge in mesh.edges)
    assert len(mesh.verts) - len(mesh.edges) + len(mesh.faces) == 2
    assert mesh.calc_volume(signed=True) > 0


def test_weights_sum_to_one_and_every_deform_bone_has_some(hand):
    vertices = hand.skin.data.vertices
    np.testing.assert_allclose(
        [sum(each.weight for each in v.groups) for v in vertices], 1, atol=1e-5
    )
    used = {hand.skin.vertex_groups[each.group].name for v in vertices for each in v.groups}
    assert used == {bone.name for bone in hand.rig.data.bones if bone.use_deform}


def test_uvs_fill_the_square_without_folding_or_overlapping(hand):
    uvs = np.array([each.vector for each in hand.skin.data.uv_layers[0].uv]).reshape(-1, 4, 2)
    assert 0 < uvs.min() < uvs.max() < 1
    one, other = uvs[:, 2] - uvs[:, 0], uvs[:, 3] - uvs[:, 1]
    areas = (one[:, 0] * other[:, 1] - one[:, 1] * other[:, 0]) / 2
    assert areas.min() > 0
    assert areas.sum() > 0.4
    # With each quad at its own height, a ray through a centre must hit that quad from both sides.
    stacked = np.dstack([uvs * 100, np.repeat(np.arange(len(uvs))[:, None], 4, axis=1) * 0.01])
    tree = BVHTree.FromPolygons(
        stacked.reshape(-1, 3).tolist(), np.arange(len(uvs) * 4).reshape(-1, 4).tolist()
    )
    for u, v in uvs.mean(axis=1) * 100:
        assert tree.ray_cast((u, v, -1), (0, 0, 1))[2] == tree.ray_cast((u, v, 20), (0, 0, -1))[2]


def test_hands_share_a_skin_material_with_packed_creases_and_have_nails(hand):
    skin, nail = hand.skin.data.materials
    assert list(api.add_hand(side="L", length=0.15).skin.data.materials) == [skin, nail]
    (image,) = bpy.data.images
    assert image.packed_file
    assert 0.002 < np.mean(np.array(image.pixels[:])[::4] < 0.7) < 0.05
    nails = np.array([face.center for face in hand.skin.data.polygons if face.material_index == 1])
    to_tips = np.linalg.norm(nails[:, None] - hand.landmarks()[4::4], axis=2)
    assert to_tips.min(axis=1).max() < 0.022
    assert set(to_tips.argmin(axis=1)) == set(range(5))


@pytest.mark.parametrize(("length", "breadth"), [(0.19, 0.086), (0.16, 0.085), (0.22, 0.088)])
def test_the_skin_measures_what_was_asked(length, breadth):
    anatomy = Anatomy(api.add_hand(length=length, breadth=breadth))
    points = anatomy.posed("EMPTY").points
    assert points[:, 1].max() == pytest.approx(length * 1000, rel=0.01)
    assert np.ptp(points[anatomy.marks["palm_row_11"], 0]) == pytest.approx(
        breadth * 1000, rel=0.03
    )


@pytest.mark.long
@pytest.mark.parametrize(("side", "breadth"), [("R", None), ("L", None), ("R", 0.074), ("R", 0.1)])
def test_no_self_overlap_when_open_or_half_closed(side, breadth):
    anatomy = Anatomy(api.add_hand(side=side, breadth=breadth))
    poses = [
        "INACTIVE",
        "HALT",
        "GRASP",
        HALF_CLOSED,
        *(["EMPTY", "CUP"] if breadth is None else []),
    ]
    assert [anatomy.posed(pose).self_overlaps() for pose in poses] == [0] * len(poses)
    assert anatomy.posed("FIST").self_overlaps() > 0  # The measure can tell.


def test_a_fist_keeps_its_volume_and_its_joint_loops(hand):
    anatomy = Anatomy(hand)
    rest, fist = anatomy.posed("INACTIVE"), anatomy.posed("FIST")
    assert fist.volume() == pytest.approx(rest.volume(), rel=0.03)
    assert len(rest.loop_areas()) == 14
    for name, area in fist.loop_areas().items():
        assert area >= 0.9 * rest.loop_areas()[name], name


def test_the_motors_raise_the_knuckles_and_close_the_hole_through_the_fist(hand):
    anatomy = Anatomy(hand)

    def daylight_and_knuckle():
        fist = anatomy.posed("FIST")
        tree, joints = fist.tree(), hand.landmarks() * 1000
        centre = joints[5:9].mean(axis=0)
        rays = [
            (-100, centre[1] + y, centre[2] + z) for y in range(-10, 11) for z in range(-10, 11)
        ]
        daylight = sum(tree.ray_cast(ray, (1, 0, 0), 110 + centre[0])[0] is None for ray in rays)
        return daylight, tree.ray_cast(joints[9], (0, 0.7, 0.7))[3]

    daylight, knuckle = daylight_and_knuckle()
    for curve in hand.rig.animation_data.drivers:
        if "DEF-" in curve.data_path:
            curve.mute = True
            hand.rig.path_resolve(curve.data_path).x = 0
    daylight_without, knuckle_without = daylight_and_knuckle()
    assert daylight < 10 < 60 < daylight_without  # Square millimetres, past the index finger.
    assert knuckle > knuckle_without + 1.5


def test_the_skin_follows_the_joint_table():
    table = default_table()

    def moved(row):
        step = 0.008 if row.name in ("little_proximal", "little_middle", "little_distal") else 0
        return replace(
            row,
            head=tuple(np.add(row.head, (step, 0, 0))),
            tail=tuple(np.add(row.tail, (step, 0, 0))),
        )

    before = straight_cage(table)
    after = straight_cage(replace(table, segments=tuple(map(moved, table.segments))))
    moves = (np.array(after.points) - before.points)[:, 0]
    assert moves[before.marks["little_tip"]] == pytest.approx(0.008)
    assert moves[before.marks["heart_crease"][-1]] > 0.006
    assert abs(moves[before.marks["heart_crease"][0]]) < 0.001
