"""What ``Body.key_put_down`` does."""

from dataclasses import replace
from math import acos, degrees, radians

import bpy
import numpy as np

from ...rig.anatomy.body.table import UP
from ...rig.blender.meshes.prop_mesh import read_surface
from ...rig.blender.props import holds
from ...rig.blender.scene import frames_per_second
from ...rig.errors import ReachError
from ...rig.kinematics.transforms import Array, inverse, transform_points, unit
from ...rig.motion.reach.detours import Guide
from ...rig.motion.reach.timing import DWELL
from ...rig.solvers.body.analytic_ik import tipped
from ...rig.solvers.grip.standing import steepest_slope
from ..grip import carry
from ..grip.prop_outline import rigid_part
from ..moves.shot import Shot
from ..moves.surroundings import furniture_round
from ..reach.commit import Plan, key_plan
from ..reach.grasp import Grasp, as_soft_obstacle, parting
from ..reach.passage import Passage, samples_between
from ..reach.postures import NoPostureError, Posture, aims_of
from ..reach.stage import Attempt
from .bearing import Bearing, placed
from .keying import note, room_for, staying
from .options import Options

# By eye. Lengths are in body space.
_ABOVE, _BELOW = 0.02, 30.0
"""A surface may lie so far above and below the point."""
_SLIPPING, _ROLLING = radians(25), radians(3)
"""The slopes from which any prop slides off, and one that is round rolls."""
_OPENING, _WITHDRAWING = 1.8 * DWELL, 0.4
"""In seconds."""
_WITHDRAWN = 0.13, 0.1, 0.07, 0.04
"""How far the hand leaves, in order of choice."""
_BUMP = 0.015
"""The prop is raised over what is no higher than this."""


def key_put_down(shot: Shot, options: Options, attempt: Attempt) -> None:
    """Key the prop in a hand onto a surface, the fingers' opening, and the hand's withdrawal."""
    bearing = Bearing(shot, options, attempt)
    held, rate = bearing.held, frames_per_second()
    carry.check_prop(held.prop)
    support, point, normal = _surface(bearing)
    bearing.enter(point)
    posture, place = bearing.posture([lambda: _places(bearing, support, point, normal)])
    bearing.wait_for_steps(posture)
    stage, contact = bearing.stage, bearing.frame
    bearing.check_held(contact + 1)
    opened = contact + max(round(_OPENING * rate), 2)
    last = opened + max(round(_WITHDRAWING * rate), 2)
    room, first = room_for(shot, options, bearing.needs, bearing.regions, last)
    frames, passage = samples_between(first, contact, opened, last), bearing.passage(posture, first)
    carried = bearing.carried(
        passage, frames[frames <= contact], unit(stage.from_world[:3, :3] @ normal)
    )
    values = carried[np.minimum(np.arange(len(frames)), len(carried) - 1)]

    leaving = _Leaving(bearing, place, frames, (contact, opened))
    values[frames >= opened], depth = leaving.withdrawn(posture, carried[-1])
    motion = staying(shot, frames, values, bearing.regions, contact)
    plan = Plan(
        stage, motion, contact, posture.setting, leaving.guides(values), leaving.fingers,
        max(depth, passage.depth), stops=[opened], has_steps=passage.steps is not None,
        hands_on_prop=len(held.hands),
    )  # fmt: skip
    main = key_plan(plan, room, dense=options.dense, is_late=first > options.start)
    leaving.reseating.key()
    request = bearing.request(bearing.checked_miss(contact, place)) | {"both": False}
    holds.add_switch(shot.edit, held.prop, contact, None, shot.name)
    note(plan, main, options, bearing.needs, request, held.prop)


def _surface(bearing: Bearing) -> tuple[bpy.types.Object, Array, Array]:
    """Return the object under the target, the point on it and its normal, in the world.

    Any visible mesh will do, whichever are obstacles. A target that has faces means its own top.
    """
    shot, options, prop = bearing.shot, bearing.options, bearing.held.prop
    point, target = bearing.target_at(options.start), options.target_object
    size = float(np.linalg.norm(shot.poser.to_world()[:3, 0]))
    named = None
    if target and target.type != "EMPTY":
        corners, named = read_surface(target, np.eye(4), "put a prop on")[0], [target]
        point = np.append((corners.min(axis=0) + corners.max(axis=0))[:2] / 2, corners[:, 2].max())
    point = point.clip(-1e15, 1e15) / size + _ABOVE * UP
    column = point + np.array([(-0.01, -0.01, -_BELOW), (0.01, 0.01, 0)])
    for listed in (named, options.obstacles):
        from_world = np.diag([1 / size] * 3 + [1])
        meshes = furniture_round(
            shot.rig, listed, from_world, column, frame=options.start, without=[prop]
        )
        if found := meshes.under(point):
            return found[0], found[1] * size, found[2]
    x, y, z = (point - _ABOVE * UP) * size
    raise ReachError(
        f"There is nothing under ({x:.2f}, {y:.2f}, {z:.2f}) to put '{prop.name}' on. Choose a "
        "point on a visible mesh."
    )


