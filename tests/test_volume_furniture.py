"""Volumes, paint and reports that respect furniture."""

import bpy
import numpy as np
import pytest
from scenes.desk import DESK_TOP, SCREEN, add_boxes, add_office

from natural_hand.api.body.handle import reaching_of
from natural_hand.api.reach.volumes import displaced_trees
from natural_hand.rig.errors import NaturalHandWarning, ReachError

ON_THE_DESK, BEHIND_THE_SCREEN = (-0.3, -0.1, DESK_TOP + 0.08), (-0.1, SCREEN - 0.12, 0.88)


def test_a_report_knows_what_a_screen_hides_and_lets_the_body_sit(body):
    office, targets = add_office(body), [ON_THE_DESK, BEHIND_THE_SCREEN, (-0.3, -0.1, DESK_TOP)]

    def reached(obstacles):
        found = body.reach_report(targets, strategy="NORMAL_SIT", obstacles=obstacles)
        return [bool(each.strategy) for each in found]

    assert reached(False) == reached([office["Desk"], office["Chair"]]) == [True] * 3
    assert reached(True) == [True, False, True]


@pytest.mark.long
def test_the_command_takes_furniture(body, command, tmp_path):
    add_office(body)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "desk.blend"))
    np.savetxt(tmp_path / "t.csv", [ON_THE_DESK, BEHIND_THE_SCREEN], delimiter=",")
    words = "reach desk.blend --strategy normal_sit --targets t.csv --furniture -o r.csv"
    assert "1 of 2 targets" in command(words)


@pytest.mark.long
def test_furniture_that_leaves_no_room_is_named(body):
    ranges = {"pelvis_bend": [60, 70], "pelvis_turn": [0, 0], "spine_bend": [0, 9]}
    body.add_strategy({"name": "Bow", "ranges": ranges})
    add_boxes("Booth", *(((-1, y, 0), (1, y + 0.02, 2)) for y in (-0.25, 0.2)))
    with pytest.raises(ReachError, match="'Booth' leaves no room for Bow"):
        body.reach_volume("Bow", cell=0.2, obstacles=True)
    assert not body.reach_volumes()
    board = add_boxes("Board", ((-1, -1, 1.2), (1, 1, 1.22)))
    with pytest.warns(NaturalHandWarning, match="inside 'Board'"):
        assert body.reach_report([(-0.2, -0.4, 1.5)], strategy="DIRECT", obstacles=board)[
            0
        ].strategy


@pytest.mark.long
def test_a_seated_map_of_a_desk(body):
    office, body.strategies = add_office(body), ["NORMAL_SIT"]
    volume = body.reach_volume("NORMAL_SIT", cell=0.08, obstacles=True)
    points = [ON_THE_DESK, BEHIND_THE_SCREEN, (-0.3, -0.1, DESK_TOP - 0.015)]
    assert volume.contains(points).tolist() == [True, False, False]
    assert not reaching_of(body, "R", body.seat_height, "HAND").trees
    assert body.reach(BEHIND_THE_SCREEN, strategy="NORMAL_SIT").strategy
    plain = body.reach_volume("NORMAL_SIT", cell=0.2)
    assert plain.contains(points).all()
    assert (set(body.reach_volumes()), volume.stale) == ({plain, volume}, None)

    shown = body.paint_reach(office["Desk"], seat_height=body.seat_height, obstacles=True)
    centres = np.array([each.center for each in shown.data.polygons])
    top = centres[np.abs(centres[:, 2] - DESK_TOP - 0.002) < 1e-3, :2]
    near, hidden = (np.linalg.norm(top - each[:2], axis=1).min() for each in points[:2])
    assert near < 0.05 < hidden
    assert volume.cell == pytest.approx(0.08, rel=0.02)

    def is_stale():
        bpy.context.view_layer.update()
        is_displaced = bool(displaced_trees(reaching_of(body, "R", None, "HAND")))
        assert (volume.stale, plain.stale) == ("furniture" if is_displaced else None, None)
        return is_displaced

    for moved in (office["Screen"], body.rig):
        moved.location.x += 0.02
        assert is_stale()
        moved.location.x -= 0.02
        assert not is_stale()
    add_boxes("Far", ((9, 9, 0), (10, 10, 1)))
    for each in (body.rig, *office.values()):
        each.location.y += 1
    assert not is_stale()
    office["Screen"].hide_set(True)
    assert is_stale()
    office["Screen"].hide_set(False)
    office["Desk"].data.vertices[0].co.z += 0.001
    assert is_stale()
