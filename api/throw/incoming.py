"""The flight that a catch is for: which one it is, and where its prop is in it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil, floor, inf

import bpy
import numpy as np
from numpy.typing import NDArray

from ...rig.blender.animation.clips import is_static
from ...rig.blender.animation.edit import AnimationEdit
from ...rig.blender.animation.fcurves import SAME_FRAME
from ...rig.blender.animation.sampling import world_matrices
from ...rig.blender.moves.record import StoredMove
from ...rig.blender.moves.removal import throws_of
from ...rig.blender.props import holds
from ...rig.blender.props.rigid_bodies import is_simulated, simulated_matrices
from ...rig.blender.scene import frames_per_second
from ...rig.errors import ThrowError
from ...rig.kinematics.curve import hermite
from ...rig.kinematics.transforms import Array
from ..moves.shot import Shot
from .catch_options import CatchOptions

# By eye, in seconds.
_AT_ONCE, _ROUND_A_FRAME = 1.25, 0.15
"""How much of a flight is read at a time, and how near to a given frame a catch is."""


@dataclass(frozen=True, eq=False)
class Incoming:
    """A prop in the frames in which no hand has it."""

    prop: bpy.types.Object
    first: float
    last: float
    throw: StoredMove | None
    _simulated: dict[int, Array] = field(default_factory=dict)

    def stretches(self, near: float | None, now: float) -> Iterator[Array]:
        """Yield whole frames in the order in which a catch is looked for: from ``now`` on first."""
        rate, first, last = frames_per_second(), self.earliest, self.last
        if near is not None:
            spread = max(_ROUND_A_FRAME * rate, 2)
            first, last = max(first, near - spread), min(last, near + spread)
        count, now = ceil(_AT_ONCE * rate), now if first < now < last and not self.throw else first
        for start, end in ((ceil(now), floor(last)), (ceil(first), floor(now))):
            for each in range(start, end, count):
                yield np.arange(each - 1, min(each + count, end) + 2).astype(float)

    @cached_property
    def _is_simulated(self) -> NDArray[np.bool_]:
        frames = np.arange(ceil(self.first), max(self.last, self.first + 1) + 1).astype(float)
        return is_simulated(self.prop, frames)

    @property
    def is_simulated(self) -> bool:
        """Whether Blender's rigid bodies move it."""
        return bool(self._is_simulated.any())

    @property
    def earliest(self) -> float:
        """The first frame of a catch. One that a throw leaves to the rigid bodies is theirs."""
        return self.first + 1 + int(self._is_simulated.argmax()) * bool(self.throw)

    def matrices(self, frames: Array) -> Array:
        """Return its (frames, 4, 4) matrices. A simulation has only whole frames to go by."""
        if not self.is_simulated:
            return world_matrices(self.prop, frames)
        whole = np.arange(floor(frames.min()) - 1, ceil(frames.max()) + 2)
        if len(new := np.array([each for each in whole if each not in self._simulated])):
            new = np.arange(new[0], new[-1] + 1)
            self._simulated.update(
                zip(new.tolist(), simulated_matrices(self.prop, new), strict=True)
            )
        known = np.array([self._simulated[each] for each in whole.tolist()])
        return hermite(whole.astype(float), known, np.gradient(known, axis=0), frames)


def incoming_for(shot: Shot, options: CatchOptions, former: StoredMove | None) -> Incoming:
    """Return the flight to catch, and take this body's earlier catch of it out of the shot."""
    prop, scene = options.ball, bpy.context.scene
    ordered, throws = holds.switches(prop), {each.name: each for each in throws_of(prop)}
    own = {each.name: each for each in shot.others if each.kind == "CATCH" and each.prop == prop}
    start = _free_from(ordered, options, former, own)
    ending = next((s for s in ordered if s.frame > start + SAME_FRAME), None)
    earlier = former or own.get(ending.move if ending else "")
    if ending and not (earlier and ending.move == earlier.name) and (not earlier or ending.holder):
        who = f"'{ending.holder.armature.name}'" if ending.holder else "Another move"
        raise ThrowError(
            f"{who} has '{prop.name}' from frame {ending.frame:g} on. Remove that move first."
        )
    if earlier:
        shot.revise(
            earlier,
            keeps_edits=options.side == earlier.request["options"]["side"],
            keeps_place=True,
        )
    if is_static(prop) and not is_simulated(prop, np.array([float(scene.frame_end)]))[0]:
        raise standing_still(prop)
    names = [each.move for each in ordered if abs(each.frame - start) < SAME_FRAME]
    throw = throws.get(names[0]) if names else None
    later = min(
        (s.frame for s in holds.switches(prop) if s.frame > start + SAME_FRAME), default=inf
    )
    first, last = (
        max(start, scene.frame_start),
        float(max(scene.frame_end, options.frame or -inf) + 2),
    )
    if throw:
        first = throw.times[1]
        is_known = "end" in throw.request and not prop.rigid_body
        last = (
            first + throw.request["end"] if is_known else max(last, first + 3 * frames_per_second())
        )
    return Incoming(prop, first, min(last, later - 1), throw)


def standing_still(prop: bpy.types.Object) -> ThrowError:
    """Return the refusal of a prop that does not move."""
    return ThrowError(f"'{prop.name}' does not move. Throw it or animate it first, or pick it up.")


def _free_from(
    ordered: list[holds.Switch],
    options: CatchOptions,
    former: StoredMove | None,
    own: dict[str, StoredMove],
) -> float:
    """Return the frame of the switch from which the prop is in the flight that is meant."""
    numbers = [n for n, each in enumerate(ordered) if former and each.move == former.name]
    if not numbers and options.frame is not None:
        numbers = [sum(s.frame < options.frame for s in ordered)]
        numbers[0] -= bool(numbers[0] and ordered[numbers[0] - 1].move in own)
    if not numbers:
        now = bpy.context.scene.frame_float
        spans = ((n, ordered[n - 1].frame if n else -inf, s) for n, s in enumerate(ordered))
        is_open = not ordered or ordered[-1].holder is None
        numbers = [
            n for n, first, s in spans if s.move in own and first <= now <= s.frame and not is_open
        ]
        numbers = numbers or [len(ordered) - (not is_open)]
    before = ordered[: numbers[0]]
    while before and before[-1].constraint.target.parent and holds.is_placed(before[-1]):
        before.pop()  # It only sticks to something.
    if before and before[-1].holder:
        raise ThrowError(
            f"'{options.ball.name}' is in a hand of '{before[-1].holder.armature.name}' from frame "
            f"{before[-1].frame:g} on. Throw it first, or hand it over."
        )
    return before[-1].frame if before else -inf


def postpone_catch(edit: AnimationEdit, throw: StoredMove, release: float) -> None:
    """Keep the catch of a throw after that throw's new release, until it is keyed again too."""
    own, prop = throw.switches, throw.prop
    ordered = holds.switches(prop) if prop and own else []
    later = [each for each in ordered if each.frame > own[-1].frame + SAME_FRAME]
    if prop is None or not later or not later[0].move.startswith("CATCH"):
        return
    if later[0].frame > release + 1:
        return
    if len(later) > 1 and later[1].frame < release + 2:
        raise ThrowError(
            f"'{prop.name}' is caught, and goes on at frame {later[1].frame:.0f}. Retime or remove "
            "that move before this throw."
        )
    moved = holds.Switch(release + 1, later[0].constraint)
    holds.key_switches(edit, prop, [moved if each == later[0] else each for each in ordered])
