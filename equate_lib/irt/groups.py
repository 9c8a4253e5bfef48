"""One group's responses, held so that a pass over them is two matrix products."""

from collections.abc import Iterator

import numpy as np

from equate_lib._util.arrays import Array

NOT_PRESENTED = -1

# A chunk and its likelihoods stay in the processor's cache.
_ROWS_A_CHUNK = 512
_CELLS_KEPT_AS_FLOATS = 4_000_000
_SMALLEST_SAFE = 1e-200


class Group:
    """Responses (N, J) of 0, 1 or `NOT_PRESENTED`, to the items at `positions` in a calibration.

    A row of the design matrix holds the right answers, then who saw each item that not everyone
    saw, then a 1. Its product with a table of log odds is a log-likelihood at every ability.
    """

    def __init__(self, responses: Array, positions: Array, weights: Array | None = None) -> None:
        self.responses, self.positions = responses, positions
        self.weights = np.ones(len(responses)) if weights is None else weights
        self.size = float(self.weights.sum())
        self._partial = np.flatnonzero(responses.min(axis=0) == NOT_PRESENTED)
        self._complete = np.ones(positions.size)
        self._complete[self._partial] = 0
        self._kept: list[tuple[slice, Array]] = []
        if responses.size <= _CELLS_KEPT_AS_FLOATS:
            self._kept = list(self._designs())
        totals = sum(self.weights[rows] @ design for rows, design in self._designs())
        self.right, self.seen = (counts[:, 0] for counts in self._unpack(np.c_[totals]))

    def chunks(self) -> Iterator[slice]:
        for start in range(0, len(self.responses), _ROWS_A_CHUNK):
            yield slice(start, start + _ROWS_A_CHUNK)

    def _designs(self) -> Iterator[tuple[slice, Array]]:
        if self._kept:
            yield from self._kept
            return
        items = self.positions.size
        for rows in self.chunks():
            block = self.responses[rows]
            design = np.empty((len(block), items + self._partial.size + 1))
            design[:, :items] = block == 1
            design[:, items:-1] = block[:, self._partial] != NOT_PRESENTED
            design[:, -1] = 1
            yield rows, design

    def _unpack(self, totals: Array) -> tuple[Array, Array]:
        items = self.positions.size
        seen = np.repeat(totals[-1:], items, axis=0)
        seen[self._partial] = totals[items:-1]
        return totals[:items], seen

    def likelihoods(
        self, log_odds: Array, log_wrong: Array, log_weights: Array
    ) -> Iterator[tuple[slice, Array, Array, Array, Array | float]]:
        """For each chunk: rows, design, joint densities (n, Q), their sums, and their log scale."""
        log_wrong = log_wrong[self.positions]
        constant = self._complete @ log_wrong + log_weights
        table = np.concatenate([log_odds[self.positions], log_wrong[self._partial], constant[None]])
        ones = np.ones(log_weights.size)
        for rows, design in self._designs():
            joint = design @ table
            np.exp(joint, out=joint)
            marginal, shift = joint @ ones, 0.0
            # Only very long tests underflow, so only they pay for finding each row's peak.
            if marginal.min() < _SMALLEST_SAFE:
                joint = design @ table
                shift = joint.max(axis=1)
                joint = np.exp(joint - np.c_[shift])
                marginal = joint @ ones
            yield rows, design, joint, marginal, shift

    def expect(
        self, log_odds: Array, log_wrong: Array, log_weights: Array
    ) -> tuple[float, Array, Array, Array]:
        """The log-likelihood, and the numbers expected at each ability.

        They are those who got each item right (J, Q), who saw it (J, Q), and everyone (Q,).
        """
        value = 0.0
        totals = np.zeros((self.positions.size + self._partial.size + 1, log_weights.size))
        for rows, design, joint, marginal, shift in self.likelihoods(
            log_odds, log_wrong, log_weights
        ):
            weights = self.weights[rows]
            value += float(weights @ (np.log(marginal) + shift))
            joint *= (weights / marginal)[:, None]
            totals += design.T @ joint
        return value, *self._unpack(totals), totals[-1]
