"""Writing a stage as FBX. Blender's exporter writes it at rest, and the takes are added here.

That exporter cuts a take at its last whole step, and makes one of each object's action. The
file is read and written with the exporter's own modules, in which an element is its name, its
values, a letter for the type of each, and its children.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Euler, Matrix

from ...kinematics.transforms import Array
from ...motion.node_curves import Curve, Node, euler_angles, node_curves
from .stage import Stage

_TICKS = 46_186_158_000
"""In a second."""
_LINEAR = 1 << 2 | 1 << 8
_PROPERTIES = {
    "translation": (b"T", b"Lcl Translation", 1.0),
    "rotation": (b"R", b"Lcl Rotation", 180 / np.pi),
    "scale": (b"S", b"Lcl Scaling", 1.0),
}
_ADDERS = {
    "Z": "int8",
    "Y": "int16",
    "I": "int32",
    "L": "int64",
    "F": "float32",
    "D": "float64",
    "B": "bool",
    "C": "char",
    "R": "bytes",
    "S": "string",
    "b": "bool_array",
    "c": "byte_array",
    "i": "int32_array",
    "l": "int64_array",
    "f": "float32_array",
    "d": "float64_array",
}


class _Element(NamedTuple):
    id: bytes
    props: list[Any]
    props_type: bytes
    elems: list[Any]


def write_fbx(stage: Stage, path: Path, error: float) -> float:
    """Write one file, with its textures inside. Return the metres that shear costs."""
    operators: Any = bpy.ops
    operators.export_scene.fbx(
        filepath=str(path),
        add_leaf_bones=False,
        bake_anim=False,
        use_mesh_modifiers=False,
        apply_scale_options="FBX_SCALE_ALL",
        mesh_smooth_type="FACE",
        path_mode="COPY",
        embed_textures=True,
    )
    from io_scene_fbx import encode_bin, parse_fbx

    root, version = parse_fbx.parse(str(path))
    document = _Document(root)
    curves, shear = node_curves(
        document.nodes, stage.rests, stage.clips, error=error, turns=euler_angles
    )
    for clip, own in zip(stage.clips, curves, strict=True):
        document.add_take(clip.name, clip.times, own)
    document.count_objects()

    def encoded(element: Any) -> Any:
        made = encode_bin.FBXElem(element.id)
        for value, kind in zip(element.props, element.props_type.decode(), strict=True):
            named = stage.named(value.decode(errors="replace")).encode() if kind == "S" else value
            getattr(made, f"add_{_ADDERS[kind]}")(named)
        made.elems.extend(map(encoded, element.elems))
        return made

    encode_bin.write(str(path), encoded(root), version)
    return shear


def _child(element: Any, name: bytes) -> Any:
    return next(each for each in element.elems if each.id == name)


def _leaf(name: bytes, types: str, *values: Any) -> _Element:
    return _Element(name, [*values], types.encode(), [])


def _ticks(seconds: Array) -> Any:
    return np.rint(seconds * _TICKS).astype(np.int64)


class _Document:
    """A parsed file, to which takes are added."""

    def __init__(self, root: Any) -> None:
        self._root, self._objects = root, _child(root, b"Objects").elems
        self._links = _child(root, b"Connections").elems
        self._by_id = {each.props[0]: each for each in self._objects}
        self._new_ids = (each for each in count(1_000_000) if each not in self._by_id)
        self._children = defaultdict[int, list[int]](list)
        for link in (each for each in self._links if each.props[0] == b"OO"):
            self._children[link.props[2]].append(link.props[1])
        self._models = [(each, -1) for each in self._below(0, b"Model")]
        self.nodes = []
        for place, (model, parent) in enumerate(self._models):
            name = self._by_id[model].props[1].partition(b"\0")[0].decode()
            shapes = (_child(self._by_id[each], b"DeformPercent") for each in self._shapes(model))
            weights = np.array([each.props[0] / 100 for each in shapes])
            self.nodes.append(Node(name, parent, self._local(model), weights))
            self._models += [(each, place) for each in self._below(model, b"Model")]

    def _below(self, parent: int, kind: bytes) -> list[int]:
        return [each for each in self._children[parent] if self._by_id[each].id == kind]

    def _shapes(self, model: int) -> Iterator[int]:
        for geometry in self._below(model, b"Geometry"):
            for deformer in self._below(geometry, b"Deformer"):
                if self._by_id[deformer].props[2] == b"BlendShape":
                    yield from self._below(deformer, b"Deformer")

    def _local(self, model: int) -> Array:
        listed = _child(self._by_id[model], b"Properties70").elems
        values = {each.props[0]: each.props[4:] for each in listed}
        turn = Euler(np.radians(values.get(b"Lcl Rotation", (0, 0, 0))).tolist())
        place, scale = values.get(b"Lcl Translation"), values.get(b"Lcl Scaling")
        return np.array(Matrix.LocRotScale(place, turn, scale))

    def _add(self, kind: bytes, name: bytes, fields: list[_Element], *owner: Any) -> int:
        """Add an object, connected to an owner or to a property of that."""
        number = next(self._new_ids)
        self._objects.append(_Element(kind, [number, name, b""], b"LSS", fields))
        if owner:
            self._link(number, *owner)
        return number

    def _link(self, child: int, owner: int, *field: bytes) -> None:
        kind = b"OP" if field else b"OO"
        self._links.append(_leaf(b"C", "SLL" + "S" * len(field), kind, child, owner, *field))

    def add_take(self, name: str, times: Array, curves: list[Curve]) -> None:
        """Add a clip."""
        label, (start, stop) = name.encode(), _ticks(times[[0, -1]]).tolist()
        ends = [
            _leaf(b"P", "SSSSL", clock + end, b"KTime", b"Time", b"", tick)
            for clock in (b"Local", b"Reference")
            for end, tick in ((b"Start", start), (b"Stop", stop))
        ]
        fields = [_Element(b"Properties70", [], b"", ends)]
        stack = self._add(b"AnimationStack", label + b"\0\1AnimStack", fields)
        layer = self._add(b"AnimationLayer", label + b"\0\1AnimLayer", [], stack)
        for curve in curves:
            model, ticks = self._models[curve.node][0], _ticks(curve.times)
            if curve.path == "weights":
                field = b"DeformPercent"
                for shape, values in zip(self._shapes(model), curve.values.T, strict=True):
                    self._add_curves(layer, field, (shape, field), ticks, {field: 100 * values})
                continue
            letter, field, factor = _PROPERTIES[curve.path]
            axes = dict(zip((b"X", b"Y", b"Z"), factor * curve.values.T, strict=True))
            self._add_curves(layer, letter, (model, field), ticks, axes)
        take = [_leaf(b"FileName", "S", label + b".tak")]
        take += [_leaf(clock, "LL", start, stop) for clock in (b"LocalTime", b"ReferenceTime")]
        _child(self._root, b"Takes").elems.append(_Element(b"Take", [label], b"S", take))

    def _add_curves(
        self, layer: int, name: bytes, target: tuple[int, bytes], ticks: Any, axes: dict[bytes, Any]
    ) -> None:
        firsts = [
            _leaf(b"P", "SSSSD", b"d|" + axis, b"Number", b"", b"A", float(values[0]))
            for axis, values in axes.items()
        ]
        fields = [_Element(b"Properties70", [], b"", firsts)]
        node = self._add(b"AnimationCurveNode", name + b"\0\1AnimCurveNode", fields, layer)
        self._link(node, *target)
        for axis, values in axes.items():
            keys = [
                _leaf(b"Default", "D", float(values[0])),
                _leaf(b"KeyVer", "I", 4008),
                _leaf(b"KeyTime", "l", ticks),
                _leaf(b"KeyValueFloat", "f", np.ascontiguousarray(values, dtype=np.float32)),
                _leaf(b"KeyAttrFlags", "i", [_LINEAR]),
                _leaf(b"KeyAttrDataFloat", "f", [0.0] * 4),
                _leaf(b"KeyAttrRefCount", "i", [len(ticks)]),
            ]
            self._add(b"AnimationCurve", b"\0\1AnimCurve", keys, node, b"d|" + axis)

    def count_objects(self) -> None:
        """Declare the objects that were added."""
        definitions = _child(self._root, b"Definitions")
        added = Counter(each.id for each in self._objects if each.props[0] not in self._by_id)
        _child(definitions, b"Count").props[0] += added.total()
        for kind, number in added.items():
            counted = [_leaf(b"Count", "I", number)]
            definitions.elems.append(_Element(b"ObjectType", [kind], b"S", counted))
