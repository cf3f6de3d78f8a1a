"""The rows of the whole-body IK as functions of a pose, and their analytic Jacobian.

There are three kinds of row: the least gap between a limb's spheres and the body's capsules or the
floor; the centre of mass along a direction; and a coordinate of a point or a direction that is
fixed to a segment. Each is a unit force on a point, so its derivative by a joint's angle is that
force's moment about the joint's axis.

Unknowns are (free, batch): the root's translation, and then radians. Values are (rows, batch)
lengths in floor space, and the Jacobian is (batch, rows, free), all in single precision.

The positional, look-at and centre-of-mass constraints are those of Rodríguez et al. 2003, section
3.1, Table 1. Their section 6 leaves the avoidance of self-collision open, so the gaps are our own.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...anatomy.body.collision_capsules import Capsule, obstacles_of, probes_of
from ...anatomy.body.model import BodyModel
from ...anatomy.body.pose import BodyPose, values_of
from ...kinematics.linkage import Floats, Linkage, carried, cross
from ...kinematics.transforms import Array, Indices, transform_points
from .clearance import Clearance

_APART = BodyPose({"shoulder_raise": 0.25, "shoulder_swing": -0.3, "elbow_bend": 0.2})
"""Flesh that overlaps even in this pose, as a cartoon's may, is allowed to overlap that much."""
_CHUNK = 1000
"""The poses that ``located`` takes at once. By eye."""
_FOOT_LEVER = 0.2
"""How far from the ball of a foot lie the points that fix its rotation. By eye."""
_HAND_OVER_FLOOR = 0.6
"""The share of a hand's spheres' radius that stays clear of the floor. By eye."""


@dataclass(frozen=True, eq=False)
class Row:
    """The component, along a fixed direction, of a point or a direction of a segment."""

    segment: str
    point: Array
    """Homogeneous, in the stance."""
    direction: Array
    within: str | None = None
    """If given, only the joints beyond this segment answer to the row."""


def point_rows(segment: str, point: Array, within: str | None = None) -> list[Row]:
    """Return the three coordinates of a point."""
    return [Row(segment, np.append(point, 1), axis, within) for axis in np.eye(3)]


def direction_rows(segment: str, direction: Array, within: str | None = None) -> list[Row]:
    """Return the three coordinates of a direction."""
    return [Row(segment, np.append(direction, 0), axis, within) for axis in np.eye(3)]


def foot_rows(model: BodyModel, side: str, motion: Array) -> list[Row]:
    """Return six rows that fix the toes, near the place that a motion gives them."""
    name, (x, y, z) = f"toes.{side}", motion[:3, :3].T
    ball, behind, beside = (
        np.append(model.points[name] + offset, 1)
        for offset in (0, (0, _FOOT_LEVER, 0), (_FOOT_LEVER, 0, 0))
    )
    pairs = (ball, x), (ball, y), (ball, z), (behind, x), (behind, z), (beside, z)
    return [Row(name, point, direction) for point, direction in pairs]


def measured(model: BodyModel, rows: Sequence[Row], motions: Array) -> Array:
    """Return what some rows read for (..., segments, 4, 4) motions."""
    own = motions[..., [model.skeleton.index[row.segment] for row in rows], :3, :]
    points, directions = (
        np.array([row.point for row in rows]),
        np.array([row.direction for row in rows]),
    )
    return np.asarray(np.einsum("...rij,rj,ri->...r", own, points, directions))


