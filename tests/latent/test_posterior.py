import numpy as np
import pytest

from equate_lib.irt.optimiser import Evaluation, fixed_scaling
from equate_lib.latent.posterior import CONTRAST_PRIORS, Posterior, find_mode


@pytest.mark.parametrize("estimate", [0.2, 0.6, 2.0])
def test_shrinkage_is_the_posterior_mean(estimate):
    mode = np.array([estimate, 0, 0, 0])
    posterior = Posterior(mode, np.eye(4) * 0.25**2, mode, np.eye(4), np.ones(2), True)
    grid = np.linspace(-6, 6, 4001)
    prior = sum(p / sd * np.exp(-((grid / sd) ** 2) / 2) for sd, p in CONTRAST_PRIORS[0])
    density = prior * np.exp(-(((grid - estimate) / 0.25) ** 2) / 2)
    mean = np.average(grid, weights=density)
    assert posterior.shrunk()[0] == pytest.approx(mean, abs=1e-6)

    rng = np.random.default_rng(1)
    draws = posterior.drawn(rng.normal(mode, 0.25, (5000, 4)), rng)[:, 0]
    assert draws.mean() == pytest.approx(mean, abs=0.015)
    assert draws.var() == pytest.approx(np.average((grid - mean) ** 2, weights=density), rel=0.1)


def test_the_mode_of_two_normals_is_their_precision_weighted_mean():
    def likelihood(x):
        return Evaluation(x, -3 * (x - 4) @ (x - 4) / 2, -3 * (x - 4))

    prior = np.array([0, 8]), np.eye(2)
    mode, converged = find_mode(likelihood, prior, np.zeros(2), fixed_scaling(np.eye(2)), 1e-12)
    assert converged
    assert mode == pytest.approx([3, 5])
