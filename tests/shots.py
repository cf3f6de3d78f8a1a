"""Bodies that are animated in each way that a shot may have, and measures of what plays."""

import bpy
import numpy as np
from support import make_body, sampled

from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.rig.anatomy.body.pose import STANDING
from natural_hand.rig.anatomy.body.table import PARENTS
from natural_hand.rig.blender.animation.clips import clips_of, playing_curves
from natural_hand.rig.blender.animation.sampling import sample
from natural_hand.rig.blender.versions import action_curves, animation_curves

LEGS = [
    n for n, name in enumerate(PARENTS) if name.startswith(("pel", "thi", "shin", "foot", "toe"))
]


def stride(phase):
    swing = np.sin(2 * np.pi * phase)
    angles = {"pelvis_turn": -0.1 * swing, "spine_twist": 0.2 * swing}
    for side, way in (("L", swing), ("R", -swing)):
        angles |= {f"hip_bend.{side}": 0.1 + 0.4 * way, f"knee_bend.{side}": 0.4 - 0.3 * way}
        angles |= {f"shoulder_raise.{side}": 0.15 - 0.25 * way, f"elbow_bend.{side}": 0.5}
    return STANDING.replace(angles)


def walk(body, strides=1):
    for frame in range(1, 24 * strides + 2, 6):
        body.apply_pose(stride((frame - 1) / 24))
        body.insert_keys(frame)
    return body.rig.animation_data


def push_down(obj, start=None, **fields):
    data = obj.animation_data
    action, slot = data.action, getattr(data, "action_slot", None)
    first = action.frame_range[0] if start is None else start
    strip = data.nla_tracks.new().strips.new(action.name, int(first), action)
    if slot:
        strip.action_slot = slot
    for field, value in fields.items():
        setattr(strip, field, value)
    data.action = None
    return strip


def in_editor(obj, operator):
    editor = bpy.context.screen.areas[0]
    editor.type = "NLA_EDITOR"
    for each in bpy.context.view_layer.objects:
        each.select_set(each == obj)
    with bpy.context.temp_override(area=editor):
        operator()


def slide(obj, by, last=200):
    for frame, step in ((1, 0), (last, 1)):
        obj.location = np.add(obj.location, np.multiply(by, step))
        obj.keyframe_insert("location", frame=frame)
    for curve in animation_curves(obj):
        if curve.data_path == "location":
            curve.keyframe_points[0].interpolation = "LINEAR"


def offset_layer(body, part, turn):
    """Add a Combine action above all else, which turns one bone about X."""
    data = body.rig.animation_data
    if data.action:
        push_down(body.rig)
    bone = body.rig.pose.bones[body.bones[part]]
    data.action_blend_type = "COMBINE"
    bone.keyframe_insert("rotation_euler", index=0, frame=1)
    animation_curves(body.rig)[0].keyframe_points[0].co.y = turn
    body.rig.update_tag(refresh={"OBJECT", "TIME"})


def _key_poses(body):
    for frame, pose in ((1, stride(0.25)), (15, STANDING), (400, STANDING)):
        body.apply_pose(pose)
        body.insert_keys(frame)


def _cycle(body):
    walk(body)
    for curve in animation_curves(body.rig):
        curve.modifiers.new("CYCLES")
    slide(body.rig, (0.3, -1.5, 0), 400)


def _strips(body):
    walk(body)
    push_down(body.rig, repeat=14, scale=1.2)


def _meta(body):
    _strips(body)
    body.rig.animation_data.nla_tracks[0].strips[0].select = True
    in_editor(body.rig, bpy.ops.nla.meta_add)


def _combine(body):
    _strips(body)
    offset_layer(body, "upper_arm.R", 0.2)


def _parent(body):
    body.apply_pose(STANDING)
    body.rig.parent = boat = bpy.data.objects.new("Boat", None)
    bpy.context.scene.collection.objects.link(boat)
    slide(boat, (1, -1, 0), 400)


def _stretched(body):
    walk(body, 9)
    bpy.context.scene.render.frame_map_new = 200


BASES = {
    "still": lambda body: None,
    "key poses": _key_poses,
    "keys": lambda body: walk(body, 17),
    "cycle": _cycle,
    "strips": _strips,
    "meta strip": _meta,
    "combine": _combine,
    "parent": _parent,
    "stretched": _stretched,
}
WALKS = ("keys", "cycle", "strips", "meta strip", "combine", "stretched")


def in_shot(base):
    """Return a mannequin that is turned and off the origin, with one of the ``BASES``."""
    body = make_body("MALE")
    body.rig.location, body.rig.rotation_euler.z = (2, -1, 0.3), 0.7
    BASES[base](body)
    go_to_frame(1)
    return body


def bones_at(body, frames):
    """Return the head of every bone and a point beside it, in the world."""
    found = sample(body.rig, np.array(frames, dtype=float))
    matrices = found.world[:, None] @ np.stack(list(found.bones.values()), axis=1)
    sides = matrices[..., :3, 0] / np.linalg.norm(matrices[..., :3, 0], axis=2, keepdims=True)
    return np.stack([matrices[..., :3, 3], matrices[..., :3, 3] + 0.1 * sides])


def legs_at(body, frames):
    return sampled(body, np.array(frames, dtype=float))[:, LEGS]


def all_keys(action):
    return {
        (curve.data_path, curve.array_index, *key.co, *key.handle_left, *key.handle_right)
        for curve in action_curves(action)
        for key in curve.keyframe_points
    }


def new_curves(rig, before):
    """Return the F-curves that a rig plays, and that are not among some earlier ones."""
    return [each for each in playing_curves(rig) if each not in before]


def whole_state():
    """Return all that a refused or removed move must leave as it was."""
    objects = {
        each.name: (
            [(c.action.name, c.strip and c.strip.name, c.blend) for c in clips_of(each)],
            [c.name for c in each.constraints],
        )
        for each in bpy.data.objects
    }
    actions = {each.name: (all_keys(each), sorted(each.keys())) for each in bpy.data.actions}
    return objects, actions, sorted((m.name, m.frame) for m in bpy.context.scene.timeline_markers)


def retime(action, shift, scale=1.0, about=0.0, between=(-np.inf, np.inf)):
    """Move keys as the Dope Sheet does."""
    for curve in action_curves(action):
        for key in [k for k in curve.keyframe_points if between[0] <= k.co.x <= between[1]]:
            points = [
                (p.x - about) * scale + about + shift
                for p in (key.co, key.handle_left, key.handle_right)
            ]
            key.co.x, key.handle_left.x, key.handle_right.x = points
        curve.update()
    action.update_tag()
