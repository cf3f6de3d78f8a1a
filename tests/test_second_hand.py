"""Two hands on one prop, and arms that bring a hand to a grip."""

import json
import warnings
from contextlib import suppress

import bpy
import numpy as np
import pytest
from mathutils import Vector
from measures.grips import faults_of, hands_overlap, in_prop
from scenes.control_rigs import RIGS
from scenes.handled_props import HANDLED
from scenes.shots import ahead, take_up
from shots import bones_at, slide, stride, walk, whole_state
from skeletons import build
from support import FOLDER, MM, Gaps, census, make_body, props, select_only, sweep

from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene
from natural_hand.rig.blender.versions import assign_action

FRAMES = np.arange(24, 49, 3.5)


def carrying(body, name="rifle"):
    """A body that walks, away from the origin, with a prop in its right hand at frame 24."""
    walk(body, 2)
    body.rig.location, body.rig.rotation_euler.z = (2, 1, 0), 0.6
    slide(body.rig, (1, -4, 0))
    bpy.context.scene.frame_end = 49
    prop, truth = HANDLED[name]()
    bpy.context.view_layer.update()
    take_up(body, prop, name if name in ("rifle", "pistol") else "haft")
    go_to_frame(24)
    return prop, truth


def left_arm(body, frame):
    go_to_frame(frame)
    return np.array(
        [body.joints()[f"{name}.L"] for name in ("clavicle", "upper_arm", "forearm", "hand")]
    )


def drift(hand, prop, frames=FRAMES, since=None):
    points = np.array([go_to_frame(each) or in_prop(hand, prop) for each in frames])
    return np.linalg.norm(points - (points[0] if since is None else since), axis=2).max()


@pytest.mark.parametrize("name", sweep(["rifle", "long axe", "pistol", "sword"], "rifle"))
def test_the_second_hand_closes_on_its_place_and_follows(body, name):
    prop, truth = carrying(body, name)
    assert faults_of(body.hands["R"], prop, truth) == []
    before, move = bones_at(body, [5, 13.9]), body.key_second_hand(prop)
    left, right = (Gaps(body.hands[side]) for side in "LR")
    assert (move.kind, move.frames, move.stale, move.miss) == ("SECOND_HAND", (14, 24), None, 0)
    assert move in body.moves()
    assert np.abs(bones_at(body, [5, 13.9]) - before).max() < 0.1 * MM
    assert drift(left.hand, prop) < 0.1 * MM
    depth, ends = left.measure(prop)
    assert max(depth, hands_overlap(left, right)) < 2
    middle = in_prop(left.hand, prop)[[5, 7, 17, 19]].mean(axis=0)
    if name in ("rifle", "long axe"):
        assert ends["middle"] < 3
        assert 0.2 < middle[0 if name == "rifle" else 2] < (0.45 if name == "rifle" else 0.7)


@pytest.mark.parametrize("name", sweep(["rigify", "rigify FK", "makehuman", "rocketbox"]))
def test_it_follows_through_other_clips_and_later_edits(name):
    if not name.startswith("rigify") and not FOLDER.exists():
        pytest.skip("needs the shared characters")
    body = make_body(name.split()[0])
    for side in "LR" * name.endswith("FK"):
        body.rig.pose.bones[f"upper_arm_parent.{side}"]["IK_FK"] = 1.0
    prop, _ = carrying(body)
    body.key_second_hand(prop)
    left = body.hands["L"]
    held = in_prop(left, prop)
    assert drift(left, prop) < MM
    go_to_frame(30)
    grip = body.joints()["hand.R"]
    body.key_reach(grip + (0.04, 0, 0.05), part="WRIST", duration=8, using="UPPER_BODY", stay=True)
    assert drift(left, prop, since=held) < MM
    go_to_frame(40)
    carried = body.pose
    assign_action(body.rig, bpy.data.actions.new("Another"))
    go_to_frame(40)
    for frame in (30, 40):
        body.apply_pose(carried.replace({"spine_twist": (frame - 35) / 20, "spine_bend": 0.2}))
        body.insert_keys(frame)
    assert drift(left, prop, (30, 35, 40), held) < MM


@pytest.mark.parametrize("name", sweep(["cloud", "auto", "blen"]))
def test_it_follows_on_a_control_rig_without_a_cycle(name, capfd):
    body = api.attach_body(RIGS[name]())
    prop, _ = carrying(body, "long axe")
    body.key_second_hand(prop)
    assert drift(body.hands["L"], prop) < MM
    assert "cycle" not in "".join(capfd.readouterr())


