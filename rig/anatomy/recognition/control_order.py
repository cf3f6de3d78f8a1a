"""Putting a rig's chosen controls in order, each after the one that was seen to carry it."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..body.table import ARM, LEG, PARENTS, kind_of
from .find_controls import Choice


def parent_among(segment: str, present: Collection[str]) -> str | None:
    """Return the nearest of some segments above one."""
    parent = PARENTS[segment]
    return parent if parent is None or parent in present else parent_among(parent, present)


def in_order(chosen: Sequence[Choice], present: Collection[str]) -> list[tuple[Choice, int]]:
    """Return each control with the place of its leader, or -1. ``present`` are the mapped segments.

    A limb's FK control that hangs on the one before it no longer moves, lest it pull a joint apart.
    """
    above = {choice: _carriers(choice, chosen) for choice in chosen}

    def depth(choice: Choice, below: frozenset[Choice] = frozenset()) -> int:
        others = (each for each in above[choice] if each not in below)
        return max((1 + depth(each, below | {choice}) for each in others), default=0)

    order, found = sorted(chosen, key=lambda c: (depth(c), list(PARENTS).index(c.segment))), []
    for number, choice in enumerate(order):
        leader = max((n for n in range(number) if order[n] in above[choice]), default=-1)
        before = (each for each in chosen if each.segment == parent_among(choice.segment, present))
        is_hung = any(each.control.places(choice.control.number) for each in before)
        is_fixed = (
            is_hung and choice.kind == "joint" and kind_of(choice.segment) in (*ARM[1:], *LEG)
        )
        found.append((replace(choice, moves=False) if is_fixed else choice, leader))
    return found


def _carriers(choice: Choice, chosen: Sequence[Choice]) -> list[Choice]:
    own, others = choice.control, [each for each in chosen if each is not choice]
    if choice.kind == "seed":  # The IK takes back whatever is done to its chain.
        return [
            each
            for each in others
            if (each.control.number in choice.parents)
            or (each.kind != "seed" and any(map(each.control.carries, choice.parents[-1:])))
        ]
    return [
        each
        for each in others
        if each.control.carries(own.number)
        or each.control.number in choice.parents
        or (
            each.segment != choice.segment
            and each.control.turned
            and each.control.places(own.number)
            and not own.places(each.control.number)
        )
    ]


def is_hinged(choice: Choice, leader: Choice) -> bool:
    """Whether a control keeps its rotation when its leader turns."""
    turned = leader.control.turned
    return bool(choice.kind != "seed" and turned and turned.turns[choice.control.number] < 0.5)
