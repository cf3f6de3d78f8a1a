"""Life: its size and spectrum, what it keeps off, how it loops, and its place among other keys."""

import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from measures.life import joint_angles, landmarks_at, liveliness, values_at
from scenes.life import CLIPS, acting
from support import (
    MM,
    PROPS,
    assert_same_pose,
    census,
    enter_tweak_mode,
    keys_of,
    make_hand,
    shared_data,
    sweep,
)

from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.api.hand.handle import hand_rig_of, model_of
from natural_hand.rig.anatomy.hand.collision_spheres import collision_spheres_of
from natural_hand.rig.anatomy.hand.controls import CONTROLS
from natural_hand.rig.anatomy.hand.model import DIGITS
from natural_hand.rig.anatomy.hand.pose import digit_of
from natural_hand.rig.blender.hand.life_layer import lives_on
from natural_hand.rig.blender.hand.pose import wrist_bone
from natural_hand.rig.blender.versions import animation_curves
from natural_hand.rig.motion.hand.life_room import Posed

DEGREE = np.radians(1)


def gesture(hand, end=97, metres=0.3, every=12):
    """Key a wrist that goes to and fro."""
    wrist = wrist_bone(hand_rig_of(hand))
    for number, frame in enumerate(np.arange(1, end + every, every).tolist()):
        wrist.location.x = metres * (number % 2)
        wrist.keyframe_insert("location", frame=frame)
    go_to_frame(1)
    return hand


@pytest.fixture
def talker(bare):
    return gesture(bare)


def moving(values):
    """The digits whose controls change."""
    return {digit_of(n) for n, each in zip(CONTROLS, values.T, strict=True) if np.ptp(each) > 1e-4}


def key_postures(hand, **frames):
    for name, frame in frames.items():
        hand.apply_posture(name)
        hand.insert_keys(frame)


@pytest.mark.parametrize("clip", sweep(list(CLIPS)[::2] + ["Walk_Loop"], "m_wave_02"))
def test_size_and_spectrum_are_those_of_real_fingers(clip):
    shared_data("gestures")
    hands, (start, end) = acting(clip, cycles=CLIPS[clip] != "talking")
    bpy.data.batch_remove([each for each in bpy.data.objects if each.type == "MESH"])
    end = end if CLIPS[clip] == "talking" else start + 7 * (end - start)
    hands["L"].key_life(start, end)
    found = liveliness(hands["L"], start, end)
    low, high = {"talking": (8, 12), "running": (2, 5), "walking": (1.1, 2)}[CLIPS[clip]]
    assert low < found.spread < high
    assert found.powers == pytest.approx((0.67, 0.28, 0.04), abs=0.14)
    assert 0.62 < found.shared < 0.85
    assert found.neighbours > 0.8 > found.outer > 0.4


def test_it_grows_with_the_speed_of_the_wrist_and_with_the_amount(bare):
    spreads = []
    for metres in (0, 0.02, 0.3):
        move = gesture(bare, metres=metres).key_life(1, 97)
        spreads.append(liveliness(bare, 1, 97).spread)
    assert 0.8 < spreads[0] < 2 < spreads[1] < 6 < spreads[2] < 12
    move.update(amount=0.5)
    assert liveliness(bare, 1, 97).spread == pytest.approx(spreads[2] / 2, rel=0.15)
    move.update(amount=0)
    assert not moving(values_at(bare, range(1, 97, 6)))


@pytest.mark.parametrize("side", "LR")
def test_fingers_lag_behind_the_wrist(side):
    hand = api.add_hand(side=side, skin=False)
    wrist, frames, takes = wrist_bone(hand_rig_of(hand)), np.arange(1, 25), []
    for sign in (1, -1):  # The noise is the same both ways, so the difference is the lag.
        for frame in frames.tolist():
            wrist.location.z = sign * 4.9 * ((frame - 12) / 24) ** 2
            wrist.keyframe_insert("location", frame=frame)
        hand.key_life(1, 24)
        takes.append(values_at(hand, [12])[0, CONTROLS.index("middle_flex")])
    assert (takes[0] - takes[1]) / 2 == pytest.approx(2 * DEGREE, rel=0.4)


