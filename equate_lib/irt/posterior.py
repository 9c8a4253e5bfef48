"""The log-posterior of a calibration, with its gradient and approximate curvature.

A point is an array (J + 1, 3). An item's row is its slope 1.7 a, its intercept and c. The last
row is the mean and log SD of the group whose ability is estimated. A slope or a c that has a
prior is held as its log or logit, where the posterior is nearly quadratic; one without is held
as it is, so that a slope can be negative and c can reach 0.
"""

from dataclasses import dataclass
from math import lgamma, log, pi

import numpy as np
from scipy.special import expit

from equate_lib._util.arrays import Array
from equate_lib.data.parameters import LOGISTIC_D
from equate_lib.irt.groups import Group
from equate_lib.irt.priors import Priors
from equate_lib.irt.scores import quadrature

SLOPE, INTERCEPT, GUESSING = range(3)

_SLOPES = (0.01, 17.0)
_LARGEST_INTERCEPT = 40.0
_GUESSING = (1e-7, 0.9)
_GROUP_LIMITS = np.array([[-5, log(0.2), 0], [5, log(5), 0]])


@dataclass(frozen=True)
class Curves:
    """Item curves on the grid, (J, Q), and the gradient of their log odds, (J, 3, Q)."""

    right: Array
    log_odds: Array
    log_wrong: Array
    gradient: Array


@dataclass(frozen=True)
class Counts:
    """Expected numbers by ability: right and seen (J, Q), and in the estimated group (Q,)."""

    right: Array
    seen: Array
    group: Array


@dataclass(frozen=True)
class Evaluation:
    """The posterior at one point. `curvature` (J + 1, 3, 3) is as if abilities were known."""

    point: Array
    log_likelihood: float
    value: float
    gradient: Array
    curvature: Array
    counts: Counts


