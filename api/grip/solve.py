"""What ``Hand.grip`` does."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache

import bpy
import numpy as np

from ...presets import shipped_postures
from ...presets.grip_styles import grip_styles as styles_by_name
from ...rig.anatomy.hand.collision_spheres import CollisionSpheres, collision_spheres_of
from ...rig.anatomy.hand.grip_style import HAND_MM, GripStyle
from ...rig.anatomy.hand.model import HandModel
from ...rig.anatomy.hand.pose import Pose, digit_of, poses_of
from ...rig.anatomy.hand.skin_spheres import SkinSpheres, skin_spheres_of
from ...rig.blender.character import baked_actions, influence
from ...rig.blender.character import lookup as character
from ...rig.blender.character.rest_changes import check_in_step
from ...rig.blender.character.skin_samples import SkinReader
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand.record import HandRig
from ...rig.blender.meshes.prop_mesh import PropMesh, checked_prop, parts_of, read_prop
from ...rig.blender.props import placement as placing
from ...rig.blender.scene import pose_kept, units_per_metre
from ...rig.errors import BadValueError, GripError, RigError, finite, unknown, vector
from ...rig.kinematics.transforms import Array, inverse, nearest_rotation, transform_points, unit
from ...rig.solvers.grip.contact import motions_of
from ...rig.solvers.grip.prop_shape import PropShape
from ...rig.solvers.grip.search import SUNK, TOUCHING, Gripper, Outcome, hook_for, suited_styles

MOVES = ("PROP", "HAND", "NOTHING")
_INDENT = 3.0
"""Hand millimetres, at a squeeze of 1."""
_PALM, _REACH = np.array([0.0, 90.0, -35.0]), 105.0
"""The middle of the space that the digits sweep, and its radius."""
_LARGE, _NEARBY = 330.0, 80.0
"""A larger prop is judged by the part that is this near to where it is taken."""
_PALM_OVERLAP = 12.0
"""How far a prop that may not move can lie in the palm, which no finger can mend."""


@dataclass(frozen=True)
class Grip:
    """What a grip came to. Lengths are in metres."""

    style: str
    pose: Pose
    contacts: Mapping[str, float]
    """The gap of each phalanx that touches, and of the "palm". It is negative if pressed in."""
    loose: Mapping[str, float]
    """The gap of each of the style's pads that could not touch."""
    penetration: float
    """How far the skin lies in the prop, with the squeeze."""


@dataclass(frozen=True, eq=False)
class HandSpace:
    """The space of the solvers: a right hand, in hand millimetres."""

    from_world: Array
    metres: float
    """In a hand millimetre."""
    spheres: CollisionSpheres

    def in_mm(self, length: float) -> str:
        """Return a length as a message gives it."""
        real = length * self.metres * 1000
        return f"{real:,.0f} mm" if real > 2 else f"{real:.2g} mm"


def grip_styles() -> list[str]:
    """Return the styles that ``Hand.grip`` takes, besides "AUTO"."""
    return list(styles_by_name())


def hand_space(hand: HandRig) -> HandSpace:
    """Return the solvers' space for a hand as it stands."""
    scale = hand.model.table.length / HAND_MM
    to_world = hand_pose.model_to_world(hand) @ np.diag([hand.model.sign * scale, scale, scale, 1])
    sizes = np.linalg.norm(to_world[:3, :3], axis=0)
    if sizes.min() < 0.9 * sizes.max():
        raise RigError(f"'{hand.rig.name}' or its wrist has a scale that is not uniform")
    return HandSpace(
        inverse(to_world), float(sizes.mean()) / units_per_metre(), _spheres(hand.model)
    )


@lru_cache(maxsize=16)
def _spheres(model: HandModel) -> CollisionSpheres:
    return collision_spheres_of(HandModel(model.table.without_motors()))


