"""Adding a mannequin, finding the body of the user's character, and taking it off again."""

from collections.abc import Mapping

import bpy
import numpy as np

from ...presets import body_files
from ...presets.bone_names import hints_of
from ...presets.documents import as_path
from ...rig.anatomy.body.default import HANDS, stature_at, stoutness
from ...rig.anatomy.body.pose import BodyPose
from ...rig.anatomy.body.table import SEXES, STATURE, Sex
from ...rig.anatomy.hand.model import SIDES
from ...rig.anatomy.recognition.body_map import BodyMap, checked_map, lost_bones
from ...rig.anatomy.recognition.find_body import hands_of_body, recognise_body
from ...rig.anatomy.recognition.find_hands import recognise_hands
from ...rig.anatomy.recognition.hand_map import BoneMap, map_from_data, map_to_data
from ...rig.anatomy.recognition.measure_body import measure_body
from ...rig.anatomy.recognition.rest_character import RestCharacter
from ...rig.blender.body.mannequin import build_mannequin
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.body.record import (
    BodyRecord,
    fit_body,
    read_body_record,
    record_object,
    write_body,
)
from ...rig.blender.character.lookup import character_of, check_character, rig_on
from ...rig.blender.meshes.rest_character import in_position, read_rest_character
from ...rig.blender.reach.store import store_of
from ...rig.blender.scene import all_or_nothing, link, units_per_metre
from ...rig.errors import BadValueError, FormatError, RigError, brief, finite, positive, unknown
from ..hand.attach import attach_hands, bone_map_of, character_behind, check_room_inside
from ..hand.create import armatures_behind, hand_model
from ..library.postures import FilePath
from ..reach import volumes
from .handle import Body

_STATURES = (0.02, 1e5)
"""In Blender units."""
_TRIAL = BodyPose(
    {"spine_bend": 0.3, "shoulder_raise": 0.6, "elbow_bend": 1, "hip_bend": 0.7, "knee_bend": 1},
    shift=(0.03, 0, -0.05),
)


def add_body(
    *, stature: float = STATURE, sex: str = "MALE", percentile: float | None = None
) -> Body:
    """Add a skinned mannequin with both hands, at the origin and facing -Y.

    ``stature`` is in metres. A ``percentile`` of ANSUR II, from 1 to 99, is used in its place.
    The selection and the mode stay as they are.
    """
    if not isinstance(sex, str) or sex not in SEXES:
        raise unknown("sex", sex, SEXES)
    known: Sex = "MALE" if sex == "MALE" else "FEMALE"
    if percentile is not None:
        if not 1 <= finite("percentile", percentile) <= 99:
            raise BadValueError(f"percentile must be from 1 to 99, not {percentile:g}")
        stature = stature_at(percentile, known)
    least, most = (limit / units_per_metre() for limit in _STATURES)
    if not least <= positive("stature", stature) <= most:
        raise BadValueError(
            f"stature must be from {least:g} to {most:g} m at this unit scale, not {stature:g}"
        )
    if bpy.context.mode not in ("OBJECT", "POSE"):
        raise RigError("Switch to Object or Pose Mode")
    scale, (length, breadth) = stature / STATURE * units_per_metre(), HANDS[known]
    breadth *= stoutness(known, stature)
    hands = [hand_model(length * scale, breadth * scale, side, True, False) for side in SIDES]
    with all_or_nothing():
        rig = bpy.data.objects.new("Body", bpy.data.armatures.new("Body"))
        link(rig)
        build_mannequin(rig, known, float(stature), scale, hands)
    return Body(rig)


