"""The operator that follows the mouse. It shows a preview until confirmed, and then runs."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import bpy
from bpy_extras.view3d_utils import region_2d_to_location_3d
from mathutils import Vector

from .. import api
from .base import HandOperator, ReportingOperator, Result


def views_of(context: bpy.types.Context) -> list[Any]:
    """Return the regions of an area that show the scene. In Quad View the free view is last."""
    return [each for each in context.area.regions if each.type == "WINDOW"]


def is_over(region: bpy.types.Region, event: bpy.types.Event) -> bool:
    """Whether the mouse is in a region."""
    x, y = event.mouse_x - region.x, event.mouse_y - region.y
    return 0 <= x < region.width and 0 <= y < region.height


def under_mouse(context: bpy.types.Context, event: bpy.types.Event, depth: Any) -> Vector:
    """Return the point under the mouse that is as far from the view as another.

    A drag keeps to the view in which it began. One from the sidebar uses the view under the mouse.
    """
    views: list[Any] = [context.region] if is_in_viewport(context) else views_of(context)
    region = next((each for each in views if is_over(each, event)), views[-1])
    mouse = event.mouse_x - region.x, event.mouse_y - region.y
    point: Vector = region_2d_to_location_3d(region, region.data, mouse, Vector(depth))
    return point


def is_in_viewport(context: bpy.types.Context) -> bool:
    """Whether an operator was started over the 3D view itself, as a handle starts it."""
    return context.region_data is not None and context.region.type == "WINDOW"


def redraw_views(context: bpy.types.Context) -> None:
    """Have the 3D views draw their overlays again."""
    for area in context.screen.areas if context.screen else ():
        if area.type == "VIEW_3D":
            area.tag_redraw()


class DragOperator(ReportingOperator):
    """The result is what a redo gives, since the preview is undone before it runs."""

    bl_options = {"REGISTER", "UNDO", "BLOCKING"}
    _undo: ExitStack
    _confirm: str

    def preview(self, context: bpy.types.Context, event: bpy.types.Event) -> None:
        """Set the properties from the mouse, and show their effect without keying it."""
        raise NotImplementedError

    def start(
        self,
        context: bpy.types.Context,
        event: bpy.types.Event,
        hint: str,
        prepare: Callable[[ExitStack], object],
    ) -> Result:
        """Start, with ``prepare`` noting how to undo the preview.

        A held button confirms when it is let go, and otherwise a click does.
        """
        is_held = event.type == "LEFTMOUSE" and event.value == "PRESS"
        self._undo, self._confirm = ExitStack(), "RELEASE" if is_held else "PRESS"
        for step in (lambda: prepare(self._undo), lambda: self.preview(context, event)):
            if not self._tried(context, step):
                return {"CANCELLED"}
        context.workspace.status_text_set(f"{hint}  Esc: cancel")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if event.type in ("ESC", "RIGHTMOUSE"):
            self.cancel(context)
            return {"CANCELLED"}
        if event.type in ("MOUSEMOVE", "LEFT_CTRL", "RIGHT_CTRL"):
            if not self._tried(context, lambda: self.preview(context, event)):
                return {"CANCELLED"}
        elif event.type in ("LEFTMOUSE", "RET") and event.value == self._confirm:
            self.cancel(context)
            return self.execute(context)
        return {"RUNNING_MODAL"}

    def cancel(self, context: bpy.types.Context) -> None:
        context.workspace.status_text_set(None)
        self._undo.close()
        redraw_views(context)

    def _tried(self, context: bpy.types.Context, step: Callable[[], object]) -> bool:
        try:
            step()
        except api.NaturalHandError as error:
            self.cancel(context)
            self.report({"ERROR"}, str(error))
            return False
        return True


class HandDragOperator(DragOperator, HandOperator):
    """A drag that poses hands, each time from the poses that they had."""

    _before: dict[api.Hand, api.Pose]

    def pose(self, context: bpy.types.Context, event: bpy.types.Event) -> None:
        """Set the properties from the mouse, and pose the hands without keying them."""
        raise NotImplementedError

    def begin(
        self,
        context: bpy.types.Context,
        event: bpy.types.Event,
        hands: Sequence[api.Hand],
        hint: str,
    ) -> Result:
        """Start to pose some hands."""
        self._before = {hand: hand.pose for hand in hands}
        return self.start(context, event, hint, lambda undo: undo.callback(self._restore))

    def preview(self, context: bpy.types.Context, event: bpy.types.Event) -> None:
        self._restore()
        self.pose(context, event)

    def _restore(self) -> None:
        for hand, pose in self._before.items():
            hand.apply_pose(pose)
