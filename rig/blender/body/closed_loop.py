"""Posing a rig whose controls were found by trial: write, look at what it shows, and correct."""

from typing import TYPE_CHECKING

import numpy as np

from ...anatomy.body.table import PARENTS
from ...kinematics.channels import LOCATION, ROTATION
from ...kinematics.controls import Mask
from ...kinematics.transforms import Array, inverse
from ...solvers.body.limb_feedback import corrections
from ..animation.fcurves import rotation_path
from .control_frames import ControlReader

if TYPE_CHECKING:
    from .pose import BodyPoser

_PASSES, _SETTLED = (24, 4), (5e-5, 1e-3)
"""The most passes over a pose, and the change that ends them: alone, and in a series. By eye."""
_ARRIVED = 0.004
"""Controls further from their goals are still on their way, so their misses teach nothing."""
_CORRECTIONS = 8
"""More would only wind up the controls of a limb that cannot get there."""


def write_corrected(poser: "BodyPoser", values: Array, *, continuing: bool) -> None:
    """Pose the controls so that the wrists and the ankles are where the model has them."""
    model, controls, reader = poser.body.model, poser.layout.controls, ControlReader(poser)
    wanted, sent = model.motions(values), poser.wanted(values)
    moves = np.array([each.moves for each in controls])
    turns, left = np.ones(len(controls), bool), _CORRECTIONS
    last = None
    for _ in range(_PASSES[continuing]):
        evaluated = poser.evaluate()
        place, (rows, zeros) = poser.to_armature(evaluated), reader.read(evaluated)
        chain, bases = reader.chain(rows[None], zeros[None])
        now = inverse(place) @ zeros @ bases[0]
        # A control that a limit stops never arrives, but it does come to rest.
        if last is not None and min(_gap(now, sent, moves), _gap(now, last, moves)) < _ARRIVED:
            shown = poser.showing(evaluated).motions()
            change = control_corrections(poser, wanted, shown) if left else np.eye(4)
            if (
                _gap(change @ now, now, moves) + min(_gap(now, sent, moves), _gap(now, last, moves))
                < _SETTLED[continuing]
            ):
                return
            sent, left = change @ sent, max(left - 1, 0)
        last = now
        solved = chain.solved((place @ sent)[None], rows[None], bases, turns, moves)[0][0]
        for owner, control, row in zip(reader.owners, controls, solved, strict=True):
            if control.moves:
                owner.location = row[LOCATION].tolist()
            if not control.is_point:
                path = rotation_path(owner)
                setattr(owner, path, row[ROTATION][: len(getattr(owner, path))].tolist())


def control_corrections(poser: "BodyPoser", wanted: Array, shown: Array) -> Array:
    """Return the (controls, 4, 4) motions that take a body from its shown motions to others.

    Where an elbow points is corrected on its pole alone if it has one, and not on an idle FK chain.
    """
    model, controls = poser.body.model, poser.layout.controls
    poles = {each.segment for each in controls if each.is_point}
    steers = [c.is_point or poles.isdisjoint((c.segment, PARENTS[c.segment])) for c in controls]
    plain, swivelled = (
        corrections(model, wanted[None], shown[None], swivels=each)[0, poser.segments]
        for each in (False, True)
    )
    return np.where(np.reshape(steers, (-1, 1, 1)), swivelled, plain)


def _gap(one: Array, other: Array, moves: Mask) -> float:
    """Return the greatest difference of some controls' directions, or of their places if free."""
    axes = [
        each[:, :3, :3] / np.linalg.norm(each[:, :3, :3], axis=1)[:, None] for each in (one, other)
    ]
    places = np.abs(one - other)[moves, :3, 3]
    return float(max(0.3 * np.abs(axes[0] - axes[1]).max(initial=0), places.max(initial=0)))
