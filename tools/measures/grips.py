"""Measuring a grip on the evaluated skin and prop."""

from itertools import chain

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from scenes.handled_props import Truth

from measures.characters import Flesh
from measures.skin import Anatomy, as_rendered, evaluated_points, evaluated_shape
from natural_hand import api
from natural_hand.api.grip.hand_space import hand_space
from natural_hand.api.hand.handle import hand_rig_of
from natural_hand.presets.grip_styles import grip_styles
from natural_hand.rig.anatomy.hand.model import DIGITS
from natural_hand.rig.kinematics.transforms import unit

_RAYS = [Vector(each).normalized() for each in ((3, 1, 2), (-2, 3, -1), (1, -3, -2))]


class Gaps:
    """Measures a hand's evaluated skin against a closed prop, in millimetres for a 190 mm hand."""

    def __init__(self, hand: api.Hand) -> None:
        self.hand = hand
        if hand.character:
            self.flesh = Flesh(hand)
            self.ends = {
                name: self.flesh.end_of(name) for name in DIGITS if name in self.flesh.bones
            }
        else:
            with as_rendered(hand.skin):  # A grip still works on the viewport's skin.
                self.anatomy = Anatomy(hand)
            self.quads = self.anatomy.quads.tolist()
            self.ends = {name: self.anatomy.phalanx(name, "distal") for name in DIGITS}

    def to_hand(self, points: np.ndarray) -> np.ndarray:
        """Return world points as on a right hand of 190 mm at the origin."""
        matrix = hand_space(hand_rig_of(self.hand)).from_world
        return points @ matrix[:3, :3].T + matrix[:3, 3]

    def skin(self) -> tuple[np.ndarray, list]:
        """Return the skin's vertices, and the faces of the hand alone."""
        if self.hand.character:
            points, faces = self.flesh.shape()
            return np.array(points) * 1000, faces
        with as_rendered(self.hand.skin):
            return self.to_hand(evaluated_points(self.hand.skin)), self.quads

    def measure(self, prop: bpy.types.Object) -> tuple[float, dict[str, float]]:
        """Return how far skin and prop lie in each other, and each last phalanx's gap."""
        (skin, faces), (points, prop_faces) = self.skin(), evaluated_shape(prop)
        corners = np.fromiter(chain.from_iterable(faces), dtype=int)
        starts = np.cumsum([0, *map(len, faces)])[:-1]
        points, used = self.to_hand(points), np.unique(corners)
        gaps = np.full(len(skin), np.inf)
        gaps[used] = _signed(BVHTree.FromPolygons(points.tolist(), prop_faces), skin[used])
        # A thin prop can pass through a finger and leave every vertex of the skin outside it.
        edges = np.array([(f[n - 1], f[n]) for f in prop_faces for n in range(len(f))])
        random = np.random.default_rng(0)
        shares = random.random((6000, 1))
        lengths = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)
        chosen = edges[random.choice(len(edges), 6000, p=lengths / lengths.sum())]
        on_edges = points[chosen[:, 0]] * shares + points[chosen[:, 1]] * (1 - shares)
        on_edges = on_edges[on_edges[:, 1] > 0]
        vertices = skin.tolist()
        cutting = _signed(BVHTree.FromPolygons(vertices, faces), on_edges)
        depth = max(0.0, -gaps.min(), -cutting.min(initial=0))
        ends = {name: float(gaps[mask].min(initial=99)) for name, mask in self.ends.items()}
        for name, mask in self.ends.items():  # A coarse skin touches between its vertices.
            own = [faces[n] for n in np.flatnonzero(np.logical_or.reduceat(mask[corners], starts))]
            if own and ends[name] > 1:
                nearest = map(BVHTree.FromPolygons(vertices, own).find_nearest, on_edges.tolist())
                ends[name] = min([ends[name], *(each[3] for each in nearest)])
        return depth, ends


