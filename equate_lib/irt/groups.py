"""One group's responses, held so that a pass over them is two matrix products."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data.categories import NOT_PRESENTED

# A chunk and its likelihoods stay in the processor's cache.
_ROWS_A_CHUNK = 512
_CELLS_KEPT_AS_FLOATS = 4_000_000
_SMALLEST_SAFE = 1e-200


class Expected(NamedTuple):
    """A group's log-likelihood, and the numbers of its examinees expected at each ability.

    They are those in each step's category (S, Q), who saw each item (J, Q), and everyone (Q,).
    """

    value: float
    chosen: Array
    seen: Array
    everyone: Array


class Group:
    """Category numbers (N, J) or `NOT_PRESENTED`, on the items at `positions` in a calibration.

    A row of the design matrix marks the categories chosen (but for the lowest), then who saw each
    item that not everyone saw, then a 1. Its product with a table of log odds is a log-likelihood
    at every ability.

    Attributes:
        steps: Each of its items' number of categories less one.
        weights: How many examinees each row stands for.
        size: Their sum.
        counts: The examinees in each category, (J, K).
    """

    def __init__(
        self, responses: Array, positions: Array, steps: Array, weights: Array | None = None
    ) -> None:
        self.responses, self.positions, self.steps = responses, positions, steps
        self._item, below = np.nonzero(np.arange(steps.max()) < steps[:, None])
        self._category = (below + 1).astype(responses.dtype)
        self._partial = np.flatnonzero(responses.min(axis=0) == NOT_PRESENTED)
        self._complete = np.ones(positions.size)
        self._complete[self._partial] = 0
        self._kept: list[tuple[slice, Array]] = []
        if len(responses) * self._item.size <= _CELLS_KEPT_AS_FLOATS:
            self._kept = list(self._designs())
        self.weights = weights = np.ones(len(responses)) if weights is None else weights
        self.size = float(weights.sum())
        totals = sum(weights[rows] @ design for rows, design in self._designs())
        chosen, self.seen = (counts[:, 0] for counts in self._unpack(np.c_[totals]))
        self.counts = np.zeros((self.steps.size, self.steps.max() + 1))
        self.counts[self._item, self._category] = chosen
        lowest = self.seen - self.counts.sum(axis=1)
        self.counts[:, 0] = np.where(lowest > 1e-12 * self.seen, lowest, 0)

    def chunks(self) -> Iterator[slice]:
        for start in range(0, len(self.responses), _ROWS_A_CHUNK):
            yield slice(start, start + _ROWS_A_CHUNK)

    def _designs(self) -> Iterator[tuple[slice, Array]]:
        if self._kept:
            yield from self._kept
            return
        steps = self._item.size
        for rows in self.chunks():
            block = self.responses[rows]
            by_step = block if steps == self.steps.size else block[:, self._item]
            design = np.empty((len(block), steps + self._partial.size + 1))
            design[:, :steps] = by_step == self._category
            design[:, steps:-1] = block[:, self._partial] != NOT_PRESENTED
            design[:, -1] = 1
            yield rows, design

    def _unpack(self, totals: Array) -> tuple[Array, Array]:
        seen = np.repeat(totals[-1:], self.steps.size, axis=0)
        seen[self._partial] = totals[self._item.size : -1]
        return totals[: self._item.size], seen

    def likelihoods(
        self, log_odds: Array, log_lowest: Array, log_weights: Array
    ) -> Iterator[tuple[slice, Array, Array, Array, Array | float]]:
        """For each chunk: rows, design, joint densities (n, Q), their sums, and their log scale.

        The curves are those of the group's own items, in its own order.
        """
        constant = self._complete @ log_lowest + log_weights
        table = np.concatenate([log_odds, log_lowest[self._partial], constant[None]])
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

    def expect(self, log_odds: Array, log_lowest: Array, log_weights: Array) -> Expected:
        """The E step of Bock and Aitkin (1981)."""
        value = 0.0
        totals = np.zeros((self._item.size + self._partial.size + 1, log_weights.size))
        for rows, design, joint, marginal, shift in self.likelihoods(
            log_odds, log_lowest, log_weights
        ):
            weights = self.weights[rows]
            value += float(weights @ (np.log(marginal) + shift))
            joint *= (weights / marginal)[:, None]
            totals += design.T @ joint
        return Expected(value, *self._unpack(totals), totals[-1])
