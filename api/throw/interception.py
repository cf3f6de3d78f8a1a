"""Choosing the moment, the place and the hands of a catch from a flight."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from math import inf, sqrt

import bpy
import numpy as np
from numpy.typing import ArrayLike

from ...rig.anatomy.body.table import UP
from ...rig.anatomy.hand.model import DIGITS, SIDES, Side
from ...rig.blender.animation.fcurves import SAME_FRAME
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand.record import HandRig
from ...rig.blender.props import holds, placement
from ...rig.blender.scene import frames_per_second, units_per_metre
from ...rig.errors import GripError, RigError, ThrowError
from ...rig.kinematics.curve import hermite
from ...rig.kinematics.transforms import Array, inverse, rotated, transform_points, unit
from ...rig.motion.throw.catch_poses import RISE, Meeting, slip_of
from ...rig.motion.throw.catching import Chances, Passing, chances
from ..grip import second_hand
from ..grip.prop_outline import rigid_part
from ..moves.shot import USING, Shot
from ..reach.stage import Attempt, Stage
from .ball import WIDEST_IN_BOTH, WIDEST_IN_ONE, check_width, holder_of
from .catch_options import CatchOptions
from .incoming import Incoming, standing_still
from .shape import Shape

# By eye. Lengths are in body space, and seconds are those of a body of 1.75 m.
_SLOWEST, _FASTEST = 0.15, 40.0
"""A slower prop lies still, and a faster one cannot be caught."""
_FORESIGHT, _QUICKEST = 0.45, 0.22
"""How long before a flight a catcher may start, and the least time in which hands get there."""
_SPACING, _NEAR, _MOST_MOMENTS, _FINEST = 0.04, 2.8, 72, 32
"""Between the places that are tried; how near to the body they are; and the most in a frame."""
_INSTANT = 0.01
"""The frames of a finite difference."""
_REACHED, _FEASIBLE, _EASY, _TRIED = 0.005, 0.012, 25.0, 14
"""The miss that is none, by estimate and by the joints; the cost that ends the search; and the most
moments that the joints and the furniture are asked about."""
_BETWEEN_FRAMES, _ONE_HAND, _LEFT_HAND, _END_ON = 0.5, 2.5, 0.2, 5.0
"""What those cost."""
_HANDY = 0.1
"""A long prop that is thinner is rather caught with one hand."""
_HAND_ROOM, _BODY_ROOM, _FLOOR_ROOM = 0.05, 0.2, 0.1
"""From furniture, and of the prop's underside from the floor."""


@dataclass(frozen=True, eq=False)
class Interception:
    """Where and how a body meets a prop."""

    frame: float
    earliest: float
    """The first frame at which it may start."""
    meeting: Meeting
    free: set[str]
    stage: Stage


@dataclass(frozen=True, eq=False)
class _Moments:
    """Some frames at which a prop is near, with its long axis in body space if it has one."""

    frames: Array
    passing: Passing
    axes: Array | None
    starts: Array


