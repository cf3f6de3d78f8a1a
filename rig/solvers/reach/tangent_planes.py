"""The distance from a smooth surface, foretold from some of its tangent planes.

A chord of a quadric is square to the mean of the normals at its ends. So each plane, tilted halfway
to the normal that they have on average, gives nearly the same distance. Where they do not, the
surface has a crease or a solve has stuck. The method is our own. Lengths are in any one unit.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...kinematics.linkage import Floats
from ...kinematics.transforms import Indices


@dataclass(frozen=True, eq=False)
class Forecast:
    """What some planes say of each of a batch of points."""

    distances: Floats
    """Negative inside."""
    normals: Floats
    """(batch, 3), outwards."""
    doubts: Floats
    """About how wrong a distance may be. It is infinite where too few planes are near."""
    nearest: Indices
    """The plane that counts most."""


def forecast(away: Floats, normals: Floats, has_plane: NDArray[np.bool_], width: float) -> Forecast:
    """Return the forecast from (3, planes, batch) normals, and ways from where they touch.

    A plane counts while it touches within about ``width`` of a point's foot.
    """
    beyond = (away * normals).sum(axis=0)
    aside = np.maximum((away * away).sum(axis=0) - beyond * beyond, 0) / np.float32(width * width)
    weights = np.exp(-np.minimum(aside, 30)) * has_plane
    total = weights.sum(axis=0) + np.float32(1e-15)
    weights /= total
    mean = (normals * weights).sum(axis=1)
    mean /= np.sqrt((mean * mean).sum(axis=0)) + np.float32(1e-9)
    guesses = (beyond + (away * mean[:, None]).sum(axis=0)) / 2
    distances = (guesses * weights).sum(axis=0)
    spread = np.sqrt(((guesses - distances) ** 2 * weights).sum(axis=0))
    is_backed = (total > 0.5) & ((weights * weights).sum(axis=0) < 0.5)
    return Forecast(distances, mean.T, np.where(is_backed, spread, np.inf), weights.argmax(axis=0))