@pytest.mark.long
def test_the_influence_can_be_keyed_and_no_joint_comes_apart(body):
    prop, _ = carrying(body)
    own = left_arm(body, 44)
    go_to_frame(24)
    move = body.key_second_hand(prop)
    (arm,) = (each for each in body.rig.children if each.type == "ARMATURE")
    for frame, value in ((36, 1.0), (44, 0.0)):
        arm["influence"] = value
        arm.keyframe_insert('["influence"]', frame=frame)
    for _ in range(2):
        lengths = np.linalg.norm(
            np.diff([left_arm(body, n) for n in (10, 19, 30, 40)], axis=1), axis=2
        )
        assert np.ptp(lengths, axis=0).max() < 0.1 * MM
        assert np.abs(left_arm(body, 44) - own).max() < 0.1 * MM
        assert move.update(slide=-0.02).miss == 0


@pytest.mark.long
def test_it_is_updated_replaced_and_removed(body):
    prop, _ = carrying(body)
    before, played = census(), bones_at(body, FRAMES)
    go_to_frame(24)
    move, left = body.key_second_hand(prop), body.hands["L"]
    place = in_prop(left, prop)[9]
    go_to_frame(3)
    move.update(frame=30, slide=-0.03)
    assert (move.frames, move.stale, bpy.context.scene.frame_current) == ((20, 30), None, 3)
    go_to_frame(30)
    assert in_prop(left, prop)[9, 0] < place[0] - 0.015
    again = body.key_second_hand(prop, at=prop.matrix_world @ Vector((0.24, 0, -0.02)))
    assert [each for each in body.moves() if each.kind == "SECOND_HAND"] == [again]
    assert in_prop(left, prop)[[5, 7, 17, 19], 0].mean() == pytest.approx(0.24, abs=0.03)
    again.remove()
    assert census() == before
    assert np.abs(bones_at(body, FRAMES) - played).max() < 0.1 * MM
    assert not any(
        c.name.startswith("Natural Hand Arm") for b in body.rig.pose.bones for c in b.constraints
    )
    assert not any("constraints" in each.data_path for each in body.rig.animation_data.drivers)


@pytest.mark.long
@pytest.mark.parametrize("side", sweep("LR", "R"))
def test_it_lets_go_by_itself_or_with_the_first_hand(body, side):
    prop, _ = carrying(body)
    own = left_arm(body, 47)
    go_to_frame(24)
    move = body.key_second_hand(prop)
    body.hands[side].release(prop, 34)
    assert (move.frames, move.stale) == ((14, 44), None)
    assert drift(body.hands["L"], prop, (24, 29, 33.9)) < 0.1 * MM
    assert np.abs(left_arm(body, 47) - own).max() < 0.1 * MM
    assert bool(body.hands["R"].held(40)) == (side == "L")


@pytest.mark.long
def test_what_cannot_be_done_is_refused_and_changes_nothing(body):
    prop, _ = carrying(body)
    far = props.bottle(40)
    far.location = ahead(body, 24, (0.3, -1.2, 1.1))
    bpy.context.view_layer.update()
    before = whole_state()
    for words, target, options in (
        ("cannot bring the hand to 'Bottle'", far, {}),
        ("moves with this hand", prop, {"side": "R"}),
        ("end must be after", prop, {"end": 20}),
        ("Unknown side", prop, {"side": "X"}),
    ):
        with pytest.raises(api.NaturalHandError, match=words):
            body.key_second_hand(target, **options)
        assert whole_state() == before
    body.key_second_hand(prop)
    point = ahead(body, 30, (0.3, -0.3, 1.2))
    for words, attempt in (
        ("second hand on a prop", lambda: body.key_reach(point, side="L", using="ARM")),
        ("second hand on a prop", lambda: body.reach(point, side="L")),
        ("second hand on 'Rifle'", lambda: body.hands["L"].pick_up(prop)),
        ("busy with the second hand", lambda: body.key_second_hand(far)),
    ):
        with pytest.raises(api.NaturalHandError, match=words):
            attempt()


@pytest.mark.long
def test_a_prop_that_leaves_its_reach_is_reported(body):
    prop, _ = carrying(body)
    body.key_reach(ahead(body, 30, (-0.65, -0.1, 1.3)), duration=10, using="ARM", stay=True)
    go_to_frame(24)
    with pytest.warns(api.NaturalHandWarning, match=r"At frame \d+ 'Rifle' is \d+ mm out of"):
        move = body.key_second_hand(prop)
    assert move.miss > 0.05
    bpy.data.objects.remove(prop)
    assert move.stale == "Its prop has been deleted"
    move.remove()


