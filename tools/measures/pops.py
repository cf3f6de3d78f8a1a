"""Pops: frames at which a joint or a prop changes its speed more suddenly than any body does."""

from dataclasses import dataclass

import bpy
import numpy as np

from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.rig.blender.scene import frames_per_second


@dataclass(frozen=True)
class Motion:
    """The paths of some named points, at every frame from the first."""

    first: int
    names: list[str]
    paths: np.ndarray
    """(frames, points, 3), in metres."""

    @property
    def speeds(self) -> np.ndarray:
        """In metres a second, from each frame to the next."""
        return np.linalg.norm(np.diff(self.paths, axis=0), axis=2) * frames_per_second()

    def pops(self, least: float = 0.5, ratio: float = 3.0) -> list[tuple[str, int, float]]:
        """Return the point, the frame and the speed of each step that dwarfs its neighbours."""
        speeds = self.speeds
        beside = np.maximum(speeds[:-2], speeds[2:])
        found = np.argwhere((speeds[1:-1] > ratio * beside) & (speeds[1:-1] > beside + least))
        return [(self.names[n], self.first + at + 1, speeds[at + 1, n]) for at, n in found.tolist()]


def motion_of(bodies: list[api.Body], props: list[bpy.types.Object], frames: range) -> Motion:
    """Play some frames, and note each joint of some bodies with their hands, and each prop."""
    rows = []
    for frame in frames:
        go_to_frame(frame)
        points = {each.name: each.matrix_world.translation[:] for each in props}
        for body in bodies:
            own = dict(body.joints())
            for side, hand in body.hands.items():
                own |= {f"landmark {n}.{side}": each for n, each in enumerate(hand.landmarks())}
            points |= {f"{body.rig.name} {name}": each for name, each in own.items()}
        rows.append(list(points.values()))
    return Motion(frames[0], list(points), np.nan_to_num(rows))
