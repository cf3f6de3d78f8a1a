import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mathutils import Euler, Matrix
from support import FOLDER, Gaps, make_hand, props

from natural_hand import api
from natural_hand.rig.blender.versions import animation_curves

CORNERS = np.array([[0.05, 0, 0, 1], [0, 0.05, 0, 1], [0, 0, 0.15, 1]]).T


def go(frame):
    bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)


def where(shown, frame):
    go(frame)
    return np.array(shown.matrix_world)


def apart(one, other):
    return np.linalg.norm((one - other) @ CORNERS, axis=0).max()


def jump(prop, frame):
    """How far the prop is from where the frames just before were taking it."""
    before = 2 * where(prop, frame - 0.02) - where(prop, frame - 0.04)
    return apart(before, where(prop, frame))


def wander(shown, seed, frames=range(1, 140, 17)):
    random = np.random.default_rng(seed)
    for frame in frames:
        shown.location, shown.rotation_euler = random.normal(0, 0.2, 3), random.normal(0, 0.6, 3)
        for path in ("location", "rotation_euler"):
            shown.keyframe_insert(path, frame=frame)


def keys_of(shown, path):
    curves = [each for each in animation_curves(shown) if each.data_path == path]
    return [[key.co[:] for key in each.keyframe_points] for each in curves]


@pytest.fixture
def carried(hand):
    """A bottle that a moving hand has from frame 20 to 50."""
    bottle = props.bottle(66)
    wander(hand.rig, 1)
    go(20)
    hand.grip(bottle)
    hand.pick_up(bottle)
    hand.release(bottle, 50)
    return bottle


def test_a_prop_waits_follows_and_stays(hand, carried):
    def in_hand(frame):
        return np.linalg.inv(where(hand.rig, frame)) @ where(carried, frame)

    assert apart(where(carried, 1), where(carried, 20)) < 1e-5
    assert apart(in_hand(20), in_hand(37.5)) < 1e-5
    assert apart(in_hand(20), in_hand(50)) < 1e-5
    assert apart(where(carried, 50), where(carried, 90)) < 1e-5
    assert apart(where(carried, 1), where(carried, 90)) > 0.05
    assert [hand.held(frame) for frame in (19, 20, 49, 50)] == [[], [carried], [carried], []]
    for frame in (20, 35, 50):
        go(frame)
        depth, ends = Gaps(hand).measure(carried)
        assert depth < 2
        assert max(ends.values()) < 3


@pytest.mark.parametrize("label", ["bottle 25", "bottle 66", "ball 40", "card"])
def test_the_hand_opens_a_little_wider_than_the_prop(hand, label):
    def span(frame):
        go(frame)
        return np.linalg.norm(np.subtract(*hand.landmarks()[[4, 8]]))

    prop = props.PROPS[label]()
    hand.grip(prop)
    hand.pick_up(prop, 20)
    hand.release(prop, 40)
    assert 0.012 < max(map(span, range(15, 20))) - span(20) < 0.07
    assert span(30) == pytest.approx(span(20), abs=1e-5)
    assert span(46) > span(40) + 0.012
    go(46)
    depth, ends = Gaps(hand).measure(prop)
    assert depth < 2
    assert min(ends["thumb"], ends["index"]) > 3


@pytest.mark.long
@settings(max_examples=6)
@given(
    turns=st.lists(st.sampled_from([0, 1, None]), min_size=3, max_size=7),
    parent_scale=st.sampled_from([None, (2, 2, 2), (1, 2, 0.5)]),
    keyed=st.booleans(),
    seed=st.integers(0, 99),
)
def test_no_switch_jumps_before_or_after_a_mend(turns, parent_scale, keyed, seed):
    bpy.ops.wm.read_homefile(use_empty=True)
    hands, prop = [api.add_hand(side=side, skin=False) for side in "LR"], props.bottle(40)
    prop.scale = (1, -1.2, 0.8)
    if parent_scale:
        prop.parent = props.ball(40)
        prop.parent.scale = parent_scale
        wander(prop.parent, seed + 3)
    for number, each in enumerate([hands[0].rig, hands[1].rig, *[prop][: int(keyed)]]):
        wander(each, seed + number)
    own, frames, holder = keys_of(prop, "location"), [], None
    for frame, turn in zip(np.arange(12, 140, 15.5), turns, strict=False):
        if turn != holder:
            hands[holder].release(prop, frame) if turn is None else hands[turn].pick_up(prop, frame)
            frames.append(frame)
            holder = turn
    assert all(jump(prop, frame) < 1e-4 for frame in frames)
    for each in hands:
        wander(each.rig, seed + 7)
    assert not frames or jump(prop, frames[0]) > 0.01
    assert (api.mend_holds() > 0.01) == bool(frames)
    assert all(jump(prop, frame) < 1e-4 for frame in frames)
    assert keys_of(prop, "location") == own


