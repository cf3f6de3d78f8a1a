"""What the dialogs and the command ask about baking, exporting and files. Internal."""

from .bake import bakeable_actions
from .export import EXPORTS, clip_names
from .preparation import Preparation, prepare
from .scene_files import (
    check_output,
    keyed_span,
    named_actions,
    open_scene,
    posture_in,
    save_blend,
    scene_armature,
    scene_body,
    scene_character,
    scene_hands,
    scene_meshes,
    scene_object,
)

__all__ = [
    "EXPORTS",
    "Preparation",
    "bakeable_actions",
    "check_output",
    "clip_names",
    "keyed_span",
    "named_actions",
    "open_scene",
    "posture_in",
    "prepare",
    "save_blend",
    "scene_armature",
    "scene_body",
    "scene_character",
    "scene_hands",
    "scene_meshes",
    "scene_object",
]
