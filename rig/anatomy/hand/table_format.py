"""A hand's tables as plain JSON data, and back. docs/formats.md describes the result."""

import dataclasses
import typing
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal

from ...errors import BadValueError, FormatError, brief, finite
from ...kinematics.constraints import Rule
from .model import HandModel
from .table import HandTable


def table_to_data(table: HandTable) -> object:
    """Return the tables as dictionaries, lists, strings and numbers."""
    return _encode(table)


def decode_table(data: object) -> HandTable:
    """Return the tables that ``data`` holds, having checked only the kind of each field."""
    table: HandTable = _decode(HandTable, data, "table")
    return table


def table_from_data(data: object) -> HandTable:
    """Return the tables that ``data`` holds, or name the field at fault."""
    try:
        table = decode_table(data)
        model = HandModel(table)
        model.landmarks([0.0] * len(model.mechanism.controls))
    except BadValueError as error:
        raise FormatError(str(error)) from error
    except (LookupError, ValueError) as error:
        raise FormatError(f"the table does not make a hand, at {error}") from error
    return table


def _encode(value: Any) -> object:
    if value is None or isinstance(value, float | int | str):
        return value
    if isinstance(value, tuple):
        return [_encode(item) for item in value]
    fields = {name: _encode(getattr(value, name)) for name in value.__dataclass_fields__}
    return {"kind": type(value).__name__, **fields} if isinstance(value, Rule) else fields


@cache
def _field_types(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind)


def _decode(kind: Any, data: object, where: str) -> Any:
    origin, choices = typing.get_origin(kind), typing.get_args(kind)
    if kind is float:
        return finite(where, data)
    if origin is tuple and isinstance(data, list):
        if choices[-1] is not Ellipsis and len(data) != len(choices):
            raise BadValueError(f"{where} needs {len(choices)} values, not {len(data)}")
        return tuple(_decode(choices[0], item, f"{where}[{n}]") for n, item in enumerate(data))
    if origin is UnionType:
        if NoneType in choices:
            return None if data is None else _decode(choices[0], data, where)
        for choice in choices:
            if isinstance(data, dict) and data.get("kind") == choice.__name__:
                return _decode(choice, data, where)
    elif isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(data, dict):
        types = _field_types(kind)
        for field in dataclasses.fields(kind):
            if field.name not in data and field.default is dataclasses.MISSING:
                raise BadValueError(f"{where}.{field.name} is missing")
        for name in data.keys() - {"kind", *types}:
            raise BadValueError(f"{where} has no field {brief(name)}")
        fields = {k: _decode(types[k], data[k], f"{where}.{k}") for k in types if k in data}
        try:
            return kind(**fields)
        except BadValueError as error:
            raise BadValueError(f"{where}: {error}") from error
    elif (origin is Literal and data in choices) or type(data) is kind:
        return data
    raise BadValueError(f"{where} cannot be {brief(data)}")
