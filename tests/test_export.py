"""Exporting clips. Each file is read again, and compared with the scene as it played."""

import json
import shutil

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mathutils import Euler, Quaternion
from mathutils.kdtree import KDTree
from measures.exports import READERS, filmed, imported, read_elsewhere, show_clip, worst_gap
from measures.skin import evaluated_points
from scenes.characters import load
from scenes.handled_props import HANDLED
from scenes.rooms import Room, drink
from scenes.shots import take_up
from scenes.throws import facing_pair, red_ball
from shots import in_shot, push_down, slide, walk, whole_state
from skeletons import build, disguise, wave
from support import (
    MM,
    add_ball,
    census,
    generate_rigify,
    select_only,
    shared_data,
    skin_points,
    sweep,
)

from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.api.hand.handle import model_of
from natural_hand.rig.blender.animation.fcurves import write_curve
from natural_hand.rig.blender.scene import editing
from natural_hand.rig.blender.versions import animation_curves, assign_action, curve_collections
from natural_hand.rig.motion.node_curves import euler_angles
from natural_hand.rig.skin.hand.build import build_skin

BOTH = pytest.mark.parametrize("kind", ["glb", "fbx"])


def add_clip(armature, name, bone, frames=(0, 20), angle=0.8):
    """Give a character a new active action."""
    assign_action(armature, None)
    for each in armature.pose.bones:
        each.rotation_quaternion = (1, 0, 0, 0)
    wave(armature, bone, frames, angle)
    action = armature.animation_data.action
    action.name, action.use_fake_user = name, True
    return action


@pytest.fixture
def actor():
    """A character, off the origin, with the clips Kick and Wave."""
    armature = build("unreal").armature
    armature.location, armature.rotation_euler.z = (2, -1, 0.3), 0.7
    add_clip(armature, "Kick", "leg1L")
    add_clip(armature, "Wave", "arm1R")
    return armature


def hold(hand, name="sword", frame=0):
    go_to_frame(frame)
    prop, _ = HANDLED[name]()
    hand.grip(prop)
    hand.pick_up(prop)
    return prop


def events_of(path):
    return json.loads(path.with_name(f"{path.name}.events.json").read_text())["clips"]


def scene_state():
    context = bpy.context
    context.view_layer.update()
    armatures = [each for each in bpy.data.objects if each.pose]
    return (
        whole_state(),
        census(),
        [len(bpy.data.scenes), len(bpy.data.shape_keys), context.scene.frame_float, context.mode],
        [
            context.scene.name,
            context.view_layer.objects.active,
            context.view_layer.objects.selected[:],
        ],
        {(o.name, b.name): np.round(b.matrix, 5).tolist() for o in armatures for b in o.pose.bones},
        {each.name: np.round(each.matrix_world, 5).tolist() for each in context.scene.objects},
    )


@given(st.integers(0, 10**6))
def test_euler_angles_are_exact_and_do_not_flip(seed):
    random = np.random.default_rng(seed)
    start = Euler((random.normal(), np.pi / 2 * (seed % 3 - 1), random.normal())).to_quaternion()
    axis = random.normal(size=3)
    turns = [Quaternion(axis, angle) @ start for angle in np.linspace(0, 9, 200)]
    angles = euler_angles(np.array(turns, dtype=float))
    for each, turn in zip(angles, turns, strict=True):
        assert np.allclose(Euler(each).to_matrix(), turn.to_matrix(), atol=1e-4)
    assert np.abs(np.diff(angles[1:], axis=0)).max() < 2


@BOTH
@pytest.mark.parametrize("inside", [True, False])
def test_each_clip_has_its_name_its_fingers_and_the_held_prop(actor, tmp_path, kind, inside):
    own = set(actor.data.bones.keys())
    hands = api.attach_hands(actor, inside=inside)
    sword = hold(hands["R"]).name
    hands["L"].key_motion("GETTING", 2, 18)
    expected = {"Wave": filmed(actor, range(21), [sword])}
    actor.pose.bones["arm1R"].rotation_quaternion = (1, 0, 0, 0)
    assign_action(actor, bpy.data.actions["Kick"])
    go_to_frame(1)
    hands["L"].key_motion(["HALT", "POINT"], 2, 18)
    expected["Kick"] = filmed(actor, range(21), [sword])

    before = scene_state()
    done = api.export(actor, path := tmp_path / f"actor.{kind}")
    assert scene_state() == before
    assert done.clips == pytest.approx({"Kick": 20 / 24, "Wave": 20 / 24})
    assert done.props == {sword: "hand_r"}
    armature = imported(path)
    assert (armature.name, set(armature.data.bones.keys())) == ("Character", own)
    assert bpy.data.objects[sword].parent_bone == "hand_r"
    for clip, film in expected.items():
        show_clip(clip)
        assert worst_gap(filmed(armature, range(21), [sword]), film) < 0.1 * MM