@pytest.mark.long
def test_it_outlasts_saving_and_apply_transform_and_is_baked(tmp_path):
    body = api.attach_body(build("mixamo").armature)
    body.rig.location, body.rig.scale = (1, 2, 0), np.multiply(body.rig.scale, 1.1)
    bpy.context.view_layer.update()
    prop, _ = HANDLED["long axe"]()
    take_up(body, prop, "haft")
    go_to_frame(24)
    body.key_second_hand(prop)
    held = in_prop(body.hands["L"], prop)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    names = body.rig.name, prop.name
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    rig, prop = (bpy.data.objects[name] for name in names)
    select_only(rig, *(each for each in rig.children if each.type == "MESH"))
    bpy.ops.object.transform_apply()
    body = api.find_body(rig)
    api.reattach_hands(rig)
    assert drift(body.hands["L"], prop, (24, 30), held) < MM
    wrist = body.joints()["hand.L"]
    baked = api.bake(rig, frames=(20, 30))
    go_to_frame(30)
    head = baked.matrix_world @ baked.pose.bones[body.bones["hand.L"]].head
    assert np.linalg.norm(wrist - head[:]) < MM


@pytest.mark.long
def test_a_saved_grip_is_used_by_a_reach_a_throw_and_a_second_hand(body):
    prop, _ = HANDLED["long axe"]()
    hand = api.add_hand()
    hand.grip(prop, slide=0.1)
    hand.save_grip(prop)
    height = in_prop(hand, prop)[9, 2]
    other = api.add_hand(side="L")
    other.grip(prop, move="HAND", at=prop.matrix_world @ Vector((0.016, 0, 0.42)))
    other.save_grip(prop)
    thrown = prop.copy()
    bpy.context.scene.collection.objects.link(thrown)
    take_up(body, prop, "haft")
    go_to_frame(24)
    body.key_second_hand(prop, end=26, approach=4)
    assert in_prop(body.hands["R"], prop)[9, 2] == pytest.approx(height, abs=0.015)
    assert in_prop(body.hands["L"], prop)[9, 2] == pytest.approx(0.42, abs=0.03)
    body.hands["R"].release(prop, 30)
    body.throw(thrown, (0, -9, 1), 90, speed=12)
    go_to_frame(80)
    assert in_prop(body.hands["R"], thrown)[9, 2] == pytest.approx(height, abs=0.015)


@pytest.mark.long
@pytest.mark.parametrize(
    "name",
    sweep(["ball 74", "bottle 40", "bottle 66", "ball 188", "phone"], "ball 74"),
)
def test_hands_keep_out_of_each_other_in_a_hand_over(hand, name):
    prop, taker = props.PROPS[name](), api.add_hand(side="L")
    taker.rig.location.x = 0.02
    hand.grip(prop)
    hand.pick_up(prop, 1)
    go_to_frame(20)
    grip = taker.grip(prop, move="HAND")
    gaps = Gaps(taker)
    assert len(grip.contacts) >= 3
    assert max(gaps.measure(prop)[0], hands_overlap(gaps, Gaps(hand))) < 2
    taker.pick_up(prop)
    for frame in (14, 17, 19, 21, 23, 26):
        go_to_frame(frame)
        assert hands_overlap(gaps, Gaps(hand)) < 4, frame


@pytest.mark.long
def test_a_reach_takes_a_prop_from_the_other_hand_without_merging(body):
    prop = props.bottle(40)
    prop.location = (-0.05, -0.35, 1.1)
    bpy.context.view_layer.update()
    body.key_reach(prop, grip=True, duration=10, using="ARM")
    go_to_frame(20)
    body.key_reach(prop, side="L", grip=True, duration=10, using="ARM")
    go_to_frame(30)
    assert body.hands["L"].held() == [prop]
    assert hands_overlap(*map(Gaps, body.hands.values())) < 2


