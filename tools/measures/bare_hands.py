"""What Rig Hand made, measured on the evaluated bones and meshes."""

import bpy
import numpy as np
from mathutils import Matrix
from scenes.bare_hands import ArtistsHand

from measures.skin import evaluated_points
from natural_hand import api
from natural_hand.rig.anatomy.hand.model import DIGITS
from natural_hand.rig.blender.meshes.rest_character import read_triangles
from natural_hand.rig.skin.bare.graph import welded_surface
from natural_hand.rig.skin.bare.tubes import project, stations


def points_of(meshes: list[bpy.types.Object]) -> np.ndarray:
    """Return the evaluated vertices of some objects, in world space."""
    bpy.context.view_layer.update()
    return np.vstack([evaluated_points(each) for each in meshes])


def misses(hand: api.Hand, artists: ArtistsHand) -> tuple[float, float]:
    """Return how far the joints and the tips are from the artist's on average, in % of the hand."""
    apart = np.linalg.norm(hand.landmarks() - artists.landmarks, axis=1) / artists.length * 100
    return float(np.delete(apart, np.s_[4::4]).mean()), float(apart[4::4].mean())


def weight_sums(obj: bpy.types.Object, rig: bpy.types.Object) -> np.ndarray:
    """Return all the weight that the deform bones have in each vertex."""
    deforming = {bone.name for bone in rig.data.bones if bone.use_deform}
    counts = [group.name in deforming for group in obj.vertex_groups]
    return np.array([sum(g.weight for g in v.groups if counts[g.group]) for v in obj.data.vertices])


def pull(
    hand: api.Hand, meshes: list[bpy.types.Object], artists: ArtistsHand, digits: tuple = DIGITS
) -> float:
    """Return the most that bending one finger alone moves another's skin, in % of the hand.

    A digit's skin is what lies beyond the middle of its first free phalanx, by the artist's bones.
    """
    rest = points_of(meshes)
    near = np.flatnonzero(np.linalg.norm(rest - artists.landmarks[9], axis=1) < artists.length)
    lines = artists.landmarks[1:].reshape(5, 4, 3)
    along, feet = zip(*(project(rest[near], line) for line in lines), strict=True)
    gaps = np.linalg.norm(rest[near] - np.array(feet), axis=2)
    nearest, second = np.sort(gaps, axis=0)[:2]
    starts = [stations(line)[1] * (1.3 if n == 0 else 0.8) for n, line in enumerate(lines)]
    owners = gaps.argmin(axis=0)
    is_clear = (nearest < 0.7 * second) & (nearest < 0.08 * artists.length)
    is_clear &= np.choose(owners, along) > np.choose(owners, starts)
    is_clear &= np.isin(owners, [DIGITS.index(each) for each in digits])
    worst, character = 0.0, hand.character
    hand.influence = 0.0  # The natural hand's fingers take each other along, by design.
    for number, digit in ((DIGITS.index(each), each) for each in digits):
        bones = [
            character.pose.bones[name] for name in api.bone_map_of(character)[hand.side][digit]
        ]
        for bone in bones:
            bone.matrix_basis = Matrix.Rotation(1.0, 4, "X")
        moved = np.linalg.norm(points_of(meshes) - rest, axis=1)[near]
        assert np.median(moved[is_clear & (owners == number)]) > 0.1 * artists.length
        worst = max(worst, float(moved[is_clear & (owners != number)].max()) / artists.length * 100)
        for bone in bones:
            bone.matrix_basis = Matrix()
    hand.influence = 1.0
    return worst


def strains(hand: api.Hand, meshes: list[bpy.types.Object], posture: str = "FIST") -> np.ndarray:
    """Return, for each loose part, the most that a posture changes an edge, against the part."""
    rest, pose = points_of(meshes), hand.pose
    hand.apply_posture(posture)
    posed = points_of(meshes)
    hand.apply_pose(pose)
    firsts = np.cumsum([0, *(len(each.data.vertices) for each in meshes)])
    corners = np.vstack([read_triangles(m.data) + n for m, n in zip(meshes, firsts, strict=False)])
    surface, numbers = welded_surface(rest, corners)
    lengths = [
        np.linalg.norm(p[corners] - p[np.roll(corners, 1, 1)], axis=2) for p in (rest, posed)
    ]
    changes, shells = np.abs(lengths[1] - lengths[0]).max(axis=1), surface.shells[numbers]
    return np.array(
        [
            changes[shells[corners[:, 0]] == each].max()
            / np.ptp(rest[shells == each], axis=0).max()
            for each in np.unique(shells[corners[:, 0]])
        ]
    )
