"""Write into ``out``: the zip, a hand that tours the taxonomy, and a whole shot, with pictures."""

from math import radians
from pathlib import Path

import bpy
from build import ROOT, build_zip
from figures.studio import Cell, add_object, frozen, light_stage, render_sheet
from mathutils import Matrix
from shot import draw_shot, write_shot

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


def main() -> None:
    """Write them all."""
    out = ROOT / "out"
    print("[1/4] Packing the extension", flush=True)
    archive = build_zip(out)
    print("[2/4] Animating a hand", flush=True)
    write_scene(out / "demo.blend")
    print("[3/4] Rendering the postures, which takes about a minute", flush=True)
    write_postures(out / "postures.png")
    print("[4/4] Keying and drawing a whole shot", flush=True)
    draw_shot(write_shot(out / "shot.blend"), out / "shot.png")
    print(f"Wrote {archive.name}, demo.blend, postures.png, shot.blend and shot.png in {out}")


if __name__ == "__main__":
    main()
