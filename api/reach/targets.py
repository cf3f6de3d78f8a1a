"""Tables of targets: reading one into the scene's units, and writing its report."""

from collections.abc import Sequence
from pathlib import Path

from ...presets import reach_files
from ...rig.blender.scene import units_per_metre
from ...rig.kinematics.transforms import Array
from .solve import Reach


def read_targets(path: Path) -> tuple[list[str], Array]:
    """Return the names of the targets in a table, and their places in the world."""
    return reach_files.read_targets(path, units_per_metre())


def write_report(path: Path, names: Sequence[str], points: Array, found: Sequence[Reach]) -> None:
    """Write a table of targets, with what came of each."""
    rows = zip(names, points, found, strict=True)
    reach_files.write_report(path, ((n, p, each.strategy, each.shortfall) for n, p, each in rows))
