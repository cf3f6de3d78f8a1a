"""What a file stores about a body, and the model that follows from it and the bones."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import bpy
import numpy as np

from ...anatomy.body.model import MARKS, BodyModel, Build
from ...anatomy.body.table import PARENTS, SEXES, Ranges, checked_ranges
from ...anatomy.recognition.body_map import BodyMap, checked_map, lost_bones
from ...errors import BadValueError, RigError, unknown, vector
from ...kinematics.transforms import Array, inverse, transform_points
from .. import stored
from ..names import ROLE, bone_places, present_bones
from ..scene import armature_of, is_linked, link

FORMAT = 1
_PROPERTY = "natural_hand_body"
_UNMOVED = 2e-4
"""In body space. Joints that lie nearer than this to the stored ones have not been edited."""


@dataclass(frozen=True, eq=False)
class BodyRecord:
    """A body as it was made."""

    bones: BodyMap
    build: Build
    is_mannequin: bool = False
    mirrored: bool = False
    """Whether the armature's space is a mirror image of body space."""
    narrowed: Ranges = field(default_factory=dict)
    strays: Mapping[str, str] = field(default_factory=dict)
    """The segment of each bone that carries flesh and hangs from no mapped bone."""
    places: Mapping[str, list[float]] = field(default_factory=dict)
    """What the mapped bones are found by after they have been renamed."""
    flesh: Mapping[str, str] = field(default_factory=dict)
    """The segment of each other deforming bone that a pose must not leave behind."""
    floor: Array | None = None
    """The (4, 4) motion of body space from under a leaning bind pose to where the body stands."""
    needs_trial: bool = False
    """Whether its controls must be found by trying them, though it looks like a known rig."""


@dataclass(frozen=True, eq=False)
class BodyRig:
    """A body on an armature as it is now."""

    rig: bpy.types.Object
    record: BodyRecord
    bones: BodyMap
    model: BodyModel
    place: Array
    """The (4, 4) similarity from body space to the armature's."""

    @property
    def standing(self) -> Array:
        """The same as ``place``, but with the floor where the body stands as it is posed."""
        return self.place if self.record.floor is None else self.place @ self.record.floor

    def rest(self, name: str) -> Array:
        """Return a bone's matrix at rest."""
        return np.array(armature_of(self.rig).bones[name].matrix_local)


def record_object(rig: bpy.types.Object) -> bpy.types.Object | None:
    """Return the object that stores an armature's body.

    That is the armature itself, so that a duplicate has the body too. A character from a library
    cannot be written to, and has a hidden empty for it, as every character had in release 0.1.
    """
    own = rig if rig.get(_PROPERTY) is not None else None
    return own if own and not is_linked(rig) else child_holding(rig, _PROPERTY) or own


def copy_from_holder(holder: bpy.types.Object) -> None:
    """Give a local character the body that an empty under it stores, if it has none of its own."""
    rig, text = holder.parent, holder.get(_PROPERTY)
    if text is not None and rig and not is_linked(rig) and rig.get(_PROPERTY) is None:
        rig[_PROPERTY] = text


def remove_body(rig: bpy.types.Object) -> None:
    """Forget the body that a character stores."""
    if holder := child_holding(rig, _PROPERTY):
        bpy.data.objects.remove(holder)
    if not is_linked(rig):
        rig.pop(_PROPERTY, None)


def child_holding(rig: bpy.types.Object, name: str) -> bpy.types.Object | None:
    """Return the empty under an armature that has some property."""
    holders = (each for each in rig.children if each.type == "EMPTY" and each.users)
    return next((each for each in holders if each.get(name) is not None), None)


def write_body(rig: bpy.types.Object, record: BodyRecord) -> None:
    """Store a body."""
    holder = (record_object(rig) or new_holder(rig, "Body")) if is_linked(rig) else rig
    if holder.library:
        raise RigError(f"'{holder.name}' is linked from another file. Change the body there.")
    build = record.build
    data = {
        "bones": record.bones,
        "mannequin": record.is_mannequin,
        "mirrored": record.mirrored,
        "sex": build.sex,
        "points": _listed(build.points),
        "girths": _listed(build.girths),
        "ranges": dict(record.narrowed),
        "strays": dict(record.strays),
        "places": record.places or bone_places(rig, {*record.bones.values(), *record.strays}),
    }
    if record.flesh:
        data["flesh"] = dict(record.flesh)
    if record.needs_trial:
        data["trial"] = True
    if record.floor is not None:
        data["floor"] = record.floor[:3].round(8).tolist()
    holder[_PROPERTY] = stored.dumps(FORMAT, data)


def _listed(arrays: Mapping[str, Array]) -> dict[str, list[float]]:
    return {name: np.ravel(each).round(8).tolist() for name, each in arrays.items()}


def new_holder(character: bpy.types.Object, kind: str) -> bpy.types.Object:
    """Return a new hidden empty under an armature, to store something on."""
    holder = bpy.data.objects.new(f"{character.name} {kind}", None)
    holder.parent = character
    holder.hide_viewport = holder.hide_render = holder.hide_select = True
    link(holder, beside=character)
    return holder


