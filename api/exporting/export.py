"""Exporting an armature's clips for game engines."""

import json
import os
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import bpy

from ...presets.documents import check_free
from ...rig.blender.animation.fcurves import frame_range
from ...rig.blender.animation.ownership import bone_in
from ...rig.blender.character import clip_switch
from ...rig.blender.character.lookup import needed_character
from ...rig.blender.exporting import overrides
from ...rig.blender.exporting.cast import Cast
from ...rig.blender.exporting.clip_list import Take, all_takes, movers_of, playing_take, take_of
from ...rig.blender.exporting.fbx import write_fbx
from ...rig.blender.exporting.gltf import write_gltf
from ...rig.blender.exporting.recording import Timing, record
from ...rig.blender.exporting.stage import staged
from ...rig.blender.hand.record import is_attached
from ...rig.blender.scene import armature_of, frames_per_second
from ...rig.blender.versions import action_curves
from ...rig.errors import (
    BadValueError,
    NaturalHandWarning,
    RigError,
    brief,
    finite,
    positive,
    unknown,
)
from ...rig.motion.node_curves import Recording
from ..hand.create import armatures_behind, rig_of
from .bake import check_ready
from .scene_files import last_words

EXPORTS = (".glb", ".gltf", ".fbx")
EVENTS_FORMAT = 1
_MOST_SHEAR = 0.001


@dataclass(frozen=True)
class Export:
    """What ``export`` wrote."""

    files: tuple[Path, ...]
    """The file that was asked for, and then those beside it."""
    clips: Mapping[str, float]
    """The seconds that each clip lasts."""
    props: Mapping[str, str | None]
    """The bone whose child each prop is, or None if it has keys of its own."""

    @property
    def summary(self) -> str:
        """How many clips and props there are, in words."""
        numbers = {"clip": len(self.clips), "prop": len(self.props)}
        return " and ".join(f"{n} {word}{'s' * (n > 1)}" for word, n in numbers.items() if n)


def export(
    armature: bpy.types.Object,
    path: str | os.PathLike[str],
    *,
    actions: Iterable[bpy.types.Action | str] | None = None,
    overwrite: bool = False,
    rate: float | None = None,
    frames: Iterable[float] | None = None,
    error: float = 0.0,
    from_zero: bool = False,
    only_deform: bool = False,
) -> Export:
    """Write an armature, its meshes, its props and its clips as .glb, .gltf or .fbx.

    ``actions`` are actions or their names, and by default all the armature's clips. Each has the
    fingers, moves and props that it plays with, and lasts until its last prop is at rest.
    ``frames`` are a first and a last frame to use instead; without ``actions``, of what plays now.
    There are ``rate`` keys a second, by default the scene's, less those that ``error`` metres
    allow to drop. Clips start at zero seconds, but a single one that is no loop keeps the scene's
    time, unless ``from_zero``. The open scene is left as it was, and no file is half written.
    """
    cast = cast_of(armature, only_deform=only_deform)
    rate = frames_per_second() if rate is None else positive("rate", rate)
    if rate > 20 * frames_per_second():
        raise BadValueError(f"rate can be at most 20 times the scene's, which {rate:g} is not")
    if finite("error", error) < 0:
        raise BadValueError(f"error cannot be negative, as {error:g} is")
    span = None if frames is None else tuple(frame_range(frames, 1.0)[[0, -1]].tolist())
    check_ready(cast.rig or cast.armature, cast.armature)
    if cast.rig:
        clip_switch.catch_up(cast.rig)
    takes = chosen_takes(cast, actions, only_playing=span is not None)
    try:
        target = _checked_path(path, overwrite)
        with ExitStack() as undo:
            folder = undo.enter_context(tempfile.TemporaryDirectory(prefix=".", dir=target.parent))
            undo.enter_context(clip_switch.paused())
            overrides.keep_poses(undo, [*movers_of(cast), *cast.objects])
            recorded = record(cast, takes, Timing(span, frames_per_second() / rate, from_zero))
            draft = Path(folder, target.with_suffix(target.suffix.lower()).name)
            _write_events(draft, recorded.clips)
            _check_free(_events_path(target), overwrite or not _events_path(draft).exists())
            with staged(cast, recorded, rate) as stage:
                shear = (write_fbx if draft.suffix == ".fbx" else write_gltf)(stage, draft, error)
            files = _deliver(draft, target)
    except OSError as failure:
        raise BadValueError(f"Cannot write {path}: {failure.strerror or failure}") from failure
    except RuntimeError as failure:
        raise BadValueError(f"Blender cannot write {path}. {last_words(failure)}") from failure
    if shear > _MOST_SHEAR:
        warnings.warn(
            f"Keys cannot hold the uneven scales of some bones, as when IK stretches a limb. The "
            f"joints are in place, but flesh 10 cm beside one may be {shear * 1000:.0f} mm off.",
            NaturalHandWarning,
            stacklevel=2,
        )
    return Export(
        files,
        {each.name: float(each.times[-1] - each.times[0]) for each in recorded.clips},
        {prop.name: bone for prop, bone in recorded.props.items()},
    )