@pytest.mark.parametrize(
    "base",
    sweep(["parent", "strips", "still", "cycle", "combine", "meta strip", "stretched"], "parent"),
)
def test_a_lob_goes_out_whole_from_any_shot(base, tmp_path):
    body, ball, target = in_shot(base), add_ball((2, -2, 0.4), 0.05), (9, -12, 0.05)
    ball.name = "Ball"
    body.throw(ball, target, 40, speed=14, arc="HIGH")
    if base == "still":
        push_down(body.rig)
    kind = "fbx" if base in ("strips", "still") else "glb"
    frames = np.arange(30, 110, 1.0)
    expected = filmed(body.rig, frames, ["Ball"])
    assert np.allclose(expected["Ball"][-1, :3] + 0.05, target, atol=0.02)
    (shot, *_) = api.export(body.rig, path := tmp_path / f"lob.{kind}", from_zero=True).clips
    release = events_of(path)[shot][-1]
    assert (release["name"], release["prop"], release["bone"]) == (
        "release",
        "Ball",
        "DEF-carpus.R",
    )
    first = 40 - round(release["time"] * 24, 3)
    assert worst_gap(filmed(imported(path, shot), frames - first, ["Ball"]), expected) < MM
    assert bpy.data.objects["Ball"].parent is None


@pytest.mark.long
@BOTH
def test_a_throw_over_one_clip_leaves_the_others_alone(tmp_path, kind):
    body, ball = api.attach_body(build("mixamo").armature), red_ball()
    ball.name = "Ball"
    add_clip(body.rig, "Nod", "head", angle=0.3)
    nod = filmed(body.rig, range(21))
    body.rig.pose.bones["head"].rotation_quaternion = (1, 0, 0, 0)
    assign_action(body.rig, None)
    walk(body, 3).action.name = "Walk"
    body.throw(ball, (0, -6, 0.04), 40, speed=10)
    thrown, before = filmed(body.rig, range(1, 70), ["Ball"]), scene_state()
    api.export(body.rig, path := tmp_path / f"game.{kind}")
    assert (scene_state(), [*events_of(path)]) == (before, ["Walk"])
    armature = imported(path, "Walk")
    assert worst_gap(filmed(armature, range(69), ["Ball"]), thrown) < MM
    show_clip("Nod")
    film = filmed(armature, range(21), ["Ball"])
    assert np.abs(film["Ball"]).max() < 1e-6
    assert worst_gap(film, nod) < MM


@pytest.mark.long
def test_two_players_stay_in_step_and_have_their_events(tmp_path):
    (other, room), ball = facing_pair(), red_ball()
    ball.name = "Ball"
    throw = room.body.throw(ball, other, 40, upper="UNDERARM")
    contact = other.catch(ball).contact_frame
    frames = np.arange(throw.release_frame, contact + 6)
    expected = filmed(other.rig, frames, ["Ball"])
    (clip,) = api.export(other.rig, path := tmp_path / "catcher.gltf").clips
    (event,) = json.loads(path.read_text())["animations"][0]["extras"]["events"]
    assert events_of(path) == {clip: [event]}
    assert (event["name"], event["time"]) == ("catch", pytest.approx(contact / 24, abs=1e-4))
    found = filmed(imported(path), frames, ["Ball"])
    late = frames >= bpy.data.actions[0].frame_range[0]
    assert worst_gap(*({n: v[late] for n, v in film.items()} for film in (found, expected))) < MM


