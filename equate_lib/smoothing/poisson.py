"""Maximum likelihood for many Poisson log-linear models that share one design matrix."""

import numpy as np

from equate_lib._util.arrays import Array

_MAX_ITERATIONS = 300
_MAX_HALVINGS = 40
# Newton's method squares the error, so a step taken at this decrement leaves next to none.
_DECREMENT = 1e-13
_MOMENT_TOLERANCE = 1e-7


def fit_poisson(design: Array, shares: Array) -> tuple[Array, Array]:
    """Fitted shares (R, C) and whether each fit reproduces its moments (R,).

    `design` is (C, P) with a constant first column; each row of `shares` sums to 1.
    """
    pooled = shares.mean(axis=0)
    basis = _orthonormal(design, pooled)
    flat = np.zeros(basis.shape[1])
    flat[0] = -np.log(len(basis)) / basis[0, 0]
    start, fitted, fits = _newton(basis, pooled[None], flat)
    if len(shares) == 1:
        return fitted, fits
    # Replications resemble their pool, so its solution is a few steps from each of theirs.
    _, fitted, warm_fits = _newton(basis, shares, start[0] if fits[0] else flat)
    for row in np.flatnonzero(~warm_fits):
        fitted[row : row + 1], warm_fits[row : row + 1] = fit_poisson(design, shares[row : row + 1])
    return fitted, warm_fits


def _orthonormal(design: Array, shares: Array) -> Array:
    """The same model in columns that are orthonormal where the examinees are."""
    weights = np.sqrt(shares + 1e-4 / shares.size)
    triangle = np.asarray(np.linalg.qr(design * weights[:, None], mode="r"))
    return np.linalg.solve(triangle.T, design.T).T


def _newton(basis: Array, shares: Array, start: Array) -> tuple[Array, Array, Array]:
    """Damped Newton iterations from one start: coefficients, fitted shares and success."""
    size = basis.shape[1]
    rows, columns = np.triu_indices(size)
    products = basis[:, rows] * basis[:, columns]
    square = np.empty((size, size), dtype=np.intp)
    square[rows, columns] = square[columns, rows] = np.arange(rows.size)
    constant = basis[0, 0]

    workspace = np.empty(shares.shape)

    def fitted_at(beta: Array) -> Array:
        logs = np.matmul(beta, basis.T, out=workspace[: len(beta)])
        return np.exp(logs, out=logs)

    def loglik(beta: Array, sums: Array, target: Array) -> Array:
        return np.einsum("rp,rp->r", beta, target) - sums[:, 0] / constant**2

    targets = shares @ basis
    solution = np.tile(start, (len(shares), 1))
    active, beta, target = np.arange(len(shares)), solution.copy(), targets
    with np.errstate(over="ignore", invalid="ignore", under="ignore"):
        # `sums` holds the information matrix; its first row gives the fitted moments.
        sums = fitted_at(start[None]) @ products
        value = loglik(beta, sums, target)
        for _ in range(_MAX_ITERATIONS):
            gradient = target - sums[:, :size] / constant
            step = _solve(sums[:, square], gradient)
            decrement = np.einsum("rp,rp->r", step, gradient)
            solution[active] = beta + step
            going = np.abs(decrement) > _DECREMENT
            if not going.any():
                break
            active, beta, target, step, value = (
                array[going] for array in (active, beta, target, step, value)
            )
            sums = fitted_at(beta + step) @ products
            trial = loglik(beta + step, sums, target)
            for _ in range(_MAX_HALVINGS):
                worse = np.flatnonzero(~(trial >= value - 1e-13))
                if not worse.size:
                    break
                step[worse] /= 2
                shorter = beta[worse] + step[worse]
                sums[worse] = fitted_at(shorter) @ products
                trial[worse] = loglik(shorter, sums[worse], target[worse])
            beta, value = beta + step, trial
        fitted = fitted_at(solution)
        gaps = np.abs(fitted @ basis - targets).max(axis=1)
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
