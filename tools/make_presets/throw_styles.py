"""Write the shipped styles of throwing, from a real pitch and from figures for handball.

A motion is a sum of moves, each with a bell-shaped speed: its size, the time of its peak, and its
width. A published peak rate and its time thus go in as they are. Angles are in degrees, lengths in
metres on a man of 1.75 m, and times in seconds from the release.
"""

import os
from math import erf

import bpy
import numpy as np
from scenes.characters import ROOT
from scenes.throws import PITCH

from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.api.throw.styles import captured_motions
from natural_hand.presets.throw_file import write_style
from natural_hand.rig.anatomy.body.angles import values_for
from natural_hand.rig.anatomy.body.default import default_build
from natural_hand.rig.anatomy.body.model import BodyModel
from natural_hand.rig.anatomy.body.pose import COLUMNS, STANDING, values_of
from natural_hand.rig.anatomy.body.table import FORWARD, LEFT, UP
from natural_hand.rig.kinematics.curve import monotone_spline
from natural_hand.rig.kinematics.transforms import rotated, rotation, smoothstep, unit
from natural_hand.rig.motion.throw.footwork import pivots_of
from natural_hand.rig.motion.throw.learning import low_passed
from natural_hand.rig.motion.throw.style import Half, Style, fitted_path, leg_length, points_of
from natural_hand.rig.solvers.body.analytic_ik import tipped

MAN = BodyModel(default_build("MALE", 1.75))
ARM = ("shoulder_raise", "shoulder_swing", "shoulder_twist", "elbow_bend")
ARM_EVENTS, START, END = (-0.62, -0.22, 0.0, 0.32), -0.76, 0.9
PITCH_FRAMES = {
    -1.2: 340,
    -0.6: 385,
    -0.19: 420,
    0.0: 446,
    0.16: 456,
    0.34: 480,
    0.6: 520,
    0.9: 545,
}
"""The frame of the pitch that goes with each of our times."""
CREDIT = (
    "the baseball pitch 124_01 of the CMU Graphics Lab's database (funded by NSF EIA-0196217), "
    "as converted by Bruce Hahne"
)
FIGURES = "typical figures for handball, after Wagner and van den Tillaar and Ettema"

# After the description: the lean away from the arm, the arm's raise, and the trunk's bow.
UPPER = {
    "MIDDLE": ("Three-quarters: the wrist is beside the shoulder and above it", 14, 92, 20),
    "HIGH": ("Middle and high: overarm, with the wrist high above the shoulder", 20, 112, 24),
    "EXTERNAL": ("Sidearm: the wrist is far out, about as high as the shoulder", -4, 72, 8),
    "INTERNAL": (
        "Over the head: the trunk tilts away, and the wrist is inside the shoulder",
        34,
        124,
        28,
    ),
}

