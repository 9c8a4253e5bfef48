"""Weights that minimise the simulated squared error, and vary smoothly with the score."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from equate_lib._util.arrays import Array
from equate_lib.ensembles.plus.simulation import RANKS, Trials

# Weights are solved for low, middle and high scores, and interpolated between these ranks.
KNOTS = np.array([0.1, 0.5, 0.9])
_KERNEL = np.exp(-(((RANKS - KNOTS[:, None]) / 0.3) ** 2) / 2)
_KERNEL /= _KERNEL.sum(axis=1, keepdims=True)

# The share of the loss that is the learners' own errors, not the ensemble's (Q-aggregation).
# Without it two bad learners could earn weight by cancelling in the simulation.
_OWN_ERROR_SHARE = 0.1
_RIDGE = 0.05
_SUM_PENALTY = 1e4


@dataclass(frozen=True, eq=False)
class Risk:
    """The learners' simulated errors, regressed on the controls.

    The controls' true means and variances then stand in for those of the draws, which removes
    most of the Monte Carlo error.

    Attributes:
        bias: Mean errors (ranks, L).
        scatter: The covariance about the bias near each knot (knots, L, L).
    """

    bias: Array
    scatter: Array

    @classmethod
    def of(cls, trials: Trials) -> "Risk":
        reps, shape = len(trials.errors), trials.errors.shape[1:]
        design, errors = np.c_[np.ones(reps), trials.controls], trials.errors.reshape(reps, -1)
        coefficients = np.linalg.solve(design.T @ design, design.T @ errors)
        residuals = (errors - design @ coefficients) / np.sqrt(reps - design.shape[1])
        scatter = _products(np.r_[coefficients[1:], residuals].reshape(-1, *shape))
        return cls(coefficients[0].reshape(shape), scatter)

    @property
    def products(self) -> Array:
        """Mean products of errors (knots, L, L)."""
        return self.scatter + _products(self.bias[None])

    @property
    def rmse(self) -> Array:
        """Each learner's root mean squared error over the scores (L,)."""
        return np.sqrt(np.einsum("kll->l", self.products) / KNOTS.size)

    def weights(self) -> Array:
        """The best weights at each knot (knots, L)."""
        return np.array([_best_weights(products) for products in self.products])


def knot_shares(ranks: Array) -> Array:
    """What each knot's weights count for (K + 1, knots) at scores with these percentile ranks."""
    return np.stack([np.interp(ranks, KNOTS, row) for row in np.eye(KNOTS.size)], axis=1)


def _products(errors: Array) -> Array:
    by_rank = errors.transpose(1, 2, 0) @ errors.transpose(1, 0, 2)
    return np.tensordot(_KERNEL, by_rank, 1)


def _best_weights(products: Array) -> Array:
    """The non-negative weights, summing to 1, with the least penalised squared error."""
    own = products.diagonal() + 1e-12
    scale, own = own.min(), own / own.min()
    # A heavy penalty holds the sum at 1, and a light ridge shares weight among near twins.
    quadratic = (1 - _OWN_ERROR_SHARE) * products / scale + np.diag(_RIDGE * own) + _SUM_PENALTY
    root = np.linalg.cholesky(quadratic)
    target = np.linalg.solve(root, _SUM_PENALTY - _OWN_ERROR_SHARE * own / 2)
    weights = nnls(root.T, target, maxiter=100 * own.size)[0]
    return weights / weights.sum()
