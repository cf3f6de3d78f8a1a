"""The one way in which a tool changes animation: it validates, writes, records and rolls back.

Every step notes how to undo itself. Nothing is destroyed before the edit is committed: until then a
curve is only emptied and a strip only muted, so that a failure can put back the very same data.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from types import TracebackType
from typing import Any

import bpy
import numpy as np

from ...errors import RigError
from ...kinematics.transforms import Array
from ...motion.key_matching import SAME_VALUE
from ..versions import action_curves, curves_in, ensure_curves, new_curve, set_action
from . import fcurves, ownership
from .clips import Clip
from .fcurves import SAME_FRAME, KeyChannel, Name, Track, among, read_keys
from .ownership import LEAD, REST, Entry, OwnKeys, claimed, own_keys


class AnimationEdit:
    """A ``with`` block whose changes are all committed at its end, or all undone if it fails."""

    def __init__(self) -> None:
        self._undo = ExitStack()
        self._commits: list[Callable[[], object]] = []
        self._is_abandoned = False
        self._pushed: dict[Clip, Clip] = {}
        self._noted: dict[Clip, set[Name]] = {}
        self._saved: set[int] = set()
        self.clips: list[Clip] = []
        """Those whose keys have changed."""

    def __enter__(self) -> "AnimationEdit":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        owners = {each.owner for each in self.clips}
        with self._undo:
            if not (kind or self._is_abandoned):
                self._drop_idle_leads()
                self._undo.pop_all()
                for clip in self.clips:
                    self._drop_empty(clip)
                for step in self._commits:
                    step()
        for owner in owners & set(bpy.data.objects):
            owner.update_tag(refresh={"OBJECT", "TIME"})
        if owners:
            bpy.context.view_layer.update()

    def on_undo(self, step: Callable[..., object], *arguments: Any) -> None:
        """Note a step that undoes what has just been done."""
        self._undo.callback(step, *arguments)

    def abandon(self) -> None:
        """Have all undone at the end of the block, which only wanted to see the result."""
        self._is_abandoned = True

    def pushed_down(self, active: Clip, strip: Clip) -> None:
        """Note that the active action has gone into a strip."""
        self._pushed.setdefault(active, strip)
        self.clips[:] = [strip if each == active else each for each in self.clips]

    def present(self, clip: Clip) -> Clip:
        """Return the clip that has the action which a clip had when the edit began."""
        return self._pushed.get(clip, clip)

    def on_commit(self, step: Callable[[], object]) -> None:
        """Put off a step that could not be undone."""
        self._commits.append(step)

    def set(self, struct: Any, field: str, value: Any) -> None:
        """Set any field of Blender's data."""
        before = getattr(struct, field)
        if not isinstance(before, bpy.types.bpy_struct) and hasattr(before, "copy"):
            before = before.copy()
        setattr(struct, field, value)
        self.on_undo(setattr, struct, field, before)

    def set_channel(self, channel: KeyChannel, value: float) -> None:
        """Set the value that a channel has while nothing animates it."""
        self.on_undo(channel.write, channel.read())
        channel.write(value)

    def set_property(self, holder: Any, name: str, value: Any) -> None:
        """Set a custom property, or delete it for None."""

        def put(value: Any) -> None:
            holder.pop(name, None)
            if value is not None:
                holder[name] = value

        self.on_undo(put, holder.get(name))
        put(value)

    def set_action(self, user: Any, action: Any) -> None:
        """Give a strip or animation data another action, with the slot of the same name."""
        slot = getattr(getattr(user, "action_slot", None), "identifier", None)
        self.on_undo(set_action, user, user.action, slot)
        set_action(user, action, slot)

    def new_action(self, name: str, like: Any = None) -> Any:
        """Return an empty action, or a copy of one."""
        action = like.copy() if like else bpy.data.actions.new(name)
        action.name = name
        self.on_undo(bpy.data.actions.remove, action)
        return action

    def touch(self, clip: Clip) -> None:
        """Make ready to change a clip. One whose action another object plays gets its own copy."""
        if clip in self.clips:
            return
        data: Any = clip.owner.animation_data
        if data is None:
            data = clip.owner.animation_data_create()
            self.on_undo(clip.owner.animation_data_clear)
        if clip.action is None:
            self.set_action(data, self.new_action(f"{clip.owner.name}Action"))
        fcurves.check_local(clip.owner, clip.action)
        if is_shared(clip):
            self.set_action(clip.user, self.new_action(clip.action.name, clip.action))
        if curves_in(clip.user) is None:
            ensure_curves(clip.user, clip.owner.name)
        self.clips.append(clip)

    def _changing(self, clip: Clip, curve: bpy.types.FCurve) -> None:
        if curve.as_pointer() not in self._saved:
            fcurves.check_unlocked(clip.owner, [curve])
            self._saved.add(curve.as_pointer())
            self.on_undo(fcurves.restore, curve, fcurves.snapshot(curve))

    def remove_keys(self, clip: Clip, times: Mapping[Name, Array]) -> None:
        """Remove the keys at some of the action's times."""
        if any(map(len, times.values())):
            self.touch(clip)
            curves = clip.curves()
            for name in (name for name in curves.keys() & times.keys() if len(times[name])):
                self._changing(clip, curves[name])
                fcurves.remove_keys(curves[name], times[name])
            self._refresh(clip)

    def set_values(self, clip: Clip, keys: Mapping[Name, tuple[float, float]]) -> None:
        """Move the key at a time of each of some curves to a value, with its handles."""
        self.touch(clip)
        curves = clip.curves()
        for name, (time, value) in keys.items():
            self._changing(clip, curves[name])
            fcurves.key_at(curves[name], time).co_ui.y = value
        self._refresh(clip)

    def move_keys(self, clip: Clip, times: Mapping[Name, Array]) -> None:
        """Move keys of some curves in time, and stretch their handles. Each row is from and to."""
        self.touch(clip)
        curves = clip.curves()
        for name, rows in times.items():
            self._changing(clip, curves[name])
            fcurves.move_keys(curves[name], rows)
        self._refresh(clip)

    def write(
        self,
        clip: Clip,
        tracks: Sequence[Track],
        shared: Mapping[Name, Array] | None = None,
        *,
        notes_rests: bool = True,
    ) -> dict[Name, Array]:
        """Key some tracks, and return the (keys, 3) times, values and slopes that are now ours.

        A key that is there already stays as it is, unless its time is ``shared`` with another move.
        """
        self.touch(clip)
        collection, curves, written, rests = curves_in(clip.user), clip.curves(), {}, {}
        timing, noted = clip.timing(), self._noted.setdefault(clip, set())
        for track in (each.retimed(*timing) for each in tracks):
            name = track.channel.name
            if name not in curves:
                curves[name] = new_curve(collection, *name, track.group or track.channel.group)
                self._saved.add(curves[name].as_pointer())
                self.on_undo(collection.remove, curves[name])
            if curves[name].is_empty and notes_rests and not (clip.is_layer or name in noted):
                noted.add(name)
                rests[name] = np.array([[0, track.channel.read(), 0]])
                self.on_undo(track.channel.write, rests[name][0, 1])
            self._changing(clip, curves[name])
            written[name] = fcurves.add_track(curves[name], track, (shared or {}).get(name))
        if rests:
            self.record(clip, {"side": REST}, rests)
        self._refresh(clip)
        return written

    def record(self, clip: Clip, fields: Mapping[str, Any], keys: Mapping[Name, Array]) -> OwnKeys:
        """Note in a clip's action that some keys are ours. ``fields`` say whose."""
        self.touch(clip)
        times = np.concatenate([np.zeros(0), *(each[:, 0] for each in keys.values())])
        span = [float(times.min()), float(times.max())] if len(times) else [0, 0]
        entry = {"slot": clip.slot, "span": span, "timing": [*clip.timing()], **fields}
        return self._replace(clip, None, entry | ownership.listed(clip.owner, keys))

    def amend(self, own: OwnKeys, fields: Mapping[str, Any] | None) -> OwnKeys:
        """Replace an entry of the record, or drop it."""
        self.touch(own.clip)
        return self._replace(own.clip, own.entry, fields)

    def _replace(self, clip: Clip, old: Entry | None, fields: Mapping[str, Any] | None) -> OwnKeys:
        new = Entry(fields or {})
        entries = [each for each in ownership.entries_of(clip.action) if each != old] + [
            new
        ] * bool(new)
        text = ownership.text_of(entries) if entries else None
        self.set_property(clip.action, ownership.PROPERTY, text)
        return OwnKeys(clip, new)

    def trim(self, own: OwnKeys, times: Mapping[Name, Array], *, forget: bool) -> None:
        """Remove some of a move's keys. With ``forget``, the move goes once it has none left."""
        entry = own.without(times)
        self.remove_keys(own.clip, times)
        self.amend(own, entry if entry["keys"] or not forget else None)
        self._settle(own.clip, own.keys.keys())

    def withdraw(
        self, own: OwnKeys, frames: Sequence[float] = (), *, with_added: bool = False
    ) -> None:
        """Remove a move's keys from a clip, and with ``with_added`` those put between them.

        Where keys follow, the first stays as a lead, so that the frames before do not change.
        Between the first and the last of the move's ``frames``, any key that has one of its values
        goes too. Poses that repeat cannot all be told apart once they have been snapped to frames.
        """
        clip, curves = own.clip, own.clip.curves()
        others = claimed(each for each in own_keys(clip) if each.entry != own.entry)
        gone, leads, edited = {}, {}, {}
        for name, times in own.keys.items():
            keys = read_keys(curves[name])
            is_in = (times[0] - SAME_FRAME < keys[:, 0]) & (keys[:, 0] < times[-1] + SAME_FRAME)
            is_whole = with_added or is_in.sum() == len(times)
            is_gone = is_in.copy() if is_whole else among(keys[:, 0], times)
            if len(frames) and len(keys) > is_gone.sum():
                low, high = np.sort(clip.to_action(np.array(frames)))[[0, -1]] + (-0.51, 0.51)
                gaps = np.abs(keys[:, 1, None] - own.written[name][:, 1]).min(axis=1)
                is_lost = (low < keys[:, 0]) & (keys[:, 0] < high) & (gaps < SAME_VALUE)
                is_gone |= is_lost & (len(times) < len(own.written[name]) or own.is_retimed)
            if name in others:
                is_gone &= ~among(keys[:, 0], others[name])
            first = int((is_in | is_gone).argmax())
            if own.entry.get("joins") and not clip.is_layer and is_gone[first]:
                later = keys[~is_gone & (keys[:, 0] > times[0]), 1]
                if len(later) and abs(later[0] - keys[first, 1]) > SAME_VALUE:
                    is_gone[first], leads[name] = False, np.append(keys[first], 0)[None]
                elif is_gone.all() and abs(keys[first, 1] - own.written[name][0, 1]) > 1e-5:
                    edited[name] = keys[first, 1]
            gone[name] = keys[is_gone, 0]
        self.remove_keys(clip, gone)
        self.amend(own, None)
        if leads:
            self.record(clip, {"side": LEAD}, leads)
        self._settle(clip, own.keys.keys(), edited or None, own)

    def _drop_idle_leads(self) -> None:
        """Remove the lead keys that the keys round them have made needless."""
        leads = [own for clip in self.clips for own in own_keys(clip) if own.owner == LEAD]
        leads.sort(key=lambda own: -own.entry["span"][0])  # A later one may be all that needs one.
        for own in (OwnKeys(each.clip, each.entry) for each in leads):
            clip, curves, idle, taken = own.clip, own.clip.curves(), {}, {}
            others = claimed(each for each in own_keys(clip) if each.owner != LEAD)
            for name, times in own.keys.items():
                keys = read_keys(curves[name])
                place = int(keys[:, 0].searchsorted(times[0] - SAME_FRAME))
                values = keys[max(place - 1, 0) : place + 2, 1]
                if among(times, others.get(name, times[:0])).any():
                    taken[name] = times
                elif np.ptp(values) < SAME_VALUE or place == len(keys) - 1:
                    idle[name] = times
            if idle or taken or not own.keys:
                entry = own.without(idle | taken)
                self.remove_keys(clip, idle)
                self.amend(own, entry if own.keys.keys() - idle.keys() - taken.keys() else None)
                self._settle(clip, idle.keys(), None, own)

    def _settle(
        self,
        clip: Clip,
        names: Collection[Name],
        values: Mapping[Name, float] | None = None,
        last: OwnKeys | None = None,
    ) -> None:
        """Give the channels that have lost all their keys the values that they had without them.

        They would otherwise stay as the current frame has them. Formats 1 and 2 noted no rests, so
        there the first key of the ``last`` move stands in.
        """
        curves, owned = clip.curves(), own_keys(clip)
        empty = {name for name in names if curves[name].is_empty}
        rests = {name: rows[0, 1] for name, rows in last.written.items()} if last else {}
        keyed = {name for each in owned if each.owner != REST for name in each.written}
        for own in (each for each in owned if each.owner == REST):
            rests |= {name: rows[0, 1] for name, rows in own.written.items()}
            left = {n: rows for n, rows in own.written.items() if n in keyed or n not in names}
            if len(left) < len(own.written):
                fields = ownership.listed(clip.owner, left)
                self.amend(own, {**own.entry, **fields} if left else None)
        rests |= values or {}
        for name in empty:
            if channel := fcurves.channel_named(clip.owner, name):
                rest = channel.default if clip.is_layer else rests.get(name, channel.read())
                self.set_channel(channel, rest)

    def _refresh(self, clip: Clip) -> None:
        clip.action.update_tag()
        clip.owner.update_tag(refresh={"TIME"})

    def _drop_empty(self, clip: Clip) -> None:
        """Remove the curves that the edit has emptied, and an active action that has none left."""
        for curve in clip.curves().values():
            if curve.as_pointer() in self._saved and curve.is_empty:
                curves_in(clip.user).remove(curve)
        action = clip.action
        is_empty = action and not action_curves(action) and action.get(ownership.PROPERTY) is None
        if is_empty and clip.strip is None and action.users == 1 and not action.use_fake_user:
            bpy.data.actions.remove(action)


def is_shared(clip: Clip) -> bool:
    """Whether another object plays the same slot of a clip's action."""
    action = clip.action
    if action is None or action.users - action.use_fake_user < 2:
        return False
    for other in bpy.data.objects:
        data: Any = other.animation_data
        if data and other != clip.owner and other.users:
            users = [data, *(strip for track in data.nla_tracks for strip in track.strips)]
            slots = [
                Clip(other, None if u == data else u).slot for u in users if u.action == action
            ]
            if clip.slot in slots:
                return True
    return False


def check_untweaked(owner: bpy.types.Object, move: str) -> None:
    """Refuse an object one of whose strips is being edited."""
    if owner.animation_data and owner.animation_data.use_tweak_mode:
        raise RigError(
            f"{move} cannot be changed while '{owner.name}' is tweaking an NLA strip. "
            "Leave Tweak Mode, with Tab in the NLA editor."
        )
