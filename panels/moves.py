"""The list of moves."""

from collections.abc import Sequence
from time import monotonic
from typing import Any

import bpy

from .. import api
from ..api.moves.interface import Summary, is_tweaking, stale_reason, summaries
from ..operators.layering import LEAST_MISS, miss_text
from ..operators.modal_drag import redraw_views
from ..operators.moves.manage import active_rigs, chosen
from .body import usable_body
from .common import Sidebar, draw_button, draw_message, is_shown, settings, usable_hand
from .hand.tangles import lookout

ROWS = 6
_KINDS = {
    "REACH": ("Reach", "CON_KINEMATIC", "edit_reach"),
    "CARRY": ("Carry", "TRACKING", "edit_handling"),
    "PUT_DOWN": ("Put Down", "IMPORT", "edit_handling"),
    "RETURN": ("Return", "LOOP_BACK", "edit_handling"),
    "SIT": ("Sit", "TRIA_DOWN_BAR", "edit_handling"),
    "STAND": ("Stand", "TRIA_UP_BAR", "edit_handling"),
    "THROW": ("Throw", "CURVE_PATH", "edit_throw"),
    "CATCH": ("Catch", "VIEW_PAN", "edit_catch"),
    "MOTION": ("Motion", "IPO_EASE_IN_OUT", "edit_motion"),
    "SPELL": ("Spell", "SMALL_CAPS", "edit_spelling"),
    "CAPTURE": ("Capture", "CAMERA_DATA", ""),
    "LIFE": ("Life", "FORCE_WIND", "edit_life"),
    "PIN": ("Pin", "PINNED", "edit_pin"),
    "PICK_UP": ("Attach Prop", "LINKED", "edit_pick_up"),
    "RELEASE": ("Let Go", "UNLINKED", "edit_release"),
    "SECOND_HAND": ("Second Hand", "CON_CHILDOF", "edit_second_hand"),
}
"""Each kind's name, its icon and the operator for its options."""
_QUIET, _SLICE = 0.1, 0.015
"""The seconds for which the scene must rest before it is read, and that one turn may take."""


class Survey:
    """The active moves, as they were when the scene last came to rest.

    A draw only shows them. A timer reads them again after a change, and finds the stale ones a few
    at a time, so that neither a drag nor playback waits for a long list.
    """

    def __init__(self) -> None:
        self.moves: list[Summary] = []
        self.reasons: dict[str, str | None] = {}
        """Why each is stale, as far as is known."""
        self.problem = ""
        self._rigs: list[int] = []
        self._waiting: list[str] = []
        self._changed: float | None = None
        self._is_shown = False
        self._timer = self._work  # Blender knows a timer by this very object.

    @property
    def is_done(self) -> bool:
        """Whether all is known of the scene as it is now."""
        return self._changed is None and not self._waiting

    @property
    def pages(self) -> int:
        """How many pages the list takes."""
        return max(len(self.moves) - 1, 0) // ROWS + 1

    def forget(self) -> None:
        """Drop all."""
        self.moves, self.reasons, self._rigs, self._waiting, self._is_shown = [], {}, [], [], False
        if bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.unregister(self._timer)
        lookout.forget()

    def notice(self) -> None:
        """Learn that the scene has changed. While the panel is closed, nothing more happens."""
        self._changed = monotonic()
        if self._is_shown:
            self._ask()

    def show(self, rigs: Sequence[bpy.types.Object]) -> None:
        """Make ready to draw the moves of some armatures."""
        self._is_shown = True
        if [each.session_uid for each in rigs] != self._rigs:
            self.reasons = {}
            self._list(rigs)
        if not self.is_done:
            self._ask()

    def read(self, rigs: Sequence[bpy.types.Object], seconds: float) -> None:
        """Catch up with the scene, for about some seconds."""
        end = monotonic() + seconds
        if self._changed is not None or [each.session_uid for each in rigs] != self._rigs:
            self._list(rigs)
        while self._waiting and monotonic() < end:
            name = self._waiting.pop()
            try:
                self.reasons[name] = stale_reason(rigs, name)
            except api.NaturalHandError:
                self.reasons[name] = "Its record is damaged"

    def _list(self, rigs: Sequence[bpy.types.Object]) -> None:
        self._rigs, self._changed = [each.session_uid for each in rigs], None
        try:
            self.moves, self.problem = summaries(rigs), ""
        except api.NaturalHandError as error:
            self.moves, self.problem = [], str(error)
        # In Tweak Mode a part of the shot does not play, which would make sound moves look stale.
        names = [] if is_tweaking(rigs) else [each.name for each in self.moves]
        self.reasons = {name: self.reasons.get(name) for name in names}
        first = (settings(bpy.context).moves_page - 1) * ROWS
        self._waiting = (names[first:] + names[:first])[::-1]

    def _ask(self) -> None:
        if not bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.register(self._timer)

    def _work(self) -> float | None:
        if self._changed is not None and monotonic() - self._changed < _QUIET:
            return _QUIET / 2
        shown = self.moves, dict(self.reasons), self.problem
        with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
            try:
                self.read(active_rigs(bpy.context), _SLICE)
            except api.NaturalHandError:
                self._rigs, self._waiting, self._changed = [], [], None
            if self.is_done or shown != (self.moves, self.reasons, self.problem):
                self._is_shown = False  # The draw that follows says if it still is.
                redraw_views(bpy.context)
        return None if self.is_done else _SLICE


