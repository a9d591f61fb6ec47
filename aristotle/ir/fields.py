"""Reading single values of a JSON description, with errors that name the field."""

import re
from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any

from aristotle.errors import InputError, quoted, suggestion
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, Expr, const
from aristotle.ir.kernel import GRID_SIZES, GROUP_SIZES
from aristotle.ir.parse import MAX_VALUE, NAME, parse

BUILT_IN_NAMES = frozenset((*GLOBAL_IDS, *LOCAL_IDS, *GROUP_IDS, *GRID_SIZES, *GROUP_SIZES, "random"))


def as_object(value: Any, field: str, known: Collection[str] | None = None) -> dict[str, Any]:
    """An object without its null members, which count as absent."""
    if not isinstance(value, Mapping):
        raise InputError(field, f"must be an object, not {quoted(value)}")
    if known is not None:
        for key in value:
            if key not in known:
                raise InputError(field, f"has no field {quoted(key)}; {suggestion(str(key), known)}")
    return {key: member for key, member in value.items() if member is not None}


def as_integer(value: Any, field: str, low: int, high: int) -> int:
    if isinstance(value, str) and re.fullmatch(r"\s*-?[0-9]{1,18}\s*", value):
        value = int(value)
    whole = isinstance(value, int | Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or not low <= value <= high:
        raise InputError(field, f"must be a whole number from {low} to {high}, not {quoted(value)}")
    return int(value)


def as_choice(value: Any, field: str, choices: Collection[str]) -> Any:
    choice = value.strip().lower() if isinstance(value, str) else ""
    if choice not in choices:
        raise InputError(field, f"cannot be {quoted(value)}; {suggestion(choice, choices)}")
    return choice


def as_name(value: Any, field: str) -> str:
    if not isinstance(value, str) or not NAME.fullmatch(value):
        raise InputError(
            field, f"{quoted(value)} is not a name; use a letter, then up to 39 letters, digits or underscores"
        )
    return value


def as_variable(value: Any, field: str) -> str:
    if as_name(value, field) in BUILT_IN_NAMES:
        raise InputError(field, f"{value} is a built-in name; choose another")
    return str(value)


def as_expression(value: Any, field: str) -> Expr:
    if isinstance(value, str):
        return parse(value, field)
    return const(as_integer(value, field, -MAX_VALUE, MAX_VALUE))


def as_sizes(value: Any, field: str, largest: int) -> tuple[int, ...]:
    """One to three sizes, from a list, a number, or text such as `16x16` or `16,16`."""
    if isinstance(value, str):
        value = re.split(r"[,xX\u00d7*]", value, maxsplit=3) if len(value) < 100 else value
    elif isinstance(value, int | Integral):
        value = [value]
    if not isinstance(value, list | tuple) or not 1 <= len(value) <= 3:
        raise InputError(field, f"must be one to three positive sizes, such as 16,16, not {quoted(value)}")
    return tuple(as_integer(size, field, 1, largest) for size in value)
