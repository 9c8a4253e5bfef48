"""From learners to weights: screen them, simulate until the seed hardly matters, and stack."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data.conversion import Conversion
from equate_lib.data.distributions import percentile_rank
from equate_lib.ensembles.plus.hedge import hedged_weights, room_for_others
from equate_lib.ensembles.plus.learner import LATENT_TRAIT, LatentFit
from equate_lib.ensembles.plus.simulation import Simulator, Trials
from equate_lib.ensembles.plus.stacking import Risk, knot_shares
from equate_lib.errors import FitError
from equate_lib.methods.base import Method
from equate_lib.notes import score_ranges

# In score points: far enough below 0.05 that the range over many seeds stays under that.
MONTE_CARLO_TARGET = 0.006
CENTRAL_RANKS = (0.05, 0.95)

_FIRST_TRIALS = 128
_MOST_TRIALS = 3072
_MOST_CELLS = 30_000_000
_FOLDS = 8
_FEWEST_TRIALS = 96
# The simulation decides at most this share of the weight; the usual weights have the rest.
_STACKED_SHARE = 1 / 3
_SHARE_OFF_SCALE = 0.02
_FAILURE_COST = 3
_ASTRAY = 6
_FAR_WORSE = 10


@dataclass(frozen=True, eq=False)
class Weighing:
    """The weights of the learners that were kept, and the evidence for them.

    Attributes:
        labels: The L learners kept.
        left_out: Why each of the others was not.
        risk: Their simulated errors.
        reserved: The weight that the simulation does not decide (K + 1, L).
        knots: Each score's shares in the knots' weights (K + 1, knots).
        trials: How many equatings were simulated.
        monte_carlo_error: The SD over seeds of the weighted table (K + 1,).
    """

    labels: list[str]
    left_out: dict[str, str]
    risk: Risk
    reserved: Array
    knots: Array
    trials: int
    monte_carlo_error: Array

    def weights(self) -> Array:
        """The weights (K + 1, L)."""
        rest = 1 - self.reserved.sum(axis=1, keepdims=True)
        return self.reserved + rest * (self.knots @ self.risk.weights())


def table_fault(result: Conversion) -> str:
    """What is wrong with a learner's table of the real data, or nothing."""
    if result.failed:
        return "it has no answer for these data"
    if (falls := result.decreases & ~result.extrapolated).any():
        return f"its table falls at scores {score_ranges(result.scores, falls)}"
    assert result.x_frequencies is not None
    share = result.x_frequencies @ result.outside_scale / result.x_frequencies.sum()
    if share > _SHARE_OFF_SCALE:
        return f"it puts {share:.0%} of group X outside the old form's scale"
    return ""


