"""The user's own postures, and pose assets."""

import json
import os
import shutil

import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import MM, ROOT, assert_same_pose, census

from natural_hand import api
from natural_hand.panels.library import matching
from natural_hand.presets.user_postures import key_of, library_in

POSE = api.Pose(index_flex=0.5, ring_tip=-0.2, tweaks={"index_middle": (0.1, 0.2, -0.3)})
ODD_NAMES = ["../../up", "a/b\\c", "..", "CON", 'q"]+1#', "=1+1", "手 ✋", "إشارة", "{0}%s"]


def test_a_posture_is_saved_applied_renamed_and_deleted(bare, folder):
    api.save_posture("Beckon", POSE, category="Acting")
    assert api.postures(category="Acting") == ["Beckon"]
    picture = bpy.data.images.load(str(next(folder.glob("*.png"))))
    assert 0.15 < np.mean(picture.pixels[:][3::4]) < 0.7
    left = api.add_hand(side="L", length=0.3, skin=False)
    left.apply_posture("beckon")
    assert_same_pose(left.pose, POSE)
    api.rename_posture("Beckon", "Come here")
    assert [each.name for each in matching("HERE", "")] == ["Come here"]
    assert matching("here", "Gestures") == []
    api.delete_posture("Come here")
    assert list(folder.iterdir()) == []


@settings(max_examples=12)
@given(st.sampled_from(ODD_NAMES) | st.text(st.characters(categories=["L", "P"]), min_size=1))
def test_any_name_stays_a_name(bare, folder, tmp_path, name):
    api.save_posture(name, POSE)
    assert sorted(each.suffix for each in folder.iterdir()) == [".json", ".png"]
    assert list(tmp_path.iterdir()) == [folder.parent]
    assert_same_pose(api.posture_pose(name), POSE)
    assert bare.publish_postures([name])[0].asset_data
    api.delete_posture(name)


def test_nothing_is_replaced_unasked(tmp_path):
    api.save_posture("Mine", POSE)
    api.save_posture("Other", api.Pose())
    api.export_posture("Mine", tmp_path / "mine.json")
    for use, message in [
        (lambda: api.save_posture("MINE", api.Pose()), "exists"),
        (lambda: api.rename_posture("Other", "mine"), "exists"),
        (lambda: api.import_posture(tmp_path / "mine.json"), "exists"),
        (lambda: api.export_posture("Other", tmp_path / "mine.json"), "exists"),
        (lambda: api.save_posture("fist", POSE, overwrite=True), "ships with"),
        (lambda: api.delete_posture("FIST"), "ships with"),
        (lambda: api.save_posture("a\nb", POSE), "one line"),
        (lambda: api.export_posture("Mine", tmp_path / "no" / "p.json"), "Cannot write"),
    ]:
        with pytest.raises(api.NaturalHandError, match=message):
            use()
    assert api.import_posture(tmp_path / "mine.json", name="Other", overwrite=True) == "Other"
    assert_same_pose(api.posture_pose("Other"), POSE)
    assert_same_pose(api.posture_pose("Mine"), POSE)


