"""Choosing a rig's controls by what they did when each was nudged. The method is our own.

Every chosen control is to go rigidly with one segment. So a segment needs one that takes the joints
after it along and leaves those before it alone, and a limb in IK needs its handle. Names and shapes
only tip a balance. All is in body space, from the rest pose.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from ...kinematics.transforms import Array, Indices, transform_points
from ..body.table import ARM, LEG, PARENTS, SPINE, TRUNK, kind_of, sided
from ..hand.model import SIDES

Kind: TypeAlias = Literal["joint", "handle", "pole", "seed", "carrier"]
"""A seed tells an IK chain where to start, and a carrier takes flesh along but no joint."""

# By eye.
FELT, WHOLE = 0.04, 0.96
"""The shares of a nudge from which a bone responds at all, and from which it is carried."""
_NEAR_THE_HIPS, _NEAR_THE_END, _AT_THE_JOINT = 0.35, 0.3, 0.06
"""How far from its joint a torso, a handle and the FK control of a long bone may stand."""
_UNMOVED = 5e-4
_ANIMATORS = {"fk", "ik"}
_RIGGERS = {"mch", "org", "def", "str", "tweak", "toon", "twist", "bend", "p", "parent", "socket"}
_RIGGERS |= {"offset", "pivot", "roll", "hng", "hinge", "inv"}


@dataclass(frozen=True, eq=False)
class Nudge:
    """What one nudge of a control did."""

    own: Array
    """(4, 4): the control's motion."""
    motions: Array
    """(bones, 4, 4): those of all bones."""
    heads: Array
    """(bones, 3): where those started."""

    @cached_property
    def shifts(self) -> Array:
        """(bones, 3): how far each head went."""
        return np.asarray(transform_points(self.motions, self.heads) - self.heads)

    @cached_property
    def rigid(self) -> Array:
        """(bones, 3): how far each would have gone as the control's child."""
        return np.asarray(transform_points(self.own, self.heads) - self.heads)

    @cached_property
    def size(self) -> float:
        """The radians of a turn, or else the length of a shift."""
        return float(np.linalg.norm(_spin(self.own))) or float(np.linalg.norm(self.own[:3, 3]))

    def share(self, bones: Sequence[int] | Indices) -> float:
        """Return how far some heads went along together, from 0 to about 1."""
        rigid = self.rigid[bones]
        floor = (0.003 * self.size) ** 2  # A head on the pivot tells nothing.
        return float((self.shifts[bones] * rigid).sum() / ((rigid * rigid).sum() + floor))

    def moves(self, bone: int) -> bool:
        """Whether a bone's head went anywhere."""
        return bool(np.abs(self.shifts[bone]).max() > _UNMOVED)

    @cached_property
    def turns(self) -> Array:
        """(bones,): the share of the control's turn that each made."""
        own = _spin(self.own)
        return np.asarray(_spin(self.motions) @ own / (own @ own + 1e-30))

    @cached_property
    def carried(self) -> Array:
        """(bones,): whether each head went as the control's child."""
        misses = np.linalg.norm(self.shifts - self.rigid, axis=1)
        return np.asarray(misses < (1 - WHOLE) * np.linalg.norm(self.rigid, axis=1) + 2e-5)


def _turned(nudge: Nudge, end: int, flesh: Sequence[int]) -> float:
    """Return how well a hand, a foot or a head turned, and its flesh with it, from 0 to 1."""
    alike = np.abs(nudge.turns[flesh] - nudge.turns[end]) < 1 - WHOLE
    return float(np.clip(nudge.turns[end], 0, 1) * alike.mean())


def _spin(motions: Array) -> Array:
    """Return the rotation vectors of small motions."""
    spins = (motions[..., [2, 0, 1], [1, 2, 0]] - motions[..., [1, 2, 0], [2, 0, 1]]) / 2
    return np.asarray(spins * (np.abs(spins).max(axis=-1, keepdims=True) > 1e-4))


