"""Which of a character's bones make a hand. docs/formats.md describes the plain form."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from math import degrees, radians
from typing import Any, TypeAlias

from ...errors import BadValueError, brief, finite, unknown
from ..hand.model import DIGITS, SIDES, Side

_ROLLS = ("thumb_roll", "palm_roll")
_FIELDS = ("wrist", *DIGITS, "metacarpals", *_ROLLS)


@dataclass(frozen=True)
class HandMap:
    """The bones of one hand, by name."""

    wrist: str
    """The bone that carries the hand. It may be a forearm."""
    digits: Mapping[str, tuple[str, ...]]
    """Two or three bones each: a finger's from its knuckle, and the thumb's from its base."""
    metacarpals: Mapping[str, str] = field(default_factory=dict)
    thumb_roll: float = 0.0
    """Turns the way that the thumb bends towards the fingers' pads."""
    palm_roll: float = 0.0
    """Turns the way that the fingers bend towards the thumb."""

    @property
    def fingers(self) -> list[str]:
        """The digits that are not the thumb, from the index on."""
        return [name for name in DIGITS[1:] if name in self.digits]

    @property
    def bones(self) -> list[str]:
        """Every bone but the wrist."""
        return [*self.metacarpals.values(), *(b for chain in self.digits.values() for b in chain)]

    def renamed(self, names: Mapping[str, str]) -> "HandMap":
        """Return the map with some bones under new names."""
        return replace(
            self,
            wrist=names.get(self.wrist, self.wrist),
            digits={k: tuple(names.get(b, b) for b in chain) for k, chain in self.digits.items()},
            metacarpals={finger: names.get(b, b) for finger, b in self.metacarpals.items()},
        )


BoneMap: TypeAlias = dict[Side, HandMap]


def map_to_data(bone_map: BoneMap) -> dict[str, dict[str, Any]]:
    """Return a map as dictionaries, lists and strings, with angles in degrees."""
    return {
        side: {
            "wrist": hand.wrist,
            **{digit: list(hand.digits[digit]) for digit in DIGITS if digit in hand.digits},
            "metacarpals": dict(hand.metacarpals),
            **{roll: round(degrees(getattr(hand, roll)), 4) for roll in _ROLLS},
        }
        for side, hand in sorted(bone_map.items())
    }


def map_from_data(data: object) -> BoneMap:
    """Return the map that ``data`` holds, or name the field at fault."""
    if not isinstance(data, Mapping) or not data:
        raise BadValueError(f"A bone map needs a hand under 'L' or 'R', not {brief(data)}")
    hands = {str(side).upper(): hand for side, hand in data.items()}
    for side in hands.keys() - set(SIDES):
        raise unknown("side", side, SIDES)
    bone_map = {side: _hand(side, hands[side]) for side in SIDES if side in hands}
    wrists = {hand.wrist for hand in bone_map.values()}
    used = [*wrists, *(bone for hand in bone_map.values() for bone in hand.bones)]
    for bone in used:
        if used.count(bone) > 1:
            raise BadValueError(f"The bone map uses {brief(bone)} twice")
    return bone_map


def check_bones_exist(bone_map: BoneMap, names: Collection[str]) -> None:
    """Refuse a map that names a bone which the character lacks."""
    for hand in bone_map.values():
        for bone in (hand.wrist, *hand.bones):
            if bone not in names:
                raise BadValueError(
                    f"The bone map names {brief(bone)}, which the armature lacks. Correct the map."
                )


def _hand(side: str, data: object) -> HandMap:
    if not isinstance(data, Mapping):
        raise BadValueError(f"{side} must hold a wrist and digits, not {brief(data)}")
    for name in data.keys() - set(_FIELDS):
        raise unknown(f"field of {side}", name, _FIELDS)
    digits = {}
    for digit in (digit for digit in DIGITS if data.get(digit) not in (None, [], ())):
        chain = data[digit]
        if not isinstance(chain, list | tuple) or len(chain) not in (2, 3):
            raise BadValueError(f"{side}.{digit} needs two or three bones, not {brief(chain)}")
        digits[digit] = tuple(_name(f"{side}.{digit}", bone) for bone in chain)
    if "thumb" not in digits or len(digits) < 2:
        raise BadValueError(f"{side} needs a thumb and at least one finger")
    metacarpals = data.get("metacarpals", {})
    if not isinstance(metacarpals, Mapping) or metacarpals.keys() - (digits.keys() - {"thumb"}):
        raise BadValueError(
            f"{side}.metacarpals must map the hand's fingers to bones, not {brief(metacarpals)}"
        )
    return HandMap(
        _name(f"{side}.wrist", data.get("wrist")),
        digits,
        {finger: _name(f"{side}.metacarpals", bone) for finger, bone in metacarpals.items()},
        *(radians(finite(f"{side}.{roll}", data.get(roll, 0))) for roll in _ROLLS),
    )


def _name(where: str, name: object) -> str:
    if not isinstance(name, str) or not name:
        raise BadValueError(f"{where} needs the name of a bone, not {brief(name)}")
    return name
