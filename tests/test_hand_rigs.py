"""Hands as riggers make them: each is read and poses as a plain one does, or says why not."""

import bpy
import numpy as np
import pytest
from hand_rigs import FOLDED_THUMB, KINDS, Bone, make, mitten, palm_bones, place, plain
from hypothesis import given, settings
from hypothesis import strategies as st
from measures.characters import degrees_between
from skeletons import KNUCKLES, disguise, snapshot
from support import MM, census, select_only, skin_points, sweep

from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.rig.anatomy.hand.model import DIGITS
from natural_hand.rig.blender.meshes.rest_character import read_floats

CONTROL_RIGS = (
    "stretch_chains",
    "toon_handles",
    "rotation_helpers",
    "constrained_parents",
    "loose_handles",
    "finger_ik",
)


def rigged(*kinds, **options):
    design = plain(**options)
    for kind in kinds:
        KINDS[kind](design)
    return design


def assert_found(design, *, seed=None, **options):
    armature = make(design, **options)
    for bone in armature.data.bones:
        bone["was"] = bone.name
    if seed is not None:
        disguise(armature, seed)
    found, bones = api.bone_map_of(armature)["R"], armature.data.bones
    assert bones[found["wrist"]]["was"] == "hand.R"
    assert {k: [bones[name]["was"][:-2] for name in found[k]] for k in DIGITS if k in found} == (
        design.digits
    )
    return armature


def digit_skin():
    shown = bpy.data.objects["Flesh 8.5"].evaluated_get(bpy.context.evaluated_depsgraph_get())
    return read_floats(shown.data.vertices, "co", 3)


def bends(hand):
    """The degrees at the second and the third joint of each digit."""
    links = np.diff(hand.landmarks()[1:].reshape(5, 4, 3), axis=1)
    return degrees_between(links[:, :2], links[:, 1:])


@pytest.mark.long
@settings(max_examples=14)
@given(
    curls=st.tuples(st.integers(0, 90), st.integers(0, 100), st.integers(0, 75)),
    trigger=st.booleans(),
    folded=st.booleans(),
    ends=st.booleans(),
    palms=st.tuples(*[st.integers(0, 3)] * 4),
    kind=st.sampled_from(
        sorted(KINDS.keys() - {"palm_bones", "constrained_parents", "half_turns"})
    ),
    mesh=st.booleans(),
    seed=st.none() | st.integers(0, 99),
)
def test_any_rigging_of_any_grip_is_read(curls, trigger, folded, ends, palms, kind, mesh, seed):
    open_scene(None)
    design = plain(curls, trigger=trigger, ends=ends, **({"thumb": FOLDED_THUMB} if folded else {}))
    palm_bones(design, palms)
    KINDS[kind](design)
    assert_found(design, seed=seed, mesh=mesh, sides="LR")


@pytest.mark.parametrize("kind", sweep(CONTROL_RIGS, "stretch_chains", "loose_handles"))
def test_a_control_rig_poses_as_its_own_controls_would_pose_it(kind):
    def posed(design):
        open_scene(None)
        armature = assert_found(design)
        armature.pose.bones["forearm.R"].rotation_quaternion = (0.9, 0.3, 0.2, 0.1)
        before, rest = (snapshot(armature), census(), len(bpy.data.scenes)), digit_skin()
        hand = api.attach_hands(armature)["R"]
        assert np.abs(digit_skin() - rest).max() < 0.05 * MM
        assert hand.warnings == []
        hand.apply_pose(api.posture_pose("POINT"))
        shown = hand.landmarks(), digit_skin()
        api.detach_hands(armature)
        assert (snapshot(armature), census(), len(bpy.data.scenes)) == before
        return shown

    (joints, skin), (plain_joints, plain_skin) = posed(rigged(kind)), posed(plain())
    assert np.abs(joints - plain_joints).max() < 0.05 * MM
    # Bendy bones round the joints. With their handles left behind, the skin is 17 mm off.
    is_bendy = kind in ("stretch_chains", "loose_handles")
    assert np.abs(skin - plain_skin).max() < (9 if is_bendy else 0.05) * MM


def test_a_control_rig_keeps_its_pose_its_tweaks_and_its_keys():
    design = rigged("stretch_chains")
    design.bones["hand"].tail = design.points["middle"][0]
    design.bones["hand"].constraints.append(("STRETCH_TO", "STR-middle1", {}))
    armature = make(design)
    armature.pose.bones["FK-index2.R"].rotation_quaternion = (0.96, 0.25, 0, 0.05)
    before = skin_points(armature)
    hand = api.attach_hands(armature, inside=True)["R"]
    assert np.abs(skin_points(armature) - before).max() < 0.05 * MM
    hand.set_parameters(ring_flex=0.8)
    hand.insert_keys(1)
    joints = hand.landmarks()
    hand = api.reattach_hands(armature)["R"]
    assert np.abs(hand.landmarks() - joints).max() < 0.05 * MM
    armature.pose.bones["STR-ring2.R"].location = (0.004, 0, 0)
    assert np.linalg.norm(hand.landmarks()[14] - joints[14]) == pytest.approx(4 * MM, rel=0.01)
    assert hand.warnings == []


