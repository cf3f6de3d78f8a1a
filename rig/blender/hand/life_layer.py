"""The strip that adds life to whatever else a hand plays, and the cycles that it loops with.

Sums do not depend on their order. So the user's active action is not pushed down under the strip:
it stays where they can edit it, and is set to Combine, which plays it just as before.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import bpy
import numpy as np

from ...anatomy.hand.pose import digit_of
from ...kinematics.transforms import Array
from ..animation import destination, layers
from ..animation.clips import LAYER, Clip, clips_of, played, strips_of, time_stretch
from ..animation.edit import AnimationEdit
from ..animation.fcurves import KeyChannel, Name, Track
from ..animation.ownership import entries_of
from .pose import control_bones
from .record import HandRig, read_record, recorded_sides

OWNER = "Life"
"""The name of the strips, and who owns their keys. As that is no side, no motion replaces them."""
_SAME = 1e-5


def is_life(clip: Clip) -> bool:
    """Whether a clip is a strip of life."""
    return bool(clip.strip) and clip.action.get(LAYER) == OWNER


def hiding(hand: HandRig, life: Clip) -> list[Clip]:
    """Return the clips above a strip of life that replace some of a hand's controls."""
    clips, names = clips_of(hand.rig, muted=True), control_channels(hand).keys()
    above = (each for each in clips[clips.index(life) + 1 :] if not each.is_muted)
    return [each for each in above if each.blend == "REPLACE" and names & each.playing().keys()]


def write_life(
    edit: AnimationEdit, clip: Clip | None, tracks: Sequence[Track]
) -> tuple[Clip, dict[Name, Array]]:
    """Key tracks in a strip of life, or in a new one on top. Return that, and the keys written."""
    if clip:
        return destination.write_layer(edit, OWNER, tracks, "COMBINE", stays=False, clip=clip)
    rig, channels = tracks[0].channel.owner.id_data, [each.channel for each in tracks]
    layers.check_layerable(rig, OWNER)
    if rig.animation_data is None:
        rig.animation_data_create()
        edit.on_undo(rig.animation_data_clear)
    data, strips, active = rig.animation_data, strips_of(rig), Clip(rig)
    is_plain = active.blend == "REPLACE" and data.action_influence == 1
    is_plain &= data.action_extrapolation == "HOLD"
    names = active.playing().keys()
    can_add = is_plain and not any(names & each.playing().keys() for each in strips)
    if can_add:
        edit.set(data, "action_blend_type", "REPLACE")
    # A layer pushes down an active action that has one of its channels. None has this spare one.
    spare = replace(tracks[0], channel=KeyChannel(channels[0].owner, 0, "rotation_axis_angle"))
    if stays := can_add or active.blend == "COMBINE":
        edit.set(data, "use_nla", True)
        layers.keep_unkeyed(edit, rig, channels)
    clip = layers.add_layer(edit, rig, OWNER, "COMBINE", [spare] if stays else tracks, np.inf)
    if can_add:
        edit.set(data, "action_blend_type", "COMBINE")
    return clip, destination.write_covered(edit, clip, tracks, OWNER)


def lives_on(rig: bpy.types.Object) -> list[Clip]:
    """Return the strips of life that play."""
    return [each for each in strips_of(rig) if is_life(each)]


def control_channels(hand: HandRig) -> dict[Name, KeyChannel]:
    """Return the channels that life adds to, in the order of the mechanism's controls."""
    return {each.name: each for each in map(KeyChannel, control_bones(hand).values())}


def added_by(hand: HandRig, frames: Array, lives: Sequence[Clip] | None = None) -> Array:
    """Return the (frames, controls) values that some strips of life, or all, add as they play."""
    names, lives = control_channels(hand), lives_on(hand.rig) if lives is None else lives
    added = np.zeros((len(frames), len(names)))
    for clip in clips_of(hand.rig) if lives else ():
        curves = clip.playing()
        has = np.array([name in curves for name in names])
        if has.any() and (clip in lives or (clip.blend == "REPLACE" and added.any())):
            times, shares = np.array([clip.time_and_influence(at) for at in frames.tolist()]).T
            own, heard = [curves[name] for name in names if name in curves], times[shares > 0]
            if clip not in lives:
                added[:, has] *= 1 - shares[:, None]
            elif len(heard):
                values = [[each.evaluate(time) for each in own] for time in heard.tolist()]
                added[np.ix_(shares > 0, has)] += shares[shares > 0, None] * values
    return added


def pose_under_life(hand: HandRig) -> dict[KeyChannel, float]:
    """Return each control as it stands, without the life that is in it.

    A digit whose every living control has been set, as by a posture, has none in it. One that has
    only been nudged still has.
    """
    channels, now = control_channels(hand), np.array([bpy.context.scene.frame_float])
    values, (added,) = np.array([each.read() for each in channels.values()]), added_by(hand, now)
    is_same = np.abs(played(hand.rig, channels, now.tolist())[0] - values) < _SAME
    digits = np.array([digit_of(name) for name in hand.model.mechanism.controls])
    values -= added * np.isin(digits, digits[is_same & (np.abs(added) > _SAME)])
    values[np.abs(values) < _SAME] = 0
    return dict(zip(channels.values(), values.tolist(), strict=True))


