"""A three-parameter logistic model of both forms at once, with priors learned from the test.

Each item's log slope, intercept and logit of guessing vary about its part's means, and those
about the test's. The priors say nothing of the unit of ability: if they did, the mode would
stretch the gap between the groups to please them.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from equate_lib._util.arrays import Array
from equate_lib.data import FormItems, NeatData
from equate_lib.irt.scores import lord_wingersky
from equate_lib.latent.abilities import (
    ABILITY_PRIOR_SD,
    ABILITY_TERMS,
    PART_SHARES,
    LatentPopulation,
    Layout,
    form_contrasts,
)
from equate_lib.latent.posterior import Posterior, maximise

MOST_EXAMINEES = 10_000

_TYPICAL_ITEM = np.array([0, 0, -2.0])
_ITEM_SD = np.array([0.35, 2.0, 0.6])
# The SDs of the three means, in `PART_SHARES` order.
_MEAN_SD = np.array([[1.0, 3.0, 0.4], [0.15, 1.5, 0.15], [0.15, 1.0, 0.3]])
_PRIOR_ITEMS = 5


@dataclass(frozen=True, eq=False)
class ItemModel:
    """The model with the precision of its normal prior, and its posterior."""

    layout: Layout
    precision: Array
    posterior: Posterior

    @classmethod
    def fit(cls, data: NeatData) -> "ItemModel":
        sample = _Responses.of(data)
        mode, precision = sample.start(), _prior_precision(sample.part, _ITEM_SD)
        covariance = np.linalg.inv(sample.information(mode, missing=False)[0] + precision)
        examinees = sum(len(responses) for responses, _ in sample.groups)
        mode, _ = sample.mode(precision, mode, covariance, 0.3 + examinees / 400)
        covariance = _covariance(precision, *sample.information(mode))
        if examinees > mode.size * 4:
            # The first search stopped early, where the curvature is not yet the mode's.
            mode, _ = sample.mode(precision, mode, covariance, 0.3)
            covariance = _covariance(precision, *sample.information(mode))
        precision = _prior_precision(sample.part, _learned_sd(mode, covariance))
        mode, converged = sample.mode(precision, mode, covariance, 1e-3)
        contrasts, slopes, chance_sd = sample.contrasts(mode)
        posterior = Posterior(mode, covariance, contrasts, slopes, chance_sd, converged)
        return cls(sample.layout, precision, posterior)

    def refit(self, data: NeatData) -> "ItemModel":
        """The fit to a resample, started from this one and with its priors and curvature."""
        sample, old = _Responses.of(data), self.posterior
        mode, converged = sample.mode(self.precision, old.mode, old.covariance, 0.1)
        new = Posterior(mode, old.covariance, *sample.contrasts(mode), converged)
        return replace(self, posterior=new)

    def population(self, parameters: Array) -> LatentPopulation:
        """The population with these parameters (P,)."""
        right = _curves(self.layout, parameters)[0]
        parts = np.split(right, np.cumsum(self.layout.sizes[:2]), axis=-1)
        x, y, anchor = (np.maximum(lord_wingersky(part), 1e-90) for part in parts)
        abilities = self.layout.abilities(parameters[:ABILITY_TERMS])
        return LatentPopulation(self.layout, (x, y, anchor), abilities)


@dataclass(frozen=True, eq=False)
class _Responses:
    """Each item's part, and each group's responses (N, J) with the positions of its items."""

    layout: Layout
    part: Array
    groups: list[tuple[Array, Array]]

    @classmethod
    def of(cls, data: NeatData) -> "_Responses":
        layout = Layout.of(data)
        part = np.repeat(np.arange(3), layout.sizes)
        forms = [items for items in (data.x_items, data.y_items) if items is not None]
        groups = [(_by_part(form), np.flatnonzero(part != 1 - g)) for g, form in enumerate(forms)]
        return cls(layout, part, groups)

    def start(self) -> Array:
        right, seen = np.full(self.part.size, 0.5), np.ones(self.part.size)
        for responses, columns in self.groups:
            right[columns] += responses.sum(axis=0)
            seen[columns] += len(responses)
        items = np.repeat(_TYPICAL_ITEM[:, None], self.part.size, axis=1)
        items[1] = 1.2 * np.log(right / (seen - right)) - 0.3
        return np.r_[np.zeros(ABILITY_TERMS), items.ravel()]

    def mode(
        self, precision: Array, start: Array, covariance: Array, tolerance: float
    ) -> tuple[Array, bool]:
        centre = np.r_[np.zeros(ABILITY_TERMS), np.repeat(_TYPICAL_ITEM, self.part.size)]

        def objective(parameters: Array) -> tuple[float, Array]:
            value, gradient = self.likelihood(parameters)
            pull = precision @ (parameters - centre)
            return value - pull @ (parameters - centre) / 2, gradient - pull

        return maximise(objective, start, covariance, tolerance)

    def likelihood(self, parameters: Array) -> tuple[float, Array]:
        right, slopes = _curves(self.layout, parameters)
        abilities = self.layout.abilities(parameters[:ABILITY_TERMS])
        value, residuals, people = 0.0, np.zeros_like(right), []
        for (responses, columns), weights in zip(self.groups, abilities, strict=True):
            posterior, log_likelihood = _ability_posterior(responses, right[:, columns], weights)
            value += log_likelihood
            people.append(posterior.sum(axis=1))
            residuals[:, columns] += posterior @ responses - people[-1][:, None] * right[:, columns]
        by_ability = np.einsum("gpq,gq->p", self.layout.ability_scores(abilities), people)
        by_item = np.einsum("qj,qkj->kj", residuals / (right * (1 - right)), slopes)
        return value, np.r_[by_ability, by_item.ravel()]

    def information(self, parameters: Array, *, missing: bool = True) -> tuple[Array, Array]:
        """The information if abilities were known, and what is lost because they are not."""
        right, slopes = _curves(self.layout, parameters)
        abilities = self.layout.abilities(parameters[:ABILITY_TERMS])
        complete, lost = np.zeros((2, parameters.size, parameters.size))
        for g, scores in enumerate(self.layout.ability_scores(abilities)):
            responses, columns = self.groups[g]
            p, rise = right[:, columns], slopes[:, :, columns]
            posterior = _ability_posterior(responses, p, abilities[g])[0].T
            gain = rise / (p * (1 - p))[:, None]
            at = ABILITY_TERMS + columns + self.part.size * np.arange(3)[:, None]
            by_ability = len(responses) * (scores * abilities[g]) @ scores.T
            complete[:ABILITY_TERMS, :ABILITY_TERMS] += by_ability
            people = posterior.sum(axis=0)[:, None, None]
            complete[at[:, None], at[None]] += np.einsum("qkj,qlj->klj", gain * people, rise)
            every = np.r_[np.arange(ABILITY_TERMS), at.ravel()]
            for trend in _trends(posterior, self.layout.theta) if missing else ():
                change = np.tensordot(trend, gain, 1) * responses[:, None]
                change -= np.tensordot(trend, gain * p[:, None], 1)
                change = np.c_[trend @ scores.T, change.reshape(len(trend), -1)]
                lost[np.ix_(every, every)] += change.T @ change
        return complete, lost

    def contrasts(self, mode: Array) -> tuple[Array, Array, Array]:
        """The `Posterior`'s contrasts, slopes and chance SDs."""
        right, slopes = _curves(self.layout, mode)
        sizes = np.array(self.layout.sizes[:2])
        shares = (self.part == np.arange(2)[:, None]) / sizes[:, None]
        abilities = self.layout.abilities(mode[:ABILITY_TERMS])
        forms, by_curve = form_contrasts(shares @ right.T, abilities)
        by_item = np.einsum("cqj,qkj->ckj", by_curve.swapaxes(1, 2) @ shares, slopes)
        rows = np.eye(4, mode.size)
        rows[2:] = np.c_[np.zeros((2, ABILITY_TERMS)), by_item.reshape(2, -1)]
        # What single items do to each contrast says how far two random deals would differ.
        effects = (by_curve[:, 1] - by_curve[:, 0]) / 2 @ right
        chance_sd = np.maximum(effects.std(axis=1, ddof=1), [0.4, 0.2]) * np.sqrt(sum(1 / sizes))
        return np.r_[mode[:2], forms], rows, chance_sd


