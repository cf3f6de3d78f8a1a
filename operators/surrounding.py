"""The options of any move among furniture: what is solid, and whether the body may step."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import EnumProperty, StringProperty

from ..rig.errors import BadValueError
from .layering import draw_choice

STEPS = {"AUTO": None, "EASY": True, "NEVER": False}


class Surrounding:
    """Mixed into an operator or the panel's state."""

    ROOM_FIELDS = ("obstacles", "collection", "steps")

    if TYPE_CHECKING:
        obstacles: str
        collection: str
        steps: str
    else:
        obstacles: EnumProperty(
            name="Solid",
            description="What the body and its prop keep out of",
            items=[
                ("VISIBLE", "Visible Meshes", "All that is visible nearby, except characters"),
                ("NAMED", "Collection", "The objects of a collection, or those the move was given"),
                ("NONE", "Nothing", "Only the body's own floor"),
            ],
        )
        collection: StringProperty(name="Collection", description="Its objects are the furniture")
        steps: EnumProperty(
            name="Steps",
            description="When the body steps nearer",
            items=[
                ("AUTO", "Automatic", "For a prop beyond an easy reach, or a point beyond any"),
                ("EASY", "For Ease", "For any target that is beyond an easy reach"),
                ("NEVER", "Never", "The feet stay planted"),
            ],
        )

    def solids(self, given: Any = None) -> Any:
        """Return the ``obstacles`` of a move, which may have been ``given`` some before."""
        if self.obstacles != "NAMED":
            return None if self.obstacles == "VISIBLE" else []
        if self.collection in bpy.data.collections:
            return bpy.data.collections[self.collection]
        if given and not self.collection:
            return given
        raise BadValueError("Choose the collection that has the furniture")

    @staticmethod
    def room_fields(options: Mapping[str, Any]) -> dict[str, Any]:
        """Return the fields that show a move's options."""
        given = options["obstacles"]
        steps = next(name for name, step in STEPS.items() if step == options.get("step"))
        choice = "VISIBLE" if given is None else "NAMED" if given else "NONE"
        return {"obstacles": choice, "collection": "", "steps": steps}

    def draw_room(self, layout: bpy.types.UILayout, *, has_steps: bool = True) -> None:
        """Draw them."""
        draw_choice(self, layout, "obstacles")
        if self.obstacles == "NAMED":
            layout.prop_search(self, "collection", bpy.data, "collections", text="")
        if has_steps:
            draw_choice(self, layout, "steps")
