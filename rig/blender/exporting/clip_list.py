"""Which clips an armature has, and the frames that each lasts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..animation import tracks
from ..animation.clips import LAYER, Clip, clips_of, strips_of, time_stretch
from ..animation.fcurves import SAME_FRAME
from ..animation.ownership import bone_in, entries_of
from ..character import baked_actions, clip_fingers, clip_switch
from ..character.lookup import CONSTRAINT
from ..hand.pose import control_bones
from ..hand.record import is_attached
from ..moves.record import BODY_KINDS, StoredMove, moves_on
from ..names import added_bones
from ..versions import action_curves
from .cast import Cast

_SHOT = "Shot"
_SHARE = 0.5
"""By eye: how many of an action's bones an armature has, if the action is for it."""


@dataclass(frozen=True)
class Take:
    """A clip to export."""

    name: str
    action: Any
    """None for a shot that is no one action."""
    is_playing: bool
    """Whether it is the scene as it plays now."""


def all_takes(cast: Cast) -> list[Take]:
    """Return what plays now, if anything does, and then each other action of the armature's."""
    playing = playing_take(cast)
    left_out = _only_in_shot(cast) | {playing and playing.action}
    others = [Take(e.name, e, is_playing=False) for e in clip_actions(cast) if e not in left_out]
    return [playing, *others] if playing else others


def clip_actions(cast: Cast) -> list[bpy.types.Action]:
    """Return the actions for an armature's bones that are no part of another, nor another's."""
    armature, bones = cast.armature, set(cast.armature.pose.bones.keys())
    others = [e for e in bpy.data.objects if e.type == "ARMATURE" and e not in (armature, cast.rig)]
    theirs = {action for each in others for action in _used_by(each)} - {*_used_by(armature)}
    left_out = theirs | _fingers(cast)

    def fits(action: Any) -> bool:
        paths = {each.data_path for each in action_curves(action)}
        named = {*map(bone_in, paths)} - {""}
        return len(named & bones) > _SHARE * len(named)

    return [
        each
        for each in bpy.data.actions
        if not (each in left_out or each.asset_data or each.get(LAYER))
        and not baked_actions.is_ours(each)
        and fits(each)
    ]


def take_of(cast: Cast, action: Any) -> Take:
    """Return the take of any action. One that is a part of what plays stands for all of that."""
    playing = playing_take(cast)
    if playing and (action == playing.action or action in _only_in_shot(cast)):
        return Take(action.name, playing.action, is_playing=True)
    return Take(action.name, action, is_playing=False)


def playing_take(cast: Cast) -> Take | None:
    """Return the scene as it plays, under the name of its action if it has one."""
    armature = cast.armature
    if baked_actions.is_baked(armature):
        action = baked_actions.original_of(armature) or armature.animation_data.action
        return Take(action.name.removesuffix(" Baked"), action, is_playing=True)
    data = armature.animation_data
    pushed = clip_switch.pushed_clip(data) if data and not _arranged(armature) else None
    own = [pushed] if pushed else _plain_actions(armature)
    if len(own) == 1:
        return Take(own[0].name, own[0], is_playing=True)
    fingers = _plain_actions(cast.rig) if cast.rig and not own else []
    if not (own or any(clip.playing() for each in movers_of(cast) for clip in clips_of(each))):
        return None
    return Take(fingers[0].name if len(fingers) == 1 else _SHOT, None, is_playing=True)


def movers_of(cast: Cast) -> list[bpy.types.Object]:
    """Return the armature, its separate rig, and the objects that it hangs from."""
    found = [cast.armature]
    while found[-1].parent:
        found.append(found[-1].parent)
    return list(dict.fromkeys([*found, cast.rig or cast.armature]))


def moves_of(cast: Cast) -> list[StoredMove]:
    """Return the moves that play on an armature and its hands."""
    return [move for each in {cast.armature, cast.rig or cast.armature} for move in moves_on(each)]


