"""What a throw draws in the viewport before it is keyed, and the handles that aim it."""

from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix, Vector

from ... import api
from ...api.interface import frames_per_second
from ...api.moves.interface import is_static, is_tweaking, motion_signature
from ...api.throw.interface import Paths, ThrowPreview, preview_throw, proposal_for
from ...operators.base import Result
from ...operators.grip.options import chosen_object, selected_props
from ...operators.modal_drag import DragOperator, is_in_viewport, redraw_views, under_mouse
from ..body import usable_body
from ..common import draw_label, new_handle, press_keymap, settings

_WRIST, _BALL, _PROBLEM = (0.35, 0.75, 1.0), (1.0, 0.62, 0.16), (1.0, 0.35, 0.3)
_SETTLING = 3


class Preview:
    """The paths for the panel's options. Drawing may not change the scene, so a timer reads it.

    Reading tries an edit and rolls it back. So it is asked for when the options or the motions
    differ, and never because Blender reports an update.
    """

    def __init__(self) -> None:
        self.paths: Paths | None = None
        self.problem = ""
        self._planned: ThrowPreview | None = None
        self._read: object = None
        self._points: object = None
        self._rounds = 0
        self._frame = 0.0
        self._met: tuple[float, ...] | None = None
        self._timer = self._read_scene  # Blender knows a timer by this very object.

    def forget(self) -> None:
        """Drop all, so that the scene is read again if it is shown."""
        self.paths, self.problem, self._planned, self._read = None, "", None, None
        if bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.unregister(self._timer)

    def update(self, context: bpy.types.Context, body: api.Body) -> None:
        """Follow the target and the release point at once, and all else a moment later."""
        state = settings(context).throw
        point = state.release_point[:] if state.use_release_point else None
        scene = body.rig.session_uid, is_tweaking([body.rig]), context.scene.gravity[:]
        try:
            chosen = state.chosen_target(context, body)
            target, ball = (
                getattr(chosen, "rig", chosen),
                context.scene.objects.get(_ball_name(context)),
            )
            is_proposed = state.upper == "AUTO"
            style = proposal_for(body, ball, target, state.speed or None)[0] if is_proposed else ""
            options = state.keywords() | {"release_point": None}
            read = options, style, state.release_frame, _ball_name(context), frames_per_second()
            is_object = isinstance(target, bpy.types.Object)
            moving = [target] if is_object and (chosen != target or not is_static(target)) else []
            frames = self._frame + frames_per_second() * np.array([0, 0.5, 1, 3])
            motions = [motion_signature(each, frames.tolist()) for each in (body.rig, *moving)]
            furniture = _still_meshes(context, (ball, target))
            if (read, scene, motions, furniture) != self._read:
                self._read = read, scene, motions, furniture
                self._ask()
            place = target.matrix_world.translation if is_object else target
            points = (moving and self._met) or tuple(place), point
            self._rounds = self._rounds + 1 if points == self._points else 0
            self._points = points
            if self._planned is None and not self._rounds:
                self._ask()
            if self._planned and self._rounds < _SETTLING:
                target, release = np.array(points[0]), None if point is None else np.array(point)
                self.paths, self.problem = self._planned.paths(target, release), ""
                context.area.tag_redraw()
        except api.NaturalHandError as error:
            self.paths, self.problem = None, str(error)

    def _ask(self) -> None:
        if not bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.register(self._timer)

    def _read_scene(self) -> None:
        window = bpy.context.window_manager.windows[0]
        with bpy.context.temp_override(window=window):
            context, self._planned, self.problem = bpy.context, None, ""
            state, body = settings(context).throw, usable_body(context)
            try:
                if body:
                    ball = chosen_object(context, _ball_name(context), "ball")
                    frame, target = state.frame_for(body, ball), state.chosen_target(context, body)
                    self._frame = frame
                    self._planned = preview_throw(body, ball, target, frame, **state.keywords())
                    self._points, self._met = None, tuple(self._planned.target)
            except api.NaturalHandError as error:
                self.paths, self.problem = None, str(error)
            redraw_views(context)


preview = Preview()


def _still_meshes(context: bpy.types.Context, without: tuple[object, ...]) -> int:
    """Return a number that changes as furniture is moved, hidden or added, but not in playback."""
    meshes = (each for each in context.visible_objects if each.type == "MESH")
    still = (each for each in meshes if each not in without and not each.animation_data)
    return hash(tuple((each.session_uid, each.matrix_basis.copy().freeze()) for each in still))


def _ball_name(context: bpy.types.Context) -> str:
    state = settings(context).throw
    return str(next((each.name for each in selected_props(context)), state.ball))


