"""The motion of a keyed reach: the way to its arrival, its fingers, and the way back."""

from dataclasses import replace

import numpy as np

from ...rig.anatomy.body.table import UP
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation.sampling import world_matrices
from ...rig.blender.hand.record import HandRig
from ...rig.kinematics.transforms import Array, Indices, inverse, smoothstep, transform_points
from ...rig.motion.hand.timing import key_frames
from ...rig.motion.reach.detours import Guide
from ...rig.motion.reach.timing import minimum_jerk
from ..grip import carry
from ..grip.hand_flesh import hand_flesh
from ..grip.prop_outline import outline_of, rigid_part
from ..moves.fingers import Fingers, influence_at, planned_fingers, pose_at
from ..moves.posed import PlannedMotion
from .arrival import Arrival, ready_poses
from .commit import Plan
from .passage import TAKEN_OVER, samples_between

_CLOSING = 0.65
"""By eye: the fingers start to close so many dwells before the hand is quite there."""


def planned_reach(arrival: Arrival, part: str, first: float, end: float) -> Plan:
    """Return the path to the arrival, from which the clip's own motion fades, and the way back.

    The whole body goes back along its path, which keeps the feet planted. An arm only lets its
    offset from the clip die away, which takes no further key pose.
    """
    assert arrival.posture is not None
    stage, passage = arrival.postures.stage, arrival.passage(first)
    stop = arrival.frame - arrival.dwell
    frames = samples_between(first, arrival.frame, end)
    below = stage.shot.sampler.values(stage.shot.sampler.base(frames))
    out, at = frames <= arrival.frame, int(frames.searchsorted(arrival.frame))
    shares = np.minimum((frames - first) / (stop - first), 1)
    shares[~out] = (end - frames[~out]) / (end - arrival.frame)
    path, weights = passage.natural(shares), smoothstep(0, TAKEN_OVER, shares)
    values = path.values + (below - below[0]) * (1 - weights)[:, None]
    if "legs" not in arrival.regions:
        weights[~out], resumed = (
            minimum_jerk(shares[~out]),
            smoothstep(0, TAKEN_OVER, 1 - shares[~out]),
        )
        values[~out] = below[at] + resumed[:, None] * (below[~out] - below[at])
        values[~out] += weights[~out, None] * (path.values[at] - below[at])

    closing = stop - round(_CLOSING * arrival.dwell) if arrival.dwell else None
    fingers = [_fingers(arrival, n, part, frames, closing) for n in range(len(arrival.hands))]
    guides, path = _guides(arrival, fingers), replace(path, values=values)
    rows, moving = np.flatnonzero(out), np.flatnonzero(frames <= stop + 1e-6)
    values[moving] = passage.steered(frames[rows], path.at(rows), [g.at(rows) for g in guides])[
        moving
    ]
    if end > arrival.frame:
        rows = np.arange(at, len(frames))
        values[rows] = passage.steered(frames[rows], path.at(rows), _leaving(arrival, guides, rows))
    return Plan(
        stage,
        PlannedMotion(frames, values, weights, arrival.regions, returns=end > arrival.frame),
        arrival.frame,
        arrival.posture.setting,
        guides,
        fingers,
        passage.depth,
        needed=[first + carry.WIDEST_AT * (stop - first)] if arrival.grasps and not closing else [],
        stops=[closing] if closing else [],
        has_steps=passage.steps is not None,
    )


def _fingers(
    arrival: Arrival, number: int, part: str, frames: Array, closing: float | None
) -> Fingers:
    """Return fingers that open on the way, and arrive in a grip, or ready to take or touch.

    With a frame for ``closing``, they stay open until the hand is round its prop.
    """
    hand: HandRig = arrival.hands[number]
    first, end = frames[[0, -1]].tolist()
    poses: list[Pose] = [pose_at(hand, first), *ready_poses(hand, part)]
    if arrival.grasps:
        poses[1:] = arrival.partings[number].widest, arrival.grasps[number].pose
    timing = key_frames(
        poses, [0, carry.WIDEST_AT, 1], first, closing or arrival.frame, carry.OVERLAP
    )
    if closing:
        poses.insert(2, arrival.partings[number].pose)
        timing = {digit: [*own[:2], closing, arrival.frame] for digit, own in timing.items()}
    taken = first + TAKEN_OVER * (arrival.frame - first)
    influences = [(first, influence_at(hand, first)), (taken, 1.0), (arrival.frame, 1.0)]
    if end > arrival.frame and not arrival.grasps:
        poses.append(pose_at(hand, end))
        timing = {digit: [*own, end] for digit, own in timing.items()}
        influences.append((end, influence_at(hand, end)))
    fingers = planned_fingers(hand, frames, poses, timing, influences)
    return replace(fingers, yields=part == "HAND" and not arrival.grasps)


def _guides(arrival: Arrival, fingers: list[Fingers]) -> list[Guide]:
    """Return the hands that need a way of their own: among furniture, or into a grip."""
    stage, effectors = arrival.postures.stage, arrival.postures.hands
    if arrival.grasps:
        ways = [each.way if arrival.dwell else None for each in arrival.partings]
        return [
            Guide((grasp.effector,), grasp.flesh.at(own.values), grasp.flesh.radii, arriving=way)
            for grasp, own, way in zip(arrival.grasps, fingers, ways, strict=True)
        ]
    if not stage.furniture or not effectors[0].segment.startswith("hand"):
        return []
    if not fingers:
        return [stage.plain_guide(effectors[0])]
    flesh = hand_flesh(stage.shot.poser, fingers[0].hand)
    return [Guide((effectors[0],), flesh.at(fingers[0].values), flesh.radii)]


def _leaving(arrival: Arrival, guides: list[Guide], rows: Indices) -> list[Guide]:
    """Return the guides of the way back, on which the first has the prop."""
    found = [replace(each.at(rows), arriving=None) for each in guides]
    stage = arrival.postures.stage
    if not (arrival.prop and stage.furniture):
        return found
    stage.soft = None
    place = rigid_part(world_matrices(arrival.prop, np.array([arrival.frame]))[0])
    to_stance = inverse(arrival.grasps[0].motion) @ place
    points = transform_points(to_stance, outline_of(arrival.prop).points)
    return [replace(found[0].holding(points), leaving=UP), *found[1:]]
