"""Each candidate's ability, from items whose parameters are known.

Every estimator weights the likelihood of a candidate's answers. "eap" (Bock and Mislevy, 1982) is
the mean under a normal weight, and "map" the peak. "ml" is the peak under no weight, and "wle" the
peak under the weight that removes its first-order bias (Warm, 1989).
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.integrate import cumulative_trapezoid
from scipy.special import softmax

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib._util.validators import require_choice, require_number
from equate_lib.data.categories import NOT_PRESENTED, coded
from equate_lib.data.item_scores import item_frame
from equate_lib.data.items import scored_as
from equate_lib.data.parameters import ItemParameters, ParametersLike, as_parameters
from equate_lib.errors import InputError
from equate_lib.irt.groups import Group
from equate_lib.irt.responses import read_answers

ESTIMATORS = ("eap", "map", "wle", "ml")

# In SDs from the mean. The spacing is below the standard error of a test of a thousand items.
_GRID = np.linspace(-10, 10, 801)
_NUDGE = 1e-3


def estimate_abilities(
    responses: pd.DataFrame | pd.Series | Mapping[Any, float] | ArrayLike,
    parameters: ParametersLike,
    *,
    method: str = "eap",
    mean: float = 0.0,
    sd: float = 1.0,
    item_max: float | Mapping[Any, float] | pd.Series | None = None,
    missing: Any = (),
) -> pd.DataFrame:
    """Estimate each candidate's ability from calibrated items. No candidate affects another.

    Args:
        responses: One row a candidate and one column an item, or one candidate's scores by item.
            A blank, like an item with no column, means not presented.
        parameters: `ItemParameters`, a calibration, or a frame that declares D.
        method: "eap" or "map", the posterior's mean or mode; "wle", Warm's weighted likelihood; or
            "ml", which is infinite for a candidate with everything right or everything wrong.
        mean: The mean of the population's ability, toward which "eap" and "map" are drawn.
        sd: Its SD. Every method looks within 10 SDs of the mean.
        item_max: What items are worth, if the scores are weighted and the parameters are not.
        missing: Codes that mean not presented.

    Returns:
        One row a candidate: `theta`, its standard error `se`, and the number of `items` answered.
        A candidate who answered none has NaN.

    Raises:
        InputError: If a column has no parameters, or a score is not one that they describe.

    >>> items = ItemParameters([1, 1, 1], [-1, 0, 1], [0, 0, 0], ["easy", "fair", "hard"])
    >>> estimate_abilities({"easy": 1, "fair": 1, "hard": 0}, items).round(2)
       theta    se  items
    0   0.36  0.66      3
    """
    require_choice("method", method, ESTIMATORS)
    theta = require_number("mean", mean) + require_number("sd", sd, above=0) * _GRID
    items = as_parameters(parameters)
    if isinstance(responses, pd.Series | Mapping):
        name = getattr(responses, "name", None)
        responses = pd.DataFrame([dict(responses)], index=[0 if name is None else name])
    columns = item_frame(responses, "The form", missing, first=1).columns
    if unknown := [name for name in columns if name not in items.names]:
        raise InputError(
            f"There are no parameters for {listed(unknown)}. Drop columns that are not items, and "
            f"name the others as the parameters do: {listed(items.names)}."
        )
    answers = read_answers(responses, missing, item_max, "gpcm", items)
    items = items.take([items.names.index(name) for name in answers.names])
    items = scored_as(items, answers.responses, answers.points, "The form")
    group = Group(coded(answers.responses, items.scores), np.arange(len(items)), items.steps)
    chances = np.moveaxis(items.category_probabilities(theta), 0, -1)
    log_chances, information = np.log(chances.clip(min=1e-200)), items.information(theta).T
    log_odds = (log_chances[:, 1:] - log_chances[:, :1])[~np.isnan(items.offsets)]
    bayesian, bend = method in ("eap", "map"), _bend(items, theta).T
    seen = group.responses != NOT_PRESENTED
    estimates = np.empty((len(seen), 2))
    log_weight = -(_GRID**2) / 2 * bayesian
    for rows, _, joint, *_ in group.likelihoods(log_odds, log_chances[:, 0], log_weight):
        logs, known = np.log(np.maximum(joint, 1e-320)), seen[rows] @ information + 1e-300
        if method == "wle":
            logs += cumulative_trapezoid(seen[rows] @ bend / (2 * known), theta, initial=0)
        peaked = method != "eap"
        found = _peak(logs, known + bayesian / sd**2, theta) if peaked else _mean(logs, theta)
        estimates[rows] = np.transpose(found)
    estimates[~seen.any(axis=1)] = np.nan
    return pd.DataFrame(estimates, answers.rows, ["theta", "se"]).assign(items=seen.sum(axis=1))


def _bend(items: ItemParameters, theta: Array) -> Array:
    """Warm's J for each item, (Q, J): the sum over its categories of P' P'' / P."""
    below, at, above = (items.category_probabilities(theta + h) for h in (-_NUDGE, 0, _NUDGE))
    first, second = (above - below) / (2 * _NUDGE), (above - 2 * at + below) / _NUDGE**2
    return (first * second / np.maximum(at, 1e-300)).sum(axis=-1)


def _mean(logs: Array, theta: Array) -> tuple[Array, Array]:
    posterior = softmax(logs, axis=1)
    mean = posterior @ theta
    return mean, np.sqrt((posterior * (theta - mean[:, None]) ** 2).sum(axis=1))


def _peak(logs: Array, information: Array, theta: Array) -> tuple[Array, Array]:
    """The top of the parabola through each row's best three points; infinite if there is no top."""
    rows, at = np.arange(len(logs)), logs.argmax(axis=1).clip(1, theta.size - 2)
    left, top, right = (logs[rows, at + side] for side in (-1, 0, 1))
    beyond = (right - left) / (2 * np.maximum(2 * top - left - right, 1e-300))
    low, high = (logs[:, end] >= top - 1e-9 for end in (0, -1))
    beyond = np.where(low | high, 0, beyond)
    rise = (information[rows, at + 1] - information[rows, at - 1]) / 2
    se = np.maximum(information[rows, at] + beyond * rise, 1e-300) ** -0.5
    peak = np.select([high, low], [np.inf, -np.inf], theta[at] + beyond * (theta[1] - theta[0]))
    return peak, np.where(low | high, np.inf, se)