@settings(max_examples=6)
@given(st.floats(-30, 30), st.floats(2, 70), st.sampled_from([1, 12, 24, 60]), st.integers(-9, 9))
def test_nothing_changes_outside_and_the_ends_do_not_pop(talker, scene, start, length, rate, seed):
    scene.render.fps, end = rate, start + length + 1e-9
    key_postures(talker, HALT=-20, GRASP=60)
    frames = [start - 9, start - 0.1, start, end, end + 0.1, end + 9, start + 0.1, end - 0.1]
    before = values_at(talker, frames)
    move = talker.key_life(start, end, seed=seed)
    assert move.frames == pytest.approx((start, end), abs=0.01)
    changes = np.abs(values_at(talker, frames) - before)
    assert changes[:6].max() < 1e-4
    assert changes[6:].max() < 2 * DEGREE
    move.remove()


def test_a_seed_gives_one_take_in_few_keys_and_a_rerun_replaces_it(talker):
    frames, takes = range(1, 97, 4), []
    for seed in (1, 2, 1):
        move = talker.key_life(1, 97, seed=seed)
        takes.append(values_at(talker, frames))
    assert takes[0] == pytest.approx(takes[2], abs=1e-5)
    assert np.abs(takes[0] - takes[1]).max() > 10 * DEGREE
    assert talker.moves() == [move]
    assert move.options == {"start": 1, "end": 97, "amount": 1, "seed": 1}
    (strip,) = lives_on(talker.rig)
    assert max(len(each.keyframe_points) for each in strip.curves().values()) < 97 / 3


def test_new_life_takes_over_from_older_life_only_in_its_own_frames(talker):
    frames = np.arange(1, 98, 2)
    older = talker.key_life(1, 97)
    before = values_at(talker, frames)
    newer = talker.key_life(30, 70, amount=0)
    for _ in range(2):
        after, is_outside = values_at(talker, frames), (frames <= 30) | (frames >= 70)
        assert after[is_outside] == pytest.approx(before[is_outside], abs=1e-4)
        assert np.abs(after[(frames > 40) & (frames < 60)]).max() < DEGREE
        older.update()
        newer.update()
    newer.remove()
    assert values_at(talker, frames) == pytest.approx(before, abs=1e-4)


def test_the_users_keys_stay_in_the_active_action_and_play_under_it(talker):
    frames = range(1, 97, 6)
    key_postures(talker, GRASP=1, HALT=97)
    keys, counts, plain = keys_of(talker.rig), census(), values_at(talker, frames)
    move = talker.key_life(1, 97, amount=0.5)
    added = values_at(talker, frames) - plain
    assert keys_of(talker.rig) == keys
    assert np.abs(added).max() > 4 * DEGREE
    curve = next(each for each in animation_curves(talker.rig) if "ring_flex" in each.data_path)
    for key in curve.keyframe_points:
        key.co_ui.y += 0.2
    plain[:, CONTROLS.index("ring_flex")] += 0.2
    assert values_at(talker, frames) == pytest.approx(plain + added, abs=1e-4)
    move.remove()
    assert values_at(talker, frames) == pytest.approx(plain, abs=1e-4)
    assert (census(), len(talker.rig.animation_data.nla_tracks)) == (counts, 0)


def test_a_hand_with_no_keys_keeps_its_pose_and_can_be_posed_and_keyed_later(bare):
    for name in ("GRASP", "CLAW"):
        bare.apply_posture(name)
        move = bare.key_life(1, 60)
        go_to_frame(70)
        assert_same_pose(bare.pose, api.posture_pose(name))
        go_to_frame(25)
    move.update(seed=3)
    go_to_frame(25)
    move.remove()
    assert_same_pose(bare.pose, api.posture_pose("CLAW"))
    assert not bpy.data.actions
    bare.key_life(1, 60)
    key_postures(bare, HALT=70)
    values = values_at(bare, range(1, 60, 5))
    assert moving(values) == set(DIGITS)
    assert values == pytest.approx(values_at(bare, [70]).repeat(12, 0), abs=8 * DEGREE)


