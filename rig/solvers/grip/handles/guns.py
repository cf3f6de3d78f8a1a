"""Pistol grips, the wrists of stocks, and the fore-ends that go with them.

A gun is flat, and its barrel is the longest straight run of its outline. Its bulk is what is left
when the thin parts are taken off. Among those, one that closes a small hole is a guard, and a short
spur may be a trigger. A grip is a bar of the bulk that leans towards the muzzle, with the guard or
the spur before its top. With neither, it must stand out from under a longer and thick body, as a
drill's does. The muzzle is at the end that is further and slimmer.
"""

from dataclasses import dataclass, replace

import numpy as np

from ....kinematics.transforms import Array, smoothstep, unit
from .bars import band, bars_in
from .handle import Handle, Trigger
from .outline import Mask, Outline, compass, grown, leading, opened, parts_of, turned, walled_in

# Tuning, by eye on some thirty guns. Lengths are hand millimetres.
_THICKEST, _SHORTEST = 100.0, 110.0
_THIN, _GRIP = 5.5, 36.0
"""Half the width of the widest thin part, and the length of a grip that is measured."""
_GUARD, _SPUR, _HOLE = (130.0, 4500.0), (35.0, 450.0), 35.0
"""Their areas, and the least of a guard's hole."""
_SURE = {"guard": 3.0, "spur": 2.2, "none": 1.8}
"""The most that a grip scores with each. A gun's barrel scores up to 1 as a haft."""
_LEAST = 0.55
_INDEX, _MIDDLE, _HIGHEST = 30.0, 19.0, 52.0
"""How far above the hand's middle the index lies, the middle finger's top, and a trigger may."""
_FORE_END, _SUPPORT = 230.0, (170.0, 290.0)
"""The least length before the trigger that takes a second hand, and how far it goes."""


@dataclass(frozen=True, eq=False)
class _Gun:
    """A view of a gun, as if its muzzle and its top were known."""

    view: Outline
    bulk: Mask
    muzzle: Array
    up: Array
    cells: Array
    """(n, 2): the bulk's, towards the muzzle and upwards."""
    bore: float
    """The height of the barrel."""


def gun_handles(view: Outline) -> list[Handle]:
    """Return the grips that a view shows, the likeliest first, and that one's fore-end."""
    extent = np.array(view.solid.shape) * view.cell
    if np.median(view.thickness[view.solid]) > _THICKEST or extent.max() < _SHORTEST:
        return []
    bulk = opened(view.solid & (view.thickness > 9), view.cells(_THIN))
    if bulk.sum() < 0.55 * view.solid.sum() or _is_symmetric(view):
        return []
    bars = bars_in(view, bulk, _GRIP)
    widths, thicknesses = bars.sizes.T
    quality = (
        band(widths, 14, 26, 66, 88) * band(thicknesses, 10, 18, 54, 76)
        * (1 - 0.9 * smoothstep(0.15, 0.6, bars.bulge))
        * smoothstep(0.3, 0.8, bars.room.mean(axis=1))
    )  # fmt: skip
    if not (quality > 0.1).any():
        return []
    bars, quality, cues = bars[quality > 0.1], quality[quality > 0.1], _cues(view, bulk)
    found = []
    for gun in _guns(view, bulk):
        ups = bars.directions * np.sign(bars.directions @ (gun.up + 0.3 * gun.muzzle))[:, None]
        shape = gun, bars.centres, ups, bars.sizes
        fit, as_stub = _as_muzzle(gun, bars.centres), _as_stub(*shape)
        for kind, cue in (*cues, ("none", None)):
            scores = _SURE[kind] * (
                np.sqrt(quality) * fit if kind == "guard" else quality**2 * fit * as_stub
            )
            scores = scores if cue is None else scores * _as_guarded(*shape, cue)
            if scores[best := int(scores.argmax())] > _LEAST:
                # One short bar's direction is coarse, so the even ones along the grip share it.
                gaps = np.linalg.norm(bars.centres - bars.centres[best], axis=1)
                shares = (
                    (gaps < _GRIP) * (ups @ ups[best] > 0.7) * scores**2 / (0.05 + bars.bulge) ** 2
                )
                centre, up, size = (
                    np.average(each, 0, shares) for each in (bars.centres, ups, bars.sizes)
                )
                grip = _grip(gun, centre, unit(up), size, cue)
                found.append((replace(grip, score=float(scores[best])), gun))
    found.sort(key=lambda each: -each[0].score)
    fore_ends = _fore_ends(found[0][1], found[0][0]) if found else []
    return [*(grip for grip, _ in found), *fore_ends]


