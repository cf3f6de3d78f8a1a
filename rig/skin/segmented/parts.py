"""The parts of a segmented surface, the joints at which they meet, and the tree that they make."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeAlias

import numpy as np

from ...errors import RigError, brief, unknown
from ...kinematics.transforms import Array, Indices, unit
from .polygons import Mask, Polygons, components, numbered, sums

MOST_PARTS = 250


@dataclass(frozen=True, eq=False)
class PartBoundary:
    """Where two parts meet."""

    points: Indices
    """The points that they share."""
    seam: Indices
    """The corners, on either part, whose edges they share."""
    girth: float
    is_ring: bool
    is_junction: bool
    """Whether a third part shares one of the points."""


Contacts: TypeAlias = dict[tuple[int, int], PartBoundary]


@dataclass(frozen=True)
class Part:
    """One rigid part, with its bone."""

    name: str
    parent: int | None
    head: Array
    tail: Array


@dataclass(frozen=True, eq=False)
class Segmented:
    """A surface in parts."""

    polygons: Polygons
    owners: Indices
    """The part of each face."""
    parts: dict[int, Part]
    """Each after its parent."""
    contacts: Contacts


def segmented(
    polygons: Polygons, labels: Indices, names: Sequence[str], root: str | None
) -> Segmented:
    """Find the parts, joints and tree of a welded surface whose faces have labels."""
    owners, part_names = _parts(polygons, labels, names)
    contacts = _contacts(polygons, owners)
    tree = _spanning_tree(contacts, len(part_names))
    _check_joined(polygons, owners, part_names, tree)
    areas = np.linalg.norm(polygons.areas, axis=1) + 1e-30
    middles = sums(polygons.faces, polygons.points[polygons.corners])
    middles /= np.bincount(polygons.faces)[:, None]
    sizes = np.bincount(owners, areas).astype(float)
    centres = sums(owners, middles * areas[:, None]) / sizes[:, None]
    if root is not None and root not in part_names:
        raise unknown("part", root, part_names)
    parents = _parents(tree, _torso(tree, sizes) if root is None else part_names.index(root))
    _check_no_loop(contacts, parents, part_names)

    heads = {
        part: centres[part]
        if up is None
        else polygons.points[contacts[_pair(part, up)].points].mean(0)
        for part, up in parents.items()
    }
    parts, least = {}, 1e-3 * float(np.ptp(polygons.points, axis=0).max())
    for part, parent in parents.items():
        children = [each for each in tree[part] if each != parent]
        children.sort(key=lambda each: -sizes[list(_parents(tree, each, part))].sum())
        own = polygons.points[polygons.corners[polygons.starts[owners == part]]]
        tail = _tail(heads[part], centres[part], [heads[each] for each in children], own, least)
        parts[part] = Part(part_names[part], parent, heads[part], tail)
    return Segmented(polygons, owners, parts, contacts)


def _pair(one: int, other: int) -> tuple[int, int]:
    return min(one, other), max(one, other)


def _parts(polygons: Polygons, labels: Indices, names: Sequence[str]) -> tuple[Indices, list[str]]:
    """Make a part of each piece of a label, since both arms may have the same colour.

    A piece that meets no other label, such as an eye, goes with the nearest piece of its own.
    A speck, such as a stray face beside a seam, goes with the piece that it lies in.
    """
    corners, faces = polygons.corners, polygons.faces
    pieces, one, other = _pieces(polygons, labels)
    specks = _specks(polygons, labels, pieces, np.append(one, other))
    if specks.any():
        hosts, (one, other) = np.arange(len(specks)), pieces[faces[[one, other]]]
        for speck, host in ((one, other), (other, one)):
            hosts[speck[specks[speck] & ~specks[host]]] = host[specks[speck] & ~specks[host]]
        labels = labels[np.unique(pieces, return_index=True)[1]][hosts[pieces]]
        pieces, one, other = _pieces(polygons, labels)
    label_of = np.zeros(pieces.max() + 1, dtype=np.intp)
    label_of[pieces] = labels
    meets = np.isin(np.arange(len(label_of)), pieces[faces[np.append(one, other)]])
    places = sums(pieces[faces], polygons.points[corners]) / np.bincount(pieces[faces])[:, None]
    if max(meets.sum(), len(np.unique(labels))) > MOST_PARTS:
        raise RigError(
            f"The mesh falls into more than {MOST_PARTS} parts. If its faces lie a little apart, "
            "raise the tolerance."
        )
    joined = np.zeros(len(label_of), dtype=np.intp)
    part_names: list[str] = []
    for label in np.unique(labels).tolist():
        own = np.flatnonzero(label_of == label)
        cores = own[meets[own]] if meets[own].any() else own[:1]
        nearest = np.linalg.norm(places[own, None] - places[cores], axis=2).argmin(axis=1)
        joined[own] = len(part_names) + nearest
        for _ in cores:
            copies = (f"{names[label]}.{n:03}" if n else names[label] for n in range(999))
            part_names.append(next(each for each in copies if each not in part_names))
    if len(part_names) < 2:
        raise RigError(
            f"The mesh has one part only, {brief(part_names[0])}. Give each part a material, a "
            "colour or an object of its own."
        )
    return joined[pieces], part_names


def _pieces(polygons: Polygons, labels: Indices) -> tuple[Indices, Indices, Indices]:
    """Return each face's connected piece of its label, and the pairs of corners where two meet."""
    corners, faces = polygons.corners, polygons.faces
    order = np.argsort(corners * (labels.max() + 1) + labels[faces])
    at_one_point = np.flatnonzero(np.diff(corners[order]) == 0)
    one, other = order[at_one_point], order[at_one_point + 1]
    alike = labels[faces[one]] == labels[faces[other]]
    pieces = numbered(components(len(labels), faces[one[alike]], faces[other[alike]]))
    return pieces, one[~alike], other[~alike]


