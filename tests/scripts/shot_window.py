"""A window in which a new user makes a shot of docs/shots.md. The panels stay as they are found.

Only Blender's own steps, such as selecting and setting the frame, are called directly.
"""

import os
from itertools import count

import bpy
from window import Window

SECTIONS = ("HAND", "BODY", "REACH", "THROW")
ACROSS = (0.2, 0.45, 0.72)


class ShotWindow(Window):
    def __init__(self, name):
        super().__init__(os.environ.get("NATURAL_HAND_PICTURES"))
        self.name, self.clicks, self.steps = name, 0, count(1)

    def open_set(self, centre, distance, turn):
        yield from self.clear_scene(centre, distance, turn)
        bpy.ops.wm.open_mainfile(filepath=os.environ["NATURAL_HAND_SET"], load_ui=False)
        yield from self.wait(0.3)
        yield from self.tap("ESC")  # Blender asks whether Rigify's script may run.
        self.look(centre, distance, turn)
        yield from self.open_tab()

    def select(self, *objects):
        for each in bpy.context.view_layer.objects:
            each.select_set(each in objects)
        bpy.context.view_layer.objects.active = objects[0]
        self.buttons, self.clicks = {}, self.clicks + len(objects)
        yield

    def go_to(self, frame):
        bpy.context.scene.frame_set(round(frame))
        self.clicks += 1
        yield

    def cursor_to(self, point):
        bpy.context.scene.cursor.location = point
        self.clicks += 1
        yield

    def click(self, x, y):
        self.clicks += 1
        yield from super().click(x, y)

    def find(self, *words):
        if not any(text and all(word in text for word in words) for text in self.buttons):
            yield from self.find_buttons(ACROSS)
        return self.button(*words)

    def press(self, *words):
        yield from self.click(*(yield from self.find(*words)))

    def choose(self, field, number, among):
        """Click one of the buttons of a row that shows one property."""
        y, sidebar = (yield from self.find(field))[1], self.region("UI")
        yield from self.click(sidebar.x + sidebar.width * (0.06 + 0.8 * (number + 0.5) / among), y)
        self.buttons = {}

    def section(self, name):
        yield from self.choose("natural_hand.section", SECTIONS.index(name), len(SECTIONS))
        assert bpy.context.window_manager.natural_hand.section == name

    def dialog(self, operator, **fields):
        """Open a button's dialog with some fields filled in, each worth a click, and confirm it."""
        last = bpy.context.window_manager.operator_properties_last(f"natural_hand.{operator}")
        for name, value in fields.items():
            setattr(last, name, value)
        yield from self.press(f"natural_hand.{operator}(")
        yield from self.step(operator)
        yield from self.tap("RET")
        self.clicks += 1 + len(fields)

    def step(self, title):
        """Take the picture of a step."""
        yield from self.picture(f"{self.name}_{next(self.steps):02}_{title}")

    def finish(self):
        bpy.ops.wm.save_as_mainfile(filepath=os.environ["NATURAL_HAND_OUTPUT"], copy=True)
        print(f"The {self.name} shot takes {self.clicks} clicks")
