"""Text and numbers, as each country's programs save them."""

import json
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import assert_hands, reader, short_clip, text

from natural_hand import api
from natural_hand.api.reach.targets import read_targets
from natural_hand.presets.documents import reading

WESTERN = ["café", "Tür", "niño", "€5", "“a”", "ÀÉÎ", "n° 3"]
OTHER = ["чашка", "杯子", "컵", "łyżka", "\N{WAVING HAND SIGN}"]


@given(
    names=st.lists(st.sampled_from(WESTERN + OTHER), min_size=1, max_size=3),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]),
)
def test_names_come_through_every_reader_in_any_encoding(tmp_path, names, encoding):
    if encoding == "cp1252":
        names = [name for name in names if name in WESTERN] or WESTERN
    table = text([["name", *"xyz"], *([name, 1, 2, 3] for name in names)])
    (tmp_path / "t.csv").write_bytes(table.encode(encoding))
    assert read_targets(tmp_path / "t.csv")[0] == names
    document = json.dumps({"format": 1, "names": names}, ensure_ascii=False)
    (tmp_path / "d.json").write_bytes(document.encode(encoding))
    with reading(tmp_path / "d.json", 1, ("names",)) as found:
        assert found["names"] == names


@pytest.mark.parametrize("padding", range(3))
def test_a_letter_across_the_end_of_the_sample_does_not_change_the_encoding(tmp_path, padding):
    rows = text(short_clip().reshape(8, -1)).replace("-", "\N{MINUS SIGN}")
    title = "#" * (padding + 1) + "手" * 25_000 + "\n"
    assert_hands(reader(tmp_path)(title + rows), R=short_clip())


@pytest.mark.parametrize(
    ("rows", "heights"),
    [
        ('0,0,"1,100"\n0,0.5,900', [1100, 900]),
        ('0,0,"1,100.5"\n0,0,"2,000"', [1100.5, 2000]),
        ('0,0,"1,100"\n0,0,"0,500"', [1.1, 0.5]),
        ("0;0;1.100\n0;0,5;1.100,5", [1100, 1100.5]),
        ("0;0;1 100\n0;0;1'100.5", [1100, 1100.5]),
        ("0,0,1.100", [1.1]),
    ],
)
def test_the_other_cells_show_what_a_mark_in_a_target_means(tmp_path, rows, heights):
    header = (";" if ";" in rows else ",").join(["x", "y", "z (mm)"])
    (tmp_path / "t.csv").write_text(f"{header}\n{rows}")
    np.testing.assert_allclose(read_targets(tmp_path / "t.csv")[1][:, 2] * 1000, heights)


@pytest.mark.parametrize(
    "table",
    [
        'x,y,z (mm)\n-200,-400,"1,100"',
        "x;y;z (mm)\n-200;-400;1.100",
        "x;y;z\n0.5;0,5;1,100",
    ],
)
def test_a_target_that_nothing_settles_is_named(tmp_path, table):
    (tmp_path / "t.csv").write_text(table)
    with pytest.raises(api.NaturalHandError, match=r"row 2, column 'z': '1.100' is ambiguous"):
        read_targets(tmp_path / "t.csv")


def test_a_recording_in_millimetres_may_group_its_thousands(tmp_path):
    points = short_clip() + (0, 0, 1)
    rows = [[f'"{value:,.2f}"' for value in row] for row in points.reshape(8, -1) * 1000]
    german = text(rows, ";").translate(str.maketrans(".,", ",."))
    for content in (text(rows), german):
        assert_hands(reader(tmp_path)(content), R=points)


def test_a_row_of_units_and_a_row_of_sums_are_no_targets(tmp_path):
    (tmp_path / "t.csv").write_text("name,x,y,z\n,mm,(cm),m\na,1,2,3\nb,1,1,1\nTotal,2,3,4\n")
    names, points = read_targets(tmp_path / "t.csv")
    assert names == ["a", "b"]
    np.testing.assert_allclose(points[0], (0.001, 0.02, 3))


def test_an_accountants_negative_number_is_named_and_not_read_as_positive(tmp_path):
    rows = [[f"({-n})" if n < 0 else n for n in row] for row in short_clip().reshape(8, -1)]
    with pytest.raises(api.NaturalHandError, match=r"row 1, column '2': '\(0.1\)' is not a number"):
        reader(tmp_path)(text(rows))


@pytest.mark.parametrize("cell", ["9" * 100_000 + "x", "[" * 100_000, "(" + " 1" * 50_000], ids=len)
def test_a_very_long_cell_is_refused_at_once(tmp_path, cell):
    started = time.process_time()
    with pytest.raises(api.NaturalHandError):
        reader(tmp_path)(text([[*range(0, 120, 2), cell]]))
    assert time.process_time() - started < 2
