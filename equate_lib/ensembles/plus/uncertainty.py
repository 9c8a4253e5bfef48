"""Replicate tables that carry the sampling of candidates, and the doubt about shrinking."""

from collections.abc import Mapping

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data import NeatData
from equate_lib.data.resampling import CELLS_A_BATCH, Resampler, in_batches
from equate_lib.ensembles.ensemble import weighted_table
from equate_lib.ensembles.plus.learner import LATENT_TRAIT, LatentFit, shrunk_conversion
from equate_lib.ensembles.plus.misfit import Misfit
from equate_lib.errors import FitError
from equate_lib.latent.score_model import ScoreModel
from equate_lib.methods.base import Method


def resampled_changes(
    fit: LatentFit,
    learners: Mapping[str, Method],
    weights: Array,
    reps: int,
    rng: np.random.Generator,
) -> Array:
    """How resamples move the table (reps, K + 1), less those that could not be equated.

    The learners are fitted again to each resample of the score tables. The score model goes there
    from the one fit, with its curvature, and the item model is taken to move as it does.
    """
    resample_rng, prior_rng = rng.spawn(2)

    def equate(batch: NeatData, _: slice) -> list[Array]:
        others = {k: learner(batch).equated for k, learner in learners.items() if k != LATENT_TRAIT}
        tables = []
        for r in np.flatnonzero(~batch.unusable).tolist():
            resample = fit.lattice.coarse(batch[r])
            model = fit.scores.refit(resample)
            # A resample holds the sample's noise as well as its own, and would look like misfit.
            misfit = Misfit.of(model, resample, fit.misfit.shares)
            shrunk = shrunk_conversion(model)
            own = fit.in_points(shrunk + misfit.correction())
            columns = np.stack([others[k][r] if k in others else own for k in learners], axis=1)
            doubt = fit.in_points(_doubted_conversion(model, prior_rng) - shrunk)
            tables.append(weighted_table(columns, weights) + doubt)
        return tables

    resampler = Resampler(fit.data.scores_only(), resample_rng, responses=False)
    size = max(CELLS_A_BATCH // fit.data.x_counts.size, 1)
    batches = in_batches(resampler.draw, equate, reps, size, description="3E+ standard errors")
    tables = np.array([table for batch in batches for table in batch])
    if len(tables) < max(reps / 2, 2):
        raise FitError(
            "The scores vary so little that no method can equate most resamples of them, so there "
            "are no standard errors, and no report. That needs more candidates or a longer anchor. "
            "For the table alone, use equate without asking for resamples."
        )
    return tables - tables.mean(axis=0)


def _doubted_conversion(model: ScoreModel, rng: np.random.Generator) -> Array:
    """A resample's conversion if the priors' centres are drawn as well.

    Resampling alone shows a shrunken estimate as steady, and hides that it may be steadily wrong.
    """
    posterior = model.posterior
    mode = posterior.mode + posterior.covariance @ rng.normal(0, 1 / model.sd)
    return model.population(posterior.drawn(mode[None], rng)[0]).conversion()
