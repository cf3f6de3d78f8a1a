"""Rigging the selected mesh, correcting its joints, and taking the rig off again."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import EnumProperty, FloatVectorProperty, IntProperty

from ... import api
from ...api.bare import interface as bare
from ...api.hand.interface import has_animated_hands, has_hands
from ...rig.errors import RigError
from ...rig.work import Work, part_of
from ..add import make_active
from ..base import ReportingOperator, Result
from ..modal_click import Clicking, hits_under_mouse
from ..modal_progress import ProgressOperator
from .attach import describe


def chosen_objects(context: bpy.types.Context) -> list[bpy.types.Object]:
    """Return the selected objects, the active one first. It counts alone if none is selected."""
    active, selected = context.active_object, list(context.view_layer.objects.selected)
    return sorted(selected, key=lambda each: each != active) or ([active] if active else [])


def chosen_subject(context: bpy.types.Context) -> bare.Subject:
    """Return the meshes that the selection stands for, or raise the reason for none."""
    return bare.subject_of(chosen_objects(context))


class _MeshOperator(ReportingOperator):
    @classmethod
    def check_subject(cls, subject: bare.Subject) -> None:
        """Raise any further reason why the operator cannot work on these meshes."""

    @classmethod
    def check_context(cls, context: bpy.types.Context) -> None:
        if context.mode not in ("OBJECT", "POSE"):
            raise RigError("Switch to Object or Pose Mode")
        cls.check_subject(chosen_subject(context))


class _MarkerOperator(_MeshOperator):
    @classmethod
    def check_subject(cls, subject: bare.Subject) -> None:
        if not subject.guides:
            raise RigError("Show the markers first")


class _Searching(Clicking, ProgressOperator):
    """Looks for hands, in all of the selection or where the user clicks it."""

    asks = "Click the hand"
    head_start = 0.05

    if TYPE_CHECKING:
        near: Any
    else:
        near: FloatVectorProperty(
            name="Near",
            description="A point that chooses one hand. Without it, both are looked for",
            subtype="TRANSLATION",
            options={"SKIP_SAVE", "HIDDEN"},
        )

    @property
    def point(self) -> tuple[float, ...] | None:
        return tuple(self.near) if self._operator.properties.is_property_set("near") else None

    def aim(self, context: bpy.types.Context, event: bpy.types.Event) -> bool:
        objects = chosen_subject(context).objects
        hits = (point for obj, point in hits_under_mouse(context, event) if obj.original in objects)
        if (point := next(hits, None)) is not None:
            self.near = point
        return point is not None

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        self.interactive = True
        return Clicking.invoke(self, context, event)

    def clicked(self, context: bpy.types.Context) -> Result:
        """Another run does the work, since one operator cannot be modal twice."""
        name = self._operator.bl_idname.partition("_OT_")[2]
        getattr(bpy.ops.natural_hand, name)("INVOKE_DEFAULT", True, near=self.near)  # type: ignore[attr-defined]
        return {"CANCELLED"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if hasattr(self, "_work"):
            return ProgressOperator.modal(self, context, event)
        return Clicking.modal(self, context, event)

    def cancel(self, context: bpy.types.Context) -> None:
        (ProgressOperator if hasattr(self, "_work") else Clicking).cancel(self, context)


def _select_marker(context: bpy.types.Context, markers: dict[str, dict[str, Any]]) -> None:
    """Leave the user in Object Mode, where markers can be dragged."""
    marker = [*markers.values()][-1]["Index Knuckle"]
    make_active(context, marker)
    space = context.space_data
    if isinstance(space, bpy.types.SpaceView3D) and space.local_view:
        for hand in markers.values():
            for each in hand["Wrist"].users_collection[0].objects:
                each.local_view_set(space, True)


def _conclude(context: bpy.types.Context, hands: dict[str, api.Hand]) -> str:
    character = next(iter(hands.values())).character
    if character and character.visible_get() and context.active_object != character:
        make_active(context, character)
    return f"Rigged: {'; '.join(map(describe, hands.values()))}"


class NATURAL_HAND_OT_rig_hands(_Searching, _MeshOperator):
    """Give the hands of the selected meshes finger bones, weights and the natural hand"""

    bl_idname = "natural_hand.rig_hands"
    bl_label = "Rig Hand"
    doing = "Rigging"

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        return "Rig only the hand that you click" if properties.wait else str(cls.__doc__)

    def work(self, context: bpy.types.Context) -> Work[str]:
        objects = chosen_objects(context)
        try:
            hands = yield from bare.rigging(objects, near=self.point)
        except bare.FusedFingersError as error:
            marking = bare.marking(objects, near=self.point)
            _select_marker(context, (yield from part_of(marking, 0.5, 1)))
            self.is_doubtful = True
            return str(error)
        warnings = dict.fromkeys(text for hand in hands.values() for text in hand.warnings)
        self.is_doubtful = bool(warnings)
        return ". ".join(filter(None, [_conclude(context, hands), " ".join(warnings)]))


class NATURAL_HAND_OT_show_markers(_Searching, _MeshOperator):
    """Show the hand's joints as markers to drag. Then rig it from those"""

    bl_idname = "natural_hand.show_markers"
    bl_label = "Show Markers"
    doing = "Looking for joints"

    if TYPE_CHECKING:
        digits: int
    else:
        digits: IntProperty(
            name="Digits",
            description="How many digits to mark, with the thumb. At zero, those that are found",
            min=0,
            max=5,
            options={"SKIP_SAVE"},
        )

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        if properties.digits:
            return f"Lay out markers for a thumb and {properties.digits - 1} fingers"
        return "Lay markers on the hand that you click" if properties.wait else str(cls.__doc__)

    def work(self, context: bpy.types.Context) -> Work[str]:
        objects = chosen_subject(context).objects
        markers = yield from bare.marking(objects, near=self.point, digits=self.digits or None)
        _select_marker(context, markers)
        return "Drag the markers onto the joints, and look at them from two sides"