class Intercepting:
    """One body's search along one flight."""

    def __init__(
        self,
        shot: Shot,
        options: CatchOptions,
        incoming: Incoming,
        shape: Shape,
        hands: Mapping[str, HandRig],
    ) -> None:
        self._shot, self._options, self._incoming = shot, options, incoming
        self._shape, self._hands, self._name = shape, hands, options.ball.name
        self.metres = float(np.linalg.norm(shot.poser.to_world()[:3, 0])) / units_per_metre()
        self.rate = frames_per_second() * sqrt(self.metres)
        """The frames in a second of this body's own pace."""
        self._refusals: list[tuple[float, ThrowError | GripError | RigError]] = []
        self._stages: dict[_Moments, Stage] = {}
        self._moving_from = inf

    def best(self) -> Interception:
        """Return the first easy catch, or else the easiest, or say why there is none."""
        former, found = self._shot.former, []
        now = former.times[0] - self.rate if former else bpy.context.scene.frame_float
        for frames in self._incoming.stretches(self._options.frame, now):
            if moments := self._moments(frames):
                found += self._tried(moments)
            if found and min(cost for cost, _ in found) < _EASY:
                break
        if found:
            return min(found, key=lambda each: each[0])[1]
        if not self._refusals:
            raise standing_still(self._options.ball)
        raise min(self._refusals, key=lambda each: each[0])[1]

    def _moments(self, whole: Array) -> _Moments | None:
        """Return the nearest places at which the prop moves, between some whole frames."""
        model, sampler, incoming = self._shot.model, self._shot.sampler, self._incoming
        matrices, base = incoming.matrices(np.maximum(whole, incoming.first)), sampler.base(whole)
        centres = transform_points(matrices, self._shape.centre)
        speeds = np.linalg.norm(np.gradient(centres, axis=0), axis=1) * self.rate
        is_moving = speeds > _SLOWEST * self.metres * units_per_metre()
        if not is_moving.any():
            return None
        self._moving_from = min(self._moving_from, max(whole[is_moving][0], incoming.first))
        to_body = inverse(base.to_world)
        places, chests = transform_points(to_body, centres), model.located(base.motions, "spine_3")
        length = np.linalg.norm(np.diff(places - chests, axis=0), axis=1).max()
        count = 2 ** int(np.clip(np.ceil(np.log2(length / _SPACING + 1e-9)), 0, np.log2(_FINEST)))
        frames = np.linspace(whole[1], whole[-2], (len(whole) - 3) * count + 1)

        def between(rows: Array, at: ArrayLike) -> Array:
            return hermite(whole, rows, np.gradient(rows, axis=0), at)

        gaps = np.linalg.norm(between(places - chests, frames), axis=1)
        rows = np.flatnonzero(
            (np.interp(frames, whole, is_moving) > 0.5) & (frames >= incoming.earliest)
        )
        rows = rows[np.argsort(gaps[rows])]
        rows = np.sort(
            rows[gaps[rows] < max(_NEAR, gaps[rows].min(initial=inf) + 0.3)][: 2 * _MOST_MOMENTS]
        )
        if not len(rows):
            return None
        frames = frames[rows[(rows % 2 == 0) | (gaps[rows] < 1) | (len(rows) < _MOST_MOMENTS)]]
        before, after = between(places - chests, frames + np.array([[-_INSTANT], [_INSTANT]]))
        velocities = (after - before) / (2 * _INSTANT) * self.rate
        starts = np.array([self._earliest(each) for each in frames.tolist()])
        passing = Passing(
            between(np.unwrap(sampler.values(base), axis=0).astype(float), frames),
            between(places, frames) + slip_of(velocities),
            velocities,
            (frames - starts) / self.rate,
            self._shape.radius / self.metres,
        )
        axis, turns = self._shape.long_axis, np.array([rigid_part(m)[:3, :3] for m in matrices])
        axes = (
            None
            if axis is None
            else unit(between(rotated(to_body[:, :3, :3], turns @ axis), frames))
        )
        return _Moments(frames, passing, axes, starts)

    def _earliest(self, frame: float) -> float:
        """A move that is under way at a frame is left for the check of the limbs to name."""
        ends = [each.busy[1] for each in self._shot.others if each.busy[1] < frame]
        return max(bpy.context.scene.frame_start, self._moving_from - _FORESIGHT * self.rate, *ends)

    @cached_property
    def _needed_side(self) -> Side | None:
        """The hand that kept the prop before an update, if its next move needs that one."""
        former, prop = self._shot.former, self._options.ball
        if former is None or self._options.side != "AUTO":
            return None
        later = (m for m in self._shot.others if m.times[1] > former.times[1] and m.prop == prop)
        is_needed = any(each.side == former.side for each in islice(later, 1))
        return ("L" if former.side == "L" else "R") if is_needed else None

    def _sides(self, frame: float) -> Iterator[tuple[Side, ...]]:
        """Yield the hands that may be used, and note why any others may not."""
        options, prop = self._options, self._options.ball
        keeps = self._needed_side or options.keeps
        both = keeps, SIDES[1 - SIDES.index(keeps)]
        every: dict[str, tuple[Side, ...]] = {"BOTH": both, "R": ("R",), "L": ("L",)}
        wanted = [sides for name, sides in every.items() if options.side in (name, "AUTO")]
        wanted = [sides for sides in wanted if self._needed_side in (None, sides[0])]
        widths = self._shape.widths / self.metres
        for sides in wanted:
            try:
                for side in sides:
                    self._check_hand(side, frame)
                keeper = holder_of(self._shot.poser, self._hands.get(sides[0]), sides[0])
                placement.check_unfollowed(keeper, prop)
                is_thin = widths[0] < WIDEST_IN_ONE / 3 and widths[1] < WIDEST_IN_BOTH
                check_width(prop, widths[0 if is_thin else 1], len(sides), self.metres)
                yield sides
            except (ThrowError, GripError, RigError) as error:
                self._refusals.append((1e6 - len(sides), error))

    def _check_hand(self, side: Side, frame: float) -> None:
        shot, prop, hand = self._shot, self._options.ball, self._hands.get(side)
        holder, last = holder_of(shot.poser, hand, side), shot.previous(frame)
        shared = last.prop if last and last.request.get("both") and last.request["stays"] else None
        held = list(second_hand.followed_by(shot.rig, side, frame))
        for each in holds.held_props():
            has = holds.holder_before(each, frame)
            held += [each] * bool(
                has == holder or (each == shared and has and has.armature == shot.rig)
            )
        for each in (each for each in held if each != prop):
            raise ThrowError(
                f"The {'left' if side == 'L' else 'right'} hand holds '{each.name}' at frame "
                f"{frame:.0f}. Put that down first."
            )
        placement.check_independent(holder.armature, holder.bone, prop)
        if hand:
            hand_keys.check_unlocked(hand, DIGITS)

    def _free(self, frame: float) -> set[str]:
        """Return what the body may use besides its arms."""
        shot, options = self._shot, self._options
        busy = (m.busy[1] for m in shot.others if m.busy[1] < frame)
        span = round(max([frame - RISE * self.rate, *busy])), round(frame + 0.4 * self.rate)
        free = {*USING[shot.using(options.using, *span, keeps_seat=True)]}
        if "legs" in free and not shot.is_idle(shot.sampler.base(np.linspace(*span, 7).round())):
            raise ThrowError(
                "These legs are on the move, so a catch cannot have them. Use Upper Body."
            )
        return free | ({"steps"} if "legs" in free and options.step else set())

    def _tried(self, moments: _Moments) -> list[tuple[float, Interception]]:
        """Return the cheapest of some moments for each choice of hands, with its cost."""
        model, passing = self._shot.model, moments.passing
        hips = model.points["pelvis"] + passing.values[:, :3]
        nearest = float(moments.frames[np.linalg.norm(passing.places - hips, axis=1).argmin()])
        free, options = self._free(nearest), list[tuple[float, int, Meeting]]()
        for sides in self._sides(nearest - 1):
            options += islice(self._feasible(moments, chances(model, passing, sides, free)), 1)
            if options and options[0][0] < _ONE_HAND:
                break
        return [
            (
                cost,
                Interception(
                    float(moments.frames[row]),
                    float(moments.starts[row]),
                    meeting,
                    free,
                    self._stage(moments, row, meeting),
                ),
            )
            for cost, row, meeting in options
        ]

    def _feasible(self, moments: _Moments, found: Chances) -> Iterator[tuple[float, int, Meeting]]:
        """Yield the moments that the joints and the furniture allow, from the cheapest."""
        costs, passing = self._costs(moments, found), moments.passing
        for row in (n for n in np.argsort(costs)[:_TRIED].tolist() if np.isfinite(costs[n])):
            axis = None if moments.axes is None else moments.axes[row]
            own = passing.places[row], passing.velocities[row], passing.radius, axis
            meeting = Meeting(
                self._shot.model, found.sides, passing.values[[row]], found.stretch.at([row]), *own
            )
            if (miss := meeting.shortfall()) > _FEASIBLE:
                self._refusals.append((1e-3, ThrowError(self._why(moments, row, miss, False))))
                continue
            stage = self._stage(moments, row, meeting)
            if (point := self._obstacle(stage, float(moments.frames[row]), meeting)) is None:
                yield float(costs[row]), row, meeting
            else:
                self._refusals.append((0.0, ThrowError(str(stage.blocked(point, "the catch")))))

    def _costs(self, moments: _Moments, found: Chances) -> Array:
        """Return each moment's cost, which is infinite if it will not do, and note the best why."""
        passing, frames = moments.passing, moments.frames
        speeds, heights = np.linalg.norm(passing.velocities, axis=1), passing.places[:, 2]
        floor = self._shot.model.located(self._shot.model.motions(passing.values[0]), "toes.L")[2]
        misses = np.maximum(found.misses, floor + passing.radius + _FLOOR_ROOM - heights)
        costs = found.costs + _BETWEEN_FRAMES * (np.abs(frames - frames.round()) > SAME_FRAME)
        costs += (len(found.sides) == 1) * (_ONE_HAND + _LEFT_HAND * (found.sides[0] == "L"))
        if moments.axes is not None:
            costs += (
                2
                * _ONE_HAND
                * (len(found.sides) - 1)
                * (self._shape.widths[0] / self.metres < _HANDY)
            )
            costs += _END_ON * (moments.axes * unit(passing.velocities + 1e-9)).sum(axis=1) ** 2
        is_bad = (speeds > _FASTEST) | (passing.seconds < _QUICKEST) | found.is_behind
        row = int((misses + _REACHED * is_bad).argmin())
        text = self._why(moments, row, float(misses[row]), found.is_behind[row])
        if misses[row] > _REACHED or is_bad[row]:
            self._refusals.append((float(misses[row]) + 2e-3, ThrowError(text)))
        return np.where(is_bad | (misses > _REACHED), inf, costs)

    def _why(self, moments: _Moments, row: int, miss: float, is_behind: bool) -> str:
        """Return what would be wrong with a catch at a moment."""
        name, frame = f"'{self._name}'", f"frame {moments.frames[row]:.0f}"
        speed, most = float(np.linalg.norm(moments.passing.velocities[row])), _FASTEST
        if is_behind and miss < _BODY_ROOM:
            return f"{name} comes from behind at {frame}. Turn the body towards it."
        if miss > _REACHED:
            return (
                f"{name} passes {max(miss * self.metres * 100, 1):,.0f} cm out of reach at "
                f"{frame}. Aim it nearer, or give it a longer flight."
            )
        if speed > most:
            speed, most = speed * sqrt(self.metres), most * sqrt(self.metres)
            return f"{name} passes at {speed:.0f} m/s, and hands catch at most {most:.0f}"
        return (
            f"{name} is there at {frame}, and the hands are free only from frame "
            f"{moments.starts[row]:.0f}. They need {_QUICKEST * self.rate:.0f} frames."
        )

    def _stage(self, moments: _Moments, row: int, meeting: Meeting) -> Stage:
        """Return the furniture, which is read once for each stretch of the flight."""
        if moments not in self._stages:
            frame, options = float(moments.frames[row]), self._options
            span = max(float(moments.starts[row]), frame - meeting.rise * self.rate), frame
            to_world = self._shot.sampler.base(np.array([frame])).to_world[0]
            place, attempt = transform_points(to_world, meeting.place), Attempt.last()
            self._stages[moments] = Stage(
                self._shot, span, options.obstacles, attempt, towards=place, without=[options.ball]
            )
        return self._stages[moments]

    def _obstacle(self, stage: Stage, frame: float, meeting: Meeting) -> Array | None:
        """Return a point of room space where furniture is in the way of the hands or the steps."""
        if not stage.furniture:
            return None
        to_room, step = stage.to_room(np.array([frame]))[0], meeting.stretch.step[0]
        hips = stage.model.points["pelvis"] + meeting.below[0, :3]
        points, radii = [meeting.place], [meeting.radius + _HAND_ROOM]
        if length := float(np.linalg.norm(step)):
            shares = np.linspace(0, 1, int(length / _BODY_ROOM) + 2)[1:, None, None]
            column = hips + np.outer((-0.55, -0.2, 0.15), UP)
            points += list((column + shares * step).reshape(-1, 3))
            radii += [_BODY_ROOM] * (len(points) - 1)
        placed = transform_points(to_room, points)
        is_hit = stage.furniture.distances(placed, np.array(radii))[0] < radii
        ends = transform_points(to_room, [hips + UP * 0.4 + step, meeting.place])
        if stage.furniture.crossed(ends[:1], ends[1:])[0]:
            return np.asarray(ends.mean(axis=0))
        return placed[is_hit][0] if is_hit.any() else None
