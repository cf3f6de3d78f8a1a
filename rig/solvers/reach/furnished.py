"""What of a body must be clear of furniture for a point to count as reached.

That is the trunk, the head, the legs and the limb that reaches. An idle arm can always make way,
and planted feet do not move. All is in floor space.
"""

from dataclasses import replace

import numpy as np

from ...anatomy.body.flesh_spheres import flesh_of
from ...anatomy.body.table import kind_of
from ...kinematics.transforms import Array
from ...work import finish
from ..body.clearance import Clearance
from ..prioritised import HELD, approach
from .distance_table import DistanceTable, TabledClearance
from .task import Setting, Task

_ARM = "upper_arm", "forearm", "hand"
_GIVE, _SEATED_GIVE = 0.01, 0.04
"""How much deeper than at rest flesh may press into what it touches, and into a seat. By eye."""


def upright(setting: Setting) -> Setting:
    """Return a setting that just stands or sits, whatever its strategy asks for."""
    root, rise = ("SEAT", (0.0, 0.0)) if setting.footing.seat else ("FEET", (-1.0, 1.0))
    plain = replace(
        setting.strategy, root=root, rise=rise, ranges=(), posture=(), constraints=frozenset()
    )
    return replace(setting, strategy=plain, clearance=None)


def resting_motions(setting: Setting) -> Array:
    """Return the segments' motions of a body that stands or sits upright with its feet planted."""
    task = Task(upright(setting), oriented=False, whole=False)
    start, bounds = task.setting.rest[None, task.free], task.bounds(np.zeros((1, 0)))
    held = finish(approach(task.problem, start, bounds, tolerance=HELD))
    return setting.model.motions(task.values(held.unknowns)[0])


def clearance_of(setting: Setting, furniture: DistanceTable, resting: Array) -> Clearance:
    """Return the spheres to keep clear. What touches furniture when ``resting`` may go on so."""
    model, side = setting.model, setting.side
    is_arm = setting.effector.limb == f"clavicle.{side}"
    arms = [f"{kind}.{each}" for kind in _ARM for each in "LR"]
    idle = [name for name in arms if not (is_arm and name.endswith(side))]
    flesh = flesh_of(model)
    spheres = flesh.where(~flesh.on(model, [*idle, *(f"foot.{each}" for each in setting.planted)]))
    bearing = [name for name in model.skeleton.index if kind_of(name) in ("pelvis", "thigh")]
    give = np.where(spheres.on(model, bearing) & bool(setting.footing.seat), _SEATED_GIVE, _GIVE)
    apart = furniture.distances(spheres.placed(resting), spheres.radii + give)[0]
    needed = np.where(spheres.on(model, arms), np.inf, apart - give)
    return TabledClearance(furniture, spheres, np.minimum(needed, spheres.radii), np.eye(4))
