import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mathutils import Euler, Matrix, Vector
from support import (
    FOLDER,
    HANDS,
    Gaps,
    Surface,
    evaluated_shape,
    gripping_digits,
    make_hand,
    props,
    sweep,
)

from natural_hand import api
from natural_hand.rig.anatomy.hand.model import DIGITS

STYLES = {
    **dict.fromkeys(["bottle 25", "bottle 40", "bottle 66", "bottle 80"], "POWER"),
    **dict.fromkeys(["ball 74", "ball 188", "suzanne"], "SPHERE"),
    "ball 40": "TRIPOD", "pen": "WRITING", "phone": "EDGES", "card": "LATERAL", "mug": "HANDLE",
    "bead": "PINCH", "case": "HOOK", "tray": "FLAT",
}  # fmt: skip


def assert_holds(gaps, prop, grip, label=""):
    depth, ends = gaps.measure(prop)
    assert depth <= 2, label
    assert not grip.loose, label
    assert all(ends[digit] <= 3 for digit in gripping_digits(grip)), (label, ends)


def state(hand, prop):
    bpy.context.view_layer.update()
    bones = [np.array(bone.matrix_basis) for bone in hand.rig.pose.bones]
    return np.round([*bones, np.array(prop.matrix_basis)], 5).tolist(), len(bpy.data.objects)


def assert_refused(hand, prop, words, **options):
    hand.apply_posture("POINT")
    before = state(hand, prop)
    with pytest.raises(api.NaturalHandError, match=words):
        hand.grip(prop, **options)
    assert state(hand, prop) == before


@pytest.mark.parametrize("name", sweep(HANDS, "190"))
def test_every_prop_is_held_by_every_hand(name):
    if not name.isdigit() and not FOLDER.exists():
        pytest.skip("needs the shared characters")
    hand = make_hand(name)
    gaps = Gaps(hand)
    for label, make in props.PROPS.items():
        prop = make()
        grip = hand.grip(prop)
        assert_holds(gaps, prop, grip, label)
        assert name != "190" or grip.style == STYLES[label]
        bpy.data.objects.remove(prop)


@pytest.mark.parametrize("label", ["bottle 25", "bottle 66", "ball 74", "pen", "card", "mug"])
def test_digits_stay_in_their_limits_and_out_of_each_other(hand, label):
    gaps = Gaps(hand)
    grip = hand.grip(props.PROPS[label]())
    assert hand.pose.values == pytest.approx(grip.pose.values, abs=1e-5)
    skin, masks = Surface(gaps.anatomy), [gaps.anatomy.digit(name) for name in DIGITS]
    for one, other in [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4)]:
        assert skin.gap(masks[one], masks[other]) > -3


def test_a_wrap_uses_whole_fingers_and_the_palm_against_the_thumb(hand):
    bottle = props.bottle(66)
    grip = hand.grip(bottle)
    assert {"palm", "middle_proximal", "middle_middle", "middle_distal"} <= set(grip.contacts)
    assert grip.penetration < 0.002
    thumb, middle = (
        (bottle.matrix_world.inverted() @ Vector(p)).xy for p in hand.landmarks()[[3, 11]]
    )
    assert np.degrees(thumb.angle(middle)) > 110
    assert (bottle.matrix_world.to_3x3() @ Vector((0, 0, 1))).x < -0.8, "its top is at the thumb"


def test_fingers_go_through_a_handle(hand):
    mug = props.mug()
    hand.grip(mug, style="HOOK")
    joints = [mug.matrix_world.inverted() @ Vector(p) * 1000 for p in hand.landmarks()]
    for pip in (6, 10):
        assert joints[pip].y * joints[pip + 2].y < 0
        crossing = joints[pip].lerp(joints[pip + 1], 0.6)
        assert 41 < crossing.x < 69
        assert 22 < crossing.z < 78


