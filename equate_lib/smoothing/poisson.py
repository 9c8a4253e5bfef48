"""Maximum likelihood for many two-way tables under one Poisson log-linear model.

    log m(x, v) = Σ β[i, j] fᵢ(x) gⱼ(v)

Every term is a function of the row times a function of the column, so a sum over the cells is a
sum over the rows and then one over the columns. No design matrix with a row for each cell is built.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data.tables import anchor_margin, total_margin

_MAX_ITERATIONS = 300
_MAX_HALVINGS = 40
# Newton's method squares the error, so a step taken at this decrement leaves next to none.
_DECREMENT = 1e-13
_MOMENT_TOLERANCE = 1e-7
# A share of e^-300 adds nothing to a sum, and arithmetic that underflows is many times slower.
_NEGLIGIBLE_LOG = -300.0
# Half a megabyte of fitted cells can be made and summed without leaving a core's own cache.
_CELLS_IN_CACHE = 64_000


@dataclass(frozen=True, eq=False)
class Terms:
    """A model's P terms. Term p is `rows[:, i[p]]` times `columns[:, j[p]]`; the first is constant.

    Attributes:
        rows: The polynomials f of the row's score, in rising degree (K + 1, degree + 1).
        columns: The polynomials g of the column's (V + 1, degree + 1).
        cells: Which cells can have mass (K + 1, V + 1).
    """

    rows: Array
    columns: Array
    i: Array
    j: Array
    cells: Array

    def design(self) -> Array:
        """The terms' values in the possible cells, in row order (cells, P)."""
        row, column = np.nonzero(self.cells)
        return self.rows[row][:, self.i] * self.columns[column][:, self.j]

    def orthonormal(self, shares: Array) -> Self:
        """The same model in polynomials that are orthonormal where this table's examinees are."""
        rows = _orthonormal(self.rows, total_margin(shares))
        return replace(self, rows=rows, columns=_orthonormal(self.columns, anchor_margin(shares)))

    def tables(self, beta: Array, least_log: float = -np.inf) -> Array:
        """The tables (R, K + 1, V + 1) of coefficients (R, P)."""
        coefficients = np.zeros((len(beta), self.rows.shape[1], self.columns.shape[1]))
        coefficients[:, self.i, self.j] = beta
        logs = self.rows @ (coefficients @ self.columns.T)
        if logs.min() < least_log:
            np.maximum(logs, least_log, out=logs)
        tables = np.exp(logs, out=logs)
        if not self.cells.all():
            tables[:, ~self.cells] = 0
        return tables

    def moments(self, tables: Array) -> Array:
        """Each table's sum of every term (R, P)."""
        return (self.rows.T @ tables @ self.columns)[:, self.i, self.j]

    def information(self, tables: Array) -> Array:
        """Each table's sum of every product of two terms (R, P, P)."""
        (rows, row_of), (columns, column_of) = self._products
        return (rows.T @ tables @ columns)[:, row_of, column_of]

    @cached_property
    def _products(self) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        return _products(self.rows, self.i), _products(self.columns, self.j)


def fit_poisson(terms: Terms, shares: Array) -> tuple[Array, Array]:
    """Fitted shares (R, K + 1, V + 1) and whether each fit reproduces its moments (R,).

    Each table of `shares` sums to 1.
    """
    pooled = shares.mean(axis=0)
    basis = terms.orthonormal(pooled)
    flat = np.zeros(basis.i.size)
    flat[0] = -np.log(basis.cells.sum())
    start, fitted, fits = _newton(basis, pooled[None], flat)
    if len(shares) == 1:
        return fitted, fits
    # Replications resemble their pool, so its solution is a few steps from each of theirs.
    _, fitted, warm_fits = _newton(basis, shares, start[0] if fits[0] else flat)
    for row in np.flatnonzero(~warm_fits):
        fitted[row : row + 1], warm_fits[row : row + 1] = fit_poisson(terms, shares[row : row + 1])
    return fitted, warm_fits


def _orthonormal(polynomials: Array, shares: Array) -> Array:
    """Polynomials of the same degrees, orthogonal under these shares; the first is 1."""
    weights = np.sqrt(shares + 1e-4 / shares.size)
    triangle = np.asarray(np.linalg.qr(polynomials * weights[:, None], mode="r"))
    orthonormal = np.linalg.solve(triangle.T, polynomials.T).T
    return np.ascontiguousarray(orthonormal / orthonormal[0, 0])


def _products(polynomials: Array, degrees: Array) -> tuple[Array, Array]:
    """Each product of two polynomials, once, and which of them each pair of terms has (P, P)."""
    first, second = np.triu_indices(polynomials.shape[1])
    position = np.empty((polynomials.shape[1],) * 2, dtype=np.intp)
    position[first, second] = position[second, first] = np.arange(first.size)
    return polynomials[:, first] * polynomials[:, second], position[np.ix_(degrees, degrees)]


def _newton(terms: Terms, shares: Array, start: Array) -> tuple[Array, Array, Array]:
    """Damped Newton iterations from one start: coefficients, fitted shares and success."""
    block = max(1, _CELLS_IN_CACHE // terms.cells.size)

    def information_at(beta: Array) -> Array:
        # The first term is 1, so the first row holds the fitted moments, and starts with the mass.
        blocks = (beta[row : row + block] for row in range(0, len(beta), block))
        return np.concatenate([terms.information(terms.tables(b, _NEGLIGIBLE_LOG)) for b in blocks])

    def loglik(beta: Array, information: Array, target: Array) -> Array:
        return np.einsum("rp,rp->r", beta, target) - information[:, 0, 0]

    targets = terms.moments(shares)
    solution = np.tile(start, (len(shares), 1))
    active, beta, target = np.arange(len(shares)), solution.copy(), targets
    with np.errstate(over="ignore", invalid="ignore", under="ignore"):
        information = information_at(start[None])
        value = loglik(beta, information, target)
        for _ in range(_MAX_ITERATIONS):
            gradient = target - information[:, 0]
            step = _solve(information, gradient)
            decrement = np.einsum("rp,rp->r", step, gradient)
            solution[active] = beta + step
            going = np.abs(decrement) > _DECREMENT
            if not going.any():
                break
            active, beta, target, step, value = (
                array[going] for array in (active, beta, target, step, value)
            )
            information = information_at(beta + step)
            trial = loglik(beta + step, information, target)
            for _ in range(_MAX_HALVINGS):
                worse = np.flatnonzero(~(trial >= value - 1e-13))
                if not worse.size:
                    break
                step[worse] /= 2
                shorter = beta[worse] + step[worse]
                information[worse] = information_at(shorter)
                trial[worse] = loglik(shorter, information[worse], target[worse])
            beta, value = beta + step, trial
        fitted = terms.tables(solution)
        gaps = np.abs(terms.moments(fitted) - targets).max(axis=1)
    return solution, fitted, gaps < _MOMENT_TOLERANCE


def _solve(information: Array, gradient: Array) -> Array:
    """Newton steps (R, P). A singular matrix gives NaN in its own row only."""
    try:
        if len(information) == 1:
            return np.linalg.solve(information[0], gradient.T).T
        return np.linalg.solve(information, gradient[..., None])[..., 0]
    except np.linalg.LinAlgError:
        if len(information) == 1:
            return np.full_like(gradient, np.nan)
        pairs = zip(information[:, None], gradient[:, None], strict=True)
        return np.concatenate([_solve(*pair) for pair in pairs])
