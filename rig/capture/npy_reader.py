"""Reading landmarks from numpy's files."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from ..errors import BadValueError
from ..kinematics.transforms import Array
from .layouts import JOINT_SIZES, layout_of, may_hold_hands
from .tracks import Detections, Recording, Timeline, check_frame_count, joined


def read_npy(path: Path) -> Recording:
    """Read an array. Mapping the file checks its size first, and never unpickles."""
    with path.open("rb") as file:
        if file.read(6) != b"\x93NUMPY":
            raise BadValueError("it is not in numpy's .npy format")
    try:
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, SyntaxError, TokenError, OverflowError, TypeError) as error:
        raise BadValueError(f"it is no plain array of numbers ({str(error)[:100]})") from error
    if stored.dtype.kind not in "fiu" or not stored.size or not stored.ndim:
        raise BadValueError(f"it must hold numbers, not {stored.dtype} of shape {stored.shape}")
    check_frame_count(max(stored.shape[:2]) if stored.ndim > 2 else len(stored))
    rows, size = _rows(stored)
    values = np.asarray(rows, dtype=float)
    layout, frames = layout_of(values, f"its shape {stored.shape}", size), np.arange(len(rows))
    hands = [Detections(frames, p, np.full(len(rows), label)) for p, label in layout.points(values)]
    return Recording(joined(hands), Timeline(frames), up="Y" if layout.is_xr else None)


def _rows(array: Array) -> tuple[Array, int | None]:
    """Return a row of numbers for each frame, and how many of them a joint has, if that shows."""
    shape, size = array.shape, None
    if array.ndim > 2 and shape[-2:] == (4, 4):
        array = array.reshape(*shape[:-2], 16)
    if array.ndim > 1 and array.shape[-1] in JOINT_SIZES:
        size, array = array.shape[-1], array.reshape(*array.shape[:-2], -1)
    if array.ndim == 3 and len(array) == 1:  # A batch of one clip.
        array = array[0] if array.shape[1] > 2 else array
    if array.ndim == 3 and len(array) == 2 and array.shape[1] > 2:  # Each hand's frames in turn.
        array = array.swapaxes(0, 1)
    if array.ndim < 3 or (array.ndim == 3 and array.shape[1] <= 2):
        rows = array.reshape(len(array) if array.ndim > 1 else 1, -1)
        if may_hold_hands(rows.shape[1], size):
            return rows, size
    raise BadValueError(
        f"its shape {shape} is not (frames, joints, 3), for one hand or two of 21, 25 or 26 joints"
    )
