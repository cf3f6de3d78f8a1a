"""What the import of a recording shows before it keys: the hands that it read, and how they fit."""

import textwrap
from typing import Any, TypeAlias

import bpy

from ... import api
from ...api.hand.interface import CaptureFile, sample_fit

Options: TypeAlias = tuple[str | None, str | None, str | None, float | None, float | None]
"""The side, the units, up, the rate and the aspect. None is to be detected."""

DIALOG_WIDTH = 440
_LETTERS = 66
"""Those that fit on a line of the dialog, by eye."""
_SIDES = {"L": "Left", "R": "Right"}


def paired(active: api.Hand, captures: list[api.Capture]) -> list[tuple[api.Hand, api.Capture]]:
    """Return the hand that takes each recording. One alone may go to a hand of the other side."""
    hands = api.find_hands(active.rig)
    pairs = [(hands[each.side], each) for each in captures if each.side in hands]
    return pairs or [(active, captures[0])]


class Preview:
    """A file that has been read, and the lines that describe it under the present options."""

    def __init__(self, file: CaptureFile) -> None:
        self.file = file
        self.lines: list[tuple[Any, str]] = []
        """Each with its icon."""
        self._shown: tuple[Options, int] | None = None
        self._fits: dict[tuple[object, ...], api.Fit] = {}

    def update(self, active: api.Hand, options: Options, axes: int) -> None:
        """Describe the hands, unless nothing has changed that bears on them."""
        if self._shown == (options, axes):
            return
        self._shown, self.lines = (options, axes), [("FILE", self.file.path.name)]
        try:
            captures = self.file.captures(*options)
            fits = [self._fit(each, axes) for each in captures]
        except api.NaturalHandError as error:
            self.lines = [("CANCEL", str(error))]
            return
        takers = {capture.side: hand.side for hand, capture in paired(active, captures)}
        for capture, fit in zip(captures, fits, strict=True):
            text = f"{_SIDES[capture.side]} hand fits to {fit.error * 1000:.1f} mm"
            if capture.side not in takers:
                text += ", but this rig has none to key"
            elif takers[capture.side] != capture.side:
                text += f", and goes onto the {_SIDES[takers[capture.side]].lower()}"
            self.lines += [("VIEW_PAN", text), ("BLANK1", capture.summary)]
        doubts = [*(text for fit in fits for text in fit.warnings), *captures[0].warnings]
        self.lines += [("ERROR", text) for text in doubts]

    def _fit(self, capture: api.Capture, axes: int) -> api.Fit:
        """Neither the rate nor the axis that is up changes a fit."""
        key = capture.side, capture.units, capture.is_mirrored, axes
        if key not in self._fits:
            self._fits[key] = sample_fit(capture, axes)
        return self._fits[key]

    def draw(self, layout: bpy.types.UILayout) -> None:
        """Draw the lines."""
        column = layout.column(align=True)
        for icon, text in self.lines:
            for number, part in enumerate(textwrap.wrap(text, _LETTERS)):
                row = column.row()
                row.alert = icon == "CANCEL"
                row.label(text=part, icon="BLANK1" if number else icon, translate=False)
