"""The controls of a rig that is not known by name: found by nudging each, and proved by a pose."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np

from ...anatomy.body.pose import BodyPose
from ...anatomy.body.table import ARM, LEG, PARENTS, TRUNK, kind_of, sided
from ...anatomy.recognition.control_order import in_order, is_hinged, parent_among
from ...anatomy.recognition.find_controls import Candidate, Choice, ControlFinder
from ...kinematics.transforms import Array
from ..ik_targets import TargetLink, ik_targets
from ..meshes.rest_character import read_floats
from ..scene import armature_of
from .control_bones import ControlBone, ControlLayout, find_controls, is_rigify
from .dependencies import Dependencies, State, constraints_of, levels
from .ik_chains import steer
from .pose_checks import FOLLOWED, misses, torn_bones
from .record import BodyRig
from .stand_in import StandIn, stand_in

if TYPE_CHECKING:
    from .pose import BodyPoser

MakePoser = Callable[[BodyRig, Callable[[], bpy.types.Object], ControlLayout], "BodyPoser"]

TRIAL = BodyPose(
    {"pelvis_turn": 0.2, "spine_bend": 0.3, "spine_twist": 0.4, "neck_twist": -0.4}
    | {"shoulder_raise": 0.6, "shoulder_twist": 0.5, "elbow_bend": 1, "forearm_twist": 0.5}
    | {"wrist_bend": 0.4, "hip_bend": 0.7, "hip_twist": -0.3, "knee_bend": 1, "toes_bend": 0.4},
    shift=(0.03, 0, -0.05),
)
"""A pose that bends and twists every limb."""
_CONTRARY = BodyPose(
    {"spine_bend": 0.5, "spine_side": 0.3, "spine_twist": -0.5, "neck_bend": -0.6, "neck_side": 0.3}
    | {"neck_twist": 0.7, "clavicle_lift": 0.2, "shoulder_raise": 1, "shoulder_twist": -0.6}
    | {"elbow_bend": 0.8, "hip_bend": 0.4, "hip_twist": 0.4, "knee_bend": 0.8, "ankle_bend": -0.3}
)

# By eye. Lengths are in body space.
_BESIDE, _UNMOVED = 0.25, 5e-4
"""How far from a joint a bone may lie that shows its turn, and a motion that is none."""
_BETTER = 0.05
"""The radians by which another bone must show a segment's turn better than the mapped one."""
_PLAIN = {"COPY_TRANSFORMS", "COPY_ROTATION", "COPY_LOCATION", "IK", "DAMPED_TRACK"}
"""The constraints that ``find_controls`` understands."""
_REMEMBERED = 32
_layouts: dict[Any, ControlLayout] = {}


def layout_of(body: BodyRig, make_poser: MakePoser) -> ControlLayout:
    """Return the controls of a body. A control rig is tried once for each state of its switches."""
    known = find_controls(body)
    if body.record.is_mannequin or not (body.record.needs_trial or _is_unknown(body, known)):
        return known
    graph = Dependencies(body.rig)
    names = graph.upstream(known.shown.values())
    switches = graph.switches(names)
    states = graph.states(set(names), switches)
    rests = read_floats(armature_of(body.rig).bones, "matrix_local", 16)
    key = (
        (body.rig.session_uid, hash(rests.tobytes()), *body.bones.values(), *body.record.flesh),
        (graph.wiring(names), levels(switches.values()), repr(states)),
    )
    if key not in _layouts:
        targets = ik_targets(body.rig, [body.rig.pose.bones[name] for name in names])
        links = {f"{link.bone}/{link.constraint}/{link.field}": link for link in targets.values()}
        now = {path: float(body.rig.path_resolve(path)) for each in states for path in each}
        with stand_in(body, links, graph.riders(names)) as copy:
            search = _Search(copy, links, make_poser)
            layout = search.best(known, [now, *(each for each in states if each != now)])
        if len(_layouts) >= _REMEMBERED:
            del _layouts[next(iter(_layouts))]
        _layouts[key] = layout
    return _layouts[key]


def _is_unknown(body: BodyRig, known: ControlLayout) -> bool:
    """Whether an armature is neither Rigify's nor a plain skeleton."""
    return not is_rigify(body.rig, body.bones) and (
        known.is_driven or _hangs_from_handles(body, known) or _has_drivers(body, known)
    )


def _hangs_from_handles(body: BodyRig, known: ControlLayout) -> bool:
    """Whether an elbow or a knee hangs from something else than its limb or the root."""
    bones = body.rig.pose.bones
    above = {None, *bones[known.shown["pelvis"]].parent_recursive}
    lower = (c for c in known.controls if c.moves and kind_of(c.segment) in ("forearm", "shin"))
    return any(bones[c.bone].parent not in above for c in lower if c.bone in known.shown.values())


def _has_drivers(body: BodyRig, known: ControlLayout) -> bool:
    data = body.rig.animation_data
    return bool(data and data.drivers) and any(
        map(Dependencies(body.rig).is_driven, known.shown.values())
    )


