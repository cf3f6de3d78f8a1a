"""The keys of a thrower: its body's and its fingers'."""

import numpy as np

from ...presets import shipped_postures
from ...rig.anatomy.body.pose import COLUMNS
from ...rig.anatomy.body.support import moved
from ...rig.anatomy.body.table import SPINE
from ...rig.anatomy.hand.pose import Pose, digit_of
from ...rig.blender.animation.fcurves import KeyChannel, Track
from ...rig.blender.body import mannequin
from ...rig.blender.body.keys import continuing
from ...rig.blender.hand import keys as hand_keys
from ...rig.kinematics.transforms import Array, smoothstep
from ...rig.motion.key_reduction import slopes_of, spline_samples
from ...rig.solvers.reach.task import columns_of
from ..hand.handle import hand_rig_of
from .plan import ThrowContext, ThrowPlan

_FREER = {"neck": 0.08, "toes": 0.08, "wrist": 0.03, "forearm": 0.04}
_FREER |= dict.fromkeys(("spine", "clavicle", "shoulder", "elbow"), 0.02)
_PER_TOLERANCE = 1 / np.array(
    [0.002] * 3 + [_FREER.get(name.split("_")[0], 0.009) for name in COLUMNS]
)
"""One over the radians, or the lengths, by which the curves may miss a pose between two keys."""
_OPENING = {
    "thumb": (-1.6, -0.7, 3.0),
    "little": (-1.4, -0.55, 2.0),
    "ring": (-1.2, -0.4, 2.3),
    "middle": (-1.05, -0.2, 2.6),
    "index": (-0.95, -0.05, 2.9),
}
"""When each digit starts to open, is open and has relaxed, in lengths of the ball's roll."""


def body_tracks(context: ThrowContext, planned: ThrowPlan, frames: Array) -> list[Track]:
    """Key every frame, and between frames where the curves would stray."""
    plan, (start, end), model = planned.plan, planned.ends, context.poser.body.model
    poses, turn = plan.poses.copy(), COLUMNS["pelvis_turn"]
    poses[:, turn] = np.unwrap(poses[:, turn])
    is_whole = np.abs(frames - context.release - np.round(frames - context.release)) < 1e-6
    is_whole[plan.rolling.start] = True  # The ball changes over to its own keys here.
    kept = spline_samples(frames, poses * _PER_TOLERANCE, 1.0, np.flatnonzero(is_whole))
    frames, poses = frames[kept], poses[kept]
    if (floors := context.floors(start, frames)) is not None:
        poses = moved(model, poses, floors)
    arm = columns_of(model, f"hand.{context.options.side}", beyond=SPINE[-1])
    before = np.where(np.isin(np.arange(poses.shape[1]), arm), start.pose.values, poses[0])
    with mannequin.unlimited(context.poser.body, context.options.side) as limits:
        checked = 1 + int(frames.searchsorted(context.release - 1e-4))
        rows = context.poser.rows(np.vstack([before, poses]), context.channels, checked)

    # What the model cannot hold of the poses round the throw fades out and in.
    first, last = (
        context.release + each * context.rate for each in planned.aiming.thrower.span(plan.aim)
    )
    rows = continuing(context.channels, rows, start.row)
    rows = rows[1:] + (start.row - rows[0]) * (1 - smoothstep(frames[0], first, frames))[:, None]
    if end:
        rest = continuing(context.channels, end.row[None], rows[-1])[0] - rows[-1]
        rows += rest * smoothstep(last, frames[-1], frames)[:, None]
    tracks = [
        Track(c, frames, v, s)
        for c, v, s in zip(context.channels, rows.T, slopes_of(frames, rows).T, strict=True)
    ]
    held = np.full(3, np.nan)
    return tracks + [
        Track(KeyChannel(each, -1, "influence"), frames[[0, 1, -1]], np.array([1.0, 0, 1]), held)
        for each in limits
    ]


def finger_tracks(context: ThrowContext, roll: float, taken: float, end: float) -> list[Track]:
    """The digits leave the ball one after another, from the thumb to the index finger."""
    assert context.hand is not None
    hand = hand_rig_of(context.hand)
    grip = context.ball.grip or hand_keys.keyed_pose(hand, taken, stepped=True)
    poses, tracks = (
        [grip, grip, grip.blend(shipped_postures.postures()["FLAT"].pose, 0.9), Pose()],
        [],
    )
    for (name, _), channel in hand_keys.channels(hand).items():
        if name in hand.model.mechanism.controls:
            frames = np.append(taken, context.release + roll * np.array(_OPENING[digit_of(name)]))
            values = np.array([*(each.values[name] for each in poses), 0])
            own = slice(1 if context.ball.hold else 0, None)  # A pick-up has keyed the grip.
            tracks.append(Track(channel, np.append(frames, end)[own], values[own]))
    return tracks
