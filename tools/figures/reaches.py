"""Draw each strategy's poses, and hold reach against direct solves, a survey and real actors."""

import argparse
import csv
import os
import sys
from math import atan2
from pathlib import Path

import bpy
import numpy as np

from figures.bodies import figure_of, make_body
from figures.characters import ROOT
from figures.grips import evaluated_shape
from figures.hdm05 import bone_lengths, read_take
from figures.studio import Figure, plain_material, render_figures
from natural_hand import api
from natural_hand.api.body.handle import reaching_of
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.presets.strategy_file import shipped_strategies
from natural_hand.rig.anatomy.body.support import Footing
from natural_hand.rig.anatomy.body.table import UP
from natural_hand.rig.blender.meshes.rest_character import meshes_of
from natural_hand.rig.kinematics.transforms import transform_points, turn_about
from natural_hand.rig.solvers.reach.search import TOLERANCE

DATA = ROOT.parent / "shared" / "data"
TARGETS = {
    "near": ((-0.15, -0.38, 1.15), (-0.15, -0.05, 0.8)),
    "far": ((-0.2, -1.2, 1.15), (-0.2, -1.0, 0.9)),
    "high": ((-0.25, -0.3, 2.25), (-0.25, -0.05, 2.0)),
    "low": ((-0.25, -0.4, 0.1), (-0.45, -0.1, 0.08)),
    "side": ((-1.1, 0.15, 1.1), (-1.05, 0.4, 0.8)),
}
"""For one who stands and one who sits. A strategy that falls short takes its closest pose."""


def add_ball(place: np.ndarray, radius: float = 0.035) -> bpy.types.Object:
    """Add an orange ball."""
    bpy.ops.mesh.primitive_uv_sphere_add(radius=radius, location=place)
    material = plain_material("Ball", (1, 0.3, 0.05, 1))
    material.diffuse_color = (1, 0.3, 0.05, 1)
    bpy.context.object.data.materials.append(material)
    return bpy.context.object


def draw_strategies(name: str, turns: list[float], path: Path, pixels: int) -> None:
    """Draw a column for each strategy, and a row for each target and side of view."""
    body, columns = make_body(name), []
    rest, scale, ball = body.pose, body.stature / 1.75, add_ball(np.zeros(3))
    bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0.44 * scale, body.seat_height / 2))
    seat, ball.scale = bpy.context.object, [scale] * 3
    seat.scale = (0.42 * scale, 0.36 * scale, body.seat_height)
    for strategy in shipped_strategies():
        columns.append([])
        for label, places in TARGETS.items():
            body.apply_pose(rest)
            ball.location = np.multiply(places[strategy.seated], scale)
            body.reach(ball.location, strategy=strategy.name, closest=True)
            figure = figure_of(body, 0, extras=(ball, seat)[: 1 + strategy.seated])
            columns[-1] += [Figure(figure.parts, t, f"{strategy.label}, {label}") for t in turns]
    open_scene(None)
    render_figures(list(zip(*columns, strict=True)), path, (2.0, 2.55), pixels)


def agreement(body: api.Body, volume: api.Volume, count: int) -> float:
    """Return the share of random points round a volume on which it agrees with direct solves."""
    reaching = reaching_of(body, volume.side, None, volume.part, volume.strategy)
    reacher = next(reaching.reachers())
    places = reacher.seeds[1]
    points = np.random.default_rng(1).uniform(places.min(0) - 0.1, places.max(0) + 0.1, (count, 3))
    solved = reacher.solve(points, tries=24).errors <= TOLERANCE
    return float((volume.contains(transform_points(reaching.to_world, points)) == solved).mean())


