"""What ``Hand.find_pose`` and ``Hand.spell`` do."""

import unicodedata
from collections.abc import Iterable

import bpy
import numpy as np

from ...presets import shipped_postures
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation.fcurves import checked_frame, frame_range
from ...rig.blender.animation.sampling import evaluated_at
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand.record import HandRig
from ...rig.blender.moves.record import StoredMove
from ...rig.errors import BadValueError, brief, finite, positive
from ..library.postures import fitted_posture
from ..library.similarity import pose_distances
from ..moves.finger_moves import keying_fingers

MARKER = "Hand: "
"""How the names of our markers start."""


def find_pose(
    hand: HandRig,
    pose: Pose,
    within: float,
    frames: Iterable[float] | None,
) -> list[tuple[float, float]]:
    """Return the nearest frame, and its distance, of each stretch in which a hand has a pose."""
    scene, within = bpy.context.scene, positive("within", within)
    at = frame_range((scene.frame_start, scene.frame_end) if frames is None else frames, 1.0)
    played = [hand_pose.read_pose(HandRig(each, hand.model)) for each in evaluated_at(hand.rig, at)]
    distances = pose_distances([pose], played)[0]
    near = np.flatnonzero(distances <= within)
    runs = np.split(near, np.flatnonzero(np.diff(near) > 1) + 1) if len(near) else []
    best = [run[distances[run].round(6).argmin()] for run in runs]
    return [(float(at[place]), float(distances[place])) for place in best]


def mark_frames(frames: Iterable[float], name: str) -> None:
    """Put markers at some frames, in place of our earlier ones of that name.

    Only their name marks them as ours, since markers have no custom properties in Blender 5.
    """
    markers, label = bpy.context.scene.timeline_markers, MARKER + name
    for marker in [each for each in markers if each.name == label]:
        markers.remove(marker)
    for frame in frames:
        markers.new(label, frame=round(frame))


def spell(
    hand: HandRig, text: str, start: float, frames: float, former: StoredMove | None = None
) -> tuple[float, str]:
    """Key a text in the ASL manual alphabet. Return the last frame, and the move's name."""
    if not isinstance(text, str) or not text.strip():
        raise BadValueError(f"Give a word to spell, not {brief(text)}")
    if finite("frames", frames) < 4:
        raise BadValueError(f"A letter needs at least 4 frames, not {frames:g}")
    letters = [
        c
        for c in unicodedata.normalize("NFKD", " ".join(text.split())).upper()
        if not unicodedata.combining(c)
    ]
    for letter in letters:
        if letter != " " and f"ASL_{letter}" not in shipped_postures.postures():
            raise BadValueError(f"The manual alphabet has A to Z and 0 to 9, but no {letter!r}")
    stops, previous = [], None
    for place, letter in enumerate(letters):
        pose = Pose() if letter == " " else fitted_posture(hand.model, f"ASL_{letter}")
        if previous is not None:
            stops.append((place - 0.3, _between(previous, pose)))
        stops += [(place, pose), (place + 0.4, pose)]
        previous = pose
    times = [checked_frame(checked_frame(start) + place * frames) for place, _ in stops]
    by_digit = {digit.name: times for digit in hand.model.table.digits}
    hand_keys.check_unlocked(hand, by_digit)
    span = times[0], times[-1], times[-1]
    with keying_fingers(hand, "SPELL", former) as move:
        tracks = hand_keys.motion_tracks(hand, [pose for _, pose in stops], by_digit, "SMOOTH")
        options = {"text": text, "frames": float(frames)}
        main = move.key(tracks, span, inner=times[2::3])
        return times[-1], move.note(main, span, options)


def _between(one: Pose, other: Pose) -> Pose:
    """The hand opens a little between letters: it frees the thumb, and shows a double letter."""
    return one.blend(other, 0.5).blend(Pose(), 0.25).blend(Pose(), 0.4, ["thumb"])
