"""Measuring a character's hand: its joints, its fingertips, its flesh and the way that it faces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...kinematics.transforms import Array, frame, smoothstep, unit
from .fingertips import guess_tip, tip_of_flesh
from .hand_map import HandMap
from .hand_parts import parts_of
from .rest_character import RestCharacter

_SPACING = 0.018
"""Between samples of the surface, against the hand's length."""
_CURLED = 0.45, 0.7
"""The cosines of a knuckle's bend between which a finger begins to show the way ahead. By eye."""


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
        # Curled ones lean towards the thumb, or even point back, and so say less.
        trust = smoothstep(*_CURLED, np.sqrt(1 - np.minimum((directions @ normal) ** 2, 1)))
        trust *= directions @ distal > 0
        ahead = (directions * trust[:, None]).mean(axis=0) + (1 - 0.75 * trust.mean()) * distal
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
    guessed = {digit: guess_tip(character, chain) for digit, chain in chains.items()}
    finger = max(_path(heads[name]) * (1.3 if len(heads[name]) > 2 else 2) for name in hand.fingers)
    root = character.index[hand.wrist]
    wrist = _wrist(character.heads[root], knuckles, heads["thumb"][0], finger, [*bases.values()])
    size = float(np.linalg.norm(knuckles - wrist)) + finger
    points, owners = character.surface.sampled(knuckles, 1.2 * size, _SPACING * size)

    flesh, tips, parts = {}, {}, parts_of(character, hand)
    free = np.ones(len(points), dtype=bool)
    for digit, chain in chains.items():
        own = np.isin(owners, [bone for bone, joint in parts.items() if joint in chain])
        near = _close_to(points[own], np.vstack([heads[digit], guessed[digit]]), size)
        flesh[digit] = points[own][near]
        is_last = np.isin(
            owners[own][near], [b for b, joint in parts.items() if joint == chain[-1]]
        )
        if (tip := tip_of_flesh(flesh[digit], is_last, heads[digit])) is not None:
            tips[digit] = tip
        free &= ~own
    flesh["palm"] = points[free & np.isin(owners, list(parts))]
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


def _close_to(points: Array, joints: Array, size: float) -> NDArray[np.bool_]:
    """Return which points are not there only because stray weights gave them to a digit."""
    return np.asarray(np.linalg.norm(points[:, None] - joints, axis=2).min(axis=1) < 0.4 * size)