@contextmanager
def _standing(pose: Mapping[KeyChannel, float]) -> Iterator[None]:
    with ExitStack() as undo:
        for channel, value in pose.items():
            undo.callback(channel.write, channel.read())
            channel.write(value)
        yield


@contextmanager
def without_life(rig: bpy.types.Object) -> Iterator[None]:
    """Within the block, a rig plays, reads and takes a tool's keys as if it had no life."""
    lives = lives_on(rig)
    hands = [HandRig(rig, read_record(rig, side)) for side in recorded_sides(rig) if lives]
    with (
        _standing({c: v for each in hands for c, v in pose_under_life(each).items()}),
        ExitStack() as undo,
    ):
        for clip in lives:
            undo.callback(setattr, clip.strip, "mute", False)
            clip.strip.mute = True
        yield
    if lives:
        rig.update_tag(refresh={"TIME"})
        bpy.context.view_layer.update()


def unkeyed_pose(hand: HandRig) -> dict[KeyChannel, float]:
    """Return those controls, without their life, that nothing but life animates."""
    ours = OWNER, layers.UNKEYED
    others = (each for each in clips_of(hand.rig) if each.action.get(LAYER) not in ours)
    keyed = {name for each in others for name in each.playing()}
    return {c: value for c, value in pose_under_life(hand).items() if c.name not in keyed}


def keep_pose(edit: AnimationEdit, rig: bpy.types.Object, pose: Mapping[KeyChannel, float]) -> None:
    """Let an ``unkeyed_pose`` be the one that the next layer keeps below itself."""
    for channel, value in pose.items():
        edit.set_channel(channel, value)
    for clip in (each for each in strips_of(rig) if each.action.get(LAYER) == layers.UNKEYED):
        kept = clip.playing()
        values = {c.name: (kept[c.name].range()[0], v) for c, v in pose.items() if c.name in kept}
        if values:
            edit.set_values(clip, values)


def leave(edit: AnimationEdit, clip: Clip) -> None:
    """If a strip of life is the last layer to go, let the active action replace again.

    Call it before the strip is tidied. Keys that were added to an unkeyed pose get that pose in
    them, since its strip goes too.
    """
    rig = clip.owner

    def commit() -> None:
        strips, active = strips_of(rig, muted=True), Clip(rig)
        unkeyed = [each for each in strips if each.action.get(LAYER) == layers.UNKEYED]
        others = [each for each in strips if each != clip and each not in unkeyed]
        is_last = not entries_of(clip.action) and not any(each.is_layer for each in others)
        if not is_last or active.user.action_blend_type != "COMBINE":
            return
        curves = active.playing()
        for name, held in (item for each in unkeyed for item in each.playing().items()):
            if name in curves and name[0].endswith("rotation_euler"):
                for key in curves[name].keyframe_points:
                    key.co_ui.y += held.evaluate(0)
        is_over = any(curves.keys() & each.playing().keys() for each in others)
        if not is_over:
            active.user.action_blend_type = "REPLACE"

    if is_life(clip):
        edit.on_commit(commit)


def layer_ends(rig: bpy.types.Object) -> set[tuple[float, int]]:
    """Return the first frame of each of our Replace layers with -1, and its last with 1."""
    strips = [each.strip for each in strips_of(rig) if each.is_layer and each.blend == "REPLACE"]
    ends = [(each.frame_start, -1) for each in strips] + [(each.frame_end, 1) for each in strips]
    return {(time / time_stretch(), way) for time, way in ends}


def cycle_at(owner: bpy.types.Object, frame: float) -> tuple[float, float] | None:
    """Return a frame at which the clip that plays at a frame starts anew, and its frames."""
    for clip in reversed(clips_of(owner)):
        if clip.is_layer or not clip.time_and_influence(frame)[1]:
            continue
        strip, curves = clip.strip, clip.playing().values()
        if strip and strip.repeat > 1:
            length = (strip.frame_end - strip.frame_start) / strip.repeat
            return strip.frame_start / time_stretch(), length / time_stretch()
        spans = Counter(span for each in curves if (span := _repeated(each)))
        if clip.action.use_frame_range and clip.action.use_cyclic:
            spans = Counter([tuple(clip.action.frame_range)])
        for span, _ in spans.most_common(1):
            first, last = np.sort(clip.to_scene(np.array(span))).tolist()
            return first, last - first
    return None


def _repeated(curve: bpy.types.FCurve) -> tuple[float, float] | None:
    """Return the times that a curve's Cycles modifier repeats, if it has one."""
    first, last = curve.range()[:]
    for modifier in curve.modifiers if len(curve.keyframe_points) > 1 else ():
        if modifier.type == "CYCLES" and not modifier.mute:
            is_mirrored = getattr(modifier, "mode_after", "") == "MIRROR"
            return first, last + (last - first) * is_mirrored
    return None