def _signed(tree: BVHTree, points: np.ndarray) -> np.ndarray:
    """Return distances up to 25, negative where three rays all first meet faces from behind."""
    found, inner = [], _inner_side(tree)
    for point in points.tolist():
        nearest, normal, _, distance = tree.find_nearest(point, 25)
        if nearest is None:
            found.append(25.0)
            continue
        is_inside = (Vector(point) - nearest).dot(normal) * inner > 0 and all(
            (hit := tree.ray_cast(point, ray)[1]) and hit.dot(ray) * inner < 0 for ray in _RAYS
        )
        found.append(-distance if is_inside else distance)
    return np.array(found)


def _inner_side(tree: BVHTree) -> float:
    """Return the side of the faces that is inside. A mirrored hand's is the front."""
    far = Vector((1e4, 2e4, 3e4))
    nearest, normal, *_ = tree.find_nearest(far)
    return -float(np.sign((far - nearest).dot(normal)))


def gripping_digits(grip: api.Grip) -> set[str]:
    """Return the digits whose last phalanx the grip's style puts on the prop."""
    pads = grip_styles()[grip.style].pads
    return {name.removesuffix("_distal") for name in pads if name.endswith("_distal")}


def hands_overlap(one: Gaps, other: Gaps) -> float:
    """Return how deep the skins of two hands lie in each other, in the first's millimetres."""
    (points, faces), (theirs, their_faces) = one.skin(), other.skin()
    to_world = np.linalg.inv(hand_space(hand_rig_of(other.hand)).from_world)
    theirs = one.to_hand(theirs @ to_world[:3, :3].T + to_world[:3, 3])
    depths = []
    for inner, used, outer, shell in (
        (points, faces, theirs, their_faces),
        (theirs, their_faces, points, faces),
    ):
        vertices = inner[np.unique(np.fromiter(chain.from_iterable(used), dtype=int))]
        near = vertices[((vertices > outer.min(0)) & (vertices < outer.max(0))).all(axis=1)]
        depths.append(
            -_signed(BVHTree.FromPolygons(outer.tolist(), shell), near[::3]).min(initial=0)
        )
    return abs(float(max(depths)))


def in_prop(hand: api.Hand, prop: bpy.types.Object) -> np.ndarray:
    """Return a hand's landmarks in a prop's own space."""
    points = hand.landmarks()
    return (
        np.column_stack([points, np.ones(len(points))]) @ np.array(prop.matrix_world.inverted()).T
    )[:, :3]


def faults_of(hand: api.Hand, prop: bpy.types.Object, truth: Truth) -> list[str]:
    """Return what is wrong with the way that a hand holds a prop by its handle."""
    points, (start, end) = in_prop(hand, prop), truth.handle
    length, size = np.linalg.norm(end - start), np.linalg.norm(points[9] - points[0])
    axis = (end - start) / length
    fingers = points[5:].reshape(4, 4, 3) - start
    steps = fingers @ axis
    out = unit(fingers - steps[..., None] * axis)
    sweeps = np.arccos((out[:, 1:] * out[:, :-1]).sum(axis=2).clip(-1, 1)).sum(axis=1)
    is_on = np.abs(steps[:, 1:].mean(axis=1) - length / 2) < length / 2 + 0.17 * size
    needed = 1 if length < 0.75 * size else 3 - (truth.trigger is not None)
    ahead = points[9] - points[0]
    ahead = unit(ahead - axis * (ahead @ axis))
    faults = {
        "the thumb is the wrong way": unit(points[5] - points[17]) @ axis < 0.5,
        "the fingers are not round the handle": ((sweeps > np.pi / 2) & is_on).sum() < needed,
        "it is rolled": truth.facing is not None and ahead @ truth.facing < 0.6,
        "the index is off the trigger": truth.trigger is not None
        and np.linalg.norm(points[8] - truth.trigger) > 0.28 * size,
    }
    return [text for text, applies in faults.items() if applies]
