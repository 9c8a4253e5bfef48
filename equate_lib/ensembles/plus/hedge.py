"""3E+'s usual weights: the latent-trait learner, and a hedge against it in a small sample."""

from collections.abc import Mapping
from statistics import harmonic_mean

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data import NeatData
from equate_lib.data.distributions import percentile_rank
from equate_lib.ensembles.plus.learner import LATENT_TRAIT, LatentFit
from equate_lib.methods.base import Method

# A small sample cannot show the model's own faults. The hedge has this share up to the first of
# these sizes of group, and none from the second, where it no longer helped on the pseudo-tests.
_HEDGE, _HEDGE_SHARE, _HEDGE_SIZES = "chained_circle_arc", 1 / 4, (50, 150)
_TAIL = 1 / 30


def hedged_weights(fit: LatentFit, learners: Mapping[str, Method]) -> Array:
    """The weights (K + 1, L) of these learners, among which is the latent-trait learner."""
    shares = [hedge_share(fit.data, method) for method in learners.values()]
    weights = np.outer(room_for_others(fit), shares) / max(sum(map(bool, shares)), 1)
    weights[:, list(learners).index(LATENT_TRAIT)] = 1 - weights.sum(axis=1)
    return weights


def hedge_share(data: NeatData, method: Method) -> float:
    """The weight that this method earns as a hedge, in a sample of this size."""
    size = harmonic_mean([float(group.n) for group in data.moments])
    return (method.name == _HEDGE) * float(np.interp(size, _HEDGE_SIZES, (_HEDGE_SHARE, 0)))


def room_for_others(fit: LatentFit) -> Array:
    """How much (K + 1,) of their share the classical learners keep, from 0 to 1.

    They trust every anchor item, so they count only as far as all are sound. Some go wild in the
    far tails, so they fade there.
    """
    ranks = percentile_rank(fit.data.x_frequencies)
    return fit.sound_anchor * np.minimum(np.minimum(ranks, 1 - ranks) / _TAIL, 1)
