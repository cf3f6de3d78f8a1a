"""The mannequin's shape: rings round the trunk and the limbs, and swellings on them.

Lengths are millimetres at a stature of 1750. Each size is a pair, for a man and for a woman, set
to the breadths, depths and circumferences of ANSUR II's medians.
"""

from dataclasses import dataclass
from typing import TypeAlias

Size: TypeAlias = float | tuple[float, float]

SKIN, SUIT, TRIM = range(3)


@dataclass(frozen=True)
class Ring:
    """One loop of the cage."""

    at: Size
    """The height in the trunk. In a limb, 0 to 1 runs along its upper bone, 1 to 2 the lower."""
    outer: Size
    front: Size
    back: Size
    inner: Size | None = None
    """Towards the body's middle, where it differs from ``outer``."""
    droop: tuple[float, float] = (0, 0)
    """How far the front and the back lie below the sides."""
    squareness: float = 2.0
    material: int = SUIT
    """Of the quads that lead to the next ring."""


TRUNK = (
    Ring((905, 908), (170, 188), (84, 80), (116, 122), droop=(42, 42), squareness=2.5),
    Ring((955, 960), (167, 182), (96, 90), (122, 128), droop=(22, 22), squareness=2.5),
    Ring((1010, 1018), (158, 164), (101, 92), (102, 104), droop=(12, 4), squareness=2.4),
    Ring((1070, 1078), (147, 139), (103, 88), (84, 78), squareness=2.4),
    Ring(1135, (143, 125), (105, 88), (86, 74), squareness=2.4),
    Ring(1200, (149, 130), (112, 94), (100, 86), squareness=2.4),
    Ring(1262, (158, 142), (119, 102), (113, 98), squareness=2.5),
    Ring(1312, (164, 150), (120, 102), (120, 105), squareness=2.6),
    Ring(1360, (170, 158), (112, 94), (121, 107), squareness=2.6),
    Ring(1408, (174, 164), (90, 76), (114, 102), droop=(6, 0), squareness=2.5),
    Ring((1456, 1446), (166, 158), (62, 52), (98, 88), droop=(24, -4), squareness=2.3),
    Ring((1488, 1472), (104, 94), (46, 40), (86, 76), droop=(34, -4), material=SUIT),
    Ring((1506, 1490), (70, 62), (42, 36), (76, 68), droop=(36, -4), material=TRIM),
    Ring((1516, 1500), (63, 55), (39, 33), (72, 64), droop=(34, -4), material=SKIN),
    Ring((1545, 1535), (56, 49), (41, 36), (66, 60), droop=(36, -6), material=SKIN),
)
ARM_HOLE = 7
"""The lowest of the four rings that the arm leaves from."""

HEAD = (
    Ring(1570, (58, 53), (70, 68), (66, 62), droop=(47, -12), material=SKIN),
    Ring(1584, (63, 59), (102, 99), (70, 67), droop=(58, -20), material=SKIN),
    Ring(1602, (67, 65), (106, 103), (78, 76), droop=(46, -18), material=SKIN),
    Ring(1620, (71, 70), (108, 106), (86, 85), droop=(32, -16), squareness=2.15, material=SKIN),
    Ring(1640, (74, 73), (104, 103), (91, 90), droop=(22, -12), squareness=2.25, material=SKIN),
    Ring(1662, (76, 75), (103, 102), (93, 92), droop=(14, -8), squareness=2.3, material=SKIN),
    Ring(1688, (75, 74), (103, 102), (89, 88), droop=(8, -4), squareness=2.3, material=SKIN),
    Ring(1716, (65, 64), (90, 90), (76, 75), droop=(4, -2), squareness=2.2, material=SKIN),
    Ring(1738, (44, 44), (62, 62), (50, 50), material=SKIN),
)

