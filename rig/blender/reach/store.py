"""What a file stores of a body's reach: its own strategies and its trees, on an empty."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import bpy
import numpy as np

from ...anatomy.body.collision_capsules import checked_part
from ...anatomy.body.pose import COLUMNS
from ...anatomy.hand.model import Side
from ...errors import FormatError, RigError, finite, positive
from ...kinematics.transforms import Array
from ...solvers.reach.tree_format import pack, unpack
from ...solvers.reach.volume import ReachTree
from ..body.record import child_holding, new_holder
from ..scene import is_linked
from ..stored import dumps, loads, reading

FORMAT = 1
_FURNISHED_FORMAT = 2
"""Of a tree among furniture, which a release that reads format 1 would take for a plain one."""
FURNITURE = "furniture"
"""The trait that only such a tree has."""
_STRATEGIES, _TREES = "natural_hand_reach", "natural_hand_trees"
_SAME = 1.5e-3


@dataclass(frozen=True, eq=False)
class StoredTree:
    """What is known of a tree without unpacking it. Lengths are in body space."""

    slot: str
    strategy: str
    part: str
    side: Side
    cell: float
    seat: float | None
    volume: float
    traits: Mapping[str, Array]
    shapes: list[list[int]]
    obstacles: tuple[str, ...] | None
    """Among furniture: the objects that were named, or None for all that are visible."""

    @property
    def is_furnished(self) -> bool:
        """Whether it was built among furniture."""
        return FURNITURE in self.traits

    def changed(self, traits: Mapping[str, Array]) -> str | None:
        """Return the first of some traits that is not as when the tree was built."""
        for name, now in traits.items():
            then = self.traits.get(name, now[:0])
            if then.shape != now.shape or not np.allclose(then, now, rtol=0, atol=_SAME):
                return name
        return FURNITURE if self.is_furnished and FURNITURE not in traits else None


def store_of(rig: bpy.types.Object) -> bpy.types.Object | None:
    """Return the empty that stores a body's reach."""
    return child_holding(rig, _STRATEGIES)


def writable_store(rig: bpy.types.Object) -> bpy.types.Object:
    """Return that empty, which is made if need be."""
    check_storable(rig)
    store = store_of(rig)
    if store is None:
        store = new_holder(rig, "Reach")
        store[_STRATEGIES] = rig.get(_STRATEGIES) or dumps(FORMAT, {"order": {}, "own": []})
    return store


def check_storable(rig: bpy.types.Object) -> None:
    """Refuse a body whose reach is stored in another file."""
    store = store_of(rig)
    if store and is_linked(store):
        raise RigError(f"'{store.name}' comes from a library. Change the reach in that file.")


def stored_strategies(rig: bpy.types.Object) -> str | None:
    """Return the JSON of a body's order of strategies and its own ones."""
    text = (store_of(rig) or rig).get(_STRATEGIES)
    return None if text is None else str(text)


def write_strategies(rig: bpy.types.Object, data: Mapping[str, Any]) -> None:
    """Store that JSON. The armature has a copy for its duplicates, which lack the hidden empty."""
    writable_store(rig)[_STRATEGIES] = text = dumps(FORMAT, data)
    if not is_linked(rig):
        rig[_STRATEGIES] = text


def remove_store(rig: bpy.types.Object) -> None:
    """Forget a body's strategies and its trees."""
    if store := store_of(rig):
        bpy.data.objects.remove(store)
    if not rig.library:
        rig.pop(_STRATEGIES, None)


def stored_trees(rig: bpy.types.Object, *, skip_damaged: bool = False) -> list[StoredTree]:
    """Return what is known of each of a body's trees."""
    found = []
    for slot, entry in _slots(rig).items():
        try:
            with _checking_tree(rig):
                found.append(_about(slot, entry["about"]))
        except FormatError:
            if not skip_damaged:
                raise
    return found


def read_tree(rig: bpy.types.Object, stored: StoredTree) -> ReachTree:
    """Return a stored tree."""
    with _checking_tree(rig):
        data = _slots(rig)[stored.slot]["data"]
        if not isinstance(data, bytes):
            raise TypeError("its data are no bytes")
        return _unpacked(stored, data)


def write_tree(rig: bpy.types.Object, slot: str, tree: ReachTree, about: Mapping[str, Any]) -> None:
    """Store a tree with the fields of a ``StoredTree``, in place of the one in its slot."""
    store, (shapes, data) = writable_store(rig), pack(tree)
    traits = {name: each.round(5).tolist() for name, each in about["traits"].items()}
    fields = {**about, "traits": traits, "shapes": shapes}
    if not _slots(rig):
        store[_TREES] = {}
    store[_TREES].pop(slot, None)  # Blender cuts new bytes to the length of those that were there.
    number = _FURNISHED_FORMAT if FURNITURE in traits else FORMAT
    store[_TREES][slot] = {"about": dumps(number, fields), "data": data}


def remove_trees(rig: bpy.types.Object, slots: list[str] | None = None) -> None:
    """Remove some of a body's trees, or all."""
    check_storable(rig)
    store = store_of(rig)
    for slot in slots or ():
        del _slots(rig)[slot]
    if store and slots is None and store.get(_TREES) is not None:
        del store[_TREES]


def _slots(rig: bpy.types.Object) -> Any:
    store = store_of(rig)
    slots = store.get(_TREES) if store else None
    return slots if hasattr(slots, "items") else {}


def _checking_tree(rig: bpy.types.Object) -> Any:
    return reading(f"A reach tree of '{rig.name}'", "Build the volumes again, or clear them.")


@lru_cache(maxsize=64)
def _about(slot: str, text: str) -> StoredTree:
    data = loads(text, "A stored reach tree", _FURNISHED_FORMAT)
    names = data.get("obstacles")
    return StoredTree(
        slot,
        str(data["strategy"]),
        *checked_part(data["part"], data["side"]),
        positive("cell", data["cell"]),
        None if data["seat"] is None else positive("seat", data["seat"]),
        finite("volume", data["volume"]),
        {name: np.array(each, dtype=float) for name, each in data["traits"].items()},
        data["shapes"],
        None if names is None else tuple(map(str, names)),
    )


@lru_cache(maxsize=12)
def _unpacked(stored: StoredTree, data: bytes) -> ReachTree:
    return unpack(stored.shapes, data, 3 + len(COLUMNS))
