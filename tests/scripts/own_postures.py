"""Install a zip into a new repository, list the user's postures and save one: ZIP REPOSITORY."""

import importlib
import os
import sys

import bpy

archive, repository = sys.argv[1:]
os.environ.pop("NATURAL_HAND_LIBRARY", None)
bpy.context.preferences.extensions.repos.new(name=repository, module=repository)
bpy.ops.extensions.package_install_files(filepath=archive, repo=repository, enable_on_install=True)
api = importlib.import_module(f"bl_ext.{repository}.natural_hand.api")

print("Found", [name for name in api.postures() if not name.isupper()], flush=True)
api.save_posture("New", api.posture_pose("CUP"))
os._exit(0)  # With the add-on still enabled, Blender can hang or crash at exit.
