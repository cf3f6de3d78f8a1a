"""The bone map that the panel edits. It may be incomplete, until Attach or Reattach checks it."""

from typing import Any

import bpy

from ... import api
from ...api.hand.interface import has_hands

Draft = dict[str, dict[str, Any]]
_drafts: dict[int, Draft] = {}


def shown(character: bpy.types.Object) -> Draft | None:
    """Return the draft, or else the attached map. Recognising is too slow for a redraw."""
    draft = _drafts.get(character.session_uid)
    return api.bone_map_of(character) if draft is None and has_hands(character) else draft


def edited(character: bpy.types.Object) -> Draft | None:
    """Return the draft without its empty fields, or None if there is no draft."""
    draft = _drafts.get(character.session_uid)
    if draft is None:
        return None
    hands = {side: {k: _filled(value) for k, value in hand.items()} for side, hand in draft.items()}
    return {
        side: hand
        for side, hand in hands.items()
        if any(value for value in hand.values() if isinstance(value, str | list))
    }


def keep(character: bpy.types.Object, draft: Draft) -> None:
    """Keep a map until it is attached or forgotten."""
    _drafts[character.session_uid] = draft


def forget(character: bpy.types.Object) -> None:
    """Drop the draft."""
    _drafts.pop(character.session_uid, None)


def _filled(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: name for key, name in value.items() if name}
    return [name for name in value if name] if isinstance(value, list) else value
