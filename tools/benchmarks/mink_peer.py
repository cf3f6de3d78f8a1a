"""Our body and its problem in mink, the peer of ``benchmark_reach``."""

import mink
import mujoco
import numpy as np

from natural_hand.rig.anatomy.body.support import support_of
from natural_hand.rig.solvers.reach.search import TOLERANCE
from natural_hand.rig.solvers.reach.task import Setting

_STEPS = 30


def _text(numbers: np.ndarray) -> str:
    return " ".join(f"{each:.6f}" for each in numbers)


def _model(setting: Setting, free: np.ndarray) -> tuple[mujoco.MjModel, np.ndarray]:
    """Return the model, and the matrix from our values to its positions.

    The spine's three segments are independent here, which only makes mink's problem easier.
    """
    model, effector, columns = setting.model, setting.effector, list(np.eye(len(setting.rest))[:3])
    shares, limits = dict(zip(model.skeleton.axes, model.shares.T, strict=True)), setting.limits

    def body(name: str, inner: str) -> str:
        mass, centre = model.masses.get(name, (1e-6, np.zeros(3)))
        text = f'<body name="{name}">{inner}'
        text += f'<inertial pos="{_text(centre)}" mass="{mass}" diaginertia="1 1 1"/>'
        for axis in model.skeleton[name].axes:
            share = shares[axis.name]
            if share.argmax() in free:
                columns.append(share)
                text += f'<joint pos="{_text(axis.centre)}" axis="{_text(axis.direction)}" '
                text += f'range="{_text(limits[:, share.argmax()] * share.max())}"/>'
        if name == effector.segment or name.startswith("toes"):
            point = effector.point if name == effector.segment else model.points[name]
            text += f'<site name="{name}" pos="{_text(point)}"/>'
        children = (body(each.name, "") for each in model.skeleton.segments if each.parent == name)
        return text + "".join(children) + "</body>"

    slides = "".join(
        f'<joint type="slide" axis="{_text(way)}" range="{_text(ends.clip(-9, 9))}"/>'
        for way, ends in zip(np.eye(3), limits.T, strict=False)
    )
    whole = f"<worldbody>{body('pelvis', slides)}</worldbody>"
    text = f'<mujoco><compiler angle="radian"/>{whole}</mujoco>'
    return mujoco.MjModel.from_xml_string(text), np.array(columns)


class _Balance(mink.limits.Limit):
    """The centre of mass stays between the ends of the support."""

    def __init__(self, setting: Setting) -> None:
        ways, ends = support_of(setting.model, setting.footing, setting.planted, on_toes=False)
        self.ways, self.ends = np.vstack([-ways, ways]), np.r_[-ends[0], ends[1]]

    def room(self, configuration: mink.Configuration) -> np.ndarray:
        return self.ends - self.ways @ configuration.data.subtree_com[1]

    def compute_qp_inequalities(self, configuration: mink.Configuration, dt: float) -> object:
        jacobian = np.empty((3, configuration.nv))
        mujoco.mj_jacSubtreeCom(configuration.model, configuration.data, jacobian, 1)
        return mink.limits.Constraint(G=self.ways @ jacobian, h=self.room(configuration))


class MinkReacher:
    """Solves one setting with planted feet, balance, limits and the hand's position."""

    def __init__(self, setting: Setting, free: np.ndarray) -> None:
        model, self._positions = _model(setting, free)
        self._state, self._balance = mink.Configuration(model), _Balance(setting)
        self._limits = [mink.ConfigurationLimit(model), self._balance]
        self._tasks = [mink.FrameTask(setting.effector.segment, "site", 1, 0, lm_damping=1)]
        for side, motion in zip("LR", setting.footing.planted(), strict=True):
            self._tasks.append(mink.FrameTask(f"toes.{side}", "site", 3, 0.6, lm_damping=1))
            place = motion.copy()
            place[:3, 3] += motion[:3, :3] @ setting.model.points[f"toes.{side}"]
            self._tasks[-1].set_target(mink.SE3.from_matrix(place))

    def reaches(self, target: np.ndarray, starts: np.ndarray) -> bool:
        """Return whether one of some (n, values) starts leads to a target."""
        state, (hand, *feet) = self._state, self._tasks
        hand.set_target(mink.SE3.from_translation(target))
        for start in starts:
            state.update(self._positions @ start)
            for _ in range(_STEPS):
                step = mink.solve_ik(state, self._tasks, 1, "daqp", 1e-4, limits=self._limits)
                state.integrate_inplace(step, 1)
                place = state.data.site(hand.frame_name).xpos
                if np.linalg.norm(place - target) < TOLERANCE:
                    slips = [np.abs(each.compute_error(state)[:3]).max() for each in feet]
                    if max(*slips, *-self._balance.room(state)) < TOLERANCE:
                        return True
        return False