@pytest.mark.long
def test_a_rigid_body_goes_out_until_it_rests(body, tmp_path):
    room, ball = Room(body), red_ball(0.05)
    room.floor.scale, ball.name = (20, 20, 1), "Ball"
    with bpy.context.temp_override(object=room.floor, active_object=room.floor):
        bpy.ops.rigidbody.object_add(type="PASSIVE")
    body.throw(ball, room.at(0, -3, 0.05), 30, upper="UNDERARM", landing="RIGID_BODY")
    expected = filmed(body.rig, range(1, 120), ["Ball"])
    assert np.ptp(expected["Ball"][80:], axis=0).max() > 0.05
    api.export(body.rig, path := tmp_path / "roll.glb")
    assert worst_gap(filmed(imported(path), range(1, 120), ["Ball"]), expected) < MM


@pytest.mark.long
def test_a_mug_is_picked_up_and_put_down(body, tmp_path):
    mug = drink(Room(body)).name
    frames = np.arange(1, body.moves()[-1].frames[1])
    expected = filmed(body.rig, frames, [mug])
    (clip,) = api.export(body.rig, path := tmp_path / "drink.glb").clips
    assert [each["name"] for each in events_of(path)[clip]] == ["grip", "release"]
    assert worst_gap(filmed(imported(path), frames, [mug]), expected) < MM


@pytest.mark.long
def test_both_hands_keep_a_rifle_in_the_clips_that_did_not_take_it(tmp_path):
    body = api.attach_body(build("mixamo").armature)
    nod = add_clip(body.rig, "Nod", "head", angle=0.3)
    assign_action(body.rig, None)
    walk(body, 2)
    rifle, _ = HANDLED["rifle"]()
    bpy.context.view_layer.update()
    take_up(body, rifle, "rifle")
    go_to_frame(24)
    body.key_second_hand(rifle)
    go_to_frame(45)
    for bone in (
        body.rig.pose.bones[body.bones[f"{n}.R"]] for n in ("upper_arm", "forearm", "hand")
    ):
        for index, value in enumerate(bone.rotation_quaternion):
            channel = bone.path_from_id("rotation_quaternion"), index
            write_curve(
                curve_collections(nod)[0], *channel, bone.name, np.zeros(1), np.array([value])
            )
    tips = [body.bones[f"hand.{side}"] for side in "LR"] + [
        api.bone_map_of(body.rig)["R"]["index"][-1]
    ]

    def on_rifle(armature, prop):
        heads = (armature.matrix_world @ armature.pose.bones[each].head for each in tips)
        return [(head - prop.matrix_world.translation).length for head in heads]

    expected, name = on_rifle(body.rig, rifle), rifle.name
    go_to_frame(1)
    (taken, _) = api.export(body.rig, path := tmp_path / "both.glb").clips
    grips = [(each["bone"], round(each["time"] * 24)) for each in events_of(path)[taken]]
    assert grips == [(tips[1], 11), (tips[0], 23)]
    done = api.export(body.rig, path := tmp_path / "rifle.glb", actions=["Nod"])
    assert done.props == {name: tips[1]}
    armature = imported(path)
    for frame in (0, 10, 20):
        go_to_frame(frame)
        assert on_rifle(armature, bpy.data.objects[name]) == pytest.approx(expected, abs=2 * MM)


@BOTH
def test_a_loop_of_another_rate_closes_and_a_pose_has_a_length(actor, tmp_path, kind):
    loop = add_clip(actor, "Loop", "arm1R", (1, 11))
    for curve in animation_curves(actor):
        curve.keyframe_points.insert(21.8, curve.evaluate(1))
    add_clip(actor, "Pose", "arm1L", (5, 5))
    done = api.export(actor, path := tmp_path / f"loop.{kind}", actions=[loop, "Pose"])
    assert done.clips == pytest.approx({"Loop": 20.8 / 24, "Pose": 1 / 24})
    armature = imported(path, "Loop")
    assert armature.animation_data.action.frame_range[:] == pytest.approx((0, 20.8), abs=1e-3)
    start, middle, end = filmed(armature, (0, 10, 20.8))["hand_r"]
    assert np.linalg.norm(end - start) < 0.01 * MM < 0.02 < np.linalg.norm(middle - start)


