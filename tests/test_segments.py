"""Rigging a segmented mesh."""

import bmesh
import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mathutils import Vector
from skeletons import to_rest
from support import (
    POSES,
    census,
    cut_up,
    evaluated_shape,
    load,
    loose_object,
    miss,
    select_only,
    shared_data,
    shuffled,
)

from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.rig.blender.builders.segmented_rig import bone_at
from natural_hand.rig.skin.segmented.parts import ordered_ring
from natural_hand.rig.skin.segmented.polygons import components

NAMES = ["a", "b", "c", "d"]


def tube(parts=3, *, ring=False, rows=8, around=12):
    """Triangles of a closed tube along Z, a metre to each part, or of a ring. With labels."""
    turns = np.linspace(0, 2 * np.pi, around, endpoint=False)
    x, y = 0.1 * np.cos(turns), 0.1 * np.sin(turns)
    heights = np.linspace(0, parts, parts * rows + 1)[:, None]
    grid = np.stack(np.broadcast_arrays(x, y, heights), axis=-1)
    if ring:
        angles = heights * 2 * np.pi / parts
        grid = np.stack(
            np.broadcast_arrays((1 + x) * np.cos(angles), y, (1 + x) * np.sin(angles)), -1
        )
    else:
        grid[[0, -1], :, :2] = 0
    ahead = np.roll(grid, -1, axis=1)
    halves = [
        np.stack(each, axis=2)
        for each in ((grid[:-1], ahead[:-1], ahead[1:]), (grid[:-1], ahead[1:], grid[1:]))
    ]
    labels = np.repeat(np.arange(parts), rows * around)
    return np.concatenate(halves).reshape(-1, 3, 3), np.tile(labels, 2)


def heads(rig):
    bpy.context.view_layer.update()
    return {
        b.name: np.array(rig.matrix_world @ b.head_local)
        for b in rig.data.collections["Body"].bones
    }


def assert_closed(rig):
    mesh = bmesh.new()
    mesh.from_object(rig.children[0], bpy.context.evaluated_depsgraph_get())
    assert all(edge.is_contiguous for edge in mesh.edges)
    assert all(face.smooth for face in mesh.faces)
    assert mesh.calc_volume(signed=True) > 0
    assert not rig.children[0].data.validate()
    return mesh.calc_volume()


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)), max_size=40))
def test_components_agree_with_a_flood_fill(edges):
    groups = [{node} for node in range(30)]
    for one, other in edges:
        for node in (merged := groups[one] | groups[other]):
            groups[node] = merged
    ends = np.array(edges, dtype=np.intp).reshape(-1, 2).T
    assert components(30, *ends).tolist() == [min(group) for group in groups]


@given(st.integers(0, 999))
def test_a_ring_is_ordered_even_if_it_starts_with_opposite_points(seed):
    random, turns = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, 10, endpoint=False)
    points = np.column_stack([2 * np.cos(turns), np.sin(turns), 0.1 * np.cos(2 * turns)])
    points = points @ np.linalg.qr(random.normal(size=(3, 3)))[0]
    ring = ordered_ring(points, np.array([0, 5, *random.permutation([1, 2, 3, 4, 6, 7, 8, 9])]))
    assert set(np.diff(ring) % 10) in ({1}, {9})


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from([0, 1e-4, 4e-3]), st.sampled_from([0.02, 1, 300]))
def test_loose_triangles_become_a_closed_rig_whatever_their_order(seed, jitter, scale):
    open_scene(None)
    triangles, labels = shuffled(*tube(), seed)
    triangles = triangles + np.random.default_rng(seed).uniform(-jitter, jitter, triangles.shape)
    figure = loose_object("Figure", triangles, labels, NAMES)
    figure.scale, figure.location = (scale, -scale, scale), (scale, 0, 0)
    rig = api.rig_segments([figure], tolerance=4 * jitter * scale if jitter > 1e-3 else None)
    found = heads(rig)
    for name, height in (("a", 1), ("c", 2)):
        assert rig.data.bones[name].parent.name == "b"
        np.testing.assert_allclose(found[name] / scale, (1, 0, height), atol=jitter + 1e-5)
    volume = assert_closed(rig)
    rig.pose.bones["c"].rotation_euler = (1.4, 0.5, 0.3)
    assert assert_closed(rig) == pytest.approx(volume, rel=0.06)
    assert len(figure.data.vertices) == 3 * len(labels)