def _is_symmetric(view: Outline) -> bool:
    """Whether an outline is its own mirror image about its long axis, as no gun's is."""
    places = view.places(view.solid)
    mirrored = places * (1, -1) + (0, 2 * places[:, 1].mean())
    return bool(view.read(grown(view.solid), mirrored).mean() > 0.96)


def _guns(view: Outline, bulk: Mask) -> list[_Gun]:
    """Return the four ways in which the longest straight run could be a barrel."""
    places, edges, ways = view.places(bulk), view.places(bulk & grown(~bulk)), compass(120, np.pi)
    edges += (
        np.random.default_rng(0).uniform(-0.5, 0.5, edges.shape) * view.cell
    )  # Off the lattice.
    rows = np.floor(turned(ways) @ edges.T / view.cell).astype(np.intp)
    counts = [np.convolve(np.bincount(each - each.min()), (1.0, 1.0)) for each in rows]
    best = int(np.argmax([(each**3).sum() for each in counts]))
    found = []
    for muzzle in (ways[best], -ways[best]):
        for up in (turned(muzzle), -turned(muzzle)):
            cells = places @ np.column_stack([muzzle, up])
            tip = cells[cells[:, 0] > cells[:, 0].max() - 15, 1]
            found.append(_Gun(view, bulk, muzzle, up, cells, float(np.median(tip))))
    return found


def _cues(view: Outline, bulk: Mask) -> list[tuple[str, Array]]:
    """Return the places of the cells of each guard and each spur."""
    holes = walled_in(view.solid)
    loose = (view.solid | holes) & ~grown(bulk)
    is_outer, is_gap = grown(~(view.solid | holes), 2), holes & grown(~(view.solid | holes))
    found = []
    for part in parts_of(loose):
        cells, area = tuple(part.T), len(part) * view.cell**2
        places = view.low + (part + 0.5) * view.cell
        has_wall = (view.solid[cells] & is_outer[cells]).sum() * view.cell**2 > 60
        is_closed = is_gap[cells].sum() < 0.6 * np.sqrt(holes[cells].sum())
        if holes[cells].sum() * view.cell**2 > _HOLE and has_wall and is_closed:
            found += [("guard", places)] if _GUARD[0] < area < _GUARD[1] else []
        elif _SPUR[0] < area < _SPUR[1] and np.ptp(places, axis=0).max() < 45:
            found.append(("spur", places))
    return found


def _as_muzzle(gun: _Gun, centres: Array) -> Array:
    """Return how well the way that a gun is taken to point suits each bar, from 0 to 1."""
    along, heights = gun.cells.T
    ahead, behind = along.max() - centres @ gun.muzzle, centres @ gun.muzzle - along.min()
    butt, tip = (
        np.ptp(heights[np.abs(along - end) < 0.1 * np.ptp(along)]) + 8
        for end in (along.min(), along.max())
    )
    vote = np.log(butt / tip) + 0.6 * np.log((np.abs(ahead) + 10) / (np.abs(behind) + 10))
    barrel = gun.view.thickness[gun.view.solid][_is_ahead(gun)]
    return np.asarray(
        (0.3 * smoothstep(-1.2, -0.4, vote) + 0.55 * smoothstep(-0.6, 0.5, vote))
        + 0.15 * smoothstep(0, 2, vote)
    ) * (
        smoothstep(85, 120, ahead)
        * band(np.percentile(barrel, 75), 13, 20, 90, 130)
        * band(gun.bore - centres @ gun.up, -25, 0, 150, 220)
    )