# A foot's rows are a time, the place of its ball to the left, forwards and up, its heading, and how
# far the heel is raised. The root's are a time and a place.
# fmt: off
GROUNDED = {
    "events": (-0.55, -0.46, -0.14),
    "root": [(-0.76, 0, 0, 0), (-0.62, 0.01, 0.04, -0.02), (-0.46, -0.05, 0.17, -0.05),
             (-0.14, 0, 0.58, -0.12), (0, 0.04, 0.73, -0.085), (0.2, 0.08, 0.86, -0.06),
             (0.5, 0.03, 0.97, -0.05), (0.85, 0, 0.99, -0.012)],
    "R": [(-0.74, -0.09, 0.14, 0, 0, 0), (-0.65, -0.11, 0.22, 0.04, -22, 12),
          (-0.55, -0.16, 0.3, 0, -50, 0), (-0.27, -0.16, 0.3, 0, -50, 0),
          (-0.12, -0.16, 0.3, 0, -30, 36), (-0.02, -0.16, 0.3, 0, -8, 60),
          (0.2, -0.2, 0.52, 0.16, 5, 68), (0.38, -0.17, 1.0, 0.07, 0, 18),
          (0.5, -0.14, 1.14, 0, -6, 0)],
    "L": [(-0.54, 0.09, 0.14, 0, 0, 0), (-0.46, 0.09, 0.14, 0, -8, 24),
          (-0.32, 0.11, 0.58, 0.14, -25, 14), (-0.14, 0.13, 1.12, 0, -10, 0)],
    "contacts": {"R": ((START, -0.74), (-0.55, -0.02), (0.5, END)),
                 "L": ((START, -0.46), (-0.14, END))},
    "turn": [(-58, -0.46, 0.09), (71, -0.105, 0.055), (10, 0.1, 0.08), (-23, 0.55, 0.1)],
}
GROUNDED_SAME = GROUNDED | {
    "root": [(t, -x, 0.87 * y, z) for t, x, y, z in GROUNDED["root"]],
    "L": [(-0.74, 0.09, 0.14, 0, 0, 0), (-0.65, 0.11, 0.22, 0.04, -6, 12),
          (-0.55, 0.14, 0.3, 0, -14, 0), (-0.3, 0.14, 0.3, 0, -14, 0),
          (-0.12, 0.14, 0.3, 0, -10, 34), (-0.02, 0.14, 0.3, 0, 4, 56),
          (0.2, 0.17, 0.46, 0.16, 12, 66), (0.38, 0.16, 0.87, 0.07, 8, 18),
          (0.5, 0.14, 1.0, 0, 6, 0)],
    "R": [(-0.54, -0.09, 0.14, 0, 0, 0), (-0.46, -0.09, 0.14, 0, -10, 24),
          (-0.32, -0.14, 0.5, 0.14, -28, 14), (-0.14, -0.15, 0.93, 0, -14, 0)],
    "contacts": {"L": GROUNDED["contacts"]["R"], "R": GROUNDED["contacts"]["L"]},
    "turn": [(-46, -0.44, 0.09), (62, -0.108, 0.052), (4, 0.1, 0.08), (-20, 0.55, 0.1)],
}
JUMP = {
    "events": (-0.61, -0.355, 0.24),
    "root": [(-1.2, 0, 0, 0), (-1.06, 0.01, 0.08, -0.025), (-0.88, -0.02, 0.38, -0.06),
             (-0.61, 0.02, 0.94, -0.13), (-0.5, 0.04, 1.18, -0.14), (-0.355, 0.04, 1.44, 0.075),
             (-0.2, 0.04, 1.66, 0.35), (-0.045, 0.04, 1.91, 0.46), (0.11, 0.04, 2.17, 0.34),
             (0.24, 0.04, 2.38, 0.05), (0.4, 0.01, 2.6, -0.17), (0.65, -0.02, 2.76, -0.08),
             (0.88, 0, 2.79, -0.012)],
    "R": [(-1.16, -0.09, 0.14, 0, 0, 0), (-1.03, -0.1, 0.42, 0.08, -3, 14),
          (-0.88, -0.1, 0.72, 0, -8, 0), (-0.76, -0.1, 0.72, 0, -8, 0),
          (-0.62, -0.1, 0.72, 0, -8, 48), (-0.48, -0.14, 1.12, 0.24, -20, 50),
          (-0.355, -0.24, 1.66, 0.52, -40, 36), (-0.17, -0.28, 1.78, 0.84, -45, 48),
          (0, -0.22, 1.62, 0.74, -10, 78), (0.16, -0.2, 2.08, 0.42, 0, 62),
          (0.3, -0.16, 2.72, 0.12, -4, 16), (0.4, -0.14, 2.93, 0, -6, 0)],
    "L": [(-1.02, 0.09, 0.14, 0, 0, 0), (-0.88, 0.09, 0.14, 0, 0, 40),
          (-0.74, 0.09, 0.8, 0.13, -5, 22), (-0.61, 0.07, 1.48, 0, -12, 0),
          (-0.47, 0.07, 1.48, 0, -12, 0), (-0.355, 0.07, 1.48, 0, -12, 52),
          (-0.315, 0.07, 1.5, 0.11, -14, 60),
          (-0.2, 0.1, 1.58, 0.33, -20, 58), (-0.045, 0.14, 1.94, 0.5, -8, 48),
          (0.11, 0.14, 2.36, 0.36, 8, 30), (0.2, 0.12, 2.55, 0.11, 6, 34),
          (0.24, 0.12, 2.58, 0, 6, 30),
          (0.33, 0.12, 2.58, 0, 6, 0), (0.44, 0.12, 2.58, 0, 6, 6), (0.56, 0.12, 2.58, 0, 6, 28),
          (0.68, 0.13, 2.78, 0.06, 6, 18), (0.8, 0.14, 2.93, 0, 6, 0)],
    "contacts": {"R": ((-1.2, -1.16), (-0.88, -0.62), (0.4, END)),
                 "L": ((-1.2, -0.88), (-0.61, -0.355), (0.24, 0.56), (0.8, END))},
    "turn": [(-50, -0.38, 0.09), (66, -0.105, 0.055), (6, 0.1, 0.08), (-22, 0.55, 0.1)],
}
JUMP_SAME = JUMP | {
    "root": [(t, -x, y, z) for t, x, y, z in JUMP["root"]],
    "L": [(t, -0.6 * x + 0.04, y, z, 0.25 * h, p) for t, x, y, z, h, p in JUMP["R"]],
    "R": [(t, -x, y, z, min(h, 0) - 4 * (t > -0.8), p) for t, x, y, z, h, p in JUMP["L"]],
    "contacts": {"L": JUMP["contacts"]["R"], "R": JUMP["contacts"]["L"]},
    "turn": [(-46, -0.34, 0.08), (62, -0.108, 0.052), (4, 0.1, 0.08), (-20, 0.55, 0.1)],
}
LOWER = {
    "GROUNDED_OPPOSITE": ("A stride onto the foot opposite the arm", GROUNDED),
    "GROUNDED_SAME": ("A stride onto the foot on the arm's side", GROUNDED_SAME),
    "JUMP_OPPOSITE": ("Two steps, and a jump off the foot opposite the arm", JUMP),
    "JUMP_SAME": ("Two steps, and a jump off the foot on the arm's side", JUMP_SAME),
}
# fmt: on