def test_a_motion_goes_under_it(talker):
    talker.key_life(1, 97)
    talker.key_motion(["HALT", "FIST"], 40, 60)
    assert [each.kind for each in talker.moves()] == ["LIFE", "MOTION"]
    assert not any(each.stale for each in talker.moves())
    assert moving(values_at(talker, range(5, 35, 3))) == set(DIGITS)
    assert not moving(values_at(talker, range(62, 97, 3)))
    talker.moves()[0].remove()
    go_to_frame(20)
    assert_same_pose(talker.pose, api.posture_pose("HALT"))


def test_it_comes_back_on_top_of_a_spelling_without_a_jump(talker):
    move = talker.key_life(1, 97)
    talker.spell("w", 40)
    move.update()
    values = values_at(talker, range(20, 97))
    assert np.abs(np.diff(values[:17], axis=0)).max() < 8 * DEGREE
    assert {"index", "middle"} <= moving(values[45:])


def test_it_is_stale_once_the_wrist_plays_differently(talker):
    move = talker.key_life(1, 97)
    assert move.stale is None
    gesture(talker, metres=0.1)
    assert move.stale == "The body plays differently"
    assert move.update().stale is None


@pytest.mark.parametrize(
    ("posture", "alive"),
    [
        ("PINCH_INDEX", {"middle", "ring", "little"}),
        ("OK", {"middle", "ring", "little"}),
        ("POINT", {"index"}),
        ("FIST", set()),
    ],
)
def test_digits_that_touch_keep_still(talker, posture, alive):
    talker.apply_posture(posture)
    talker.key_life(1, 97)
    assert moving(values_at(talker, range(1, 97, 4))) == alive


def test_a_digit_fades_out_before_a_pinch_and_in_after_it(talker):
    talker.key_motion(["HALT", "PINCH_INDEX", "PINCH_INDEX", "HALT"], 10, 85, overlap=0)
    frames, index = np.arange(1, 98), CONTROLS.index("index_flex")
    plain = values_at(talker, frames)
    talker.key_life(1, 97)
    added = (values_at(talker, frames) - plain)[:, index]
    assert np.abs(added[34:60]).max() < 1e-5
    assert min(np.abs(added[:25]).max(), np.abs(added[70:]).max()) > 2 * DEGREE
    assert np.abs(np.diff(added)).max() < 7 * DEGREE


def gaps_of(hand, values):
    model = model_of(hand)
    spheres, columns = collision_spheres_of(model), [*map(CONTROLS.index, model.mechanism.controls)]
    centres = Posed(model, values[:, columns], {}).centres(np.arange(len(values)))
    one, other = spheres.pairs
    gaps = np.linalg.norm(centres[:, one] - centres[:, other], axis=2)
    return gaps - spheres.radii[one] - spheres.radii[other]


@settings(max_examples=6)
@given(st.sampled_from(api.postures()), st.integers(0, 99), st.sampled_from([1, 3]))
def test_no_digit_is_driven_into_another(talker, posture, seed, amount):
    talker.apply_pose(api.Pose(**api.posture_pose(posture).values))
    talker.key_life(1, 49, seed=seed, amount=amount)
    gaps = gaps_of(talker, values_at(talker, range(1, 49)))
    assert (np.minimum(gaps[0], 0) - gaps).max() < 2.5 * MM


