"""From the points that examinees earned to the categories that an item model counts.

An item's categories are the scores that occur. So a weight adds none: an item worth 0 or 2 has
two. A score that nobody obtained has no category, and the model gives it no chance.
"""

from collections.abc import Sequence

import numpy as np

from equate_lib._util.arrays import Array

NOT_PRESENTED = -1
UNKNOWN = -2

_DECIMALS = 6


def observed_categories(
    responses: Sequence[Array], positions: Sequence[Array], points: Array
) -> Array:
    """The scores (J, K) of each item's categories, rising and padded with NaN.

    Args:
        responses: Each group's points (N, its items), negative where not presented.
        positions: Where each group's items are among the J.
        points: What each item is worth. One with a single score keeps 0 and this, if it can.
    """
    found: list[set[float]] = [set() for _ in points]
    for block, at in zip(responses, positions, strict=True):
        for column, j in zip(block.T, at, strict=True):
            if block.dtype.kind in "iub" and points[j] == 1:
                found[j] |= {0, 1}
            else:
                found[j] |= set(np.unique(column[column >= 0]).astype(float).round(_DECIMALS))
    return padded(
        [
            sorted(scores) if len(scores) > 1 else [0, max(scores, default=0) or top]
            for scores, top in zip(found, points, strict=True)
        ]
    )


def steps_of(scores: Array) -> Array:
    """Each item's number of steps (J,), from its categories' scores."""
    return np.count_nonzero(~np.isnan(scores), axis=1) - 1


def padded(rows: Sequence[Sequence[float] | Array]) -> Array:
    """Rows of different lengths as one array, with NaN after the end of each."""
    table = np.full((len(rows), max(map(len, rows))), np.nan)
    for row, values in zip(table, rows, strict=True):
        row[: len(values)] = values
    return table


def coded(responses: Array, scores: Array) -> Array:
    """Category numbers (N, J) for points; `UNKNOWN` for a score that is none of its item's."""
    whole = responses.dtype.kind in "ib" and scores.shape[1] == 2 and (scores == (0, 1)).all()
    if whole and responses.max(initial=0) <= 1:
        return responses.astype(np.int8, copy=False)
    numbers = np.full(responses.shape, UNKNOWN, np.int8 if scores.shape[1] < 128 else np.int16)
    for points, column, known in zip(responses.T, numbers.T, scores, strict=True):
        column[points < 0] = NOT_PRESENTED
        for k, score in enumerate(known[~np.isnan(known)]):
            column[abs(points - score) < 10.0**-_DECIMALS] = k
    return numbers
