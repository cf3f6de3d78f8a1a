"""Saying that digits pass through each other."""

from time import monotonic

import bpy

from ... import api
from ...operators.modal_drag import redraw_views
from ..common import draw_message, usable_hand

_QUIET, _SLICE = 0.3, 0.015
"""The seconds for which the scene must rest before it is read, and that one turn may take."""
_FRAMES = 60
"""How many are looked through at once."""


class Lookout:
    """The first tangle of the active hand in the scene's frames, as of when the scene last rested.

    A draw only shows it. A timer looks through the frames again after a change, a few at a time.
    """

    def __init__(self) -> None:
        self.message = ""
        self._hand: tuple[int, str] | None = None
        self._next: int | None = None
        """The frame to go on from, or None once all is known."""
        self._changed = 0.0
        self._is_shown = False
        self._timer = self._work  # Blender knows a timer by this very object.

    def forget(self) -> None:
        """Drop all."""
        self.message, self._hand, self._is_shown = "", None, False
        if bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.unregister(self._timer)

    def notice(self) -> None:
        """Learn that the scene has changed. While the sidebar is closed, nothing more happens."""
        self._changed, self._next = monotonic(), bpy.context.scene.frame_start
        if self._is_shown:
            self._ask()

    def show(self, hand: api.Hand) -> None:
        """Make ready to draw a hand's message."""
        self._is_shown = True
        if (key := (hand.rig.session_uid, hand.side)) != self._hand:
            self.message, self._hand, self._next = "", key, bpy.context.scene.frame_start
        if self._next is not None:
            self._ask()

    def look(self, hand: api.Hand, seconds: float) -> bool:
        """Look on for about some seconds. Return whether all is known."""
        end, last = monotonic() + seconds, bpy.context.scene.frame_end
        while (first := self._next) is not None and monotonic() < end:
            until = min(first + _FRAMES, last)
            found = hand.tangles((first, until)) if first < until else []
            self._next = None if found or until >= last else until
            if self._next is None:
                self.message = str(found[0]) if found else ""
        return self._next is None

    def _ask(self) -> None:
        if not bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.register(self._timer)

    def _work(self) -> float | None:
        if monotonic() - self._changed < _QUIET:
            return _QUIET / 2
        with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
            hand = usable_hand(bpy.context)
            try:
                if hand and not self.look(hand, _SLICE):
                    return _SLICE
            except api.NaturalHandError:  # The panels that are about it say what is wrong.
                self.message, self._next = "", None
            self._is_shown = False  # The draw that follows says if it still is.
            redraw_views(bpy.context)
        return None


lookout = Lookout()


def draw_tangle(layout: bpy.types.UILayout, context: bpy.types.Context, hand: api.Hand) -> None:
    """Draw a hand's first tangle, if there is one."""
    lookout.show(hand)
    if lookout.message and hand.influence:
        draw_message(layout, context, lookout.message, "ERROR")
