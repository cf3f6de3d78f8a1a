"""The frames of a reach, from any pose to the one that reaches.

The path is a band of poses. It starts as the straight line between the two in joint space, and the
limb draws the reaching part towards a slightly arched line. The band is then smoothed and projected
onto the constraints in turn: planted feet, balance and clearance, each held as well as at the two
ends. If a joint still jumps, a less straight path is tried.

The part travels along the band as ``timing`` says, and the gaze arrives first.

Poses are (values,) in floor space, and times are shares of the duration. Rodríguez et al. 2003,
section 6, name a curved path and a bell-shaped speed as future work. The method is our own.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...anatomy.body.pose import COLUMNS, NECK
from ...anatomy.body.table import SPINE, UP
from ...kinematics.transforms import Array
from ...solvers.prioritised import PrioritisedProblem, approach, relax
from ...solvers.reach.task import Setting, Task, columns_of, place_of
from ...work import finish
from .timing import bow_share, minimum_jerk, share_gone

# Tuning, by eye unless a source is given. Lengths are in body space.
_SAMPLES = 33
"""The poses of a band."""
_ATTEMPTS = ((0.6, 0.0), (0.25, 0.0), (0.0, 0.0), (0.0, 0.4), (0.0, 0.9))
"""How far the path is straightened from the joints' own arc, and the arm lifted round the body."""
_LIFT = ("shoulder_raise", 1), ("shoulder_swing", -0.6), ("elbow_bend", 0.5)
"""Each joint's share of that lift."""
_LEAN = {"pelvis_bend": 0.65, "spine_bend": 0.35, "neck_bend": -0.4}
_LEAN |= {"hip_bend.L": 0.65, "hip_bend.R": 0.65}
"""Each joint's share of a lean."""
_ARCH = 0.09
"""The path's rise, against the distance that it covers over the floor."""
_BOW_BIAS, _BOW_OUTWARDS = 0.5, (2, 2, 0)
"""How much an added bow favours going up, and going outwards for each unit from the feet."""
_GAZE_ARRIVES = 0.4
"""A share of the time."""
_JOINT_LEVER = 0.03
"""The length of path that a radian of the joints counts as."""
_PLANTED = 0.02
"""Feet that start and end this near to their places are held on them."""
_STIFF = 30.0
"""The stiffness of the joints outside the limb, while the path is shaped."""
_JUMP = 0.05
"""The second difference of a joint, in radians, that counts as a jump."""
_SHAPING_STEPS, _GAZE_STEPS, _TOLERANCE = 12, 10, 1e-3
_PROJECTIONS, _SMOOTHINGS = 4, 6
"""The rounds of projecting a band, and the passes of smoothing before each."""


def reach_path(setting: Setting, start: Array, end: Array, times: Array, feet: Array) -> Array:
    """Return the (times, values) poses at shares of the time, which run from 0 to 1.

    ``feet`` are their (2, 4, 4) motions as the bones show them at the start, which its values may
    miss by a knock knee. Feet that are planted there are so in the first pose too.
    """
    is_planted = np.abs(feet - setting.footing.planted()).max() < _PLANTED
    band = _Band(setting, start, end, is_planted=bool(is_planted))
    tried = []
    for straightening, lift in _ATTEMPTS:
        poses = band.strung(straightening, lift)
        tried.append((band.roughness(poses), poses))
        if tried[-1][0] < 1:
            break
    poses = min(tried, key=lambda each: each[0])[1]

    # The joints count a little, so that a part which hardly moves still has a way to go.
    steps = np.hypot(_steps(place_of(setting, poses)), _JOINT_LEVER * _steps(poses) + 1e-9)
    gone = share_gone(times)
    shares = np.interp(gone, np.append(0, steps.cumsum() / steps.sum()), band.shares)
    frames = np.column_stack([np.interp(shares, band.shares, each) for each in poses.T])

    looking = band.looking(frames, shares)[:, NECK]
    looking += shares[:, None] * (end[NECK] - looking[-1])
    lead = minimum_jerk(times / _GAZE_ARRIVES)[:, None]
    frames[:, NECK] = start[NECK] + lead * (smoothed(looking) - start[NECK])
    frames = band.held(frames, shares)[0]
    frames[-1] = end
    return frames


def plain_path(
    setting: Setting, start: Array, end: Array, times: Array, feet: Array, lean: float = 0.0
) -> Array:
    """Return the same for a change of pose that aims at nothing, such as standing up.

    Midway the trunk leans forwards by some more radians.
    """
    is_planted = np.abs(feet - setting.footing.planted()).max() < _PLANTED
    band = _Band(setting, start, end, is_planted=bool(is_planted), lean=lean)
    poses, shares = band.strung(0.0, 0.0), minimum_jerk(times)
    frames = np.column_stack([np.interp(shares, band.shares, each) for each in poses.T])
    frames = band.held(frames, shares)[0]
    frames[-1] = end
    return frames