@pytest.mark.long
@settings(max_examples=10)
@given(
    label=st.sampled_from(list(STYLES)),
    side=st.sampled_from("LR"),
    move=st.sampled_from(["PROP", "HAND"]),
    turns=st.lists(st.floats(-3, 3), min_size=6, max_size=6),
    size=st.sampled_from([0.01, 1, 40]),
)
def test_any_placement_side_and_scale(label, side, move, turns, size):
    bpy.ops.wm.read_homefile(use_empty=True)
    hand, prop = api.add_hand(side=side), props.PROPS[label]()
    hand.rig.rotation_euler, prop.rotation_euler = turns[:3], turns[3:]
    hand.rig.scale, prop.location = (size,) * 3, Vector(turns[1:4]) * size
    prop.scale *= size
    bpy.context.view_layer.update()
    scale, prop_was, wrist_was = prop.scale.copy(), prop.matrix_world.copy(), hand.landmarks()[0]
    assert_holds(Gaps(hand), prop, hand.grip(prop, move=move))
    assert prop.scale == scale
    assert (prop.matrix_world == prop_was) == (move == "HAND")
    assert np.allclose(hand.landmarks()[0], wrist_was) == (move == "PROP")


@pytest.mark.parametrize("label", ["bottle 40", "bottle 80", "ball 74", "ball 40", "card", "mug"])
def test_only_the_fingers_close(hand, label):
    prop = props.PROPS[label]()
    hand.grip(prop)
    prop.location += Vector((0.001, 0.002, -0.002))
    hand.apply_posture("HALT")
    bpy.context.view_layer.update()
    place = prop.matrix_world.copy()
    assert_holds(Gaps(hand), prop, hand.grip(prop, move="NOTHING"))
    assert prop.matrix_world == place


def test_fingers_that_miss_a_short_prop_close_past_it(hand):
    stub = props.add_mesh("Stub", *props.turned([(20, 0), (20, 90)]))
    stub.location, stub.rotation_euler = (-0.088, 0.088, -0.036), (0, np.pi / 2, 0)
    grip = hand.grip(stub, style="POWER", move="NOTHING")
    assert "index_distal" in grip.contacts
    assert "little_distal" in grip.loose
    assert hand.parameters["little_flex"] > hand.parameters["index_flex"]
    assert Gaps(hand).measure(stub)[0] < 2


def test_squeeze_indents_the_skin(hand):
    gaps, bottle = Gaps(hand), props.bottle(66)
    grip = hand.grip(bottle, squeeze=1)
    assert 2.5 < gaps.measure(bottle)[0] < 4.5
    assert grip.penetration * 1000 == pytest.approx(gaps.measure(bottle)[0], abs=1)


def flip(mesh):
    mesh.flip_normals()


def flip_some(mesh):
    for face in list(mesh.polygons)[::3]:
        face.flip()


def uncap(mesh):
    points, faces = [v.co[:] for v in mesh.vertices], [f.vertices[:] for f in mesh.polygons[:-2]]
    mesh.clear_geometry()
    mesh.from_pydata(points, [], faces)


@pytest.mark.parametrize("spoil", [flip, flip_some, uncap])
def test_normals_and_holes_do_not_matter(hand, spoil):
    bottle, sound = props.bottle(66), props.bottle(66)
    spoil(bottle.data)
    grip = hand.grip(bottle)
    sound.matrix_world = bottle.matrix_world
    assert_holds(Gaps(hand), sound, grip)


def test_a_stretched_mirrored_child_with_modifiers(hand):
    bpy.ops.mesh.primitive_cube_add(size=1)
    box, parent = bpy.context.object, bpy.data.objects.new("Table", None)
    bpy.context.scene.collection.objects.link(parent)
    parent.matrix_world = Matrix.LocRotScale((1, 2, 3), Euler((1, 2, 3)), (2, 2, 2))
    box.parent, box.scale = parent, (0.03, -0.025, 0.09)
    box.modifiers.new("Round", "SUBSURF").levels = 2
    assert_holds(Gaps(hand), box, hand.grip(box))
    assert box.parent == parent
    assert box.scale[:] == pytest.approx((0.03, -0.025, 0.09))


