"""What the import, the scripting interface and the command say of a recording."""

import io
import sys

import numpy as np
import pytest
from recordings import performance

from natural_hand import api, cli
from natural_hand.api.hand.interface import capture_file
from natural_hand.operators.hand.capture_preview import Preview
from natural_hand.rig.blender.versions import animation_curves

RIGHT = performance(("HALT", "FIST", "POINT"), 14)[1]
MISREAD = RIGHT[:, [0, 1, 2, 3, 4, 8, 7, 6, 5, *range(9, 21)]]
"""The index finger's joints are listed from its tip."""
DETECT = None, None, None, None, None


def lines_of(preview, icon):
    return [text for own, text in preview.lines if own == icon]


def test_the_preview_shows_what_was_read_and_keys_nothing(bare, tmp_path):
    both = np.stack([RIGHT * (-1, 1, 1), RIGHT], axis=1) * 1000
    both[3, 1] = 0
    np.save(tmp_path / "take.npy", both)
    preview = Preview(capture_file(tmp_path / "take.npy"))
    preview.update(bare, DETECT, 20)
    left, right = lines_of(preview, "VIEW_PAN")
    assert left.startswith("Left hand fits to 0.")
    assert left.endswith("this rig has none to key")
    assert right.startswith("Right hand fits to 0.")
    assert not lines_of(preview, "ERROR")
    preview.update(bare, (None, None, "Y", 60, None), 20)
    assert lines_of(preview, "BLANK1")[1] == "14 frames (13 seen), 60 a second, millimetres, Y up"
    assert not animation_curves(bare.rig)


def test_the_preview_names_the_option_that_a_file_needs(bare, tmp_path):
    np.save(tmp_path / "take.npy", RIGHT * 30)
    preview = Preview(capture_file(tmp_path / "take.npy"))
    preview.update(bare, DETECT, 20)
    assert "Give its units" in lines_of(preview, "CANCEL")[0]


@pytest.mark.long
def test_a_poor_fit_is_a_warning_everywhere(addon, bare, scene, tmp_path, capfd):
    np.save(path := tmp_path / "take.npy", MISREAD)
    with pytest.warns(api.NaturalHandWarning, match="right hand fits poorly") as caught:
        fit = bare.key_capture(api.Capture(MISREAD * 1000, "R"), smoothing=0)
    assert (fit.warnings, caught[0].filename) == ((str(caught[0].message),), __file__)
    scene.view_layers[0].objects.active = bare.rig
    addon.import_capture(filepath=str(path), smoothing=0)
    assert "Warning: The right hand fits poorly" in capfd.readouterr().out
    assert cli.main(["fit", str(path), "--rate", "50", "-o", str(tmp_path / "a.blend")]) == 0
    printed = capfd.readouterr()
    assert "Read hand R: 14 frames, 50 a second, metres, Z up" in printed.out
    assert "natural-hand: warning: The right hand fits poorly" in printed.err


@pytest.mark.parametrize("encoding", ["ascii", "cp437"])
def test_the_command_prints_any_name_on_any_console(monkeypatch, encoding):
    api.save_posture("手 \N{WAVING HAND SIGN}", api.Pose())
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, io.TextIOWrapper(io.BytesIO(), encoding, write_through=True))
    assert cli.main(["postures"]) == 0
    assert b"\\u624b \\U0001f44b" in sys.stdout.buffer.getvalue()
    assert cli.main(["info", "手\udcff.blend"]) == 1
    assert b"no file \\u624b\\udcff.blend" in sys.stderr.buffer.getvalue()
