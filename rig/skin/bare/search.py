"""Searching a mesh of any size for hands.

The mesh may be a hand, an arm or a whole body, and nothing says how large its hands are. So its
extremities are looked at through balls of several sizes, and what passes for a hand is then read
again through a ball that just fits it.
"""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from ...kinematics.transforms import Array
from ...work import Work
from .graph import Graph, Surface, graph_of
from .joints import HandJoints
from .loose_parts import joined
from .mitten import blade_at
from .tubes import tips_of
from .views import SURE, Found, Lookalike, View, hand_in, view_of

_PATCHES = 7000
"""How many squares of the graph's spacing cover the whole mesh."""
_EXTREMITIES, _FEWER = 14, 7
"""How many are looked at through the first ball, and through the others."""
_BALLS = 0.12, 0.055, 0.27, 0.6
"""Their radii against the mesh's length, with the likeliest first: a person's hand is 0.08."""
_STEPS = 36
"""Spacings in the radius of such a ball."""
_WITHIN_CLICK = 2.5
"""How far a hand may be from the point that chooses it, in its own lengths."""


@dataclass
class Findings:
    """The hands of a mesh, with the best first, and what else was seen."""

    is_meant: bool
    """Whether it is clear what is meant for a hand: the user chose it, or there is no more."""
    hands: list[Found] = field(default_factory=list)
    lookalikes: Counter[Lookalike] = field(default_factory=Counter)

    @property
    def clear(self) -> list[Found]:
        """The hands whose fingers are not fused."""
        return [each for each in self.hands if not each.is_fused]

    @property
    def lookalike(self) -> Lookalike | None:
        """What was seen most in place of a hand. A body's feet say nothing about its hands."""
        seen = [name for name, _ in self.lookalikes.most_common()]
        return next((each for each in seen if each == "FIST" or self.is_meant), None)

    def add(self, found: Found) -> None:
        """Keep a hand, unless there is a better one in its place. What ends in a hand is an arm."""
        if any(each.is_part_of(found) for each in self.clear):
            return
        same = [each for each in self.hands if each.is_at(found) or found.is_at(each)]
        if all(found.score > each.score or found.is_part_of(each) for each in same):
            self.hands = [found, *(each for each in self.hands if each not in same)]


def search(surface: Surface, near: Array | None = None) -> Work[Findings]:
    """Find a mesh's hands, or the one at a point."""
    plain = _whole(surface)
    whole = joined(plain)
    largest = whole.shells == np.bincount(whole.shells, whole.areas).argmax()
    start = int(largest.argmax()) if near is None else whole.nearest(near)
    tips = tips_of(whole, start, _EXTREMITIES)
    reach = whole.distances(tips[0])
    size, places = float(reach[np.isfinite(reach)].max()), whole.points[tips]
    if near is not None:
        places = np.vstack([places, whole.points[start]])
        apart = np.linalg.norm(places - near, axis=1)
        places = places[np.argsort(apart)[: np.count_nonzero(apart < 0.3 * size)]]
    is_limb = len(whole.peaks(reach, 0.15 * size)) < 3
    findings = Findings(is_meant=is_limb or near is not None)

    def look(view: View | None) -> None:
        seen = view and hand_in(surface, view, is_meant=findings.is_meant)
        if isinstance(seen, str):
            findings.lookalikes[seen] += 1
        elif seen and (near is None or seen.apart(near) < _WITHIN_CLICK):
            findings.add(seen)

    look(view_of(plain, whole.points[start]))
    for number, share in enumerate(_BALLS[::-1] if is_limb else _BALLS):
        tried: list[Array] = []
        for count, place in enumerate(places[: _FEWER if number else None]):
            yield (number + count / len(places)) / len(_BALLS)
            is_seen = any(np.linalg.norm(place - each) < 0.4 * share * size for each in tried)
            # Anything but five digits may be limbs, which a smaller ball shows to have hands.
            settled = [
                h
                for h in findings.clear
                if len(h.joints.digits) == 5 or share > 0.2 or h.joints.shape.length < 0.2 * size
            ]
            if not is_seen and all(each.apart(place) > 0.7 for each in settled):
                tried.append(place)
                look(view_of(_ball(surface, place, share * size), place))
        is_most = any(h.score >= 1 and h.joints.shape.length > 0.4 * size for h in findings.hands)
        if len(findings.clear) >= (2 if near is None else 1) or (is_most and is_limb):
            break
    if (
        findings.lookalike and findings.is_meant
    ):  # Parts of a fist or a foot can pass for a lesser hand.
        findings.hands = [each for each in findings.clear if len(each.joints.digits) == 5]
    findings.hands.sort(key=lambda each: -each.score if near is None else each.apart(near))
    del findings.hands[2 if near is None else 1 :]
    return findings


def guess_at(surface: Surface, near: Array) -> HandJoints:
    """Return a hand that is laid on the extremity at a point, whatever that looks like."""
    whole = joined(_whole(surface))
    start = whole.nearest(near)
    tips = tips_of(whole, start, _EXTREMITIES)
    return blade_at(whole, tips[int(whole.distances(start)[tips].argmin())]).joints()


def sided(hands: list[Found]) -> list[Found]:
    """Give hands their sides. Two are a pair, which vote together, unless both are sure."""
    votes = [each.rightness for each in hands]
    if len(hands) == 2 and (votes[0] * votes[1] <= 0 or min(map(abs, votes)) < 2 * SURE):
        votes = [votes[0] - votes[1] or 1e-9, votes[1] - votes[0] or -1e-9]
    return [
        replace(each, joints=replace(each.joints, side="R" if vote >= 0 else "L"), rightness=vote)
        for each, vote in zip(hands, votes, strict=True)
    ]


def _whole(surface: Surface) -> Graph:
    return graph_of(surface, float(np.sqrt(surface.areas.sum() / _PATCHES)))


def _ball(surface: Surface, centre: Array, radius: float) -> Graph:
    coarse = float(np.sqrt(surface.area_within(centre, radius) / _PATCHES))
    return graph_of(surface, max(radius / _STEPS, coarse), centre, radius)
