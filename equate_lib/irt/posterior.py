"""The log-posterior of a calibration: the likelihood times the priors, in what is not fixed.

A vector holds every parameter, in the order of `Likelihood`; a point holds each free one once. A
slope or a c that has a prior is held as its log or logit, where the posterior is nearly quadratic;
one without is held as it is, so that a slope can be negative and c can reach 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import lgamma, log, pi

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data.parameters import LOGISTIC_D
from equate_lib.irt.groups import Expected
from equate_lib.irt.likelihood import Fit, Likelihood
from equate_lib.irt.optimiser import LONGEST_STEP, Evaluation, Limits, Step
from equate_lib.irt.priors import Priors

SLOPES = (0.01, 17.0)
GUESSING = (1e-7, 0.9)

_LARGEST_INTERCEPT = 40.0
_GROUP_LIMITS = ((-5, log(0.2)), (5, log(5)))
_C_DAMPING = 60


@dataclass(frozen=True, eq=False)
class Position(Evaluation):
    """The posterior at one point. `blocks` are `Likelihood.known_blocks`, with the priors'."""

    fit: Fit
    blocks: list[tuple[Array, Array]]
    stiffness: Array


class Posterior:
    """Call it with a point for the `Position` there.

    Attributes:
        likelihood: With `NormalAbilities`.
        free: Which entries of a vector are estimated. The others keep their values in `template`.
        tied: Which entries are the one slope that several items share.
        typical: How far above the centre of its prior each entry is expected. A partial-credit
            item's score rises at each of its m steps, so its slope is 1 / sqrt(m) as steep.
        owners: The item, or after the items the group, that each entry of a vector belongs to.
    """

    def __init__(
        self, likelihood: Likelihood, template: Array, free: Array, tied: Array, priors: Priors
    ) -> None:
        self.likelihood, self.template, self.free, self.priors = likelihood, template, free, priors
        self.items, self.groups = likelihood.items, likelihood.groups
        self.theta, terms = likelihood.abilities.theta, likelihood.abilities.size
        self.terms, self.of_items = slice(terms), slice(terms, None)
        entries, each = np.arange(free.size), np.arange(self.items.steps.size)
        self.slopes, self.intercepts, self.guesses = (
            entries[self.of_items][part]
            for part in (self.items.slopes, self.items.intercepts, self.items.guesses)
        )
        self.tied = np.isin(entries, self.slopes[tied]) & free
        self.owners = np.r_[each.size + entries[:terms] // 2, each, self.items.item_of_step, each]
        self.typical = np.zeros(free.size)
        self.typical[self.slopes] = np.log(self.items.steps) / -2 * ~self.items.graded
        same_as = np.where(self.tied, self.tied.argmax(), entries)
        order = np.argsort(self.owners, kind="stable")
        self.leads = order[(free & (same_as == entries))[order]]
        place = np.zeros(free.size, dtype=np.intp)
        place[self.leads] = np.arange(self.leads.size)
        self._source = place[same_as][free]
        self._copies = np.bincount(self._source)
        lower, upper = self._bounds()
        self.limits = Limits(lower, upper, lambda here: here.stiffness)

    def _bounds(self) -> list[Array]:
        items, bounds = self.items, []
        ones, steps = np.ones(items.steps.size), np.ones(items.item_of_step.size)
        slopes = np.where(items.logged, SLOPES[0], -SLOPES[1]), ones * SLOPES[1]
        for side, sign in enumerate((-1, 1)):
            intercepts = sign * _LARGEST_INTERCEPT * steps
            of_items = items.vector(slopes[side], intercepts, GUESSING[side] * ones)
            vector = np.r_[np.tile(_GROUP_LIMITS[side], len(self.groups)), of_items]
            bounds.append(vector[self.leads])
        return bounds

    def spread(self, point: Array, fixed: Array | float = 0.0) -> Array:
        """A point's values (..., free) at their places in a vector, and `fixed` elsewhere."""
        vector = np.full((*point.shape[:-1], self.free.size), fixed, dtype=point.dtype)
        vector[..., self.free] = point[..., self._source]
        return vector

    def gathered(self, by_vector: Array) -> Array:
        """A derivative by the vector as one by the point."""
        return np.bincount(self._source, by_vector[self.free])

    def ability(self, vector: Array) -> tuple[Array, Array]:
        """Each group's mean and SD, (..., G) each."""
        return vector[..., self.terms][..., ::2], np.exp(vector[..., self.terms][..., 1::2])

    def __call__(self, point: Array) -> Position:
        fit = self.likelihood(self.spread(point, self.template))
        log_prior, pull, diagonal, crossed = self._prior(fit.point)
        blocks, stiffness = self.likelihood.known_blocks(fit), np.zeros(self.free.size)
        for index, (entries, block) in enumerate(blocks):
            along = np.arange(entries.shape[1])
            block[:, along, along] += diagonal[entries]
            if index:
                block[:, 0] += crossed[entries]
                block[:, :, 0] += crossed[entries]
            stiffness[entries] = block[:, along, along]
        gradient = self.gathered(fit.gradient + pull)
        value = fit.value + log_prior
        return Position(point, value, gradient, fit, blocks, self.gathered(stiffness))

    def given_counts(self, vector: Array, expected: Sequence[Expected]) -> Array:
        """The gradient, by the vector, of EM's surrogate for these counts."""
        return self.likelihood(vector, expected).gradient + self._prior(vector)[1]

    def _prior(self, vector: Array) -> tuple[float, Array, Array, Array]:
        """The log density, its gradient, and its curvature along entries and across to slopes."""
        priors, value = self.priors, 0.0
        gradient, diagonal, crossed = np.zeros((3, vector.size))
        # A slope that several items share has its prior counted once.
        counted = self.spread(1 / self._copies)
        logged, terms = self.slopes[self.items.logged], np.arange(self.terms.stop)
        guesses = self.guesses[self.items.logit]
        log_slope = priors.log_a and (priors.log_a[0] + log(LOGISTIC_D), priors.log_a[1])
        for pair, at in (
            (log_slope, logged),
            (priors.intercept, self.intercepts),
            (priors.logit_c, guesses),
            (priors.mean, terms[::2]),
            (priors.log_sd, terms[1::2]),
        ):
            if pair is not None:
                centred = vector[at] - self.typical[at]
                density, gradient[at], diagonal[at] = _normal(centred, pair, counted[at])
                value += density
        value -= float(counted[logged] @ vector[logged])
        gradient[logged] -= counted[logged]
        if priors.beta_c is not None:
            p, q = priors.beta_c
            c = self.items.natural(vector[self.of_items])[2][self.items.logit]
            constant = lgamma(p + q) - lgamma(p) - lgamma(q)
            value += ((p - 1) * np.log(c) + (q - 1) * np.log1p(-c) + constant).sum()
            gradient[guesses] += p - 1 - (p + q - 2) * c
            diagonal[guesses] += (p + q - 2) * c * (1 - c)
        if priors.b is not None:
            b, by_slope, by_intercept = self.items.thresholds(vector[self.of_items])
            density, pull, stiffness = _normal(b, priors.b, counted[self.intercepts])
            value += density
            for at, by in (
                (self.slopes[self.items.item_of_step], by_slope),
                (self.intercepts, by_intercept),
            ):
                np.add.at(gradient, at, pull * by)
                np.add.at(diagonal, at, stiffness * by**2)
            crossed[self.intercepts] = stiffness * by_slope * by_intercept
        return value, gradient, diagonal, crossed

    def em_step(self, here: Position, moving: Array) -> Step:
        """The map from a gradient to the step of parameter-expanded EM."""
        # Damping in proportion to the gradient bounds the step where the data say almost nothing.
        damping = self.spread(np.abs(here.gradient) / self._copies) / LONGEST_STEP + 1e-8
        damping[self.guesses] *= np.where(self.items.logit, 1, _C_DAMPING)
        moves = self.spread(moving)
        diagonal = np.where(moves, self.spread(here.stiffness / self._copies) * (1 + 1e-9), 1)
        diagonal += damping
        coupled, inverses = moves & ~self.tied, []
        for entries, block in here.blocks:
            block = block * (coupled[entries][:, None] & coupled[entries][..., None])
            along = np.arange(entries.shape[1])
            block[:, along, along] = diagonal[entries]
            inverses.append((entries, np.linalg.inv(block)))
        directions, resistance = self._scale_moves(here.fit.point)
        directions = directions[:, self.leads] * moving

        def step(gradient: Array) -> Array:
            by_vector = self.spread(gradient / self._copies)
            for entries, inverse in inverses:
                by_vector[entries] = (inverse @ by_vector[entries][..., None])[..., 0]
            return by_vector[self.leads] + (directions @ gradient / resistance) @ directions

        return step

    def _scale_moves(self, vector: Array) -> tuple[Array, Array]:
        """How a vector changes as the ability scale is shifted or stretched, and what resists.

        Only the N(0, 1) of the reference group resists, so EM alone would crawl along these.
        """
        moves, logged = np.zeros((2, vector.size)), self.items.logged
        # Fixed items pin the scale, and leave no slow direction to hurry along.
        if not (self.free[self.slopes].all() and self.free[self.intercepts].all()):
            return moves, np.ones(2)
        slope = self.items.natural(vector[self.of_items])[0]
        moves[0, self.intercepts] = slope[self.items.item_of_step]
        moves[1, self.slopes] = np.where(logged, 1, slope)
        shift, stretch = moves[:, self.terms]
        shift[::2], stretch[::2], stretch[1::2] = -1, -self.ability(vector)[0], -1
        resistance = self.groups[-1].size * np.array([1.0, 2.0])
        if self.priors.log_a is not None:
            resistance[1] += (logged & ~self.tied[self.slopes]).sum() / self.priors.log_a[1] ** 2
        return moves, resistance


def _normal(x: Array, pair: tuple[float, float], counted: Array) -> tuple[float, Array, Array]:
    mean, sd = pair
    z = (x - mean) / sd
    log_density = -float(counted @ (z * z / 2 + log(sd * (2 * pi) ** 0.5)))
    return log_density, counted * z / -sd, counted / sd**2
