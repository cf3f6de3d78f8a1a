"""Pins hold as they play, and leave the shot alone."""

import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from measures.pins import key_poses, landmarks_at, pad_slides, resting_gaps, slide
from scenes.pins import add_sheet, add_slab, before, rock_wrist, sway
from shots import all_keys, retime, whole_state
from support import (
    MM,
    animation_curves,
    hand_rig_of,
    load,
    make_body,
    make_hand,
    model_of,
    select_only,
    shared_data,
    sweep,
    with_clip,
)

from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.rig.anatomy.hand.collision_spheres import collision_spheres_of
from natural_hand.rig.blender.animation.clips import strips_of
from natural_hand.rig.blender.hand.pose import wrist_bone
from natural_hand.rig.solvers.hand.pinned_fingers import Fingers

SLIDE = 1.5 * MM
STILL = (0, 0, 0, 0)
SHORT = (STILL, (4, 14, 4, -4), (-5, 8, 0, -2))


@pytest.fixture
def rocking(bare):
    """A hand whose wrist moves from frame 1 to 17."""
    rock_wrist(bare, SHORT, 8)
    return bare


def pin_strips(rig):
    return [each for each in strips_of(rig) if each.strip.name.startswith("Pin")]


def test_tips_hold_between_keys_and_nothing_else_changes(rocking):
    rocking.key_motion(["INACTIVE", "GRASP"], -10, 60, overlap=0)
    action, outside = rocking.rig.animation_data.action, [-5, 1.9, 2, 23, 23.1, 40]
    keys, state, then = all_keys(action), whole_state(), landmarks_at(rocking, outside)
    assert slide(rocking, 2, 17) > 10 * MM
    move = rocking.pin(2, 17)
    assert (move.kind, move.frames, move.stale, move.miss) == ("PIN", (2, 23), None, 0)
    assert slide(rocking, 2, 17) < SLIDE
    assert max(key_poses(rocking).values()) <= 8
    assert landmarks_at(rocking, outside) == pytest.approx(then, abs=1e-5)
    speeds = np.diff(landmarks_at(rocking, np.arange(16, 25, 0.25)), axis=0)
    assert np.abs(np.diff(speeds, axis=0)).max() < 0.5 * MM
    assert all_keys(action) == keys
    move.remove()
    assert whole_state() == state


@settings(max_examples=3)
@given(st.integers(0, 999), st.sampled_from("LR"))
def test_fingers_follow_any_small_motion_without_clawing(seed, side):
    bpy.ops.wm.read_homefile(use_empty=True)
    random, hand = np.random.default_rng(seed), api.add_hand(side=side, skin=False)
    hand.rig.scale, hand.rig.rotation_euler = [random.uniform(0.5, 2)] * 3, random.normal(size=3)
    rock_wrist(hand, [STILL, *random.uniform((-5, 6, -8, -4), (5, 14, 0, 0), (2, 4))], 6)
    hand.pin(1, 13)
    assert slide(hand, 1, 13) < SLIDE
    mechanism = model_of(hand).mechanism
    for frame in (4, 7, 10, 13):
        go_to_frame(frame)
        angles = mechanism.angles([hand.pose.values[name] for name in mechanism.controls])
        bends = dict(zip(mechanism.skeleton.axes, np.degrees(angles), strict=True))
        for finger in ("index", "middle", "ring", "little"):
            knuckle, middle, last = (bends[f"{finger}_{n}"] for n in ("mcp_x", "pip", "dip"))
            assert knuckle > -35
            assert middle < 60
            assert -19 < last < 25


def test_the_solver_s_jacobian_is_that_of_its_points(bare):
    fingers, random = Fingers(model_of(bare)), np.random.default_rng(0)
    values, columns = random.uniform(0.02, 0.15, (3, len(fingers.channels))), np.arange(0, 60, 3)
    step = np.zeros(values.shape[1])
    step[columns] = random.normal(size=len(columns)) * 1e-4
    (one, jacobian), (other, _) = (
        fingers.linearised(each, columns, ["thumb", "little"]) for each in (values, values + step)
    )
    assert other - one == pytest.approx(jacobian @ step[columns], abs=1e-4)


