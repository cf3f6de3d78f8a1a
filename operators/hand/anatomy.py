"""Editing a hand's tables: a draft that the panel changes, rebuilding from it, and profiles."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, EnumProperty

from ... import api
from ...api.hand.interface import check_rebuildable, set_table, stored_table, table_of
from ...presets.profile_file import profiles
from ...rig.anatomy.hand.table import HandTable
from ...rig.errors import BadValueError
from ..base import HandOperator, posable_hand
from ..file_browser import FileDialog, SaveDialog

# A rebuild goes through Edit Mode, which is no place to go at each step of a dragged field.
_drafts: dict[tuple[int, str], tuple[HandTable, HandTable]] = {}
"""For each hand, the stored tables that its draft began from, and the draft in metres."""


def draft_of(hand: api.Hand) -> HandTable | None:
    """Return a hand's edited tables, unless there are none or it has been rebuilt since."""
    began, draft = _drafts.get((hand.rig.session_uid, hand.side), (None, None))
    return draft if began == stored_table(hand) else None


def set_draft(hand: api.Hand, table: HandTable) -> None:
    """Keep edited tables until they are built or reverted."""
    _drafts[hand.rig.session_uid, hand.side] = stored_table(hand), table


class _RebuildOperator(HandOperator):
    @classmethod
    def check_hand(cls, hand: api.Hand) -> None:
        check_rebuildable(hand)


class _DraftOperator(_RebuildOperator):
    @classmethod
    def check_hand(cls, hand: api.Hand) -> None:
        super().check_hand(hand)
        if draft_of(hand) is None:
            raise BadValueError("Change an axis or a curve first")


class _ProfileOperator(_RebuildOperator):
    if TYPE_CHECKING:
        size: bool
    else:
        size: BoolProperty(
            name="Size", description="Take the profile's length and breadth too", default=True
        )


class NATURAL_HAND_OT_rebuild(_DraftOperator):
    """Rebuild the hand from the edited tables. Its animation stays"""

    bl_idname = "natural_hand.rebuild"
    bl_label = "Rebuild"

    def run(self, context: bpy.types.Context) -> None:
        hand = posable_hand(context)
        set_table(hand, draft_of(hand) or table_of(hand))


class NATURAL_HAND_OT_revert_tables(_DraftOperator):
    """Drop the edits that have not been built"""

    bl_idname = "natural_hand.revert_tables"
    bl_label = "Revert"
    bl_options = {"INTERNAL"}

    def run(self, context: bpy.types.Context) -> None:
        hand = posable_hand(context)
        del _drafts[hand.rig.session_uid, hand.side]
        if context.area:
            context.area.tag_redraw()


class NATURAL_HAND_OT_relax_limits(_RebuildOperator):
    """Let each control go 45 degrees past its anatomical range, or hold it there again"""

    bl_idname = "natural_hand.relax_limits"
    bl_label = "Relax Limits"

    if TYPE_CHECKING:
        relaxed: bool
    else:
        relaxed: BoolProperty(name="Relaxed", description="Widen the ranges", default=True)

    def run(self, context: bpy.types.Context) -> None:
        posable_hand(context).limits_relaxed = self.relaxed


class NATURAL_HAND_OT_apply_profile(_ProfileOperator):
    """Rebuild the hand from a shipped profile. Its animation stays"""

    bl_idname = "natural_hand.apply_profile"
    bl_label = "Apply Profile"

    if TYPE_CHECKING:
        profile: str
    else:
        profile: EnumProperty(
            name="Profile",
            description="Whose hand",
            items=[
                (
                    name,
                    name.replace("_", " ").capitalize().replace(" fs", " FS").replace(" ms", " MS"),
                    each.description,
                )
                for name, each in profiles().items()
            ],
        )

    def run(self, context: bpy.types.Context) -> None:
        posable_hand(context).apply_profile(self.profile, size=self.size)


class NATURAL_HAND_OT_load_profile(FileDialog, _ProfileOperator):
    """Rebuild the hand from a profile file. Its animation stays"""

    bl_idname = "natural_hand.load_profile"
    bl_label = "Load Profile"

    def run(self, context: bpy.types.Context) -> None:
        posable_hand(context).load_profile(self.path, size=self.size)


class NATURAL_HAND_OT_save_profile(SaveDialog, HandOperator):
    """Write the tables that the hand was built from to a file"""

    bl_idname = "natural_hand.save_profile"
    bl_label = "Save Profile"

    def run(self, context: bpy.types.Context) -> None:
        posable_hand(context).save_profile(self.path, overwrite=self.overwrite)