def attach_body(
    armature: bpy.types.Object, *, body_map: Mapping[str, str] | None = None, inside: bool = False
) -> Body:
    """Find the body of a character, and attach its hands if it has fingers. Nothing moves.

    The bones are recognised unless a ``body_map`` names them. A second call measures the character
    again, and keeps its ranges. ``inside`` is for new hands, as in ``attach_hands``.
    """
    existing = find_body(armature)
    if existing and existing.rig == record_object(existing.rig):
        if body_map is not None:
            raise RigError(f"'{existing.rig.name}' is a mannequin, whose body map is fixed")
        return existing
    character = character_behind(armature)
    check_character(character)
    rest = read_rest_character(character, hints_of)
    hands = _hands_of(character, rest)
    if inside and hands and not rig_on(character):
        check_room_inside(character)
    narrowed = {}
    if existing:
        try:
            stored = read_body_record(character)
            narrowed = dict(stored.narrowed)
            if body_map is None and not lost_bones(stored.bones, rest.index):
                body_map = stored.bones
        except FormatError as error:
            raise FormatError(f"{error}. Detach the body to start again.") from error
    bones = _recognised(character, rest, hands) if body_map is None else checked_map(body_map)
    if lost := lost_bones(bones, rest.index):
        raise BadValueError(
            f"The body map names {brief(lost[0])}, which the armature lacks. Correct the map."
        )
    up = np.array(character.matrix_world.inverted_safe())[:3, 2]
    measured = measure_body(rest, bones, hands, up)
    record = BodyRecord(bones, measured.build, False, rest.mirrored, narrowed, measured.strays)
    poser = BodyPoser(fit_body(character, record))
    with poser.restored(), in_position(character, "POSE"):
        poser.show(poser.body.model.values(_TRIAL))
    with all_or_nothing():
        write_body(character, record)
        if hands and not rig_on(character):
            attach_hands(character, bone_map=map_to_data(hands), inside=inside)
    return Body(character)


def find_body(obj: bpy.types.Object) -> Body | None:
    """Return the body of an armature, of its mesh or of its hands, if it has one."""
    if not isinstance(obj, bpy.types.Object):
        raise BadValueError(f"obj must be a Blender object, not {brief(obj)}")
    rigs = (character_of(each) or each for each in armatures_behind(obj))
    return next((Body(rig) for rig in rigs if record_object(rig)), None)


def detach_body(armature: bpy.types.Object) -> None:
    """Forget a character's body and its reach. Its pose and keys stay, and so do its hands."""
    character = character_behind(armature)
    holder = record_object(character)
    if holder is None:
        raise RigError(f"'{character.name}' has no body. Use Attach Body first.")
    if holder.library or holder.override_library:
        raise RigError(f"'{holder.name}' comes from a library. Detach the body in that file.")
    volumes.clear(character)
    bpy.data.batch_remove([each for each in (holder, store_of(character)) if each])


def body_map_of(armature: bpy.types.Object) -> BodyMap:
    """Return the bone of each part of a body: as attached, or else as recognised."""
    body = find_body(armature)
    return dict(read_body_record(body.rig).bones) if body else recognised_map(armature)


def recognised_map(armature: bpy.types.Object) -> BodyMap:
    """Return the bones that a character's structure suggests."""
    character = character_behind(armature)
    check_character(character)
    rest = read_rest_character(character, hints_of)
    return _recognised(character, rest, _hands_of(character, rest))


def save_body_map(body_map: Mapping[str, str], path: FilePath, *, overwrite: bool = False) -> None:
    """Write a body map to a JSON file."""
    body_files.write_body_map(as_path(path), checked_map(body_map), overwrite=overwrite)


def load_body_map(path: FilePath) -> BodyMap:
    """Return the body map in a file."""
    return body_files.read_body_map(as_path(path))


def body_profiles() -> list[str]:
    """Return the names of the shipped profiles of ranges."""
    return list(body_files.body_profiles())


def _hands_of(character: bpy.types.Object, rest: RestCharacter) -> BoneMap:
    if rig_on(character):
        return map_from_data(bone_map_of(character))
    return hands_of_body(rest, recognise_hands(rest))


def _recognised(character: bpy.types.Object, rest: RestCharacter, hands: BoneMap) -> BodyMap:
    try:
        return recognise_body(rest, hands)
    except RigError as error:
        raise RigError(f"Cannot attach a body to '{character.name}'. {error}") from error
