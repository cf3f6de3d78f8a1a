"""Print how well the shared recordings are fitted, and how well each metric finds like poses."""

import json
from pathlib import Path

import numpy as np

from natural_hand import api
from natural_hand.rig.motion.hand.distances import METRICS

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "data" / "hand_motion"
QUEST = FOLDER / "quest_webxr_handy" / "Handy-poses-right.json"


def asl_frames() -> tuple[api.Capture, np.ndarray, np.ndarray]:
    """Return all of one signer's frames, with the letter and the time of each."""
    files = sorted((FOLDER / "asl_mediapipe").glob("*/*.npy"))
    frames = [api.read_capture(file, units="IMAGE", aspect=16 / 9, side="L")[0] for file in files]
    capture = api.Capture(np.vstack([each.landmarks for each in frames]), "L", is_metric=False)
    letters = np.array([file.parent.name for file in files])
    return capture, letters, np.array([int(file.stem.partition("_")[2]) for file in files])


def first_right(asked: list, known: list, labels: np.ndarray, truth: np.ndarray) -> str:
    """Return how often each metric's nearest pose has the right label."""
    shares = (
        np.mean(labels[api.pose_distances(asked, known, metric=name).argmin(axis=1)] == truth)
        for name in METRICS
    )
    return ", ".join(f"{name} {share:.1%}" for name, share in zip(METRICS, shares, strict=True))


def other_person(landmarks: np.ndarray, seed: int) -> np.ndarray:
    """Return the poses on a hand of other size and proportions, with 3 mm of noise."""
    random = np.random.default_rng(seed)
    joints = landmarks[:, 1:].reshape(-1, 5, 4, 3)
    links = np.diff(joints, axis=2, prepend=np.zeros_like(joints[:, :, :1]))
    moved = (links * random.normal(1, 0.06, (5, 4, 1))).cumsum(axis=2).reshape(-1, 20, 3)
    whole = np.hstack([landmarks[:, :1], moved]) * random.uniform(0.8, 1.2)
    return whole + random.normal(0, 0.003, whole.shape)


def main() -> None:
    """Print both."""
    signer, letters, times = asl_frames()
    files = sorted([*FOLDER.glob("*/*.json"), *FOLDER.glob("*/*.npy")])
    sets = [(file.name, each) for file in files for each in api.read_capture(file)]
    for name, capture in [*sets, ("asl_mediapipe", signer)]:
        errors = [api.fit_poses(capture, axes=axes).error * 1000 for axes in (20, 12)]
        print(f"{name} {capture.side}: {errors[0]:.2f} mm with 20 axes, {errors[1]:.2f} with 12")

    poses = np.array(api.fit_poses(signer).poses, dtype=object)
    early, late = times < 50, times >= 300
    print("ASL:", first_right(list(poses[late]), list(poses[early]), letters[early], letters[late]))
    (quest,) = api.read_capture(QUEST)
    labels = np.array([each["names"][0] for each in json.loads(QUEST.read_text(encoding="utf-8"))])
    others = [
        p for seed in range(10) for p in api.fit_poses(other_person(quest.landmarks, seed)).poses
    ]
    print("Quest:", first_right(others, api.fit_poses(quest).poses, labels, np.tile(labels, 10)))


if __name__ == "__main__":
    main()
