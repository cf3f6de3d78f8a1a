"""What a rig stores about its hands, so that it never depends on this release's defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import bpy

from ...anatomy.hand.model import SIDES, HandModel, Side
from ...anatomy.hand.table_format import table_from_data, table_to_data
from ...anatomy.recognition.hand_map import HandMap, map_from_data, map_to_data
from ...errors import FormatError, finite, vector
from ...kinematics.transforms import Vector
from .. import stored
from ..names import INSIDE, is_inside
from ..scene import armature_of

FORMAT = 1
_FORMAT_INSIDE = 2
"""Of an attachment inside a character, which an older release must not take for a rig of ours."""
_PROPERTY = "natural_hand"
_ATTACHED = "natural_hand_attached"


@dataclass(frozen=True)
class HandRig:
    """One hand in the scene: the armature that has its bones, and the tables it was built from."""

    rig: bpy.types.Object
    model: HandModel


@dataclass(frozen=True)
class Attachment:
    """How one hand sits on a character."""

    hand: HandMap
    driven: Mapping[str, str]
    """The character's bone that each socket drives."""
    tips: Mapping[str, Vector]
    """The end of each digit at rest, in the armature's space."""
    had_animation_data: bool
    rest: Mapping[str, float] = field(default_factory=dict)
    """The controls' values at which the character's fingers are at rest. Version 0.1 has none."""
    is_underlay: bool = False
    """Whether the character's own finger controls add to our pose, and are not replaced by it."""
    warnings: tuple[str, ...] = ()
    """What was left out, or did not follow a pose, when the hand was attached."""


def write_record(armature: bpy.types.Armature, model: HandModel) -> None:
    """Store a hand's tables on its armature."""
    _store(armature, _PROPERTY, model.side, _text(model))


def write_attachment(armature: bpy.types.Armature, side: Side, attachment: Attachment) -> None:
    """Store how a hand sits on its character."""
    record = {
        "hand": map_to_data({side: attachment.hand})[side],
        "driven": attachment.driven,
        "tips": attachment.tips,
        "had_animation_data": attachment.had_animation_data,
        "rest": attachment.rest,
        "underlay": attachment.is_underlay,
        "warnings": attachment.warnings,
    }
    number = _FORMAT_INSIDE if is_inside(armature) else FORMAT
    _store(armature, _ATTACHED, side, stored.dumps(number, record))


def clear_records(armature: bpy.types.Armature) -> None:
    """Forget an armature's hands."""
    for name in (_PROPERTY, _ATTACHED, INSIDE):
        armature.pop(name, None)


def _store(armature: bpy.types.Armature, name: str, side: Side, text: str) -> None:
    if armature.get(name) is None:
        armature[name] = {}
    armature[name][side] = text


@lru_cache(maxsize=32)
def _text(model: HandModel) -> str:
    record = {"mirrored": model.mirrored, "table": table_to_data(model.table)}
    return stored.dumps(FORMAT, record)


def recorded_sides(rig: bpy.types.Object) -> list[Side]:
    """Return the sides on which an object has a hand."""
    records: Any = rig.data.get(_PROPERTY) if isinstance(rig.data, bpy.types.Armature) else None
    return [side for side in SIDES if hasattr(records, "keys") and side in records]


def is_attached(data: bpy.types.ID | None) -> bool:
    """Whether an object's data is an armature whose hands drive a character."""
    return isinstance(data, bpy.types.Armature) and data.get(_ATTACHED) is not None


def read_record(rig: bpy.types.Object, side: Side) -> HandModel:
    """Return the model of one of the rig's ``recorded_sides``."""
    try:
        with stored.reading("its table", "Undo, or add a new hand."):
            return _parse(str(armature_of(rig)[_PROPERTY][side]), side)
    except FormatError as error:
        raise FormatError(f"Cannot read the hand of '{rig.name}': {error}") from error


def read_attachment(rig: bpy.types.Object, side: Side) -> Attachment:
    """Return how one of an attached rig's hands sits on its character."""
    with stored.reading(f"The bone map that '{rig.name}' stores", "Attach the hands again."):
        return _parse_attachment(str(armature_of(rig)[_ATTACHED][side]), side)


@lru_cache(maxsize=32)
def _parse(text: str, side: Side) -> HandModel:
    record = stored.loads(text, "the rig", FORMAT)
    return HandModel(table_from_data(record.get("table")), side, bool(record.get("mirrored")))


@lru_cache(maxsize=32)
def _parse_attachment(text: str, side: Side) -> Attachment:
    record = stored.loads(text, "the rig", _FORMAT_INSIDE)
    hand = map_from_data({side: record["hand"]})[side]
    return Attachment(
        hand,
        {str(socket): str(bone) for socket, bone in record["driven"].items()},
        {digit: vector(digit, record["tips"][digit]) for digit in hand.digits},
        bool(record["had_animation_data"]),
        {str(name): finite(name, value) for name, value in record.get("rest", {}).items()},
        bool(record.get("underlay")),
        tuple(map(str, record.get("warnings", ()))),
    )