def _is_ahead(gun: _Gun) -> Mask:
    """Return which of the outline's cells lie in the front half."""
    along = gun.view.places(gun.view.solid) @ gun.muzzle
    return np.asarray(along > along.min() + 0.45 * np.ptp(along))


def _as_stub(gun: _Gun, centres: Array, ups: Array, sizes: Array) -> Array:
    """Return how much each bar stands out from under a body, and is no tool's head."""
    view, (along, heights), steps = gun.view, gun.cells.T, np.arange(0, 160, 3)[:, None]
    before = centres + _forwards(gun, ups) * (sizes[:, :1] / 2 + 14)
    foot = 3 * leading(view.read(gun.bulk, centres[:, None] - steps * ups[:, None]) > 0)
    crook = 3 * leading(~(view.read(gun.bulk, before[:, None] + steps * ups[:, None]) > 0))
    roofs, tops = (before + crook[:, None] * ups) @ gun.up, heights.max()
    soles = centres - np.maximum(foot[:, None] - 9, 0) * ups  # An axe's bit is thin there.
    is_ahead = np.abs(along - (before @ gun.muzzle + 60)[:, None]) < 25
    body = np.where(is_ahead, heights, -1e6).max(axis=1) - roofs
    behind, ahead = centres @ gun.muzzle - along.min(), along.max() - centres @ gun.muzzle
    is_butt = (np.ptp(along) > 450) & (behind < 60)
    tip = np.ptp(heights[along > along.max() - 40])
    is_haft = (ahead > 205) & (body < min(1.3 * tip + 4, 62))
    has_twin = (body < 45) & (tops - roofs - body > 0.6 * (foot + crook) * (ups @ gun.up))
    return np.asarray(
        band(foot + crook, 40, 62, 135, 180)
        * band(crook, 5, 22, 60, 100)
        * band(_lean(gun, ups), 25, 48, 80, 118)
        * smoothstep(15, 28, body + 4)
        * smoothstep(0.45, 0.7, view.read(view.thickness, soles) / sizes[:, 1])
        * smoothstep(0.7, 1.15, sizes[:, 0] / sizes[:, 1])
        * smoothstep(1.1, 1.5, np.ptp(along) / (foot + crook + 1))
        * ~(has_twin | is_haft)
        * (1 - 0.4 * is_butt)
    )


def _as_guarded(gun: _Gun, centres: Array, ups: Array, sizes: Array, cue: Array) -> Array:
    """Return how well each bar lies behind and below a guard or a spur."""
    offsets = cue.mean(axis=0) - centres
    rise, gap = (offsets * ups).sum(axis=1), (offsets * _forwards(gun, ups)).sum(axis=1)
    return np.asarray(
        band(gun.bore - cue.mean(axis=0) @ gun.up, 0, 12, 110, 160)
        * band(rise, -5, 25, 60, 110)
        * band(gap - sizes[:, 0] / 2, -8, 3, 40, 70)
        * band(_lean(gun, ups), -5, 12, 90, 125)
    )


def _lean(gun: _Gun, ups: Array) -> Array:
    """Return the degrees from the barrel up to each grip."""
    return np.asarray(np.degrees(np.arctan2(ups @ gun.up, ups @ gun.muzzle)))


def _forwards(gun: _Gun, ups: Array) -> Array:
    """Return the directions across grips to their fronts."""
    return np.asarray(turned(ups) * np.sign(turned(gun.up) @ gun.muzzle))


