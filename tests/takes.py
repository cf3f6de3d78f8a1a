"""One take of two hands in front of a camera, and the tables that hold it."""

import numpy as np
from recordings import (
    in_image,
    in_world,
    performance,
)

from natural_hand.rig.kinematics.transforms import rotation

FRAMES = 12
UPRIGHT = performance(("HALT", "CUP", "GRASP"), FRAMES)[1] @ rotation((1, 0, 0), 1.3).T
RIGHT = (UPRIGHT - UPRIGHT[0, 0] + (0.08, 0.7, -0.1)).round(6)
LEFT = RIGHT * (-1, 1, 1)
IMAGE, LEFT_IMAGE, WORLD = in_image(RIGHT), in_image(LEFT), in_world(RIGHT)


def flat(*parts):
    return np.hstack([np.reshape(each, (FRAMES, -1)) for each in parts])


def columns(pattern, count=21):
    return [pattern.format(n=n, axis=axis) for n in range(count) for axis in "xyz"]


def with_gaps(points, *frames, value=np.nan):
    points = points.copy()
    points[list(frames)] = value
    return points


def seen(captures):
    return {c.side: int(np.isfinite(c.landmarks).all(axis=(1, 2)).sum()) for c in captures}