@BOTH
def test_a_given_rate_and_an_error_set_the_keys(actor, tmp_path, kind):
    frames = np.arange(0, 20.1, 0.4)
    expected = filmed(actor, frames)
    for name, error in (("all", 0), ("few", 0.01)):
        api.export(actor, tmp_path / f"{name}.{kind}", actions="Wave", rate=60, error=error)
    counts = []
    for name, tolerance in (("all", 0.05 * MM), ("few", 0.01)):
        armature = imported(tmp_path / f"{name}.{kind}")
        found = filmed(armature, frames * bpy.context.scene.render.fps / 24)
        assert worst_gap(found, expected) < tolerance
        counts.append(max(len(each.keyframe_points) for each in animation_curves(armature)))
    assert counts[0] == 51 > 1.5 * counts[1]


@BOTH
def test_a_scene_in_centimetres_goes_out_in_metres(scene, tmp_path, kind):
    scene.unit_settings.scale_length = 0.01
    hand = api.add_hand()
    slide(hand.rig, (30, 0, 10), 20)
    hand.key_motion("GETTING", 1, 20)
    prop = hold(hand, frame=1).name
    expected, skin = filmed(hand.rig, range(1, 21), [prop]), hand.skin.name
    size = np.ptp(evaluated_points(hand.skin), axis=0) / 100
    path = tmp_path / f"cm.{kind}"
    assert api.export(hand.skin, path).props == {prop: "DEF-carpus.R"}
    armature = imported(path)
    assert worst_gap(filmed(armature, range(1, 21), [prop]), expected) < 0.1 * MM
    assert np.ptp(evaluated_points(bpy.data.objects[skin]), axis=0) == pytest.approx(size, abs=MM)
    assert armature.scale[:] == pytest.approx((1, 1, 1))


@pytest.mark.parametrize(("kind", "mirror"), [("glb", None), ("fbx", None), ("fbx", "object")])
def test_an_armatures_scale_is_applied(tmp_path, kind, mirror):
    armature = build("mixamo").armature
    disguise(armature, 1, scale=0.01, mirror=mirror)
    hand = api.attach_hands(armature)["R"]
    prop = hold(hand).name
    wave(armature, api.bone_map_of(armature)["R"]["wrist"], (0, 20))
    expected, skin = filmed(armature, range(21), [prop]), skin_points(armature)
    api.export(armature, path := tmp_path / f"scaled.{kind}")
    armature = imported(path)
    assert worst_gap(filmed(armature, range(21), [prop]), expected) < 0.1 * MM
    assert nearest(skin_points(armature), skin)[1] < 0.1 * MM
    assert np.abs(armature.scale) == pytest.approx(1, abs=1e-4)


@BOTH
def test_shape_keys_outlast_subdivision_and_play_in_their_clips(actor, tmp_path, kind):
    flesh = bpy.data.objects["Flesh"]
    flesh.shape_key_add(name="Basis")
    for name, shift in (("Swell", (0, 0, 0.05)), ("Driven", (0, 0.05, 0))):
        for point in flesh.shape_key_add(name=name, from_mix=False).data:
            point.co = np.add(point.co, shift)
    flesh.modifiers.new("Subdivision", "SUBSURF").levels = 1
    keys, clip = flesh.data.shape_keys, actor.animation_data.action
    variable = (driver := keys.key_blocks["Driven"].driver_add("value").driver).variables.new()
    variable.targets[0].id, driver.type = actor, "SUM"
    variable.targets[0].data_path = 'pose.bones["leg1L"].rotation_quaternion[1]'
    keys.animation_data.action = clip
    keys.animation_data.action_slot = clip.slots.new("KEY", keys.name)
    for frame, value in ((0, 0), (20, 1)):
        keys.key_blocks["Swell"].value = value
        keys.key_blocks["Swell"].keyframe_insert("value", frame=frame)
    go_to_frame(20)
    points = evaluated_points(flesh)
    api.export(actor, path := tmp_path / f"shapes.{kind}")
    imported(path, "Wave")
    go_to_frame(20)
    flesh = next(each for each in bpy.data.objects if getattr(each.data, "shape_keys", None))
    assert nearest(evaluated_points(flesh), points)[1] < 0.1 * MM
    show_clip("Kick")
    go_to_frame(20)
    values = {each.name: each.value for each in flesh.data.shape_keys.key_blocks[1:]}
    assert values == pytest.approx({"Swell": 0, "Driven": 0.366}, abs=0.01)


