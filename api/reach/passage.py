"""A body's way from one pose to another: its steps, its natural path, and that among furniture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from ...rig.anatomy.body.pose import COLUMNS, STANDING, values_of
from ...rig.anatomy.body.support import footing_of, moved
from ...rig.anatomy.body.table import SPINE
from ...rig.anatomy.hand.model import SIDES
from ...rig.blender.animation.fcurves import frame_range
from ...rig.kinematics.transforms import Array, Indices, inverse, smoothstep, transform_points
from ...rig.motion.layering import columns_in
from ...rig.motion.reach.detours import Guide
from ...rig.motion.reach.path import plain_path, reach_path
from ...rig.motion.reach.steering import Steering
from ...rig.motion.reach.steps import Steps
from ...rig.motion.reach.timing import STEP_SECONDS, minimum_jerk, share_gone
from ...rig.solvers.body.clearance import depths_of
from .postures import Posture
from .stage import Stage

# By eye. Lengths are in body space.
TAKEN_OVER = 0.5
"""The share of a move by which it has taken over from the clip."""
_SAMPLES = 40
"""A move of fewer frames is sampled between them."""
_LOW = 0.12, np.radians(45)
"""A body whose hips are so far down, or which leans so far, is upright while it steps."""
_BENDING, _LEANING = 0.6, 0.25
"""The shares of a move's own time that getting up or down adds to its steps, and leaning."""
_PORTING = {"shoulder_raise": 0.2, "shoulder_swing": 0.1, "elbow_bend": 1.3}
"""The radians of an arm that carries something while the body steps."""
_BLOCKED = 0.008
"""A way that goes deeper into furniture is refused."""
_SHARE_OF_ROOM, _TOLERANCES = 0.3, (0.001, 0.03)
"""How much of its room a hand may stray between two keys; the least and the most."""
_CARRYING = 0.008, 0.001
"""The same for a prop in one hand, and in two."""


def samples_between(*frames: float) -> Array:
    """Return the frames at which a move is planned. They include those that are given."""
    step = 0.5 if frames[-1] - frames[0] < _SAMPLES else 1.0
    spans = (frame_range(each, step) for each in pairwise(frames))
    return np.unique(np.concatenate([*spans]))


@dataclass(frozen=True, eq=False)
class Stretch:
    """A body at some samples of its way."""

    values: Array
    """(samples, values), in body space."""
    gone: Array
    """The share of their way that the hands have gone."""
    feet: Array | None = None
    """The (samples, 2, 4, 4) motions of the toes in floor space, if the values only come near."""

    def at(self, rows: Indices) -> "Stretch":
        """Return some of the samples."""
        return Stretch(
            self.values[rows], self.gone[rows], None if self.feet is None else self.feet[rows]
        )