class _Band:
    """Poses between two, which hold the constraints as well as those two do."""

    def __init__(
        self, setting: Setting, start: Array, end: Array, *, is_planted: bool, lean: float = 0.0
    ) -> None:
        self._setting, self._ends = setting, np.array([start, end])
        limits = np.vstack([setting.model.limits, self._ends])
        limits = np.where(setting.is_held, end, [limits.min(axis=0), limits.max(axis=0)])
        self._task = task = Task(setting, oriented=False, whole=True, limits=limits)
        self.shares = np.linspace(0, 1, _SAMPLES)
        constraints = slice(task.problem.constraints)
        self._rows = task.body(self._ends[:, task.free].T.astype(np.float32))[0][constraints]
        low, high = task.bounds(np.zeros((1, 0)))[:, constraints]
        self._is_foot = low == high
        if is_planted or np.abs(self._rows - low)[self._is_foot[:, 0]].max(initial=0) < _PLANTED:
            self._rows = np.where(self._is_foot, low, self._rows)
            self._ends[0] = start = self.held(start[None], np.zeros(1))[0][0]
        self._line = start + self.shares[:, None] * (end - start)
        for name, share in _LEAN.items():
            self._line[:, COLUMNS[name]] += lean * share * np.sin(np.pi * self.shares) ** 2

    def strung(self, straightening: float, lift: float) -> Array:
        """Return one attempt's (samples, values) band, smoothed and within the constraints."""
        task, line, bump = self._task, self._line.copy(), np.sin(np.pi * self.shares)
        for name, share in _LIFT:
            line[:, COLUMNS[f"{name}.{self._setting.side}"]] += lift * share * bump
        poses = line
        if straightening:
            arc = place_of(self._setting, line)
            chord = arc[0] + self.shares[:, None] * (arc[-1] - arc[0])
            rise = _ARCH * np.linalg.norm((arc[-1] - arc[0])[:2]) * bump[:, None] * UP
            bow = (1 - straightening) * (arc - chord) + rise
            bounds = self._bounds(self.shares)
            bounds[:, task.task_rows] = (chord + bow + bump[:, None] * _lacking(bow, arc)).T
            free = line[:, task.free]
            poses = task.values(relax(self._by_limb(), free, bounds, free, steps=_SHAPING_STEPS))
        for _ in range(_PROJECTIONS):
            poses = self.held(line + smoothed(poses - line, _SMOOTHINGS), self.shares)[0]
        poses[[0, -1]] = self._ends
        return poses

    def _by_limb(self) -> PrioritisedProblem:
        """The limb alone shapes the path. A trunk that helped would lean away and come back."""
        task, setting = self._task, self._setting
        root = "pelvis" if setting.part in ("KNEE", "FOOT", "HEAD") else SPINE[-1]
        limb = columns_of(setting.model, setting.effector.segment, beyond=root)
        stiffness = np.where(np.isin(task.free, limb), task.problem.stiffness, _STIFF)
        return replace(task.problem, stiffness=stiffness)

    def roughness(self, poses: Array) -> float:
        """Return a figure that is under 1 if no joint jumps, and every pose holds."""
        jumps = np.abs(np.diff(poses, 2, axis=0)).max() / _JUMP
        return float(jumps + (~self.held(poses, self.shares)[1]).sum())

    def held(self, poses: Array, shares: Array) -> tuple[Array, NDArray[np.bool_]]:
        """Return the nearest poses that are planted, balanced and clear, and which are so."""
        task = self._task
        work = approach(
            task.problem, poses[:, task.free], self._bounds(shares), tolerance=_TOLERANCE
        )
        solved = finish(work)
        return task.values(solved.unknowns), np.isfinite(solved.errors)

    def looking(self, poses: Array, shares: Array) -> Array:
        """Return poses whose heads have turned to the end of the path."""
        task, target = self._task, place_of(self._setting, self._ends[1])
        bounds, rest = self._bounds(shares), poses.copy()
        bounds[:, task.gaze] = task.bounds(target[None])[:, task.gaze]
        rest[:, NECK] = 0
        start, rest = poses[:, task.free], rest[:, task.free]
        return task.values(relax(task.problem, start, bounds, rest, steps=_GAZE_STEPS))

    def _bounds(self, shares: Array) -> Array:
        constraints, bounds = len(self._rows), self._task.bounds(np.zeros((len(shares), 0)))
        between = self._rows[:, :1] + np.diff(self._rows) * shares
        bounds[0, :constraints] = np.where(
            self._is_foot, between, np.minimum(bounds[0, :constraints], between)
        )
        bounds[1, :constraints] = np.where(
            self._is_foot, between, np.maximum(bounds[1, :constraints], between)
        )
        bounds[0, constraints:], bounds[1, constraints:] = -np.inf, np.inf
        return bounds


def _lacking(bow: Array, arc: Array) -> Array:
    """Return what a path's middle lacks of the least bow. It goes up, and away from the body."""
    chord, middle = arc[-1] - arc[0], _SAMPLES // 2
    across = np.eye(3) - np.outer(chord, chord) / max(chord @ chord, 1e-12)
    has, least = across @ bow[middle], bow_share(arc[0], arc[-1]) * np.linalg.norm(chord)
    if np.linalg.norm(has) >= least:
        return np.zeros(3)
    direction = across @ (has + _BOW_BIAS * least * (UP + arc[middle] * _BOW_OUTWARDS))
    return np.asarray(direction * least / max(float(np.linalg.norm(direction)), 1e-12) - has)


def _steps(rows: Array) -> Array:
    return np.asarray(np.linalg.norm(np.diff(rows, axis=0), axis=1))


def smoothed(rows: Array, rounds: int = 2) -> Array:
    """Return samples with their corners rounded, and their ends as they were."""
    rows = rows.copy()
    for _ in range(rounds):
        rows[1:-1] = (rows[:-2] + 2 * rows[1:-1] + rows[2:]) / 4
    return rows
