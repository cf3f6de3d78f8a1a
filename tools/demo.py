"""Write into ``out``: the zip, a hand that tours the taxonomy and an acting shot, drawn too."""

import argparse
import ctypes
import os
import re
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from math import radians
from pathlib import Path

import bpy
from acting import draw_acting, write_acting
from build import ROOT, build_zip
from figures.studio import Cell, add_object, frozen, light_stage, render_sheet
from mathutils import Matrix

from natural_hand import api
from natural_hand.presets import shipped_postures

TAXONOMY = ("EMPTY", "CUP", "CAGE", "HALT", "GRASP", "FIST", "INACTIVE", "FALSE_FIST")
ORDER = (
    *TAXONOMY,
    *("PINCH_INDEX", "PINCH_MIDDLE", "PINCH_RING", "PINCH_LITTLE"),
    *("THUMB_OPPOSED", "THUMB_ADDUCTED", "OK", "VICTORY"),
)
TOUR = ((0, 0), (-1, -1), (0, -1), (1, -1), (0, 0), (-1, 1), (0, 1), (1, 1), (0, 1), (0, 0))
"""Points of the motion pad: the containing motion, then the getting motion."""
MOVE, HOLD = 16, 8
"""In frames."""
_COMPLAINT = re.compile(r"\b(error|warning)\b", re.IGNORECASE)


def animate(hand: api.Hand) -> None:
    """Key a tour of the pad and then the pinches, with a marker on each posture."""
    scene = bpy.context.scene
    names = {
        (stop.flexion, path.spread): stop.posture
        for path in shipped_postures.motion_space().paths
        for stop in path.stops
    }
    beats = [(names[point], point) for point in TOUR]
    beats += [(name, None) for name in (*ORDER[8:12], "OK", "INACTIVE")]
    for number, (name, point) in enumerate(beats):
        frame = 1 + number * (MOVE + HOLD)
        if number and point:  # Half way along the pad, where the thumb waits for the fingers.
            flexion, spread = (
                (a + b) / 2 for a, b in zip(point, beats[number - 1][1], strict=True)
            )
            hand.apply_pose(api.motion_pose(flexion=flexion, spread=spread))
            hand.insert_keys(frame - MOVE / 2)
        hand.apply_posture(name)
        hand.insert_keys(frame)
        hand.insert_keys(frame + HOLD)
        scene.timeline_markers.new(name, frame=frame)
        scene.frame_end = frame + HOLD
    scene.frame_set(1)


def write_scene(path: Path) -> None:
    """Save a lit scene of one animated hand, which stands upright and faces the camera."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    hand = api.add_hand()
    hand.rig.rotation_euler = (radians(90), 0, radians(140))
    animate(hand)
    facing = Matrix.Rotation(radians(90), 4, "X")
    light_stage(scene, facing)
    scene.camera = add_object(scene, "Camera", bpy.data.cameras.new("Camera"))
    scene.camera.matrix_world = Matrix.Translation((0.012, -0.68, 0.075)) @ facing
    scene.camera.data.lens = 85
    scene.render.resolution_x = scene.render.resolution_y = 900
    hand.rig.select_set(True)
    bpy.context.view_layer.objects.active = hand.rig
    for area in (area for screen in bpy.data.screens for area in screen.areas):
        if area.type == "VIEW_3D":
            space = area.spaces[0]
            space.show_region_ui = True
            space.region_3d.view_location, space.region_3d.view_distance = (0, 0, 0.075), 0.5
            space.region_3d.view_rotation = facing.to_quaternion()
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=True)


def write_postures(path: Path, *, cell_pixels: int = 220) -> None:
    """Render every posture from the palm's side and from the thumb's."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    hand = api.add_hand()
    cells = []
    for name in ORDER:
        hand.apply_posture(name)
        mesh = frozen(hand)
        cells += [Cell(mesh, "little quarter", name), Cell(mesh, "thumb side")]
    render_sheet(
        [cells[start : start + 8] for start in range(0, len(cells), 8)],
        path,
        cell_pixels=cell_pixels,
    )


def _flush() -> None:
    sys.stdout.flush()
    ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)  # Blender prints through C.


@contextmanager
def step(title: str) -> Iterator[None]:
    """Print a title, and hold back Blender's log but for its errors and warnings.

    A step that fails shows its whole log. Standard error is never held back.
    """
    print(title)
    _flush()
    terminal, has_failed = os.dup(1), True
    with tempfile.TemporaryFile() as log:
        os.dup2(log.fileno(), 1)
        try:
            yield
            has_failed = False
        finally:
            _flush()
            os.dup2(terminal, 1)
            os.close(terminal)
            log.seek(0)
            for line in log.read().decode(errors="replace").splitlines():
                if has_failed or _COMPLAINT.search(line):
                    print(line, file=sys.stderr)


def main() -> None:
    """Write them all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "out", help="the folder")
    parser.add_argument("--scale", type=float, default=1.0, help="of the pictures")
    options = parser.parse_args()
    out, scale = options.output.absolute(), options.scale
    with step("[1/4] Packing the extension"):
        archive = build_zip(out)
    with step("[2/4] Animating a hand"):
        write_scene(out / "demo.blend")
    with step("[3/4] Rendering the postures, which takes about a minute"):
        write_postures(out / "postures.png", cell_pixels=round(220 * scale))
    with step("[4/4] Keying and drawing the acting shot"):
        draw_acting(write_acting(out / "shot.blend"), out / "shot.png", round(260 * scale))
    print(f"Wrote {archive.name}, demo.blend, postures.png, shot.blend and shot.png in {out}")


if __name__ == "__main__":
    status = 0
    try:
        main()
    except Exception:
        traceback.print_exc()
        status = 1
    _flush()
    os._exit(status)  # Blender's module would report its own memory as "not freed" at exit.
