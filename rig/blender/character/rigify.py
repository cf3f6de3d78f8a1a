"""Where our pose enters a Rigify hand, so that its own finger controls work on top.

Each of Rigify's FK controls hangs from a bone that its master turns. Our pose goes into those, so
the controls ride on it, and their stretch and their bendy bones work as ever. A finger's first bone
only aims at the second control, so the bone that does the aiming is given our twist as well.
"""

from collections.abc import Collection
from typing import Any

import bpy
import numpy as np

from .lookup import CONSTRAINT

_ORIGINAL = "ORG-"


def is_rigify_hand(character: bpy.types.Object, driven: Collection[str]) -> bool:
    """Whether the bones that a hand is to drive are those that Rigify's controls place."""
    return character.data.get("rig_id") is not None and any(
        name.startswith(_ORIGINAL) for name in driven
    )


def original(bone: Any) -> str:
    """Return the twin that a deform bone copies or hangs from, or else the bone itself."""
    twins: list[Any] = [
        bone.id_data.pose.bones.get(getattr(each, "subtarget", ""))
        for each in bone.constraints
        if each.type == "COPY_TRANSFORMS"
        and each.target == bone.id_data
        and not each.name.startswith(CONSTRAINT)
        and each.enabled
        and each.influence == 1
    ] or [bone.parent]
    twin = twins[-1]
    if twin is None or twin.bone.use_deform or twin.custom_shape:
        return str(bone.name)
    is_there = (bone.bone.head_local - twin.bone.head_local).length < 1e-3 * bone.bone.length
    return str(twin.name if is_there and _rest_alike(bone, twin) else bone.name)


def inlets(character: bpy.types.Object, driven: str) -> tuple[str, str | None]:
    """Return the bone that takes a driven bone's turn, and any that must start from it too.

    A palm bone, or a finger of another kind, takes the turn itself, under what its controls add.
    """
    bones: Any = character.pose.bones
    base = driven.removeprefix(_ORIGINAL)
    stem, dot, side = base.rpartition(".") if "." in base else base.rpartition("_")
    names = (f"MCH-{stem}_drv{dot}{side}", f"MCH-{base}_drv")
    carrier = next((bones[name] for name in names if name in bones), None)
    aimer = bones.get(f"MCH-{base}")
    if carrier is None or aimer is None or not _rest_alike(carrier, bones[driven]):
        return driven, None
    return carrier.name, aimer.name if aimer.parent == carrier.parent else None


def _rest_alike(one: bpy.types.PoseBone, other: bpy.types.PoseBone) -> bool:
    first, second = (np.array(each.bone.matrix_local)[:3, :3] for each in (one, other))
    return bool(np.allclose(first, second, atol=1e-3))
