"""The covariance of a calibration's estimates, from the observed information.

By Louis's identity, the information in the responses is what there would be if abilities were
known, less the variance of each examinee's gradient over the abilities that they might have.
"""

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.irt.groups import NOT_PRESENTED
from equate_lib.irt.posterior import SLOPE, Curves, Evaluation, Posterior

_NUDGE = 1e-5
_NEGLIGIBLE = 1e-12
_SINGULAR = 1e-9


def on_bound(posterior: Posterior, point: Array) -> Array:
    """Which entries of a point stopped at a bound."""
    return (point <= posterior.lower) | (point >= posterior.upper)


def covariance_factor(posterior: Posterior, mode: Evaluation) -> tuple[Array, Array]:
    """A factor F (J + 1, 3, P) of the covariance F F', and the entries that have none.

    Entries that are fixed or on a bound are held where they are. Those along which the posterior
    is flat, or not at a maximum, are held too, and are marked.
    """
    varying = posterior.free & ~on_bound(posterior, mode.point)
    labels = np.arange(varying.size).reshape(varying.shape)
    if posterior.tied:
        labels[:-1, SLOPE] = 0
    basis = (labels.reshape(-1, 1) == np.unique(labels[varying])).astype(float)
    information = _complete(posterior, mode) - _missing(posterior, mode.point)
    information = basis.T @ information @ basis
    scale = 1 / np.sqrt(np.abs(np.diag(information)) + _NEGLIGIBLE)
    values, vectors = np.linalg.eigh(information * scale * scale[:, None])
    curved = values > _SINGULAR
    factor = basis @ (scale[:, None] * vectors[:, curved] / np.sqrt(values[curved]))
    flat = basis @ (vectors[:, ~curved] ** 2).sum(axis=1) > 1e-3
    unknown = flat.reshape(varying.shape) | (posterior.free & ~varying)
    return factor.reshape(*varying.shape, -1), unknown


def _complete(posterior: Posterior, mode: Evaluation) -> Array:
    """With the counts held fixed the rows are independent, so three differences give them all."""
    rows = np.arange(len(mode.point))
    information = np.zeros((rows.size, 3, rows.size, 3))
    room = np.minimum(mode.point - posterior.lower, _NUDGE) * posterior.free
    for column in range(3):
        nudge = room * (np.arange(3) == column)
        below, above = (
            posterior.given_counts(point, posterior.curves(point), mode.counts)[1]
            for point in (mode.point - nudge, mode.point + nudge)
        )
        width = 2 * room[:, [column]]
        information[rows, :, rows, column] = (below - above) / np.where(width > 0, width, 1)
    square = information.reshape(rows.size * 3, -1)
    return (square + square.T) / 2


def _missing(posterior: Posterior, point: Array) -> Array:
    curves = posterior.curves(point)
    information = np.zeros((point.size, point.size))
    for index, group in enumerate(posterior.groups):
        entries = (3 * np.append(group.positions, len(point) - 1)[:, None] + np.arange(3)).ravel()
        information[np.ix_(entries, entries)] += _group_missing(posterior, point, curves, index)
    return information


def _group_missing(posterior: Posterior, point: Array, curves: Curves, index: int) -> Array:
    # An examinee's gradient at one ability is a residual times `gradient`, row by row. The
    # group's own row fits that pattern as an item with a residual of 1.
    group = posterior.groups[index]
    log_weights, by_group = posterior.ability(point, index)
    gradient = np.concatenate([curves.gradient[group.positions], by_group[None]])
    chance = np.vstack([curves.right[group.positions], np.zeros(log_weights.size)])
    rows_in_point, points = chance.shape
    products = np.zeros((points, rows_in_point, rows_in_point))
    of_means = np.zeros((3 * rows_in_point, 3 * rows_in_point))
    by_right = gradient.reshape(-1, points).T
    by_seen = (gradient * chance[:, None]).reshape(-1, points).T
    for rows, _, joint, marginal, _ in group.likelihoods(
        curves.log_odds, curves.log_wrong, log_weights
    ):
        answers = np.pad(group.responses[rows], ((0, 0), (0, 1)), constant_values=1)
        right, seen = (answers == 1).astype(float), (answers != NOT_PRESENTED).astype(float)
        shares, weights = joint / marginal[:, None], group.weights[rows, None]
        means = right.repeat(3, 1) * (shares @ by_right) - seen.repeat(3, 1) * (shares @ by_seen)
        means *= np.sqrt(weights)
        of_means += means.T @ means
        roots = np.sqrt(shares * weights)
        for q in range(points):
            near = np.flatnonzero(shares[:, q] > _NEGLIGIBLE)
            residuals = (right[near] - seen[near] * chance[:, q]) * roots[near, q, None]
            products[q] += residuals.T @ residuals
    squares = np.stack(
        [
            (gradient[j] @ (products[:, j].T[:, None] * gradient).reshape(-1, points).T)
            for j in range(rows_in_point)
        ]
    )
    return squares.reshape(of_means.shape) - of_means
