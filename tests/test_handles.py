"""Props are taken by their handles, and the first guess can be changed and saved."""

import json

import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mathutils import Matrix, Vector
from measures.grips import faults_of, in_prop
from scenes.handled_props import HANDLED, REAL, bar, real_labels, real_prop
from support import MM, Gaps, make_hand, props, select_only, sweep

from natural_hand import api
from natural_hand.api.grip.known_props import placed_prop
from natural_hand.rig.kinematics.transforms import unit
from natural_hand.rig.solvers.grip.handles.find import LIKELY, HandleFinder
from natural_hand.rig.solvers.grip.handles.outline import parts_of

TURNS = st.tuples(*[st.floats(-3, 3)] * 3)


def tumbled(name, turn=(0.7, 2.1, -1.2)):
    """A prop whose mesh lies askew to its object, so that neither axes nor origin help."""
    prop, truth = HANDLED[name]()
    skew = Matrix.LocRotScale(
        (0.3, -0.2, 0.1), Matrix.Rotation(1.0, 3, unit(np.add(turn, 0.01))), None
    )
    prop.data.transform(skew)
    moved = np.array(skew)
    place = lambda points: points @ moved[:3, :3].T + moved[:3, 3]  # noqa: E731
    prop.rotation_euler, prop.location = turn, (1, 2, 0.5)
    bpy.context.view_layer.update()
    return prop, type(truth)(
        place(truth.handle),
        truth.facing and tuple(moved[:3, :3] @ truth.facing),
        None if truth.trigger is None else place(truth.trigger),
    )


def middle_of(hand, prop):
    return in_prop(hand, prop)[[5, 6, 7, 17, 18, 19]].mean(axis=0)


@pytest.mark.parametrize("name", sweep(list(HANDLED), "sword", "axe", "blaster", "teacup"))
def test_a_prop_is_held_by_its_handle(hand, name):
    prop, truth = tumbled(name)
    grip = hand.grip(prop)
    assert faults_of(hand, prop, truth) == []
    assert Gaps(hand).measure(prop)[0] < 2
    assert grip.place == (
        "LOOP" if name == "teacup" else "HAFT" if truth.trigger is None else "TRIGGER"
    )


@settings(max_examples=12)
@given(st.sampled_from(list(HANDLED)), TURNS, st.floats(0.8, 1.25))
def test_the_handle_is_found_at_any_turn_and_for_any_size_of_hand(name, turn, size):
    prop, truth = tumbled(name, turn)
    to_own = np.diag([1000 * size] * 3 + [1]) @ np.array(prop.matrix_world.inverted())
    handle = placed_prop(prop, to_own).known.finder.handles[0]
    start, end = truth.handle * 1000 * size
    assert handle.along @ unit(end - start) > 0.96
    assert np.linalg.norm(handle.centre - (start + end) / 2) < np.linalg.norm(end - start) / 2 + 5
    assert truth.facing is None or handle.facing @ truth.facing > 0.8
    assert (handle.trigger is None) == (truth.trigger is None)


def banana():
    turns, girths = np.linspace(-0.7, 0.7, 7), (8, 28, 35, 36, 35, 28, 9)
    stops = ((130 * np.cos(a), 130 * np.sin(a), n, n) for a, n in zip(turns, girths, strict=True))
    return props.add_mesh("Banana", *bar(*stops))


def wine_bottle():
    return props.add_mesh("Wine", *props.turned([(38, 0), (38, 185), (14, 225), (14, 310)]))


@pytest.mark.parametrize(
    "make",
    [
        banana,
        wine_bottle,
        *map(props.PROPS.get, ("phone", "pen", "tray", "bottle 25", "bottle 80")),
    ],
)
def test_other_things_have_no_handle(make):
    prop = make()
    for size in (880, 1000, 1150):
        finder = placed_prop(prop, np.diag([size, size, size, 1.0])).known.finder
        assert all(each.score < LIKELY for each in finder.handles)


@given(st.integers(0, 999))
def test_the_parts_of_a_mask_cover_it_and_do_not_touch(seed):
    mask = np.pad(np.random.default_rng(seed).random((12, 12)) < 0.3, 1)
    parts = parts_of(mask)
    assert sorted(map(tuple, np.vstack(parts))) == sorted(map(tuple, np.argwhere(mask)))
    for number, part in enumerate(parts):
        near = np.abs(part[:, None] - part).max(axis=2) <= 1
        assert np.linalg.matrix_power(near, len(part)).all()
        assert all(np.abs(part[:, None] - other).max(axis=2).min() > 1 for other in parts[:number])


def test_a_huge_or_a_tiny_thing_is_not_searched():
    points = np.random.default_rng(0).random((12_000, 3))
    assert HandleFinder(points * 1e5, 6e10).handles == HandleFinder(points * 20, 2400).handles == []


