"""`ItemParameters`: what an item response model knows of each item."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equate_lib._util.arrays import Array, frozen
from equate_lib.data.categories import steps_of
from equate_lib.data.item_curves import category_chances, formats
from equate_lib.data.parameter_frames import LOGISTIC_D, fields_of_frame, numbered
from equate_lib.errors import InputError

_BY_ITEM = ("a", "b", "c", "offsets", "graded", "scores", "max")


def _left_out() -> Array:
    return np.empty(0)


@dataclass(frozen=True, eq=False, repr=False)
class ItemParameters:
    """Items of any format. A right-or-wrong one has P = c + (1 - c) / (1 + exp(-1.7 a (θ - b))).

    An item of more categories has a threshold for each step from one to the next, and no c.
    Build such items with `from_frame`. K is the most categories that any item has, and an item
    with fewer is padded with NaN.

    Attributes:
        a: Discriminations (J,), for D = 1.7.
        b: Difficulties (J,): the mean of each item's thresholds.
        c: Lower asymptotes (J,); zeros for every model but the 3PL.
        names: Item names; "1", "2", ... if none are given.
        offsets: How far each threshold lies above b, (J, K - 1).
        graded: Which items follow the graded model and not the partial-credit one, (J,).
        scores: The points that each category earns, (J, K); by default 0, 1, 2 and so on.
        max: What each item is worth (J,): its highest category's score, unless nobody reached it.
        group: The mean and SD of the ability of the group that they were calibrated on, if stated.
            Otherwise it is N(0, 1). The SD is NaN if the group had one that is not known.

    >>> ItemParameters([1.0], [0.0], [0.2]).probability(1.0).round(3).tolist()
    [0.876]
    """

    a: Array
    b: Array
    c: Array
    names: tuple[str, ...] = ()
    _: KW_ONLY
    offsets: Array = field(default_factory=_left_out)
    graded: Array = field(default_factory=_left_out)
    scores: Array = field(default_factory=_left_out)
    max: Array = field(default_factory=_left_out)
    group: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        try:
            given = {name: frozen(getattr(self, name)) for name in _BY_ITEM}
        except (TypeError, ValueError):
            raise InputError("The item parameters a, b and c must be numbers.") from None
        a, b, c = given["a"], given["b"], given["c"]
        names = unique_names(self.names if len(self.names) else range(1, a.size + 1), "parameters")
        if a.ndim != 1 or not 0 < a.size == len(names) or not a.shape == b.shape == c.shape:
            raise InputError(
                f"Give one a, b, c and name an item; got {a.size}, {b.size}, {c.size} and "
                f"{len(names)}."
            )
        object.__setattr__(self, "names", names)
        for name, values in _completed(given).items():
            object.__setattr__(self, name, frozen(values, values.dtype))
        self._check()

    def _check(self) -> None:
        if self.group is not None and not (np.isfinite(self.group[0]) and not self.group[1] <= 0):
            raise InputError(f"The group's mean and SD cannot be {self.group}.")
        steps, held = self.steps, np.isfinite(self.offsets)
        in_use = np.arange(held.shape[1]) < steps[:, None]
        faults = {
            "a and b must be finite, and c a probability below 1 (not a logit)": ~(
                np.isfinite(self.a) & np.isfinite(self.b) & (self.c >= 0) & (self.c < 1)
            ),
            "It needs one threshold fewer than it has scores, with no gap among them": (
                (held != in_use).any(axis=1) | (steps < 1)
            ),
            "Only an item of two categories can have a c": (steps > 1) & (self.c > 0),
            "A graded item's thresholds must rise": self.graded
            & (np.diff(self.offsets) * self.a[:, None] < 0).any(axis=1),
            "Its scores must rise from 0 or more to its max or less": (
                ~((self.scores[:, 0] >= 0) & np.isfinite(self.max))
                | ((np.diff(self.scores) > 0) != in_use).any(axis=1)
                | (self.scores > self.max[:, None] + 1e-9).any(axis=1)
            ),
        }
        for cause, at in faults.items():
            for j in np.flatnonzero(at)[:1]:
                values = f"a={self.a[j]:g}, b={self.b[j]:g}, c={self.c[j]:g}"
                raise InputError(f"Item {self.names[j]} has {values}. {cause}.")

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, *, D: float | None = None) -> Self:
        """Parameters from a frame with one row an item, named by a column `item` or the index.

        Its columns are a, b and optionally c (or g, guess, guessing). An item of more than two
        categories has thresholds b1, b2, ... and a `model`: "gpcm", "pcm" or "graded". A column
        `weight` multiplies the scores, and `group_mean` and `group_sd` give `group`.

        The logistic constant must be declared: by `D`, a column D
        or `frame.attrs["D"]`. Any other column of numbers is refused, save standard errors.

        >>> essay = pd.DataFrame({"a": [1], "b1": [-1], "b2": [1], "model": "gpcm", "weight": 5})
        >>> ItemParameters.from_frame(essay, D=1.7).expected_scores(0.0).round(6).tolist()
        [5.0]
        """
        return cls(**fields_of_frame(frame, D))

    @property
    def steps(self) -> Array:
        """Each item's number of categories less one, (J,)."""
        return steps_of(self.scores)

    @property
    def thresholds(self) -> Array:
        """The ability at which each step's logit is 0, (J, K - 1)."""
        return self.b[:, None] + self.offsets

    @cached_property
    def _formats(self) -> list[tuple[Array, Array, Array, bool]]:
        return [
            (at, LOGISTIC_D * self.a[at, None, None], self.thresholds[at, :steps, None], graded)
            for at, steps, graded in formats(self.steps, self.graded)
        ]

    def category_probabilities(self, theta: ArrayLike) -> Array:
        """The chance of each category, (..., J, K) for abilities (...); 0 where there is none."""
        theta = np.asarray(theta, dtype=float)
        chances = np.zeros((*self.scores.shape, theta.size))
        for at, slopes, thresholds, graded in self._formats:
            logits = theta.ravel() - thresholds
            logits *= slopes
            own = category_chances(logits, self.c[at], graded=graded)
            if at.size == len(self):
                chances = own
            else:
                chances[at, : own.shape[1]] = own
        return np.moveaxis(chances, -1, 0).reshape(*theta.shape, *self.scores.shape)

    def expected_scores(self, theta: ArrayLike) -> Array:
        """The points expected on each item, (..., J) for abilities of shape (...)."""
        return np.einsum(
            "...jk,jk->...j", self.category_probabilities(theta), np.fmax(self.scores, 0)
        )

    def information(self, theta: ArrayLike) -> Array:
        """Each item's Fisher information about ability, (..., J) for abilities of shape (...)."""
        below, at, above = (self.category_probabilities(np.add(theta, h)) for h in (-1e-5, 0, 1e-5))
        return (((above - below) / 2e-5) ** 2 / np.maximum(at, 1e-300)).sum(axis=-1)

    def probability(self, theta: ArrayLike) -> Array:
        """The chance of a right answer, (..., J) for abilities of shape (...)."""
        if (several := self.steps > 1).any():
            raise InputError(
                f"Item {self.names[several.argmax()]} has partial credit, and so no one chance of "
                "a right answer. Use category_probabilities or expected_scores."
            )
        return self.category_probabilities(theta)[..., 1]

    def rescaled(self, slope: float, intercept: float) -> Self:
        """The same items on the scale slope * theta + intercept."""
        b, offsets = slope * self.b + intercept, slope * self.offsets
        group = self.group and (slope * self.group[0] + intercept, slope * self.group[1])
        return replace(self, a=self.a / slope, b=b, offsets=offsets, group=group)

    def take(self, positions: ArrayLike) -> Self:
        """The items at these positions, counted from 0."""
        at = np.arange(len(self))[np.asarray(positions)]
        taken = {name: getattr(self, name)[at] for name in _BY_ITEM}
        return type(self)(names=tuple(self.names[j] for j in at), group=self.group, **taken)

    def to_frame(self) -> pd.DataFrame:
        """One row an item: a, b and c, and whichever other columns of `from_frame` are needed.

        Scores that are not evenly spaced from 0 are listed as score0, score1, ..., with `max`.
        """
        columns: dict[str, Any] = {"a": self.a, "b": self.b, "c": self.c}
        if (several := self.steps > 1).any():
            columns |= numbered("b", np.where(several[:, None], self.thresholds, np.nan), 1)
            two = np.where(self.c > 0, "3pl", "2pl")
            columns["model"] = np.where(several, np.where(self.graded, "graded", "gpcm"), two)
        weight = self.max / self.steps
        if (abs(self.scores - np.outer(weight, range(self.scores.shape[1]))) > 1e-9).any():
            columns |= numbered("score", self.scores, 0) | {"max": self.max}
        elif (weight != 1).any():
            columns["weight"] = weight
        if self.group is not None:
            columns["group_mean"], columns["group_sd"] = self.group
        frame = pd.DataFrame(columns, index=pd.Index(self.names, name="item"))
        frame.attrs["D"] = LOGISTIC_D
        return frame

    def describe_for_storage(self) -> dict[str, Any]:
        plain = (self.steps == 1).all() and (self.scores == (0, 1)).all() and (self.max == 1).all()
        names = ("a", "b", "c", "names") if plain else ("names", *_BY_ITEM)
        return {name: getattr(self, name) for name in names + ("group",) * bool(self.group)}

    def __len__(self) -> int:
        return self.a.size

    def __repr__(self) -> str:
        several = np.count_nonzero(self.steps > 1)
        credit = f", {several} with partial credit" if several else ""
        return f"ItemParameters({len(self)} items{credit}, D = {LOGISTIC_D})"


