"""The marginal likelihood of any number of groups' responses, with its gradient and curvature.

    log L = sum over examinees of log sum over q of w_g(theta_q) prod over items of P_jk(theta_q)

A vector of parameters holds the terms of the groups' ability distributions, then the items'.
By Louis's (1982) identity, the information in the responses is what there would be if abilities
were known, less the variance of each examinee's gradient over the abilities that they might have.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data.categories import NOT_PRESENTED
from equate_lib.irt.curves import Curves, ItemModel
from equate_lib.irt.groups import Expected, Group
from equate_lib.irt.optimiser import Evaluation

# Further trends are skipped once one adds less than this share to the information lost.
_NEGLIGIBLE_TREND = 1e-6


class Abilities(Protocol):
    """G groups' distributions on the grid `theta` (Q,), described by `size` terms."""

    @property
    def theta(self) -> Array: ...

    @property
    def size(self) -> int: ...

    def __call__(self, terms: Array, /) -> tuple[Array, Array]:
        """The log weights (G, Q), and their gradient (G, size, Q)."""


class NormalAbilities:
    """Normal distributions. The terms are each group's mean and log SD in turn."""

    def __init__(self, theta: Array, groups: int) -> None:
        self.theta, self.size = theta, 2 * groups

    def __call__(self, terms: Array, /) -> tuple[Array, Array]:
        mean, sd = terms[::2, None], np.exp(terms[1::2, None])
        z, groups = (self.theta - mean) / sd, np.arange(len(mean))
        logs = -z * z / 2
        logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
        gradient = np.zeros((groups.size, self.size, self.theta.size))
        gradient[groups, 2 * groups], gradient[groups, 2 * groups + 1] = z / sd, z * z
        return logs, gradient - gradient @ np.exp(logs)[..., None]


@dataclass(frozen=True, eq=False)
class Fit(Evaluation):
    """The log-likelihood at one vector, with what went into it.

    Attributes:
        log_weights: Each group's ability distribution, (G, Q).
        by_terms: Its gradient, (G, T, Q).
        expected: Each group's expected counts.
        seen: The examinees of all groups who saw each item, by ability, (J, Q).
    """

    curves: Curves
    log_weights: Array
    by_terms: Array
    expected: Sequence[Expected]
    seen: Array