def test_a_free_finger_makes_room(bare):
    def gap():
        go_to_frame(9)
        model, spheres = model_of(bare), collision_spheres_of(model_of(bare))
        motions = model.mechanism.motions([bare.pose.values[n] for n in model.mechanism.controls])
        own = motions[spheres.segment_numbers]
        centres = np.einsum("nij,nj->ni", own[:, :3, :3], spheres.centres) + own[:, :3, 3]
        one, other = spheres.of("index"), spheres.of("middle")
        apart = np.linalg.norm(centres[one, None] - centres[other], axis=2)
        return (apart - spheres.radii[one, None] - spheres.radii[other]).min()

    rock_wrist(bare, [STILL, (-17, 5, 0, 0)], 8)
    ring = landmarks_at(bare, [9])[0, 4]
    bare.pin(1, 9, digits=["index"])
    assert slide(bare, 1, 9, ["index"]) < SLIDE
    assert gap() > -3 * MM
    assert abs(bare.pose.values["middle_spread"]) > 0.02
    assert landmarks_at(bare, [9])[0, 4] == pytest.approx(ring, abs=1e-5)


@pytest.mark.parametrize("digits", [["index", "ring"], ["palm"]])
def test_a_pin_moves_with_its_target_and_goes_stale_with_it(bare, digits):
    table = add_slab((0, 0.1, -0.08))
    for frame, (y, turn) in {1: (0.1, 0), 12: (0.088, 0.04)}.items():
        table.location.y, table.rotation_euler.z = y, turn
        table.keyframe_insert("location", frame=frame)
        table.keyframe_insert("rotation_euler", frame=frame)
    move = bare.pin(1, 12, digits=digits, target=table)
    assert slide(bare, 1, 12, digits, table) < SLIDE < 8 * MM < slide(bare, 1, 12, digits)
    table.location.z += 0.004
    table.keyframe_insert("location", frame=7)
    assert "target" in move.stale
    assert move.update().stale is None
    assert slide(bare, 1, 12, digits, table) < SLIDE


def test_a_hand_with_no_keys_is_pinned_first_and_animated_later(bare):
    bare.apply_posture("GRASP")
    then, move = bare.landmarks(), bare.pin(1, 17)
    assert landmarks_at(bare, [-9, 9, 40]) == pytest.approx(np.array([then] * 3), abs=1e-5)
    rock_wrist(bare, SHORT, 8)
    assert move.stale
    move.update()
    assert slide(bare, 1, 17) < SLIDE
    move.remove()
    assert not strips_of(bare.rig)
    assert landmarks_at(bare, [1])[0] == pytest.approx(then, abs=1e-5)


def test_a_pin_is_retimed_changed_and_run_again(rocking):
    move = rocking.pin(1, 9, digits=["index"])
    retime(pin_strips(rocking.rig)[0].action, 3)
    assert move.stale
    assert move.options == {"start": 4, "end": 12, "digits": ["index"], "target": None}
    move.update()
    assert slide(rocking, 4, 12, ["index"]) < SLIDE
    move.update(start=1, end=17, digits=["ring", "index"])
    assert slide(rocking, 1, 17, ["index", "ring"]) < SLIDE
    again = rocking.pin(1, 15)
    assert rocking.moves() == [again]


def test_an_update_keeps_edits_and_tells_what_they_miss(rocking):
    move = rocking.pin(1, 17, digits=["index"])
    curve = next(c for n, c in pin_strips(rocking.rig)[0].curves().items() if "flex" in n[0])
    key = curve.keyframe_points[1]
    key.co_ui.y += 0.1
    frame = key.co.x
    edited = landmarks_at(rocking, [frame])
    move.update().update()
    assert landmarks_at(rocking, [frame]) == pytest.approx(edited, abs=MM)
    assert move.miss > 5 * MM


@pytest.mark.long
def test_two_pins_at_once_and_in_a_row(rocking):
    later = rocking.pin(9, 17, digits=["index"])
    rocking.pin(1, 9, digits=["index"])
    rocking.pin(3, 15, digits=["ring"])
    assert later.stale
    later.update()
    assert slide(rocking, 1, 17, ["index"]) < SLIDE
    assert slide(rocking, 3, 15, ["ring"]) < SLIDE
    with pytest.raises(api.NaturalHandError, match="Another pin holds the ring from frame 3 to 15"):
        rocking.pin(5, 17, digits=["ring"])


def test_a_pin_that_cannot_hold_says_where_and_changes_nothing(bare):
    rock_wrist(bare, [STILL, STILL, (0, -60, 0, 0)], 8)
    state = whole_state()
    with pytest.raises(
        api.NaturalHandError, match=r"frame 1[012]: the index .* 4\d mm at frame 17"
    ):
        bare.pin(1, 17, digits=["index"])
    assert whole_state() == state


