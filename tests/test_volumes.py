"""Reachable volumes: what they hold, how they are stored, and what shows them."""

import csv
import json
import zlib
from contextlib import suppress

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    FAR,
    LOW,
    NEAR,
    agreement,
    census,
    evaluated_shape,
    gains_of_rising,
    place,
)

from natural_hand import api
from natural_hand.api.reach.targets import read_targets
from natural_hand.presets.strategy_file import shipped_strategies
from natural_hand.rig.blender.reach.store import store_of
from natural_hand.rig.errors import BadValueError, FormatError
from natural_hand.rig.solvers.reach.octree import octree_of
from natural_hand.rig.solvers.reach.octree_surface import shell_of

POINTS = np.random.default_rng(0).uniform((-1.3, -1.3, 0), (1.3, 1.3, 2.3), (20_000, 3))


@pytest.fixture
def volume(body):
    return body.reach_volume("DIRECT", cell=0.2)


def enclosed(points, faces):
    halves = np.vstack([faces[:, :3], faces[:, [0, 2, -1]]])
    return np.linalg.det(points[halves]).sum() / 6


@given(st.floats(0.3, 0.7), st.tuples(*[st.floats(-0.1, 0.1)] * 3))
def test_the_tree_of_a_hollow_ball_is_that_ball(radius, centre):
    def distances(points):
        return np.abs(np.linalg.norm(points - centre, axis=-1) - radius) - 0.12

    corners = np.moveaxis(np.mgrid[-1:1:41j, -1:1:41j, -1:1:41j], 0, -1)
    tree = octree_of(distances(corners).astype(np.float32), -np.ones(3), 0.05, 2)
    clear = POINTS[np.abs(distances(POINTS)) > 0.005]
    np.testing.assert_array_equal(tree.contains(clear), distances(clear) < 0)
    size = 4 / 3 * np.pi * ((radius + 0.12) ** 3 - (radius - 0.12) ** 3)
    assert [tree.volume, enclosed(*shell_of(tree))] == pytest.approx([size] * 2, rel=0.03)


@pytest.mark.long
@pytest.mark.parametrize("strategy", [each.name for each in shipped_strategies()])
def test_the_tree_agrees_with_direct_solves(body, strategy):
    assert agreement(body, body.reach_volume(strategy), 4000) >= 0.995


@pytest.mark.long
def test_the_papers_findings_hold(body):
    naive, normal = (body.reach_volume(name, cell=0.1) for name in ("NAIVE_SIT", "NORMAL_SIT"))
    assert normal.size > 1.2 * naive.size
    gains = gains_of_rising(body, 0.1)
    assert max(gains, key=gains.get) == "above the head"


def test_a_volume_follows_the_body_through_a_file(body, volume, tmp_path):
    inside, size = volume.contains(POINTS), volume.size
    assert inside.mean() * 2.6 * 2.6 * 2.3 == pytest.approx(size, rel=0.05)
    shell = volume.show()
    body.rig.location, body.rig.rotation_euler.z, body.rig.scale = (5, 1, 2), 2.0, (2, 2, 2)
    names = body.rig.name, shell.name
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    rig, shell = (bpy.data.objects[name] for name in names)
    (volume,), matrix = api.find_body(rig).reach_volumes(), np.array(rig.matrix_world)
    moved = POINTS @ matrix[:3, :3].T + matrix[:3, 3]
    assert (volume.contains(moved) == inside).mean() > 0.9995
    assert (volume.stale, volume.size) == (None, pytest.approx(8 * size))
    drawn = evaluated_shape(shell)[0]
    np.testing.assert_allclose(drawn.min(0), moved[inside].min(0), atol=0.25)


