"""The form of the palm, as cross-sections of a reference hand, in millimetres. Our own sculpt.

A row goes round the hand: 16 vertices over the back from the thumb's side, one on the little
finger's edge, 16 back over the palm and one on the thumb's edge. Each finger owns four of the 16.
On the palm side the rows follow the creases, so that the skin folds where real skin does.
"""

from dataclasses import dataclass

from ...kinematics.transforms import Vector

COLUMNS = 16
BACK_KNOTS = (0, 3.5, 7.5, 11.5, 15)
FRONT_KNOTS = (0, 3, 7.5, 11.5, 15)

LENGTH, BREADTH = 190.0, 86.0
JOINTS: dict[str, Vector] = {
    "carpus": (0, 0, 0),
    "thumb_metacarpal": (-23.5, 19.5, -7),
    "thumb_proximal": (-51.3, 55.6, -13.3),
    "index_proximal": (-26.3, 86.5, 3),
    "middle_proximal": (-4.5, 88.5, 5),
    "ring_proximal": (16, 83.5, 2.5),
    "little_proximal": (35.2, 75, -2),
}
"""The heads of the reference hand's segments. The rows are warped from these to a table's own."""


@dataclass(frozen=True)
class PalmRow:
    """One cross-section. Pairs are for the back and for the palm side."""

    radial: Vector
    back: tuple[Vector, ...]
    """The points at ``BACK_KNOTS``; the columns between lie on a spline."""
    ulnar: Vector
    front: tuple[Vector, ...]
    """The points at ``FRONT_KNOTS``."""
    relief: tuple[float, float] = (0.0, 0.0)
    """How far each finger's tendon, knuckle or pad stands out from the valleys between."""
    metacarpal: float = 1.0
    """The weight of the metacarpals against the carpus."""
    finger: tuple[float, float] = (0.0, 0.0)
    """The weight of the fingers against both."""
    knuckle: float = 0.0
    """The knuckle motors' share of the metacarpals' weight."""
    heel: float = 0.0
    pad: float = 0.0
    """The shares of the motors that swell the palm along its edge and under the index finger."""
    mark: str = ""


