"""How long reading, fitting and searching take."""

import json
import statistics
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.stopwatch import report, timed
from natural_hand import api
from natural_hand.rig.anatomy.hand.default import default_table
from natural_hand.rig.anatomy.hand.model import HandModel
from natural_hand.rig.anatomy.hand.pose import pose_array, poses_of
from natural_hand.rig.kinematics.curve import monotone_spline
from natural_hand.rig.kinematics.transforms import rotation
from natural_hand.rig.solvers.hand.controls import control_limits
from natural_hand.rig.solvers.hand.fit_landmarks import FitProblem, first_guess

FRAMES, MANY, PEER_FRAMES, POSES = 10_000, 100_000, 40, 10_000
RATE, SEARCH_SECONDS, BYTES = 1000, 0.02, 1e9
MODEL = HandModel(default_table().without_motors())
NAMES = list(MODEL.mechanism.controls)


def recording(frames: int) -> tuple[np.ndarray, np.ndarray]:
    """Return controls that wander through the postures, and their noisy landmarks."""
    random = np.random.default_rng(0)
    names = random.choice(api.postures(), frames // 20 + 2).tolist()
    keys = np.array([pose_array(api.posture_pose(name), NAMES) for name in names])
    values = monotone_spline(range(len(keys)), keys, np.arange(frames) / 20)
    points = np.vstack(
        [MODEL.landmarks(each) for each in np.array_split(values, frames // 2000 + 1)]
    )
    turned = points @ rotation((0.6, 0, 0.8), np.arange(frames) / 50)
    return values, turned + random.normal(0, 0.0015, points.shape)


def reading() -> bool:
    """Time each kind of file. None may take as long to read as to fit."""
    landmarks, rates = recording(FRAMES)[1].round(6) + (0.3, -0.2, 0.1), {}
    names = ",".join(f"{axis}{n}" for n in range(21) for axis in "xyz")
    rows = (
        f"{f},{n},{x},{y},{z}" for f, own in enumerate(landmarks) for n, (x, y, z) in enumerate(own)
    )
    frames = [[dict(zip("xyz", point, strict=True)) for point in own] for own in landmarks.tolist()]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "array.npy", landmarks)
        np.savetxt(folder / "frames.csv", landmarks.reshape(FRAMES, -1), "%.6f", ",", header=names)
        (folder / "landmarks.csv").write_text("\n".join(["frame,landmark,x,y,z", *rows]))
        (folder / "objects.json").write_text(json.dumps([{"landmarks": [each]} for each in frames]))
        for path in sorted(folder.iterdir()):
            rates[path.name] = FRAMES / min(
                timed(partial(api.read_capture, path)) for _ in range(3)
            )
    print("Reading, in frames a second:", *(f"{name} {rate:,.0f};" for name, rate in rates.items()))
    return min(rates.values()) > RATE


def scipy_fit(landmarks: np.ndarray) -> None:
    """Fit each frame with SciPy, given our model, our start and our exact Jacobian."""
    from scipy.optimize import least_squares

    low, high = np.pad(control_limits(MODEL, NAMES), ((0, 0), (0, 6)))
    low[-6:], high[-6:], row = -np.inf, np.inf, np.zeros(1, dtype=int)
    for frame in landmarks[:, None]:
        problem, last = (
            FitProblem(MODEL, frame, first_guess(MODEL, frame, offsets=True), offsets=True),
            {},
        )

        def residuals(
            unknowns: np.ndarray, problem: FitProblem = problem, last: dict = last
        ) -> np.ndarray:
            misses, last["slopes"] = problem(unknowns[None], row)
            return misses[0]

        start = np.clip(problem.start[0], low, high)
        least_squares(
            residuals,
            start,
            lambda _, last=last: last["slopes"][0].astype(float),
            (low, high),
            ftol=1e-3,
        )


def fitting() -> bool:
    """Time ours, with its calibration, against SciPy's."""
    landmarks = recording(FRAMES)[1]
    scipy_fit(landmarks[:2])
    costs = {"SciPy": [], "ours": []}
    for _ in range(3):
        costs["SciPy"].append(
            timed(partial(scipy_fit, landmarks[:: FRAMES // PEER_FRAMES])) / PEER_FRAMES
        )
        costs["ours"].append(timed(partial(api.fit_poses, landmarks)) / FRAMES)
    holds, rate = (
        report("Fitting, for each frame", costs, {"ours": 0.05}),
        1 / statistics.median(costs["ours"]),
    )
    print(f"  {rate:,.0f} frames a second, target {RATE:,}")

    many = recording(MANY)[1]
    seconds = timed(partial(api.fit_poses, many))
    tracemalloc.start()
    api.fit_poses(many, smoothing=0.5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    growth = seconds / MANY * rate
    print(
        f"  {MANY:,} frames: {growth:.2f} of the time a frame; {peak / 1e6:.0f} MB with smoothing"
    )
    return holds and rate >= RATE and growth < 1.3 and peak < BYTES


def searching() -> bool:
    """Time one pose against many, the first time and after."""
    poses = poses_of(recording(POSES)[0], NAMES)
    first, *later = (timed(partial(api.pose_distances, [pose], poses)) for pose in poses[:12])
    seconds = statistics.median(later)
    print(f"Searching {POSES:,} poses: {seconds * 1000:.1f} ms of 20; first {first * 1000:.0f} ms")
    return seconds <= SEARCH_SECONDS


def run() -> list[bool]:
    """Return whether each target holds. SciPy, the peer, is installed beside Blender's numpy."""
    wanted = ["scipy==1.16.3", f"numpy=={np.__version__}"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *wanted], check=True)
    return [reading(), fitting(), searching()]