def test_a_volume_goes_stale_and_is_built_again(body, volume):
    size = volume.size
    body.reach(LOW)
    assert volume.stale is None
    body.apply_profile("STIFF_RIGHT_SHOULDER")
    assert volume.stale == "limits"
    assert body.reach_volume("DIRECT", cell=0.2).size < 0.9 * size
    assert volume.stale is None
    body.apply_pose(api.BodyPose({"hip_spread.L": 0.3, "hip_spread.R": 0.3}))
    assert volume.stale == "feet or seat"


def test_other_proportions_make_it_stale(body, volume):
    other = api.add_body(sex="FEMALE")
    store_of(body.rig).parent = other.rig
    assert other.reach_volumes()[0].stale == "proportions"


def test_what_shows_a_volume_stays_out_of_renders_and_leaves_nothing(body, volume):
    before = census()
    assert volume.show("CELLS").hide_render
    assert not volume.show(render=True).hide_render
    assert census()["objects"] == before["objects"] + 1
    body.clear_reach()
    assert (census(), body.reach_volumes()) == (before, [])
    with pytest.raises(FormatError, match="no longer stores"):
        volume.contains(NEAR)


def test_a_slice_and_a_desk_take_the_colour_of_the_first_strategy(body):
    body.strategies = ["DIRECT", "TORSION"]
    volumes = [body.reach_volume(name, cell=0.2) for name in body.strategies]
    bpy.ops.mesh.primitive_plane_add(size=4, location=(0, 0, 0.9))
    desk = bpy.context.object
    for shown in (body.slice_reach((0, 0, 0.9)), body.paint_reach(desk)):
        bpy.context.view_layer.update()
        faces = list(shown.data.polygons)[::5]
        centres = np.array([shown.matrix_world @ each.center for each in faces])
        labels = np.array([each.material_index for each in faces])
        direct, torsion = (each.contains(centres) for each in volumes)
        assert np.abs(centres[:, 2] - 0.9).max() < 0.003
        assert direct[labels == 0].mean() > 0.9
        assert (torsion & ~direct)[labels == 1].mean() > 0.9
    assert (len(desk.data.vertices), len(desk.data.materials)) == (4, 0)


def test_the_exported_mesh_has_the_volume(volume, tmp_path):
    volume.export(tmp_path / "reach.obj")
    bpy.ops.wm.obj_import(filepath=str(tmp_path / "reach.obj"))
    points, faces = evaluated_shape(bpy.context.object)[:2]
    assert enclosed(points, np.array(faces)) == pytest.approx(volume.size, rel=0.08)
    assert 2 < points[:, 2].max() < 2.25
    with pytest.raises(api.NaturalHandError, match="exists"):
        volume.export(tmp_path / "reach.obj")


def test_bad_cells_and_points_are_refused(body, volume):
    with pytest.raises(BadValueError, match=r"memory\. The smallest for this body is 0\.01 m"):
        body.reach_volume("DIRECT", cell=0.001)
    with pytest.raises(BadValueError, match="finite, but number 1"):
        volume.contains([NEAR, (0, np.inf, 0)])
    assert volume.contains([NEAR, (1e300, 0, 0)]).tolist() == [True, False]


@pytest.mark.parametrize("field", ["about", "data"])
def test_a_damaged_tree_is_named_and_can_be_rebuilt(body, volume, field):
    (entry,) = store_of(body.rig)["natural_hand_trees"].values()
    entry[field] = entry.pop(field)[:-40]
    with pytest.raises(FormatError, match=r"is damaged.*Build the volumes again"):
        volume.contains(NEAR)
    assert body.reach(NEAR).strategy == "DIRECT"
    assert body.reach_volume("DIRECT", cell=0.2).contains(NEAR)


