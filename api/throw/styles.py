"""The styles of throwing, shipped and learned."""

import hashlib
import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...presets.documents import as_path, checked_name
from ...presets.throw_file import read_style, shipped_styles, write_style
from ...presets.user_postures import key_of
from ...rig.anatomy.body.model import BodyModel
from ...rig.blender.animation import fcurves
from ...rig.blender.animation.clips import playing_curves
from ...rig.blender.animation.sampling import evaluated_at
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.body.record import read_body
from ...rig.blender.scene import frames_per_second
from ...rig.errors import BadValueError, FormatError, ThrowError, brief, finite, positive, unknown
from ...rig.kinematics.transforms import Array
from ...rig.motion.throw.learning import halves_of, take_of
from ...rig.motion.throw.style import POINTS, Half, Style
from ..library.postures import FilePath, own_folder

CUTOFF = 20.0
"""In hertz. The paper's 10 would cut 2 cm off the whip of a pitch."""
_MOST_FRAMES = 20_000
_CHAIN = 2.0
"""The metres of leg, trunk and arm, whose errors add up at the wrist."""


def throw_styles(half: str = "upper") -> list[str]:
    """Return the names that ``Body.throw`` takes for its "upper" or its "lower" half."""
    if not isinstance(half, str) or half.lower() not in POINTS:
        raise unknown("half", half, POINTS)
    return [each.name for each in styles() if half.lower() in each.halves]


def styles() -> list[Style]:
    """Return the shipped styles, then those of the user's that can be read. Internal.

    One of theirs takes the place of a toss of the same name, which the first release left free.
    """
    own = [each for each in _own().values() if isinstance(each, Style)]
    taken = {key_of(each.name) for each in own}
    return [*(s for s in shipped_styles() if not (s.is_toss and key_of(s.name) in taken)), *own]


def _style_named(given: object) -> Style | None:
    is_name = isinstance(given, str)
    style = next((s for s in styles() if is_name and key_of(s.name) == key_of(str(given))), None)
    if style is None and (isinstance(given, os.PathLike) or str(given).lower().endswith(".json")):
        style = read_style(as_path(given))
    return style


def has_half(given: object, kind: str) -> bool:
    """Whether a style has its upper or its lower half. Internal."""
    style = _style_named(given)
    return style is not None and kind in style.halves


def half_named(kind: str, given: object) -> Half:
    """Return a half of a style by its name, or from its file. Internal."""
    style = _style_named(given)
    if style is None or kind not in style.halves:
        problems = [f" {each}" for each in _own().values() if isinstance(each, str)]
        raise BadValueError(
            f"{unknown(f'{kind} style', given, throw_styles(kind))}.{''.join(problems)}"
        )
    return style.halves[kind]


def learn_throw(
    name: str,
    takes: Iterable[Any],
    *,
    error: float = 0.01,
    cutoff: float = CUTOFF,
    path: FilePath | None = None,
    overwrite: bool = False,
) -> Path:
    """Learn both halves of a style from animated bodies, and return the file that has it.

    A take is a ``Body``, or a pair of one and its first and last frame. The wrist stays within
    ``error`` metres of the mean of the takes, once they are filtered at ``cutoff`` hertz. Without a
    ``path`` the style joins the user's own.
    """
    name, file = checked_name("name", name), None if path is None else as_path(path)
    if not 0.001 <= finite("error", error) <= 0.1:
        raise BadValueError(f"error must be from 0.001 to 0.1 m, not {error:g}")
    if positive("cutoff", cutoff) < 2:
        raise BadValueError(f"cutoff must be at least 2 Hz, not {cutoff:g}")
    if key_of(name) in (key_of(each.name) for each in shipped_styles() if not each.is_toss):
        raise BadValueError(f"'{name}' ships with Natural Hand. Choose another name.")
    listed = list(takes) if isinstance(takes, Iterable) else [takes]
    pairs = [
        each if isinstance(each, tuple) and len(each) == 2 else (each, None) for each in listed
    ]
    if not pairs or not all(hasattr(body, "throw") for body, _ in pairs):
        raise BadValueError(
            f"takes must be bodies, each perhaps with its frames, not {brief(takes)}"
        )
    found = [take_of(*captured_motions(*each), cutoff) for each in pairs]
    source = f"Learned from {', '.join(body.rig.name for body, _ in pairs)}"
    style = Style(name, source, source, halves_of(found, error / _CHAIN / 2))
    if file is None:
        file = _file_for(name, overwrite)
    write_style(file, style, overwrite=overwrite)
    return file


def captured_motions(body: Any, frames: Iterable[float] | None) -> tuple[BodyModel, Array, float]:
    """Return a body's model, its motions along the world's axes, and their rate. Internal."""
    rig, scene = body.rig, bpy.context.scene
    ends = np.array([curve.range() for curve in playing_curves(rig)]).reshape(-1)
    if not len(ends):
        raise ThrowError(f"'{rig.name}' has no animation to learn from")
    if frames is None:
        is_active = rig.animation_data.action is not None
        frames = (ends.min(), ends.max()) if is_active else (scene.frame_start, scene.frame_end)
    times = fcurves.frame_range(frames, 1.0)
    if not 8 <= len(times) <= _MOST_FRAMES:
        raise BadValueError(f"A take must have 8 to {_MOST_FRAMES:,} frames, not {len(times):,}")
    poser, motions = BodyPoser(read_body(rig)), []
    for evaluated in evaluated_at(rig, times):
        poser = poser.showing(evaluated)
        to_world = poser.to_world()
        to_world[:3] /= np.linalg.norm(to_world[:3, 0])
        motions.append(to_world @ poser.motions())
    return poser.body.model, np.array(motions), frames_per_second()


def _file_for(name: str, overwrite: bool) -> Path:
    """A name never becomes a path."""
    for path, each in _own().items():
        if isinstance(each, Style) and key_of(each.name) == key_of(name):
            if not overwrite:
                raise BadValueError(
                    f"A style named '{name}' exists. Confirm, or give overwrite=True."
                )
            return path
    try:
        own_folder("throws").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadValueError(f"Cannot make {error.filename}: {error.strerror}") from error
    return own_folder("throws") / f"{hashlib.sha256(key_of(name).encode()).hexdigest()[:16]}.json"


def _own() -> dict[Path, Style | str]:
    """Return the style in each of the user's files, or what is wrong with it."""
    paths = [each for each in sorted(own_folder("throws").glob("[!.]*.json")) if each.is_file()]
    return {path: _read(path, path.stat().st_mtime_ns, path.stat().st_ino) for path in paths}


@lru_cache(maxsize=256)
def _read(path: Path, *stamp: int) -> Style | str:
    try:
        return read_style(path)
    except FormatError as error:
        return str(error)
