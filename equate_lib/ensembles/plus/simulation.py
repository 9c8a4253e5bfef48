"""Equatings of the user's own size, simulated from populations that the data leave plausible."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data import NeatData
from equate_lib.data.distributions import percentile_point
from equate_lib.ensembles.plus.learner import LATENT_TRAIT, LatentFit
from equate_lib.errors import EquatingError
from equate_lib.latent.score_model import NUDGE, ScoreModel, nudged
from equate_lib.methods.base import Method
from equate_lib.methods.registry import get_method

# Errors are recorded at these percentile ranks of group X, whatever the length of the test.
RANKS = (np.arange(15) + 0.5) / 15

# The model could be wrong. This is the credit given to the chained equipercentile assumption.
_DOUBT = 0.15
_CELLS_A_CHUNK = 1_000_000


@dataclass(frozen=True, eq=False)
class Trials:
    """The learners' errors in simulated equatings.

    Attributes:
        errors: Estimate minus truth (R, ranks, L); NaN where a learner had no answer.
        controls: Uncorrelated causes of those errors (R, C), with mean 0 and variance 1 in the
            long run. The first P are the draw of the population.
    """

    errors: Array
    controls: Array

    def __add__(self, other: "Trials") -> "Trials":
        return Trials(np.r_[self.errors, other.errors], np.r_[self.controls, other.controls])


@dataclass(frozen=True, eq=False)
class Simulator:
    """Draws populations from the score model's posterior, and one sample from each.

    Attributes:
        offset: What is added to every population's true conversion (K + 1,), in score points.
    """

    fit: LatentFit
    learners: Mapping[str, Method]
    offset: Array | float = 0.0

    @property
    def data(self) -> NeatData:
        return self.fit.data

    @property
    def model(self) -> ScoreModel:
        return self.fit.scores

    @cached_property
    def rows(self) -> Array:
        """The scores, in steps, at `RANKS`."""
        unit = self.fit.lattice.total
        counts = self.data.x_frequencies[::unit]
        points = np.rint(percentile_point(counts, RANKS)).clip(0, counts.size - 1)
        return unit * points.astype(np.intp)

    @cached_property
    def root(self) -> Array:
        """The Cholesky factor of the posterior's covariance."""
        return np.linalg.cholesky(self.model.posterior.covariance)

    def run(self, reps: int, rng: np.random.Generator) -> Trials:
        layout = self.model.layout
        largest = max(self.data.x_counts.size, self.data.y_counts.size)
        chunk = max(1, _CELLS_A_CHUNK // max(largest, layout.theta.size * max(layout.sizes)))
        first, *others = (self._run(min(chunk, reps - i), rng) for i in range(0, reps, chunk))
        return sum(others, first)

    def _run(self, reps: int, rng: np.random.Generator) -> Trials:
        model, posterior, layout = self.model, self.model.posterior, self.model.layout
        draws = rng.standard_normal((reps, posterior.mode.size))
        parameters = posterior.mode + draws @ self.root.T
        populations = model.population(parameters)
        tables, luck, variance = [], np.zeros_like(draws), np.zeros_like(self.root)
        for g, scores in enumerate(self._cell_scores):
            n = max(round(float(self.data.moments[g].n)), 2)
            table = populations.part_table(g, g)
            p = table.reshape(reps, -1)
            counts = rng.multinomial(n, p / p.sum(axis=1, keepdims=True))
            by_total = layout.by_total(counts.reshape(table.shape))
            tables.append(self.fit.lattice.fine_tables(by_total))
            # Sampling luck, as the model's score function sees it, and its exact covariance.
            means = p @ scores.T
            luck += counts @ scores.T - n * means
            variance += n * ((scores * p.mean(axis=0)) @ scores.T - means.T @ means / reps)
        samples = NeatData(*tables, anchor=self.data.anchor, step=self.data.step)
        # Truths vary so nearly linearly with the parameters that one set of slopes serves all.
        truths = self._truth[0] + (parameters - posterior.mode) @ self._truth[1]
        estimates = [
            self._latent_trait(parameters, luck) if label == LATENT_TRAIT else self._try(m, samples)
            for label, m in self.learners.items()
        ]
        errors = np.stack(estimates, axis=-1) - truths[..., None]
        controls = np.c_[draws, luck @ self._whitener(variance)]
        return Trials(errors[~samples.unusable], controls[~samples.unusable])

    def _try(self, learner: Method, samples: NeatData) -> Array:
        try:
            return learner(samples).equated[:, self.rows]
        except (EquatingError, ArithmeticError, np.linalg.LinAlgError):
            return np.full((*samples.batch_shape, self.rows.size), np.nan)

    def _latent_trait(self, parameters: Array, luck: Array) -> Array:
        """The latent-trait learner on each sample: one scoring step from the truth, shrunk."""
        model, posterior = self.model, self.model.posterior
        pull = (parameters - model.centre) / model.sd**2
        fitted = posterior.shrunk(parameters + (luck - pull) @ posterior.covariance)
        curves = self._curves[0]
        return curves[0] + (fitted - posterior.mode) @ (curves[1:] - curves[0]) / NUDGE

    def _whitener(self, variance: Array) -> Array:
        """Turns luck into controls, in directions that are the same in every chunk."""
        directions = self._directions
        return (
            directions @ np.linalg.inv(np.linalg.cholesky(directions.T @ variance @ directions)).T
        )

    @cached_property
    def _directions(self) -> Array:
        """The combinations of parameters of which the data say more than a little."""
        prior_share, vectors = np.linalg.eigh((self.root.T / self.model.sd**2) @ self.root)
        return self.root @ vectors[:, prior_share < 0.99]

    @cached_property
    def _cell_scores(self) -> list[Array]:
        return self.model.cell_scores()

    @cached_property
    def _curves(self) -> tuple[Array, Array]:
        """The model's and the chained conversion (P + 1, ranks), at the mode and nudged."""
        populations = self.model.population(nudged(self.model.posterior.mode))
        x, y = (populations.table(g, g) for g in range(2))
        exact = NeatData(x, y, anchor=self.data.anchor)
        chained = get_method("chained_equipercentile", smoothing="none")(exact).equated
        rows, unit = self.rows // self.fit.lattice.total, self.fit.lattice.total * self.data.step
        return unit * populations.conversion()[:, rows], unit * chained[:, rows]

    @cached_property
    def _truth(self) -> tuple[Array, Array]:
        """The true conversion at the mode (ranks,), and its derivatives (P, ranks)."""
        model, chained = self._curves
        curves = model + _DOUBT * (chained - model)
        offset = np.broadcast_to(self.offset, self.data.x_scores.shape)[self.rows]
        return curves[0] + offset, (curves[1:] - curves[0]) / NUDGE
