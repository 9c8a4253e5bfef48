"""Statistics that compare an anchor item's behaviour in the two groups."""

from math import erfc, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from equate_lib._util.arrays import Array
from equate_lib.data.scores import tabulate


class MantelHaenszel(NamedTuple):
    """The odds of success in group Y over those in group X, among people who match."""

    odds_ratio: float
    chi_squared: float

    @property
    def delta(self) -> float:
        """The odds ratio on the delta scale, where negative means harder in group X."""
        with np.errstate(divide="ignore"):
            return float(-2.35 * np.log(self.odds_ratio))

    @property
    def p_value(self) -> float:
        return erfc(sqrt(self.chi_squared / 2))


def mantel_haenszel(x_item: Array, x_match: Array, y_item: Array, y_match: Array) -> MantelHaenszel:
    """Compare an item within each matching score. All scores are whole numbers of steps.

    The test has the usual continuity correction. An item of several points is split at each of
    its scores, and the splits are pooled into one odds ratio; the test compares its mean scores.
    """
    shape = int(max(x_match.max(), y_match.max())) + 1, int(max(x_item.max(), y_item.max())) + 1
    x, y = (tabulate(*group, shape) for group in ((x_match, x_item), (y_match, y_item)))
    scores = np.flatnonzero((x + y).any(axis=0))
    both = x.any(axis=1) & y.any(axis=1)
    x, y = (table[both][:, scores].astype(float) for table in (x, y))
    n_x, n_y = x.sum(axis=1), y.sum(axis=1)
    n = n_x + n_y
    mean = (x + y) @ scores / n
    squares = ((x + y) * (scores - mean[:, None]) ** 2).sum(axis=1)
    variance = (n_x * n_y * squares / (n * (n - 1))).sum()
    if variance == 0:
        return MantelHaenszel(np.nan, 0.0)
    x_low, y_low = x.cumsum(axis=1), y.cumsum(axis=1)
    y_ahead = ((n_y[:, None] - y_low) * x_low / n[:, None]).sum()
    x_ahead = ((n_x[:, None] - x_low) * y_low / n[:, None]).sum()
    excess, correction = abs((x @ scores - n_x * mean).sum()), np.diff(scores).min() / 2
    excess -= correction if excess >= correction else 0
    return MantelHaenszel(y_ahead / x_ahead if x_ahead else np.inf, excess**2 / variance)


def deltas(shares: Array, n: int) -> Array:
    """Difficulties as 13 - 4 z(p). A share of 0 or 1 is moved inward by half a person."""
    return np.asarray(13 - 4 * ndtri(np.clip(shares, 0.5 / n, 1 - 0.5 / n)))


def major_axis(old: Array, new: Array) -> tuple[float, float]:
    """The intercept and slope of the line nearest to the points, measured at right angles."""
    (old_variance, covariance), (_, new_variance) = np.cov(old, new)
    slope = 1.0
    # Deltas that do not rise together have no meaningful axis; a plain shift stands in.
    if covariance > 1e-12:
        gap = new_variance - old_variance
        slope = (gap + np.hypot(gap, 2 * covariance)) / (2 * covariance)
    return float(new.mean() - slope * old.mean()), float(slope)


def robust_z(differences: Array, among: Array) -> Array:
    """Distances from the median of `among`, in units of 0.74 of its interquartile range."""
    low, median, high = np.quantile(among, [0.25, 0.5, 0.75])
    gaps = np.where(np.abs(differences - median) < 1e-12, 0, differences - median)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(gaps == 0, 0.0, gaps / (0.74 * (high - low)))


def rest_correlations(items: Array, everything: Array) -> Array:
    """Each item's correlation (J,) with the sum of all other items; NaN without variance."""
    items = items - items.mean(axis=0)
    total = everything - everything.mean()
    own, shared = (items**2).sum(axis=0), total @ items
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray((shared - own) / np.sqrt(own * (total @ total - 2 * shared + own)))
