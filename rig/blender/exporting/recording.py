"""Sampling an armature's clips, with their shape keys, props and events."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from ...kinematics.channels import compose, decompose
from ...kinematics.transforms import Array, solid_inverse
from ...motion.node_curves import Event, Recording
from ..animation.fcurves import SAME_FRAME, frame_range
from ..animation.sampling import Sampler
from ..moves.record import BODY_KINDS
from ..props import holds, rigid_bodies
from ..scene import armature_of, frames_per_second, units_per_metre
from . import overrides
from .cast import Cast, node_name
from .clip_list import Take, moves_of
from .meshes import shape_keys
from .showing import Projector

_SAME = 1e-4
"""Matrices that differ by less, in metres and in radians, are the same pose."""


@dataclass(frozen=True)
class Timing:
    """Which frames of each clip are sampled, and the times that they get."""

    frames: tuple[float, float] | None
    step: float
    from_zero: bool


@dataclass(frozen=True, eq=False)
class Recorded:
    """All the clips of a file."""

    clips: Sequence[Recording]
    props: Mapping[bpy.types.Object, str | None]
    """The props that appear in them, each with the bone whose child it is, if any."""
    offsets: Mapping[bpy.types.Object, Array]
    """Where such a child lies against its bone."""


def record(cast: Cast, takes: Sequence[Take], timing: Timing) -> Recorded:
    """Sample some takes. The scene is left as it was.

    A prop is the child of a hand's bone if one clip has it there throughout, and none lets it go:
    between two keys, a flight that was keyed against a swinging hand would go far astray.
    In a clip where it has no part and no hand, it is scaled to nothing, which hides it.
    """
    projector, clips = Projector(cast), []
    carried: dict[bpy.types.Object, tuple[str, Array]] = {}
    seen, loose = set(), set()
    for take in takes:
        with projector.showing(take) as (span, active), ExitStack() as undo:
            span = timing.frames or (span[0], _end_of_simulations(active, span))
            frames = frame_range((span[0], max(span[1], span[0] + timing.step)), timing.step)
            holders = {prop: _holder_throughout(undo, prop, frames) for prop in active}
            events = [event for prop in active for event in _events(cast, prop, frames)]
            clip = _sample(cast, take.name, frames, active)
        seen |= {*active}
        loose |= {prop for prop in active if not holders[prop] and len(holds.switches(prop)) > 1}
        for prop in cast.props:
            holder = holders[prop] if prop in active else projector.standing(prop).holder
            if holder and holder.armature == cast.armature and (bone := cast.socket(holder.bone)):
                offset = solid_inverse(clip.worlds[bone][-1]) @ clip.worlds[node_name(prop)][-1]
                carried.setdefault(prop, (bone, offset))
            elif prop not in active:
                for each in (prop, *(e for e in prop.children_recursive if e in cast.parts)):
                    clip.worlds[node_name(each)][:] = np.diag([0, 0, 0, 1])
        is_shot = len(takes) == 1 and frames[0] > 0 and bool(events or not _is_loop(cast, clip))
        origin = 0.0 if is_shot and not timing.from_zero else clip.times[0]
        events = [replace(each, time=round(each.time - origin, 6)) for each in events]
        events.sort(key=lambda each: each.time)
        clips.append(replace(clip, times=clip.times - origin, events=events))
    sockets = {prop: each for prop, each in carried.items() if prop not in loose}
    props = [prop for prop in cast.props if prop in seen or prop in carried]
    return Recorded(
        clips,
        {prop: sockets[prop][0] if prop in sockets else None for prop in props},
        {prop: offset for prop, (_, offset) in sockets.items()},
    )


def in_metres(matrices: Array, scale: float = 1.0) -> Array:
    """Return (..., 4, 4) matrices with their lengths in metres, from a space of some scale."""
    found = np.array(matrices, dtype=float)
    found[..., :3, 3] *= scale / units_per_metre()
    return found


def _holder_throughout(
    undo: ExitStack, prop: bpy.types.Object, frames: Array
) -> holds.Holder | None:
    """Return who has a prop at all of some frames.

    Imported clips start at frame 0, and the scene at 1. A prop that is taken there is meant for
    the whole clip, and is put in the hand for that one frame too.
    """
    start = max(frames[0], min(frames[0] + 1, bpy.context.scene.frame_start))
    switches = holds.switches(prop)
    if any(start + SAME_FRAME < each.frame < frames[-1] + SAME_FRAME for each in switches):
        return None
    if len(switches) == 1 and switches[0].frame > frames[0] + SAME_FRAME:
        values = overrides.values_at(prop, start)
        holder = holds.holder_before(prop, start + 2 * SAME_FRAME)
        if holder:
            overrides.play_only(undo, prop, None)
            overrides.write_channels(undo, prop, values)
        return holder
    return holds.holder_before(prop, frames[0] + 2 * SAME_FRAME)


def _events(cast: Cast, prop: bpy.types.Object, frames: Array) -> Iterator[Event]:
    def event(name: str, frame: float, side: str, bone: str) -> list[Event]:
        is_inside = frames[0] - SAME_FRAME < frame < frames[-1] + SAME_FRAME
        time = float(max(frame, frames[0])) / frames_per_second()
        return [Event(name, time, prop.name, side, cast.socket(bone) or "")] * bool(is_inside)

    # A throw's prop has keys of its own a little before it leaves the fingers.
    throws = {each.name: each.times[1] for each in moves_of(cast) if each.kind == "THROW"}
    before, own = None, cast.holds_of(prop)
    for switch in holds.switches(prop):
        holder = switch.holder if switch in own else None
        if before and before != holder:
            yield from event(
                "release", throws.get(switch.move, switch.frame), before.side, before.bone
            )
        if holder and holder != before:
            name = "catch" if switch.move.startswith("CATCH") else "grip"
            yield from event(name, switch.frame, holder.side, holder.bone)
        before = holder
    for move in (e for e in moves_of(cast) if e.kind == "SECOND_HAND" and e.prop == prop):
        bone = cast.wrist(move.side)
        yield from event("grip", move.times[1], move.side, bone)
        if move.request["until"] is not None:
            yield from event(
                "release", move.times[2] - (move.times[1] - move.times[0]), move.side, bone
            )


def _end_of_simulations(props: Sequence[bpy.types.Object], span: tuple[float, float]) -> float:
    """Return a span's end, or the later frame at which the last rigid body comes to rest."""
    last, world = span[1], bpy.context.scene.rigidbody_world
    end = np.array([world.point_cache.frame_end if world else last])
    for prop in (each for each in props if end > last and rigid_bodies.is_simulated(each, end)[0]):
        frames = np.arange(np.floor(span[1]), end[0] + 1)
        path = in_metres(rigid_bodies.simulated_matrices(prop, frames))
        moves = np.flatnonzero(np.abs(path - path[-1]).max(axis=(1, 2)) > 10 * _SAME)
        last = max(last, float(frames[moves.max(initial=-1) + 1]))
    return last