def cast_of(armature: bpy.types.Object, *, only_deform: bool = False) -> Cast:
    """Return the cast of an armature, of one of its meshes, or of its hands. Internal."""
    found = armatures_behind(armature) if isinstance(armature, bpy.types.Object) else []
    if not found:
        name = getattr(armature, "name", None) or brief(armature)
        raise RigError(f"'{name}' is no armature, and has none. Choose a rigged character.")
    rig = rig_of(armature)
    source = found[0] if rig is None else needed_character(rig) if is_attached(rig.data) else rig
    cast = Cast(source, rig, only_deform)
    if not (armature_of(source).bones and cast.bones):
        raise RigError(f"'{source.name}' has no bones that deform")
    return cast


def clip_names(armature: bpy.types.Object) -> list[str]:
    """Return the clips that ``export`` writes by default. Internal."""
    return [each.name for each in all_takes(cast_of(armature))]


def chosen_takes(cast: Cast, actions: Any, *, only_playing: bool = False) -> list[Take]:
    """Return the takes of some actions or their names, or all. Internal."""
    playing = playing_take(cast)
    if actions is None:
        takes = [playing] if only_playing and playing else all_takes(cast)
        if not takes:
            raise BadValueError(f"'{cast.armature.name}' has no animation to export. Key it first.")
    else:
        is_listed = isinstance(actions, Iterable) and not isinstance(actions, str)
        chosen = (_take(cast, each, playing) for each in (actions if is_listed else [actions]))
        takes = list(dict.fromkeys(chosen))
        if not takes:
            raise BadValueError("Choose at least one clip")
    for name, number in Counter(each.name for each in takes).items():
        if number > 1:
            raise BadValueError(f"Two clips are called '{name}'. Rename an action.")
    return takes


def _take(cast: Cast, chosen: Any, playing: Take | None) -> Take:
    if isinstance(chosen, str):
        if playing and chosen == playing.name:
            return playing
        if chosen not in bpy.data.actions:
            raise unknown("clip", chosen, (each.name for each in all_takes(cast)))
        chosen = bpy.data.actions[chosen]
    if not isinstance(chosen, bpy.types.Action):
        raise BadValueError(f"actions must be Blender actions or their names, not {brief(chosen)}")
    take = take_of(cast, chosen)
    bones = {name for each in (cast.armature, cast.rig) if each for name in each.pose.bones.keys()}  # noqa: SIM118
    if not take.is_playing and not any(
        bone_in(c.data_path) in bones for c in action_curves(chosen)
    ):
        raise BadValueError(
            f"The action '{chosen.name}' animates no bone of '{cast.armature.name}'"
        )
    return take


def _checked_path(path: Any, overwrite: bool) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise BadValueError(f"path must be a file's path, not {brief(path)}")
    target = Path(bpy.path.abspath(os.fspath(path))).absolute()
    kind = target.suffix.lower()
    if kind not in EXPORTS:
        raise BadValueError(f"The file must end in {' or '.join(EXPORTS)}, not '{target.name}'")
    if not target.parent.is_dir():
        raise BadValueError(f"There is no folder {target.parent}")
    if ("fbx" if kind == ".fbx" else "gltf") not in dir(bpy.ops.export_scene):
        raise BadValueError(f"Enable Blender's own add-on for {kind} files in the Preferences")
    for each in (target, *[target.with_suffix(".bin")] * (kind == ".gltf")):
        _check_free(each, overwrite)
    return target


def _check_free(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise BadValueError(f"{path} is a folder")
    check_free(path, overwrite=overwrite)


def _events_path(path: Path) -> Path:
    """A .glb and a .fbx of one name each have their own."""
    return path.with_name(f"{path.stem}{path.suffix.lower()}.events.json")


def _write_events(draft: Path, clips: Sequence[Recording]) -> None:
    listed = {clip.name: [asdict(each) for each in clip.events] for clip in clips if clip.events}
    if listed:
        text = json.dumps({"format": EVENTS_FORMAT, "clips": listed}, indent=1, ensure_ascii=False)
        _events_path(draft).write_text(text + "\n", encoding="utf-8")


def _deliver(draft: Path, target: Path) -> tuple[Path, ...]:
    """Move the finished files into place, the main one last. Events of an earlier file go."""
    beside = sorted(each for each in draft.parent.iterdir() if each != draft and each.is_file())
    if _events_path(draft) not in beside and target.exists():
        _events_path(target).unlink(missing_ok=True)
    moved = [each.replace(target.with_name(each.name)) for each in beside]
    return draft.replace(target), *moved
