"""The moves that an armature's actions record. docs/formats.md describes them."""

import uuid
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import bpy
import numpy as np

from ...errors import finite
from ...motion.layering import REGIONS
from .. import stored
from ..animation.clips import clips_of
from ..animation.edit import AnimationEdit
from ..animation.ownership import PROPERTY, OwnKeys, own_keys
from ..character.lookup import character_of, rig_on
from ..ik_targets import ik_targets
from ..props import holds
from ..props.second_arm import second_arms

BODY_KINDS = ("REACH", "THROW", "CATCH", "CARRY", "PUT_DOWN", "RETURN", "SIT", "STAND")
FINGER_KINDS = ("MOTION", "SPELL", "CAPTURE", "LIFE", "PIN")
"""These are nothing but their keys, and so are gone when those are."""
KINDS = (*BODY_KINDS, *FINGER_KINDS, "PICK_UP", "RELEASE", "SECOND_HAND")
THROW_OF_FORMAT_1 = "natural_hand_throw"
_KINDS_OF_FORMAT_2 = {"Body": "REACH", "Throw": "THROW", "L": "MOTION", "R": "MOTION"}
_SHIFT = 0.02
"""The frames by which a move must have shifted to count as retimed."""


@dataclass(frozen=True, eq=False)
class StoredMove:
    """A move as the file has it now. It is good until the next change of any animation."""

    rig: bpy.types.Object
    name: str
    """Unique on its rig, and never shown. It starts with the kind."""
    request: Mapping[str, Any]
    main: OwnKeys
    """The part of its keys that has the request."""

    @property
    def kind(self) -> str:
        """One of ``KINDS``."""
        return str(self.request["kind"])

    @property
    def side(self) -> str:
        """The side of its arm or hand."""
        return str(self.request["side"])

    @property
    def is_whole(self) -> bool:
        """Whether it knows its options. Formats 1 and 2 stored none."""
        return self.main.move is not None

    @cached_property
    def times(self) -> tuple[float, float, float]:
        """Its first frame, that of its arrival or release, and its last, wherever they are now."""
        frames = self.main.now(np.array(self.request["times"]))
        whole = frames.round()
        first, moment, last = np.where(np.abs(frames - whole) < 2e-3, whole, frames).tolist()
        return min(first, last), moment, max(first, last)

    @property
    def settled(self) -> Sequence[float]:
        """Its ``times`` when the body's moves and the finger moves were last in step.

        There are none for a finger move that was keyed while they were not.
        """
        return list(self.request.get("settled", self.request.get("frames", self.times)))

    @property
    def is_retimed(self) -> bool:
        """Whether its keys or its strip have been moved since it was ``settled``."""
        then = self.settled
        return not then or max(abs(a - b) for a, b in zip(then, self.times, strict=True)) > _SHIFT

    @property
    def frames(self) -> tuple[float, float]:
        """Its first and last frame. A layer may take a few more, to join what plays below it."""
        ends = self.main.now(self.main.timing[0][[0, -1]]) if self.main.clip.is_layer else ()
        first, *_, last = sorted([*self.times, *np.round(ends, 2).tolist()])
        return first, last

    @property
    def busy(self) -> tuple[float, float]:
        """The frames in which it needs its limbs. After those it only eases back."""
        first, moment, last = self.times
        return first, moment + (last - moment) * self.request.get("busy", 1.0)

    @property
    def label(self) -> str:
        """The move as a message names it."""
        first, last = (round(each, 1) for each in self.times[::2])
        return f"the {label_of(self.kind)} at frames {first:g} to {last:g}"

    def object(self, role: str) -> bpy.types.Object | None:
        """Return its "target", "prop" or "giver", unless it has none or that has been deleted."""
        if not self.is_whole:
            return self.request.get(role)
        found = self.main.clip.action.get(_pointer(self.name, role))
        return found if isinstance(found, bpy.types.Object) and found.users_scene else None

    def objects(self, role: str) -> list[bpy.types.Object]:
        """Return those of a role that several have, "obstacle" or "furniture", that still exist."""
        roles = (each for each in self.request.get("objects", ()) if each.startswith(f"{role} "))
        return [found for each in roles if (found := self.object(each))]

    @cached_property
    def prop(self) -> bpy.types.Object | None:
        """What it picks up, lets go or throws. A duplicated character does not share that."""
        prop = self.object("prop")
        if prop is None or not self.is_whole:
            return prop
        armature, ordered = character_of(self.rig) or self.rig, holds.switches(prop)
        for before, each in zip([None, *ordered], ordered, strict=False):
            holder = each.holder or (before.holder if before else None)
            if each.move == self.name and holder and holder.armature != armature:
                # Someone else's hand also comes before a throw whose catch has been removed.
                theirs = (
                    moves_on(holder.armature) if holder.armature and not each.holder else [self]
                )
                if any(move.name == self.name for move in theirs):
                    return None
        return prop

    @property
    def switches(self) -> list[holds.Switch]:
        """The holds and releases that it has added to its prop."""
        if not self.is_whole:
            return list(self.request.get("switches", ()))
        return [s for s in holds.switches(self.prop) if s.move == self.name] if self.prop else []

    def parts(self) -> list[OwnKeys]:
        """Return its keys on the body and its IK targets, the fingers and the prop."""
        shifts_prop = self.prop and self.kind in ("CARRY", "PUT_DOWN")
        switches = holds.switches(self.prop) if self.prop and shifts_prop else self.switches
        anchors = [each.constraint.target for each in switches]
        rigs = self.rig, rig_on(self.rig), character_of(self.rig), self.object("giver")
        anchors.append(self.main.clip.owner)
        targets = ik_targets(self.rig) if self.main.entry.get("targets") else {}
        return [
            own
            for owner in dict.fromkeys(filter(None, (*rigs, *targets, self.prop, *anchors)))
            for clip in clips_of(owner, muted=True)
            for own in own_keys(clip)
            if (own.move == self.name if self.is_whole else self._has_of_format_2(own))
        ]

    def _has_of_format_2(self, own: OwnKeys) -> bool:
        (first, last), ours = own.entry["span"], self.main.entry["span"]
        if own.move is None and self.kind == "REACH" and own.owner in ("L", "R"):
            return bool(ours[0] <= first and last <= ours[1])
        return own.move is None and own.owner == self.main.owner and [first, last] == ours


