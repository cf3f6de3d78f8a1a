"""Noticing that a character has been given another clip, and giving that clip its own fingers.

Blender has no event for it, so handlers compare the active action with the last one before each
evaluation. The last one is noted on the rig, where an undo takes it back along with the rest.
"""

import inspect
import json
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any
from uuid import uuid4

import bpy
import numpy as np

from ...errors import NaturalHandError
from ..animation import tracks
from ..animation.clips import playing_curves
from ..animation.fcurves import read_keys
from ..animation.ownership import bone_in
from ..animation.sampling import playing
from ..hand import pose as hand_pose
from ..hand import shown_keys
from ..hand.record import is_attached
from ..versions import action_curves, after_set_action, assign_action, set_action
from . import baked_actions, clip_fingers, influence
from .lookup import character_of, check_linked, links, needed_character

NOTE = "natural_hand_clip"
_SESSION = uuid4().hex[:8]
_PACKAGE = __name__.rpartition("rig.blender.")[0]
_SHARE = 0.5
"""By eye: how much of a clip another has, if it is a copy of it or a clip for the same body."""
_set_by_tools: dict[int, str] = {}
"""For each object, the stamp of the action that one of our tools last gave it. That is no clip."""


def follow_clip(rig: bpy.types.Object, *, is_due: bool = True) -> None:
    """Give a rig the fingers of its character's clip, if that has changed since the last call.

    Unless it ``is_due``, that waits for the end of any operator that is running.
    """
    character, note = character_of(rig), rig.get(NOTE)
    data: Any = character and character.animation_data
    if character is None or character.mode == "EDIT":
        return
    if data is None:
        if is_due and all(links(rig, side) for side in clip_fingers.hands_of(rig)):
            rig.pop(NOTE, None)  # Without our constraints it is Rigify that has cleared it.
        return
    own = None if rig == character else getattr(rig.animation_data, "action", None)
    # An override that has just been loaded has the note of its library.
    is_foreign = rig.override_library and not str(note and note.get("stamp")).startswith(
        _stamp(rig)
    )
    if is_foreign or not hasattr(note, "get"):
        _note(rig, pushed_clip(data) or data.action)
    elif note.get("stamp") != _stamp(rig, data.action, own):
        if _set_by_tools.pop(character.session_uid, "") == _stamp(character, data.action):
            _note(rig, pushed_clip(data) or (noted_clip(rig) if is_arranged(rig) else data.action))
            _wake(rig)
        elif is_due or not _is_operator_running():
            _changed(rig, data, note)
    elif note.get("waiting") and (own or rig.animation_data.nla_tracks):
        _wake(rig)


def _is_operator_running() -> bool:
    """An exporter goes through the actions, and holds on to the strips and the pose meanwhile."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_code.co_name == "execute":
            operator = frame.f_locals.get("self")
            if isinstance(operator, bpy.types.Operator):
                return not operator.bl_idname.startswith("NATURAL_HAND_OT_")
    return False


def _after_set_action(user: Any) -> None:
    if isinstance(user, bpy.types.AnimData) and user.id_data and not _watcher.is_busy:
        _set_by_tools[user.id_data.session_uid] = _stamp(user.id_data, user.action)


def _is_tool_running() -> bool:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        module = frame.f_globals.get("__name__", "")
        if module != __name__ and module.startswith(_PACKAGE):
            return True
    return False


def noted_clip(rig: bpy.types.Object) -> Any:
    """Return the clip whose fingers a rig has now, unless that has been deleted."""
    return _noted(rig, "clip")


def _noted(rig: bpy.types.Object, role: str) -> Any:
    """A number outlasts a rename, and a name a load. A pointer would count as a user."""
    note = rig.get(NOTE, {})
    if str(note.get("stamp")).startswith(_stamp(rig)):
        return next((a for a in bpy.data.actions if a.session_uid == note.get(f"{role} id")), None)
    return next((a for a in bpy.data.actions if a.name_full == note.get(role)), None)


def _stamp(rig: bpy.types.ID, *actions: Any) -> str:
    names = "".join(f"{each.session_uid} {each.name}," if each else "," for each in actions)
    return f"{_SESSION} {rig.session_uid}:{names}"


def _note(rig: bpy.types.Object, clip: Any, **fields: str) -> None:
    character = needed_character(rig)
    active = character.animation_data.action
    own = None if rig == character else getattr(rig.animation_data, "action", None)
    note: dict[str, Any] = dict(rig[NOTE].to_dict()) if hasattr(rig.get(NOTE), "get") else {}
    roles = {"clip": clip, "fingers": own} | (
        {"above": active} if active not in (clip, None) else {}
    )
    if "first" in fields:  # Another clip has come, and what lay above the last one has gone.
        roles.setdefault("above", None)
    for role, action in roles.items():
        note[role], note[f"{role} id"] = (
            (action.name_full, action.session_uid) if action else ("", 0)
        )
    rig[NOTE] = note | fields | {"stamp": _stamp(rig, active, own)}


def pushed_clip(data: Any) -> Any:
    """Return the clip that plays under moves, if there is one."""
    under = (t for t in data.nla_tracks if t.name.endswith(tracks.PUSHED) and tracks.is_ours(t))
    track = next(under, None) if data.action_blend_type == "COMBINE" else None
    return track.strips[0].action if track else None


def is_arranged(rig: bpy.types.Object) -> bool:
    """Whether the user's own NLA strips play, so that no one action is the clip."""
    for data in filter(None, (o.animation_data for o in clip_fingers.owners_of(rig).values())):
        playing = (t for t in data.nla_tracks if t.is_solo or not t.mute)
        theirs = (t for t in playing if data.use_nla and not tracks.is_ours(t))
        if data.use_tweak_mode or any(not strip.mute for t in theirs for strip in t.strips):
            return True
    return False


