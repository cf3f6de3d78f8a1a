"""Key random moves onto animated characters among furniture, and check what then plays."""

import argparse
import random
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from benchmarks.stopwatch import timed
from measures.rooms import world_points
from scenes import props
from scenes.rooms import Room, partner

from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene
from natural_hand.api.moves.handle import stored_move
from natural_hand.rig.anatomy.body.pose import STANDING
from natural_hand.rig.blender.animation.fcurves import move_keys, read_keys
from natural_hand.rig.blender.versions import action_curves, animation_curves

_SAME, _IN_HAND = 1e-3, 0.05
"""Metres: by which nothing may move, and from a held prop to the nearest joint of its hand."""
_APPROACH = 14
"""The frames that a second hand needs before it is on its prop."""
_CHECKED, _QUICK = 0.1, ("key_motion", "add_life", "key_reach")
"""The share of an extra's moves that are of any kind and checked at once, and the other kinds."""


class Actor:
    """A mannequin that sways in a loop before a table with props, and the frame it has got to."""

    def __init__(self, chance: random.Random, place: tuple, *, is_extra: bool = False) -> None:
        self.is_extra = is_extra
        self.chance, self.frame, self.log = chance, 10, []
        self.body = api.add_body(sex=chance.choice(("MALE", "FEMALE")))
        self.room = room = Room(self.body, place, chance.uniform(-3, 3))
        room.table(edge=0.33)
        room.chair()
        self.props = [
            room.stand(props.ball(70), -0.2, -0.45, 0.75),
            room.stand(props.bottle(60), 0.15, -0.47, 0.75),
        ]
        self.partner = partner(room, apart=3.2) if not is_extra else None
        for frame, sway in ((1, 0.0), (17, 0.06), (33, -0.05), (49, 0.0)):
            self.body.apply_pose(STANDING.replace({"spine_side": sway, "neck_twist": 2 * sway}))
            self.body.insert_keys(frame)
        for curve in animation_curves(self.body.rig):
            curve.modifiers.new("CYCLES")

    @property
    def bodies(self) -> list[api.Body]:
        """It and its partner."""
        return [self.body, *filter(None, [self.partner])]

    def moves(self) -> list[api.Move]:
        """Return all moves of the bodies and their hands."""
        owners = [each for body in self.bodies for each in (body, *body.hands.values())]
        return list(dict.fromkeys(move for each in owners for move in each.moves()))

    def plays(self, frames: Any) -> np.ndarray:
        """Return the (frames, points, 3) joints of its body and its hands, and its props."""
        rows = []
        for frame in frames:
            go_to_frame(frame)
            hands = [each.landmarks() for each in self.body.hands.values()]
            places = [each.matrix_world.translation[:] for each in self.props]
            rows.append(np.vstack([[*self.body.joints().values()], *hands, places]))
        return np.array(rows)

    def choices(self) -> list[tuple[str, dict[str, Any]]]:
        """Return operators with values that may make sense at the present frame."""
        pick, start, room = self.chance.choice, self.frame, self.room
        held = {side: hand.held(start) for side, hand in self.body.hands.items()}
        side, span = pick("LR"), {"start": start, "end": start + 20}
        point = room.at(*(self.chance.uniform(*r) for r in ((-0.3, 0.3), (-0.45, -0.35), (1, 1.4))))
        aim = {"side": side, "target": "LOCATION", "location": point}
        found = [
            ("key_motion", {"motion": pick(("GETTING", "DRUM", "WIGGLE")), **span}),
            ("add_life", span),
            ("pin", {"digits": {"palm"}, **span}),
            ("untangle", {}),
            ("key_return", {}),
            (pick(("key_sit", "key_stand")), {}),
        ]
        if not held[side]:
            grasp = {"side": side, "prop": pick(self.props).name}
            return [*found, *[("key_reach", aim)] * 2, *[("key_pick_up", grasp)] * 5]
        spot = room.at(self.chance.uniform(-0.25, 0.25), -0.45, 0.75)
        thrown = {"side": side, "ball": held[side][0].name, "upper": "AUTO"}
        is_first = not any(each.kind == "SECOND_HAND" for each in self.body.moves())
        return [
            *found,
            ("key_carry", aim),
            ("key_carry", {"side": side, "target": pick(("BODY", "MOUTH"))}),
            *[("key_put_down", aim | {"location": spot})] * 3,
            *[("second_hand", {"prop": held[side][0].name})] * is_first,
            ("throw", thrown | aim | {"location": room.at(1, -5, 0), "release_frame": start + 40}),
            *[("play_catch", thrown | {"throws": 2})] * (2 * bool(self.partner)),
        ]

    def operate(self, name: str, values: dict[str, Any]) -> list[api.Move]:
        """Call an operator as a user would, and return the moves that it has added."""
        self.frame += _APPROACH * (name == "second_hand")
        go_to_frame(self.frame)
        chosen = [each.rig for each in (self.bodies if name == "play_catch" else [self.body])]
        for each in bpy.context.view_layer.objects:
            each.select_set(each in chosen)
        bpy.context.view_layer.objects.active = self.body.rig
        bpy.ops.natural_hand.choose_hand(side=self.chance.choice("LR"))
        before = self.moves()
        self.log.append(f"{name}({values}) at {self.frame}")
        try:
            getattr(bpy.ops.natural_hand, name)(**values)
        except RuntimeError as error:
            if "Traceback" in str(error):
                raise
        added = [each for each in self.moves() if each not in before]
        self.frame = round(max([self.frame, *(each.frames[1] for each in added)])) + 1
        return added

    def step(self, done: Counter) -> Iterator[str]:
        """Key one move, and yield what is wrong with the shot after that."""
        if self.is_extra and self.chance.random() > _CHECKED:
            name, values = self.chance.choice(
                [each for each in self.choices() if each[0] in _QUICK]
            )
            done[name] += bool(self.operate(name, values))
            return
        frames = np.unique(np.r_[self.frame + np.array([-30, -12, -3, 45, 90, 160, 260]), 1])
        before, (name, values) = self.plays(frames), self.chance.choice(self.choices())
        added = self.operate(name, values)
        done[name] += bool(added)
        first = min((each.frames[0] for each in added), default=np.inf)
        last = max((each.frames[1] if _ends(each) else np.inf for each in added), default=-np.inf)
        changes = np.abs(self.plays(frames) - before).max(axis=2)
        if name == "key_motion":  # As with any keyframes, the fingers show the first one earlier.
            changes[:, len(self.body.joints()) : -len(self.props)] = 0
        changes = changes.max(axis=1)
        is_changed = (changes > _SAME) & ((frames < first) | (frames > last)) & (name != "untangle")
        for frame, change in zip(frames[is_changed], changes[is_changed], strict=True):
            yield f"{self.log[-1]}, from {first} to {last}, moved frame {frame} by {change:.3f} m"
        for move in added:
            yield from self.loose_props(np.linspace(*move.frames, 5).round())

    def loose_props(self, frames: Any) -> Iterator[str]:
        """Yield the props that a hand holds without touching them."""
        for frame in frames:
            go_to_frame(frame)
            for hand in (each for body in self.bodies for each in body.hands.values()):
                for prop in hand.held(frame):
                    gap = np.linalg.norm(world_points(prop)[:, None] - hand.landmarks(), axis=2)
                    if gap.min() > _IN_HAND:
                        yield f"{self.log[-1]}: {prop.name} is {gap.min():.2f} m off at {frame}"

    def retime(self) -> Iterator[str]:
        """Scale the strips of the bodies' moves, update, and yield what is wrong after that."""
        scale_moves(self.bodies, factor := self.chance.choice((0.85, 1.25)))
        count, self.frame = len(self.moves()), round(self.frame * factor)
        self.log.append(f"strips scaled by {factor}")
        try:
            for body in self.bodies * len(self.bodies):  # Each may have to follow the other.
                body.update_moves()
        except api.NaturalHandError as error:
            print(f"The update after a retiming is refused: {error}")
            return
        if len(self.moves()) != count:
            yield f"{self.log[-1]}: {len(self.moves())} of {count} moves are left"
        yield from self.loose_props(np.linspace(1, self.frame, 40).round())

    def remove_all(self) -> None:
        """Remove the moves in any order that is allowed."""
        while moves := self.moves():
            self.chance.choice(moves).remove()