def _sample(cast: Cast, name: str, frames: Array, active: Sequence[bpy.types.Object]) -> Recording:
    armature, rigid = cast.armature, [*cast.props, *cast.riders, *cast.parts]
    names = armature.pose.bones.keys()
    poses = np.empty((len(frames), len(names) * 16), dtype=np.float32)
    places = {each: np.empty((len(frames), 4, 4)) for each in (armature, *rigid)}
    shaped: dict[Any, Any] = {
        each: each.data.shape_keys for each in cast.objects if shape_keys(each)
    }
    values = {o: np.empty((len(frames), len(k.key_blocks)), "f") for o, k in shaped.items()}
    with ExitStack() as undo:
        # An object with no modifiers brings a mesh's shape keys along, and nothing is deformed.
        probes = [bpy.data.objects.new("Probe", each.data) for each in shaped]
        undo.callback(bpy.data.batch_remove, probes)
        sampler = undo.enter_context(Sampler(armature, *rigid, *probes))
        for row, frame in enumerate(frames.tolist()):
            sampler.at(frame).pose.bones.foreach_get("matrix", poses[row])
            for each, path in places.items():
                path[row] = sampler.evaluated(each).matrix_world
            for each, keys in shaped.items():
                sampler.evaluated(keys).key_blocks.foreach_get("value", values[each][row])
    for prop in active:
        _add_simulation(cast, prop, frames, places)
    by_bone = places[armature] @ poses.reshape(len(frames), -1, 4, 4).transpose(1, 0, 3, 2)
    worlds = {bone: each for bone, each in zip(names, by_bone, strict=True) if bone in cast.bones}
    _follow_limbs(cast, worlds)
    worlds[node_name(armature)] = places[armature]
    applied = np.diag([*[1 / cast.scale] * 3, 1])
    worlds = {node: each @ applied for node, each in worlds.items()}
    worlds |= {node_name(each): places[each] for each in rigid}
    weights = {
        node_name(each): values[each][:, [keys.key_blocks.find(k.name) for k in shape_keys(each)]]
        for each, keys in shaped.items()
    }
    worlds = {node: in_metres(each) for node, each in worlds.items()}
    return Recording(name, frames / frames_per_second(), worlds, weights)


def _add_simulation(
    cast: Cast, prop: bpy.types.Object, frames: Array, places: dict[bpy.types.Object, Array]
) -> None:
    """Put a rigid body, and its parts, where the simulation has it. That knows whole frames."""
    is_simulated = rigid_bodies.is_simulated(prop, frames)
    if not is_simulated.any():
        return
    asked = frames[is_simulated]
    whole = np.arange(np.floor(asked[0]), np.ceil(asked[-1]) + 1)
    known = decompose(rigid_bodies.simulated_matrices(prop, whole))
    path = compose(np.column_stack([np.interp(asked, whole, each) for each in known.T]))
    shift = path @ solid_inverse(places[prop][is_simulated])
    for each in (prop, *(part for part in prop.children_recursive if part in cast.parts)):
        places[each][is_simulated] = shift @ places[each][is_simulated]


def _follow_limbs(cast: Cast, worlds: dict[str, Array]) -> None:
    """Put Unreal's IK bones on their limbs, but for those that a clip with no move animates."""
    bones = armature_of(cast.armature).bones
    has_moves = bool(cast.markers) and any(each.kind in BODY_KINDS for each in moves_of(cast))
    played = dict(worlds)
    for marker, limb in cast.markers.items():
        root = cast.bones[marker]
        while root in cast.markers:
            root = cast.bones[str(root)]
        own = solid_inverse(played[root]) @ played[marker] if root else played[marker]
        if has_moves or np.ptp(own, axis=0).max() < _SAME * units_per_metre():
            turn = (bones[limb].matrix_local.inverted() @ bones[marker].matrix_local).to_3x3()
            worlds[marker] = played[limb] @ np.array(turn.to_4x4())


def _is_loop(cast: Cast, clip: Recording) -> bool:
    """Whether every joint ends as it started. The root may have travelled."""
    return all(
        np.abs(np.diff(solid_inverse(clip.worlds[parent][[0, -1]]) @ ends, axis=0))[:, :3, :3].max()
        < 10 * _SAME
        for bone, parent in cast.bones.items()
        if parent
        for ends in [clip.worlds[bone][[0, -1]]]
    )