@pytest.mark.parametrize("kind", sweep(["cut_in_two", "deforming_handles"], "cut_in_two"))
def test_bones_between_the_joints_go_with_their_phalanx(kind):
    design = rigged(kind)
    armature = make(design)
    hand = api.attach_hands(armature)["R"]
    hand.apply_pose(api.posture_pose("FIST"))
    hand.edit_axis("index_pip", obliquity=0.2)
    bones = armature.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones
    for _, _, name, _, _ in design.phalanges():
        other = bones.get(f"{name}_2.R") or bones[f"{name}_h.R"]
        own, theirs = (
            b.matrix @ b.bone.matrix_local.inverted() for b in (bones[f"{name}.R"], other)
        )
        assert np.abs(np.array(own) - np.array(theirs)).max() < 1e-4


def test_a_corrective_is_no_phalanx_and_keeps_its_own_rule():
    armature = assert_found(rigged("half_turns"))
    api.attach_hands(armature)["R"].apply_pose(api.posture_pose("FIST"))
    bones = armature.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones
    before, whole, half = (
        (bones[name].matrix @ bones[name].bone.matrix_local.inverted()).to_quaternion()
        for name in ("index2.R", "index3.R", "k_index3.R")
    )
    turns = [before.rotation_difference(each).angle for each in (whole, half)]
    assert turns[1] == pytest.approx(turns[0] / 2, abs=0.03)


@pytest.mark.parametrize("mesh", [True, False])
def test_a_hand_that_rests_round_a_gun_opens(mesh):
    design = plain((70, 80, 60), trigger=True, thumb=FOLDED_THUMB)
    design.bones["gun"] = Bone((0, 70, -28), (-60, 70, -28), "hand", 13)
    design.bones["slider"] = Bone((-60, 70, -28), (-60, 200, -28), "gun", 12)
    armature = assert_found(design, mesh=mesh)
    hand = api.attach_hands(armature)["R"]
    tips = [place(points[3]) for points in design.points.values()]
    assert np.linalg.norm(hand.landmarks()[4::4] - tips, axis=1).max() < 1.5 * MM
    hand.apply_pose(api.posture_pose("HALT"))
    assert bends(hand)[1:].max() < 15
    assert (hand.landmarks()[8::4, 0] < place((0, 140, 0))[0]).all()
    assert hand.warnings == []


def test_a_thumb_that_rests_in_a_zigzag_is_unbent_by_a_posture():
    design = plain(thumb=((-20, 22, -6), (4, 44, -12), (19, 16, -16), (38, 36, -16)))
    armature = assert_found(design)
    before = skin_points(armature)
    hand = api.attach_hands(armature)["R"]
    assert np.abs(skin_points(armature) - before).max() < 0.05 * MM
    assert bends(hand)[0].min() > 90
    hand.apply_pose(api.posture_pose("HALT"))
    assert bends(hand)[0].max() < 30
    assert ["right thumb" in each for each in hand.warnings] == [True]


@pytest.mark.parametrize(("stub", "seed"), [(12, None), (2, None), (2, 1)])
def test_a_mitten_whose_thumb_starts_with_a_stub_closes(stub, seed):
    armature = assert_found(mitten(stub), seed=seed, sides="LR")
    if seed is None:
        hand = api.attach_hands(armature)["R"]
        hand.apply_pose(api.posture_pose("FIST"))
        assert hand.landmarks()[6, 2] < place((0, 0, -35))[2]


def test_clear_names_win_over_shape():
    armature = make(plain(), mesh=False)
    for old, new in (("middle", "spare"), ("ring", "middle"), ("spare", "ring")):
        for number in (1, 2, 3):
            armature.data.bones[f"{old}{number}.R"].name = f"{new}{number}.R"
    found = api.bone_map_of(armature)["R"]
    assert (found["middle"][0], found["ring"][0]) == ("middle1.R", "ring1.R")
    assert armature.data.bones["middle1.R"].head_local.y == pytest.approx(KNUCKLES["ring"][0] * MM)


def test_names_order_the_joints_of_a_fist_that_has_no_hierarchy():
    design = plain((85, 95, 60), thumb=FOLDED_THUMB)
    for digit, number, name, *_ in list(design.phalanges()):
        new = design.digits[digit][number] = f"{digit}-{('proximal', 'medial', 'distal')[number]}"
        design.bones[new] = design.bones.pop(name)
        design.bones[new].parent = None
    assert_found(design)


