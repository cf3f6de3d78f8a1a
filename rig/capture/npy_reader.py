"""Reading landmarks from numpy's files."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from ..errors import BadValueError
from ..kinematics.transforms import Array
from .tracks import LAYOUTS, HandTrack, Recording, check_frame_count, from_numbers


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
    check_frame_count(len(stored))
    return Recording([HandTrack(each) for each in hands_in_array(np.array(stored, dtype=float))])


def hands_in_array(array: Array) -> list[Array]:
    """Return the hands in one frame or many, whether their joints are flattened or not."""
    shape = array.shape
    if array.ndim >= 2 and shape[-1] in (3, 4, 7) and shape[-2] in (*LAYOUTS, 42, 50, 52):
        array = array[..., :3].reshape(*shape[:-2], -1)  # Without a visibility or a quaternion.
    if array.ndim > 3 or (array.ndim == 3 and array.shape[1] > 2):
        raise BadValueError(f"its shape {shape} is not (frames, joints, 3), for one hand or two")
    return from_numbers(
        array.reshape(len(array) if array.ndim > 1 else 1, -1), f"its shape {shape}"
    )
