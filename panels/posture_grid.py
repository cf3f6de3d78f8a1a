"""Postures in a grid, each with its picture and its words, and scrolling through such a grid."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from math import ceil
from typing import Any

import blf
import bpy
import bpy.utils.previews

from ..api.library.interface import posture_library
from ..operators.library.apply import CELL
from ..presets import shipped_postures
from ..presets.posture_file import Posture
from ..presets.user_postures import key_of
from .common import (
    draw_button,
    draw_posture,
    settings,
)

_ROWS = 3
_CELL_WIDTH, _MARGINS, _PADDING = 96, 80, 12
"""In interface pixels: a cell's least width, all that lies beside the cells, and beside words."""
_PICTURE, _LINE = 3.6, 0.65
"""In the height of a button: a picture, and a line of words."""
_previews: list[Any] = []


def release_previews() -> None:
    """Free the thumbnails."""
    while _previews:
        bpy.utils.previews.remove(_previews.pop())


def _icon(posture: Posture) -> int:
    """Load a thumbnail when it is first shown, and again if its file has changed."""
    try:
        key = f"{posture.thumbnail}:{posture.thumbnail.stat().st_mtime_ns}"
    except OSError:
        return 0
    if not _previews:
        _previews.append(bpy.utils.previews.new())
    loaded = _previews[0]
    return int((loaded.get(key) or loaded.load(key, str(posture.thumbnail), "IMAGE", True)).icon_id)


@lru_cache(maxsize=512)
def _wrapped(text: str, width: float, size: float) -> tuple[str, ...]:
    """Break text into lines of some pixels, in the interface's font at some size."""
    blf.size(0, size)
    lines: list[str] = []
    for word in text.split():
        if lines and blf.dimensions(0, f"{lines[-1]} {word}")[0] <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return tuple(lines)


def _cut(lines: Sequence[str], most: int) -> list[str]:
    """Put what exceeds some lines into the last, which Blender then ends with an ellipsis."""
    return [*lines[: most - 1], " ".join(lines[most - 1 :])] if len(lines) > most else [*lines]


def _overlapped(column: bpy.types.UILayout) -> bpy.types.UILayout:
    """Return a part of a column that takes no room, so that what follows is drawn over it."""
    under = column.column(align=True)
    under.ui_units_y = 0.05  # Zero would mean its own height.
    return under


