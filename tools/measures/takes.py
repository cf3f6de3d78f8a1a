"""The reaches in the shared recordings, and how each was made. All events are model-labelled.

CMU's takes may shape presets. HDM05's may only be compared against. Lengths are in metres, with
Z up, and frames count from zero, except in the tables of events.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scenes.characters import ROOT

from measures.bvh import read_bvh
from measures.hdm05 import read_take

DATA = ROOT.parent / "shared" / "data"
_CMU = {"thigh": "Thigh", "shin": "Shin", "foot": "Foot", "toes": "Foot_end"}
_CMU |= {"upper_arm": "Shldr", "forearm": "ForeArm", "hand": "Hand"}
_HDM05 = {"thigh": "hipjoint", "shin": "femur", "foot": "tibia", "toes": "foot"}
_HDM05 |= {"upper_arm": "clavicle", "forearm": "humerus", "hand": "radius"}
_TO_THE_FLOOR = {
    "26_09": [("R", 13, 56)],
    "26_10": [("RL", 23, 58)],
    "26_11": [("RL", 13, 48)],
    "69_68": [("R", 47, 68), ("R", 108, 136)],
    "69_69": [("R", 41, 65)],
    "69_70": [("R", 43, 75), ("R", 142, 175)],
    "69_71": [("RL", 70, 92), ("R", 192, 218)],
    "69_72": [("L", 49, 75), ("L", 147, 184)],
    "69_73": [("R", 48, 74), ("L", 146, 175)],
    "69_74": [("L", 38, 69), ("L", 124, 157)],
    "69_75": [("R", 51, 71), ("R", 137, 169)],
    "115_01": [("RL", 12, 28)],
    "115_06": [("RL", 9, 20)],
}
"""The hands, the first frame and the grasp, as the data's README has them."""
_PLANTED = {
    "144_22": ("L", "52 85 122 160 194 228 264 297 333 368 406 448 494 545 591"),
    "144_24": (
        "R",
        "32 76 121 167 209 257 300 342 383 423 482 540 587 623 657 693 726 758 790 825 864",
    ),
}
"""The hand and its arrivals."""
_DRINKS = {
    "13_09": (6, 40, 60, 70),
    "22_13": (3, 14, 20, 27),
    "23_13": (101, 115, 133, 137),
}
"""The frames at which the hand starts, is at the lips, has tipped, and leaves."""
_UNTIMED = "CMU 115"
"""The rate of this actor's takes is in doubt."""
_STILL = 0.1
"""A burst starts at this share of its peak speed."""
_STEPS, _MOVES = 0.1, 0.2
"""The metres that an ankle goes in a step, and the metres a second above which a joint moves."""
_NEAR = 0.12
"""The metres within which a wrist may have arrived."""
_SQUATS, _STOOPS = 0.3, 45
"""The metres by which the hips drop in a squat, and the degrees of a trunk that stoops."""


@dataclass(frozen=True, eq=False)
class Take:
    """A recording, or a keyed move as it plays."""

    name: str
    actor: str
    rate: float
    joints: dict[str, np.ndarray]
    """The (frames, 3) places of the head and of the limbs' joints, by our names."""

    def middle(self, kind: str) -> np.ndarray:
        """Return the places midway between a left and a right joint."""
        return (self.joints[f"{kind}.L"] + self.joints[f"{kind}.R"]) / 2

    def speeds(self, side: str, kind: str = "hand") -> np.ndarray:
        """Return a joint's speed at each frame, over a twelfth of a second."""
        places, span = self.joints[f"{kind}.{side}"], max(round(self.rate / 24), 1)
        padded = np.pad(places, ((span, span), (0, 0)), "reflect", reflect_type="odd")
        return (
            np.linalg.norm(padded[2 * span :] - padded[: -2 * span], axis=1) * self.rate / span / 2
        )

    def lengths(self, *chain: str) -> float:
        """Return the length of a chain of joints on the right side."""
        places = np.array([self.joints[f"{kind}.R"][0] for kind in chain])
        return float(np.linalg.norm(np.diff(places, axis=0), axis=1).sum())

    @property
    def size(self) -> float:
        """The length from an ankle to a wrist that is raised overhead."""
        trunk = np.linalg.norm(self.middle("upper_arm") - self.middle("thigh"), axis=1)
        limbs = self.lengths("thigh", "shin", "foot") + self.lengths("upper_arm", "forearm", "hand")
        return limbs + float(np.percentile(trunk, 75))

    @property
    def ankle_height(self) -> float:
        """The height of an ankle whose foot stands."""
        lower = np.minimum(*(self.joints[f"foot.{side}"][:, 2] for side in "LR"))
        return float(np.percentile(lower, 10))


