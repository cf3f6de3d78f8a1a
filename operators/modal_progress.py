"""The operator whose work is long: it shows progress, lets the view move, and cancels on Esc."""

import time
from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty

from .. import api
from ..rig.work import Work, finish
from .base import ReportingOperator, Result

_SLICE = 0.05
"""Seconds of work between looks at the keyboard."""
_VIEWING = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NDOF", "MOUSEROTATE")


class ProgressOperator:
    """Mixed into a ``ReportingOperator``. Its ``invoke`` sets ``interactive``."""

    doing = ""
    """What the status bar calls the work."""
    is_doubtful = False
    """Set by the work, to make its report a warning."""

    if TYPE_CHECKING:
        interactive: bool
    else:
        interactive: BoolProperty(
            name="Interactive",
            description="Work a little at a time, showing progress, so that Esc can cancel",
            options={"HIDDEN", "SKIP_SAVE"},
        )

    _work: Work[str]
    _timer: bpy.types.Timer

    def work(self, context: bpy.types.Context) -> Work[str]:
        """Do the work, changing the scene last, and return what to report."""
        raise NotImplementedError

    def run(self, context: bpy.types.Context) -> None:
        """Do all the work at once."""
        self._conclude(finish(self.work(context)))

    def execute(self, context: bpy.types.Context) -> Result:
        if not self.interactive or bpy.app.background:
            return ReportingOperator.execute(self._operator, context)
        manager, self.interactive = context.window_manager, False  # A redo must finish at once.
        self._work = self.work(bpy.context)
        self._timer = manager.event_timer_add(0.01, window=context.window)
        manager.modal_handler_add(self._operator)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if event.type == "ESC":
            self.cancel(context)
            return {"CANCELLED"}
        deadline = time.monotonic() + _SLICE
        try:
            while event.type == "TIMER" and time.monotonic() < deadline:
                text = f"{self.doing}: {next(self._work):.0%}.  Esc: cancel"
                context.workspace.status_text_set(text)
        except StopIteration as end:
            self.cancel(context)
            self._conclude(end.value)
            return {"FINISHED"}
        except api.NaturalHandError as error:
            self.cancel(context)
            self._operator.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"PASS_THROUGH"} if event.type.startswith(_VIEWING) else {"RUNNING_MODAL"}

    def cancel(self, context: bpy.types.Context) -> None:
        if hasattr(self, "_timer"):
            self._work.close()
            context.window_manager.event_timer_remove(self._timer)
            context.workspace.status_text_set(None)

    def _conclude(self, text: str) -> None:
        self._operator.report({"WARNING" if self.is_doubtful else "INFO"}, text)

    @property
    def _operator(self) -> ReportingOperator:
        assert isinstance(self, ReportingOperator)
        return self
