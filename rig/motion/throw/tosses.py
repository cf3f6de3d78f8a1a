"""What learning does differently for a gentle throw. It is all our own.

A toss has no marked turn of the shoulders to find its phases by. Its thrower stands still, and
goes on to other things at once, so the feet and the ending are taken from a body at ease.

Points are (frames, 3) in throw space and in lengths of their limbs, at seconds from the release.
"""

from collections.abc import Mapping

import numpy as np

from ...anatomy.body.model import BodyModel
from ...anatomy.body.pose import STANDING, values_of
from ...anatomy.body.table import FORWARD, UP
from ...anatomy.hand.model import SIDES
from ...kinematics.transforms import MIRROR, Array, smoothstep, unit
from ..filters import resampled
from . import delivery
from .style import Half, arm_length, leg_length, other_side, points_of

Points = Mapping[str, Array]

# By eye unless a source is given. Lengths are in body space, and times are seconds.
FASTEST = 5.5
"""A wrist that is slower tosses. Those of the shared games of catch peak at 2 to 4 m/s."""
_ASIDE = 0.35
"""The sine of the angle by which a tossing wrist may go backwards, or down."""
_LONGEST_SWING, _SHORTEST_SWING, _BACKSWING, _LEAD_IN = 0.6, 0.12, 0.38, 0.08
_STOPPED, _LONGEST_FOLLOW_THROUGH = 0.3, 0.3
"""The share of its peak speed at which the wrist has stopped, and by when it has at the latest."""
_LINGERING, _SETTLING = 0.03, 0.8
"""After the follow-through: when the body starts to come to ease, and when it is there."""
_STILL_FEET, _ROUND_THE_RELEASE = 0.25, (-0.4, 0.2)
"""Feet that travel less in that time take no stride."""
_SWAY, _SOFT_KNEES = 0.06, 0.008
"""In lengths of the leg: how far the hips of a standing thrower go, and how far down they are."""
_LOW, _TOGETHER = -0.2, 0.3
"""In lengths of the arm, the height of an underarm release; and the most between two wrists."""


def is_outward(model: BodyModel, motions: Array, wrists: Array) -> Array:
    """Return when (2, frames, 3) wrists go forwards or up, in all frames but the first and last.

    An arm that drops after a toss is often faster than it was in it.
    """
    facing = motions[1:-1, model.skeleton.index["pelvis"], :3, :3] @ FORWARD
    ways = unit(wrists[:, 2:] - wrists[:, :-2] + 1e-12)
    return np.asarray(((ways * facing).sum(axis=2) > -_ASIDE) & (ways[..., 2] > -_ASIDE))


def events_of(times: Array, points: Points) -> Array:
    """Return the arm's events. The swing starts where the wrist is furthest from its release."""
    wrists, at = points["wrist.R"], int(np.abs(times).argmin())
    velocities = np.gradient(wrists, times, axis=0)
    is_swing = (times > -_LONGEST_SWING) & (times < -_SHORTEST_SWING)
    forwards = velocities @ unit(velocities[at] * (0, 1, 0.5))
    is_back = is_swing & (forwards < 0.1 * forwards[at])
    swing = times[is_back][-1] if is_back.any() else times[is_swing][0]
    speeds = np.linalg.norm(velocities, axis=1)
    is_over = (times > _SHORTEST_SWING) & (speeds < _STOPPED * speeds[at])
    after = times[is_over].min(initial=_LONGEST_FOLLOW_THROUGH)
    return np.array([swing - _BACKSWING, swing, 0, after])


def span_of(events: Array) -> tuple[float, float]:
    """Return when a toss starts, and when it is at ease again."""
    return float(events[0] - _LEAD_IN), float(events[-1] + _SETTLING)


def leg_events(events: Array) -> Array:
    """Return the events of legs that take no step, which only share out the arm's time."""
    return np.array([events[0], events[1], 0.4 * events[1]])


def stands(times: Array, balls: Array) -> bool:
    """Whether the (2, frames, 3) balls of the feet stay where they are round the release."""
    is_near = (_ROUND_THE_RELEASE[0] < times) & (times < _ROUND_THE_RELEASE[1])
    return bool(np.linalg.norm(np.ptp(balls[:, is_near], axis=1), axis=1).max() < _STILL_FEET)


def is_two_handed(model: BodyModel, times: Array, points: Points) -> bool:
    """Whether both wrists stay together up to the release."""
    trunk = model.points["upper_arm.R"][2] - model.hips
    apart = (points["shoulder.L"] - points["shoulder.R"]) * trunk
    apart += (points["wrist.L"] - points["wrist.R"]) * arm_length(model, "R")
    is_swing = (times > -2 * _SHORTEST_SWING) & (times <= 0)
    return bool(np.linalg.norm(apart[is_swing], axis=1).max() < _TOGETHER)


def symmetric(points: Points) -> dict[str, Array]:
    """Return the mean of a motion and its mirror image."""
    return {name: (each + points[other_side(name)] * MIRROR) / 2 for name, each in points.items()}


def on_the_spot(model: BodyModel, times: Array, points: Points, events: Array) -> dict[str, Array]:
    """Return a toss on feet that stand side by side, which ends at ease.

    ``times`` fill ``span_of`` its events.
    """
    ease = {
        n: each[0] for n, each in points_of(model, model.motions(values_of(STANDING)[None])).items()
    }
    settled = smoothstep(events[-1] + _LINGERING, times[-1], times)[:, None]
    root = points["root"] - points["root"][np.abs(times - events[1]).argmin()]
    begun = smoothstep(times[0], events[1], times)[:, None]
    found = {**points, "root": (_SWAY * np.tanh(root / _SWAY) - _SOFT_KNEES * UP) * begun}
    found["root"][:, 2] = np.minimum(found["root"][:, 2], -_SOFT_KNEES * begun[:, 0])
    for name, each in found.items():
        found[name] = each + settled * (ease[name] - each)
        if name.startswith(("wrist", "elbow")):  # An arm swings down, and does not fold.
            lengths = np.linalg.norm(each, axis=1, keepdims=True)
            lengths += settled * (np.linalg.norm(ease[name]) - lengths)
            found[name] = unit(found[name]) * lengths
    for side in SIDES:
        spread = np.linalg.norm(model.points[f"thigh.{side}"] - model.points["pelvis"])
        hip = (unit(found[f"hip.{side}"]) - ease[f"hip.{side}"]) * spread / leg_length(model)
        found[f"ankle.{side}"] = ease[f"ankle.{side}"] - found["root"] - hip
        for name in (f"knee.{side}", f"toes.{side}"):
            found[name] = np.tile(ease[name], (len(times), 1))
    return found


def retimed(times: Array, points: Points, wanted: Array) -> dict[str, Array]:
    """Return points at other times. Beyond a take they keep still."""
    return {name: resampled(times, each, wanted) for name, each in points.items()}


def delivery_for(upper: Half, *, has_both: bool) -> delivery.Delivery:
    """Return the delivery that suits the arm of a toss."""
    is_low = upper.at(np.zeros(1))["wrist.R"][0, 2] < _LOW
    if has_both:
        return delivery.two_handed(
            upper.events, upper.span[1], *((-30, 0.9) if is_low else (55, 0.6))
        )
    return (delivery.underarm if is_low else delivery.relaxed)(upper.events, upper.span[1])
