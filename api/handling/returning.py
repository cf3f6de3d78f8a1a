"""What ``Body.key_return`` does."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ...rig.anatomy.body.collision_capsules import effector_of
from ...rig.anatomy.hand.model import DIGITS, SIDES
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation.fcurves import SAME_FRAME
from ...rig.blender.hand.record import HandRig
from ...rig.blender.moves import runs
from ...rig.blender.scene import frames_per_second
from ...rig.errors import ReachError
from ...rig.kinematics.transforms import Array, smoothstep
from ...rig.motion.reach.detours import Guide
from ...rig.motion.reach.timing import reach_seconds
from ..grip.hand_flesh import hand_flesh
from ..hand.create import find_hands
from ..hand.handle import hand_rig_of
from ..moves.fingers import Fingers, influence_at, planned_fingers, pose_at
from ..moves.posed import PlannedMotion, controls_for
from ..moves.shot import Room, Shot
from ..reach.commit import Plan, key_plan
from ..reach.passage import TAKEN_OVER, Passage, samples_between
from ..reach.postures import PostureSearch
from ..reach.stage import Attempt, Stage
from .held import held_props
from .keying import note
from .options import Options

_WIDTH, _RELAXING = 0.15, (0.3, 0.95)
"""By eye: a return takes as long as a reach for a target of this width, and the fingers let go of
their pose between these shares of it."""
_NO_REACH = 0.02
"""A frame so long after its start no longer has the layers that a return ends."""


def key_return(shot: Shot, options: Options, attempt: Attempt) -> None:
    """Key the way back to the pose before a run of moves, or into the clip below them."""
    first, sampler = options.start, shot.sampler
    run = runs.run_before(shot.others, first)
    if not run:
        raise ReachError(f"No move has left the body in a pose at frame {first:g} to return from")
    if first < run[-1].busy[1] - SAME_FRAME:
        raise ReachError(f"Frame {first:g} is in the middle of {run[-1].label}. Return after it.")
    regions = frozenset(
        name for each in run for name in each.request.get("takes", each.request["needs"])
    )
    needs = frozenset(name for each in run for name in each.request["needs"])
    held, shown = held_props(shot, first), sampler.read(np.array([first]))
    start = sampler.values(shown)[0], shown.motions[0]
    for each in held:
        each.seating  # noqa: B018 - read while the run still plays
    busy = {side for each in held for side in each.sides[:1]}
    parts = [own for each in run for own in each.parts() if own.owner in {*SIDES} - busy]
    hands = [
        hand_rig_of(h) for s, h in find_hands(shot.rig).items() if any(p.owner == s for p in parts)
    ]
    fingers_then = [(pose_at(each, first), influence_at(each, first)) for each in hands]
    is_layered = all(each.main.clip.is_layer for each in run)
    frees = [each.model.side for each in hands]
    runs.end_run(shot.edit, run, first, frees)

    def read_below() -> None:
        sampler.freeze(None if is_layered else run[0].times[0])
        sampler.read_late(first, _NO_REACH)

    read_below()
    seconds = _seconds(shot, shown.motions[0], first, needs)
    last = first + (options.duration or max(round(seconds * frames_per_second()), 2))
    stage = Stage(shot, (first, last), options.obstacles, attempt)
    passage = _passage(stage, regions, needs, start, last, seconds)
    if passage.steps and not options.duration:
        last = first + round(passage.seconds * frames_per_second())
        passage = _passage(stage, regions, needs, start, last, seconds)
    shot.check_free(needs, first, last)
    room = shot.room(controls_for(shot, regions), first, last, nla=None, replace=options.replace)
    room = Room() if is_layered and not room.is_layer else room
    read_below()

    frames = samples_between(first, last)
    shares, below = (frames - first) / (last - first), sampler.values(sampler.base(frames))
    path, weights = passage.natural(shares), smoothstep(0, TAKEN_OVER, 1 - shares)
    turns = np.round((path.values[-1] - below[-1]) / (2 * np.pi)) * 2 * np.pi
    path = replace(path, values=path.values - turns + (below - below[-1]) * (1 - weights)[:, None])
    ends = [
        last if all(p.clip.is_layer for p in parts if p.owner == s) else run[0].times[0]
        for s in frees
    ]
    fingers = [_fingers(*each, frames) for each in zip(hands, fingers_then, ends, strict=True)]
    guides = [g for each in held for g in each.guides()[:1]] + _guides(stage, needs, fingers, busy)
    values = passage.steered(frames, path, guides)
    motion = PlannedMotion(
        frames, values, weights, regions, True, shown.rows[0], True, not is_layered
    )
    plan = Plan(
        stage,
        motion,
        last,
        passage.end.setting,
        guides,
        fingers,
        passage.depth,
        has_steps=passage.steps is not None,
    )
    main = key_plan(plan, room, dense=options.dense)
    before = shot.previous(run[0].times[0])
    request = {"run": [each.name for each in run], "frees": frees, "stays": not is_layered}
    note(plan, main, options, needs, request | {"seat": before and before.request.get("seat")})


def _seconds(shot: Shot, motions: Array, frame: float, needs: frozenset[str]) -> float:
    ends = motions, shot.sampler.base(np.array([frame])).motions[0]
    marks = [f"hand.{side}" for side in SIDES if f"arm.{side}" in needs] or ["head"]
    ways = ([shot.model.located(each, name) for each in ends] for name in marks)
    return max(reach_seconds(end, start, _WIDTH) for start, end in ways)


def _passage(
    stage: Stage,
    regions: frozenset[str],
    needs: frozenset[str],
    start: tuple[Array, Array],
    last: float,
    seconds: float,
) -> Passage:
    values, motions = stage.shown(last)
    reaching = stage.reaching(last, regions, "R", part="HEAD", standing=motions)
    search = PostureSearch(stage, reaching, last, regions, [], step=False)
    return Passage(stage, regions, start, search.posture_of(values), seconds, manner="IDLE")


def _fingers(hand: HandRig, then: tuple[Pose, float], end: float, frames: Array) -> Fingers:
    """Return fingers that go from a pose and an influence to those that play at a frame."""
    span = np.interp(_RELAXING, (0, 1), frames[[0, -1]]).tolist()
    influences = list(zip(span, (then[1], influence_at(hand, end)), strict=True))
    return planned_fingers(
        hand, frames, [then[0], pose_at(hand, end)], dict.fromkeys(DIGITS, span), influences
    )


def _guides(
    stage: Stage, needs: frozenset[str], fingers: Sequence[Fingers], busy: Collection[str]
) -> list[Guide]:
    """Return those of the empty hands that have been at work."""
    found, known = [], {each.hand.model.side: each for each in fingers}
    for side in (s for s in SIDES if f"arm.{s}" in needs and s not in busy and stage.furniture):
        effector = effector_of(stage.model, "HAND", side)
        if side in known:
            flesh = hand_flesh(stage.shot.poser, known[side].hand)
            found.append(Guide((effector,), flesh.at(known[side].values), flesh.radii))
        else:
            found.append(stage.plain_guide(effector))
    return found
