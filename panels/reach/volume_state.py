"""The options in the volumes' panel. Regions that are shown follow them at once."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import bpy

from ... import api
from ...api.reach.interface import has_regions
from ...operators.reach.solve import Stance
from ...operators.reach.volume_options import (
    Building,
    cut_property,
    furniture_property,
    shading_property,
    style_property,
)
from ..body import usable_body
from ..common import values_of

SHOW_FIELDS = (*Stance.FIELDS, "among_furniture", "shading", "cell", "style", "render", "cut")


def _show_again(state: Any, context: bpy.types.Context) -> None:
    body, operators = usable_body(context), getattr(bpy.ops, "natural_hand")  # noqa: B009
    # An operator that fails has reported why, and then raises a RuntimeError.
    with suppress(api.NaturalHandError, RuntimeError):
        if body and state.style == "REGIONS" and has_regions(state.reaching(body)):
            operators.show_reach("INVOKE_DEFAULT", True, **values_of(state, SHOW_FIELDS))


class VolumeOptions(Building):
    """Mixed into the panel's state."""

    if not TYPE_CHECKING:
        among_furniture: furniture_property(update=_show_again)
        shading: shading_property(update=_show_again)
        cut: cut_property(update=_show_again)
        style: style_property("REGIONS")
