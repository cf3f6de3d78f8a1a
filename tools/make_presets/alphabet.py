"""Write the ASL postures from Stewart Smith's labelled Handy.js poses, in ``../shared/data``.

Each is fitted, moved onto the default hand, corrected where a headset cannot see a finger, and
parted. It prints where digits still sink into each other on the real skin.
"""

import json
import sys
from itertools import combinations
from math import degrees, radians
from pathlib import Path

import bpy
from measures.skin import Anatomy

from natural_hand import api
from natural_hand.api.hand.handle import model_of
from natural_hand.presets import shipped_postures
from natural_hand.presets.documents import FOLDER
from natural_hand.presets.posture_file import Posture, write_posture
from natural_hand.rig.anatomy.hand.collision_spheres import collision_spheres_of
from natural_hand.rig.anatomy.hand.model import DIGITS
from natural_hand.rig.anatomy.hand.pose import digit_of, poses_of
from natural_hand.rig.motion.hand.tracking import retarget
from natural_hand.rig.skin.hand.thumbnail import portrait_png
from natural_hand.rig.solvers.hand.retarget_posture import Adaptation
from natural_hand.rig.work import finish

SOURCE = Path(__file__).resolve().parents[3] / "shared/data/hand_motion/quest_webxr_handy"
SIGNS = [*"ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", "10"]
CORRECTIONS: dict[str, dict[str, float | str]] = {
    "B": {"thumb_oppose": 32, "thumb_flex": 38, "thumb_spread": 0, "thumb_tip": 25},
    "F": {"thumb index middle ring little": "OK", "middle_flex": -16, "ring_flex": -22},
    "H": {"thumb ring little": "PEACE", "index_spread": -4.5, "middle_spread": 0},
    "I": {"thumb index middle ring": "FIST"},
    "J": {"thumb index middle ring": "FIST"},
    "O": {"little_spread": 3},
    "0": {"little_spread": 3},
    "R": {"thumb index middle ring little": "CROSSED_FINGERS"},
    "S": {"thumb index middle ring little": "FIST"},
    "U": {"thumb ring little": "PEACE", "index_spread": -4.5, "middle_spread": 0},
    "X": {
        "thumb middle ring little": "POINT",
        "index_flex": -15,
        "index_curl": 70,
        "index_tip": 40,
    },
    "Z": {"thumb middle ring little": "POINT"},
}
"""Degrees for some controls, or for some digits the posture to take them from."""
TOUCHING = {"6": "little", "7": "ring", "8": "middle", "9": "index"}
TUCKED = {"T": 1, "N": 2, "M": 3}
"""How many fingers lie over the thumb."""


def fitted(hand: api.Hand) -> dict[str, api.Pose]:
    """Return each labelled pose on the default hand."""
    file = SOURCE / "Handy-poses-right.json"
    labels = [each["names"][0] for each in json.loads(file.read_text(encoding="utf-8"))]
    tracked, model = api.fit_poses(api.read_capture(file)[0])._tracked, model_of(hand)
    values = finish(retarget(tracked.model, tracked.fitted.values, model, offsets=True))
    return dict(zip(labels, poses_of(values, list(model.mechanism.controls)), strict=True))


def corrected(pose: api.Pose, corrections: dict[str, float | str]) -> api.Pose:
    """Return a pose with some digits taken from postures, and then some controls set."""
    for name, value in corrections.items():
        if isinstance(value, str):
            pose = pose.blend(api.posture_pose(value), digits=name.split())
        else:
            pose = pose.replace(**{name: radians(value)})
    return pose


def tucked(hand: api.Hand, count: int) -> api.Pose:
    """Return a fist whose thumb comes out behind some fingers, which are draped over it."""
    hand.apply_posture("FIST")
    over = DIGITS[1 : 1 + count]
    for finger in over:
        degrees_of = {
            "flex": 26 if count < 3 else 17,
            "spread": -3 if finger != "ring" else 7,
            "curl": 32,
            "tip": -2,
        }
        hand.set_parameters(**{f"{finger}_{k}": radians(v) for k, v in degrees_of.items()})
    joints = hand.landmarks()
    above, below = joints[2 + 4 * count], joints[6 + 4 * count]
    gap = 0.35 * above + 0.65 * below + (0, 0, -0.008)
    hand.move_fingertip("thumb", gap if count < 3 else gap + (0, 0.004, 0.008))
    spheres = collision_spheres_of(model_of(hand))
    names = [name for name in hand.limits if digit_of(name) in ("thumb", *over)]
    names = [name for name in names if name == "thumb_spread" or not name.endswith("spread")]
    return Adaptation(spheres, hand.pose, names, spheres.pair_digits[0] == "thumb").solve()


def sunk(body: Anatomy, pose: api.Pose) -> dict[tuple[str, str], float]:
    """Return the millimetres by which digits sink into each other or the palm, beyond a little."""
    skin, depths = body.posed(pose), {}
    for one, other in combinations(DIGITS, 2):
        if one == "thumb" or DIGITS.index(other) - DIGITS.index(one) == 1:
            depths[one, other] = -1.0 - skin.gap(body.digit(one), body.digit(other))
    for digit in DIGITS:
        depths[digit, digit] = -3.0 - skin.gap(body.phalanx(digit, "distal"), body.palm)
    return {pair: depth for pair, depth in depths.items() if depth > 0}


def parted(hand: api.Hand, pose: api.Pose) -> api.Pose:
    """Return the nearest pose in which the balls that fill the flesh stay apart."""
    spheres, names = collision_spheres_of(model_of(hand)), list(hand.limits)
    one = spheres.pair_digits[0]
    fingers = [name for name in names if digit_of(name) != "thumb"]
    pose = Adaptation(spheres, pose, fingers, one != "thumb").solve()
    return Adaptation(spheres, pose, [n for n in names if n not in fingers], one == "thumb").solve()


def main() -> None:
    """Write the signs that the command line names, or all."""
    bpy.ops.wm.read_homefile(use_empty=True)
    hand = api.add_hand()
    body, poses = Anatomy(hand), fitted(hand)
    for sign in sys.argv[1:] or SIGNS:
        pose = corrected(
            poses["asl " + ("o" if sign == "0" else sign.lower())], CORRECTIONS.get(sign, {})
        )
        is_borrowed = any(isinstance(each, str) for each in CORRECTIONS.get(sign, {}).values())
        hand.apply_pose(
            tucked(hand, TUCKED[sign])
            if sign in TUCKED
            else pose
            if is_borrowed
            else parted(hand, pose)
        )
        if sign in TOUCHING:
            hand.touch(TOUCHING[sign])
        pose = hand.pose.replace(
            **{k: radians(round(degrees(v), 1)) for k, v in hand.pose.values.items()}
        )
        print(sign, {pair: round(depth, 1) for pair, depth in sunk(body, pose).items()}, flush=True)
        description = shipped_postures.postures()[f"ASL_{sign}"].description
        posture = Posture(f"ASL_{sign}", sign, "ASL", description, pose)
        stem = posture.name.lower()
        write_posture(FOLDER / "postures" / f"{stem}.json", posture, overwrite=True)
        (FOLDER / "thumbnails" / f"{stem}.png").write_bytes(portrait_png(pose))


if __name__ == "__main__":
    main()