def _grip(gun: _Gun, centre: Array, up: Array, size: Array, cue: Array | None) -> Handle:
    """Return the grip of a bar, slid to where the index finger is level with the trigger."""
    view, forwards = gun.view, _forwards(gun, up)
    depth = float(view.read(view.front + view.back, centre)) / 2
    if cue is None:  # The finger goes into the crook under the body.
        start = centre + forwards * (size[0] / 2 + 14)
        free = leading(~(view.read(gun.bulk, start + np.arange(90)[:, None] * up) > 0))
        face = start + up * (int(free) - 11) - forwards * 8
        slide = (face - centre) @ up - _INDEX
    else:
        face = _trigger_face(gun, cue)
        rise, lowest = (face - centre) @ up, ((cue - centre) @ up).min()
        slide = max(min(rise - _INDEX, lowest - _MIDDLE), rise - _HIGHEST)
    column = face + np.arange(0, 70)[:, None] * gun.up
    frame = column[min(int(leading(~(view.read(gun.bulk, column) > 0))) + 7, len(column) - 1)]
    trigger = Trigger(
        view.in_space(face, depth),
        view.in_space(frame, depth),
        float(view.read(view.thickness, frame + np.arange(-10, 30, 3)[:, None] * gun.muzzle).max()),
        view.in_space(gun.muzzle),
    )
    return Handle(
        "TRIGGER", 0.0, view.in_space(centre + up * slide, depth), view.in_space(up),
        view.in_space(forwards), (float(size[0]), float(size[1])), trigger=trigger,
    )  # fmt: skip


def _trigger_face(gun: _Gun, cue: Array) -> Array:
    """Return where a finger that comes from the front first meets something, inside a guard."""
    is_free = ~(gun.view.read(gun.view.solid, cue) > 0)
    if is_free.sum() * gun.view.cell**2 < _HOLE:  # A spur.
        return np.asarray(cue.mean(axis=0) + gun.muzzle * 3)
    middle, half = cue[is_free].mean(axis=0), np.ptp(cue @ gun.muzzle) / 2
    line = middle + np.arange(0.6 * half, -half - 6, -1.0)[:, None] * gun.muzzle
    is_open = ~(gun.view.read(gun.view.solid, line) > 0)
    start = int(is_open.argmax())
    return np.asarray(line[min(start + int(leading(is_open[start:])), len(line) - 1)])


def _fore_ends(gun: _Gun, grip: Handle) -> list[Handle]:
    """Return the places under a long barrel for a hand whose palm is up, the best first."""
    assert grip.trigger is not None
    view, (along, heights) = gun.view, gun.cells.T
    start = float(grip.trigger.face @ view.in_space(gun.muzzle))
    ahead, thicknesses, found = along.max() - start, view.thickness[gun.bulk], []
    usual = float(np.clip(0.45 * ahead, *_SUPPORT))
    for step in np.arange(95, ahead - 45, 25) if ahead > _FORE_END else ():
        slices = [np.abs(along - start - step - each) < 8 for each in (-36, -18, 0, 18, 36)]
        if not all(each.any() for each in slices):
            continue
        lows = np.array([heights[each].min() for each in slices])
        height = min(float(heights[slices[2]].max() - np.median(lows)), 55.0)
        thickness = float(thicknesses[slices[2] & (heights < np.median(lows) + height + 1)].max())
        score = band(thickness, 8, 25, 65, 100) / (1 + (np.ptp(lows) / 14) ** 2)
        score /= 1 + ((step - usual) / 130) ** 2
        place = gun.muzzle * (start + step) + gun.up * (np.median(lows) + height / 2)
        centre = view.in_space(place, float(grip.centre @ view.axes[:, 2]))
        ways = view.in_space(gun.muzzle), view.in_space(gun.up)
        found.append(
            Handle(
                "FORE_END",
                float(score) * min(grip.score, 1) / 2,
                centre,
                *ways,
                (height, thickness),
            )
        )
    return sorted(found, key=lambda each: -each.score)
