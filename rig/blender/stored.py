"""JSON text in a custom property: writing it with its format number, and reading it back."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..errors import FormatError, check_format


def dumps(number: int, fields: Mapping[str, Any]) -> str:
    """Return the text of a record of some format ``number``."""
    return json.dumps({**fields, "format": number}, separators=(",", ":"))


def loads(text: str, what: str, newest: int) -> dict[str, Any]:
    """Return a record's fields, or refuse one from a newer release. Call it within ``reading``."""
    fields: dict[str, Any] = json.loads(text)
    check_format(what, fields["format"], newest)
    return fields


@contextmanager
def reading(what: str, advice: str) -> Iterator[None]:
    """Turn any fault that the block meets in stored data into a message."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as e:
        raise FormatError(f"{what} is damaged: {e}. {advice}") from e


@contextmanager
def record(holder: Any, name: str, newest: int) -> Iterator[dict[str, Any]]:
    """Give the fields of the record in a data-block's property, for the block to check."""
    what = f"The property {name} of '{holder.name}'"
    with reading(what, "Delete it."):
        yield loads(holder[name], what, newest)