def keys_of_moves(rig: bpy.types.Object) -> list[OwnKeys]:
    """Return the keys of ours that an armature plays, with those of the arms that it follows."""
    clips = (clip for each in (rig, *second_arms(rig)) for clip in clips_of(each, muted=True))
    return [own for clip in clips for own in own_keys(clip)]


def moves_on(rig: bpy.types.Object, kinds: Collection[str] = KINDS) -> list[StoredMove]:
    """Return the moves of some kinds whose main keys an armature plays, in order of time."""
    found = (each for each in _recorded(rig, keys_of_moves(rig)) if each.kind in kinds)
    unique = {each.name: each for each in found if _is_there(each)}
    return sorted(unique.values(), key=lambda each: each.times)


def move_on(rig: bpy.types.Object, name: str) -> StoredMove | None:
    """Return one of ``moves_on`` by its name, without reading the keys of the others."""
    owned = [own for own in keys_of_moves(rig) if own.move in (name, None)]
    return next((m for m in _recorded(rig, owned[::-1]) if m.name == name and _is_there(m)), None)


def present(move: StoredMove) -> StoredMove:
    """Return a move as the file has it after a change of its animation."""
    found = move_on(move.rig, move.name)
    assert found is not None
    return found


def _is_there(move: StoredMove) -> bool:
    return move.kind not in FINGER_KINDS or bool(move.main.keys)


def _recorded(rig: bpy.types.Object, owned: Sequence[OwnKeys]) -> list[StoredMove]:
    found = []
    for own in owned:
        if own.entry.is_checked:
            found.append(StoredMove(rig, str(own.move), own.entry["request"], own))
            continue
        with stored.reading(f"The property {PROPERTY} of '{own.clip.action.name}'", "Delete it."):
            if "request" in own.entry:
                found.append(StoredMove(rig, str(own.move), _checked(own.entry["request"]), own))
                own.entry.is_checked = True
            elif own.move is None and own.owner in _KINDS_OF_FORMAT_2:
                found.append(_of_format_2(rig, own))
    return found


