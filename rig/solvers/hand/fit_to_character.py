"""Making the hand's tables fit a character: its joints, its rest angles and its flesh.

The default hand is posed by ``point_bones`` to point as the character's bones do. That gives the
rest angles, and a first guess at each digit's hinge. The hinge is then the normal of the
least-squares plane through the digit's bones, regularised towards that guess. Last, the character's
hand is unbent by the rest angles, since a table describes straight digits.

The character's (n, 3) joints and flesh are in armature space, and the table is in the hand model's
space, in metres. The axes are those of van Nierop et al. 2007, section 6.1, without their ovoid
shifts, since a character's bone has one pivot. The fitting is our own.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from math import asin, cos, radians

import numpy as np

from ...anatomy.hand.default import default_table
from ...anatomy.hand.model import HandModel, Side, joint_motion
from ...anatomy.hand.pose import Pose, pose_array
from ...anatomy.hand.table import AxisRow, HandTable, SegmentRow
from ...anatomy.hand.thickness import with_flesh
from ...anatomy.recognition.hand_map import HandMap
from ...anatomy.recognition.measure_hand import HandShape
from ...kinematics.transforms import (
    MIRROR,
    Array,
    as_vector,
    frame,
    inverse,
    rotation,
    rotation_about,
    transform_points,
    unit,
)
from .controls import point_bones

# Tuning, by eye unless a source is given.
_TRUST = {"thumb": 0.12, "finger": 0.06}
"""How much bend, as a variance in square radians, counts as much as the first guess."""
_MOST_ROLL = {"thumb": radians(30), "finger": radians(1)}
"""How far a hinge may roll from the first guess. More closes a finger into its neighbour."""
_THUMB_SLACK = radians(15)
"""Further range for the thumb's base. Few characters can hollow the palm to meet it halfway."""
_CARPUS = 0.12
"""The carpus's length, as a share of the hand's."""
_METACARPAL_BASE = 0.7, 0.2, 0.7
"""Where a metacarpal without a bone starts, as shares of its knuckle's coordinates."""
_MOST_OBLIQUE = 0.9
"""The sine of a hinge's largest obliquity."""
_MOST_MISS = radians(35)
"""How far a bone at rest may point from the nearest pose. The shared characters' are within 21."""
_STUB = 0.45
"""A bone that is shorter, against its digit's longest, may point anywhere."""
_TRIAL_STEP = radians(25)
"""The most that each control turns in a trial."""


@dataclass(frozen=True, eq=False)
class CharacterFit:
    """A model that fits one hand of a character."""

    model: HandModel
    place: Array
    """The (4, 4) similarity from the model to the armature."""
    rest: Pose
    """The pose in which the model lies on the character at rest."""
    segments: Mapping[str, str]
    """The segment that each of the character's bones follows."""
    mends: Mapping[str, Array]
    """For the segments that rest as no hand can, the (4, 4) motion in the armature to ``rest``."""

    @property
    def mended_digits(self) -> list[str]:
        """The digits that have ``mends``."""
        return [each.name for each in self.model.table.digits if each.segments[-1] in self.mends]

    @property
    def trial(self) -> Pose:
        """A pose in which every digit has moved from rest, by which to check a character."""
        values = {}
        for name, control in self.model.mechanism.controls.items():
            at = self.rest.values[name]
            room = max(control.low - at, control.high - at, key=abs)
            values[name] = at + float(np.clip(room / 2, -_TRIAL_STEP, _TRIAL_STEP))
        return Pose(**values)

    def motions(self, pose: Pose) -> dict[str, Array]:
        """Return the (4, 4) motion of each of the character's bones, in the armature's space."""
        mechanism = self.model.mechanism
        start, end = (
            mechanism.motions(pose_array(p, mechanism.controls)) for p in (self.rest, pose)
        )
        moved = self.place @ end @ inverse(start) @ inverse(self.place)
        return {
            bone: moved[mechanism.skeleton.index[name]] @ self.mends.get(name, np.eye(4))
            for bone, name in self.segments.items()
        }


