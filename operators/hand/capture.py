"""Keying a recording, or another armature's fingers, onto the active hand. Esc cancels."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty

from ... import api
from ...api.hand.interface import capture_file, keying_capture
from ...rig.errors import BadValueError
from ...rig.work import Work, part_of
from ..base import HandOperator, Result, posable_hand, start_property
from ..modal_progress import ProgressOperator
from .capture_preview import DIALOG_WIDTH, Options, Preview, paired

_READING = ("side", "units", "up", "rate")
_KEYING = ("start", "axes", "smoothing", "error", "wrist", "calibrate")


def _choice(name: str, description: str, *items: tuple[str, str]) -> Any:
    enum_property: Any = bpy.props.EnumProperty
    listed = [
        ("AUTO", "Detect", "Tell it from the data"),
        *((key, label, "") for key, label in items),
    ]
    return enum_property(name=name, description=description, items=listed)


class _CaptureOperator(ProgressOperator, HandOperator):
    doing = "Fitting"

    if TYPE_CHECKING:
        start: float
        axes: str
        smoothing: float
        error: float
        wrist: bool
        calibrate: bool
    else:
        start: start_property()
        axes: EnumProperty(
            name="Controls",
            description="Which controls to fit",
            items=[
                ("20", "With Offsets", "All twenty: nearest to the recording"),
                ("12", "Twelve", "The parameters alone: fewest curves"),
            ],
        )
        smoothing: FloatProperty(
            name="Smoothing",
            description="How much jitter to remove. Closed pinches stay closed",
            default=0.5,
            min=0,
            max=1,
            subtype="FACTOR",
        )
        error: FloatProperty(
            name="Error (mm)",
            description="Drop keys while no joint strays further than this",
            default=2,
            min=0,
            soft_max=10,
            step=10,
        )
        wrist: BoolProperty(
            name="Wrist", description="Key the wrist's motion too. Not on a character"
        )
        calibrate: BoolProperty(
            name="Calibrate",
            description="Give the hand the person's proportions. Not on a character",
        )

    def captures(self, context: bpy.types.Context) -> list[api.Capture]:
        """Return the recorded hands."""
        raise NotImplementedError

    def begin(self, context: bpy.types.Context) -> None:
        """Note that a user has started it, who may want to cancel."""
        self.interactive = True
        self.start = (
            self.start if self.properties.is_property_set("start") else context.scene.frame_current
        )

    def work(self, context: bpy.types.Context) -> Work[str]:
        """Both recorded hands go to a rig that has both. Otherwise the active hand takes one."""
        if not self.properties.is_property_set("start"):
            self.start = context.scene.frame_current
        captures = self.captures(context)
        pairs = paired(posable_hand(context), captures)
        writers = []
        for done, (hand, capture) in enumerate(pairs):
            work = keying_capture(
                hand, capture, start=self.start, axes=int(self.axes),
                smoothing=self.smoothing, error=self.error / 1000, wrist=self.wrist,
                calibrate=self.calibrate,
            )  # fmt: skip
            writers.append((yield from part_of(work, done / len(pairs), (done + 1) / len(pairs))))
        fits = [write() for write in writers]
        errors = " and ".join(f"{fit.error * 1000:.1f}" for fit in fits)
        hidden = "" if all(hand.influence for hand, _ in pairs) else " Take Over to see it."
        doubts = [*(text for fit in fits for text in fit.warnings), *captures[0].warnings]
        self.is_doubtful = bool(doubts)
        keyed = f"Keyed {len(fits[0].poses):,} frames, fitted to {errors} mm.{hidden}"
        return " ".join([*doubts, keyed])


class NATURAL_HAND_OT_import_capture(_CaptureOperator):
    """Key tracked fingers from a file: MediaPipe, WebXR, OpenXR or Leap, as CSV, JSON or NPY"""

    bl_idname = "natural_hand.import_capture"
    bl_label = "Import Capture"

    if TYPE_CHECKING:
        filepath: str
        side: str
        units: str
        up: str
        rate: float
        preview: bool
    else:
        filepath: StringProperty(name="File", description="A recording", subtype="FILE_PATH")
        filter_glob: StringProperty(
            description="The files to show",
            default="*.csv;*.tsv;*.txt;*.json;*.jsonl;*.ndjson;*.log;*.npy",
            options={"HIDDEN"},
        )
        side: _choice("Side", "Which hand was recorded, if one", ("L", "Left"), ("R", "Right"))
        units: _choice(
            "Units",
            "The file's units",
            ("M", "Metres"),
            ("CM", "Centimetres"),
            ("MM", "Millimetres"),
            ("IMAGE", "Image"),
        )
        up: _choice("Up", "The file's axis that points up", ("Z", "Z"), ("Y", "Y"), ("-Y", "-Y"))
        rate: FloatProperty(
            name="Rate",
            description="Frames a second. At zero, the file's or else the scene's",
            min=0,
            step=100,
        )
        preview: BoolProperty(
            name="Preview",
            description="Show what was read, and ask before keying it",
            options={"HIDDEN", "SKIP_SAVE"},
        )

    _preview: Preview | None = None

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        """Ask for a file, and with one show what it holds."""
        self.begin(context)
        if not self.properties.is_property_set("filepath"):
            # What settled the last file must not be taken for this one.
            for name in _READING:
                if not self.properties.is_property_set(name):
                    self.properties.property_unset(name)
            self.preview = True
            context.window_manager.fileselect_add(self)
            return {"RUNNING_MODAL"}
        try:
            self._preview = Preview(capture_file(self._path()))
        except api.NaturalHandError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.check(context)
        manager = context.window_manager
        return manager.invoke_props_dialog(self, width=DIALOG_WIDTH, confirm_text="Key")

    def check(self, context: bpy.types.Context) -> bool:
        """Read the hands again when an option has changed."""
        if self._preview:
            self._preview.update(posable_hand(context), self._options(), int(self.axes))
        return bool(self._preview)

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        if self.preview:
            layout.label(text="The options come next")
            return
        if self._preview:
            self._preview.draw(layout.box())
        else:
            layout.prop(self, "filepath", text="")
        layout.use_property_split, layout.use_property_decorate = True, False
        for names in (_READING, _KEYING):
            column = layout.column()
            for name in names:
                column.prop(self, name)

    def execute(self, context: bpy.types.Context) -> Result:
        if self.preview and not bpy.app.background:  # The file browser has closed.
            options = {name: getattr(self, name) for name in ("filepath", *_READING, *_KEYING)}
            operators: Any = bpy.ops
            try:
                operators.natural_hand.import_capture("INVOKE_DEFAULT", True, **options)
            except RuntimeError as error:
                self.report({"ERROR"}, str(error).removeprefix("Error: ").strip())
            return {"CANCELLED"}
        return super().execute(context)

    def captures(self, context: bpy.types.Context) -> list[api.Capture]:
        file = self._preview.file if self._preview else capture_file(self._path())
        self._preview = None  # The operator stays in the history, and the recording must not.
        return file.captures(*self._options())

    def _path(self) -> Path:
        return Path(bpy.path.abspath(self.filepath))

    def _options(self) -> Options:
        side, units, up = (None if v == "AUTO" else v for v in (self.side, self.units, self.up))
        return side, units, up, self.rate or None, None


class NATURAL_HAND_OT_capture_armature(_CaptureOperator):
    """Turn an armature's animated fingers, such as an imported clip's, into keys on the controls"""

    bl_idname = "natural_hand.capture_armature"
    bl_label = "Capture from Armature"

    if TYPE_CHECKING:
        source: str
    else:
        source: StringProperty(
            name="Armature",
            description="The animated armature; the hand's own character unless given",
            search=lambda self, context, text: [
                o.name for o in context.scene.objects if o.type == "ARMATURE"
            ],
            options={"SKIP_SAVE"},
        )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        hand = posable_hand(context)
        others = [o for o in context.selected_objects if o.type == "ARMATURE" and o != hand.rig]
        source = next((each for each in others if each != hand.character), hand.character)
        self.source = source.name if source else ""
        if source and source.animation_data and source.animation_data.action:
            self.start = source.animation_data.action.frame_range[0]
        self.begin(context)
        return context.window_manager.invoke_props_dialog(self, confirm_text="Key")

    def captures(self, context: bpy.types.Context) -> list[api.Capture]:
        source = (
            context.scene.objects.get(self.source)
            if self.source
            else posable_hand(context).character
        )
        if source is None:
            raise BadValueError("Choose the armature whose fingers are animated")
        return api.capture_armature(source)