def test_a_hand_over_opens_the_giver(hand, carried):
    other = api.add_hand(side="L")
    go(35)
    closed = hand.parameters["index_flex"]
    other.grip(carried, move="HAND", style="POWER")
    other.pick_up(carried)
    assert jump(carried, 35) < 1e-4
    assert jump(carried, 50) < 1e-4
    go(41)
    assert (hand.held(), other.held()) == ([], [carried])
    assert hand.parameters["index_flex"] < closed - 0.05


def test_mend_follows_keys_that_were_moved(hand, carried):
    for curve in animation_curves(carried):
        for key in curve.keyframe_points:
            key.co.x += 8 * (key.co.x > 45)
        curve.update()
    assert jump(carried, 58) > 0.01
    api.mend_holds(carried)
    assert jump(carried, 58) < 1e-4
    assert hand.held(55) == [carried]


def test_a_released_prop_can_be_keyed(carried):
    rested = where(carried, 60)
    carried.keyframe_insert("location", frame=60)
    carried.location.z -= 0.5
    carried.keyframe_insert("location", frame=70)
    assert where(carried, 70)[:3, 3] - rested[:3, 3] == pytest.approx((0, 0, -0.5), abs=1e-5)


def test_a_rerun_replaces_and_clear_removes(hand, carried):
    counts = len(bpy.data.objects), sum(len(c.keyframe_points) for c in animation_curves(hand.rig))
    go(20)
    hand.pick_up(carried)
    hand.release(carried, 50)
    assert counts == (
        len(bpy.data.objects),
        sum(len(c.keyframe_points) for c in animation_curves(hand.rig)),
    )
    start = where(carried, 1)
    api.clear_holds(carried)
    assert (len(carried.constraints), animation_curves(carried)) == (0, [])
    assert len(bpy.data.objects) == counts[0] - 2
    assert apart(where(carried, 90), start) < 1e-6


def test_a_duplicate_mends_without_moving_its_original(carried):
    copy = carried.copy()
    bpy.context.scene.collection.objects.link(copy)
    copy.animation_data.action = carried.animation_data.action.copy()
    copy.location.x += 0.1
    was = where(carried, 90)
    api.mend_holds(copy)
    assert jump(copy, 20) < 1e-4
    assert apart(where(carried, 90), was) < 1e-6


def test_a_moved_wrist_is_keyed_with_the_pick_up(hand):
    wrist, ball = hand.rig.pose.bones["wrist.R"], props.ball(74)
    for path in ("location", "rotation_quaternion"):
        wrist.keyframe_insert(path, frame=1)
    ball.matrix_world = Matrix.LocRotScale((0.3, 0.2, 0.1), Euler((1, 0, 0)), None)
    go(20)
    hand.grip(ball, move="HAND")
    hand.pick_up(ball)
    go(25)
    assert max(Gaps(hand).measure(ball)[1].values()) < 3


def test_mistakes_change_nothing(hand, carried):
    before = len(bpy.data.objects), keys_of(hand.rig, 'pose.bones["index_flex.R"].rotation_euler')
    for call, words in [
        (lambda: hand.pick_up(carried, 30), "already holds"),
        (lambda: hand.release(carried, 70), "does not hold"),
        (lambda: hand.pick_up(carried, 70, approach=-1), "approach must be"),
        (lambda: hand.pick_up(hand.skin, 70), "own rig or skin"),
    ]:
        with pytest.raises(api.NaturalHandError, match=words):
            call()
    hand.rig.constraints.new("COPY_LOCATION").target = carried
    with pytest.raises(api.NaturalHandError, match="follows 'Bottle'"):
        hand.pick_up(carried, 70)
    assert before == (
        len(bpy.data.objects),
        keys_of(hand.rig, 'pose.bones["index_flex.R"].rotation_euler'),
    )


@pytest.mark.long
@pytest.mark.skipif(not FOLDER.exists(), reason="needs the shared characters")
def test_an_animated_character_carries_a_prop_even_when_detached(tmp_path):
    hand, bottle = make_hand("quaternius"), props.bottle(66)
    wander(character := hand.character, 5)
    go(10)
    with pytest.raises(api.NaturalHandError, match="arm cannot bring the hand"):
        hand.grip(bottle, move="HAND")
    hand.grip(bottle)
    hand.pick_up(bottle)
    hand.release(bottle, 30)
    go(22)
    assert max(Gaps(hand).measure(bottle)[1].values()) < 3
    assert max(jump(bottle, 10), jump(bottle, 30)) < 1e-4
    was = where(bottle, 22)
    api.detach_hands(character)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    assert apart(where(bpy.data.objects["Bottle"], 22), was) < 1e-5


def test_the_operators(addon, active):
    bottle = props.bottle(40)
    bottle.select_set(True)
    go(20)
    addon.grip()
    addon.pick_up()
    bottle.select_set(False)
    go(40)
    addon.release()
    assert [active.held(frame) for frame in (30, 40)] == [[bottle], []]
    assert addon.mend_holds() == {"FINISHED"}
    addon.clear_holds(prop="Bottle")
    assert not bottle.constraints
