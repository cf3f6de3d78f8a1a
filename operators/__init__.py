"""The operators. Each reads its properties, calls ``api`` and reports."""

from typing import Any

from . import add, fingertips, library, motion, pad, pose, postures, tables

CLASSES: tuple[Any, ...] = (
    motion.NATURAL_HAND_PG_step,
    add.NATURAL_HAND_OT_add_hand,
    fingertips.NATURAL_HAND_OT_move_fingertip,
    fingertips.NATURAL_HAND_OT_touch,
    library.NATURAL_HAND_OT_save_posture,
    library.NATURAL_HAND_OT_rename_posture,
    library.NATURAL_HAND_OT_delete_posture,
    library.NATURAL_HAND_OT_import_postures,
    library.NATURAL_HAND_OT_export_posture,
    library.NATURAL_HAND_OT_refresh_postures,
    library.NATURAL_HAND_OT_publish_postures,
    motion.NATURAL_HAND_OT_key_motion,
    pad.NATURAL_HAND_OT_motion_pad,
    pose.NATURAL_HAND_OT_reset,
    pose.NATURAL_HAND_OT_insert_keys,
    pose.NATURAL_HAND_OT_select_control,
    postures.NATURAL_HAND_OT_apply_posture,
    postures.NATURAL_HAND_OT_copy_pose,
    tables.NATURAL_HAND_OT_rebuild,
    tables.NATURAL_HAND_OT_revert_tables,
    tables.NATURAL_HAND_OT_relax_limits,
    tables.NATURAL_HAND_OT_apply_profile,
    tables.NATURAL_HAND_OT_load_profile,
    tables.NATURAL_HAND_OT_save_profile,
)
