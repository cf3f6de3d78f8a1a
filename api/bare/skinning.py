"""Working out the weights of a subject's meshes, and then writing them with the bones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...rig.anatomy.hand.model import Side
from ...rig.anatomy.recognition.left_out import SIDE_WORDS
from ...rig.blender.bare import binding, bones
from ...rig.blender.bare.markers import marker_names
from ...rig.blender.bare.meshes import MeshPoints, read_weights
from ...rig.blender.meshes.rest_character import deforms
from ...rig.blender.scene import armature_of, link
from ...rig.errors import RigError
from ...rig.kinematics.transforms import Array, Indices
from ...rig.skin.bare.graph import Surface
from ...rig.skin.bare.joints import HandJoints, segments_of
from ...rig.skin.bare.weights import HandWeights, weigh
from .subject import Subject

# Against the length of a phalanx.
_ADRIFT = 1.0
"""How far a marker may be from the mesh's surface. One deep in the palm may be twice as far."""
_SHORTEST = 0.1


@dataclass(frozen=True, eq=False)
class HandSkin:
    """One hand's weights, before they are written."""

    subject: Subject
    joints: HandJoints
    weights: HandWeights
    carrier: str | None = None
    """The user's bone that moves the hand, or None if the armature is ours."""

    @cached_property
    def _rows(self) -> Indices:
        rows = np.full(len(self.subject.meshes.surface.points), -1)
        rows[self.weights.points] = np.arange(len(self.weights.points))
        return rows

    def among(self, vertices: Indices, points: Indices) -> tuple[Indices, Indices]:
        """Return those of some vertices that are the hand's, and their rows of the weights."""
        rows = self._rows[points]
        is_hand = (rows >= 0) & (self.weights.of_hand[rows] > 0)
        return vertices[is_hand], rows[is_hand]


def plan_skin(subject: Subject, joints: HandJoints) -> HandSkin:
    """Return the weights for some joints, or say why they cannot be written."""
    surface = subject.meshes.surface
    _check_markers(surface, joints)
    weights = weigh(surface, joints)
    skin = HandSkin(subject, joints, weights)
    return replace(skin, carrier=_carrier(skin))


def _check_markers(surface: Surface, joints: HandJoints) -> None:
    points, names, hand = joints.points, marker_names(joints), SIDE_WORDS[joints.side]
    parents = [number - 1 if (number - 1) % 4 else 0 for number in range(1, len(points))]
    links = np.linalg.norm(points[1:] - points[parents], axis=1)
    phalanx, (middles, sizes) = float(np.median(links)), surface.balls
    near = np.linalg.norm(middles - np.median(points, axis=0), axis=1) < sizes + 12 * phalanx
    for number, (name, point) in enumerate(zip(names, points, strict=True)):
        gaps = np.linalg.norm(middles[near] - point, axis=1) - sizes[near]
        if not (gaps < phalanx * (_ADRIFT if number % 4 != 1 and number else 2 * _ADRIFT)).any():
            raise RigError(
                f"The {hand} hand's marker '{name}' is far from the mesh. Look at it from a second "
                "side, and drag it into the hand."
            )
    for number in np.flatnonzero(links <= _SHORTEST * phalanx).tolist():
        raise RigError(
            f"The {hand} hand's markers '{names[parents[number]]}' and '{names[number + 1]}' are "
            "in one place. Drag them apart."
        )


def _carrier(skin: HandSkin) -> str | None:
    """Return the user's bone that now moves a hand, or None if the armature is ours."""
    rig = skin.subject.rig
    if rig is None or bones.is_own(rig):
        return None
    length, wrist = skin.joints.shape.length, skin.joints.wrist
    for side in bones.read_hands(rig):  # Its side may just have been flipped.
        if np.linalg.norm(bones.read_joints(rig, side).wrist - wrist) < 0.6 * length:
            return bones.carrier_of(rig, side)
    return _carrier_by_weights(skin, rig)


