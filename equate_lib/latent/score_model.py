"""A latent-trait model of the two total-by-anchor tables, which needs no item responses.

Given ability, a part's score is binomial with its probabilities raised to a power, the precision.
That is a little above 1 for right-or-wrong items, and below 1 where points come in lumps. The
logit of success is a bent line in ability, which the priors keep alike in the three parts.
"""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy.special import expit

from equate_lib._util.arrays import Array, frozen
from equate_lib.data import NeatData
from equate_lib.irt.optimiser import Evaluation, fixed_scaling
from equate_lib.latent.abilities import (
    ABILITY_PRIOR_SD,
    ABILITY_TERMS,
    PART_SHARES,
    LatentPopulation,
    Layout,
    form_contrasts,
    softmax,
)
from equate_lib.latent.posterior import Posterior, find_mode

NUDGE = 1e-6

# After the abilities come level, log slope, bend, twist and log precision, in `PART_SHARES` order.
_CURVE_TERMS = 5
_LOG_PRECISION = ABILITY_TERMS + 4
_TYPICAL_TEST = np.array([0, -0.2, 0.1, 0, 0.13])
_TEST_SD = np.array([3, 0.7, 0.2, 0.15, 1])
# How single items differ: in slope, bend and twist, and in the two contrasts between forms.
_ITEM_SHAPE_SD = np.array([0.35, 0.3, 0.2])
_ITEM_CONTRAST_SD = np.array([0.8, 0.35])
# How far an anchor may differ from the rest by design, in slope, bend, twist and precision.
_ANCHOR_SD = np.array([0.1, 0.03, 0.03, 0.08])
# Only fine detail tells these terms apart: the groups' difference in skew, and the parts' in bend,
# twist and precision. In a large sample the model's own misfit would steer them, so their priors
# keep the say that they have against this many examinees.
_FINE_TERMS = np.r_[ABILITY_TERMS - 1, ABILITY_TERMS + np.array([7, 8, 9, 12, 13, 14])]
_TRUSTED_EXAMINEES = 1000


@dataclass(frozen=True, eq=False)
class ScoreModel:
    """The model with its normal priors, and its posterior once fitted."""

    layout: Layout
    centre: Array
    sd: Array
    posterior: Posterior

    @classmethod
    def fit(cls, data: NeatData) -> "ScoreModel":
        layout = Layout.of(data)
        tables = _part_tables(layout, data)
        mode, examinees = _start(layout, tables), min(table.sum() for table in tables)
        likelihood = partial(_likelihood, layout, tables)
        # The priors depend on how many items the points amount to, which a rough fit tells.
        for tolerance in (0.1, 1e-5):
            centre, sd, items = _prior(layout, mode[_LOG_PRECISION], examinees)
            scaling = fixed_scaling(_covariance(layout, tables, mode, sd))
            prior = centre, np.diag(sd**-2)
            mode, converged = find_mode(likelihood, prior, mode, scaling, tolerance)
        chance_sd = _ITEM_CONTRAST_SD * np.sqrt((1 / items[:2]).sum())
        covariance = _covariance(layout, tables, mode, sd)
        posterior = Posterior(mode, covariance, *_contrasts(layout, mode), chance_sd, converged)
        return cls(layout, centre, sd, posterior)

    def refit(self, data: NeatData) -> "ScoreModel":
        """The fit to a resample, started from this one and with its priors and curvature."""
        old, prior = self.posterior, (self.centre, np.diag(self.sd**-2))
        likelihood = partial(_likelihood, self.layout, _part_tables(self.layout, data))
        mode, converged = find_mode(
            likelihood, prior, old.mode, fixed_scaling(old.covariance), 0.01
        )
        contrasts, slopes = _contrasts(self.layout, mode)
        new = replace(old, mode=mode, contrasts=contrasts, slopes=slopes, converged=converged)
        return replace(self, posterior=new)

    def population(self, parameters: Array) -> LatentPopulation:
        """The populations with these parameters (..., P)."""
        return _population(self.layout, parameters)

    @property
    def single_items(self) -> Array:
        """How many single items each part's points amount to (3,)."""
        return _single_items(self.layout, self.posterior.mode[_LOG_PRECISION])

    def cell_scores(self) -> list[Array]:
        """Each group's derivatives (P, cells) of the log probabilities by part, at the mode."""
        return [slopes / p for p, slopes in _table_slopes(self.layout, self.posterior.mode)]


