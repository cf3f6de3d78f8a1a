"""What all dialogs that change a move's options have in common."""

from collections.abc import Mapping
from typing import Any, ClassVar

import bpy

from ... import api
from ...api.moves.interface import options_of, summary_of
from ...rig.errors import BadValueError
from ..base import Result
from .manage import MovesOperator, OneMove, check_revisable, chosen

Options = Mapping[str, Any]


class OptionsDialog(OneMove, MovesOperator):
    """Fields that are not given have the move's values, and only what differs is passed on.

    So an option survives that its field would round, or could not show.
    """

    KINDS: ClassVar[tuple[str, ...]]

    def fields_for(self, context: bpy.types.Context, options: Options) -> dict[str, Any]:
        """Return the values of the fields that show some options."""
        raise NotImplementedError

    def options_from(self, context: bpy.types.Context, stored: Options) -> dict[str, Any]:
        """Return the options that the fields ask for."""
        raise NotImplementedError

    def draw_fields(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        """Draw the fields."""
        raise NotImplementedError

    def read(self, name: str) -> Any:
        """Return a copy of a field's value."""
        value = getattr(self, name)
        return value.copy() if hasattr(value, "copy") else value

    def write(self, name: str, value: Any) -> None:
        """Set a field."""
        setattr(self, name, value)

    def _filled(self, context: bpy.types.Context) -> tuple[api.Move, dict[str, Any]]:
        """Fill the fields that are not given. Return the move, and the options that differ."""
        move, summary = self.found(context)
        if summary.kind not in self.KINDS:
            raise BadValueError(f"{self.bl_label} are not those of {summary.label}")
        check_revisable(summary)
        stored = options_of(move)
        fields = self.fields_for(context, stored)
        given = {name: self.read(name) for name in fields if self.properties.is_property_set(name)}
        try:
            for name, value in fields.items():
                self.write(name, value)
        except (TypeError, ValueError) as error:
            raise BadValueError(
                f"The options of {summary.label} are damaged. Remove it."
            ) from error
        before = stored | self.unchanged(context, stored)
        for name, value in given.items():
            self.write(name, value)
        after = self.options_from(context, stored)
        return move, {name: value for name, value in after.items() if before[name] != value}

    def unchanged(self, context: bpy.types.Context, stored: Options) -> dict[str, Any]:
        """Return the options that need not be passed on, while the fields are as filled."""
        return self.options_from(context, stored)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        try:
            self._filled(context)
        except api.NaturalHandError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return context.window_manager.invoke_props_dialog(self, width=340, confirm_text="Update")

    def run(self, context: bpy.types.Context) -> None:
        move, changed = self._filled(context)
        self.say_updated([move.update(**changed)])
        chosen[:] = [summary_of(move).name]  # One of an earlier release has a new name now.

    def draw(self, context: bpy.types.Context) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        self.draw_fields(context, layout)


def name_of(context: bpy.types.Context, obj: bpy.types.Object | None) -> str:
    """Return the name by which a field shows an object, or an empty one."""
    return obj.name if obj and obj.name in context.scene.objects else ""