def _specks(polygons: Polygons, labels: Indices, pieces: Indices, meeting: Indices) -> Mask:
    """Return the pieces that are tiny beside another of their label, and nearly all rim."""
    areas = np.bincount(pieces, np.linalg.norm(polygons.areas, axis=1))
    own, largest = labels[np.unique(pieces, return_index=True)[1]], np.zeros(labels.max() + 1)
    np.maximum.at(largest, own, areas)
    on_rim, owners = np.isin(polygons.corners, polygons.corners[meeting]), pieces[polygons.faces]
    rim = np.bincount(owners, on_rim) / np.bincount(owners)
    return np.asarray((areas < 0.03 * largest[own]) & (rim > 0.55))


def _contacts(polygons: Polygons, owners: Indices) -> Contacts:
    count, on_corner = owners.max() + 1, owners[polygons.faces]
    any_part = np.zeros(len(polygons.points), dtype=np.intp)
    any_part[polygons.corners] = on_corner
    is_shared = np.zeros(len(any_part), dtype=bool)
    is_shared[polygons.corners[on_corner != any_part[polygons.corners]]] = True
    near = is_shared[polygons.corners]
    points, parts = np.divmod(np.unique(polygons.corners[near] * count + on_corner[near]), count)
    shared: dict[tuple[int, int], list[int]] = {}
    starts = np.flatnonzero(np.diff(points, prepend=-1))
    for point, own in zip(points[starts].tolist(), np.split(parts, starts[1:]), strict=False):
        for pair in combinations(own.tolist(), 2):
            shared.setdefault(pair, []).append(point)
    crowds = np.bincount(points, minlength=len(any_part))
    along = np.flatnonzero(near & near[polygons.following])
    codes, contacts = polygons.edge_codes[along], {}
    for pair, listed in shared.items():
        edges = np.intersect1d(*(codes[on_corner[along] == part] for part in pair))
        seam = along[np.isin(codes, edges) & np.isin(on_corner[along], pair)]
        ends = np.divmod(edges, len(any_part))
        if not len(edges):
            ring = ordered_ring(polygons.points, np.array(listed))
            ends = ring, np.roll(ring, 1)
        girth = np.linalg.norm(polygons.points[ends[0]] - polygons.points[ends[1]], axis=1).sum()
        is_ring = len(ends[0]) >= len(listed) >= 3
        is_junction = bool(crowds[listed].max() > 2)
        contacts[pair] = PartBoundary(np.array(listed), seam, float(girth), is_ring, is_junction)
    return contacts


def ordered_ring(points: Array, ring: Indices) -> Indices:
    """Return some points in order round their centroid, in the plane that fits them best."""
    offsets = points[ring] - points[ring].mean(axis=0)
    plane = np.linalg.eigh(offsets.T @ offsets)[1][:, 1:]
    return np.asarray(ring[np.argsort(np.arctan2(*(offsets @ plane).T))])


