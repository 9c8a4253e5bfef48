"""Checks of single options. Each returns the value as a plain Python one, or refuses it by name."""

from collections.abc import Iterable
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any, TypeGuard

import numpy as np

from equate_lib._util.text import suggest
from equate_lib.errors import InputError, Setting


def refusal(name: str, value: object, cause: str) -> InputError:
    """The error for an option that cannot have this value."""
    return InputError(Setting(name, repr(value)), f" {cause}")


def require_choice(name: str, value: object, choices: Iterable[str]) -> str:
    names = list(choices)
    if not isinstance(value, str) or value not in names:
        raise refusal(name, value, f"is not known. {suggest(value, names)}")
    return value


def require_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise refusal(name, value, "must be True or False.")
    return bool(value)


def require_count(name: str, value: object, *, minimum: int = 1, most: float = inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise refusal(name, value, f"must be a whole number of at least {minimum}.")
    if int(value) > most:
        raise refusal(name, value, f"is above the limit of {most:,}.")
    return int(value)


def is_number(value: Any) -> TypeGuard[float]:
    """Whether `value` is a finite number. True and False are not numbers."""
    return isinstance(value, Real) and not isinstance(value, bool) and isfinite(value)


def require_number(name: str, value: Any, *, above: float = -inf, below: float = inf) -> float:
    """A finite number that lies strictly between the limits."""
    if not (is_number(value) and above < value < below):
        limits = [f" above {above:g}"] * isfinite(above) + [f" below {below:g}"] * isfinite(below)
        raise refusal(name, value, f"must be a number{' and'.join(limits)}.")
    return float(value)


def require_share(name: str, value: Any) -> float:
    if not (is_number(value) and 0 <= value <= 1):
        raise refusal(name, value, "must be a share from 0 to 1.")
    return float(value)
