"""Building, showing and exporting what a body can reach."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty, StringProperty
from mathutils import Vector

from ... import api
from ...api.reach.interface import (
    Reaching,
    ReachMap,
    SlicePreview,
    building_volumes,
    checked_cut,
    checked_points,
    export_volumes,
    hide_regions,
    mapping_reach,
    part_location,
    read_targets,
    report,
    show_regions,
    slice_hidden,
    strategy_named,
    surface_of,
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
from .volume_options import (
    Building,
    cut_property,
    furniture_property,
    shading_property,
    style_property,
)

previews: dict[str, tuple[Array, tuple[float, ...]]] = {}
"""Triangles and their colours, which the viewport draws while they are not yet in the scene."""


class Furnished(Stance):
    """Mixed into an operator or the panel's state: whether volumes respect the scene."""

    if TYPE_CHECKING:
        among_furniture: bool
    else:
        among_furniture: furniture_property()


def volumes_in_play(body: api.Body, stance: Furnished) -> list[api.Volume]:
    """Return the stored volumes of one side, part and stance, among furniture or not."""
    return [
        each
        for each in body.reach_volumes()
        if (each.side, each.part) == (stance.side, stance.part)
        and each.furnished == stance.among_furniture
        and strategy_named(body, each.strategy).seated == stance.seated
    ]


class _VolumeOperator(ProgressOperator, Building, Furnished, BodyOperator):
    """First builds the volumes that are missing or stale."""

    doing = "Finding what can be reached"
    head_start = 0.7

    if TYPE_CHECKING:
        style: str
        shading: str
    else:
        style: style_property("SHELL")
        shading: shading_property()

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        self.interactive = True
        return self.execute(context)

    @contextmanager
    def previewing(
        self, context: bpy.types.Context
    ) -> Iterator[Callable[[Strategy, Array], None] | None]:
        """Give what draws coarse shells during the block, if there is a window to wait for."""

        def preview(each: Strategy, corners: Array) -> None:
            self.has_news |= not previews
            previews[each.name] = corners, (*each.colour, 0.15)
            redraw_views(context)

        try:
            yield preview if hasattr(self, "_work") else None
        finally:
            previews.clear()
            redraw_views(context)

    def mapped(self, context: bpy.types.Context, reaching: Reaching) -> Work[ReachMap]:
        """Build, and return the map."""
        options: dict[str, Any] = {"furniture": self.among_furniture, "shading": self.shading}
        with self.previewing(context) as preview:
            return (yield from mapping_reach(reaching, self.metres(), preview, **options))


class NATURAL_HAND_OT_show_reach(_VolumeOperator):
    """Show the space that can be reached. Volumes that are missing or stale are built first"""

    bl_idname = "natural_hand.show_reach"
    bl_label = "Show Reach"

    if TYPE_CHECKING:
        strategy: str
        cut: str
        towards: tuple[float, float, float]
    else:
        strategy: StringProperty(
            name="Strategy",
            description="Show only this one; if empty, all that are switched on",
            options={"SKIP_SAVE"},
        )
        cut: cut_property()
        towards: FloatVectorProperty(
            name="Towards",
            description="The direction in which the cut opens. At zero, that of the reaching side",
            subtype="XYZ",
            options={"SKIP_SAVE"},
        )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if not self.properties.is_property_set("style"):
            self.style = "REGIONS"
        view: Any = getattr(context.space_data, "region_3d", None)
        if view and not any(self.towards):
            self.towards = view.view_rotation @ Vector((0, 0, 1))
        return super().invoke(context, event)

    def work(self, context: bpy.types.Context) -> Work[str]:
        body = posable_body(context)
        found = yield from (self._regions if self.style == "REGIONS" else self._wholes)(context)
        labels = (strategy_named(body, each.strategy).label for each in found)
        return ", ".join(f"{n} {each.size:.3g} m³" for n, each in zip(labels, found, strict=True))

    def _wholes(self, context: bpy.types.Context) -> Work[Sequence[api.Volume]]:
        reaching = self.reaching(posable_body(context), self.strategy or None)
        with self.previewing(context) as preview:
            work = building_volumes(
                reaching, self.metres(), preview, furniture=self.among_furniture
            )
            found = yield from work
        if not self.strategy:
            hide_regions(reaching)
        for each in found:
            each.show(self.style, render=self.render)
        return found

    def _regions(self, context: bpy.types.Context) -> Work[Sequence[api.Volume]]:
        body = posable_body(context)
        reaching, only = self.reaching(body), None
        if self.strategy:
            chosen = strategy_named(body, self.strategy)
            if chosen not in reaching.strategies or self.shading == "EFFORT":
                raise BadValueError(
                    f"{chosen.label} has no region of its own here. Switch it on and shade by "
                    "strategy, or show it as a shell."
                )
            only = chosen.name
        cut = checked_cut(reaching, self.cut, self.towards[:] if any(self.towards) else None)
        found = yield from self.mapped(context, reaching)
        show_regions(found, cut, render=self.render, only=only)
        return found.volumes


class NATURAL_HAND_OT_paint_reach(_VolumeOperator):
    """Colour the selected object by the strategy or the effort that reaches each of its points"""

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
        surface = surface_of(painted)
        found = yield from self.mapped(context, self.reaching(body))
        shown: Any = found.paint(painted, surface, render=self.render)
        return f"Coloured '{painted.name}'" if shown.data.polygons else "None of it is within reach"


class NATURAL_HAND_OT_slice_reach(Furnished, BodyOperator, DragOperator):
    """Cut through the volumes with a plane, and move it with the mouse"""

    bl_idname = "natural_hand.slice_reach"
    bl_label = "Slice Reach"

    if TYPE_CHECKING:
        axis: str
        offset: float
        shading: str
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
        shading: shading_property()

    _drag: tuple[SlicePreview, Array]

    def run(self, context: bpy.types.Context) -> None:
        body, normal = posable_body(context), self._normal()
        options = self.stance(body)
        options |= {"obstacles": self.among_furniture, "shading": self.shading}
        body.slice_reach(self.offset * normal, normal, render=self.render, **options)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if context.area is None or context.area.type != "VIEW_3D":
            return self.execute(context)

        def prepare(undo: ExitStack) -> None:
            body = posable_body(context)
            self._drag = (
                SlicePreview(
                    self.reaching(body), furniture=self.among_furniture, shading=self.shading
                ),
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
            for furnished in (False, True):
                api.Volume(body.rig, name, self.side, self.part, furnished).hide()
        else:
            body.hide_reach()


class NATURAL_HAND_OT_clear_reach(BodyOperator):
    """Remove the body's stored volumes, and all that shows them"""

    bl_idname = "natural_hand.clear_reach"
    bl_label = "Clear Reach"

    def run(self, context: bpy.types.Context) -> None:
        posable_body(context).clear_reach()


class NATURAL_HAND_OT_export_reach(SaveDialog, Furnished, BodyOperator):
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


class NATURAL_HAND_OT_export_reach_report(SaveDialog, Furnished, BodyOperator):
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
        targets = () if self.targets else chosen  # What is reached for is not in the way.
        found = report(self.reaching(body), checked_points(points), self.among_furniture, targets)
        write_report(self.path, names, points, found)
