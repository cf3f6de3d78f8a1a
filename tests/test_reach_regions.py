"""A body's reach as nested regions: by strategy or by effort, whole or cut open."""

import bpy
import numpy as np
import pytest
from support import NEAR, census, evaluated_shape

from natural_hand import api
from natural_hand.api.body.handle import reaching_of
from natural_hand.api.reach.regions import are_outdated
from natural_hand.rig.errors import BadValueError
from natural_hand.rig.solvers.reach.octree import octree_of
from natural_hand.rig.solvers.reach.regions import Cut, Regions
from natural_hand.rig.solvers.reach.tangent_planes import forecast

CORNERS = np.moveaxis(np.mgrid[-1:1:41j, -1:1:41j, -1:1:41j], 0, -1)


def ball(centre, radius):
    distances = np.linalg.norm(CORNERS - centre, axis=-1) - radius
    return octree_of(distances.astype(np.float32), -np.ones(3), 0.05, 2)


def area(mesh):
    a, b, c = mesh[0][mesh[1].T]
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


def centres(shown, material):
    bpy.context.view_layer.update()
    points, faces = evaluated_shape(shown)[:2]
    own = [each.material_index == material for each in shown.data.polygons]
    return points[np.array(faces)[own]].mean(axis=1)


def test_two_balls_nest_and_open():
    regions = Regions([ball((0, 0, 0), 0.5), ball((0, 0, 0.5), 0.4)])
    outer, covered = map(area, regions.skins(0, None))
    caps = 2 * np.pi * 0.5 * 0.16, 2 * np.pi * 0.4 * 0.56  # The balls meet at a height of 0.34.
    found = outer, covered, area(regions.skin(1))
    assert found == pytest.approx((np.pi - caps[0], *caps), abs=0.08)
    quarter = Cut(np.zeros(3), np.array([(1.0, 0, 0), (0, -1, 0)]))
    assert area(regions.skins(0, quarter)[0]) == pytest.approx(0.75 * outer, rel=0.01)
    assert area(regions.faces(0, quarter)) == pytest.approx(np.pi / 4, rel=0.01)
    assert np.linalg.norm(regions.faces(1, quarter)[0], axis=1).min() > 0.495


def test_planes_foretell_a_ball_and_doubt_a_crease():
    normals = np.random.default_rng(0).normal((0, 0, 1), 0.1, (12, 3))
    normals = (normals / np.linalg.norm(normals, axis=1)[:, None]).T[..., None]
    point, given = np.array([0, 0, 0.52])[:, None, None], np.ones((12, 1), dtype=bool)
    told = forecast(point - 0.5 * normals, normals, given, 0.06)
    assert (told.distances[0], told.doubts[0]) == pytest.approx((0.02, 0), abs=3e-4)
    radii = np.repeat([0.5, 0.48], 6)[:, None]
    assert forecast(point - radii * normals, normals, given, 0.06).doubts[0] > 0.005
    assert forecast(point - 0.5 * normals, normals, ~given, 0.06).doubts[0] == np.inf


def test_each_strategy_shows_only_where_it_is_chosen(body):
    body.strategies, body.rig.rotation_euler.z = ["DIRECT", "CROUCH"], np.pi / 2
    before = census()
    shown = body.show_reach(cell=0.2, towards=(-1, 2, 0))
    direct, crouch = body.reach_volumes()
    assert direct.contains(centres(shown[0], 2)).mean() > 0.97
    for material in (0, 2):
        assert direct.contains(centres(shown[1], material)).mean() < 0.03
    assert crouch.contains(centres(shown[1], 2)).mean() > 0.97
    x, y, _ = centres(shown[1], 0).T
    assert not ((x < -0.05) & (y > 0.05)).any()
    assert ((x > 0.05) & (y > 0.05)).any()

    reaching = reaching_of(body, "R", None, "HAND")
    assert not are_outdated(reaching, furnished=False, by_effort=False)
    body.strategies = ["CROUCH", "DIRECT"]
    assert are_outdated(reaching_of(body, "R", None, "HAND"), furnished=False, by_effort=False)
    direct.show()
    first, _ = body.show_reach(cut="HALF", towards=(0, 0.1, 1), render=True)
    assert census()["objects"] == before["objects"] + 2
    assert np.ptp(centres(first, 2)[:, 2]) < 1e-4
    assert not first.hide_render
    body.clear_reach()
    assert census() == before


@pytest.mark.long
def test_effort_grows_from_before_the_chest_to_the_rim(body):
    body.strategies = ["DIRECT"]
    volume = body.reach_volume("DIRECT", cell=0.2)
    assert len(body.show_reach(shading="EFFORT", cut="NONE")) == 4
    shown = body.slice_reach((0, 0, NEAR[2]), shading="EFFORT")
    ray = np.linspace(NEAR, (NEAR[0], -1.5, NEAR[2]), 200)
    zones = [centres(shown, number) for number in range(4)]
    gaps = [np.linalg.norm(ray[:, None] - each, axis=2).min(axis=1) for each in zones]
    found = np.argmin(gaps, axis=0)[volume.contains(ray)]
    assert (found[0], found[-1]) == (0, 3)
    assert 1 in found
    assert (np.diff(found[::8]) >= 0).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cut": "half"}, "Did you mean HALF"),
        ({"shading": None}, "Unknown shading"),
        ({"towards": (0, 0, 0)}, "towards must be a direction"),
        ({"obstacles": "Desk"}, "obstacles must be objects"),
    ],
)
def test_bad_options_are_named_before_anything_is_built(body, options, message):
    with pytest.raises(BadValueError, match=message):
        body.show_reach(**options)
    assert not body.reach_volumes()


@pytest.mark.long
def test_the_operator_shows_and_hides_one_region(addon, body):
    def names():
        return sorted(each.name for each in bpy.data.objects if each.get("natural_hand_shows"))

    bpy.context.view_layer.objects.active, body.strategies = body.rig, ["DIRECT", "TIPTOE"]
    addon.show_reach(cell=0.2, style="REGIONS")
    both = names()
    addon.hide_reach(strategy="DIRECT")
    assert names() == both[1:]
    addon.show_reach(style="REGIONS", strategy="DIRECT")
    assert names() == both
    with pytest.raises(RuntimeError, match="Crouch has no region"):
        addon.show_reach(style="REGIONS", strategy="CROUCH")
    addon.show_reach()
    assert [bpy.data.objects[name]["natural_hand_shows"][:5] for name in names()] == ["SHELL"] * 2
    assert api.find_body(body.rig).reach_volumes()[0].cell == pytest.approx(0.2, rel=0.02)