survey = Survey()


def notice_change(*_: object) -> None:
    """Tell the survey, and the search for tangles, of an edit, an undo or a load."""
    survey.notice()
    lookout.notice()


bpy.app.handlers.persistent(notice_change)


def _subject(move: Summary) -> str:
    """Return the move's prop and its target, in a few words."""
    if move.kind == "REACH" and move.is_whole:
        return move.prop or f"To {move.target or 'a point'}"
    if move.kind == "THROW" and move.is_whole:
        return f"{move.prop or 'A ball'} at {move.target or 'a point'}"
    return (
        f"{move.prop} to {move.target}" if move.prop and move.target else move.prop or move.target
    )


class _MovesPanel(Sidebar):
    """Each section has its own, since Blender disorders the panels round one that both show."""

    bl_label = "Moves"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        subject = usable_hand(context) if cls.section == "HAND" else usable_body(context)
        return subject is not None and is_shown(context, cls.section)

    def draw(self, context: bpy.types.Context) -> None:
        layout, rigs = self.layout, active_rigs(context)
        survey.show(rigs)
        if is_tweaking(rigs):
            row = layout.row()
            row.scale_y = 1.3
            draw_button(row, "leave_tweak_mode", "Leave Tweak Mode", "LOOP_BACK")
        if survey.problem:
            draw_message(layout, context, survey.problem, "ERROR")
        elif not survey.moves:
            text = "What you key with these tools is listed here."
            draw_message(layout, context, text, "INFO")
        else:
            self._draw_list(context, is_tweaking(rigs))

    def _draw_list(self, context: bpy.types.Context, is_tweaked: bool) -> None:
        layout, state = self.layout, settings(context)
        if not is_tweaked:
            stale, row = sum(map(bool, survey.reasons.values())), layout.row()
            row.scale_y = 1.3
            text = f"Update All ({stale} stale)" if stale else "Update All"
            draw_button(row, "update_moves", text, "FILE_REFRESH")
        pages = survey.pages
        if pages > 1:
            row = layout.row(align=True)
            row.prop(state, "moves_page")
            row.label(text=f" of {pages}")
        shown = survey.moves[(min(state.moves_page, pages) - 1) * ROWS :][:ROWS]
        opened = next((each for each in shown if each.name in chosen), shown[-1])
        for move in shown:
            box = layout.box().column()
            _draw_move(box, context, move, is_chosen=move is opened)
            if move is opened and not is_tweaked:
                _draw_buttons(box, context, move)


class NATURAL_HAND_PT_hand_moves(_MovesPanel):
    section = "HAND"


class NATURAL_HAND_PT_moves(_MovesPanel):
    section = "BODY"


class NATURAL_HAND_PT_reach_moves(_MovesPanel):
    section = "REACH"


class NATURAL_HAND_PT_throw_moves(_MovesPanel):
    section = "THROW"


def _draw_move(
    layout: bpy.types.UILayout, context: bpy.types.Context, move: Summary, *, is_chosen: bool
) -> None:
    title, icon, _ = _KINDS[move.kind]
    title = "Pick Up" if move.kind == "REACH" and move.prop else title
    first, last = (round(each) for each in move.frames)
    text = f"{title} {move.side}".strip() + f":  {first}" + f" to {last}" * (last != first)
    operator: Any = layout.operator
    operator("natural_hand.jump_to_move", text=text, icon=icon, depress=is_chosen).move = move.name
    if subject := _subject(move):
        draw_message(layout, context, subject, "OBJECT_DATA" if move.target or move.prop else "DOT")
    if move.is_tweaked:
        draw_message(layout, context, "New keys go into this move", "KEY_HLT")
    if move.is_muted:
        draw_message(layout, context, "Its strip is muted", "HIDE_ON")
    faults = [miss_text(move.miss)] * (move.miss > LEAST_MISS)
    faults += [f"Stale: {r[0].lower()}{r[1:]}" for r in [survey.reasons.get(move.name)] if r]
    for fault in faults:
        column = layout.column()
        column.alert = True
        draw_message(column, context, fault, "ERROR")


def _draw_buttons(layout: bpy.types.UILayout, context: bpy.types.Context, move: Summary) -> None:
    if not move.is_whole:
        cure = " Give it a target in Options to update it." * move.has_options
        draw_message(layout, context, f"From an earlier release.{cure}", "INFO")
    column = layout.column(align=True)
    row = column.row(align=True)
    if move.has_options:
        draw_button(row, _KINDS[move.kind][2], "Options", move=move.name)
        if move.is_whole:
            draw_button(row, "update_move", "Update", move=move.name)
    draw_button(row, "remove_move", "Remove", move=move.name)
    if move.is_in_strip and move.kind != "CAPTURE":
        draw_button(column, "tweak_move", "Edit Key Poses", "ACTION_TWEAK", move=move.name)
