"""The shot round a body's move: what plays there, which limbs are free, and where keys can go."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from math import inf, radians

import bpy
import numpy as np
from numpy.typing import NDArray

from ...rig.anatomy.body.pose import STANDING, values_of
from ...rig.anatomy.hand.model import SIDES
from ...rig.blender.animation import destination, layers
from ...rig.blender.animation.clips import Clip
from ...rig.blender.animation.edit import AnimationEdit, check_untweaked
from ...rig.blender.animation.fcurves import SAME_FRAME, Name, among, check_unlocked
from ...rig.blender.animation.ownership import LEAD, OwnKeys, claimed, keys_before, own_keys
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.body.sampling import BodyFrames, BodySampler
from ...rig.blender.character import baked_actions
from ...rig.blender.character.lookup import rig_on
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand.record import HandRig, read_record, recorded_sides
from ...rig.blender.moves.record import (
    BODY_KINDS,
    StoredMove,
    label_of,
    moves_on,
    new_name,
    present,
)
from ...rig.blender.moves.removal import withdraw_move
from ...rig.blender.moves.retiming import bring_along
from ...rig.blender.props import holds, second_arm
from ...rig.errors import NaturalHandError, RigError, unknown
from ...rig.kinematics.transforms import Array
from ...rig.motion.layering import columns_in
from .edits import Edits, edits_of

USING = {"ARM": (), "UPPER_BODY": ("trunk",), "BODY": ("trunk", "legs")}
"""The regions that each choice takes over, besides the limb itself."""
_LIMBS = {
    "arm.L": "the left arm",
    "arm.R": "the right arm",
    "legs": "the legs",
    "trunk": "the trunk",
}

# By eye. Lengths are in body space.
_IDLE_FEET, _IDLE_HIPS = 0.03, 0.12
"""How far the toes and the hips of a body that stands idle may stray."""
_ON_THE_FLOOR, _OVER_THE_FEET = 0.1, 0.25
"""The greatest height of a standing body's toes, and distance of its weight from its feet."""
_UPRIGHT = 0.85
"""A body whose hips are this share of their height over its feet stands on something."""
_AT_REST = {"head": (radians(10), radians(25)), "arm": (radians(3), radians(40))}
"""How near to rest an unposed joint is: for a plain reach, and for any other move."""


@dataclass(frozen=True)
class Room:
    """Where a move's keys go, and how far they may spread there."""

    clip: Clip | None = None
    """The action, or the move's earlier strip. None asks for a new strip."""
    earliest: float = -inf
    latest: float = inf
    is_followed: bool = False
    """Whether the keys at ``latest`` are those of another move."""
    has_later_keys: bool = True

    @property
    def is_layer(self) -> bool:
        """Whether the keys lie above other animation."""
        return self.clip is None or self.clip.is_layer


def checked_using(using: object) -> str:
    """Return "AUTO" or one of ``USING``, or refuse the name."""
    names = ("AUTO", *USING)
    if not isinstance(using, str) or using.upper().replace(" ", "_") not in names:
        raise unknown("using", using, names)
    return using.upper().replace(" ", "_")


@contextmanager
def editing_shot(poser: BodyPoser, kind: str, error: type[NaturalHandError]) -> Iterator["Shot"]:
    """Give the shot in which a move is to be keyed. If the block fails, all is undone."""
    rig = poser.body.rig
    poser.check_ready()
    for each in filter(None, (rig, rig_on(rig), *poser.targets)):
        check_untweaked(each, f"A {label_of(kind)}")
    for each in (rig, *poser.targets):
        layers.check_unsoloed(each, f"A {label_of(kind)}")
    with (
        second_arm.paused(rig),
        AnimationEdit() as edit,
        BodySampler(poser) as sampler,
        ExitStack() as muted,
    ):
        yield Shot(edit, sampler, kind, error, muted)