@pytest.mark.long
@pytest.mark.parametrize("has_body", [True, False])
def test_move_hand_brings_a_characters_arm(has_body):
    character = build("mixamo").armature
    body = api.attach_body(character)
    body.apply_pose(stride(0.2))
    hand, (prop, truth) = body.hands["R"], HANDLED["axe"]()
    prop.location, prop.rotation_euler.z = ahead(body, 1, (-0.2, -0.35, 1.0)), -np.pi / 2
    far = ahead(body, 1, (-0.2, -1.2, 1.0))
    if not has_body:
        api.detach_body(character)
    bpy.context.view_layer.update()
    place = prop.matrix_world.copy()
    hand.grip(prop, move="HAND")
    assert (faults_of(hand, prop, truth), prop.matrix_world) == ([], place)
    before, prop.location = hand.landmarks(), far
    with pytest.raises(api.NaturalHandError, match=r"arm cannot bring .* \d+ mm off"):
        hand.grip(prop, move="HAND")
    assert np.abs(hand.landmarks() - before).max() < 0.01 * MM


@pytest.mark.long
def test_a_characters_wrist_is_strained_only_with_a_warning():
    body = api.attach_body(build("mixamo").armature)
    hand, (prop, truth), outcomes = body.hands["R"], HANDLED["axe"](), []
    prop.location = ahead(body, 1, (-0.2, -0.35, 1.0))
    for turn in (-1.5, 0.0, 0.5, 1.5):
        prop.rotation_euler.z = turn
        with warnings.catch_warnings(record=True) as caught, suppress(api.NaturalHandError):
            warnings.simplefilter("always")
            hand.grip(prop, move="HAND")
            assert faults_of(hand, prop, truth) == []
            outcomes.append([str(each.message)[:19] for each in caught])
    assert outcomes[0] == []
    assert ["The arm is strained"] in outcomes


def test_a_pick_up_by_an_arm_that_will_spring_back_warns(body):
    walk(body)
    prop = props.bottle(40)
    prop.location = ahead(body, 10, (-0.2, -0.35, 1.0))
    body.hands["R"].grip(prop, move="HAND")
    with pytest.warns(api.NaturalHandWarning, match="spring back"):
        body.hands["R"].pick_up(prop)


@pytest.mark.long
def test_the_operators_key_edit_and_release_it(addon, body):
    prop, _ = carrying(body)
    select_only(body.rig)
    addon.second_hand()
    move = body.moves()[-1]
    addon.edit_second_hand(use_end=True, end=36)
    assert move.frames == (14, 46)
    addon.save_grip(prop=prop.name)
    addon.remove_move()
    assert json.loads(prop["natural_hand_grips"]).keys() == {"format", "first", "second"}
    assert [each.kind for each in body.moves()] == ["REACH"]


@pytest.mark.long
def test_it_is_saved_on_a_library_override(tmp_path):
    character, cast = build("mixamo").armature, bpy.data.collections.new("Cast")
    for each in (character, *character.children):
        cast.objects.link(each)
    bpy.data.libraries.write(str(tmp_path / "cast.blend"), {cast})
    open_scene(None)
    with bpy.data.libraries.load(str(tmp_path / "cast.blend"), link=True) as (_, linked):
        linked.collections = ["Cast"]
    scene, layer = bpy.context.scene, bpy.context.view_layer
    cast = linked.collections[0].override_hierarchy_create(scene, layer, do_fully_editable=True)
    body = api.attach_body(next(each for each in cast.objects if each.type == "ARMATURE"))
    prop, _ = HANDLED["long axe"]()
    take_up(body, prop, "haft")
    own = left_arm(body, 13)
    go_to_frame(24)
    body.key_second_hand(prop)
    held = in_prop(body.hands["L"], prop)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    objects = bpy.context.scene.objects
    body = next(filter(None, map(api.find_body, objects)))
    assert np.abs(left_arm(body, 13) - own).max() < 0.1 * MM
    assert drift(body.hands["L"], objects["Axe"], (24, 30), held) < MM
    body.moves()[-1].remove()
    assert np.abs(left_arm(body, 30) - own).max() < 0.1 * MM


@pytest.mark.long
def test_the_command_exports_both_hands_on_the_prop(command, tmp_path):
    body = api.attach_body(build("mixamo").armature)
    prop, _ = carrying(body)
    body.key_second_hand(prop)
    go_to_frame(30)
    gap = np.linalg.norm(body.joints()["hand.L"] - prop.matrix_world.translation[:])
    wrist = body.bones["hand.L"]
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    command("export shot.blend -o shot.glb")
    open_scene(tmp_path / "shot.glb")
    go_to_frame(30)
    (rig,) = (each for each in bpy.context.scene.objects if each.type == "ARMATURE")
    (prop,) = (each for each in bpy.context.scene.objects if each.name.startswith("Rifle"))
    shown = rig.matrix_world @ rig.pose.bones[wrist].head - prop.matrix_world.translation
    assert shown.length == pytest.approx(gap, abs=MM)