ARM = (
    Ring(0.13, (63, 55), (57, 49), (59, 51), inner=(46, 41)),
    Ring(0.33, (59, 52), (54, 47), (56, 49), inner=(43, 39)),
    Ring(0.55, (47, 42), (54, 45), (53, 47), inner=(42, 38)),
    Ring(0.78, (39, 35), (46, 39), (45, 40)),
    Ring(0.92, (39, 34), (38, 33), (39, 35)),
    Ring(1.0, (41, 36), (36, 31), (40, 36)),
    Ring(1.09, (43, 37), (41, 35), (39, 34)),
    Ring(1.27, (42, 37), (47, 41), (43, 38)),
    Ring(1.52, (33, 30), (41, 36), (38, 34)),
    Ring(1.74, (25, 24), (34, 32), (34, 32), material=TRIM),
    Ring(1.79, (24.5, 23.5), (34.5, 33), (34.5, 33), material=TRIM),
    Ring(1.885, (23.5, 22.5), (34, 32.5), (34, 32.5), material=TRIM),
    Ring(1.89, 15, 24, 24, material=TRIM),
)
LEG = (
    Ring(0.23, (84, 94), (90, 90), (94, 98), inner=(80, 85)),
    Ring(0.42, (78, 83), (88, 86), (82, 84), inner=(73, 76)),
    Ring(0.65, (66, 68), (74, 73), (68, 69), inner=(63, 64)),
    Ring(0.85, (53, 55), (60, 59), (54, 55), inner=(57, 57)),
    Ring(0.95, (51, 52), (59, 57), (50, 51), inner=(54, 54)),
    Ring(1.03, (50, 50), (54, 52), (52, 53), inner=(52, 52)),
    Ring(1.13, (51, 51), (45, 44), (62, 62), inner=(50, 50)),
    Ring(1.32, (58, 58), (43, 42), (78, 77), inner=(56, 55)),
    Ring(1.55, (46, 46), (37, 36), (58, 58), inner=(44, 43)),
    Ring(1.76, (33, 32), (33, 32), (39, 38)),
    Ring(1.87, (31, 30), (34, 33), (37, 36), material=TRIM),
    Ring(1.91, (35, 34), (39, 38), (41, 40), material=TRIM),
)
FOOT = (
    ((44, 92), (-54, 48), 37),
    ((54, 83), (-66, 4), 38),
    ((66, 76), (-18, -1), 39),
    ((88, 64), (62, -1), 42),
    ((120, 48), (116, -1), 49),
    ((150, 38), (150, -1), 49),
    ((182, 31), (182, 1), 42),
    ((202, 24), (202, 5), 27),
)
"""Rings from the heel to the toes: the upper point and the lower one, forwards and up from under
the ankle, and the half width."""

SWELLINGS: tuple[tuple[tuple[Size, ...], tuple[Size, ...], tuple[Size, ...]], ...] = (
    # Where, how widely and how far: each to the left, forwards and up.
    (((78, 76), 112, (1312, 1278)), ((56, 46), 70, (42, 48)), ((0, 6), (11, 46), (0, -6))),  # Chest
    (((194, 184), -14, 1452), (42, 55, 40), (0, 0, (13, 10))),  # Shoulder
    ((0, 112, 1300), (18, 60, 90), (0, -4, 0)),  # Breastbone
    ((78, -112, 905), (62, 70, 62), (0, (-14, -20), 0)),  # Buttock
    ((0, -112, 895), (16, 60, 60), (0, 14, 0)),
    ((0, -104, 1230), (20, 60, 190), (0, 8, 0)),  # Spine
    ((84, -114, 1365), (46, 50, 56), (0, -7, 0)),  # Shoulder blade
    ((90, 58, 505), (30, 30, 32), (0, 6, 0)),  # Kneecap
)
FACE = (
    ((0, 106, 1604), (13, 30, 13), (0, (20, 17), -1)),  # Nose
    ((0, 104, 1628), (8, 30, 20), (0, (10, 8), 0)),
    ((32, 96, 1640), (19, 30, 12), (0, -10, 0)),  # Eye
    ((28, 98, 1661), (30, 30, 9), (0, (4, 2), 0)),  # Brow
    ((50, 78, 1612), (20, 26, 16), (2, 4, 0)),  # Cheek
    ((0, 106, 1570), (22, 30, 10), (0, 4, 0)),  # Mouth
    ((0, 106, 1552), (22, 30, 8), (0, -4, 0)),
    ((74, -4, 1630), (30, 13, 22), (13, -4, 0)),  # Ear
)
