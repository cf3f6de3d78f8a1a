"""Letting one clip play with all that belongs to it: its fingers, shape keys and props."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import bpy

from ..animation.clips import clips_of, playing_curves
from ..animation.fcurves import SAME_FRAME, Name
from ..animation.ownership import bone_in, entries_of
from ..animation.sampling import Sampler, playing
from ..character import baked_actions, clip_fingers, clip_switch
from ..hand.pose import control_bones, tweak_bones
from ..hand.record import is_attached
from ..ik_targets import ik_targets
from ..names import added_bones
from ..props import holds
from ..props.second_arm import second_arms
from ..versions import action_curves
from . import overrides
from .cast import Cast
from .clip_list import Take, movers_of, moves_of, playing_span


@dataclass(frozen=True, eq=False)
class _Standing:
    """How a prop is in the clips in which nothing is done with it."""

    holder: holds.Holder | None
    values: Mapping[bpy.types.Object, Mapping[Name, Any]]
    """The channels of the prop, and of the helpers that hold it."""
    hands: Mapping[str, Any] = field(default_factory=dict)
    """The grips on it, as ``ClipFingers`` has them."""


class Projector:
    """Shows the takes of a cast, one at a time. The clips' handlers must be paused.

    A prop's holds are keyed on the scene's clock, whichever clip plays. They belong to the clip
    whose moves made them. In every other, a prop is in the hand throughout, with its grip, if it
    is taken and never let go, or is picked up as its own clip starts. Any other is in no hand.
    """

    def __init__(self, cast: Cast) -> None:
        self._cast, self._standing = cast, dict[bpy.types.Object, _Standing]()
        self._rig = cast.rig if cast.rig and is_attached(cast.rig.data) else None
        self._moves = {prop: {s.move for s in cast.holds_of(prop)} for prop in cast.props}
        self._playing = {each.name for each in moves_of(cast)}
        self._added = added_bones(cast.armature)
        self._moving = {
            each
            for each in overrides.channels_of(playing_curves(cast.armature))
            if bone_in(each[0]) not in self._added
        }
        self._now = {each.action for each in clips_of(cast.armature)}
        keys = [getattr(each.data, "shape_keys", None) for each in cast.objects]
        others = [*keys, *cast.riders, *cast.parts, *movers_of(cast), *ik_targets(cast.armature)]
        self._companions = [
            each for each in dict.fromkeys(others) if each not in (None, cast.armature, cast.rig)
        ]

    @contextmanager
    def showing(self, take: Take) -> Iterator[tuple[tuple[float, float], list[bpy.types.Object]]]:
        """Let a take play. Give its first and last frame, and the props that have a part in it."""
        cast = self._cast
        with ExitStack() as undo:
            if not take.is_playing:
                self._play(undo, take.action)
            names = {each.name for each in moves_of(cast)}
        active = [prop for prop in cast.props if self._has_part(prop, take, names)]
        standing = [self.standing(prop) for prop in cast.props if prop not in active]
        with ExitStack() as undo:
            if take.is_playing:
                followers = [each for each in self._companions if isinstance(each, bpy.types.Key)]
            else:
                self._play(undo, take.action)
                followers = self._play_companions(undo, take.action)
            for each in standing:
                self._stand(undo, each)
            helpers = [each for prop in active for each in self._helpers(prop)]
            yield playing_span(cast, [*followers, *helpers], is_shot=take.is_playing), active

    def _has_part(self, prop: bpy.types.Object, take: Take, moves: set[str]) -> bool:
        if self._moves[prop] & moves:
            return True
        is_baked = baked_actions.is_baked(self._cast.armature)
        return take.is_playing and (is_baked or self._clip_of(prop) is None)

    def _clip_of(self, prop: bpy.types.Object) -> Any:
        """Return the clip whose moves hold a prop, unless that is the one which plays."""
        if self._moves[prop] & self._playing:
            return None
        kept = clip_fingers.kept_clips(self._rig) if self._rig else {}
        parts = {action: clip for clip, each in kept.items() for action in each.actions}
        for action in bpy.data.actions:
            if any(each.get("move") in self._moves[prop] for each in entries_of(action)):
                return parts.get(action, action)
        return None

    def _play(self, undo: ExitStack, action: Any) -> None:
        armature, rig = self._cast.armature, self._rig
        own = overrides.channels_of(action_curves(action))
        if rig and rig != armature and not any(bone_in(p) in armature.pose.bones for p, _ in own):
            undo.enter_context(playing({rig: action}))
            return
        # Else a bone that this clip leaves out would stay as the current frame happens to have it.
        overrides.write_channels(undo, armature, overrides.at_rest(self._moving - own))
        if not (rig and undo.enter_context(clip_switch.showing(rig, action))):
            undo.enter_context(playing({armature: action}))

    def _play_companions(self, undo: ExitStack, action: Any) -> list[Any]:
        """Give shape keys and objects their part of a clip, and return those that have one."""
        found = []
        for owner in self._companions:
            part = self._part_of(owner, action)
            is_in_other = any(self._part_of(owner, each) for each in self._now)
            if part or is_in_other:
                moving = overrides.channels_of(playing_curves(owner))
                overrides.write_channels(undo, owner, overrides.at_rest(moving))
                overrides.play_only(undo, owner, *(part or [None]))
                found.append(owner)
        return found

    def _part_of(self, owner: Any, action: Any) -> tuple[Any, Any] | None:
        """Return the action and the slot that animate something along with a clip.

        They are a slot of the clip's own action or, as glTF's importer has it before Blender 4.4,
        a strip in a track of the same name.
        """
        data, own = owner.animation_data, self._cast.armature.animation_data
        strips = [(t.name, s) for t in getattr(data, "nla_tracks", ()) for s in t.strips]
        names = [
            track.name
            for track in getattr(own, "nla_tracks", ())
            if [each.action for each in track.strips] == [action]
            and not track.name.startswith(("NlaTrack", "[Action Stash]"))
        ]
        for user in [data] * bool(data) + [strip for _, strip in strips]:
            if user.action == action and getattr(user, "action_slot", True):
                return action, getattr(user, "action_slot", None)
        for name, strip in strips:
            if name in names and strip.action:
                return strip.action, getattr(strip, "action_slot", None)
        last = getattr(data, "last_slot_identifier", None)
        for slot in getattr(action, "slots", ()):
            is_named = slot.name_display == owner.name or slot.identifier == last
            if is_named and slot.target_id_type == owner.id_type:
                return action, slot
        return None

    def _helpers(self, prop: bpy.types.Object) -> list[bpy.types.Object]:
        """Return a prop, the empties of its switches, and the arms that follow it."""
        anchors = [each.constraint.target for each in holds.switches(prop)]
        sides = self._second_hands(prop)
        arms = [arm for side in sides for arm in second_arms(self._cast.armature, side)]
        return list(dict.fromkeys([prop, *anchors, *arms]))

    def _second_hands(self, prop: bpy.types.Object) -> list[str]:
        return [m.side for m in moves_of(self._cast) if m.kind == "SECOND_HAND" and m.prop == prop]

    def standing(self, prop: bpy.types.Object) -> _Standing:
        """Return how a prop is in the clips that do nothing with it."""
        if prop not in self._standing:
            with ExitStack() as undo:
                if clip := self._clip_of(prop):
                    self._play(undo, clip)
                self._standing[prop] = self._read_standing(prop)
        return self._standing[prop]

    def _read_standing(self, prop: bpy.types.Object) -> _Standing:
        cast, helpers, switches = self._cast, self._helpers(prop), holds.switches(prop)
        start = max(playing_span(cast)[0], bpy.context.scene.frame_start)
        if all(each.holder for each in switches) and switches[-1] in cast.holds_of(prop):
            arms = [
                m.times[1] for m in moves_of(cast) if m.prop == prop and m.kind == "SECOND_HAND"
            ]
            frame = max([switches[-1].frame, *arms])
        else:
            is_held = switches[0].frame <= start and not holds.is_placed(switches[0])
            frame = switches[0].frame - (not is_held)
        holder = holds.holder_before(prop, frame + 2 * SAME_FRAME)
        values = {each: overrides.values_at(each, frame) for each in helpers}
        if holder is None or holder.armature != cast.armature:
            return _Standing(None, values)
        sides = [holder.side, *self._second_hands(prop)]
        return _Standing(holder, values, self._grips(sides, frame))

    def _grips(self, sides: list[str], frame: float) -> dict[str, Any]:
        if self._rig is None:
            return {}
        found = {}
        with Sampler(self._rig) as sampler:
            shown = sampler.at(frame).pose.bones
            for side, hand in clip_fingers.hands_of(self._rig).items():
                bones = control_bones(hand) | tweak_bones(hand)
                turns = {name: shown[bone.name].rotation_euler[:] for name, bone in bones.items()}
                found[side] = {"influence": 1.0, "turns": turns}
        return {side: found[side] for side in sides if side in found}

    def _stand(self, undo: ExitStack, standing: _Standing) -> None:
        for owner, values in standing.values.items():
            if values:
                overrides.play_only(undo, owner, None)
                overrides.write_channels(undo, owner, values)
        if self._rig and standing.hands:
            hands: Mapping[Any, Any] = clip_fingers.hands_of(self._rig)
            free = {s: h for s, h in standing.hands.items() if not clip_fingers.is_keyed(hands[s])}
            undo.callback(clip_fingers.write_hands, self._rig, clip_fingers.read_hands(self._rig))
            clip_fingers.write_hands(self._rig, free)
