"""What ``Body.key_carry`` does, unless it drinks."""

from functools import partial

import numpy as np

from ...rig.anatomy.body.pose import NECK
from ...rig.anatomy.body.table import FORWARD, LEFT
from ...rig.kinematics.transforms import Array, transform_points
from ...rig.solvers.body.clearance import depths_of
from ..moves.shot import Shot
from ..reach.commit import Plan, key_plan
from ..reach.passage import samples_between
from ..reach.stage import Attempt
from .bearing import Bearing, placed
from .guns import across_the_body, long_gun_in
from .keying import note, room_for, staying
from .options import Options

# By eye. Lengths are in body space.
_ASIDE, _AHEAD, _CLOSE = 0.13, 0.11, 0.09
"""A prop that is carried before the body: from its middle in one hand; how much further ahead in
one hand if there is room; and from its belly."""
_LOWER, _LOWER_COST = np.array([0, 0.08, 0.16]), 0.6
"""How far under the elbows it may hang, and the strain that a length of that is worth."""
_OUTSIDE = 0.25
"""An origin that is further outside a prop, in the prop's size, is no point to aim with."""


def key_carry(shot: Shot, options: Options, attempt: Attempt) -> None:
    """Key the prop in a hand to a target."""
    bearing = Bearing(shot, options, attempt)
    held, is_at_body = bearing.held, options.target == "BODY"
    if is_at_body:
        base = shot.sampler.base(np.array([options.start]))
        middle = shot.model.located(base.motions[0], "pelvis") * (1, 1, 0) + (0, 0, shot.model.hips)
        bearing.enter(transform_points(base.to_world[0], middle))
    else:
        bearing.enter(bearing.target_at(options.start))
    low, high = held.outline.vertices.min(axis=0), held.outline.vertices.max(axis=0)
    has_origin = (np.maximum(low, -high) < _OUTSIDE * np.linalg.norm(high - low)).all()
    own = np.zeros(3) if has_origin and not is_at_body else (low + high) / 2

    def offer(*, may_tilt: bool) -> tuple[Array, Array]:
        turns, costs = held.turns(held.up, may_tilt=may_tilt)
        if options.rotation is not None:
            turns, costs = options.rotation[None], np.zeros(1)
        elif may_tilt:
            middle = (
                _before_body(bearing, turns[:1], own)[0]
                if is_at_body
                else bearing.target_at(bearing.frame)
            )
            easiest = bearing.easiest_turns(middle)
            turns, costs = np.vstack([easiest, turns]), np.append(np.zeros(len(easiest)), costs)
        if not is_at_body:
            return placed(turns, own, bearing.target_at(bearing.frame)), costs
        places = np.tile(
            placed(turns, own, _before_body(bearing, turns, own)), (len(_LOWER), 1, 1, 1)
        )
        places[..., 2, 3] -= _LOWER[:, None] * np.linalg.norm(bearing.stage.to_world[:3, 0])
        return places.reshape(-1, 4, 4), np.add.outer(_LOWER_COST * _LOWER, costs).ravel()

    tilts = [False] if held.must_stay_upright else [False, True]
    is_free = held.is_round or not options.upright or (is_at_body and len(tilts) > 1)
    offers = [partial(offer, may_tilt=t) for t in ([True] if is_free else tilts)]
    if is_at_body and options.rotation is None and (gun := long_gun_in(held)) is not None:
        offers.insert(0, partial(across_the_body, bearing, gun))
    posture, place = bearing.posture(offers)
    if is_at_body and "head" in bearing.regions:  # It looks where it goes.
        posture.values[NECK] = 0
    bearing.wait_for_steps(posture)
    bearing.check_held(bearing.frame)
    room, first = room_for(shot, options, bearing.needs, bearing.regions, bearing.frame)
    frames, passage = samples_between(first, bearing.frame), bearing.passage(posture, first)
    motion = staying(shot, frames, bearing.carried(passage, frames), bearing.regions, bearing.frame)
    reseating = bearing.reseating(first)
    plan = Plan(
        bearing.stage, motion, bearing.frame, posture.setting, reseating.guides(frames),
        reseating.fingers(frames) if reseating.shifts else [], passage.depth,
        has_steps=passage.steps is not None, hands_on_prop=len(held.hands),
    )  # fmt: skip
    main = key_plan(plan, room, dense=options.dense, is_late=first > options.start)
    reseating.key(bearing.frame)
    request = bearing.request(bearing.checked_miss(bearing.frame, place))
    note(plan, main, options, bearing.needs, request, held.prop)


def _before_body(bearing: Bearing, turns: Array, own: Array) -> Array:
    """Return for each of some rotations where a prop's middle is carried, level with the elbows."""
    reaching, model, held = bearing.postures.reaching, bearing.shot.model, bearing.held
    shift = reaching.setting(reaching.strategies[0]).rest[:3]
    _, depth, ahead = model.build.girths["spine_1"]
    points = (held.outline.points - own) @ (reaching.from_world[:3, :3] @ turns).swapaxes(1, 2)
    is_both = len(held.sides) > 1
    ahead = ahead + depth + (-points @ FORWARD).max(axis=1) + _CLOSE
    ahead[:] = ahead.min() if is_both else ahead  # Or a box would be turned to gain room.
    aside = 0.0 if is_both else _ASIDE if held.sides[0] == "L" else -_ASIDE
    middle = model.points["spine_1"] * (1, 1, 0) + model.points["forearm.L"] * (0, 0, 1) + shift
    places, stage = middle + aside * LEFT + ahead[:, None] * FORWARD, bearing.stage
    further = transform_points(stage.from_world @ reaching.to_world, places[:1] + _AHEAD * FORWARD)
    is_cramped = stage.furniture and depths_of(stage.furniture, further, np.array([_AHEAD])).any()
    return transform_points(
        reaching.to_world, places + _AHEAD * FORWARD * (not is_both and not is_cramped)
    )
