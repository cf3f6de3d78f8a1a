"""The Bake and Export dialogs."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    StringProperty,
)

from .. import api
from ..api.exporting.interface import EXPORTS, bakeable_actions, clip_names, named_actions
from ..api.interface import armatures_behind, frames_per_second
from ..rig.errors import RigError
from .base import HandOperator, ReportingOperator, Result, active_hand, posable_hand
from .file_browser import SaveDialog


def _error_property() -> Any:
    float_property: Any = FloatProperty
    return float_property(
        name="Error (mm)",
        description="Drop keys while no joint or fingertip strays further. Zero keeps all",
        min=0,
        soft_max=10,
        step=10,
    )


class NATURAL_HAND_PG_action(bpy.types.PropertyGroup):
    if not TYPE_CHECKING:
        use: BoolProperty(name="Use", description="Include this clip", default=True)


class NATURAL_HAND_OT_bake(HandOperator):
    """Write plain keys to a new action. The editable animation stays"""

    bl_idname = "natural_hand.bake"
    bl_label = "Bake"

    if TYPE_CHECKING:
        source: str
        start: int
        end: int
        step: float
        error: float
        copy: bool
        actions: Any
    else:
        source: EnumProperty(
            name="Bake",
            description="What to bake",
            items=[
                ("RANGE", "Frame Range", "What plays now, between two frames"),
                ("ACTIONS", "Actions", "Each chosen action on its own, over its own frames"),
            ],
        )
        start: IntProperty(name="Start", description="The first frame", options={"SKIP_SAVE"})
        end: IntProperty(name="End", description="The last frame", options={"SKIP_SAVE"})
        step: FloatProperty(
            name="Step", description="The frames between keys", default=1, min=0.05, step=100
        )
        error: _error_property()
        copy: BoolProperty(
            name="Deform-Only Copy",
            description="Bake to a clean copy of the skeleton and meshes. Our own hand, and any "
            "rig with constraints, always gets one",
        )
        actions: CollectionProperty(
            type=NATURAL_HAND_PG_action, description="The actions", options={"SKIP_SAVE"}
        )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        self._fill_in(context)
        return context.window_manager.invoke_props_dialog(self, confirm_text="Bake")

    def _fill_in(self, context: bpy.types.Context) -> None:
        for field in ("start", "end"):
            if not self.properties.is_property_set(field):
                setattr(self, field, getattr(context.scene, f"frame_{field}"))
        for action in () if self.actions else bakeable_actions(posable_hand(context).rig):
            self.actions.add().name = action.name

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.row().prop(self, "source", expand=True)
        if self.source == "ACTIONS":
            grid = layout.grid_flow(columns=2, align=True)
            for each in self.actions:
                grid.prop(each, "use", text=each.name, translate=False)
        layout.use_property_split = True
        column = layout.column(align=True)
        for field in ("start", "end", "step")[0 if self.source == "RANGE" else 2 :]:
            column.prop(self, field)
        layout.prop(self, "error")
        layout.prop(self, "copy")

    def run(self, context: bpy.types.Context) -> None:
        self._fill_in(context)
        by_action = self.source == "ACTIONS"
        carrier = api.bake(
            posable_hand(context).rig,
            frames=None if by_action else (self.start, self.end),
            step=self.step,
            error=self.error / 1000,
            actions=named_actions([a.name for a in self.actions if a.use]) if by_action else None,
            copy=self.copy,
        )
        self.report({"INFO"}, f"Baked to '{carrier.name}'")


class NATURAL_HAND_OT_export(SaveDialog, ReportingOperator):
    """Write the armature's clips, with their fingers, moves and props, for a game engine"""

    bl_idname = "natural_hand.export"
    bl_label = "Export"

    if TYPE_CHECKING:
        format: str
        clips: Any
        rate: float
        error: float
        from_zero: bool
    else:
        filter_glob: StringProperty(
            description="The files to show", default="*.glb;*.gltf;*.fbx", options={"HIDDEN"}
        )
        format: EnumProperty(
            name="Format",
            description="The kind of file, unless its name says",
            items=[
                ("GLB", "GLB", "glTF in one file, for Godot and the web"),
                ("GLTF", "glTF", "glTF as text, with its data in a second file"),
                ("FBX", "FBX", "For Unity and Unreal"),
            ],
        )
        clips: CollectionProperty(
            type=NATURAL_HAND_PG_action,
            description="The clips; all if empty",
            options={"SKIP_SAVE"},
        )
        every: BoolProperty(
            name="All Clips",
            description="Tick every clip, or none",
            get=lambda self: all(each.use for each in self.clips),
            set=lambda self, use: self.clips.foreach_set("use", [use] * len(self.clips)),
            options={"SKIP_SAVE"},
        )
        rate: FloatProperty(
            name="Keys a Second",
            description="How often each clip is sampled; the scene's rate unless given",
            min=1,
            default=24,
            step=100,
            options={"SKIP_SAVE"},
        )
        error: _error_property()
        from_zero: BoolProperty(
            name="Start at Zero",
            description="Start a single clip at zero seconds too. Off, it keeps the scene's time",
        )

    @property
    def suffix(self) -> str:  # type: ignore[override]
        return f".{self.format.lower()}"

    @classmethod
    def check_context(cls, context: bpy.types.Context) -> None:
        _exported(context)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        armature = _exported(context)
        try:
            names = clip_names(armature)
        except api.NaturalHandError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        for name in () if self.clips else names:
            self.clips.add().name = name
        if not self.properties.is_property_set("rate"):
            self.rate = frames_per_second()
        if not self.filepath:
            self.filepath = bpy.path.clean_name(armature.name) + self.suffix
        self._format = self.format
        return super().invoke(context, event)

    def check(self, context: bpy.types.Context) -> bool:
        """Keep the name and the format in step, whichever of them was changed."""
        path, before = Path(self.filepath), self.filepath
        is_known = path.suffix.lower() in EXPORTS
        if is_known and self.format == getattr(self, "_format", self.format):
            self.format = path.suffix[1:].upper()
        elif path.name and not self.filepath.endswith(("/", "\\")):
            self.filepath = self.filepath.removesuffix(path.suffix * is_known) + self.suffix
        self._format = self.format
        return self.filepath != before

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.row().prop(self, "format", expand=True)
        for field in ("rate", "error", "overwrite"):
            layout.prop(self, field)
        row = layout.row()
        row.active = sum(each.use for each in self.clips) == 1
        row.prop(self, "from_zero")
        column = layout.box().column(align=True)
        column.prop(self, "every")
        column.separator()
        for each in self.clips:
            column.prop(each, "use", text=each.name, translate=False)

    def run(self, context: bpy.types.Context) -> None:
        done = api.export(
            _exported(context),
            self.path,
            actions=[each.name for each in self.clips if each.use] if self.clips else None,
            overwrite=self.overwrite,
            rate=self.rate if self.properties.is_property_set("rate") else None,
            error=self.error / 1000,
            from_zero=self.from_zero,
        )
        self.report({"INFO"}, f"Wrote {done.files[0].name}, with {done.summary}")


def _exported(context: bpy.types.Context) -> bpy.types.Object:
    """Return the active hand's character, or the armature behind an object that has no hands."""
    hand, active = active_hand(context), context.active_object
    if hand:
        return hand.character or hand.rig
    for armature in armatures_behind(active) if active else ():
        return armature
    raise RigError("Select an armature")