def _previewed(context: bpy.types.Context) -> api.Body | None:
    return usable_body(context) if settings(context).throw.show_preview else None


def draw_paths() -> None:
    """Draw the wrist's path, the ball's arc and its bounces."""
    context: Any = bpy.context
    if not (body := _previewed(context)):
        return
    preview.update(context, body)
    if preview.paths is None:
        return
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.uniform_float("viewportSize", (context.region.width, context.region.height))
    shader.uniform_float("lineWidth", 2.5 * context.preferences.system.ui_scale)
    gpu.state.blend_set("ALPHA")
    paths, ball = preview.paths, _PROBLEM if preview.paths.obstruction else _BALL
    for path, colour in (
        (paths.wrist, (*_WRIST, 1)),
        (paths.ball, (*ball, 1)),
        (paths.later, (*_BALL, 0.5)),
    ):
        shader.uniform_float("color", colour)
        batch_for_shader(shader, "LINE_STRIP", {"pos": path.tolist()}).draw(shader)
    gpu.state.blend_set("NONE")


def draw_readout() -> None:
    """Write the speed and the time of flight beside the target, or why there is no throw."""
    context, paths = bpy.context, preview.paths
    if not _previewed(context):
        return
    if paths and paths.obstruction:
        draw_label(paths.ball[-1], paths.obstruction, _PROBLEM, 14)
    elif paths:
        draw_label(paths.ball[-1], f"{paths.speed:.1f} m/s, {paths.seconds:.2f} s", _BALL, 14)
    elif settings(context).throw.target == "LOCATION":
        draw_label(settings(context).throw.location, preview.problem, _PROBLEM, 14)


class NATURAL_HAND_OT_aim_throw(DragOperator):
    """Drag the target of the throw, or its release point"""

    bl_idname = "natural_hand.aim_throw"
    bl_label = "Aim Throw"
    bl_options = {"INTERNAL", "BLOCKING"}

    if TYPE_CHECKING:
        field: str
    else:
        field: bpy.props.EnumProperty(
            name="Handle",
            description="The point to drag",
            items=[("location", "Target", ""), ("release_point", "Release Point", "")],
        )
    _place: Vector
    _offset: Vector

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        state, paths = settings(context).throw, preview.paths
        if not is_in_viewport(context) or (self.field != "location" and paths is None):
            return {"CANCELLED"}
        self._place = Vector(
            paths.ball[0] if paths and self.field != "location" else state.location
        )
        self._offset = self._place - under_mouse(context, event, self._place)

        def prepare(undo: ExitStack) -> None:
            undo.callback(setattr, state, self.field, getattr(state, self.field)[:])
            undo.callback(setattr, state, "use_release_point", state.use_release_point)

        return self.start(context, event, "Drag the point.", prepare)

    def preview(self, context: bpy.types.Context, event: bpy.types.Event) -> None:
        self._place = under_mouse(context, event, self._place - self._offset) + self._offset
        self._store(context, self._place)

    def run(self, context: bpy.types.Context) -> None:
        if hasattr(self, "_place"):  # The release point stays where the arm can have it.
            reached = preview.paths and self.field != "location"
            self._store(context, preview.paths.ball[0] if reached else self._place)

    def _store(self, context: bpy.types.Context, place: Any) -> None:
        state = settings(context).throw
        setattr(state, self.field, place)
        state.use_release_point |= self.field != "location"
        redraw_views(context)


class NATURAL_HAND_GGT_throw(bpy.types.GizmoGroup):
    bl_idname = "NATURAL_HAND_GGT_throw"
    bl_label = "Throw Handles"
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options = {"3D", "PERSISTENT", "SHOW_MODAL_ALL"}

    _handles: list[Any]

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return _previewed(context) is not None

    def setup(self, context: bpy.types.Context) -> None:
        self._handles = []
        for field, size, colour in (("location", 0.16, _BALL), ("release_point", 0.1, _WRIST)):
            gizmo, operator = new_handle(self, "aim_throw", size)
            gizmo.color, operator.field = colour, field
            self._handles.append(gizmo)

    def draw_prepare(self, context: bpy.types.Context) -> None:
        state, (target, release) = settings(context).throw, self._handles
        target.hide, release.hide = state.target != "LOCATION", preview.paths is None
        target.matrix_basis = Matrix.Translation(state.location)
        if preview.paths:
            release.matrix_basis = Matrix.Translation(preview.paths.ball[0])

    @classmethod
    def setup_keymap(cls, keyconfig: bpy.types.KeyConfig) -> bpy.types.KeyMap:
        return press_keymap(keyconfig, cls.bl_label)
