"""Reading and writing JSON documents that carry a format number."""

import csv
import io
import json
import os
import unicodedata
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..rig.capture.text import open_text
from ..rig.errors import BadValueError, FormatError, brief, check_format

FOLDER = Path(__file__).parent
LARGEST_FILE = 1_000_000
LONGEST_NAME = 120


def as_path(path: object) -> Path:
    """Return a path that a script gave, or refuse what is none."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path) or not Path(path).name:
        raise BadValueError(f"path must name a file, not {brief(path)}")
    return Path(path)


@contextmanager
def reading(path: Path, newest_format: int, fields: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    """Give a file's top-level object, and put the file's name on any bad value found in the block.

    Keys come in lower case.
    """
    try:
        document = _parse(path)
        check_format(path.name, document.get("format"), newest_format)
        for field in document.keys() - {"format", *fields}:
            raise BadValueError(f"{brief(field)} is not one of its fields: {', '.join(fields)}")
        yield document
    except BadValueError as error:
        raise FormatError(f"{path.name}: {error}") from error


def checked_name(field: str, text: object) -> str:
    """Return one line of text, in any script, without the spaces round it."""
    name = unicodedata.normalize("NFC", text).strip() if isinstance(text, str) else ""
    if (
        not name
        or len(name) > LONGEST_NAME
        or any(unicodedata.category(c) in ("Cc", "Cs") for c in name)
    ):
        raise BadValueError(
            f"'{field}' must be one line of 1 to {LONGEST_NAME} characters, not {brief(text)}"
        )
    return name


def check_free(path: Path, *, overwrite: bool) -> None:
    """Refuse to replace a file unasked."""
    if not overwrite and os.path.lexists(path):
        raise BadValueError(f"{path.name} exists. Confirm, or give overwrite=True, to replace it.")


def write_document(path: Path, document: dict[str, Any], *, overwrite: bool) -> None:
    """Write a document as UTF-8."""
    check_free(path, overwrite=overwrite)
    write_atomically(path, (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode())


def as_text(name: str) -> str:
    """Return a name for a CSV cell. A spreadsheet would run one that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name


def csv_bytes(rows: Iterable[Iterable[str]]) -> bytes:
    """Return a table as spreadsheets read it."""
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode("utf-8-sig")


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file whole, or leave it as it was."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        try:
            with temporary.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise BadValueError(f"Cannot write {path}: {error.strerror}") from error


def _parse(path: Path) -> dict[str, Any]:
    try:
        if not path.is_file():
            raise BadValueError("there is no such file")
        if path.stat().st_size > LARGEST_FILE:
            raise BadValueError(f"it is larger than {LARGEST_FILE:,} bytes")
        with open_text(path, LARGEST_FILE) as file:
            document = json.load(file, object_pairs_hook=_with_lower_keys)
    except BadValueError:
        raise
    except OSError as error:
        raise BadValueError(f"cannot read it: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise BadValueError(f"it is not valid JSON: {error}") from error
    if not isinstance(document, dict):
        raise BadValueError(f"it must hold a JSON object, not {brief(document)}")
    return document


def _with_lower_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = {}
    for key, value in pairs:
        if key.lower() in result:
            raise BadValueError(f"{brief(key)} is given twice")
        result[key.lower()] = value
    return result