def _by_part(form: FormItems) -> Array:
    """Responses to the form's own items and then the anchor, of `MOST_EXAMINEES` at most."""
    assert form.responses is not None
    responses = form.responses
    if len(responses) > MOST_EXAMINEES:
        # Taken evenly in order of score, they keep the whole group's table.
        picks = (np.arange(MOST_EXAMINEES) + 0.5) * len(responses) / MOST_EXAMINEES
        responses = responses[np.lexsort(form.scores())[picks.astype(np.intp)]]
    own = np.setdiff1d(np.arange(len(form.names)), form.anchor)
    return responses[:, np.r_[own, form.anchor]].astype(float)


def _curves(layout: Layout, parameters: Array) -> tuple[Array, Array]:
    """The chance of a right answer (Q, J), and its derivatives by the item's three (Q, 3, J)."""
    log_slope, intercept, floor = parameters[ABILITY_TERMS:].reshape(3, -1)
    stretched = layout.theta[:, None] * np.exp(log_slope.clip(-8, 3))
    knows, guess = expit((stretched + intercept).clip(-20, 20)), expit(floor.clip(-12, 5))
    wrong = (1 - guess) * (1 - knows)
    return 1 - wrong, np.stack([wrong * knows * stretched, wrong * knows, wrong * guess], axis=1)