class NATURAL_HAND_OT_hide_markers(_MarkerOperator):
    """Remove the markers, and leave the bones as they are"""

    bl_idname = "natural_hand.hide_markers"
    bl_label = "Cancel Markers"

    def run(self, context: bpy.types.Context) -> None:
        bare.hide_markers(chosen_objects(context))


class NATURAL_HAND_OT_mirror_markers(_MarkerOperator):
    """Put the other hand's markers where the mirror image of this hand's are"""

    bl_idname = "natural_hand.mirror_markers"
    bl_label = "Mirror Markers"

    if TYPE_CHECKING:
        side: Any
    else:
        side: EnumProperty(
            name="From",
            description="The hand whose markers are right",
            items=[("L", "Left", "The left hand"), ("R", "Right", "The right hand")],
        )

    def run(self, context: bpy.types.Context) -> None:
        _select_marker(context, bare.mirror_markers(chosen_objects(context), self.side))


class NATURAL_HAND_OT_flip_rigged_palm(_MeshOperator):
    """For fingers that bend backwards: take the other face as the palm. Left becomes right"""

    bl_idname = "natural_hand.flip_rigged_palm"
    bl_label = "Flip Palm"

    @classmethod
    def check_subject(cls, subject: bare.Subject) -> None:
        if not (subject.guides or bare.is_rigged(subject)):
            raise RigError("Rig the hand, or show its markers, first")

    def run(self, context: bpy.types.Context) -> None:
        subject = chosen_subject(context)
        if bare.is_rigged(subject):
            self.report({"INFO"}, _conclude(context, api.rig_hands(subject.objects, flip=True)))
        else:
            _select_marker(context, bare.flip_markers(subject.objects))


class NATURAL_HAND_OT_unrig_hands(_MeshOperator):
    """Remove the finger bones, their weights and their animation, and leave the rest as it was"""

    bl_idname = "natural_hand.unrig_hands"
    bl_label = "Remove Hand Rig"

    @classmethod
    def check_subject(cls, subject: bare.Subject) -> None:
        if not bare.is_rigged(subject):
            raise RigError(f"{subject.name} was not rigged by Rig Hand")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        rig = chosen_subject(context).rig
        if not (rig and has_hands(rig) and has_animated_hands(rig)):
            return self.execute(context)
        return context.window_manager.invoke_confirm(
            self, event, message="The fingers' animation goes too.", confirm_text="Remove"
        )

    def run(self, context: bpy.types.Context) -> None:
        api.unrig_hands(chosen_objects(context))


CLASSES = (
    NATURAL_HAND_OT_rig_hands,
    NATURAL_HAND_OT_show_markers,
    NATURAL_HAND_OT_hide_markers,
    NATURAL_HAND_OT_mirror_markers,
    NATURAL_HAND_OT_flip_rigged_palm,
    NATURAL_HAND_OT_unrig_hands,
)
