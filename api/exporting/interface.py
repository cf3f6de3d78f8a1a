"""What the Bake dialog and the command ask about baking and about files. Internal."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import bpy

from ...rig.blender.animation.fcurves import frame_range
from ..hand.handle import Hand
from . import gltf_fbx
from .bake import bake_takes, bakeable_actions
from .gltf_fbx import EXPORTS
from .scene_files import (
    check_output,
    keyed_span,
    named_actions,
    open_scene,
    posture_in,
    save_blend,
    scene_body,
    scene_character,
    scene_hands,
    scene_object,
)

__all__ = [
    "EXPORTS",
    "bake_to_file",
    "bakeable_actions",
    "check_output",
    "named_actions",
    "open_scene",
    "posture_in",
    "save_blend",
    "scene_body",
    "scene_character",
    "scene_hands",
    "scene_object",
]


def bake_to_file(
    hand: Hand,
    path: Path,
    *,
    frames: Iterable[float] | None,
    step: float,
    error: float,
    actions: Sequence[bpy.types.Action] | None,
    copy: bool,
    export: bool,
) -> None:
    """Bake a hand's rig as ``bake`` does, and save the file. By default it bakes the keyed frames.

    With ``export`` it writes one of the ``EXPORTS`` with the held props, which strips the scene.
    """
    frames = frames or (None if actions else keyed_span(hand))
    carrier, baked = bake_takes(hand.rig, frames, step, error, actions, copy=copy)
    if export:
        source = hand.character or hand.rig
        props = [] if actions else gltf_fbx.free_props(source, frame_range(frames or (), step))
        gltf_fbx.export(carrier, baked, props, path)
    else:
        save_blend(path)
