"""The grips that a prop stores. docs/formats.md describes them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import bpy
import numpy as np

from ...errors import BadValueError
from ...kinematics.transforms import Array, transform_points, unit
from ...solvers.grip.handles.handle import Trigger
from ...solvers.grip.prop_shape import Site, site_axes
from .. import stored

FORMAT = 1
_PROPERTY = "natural_hand_grips"
Role: TypeAlias = Literal["first", "second"]


@dataclass(frozen=True, eq=False)
class SavedGrip:
    """A grip that names no hand, in any space. Each part goes along with an affine transform."""

    style: str
    centre: Array
    axes: Array
    """(3, 3): the rows lead to the thumb, to the knuckles and out of the palm. All are as long."""
    half: Array
    """The prop's half sizes, in those rows."""
    by_knuckles: bool
    trigger: Array
    """(4, 3) or none: its face, the frame, the frame's side, and a point towards the muzzle."""
    surface: Array
    """(n, 3): points of the prop under the hand, by which an edit is noticed."""
    marks: Array
    """(n, 3): some vertices, by which Apply Transform is followed."""

    def moved(self, matrix: Array) -> "SavedGrip":
        """Return it after a (4, 4) transform."""
        points = {n: transform_points(matrix, getattr(self, n)) for n in _POINTS}
        return replace(self, axes=self.axes @ matrix[:3, :3].T, **points)  # type: ignore[arg-type]

    def site(self) -> Site:
        """Return it for a right hand. In a mirrored space that is how a left hand takes it."""
        along, knuckles, across = unit(self.axes)
        axes = site_axes(along, np.cross(along, knuckles) if self.by_knuckles else across)
        trigger = None
        if len(self.trigger):
            face, frame, side, ahead = self.trigger
            trigger = Trigger(
                face, frame, 2 * float(np.linalg.norm(side - frame)), unit(ahead - face)
            )
        half = self.half * np.linalg.norm(self.axes, axis=1)
        return Site(self.centre, axes, half, False, self.by_knuckles, trigger, is_exact=True)


_POINTS = ("centre", "trigger", "surface", "marks")
_SHAPES = {"centre": (3,), "axes": (3, 3), "half": (3,)} | dict.fromkeys(_POINTS[1:], (-1, 3))


def grip_at(style: str, site: Site, surface: Array, marks: Array) -> SavedGrip:
    """Return the grip of a site, in the site's space."""
    points = np.zeros((0, 3))
    if trigger := site.trigger:
        side = trigger.frame + site.axes[:, 2] * trigger.thickness / 2
        points = np.array([trigger.face, trigger.frame, side, trigger.face + 100 * trigger.muzzle])
    return SavedGrip(
        style, site.centre, site.axes.T, site.half, site.by_knuckles, points, surface, marks
    )


def saved_text(prop: bpy.types.Object) -> str:
    """Return what a prop stores of grips, even if it is damaged, or an empty text."""
    return str(prop.get(_PROPERTY, ""))


def saved_grips(prop: bpy.types.Object) -> dict[Role, SavedGrip]:
    """Return a prop's grips, in its object's space."""
    if not saved_text(prop):
        return {}
    with stored.reading(f"The grip saved on '{prop.name}'", "Forget it, and save it again."):
        data = stored.loads(saved_text(prop), "A saved grip", FORMAT)
        roles: list[Role] = ["first", "second"]
        return {role: _parsed(data[role]) for role in roles if role in data}


def _parsed(data: dict[str, object]) -> SavedGrip:
    arrays = {name: np.array(data[name], dtype=float).reshape(n) for name, n in _SHAPES.items()}
    if not all(np.isfinite(each).all() for each in arrays.values()):
        raise BadValueError("it has numbers that are not finite")
    is_flat = not abs(np.linalg.det(unit(arrays["axes"] + 1e-30))) > 1e-3
    if is_flat or not arrays["half"].max() > 0 or len(arrays["trigger"]) not in (0, 4):
        raise BadValueError("it has no direction or no size")
    return SavedGrip(style=str(data["style"]), by_knuckles=bool(data["by_knuckles"]), **arrays)


def write_grips(prop: bpy.types.Object, grips: Mapping[Role, SavedGrip]) -> None:
    """Store grips on a prop, in place of all that it had."""
    data = {
        str(role): {"style": grip.style, "by_knuckles": grip.by_knuckles}
        | {name: getattr(grip, name).tolist() for name in _SHAPES}
        for role, grip in grips.items()
    }
    if data:
        prop[_PROPERTY] = stored.dumps(FORMAT, data)
    else:
        prop.pop(_PROPERTY, None)