def nudged(parameters: Array) -> Array:
    """The parameters, then a copy for each with that one raised by `NUDGE`: (P + 1, P)."""
    return parameters + NUDGE * np.eye(parameters.size + 1, parameters.size, -1)


def _part_tables(layout: Layout, data: NeatData) -> list[Array]:
    return [layout.by_part(table) for table in (data.x_counts, data.y_counts)]


def _curves(layout: Layout, parameters: Array) -> tuple[Array, Array]:
    """Each part's logit of success (..., 3, Q) and precision (..., 3, 1)."""
    terms = parameters[..., ABILITY_TERMS:].reshape(*parameters.shape[:-1], 3, _CURVE_TERMS)
    level, slope, bend, twist, precision = np.moveaxis(PART_SHARES @ terms, -1, 0)[..., None]
    common = terms[..., :1, :1]
    # An easier part is the same curve moved along, so that it meets a guessing floor later.
    t = layout.theta + (level - common)
    shape = t + bend * (np.sqrt(t**2 + 2) - 1.7) + twist * (t - 1.86 * np.tanh(t / 1.25))
    return common + np.exp(slope.clip(-5, 3)) * shape, np.exp(precision.clip(-7, 4))


@cache
def _log_ways(size: int) -> Array:
    """The logs of the binomial coefficients."""
    scores = np.arange(1, size + 1)
    return frozen(np.r_[0, np.cumsum(np.log(scores[::-1] / scores))])


def _log_parts(layout: Layout, parameters: Array) -> list[Array]:
    logits, precision = _curves(layout, parameters)
    return [
        precision[..., p, :, None] * (_log_ways(k) + logits[..., p, :, None] * np.arange(k + 1))
        for p, k in enumerate(layout.sizes)
    ]


def _population(layout: Layout, parameters: Array) -> LatentPopulation:
    x, y, anchor = map(softmax, _log_parts(layout, parameters))
    abilities = layout.abilities(parameters[..., :ABILITY_TERMS])
    return LatentPopulation(layout, (x, y, anchor), abilities)


def _likelihood(layout: Layout, tables: list[Array], parameters: Array) -> Evaluation:
    """The log likelihood, and its gradient from the expected counts by ability and score."""
    population = _population(layout, parameters)
    parts, abilities = population.parts, population.abilities[..., None]
    value, expected = 0.0, [np.zeros_like(part) for part in parts]
    for g, table in enumerate(tables):
        p = population.part_table(g, g)
        value += (table * np.log(p)).sum()
        expected[g] += abilities[g] * parts[g] * (parts[2] @ (table / p).T)
        expected[2] += abilities[g] * parts[2] * (parts[g] @ (table / p))
    logits, precision = _curves(layout, nudged(parameters))
    complete = np.zeros(parameters.size + 1)
    for j, (counts, part, size) in enumerate(zip(expected, parts, layout.sizes, strict=True)):
        residual = counts - counts.sum(axis=1, keepdims=True) * part
        by_logit = logits[:, j] @ (residual @ np.arange(size + 1))
        complete += precision[:, j, 0] * (residual.sum(axis=0) @ _log_ways(size) + by_logit)
    gradient = (complete[1:] - complete[0]) / NUDGE
    people = [counts.sum(axis=1) for counts in expected[:2]]
    scores = layout.ability_scores(population.abilities)
    gradient[:ABILITY_TERMS] = np.einsum("gpq,gq->p", scores, people)
    return Evaluation(parameters, value, gradient)


def _table_slopes(layout: Layout, parameters: Array) -> list[tuple[Array, Array]]:
    """Each group's cell probabilities (cells,) and their derivatives (P, cells)."""
    population = _population(layout, parameters)
    changes = []
    for part, logs in zip(population.parts, _log_parts(layout, nudged(parameters)), strict=True):
        change = (logs[1 + ABILITY_TERMS :] - logs[0]) / NUDGE * part
        changes.append(change - part * change.sum(axis=-1, keepdims=True))
    anchor, found = population.parts[2], []
    for g, scores in enumerate(layout.ability_scores(population.abilities)):
        weights = population.abilities[g]
        own = population.parts[g].T * weights
        by_curve = own @ changes[2] + changes[g].swapaxes(-1, -2) @ (weights[:, None] * anchor)
        slopes = np.concatenate([own @ (scores[..., None] * anchor), by_curve])
        found.append(((own @ anchor).ravel(), slopes.reshape(parameters.size, -1)))
    return found


