"""The everyday cycles of the fingers: drumming, wiggling, beckoning and counting.

Each is made for one hand, from its own postures and with the fingers that it has. Angles are
degrees from the relaxed hand, and times are shares of a leg. All are by eye.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from math import cos, pi, radians

import numpy as np

from ...anatomy.hand.collision_spheres import collision_spheres_of
from ...anatomy.hand.model import DIGITS, HandModel
from ...anatomy.hand.pose import Pose, pose_array
from ...kinematics.transforms import unit
from .life_room import Posed
from .timing import Keys, Leg

_ARCH = {"flex": -4, "spread": 3, "curl": 16, "tip": 2}
_ARCHED_THUMB = {"thumb_oppose": -5, "thumb_flex": -6, "thumb_spread": 4, "thumb_tip": -4}
_HEEL = np.array([0.0, 0.08, -0.14])
"""Where a table meets the hand, in its lengths."""
_LIFT, _LIFTED_CURL = 34, 0.9
"""How far a drumming finger rises, and the share of its bend that it keeps meanwhile."""
_UP, _FALLS, _DOWN, _ROLL = 0.34, 0.46, 0.6, 0.33
"""When the first finger is up, starts to fall and lands, and how much later the last does."""
_WIGGLED = {"flex": (-30, 10), "spread": (7, 7), "curl": (6, 4), "tip": (0, -4)}
_WIGGLED_THUMB = {
    "thumb_oppose": (-24, -18),
    "thumb_flex": (-14, 0),
    "thumb_spread": (8, 8),
    "thumb_tip": (-14, 10),
}
"""The two ends of each control's wave."""
_WAVE = 0.2
"""The share of a wave by which a finger trails its neighbour, at the usual overlap."""
_BECKONS = {"flex": (-20, 2), "curl": (6, 58), "tip": (2, 34)}
_LEAST_BECKON = 0.6
"""The share of that which a finger keeps, even if the thumb is in its way."""
_CURLING, _COUNTING = 0.45, 0.6
"""The share of a beckon in which the finger comes, and of a number in which the digits move."""
_NUMBERS = ("COUNT_ONE", "COUNT_TWO", "COUNT_THREE", "COUNT_FOUR", "COUNT_FIVE")
_USUAL_OVERLAP, _APART = 0.4, 0.06
"""The last is the least time between two keys."""


@dataclass(frozen=True)
class CyclingHand:
    """The hand that a cycle is made for."""

    model: HandModel
    posture: Callable[[str], Pose]
    """Gives a shipped posture as this hand takes it."""
    overlap: float
    resting: Pose | None = None
    """Its pose, if its fingers lie on something."""

    @property
    def fingers(self) -> list[str]:
        """Those that it has, from the thumb's side."""
        return [each.name for each in self.model.table.digits if each.name != "thumb"]


def _turned(digit: str, degrees: Mapping[str, float]) -> dict[str, float]:
    return {f"{digit}_{action}".strip("_"): radians(each) for action, each in degrees.items()}


def _drum(hand: CyclingHand) -> list[Leg]:
    """The fingers rise nearly together, and fall in turn from the little one."""
    down = hand.resting or _arched(hand)
    own: dict[str, Keys] = {name: [(0, down), (1, down)] for name in DIGITS}
    roll = _ROLL * min(hand.overlap / _USUAL_OVERLAP, 1)
    lags = np.linspace(0, roll, len(hand.fingers)).tolist()
    for finger, lag in zip(hand.fingers[::-1], lags, strict=True):
        up = _lifted(hand.model, down, finger)
        keys = [(lag / 3, down), (_UP + lag / 3, up), (_FALLS + lag, up), (_DOWN + lag, down)]
        own[finger] = _closed(keys, down)
    return [Leg((down, down), own=own)]


