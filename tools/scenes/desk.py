"""A desk and a chair for a mannequin that stands at the origin, and sits back from there."""

import bpy
import numpy as np

from natural_hand import api

DESK_TOP, DESK_EDGE = 0.75, 0.1
"""The height of the desk, and the Y of its near edge."""
SCREEN = -0.3
"""The Y of the screen that stands on it."""


def add_boxes(name: str, *corners: tuple[tuple[float, ...], tuple[float, ...]]) -> bpy.types.Object:
    """Add one mesh of some boxes, each given by its least and its greatest corner."""
    sides = (0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)
    picks = np.indices((2, 2, 2)).reshape(3, -1).T
    points = np.vstack([np.where(picks, high, low) for low, high in corners])
    faces = np.vstack([np.add(sides, 8 * number) for number in range(len(corners))])
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(points.tolist(), [], faces.tolist())
    added = bpy.data.objects.new(name, mesh)
    bpy.context.scene.collection.objects.link(added)
    bpy.context.view_layer.update()
    return added


def add_office(body: api.Body) -> dict[str, bpy.types.Object]:
    """Add a desk on two side panels, a screen on it, and a chair with a back."""
    under, seat = DESK_TOP - 0.03, body.seat_height
    top = (-0.9, -0.75, under), (0.9, DESK_EDGE, DESK_TOP)
    panels = [((x, -0.75, 0), (x + 0.03, DESK_EDGE, under)) for x in (-0.9, 0.87)]
    screen = (-0.5, SCREEN - 0.03, DESK_TOP), (0.3, SCREEN, 1.25)
    chair = (
        ((-0.23, 0.17, seat - 0.04), (0.23, 0.62, seat)),
        ((-0.23, 0.58, seat), (0.23, 0.62, 0.95)),
    )
    post = (-0.03, 0.37, 0), (0.03, 0.43, seat - 0.04)
    boxes = {"Desk": (top, *panels), "Screen": (screen,), "Chair": (*chair, post)}
    return {name: add_boxes(name, *each) for name, each in boxes.items()}
