"""`ItemParameters`: what an item response model knows of each item."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from equate_lib._util.arrays import Array, frozen
from equate_lib._util.validators import is_number
from equate_lib.errors import InputError

LOGISTIC_D = 1.7
"""The logistic constant of every `a` in the library."""

_GUESSING_COLUMNS = ("c", "g", "guess", "guessing", "gussng")


@dataclass(frozen=True, eq=False, repr=False)
class ItemParameters:
    """3PL parameters: P = c + (1 - c) / (1 + exp(-1.7 a (theta - b))).

    Attributes:
        a: Discriminations (J,), for D = 1.7.
        b: Difficulties (J,).
        c: Lower asymptotes (J,); zeros for the Rasch and 2PL models.
        names: Item names; "1", "2", ... if none are given.

    >>> ItemParameters([1.0], [0.0], [0.2]).probability(1.0).round(3).tolist()
    [0.876]
    """

    a: Array
    b: Array
    c: Array
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        try:
            a, b, c = (frozen(values) for values in (self.a, self.b, self.c))
        except (TypeError, ValueError):
            raise InputError("The item parameters a, b and c must be numbers.") from None
        names = unique_names(self.names if len(self.names) else range(1, a.size + 1), "parameters")
        if a.ndim != 1 or not 0 < a.size == len(names) or not a.shape == b.shape == c.shape:
            raise InputError(
                f"Give one a, b, c and name an item; got {a.size}, {b.size}, {c.size} and "
                f"{len(names)}."
            )
        unusable = ~(np.isfinite(a) & np.isfinite(b) & (c >= 0) & (c < 1))
        if unusable.any():
            j = int(np.argmax(unusable))
            raise InputError(
                f"Item {names[j]} has a={a[j]:g}, b={b[j]:g}, c={c[j]:g}. a and b must be finite, "
                "and c a probability below 1 (not a logit)."
            )
        for field, value in {"a": a, "b": b, "c": c, "names": names}.items():
            object.__setattr__(self, field, value)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, *, D: float | None = None) -> Self:
        """Parameters from columns a, b and optionally c, named by a column `item` or the index.

        The logistic constant must be declared: by `D`, a column D or `frame.attrs["D"]`. The
        column c may also be called g, guess or guessing.
        """
        if not {"a", "b"} <= set(frame.columns):
            raise InputError(
                f"Item parameters need the columns a and b; found {list(frame.columns)}."
            )
        declared = {D} if D is not None else set()
        declared |= set(frame["D"]) if "D" in frame else set()
        declared = declared or {frame.attrs.get("D")}
        constant = declared.pop()
        if declared or not is_number(constant) or constant <= 0:
            raise InputError(
                "Declare one logistic constant for these parameters, usually D=1.7 or D=1: the "
                "same a gives different probabilities under each."
            )
        names = tuple(frame.get("item", frame.index))
        given = cls(frame["a"].to_numpy(), frame["b"].to_numpy(), _lower_asymptotes(frame), names)
        return cls(given.a * (float(constant) / LOGISTIC_D), given.b, given.c, given.names)

    def probability(self, theta: ArrayLike) -> Array:
        """The chance of a right answer, (..., J) for abilities of shape (...)."""
        logit = LOGISTIC_D * self.a * (np.asarray(theta, dtype=float)[..., None] - self.b)
        return self.c + (1 - self.c) * expit(logit)

    def rescaled(self, slope: float, intercept: float) -> Self:
        """The same items on the scale slope * theta + intercept."""
        return type(self)(self.a / slope, slope * self.b + intercept, self.c, self.names)

    def take(self, positions: ArrayLike) -> Self:
        """The items at these positions, counted from 0."""
        at = np.arange(len(self))[np.asarray(positions)]
        return type(self)(self.a[at], self.b[at], self.c[at], tuple(self.names[j] for j in at))

    def to_frame(self) -> pd.DataFrame:
        """Columns a, b and c, one row an item."""
        index = pd.Index(self.names, name="item")
        frame = pd.DataFrame({"a": self.a, "b": self.b, "c": self.c}, index=index)
        frame.attrs["D"] = LOGISTIC_D
        return frame

    def __len__(self) -> int:
        return self.a.size

    def __repr__(self) -> str:
        return f"ItemParameters({len(self)} items, D = {LOGISTIC_D})"


class _Calibrated(Protocol):
    @property
    def parameters(self) -> ItemParameters: ...


ParametersLike: TypeAlias = ItemParameters | _Calibrated | pd.DataFrame


def as_parameters(given: ParametersLike) -> ItemParameters:
    """Item parameters from themselves, a calibration, or a frame that declares D."""
    if isinstance(given, pd.DataFrame):
        return ItemParameters.from_frame(given)
    parameters = getattr(given, "parameters", given)
    if not isinstance(parameters, ItemParameters):
        raise InputError(
            f"Expected ItemParameters, a calibration or a frame of a, b and c, not "
            f"{type(given).__name__}."
        )
    return parameters


def _lower_asymptotes(frame: pd.DataFrame) -> Array:
    """The column c under any usual name, since overlooking it would turn a 3PL into a 2PL."""
    for name in {"u", "d"} & set(frame.columns):
        upper = pd.to_numeric(frame[name], errors="coerce")
        if upper.between(0.5, 1).all() and (upper < 1).any():
            raise InputError(
                f"The column {name} holds upper asymptotes below 1, which the 3PL does not have. "
                "Calibrate without them or, if it holds something else, drop it."
            )
    found = [name for name in frame.columns if str(name).strip().lower() in _GUESSING_COLUMNS]
    if len(found) > 1:
        raise InputError(f"The columns {found} could each be c. Keep one of them.")
    return frame[found[0]].to_numpy() if found else np.zeros(len(frame))


def unique_names(labels: Iterable[Any], owner: str) -> tuple[str, ...]:
    """Item names as text, refusing repeats."""
    names = tuple(str(label) for label in labels)
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"The name {repeated[0]!r} is repeated in the {owner}; name items once.")
    return names
