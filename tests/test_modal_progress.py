"""How long work shares its time with a window, on a clock that the test turns."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from natural_hand.operators import modal_progress


@pytest.mark.parametrize("redraw", [0.002, 0.3, 2.0])
def test_a_slow_redraw_takes_a_small_share_of_the_time(monkeypatch, redraw):
    clock, operator, slices = SimpleNamespace(now=0.0), modal_progress.ProgressOperator(), []
    monkeypatch.setattr(modal_progress, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def work():
        for step in range(1000):
            clock.now += 0.01
            operator.has_news = step == 9
            yield step / 1000

    operator._work, operator._paused, operator._conclude = work(), 0.0, Mock()
    result = None
    while result != {"FINISHED"}:
        clock.now = start = clock.now + redraw
        result = operator.modal(Mock(), SimpleNamespace(type="TIMER"))
        slices.append(clock.now - start)
    assert clock.now < 1.45 * 10
    assert slices[0] < 0.11
    assert max(slices) < max(7 * redraw, 0.07)