@pytest.mark.long
@pytest.mark.skipif(not REAL.exists(), reason="needs the shared props")
@pytest.mark.parametrize("name", ["190", "makehuman", "rocketbox", "female"])
def test_real_props_are_held_rightly(name):
    hand, wrong = make_hand(name), {}
    gaps = Gaps(hand)
    for label in real_labels():
        prop, truth = real_prop(label)
        hand.grip(prop)
        assert gaps.measure(prop)[0] < 2, label
        wrong |= {label: faults} if truth and (faults := faults_of(hand, prop, truth)) else {}
        bpy.data.objects.remove(prop)
    assert len(wrong) <= (1 if name == "190" else 2), wrong


@pytest.mark.parametrize("name", sweep(["pistol", "rifle", "blaster"], "pistol"))
def test_the_index_can_lie_along_the_frame(hand, name):
    prop, truth = HANDLED[name]()
    hand.grip(prop, style="FRAME")
    depth, ends = Gaps(hand).measure(prop)
    index = in_prop(hand, prop)[5:9]
    assert depth < 2
    assert ends["index"] < 4
    assert index[3, 2] > truth.trigger[2] + 8 * MM
    assert index[3, 0] > truth.trigger[0] + 10 * MM
    assert unit(index[3] - index[1]) @ (1, 0, 0) > 0.8


def test_a_loose_part_beside_a_gun_is_not_in_the_way(hand):
    prop, truth = HANDLED["pistol"]()
    bullet = props.ball(45)
    bullet.parent, bullet.location = prop, (0.1, 0.15, -0.1)
    hand.grip(prop)
    assert faults_of(hand, prop, truth) == []


@pytest.mark.parametrize("size", [8, 300])
def test_a_giants_axe_is_refused(hand, size):
    prop, _ = HANDLED["axe"]()
    prop.scale *= size
    with pytest.raises(api.NaturalHandError, match="too wide for this hand by"):
        hand.grip(prop)


def test_a_thick_book_is_taken_over_an_edge(hand):
    book = props.slab("Book", (160, 230, 95), 3)
    grip = hand.grip(book)
    heights = in_prop(hand, book)[[4, 12], 2]
    assert (grip.style, grip.loose) == ("CLAMP", {})
    assert heights.min() < 0 < 0.095 < heights.max()
    assert Gaps(hand).measure(book)[0] < 2


def test_choices_differ_and_start_again_after_the_last(hand):
    prop, _ = HANDLED["axe"]()
    first = hand.grip(prop)
    places = [middle_of(hand, prop)]
    for choice in (1, first.choices):
        assert hand.grip(prop, choice=choice).choice == choice % first.choices
        places.append(middle_of(hand, prop))
    assert np.linalg.norm(places[1] - places[0]) > 0.05
    assert np.linalg.norm(places[2] - places[0]) < MM


@pytest.mark.long
@pytest.mark.parametrize("side", "LR")
def test_flip_roll_and_slide(side):
    hand, (prop, truth) = api.add_hand(side=side), HANDLED["axe"]()
    hand.grip(prop)
    usual = middle_of(hand, prop)
    assert faults_of(hand, prop, truth) == []
    hand.grip(prop, flip=True)
    assert faults_of(hand, prop, truth) == ["the thumb is the wrong way"]
    hand.grip(prop, roll=np.pi / 2)
    assert faults_of(hand, prop, truth) == ["it is rolled"]
    hand.grip(prop, slide=0.1)
    assert middle_of(hand, prop) - usual == pytest.approx((0, 0, 0.1), abs=6 * MM)
    assert Gaps(hand).measure(prop)[0] < 2


@pytest.mark.parametrize(
    ("name", "point"),
    [
        ("axe", (0.016, 0, 0.27)),
        ("axe", (0.09, 0.005, 0.38)),
        ("pistol", (0.13, 0.013, 0)),
        ("pan", (-0.12, 0, 0.045)),
    ],
)
def test_a_click_takes_a_small_prop_there(hand, name, point):
    prop, _ = HANDLED[name]()
    hand.grip(prop, at=point)
    assert np.linalg.norm(in_prop(hand, prop)[4:] - point, axis=1).min() < 0.04
    assert Gaps(hand).measure(prop)[0] < 2


def test_a_click_on_a_ball_lays_the_palm_over_it(hand):
    ball = props.ball(150)
    hand.grip(ball, move="HAND", at=(0.075, 0, 0))
    assert unit(in_prop(hand, ball)[[0, 5, 9, 17]].mean(axis=0))[0] > 0.85


def test_width_is_judged_where_it_is_held_and_not_to_the_last_fraction(hand):
    demijohn = props.add_mesh("Jar", *props.turned([(130, 0), (130, 200), (20, 260), (20, 370)]))
    assert hand.grip(demijohn, style="POWER", at=(0.02, 0, 0.32)).contacts
    assert hand.grip(props.add_mesh("Can", *props.turned([(54.4, 0), (54.4, 200)])), style="POWER")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"choice": -1}, "whole number"),
        ({"choice": 0.5}, "whole number"),
        ({"flip": "yes"}, "True or False"),
        ({"roll": float("nan")}, "roll"),
        ({"slide": 0.6}, "pads stay"),
        ({"roll": 1, "move": "NOTHING"}, "Set Move"),
    ],
)
def test_bad_adjustments_change_nothing(hand, options, words):
    prop, _ = HANDLED["knife"]()
    with pytest.raises(api.NaturalHandError, match=words):
        hand.grip(prop, **options)
    assert (prop.matrix_basis, hand.pose) == (Matrix(), api.Pose())