@dataclass(frozen=True, eq=False)
class Candidate:
    """A bone or an object that may be a control. A nudge that it ignored is None."""

    name: str
    number: int
    """Its place among the bones of a ``Nudge``."""
    head: Array
    turned: Nudge | None
    shifted: Nudge | None
    is_shown: bool
    """Whether it looks like something for animators."""
    is_hidden: bool

    @cached_property
    def doubt(self) -> float:
        """What its looks and its name cost it, as a length."""
        words = {each.lower() for each in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", self.name)}
        named = 0.004 * len(words & _RIGGERS) - 0.002 * bool(words & _ANIMATORS)
        # Of two that do the same, the one that carries the other is the animator's.
        carried = int((self.turned.turns > WHOLE).sum()) if self.turned else 0
        return named + 0.03 * (not self.is_shown) + 0.003 * self.is_hidden - 1e-5 * carried

    def carries(self, bone: int) -> bool:
        """Whether a bone goes wherever it goes."""
        return bool(self.turned and self.turned.turns[bone] > WHOLE and self.places(bone))

    def turns(self, bone: int) -> bool:
        """Whether a bone turns with it at all."""
        return bool(self.turned and self.turned.turns[bone] > FELT)

    def places(self, bone: int) -> bool:
        """Whether a bone's head goes wherever it goes."""
        nudges = [each for each in (self.turned, self.shifted) if each]
        return bool(nudges) and all(each.carried[bone] for each in nudges)


@dataclass(frozen=True)
class Choice:
    """A control, and the segment that it goes with."""

    control: Candidate
    segment: str
    moves: bool
    kind: Kind = "joint"
    parents: tuple[int, ...] = ()
    """In or under an IK chain: the bones above it there, and then the one that it hangs from."""


class ControlFinder:
    """Chooses among the candidates of one rig, as its switches stand.

    ``joints`` are the numbers of the mapped bones by segment, and ``flesh`` those that deform.
    """

    def __init__(
        self,
        candidates: Sequence[Candidate],
        joints: Mapping[str, int],
        flesh: Mapping[int, str],
        points: Mapping[str, Array],
    ) -> None:
        self._candidates, self._joints = list(candidates), joints
        self._flesh, self._points = flesh, points
        self.chosen: list[Choice] = []
        self._choose_pelvis()
        for name in (*reversed(SPINE), "neck", "head", "clavicle.L", "clavicle.R"):
            self._choose_fk(name)
        for side in SIDES:
            self._choose_limb(sided(ARM[1:], side))
            self._choose_limb(sided(LEG[:3], side))
            self._choose_fk(f"toes.{side}")

    def _best(self, cost: Callable[[Candidate], float | None]) -> Candidate | None:
        taken = {each.control for each in self.chosen}
        costs = {c: cost(c) for c in self._candidates if c not in taken}
        fit = {c: value + c.doubt for c, value in costs.items() if value is not None}
        return min(fit, key=fit.__getitem__, default=None)

    def _numbers(self, names: Iterable[str]) -> list[int]:
        return [self._joints[name] for name in names if name in self._joints]

    def _children(self, name: str) -> list[str]:
        """Return the nearest mapped segments after one."""
        own = [each for each, parent in PARENTS.items() if parent == name]
        return [
            n for each in own for n in ([each] if each in self._joints else self._children(each))
        ]

    def _away(self, candidate: Candidate, name: str) -> float:
        return float(np.linalg.norm(candidate.head - self._points[name]))

    def _flesh_of(self, name: str) -> list[int]:
        own = {name, *self._children(name)}
        return [bone for bone, segment in self._flesh.items() if segment in own]

    def _choose_pelvis(self) -> None:
        hips, trunk = self._numbers(("thigh.L", "thigh.R")), self._numbers(TRUNK)

        def cost(each: Candidate) -> float | None:
            if not (each.turned and each.shifted):
                return None
            if min(each.turned.share(hips), each.shifted.share(hips)) < 0.5:
                return None
            away = self._away(each, "pelvis")
            left = np.mean([1 - min(each.shifted.share([bone]), 1) for bone in trunk])
            return float(0.05 * away + 0.3 * left + (away > _NEAR_THE_HIPS))

        if best := self._best(cost):
            self.chosen.append(Choice(best, "pelvis", moves=True))

    def _choose_fk(self, name: str, apart_from: Candidate | None = None) -> None:
        """Choose what turns a segment about its own joint, and is no part of a handle."""
        if name not in self._joints:
            return
        kind, own, children = kind_of(name), self._joints[name], self._children(name)
        is_end = kind in ("head", "hand", "foot", "toes") or not children
        after = self._numbers(children)
        further = self._numbers(n for each in children for n in self._children(each))
        others = ("neck", "upper_arm.L", "upper_arm.R", "thigh.L", "thigh.R")
        still = self._numbers(
            others[3:] if name in TRUNK else (n for n in others if n[-1] != name[-1])
        )
        if name in ("neck", "head"):
            still += self._numbers(n for n in ("spine_2", "spine_3"))
        elif kind == "toes":  # A pivot at the ball turns the whole foot.
            still = self._numbers([str(PARENTS[name])])
        flesh, is_long = self._flesh_of(name), kind in (*ARM[1:3], *LEG[:2])

        def cost(each: Candidate) -> float | None:
            nudge, away = each.turned, self._away(each, name)
            if nudge is None or away > (_AT_THE_JOINT if is_long else _NEAR_THE_HIPS):
                return None
            if apart_from and apart_from.carries(each.number) and apart_from.turns(own):
                return None
            share = float(nudge.turns[own]) if is_end else nudge.share(after)
            slip = float(np.linalg.norm(nudge.shifts[own])) / nudge.size
            if share < (FELT if kind in (*ARM[1:], *LEG) else 0.4) or nudge.share(still) > 0.5:
                return None
            if (is_end and slip > _AT_THE_JOINT) or (kind == "clavicle" and away > 0.12):
                return None
            rest = _turned(nudge, own, flesh) if is_end else nudge.share(further or after)
            return float(slip + 0.3 * away + 0.1 * abs(1 - share) + 0.1 * abs(1 - rest))

        if best := self._best(cost):
            self.chosen.append(Choice(best, name, moves=best.shifted is not None))

    def _choose_limb(self, names: tuple[str, ...]) -> None:
        handle = self._choose_handle(names) if names[2] in self._joints else None
        end = self._numbers(names[2:])
        if not (handle and handle.shifted and handle.shifted.share(end) > WHOLE):
            self._choose_fk(names[0])
            self._choose_fk(names[1])
        if not (handle and handle.turned and handle.turned.turns[end[0]] > WHOLE):
            self._choose_fk(names[2], apart_from=handle)

    def _choose_handle(self, names: tuple[str, ...]) -> Candidate | None:
        """Choose what brings a wrist or an ankle nearer by bending its limb, not squashing it."""
        limb, flesh = self._numbers(names), self._flesh_of(names[2])

        def cost(each: Candidate) -> float | None:
            nudge, away = each.shifted, self._away(each, names[2])
            if nudge is None or away > _NEAR_THE_END:
                return None
            share, starts = nudge.share(limb[2:]), nudge.heads[limb]
            joints = np.array([starts, starts + nudge.shifts[limb]])
            squash = np.diff(np.linalg.norm(np.diff(joints, axis=1), axis=2).sum(axis=1))[0]
            if share < FELT or nudge.share(limb[:1]) > 0.5 * share:
                return None
            if abs(squash) > 0.5 * share * nudge.size:
                return None
            turned = _turned(each.turned, limb[2], flesh) if each.turned else 0
            return float(0.02 * away + 0.2 * (2 - min(nudge.share(flesh), 1) - turned))

        if best := self._best(cost):
            self.chosen.append(Choice(best, names[2], moves=True, kind="handle"))
        return best

    def add(self, choice: Choice) -> None:
        """Add a control that is known by other means, unless it has been chosen."""
        if all(each.control.name != choice.control.name for each in self.chosen):
            self.chosen.append(choice)

    def put(self, choice: Choice) -> None:
        """Add a control, in place of what it was chosen as before."""
        self.chosen = [each for each in self.chosen if each.control.name != choice.control.name]
        self.chosen.append(choice)

    def choice_for(self, segment: str, kind: Kind) -> Choice | None:
        """Return the control of one kind that a segment has."""
        return next((c for c in self.chosen if (c.segment, c.kind) == (segment, kind)), None)

    def choose_target(self, target: int, segment: str, kind: Kind) -> None:
        """Choose what moves an IK constraint's target or pole, and no other wrist or ankle."""
        ends = (f"{each}.{side}" for each in ("hand", "foot") for side in SIDES)
        others = self._numbers(name for name in ends if name != segment)

        def cost(each: Candidate) -> float | None:
            nudge = each.shifted
            if not nudge or nudge.share([target]) < WHOLE:
                return None
            away = float(np.linalg.norm(each.head - nudge.heads[target]))
            return None if any(nudge.share([bone]) > 0.5 for bone in others) else away

        is_known = any(c.kind == kind and c.control.places(target) for c in self.chosen)
        if not is_known and (best := self._best(cost)):
            self.chosen.append(Choice(best, segment, moves=True, kind=kind))

    def choose_carriers(self, left: Mapping[int, str], candidates: Iterable[Candidate]) -> None:
        """Choose a few controls that take some bones along, and move no joint."""
        joints, waiting = list(self._joints.values()), dict(left)
        free = [
            c for c in candidates if c.shifted and np.abs(c.shifted.shifts[joints]).max() < _UNMOVED
        ]
        while waiting and free:
            loads = {c: [bone for bone in waiting if c.places(bone)] for c in free}
            # One that takes the flesh of two limbs is a root, and can go with neither.
            loads = {c: own for c, own in loads.items() if len({left[n][-2:] for n in own}) == 1}
            if not loads:
                return
            best = min(loads, key=lambda each: each.doubt - len(loads[each]))
            self.add(Choice(best, left[loads[best][0]], moves=True, kind="carrier"))
            waiting = {bone: name for bone, name in waiting.items() if bone not in loads[best]}

    def spare(self) -> list[Candidate]:
        """Return the other controls that would add to a pose. A root does not."""
        joints, taken = list(self._joints.values()), {each.control for each in self.chosen}
        hips = [each.control.number for each in self.chosen if each.segment == "pelvis"]

        def adds(each: Candidate) -> bool:
            nudges = [nudge for nudge in (each.turned, each.shifted) if nudge]
            is_above = any(map(each.places, hips)) and self._away(each, "pelvis") > _NEAR_THE_HIPS
            return not is_above and any(
                np.abs(nudge.motions[joints] - np.eye(4)).max() > FELT * nudge.size
                for nudge in nudges
            )

        return [each for each in self._candidates if each not in taken and adds(each)]
