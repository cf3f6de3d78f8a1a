"""Finding keys that we wrote, after an animator has shifted, scaled or edited them.

Keys carry no names, but their values do not change when they are retimed. So each key pose is
looked for by its values, and the few that were edited are placed by their neighbours.
"""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from ..kinematics.transforms import Array, Indices

SAME_FRAME = 0.01
"""Blender's own tolerance."""
SAME_VALUE = 1e-6
_NEAR = 0.34
"""A key stands for an edited pose if it is within this share of the gap to the next pose."""


def mapped(frames: Array | float, written: Array, present: Array) -> Array:
    """Return where frames lie now, given where some do. Beyond those, the mean scale goes on."""
    scale = np.ptp(present) / np.ptp(written) if len(written) > 1 else 1.0
    beyond = np.asarray(frames) - np.clip(frames, written[0], written[-1])
    return np.asarray(np.interp(frames, written, present) + scale * beyond)


def present_frames(
    written: Sequence[Array],
    present: Sequence[Array],
    twins: Callable[[], Sequence[Sequence[Array]]] = tuple,
) -> tuple[Array, Array]:
    """Return the frames of some key poses as they were written, and as they are now.

    Both arguments hold a (keys, 2) array of frames and values for each channel. A pose that was
    deleted gets the frame that it would have. ``twins`` gives the written keys of any other moves
    with the same poses, such as a gesture that is made twice.
    """
    poses = np.unique(np.concatenate([each[:, 0] for each in written]))
    pairs = [(old, now) for old, now in zip(written, present, strict=True) if len(now)]
    # A lone pose may have lost most of its keys, and other frames often have its values.
    is_kept = any if len(poses) == 1 else all
    if not pairs or is_kept(_is_in_place(old, now) for old, now in pairs):
        return poses, poses
    choices = _frames_with_their_values(poses, pairs)
    if choices and min(map(len, choices.values())) > 1:
        choices |= _among_twins(poses, choices, (written, present), twins())
    found = _in_order(poses, choices)
    if not found:
        return poses, poses
    known = sorted(found)
    frames = mapped(poses, poses[known], np.array([found[n] for n in known]))
    keyed = np.unique(np.concatenate([now[:, 0] for _, now in pairs]))
    gaps = np.diff(frames, prepend=-np.inf, append=np.inf)
    for n in (n for n in range(len(poses)) if n not in found):
        nearest = keyed[np.abs(keyed - frames[n]).argmin()]
        if abs(nearest - frames[n]) < _NEAR * min(gaps[n], gaps[n + 1], 3.0):
            frames[n] = nearest
    return poses, frames


def key_numbers(keys: Array, frames: Array) -> Indices:
    """Return the row of (keys, 2) frames and values at each of some frames, or -1."""
    times = np.concatenate([keys[:, 0], (np.inf,)])
    numbers = times.searchsorted(frames - SAME_FRAME)
    return np.where(times[numbers] < frames + SAME_FRAME, numbers, -1)


def _is_in_place(old: Array, now: Array) -> bool:
    if len(old) == len(now):
        return bool((np.abs(now - old[:, :2]) < (SAME_FRAME, SAME_VALUE)).all())
    numbers = key_numbers(now, old[:, 0])
    return bool(((numbers >= 0) & (np.abs(now[numbers, 1] - old[:, 1]) < SAME_VALUE)).all())


def _frames_with_their_values(
    poses: Array, pairs: Sequence[tuple[Array, Array]]
) -> dict[int, list[float]]:
    """Return for each pose the frames at which most of its channels have its values."""
    votes: Counter[tuple[int, float]] = Counter()
    channels = np.zeros(len(poses))
    for old, now in pairs:
        if len(old) > 1 and np.ptp(old[:, 1]) < SAME_VALUE:
            continue
        numbers = poses.searchsorted(old[:, 0])
        channels[numbers] += 1
        rows, columns = np.nonzero(np.abs(old[:, 1, None] - now[:, 1]) < SAME_VALUE)
        votes.update(zip(numbers[rows].tolist(), now[columns, 0].round(3).tolist(), strict=True))
    best = np.zeros(len(poses))
    for (pose, _), count in votes.items():
        best[pose] = max(best[pose], count)
    choices: dict[int, list[float]] = {}
    for (pose, frame), count in sorted(votes.items()):
        if count == best[pose] and count > 0.4 * channels[pose]:
            choices.setdefault(pose, []).append(frame)
    return choices


def _among_twins(
    poses: Array,
    choices: dict[int, list[float]],
    keys: tuple[Sequence[Array], Sequence[Array]],
    twins: Sequence[Sequence[Array]],
) -> dict[int, list[float]]:
    """Return the one frame of each pose for which that follows from the order of some twins.

    ``keys`` are the written and the present ones. Twins that are still in place are ruled out, and
    the others have kept their order. It follows only if all of the pose's keys are accounted for.
    """
    (written, present), starts, taken = keys, [poses[0]], []
    for twin in twins:
        pairs = [(old, now) for old, now in zip(twin, present, strict=True) if len(old)]
        first, last = min(old[0, 0] for old, _ in pairs), max(old[-1, 0] for old, _ in pairs)
        if all(_is_in_place(old, now) for old, now in pairs):
            taken.append((first - SAME_FRAME, last + SAME_FRAME))
        else:
            starts.append(first)
    found, before = {}, sum(each < poses[0] for each in starts)
    own = _frames_with_their_values(poses, [(each, each) for each in written]) if twins else {}
    for pose, repeats in own.items():
        frames = [at for at in choices.get(pose, ()) if not any(a < at < b for a, b in taken)]
        if len(frames) == len(starts) * len(repeats):
            place = int(np.abs(np.subtract(repeats, poses[pose])).argmin())
            found[pose] = [frames[before * len(repeats) + place]]
    return found


def _in_order(poses: Array, choices: dict[int, list[float]]) -> dict[int, float]:
    """Choose one frame for each pose, the surest poses first, so that their order stays."""
    found: dict[int, float] = {}
    ends = (0, len(poses) - 1)  # These often have the values of the keys round the move.
    for pose in sorted(choices, key=lambda n: (n in ends, len(choices[n]))):
        known = sorted(found)
        low = max((found[n] for n in known if n < pose), default=-np.inf)
        high = min((found[n] for n in known if n > pose), default=np.inf)
        expected = poses[pose]
        if known:
            expected = mapped(expected, poses[known], np.array([found[n] for n in known]))
        fitting = [each for each in choices[pose] if low < each < high]
        if len(known) > 1 and pose in ends:
            reach = abs(expected - (high if pose == 0 else low))
            fitting = [each for each in fitting if abs(each - expected) <= reach]
        if fitting:
            found[pose] = min(fitting, key=lambda each: abs(each - expected))
    return found