class Likelihood:
    """Call it with a vector for the `Fit` there."""

    def __init__(self, items: ItemModel, groups: Sequence[Group], abilities: Abilities) -> None:
        self.items, self.groups, self.abilities = items, groups, abilities
        self.size = abilities.size + items.size
        self._steps = [items.steps_at(group.positions) for group in groups]

    def __call__(self, vector: Array, expected: Sequence[Expected] | None = None) -> Fit:
        """With `expected` counts from another vector, the gradient is that of EM's surrogate."""
        terms, of_items = vector[: self.abilities.size], vector[self.abilities.size :]
        curves = self.items.curves(of_items, self.abilities.theta)
        log_weights, by_terms = self.abilities(terms)
        expected = expected or [
            group.expect(*self._own(curves, g), log_weights[g])
            for g, group in enumerate(self.groups)
        ]
        chosen, seen = np.zeros_like(curves.log_odds), np.zeros_like(curves.log_lowest)
        gradient = np.zeros(self.size)
        for g, counts in enumerate(expected):
            chosen[self._steps[g]] += counts.chosen
            seen[self.groups[g].positions] += counts.seen
            gradient[: terms.size] += by_terms[g] @ counts.everyone
        for part in curves.formats:
            residuals = chosen[part.steps] - seen[part.items, None] * part.chances[:, 1:]
            by_step = part.gradient @ residuals[..., None]
            gradient[terms.size + part.entries] = by_step.sum(axis=(1, 3))
        value = sum(c.value for c in expected) if self.items.in_order(of_items) else -np.inf
        return Fit(vector, value, gradient, curves, log_weights, by_terms, expected, seen)

    def _own(self, curves: Curves, g: int) -> tuple[Array, Array]:
        return curves.log_odds[self._steps[g]], curves.log_lowest[self.groups[g].positions]

    def known_blocks(self, fit: Fit) -> list[tuple[Array, Array]]:
        """Fisher's information if abilities were known: entries (n, w) and blocks (n, w, w).

        The first block is the ability terms'. Each of the others is an item's.
        """
        people = np.exp(fit.log_weights) * [[group.size] for group in self.groups]
        by_terms = ((fit.by_terms * people[:, None]) @ fit.by_terms.swapaxes(1, 2)).sum(axis=0)
        terms = self.abilities.size
        return [(np.arange(terms)[None], by_terms[None])] + [
            (terms + part.entries, part.information(fit.seen[part.items]))
            for part in fit.curves.formats
        ]

    def known_information(self, fit: Fit) -> Array:
        """The blocks of `known_blocks` as one matrix (P, P)."""
        information = np.zeros((self.size, self.size))
        for entries, blocks in self.known_blocks(fit):
            information[entries[..., None], entries[:, None]] = blocks
        return information

    def lost_information(self, fit: Fit, trends: int = 2) -> Array:
        """What is lost because abilities are not known, (P, P).

        An examinee's gradient is a smooth function of ability, so its variance is summed over
        polynomial trends. Two hold nearly all of it, and ten all that matters for a standard error.
        """
        lost = np.zeros((self.size, self.size))
        for g, group in enumerate(self.groups):
            entries, table = self._gradient_table(fit, g)
            own = np.zeros((entries.size, entries.size))
            tables = *self._own(fit.curves, g), fit.log_weights[g]
            for rows, _, joint, marginal, _ in group.likelihoods(*tables):
                root, so_far = np.sqrt(group.weights[rows, None]), 0.0
                for trend in _trends(joint / marginal[:, None], self.abilities.theta, trends):
                    change = _summed(table, group.responses[rows], trend * root)
                    added = change.T @ change
                    own += added
                    so_far += added.trace()
                    if added.trace() <= _NEGLIGIBLE_TREND * so_far:
                        break
            lost[np.ix_(entries, entries)] += own
        return lost

    def _gradient_table(self, fit: Fit, g: int) -> tuple[Array, "_Table"]:
        """The entries that group `g` bears on, and their gradients at each ability."""
        column = np.full(self.items.steps.size, -1)
        column[self.groups[g].positions] = np.arange(self.groups[g].positions.size)
        terms, parts = self.abilities.size, []
        entries = [np.arange(terms)]
        for part in fit.curves.formats:
            if (own := column[part.items] >= 0).any():
                entries.append(terms + part.entries[own].ravel())
                columns = column[part.items[own]].repeat(part.entries.shape[1])
                by_step = (
                    part.gradient[own].swapaxes(0, 1).reshape(-1, columns.size, fit.seen.shape[1])
                )
                parts.append((columns, by_step, part.mean_gradient[own].reshape(columns.size, -1)))
        return np.concatenate(entries), (fit.by_terms[g], parts)


_Table = tuple[Array, list[tuple[Array, Array, Array]]]


def _summed(table: _Table, responses: Array, weights: Array) -> Array:
    """Each row's gradient at each ability, summed over abilities with its weights (n, Q)."""
    by_terms, parts = table
    sums = [weights @ by_terms.T]
    for columns, by_step, mean in parts:
        answers = responses[:, columns]
        total = (weights @ -mean.T) * (answers != NOT_PRESENTED)
        for category, gradient in enumerate(by_step, start=1):
            total += (weights @ gradient.T) * (answers == category)
        sums.append(total)
    return np.concatenate(sums, axis=1)


def _trends(posterior: Array, theta: Array, count: int) -> Iterator[Array]:
    """Weights (n, Q) for polynomials of degree 1, 2, ..., orthonormal in each row's posterior."""

    def mean(values: Array) -> Array:
        return np.einsum("nq,nq->n", posterior, values)[:, None]

    # Stieltjes's recurrence: multiply by theta, and take out the two polynomials before.
    before, latest, norm = np.zeros_like(posterior), np.ones_like(posterior), np.zeros(1)
    for _ in range(count):
        following = (theta - mean(theta * latest**2)) * latest - norm * before
        norm = np.sqrt(mean(following**2) + 1e-14)
        before, latest = latest, following / norm
        yield posterior * latest
