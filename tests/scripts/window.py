"""Drives a Blender window with simulated mouse and keys. Steps are generators: yield to redraw."""

import os
import subprocess
import sys
import time
import traceback

import bpy
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Euler

ACROSS = (0.14, 0.42, 0.62, 0.76)
PANEL = "NATURAL_HAND_PT_"


class Sweep(bpy.types.Operator):
    """Notes the button under the mouse at each F18, until F19."""

    bl_idname, bl_label = "wm.sweep", "Sweep"

    def invoke(self, context, event):
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context, event):
        if event.type == "F18":
            Sweep.seen.append(Sweep.hovered())
        return {{"F18": "RUNNING_MODAL", "F19": "CANCELLED"}.get(event.type, "PASS_THROUGH")}


class Window:
    def __init__(self, pictures):
        self.pictures = pictures
        self.mouse = (0, 0)
        self.buttons = {}

    @property
    def window(self):
        return bpy.context.window_manager.windows[0]

    @property
    def area(self):
        return next(area for area in self.window.screen.areas if area.type == "VIEW_3D")

    def region(self, kind):
        return next(region for region in self.area.regions if region.type == kind)

    def inside(self, kind):
        return bpy.context.temp_override(
            window=self.window, area=self.area, region=self.region(kind)
        )

    def send(self, kind, value, **modifiers):
        self.window.event_simulate(kind, value, x=self.mouse[0], y=self.mouse[1], **modifiers)
        yield

    def move(self, x, y, **modifiers):
        self.mouse = (round(x), round(y))
        yield from self.send("MOUSEMOVE", "NOTHING", **modifiers)

    def wait(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            yield
        yield
        yield

    def until_done(self):
        """Wait for any of our operators that shows its progress."""
        yield
        while any("natural_hand" in each.bl_idname.lower() for each in self.window.modal_operators):
            yield
        yield

    def tap(self, key, **modifiers):
        yield from self.send(key, "PRESS", **modifiers)
        yield from self.send(key, "RELEASE", **modifiers)
        yield

    def type(self, word):
        for letter in word:
            yield from self.send(letter.upper(), "PRESS", unicode=letter)
            yield from self.send(letter.upper(), "RELEASE")

    def click(self, x, y):
        yield from self.move(x + 1, y)
        yield from self.move(x, y)
        yield from self.tap("LEFTMOUSE")

    def drag(self, *points, release=True):
        yield from self.move(points[0][0] + 1, points[0][1])
        yield from self.move(*points[0])
        yield from self.send("LEFTMOUSE", "PRESS")
        for point in points[1:]:
            yield from self.move(*point)
        if release:
            yield from self.send("LEFTMOUSE", "RELEASE")
            yield

    def hovered(self):
        """The Python command or the data path of the sidebar button under the mouse."""
        with self.inside("UI"):
            for copy in (bpy.ops.ui.copy_python_command_button, bpy.ops.ui.copy_data_path_button):
                if copy.poll():
                    copy()
                    return bpy.context.window_manager.clipboard
        return None

    def find_buttons(self, across=ACROSS):
        """Sweep the sidebar with the mouse, and note all the places where each button was.

        All the moves are queued at once, since a redraw after each would take most of the time.
        Without one, a gap reads as the last button. So a place counts if it is the same both ways.
        """
        sidebar, self.buttons = self.region("UI"), {}
        rows = range(sidebar.y + sidebar.height - 30, sidebar.y, -13)
        for x in (round(sidebar.x + sidebar.width * each) for each in across):
            yield from self.sweep(x, [*rows, *rows, *rows[:6], *rows[::-1]])
            down, up = Sweep.seen[len(rows) :], Sweep.seen[::-1]
            for y, text, again in zip(rows, down, up, strict=False):
                if text == again:
                    self.buttons.setdefault(text, []).append((x, y))

    def sweep(self, x, rows):
        Sweep.hovered, Sweep.seen = self.hovered, []
        with self.inside("WINDOW"):
            bpy.ops.wm.sweep("INVOKE_DEFAULT")
        for y in rows:
            self.mouse = x, y
            for kind, value in (("MOUSEMOVE", "NOTHING"),) * 2 + (("F18", "PRESS"),):
                self.window.event_simulate(kind, value, x=x, y=y)
        yield from self.send("F19", "PRESS")

    def places(self, *words, without="\0"):
        matches = [
            places
            for text, places in self.buttons.items()
            if text and without not in text and all(word in text for word in words)
        ]
        assert matches, (words, list(self.buttons))
        return matches[0]

    def button(self, *words, **options):
        return np.mean(self.places(*words, **options), axis=0)

    def press(self, *words):
        if not any(text and all(word in text for word in words) for text in self.buttons):
            yield from self.find_buttons()
        yield from self.click(*self.button(*words))

    def pixel(self, point, region=None):
        region = region or self.region("WINDOW")
        x, y = location_3d_to_region_2d(region, region.data, point)
        return region.x + x, region.y + y

    def clear_scene(self, centre, distance, turn):
        bpy.data.batch_remove(list(bpy.data.objects))
        self.area.spaces[0].show_region_ui = True
        if not self.pictures:
            self.draw_plainly()
        self.look(centre, distance, turn)
        yield from self.move(500, 600)
        yield from self.tap("ESC")

    def draw_plainly(self):
        """Leave out what takes most of a redraw without a graphics card."""
        system, space = bpy.context.preferences.system, self.area.spaces[0]
        system.viewport_aa, system.use_overlay_smooth_wire = "OFF", False
        overlay = space.overlay
        overlay.show_floor = overlay.show_ortho_grid = overlay.show_outline_selected = False
        overlay.show_axis_x = overlay.show_axis_y = False
        space.shading.light, space.shading.show_object_outline = "FLAT", False

    def look(self, centre, distance, turn):
        view = self.area.spaces[0].region_3d
        view.view_location, view.view_distance = centre, distance
        view.view_rotation = Euler(turn).to_quaternion()

    def open_tab(self):
        yield
        self.region("UI").active_panel_category = "Natural Hand"
        self.area.tag_redraw()
        yield

    def show_panels(self, *names, across=ACROSS):
        """Show the top panel and these alone, open. Python cannot open a panel in any other way."""
        panels = sys.modules["bl_ext.user_default.natural_hand.panels"].CLASSES
        panels = [each for each in panels if issubclass(each, bpy.types.Panel)][1:]
        for panel in reversed(panels):
            if panel.is_registered:
                bpy.utils.unregister_class(panel)
        shown = [each for each in panels if each.__name__.removeprefix(PANEL) in names]
        for panel in shown:
            if getattr(panel, "bl_parent_id", "") not in [each.__name__ for each in shown]:
                panel.bl_parent_id = ""
            if "DEFAULT_CLOSED" in getattr(panel, "bl_options", ()):
                panel.bl_options, panel.bl_idname = set(), f"{panel.__name__}_open"
            bpy.utils.register_class(panel)
        bpy.context.window_manager.natural_hand.section = shown[0].section if shown else "HAND"
        self.area.tag_redraw()
        yield
        yield from self.find_buttons(across)

    def picture(self, name):
        yield
        yield
        if self.pictures:
            subprocess.run(["import", "-window", "root", f"{self.pictures}/{name}.png"], check=True)


def play(steps):
    """Run steps from a timer, then quit with 0 if they all passed."""

    def advance():
        try:
            next(steps)
        except StopIteration:
            status = 0
        except BaseException:
            traceback.print_exc()
            status = 1
        else:
            return 0.01
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)

    bpy.utils.register_class(Sweep)
    bpy.app.timers.register(advance, first_interval=1.0, persistent=True)