def test_a_held_prop_stills_the_digits_until_it_is_let_go(hand):
    prop = PROPS["bottle 66"]()
    hand.grip(prop)
    hand.pick_up(prop, 1, approach=0)
    gesture(hand).release(prop, 50)
    prop.hide_render = True  # So that it is not touched where it then lies.
    hand.key_life(1, 97)
    assert not moving(values_at(hand, range(1, 51, 3)))
    assert moving(values_at(hand, range(65, 97, 3))) == set(DIGITS)


def test_a_grip_with_no_keys_keeps_still_too(hand):
    prop = PROPS["bottle 66"]()
    hand.grip(prop)
    hand.key_life(1, 49)
    assert not moving(values_at(hand, range(1, 49, 3)))
    prop.location.x += 1
    hand.key_life(1, 49)
    assert moving(values_at(hand, range(1, 49, 3))) >= {"middle", "ring"}


def test_a_prop_on_the_wrists_bone_stills_only_the_digits_on_it(hand):
    prop = PROPS["bead"]()
    touching = {digit_of(name) for name in hand.grip(prop).contacts}
    place, wrist = prop.matrix_world.copy(), wrist_bone(hand_rig_of(hand))
    prop.parent, prop.parent_type, prop.parent_bone = hand.rig, "BONE", wrist.name
    prop.matrix_world = place
    gesture(hand).key_life(1, 97)
    alive = moving(values_at(hand, range(1, 97, 3)))
    assert "little" in alive
    assert not alive & touching


def repeat(hand, how):
    """Let the 24 frames of a gesture play on and on."""
    data = hand.rig.animation_data
    if how == "modifier":
        for curve in animation_curves(hand.rig):
            curve.modifiers.new("CYCLES")
    elif how == "strip":
        data.nla_tracks.new().strips.new("Loop", 1, data.action).repeat = 9
        data.action = None


@pytest.mark.parametrize(
    ("how", "frames", "seams"),
    [
        ("keys", (1, 25), (1, 25)),
        ("modifier", (1, 97), (1, 25, 49, 73, 97)),
        ("strip", (5, 110), (25, 49, 73, 97)),
    ],
)
def test_it_loops_where_the_clip_loops(bare, how, frames, seams):
    repeat(gesture(bare, end=25), how)
    bare.key_life(*frames)
    at_seams = values_at(bare, seams)
    assert np.ptp(at_seams, axis=0).max() < 1e-4
    arriving = (at_seams[1:] - values_at(bare, np.array(seams[1:]) - 0.02)) / 0.02
    leaving = (values_at(bare, np.array(seams[:-1]) + 0.02) - at_seams[:-1]) / 0.02
    assert np.abs(leaving).max() > 0.1 * DEGREE
    assert np.ptp(np.vstack([arriving, leaving]), axis=0).max() < 0.3 * DEGREE


def test_a_long_cycle_repeats_exactly(bare):
    repeat(gesture(bare, end=73), "modifier")
    bare.key_life(1, 145)
    first, second = (values_at(bare, range(at, at + 72, 6)) for at in (1, 73))
    assert first == pytest.approx(second, abs=0.1 * DEGREE)
    assert first.std(axis=0).max() > 5 * DEGREE


@pytest.mark.parametrize("name", sweep(["robot", "rocketbox", "webxr_left"], "robot"))
def test_characters_get_it_on_the_digits_that_they_have(name):
    shared_data("characters")
    hand = make_hand(name)
    hand.influence = 0
    with pytest.raises(api.NaturalHandError, match=r"influence is 0.*Take Over"):
        hand.key_life(1, 49)
    assert not hand.moves()
    hand.take_over()
    hand.apply_pose(api.Pose())
    hand.character.animation_data.action = None
    hand.key_life(1, 49, amount=3)
    travel = np.ptp(landmarks_at(hand, np.arange(1, 49, 4))[:, 4::4], axis=0).max(axis=1)
    assert np.nanmin(travel[1:]) > 0.01 * np.nanmax(np.ptp(hand.landmarks()[[0, 8]], axis=0))


