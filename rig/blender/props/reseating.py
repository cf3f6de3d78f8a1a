"""A prop that shifts in the hand that holds it, as keys on the empty of its hold."""

import bpy
import numpy as np
from mathutils import Matrix

from ...kinematics.channels import quaternions
from ...kinematics.transforms import Array, inverse
from ..animation import destination
from ..animation.clips import Clip
from ..animation.edit import AnimationEdit
from ..animation.fcurves import SAME_FRAME, Track, transform_channels
from ..animation.sampling import evaluated_at
from . import holds


def key_reseating(
    edit: AnimationEdit, prop: bpy.types.Object, frames: Array, motions: Array, move: str
) -> None:
    """Key how a held prop has moved against its hand at some frames, from rest to rest.

    The (frames, 4, 4) motions are in its object's space, as that is at the first frame.
    """
    hold = [each for each in holds.switches(prop) if each.frame < frames[0] + SAME_FRAME][-1]
    anchor, clip = hold.constraint.target, Clip(hold.constraint.target)
    if not clip.playing():  # The empty takes the prop's scale, so that no turn of it is a shear.
        follow, scale = holds.follow_of(anchor), holds.world_at(prop, frames[0]).to_scale()
        whole = follow.inverse_matrix @ anchor.matrix_basis
        edit.set(follow, "inverse_matrix", whole @ Matrix.Diagonal(scale).inverted_safe().to_4x4())
        edit.set(anchor, "matrix_basis", Matrix.Diagonal(scale).to_4x4())
    (start,) = (np.array(each.matrix_basis) for each in evaluated_at(anchor, frames[:1]))
    bases = start @ motions @ inverse(np.diag([*anchor.scale, 1]))
    turns = quaternions(bases[:, :3, :3])
    values = np.hstack([bases[:, :3, 3], turns * np.where(turns[:, :1] < 0, -1, 1)])
    slopes = np.gradient(values, frames, axis=0)
    slopes[[0, -1]] = 0
    tracks = [
        Track(channel, frames, own, steep, group="In Hand")
        for channel, own, steep in zip(transform_channels(anchor), values.T, slopes.T, strict=True)
    ]
    names = {each.channel.name for each in tracks}
    edit.remove_keys(clip, destination.keys_within(clip, names, frames[0] - 0.1, frames[-1] + 0.1))
    edit.record(clip, {"side": "Prop", "move": move, "joins": True}, edit.write(clip, tracks))
