"""Use the add-on carelessly, and report any traceback, orphaned data or change to the user's keys.

Run each part in a process of its own, so that a crash shows too.
"""

import argparse
import os
import random
import resource
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from benchmarks.stopwatch import timed
from damaged_files import STORED, fuzz, recording
from measures.skin import evaluated_shape
from random_shots import ensemble, random_shots
from scenes.bare_hands import add_mesh
from scenes.props import add_ball

import natural_hand
from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.api.moves.interface import rigs_with_moves, summaries
from natural_hand.rig.blender.versions import action_curves, assign_action

USERS_FRAMES = (-400, -300)
KINDS = (
    "objects",
    "meshes",
    "armatures",
    "actions",
    "materials",
    "images",
    "scenes",
    "collections",
)
SELECTIONS = (
    [],
    ["Sphere"],
    ["Lamp"],
    ["Hand.R"],
    ["Body"],
    ["Body Skin", "Sphere"],
    ["Character"],
    ["Sculpt"],
)
FILES = {
    "import_capture": "take.npy",
    "import_postures": "posture_1.json",
    "load_body_map": "body_map_1.json",
    "load_body_profile": "body_profile_1.json",
    "load_bone_map": "bone_map_1.json",
    "load_profile": "profile_1.json",
    "load_strategy": "strategy_1.json",
}
SMALL = {"cell": 0.2, "interactive": False, "drag": False, "end": 20, "duration": 8}
"""Values that keep slow operators quick."""