def _places(
    bearing: Bearing, support: bpy.types.Object, point: Array, normal: Array
) -> tuple[Array, Array]:
    """Return the places in which a prop stands on a point, and the strain that each is worth."""
    held, given = bearing.held, bearing.options.rotation
    outline, up = held.outline, held.settled(held.up if given is None else given[2])
    turns, costs = held.turns(up, normal, may_tilt=held.is_round)
    if given is not None:
        turns, costs = (
            tipped(normal[None]) @ tipped(unit(given @ up)[None])[0].T @ given,
            np.zeros(1),
        )
    slope = acos(min(normal[2], 1.0))
    downhill = unit(normal * normal[2] - UP + 1e-12)
    limits = np.full(len(turns), _ROLLING)
    if not held.is_round:
        own = (steepest_slope(outline.corners, outline.centre, up, downhill @ t) for t in turns)
        limits = np.clip([*own], _ROLLING, _SLIPPING)
    if slope > limits.max():
        raise ReachError(
            f"'{support.name}' slopes by {degrees(slope):.0f}° there, and '{held.prop.name}' "
            f"stands on at most {degrees(limits.max()):.0f}°. Choose a flatter place."
        )
    turns, costs = turns[slope <= limits], costs[slope <= limits]
    places = placed(turns, _foot(bearing, up), point)
    heights = (
        normal @ turns @ outline.vertices.T if held.is_round else (outline.vertices @ up)[None]
    )
    places[:, :3, 3] -= (
        normal * (heights.min(axis=1) + (places[:, :3, 3] - point) @ normal)[:, None]
    )
    return _over_bumps(bearing, places, normal), costs


def _foot(bearing: Bearing, up: Array) -> Array:
    """Return the point of a prop that goes over the target: the middle of what it stands on."""
    outline = bearing.held.outline
    heights = outline.samples @ up
    base = outline.samples[heights < heights.min() + 0.05 * np.ptp(heights)]
    return outline.centre if bearing.held.is_round else np.asarray(base.mean(axis=0))


def _over_bumps(bearing: Bearing, places: Array, normal: Array) -> Array:
    """Return places that are raised as far as an uneven surface needs."""
    stage, points = bearing.stage, bearing.held.outline.points
    size, way = np.linalg.norm(stage.to_world[:3, 0]), unit(stage.from_world[:3, :3] @ normal)
    for place in places if stage.furniture else ():
        own = transform_points(stage.from_world @ place, points)
        own = own[own @ way < (own @ way).min() + _BUMP]
        depth = _BUMP - stage.furniture.cast(own + _BUMP * way, own).min()
        place[:3, 3] += normal * max(depth, 0) * size
    return places


class _Leaving:
    """The hands that let go of a prop at its place, and leave it."""

    def __init__(
        self, bearing: Bearing, place: Array, frames: Array, opening: tuple[float, float]
    ) -> None:
        self._bearing, self._place, self._frames, self._opening = bearing, place, frames, opening
        held, stage = bearing.held, bearing.stage
        shift = place @ inverse(rigid_part(np.array(held.prop.matrix_world)))
        stage.soft = as_soft_obstacle(stage, held.prop, shift)
        self.reseating, seating = bearing.reseating(frames[0]), bearing.seating
        rows = zip(
            held.hands,
            held.effectors,
            place @ seating.offsets,
            seating.poses,
            held.fleshes,
            strict=False,
        )
        self._partings = [parting(stage, Grasp(*each), held.prop, shift) for each in rows]
        self.fingers = self.reseating.fingers(
            frames, [(each.pose, opening) for each in self._partings]
        )

    def withdrawn(self, posture: Posture, start: Array) -> tuple[Array, float]:
        """Return the values from the frame at which the fingers are open, and how deep they go."""
        bearing, stage, held = self._bearing, self._bearing.stage, self._bearing.held
        rows, count = np.flatnonzero(self._frames >= self._opening[1]), len(held.hands)
        frames, ways = self._frames[rows], np.array([each.way for each in self._partings])
        bare = held.bare_guides([each.values[-1:] for each in self.fingers])
        bare = [replace(each, leaving=way) for each, way in zip(bare, ways, strict=True)]
        search = bearing.postures.on(posture, held.effectors[:count])
        refusal: ReachError | None = None
        for length in _WITHDRAWN:
            motions = self._place @ bearing.seating.offsets[:count]
            motions[:, :3, 3] += length * ways @ stage.to_world[:3, :3].T
            try:
                end = search.near(posture, aims_of(search.hands, motions))
                passage = Passage(
                    stage, bearing.regions, (start, stage.model.motions(start)), end, 0.0
                )
                stretch = passage.straight((frames - frames[0]) / np.ptp(frames))
                return passage.steered(frames, stretch, bare), passage.depth
            except NoPostureError:
                continue
            except ReachError as error:
                refusal = error
        raise refusal or ReachError(
            f"The hand could not let go of '{held.prop.name}' there. Choose another place."
        )

    def guides(self, values: Array) -> list[Guide]:
        """Return the hands at all frames. The first has the prop, which stays behind."""
        (first, *others), stage = (
            self.reseating.guides(self._frames, self.fingers),
            self._bearing.stage,
        )
        number = stage.model.skeleton.index[first.hands[0].segment]
        hands = stage.to_room(self._frames) @ stage.model.motions(values)[:, number]
        at, is_prop = int(self._frames.searchsorted(self._opening[1])), first.radii == 0
        back = (inverse(hands[at:]) @ hands[at])[:, None]
        first.centres[at:, is_prop] = transform_points(back, first.centres[at, is_prop])
        return [first, *others]
