"""Bringing a character's hand to a grip with its arm."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import bpy
import numpy as np

from ...rig.blender.animation.fcurves import KeyChannel
from ...rig.blender.character.hand_sampling import HandSampler
from ...rig.blender.hand.record import HandRig
from ...rig.errors import GripError, ReachError, RigError
from ...rig.kinematics.transforms import Array, inverse, transform_points
from ..moves.wrists import Arm, Carrier, apart, pose_restored
from .search import Found, Request, Search

Overreach: TypeAlias = Callable[[Array], Array]
"""Takes (n, 3) wrists on the prop, and returns how far beyond the arm's reach each will get."""

# By eye.
_MISFIT, _MISFIT_BEYOND = 1.2, 0.1
"""The misfit that a unit of an arm's discomfort is worth, and a hand millimetre out of reach."""
_PALM, _MOST = 35.0, 4
"""How much nearer than a handle a wrist usually is, in hand millimetres; the most grips tried."""
_THERE, _NEARLY = 0.6, 14.0
"""In hand millimetres: a wrist's miss that is none, and one that the fingers can make up."""


@dataclass(frozen=True, eq=False)
class Brought:
    """A grip that an arm has been posed for."""

    found: Found
    channels: list[KeyChannel]
    """Those that were changed."""


def bring_to_grip(
    hand: HandRig, prop: bpy.types.Object, request: Request, overreach: Overreach | None = None
) -> Brought:
    """Pose an arm for the first grip that it reaches, or leave it as it was and say why not.

    With ``overreach``, a grip that would leave the arm's reach later gives way to one that stays.
    """
    sampler = HandSampler(hand)
    carrier, search, refusals = Carrier(hand, sampler), Search(hand, prop, request), []
    shown, from_world, arm = sampler.shown_wrist(), search.space.from_world, carrier.at(None)
    to_world, numbers = inverse(from_world), search.numbers()

    def beyond(points: Array) -> Array:
        size = np.linalg.norm(from_world[:3, 0])
        return overreach(points) * size if overreach else np.zeros(len(points))

    def discomfort(offsets: Array) -> Array:
        assert isinstance(arm, Arm)
        wrists = to_world @ inverse(offsets) @ from_world @ shown
        later = np.maximum(beyond(wrists[:, :3, 3]), 0)
        return np.asarray(_MISFIT * np.sqrt(arm.easiest(shown, wrists)[1]) + _MISFIT_BEYOND * later)

    def grips() -> Iterator[tuple[Found, Array]]:
        stretched = []
        for number in numbers:
            try:
                found = search.grip(number, discomfort if carrier.is_arm else None)
            except GripError as error:
                refusals.append(error)
                continue
            wanted = inverse(found.motion) @ shown
            if (excess := float(beyond(wanted[None, :3, 3])[0])) > 0:
                stretched.append((excess, found, wanted))
            else:
                yield found, wanted
        yield from (each[1:] for each in sorted(stretched, key=lambda each: each[0]))

    if request.choice or request.at is not None:
        overreach = None
    centres = transform_points(to_world, [search.choices[n].sites[0].centre for n in numbers])
    excesses = np.maximum(beyond(centres) - _PALM, 0)
    numbers = [numbers[n] for n in np.argsort(excesses, kind="stable")[:_MOST]]
    for found, wanted in grips():
        ease = arm.easiest(shown, wanted[None])[0][0].tolist() if isinstance(arm, Arm) else []
        try:
            with pose_restored(carrier.rig, always=False):
                channels = carrier.bring(wanted, ease)
                gap = apart(sampler.shown_wrist(), wanted)
                return Brought(_made_up(hand, prop, request, found, gap, search, carrier), channels)
        except ReachError as error:
            refusals.append(GripError(str(error)))
    bpy.context.view_layer.update()
    raise refusals[0]


def _made_up(
    hand: HandRig,
    prop: bpy.types.Object,
    request: Request,
    found: Found,
    gap: float,
    search: Search,
    carrier: Carrier,
) -> Found:
    """Return a grip for a wrist that misses its place by a gap, if the fingers can make that up."""
    if gap < _THERE:
        return found
    if not carrier.is_arm:
        raise RigError(
            "A constraint or a driver places this wrist. Set Move to Prop or to Nothing."
        )
    refusal = ReachError(
        f"The arm cannot bring the hand to '{prop.name}': it stays {search.space.in_mm(gap)} off. "
        f"Bring the two nearer, turn the prop, or try Next, Flip or Roll.{carrier.caveat}"
    )
    if gap > _NEARLY:
        raise refusal
    try:
        closing = Request(found.grip.style, "NOTHING", request.squeeze)
        grip = Search(hand, prop, closing).best().grip
    except GripError as error:
        raise refusal from error
    if grip.penetration > found.grip.penetration + search.space.metres:
        raise refusal
    old = found.grip
    return replace(
        found, grip=replace(grip, place=old.place, choice=old.choice, choices=old.choices)
    )
