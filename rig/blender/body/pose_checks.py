"""Whether a rig shows the pose that it was given: at its joints, on its fingers and in its mesh."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np

from ...anatomy.body import tears
from ...anatomy.body.table import kind_of, label_of
from ...anatomy.recognition.rest_character import RestCharacter
from ...errors import RigError
from ...kinematics.transforms import Array, inverse, transform_points
from ..meshes.rest_character import meshes_of, read_floats

if TYPE_CHECKING:
    from .pose import BodyPoser

# By eye. Lengths are in body space.
FOLLOWED = 0.012
"""How far a wrist or an ankle may lie from where it was sent."""
_LOOSELY = 0.04
"""The same on a rig whose controls were found by trial, and whose spine may bend its own way."""
_ENDS = {"pelvis": 1.0, "hand": 1.0, "foot": 1.0}
_TRIED = {"pelvis": 2.0, "hand": 1.0, "foot": 2.0, "upper_arm": 0.4, "head": 0.3}
"""What the miss of each part counts for: on any other rig, and on such a one."""
_LEVER = 0.1
"""There, a radian by which a hand or a foot is off counts as this length."""
_TORN_MESH, _TORN_SHARE = 0.1, 0.3
"""A part of a mesh is torn if this share of its points gets so much further from its segment."""
_BARE, _SNUG = ("head", "forearm", "hand", "foot", "toes"), 0.12
"""Only points so near to these segments are checked, since a skirt or a cape may hang anywhere."""
_SIMULATED = ("CLOTH", "SOFT_BODY", "MESH_CACHE", "MESH_SEQUENCE_CACHE")
_SAMPLES = 2000
_ADVICE = "Switch them off, or correct the body map."


def misses(poser: "BodyPoser", values: Array) -> dict[str, float]:
    """Return how far some parts are from where they were sent, by how much that matters."""
    model, shown, is_tried = poser.body.model, poser.motions(), poser.layout.is_tried
    sent, found = model.motions(values), {}
    for name in poser.layout.shown:
        kind, number = kind_of(name), model.skeleton.index[name]
        if weight := (_TRIED if is_tried else _ENDS).get(kind):
            gap = np.linalg.norm(model.located(shown, name) - model.located(sent, name))
            angle = np.linalg.norm((shown - sent)[number, :3, :3]) / 2**0.5
            is_end = is_tried and kind in ("hand", "foot")
            found[name] = float(max(weight * gap, is_end * _LEVER * angle))
    return found


def strains(poser: "BodyPoser", evaluated: bpy.types.Object) -> dict[str, float]:
    """Return how much further than at rest each joint and piece of flesh is from its place."""
    body, bones = poser.body, evaluated.pose.bones
    model, motions = body.model, poser.showing(evaluated).motions()
    joints = [body.bones[name] for name in tears.joints_of(model)]
    found = dict(zip(joints, tears.joint_gaps(model, motions).tolist(), strict=True))
    flesh = {name: segment for name, segment in body.record.flesh.items() if name in bones}
    if flesh:
        heads = np.array([(b.bone.head_local, b.head) for b in map(bones.__getitem__, flesh)])
        rests = transform_points(inverse(body.place), heads[:, 0])
        posed = transform_points(inverse(poser.to_armature(evaluated)), heads[:, 1])
        segments = list(flesh.values())
        gaps = tears.gaps(model, motions, posed, segments) - tears.gaps_at_rest(
            model, rests, segments
        )
        found |= zip(flesh, gaps.tolist(), strict=True)
    return found


def torn_bones(
    poser: "BodyPoser", before: Mapping[str, float] | None = None, evaluated: Any = None
) -> dict[str, float]:
    """Return the bones that have come away, with how far. Their ``strains`` before are allowed."""
    now, allowed = strains(poser, evaluated or poser.evaluate()), before or {}
    more = {name: each - max(allowed.get(name, 0), 0) for name, each in now.items()}
    return {name: each for name, each in more.items() if not each < tears.TORN}


def tear_text(poser: "BodyPoser", torn: Mapping[str, float]) -> str:
    """Return what a message says of some ``torn_bones``."""
    worst, body = max(torn, key=torn.__getitem__), poser.body
    segment = body.record.flesh.get(worst) or next(r for r, n in body.bones.items() if n == worst)
    others = f" and {len(torn) - 1} more" * (len(torn) > 1)
    return (
        f"would tear '{body.rig.name}': its constraints or drivers pull '{worst}' "
        f"({label_of(segment)}){others} away from the body. {_ADVICE}"
    )


def check_follows(poser: "BodyPoser", values: Array, before: Mapping[str, float]) -> None:
    """Refuse a rig whose bones have not gone where they were sent, or have come apart."""
    body, most = poser.body, _LOOSELY if poser.layout.is_tried else FOLLOWED
    astray = [
        f"'{body.bones[n]}' ({label_of(n)})"
        for n, miss in misses(poser, values).items()
        if not miss <= most
    ]
    if astray:
        raise RigError(
            f"Constraints or drivers of '{body.rig.name}' keep {', '.join(astray)} from "
            f"following a pose. {_ADVICE}"
        )
    if torn := torn_bones(poser, before):
        raise RigError(f"A pose {tear_text(poser, torn)}")


def check_meshes(poser: "BodyPoser", rest: RestCharacter) -> None:
    """Refuse a character whose skin, as it is posed now, does not go with its bones."""
    body, depsgraph = poser.body, bpy.context.evaluated_depsgraph_get()
    segments = {**body.record.flesh, **{name: role for role, name in body.bones.items()}}
    segments = {name: each for name, each in segments.items() if kind_of(each) in _BARE}
    owners = np.array([*(segments.get(name, "") for name in rest.names), ""])[rest.surface.owners]
    meshes: list[Any] = [each.evaluated_get(depsgraph) for each in meshes_of(body.rig)]
    counts = [len(each.data.vertices) for each in meshes]
    if sum(counts) != len(owners):
        return  # A modifier makes other vertices in each pose, so none can be followed.
    to_armature = inverse(np.array(body.rig.matrix_world))
    for mesh, end, count in zip(meshes, np.cumsum(counts), counts, strict=True):
        own = np.flatnonzero(owners[end - count : end] != "")
        own = own[:: len(own) // _SAMPLES + 1]
        points = read_floats(mesh.data.vertices, "co", 3)[own]
        posed = transform_points(to_armature @ np.array(mesh.matrix_world), points)
        rests, names = rest.surface.points[end - count + own], owners[end - count + own]
        # One that has not moved at all has its modifier switched off in viewports.
        is_idle = np.allclose(posed, rests, atol=1e-4 * rest.extent)
        is_simulated = any(each.type in _SIMULATED for each in mesh.modifiers)
        if not (is_idle or is_simulated) and (part := _torn_part(poser, rests, posed, names)):
            raise RigError(
                f"A pose would tear '{mesh.name}': its {label_of(part)} does not go with the bones "
                f"of '{body.rig.name}'. Check its weights, its modifiers and the body map."
            )


def _torn_part(poser: "BodyPoser", rests: Array, posed: Array, segments: Any) -> str | None:
    """Return a segment whose points have come away. They are in the armature's space."""
    body, names = poser.body, segments.tolist()
    then = tears.gaps_at_rest(body.model, transform_points(inverse(body.place), rests), names)
    posed = transform_points(inverse(poser.to_armature(poser.evaluate())), posed)
    is_torn = tears.gaps(body.model, poser.motions(), posed, names) - then > _TORN_MESH
    parts = {name: is_torn[(segments == name) & (then < _SNUG)] for name in sorted(set(names))}
    return next((n for n, own in parts.items() if len(own) >= 8 and own.mean() > _TORN_SHARE), None)
