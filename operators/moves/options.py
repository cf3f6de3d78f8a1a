"""The dialogs that change a move's options. They share their fields with the tools that key it."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import bpy
from bpy.props import BoolProperty, FloatProperty, StringProperty

from ... import api
from ...api.interface import units_per_metre
from ...rig.anatomy.hand.model import DIGITS
from ..base import start_property
from ..body.pose import posable_body
from ..grip.options import Adjusting, approach_property, chosen_object, opening_property
from ..hand.motion import Motion
from ..layering import STAYS, folded
from ..library.similarity import Spelling
from ..reach.solve import Aiming, Keying, orientation
from ..throw.options import PHASES, Throwing
from .dialog import Options, OptionsDialog, name_of

_OWN_POSE = "(its own pose)"


def _named(context: bpy.types.Context, name: str) -> bpy.types.Object | None:
    return chosen_object(context, name) if name else None


def _shared_fields(context: bpy.types.Context, options: Options) -> dict[str, Any]:
    """Return the fields that a reach and a throw have alike."""
    target, fields = options["target"], {n: options[n] for n in ("side", "using", "dense")}
    fields["stay"] = next(name for name, stays in STAYS.items() if stays == options["stay"])
    fields["replace"] = options["replace"]
    if target is None or isinstance(target, bpy.types.Object):
        place = target.matrix_world.translation if target else context.scene.cursor.location
        return fields | {"target": "OBJECT", "object": name_of(context, target), "location": place}
    return fields | {"target": "LOCATION", "object": "", "location": target}


def _target(fields: Any, context: bpy.types.Context) -> Any:
    if fields.target == "OBJECT":
        return _named(context, fields.object)
    return (context.scene.cursor.location if fields.target == "CURSOR" else fields.location)[:]


def _draw_target(fields: Any, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
    column = layout.column()
    split = column.split(factor=0.4)
    label, row = split.row(), split.row(align=True)
    label.alignment, row.use_property_split = "RIGHT", False
    label.label(text="Target")
    for choice, text in (("LOCATION", "Point"), ("CURSOR", "Cursor"), ("OBJECT", "Object")):
        row.prop_enum(fields, "target", choice, text=text)
    if fields.target == "OBJECT":
        column.prop_search(fields, "object", context.scene, "objects")
    elif fields.target == "LOCATION":
        column.prop(fields, "location")


class NATURAL_HAND_OT_edit_reach(Keying, Aiming, OptionsDialog):
    """Change the target or the other options of this reach, and key it again"""

    bl_idname = "natural_hand.edit_reach"
    bl_label = "Reach Options"

    KINDS = ("REACH",)

    if TYPE_CHECKING:
        start: float
    else:
        start: start_property()

    def fields_for(self, context: bpy.types.Context, options: Options) -> dict[str, Any]:
        same = {name: options[name] for name in ("part", "closest", "grip", "start")}
        return {
            **_shared_fields(context, options),
            **same,
            **self.room_fields(options),
            "side": "R" if options["side"] == "BOTH" else options["side"],
            "seated": options["seat_height"] is not None,
            "seat_height": (options["seat_height"] or 0) * units_per_metre(),
            "strategy": options["strategy"] or "",
            "orient": options["pointing"] is not None or options["facing"] is not None,
            "duration": options["duration"] or 0,
        }

    def options_from(self, context: bpy.types.Context, stored: Options) -> dict[str, Any]:
        target, options = _target(self, context), self.stance(posable_body(context))
        if not self.orient:
            options |= {"pointing": None, "facing": None}
        elif self.target == "CURSOR":
            options |= orientation(context.scene.cursor.matrix)
        elif self.target == "OBJECT" and target:
            options |= orientation(target.matrix_world)
        options |= {"closest": self.closest, "strategy": self.strategy or None}
        return (
            options
            | self.keying(self.target, self.part, stored["obstacles"])
            | {"target": target, "start": self.start}
        )

    def draw_fields(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        layout.row().prop(self, "side", expand=True)
        _draw_target(self, context, layout)
        if self.target == "OBJECT" and self.part == "HAND":
            layout.prop(self, "grip")
        for name in ("closest", "start", "duration", "using"):
            layout.prop(self, name)
        if details := folded(layout, "Details"):
            for name in ("part", "seated", *["seat_height"] * self.seated, "orient", "strategy"):
                details.prop(self, name)
            self.draw_keying(details)


class NATURAL_HAND_OT_edit_throw(Throwing, OptionsDialog):
    """Change the target or the other options of this throw, and key it again"""

    bl_idname = "natural_hand.edit_throw"
    bl_label = "Throw Options"

    KINDS = ("THROW",)

    def fields_for(self, context: bpy.types.Context, options: Options) -> dict[str, Any]:
        same = ("release_frame", "arc", "drag", "mass", "lean", "delay", "upper", "friction")
        return {
            **_shared_fields(context, options),
            **{name: options[name] for name in same},
            **{name: (options["durations"] or {}).get(name, 0) for name in PHASES},
            **{name: options[name] or "AUTO" for name in ("lower", "landing")},
            **self.room_fields(options),
            "speed": options["speed"] or 0,
            "to_hands": bool(options["to_hands"]),
            "use_bounciness": options["bounciness"] is not None,
            "bounciness": 0.6 if options["bounciness"] is None else options["bounciness"],
            "ball": name_of(context, options["ball"]),
            "timed": options["flight_time"] is not None,
            "flight_time": options["flight_time"] or 1,
            "use_spin": options["spin"] is not None,
            "spin": options["spin"] or 0,
            "use_release_point": options["release_point"] is not None,
            "release_point": options["release_point"] or posable_body(context).joints()["head"],
            "keys_to": {None: "AUTO", False: "ACTION", True: "STRIP"}[options["nla"]],
        }

    def write(self, name: str, value: Any) -> None:
        if name not in ("upper", "lower"):
            setattr(self, name, value)
            return
        for each in (value.upper(), value):
            with suppress(TypeError):  # The list has no style from a file, nor a deleted one.
                setattr(self, name, each)

    def unchanged(self, context: bpy.types.Context, stored: Options) -> dict[str, Any]:
        options = self.options_from(context, stored)
        for half in (each for each in ("upper", "lower") if stored[each]):
            if (
                str(options[half]).upper() != stored[half].upper()
                and not Path(stored[half]).is_file()
            ):
                del options[half]  # Its style is gone, so it takes the one that is shown.
        return options

    def options_from(self, context: bpy.types.Context, stored: Options) -> dict[str, Any]:
        aim = {"ball": _named(context, self.ball), "target": _target(self, context)}
        body = api.find_body(aim["target"]) if self.target == "OBJECT" and self.object else None
        aim["to_hands"] = True if body and self.to_hands else None
        aim["target"] = body.rig if body and self.to_hands else aim["target"]
        return self.keywords(stored["obstacles"]) | aim | {"release_frame": self.release_frame}

    def draw_fields(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        layout.row().prop(self, "side", expand=True)
        layout.prop_search(self, "ball", context.scene, "objects")
        _draw_target(self, context, layout)
        if self.target == "OBJECT":
            layout.prop(self, "to_hands")
        self.draw_options(layout)


class NATURAL_HAND_OT_edit_motion(Motion, OptionsDialog):
    """Change the postures or the other options of this motion, and key it again"""

    bl_idname = "natural_hand.edit_motion"
    bl_label = "Motion Options"

    KINDS = ("MOTION",)
    _SAME = ("start", "end", "easing", "overlap", "reverse", "hold", "repeats")

    def fields_for(self, context: bpy.types.Context, options: Options) -> dict[str, Any]:
        motion = options["motion"]
        stops = ["INACTIVE"] * 2 if isinstance(motion, str) else motion
        return {
            **{name: options[name] for name in self._SAME},
            "motion": motion.upper() if isinstance(motion, str) else "POSTURES",
            "digits": set(options["digits"] or DIGITS),
            "postures": [each if isinstance(each, str) else _OWN_POSE for each in stops],
        }

    def read(self, name: str) -> Any:
        return [each.name for each in self.postures] if name == "postures" else super().read(name)

    def write(self, name: str, value: Any) -> None:
        if name != "postures":
            setattr(self, name, value)
            return
        self.postures.clear()
        for each in value:
            self.postures.add().name = each
        self.count = len(value)

    def options_from(self, context: bpy.types.Context, stored: Options) -> dict[str, Any]:
        own = dict(enumerate(() if isinstance(stored["motion"], str) else stored["motion"]))
        stops = [
            own.get(number, name) if name == _OWN_POSE else name
            for number, name in enumerate(self.read("postures"))
        ]
        names = (*self._SAME, "digits")
        motion = stops if self.motion == "POSTURES" else self.motion
        return {name: getattr(self, name) for name in names} | {"motion": motion}

    def draw_fields(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        self.draw_motion(layout)


class NATURAL_HAND_OT_edit_spelling(Spelling, OptionsDialog):
    """Change the text or the pace of this spelling, and key it again"""

    bl_idname = "natural_hand.edit_spelling"
    bl_label = "Spelling Options"

    KINDS = ("SPELL",)
    _FIELDS = ("text", "start", "frames")

    def fields_for(self, context: bpy.types.Context, options: Options) -> dict[str, Any]:
        return {name: options[name] for name in self._FIELDS}

    def options_from(self, context: bpy.types.Context, stored: Options) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._FIELDS}

    def draw_fields(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        for name in self._FIELDS:
            layout.prop(self, name)


class _HoldDialog(OptionsDialog):
    FINGERS: ClassVar[str]
    """The field for the frames that the fingers take."""

    def fields_for(self, context: bpy.types.Context, options: Options) -> dict[str, Any]:
        same = {name: options[name] for name in ("frame", self.FINGERS)}
        return same | {"prop": name_of(context, options["prop"])}

    def options_from(self, context: bpy.types.Context, stored: Options) -> dict[str, Any]:
        same = {name: self.read(name) for name in ("frame", self.FINGERS)}
        return same | {"prop": _named(context, self.read("prop"))}

    def draw_fields(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        layout.prop_search(self, "prop", context.scene, "objects")
        layout.prop(self, "frame")
        layout.prop(self, self.FINGERS)


class _Hold:
    if not TYPE_CHECKING:
        prop: StringProperty(name="Prop", description="The object that is held")
        frame: FloatProperty(
            name="Frame", description="When the prop changes hands", step=100, precision=0
        )


class NATURAL_HAND_OT_edit_pick_up(_Hold, _HoldDialog):
    """Change the frame or the approach of this pick-up, and key it again"""

    bl_idname = "natural_hand.edit_pick_up"
    bl_label = "Pick-Up Options"

    KINDS, FINGERS = ("PICK_UP",), "approach"

    if not TYPE_CHECKING:
        approach: approach_property()


class NATURAL_HAND_OT_edit_release(_Hold, _HoldDialog):
    """Change the frame or the opening of this release, and key it again"""

    bl_idname = "natural_hand.edit_release"
    bl_label = "Release Options"

    KINDS, FINGERS = ("RELEASE",), "opening"

    if not TYPE_CHECKING:
        opening: opening_property()


class NATURAL_HAND_OT_edit_second_hand(Adjusting, _Hold, _HoldDialog):
    """Change the frames or the grip of this second hand, and key it again"""

    bl_idname = "natural_hand.edit_second_hand"
    bl_label = "Second Hand Options"

    KINDS, FINGERS = ("SECOND_HAND",), "approach"

    if TYPE_CHECKING:
        use_end: bool
        end: float
    else:
        approach: approach_property()
        use_end: BoolProperty(
            name="Lets Go", description="Let go at a frame, and not only when the first hand does"
        )
        end: FloatProperty(name="End", description="When it lets go", step=100, precision=0)

    def fields_for(self, context: bpy.types.Context, options: Options) -> dict[str, Any]:
        own = {name: options[name] for name in self.ADJUSTMENTS}
        own |= {
            "slide": options["slide"] * units_per_metre(),
            "use_end": options["end"] is not None,
        }
        return (
            super().fields_for(context, options)
            | own
            | {"end": options["end"] or options["frame"] + 24}
        )

    def options_from(self, context: bpy.types.Context, stored: Options) -> dict[str, Any]:
        end = {"end": self.end if self.use_end else None}
        return super().options_from(context, stored) | self.adjustments() | end

    def draw_fields(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        super().draw_fields(context, layout)
        layout.prop(self, "use_end")
        row = layout.row()
        row.active = self.use_end
        row.prop(self, "end")
        self.draw_adjustments(layout)