def gains_of_rising(body: api.Body, cell: float) -> dict[str, float]:
    """Return the cubic metres that sit & rise adds to normal sit, by height."""
    normal, rise = (body.reach_volume(name, cell=cell) for name in ("NORMAL_SIT", "SIT_AND_RISE"))
    rest = body.pose
    body.reach((-0.2, 0, 0.8), strategy="NORMAL_SIT")
    crown, hips = body.joints()["head"][2] + 0.155, body.joints()["pelvis"][2]
    body.apply_pose(rest)
    points = np.random.default_rng(0).uniform((-2, -2, 0), (2, 2, 2.5), (1_000_000, 3))
    heights = points[rise.contains(points) & ~normal.contains(points), 2]
    counts = np.histogram(heights, (0, hips, (hips + crown) / 2, crown, 3))[0] * 40 / len(points)
    bands = ("below the hips", "hips to chest", "chest to crown", "above the head")
    return dict(zip(bands, counts.tolist(), strict=True))


def survey_reaches(sex: str, percentile: float) -> dict[str, tuple[float, float]]:
    """Return two reaches in metres: the mannequin's evaluated skin's, and its peers' in ANSUR II.

    The survey has the back upright, and for the thumb both shoulder blades against a wall.
    """
    open_scene(None)
    body = api.add_body(sex=sex, percentile=percentile)
    text = (DATA / "anthropometry" / f"ANSUR II {sex} Public.csv").read_text("latin-1")
    rows = csv.DictReader(text.splitlines())
    peers = [row for row in rows if abs(float(row["stature"]) - body.stature * 1000) < 15]
    still = {f"{part}_{way}": [0, 0] for part in ("spine", "pelvis") for way in ("bend", "side")}
    still |= {"spine_twist": [0, 0], "pelvis_turn": [0, 0], "clavicle_forward": [0, 0]}
    upright = {"ankle_bend": [0, 0], "knee_bend": [0, 0]}
    body.add_strategy({"name": "Wall", "ranges": still | upright})
    body.add_strategy({"name": "Erect", "ranges": still, "seated": True, "root": "PELVIS"})
    hand, (x, _, z) = body.hands["R"], body.joints()["upper_arm.R"]

    hand.apply_posture("PINCH_INDEX")
    body.reach((x, -3, z), strategy="Wall", part="WRIST", closest=True)
    # The thumb continues the line of the arm, and the index finger curves round to it.
    hand.set_parameters(thumb_tip=api.posture_pose("FLAT").values["thumb_tip"])
    wrist, thumb_tip = hand.landmarks()[[0, 4]]
    points = np.vstack([evaluated_shape(each)[0] for each in meshes_of(body.rig)])
    thumb = points[points[:, 2] > 0.7 * body.stature, 1].max() - wrist[1]
    thumb += np.linalg.norm(thumb_tip - wrist)

    hand.apply_posture("FLAT")
    body.reach((x, 0.4, 4), strategy="Erect", part="FINGERTIP", closest=True)
    overhead = evaluated_shape(hand.skin)[0][:, 2].max() - body.seat_height
    return {
        name: (float(ours), float(np.mean([float(row[name]) for row in peers])) / 1000)
        for name, ours in (("thumbtipreach", thumb), ("overheadfingertipreachsitting", overhead))
    }


