"""Tells the volumes' panel which trees' furniture has moved, which a draw may not evaluate."""

from time import monotonic

import bpy

from ... import api
from ...api.reach.interface import displaced_trees
from ...operators.modal_drag import redraw_views
from ..body import usable_body
from ..common import settings

_QUIET = 0.3
"""The seconds for which the scene must rest before it is read."""


class Watch:
    """The displaced trees, as they were when the scene last came to rest."""

    def __init__(self) -> None:
        self._displaced: set[str] = set()
        self._rig = 0
        self._changed: float | None = 0.0
        self._timer = self._look  # Blender knows a timer by this very object.

    def displaced(self, body: api.Body) -> set[str]:
        """Return their slots as far as they are known, and have the scene read if need be."""
        if body.rig.session_uid != self._rig:
            self._rig, self._displaced, self._changed = body.rig.session_uid, set(), 0.0
        if self._changed is not None and not bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.register(self._timer)
        return self._displaced

    def notice(self) -> None:
        """Learn that the scene has changed. Nothing more happens until the panel asks."""
        self._changed = monotonic()

    def forget(self) -> None:
        """Stop looking."""
        self._rig = 0
        if bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.unregister(self._timer)

    def _look(self) -> float | None:
        if self._changed and monotonic() - self._changed < _QUIET:
            return _QUIET / 2
        context = bpy.context
        with context.temp_override(window=context.window_manager.windows[0]):
            body, before = usable_body(context), self._displaced
            try:
                reaching = settings(context).reach.reaching(body) if body else None
                self._displaced = displaced_trees(reaching) if reaching else set()
            except api.NaturalHandError:
                self._displaced = set()
            if self._displaced != before:
                redraw_views(context)
        self._changed = None
        return None


watch = Watch()


def notice_change(*_: object) -> None:
    """Tell the watch of an edit, a new frame, an undo or a load."""
    watch.notice()


bpy.app.handlers.persistent(notice_change)
