"""The only part of ``rig`` that imports bpy."""
