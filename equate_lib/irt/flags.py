"""What to doubt in a calibration: items that the data cannot place, and a search cut short."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.data.categories import NOT_PRESENTED
from equate_lib.data.parameters import LOGISTIC_D
from equate_lib.irt.estimation import Solution
from equate_lib.irt.groups import Group
from equate_lib.irt.information import covariance_factor, on_bound
from equate_lib.irt.scores import ABILITY_LIMIT
from equate_lib.notes import Level, Note

# The answers that an item needs without priors, by what is estimated. With them it needs the first.
_FEW_FOR_B, _FEW_FOR_A, _FEW_FOR_C = 30, 200, 1000
_MOST_NAMED = 40
_TOLERATED_PULL = 0.1
# An anchor item misfits if a group's share right misses by this much, and by 4 standard errors.
_TOLERATED_SHARE = 0.1
# Beyond this the anchor resists any plausible prior, and the costly check is skipped.
_ANCHOR_ANSWERS_THAT_HOLD = 40_000

_MEANINGS: dict[str, tuple[Level, str]] = {
    "all_right": ("warning", "Everyone passed these items, so the data cannot place them"),
    "all_wrong": ("warning", "Everyone failed these items, so the data cannot place them"),
    "few_answers": ("warning", "These items have too few answers to be estimated from"),
    "reversed": ("warning", "Stronger examinees did worse on these items; check their keys"),
    "anchor_misfit": (
        "warning",
        "One curve cannot describe these common items in both groups; check their keys, and "
        "screen the anchor for drift",
    ),
    "unrelated": ("info", "These items show no clear relation to the rest of the test"),
    "extreme": (
        "warning",
        "These items have a parameter at its limit or a difficulty beyond ±6; trust their "
        "curves only where there are examinees, and not their a, b and c",
    ),
    "no_guessing": ("info", "These items have c at its lower limit, 0"),
    "scores_unseen": (
        "info",
        "Nobody obtained some of the scores on these items, so the model gives those no chance",
    ),
}


def item_flags(solution: Solution) -> dict[str, Array]:
    """For each flag, the items (J,) to which it applies."""
    posterior, modelled, mode = solution.posterior, solution.modelled, solution.mode
    counts, items = solution.counts, solution.parameters
    flags = {name: np.zeros(modelled.size, dtype=bool) for name in _MEANINGS}
    varies = np.count_nonzero(counts, axis=1) > 1
    flags["all_wrong"] = ~varies & (counts[:, 0] > 0)
    flags["all_right"] = ~varies & (counts[np.arange(len(items)), items.steps] > 0)
    needed, smallest = _answers_needed(solution), min(g.size for g in posterior.groups)
    # If the whole sample is too small, one note says so.
    flags["few_answers"] = (counts.sum(axis=1) < needed) & (counts.sum(axis=1) < smallest - 1e-6)
    even = np.outer(items.max / items.steps, range(items.scores.shape[1]))
    flags["scores_unseen"] = (abs(items.scores - even) > 1e-9).any(axis=1) & ~solution.items.placed
    correlation, n = _rest_correlations(posterior.groups, int(modelled.sum()))
    noise = 1 / np.sqrt(np.maximum(n, 1))
    flags["reversed"][modelled] = _reversed(correlation, n)
    flags["unrelated"][modelled] = correlation < (3 * noise).clip(0.03, 0.1)
    flags["unrelated"] &= varies & ~flags["reversed"]
    if posterior.free[posterior.terms].any():
        flags["anchor_misfit"][modelled] = _anchor_misfit(solution)
    bound = on_bound(posterior, mode.point)
    at_zero = posterior.spread(mode.point <= posterior.limits.lower)[posterior.guesses]
    bound[posterior.guesses] &= ~at_zero
    flags["extreme"][modelled] = np.bincount(posterior.owners, bound)[: at_zero.size] > 0
    flags["extreme"] |= ~solution.items.placed & (abs(items.b) > ABILITY_LIMIT)
    flags["extreme"] &= varies
    flags["no_guessing"][modelled] = at_zero
    return flags


def _answers_needed(solution: Solution) -> Array:
    items, priors = solution.items, solution.settings.priors
    needed = np.where(items.placed, 0, _FEW_FOR_B)
    if priors.log_a is None:
        needed[np.isnan(items.a) & ~items.tied] = _FEW_FOR_A
        needed[np.isnan(items.c)] = _FEW_FOR_C
    return needed


def _anchor_misfit(solution: Solution) -> Array:
    """Common or fixed items that contradict one group, which pooled statistics would hide."""
    fit, fixed = solution.mode.fit, solution.items.placed[solution.modelled]
    categories = np.arange(fit.curves.chances.shape[-1])
    mean = (fit.curves.chances @ categories).T
    variance = np.maximum((fit.curves.chances @ categories**2).T - mean**2, 0)
    misfit, groups = np.zeros(fixed.size, dtype=bool), np.zeros(fixed.size)
    for group, expected in zip(solution.posterior.groups, fit.expected, strict=True):
        at, earned = group.positions, group.counts @ categories[: group.counts.shape[1]]
        # Fixed values have an error of their own, taken to equal this group's.
        se = np.sqrt((expected.seen * variance[at]).sum(axis=1) * (1 + fixed[at]))
        miss = np.abs(earned - (expected.seen * mean[at]).sum(axis=1))
        misfit[at] |= miss > np.maximum(4 * se, _TOLERATED_SHARE * group.seen * group.steps)
        misfit |= _reversed(*_rest_correlations([group], fixed.size))
        groups[at] += 1
    return misfit & ((groups > 1) | fixed)


def _reversed(correlation: Array, n: Array) -> Array:
    return correlation < -np.maximum(3 / np.sqrt(np.maximum(n, 1)), 0.03)


def _rest_correlations(groups: Sequence[Group], items: int) -> tuple[Array, Array]:
    """Each item's within-group correlation with the score on the others, and its number of rows."""
    pooled = np.zeros((4, items))
    for group in groups:
        share = group.counts @ np.arange(group.counts.shape[1]) / np.maximum(group.seen, 1e-300)
        for rows in group.chunks():
            answers, weights = group.responses[rows], group.weights[rows]
            seen = answers != NOT_PRESENTED
            centred = (answers - share) * seen
            rest = (centred.sum(axis=1, keepdims=True) - centred) * seen
            sums = [weights @ (u * v) for u, v in ((centred, rest), (centred,) * 2, (rest,) * 2)]
            pooled[:, group.positions] += [*sums, (weights > 0) @ seen.astype(float)]
    return pooled[0] / np.sqrt(np.maximum(pooled[1] * pooled[2], 1e-300)), pooled[3]


