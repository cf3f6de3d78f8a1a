"""Draw tosses and a catch beside the recorded ones, and the hands round a contact. Measure them."""

import argparse
import os
import sys
from pathlib import Path

import numpy as np
from measures.tosses import AROUND, CATCHES, RATE, THROWS, Event, ours, real_ranges, recorded
from scenes.characters import ROOT
from scenes.throws import facing_pair, red_ball

from figures.studio import Figure, render_figures, snapshot
from figures.takes import stick_figure
from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene
from natural_hand.rig.blender.scene import frames_per_second

FLIGHTS = {"UNDERARM": 0.65, "UNDERARM_BOTH": 0.75, "RELAXED": 0.5}
"""The seconds from a release to its catch in the recordings."""
_SHOWN = np.array([-6, -3, -1, 0, 1, 3, 6])
_CLOSE, _ZOOM = np.array([-2, -1, 0, 0.5, 1, 2, 4]), 2.1


def _theirs(event: Event) -> list[list[tuple]]:
    ahead, at = event.ahead, -AROUND[0]
    turn = np.array([(-ahead[1], ahead[0], 0), -ahead, (0, 0, 1)])
    feet = np.mean([event.joints[f"toes.{side}"][at] for side in "LR"], axis=0)
    return [
        stick_figure({n: turn @ (each[at + k] - feet) for n, each in event.joints.items()})
        for k in _SHOWN
    ]


def _ours(body: api.Body, ball: object, frames: np.ndarray, *, is_close: bool = False) -> list:
    skins = [
        each for each in body.rig.children_recursive if each.type == "MESH" and each.visible_get()
    ]
    to_body, pictures = np.linalg.inv(poser_of(body).to_world()), []
    for frame in frames:
        go_to_frame(frame)
        matrix, middle, reach = to_body.copy(), np.array([0, -0.1, 1.1]), np.array([0.7, 0.7, 1.3])
        if is_close:
            matrix[:3, 3] -= (to_body @ np.append(body.joints()["hand.R"], 1))[:3]
            matrix[:3] *= _ZOOM
            matrix[2, 3] += 1
            reach[2] = 0.85
        parts = snapshot([*skins, ball], matrix)
        pictures.append([_cropped(each, middle, reach) for each in parts])
    return pictures


def _cropped(part: tuple, middle: np.ndarray, reach: np.ndarray) -> tuple:
    points, faces, colours, numbers = part
    is_in = (np.abs(points - middle) < reach).all(axis=1)
    kept = [n for n, face in enumerate(faces) if is_in[face[0]]]
    return points, [faces[n] for n in kept], colours, [numbers[n] for n in kept]


def _row(theirs: list, own: list, labels: tuple[str, str], turn: float) -> list[Figure]:
    texts = {3: labels[0], len(theirs) + 3: labels[1]}
    return [Figure(each, turn, texts.get(n, "")) for n, each in enumerate([*theirs, *own])]


def _print(title: str, own: dict[str, float], real: dict[str, np.ndarray]) -> None:
    texts = (f"{n} {own[n]:.2f} ({low:.2f} to {high:.2f})" for n, (low, _, high) in real.items())
    print(f"{title:24}", ", ".join(texts))


def main() -> None:
    """Play each style with the recorded pair's distance and time of flight."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--body", default="MALE", help="the one who catches")
    parser.add_argument("--pixels", type=int, default=100)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "out/tosses.jpg")
    options, rows, hands = parser.parse_args(), [], []
    for style, seconds in FLIGHTS.items():
        (thrower, room), ball = (
            facing_pair(options.body),
            red_ball(0.11 if "BOTH" in style else 0.037),
        )
        thrower.throw(ball, room.body, 50, upper=style, flight_time=seconds)
        contact, steps = room.body.catch(ball).contact_frame, _SHOWN * frames_per_second() / RATE
        _print(style, ours(thrower, room.body, 50).as_throw(), real_ranges(style))
        _print("  its catch", ours(room.body, thrower, contact).as_catch(), real_ranges(None))
        theirs = _theirs(recorded("33_01", THROWS[style]["33_01"][-1]))
        rows.append(
            _row(
                theirs,
                _ours(thrower, ball, 50 + steps),
                ("Recorded", style.title().replace("_", ", ")),
                90,
            )
        )
        if style != "RELAXED":
            hands.append(_ours(room.body, ball, contact + _CLOSE, is_close=True))
        else:
            theirs = _theirs(recorded("33_01", CATCHES["33_01"][3]))
            rows.append(
                _row(theirs, _ours(room.body, ball, contact + steps), ("Recorded", "Catch"), 90)
            )
    open_scene(None)
    options.output.parent.mkdir(exist_ok=True)
    render_figures(
        [*rows, _row(*hands, ("The contact", "The contact"), 60)],
        options.output,
        (1.45, 2.25),
        options.pixels,
    )


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)
