"""Writing a formula as a driver."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import bpy

from .driver_expressions import Channel, Formula, Key

_LONGEST_EXPRESSION = 255


def remove_drivers(
    rig: bpy.types.Object, targets: Iterable[Channel], bones: Mapping[str, str]
) -> None:
    """Remove the drivers of some channels, and those channels that are properties."""
    for target in targets:
        curve = rig.animation_data and rig.animation_data.drivers.find(_path(rig, target, bones))
        if curve:
            rig.animation_data.drivers.remove(curve)
        if not target.is_bone:
            del rig[target.name]


def add_driver(
    rig: bpy.types.Object, target: Channel, formula: Formula, bones: Mapping[str, str]
) -> None:
    """Drive a channel of a rig. ``bones`` gives the present name of each bone."""
    names = {
        channel: chr(ord("a") + n) for n, channel in enumerate(dict.fromkeys(formula.channels))
    }
    expression = formula.text.format(*(names[channel] for channel in formula.channels))
    if len(expression) > _LONGEST_EXPRESSION:
        raise ValueError(f"Blender would cut this driver's expression short: {expression}")

    drivers = (rig.animation_data or rig.animation_data_create()).drivers
    if not target.is_bone:
        rig[target.name] = 0.0
    curve = drivers.new(_path(rig, target, bones))
    # A new driver comes with keys or a modifier, depending on the version.
    curve.keyframe_points.clear()
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    driver = curve.driver
    assert driver is not None
    driver.type = "SCRIPTED"
    for channel, name in names.items():
        _add_variable(
            driver, name, rig, replace(channel, name=bones.get(channel.name, channel.name))
        )
    driver.expression = expression
    if formula.keys:
        _write_keys(curve, formula.keys)


def _path(rig: bpy.types.Object, channel: Channel, bones: Mapping[str, str]) -> str:
    if channel.is_bone:
        return rig.pose.bones[bones[channel.name]].path_from_id("rotation_euler")
    return f'["{channel.name}"]'


def _add_variable(
    driver: bpy.types.Driver, name: str, rig: bpy.types.Object, channel: Channel
) -> None:
    variable = driver.variables.new()
    variable.name = name
    # A transform variable follows a renamed bone, which a data path may not.
    variable.type = "TRANSFORMS" if channel.is_bone else "SINGLE_PROP"
    source = variable.targets[0]
    source.id = rig
    if channel.is_bone:
        source.bone_target = channel.name
        source.transform_type = "ROT_X"
        source.transform_space = "TRANSFORM_SPACE"
    else:
        source.data_path = f'["{channel.name}"]'


def _write_keys(curve: bpy.types.FCurve, keys: tuple[Key, ...]) -> None:
    """Free handles at a third of each interval make the Bezier curve a Hermite spline."""
    curve.extrapolation = "CONSTANT"
    curve.keyframe_points.add(len(keys))
    places = [keys[0][0] - 0.1, *(key[0] for key in keys), keys[-1][0] + 0.1]
    for point, (x, y, left, right), before, after in zip(
        curve.keyframe_points, keys, places, places[2:], strict=False
    ):
        back, ahead = (x - before) / 3, (after - x) / 3
        point.interpolation = "BEZIER"
        point.handle_left_type = point.handle_right_type = "FREE"
        point.co = (x, y)
        point.handle_left = (x - back, y - left * back)
        point.handle_right = (x + ahead, y + right * ahead)
