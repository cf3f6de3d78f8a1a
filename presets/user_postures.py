"""The shipped postures together with the user's own, which are files in one folder."""

import hashlib
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from ..rig.errors import BadValueError, FormatError, unknown
from ..rig.skin.hand.thumbnail import portrait_png
from . import shipped_postures
from .documents import write_atomically
from .posture_file import Posture, read_posture, write_posture
from .posture_marks import PostureMarks, stamp_of


def key_of(name: str) -> str:
    """Return what two spellings of one name have in common."""
    return unicodedata.normalize("NFC", name).strip().casefold()


class PostureLibrary:
    """Every posture. A file that cannot be read is left out, and noted in ``problems``."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.postures: dict[str, Posture] = {}
        self.problems: list[str] = []
        self.marks = PostureMarks(folder.with_name("posture_marks.json"))
        self._words: list[tuple[Posture, str, str]] = []
        self._files: dict[Path, tuple[object, Posture | str]] = {}
        self._stamp: object = ()

    def refresh(self, *, thorough: bool = True) -> "PostureLibrary":
        """Read what has changed. Unless ``thorough``, only look if a file has come or gone."""
        stamp = stamp_of(self.folder)
        if not thorough and stamp == self._stamp:
            return self
        self._stamp, known, self._files = stamp, self._files, {}
        self.postures = {
            key_of(name): posture for name, posture in shipped_postures.postures().items()
        }
        self.problems, self._words, own = [], [], []
        for path in sorted(
            path for path in self.folder.glob("[!.]*") if path.suffix.lower() == ".json"
        ):
            stamp = stamp_of(path)
            self._files[path] = (
                known[path] if path in known and known[path][0] == stamp else (stamp, _read(path))
            )
            entry = self._files[path][1]
            if isinstance(entry, str):
                self.problems.append(entry)
            else:
                own.append(entry)
        for posture in sorted(own, key=lambda each: key_of(each.name)):
            if (
                self.postures.setdefault(key_of(posture.name), posture) is not posture
                and posture.file
            ):
                self.problems.append(f"{posture.file.name}: the name '{posture.name}' is taken")
        return self

    def find(self, name: object) -> Posture:
        """Return a posture, whatever the case of its name, or list the valid names."""
        if isinstance(name, str) and key_of(name) in self.postures:
            return self.postures[key_of(name)]
        raise unknown("posture", name, (posture.name for posture in self.postures.values()))

    def search(self, text: str) -> list[Posture]:
        """Return the postures that have every word of a text: in their names first, then at all."""
        if not self._words:
            for key, each in self.postures.items():
                names = f"{key} {key_of(each.label)}"
                self._words.append((each, names, f"{names} {key_of(each.description)}"))
        found, words = self._words, key_of(text).split()
        for word in words:
            found = [each for each in found if word in each[2]]
        if words:
            whole = " ".join(words)
            found.sort(key=lambda each: (key_of(each[0].label) != whole, whole not in each[1]))
        return [each[0] for each in found]

    def file_of(self, name: object) -> Path:
        """Return the file of one of the user's own postures."""
        posture = self.find(name)
        if posture.file is None:
            raise BadValueError(f"'{posture.name}' ships with Natural Hand, and cannot be changed")
        return posture.file

    def save(self, posture: Posture, *, overwrite: bool, file: Path | None = None) -> None:
        """Store a posture with a thumbnail, in ``file`` or in one that is named by a hash."""
        existing = self.postures.get(key_of(posture.name))
        if existing and (file is None or existing.file != file):
            file = self.file_of(existing.name)
            if not overwrite:
                raise BadValueError(
                    f"A posture named '{existing.name}' exists. Confirm, or give overwrite=True."
                )
        file = file or self._new_file(posture.name)
        earlier = [key for key, each in self.postures.items() if each.file == file]
        picture = portrait_png(posture.pose)
        _on_disk(lambda: self.folder.mkdir(parents=True, exist_ok=True))
        write_posture(file, posture, overwrite=True)
        write_atomically(file.with_suffix(".png"), picture)
        for key in earlier:
            self.marks.follow(key, key_of(posture.name))
        self._files.pop(file, None)
        self.refresh()

    def delete(self, name: str) -> None:
        """Remove one of the user's own postures."""
        file = self.file_of(name)
        _on_disk(file.unlink)
        _on_disk(lambda: file.with_suffix(".png").unlink(missing_ok=True))
        self.marks.follow(key_of(name), None)
        self.refresh()

    def draw_missing_thumbnails(self) -> None:
        """Draw thumbnails for files that were put in the folder by hand."""
        for posture in self.postures.values():
            if posture.file and posture.thumbnail and not posture.thumbnail.exists():
                write_atomically(posture.thumbnail, portrait_png(posture.pose))

    def _new_file(self, name: str) -> Path:
        """A name never becomes a path. A renamed posture keeps its file, so a hash may be taken."""
        while True:
            name = hashlib.sha256(name.encode()).hexdigest()[:16]
            if not (self.folder / f"{name}.json").exists():
                return self.folder / f"{name}.json"


@cache
def library_in(folder: Path) -> PostureLibrary:
    """Return the one shelf of a folder."""
    return PostureLibrary(folder)


def _read(path: Path) -> Posture | str:
    try:
        return replace(read_posture(path), file=path, thumbnail=path.with_suffix(".png"))
    except FormatError as error:
        return str(error)


def _on_disk(action: Callable[[], None]) -> None:
    try:
        action()
    except OSError as error:
        raise BadValueError(f"Cannot change {error.filename}: {error.strerror}") from error