def weigh(
    simulator: Simulator, results: Mapping[str, Conversion], rng: np.random.Generator
) -> Weighing:
    """Learn the weights of the simulator's learners, whose real tables are among `results`."""
    data, labels = simulator.data, list(simulator.learners)
    ranks = percentile_rank(data.x_frequencies)
    knots, central = knot_shares(ranks), central_scores(data.x_frequencies)
    tables = np.stack([results[label].equated for label in labels], axis=1)
    most = np.clip(_MOST_CELLS // data.x_counts.size, _FIRST_TRIALS, _MOST_TRIALS)
    drawn, trials = _FIRST_TRIALS, simulator.run(_FIRST_TRIALS, rng)
    while len(trials.errors) < _FEWEST_TRIALS and drawn < _MOST_TRIALS:
        drawn, trials = drawn + _FIRST_TRIALS, trials + simulator.run(_FIRST_TRIALS, rng)
    if len(trials.errors) < _FEWEST_TRIALS:
        raise FitError("Hardly any simulated sample of this size can be equated. Use identity.")
    left_out = _simulated_faults(labels, trials.errors, tables[simulator.rows], data.step)
    kept = np.array([label not in left_out for label in labels])
    if not kept.any():
        raise FitError(f"No learner is fit for use: {left_out}.")
    labels = [label for label in labels if label not in left_out]
    learners = {label: simulator.learners[label] for label in labels}
    while True:
        usable = Trials(_with_failures_charged(trials.errors[..., kept]), trials.controls)
        risk = Risk.of(usable)
        reserved = _reserved_weights(simulator.fit, learners, risk)
        error = (1 - reserved.sum(axis=1)) * _jackknife(usable, knots, tables[:, kept])
        excess = error[central].max() / MONTE_CARLO_TARGET
        if excess <= 1 or drawn >= most:
            return Weighing(labels, left_out, risk, reserved, knots, len(trials.errors), error)
        more = int(min(drawn * np.clip(1.3 * excess**2 - 1, 0.5, 3), max(most - drawn, 64)))
        drawn, trials = drawn + more, trials + simulator.run(more, rng)


def central_scores(frequencies: Array) -> Array:
    """Which scores are those of the middle 90% of a group."""
    above = np.cumsum(frequencies) / frequencies.sum()
    return (above > CENTRAL_RANKS[0]) & (np.r_[0, above[:-1]] < CENTRAL_RANKS[1])


def _reserved_weights(fit: LatentFit, learners: Mapping[str, Method], risk: Risk) -> Array:
    if LATENT_TRAIT not in learners:
        return np.zeros((fit.data.x_scores.size, len(learners)))
    # Monte Carlo error grows with the equating error. Beyond a point of that, no affordable
    # simulation would keep the seed's effect small at the full share.
    share = _STACKED_SHARE / max(risk.rmse[list(learners).index(LATENT_TRAIT)], 1)
    return (1 - share * room_for_others(fit))[:, None] * hedged_weights(fit, learners)


def _simulated_faults(labels: list[str], errors: Array, real: Array, step: float) -> dict[str, str]:
    """Learners that the simulation cannot vouch for. `real` holds their tables (ranks, L)."""
    answered = np.asarray(np.isfinite(errors).all(axis=1))
    faults = {
        label: f"it had no answer in {1 - rate:.0%} of the simulated score tables"
        for label, rate in zip(labels, answered.mean(axis=0), strict=True)
        if rate < 0.5
    }
    if LATENT_TRAIT not in labels:
        return faults
    own = labels.index(LATENT_TRAIT)
    for j, label in enumerate(labels):
        if label in faults:
            continue
        theirs, ours = errors[answered[:, j], :, j], errors[answered[:, j], :, own]
        distance, usual = _rms(real[:, j] - real[:, own]), _rms(theirs - ours)
        if distance > _ASTRAY * usual + step / 2:
            faults[label] = (
                f"its table is {distance:.2g} points from the latent-trait learner's, where the "
                f"simulation expects {usual:.2g}"
            )
        elif _rms(theirs) > _FAR_WORSE * _rms(ours) + step:
            faults[label] = (
                f"its simulated error is {_rms(theirs):.2g} points, against the latent-trait "
                f"learner's {_rms(ours):.2g}"
            )
    return faults


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _with_failures_charged(errors: Array) -> Array:
    """Errors in which a failure counts as a large miss, of alternating sign."""
    typical = np.sqrt(np.nanmean(errors**2, axis=0))
    signs = (-1) ** np.arange(len(errors))[:, None, None]
    return np.where(np.isfinite(errors), errors, _FAILURE_COST * typical * signs)


def _jackknife(trials: Trials, knots: Array, tables: Array) -> Array:
    """The Monte Carlo error of the stacked table, from leaving out each fold of the trials."""
    folds = np.arange(len(trials.errors)) * _FOLDS // len(trials.errors)
    stacked = []
    for fold in range(_FOLDS):
        rest = Trials(trials.errors[folds != fold], trials.controls[folds != fold])
        stacked.append((knots @ Risk.of(rest).weights() * tables).sum(axis=1))
    return np.std(stacked, axis=0) * np.sqrt(_FOLDS - 1)
