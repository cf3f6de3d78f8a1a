"""Write the shipped tosses: three learned from the shared recordings, and two by eye."""

import os
from dataclasses import replace

import numpy as np
from scenes.characters import ROOT
from scenes.throws import recorded_bodies

from make_presets.throw_styles import MAN, through
from natural_hand import api
from natural_hand.presets.throw_file import read_style, write_style
from natural_hand.rig.anatomy.body.pose import STANDING, values_of
from natural_hand.rig.anatomy.body.table import LEFT
from natural_hand.rig.kinematics.transforms import MIRROR, rotation, unit
from natural_hand.rig.motion.filters import smoothed
from natural_hand.rig.motion.throw import tosses
from natural_hand.rig.motion.throw.learning import Take, halves_of
from natural_hand.rig.motion.throw.style import Style, points_of

FOLDER = ROOT / "presets/throws"
CREDIT = (
    "the CMU Graphics Lab's database (funded by NSF EIA-0196217), in Ward Dewaele's edition. The "
    "takes have no hands, so the delivery was set by eye."
)
LEARNT = {
    "UNDERARM": (
        "A gentle swing from below, with the palm up",
        {"33_01": (57, 289, 449), "34_01": (31, 80, 213)},
    ),
    "UNDERARM_BOTH": ("A gentle swing from below, with both hands", {"33_01": (333,)}),
    "RELAXED": (
        "A gentle overarm throw, from beside the head",
        {"33_01": (13, 111, 245, 391), "34_01": (134, 421)},
    ),
}
"""Each style's description, and the frames of its releases."""
AROUND = np.array([-10, 10])

# A row has a time, the right wrist and elbow from the shoulder in arm lengths (inwards, forwards
# and up), the degrees of the trunk's lean, and how far the hips are forwards in leg lengths.
# fmt: off
BY_EYE = {
    "CHEST_PASS": (
        "A push from the chest, with both hands", (-0.6, -0.24, 0, 0.2), 7.0,
        [(-0.6, 0.1, 0.48, -0.42, -0.1, 0.02, -0.53, 0, 0),
         (-0.24, 0.1, 0.3, -0.33, -0.26, -0.15, -0.44, -2, -0.015),
         (-0.1, 0.1, 0.44, -0.26, -0.28, 0.02, -0.42, 2, 0.005),
         (0, 0.1, 0.74, -0.07, -0.2, 0.38, -0.26, 7, 0.03),
         (0.08, 0.07, 0.93, 0.1, -0.06, 0.51, -0.1, 10, 0.045),
         (0.2, 0, 0.95, 0.14, -0.06, 0.52, -0.08, 10, 0.05)],
    ),
    "OVERHEAD": (
        "From behind the head, with both hands", (-0.95, -0.26, 0, 0.26), 9.0,
        [(-0.95, 0.1, 0.5, -0.3, -0.1, 0.08, -0.52, 0, 0),
         (-0.62, 0.1, 0.52, 0.5, -0.12, 0.51, 0, -2, -0.005),
         (-0.26, 0.1, 0, 0.64, -0.17, 0.33, 0.37, -9, -0.02),
         (-0.11, 0.1, 0.12, 0.7, -0.15, 0.34, 0.37, -4, 0),
         (0, 0.1, 0.46, 0.78, -0.1, 0.39, 0.34, 6, 0.025),
         (0.11, 0.08, 0.74, 0.64, -0.06, 0.47, 0.23, 13, 0.045),
         (0.26, 0.02, 0.92, 0.28, -0.06, 0.52, 0.09, 14, 0.05)],
    ),
}
# fmt: on


def learnt(name: str, description: str, releases: dict[str, tuple[int, ...]]) -> Style:
    """Return what Learn Style makes of some takes."""
    bodies, path = recorded_bodies(*releases), FOLDER / f"{name.lower()}.json"
    takes = [(bodies[file], tuple(at + AROUND)) for file, each in releases.items() for at in each]
    api.learn_throw("Take", takes, error=0.006, path=path, overwrite=True)
    listed = "; ".join(f"{file} at {', '.join(map(str, each))}" for file, each in releases.items())
    source = f"Learned from frames of {listed}, of {CREDIT}"
    return replace(read_style(path), name=name, description=description, source=source)


def by_eye(name: str, description: str, events: tuple, speed: float, rows: list) -> Style:
    """Return a toss with both hands from a table."""
    span = tosses.span_of(np.array(events))
    times = np.linspace(*span, round((span[1] - span[0]) * 240))
    table = smoothed(through(rows, times), 5)
    leans = rotation(LEFT, np.radians(table[:, 6]))
    ease = points_of(MAN, MAN.motions(np.tile(values_of(STANDING), (len(times), 1))))
    points = ease | {n: leans @ ease[n][0] for n in ("sternum", "shoulder.L", "shoulder.R")}
    points["root"] = np.outer(table[:, 7], (0, -1, 0))
    points["wrist.R"] = table[:, :3] * (1, -1, 1)
    points["elbow.R"] = unit(table[:, 3:6] * (1, -1, 1)) * np.linalg.norm(ease["elbow.R"][0])
    points |= {f"{joint}.L": points[f"{joint}.R"] * MIRROR for joint in ("wrist", "elbow")}
    points = tosses.on_the_spot(MAN, times, points, np.array(events))
    both = {"upper": np.array(events), "lower": tosses.leg_events(np.array(events))}
    take = Take(times, points, points, both, dict.fromkeys("LR", (span,)), speed, 2)
    return Style(name, description, "Set by eye, with no recording.", halves_of([take], 1.5e-3))


def main() -> None:
    """Write all five."""
    styles = [learnt(name, *each) for name, each in LEARNT.items()]
    for style in (*styles, *(by_eye(name, *each) for name, each in BY_EYE.items())):
        write_style(FOLDER / f"{style.name.lower()}.json", style, overwrite=True)


if __name__ == "__main__":
    main()
    os._exit(0)
