"""Drives a Blender window with simulated mouse and keys. Steps are generators: yield to redraw."""

import os
import subprocess
import sys
import traceback

import bpy


class Window:
    def __init__(self, pictures):
        self.pictures = pictures
        self.mouse = (0, 0)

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

    def find_buttons(self, found, across=(0.2, 0.45, 0.75)):
        """Sweep the sidebar with the mouse, and note all the places where each button was."""
        sidebar = self.region("UI")
        for share in across:
            for y in range(sidebar.y + sidebar.height - 30, sidebar.y, -9):
                yield from self.move(sidebar.x + sidebar.width * share, y)
                found.setdefault(self.hovered(), []).append(self.mouse)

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

    bpy.app.timers.register(advance, first_interval=1.0, persistent=True)
