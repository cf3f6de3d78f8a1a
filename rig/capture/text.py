"""Opening text in whatever encoding it was saved."""

import codecs
from pathlib import Path
from typing import TextIO

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def open_text(path: Path) -> TextIO:
    """Open a file. Only numbers and English words matter, so other bytes may be anything."""
    with path.open("rb") as file:
        start = file.read(400)
    encoding = next((name for mark, name in _MARKS.items() if start.startswith(mark)), "utf-8-sig")
    if encoding == "utf-8-sig" and start.count(0) > len(start) / 4:
        encoding = "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    return path.open(encoding=encoding, errors="replace", newline="")