def calibration_notes(solution: Solution, flags: dict[str, Array]) -> tuple[Note, ...]:
    """Notes on the search, the grid, the sample's size and the flagged items."""
    record, posterior, settings = solution.convergence, solution.posterior, solution.settings
    notes = []
    if not record.converged:
        message = (
            f"The calibration did not converge in {record.iterations} steps. Use priors, a "
            "simpler model or a higher max_iterations."
        )
        notes.append(Note("not_converged", message, "warning"))
    stopped = on_bound(posterior, solution.mode.point)[posterior.terms].reshape(-1, 2).any(axis=1)
    for g in np.flatnonzero(stopped | (abs(solution.means) + 2.5 * solution.sds > ABILITY_LIMIT)):
        message = (
            f"The group's ability (mean {solution.means[g]:.2f}, SD {solution.sds[g]:.2f}) does "
            "not fit the grid from -6 to 6, so the link is unreliable. Check the anchor items and "
            "their scale."
        )
        notes.append(Note("group_off_grid", message, "warning"))
    if _grid_is_coarse(solution):
        message = (
            f"The test measures more finely than {settings.points} ability points resolve. "
            "Check the result with twice as many."
        )
        notes.append(Note("coarse_grid", message))
    if abs(pull := _pull_on_sd(solution)) > _TOLERATED_PULL:
        message = (
            f"The prior on a does not suit these items, and changes the group's SD by about "
            f"{np.expm1(pull):+.0%}, which tilts the link. Calibrate the forms separately, or "
            "again with this calibration's learned_priors()."
        )
        notes.append(Note("prior_tilts_link", message, "warning"))
    smallest = min(group.size for group in posterior.groups)
    if smallest < max(_answers_needed(solution).max(), _FEW_FOR_B):
        unsteadied = settings.priors.log_a is None
        remedy = "Use priors or a simpler model." if unsteadied else "It rests on its priors."
        message = f"{smallest:g} examinees are few for the {solution.items.label} model. {remedy}"
        notes.append(Note("few_examinees", message, "warning"))
    for flag, (level, meaning) in _MEANINGS.items():
        if flags[flag].any():
            names = compress(solution.parameters.names, flags[flag])
            message = f"{meaning}: {listed(names, 6 if level == 'info' else _MOST_NAMED)}."
            # A few weak items are ordinary; a test made of them measures no one ability.
            rife = flag == "unrelated" and flags[flag].mean() > 1 / 3
            notes.append(Note(f"items_{flag}", message, "warning" if rife else level))
    return tuple(notes)


def _pull_on_sd(solution: Solution) -> float:
    """How far the estimated log SD lies from where it would be if the prior's centre were free."""
    posterior, vector = solution.posterior, solution.mode.fit.point
    prior, groups = posterior.priors.log_a, posterior.groups
    logged = posterior.items.logged & ~posterior.tied[posterior.slopes]
    if prior is None or not (posterior.free[1] and logged.any()):
        return 0.0
    anchor = sum(g.positions.size for g in groups) - logged.size or np.count_nonzero(~logged)
    if anchor * min(g.size for g in groups) > _ANCHOR_ANSWERS_THAT_HOLD:
        return 0.0
    stiffness, slopes = logged.sum() / prior[1] ** 2, posterior.slopes[logged]
    centred = (vector - posterior.typical)[slopes]
    distance = prior[0] - prior[1] ** 2 + np.log(LOGISTIC_D) - centred.mean()
    factor = covariance_factor(posterior, solution.mode)[0]
    of_mean = factor[slopes].mean(axis=0)
    from_data = max(1 - stiffness * (of_mean @ of_mean), 0.05)
    return float(stiffness * distance * (factor[1] @ of_mean) / from_data)


def _grid_is_coarse(solution: Solution) -> bool:
    """Whether an examinee's ability is known to within half the distance between grid points."""
    theta, groups = solution.posterior.theta, solution.posterior.groups
    information = solution.parameters.information(theta)[:, solution.modelled]
    most = max((information[:, g.positions] @ g.seen / g.size).max() for g in groups)
    return bool(most * (theta[1] - theta[0]) ** 2 > 4)