def _changed(rig: bpy.types.Object, data: Any, note: Any) -> None:
    new, pushed = data.action, pushed_clip(data)
    if is_arranged(rig) or baked_actions.is_ours(new):
        return
    old, kept = noted_clip(rig), clip_fingers.kept_clips(rig)
    if pushed:
        is_clip = new is not None and new != _noted(rig, "above")
        if not (is_clip and (new in kept or new == pushed or _is_for_same_body(new, pushed))):
            _note(rig, pushed)
            return
    elif new == old or (old is None and note.get("clip") and new not in kept):
        _note(rig, new)
        _wake(rig)
        return
    for side, hand in clip_fingers.hands_of(rig).items():
        hand_pose.check_whole(hand)
        check_linked(rig, side)
    _switch(rig, pushed or old, new, is_pushed=pushed is not None)


def _switch(rig: bpy.types.Object, old: Any, new: Any, *, is_pushed: bool) -> None:
    character, kept = needed_character(rig), clip_fingers.kept_clips(rig)
    now, before = clip_fingers.read_present(rig), _noted(rig, "fingers")
    if rig != character and not (kept or now.actions):
        _note(rig, new)  # A pose that has no keys in any clip stays, as on any other armature.
        return
    if old is None and new not in kept:
        _adopt(rig, new)
        return
    if old and new and new not in kept and not is_pushed and _is_copy(new, old, now.fingers):
        clip_fingers.put_aside(rig, old, now.duplicate())
        _note(rig, new, first="")
        return
    # A script may have given the rig an action of its own along with the character.
    chosen = now.fingers if before and now.fingers != before else None
    now = replace(now, fingers=before) if chosen else now
    now = replace(now, above=_noted(rig, "above")) if is_pushed else now
    hands = {s: h | {"waiting": s in rig[NOTE].get("waiting", "")} for s, h in now.hands.items()}
    if now.actions or _digest(now.hands) != rig[NOTE].get("first") or _has_keys(rig, old):
        kept[old] = replace(now, hands=hands)
        clip_fingers.put_aside(rig, old, kept[old])
    clip_fingers.clear_layers(rig)
    if new in kept:
        clip_fingers.bring_back(rig, replace(kept[new], fingers=chosen or kept[new].fingers))
        clip_fingers.forget(rig, new)
        waiting = "".join(side for side, hand in kept[new].hands.items() if hand.get("waiting"))
        _note(rig, new, first="", waiting=waiting)
    else:
        if rig != character:
            assign_action(rig, chosen)
        hands = clip_fingers.first_hands(rig)
        clip_fingers.write_hands(rig, hands)
        waiting = "".join(s for s, h in hands.items() if rig != character and not h["influence"])
        first = _digest(clip_fingers.read_hands(rig))
        _note(rig, new, first=first, waiting=waiting)
    for each in (rig, character):
        each.update_tag(refresh={"OBJECT", "TIME"})


