"""What a rig stores about its hands, so that it never depends on this release's defaults."""

import json
from functools import lru_cache
from typing import Any

import bpy

from ..anatomy.model import SIDES, HandModel, Side
from ..anatomy.table_format import table_from_data, table_to_data
from ..errors import FormatError, check_format
from .scene import armature_of

FORMAT = 1
_PROPERTY = "natural_hand"


def write_record(armature: bpy.types.Armature, model: HandModel) -> None:
    """Store a hand's tables on its armature."""
    if armature.get(_PROPERTY) is None:
        armature[_PROPERTY] = {}
    armature[_PROPERTY][model.side] = _text(model)


@lru_cache(maxsize=32)
def _text(model: HandModel) -> str:
    return json.dumps(
        {"format": FORMAT, "table": table_to_data(model.table)}, separators=(",", ":")
    )


def recorded_sides(rig: bpy.types.Object) -> list[Side]:
    """Return the sides on which an object has a hand."""
    records: Any = rig.data.get(_PROPERTY) if isinstance(rig.data, bpy.types.Armature) else None
    return [side for side in SIDES if hasattr(records, "keys") and side in records]


def read_record(rig: bpy.types.Object, side: Side) -> HandModel:
    """Return the model of one of the rig's ``recorded_sides``."""
    try:
        return _parse(str(armature_of(rig)[_PROPERTY][side]), side)
    except FormatError as error:
        raise FormatError(f"Cannot read the hand of '{rig.name}': {error}") from error


@lru_cache(maxsize=32)
def _parse(text: str, side: Side) -> HandModel:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FormatError("its stored tables are damaged") from error
    check_format("the rig", record.get("format") if isinstance(record, dict) else None, FORMAT)
    return HandModel(table_from_data(record.get("table")), side)
