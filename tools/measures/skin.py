"""Measuring the evaluated skin of a hand, in millimetres. The tests and the docs both use it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from natural_hand import api
from natural_hand.api.hand.handle import model_of
from natural_hand.rig.anatomy.hand.model import DIGITS
from natural_hand.rig.blender.meshes.rest_character import read_floats
from natural_hand.rig.skin.hand.build import build_skin

FINGERS = DIGITS[1:]
_PHALANGES = ("proximal", "pad", "middle", "distal")
_subdivided_weights: dict[tuple, np.ndarray] = {}
"""By the cage's weights, which most hands share. Blender gives weights only one at a time."""


def _weights_of(mesh: bpy.types.Mesh, groups: int) -> np.ndarray:
    weights = np.zeros((groups, len(mesh.vertices)))
    for vertex in mesh.vertices:
        for group in vertex.groups:
            weights[group.group, vertex.index] = group.weight
    return weights


def _corners(mesh: bpy.types.Mesh) -> np.ndarray:
    corners = np.empty(len(mesh.loops), dtype=np.int32)
    mesh.loops.foreach_get("vertex_index", corners)
    return corners


def _search_tree(points: np.ndarray, quads: np.ndarray) -> BVHTree:
    """Return a tree over some faces. Blender is handed only the points that they use."""
    used, corners = np.unique(quads, return_inverse=True)
    return BVHTree.FromPolygons(points[used].tolist(), corners.reshape(quads.shape).tolist())


def _subdivide_as_rendered(skin: bpy.types.Object) -> dict[bpy.types.Modifier, int]:
    """Give a skin its render level in the viewport too. Return the levels that were changed."""
    subdivisions = (each for each in skin.modifiers if each.type == "SUBSURF")
    before = {each: each.levels for each in subdivisions if each.levels != each.render_levels}
    for modifier in before:
        modifier.levels = modifier.render_levels
    return before


@contextmanager
def as_rendered(skin: bpy.types.Object) -> Iterator[None]:
    """Have a skin evaluate as it renders, for a while."""
    before = _subdivide_as_rendered(skin)
    try:
        yield
    finally:
        for modifier, levels in before.items():
            modifier.levels = levels


def evaluated_points(shown: bpy.types.Object) -> np.ndarray:
    """Return an object's evaluated vertices in world space."""
    evaluated = shown.evaluated_get(bpy.context.evaluated_depsgraph_get())
    matrix = np.array(evaluated.matrix_world)
    return read_floats(evaluated.data.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]


def evaluated_shape(shown: bpy.types.Object) -> tuple[np.ndarray, list]:
    """Return an object's evaluated vertices in world space, and its faces."""
    mesh = shown.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    starts = np.empty(len(mesh.polygons), dtype=np.int32)
    mesh.polygons.foreach_get("loop_start", starts)
    corners = tuple(_corners(mesh).tolist())
    faces = [corners[start:end] for start, end in pairwise([*starts.tolist(), len(corners)])]
    return evaluated_points(shown), faces


class Anatomy:
    """Which vertices of a hand's subdivided skin are which. Subdivision keeps the cage's first.

    It leaves the skin evaluating as it renders.
    """

    def __init__(self, hand: api.Hand) -> None:
        self.hand = hand
        _subdivide_as_rendered(hand.skin)
        self.marks = build_skin(model_of(hand)).marks
        mesh = hand.skin.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        self.quads = _corners(mesh).reshape(len(mesh.polygons), 4)
        names = [group.name[4:-2] for group in hand.skin.vertex_groups]
        key = (len(mesh.vertices), _weights_of(hand.skin.data, len(names)).tobytes())
        if key not in _subdivided_weights:
            _subdivided_weights[key] = _weights_of(mesh, len(names))
        self._weights = dict(zip(names, _subdivided_weights[key], strict=True))

    def weight(self, digit: str, parts: tuple[str, ...] = _PHALANGES) -> np.ndarray:
        """Return how much each vertex belongs to some parts of a digit."""
        return sum(self._weights.get(f"{digit}_{part}", 0.0) for part in parts)

    def digit(self, name: str) -> np.ndarray:
        """Return the mask of a digit, clear of its web."""
        return self.weight(name) > 0.97

    def phalanx(self, name: str, part: str) -> np.ndarray:
        """Return the mask of one phalanx."""
        return self.weight(name, (part,)) > 0.6

    @cached_property
    def palm(self) -> np.ndarray:
        """The mask of all that is no digit."""
        return sum(self.weight(name) for name in DIGITS) < 0.5

    def pad(self, name: str) -> list[int]:
        """Return the vertices at the middle of a digit's pad."""
        loop = self.marks[f"{name}_pad"]
        return loop[10:11] if name == "thumb" else loop[6:8]

    def posed(self, pose: api.Pose | str) -> "Surface":
        """Pose the hand, and return its skin."""
        self.hand.apply_pose(api.posture_pose(pose) if isinstance(pose, str) else pose)
        return Surface(self)


