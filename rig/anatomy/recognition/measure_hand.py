"""Measuring a character's hand: its joints, its fingertips, its flesh and the way that it faces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...kinematics.transforms import Array, frame, unit
from .hand_map import HandMap
from .rest_character import RestCharacter

_SPACING = 0.018
"""Between samples of the surface, against the hand's length."""


@dataclass(frozen=True, eq=False)
class HandShape:
    """A hand at rest, in its armature's space."""

    wrist: Array
    joints: dict[str, Array]
    """Each digit's joints, and then its tip. The thumb comes first."""
    bases: dict[str, Array]
    """Where the metacarpals start, for the fingers that have one."""
    flesh: dict[str, Array]
    """Points on the surface of each digit, and of the "palm". There may be none."""

    @property
    def fingers(self) -> list[str]:
        """The digits that are not the thumb, from the index on."""
        return list(self.joints)[1:]

    @property
    def knuckles(self) -> Array:
        """The first joint of each finger."""
        return np.array([self.joints[name][0] for name in self.fingers])

    @cached_property
    def length(self) -> float:
        """From the wrist to the end of the longest finger, were it straight."""
        return max(_path(np.vstack([self.wrist, self.joints[name]])) for name in self.fingers)

    @cached_property
    def axes(self) -> Array:
        """The (4, 4) frame at the wrist: X ulnar, Y distal, and Z dorsal if it is a right hand."""
        distal = unit(self.knuckles.mean(axis=0) - self.wrist)
        normal = unit(np.cross(self._across(), distal))
        # Wrist bones are often off centre, so the fingers say which way is ahead.
        directions = unit([self.joints[name][1] - self.joints[name][0] for name in self.fingers])
        ahead = directions.mean(axis=0) + 0.25 * distal
        return frame(self.wrist, x=np.cross(ahead, normal), y=distal - normal * (distal @ normal))

    def _across(self) -> Array:
        if len(self.fingers) > 1:
            return np.asarray(self.knuckles[-1] - self.knuckles[0])
        # A mitten has no row of knuckles, but it is wider than it is thick.
        across = unit(self.knuckles[0] - self.joints["thumb"][1:].mean(axis=0))
        flesh, joints = self.flesh[self.fingers[0]], self.joints[self.fingers[0]]
        if len(flesh):
            offsets, along = flesh - flesh.mean(axis=0), unit(joints[-1] - joints[0])
            _, sizes, directions = np.linalg.svd(
                offsets - np.outer(offsets @ along, along), full_matrices=False
            )
            if sizes[0] > 1.3 * sizes[1]:
                return np.asarray(directions[0] * np.sign(directions[0] @ across))
        return across


def measure_hand(character: RestCharacter, hand: HandMap) -> HandShape:
    """Return the shape of the hand that some bones make."""
    chains = {
        digit: [character.index[name] for name in hand.digits[digit]]
        for digit in ("thumb", *hand.fingers)
    }
    heads = {digit: character.heads[chain] for digit, chain in chains.items()}
    bases = {
        name: character.heads[character.index[bone]] for name, bone in hand.metacarpals.items()
    }
    knuckles = np.mean([heads[name][0] for name in hand.fingers], axis=0)
    guessed = {digit: _guess_tip(character, chain) for digit, chain in chains.items()}
    finger = max(_path(heads[name]) * (1.3 if len(heads[name]) > 2 else 2) for name in hand.fingers)
    root = character.index[hand.wrist]
    wrist = _wrist(character.heads[root], knuckles, heads["thumb"][0], finger, [*bases.values()])
    size = float(np.linalg.norm(knuckles - wrist)) + finger
    points, owners = character.surface.sampled(knuckles, 1.2 * size, _SPACING * size)

    flesh, tips = {}, {}
    free = np.ones(len(points), dtype=bool)
    for digit, chain in chains.items():
        own = np.isin(owners, list(_digit_bones(character, chain, guessed[digit])))
        flesh[digit] = _close_to(points[own], np.vstack([heads[digit], guessed[digit]]), size)
        if (tip := _tip_of_flesh(flesh[digit], heads[digit])) is not None:
            tips[digit] = tip
        free &= ~own
    in_hand = character.family([root, *(character.index[bone] for bone in hand.bones)])
    flesh["palm"] = points[free & np.isin(owners, list(in_hand))]
    if len(tips) < len(chains):  # Weights that miss a digit cannot be trusted for the others.
        flesh, tips = dict.fromkeys(flesh, points[:0]), guessed
    joints = {digit: np.vstack([heads[digit], tips[digit]]) for digit in chains}
    return HandShape(wrist, joints, bases, flesh)


