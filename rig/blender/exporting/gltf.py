"""Writing a stage as glTF. Blender's exporter writes it at rest, and the clips are added here.

That exporter keys whole frames only, and makes a clip of each object's action.
"""

import json
import struct
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

import bpy
import numpy as np

from ...kinematics.channels import compose
from ...kinematics.transforms import Array
from ...motion.node_curves import Curve, Node, node_curves
from .stage import Stage

_FLOAT, _TYPES = 5126, {1: "SCALAR", 3: "VEC3", 4: "VEC4"}


def write_gltf(stage: Stage, path: Path, error: float) -> float:
    """Write a .glb, or a .gltf with its .bin. Return the metres that shear costs."""
    document, buffer = _at_rest(path.with_suffix(".glb"))
    nodes, numbers = _nodes(document)
    curves, shear = node_curves(
        nodes, stage.rests, stage.clips, error=error, turns=lambda q: q[:, [1, 2, 3, 0]]
    )
    accessors = _Accessors(document, buffer)
    document["animations"] = [
        _animation(clip.name, own, numbers, accessors)
        | ({"extras": {"events": [asdict(each) for each in clip.events]}} if clip.events else {})
        for clip, own in zip(stage.clips, curves, strict=True)
    ]
    for kind in ("scenes", "nodes", "meshes", "skins", "materials"):
        for each in (each for each in document.get(kind, ()) if "name" in each):
            each["name"] = stage.named(each["name"])
    document["buffers"] = [{"byteLength": len(buffer)}]
    if path.suffix.lower() == ".gltf":
        document["buffers"][0]["uri"] = quote(path.with_suffix(".bin").name)
        path.with_suffix(".bin").write_bytes(buffer)
        path.write_text(json.dumps(document), encoding="utf-8")
        return shear
    text = json.dumps(document, separators=(",", ":")).encode()
    chunks = {b"JSON": text + b" " * (-len(text) % 4), b"BIN\0": bytes(buffer)}
    body = b"".join(struct.pack("<I4s", len(data), kind) + data for kind, data in chunks.items())
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)
    return shear


def _at_rest(path: Path) -> tuple[dict[str, Any], bytearray]:
    """Return the stage's document and its buffer, whose length is a multiple of four."""
    operators: Any = bpy.ops
    operators.export_scene.gltf(
        filepath=str(path), export_format="GLB", use_active_scene=True, export_animations=False
    )
    data = path.read_bytes()
    path.unlink()
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    return json.loads(data[20:end]), bytearray(data[end + 8 :])


def _nodes(document: dict[str, Any]) -> tuple[list[Node], list[int]]:
    """Return the nodes, parents first, and the number that each has in the document."""
    waiting = [(number, -1) for number in document["scenes"][0]["nodes"]]
    nodes = []
    for place, (number, parent) in enumerate(waiting):
        node = document["nodes"][number]
        x, y, z, w = node.get("rotation", (0, 0, 0, 1))
        channels = [*node.get("translation", (0, 0, 0)), w, x, y, z, *node.get("scale", (1, 1, 1))]
        mesh = document["meshes"][node["mesh"]] if "mesh" in node else {}
        local = compose(np.array([channels], dtype=float))[0]
        nodes.append(Node(node.get("name", ""), parent, local, np.array(mesh.get("weights", ()))))
        waiting += [(child, place) for child in node.get("children", ())]
    return nodes, [number for number, _ in waiting]


class _Accessors:
    """Adds arrays to a document, in one buffer view. Equal arrays are stored once."""

    def __init__(self, document: dict[str, Any], buffer: bytearray) -> None:
        self._listed, self._buffer = document.setdefault("accessors", []), buffer
        self._view = {"buffer": 0, "byteOffset": len(buffer), "byteLength": 0}
        self._number = len(document.setdefault("bufferViews", []))
        self._known: dict[tuple[bytes, int, bool], int] = {}
        document["bufferViews"].append(self._view)

    def add(self, values: Array, *, is_time: bool = False) -> int:
        """Return the accessor of a (count, width) array."""
        floats = values.astype("<f4")
        key = floats.tobytes(), floats.shape[1], is_time
        if key not in self._known:
            self._known[key] = len(self._listed)
            bounds = {"min": [float(floats.min())], "max": [float(floats.max())]} if is_time else {}
            place = {"bufferView": self._number, "byteOffset": self._view["byteLength"]}
            shape = {"componentType": _FLOAT, "count": len(floats), "type": _TYPES[key[1]]}
            self._listed.append(place | shape | bounds)
            self._buffer += key[0]
            self._view["byteLength"] += len(key[0])
        return self._known[key]


def _animation(
    name: str, curves: list[Curve], numbers: list[int], accessors: _Accessors
) -> dict[str, Any]:
    samplers = [
        {
            "input": accessors.add(each.times[:, None], is_time=True),
            "output": accessors.add(
                each.values.reshape(-1, 1) if each.path == "weights" else each.values
            ),
        }
        for each in curves
    ]
    channels = [
        {"sampler": number, "target": {"node": numbers[each.node], "path": each.path}}
        for number, each in enumerate(curves)
    ]
    return {"name": name, "samplers": samplers, "channels": channels}
