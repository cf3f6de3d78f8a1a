"""Turning a file's bytes into text, for every reader."""

from pathlib import Path
from typing import TextIO

from charset_normalizer import CharsetMatch, from_bytes

from ..errors import BadValueError

_PLAIN = ["utf_8", "cp1252", "latin_1"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
"""A table of numbers has too few letters to tell more code pages apart: "Tür" passes for Big5."""
_SAMPLE = 65_536
_JUDGED = 64
"""The letters by which the library orders its matches. All of the sample must decode."""
_ANY_CHAOS = 99.0
"""Numbers and punctuation are no prose, and must not count against an encoding."""


def open_text(path: Path, sample: int = _SAMPLE) -> TextIO:
    """Open a file in the encoding of its first ``sample`` bytes, a multiple of four."""
    with path.open("rb") as file:
        start = file.read(sample)
    if len(start) == sample:
        while start[-1:] > b"\x7f":  # The sample must not end inside a character.
            start = start[:-4]
    matches = from_bytes(
        start, cp_isolation=_PLAIN + _WIDE, threshold=_ANY_CHAOS, steps=1, chunk_size=_JUDGED
    )
    if not matches:
        raise BadValueError("it is not text. Save it as UTF-8.")
    encoding = min(matches, key=_rank).encoding
    return path.open(
        encoding="utf_8_sig" if encoding == "utf_8" else encoding, errors="replace", newline=""
    )


def _rank(match: CharsetMatch) -> tuple[bool, int]:
    """The library's own order goes by prose, and reads a "€" in sound UTF-8 as three letters."""
    is_plain = match.encoding in _PLAIN
    return "\0" in str(match)[:16], _PLAIN.index(match.encoding) if is_plain else len(_PLAIN)