class Session:
    """A scene with two hands, a mannequin, a character and a ball, and what went wrong in it."""

    def __init__(self, seed: int, folder: Path) -> None:
        self.random, self.folder, self.faults, self.log = random.Random(seed), folder, [], []
        self.finished: set[str] = set()
        shutil.copytree(STORED, folder, dirs_exist_ok=True)
        (folder / "targets.csv").write_text("x,y,z\n0,-0.4,1\n")
        open_scene(None)
        bpy.context.scene.frame_end = 20
        hand = api.add_hand()
        np.save(folder / "take.npy", recording(hand))
        add_mesh(*evaluated_shape(hand.skin)).location.x = 1
        body = api.add_body()
        rigs = hand.rig, body.rig, _new_character().rig
        add_ball(np.array([-0.25, -0.4, 1.0]))
        bpy.ops.object.light_add()
        bpy.context.object.name = "Lamp"
        for rig in rigs:
            bone = next(each for each in reversed(rig.pose.bones) if not each.lock_rotation[0])
            for frame in USERS_FRAMES:
                bone.keyframe_insert("rotation_euler", frame=frame)
        _key_moves(body, hand)
        bpy.ops.ed.undo_push()

    def operate(self, name: str, *, wildness: float) -> None:
        """Call an operator, with about some share of its properties set at random."""
        operator, values = getattr(bpy.ops.natural_hand, name), {}
        for each in operator.get_rna_type().properties[1:]:
            value = self._value(name, each)
            is_needed = each.identifier in (*SMALL, "filepath", "targets", "posture")
            is_needed |= each.identifier == "move" and each.type == "STRING"
            if value is not None and (is_needed or self.random.random() < wildness):
                values[each.identifier] = value
        self.log.append(f"{name}({values}) on {bpy.context.selected_objects} in {bpy.context.mode}")
        keys, orphans = _users_keys(), _orphans()
        try:
            if operator.poll() and operator(**values) == {"FINISHED"}:
                self.finished.add(name)
                bpy.ops.ed.undo_push()
        except RuntimeError as error:
            if "Traceback" in str(error):
                self.faults.append(f"{self.log[-1]}\n{error}")
        if lost := keys - _users_keys():
            self.faults.append(f"{self.log[-1]} changed the user's keys: {sorted(lost)[:2]}")
        if left := _orphans() - orphans:
            self.faults.append(f"{self.log[-1]} left {sorted(left)}")

    def _value(self, operator: str, field: Any) -> Any:
        name, choose = field.identifier, self.random.choice
        if name in ("filepath", "targets"):
            default = "targets.csv" if name == "targets" else f"out{self.random.randrange(9)}"
            return str(self.folder / FILES.get(operator, default))
        if name == "move" and field.type == "STRING":
            return self._some_move(operator)
        if name in SMALL:
            return SMALL[name]
        if field.type == "ENUM" and field.enum_items:
            chosen = choose(field.enum_items.keys())
            return {chosen} if field.is_enum_flag else chosen
        if field.type == "BOOLEAN":
            return choose((False, True))
        if field.type in ("FLOAT", "INT"):
            low, high = (
                max(field.soft_min, -2),
                min(field.soft_max, 3 if field.array_length else 100),
            )
            numbers = [self.random.uniform(low, high) for _ in range(field.array_length or 1)]
            return numbers if field.array_length else type(field.default)(numbers[0])
        names = {"posture": api.postures(), "strategy": ["DIRECT", "CROUCH", "Bow"]}
        objects = [*bpy.context.scene.objects.keys(), "", "=1/../é"]
        return choose(names.get(name, objects)) if field.type == "STRING" else None

    def _some_move(self, operator: str) -> str:
        """Return the name of one of the active moves, mostly of a kind that the operator takes."""
        active, names = bpy.context.active_object, []
        with suppress(api.NaturalHandError):
            names = [each.name for each in summaries(rigs_with_moves(active))]
        kind = operator.removeprefix("edit_").removesuffix("ing").upper()
        suited = [each for each in names if each.startswith(kind)] or names
        return self.random.choice([*suited * 4, *names[:1], "", "REACH gone"])

    def select(self, names: list[str], mode: str = "OBJECT") -> bool:
        """Select some objects, and enter a mode on the first. Return whether Blender allows it."""
        layer = bpy.context.view_layer
        layer.update()
        if bpy.context.mode != "OBJECT" and bpy.ops.object.mode_set.poll():
            bpy.ops.object.mode_set(mode="OBJECT")
        for each in layer.objects:
            each.select_set(each.name in names)
        layer.objects.active = layer.objects.get(names[0]) if names else None
        try:
            return mode == "OBJECT" or bpy.ops.object.mode_set(mode=mode) == {"FINISHED"}
        except (TypeError, RuntimeError):
            return False

    def meddle(self) -> None:
        """Do one of the things that users do between our operators."""
        step = self.random.choice((*MEDDLING, "select", "select", "select", "frame"))
        self.log.append(step)
        shown = [each for each in bpy.context.scene.objects if each.visible_get()]
        if step == "select":
            rigs = [each.name for each in shown if each.type == "ARMATURE"] or [""]
            props = [each.name for each in shown if each.type == "MESH" and not each.parent]
            mode = self.random.choice(("OBJECT", "OBJECT", "OBJECT", "POSE"))
            is_mesh = self.random.random() < 0.15
            self.select(["Sculpt"] if is_mesh else [self.random.choice(rigs), *props[:1]], mode)
        elif step == "frame":
            bpy.context.scene.frame_set(self.random.randrange(1, 100))
        elif step in ("undo", "redo"):
            with suppress(RuntimeError):
                getattr(bpy.ops.ed, step)()
            return
        elif step == "reopen":
            bpy.ops.wm.save_as_mainfile(filepath=str(self.folder / "session.blend"))
            bpy.ops.wm.open_mainfile(filepath=str(self.folder / "session.blend"))
        elif step == "disable":
            natural_hand.unregister()
            bpy.context.scene.frame_set(self.random.randrange(1, 100))
            natural_hand.register()
        elif shown:
            self._edit(step, self.random.choice(shown))
        bpy.ops.ed.undo_push()

    def _edit(self, step: str, chosen: bpy.types.Object) -> None:
        if step == "rename":
            chosen.name = self.random.choice(("Body", "a/b", 'x"y', "手"))
            if chosen.type == "ARMATURE":
                self.random.choice(chosen.data.bones[:]).name = 'b"\\ø'
            return
        self.select(
            [chosen.name, *(each.name for each in chosen.children if self.random.random() < 0.7)]
        )
        with suppress(RuntimeError):
            getattr(bpy.ops.object, step)()


MEDDLING = ("undo", "redo", "reopen", "disable", "duplicate", "rename", "delete")


def _new_character() -> api.Body:
    """Append the attached character of the stored scene."""
    with bpy.data.libraries.load(str(STORED / "scene_1.blend")) as (source, loaded):
        loaded.objects = [name for name in source.objects if name.startswith("Character")]
    for each in loaded.objects:
        bpy.context.scene.collection.objects.link(each)
        if each.animation_data:
            assign_action(each, None)
    bpy.context.view_layer.update()
    return next(filter(None, map(api.find_body, loaded.objects)))


def _key_moves(body: api.Body, hand: api.Hand) -> None:
    """Give the operators on moves one of each kind, late enough to be out of the others' way."""
    ball, prop = (add_ball(np.array([x, -0.4, 1.0])) for x in (-0.3, 0.3))
    ball.name, prop.name = "Ball", "Prop"
    bpy.context.scene.frame_set(300)
    body.key_reach(ball, duration=8)
    body.throw(ball, (0, -7, 1.5), 400, nla=True)
    for each in (hand, body.hands["L"]):
        each.key_motion("GETTING", 500, 510)
        each.spell("a", 520)
    body.hands["L"].pick_up(prop, frame=560)
    body.hands["L"].release(prop, frame=580)
    bpy.context.scene.frame_set(1)


