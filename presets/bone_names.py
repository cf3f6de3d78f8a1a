"""What the words in a bone's name suggest."""

import re
from functools import cache, lru_cache
from itertools import pairwise

from .documents import FOLDER, reading

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


@cache
def _words() -> dict[str, list[str]]:
    with reading(FOLDER / "bone_names.json", 1, ("words",)) as document:
        return dict(document["words"])


@lru_cache(maxsize=4096)
def hints_of(name: str) -> frozenset[str]:
    """Return the meanings, such as "thumb" or "left", of the words in a name."""
    parts = [word.lower() for word in _WORD.findall(name)]
    found = {*parts, *map("".join, pairwise(parts))}
    return frozenset(
        meaning
        for meaning, words in _words().items()
        if any(word in (found if word.isascii() else name) for word in words)
    )
