"""The covariance of a calibration's estimates, from the observed information."""

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.irt.posterior import Position, Posterior

_NUDGE = 1e-5
_NEGLIGIBLE = 1e-12
_SINGULAR = 1e-9
# Enough for standard errors to agree with numerical second derivatives on a test of three items.
_TRENDS = 12


def on_bound(posterior: Posterior, point: Array) -> Array:
    """Which entries of the vector stopped at a bound."""
    return posterior.spread((point <= posterior.limits.lower) | (point >= posterior.limits.upper))


def covariance_factor(posterior: Posterior, mode: Position) -> tuple[Array, Array]:
    """A factor F of the vector's covariance F F', and the entries that have none.

    Entries that are fixed or on a bound are held where they are. Those along which the posterior
    is flat, or not at a maximum, are held too, and are marked.
    """
    held = on_bound(posterior, mode.point)
    basis = posterior.spread(np.eye(mode.point.size)[~held[posterior.leads]]).T
    lost = posterior.likelihood.lost_information(mode.fit, _TRENDS)
    information = basis.T @ (_complete(posterior, mode) - lost) @ basis
    scale = 1 / np.sqrt(np.abs(np.diag(information)) + _NEGLIGIBLE)
    values, vectors = np.linalg.eigh(information * scale * scale[:, None])
    curved = values > _SINGULAR
    factor = basis @ (scale[:, None] * vectors[:, curved] / np.sqrt(values[curved]))
    flat = basis @ (vectors[:, ~curved] ** 2).sum(axis=1) > 1e-3
    return factor, flat | held


def _complete(posterior: Posterior, mode: Position) -> Array:
    """With the counts held fixed the blocks are independent, so each difference serves them all."""
    vector = mode.fit.point
    information = np.zeros((vector.size, vector.size))
    room = posterior.spread(np.minimum(mode.point - posterior.limits.lower, _NUDGE))
    for column in range(max(entries.shape[1] for entries, _ in mode.blocks)):
        blocks = [entries for entries, _ in mode.blocks if column < entries.shape[1]]
        nudge = room * np.isin(
            np.arange(vector.size), np.concatenate([e[:, column] for e in blocks])
        )
        below, above = (
            posterior.given_counts(moved, mode.fit.expected)
            for moved in (vector - nudge, vector + nudge)
        )
        for entries in blocks:
            nudged = entries[:, [column]]
            width = np.where(room[nudged] > 0, 2 * room[nudged], np.inf)
            information[entries, nudged] = (below - above)[entries] / width
    return (information + information.T) / 2
