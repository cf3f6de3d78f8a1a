"""The operator whose work is long: it shows progress, lets the view move, and cancels on Esc."""

import time
import warnings
from math import inf
from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty

from .. import api
from ..rig.work import Work, finish
from .base import ReportingOperator, Result

_SLICE, _LONGEST_SLICE = 0.05, 30.0
"""The least and the most seconds of work between looks at the keyboard."""
_WORK_A_WAIT = 6
"""A slice lasts this many times as long as Blender took to redraw before it."""
_VIEWING = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NDOF", "MOUSEROTATE")


class ProgressOperator:
    """Mixed into a ``ReportingOperator``. Its ``invoke`` sets ``interactive``."""

    doing = ""
    """What the status bar calls the work."""
    is_doubtful = False
    """Set by the work, to make its report a warning."""
    has_news = False
    """Set by the work, to have the window drawn before it goes on."""
    head_start = 0.0
    """The seconds that it may work before the window is first drawn."""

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
    _paused: float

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
        self._work, self._paused = self.work(bpy.context), inf  # The first slice is short.
        if self.head_start and (result := self._advance(context, self.head_start)):
            return result
        self._timer = manager.event_timer_add(0.01, window=context.window)
        manager.modal_handler_add(self._operator)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if event.type == "ESC":
            self.cancel(context)
            return {"CANCELLED"}
        if event.type == "TIMER":
            earned = _WORK_A_WAIT * (time.monotonic() - self._paused)
            if result := self._advance(context, min(max(earned, _SLICE), _LONGEST_SLICE)):
                return result
        return {"PASS_THROUGH"} if event.type.startswith(_VIEWING) else {"RUNNING_MODAL"}

    def cancel(self, context: bpy.types.Context) -> None:
        if hasattr(self, "_timer"):
            self._work.close()
            context.window_manager.event_timer_remove(self._timer)
            context.workspace.status_text_set(None)

    def _advance(self, context: bpy.types.Context, seconds: float) -> Result | None:
        """Work for some seconds. Return the operator's result if that ends it."""
        deadline, self.has_news = time.monotonic() + seconds, False
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", api.NaturalHandWarning)
                share = next(self._work)
                while time.monotonic() < deadline and not self.has_news:
                    share = next(self._work)
        except StopIteration as end:
            self.cancel(context)
            self._conclude(end.value)
            return {"FINISHED"}
        except api.NaturalHandError as error:
            self.cancel(context)
            self._operator.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        finally:
            for each in caught:
                if each.category is api.NaturalHandWarning:
                    self._operator.report({"WARNING"}, str(each.message))
        context.workspace.status_text_set(f"{self.doing}: {share:.0%}.  Esc: cancel")
        self._paused = time.monotonic()
        return None

    def _conclude(self, text: str) -> None:
        self._operator.report({"WARNING" if self.is_doubtful else "INFO"}, text)

    @property
    def _operator(self) -> ReportingOperator:
        assert isinstance(self, ReportingOperator)
        return self