@dataclass(frozen=True, eq=False)
class Move:
    """The last burst of a wrist's speed before it arrives. Of two hands the first is measured."""

    take: Take
    hands: str
    first: int
    last: int

    @property
    def path(self) -> np.ndarray:
        """The wrist's places."""
        return self.take.joints[f"hand.{self.hands[0]}"][self.first : self.last + 1]

    @property
    def is_timed(self) -> bool:
        """Whether its seconds can be trusted."""
        return self.take.actor != _UNTIMED

    @property
    def seconds(self) -> float:
        """How long it takes."""
        return (self.last - self.first) / self.take.rate

    @property
    def peak(self) -> float:
        """The share of the time at which the wrist is fastest."""
        speeds = self.take.speeds(self.hands[0])[self.first : self.last + 1]
        return float(speeds.argmax() / (len(speeds) - 1))

    @property
    def surge(self) -> float:
        """The wrist's peak speed against its mean."""
        speeds = self.take.speeds(self.hands[0])[self.first : self.last + 1]
        return float(speeds.max() / speeds.mean())

    @property
    def bow(self) -> float:
        """The path's farthest point from its chord, as a share of the chord."""
        way = self.path - self.path[0]
        return float(np.linalg.norm(np.cross(way, way[-1]), axis=1).max() / (way[-1] @ way[-1]))

    @property
    def dwell(self) -> float:
        """The seconds for which the wrist rests round its arrival."""
        speeds = self.take.speeds(self.hands[0])
        frames = np.arange(0, len(speeds), 0.05)
        moving = frames[np.interp(frames, np.arange(len(speeds)), speeds) > _MOVES]
        after = moving[moving >= self.last].min(initial=len(speeds))
        return float(after - moving[moving <= self.last].max()) / self.take.rate

    @property
    def hips(self) -> float:
        """The height of the hips over that of a standing ankle, on arrival."""
        return float(self.take.middle("thigh")[self.last, 2] - self.take.ankle_height)

    @property
    def drop(self) -> float:
        """How far below their height on straight legs the hips arrive."""
        return self.take.lengths("thigh", "shin", "foot") - self.hips

    @property
    def trunk(self) -> float:
        """The degrees from the vertical of the line from the hips to the shoulders, on arrival."""
        way = (self.take.middle("upper_arm") - self.take.middle("thigh"))[self.last]
        return float(np.degrees(np.arctan2(np.hypot(*way[:2]), way[2])))

    @property
    def from_ankles(self) -> float:
        """How far along the floor the wrist arrives from between the ankles."""
        return float(np.hypot(*(self.path[-1] - self.take.middle("foot")[self.last])[:2]))

    @property
    def steps(self) -> list[float]:
        """The seconds of each step that ends during it."""
        found = []
        for side in "LR":
            ankle, swings = (
                self.take.joints[f"foot.{side}"],
                self.take.speeds(side, "foot") > _MOVES,
            )
            edges = np.flatnonzero(np.diff(swings, prepend=False, append=False))
            for lifts, lands in edges.reshape(-1, 2):
                length = np.hypot(*(ankle[lands - 1] - ankle[lifts])[:2])
                if self.first < lands <= self.last and length > _STEPS:
                    found.append((lands - lifts) / self.take.rate)
        return found

    @property
    def manner(self) -> str:
        """One of "squat", "stoop" and "shelf", which is any reach with the body upright."""
        if self.drop > _SQUATS:
            return "squat"
        return "stoop" if self.trunk > _STOOPS else "shelf"