def test_a_failed_save_leaves_the_old_file_whole(folder, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    api.save_posture("Mine", POSE)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(api.NaturalHandError, match="No space left"):
        api.save_posture("Mine", api.Pose(), overwrite=True)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_broken_files_are_named_and_the_rest_still_load(addon, folder):
    api.save_posture("Mine", POSE)
    shutil.copy(ROOT / "tests" / "stored" / "posture_1.json", folder / "by hand.JSON")
    (folder / "cut.json").write_text('{"format": 1, "na')
    (folder / "new.json").write_text('{"format": 9}')
    (folder / "twin.json").write_text(json.dumps({"format": 1, "name": "FIST", "degrees": {}}))
    assert api.postures()[-2:] == ["Beckon", "Mine"]
    assert [each.split(".")[0] for each in api.library_problems()] == ["cut", "new", "twin"]
    assert api.posture_pose("Beckon").tweaks["index_middle"] == pytest.approx(np.radians([0, 0, 8]))
    assert api.posture_pose("Beckon").values["index_curl"] == pytest.approx(np.radians(50))
    addon.refresh_postures()
    assert (folder / "by hand.png").exists()


def test_the_operators_manage_the_library(addon, active, tmp_path):
    active.apply_pose(POSE)
    addon.save_posture(posture="Mine")
    with pytest.raises(RuntimeError, match="exists"):
        addon.save_posture(posture="Mine")
    addon.export_posture(posture="Mine", filepath=str(tmp_path / "mine"))
    addon.rename_posture(posture="Mine", new_name="Old")
    (tmp_path / "bad.json").write_text("[]")
    with pytest.raises(RuntimeError, match=r"Imported 1 of 2\sbad.json"):
        addon.import_postures(
            filepath=str(tmp_path / "bad.json"), files=[{"name": "bad.json"}, {"name": "mine.json"}]
        )
    addon.delete_posture(posture="Old")
    assert api.postures(category="My Postures") == ["Mine"]
    assert_same_pose(api.posture_pose("Mine"), POSE)


@pytest.mark.parametrize("side", ["L", "R"])
def test_a_pose_asset_gives_its_posture_and_publishing_again_replaces_it(side):
    hand = api.add_hand(side=side, skin=False)
    api.save_posture("Mine", POSE)
    hand.publish_postures()
    before = census()
    (asset,) = hand.publish_postures(["Mine"])
    assert census() == before
    assert before["actions"] == len(api.postures())
    assert max(asset.preview.image_pixels_float[:]) > 0.5
    hand.apply_pose(POSE)
    expected = hand.landmarks()
    hand.apply_pose(api.Pose(thumb_tip=1, tweaks={"ring_distal": (1, 0, 0)}))
    hand.rig.pose.apply_pose_from_action(asset)
    hand.rig.update_tag()
    np.testing.assert_allclose(hand.landmarks(), expected, atol=0.01 * MM)


def names(text="", shelf="ALL"):
    return [each.name for each in matching(text, "", shelf)]


def test_search_finds_plain_words_and_puts_names_first():
    assert "CUP" in names("WATER hold")
    assert "FIST" not in names("water")
    assert names("fist")[:2] == ["FIST", "FALSE_FIST"]
    assert "THUMB_UP" in names("fist")
    assert names(" ") == api.postures()


def test_marks_outlast_the_session_and_follow_a_posture(addon, folder):
    api.save_posture("Mine", POSE)
    for name in ("mine", "CUP", "FIST"):
        addon.favourite_posture(posture=name)
    addon.favourite_posture(posture="FIST", favourite=False)
    for key in (*map(key_of, api.postures()), "cup", "mine"):
        library_in(folder).marks.note_use(key)
    api.rename_posture("Mine", "Ours")
    library_in.cache_clear()
    assert names(shelf="FAVOURITES") == ["Ours", "CUP"]
    assert names("water", "FAVOURITES") == ["CUP"]
    assert (names(shelf="RECENT")[:2], len(names(shelf="RECENT"))) == (["Ours", "CUP"], 12)
    api.delete_posture("Ours")
    api.save_posture("Ours", POSE)
    assert names(shelf="FAVOURITES") == ["CUP"]
    with pytest.raises(RuntimeError, match="Unknown posture"):
        addon.favourite_posture(posture="Mine")


def test_what_a_script_applies_is_not_recent(addon, active):
    addon.apply_posture(posture="FIST")
    assert names(shelf="RECENT") == []


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1, "favourites": [1, "x"], "recent": 2}'])
def test_damaged_marks_count_as_none(addon, folder, text):
    folder.mkdir(parents=True)
    folder.with_name("posture_marks.json").write_text(text)
    assert names(shelf="FAVOURITES") == names(shelf="RECENT") == []
    addon.favourite_posture(posture="CUP")
    assert names(shelf="FAVOURITES") == ["CUP"]


def test_a_folder_that_cannot_be_written_keeps_recent_postures_for_the_session(addon, folder):
    folder.parent.write_text("a file is in the way")
    library_in(folder).marks.note_use("cup")
    assert names(shelf="RECENT") == ["CUP"]
    with pytest.raises(RuntimeError, match="Cannot write"):
        addon.favourite_posture(posture="CUP")