def test_a_hand_with_no_thumb_is_refused_and_a_thumb_of_one_bone_is_named():
    armature = make(plain(digits=DIGITS[1:]), sides="LR")
    disguise(armature, 0)
    assert api.bone_map_of(armature) == {}
    design = mitten(12)
    del design.bones["thumb2"]
    with pytest.raises(api.NaturalHandError, match=r"thumb 'thumb1\.R' is a single bone"):
        api.attach_hands(make(design))


@pytest.mark.parametrize("name", sweep(["basic_quadruped", "basic_human"], "basic_quadruped"))
def test_a_trunk_and_its_limbs_are_no_hand(name):
    bpy.ops.preferences.addon_enable(module="rigify")
    getattr(bpy.ops.object, f"armature_{name}_metarig_add")()
    if name == "basic_human":
        bpy.ops.pose.rigify_generate()
        bpy.ops.object.mode_set(mode="OBJECT")
    assert api.bone_map_of(bpy.context.object) == {}


def _one_bone(design):
    del design.bones["little2"], design.bones["little3"]


def _sixth(design):
    for number in (1, 2, 3):
        bone, parent = design.bones[f"little{number}"], f"x{number - 1}" if number > 1 else "hand"
        design.bones[f"x{number}"] = Bone(
            bone.head + (18, -6, 0), bone.tail + (18, -6, 0), parent, 8
        )


def _no_length(design):
    design.bones["ring2"].head = design.bones["ring1"].head


def _no_skin(design):
    for number in (1, 2, 3):
        design.bones[f"index{number}"].radius = 0


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (_one_bone, "right little finger, at 'little1.R', is left out"),
        (_sixth, "at 'x1.R', is left out"),
        (_no_length, "ring finger has only two joints, since 'ring1.R'"),
        (_no_skin, "No skin is weighted to the bones of the right index finger"),
    ],
)
def test_what_is_left_out_is_reported(spoil, words):
    design = plain()
    spoil(design)
    armature = make(design)
    api.attach_hands(armature)
    assert [words in each for each in api.find_hands(armature)["R"].warnings] == [True]


def _reach_for_objects(armature, digits):
    for digit in digits:
        bone, target = armature.pose.bones[f"{digit}3.L"], bpy.data.objects.new("Target", None)
        bpy.context.scene.collection.objects.link(target)
        constraint = bone.constraints.new("IK")
        constraint.target, constraint.chain_count, target.location = target, 3, bone.tail


def test_a_finger_or_a_skin_that_does_not_follow_is_reported_until_it_does(addon, capfd):
    armature = make(plain(), sides="L")
    _reach_for_objects(armature, ["ring"])
    modifier = bpy.data.objects["Flesh 8.5"].modifiers[0]
    modifier.show_viewport = False
    select_only(armature)
    addon.attach()
    skin, ring = api.find_hands(armature)["L"].warnings
    assert "skin of the left thumb, index finger, middle finger and little finger" in skin
    assert "left ring finger rightly: the constraint 'IK' of 'ring3.L'" in ring
    assert f"Warning: {skin} {ring}" in capfd.readouterr().out
    modifier.show_viewport, armature.pose.bones["ring3.L"].constraints["IK"].enabled = True, False
    assert api.reattach_hands(armature)["L"].warnings == []


def test_one_bad_hand_does_not_block_the_other():
    armature = make(plain(), sides="LR", mesh=False)
    _reach_for_objects(armature, DIGITS)
    hands = api.attach_hands(armature)
    assert list(hands) == ["R"]
    assert ["left hand is left out" in each for each in hands["R"].warnings] == [True]

    other = make(plain(), sides="LR", left=plain(digits=DIGITS[1:]), mesh=False)
    assert ["left hand, at 'hand.L'" in e for e in api.attach_hands(other)["R"].warnings] == [True]


def test_a_hand_that_is_hidden_by_its_scale_is_refused():
    armature = make(plain(), mesh=False)
    armature.pose.bones["forearm.R"].scale = (0, 0, 0)
    with pytest.raises(api.NaturalHandError, match=r"'hand\.R' of 'Character' is scaled to zero"):
        api.attach_hands(armature)


def test_reattach_never_drops_a_hand():
    armature = make(plain(), sides="LR", mesh=False)
    api.attach_hands(armature)
    _reach_for_objects(armature, DIGITS)
    before = snapshot(armature), census()
    with pytest.raises(api.NaturalHandError, match=r"No digit under 'hand\.L' can be moved"):
        api.reattach_hands(armature)
    assert (snapshot(armature), census()) == before
