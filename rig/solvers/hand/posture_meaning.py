"""What a pose means: which digits touch, lie together, cross or stand out on the default hand.

It is read from the pose alone, so the stops of the motion pad have a meaning as postures do.
Lengths are shares of the hand's, angles are radians, and vectors are in the hand model's space.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations, pairwise
from math import cos, radians

import numpy as np

from ...anatomy.hand.collision_spheres import CollisionSpheres, collision_spheres_of
from ...anatomy.hand.controls import FINGERS
from ...anatomy.hand.default import default_table
from ...anatomy.hand.editing import axis_rows
from ...anatomy.hand.model import DIGITS, HandModel
from ...anatomy.hand.pose import Pose, pose_array
from ...kinematics.transforms import Array, transform_points, unit

# Thresholds, by eye on the shipped postures.
TOUCHING = 0.04
"""The widest gap of a contact."""
_BESIDE, _ABREAST = 0.018, radians(40)
"""The widest gap between fingers that are held together, and the widest angle."""
_ROUNDED = radians(100)
"""The whole bend beyond which fingers of unlike lengths part a little, though held together."""
_CROSSED = 0.03
"""Crossed fingertips are less far apart than this, across the hand."""
_PINCH_ALONG, _PINCH_FACING = 0.8, -0.2
"""A pinch lies beyond this share of the finger, and above this cosine from its palm side."""
_OPEN_PINCH, _OPEN_FACING = 0.07, 0.6
"""The widest gap of a pinch that is held open, and its least cosine."""
_OVER_PALM = 0.13
"""How far from the palm a thumb may be that is folded across it."""
_CURLED, FOLDED, _CONTRAST = radians(125), radians(150), radians(70)
"""The whole bend of a finger that can hide the thumb, and of a closed one; and the least by which
the fingers that make a sign are straighter than the rest."""
_UNDER = 0.06
"""How far to its side a finger covers the thumb."""
FINGER_JOINTS = ("mcp_x", "pip", "dip")


@dataclass(frozen=True, eq=False)
class DigitContact:
    """Where the thumb's tip is nearest to a finger."""

    along: float
    """From 0 at the first sphere of the finger to 1 at its tip."""
    direction: Array
    """From the finger to the thumb, in the frame of the finger's bone."""
    end_on: float
    """The cosine between the thumb's last bone and the way to the finger."""
    gap: float


@dataclass(frozen=True, eq=False)
class Meaning:
    """All that a pose must keep on another hand."""

    joints: Mapping[str, Array]
    """The three angles of each finger, from straight."""
    aims: Mapping[str, Array]
    """The direction of each finger's first phalanx."""
    tips: Mapping[str, Array]
    """The centre of each digit's last sphere."""
    gaps: Mapping[tuple[str, str], float]
    """The least gap between two digits, in their order, and between a digit's end and "palm"."""
    slits: Mapping[str, float]
    """The least gap between the outer halves of a finger and of the next."""
    contacts: Mapping[str, DigitContact]
    pinched: str | None
    """The finger that meets the thumb halfway, rather than being leant on."""
    covering: tuple[str, ...]
    """The fingers that are closed over the thumb."""
    together: tuple[tuple[str, ...], ...]
    """The rows of fingers that lie side by side."""
    crossed: tuple[tuple[str, str], ...]

    def bend(self, finger: str) -> float:
        """Return the sum of a finger's angles."""
        return float(self.joints[finger].sum())

    @property
    def raised(self) -> list[str]:
        """The fingers that make a sign by standing out from the rest. There may be none."""
        order = sorted(FINGERS, key=self.bend)
        steps = np.diff([*map(self.bend, order)])
        return order[: steps.argmax() + 1] if steps.max() > _CONTRAST else []

    @property
    def is_thumb_on_palm(self) -> bool:
        """Whether the thumb is folded across the palm, rather than laid on a finger."""
        gap, skeleton = self.gaps["thumb", "palm"], default_spheres().model.mechanism.skeleton
        is_across = self.tips["thumb"][0] > skeleton["index_proximal"].head[0] / _length()
        is_free = min(each.gap for each in self.contacts.values()) > TOUCHING
        return bool(self.covering or (is_across and gap < (_OVER_PALM if is_free else TOUCHING)))


@cache
def default_spheres() -> CollisionSpheres:
    """Return the flesh of the hand that the shipped postures were made on."""
    return collision_spheres_of(HandModel(default_table().without_motors()))