@pytest.mark.long
def test_no_change_to_a_stored_tree_gives_a_traceback(body):
    volume, random = body.reach_volume("DIRECT", cell=0.09), np.random.default_rng(0)
    (entry,) = store_of(body.rig)["natural_hand_trees"].values()
    content, about, refused = zlib.decompress(entry["data"]), json.loads(entry["about"]), 0
    for junk in (None, -1, 1e308, "x", [], [[1e9]], {"limits": "x"}):
        for field in about:
            entry["about"] = json.dumps(about | {field: junk})
            with suppress(api.NaturalHandError):
                assert volume.contains(POINTS[:9]).shape == (9,)
                assert volume.stale in (None, "proportions", "limits", "feet or seat")
    entry["about"] = json.dumps(about)
    for at in (*range(0, 32, 4), *(len(content) - 4 * random.integers(1, 4000, 40))):
        del entry["data"]  # Blender would cut the new bytes to the old length.
        entry["data"] = zlib.compress(content[:at] + random.bytes(4) + content[at + 4 :], 1)
        try:
            volume.contains(POINTS)
        except FormatError:
            refused += 1
    assert refused >= 40


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z\n0.5,-1,2\n",
        "\ufeffDesk survey\r\n\r\nName;Z (cm);Y [cm];x_mm\r\nA;200;-100;500,0\r\n",
        "0.5\t-1\t2",
        'knob,0.5,-1,"2"\n\n',
    ],
)
def test_tables_of_targets_are_read_as_people_write_them(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    np.testing.assert_allclose(read_targets(tmp_path / "t.csv")[1], [(0.5, -1, 2)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names the columns"),
        ("x,y,z\n", "1 to 100,000 targets"),
        ("x,y,z\n1,2\n", "row 2 has 2 cells"),
        ("x,y,z\n1,2,nan\n", "row 2"),
        ("x (ft),y,z\n1,2,3\n", "unit"),
    ],
)
def test_a_bad_table_is_named(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(FormatError, match=message):
        read_targets(tmp_path / "t.csv")


def test_the_command_reports_and_writes_volumes(command, tmp_path):
    rows = [("name", *"xyz"), ("=cup", *NEAR), ("shelf", *FAR), ("moon", 0, -3, 1)]
    (tmp_path / "t.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    assert "2 of 3 targets" in command("reach --targets t.csv -o report.csv")
    report = list(csv.DictReader((tmp_path / "report.csv").read_text("utf-8-sig").splitlines()))
    assert [row["strategy"] for row in report] == ["DIRECT", "TORSION", ""]
    assert (report[0]["name"], float(report[2]["shortfall_m"]) > 1.5) == ("'=cup", True)
    assert "DIRECT: 3." in command("reach --strategy direct --cell 0.2 -o a.blend")
    command("reach a.blend --strategy direct -o a.obj")
    assert (tmp_path / "a.obj").read_text().startswith("o Direct_Hand.R")
    assert "smallest" in command("reach --cell 0.001 -o b.obj", 1)


@pytest.mark.long
def test_the_operators_do_the_same(addon, scene, tmp_path):
    addon.add_body()
    body = api.find_body(bpy.context.object)
    for name in ("TORSION", "TIPTOE"):
        addon.order_strategy(strategy=name, action="OFF")
    assert body.strategies[:2] == ["DIRECT", "CROUCH"]
    addon.edit_strategy(strategy="DIRECT", new_name="Mine")
    assert "Mine" in body.strategies
    addon.order_strategy(strategy="Mine", action="REMOVE")
    scene.cursor.location, before = LOW, census()
    addon.reach(target="CURSOR")
    assert body.joints()["pelvis"][2] < 0.7
    addon.show_reach(cell=0.2)
    addon.slice_reach(axis="Z")
    assert {each.strategy for each in body.reach_volumes()} == {"DIRECT", "CROUCH"}
    addon.export_reach(filepath=str(tmp_path / "a.obj"))
    assert (tmp_path / "a.obj").read_text().count("\ns 1") == 2
    addon.clear_reach()
    assert census() == before
    addon.key_reach(target="LOCATION", location=NEAR, duration=12)
    scene.frame_set(13)
    assert np.linalg.norm(place(body) - NEAR) < 0.002
