"""Editing a hand's tables, rebuilding it, and profiles."""

import csv
import json

import bpy
import numpy as np
import pytest
from support import MM, ROOT, census, keys_of, select_only, shared_data, worst_bone_error

from natural_hand import api
from natural_hand.api.hand.handle import table_of
from natural_hand.api.hand.interface import axis_lines
from natural_hand.operators.hand.anatomy import draft_of


def skin_points(hand):
    return np.array([vertex.co for vertex in hand.skin.data.vertices])


@pytest.mark.parametrize(
    "fields",
    [{"obliquity": 0.3}, {"shift": 0.015}, {"shift": 0}, {"lock": "VOLAR"}, {"high": 1.0}],
    ids=str,
)
def test_an_edited_axis_moves_the_finger_and_keeps_the_animation(hand, scene, fields):
    hand.key_motion("GETTING", 1, 20)
    scene.frame_set(20)
    keys, before, data = keys_of(hand.rig), hand.landmarks(), census()
    hand.edit_axis("index_pip", **fields)
    assert {name: hand.axes["index_pip"][name] for name in fields} == pytest.approx(fields)
    moved = np.linalg.norm(hand.landmarks() - before, axis=1)
    assert moved[8] > 1 * MM
    assert np.delete(moved, [6, 7, 8]).max() < 0.01 * MM
    assert (keys_of(hand.rig), census()) == (keys, data)
    hand.rig.animation_data.action = None
    assert worst_bone_error(hand, count=5) < 0.01 * MM


def test_an_edited_curve_is_what_the_finger_follows(bare):
    bare.set_parameters(index_flex=1.0, index_spread=0.2)
    curled = bare.landmarks()[8]
    bare.edit_curve("index_pip.getting", [(-1, 0), (0, 0), (1.2, 0)])
    assert np.linalg.norm(bare.landmarks()[8] - curled) > 30 * MM
    assert worst_bone_error(bare, count=5) < 0.01 * MM


def test_a_rebuild_keeps_what_the_user_did_to_the_rig_and_the_skin(hand):
    hand.rig.scale = (2, 2, 2)
    select_only(hand.rig, hand.skin)
    bpy.ops.object.transform_apply()
    hand.rig.data.bones["index_flex.R"].name = "Zeigefinger"
    hand.rig.data.bones["DEF-index_distal.R"].name = "Spitze"
    ring = hand.rig.pose.bones["wrist.R"].constraints.new("LIMIT_SCALE").name
    hand.skin.data.vertices[7].co.z += 0.01
    hand.apply_posture("FIST")
    landmarks, points = hand.landmarks(), skin_points(hand)
    hand.apply_profile("SUBJECT_FS2", size=False)
    assert np.abs(skin_points(hand) - points).max() > 1 * MM
    hand.apply_profile("DEFAULT", size=False)
    np.testing.assert_allclose(hand.landmarks(), landmarks, atol=0.02 * MM)
    np.testing.assert_allclose(skin_points(hand), points, atol=0.02 * MM)
    assert hand.rig.pose.bones["wrist.R"].constraints[ring]


@pytest.mark.parametrize("name", api.profiles())
def test_each_shipped_profile_builds_and_survives_a_file(bare, tmp_path, name):
    bare.apply_profile(name)
    assert worst_bone_error(bare, count=3) < 0.01 * MM
    bare.save_profile(tmp_path / "hand.json")
    other = api.add_hand(side="L", length=0.3, skin=False)
    other.load_profile(tmp_path / "hand.json")
    bare.copy_to(other)
    np.testing.assert_allclose(other.landmarks() * (-1, 1, 1), bare.landmarks(), atol=0.01 * MM)


def test_a_profile_gives_the_skin_of_a_hand_of_that_size(hand):
    hand.apply_profile("WOMAN_SMALL")
    fresh = api.add_hand(length=table_of(hand).length, breadth=table_of(hand).breadth)
    np.testing.assert_allclose(skin_points(hand), skin_points(fresh), atol=0.01 * MM)
    assert sum(name.startswith("SUBJECT_") for name in api.profiles()) == 8


@pytest.mark.parametrize(("sex", "word"), [("FEMALE", "WOMAN"), ("MALE", "MAN")])
def test_the_survey_profiles_have_the_surveys_sizes(bare, sex, word):
    with shared_data(f"anthropometry/ANSUR II {sex} Public.csv").open(encoding="latin-1") as file:
        lengths = [float(row["handlength"]) for row in csv.DictReader(file)]
    for size, percentile in (("SMALL", 5), ("MEDIAN", 50), ("LARGE", 95)):
        bare.apply_profile(f"{word}_{size}")
        assert table_of(bare).length / MM == pytest.approx(
            np.percentile(lengths, percentile), abs=1
        )


def test_a_profile_of_format_1_opens(bare):
    bare.load_profile(ROOT / "tests" / "stored" / "profile_1.json")
    assert bare.axes["ring_pip"]["obliquity"] == pytest.approx(0.1)
    assert table_of(bare).length == pytest.approx(0.17)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(format=2), "format 2"),
        (lambda d: d.update(length=-1), "length"),
        (lambda d: d.update(length=1e-9), "length"),
        (lambda d: d.update(length=1e30), "length"),
        (lambda d: d.update(axes={"index_pip": {"shift": 1}}), "index_pip: shift"),
        (lambda d: d.update(axes={"elbow": {}}), "Unknown axis 'elbow'"),
        (lambda d: d["table"].pop("digits"), "table.digits is missing"),
        (lambda d: d["table"]["segments"][3].update(name='a"]+1'), "table.segments"),
        (lambda d: d["table"]["segments"][3].update(palm=[0, 0, 0]), "palm"),
        (lambda d: d["table"]["segments"][3]["axes"][0].update(low="x"), r"segments\[3\].*low"),
        (lambda d: d["table"]["rules"][2]["radial"]["x"].reverse(), r"rules\[2\].radial"),
    ],
)
def test_a_bad_profile_names_its_file_and_field(bare, tmp_path, change, message):
    document = json.loads((ROOT / "tests" / "stored" / "profile_1.json").read_text())
    change(document)
    (tmp_path / "p.json").write_text(json.dumps(document))
    before = bare.axes
    with pytest.raises(api.NaturalHandError, match=f"p.json.*{message}"):
        bare.load_profile(tmp_path / "p.json")
    assert bare.axes == before


def test_the_panels_fields_edit_a_draft_that_is_drawn_and_then_built(addon, active):
    state = bpy.context.window_manager.natural_hand
    state.axis = "index_pip"
    rods = axis_lines(active, draft_of(active))["index_pip"][0]
    assert np.linalg.norm(rods.mean(axis=0) - active.landmarks()[6]) < 0.01 * MM
    state.shift, state.lock, state.angles_1[4] = 12, "VOLAR", 1.0
    rods = axis_lines(active, draft_of(active))["index_pip"][0]
    assert np.linalg.norm(rods[0] - rods[2]) == pytest.approx(12 * MM)
    assert active.axes["index_pip"]["lock"] == "DORSAL"
    addon.rebuild()
    assert active.axes["index_pip"]["shift"] == pytest.approx(12 * MM)
    assert active.curves["index_pip.getting"][4][1] == pytest.approx(1.0)
    state.high = 0.1
    with pytest.raises(RuntimeError, match="either side of the relaxed angle"):
        addon.rebuild()
    addon.revert_tables()
    assert state.high > 1.9
