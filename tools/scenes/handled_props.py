"""Props that have handles, built of loose parts that overlap, and the shared real ones.

A ``Truth`` says how one is held rightly, in its own space and in metres.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import bpy
import numpy as np

from scenes.characters import FOLDER
from scenes.props import add_mesh, tube_of, turned

REAL = FOLDER.parent / "props"


@dataclass(frozen=True)
class Truth:
    """A handle from its little finger's end to its thumb's, and the way of the knuckles if any."""

    handle: np.ndarray
    facing: tuple | None = None
    trigger: np.ndarray | None = None


def bar(*stops: tuple, sides: int = 12) -> tuple:
    """Return a tube in the XZ plane through stops of x, z, its width there and its depth."""
    path, sizes = np.array(stops, dtype=float)[:, :2], np.array(stops, dtype=float)[:, 2:]
    along = np.gradient(path, axis=0)
    out = along[:, ::-1] * (1, -1) / np.linalg.norm(along, axis=1, keepdims=True)
    turns = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    ring = np.column_stack([np.cos(turns), np.sin(turns)]) / np.cos(np.pi / sides) / 2
    rings = [
        [(x + a * width * way[0], b * depth, z + a * width * way[1]) for a, b in ring]
        for (x, z), (width, depth), way in zip(path, sizes, out, strict=True)
    ]
    return tube_of(np.array(rings))


box = partial(bar, sides=4)


def _ring(x: float, z: float, half: tuple, size: tuple) -> tuple:
    turns = np.linspace(0, 2 * np.pi, 21)
    return box(*((x + half[0] * np.cos(a), z + half[1] * np.sin(a), *size) for a in turns))


def _joined(name: str, *parts: tuple) -> bpy.types.Object:
    starts = np.cumsum([0, *(len(points) for points, _ in parts)])
    faces = [
        [int(start + n) for n in face]
        for (_, own), start in zip(parts, starts, strict=False)
        for face in own
    ]
    return add_mesh(name, np.vstack([points for points, _ in parts]), faces)


def _truth(start: tuple, end: tuple, facing: tuple | None = None, trigger: tuple = ()) -> Truth:
    points = np.array([(x, 0, z) for x, z in (start, end, *filter(None, [trigger]))]) / 1000
    return Truth(points[:2], facing, points[2] if trigger else None)


def sword(width: float = 45, depth: float = 7) -> tuple:
    """A sword with a pommel and a cross. A toy's blade is thick."""
    blade = bar((0, 115, width, depth), (0, 600, width, depth), (0, 680, 2, 2), sides=6)
    cross, pommel = (
        box((-80, 112, 18, 26), (80, 112, 18, 26)),
        bar((0, -34, 40, 24), (0, 0, 40, 24)),
    )
    hilt = bar((0, -5, 29, 23), (0, 110, 29, 23))
    return _joined("Sword", blade, cross, hilt, pommel), _truth((0, 0), (0, 103))


def knife() -> tuple:
    """A cook's knife, with a flat handle."""
    blade = box((12, 108, 44, 2), (10, 230, 40, 2), (-8, 300, 3, 1))
    handle = box((0, 0, 22, 9), (0, 112, 20, 9))
    return _joined("Knife", blade, handle), _truth((0, 0), (0, 108), (1, 0, 0))


def axe(length: float = 420) -> tuple:
    """An axe with a short poll."""
    top = length - 35
    head = box((-38, top, 44, 30), (15, top, 46, 30), (115, top - 8, 115, 3))
    haft = bar((0, 0, 33, 25), (0, length, 33, 25))
    return _joined("Axe", head, haft), _truth((0, 0), (0, 0.45 * length), (1, 0, 0))


def hammer() -> tuple:
    """A hammer, whose peen is longer than its face."""
    head = box((45, 300, 34, 34), (-15, 300, 34, 34), (-72, 300, 6, 30))
    return _joined("Hammer", head, bar((0, 0, 30, 23), (0, 315, 26, 20))), _truth(
        (0, 0), (0, 150), (1, 0, 0)
    )


def pan() -> tuple:
    """A frying pan, which opens upwards."""
    bowl = turned([(95, 0), (120, 45), (116, 45), (93, 4)], 32)
    handle = bar((115, 36, 16, 28), (300, 62, 18, 30))
    return _joined("Pan", bowl, handle), _truth((300, 62), (130, 38), (0, 0, -1))


def pistol(guard: bool = True) -> tuple:
    """A pistol that points along X."""
    parts = [box((-25, 0, 34, 26), (170, 0, 34, 26)), bar((8, -8, 48, 30), (-18, -112, 50, 32))]
    parts += [box((50, -15, 6, 6), (50, -30, 6, 6), (56, -40, 5, 6))]
    parts += [_ring(58, -29, (28, 17), (4, 9))] if guard else []
    return _joined("Pistol", *parts), _truth((-18, -112), (3, -28), (1, 0, 0), (54, -29))


def rifle() -> tuple:
    """A rifle that points along X, with a stock, a pistol grip and a magazine."""
    parts = [box((-40, 0, 56, 34), (200, 0, 56, 34)), bar((200, 2, 46, 42), (430, 2, 44, 40))]
    parts += [bar((430, 8, 18, 18), (620, 8, 18, 18)), box((-40, 4, 40, 30), (-290, -22, 105, 36))]
    parts += [
        bar((8, -20, 44, 30), (-26, -128, 46, 32)),
        box((135, -20, 62, 24), (165, -170, 62, 24)),
    ]
    parts += [box((50, -26, 6, 6), (54, -50, 6, 6)), _ring(60, -40, (30, 18), (4, 10))]
    return _joined("Rifle", *parts), _truth((-26, -128), (2, -40), (1, 0, 0), (55, -40))


def teacup() -> tuple:
    """A cup whose handle takes one finger."""
    bowl = turned([(22, 0), (38, 25), (43, 58), (40, 58), (35, 26), (20, 4)], 32)
    return _joined("Cup", bowl, _ring(53, 35, (15, 16), (4, 8))), _truth(
        (68, 24), (68, 46), (-1, 0, 0)
    )


HANDLED: dict[str, Callable[[], tuple[bpy.types.Object, Truth]]] = {
    "sword": sword,
    "toy sword": partial(sword, 70, 30),
    "knife": knife,
    "axe": axe,
    "long axe": partial(axe, 850),
    "hammer": hammer,
    "pan": pan,
    "pistol": pistol,
    "blaster": partial(pistol, guard=False),
    "rifle": rifle,
    "teacup": teacup,
}


def real_labels() -> dict[str, dict]:
    """Return what the shared props' labels say. They are model-labelled."""
    return json.loads((REAL / "labels.json").read_text(encoding="utf-8"))


def real_prop(name: str) -> tuple[bpy.types.Object, Truth | None]:
    """Import one of the shared props."""
    bpy.ops.wm.stl_import(filepath=str(REAL / f"{name}.stl"))
    label, prop = real_labels()[name], bpy.context.scene.objects[name]
    prop.name = name.replace("_", " ").title()
    trigger = np.array(label["trigger"]) if "trigger" in label else None
    return prop, Truth(np.array(label["handle"]), None, trigger) if "handle" in label else None