def scale_moves(bodies: list[api.Body], factor: float) -> None:
    """Scale the strips of some bodies' moves, or else all keys of the actions that have them."""
    moves = [stored_move(each) for body in bodies for each in body.moves()]
    for clip in {each.main.clip for each in moves if each.kind != "SECOND_HAND"}:
        if clip.is_layer:
            start, clip.strip.scale = clip.strip.frame_start, clip.strip.scale * factor
            clip.strip.frame_start_ui = start * factor
            continue
        for curve in clip.curves().values():
            times = read_keys(curve)[:, 0]
            move_keys(curve, np.c_[times, times * factor])
        clip.action.update_tag()


def _ends(move: api.Move) -> bool:
    """Whether a move says that it leaves nothing changed after its frames."""
    request = stored_move(move).request
    is_plain = move.kind == "REACH" and not move.options["grip"] and not request["stays"]
    return is_plain or move.kind in ("LIFE", "PIN")


def _scene_state() -> tuple:
    actions = {
        action.name: [(c.data_path, len(c.keyframe_points)) for c in action_curves(action)]
        for action in bpy.data.actions
        if action.users
    }
    objects = {each.name: each.constraints.keys() for each in bpy.context.scene.objects}
    tracks = [
        len(each.animation_data.nla_tracks) for each in bpy.data.objects if each.animation_data
    ]
    return actions, objects, sum(tracks), len(bpy.context.scene.timeline_markers)


