"""The user's favourite and recent postures, which one small file keeps between sessions."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..rig.errors import BadValueError, FormatError
from .documents import reading, write_document

FORMAT = 1
MOST_RECENT = 12
_FIELDS = ("favourites", "recent")


class PostureMarks:
    """Two lists of postures' keys, the most recent first. A damaged file counts as none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.favourites: tuple[str, ...] = ()
        self.recent: tuple[str, ...] = ()
        self._stamp: object = None

    def refresh(self) -> "PostureMarks":
        """Read the file if it has changed, as it does when another Blender is open."""
        stamp = stamp_of(self.path)
        if stamp != self._stamp:
            self._stamp, self.favourites, self.recent = stamp, (), ()
            with suppress(FormatError), reading(self.path, FORMAT, _FIELDS) as document:
                self.favourites, self.recent = (_keys(document.get(name)) for name in _FIELDS)
        return self

    def set_favourite(self, key: str, is_favourite: bool) -> None:
        """Add a posture to the favourites, or take it out."""
        others = [each for each in self.refresh().favourites if each != key]
        self._write([*others, *[key] * is_favourite], self.recent)

    def note_use(self, key: str) -> None:
        """Make a posture the most recent. A folder that cannot be written must not stop posing."""
        recent = tuple(dict.fromkeys((key, *self.refresh().recent)))[:MOST_RECENT]
        try:
            self._write(self.favourites, recent)
        except BadValueError:
            self.recent = recent

    def follow(self, key: str, new_key: str | None) -> None:
        """Keep the marks of a posture that was renamed, or drop those of one that was deleted."""
        self.refresh()
        favourites, recent = (
            filter(None, (new_key if each == key else each for each in keys))
            for keys in (self.favourites, self.recent)
        )
        with suppress(BadValueError):
            self._write(favourites, recent)

    def _write(self, favourites: Iterable[str], recent: Iterable[str]) -> None:
        lists = tuple(favourites), tuple(recent)
        if lists != (self.favourites, self.recent):
            with suppress(OSError):  # The write then fails, and names the cause.
                self.path.parent.mkdir(parents=True, exist_ok=True)
            document = {"format": FORMAT, **dict(zip(_FIELDS, lists, strict=True))}
            write_document(self.path, document, overwrite=True)
            self.refresh()


def _keys(entry: object) -> tuple[str, ...]:
    names = entry if isinstance(entry, list) else ()
    return tuple(dict.fromkeys(each for each in names if isinstance(each, str)))


def stamp_of(path: Path) -> object:
    """Return what changes when a file or a folder does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
