"""Building, showing and exporting what a body can reach."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty

from ... import api
from ...api.interface import units_per_metre
from ...api.reach.interface import (
    SlicePreview,
    building_volumes,
    export_volumes,
    part_location,
    read_targets,
    slice_hidden,
    strategy_named,
    write_report,
)
from ...presets.documents import check_free
from ...rig.anatomy.body.reach_strategy import Strategy
from ...rig.errors import BadValueError, ReachError
from ...rig.kinematics.transforms import Array
from ...rig.work import Work
from ..base import Result
from ..body.pose import BodyOperator, posable_body
from ..file_browser import SaveDialog
from ..grip.options import chosen_object, selected_props
from ..modal_drag import DragOperator, redraw_views, under_mouse
from ..modal_progress import ProgressOperator
from .solve import Stance

previews: dict[str, tuple[Array, tuple[float, ...]]] = {}
"""Triangles and their colours, which the viewport draws while they are not yet in the scene."""


def volumes_in_play(body: api.Body, stance: Stance) -> list[api.Volume]:
    """Return the stored volumes of one side, part and stance, standing or seated."""
    return [
        each
        for each in body.reach_volumes()
        if (each.side, each.part) == (stance.side, stance.part)
        and strategy_named(body, each.strategy).seated == stance.seated
    ]


class Showing:
    """Mixed into an operator or the panel's state: how volumes are built and shown."""

    if TYPE_CHECKING:
        cell: float
        style: str
        render: bool
    else:
        cell: FloatProperty(
            name="Cell",
            description="The size of the smallest cells. At zero, 4 cm for a body of 1.75 m",
            subtype="DISTANCE",
            min=0,
            step=1,
        )
        style: EnumProperty(
            name="Style",
            description="How a volume is shown",
            items=[
                ("SHELL", "Shell", "A translucent surface"),
                ("CELLS", "Cells", "The cells of its octree"),
            ],
        )
        render: BoolProperty(name="In Renders", description="Let renders show it too")


class _VolumeOperator(ProgressOperator, Showing, Stance, BodyOperator):
    """First builds the volumes that are missing or stale."""

    doing = "Finding what can be reached"

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        self.interactive = True
        return self.execute(context)

    def built(
        self, context: bpy.types.Context, strategy: str | None = None
    ) -> Work[list[api.Volume]]:
        """Build, previewing the coarse trees meanwhile."""
        reaching = self.reaching(posable_body(context), strategy)

        def preview(each: Strategy, corners: Array) -> None:
            previews[each.name] = corners, (*each.colour, 0.12)
            redraw_views(context)

        try:
            cell = self.cell / units_per_metre() or None
            return (yield from building_volumes(reaching, cell, preview))
        finally:
            previews.clear()
            redraw_views(context)


class NATURAL_HAND_OT_show_reach(_VolumeOperator):
    """Show the space that can be reached. Volumes that are missing or stale are built first"""

    bl_idname = "natural_hand.show_reach"
    bl_label = "Show Reach"

    if TYPE_CHECKING:
        strategy: str
    else:
        strategy: StringProperty(
            name="Strategy",
            description="Show only this one; if empty, all that are switched on",
            options={"SKIP_SAVE"},
        )

    def work(self, context: bpy.types.Context) -> Work[str]:
        found = yield from self.built(context, self.strategy or None)
        for each in found:
            each.show(self.style, render=self.render)
        labels = (strategy_named(api.Body(each.rig), each.strategy).label for each in found)
        return ", ".join(f"{n} {each.size:.3g} m³" for n, each in zip(labels, found, strict=True))


class NATURAL_HAND_OT_paint_reach(_VolumeOperator):
    """Colour the selected object by the strategy that reaches each of its points"""

    bl_idname = "natural_hand.paint_reach"
    bl_label = "Colour by Reach"

    if TYPE_CHECKING:
        object: str
    else:
        object: StringProperty(
            name="Object",
            description="The object to colour; if empty, the selected one",
            options={"SKIP_SAVE"},
        )

    def work(self, context: bpy.types.Context) -> Work[str]:
        body, painted = posable_body(context), chosen_object(context, self.object, "target")
        yield from self.built(context)
        shown: Any = body.paint_reach(painted, render=self.render, **self.stance(body))
        return f"Coloured '{painted.name}'" if shown.data.polygons else "None of it is within reach"


