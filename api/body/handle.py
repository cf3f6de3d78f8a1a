"""The handle on one body."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from numpy.typing import ArrayLike

from ...presets.body_files import body_profiles, read_ranges, write_ranges
from ...presets.documents import as_path
from ...presets.strategy_file import write_strategy
from ...rig.anatomy.body.pose import COLUMNS, BodyPose, pose_of
from ...rig.anatomy.body.support import natural_seat
from ...rig.anatomy.body.table import FREE, PARENTS, STATURE, Ranges, checked_ranges, joints_named
from ...rig.anatomy.recognition.body_map import BodyMap
from ...rig.blender.animation import fcurves
from ...rig.blender.body.keys import key_body
from ...rig.blender.body.mannequin import set_limits
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.body.record import read_body, read_body_record, write_body
from ...rig.blender.hand.pose import check_posable
from ...rig.blender.moves.record import moves_on
from ...rig.blender.scene import units_per_metre
from ...rig.errors import BadValueError, RigError, brief, positive, unknown
from ...rig.kinematics.transforms import Array, transform_points
from ...rig.work import finish
from ..grip import second_hand
from ..hand.create import find_hands
from ..hand.handle import Hand
from ..handling.hand_over import key_hand_over
from ..handling.keys import key_move
from ..handling.options import Turn
from ..library.postures import FilePath
from ..moves.handle import Move, update_stale
from ..moves.surroundings import Obstacles
from ..reach import strategies, volumes
from ..reach.coverage import checked_plane, mapping, report, surface_of
from ..reach.keys import key_reach
from ..reach.regions import checked_cut, show_regions
from ..reach.solve import Direction, Reach, Reaching, Target, point_of
from ..reach.volume_furniture import VolumeObstacles, furnish
from ..reach.volumes import Volume
from ..throw.catch_keys import key_catch
from ..throw.keys import Throw, key_throw
from ..throw.options import USUAL_LEGS, USUAL_SPEED
from .moves import VERBS
from .rally import follow_flight, play_catch


class Body:
    """A mannequin or a character. Get one from ``add_body``, ``attach_body`` or ``find_body``.

    It holds no state: the armature's bones do. It lasts until the next undo or file load.
    """

    def __init__(self, rig: bpy.types.Object) -> None:
        self._rig = rig

    def __repr__(self) -> str:
        return f"<Body of {self._rig!r}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Body) and self._rig == other._rig

    def __hash__(self) -> int:
        return hash(self._rig)

    @property
    def rig(self) -> bpy.types.Object:
        """The armature that takes the pose and the keys. On a character it is the character's."""
        try:
            self._rig.name  # noqa: B018 - the only way to learn whether the object still exists
        except ReferenceError:
            raise RigError("This body is gone. After an undo or a load, use find_body.") from None
        return self._rig

    @property
    def hands(self) -> dict[str, Hand]:
        """The natural hands by side. A character without fingers has none."""
        return find_hands(self.rig)

    @property
    def bones(self) -> BodyMap:
        """The bone at which each part of the body starts."""
        return dict(read_body(self.rig).bones)

    @property
    def stature(self) -> float:
        """From the floor to the crown, in metres."""
        scale = float(np.linalg.norm(poser_of(self).to_world()[:3, 0]))
        return STATURE * scale / units_per_metre()

    @property
    def pose(self) -> BodyPose:
        """The pose that the evaluated bones show, whatever has moved them."""
        poser = poser_of(self)
        return pose_of(poser.read(), poser.body.model.hips)

    def apply_pose(self, pose: BodyPose) -> None:
        """Pose the bones that an animator keys, within the ranges."""
        poser = poser_of(self)
        poser.show(poser.body.model.values(pose))

    def insert_keys(self, frame: float) -> None:
        """Key the body as it stands, without its fingers. The frame may be fractional."""
        key_body(poser_of(self), fcurves.checked_frame(frame))

    def joints(self) -> dict[str, Array]:
        """Return where each part starts, in world space, from the evaluated bones."""
        poser = poser_of(self)
        motions, to_world, model = poser.motions(), poser.to_world(), poser.body.model
        return {name: transform_points(to_world, model.located(motions, name)) for name in PARENTS}

    def centre_of_mass(self) -> Array:
        """Return the whole body's centre of mass, in world space."""
        poser = poser_of(self)
        centre = poser.body.model.centre_of_mass(poser.motions())
        return transform_points(poser.to_world(), centre)

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The ends of every joint, in radians. One that has no bone has no range."""
        low, high = read_body(self.rig).model.limits.tolist()
        return {name: (low[n], high[n]) for name, n in COLUMNS.items() if name not in FREE}

    def set_ranges(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        """Narrow some joints, or widen them again up to anatomy's ends. The others stay."""
        narrowed = checked_ranges(ranges)
        named = {name for given in ranges for name in joints_named(given)}
        kept = {k: v for k, v in read_body_record(self.rig).narrowed.items() if k not in named}
        self._store(kept | narrowed)

    def apply_profile(self, name: str) -> None:
        """Replace all ranges with those of one of ``body_profiles()``."""
        if not isinstance(name, str) or name not in body_profiles():
            raise unknown("profile", name, body_profiles())
        self._store(read_ranges(body_profiles()[name]))

    def load_profile(self, path: FilePath) -> None:
        """Replace all ranges with those in a file."""
        self._store(read_ranges(as_path(path)))

    def save_profile(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the narrowed ranges to a JSON file."""
        write_ranges(as_path(path), read_body_record(self.rig).narrowed, overwrite=overwrite)

    def reach(
        self,
        target: Target,
        *,
        side: str = "R",
        seat_height: float | None = None,
        part: str = "HAND",
        strategy: str | None = None,
        pointing: Direction = None,
        facing: Direction = None,
        closest: bool = False,
    ) -> Reach:
        """Pose the body by the first strategy that reaches a point or an object, on planted feet.

        With a ``seat_height`` in metres it sits. ``pointing`` and ``facing`` are the ways in the
        world for the fingers and the palm. Out of reach nothing moves, unless ``closest`` is set.
        """
        reaching = reaching_of(self, side, seat_height, part, strategy)
        return reaching.reach(point_of(target), pointing, facing, closest=closest)

    def key_reach(
        self,
        target: Target,
        *,
        side: str = "R",
        seat_height: float | None = None,
        part: str = "HAND",
        strategy: str | None = None,
        pointing: Direction = None,
        facing: Direction = None,
        closest: bool = False,
        duration: float | None = None,
        grip: bool = False,
        replace: bool = False,
        using: str = "AUTO",
        stay: bool | None = None,
        dense: bool = False,
        obstacles: Obstacles = None,
        step: bool | None = None,
    ) -> Reach:
        """Key a reach from the current frame. It takes as long as people do, unless you say.

        With ``grip`` the hand ends by picking the target up, and the ``side`` may be "BOTH".
        ``using`` is "ARM", "UPPER_BODY" or "BODY". Over other animation it eases back after its
        ``frames``, unless told to ``stay``. It keeps out of the ``obstacles``, which are the
        visible meshes unless given. ``step`` is True to step beyond an easy reach, and False never.
        """
        given = {name: value for name, value in locals().items() if name != "self"}
        return key_reach(poser_of(self), given | {"start": bpy.context.scene.frame_float})[0]

    def key_carry(
        self,
        target: Target | str,
        *,
        side: str = "R",
        turn: Turn = None,
        upright: bool = True,
        using: str = "AUTO",
        strategy: str | None = None,
        step: bool | None = None,
        duration: float | None = None,
        obstacles: Obstacles = None,
        replace: bool = False,
        dense: bool = False,
    ) -> Move:
        """Key the prop in a hand from the current frame to a target, which its origin goes to.

        "MOUTH" drinks from it, and "BODY" holds it before the body. It stays upright unless it is
        given a ``turn`` in the world. The other options are those of ``key_reach``.
        """
        return self._keyed("CARRY", locals())

    def key_put_down(
        self,
        target: Target,
        *,
        side: str = "R",
        turn: Turn = None,
        using: str = "AUTO",
        strategy: str | None = None,
        step: bool | None = None,
        duration: float | None = None,
        obstacles: Obstacles = None,
        replace: bool = False,
        dense: bool = False,
    ) -> Move:
        """Key the prop in a hand onto the surface under a point, or onto the top of an object.

        The fingers then open and leave it. The options are those of ``key_carry``.
        """
        return self._keyed("PUT_DOWN", locals())

    def key_return(
        self,
        *,
        duration: float | None = None,
        obstacles: Obstacles = None,
        replace: bool = False,
        dense: bool = False,
    ) -> Move:
        """Key the way back to the pose before a run of moves, or into the clip below them."""
        return self._keyed("RETURN", locals())

    def key_sit(
        self,
        target: Target | None = None,
        *,
        seat_height: float | None = None,
        duration: float | None = None,
        obstacles: Obstacles = None,
        replace: bool = False,
        dense: bool = False,
    ) -> Move:
        """Key the way onto a seat: an object, a point on one, or else the one behind the body.

        With a ``seat_height`` in metres, or with no seat there, it sits back where it stands.
        """
        return self._keyed("SIT", locals())

    def key_stand(
        self,
        *,
        duration: float | None = None,
        obstacles: Obstacles = None,
        replace: bool = False,
        dense: bool = False,
    ) -> Move:
        """Key the way up from a seat or a crouch."""
        return self._keyed("STAND", locals())

    def _keyed(self, kind: str, given: Mapping[str, Any]) -> Move:
        options = {**given, "start": bpy.context.scene.frame_float}
        return Move(self.rig, key_move(kind, poser_of(self), options), VERBS)

    def key_hand_over(
        self,
        taker: "Body",
        *,
        side: str = "R",
        taker_side: str = "R",
        target: Target | None = None,
        obstacles: Obstacles = None,
        duration: float | None = None,
        replace: bool = False,
        dense: bool = False,
    ) -> tuple[Move, Move]:
        """Key a carry towards another body, and that one's reach for another part of the prop.

        They meet at the ``target``, or else between the two. The ``duration`` is the carry's.
        Return the two moves.
        """
        if not isinstance(taker, Body) or taker == self:
            raise BadValueError(f"taker must be another body, not {brief(taker)}")
        posers, start = (poser_of(self), poser_of(taker)), bpy.context.scene.frame_float
        keying = {"duration": duration, "replace": replace, "dense": dense}
        names = key_hand_over(posers, (side, taker_side), start, target, obstacles, keying)
        return Move(self.rig, names[0], VERBS), Move(taker.rig, names[1], VERBS)

    def key_second_hand(
        self,
        prop: bpy.types.Object,
        *,
        side: str = "L",
        frame: float | None = None,
        end: float | None = None,
        approach: float = 10.0,
        at: Sequence[float] | None = None,
        style: str = "AUTO",
        squeeze: float = 0.0,
        choice: int = 0,
        flip: bool = False,
        roll: float = 0.0,
        slide: float = 0.0,
    ) -> Move:
        """Put a hand on a prop at a frame, or now, and let it follow the prop from then on.

        It takes the next handle, the fore-end or the far side, or the point ``at``. It comes in the
        ``approach`` frames before, and leaves at ``end``, or else when the first hand lets go. The
        other options are those of ``Hand.grip``.
        """
        given = {name: value for name, value in locals().items() if name != "self"}
        return Move(self.rig, second_hand.key_second_hand(self.rig, **given), VERBS)

    def moves(self) -> list[Move]:
        """Return its reaches, carries, throws and other moves, in order of time."""
        return [
            Move(self.rig, each.name, VERBS) for each in moves_on(self.rig) if each.kind in VERBS
        ]

    def update_moves(self) -> list[Move]:
        """Update the stale moves of the body and its hands in order of time, and return them."""
        return update_stale([*self.moves(), *(m for h in self.hands.values() for m in h.moves())])

    def reach_report(
        self,
        targets: ArrayLike,
        *,
        side: str = "R",
        seat_height: float | None = None,
        part: str = "HAND",
        strategy: str | None = None,
        obstacles: VolumeObstacles = False,
    ) -> list[Reach]:
        """Return the strategy or the shortfall of each of (n, 3) points. Nothing moves."""
        points = volumes.checked_points(targets).reshape(-1, 3)
        return report(reaching_of(self, side, seat_height, part, strategy), points, obstacles)

    def reach_volume(
        self,
        strategy: str,
        *,
        side: str = "R",
        cell: float = 0.04,
        seat_height: float | None = None,
        part: str = "HAND",
        obstacles: VolumeObstacles = False,
    ) -> Volume:
        """Return the space that a strategy reaches, in cells of some metres.

        Its tree is built and stored, unless the file has one like it that is not stale. The body
        keeps clear of ``obstacles``: some objects, a collection, or True for the visible meshes.
        """
        name = strategies.strategy_named(self.rig, strategy).name
        reaching, size = reaching_of(self, side, seat_height, part, name), positive("cell", cell)
        return finish(volumes.building(reaching, size, None, furnish(reaching, obstacles)))[0]

    def reach_volumes(self) -> list[Volume]:
        """Return the volumes that the file stores, stale or not."""
        return volumes.volumes_of(self.rig)

    def show_reach(
        self,
        *,
        side: str = "R",
        seat_height: float | None = None,
        part: str = "HAND",
        cell: float | None = None,
        obstacles: VolumeObstacles = False,
        shading: str = "STRATEGY",
        cut: str = "QUARTER",
        towards: Direction = None,
        render: bool = False,
    ) -> list[bpy.types.Object]:
        """Show each strategy where it is the one chosen, or with "EFFORT" four zones of that.

        A ``cut`` of "HALF" or "QUARTER" opens the regions ``towards`` a viewer, and "NONE" leaves
        them whole. Volumes that are missing or stale are built first.
        """
        reaching = reaching_of(self, side, seat_height, part)
        opening = checked_cut(reaching, cut, towards)
        found = finish(mapping(reaching, furnish(reaching, obstacles), shading, cell))
        return show_regions(found, opening, render=render)

    def slice_reach(
        self,
        point: Sequence[float],
        normal: Sequence[float] = (0, 0, 1),
        *,
        side: str = "R",
        seat_height: float | None = None,
        part: str = "HAND",
        render: bool = False,
        obstacles: VolumeObstacles = False,
        shading: str = "STRATEGY",
    ) -> bpy.types.Object:
        """Show a plane in the colour of the strategy that reaches each point, in place of the last.

        Volumes that are missing or stale are built first.
        """
        plane, reaching = checked_plane(point, normal), reaching_of(self, side, seat_height, part)
        found = finish(mapping(reaching, furnish(reaching, obstacles), shading))
        return found.slice(*plane, render=render)

    def paint_reach(
        self,
        obj: bpy.types.Object,
        *,
        side: str = "R",
        seat_height: float | None = None,
        part: str = "HAND",
        render: bool = False,
        obstacles: VolumeObstacles = False,
        shading: str = "STRATEGY",
    ) -> bpy.types.Object:
        """Lay those colours over an object as a mesh of their own. The object is not changed."""
        surface, reaching = surface_of(obj), reaching_of(self, side, seat_height, part)
        found = finish(mapping(reaching, furnish(reaching, obstacles), shading))
        return found.paint(obj, surface, render=render)

    def hide_reach(self) -> None:
        """Remove all shells, cells, slices and colours. The volumes stay stored."""
        volumes.hide_all(self.rig)

    def clear_reach(self) -> None:
        """Remove the stored volumes and all that shows them. The strategies stay."""
        volumes.clear(self.rig)

    @property
    def seat_height(self) -> float:
        """The metres of a seat that suits this body. A seated strategy uses it unless given one."""
        return natural_seat(read_body(self.rig).model) * self.stature / STATURE

    @property
    def strategies(self) -> list[str]:
        """The strategies that are tried, in order. A new list switches off all the others."""
        return [each.name for each in strategies.strategies_of(self.rig) if each.enabled]

    @strategies.setter
    def strategies(self, names: Iterable[str]) -> None:
        strategies.choose(self.rig, names)

    def add_strategy(self, source: FilePath | Mapping[str, Any], *, overwrite: bool = False) -> str:
        """Add a strategy from a JSON file or from a mapping of its fields. Return its name."""
        return strategies.add(self.rig, source, overwrite=overwrite)

    def remove_strategy(self, name: str) -> None:
        """Remove a strategy that was added, and its volumes."""
        strategies.remove(self.rig, name)

    def save_strategy(self, name: str, path: FilePath, *, overwrite: bool = False) -> None:
        """Write a strategy to a JSON file."""
        write_strategy(
            as_path(path), strategies.strategy_named(self.rig, name), overwrite=overwrite
        )

    def throw(
        self,
        ball: bpy.types.Object,
        target: "Target | Body",
        release_frame: float,
        *,
        speed: float | None = USUAL_SPEED,
        side: str = "R",
        upper: FilePath = "MIDDLE",
        lower: FilePath | None = USUAL_LEGS,
        flight_time: float | None = None,
        arc: str = "FLAT",
        spin: float | None = None,
        drag: float = 0.0,
        mass: float = 0.45,
        release_point: Target | None = None,
        lean: float = 0.0,
        durations: Mapping[str, float] | None = None,
        delay: float = 0.0,
        nla: bool | None = None,
        replace: bool = False,
        using: str = "AUTO",
        stay: bool | None = None,
        dense: bool = False,
        landing: str | None = None,
        bounciness: float | None = None,
        friction: float = 0.5,
        obstacles: Obstacles = None,
        to_hands: bool | None = None,
    ) -> Throw:
        """Key a throw that sends a ball through a target, in place of this ball's earlier throw.

        ``upper`` and ``lower`` name styles, or their files, and "AUTO" proposes an ``upper``. A
        toss has its own speed and legs unless given others. Times are in seconds, and a
        ``flight_time`` takes the place of ``speed`` and ``arc``. The ``landing`` is "STOP",
        "BOUNCE", "STICK" or "RIGID_BODY". docs/scripting.md has the rest.
        """
        given = {name: value for name, value in locals().items() if name != "self"}
        throw, name = key_throw(poser_of(self), given)
        second_hand.follow_holds(self.rig, ball)
        follow_flight(ball, name, VERBS)
        return throw

    def catch(
        self,
        ball: bpy.types.Object,
        *,
        side: str = "AUTO",
        keeps: str = "R",
        frame: float | None = None,
        using: str = "AUTO",
        step: bool = True,
        stay: bool | None = None,
        obstacles: Obstacles = None,
        replace: bool = False,
        dense: bool = False,
    ) -> Move:
        """Key the catch of a prop that is thrown, keyed or simulated, where that is easiest.

        The ``side`` may be "BOTH", of which one hand ``keeps`` the prop. With a ``frame`` the
        contact is near that. The other options are those of ``key_reach``.
        """
        given = {name: value for name, value in locals().items() if name != "self"}
        name = key_catch(poser_of(self), given)
        follow_flight(ball, name, VERBS)
        return Move(self.rig, name, VERBS)

    def play_catch(
        self,
        partner: "Body",
        ball: bpy.types.Object,
        throws: int = 2,
        *,
        release_frame: float | None = None,
        **options: Any,
    ) -> list[Move]:
        """Key throws to a partner and back, each with its catch, and return all those moves.

        Whoever has the ball starts, or else this body. The ``options`` are those of ``throw``, and
        the style is proposed unless one is named.
        """
        return play_catch(
            (self, partner), ball, throws, release_frame, {"upper": "AUTO", **options}
        )

    def _store(self, narrowed: Ranges) -> None:
        check_posable(self.rig)
        record = read_body(self.rig).record
        write_body(self.rig, replace(record, narrowed=narrowed))
        if record.is_mannequin:
            set_limits(read_body(self.rig))


def poser_of(body: Body) -> BodyPoser:
    """Return what moves a body's bones."""
    return BodyPoser(read_body(body.rig))


def reaching_of(
    body: Body, side: str, seat_height: float | None, part: str, strategy: str | None = None
) -> Reaching:
    """Return a body as it stands now, about to reach."""
    return Reaching(
        poser_of(body), side=side, part=part, seat_height=seat_height, strategy=strategy
    )


@contextmanager
def auto_keyed_body(poser: BodyPoser, *, if_moved: bool = False) -> Iterator[None]:
    """After the block, key a body as Auto Keying says."""
    options = fcurves.auto_key_options()
    if options is None:
        yield
        return
    fcurves.check_keyable(poser.body.rig)
    before = poser.motions()
    yield
    if not (if_moved and np.array_equal(before, poser.motions())):
        key_body(poser, bpy.context.scene.frame_float, options)
