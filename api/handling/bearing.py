"""What a carry and a put-down share: the posture that has a prop somewhere, and the way there."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...rig.anatomy.body.table import UP
from ...rig.blender.animation.fcurves import SAME_FRAME
from ...rig.blender.animation.sampling import world_matrices
from ...rig.blender.props import holds
from ...rig.blender.scene import frames_per_second, units_per_metre
from ...rig.errors import GripError, ReachError
from ...rig.kinematics.transforms import Array, inverse, transform_points
from ...rig.motion.reach.timing import reach_seconds
from ...rig.solvers.body.clearance import depths_of
from ..grip.prop_outline import rigid_part
from ..moves.shot import USING, Shot
from ..reach.commit import override_text
from ..reach.passage import Passage
from ..reach.postures import NoPostureError, Posture, PostureSearch, aim_at, aims_of
from ..reach.solve import Reach, shortfall_text
from ..reach.stage import Attempt, RetryError, Stage
from .held import Held, Seating, held_prop
from .options import Options
from .seating import Reseating, other_seatings

# By eye. Lengths are in body space.
_CARE = 0.03
"""A prop is moved in the time that a hand takes for a target of this width."""
_GRAZE, _RESTING = 0.002, 0.02
"""How deep a hand may lie in furniture, and how near above it a prop is lifted off it."""
_EXACT, _MISS = 0.0007, 0.003
"""A prop that plays further from its place is keyed again, and at last refused."""
_FARTHEST, _MOST_WAYS = 1.2, 90
"""No carry takes longer than one of this length, and no more poses are tried at once."""


class Bearing:
    """A body that is about to move the prop that it holds to near a point of the world.

    ``enter`` gives it its stage and its time, and then ``use`` or ``posture`` its regions.
    """

    stage: Stage
    seconds: float
    frame: float
    """That of the arrival."""
    needs: frozenset[str]
    regions: frozenset[str]
    postures: PostureSearch

    def __init__(self, shot: Shot, options: Options, attempt: Attempt) -> None:
        self.shot, self.options, self._attempt = shot, options, attempt
        self.held: Held = held_prop(shot, options.start, options.side)
        if options.target_object in (self.held.prop, *self.held.prop.children_recursive):
            raise GripError(f"'{self.held.prop.name}' is in the hand, so it cannot be the target")
        self.seating = self.held.seating
        """How the prop lies in the hands as it arrives."""
        self.seat_height = shot.seat_at(options.start)

    def target_at(self, frame: float) -> Array:
        """Return the target's point in the world."""
        if target := self.options.target_object:
            return np.asarray(world_matrices(target, np.array([frame]))[0, :3, 3])
        return np.array(self.options.target, dtype=float)

    def enter(self, place: Array) -> None:
        """Read the room on the way to a place, and find when the prop can be there."""
        shot, options, held = self.shot, self.options, self.held
        to_body = inverse(shot.sampler.base(np.array([options.start])).to_world[0])
        here = transform_points(to_body @ held.matrix, held.outline.centre)
        way = transform_points(to_body, place.clip(-1e15, 1e15)) - here
        way[:2] *= _FARTHEST / max(float(np.linalg.norm(way[:2])), _FARTHEST)
        self.seconds = reach_seconds(here, here + way.clip(-2, 2), _CARE)
        self.frame = options.start + self.frames_for(self.seconds)
        span = options.start, self.frame
        self.stage = Stage(
            shot, span, options.obstacles, self._attempt, towards=place, without=[held.prop]
        )

    def frames_for(self, seconds: float) -> float:
        """Return the frames up to the arrival."""
        return self.options.duration or max(round(seconds * frames_per_second()), 2)

    @cached_property
    def usings(self) -> list[str]:
        """How much of the body is tried, in turn. One who walks uses the arm alone if that does."""
        options = self.options
        if options.strategy and options.using in ("ARM", "UPPER_BODY"):
            raise ReachError("A strategy needs the legs. Use Whole Body.")
        using = (
            "BODY"
            if options.strategy
            else self.shot.using(options.using, options.start, self.frame)
        )
        is_walking = options.using == "AUTO" and using == "UPPER_BODY" and not self.stage.is_idle
        return ["ARM", using] if is_walking else [using]

    def use(self, using: str) -> PostureSearch:
        """Take over some of the body, and return the search for its postures."""
        shot, options, held = self.shot, self.options, self.held
        self.needs = frozenset([*(f"arm.{each.model.side}" for each in held.hands), *USING[using]])
        idle = {"ARM": (), "UPPER_BODY": ("head",), "BODY": ("head", "arm.L", "arm.R")}[using]
        span = np.linspace(options.start, self.frame, 3).round()
        following = {f"arm.{held.follower}"} if held.follower else set()
        self.regions = (self.needs | shot.unposed(idle, span)) - following
        reaching = self.stage.reaching(
            self.frame,
            self.regions | following,
            held.sides[0],
            seat_height=self.seat_height if using == "BODY" and not options.strategy else None,
            strategy=options.strategy,
        )
        step = options.step is not False and self.stage.is_idle
        self.postures = PostureSearch(
            self.stage, reaching, self.frame, self.regions, held.effectors, step=step
        )
        return self.postures

    def aims(self, places: Array, seating: Seating | None = None) -> Array:
        """Return the hands' aims for (n, 4, 4) places of the prop's outline in the world."""
        return aims_of(self.held.effectors, places[:, None] @ (seating or self.seating).offsets)

    @cached_property
    def seatings(self) -> list[Seating]:
        """The present one, and those that the prop may shift to."""
        others = other_seatings(self.held, is_put_down=self.options.kind == "PUT_DOWN")
        return [self.held.seating, *others]

    def easiest_turns(self, point: Array) -> Array:
        """Return the (n, 3, 3) rotations that the prop has in a hand that is at ease at a point."""
        postures = self.postures.of(self.held.effectors[0])
        with suppress(NoPostureError):
            (motion,) = postures.played(postures.best(aim_at(point)[None]))
            return np.array(
                [rigid_part(motion @ inverse(s.offsets[0]))[:3, :3] for s in self.seatings]
            )
        return np.zeros((0, 3, 3))

    def reseating(self, first: float) -> Reseating:
        """Return how the prop shifts in the hands from a frame until it arrives."""
        return Reseating(self.held, self.seating, first, self.frame)

    def posture(self, offers: Sequence[Callable[[], tuple[Array, Array]]]) -> tuple[Posture, Array]:
        """Return the easiest posture for the first offer that has one, and the prop's place in it.

        An offer returns (n, 4, 4) places with the strain that each is worth.
        """
        refusal: Exception | None = None
        for offer in offers:
            for using in self.usings:
                postures = self.use(using)
                places, costs = offer()
                try:
                    ways = self._clear_ways(places, costs)
                    aims = np.array([self.aims(places[[row]], seating)[0] for row, seating in ways])
                    posture = postures.best(
                        aims, np.array([costs[row] + s.cost for row, s in ways])
                    )
                except NoPostureError as error:
                    refusal = self._refusal(error, places)
                except ReachError as error:
                    refusal = error
                else:
                    row, self.seating = ways[posture.choice]
                    return postures.corrected(posture, aims[posture.choice]), places[row]
        assert refusal is not None
        raise refusal

    def _clear_ways(self, places: Array, costs: Array) -> list[tuple[int, Seating]]:
        """Return the likeliest places and seatings that are out of the furniture, if any is."""
        ways = [(row, each) for each in self.seatings for row in range(len(places))]
        ways.sort(key=lambda way: costs[way[0]] + max(way[1].cost, 0))
        if not self.stage.furniture:
            return ways[:_MOST_WAYS]
        found = {each: self._depths(places, each) for each in self.seatings}
        if clear := [(row, each) for row, each in ways if found[each][0][row] <= _GRAZE]:
            return clear[:_MOST_WAYS]
        depths, points = found[self.held.seating]
        raise self.stage.blocked(
            points[depths.argmin()], f"'{self.held.prop.name}' or the hand on it"
        )

    def _depths(self, places: Array, seating: Seating) -> tuple[Array, Array]:
        """Return how deep the prop or the fingers are in the furniture at each place, and where."""
        furniture, held = self.stage.furniture, self.held
        guide, to_room = held.as_one(held.guides(seating)), self.stage.from_world @ places
        centres = transform_points((to_room @ seating.offsets[0])[:, None], guide.centres[0])
        depths = depths_of(furniture, centres, guide.radii)
        tips = np.flatnonzero(guide.radii == 0)[::3]
        for row in np.flatnonzero(depths.max(axis=1) <= _GRAZE):
            ends = centres[row, tips]
            starts = np.tile(transform_points(to_room[row], held.outline.centre), (len(tips), 1))
            depths[row, tips] = np.linalg.norm(ends - starts, axis=1) - furniture.cast(starts, ends)
        return depths.max(axis=1), centres[np.arange(len(places)), depths.argmax(axis=1)]

    def _refusal(self, error: NoPostureError, places: Array) -> ReachError:
        name, postures = self.held.prop.name, self.postures
        if error.obstacle is not None:
            return self.stage.blocked(error.obstacle, f"the body as it brings '{name}' there")
        points = self.aims(places)[:, :, 0].mean(axis=0)
        try:
            postures.best(aim_at(*points)[None])
        except NoPostureError as plain:
            if plain.obstacle is None:
                short = shortfall_text(Reach(None, plain.metres))
                return ReachError(f"'{name}' cannot be brought there: the hand stays {short}.")
        advice = (
            "Give it another turn."
            if self.options.turn
            else "Choose another place, or grip it otherwise."
        )
        return ReachError(f"The arm gets there, but cannot turn '{name}' as it must be. {advice}")

    def passage(self, posture: Posture, first: float) -> Passage:
        """Return the way to a posture from a frame."""
        start = self.stage.shown(first)
        return Passage(self.stage, self.regions, start, posture, self.seconds, manner="CARRY")

    def wait_for_steps(self, posture: Posture) -> None:
        """Put the arrival off by as much as its steps take."""
        seconds = self.passage(posture, self.options.start).seconds
        self.frame = self.postures.frame = self.options.start + self.frames_for(seconds)

    def check_held(self, until: float) -> None:
        """Refuse a prop that another move takes out of the hand before a frame."""
        leaves = holds.let_go_after(self.held.prop, self.options.start)
        if leaves is not None and leaves < until - SAME_FRAME:
            raise GripError(
                f"'{self.held.prop.name}' leaves the hand at frame {leaves:g}, before this "
                f"{self.shot.label} arrives at frame {until:g}. Retime or remove one of the two."
            )

    def carried(self, passage: Passage, frames: Array, arriving: Array | None = None) -> Array:
        """Return the values that bring the prop along a passage. It is lifted off first."""
        stage, held = self.stage, self.held
        points = transform_points(stage.from_world @ held.matrix, held.outline.points)
        lowest = points[points[:, 2].argmin()] + UP * _RESTING
        is_resting = abs(lowest[2] - _RESTING) < _RESTING
        if stage.furniture:
            is_resting |= stage.furniture.crossed(lowest[None], lowest[None] - 2 * _RESTING * UP)[0]
        reseating = self.reseating(frames[0])
        guide = replace(
            held.as_one(reseating.guides(frames)),
            carries=held.must_stay_upright or len(held.sides) > 1 or bool(self.options.turn),
            leaving=UP if is_resting and stage.is_idle else None,
            arriving=arriving,
            turns=reseating.turns(frames)[:, :3, :3] if reseating.shifts else None,
        )
        return passage.steered(frames, passage.leaving_clip(frames), [guide])

    def checked_miss(self, frame: float, place: Array) -> float:
        """Return the metres by which the prop misses its place as it plays, with the user's edits.

        Without those it is keyed again, for as much as the rig differs from the model.
        """
        shot, held, stage = self.shot, self.held, self.stage

        def played() -> tuple[Array, float]:
            motions = stage.played(frame, held.effectors[: len(held.hands)])
            places = motions @ inverse(self.seating.offsets[: len(motions)])
            places[0] = rigid_part(world_matrices(held.prop, np.array([frame]))[0])
            gaps = transform_points((places - place)[:, None], held.outline.points)
            return places, float(np.linalg.norm(gaps, axis=2).max()) / units_per_metre()

        places, miss = played()
        if not shot.edits and miss > (_MISS if stage.attempt.is_last else _EXACT) * stage.metres:
            for effector, own in zip(held.effectors, places, strict=False):
                slip = stage.attempt.slips.get(effector.segment, np.eye(4))
                stage.attempt.slips[effector.segment] = own @ inverse(place) @ slip
            raise RetryError(override_text(shot, miss))
        shot.unmute()
        miss = played()[1] if shot.former or shot.edits else miss
        return miss * (miss > _MISS * stage.metres)

    def request(self, miss: float) -> dict[str, object]:
        """Return what the record of the move has of this."""
        seat = self.seat_height if self.postures.reaching.footing.seat else None
        both = len(self.held.hands) > 1
        return {"side": self.held.sides[0], "miss": miss, "seat": seat, "both": both}


def placed(turns: Array, own: Array, point: Array) -> Array:
    """Return the (n, 4, 4) places with some rotations that have a prop's own point on another."""
    places = np.tile(np.eye(4), (len(turns), 1, 1))
    places[:, :3, :3], places[:, :3, 3] = turns, point - turns @ own
    return places
