"""The fingers of a character's clips: putting those of one aside, and bringing them back.

Blender leaves a channel as it stands when the next action has no keys for it, and plays a second
object and any NLA strips whatever the clip. So all that a clip has besides its own action is kept
on the rig while another plays. docs/formats.md describes the record.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import bpy

from ...anatomy.hand.model import Side
from ...anatomy.hand.pose import Pose
from .. import stored
from ..animation import tracks
from ..animation.clips import playing_curves
from ..animation.tracks import StoredTrack
from ..hand import keys as hand_keys
from ..hand.pose import control_bones, tweak_bones, use_euler
from ..hand.record import HandRig, read_attachment, read_record, recorded_sides
from ..versions import assign_action
from .influence import read_influence, write_influence
from .lookup import finger_animation, followed, links, needed_character

FORMAT = 1
PROPERTY = "natural_hand_clips"


@dataclass(frozen=True)
class ClipFingers:
    """What plays along with one clip."""

    hands: dict[str, Any]
    """For each side, the "influence" and the "turns" of the controls and tweaks that have one."""
    fingers: Any = None
    """The action of a separate rig."""
    above: Any = None
    """The character's active action, while the clip is pushed down under moves."""
    layers: dict[str, list[StoredTrack]] = field(default_factory=dict)
    """Our tracks on the "character", and on a separate "rig"."""
    blends: dict[str, str] = field(default_factory=dict)
    """The blend mode of the active action of each."""

    @property
    def actions(self) -> list[Any]:
        """All the actions that it holds."""
        layered = [each.action for listed in self.layers.values() for each in listed]
        return [each for each in (self.fingers, self.above, *layered) if each]

    def duplicate(self) -> "ClipFingers":
        """Return the same with copies of its actions."""
        layers = {
            owner: [replace(each, action=each.action.copy()) for each in listed]
            for owner, listed in self.layers.items()
        }
        return replace(self, fingers=self.fingers and self.fingers.copy(), layers=layers)


def owners_of(rig: bpy.types.Object) -> dict[str, Any]:
    """Return the "character", and the "rig" if that is another object."""
    character = needed_character(rig)
    return {"character": character} | ({} if character == rig else {"rig": rig})


def hands_of(rig: bpy.types.Object) -> dict[Side, HandRig]:
    """Return a rig's hands by side."""
    return {side: HandRig(rig, read_record(rig, side)) for side in recorded_sides(rig)}


def read_hands(rig: bpy.types.Object) -> dict[str, Any]:
    """Return the ``hands`` of a ``ClipFingers``, as they stand."""
    found: dict[str, Any] = {}
    for side, hand in hands_of(rig).items():
        bones = control_bones(hand) | tweak_bones(hand)
        every = {name: [*bone.rotation_euler[:]] for name, bone in bones.items()}
        turns = {name: turn for name, turn in every.items() if any(turn)}
        found[side] = {"influence": read_influence(rig, side), "turns": turns}
    return found


def write_hands(rig: bpy.types.Object, hands: dict[str, Any]) -> None:
    """Set the influences, and every control and tweak."""
    for side, hand in hands_of(rig).items():
        if side in hands:
            for name, bone in (control_bones(hand) | tweak_bones(hand)).items():
                use_euler(bone)
                bone.rotation_euler = hands[side]["turns"].get(name, (0, 0, 0))
            write_influence(rig, side, hands[side]["influence"])


def is_keyed(hand: HandRig) -> bool:
    """Whether anything that plays animates a hand's controls or tweaks."""
    playing = {(each.data_path, each.array_index) for each in playing_curves(hand.rig)}
    return bool(playing) and any(c.name in playing for c in hand_keys.channels(hand).values())


def own_animation(rig: bpy.types.Object, side: Side) -> str:
    """Return what the clip does to the fingers that a hand would hide, as ``finger_animation``."""
    if read_attachment(rig, side).is_underlay:
        return "NONE"
    driven = [bone.name for bone, _ in links(rig, side).values()]
    return finger_animation(needed_character(rig), driven, followed(rig, side))


is_on_prop: list[Callable[[HandRig], bool]] = []
"""Tests for a hand that holds something now. A layer that knows of props adds them."""


def first_hands(rig: bpy.types.Object) -> dict[str, Any]:
    """Return the ``hands`` for the clip that plays, if nothing is known of it.

    A hand that has keys there plays them, and one that is on a prop keeps its grip. Any other
    leaves the fingers as the clip has them.
    """
    found: dict[str, Any] = {}
    for side, hand in hands_of(rig).items():
        keyed, rest = is_keyed(hand), read_attachment(rig, side).rest
        values = (Pose() if keyed else Pose(**rest)).values
        is_ours = keyed or (bool(rest) and own_animation(rig, side) == "NONE")
        turns = {name: [value, 0, 0] for name, value in values.items() if value}
        found[side] = {"influence": float(is_ours), "turns": turns}
        if not keyed and any(test(hand) for test in is_on_prop):
            found[side] = read_hands(rig)[side]
    return found


