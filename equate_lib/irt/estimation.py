"""From groups of responses to the posterior's mode: what is free, and where the search starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib._util.threads import single_threaded
from equate_lib._util.validators import require_count, require_number
from equate_lib.data.categories import coded
from equate_lib.data.parameters import LOGISTIC_D, ItemParameters
from equate_lib.errors import FitError, InputError, Setting
from equate_lib.irt.curves import ItemModel
from equate_lib.irt.groups import Group
from equate_lib.irt.likelihood import Likelihood, NormalAbilities
from equate_lib.irt.optimiser import Convergence, maximise
from equate_lib.irt.posterior import GUESSING, SLOPES, Position, Posterior
from equate_lib.irt.priors import Priors
from equate_lib.irt.scores import quadrature
from equate_lib.irt.specification import ModelLike, Specification

_FEWEST_ITEMS = 3
_STARTING_C = 0.18
_STARTING_3PL_SLOPE = 1.4


@dataclass(frozen=True)
class Settings:
    """The options of a calibration, checked."""

    model: ModelLike
    priors: Priors
    points: int = 61
    tolerance: float = 1e-6
    max_iterations: int = 500

    def __post_init__(self) -> None:
        require_count("points", self.points, minimum=11)
        require_count("max_iterations", self.max_iterations)
        require_number("tolerance", self.tolerance, above=0)


@dataclass(frozen=True, eq=False)
class Solution:
    """A finished search. The posterior covers the items marked in `modelled`.

    Attributes:
        parameters: Every item's, with conventional values for those not modelled.
        counts: The weighted number of examinees in each item's categories, (J, K).
        means: Each group's mean ability, (G,).
        sds: Its SD.
    """

    settings: Settings
    items: Specification
    parameters: ItemParameters
    modelled: Array
    counts: Array
    means: Array
    sds: Array
    posterior: Posterior
    mode: Position
    convergence: Convergence


@single_threaded()
def estimate(
    items: Specification,
    responses: Sequence[Array],
    positions: Sequence[Array],
    weights: Sequence[Array | None],
    settings: Settings,
    start: Solution | None = None,
) -> Solution:
    """Calibrate from any number of groups, each with its points on the items at its positions.

    Every group's ability is normal. The last is N(0, 1), but for what fixed parameters settle.
    """
    steps, priors = items.steps, settings.priors
    groups = [
        Group(coded(block, items.scores[at]), at, steps[at], own)
        for block, at, own in zip(responses, positions, weights, strict=True)
    ]
    counts = np.zeros(items.scores.shape)
    for group in groups:
        counts[group.positions, : group.counts.shape[1]] += group.counts
    # An item that everyone passed or failed has no finite difficulty, unless a prior gives it one.
    varies = np.count_nonzero(counts, axis=1) > 1
    if np.count_nonzero(varies) < _FEWEST_ITEMS:
        raise FitError(
            f"Calibration needs at least {_FEWEST_ITEMS} items with both right and wrong answers; "
            f"there are {np.count_nonzero(varies)}. Check that the columns are scored items. To "
            "score candidates on items that are already calibrated, use estimate_abilities."
        )
    modelled = varies | items.placed | bool(priors.b or priors.intercept)
    if not modelled.all():
        groups = [_restricted(group, modelled) for group in groups]
    posterior = _posterior(items, modelled, counts[modelled], groups, settings)
    _require_identified(posterior)
    first = posterior.template if start is None else _warm(posterior, items, modelled, start)
    owners = np.where(posterior.tied, posterior.owners.max() + 1, posterior.owners)
    mode, convergence = maximise(
        posterior,
        first[posterior.leads],
        posterior.em_step,
        tolerance=settings.tolerance,
        max_iterations=settings.max_iterations,
        limits=posterior.limits,
        owners=owners[posterior.leads],
    )
    means, sds = posterior.ability(mode.fit.point)
    a, thresholds, c = items.a.copy(), items.thresholds.copy(), items.c.copy()
    model, vector = posterior.items, mode.fit.point[posterior.of_items]
    slope, _, c[modelled] = model.natural(vector)
    a[modelled] = slope / LOGISTIC_D
    thresholds[modelled, : model.steps.max()] = model.by_item(model.thresholds(vector)[0])
    for j in np.flatnonzero(~modelled):
        peers = modelled & (items.tied == items.tied[j]) & ((steps == 1) | items.tied[j])
        peers = peers if peers.any() else modelled
        a[j] = np.nan_to_num(a[j], nan=max(np.median(a[peers]), 0.1 / LOGISTIC_D))
        c[j] = np.nan_to_num(c[j], nan=np.median(c[peers]) if counts[j, 1] else 0.0)
        g = next(g for g, at in enumerate(positions) if j in at)
        share = (counts[j, 1] + 0.5) / (counts[j].sum() + 1)
        thresholds[j, 0] = means[g] + _difficulty_for(share, a[j], c[j], sds[g])
    b = np.nanmean(thresholds, axis=1)
    shape = {"graded": items.models == "graded", "scores": items.scores, "max": items.max}
    parameters = ItemParameters(a, b, c, items.names, offsets=thresholds - b[:, None], **shape)
    return Solution(
        settings, items, parameters, modelled, counts, means, sds, posterior, mode, convergence
    )


def _posterior(
    items: Specification, modelled: Array, counts: Array, groups: list[Group], settings: Settings
) -> Posterior:
    """The posterior, with starting values for what is free in its template."""
    a, c, steps, tied = (v[modelled] for v in (items.a, items.c, items.steps, items.tied))
    priors, plain = settings.priors, ItemModel(steps, graded=items.models[modelled] == "graded")
    b = plain.by_step(items.thresholds[modelled])
    guess = np.nan_to_num(c, nan=_STARTING_C)
    first = plain.start(counts, guess, np.where(guess > 0, _STARTING_3PL_SLOPE, 1))
    slope, intercept, _ = plain.natural(first)
    slope[tied] = slope[tied].sum() / max(tied.sum(), 1)
    slope = np.where(np.isnan(a), slope, LOGISTIC_D * a)
    for j in np.unique(plain.item_of_step[~np.isnan(b)]):
        own = plain.item_of_step == j
        intercept[own] = -slope[j] * _around(b[own])
    model = ItemModel(
        steps,
        graded=plain.graded,
        logged=np.isnan(a) & (priors.log_a is not None),
        logit=np.isnan(c) & ((priors.logit_c or priors.beta_c) is not None),
        origins=np.nan_to_num(b),
    )
    of_items = model.vector(slope, np.where(np.isnan(b), intercept, 0), guess)
    if not model.in_order(of_items):
        raise InputError("A graded item's fixed thresholds must rise from b1 on.")
    # A fixed threshold sets the scale's origin; a fixed slope, or a second threshold, its unit.
    origin, unit = np.isfinite(b).any(), np.isfinite(a).any() or np.unique(b[~np.isnan(b)]).size > 1
    terms = np.r_[np.ones(2 * len(groups) - 2, dtype=bool), origin, unit]
    free = np.r_[terms, np.isnan(a), np.isnan(b), np.isnan(c)]
    abilities = NormalAbilities(quadrature(settings.points)[0], len(groups))
    template = np.r_[np.zeros(terms.size), of_items]
    return Posterior(Likelihood(model, groups, abilities), template, free, tied, priors)


def _around(thresholds: Array) -> Array:
    """An item's thresholds, with those that are NaN placed in order around the others."""
    steps, known = np.arange(thresholds.size), np.flatnonzero(~np.isnan(thresholds))
    return (
        np.interp(steps, known, thresholds[known]) + (steps - steps.clip(known[0], known[-1])) / 2
    )