@dataclass(frozen=True)
class _Grid:
    """Some postures, and how they lie in the sidebar."""

    postures: Sequence[Posture]
    columns: int
    width: float
    """The pixels that a line of words may take."""
    size: float
    favourites: Collection[str]

    @classmethod
    def of(cls, context: bpy.types.Context, postures: Sequence[Posture]) -> "_Grid":
        scale = context.preferences.system.ui_scale or 1.0
        room = context.region.width / scale - _MARGINS
        columns = max(1, int(room // _CELL_WIDTH))
        size = context.preferences.ui_styles[0].widget.points * scale
        favourites = posture_library(thorough=False).marks.refresh().favourites
        return cls(postures, columns, (room / columns - _PADDING) * scale, size, favourites)

    @property
    def rows(self) -> int:
        return -(-len(self.postures) // self.columns)

    @cached_property
    def lines(self) -> int:
        """The lines of words in each cell: all that a shipped posture needs, so rows are alike."""
        shipped = shipped_postures.postures().values()
        return max(len(_wrapped(each.description, self.width, self.size)) for each in shipped)

    @property
    def height(self) -> int:
        """A row's height in buttons."""
        return ceil(_PICTURE + 1 + _LINE * self.lines)

    def words(self, posture: Posture) -> list[str]:
        """Return a posture's description in lines. One without any has its category."""
        text = posture.description or posture.category
        return _cut(_wrapped(text, self.width, self.size), self.lines)

    def draw_row(
        self,
        layout: bpy.types.UILayout,
        context: bpy.types.Context,
        number: int,
        notes: Mapping[str, str] | None = None,
    ) -> None:
        """Draw a row of postures, with their descriptions, or else with a note by name."""
        own = self.postures[number * self.columns :][: self.columns]
        row = layout.split(factor=0.0, align=True)
        for posture in own:
            words = self.words(posture) if notes is None else [notes[posture.name]]
            self._draw_cell(row.column(align=True), context, posture, words)
        for _ in range(self.columns - len(own)):
            row.label()

    def _draw_cell(
        self, cell: Any, context: bpy.types.Context, posture: Posture, words: list[str]
    ) -> None:
        cell.context_string_set(CELL, posture.name)
        top = cell.row(align=True)
        picture = top.column(align=True)
        # A button's own icon is always small, so a bare button lies over the picture.
        _overlapped(picture).template_icon(icon_value=_icon(posture), scale=_PICTURE)
        over = picture.row(align=True)
        over.scale_y = _PICTURE
        draw_posture(over, context, posture.name, " ", emboss=False)
        side, is_favourite = top.column(align=True), key_of(posture.name) in self.favourites
        draw_button(
            side,
            "favourite_posture",
            "",
            "SOLO_ON" if is_favourite else "SOLO_OFF",
            emboss=False,
            posture=posture.name,
        )
        draw_posture(side, context, posture.name, "", drag=True, emboss=False)
        name = cell.column(align=True)
        name.emboss = "NORMAL"
        title = _wrapped(posture.label, self.width, self.size)
        if len(title) > 1:  # A button has one line of its own.
            lines = _overlapped(name)
            lines.separator(factor=0.4)
            for line in _cut(title, 2):
                centred = lines.row(align=True)
                centred.alignment, centred.scale_y = "CENTER", _LINE
                centred.label(text=line, translate=False)
            name, words = name.row(align=True), _cut(words, max(self.lines - 1, 1))
            name.scale_y = 1 + _LINE
        draw_posture(name, context, posture.name, " " if len(title) > 1 else posture.label)
        text = cell.column(align=True)
        text.scale_y = _LINE
        for line in words:
            text.label(text=line, translate=False)


@dataclass
class _Scroller:
    """Draws a grid in one of Blender's lists, which scroll by items that are one button high.

    The list has as many items in view as the rows need for their height, and one more for each row
    that is out of view. So the first item in view tells the first row, and a step scrolls a row.
    """

    grid: _Grid
    items: list[tuple[int, bpy.types.UILayout]] = field(default_factory=list)
    """Those drawn so far, by number."""

    def draw_item(
        self, context: bpy.types.Context, layout: bpy.types.UILayout, number: int
    ) -> None:
        """Draw a row once all the items under it are there, as the last button takes a click."""
        self.items.append((number, layout))
        rows, spare = divmod(len(self.items), self.grid.height)
        if not spare and (row := self.items[0][0] + rows - 1) < self.grid.rows:
            top = self.items[-self.grid.height][1].column(align=True)
            top.ui_units_y = 1
            self.grid.draw_row(top, context, row)


_scroller: list[_Scroller] = []
"""That of the browser that is being drawn, for the list inside it."""
_items_in_view: dict[int, int] = {}
"""How many each region's list had last. The user can drag it longer."""


def draw_thumbnails(
    layout: bpy.types.UILayout,
    context: bpy.types.Context,
    shown: list[Posture],
    notes: Mapping[str, str],
) -> None:
    """Draw a few postures with buttons that apply them, and a note under each, by name."""
    grid = _Grid.of(context, shown)
    for number in range(grid.rows):
        grid.draw_row(layout, context, number, notes)


def draw_scrolling(
    layout: bpy.types.UILayout, context: bpy.types.Context, postures: Sequence[Posture]
) -> None:
    """Draw any number of postures in a box that scrolls. Only the rows in view cost time."""
    state, region, grid = settings(context), hash(context.region), _Grid.of(context, postures)
    least = min(grid.rows, _ROWS) * grid.height
    in_view = max(_items_in_view.get(region, 0), least) if grid.rows > _ROWS else least
    count = in_view + max(grid.rows - in_view // grid.height, 0)
    for _ in range(count - len(state.rows)):
        state.rows.add()
    for number in reversed(range(count, len(state.rows))):
        state.rows.remove(number)
    _scroller[:] = [_Scroller(grid)]
    layout.template_list(
        "NATURAL_HAND_UL_postures", "", state, "rows", state, "row", rows=least, maxrows=least
    )
    _items_in_view[region] = len(_scroller.pop().items)


class NATURAL_HAND_PG_row(bpy.types.PropertyGroup):
    """An item of the browser's list. Blender's lists scroll through a collection."""


class NATURAL_HAND_UL_postures(bpy.types.UIList):
    def draw_item(  # type: ignore[override]
        self,
        context: bpy.types.Context,
        layout: bpy.types.UILayout,
        data: Any,
        item: Any,
        icon: int,
        active_data: Any,
        active_property: str,
        index: int,
    ) -> None:
        for each in _scroller:
            each.draw_item(context, layout, index)

    def draw_filter(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        """The search is above the list."""