@pytest.mark.parametrize(
    "way", ["objects", "face colours", "object colours", "one colour for both ends"]
)
def test_parts_are_told_apart_in_every_way(way):
    triangles, labels = tube()
    if way.startswith("object"):
        objects = [loose_object(NAMES[n], triangles[labels == n]) for n in range(3)]
        for number, each in enumerate(objects):
            each.color = (number / 2, 0, 0, 1)
    elif way == "face colours":
        objects = [loose_object("Figure", triangles)]
        layer = objects[0].data.color_attributes.new("Col", "BYTE_COLOR", "CORNER")
        layer.data.foreach_set("color", np.repeat(np.eye(4)[labels], 3, axis=0).ravel())
    else:
        objects = [loose_object("Figure", triangles, labels % 2, NAMES)]
    rig = api.rig_segments(objects, parts="COLOUR" if way == "object colours" else "AUTO")
    assert sorted(head[2] for head in heads(rig).values()) == pytest.approx([1, 1.5, 2], abs=1e-4)
    assert_closed(rig)


def test_a_twist_grows_along_the_bone_and_takes_keys(scene):
    rig = api.rig_segments(loose_object("Figure", *tube(4), NAMES), root="a")
    rest, _ = evaluated_shape(rig.children[0])
    bone = rig.pose.bones["b"]
    for frame, angle in ((1, 0), (11, 2.0)):
        bone.rotation_euler.y = angle
        bone.keyframe_insert("rotation_euler", frame=frame)
    for frame, angle in ((6, 1.0), (11, 2.0)):
        scene.frame_set(frame)
        posed, _ = evaluated_shape(rig.children[0])
        on_side = np.linalg.norm(rest[:, :2], axis=1) > 0.05
        before, after = (each[on_side] @ (1, 1j, 0) for each in (rest, posed))
        np.testing.assert_allclose(abs(after), abs(before), atol=1e-4)
        expected = angle * np.clip(rest[on_side, 2] - 1, 0, 1)
        np.testing.assert_allclose(np.angle(after / before), expected, atol=0.05)


def test_a_click_picks_a_bone_and_the_exploded_view_parts_them(addon):
    figure = loose_object("Figure", *tube(), NAMES)
    select_only(figure)
    addon.rig_segments()
    rig = bpy.context.object
    assert figure.hide_get()
    picks = [bone_at(rig, Vector((0, -3, z)), Vector((0, 1, 0))) for z in (0.9, 1.5, 2.1, 5)]
    assert picks == ["a", "b", "c", None]
    addon.pick_part(bone="c")
    assert [bone.name for bone in bpy.context.selected_pose_bones] == ["c"]
    rig.children[0].data.shape_keys.key_blocks["Exploded"].value = 1
    points, _ = evaluated_shape(rig.children[0])
    assert np.ptp(points[:, 2]) > 3.3
    assert np.abs(points[np.abs(points[:, 2] - 2.1) < 0.06, :2]).max() < 0.03


@pytest.mark.long
@pytest.mark.parametrize("character", ["makehuman", "rocketbox"])
def test_a_character_in_15_parts_gives_its_joints_back_and_takes_a_body(character):
    shared_data("characters")
    body = api.attach_body(load(character))
    to_rest(body.rig)
    (triangles, labels, names), true, stature = cut_up(body), body.joints(), body.stature
    open_scene(None)
    rig = api.rig_segments(
        loose_object("Figure", *shuffled(triangles, labels), [f"m{n}" for n in range(15)])
    )
    assert len(heads(rig)) == len(names) == 15
    body = api.attach_body(rig)
    for name, found in body.joints().items():
        if name.startswith(("forearm", "hand", "shin", "foot")):
            assert np.linalg.norm(found - true[name]) < 0.02 * stature, name
    assert not body.hands
    assert max(miss(body, pose) for pose in POSES.values()) < 0.1


