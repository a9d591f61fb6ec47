"""The environment variables that govern sharing a device. Child processes inherit them."""

import os

from aristotle.errors import InputError, quoted


def wait_seconds(default: float) -> float:
    """How long to wait for a device that is locked or busy."""
    return _number("ARISTOTLE_WAIT", default, "seconds")


def drift_percent(default: float) -> float:
    """How much slower than on a quiet device the reference kernel may run."""
    return _number("ARISTOTLE_DRIFT", default, "percent")


def _number(name: str, default: float, unit: str) -> float:
    text = os.environ.get(name, "").strip()
    try:
        number = float(text or default)
    except ValueError:
        number = -1
    if not 0 <= number <= 1e9:
        raise InputError(name, f"must be a number of {unit} from 0 to 1e9, not {quoted(text)}")
    return number