def _played_out(actors: list[Actor], count: int, done: Counter) -> Iterator[str]:
    """Give each actor some moves, update them, and remove them all again."""
    frames = (1, 40, 100, 300)
    before, state = [each.plays(frames) for each in actors], _scene_state()
    for actor in actors:
        for _ in range(4 * count):
            if len(actor.moves()) < count:
                yield from actor.step(done)
        seconds = timed(partial(actor.operate, "update_moves", {}))
        print(
            f"{len(actor.moves())} moves end at {actor.frame}. Update All: {seconds:.1f} s",
            flush=True,
        )
        yield from actor.loose_props(np.linspace(1, actor.frame, 25).round())
        yield from () if actor.is_extra else actor.retime()
    for actor, played in zip(actors, before, strict=True):
        actor.remove_all()
        if (change := np.abs(actor.plays(frames) - played).max()) > _SAME:
            yield f"Without its moves, a shot differs by {change:.3f} m: {actor.log}"
    for name, old, new in zip(
        ("actions", "objects", "tracks", "markers"), state, _scene_state(), strict=True
    ):
        if old != new:
            yield f"Without their moves, the {name} differ: {actors[0].log}"


def random_shots(options: argparse.Namespace, folder: Path) -> Iterator[str]:
    """A dozen moves in each of some shots."""
    done = Counter()
    warnings.simplefilter("ignore", api.NaturalHandWarning)
    for seed in range(options.seed, options.seed + options.runs):
        open_scene(None)
        actor = Actor(random.Random(seed), (2, -1))
        yield from (f"Seed {seed}: {each}" for each in _played_out([actor], 12, done))
    print(f"Moves were keyed by {dict(done)}")


def ensemble(options: argparse.Namespace, folder: Path) -> Iterator[str]:
    """Some characters in one scene, with a hundred moves each."""
    open_scene(None)
    warnings.simplefilter("ignore", api.NaturalHandWarning)
    chance, done = random.Random(options.seed), Counter()
    actors = [Actor(chance, (8 * n, 0), is_extra=True) for n in range(options.runs)]
    yield from _played_out(actors, 100, done)
    print(f"Moves were keyed by {dict(done)}")
