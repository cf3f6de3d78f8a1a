"""Joint positions from a BVH file, without Blender."""

from pathlib import Path

import numpy as np

from natural_hand.rig.kinematics.transforms import rotation

_Z_UP = np.array([(1, 0, 0), (0, 0, -1), (0, 1, 0)])


def read_bvh(path: Path, metres: float) -> tuple[dict[str, np.ndarray], float]:
    """Return each joint's (frames, 3) places, in metres with Z up, and the frames in a second.

    The end of a chain has its last joint's name and "_end".
    """
    hierarchy, _, motion = path.read_text("ascii").partition("MOTION")
    _, step, *rows = motion.strip().splitlines()
    columns = iter(np.loadtxt(rows).T)
    places, turns, chain = {"": np.zeros((len(rows), 3))}, {"": np.eye(3)}, [""]
    for word, *rest in filter(None, map(str.split, hierarchy.splitlines())):
        if word in ("ROOT", "JOINT", "End"):
            chain.append(f"{chain[-1]}_end" if word == "End" else rest[0])
        elif word == "}":
            chain.pop()
        elif word == "OFFSET":
            parent, name = chain[-2:]
            places[name] = places[parent] + turns[parent] @ np.array(rest, dtype=float)
            turns[name] = turns[parent]
        elif word == "CHANNELS":
            for channel in rest[1:]:
                axis, values = np.eye(3)["XYZ".index(channel[0])], next(columns)
                if channel.endswith("position"):
                    places[chain[-1]] += values[:, None] * axis
                else:
                    turns[chain[-1]] = turns[chain[-1]] @ rotation(axis, np.radians(values))
    found = {name: each @ _Z_UP.T * metres for name, each in places.items() if name}
    return found, 1 / float(step.split()[-1])
