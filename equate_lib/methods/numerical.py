"""The delta method for any method that is smooth in the tables, by numerical differentiation."""

from dataclasses import replace

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data import NeatData
from equate_lib.data.conversion import Conversion
from equate_lib.data.tables import GroupMoments, group_moments
from equate_lib.errors import FitError, InputError
from equate_lib.methods.base import Method
from equate_lib.methods.sensitivity import Sensitivity
from equate_lib.notes import score_ranges

# Small enough seldom to cross a kink in a conversion, and far above rounding error.
_NUDGE = 1e-6
_CELLS_A_CHUNK = 250_000


def _samples(data: NeatData) -> tuple[Array, ...]:
    """The tables that were sampled independently of one another."""
    return (data.x_counts,) if data.design == "single_group" else (data.x_counts, data.y_counts)


def differentiate(data: NeatData, method: Method, result: Conversion) -> Sensitivity:
    """Move a sliver of each sample into each occupied cell in turn, and equate them all."""
    size = max(1, _CELLS_A_CHUNK // max(data.x_counts.size, data.y_counts.size))
    moves = []
    for share in (_NUDGE, 2 * _NUDGE):
        groups = []
        for group, table in enumerate(_samples(data)):
            cells = np.flatnonzero(table)
            chunks = np.split(cells, range(size, cells.size, size))
            tables = [method(_nudged(data, group, chunk, share)).equated for chunk in chunks]
            groups.append((np.vstack(tables) - result.equated).T / share)
        moves.append(Sensitivity.from_cells(data, groups))
    # A slope is the same over both distances, apart from a curvature that this removes.
    slope = moves[0].scaled(2) + moves[1].scaled(-1)
    change = (moves[0] + moves[1].scaled(-1)).se
    if (rough := ~(change <= 0.25 * moves[0].se + 1e-6 * data.step)).any():
        raise FitError(
            f"{method.name} jumps at scores {score_ranges(result.scores, rough)} when the data "
            "change slightly, so the delta method does not apply. Use bootstrap()."
        )
    return slope


def _nudged(data: NeatData, group: int, cells: Array, share: float) -> NeatData:
    tables = [np.tile(table, (cells.size, 1, 1)) for table in (data.x_counts, data.y_counts)]
    moved = share * tables[group][0].sum()
    tables[group] *= 1 - share
    tables[group].reshape(cells.size, -1)[np.arange(cells.size), cells] += moved
    if data.design == "single_group":
        tables[1] = tables[0].swapaxes(-1, -2)
    return replace(data, x_counts=tables[0], y_counts=tables[1])


def under_normality(data: NeatData, sensitivity: Sensitivity, label: str) -> Sensitivity:
    """The errors if each group's scores were normal.

    A method built on two moments has an influence that is quadratic in the scores. Under
    normality the terms of `_hermite` are uncorrelated with variance 1, so the quadratic's
    coefficients are the loadings.
    """
    loadings, start = [], 0
    for table in _samples(data):
        counts, n = table[table > 0], table.sum()
        observed = sensitivity.observed[:, start : start + counts.size]
        start += counts.size
        terms = _hermite(table, group_moments(table)) * np.sqrt(counts / n)[:, None]
        if not np.isfinite(terms).all() or np.linalg.matrix_rank(terms, 1e-6) < terms.shape[1]:
            raise InputError("These scores take too few values to pass as normal; use 'general'.")
        loading = np.linalg.lstsq(terms, observed.T)[0].T
        left = np.linalg.norm(observed - loading @ terms.T, axis=1)
        if (left > 1e-4 * sensitivity.se + 1e-7 * data.step).any():
            raise InputError(
                f"{label} uses more of the data than means, variances and covariances, so "
                "kind='normal' does not apply. Use kind='general'."
            )
        loadings.append(loading)
    return Sensitivity(sensitivity.observed, np.hstack(loadings), ("normal",))


def _hermite(table: Array, moments: GroupMoments) -> Array:
    """Linear and quadratic terms (cells, 2 or 5) in the standardised scores of occupied cells."""
    total, anchor = np.nonzero(table)
    z = (total - moments.mean) / np.sqrt(moments.variance)
    terms = [z, (z**2 - 1) / np.sqrt(2)]
    if table.shape[1] > 1:
        r = moments.correlation
        with np.errstate(divide="ignore", invalid="ignore"):
            standard = (anchor - moments.anchor_mean) / np.sqrt(moments.anchor_variance)
            u = (standard - r * z) / np.sqrt(1 - r**2)
        terms += [u, (u**2 - 1) / np.sqrt(2), z * u]
    return np.stack(terms, axis=1)