def read_body_record(rig: bpy.types.Object) -> BodyRecord:
    """Return what is stored of an armature's body."""
    holder = record_object(rig)
    if holder is None:
        raise RigError(f"'{rig.name}' has no body. Use Attach Body first.")
    with stored.reading(f"The body that '{holder.name}' stores", "Detach it, and attach it again."):
        return _parse(str(holder[_PROPERTY]))


@lru_cache(maxsize=32)
def _parse(text: str) -> BodyRecord:
    data = stored.loads(text, "The stored body", FORMAT)
    bones = checked_map(data["bones"])
    if data["sex"] not in SEXES:
        raise unknown("sex", data["sex"], SEXES)
    if not {*data["strays"].values(), *data.get("flesh", {}).values()} <= PARENTS.keys():
        raise BadValueError("a loose bone goes with no segment")
    points, girths = (
        {name: np.array(vector(name, data[key][name])) for name in names}
        for key, names in (("points", (*PARENTS, *MARKS)), ("girths", PARENTS))
    )
    return BodyRecord(
        bones,
        Build(points, girths, frozenset(bones) - {"root"}, data["sex"]),
        bool(data["mannequin"]),
        bool(data["mirrored"]),
        checked_ranges(data["ranges"]),
        dict(data["strays"]),
        {str(name): [float(n) for n in place] for name, place in data.get("places", {}).items()},
        dict(data.get("flesh", {})),
        _floor(data["floor"]) if "floor" in data else None,
        bool(data.get("trial")),
    )


def _floor(rows: object) -> Array:
    floor = np.vstack([np.array(rows, dtype=float).reshape(3, 4), (0, 0, 0, 1)])
    turn = floor[:3, :3]
    if not (np.isfinite(floor).all() and np.allclose(turn @ turn.T, np.eye(3), atol=1e-4)):
        raise BadValueError("its floor is not rigid")
    return floor


def read_body(rig: bpy.types.Object) -> BodyRig:
    """Return an armature's body, with the proportions that its bones have now."""
    return fit_body(rig, read_body_record(rig))


def fit_body(rig: bpy.types.Object, record: BodyRecord) -> BodyRig:
    """Return the body that a record makes of an armature."""
    names, bones = record.bones, dict(armature_of(rig).bones.items())
    if record.is_mannequin and lost_bones(names, bones):
        renamed = {bone.get(ROLE): bone.name for bone in bones.values()}
        names = {role: renamed.get(name, name) for role, name in names.items()}
    elif lost_bones(names, bones):
        renamed = present_bones(rig, record.places)
        names = {role: renamed.get(name, name) for role, name in names.items()}
    if lost := lost_bones(names, bones):
        advice = "Undo, or add a new body" if record.is_mannequin else "Attach the body again"
        raise RigError(f"'{rig.name}' has lost its bone '{lost[0]}'. {advice}.")
    heads = [bones[names[role]].head_local for role in _joints(record)]
    return BodyRig(rig, record, names, *_fitted(record, np.array(heads, dtype=float).tobytes()))


def _joints(record: BodyRecord) -> list[str]:
    """The pelvis turns between the hips, wherever its bone starts."""
    return [role for role in record.bones if role not in ("root", "pelvis")]


@lru_cache(maxsize=32)
def _fitted(record: BodyRecord, packed_heads: bytes) -> tuple[BodyModel, Array]:
    """Lay the stored joints on the bones, so that Apply Scale and edits of the rest pose tell."""
    build, joints, heads = record.build, _joints(record), np.frombuffer(packed_heads).reshape(-1, 3)
    joints_then = np.array([build.points[role] for role in joints])
    place = _placement(joints_then, heads, mirrored=record.mirrored)
    moves = dict(zip(joints, transform_points(inverse(place), heads) - joints_then, strict=True))
    if np.abs(list(moves.values())).max() > _UNMOVED:
        moves["pelvis"] = (moves["thigh.L"] + moves["thigh.R"]) / 2
        for name, parent in (PARENTS | MARKS).items():
            moves.setdefault(name, moves[parent or name])
        floor = (moves["heel.L"] + moves["heel.R"]) * (0, 0, 0.5)
        place[:3, 3] = transform_points(place, floor)
        points = {name: point + moves[name] - floor for name, point in build.points.items()}
        build = replace(build, points=points)
    return BodyModel(build, record.narrowed), place


def _placement(source: Array, target: Array, *, mirrored: bool) -> Array:
    """Return the similarity of the stored handedness, unless a mirror has clearly been applied."""
    places = [_similarity(source, target, mirrored=each) for each in (mirrored, not mirrored)]
    kept, flipped = (np.abs(transform_points(each, source) - target).max() for each in places)
    return places[int(kept > 1e-3 * np.ptp(target) and flipped < 0.1 * kept)]


def _similarity(source: Array, target: Array, *, mirrored: bool) -> Array:
    """Return the (4, 4) similarity that lays some points best on others (Umeyama 1991)."""
    one, other = source - source.mean(axis=0), target - target.mean(axis=0)
    left, sizes, right = np.linalg.svd(other.T @ one)
    signs = np.array([1, 1, np.linalg.det(left @ right) * (-1 if mirrored else 1)])
    place = np.eye(4)
    place[:3, :3] = (left * signs) @ right * (sizes @ signs) / (one * one).sum()
    place[:3, 3] = target.mean(axis=0) - place[:3, :3] @ source.mean(axis=0)
    return place