class Passage:
    """The way from some values in body space to a posture, for some regions.

    The start also has the motions that the bones show there. ``seconds`` is the time without steps.
    In the ``manner`` "REACH" the hands wait for the last step, in "CARRY" they go along, and in
    "IDLE" they aim at nothing, while the trunk may ``lean`` on the way.
    """

    def __init__(
        self,
        stage: Stage,
        regions: frozenset[str],
        start: tuple[Array, Array],
        end: Posture,
        seconds: float,
        *,
        manner: str = "REACH",
        lean: float = 0.0,
    ) -> None:
        self._stage, self._model, self._regions, self.end = stage, stage.model, regions, end
        (self._start, self._shown), self._own_seconds = start, seconds
        self._manner, self._lean, self._back = manner, lean, inverse(end.reaching.floor)
        self.depth = 0.0
        """How deep the stretches that have been steered go into furniture."""

    @cached_property
    def steps(self) -> Steps | None:
        """Those that it takes, if any. Feet that a clip moves are not ours to plan."""
        stage, setting = self._stage, self.end.setting
        if len(setting.planted) < 2 or not stage.is_idle:
            return None
        heights = stage.heights(self._shown, stage.start)
        floor, footing = footing_of(self._model, self._shown, None, heights)
        steps = Steps(self._model, self._back @ floor @ footing.feet, setting.footing.feet)
        return steps if steps.prints else None

    @cached_property
    def _phases(self) -> Array:
        """The seconds before the steps, those of the steps, and those after them."""
        assert self.steps is not None
        ends = moved(self._model, self._start, self._back), self.end.values
        leans = [each[[COLUMNS["pelvis_bend"], COLUMNS["spine_bend"]]].sum() for each in ends]
        is_low = [
            -each[2] > _LOW[0] or lean > _LOW[1] for each, lean in zip(ends, leans, strict=True)
        ]
        before, after = np.where(is_low, _BENDING, (0.0, _LEANING)) * self._own_seconds
        return np.array([before, STEP_SECONDS * len(self.steps.prints), after])

    @property
    def seconds(self) -> float:
        """The time that it takes, with its steps."""
        return (
            max(float(self._phases.sum()), self._own_seconds) if self.steps else self._own_seconds
        )

    def natural(self, shares: Array) -> Stretch:
        """Return the body at shares of the time, which may come in any order."""
        model, order = self._model, np.unique(np.append(shares, (0, 1)))
        start, own = self.end.values.copy(), columns_in(model, self._regions)
        start[own] = moved(model, self._start, self._back)[own]
        feet = self._back @ self._shown[[model.skeleton.index[f"foot.{side}"] for side in SIDES]]
        found = (
            self._stepping(start, feet, order) if self.steps else self._in_place(start, feet, order)
        )
        values = moved(model, found.values, self.end.reaching.floor)
        values[:, 3:] = np.unwrap(np.vstack([self._start, values])[:, 3:], axis=0)[1:]
        return replace(found, values=values).at(order.searchsorted(shares))

    def leaving_clip(self, frames: Array) -> Stretch:
        """Return the body at some frames, in the first of which the clip's own motion fades."""
        shares, sampler = (frames - frames[0]) / np.ptp(frames), self._stage.shot.sampler
        below, found = sampler.values(sampler.base(frames)), self.natural(shares)
        fading = (below - below[0]) * (1 - smoothstep(0, TAKEN_OVER, shares))[:, None]
        return replace(found, values=found.values + fading)

    def _in_place(self, start: Array, feet: Array, times: Array) -> Stretch:
        setting, end = replace(self.end.setting, clearance=None), self.end.values
        if self._manner == "IDLE":
            return Stretch(
                plain_path(setting, start, end, times, feet, self._lean), minimum_jerk(times)
            )
        return Stretch(reach_path(setting, start, end, times, feet), share_gone(times))

    def _stepping(self, start: Array, feet: Array, times: Array) -> Stretch:
        """The body changes its pose on the spot, upright meanwhile, and is then taken along."""
        assert self.steps is not None
        model, (first, last) = self._model, self._phases.cumsum()[:2] / self._phases.sum()
        walked = np.clip((times - first) / (last - first), 0, 1)
        lag = self.steps.lag(walked)
        wait = (1 - self._own_seconds / self.seconds) * (self._manner == "REACH")
        ahead, order = inverse(lag[0]), np.unique(own := np.clip((times - wait) / (1 - wait), 0, 1))
        found = self._in_place(moved(model, start, ahead), ahead @ feet, order)
        found = found.at(order.searchsorted(own))
        upright = found.values.copy()
        carriage = columns_in(model, frozenset(["legs", "trunk"]))
        if self._manner == "IDLE":  # The arms come in before the body leaves.
            upright[:] = values_of(STANDING)
        upright[:, carriage] = values_of(STANDING)[carriage]
        for hand in self.end.setting.effectors if self._manner == "CARRY" else ():
            for joint, angle in _PORTING.items():
                column = COLUMNS[f"{joint}{hand.segment[-2:]}"]
                upright[:, column] = (upright[:, column] + 2 * angle) / 3
        early, late = max(first + 0.12, 0.35), min(last - 0.12, 0.6)
        share = (smoothstep(0, early, times) * (1 - smoothstep(late, 1, times)))[:, None]
        values = moved(model, found.values + share * (upright - found.values), lag)
        return Stretch(values, found.gone, self.steps.feet(walked))

    def straight(self, shares: Array) -> Stretch:
        """Return the same for a short way, on which only the hands' guides need to be followed."""
        gone, toes = minimum_jerk(shares), [self._model.skeleton.index[f"toes.{s}"] for s in SIDES]
        end = self.end.in_body_space
        end[3:] = np.unwrap([self._start[3:], end[3:]], axis=0)[1]
        feet = np.tile(self._model.motions(self.end.values)[toes], (len(shares), 1, 1, 1))
        return Stretch(self._start + gone[:, None] * (end - self._start), gone, feet)

    def steered(self, frames: Array, stretch: Stretch, guides: Sequence[Guide]) -> Array:
        """Return the values of a stretch on its feet and clear, or name the obstacle."""
        stage, model, setting = self._stage, self._model, self.end.setting
        natural = moved(model, stretch.values, self._back)
        natural[:, 3:] = np.unwrap(natural[:, 3:], axis=0)
        natural = np.where(setting.is_held, self.end.values, natural)
        flesh = stage.flesh(self._regions, [hand.segment for g in guides for hand in g.hands])
        steering = Steering(
            setting, natural, stretch.gone, self._places(frames, natural), stretch.feet, guides,
            flesh, stage.furniture or None, stage.soft,
        )  # fmt: skip
        poses, contact = steering.steered()
        if contact and contact.depth > _BLOCKED:
            raise stage.blocked(
                contact.point, f"the {stage.shot.label} at frame {frames[contact.sample]:.0f}"
            )
        self.depth = max(self.depth, contact.depth if contact else 0.0)
        floor = self.end.reaching.floor
        change = moved(model, poses, floor) - moved(model, natural, floor)
        change[:, 3:] = poses[:, 3:] - natural[:, 3:]
        return np.asarray(stretch.values + change)

    def _places(self, frames: Array, natural: Array) -> Array:
        """Return the motions from floor space to the room's. What is not taken over carries it."""
        to_room = self._stage.to_room(frames)
        if "legs" in self._regions:
            return np.asarray(to_room @ self.end.reaching.floor)
        root = self._model.skeleton.index["pelvis" if "trunk" in self._regions else SPINE[-1]]
        shown = self._stage.shot.sampler.base(frames).motions[:, root]
        return np.asarray(to_room @ shown @ inverse(self._model.motions(natural[0])[root]))


def hand_tolerances(
    stage: Stage, frames: Array, motions: Array, guides: Sequence[Guide], hands_on_prop: int
) -> dict[str, Array]:
    """Return for the hands that must keep to their ways how far each may stray at each frame.

    ``motions`` are the body's, in body space.
    """
    found, (least, most) = dict[str, Array](), _TOLERANCES
    for guide in guides:
        room = np.full(len(frames), _CARRYING[hands_on_prop - 1] if hands_on_prop else most)
        if stage.furniture:
            hand = (
                stage.to_room(frames)
                @ motions[:, stage.model.skeleton.index[guide.hands[0].segment]]
            )
            reach = most / _SHARE_OF_ROOM
            centres = transform_points(hand[:, None], guide.centres[:, ::3])
            gaps = reach - depths_of(stage.furniture, centres, guide.radii[::3] + reach).max(axis=1)
            room = np.minimum(room, np.maximum(_SHARE_OF_ROOM * gaps, least))
        if room.min() < 0.9 * most:
            found |= {each.segment: room for each in guide.hands}
    return found
