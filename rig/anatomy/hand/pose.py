"""A hand's pose, apart from any hand."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import BadValueError, brief, finite, unknown, vector
from ...kinematics.transforms import Array, Vector
from .controls import CONTROLS, JOINTS, OFFSETS, PARAMETERS
from .model import DIGITS


@dataclass(frozen=True, init=False, repr=False)
class Pose:
    """The twelve action parameters, the eight offsets and any tweaks, in radians.

    A pose is frozen, and means the same on either side and at any size. What is left out is zero,
    as in the relaxed hand: ``Pose(index_flex=0.5, tweaks={"index_middle": (0, 0, 0.1)})``.
    """

    _values: tuple[float, ...]
    _tweaks: tuple[tuple[str, Vector], ...]

    def __init__(self, /, *, tweaks: object = None, **values: float) -> None:
        checked = checked_values(values)
        object.__setattr__(self, "_values", tuple(checked.get(name, 0.0) for name in CONTROLS))
        given = checked_tweaks({} if tweaks is None else tweaks).items()
        object.__setattr__(self, "_tweaks", tuple(sorted(each for each in given if any(each[1]))))

    @cached_property
    def _memo(self) -> dict[int, bytes]:
        """What has been worked out from the pose, which cannot change."""
        return {}

    def __getstate__(self) -> dict[str, object]:
        return {"_values": self._values, "_tweaks": self._tweaks}

    @property
    def values(self) -> dict[str, float]:
        """The parameters and the offsets, by name."""
        return dict(zip(CONTROLS, self._values, strict=True))

    @property
    def parameters(self) -> dict[str, float]:
        """The twelve action parameters, by name."""
        return {name: value for name, value in self.values.items() if name in PARAMETERS}

    @property
    def offsets(self) -> dict[str, float]:
        """The eight offsets, by name."""
        return {name: value for name, value in self.values.items() if name in OFFSETS}

    @property
    def tweaks(self) -> dict[str, Vector]:
        """The extra turn of each tweaked bone, as XYZ Euler angles: bend, twist and side."""
        return dict(self._tweaks)

    def replace(self, /, **values: float) -> "Pose":
        """Return a copy with some parameters or offsets changed."""
        return Pose(tweaks=self.tweaks, **(self.values | checked_values(values)))

    def blend(
        self, other: "Pose", amount: float = 1.0, digits: Collection[str] | None = None
    ) -> "Pose":
        """Return this pose with some digits, or all, moved a share of the way to another."""
        share, chosen = finite("amount", amount), checked_digits(digits)
        if not isinstance(other, Pose):
            raise BadValueError(f"pose must be a Pose, not {brief(other)}")

        def mixed(name: str, mine: float, theirs: float) -> float:
            return mine * (1 - share) + theirs * share if digit_of(name) in chosen else mine

        values = map(mixed, CONTROLS, self._values, other._values)
        mine, theirs, none = self.tweaks, other.tweaks, (0.0, 0.0, 0.0)
        tweaks = {
            name: tuple(map(mixed, [name] * 3, mine.get(name, none), theirs.get(name, none)))
            for name in mine | theirs
        }
        return Pose(tweaks=tweaks, **dict(zip(CONTROLS, values, strict=True)))

    def __repr__(self) -> str:
        shown = (
            f"{name}={value!r}"
            for name, value in {**self.values, "tweaks": self.tweaks}.items()
            if value
        )
        return f"Pose({', '.join(shown)})"


def digit_of(name: str) -> str:
    """Return the digit of a control or of a joint."""
    return name.partition("_")[0]


def checked_digits(digits: Collection[str] | None) -> tuple[str, ...]:
    """Return some digits' names, or all for None. One name may stand alone."""
    if digits is None:
        return DIGITS
    names = (
        tuple(digits) if isinstance(digits, Iterable) and not isinstance(digits, str) else (digits,)
    )
    for name in names:
        if name not in DIGITS:
            raise unknown("digit", name, DIGITS)
    return names


def checked_values(values: Mapping[str, object]) -> dict[str, float]:
    """Return control values as floats, refusing an unknown name or a value that is not finite."""
    for name in values:
        if name not in CONTROLS:
            raise unknown("parameter", name, CONTROLS)
    return {name: finite(name, value) for name, value in values.items()}


def checked_tweaks(tweaks: object) -> dict[str, Vector]:
    """Return tweaks as triples of floats, refusing an unknown joint."""
    if not isinstance(tweaks, Mapping):
        raise BadValueError(f"tweaks must map joints to three angles, not {brief(tweaks)}")
    for name in tweaks:
        if name not in JOINTS:
            raise unknown("joint", name, JOINTS)
    return {name: vector(name, angles) for name, angles in tweaks.items()}


def pose_array(pose: Pose, names: Iterable[str]) -> Array:
    """Return a pose's values in the order of ``names``."""
    values = pose.values
    return np.array([values[name] for name in names])


def pose_rows(poses: Sequence[Pose]) -> Array:
    """Return the (poses, 20) values of many poses, in the order of ``CONTROLS``."""
    return np.array([pose._values for pose in poses]).reshape(-1, len(CONTROLS))


def poses_of(values: Array, names: Sequence[str]) -> tuple[Pose, ...]:
    """Return a pose for each row of values that a solver gave, and that so need no check."""
    rows = np.zeros((len(values), len(CONTROLS)))
    rows[:, [CONTROLS.index(name) for name in names]] = values
    poses = tuple(object.__new__(Pose) for _ in rows)
    for pose, row in zip(poses, rows.tolist(), strict=True):
        pose.__dict__.update(_values=tuple(row), _tweaks=())
    return poses


def memo_of(pose: Pose) -> dict[int, bytes]:
    """Return the place for what has been worked out from a pose."""
    return pose._memo
