"""Correcting the joints of a bare hand with markers."""

from collections.abc import Sequence

import bpy
import numpy as np

from ...rig.anatomy.hand.model import Side
from ...rig.anatomy.recognition.left_out import SIDE_WORDS
from ...rig.blender.bare import markers
from ...rig.errors import BadValueError, RigError, brief, vector
from ...rig.skin.bare.joints import HandJoints, with_fingers
from ...rig.skin.bare.search import guess_at
from ...rig.skin.bare.symmetry import mirrored
from ...rig.work import Work, finish
from .finding import NoHandError, known, searching
from .subject import Objects, Subject, subject_of

Markers = dict[str, dict[str, bpy.types.Object]]


def mark_hands(
    objects: Objects, *, near: Sequence[float] | None = None, digits: int | None = None
) -> Markers:
    """Show the joints of some meshes' hands as beads. Return those by side and by name.

    They start at the bones, or else where the joints are found or guessed. With ``near``, a point
    of the world, they are laid on whatever is there. ``digits`` is from 2 to 5, with the thumb.
    Move them, and call ``rig_hands``.
    """
    return finish(marking(objects, near=near, digits=digits))


def marking(
    objects: Objects, *, near: Sequence[float] | None = None, digits: int | None = None
) -> Work[Markers]:
    """Do the work of ``mark_hands``. Only its last step changes the scene."""
    if digits is not None and (not isinstance(digits, int) or not 2 <= digits <= 5):
        raise BadValueError(f"digits must be from 2 to 5, not {brief(digits)}")
    point, subject = None if near is None else np.array(vector("near", near)), subject_of(objects)
    subject.check_editable()
    proposals = known(subject)
    hands = {side: each.joints for side, each in proposals.items()}
    if not hands or point is not None:
        try:
            found, _ = yield from searching(subject, point, proposals)
            hands = {side: each.joints for side, each in found.items()} | hands
        except NoHandError:
            if point is None:
                raise
            guess = guess_at(subject.meshes.surface, point)
            guess = guess.flipped() if guess.side in hands else guess
            hands = {guess.side: guess} | hands
    return _show(
        subject, [with_fingers(each, digits - 1) if digits else each for each in hands.values()]
    )


def hide_markers(objects: Objects) -> None:
    """Remove the markers, and leave the bones as they are."""
    markers.remove_guides(list(subject_of(objects).guides.values()))


def flip_markers(objects: Objects) -> Markers:
    """Take the other face of each marked hand for its palm. The hands have no bones yet."""
    subject = subject_of(objects)
    return _show(subject, [each.joints.flipped() for each in known(subject).values()])


def mirror_markers(objects: Objects, side: Side) -> Markers:
    """Put the markers of the other hand where the mirror image of one side's are."""
    subject = subject_of(objects)
    hands = {key: each.joints for key, each in known(subject).items()}
    if side not in hands:
        raise RigError(f"{subject.name} has no markers on a {SIDE_WORDS[side]} hand")
    other = next((each for key, each in hands.items() if key != side), None)
    frames = [np.array(each.matrix_world) for each in (subject.rig, subject.objects[0]) if each]
    image = mirrored(subject.meshes.surface, hands[side], other, frames)
    if image is None:
        raise RigError(
            f"{subject.name} has no mirror image of its {SIDE_WORDS[side]} hand. If the other hand "
            "has another shape or pose, drag its markers by themselves."
        )
    return _show(subject, [hands[side], image])


def _show(subject: Subject, hands: Sequence[HandJoints]) -> Markers:
    markers.remove_guides(list(subject.guides.values()))
    for each in hands:
        markers.add_guide(each, subject.objects, subject.rig)
    bpy.context.view_layer.update()
    return {side: markers.markers_of(guide) for side, guide in subject.guides.items()}
