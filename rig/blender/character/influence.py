"""How much an attached hand moves its character, against the character's own animation.

It is one property of our rig, which drives our constraints. Blender does not save a driver that is
added to a library override, so there the constraints themselves hold the value and the keys.
"""

from typing import Any

import bpy

from ...anatomy.hand.model import Side
from ..animation.fcurves import KeyChannel, insert_keys
from ..names import influence_property
from ..versions import animation_curves
from .lookup import hand_constraints, needed_character


def add_influence(rig: bpy.types.Object, side: Side) -> None:
    """Give a rig a hand's influence, and let it drive the constraints where that can be saved."""
    name = influence_property(side)
    rig[name] = float(rig.get(name, 1.0))
    holder: Any = rig
    holder.id_properties_ui(name).update(
        min=0.0,
        max=1.0,
        default=1.0,
        subtype="FACTOR",
        description="From the character's own finger animation at 0 to the natural hand at 1",
    )
    rig.property_overridable_library_set(f'["{name}"]', True)
    for *_, constraint in hand_constraints(rig, side):
        constraint.influence = rig[name]
        if not needed_character(rig).override_library:
            curve = constraint.driver_add("influence")
            curve.keyframe_points.clear()
            for modifier in list(curve.modifiers):
                curve.modifiers.remove(modifier)
            curve.driver.type = "AVERAGE"
            source = curve.driver.variables.new().targets[0]
            source.id, source.data_path = rig, f'["{name}"]'


def holders(rig: bpy.types.Object, side: Side) -> list[tuple[Any, str]]:
    """Return each struct and property that holds a hand's influence. All have the same value."""
    constraints = [constraint for *_, constraint in hand_constraints(rig, side)]
    data = needed_character(rig).animation_data
    if not constraints or (data and data.drivers.find(constraints[0].path_from_id("influence"))):
        return [(rig, f'["{influence_property(side)}"]')]
    return [(constraint, "influence") for constraint in constraints]


def read_influence(rig: bpy.types.Object, side: Side) -> float:
    """Return a hand's influence, from 0 to 1."""
    holder, _ = holders(rig, side)[0]
    return float(rig.get(influence_property(side), 0.0) if holder == rig else holder.influence)


def write_influence(rig: bpy.types.Object, side: Side, value: float) -> None:
    """Set a hand's influence."""
    rig[influence_property(side)] = value
    rig.update_tag()
    for *_, constraint in hand_constraints(rig, side):
        constraint.influence = value


def key_influence(
    rig: bpy.types.Object, side: Side, frame: float, options: frozenset[str] = frozenset()
) -> None:
    """Key a hand's influence as it stands."""
    channels = [KeyChannel(holder, -1, path) for holder, path in holders(rig, side)]
    insert_keys(channels[0].owner.id_data, channels, frame, group=f"Hand.{side}", options=options)


def influence_curves(rig: bpy.types.Object, side: Side) -> list[bpy.types.FCurve]:
    """Return the F-curves of a hand's influence in the active action."""
    held = holders(rig, side)
    paths = {path if holder == rig else holder.path_from_id(path) for holder, path in held}
    return [curve for curve in animation_curves(held[0][0].id_data) if curve.data_path in paths]
