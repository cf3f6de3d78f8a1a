"""Sorting detections into a left hand and a right one.

A tracker lists hands in any order, mislabels one now and then, and sees hands that are not there.
Each detection votes for a side: by its label, or without one by its shape. Detections that lie in
the same place from frame to frame are chained, and pool their votes. Where two in a frame want one
side, the surer takes it. The method is our own.
"""

import numpy as np

from ..anatomy.recognition.landmarks import middle, sizes
from ..kinematics.transforms import Array, Indices, crossed
from .names import LEFT, RIGHT
from .spaces import HAND_LENGTH, sample_of
from .tracks import counted

# Tuning, by eye on the shared recordings and on MediaPipe's output.
_SURE, _CLEAR = 0.3, 0.7
"""The least vote that tells a side, and the least that one frame can be trusted for."""
_BEND, _THUMB = 0.3, 0.12
"""The fingers' bend in radians, and the thumb's depth in palms, at which each vote is firm."""
_THUMB_SHARE = 0.4
_SAME_PLACE = 0.25
"""The share of its length that a hand may move between two frames, and be chained."""
_MARKS = [0, 4, 8, 12, 16, 20]
_POOL, _MOST_AT_ONCE = 15, 4
"""The frames each way over which votes are pooled, and the detections in one that are chained."""
_HABIT, _ALTERNATING = 2.5, 0.6
"""The votes that take a lone hand from the usual side, unless this share of frames change side."""
_STRAY_RUN, _STRAY_FRAMES, _STRAY_SHARE, _FEW_SHARE = 5, 2, 0.05, 0.2
"""A stray is never seen longer than the run, and in all only in a few frames or a small share."""
_BATCH = 4096
_NAMES = {LEFT: "left", RIGHT: "right"}


def sides_of(
    frames: Indices, points: Array, places: Array, labels: Indices, warnings: list[str]
) -> Indices:
    """Return the side of each detection, or zero for one that is left out.

    They come in the order of their ``frames``. ``points`` give their shapes, and ``places`` are the
    same landmarks in a space that shows where they are.
    """
    ranks = np.append(0, np.cumsum(np.diff(frames) > 0))
    is_alone = np.bincount(ranks)[ranks] == 1
    if is_alone.all() and labels.all() and not np.ptp(labels):
        return labels
    shapes = chirality(points)
    if is_alone.all() and not labels.any() and not shapes.min() < -_CLEAR < _CLEAR < shapes.max():
        return np.full(len(frames), RIGHT if shapes.mean() > 0 else LEFT)
    labels = _trusted(labels, shapes, ranks, is_alone)
    if labels @ shapes < 0:  # A selfie camera, or a program with left-handed axes.
        shapes = -shapes
    marks = places[:, _MARKS] / (HAND_LENGTH * middle(sizes(sample_of(places))))
    chains = _chains(ranks, marks)
    votes, voters = _pooled(np.where(labels, labels, shapes), chains)
    if not labels.any() and is_alone.mean() > 1 - _FEW_SHARE and not _alternates(shapes):
        clear = _pooled(shapes * (np.abs(shapes) > _CLEAR), chains)[0]
        votes = np.where(is_alone, clear + np.copysign(_HABIT, shapes.sum()), votes)
    votes = np.where(votes, votes / voters, labels + 1e-9)
    sides = _shared_out(ranks, votes, np.bincount(chains)[chains], labels, marks)
    if extra := len(np.unique(ranks[sides == 0])):
        warnings.append(f"A further hand in {counted(extra, 'frame')} is left out.")
    _drop_stray(frames, sides, warnings)
    for side in (LEFT, RIGHT):
        own = shapes[sides == side]
        wrong = int((own * np.sign(own.sum()) < -_CLEAR).sum())
        if wrong > _STRAY_SHARE * len(own):
            warnings.append(
                f"In {counted(wrong, 'frame')} the {_NAMES[side]} hand has the other's shape."
            )
    return sides


