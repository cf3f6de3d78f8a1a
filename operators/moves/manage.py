"""Jumping to a move, updating it, removing it, and polishing its strip."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import bpy
from bpy.props import StringProperty

from ... import api
from ...api.interface import go_to_frame
from ...api.moves.interface import (
    Summary,
    enter_tweak_mode,
    is_tweaking,
    leave_tweak_mode,
    move_named,
    options_of,
    rigs_with_moves,
    summary_of,
    update_all,
)
from ...rig.errors import BadValueError, RigError
from ..base import ReportingOperator, Result, find_active
from ..layering import LEAST_MISS, miss_text
from ..modal_drag import redraw_views

chosen: list[str] = []
"""The name of the move that the list shows with its buttons, once one has been clicked."""


def active_rigs(context: bpy.types.Context) -> list[bpy.types.Object]:
    """Return the armatures that have the moves of the active body and its hands, or of hands."""
    if rigs := find_active(context, rigs_with_moves):
        return rigs
    raise RigError("Select a natural body or a natural hand")


def check_revisable(summary: Summary) -> None:
    """Refuse a move that cannot be keyed again, whatever it is given."""
    if not summary.has_options:
        lacks = "its recording" if summary.kind == "CAPTURE" else "its postures"
        raise BadValueError(
            f"{summary.label.capitalize()} does not keep {lacks}. Remove it, and key it again."
        )


class MovesOperator(ReportingOperator):
    """An operator that changes the keys of the active body's or hands' moves."""

    @classmethod
    def check_context(cls, context: bpy.types.Context) -> None:
        rigs = active_rigs(context)
        if any(each.mode == "EDIT" for each in rigs):
            raise RigError("Leave Edit Mode first")
        if is_tweaking(rigs):
            raise RigError("Leave Tweak Mode first")

    def say_updated(self, moves: Sequence[api.Move]) -> None:
        """Report an update, as a warning if any of its moves misses."""
        done = [summary_of(each) for each in moves]
        missed = max(done, key=lambda each: each.miss)
        text = f"Updated {done[0].label if len(done) == 1 else f'{len(done)} moves'}"
        if missed.miss > LEAST_MISS:
            which = "it" if len(done) == 1 else missed.label
            self.report({"WARNING"}, f"{text}, but {which} {miss_text(missed.miss).lower()}")
        else:
            self.report({"INFO"}, text)


class OneMove:
    """Mixed into an operator: the move that it works on."""

    if TYPE_CHECKING:
        move: str
    else:
        move: StringProperty(
            name="Move",
            description="As the Moves panel knows it; if empty, the one at the current frame",
            options={"SKIP_SAVE", "HIDDEN"},
        )

    def found(self, context: bpy.types.Context) -> tuple[api.Move, Summary]:
        """Return the move, and make it the chosen one."""
        move = move_named(active_rigs(context), self.move)
        summary = summary_of(move)
        self.move = summary.name
        chosen[:] = [summary.name]
        return move, summary


class NATURAL_HAND_OT_jump_to_move(OneMove, ReportingOperator):
    """Choose this move, and go to the frame of its arrival or release"""

    bl_idname = "natural_hand.jump_to_move"
    bl_label = "Jump to Move"

    @classmethod
    def check_context(cls, context: bpy.types.Context) -> None:
        active_rigs(context)

    def run(self, context: bpy.types.Context) -> None:
        go_to_frame(self.found(context)[1].moment)
        redraw_views(context)


class NATURAL_HAND_OT_update_move(OneMove, MovesOperator):
    """Key this move again for the shot as it is now. Your edits to its key poses are kept"""

    bl_idname = "natural_hand.update_move"
    bl_label = "Update Move"

    def run(self, context: bpy.types.Context) -> None:
        move, summary = self.found(context)
        check_revisable(summary)
        options_of(move)
        self.say_updated([move.update()])


class NATURAL_HAND_OT_remove_move(OneMove, MovesOperator):
    """Remove this move's keys, edited or not, with its holds and its markers"""

    bl_idname = "natural_hand.remove_move"
    bl_label = "Remove Move"

    def run(self, context: bpy.types.Context) -> None:
        move, summary = self.found(context)
        move.remove()
        self.report({"INFO"}, f"Removed {summary.label}")


class NATURAL_HAND_OT_update_moves(MovesOperator):
    """Update every stale move in order of time, and those that go stale by that"""

    bl_idname = "natural_hand.update_moves"
    bl_label = "Update All"

    def run(self, context: bpy.types.Context) -> None:
        if updated := update_all(active_rigs(context)):
            self.say_updated(updated)
        else:
            self.report({"INFO"}, "No move is stale")

    def execute(self, context: bpy.types.Context) -> Result:
        super().execute(context)
        return {"FINISHED"}  # The moves before one that fails stay updated, and need an undo step.


class NATURAL_HAND_OT_tweak_move(OneMove, MovesOperator):
    """Enter Tweak Mode on this move's NLA strip, to polish its key poses. Strips above it pause"""

    bl_idname = "natural_hand.tweak_move"
    bl_label = "Edit Key Poses"

    def run(self, context: bpy.types.Context) -> None:
        enter_tweak_mode(self.found(context)[0])
        _redraw_all(context)


class NATURAL_HAND_OT_leave_tweak_mode(ReportingOperator):
    """Stop editing the NLA strip, and let all the animation play again"""

    bl_idname = "natural_hand.leave_tweak_mode"
    bl_label = "Leave Tweak Mode"

    @classmethod
    def check_context(cls, context: bpy.types.Context) -> None:
        if not is_tweaking(active_rigs(context)):
            raise RigError("No strip is being edited")

    def run(self, context: bpy.types.Context) -> None:
        leave_tweak_mode(active_rigs(context))
        _redraw_all(context)


def _redraw_all(context: bpy.types.Context) -> None:
    """The Timeline and the other editors of keys now have another action to show."""
    for area in context.screen.areas if context.screen else ():
        area.tag_redraw()
