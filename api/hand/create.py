"""Adding hands to the scene, and finding those that are there."""

from functools import lru_cache

import bpy

from ...rig.anatomy.hand.default import BREADTH, LENGTH, default_table
from ...rig.anatomy.hand.editing import BREADTH_SHARES
from ...rig.anatomy.hand.model import SIDES, HandModel, Side
from ...rig.blender.builders.skin_object import add_skin
from ...rig.blender.character.lookup import rig_on
from ...rig.blender.hand.record import HandRig, read_record, recorded_sides
from ...rig.blender.hand.rig import build_hand_rig
from ...rig.blender.scene import all_or_nothing, armature_of, link, units_per_metre
from ...rig.errors import BadValueError, RigError, brief, positive, unknown
from .handle import Hand
from .watching import start_watching

_LENGTHS = (1e-3, 1e6)
"""In Blender units. Blender deletes the bones of a smaller hand."""


def add_hand(
    *,
    side: str = "R",
    length: float = LENGTH,
    skin: bool = True,
    breadth: float | None = None,
    hinges: bool = False,
) -> Hand:
    """Add a relaxed hand with its wrist at the origin, fingers along +Y and palm down.

    ``length`` runs from the wrist crease to the middle fingertip, and ``breadth`` across the
    knuckles, both in metres; the breadth is in proportion unless given. ``hinges`` builds plain
    single-axis joints, for comparison. The selection and the mode stay as they are.
    """
    if not isinstance(side, str) or side not in SIDES:
        raise unknown("side", side, SIDES)
    model = hand_model(
        *_size_in_units(length, breadth), "L" if side == "L" else "R", bool(skin), bool(hinges)
    )
    with all_or_nothing():
        rig = bpy.data.objects.new(f"Hand.{side}", bpy.data.armatures.new(f"Hand.{side}"))
        link(rig)
        build_hand_rig(HandRig(rig, model))
        armature_of(rig).display_type = "STICK"
        if skin:
            add_skin(rig, model)
    start_watching()
    return Hand(rig, model.side)


def find_hands(obj: bpy.types.Object) -> dict[str, Hand]:
    """Return the hands of a rig, a character or their mesh, by side. There may be none."""
    if not isinstance(obj, bpy.types.Object):
        raise BadValueError(f"obj must be a Blender object, not {brief(obj)}")
    rig = rig_of(obj)
    if rig is None:
        return {}
    start_watching()  # A script need not have registered the add-on.
    return {side: Hand(rig, read_record(rig, side).side) for side in recorded_sides(rig)}


def other_hand(hand: Hand) -> Hand:
    """Return the opposite hand: on the same rig, or else selected, or else the scene's only one."""
    side = "L" if hand.side == "R" else "R"
    objects = bpy.context.view_layer.objects
    for candidates in ([hand.rig], objects.selected, objects):
        rigs = {rig for each in candidates if (rig := rig_of(each)) and side in recorded_sides(rig)}
        if len(rigs) == 1:
            return find_hands(rigs.pop())[side]
    word = {"L": "left", "R": "right"}[side]
    raise RigError(f"Select one {word} hand as well" if rigs else f"The scene has no {word} hand")


def armatures_behind(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the armatures that an object is, is deformed by, or is the child of."""
    try:
        deformers = [
            each.object for each in obj.modifiers if isinstance(each, bpy.types.ArmatureModifier)
        ]
    except ReferenceError:
        raise BadValueError("obj has been deleted") from None
    parents = [obj.parent] if obj.type == "MESH" and obj.parent_type != "OBJECT" else []
    return [each for each in (obj, *deformers, *parents) if each and each.type == "ARMATURE"]


def rig_of(obj: bpy.types.Object) -> bpy.types.Object | None:
    """Return the armature that holds the hands of an object."""
    rigs = (each if recorded_sides(each) else rig_on(each) for each in armatures_behind(obj))
    return next(filter(None, rigs), None)


@lru_cache(maxsize=8)
def hand_model(length: float, breadth: float, side: Side, skin: bool, hinges: bool) -> HandModel:
    """Return the default hand at a size in Blender units."""
    table = default_table().resized(length, breadth)
    table = table.with_hinges() if hinges else table
    return HandModel(table if skin else table.without_motors(), side)


def _size_in_units(length: float, breadth: float | None) -> tuple[float, float]:
    length, scale = positive("length", length), units_per_metre()
    breadth = length * BREADTH / LENGTH if breadth is None else positive("breadth", breadth)
    shortest, longest = (limit / scale for limit in _LENGTHS)
    if not shortest * 0.999 <= length <= longest:
        raise BadValueError(
            f"length must be from {shortest:g} to {longest:g} m at this unit scale, not {length:g}"
        )
    narrowest, widest = (length * share for share in BREADTH_SHARES)
    if not narrowest * 0.999 <= breadth <= widest * 1.001:
        raise BadValueError(
            f"breadth must be from {narrowest:.3g} to {widest:.3g} m for a length of {length:g} m, "
            f"not {breadth:g}"
        )
    return length * scale, breadth * scale