def test_parts_that_meet_three_at_a_point_stay_closed(body):
    triangles, labels, names = cut_up(body, [bpy.data.objects["Body Skin"]])
    low = (labels == names.index("pelvis")) & (triangles[:, :, 2].mean(axis=1) < 0.9)
    sides = np.where(
        triangles[low, :, 0].mean(axis=1) > 0, names.index("thigh.L"), names.index("thigh.R")
    )
    labels[low] = sides
    open_scene(None)
    rig = api.rig_segments(loose_object("Figure", triangles, labels, names))
    assert [rig.data.bones[name].parent.name for name in ("thigh.L", "thigh.R")] == ["pelvis"] * 2
    rig.pose.bones["thigh.L"].rotation_euler.x = 1
    assert_closed(rig)


def test_stray_faces_beside_a_seam_make_no_parts():
    triangles, labels = tube()
    labels[[5 * 12, 10 * 12 + 3, 13 * 12 + 7]] = (1, 0, 2)
    found = heads(api.rig_segments(loose_object("Figure", triangles, labels, NAMES)))
    assert {name: round(head[2], 3) for name, head in found.items()} == {"a": 1, "b": 1.5, "c": 2}


def test_closed_boxes_lose_their_lids_and_are_bridged():
    for height in range(3):
        bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, height))
    rig = api.rig_segments(bpy.data.objects)
    assert sorted(head[2] for head in heads(rig).values()) == pytest.approx([0.5, 1, 1.5])
    assert assert_closed(rig) == pytest.approx(3)
    rig.pose.bones["Cube.002"].rotation_euler.x = 0.8
    assert assert_closed(rig) == pytest.approx(3, rel=0.1)


def test_rings_that_share_points_but_no_edges_are_bridged_in_order():
    coarse, fine = tube(2, around=8), tube(2, around=16)
    parts = [each[0][each[1] == n] for n, each in enumerate((coarse, fine))]
    rig = api.rig_segments([loose_object(NAMES[n], part) for n, part in enumerate(parts)])
    child = next(bone for bone in rig.pose.bones if bone.parent and bone.name in NAMES)
    np.testing.assert_allclose(heads(rig)[child.name], (0, 0, 1), atol=1e-5)
    bridges = [face for face in rig.children[0].data.polygons if len(face.vertices) == 4]
    assert len(bridges) == 4 * 8
    assert all(face.normal.xy.dot(face.center.xy) > 0.05 for face in bridges)


def apart():
    triangles, labels = tube()
    triangles[labels == 2] += (0, 0, 0.05)
    return triangles, labels


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tube(1), "one part only, 'a'"),
        (apart, r"'c' cannot be joined to 'a', 'b'.* about 0\.05 "),
        (lambda: tube(4, ring=True), "parts ('[abcd]'(, )?){4} make a loop"),
        (lambda: tube(3, ring=True), "make a loop"),
        (lambda: (np.zeros((0, 3, 3)), np.zeros(0)), "has no faces"),
        (lambda: (np.zeros((4, 3, 3)), np.arange(4)), "too small"),
        (lambda: (np.full((4, 3, 3), np.nan), np.arange(4)), "not finite"),
    ],
)
def test_a_bad_mesh_is_refused_by_name(make, message):
    figure = loose_object("Figure", *make(), NAMES)
    before = census()
    with pytest.raises(api.NaturalHandError, match=message):
        api.rig_segments([figure])
    assert census() == before


@pytest.mark.parametrize("objects", [[], None, ["Cube"], 3])
def test_bad_objects_are_refused(objects):
    with pytest.raises(api.NaturalHandError, match=r"objects must be|Select the meshes"):
        api.rig_segments(objects)
