"""From a character in the scene to the record of its body."""

from collections.abc import Iterator
from dataclasses import replace

import bpy
import numpy as np

from ...anatomy.recognition.body_map import BodyMap
from ...anatomy.recognition.find_body import recognise_body
from ...anatomy.recognition.flesh_links import flesh_links, hides_links
from ...anatomy.recognition.flesh_segments import flesh_segments, is_vital
from ...anatomy.recognition.hand_map import BoneMap
from ...anatomy.recognition.measure_body import measure_body
from ...anatomy.recognition.rest_character import RestCharacter
from ...anatomy.recognition.standing import floor_as_posed, up_at_rest
from ...errors import RigError
from ...kinematics.transforms import Array, inverse
from ..meshes.rest_character import in_position
from .control_bones import is_rigify
from .dependencies import Dependencies, aims_of, constraints_of
from .pose import BodyPoser
from .pose_checks import check_follows, check_meshes, strains, torn_bones
from .record import BodyRecord, fit_body
from .tried_controls import TRIAL

_AS_A_PARENT = ("ARMATURE", "CHILD_OF", "COPY_TRANSFORMS")


def likely_maps(
    character: bpy.types.Object, rest: RestCharacter, hands: BoneMap
) -> Iterator[BodyMap]:
    """Yield one or two readings of a body, the likelier first, or say why there is none."""
    bones = character.pose.bones
    tails = np.array([bones[name].bone.tail_local for name in rest.names]).reshape(-1, 3)
    links = flesh_links(rest, tails) if rest.names else {}
    is_constrained = any("LIMIT" not in c.type for bone in bones for c in constraints_of(bone))
    linked = None
    if links and (is_constrained or hides_links(rest, links)):
        try:
            linked = recognise_body(_with_constrained_parents(character, rest), hands, links)
        except RigError:
            linked = None
    if linked and not is_rigify(character, linked):
        yield linked
    try:
        plain = recognise_body(rest, hands)
    except RigError:
        if linked is None or is_rigify(character, linked):
            raise
    else:
        if plain != linked or is_rigify(character, plain):
            yield plain


def _with_constrained_parents(character: bpy.types.Object, rest: RestCharacter) -> RestCharacter:
    """Give each bone without a parent the one that a constraint gives it."""
    parents = list(rest.parents)
    for number in rest.children[-1]:
        own = constraints_of(character.pose.bones[rest.names[number]])
        aims = (aim for each in own if each.type in _AS_A_PARENT for aim in aims_of(each))
        top = parent = next((rest.index.get(n, -1) for obj, n in aims if obj == character), -1)
        while top >= 0 and parents[top] >= 0:
            top = parents[top]
        parents[number] = -1 if top == number else parent
    return replace(rest, parents=tuple(parents))


def measured_record(
    character: bpy.types.Object, rest: RestCharacter, bones: BodyMap, hands: BoneMap
) -> BodyRecord:
    """Return the body that a map makes of a character, standing as it is posed."""
    with in_position(character, "POSE") as depsgraph:
        posed = character.evaluated_get(depsgraph).pose.bones
        rests = {role: np.array(posed[name].bone.matrix_local) for role, name in bones.items()}
        motions = {
            role: np.array(posed[n].matrix) @ inverse(rests[role]) for role, n in bones.items()
        }
    up: Array = np.array(character.matrix_world.inverted_safe())[:3, 2]
    leaning = up_at_rest({role: each[:3, 3] for role, each in rests.items()}, motions, up)
    measured = measure_body(rest, bones, hands, up if leaning is None else leaning)
    record = BodyRecord(bones, measured.build, False, rest.mirrored, {}, measured.strays)
    body = fit_body(character, record)
    flesh = flesh_segments(rest, bones, hands, body.model, body.place)
    props = _switched(
        character, bones, [n for n, s in flesh.items() if not is_vital(rest, n, s, hands)]
    )
    flesh = {name: segment for name, segment in flesh.items() if name not in props}
    floor = None if leaning is None else floor_as_posed(body.model, body.place, motions, up)
    return replace(record, flesh=flesh, floor=floor)


def _switched(character: bpy.types.Object, bones: BodyMap, names: list[str]) -> set[str]:
    """Return those of some bones that the animator can take off the body, such as a hat."""
    graph = Dependencies(character)
    body = set(graph.upstream(bones.values())) if names else set()
    switches = {
        name
        for name in set(graph.upstream(names)) - body
        if any(each.type == "CHILD_OF" for each in constraints_of(character.pose.bones[name]))
        or graph.switches([name])
    }
    return {name for name in names if switches and not switches.isdisjoint(graph.upstream([name]))}


def proved_record(
    character: bpy.types.Object, rest: RestCharacter, bones: BodyMap, hands: BoneMap
) -> BodyRecord:
    """Return the body that a map makes, or refuse it unless its bones and its skin take a pose."""
    record, refusals = measured_record(character, rest, bones, hands), []
    for each in (record, replace(record, needs_trial=True)):
        poser = BodyPoser(fit_body(character, each))
        try:
            with poser.restored(), in_position(character, "POSE"):
                return _after_trial(poser, rest, hands)
        except RigError as error:
            refusals.append(error)
            if poser.layout.is_tried:
                break
    raise refusals[0]


def _after_trial(poser: BodyPoser, rest: RestCharacter, hands: BoneMap) -> BodyRecord:
    """Pose a body, and return its record without the bones that lead a life of their own."""
    body, values = poser.body, poser.body.model.values(TRIAL)
    before = strains(poser, poser.evaluate())
    poser.write(values)
    torn = torn_bones(poser, before)
    flesh = {
        n: s for n, s in body.record.flesh.items() if n not in torn or is_vital(rest, n, s, hands)
    }
    record = replace(body.record, flesh=flesh)
    check_follows(BodyPoser(replace(body, record=record), layout=poser.layout), values, before)
    check_meshes(poser, rest)
    return record
