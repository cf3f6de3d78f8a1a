"""Adding a mannequin, finding the body of the user's character, and taking it off again."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import bpy
import numpy as np

from ...presets import body_files
from ...presets.bone_names import hints_of
from ...presets.documents import as_path
from ...rig.anatomy.body.default import HANDS, stature_at, stoutness
from ...rig.anatomy.body.table import SEXES, STATURE, Sex
from ...rig.anatomy.hand.model import SIDES
from ...rig.anatomy.recognition.body_map import BodyMap, checked_map, lost_bones
from ...rig.anatomy.recognition.find_body import hands_of_body
from ...rig.anatomy.recognition.find_hands import recognise_hands
from ...rig.anatomy.recognition.hand_map import BoneMap, map_from_data, map_to_data
from ...rig.anatomy.recognition.rest_character import RestCharacter
from ...rig.blender.body.mannequin import build_mannequin
from ...rig.blender.body.measuring import likely_maps, proved_record
from ...rig.blender.body.record import (
    BodyRecord,
    fit_body,
    read_body_record,
    record_object,
    remove_body,
    write_body,
)
from ...rig.blender.character.lookup import character_of, check_character, rig_on
from ...rig.blender.meshes.rest_character import read_rest_character
from ...rig.blender.reach.store import remove_store
from ...rig.blender.scene import all_or_nothing, is_linked, link, units_per_metre
from ...rig.errors import BadValueError, FormatError, RigError, brief, finite, positive, unknown
from ..hand.attach import attach_hands, bone_map_of, character_behind, check_room_inside
from ..hand.create import armatures_behind, hand_model
from ..library.postures import FilePath
from ..reach import volumes
from .handle import Body

_STATURES = (0.02, 1e5)
"""In Blender units."""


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
    return attach_with_remarks(armature, body_map, [], inside=inside)


def attach_with_remarks(
    armature: bpy.types.Object,
    body_map: Mapping[str, str] | None,
    remarks: list[str],
    *,
    inside: bool,
) -> Body:
    """Do what ``attach_body`` does, and add to ``remarks`` why hands were left out, if any were."""
    existing = find_body(armature)
    try:
        stored = read_body_record(existing.rig) if existing else None
    except FormatError as error:
        raise FormatError(f"{error}. Detach the body to start again.") from error
    if existing and stored and stored.is_mannequin:
        if body_map is not None:
            raise RigError(f"'{existing.rig.name}' is a mannequin, whose body map is fixed")
        return existing
    character = character_behind(armature)
    check_character(character)
    rest = read_rest_character(character, hints_of)
    hands = _hands_of(character, rest)
    if inside and hands and not rig_on(character):
        check_room_inside(character)
    narrowed = dict(stored.narrowed) if stored else {}
    if stored and body_map is None and not lost_bones(stored.bones, rest.index):
        body_map = stored.bones
        rest = replace(rest, mirrored=bool(np.linalg.det(fit_body(character, stored).place) < 0))
    maps = _recognised(character, rest, hands) if body_map is None else [checked_map(body_map)]
    record = replace(_proved(character, rest, hands, maps), narrowed=narrowed)
    with all_or_nothing():
        if hands and not rig_on(character):
            try:
                attach_hands(character, bone_map=map_to_data(hands), inside=inside)
            except RigError as error:
                remarks.append(f"The hands were left out. {error}")
        write_body(character, record)
    return Body(character)


def _proved(
    character: bpy.types.Object, rest: RestCharacter, hands: BoneMap, maps: Iterable[BodyMap]
) -> BodyRecord:
    """Return the body of the first map that takes a pose, or say why the likeliest does not."""
    refusals = []
    for bones in maps:
        if lost := lost_bones(bones, rest.index):
            raise BadValueError(
                f"The body map names {brief(lost[0])}, which the armature lacks. Correct the map."
            )
        try:
            return proved_record(character, rest, bones, hands)
        except RigError as error:
            refusals.append(error)
    raise refusals[0]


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
    if is_linked(holder):
        raise RigError(f"'{holder.name}' comes from a library. Detach the body in that file.")
    volumes.clear(character)
    remove_store(character)
    remove_body(character)


def body_map_of(armature: bpy.types.Object) -> BodyMap:
    """Return the bone of each part of a body: as attached, or else as recognised."""
    body = find_body(armature)
    return dict(read_body_record(body.rig).bones) if body else recognised_map(armature)


def recognised_map(armature: bpy.types.Object) -> BodyMap:
    """Return the bones that a character's structure suggests."""
    character = character_behind(armature)
    check_character(character)
    rest = read_rest_character(character, hints_of)
    return next(_recognised(character, rest, _hands_of(character, rest)))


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


def _recognised(
    character: bpy.types.Object, rest: RestCharacter, hands: BoneMap
) -> Iterator[BodyMap]:
    try:
        yield from likely_maps(character, rest, hands)
    except RigError as error:
        raise RigError(f"Cannot attach a body to '{character.name}'. {error}") from error
