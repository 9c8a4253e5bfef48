"""What to doubt in a calibration: items that the data cannot place, and a search cut short."""

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data.parameters import LOGISTIC_D
from equate_lib.irt.estimation import Solution
from equate_lib.irt.groups import NOT_PRESENTED, Group
from equate_lib.irt.information import covariance_factor, on_bound
from equate_lib.irt.posterior import GUESSING, SLOPE, Posterior
from equate_lib.irt.responses import name_items
from equate_lib.irt.scores import ABILITY_LIMIT
from equate_lib.notes import Level, Note

_FEW_EXAMINEES = {"rasch": 30, "2pl": 200, "3pl": 1000}
_TOLERATED_PULL = 0.1
# An anchor item misfits if a group's share right misses by this much, and by 4 standard errors.
_TOLERATED_SHARE = 0.1
# Beyond this the anchor resists any plausible prior, and the costly check is skipped.
_ANCHOR_ANSWERS_THAT_HOLD = 40_000

_MEANINGS: dict[str, tuple[Level, str]] = {
    "all_right": ("warning", "Everyone passed these items, so the data cannot place them"),
    "all_wrong": ("warning", "Everyone failed these items, so the data cannot place them"),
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
}


def item_flags(solution: Solution) -> dict[str, Array]:
    """For each flag, the items (J,) to which it applies."""
    posterior, modelled, point = solution.posterior, solution.modelled, solution.mode.point
    flags = {name: np.zeros(modelled.size, dtype=bool) for name in _MEANINGS}
    flags["all_wrong"] = solution.right == 0
    flags["all_right"] = ~flags["all_wrong"] & (solution.right >= solution.seen * (1 - 1e-12))
    varies = ~(flags["all_right"] | flags["all_wrong"])
    correlation, n = _rest_correlations(posterior.groups, len(point) - 1)
    noise = 1 / np.sqrt(np.maximum(n, 1))
    flags["reversed"][modelled] = _reversed(correlation, n)
    flags["unrelated"][modelled] = correlation < (3 * noise).clip(0.03, 0.1)
    flags["unrelated"] &= varies & ~flags["reversed"]
    if posterior.estimates_group:
        flags["anchor_misfit"][modelled] = _anchor_misfit(posterior, point)
    bound = on_bound(posterior, point)[:-1]
    at_zero = point[:-1, GUESSING] <= posterior.lower[:-1, GUESSING]
    bound[:, GUESSING] &= ~at_zero
    far = posterior.free[:-1].any(axis=1) & (abs(solution.parameters.b[modelled]) > ABILITY_LIMIT)
    flags["extreme"][modelled], flags["no_guessing"][modelled] = bound.any(axis=1) | far, at_zero
    flags["extreme"] &= varies
    return flags


def _anchor_misfit(posterior: Posterior, point: Array) -> Array:
    """Common or fixed items that contradict one group, which pooled statistics would hide."""
    items, curves = len(point) - 1, posterior.curves(point)
    fixed = np.asarray(~posterior.free[:-1].any(axis=1))
    misfit, groups = np.zeros(items, dtype=bool), np.zeros(items)
    for index, group in enumerate(posterior.groups):
        at, log_weights = group.positions, posterior.ability(point, index)[0]
        seen = group.expect(curves.log_odds, curves.log_wrong, log_weights)[2]
        expected = seen * curves.right[at]
        # Fixed values have an error of their own, taken to equal this group's.
        se = np.sqrt((expected * (1 - curves.right[at])).sum(axis=1) * (1 + fixed[at]))
        miss = np.abs(group.right - expected.sum(axis=1))
        misfit[at] |= miss > np.maximum(4 * se, _TOLERATED_SHARE * group.seen)
        misfit |= _reversed(*_rest_correlations([group], items))
        groups[at] += 1
    return misfit & ((groups > 1) | fixed)


def _reversed(correlation: Array, n: Array) -> Array:
    return correlation < -np.maximum(3 / np.sqrt(np.maximum(n, 1)), 0.03)


def _rest_correlations(groups: list[Group], items: int) -> tuple[Array, Array]:
    """Each item's within-group correlation with the score on the others, and its number of rows."""
    pooled = np.zeros((4, items))
    for group in groups:
        share = group.right / np.maximum(group.seen, 1e-300)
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
    mean, sd = solution.mode.point[-1, 0], np.exp(solution.mode.point[-1, 1])
    if on_bound(posterior, solution.mode.point)[-1].any() or abs(mean) + 2.5 * sd > ABILITY_LIMIT:
        message = (
            f"The group's ability (mean {mean:.2f}, SD {sd:.2f}) does not fit the grid from -6 "
            "to 6, so the link is unreliable. Check the anchor items and their scale."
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
    unsteadied = settings.priors.log_a is None and smallest < _FEW_EXAMINEES[settings.model]
    if unsteadied or smallest < _FEW_EXAMINEES["rasch"]:
        remedy = "Use priors or a simpler model." if unsteadied else "It rests on its priors."
        message = f"{smallest:g} examinees are few for the {settings.model} model. {remedy}"
        notes.append(Note("few_examinees", message, "warning"))
    for flag, (level, meaning) in _MEANINGS.items():
        if flags[flag].any():
            message = f"{meaning}: {name_items(solution.parameters.names, flags[flag])}."
            # A few weak items are ordinary; a test made of them measures no one ability.
            rife = flag == "unrelated" and flags[flag].mean() > 1 / 3
            notes.append(Note(f"items_{flag}", message, "warning" if rife else level))
    return tuple(notes)


def _pull_on_sd(solution: Solution) -> float:
    """How far the estimated log SD lies from where it would be if the prior's centre were free."""
    posterior, point = solution.posterior, solution.mode.point
    prior, logged, groups = posterior.priors.log_a, posterior.logged, posterior.groups
    if prior is None or posterior.tied or not (posterior.estimates_group and logged.any()):
        return 0.0
    anchor = sum(g.positions.size for g in groups) - logged.size or np.count_nonzero(~logged)
    if anchor * min(g.size for g in groups) > _ANCHOR_ANSWERS_THAT_HOLD:
        return 0.0
    stiffness = logged.sum() / prior[1] ** 2
    distance = prior[0] - prior[1] ** 2 + np.log(LOGISTIC_D) - point[:-1][logged, SLOPE].mean()
    factor = covariance_factor(posterior, solution.mode)[0]
    of_mean = factor[:-1][logged, SLOPE].mean(axis=0)
    from_data = max(1 - stiffness * (of_mean @ of_mean), 0.05)
    return float(stiffness * distance * (factor[-1, 1] @ of_mean) / from_data)


def _grid_is_coarse(solution: Solution) -> bool:
    """Whether an examinee's ability is known to within half the distance between grid points."""
    posterior, point = solution.posterior, solution.mode.point
    curves, slope = posterior.curves(point), posterior.natural(point)[0]
    information = (slope[:, None] * curves.gradient[:, 1]) ** 2 * curves.right * (1 - curves.right)
    most = max((g.seen / g.size @ information[g.positions]).max() for g in posterior.groups)
    return bool(most * (posterior.theta[1] - posterior.theta[0]) ** 2 > 4)
