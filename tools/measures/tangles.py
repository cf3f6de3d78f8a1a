"""How deep the digits of a hand lie in each other, on the evaluated skin and in millimetres."""

from itertools import combinations

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from measures.characters import Flesh
from measures.skin import evaluated_points, evaluated_shape
from natural_hand import api
from natural_hand.api.hand.handle import model_of

LIMIT = 3.0
"""How much deeper than at either end a digit may lie in another."""
_DEEPEST = 12.0


def key_transition(hand: api.Hand, first: str, last: str, keys: str) -> np.ndarray:
    """Give a hand no animation but that from one posture to another. Return frames to measure.

    ``keys`` is an easing of Key Motion, or "plain" or "untangled" for a key of each posture.
    """
    if action := getattr(hand.rig.animation_data, "action", None):
        bpy.data.actions.remove(action)
    if keys in ("plain", "untangled"):
        for frame, name in ((1, first), (13, last)):
            hand.apply_posture(name)
            hand.insert_keys(frame)
        if keys == "untangled":
            hand.untangle()
    else:
        hand.key_motion([first, last], 1, 13, easing=keys)
    return np.linspace(1, 13, 25)


class Digits:
    """The skin of each digit of our own hand, or of a character's at a length of 190 mm."""

    def __init__(self, hand: api.Hand) -> None:
        names = [each.name for each in model_of(hand).table.digits]
        if hand.character:
            flesh = Flesh(hand)
            self._points = lambda: flesh.points() * 1000
            faces = np.array(
                [(f[0], *f[n : n + 2]) for f in flesh.faces for n in range(1, len(f) - 1)]
            )
            faces = faces[:, :: model_of(hand).sign]  # A left hand's points are mirrored.
            masks = {name: _mask(flesh, name) for name in names}
        else:
            self._points = lambda: evaluated_points(hand.skin) * 1000
            faces = np.array(evaluated_shape(hand.skin)[1])
            masks = {name: _own_mask(hand.skin, name) for name in names}
        self._parts = {}
        for name, mask in masks.items():
            own = faces[mask[faces].all(axis=1)]
            used, corners = np.unique(own, return_inverse=True)
            if len(used):
                self._parts[name] = used, corners.reshape(own.shape)
        self.pairs = list(combinations(self._parts, 2))

    def depths(self) -> np.ndarray:
        """Return for each of the ``pairs`` the depth of either's deepest vertex, or zero."""
        points = self._points()
        parts = {name: (points[used], faces) for name, (used, faces) in self._parts.items()}
        return np.array(
            [
                max(_depth(parts[a][0], *parts[b]), _depth(parts[b][0], *parts[a]))
                for a, b in self.pairs
            ]
        )

    def excess(self, frames: np.ndarray, ends: np.ndarray | None = None) -> tuple[float, str]:
        """Return by how much any two digits lie deeper at some frames than at the ends, and where.

        The ends are the first and the last of those frames, unless their depths are given.
        """
        depths = []
        for frame in frames.tolist():
            bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)
            depths.append(self.depths())
        more = np.array(depths) - (np.maximum(depths[0], depths[-1]) if ends is None else ends)
        row, pair = np.unravel_index(more.argmax(), more.shape)
        return float(more.max()), f"{' in '.join(self.pairs[pair])} at {frames[row]:g}"


def _own_mask(skin: bpy.types.Object, digit: str) -> np.ndarray:
    parts = tuple(f"DEF-{digit}_{each}." for each in ("proximal", "pad", "middle", "distal"))
    own = {each.index for each in skin.vertex_groups if each.name.startswith(parts)}
    vertices = skin.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices
    return np.array([sum(g.weight for g in v.groups if g.group in own) > 0.97 for v in vertices])


def _mask(flesh: Flesh, digit: str) -> np.ndarray:
    """The thumb's first bone moves the ball of the thumb, which is part of the palm."""
    chain, bones = flesh.bones[digit], flesh.hand.character.data.bones
    chain = chain[-2:] if digit == "thumb" else chain
    return np.isin(flesh.owners, [*chain, *(b.name for b in bones[chain[-1]].children_recursive)])


def _depth(probes: np.ndarray, points: np.ndarray, faces: np.ndarray) -> float:
    """Beside a digit's open end the normal says nothing, so inside means straight under a face."""
    probes = probes[((probes > points.min(axis=0)) & (probes < points.max(axis=0))).all(axis=1)]
    if not len(probes):
        return 0.0
    squares = (probes**2).sum(axis=1)[:, None] + (points**2).sum(axis=1) - 2 * probes @ points.T
    probes = probes[squares.min(axis=1) < (1.5 * _DEEPEST) ** 2]
    if not len(probes):
        return 0.0
    tree, deepest = BVHTree.FromPolygons(points.tolist(), faces.tolist()), 0.0
    for probe in probes.tolist():
        nearest, normal, _, distance = tree.find_nearest(probe, _DEEPEST)
        if nearest and distance > deepest:
            under = sum((n - p) * d for n, p, d in zip(nearest, probe, normal, strict=True))
            deepest = distance if under > 0.9 * distance else deepest
    return deepest