def _ability_posterior(responses: Array, right: Array, weights: Array) -> tuple[Array, float]:
    """Each examinee's posterior (Q, N), and the group's log likelihood."""
    logs = np.log(right / (1 - right)) @ responses.T
    logs += (np.log1p(-right).sum(axis=1) + np.log(weights))[:, None]
    top = logs.max(axis=0)
    logs -= top
    posterior = np.exp(np.maximum(logs, -60, out=logs), out=logs)
    total = posterior.sum(axis=0)
    posterior /= total
    return posterior, float((top + np.log(total)).sum())


def _trends(posterior: Array, theta: Array) -> tuple[Array, Array]:
    """Weights (N, Q) for a linear and a quadratic trend, orthonormal in each person's posterior.

    The information lost is the posterior variance of the score function, and nearly all of that
    lies along these two.
    """

    def mean(values: Array) -> Array:
        return np.einsum("nq,nq->n", posterior, values)[:, None]

    line = theta - (posterior @ theta)[:, None]
    line /= np.sqrt(mean(line**2) + 1e-12)
    curve = line**2 - 1
    curve -= line * mean(curve * line)
    return posterior * line, posterior * curve / np.sqrt(mean(curve**2) + 1e-6)


def _covariance(precision: Array, complete: Array, lost: Array) -> Array:
    # Away from the mode the approximate loss can exceed the whole.
    for share in (1, 0.97, 0.9, 0.7, 0):
        information = precision + complete - share * lost
        try:
            np.linalg.cholesky(information)
        except np.linalg.LinAlgError:
            continue
        break
    return np.linalg.inv(information)


def _learned_sd(mode: Array, covariance: Array) -> Array:
    """The items' SDs, with that of the log slopes estimated from the test itself."""
    items = (mode.size - ABILITY_TERMS) // 3
    at = slice(ABILITY_TERMS, ABILITY_TERMS + items)
    doubt = np.trace(covariance[at, at]) - covariance[at, at].sum() / items
    squares = items * mode[at].var() + doubt + _PRIOR_ITEMS * _ITEM_SD[0] ** 2
    return np.r_[np.sqrt(squares / (items - 1 + _PRIOR_ITEMS)), _ITEM_SD[1:]]


def _prior_precision(part: Array, item_sd: Array) -> Array:
    """The prior precision of all the parameters, with the parts' means integrated out."""
    precision = np.diag(np.r_[ABILITY_PRIOR_SD, np.repeat(item_sd, part.size)] ** -2)
    shares = PART_SHARES[part]
    for k, sd in enumerate(item_sd):
        means = np.linalg.inv(np.diag(_MEAN_SD[:, k] ** -2) + shares.T @ shares / sd**2)
        at = slice(ABILITY_TERMS + k * part.size, ABILITY_TERMS + (k + 1) * part.size)
        precision[at, at] -= shares @ means @ shares.T / sd**4
    return precision