def playing_span(
    cast: Cast, followers: Iterable[Any] = (), *, is_shot: bool = False
) -> tuple[float, float]:
    """Return the first and last frame of what plays.

    That is all the keys, strips and moves of the armature and its hands. But a prop that is taken
    as the clip or the scene starts is meant for all of it, so the fingers' approach to that one is
    left out, which would break a loop. The keys of ``followers``, such as a prop in flight, only
    put off its end. A shot also lasts while the armature's parents move.
    """
    armature, scene = cast.armature, bpy.context.scene
    moves, added = moves_of(cast), added_bones(armature)
    if cast.rig == armature and not is_attached(armature.data):
        hands_bones = (control_bones(hand) for hand in clip_fingers.hands_of(armature).values())
        added = {bone.name for each in hands_bones for bone in each.values()}
    own = [end for clip in clips_of(armature) if not clip.is_layer for end in _ends(clip, added)]
    own += [end for move in moves if move.kind in BODY_KINDS for end in move.frames]
    hands = [end for move in moves if move.kind != "SECOND_HAND" for end in move.frames]
    rigs = [each for each in (armature, cast.rig) if each]
    hands += [end for each in rigs for c in clips_of(each) if not c.is_layer for end in _ends(c)]
    parents = [each for each in movers_of(cast) if each not in rigs] if is_shot else []
    own += [end for each in parents for clip in clips_of(each) for end in _ends(clip)]
    own = own if own or hands else [scene.frame_current]
    start = max(scene.frame_start, min(own, default=scene.frame_start))
    grips = [m.times[1] for m in moves if m.kind == "PICK_UP" and m.times[1] < start + SAME_FRAME]
    first = min([*own, *(max(each, min(grips, default=each)) for each in hands)])
    later = [end for each in followers for clip in clips_of(each) for end in _ends(clip)]
    first, last = (round(each, 3) for each in (first, max([*own, *hands, *later])))
    return first, max(first, last)


def _ends(clip: Clip, skipped: Iterable[str] | None = None) -> list[float]:
    """Return where a clip starts and ends, perhaps without some bones and our constraints."""
    if clip.strip:
        if skipped is not None and clip.track.name.endswith(tracks.MOVED):
            return []
        if clip.is_nested or not tracks.is_ours(clip.track):
            return [
                each / time_stretch() for each in (clip.strip.frame_start, clip.strip.frame_end)
            ]
    if clip.action.use_frame_range:
        times = [*clip.action.frame_range[:]]
    else:
        bones = set(skipped or ())
        times = [
            time
            for (path, _), curve in clip.playing().items()
            if skipped is None or not (CONSTRAINT in path or (bones and bone_in(path) in bones))
            for time in curve.range()[:]
        ]
    return list(clip.to_scene(np.array([min(times), max(times)])).tolist()) if times else []


def _arranged(armature: bpy.types.Object) -> bool:
    return any(not tracks.is_ours(each.track) for each in strips_of(armature))


def _plain_actions(owner: bpy.types.Object) -> list[Any]:
    """Return the actions that play, but for our layers and what only adds to another."""
    clips = [each for each in clips_of(owner) if not each.is_layer and each.playing()]
    bases = [each for each in clips if each.blend == "REPLACE"] or clips
    return list(dict.fromkeys(each.action for each in bases))


def _only_in_shot(cast: Cast) -> set[Any]:
    """Return the actions that play and mean nothing alone: they add to others, or have moves."""
    return {
        each.action
        for each in clips_of(cast.armature)
        if each.blend != "REPLACE" or entries_of(each.action)
    }


def _fingers(cast: Cast) -> set[Any]:
    """Return the actions that are a part of some clip."""
    if cast.rig is None or not is_attached(cast.rig.data):
        return set()
    kept = clip_fingers.kept_clips(cast.rig)
    parts = {action for each in kept.values() for action in each.actions} - kept.keys()
    return parts | ({*_used_by(cast.rig)} - kept.keys() if cast.rig != cast.armature else set())


def _used_by(owner: bpy.types.Object) -> Iterator[Any]:
    if data := owner.animation_data:
        yield data.action
        yield from (strip.action for track in data.nla_tracks for strip in track.strips)
    if is_attached(owner.data):
        for clip, kept in clip_fingers.kept_clips(owner).items():
            yield from (clip, *kept.actions)
