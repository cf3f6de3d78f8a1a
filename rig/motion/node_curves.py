"""Turning what played in a scene into keys on the nodes of an exported file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..kinematics.channels import LOCATION, ROTATION, SCALE, compose, decompose
from ..kinematics.transforms import Y_UP, Array, solid_inverse
from .key_reduction import reduce_keys

_STILL = 2e-6
"""Fewer metres than this are rounding."""
_UNSHEARED = 1e-3
"""Less shear than this, as a share, does not show."""
_LEAST_REACH = 0.1
"""By eye: the metres by which flesh, or a prop, may lie beyond a last joint."""
_PARTS = {"translation": LOCATION, "rotation": ROTATION, "scale": SCALE}


@dataclass(frozen=True)
class Event:
    """A moment at which a hand takes a prop or lets it go."""

    name: str
    """One of "grip", "release" and "catch"."""
    time: float
    """In seconds, on the clock of its clip."""
    prop: str
    side: str
    bone: str


@dataclass(frozen=True, eq=False)
class Recording:
    """One clip as it played."""

    name: str
    times: Array
    """(samples,), in seconds."""
    worlds: Mapping[str, Array]
    """The (samples, 4, 4) matrices of each node, in Blender's axes and in metres."""
    weights: Mapping[str, Array]
    """The (samples, shape keys) values of each mesh that has shape keys."""
    events: Sequence[Event] = ()


@dataclass(frozen=True, eq=False)
class Node:
    """A bone or an object as a file has it."""

    name: str
    parent: int
    """The number of an earlier node, or -1."""
    local: Array
    """Its (4, 4) matrix against its parent, without animation."""
    weights: Array
    """The values of its shape keys, without animation."""


@dataclass(frozen=True, eq=False)
class Curve:
    """Linear keys on one property of a node."""

    node: int
    path: str
    """One of "translation", "rotation", "scale" and "weights"."""
    times: Array
    values: Array
    lever: float
    """The most metres that anything moves when a value changes by one."""


def node_curves(
    nodes: Sequence[Node],
    rests: Mapping[str, Array],
    recordings: Sequence[Recording],
    *,
    error: float,
    turns: Callable[[Array], Array],
) -> tuple[list[list[Curve]], float]:
    """Return each recording's curves, and the most metres that shear costs 10 cm from a joint.

    An exporter has its own axes for each kind of node. Whatever those are, a node lies in the file
    at ``Y_UP @ world @ axes``, and its matrix in ``rests`` tells the constant ``axes``.

    A property that one clip changes has keys in all, since players keep what a clip leaves out.
    ``turns`` takes (samples, 4) quaternions to the file's rotations. Keys are dropped while the
    sum of the errors along any limb stays within ``error`` metres.
    """
    still = np.empty((len(nodes), 4, 4))
    for number, node in enumerate(nodes):
        still[number] = still[node.parent] @ node.local if node.parent >= 0 else node.local
    worlds = {
        number: Y_UP
        @ np.concatenate([each.worlds[node.name] for each in recordings])
        @ (solid_inverse(Y_UP @ rests[node.name]) @ still[number])
        for number, node in enumerate(nodes)
        if node.name in rests
    }
    channels, shear = _local_channels(nodes, worlds)
    sizes = np.maximum(np.linalg.norm(still[:, :3, :3], axis=1).max(axis=1), 1e-12)
    reaches, ends = _reaches(nodes, still), np.cumsum([len(each.times) for each in recordings])
    curves: list[list[Curve]] = [[] for _ in recordings]
    for number, played in channels.items():
        node, usual = nodes[number], decompose(nodes[number].local[None])[0]
        unit, scale = sizes[node.parent] if node.parent >= 0 else 1.0, np.abs(usual[SCALE]).max()
        # A quaternion, and three Euler angles together, turn at most twice as far as they change.
        levers = unit, 2 * reaches[number], reaches[number] / max(scale, 1e-12)
        for (path, part), lever in zip(_PARTS.items(), levers, strict=True):
            values = played[:, part]
            signs = np.sign(values @ usual[part])[:, None] if path == "rotation" else 1
            is_first = not curves[0]  # It gives a clip its length, even if nothing moves.
            if is_first or lever * np.abs(values * signs - usual[part]).max() > _STILL:
                for own, clip, each in zip(
                    curves, recordings, np.split(values, ends), strict=False
                ):
                    shown = turns(each) if path == "rotation" else each
                    own.append(Curve(number, path, clip.times, shown, lever))
    for number, node in enumerate(nodes):
        weights = [each.weights[node.name] for each in recordings if node.name in each.weights]
        if any(np.abs(each - node.weights).max() > _STILL for each in weights):
            for own, clip, each in zip(curves, recordings, weights, strict=True):
                own.append(Curve(number, "weights", clip.times, each, 1.0))
    return [_reduced(nodes, each, error) for each in curves], shear