def _arched(hand: CyclingHand) -> Pose:
    """Return a hand whose heel and fingertips would lie on one table."""
    model, names = hand.model, list(hand.model.mechanism.controls)
    pose = Pose(**_turned("", _ARCHED_THUMB))
    for finger in hand.fingers:
        pose = pose.replace(**_turned(finger, _ARCH))
    turns, heel = np.radians(np.linspace(-14, 14, 15)), _HEEL * model.table.length
    moved = [*(f"{finger}_flex" for finger in hand.fingers), "thumb_oppose"]
    tips = model.landmarks(pose_array(pose, names) + np.outer(turns, np.isin(names, moved)))[
        :, 4::4
    ]
    fingertips = tips[len(turns) // 2, [DIGITS.index(each) for each in hand.fingers]]
    heights = (tips - heel) @ unit(np.cross((1, 0, 0), fingertips.mean(axis=0) - heel))
    for name in (each for each in moved if each in names):
        best = np.abs(heights[:, DIGITS.index(name.partition("_")[0])]).argmin()
        pose = pose.replace(**{name: pose.values[name] + float(turns[best])})
    return pose


def _lifted(model: HandModel, down: Pose, finger: str) -> Pose:
    """Return a pose with one finger raised from its knuckle, against its habit to straighten."""
    flex, mechanism = f"{finger}_flex", model.mechanism
    up = down.replace(**{flex: down.values[flex] - radians(_LIFT)})
    before, after = (mechanism.angles(pose_array(each, mechanism.controls)) for each in (down, up))
    for name in {f"{finger}_curl", f"{finger}_tip"} & mechanism.controls.keys():
        lost = (before - after)[mechanism.skeleton.columns[mechanism.controls[name].axis]]
        up = up.replace(**{name: up.values[name] + _LIFTED_CURL * float(lost)})
    return up


def _closed(keys: Keys, ends: Pose) -> Keys:
    """Return keys that start and end in one pose."""
    return [(0, ends), *(each for each in keys if _APART < each[0] < 1 - _APART), (1, ends)]


def _wiggle(hand: CyclingHand) -> list[Leg]:
    """Each digit swings to and fro, a part of the way behind its neighbour."""
    wave, own, first = min(_WAVE * hand.overlap / _USUAL_OVERLAP, 0.5), {}, Pose()
    for number, digit in enumerate([*hand.fingers[::-1], "thumb"]):
        owner, ends = ("", _WIGGLED_THUMB) if digit == "thumb" else (digit, _WIGGLED)
        opened, bent = (
            Pose(**_turned(owner, {name: each[end] for name, each in ends.items()}))
            for end in (0, 1)
        )
        late = number * wave
        first = first.blend(opened.blend(bent, (1 - cos(2 * pi * late)) / 2), digits=[digit])
        own[digit] = sorted([(late % 1, opened), ((late + 0.5) % 1, bent)], key=lambda key: key[0])
    return [Leg((first, first), own={name: _closed(keys, first) for name, keys in own.items()})]


def _beckon(hand: CyclingHand) -> list[Leg]:
    """The first finger hooks out of a pointing hand, and straightens more slowly."""
    finger, pointing = hand.fingers[0], hand.posture("POINT")
    out, hooked = (
        pointing.replace(**_turned(finger, {name: each[end] for name, each in _BECKONS.items()}))
        for end in (0, 1)
    )
    hooked = out.blend(hooked, _until_thumb(hand.model, finger, out, hooked))
    return [
        Leg((one, other), length=length, own={name: [(0, one), (1, other)] for name in DIGITS})
        for one, other, length in ((out, hooked, _CURLING), (hooked, out, 1 - _CURLING))
    ]


def _until_thumb(model: HandModel, finger: str, out: Pose, hooked: Pose) -> float:
    """Return the share of a beckon at which the fingertip would meet the thumb, or 1."""
    if "thumb_flex" not in model.mechanism.controls:
        return 1.0
    spheres, shares = collision_spheres_of(model), np.linspace(_LEAST_BECKON, 1, 11)
    first, last = (pose_array(each, model.mechanism.controls) for each in (out, hooked))
    centres = Posed(model, first + np.outer(shares, last - first), {}).centres(np.arange(11))
    tip, thumb = spheres.of(finger)[-3:, None], spheres.of("thumb")[None]
    gaps = np.linalg.norm(centres[:, tip] - centres[:, thumb], axis=-1)
    is_free = (gaps > spheres.radii[tip] + spheres.radii[thumb]).all(axis=(1, 2))
    return float(shares[max(int(np.cumprod(is_free).sum()) - 1, 0)])


def _count(hand: CyclingHand) -> list[Leg]:
    """One more finger comes out of a fist for each number, and last the thumb."""
    names = [_NUMBERS[DIGITS.index(finger) - 1] for finger in hand.fingers]
    poses = [hand.posture(name) for name in ("FIST", *names, _NUMBERS[-1])]
    return [Leg(pair, (0, _COUNTING)) for pair in pairwise(poses)]


CYCLES: dict[str, Callable[[CyclingHand], list[Leg]]] = {
    "DRUM": _drum,
    "WIGGLE": _wiggle,
    "BECKON": _beckon,
    "COUNT": _count,
}
