"""Styles of throwing: their files, and learning them."""

import json
from contextlib import suppress

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GOAL, ROOT, add_ball, assert_sound, learn_pitch, make_body, sampled, shared_data

from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.throw.styles import CUTOFF, half_named
from natural_hand.presets.throw_file import read_style, shipped_styles
from natural_hand.rig.errors import BadValueError, FormatError, ThrowError
from natural_hand.rig.motion.throw.clock import upper_clock
from natural_hand.rig.motion.throw.learning import low_passed
from natural_hand.rig.motion.throw.poses import table_2


def test_each_shipped_style_says_where_its_numbers_come_from():
    hard, tosses = shipped_styles()[:8], {s.name: s.source for s in shipped_styles()[8:]}
    assert all("Wagner" in each.source and "124_01" in each.source for each in hard)
    assert all("33_01" in tosses.pop(name) for name in ("UNDERARM", "UNDERARM_BOTH", "RELAXED"))
    assert {name: "by eye" in text for name, text in tosses.items()} == {
        "CHEST_PASS": True,
        "OVERHEAD": True,
    }


def test_a_shift_of_the_wrist_has_the_weights_of_table_2():
    np.testing.assert_allclose(table_2(np.linspace(0, 1, 4))[:, 0], (0, 1 / 3, 2 / 3, 1))
    np.testing.assert_allclose(table_2(np.linspace(0, 1, 6))[:, 2], (0, 0.25, 0.5, 0.75, 1, 1))
    np.testing.assert_allclose(table_2(np.array([0.9999])), 1, atol=1e-6)


@given(st.tuples(*[st.floats(0.02, 3)] * 3), st.floats(0.2, 5))
def test_a_clock_never_stops_or_jolts(lengths, tempo):
    half, names = half_named("upper", "MIDDLE"), ("cocking", "swing", "deceleration")
    clock = upper_clock(half, dict(zip(names, lengths, strict=True)), tempo, 1.0)
    np.testing.assert_allclose(clock(clock.events), half.events, atol=1e-9)
    assert (np.diff(clock(np.linspace(*clock.seconds[[0, -1]], 999))) > 0).all()
    before, after = np.diff(clock(clock.events + np.array([[-1e-8], [0], [1e-8]])), axis=0)
    np.testing.assert_allclose(before, after, rtol=1e-3)


def test_the_filter_halves_the_power_at_its_cutoff_and_has_no_lag():
    waves = np.sin(2 * np.pi * np.outer(np.arange(600) / 120, (2, 10, 30)))
    gains = (low_passed(waves, 120, 10) * waves)[100:500].mean(axis=0) * 2
    np.testing.assert_allclose(gains, (1, 0.707, 0), atol=0.02)


@pytest.mark.long
def test_the_real_pitch_is_fitted_to_a_centimetre_and_can_be_thrown(tmp_path):
    shared_data("throws")
    file, paths = tmp_path / "pitch.json", learn_pitch(tmp_path / "pitch.json", CUTOFF)
    assert np.linalg.norm(paths["fitted"] - paths["captured"], axis=1).max() < 0.01
    upper, lower = read_style(file).halves.values()
    assert -0.35 < upper.events[1] < -0.1
    assert -0.16 < lower.events[2] < -0.04  # The front foot is down by frame 440 of 447.
    assert len(upper.paths["wrist.R"].times) < len(paths["times"]) / 3
    body, ball = make_body("FEMALE"), add_ball(np.zeros(3), 0.037)
    throw = body.throw(ball, GOAL, 90, upper=file, lower=file, side="L", speed=18)
    assert_sound(body, ball, throw, GOAL, "L")


@pytest.mark.long
@pytest.mark.parametrize("lower", ["GROUNDED_OPPOSITE", "JUMP_OPPOSITE"])
def test_takes_of_either_arm_are_averaged_into_a_style(addon, scene, lower):
    scene.render.fps, bodies = 120, [api.add_body(), api.add_body(sex="FEMALE")]
    balls = [add_ball(np.zeros(3), 0.06) for _ in bodies]
    bodies[0].throw(balls[0], GOAL, 230, lower=lower, upper="HIGH")
    bodies[1].throw(balls[1], (9, 1, 1.5), 330, lower=lower, upper="HIGH", side="L")
    takes = [(bodies[0], (30, 350)), (bodies[1], (160, 450))]
    file = api.learn_throw("../Mine", takes)
    assert file.parent.name == "throws"
    assert api.throw_styles("lower")[-1] == "../Mine"
    assert read_style(file).halves["lower"].jumps == lower.startswith("JUMP")
    with pytest.raises(BadValueError, match="exists"):
        api.learn_throw("../mine", takes)
    model, frames = poser_of(bodies[0]).body.model, np.arange(170, 270, 5)

    def arm():
        motions = sampled(bodies[0], frames)
        return model.located(motions, "hand.R") - model.located(motions, "pelvis")

    taught = arm()
    bpy.context.view_layer.objects.active = bodies[0].rig
    addon.throw(
        ball=balls[0].name, location=GOAL, release_frame=230, upper="../Mine", lower="../Mine"
    )
    assert np.linalg.norm(arm() - taught, axis=1).mean() < 0.12


def test_what_is_no_throw_is_refused(body):
    with pytest.raises(ThrowError, match="no animation"):
        api.learn_throw("Mine", [body])
    body.key_reach((-0.2, -0.4, 1.2), duration=40)
    with pytest.raises(ThrowError, match="This is no throw"):
        api.learn_throw("Mine", [body])
    with pytest.raises(BadValueError, match="takes must be bodies"):
        api.learn_throw("Mine", [body.rig])
    with pytest.raises(BadValueError, match="ships with"):
        api.learn_throw("high", [body])
    assert len(api.throw_styles()) == 9


@pytest.mark.long
def test_no_damage_to_a_file_gives_a_traceback(body, ball, tmp_path):
    parts = [
        json.loads((ROOT / f"presets/throws/{n}.json").read_text()) for n in ("high", "jump_same")
    ]
    text, file, refused = json.dumps(parts[0] | parts[1]), tmp_path / "style.json", 0
    random = np.random.default_rng(0)
    for _ in range(80):
        data = json.loads(text)
        holder, key = data, random.choice(["upper", "lower", "delivery"])
        while isinstance(holder[key], dict | list) and random.random() < 0.85:
            holder = holder[key]
            key = (
                random.choice(list(holder))
                if isinstance(holder, dict)
                else random.integers(len(holder))
            )
        holder[key] = [None, "x", [], 0, -1, 1e308, 0.3, {}][random.integers(8)]
        file.write_text(json.dumps(data))
        try:
            with suppress(ThrowError):
                body.throw(ball, GOAL, 90, upper=file, lower=file)
        except FormatError as error:
            refused += "style.json" in str(error)
    assert refused > 50