class WholeBody:
    """Some rows of a body as a function of its ``free`` values. The others stay as in ``held``.

    The gaps of a ``clearance`` come first; then those of the ``limbs``, three for each; then the
    centre of mass along each of the ``balance`` directions; then the ``rows``. The first three
    values must be free.
    """

    def __init__(
        self,
        model: BodyModel,
        held: Array,
        free: Indices,
        limbs: Sequence[str],
        balance: Array,
        rows: Sequence[Row],
        clearance: Clearance | None = None,
    ) -> None:
        self._linkage = linkage = Linkage(model.skeleton, model.shares[free], held @ model.shares)
        groups = [group for limb in limbs for group in probes_of(model, limb)]
        probes = [each for group in groups for each in (group[0], group[-1])]
        obstacles = obstacles_of(model) if probes else []
        masses = model.masses if len(balance) else {}
        carried_points = [
            *((each.segment, [*each.start, 1]) for each in (*probes, *obstacles)),
            *((each.segment, [*(each.end - each.start), 0]) for each in obstacles),
            *((name, [*centre, 1]) for name, (_, centre) in masses.items()),
            *((row.segment, row.point) for row in rows),
        ]
        segments = [name for name, _ in carried_points]
        self._links = linkage.links(segments)
        self._points = linkage.folded(segments, np.array([point for _, point in carried_points]))
        ends = np.cumsum([0, len(probes), len(obstacles), len(obstacles), len(masses), len(rows)])
        self._parts = list(map(slice, ends, ends[1:]))
        self._gaps, self._first = len(groups), len(groups) + len(balance)
        moved_by = [linkage.moved_by[self._links[part]] for part in self._parts]

        self._directions = np.array([row.direction for row in rows], dtype=np.float32).reshape(
            -1, 3, 1
        )
        self._pushes = self._directions * self._points[self._parts[4], 3, None, None]
        inner = linkage.moved_by[linkage.links([row.within for row in rows])]
        self._moved_by = np.vstack([np.ones((self._first, inner.shape[1])), moved_by[4] - inner])
        self._moved_by = self._moved_by.astype(np.float32)
        self._shifts = np.ones((len(self._moved_by), 3), dtype=np.float32)
        self._shifts[self._first :] = np.array([row.within is None for row in rows])[:, None]
        self._balance = balance.astype(np.float32)
        self._masses = np.array([mass for mass, _ in masses.values()], dtype=np.float32)
        self._carried_masses = moved_by[3].T * self._masses
        if probes:
            others = np.vstack(
                [moved_by[1], np.zeros_like(moved_by[1][:1])]
            )  # The floor is the last.
            self._pair_moved_by = (moved_by[0][:, None] - others).reshape(-1, others.shape[1])
            self._room = _room(model, probes, obstacles).astype(np.float32)[..., None]
        self._clearance = clearance
        if clearance:
            spheres = clearance.spheres
            names = [model.skeleton.segments[number].name for number in spheres.segments]
            centres = np.column_stack([spheres.centres, np.ones(len(names))])
            self._flesh = linkage.links(names), linkage.folded(names, centres)
            self._flesh_moved_by = linkage.moved_by[
                [self._flesh[0][g[0]] for g in clearance.groups]
            ]

    def __call__(self, unknowns: Floats) -> tuple[Floats, Floats]:
        """Return the (rows, batch) values of (free, batch) poses, and their Jacobian."""
        count, first, gaps = unknowns.shape[1], self._first, self._gaps
        frames = self._linkage.frames(unknowns)
        directions, centres = self._linkage.axes(frames)
        places = carried(frames, self._links, self._points)
        probes, starts, spans, heavy, points = (places[part] for part in self._parts)
        values = np.empty((len(self._moved_by), count), dtype=np.float32)
        # A row is a force on a point, and its derivative about an axis is that force's moment.
        forces = np.zeros((len(values), 6, count), dtype=np.float32)
        values[first:] = (points * self._directions).sum(axis=1)
        forces[first:, :3], forces[first:, 3:] = cross(points, self._directions), self._pushes
        if gaps:
            values[:gaps], pairs, forces[:gaps] = self._nearest(probes, starts, spans)
        twists = np.concatenate([directions, cross(centres, directions)], axis=1)
        forces = np.ascontiguousarray(forces.transpose(2, 0, 1))
        twists = np.ascontiguousarray(twists.transpose(2, 1, 0))
        by_axis = forces @ twists
        by_axis *= self._moved_by
        shifts = forces[:, :, 3:] * self._shifts
        if gaps:
            by_axis[:, :gaps] *= self._pair_moved_by[pairs.T]
            shifts[:, :gaps] *= (pairs.T[..., None] + 1) % self._room.shape[1] == 0
        if first > gaps:
            heavy = heavy.reshape(len(heavy), -1)
            values[gaps:first] = self._balance @ (self._masses @ heavy).reshape(3, count)
            arms = (self._carried_masses @ heavy).reshape(-1, 3, count)
            arms -= self._carried_masses.sum(axis=1)[:, None, None] * centres
            by_axis[:, gaps:first] = (self._balance @ cross(directions, arms)).transpose(2, 1, 0)
            shifts[:, gaps:first] = self._balance
        shares = self._linkage.shares
        jacobian = (by_axis.reshape(-1, len(shares)) @ shares).reshape(count, len(values), -1)
        jacobian[:, :, :3] = shifts
        if self._clearance is None:
            return values, jacobian
        room, centres, ways = self._clearance.nearest(carried(frames, *self._flesh))
        forces = np.ascontiguousarray(np.hstack([cross(centres, ways), ways]).transpose(2, 0, 1))
        by_axis = forces @ twists * self._flesh_moved_by
        more = (by_axis.reshape(-1, len(shares)) @ shares).reshape(count, len(room), -1)
        more[:, :, :3] = forces[:, :, 3:]
        return np.vstack([room, values], dtype=np.float32), np.hstack([more, jacobian])

    def located(self, segment: str, point: Array, unknowns: Array) -> Array:
        """Return where (batch, free) poses put a point of a segment."""
        links = self._linkage.links([segment])
        folded = self._linkage.folded([segment], np.append(point, 1)[None])
        chunks = np.array_split(unknowns.T.astype(np.float32), len(unknowns) // _CHUNK + 1, axis=1)
        return np.hstack(
            [carried(self._linkage.frames(each), links, folded)[0] for each in chunks]
        ).T

    def _nearest(
        self, probes: Floats, starts: Floats, spans: Floats
    ) -> tuple[Floats, Indices, Floats]:
        """Return each group's least gap, the pair that has it, and the force that widens it."""
        count, others = probes.shape[2], self._room.shape[1]
        away = np.zeros((len(probes), others, 3, count), dtype=np.float32)
        away[:, :-1], away[:, -1, 2] = _away(probes, starts, spans), 1
        lengths = np.sqrt(np.einsum("poib,poib->pob", away, away)) + np.float32(1e-9)
        gaps = lengths - self._room
        gaps[:, -1] += probes[:, 2] - 1
        pairs = gaps.reshape(self._gaps, -1, count).argmin(axis=1)
        pairs += 2 * others * np.arange(self._gaps)[:, None]
        batch = np.arange(count)
        normals = away.reshape(-1, 3, count)[pairs, :, batch].transpose(0, 2, 1)
        normals /= lengths.reshape(-1, count)[pairs, batch][:, None]
        moments = cross(probes[pairs // others, :, batch].transpose(0, 2, 1), normals)
        return gaps.reshape(-1, count)[pairs, batch], pairs, np.hstack([moments, normals])


def _away(probes: Floats, starts: Floats, spans: Floats) -> Floats:
    """Return the (probes, capsules, 3, batch) vectors from the capsules' lines to the probes."""
    away = probes[:, None] - starts
    along = np.einsum("poib,oib->pob", away, spans)
    along /= np.einsum("oib,oib->ob", spans, spans) + np.float32(1e-12)
    away -= np.minimum(np.maximum(along, 0), 1)[:, :, None] * spans
    return away


def _room(model: BodyModel, probes: Sequence[Capsule], obstacles: Sequence[Capsule]) -> Array:
    """Return the least distance of each probe from each obstacle's line, and from the floor."""
    motions = model.motions(values_of(_APART))

    def placed(capsules: Sequence[Capsule], end: str) -> Floats:
        own = motions[[model.skeleton.index[each.segment] for each in capsules]]
        points = transform_points(own, [getattr(each, end) for each in capsules])
        return points[..., None].astype(np.float32)

    centres, starts = placed(probes, "start"), placed(obstacles, "start")
    apart = np.linalg.norm(_away(centres, starts, placed(obstacles, "end") - starts), axis=2)
    radii = np.array([[each.radius] for each in probes])
    room = np.minimum(radii + [each.radius for each in obstacles], apart[..., 0])
    is_own = [[p.segment[-2:] == o.segment[-2:] and _is_leg(p) for o in obstacles] for p in probes]
    # The sphere round a hand's fingers may touch the floor with the point that they close on.
    floor = radii * [
        [_HAND_OVER_FLOOR if each.segment.startswith("hand") else 1] for each in probes
    ]
    return np.hstack([np.where(is_own, -1.0, room), np.minimum(floor, centres[:, 2])])


def _is_leg(capsule: Capsule) -> bool:
    return capsule.segment.startswith(("thigh", "shin", "foot", "toes"))
