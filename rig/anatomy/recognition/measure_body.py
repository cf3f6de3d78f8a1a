"""Measuring a character's body: which way it faces, how tall it is, and its flesh."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...errors import RigError
from ...kinematics.transforms import Array, inverse, transform_points, unit
from ..body.default import default_build
from ..body.model import BodyModel, Build
from ..body.table import ARM, FORWARD, LEFT, LEG, PARENTS, STATURE, TRUNK, UP, kind_of, sided
from ..hand.model import SIDES
from .body_map import BodyMap
from .hand_map import BoneMap
from .measure_hand import measure_hand
from .rest_character import RestCharacter

_UPRIGHT = 0.95
"""A body that is within 18° of an axis stands along it."""


@dataclass(frozen=True, eq=False)
class Measured:
    """A character's build, and the weighted bones that no bone of its map carries."""

    build: Build
    strays: dict[str, str]
    """The segment that each goes with."""


def measure_body(
    character: RestCharacter, body_map: BodyMap, hands: BoneMap, world_up: Array
) -> Measured:
    """Return a character's build. ``world_up`` is in the armature's space."""
    bones = {role: character.index[name] for role, name in body_map.items() if role != "root"}
    heads = {role: character.heads[bone] for role, bone in bones.items()}
    _check_lengths(character, body_map, heads)
    to_body = _upright(heads, world_up, mirrored=character.mirrored)
    segments, strays = _segments_of_bones(character, bones)
    owners = np.append(segments, "")[character.surface.owners]

    def flesh(*names: str) -> Array:
        return np.asarray(
            character.surface.points[np.isin(owners, names)] @ to_body[:3, :3].T + to_body[:3, 3]
        )

    def joints() -> dict[str, Array]:
        return {role: transform_points(to_body, head) for role, head in heads.items()}

    floor, top = _height(joints(), flesh(*(n for s in SIDES for n in sided(LEG, s))), flesh("head"))
    to_body[2, 3] -= floor
    to_body[:3] *= STATURE / (top - floor)
    points = joints()
    _complete_trunk(points)
    for side in SIDES:
        known = _hand_points(character, hands, bones[f"forearm.{side}"], side)
        known = None if known is None else transform_points(to_body, known)
        _complete_arm(points, side, known, flesh(*sided(ARM[2:], side)))
        _complete_leg(points, side, flesh(*sided(LEG[1:], side)))
    usual = default_build("MALE", STATURE).girths
    draft = BodyModel(Build(points, usual, frozenset(bones)))
    trunk = flesh(*TRUNK[:4])
    girths = {
        name: _girth(draft, name, trunk if name in TRUNK[:4] else flesh(name), usual[name])
        for name in PARENTS
    }
    return Measured(Build(points, girths, frozenset(bones)), strays)


def _check_lengths(character: RestCharacter, body_map: BodyMap, heads: Mapping[str, Array]) -> None:
    links = [("thigh.L", "thigh.R"), ("upper_arm.L", "upper_arm.R")]
    for side in SIDES:
        links += [*pairwise(sided(ARM[1:], side)), *pairwise(sided(LEG[:3], side))]
        links.append((f"thigh.{side}", f"upper_arm.{side}"))
    for one, other in (link for link in links if {*link} <= heads.keys()):
        if np.linalg.norm(heads[one] - heads[other]) <= 2e-3 * character.extent:
            raise RigError(
                f"The bones {body_map[one]!r} and {body_map[other]!r} start at the same place, so "
                f"they cannot be {one} and {other}. Correct the body map."
            )


def _middle(points: Mapping[str, Array], kind: str) -> Array:
    return np.asarray((points[f"{kind}.L"] + points[f"{kind}.R"]) / 2)


