"""The operator that waits for a click on something in the scene, and then runs."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty
from bpy_extras.view3d_utils import region_2d_to_origin_3d, region_2d_to_vector_3d
from mathutils import Vector

from .base import Result
from .modal_drag import is_over, views_of

_NAVIGATION = {"MIDDLEMOUSE", "WHEELUPMOUSE", "WHEELDOWNMOUSE", "TRACKPADPAN", "TRACKPADZOOM"}
_MOST_HITS = 24


def hits_under_mouse(
    context: bpy.types.Context, event: bpy.types.Event
) -> Iterator[tuple[bpy.types.Object, Vector]]:
    """Yield the objects under the mouse with their points, from the nearest on."""
    region = next((each for each in views_of(context) if is_over(each, event)), None)
    if region is None:
        return
    mouse = event.mouse_x - region.x, event.mouse_y - region.y
    start = region_2d_to_origin_3d(region, region.data, mouse)
    way = region_2d_to_vector_3d(region, region.data, mouse)
    for _ in range(_MOST_HITS):
        _, point, _, _, hit, _ = context.scene.ray_cast(
            context.evaluated_depsgraph_get(), start, way
        )
        if hit is None:
            return
        yield hit, point
        start = point + way * 1e-4 * (1 + point.length)


class Clicking:
    """Mixed into an operator."""

    asks = ""
    """What the header says while it waits."""

    if TYPE_CHECKING:
        wait: bool
    else:
        wait: BoolProperty(
            name="Click",
            description="Wait for a click in the view",
            options={"SKIP_SAVE", "HIDDEN"},
        )

    def aim(self, context: bpy.types.Context, event: bpy.types.Event) -> bool:
        """Note what is under the mouse, and say whether that will do."""
        raise NotImplementedError

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        operator: Any = self
        if not self.wait or context.area is None or context.area.type != "VIEW_3D":
            return self._executed(context)
        self.wait = False
        context.window.cursor_modal_set("EYEDROPPER")
        context.area.header_text_set(f"{self.asks}. Esc cancels")
        context.window_manager.modal_handler_add(operator)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if event.type in _NAVIGATION:
            return {"PASS_THROUGH"}
        is_click = (event.type, event.value) == ("LEFTMOUSE", "PRESS")
        if event.type not in ("ESC", "RIGHTMOUSE") and not (is_click and self.aim(context, event)):
            return {"RUNNING_MODAL"}
        self.cancel(context)
        return self.clicked(context) if is_click else {"CANCELLED"}

    def clicked(self, context: bpy.types.Context) -> Result:
        """Do the work, once a click has been taken."""
        return self._executed(context)

    def cancel(self, context: bpy.types.Context) -> None:
        context.window.cursor_modal_restore()
        context.area.header_text_set(None)

    def _executed(self, context: bpy.types.Context) -> Result:
        assert isinstance(self, bpy.types.Operator)
        return self.execute(context)
