"""Checking a frame of right and wrong answers for calibration."""

from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.data import NeatData
from equate_lib.data.item_scores import item_frame, require_scores
from equate_lib.errors import InputError
from equate_lib.irt.groups import NOT_PRESENTED, Group
from equate_lib.notes import Note


def read_group(
    responses: Any, weights: Any, missing: Any
) -> tuple[Group, tuple[str, ...], tuple[Note, ...]]:
    """The group, its items' names and notes, without blank rows and items that nobody saw."""
    answers, names, index = _answers(responses, missing)
    if isinstance(weights, pd.Series) and not weights.index.equals(index):
        raise InputError(
            "weights and the responses have different row labels, so they may not describe the "
            "same examinees. Take them from one frame, or pass a plain array."
        )
    weights = checked_weights(weights, len(answers))
    notes = []
    present = answers.max(axis=1) != NOT_PRESENTED
    if not present.all():
        message = (
            f"{np.count_nonzero(~present)} of {present.size} rows are blank and were left out."
        )
        notes.append(Note("rows_left_out", message))
    present &= weights > 0
    if not present.any():
        raise InputError("The frame holds no responses.")
    if not present.all():
        answers, weights = answers[present], weights[present]
    seen = answers.max(axis=0) != NOT_PRESENTED
    if not seen.all():
        message = f"Items that nobody saw were left out: {name_items(names, ~seen)}."
        notes.append(Note("items_unseen", message, "warning"))
        answers, names = answers[:, seen], tuple(np.array(names, dtype=object)[seen])
    group = Group(answers, np.arange(len(names)), weights)
    if (blank := 1 - group.seen.mean() / group.size) > 1e-12:
        message = (
            f"Blank responses ({blank:.1%}) were treated as not presented. If they are omitted "
            "items that count as wrong, fill them with 0."
        )
        notes.append(Note("blank_not_presented", message))
        notes += _design_notes(group, names)
    return group, names, tuple(notes)


def _design_notes(group: Group, names: tuple[str, ...]) -> list[Note]:
    """Refuse sets of items with nothing to join them, and warn of forms taken as one group."""
    together = np.zeros((len(names), len(names)), dtype=bool)
    for rows in group.chunks():
        seen = (group.responses[rows] != NOT_PRESENTED).astype(np.float32)
        together |= seen.T @ seen > 0
    if together.all():
        return []
    reached = together[0]
    while (further := together[reached].any(axis=0)).sum() > reached.sum():
        reached = further
    if not reached.all():
        raise InputError(
            f"The items {name_items(names, reached)} share no examinee with "
            f"{name_items(names, ~reached)}, so nothing puts them on one scale. Calibrate each "
            "form alone, or give the common items one column each."
        )
    message = (
        "Some items were never seen together, as when one frame holds several forms. Everyone was "
        "taken to come from one population; if two groups differ in ability, split the frame and "
        "use calibrate_concurrent."
    )
    return [Note("several_forms", message, "warning")]


def _answers(responses: Any, missing: Any) -> tuple[Array, tuple[str, ...], pd.Index]:
    if isinstance(responses, NeatData):
        raise InputError("calibrate takes one form's frame. For both, use calibrate_concurrent.")
    frame = item_frame(responses, "The form", missing, first=1)
    if frame.empty:
        raise InputError("The frame holds no responses.")
    answers = np.empty(frame.shape, dtype=np.int8)
    for j, (_, column) in enumerate(frame.items()):
        require_scores(column, "The form", 1, 1, ", or declare a code for no answer with missing=")
        answers[:, j] = (
            np.rint(column.fillna(NOT_PRESENTED)) if column.dtype.kind == "f" else column
        )
    return answers, tuple(frame.columns), frame.index


def checked_weights(weights: Any, size: int) -> Array:
    """How many examinees each row stands for; 1 by default."""
    if weights is None:
        return np.ones(size)
    try:
        values = np.array(weights, dtype=float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape != (size,) or not (values.min() >= 0 and 0 < values.sum() < np.inf):
        raise InputError(
            f"weights must be {size} finite numbers, one a row, none negative and not all 0."
        )
    return values


def name_items(names: tuple[str, ...], selected: Array) -> str:
    """The first few selected items."""
    return listed(compress(names, selected))
