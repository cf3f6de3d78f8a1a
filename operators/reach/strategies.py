"""Ordering a body's strategies of reaching, and making new ones."""

from dataclasses import replace
from math import degrees, radians
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatVectorProperty, StringProperty

from ...api.reach.interface import is_shipped, store_strategies, strategies_of, strategy_named
from ...presets.strategy_file import strategy_to_data
from ...rig.anatomy.body.reach_strategy import CONSTRAINTS, ROOTS, Strategy
from ...rig.anatomy.body.table import JOINTS, RANGES, joints_named, label_of
from ..base import Result
from ..body.pose import BodyOperator, posable_body
from ..file_browser import FileDialog, SaveDialog, overwrite_property

_EDITED = (*(n for n in JOINTS if n.startswith(("pelvis", "spine"))), "knee_bend", "toes_bend")
"""The joints that the dialog shows. A file can limit any."""


class _StrategyOperator(BodyOperator):
    if TYPE_CHECKING:
        strategy: str
    else:
        strategy: StringProperty(
            name="Strategy", description="The strategy's name", default="DIRECT"
        )

    def chosen(self, context: bpy.types.Context) -> Strategy:
        """Return the strategy that is named."""
        return strategy_named(posable_body(context), self.strategy)


class NATURAL_HAND_OT_order_strategy(_StrategyOperator):
    """Switch a strategy on or off, try it earlier, or remove one of your own"""

    bl_idname = "natural_hand.order_strategy"
    bl_label = "Order Strategies"

    if TYPE_CHECKING:
        action: str
    else:
        action: EnumProperty(
            name="Action",
            description="What to do with it",
            items=[
                ("ON", "Switch On", "Let reaches use this strategy"),
                ("OFF", "Switch Off", "Keep reaches from using this strategy"),
                ("EARLIER", "Try Earlier", "Try this strategy before the one above it"),
                ("REMOVE", "Remove", "Remove this strategy, with its volumes"),
            ],
        )

    def run(self, context: bpy.types.Context) -> None:
        body, chosen = posable_body(context), self.chosen(context)
        if self.action == "REMOVE":
            body.remove_strategy(chosen.name)
            return
        listed = strategies_of(body)
        place = listed.index(chosen)
        above = [n for n, each in enumerate(listed[:place]) if each.seated == chosen.seated]
        if self.action != "EARLIER":
            listed[place] = replace(chosen, enabled=self.action == "ON")
        elif above:
            listed.insert(above[-1], listed.pop(place))
        store_strategies(body, listed)


class NATURAL_HAND_OT_edit_strategy(_StrategyOperator):
    """Change a strategy of your own, or make one from a shipped one"""

    bl_idname = "natural_hand.edit_strategy"
    bl_label = "Edit Strategy"

    if TYPE_CHECKING:
        new_name: str
        colour: Any
        root: str
        constraints: set[str]
        seated: bool
    else:
        new_name: StringProperty(
            name="Name", description="Another name makes a copy", options={"SKIP_SAVE"}
        )
        colour: FloatVectorProperty(
            name="Colour",
            description="Of its volume",
            subtype="COLOR",
            min=0,
            max=1,
            options={"SKIP_SAVE"},
        )
        seated: BoolProperty(name="Seated", description="Use it on a seat", options={"SKIP_SAVE"})
        root: EnumProperty(
            name="Root",
            description="What stays in place",
            items=[(name, name.title(), text) for name, text in ROOTS.items()],
            options={"SKIP_SAVE"},
        )
        constraints: EnumProperty(
            name="Keep",
            description="What must hold",
            items=[(name, name.title(), text) for name, text in CONSTRAINTS.items()],
            options={"ENUM_FLAG", "SKIP_SAVE"},
        )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        self._fill(self.chosen(context))
        return context.window_manager.invoke_props_dialog(self, width=380)

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.use_property_split = True
        for name in ("new_name", "colour", "seated", "root"):
            layout.prop(self, name)
        layout.row(align=True).prop(self, "constraints")
        column = layout.column(align=True)
        for joint in _EDITED:
            row = column.row(align=True)
            row.prop(self, joint, index=0)
            row.prop(self, joint, index=1, text="")

    def run(self, context: bpy.types.Context) -> None:
        chosen = self.chosen(context)
        self._fill(chosen)
        data = strategy_to_data(chosen)
        for joint in _EDITED:
            ends = [round(degrees(end), 3) for end in getattr(self, joint)]
            if ends != [round(degrees(end), 3) for end in _range_of(chosen, joint)]:
                data["ranges"] |= dict.fromkeys(joints_named(joint), ends)
        data |= {name: getattr(self, name) for name in ("seated", "root", "constraints")}
        data |= {"name": self.new_name, "colour": self.colour[:], "enabled": True}
        posable_body(context).add_strategy(data, overwrite=self.new_name == chosen.name)

    def _fill(self, chosen: Strategy) -> None:
        """Take what was not given from the strategy."""
        name = f"My {chosen.label}" if is_shipped(chosen) else chosen.name
        values = {joint: _range_of(chosen, joint) for joint in _EDITED}
        fields = {each: getattr(chosen, each) for each in ("colour", "seated", "root")}
        fields |= {"new_name": name, "constraints": set(chosen.constraints)}
        for field, value in (values | fields).items():
            if not self.properties.is_property_set(field):
                setattr(self, field, value)


def _range_of(strategy: Strategy, joint: str) -> tuple[float, float]:
    name = joints_named(joint)[0]
    return next(((low, high) for each, low, high in strategy.ranges if each == name), RANGES[name])


def _range_field(joint: str) -> Any:
    row = JOINTS[joints_named(joint)[0]]
    vector_property: Any = FloatVectorProperty
    return vector_property(
        name=label_of(joint),
        description=f"The low and the high end. {row.meaning}",
        size=2,
        unit="ROTATION",
        min=radians(row.low),
        max=radians(row.high),
        step=100,
        options={"SKIP_SAVE"},
    )


NATURAL_HAND_OT_edit_strategy.__annotations__.update((n, _range_field(n)) for n in _EDITED)


class NATURAL_HAND_OT_load_strategy(FileDialog, BodyOperator):
    """Add the strategy in a JSON file to the body"""

    bl_idname = "natural_hand.load_strategy"
    bl_label = "Load Strategy"

    if TYPE_CHECKING:
        overwrite: bool
    else:
        overwrite: overwrite_property()

    def run(self, context: bpy.types.Context) -> None:
        posable_body(context).add_strategy(self.path, overwrite=self.overwrite)


class NATURAL_HAND_OT_save_strategy(SaveDialog, _StrategyOperator):
    """Write a strategy to a JSON file"""

    bl_idname = "natural_hand.save_strategy"
    bl_label = "Save Strategy"

    def run(self, context: bpy.types.Context) -> None:
        posable_body(context).save_strategy(self.strategy, self.path, overwrite=self.overwrite)
