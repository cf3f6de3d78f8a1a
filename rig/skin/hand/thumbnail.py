"""A small picture of a pose. It is drawn in numpy, so saving a posture never touches the scene."""

import struct
import zlib
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ...anatomy.hand.default import default_table
from ...anatomy.hand.model import HandModel
from ...anatomy.hand.pose import Pose, pose_array
from ...kinematics.transforms import Array, Indices, rotation, unit
from ..surface import deform, subdivide, vertex_normals
from .build import Skin, build_skin

SIZE = 128
_FINE = 2 * SIZE
_VIEW_ANGLES = np.radians([115, 150, 180, 210])
"""The sides from which a hand may be shown, about its length: from the thumb's to the palm's."""
_FAVOUR = (0, 7, 9, 5)
"""A bonus for each, since signs are known from the front."""
_SKIN, _NAIL = (0.92, 0.68, 0.56), (0.97, 0.8, 0.76)
_WRIST = -0.012
"""Where the picture ends."""


def portrait_png(pose: Pose) -> bytes:
    """Return a PNG of the default right hand in a pose, on a clear ground."""
    model, skin = _hand()
    values = pose_array(pose, model.mechanism.controls)
    points = deform(skin.points, skin.weights, model.mechanism.motions(values, pose.tweaks))
    quads, is_nail = skin.quads, np.isin(np.arange(len(skin.quads)), skin.nails)
    for _ in range(2):
        (points, quads), is_nail = subdivide(points, quads), np.repeat(is_nail, 4)
    shown = points[quads, 1].max(axis=1) > _WRIST
    points = points @ _clearest_view(model.landmarks(values)).T

    light = vertex_normals(points, quads) @ unit((-0.35, 0.5, 0.8))
    corners = np.column_stack([points, 0.36 + 0.66 * light.clip(0)])[quads[shown]]
    return _png(_draw(corners, np.where(is_nail[shown, None], _NAIL, _SKIN)))


@cache
def _hand() -> tuple[HandModel, Skin]:
    model = HandModel(default_table())
    return model, build_skin(model)


def _clearest_view(landmarks: Array) -> Array:
    """Return the turn at which the joints hide each other least."""
    views = rotation((1, 0, 0), 0.12) @ rotation((0, 1, 0), _VIEW_ANGLES)
    flat = (landmarks @ views.transpose(0, 2, 1))[..., :2]
    apart = np.linalg.norm(flat[:, :, None] - flat[:, None], axis=-1)
    view = views[(np.log(apart.clip(0.002, 0.03)).sum(axis=(1, 2)) + _FAVOUR).argmax()]
    reach = np.linalg.norm(landmarks[4::4] - landmarks[9], axis=1)
    if reach[0] > 1.6 * reach[1:].max():  # A thumb that stands out alone points up.
        view = rotation((0, 0, 1), np.pi / 2) @ view
    return np.asarray(view)


def _draw(corners: Array, colours: Array) -> NDArray[np.uint8]:
    """Scatter points over (quads, 4, 4) corners of x, y, depth and shade, and keep the nearest."""
    low, high = corners[..., :2].min(axis=(0, 1)), corners[..., :2].max(axis=(0, 1))
    scale = _FINE * 0.96 / max((high - low).max(), 0.15)
    u, v = (each.ravel() for each in np.meshgrid(*[np.linspace(0, 1, 8)] * 2))
    samples = (
        np.column_stack([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v]) @ corners
    ).reshape(-1, 4)
    column, row = ((samples[:, :2] - (low + high) / 2) * (scale, -scale) + _FINE / 2).astype(int).T
    pixels: Indices = row * _FINE + column
    depth = np.full(_FINE * _FINE, -1.0)
    np.maximum.at(depth, pixels, samples[:, 2])
    nearest = np.flatnonzero(samples[:, 2] == depth[pixels])
    image = np.zeros((_FINE * _FINE, 4))
    image[pixels[nearest], :3] = colours[nearest // len(u)] * samples[nearest, 3:]
    image[pixels[nearest], 3] = 1
    return _outlined(image.reshape(_FINE, _FINE, 4), depth.reshape(_FINE, _FINE))


def _outlined(image: Array, depth: Array) -> NDArray[np.uint8]:
    """Darken what lies just behind something, so that fingers part from each other and the palm."""
    around = [(x * reach, y * reach) for reach in (2, 5) for x in (-1, 0, 1) for y in (-1, 0, 1)]
    hidden = np.mean(
        [((np.roll(depth, step, (0, 1)) - depth - 0.002) / 0.01).clip(0, 1) for step in around],
        axis=0,
    )
    image[..., :3] *= 1 - 0.9 * hidden[..., None]
    image = image.reshape(SIZE, 2, SIZE, 2, 4).mean(axis=(1, 3))
    image[..., :3] /= image[..., 3:].clip(0.25)
    return np.asarray((image.clip(0, 1) * 255).round(), dtype=np.uint8)


def _png(image: NDArray[np.uint8]) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", SIZE, SIZE, 8, 6, 0, 0, 0)
    rows = b"".join(b"\0" + row.tobytes() for row in image)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(rows, 9))
        + chunk(b"IEND", b"")
    )
