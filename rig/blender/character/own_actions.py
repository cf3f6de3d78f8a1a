"""Finger keys in a character's own actions: moving them in from a separate rig, and out."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import bpy

from ...anatomy.hand.model import OTHER_SIDE
from ...errors import RigError
from ..animation import fcurves, layers, ownership, tracks
from ..animation.clips import LAYER, Clip, strips_of
from ..animation.edit import AnimationEdit, check_untweaked, is_shared
from ..animation.ownership import Entry, bone_in
from ..hand.record import recorded_sides
from ..names import ROLE, added_bones, bone_places, influence_property, is_inside
from ..scene import armature_of, is_linked
from ..versions import (
    action_curves,
    assign_action,
    curve_collections,
    curves_in,
    ensure_curves,
    new_curve,
    set_action,
)
from . import clip_fingers
from .clip_fingers import ClipFingers
from .lookup import needed_character

_POINTER = "natural_hand "
"""Starts the name of an action's pointer to an object of a move."""
_CURVE = ("extrapolation", "auto_smoothing", "mute", "lock", "hide")
_INFLUENCES = {f'["{influence_property(side)}"]' for side in "LR"}


def check_movable(rig: bpy.types.Object, character: bpy.types.Object) -> None:
    """Refuse a separate rig that has something for which its character has no place."""
    for each in (rig, character):
        clip_fingers.sweep(each)
        check_untweaked(each, "Where the hands are")
    data: Any = rig.animation_data
    theirs = [bone.name for bone in armature_of(rig).bones if not bone.get(ROLE)]
    if theirs:
        raise RigError(f"'{rig.name}' has a bone of your own, '{theirs[0]}'. Remove it first.")
    for track in (each for each in data.nla_tracks if each.strips and not tracks.is_simple(each)):
        raise RigError(
            f"The NLA track '{track.name}' of '{rig.name}' cannot be moved. Give each strip a "
            "track of its own, with no modifier and no star."
        )
    if data.action or data.nla_tracks:
        layers.check_layerable(character, "Moving the hands' keys")


def hand_over(
    rig: bpy.types.Object, character: bpy.types.Object, kept: Mapping[Any, ClipFingers]
) -> None:
    """Give a character that has hands inside it the keys of its separate rig, for every clip."""
    roles = {bone.get(ROLE): bone.name for bone in armature_of(character).bones}
    names = {bone.name: roles.get(bone.get(ROLE), bone.name) for bone in armature_of(rig).bones}
    _move_keys(rig, character, names)
    _drop_if_idle(rig.animation_data, rig.animation_data.action)
    if not kept:
        return
    data: Any = character.animation_data
    playing, present = data.action, clip_fingers.read_present(character)
    slot, use_nla = getattr(getattr(data, "action_slot", None), "identifier", None), data.use_nla
    rig.pop(clip_fingers.PROPERTY)
    for clip, fingers in kept.items():
        clip_fingers.clear_layers(character)
        for track in rig.animation_data.nla_tracks[:]:
            rig.animation_data.nla_tracks.remove(track)
        assign_action(character, clip)
        clip_fingers.bring_back(rig, fingers)
        _move_keys(rig, character, names)
        moved = replace(clip_fingers.read_present(character), hands=fingers.hands)
        clip_fingers.put_aside(character, clip or data.action, replace(moved, above=fingers.above))
        _drop_if_idle(rig.animation_data, fingers.fingers)
    clip_fingers.clear_layers(character)
    set_action(data, playing, slot)
    clip_fingers.bring_back(character, present)
    data.use_nla = use_nla
    clip_fingers.sweep(character)


def _drop_if_idle(data: Any, action: Any) -> None:
    data.action = None
    if action and not action.users:
        bpy.data.actions.remove(action)


def _move_keys(
    rig: bpy.types.Object, character: bpy.types.Object, names: Mapping[str, str]
) -> None:
    """Let a character play all that its separate rig plays. ``names`` gives each bone's new one."""
    data: Any = rig.animation_data
    own: Any = character.animation_data
    active, clip = Clip(rig), Clip(character)
    blend, is_alone = active.blend, not strips_of(character)
    for track in (each for each in data.nla_tracks if each.strips):
        stored = tracks.read_track(track)
        action = _adapted(stored.action, character, names)
        added = tracks.add_track(character, replace(stored, action=action))
        if own.action or not is_alone:  # It must not be taken for the clip.
            added.name = added.name.replace(tracks.PUSHED, tracks.MOVED)
    if is_alone and strips_of(character):  # With nothing below them, its keys play the same.
        own.use_nla, own.action_blend_type = True, blend
        own.action_influence, own.action_extrapolation = 1.0, "HOLD"
    if not active.curves() and not ownership.entries_of(active.action):
        return
    is_foreign = own.action and is_linked(own.action)
    is_weak = own.action_influence != 1 and not is_alone
    if is_foreign or is_shared(clip) or is_weak or clip.blend != blend:
        _add_as_strip(character, active, names)
        return
    if own.action is None:
        assign_action(character, bpy.data.actions.new(f"{character.name}Action"))
    ensure_curves(own, character.name)
    for (path, index), curve in active.curves().items():
        if _is_ours(path, names) and (_renamed(path, names), index) not in clip.curves():
            _copy_curve(curve, curves_in(own), _renamed(path, names))
    entries = [_entry(each.entry, character, names) for each in ownership.own_keys(active)]
    _write_entries(
        own.action,
        [*ownership.entries_of(own.action), *(Entry(e, slot=clip.slot) for e in entries)],
    )
    for name, value in active.action.items():
        if name.startswith(_POINTER):
            own.action[name] = value