def _users_keys() -> set[tuple]:
    return {
        (curve.array_index, *key.co, action.session_uid)
        for action in bpy.data.actions
        if action.users and "Baked" not in action.name
        for curve in action_curves(action)
        for key in curve.keyframe_points[:2]
        if key.co.x in USERS_FRAMES
    }


def _orphans() -> set[str]:
    return {repr(each) for kind in KINDS for each in getattr(bpy.data, kind) if not each.users}


def operators() -> list[str]:
    """Return the names of all our operators."""
    return dir(bpy.ops.natural_hand)


def random_sessions(options: argparse.Namespace, folder: Path) -> Iterator[str]:
    """Every operator in a random order, among undo, reopening and the rest."""
    finished = set()
    for seed in range(options.seed, options.seed + options.runs):
        session = Session(seed, folder)
        session.select(["Body", "Sphere"])
        for name in session.random.sample(operators(), len(operators())):
            while session.random.random() < 0.45:
                session.meddle()
            session.operate(name, wildness=session.random.choice((0, 0.15, 0.5)))
        finished |= session.finished
        yield from (f"Seed {seed}: {each}" for each in session.faults)
    print(f"{len(finished)} of {len(operators())} operators finished at least once")


def every_mode(options: argparse.Namespace, folder: Path) -> Iterator[str]:
    """Every operator in every mode, with nothing, the wrong thing or the right one selected."""
    modes = ("OBJECT", "EDIT", "POSE", "SCULPT", "VERTEX_PAINT", "WEIGHT_PAINT", "TEXTURE_PAINT")
    session, file = Session(options.seed, folder), str(folder / "start.blend")
    bpy.ops.wm.save_as_mainfile(filepath=file)
    cases = [(names, mode) for names in SELECTIONS for mode in modes if session.select(names, mode)]
    for names, mode in session.random.sample(cases, min(3 * options.runs, len(cases))):
        bpy.ops.wm.open_mainfile(filepath=file)
        for name in operators():
            session.select(names, mode)
            session.operate(name, wildness=0)
    print(f"{min(3 * options.runs, len(cases))} of {len(cases)} selections and modes were tried")
    yield from session.faults


def crowd(options: argparse.Namespace, folder: Path) -> Iterator[str]:
    """A hundred hands and ten characters in one scene, and an action of 10,000 frames."""
    open_scene(None)
    hands = [api.add_hand() for _ in range(100)]
    bodies = [_new_character() for _ in range(10)]
    for number, each in enumerate((*hands, *bodies)):
        each.rig.location.x = 3 * number
    body, ball = bodies[0], add_ball(np.array([299.8, -0.4, 1.0]))
    for frame in range(1, 10_001, 10):
        hands[0].set_parameters(index_flex=frame % 7 / 10)
        hands[0].insert_keys(frame)
    work = {
        "a posture": partial(hands[-1].apply_posture, "FIST"),
        "a change of frame": partial(bpy.context.scene.frame_set, 9000),
        "a motion": partial(hands[0].key_motion, "GETTING", 10_010, 10_050),
        "a reach and a grip": partial(body.key_reach, ball, grip=True),
        "a throw": partial(body.throw, ball, (300, -9, 1), 9100),
        "a search of 10,000 frames": partial(hands[0].find_pose, api.Pose()),
        "baking them": partial(api.bake, hands[0].rig, frames=(1, 10_000)),
        "saving": partial(bpy.ops.wm.save_as_mainfile, filepath=str(folder / "crowd.blend")),
        "opening": partial(bpy.ops.wm.open_mainfile, filepath=str(folder / "crowd.blend")),
    }
    for name, each in work.items():
        print(f"In the crowd, {name} takes {timed(each):.3f} s")
    print(f"The process peaks at {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")
    yield from ()


PARTS = {"sessions": random_sessions, "modes": every_mode, "readers": fuzz, "crowd": crowd}
PARTS |= {"shots": random_shots, "ensemble": ensemble}


def main() -> int:
    """Run one part."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NATURAL_HAND_LIBRARY"] = f"{folder}/library"
        natural_hand.register()
        faults = list(PARTS[options.part](options, Path(folder)))
    print(*(f"FAULT {each}" for each in faults), f"{len(faults)} faults", sep="\n", flush=True)
    return int(bool(faults))


if __name__ == "__main__":
    os._exit(main())