def grip(
    hand: HandRig,
    prop: bpy.types.Object,
    *,
    style: str,
    move: str,
    squeeze: float,
    at: Sequence[float] | None,
) -> Grip:
    """Check everything, find the grip, and only then change the scene."""
    names = ("AUTO", *styles_by_name())
    if not isinstance(style, str) or style.upper() not in names:
        raise unknown("style", style, names)
    if not isinstance(move, str) or move.upper() not in MOVES:
        raise unknown("move", move, MOVES)
    if not 0 <= finite("squeeze", squeeze) <= 1:
        raise BadValueError(f"squeeze must be from 0 to 1, not {squeeze:g}")
    style, move, point = style.upper(), move.upper(), None if at is None else vector("at", at)
    hand_pose.check_posable(hand.rig)
    placing.check_apart(hand.rig, checked_prop(prop))
    if move == "PROP":
        placing.check_movable(prop)
    if move == "HAND":
        placing.check_wrist_movable(hand, prop)
    found, moved = find_grip(hand, prop, style, move, squeeze, point)
    if move == "PROP":
        placing.move_prop(prop, moved)
    if move == "HAND":
        placing.move_wrist(hand, inverse(moved))
    take_pose(hand, found.pose)
    return found


def take_pose(hand: HandRig, pose: Pose) -> None:
    """Put a hand in a grip's pose, in full charge of its character's fingers."""
    hand_keys.write_whole(hand, pose)
    if character.character_of(hand.rig) and influence.read_influence(hand.rig, hand.model.side) < 1:
        influence.write_influence(hand.rig, hand.model.side, 1.0)
    bpy.context.view_layer.update()


def find_grip(
    hand: HandRig,
    prop: bpy.types.Object,
    style: str,
    move: str,
    squeeze: float,
    at: Sequence[float] | None,
    later: tuple[Array, Array] | None = None,
) -> tuple[Grip, Array]:
    """Return a grip, and the motion in the world that brings the prop into it. Nothing changes.

    ``later`` are the motions in the world that the hand and the prop will have made by then.
    """
    space, (hand_motion, prop_motion) = hand_space(hand), later or (np.eye(4), np.eye(4))
    then = replace(space, from_world=space.from_world @ inverse(hand_motion))
    focus = None if at is None else transform_points(then.from_world, at)
    mesh, shape = _measure(prop, then, prop_motion, move, focus)
    with _trying_poses(hand):
        gripper = _gripper(hand, space, prop, mesh, squeeze * _INDENT)
        outcome = _best(gripper, _styles(style, shape), shape, move, space, prop.name)
    found = Grip(
        outcome.style.name,
        _pose(space, outcome.state.values),
        {name: gap * space.metres for name, gap in outcome.gaps.items() if gap <= TOUCHING},
        {name: gap * space.metres for name, gap in outcome.pads.items() if gap > TOUCHING},
        outcome.depth * space.metres,
    )
    return found, inverse(then.from_world) @ outcome.state.offset_in_hand @ then.from_world


def opened_pose(hand: HandRig, prop: bpy.types.Object, pose: Pose, motion: Array) -> Pose:
    """Return a grip, opened a little wider than the prop as it would be after a world motion."""
    space = hand_space(hand)
    mesh = read_prop(prop, space.from_world @ motion)
    wide = styles_by_name()["POWER"].shapes[-1].pose
    with _trying_poses(hand):
        values = _gripper(hand, space, prop, mesh, 0.0).opened(pose, wide, mesh.samples())
    return _pose(space, values)


def _pose(space: HandSpace, values: Array) -> Pose:
    return poses_of(values[None], list(space.spheres.model.mechanism.controls))[0]


def _measure(
    prop: bpy.types.Object, space: HandSpace, motion: Array, move: str, focus: Array | None
) -> tuple[PropMesh, PropShape]:
    """Return the prop's mesh and shape. Of a large prop, only the part that is taken counts."""
    mesh = read_prop(prop, space.from_world @ motion)
    points = mesh.samples()
    is_large = np.ptp(points, axis=0).max() > _LARGE
    if move == "NOTHING":
        (focus,) = mesh.nearest(_PALM[None])
        beyond = float(np.linalg.norm(focus - _PALM)) - _REACH
        if (
            beyond > 0
            and not mesh.hits(np.tile(_PALM, (6, 1)), np.vstack([np.eye(3), -np.eye(3)])).all()
        ):
            raise GripError(_out_of_reach(prop.name, space.in_mm(beyond + 20)))
    if is_large and focus is not None:
        (focus,) = mesh.nearest(focus[None])
        nearby = mesh.near(focus, _NEARBY).samples()
        nearby = nearby[np.linalg.norm(nearby - focus, axis=1) < _NEARBY]
        points = nearby if len(nearby) > 50 else points
    own = (space.from_world @ motion @ np.array(prop.matrix_world))[:3, :3]
    up = unit(space.from_world[:3, 2])
    return mesh, PropShape(points, nearest_rotation(own), up, focus)


