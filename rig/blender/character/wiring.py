"""Deciding which of a character's bones a hand follows, and which it drives.

A plain skeleton's digits are driven directly. In a control rig the bones that deform only follow
others, so each bone at a joint is turned on a copy, and those that carry the digit with them are
driven. The rig's handles, bendy bones and correctives then work as they do for its animator. A
digit that still does not follow has its deforming bones and their handles driven too.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from math import radians
from typing import Any

import bpy
import numpy as np

from ...anatomy.recognition.hand_map import HandMap
from ...anatomy.recognition.hand_parts import is_carried_flesh, parts_of
from ...anatomy.recognition.measure_hand import HandShape
from ...anatomy.recognition.rest_character import RestCharacter
from ...errors import RigError
from ...kinematics.transforms import Array, inverse, rotation_about, transform_points, unit
from ..animation.ownership import bone_in
from . import rigify
from .lookup import CONSTRAINT, bones_moving
from .trial_rig import TrialRig

# Tuning, by eye.
_TURN, _TURN_AXIS = radians(35), (1.0, 0.5, 0.6)
"""A trial of one joint. Its axis is in the phalanx's frame, so it bends, twists and spreads."""
_FOLLOWS, _STRAYS = 0.06, 0.6
"""Against a phalanx: a bone that misses by less follows it, and by more has left it."""
_SOLVERS = ("IK", "SPLINE_IK")


@dataclass(frozen=True)
class SocketLayout:
    """Which of a character's bones one hand follows and drives."""

    follows: str
    drives: Mapping[str, str]
    """The bone to drive for each bone of the map. Any other that is driven stands for itself."""
    is_underlay: bool = False
    """Whether our pose goes under that of the character's own controls."""
    goes_with: Mapping[str, str] = field(default_factory=dict)
    """The bone of the map that each of those others goes with, unless it stays with the palm."""
    stuck: Mapping[str, str] = field(default_factory=dict)
    """For each digit that does not follow, what holds it."""


def wire(
    character: bpy.types.Object,
    rest: RestCharacter,
    hand: tuple[HandMap, HandShape],
    trial: tuple[TrialRig, Mapping[str, Array]],
) -> SocketLayout:
    """Decide what to follow and what to drive.

    The ``trial`` has a (4, 4) motion from rest for each bone of the map, in a pose to try.
    """
    wiring = _Wiring(character, rest, *hand, *trial)
    return wiring.under_rigify() or wiring.replacing()