def _length() -> float:
    return default_table().length


@lru_cache(maxsize=256)
def meaning_of(pose: Pose) -> Meaning:
    """Return what a pose does on the default hand."""
    spheres = default_spheres()
    mechanism, axes = spheres.model.mechanism, axis_rows(spheres.model.table)
    angles = mechanism.angles(pose_array(pose, mechanism.controls))
    motions = mechanism.skeleton.motions(angles)[spheres.segment_numbers]
    rests = np.array([mechanism.skeleton[name].rest for name in spheres.segments])
    frames, radii = (motions @ rests)[:, :3, :3], spheres.radii / _length()
    centres = transform_points(motions, spheres.centres) / _length()
    apart = np.linalg.norm(centres[:, None] - centres, axis=2) - radii[:, None] - radii
    own = {digit: spheres.of(digit) for digit in DIGITS}
    straight = {name: angles[n] + axes[name].neutral for n, name in enumerate(axes)}
    joints = {f: np.array([straight[f"{f}_{joint}"] for joint in FINGER_JOINTS]) for f in FINGERS}
    tips = {digit: centres[own[digit][-1]] for digit in DIGITS}

    gaps = {(a, b): float(apart[np.ix_(own[a], own[b])].min()) for a, b in combinations(DIGITS, 2)}
    gaps |= {(d, "palm"): float(apart[np.ix_(own[d][-2:], spheres.palm)].min()) for d in DIGITS}
    ends = {finger: spheres.outer_half(finger) for finger in FINGERS}
    slits = {a: float(apart[np.ix_(ends[a], ends[b])].min()) for a, b in pairwise(FINGERS)}

    def contact(finger: str) -> DigitContact:
        tip, along = own["thumb"][-1], own[finger]
        place = int(apart[tip, along].argmin())
        away = unit(centres[tip] - centres[along[place]])
        return DigitContact(
            along=place / (len(along) - 1),
            direction=frames[along[place]].T @ away,
            end_on=float(-away @ frames[tip, :, 1]),
            gap=float(apart[tip, along[place]]),
        )

    def covers(finger: str) -> bool:
        """The thumb is on the palm side of all three phalanges."""
        middles = own[finger][1::3]
        local = np.einsum(
            "pji,tpj->tpi", frames[middles], centres[own["thumb"], None] - centres[middles]
        )
        under = (local[..., 2] > 0).all(axis=1) & (np.abs(local[:, 1, 0]) < _UNDER)
        return bool(joints[finger].sum() > _CURLED and under.any())

    def touch(one: str, other: str) -> bool:
        cosines = (frames[own[one], :, 1] * frames[own[other], :, 1]).sum(axis=1)
        is_round = min(joints[one].sum(), joints[other].sum()) > _ROUNDED
        return bool(
            slits[one] < (TOUCHING if is_round else _BESIDE) and cosines.min() > cos(_ABREAST)
        )

    contacts = {finger: contact(finger) for finger in FINGERS}
    nearest = min(FINGERS, key=lambda finger: contacts[finger].gap)
    pinched = nearest if _is_pinch(contacts[nearest]) else None
    is_hidden = not pinched and gaps["thumb", "palm"] < _OVER_PALM
    covered = max((n + 1 for n, f in enumerate(FINGERS) if is_hidden and covers(f)), default=0)
    rows, crossed = [[FINGERS[0]]], []
    for one, other in pairwise(FINGERS):
        if not touch(one, other):
            rows.append([other])
        elif tips[other][0] - tips[one][0] < _CROSSED:
            crossed.append((one, other))
            rows.append([other])
        else:
            rows[-1].append(other)
    return Meaning(
        joints=joints,
        aims={finger: frames[own[finger][0], :, 1] for finger in FINGERS},
        tips=tips,
        gaps=gaps,
        slits=slits,
        contacts=contacts,
        pinched=pinched,
        covering=FINGERS[:covered],
        together=tuple(tuple(row) for row in rows if len(row) > 1),
        crossed=tuple(crossed),
    )


def _is_pinch(contact: DigitContact) -> bool:
    facing = contact.direction[2] > (_PINCH_FACING if contact.gap < TOUCHING else _OPEN_FACING)
    return bool(facing and contact.along > _PINCH_ALONG and contact.gap < _OPEN_PINCH)
