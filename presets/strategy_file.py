"""Strategies of reaching as JSON, shipped or the user's. docs/formats.md describes them."""

from collections.abc import Mapping
from functools import cache
from math import degrees, radians
from pathlib import Path
from typing import Any

from ..rig.anatomy.body.reach_strategy import CONSTRAINTS, ROOTS, Strategy
from ..rig.anatomy.body.table import RANGES, joints_named
from ..rig.errors import BadValueError, brief, finite, unknown, vector
from .documents import FOLDER, checked_name, reading, write_document

FORMAT = 1
_DEFAULTS: Mapping[str, Any] = {
    "name": None,
    "description": "",
    "priority": 100,
    "enabled": True,
    "seated": False,
    "root": "FEET",
    "constraints": list(CONSTRAINTS),
    "ranges": {},
    "posture": {},
    "rise": [-1, 1],
    "colour": [0.7, 0.7, 0.7],
}


@cache
def shipped_strategies() -> tuple[Strategy, ...]:
    """Return the strategies that come with the add-on, by priority."""
    found = map(read_strategy, (FOLDER / "strategies").glob("*.json"))
    return tuple(sorted(found, key=lambda each: each.priority))


def read_strategy(path: Path) -> Strategy:
    """Return the strategy in a file, or name the file and the field at fault."""
    with reading(path, FORMAT, tuple(_DEFAULTS)) as document:
        return strategy_from_data({k: v for k, v in document.items() if k != "format"})


def write_strategy(path: Path, strategy: Strategy, *, overwrite: bool) -> None:
    """Write a strategy to a file."""
    write_document(path, {"format": FORMAT, **strategy_to_data(strategy)}, overwrite=overwrite)


def strategy_from_data(given: Mapping[str, Any]) -> Strategy:
    """Return the strategy that some fields make, with angles in degrees."""
    for field in given.keys() - _DEFAULTS.keys():
        raise unknown("field", field, _DEFAULTS)
    data = {**_DEFAULTS, **given}
    for field, kind in (("description", str), ("enabled", bool), ("seated", bool)):
        if not isinstance(data[field], kind):
            wanted = "text" if kind is str else "true or false"
            raise BadValueError(f"'{field}' must be {wanted}, not {brief(data[field])}")
    root = _word("root", data["root"], ROOTS)
    if root in ("SEAT", "PELVIS") and not data["seated"]:
        raise BadValueError(f"a root at the {root} needs 'seated' to be true")
    if not isinstance(data["constraints"], list | tuple | set | frozenset):
        raise BadValueError(f"'constraints' must be a list, not {brief(data['constraints'])}")
    red, green, blue = colour = vector("colour", data["colour"])
    if not 0 <= min(colour) <= max(colour) <= 1:
        raise BadValueError(f"'colour' must have parts from 0 to 1, not {brief(data['colour'])}")
    return Strategy(
        name=checked_name("name", data["name"]),
        description=data["description"],
        priority=finite("priority", data["priority"]),
        enabled=data["enabled"],
        seated=data["seated"],
        root=root,
        constraints=frozenset(_word("constraint", c, CONSTRAINTS) for c in data["constraints"]),
        ranges=tuple((k, *_range(k, v)) for k, v in _by_joint("ranges", data["ranges"])),
        posture=tuple((k, radians(finite(k, v))) for k, v in _by_joint("posture", data["posture"])),
        rise=_ends("rise", data["rise"]),
        colour=(red, green, blue),
    )


def strategy_to_data(strategy: Strategy) -> dict[str, Any]:
    """Return the fields of a strategy's file."""
    return {field: getattr(strategy, field) for field in _DEFAULTS} | {
        "constraints": sorted(strategy.constraints),
        "ranges": {k: [round(degrees(end), 4) for end in ends] for k, *ends in strategy.ranges},
        "posture": {k: round(degrees(angle), 4) for k, angle in strategy.posture},
    }


def _word(kind: str, word: object, valid: Mapping[str, str]) -> str:
    if not isinstance(word, str) or word.upper() not in valid:
        raise unknown(kind, word, valid)
    return word.upper()


def _by_joint(field: str, given: object) -> list[tuple[str, Any]]:
    if not isinstance(given, Mapping):
        raise BadValueError(f"'{field}' must map joints to degrees, not {brief(given)}")
    names = sorted(given, key=lambda name: "." in str(name))  # One side's own comes last.
    return sorted({joint: given[name] for name in names for joint in joints_named(name)}.items())


def _ends(name: str, ends: object) -> tuple[float, float]:
    if not isinstance(ends, list | tuple) or len(ends) != 2:
        raise BadValueError(f"{name} needs a low and a high end, not {brief(ends)}")
    low, high = (finite(name, end) for end in ends)
    if low > high:
        raise BadValueError(f"{name} from {low:g} to {high:g} has its low end above its high end")
    return low, high


def _range(joint: str, ends: object) -> tuple[float, float]:
    (low, high), (least, most) = _ends(joint, ends), map(degrees, RANGES[joint])
    if low > most + 1e-6 or high < least - 1e-6:
        raise BadValueError(
            f"{joint} from {low:g}° to {high:g}° lies outside anatomy's {least:.0f}° to {most:.0f}°"
        )
    return radians(low), radians(high)