def _covariance(layout: Layout, tables: list[Array], parameters: Array, sd: Array) -> Array:
    information = np.diag(sd**-2)
    for table, (p, slopes) in zip(tables, _table_slopes(layout, parameters), strict=True):
        information += table.sum() * (slopes / p) @ slopes.T
    return np.linalg.inv(information)


def _contrasts(layout: Layout, mode: Array) -> tuple[Array, Array]:
    curves = expit(_curves(layout, nudged(mode))[0][:, :2].clip(-30, 30))
    forms, by_curve = form_contrasts(curves[0], layout.abilities(mode[:ABILITY_TERMS]))
    slopes = np.einsum("cfq,pfq->cp", by_curve, (curves[1:] - curves[0]) / NUDGE)
    return np.r_[mode[:2], forms], np.r_[np.eye(2, mode.size), slopes]


def _single_items(layout: Layout, log_precision: float) -> Array:
    return np.maximum(np.array(layout.sizes) * np.exp(min(log_precision, 0)), 1)


def _prior(layout: Layout, log_precision: float, examinees: float) -> tuple[Array, Array, Array]:
    """The priors' means and SDs, and the number of single items that each part is worth."""
    items = _single_items(layout, log_precision)
    forms = np.sqrt(1 / items[0] + 1 / items[1])
    anchor = np.sqrt(1 / items[2] + 1 / (items[0] + items[1]))
    # Where points come in lumps, the parts may well be made of different kinds of item.
    lumpy = abs(log_precision - _TYPICAL_TEST[4])
    sd = np.concatenate(
        [
            ABILITY_PRIOR_SD,
            _TEST_SD,
            [2, *(_ITEM_SHAPE_SD * forms * [2, 1, 1]), 0.3 * forms + 0.1 * lumpy],
            [1.5, *np.hypot(_ITEM_SHAPE_SD * anchor, _ANCHOR_SD[:3]), _ANCHOR_SD[3] + lumpy / 2],
        ]
    )
    sd[_FINE_TERMS] *= np.sqrt(min(1, _TRUSTED_EXAMINEES / examinees))
    return np.r_[np.zeros(ABILITY_TERMS), _TYPICAL_TEST, np.zeros(2 * _CURVE_TERMS)], sd, items


def _start(layout: Layout, tables: list[Array]) -> Array:
    """Rough parameters from the means and covariances of the shares of points won."""
    means, spreads, noises = np.zeros((2, 2)), [], []
    for g, table in enumerate(tables):
        p = (table / table.sum()).ravel()
        sizes = np.maximum([layout.sizes[g], layout.sizes[2]], 1)
        shares = np.indices(table.shape).reshape(2, -1) / sizes[:, None]
        means[g] = np.clip(shares @ p, 0.02, 0.98)
        covariance, room = np.cov(shares, aweights=p, ddof=0), means[g] * (1 - means[g])
        common = max(covariance[0, 1] / room.prod(), 0.05)
        binomial = ((1 / room - common).clip(1) / sizes).sum()
        spreads.append(np.sqrt(common))
        noises.append(max((np.diag(covariance) / room**2 - common).sum() / binomial, 0.5))
    slope = np.mean(spreads) * np.sqrt(1 + np.mean(spreads) ** 2 / 3)
    own, anchor = (np.log(means / (1 - means)) * np.sqrt(1 + slope**2 / 3)).T
    gap = np.clip((anchor[1] - anchor[0]) / slope, -2, 2)
    terms = np.zeros((3, _CURVE_TERMS))
    terms[0] = own.mean(), np.log(slope), 0, 0, -np.log(np.mean(noises))
    terms[1:, 0] = np.clip([(own[1] - own[0]) / slope - gap, (anchor - own).mean() / slope], -2, 2)
    return np.r_[gap, np.zeros(ABILITY_TERMS - 1), terms.ravel()]