def _adopt(rig: bpy.types.Object, clip: Any) -> None:
    """Give a character's first clip the fingers that it has, unless those would hide its own."""
    waiting, is_long = rig[NOTE].get("waiting", ""), np.ptp(clip.frame_range[:]) > 1
    for side, hand in clip_fingers.hands_of(rig).items():
        own = clip_fingers.own_animation(rig, side)
        is_hidden = own == "MOVING" or (own == "HELD" and is_long)
        if is_hidden and influence.read_influence(rig, side) and not clip_fingers.is_keyed(hand):
            influence.write_influence(rig, side, 0.0)
            waiting += side * (rig != needed_character(rig))
    _note(rig, clip, waiting=waiting)


def _wake(rig: bpy.types.Object) -> None:
    """A separate rig that only a change of clip has switched off comes on again with its keys."""
    waiting = rig[NOTE].get("waiting", "")
    for side, hand in clip_fingers.hands_of(rig).items():
        if side in waiting and clip_fingers.is_keyed(hand):
            holder, path = influence.holders(rig, side)[0]
            path = path if holder == rig else holder.path_from_id(path)
            is_keyed = any(each.data_path == path for each in playing_curves(holder.id_data))
            if not (is_keyed or influence.read_influence(rig, side)):
                influence.write_influence(rig, side, 1.0)
            rig[NOTE]["waiting"] = waiting = waiting.replace(side, "")


def _digest(hands: dict[str, Any]) -> str:
    return f"{zlib.crc32(json.dumps(hands, sort_keys=True).encode()):08x}"


def _has_keys(rig: bpy.types.Object, clip: Any) -> bool:
    hands = clip_fingers.hands_of(rig).values()
    ours = {bone.name for hand in hands for bone in hand_pose.control_bones(hand).values()}
    return clip is not None and not ours.isdisjoint(_bones_of(clip))


def _bones_of(action: Any) -> set[str]:
    return {bone_in(each.data_path) for each in action_curves(action)}


def _is_for_same_body(action: Any, clip: Any) -> bool:
    """Whether an action is a clip in its own right, and not a few keys to add to another."""
    bones = _bones_of(clip)
    is_wide = len(bones & _bones_of(action)) >= _SHARE * len(bones)
    return bool(is_wide and np.ptp(action.frame_range[:]) > 1)


def _is_copy(action: Any, clip: Any, fingers: Any) -> bool:
    """Whether an action was made from a clip after that got its fingers, as by the New button."""
    if action.session_uid < max(each.session_uid for each in (clip, fingers or clip)):
        return False
    theirs = {(c.data_path, c.array_index): c for c in action_curves(action)}
    ours = {(c.data_path, c.array_index): read_keys(c) for c in action_curves(clip)}
    if not ours or not ours.keys() <= theirs.keys():
        return False
    moving = [name for name, keys in ours.items() if len(keys) and np.ptp(keys[:, 1])] or [*ours]
    same = sum(np.array_equal(ours[name], read_keys(theirs[name])) for name in moving)
    return same > _SHARE * len(moving)


@contextmanager
def showing(rig: bpy.types.Object, clip: Any) -> Iterator[bool]:
    """Within the block, a character has a clip with its own fingers. The handlers must be paused.

    It gives whether the clip plays alone, with nothing but its moves. Among the user's strips it
    is not assigned, and only gets its fingers.
    """
    character, kept = needed_character(rig), clip_fingers.kept_clips(rig)
    data: Any = character.animation_data or character.animation_data_create()
    is_alone, now = not is_arranged(rig), clip_fingers.read_present(rig)
    if clip == (pushed_clip(data) or data.action) or (
        rig != character and not (kept or now.actions)
    ):
        yield is_alone and clip == (pushed_clip(data) or data.action)
        return
    with ExitStack() as undo:
        for owner in (rig, character):
            undo.callback(clip_fingers.sweep, owner)
        undo.callback(clip_fingers.write_hands, rig, now.hands)
        if is_alone:
            slot = getattr(getattr(data, "action_slot", None), "identifier", None)
            undo.callback(clip_fingers.bring_back, rig, now)
            undo.callback(set_action, data, data.action, slot)
            undo.callback(clip_fingers.clear_layers, rig)
            clip_fingers.clear_layers(rig)
            assign_action(character, clip)
            clip_fingers.bring_back(rig, kept.get(clip) or clip_fingers.ClipFingers({}))
        elif rig != character and clip in kept:
            undo.callback(assign_action, rig, now.fingers)
            assign_action(rig, kept[clip].fingers)
        if is_alone or clip != noted_clip(rig):
            with playing({} if is_alone else {character: clip}):
                hands = kept[clip].hands if clip in kept else clip_fingers.first_hands(rig)
            clip_fingers.write_hands(rig, hands)
        yield is_alone