def fit_to_character(
    shape: HandShape,
    hand: HandMap,
    side: Side,
    *,
    mirrored: bool,
    scale: float,
) -> CharacterFit:
    """Fit a hand, whose tables are to be ``scale`` times its size in the armature."""
    is_right = (side == "R") != mirrored
    place = shape.axes @ np.diag([1, 1, 1, 1] if is_right else [-1, 1, -1, 1])
    place = place @ rotation_about((0, 0, 0), (0, 1, 0), hand.palm_roll * (1 if is_right else -1))
    place = place @ np.diag([1 / scale] * 3 + [1])

    def to_table(points: Array) -> Array:
        return transform_points(inverse(place), points) * (1 if is_right else MIRROR)

    template, segments = _template(hand, shape.length * scale)
    ends = _ends(template, shape, to_table)
    guess = HandModel(template)
    rest = _pointed(guess, ends)
    mends = _mends(guess, rest, ends)
    if mends:
        ends |= {k: tuple(transform_points(mend, ends[k])) for k, mend in mends.items()}
        rest = _pointed(guess, ends)
    values = pose_array(rest, guess.mechanism.controls)
    frames, hinges = _frames(guess, values, ends, hand.thumb_roll)

    angles = dict(zip(guess.mechanism.skeleton.axes, guess.mechanism.angles(values), strict=True))
    unbends: dict[str | None, Array] = {None: np.eye(4)}
    rows = []
    for row in template.segments:
        length = float(np.linalg.norm(np.subtract(*ends[row.name])))
        axes = _axes(row, hinges.get(row.name))
        bent = frames[row.name] @ inverse(joint_motion(axes, [angles[a.name] for a in axes]))
        straight = unbends[row.parent] @ bent
        unbends[row.name] = straight @ inverse(frames[row.name])
        head, along, palm = (straight[:3, column] for column in (3, 1, 2))
        points = as_vector(head), as_vector(head + along * length), as_vector(palm)
        rows.append(SegmentRow(row.name, row.parent, *points, axes))
    table = replace(template, segments=tuple(rows), is_tailored=True)
    frames |= {name: inverse(mend) @ frames[name] for name, mend in mends.items()}
    table = with_flesh(table, frames, {k: to_table(each) for k, each in shape.flesh.items()})
    from_table = place @ np.diag([*(np.ones(3) if is_right else MIRROR), 1])
    mends = {name: from_table @ mend @ inverse(from_table) for name, mend in mends.items()}
    return CharacterFit(HandModel(table, side, mirrored), place, rest, segments, mends)


def _pointed(guess: HandModel, ends: Mapping[str, tuple[Array, Array]]) -> Pose:
    directions = {name: unit(ends[name][1] - ends[name][0]) for name in _phalanges(guess.table)}
    return point_bones(guess, directions, Pose())


def _mends(
    guess: HandModel, nearest: Pose, ends: Mapping[str, tuple[Array, Array]]
) -> dict[str, Array]:
    """Return the (4, 4) motions that lay the digits which no hand can match into the nearest pose.

    A smaller miss is the character's own shape, and stays in every posture.
    """
    skeleton, mends = guess.mechanism.skeleton, {}
    motions = guess.mechanism.motions(pose_array(nearest, guess.mechanism.controls))
    for digit in guess.table.digits:
        names = digit.segments[digit.name != "thumb" :]
        links = np.array([ends[name][1] - ends[name][0] for name in names])
        ways = np.array(
            [motions[skeleton.index[n], :3, :3] @ skeleton[n].rest[:3, 1] for n in names]
        )
        lengths = np.linalg.norm(links, axis=1)
        is_clear = lengths > _STUB * lengths.max()
        if (unit(links) * ways).sum(axis=1)[is_clear].min() > cos(_MOST_MISS):
            continue
        mend = np.eye(4)
        for name, way in zip(names, ways, strict=True):
            head, tail = transform_points(mend, ends[name])
            axis = np.cross(unit(tail - head), way) + 1e-12
            angle = np.arctan2(np.linalg.norm(axis), unit(tail - head) @ way)
            mend = mends[name] = rotation_about(head, unit(axis), angle) @ mend
    return mends


def _template(hand: HandMap, length: float) -> tuple[HandTable, dict[str, str]]:
    """Return the default hand with the character's parts, and the segment of each bone."""
    full = default_table()
    full = full.resized(length, length * full.breadth / full.length)
    segments = {bone: f"{finger}_metacarpal" for finger, bone in hand.metacarpals.items()}
    for digit in (each for each in full.digits if each.name in hand.digits):
        segments.update(zip(hand.digits[digit.name], digit.segments[-3:], strict=False))
    palm = {f"{finger}_metacarpal" for finger in hand.fingers}
    # The palm folds from the little finger's metacarpal, and only where there are bones to fold.
    folding = ("little", "ring") if "little" in hand.metacarpals else ()
    moving = {f"{finger}_metacarpal" for finger in folding if finger in hand.metacarpals}
    table = full.keeping({"carpus", *palm, *segments.values()}, fixed=palm - moving)
    rows = (replace(r, parent="carpus") if r.name in palm else r for r in table.segments)
    return replace(table, segments=tuple(map(_loosened, rows))), segments