class Shot:
    """One body among its animation, while a move is being keyed."""

    def __init__(
        self,
        edit: AnimationEdit,
        sampler: BodySampler,
        kind: str,
        error: type[NaturalHandError],
        muted: ExitStack,
    ) -> None:
        self.edit, self.sampler, self.kind, self.error = edit, sampler, kind, error
        self.poser, self.rig, self.model = sampler.poser, sampler.rig, sampler.poser.body.model
        self.name, self.label, self.edits = new_name(kind), label_of(kind), Edits()
        self.title = kind.replace("_", " ").title()
        self.others = moves_on(self.rig, BODY_KINDS)
        """The body's moves that stay."""
        self.former: StoredMove | None = None
        """The move that is being keyed again where it was."""
        self.former_parts: list[OwnKeys] = []
        self._muted = muted

    def revise(self, move: StoredMove, *, keeps_edits: bool, keeps_place: bool) -> None:
        """Take a move out of the shot, so that the new one can take its place.

        In its place the shot is what plays below it. Layers above it are the user's polish, or
        later moves: they are neither allowed for nor undone.
        """
        clip = move.main.clip
        if clip.is_muted:
            raise RigError(
                f"The NLA strip of {move.label} is muted. Unmute it, or remove the move."
            )
        if keeps_place and clip.strip and baked_actions.is_ours(Clip(self.rig).action):
            raise RigError(
                f"'{self.rig.name}' plays baked keys, which hide {move.label}. Use Edit Again, or "
                "take the baked action off."
            )
        if keeps_place and bring_along(self.edit, self.rig, self.others):
            self.others, move = moves_on(self.rig, BODY_KINDS), present(move)
        self.edits = edits_of(move) if keeps_edits else Edits()
        self.name = move.name if move.is_whole else self.name
        if keeps_place and move.is_whole and move.main.keys:
            self.former, self.former_parts = move, move.parts()
            self._muted.enter_context(layers.muted_above(clip, self.sampler.names()))
            names_on = self.sampler.names_by_owner()
            targets = [own for own in self.former_parts if own.clip.owner in self.poser.targets]
            for own in targets:
                self._muted.enter_context(layers.muted_above(own.clip, names_on[own.clip.owner]))
            for own in self.former_parts:
                if own.owner != "Body" and move.side in recorded_sides(rig := own.clip.owner):
                    hand = HandRig(rig, read_record(rig, "L" if move.side == "L" else "R"))
                    names = {
                        *own.written,
                        *(each.name for each in hand_keys.channels(hand).values()),
                    }
                    self._muted.enter_context(layers.muted_above(own.clip, names))
            for own in self.former_parts if move.kind in ("CARRY", "PUT_DOWN") else ():
                if own.owner != "Body" and not own.clip.is_layer:  # The fingers and their prop.
                    self._rejoin(own)
            if not clip.is_layer and not move.request.get("overwrote"):
                later = [m for m in self.others if m.times[0] > move.times[1] and m.is_whole][:1]
                # What the next move keys and this one does not would otherwise drift under it.
                nexts = [m.main for m in later if move.kind == "CATCH" and m.main.clip == clip]
                for own in (move.main, *targets, *nexts):
                    self._rejoin(own)
                move = present(move)
                self.sampler.freeze(move.times[0])
        self.remove(move, with_added=keeps_edits)

    def remove(self, move: StoredMove, *, with_added: bool = False) -> None:
        """Take a move out of the shot."""
        self.others = [each for each in self.others if each.name != move.name]
        withdraw_move(self.edit, move, with_added=with_added)

    def unmute(self) -> None:
        """Let all play again, to see what comes of the move."""
        self._muted.close()

    def _rejoin(self, own: OwnKeys) -> None:
        """Give a move's first keys the pose in which the move before it now ends."""
        if before := keys_before(own):
            self.edit.set_values(own.clip, {n: (own.keys[n][0], v) for n, (_, v) in before.items()})
            self.edit.remove_keys(own.clip, {name: leads for name, (leads, _) in before.items()})

    def using(self, asked: str, first: float, last: float, *, keeps_seat: bool = False) -> str:
        """Return one of ``USING``. "AUTO" takes as much of the body as the shot leaves free.

        A move that would stand the body up if it had the legs ``keeps_seat``.
        """
        if asked != "AUTO":
            return asked
        if any(_overlap(each.busy, (first, last)) for each in self.others):
            return "ARM"
        if keeps_seat and self.seat_at(first) is not None:
            return "UPPER_BODY"
        base = self.sampler.base(np.linspace(first, last, 7).round())
        before = self.previous(first)
        is_ours = before is not None and "legs" in before.request["needs"]
        return "BODY" if self.is_idle(base) and (is_ours or self._stands(base)) else "UPPER_BODY"

    def is_idle(self, base: BodyFrames) -> bool:
        """Whether the feet stay where they are through some frames."""
        limits = {"toes.L": _IDLE_FEET, "toes.R": _IDLE_FEET, "pelvis": _IDLE_HIPS}
        paths = {name: self.model.located(base.motions, name) for name in limits}
        return all(np.linalg.norm(np.ptp(paths[n], axis=0)) < most for n, most in limits.items())

    def _stands(self, base: BodyFrames) -> bool:
        """A body that sits or lies is as idle as one that stands, but must not be stood up."""
        model, motions = self.model, base.motions[0]
        feet = np.array(
            [model.located(motions, f"{n}.{s}") for n in ("toes", "foot") for s in SIDES]
        )
        away = (model.centre_of_mass(motions) - feet.mean(axis=0))[:2]
        heights = feet[:2, 2] - model.points["toes.L"][2]
        is_raised = model.located(motions, "pelvis")[2] - heights.max() > _UPRIGHT * model.hips
        is_down = (
            np.abs(heights - heights.min() * (is_raised and heights.min() > 0)).max()
            < _ON_THE_FLOOR
        )
        return bool(is_down and np.linalg.norm(away) < _OVER_THE_FEET)

    @contextmanager
    def without_next(self, frame: float) -> Iterator[None]:
        """Within the block, the layers of moves that start at a frame do not play.

        They would hide where this move arrives: a carry until it has been updated too, and a pin
        because it eases in.
        """
        pins = moves_on(rig_on(self.rig) or self.rig, ["PIN"])
        nexts = [each for each in self.others if abs(each.times[0] - frame) < SAME_FRAME]
        nexts += [each for each in pins if each.frames[0] <= frame <= each.times[1] + SAME_FRAME]
        clips = [own.clip for move in nexts for own in move.parts() if own.clip.is_layer]
        with ExitStack() as undo:
            for clip in (each for each in clips if not each.strip.mute):
                undo.callback(setattr, clip.strip, "mute", False)
                clip.strip.mute = True
            yield

    def _done_by(self, frame: float) -> list[StoredMove]:
        """Return the moves that are done by a frame, the last one first."""
        done = [each for each in self.others if each.busy[1] < frame + SAME_FRAME]
        return sorted(done, key=lambda each: -each.busy[1])

    def previous(self, frame: float) -> StoredMove | None:
        """Return the last move that is done by a frame."""
        return next(iter(self._done_by(frame)), None)

    def seat_at(self, frame: float, *, of_any: bool = True) -> float | None:
        """Return the metres of the seat on which the move before a frame has left the body.

        Moves that left the legs alone are looked past. Unless it is ``of_any`` move, so is a reach
        that was told to sit: it counts only if the body sat before it.
        """
        for before in self._done_by(frame):
            request = before.request
            seat = request.get("seat", request["options"].get("seat_height"))
            is_told = before.kind == "REACH" and not request.get("seated")
            if (seat and is_told and not of_any) or not (seat or "legs" in request["needs"]):
                continue
            hips = self.model.located(self.sampler.base(np.array([frame])).motions[0], "pelvis")
            left = self.model.hips + request.get("pose", (0, 0, inf))[2]
            return seat if abs(hips[2] - left) < _IDLE_HIPS else None
        return None

    def unposed(
        self, regions: Collection[str], frames: Array, *, is_loose: bool = False
    ) -> frozenset[str]:
        """Return those of some arms and the head that the user has left at rest in some frames.

        One that is as the move before left it counts too, but not an arm that carries something.
        For any move but a plain reach, so does one that merely hangs.
        """
        values = self.sampler.values(self.sampler.base(frames))
        before, found = self.previous(frames[0]), set()
        is_loose |= self.kind not in ("REACH", "RETURN")
        holders = (holds.holder_before(p, frames[0] + 2 * SAME_FRAME) for p in holds.held_props())
        carrying = {f"arm.{each.side}" for each in holders if each and each.armature == self.rig}
        for region in {*regions} - carrying:
            columns = columns_in(self.model, frozenset([region]))
            rests = [self.poser.at_rest, *[values_of(STANDING)] * is_loose]
            gaps = min(np.abs(values - each)[:, columns].max(initial=0) for each in rests)
            if before and region in before.request.get("takes", ()):
                left = np.array(before.request["pose"])
                gaps *= np.abs(values[0] - left)[columns].max(initial=0) > _AT_REST["arm"][0]
            if gaps < _AT_REST[region.partition(".")[0]][is_loose]:
                found.add(region)
        return frozenset(found)

    def conflicts(self, needs: Collection[str], first: float, last: float) -> list[StoredMove]:
        """Return the moves that need some regions in some frames. Moving the trunk disturbs all."""
        return [
            each
            for each in self.others
            if _overlap(each.busy, (first, last))
            and ("trunk" in needs or {*needs} & {*each.request["needs"]})
        ]

    def check_free(self, needs: Collection[str], first: float, last: float) -> None:
        """Refuse frames in which another move needs the same regions."""
        for pin in () if self.former else moves_on(rig_on(self.rig) or self.rig, ["PIN"]):
            options = pin.request["options"]
            if "palm" in options["digits"] and f"arm.{pin.side}" in needs:
                held = pin.times[1] - (options["end"] - options["start"]), pin.times[1]
                if _overlap(held, (first, last)) and not pin.main.clip.is_muted:
                    raise self.error(
                        f"This {self.label} at frames {first:g} to {last:g} needs "
                        f"{_LIMBS[f'arm.{pin.side}']}, whose palm is pinned from frame "
                        f"{held[0]:g} to {held[1]:g}. Retime or remove the pin."
                    )
        for other in () if self.former else moves_on(self.rig, ["SECOND_HAND"]):
            held = other.times[1], inf if other.request["until"] is None else other.times[2]
            if f"arm.{other.side}" in needs and _overlap(held, (first, last)):
                raise self.error(
                    f"This {self.label} at frames {first:g} to {last:g} needs "
                    f"{_LIMBS[f'arm.{other.side}']}, which is the second hand on a prop from frame "
                    f"{held[0]:g}. Let go of it first."
                )
        for other in self.conflicts(needs, first, last):
            shared = (
                text
                for name, text in _LIMBS.items()
                if name in needs and name in other.request["needs"]
            )
            raise self.error(
                f"This {self.label} at frames {first:g} to {last:g} and {other.label} both "
                f"need {next(shared, _LIMBS['trunk'])}. Retime or remove one of them, or use the "
                "other arm alone."
            )

    def room(
        self,
        controls: NDArray[np.bool_],
        first: float,
        last: float,
        *,
        nla: bool | None,
        replace: bool,
    ) -> Room:
        """Return where the keys on some controls go, for a move that needs at least some frames.

        That is the active action if they change nothing else there, and otherwise a layer. With
        ``replace`` they take the place of the user's. If ``nla`` is False, those are refused. The
        armature and its IK targets all get layers, or none does.
        """
        rooms = [
            self._room_on(owner, names, (first, last), nla=nla, replace=replace)
            for owner, names in self.sampler.names_by_owner(controls).items()
        ]
        if any(each.is_layer for each in rooms):
            return rooms[0] if rooms[0].is_layer else Room()
        soonest = min(rooms, key=lambda each: each.latest)
        earliest, is_keyed = max(r.earliest for r in rooms), any(r.has_later_keys for r in rooms)
        return Room(rooms[0].clip, earliest, soonest.latest, soonest.is_followed, is_keyed)

    def clip_for(self, target: bpy.types.Object, room: Room) -> Clip | None:
        """Return where an IK target's keys go, beside the armature's. None asks for a new strip."""
        former = self._former_clip(target)
        if former and former.is_layer == room.is_layer:
            return former
        return None if room.is_layer else Clip(target)

    def _former_clip(self, owner: bpy.types.Object) -> Clip | None:
        if owner == self.rig:
            return self.former.main.clip if self.former else None
        return next((own.clip for own in self.former_parts if own.clip.owner == owner), None)

    def _room_on(
        self,
        owner: bpy.types.Object,
        names: Collection[Name],
        span: tuple[float, float],
        *,
        nla: bool | None,
        replace: bool,
    ) -> Room:
        check_unlocked(owner, (c for name, c in Clip(owner).curves().items() if name in names))
        (first, last), former = span, self._former_clip(owner)
        if former and former.is_layer:
            return Room(former) if nla is not False else Room()
        clip = former or destination.plain_action(owner, names)
        if clip is None or (nla and clip.strip is None):
            return self._layered()
        in_the_way = self._frames_of_keys(clip, names, first, last)
        later = self._frames_of_keys(clip, names, last - 2 * SAME_FRAME, inf)
        if replace:
            return Room(clip, has_later_keys=bool(len(later)))
        if len(in_the_way) and (nla is False or clip.strip):
            raise self.error(
                f"'{owner.name}' has keys in the way of the {self.label}, from frame "
                f"{in_the_way[0]:g} to {in_the_way[-1]:g}. Choose NLA Strip or Replace Keys, or "
                "other frames."
            )
        is_ours = former or (nla is False)
        is_free = destination.is_level(clip, names, first, last)
        if len(in_the_way) or not (is_ours or (is_free and not destination.is_source(clip, names))):
            return self._layered()
        latest = float(later.min(initial=inf))
        is_followed = any(abs(each.times[0] - latest) < SAME_FRAME for each in self.others)
        return Room(clip, self._earliest(clip, names, first), latest, is_followed, bool(len(later)))

    def _layered(self) -> Room:
        self.sampler.freeze(None) if self.former else None
        return Room()

    def _frames_of_keys(
        self, clip: Clip, names: Collection[Name], first: float, last: float
    ) -> Array:
        """Return the frames of the keys between two, less those that the new ones replace."""
        leads = claimed(each for each in own_keys(clip) if each.owner == LEAD)
        found = destination.keys_within(clip, names, first, last)
        times = [each[~among(each, leads.get(name, each[:0]))] for name, each in found.items()]
        frames = np.unique(clip.to_scene(np.concatenate([[], *times])).round(3))
        if self.former:
            start, _, end = self.former.times
            frames = frames[(frames < start + SAME_FRAME) | (frames > end - SAME_FRAME)]
        return frames

    def _earliest(self, clip: Clip, names: Collection[Name], first: float) -> float:
        """Return the first frame after the keys before a move at which its own may start.

        A key of the user's that ends a motion needs a level frame after it. Blender would otherwise
        turn its automatic handles towards our keys, and so change that motion.
        """
        frames = self._frames_of_keys(clip, names, -inf, first + 2 * SAME_FRAME)
        is_ours = len(frames) and any(
            abs(m.times[2] - frames[-1]) < SAME_FRAME for m in self.others
        )
        return float(frames.max(initial=-inf)) + (len(frames) > 1 and not is_ours)

    def next_start(self, frame: float) -> float:
        """Return the first frame of the next move after a frame."""
        return min(
            (m.times[0] for m in self.others if m.times[0] > frame - SAME_FRAME), default=inf
        )


def _overlap(one: Sequence[float], other: Sequence[float]) -> bool:
    return max(one[0], other[0]) < min(one[1], other[1]) - SAME_FRAME
