"""Bringing a character's hand to a grip with its arm."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeAlias

import bpy
import numpy as np

from ...rig.blender.animation.fcurves import KeyChannel
from ...rig.blender.body.channels import pose_restored
from ...rig.blender.character.hand_sampling import HandSampler
from ...rig.blender.hand.record import HandRig
from ...rig.errors import GripError, NaturalHandWarning, RigError
from ...rig.kinematics.transforms import Array, inverse, transform_points
from ..moves.wrists import Arm, Carrier, apart
from .search import Found, Request, Search

Overreach: TypeAlias = Callable[[Array], Array]
"""Takes (n, 3) wrists on the prop, and returns how far beyond the arm's reach each will get."""

# By eye.
_MISFIT, _MISFIT_BEYOND = 1.2, 0.1
"""The misfit that a unit of an arm's discomfort is worth, and a hand millimetre out of reach."""
_PALM, _MOST = 35.0, 4
"""How much nearer than a handle a wrist usually is, in hand millimetres; the most grips tried."""
_STRAIN = np.radians(30)
"""How far a character's wrist and forearm may pass their ranges, as a last resort."""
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
    is_chosen = bool(request.choice) or request.at is not None
    return _Bringer(hand, prop, request, None if is_chosen else overreach).bring()


class _Bringer:
    def __init__(
        self, hand: HandRig, prop: bpy.types.Object, request: Request, overreach: Overreach | None
    ) -> None:
        self._hand, self._prop, self._request, self._overreach = hand, prop, request, overreach
        self._sampler, self._search = HandSampler(hand), Search(hand, prop, request)
        self._carrier, self._shown = Carrier(hand, self._sampler), self._sampler.shown_wrist()
        self._from_world = self._search.space.from_world
        self._arm, self._refusals = self._carrier.at(None), list[GripError]()

    def bring(self) -> Brought:
        """Try each grip within the arm's ranges, and then, on a character, a little beyond them."""
        tried = []
        for found in self._grips():
            if brought := self._posed(found):
                return brought
            tried.append(found)
        self._carrier.strain = _STRAIN
        self._arm = self._carrier.at(None)
        for found in tried if self._carrier.can_strain else ():
            if brought := self._posed(found):
                warnings.warn(
                    f"The arm is strained to reach '{self._prop.name}'. Turn the prop, or move it.",
                    NaturalHandWarning,
                    stacklevel=5,
                )
                return brought
        bpy.context.view_layer.update()
        raise self._refusals[0]

    def _grips(self) -> Iterator[Found]:
        """Yield the grips that hold, and last those that will get beyond the arm's reach."""
        search, numbers, stretched = self._search, self._search.numbers(), []
        centres = [search.choices[each].sites[0].centre for each in numbers]
        excesses = self._beyond(transform_points(inverse(self._from_world), centres)) - _PALM
        for place in np.argsort(np.maximum(excesses, 0), kind="stable")[:_MOST]:
            try:
                found = search.grip(
                    numbers[place], self._discomfort if self._carrier.is_arm else None
                )
            except GripError as error:
                self._refusals.append(error)
                continue
            if (excess := float(self._beyond(self._wrist(found)[None, :3, 3])[0])) > 0:
                stretched.append((excess, found))
            else:
                yield found
        yield from (found for _, found in sorted(stretched, key=lambda each: each[0]))

    def _wrist(self, found: Found) -> Array:
        return np.asarray(inverse(found.motion) @ self._shown)

    def _beyond(self, points: Array) -> Array:
        size = np.linalg.norm(self._from_world[:3, 0])
        return self._overreach(points) * size if self._overreach else np.zeros(len(points))

    def _discomfort(self, offsets: Array) -> Array:
        assert isinstance(self._arm, Arm)
        wrists = inverse(offsets @ self._from_world) @ self._from_world @ self._shown
        costs, later = self._arm.easiest(self._shown, wrists)[1], self._beyond(wrists[:, :3, 3])
        return np.asarray(_MISFIT * np.sqrt(costs) + _MISFIT_BEYOND * np.maximum(later, 0))

    def _posed(self, found: Found) -> Brought | None:
        """Pose the arm for a grip, or leave it and note why it does not get there."""
        wanted, ease = self._wrist(found), list[float]()
        if isinstance(self._arm, Arm):
            ease = self._arm.easiest(self._shown, wanted[None])[0][0].tolist()
        try:
            with pose_restored(self._carrier.rig, always=False):
                channels = self._carrier.bring(wanted, ease)
                gap = apart(self._sampler.shown_wrist(), wanted)
                return Brought(found if gap < _THERE else self._made_up(found, gap), channels)
        except GripError as error:
            self._refusals.append(error)
            return None

    def _made_up(self, found: Found, gap: float) -> Found:
        """Return a grip for a wrist that misses its place by a gap, if the fingers make that up."""
        if not self._carrier.is_arm:
            raise RigError(
                "A constraint or a driver places this wrist. Set Move to Prop or to Nothing."
            )
        space, old = self._search.space, found.grip
        with suppress(GripError):
            if gap < _NEARLY:
                closing = Request(old.style, "NOTHING", self._request.squeeze)
                grip = Search(self._hand, self._prop, closing).best().grip
                if grip.penetration < old.penetration + space.metres:
                    grip = replace(grip, place=old.place, choice=old.choice, choices=old.choices)
                    return replace(found, grip=grip)
        raise GripError(
            f"The arm cannot bring the hand to '{self._prop.name}': it stays {space.in_mm(gap)} "
            "off. Bring the two nearer, turn the prop, or try Next, Flip or Roll."
            f"{self._carrier.caveat}"
        )
