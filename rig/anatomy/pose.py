"""A hand's pose, apart from any hand."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ..errors import finite, unknown
from ..kinematics.transforms import Array
from .controls import CONTROLS, OFFSETS, PARAMETERS


@dataclass(frozen=True, init=False, repr=False)
class Pose:
    """The twelve action parameters and the eight offsets, in radians from the relaxed hand.

    A pose is frozen, and means the same on either side and at any size. What is left out is zero:
    ``Pose(index_flex=0.5, index_tip=-0.2)``.
    """

    _values: tuple[float, ...]

    def __init__(self, /, **values: float) -> None:
        checked = checked_values(values)
        object.__setattr__(self, "_values", tuple(checked.get(name, 0.0) for name in CONTROLS))

    @property
    def values(self) -> dict[str, float]:
        """All twenty, by name."""
        return dict(zip(CONTROLS, self._values, strict=True))

    @property
    def parameters(self) -> dict[str, float]:
        """The twelve action parameters, by name."""
        return {name: value for name, value in self.values.items() if name in PARAMETERS}

    @property
    def offsets(self) -> dict[str, float]:
        """The eight offsets, by name."""
        return {name: value for name, value in self.values.items() if name in OFFSETS}

    def replace(self, /, **values: float) -> "Pose":
        """Return a copy with some values changed."""
        return Pose(**(self.values | values))

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in self.values.items() if value)
        return f"Pose({', '.join(shown)})"


def checked_values(values: Mapping[str, object]) -> dict[str, float]:
    """Return control values as floats, refusing an unknown name or a value that is not finite."""
    for name in values:
        if name not in CONTROLS:
            raise unknown("parameter", name, CONTROLS)
    return {name: finite(name, value) for name, value in values.items()}


def pose_array(pose: Pose, names: Iterable[str]) -> Array:
    """Return a pose's values in the order of ``names``."""
    values = pose.values
    return np.array([values[name] for name in names])
