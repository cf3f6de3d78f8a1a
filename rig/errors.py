"""The errors that a user can cause, and the checks that raise them."""

import difflib
import math
from collections.abc import Iterable
from numbers import Real
from typing import cast


class NaturalHandError(Exception):
    """Base of every error that a user can cause. The message names the cause."""


class NaturalHandWarning(UserWarning):
    """The work was done, but its result is in doubt. The message says why."""


class BadValueError(NaturalHandError, ValueError):
    """An argument is unknown, of the wrong kind or out of bounds."""


class FormatError(NaturalHandError):
    """Stored data is damaged, or was written by a newer release."""


class RigError(NaturalHandError):
    """A rig in the scene is damaged, gone or read-only."""


class GripError(NaturalHandError):
    """The hand cannot grip this prop in this way."""


class ReachError(NaturalHandError):
    """The body cannot reach in this way."""


class ThrowError(NaturalHandError):
    """The body cannot throw this ball in this way."""


def brief(value: object) -> str:
    """Return a value as a message can quote it, however long it is."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def unknown(kind: str, name: object, valid: Iterable[str]) -> BadValueError:
    """Return the error for a name that is not one of ``valid``."""
    names = list(valid)
    by_lower = {each.lower(): each for each in names}
    close = difflib.get_close_matches(str(name).lower()[:60], by_lower, n=1, cutoff=0.75)
    hint = f" Did you mean {by_lower[close[0]]}?" if close else ""
    shown = ", ".join(names[:80]) + (f" and {len(names) - 80} more" if len(names) > 80 else "")
    return BadValueError(f"Unknown {kind} {brief(name)}.{hint} Valid names: {shown}")


def finite(name: str, value: object) -> float:
    """Return ``value`` as a float, or refuse it by ``name``."""
    if isinstance(value, Real) and not isinstance(value, bool):
        try:
            if math.isfinite(value):
                return float(value)
        except OverflowError:
            pass
    raise BadValueError(f"{name} must be a finite number, not {brief(value)}")


def positive(name: str, value: object) -> float:
    """Return ``value`` as a float above zero, or refuse it by ``name``."""
    number = finite(name, value)
    if number <= 0:
        raise BadValueError(f"{name} must be greater than zero, not {number:g}")
    return number


def vector(name: str, value: object) -> tuple[float, float, float]:
    """Return three finite numbers, or refuse them by ``name``."""
    try:
        x, y, z = cast(Iterable[object], value)
    except (TypeError, ValueError):
        raise BadValueError(f"{name} must be three numbers, not {brief(value)}") from None
    return finite(name, x), finite(name, y), finite(name, z)


def check_format(what: str, number: object, newest: int) -> None:
    """Refuse stored data unless this release can read its format ``number``."""
    if not isinstance(number, int) or isinstance(number, bool) or number < 1:
        raise FormatError(f"{what} needs a whole 'format' number from 1, not {brief(number)}")
    if number > newest:
        raise FormatError(
            f"{what} has format {number}, but this Natural Hand reads up to format {newest}. "
            "Install a newer Natural Hand."
        )