class _Wiring:
    """One hand's bones by name. A joint is a bone of the map, and ``parts`` has each bone's."""

    def __init__(
        self,
        character: bpy.types.Object,
        rest: RestCharacter,
        hand: HandMap,
        shape: HandShape,
        trial: TrialRig,
        motions: Mapping[str, Array],
    ) -> None:
        self.character, self.rest, self.hand, self.trial = character, rest, hand, trial
        self.bones: Any = character.pose.bones
        if not set(hand.bones).isdisjoint(self._line(hand.wrist)):
            raise RigError(
                f"The wrist '{hand.wrist}' hangs from one of its digits. Correct the map."
            )
        self.motions = {hand.wrist: np.eye(4), **motions}
        self.parts = {rest.names[b]: rest.names[j] for b, j in parts_of(rest, hand).items()}
        self.chains: dict[str, list[str]] = {}
        self.frames: dict[str, Array] = {}
        for digit, names in hand.digits.items():
            palm = [hand.metacarpals[digit]] if digit in hand.metacarpals else []
            self.chains[digit] = [*palm, *names]
            points = [*(shape.bases[digit] for _ in palm), *shape.joints[digit]]
            for joint, head, end in zip(self.chains[digit], points, points[1:], strict=False):
                self.frames[joint] = _corners(head, end, shape.axes[:3, 0])
        self.digit_of = {joint: digit for digit, chain in self.chains.items() for joint in chain}

    def under_rigify(self) -> SocketLayout | None:
        """Return the layout that lets Rigify's controls work on top, if this hand has them."""
        drives = {name: rigify.original(self.bones[name]) for name in self.hand.bones}
        if not rigify.is_rigify_hand(self.character, drives.values()):
            return None
        follows = self._shared([self._line(name) for name in drives.values()])
        if follows is None or not self._is_on_wrist(follows):
            return None
        between = sorted(self._between(drives.values(), follows))
        layout = SocketLayout(follows, drives | {name: name for name in between}, True)
        inlets = {joint: rigify.inlets(self.character, name) for joint, name in drives.items()}
        phalanges = [joint for chain in self.hand.digits.values() for joint in chain]
        if all(inlets[joint][0] != drives[joint] for joint in phalanges):
            return layout
        held: dict[tuple[str, str], Array] = {}
        for chain in self.chains.values():
            for before, joint in zip([self.hand.wrist, *chain], chain, strict=False):
                at = self._at_rest(drives[joint])
                turn = inverse(self.motions[before] @ at) @ self.motions[joint] @ at
                modes = zip(inlets[joint], ("UNDER", "FIRST"), strict=True)
                held |= {(name, mode): turn for name, mode in modes if name}
        moved = self._against(follows, self.trial.motions(held))
        return None if self._astray(moved) else layout

    def replacing(self) -> SocketLayout:
        """Return a layout whose pose replaces the character's own."""
        follows, joints = self._carrier(), self.hand.bones
        is_plain = not self._has_mechanism(follows)
        driven = set(joints) if is_plain else self._controls(follows)
        forced = {
            digit
            for joint, digit in self.digit_of.items()
            if is_plain or (joint in driven and any(_constraints(self.bones[joint])))
        }
        while True:
            driven |= self._between(driven, follows)
            moved = self._inherited(driven) if is_plain else self._tried(driven, follows)
            astray = self._astray(moved)
            forced |= astray
            more = {name for digit in forced for name in self._forcing(digit, moved)}
            more |= set(self._left_behind(moved, () if is_plain else forced))
            if more <= driven:
                break
            driven |= more
        drives = {joint: self._chief(joint, driven) for joint in joints}
        others = sorted(driven - {*drives.values()})
        return SocketLayout(
            follows,
            drives | {name: name for name in others},
            goes_with={n: self.parts[n] for n in others if self.parts.get(n) in self.digit_of},
            stuck={digit: what_holds(self.character, self.chains[digit]) for digit in astray},
        )

    def _line(self, name: str) -> list[str]:
        return [self.rest.names[bone] for bone in self.rest.ancestors(self.rest.index[name])]

    def _at_rest(self, name: str) -> Array:
        return np.array(self.bones[name].bone.matrix_local)

    @staticmethod
    def _shared(lines: list[list[str]]) -> str | None:
        return next((name for name in lines[0] if all(name in line for line in lines)), None)

    def _is_on_wrist(self, name: str) -> bool:
        bone, wrist = self.bones[name].bone, self.bones[self.hand.wrist].bone
        is_there = (bone.head_local - wrist.head_local).length < 1e-3 * bone.length
        return bool(is_there or wrist.name in self._line(name))

    def _carrier(self) -> str:
        """Return the bone to follow. A wrist that stretches to a finger would make a cycle."""
        led, names = self.rest.as_led, self.rest.names
        lines = [[names[b] for b in led.ancestors(led.index[name])] for name in self.hand.bones]
        shared = [name for name in lines[0] if all(name in line for line in lines)]
        parent = self._shared([self._line(name) for name in self.hand.bones])
        near = [n for n in (parent, *shared[:1]) if n in shared and self._is_on_wrist(str(n))]
        digits = {name for name, joint in self.parts.items() if joint in self.digit_of}
        for name in map(str, (*near, self.hand.wrist, *shared[:1])):
            if digits.isdisjoint(bones_moving(self.character, [name])[0]):
                return name
        raise RigError(
            f"The wrist '{self.hand.wrist}' follows one of its own digits, so they cannot follow "
            "it. Switch that constraint off, or correct the map."
        )

    def _between(self, driven: Collection[str], follows: str) -> set[str]:
        """Return the bones between driven ones and above them, which must not move on their own."""
        found: set[str] = set()
        for line in map(self._line, driven):
            tops = [place for place, name in enumerate(line) if name == follows or name in driven]
            found.update(line[: max(tops, default=0)])
        return found - {*driven}

    def _has_mechanism(self, follows: str) -> bool:
        """Whether anything but their parents moves the digits' bones."""
        names = {name for name, joint in self.parts.items() if joint in self.digit_of}
        drivers = getattr(self.character.animation_data, "drivers", ())
        moved = {bone_in(c.data_path) for c in drivers if CONSTRAINT not in c.data_path}
        return any(
            name in moved or any(_constraints(self.bones[name]))
            for name in names | self._between(names, follows)
        )

    def _is_at_joint(self, name: str) -> bool:
        joint, index = self.parts.get(name, ""), self.rest.index
        return joint in self.frames and (
            self.rest.distance(index[name], index[joint]) < _FOLLOWS * _size(self.frames[joint])
        )

    def _at(self, joint: str, names: Collection[str]) -> list[str]:
        """Return those of some bones that stand at a joint, and on which its own bone depends."""
        movers = bones_moving(self.character, [joint])[0].intersection(names)
        return sorted(n for n in movers if self.parts.get(n) == joint and self._is_at_joint(n))

    def _controls(self, follows: str) -> set[str]:
        """Return the bones at each joint that turn it, and carry the next joint along."""
        free, rest = self.parts.keys() - bones_moving(self.character, [follows])[0], self.rest
        options = {joint: self._at(joint, free) for joint in self.hand.bones}
        self.trial.prepare(name for each in options.values() for name in each)
        neutral, found = self.trial.motions({}), set()
        for level in zip_longest(*self.chains.values()):
            joints = [joint for joint in level if joint]
            for names in zip_longest(*(options[joint] for joint in joints)):
                tried = {joint: name for joint, name in zip(joints, names, strict=True) if name}
                found |= set(self._turning(tried, neutral))
        copies = {rest.names[a] for a, b in rest.leaders.items() if rest.names[b] in found}
        found -= {name for name in copies if _only_copies(self.bones[name])}
        # A deforming bone is left to its constraints wherever a control can move it.
        led = {name for name in self.hand.bones if any(_constraints(self.bones[name]))}
        found -= led
        covered = {self.parts[name] for name in found}
        return found | {joint for joint in self.hand.bones if joint not in covered}

    def _turning(self, tried: Mapping[str, str], neutral: Mapping[str, Array]) -> Iterator[str]:
        """Turn one bone at each of some joints, and yield those that the joint went with."""
        turns = {}
        for joint in tried:
            head, *ends = transform_points(neutral[joint], self.frames[joint])
            turns[joint] = rotation_about(head, unit(_TURN_AXIS @ (ends - head)), _TURN)
        held = {(n, "REPLACE"): turns[j] @ neutral[n] @ self._at_rest(n) for j, n in tried.items()}
        moved = self.trial.motions(held)
        for joint, name in tried.items():
            chain, frame = self.chains[self.digit_of[joint]], self.frames[joint]
            misses = [_miss(moved[joint], turns[joint] @ neutral[joint], frame)]
            for after in chain[chain.index(joint) + 1 :][:1]:
                misses.append(_miss(moved[after], turns[joint] @ neutral[after], frame[2:3]))
            if max(misses) < _FOLLOWS * _size(frame):
                yield name

    def _wanted(self, name: str) -> Array:
        return self.motions[self.parts.get(name, self.hand.wrist)]

    def _tried(self, driven: Collection[str], follows: str) -> dict[str, Array]:
        """Return each bone's motion against the wrist, while some are held in the trial's pose."""
        self.trial.prepare(sorted(driven))
        base = self.trial.motions({})[follows]
        held = {(n, "REPLACE"): base @ self._wanted(n) @ self._at_rest(n) for n in driven}
        return self._against(follows, self.trial.motions(held))

    def _against(self, follows: str, moved: Mapping[str, Array]) -> dict[str, Array]:
        back = inverse(moved[follows])
        return {name: back @ motion for name, motion in moved.items()}

    def _inherited(self, driven: Collection[str]) -> dict[str, Array]:
        """Return what ``_tried`` would, where bones only follow their parents."""
        lines = {name: (name, *self._line(name)) for name in self.parts}
        return {
            name: self._wanted(next((each for each in line if each in driven), self.hand.wrist))
            for name, line in lines.items()
        }

    def _follows(self, name: str, moved: Mapping[str, Array], joint: str | None = None) -> bool:
        frame = self.frames[self.parts[name]]
        wanted = self.motions[joint or self.parts[name]]
        return _miss(moved[name], wanted, frame) < _FOLLOWS * _size(frame)

    def _astray(self, moved: Mapping[str, Array]) -> set[str]:
        return {digit for joint, digit in self.digit_of.items() if not self._follows(joint, moved)}

    def _forcing(self, digit: str, moved: Mapping[str, Array]) -> Iterator[str]:
        """Yield a digit's own bones, and the handles and IK targets that would hold them back."""
        chain = self.chains[digit]
        yield from chain
        fixed = bones_moving(self.character, [self.hand.wrist])[0]
        own = [name for name, joint in self.parts.items() if joint in chain]
        for name in own:
            bone = self.bones[name]
            aims = [(each, self.parts[name]) for each in _handles(bone.bone)]
            for each in _constraints(bone):
                is_own = each.type == "IK" and 0 < each.chain_count <= len(chain)
                if is_own and each.target == self.character:
                    aims.append((each.subtarget, self.parts[name]))
                    if each.pole_target == self.character:
                        aims.append((each.pole_subtarget, self.hand.digits[digit][0]))
            for aim, joint in aims:
                is_free = aim in self.rest.index and aim not in fixed
                if is_free and not self._is_at_joint(aim):
                    self.parts[aim] = joint
                if is_free and not (aim in moved and self._follows(aim, moved)):
                    yield aim

    def _left_behind(self, moved: Mapping[str, Array], forced: Collection[str]) -> Iterator[str]:
        """Yield the deforming bones that stay with an earlier joint than their own, or go astray.

        Others move by a rule of the rig, as a corrective does that turns half as far as its joint.
        """
        for name, joint in self.parts.items():
            bone, digit = self.rest.index[name], self.digit_of.get(joint)
            if digit is None or bone not in self.rest.solid or self._follows(name, moved):
                continue
            chain, frame = [self.hand.wrist, *self.chains[digit]], self.frames[joint]
            *earlier, last = chain[: chain.index(joint)]
            head = self.rest.heads[[bone]]
            stays = self._follows(name, moved, last)
            is_left = not stays and any(self._follows(name, moved, each) for each in earlier)
            is_astray = _miss(moved[name], self.motions[joint], head) > _STRAYS * _size(frame)
            is_flesh = is_carried_flesh(self.rest, bone, frame[0], frame[2])
            if is_left or is_astray or (is_flesh and (stays or digit in forced)):
                yield name

    def _chief(self, joint: str, driven: Collection[str]) -> str:
        """Return the driven bone at a joint that shows all of its pose: the last in line."""
        if joint in driven:
            return joint
        own = self._at(joint, driven)
        return max(own, key=lambda name: len(bones_moving(self.character, [name])[0]))


