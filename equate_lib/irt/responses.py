"""Checking a frame of item scores for calibration, or for scoring by a model."""

from collections.abc import Mapping
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib._util.validators import is_number, refusal
from equate_lib.data import ItemParameters, NeatData
from equate_lib.data.categories import NOT_PRESENTED
from equate_lib.data.item_scores import item_frame, off_step, require_scores
from equate_lib.data.scores import name_rows
from equate_lib.errors import InputError, Setting
from equate_lib.irt.specification import PARTIAL_CREDIT, ModelLike, item_models
from equate_lib.notes import Note

# An item whose worth is not declared must look like an item, and not like an identifier. Nor may
# a score as high as the usual codes for no answer (7, 8, 9, 99) stand far above the rest.
_MOST_CATEGORIES = 31
_LOWEST_CODE = 7
_ROWS_A_CHUNK = 4096
_NOT_RIGHT_OR_WRONG = (
    ", or declare a code for no answer with missing=. For partial credit or weights, give "
    "model='gpcm' or each item's worth with item_max="
)


class Answers(NamedTuple):
    """Points (N, J), negative where an item was not presented, and what each item is worth."""

    responses: Array
    names: tuple[str, ...]
    points: Array
    rows: pd.Index


def read_answers(
    responses: Any, missing: Any, item_max: Any, model: ModelLike, known: ItemParameters | None
) -> Answers:
    """The scores. An item's worth is declared, or `known`, or else follows from its model."""
    if isinstance(responses, NeatData):
        raise InputError("Give one form's frame. To calibrate both, use calibrate_concurrent.")
    frame = item_frame(responses, "The form", missing, first=1)
    if frame.empty:
        raise InputError("The frame holds no responses.")
    names = tuple(frame.columns)
    worth = {} if known is None else dict(zip(known.names, known.max, strict=True))
    worth |= _declared(item_max, names)
    columns, inferred = [], []
    for (name, column), own in zip(frame.items(), item_models(model, names), strict=True):
        scores = np.ascontiguousarray(column.to_numpy())
        if name not in worth and own not in PARTIAL_CREDIT:
            require_scores(column, "The form", worth.setdefault(name, 1), 1, _NOT_RIGHT_OR_WRONG)
        elif name not in worth:
            worth[name] = _evident_worth(name, scores)
            inferred += [name] * (worth[name] > 1)
        if (wrong := (scores < 0) | (scores > worth[name] + 1e-9)).any():
            rows = name_rows(column, wrong)
            raise _not_an_item(f"{name!r} is not a score from 0 to {worth[name]:g} in {rows}")
        if scores.dtype.kind == "f":
            scores = np.where(np.isnan(scores), NOT_PRESENTED, scores)
        if worth[name] < 128 and not (scores.dtype.kind == "f" and off_step(scores, 1).any()):
            scores = scores.round().astype(np.int8, copy=False)
        columns.append(scores.astype(np.int8 if scores.dtype == np.int8 else float, copy=False))
    points = np.array([worth[name] for name in names], dtype=float)
    answers = Answers(np.stack(columns, axis=1), names, points, frame.index)
    _refuse_totals(answers, inferred)
    return answers


def _not_an_item(cause: str) -> InputError:
    return InputError(
        f"The form's item {cause}. Drop columns that are not items, declare a code for no answer "
        "with ",
        Setting("missing"),
        ", or declare the item's worth with ",
        Setting("item_max"),
        ".",
    )


def _declared(item_max: Any, names: tuple[str, ...]) -> dict[str, float]:
    if item_max is None:
        return {}
    by_name = isinstance(item_max, Mapping | pd.Series)
    given = item_max if by_name else dict.fromkeys(names, item_max)
    for name, points in given.items():
        if str(name) not in names or not is_number(points) or points <= 0:
            shown = {name: points} if by_name else points
            raise refusal("item_max", shown, "must give the frame's items a worth above 0.")
    return {str(name): float(points) for name, points in given.items()}


def _evident_worth(name: str, column: Array) -> float:
    """The highest score, unless the column looks like something other than an item."""
    scores = np.unique(column[(column > 0) & np.isfinite(column)])
    if scores.size >= _MOST_CATEGORIES:
        raise _not_an_item(f"{name!r} has {scores.size} different scores above 0")
    for k in np.flatnonzero((scores[1:] >= _LOWEST_CODE) & (scores[1:] / 2 > scores[:-1])):
        raise _not_an_item(f"{name!r} jumps from a score of {scores[k]:g} to {scores[k + 1]:g}")
    return float(scores[-1]) if scores.size else 1.0


def _refuse_totals(answers: Answers, suspects: list[str]) -> None:
    """Refuse an undeclared column that is the sum of all the other items, or of adjacent ones."""
    head = answers.responses[:_ROWS_A_CHUNK].clip(min=0)
    totals = head.sum(axis=0, dtype=float)
    for j in map(answers.names.index, suspects if len(head) > _MOST_CATEGORIES else ()):
        others = np.delete(np.arange(totals.size), j)
        # Equal sums over the rows pick out the few runs of columns that are worth comparing.
        ends = np.r_[0, totals[others].cumsum()]
        for first, last in np.argwhere(abs(ends - ends[:, None] - totals[j]) < 1e-6):
            if last > first + 1 and np.allclose(head[:, others[first:last]].sum(1), head[:, j]):
                cause = f"{answers.names[j]!r} is the sum of {last - first} other columns"
                raise _not_an_item(cause)


def without_blanks(answers: Answers, weights: Any) -> tuple[Answers, Array, tuple[Note, ...]]:
    """The answers without blank rows and items that nobody saw, their weights, and notes."""
    responses, names, points, rows = answers
    if isinstance(weights, pd.Series) and not weights.index.equals(rows):
        raise InputError(
            "weights and the responses have different row labels, so they may not describe the "
            "same examinees. Take them from one frame, or pass a plain array."
        )
    weights = checked_weights(weights, len(responses))
    notes = []
    present = responses.max(axis=1) != NOT_PRESENTED
    if not present.all():
        message = (
            f"{np.count_nonzero(~present)} of {present.size} rows are blank and were left out."
        )
        notes.append(Note("rows_left_out", message))
    present &= weights > 0
    if not present.any():
        raise InputError("The frame holds no responses.")
    if not present.all():
        responses, weights, rows = responses[present], weights[present], rows[present]
    seen = responses.max(axis=0) != NOT_PRESENTED
    if not seen.all():
        message = f"Items that nobody saw were left out: {name_items(names, ~seen)}."
        notes.append(Note("items_unseen", message, "warning"))
        responses, names, points = responses[:, seen], tuple(compress(names, seen)), points[seen]
    if responses.min() == NOT_PRESENTED:
        blank = np.average((responses == NOT_PRESENTED).mean(axis=1), weights=weights)
        message = (
            f"Blank responses ({blank:.1%}) were treated as not presented. If they are omitted "
            "items that count as wrong, fill them with 0."
        )
        notes += [Note("blank_not_presented", message), *_design_notes(responses, names)]
    return Answers(responses, names, points, rows), weights, tuple(notes)


def _design_notes(responses: Array, names: tuple[str, ...]) -> list[Note]:
    """Refuse sets of items with nothing to join them, and warn of forms taken as one group."""
    together = np.zeros((len(names), len(names)), dtype=bool)
    for start in range(0, len(responses), _ROWS_A_CHUNK):
        seen = (responses[start : start + _ROWS_A_CHUNK] != NOT_PRESENTED).astype(np.float32)
        together |= seen.T @ seen > 0
    if together.all():
        return []
    reached = connected_components(together)[1] == 0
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
