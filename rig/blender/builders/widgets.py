"""The wire shapes of control bones. Each is drawn in its bone's space, one bone length long."""

from collections.abc import Callable

import bpy
import numpy as np

from ...kinematics.transforms import Array

_MARK = "natural_hand_shape"


def _ring(width: float, depth: float, start: float = 0, end: float = 360) -> Array:
    """An arc round the bone. It starts on +X and passes the back, which is -Z."""
    angles = np.radians(np.linspace(start, end, 25))
    return np.column_stack([width * np.cos(angles), 0 * angles, -depth * np.sin(angles)])


def _wrist() -> list[Array]:
    band = _ring(1.0, 0.72)
    return [band, band + (0, -0.22, 0)]


def _lever() -> list[Array]:
    """A paddle that stands on the back of the bone, in the plane that it turns in."""
    knob = _ring(0.16, 0.16)[:, (1, 0, 2)] + (0, 0.62, -0.72)
    return [
        _ring(0.3, 0.3, 20, 160) + (0, 0.62, -0.02),
        np.array([(0, 0.62, -0.32), (0, 0.62, -0.56)]),
        knob,
    ]


def _arrows() -> list[Array]:
    """A double arrow that lies across the back of the finger, the way that it spreads."""
    half = np.array([(0.13, 0.04), (0.13, 0.1), (0.25, 0), (0.13, -0.1), (0.13, -0.04)])
    outline = np.vstack([half, -half, half[:1]])
    return [np.column_stack([outline[:, 0], outline[:, 1] + 0.2, np.full(len(outline), -0.4)])]


def _band() -> list[Array]:
    return [_ring(0.46, 0.46) + (0, 0.3, 0.06)]


def _hoop() -> list[Array]:
    return [_ring(1.0, 1.0)]


def _ground() -> list[Array]:
    """A circle on the floor, with a point towards the front."""
    circle = _ring(1.0, 1.0, 100, 440)[:, (0, 2, 1)]
    return [np.vstack([circle, (0, -1.25, 0), circle[0]])]


def _frame() -> list[Array]:
    corners = [(1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1)]
    return [np.array([(0.66 * x, 0.62, 0.66 * z) for x, z in corners])]


def _swing() -> list[Array]:
    """An arc over the thumb's metacarpal, with a head at the end that it opposes towards."""
    arc = _ring(0.5, 0.5, 30, 150) + (0, 0.6, 0)
    barbs = [arc[3] + (0, 0.08, 0), arc[0], arc[3] - (0, 0.08, 0)]
    others = [arc[-4] + (0, 0.08, 0), arc[-1], arc[-4] - (0, 0.08, 0)]
    return [arc, np.array(barbs), np.array(others)]


_SHAPES: dict[str, Callable[[], list[Array]]] = {
    "wrist": _wrist,
    "lever": _lever,
    "arrows": _arrows,
    "band": _band,
    "swing": _swing,
    "frame": _frame,
    "hoop": _hoop,
    "ground": _ground,
}


def shape_object(name: str) -> bpy.types.Object:
    """Return a shape, which all hands of a file share. It belongs to no scene."""
    label = f"WGT-natural_hand_{name}"
    existing = bpy.data.objects.get((label, None))
    if existing and existing.get(_MARK) == name:
        return existing
    lines = _SHAPES[name]()
    ends = np.cumsum([len(line) for line in lines]).tolist()
    edges = [(n - 1, n) for n in range(1, ends[-1]) if n not in ends]
    mesh = bpy.data.meshes.new(label)
    mesh.from_pydata(np.vstack(lines).tolist(), edges, [])
    shape = bpy.data.objects.new(label, mesh)
    shape[_MARK] = name
    return shape


def remove_unused_shapes() -> None:
    """Delete the shapes that no bone has any more."""
    unused = [each for each in bpy.data.objects if each.get(_MARK) and not each.users]
    bpy.data.batch_remove([*unused, *(each.data for each in unused if each.data.users == 1)])
