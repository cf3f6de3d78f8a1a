"""The operators. Each reads its properties, calls ``api`` and reports."""

from typing import Any

from .add import NATURAL_HAND_OT_add_hand
from .pad import NATURAL_HAND_OT_motion_pad
from .pose import (
    NATURAL_HAND_OT_apply_posture,
    NATURAL_HAND_OT_insert_keys,
    NATURAL_HAND_OT_reset,
    NATURAL_HAND_OT_select_control,
)

CLASSES: tuple[Any, ...] = (
    NATURAL_HAND_OT_add_hand,
    NATURAL_HAND_OT_apply_posture,
    NATURAL_HAND_OT_insert_keys,
    NATURAL_HAND_OT_motion_pad,
    NATURAL_HAND_OT_reset,
    NATURAL_HAND_OT_select_control,
)
