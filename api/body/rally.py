"""Throws and catches that follow one another, on whichever bodies."""

import warnings
from collections.abc import Mapping
from math import ceil, sqrt
from typing import Any

import bpy

from ...rig.anatomy.body.table import STATURE
from ...rig.blender.animation.fcurves import SAME_FRAME
from ...rig.blender.moves.record import StoredMove, moves_on
from ...rig.blender.props import holds
from ...rig.blender.scene import frames_per_second
from ...rig.errors import BadValueError, NaturalHandError, NaturalHandWarning, ThrowError, brief
from ..moves.handle import Move, Verb
from ..throw.plan import easy_release

_MOST_THROWS = 200
_BETWEEN = 1.25
"""By eye: the seconds from the end of a catch to the next release."""
_following: list[bpy.types.Object] = []
"""The props whose later moves are being updated, each of which would otherwise start that anew."""


def moves_with(prop: bpy.types.Object) -> list[StoredMove]:
    """Return the throws and the catches of a prop by any body, in order of time."""
    rigs = [each for each in bpy.context.scene.objects if each.type == "ARMATURE"]
    moves = (move for rig in rigs for move in moves_on(rig) if move.kind in ("THROW", "CATCH"))
    return sorted((m for m in moves if m.is_whole and m.prop == prop), key=lambda m: m.times[1])


def follow_flight(prop: bpy.types.Object, name: str, verbs: Mapping[str, Verb]) -> None:
    """Update the catch of a throw that has been keyed, and what goes stale after either.

    One that fails is left as it was, with a warning.
    """
    ordered = [each.move for each in holds.switches(prop)]
    later = ordered[len(ordered) - ordered[::-1].index(name) :]
    if prop in _following or not (later and "CATCH" in (name[:5], later[0][:5])):
        return
    moves = {each.name: (Move(each.rig, each.name, verbs), each.label) for each in moves_with(prop)}
    _following.append(prop)
    try:
        for move, label in (moves[each] for each in dict.fromkeys(later) if each in moves):
            try:
                move.update() if move.stale else None
            except NaturalHandError as error:
                text = f"{label.capitalize()} is left as it was, and no longer fits: {error}"
                warnings.warn(text, NaturalHandWarning, stacklevel=2)
                break
    finally:
        _following.pop()


def stale_throw(catch: StoredMove, verbs: Mapping[str, Verb]) -> Move | None:
    """Return the throw that is aimed at a catcher, if it has to be updated before the catch."""
    prop = catch.prop
    earlier = (
        [m for m in moves_with(prop) if m.times[1] < catch.times[1] - SAME_FRAME] if prop else []
    )
    if prop in _following or not earlier or earlier[-1].object("target") != catch.rig:
        return None
    move = Move(earlier[-1].rig, earlier[-1].name, verbs)
    return move if move.stale else None


def play_catch(
    bodies: tuple[Any, Any],
    ball: bpy.types.Object,
    throws: int,
    release: float | None,
    options: Mapping[str, Any],
) -> list[Move]:
    """Key throws to and fro, each with its catch. If one fails, none stays."""
    if not hasattr(bodies[1], "catch") or bodies[1] == bodies[0]:
        raise BadValueError(f"partner must be another body, not {brief(bodies[1])}")
    if isinstance(throws, bool) or not isinstance(throws, int) or not 1 <= throws <= _MOST_THROWS:
        raise BadValueError(f"throws must be from 1 to {_MOST_THROWS}, not {brief(throws)}")
    switches = holds.switches(ball) if isinstance(ball, bpy.types.Object) else []
    if switches and not switches[-1].holder:
        raise ThrowError(
            f"'{ball.name}' is in no hand from frame {switches[-1].frame:.0f} on. Catch it or pick "
            "it up first, or remove its moves."
        )
    if switches and switches[-1].holder and switches[-1].holder.armature == bodies[1].rig:
        bodies = bodies[::-1]
    made: list[Move] = []
    try:
        for number in range(throws):
            thrower, catcher = bodies[number % 2], bodies[1 - number % 2]
            pace = sqrt(thrower.stature / STATURE) * frames_per_second()
            holder = next((each.holder for each in holds.switches(ball)[-1:]), None)
            if made:
                release = ceil(made[-1].frames[1] + _BETWEEN * pace)
            elif release is None:
                release = easy_release(thrower.rig, ball, thrower.stature)
            own = {**options, "side": holder.side} if holder else options
            known = {*thrower.moves()}
            thrower.throw(ball, catcher, release, **own)
            made += [each for each in thrower.moves() if each not in known]
            made.append(catcher.catch(ball, keeps=options.get("side", "R")))
    except BaseException:
        for move in reversed(made):
            move.remove()
        raise
    return made