def _upright(heads: Mapping[str, Array], world_up: Array, *, mirrored: bool) -> Array:
    """Return the (4, 4) motion from the armature's space that stands the hips on the origin."""
    up = unit(_middle(heads, "upper_arm") - _middle(heads, "thigh"))
    directions = np.vstack([unit(world_up), np.eye(3), -np.eye(3)])
    up = next((direction for direction in directions if direction @ up > _UPRIGHT), up)
    hips, shoulders = (heads[f"{kind}.L"] - heads[f"{kind}.R"] for kind in ("thigh", "upper_arm"))
    back = np.cross(up, hips + shoulders)
    if hips @ shoulders <= 0 or np.linalg.norm(back) < 0.2 * np.linalg.norm(hips):
        raise RigError("The body map's left and right limbs are crossed. Correct the map.")
    matrix = np.eye(4)
    matrix[:3, :3] = np.cross(unit(back), up), unit(back) * (-1 if mirrored else 1), up
    matrix[:3, 3] = -matrix[:3, :3] @ _middle(heads, "thigh")
    return matrix


def _segments_of_bones(
    character: RestCharacter, bones: Mapping[str, int]
) -> tuple[list[str], dict[str, str]]:
    """Return the segment of every bone, and the top bones of the weighted families without one."""
    roles = {bone: role for role, bone in bones.items()}
    above = {each for bone in roles for each in character.ancestors(bone)}
    for bone, own in list(roles.items()):  # A helper that starts with a bone shares its flesh.
        twins = (each for each in character.children[character.parents[bone]] if each not in above)
        roles = {each: own for each in twins if character.coincide(each, bone)} | roles
    starts = character.heads[list(bones.values())]
    after = {str(parent): name for name, parent in reversed(PARENTS.items())}
    spans = (
        character.heads[[bones.get(after.get(role, ""), bones[role]) for role in bones]] - starts
    )
    segments: list[str] = []
    strays: dict[str, str] = {}
    for bone in range(len(character.names)):
        line = [bone, *character.ancestors(bone)]
        role = next((roles[each] for each in line if each in roles), None)
        if role is None:
            top = [bone, *(b for b in line if b in character.deforming and b not in above)][-1]
            offsets = character.heads[sorted(character.family([top]))].mean(axis=0) - starts
            along = (offsets * spans).sum(axis=1) / ((spans * spans).sum(axis=1) + 1e-30)
            gaps = np.linalg.norm(offsets - np.clip(along, 0, 1)[:, None] * spans, axis=1)
            role = list(bones)[len(gaps) - 1 - int(gaps[::-1].round(9).argmin())]
            if bone in character.surface.weighted and top not in above:
                strays[character.names[top]] = role
        segments.append(role)
    return segments, strays


def _height(points: Mapping[str, Array], legs: Array, head: Array) -> tuple[float, float]:
    """Return the floor and the crown. A hat or a hairdo counts for little."""
    shoulder = _middle(points, "upper_arm")[2]
    lowest = min(point[2] for point in points.values())
    if len(legs) and legs[:, 2].min() < lowest + 0.03 * (shoulder - lowest):
        floor = legs[:, 2].min()
    elif "foot.L" in points:
        ankle = points["foot.L"][2]
        floor = min(lowest, ankle - 0.055 * (shoulder - ankle))
    else:
        floor = 2.15 * lowest
    neck = points["head"][2] if "head" in points else shoulder + 0.14 * (shoulder - floor)
    usual = neck + 0.1 * (neck - floor)
    top = head[:, 2].max() if len(head) else usual
    return float(floor), float(np.clip(top, neck + 0.03 * (neck - floor), 2 * neck - floor))


def _complete_trunk(points: dict[str, Array]) -> None:
    """Put the trunk's missing joints on the line between their neighbours."""
    points["pelvis"], shoulders = _middle(points, "thigh"), _middle(points, "upper_arm")
    points.setdefault("neck", points.get("head", shoulders + 0.08 * UP))
    points.setdefault("head", points["neck"] + 0.4 * (STATURE - points["neck"][2]) * UP)
    points["crown"] = points["head"] * (1, 1, 0) + STATURE * UP
    for number, name in enumerate(TRUNK[1:4], 1):
        ahead = next(n for n in range(number, len(TRUNK)) if TRUNK[n] in points)
        before = points[TRUNK[number - 1]]
        points.setdefault(name, before + (points[TRUNK[ahead]] - before) / (ahead - number + 2))