class NATURAL_HAND_OT_slice_reach(Stance, BodyOperator, DragOperator):
    """Cut through the volumes with a plane, and move it with the mouse"""

    bl_idname = "natural_hand.slice_reach"
    bl_label = "Slice Reach"

    if TYPE_CHECKING:
        axis: str
        offset: float
        render: bool
    else:
        axis: EnumProperty(
            name="Axis",
            description="The world's axis across the plane",
            items=[(name, name, "") for name in "XYZ"],
            default="Z",
        )
        offset: FloatProperty(
            name="Position", description="Where it cuts that axis", subtype="DISTANCE", step=1
        )
        render: BoolProperty(name="In Renders", description="Let renders show it too")

    _drag: tuple[SlicePreview, Array]

    def run(self, context: bpy.types.Context) -> None:
        body, normal = posable_body(context), self._normal()
        body.slice_reach(self.offset * normal, normal, render=self.render, **self.stance(body))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if context.area is None or context.area.type != "VIEW_3D":
            return self.execute(context)

        def prepare(undo: ExitStack) -> None:
            body = posable_body(context)
            self._drag = (
                SlicePreview(self.reaching(body)),
                part_location(body, self.part, self.side),
            )
            undo.callback(previews.clear)
            undo.enter_context(slice_hidden(body))

        return self.start(context, event, "Move the slice, and click.", prepare)

    def preview(self, context: bpy.types.Context, event: bpy.types.Event) -> None:
        (slices, depth), normal = self._drag, self._normal()
        self.offset = float(np.array(under_mouse(context, event, depth)) @ normal)
        for each, corners in slices.cut(self.offset * normal, normal):
            previews[each.name] = corners, (*each.colour, 0.8)
        redraw_views(context)

    def _normal(self) -> Any:
        return np.eye(3)["XYZ".index(self.axis)]


class NATURAL_HAND_OT_hide_reach(Stance, BodyOperator):
    """Remove shells, slices and colours from the scene. The volumes stay stored"""

    bl_idname = "natural_hand.hide_reach"
    bl_label = "Hide Reach"

    if TYPE_CHECKING:
        strategy: str
    else:
        strategy: StringProperty(
            name="Strategy",
            description="Hide only this one's volume; if empty, everything",
            options={"SKIP_SAVE"},
        )

    def run(self, context: bpy.types.Context) -> None:
        body = posable_body(context)
        if self.strategy:
            name = strategy_named(body, self.strategy).name
            api.Volume(body.rig, name, self.side, self.part).hide()
        else:
            body.hide_reach()


class NATURAL_HAND_OT_clear_reach(BodyOperator):
    """Remove the body's stored volumes, and all that shows them"""

    bl_idname = "natural_hand.clear_reach"
    bl_label = "Clear Reach"

    def run(self, context: bpy.types.Context) -> None:
        posable_body(context).clear_reach()


class NATURAL_HAND_OT_export_reach(SaveDialog, Stance, BodyOperator):
    """Write the shells of the stored volumes to an OBJ file"""

    bl_idname = "natural_hand.export_reach"
    bl_label = "Export Reach"
    suffix = ".obj"

    if not TYPE_CHECKING:
        filter_glob: StringProperty(
            description="The files to show", default="*.obj", options={"HIDDEN"}
        )

    def run(self, context: bpy.types.Context) -> None:
        found = volumes_in_play(posable_body(context), self)
        if not found:
            raise ReachError("There is no volume to export. Use Show Reach first.")
        export_volumes(found, self.path, overwrite=self.overwrite)


class NATURAL_HAND_OT_export_reach_report(SaveDialog, Stance, BodyOperator):
    """Write a CSV table of how the selected objects are reached, or by how much they are not"""

    bl_idname = "natural_hand.export_reach_report"
    bl_label = "Export Reach Report"
    suffix = ".csv"

    if TYPE_CHECKING:
        targets: str
    else:
        filter_glob: StringProperty(
            description="The files to show", default="*.csv", options={"HIDDEN"}
        )
        targets: StringProperty(
            name="Targets",
            description="A CSV file with columns x, y and z, to use in place of the selection",
            options={"SKIP_SAVE"},
        )

    def run(self, context: bpy.types.Context) -> None:
        body, chosen = posable_body(context), sorted(selected_props(context), key=lambda o: o.name)
        check_free(self.path, overwrite=self.overwrite)
        if self.targets:
            names, points = read_targets(Path(bpy.path.abspath(self.targets)))
        elif chosen:
            names = [each.name for each in chosen]
            points = np.array([each.matrix_world.translation for each in chosen])
        else:
            raise BadValueError("Select some targets together with the body")
        write_report(self.path, names, points, body.reach_report(points, **self.stance(body)))