def moves(times: np.ndarray, first: float, *each: tuple[float, float, float]) -> np.ndarray:
    """Return an angle in radians. A move of size s and width w peaks at 0.4 s / w."""
    done = np.vectorize(lambda x: (1 + erf(x / 2**0.5)) / 2)
    total = sum(size * done((times - peak) / width) for size, peak, width in each)
    return np.radians(first + total - total[0])


def through(rows: list[tuple], times: np.ndarray) -> np.ndarray:
    """Return a table's columns at some times. They start and end at rest."""
    table = np.array([rows[0], *rows, rows[-1]], dtype=float)
    table[[0, -1], 0] += (-1, 1)
    return monotone_spline(table[:, 0].tolist(), table[:, 1:], times)


def read_pitch() -> np.ndarray:
    """Return the pitch's filtered angles, with a row for each frame."""
    open_scene(PITCH)
    model, motions, rate = captured_motions(api.attach_body(bpy.context.scene.objects[0]), None)
    return low_passed(values_for(model, motions)[1:], rate, 8)


def pitched(pitch: np.ndarray, side: str, times: np.ndarray) -> np.ndarray:
    """Return the angles of one of the pitcher's arms at our times."""
    frames = through(list(PITCH_FRAMES.items()), times)[:, 0] - 1
    angles = pitch[:, [COLUMNS[f"{joint}.{side}"] for joint in ARM]]
    return monotone_spline(range(len(angles)), angles, frames)


def blended(
    one: np.ndarray, other: np.ndarray, start: float, end: float, times: np.ndarray
) -> np.ndarray:
    """Return angles that change over to others between two times."""
    return one + smoothstep(start, end, times)[:, None] * (other - one)


def trunk_turns(times: np.ndarray, side_lean: float, bow: float) -> np.ndarray:
    """The trunk turns at 800°/s 64 ms before the release, and flexes at 350°/s 36 ms before it."""
    heading = moves(
        times, 0, (-80, -0.44, 0.09), (94, -0.064, 0.047), (26, 0.11, 0.055), (-40, 0.55, 0.1)
    )
    forwards = moves(
        times,
        0,
        (-7, -0.34, 0.09),
        (bow, -0.036, 0.026),
        (44 - bow, 0.12, 0.055),
        (-37, 0.52, 0.11),
    )
    left = moves(times, 0, (-4, -0.4, 0.09), (4 + side_lean, -0.12, 0.06), (-side_lean, 0.3, 0.12))
    ups = rotated(rotation(LEFT, forwards) @ rotation(-FORWARD, left), UP)
    return tipped(ups) @ rotation(UP, heading)


def carried_arm(angles: np.ndarray, side: str, trunk: np.ndarray) -> dict[str, np.ndarray]:
    """Return the sternum and an arm's points. The shoulder girdle goes along with the arm."""
    values = np.zeros((len(angles), len(MAN.shares)))
    values[:, [COLUMNS[f"{joint}.{side}"] for joint in ARM]] = angles
    values[:, COLUMNS[f"clavicle_lift.{side}"]] = 0.05 * angles[:, 0] ** 2
    values[:, COLUMNS[f"clavicle_forward.{side}"]] = 0.1 * angles[:, 1] * np.sin(angles[:, 0])
    points = points_of(MAN, MAN.motions(values))
    names = ("sternum", "shoulder.L", "shoulder.R", f"elbow.{side}", f"wrist.{side}")
    return {name: rotated(trunk, points[name]) for name in names}