class Surface:
    """The skin in one pose."""

    def __init__(self, anatomy: Anatomy) -> None:
        self.anatomy, self._trees = anatomy, {}
        _subdivide_as_rendered(anatomy.hand.skin)
        mesh = anatomy.hand.skin.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        points, normals = np.empty((2, len(mesh.vertices) * 3), dtype=np.float32)
        mesh.vertices.foreach_get("co", points)
        mesh.vertex_normals.foreach_get("vector", normals)
        self.points = points.reshape(-1, 3).astype(float) * 1000
        self.normals = normals.reshape(-1, 3).astype(float)

    def tree(self, mask: np.ndarray | None = None) -> BVHTree:
        """Return a search tree over a part, or over all."""
        quads, key = self.anatomy.quads, None if mask is None else mask.tobytes()
        if key not in self._trees:
            part = quads if mask is None else quads[mask[quads].all(axis=1)]
            self._trees[key] = _search_tree(self.points, part)
        return self._trees[key]

    def gaps(self, vertices: np.ndarray | list[int], mask: np.ndarray) -> np.ndarray:
        """Return each vertex's distance to a part, negative if inside it, and at most 12."""
        tree, gaps = self.tree(mask), []
        for point in self.points[vertices].tolist():
            nearest, normal, _, distance = tree.find_nearest(point, 12.0)
            # Beside a part's open edge the normal says nothing, so inside means straight under it.
            inside = nearest and (Vector(point) - nearest).dot(normal) < -0.9 * distance
            gaps.append(12.0 if nearest is None else -distance if inside else distance)
        return np.array(gaps)

    def gap(self, one: np.ndarray, other: np.ndarray) -> float:
        """Return the least distance between two parts: negative where one indents the other."""
        return float(self.gaps(one, other).min())

    def self_overlaps(self) -> int:
        """Return the number of pairs of faces that cross."""
        tree, quads = self.tree(), self.anatomy.quads
        return sum(a < b and not set(quads[a]) & set(quads[b]) for a, b in tree.overlap(tree))

    def volume(self) -> float:
        """Return the enclosed volume."""
        corners = self.points[self.anatomy.quads]
        areas = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
        return float((areas * corners.mean(axis=1)).sum() / 6)

    def loop_areas(self) -> dict[str, float]:
        """Return the area of the loop round each joint."""
        marks = self.anatomy.marks
        names = [name for name in marks if name.endswith(("_base", "_mcp", "_ip", "_pip", "_dip"))]
        loops = {name: self.points[marks[name]] for name in names}
        return {
            name: float(np.linalg.norm(np.cross(loop, np.roll(loop, -1, axis=0)).sum(axis=0)) / 2)
            for name, loop in loops.items()
        }

    def pad(self, digit: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the middle of a digit's pad, and its normal."""
        vertices = self.anatomy.pad(digit)
        normal = self.normals[vertices].mean(axis=0)
        return self.points[vertices].mean(axis=0), normal / np.linalg.norm(normal)

    def tip(self, digit: str) -> np.ndarray:
        """Return the very end of a digit."""
        return self.points[self.anatomy.marks[f"{digit}_tip"]].mean(axis=0)

    def pinch(self, finger: str) -> tuple[float, float]:
        """Return the gap between the thumb and a finger, and the degrees between their pads."""
        ends = (self.anatomy.phalanx(digit, "distal") for digit in ("thumb", finger))
        facing = self.pad("thumb")[1] @ self.pad(finger)[1]
        return self.gap(*ends), float(np.degrees(np.arccos(facing)))

    def pad_sphere(self) -> tuple[np.ndarray, float, np.ndarray]:
        """Return the centre and radius of the sphere through the pads, and each pad's miss."""
        pads = np.array([self.pad(digit)[0] for digit in DIGITS])
        system = np.column_stack([2 * pads, np.ones(len(pads))])
        centre = np.linalg.lstsq(system, (pads**2).sum(axis=1), rcond=None)[0][:3]
        distances = np.linalg.norm(pads - centre, axis=1)
        return centre, float(distances.mean()), distances - distances.mean()

    def palm_hollow(self) -> float:
        """Return the depth of the palm below a ruler laid across its middle."""
        marks = self.anatomy.marks
        section = self.points[self.anatomy.palm]
        level = self.points[marks["palm_row_7"], 1].mean()
        section = section[(np.abs(section[:, 1] - level) < 1.5) & (section[:, 2] < -5)]
        ends = [
            side[side[:, 2].argmin()] for side in (section[section[:, 0] * s > 8] for s in (-1, 1))
        ]
        between = section[(section[:, 0] > ends[0][0]) & (section[:, 0] < ends[1][0])]
        ruler = np.interp(between[:, 0], [end[0] for end in ends], [end[2] for end in ends])
        return float((between[:, 2] - ruler).max())
