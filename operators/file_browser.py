"""What the operators that open Blender's file browser share."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import StringProperty

from .base import Result


def overwrite_property() -> Any:
    """Return the property that confirms replacing something. It is off each time."""
    bool_property: Any = bpy.props.BoolProperty
    return bool_property(
        name="Overwrite", description="Replace one of the same name", options={"SKIP_SAVE"}
    )


class FileDialog:
    """Mixed into an operator, asks for a file."""

    suffix = ".json"

    if TYPE_CHECKING:
        filepath: str
    else:
        filepath: StringProperty(name="File", description="The file's path", subtype="FILE_PATH")
        filter_glob: StringProperty(
            description="The files to show", default="*.json", options={"HIDDEN"}
        )

    @property
    def path(self) -> Path:
        """The chosen file, with the usual suffix if it was given none."""
        path = Path(bpy.path.abspath(self.filepath))
        return (
            path.with_suffix(self.suffix)
            if path.name and not path.suffix and not path.exists()
            else path
        )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        operator: Any = self
        context.window_manager.fileselect_add(operator)
        return {"RUNNING_MODAL"}


class SaveDialog(FileDialog):
    """Asks for a file to write. The scene does not change, so there is no undo step."""

    bl_options: Any = {"REGISTER"}

    if TYPE_CHECKING:
        overwrite: bool
    else:
        overwrite: overwrite_property()
