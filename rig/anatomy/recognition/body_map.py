"""Which of a character's bones make its body. docs/formats.md describes the plain form."""

from collections.abc import Collection, Mapping
from typing import TypeAlias

from ...errors import BadValueError, brief, unknown
from ..body.table import PARENTS, kind_of

BodyMap: TypeAlias = dict[str, str]
"""The bone at which each segment starts. The "root" carries the body about the scene."""

ROLES = ("root", *PARENTS)
NEEDED = tuple(
    name for name in PARENTS if kind_of(name) in ("pelvis", "upper_arm", "forearm", "thigh", "shin")
)


def checked_map(data: object) -> BodyMap:
    """Return the map that ``data`` holds, without its blanks, or name the field at fault."""
    if not isinstance(data, Mapping):
        raise BadValueError(f"A body map must give a bone for each part, not {brief(data)}")
    by_lower = {role.lower(): role for role in ROLES}
    found: BodyMap = {}
    for role, bone in data.items():
        if str(role).lower() not in by_lower:
            raise unknown("part of the body", role, ROLES)
        if not isinstance(bone, str | None):
            raise BadValueError(f"{role} needs the name of a bone, not {brief(bone)}")
        if bone in found.values():
            raise BadValueError(f"The body map uses {brief(bone)} twice")
        if bone:
            found[by_lower[role.lower()]] = bone
    missing = [role for role in NEEDED if role not in found]
    missing += [f"foot.{s}" for s in "LR" if f"toes.{s}" in found and f"foot.{s}" not in found]
    if missing:
        raise BadValueError(f"The body map needs a bone for {', '.join(missing)}")
    return {role: found[role] for role in ROLES if role in found}


def lost_bones(body_map: Mapping[str, str], names: Collection[str]) -> list[str]:
    """Return the bones of a map that an armature lacks."""
    return [bone for bone in body_map.values() if bone not in names]