def read_present(rig: bpy.types.Object) -> ClipFingers:
    """Return what now plays besides the character's active action."""
    data = {name: each.animation_data for name, each in owners_of(rig).items()}
    data = {name: each for name, each in data.items() if each}
    layers = {
        name: [tracks.read_track(track) for track in each.nla_tracks if tracks.is_ours(track)]
        for name, each in data.items()
    }
    blends = {name: each.action_blend_type for name, each in data.items() if layers[name]}
    return ClipFingers(
        read_hands(rig), getattr(data.get("rig"), "action", None), None, layers, blends
    )


def clear_layers(rig: bpy.types.Object) -> None:
    """Empty our tracks on a character and its rig. ``sweep`` removes them."""
    for data in filter(None, (each.animation_data for each in owners_of(rig).values())):
        for track in [each for each in data.nla_tracks if tracks.is_ours(each)]:
            data.action_blend_type = "REPLACE"
            tracks.empty_track(track)


def sweep(owner: bpy.types.Object) -> None:
    """Remove an object's emptied tracks."""
    for track in tracks.emptied_tracks(owner):
        owner.animation_data.nla_tracks.remove(track)


def bring_back(rig: bpy.types.Object, kept: ClipFingers) -> None:
    """Let what was put aside play again. The character has its clip as its active action."""
    for name, owner in owners_of(rig).items():
        added = [tracks.add_track(owner, each) for each in kept.layers.get(name, ())]
        if name == "rig":
            assign_action(owner, kept.fingers)
        elif any(t.strips[0].action == owner.animation_data.action for t in added):
            assign_action(owner, kept.above)
        if name in kept.blends:
            owner.animation_data.action_blend_type = kept.blends[name]
    write_hands(rig, kept.hands)


def put_aside(rig: bpy.types.Object, clip: Any, kept: ClipFingers) -> None:
    """Store the fingers of a clip, or of None for no clip. The rig keeps their actions alive."""
    forget(rig, clip)
    pointers = {"clip": clip, "fingers": kept.fingers, "above": kept.above}
    for owner, listed in kept.layers.items():
        pointers |= {f"{owner} {number}": each.action for number, each in enumerate(listed)}
    layers = {owner: [each.fields for each in listed] for owner, listed in kept.layers.items()}
    fields = {"hands": kept.hands, "layers": layers, "blends": kept.blends, "loose": clip is None}
    holder = _holder(rig, for_writing=True)
    if holder.get(PROPERTY) is None:
        holder[PROPERTY] = {}
    name = next(str(n) for n in count() if str(n) not in holder[PROPERTY])
    holder[PROPERTY][name] = {"record": stored.dumps(FORMAT, fields)} | {
        role: each for role, each in pointers.items() if each
    }


def kept_clips(rig: bpy.types.Object) -> dict[Any, ClipFingers]:
    """Return all that has been put aside, by clip. That of a deleted clip is left out."""
    found = {}
    what = f"The property {PROPERTY} of '{rig.name}'"
    with stored.reading(what, "Delete it."):
        for entry in _holder(rig).get(PROPERTY, {}).values():
            record = stored.loads(entry["record"], what, FORMAT)
            layers = {
                owner: [
                    StoredTrack(action, each)
                    for number, each in enumerate(listed)
                    if (action := entry.get(f"{owner} {number}"))
                ]
                for owner, listed in record["layers"].items()
            }
            if entry.get("clip") or record["loose"]:
                fields = entry.get("fingers"), entry.get("above"), layers, record["blends"]
                found[entry.get("clip")] = ClipFingers(record["hands"], *fields)
    return found


def forget(rig: bpy.types.Object, clip: Any) -> None:
    """Drop what is stored for a clip, and for those that have been deleted."""
    holder = _holder(rig, for_writing=rig.get(PROPERTY) is not None)
    entries = holder.get(PROPERTY, {})
    for name in list(entries.keys()):
        own = entries[name].get("clip")
        if own == clip or not (own or json.loads(entries[name]["record"])["loose"]):
            del entries[name]
    if not entries and holder == rig:
        rig.pop(PROPERTY, None)


def _holder(rig: bpy.types.Object, *, for_writing: bool = False) -> Any:
    """Return what has a rig's record. Blender saves none on an override, so that gets an empty."""
    if not rig.override_library:
        return rig
    found = next((each for each in rig.children if each.get(PROPERTY) is not None), None)
    if found is None and for_writing:
        found = bpy.data.objects.new(f"{rig.name} Clips", None)
        found.parent, found.use_fake_user, found[PROPERTY] = rig, True, rig.get(PROPERTY, {})
    return found or rig