def _add_as_strip(character: bpy.types.Object, active: Clip, names: Mapping[str, str]) -> None:
    """Keys that the character's own action cannot take play from a track above its others."""
    action, nla = _adapted(active.action, character, names), character.animation_data.nla_tracks
    track = nla.new(prev=nla[-1] if nla else None)
    first, last = action.frame_range
    strip: Any = track.strips.new(action.name, int(first), action)
    strip.frame_start_raw, strip.frame_end_raw = first, max(last, first + 1)
    strip.blend_type, strip.extrapolation, strip.use_sync_length = active.blend, "HOLD", True
    track.name, track.select, strip.select = action.name[:40] + tracks.MOVED, False, False


def _adapted(action: Any, character: bpy.types.Object, names: Mapping[str, str]) -> Any:
    """Return an action of a separate rig as its character can play it: a copy, if it is shared."""
    if action.library or action.users - action.use_fake_user > 1:
        action = action.copy()
    for curve in action_curves(action):
        curve.data_path = _renamed(curve.data_path, names)
        curve.mute |= not _is_ours(curve.data_path, names.values())
    _write_entries(action, [_entry(e, character, names) for e in ownership.entries_of(action)])
    return action


def _is_ours(path: str, bones: Collection[str]) -> bool:
    return path in _INFLUENCES or bone_in(path) in bones


def _renamed(path: str, names: Mapping[str, str]) -> str:
    old = bone_in(path)
    quoted = (f'["{bpy.utils.escape_identifier(each)}"]' for each in (old, names.get(old, old)))
    return path.replace(next(quoted), next(quoted), 1)


def _entry(entry: Entry, character: bpy.types.Object, names: Mapping[str, str]) -> Entry:
    keys = [[_renamed(path, names), *rest] for path, *rest in entry["keys"]]
    return Entry(entry, keys=keys, bones=bone_places(character, {bone_in(k[0]) for k in keys}))


def _write_entries(action: Any, entries: list[Entry]) -> None:
    action.pop(ownership.PROPERTY, None)
    if entries:
        action[ownership.PROPERTY] = ownership.text_of(entries)


def _copy_curve(curve: bpy.types.FCurve, curves: Any, path: str) -> None:
    group = curve.group.name if curve.group else bone_in(path) or "Object Transforms"
    copy = new_curve(curves, path, curve.array_index, group)
    fcurves.restore(copy, fcurves.snapshot(curve))
    for name in _CURVE:
        setattr(copy, name, getattr(curve, name))
    for modifier in curve.modifiers:
        new = copy.modifiers.new(modifier.type)
        for each in (each for each in modifier.bl_rna.properties if not each.is_readonly):
            setattr(new, each.identifier, getattr(modifier, each.identifier))
        for point in getattr(modifier, "control_points", ()):
            added = getattr(new, "control_points").add(point.frame)  # noqa: B009
            added.min, added.max = point.min, point.max


def actions_with_keys(character: bpy.types.Object) -> list[Any]:
    """Return the actions in which the hands inside a character have keys.

    Other hands have bones of the same names. So while there are any, an action counts only if this
    character has played it, and never while one of them does.
    """
    others = [each for each in bpy.data.objects if each != character and recorded_sides(each)]
    theirs = {action for each in others if each.users for action in _used_by(each)}
    found = bpy.data.actions if not others else _used_by(character)
    bones = added_bones(character) or _lost_bones(character)
    return [
        each
        for each in dict.fromkeys(found)
        if not (each.library or each.asset_data or each in theirs)
        and any(_is_ours(curve.data_path, bones) for curve in action_curves(each))
    ]


