"""Analytic inverse kinematics of the trunk, the arms and the legs, for n poses at once.

A limb is a two-bone chain. The distance to its end gives the hinge's angle by the law of cosines,
and the swivel puts the elbow or knee nearest to a pole. Each angle is clamped to its range as it is
found, and the later ones make up what they can. The spine shares its bend among several segments,
so it takes a few fixed-point iterations instead.

Targets are (n, 3) vectors from a limb's root, in the lengths of body space and along the axes of
the space that the poses are in. Poses are (n, values), in radians.

Fradet et al., section 2.2, solve the elbows, knees and sternum analytically, as near as possible to
their modelled paths. They give no formulas, so these and the joint ranges are our own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...anatomy.body.angles import angles_about
from ...anatomy.body.model import BodyModel
from ...anatomy.body.pose import COLUMNS
from ...anatomy.body.table import FORWARD, LEFT, SPINE, UP, sided
from ...kinematics.axis import Axis
from ...kinematics.transforms import (
    Array,
    bases_of,
    crossed,
    rotated,
    rotation,
    smoothstep,
    wrapped,
)

# Tuning, by eye unless a source is given.
_PELVIS_LEANS = 0.4, 0.7
"""The share of the trunk's lean that the hip joints give, backwards and forwards."""
_UPRIGHT = 0.2
"""The sine of the lean within which those two shares blend."""
_USED_TWIST, _TWIST_SHARPNESS = 0.97, 8
"""The share of the spine's twist that is used, and the exponent of the soft clamp to it."""
_NECK_SHARES = 0.8, 0.6, 1
"""How much of the bend, the side bend and the twist to a gaze the neck makes."""
_SPINE_ITERATIONS, _LEAST_LEVER = 3, 0.3
"""The lever is the sternum's tilt for each radian of the spine's bend."""


def sternum_of(model: BodyModel) -> Array:
    """Return the point of the chest that stands over the pelvis, as high as the shoulders."""
    height = np.mean([model.points[f"upper_arm.{side}"][2] for side in "LR"])
    return np.append(model.points["pelvis"][:2], height)


@lru_cache(maxsize=64)
def limb_lengths(model: BodyModel, *names: str) -> tuple[float, ...]:
    """Return the distances between the heads of some segments."""
    return tuple(np.linalg.norm(np.diff([model.points[n] for n in names], axis=0), axis=1).tolist())


def tipped(ups: Array) -> Array:
    """Return the least (n, 3, 3) rotations that take the vertical to some unit vectors."""
    x, y, z = ups.T
    k = 1 / np.maximum(1 + z, 1e-6)
    rows = [(1 - k * x * x, -k * x * y, x), (-k * x * y, 1 - k * y * y, y), (-x, -y, z)]
    return np.array(rows).transpose(2, 0, 1)


def heading_of(ups: Array, lefts: Array) -> Array:
    """Return how far a leaning trunk is turned to its left, given the line across it."""
    level = rotated(tipped(ups), lefts, back=True)
    return np.asarray(np.arctan2(level[:, 1], level[:, 0]))


