"""Baking hands to plain keys, for game engines and for other programs."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import bpy

from ...rig.blender.animation import bake_bones
from ...rig.blender.animation.fcurves import frame_range
from ...rig.blender.animation.sampling import playing, sample
from ...rig.blender.character import baked_actions, clip_switch, deform_copy
from ...rig.blender.character.lookup import character_of, needed_character
from ...rig.blender.exporting.cast import Cast
from ...rig.blender.exporting.clip_list import clip_actions, playing_take
from ...rig.blender.hand.pose import check_posable, evaluated_rig
from ...rig.blender.hand.record import is_attached
from ...rig.blender.names import ROLE, is_inside
from ...rig.blender.scene import all_or_nothing, armature_of, units_per_metre
from ...rig.blender.versions import action_curves, assign_action
from ...rig.errors import BadValueError, RigError, brief, finite, positive
from ...rig.kinematics.transforms import Array
from ..hand.create import rig_of

Takes = Iterable[bpy.types.Action | Sequence[bpy.types.Action]]


@dataclass(frozen=True, eq=False)
class _Take:
    """One action to make."""

    name: str
    frames: Array
    actions: dict[bpy.types.Object, bpy.types.Action]
    """What plays in place of the active actions."""


def bake(
    armature: bpy.types.Object,
    *,
    frames: Iterable[float] | None = None,
    step: float = 1.0,
    error: float = 0.0,
    actions: Takes | None = None,
    copy: bool = False,
) -> bpy.types.Object:
    """Write the animation as plain keys in a new action, and return the armature that has them.

    That is the character itself, or a deform-only copy: of our own hand, of a rig that constraints
    drive, or when ``copy`` asks for it. A plain character with the hands inside it gets a copy with
    all of its own bones. ``frames`` is a first and a last frame, or a range, and by
    default the scene's. Given an ``error`` in metres, keys are dropped while no joint or fingertip
    deviates more. Each of ``actions``, or each pair of a character's and its hands', is baked to
    an action of its own, by default over its own frames. A clip has the fingers that it plays with.
    """
    rig = rig_of(armature) if isinstance(armature, bpy.types.Object) else None
    if rig is None:
        name = getattr(armature, "name", None) or brief(armature)
        raise RigError(f"'{name}' has no natural hands to bake. Attach them first.")
    source = needed_character(rig) if is_attached(rig.data) else rig
    if finite("error", error) < 0:
        raise BadValueError(f"error cannot be negative, as {error:g} is")
    check_ready(rig, source)
    takes = _takes(rig, source, frames, positive("step", step), actions)
    error *= units_per_metre() / (source.matrix_world.median_scale or 1.0)
    is_whole = is_inside(source.data) and not copy and deform_copy.is_plain(source)
    copy = copy or source == rig or not deform_copy.is_plain(source)

    baked_actions.take_off(rig)
    stale = baked_actions.earlier_bakes(source, [take.name for take in takes])
    old_copies = deform_copy.copies_of(source) if copy else []
    with all_or_nothing():
        carrier = deform_copy.copy_skeleton(source, whole=is_whole) if copy else source
        baked = [_bake_take(rig, source, carrier, take, error) for take in takes]
    if copy:
        assign_action(carrier, baked[0])
    else:
        baked_actions.put_on(rig, source, baked[0])

    for old in old_copies:
        if old.animation_data and old.animation_data.action in stale:
            deform_copy.remove_copy(old)
    bpy.data.batch_remove([each for each in stale if each.users <= each.use_fake_user])
    for action, take in zip(baked, takes, strict=True):
        action.name = f"{take.name} Baked"
    if copy:
        deform_copy.tidy_names(carrier)
    return carrier


def bakeable_actions(rig: bpy.types.Object) -> list[bpy.types.Action]:
    """Return a character's clips, the playing one first, or else its hands' actions. Internal."""
    cast = Cast(character_of(rig) or rig, rig, only_deform=False)
    now = playing_take(cast)
    own = sorted(clip_actions(cast), key=lambda each: each != (now and now.action))
    return own or clip_actions(Cast(rig, None, only_deform=False))


def check_ready(rig: bpy.types.Object, source: bpy.types.Object) -> None:
    """Refuse armatures that would not play as they are animated. Internal."""
    if bpy.context.mode not in ("OBJECT", "POSE"):
        raise RigError("Switch to Object or Pose Mode")
    for each in (rig, source):
        check_posable(each)
        if each.animation_data and each.animation_data.use_tweak_mode:
            raise RigError(f"'{each.name}' is tweaking an NLA strip. Leave Tweak Mode first.")
        if armature_of(each).pose_position == "REST":
            raise RigError(f"'{each.name}' is in Rest Position. Switch it to Pose Position.")
    evaluated_rig(source)


def _bake_take(
    rig: bpy.types.Object,
    source: bpy.types.Object,
    carrier: bpy.types.Object,
    take: _Take,
    error: float,
) -> bpy.types.Action:
    with _playing(rig, source, take):
        samples = sample(source, take.frames)
        action, curves = baked_actions.new_action(carrier, take.name, keep_others=carrier == source)
    bake_bones.write_bone_keys(carrier, curves, samples, error)
    if carrier != source:
        bake_bones.write_object_keys(carrier, curves, samples)
    baked_actions.mark(action, source, take.name)
    result: bpy.types.Action = action
    return result


@contextmanager
def _playing(rig: bpy.types.Object, source: bpy.types.Object, take: _Take) -> Iterator[None]:
    """Let a take play. A character's clip has its own fingers, unless it is paired with others."""
    with ExitStack() as stack:
        stack.enter_context(clip_switch.paused())
        actions = take.actions
        if is_attached(rig.data) and actions.keys() == {source}:
            is_alone = stack.enter_context(clip_switch.showing(rig, actions[source]))
            actions = {} if is_alone and rig == source else actions
        stack.enter_context(playing(actions))
        yield


def _takes(
    rig: bpy.types.Object,
    source: bpy.types.Object,
    frames: Iterable[float] | None,
    step: float,
    actions: Takes | None,
) -> list[_Take]:
    scene = bpy.context.scene
    if actions is None:
        asked = (scene.frame_start, scene.frame_end) if frames is None else frames
        return [_Take(source.name, frame_range(asked, step), {})]
    controls = tuple(
        bone.path_from_id()
        for bone in rig.pose.bones
        if bone.bone.get(ROLE) and bone.name not in source.pose.bones
    )
    takes = []
    for entry in actions if isinstance(actions, Iterable) else [actions]:
        group: list[Any] = list(entry) if isinstance(entry, list | tuple) else [entry]
        if not group or not all(isinstance(each, bpy.types.Action) for each in group):
            raise BadValueError(f"actions must be Blender actions or pairs, not {brief(entry)}")
        played = {
            rig if curve.data_path.startswith(controls) else source: action
            for action in group
            for curve in action_curves(action)
            if curve.data_path.startswith("pose.bones")
        }
        if not played:
            raise BadValueError(f"The action '{group[0].name}' animates no bone")
        ends = [end for each in group for end in each.frame_range]
        span = (min(ends), max(ends)) if frames is None else frames
        takes.append(_Take(group[0].name, frame_range(span, step), played))
    if not takes:
        raise BadValueError("Choose at least one action")
    return takes