@pytest.mark.long
def test_the_mannequins_hands_live_and_its_reach_stays(body):
    body.key_reach((-0.2, -0.4, 1.2))
    hands, frames = api.find_hands(body.rig), np.arange(1, 30, 2)
    before = landmarks_at(hands["R"], frames)
    for hand in hands.values():
        hand.key_life(1, 30)
    after = landmarks_at(hands["R"], frames)
    assert after[:, 0] == pytest.approx(before[:, 0], abs=0.1 * MM)
    assert np.abs(joint_angles(after) - joint_angles(before)).max() > 3
    assert not any(each.stale for each in body.moves())


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        ((5, 5), {}, "end must be"),
        ((9, 1), {}, "end must be"),
        ((1, 1e6), {}, "end must be"),
        ((1, float("nan")), {}, "finite"),
        ((1, 9), {"amount": -1}, "amount"),
        ((1, 9), {"amount": "much"}, "amount"),
        ((1, 9), {"seed": 0.5}, "seed"),
        ((1, 9), {"seed": 2**70}, "seed"),
    ],
)
def test_bad_input_changes_nothing(bare, frames, options, message):
    with pytest.raises(api.NaturalHandError, match=message):
        bare.key_life(*frames, **options)
    assert not bpy.data.actions


def test_tweak_mode_is_refused(talker):
    enter_tweak_mode(talker.rig, 1)
    with pytest.raises(api.NaturalHandError, match="Tweak Mode"):
        talker.key_life(1, 30)


def test_the_operators_add_it_over_the_playback_range_and_change_it(addon, active, scene):
    scene.frame_end = 40
    assert addon.add_life(seed=4) == {"FINISHED"}
    assert addon.edit_life(amount=2, end=30) == {"FINISHED"}
    (move,) = active.moves()
    assert move.options == {"start": 1, "end": 30, "amount": 2, "seed": 4}
    with pytest.raises(RuntimeError, match="end must be"):
        addon.add_life(start=9, end=9)


@pytest.mark.long
@pytest.mark.parametrize("is_pinned_first", [True, False])
def test_pinned_fingertips_stay_in_place(bare, is_pinned_first):
    gesture(bare, metres=0.008)
    steps = [
        lambda: bare.pin(30, 60, digits=["index", "ring"]),
        lambda: bare.key_life(1, 97, amount=3),
    ]
    for step in steps if is_pinned_first else steps[::-1]:
        step()
    for _ in range(2):
        tips = landmarks_at(bare, np.arange(30, 60.1, 1.5))[:, 4::4]
        assert np.ptp(tips[:, [1, 3]], axis=0).max() < 1.5 * MM
        assert "middle" in moving(values_at(bare, range(30, 60, 3)))
        for move in bare.moves():
            move.update()
    assert not any(each.stale for each in bare.moves())


def test_it_is_stale_once_the_fingers_under_it_are_keyed(talker):
    move = talker.key_life(1, 97)
    key_postures(talker, FIST=1)
    assert move.stale == "The fingers play differently"
    assert move.update().stale is None
    assert not moving(values_at(talker, range(1, 97, 5)))


@pytest.mark.long
def test_hands_inside_a_character_leave_its_clip_as_it_is():
    shared_data("characters")
    hands, (start, end) = acting("Walk_Loop", inside=True)
    hand, frames = hands["R"], np.arange(start, end, 3)
    action, keys, before = (
        hand.rig.animation_data.action,
        keys_of(hand.rig),
        landmarks_at(hand, frames),
    )
    move = hand.key_life(start, end)
    after = landmarks_at(hand, frames)
    assert (hand.rig.animation_data.action, keys_of(hand.rig)) == (action, keys)
    assert after[:, 0] == pytest.approx(before[:, 0], abs=0.2 * MM)
    assert 1 < (joint_angles(after) - joint_angles(before)).std(axis=0).mean() < 2.5
    move.remove()
    assert landmarks_at(hand, frames) == pytest.approx(before, abs=0.001 * MM)