def _require_identified(posterior: Posterior) -> None:
    """Refuse more parameters without priors than the patterns of answers have free shares."""
    priors, unknown = posterior.priors, posterior.free.copy()
    unknown[posterior.slopes] &= ~posterior.items.logged
    unknown[posterior.guesses] &= ~posterior.items.logit
    unknown[posterior.intercepts] &= not (priors.b or priors.intercept)
    parameters = np.count_nonzero(unknown[posterior.leads])
    shares = sum(prod((group.steps + 1).tolist()) - 1 for group in posterior.groups)
    if parameters > shares:
        raise FitError(
            f"The model is not identified: it has {parameters} free parameters, but the patterns "
            f"of answers have only {shares} degrees of freedom. Use ",
            Setting("priors", "'default'"),
            " or ",
            Setting("model", "'2pl'"),
            ", or add items.",
        )


def _warm(posterior: Posterior, items: Specification, modelled: Array, start: Solution) -> Array:
    """The template, with an earlier solution's values for the items that it has in like form."""
    model, earlier = posterior.items, start.parameters
    slope, intercept, c = (v.copy() for v in model.natural(posterior.template[posterior.of_items]))
    where = {name: j for j, name in enumerate(earlier.names)}
    steps, thresholds = earlier.steps, earlier.thresholds
    for j, name in enumerate(np.array(items.names)[modelled]):
        k, own = where.get(name), model.item_of_step == j
        alike = k is not None and steps[k] == model.steps[j]
        if alike and (steps[k] == 1 or earlier.graded[k] == model.graded[j]):
            slope[j], c[j] = LOGISTIC_D * earlier.a[k], earlier.c[k]
            intercept[own] = -slope[j] * thresholds[k, : steps[k]]
    slope = np.where(model.logged, slope.clip(*SLOPES), slope)
    terms = np.zeros((len(posterior.groups), 2))
    shared = min(len(terms), start.means.size)
    terms[:shared] = np.c_[start.means, np.log(start.sds)][:shared]
    vector = np.r_[terms.ravel(), model.vector(slope, intercept, c.clip(*GUESSING))]
    vector = np.where(posterior.free, vector, posterior.template)
    return vector if model.in_order(vector[posterior.of_items]) else posterior.template


def _restricted(group: Group, modelled: Array) -> Group:
    kept = modelled[group.positions]
    if not kept.any():
        raise FitError("One group answered every item alike, so its ability cannot be estimated.")
    positions = (np.cumsum(modelled) - 1)[group.positions[kept]]
    return Group(group.responses[:, kept], positions, group.steps[kept], group.weights)


def _difficulty_for(share: float, a: float, c: float, sd: float) -> float:
    """The b at which a normal group of mean 0 would get this share right."""
    theta, weights = quadrature(31)
    candidates = np.linspace(25, -25, 201) / (LOGISTIC_D * a)
    item = ItemParameters(np.r_[a], np.zeros(1), np.r_[c])
    shares = item.probability(sd * theta - candidates[:, None])[..., 0]
    return float(np.interp(share, shares @ weights, candidates))