def _loosened(row: SegmentRow) -> SegmentRow:
    if row.name != "thumb_metacarpal":
        return row
    swing, *others = row.axes
    swing = replace(swing, low=swing.low - _THUMB_SLACK, high=swing.high + _THUMB_SLACK)
    return replace(row, axes=(swing, *others))


def _phalanges(table: HandTable) -> list[str]:
    return [name for d in table.digits for name in d.segments[d.name != "thumb" :]]


def _ends(
    template: HandTable, shape: HandShape, to_table: Callable[[Array], Array]
) -> dict[str, tuple[Array, Array]]:
    """Return the head and the tail of each segment on the character."""
    ends = {"carpus": (np.zeros(3), np.array([0, _CARPUS * template.length, 0]))}
    for digit in template.digits:
        joints = to_table(shape.joints[digit.name])
        if digit.name != "thumb":
            base = shape.bases.get(digit.name)
            folds = next(row.axes for row in template.segments if row.name == digit.segments[0])
            start = to_table(base) if folds and base is not None else joints[0] * _METACARPAL_BASE
            joints = np.vstack([start, joints])
        ends.update(zip(digit.segments, pairwise(joints), strict=True))
    return ends


def _frames(
    guess: HandModel, values: Array, ends: Mapping[str, tuple[Array, Array]], thumb_roll: float
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Return each segment's frame on the character, and each finger joint's hinge in that frame."""
    skeleton = guess.mechanism.skeleton
    motions = guess.mechanism.motions(values)
    across = {name: np.array([-1.0, 0, 0]) for name in ends}
    for digit in guess.table.digits:
        kind = "thumb" if digit.name == "thumb" else "finger"
        names = digit.segments[kind == "finger" :]
        directions = unit([ends[name][1] - ends[name][0] for name in names])
        knuckle = skeleton[digit.segments[1]]
        guessed = motions[skeleton.index[knuckle.name], :3, :3] @ knuckle.rest[:3, 0]
        hinge = _hinge(directions, guessed, kind)
        if kind == "thumb":
            hinge = rotation(directions[1], thumb_roll) @ hinge
        across.update(dict.fromkeys(names, hinge))
    frames = {}
    for name, (head, tail) in ends.items():
        along = unit(tail - head)
        frames[name] = frame(head, x=across[name] - along * (across[name] @ along), y=along)
    _keep_thumb_base(guess, motions, frames)
    joints = [name for d in guess.table.digits if d.name != "thumb" for name in d.segments[2:]]
    return frames, {name: frames[name][:3, :3].T @ across[name] for name in joints}


def _keep_thumb_base(guess: HandModel, motions: Array, frames: dict[str, Array]) -> None:
    """The base swings round the palm, so its axes do not roll with the rest of the thumb."""
    skeleton, name = guess.mechanism.skeleton, "thumb_metacarpal"
    across = motions[skeleton.index[name], :3, :3] @ skeleton[name].rest[:3, 0]
    along = frames[name][:3, 1]
    frames[name] = frame(frames[name][:3, 3], x=across - along * (across @ along), y=along)


def _hinge(directions: Array, guessed: Array, kind: str) -> Array:
    """Return the normal of the plane that a digit bends in. A straight one keeps the guess."""
    along = directions[1 if kind == "thumb" else 0]
    guessed = unit(guessed - along * (guessed @ along))
    aside = np.cross(along, guessed)
    doubt = directions.T @ directions + _TRUST[kind] * 3 * (np.eye(3) - np.outer(guessed, guessed))
    normal = np.linalg.eigh(doubt)[1][:, 0]
    roll = np.arctan((normal @ aside) / (normal @ guessed))
    return rotation(along, np.clip(roll, -_MOST_ROLL[kind], _MOST_ROLL[kind])) @ guessed


def _axes(row: SegmentRow, hinge: Array | None) -> tuple[AxisRow, ...]:
    """Return a joint's axes, all through the character's own pivot.

    A finger's joints share one hinge, so that a kink in its bones cannot curl it sideways.
    """
    return tuple(
        replace(
            axis,
            shift=0.0,
            offset=0.0,
            obliquity=axis.obliquity
            if hinge is None
            else asin(np.clip(hinge[1], -_MOST_OBLIQUE, _MOST_OBLIQUE)),
        )
        for axis in row.axes
    )