# fmt: off
ROWS = (
    PalmRow(
        radial=(-27.5, -44, -1), ulnar=(28.5, -44, -1),
        back=((-24, -44, 8), (-13, -44, 16), (1, -44, 17.5),
              (15, -44, 15.5), (26, -44, 7)),
        front=((-24.5, -44, -10), (-10, -44, -18), (5, -44, -18.5),
               (17, -44, -16), (26, -44, -8)),
        metacarpal=0,
    ),
    PalmRow(
        radial=(-29, -41, -1), ulnar=(30, -41, -1),
        back=((-25.5, -41, 9), (-14, -41, 17.5), (1, -41, 19),
              (16, -41, 17), (27.5, -41, 8)),
        front=((-26, -41, -11), (-10.5, -41, -19.5), (5, -41, -20),
               (18, -41, -17.5), (27.5, -41, -9)),
        metacarpal=0,
    ),
    PalmRow(
        radial=(-29, -19, -1), ulnar=(30, -19, -1),
        back=((-25.5, -19, 9), (-14, -19, 16.8), (1, -19, 18),
              (16, -19, 17.3), (27.5, -19, 8.6)),
        front=((-26, -19, -10.5), (-9.5, -19, -18), (6, -19, -18),
               (18, -19, -16), (27.5, -19, -8.5)),
        metacarpal=0, mark="forearm",
    ),
    PalmRow(
        radial=(-29.5, -2, -1), ulnar=(29.5, -2, -1),
        back=((-25.5, -2, 8.5), (-14, -2, 15.5), (1, -2, 17),
              (16, -2, 15.5), (27, -2, 7.5)),
        front=((-26.5, -2, -10.5), (-7, -1, -17), (7.5, -1, -17),
               (18.5, -1, -15.5), (27, -2, -8.5)),
        metacarpal=0, mark="wrist_crease",
    ),
    PalmRow(
        radial=(-31, 7, -1), ulnar=(31.5, 7, -2),
        back=((-26.5, 8, 7.5), (-14, 8, 14.8), (1, 8, 16.4),
              (16, 8, 14.2), (28, 8, 6.5)),
        front=((-28.5, 6, -12), (-4, 8, -19), (10, 7, -19.8),
               (21, 7, -18.2), (29.5, 7, -10.5)),
        metacarpal=0.05,
    ),
    PalmRow(
        radial=(-30.5, 20, 4), ulnar=(36.5, 19, -4),
        back=((-27.5, 22, 7.5), (-13, 22, 14.8), (2, 22, 16),
              (18, 21, 13), (32, 20, 5)),
        front=((-28, 20, -14), (0, 19, -18.5), (14, 18, -22),
               (26, 17, -21.5), (35, 18, -12.5)),
        metacarpal=0.35, heel=0.8,
    ),
    PalmRow(
        radial=(-31.5, 35, 5.5), ulnar=(41, 31, -5),
        back=((-29, 37, 8), (-13, 38, 15), (3.5, 37, 15.4),
              (21, 35, 11.8), (36, 32, 4)),
        front=((-28, 34, -14), (-1.5, 33, -14.5), (14.5, 29, -18.5),
               (29, 27, -21.5), (39.5, 29, -13.5)),
        metacarpal=0.75, heel=1.0,
    ),
    PalmRow(
        radial=(-34, 50, 4), ulnar=(43.5, 42, -5),
        back=((-31.5, 51, 8.2), (-14, 53, 15), (4.5, 51, 15),
              (23, 47, 11), (39, 43, 3.6)),
        front=((-28, 48, -14), (-7.5, 47, -12.5), (13, 40, -14.5),
               (30, 36, -19.5), (42, 39, -13)),
        relief=(0.15, 0), metacarpal=0.95, heel=0.9,
    ),
    PalmRow(
        radial=(-37.4, 68, -1.5), ulnar=(44.8, 50, -4.6),
        back=((-32.4, 63, 8.8), (-15, 65, 14.8), (5, 62, 14.8),
              (24, 57, 10.6), (41, 52, 3.6)),
        front=((-35.2, 72, -9.6), (-16, 61, -13.2), (10.5, 51, -12.8),
               (29, 45, -17), (42.8, 48, -12.3)),
        relief=(0.3, 0), knuckle=0.15, heel=0.6,
    ),
    PalmRow(
        radial=(-37.4, 76, -0.5), ulnar=(45.2, 57, -4.2),
        back=((-33.6, 73, 9), (-15.3, 74.5, 14.6), (5.5, 72, 14.4),
              (24.7, 65.5, 10.2), (42, 61, 3.8)),
        front=((-34.8, 78.5, -9), (-18, 72, -12), (7.5, 62.5, -11.3),
               (27, 54, -14.8), (42.8, 55, -11.8)),
        relief=(0.45, 0), finger=(0.0, 0.02), knuckle=0.35, heel=0.4, pad=0.45, mark="head_crease",
    ),
    PalmRow(
        radial=(-37.9, 82, 0.4), ulnar=(45.3, 64, -3.8),
        back=((-34.8, 80, 9.4), (-15.5, 81, 14.4), (5.7, 78.5, 14.1),
              (25, 72, 9.9), (42.4, 68, 4.2)),
        front=((-35.2, 84, -10.2), (-18, 80.5, -13.8), (6.5, 71, -13.4),
               (26, 62, -15.4), (42.8, 61.5, -11.6)),
        relief=(0.9, 0), finger=(0.12, 0.08), knuckle=0.7, heel=0.7, pad=1.0,
    ),
    PalmRow(
        radial=(-38.6, 88.5, 0.8), ulnar=(45, 70.5, -3.6),
        back=((-35.2, 86, 9.4), (-15.6, 87, 13.6), (5.8, 85, 13.2),
              (25.3, 78.5, 9.2), (42.8, 73.5, 4.2)),
        front=((-36, 90, -10.6), (-18, 89.5, -13.2), (6, 79, -11.2),
               (25.7, 70, -13), (42.5, 67.5, -10.6)),
        relief=(1.8, 0.2), finger=(0.42, 0.16), knuckle=1.0, heel=0.9, pad=1.0, mark="heart_crease",
    ),
    PalmRow(
        radial=(-38.4, 94.5, 1), ulnar=(45.4, 77, -3.6),
        back=((-35.4, 91.5, 9.2), (-15.8, 93, 12.2), (6, 90.5, 11.6),
              (25.7, 84, 7.7), (43.2, 78.5, 3.8)),
        front=((-36, 96, -9.4), (-18.2, 96.5, -13), (6, 88, -13.8),
               (26, 78.5, -15.4), (43.4, 75, -11.2)),
        relief=(1.9, 0.7), finger=(0.68, 0.46), knuckle=1.0, heel=0.9, pad=1.0,
    ),
    PalmRow(
        radial=(-38.2, 100.5, 1.4), ulnar=(45.4, 83.5, -3.2),
        back=((-35.6, 97.5, 9.1), (-16, 99.5, 10.8), (6.2, 96.5, 9.8),
              (26.3, 89.5, 5.9), (43.6, 83.5, 3.5)),
        front=((-36, 102.5, -7.4), (-18.6, 104, -11), (6.2, 98.5, -11.4),
               (26.6, 88, -13), (44, 83, -9.8)),
        relief=(1.9, 1.2), finger=(0.87, 0.75), knuckle=0.8,
    ),
)
# fmt: on

SOCKET_ROWS = range(4, 9)
SOCKET_COLUMNS = 4
"""The thumb grows from these rows, between the radial edge and this many palm-side columns."""