def _out_of_reach(name: str, distance: str) -> str:
    return f"'{name}' is out of the fingers' reach by {distance}. Move it, or let Grip move it."


@contextmanager
def _trying_poses(hand: HandRig) -> Iterator[None]:
    """Let the block pose the skin, and then put all back."""
    owner, side = character.character_of(hand.rig), hand.model.side
    if owner:
        check_in_step(hand)
        if baked_actions.is_baked(owner):
            raise RigError(f"'{owner.name}' plays baked keys. Use Take Over first.")
    before = influence.read_influence(hand.rig, side) if owner else 1.0
    with pose_kept(hand.rig):
        try:
            if before < 1:
                influence.write_influence(hand.rig, side, 1.0)
            yield
        finally:
            if before < 1:
                influence.write_influence(hand.rig, side, before)


def _gripper(
    hand: HandRig,
    space: HandSpace,
    prop: bpy.types.Object,
    mesh: PropMesh,
    squeeze: float,
) -> Gripper:
    reader = SkinReader(hand, space.spheres, space.from_world, parts_of(prop))

    def skin_in(values: Array) -> SkinSpheres:
        hand_keys.write_whole(hand, _pose(space, values))
        motions = motions_of(space.spheres.model, values)
        return skin_spheres_of(space.spheres, reader.read(motions), motions)

    postures = {name: each.pose for name, each in shipped_postures.postures().items()}
    return Gripper(space.spheres, skin_in, mesh, postures, squeeze)


def _styles(asked: str, shape: PropShape) -> list[GripStyle]:
    names = [hook_for(shape) if asked == "HOOK" else asked]
    return [styles_by_name()[name] for name in (suited_styles(shape) if asked == "AUTO" else names)]


def _best(
    gripper: Gripper,
    styles: list[GripStyle],
    shape: PropShape,
    move: str,
    space: HandSpace,
    name: str,
) -> Outcome:
    """Return the first style's grip that holds, or say why the first does not."""
    reasons = []
    for style in styles:
        sites = shape.sites(style.site)
        span = shape.size[1] if style.site == "UNDERSIDE" else sites[0].width
        if span > style.widest:
            excess = space.in_mm(span - style.widest)
            reasons.append(f"'{name}' is too wide for this hand by {excess} ({style.label})")
            continue
        is_fixed = move == "NOTHING"
        outcome = (
            gripper.in_place(style, sites[0].width)
            if is_fixed
            else gripper.placed_in_hand(style, sites)
        )
        reason = _objection(outcome, gripper.squeeze, is_fixed, space, name)
        if reason is None:
            return outcome
        reasons.append(reason)
    raise GripError(reasons[0])


def _objection(
    outcome: Outcome, squeeze: float, is_fixed: bool, space: HandSpace, name: str
) -> str | None:
    """Return why a grip will not do, if it will not."""
    for part, gap in sorted(outcome.gaps.items(), key=lambda each: each[1]):
        is_root = part == "palm" or part.endswith("proximal")
        if -gap > squeeze + (_PALM_OVERLAP if is_fixed and is_root else 2 * SUNK):
            advice = "Move it, or let Grip move it." if is_fixed else "Try another style."
            return f"'{name}' would lie {space.in_mm(-gap)} deep in the {digit_of(part)}. {advice}"
    gaps = sorted(gap for part, gap in outcome.pads.items())
    if gaps[min(1, len(gaps) - 1)] <= TOUCHING:
        return None
    miss = space.in_mm(gaps[min(1, len(gaps) - 1)])
    if is_fixed:
        return _out_of_reach(name, miss)
    return f"The pads stay {miss} off '{name}' ({outcome.style.label}). Try another style."