def chirality(points: Array) -> Array:
    """Return how much each detection looks like a right hand, from -1 to 1.

    Fingers bend towards the palm, and the thumb lies on its side.
    """

    def unit(vectors: Array) -> Array:
        return np.asarray(vectors / np.sqrt(dot(vectors, vectors))[..., None])

    def dot(one: Array, other: Array) -> Array:
        return np.asarray(np.einsum("...i,...i->...", one, other))

    votes = []
    for some in np.array_split(points, len(points) // _BATCH + 1):
        each = some[:, 5:].reshape(-1, 4, 4, 3)
        is_seen = np.isfinite(each.sum(axis=(2, 3)))
        each = each if is_seen.all() else np.where(is_seen[..., None, None], each, 0)
        with np.errstate(all="ignore"):
            shares = is_seen / is_seen.sum(axis=1, keepdims=True)
            fingers = np.einsum("nf,nfjk->njk", shares, each)
            outwards = is_seen * (np.arange(4) - shares @ np.arange(4)[:, None])
            centre, palm = fingers[:, 0], fingers[:, 0] - some[:, 0]
            back = unit(crossed(np.einsum("nf,nfk->nk", outwards, each[:, :, 0]), palm))
            links = unit(np.concatenate([palm[:, None], np.diff(fingers, axis=1)], axis=1))
            sines = dot(crossed(links[:, 1:], links[:, :-1]), crossed(links[:, 0], back)[:, None])
            bend = sines @ (0.5, 1, 1)
            thumb = dot(centre - (some[:, 2] + some[:, 3]) / 2, back) / np.sqrt(dot(palm, palm))
        cues = np.tanh([bend / _BEND, thumb / _THUMB])
        votes.append((1 - _THUMB_SHARE, _THUMB_SHARE) @ np.nan_to_num(cues))
    return np.concatenate(votes)


def _trusted(labels: Indices, shapes: Array, ranks: Indices, is_alone: Indices) -> Indices:
    """Return the labels, but none that a frame has twice, and one for a hand that bears both."""
    keys = 3 * ranks + labels + 1
    labels = np.where(np.bincount(keys)[keys] > 1, 0, labels)
    rare, usual = sorted((labels == LEFT, labels == RIGHT), key=np.count_nonzero)
    is_apart = rare.any() and is_alone[rare].mean() > 0.5
    if is_apart and shapes[rare].mean() * np.sign(shapes[usual].mean()) > _SURE:
        labels[rare & is_alone] *= -1
    return labels


def _alternates(shapes: Array) -> bool:
    """Whether two hands are listed in turn, with nothing to say that they share a frame."""
    clear = np.sign(shapes[np.abs(shapes) > _SURE])
    return len(clear) > 1 and bool((np.diff(clear) != 0).mean() > _ALTERNATING)


def _distances(one: Array, other: Array) -> Array:
    """Return the mean distance between like marks, or infinity if none is seen in both."""
    lengths = np.sqrt(np.einsum("...i,...i->...", one - other, one - other))
    seen = np.isfinite(lengths).sum(axis=1)
    return np.where(seen, np.nansum(lengths, axis=1) / np.maximum(seen, 1), np.inf)


def _chains(ranks: Indices, marks: Array) -> Indices:
    """Return the first detection of each one's chain."""
    starts, own = np.searchsorted(ranks, np.arange(ranks[-1] + 2)), np.arange(len(ranks))
    before, least = own.copy(), np.full(len(ranks), _SAME_PLACE)
    for place in range(_MOST_AT_ONCE):
        others = starts[ranks - 1] + place
        rows = np.flatnonzero(others < starts[ranks])
        distances = _distances(marks[rows], marks[others[rows]])
        nearer = distances < least[rows]
        before[rows[nearer]], least[rows[nearer]] = others[rows[nearer]], distances[nearer]
    linked = np.flatnonzero(before != own)
    linked = linked[np.argsort(least[linked], kind="stable")]
    nearest, chains = linked[np.unique(before[linked], return_index=True)[1]], own.copy()
    chains[nearest] = before[nearest]
    while (chains != chains[chains]).any():
        chains = chains[chains]
    return chains


def _pooled(votes: Array, chains: Indices) -> tuple[Array, Indices]:
    """Return the sum of the votes near each detection in its chain, and how many those are."""
    order, places = np.argsort(chains, kind="stable"), np.empty(len(chains), dtype=np.intp)
    places[order], sums = np.arange(len(chains)), np.append(0, np.cumsum(votes[order]))
    first = np.maximum(places - _POOL, np.searchsorted(chains[order], chains))
    last = np.minimum(places + _POOL + 1, np.searchsorted(chains[order], chains, side="right"))
    return np.round(sums[last] - sums[first], 6), last - first


def _shared_out(
    ranks: Indices, votes: Array, lengths: Indices, labels: Indices, marks: Array
) -> Indices:
    """Give each side of a frame to the surest and then the longest seen of those that want it."""
    wanted = np.where(votes > 0, RIGHT, LEFT)
    order = np.lexsort((-lengths, -np.minimum(np.abs(votes), _SURE)))
    keys, sides = 2 * ranks + (wanted > 0), np.zeros(len(ranks), dtype=np.intp)
    holders = np.full(2 * ranks[-1] + 2, -1)
    taken, firsts = np.unique(keys[order], return_index=True)
    holders[taken] = order[firsts]
    sides[order[firsts]] = wanted[order[firsts]]
    # One that loses takes the other side, unless it is sure, or is the winner seen twice.
    lost = order[(sides[order] == 0) & (holders[keys[order] ^ 1] < 0)]
    is_apart = _distances(marks[lost], marks[holders[keys[lost]]]) > _SAME_PLACE
    lost = lost[((np.abs(votes[lost]) < _SURE) & is_apart) | (labels[lost] == -wanted[lost])]
    lost = lost[np.unique(keys[lost], return_index=True)[1]]
    sides[lost] = -wanted[lost]
    return sides


def _drop_stray(frames: Indices, sides: Indices, warnings: list[str]) -> None:
    """Leave out a hand that only flickers beside the other."""
    rare, usual = sorted((LEFT, RIGHT), key=lambda side: np.count_nonzero(sides == side))
    seen, many = frames[sides == rare], np.count_nonzero(sides == usual)
    if 0 < len(seen) <= max(_STRAY_FRAMES, _STRAY_SHARE * many) and len(seen) < _FEW_SHARE * many:
        runs = np.append(0, np.cumsum(np.diff(seen) > 1))
        if np.bincount(runs).max() <= _STRAY_RUN:
            sides[sides == rare] = 0
            warnings.append(
                f"A stray {_NAMES[rare]} hand in {counted(len(seen), 'frame')} is left out."
            )
