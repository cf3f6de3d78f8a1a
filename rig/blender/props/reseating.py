"""A prop that shifts in the hand that holds it, as keys on the empty of its hold."""

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...kinematics.channels import quaternions
from ...kinematics.transforms import Array, inverse, nearest_rotation
from ..animation import destination
from ..animation.clips import Clip
from ..animation.edit import AnimationEdit
from ..animation.fcurves import SAME_FRAME, Track, transform_channels
from ..animation.sampling import evaluated_at
from . import holds

_SETTLING = 0.05, 2.0
"""By eye: the fewest and the most frames in which a caught prop comes onto the palm."""


def key_reseating(
    edit: AnimationEdit,
    prop: bpy.types.Object,
    first: float,
    shifts: tuple[Array, Array],
    move: str,
) -> None:
    """Key how a held prop moves against its hand after a first frame.

    ``shifts`` are frames, and (frames, 4, 4) motions in its object's space as that is at the first.
    It is at rest from the last but one. A prop that does not shift gets keys only among others.
    """
    frames, motions = shifts
    hold = [each for each in holds.switches(prop) if each.frame < first + SAME_FRAME][-1]
    anchor, clip = hold.constraint.target, Clip(hold.constraint.target)
    if not clip.playing() and np.allclose(motions, np.eye(4), atol=1e-5):
        return
    if not clip.playing():  # The empty takes the prop's scale, so that no turn of it is a shear.
        follow, scale = holds.follow_of(anchor), holds.world_at(prop, first).to_scale()
        whole = follow.inverse_matrix @ anchor.matrix_basis
        edit.set(follow, "inverse_matrix", whole @ Matrix.Diagonal(scale).inverted_safe().to_4x4())
        edit.set(anchor, "matrix_basis", Matrix.Diagonal(scale).to_4x4())
    (start,) = (np.array(each.matrix_basis) for each in evaluated_at(anchor, np.array([first])))
    bases = start @ motions @ inverse(np.diag([*anchor.scale, 1]))
    turns = quaternions(bases[:, :3, :3])
    values = np.hstack([bases[:, :3, 3], turns * np.where(turns[:, :1] < 0, -1, 1)])
    slopes = np.gradient(values, frames, axis=0)
    slopes[[0, -2, -1]] = 0
    tracks = [
        Track(channel, frames, own, steep, group="In Hand")
        for channel, own, steep in zip(transform_channels(anchor), values.T, slopes.T, strict=True)
    ]
    names = {each.channel.name for each in tracks}
    edit.remove_keys(clip, destination.keys_within(clip, names, first, frames[-1] + 0.1))
    edit.record(clip, {"side": "Prop", "move": move, "joins": True}, edit.write(clip, tracks))


def key_settling(
    edit: AnimationEdit,
    prop: bpy.types.Object,
    frames: tuple[float, float],
    flying: Array,
    scale: Vector,
    move: str,
) -> None:
    """Key a caught prop's way into its hold, which starts at the second of two close frames.

    ``flying`` has its (2, 4, 4) matrices against the hand's bone at those, and ``scale`` is its
    size in the world. It comes with the speed that it has there, and slows evenly.
    """
    hold = next(each for each in holds.switches(prop) if each.move == move)
    anchor, sized = hold.constraint.target, Matrix.Diagonal(scale).to_4x4()
    follow = holds.follow_of(anchor)
    follow.inverse_matrix, anchor.matrix_basis = follow.inverse_matrix @ sized.inverted(), sized
    bases = inverse(np.array(follow.inverse_matrix)) @ flying @ np.array(sized.inverted())
    turns = quaternions(np.array([nearest_rotation(each) for each in bases[:, :3, :3]]))
    values = np.hstack([bases[:, :3, 3], turns * np.where(turns[:, :1] < 0, -1, 1)])
    slopes = (values[1] - values[0]) / (frames[1] - frames[0])
    speed = float(np.linalg.norm(slopes[:3])) + 1e-9
    length = float(np.clip(2 * np.linalg.norm(values[1, :3]) / speed, *_SETTLING))
    times, rests = frames[1] + np.array([0, length]), (0, 0, 0, 1, 0, 0, 0)
    tracks = [
        Track(channel, times, np.array([own, rest]), np.array([steep, 0]), group="In Hand")
        for channel, own, rest, steep in zip(
            transform_channels(anchor), values[1], rests, slopes, strict=True
        )
    ]
    edit.record(Clip(anchor), {"side": "Prop", "move": move}, edit.write(Clip(anchor), tracks))