def test_an_empty_stands_for_its_children_and_a_curve_for_its_tube(hand):
    root, bottle = bpy.data.objects.new("Root", None), props.bottle(40)
    bpy.context.scene.collection.objects.link(root)
    bottle.parent = root
    assert_holds(Gaps(hand), bottle, hand.grip(root))
    bpy.ops.curve.primitive_nurbs_path_add(radius=0.06)
    bpy.context.object.data.bevel_depth = 0.015
    assert hand.grip(bpy.context.object).style == "POWER"


def test_a_long_rail_is_taken_at_the_chosen_point(hand):
    rail = props.add_mesh("Rail", *props.turned([(20, 0), (20, 3000)]))
    assert_holds(Gaps(hand), rail, hand.grip(rail, move="HAND", at=(0, 0, 2.4)))
    assert hand.landmarks()[9][2] == pytest.approx(2.4, abs=0.04)


def test_a_dense_prop(hand):
    ball = props.ball(74, rings=160)
    assert_holds(Gaps(hand), ball, hand.grip(ball))


def test_a_hand_with_no_skin_grips_as_if_it_had_one(bare, hand):
    bottle = props.bottle(66)
    hand.apply_pose(bare.grip(bottle).pose)
    depth, ends = Gaps(hand).measure(bottle)
    assert depth < 7
    assert max(ends.values()) < 4


@pytest.mark.long
def test_every_style_can_be_asked_for(hand):
    others = {"TRIGGER", "FRAME", "LOOP", "CLAMP", "CUPPING"}
    assert set(api.grip_styles()) == set(STYLES.values()) | others
    ball = props.ball(40)
    for style in ("SPHERE", "PINCH", "tripod", "POWER"):
        assert_holds(Gaps(hand), ball, grip := hand.grip(ball, style=style), style)
        assert grip.style == style.upper()


def test_too_wide_says_by_how_much(hand):
    assert_refused(hand, props.bottle(139), "too wide for this hand by 31 mm", style="POWER")
    assert_refused(hand, props.ball(600), "too wide for this hand by 3[45]. mm")


def test_bad_props_and_options(hand):
    ball = props.ball(74)
    ball.location = (0, 0.6, 0)
    assert_refused(hand, ball, "out of the fingers' reach by 3.. mm", move="NOTHING")
    ball.location = (0, 0.06, 0)
    assert_refused(hand, ball, "deep in the", move="NOTHING")
    assert_refused(hand, props.add_mesh("Dots", [(0, 0, 0), (9, 9, 9)], []), "no faces")
    assert_refused(hand, hand.skin, "own rig or skin")
    assert_refused(hand, ball, "Unknown style", style="FIRM")
    assert_refused(hand, ball, "Unknown move", move=3)
    assert_refused(hand, ball, "squeeze must be from 0 to 1", squeeze=2)
    assert_refused(hand, ball, "at must be three numbers", at=(1, 2))
    ball.scale = (0, 0, 0)
    assert_refused(hand, ball, "no size")
    ball.scale = (1, 1, 1)
    ball.hide_viewport = True
    assert_refused(hand, ball, "does not evaluate")
    ball.hide_viewport = False
    hand.rig.parent = ball
    assert_refused(hand, ball, "parent of the hand")
    with pytest.raises(api.NaturalHandError, match="must be an object"):
        hand.grip("Ball")


def test_a_keyed_prop_is_not_moved_but_can_be_reached_for(hand):
    ball = props.ball(74)
    ball.keyframe_insert("location", frame=1)
    assert_refused(hand, ball, "has keys")
    points = evaluated_shape(ball)[0]
    assert_holds(Gaps(hand), ball, hand.grip(ball, move="HAND"))
    assert np.array_equal(evaluated_shape(ball)[0], points)


def test_the_operator_takes_the_selected_prop_whichever_is_active(addon, active):
    bottle = props.bottle(40)
    with pytest.raises(RuntimeError, match="Select a prop"):
        addon.grip()
    bottle.select_set(True)
    bpy.context.view_layer.objects.active = bottle
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    assert addon.grip(move="HAND") == {"FINISHED"}
    bpy.context.scene.frame_set(5)
    depth, ends = Gaps(active).measure(bottle)
    assert depth < 2
    assert max(ends.values()) < 3
    assert active.rig.animation_data.action
