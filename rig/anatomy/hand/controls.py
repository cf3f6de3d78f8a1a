"""The twelve action parameters and the eight offsets, with the words that users see."""

from dataclasses import dataclass

from .model import DIGITS

FINGERS = DIGITS[1:]


@dataclass(frozen=True)
class ControlWords:
    """What a control is called on screen, and what it is to an anatomist."""

    digit: str
    label: str
    description: str

    @property
    def title(self) -> str:
        """The label with its digit, such as "Thumb Opposition"."""
        return f"{self.digit.title()} {self.label}"


def _finger_words(finger: str) -> dict[str, ControlWords]:
    number = f"D{DIGITS.index(finger) + 1}"
    away = "towards the thumb" if finger in ("index", "middle") else "away from the thumb"
    words = {
        "flex": (
            "Flex",
            f"Close the finger from its knuckle; the other joints follow ({number} mcp-x)",
        ),
        "spread": (
            "Spread",
            f"Move the finger {away}. Fingers held together close with straight tips, and fingers "
            f"held apart roll into a fist ({number} mcp-z)",
        ),
        "curl": ("Curl", f"Bend the middle joint more or less than its habit ({number} pip)"),
        "tip": ("Tip", f"Bend the last joint more or less than its habit ({number} dip)"),
    }
    return {f"{finger}_{key}": ControlWords(finger, *pair) for key, pair in words.items()}


WORDS: dict[str, ControlWords] = {
    "thumb_oppose": ControlWords(
        "thumb", "Opposition", "Swing the whole thumb round in front of the palm (D1 tmc-x)"
    ),
    "thumb_flex": ControlWords("thumb", "Flex", "Bend the thumb at its knuckle (D1 mcp-x)"),
    "thumb_spread": ControlWords(
        "thumb", "Spread", "Move the thumb away from the index finger (D1 mcp-z, with tmc-z)"
    ),
    "thumb_tip": ControlWords("thumb", "Tip", "Bend the last joint of the thumb (D1 ip)"),
    **{name: words for finger in FINGERS for name, words in _finger_words(finger).items()},
}

OFFSETS = tuple(f"{finger}_{joint}" for finger in FINGERS for joint in ("curl", "tip"))
PARAMETERS = (
    *(name for name in WORDS if name.startswith("thumb")),
    *(f"{finger}_{action}" for action in ("flex", "spread") for finger in FINGERS),
)
CONTROLS = PARAMETERS + OFFSETS

JOINTS: dict[str, str] = {
    "thumb_metacarpal": "Base",
    "thumb_proximal": "Knuckle",
    "thumb_distal": "Tip",
    **{
        f"{finger}_{bone}": label
        for finger in FINGERS
        for bone, label in (("proximal", "Knuckle"), ("middle", "Middle"), ("distal", "Tip"))
    },
}
"""The segments that can be tweaked, and what the joint of each is called on screen."""
