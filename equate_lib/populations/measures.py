"""How far estimates lie from a criterion."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equate_lib._util.arrays import Array, frozen
from equate_lib._util.validators import require_choice
from equate_lib.errors import InputError

SCORE_ERRORS = ("mean_absolute", "absolute_mean", "root_mean_square")


@dataclass(frozen=True, eq=False)
class ErrorMeasures:
    """Summaries of estimate minus criterion: numbers, or arrays (...) for a batch.

    Attributes:
        bias: The mean difference, in which errors of opposite sign cancel.
        abs_bias: The mean absolute difference.
        rmsd: The root of the mean squared difference.
    """

    bias: Array
    abs_bias: Array
    rmsd: Array

    def to_frame(self) -> pd.DataFrame:
        """One column a measure, and one row a set of estimates."""
        return pd.DataFrame({name: np.ravel(values) for name, values in vars(self).items()})


def error_measures(
    estimates: ArrayLike, criterion: ArrayLike, *, frequencies: ArrayLike | None = None
) -> ErrorMeasures:
    """BIAS, AbsBIAS and RMSD over the last axis, which lists examinees or scores.

    Args:
        frequencies: How much each entry counts, such as the examinees at each score.

    Returns:
        The three measures, one value for each replication.

    Raises:
        InputError: If the last axes differ in length, or the frequencies are negative or all zero.

    >>> error_measures([21, 20], [20, 21]).to_frame()
       bias  abs_bias  rmsd
    0   0.0       1.0   1.0
    """
    try:
        given = [estimates, criterion, 1.0 if frequencies is None else frequencies]
        arrays = [np.asarray(values, dtype=float) for values in given]
        first, second, counts = np.broadcast_arrays(*arrays)
        paired = len({array.shape[-1] for array in arrays if array.ndim}) == 1
    except (TypeError, ValueError):
        paired = False
    if not paired:
        raise InputError(
            "The estimates, criterion and frequencies must be arrays of numbers whose last axes "
            "have the same length: one entry an examinee, or one a score."
        )
    if not (np.isfinite(counts).all() and (counts >= 0).all() and counts.sum(axis=-1).all()):
        raise InputError("The frequencies must be finite and non-negative, and not all zero.")
    shares = counts / counts.sum(axis=-1, keepdims=True)
    gap = np.where(shares > 0, first - second, 0)
    means = [frozen((shares * values).sum(axis=-1))[()] for values in (gap, np.abs(gap), gap**2)]
    return ErrorMeasures(means[0], means[1], np.sqrt(means[2]))


def errors_by_score(tables: Array, criterion_counts: Array, error: str) -> Array:
    """Each learner's error at each X score, (KX + 1, L); NaN where nobody obtained the score.

    Args:
        tables: The learners' conversions (L, KX + 1).
        criterion_counts: Examinees by score on X and score on Y, (KX + 1, KY + 1).
        error: How to summarise e(x) minus the score on Y, over the examinees with score x.
    """
    require_choice("error", error, SCORE_ERRORS)
    obtained = criterion_counts.any(axis=-1)
    measures = error_measures(
        np.arange(criterion_counts.shape[-1]) - tables[:, obtained, None],
        0,
        frequencies=criterion_counts[obtained],
    )
    sizes = (measures.abs_bias, np.abs(measures.bias), measures.rmsd)
    errors = np.full(tables.shape[::-1], np.nan)
    errors[obtained] = sizes[SCORE_ERRORS.index(error)].T
    return errors