@dataclass(frozen=True, eq=False)
class Posing:
    """(n, values) poses, which are filled in from the pelvis outwards within (2, values) limits.

    A segment's rotation is (n, 3, 3), from the stance.
    """

    model: BodyModel
    limits: Array
    values: Array

    def put(self, joint: str, angles: Array | float) -> Array:
        """Set a joint as nearly as it goes, and return what it has."""
        column = COLUMNS[joint]
        low, high = self.limits[:, column]
        self.values[:, column] = np.minimum(np.maximum(angles, low), high)
        return self.values[:, column]

    def rotation_of(self, segment: str, parent: Array) -> Array:
        """Return a segment's rotation, given its parent's."""
        for axis in self.model.skeleton[segment].axes:
            column = COLUMNS[_joint(axis)]
            share = self.model.shares[column, self.model.skeleton.columns[axis.name]]
            parent = parent @ rotation(axis.direction, share * self.values[:, column])
        return parent

    def aim(self, segment: str, parent: Array, wanted: Array) -> Array:
        """Bring a segment's rotation near to the wanted one, and return it."""
        axes = self.model.skeleton[segment].axes
        for axis, angle in zip(
            axes, angles_about(axes, parent.swapaxes(1, 2) @ wanted), strict=False
        ):
            self.put(_joint(axis), angle)
        return self.rotation_of(segment, parent)

    def trunk(self, hips: Array, ups: Array, headings: Array) -> tuple[Array, Array]:
        """Put the sternum along (n, 3) ``ups``. Return the pelvis's and chest's rotations.

        ``hips`` is the line from the right hip to the left. A twist that the spine lacks turns it.
        """
        twists = wrapped(headings - np.arctan2(hips[:, 1], hips[:, 0]))
        most = _USED_TWIST * np.abs(self.limits[:, COLUMNS["spine_twist"]]).min()
        power = _TWIST_SHARPNESS
        excess = twists - twists * most / (twists**power + most**power + 1e-30) ** (1 / power)
        share = np.interp(
            smoothstep(-_UPRIGHT, _UPRIGHT, -ups[:, 1]), (0, 1), _PELVIS_LEANS if most else (1, 1)
        )
        basis = bases_of(rotated(rotation(UP, excess), hips), UP + share[:, None] * (ups - UP))
        upright = np.broadcast_to(np.eye(3), basis.shape)
        pelvis = self.aim("pelvis", upright, basis[:, :, [0, 2, 1]] * (1, -1, 1))
        lefts = rotated(tipped(ups) @ rotation(UP, headings), LEFT)
        wanted = _spine_measures(*(rotated(pelvis, each, back=True) for each in (ups, lefts)))
        joints, found = ("spine_bend", "spine_side", "spine_twist"), np.zeros_like(wanted)
        heads = [self.model.points[name] for name in ("pelvis", *SPINE)]
        spans = np.diff([*heads, sternum_of(self.model)], axis=0)
        levers = 1 - (np.array(heads[1:])[:, 2] - heads[0][2]) / spans[:, 2].sum()
        lever = max(float(levers.mean()), _LEAST_LEVER)
        for _ in range(_SPINE_ITERATIONS):
            for joint, miss, gain in zip(joints, wanted - found, (lever, lever, 1), strict=True):
                self.put(joint, self.values[:, COLUMNS[joint]] + miss / gain)
            chest, sternum = upright, spans[0]
            for name, span in zip(SPINE, spans[1:], strict=True):
                chest = self.rotation_of(name, chest)
                sternum = sternum + chest @ span
            found = _spine_measures(
                sternum / np.linalg.norm(sternum, axis=1)[:, None], chest[..., 0]
            )
        return pelvis, pelvis @ chest

    def look(self, chest: Array, gaze: Array) -> None:
        """Turn the head most of the way to (n, 3, 3) rotations, easing into the neck's ranges."""
        axes = self.model.skeleton["neck"].axes or self.model.skeleton["head"].axes
        angles = angles_about(axes, chest.swapaxes(1, 2) @ gaze)
        for joint, share, angle in zip(
            ("bend", "side", "twist"), _NECK_SHARES, angles, strict=False
        ):
            most = 1e-9 + np.abs(self.limits[:, COLUMNS[f"neck_{joint}"]]).max()
            self.put(f"neck_{joint}", most * np.tanh(share * angle / most))

    def arm(self, side: str, chest: Array, shoulder: Array, elbow: Array, wrist: Array) -> Array:
        """Aim a shoulder from the sternum, and a wrist from there. Return the arm's rotation."""
        x, y, z = rotated(chest, shoulder, back=True).T
        self.put(f"clavicle_lift.{side}", np.arctan2(z, np.hypot(x, y)))
        self.put(f"clavicle_forward.{side}", np.arctan2(-y, np.abs(x)))
        names = sided(("upper_arm", "forearm", "hand"), side)
        return self.limb(names, FORWARD, self.rotation_of(f"clavicle.{side}", chest), elbow, wrist)

    def leg(
        self, side: str, pelvis: Array, knee: Array, ankle: Array, foot: Array
    ) -> tuple[Array, ...]:
        """Place an ankle from its hip, and rotate the foot. Return the segments' rotations."""
        names = sided(("thigh", "shin", "foot"), side)
        thigh = self.limb(names, -FORWARD, pelvis, knee, ankle)
        shin = self.rotation_of(names[1], thigh)
        return thigh, shin, self.aim(names[2], shin, foot)

    def limb(
        self, names: Sequence[str], bend_direction: Array, parent: Array, pole: Array, end: Array
    ) -> Array:
        """Place a limb's end, with its middle nearest to ``pole``. Return its root's rotation."""
        axes, hinge = self.model.skeleton[names[0]].axes, self.model.skeleton[names[1]].axes[0]
        upper, lower = limb_lengths(self.model, *names)
        pole, end = (rotated(parent, each, back=True) for each in (pole, end))
        cosine = ((end * end).sum(axis=1) - upper**2 - lower**2) / (2 * upper * lower)
        bend = self.put(_joint(hinge), _arccos(cosine))[:, None]
        bent = lower * np.sin(bend) * bend_direction - (upper + lower * np.cos(bend)) * UP
        have = bases_of(bent, crossed(bend_direction, UP))
        aimed = bases_of(end, crossed(pole, end) + 1e-9) @ have.swapaxes(1, 2)
        _, second, twist = angles_about(axes, aimed)
        bent = rotated(rotation(axes[2].direction, self.put(_joint(axes[2]), twist)), bent)

        # Two orthogonal axes take one vector onto another: Paden and Kahan's second subproblem.
        basis = np.array([*(axis.direction for axis in axes[:2]), np.zeros(3)])
        basis[2] = crossed(*basis[:2])
        (x, y, z), (to_x, to_y, to_z) = basis @ bent.T, basis @ end.T
        to_x = to_x * np.linalg.norm(bent, axis=1) / np.linalg.norm(end, axis=1)
        middle, half = np.arctan2(z, x), _arccos(to_x / np.hypot(x, z))
        second = wrapped(middle + np.copysign(half, wrapped(second - middle)))
        second = self.put(_joint(axes[1]), second)
        first = np.arctan2(to_z, to_y) - np.arctan2(z * np.cos(second) - x * np.sin(second), y)
        centre = self.limits[:, COLUMNS[_joint(axes[0])]].mean()
        self.put(_joint(axes[0]), centre + wrapped(first - centre))
        return self.rotation_of(names[0], parent)


def _arccos(cosines: Array) -> Array:
    return np.asarray(np.arccos(np.minimum(np.maximum(cosines, -1), 1)))


def _joint(axis: Axis) -> str:
    return axis.name.partition("/")[2]


def _spine_measures(ups: Array, lefts: Array) -> Array:
    bend, side = np.arctan2(-ups[:, 1], ups[:, 2]), np.arcsin(ups[:, 0])
    return np.array([bend, side, heading_of(ups, lefts)])
