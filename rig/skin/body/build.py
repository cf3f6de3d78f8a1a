"""The mannequin's skin: one closed surface of quads, lofted through rings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...anatomy.body.default import default_build, stoutness
from ...anatomy.body.model import BodyModel
from ...anatomy.body.table import FORWARD, LEFT, SEXES, STATURE, UP, Sex
from ...kinematics.transforms import MIRROR, Array, Indices, inverse, smoothstep, transform_points
from ..cage import Cage, Weights, mix, rim_of_grid
from ..surface import cage_for, limit_positions, subdivide
from . import sections as rings
from .sections import Ring, Size

SWINGS = ("upper_arm", "forearm")
"""The segments whose skin twists gradually. Their untwisted end has the weight "name/swing"."""

_AROUND = 16
_FACE_ANGLES = np.radians([0, 14, 32, 57, 85, 110, 135, 158, 180])
"""Half of the head's columns, which crowd at the face."""
_LIMB_ANGLES = np.radians(np.arange(10) * 36.0)


@dataclass(frozen=True, eq=False)
class BodySkin:
    """The skin at rest, in body space."""

    points: Array
    quads: Indices
    weights: dict[str, Array]
    materials: Indices


@lru_cache(maxsize=4)
def build_body_skin(sex: Sex, stature: float) -> BodySkin:
    """Return the skin of ``default_build``."""
    loft = _Loft(sex, stature)
    cage = loft.cage()
    used, quads = np.unique(cage.quads, return_inverse=True)
    quads, names = quads.reshape(-1, 4), sorted({name for each in cage.weights for name in each})
    weights = [[cage.weights[vertex].get(name, 0.0) for name in names] for vertex in used]
    columns, quads = subdivide(
        np.hstack([cage_for(np.array(cage.points)[used], quads), weights]), quads
    )
    points, shares = columns[:, :3], columns[:, 3:]
    points += loft.swellings(points)
    surface = limit_positions(points, quads)[:, 2]
    points[:, 2] -= surface.min() * (1 - smoothstep(0, 0.07, surface))
    points[:, 2] += (STATURE - surface.max()) * smoothstep(1.66, STATURE, surface)
    shares[shares < 0.01] = 0
    shares = (shares / shares.sum(axis=1, keepdims=True)).round(4)
    materials = np.repeat(list(map(int, cage.islands)), 4)
    return BodySkin(points, quads, dict(zip(names, shares.T, strict=True)), materials)