def _local_channels(
    nodes: Sequence[Node], worlds: Mapping[int, Array]
) -> tuple[dict[int, Array], float]:
    """Return the (samples, 10) channels of the nodes that move, and the metres that shear costs.

    Keys hold no shear. So a bone that stretches without its children, as in Rigify, is scaled
    evenly instead: an arm may be a little thick, but the hand is true. And each node is keyed
    against its parent as that is keyed, so that no joint moves.
    """
    evened: dict[int, Array] = {}
    for number, world in reversed([*worlds.items()]):
        if _miss(even := _evened(world), world) > _UNSHEARED:
            children = [each for each in worlds if nodes[each].parent == number]
            below = (solid_inverse(world) @ worlds[each] for each in children)
            is_sheared = any(_miss(compose(decompose(each)), each) > _UNSHEARED for each in below)
            if is_sheared or any(each in evened for each in children):
                evened[number] = even
    keyed: list[Array] = []
    channels, worst = {}, 0.0
    for number, node in enumerate(nodes):
        above = keyed[node.parent] if node.parent >= 0 else np.eye(4)[None]
        if number not in worlds:
            keyed.append(above @ node.local)
            continue
        channels[number] = decompose(solid_inverse(above) @ evened.get(number, worlds[number]))
        keyed.append(above @ compose(channels[number]))
        worst = max(worst, _miss(keyed[-1], worlds[number]) * _LEAST_REACH)
    return channels, worst


def _evened(matrices: Array) -> Array:
    """Return transforms that are scaled all round as much as along Y."""
    channels = decompose(matrices)
    channels[:, SCALE] = channels[:, SCALE][:, 1:2]
    return compose(channels)


def _miss(found: Array, wanted: Array) -> float:
    """Return how much the axes of two series of matrices differ at most, for their size."""
    size = np.linalg.norm(wanted[:, :3, :3], axis=1).max(initial=1e-12)
    return float(np.abs(found - wanted)[:, :3, :3].max() / size)


def _reduced(nodes: Sequence[Node], curves: Sequence[Curve], error: float) -> list[Curve]:
    """Drop keys. The curves that move on the busiest chain through a node share the error."""
    moves = [each.lever * np.ptp(each.values, axis=0).max() > _STILL for each in curves]
    own = np.bincount([each.node for each in curves], moves, len(nodes))
    above, below = own.copy(), np.zeros(len(nodes))
    linked = [(number, node.parent) for number, node in enumerate(nodes) if node.parent >= 0]
    for number, parent in linked:
        above[number] += above[parent]
    for number, parent in reversed(linked):
        below[parent] = max(below[parent], own[number] + below[number])
    found = []
    for curve, is_moving in zip(curves, moves, strict=True):
        times, ends = curve.times, np.array([0, len(curve.times) - 1])
        kept = np.arange(len(times)) if is_moving else ends
        if is_moving and error and curve.path != "weights":
            allowed = error / (above[curve.node] + below[curve.node]) / curve.lever
            kept = np.union1d(reduce_keys(times, curve.values, allowed), ends)
        found.append(replace(curve, times=times[kept], values=curve.values[kept]))
    return found


def _reaches(nodes: Sequence[Node], still: Array) -> Array:
    """Return how far from each node the flesh that it moves may lie."""
    reaches = np.full(len(nodes), _LEAST_REACH)
    for number, node in reversed(list(enumerate(nodes))):
        if (parent := node.parent) >= 0:
            link = float(np.linalg.norm(still[number, :3, 3] - still[parent, :3, 3]))
            reaches[parent] = max(reaches[parent], link + reaches[number])
    return reaches


def euler_angles(quaternions: Array) -> Array:
    """Return (samples, 3) XYZ angles, each the nearest to the one before."""
    channels = np.ones((len(quaternions), 10))
    channels[:, ROTATION] = quaternions
    (xx, xy, xz), (yx, yy, yz), (zx, _, _) = np.moveaxis(compose(channels)[:, :3, :3], 0, -1)
    # The other two make up for whatever this is, so gimbal lock costs no accuracy.
    z = np.where(np.hypot(xx, yx) < 1e-5, 0.0, np.arctan2(yx, xx))
    cosine, sine = np.cos(z), np.sin(z)
    x = np.arctan2(sine * xz - cosine * yz, cosine * yy - sine * xy)
    y = np.arctan2(-zx, cosine * xx + sine * yx)
    plain = np.column_stack([x, y, z])
    other = np.column_stack([x + np.pi, np.pi - y, z + np.pi])
    stays, changes = (np.cos(each[1:] - plain[:-1]).sum(axis=1) for each in (plain, other))
    is_other = np.cumsum(np.append(False, changes > stays)) % 2 == 1
    return np.unwrap(np.where(is_other[:, None], other, plain), axis=0)


def halfway(one: Array, other: Array) -> Array:
    """Return the (samples, 4, 4) transforms midway between two."""
    between = decompose(solid_inverse(one) @ other)
    between[:, ROTATION] *= np.where(between[:, 3:4] < 0, -1, 1)
    return np.asarray(one @ compose((between + (0, 0, 0, 1, 0, 0, 0, 1, 1, 1)) / 2))