class Posterior:
    """The marginal likelihood of one or two groups' responses, times the priors.

    Attributes:
        groups: If a group's ability is estimated, it is the first. Any other is N(0, 1).
        free: Which entries of a point are estimated.
        tied: Whether the items share one slope.
    """

    def __init__(
        self, groups: list[Group], free: Array, priors: Priors, points: int, *, tied: bool
    ) -> None:
        self.groups, self.free, self.priors, self.tied = groups, free, priors, tied
        self.theta, weights = quadrature(points)
        self._standard_log_weights = np.log(weights)
        self.estimates_group = bool(free[-1].any())
        self.logged = free[:-1, SLOPE] & (priors.log_a is not None)
        self.logit = free[:-1, GUESSING] & ((priors.logit_c or priors.beta_c) is not None)
        lower = np.tile([-_SLOPES[1], -_LARGEST_INTERCEPT, _GUESSING[0]], (len(free), 1))
        upper = np.tile([_SLOPES[1], _LARGEST_INTERCEPT, _GUESSING[1]], (len(free), 1))
        lower[:-1][self.logged, SLOPE] = _SLOPES[0]
        lower[-1], upper[-1] = _GROUP_LIMITS
        self.lower = np.where(free, self.point_of(lower), -np.inf)
        self.upper = np.where(free, self.point_of(upper), np.inf)

    def point_of(self, natural: Array) -> Array:
        """The point for rows of slope, intercept and c as they are."""
        point = natural.copy()
        slope, _, c = point[:-1].T
        slope[self.logged] = np.log(slope[self.logged].clip(*_SLOPES))
        guessing = c[self.logit].clip(*_GUESSING)
        c[self.logit] = np.log(guessing / (1 - guessing))
        return point

    def natural(self, point: Array) -> tuple[Array, Array, Array]:
        """Slopes, intercepts and c, each (..., J), at points (..., J + 1, 3)."""
        slope, intercept, c = (point[..., :-1, column] for column in range(3))
        slope = np.exp(slope, out=slope.copy(), where=self.logged)
        return slope, intercept, np.where(self.logit, expit(c), c)

    def stretch(self, slope: Array, c: Array) -> tuple[Array, Array]:
        """How fast slopes and c change with their entries in a point."""
        return np.where(self.logged, slope, 1), np.where(self.logit, c * (1 - c), 1)

    def curves(self, point: Array) -> Curves:
        slope, intercept, c = self.natural(point)
        by_slope, by_c = self.stretch(slope, c)
        guess, miss = c[:, None], 1 - c[:, None]
        known = np.exp((slope[:, None] * self.theta + intercept[:, None]).clip(-200, 200))
        lifted, whole = known + guess, known + 1
        gradient = np.empty((slope.size, 3, self.theta.size))
        np.divide(known, lifted, out=gradient[:, INTERCEPT])
        np.multiply(gradient[:, INTERCEPT], by_slope[:, None] * self.theta, out=gradient[:, SLOPE])
        right = lifted / whole
        np.divide((by_c * self.free[:-1, GUESSING])[:, None] / miss, right, out=gradient[:, 2])
        return Curves(right, np.log(lifted / miss), np.log(miss / whole), gradient)

    def ability(self, point: Array, group: int) -> tuple[Array, Array]:
        """A group's log weights (Q,), and their gradient (3, Q) in the last row of the point."""
        gradient = np.zeros((3, self.theta.size))
        if group or not self.estimates_group:
            return self._standard_log_weights, gradient
        sd = np.exp(point[-1, 1])
        z = (self.theta - point[-1, 0]) / sd
        gradient[0], gradient[1] = z / sd, z * z
        density = np.exp(-gradient[1] / 2)
        total = density.sum()
        return -gradient[1] / 2 - log(total), gradient - (gradient @ density)[:, None] / total

    def __call__(self, point: Array) -> Evaluation:
        curves = self.curves(point)
        right, seen = np.zeros((2, *curves.right.shape))
        log_likelihood, everyone = 0.0, []
        for index, group in enumerate(self.groups):
            log_weights = self.ability(point, index)[0]
            value, r, n, all_ = group.expect(curves.log_odds, curves.log_wrong, log_weights)
            log_likelihood += value
            right[group.positions] += r
            seen[group.positions] += n
            everyone.append(all_)
        counts = Counts(right, seen, everyone[0])
        log_prior, gradient, curvature = self.given_counts(point, curves, counts)
        if self.tied:
            gradient[:-1, SLOPE] = gradient[:-1, SLOPE].mean()
        value = log_likelihood + log_prior
        return Evaluation(point, log_likelihood, value, gradient, curvature, counts)

    def given_counts(
        self, point: Array, curves: Curves, counts: Counts
    ) -> tuple[float, Array, Array]:
        """The log prior, and the gradient and curvature of EM's surrogate for these counts."""
        log_prior, gradient, curvature = self._prior(point)
        expected = counts.seen * curves.right
        gradient[:-1] += (curves.gradient @ (counts.right - expected)[..., None])[..., 0]
        weighted = curves.gradient * (expected * (1 - curves.right))[:, None]
        curvature[:-1] += weighted @ curves.gradient.swapaxes(1, 2)
        if self.estimates_group:
            log_weights, by_group = self.ability(point, 0)
            gradient[-1] += by_group @ counts.group
            curvature[-1] += (by_group * (self.groups[0].size * np.exp(log_weights))) @ by_group.T
        return log_prior, gradient * self.free, curvature

    def _prior(self, point: Array) -> tuple[float, Array, Array]:
        priors, value = self.priors, 0.0
        gradient, curvature = np.zeros(point.shape), np.zeros((*point.shape, 3))
        items, free = slice(-1), self.free[:-1]
        # A slope that all items share has its prior counted once.
        slopes = self.logged / (max(self.logged.sum(), 1) if self.tied else 1)
        log_slope = priors.log_a and (priors.log_a[0] + log(LOGISTIC_D), priors.log_a[1])
        for pair, rows, column, counted in (
            (log_slope, items, SLOPE, slopes),
            (priors.intercept, items, INTERCEPT, free[:, INTERCEPT]),
            (priors.logit_c, items, GUESSING, self.logit),
            (priors.mean, slice(-1, None), 0, self.free[-1:, 0]),
            (priors.log_sd, slice(-1, None), 1, self.free[-1:, 1]),
        ):
            if pair is not None:
                density, pull, stiffness = _normal(point[rows, column], pair, counted)
                value += density
                gradient[rows, column] += pull
                curvature[rows, column, column] += stiffness
        value -= float(slopes @ point[items, SLOPE])
        gradient[items, SLOPE] -= slopes
        if priors.beta_c is not None:
            (p, q), c = priors.beta_c, self.natural(point)[2][self.logit]
            constant = lgamma(p + q) - lgamma(p) - lgamma(q)
            value += ((p - 1) * np.log(c) + (q - 1) * np.log1p(-c) + constant).sum()
            gradient[items][self.logit, GUESSING] += p - 1 - (p + q - 2) * c
            curvature[items][self.logit, GUESSING, GUESSING] += (p + q - 2) * c * (1 - c)
        if priors.b is not None:
            b, by_point = self.difficulty(point)
            density, pull, stiffness = _normal(b, priors.b, free[:, INTERCEPT])
            value += density
            gradient[items] += pull[:, None] * by_point
            curvature[items] += stiffness[:, None, None] * by_point[:, None] * by_point[..., None]
        return value, gradient, curvature

    def difficulty(self, point: Array) -> tuple[Array, Array]:
        """Each item's b (J,), and its gradient (J, 3) in the item's row."""
        slope, intercept, c = self.natural(point)
        slope = np.where(slope == 0, 1e-12, slope)
        b, gradient = -intercept / slope, np.zeros((slope.size, 3))
        gradient[:, SLOPE] = -b / slope * self.stretch(slope, c)[0]
        gradient[:, INTERCEPT] = -1 / slope
        return b, gradient

    def scale_moves(self, point: Array) -> Array:
        """How a point changes, (2, J + 1, 3), as the ability scale is shifted or stretched.

        Such a move is resisted only by the N(0, 1) of the reference group, so EM crawls along it.
        """
        moves = np.zeros((2, *point.shape))
        slope = self.natural(point)[0]
        moves[0, :-1, INTERCEPT] = slope
        moves[1, :-1, SLOPE] = np.where(self.logged, 1, slope)
        moves[0, -1, 0], moves[1, -1, :2] = -1, (-point[-1, 0], -1)
        return moves


def _normal(x: Array, pair: tuple[float, float], counted: Array) -> tuple[float, Array, Array]:
    mean, sd = pair
    z = (x - mean) / sd
    log_density = -float(counted @ (z * z / 2 + log(sd * (2 * pi) ** 0.5)))
    return log_density, counted * z / -sd, counted / sd**2