def test_bad_input_is_named(hand):
    state = whole_state()
    for text, arguments, options in (
        ("after its start", (5, 5), {}),
        ("after its start", (9, 2), {}),
        ("finite", (1, float("nan")), {}),
        ("at least one", (1, 9), {"digits": []}),
        ("Did you mean index", (1, 9), {"digits": ["indx"]}),
        ("must be an object", (1, 9), {"target": "Table"}),
        ("own skin", (1, 9), {"target": hand.skin}),
    ):
        with pytest.raises(api.NaturalHandError, match=text):
            hand.pin(*arguments, **options)
    for text, surface in (("must be an object", None), ("own rig or skin", hand.skin)):
        with pytest.raises(api.NaturalHandError, match=text):
            hand.rest_on(surface)
    assert whole_state() == state
    then = hand.landmarks()
    for text, size in (("no size", (0, 0, 0)), ("too small", (0.004, 0.004, 0.004))):
        with pytest.raises(api.NaturalHandError, match=text):
            hand.rest_on(add_slab((0, 0.05, -0.1), size))
    assert hand.landmarks() == pytest.approx(then, abs=1e-6)


@pytest.mark.long
def test_a_hand_that_lacks_digits_or_influence():
    shared_data("characters")
    hand = make_hand("robot")
    own = [each.name for each in model_of(hand).table.digits]
    missing = next(name for name in ("little", "ring", "middle") if name not in own)
    hand.influence = 0
    with pytest.raises(api.NaturalHandError, match="influence is 0 at frame 1"):
        hand.pin(1, 3)
    hand.take_over()
    with pytest.raises(api.NaturalHandError, match=f"has no {missing}"):
        hand.pin(1, 3, digits=[missing])
    hand.character.animation_data_clear()
    assert hand.pin(1, 3).options["digits"] == own


SURFACES = {
    "tilted": lambda: add_slab((0.1, 0, -0.2), (2, 0.7, 0.02), (0.3, -0.4, 0.5)),
    "wall": lambda: add_slab((0, 0.35, 0), turn=(np.pi / 2, 0, 0)),
    "dome": lambda: add_sheet((0, 0.07, -0.1), 0.3),
    "bowl": lambda: add_sheet((0, 0.07, -0.1), -0.5),
    "through": lambda: add_slab((0, 0.07, 0.01), (0.6, 0.6, 0.1)),
    "edge": lambda: add_slab((0.45, 0.07, 0.0)),
}


def assert_rests(hand, surface):
    gaps = resting_gaps(hand, surface)
    assert len(gaps) == 2 + len(model_of(hand).table.digits)
    assert max(map(abs, gaps.values())) < 1.2 * MM, gaps


@pytest.mark.parametrize("name", sweep(SURFACES, "tilted", "edge"))
def test_a_hand_rests_on_any_surface(hand, name):
    surface = SURFACES[name]()
    hand.rest_on(surface)
    assert_rests(hand, surface)
    marks = hand.landmarks()
    assert (marks[9] - marks[0])[2 if name == "wall" else 1] > 0.065
    assert not hand.rig.animation_data.action


@pytest.mark.long
def test_pads_stay_on_a_table_while_the_wrist_rocks(hand):
    table = add_slab((0, 0, -0.2))
    hand.rest_on(table, at=(0.1, 0.05, -0.2))
    assert hand.landmarks()[[0, 9], :2].mean(axis=0) == pytest.approx((0.1, 0.05), abs=0.02)
    rock_wrist(hand, [STILL, (4, 9, 8, -3)], 8)
    hand.pin(1, 9)
    along, up = np.max([*pad_slides(hand, 1, 9, table).values()], axis=0)
    assert along < SLIDE
    assert up < 2.5 * MM


def test_a_refused_rest_changes_nothing(body):
    hand, state = body.hands["R"], whole_state()
    then = hand.landmarks()
    with pytest.raises(api.NaturalHandError, match=r"cannot lay the hand flat .* stays [\d,]+ mm"):
        hand.rest_on(add_slab((0, -2, 1)))
    assert hand.landmarks() == pytest.approx(then, abs=1e-6)
    assert whole_state()[1] == state[1]


