"""The user's own postures. These change files, which Blender's undo does not cover."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, StringProperty

from ... import api
from ...api.library.interface import NEARLY_THE_SAME, posture_library
from ...presets.posture_file import OWN_CATEGORY
from ...presets.user_postures import key_of
from ..base import HandOperator, ReportingOperator, Result, posable_hand
from ..file_browser import FileDialog, overwrite_property
from .apply import posture_in_cell


def _own_names() -> list[str]:
    return [each.name for each in posture_library(thorough=False).postures.values() if each.file]


class _LibraryOperator(ReportingOperator):
    bl_options = {"REGISTER"}

    def execute(self, context: bpy.types.Context) -> Result:
        result = super().execute(context)
        for area in context.screen.areas if context.screen else ():
            area.tag_redraw()
        return result


class _OwnPostureOperator(_LibraryOperator):
    if TYPE_CHECKING:
        posture: str
    else:
        posture: StringProperty(
            name="Posture",
            description="One of your own postures",
            search=lambda self, context, text: _own_names(),
        )

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("You have saved no posture yet")
        return bool(_own_names())

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        return context.window_manager.invoke_props_dialog(self, confirm_text=self.bl_label)


def _near_duplicate(context: bpy.types.Context, own_name: str) -> str:
    """Return a warning if another posture is nearly the active hand's pose."""
    for name, distance in api.similar_postures(posable_hand(context).pose, count=2):
        if distance < NEARLY_THE_SAME and key_of(name) != key_of(own_name):
            return f"It is nearly the same as '{name}'"
    return ""


class NATURAL_HAND_OT_save_posture(_LibraryOperator, HandOperator):
    """Save the hand's pose as one of your own postures"""

    bl_idname = "natural_hand.save_posture"
    bl_label = "Save Posture"
    bl_property = "posture"

    if TYPE_CHECKING:
        posture: str
        category: str
        overwrite: bool
    else:
        posture: StringProperty(name="Name", description="Any name", options={"SKIP_SAVE"})
        category: StringProperty(
            name="Category",
            description="An existing category or a new one",
            default=OWN_CATEGORY,
            search=lambda self, context, text: sorted(
                {each.category for each in posture_library(thorough=False).postures.values()}
            ),
        )
        overwrite: overwrite_property()

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        return context.window_manager.invoke_props_dialog(self, confirm_text="Save")

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "posture")
        self.layout.prop(self, "category")
        if twin := _near_duplicate(context, self.posture):
            self.layout.label(text=twin, icon="INFO", translate=False)
        existing = posture_library(thorough=False).postures.get(key_of(self.posture))
        if existing:
            self.layout.label(text="A posture has this name already", icon="ERROR")
            if existing.file:
                self.layout.prop(self, "overwrite", text="Replace it")

    def run(self, context: bpy.types.Context) -> None:
        twin = _near_duplicate(context, self.posture)
        api.save_posture(
            self.posture,
            posable_hand(context).pose,
            category=self.category,
            overwrite=self.overwrite,
        )
        message = f"Saved '{self.posture}' in {self.category}"
        self.report({"WARNING" if twin else "INFO"}, f"{message}. {twin}" if twin else message)


class NATURAL_HAND_OT_rename_posture(_OwnPostureOperator):
    """Rename one of your own postures"""

    bl_idname = "natural_hand.rename_posture"
    bl_label = "Rename Posture"

    if TYPE_CHECKING:
        new_name: str
    else:
        new_name: StringProperty(
            name="New Name", description="A name that is free", options={"SKIP_SAVE"}
        )

    def run(self, context: bpy.types.Context) -> None:
        api.rename_posture(self.posture, self.new_name)


class NATURAL_HAND_OT_delete_posture(_OwnPostureOperator):
    """Delete one of your own postures. This cannot be undone"""

    bl_idname = "natural_hand.delete_posture"
    bl_label = "Delete Posture"

    def run(self, context: bpy.types.Context) -> None:
        api.delete_posture(self.posture)


class NATURAL_HAND_OT_favourite_posture(_LibraryOperator):
    """Keep this posture among your favourites, or take it out"""

    bl_idname = "natural_hand.favourite_posture"
    bl_label = "Favourite"
    bl_options = {"INTERNAL"}

    if TYPE_CHECKING:
        posture: str
        favourite: bool
    else:
        posture: StringProperty(name="Posture", description="The name of the posture")
        favourite: BoolProperty(
            name="Favourite",
            description="Whether it is to be a favourite",
            default=True,
            options={"SKIP_SAVE"},
        )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        self.posture = posture_in_cell(context, self)
        marks = posture_library(thorough=False).marks.refresh()
        self.favourite = key_of(self.posture) not in marks.favourites
        return self.execute(context)

    def run(self, context: bpy.types.Context) -> None:
        library = posture_library(thorough=False)
        library.marks.set_favourite(key_of(library.find(self.posture).name), self.favourite)


class NATURAL_HAND_OT_import_postures(FileDialog, _LibraryOperator):
    """Add posture files to your own"""

    bl_idname = "natural_hand.import_postures"
    bl_label = "Import Postures"

    if TYPE_CHECKING:
        files: Any
        overwrite: bool
    else:
        files: CollectionProperty(
            type=bpy.types.OperatorFileListElement,
            description="Several files in the folder of the file path",
            options={"HIDDEN", "SKIP_SAVE"},
        )
        overwrite: overwrite_property()

    def run(self, context: bpy.types.Context) -> None:
        paths = [self.path.with_name(each.name) for each in self.files if each.name] or [self.path]
        problems = []
        for path in paths:
            try:
                api.import_posture(path, overwrite=self.overwrite)
            except api.NaturalHandError as error:
                problems.append(str(error))
        summary = f"Imported {len(paths) - len(problems)} of {len(paths)}"
        self.report({"ERROR" if problems else "INFO"}, "\n".join([summary, *problems[:10]]))


class NATURAL_HAND_OT_export_posture(FileDialog, _LibraryOperator):
    """Write a posture to a JSON file"""

    bl_idname = "natural_hand.export_posture"
    bl_label = "Export Posture"

    if TYPE_CHECKING:
        posture: str
        overwrite: bool
    else:
        posture: StringProperty(
            name="Posture",
            description="The posture to write",
            search=lambda self, context, text: api.postures(),
        )
        overwrite: overwrite_property()

    def run(self, context: bpy.types.Context) -> None:
        api.export_posture(self.posture, self.path, overwrite=self.overwrite)


class NATURAL_HAND_OT_refresh_postures(_LibraryOperator):
    """Read the folder of your postures again, and draw any missing thumbnails"""

    bl_idname = "natural_hand.refresh_postures"
    bl_label = "Refresh Postures"

    def run(self, context: bpy.types.Context) -> None:
        posture_library().draw_missing_thumbnails()


class NATURAL_HAND_OT_publish_postures(HandOperator):
    """Add postures to this file as Blender pose assets, for this hand's bones"""

    bl_idname = "natural_hand.publish_postures"
    bl_label = "Publish as Pose Assets"

    if TYPE_CHECKING:
        category: str
    else:
        category: StringProperty(
            name="Category", description="Only this category; all if empty", options={"SKIP_SAVE"}
        )

    def run(self, context: bpy.types.Context) -> None:
        published = posable_hand(context).publish_postures(
            api.postures(category=self.category or None)
        )
        self.report({"INFO"}, f"Published {len(published)} pose assets in this file")