def test_an_edited_or_a_resized_prop_is_looked_at_again(hand):
    prop, _ = HANDLED["axe"]()
    hand.grip(prop)
    prop.data.transform(Matrix.Translation((0, 0, 0.42)) @ Matrix.Rotation(np.pi, 4, "X"))
    prop.data.update()
    hand.grip(prop)
    assert middle_of(hand, prop)[2] > 0.25
    prop.scale = (1.3, 1.3, 1.3)
    bpy.context.view_layer.update()
    hand.grip(prop)
    assert Gaps(hand).measure(prop)[0] < 2


def saved_axe(hand):
    """An axe that is saved as held high up, with its edge backwards."""
    prop, _ = HANDLED["axe"]()
    hand.grip(prop, slide=0.15, roll=np.pi)
    hand.save_grip(prop)
    return prop, middle_of(hand, prop)


def assert_as_saved(hand, prop, height, to_then=None):
    assert hand.grip(prop).place == "SAVED"
    points = (
        in_prop(hand, prop)
        if to_then is None
        else np.array([to_then @ Vector(p) for p in in_prop(hand, prop)])
    )
    assert points[[5, 6, 7, 17, 18, 19], 2].mean() == pytest.approx(height, abs=0.012)
    assert points[5, 2] > points[17, 2]
    assert unit(points[9] - points[0])[0] < -0.6
    assert Gaps(hand).measure(prop)[0] < 2


def test_a_saved_grip_suits_any_hand_in_any_file(hand, tmp_path):
    prop, place = saved_axe(hand)
    bpy.data.libraries.write(str(tmp_path / "axe.blend"), {prop})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "axe.blend")) as (_, loaded):
        loaded.objects = ["Axe"]
    bpy.context.scene.collection.objects.link(prop := loaded.objects[0])
    other = api.add_hand(side="L", length=0.16)
    assert_as_saved(other, prop, place[2])
    assert other.grip(prop, choice=1).place == "HAFT"
    api.forget_grip(prop)
    assert other.grip(prop).place == "HAFT"
    with pytest.raises(api.NaturalHandError, match="no saved grip"):
        api.forget_grip(prop)


def test_a_grip_that_was_placed_by_hand_can_be_saved(hand):
    prop, _ = HANDLED["axe"]()
    hand.grip(prop, roll=np.pi)
    prop.matrix_world = prop.matrix_world @ Matrix.Translation((0, 0, -0.12))
    bpy.context.view_layer.update()
    height = middle_of(hand, prop)[2]
    hand.save_grip(prop)
    prop.location.x += 1
    with pytest.raises(api.NaturalHandError, match="does not hold"):
        hand.save_grip(prop)
    assert_as_saved(hand, prop, height)


def test_a_saved_grip_outlasts_edits_elsewhere_and_apply_transform(hand):
    prop, place = saved_axe(hand)
    for vertex in prop.data.vertices[8:12]:
        vertex.co.x += 0.03
    assert_as_saved(hand, prop, place[2])
    hand.save_grip(prop)
    select_only(prop)
    then = prop.matrix_world.inverted()
    bpy.ops.object.transform_apply()
    assert_as_saved(hand, prop, place[2], then)


def test_a_saved_grip_whose_handle_has_gone_is_passed_over_with_a_warning(hand):
    prop, _ = saved_axe(hand)
    text = prop["natural_hand_grips"]
    for vertex in prop.data.vertices[12:]:
        vertex.co.y += 0.02
    with pytest.warns(api.NaturalHandWarning, match="edited where its saved grip is"):
        assert hand.grip(prop).place == "HAFT"
    assert prop["natural_hand_grips"] == text


@pytest.mark.parametrize(
    "change", [{"axes": [0] * 9}, {"centre": "x"}, {"style": "FIRM"}, {"half": [0, 0, 0]}]
)
def test_a_damaged_saved_grip_says_so_and_can_be_forgotten(hand, change):
    prop, _ = saved_axe(hand)
    data = json.loads(prop["natural_hand_grips"])
    prop["natural_hand_grips"] = json.dumps(data | {"first": data["first"] | change})
    with pytest.raises(api.NaturalHandError, match="Forget"):
        hand.grip(prop)
    api.forget_grip(prop)
    assert hand.grip(prop).place == "HAFT"


def test_the_operators_adjust_save_and_forget(addon, active):
    prop, truth = HANDLED["axe"]()
    addon.grip(prop=prop.name, use_point=True, point=(0.016, 0, 0.25), flip=True)
    assert middle_of(active, prop)[2] == pytest.approx(0.25, abs=0.02)
    addon.save_grip(prop=prop.name)
    addon.grip(prop=prop.name)
    assert "the thumb is the wrong way" in faults_of(active, prop, truth)
    addon.forget_grip(prop=prop.name)
    addon.grip(prop=prop.name)
    assert faults_of(active, prop, truth) == []