def nearest(cloud, points):
    """Return the cloud's vertex at each point, and the widest gap. Exporters reorder vertices."""
    tree = KDTree(len(cloud))
    for number, point in enumerate(cloud):
        tree.insert(point, number)
    tree.balance()
    _, numbers, gaps = zip(*map(tree.find, points), strict=True)
    return np.array(numbers), max(gaps)


@pytest.mark.parametrize("posture", ["FIST", "HOOK"])
def test_our_skin_keeps_its_joints_under_linear_skinning(hand, tmp_path, posture):
    marks = build_skin(model_of(hand)).marks
    ends = ("_base", "_mcp", "_ip", "_pip", "_dip")
    hand.key_motion(["FLAT", posture], 0, 10)
    hand.rig.data.pose_position = "REST"
    at_rest, name = evaluated_points(hand.skin), hand.skin.name
    hand.rig.data.pose_position = "POSE"
    api.export(hand.rig, path := tmp_path / "fist.glb")
    armature, skin = imported(path), bpy.data.objects[name]
    assert not skin.modifiers[0].use_deform_preserve_volume
    go_to_frame(10)
    posed, armature.data.pose_position = evaluated_points(skin), "REST"
    numbers, gap = nearest(flat := evaluated_points(skin), at_rest)
    assert gap < 0.01 * MM

    def area(loop):
        return np.linalg.norm(np.cross(loop, np.roll(loop, -1, axis=0)).sum(axis=0))

    loops = {name: numbers[each] for name, each in marks.items() if name.endswith(ends)}
    shares = {name: area(posed[each]) / area(flat[each]) for name, each in loops.items()}
    assert len(shares) == 14
    assert {name: share for name, share in shares.items() if share < 0.9} == {}
    shader = skin.data.materials[0].node_tree.nodes["Principled BSDF"]
    assert shader.inputs["Base Color"].default_value[:3] == pytest.approx((0.6, 0.345, 0.235))


def test_the_ik_bones_of_unreal_follow_the_hands(actor, tmp_path):
    places = {"ik_hand_gun": ("ik_hand_root", "hand_r"), "ik_hand_l": ("ik_hand_gun", "hand_l")}
    places["ik_hand_r"] = "ik_hand_gun", "hand_r"
    with editing(actor) as bones:
        bones.new("ik_hand_root").tail = (0, 0.1, 0)
        for name, (parent, hand) in places.items():
            new = bones.new(name)
            new.head, new.tail = bones[hand].head, bones[hand].tail
            new.parent, new.use_deform = bones[parent], False
    api.export(actor, path := tmp_path / "unreal.fbx", only_deform=True)
    film = filmed(imported(path, "Wave"), range(21))
    assert np.ptp(film["hand_r"], axis=0).max() > 0.02
    for name, (_, hand) in places.items():
        assert np.abs(film[name] - film[hand]).max() < 0.01 * MM


@BOTH
def test_a_prop_that_one_clip_picks_up_is_a_socket_in_the_others(actor, tmp_path, kind):
    prop = hold(api.attach_hands(actor)["R"], frame=12).name
    expected = filmed(actor, range(21), [prop])
    grip = np.linalg.norm(expected["middle_03_r"][20] - expected["hand_r"][20])
    go_to_frame(0)
    path = tmp_path / f"taken.{kind}"
    assert api.export(actor, path).props == {prop: "hand_r"}
    armature = imported(path, "Wave")
    assert worst_gap(filmed(armature, range(21), [prop]), expected) < 0.1 * MM
    show_clip("Kick")
    film = filmed(armature, range(21), [prop])
    assert np.ptp(film[prop], axis=0).max() < 0.1 * MM
    spans = np.linalg.norm(film["middle_03_r"] - film["hand_r"], axis=1)
    assert np.abs(spans - grip).max() < 0.1 * MM


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:Keys cannot hold the uneven scales")
@BOTH
def test_rigify_goes_out_as_its_deform_bones(tmp_path, kind):
    rig = generate_rigify()
    for frame in (1, 20):
        rig.pose.bones["hand_ik.R"].location = (0.01 * frame, 0, 0.01 * frame)
        rig.pose.bones["hand_ik.R"].keyframe_insert("location", frame=frame)
    prop = hold(api.attach_hands(rig)["R"], frame=1).name
    expected, own = (
        filmed(rig, range(1, 21), [prop]),
        {b.name for b in rig.data.bones if b.use_deform},
    )
    path = tmp_path / f"rigify.{kind}"
    assert api.export(rig, path).props == {prop: "DEF-hand.R"}
    armature = imported(path)
    assert set(armature.data.bones.keys()) == own
    assert worst_gap(filmed(armature, range(1, 21), [prop]), expected) < MM


