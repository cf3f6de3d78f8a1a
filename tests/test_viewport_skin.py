"""The skin is light in the viewport, and renders in full."""

import pytest
from mathutils.bvhtree import BVHTree
from measures.skin import as_rendered, evaluated_points, evaluated_shape

from natural_hand import api


@pytest.mark.parametrize("owner", ["hand", "mannequin"])
def test_the_viewport_has_a_quarter_of_the_rendered_skin_within_a_millimetre(owner):
    hand = api.add_hand() if owner == "hand" else api.add_body().hands["L"]
    hand.apply_posture("FIST")
    shown = evaluated_points(hand.skin)
    with as_rendered(hand.skin):
        points, faces = evaluated_shape(hand.skin)
    assert len(faces) == 16 * len(hand.skin.data.polygons)
    assert len(shown) < len(points) / 3.9
    limit = BVHTree.FromPolygons(points.tolist(), faces)
    assert max(limit.find_nearest(point)[3] for point in shown.tolist()) < 0.001