def what_holds(character: bpy.types.Object, names: Collection[str]) -> str:
    """Return the likeliest reason why some bones do not go where they are driven."""
    movers = (
        bones_moving(character, names)[0] - bones_moving(character, _parents(character, names))[0]
    )
    found = [
        (each.type not in _SOLVERS, name, each.name)
        for name in movers | {b.name for n in names for b in character.pose.bones[n].children}
        for each in _constraints(character.pose.bones[name])
    ]
    if not found:
        return "a driver or a dependency cycle holds it"
    _, bone, constraint = min(found)
    return f"the constraint '{constraint}' of '{bone}' holds it"


def _parents(character: bpy.types.Object, names: Collection[str]) -> list[str]:
    first = character.pose.bones[next(iter(names))]
    return [each.name for each in first.parent_recursive if each.bone.use_deform][:1]


def _constraints(bone: bpy.types.PoseBone) -> Iterator[Any]:
    return (c for c in bone.constraints if c.enabled and not c.name.startswith(CONSTRAINT))


def _only_copies(bone: bpy.types.PoseBone) -> bool:
    return all(each.type == "COPY_TRANSFORMS" for each in _constraints(bone))


def _handles(bone: Any) -> list[str]:
    """Return the bones that shape a bendy bone."""
    ends = (
        (bone.bbone_handle_type_start, bone.bbone_custom_handle_start),
        (bone.bbone_handle_type_end, bone.bbone_custom_handle_end),
    )
    is_bendy = bone.use_deform and bone.bbone_segments > 1
    return [handle.name for kind, handle in ends if is_bendy and handle and kind != "AUTO"]


def _corners(head: Array, end: Array, across: Array) -> Array:
    """Return a phalanx's head and the ends of three axes from it. The second is the phalanx."""
    link = end - head
    up = unit(np.cross(across, link) + 1e-9 * np.linalg.norm(link)) * np.linalg.norm(link)
    return np.array([head, head + np.cross(unit(link), up) / 2, end, head + up / 2])


def _size(corners: Array) -> float:
    return float(np.linalg.norm(corners[2] - corners[0]))


def _miss(one: Array, other: Array, points: Array) -> float:
    apart = transform_points(one, points) - transform_points(other, points)
    return float(np.linalg.norm(apart, axis=1).max())
