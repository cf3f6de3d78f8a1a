"""The room in which a move plays: its furniture, its floor, and checking that it stays clear."""

import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import bpy
import numpy as np

from ...rig.anatomy.body.collision_capsules import Effector
from ...rig.anatomy.body.flesh_spheres import Spheres, flesh_of
from ...rig.anatomy.body.support import footing_of
from ...rig.anatomy.body.table import UP
from ...rig.anatomy.hand.model import SIDES
from ...rig.blender.meshes.furniture import Meshes
from ...rig.blender.moves.record import StoredMove, present
from ...rig.blender.moves.runs import run_before
from ...rig.blender.scene import units_per_metre
from ...rig.errors import NaturalHandWarning, ReachError, RigError
from ...rig.kinematics.transforms import Array, determinant, inverse, transform_points
from ...rig.motion.layering import columns_in, moved_segments
from ...rig.motion.reach.detours import Guide
from ...rig.motion.reach.steering import Contact, deepest
from ...rig.motion.reach.steps import FARTHEST
from ..grip.hand_space import reusing_skin
from ..moves.shot import Shot
from ..moves.surroundings import AROUND, furniture_round, without_enclosing
from .solve import Reaching

T = TypeVar("T")

# By eye. Lengths are in body space.
_GROUND = 0.25, 0.3
"""How far above and below a sole the floor is looked for."""
_LEVEL = 0.015
"""Two heights of the floor that differ by less are one."""
_ALOFT = 0.1
"""Idle feet that are higher stand on something, even if that is no obstacle."""
_CLEAR = 0.0025
"""How deep a move may play in furniture."""
_WATCHED, _MOST_WATCHED = 0.5, 12
"""A move goes stale with the furniture that is this near to its hands, up to so many pieces."""
_KEY_POSES = 12, 18, 30
"""The most key poses of each attempt, for a move that steps or passes close to furniture."""


@dataclass
class Attempt:
    """What the earlier attempts to key a move have taught."""

    number: int = 0
    grazes: int = 0
    """How many of them touched the furniture."""
    slips: dict[str, Array] = field(default_factory=dict)
    """For some segments, the (4, 4) motion in the world from the model's to that which plays."""
    padding: float = 0.0
    """In body space: how much higher than the model says the body must sit, to rest on its skin."""

    @classmethod
    def last(cls) -> "Attempt":
        """Return that of a move which is keyed only once."""
        return cls(len(_KEY_POSES) - 1)

    @property
    def is_last(self) -> bool:
        """Whether no other follows."""
        return self.number == len(_KEY_POSES) - 1

    @property
    def key_poses(self) -> int:
        """The most that it may take."""
        return _KEY_POSES[self.grazes]


class RetryError(ReachError):
    """A move plays otherwise than it was planned, and its ``Attempt`` has learnt from that."""


@reusing_skin()
def attempted(key: Callable[[Attempt, StoredMove | None], T], former: StoredMove | None) -> T:
    """Key a move, or one in place of a ``former``, until it plays as planned."""
    attempt = Attempt()
    while not attempt.is_last:
        try:
            return key(attempt, former)
        except RetryError:
            attempt.number += 1
            former = former and present(former)
    return key(attempt, former)


