"""Measuring a throw on the evaluated bones and ball."""

from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector
from scenes.throws import PITCH, RELEASE

from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.api.throw.styles import captured_motions
from natural_hand.presets.throw_file import read_style
from natural_hand.rig.anatomy.body.angles import values_for
from natural_hand.rig.anatomy.body.collision_capsules import obstacles_of
from natural_hand.rig.anatomy.body.pose import COLUMNS
from natural_hand.rig.anatomy.body.table import PARENTS
from natural_hand.rig.blender.animation.sampling import evaluated_at
from natural_hand.rig.blender.props import holds
from natural_hand.rig.blender.scene import frames_per_second
from natural_hand.rig.kinematics.transforms import smoothstep, transform_points
from natural_hand.rig.motion.throw.footwork import pivots_of
from natural_hand.rig.motion.throw.learning import take_of
from natural_hand.rig.motion.throw.poses import table_2
from natural_hand.rig.motion.throw.style import arm_length, leg_length
from natural_hand.rig.solvers.body.analytic_ik import sternum_of


def sampled(body: api.Body, frames: np.ndarray) -> np.ndarray:
    """Return the (frames, segments, 4, 4) motions in the world that the evaluated bones show."""
    poser = poser_of(body)
    shown = map(poser.showing, evaluated_at(body.rig, frames))
    return np.array([each.to_world() @ each.motions() for each in shown])


def peaks(
    body: api.Body, side: str = "R", release: float = RELEASE
) -> dict[str, tuple[float, float]]:
    """Return the peaks of a throw's sequence in °/s or m/s, each with its ms from the release."""
    seconds, poser = np.arange(-0.25, 0.25, 0.003), poser_of(body)
    motions, model = sampled(body, release + seconds * frames_per_second()), poser.body.model
    local = np.linalg.inv(poser.to_world()) @ motions
    values, sign = np.degrees(np.unwrap(values_for(model, local), axis=0)), 1 if side == "R" else -1

    def heading(kind: str) -> np.ndarray:
        x, y, _ = (model.located(local, f"{kind}.L") - model.located(local, f"{kind}.R")).T
        return sign * np.degrees(np.unwrap(np.arctan2(y, x)))

    angles = {
        "pelvis": heading("thigh"),
        "trunk": heading("upper_arm"),
        "elbow": -values[:, COLUMNS[f"elbow_bend.{side}"]],
        "shoulder": values[:, COLUMNS[f"shoulder_twist.{side}"]],
    }
    rates = {name: np.gradient(each, seconds) for name, each in angles.items()}
    wrist = np.gradient(model.located(motions, f"hand.{side}"), seconds, axis=0)
    rates["wrist"] = np.linalg.norm(wrist, axis=1)
    return {name: (each.max(), 1000 * seconds[each.argmax()]) for name, each in rates.items()}


def ball_at(ball: bpy.types.Object, frames: np.ndarray) -> np.ndarray:
    """Return the middle of an evaluated ball at some frames."""
    middle = Vector(np.mean(ball.bound_box, axis=0))
    return np.array([each.matrix_world @ middle for each in evaluated_at(ball, np.array(frames))])


def misses(body: api.Body, ball: bpy.types.Object, throw: api.Throw, side: str = "R") -> dict:
    """Return how far a throw is from perfect, between its frames too. Lengths are in body space."""
    poser, rate = poser_of(body), frames_per_second()
    model, to_body = poser.body.model, np.linalg.inv(poser.to_world())
    frames = np.arange(*throw.frames, rate / 70)
    frames = np.union1d(frames, throw.release_frame + rate * np.arange(-0.15, 0.05, 0.004))
    motions, balls = (
        to_body @ sampled(body, frames),
        transform_points(to_body, ball_at(ball, frames)),
    )
    found = {"slide": 0.0, "sunk": 0.0}
    for own, pivot in zip("LR", pivots_of(model), strict=True):
        path = transform_points(motions[:, model.skeleton.index[f"foot.{own}"]], pivot)
        found["sunk"] = max(found["sunk"], pivot[2] - path[:, 2].min())
        is_down = path[:, 2] < pivot[2] + 0.0015
        for run in np.split(np.arange(len(path)), np.flatnonzero(np.diff(is_down)) + 1):
            if is_down[run[0]] and len(run) > 6:
                found["slide"] = max(
                    found["slide"], np.linalg.norm(np.ptp(path[run[1:-1]], axis=0))
                )
    limbs = [f"{name}.{own}" for name in ("forearm", "hand", "shin", "foot") for own in "LR"]
    spans = [model.located(motions, name) - model.located(motions, PARENTS[name]) for name in limbs]
    found["stretch"] = np.ptp(np.linalg.norm(spans, axis=2), axis=1).max()

    head = next(each for each in obstacles_of(model) if each.segment == "head")
    skull = transform_points(motions[:, model.skeleton.index["head"]], head.end)
    forearm = np.linspace(*(model.located(motions, f"{n}.{side}") for n in ("forearm", "hand")), 4)
    radius = np.linalg.norm(to_body[:3, 0]) * ball.dimensions.z / 2
    gaps = (
        np.linalg.norm(balls - skull, axis=1) - radius,
        np.linalg.norm(forearm - skull, axis=2) - 0.03,
    )
    found["head"] = min(each.min() for each in gaps) - head.radius

    before, _, after = np.diff(
        ball_at(ball, throw.release_frame + np.array([-0.1, 0, 0, 0.1])), axis=0
    )
    found["kick"] = np.linalg.norm(after - before) / np.linalg.norm(after)
    switch = holds.switches(ball)[-1].frame
    found["jump"] = max(
        np.linalg.norm(
            np.diff(transform_points(to_body, ball_at(ball, at + np.r_[-3:4:2] / 500)), 3, axis=0)
        )
        / 2
        for at in (switch, throw.release_frame)
    )
    return found


def learn_pitch(path: Path, cutoff: float) -> dict[str, np.ndarray]:
    """Learn the shared pitch into a file. Return times, and the wrist's paths in body space."""
    open_scene(PITCH)
    body = api.attach_body(bpy.context.scene.objects[0])
    style = read_style(api.learn_throw("Pitch", [body], cutoff=cutoff, path=path, overwrite=True))
    model, motions, rate = captured_motions(body, None)
    take = take_of(model, motions, rate, cutoff)
    trunk = sternum_of(model)[2] - model.hips
    lengths = {"root": leg_length(model), "shoulder.R": trunk, "wrist.R": arm_length(model, "R")}
    fitted = style.halves["upper"].at(take.times) | style.halves["lower"].at(take.times)
    swing, (_, end) = style.halves["upper"].events[1], style.halves["upper"].span
    fading = 1 - smoothstep(style.halves["upper"].events[3] / 2, end, take.times)
    shift = np.array([0.15, 0, -0.25]) * table_2(1 - take.times / swing) * fading[:, None]
    kinds = {"captured": take.raw, "filtered": take.points, "fitted": fitted}
    paths = {
        kind: sum(each[n] * size for n, size in lengths.items()) for kind, each in kinds.items()
    }
    return paths | {"modified": paths["fitted"] + shift * lengths["wrist.R"], "times": take.times}
