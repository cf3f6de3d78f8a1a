"""Finding like poses in the library and in the animation, comparing them, and spelling."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import FloatProperty, StringProperty

from ... import api
from ...api.hand.interface import mark_frames
from ...api.library.interface import for_people
from ...presets.documents import check_free
from ...rig.anatomy.hand.controls import JOINTS
from ...rig.anatomy.hand.model import DIGITS
from ...rig.anatomy.hand.pose import digit_of
from ...rig.errors import BadValueError
from ..base import (
    HandOperator,
    ReportingOperator,
    Result,
    digits_property,
    posable_hand,
    start_property,
)
from ..file_browser import FileDialog, overwrite_property

found: list[tuple[str, str]] = []
"""The last search's postures, each with its distance as text."""


def _metric_property() -> Any:
    enum_property: Any = bpy.props.EnumProperty
    items = [
        ("POSITIONS", "Positions", "How far apart the joints are"),
        ("ROTATION", "Rotations", "The angle between like joints"),
        ("EULER", "Euler Angles", "The wrapped difference of their Euler angles"),
        ("PAPER", "Joint to Joint", "Walter's measure: how unevenly each digit's joints bend"),
    ]
    return enum_property(name="Metric", description="How to measure the distance", items=items)


def _posture_property(description: str) -> Any:
    string_property: Any = bpy.props.StringProperty
    return string_property(
        name="Posture", description=description, search=lambda self, context, text: api.postures()
    )


class NATURAL_HAND_OT_find_similar(HandOperator):
    """List the library's postures that are most like the hand's pose"""

    bl_idname = "natural_hand.find_similar"
    bl_label = "Find Similar"

    if TYPE_CHECKING:
        metric: str
        digits: set[str]
    else:
        metric: _metric_property()
        digits: digits_property()

    def run(self, context: bpy.types.Context) -> None:
        weights = {digit: float(digit in self.digits) for digit in DIGITS}
        nearest = api.similar_postures(
            posable_hand(context).pose, count=6, metric=self.metric, weights=weights
        )
        found[:] = [
            (name, "{:.1f} {}".format(*for_people(far, self.metric))) for name, far in nearest
        ]


class NATURAL_HAND_OT_find_in_animation(HandOperator):
    """Put a marker wherever the animation passes through the hand's pose, or through a posture"""

    bl_idname = "natural_hand.find_in_animation"
    bl_label = "Find in Animation"

    if TYPE_CHECKING:
        posture: str
        within: float
    else:
        posture: _posture_property("The posture to find; the present pose if empty")
        within: FloatProperty(
            name="Within (mm)",
            description="How near a frame must be",
            default=10,
            min=0.1,
            soft_max=40,
            step=100,
        )

    def run(self, context: bpy.types.Context) -> None:
        hand = posable_hand(context)
        matches = hand.find_pose(self.posture or hand.pose, within=self.within / 1000)
        mark_frames((frame for frame, _ in matches), self.posture or "Pose")
        self.report({"INFO"}, f"Marked {len(matches)}" if matches else "No frame is that near")


class NATURAL_HAND_OT_compare(HandOperator):
    """Show how far each joint is from a posture's"""

    bl_idname = "natural_hand.compare"
    bl_label = "Compare with Posture"
    bl_options = {"REGISTER"}

    if TYPE_CHECKING:
        posture: str
    else:
        posture: _posture_property("The posture to compare with")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        self.posture = self.posture or api.similar_postures(posable_hand(context).pose)[0][0]
        return context.window_manager.invoke_props_dialog(self, width=400)

    def _differences(self, context: bpy.types.Context) -> dict[str, float]:
        return api.joint_differences(posable_hand(context).pose, api.posture_pose(self.posture))

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "posture")
        try:
            differences = self._differences(context)
        except api.NaturalHandError:
            return
        for digit in DIGITS:
            row = self.layout.row(align=True)
            row.label(text=digit.title())
            for name in (name for name in JOINTS if digit_of(name) == digit):
                text = f"{JOINTS[name]} {differences[name]:.0f}°"
                row.progress(factor=min(differences[name] / 90, 1.0), text=text)

    def run(self, context: bpy.types.Context) -> None:
        name, angle = max(self._differences(context).items(), key=lambda item: item[1])
        self.report(
            {"INFO"}, f"Most unlike: {digit_of(name).title()}, {JOINTS[name]}, by {angle:.0f}°"
        )


class NATURAL_HAND_OT_export_distances(FileDialog, ReportingOperator):
    """Write the distances between a category's postures as CSV, and as a coloured picture"""

    bl_idname = "natural_hand.export_distances"
    bl_label = "Export Distance Table"
    bl_options = {"REGISTER"}

    if TYPE_CHECKING:
        category: str
        metric: str
        overwrite: bool
    else:
        filter_glob: StringProperty(
            description="The files to show", default="*.csv;*.svg", options={"HIDDEN"}
        )
        category: StringProperty(
            name="Category", description="The postures to compare; all if empty"
        )
        metric: _metric_property()
        overwrite: overwrite_property()

    def run(self, context: bpy.types.Context) -> None:
        if not self.path.name:
            raise BadValueError("Give the table a file name")
        paths = [self.path.with_suffix(suffix) for suffix in (".csv", ".svg")]
        for path in paths:
            check_free(path, overwrite=self.overwrite)
        for path in paths:
            names = api.postures(category=self.category or None)
            api.save_distance_table(names, path, metric=self.metric, overwrite=True)
        self.report({"INFO"}, f"Wrote {paths[0].name} and {paths[1].name}")


class Spelling:
    """Mixed into an operator: what is spelled, and when."""

    if TYPE_CHECKING:
        text: str
        start: float
        frames: float
    else:
        text: StringProperty(name="Text", description="Letters, digits and spaces")
        start: start_property()
        frames: FloatProperty(
            name="Frames a Letter",
            description="From one letter to the next",
            default=10,
            min=4,
            step=100,
            precision=0,
        )


class NATURAL_HAND_OT_spell(Spelling, HandOperator):
    """Key a word in the manual alphabet of American Sign Language"""

    bl_idname = "natural_hand.spell"
    bl_label = "Spell"
    bl_property = "text"

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        self.start = context.scene.frame_current
        return context.window_manager.invoke_props_dialog(self, confirm_text="Key")

    def run(self, context: bpy.types.Context) -> None:
        if not self.properties.is_property_set("start"):
            self.start = context.scene.frame_current
        posable_hand(context).spell(self.text, self.start, frames=self.frames)
