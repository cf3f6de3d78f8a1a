"""The actions that baking makes: marking them, putting them on, and going back to the original."""

from typing import Any

import bpy

from .. import stored
from ..animation.bake_bones import TRANSFORMS
from ..animation.fcurves import fingerprint
from ..hand.record import recorded_sides
from ..versions import action_curves, assign_action, curves_for
from .influence import influence_curves, read_influence, write_influence
from .lookup import CONSTRAINT, character_of

FORMAT = 1
_RECORD, _ORIGINAL, _OWNER = "natural_hand_bake", "natural_hand_original", "natural_hand_baked_for"
_BLENDING = {
    "action_blend_type": "REPLACE",
    "action_influence": 1.0,
    "action_extrapolation": "HOLD",
}


def new_action(carrier: bpy.types.Object, name: str, *, keep_others: bool) -> tuple[Any, Any]:
    """Return an action without bone keys, and its F-curves.

    With ``keep_others`` it has the other channels of the active action, such as the object's own.
    """
    active = carrier.animation_data.action if keep_others and carrier.animation_data else None
    action = active.copy() if active else bpy.data.actions.new(name)
    action.name = name
    if action.asset_data:
        action.asset_clear()
    action.use_frame_range = False
    for key in list(action.keys()):
        del action[key]
    curves = curves_for(action, carrier)
    for curve in list(curves):
        path = curve.data_path
        is_transform = path.startswith("pose.bones") and path.rpartition(".")[2] in TRANSFORMS
        if is_transform or f'constraints["{CONSTRAINT}' in path:
            curves.remove(curve)
    return action, curves


def mark(action: Any, source: bpy.types.Object, take: str) -> None:
    """Note what an action was baked from and what it holds, so that a rerun can replace it."""
    action.use_fake_user, action[_OWNER] = True, source
    action[_RECORD] = stored.dumps(
        FORMAT, {"take": take, "keys": fingerprint(action_curves(action))}
    )


def is_ours(action: Any) -> bool:
    """Whether baking made an action."""
    return action is not None and action.get(_RECORD) is not None


def is_untouched(action: Any) -> bool:
    """Whether an action is one of ours, as we left it."""
    ours = is_ours(action) and not action.library
    return ours and _record(action).get("keys") == fingerprint(action_curves(action))


def earlier_bakes(source: bpy.types.Object, takes: list[str]) -> list[bpy.types.Action]:
    """Return the untouched actions that were baked from the same animation."""
    return [
        each
        for each in bpy.data.actions
        if each.get(_OWNER) == source and is_untouched(each) and _record(each).get("take") in takes
    ]


def is_baked(character: bpy.types.Object) -> bool:
    """Whether a character plays baked keys in place of its hands."""
    action = character.animation_data.action if character.animation_data else None
    return action is not None and '"before"' in str(action.get(_RECORD))


def original_of(character: bpy.types.Object) -> Any:
    """Return the action that a baked character played before, if it had one."""
    return character.animation_data.action.get(_ORIGINAL)


def put_on(rig: bpy.types.Object, character: bpy.types.Object, action: Any) -> None:
    """Let a character play a baked action, which our constraints would otherwise hide."""
    data = character.animation_data or character.animation_data_create()
    before = {
        "influence": {side: read_influence(rig, side) for side in recorded_sides(rig)},
        "blending": {field: getattr(data, field) for field in _BLENDING},
        # The baked keys overwrite the channels that the original leaves unkeyed.
        "pose": {
            bone.name: [getattr(bone, path)[:] for path in TRANSFORMS]
            for bone in character.pose.bones
        },
    }
    action[_RECORD] = stored.dumps(FORMAT, _record(action) | {"before": before})
    if data.action:
        action[_ORIGINAL] = data.action
        data.action.use_fake_user = True
    assign_action(character, action)
    for field, value in _BLENDING.items():
        setattr(data, field, value)
    for side in recorded_sides(rig):
        for curve in influence_curves(rig, side):
            curve.mute = True
        write_influence(rig, side, 0.0)


def settle(character: bpy.types.Object) -> None:
    """Make a baked action the character's own for good, since its hands are going."""
    if is_baked(character):
        action: Any = character.animation_data.action
        record = _record(action)
        del record["before"]
        action[_RECORD] = stored.dumps(FORMAT, record)


def take_off(rig: bpy.types.Object) -> None:
    """Go back from a baked action to the hands. One that the user has edited stays on."""
    character = character_of(rig)
    if character is None or not is_baked(character):
        return
    data: Any = character.animation_data
    action, record = data.action, _record(data.action)
    before = record.pop("before")
    action[_RECORD] = stored.dumps(FORMAT, record)
    if is_untouched(action):
        assign_action(character, action.get(_ORIGINAL))
        for field in _BLENDING:
            setattr(data, field, before["blending"][field])
        for bone in character.pose.bones:
            for path, values in zip(TRANSFORMS, before["pose"].get(bone.name, ()), strict=False):
                setattr(bone, path, values)
    for side in recorded_sides(rig):
        for curve in influence_curves(rig, side):
            curve.mute = False
        if not read_influence(rig, side):
            write_influence(rig, side, before["influence"].get(side, 0.0))


def _record(action: Any) -> dict[str, Any]:
    with stored.record(action, _RECORD, FORMAT) as record:
        return record
