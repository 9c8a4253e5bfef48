"""Replicate tables that carry the uncertainty of the calibration, the shrinkage and the weights."""

from collections.abc import Mapping

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data import NeatData
from equate_lib.data.monotone import monotone_table
from equate_lib.data.resampling import Resampler, in_batches
from equate_lib.ensembles.ensemble import weighted_table
from equate_lib.ensembles.plus.learner import LATENT_TRAIT, LatentFit
from equate_lib.ensembles.plus.weighing import Weighing
from equate_lib.errors import FitError
from equate_lib.methods.base import Method

_CHUNK = 25
_CELLS_A_CHUNK = 2_000_000


def replicate_tables(
    fit: LatentFit,
    learners: Mapping[str, Method],
    weighing: Weighing,
    equated: Array,
    reps: int,
    rng: np.random.Generator,
) -> Array:
    """Tables (reps, K + 1) about `equated`, less those of resamples that could not be equated.

    On each bootstrap resample every learner and both models are fitted again, and the weights are
    solved again from the simulation, centred on the resample's fit.
    """
    data, responses = fit.data, fit.route == "responses"
    resample_rng, prior_rng = rng.spawn(2)
    resampler = Resampler(data, resample_rng, responses=responses)
    cells = data.x_counts.size
    if responses and data.x_items is not None and data.x_items.responses is not None:
        cells = max(cells, data.x_items.responses.size)
    batches = in_batches(
        resampler.draw,
        lambda batch, _: _equate_resamples(fit, learners, weighing, batch, prior_rng),
        reps,
        int(np.clip(_CELLS_A_CHUNK // cells, 1, _CHUNK)),
        description="3E+ standard errors",
    )
    tables = [table for batch in batches for table in batch]
    if len(tables) < max(reps / 2, 2):
        raise FitError("Most resamples of these data cannot be equated, so se_reps must be 0.")
    return monotone_table(data, equated + tables - np.mean(tables, axis=0))


def _equate_resamples(
    fit: LatentFit,
    learners: Mapping[str, Method],
    weighing: Weighing,
    batch: NeatData,
    rng: np.random.Generator,
) -> list[Array]:
    posterior, labels = fit.scores.posterior, weighing.labels
    others = {label: learners[label](batch).equated for label in labels if label != LATENT_TRAIT}
    whitener = np.linalg.inv(np.linalg.cholesky(posterior.covariance))
    tables = []
    for r in np.flatnonzero(~batch.unusable).tolist():
        refit = fit.refit(batch[r])
        columns = [others[label][r] if label in others else refit.equated for label in labels]
        weights = weighing.weights(whitener @ (refit.scores.posterior.mode - posterior.mode))
        tables.append(weighted_table(np.stack(columns, axis=1), weights) + _doubt(fit, refit, rng))
    return tables


def _doubt(fit: LatentFit, refit: LatentFit, rng: np.random.Generator) -> Array:
    """What a resample's table gains if the priors' centres are drawn as well.

    Resampling alone shows a shrunken estimate as steady, and hides that it may be steadily wrong.
    """
    model, posterior = fit.scores, fit.scores.posterior
    mode = refit.scores.posterior.mode + posterior.covariance @ rng.normal(0, 1 / model.sd)
    both = np.r_[posterior.drawn(mode[None], rng), refit.scores.posterior.shrunk()[None]]
    drawn, shrunk = model.population(both).conversion()
    return fit.in_points(drawn - shrunk)
