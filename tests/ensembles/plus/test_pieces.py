"""The parts of 3E+, against hand calculations and brute force."""

import numpy as np
import pytest

import equate_lib as eq
from equate_lib.data.monotone import made_monotone
from equate_lib.ensembles.plus.learner import LatentFit
from equate_lib.ensembles.plus.simulation import RANKS, Simulator, Trials
from equate_lib.ensembles.plus.stacking import Risk


def test_isotonic_regression_by_hand():
    data = eq.NeatData.from_random_groups([0, 1, 2, 2, 2, 3], [0, 1, 3], max_scores=(3, 3))
    table, (note,) = made_monotone(data, np.array([-2, 2, 1, 5]))
    # One examinee at 2 and three at 1 meet at 1.25.
    assert table == pytest.approx([-0.5, 1.25, 1.25, 3.5], abs=1e-3)
    assert "0 to 3" in note.message
    assert made_monotone(data, np.arange(4.0))[1] == ()


def weights_for(errors):
    errors = np.repeat(errors[:, None, :], RANKS.size, axis=1)
    return Risk.of(Trials(errors, np.empty((len(errors), 0)))).weights()[1]


def test_weights_count_variance_and_bias_alike():
    noise = np.random.default_rng(1).normal(size=(20_000, 3))
    # Independent errors with equal mean squares: one noisy, one mostly biased.
    assert weights_for(noise[:, :2] * [1, 0.6] + [0, 0.8]) == pytest.approx([0.5, 0.5], abs=0.02)
    # Precision weights would be 0.8 and 0.2; the penalty on own errors tilts them further.
    assert 0.8 < weights_for(noise[:, :2] * [1, 2])[0] < 0.86


def test_bad_learners_earn_nothing_by_cancelling():
    noise = np.random.default_rng(1).normal(size=(1000, 3))
    assert weights_for(noise * [1, 0, 0] + [0, 8, -8]) == pytest.approx([1, 0, 0])


def test_simulated_errors_match_real_sampling(population):
    data, learners = population.expected(300), ("tucker_linear", "chained_mean")
    simulator = Simulator(LatentFit.of(data), {k: eq.get_method(k) for k in learners})
    trials = simulator.run(600, np.random.default_rng(1))
    assert np.cov(trials.controls.T) == pytest.approx(np.eye(trials.controls.shape[1]), abs=0.25)
    tucker = eq.equate(population.sample(300, reps=600, rng=2), learners[0]).equated
    errors = (tucker - population.true_conversion().equated)[:, simulator.rows]
    # The simulation adds the doubt about the population, so it may be somewhat larger.
    assert 0.85 < Risk.of(trials).rmse[0] / np.sqrt(np.mean(errors**2)) < 1.3
