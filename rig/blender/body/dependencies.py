"""What a bone's pose depends on: parents, constraints, drivers and their switches."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Any

import bpy

from ..animation.clips import playing_curves
from ..animation.fcurves import read_keys
from ..animation.ownership import bone_in
from ..character.lookup import CONSTRAINT

State = dict[str, float]
"""Values of switches, by their data paths on the armature object."""

_CHANNELS = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle")
_MUTES = ("mute", "enabled")
_SWITCHED = ("influence", "weight", *_MUTES)


def constraints_of(bone: bpy.types.PoseBone) -> list[Any]:
    """Return a bone's own constraints, whether they are on or off."""
    return [each for each in bone.constraints if not each.name.startswith(CONSTRAINT)]


def aims_of(constraint: Any) -> Iterator[tuple[Any, str]]:
    """Yield the objects that a constraint reads, each with the name of a bone or an empty one."""
    for aim in getattr(constraint, "targets", [constraint]):
        if getattr(aim, "target", None):
            yield aim.target, getattr(aim, "subtarget", "")
    if getattr(constraint, "pole_target", None):
        yield constraint.pole_target, constraint.pole_subtarget


def ik_chain(bone: bpy.types.PoseBone, constraint: Any) -> list[bpy.types.PoseBone]:
    """Return the bones that an IK constraint turns, from its tip up."""
    line = [bone, *bone.parent_recursive][not constraint.use_tail :]
    return line[: constraint.chain_count or None]


