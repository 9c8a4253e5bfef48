"""Reliability of the total score, from responses or from the score distribution alone."""

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data import NeatData


def reliabilities(data: NeatData) -> tuple[tuple[float, float], str]:
    """Each form's reliability, and the estimator's name; NaN where there is no estimate."""
    if data.has_responses:
        x, y = (
            coefficient_alpha(items.responses[:, items.scored])
            for items in (data.x_items, data.y_items)
            if items is not None and items.responses is not None
        )
        return (x, y), "coefficient alpha"
    x, y = (
        kr21(float(group.mean), float(group.variance), top)
        for group, top in zip(data.moments, data.max_scores, strict=False)
    )
    return (x, y), "KR-21, an approximation from totals that assumes one-point items"


def coefficient_alpha(responses: Array) -> float:
    """Alpha for item scores (N, J).

    >>> round(coefficient_alpha(np.array([[1, 1], [1, 0], [0, 0], [0, 0]])), 3)
    0.727
    """
    items, variance = responses.shape[1], responses.sum(axis=1, dtype=float).var()
    if items < 2 or variance == 0:
        return np.nan
    own = sum(column.var(dtype=float) for column in responses.T)
    return float(items / (items - 1) * (1 - own / variance))


def kr21(mean: float, variance: float, items: float) -> float:
    """Alpha if the items were scored 0 or 1 and equally hard; with unequal ones it is lower."""
    if items < 2 or variance == 0:
        return np.nan
    return items / (items - 1) * (1 - mean * (items - mean) / (items * variance))
