"""Reading a JSON document that carries a format number."""

import json
from math import radians
from pathlib import Path
from typing import Any

from ..rig.anatomy.pose import checked_values
from ..rig.errors import BadValueError, FormatError, brief, check_format

FOLDER = Path(__file__).parent


def read_document(path: Path, newest_format: int) -> dict[str, Any]:
    """Return a file's top-level object. UTF-8, UTF-16 and UTF-32 all read, marked or not."""
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise FormatError(f"Cannot read {path.name}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise FormatError(f"{path.name} is not valid JSON: {error}") from error
    if not isinstance(document, dict):
        raise FormatError(f"{path.name} must hold a JSON object, not {brief(document)}")
    check_format(path.name, document.get("format"), newest_format)
    return document


def read_degrees(path: Path, degrees: object) -> dict[str, float]:
    """Return the controls of a ``degrees`` field, in radians."""
    if not isinstance(degrees, dict):
        raise FormatError(
            f"{path.name}: 'degrees' must map controls to angles, not {brief(degrees)}"
        )
    try:
        return {name: radians(value) for name, value in checked_values(degrees).items()}
    except BadValueError as error:
        raise FormatError(f"{path.name}, in 'degrees': {error}") from error
