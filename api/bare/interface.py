"""What operators, panels and the command ask about bare hands, beyond ``rig_hands``. Internal."""

import bpy

from ...rig.blender.bare import bones, markers
from ...rig.blender.character.lookup import character_of
from ..hand.create import armatures_behind
from .corrections import flip_markers, hide_markers, marking, mirror_markers
from .finding import FusedFingersError
from .rigging import rigging
from .subject import Subject, subject_of

__all__ = [
    "FusedFingersError",
    "Subject",
    "flip_markers",
    "hide_markers",
    "is_rigged",
    "marking",
    "may_concern",
    "mirror_markers",
    "palm_doubt",
    "rigging",
    "subject_of",
]


def may_concern(obj: bpy.types.Object | None) -> bool:
    """Whether an object may have markers, or bones of Rig Hand. A panel may ask as it draws."""
    rigs = (character_of(each) or each for each in armatures_behind(obj)) if obj else ()
    return markers.any_shown() or any(map(bones.is_rigged, rigs))


def is_rigged(subject: Subject) -> bool:
    """Whether Rig Hand has given some meshes bones."""
    return bones.is_rigged(subject.rig)


def palm_doubt(subject: Subject) -> str:
    """Return the sentence which says that the side of a palm is a guess, if it is."""
    return next((each.doubt for each in bones.read_hands(subject.rig).values() if each.doubt), "")
