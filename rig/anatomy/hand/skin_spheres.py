"""A hand's skin as small spheres just under it, in hand millimetres.

A sphere's distance to a surface is the skin's, and it still pushes the right way where the surface
has cut the skin, however thin the prop and whichever way its normals point.
"""

from dataclasses import dataclass, field

import numpy as np

from ...kinematics.transforms import Array, Indices, inverse, transform_points, unit
from .collision_spheres import CollisionSpheres
from .grip_style import FACES, HAND_MM

SPACING = 6.5
"""Between spheres. A sharp edge can come about a millimetre into the hollow between them."""
_SLACK = 0.6
_RADIUS, _PALM_DEPTH = 0.33, 15.0
"""Against the narrowest digit's width; and from a metacarpal to skin that is presumed."""


@dataclass(frozen=True, eq=False)
class SkinSamples:
    """Points of the skin in one pose, with their outward normals and their segments' numbers."""

    points: Array
    normals: Array
    segments: Indices


@dataclass(frozen=True, eq=False)
class SkinSpheres:
    """The spheres, carried back to the rest pose by their segments."""

    spheres: CollisionSpheres
    segments: Indices
    centres: Array
    normals: Array
    radii: Array
    _patches: dict[tuple[str, str], Indices] = field(default_factory=dict, init=False)

    def patch(self, name: str, face: str) -> Indices:
        """Return the spheres of the part of a segment, or of the "palm", that touches things."""
        if (name, face) not in self._patches:
            self._patches[name, face] = self._patch(name, face)
        return self._patches[name, face]

    def _patch(self, name: str, face: str) -> Indices:
        model = self.spheres.model
        skeleton, centres = model.mechanism.skeleton, self.centres * model.table.length / HAND_MM
        if name == "palm":  # A character may weight all of it to the wrist.
            bones = [skeleton[digit.segments[0]] for digit in model.table.digits[1:]]
            own = np.flatnonzero(
                np.isin(self.segments, [0, *(skeleton.index[b.name] for b in bones)])
            )
        else:
            bones, own = [skeleton[name]], np.flatnonzero(self.segments == skeleton.index[name])
        scores = []
        for bone in bones:
            aside, along, _ = ((centres[own] - bone.head) @ bone.rest[:3, :3] / bone.length).T
            facing = self.normals[own] @ bone.rest[:3, :3] @ unit(FACES[face])
            off = np.maximum(np.abs(along - 0.6) - 0.22, 0) + np.maximum(np.abs(aside) - 0.3, 0)
            scores.append(facing - 4 * off)
        score = np.max(scores, axis=0)
        return np.asarray(own[score > score.max() - 0.25])


def skin_spheres_of(spheres: CollisionSpheres, skin: SkinSamples, motions: Array) -> SkinSpheres:
    """Return the spheres of skin sampled where (segments, 4, 4) motions had put the bones.

    Segments without skin get the thickness that the tables presume.
    """
    table = spheres.model.table
    radius = _RADIUS * min(digit.width for digit in table.digits) * HAND_MM / table.length
    back = inverse(motions)[skin.segments]
    normals = (back[:, :3, :3] @ skin.normals[..., None])[..., 0]
    parts = [(skin.segments, transform_points(back, skin.points), normals)]
    roots = [0, *(spheres.model.mechanism.skeleton.index[d.segments[0]] for d in table.digits[1:])]
    has_palm = np.isin(skin.segments, roots).sum() > 20
    parts += [
        _presumed(spheres, name, name == digit.segments[-1])
        for digit in table.digits
        for name in digit.segments[1 if has_palm else 0 :]
        if (skin.segments == spheres.model.mechanism.skeleton.index[name]).sum() < 4
    ]
    segments, points, normals = map(np.concatenate, zip(*parts, strict=True))
    radii = np.empty(len(points))
    for own in (segments == each for each in np.unique(segments)):
        radii[own] = _fitting_radii(points[own], normals[own], radius)
    return SkinSpheres(spheres, segments, points - radii[:, None] * normals, normals, radii)


def _fitting_radii(points: Array, normals: Array, largest: float) -> Array:
    """Shrink the spheres that would stand out of a neighbour's face, as at the edges of a box."""
    squares, crossed = (points * points).sum(axis=1), points @ points.T
    under = (points * normals).sum(axis=1) - points @ normals.T + _SLACK
    counts = (squares[:, None] + squares - 2 * crossed < (1.4 * largest) ** 2) & (under > 0)
    fitting = np.where(counts, under / (1.000001 - normals @ normals.T), largest)
    return np.asarray(np.clip(fitting.min(axis=1), 1.0, largest))


def _presumed(spheres: CollisionSpheres, name: str, is_last: bool) -> tuple[Indices, Array, Array]:
    """Return a capsule of skin round one segment."""
    skeleton = spheres.model.mechanism.skeleton
    segment, scale = skeleton[name], HAND_MM / spheres.model.table.length
    radius = min(float(spheres.radii[spheres.on(name)].mean()) * scale, _PALM_DEPTH)
    length = segment.length * scale - (radius if is_last else 0)
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    ring = np.column_stack([np.sin(angles), 0 * angles, np.cos(angles)])
    steps = np.linspace(0, length, int(abs(length) / SPACING) + 2)
    normals = np.vstack([*[ring] * len(steps), unit(ring + (0, 1, 0)), [(0, 1, 0)]])
    along = np.append(np.repeat(steps, len(ring)), [length] * (len(ring) + 1))
    points = (np.outer(along, (0, 1, 0)) + radius * normals) @ segment.rest[:3, :3].T
    numbers = np.full(len(points), skeleton.index[name])
    return numbers, points + segment.head * scale, normals @ segment.rest[:3, :3].T
