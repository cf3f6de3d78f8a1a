"""The operators. Each reads its properties, calls ``api`` and reports."""

from typing import Any

from . import add, grip, throw
from . import export as baking
from .body import body_map, segmented_mesh
from .body import pose as body
from .hand import anatomy as tables
from .hand import attach as characters
from .hand import bone_map, capture, fingertips, motion, pad, pose
from .library import apply as postures
from .library import manage as library
from .library import similarity
from .reach import solve as reach
from .reach import strategies, volumes

CLASSES: tuple[Any, ...] = (
    motion.NATURAL_HAND_PG_step,
    baking.NATURAL_HAND_PG_action,
    add.NATURAL_HAND_OT_add_hand,
    add.NATURAL_HAND_OT_add_body,
    baking.NATURAL_HAND_OT_bake,
    body.NATURAL_HAND_OT_pose_body,
    body.NATURAL_HAND_OT_key_body,
    body.NATURAL_HAND_OT_set_range,
    body.NATURAL_HAND_OT_apply_body_profile,
    body.NATURAL_HAND_OT_load_body_profile,
    body.NATURAL_HAND_OT_save_body_profile,
    body_map.NATURAL_HAND_OT_attach_body,
    body_map.NATURAL_HAND_OT_detach_body,
    body_map.NATURAL_HAND_OT_find_body_bones,
    body_map.NATURAL_HAND_OT_load_body_map,
    body_map.NATURAL_HAND_OT_save_body_map,
    reach.NATURAL_HAND_OT_reach,
    reach.NATURAL_HAND_OT_key_reach,
    strategies.NATURAL_HAND_OT_order_strategy,
    strategies.NATURAL_HAND_OT_edit_strategy,
    strategies.NATURAL_HAND_OT_load_strategy,
    strategies.NATURAL_HAND_OT_save_strategy,
    volumes.NATURAL_HAND_OT_show_reach,
    volumes.NATURAL_HAND_OT_hide_reach,
    volumes.NATURAL_HAND_OT_slice_reach,
    volumes.NATURAL_HAND_OT_paint_reach,
    volumes.NATURAL_HAND_OT_clear_reach,
    volumes.NATURAL_HAND_OT_export_reach,
    volumes.NATURAL_HAND_OT_export_reach_report,
    throw.NATURAL_HAND_OT_throw,
    throw.NATURAL_HAND_OT_clear_throws,
    throw.NATURAL_HAND_OT_learn_throw,
    segmented_mesh.NATURAL_HAND_OT_rig_segments,
    segmented_mesh.NATURAL_HAND_OT_pick_part,
    capture.NATURAL_HAND_OT_import_capture,
    capture.NATURAL_HAND_OT_capture_armature,
    similarity.NATURAL_HAND_OT_find_similar,
    similarity.NATURAL_HAND_OT_find_in_animation,
    similarity.NATURAL_HAND_OT_compare,
    similarity.NATURAL_HAND_OT_export_distances,
    similarity.NATURAL_HAND_OT_spell,
    bone_map.NATURAL_HAND_OT_find_bones,
    bone_map.NATURAL_HAND_OT_flip_palms,
    bone_map.NATURAL_HAND_OT_load_bone_map,
    bone_map.NATURAL_HAND_OT_save_bone_map,
    characters.NATURAL_HAND_OT_attach,
    characters.NATURAL_HAND_OT_reattach,
    characters.NATURAL_HAND_OT_detach,
    characters.NATURAL_HAND_OT_take_over,
    characters.NATURAL_HAND_OT_key_influence,
    characters.NATURAL_HAND_OT_choose_hand,
    fingertips.NATURAL_HAND_OT_move_fingertip,
    fingertips.NATURAL_HAND_OT_touch,
    grip.NATURAL_HAND_OT_grip,
    grip.NATURAL_HAND_OT_pick_up,
    grip.NATURAL_HAND_OT_release,
    grip.NATURAL_HAND_OT_mend_holds,
    grip.NATURAL_HAND_OT_clear_holds,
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
