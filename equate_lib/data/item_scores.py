"""Checking a frame of examinees by items, for scoring, calibration and pseudo-tests alike."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib.data.parameters import unique_names
from equate_lib.data.scores import OFF_STEP, name_rows, numeric_column
from equate_lib.errors import InputError


def item_frame(responses: Any, owner: str, missing: Any = (), *, first: int = 0) -> pd.DataFrame:
    """Responses as numbers, with NaN for no score, under distinct names that are text.

    Args:
        responses: A frame, a two-way array or a list of rows.
        owner: Whose responses they are, for messages: "Form X".
        missing: Codes that mean no score.
        first: The number from which items without names are counted.
    """
    frame = _as_frame(responses, owner, first)
    no_codes = isinstance(missing, tuple) and not missing
    names, columns = unique_names(frame.columns, f"columns of {owner}"), {}
    for name, (_, column) in zip(names, frame.items(), strict=True):
        # Plain numbers keep their type, so that a large frame is never copied as floats.
        if not (no_codes and isinstance(column.dtype, np.dtype) and column.dtype.kind in "iubf"):
            column = numeric_column(column, f"{owner}'s item {name!r}", missing)
        values = column.to_numpy()
        columns[name] = values.view(np.int8) if values.dtype == bool else values
    return pd.DataFrame(columns, index=frame.index, copy=False)


def require_scores(column: pd.Series, owner: str, worth: float, step: float, remedy: str) -> None:
    """Refuse an item unless each response is blank, or a whole number of steps up to `worth`."""
    values = np.ascontiguousarray(column.to_numpy())
    wrong = (values < 0) | (values > worth + OFF_STEP * step)
    if not (values.dtype.kind in "iu" and step == 1):
        wrong |= off_step(values, step)
    if wrong.any():
        raise InputError(
            f"{owner}'s item {column.name!r} is not a score from 0 to {worth:g} in steps of "
            f"{step:g} in {name_rows(column, wrong)}. Drop columns that are not items{remedy}."
        )


def off_step(values: Any, step: float) -> Array:
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.asarray(values, dtype=float) / step
        return np.abs(steps - np.rint(steps)) > OFF_STEP


def _as_frame(responses: Any, owner: str, first: int) -> pd.DataFrame:
    if isinstance(responses, pd.DataFrame):
        return responses
    if hasattr(responses, "toarray"):
        raise InputError(
            f"{owner}'s responses are a sparse matrix, which cannot tell a wrong answer from an "
            "item not given. Give one frame a form, with 0 for wrong and a blank for no answer."
        )
    with suppress(ValueError):
        if np.ndim(responses) == 2:
            return pd.DataFrame(responses, copy=False).rename(columns=lambda j: j + first)
    raise InputError(
        f"{owner}'s responses must be a frame of examinees by items, not this "
        f"{type(responses).__name__}."
    )
