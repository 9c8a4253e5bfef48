"""The published method's population and criterion, for the steps between 3E and 3E+."""

from collections.abc import Mapping

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data import NeatData
from equate_lib.ensembles.empirical import estimate_drift, learner_errors
from equate_lib.ensembles.ensemble import run_learners
from equate_lib.ensembles.plus.learner import LatentFit
from equate_lib.ensembles.weighting import error_weights
from equate_lib.errors import InputError
from equate_lib.methods.base import Method
from equate_lib.populations.simulated import Population

# The paper's settings, which are the defaults of 3e.
_POWER = 50
_ABILITY_SD = 1.5
_POOL_SIZE = 10_000


def item_population(data: NeatData, learners: Mapping[str, Method], *, linked: bool) -> Population:
    """The population: on one scale, or unlinked with the paper's drift and SD."""
    if not (data.has_responses or data.has_parameters):
        raise InputError(
            "linked=False, criterion='examinee' and variance=False step toward 3e, which needs "
            "item responses or parameters. Leave these options out."
        )
    if linked:
        return Population.from_data(data)
    drift = estimate_drift(data, run_learners(learners, data)[0])
    return Population.from_data(data, linked=False, y_ability=(drift, _ABILITY_SD))


def power_weights(
    population: Population, learners: Mapping[str, Method], criterion: str, seed: int
) -> Array:
    """The paper's weights (K + 1, L), from errors in one large pool, which hold little variance."""
    pool = population.pool(_POOL_SIZE, rng=seed)
    if criterion == "examinee":
        return error_weights(learner_errors(pool, learners, "mean_absolute")[0], power=_POWER)
    results = run_learners(learners, pool.data)[0]
    tables = np.stack([result.equated for result in results.values()], axis=1)
    errors = np.abs(tables - population.true_conversion().equated[:, None])
    return np.asarray(error_weights(errors, power=_POWER))


def criterion_offset(fit: LatentFit, population: Population, criterion: str, seed: int) -> Array:
    """How far this population's criterion lies from the score model's conversion (K + 1,)."""
    target = population.true_conversion().equated
    if criterion == "examinee":
        # Under squared error, predicting each examinee is predicting their mean at each score.
        group = population.pool(10 * _POOL_SIZE, rng=seed).x
        scores = group.total.astype(np.intp)
        sums, counts = (np.bincount(scores, w, target.size) for w in (group.other_form, None))
        target = np.where(counts > 0, sums / np.maximum(counts, 1), target)
    return target - fit.in_points(fit.scores.population(fit.scores.posterior.mode).conversion())
