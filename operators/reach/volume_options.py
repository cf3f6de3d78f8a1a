"""The options of reachable volumes, which their operators and their panel share."""

from typing import TYPE_CHECKING, Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty

from ...api.interface import units_per_metre

_bool_property: Any = BoolProperty
_enum_property: Any = EnumProperty


class Building:
    """Mixed into an operator or the panel's state: how fine volumes are, and who sees them."""

    if TYPE_CHECKING:
        cell: float
        render: bool
    else:
        cell: FloatProperty(
            name="Cell",
            description="The size of the smallest cells. At zero, 4 cm for a body of 1.75 m",
            subtype="DISTANCE",
            min=0,
            step=1,
        )
        render: BoolProperty(name="In Renders", description="Let renders show it too")

    def metres(self) -> float | None:
        """Return the size of the cells, or None if any will do."""
        return self.cell / units_per_metre() or None


def furniture_property(**more: object) -> Any:
    """Return the property that makes volumes respect the scene."""
    return _bool_property(
        name="Respect Furniture",
        description="Count only the poses that keep the body out of the visible meshes round it",
        **more,
    )


def style_property(default: str, **more: object) -> Any:
    """Return the property that chooses how volumes are shown."""
    items = [
        ("REGIONS", "Regions", "Each strategy only where it is the one chosen", 2),
        ("SHELL", "Shell", "The whole of each volume, as a translucent surface", 0),
        ("CELLS", "Cells", "The cells of each volume's octree", 1),
    ]
    description = "How a volume is shown"
    return _enum_property(
        name="Style", description=description, items=items, default=default, **more
    )


def shading_property(**more: object) -> Any:
    """Return the property that chooses what colours mean."""
    items = [
        ("STRATEGY", "Strategy", "Colour each point by the first strategy that reaches it"),
        ("EFFORT", "Effort", "Colour each point by how far the body must leave its ease"),
    ]
    return _enum_property(name="Colour", description="What the colours mean", items=items, **more)


def cut_property(**more: object) -> Any:
    """Return the property that cuts the regions open."""
    items = [
        ("NONE", "Whole", "Leave the regions whole"),
        ("HALF", "Half", "Take away the half that faces the view: a side, the front or the top"),
        ("QUARTER", "Quarter", "Take away the quarter that faces the view"),
    ]
    description = "What is taken away, to show the regions inside"
    return _enum_property(
        name="Cut", description=description, items=items, default="QUARTER", **more
    )