class Dependencies:
    """The graph of one armature. It is good while its constraints and drivers stay as they are."""

    def __init__(self, rig: bpy.types.Object) -> None:
        self.rig, self._bones = rig, dict(rig.pose.bones.items())
        self._sources: dict[str, tuple[set[str], set[str]]] = {}

    @cached_property
    def _drivers(self) -> dict[str, list[Any]]:
        found = defaultdict(list)
        for curve in self.rig.animation_data.drivers if self.rig.animation_data else ():
            if not curve.mute:
                found[bone_in(curve.data_path)].append(curve)
        return found

    def _read_by(self, curve: Any) -> list[Any]:
        return [target for each in curve.driver.variables for target in each.targets if target.id]

    def sources(self, name: str) -> tuple[set[str], set[str]]:
        """Return the bones whose poses one follows, and those that only work its switches."""
        if name not in self._sources:
            bone, drivers = self._bones[name], self._drivers[name]
            followed, sliders = {bone.parent.name} if bone.parent else set(), set[str]()
            may_wake = (
                any(each.data_path.endswith(_MUTES) for each in drivers) or name in self._keyed
            )
            for constraint in (each for each in constraints_of(bone) if may_wake or not each.mute):
                followed |= {n for obj, n in self._behind(aims_of(constraint)) if obj == self.rig}
            for curve in drivers:
                read = (t for t in self._read_by(curve) if t.id == self.rig and not _is_property(t))
                names = {target.bone_target or bone_in(target.data_path) for target in read}
                (sliders if curve.data_path.endswith(_SWITCHED) else followed).update(names)
            known = self._bones.keys()
            self._sources[name] = (known & followed) - {name}, (known & sliders) - {name}
        return self._sources[name]

    @cached_property
    def _keyed(self) -> set[str]:
        """The bones whose constraints are keyed on and off."""
        paths = (each.data_path for each in playing_curves(self.rig))
        return {bone_in(path) for path in paths if path.endswith(_MUTES)}

    def sliders(self, names: Collection[str]) -> set[str]:
        """Return the bones that serve some others as switches, and in no other way."""
        return {each for name in names for each in self.sources(name)[1]} - set(names)

    def _behind(self, aims: Iterable[tuple[Any, str]]) -> list[tuple[Any, str]]:
        """Return some aims and all that those follow, as a spline follows its hooks."""
        found = list(aims)
        for obj, _ in found:
            if obj != self.rig and obj.type != "ARMATURE":
                own = [
                    (obj.parent, obj.parent_bone),
                    *(a for c in obj.constraints for a in aims_of(c)),
                ]
                own += [(m.object, m.subtarget) for m in obj.modifiers if m.type == "HOOK"]
                found += [aim for aim in own if aim[0] and aim not in found]
        return found

    def riders(self, names: Collection[str]) -> list[bpy.types.Object]:
        """Return the objects that some bones follow and that follow the armature in their turn."""
        own = (c for name in names for c in constraints_of(self._bones[name]))
        aims = self._behind({aim for each in own for aim in aims_of(each) if aim[0] != self.rig})
        others = dict.fromkeys(obj for obj, _ in aims if obj != self.rig)
        return [o for o in others if any(obj == self.rig for obj, _ in self._behind([(o, "")]))]

    def upstream(self, names: Iterable[str]) -> list[str]:
        """Return some bones and all that they depend on, the nearest first."""
        found = list(dict.fromkeys(names))
        seen = set(found)
        for name in found:
            new = sorted(self.sources(name)[0] - seen)
            seen.update(new)
            found += new
        return found

    def is_driven(self, name: str) -> bool:
        """Whether drivers set a bone's location or its rotation."""
        return any(each.data_path.endswith(_CHANNELS) for each in self._drivers[name])

    def driven_channels(self, name: str) -> set[str]:
        """Return those of a bone's properties that drivers set."""
        return {each.data_path.rpartition(".")[2] for each in self._drivers[name]}

    def wiring(self, names: Collection[str]) -> tuple[Any, ...]:
        """Return all that decides which controls move some bones, but for the switches' values."""
        found = []
        for name in names:
            bone, driven = self._bones[name], {each.data_path for each in self._drivers[name]}
            own = [
                (
                    each.name,
                    each.type,
                    getattr(each, "chain_count", 0),
                    *((target.session_uid, part) for target, part in aims_of(each)),
                    *(
                        _level(getattr(each, field))
                        for field in ("influence", "mute")
                        if driven.isdisjoint(
                            map(each.path_from_id, _MUTES if field == "mute" else [field])
                        )
                    ),
                )
                for each in constraints_of(bone)
            ]
            data, locks = bone.bone, (all(bone.lock_location), all(bone.lock_rotation))
            looks = bool(bone.custom_shape), data.use_connect, data.use_inherit_rotation
            found.append((name, *sorted(self.sources(name)[0]), *own, *locks, *looks, len(driven)))
        return tuple(found)

    def switches(self, names: Collection[str]) -> dict[tuple[Any, str], float]:
        """Return what turns some bones' constraints on and off, by owner and path.

        Those are properties, and the influences that sliders set.
        """
        read, sliders = [], self.sliders(names)
        for name in names:
            for curve in (
                each for each in self._drivers[name] if each.data_path.endswith(_SWITCHED)
            ):
                read += [(t.id, t.data_path) for t in self._read_by(curve) if _is_property(t)]
                read += [(self.rig, curve.data_path)] * bool(sliders & self.sources(name)[1])
        return {each: float(each[0].path_resolve(each[1])) for each in read if _exists(*each)}

    def states(self, names: Collection[str], switches: Collection[tuple[Any, str]]) -> list[State]:
        """Return the lowest and the highest values of the animated switches, if there are any."""
        paths, sliders = (
            {path for owner, path in switches if owner == self.rig},
            self.sliders(names),
        )
        values: dict[str, list[float]] = defaultdict(list)
        for curve in playing_curves(self.rig):
            path = curve.data_path
            if path.endswith(_CHANNELS) and sliders and bone_in(path) in sliders:
                values[f"{path}[{curve.array_index}]"] += read_keys(curve)[:, 1].tolist()
            elif path in paths or (path.endswith(_SWITCHED) and bone_in(path) in names):
                values[path] += read_keys(curve)[:, 1].tolist()
        ranges = {p: v for p, v in values.items() if v and min(v) < max(v) and _exists(self.rig, p)}
        return [{p: end(each) for p, each in ranges.items()} for end in (min, max) if ranges]


def set_switch(rig: bpy.types.Object, path: str, value: float) -> None:
    """Set one of the values of a ``State``."""
    number = type(rig.path_resolve(path))(value)
    if path.endswith('"]'):
        owner, _, key = path[:-2].rpartition('["')
        (rig.path_resolve(owner) if owner else rig)[bpy.utils.unescape_identifier(key)] = number
    elif path.endswith("]"):
        owner, _, index = path[:-1].rpartition("[")
        rig.path_resolve(owner)[int(index)] = number
    else:
        owner, _, field = path.rpartition(".")
        setattr(rig.path_resolve(owner) if owner else rig, field, number)


def _is_property(target: Any) -> bool:
    """Whether a driver's target is a setting, and no part of a pose."""
    words = (*_CHANNELS, "scale[", "matrix")
    path = "" if target.bone_target else target.data_path
    return bool(path) and (path.endswith('"]') or not any(word in path for word in words))


def _exists(owner: Any, path: str) -> bool:
    try:
        return isinstance(owner.path_resolve(path), int | float)
    except ValueError:
        return False


def _level(value: float) -> float:
    """Return a switch's position: a whole number, or a half for all that lies between two."""
    return float(value) if abs(value - round(value)) < 1e-6 else value // 1 + 0.5


def levels(values: Iterable[float]) -> tuple[float, ...]:
    """Return the positions of some switches, which a slight change of a blend does not alter."""
    return tuple(map(_level, values))