def at_ease(side: str) -> np.ndarray:
    """Return the angles of a hanging arm."""
    return values_of(STANDING)[[COLUMNS[f"{joint}.{side}"] for joint in ARM]] + (0.05, 0, 0, 0.15)


def upper_half(pitch: np.ndarray, lean: float, raised: float, bow: float) -> Half:
    """The elbow extends at 1,350°/s just before the release, the shoulder at 3,600°/s after."""
    times = np.linspace(START, END, 831)
    angles = np.column_stack(
        [
            moves(times, 18, (70, -0.44, 0.085), (raised - 88, -0.16, 0.06), (-40, 0.14, 0.055)),
            moves(times, 0, (-62, -0.4, 0.085), (24, -0.12, 0.05), (60, 0.12, 0.055)),
            moves(times, 25, (-50, -0.38, 0.085), (-94, -0.1, 0.033), (176, 0.017, 0.0195)),
            moves(times, 92, (-20, -0.38, 0.08), (14, -0.14, 0.05), (-64, -0.013, 0.019)),
        ]
    )
    following = pitched(pitch, "R", times)
    following[:, 2] = np.minimum(following[:, 2], np.radians(75))
    angles = blended(blended(angles, following, 0.08, 0.3, times), at_ease("R"), 0.35, 0.85, times)
    points = carried_arm(angles, "R", trunk_turns(times, lean, bow))
    paths = {name: fitted_path(times, each, 4e-4) for name, each in points.items()}
    return Half(ARM_EVENTS, paths, speed=22.0)


def lower_half(pitch: np.ndarray, plan: dict) -> Half:
    """The pelvis turns at about 500°/s, 105 ms before the release."""
    start, leg = plan["root"][0][0], leg_length(MAN)
    times = np.linspace(start, END, round((END - start) * 200) + 1)
    root, flip = through(plan["root"], times), np.array([1, -1, 1])
    pelvis = rotation(UP, moves(times, 0, *plan["turn"]))
    pelvis = pelvis @ rotation(-FORWARD, moves(times, 0, (7, -0.1, 0.07), (-7, 0.3, 0.12)))
    points = {"root": root * flip / leg}
    for side, pivot in zip("LR", pivots_of(MAN), strict=True):
        *ball, heading, heel = through(plan[side], times).T
        foot = rotation(UP, np.radians(heading)) @ rotation(LEFT, np.radians(heel))
        ankle = np.transpose(ball) * flip + pivot * UP - foot @ (pivot - MAN.points[f"foot.{side}"])
        hip = pelvis @ (MAN.points[f"thigh.{side}"] - MAN.points["pelvis"])
        ankle = (ankle - hip - root * flip - MAN.points["pelvis"]) / leg
        length = np.linalg.norm(ankle, axis=1, keepdims=True)
        front = unit(np.cross(ankle, rotation(UP, np.radians(heading)) @ LEFT))
        knee = ankle / 2 + front * np.sqrt(np.maximum(1 - length**2, 0.02)) / 2
        own = {"hip": unit(hip), "knee": knee, "ankle": ankle, "toes": foot @ FORWARD}
        points |= {f"{name}.{side}": each for name, each in own.items()}
    angles = blended(at_ease("L"), pitched(pitch, "L", times), start, -0.35, times)
    angles[:, 3] += moves(
        times, 0, (40, -0.12, 0.06), (-40, 0.35, 0.1)
    )  # It has no glove to hold out.
    arm = carried_arm(
        blended(angles, at_ease("L"), 0.35, 0.85, times), "L", trunk_turns(times, 13, 20)
    )
    points |= {name: arm[name] for name in ("elbow.L", "wrist.L")}
    paths = {name: fitted_path(times, each, 3e-3) for name, each in points.items()}
    return Half(plan["events"], paths, plan["contacts"])


def main() -> None:
    """Write all eight."""
    pitch, styles = read_pitch(), []
    for name, (description, *figures) in UPPER.items():
        source = (
            f"Postures, peak rates and their times up to the release: {FIGURES}. The arm's "
            f"follow-through: {CREDIT}. The lean and the arm's height were set by eye."
        )
        styles.append(Style(name, description, source, {"upper": upper_half(pitch, *figures)}))
    for name, (description, plan) in LOWER.items():
        source = (
            f"The pelvis's turn, and a jump's contact, flight and rise: {FIGURES}. The free arm: "
            f"{CREDIT}. The footprints were set by eye."
        )
        styles.append(Style(name, description, source, {"lower": lower_half(pitch, plan)}))
    for style in styles:
        write_style(ROOT / "presets/throws" / f"{style.name.lower()}.json", style, overwrite=True)


if __name__ == "__main__":
    main()
    os._exit(0)
