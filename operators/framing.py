"""Bringing something small into view."""

from typing import Any

import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector

from .modal_drag import views_of

_LEAST, _MOST, _FRAMED = 0.12, 2.0, 0.45
"""Shares of a view's shorter side, by eye: between which a thing shows well, and what it gets."""
_SENSOR = 72.0
"""The millimetres of film across a viewport's longer side, against its focal length."""


def _clear_span(area: Any, region: Any) -> tuple[int, int]:
    """Return from which pixel to which a view is not covered by the sidebar."""
    sidebar = next(each for each in area.regions if each.type == "UI")
    start, end = sidebar.x - region.x, sidebar.x + sidebar.width - region.x
    if sidebar.width <= 1:
        return 0, region.width
    is_right = sidebar.alignment == "RIGHT"
    left, right = (0, min(start, region.width)) if is_right else (max(end, 0), region.width)
    return (left, right) if right - left > region.width / 4 else (0, region.width)


def _shows_well(region: Any, span: tuple[int, int], centre: Vector, size: float) -> bool:
    beside = centre + region.data.view_rotation @ Vector((size, 0, 0))
    middle, end = (location_3d_to_region_2d(region, region.data, each) for each in (centre, beside))
    if middle is None or end is None:
        return False
    share = (end - middle).length / min(region.width, region.height)
    is_inside = span[0] <= middle.x <= span[1] and 0 <= middle.y <= region.height
    return bool(is_inside and _LEAST <= share <= _MOST)


def bring_into_view(context: bpy.types.Context, centre: Vector, size: float) -> None:
    """Move each view of the area that shows a thing badly, keeping its direction.

    A view through a camera, or one that is locked to something, stays.
    """
    space = context.space_data
    if not isinstance(space, bpy.types.SpaceView3D) or space.lock_object or space.lock_cursor:
        return
    for region in views_of(context):
        view, (left, right) = region.data, _clear_span(context.area, region)
        if view.view_perspective == "CAMERA" or _shows_well(region, (left, right), centre, size):
            continue
        pixel = size / (_FRAMED * min(right - left, region.height))
        distance = pixel * max(region.width, region.height) * space.lens / _SENSOR
        aside = Vector(((region.width - left - right) / 2 * pixel, 0, 0))
        view.view_location = centre + view.view_rotation @ aside
        view.view_distance = max(distance, 2 * space.clip_start)
