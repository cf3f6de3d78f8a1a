"""How a shot among furniture plays, measured on the evaluated meshes."""

from collections.abc import Iterable
from dataclasses import dataclass

import bpy
import numpy as np
from scenes.rooms import Room

from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.rig.blender.meshes.rest_character import meshes_of, read_floats


def world_points(obj: bpy.types.Object) -> np.ndarray:
    """Return an object's evaluated vertices."""
    shown = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    matrix = np.array(shown.matrix_world)
    return read_floats(shown.data.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]


def depth_in(room: Room, points: np.ndarray, name: str) -> float:
    """Return the metres by which some points of the world lie in a piece of furniture."""
    back = np.linalg.inv(room.matrix)
    own, boxes = points @ back[:3, :3].T + back[:3, 3], room.boxes[name]
    depths = [np.minimum(own - low, high - own).min(axis=1).max() for low, high in boxes]
    return float(max(*depths, 0) * np.linalg.norm(room.matrix[:3, 0]))


@dataclass(frozen=True)
class Played:
    """A body and its prop at some frames."""

    frames: np.ndarray
    depths: dict[str, np.ndarray]
    """For each piece of furniture, how deep the skin or the prop is in it."""
    toes: np.ndarray
    hips: np.ndarray
    places: np.ndarray
    """(frames, 4, 4), of the prop."""

    @property
    def tilts(self) -> np.ndarray:
        """The degrees by which the prop has tipped since the first frame."""
        turns = self.places[:, :3, :3] @ np.linalg.inv(self.places[0, :3, :3])
        return np.degrees(np.arccos(np.clip(turns[:, 2, 2], -1, 1)))

    @property
    def slide(self) -> float:
        """The most that a foot moves along the floor while it is down."""
        worst = 0.0
        for path in self.toes.swapaxes(0, 1):
            is_down = path[:, 2] < path[0, 2] + 0.0015
            for run in np.split(np.arange(len(path)), np.flatnonzero(np.diff(is_down)) + 1):
                worst = max(worst, is_down[run[0]] * np.linalg.norm(np.ptp(path[run, :2], axis=0)))
        return float(worst)


def played(room: Room, prop: bpy.types.Object, frames: Iterable[float]) -> Played:
    """Play some frames of a room's shot."""
    frames, rows, depths = np.array([*frames]), [], {name: [] for name in room.boxes}
    meshes = [each for each in meshes_of(room.body.rig) if each.visible_get()]
    for frame in frames:
        go_to_frame(frame)
        points, joints = np.vstack([*map(world_points, {*meshes, prop})]), room.body.joints()
        for name, own in depths.items():
            own.append(depth_in(room, points, name))
        rows.append(
            ([joints["toes.L"], joints["toes.R"]], joints["pelvis"], np.array(prop.matrix_world))
        )
    return Played(
        frames, {n: np.array(d) for n, d in depths.items()}, *map(np.array, zip(*rows, strict=True))
    )
