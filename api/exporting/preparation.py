"""What the command can do to a file's clips on their way out: a grip, life and untangling."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import bpy

from ...rig.blender.character import clip_fingers, clip_switch
from ...rig.blender.exporting.clip_list import playing_span, playing_take
from ...rig.blender.hand.record import is_attached
from ...rig.blender.versions import assign_action
from ...rig.errors import BadValueError, NaturalHandWarning, unknown
from ..hand.attach import attach_hands
from ..hand.create import find_hands
from ..hand.handle import Hand
from .export import cast_of, chosen_takes
from .scene_files import add_prop_file, go_to_frame, scene_object

_SHORTEST = 4
"""A clip of fewer frames is a pose, and gets no life."""


@dataclass(frozen=True)
class Preparation:
    """What is wanted."""

    prop: str | None
    """The name of an object, or a file."""
    side: str | None
    life: float | None
    untangle: bool


def prepare(armature: bpy.types.Object, names: Sequence[str] | None, wanted: Preparation) -> None:
    """Change some clips, or all. A character that has no hands gets them."""
    if wanted.prop is None and wanted.life is None and not wanted.untangle:
        return
    hands = find_hands(armature) or attach_hands(armature, inside=True)
    cast = cast_of(armature)
    if wanted.prop is not None:
        go_to_frame(playing_span(cast)[0])
        _hold(hands, wanted.prop, wanted.side)
    if wanted.life is None and not wanted.untangle:
        return
    takes, playing = chosen_takes(cast, names), playing_take(cast)
    assert cast.rig
    others = [each.name for each in takes if not each.is_playing]
    if playing and others and is_attached(cast.rig.data) and clip_switch.is_arranged(cast.rig):
        raise BadValueError(
            f"NLA strips play, so '{others[0]}' cannot be changed on its own. Mute them, or "
            f"give --action '{playing.name}'."
        )
    lively = set()
    for number, take in enumerate(sorted(takes, key=lambda each: not each.is_playing)):
        if not take.is_playing:
            assign_action(cast.armature, take.action)
            clip_switch.catch_up(cast.rig)
        start, end = playing_span(cast)
        go_to_frame(start)
        for hand in hands.values():
            if wanted.untangle and hand.influence and hand.tangles():
                hand.untangle()
            if wanted.life is None or end - start < _SHORTEST:
                continue
            if not hand.influence and clip_fingers.own_animation(cast.rig, hand.side) == "MOVING":
                lively.add(take.name)
                continue
            if not hand.influence:
                hand.take_over()
            hand.key_life(math.ceil(start), math.floor(end), amount=wanted.life, seed=number)
    if lively:
        text = f"Fingers that already move get no life, in {', '.join(sorted(lively))}"
        warnings.warn(text, NaturalHandWarning, stacklevel=2)
    if playing and others:
        assign_action(cast.armature, playing.action)
        clip_switch.catch_up(cast.rig)


def _hold(hands: dict[str, Hand], name: str, side: str | None) -> None:
    side = side or ("R" if "R" in hands else "L")
    if side not in hands:
        raise unknown("side", side, hands)
    is_file = name not in bpy.context.scene.objects and Path(name).is_file()
    hand, prop = hands[side], add_prop_file(Path(name)) if is_file else scene_object(name)
    if prop not in hand.held():
        if not hand.influence:
            hand.take_over()
        hand.grip(prop)
        hand.pick_up(prop, approach=0)