def swap_sides(rig: bpy.types.Object) -> None:
    """Give the keys of each of a rig's hands to the hand of the other side, in all its clips."""
    bones = {bone.get(ROLE): bone.name for bone in armature_of(rig).bones if bone.get(ROLE)}
    other: dict[Any, str] = {**OTHER_SIDE}
    flipped = {name: role[:-1] + other[role[-1]] for role, name in bones.items() if role[-2] == "."}
    names = {name: bones.get(role, role) for name, role in flipped.items()}
    influences = dict(zip(sorted(_INFLUENCES), sorted(_INFLUENCES)[::-1], strict=True))
    for action in actions_with_keys(rig) if is_inside(rig.data) else set(_used_by(rig)):
        for curve in action_curves(action):
            curve.data_path = influences.get(curve.data_path) or _renamed(curve.data_path, names)
        entries = [_entry(each, rig, names) for each in ownership.entries_of(action)]
        _write_entries(action, [Entry(e, side=other.get(e["side"], e["side"])) for e in entries])


def remove_bone_keys(character: bpy.types.Object, bones: Collection[str]) -> None:
    """Remove the curves of some bones from the actions that a character plays."""
    for action in {each for each in _used_by(character) if not each.library}:
        for curve in [each for each in action_curves(action) if bone_in(each.data_path) in bones]:
            _remove_curve(action, curve)


def _lost_bones(character: bpy.types.Object) -> set[str]:
    """Return the names that the controls and the tweaks had, before Rigify generated again."""
    names: set[str] = set()
    for side, hand in clip_fingers.hands_of(character).items():
        names |= {f"{name}.{side}" for name in hand.model.mechanism.controls}
        names |= {f"DEF-{name}.{side}" for name in hand.model.mechanism.skeleton.index}
    return names - set(character.pose.bones.keys())


def _used_by(rig: bpy.types.Object) -> list[Any]:
    data: Any = rig.animation_data
    strips = [strip for track in data.nla_tracks for strip in track.strips] if data else []
    strips += [inner for strip in strips for inner in strip.strips]
    kept = clip_fingers.kept_clips(rig)
    found = [getattr(data, "action", None), *(each.action for each in strips), *kept]
    return [each for each in (*found, *(a for k in kept.values() for a in k.actions)) if each]


def remove_keys(rig: bpy.types.Object) -> None:
    """Remove the finger keys of a character's clips, but for those that a separate rig plays now.

    The body's moves over the clips that do not play are kept, in muted tracks.
    """
    character, kept = needed_character(rig), clip_fingers.kept_clips(rig)
    clip_fingers.sweep(character)
    actions = actions_with_keys(rig) if rig == character else []
    was_layered = any(each.is_layer for each in strips_of(character))
    _strip(character, actions)
    rig.pop(clip_fingers.PROPERTY, None)
    with AnimationEdit() as edit:
        for clip in reversed(strips_of(character, muted=True)):
            if clip.action in actions and not action_curves(clip.action):
                layers.tidy(edit, clip)
    if was_layered and not strips_of(character):
        character.animation_data.action_blend_type = "REPLACE"
    spare = {each for fingers in kept.values() for each in fingers.actions if each}
    for fingers in kept.values():
        listed = fingers.layers.get("character", [])
        if any(each.action.get(LAYER) and ownership.entries_of(each.action) for each in listed):
            for each in (each for each in listed if action_curves(each.action)):
                tracks.add_track(character, each).mute = True
    spare = {each for each in spare if each not in kept and not each.users}
    spare -= {fingers.above for fingers in kept.values()}
    active = getattr(character.animation_data, "action", None)
    if active in actions and not action_curves(active) and active.users == 1:
        spare.add(active)
    bpy.data.batch_remove(spare)


def _strip(character: bpy.types.Object, actions: Collection[Any]) -> None:
    """Take the keys and the records of the hands inside a character out of some actions."""
    if not actions:
        return
    bones = added_bones(character) or _lost_bones(character)
    for action in actions:
        for curve in [c for c in action_curves(action) if _is_ours(c.data_path, bones)]:
            _remove_curve(action, curve)
        entries = []
        for entry in ownership.entries_of(action):
            keys = [row for row in entry["keys"] if not _is_ours(row[0], bones)]
            if entry["side"] not in ("L", "R") and (keys or not entry["keys"]):
                places = {n: place for n, place in entry.get("bones", {}).items() if n not in bones}
                entries.append(Entry(entry, keys=keys, bones=places))
        _write_entries(action, entries)
        moves = tuple(f"{_POINTER}{each.get('move')} " for each in entries)
        for name in [n for n in action.keys() if n.startswith(_POINTER)]:  # noqa: SIM118
            if not name.startswith(moves):
                del action[name]


def _remove_curve(action: Any, curve: bpy.types.FCurve) -> None:
    next(each for each in curve_collections(action) if curve in each[:]).remove(curve)
