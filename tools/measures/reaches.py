"""Holding reach against direct solves, a survey and real actors."""

import csv
from math import atan2
from pathlib import Path

import numpy as np
from scenes.characters import ROOT

from measures.hdm05 import bone_lengths, read_take
from measures.skin import evaluated_shape
from natural_hand import api
from natural_hand.api.body.handle import reaching_of
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.api.reach.volume_furniture import furnish
from natural_hand.rig.anatomy.body.support import Footing
from natural_hand.rig.anatomy.body.table import UP
from natural_hand.rig.blender.meshes.rest_character import meshes_of
from natural_hand.rig.kinematics.transforms import rotation_about, transform_points
from natural_hand.rig.solvers.reach.search import TOLERANCE

DATA = ROOT.parent / "shared" / "data"
_ACTOR_TRUNK = ("lhipjoint", "rhipjoint", "lclavicle", "rclavicle")
_OUR_TRUNK = ("thigh.L", "thigh.R", "upper_arm.L", "upper_arm.R")


def agreement(body: api.Body, volume: api.Volume, count: int) -> float:
    """Return the share of random points round a volume on which it agrees with direct solves."""
    reaching = reaching_of(body, volume.side, None, volume.part, volume.strategy)
    furnish(reaching, volume.furnished)
    reacher = next(reaching.reachers())
    places = reacher.seeds[1]
    points = np.random.default_rng(1).uniform(places.min(0) - 0.1, places.max(0) + 0.1, (count, 3))
    # Among furniture the solver trebles its tries.
    solved = reacher.solve(points, tries=8 if volume.furnished else 24).errors <= TOLERANCE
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
        feet.append(rotation_about(own, UP, atan2((ball - ankle)[0], -(ball - ankle)[1])))
        feet[-1][:2, 3] += (ball - own)[:2]
    heading = rotation_about(np.zeros(3), UP, atan2(*np.sum(feet, axis=0)[1::-1, 0]))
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


def _trunk(hip: np.ndarray, other_hip: np.ndarray, *shoulders: np.ndarray) -> np.ndarray:
    return (sum(shoulders) - hip - other_hip) / 2
