"""Draw the docs' picture of Rig Segmented Mesh."""

import os
import sys

import numpy as np
from scenes.bodies import POSES
from scenes.characters import ROOT, load
from scenes.segments import cut_up, loose_object, shuffled

from figures.studio import Figure, render_figures, snapshot
from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene


def main() -> None:
    """Draw MakeHuman in 15 parts, exploded and posed, and print the joints' errors."""
    body = api.attach_body(load("makehuman"))
    (triangles, labels, names), true, stature = cut_up(body), body.joints(), body.stature
    open_scene(None)
    rig = api.rig_segments(loose_object("Figure", *shuffled(triangles, labels), names))
    body = api.attach_body(rig)
    for name, found in body.joints().items():
        if name.startswith(("forearm", "hand", "shin", "foot")):
            print(f"{name:10} off by {np.linalg.norm(found - true[name]) / stature:.2%} of stature")
    skin = next(each for each in rig.children if each.type == "MESH")
    key, smaller = skin.data.shape_keys.key_blocks["Exploded"], np.diag([0.78, 0.78, 0.78, 1])
    smaller[2, 3], key.value = 0.27, 1
    figures = [Figure(snapshot([skin], smaller), 0)]
    key.value = 0
    for pose in POSES.values():
        body.apply_pose(pose)
        figures.append(Figure(snapshot([skin], np.eye(4)), 30))
    render_figures([figures], ROOT / "docs/pictures/segments.jpg", (1.25, 2.25), 270)


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)
