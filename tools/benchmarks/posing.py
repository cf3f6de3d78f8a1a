"""How long the posing tools take."""

import os
import statistics
import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import bpy
import numpy as np

import natural_hand
from benchmarks.stopwatch import report, timed
from natural_hand import api, panels
from natural_hand.api.hand.handle import model_of
from natural_hand.panels.common import settings
from natural_hand.panels.posture_grid import NATURAL_HAND_UL_postures
from natural_hand.presets.posture_file import Posture, write_posture
from natural_hand.rig.anatomy.hand.model import DIGITS
from natural_hand.rig.solvers.hand import fingertips

SOLVE_SECONDS = DRAW_SECONDS = 0.005
SAVED = 1000


class Layout:
    """Takes a panel's calls. Blender's module has no window in which to lay them out."""

    def __getattr__(self, name: str) -> "Layout":
        return self

    def __call__(self, *arguments: object, **options: object) -> "Layout":
        return self

    def template_list(self, *arguments: object, rows: int, **options: object) -> None:
        """Draw the last items of the library's list, as Blender does when it is scrolled down."""
        count, draw = len(settings(bpy.context).rows), NATURAL_HAND_UL_postures.draw_item
        for number in range(count - rows, count):
            draw(None, bpy.context, self, None, None, 0, None, "", number)


class Region:
    """The sidebar at its default width."""

    width = 280


def solves() -> bool:
    """Time each fingertip from three starts to its place in every posture, and every touch."""
    hand = api.add_hand(skin=False)
    model, work = model_of(hand), {"fingertip": [], "free joints": [], "touch": []}
    for pose in map(api.posture_pose, api.postures()):
        hand.apply_pose(pose)
        for digit, tip in zip(DIGITS, hand.landmarks()[4::4], strict=True):
            for start in map(api.posture_pose, ("HALT", "INACTIVE", "FIST")):
                reach = partial(
                    fingertips.reach_point, model, pose.blend(start, 1, [digit]), digit, tip
                )
                work["fingertip"].append(partial(reach, offsets=False))
                work["free joints"].append(partial(reach, offsets=True))
            if digit != "thumb":
                pinch = api.posture_pose(f"PINCH_{digit}")
                work["touch"].append(partial(fingertips.touch, model, pose, digit, pinch))
    print(f"One solve (target {SOLVE_SECONDS * 1000:g} ms)")
    slowest = 0.0
    for name, calls in work.items():
        seconds = [min(timed(call) for _ in range(3)) for call in calls]
        median, worst = np.percentile(seconds, [50, 100]) * 1000
        print(f"  {name:16}median {median:.1f} ms, slowest of {len(calls)} {worst:.1f} ms")
        slowest = max(slowest, *seconds)
    return slowest <= SOLVE_SECONDS


def sidebar_context() -> SimpleNamespace:
    """Return the context with a sidebar in it."""
    context = SimpleNamespace(
        **bpy.context.copy() | {"region": Region(), "space_data": SimpleNamespace(show_gizmo=True)}
    )
    context.preferences = SimpleNamespace(
        system=SimpleNamespace(ui_scale=1.0), ui_styles=bpy.context.preferences.ui_styles
    )
    return context


def draw_sidebar() -> None:
    """Poll and draw the panels that are open at first, and the library."""
    context = sidebar_context()
    for kind in (each for each in panels.CLASSES if issubclass(each, bpy.types.Panel)):
        shown = not hasattr(kind, "poll") or kind.poll(context)
        closed = "DEFAULT_CLOSED" in getattr(kind, "bl_options", ())
        if shown and (not closed or kind.bl_label == "Library"):
            kind.draw(SimpleNamespace(layout=Layout()), context)


def drawing() -> bool:
    """Time the sidebar with many saved postures, against the same with none."""
    natural_hand.register()
    bpy.ops.natural_hand.add_hand()
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryDirectory() as full:
        (folder := Path(full, "postures")).mkdir()
        for number in range(SAVED):
            posture = Posture(f"Pose {number}", f"Pose {number}", "Mine", "", api.Pose())
            write_posture(folder / f"{number}.json", posture, overwrite=True)
        costs = {"none saved": [], f"{SAVED:,} saved": [], "and a search": []}
        for _ in range(40):
            for (name, rounds), library in zip(costs.items(), (empty, full, full), strict=True):
                settings(bpy.context).filter = "pose 1" if "search" in name else ""
                os.environ["NATURAL_HAND_LIBRARY"] = library
                rounds.append(timed(draw_sidebar))
        del os.environ["NATURAL_HAND_LIBRARY"]
    natural_hand.unregister()
    report(f"Drawing the sidebar (target {DRAW_SECONDS * 1000:g} ms)", costs, {})
    return max(map(statistics.median, costs.values())) <= DRAW_SECONDS


def run() -> list[bool]:
    """Return whether each target holds."""
    bpy.ops.wm.read_homefile(use_empty=True)
    return [solves(), drawing()]