class _Loft:
    """Builds the cage. Its islands are the numbers of materials."""

    def __init__(self, sex: Sex, stature: float) -> None:
        self._model, self._cage = BodyModel(default_build(sex, stature)), Cage()
        self._column, self._stout = SEXES.index(sex), stoutness(sex, stature)

    def cage(self) -> Cage:
        """Return the whole cage. The vertices inside the arms' holes belong to no quad."""
        rows = [self._trunk_ring(ring) for ring in (*rings.TRUNK, *rings.HEAD)]
        holes = {(rings.ARM_HOLE + n, column) for n in range(3) for column in (3, 4, 11, 12)}
        for row, ring in enumerate((*rings.TRUNK, *rings.HEAD[:-1])):
            for column in (each for each in range(_AROUND) if (row, each) not in holes):
                near, far, after = rows[row], rows[row + 1], (column + 1) % _AROUND
                quad = near[column], near[after], far[after], far[column]
                self._cage.add_quad(quad, str(ring.material))
        self._cap(np.roll(rows[-1], 2).tolist(), 5, UP * 0.014, rings.SKIN)
        under = self._cage.positions(rows[0][::8]).mean(axis=0) - UP * 0.028
        crotch = self._cage.add(under, {"pelvis": 0.7, "thigh.L": 0.15, "thigh.R": 0.15})
        for side in "LR":
            half = np.array(rows)[:, np.arange(9) * (1 if side == "L" else -1)]
            hole = half[rings.ARM_HOLE : rings.ARM_HOLE + 4, 3:6]
            rim = [hole[2, 0], *hole[3], *hole[2:0:-1, 2], *hole[0, ::-1], hole[1, 0]]
            self._arm(side, rim)
            self._leg(side, [*half[0], crotch])
        return self._cage

    def swellings(self, points: Array) -> Array:
        """Return how far the muscles and the face move each point."""
        moves = np.zeros_like(points)
        for table, scale in ((rings.SWELLINGS, self._stout), (rings.FACE, self._stout)):
            for row in table:
                place, reach, move = (
                    np.array([*map(self._size, each)]) * (scale, -scale, 1) for each in row
                )
                for mirror in (np.ones(3), MIRROR) if place[0] else (np.ones(3),):
                    near = np.exp(-(((points - place * mirror) / reach) ** 2).sum(axis=1))
                    moves += np.outer(near, move * mirror)
        return moves

    def _size(self, size: Size) -> float:
        return (size[self._column] if isinstance(size, tuple) else size) / 1000

    def _outline(self, ring: Ring, angles: Array) -> tuple[Array, Array]:
        """Return how far out and forwards a ring's points lie. The turns start at the front."""
        ahead, aside = (
            np.sign(each) * np.abs(each).round(9) ** (2 / ring.squareness)
            for each in (np.cos(angles), np.sin(angles))
        )
        outer, inner, front, back = (
            self._size(each) * self._stout
            for each in (ring.outer, ring.inner or ring.outer, ring.front, ring.back)
        )
        middle, half = (front - back) / 2, (front + back) / 2
        return aside * np.where(aside > 0, outer, inner), middle + ahead * half

    def _trunk_ring(self, ring: Ring) -> list[int]:
        angles = np.linspace(0, np.pi, 9) if ring in rings.TRUNK else _FACE_ANGLES
        angles = np.append(angles, -angles[-2:0:-1])
        aside, ahead = self._outline(ring, angles)
        droop = np.where(np.cos(angles) > 0, *ring.droop) * np.cos(angles) ** 2 / 1000
        points = np.column_stack([aside, -ahead, self._size(ring.at) - droop])
        weigh = self._trunk_weights if ring in rings.TRUNK else self._head_weights
        return [self._cage.add(point, weigh(point)) for point in points]

    def _trunk_weights(self, point: Array) -> Weights:
        joints, side = self._model.points, "L" if point[0] > 0 else "R"
        weights: Weights = {"pelvis": 1.0}
        height, out = point[2], abs(point[0])
        for name, reach in (("spine_1", 0.08), ("spine_2", 0.08), ("spine_3", 0.08)):
            weights = _fade(weights, name, smoothstep(-reach, reach, height - joints[name][2]))
        below = joints[f"thigh.{side}"][2] - height
        weights = _fade(
            weights,
            f"thigh.{side}",
            0.62 * smoothstep(-0.09, 0.04, below) * smoothstep(0, 0.07, out),
        )
        shoulder = joints[f"upper_arm.{side}"]
        girdle = smoothstep(0.03, 0.16, out) * smoothstep(-0.17, -0.02, height - shoulder[2])
        weights = _fade(weights, f"clavicle.{side}", girdle)
        near = np.linalg.norm((point - shoulder) * (1, 0.6, 0.75))
        weights = _fade(weights, f"upper_arm.{side}/swing", 0.4 * smoothstep(-0.1, -0.03, -near))
        above = height - joints["neck"][2] - 0.4 * (point[1] - joints["neck"][1])
        weights = _fade(
            weights, "neck", smoothstep(-0.025, 0.045, above) * smoothstep(-0.13, -0.06, -out)
        )
        return _fade(weights, "head", 0.3 * smoothstep(0.03, 0.07, above))

    def _head_weights(self, point: Array) -> Weights:
        return _fade(
            {"neck": 1.0}, "head", smoothstep(1.53, 1.62, point[2] - 0.9 * point[1] - 0.01)
        )

    def _limb(
        self,
        loop: Sequence[int],
        bones: tuple[str, str],
        table: Sequence[Ring],
        angles: Array,
        weigh: Callable[[float], Weights],
    ) -> list[int]:
        """Loft rings from a loop that starts at the front and runs outwards. Return the last."""
        side, material, model = bones[0][-1], rings.SUIT, self._model
        out = LEFT if side == "L" else -LEFT
        for ring in table:
            at, (aside, ahead) = self._size(ring.at) * 1000, self._outline(ring, angles)
            centre = model.skeleton[bones[at > 1]].point(at - (at > 1))
            stood = centre + np.outer(aside, out) + np.outer(ahead, FORWARD)
            upper, lower = (transform_points(inverse(model.fits[name]), stood) for name in bones)
            points = upper + (lower - upper) * smoothstep(0.85, 1.15, at)
            added = [self._cage.add(point, weigh(at)) for point in points]
            self._bridge(loop, added, side, material)
            loop, material = added, ring.material
        return list(loop)

    def _arm(self, side: str, rim: Sequence[int]) -> None:
        upper, lower = f"upper_arm.{side}", f"forearm.{side}"

        def weigh(at: float) -> Weights:
            weights = _fade({f"clavicle.{side}": 1.0}, f"{upper}/swing", smoothstep(-0.3, 0.33, at))
            weights = _fade(weights, upper, np.clip((at - 0.05) / 0.7, 0, 1))
            weights = _fade(weights, f"{lower}/swing", smoothstep(0.86, 1.14, at))
            return _fade(weights, lower, np.clip((at - 1.1) / 0.7, 0, 1))

        cuff = self._limb(rim, (upper, lower), rings.ARM, _LIMB_ANGLES + np.radians(18), weigh)
        self._cap(cuff if side == "R" else cuff[::-1], 3, np.zeros(3), rings.TRIM)

    def _leg(self, side: str, rim: Sequence[int]) -> None:
        thigh, shin, foot, toes = (f"{kind}.{side}" for kind in ("thigh", "shin", "foot", "toes"))

        def weigh(at: float) -> Weights:
            weights = _fade({"pelvis": 1.0}, thigh, smoothstep(-0.3, 0.36, at))
            weights = _fade(weights, shin, smoothstep(0.87, 1.13, at))
            return _fade(weights, foot, smoothstep(1.82, 2.06, at))

        angles = _LIMB_ANGLES - np.radians(54)
        loop = self._limb(rim, (thigh, shin), rings.LEG, angles, weigh)
        under, out = self._model.points[foot] * (1, 1, 0), LEFT if side == "L" else -LEFT
        ahead, aside = (np.sign(v) * np.abs(v) ** 0.8 for v in (np.cos(angles), np.sin(angles)))
        ahead /= ahead.max()
        for top, bottom, width in rings.FOOT:
            forward, up = (
                np.add(top, bottom) / 2 + np.outer(ahead, np.subtract(top, bottom) / 2)
            ).T
            up = np.where(ahead < -0.5, np.minimum(up, bottom[1] + 0.2 * (up - bottom[1])), up)
            across = aside * width * self._stout * (1, 0.95)[self._column]
            offsets = np.outer(forward, FORWARD) + np.outer(up, UP) + np.outer(across, out)
            added = []
            for offset in offsets / 1000:
                weights = _fade({shin: 1.0}, foot, smoothstep(-0.125, -0.05, -offset[2]))
                weights = _fade(weights, toes, smoothstep(0.11, 0.165, offset @ FORWARD))
                added.append(self._cage.add(under + offset, weights))
            self._bridge(loop, added, side, rings.TRIM)
            loop = added
        loop = np.roll(loop, -1).tolist()
        self._cap(loop if side == "R" else loop[::-1], 2, FORWARD * 0.008, rings.TRIM)

    def _bridge(self, near: Sequence[int], far: Sequence[int], side: str, material: int) -> None:
        loops = (far, near) if side == "L" else (near, far)
        self._cage.bridge(*loops, [str(material)] * len(near))

    def _cap(self, loop: Sequence[int], columns: int, bulge: Array, material: int) -> None:
        """Close a loop that runs anticlockwise from outside, with a grid."""
        grid, cage = rim_of_grid(loop, columns), self._cage
        for row, column in np.argwhere(grid < 0).tolist():
            shares = row / (len(grid) - 1), column / (columns - 1)
            ends = cage.positions([*grid[[0, -1], column], *grid[row, [0, -1]]])
            point = np.array([1 - shares[0], shares[0], 1 - shares[1], shares[1]]) @ ends / 2
            rise = np.sqrt(np.sin(np.pi * np.array(shares)).prod())
            grid[row, column] = cage.add(point + bulge * rise, cage.weights[loop[0]])
        cage.fill(grid, [str(material)] * (len(grid) - 1))


def _fade(weights: Weights, name: str, share: Array | float) -> Weights:
    return mix((weights, 1 - float(share)), ({name: 1.0}, float(share)))