def _carrier_by_weights(skin: HandSkin, rig: bpy.types.Object) -> str:
    names, hand = list(skin.weights.bones), SIDE_WORDS[skin.joints.side]
    ends = [names.index(segments_of(digit)[-1]) for digit in skin.joints.digits]
    # The last phalanx of each digit, and then the whole hand.
    regions = np.c_[skin.weights.weights[:, ends], skin.weights.of_hand > 0.99]
    totals = {
        bone.name: np.zeros(len(ends) + 1) for bone in armature_of(rig).bones if bone.use_deform
    }
    for part in skin.subject.meshes.parts:
        for is_twin, pairs in enumerate((np.array([part.vertices, part.points]), part.twins)):
            vertices, rows = (each[:: 1 + len(each) // 4000] for each in skin.among(*pairs))
            for group, held in _held(part.obj, rig, vertices).items():
                if (name := bpy.utils.flip_name(group) if is_twin else group) in totals:
                    totals[name] += np.nan_to_num(held) @ regions[rows]
    table = np.array([*totals.values(), np.zeros(len(ends) + 1)])
    if not table.any():
        raise RigError(
            f"No bone of '{rig.name}' moves the {hand} hand of {skin.subject.name}. Give the "
            "hand its weights first, or select the mesh without the armature."
        )
    shares = table / np.maximum(table.sum(axis=0), 1e-9)
    best = int((shares[:, :-1].sum(axis=1) + 0.1 * shares[:, -1]).argmax())
    for digit, column in zip(skin.joints.digits, shares.T, strict=False):
        if column.any() and column[best] < 0.5:
            other = np.where(np.arange(len(column)) == best, 0, column).argmax()
            raise RigError(
                f"{skin.subject.name} already has finger bones: '{[*totals][other]}' moves its "
                f"{hand} {digit}, and '{[*totals][best]}' the rest. Use Attach Hands, or give "
                "the whole hand to one bone first."
            )
    return [*totals][best]


def new_rig(subject: Subject, hands: Sequence[HandJoints]) -> bpy.types.Object:
    """Add an armature for meshes that have none. It goes wherever they went."""
    top = next(each for each in subject.objects if each.parent not in subject.objects)
    rig = bpy.data.objects.new(f"{top.name} Rig", bpy.data.armatures.new(f"{top.name} Rig"))
    rig.show_in_front, armature_of(rig).display_type = True, "STICK"
    link(rig, beside=top)
    animation = top.animation_data
    if top.constraints or (
        animation and (animation.action or animation.nla_tracks or animation.drivers)
    ):
        rig.parent = top
    elif top.parent_type == "OBJECT":
        rig.parent = top.parent
    if rig.parent:
        rig.matrix_parent_inverse = rig.parent.matrix_world.inverted_safe()
    points, (first, *others) = subject.meshes.surface.points, hands
    low, high = points.min(axis=0), points.max(axis=0)
    is_hand = not others and np.linalg.norm(high - low) < 3 * first.shape.length
    rig.location = (first.wrist if is_hand else np.append((low + high)[:2] / 2, low[2])).tolist()
    bpy.context.view_layer.update()
    return rig


def write_skins(subject: Subject, rig: bpy.types.Object, skins: Mapping[Side, HandSkin]) -> None:
    """Give some hands their bones and their weights, in place of any that they had."""
    is_own = all(each.carrier is None for each in skins.values())
    for obj in binding.bound_meshes(rig):
        binding.take_back(obj, carriers_of(rig, *skins))
    taken = {group.name for each in subject.objects for group in each.vertex_groups}
    for skin in skins.values():
        bones.write_bones(rig, skin.joints, skin.weights.bones, skin.carrier, taken)
    for part in subject.meshes.parts:
        own = {side: skin.among(part.vertices, part.points) for side, skin in skins.items()}
        if is_own:
            is_top = part.obj.parent not in subject.objects and rig.parent != part.obj
            binding.bind(part.obj, rig, adopt=is_top)
            _write_own(part, rig, skins, own)
        elif any(len(vertices) for vertices, _ in own.values()):
            _bind_whole(
                part, rig, max(skins.values(), key=lambda each: len(own[each.joints.side][0]))
            )
            for side, skin in skins.items():
                _write_under(part.obj, rig, skin, *own[side])


def carriers_of(rig: bpy.types.Object, *sides: Side) -> dict[str, str | None]:
    """Return the user's bone whose weight each of our bones has taken, if it has."""
    return {
        name: None if bones.is_own(rig) else bones.carrier_of(rig, side)
        for side in sides
        for name in bones.bones_of(rig, side).values()
    }


def _write_own(
    part: MeshPoints,
    rig: bpy.types.Object,
    skins: Mapping[Side, HandSkin],
    own: Mapping[Side, tuple[Indices, Indices]],
) -> None:
    """In our own armature, the hand bones first get their share, and a root bone all the rest."""
    obj: Any = part.obj
    rest = np.ones(len(obj.data.vertices))
    for side in bones.read_hands(rig).keys() - skins.keys():
        kept = read_weights(obj, np.arange(len(rest)))
        rest -= np.nansum(
            [rest * 0, *(kept[b] for b in bones.bones_of(rig, side).values() if b in kept)], 0
        )
    for side, skin in skins.items():
        vertices, rows = own[side]
        held = np.round(skin.weights.of_hand[rows] * rest[vertices] * binding.STEPS) / binding.STEPS
        names = bones.bones_of(rig, side)
        binding.give(obj, names[bones.CARPUS], vertices, held)
        binding.divide(obj, names[bones.CARPUS], vertices, held, _shares(skin, rows, names))
        rest[vertices] -= held
    if rest.max(initial=0) > 1e-4 or bones.ROOT in bones.bones_of(rig):
        root = bones.ensure_root(rig, max(each.joints.shape.length for each in skins.values()))
        binding.take_back(obj, {root: None})
        binding.give(obj, root, np.arange(len(rest)), np.where(rest > 1e-4, rest, 0))


def _bind_whole(part: MeshPoints, rig: bpy.types.Object, skin: HandSkin) -> None:
    """A mesh that only rode on a bone, or lay on the hand, goes with that bone by its weights."""
    obj, is_bound = part.obj, deforms(rig, part.obj)
    bone = binding.riding_bone(obj, rig) or str(skin.carrier)
    binding.bind(obj, rig, adopt=True)
    if not is_bound:
        binding.fill(
            obj, bone, part.vertices[~_has_weight(_held(obj, rig, part.vertices), part.vertices)]
        )


def _write_under(
    obj: bpy.types.Object, rig: bpy.types.Object, skin: HandSkin, vertices: Indices, rows: Indices
) -> None:
    weights, carrier = _held(obj, rig, vertices), str(skin.carrier)
    held = np.nan_to_num(weights.get(carrier, np.zeros(len(vertices))))
    if (is_bare := ~_has_weight(weights, vertices)).any():
        binding.fill(obj, carrier, vertices[is_bare])
        held[is_bare] = 1.0
    shares = _shares(skin, rows, bones.bones_of(rig, skin.joints.side))
    of_hand = skin.weights.of_hand[rows]
    binding.divide(obj, carrier, vertices, held, {k: v * of_hand for k, v in shares.items()})


def _shares(skin: HandSkin, rows: Indices, names: Mapping[str, str]) -> dict[str, Array]:
    columns = zip(skin.weights.bones, skin.weights.weights[rows].T, strict=True)
    return {names[part]: column for part, column in columns if part != bones.CARPUS}


def _held(obj: bpy.types.Object, rig: bpy.types.Object, vertices: Indices) -> dict[str, Array]:
    """Return how far each deform bone moves some vertices, or NaN outside its group."""
    if bone := binding.riding_bone(obj, rig):
        return {bone: np.ones(len(vertices))}
    deforming = {each.name for each in armature_of(rig).bones if each.use_deform}
    weights = read_weights(obj, vertices) if deforms(rig, obj) else {}
    return {name: each for name, each in weights.items() if name in deforming}


def _has_weight(weights: Mapping[str, Array], vertices: Indices) -> np.ndarray:
    return np.asarray(np.nansum([vertices * 0, *weights.values()], axis=0) > 0)
