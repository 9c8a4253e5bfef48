"""From examinees' scores to count tables, with every row checked and accounted for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib._util.validators import is_number, require_number
from equate_lib.errors import InputError, Setting
from equate_lib.notes import Note

MAX_STEPS = 500
"""The longest scale accepted, in steps above zero."""

OFF_STEP = 1e-4
"""A score may miss its step by this share of one, as single-precision tenths do."""


@dataclass(frozen=True)
class RowAccount:
    """What became of one form's rows.

    Attributes:
        form: "X" or "Y".
        used: The number of examinees in the tables.
        left_out: For each reason, the labels of the rows left out for it.
    """

    form: str
    used: int
    left_out: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)

    @property
    def read(self) -> int:
        return self.used + sum(len(rows) for rows in self.left_out.values())

    def notes(self) -> tuple[Note, ...]:
        if self.read == self.used:
            return ()
        reasons = "; ".join(f"{reason}: {len(rows)}" for reason, rows in self.left_out.items())
        message = (
            f"Form {self.form}: {self.read - self.used} of {self.read} rows were left out of "
            f"every statistic ({reasons})."
        )
        return (Note("rows_left_out", message),)


def keep_rows(form: str, index: pd.Index, reasons: Mapping[str, Array]) -> tuple[Array, RowAccount]:
    """The mask of rows to which no reason applies, and the account of the others."""
    keep = np.ones(len(index), dtype=bool)
    left_out = {}
    for reason, applies in reasons.items():
        if (applies & keep).any():
            left_out[reason] = tuple(index[applies & keep].tolist())
            keep &= ~applies
    if not keep.any():
        raise InputError(f"Form {form} has no examinee with usable scores ({len(index)} rows).")
    return keep, RowAccount(form, int(keep.sum()), left_out)


def name_rows(values: pd.Series, wrong: ArrayLike) -> str:
    """The first wrong rows with their values. An index named "line" reads as "line 4 (99)"."""
    shown = values[np.asarray(wrong)]
    word = "line" if values.index.name == "line" else "row"
    parts = [
        f"{word} {label} ({value:g})" if is_number(value) else f"{word} {label} ({value!r})"
        for label, value in shown.head().items()
    ]
    return listed(parts, 5, total=len(shown))


def numeric_column(values: Any, what: str, missing: Any = ()) -> pd.Series:
    """One column as floats, with NaN for blanks and for the declared missing codes."""
    try:
        column = values if isinstance(values, pd.Series) else pd.Series(values)
        one_list = np.ndim(values) == 1
    except (TypeError, ValueError):
        one_list = False
    if not one_list:
        raise InputError(f"{what} must be one list of numbers, one an examinee.")
    codes = _codes(missing)
    if column.dtype.kind in "mMc":
        raise InputError(f"{what} holds {column.dtype} values, not scores.")
    if column.dtype.kind in "iufb":
        numbers = column.astype(float)
    else:
        text = column.astype(object).map(lambda v: v.strip() if isinstance(v, str) else v)
        blank = text.isna() | text.isin(["", *codes])
        numbers = pd.to_numeric(text.mask(blank), errors="coerce").astype(float)
        if (unreadable := numbers.isna() & ~blank).any():
            raise InputError(
                f"{what} is not a number in {name_rows(column, unreadable)}. Correct it, or "
                "declare a code for no score with missing=."
            )
    return numbers.mask(numbers.isin(_numeric_codes(missing))) if codes else numbers


def _codes(missing: Any) -> list[Any]:
    several = np.iterable(missing) and not isinstance(missing, str)
    return list(missing) if several else [missing]


def _numeric_codes(missing: Any) -> pd.Series:
    return pd.to_numeric(pd.Series(_codes(missing)), errors="coerce").dropna()


def code_notes(missing: Any, top: float, fate: str) -> tuple[Note, ...]:
    """A warning if a code for no score is also a score that somebody could have earned."""
    possible = [f"{code:g}" for code in _numeric_codes(missing) if 0 <= code <= top]
    if not possible:
        return ()
    message = (
        f"missing= holds {', '.join(possible)}, which is also a possible score, so anyone who "
        f"earned it was {fate}. If the code belongs to some columns only, blank it there instead."
    )
    return (Note("missing_code_on_scale", message, "warning"),)


def check_step(step: Any, name: str = "step") -> float:
    require_number(name, step, above=0)
    # Through text, a single-precision 0.1 stays 0.1.
    return float(str(step) if isinstance(step, np.floating) else step)


def score_points(size: int, step: float) -> Array:
    """A scale's scores as they are written: 0.3, where 3 * 0.1 is 0.30000000000000004."""
    points = np.arange(size) * step
    return points.round(6) if round(step, 6) == step else points