def against_actor(body: api.Body, path: Path) -> tuple[api.Reach, float, float]:
    """Reach for a take's furthest wrist from the actor's own footprints, at the actor's size.

    Return the reach, and by how many metres and degrees our hips are higher and our trunk leans.
    """
    ends, lengths = read_take(path), bone_lengths(path)
    heights = ends["rradius"][:, 2]
    frame = heights.argmax() if "High" in path.name else heights.argmin()
    at = {name: each[frame] for name, each in ends.items()}
    body.rig.scale = (1, 1, 1)
    body.apply_pose(api.BodyPose())
    ours = body.joints()
    trunk = np.linalg.norm(_trunk(*(ends[n] for n in _ACTOR_TRUNK)), axis=1).max()
    shoulder = lengths["rfemur"] + lengths["rtibia"] + trunk
    overhead = shoulder + lengths["rhumerus"] + lengths["rradius"]
    scale = overhead / (2 * ours["upper_arm.R"] - ours["hand.R"] - ours["foot.R"])[2]
    body.rig.scale = [scale] * 3
    lift = ours["foot.R"][2] * scale - min(ends[f"{s}tibia"][:, 2].min() for s in "lr")

    feet = []
    for side in "LR":
        ankles, balls = (ends[f"{side.lower()}{name}"] / scale for name in ("tibia", "foot"))
        sound = np.flatnonzero(balls[:, 2] < ankles[:, 2])  # Markers are sometimes swapped.
        ankle, ball = (each[sound[np.abs(sound - frame).argmin()]] for each in (ankles, balls))
        own = ours[f"toes.{side}"]
        feet.append(turn_about(own, UP, atan2((ball - ankle)[0], -(ball - ankle)[1])))
        feet[-1][:2, 3] += (ball - own)[:2]
    heading = turn_about(np.zeros(3), UP, atan2(*np.sum(feet, axis=0)[1::-1, 0]))
    heading[:2, 3] = np.mean(feet, axis=0)[:2, 3]
    to_body, reaching = np.linalg.inv(heading), reaching_of(body, "R", None, "WRIST")
    reaching.footing = Footing(to_body @ feet)
    reaching.show(next(reaching.reachers()).settled())

    target = transform_points(to_body, (at["rradius"] + UP * lift) / scale) * scale
    reach, joints = body.reach(target, part="WRIST", closest=True), body.joints()
    leans = [
        np.degrees(atan2(np.hypot(*way[:2]), way[2]))
        for way in (_trunk(*map(joints.get, _OUR_TRUNK)), _trunk(*map(at.get, _ACTOR_TRUNK)))
    ]
    hips = (at["lhipjoint"] + at["rhipjoint"])[2] / 2 + lift
    return reach, float(joints["pelvis"][2] - hips), float(leans[0] - leans[1])


_ACTOR_TRUNK = ("lhipjoint", "rhipjoint", "lclavicle", "rclavicle")
_OUR_TRUNK = ("thigh.L", "thigh.R", "upper_arm.L", "upper_arm.R")


def _trunk(hip: np.ndarray, other_hip: np.ndarray, *shoulders: np.ndarray) -> np.ndarray:
    return (sum(shoulders) - hip - other_hip) / 2


def print_volumes() -> None:
    """Each strategy's volume, and the paper's findings."""
    body = make_body("MALE")
    for strategy in shipped_strategies():
        volume = body.reach_volume(strategy.name)
        print(f"{strategy.label:12}{volume.size:5.2f} m³ {agreement(body, volume, 20_000):8.2%}")
    for band, size in gains_of_rising(body, 0.04).items():
        print(f"Sit & rise adds {size:.2f} m³ {band}")


def print_survey() -> None:
    """Small, median and large bodies against ANSUR II."""
    for sex in ("FEMALE", "MALE"):
        for percentile in (5, 50, 95):
            for name, (ours, theirs) in survey_reaches(sex, percentile).items():
                print(f"{sex:7}{percentile:3} {name:30}{ours:.3f} m {ours / theirs - 1:+.1%}")


def print_actors() -> None:
    """Every take of HDM05's shelf and floor."""
    body = make_body("MALE")
    for path in sorted((DATA / "reach").glob("*.amc")):
        reach, hips, lean = against_actor(body, path)
        verdict = reach.strategy or f"{reach.shortfall * 100:.1f} cm short"
        print(f"{path.stem:32}{verdict:14} hips {hips * 100:+5.1f} cm, lean {lean:+4.0f}°")


def main() -> None:
    """Do the parts that the command line names, or all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=["sheet", "volumes", "survey", "actors"])
    parser.add_argument("--body", default="MALE")
    parser.add_argument("--turns", nargs="+", type=float, default=[55])
    parser.add_argument("--pixels", type=int, default=150)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs/pictures/strategies.jpg")
    options = parser.parse_args()
    parts = {
        "sheet": lambda: draw_strategies(
            options.body, options.turns, options.output, options.pixels
        ),
        "volumes": print_volumes,
        "survey": print_survey,
        "actors": print_actors,
    }
    for name in options.parts:
        parts[name]()


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # Blender hangs at exit once Rigify has been enabled.