class _Search:
    """Tries layouts on a stand-in, from what an animator would expect to the last resort."""

    def __init__(self, copy: StandIn, links: dict[str, TargetLink], make_poser: MakePoser) -> None:
        self._copy, self._links, self._make_poser, self._body = copy, links, make_poser, copy.body
        self._graph, self._bones = Dependencies(copy.body.rig), copy.body.rig.pose.bones
        self._shown = {role: name for role, name in copy.body.bones.items() if role != "root"}
        self._flesh = {name: s for name, s in copy.body.record.flesh.items() if name in self._bones}
        self._names = self._graph.upstream(self._shown.values())
        self._has_shapes = sum(bool(self._bones[n].custom_shape) for n in self._names) >= 8
        root = copy.body.bones.get("root")
        self._roots = set(self._graph.upstream([root] if root else []))
        self._values = copy.body.model.values(TRIAL)
        self._tried: dict[tuple[int, str, bool], Candidate] = {}
        self._twists: dict[str, ControlBone] = {}
        strays = [name for name in copy.body.record.strays if name in self._bones]
        copy.narrow({*self._roots, *self._graph.upstream([*self._names, *self._flesh, *strays])})

    def best(self, known: ControlLayout, states: Sequence[State]) -> ControlLayout:
        """Return the first layout that follows a pose in all states, or else the nearest."""
        self._twists = {each.bone: each for each in known.controls if each.twist != 1}
        tried = []
        for layout in self._layouts(known, states):
            error = max(self._error(layout, state) for state in states)
            if error < FOLLOWED:
                return layout
            tried.append((error, layout))
        return next(each for error, each in tried if error < min(e for e, _ in tried) + FOLLOWED)

    def _layouts(self, known: ControlLayout, states: Sequence[State]) -> Iterator[ControlLayout]:
        is_plain = self._is_plain(known)
        if is_plain:
            yield known
        yield self._found(states, strictly=True)
        yield self._found(states, strictly=False)
        if not is_plain:
            yield known

    def _is_plain(self, known: ControlLayout) -> bool:
        """Whether a rig is one skeleton with a few handles, whose constraints tell all."""
        mapped = set(self._shown.values())
        kinds = {c.type for name in self._names for c in constraints_of(self._bones[name])}
        return (
            not self._links
            and all(kind in _PLAIN or "LIMIT" in kind for kind in kinds)
            and not _hangs_from_handles(self._body, known)
            and not self._graph.switches(self._names)
            and all(c.bone in mapped or self._is_shown(c.bone) for c in known.controls)
        )

    def _posed(
        self, layout: ControlLayout, state: State, values: Array | None = None
    ) -> "BodyPoser":
        self._copy.reset(state)
        poser = self._make_poser(self._body, self._copy.evaluate, layout)
        poser.write(self._values if values is None else values, checked=False)
        return poser

    def _error(self, layout: ControlLayout, state: State) -> float:
        poser = self._posed(layout, state)
        return max([*misses(poser, self._values).values(), *torn_bones(poser).values()])

    def _is_shown(self, name: str) -> bool:
        if name in self._links:
            return True
        if self._has_shapes:
            return bool(self._bones[name].custom_shape)
        return not any(
            each.influence and not each.mute
            for each in constraints_of(self._copy.evaluate().pose.bones[name])
        )

    def _may_clear(self, candidate: Candidate) -> bool:
        """A rigger may have turned a bone of the mechanism, or bent an IK chain to start it."""
        if candidate.name in self._links:
            return False
        return (
            candidate.is_shown
            if self._has_shapes
            else not self._bones[candidate.name].is_in_ik_chain
        )

    def _candidates(self, names: Sequence[str], state: int, *, strictly: bool) -> list[Candidate]:
        """Nudge what may be a control. Only a strict search heeds shapes and locks."""
        found = []
        for name in (each for each in names if each not in self._roots):
            owner, is_shown = self._copy.owner(name), self._is_shown(name)
            is_bone = name not in self._links
            driven = self._graph.driven_channels(name) if is_bone else set()
            is_locked = all(owner.lock_rotation), all(owner.lock_location)
            turns = not (is_locked[0] and strictly) and not any("rotation" in n for n in driven)
            moves = not (is_locked[1] and strictly) and "location" not in driven
            moves &= not (is_bone and owner.bone.use_connect)
            if (turns or moves) and (is_shown or not (strictly and self._has_shapes)):
                key = state, name, strictly and any(is_locked)
                if key not in self._tried:
                    self._tried[key] = self._copy.tried(
                        name, turns=turns, moves=moves, is_shown=is_shown
                    )
                found.append(self._tried[key])
        return [each for each in found if each.turned or each.shifted]

    def _found(self, states: Sequence[State], *, strictly: bool) -> ControlLayout:
        """Return the controls of all states together, so that a pose holds as the switches play."""
        index, chosen, spare = self._copy.index, dict[str, Choice](), dict[str, None]()
        joints = {role: index[name] for role, name in self._shown.items()}
        flesh = {index[name]: role for name, role in self._flesh.items()}
        flesh |= {number: role for role, number in joints.items()}
        for number, state in enumerate(states):
            self._copy.reset(state)
            candidates = self._candidates([*self._names, *self._links], number, strictly=strictly)
            finder = ControlFinder(candidates, joints, flesh, self._body.model.build.points)
            for limb in (sided(kinds, side) for kinds in (ARM[1:], LEG[:3]) for side in "LR"):
                steer(self._copy, self._graph, finder, limb, has_shapes=self._has_shapes)
            self._share_twists(finder)
            self._gather(finder, state, number, strictly=strictly)
            for choice in finder.chosen:
                chosen.setdefault(choice.control.name, choice)
            spare |= dict.fromkeys(each.name for each in finder.spare() if self._may_clear(each))
        cleared = tuple(n for n in spare if n not in chosen)
        return self._refined(replace(self._layout(list(chosen.values())), cleared=cleared), states)

    def _share_twists(self, finder: ControlFinder) -> None:
        """Add the twist bones of a forearm that is its own control, as on a plain skeleton."""
        taken = {each.control.name for each in finder.chosen}
        for name, each in self._twists.items():
            if self._shown[each.segment] in taken and not constraints_of(self._bones[name]):
                control = self._copy.tried(name, turns=False, moves=False, is_shown=True)
                finder.add(Choice(control, each.segment, moves=False, kind="carrier"))

    def _turns(self, handle: Choice) -> bool:
        """Whether a handle's rotation counts, and not only its place."""
        end = self._shown.get(handle.segment)
        return end is not None and handle.control.turns(self._copy.index[end])

    def _twist_of(self, choice: Choice) -> float:
        known = self._twists.get(choice.control.name)
        return known.twist if known and self._bones[known.bone].bone.use_deform else 0.0

    def _gather(self, finder: ControlFinder, state: State, number: int, *, strictly: bool) -> None:
        """Add controls for the flesh that a trial leaves behind, as on a free handle."""
        self._copy.reset(state)
        before = self._copy.matrices()
        torn = torn_bones(self._posed(self._layout(finder.chosen), state))
        moved = np.abs(self._copy.matrices() - before).max(axis=(1, 2)) > _UNMOVED
        strays = {n: s for n, s in self._body.record.strays.items() if n in self._copy.index}
        left = {n: s for n, s in strays.items() if not moved[self._copy.index[n]]}
        left |= {name: self._flesh[name] for name in torn if name in self._flesh}
        if left:
            self._copy.reset(state)
            candidates = self._candidates(self._graph.upstream(left), number, strictly=strictly)
            finder.choose_carriers({self._copy.index[n]: s for n, s in left.items()}, candidates)

    def _layout(self, chosen: Sequence[Choice]) -> ControlLayout:
        order = in_order(chosen, self._shown)
        controls = tuple(
            ControlBone(
                each.control.name,
                each.segment,
                twist=self._twist_of(each),
                moves=each.moves,
                link=self._links.get(each.control.name),
                is_point=each.kind == "pole" or (each.kind == "handle" and not self._turns(each)),
                is_seed=each.kind == "seed",
                is_hinged=leader >= 0 and is_hinged(each, order[leader][0]),
            )
            for each, leader in order
        )
        leaders = tuple(leader for _, leader in order)
        return ControlLayout(controls, self._shown, is_driven=True, leaders=leaders)

    def _refined(self, layout: ControlLayout, states: Sequence[State]) -> ControlLayout:
        """Learn from trials which locations are needed, and which bones show the turns."""
        model, errors = self._body.model, []
        fits = np.array(list(model.fits.values()))
        used = {each for each in layout.controls if each.link or each.segment == "pelvis"}
        least = _UNMOVED * float(np.linalg.norm(self._body.place[:3, 0]))
        for state, values in product(states, (self._values, model.values(_CONTRARY))):
            self._posed(layout, state, values)
            turns, sent = self._copy.turns(), (model.motions(values) @ fits)[:, :3, :3]
            errors.append(np.linalg.norm(turns[:, None] - sent, axis=(2, 3)) / 2**0.5)
            rest = (each for each in layout.controls if each not in used)
            used |= {c for c in rest if self._bones[c.bone].location.length > least}
        controls = tuple(c if c in used else replace(c, moves=False) for c in layout.controls)
        return replace(layout, controls=controls, turned_by=self._showers(np.max(errors, axis=0)))

    def _showers(self, errors: Array) -> dict[str, str]:
        """Return other bones for the segments whose own lag in their twist, as at a shoulder.

        ``errors`` are the (bones, segments) angles between the bones' turns and those sent.
        """
        found, points = {}, self._body.model.build.points
        for role in (each for each in self._shown if kind_of(each) in (*TRUNK[:5], ARM[1], LEG[0])):
            after = [n for r, n in self._shown.items() if parent_among(r, self._shown) == role]
            own, *others = self._graph.upstream([self._shown[role], *after])
            away = {n: np.linalg.norm(self._copy.head(n) - points[role]) for n in others}
            near = [own, *(name for name in others if away[name] < _BESIDE)]
            angles = errors[[self._copy.index[name] for name in near], list(PARENTS).index(role)]
            if number := int((angles < angles.min() + _BETTER).argmax()):
                found[role] = near[number]
        return found
