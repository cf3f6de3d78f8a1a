"""Run by a Blender with a window: time Show Reach from a script, and then as its button does.

For each delay of a redraw it prints two pairs, the script's and the button's: the seconds until the
first shell is drawn, and until the work is done.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parents[2] / "tests" / "scripts"))
from window import Window, play

DELAYS = 0.0, 0.5
"""The seconds that are added to each redraw."""


def measure() -> Iterator[None]:
    """Build on a new body each time, so that nothing is remembered."""
    from bl_ext.user_default.natural_hand import api
    from bl_ext.user_default.natural_hand.api.reach import solve
    from bl_ext.user_default.natural_hand.operators.reach.volumes import previews

    ui, delay, drawn, found = Window(os.devnull), [0.0], [], []

    def note_shell() -> None:
        if previews and not drawn:
            drawn.append(time.perf_counter())

    def show(how: str) -> Iterator[None]:
        yield from ui.clear_scene((0, 0, 1), 5.0, (1.3, 0, -0.8))
        body = api.add_body()
        bpy.context.view_layer.objects.active = body.rig
        yield from ui.open_tab()
        yield from ui.wait(1)
        solve._reachers.clear()
        drawn.clear()
        start = time.perf_counter()
        with ui.inside("WINDOW"):
            bpy.ops.natural_hand.show_reach(how, style="REGIONS")
        while not body.reach_volumes() or ui.window.modal_operators:
            yield
        found.append(((drawn or [start])[0] - start, time.perf_counter() - start))

    bpy.types.SpaceView3D.draw_handler_add(note_shell, (), "WINDOW", "POST_PIXEL")
    bpy.types.STATUSBAR_HT_header.append(lambda *_: time.sleep(delay[0]))
    for delay[0] in DELAYS:
        yield from show("EXEC_DEFAULT")
        yield from show("INVOKE_DEFAULT")
    print("seconds", json.dumps(found))


play(measure())