@pytest.mark.long
@BOTH
@pytest.mark.parametrize("name", ["quaternius", "robot", "kaykit"])
def test_other_readers_find_the_same_clips_and_joints(name, kind, tmp_path):
    shared_data("characters")
    if not (shutil.which("node") and READERS.exists()):
        pytest.skip("needs Node.js, and the packages that .ci/run installs")
    armature = load(name)
    if name == "quaternius":
        hold(api.attach_hands(armature, inside=True)["R"], "knife")
    actions = {each.name: np.ptp(each.frame_range[:]) / 24 for each in bpy.data.actions}
    done = api.export(armature, path := tmp_path / f"all.{kind}")
    assert len(done.clips) > 10
    assert done.clips.keys() <= actions.keys()
    clip = next(iter(done.clips))
    frames = np.arange(done.clips[clip] * 24)
    found = read_elsewhere(path, clip, frames / 24)
    assert found["errors"] == []
    assert found["clips"] == pytest.approx(done.clips, abs=1e-4)
    assert worst_gap(found["places"], filmed(armature, frames)) < MM


def test_an_unkeyed_pose_and_pose_mode_outlast_an_export(actor, tmp_path):
    api.attach_hands(actor, inside=True)["R"].key_motion("GETTING", 1, 20)
    select_only(actor)
    bpy.ops.object.mode_set(mode="POSE")
    hold(api.find_hands(actor)["L"], frame=3)
    go_to_frame(7.5)
    actor.pose.bones["arm1R"].rotation_quaternion = (1, 0, 1, 0)
    before = scene_state()
    api.export(actor, tmp_path / "actor.glb")
    assert scene_state() == before


def test_clips_in_the_nla_go_out_together_and_apart_but_not_another_characters(actor, tmp_path):
    push_down(actor)
    assign_action(actor, bpy.data.actions["Kick"])
    push_down(actor, 30, extrapolation="NOTHING")
    add_clip(build("unreal").armature, "Theirs", "head")
    done = api.export(actor, tmp_path / "actor.glb")
    assert done.clips == pytest.approx({"Shot": 50 / 24, "Kick": 20 / 24, "Wave": 20 / 24})


def test_a_baked_character_goes_out_as_it_plays(actor, tmp_path):
    hand = api.attach_hands(actor)["R"]
    prop = hold(hand, frame=10).name
    api.bake(actor, frames=(0, 20))
    expected = filmed(actor, range(21), [prop])
    path = tmp_path / "baked.glb"
    assert [*api.export(actor, path).clips] == ["Wave", "Kick"]
    assert worst_gap(filmed(imported(path, "Wave"), range(21), [prop]), expected) < 0.1 * MM


