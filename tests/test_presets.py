"""Reading posture files."""

import json
from math import radians

import pytest

from natural_hand import api
from natural_hand.presets.posture_file import read_posture

GOOD = {"format": 1, "name": "Zeigen/指", "degrees": {"index_flex": -20, "ring_tip": 4.5}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_posture_of_format_1_reads_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "p.json"
    text = json.dumps(GOOD, indent=1, ensure_ascii=False)
    text = text.replace("degrees", "Degrees").replace("ring_tip", "RING_TIP")
    path.write_text(text, encoding=encoding, newline="\r\n")
    posture = read_posture(path)
    assert (posture.name, posture.label) == ("Zeigen/指", "Zeigen/指")
    assert posture.pose == api.Pose(index_flex=radians(-20), ring_tip=radians(4.5))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2.*newer Natural Hand"),
        ({"format": "1"}, "'format'"),
        ({"degres": {}}, "'degres' is not one of its fields"),
        ({"tweaks": {"index_middle": [1, 2]}}, "index_middle must be three numbers"),
        ({"NAME": "Other"}, "given twice"),
        ({"description": "x" * 2_000_000}, "larger than"),
        ({"name": ""}, "'name'"),
        ({"degrees": [1]}, "'degrees'"),
        ({"degrees": {"index": 1}}, "'index'.*index_flex"),
        ({"degrees": {"index_flex": float("nan")}}, "index_flex must be a finite"),
    ],
)
def test_a_bad_posture_names_its_file_and_field(tmp_path, change, message):
    (tmp_path / "p.json").write_text(json.dumps(GOOD | change))
    with pytest.raises(api.NaturalHandError, match=f"p.json.*{message}"):
        read_posture(tmp_path / "p.json")


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff\xfe\xfd", b"[" * 100_000], ids=len)
def test_what_is_no_posture_is_refused(tmp_path, content):
    (tmp_path / "p.json").write_bytes(content)
    with pytest.raises(api.NaturalHandError, match=r"p\.json"):
        read_posture(tmp_path / "p.json")