def median(moves: Iterable[Move], figure: str) -> float:
    """Return the median of one figure of some moves."""
    return float(np.median([getattr(each, figure) for each in moves]))


def _by_our_names(places: dict[str, np.ndarray], names: dict[str, str]) -> dict[str, np.ndarray]:
    return {f"{k}.{side}": places[side.lower() + v] for k, v in names.items() for side in "LR"}


@cache
def cmu_take(name: str) -> Take:
    """Return one of the takes of picking up. All its actors were put on one skeleton."""
    places, rate = read_bvh(DATA / "pickup" / f"{name}.bvh", 0.01)
    joints = _by_our_names(places, _CMU) | {"head": places["head"], "crown": places["head_end"]}
    return Take(name, f"CMU {name.partition('_')[0]}", round(rate), joints)


def burst_before(take: Take, side: str, last: int) -> int:
    """Return the frame at which a wrist last rested or slowed, before it arrives at another."""
    speeds, wrist = take.speeds(side), take.joints[f"hand.{side}"]
    gaps = np.linalg.norm(wrist[: last + 1] - wrist[last], axis=1)
    turns_back = np.flatnonzero((np.diff(gaps) > 0) & (gaps[:-1] > _NEAR))
    earliest = max(last - round(take.rate), turns_back.max(initial=0))
    first = peak = earliest + int(speeds[earliest:last].argmax())
    while first > 0 and speeds[first] > _STILL * speeds[peak]:
        if speeds[first - 1] > speeds[first] < 0.8 * speeds[peak]:
            break
        first -= 1
    return first


def _hdm05_moves() -> Iterator[Move]:
    """The wrist arrives where it first rests or is slowest, near its highest or lowest."""
    for path in sorted((DATA / "reach").glob("*.amc")):
        ends = read_take(path)
        joints = _by_our_names(ends, _HDM05) | {"head": ends["upperneck"], "crown": ends["head"]}
        take = Take(path.stem[4:-4], f"HDM05 {path.stem[4:6]}", 120, joints)
        heights, speeds = (
            joints["hand.R"][:, 2] * (1 if "High" in path.name else -1),
            take.speeds("R"),
        )
        near = np.flatnonzero(heights > heights.max() - _NEAR)
        soon = near[near < near[0] + 0.6 * take.rate]
        slow = max(_STILL * speeds[: near[0]].max(), speeds[soon].min())
        last = int(near[speeds[near] <= slow][0])
        yield Move(take, "R", burst_before(take, "R", last), last)


@cache
def shared_moves() -> tuple[Move, ...]:
    """Return every reach in the shared takes."""
    moves = [
        Move(cmu_take(name), hands, first - 1, last - 1)
        for name, events in _TO_THE_FLOOR.items()
        for hands, first, last in events
    ]
    for name, (side, arrivals) in _PLANTED.items():
        take = cmu_take(name)
        for last in (int(each) - 1 for each in arrivals.split()):
            moves.append(Move(take, side, burst_before(take, side, last), last))
    return (*moves, *_hdm05_moves())


def shared_drinks() -> np.ndarray:
    """Return each drink's seconds to raise, tip and hold, and the radians of its head's tilt."""
    rows = []
    for name, events in _DRINKS.items():
        take, frames = cmu_take(name), np.subtract(events, 1)
        left = take.joints["upper_arm.L"] - take.joints["upper_arm.R"]
        back, head = np.cross((0, 0, 1), left), take.joints["crown"] - take.joints["head"]
        tilts = np.arctan2((head * back).sum(axis=1) / np.linalg.norm(back, axis=1), head[:, 2])
        tilt = tilts[frames[2] : frames[3]].max() - tilts[frames[0]]
        rows.append([*np.diff(frames) / take.rate, tilt])
    return np.array(rows)