@pytest.mark.long
@pytest.mark.parametrize("name", sweep(["MALE", "rocketbox", "rigify"], "MALE"))
def test_a_body_leans_on_a_table(name):
    if name == "rocketbox":
        shared_data("characters")
    body = make_body(name)
    body.rig.location = (2, -1, 0.3)
    sway(body, every=5)
    hand, table = body.hands["L"], before(body, "L")
    state, then = whole_state(), landmarks_at(hand, [-30, 50, 1])
    hand.rest_on(table)
    assert_rests(hand, table)
    rested, move = hand.landmarks(), hand.pin(1, 11)
    assert landmarks_at(hand, [1])[0] == pytest.approx(rested, abs=0.3 * MM)
    assert slide(hand, 1, 11, move.options["digits"]) < SLIDE
    assert max(key_poses(hand).values()) <= 10
    assert landmarks_at(hand, [-30, 50])[:, 0] == pytest.approx(then[:2, 0], abs=1e-5)
    if name == "MALE":
        move.update(end=14)
        assert landmarks_at(hand, [13.5])[0] == pytest.approx(rested, abs=SLIDE)
    move.remove()
    assert whole_state() == state


@pytest.mark.long
def test_two_hands_lean_and_their_arms_are_taken():
    body = make_body("MALE")
    sway(body, every=5)
    table, hands = before(body, "L", wall=True), body.hands.values()
    for hand in hands:
        hand.rest_on(table)
    rested = [each.landmarks() for each in hands]
    for hand in hands:
        hand.pin(1, 9)
    for hand, marks in zip(hands, rested, strict=True):
        assert landmarks_at(hand, [6.5])[0] == pytest.approx(marks, abs=SLIDE)
    with pytest.raises(api.NaturalHandError, match="palm is pinned from frame 1 to 9"):
        body.key_reach((-0.2, -0.3, 1.3), using="ARM")


def test_a_pin_holds_over_life(rocking):
    rocking.key_life(4, 40, amount=1.5)
    rocking.pin(1, 17, digits=["index", "ring"])
    assert slide(rocking, 1, 17, ["index", "ring"]) < SLIDE


@pytest.mark.long
def test_a_palm_holds_over_a_clip_without_attach_body():
    shared_data("characters")
    body = with_clip("Idle_Talking")
    hand, character = body.hands["R"], body.rig
    api.detach_body(character)
    hand.influence = 0
    move = hand.pin(3, 40, digits=["palm"])
    assert slide(hand, 3, 40, ["palm"]) < SLIDE
    assert max(key_poses(hand).values()) <= 14
    assert (hand.moves(), api.find_body(character)) == ([move], None)
    character.location.x += 0.01
    assert move.stale


@pytest.mark.long
def test_a_glove_without_an_arm_rests_by_its_wrist():
    shared_data("characters")
    hand = api.attach_hands(load("godot"))["R"]
    table = add_slab((0, 0, -0.3), (2, 2, 0.1))
    hand.rest_on(table)
    assert_rests(hand, table)


def test_the_operators(addon, active, scene):
    table = add_slab((0, 0, -0.1))
    add_slab((0, 0, 0.15))
    scene.tool_settings.use_keyframe_insert_auto = True
    addon.rest_on_surface()
    keyed = {each.data_path for each in animation_curves(active.rig)}
    assert wrist_bone(hand_rig_of(active)).path_from_id("location") in keyed
    go_to_frame(5)
    go_to_frame(1)
    assert_rests(active, table)
    rock_wrist(active, SHORT, 8)
    addon.pin(end=9, digits={"index"}, object=table.name)
    addon.edit_pin(end=17, digits={"index", "middle"})
    (move,) = active.moves()
    assert move.options == {"start": 1, "end": 17, "digits": ["index", "middle"], "target": table}
    assert slide(active, 1, 17, ["index", "middle"]) < SLIDE


def test_both_hands_are_pinned_or_neither(addon, rocking):
    other = api.add_hand(side="L", skin=False)
    rock_wrist(other, [STILL, (0, -60, 0, 0)], 8)
    select_only(rocking.rig)
    state = whole_state()
    with pytest.raises(RuntimeError, match="cannot hold"):
        addon.pin(start=1, end=9, hands="BOTH", digits={"index"})
    assert whole_state() == state
    addon.pin(start=1, end=9, hands="BOTH", digits={"palm"})
    assert max(slide(each, 1, 9, ["palm"]) for each in (rocking, other)) < SLIDE