class Stage:
    """A body among its furniture, from a frame on.

    Room space is body space as it lies at that frame. The furniture is read round the body and on
    its way to a point of the world, and stays where it is at the end of the span.
    """

    def __init__(
        self,
        shot: Shot,
        span: tuple[float, float],
        obstacles: Collection[bpy.types.Object] | None,
        attempt: Attempt,
        *,
        towards: Array | None = None,
        without: Collection[bpy.types.Object] = (),
    ) -> None:
        self.shot, self.model, self.attempt = shot, shot.model, attempt
        self.start, self.named = span[0], obstacles
        base = shot.sampler.base(np.array(span))
        if not abs(determinant(base.to_world[0])) > 1e-30:
            raise RigError(f"'{shot.rig.name}' has a scale of zero")
        self.to_world, self.from_world = base.to_world[0], inverse(base.to_world[0])
        self.metres = float(np.cbrt(abs(determinant(self.to_world)))) / units_per_metre()
        """In one unit of room space."""
        motions = (self.from_world @ base.to_world)[:, None] @ base.motions
        places = self.model.located(motions, "pelvis")
        places[:, 2] = self.model.located(motions, "toes.L")[:, 2]
        if towards is not None:
            way = (transform_points(self.from_world, towards.clip(-1e15, 1e15)) - places[0]) * (
                1,
                1,
                0,
            )
            way *= FARTHEST / max(float(np.linalg.norm(way)), FARTHEST)
            places = np.vstack([places, places[0] + way])
        places = places.clip(places[0] - 4 * FARTHEST, places[0] + 4 * FARTHEST)
        box = AROUND + [places.min(axis=0), places.max(axis=0)]
        found = furniture_round(
            shot.rig, obstacles, self.from_world, box, frame=span[1], without=without
        )
        self.furniture = without_enclosing(found, self.model, motions[0])
        self.is_idle = shot.is_idle(shot.sampler.base(np.linspace(*span, 7).round()))
        self.soft: Meshes | None = None
        """The prop that a hand takes or leaves, which it must touch and should not brush."""

    def shown(self, frame: float) -> tuple[Array, Array]:
        """Return the values and the motions that the body has at a frame, without the move."""
        base = self.shot.sampler.base(np.array([frame]))
        return self.shot.sampler.values(base)[0], base.motions[0]

    def played(self, frame: float, parts: Sequence[Effector]) -> Array:
        """Return the motions from the stance to the world that some parts now play at a frame."""
        seen = self.shot.sampler.read(np.array([frame]))
        numbers = [self.model.skeleton.index[each.segment] for each in parts]
        return np.asarray(seen.to_world[0] @ seen.motions[0, numbers])

    def to_room(self, frames: Array) -> Array:
        """Return the (frames, 4, 4) motions from body space."""
        return np.asarray(self.from_world @ self.shot.sampler.base(frames).to_world)

    def flesh(self, regions: Collection[str], without: Collection[str] = ()) -> Spheres:
        """Return the spheres that some regions move, less those of some segments."""
        flesh = flesh_of(self.model)
        return flesh.where(flesh.on(self.model, moved_segments(regions) - {*without}))

    def plain_guide(self, hand: Effector) -> Guide:
        """Return the guide of a hand of whose fingers nothing is known."""
        flesh = flesh_of(self.model)
        flesh = flesh.where(flesh.on(self.model, [hand.segment]))
        return Guide((hand,), flesh.centres[None], flesh.radii)

    def ground(self, feet: Array) -> Array:
        """Return how far the floor lies above two soles, or NaN where there is none.

        The soles have (2, 4, 4) motions into room space. A floor must bear the heel and the ball.
        """
        if not self.furniture:
            return np.full(2, np.nan)
        marks = [
            [self.model.points[f"{n}.{s}"] * (1, 1, 0) for n in ("heel", "toes")] for s in SIDES
        ]
        soles = transform_points(feet[:, None], marks)
        soles[..., 2] = soles[:, 1:, 2]
        soles = soles.reshape(-1, 3)
        drops = self.furniture.cast(soles + UP * _GROUND[0], soles - UP * _GROUND[1]).reshape(2, 2)
        drops = np.where(np.isfinite(drops).all(axis=1), drops.max(axis=1), np.nan)
        return np.asarray(_GROUND[0] - drops)

    def heights(self, motions: Array, frame: float) -> list[float]:
        """Return the floor's height in body space under each foot of a pose, or else 0."""
        toes = motions[[self.model.skeleton.index[f"toes.{side}"] for side in SIDES]]
        balls = [self.model.points[f"toes.{side}"] * (1, 1, 0) for side in SIDES]
        heights = transform_points(toes, balls)[:, 2]
        rises = self.ground(self.to_room(np.array([frame]))[0] @ toes)
        is_aloft = self.is_idle and heights.min() > _ALOFT
        heights = np.where(np.isnan(rises), heights.min() * is_aloft, heights + rises)
        return list(np.where(np.abs(heights) > _LEVEL, heights, 0.0).tolist())

    def reaching(
        self,
        frame: float,
        regions: frozenset[str],
        side: str,
        *,
        part: str = "HAND",
        seat_height: float | None = None,
        strategy: str | None = None,
        standing: Array | None = None,
        pose: Array | None = None,
    ) -> Reaching:
        """Return the body about to reach at a frame, on the floor that is there.

        Its feet are where it starts, or else where some ``standing`` motions have them. What is not
        taken over has a given ``pose``, or else the shot's.
        """
        sampler = self.shot.sampler
        base = sampler.base(np.array([self.start, frame]))
        stood = base.motions[0 if "legs" in regions else 1] if standing is None else standing
        reaching = Reaching(
            self.shot.poser,
            side=side,
            part=part,
            seat_height=seat_height,
            strategy=strategy,
            shown=(stood, base.to_world[1]),
            played=(
                self._at_ease(sampler.values(base)[1], regions) if pose is None else pose,
                regions,
            ),
        )
        if "legs" in regions and any(heights := self.heights(stood, self.start)):
            seat = reaching.footing.seat
            return reaching.on(
                *footing_of(self.model, stood, seat.height if seat else None, heights)
            )
        return reaching

    def _at_ease(self, values: Array, regions: frozenset[str]) -> Array:
        """A spine that earlier moves have left bent is at ease as it was before them."""
        shot, is_alone = self.shot, "trunk" in regions and "legs" not in regions
        run = run_before(shot.others, self.start) if is_alone else []
        if not any("trunk" in each.request["needs"] for each in run):
            return values
        values, spine = values.copy(), columns_in(self.model, frozenset(["trunk"]))
        values[spine] = shot.sampler.values(shot.sampler.read(np.array([run[0].times[0]])))[
            0, spine
        ]
        return values

    def name_at(self, point: Array) -> str:
        """Return the quoted name of the furniture that is nearest to a point of room space."""
        return f"'{self.furniture.object_at(point).name}'"

    def blocked(self, point: Array, what: str) -> ReachError:
        """Return the refusal of a move that furniture is in the way of."""
        return ReachError(
            f"{self.name_at(point)} is in the way of {what}. Move it or the body, or leave it out "
            "of the obstacles."
        )

    def objects_near(self, points: Array) -> dict[str, bpy.types.Object | None]:
        """Return what a move remembers of its furniture: that which was named, or is near."""
        if self.named is not None:
            return {f"obstacle {number}": each for number, each in enumerate(self.named)}
        gaps: dict[bpy.types.Object, float] = {}
        for owner, corners, _ in self.furniture.pieces:
            inside = points.clip(corners.min(axis=0), corners.max(axis=0))
            gap = float(np.linalg.norm(points - inside, axis=1).min())
            gaps[owner] = min(gap, gaps.get(owner, gap))
        near = sorted((o for o in gaps if gaps[o] < _WATCHED), key=lambda o: (gaps[o], o.name))
        return {f"furniture {number}": each for number, each in enumerate(near[:_MOST_WATCHED])}

    def check_clear(
        self, frames: Array, regions: Collection[str], guides: Sequence[Guide], planned: float
    ) -> None:
        """Look at a keyed move as it plays. Ask for more key poses if it grazes, and at last warn.

        ``planned`` is how deep its plan goes, which no key could mend.
        """
        if not self.furniture or self.shot.edits:
            return
        seen, hands = self.shot.sampler.read(frames), [h.segment for g in guides for h in g.hands]
        motions = (self.from_world @ seen.to_world)[:, None] @ seen.motions
        contact = deepest(self.furniture, self.model, motions, self.flesh(regions, hands), guides)
        if contact.depth <= _CLEAR:
            return
        text = self._graze_text(contact, frames)
        if not self.attempt.is_last and planned <= _CLEAR:
            self.attempt.grazes += 1
            raise RetryError(text)
        warnings.warn(text, NaturalHandWarning, stacklevel=2)

    def _graze_text(self, contact: Contact, frames: Array) -> str:
        return (
            f"At frame {frames[contact.sample]:.0f} the {self.shot.label} goes "
            f"{contact.depth * self.metres * 1000:.0f} mm into {self.name_at(contact.point)}."
        )