def _hand_points(character: RestCharacter, hands: BoneMap, forearm: int, side: str) -> Array | None:
    """Return the wrist, the fingertip and the dorsum of the hand on a forearm."""
    own = [
        each
        for each in hands.values()
        if character.index[each.wrist] in character.family([forearm])
    ]
    if not own and side not in hands:
        return None
    try:
        shape = measure_hand(character, own[0] if own else hands["L" if side == "L" else "R"])
    except RigError:
        return None  # The body does without a hand that makes no sense.
    back = 1 if (side == "R") != character.mirrored else -1
    return transform_points(
        shape.axes, shape.length * np.array([(0, 0, 0), (0, 1, 0), (0, 0, back)])
    )


def _complete_arm(points: dict[str, Array], side: str, known: Array | None, flesh: Array) -> None:
    clavicle, upper, forearm, hand = sided(ARM, side)
    points.setdefault(clavicle, points[upper] * (0.1, 1, 1))
    if known is None:
        straight = points[forearm] - points[upper]
        if hand not in points and len(flesh):
            straight = 1.4 * (flesh.mean(axis=0) - points[forearm])
        wrist = points.get(hand, points[forearm] + straight)
        along = unit(wrist - points[forearm])
        length = ((flesh - wrist) @ along).max() if len(flesh) else 0.19
        back = np.cross(along, FORWARD + UP * (along @ FORWARD)) * (-1 if side == "L" else 1)
        known = np.array([wrist, wrist + along * max(length, 0.03), wrist + 0.1 * unit(back)])
    wrist = points.setdefault(hand, known[0])
    points[f"fingertip.{side}"] = known[1]
    points[f"dorsum.{side}"] = wrist + known[2] - known[0]


def _complete_leg(points: dict[str, Array], side: str, flesh: Array) -> None:
    _, shin, foot, toes = sided(LEG, side)
    ankle = points.setdefault(foot, points[shin] * (1, 1, 0.15))
    under, sole = ankle * (1, 1, 0), flesh[flesh[:, 2] < max(0.6 * ankle[2], 0.03)]
    along = unit(
        (sole.mean(axis=0) if len(sole) else points.get(toes, ankle)) * (1, 1, 0)
        - under
        + 0.02 * FORWARD
    )
    along = along if along @ FORWARD > 0.7 else FORWARD
    ahead = (sole - under) @ along if len(sole) else np.array([-0.06, 0.205])
    front = max(ahead.max(), 0.05, (points.get(toes, under) - under) @ along + 0.02)
    points[f"heel.{side}"] = under + along * min(ahead.min(), -0.01)
    points[f"toe_tip.{side}"] = under + along * front
    points.setdefault(toes, under + along * 0.68 * front + 0.3 * ankle[2] * UP)


def _girth(model: BodyModel, name: str, flesh: Array, usual: Array) -> Array:
    """Measure the flesh beside a segment, in the stance."""
    segment = model.skeleton[name]
    stood = flesh @ model.fits[name][:3, :3].T + model.fits[name][:3, 3]
    along = transform_points(inverse(segment.rest), stood)[:, 1] / segment.length
    offsets = stood[(along > (-0.3 if name == "pelvis" else 0.1)) & (along < 0.9)] - segment.head
    if len(offsets) < 8 or kind_of(name) in ("clavicle", "toes"):
        return usual
    low, high = np.quantile(offsets @ np.column_stack([LEFT, FORWARD]), (0.02, 0.98), axis=0)
    half = np.maximum((high - low) / 2, 0.005)
    if kind_of(name) == "foot":
        return np.array([half[0], usual[1], 0.0])
    return np.array([*half, (low[1] + high[1]) / 2 if name in TRUNK else 0.0])
