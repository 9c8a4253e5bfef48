"""The rules that turn old-form equivalents into reported scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array, frozen
from equate_lib._util.validators import is_number, refusal, require_choice
from equate_lib.data.conversion import Conversion
from equate_lib.data.monotone import never_falling
from equate_lib.data.scores import check_step, numeric_column
from equate_lib.errors import InputError
from equate_lib.notes import score_ranges

TOLERANCE = 1e-9
"""Numbers this close are equal: 21.999999999999996 has reached 22."""

_EMPTY_SCORE_WEIGHT = 1e-6
# For each rounding rule, how far below a reported score its interval begins, in increments.
_REACH = {"nearest": 0.5, "down": 0.0, "up": 1.0 - 1e-7}


@dataclass(frozen=True)
class Reporting:
    """How unrounded scale scores are reported. The fields are options of `scale_table`."""

    increment: float = 1.0
    rounding: str = "nearest"
    limits: tuple[float, float] | None = None
    ends: str = "hold"

    def __post_init__(self) -> None:
        require_choice("rounding", self.rounding, _REACH)
        require_choice("ends", self.ends, ["hold", "pin"])
        object.__setattr__(self, "increment", check_step(self.increment, "increment"))
        if self.limits is None:
            return
        limits: Any = tuple(self.limits) if np.ndim(self.limits) == 1 else ()
        if len(limits) != 2 or not all(map(is_number, limits)) or limits[0] >= limits[1]:
            raise refusal("limits", self.limits, "must be the lowest and the highest score.")
        if any(abs(self.at_least(limit) - limit) > TOLERANCE for limit in limits):
            raise refusal(
                "limits", self.limits, f"must be multiples of the increment, {self.increment:g}."
            )
        object.__setattr__(self, "limits", (float(limits[0]), float(limits[1])))

    def report(self, scale: Any) -> Array:
        """Unrounded scale scores, rounded and kept within the limits."""
        steps = np.floor(np.asarray(scale) / self.increment + _REACH[self.rounding] + TOLERANCE)
        reported = np.round(steps * self.increment, 10)
        return reported if self.limits is None else np.clip(reported, *self.limits)

    def at_least(self, value: float) -> float:
        """The first multiple of the increment that reaches `value`."""
        return round(float(np.ceil(value / self.increment - TOLERANCE)) * self.increment, 10)

    def lowest_reported_as(self, reported: float) -> float:
        """The unrounded scale score from which `reported` is given."""
        return reported - _REACH[self.rounding] * self.increment

    def describe(self) -> tuple[str, str]:
        """The end rule and the rounding rule, in words."""
        ends = "An equivalent beyond the old form's scale takes the scale score at that end."
        if self.ends == "pin":
            ends += " A zero and a perfect score always take the two end values."
        way = {"nearest": "to the nearest", "down": "down to a", "up": "up to a"}[self.rounding]
        rounding = f"Scale scores are rounded once, {way} multiple of {self.increment:g}"
        rounding += ", with halves going up" if self.rounding == "nearest" else ""
        if self.limits is not None:
            rounding += f", and kept between {self.limits[0]:g} and {self.limits[1]:g}"
        return ends, f"{rounding}."


@dataclass(frozen=True, eq=False)
class OldScale:
    """The old form's unrounded table, joined by straight lines."""

    raw: Array
    scale: Array

    def __post_init__(self) -> None:
        object.__setattr__(self, "raw", frozen(self.raw))
        object.__setattr__(self, "scale", frozen(self.scale))

    @classmethod
    def from_frame(cls, frame: Any, y_max: float) -> "OldScale":
        """Check a table with the columns raw and scale against the old form's range."""
        if not isinstance(frame, pd.DataFrame):
            raise InputError(
                "The old table must be a frame with the columns raw and scale, or a ScaleTable; "
                f"got {type(frame).__name__}. Read a file into one first."
            )
        frame = frame.reset_index() if frame.index.name == "raw" and "raw" not in frame else frame
        if [list(frame.columns).count(name) for name in ("raw", "scale")] != [1, 1]:
            raise InputError(
                f"The old table needs one column raw and one column scale; it has {[*frame]}."
            )
        raw, scale = (
            numeric_column(frame[name], f"The old table's {name} score").to_numpy()
            for name in ("raw", "scale")
        )
        if not raw.size or not np.isfinite([raw, scale]).all():
            raise InputError("The old table is empty or has blanks. Fill in every row.")
        order = np.argsort(raw)
        raw, scale = raw[order], scale[order]
        if (repeated := np.diff(raw) == 0).any():
            raise InputError(f"The old table lists raw score {raw[1:][repeated][0]:g} twice.")
        if abs(raw[0]) > TOLERANCE or abs(raw[-1] - y_max) > 1e-6:
            raise InputError(
                f"The old table runs from {raw[0]:g} to {raw[-1]:g}, but the old form is scored "
                f"from 0 to {y_max:g}. Give the whole table of the old form."
            )
        if (falls := np.diff(scale, prepend=scale[0]) < -TOLERANCE).any():
            raise InputError(
                f"The old table decreases at raw scores {score_ranges(raw, falls)}. Correct it: a "
                "higher raw score must never get a lower scale score."
            )
        if scale[-1] <= scale[0]:
            raise InputError(f"The old table gives every raw score the scale score {scale[0]:g}.")
        return cls(raw, np.maximum.accumulate(scale))

    def __call__(self, equated: Any) -> Array:
        return np.asarray(np.interp(equated, self.raw, self.scale))

    def first_reaching(self, value: float) -> float:
        """The lowest point of the raw scale whose scale score reaches `value`; inf if none."""
        row = int(np.searchsorted(self.scale, value - TOLERANCE))
        if row in (0, self.raw.size):
            return np.inf if row else 0.0
        return float(np.interp(value, self.scale[row - 1 : row + 1], self.raw[row - 1 : row + 1]))

    @property
    def looks_rounded(self) -> bool:
        """Whole numbers throughout, which no straight line explains."""
        line = np.interp(self.raw, self.raw[[0, -1]], self.scale[[0, -1]])
        return (
            self.raw.size > 5 and not (self.scale % 1).any() and not np.allclose(line, self.scale)
        )


def reportable(equated: Array, like: Conversion, ends: str) -> Array:
    """Tables (..., K + 1) on the old form's scale, and never decreasing.

    One that decreases becomes the closest that does not, by least squares over the candidates.
    """
    counts = np.ones(like.scores.size) if like.x_frequencies is None else like.x_frequencies
    tables = never_falling(np.clip(equated, 0, like.y_max), counts + _EMPTY_SCORE_WEIGHT)
    if ends == "pin":
        tables[..., 0], tables[..., -1] = 0, like.y_max
    return tables


def falls(tables: Array) -> Array:
    """Which scores get less than some lower score does."""
    return tables < np.maximum.accumulate(tables, axis=-1) - TOLERANCE


def require_one_table(conversion: Any, what: str = "The conversion") -> Conversion:
    """Refuse anything but one complete conversion."""
    if not isinstance(conversion, Conversion):
        raise InputError(f"{what} must be a result of equate(), not {type(conversion).__name__}.")
    if conversion.equated.ndim > 1:
        raise InputError(f"{what} is a batch of replications; give one data set's.")
    if conversion.failed:
        raise InputError(f"{what} has no value at some scores. Use another method.")
    return conversion
