"""The way of a hand, with what it holds, round furniture.

A hand is a rigid body here, so that hundreds of ways can be tried. Each is the hand's natural way
plus two offsets, one early and one late, and is straightened at an end where the hand slides out of
a grip or sets a prop down. A search among them needs no signed distances, and tells over from under
where a gradient could not. All is in the furniture's space. The method is our own.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from ...anatomy.body.collision_capsules import Effector
from ...anatomy.body.table import UP
from ...kinematics.controls import blended_rotations
from ...kinematics.transforms import Array, Indices, rotated, smoothstep, transform_points, unit
from ...solvers.body.clearance import Furniture, depths_of, swept_depths

# By eye. Lengths are in body space.
_MARGIN, _MARGIN_RATE = 0.025, 0.2
"""The room that a hand likes, and how much of it it gains for each length that it has gone."""
_SIZES = 0.07, 0.16, 0.28, 0.42
"""Of an offset."""
_STRAIGHT = 0.2, 0.08, 0.03
"""The lengths over which a way may be straightened at an end."""
_STRAIGHT_SHARE = 0.45
"""The most of a way that this takes."""
_TURN_LEVER = 0.02
"""The length of way that a radian of turning counts as."""
_TURNED = 0.3, 0.88
"""The shares of the way between which a hand turns to its grip."""
_FEW, _BATCH, _KEPT = 28, 32, 3
"""The spheres that judge a way, the ways that are judged at once, and those that are offered."""
_DEPTH_COST, _CROWDING_COST, _SOFT_COST = 60.0, 6.0, 8.0
"""What a length is worth in offsets: inside furniture, inside its margin, and inside what only
looks wrong."""
_OUT_BY = 0.06
"""A sphere that starts or ends in furniture is out of it after so much of its way."""


@dataclass(frozen=True, eq=False)
class Guide:
    """A hand whose way matters, or two that hold one prop."""

    hands: tuple[Effector, ...]
    centres: Array
    """(samples or 1, spheres, 3): its fingers and its prop, in the stance of the first hand."""
    radii: Array
    carries: bool = False
    """Whether it holds a prop, which then turns no more than it must."""
    leaving: Array | None = None
    arriving: Array | None = None
    """The directions from its start and from its end along which it moves there."""
    turns: Array | None = None
    """The (samples, 3, 3) rotations of the hand against its prop, if it pivots on that."""

    def at(self, samples: Indices) -> "Guide":
        """Return it at some of its samples."""
        return self if len(self.centres) == 1 else replace(self, centres=self.centres[samples])

    def holding(self, centres: Array, radii: Array | float = 0.0) -> "Guide":
        """Return it with some more spheres, the same at all samples or not."""
        more = np.broadcast_to(centres, (len(self.centres), *centres.shape[-2:]))
        return replace(
            self,
            centres=np.hstack([self.centres, more]),
            radii=np.append(self.radii, np.broadcast_to(radii, more.shape[1])),
        )


def allowed_depths(furniture: Furniture, centres: Array, radii: Array) -> Array:
    """Return how deep (samples, spheres, 3) spheres may lie in furniture, since their ends do.

    Those that lie beyond a surface at an end, seen from the middle of them all, are never judged.
    """
    allowed = np.zeros(centres.shape[:2])
    for end in (centres[0], centres[-1]):
        gone = np.linalg.norm(centres - end, axis=2)
        allowed += depths_of(furniture, end, radii) * (1 - smoothstep(_OUT_BY / 2, _OUT_BY, gone))
        allowed[:, furniture.crossed(np.tile(end.mean(axis=0), (len(end), 1)), end)] = np.inf
    return allowed


@dataclass(frozen=True, eq=False)
class Detours:
    """The ways that one guide may take."""

    guide: Guide
    natural: Array
    """The (samples, 4, 4) motions of its first hand without a detour."""
    pivot: Array
    """The point in that hand's stance that follows the way."""
    chest: Array
    """The (samples, 4, 4) motions of the chest, at whose place in the stance the body is."""
    outwards: float
    """1 for a left hand, and -1 for a right one."""

    @cached_property
    def _path(self) -> Array:
        return transform_points(self.natural, self.pivot)

    @cached_property
    def gone(self) -> Array:
        """The share of the natural way at each sample. A turn counts as a little of it."""
        turns = np.linalg.norm(np.diff(self.natural[:, :3, :3], axis=0), axis=(1, 2))
        steps = np.linalg.norm(np.diff(self._path, axis=0), axis=1) + _TURN_LEVER * turns + 1e-9
        return np.append(0, steps.cumsum() / steps.sum())

    @cached_property
    def _rotations(self) -> Array:
        guide, own = self.guide, self.natural[:, :3, :3]
        if guide.carries:
            turns = np.eye(3)[None] if guide.turns is None else guide.turns
            ends = own[0] @ turns[0].T, own[-1] @ turns[-1].T
            return np.asarray(blended_rotations(*ends, smoothstep(0.05, 0.95, self.gone)) @ turns)
        if guide.leaving is not None:
            own = blended_rotations(own, own[0], smoothstep(*_TURNED, 1 - self.gone))
        if guide.arriving is not None:
            own = blended_rotations(own, own[-1], smoothstep(*_TURNED, self.gone))
        return own

    @cached_property
    def _options(self) -> Array:
        """(options, 8): the early and the late offset, the straight length and a cost, in order."""
        back, out = (unit(self.chest[:, :3, n].mean(axis=0) * (1, 1, 0) + 1e-9) for n in (1, 0))
        out = out * self.outwards
        ways = unit([UP, back, out, UP + back, UP + out, back + out, back - UP, UP - out])
        rows = [(np.zeros(3), np.zeros(3))]
        for size, way in product(_SIZES, ways):
            rows += [(size * way, 0 * way), (0 * way, size * way), (size * way, size * way)]
        for early, late, (one, other) in product(_SIZES, _SIZES, product(ways[:4], repeat=2)):
            rows += [(early * one, late * other)] * bool(one @ other < 0.99)
        is_straightened = self.guide.leaving is not None or self.guide.arriving is not None
        options = np.array(
            [
                [*early, *late, length, np.linalg.norm([early, late], axis=1).sum() + 0.03 * rank]
                for rank, length in enumerate(_STRAIGHT if is_straightened else (0,))
                for early, late in rows
            ]
        )
        return options[np.argsort(options[:, -1], kind="stable")]

    def _paths(self, options: Array) -> Array:
        """Return the (options, samples, 3) places of the pivot."""
        s, natural = self.gone[:, None], self._path
        early, late = 27 / 4 * s * (1 - s) ** 2, 27 / 4 * s * s * (1 - s)
        paths = natural + early * options[:, None, :3] + late * options[:, None, 3:6]
        steps = np.linalg.norm(np.diff(paths, axis=1, prepend=paths[:, :1]), axis=2)[..., None]
        lengths = steps.cumsum(axis=1)
        most = np.minimum(options[:, 6, None, None], _STRAIGHT_SHARE * lengths[:, -1:]) + 1e-9
        ends = (
            (0, self.guide.leaving, lengths),
            (-1, self.guide.arriving, lengths[:, -1:] - lengths),
        )
        for end, way, length in ends:
            if way is not None:
                share = 1 - smoothstep(0.15, 1, length / most)
                paths = paths + share * (natural[end] + way * length - paths)
        return np.asarray(paths)

    def _motions(self, path: Array) -> Array:
        motions = self.natural.copy()
        motions[:, :3, :3] = self._rotations
        motions[:, :3, 3] = path - rotated(self._rotations, self.pivot)
        return motions

    def best(self, furniture: Furniture | None, soft: Furniture | None) -> Iterator[Array]:
        """Yield the (samples, 4, 4) motions of the hand on the few best ways.

        ``soft`` is what the hand should not brush, but may: the prop that it is about to take.
        """
        chosen = _spread(self.guide.centres[len(self.guide.centres) // 2], _FEW)
        own = rotated(self._rotations[:, None], self.guide.centres[:, chosen] - self.pivot)
        radii, costs = self.guide.radii[chosen], list[float]()
        natural = own + self._path[:, None]
        judges = [
            (each, weight, allowed_depths(each, natural, radii))
            for each, weight in ((furniture, _DEPTH_COST), (soft, _SOFT_COST))
            if each
        ]
        for options in np.split(self._options, [1, *range(_BATCH, len(self._options), _BATCH)]):
            if costs and min(costs) <= options[0, -1]:
                break
            paths = self._paths(options)
            centres, total = (own + paths[:, :, None]).swapaxes(0, 1), options[:, -1].copy()
            away = np.linalg.norm(paths[:, :, None] - paths[:, None, [0, -1]], axis=3).min(axis=2)
            margins = np.minimum(_MARGIN_RATE * away.T, _MARGIN)[..., None]
            for each, weight, allowed in judges:
                rows = np.flatnonzero(total < min(costs, default=np.inf) + _SIZES[1])
                room = margins[:, rows] * (each is furniture)
                depths = swept_depths(each, centres[:, rows], radii + room) - allowed[:, None]
                total[rows] += weight * (depths - room).max(axis=(0, 2), initial=0)
                total[rows] += _CROWDING_COST * np.minimum(depths, room).max(axis=(0, 2), initial=0)
            costs += total.tolist()
        best = np.argsort(costs, kind="stable")[:_KEPT]
        return map(self._motions, self._paths(self._options[best]))


def _spread(points: Array, count: int) -> list[int]:
    """Return some points that lie far from each other, which the tips and the corners do."""
    chosen, gaps = list[int](), np.linalg.norm(points - points.mean(axis=0), axis=1)
    while len(chosen) < min(count, len(points)):
        chosen.append(int(gaps.argmax()))
        own = np.linalg.norm(points - points[chosen[-1]], axis=1)
        gaps = own if len(chosen) == 1 else np.minimum(gaps, own)
    return chosen