def test_baking_several_actions_leaves_out_the_hands_own(addon, actor):
    api.attach_hands(actor)["R"].key_motion("GETTING", 1, 20)
    select_only(actor)
    addon.bake(source="ACTIONS")
    baked = sorted(each.name for each in bpy.data.actions if each.name.endswith("Baked"))
    assert baked == ["Kick Baked", "Wave Baked"]
    assert actor.animation_data.action.name == "Wave Baked"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("old.glb", {}, "old.glb exists"),
        ("old.gltf", {}, "old.bin exists"),
        ("folder.glb", {"overwrite": True}, "is a folder"),
        ("nowhere/new.glb", {}, "no folder"),
        ("n" * 300 + ".glb", {}, "Cannot write"),
        ("new.obj", {}, "must end in .glb"),
        ("new.glb", {"actions": ["Wove"]}, "Did you mean Wave"),
        ("new.glb", {"actions": []}, "at least one"),
        ("new.glb", {"actions": [3]}, "must be Blender actions"),
        ("new.glb", {"actions": ["Empty"]}, "animates no bone"),
        ("new.glb", {"rate": 0}, "rate must be greater"),
        ("new.glb", {"rate": 1e6}, "at most 20 times"),
        ("new.glb", {"frames": (9, 1)}, "first frame and a later"),
        ("new.glb", {"error": -1}, "negative"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_bad_input_gets_a_message_and_no_file(actor, tmp_path, name, options, message):
    for each in ("old.glb", "old.bin"):
        (tmp_path / each).write_text("mine")
    (tmp_path / "folder.glb").mkdir()
    bpy.data.actions.new("Empty")
    before = sorted(tmp_path.iterdir()), scene_state()
    with pytest.raises(api.NaturalHandError, match=message):
        api.export(actor, tmp_path / name, **options)
    assert (sorted(tmp_path.iterdir()), scene_state()) == before


def test_a_full_disk_leaves_the_old_file_and_the_scene(actor, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "old.glb").write_text("mine")
    before = scene_state()
    monkeypatch.setattr(type(path), "write_bytes", full)
    with pytest.raises(api.NaturalHandError, match="No space left"):
        api.export(actor, path, overwrite=True)
    assert ([*tmp_path.iterdir()], path.read_text(), scene_state()) == ([path], "mine", before)


def test_nothing_to_export_is_refused(bare, ball, tmp_path):
    with pytest.raises(api.NaturalHandError, match="no animation"):
        api.export(bare.rig, tmp_path / "still.glb")
    with pytest.raises(api.NaturalHandError, match="'Sphere' is no armature"):
        api.export(ball, tmp_path / "ball.glb")


def test_the_button_the_function_and_the_command_write_one_file(addon, actor, command, tmp_path):
    hold(api.attach_hands(actor, inside=True)["R"])
    actor.animation_data.action.name = '../Wave "ü" |'
    select_only(actor)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "actor.blend"))
    assert [*api.export(actor, tmp_path / "a.glb").clips] == ['../Wave "ü" |', "Kick"]
    addon.export(filepath=str(tmp_path / "b"))
    assert "2 clips and 1 prop" in command("export actor.blend -o c.glb")
    assert len({(tmp_path / f"{name}.glb").read_bytes() for name in "abc"}) == 1


@pytest.mark.long
def test_the_command_prepares_many_files_and_outlasts_a_bad_one(actor, command, tmp_path):
    api.export(actor, tmp_path / "plain.glb")
    hand = api.attach_hands(actor, inside=True)["L"]
    for frame, posture in ((0, "CUP"), (20, "FIST")):
        hand.apply_posture(posture)
        hand.insert_keys(frame)
    assert hand.tangles()
    tangled = filmed(actor, range(21))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "keyed.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    prop = HANDLED["hammer"]()[0].name
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "prop.glb"))
    bpy.ops.wm.stl_export(filepath=str(tmp_path / "prop.stl"))
    (tmp_path / "junk.blend").write_text("no blend")
    assert "2 clips and 1 prop" in command("export plain.glb --grip prop.stl -o held.glb")

    command("export keyed.blend --untangle -o untangled.glb")
    assert worst_gap(filmed(imported(tmp_path / "untangled.glb"), range(21)), tangled) > 3 * MM
    line = "junk.blend plain.glb keyed.blend --grip prop.glb --life --untangle --format fbx -o out"
    said = command(f"export {line}", status=1)
    assert "cannot open junk.blend" in said
    assert "1 of 3 failed: junk.blend" in said
    for name in ("plain", "keyed"):
        armature = imported(tmp_path / "out" / f"{name}.fbx")
        assert bpy.data.objects[prop].parent_bone == "hand_r"
        spans = []
        for clip in ("Kick", "Wave"):
            show_clip(clip)
            film = filmed(armature, range(21))
            spans.append(np.linalg.norm(film["middle_03_r"] - film["hand_r"], axis=1))
            assert np.ptp(film["middle_03_l"], axis=0).max() > 0.1 * MM
        assert np.ptp(spans) < MM
        assert np.max(spans) < 0.12
