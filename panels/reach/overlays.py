"""What reach draws in the viewport: the handle, its verdict, and volumes still being built."""

from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ... import api
from ...api.reach.interface import part_location
from ...operators.reach.solve import ReachTarget, dragged
from ...operators.reach.volumes import previews
from ..body import usable_body
from ..common import draw_label, new_handle, press_keymap, settings, values_of


def draw_previews() -> None:
    """Draw the coarse volumes, or the slice that is being moved."""
    if not previews:
        return
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    gpu.state.blend_set("ALPHA")
    gpu.state.depth_test_set("LESS_EQUAL")
    for corners, colour in (each for each in previews.values() if len(each[0])):
        shader.uniform_float("color", colour)
        points: Any = np.ascontiguousarray(corners, dtype=np.float32)
        batch_for_shader(shader, "TRIS", {"pos": points}).draw(shader)
    gpu.state.depth_test_set("NONE")
    gpu.state.blend_set("NONE")


def draw_verdict() -> None:
    """Write the strategy or the shortfall beside the target that is being dragged."""
    for each in dragged:
        draw_label(each.place, each.text, np.sqrt(each.colour), 20)


class NATURAL_HAND_GGT_reach(bpy.types.GizmoGroup):
    bl_idname = "NATURAL_HAND_GGT_reach"
    bl_label = "Reach Target"
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options = {"3D", "PERSISTENT", "SHOW_MODAL_ALL"}

    _handle: tuple[Any, Any]

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        state = settings(context).reach
        return state.show_handle and state.target == "LOCATION" and bool(usable_body(context))

    def setup(self, context: bpy.types.Context) -> None:
        self._handle = new_handle(self, "reach", 0.16)

    def draw_prepare(self, context: bpy.types.Context) -> None:
        (gizmo, operator), body, state = self._handle, usable_body(context), settings(context).reach
        for name, value in values_of(state, ReachTarget.AIM_FIELDS).items():
            setattr(operator, name, value)
        places: list[Any] = [each.place for each in dragged]
        if body and not places:
            try:
                places.append(part_location(body, state.part, state.side))
            except api.NaturalHandError:
                places.clear()
        gizmo.hide = not places
        if places:
            gizmo.matrix_basis = Matrix.Translation(places[0])

    @classmethod
    def setup_keymap(cls, keyconfig: bpy.types.KeyConfig) -> bpy.types.KeyMap:
        return press_keymap(keyconfig, cls.bl_label)