def steps_in_scales(max_scores: Any, names: Sequence[str], step: float) -> tuple[int, ...]:
    """Declared maximum scores as whole numbers of steps."""
    if max_scores is None:
        raise InputError(
            "The highest score obtained does not show the most that was possible. Give ",
            *(Setting("max_scores"), f" with the maxima in this order: {', '.join(names)}."),
        )
    try:
        steps = np.asarray(max_scores, dtype=float) / step
    except (TypeError, ValueError):
        steps = np.empty(0)
    if steps.shape != (len(names),) or not np.isfinite(steps).all():
        raise InputError(
            f"max_scores={max_scores!r} must be {len(names)} numbers, for {', '.join(names)}."
        )
    for name, count in zip(names, steps, strict=True):
        if count < 1 - 1e-6 or abs(count - round(count)) > OFF_STEP:
            raise InputError(
                f"The maximum score of {name}, {count * step:g}, must be a positive multiple of "
                f"the step {step:g}. Correct max_scores, or declare step=."
            )
        if round(count) > MAX_STEPS:
            raise InputError(
                f"The scale of {name} runs to {count * step:g} in steps of {step:g}; the limit is "
                f"{MAX_STEPS} steps. If that is a code for no score, declare it with missing=."
            )
    return tuple(round(count) for count in steps)


def to_steps(scores: pd.Series, what: str, top: int | None, step: float) -> Array:
    """Complete scores as whole numbers of steps, refusing any that are off the scale."""
    with np.errstate(over="ignore"):
        steps = scores.to_numpy(dtype=float) / step
    limit = MAX_STEPS if top is None else top
    if (outside := (steps < 0) | (steps > limit + OFF_STEP)).any():
        scale = f"the {'longest ' if top is None else ''}scale, 0 to {limit * step:g}"
        raise InputError(
            f"{what} is outside {scale}, in {name_rows(scores, outside)}. Correct the score or "
            "the maximum, or declare a code for no score with missing=."
        )
    whole = np.rint(steps)
    if (between := np.abs(steps - whole) > OFF_STEP).any():
        raise InputError(
            f"{what} is not a multiple of {step:g} in {name_rows(scores, between)}. Correct it, "
            "or declare finer scores with step=, as in step=0.5."
        )
    return whole.astype(np.intp)


def complete_rows(
    form: str, columns: Mapping[str, Any], missing: Any
) -> tuple[list[pd.Series], RowAccount]:
    """One group's score columns, without the examinees who lack any of them."""
    series = [numeric_column(v, f"Form {form}'s {name}", missing) for name, v in columns.items()]
    if len({len(column) for column in series}) > 1:
        sizes = " and ".join(f"{len(s)} for {n!r}" for n, s in zip(columns, series, strict=True))
        raise InputError(f"Form {form}'s columns differ in length: {sizes}.")
    labelled = [v.index for v in columns.values() if isinstance(v, pd.Series)]
    if any(not index.equals(labelled[0]) for index in labelled):
        raise InputError(
            f"Form {form}'s columns have different row labels, so they may not describe the same "
            "examinees in the same order. Take them from one frame, or pass plain arrays."
        )
    blank = [column.isna().to_numpy() for column in series]
    reasons = {"no scores": np.logical_and.reduce(blank)}
    reasons |= {f"no {name}": absent for name, absent in zip(columns, blank, strict=True)}
    keep, account = keep_rows(form, series[0].index, reasons)
    return [column[keep] for column in series], account


def impossible_cells(total: Array, anchor: Array, total_top: int, anchor_top: int) -> Array:
    """Where an internal anchor exceeds the total, or leaves more points than the rest holds."""
    return (anchor > total) | (total - anchor > total_top - anchor_top)


def check_internal(
    form: str, total: Array, anchor: Array, index: pd.Index, tops: tuple[int, int], step: float
) -> None:
    """Refuse rows that an internal anchor makes impossible. Scores are in steps."""
    wrong = impossible_cells(total, anchor, *tops)
    if not wrong.any():
        return
    if tops[1] > tops[0]:
        raise InputError(
            f"Form {form}: an internal anchor out of {tops[1] * step:g} cannot be part of a total "
            f"out of {tops[0] * step:g}. Check that the columns, or max_scores, are not swapped; "
            "if the anchor does not count toward the total, it is external."
        )
    pairs = pd.Series(
        [f"total {t * step:g}, anchor {v * step:g}" for t, v in np.c_[total, anchor][wrong]],
        index=index[wrong],
    )
    raise InputError(
        f"Form {form}: an internal anchor score cannot exceed the total, nor leave more than the "
        f"{(tops[0] - tops[1]) * step:g} points of the other items, but does in "
        f"{name_rows(pairs, np.ones(len(pairs), dtype=bool))}. Check these rows and max_scores; "
        "if the anchor does not count toward the total, it is external."
    )


def tabulate(rows: Array, columns: Array, shape: tuple[int, int]) -> Array:
    """Count tables (..., *shape) of paired scores (..., N), given in steps."""
    cells = np.asarray(rows, dtype=np.intp) * shape[1] + np.asarray(columns, dtype=np.intp)
    size, tables = shape[0] * shape[1], int(np.prod(cells.shape[:-1]))
    offsets = (np.arange(tables) * size).reshape(*cells.shape[:-1], 1)
    counts = np.bincount((cells + offsets).ravel(), minlength=tables * size)
    return counts.reshape(*cells.shape[:-1], *shape)