def _checked(request: Mapping[str, Any]) -> Mapping[str, Any]:
    times = [finite("A move's frame", each) for each in request["times"]]
    if request["kind"] not in KINDS or request["side"] not in ("L", "R") or len(times) != 3:
        raise ValueError("a move has no kind, side or frames")
    if not isinstance(request["options"], dict):
        raise TypeError("a move has no options")
    if len(settled := request.get("settled", ())) not in (0, 3):
        raise ValueError("a move has no three frames")
    numbers = [*request["frames"], *settled, *request["switches"], request.get("miss", 0)]
    for number in (*numbers, *(each for sums in request["watch"].values() for each in sums)):
        finite("A move's number", number)
    if request["kind"] in BODY_KINDS and not {*request["needs"]} <= REGIONS.keys():
        raise ValueError("a move needs no part of a body")
    return request


def _of_format_2(rig: bpy.types.Object, own: OwnKeys) -> StoredMove:
    kind, (first, last) = _KINDS_OF_FORMAT_2[own.owner], own.entry["span"]
    side = own.owner if kind == "MOTION" else "R"
    request = {"kind": kind, "side": side, "options": {}, "times": [first, last, last]}
    if kind != "MOTION":
        request["needs"] = list(REGIONS)
    if kind == "THROW":  # Its span is a tenth of a frame either side of the release.
        request["times"] = [own.timing[0][0], (first + last) / 2, own.timing[0][-1]]
        request |= _throw_of_format_1(rig, (first + last) / 2)
    return StoredMove(rig, f"{kind} {own.owner} {first:.2f}", request, own)


def _throw_of_format_1(rig: bpy.types.Object, release: float) -> dict[str, Any]:
    """Return the ball, the switches and the markers that the release's empty lists."""
    for ball in holds.held_props():
        ordered = holds.switches(ball)
        for hold, each in pairwise(ordered):
            anchor = each.constraint.target
            if hold.holder and hold.holder.armature == rig and anchor.get(THROW_OF_FORMAT_1):
                with stored.record(anchor, THROW_OF_FORMAT_1, 1) as data:
                    if abs(data["release"] - release) < 0.01:
                        return {
                            "side": hold.holder.side,
                            "prop": ball,
                            "switches": (hold, each) if data["takes"] else (each,),
                            "markers": [(str(name), int(at)) for name, at in data["markers"]],
                        }
    return {}


def label_of(kind: str) -> str:
    """Return a kind of move as a message names it."""
    return kind.lower().replace("_", " " if kind == "SECOND_HAND" else "-")


def new_name(kind: str) -> str:
    """Return the name of a new move."""
    return f"{kind} {uuid.uuid4().hex[:10]}"


def requested(
    edit: AnimationEdit,
    main: OwnKeys,
    request: Mapping[str, Any],
    objects: Mapping[str, bpy.types.Object | None],
) -> StoredMove:
    """Store a move's objects, and return it as it will be once its main keys have the request.

    The request's ``times`` are given as the scene's frames.
    """
    frames, clip = np.array(request["times"], dtype=float), main.clip
    fields = {**request, "frames": frames.tolist(), "times": clip.to_action(frames).tolist()}
    fields["objects"] = [role for role, each in objects.items() if each]
    for role in fields["objects"]:
        edit.set_property(clip.action, _pointer(str(main.move), role), objects[role])
    return StoredMove(clip.owner, str(main.move), fields, main)


def forget_objects(edit: AnimationEdit, move: StoredMove) -> None:
    """Remove a move's pointers to its objects."""
    for role in move.request.get("objects", ()):
        edit.set_property(move.main.clip.action, _pointer(move.name, role), None)


def _pointer(name: str, role: str) -> str:
    return f"natural_hand {name} {role}"