def _spanning_tree(contacts: Contacts, count: int) -> dict[int, list[int]]:
    """Return each part's neighbours, through the widest contacts that make no loop."""
    tree: dict[int, list[int]] = {part: [] for part in range(count)}
    for one, other in sorted(contacts, key=lambda pair: -contacts[pair].girth):
        if other not in _parents(tree, one):
            tree[one].append(other)
            tree[other].append(one)
    return tree


def _parents(tree: dict[int, list[int]], root: int, away_from: int = -1) -> dict[int, int | None]:
    """Return the parts that can be reached from one, each with the part that it is reached from."""
    parents: dict[int, int | None] = {root: None}
    waiting = [root]
    for part in waiting:
        children = [each for each in tree[part] if each not in parents and each != away_from]
        parents |= dict.fromkeys(children, part)
        waiting += children
    return parents


def _torso(tree: dict[int, list[int]], sizes: Array) -> int:
    """Return the part whose third branch is largest, or the middle of a chain."""

    def branches(part: int) -> list[float]:
        found = sorted(
            (sizes[list(_parents(tree, e, part))].sum() for e in tree[part]), reverse=True
        )
        return [*[*found, 0.0, 0.0][2:0:-1], sizes[part]]

    return max(tree, key=branches)


def _listed(names: Sequence[str], parts: Sequence[int]) -> str:
    more = f" and {len(parts) - 8} more" if len(parts) > 8 else ""
    return ", ".join(brief(names[part]) for part in parts[:8]) + more


def _check_joined(
    polygons: Polygons, owners: Indices, names: Sequence[str], tree: dict[int, list[int]]
) -> None:
    main = max((_parents(tree, part) for part in tree), key=len)
    apart = [part for part in tree if part not in main]
    if not apart:
        return
    is_main = np.isin(owners, list(main))[polygons.faces]
    is_open = np.ones(len(is_main), dtype=bool)
    is_open[np.concatenate(polygons.meetings)] = False
    gap = np.inf
    for among in (is_open, True):  # Rims are few, so samples of them tell the gap well.
        sides = [np.unique(polygons.corners[side & among]) for side in (is_main, ~is_main)]
        one, other = (polygons.points[each[:: len(each) // 1500 + 1]] for each in sides)
        gap = np.linalg.norm(one[:, None] - other, axis=2).min(initial=gap)
    raise RigError(
        f"{_listed(names, apart)} cannot be joined to {_listed(names, list(main))}: the parts do "
        f"not touch. Their nearest vertices are about {gap:.2g} units apart. Raise the tolerance, "
        "or move them together."
    )


def _check_no_loop(
    contacts: Contacts, parents: dict[int, int | None], names: Sequence[str]
) -> None:
    """Refuse a second way between two parts. Thighs that meet at the crotch are none."""

    def line(part: int | None) -> list[int]:
        return [] if part is None else [part, *line(parents[part])]

    for (one, other), contact in contacts.items():
        if parents[one] == other or parents[other] == one:
            continue
        up, down = line(one), line(other)
        fork = next(part for part in up if part in down)
        loop = [*up[: up.index(fork) + 1], *down[: down.index(fork)][::-1]]
        joints = (contacts[_pair(*loop[n : n + 2])].girth for n in range(len(loop) - 1))
        grazes = len(loop) == 3 and contact.girth < 0.25 * min(joints)
        if not grazes and (not contact.is_junction or (contact.is_ring and len(contact.seam))):
            raise RigError(
                f"The parts {_listed(names, loop)} make a loop, and a skeleton cannot. Part "
                f"{brief(names[one])} from {brief(names[other])}, or make two of them one part."
            )


def _tail(head: Array, centre: Array, joints: list[Array], points: Array, least: float) -> Array:
    """Return a bone's end: the next joint ahead of it, or else the end of its part."""
    joints = [joint for joint in joints if np.linalg.norm(joint - head) > least]
    if np.linalg.norm(centre - head) <= least:
        return joints[0] if joints else head + (0, 0, 20 * least)
    direction = unit(centre - head)
    ahead = max(joints, key=lambda joint: unit(joint - head) @ direction, default=None)
    if ahead is not None and (len(joints) == 1 or unit(ahead - head) @ direction > 0.9):
        return ahead
    return np.asarray(head + direction * max(((points - head) @ direction).max(), least))
