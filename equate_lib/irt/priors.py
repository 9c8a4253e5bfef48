"""Prior distributions, which keep item parameters plausible when the data say little."""

from dataclasses import dataclass, fields
from math import isfinite
from typing import TypeAlias

from equate_lib.errors import InputError

Pair: TypeAlias = tuple[float, float] | None

_LOGIT_C = (-1.4, 0.5)


@dataclass(frozen=True, kw_only=True, repr=False)
class Priors:
    """Independent priors. Each is a normal (mean, SD) unless said otherwise, or None for none.

    Attributes:
        log_a: For log(a), with D = 1.7. The density is the lognormal one, of the slope 1.7 a. For a
            partial-credit item of m steps it is the prior of log(a sqrt(m)).
        logit_c: For logit(c).
        beta_c: The two shapes of a beta density for c, which takes the place of `logit_c`.
        b: For the difficulty.
        intercept: For the intercept, -1.7 a b.
        mean: For a group's mean ability, where that is estimated.
        log_sd: For the log of that group's SD.

    >>> Priors(beta_c=(5, 17))
    Priors(log_a=(0, 0.5), beta_c=(5, 17))
    """

    log_a: Pair = (0.0, 0.5)
    logit_c: Pair = _LOGIT_C
    beta_c: Pair = None
    b: Pair = None
    intercept: Pair = None
    mean: Pair = None
    log_sd: Pair = None

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, _checked(field.name, getattr(self, field.name)))
        if self.beta_c is not None:
            if self.logit_c not in (None, _LOGIT_C):
                raise InputError("Give c one prior: logit_c or beta_c, not both.")
            object.__setattr__(self, "logit_c", None)

    def __repr__(self) -> str:
        pairs = ((field.name, getattr(self, field.name)) for field in fields(self))
        return f"Priors({', '.join(f'{n}=({p[0]:.3g}, {p[1]:.3g})' for n, p in pairs if p)})"


def _checked(name: str, pair: Pair) -> Pair:
    if pair is None:
        return None
    try:
        first, second = map(float, pair)
    except (TypeError, ValueError):
        first = second = float("nan")
    valid = min(first, second) > 1 if name == "beta_c" else second > 0
    if not (valid and isfinite(first) and isfinite(second)):
        wanted = "two shapes above 1" if name == "beta_c" else "a mean and a positive SD"
        raise InputError(f"The prior {name}={pair!r} must be {wanted}, or None.")
    return first, second


PriorsLike: TypeAlias = Priors | str | None

NO_PRIORS = Priors(log_a=None, logit_c=None)
_NAMED = {"default": Priors(), "beta": Priors(beta_c=(5, 17))}


def resolve_priors(priors: PriorsLike) -> Priors:
    """A `Priors` object from itself, its name or None."""
    if priors is None or isinstance(priors, Priors):
        return priors or NO_PRIORS
    if not isinstance(priors, str) or priors not in _NAMED:
        raise InputError(f"priors={priors!r} must be 'default', 'beta', None or a Priors object.")
    return _NAMED[priors]
