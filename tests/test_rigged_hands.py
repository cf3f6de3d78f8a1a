"""Rig Hand in a scene: what it keeps, correcting it with markers, other tools, and removing it."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Vector
from measures.bare_hands import misses, points_of, weight_sums
from measures.skin import evaluated_shape
from scenes import bare_hands, characters
from scenes.bare_hands import add_mesh, modified, sculpt, without_fingers
from scenes.throws import add_ball
from shots import all_keys, slide
from support import census, keys_of, select_only, shared_data

from natural_hand import api
from natural_hand.api.bare import interface, rigging
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.rig.blender.scene import editing
from natural_hand.rig.blender.versions import assign_action
from natural_hand.rig.errors import RigError


def state():
    """Return all that removing must leave as it was."""
    bpy.context.view_layer.update()
    objects = {}
    for each in bpy.context.scene.objects:
        found = [each.parent and each.parent.name, each.parent_type, each.parent_bone]
        found += [np.array(m).tolist() for m in (each.matrix_basis, each.matrix_parent_inverse)]
        found += [sorted(each.keys()), each.modifiers.keys(), each.vertex_groups.keys()]
        if each.type == "MESH":
            vertices = each.data.vertices
            found += [[(v.co[:], {g.group: g.weight for g in v.groups}) for v in vertices]]
            found += [
                sorted(name for name in (a.name for a in each.data.attributes) if name[0] != ".")
            ]
        elif each.type == "ARMATURE":
            found += [
                each.data.bones.keys(),
                each.data.collections_all.keys(),
                list(each.data.keys()),
            ]
            found += [each.data.pose_position]
        objects[each.name] = found
    actions = {each.name: all_keys(each) for each in bpy.data.actions}
    return objects, actions, census(), len(bpy.data.collections)


def at(frame, meshes):
    bpy.context.scene.frame_set(frame)
    return points_of(meshes)


def key_a_fist(hand):
    for frame, posture in ((1, "EMPTY"), (10, "FIST")):
        hand.apply_posture(posture)
        hand.insert_keys(frame)


def with_arm(mesh):
    """Give a sculpt a forearm and a hand bone, with a clip."""
    rig = bpy.data.objects.new("Arm", bpy.data.armatures.new("Arm"))
    bpy.context.scene.collection.objects.link(rig)
    with editing(rig) as bones:
        forearm, hand = bones.new("forearm.R"), bones.new("hand.R")
        forearm.head, forearm.tail, hand.tail, hand.parent = (
            (0, -0.25, 0),
            (0, 0, 0),
            (0, 0.1, 0),
            forearm,
        )
    groups = [mesh.vertex_groups.new(name=name) for name in ("forearm.R", "hand.R", "Mask")]
    for vertex in mesh.data.vertices:
        share = float(np.clip(0.5 + vertex.co.y / 0.05, 0, 0.93))
        for group, weight in zip(groups, (1 - share, share, 0.3), strict=True):
            group.add([vertex.index], weight, "REPLACE")
    mesh.parent, mesh.modifiers.new("Skin", "ARMATURE").object = rig, rig
    rig.location, rig.rotation_euler, rig.scale = (2, -1, 1), (0.4, 1, 2), (3, 3, 3)
    for frame in (1, 10):
        rig.pose.bones["hand.R"].rotation_quaternion = (1, frame / 30, 0, 0.1)
        rig.pose.bones["hand.R"].keyframe_insert("rotation_quaternion", frame=frame)
    bpy.context.scene.frame_set(6)
    return rig


def test_shape_keys_uvs_and_modifiers_are_kept_and_removal_restores_all():
    mesh, _ = sculpt()
    mesh.data.uv_layers.new()
    mesh.shape_key_add(name="Basis")
    mesh.shape_key_add(name="Bump").data[0].co.z += 0.01
    mesh.data.shape_keys.key_blocks["Bump"].value = 0.5
    mesh.modifiers.new("Smooth", "SUBSURF").levels = 1
    mesh.vertex_groups.new(name="hand.R").add([0], 0.25, "REPLACE")
    mesh.parent = bpy.data.objects.new("Stand", None)
    bpy.context.scene.collection.objects.link(mesh.parent)
    mesh.parent.scale, mesh.location = (1, 1.2, 0.9), (1, 2, 3)
    before, shape = state(), points_of([mesh])
    hand = api.rig_hands(mesh)["R"]
    assert [each.type for each in mesh.modifiers] == ["ARMATURE", "SUBSURF"]
    assert np.abs(points_of([mesh]) - shape).max() < 1e-5
    key_a_fist(hand)
    api.unrig_hands(mesh)
    assert state() == before


def test_an_animated_mesh_takes_its_bones_along():
    mesh, _ = sculpt()
    slide(mesh, Vector((1, 0, 0)), last=10)
    start, before = at(1, [mesh]), state()
    api.rig_hands(mesh)["R"].apply_posture("FIST")
    assert np.abs(at(10, [mesh]) - at(1, [mesh]) - (1, 0, 0)).max() < 1e-5
    assert np.abs(at(1, [mesh]) - start).max() > 0.05
    api.unrig_hands(mesh)
    assert state() == before


@pytest.mark.long
def test_a_mirror_modifier_gives_two_hands():
    points, faces = evaluated_shape(sculpt()[0])
    open_scene(None)
    mesh = add_mesh(points + np.array([0.3, 0, 0]), faces)
    mesh.modifiers.new("Mirror", "MIRROR")
    before, rest = state(), points_of([mesh])
    hands = api.rig_hands(mesh, near=(0.3, 0.1, 0))
    hands["L"].apply_posture("FIST")
    moved = np.linalg.norm(points_of([mesh]) - rest, axis=1)
    assert moved[rest[:, 0] < 0].max() > 0.1
    assert moved[rest[:, 0] > 0].max() < 1e-5
    api.unrig_hands(mesh)
    assert state() == before


def test_a_rig_without_fingers_keeps_its_weights_and_its_clip():
    mesh, _ = sculpt()
    rig = with_arm(mesh)
    played, before, sums = [at(f, [mesh]) for f in (1, 10, 6)], state(), weight_sums(mesh, rig)
    hand = api.rig_hands(mesh)["R"]
    assert hand.character == rig
    assert rig.data.bones["ring_metacarpal.R"].parent.name == "hand.R"
    assert np.abs(np.subtract([at(f, [mesh]) for f in (1, 10, 6)], played)).max() < 2e-5
    assert weight_sums(mesh, rig) == pytest.approx(sums, abs=1e-6)
    for (_, new), (_, old) in zip(state()[0]["Sculpt"][8], before[0]["Sculpt"][8], strict=True):
        assert (new[0], new[2]) == (old[0], old[2])
    key_a_fist(hand)
    assert np.abs(at(10, [mesh]) - played[1]).max() > 0.2
    api.rig_hands(rig)
    api.unrig_hands(rig)
    at(6, [mesh])
    assert state() == before


def test_fingers_that_lost_their_weights_and_a_mesh_that_rides_on_a_bone():
    mesh, _ = sculpt()
    rig = with_arm(mesh)
    for group in mesh.vertex_groups:
        group.remove([v.index for v in mesh.data.vertices if v.co.y > 0.1])
    before = state()
    api.rig_hands(mesh)
    assert weight_sums(mesh, rig).min() > 0.99
    api.unrig_hands(mesh)
    assert state() == before

    mesh.modifiers.clear()
    mesh.vertex_groups.clear()
    mesh.parent_type, mesh.parent_bone = "BONE", "hand.R"
    played, before = [at(f, [mesh]) for f in (1, 10)], state()
    api.rig_hands(rig)
    assert np.abs(np.subtract([at(f, [mesh]) for f in (1, 10)], played)).max() < 2e-5
    api.unrig_hands(rig)
    assert state() == before


def test_a_mitten_bone_is_named():
    mesh, _ = sculpt()
    rig = with_arm(mesh)
    with editing(rig) as bones:
        bone = bones.new("Paw")
        bone.head, bone.tail, bone.parent = (0, 0.09, 0), (0, 0.18, 0), bones["hand.R"]
    fingers = [v.index for v in mesh.data.vertices if v.co.y > 0.125]
    mesh.vertex_groups["hand.R"].remove(fingers)
    mesh.vertex_groups.new(name="Paw").add(fingers, 1, "REPLACE")
    with pytest.raises(api.NaturalHandError, match=r"already has finger bones.*'Paw'"):
        api.rig_hands(mesh)


def test_markers_move_a_joint_and_the_animation_stays():
    mesh, _ = sculpt()
    hand = api.rig_hands(mesh)["R"]
    found, rest, rig = hand.landmarks(), points_of([mesh]), hand.character
    api.mark_hands(mesh)["R"]["Index Middle"].location.y += 0.006
    hand = api.rig_hands(mesh)["R"]
    assert (hand.landmarks() - found)[6] == pytest.approx((0, 0.006, 0), abs=1e-5)
    assert np.abs(points_of([mesh]) - rest).max() < 1e-5

    key_a_fist(hand)
    keys, fist, counted = keys_of(rig), at(10, [mesh]), census()
    markers = api.mark_hands(rig)["R"]
    assert np.abs(points_of([mesh]) - rest).max() < 1e-5  # The mesh shows as it was modelled.
    markers["Ring Knuckle"].location.y -= 0.004
    api.rig_hands(markers["Wrist"])
    assert (keys_of(rig), census()) == (keys, counted)
    assert 0.001 < np.abs(at(10, [mesh]) - fist).max() < 0.02
    corrected = at(10, [mesh])
    api.rig_hands(mesh)  # Corrections outlast another search.
    assert np.abs(at(10, [mesh]) - corrected).max() < 1e-4


def test_flipping_keeps_the_animation_on_the_other_side():
    mesh, _ = sculpt("EMPTY", 1.0)
    key_a_fist(api.rig_hands(mesh)["R"])
    fist = at(10, [mesh])
    flipped = api.rig_hands(mesh, flip=True)
    assert list(flipped) == list(api.find_hands(mesh)) == ["L"]
    assert at(10, [mesh])[:, 2].max() > 0.04 > fist[:, 2].max()
    assert not [each for each in mesh.vertex_groups if each.name.endswith(".R")]
    api.rig_hands(mesh, flip=True)
    assert np.abs(at(10, [mesh]) - fist).max() < 1e-4


def test_markers_that_cannot_be_right_and_fewer_digits():
    mesh, _ = sculpt()
    before, markers = state(), api.mark_hands(mesh)["R"]
    place = markers["Ring Tip"].location.copy()
    for location, words in (
        ((1, 1, 1), "'Ring Tip' is far"),
        (markers["Ring End"].location, "one place"),
    ):
        markers["Ring Tip"].location = location
        with pytest.raises(api.NaturalHandError, match=words):
            api.rig_hands(mesh)
    markers["Ring Tip"].location = place
    bpy.data.objects.remove(markers["Little Tip"])
    with pytest.raises(api.NaturalHandError, match=r"'Little Tip' .* is gone"):
        api.rig_hands(mesh)
    bpy.data.batch_remove([markers[f"Little {name}"] for name in ("Knuckle", "Middle", "End")])
    assert np.isnan(api.rig_hands(mesh)["R"].landmarks()[:, 0]).sum() == 4
    assert len(api.mark_hands(mesh, digits=5)["R"]) == 21
    assert np.isfinite(api.rig_hands(mesh)["R"].landmarks()).all()
    api.unrig_hands(mesh)
    assert state() == before


@pytest.mark.long
def test_mirroring_markers_to_an_arm_that_is_posed_otherwise():
    points, faces = evaluated_shape(sculpt()[0])
    open_scene(None)
    right, left = add_mesh(points, faces), add_mesh(points * (-1, 1, 1), [f[::-1] for f in faces])
    right.location, left.location, left.rotation_euler = (0.4, 0, 0), (-0.3, 0.1, 0), (0.5, 0, 0.3)
    api.mark_hands([right, left])["R"]["Middle Middle"].location.y += 0.008
    interface.mirror_markers([right, left], "R")
    hands = api.rig_hands([right, left])
    own = [
        [obj.matrix_world.inverted() @ Vector(each) for each in hands[side].landmarks()[1:]]
        for side, obj in (("R", right), ("L", left))
    ]
    assert np.abs(np.array(own[0]) * (-1, 1, 1) - own[1]).max() < 0.003
    api.mark_hands(right)
    left.scale = (1.5, 1.5, 1.5)
    with pytest.raises(api.NaturalHandError, match="no mirror image"):
        interface.mirror_markers(right, "R")


@pytest.mark.long
def test_fused_fingers_get_markers_and_are_rigged_from_them(addon):
    mesh, artists = sculpt("FLAT", 1.0)
    select_only(modified(mesh, "REMESH", voxel_size=0.002))
    assert addon.rig_hands() == {"FINISHED"}
    assert not bpy.data.armatures
    if "R" not in interface.subject_of(mesh).guides:
        addon.flip_rigged_palm()
    for marker, place in zip(
        sorted(api.mark_hands(mesh)["R"].items(), key=_in_order), artists.landmarks, strict=True
    ):
        marker[1].location = place
    addon.rig_hands()
    hand = api.find_hands(bpy.context.object)["R"]
    assert misses(hand, artists)[0] < 0.1
    rest = points_of([mesh])
    hand.apply_posture("FIST", digits=["index"])
    moved = np.linalg.norm(points_of([mesh]) - rest, axis=1)
    assert moved[np.linalg.norm(rest - artists.landmarks[8], axis=1) < 0.008].min() > 0.08
    assert moved[np.linalg.norm(rest - artists.landmarks[16], axis=1) < 0.015].max() < 1e-4


def _in_order(item):
    words = (
        ["Wrist", "Thumb", "Index", "Middle", "Ring", "Little"],
        ["Base", "Knuckle", "Middle", "End", "Tip"],
    )
    return [order.index(word) for order, word in zip(words, item[0].split(), strict=False)]


def test_cancelling_and_failing_change_nothing(monkeypatch):
    mesh, _ = sculpt()
    before, shares = state(), list(interface.rigging(mesh))
    assert shares == sorted(shares)
    assert len(shares) > 3
    api.unrig_hands(mesh)
    work = interface.rigging(mesh)
    for _ in shares:
        next(work)
    work.close()
    assert state() == before

    def fail(*_, **__):
        raise RigError("No room")

    monkeypatch.setattr(rigging, "attach_hands", fail)
    with pytest.raises(RigError, match="No room"):
        api.rig_hands(mesh)
    assert state() == before


def test_the_command(command, tmp_path):
    sculpt(side="L")
    bpy.ops.wm.obj_export(filepath=str(tmp_path / "hand.obj"))
    assert "Rigged hand L" in command("rig hand.obj --posture FIST --frame 5 -o hand.blend")
    assert '"side": "L"' in command("info hand.blend")
    assert "Wrote" in command("export hand.blend -o hand.glb")
    assert "Rigged hand R" in command("rig hand.blend --flip -o other.blend")
    command("unrig other.blend -o bare.blend")
    assert not bpy.data.armatures
    assert not bare_hands.scene_meshes()[0].vertex_groups
    assert "was not rigged" in command("unrig bare.blend -o again.blend", status=1)
    assert "Unknown object" in command("rig bare.blend --object Foot -o again.blend", status=1)


@pytest.mark.long
@pytest.mark.parametrize("name", ["quaternius", "rocketbox", "makehuman"])
def test_a_character_without_fingers_in_a_shot(name, tmp_path):
    """It has a body before, and then reaches, grips, has its joints corrected and is exported."""
    shared_data("characters")
    rig = without_fingers(characters.load(name))
    if name == "quaternius":
        assign_action(rig, next(a for a in bpy.data.actions if a.name.startswith("Idle_Loop")))
    rig.parent = bpy.data.objects.new("Place", None)
    bpy.context.scene.collection.objects.link(rig.parent)
    rig.parent.location, rig.parent.rotation_euler.z = (2, 1, 0), 1
    meshes = [each for each in bare_hands.scene_meshes() if each.vertex_groups]
    played, before = [at(frame, meshes) for frame in (1, 30, 14)], state()
    hands = api.rig_hands(rig)
    assert list(hands) == ["L", "R"]
    assert not hands["L"].warnings + hands["R"].warnings
    assert np.abs(np.subtract([at(frame, meshes) for frame in (1, 30, 14)], played)).max() < 2e-5
    api.unrig_hands(rig)
    assert state() == before

    api.attach_body(rig)
    api.rig_hands(rig)
    body = api.find_body(rig)
    ball = add_ball(
        Matrix.Rotation(1, 3, "Z") @ Vector((-0.2, -0.4, 1.1)) + Vector((2, 1, 0)), 0.035
    )
    body.key_reach(ball, grip=True, duration=16)
    bpy.context.scene.frame_set(30)
    gripping = body.hands["R"].landmarks()
    assert np.linalg.norm(gripping[4:13:4] - ball.matrix_world.translation, axis=1).max() < 0.06
    api.mark_hands(rig)["R"]["Index Middle"].location.z += 0.002
    api.rig_hands(rig)
    bpy.context.scene.frame_set(30)
    assert np.abs(api.find_hands(rig)["R"].landmarks() - gripping).max() < 0.008
    api.export(
        rig, tmp_path / "shot.glb", actions=bpy.data.actions[:2] if name == "quaternius" else None
    )
    with pytest.raises(api.NaturalHandError, match="has moves"):
        api.rig_hands(rig, flip=True)


@pytest.mark.long
def test_one_hand_of_the_users_and_one_of_ours():
    shared_data("characters")
    rig = without_fingers(characters.load("makehuman"), "L")
    key_a_fist(api.attach_hands(rig)["R"])
    meshes = [each for each in bare_hands.scene_meshes() if each.vertex_groups]
    fist = at(10, meshes)
    assert list(api.rig_hands(rig)) == ["L"]
    assert list(api.find_hands(rig)) == ["L", "R"]
    api.unrig_hands(rig)
    assert list(api.find_hands(rig)) == ["R"]
    assert np.abs(at(10, meshes) - fist).max() < 1e-5