class _Watcher:
    """The attached rigs of the open file. Handlers run at each frame, so it seldom searches."""

    def __init__(self) -> None:
        self.is_busy = False
        self._rigs: list[bpy.types.Object] = []
        self._count = -1
        self._posed: set[int] = set()
        self._pinned: set[tuple[int, str]] = set()

    def forget(self) -> None:
        self._rigs, self._count = [], -1

    def rigs(self) -> list[bpy.types.Object]:
        with suppress(ReferenceError):
            if self._count == len(bpy.data.objects) and all(each.name for each in self._rigs):
                return self._rigs
        self._count = len(bpy.data.objects)
        objects = bpy.data.objects if any(map(is_attached, bpy.data.armatures)) else ()
        self._rigs = [each for each in objects if is_attached(each.data) and not each.library]
        return self._rigs

    def follow(self, rig: bpy.types.Object, *, is_posed: bool = False) -> None:
        if self.is_busy or not is_attached(rig.data):
            return
        if is_posed or rig.get(NOTE) is None:
            self._posed.add(rig.session_uid)
        # A damaged rig is for the panel to report, and nothing may be written while that draws.
        with paused(), suppress(NaturalHandError, AttributeError):
            follow_clip(rig, is_due=is_posed)

    def show_keys(self, rig: bpy.types.Object) -> None:
        """A group is pinned only once, so that the user can unpin it."""
        if character := character_of(rig):
            shown_keys.list_with(rig, character)
        for group in shown_keys.finger_groups(rig) if rig.session_uid in self._posed else ():
            name = group.id_data.session_uid, group.name
            if name not in self._pinned and not group.id_data.library:
                self._pinned.add(name)
                group.use_pin = True
        self._posed.discard(rig.session_uid)


_watcher = _Watcher()


@contextmanager
def paused() -> Iterator[None]:
    """Within the block, a change of action is not taken for a change of clip."""
    was_busy, _watcher.is_busy = _watcher.is_busy, True
    try:
        yield
    finally:
        _watcher.is_busy = was_busy


def _before_frame(*_: object) -> None:
    for rig in () if _watcher.is_busy else _watcher.rigs():
        _watcher.follow(rig)


def _before_update(*_: object) -> None:
    for rig in () if _watcher.is_busy else _watcher.rigs():
        _watcher.follow(rig)
        _watcher.show_keys(rig)
        for owner in {rig, character_of(rig) or rig}:
            if tracks.emptied_tracks(owner) and not _is_tool_running():
                clip_fingers.sweep(owner)


def _forget(*_: object) -> None:
    _watcher.forget()


def _hooks() -> list[tuple[Any, Any]]:
    handlers = bpy.app.handlers
    reloads = [f"{kind}_{when}" for kind in ("undo", "redo", "load") for when in ("pre", "post")]
    return [
        (handlers.frame_change_pre, _before_frame),
        (handlers.depsgraph_update_pre, _before_update),
        (handlers.save_pre, _before_update),
        (after_set_action, _after_set_action),
        (hand_pose.before_posing, catch_up),
        *((getattr(handlers, name), _forget) for name in reloads),
    ]


def watch_clips(*, anew: bool = False) -> None:
    """Follow every character's clips from now on. ``anew`` looks for characters again."""
    if anew:
        _watcher.forget()
    if _before_frame not in bpy.app.handlers.frame_change_pre:
        stop_watching()
        for listeners, hook in _hooks():
            bpy.app.handlers.persistent(hook)
            listeners.append(hook)


def catch_up(rig: bpy.types.Object) -> None:
    """Follow a change of clip now. Hands that are damaged, and any other rig, are left alone."""
    _watcher.follow(rig, is_posed=True)


def stop_watching() -> None:
    """Take the handlers out of Blender."""
    _watcher.forget()
    for listeners, hook in _hooks():
        if hook in listeners:
            listeners.remove(hook)
