"""The handle on one hand in the scene."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...presets import profile_file
from ...presets.documents import as_path
from ...rig.anatomy.hand import editing
from ...rig.anatomy.hand.controls import FINGERS, JOINTS
from ...rig.anatomy.hand.default import BREADTH, LENGTH, default_table
from ...rig.anatomy.hand.model import HandModel, Side
from ...rig.anatomy.hand.pose import Pose, checked_tweaks, checked_values
from ...rig.anatomy.hand.table import HandTable
from ...rig.blender.animation import fcurves
from ...rig.blender.builders.skin_object import find_skin
from ...rig.blender.character import baked_actions, influence, lookup, rest_changes
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand.pose_assets import publish_pose
from ...rig.blender.hand.record import (
    HandRig,
    is_attached,
    read_attachment,
    read_record,
    recorded_sides,
)
from ...rig.blender.moves.record import moves_on
from ...rig.blender.scene import units_per_metre
from ...rig.capture.capture import Capture
from ...rig.errors import BadValueError, RigError, brief, finite, unknown, vector
from ...rig.kinematics.transforms import Array, inverse, mirror_frame, transform_points
from ...rig.solvers.hand import fingertips
from ...rig.solvers.hand.controls import match_rotations
from ...rig.work import finish
from ..grip import carry, second_hand
from ..grip.search import Grip
from ..grip.solve import checked_request, grip, save_grip
from ..library.postures import FilePath, fitted, fitted_posture, posture_library
from ..moves.handle import Move
from . import capture_keys, life, pins, rebuild, search
from .capture_fit import Fit, issue
from .motion import Motion, key_motion
from .moves import VERBS
from .untangle import Tangle, Untangled, tangles, untangle


class Hand:
    """One hand of a rig. Get one from ``add_hand`` or ``find_hands``.

    It holds no state: the control bones do. Like any reference to Blender's data it lasts until the
    next undo or file load. Angles are in radians from the relaxed hand.
    """

    def __init__(self, rig: bpy.types.Object, side: Side) -> None:
        self._rig = rig
        self._side = side

    def __repr__(self) -> str:
        return f"<Hand {self._side} of {self._rig!r}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hand) and (self._rig, self._side) == (other._rig, other._side)

    def __hash__(self) -> int:
        return hash((self._rig, self._side))

    @property
    def side(self) -> Side:
        """Which hand it is: "L" or "R"."""
        return self._side

    @property
    def rig(self) -> bpy.types.Object:
        """The armature object."""
        try:
            self._rig.name  # noqa: B018 - the only way to learn whether the object still exists
        except ReferenceError:
            raise RigError(
                "This hand's rig is gone. After an undo or a load, use find_hands."
            ) from None
        return self._rig

    @property
    def skin(self) -> bpy.types.Object | None:
        """The generated mesh object, if the hand has one."""
        return find_skin(self.rig, self._side)

    @property
    def character(self) -> bpy.types.Object | None:
        """The user's armature that the hand is attached to, if any."""
        return lookup.character_of(self.rig)

    @property
    def warnings(self) -> list[str]:
        """What attaching left out or found not to follow a pose, such as a finger, in sentences."""
        is_on_character = is_attached(self.rig.data)
        return list(read_attachment(self.rig, self._side).warnings) if is_on_character else []

    @property
    def influence(self) -> float:
        """From 0, where a character keeps its own finger animation, to 1, where it has ours."""
        return influence.read_influence(self.rig, self._side) if is_attached(self.rig.data) else 1.0

    @influence.setter
    def influence(self, value: float) -> None:
        _check_attached(self)
        influence.write_influence(
            self.rig, self._side, min(max(finite("influence", value), 0.0), 1.0)
        )

    def key_influence(self, frame: float) -> None:
        """Key the influence as it stands."""
        _check_attached(self)
        influence.key_influence(self.rig, self._side, fcurves.checked_frame(frame))

    def take_over(self) -> None:
        """Set the influence to 1. A hand with no keys first takes the character's present pose.

        After ``bake``, it goes back to the editable animation.
        """
        _check_attached(self)
        lookup.check_linked(self.rig, self._side)
        if character_is_baked(self):
            baked_actions.take_off(self.rig)
        elif not is_keyed(self):
            follow_character(self)
        self.influence = 1.0

    @property
    def parameters(self) -> dict[str, float]:
        """The twelve action parameters."""
        return self.pose.parameters

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        """The lowest and the highest value of each parameter and offset."""
        return {
            name: (each.low, each.high) for name, each in model_of(self).mechanism.controls.items()
        }

    @property
    def pose(self) -> Pose:
        """The parameters, offsets and tweaks as they stand."""
        return hand_pose.read_pose(hand_rig_of(self))

    def set_parameters(self, /, **values: float) -> None:
        """Set some parameters or offsets, clamped to their limits. The others stay."""
        hand_pose.write_pose(hand_rig_of(self), checked_values(values), {})

    def set_tweaks(self, /, **turns: Sequence[float]) -> None:
        """Give some bones an extra bend, twist and sideways rotation, which no limit holds."""
        hand_pose.write_pose(hand_rig_of(self), {}, checked_tweaks(turns))

    def apply_pose(
        self, pose: Pose, *, blend: float = 1.0, digits: Collection[str] | None = None
    ) -> None:
        """Move some digits, or all, a share of the way to a pose."""
        if is_attached(self.rig.data):
            rest_changes.check_unmirrored(hand_rig_of(self))
        hand_keys.write_whole(hand_rig_of(self), self.pose.blend(pose, blend, digits))

    def apply_posture(
        self, name: str, *, blend: float = 1.0, digits: Collection[str] | None = None
    ) -> None:
        """Apply one of the poses that ``postures()`` names. A shipped one adapts to the hand."""
        self.apply_pose(fitted_posture(model_of(self), name), blend=blend, digits=digits)

    def copy_to(
        self, other: "Hand", *, digits: Collection[str] | None = None, wrist: bool = False
    ) -> None:
        """Give another hand this pose, and if asked the wrist's. The other side mirrors both."""
        if not isinstance(other, Hand):
            raise BadValueError(f"other must be a Hand, not {brief(other)}")
        other.apply_pose(self.pose, digits=digits)
        if wrist and not (self.character or other.character):
            mine, theirs = (hand_pose.wrist_bone(hand_rig_of(each)) for each in (self, other))
            basis = np.array(mine.matrix_basis)
            theirs.matrix_basis = Matrix(
                (basis if other.side == self.side else mirror_frame(basis)).tolist()
            )

    def move_fingertip(
        self, digit: str, target: Sequence[float] | bpy.types.Object, *, offsets: bool = False
    ) -> float:
        """Bring a fingertip to a point or an object, and return the metres that it falls short.

        A finger keeps its habit and so moves on a surface, unless ``offsets`` frees its joints.
        """
        model = model_of(self)
        if is_attached(self.rig.data):
            hand_pose.check_posable(self.rig)
            rest_changes.check_in_step(hand_rig_of(self))
        to_world = hand_pose.model_to_world(hand_rig_of(self))
        point = vector(
            "target",
            target.matrix_world.translation if isinstance(target, bpy.types.Object) else target,
        )
        local = transform_points(inverse(to_world), point)
        # Beyond this only the direction matters, and a nearer point keeps the numbers sound.
        nearer = local * min(1.0, 100 * model.table.length / max(np.abs(local).max(), 1e-30))
        pose, miss = fingertips.reach_point(
            model, self.pose, model.digit(digit).name, nearer, offsets=offsets
        )
        return self._take_solved(pose, miss + float(np.linalg.norm(local - nearer)), to_world)

    def touch(self, finger: str) -> float:
        """Bring the pads of the thumb and a finger together, and return the metres left between."""
        if finger not in FINGERS:
            raise unknown("finger", finger, FINGERS)
        model = model_of(self)
        to_world = hand_pose.model_to_world(hand_rig_of(self))
        pinch = fitted_posture(model, f"PINCH_{model.digit(finger).name.upper()}")
        return self._take_solved(*fingertips.touch(model, self.pose, finger, pinch), to_world)

    def _take_solved(self, pose: Pose, miss: float, to_world: Array) -> float:
        before = self.pose.values
        self.set_parameters(
            **{name: value for name, value in pose.values.items() if value != before[name]}
        )
        return miss * float(np.linalg.norm(to_world[:3, 1])) / units_per_metre()

    def insert_keys(self, frame: float) -> None:
        """Key the parameters, the offsets and any used tweaks. The frame may be fractional."""
        refused = hand_keys.key_pose(hand_rig_of(self), fcurves.checked_frame(frame))
        if refused:
            raise RigError(
                f"Blender refused to key {', '.join(refused)}. Are their channels locked?"
            )

    def key_motion(
        self,
        motion: Motion,
        start: float,
        end: float,
        *,
        easing: str = "SMOOTH",
        overlap: float = 0.4,
        reverse: bool = False,
        digits: Collection[str] | None = None,
        hold: float = 0.0,
        repeats: int = 1,
    ) -> None:
        """Key one of the ``motions()``, or a list of postures and poses, from one frame to another.

        The hand rests for ``hold`` frames in each posture, and the motion plays ``repeats`` times.
        It replaces the keys of earlier motions that overlap those frames, and no others.
        """
        key_motion(
            hand_rig_of(self), motion, start, end,
            easing=easing, overlap=overlap, reverse=reverse, digits=digits,
            hold=hold, repeats=repeats,
        )  # fmt: skip

    def tangles(self, frames: Iterable[float] | None = None) -> list[Tangle]:
        """Return where digits pass through each other between their keys, in some frames or all."""
        return tangles(hand_rig_of(self), frames)

    def untangle(self, frames: Iterable[float] | None = None) -> Untangled:
        """Take the digits round each other with few breakdown keys. The keyed poses stay.

        ``frames`` are the first and the last to look at. It replaces its own earlier breakdowns.
        """
        return untangle(hand_rig_of(self), frames)

    def key_life(self, start: float, end: float, *, amount: float = 1.0, seed: int = 0) -> Move:
        """Lay the small motion of living fingers over what plays from one frame to another."""
        name = life.key_life(hand_rig_of(self), start, end, amount=amount, seed=seed)
        return Move(self.rig, name, VERBS)

    def pin(
        self,
        start: float,
        end: float,
        *,
        digits: Collection[str] | None = None,
        target: bpy.types.Object | None = None,
    ) -> Move:
        """Keep some fingertips, or all, where they are at ``start``: in the world or on a target.

        Among the ``digits`` may be "palm".
        """
        name = pins.pin(hand_rig_of(self), start, end, digits=digits, target=target)
        return Move(self.rig, name, VERBS)

    def rest_on(self, surface: bpy.types.Object, *, at: Sequence[float] | None = None) -> None:
        """Lay the hand on a mesh: at a point of it, or else where it is nearest."""
        pins.rest_on(hand_rig_of(self), surface, at=at)

    def key_capture(
        self,
        capture: Capture,
        *,
        start: float = 1.0,
        axes: int = 20,
        smoothing: float = 0.5,
        error: float = 0.002,
        wrist: bool = False,
        calibrate: bool = False,
    ) -> Fit:
        """Fit and clean a recording, and key it at the scene's rate, to within ``error``.

        On our own hand, ``wrist`` keys the wrist, and ``calibrate`` gives it the person's shape.
        If the user's own keys lie in those frames, the work is done in a copy of their action.
        """
        work = capture_keys.keying(
            hand_rig_of(self), capture, start=start, axes=axes, smoothing=smoothing,
            error=error, wrist=wrist, calibrate=calibrate,
        )  # fmt: skip
        fit = finish(work)()
        issue(fit.warnings)
        return fit

    def spell(self, text: str, start: float = 1.0, *, frames: float = 10.0) -> float:
        """Key a text in ASL's manual alphabet, at some frames a letter. Return the last frame."""
        return search.spell(hand_rig_of(self), text, start, frames)[0]

    def find_pose(
        self, pose: Pose | str, *, within: float = 0.01, frames: Iterable[float] | None = None
    ) -> list[tuple[float, float]]:
        """Return the best frame and its distance, for each time that the animation nears a pose."""
        wanted = pose if isinstance(pose, Pose) else fitted_posture(model_of(self), pose)
        return search.find_pose(hand_rig_of(self), wanted, within, frames)

    def grip(
        self,
        prop: bpy.types.Object,
        *,
        style: str = "AUTO",
        move: str = "PROP",
        squeeze: float = 0.0,
        at: Sequence[float] | None = None,
        choice: int = 0,
        flip: bool = False,
        roll: float = 0.0,
        slide: float = 0.0,
    ) -> Grip:
        """Close the hand on a prop, in one of the ``grip_styles()``, or raise and change nothing.

        ``move`` is "PROP" to seat the prop in the hand, "HAND" to bring the wrist or the arm to it,
        or "NOTHING". ``squeeze``, from 0 to 1, indents the skin. ``at`` is where to take the prop.
        ``choice`` counts through the ranked grips, and starts again after the last. ``flip`` turns
        the thumb the other way, ``roll`` turns the hand about the handle, and ``slide`` moves it
        towards the thumb's end by some metres.
        """
        request = checked_request(
            style=style, move=move, squeeze=squeeze, at=at, choice=choice, flip=flip, roll=roll,
            slide=slide,
        )  # fmt: skip
        return grip(hand_rig_of(self), prop, request)[0]

    def save_grip(self, prop: bpy.types.Object) -> None:
        """Save on a prop how this hand holds it now, so that every hand takes it in that way."""
        save_grip(hand_rig_of(self), prop)

    def pick_up(
        self, prop: bpy.types.Object, frame: float | None = None, *, approach: float = 10.0
    ) -> None:
        """Key the present pose as a grip, after ``approach`` frames, and let the prop follow.

        The frame is the current one unless given. If another hand has the prop, it hands it over.
        """
        carry.pick_up(hand_rig_of(self), prop, frame, approach)

    def release(
        self, prop: bpy.types.Object, frame: float | None = None, *, opening: float = 6.0
    ) -> None:
        """Leave a held prop where it is at a frame, and key the fingers' ``opening`` frames.

        A second hand on it lets go too. If this is that hand, it alone does.
        """
        body, time = self.character or self.rig, fcurves.frame_or_now(frame)
        if not second_hand.let_go(body, self.side, prop, time):
            carry.release(hand_rig_of(self), prop, frame, opening)
            second_hand.follow_holds(body, prop)

    def moves(self) -> list[Move]:
        """Return the moves of its fingers, in order of time. A reach or a throw is the body's."""
        own = (each for each in moves_on(self.rig) if each.kind in VERBS and each.side == self.side)
        return [Move(self.rig, each.name, VERBS) for each in own]

    def held(self, frame: float | None = None) -> list[bpy.types.Object]:
        """Return the props that follow the hand at a frame, or now."""
        return carry.held_by(hand_rig_of(self), fcurves.frame_or_now(frame))

    def publish_postures(self, names: Collection[str] | None = None) -> list[bpy.types.Action]:
        """Add some postures, or all, to the open file as pose assets for this hand's bones."""
        known, model = posture_library(), model_of(self)
        names = [names] if isinstance(names, str) else names
        chosen = list(known.postures.values() if names is None else map(known.find, names))
        return [
            publish_pose(hand_rig_of(self), each.name, fitted(model, each), each.thumbnail)
            for each in chosen
        ]

    def landmarks(self) -> Array:
        """Return the (21, 3) joints and tips in world space, in MediaPipe's order."""
        if is_attached(self.rig.data):
            return lookup.character_landmarks(hand_rig_of(self))
        return hand_pose.read_landmarks(hand_rig_of(self))

    @property
    def limits_relaxed(self) -> bool:
        """Whether each control goes 45 degrees past its anatomical range. Setting it rebuilds."""
        return model_of(self).table.relaxed

    @limits_relaxed.setter
    def limits_relaxed(self, relaxed: bool) -> None:
        set_table(self, replace(table_of(self), relaxed=bool(relaxed)))

    @property
    def axes(self) -> dict[str, dict[str, Any]]:
        """The fields of each natural joint axis. Its angles count from the straight digit."""
        rows = editing.axis_rows(table_of(self))
        return {
            name: {field: getattr(row, field) for field in editing.AXIS_FIELDS}
            for name, row in rows.items()
        }

    @property
    def curves(self) -> dict[str, list[tuple[float, float]]]:
        """The (x, y) points of each constraint's curve."""
        return {
            name: list(zip(each.x, each.y, strict=True))
            for name, each in editing.curves(model_of(self).table).items()
        }

    def edit_axis(self, name: str, /, **fields: float | str) -> None:
        """Change fields of one of the ``axes``, and rebuild."""
        set_table(self, editing.with_axis(table_of(self), name, **fields))

    def edit_curve(self, name: str, points: Sequence[tuple[float, float]]) -> None:
        """Give one of the ``curves`` other points, and rebuild."""
        set_table(self, editing.with_curve(table_of(self), name, points))

    def apply_profile(self, name: str, *, size: bool = True) -> None:
        """Rebuild with one of the ``profiles()``. Without ``size``, the hand keeps its own."""
        profiles = profile_file.profiles()
        if not isinstance(name, str) or name.upper() not in profiles:
            raise unknown("profile", name, profiles)
        rebuild.adopt_profile(hand_rig_of(self), profiles[name.upper()].table, size=size)

    def load_profile(self, path: FilePath, *, size: bool = True) -> None:
        """Rebuild with the profile in a file."""
        table = profile_file.read_profile(as_path(path)).table
        rebuild.adopt_profile(hand_rig_of(self), table, size=size)

    def save_profile(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the hand's tables to a JSON file."""
        file, table = as_path(path), table_of(self)
        if is_attached(self.rig.data):  # A character's joints would suit no other hand.
            size = table.length, table.length * BREADTH / LENGTH
            table = editing.with_ranges_of(default_table().resized(*size), table)
        profile_file.write_profile(file, file.stem, table, overwrite=overwrite)


def model_of(hand: Hand) -> HandModel:
    """Return the tables that a hand was built from."""
    if hand.side not in recorded_sides(hand.rig):
        raise RigError(f"'{hand.rig.name}' no longer holds this hand")
    return read_record(hand.rig, hand.side)


def hand_rig_of(hand: Hand) -> HandRig:
    """Return a hand as the features take it, which so need not import the handle."""
    return HandRig(hand.rig, model_of(hand))


def table_of(hand: Hand) -> HandTable:
    """Return a hand's tables in metres."""
    return rebuild.table_in_metres(hand_rig_of(hand))


def set_table(hand: Hand, table: HandTable) -> None:
    """Give a hand other tables, which are in metres, and rebuild it."""
    rebuild.rebuild(hand_rig_of(hand), table)


def follow_character(hand: Hand) -> None:
    """Give an attached hand the pose that its character's fingers have now."""
    model, pose = model_of(hand), hand.pose
    rotations = lookup.segment_rotations(hand_rig_of(hand), JOINTS)
    hand.apply_pose(match_rotations(model, rotations, pose))


def character_is_baked(hand: Hand) -> bool:
    """Whether a hand's character plays baked keys instead."""
    return hand.character is not None and baked_actions.is_baked(hand.character)


def _check_attached(hand: Hand) -> None:
    if not is_attached(hand.rig.data):
        raise RigError(f"'{hand.rig.name}' is on no character, so it has no influence")
    hand_pose.check_posable(hand.rig)


def is_keyed(hand: Hand) -> bool:
    """Whether the rig's active action animates any of a hand's pose."""
    return bool(hand_keys.curves(hand_rig_of(hand)))
