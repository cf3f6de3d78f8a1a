"""A body's strategies of reaching: the shipped ones and its own, in its order."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import bpy

from ...presets import strategy_file
from ...presets.documents import as_path
from ...rig.anatomy.body.reach_strategy import Strategy
from ...rig.blender import stored
from ...rig.blender.reach import display as reach_display
from ...rig.blender.reach import store as reach_store
from ...rig.errors import BadValueError, brief, unknown
from ..library.postures import FilePath

_YIELDING = ("STOOP", "SQUAT")
"""Users were free to take these names before they were shipped, so their own take their place."""


def strategies_of(rig: bpy.types.Object) -> list[Strategy]:
    """Return all of a body's strategies, in the order in which they are tried."""
    text = reach_store.stored_strategies(rig)
    if text is None:
        return list(strategy_file.shipped_strategies())
    holders = " and ".join(f"'{each.name}'" for each in (rig, reach_store.store_of(rig)) if each)
    advice = f"Delete the custom property natural_hand_reach of {holders} to start again."
    with stored.reading(f"The list of strategies of '{rig.name}'", advice):
        return list(_parse(text))


@lru_cache(maxsize=16)
def _parse(text: str) -> tuple[Strategy, ...]:
    data = stored.loads(text, "The stored strategies", reach_store.FORMAT)
    own = [strategy_file.strategy_from_data(each) for each in data["own"]]
    taken = {each.name.casefold() for each in own}
    shipped = (s for s in strategy_file.shipped_strategies() if s.name.casefold() not in taken)
    known = {each.name: each for each in (*shipped, *own)}
    listed = [name for name in data["order"] if name in known]
    ordered = [replace(known.pop(name), enabled=bool(data["order"][name])) for name in listed]
    return (*ordered, *known.values())


def strategy_named(rig: bpy.types.Object, name: object) -> Strategy:
    """Return one of a body's strategies, whether it is on or off."""
    known = strategies_of(rig)
    for each in known:
        if isinstance(name, str) and each.name.casefold() == name.casefold():
            return each
    raise unknown("strategy", name, (each.name for each in known))


def is_shipped(strategy: Strategy) -> bool:
    """Whether a strategy comes with the add-on, and is not the user's own of the same name."""
    shipped = strategy_file.shipped_strategies()
    return any(replace(strategy, enabled=each.enabled) == each for each in shipped)


def store(rig: bpy.types.Object, strategies: list[Strategy]) -> None:
    """Keep a whole list of strategies as a body's."""
    own = [strategy_file.strategy_to_data(each) for each in strategies if not is_shipped(each)]
    order = {each.name: each.enabled for each in strategies}
    reach_store.write_strategies(rig, {"order": order, "own": own})


def choose(rig: bpy.types.Object, names: Iterable[str]) -> None:
    """Try these in this order, and switch off the rest."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise BadValueError(f"strategies must be a list of names, not {brief(names)}")
    chosen = {each.name: each for each in (strategy_named(rig, name) for name in names)}
    others = [replace(s, enabled=False) for s in strategies_of(rig) if s.name not in chosen]
    store(rig, [*(replace(each, enabled=True) for each in chosen.values()), *others])


def add(rig: bpy.types.Object, source: FilePath | Mapping[str, Any], *, overwrite: bool) -> str:
    """Add the strategy of a file or of its fields, and return its name."""
    if isinstance(source, Mapping):
        new = strategy_file.strategy_from_data({k: v for k, v in source.items() if k != "format"})
    else:
        new = strategy_file.read_strategy(as_path(source))
    known = strategies_of(rig)
    yielding = [each for each in known if each.name in _YIELDING and is_shipped(each)]
    displaced = [each for each in yielding if each.name.casefold() == new.name.casefold()]
    known = [each for each in known if each not in displaced]
    for place, each in enumerate(known):
        if new.name.casefold() in (each.name.casefold(), each.label.casefold()):
            if is_shipped(each):
                raise BadValueError(f"{each.label} is shipped, so yours needs another name")
            if not overwrite:
                raise BadValueError(f"{each.label} exists. Confirm, or give overwrite=True.")
            known[place] = replace(new, name=each.name)
            store(rig, known)
            return each.name
    place = next((n for n, each in enumerate(known) if each.priority > new.priority), len(known))
    store(rig, [*known[:place], new, *known[place:]])
    for each in displaced:
        _remove_trees(rig, each)
    return new.name


def remove(rig: bpy.types.Object, name: str) -> None:
    """Remove one of the user's strategies, with its trees."""
    gone = strategy_named(rig, name)
    if is_shipped(gone):
        raise BadValueError(f"{gone.label} is shipped. It can only be switched off.")
    store(rig, [each for each in strategies_of(rig) if each.name != gone.name])
    _remove_trees(rig, gone)


def _remove_trees(rig: bpy.types.Object, gone: Strategy) -> None:
    trees = reach_store.stored_trees(rig, skip_damaged=True)
    slots = [each.slot for each in trees if each.strategy == gone.name]
    reach_store.remove_trees(rig, slots)
    reach_display.remove_displays(rig, lambda text: text.partition(":")[2] in slots)
