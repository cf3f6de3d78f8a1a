"""Use the extension from a script. With NATURAL_HAND_ZIP set, install it first."""

import importlib
import os
from pathlib import Path

import bpy

os.environ.pop("NATURAL_HAND_LIBRARY", None)
if "NATURAL_HAND_ZIP" in os.environ:
    bpy.ops.extensions.package_install_files(
        filepath=os.environ["NATURAL_HAND_ZIP"], repo="user_default", enable_on_install=True
    )
package = "bl_ext.user_default.natural_hand"
api = importlib.import_module(f"{package}.api")

assert bpy.ops.natural_hand.add_hand(side="L") == {"FINISHED"}
hand = api.find_hands(bpy.context.object)["L"]
open_tip = hand.landmarks()[12]
bpy.ops.natural_hand.apply_posture(posture="FIST")
bpy.ops.natural_hand.insert_keys()
assert hand.landmarks()[12][1] < open_tip[1] - 0.08
assert len(hand.skin.data.polygons) > 1000

if "NATURAL_HAND_ZIP" in os.environ:  # An upgrade keeps the user's postures.
    api.save_posture("Mine", hand.pose)
    bpy.ops.extensions.package_install_files(
        filepath=os.environ["NATURAL_HAND_ZIP"], repo="user_default", enable_on_install=True
    )
    assert "Mine" in importlib.import_module(f"{package}.api").postures()
    assert list(Path(bpy.utils.extension_path_user(package)).glob("postures/*.json"))

bpy.ops.preferences.addon_disable(module=package)
assert not hasattr(bpy.types, "NATURAL_HAND_PT_hand")
print("The extension works", flush=True)
if bpy.app.version < (4, 3) and not bpy.app.binary_path:
    os._exit(0)  # That wheel crashes at exit once any property group has had a callback.
