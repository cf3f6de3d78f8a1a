"""Keying a reach for a recorded move's target, at its actor's size and in their manner."""

from dataclasses import dataclass
from math import atan2

import bpy
import numpy as np

from measures.takes import Move, Take
from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.rig.anatomy.body.table import UP
from natural_hand.rig.kinematics.transforms import rotation_about, transform_points

STRATEGIES = {"stoop": "STOOP", "squat": "SQUAT", "shelf": None}
_SWUNG = 0.1
"""An ankle that is so many metres above the other carries no weight."""


@dataclass(frozen=True, eq=False)
class Replay:
    """A recorded move, and ours as it plays."""

    theirs: Move
    ours: Move
    reach: api.Reach

    @property
    def errors(self) -> tuple[float, float, float]:
        """Ours less theirs: the hips' metres, the trunk's degrees, and the time as a share."""
        ours, theirs = self.ours, self.theirs
        time = ours.seconds / theirs.seconds - 1 if theirs.is_timed else np.nan
        return ours.hips - theirs.hips, ours.trunk - theirs.trunk, time


def played(body: api.Body, first: float, last: float) -> Take:
    """Return a body's joints at each frame from one to another."""
    rows = []
    for frame in np.arange(first, last + 0.5):
        go_to_frame(frame)
        rows.append(body.joints())
    joints = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return Take(body.rig.name, "Ours", bpy.context.scene.render.fps, joints)


def onto_body(move: Move, ankles: np.ndarray) -> np.ndarray:
    """Return the motion that stands an actor, on arrival, where a body has its ankles."""
    take = move.take
    feet = np.array([take.joints[f"foot.{side}"][move.last] for side in "LR"])
    left = (take.joints["thigh.L"] - take.joints["thigh.R"])[move.last]
    stands = feet[feet[:, 2] < feet[:, 2].min() + _SWUNG].mean(axis=0)
    stands[2] = take.ankle_height
    motion = rotation_about(stands, UP, -atan2(left[1], left[0]))
    motion[:3, 3] += ankles - stands
    return motion


def replay(body: api.Body, move: Move) -> Replay:
    """Key a wrist from rest to where the actor's arrives, in place of the body's other moves."""
    for each in body.moves():
        each.remove()
    body.rig.scale = (1, 1, 1)
    poser_of(body).show(poser_of(body).at_rest)
    body.rig.scale = [move.take.size / played(body, 1, 1).size] * 3
    motion, side = onto_body(move, played(body, 1, 1).middle("foot")[0]), move.hands[0]
    target, strategy = transform_points(motion, move.path[-1]), STRATEGIES[move.manner]
    reach = body.key_reach(target, side=side, part="WRIST", strategy=strategy, closest=True)
    take = played(body, *reach.frames)
    return Replay(move, Move(take, side, 0, round(reach.frames[1] - reach.frames[0])), reach)


def median_errors(replays: list[Replay]) -> np.ndarray:
    """Return the medians of the sizes of some replays' errors."""
    return np.nanmedian(np.abs([each.errors for each in replays]), axis=0)