def rightness(shape: HandShape, down: Array) -> float:
    """Return how much a hand looks like a right one (above zero) or a left one.

    Each sign is weak alone. ``down`` points at the feet, which palms at rest tend to face.
    """
    across, distal, back = shape.axes[:3, :3].T
    centre, size = shape.knuckles.mean(axis=0), shape.length
    bends = []
    for name in shape.fingers:
        directions = unit(np.vstack([distal, np.diff(shape.joints[name], axis=0)]))
        sines = np.cross(directions[1:], directions[:-1]) @ across
        bends.append(0.5 * sines[0] + sines[1:].sum())
    thumb = float((centre - shape.joints["thumb"]).mean(axis=0) @ back) / size
    arch = float((centre - shape.knuckles[[0, -1]].mean(axis=0)) @ back) / size
    depths = (centre - shape.flesh["palm"]) @ back / size
    flesh = float(depths.max() + depths.min()) if len(depths) else 0.0
    return float(
        2.0 * np.tanh(np.mean(bends) / 0.3)
        + 1.5 * np.tanh(thumb / 0.06)
        + 0.5 * np.tanh(arch / 0.015)
        + 0.4 * np.tanh(flesh / 0.05)
        - 1.5 * down @ back
    )


def _path(points: Array) -> float:
    return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())


def _wrist(root: Array, knuckles: Array, thumb: Array, finger: float, bases: list[Array]) -> Array:
    """With no hand bone the root is the elbow, and the wrist is a little behind the thumb."""
    reach, distal = float(np.linalg.norm(knuckles - root)), unit(knuckles - root)
    if reach <= 2 * max(finger, 1.3 * float((knuckles - thumb) @ distal)):
        return root
    if len(bases) > 1:
        distal = unit(knuckles - np.mean(bases, axis=0))
    return np.asarray(
        knuckles - distal * max(1.3 * float((knuckles - thumb) @ distal), 0.8 * finger)
    )


def _followers(character: RestCharacter, chain: list[int]) -> list[int]:
    """Return the bones that could mark a digit's end."""
    last = chain[-1]
    is_loose = chain[-2] not in character.ancestors(last)
    return character.children[character.parents[last] if is_loose else last]


def _guess_tip(character: RestCharacter, chain: list[int]) -> Array:
    """Return the head of a likely end bone, or else a point straight on."""
    joint = character.heads[chain[-1]]
    link = joint - character.heads[chain[-2]]
    straight = joint + link * (0.85 if len(chain) > 2 else 1.0)
    ends = character.heads[[bone for bone in _followers(character, chain) if bone not in chain]]
    reach = np.linalg.norm(ends - joint, axis=1) / np.linalg.norm(link)
    ends = ends[(reach > 0.3) & (reach < 1.7) & ((ends - joint) @ link > 0)]
    misses = np.linalg.norm(ends - straight, axis=1)
    is_loose = chain[-2] not in character.ancestors(chain[-1])
    if not len(ends) or (is_loose and misses.min() > 0.6 * np.linalg.norm(link)):
        return np.asarray(straight)
    return np.asarray(ends[misses.argmin()])


def _digit_bones(character: RestCharacter, chain: list[int], tip: Array) -> set[int]:
    ends = (bone for bone in _followers(character, chain) if (character.heads[bone] == tip).all())
    return character.family([*chain, *ends])


def _close_to(points: Array, joints: Array, size: float) -> Array:
    """Leave out points that stray weights gave to a digit."""
    nearest = np.linalg.norm(points[:, None] - joints, axis=2).min(axis=1)
    return np.asarray(points[nearest < 0.4 * size])


def _tip_of_flesh(flesh: Array, joints: Array) -> Array | None:
    """Return the middle of the far end of a digit's flesh, or None if that makes no sense."""
    link = joints[-1] - joints[-2]
    direction, offsets = unit(link), flesh - joints[-1]
    if len(flesh) < 8 or (offsets @ direction).max() < 0.2 * np.linalg.norm(link):
        return None
    for _ in range(4):
        along = offsets @ direction
        direction = unit(np.einsum("p,pk", np.clip(along / along.max() - 0.55, 0, 0.25), offsets))
    return np.asarray(joints[-1] + direction * (offsets @ direction).max())
