"""Print the public interface as JSON. A release keeps that in ``tests/stored``."""

import argparse
import inspect
import json
import os
from collections.abc import Callable
from dataclasses import fields, is_dataclass

import bpy

import natural_hand
from natural_hand import api, cli, operators


def _call(function: Callable) -> list[str]:
    """Return what a caller can rely on: each parameter's name, place and default."""
    found = []
    for number, each in enumerate(inspect.signature(function).parameters.values()):
        place = f" at {number}" if each.kind == each.POSITIONAL_OR_KEYWORD else ""
        is_needed = each.default is each.empty and "VAR" not in each.kind.name
        default = (
            " needed" if is_needed else f" = {each.default!r}" * (each.default is not each.empty)
        )
        found.append(f"{each.name}{place}{default}")
    return found


def scripting() -> dict[str, list[str]]:
    """Return the functions, and the classes with their members."""
    found = {}
    for name in api.__all__:
        thing = getattr(api, name)
        if not inspect.isclass(thing):
            found[name] = _call(thing)
            continue
        members = {n: each for n, each in vars(thing).items() if not n.startswith("_")}
        own = [each.name for each in fields(thing)] if is_dataclass(thing) else []
        found[name] = sorted({*members, *(each for each in own if not each.startswith("_"))})
        found[name] += [
            f"{n} can be set" for n, each in members.items() if getattr(each, "fset", None)
        ]
        found |= {
            f"{name}.{n}": _call(each) for n, each in members.items() if inspect.isfunction(each)
        }
    return found | {f"{name}()": _call(getattr(api, name)) for name in ("Pose", "BodyPose")}


def operator_properties() -> dict[str, list[str]]:
    """Return each operator's properties with their types and choices. The add-on must be on."""
    found = {}
    for operator in (each for each in operators.CLASSES if issubclass(each, bpy.types.Operator)):
        described = getattr(bpy.ops.natural_hand, operator.bl_idname.split(".")[1]).get_rna_type()
        shown = [each for each in described.properties[1:] if not each.is_hidden]
        found[operator.bl_idname] = [f"{each.identifier}: {each.type}" for each in shown] + [
            f"{each.identifier} = {choice}"
            for each in shown
            if each.type == "ENUM"
            for choice in each.enum_items.keys()  # noqa: SIM118 - a collection of Blender's
        ]
    return found


def commands() -> dict[str, list[str]]:
    """Return each command's arguments and flags."""
    listed = cli.parser("natural-hand")._actions
    parsers = next(each for each in listed if isinstance(each, argparse._SubParsersAction)).choices
    return {
        f"natural-hand {name}": [
            flag + " needed" * each.required
            for each in parser._actions[1:]
            for flag in each.option_strings or [each.dest]
        ]
        for name, parser in parsers.items()
    }


def interface() -> dict[str, list[str]]:
    """Return all three."""
    return scripting() | operator_properties() | commands()


if __name__ == "__main__":
    natural_hand.register()
    rows = (f"  {json.dumps(name)}: {json.dumps(each)}" for name, each in interface().items())
    print("{", ",\n".join(rows), "}", sep="\n", flush=True)
    os._exit(0)
