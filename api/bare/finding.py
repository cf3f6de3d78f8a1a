"""Deciding where the joints of a subject's hands are. It may fail, but changes nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...presets.bone_names import hints_of
from ...rig.anatomy.hand.model import Side
from ...rig.anatomy.recognition.find_hands import recognise_hands
from ...rig.anatomy.recognition.left_out import SIDE_WORDS
from ...rig.blender.bare import bones, markers
from ...rig.blender.meshes.rest_character import read_skeleton
from ...rig.blender.scene import armature_of
from ...rig.errors import RigError
from ...rig.kinematics.transforms import Array
from ...rig.skin.bare.joints import HandJoints
from ...rig.skin.bare.search import Findings, search, sided
from ...rig.skin.bare.views import SURE, Found
from ...rig.work import Work
from .subject import Subject

_BY_NAME = 3.0
"""The vote of a hand bone's name on its side. A clear shape gives about as much."""
_GUESSED_PALM = (
    "The palm's side is a guess, since the hand is flat. If the fingers bend backwards, use Flip "
    "Palm."
)
_NO_HAND = {
    "FIST": "The hand of {} is a closed fist, so its joints cannot be found. Open it first.",
    "FOOT": "{} looks like a foot: it has short digits in one row, and no thumb that stands apart.",
    "": "No hand was found in {}. A hand needs a thumb and two to four fingers that stand free, "
    "which a closed fist, a foot and a stump have not. If it has a hand, use Markers and click it.",
}


class NoHandError(RigError):
    """Nothing in the meshes looks like a hand."""


class FusedFingersError(RigError):
    """A hand's fingers cannot be told apart, so the user has to place its markers."""


@dataclass(frozen=True, eq=False)
class Proposal:
    """The joints of one hand, and how sure they are."""

    joints: HandJoints
    is_corrected: bool = False
    is_fused: bool = False
    doubt: str = ""


def known(subject: Subject, *, with_markers: bool = True) -> dict[Side, Proposal]:
    """Return the hands that have markers, or else bones."""
    rig, hands = subject.rig, {}
    for side, hand in bones.read_hands(rig).items():
        assert rig
        hands[side] = Proposal(bones.read_joints(rig, side), hand.is_corrected, doubt=hand.doubt)
    for side, guide in subject.guides.items() if with_markers else ():
        hands[side] = Proposal(markers.read_markers(guide), is_corrected=True)
    return hands


def searching(
    subject: Subject, near: Array | None, had: Mapping[Side, Proposal]
) -> Work[tuple[dict[Side, Proposal], list[str]]]:
    """Find the hands that have no finger bones of the user's, and remarks on what is left out.

    A hand that it ``had`` keeps its side, and its joints too if the user has placed those.
    """
    fingered = _fingered(subject)
    if len(fingered) == 2:
        raise _has_fingers(subject)
    findings = yield from search(
        subject.meshes.surface, None if subject.meshes.is_mirrored else near
    )
    hands, remarks = dict[Side, Proposal](), []
    if near is None:
        hands = {side: each for side, each in had.items() if each.is_corrected}
    for found in sided([_named(subject, _beside(had, each)) for each in findings.hands]):
        side, doubt = found.joints.side, _GUESSED_PALM * (abs(found.rightness) < SURE)
        if same := next((each for each in had.values() if _is_same(each, found)), None):
            again = replace(same, joints=replace(found.joints, side=same.joints.side))
            hands[same.joints.side] = same if same.is_corrected or found.is_fused else again
        elif side in hands or side in had:
            remarks.append(
                f"{subject.name} has a second {SIDE_WORDS[side]} hand, which is left out. "
                "Make it an object of its own, and rig that."
            )
        elif side not in fingered:
            hands[side] = Proposal(found.joints, is_fused=found.is_fused, doubt=doubt)
    if not hands:
        raise _has_fingers(subject) if fingered else _no_hand(subject, findings, near)
    return hands, remarks


def _is_same(hand: Proposal, found: Found) -> bool:
    return found.apart(hand.joints.shape.knuckles.mean(axis=0)) < 0.3


def _beside(had: Mapping[Side, Proposal], found: Found) -> Found:
    """A second hand is likely to be of the other side than the one that there is."""
    votes = [1 if side == "L" else -1 for side, each in had.items() if not _is_same(each, found)]
    return replace(found, rightness=found.rightness + _BY_NAME * sum(votes))


def fused_error(subject: Subject, side: Side) -> FusedFingersError:
    """Return the error for a hand whose fingers are not all free."""
    return FusedFingersError(
        f"The fingers of the {SIDE_WORDS[side]} hand of {subject.name} are fused, so its joints "
        "are only a guess. Drag its markers into place, and rig it then."
    )


def _fingered(subject: Subject) -> set[Side]:
    """Return the sides on which the user's armature has finger bones of its own."""
    if subject.rig is None or bones.is_own(subject.rig):
        return set()
    skeleton = read_skeleton(subject.rig)
    found = recognise_hands(replace(skeleton, hints=tuple(map(hints_of, skeleton.names))))
    ours = set(bones.bones_of(subject.rig).values())
    return {side for side, hand in found.items() if ours.isdisjoint(hand.bones)}


def _has_fingers(subject: Subject) -> RigError:
    rig = getattr(subject.rig, "name", "")
    return RigError(f"{subject.name} already has finger bones, in '{rig}'. Use Attach Hands.")


def _no_hand(subject: Subject, findings: Findings, near: Array | None) -> RigError:
    where = subject.name if near is None else f"{subject.name}, at the chosen point,"
    return NoHandError(_NO_HAND[findings.lookalike or ""].format(where).replace(",.", "."))


def _named(subject: Subject, found: Found) -> Found:
    """Let the user's deform bone that is nearest to a hand vote on its side, by its name."""
    rig = subject.rig
    if rig is None or bones.is_own(rig):
        return found
    theirs = [
        each for each in armature_of(rig).bones if each.use_deform and not each.get(bones.MARK)
    ]
    heads = np.array([rig.matrix_world @ each.head_local for each in theirs]).reshape(-1, 3)
    apart = np.linalg.norm(heads - found.joints.wrist, axis=1) / found.joints.shape.length
    if not (apart < 2).any():
        return found
    hints = hints_of(theirs[apart.argmin()].name)
    vote = (("right" in hints) - ("left" in hints)) * (-1 if rig.matrix_world.is_negative else 1)
    return replace(found, rightness=found.rightness + _BY_NAME * vote)
