"""What ``Hand.rest_on`` does."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from ...rig.anatomy.hand.grip_style import HAND_MM
from ...rig.anatomy.hand.pose import poses_of
from ...rig.anatomy.hand.skin_spheres import SkinSpheres, skin_spheres_of
from ...rig.blender.animation.fcurves import KeyChannel, insert_keys
from ...rig.blender.body.channels import put_back, shown_pose
from ...rig.blender.character import baked_actions, influence, lookup
from ...rig.blender.character.hand_sampling import HandSampler
from ...rig.blender.character.rest_changes import check_in_step
from ...rig.blender.character.skin_samples import SkinReader, skin_meshes
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand.record import HandRig
from ...rig.blender.meshes.prop_mesh import PropMesh, checked_prop, parts_of, read_surface
from ...rig.blender.meshes.rest_character import deforms, read_floats, read_triangles
from ...rig.blender.reach.display import is_display
from ...rig.blender.scene import armature_of
from ...rig.errors import BadValueError, ReachError, RigError, brief, vector
from ...rig.kinematics.transforms import (
    Array,
    Indices,
    frame,
    inverse,
    transform_points,
    unit,
)
from ...rig.solvers.grip.contact import motions_of
from ...rig.solvers.grip.resting import Lying, lay_hand, resting_values, with_stump
from ..grip.hand_space import hand_space
from ..moves.wrists import PALM, Carrier, apart

# By eye. Lengths are hand millimetres.
_SAME = 0.5
"""How near two places of a hand are the same."""
_UNDER = np.array(
    [*((x, y, 0.0) for x in (-32, 4, 40) for y in (15, 55, 95, 135, 175)), (-88, 100, 0)]
)
"""Where the slope of a surface is felt, under a hand that lies on it and under its thumb."""
_AROUND, _INSIDE, _STEP = 320.0, 120.0, 25.0
"""How much of a surface counts, how deep in it a hand may start, and a step away from an edge."""
_TOUCHING, _SUNK, _OUT_OF_REACH = 2.5, 2.0, 12.0
_FURTHEST, _BEHIND = 6 * HAND_MM, 2.5
"""How far off a surface is looked for, and how much further one behind the hand counts."""
_STEEP = 0.35
"""Fingers that have less of their direction along a surface have no heading on it."""

_rested: deque[tuple[int, str, Array]] = deque(maxlen=4)
"""The rig, the side and the wrist of the hands that were last laid down."""


@dataclass(frozen=True)
class Rested:
    """What laying a hand down came to."""

    loose: Mapping[str, float]
    """The metres by which each digit, or the palm, stays off the surface, if it does."""
    channels: Sequence[KeyChannel]
    """Those of the arm or the wrist that place it."""


def is_same_place(one: Array, other: Array) -> bool:
    """Whether two (4, 4) wrists lie alike."""
    return apart(one, other) < _SAME


def is_resting(hand: HandRig) -> bool:
    """Whether a hand still lies where ``rest_on`` has just put it, with keys or without."""
    own = [w for uid, side, w in _rested if (uid, side) == (hand.rig.session_uid, hand.model.side)]
    return bool(own) and is_same_place(own[-1], HandSampler(hand).shown_wrist())


def rest_on(hand: HandRig, surface: bpy.types.Object, *, at: Sequence[float] | None) -> Rested:
    """Lay a hand on a mesh, or raise and leave it as it was."""
    point, character = None if at is None else vector("at", at), lookup.character_of(hand.rig)
    _check(hand, surface)
    sampler, side = HandSampler(hand), hand.model.side
    carrier = Carrier(hand, sampler)
    poses = {rig: shown_pose(rig) for rig in {hand.rig, sampler.armature}}
    share = influence.read_influence(hand.rig, side) if character else 1.0
    try:
        if share < 1:
            influence.write_influence(hand.rig, side, 1.0)
        rested = _Resting(hand, sampler, carrier, surface).lay(point)
    except BaseException:
        if share < 1:
            influence.write_influence(hand.rig, side, share)
        for rig, pose in poses.items():
            put_back(rig, pose)
        raise
    finally:
        bpy.context.view_layer.update()
    _rested.append((hand.rig.session_uid, side, sampler.shown_wrist()))
    return rested


def auto_key_rest(hand: HandRig, rested: Rested, options: frozenset[str]) -> None:
    """Key the fingers of a hand that has been laid down, and what places it."""
    now, side = bpy.context.scene.frame_float, hand.model.side
    hand_keys.key_pose(hand, now, None, options)
    if rested.channels:
        insert_keys(rested.channels[0].owner.id_data, rested.channels, now, options=options)
    if lookup.character_of(hand.rig) and influence.influence_curves(hand.rig, side):
        influence.key_influence(hand.rig, side, now, options)


def nearest_surface(hand: HandRig, at: Sequence[float] | None) -> bpy.types.Object | None:
    """Return the visible mesh that is nearest to a point, or else to a palm.

    One that lies behind the hand counts as further off.
    """
    from_world, own = hand_space(hand).from_world, skin_meshes(hand.rig)
    source = PALM if at is None else transform_points(from_world, at)
    depsgraph, least, best = bpy.context.evaluated_depsgraph_get(), _FURTHEST, None
    for each in bpy.context.view_layer.objects:
        if each.type != "MESH" or each in own or not each.visible_get() or is_display(each):
            continue
        shown = each.evaluated_get(depsgraph)
        box = transform_points(from_world @ np.array(shown.matrix_world), np.array(shown.bound_box))
        if np.linalg.norm(source - source.clip(box.min(axis=0), box.max(axis=0))) < least:
            points, triangles = _faces(shown, from_world)
            point, *_, distance = _tree_of(points, triangles).find_nearest(source)
            if point is not None:
                distance *= _BEHIND if at is None and point[2] > 0 else 1
                least, best = (distance, each) if distance < least else (least, best)
    return best


def _faces(shown: Any, from_world: Array) -> tuple[Array, Indices]:
    matrix = from_world @ np.array(shown.matrix_world)
    points = read_floats(shown.data.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]
    return points, read_triangles(shown.data)


def _tree_of(points: Array, triangles: Indices) -> Any:
    return BVHTree.FromPolygons(points.tolist(), triangles.tolist(), all_triangles=True)


def _check(hand: HandRig, surface: bpy.types.Object) -> None:
    if not isinstance(surface, bpy.types.Object):
        raise BadValueError(f"surface must be an object, not {brief(surface)}")
    character, name = lookup.character_of(hand.rig), checked_prop(surface).name
    armature = character or hand.rig
    hand_pose.check_posable(hand.rig)
    if surface in (hand.rig, armature) or (surface.type == "MESH" and deforms(armature, surface)):
        raise BadValueError(f"'{name}' is the hand's own rig or skin. Choose another surface.")
    if surface.mode == "EDIT":
        raise BadValueError(f"'{name}' is in Edit Mode. Switch to Object Mode.")
    if armature_of(armature).pose_position == "REST":
        raise RigError(f"'{armature.name}' is in Rest Position. Switch it to Pose Position.")
    if character:
        check_in_step(hand)
        if baked_actions.is_baked(character):
            raise RigError(f"'{character.name}' plays baked keys. Use Edit Again first.")


class _Resting:
    """One hand that is being laid down. Its space is that of the hand before, as a right one."""

    def __init__(
        self, hand: HandRig, sampler: HandSampler, carrier: Carrier, surface: bpy.types.Object
    ) -> None:
        self._hand, self._sampler, self._carrier, self._name = hand, sampler, carrier, surface.name
        self._space, self._mirror = hand_space(hand), np.diag([hand.model.sign, 1.0, 1, 1])
        self._to_world, self._meshes = inverse(self._space.from_world), skin_meshes(hand.rig)
        if surface.type == "MESH" and not {*parts_of(surface)}.isdisjoint(self._meshes):
            shown = surface.evaluated_get(bpy.context.evaluated_depsgraph_get())
            faces = _faces(shown, self._space.from_world)  # It carries the hand, as a car may.
        else:
            faces = read_surface(surface, self._space.from_world, "rest on")
        (self._points, self._triangles), self._tree = faces, _tree_of(*faces)
        self._up = unit(self._space.from_world[:3, 2])
        self._moved: dict[tuple[str, int], KeyChannel] = {}

    def lay(self, at: Sequence[float] | None) -> Rested:
        """Pose the fingers, and the arm or the wrist."""
        place, ease = self._first_place(at), list[float]()
        for is_last in (False, True) if self._carrier.is_arm else ():
            shown = self._sampler.shown_wrist()[None]
            wanted = self._wrist(place @ _shift(-PALM * (0, 0, 1)))
            found, ease = self._carrier.at(None).nearest(shown, wanted[None], slides=at is None)
            near = self._space.from_world @ found[0] @ self._mirror
            palm = transform_points(near, PALM)
            on = np.array(self._tree.find_nearest(palm)[0]) if at is None else _centre(place)
            if (gap := float(np.linalg.norm(on - palm))) > _OUT_OF_REACH and is_last:
                raise self._out_of_reach(gap)
            place = self._lying_at(on, place[:3, 2], near[:3, 1])
        self._bring(place @ _shift(-PALM * (0, 0, 1)), ease)
        for _ in range(2 if self._carrier.is_arm else 1):  # The wrist's bend shapes the skin.
            lying = self._settled(place)
            gap = self._bring(place @ inverse(lying.state.offset_in_hand), ease)
        if gap > 1 and not self._carrier.is_arm:
            raise RigError("A constraint or a driver places this wrist, so it cannot be laid down")
        if gap > 1:
            raise self._out_of_reach(gap)
        loose = {part: gap for part, gap in lying.gaps.items() if gap > _TOUCHING}
        if lying.depth > _SUNK or len(lying.gaps) - len(loose) < 2:
            raise ReachError(
                f"'{self._name}' is too small or too uneven there for a hand to lie on it. "
                "Choose another place, or use Grip."
            )
        metres = self._space.metres
        return Rested({n: gap * metres for n, gap in loose.items()}, [*self._moved.values()])

    def _out_of_reach(self, gap: float) -> ReachError:
        return ReachError(
            f"The arm cannot lay the hand flat on '{self._name}' there: it stays "
            f"{self._space.in_mm(gap)} off. Bring the body nearer, lean it, or pick another place."
            f"{self._carrier.caveat}"
        )

    def _wrist(self, place: Array) -> Array:
        return np.asarray(self._to_world @ place @ self._mirror)

    def _first_place(self, at: Sequence[float] | None) -> Array:
        """Return the frame on the surface in which the hand is to lie, with its palm over z = 0."""
        from_world, tree = self._space.from_world, self._tree
        source = PALM if at is None else transform_points(from_world, at)
        point, normal, _, _ = tree.find_nearest(source)
        if point is None or not normal.length > 0.5:
            raise BadValueError(f"'{self._name}' is too far away, or has no size")
        point, normal = np.array(point), np.array(normal)
        if at is None:
            point, normal = self._over_top(point, normal) or (point, normal)
        # A closed mesh has an outside. An open one is met from the side that the hand is on.
        blocked = [
            tree.ray_cast(point + way * 0.05, way)[0] is not None for way in (normal, -normal)
        ]
        is_back = blocked[0] if blocked[0] != blocked[1] else (PALM - point) @ normal < 0
        normal = -normal if is_back else normal
        heading = np.array([0.0, 1, 0])
        if np.linalg.norm(np.cross(heading, normal)) < _STEEP:
            heading = np.array([0.0, 0, -np.sign(normal[1])])
        place = self._lying_at(point, normal, heading)
        for _ in range(8 * (at is None)):  # Come in from an edge, until all of the hand is borne.
            is_borne = np.isfinite(self._heights(place))
            if is_borne.all() or not is_borne.any():
                break
            inwards = _UNDER[is_borne].mean(axis=0) - _UNDER.mean(axis=0)
            point = _centre(place) + place[:3, :3] @ unit(inwards + 1e-9) * _STEP
            place = self._lying_at(np.array(tree.find_nearest(point)[0]), place[:3, 2], heading)
        return place

    def _over_top(self, point: Array, normal: Array) -> tuple[Array, Array] | None:
        """Return a place on a table's top, if the nearest one is on its rim or just under it."""
        if normal @ self._up * np.sign((PALM - point) @ normal) > 0.5:
            return None
        above = point + unit(point - PALM + 1e-9) * 2 + self._up * _INSIDE
        top, facing, _, _ = self._tree.ray_cast(above, -self._up, _INSIDE + 5)
        if top is None or abs(np.array(facing) @ self._up) < 0.8:
            return None
        is_free = self._tree.ray_cast(above, self._up)[0] is None
        return (np.array(top), np.array(facing)) if is_free else None

    def _heights(self, place: Array) -> Array:
        """Return the height of the surface at some points under a hand, or NaN past its edge."""
        starts, down = transform_points(place, _UNDER + (0, 0, 45)), -place[:3, 2]
        found = (self._tree.ray_cast(each, down, 110)[3] for each in starts)
        return np.array([np.nan if each is None else 45 - each for each in found])

    def _lying_at(self, point: Array, normal: Array, heading: Array) -> Array:
        """Return the frame with a palm on a point, tilted as the surface is under all the hand."""
        for number in range(3):
            place = frame(
                point, x=np.cross(heading, normal), y=np.cross(normal, np.cross(heading, normal))
            )
            place = place @ _shift(-PALM * (1, 1, 0))
            heights = self._heights(place)
            is_borne = np.isfinite(heights)
            if number == 2 or is_borne.sum() < 4:
                break
            design = _UNDER[is_borne, :2] - _UNDER[is_borne, :2].mean(axis=0)
            slopes = np.linalg.lstsq(design, heights[is_borne], rcond=None)[0]
            normal = unit(place[:3, :3] @ np.append(-slopes, 1))
        return np.asarray(place)

    def _settled(self, place: Array) -> Lying:
        """Pose the fingers as they would lie in a frame on the surface."""
        hand, spheres = self._hand, self._space.spheres
        whole = PropMesh(transform_points(inverse(place), self._points), self._triangles)
        from_world = inverse(self._sampler.shown_wrist() @ self._mirror)
        reader = SkinReader(hand, spheres, from_world, [])

        def skin_in(values: Array) -> tuple[SkinSpheres, Array]:
            pose = poses_of(values[None], list(spheres.model.mechanism.controls))[0]
            hand_keys.write_whole(hand, pose)
            motions = motions_of(spheres.model, values)
            skin = skin_spheres_of(spheres, reader.read(motions), motions)
            points = self._skin_points(from_world)
            return skin if self._carrier.is_arm else with_stump(skin, points), points

        return lay_hand(skin_in, resting_values(spheres.model), whole.near(PALM, _AROUND))

    def _skin_points(self, from_world: Array) -> Array:
        depsgraph, parts = bpy.context.evaluated_depsgraph_get(), [np.zeros((0, 3))]
        for shown in (each.evaluated_get(depsgraph) for each in self._meshes):
            if shown.is_evaluated:
                mesh: Any = shown.data
                matrix = from_world @ np.array(shown.matrix_world)
                parts.append(read_floats(mesh.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3])
        points = np.vstack(parts)
        return np.asarray(points[np.linalg.norm(points - PALM, axis=1) < HAND_MM])

    def _bring(self, place: Array, ease: list[float]) -> float:
        """Take the wrist to a place, and return by how much it misses."""
        wanted = self._wrist(place)
        self._moved |= {each.address: each for each in self._carrier.bring(wanted, ease)}
        return apart(self._sampler.shown_wrist(), wanted)


def _shift(by: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, 3] = by
    return matrix


def _centre(place: Array) -> Array:
    return transform_points(place, PALM * (1, 1, 0))
