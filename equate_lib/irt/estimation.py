"""From groups of responses to the posterior's mode: what is free, and where the search starts."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from scipy.special import expit

from equate_lib._util.arrays import Array
from equate_lib._util.threads import single_threaded
from equate_lib._util.validators import require_choice, require_count, require_number
from equate_lib.data.parameters import LOGISTIC_D, ItemParameters
from equate_lib.errors import FitError
from equate_lib.irt.groups import Group
from equate_lib.irt.optimiser import Convergence, maximise
from equate_lib.irt.posterior import GUESSING, INTERCEPT, SLOPE, Evaluation, Posterior
from equate_lib.irt.priors import Priors
from equate_lib.irt.scores import quadrature

MODELS = ("rasch", "2pl", "3pl")

_FEWEST_ITEMS = 3
_STARTING_C = 0.18


@dataclass(frozen=True)
class Settings:
    """The options of a calibration, checked."""

    model: str
    priors: Priors
    points: int
    tolerance: float
    max_iterations: int

    def __post_init__(self) -> None:
        require_choice("model", self.model, MODELS)
        require_count("points", self.points, minimum=11)
        require_count("max_iterations", self.max_iterations)
        require_number("tolerance", self.tolerance, above=0)


@dataclass(frozen=True, eq=False)
class Solution:
    """A finished search. The posterior covers the items marked in `modelled`.

    Attributes:
        parameters: Every item's, with conventional values for those not modelled.
        right: The weighted number of right answers to each item.
        seen: The weighted number of examinees who saw it.
    """

    settings: Settings
    parameters: ItemParameters
    modelled: Array
    right: Array
    seen: Array
    posterior: Posterior
    mode: Evaluation
    convergence: Convergence


@single_threaded()
def estimate(
    groups: list[Group],
    names: tuple[str, ...],
    settings: Settings,
    fixed: ItemParameters | None = None,
    start: tuple[ItemParameters, float, float] | None = None,
) -> Solution:
    """Calibrate. With two groups or fixed items, the first group's ability is estimated too."""
    right, seen = np.zeros((2, len(names)))
    for group in groups:
        right[group.positions] += group.right
        seen[group.positions] += group.seen
    natural = _first_guess(right, seen, settings.model)
    free = np.ones(natural.shape, dtype=bool)
    free[:, GUESSING] = settings.model == "3pl"
    free[-1, :2], free[-1, 2] = len(groups) > 1 or fixed is not None, False
    if start is not None:
        earlier = natural.copy()
        _put(earlier, names, start[0])
        earlier[-1, :2] = start[1], np.log(start[2])
        natural = np.where(free, earlier, natural)
    held = _put(natural, names, fixed) if fixed is not None else np.zeros(len(names), dtype=bool)
    free[:-1][held] = False
    tied = settings.model == "rasch"
    if tied:
        natural[:-1][~held, SLOPE] = natural[:-1][held if held.any() else ~held, SLOPE].mean()
        free[:-1, SLOPE] &= not held.any()

    # An item that everyone passed or failed has no finite difficulty, unless a prior gives it one.
    varies = (right > 0) & (right < seen * (1 - 1e-12))
    if np.count_nonzero(varies) < _FEWEST_ITEMS:
        raise FitError(
            f"Calibration needs at least {_FEWEST_ITEMS} items with both right and wrong answers; "
            f"there are {np.count_nonzero(varies)}. Check that the columns are scored items."
        )
    modelled = varies | held | bool(settings.priors.b or settings.priors.intercept)
    rows = np.append(modelled, True)
    in_first_group = np.isin(np.arange(len(names)), groups[0].positions)
    if not modelled.all():
        groups = [_restricted(group, modelled) for group in groups]
    posterior = Posterior(groups, free[rows], settings.priors, settings.points, tied=tied)
    mode, convergence = maximise(
        posterior, posterior.point_of(natural[rows]), settings.tolerance, settings.max_iterations
    )
    slope, b, c = np.zeros((3, len(names)))
    slope[modelled], _, c[modelled] = posterior.natural(mode.point)
    b[modelled] = posterior.difficulty(mode.point)[0]
    for j in np.flatnonzero(~modelled):
        slope[j] = max(np.median(slope[modelled]), 0.1)
        c[j] = np.median(c[modelled]) if right[j] else 0.0
        mean, log_sd, _ = mode.point[-1] * in_first_group[j]
        share = (right[j] + 0.5) / (seen[j] + 1)
        b[j] = _difficulty_for(share, slope[j], c[j], mean, np.exp(log_sd))
    parameters = ItemParameters(slope / LOGISTIC_D, b, c, names)
    return Solution(settings, parameters, modelled, right, seen, posterior, mode, convergence)


def _first_guess(right: Array, seen: Array, model: str) -> Array:
    """Items of middling slope, each as easy as its share of right answers."""
    natural = np.zeros((right.size + 1, 3))
    c, slope = (_STARTING_C, 1.4) if model == "3pl" else (0.0, 1.0)
    known = (((right + 0.5) / (seen + 1) - c) / (1 - c)).clip(0.03 if c else 1e-4, 1 - 1e-4)
    z = np.array([NormalDist().inv_cdf(share) for share in known])
    natural[:-1] = slope, 0, c
    natural[:-1, INTERCEPT] = z * np.hypot(LOGISTIC_D, slope)
    return natural


def _put(natural: Array, names: tuple[str, ...], given: ItemParameters) -> Array:
    """Write the given items into their namesakes' rows, and mark those rows."""
    where = {name: j for j, name in enumerate(given.names)}
    source = np.array([where.get(name, -1) for name in names])
    slope = LOGISTIC_D * given.a
    natural[:-1][source >= 0] = np.c_[slope, -slope * given.b, given.c][source[source >= 0]]
    return source >= 0


def _restricted(group: Group, modelled: Array) -> Group:
    kept = modelled[group.positions]
    if not kept.any():
        raise FitError("One group answered every item alike, so its ability cannot be estimated.")
    positions = (np.cumsum(modelled) - 1)[group.positions[kept]]
    return Group(group.responses[:, kept], positions, group.weights)


def _difficulty_for(share: float, slope: float, c: float, mean: float, sd: float) -> float:
    """The b at which a normal group would get this share right."""
    theta, weights = quadrature(31)
    candidates = np.linspace(25, -25, 201) / slope
    known = expit(slope * (sd * theta - candidates[:, None]))
    shares = c + (1 - c) * (known @ weights)
    return mean + float(np.interp(share, shares, candidates))
