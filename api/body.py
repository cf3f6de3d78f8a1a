"""The handle on one body."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import bpy
import numpy as np

from ..presets.body_files import body_profiles, read_ranges, write_ranges
from ..presets.documents import as_path
from ..rig.anatomy.body_map import BodyMap
from ..rig.anatomy.body_pose import COLUMNS, BodyPose, pose_of
from ..rig.anatomy.body_table import FREE, PARENTS, STATURE, Ranges, checked_ranges, joints_named
from ..rig.blender import keys
from ..rig.blender.body_record import read_body, read_body_record, write_body
from ..rig.blender.body_state import Puppet
from ..rig.blender.hand_state import check_posable
from ..rig.blender.mannequin import set_limits
from ..rig.blender.scene import units_per_metre
from ..rig.errors import RigError, unknown
from ..rig.kinematics.transforms import Array, transform_points
from .hand import Hand
from .library import FilePath
from .scene import find_hands

GROUP = "Body"
"""The channel group of a body's keys."""


class Body:
    """A mannequin or a character. Get one from ``add_body``, ``attach_body`` or ``find_body``.

    It holds no state: the armature's bones do. It lasts until the next undo or file load.
    """

    def __init__(self, rig: bpy.types.Object) -> None:
        self._rig = rig

    def __repr__(self) -> str:
        return f"<Body of {self._rig!r}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Body) and self._rig == other._rig

    def __hash__(self) -> int:
        return hash(self._rig)

    @property
    def rig(self) -> bpy.types.Object:
        """The armature that takes the pose and the keys. On a character it is the character's."""
        try:
            self._rig.name  # noqa: B018 - the only way to learn whether the object still exists
        except ReferenceError:
            raise RigError("This body is gone. After an undo or a load, use find_body.") from None
        return self._rig

    @property
    def hands(self) -> dict[str, Hand]:
        """The natural hands by side. A character without fingers has none."""
        return find_hands(self.rig)

    @property
    def bones(self) -> BodyMap:
        """The bone at which each part of the body starts."""
        return dict(read_body(self.rig).bones)

    @property
    def stature(self) -> float:
        """From the floor to the crown, in metres."""
        scale = float(np.linalg.norm(puppet_of(self).to_world()[:3, 0]))
        return STATURE * scale / units_per_metre()

    @property
    def pose(self) -> BodyPose:
        """The pose that the evaluated bones show, whatever has moved them."""
        puppet = puppet_of(self)
        return pose_of(puppet.read(), puppet.body.model.hips)

    def apply_pose(self, pose: BodyPose) -> None:
        """Pose the bones that an animator keys, within the ranges."""
        puppet = puppet_of(self)
        show(puppet, puppet.body.model.values(pose))

    def insert_keys(self, frame: float) -> None:
        """Key the body as it stands, without its fingers. The frame may be fractional."""
        key_body(puppet_of(self), keys.checked_frame(frame))

    def joints(self) -> dict[str, Array]:
        """Return where each part starts, in world space, from the evaluated bones."""
        puppet = puppet_of(self)
        motions, to_world, model = puppet.motions(), puppet.to_world(), puppet.body.model
        return {name: transform_points(to_world, model.located(motions, name)) for name in PARENTS}

    def centre_of_mass(self) -> Array:
        """Return the whole body's centre of mass, in world space."""
        puppet = puppet_of(self)
        centre = puppet.body.model.centre_of_mass(puppet.motions())
        return transform_points(puppet.to_world(), centre)

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The ends of every joint, in radians. One that has no bone has no range."""
        low, high = read_body(self.rig).model.limits.tolist()
        return {name: (low[n], high[n]) for name, n in COLUMNS.items() if name not in FREE}

    def set_ranges(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        """Narrow some joints, or widen them again up to anatomy's ends. The others stay."""
        narrowed = checked_ranges(ranges)
        named = {name for given in ranges for name in joints_named(given)}
        kept = {k: v for k, v in read_body_record(self.rig).narrowed.items() if k not in named}
        self._store(kept | narrowed)

    def apply_profile(self, name: str) -> None:
        """Replace all ranges with those of one of ``body_profiles()``."""
        if not isinstance(name, str) or name not in body_profiles():
            raise unknown("profile", name, body_profiles())
        self._store(read_ranges(body_profiles()[name]))

    def load_profile(self, path: FilePath) -> None:
        """Replace all ranges with those in a file."""
        self._store(read_ranges(as_path(path)))

    def save_profile(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the narrowed ranges to a JSON file."""
        write_ranges(as_path(path), read_body_record(self.rig).narrowed, overwrite=overwrite)

    def _store(self, narrowed: Ranges) -> None:
        check_posable(self.rig)
        record = read_body(self.rig).record
        write_body(self.rig, replace(record, narrowed=narrowed))
        if record.is_mannequin:
            set_limits(read_body(self.rig))


def puppet_of(body: Body) -> Puppet:
    """Return what moves a body's bones."""
    return Puppet(read_body(body.rig))


def show(puppet: Puppet, values: Array) -> None:
    """Write a pose, or leave the rig as it was and say why it does not follow."""
    check_posable(puppet.body.rig)
    with puppet.restored(always=False):
        puppet.write(values)
        puppet.check_follows(values)


def key_body(puppet: Puppet, frame: float, options: frozenset[str] = frozenset()) -> None:
    """Key all that holds a body's pose."""
    check_posable(puppet.body.rig)
    keys.insert_keys(puppet.body.rig, puppet.channels(), frame, group=GROUP, options=options)


@contextmanager
def auto_keyed_body(puppet: Puppet) -> Iterator[None]:
    """After the block, key a body as Auto Keying says."""
    options = keys.auto_key_options()
    if options is not None:
        keys.check_keyable(puppet.body.rig)
    yield
    if options is not None:
        key_body(puppet, bpy.context.scene.frame_float, options)