def _completed(given: dict[str, Array]) -> dict[str, Array]:
    """The fields with defaults for those left out, and no more padding than they need."""
    size = given["a"].size

    def field_or(name: str, default: Array) -> Array:
        if given[name].size and given[name].shape != default.shape:
            raise InputError(f"{name} has the shape {given[name].shape}, not {default.shape}.")
        return given[name] if given[name].size else default

    offsets = field_or("offsets", np.zeros((size, max(given["offsets"].size // size, 1))))
    counted = np.where(np.isnan(offsets), np.nan, np.arange(1, offsets.shape[1] + 1))
    scores = field_or("scores", np.c_[np.zeros(size), counted])
    most = max(np.flatnonzero(np.isfinite(scores[:, 1:]).any(axis=0)), default=0) + 1
    return given | {
        "offsets": offsets[:, :most],
        "scores": scores[:, : most + 1],
        "graded": (field_or("graded", np.zeros(size)) > 0) & (steps_of(scores) > 1),
        "max": field_or("max", np.nan_to_num(scores).max(axis=1)),
    }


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


def unique_names(labels: Iterable[Any], owner: str) -> tuple[str, ...]:
    """Item names as text, refusing repeats."""
    names = tuple(str(label) for label in labels)
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"The name {repeated[0]!r} is repeated in the {owner}; name items once.")
    return names
