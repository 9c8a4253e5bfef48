"""Calibration of the Rasch, 2PL and 3PL models by marginal maximum likelihood."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equate_lib._util.arrays import Array, frozen
from equate_lib.data import FormItems, NeatData
from equate_lib.data.parameters import ItemParameters, ParametersLike, as_parameters
from equate_lib.errors import FitError, InputError
from equate_lib.irt.estimation import Settings, estimate
from equate_lib.irt.groups import Group
from equate_lib.irt.priors import PriorsLike, resolve_priors
from equate_lib.irt.responses import checked_weights, name_items, read_group
from equate_lib.irt.results import Calibration, ConcurrentCalibration
from equate_lib.notes import Note


def calibrate(
    responses: pd.DataFrame | ArrayLike,
    *,
    model: str = "3pl",
    priors: PriorsLike = "default",
    fixed: ParametersLike | None = None,
    weights: ArrayLike | None = None,
    missing: Any = (),
    start: Calibration | None = None,
    points: int = 61,
    tolerance: float = 1e-6,
    max_iterations: int = 500,
) -> Calibration:
    """Estimate item parameters from one group's right and wrong answers.

    The group's ability is N(0, 1), unless fixed items set the scale.

    Args:
        responses: One row an examinee and one column an item. A blank means not presented.
        model: "3pl", "2pl" (c = 0) or "rasch" (c = 0, and one a for all items).
        priors: "default" for `Priors()`, "beta" for a Beta(5, 17) on c in place of the
            logit-normal, a `Priors` of your own, or None for plain maximum likelihood.
        fixed: Known parameters. Items with these names keep them, and the group's mean and SD
            are estimated on their scale.
        weights: How many examinees each row stands for.
        missing: Codes that mean not presented.
        start: An earlier calibration of these items, to begin from.
        points: The number of abilities, evenly spaced from -6 to 6, that are summed over.
        tolerance: Stop when the log-posterior is predicted to rise by less than this.
        max_iterations: Stop after this many steps, with a warning.

    >>> rng = np.random.default_rng(1)
    >>> truth = ItemParameters(np.ones(9), np.linspace(-1, 1, 9), np.zeros(9))
    >>> answers = rng.random((5000, 9)) < truth.probability(rng.normal(size=5000))
    >>> fit = calibrate(answers, model="2pl")
    >>> bool(abs(fit.parameters.b - truth.b).max() < 0.1)
    True
    """
    settings = Settings(model, resolve_priors(priors), points, tolerance, max_iterations)
    group, names, notes = read_group(responses, weights, missing)
    known = None if fixed is None else _fixed_items(as_parameters(fixed), names, model)
    notes += () if known is None else (_fixed_note(known, names),)
    return Calibration(estimate([group], names, settings, known, _start(start)), notes)


def calibrate_concurrent(
    data: NeatData,
    *,
    model: str = "3pl",
    priors: PriorsLike = "default",
    weights: tuple[ArrayLike, ArrayLike] | None = None,
    start: Calibration | None = None,
    points: int = 61,
    tolerance: float = 1e-6,
    max_iterations: int = 500,
) -> ConcurrentCalibration:
    """Calibrate both forms at once, with one set of parameters for each anchor item.

    Group Y is N(0, 1), and group X's mean and SD are estimated. The options are those of
    `calibrate`; `weights` is a pair, for group X and group Y.
    """
    settings = Settings(model, resolve_priors(priors), points, tolerance, max_iterations)
    x, y = response_forms(data)
    if weights is not None and (not isinstance(weights, tuple | list) or len(weights) != 2):
        raise InputError("weights must be a pair: one list for group X and one for group Y.")
    names, positions = _pooled_items(x, y)
    groups = []
    for items, at, given in zip((x, y), positions, weights or (None, None), strict=True):
        answers = np.asarray(items.responses, dtype=np.int8)
        groups.append(Group(answers, at, checked_weights(given, len(answers))))
    right = groups[0].right[x.anchor] + groups[1].right[y.anchor]
    if not ((right > 0) & (right < groups[0].size + groups[1].size - 1e-9)).any():
        raise FitError("Everyone gave the same answers to the anchor, so it links nothing.")
    solution = estimate(groups, names, settings, start=_start(start))
    return ConcurrentCalibration(solution, (), *positions, (x.names, y.names))


def response_forms(data: NeatData) -> tuple[FormItems, FormItems]:
    """Both forms' items, refusing data that cannot be calibrated."""
    if not isinstance(data, NeatData):
        raise InputError(f"Expected NeatData, not {type(data).__name__}; one form takes calibrate.")
    if data.x_items is None or data.y_items is None or not data.has_responses:
        raise InputError(
            "Item response models need each examinee's answer to each item, and these data hold "
            "only scores. Build them with NeatData.from_responses or, if the items are already "
            "calibrated, add the parameters with data.with_parameters."
        )
    if data.batch_shape:
        raise InputError("Calibration takes one data set; pick a replication with data[i].")
    for form, items in (("X", data.x_items), ("Y", data.y_items)):
        if not items.dichotomous or data.step != 1:
            which = name_items(items.names, items.points != 1) or "partial credit"
            raise InputError(
                f"Form {form} is not scored 0 or 1 in whole points ({which}), which these item "
                "response models need. Use a method without one, such as chained_equipercentile."
            )
    return data.x_items, data.y_items


def _fixed_items(known: ItemParameters, names: tuple[str, ...], model: str) -> ItemParameters:
    shared = np.isin(known.names, names)
    if not shared.any():
        raise InputError(
            f"No fixed item ({name_items(known.names, ~shared)}) is a column of the responses. "
            "Give the anchor items the same names in both."
        )
    known = known.take(shared)
    if model == "rasch" and np.ptp(known.a) > 1e-6:
        raise InputError(
            f"The fixed items' a runs from {known.a.min():g} to {known.a.max():g}, but the Rasch "
            "model has one a for all. Use model='2pl' or '3pl'."
        )
    return known


def _fixed_note(known: ItemParameters, names: tuple[str, ...]) -> Note:
    if len(known) < len(names):
        return Note("items_fixed", f"{len(known)} of {len(names)} items kept their given values.")
    message = (
        "Every item has a namesake among the fixed ones, so only the group's ability was "
        "estimated. If just the anchor is shared, fix those items alone."
    )
    return Note("all_items_fixed", message, "warning")


def _start(start: Calibration | None) -> tuple[ItemParameters, float, float] | None:
    if start is not None and not isinstance(start, Calibration):
        raise InputError(f"start must be an earlier calibration, not {type(start).__name__}.")
    return None if start is None else (start.parameters, start.mean, start.sd)


def _pooled_items(x: FormItems, y: FormItems) -> tuple[tuple[str, ...], tuple[Array, Array]]:
    """X's items and then Y's own, and each form's positions among them."""
    y_own = np.setdiff1d(np.arange(len(y.names)), y.anchor)
    y_positions = np.empty(len(y.names), dtype=np.intp)
    y_positions[y.anchor], y_positions[y_own] = x.anchor, len(x.names) + np.arange(y_own.size)
    x_names, y_names = x.names, tuple(y.names[j] for j in y_own)
    if set(x_names) & set(y_names):
        x_names = tuple(f"{'V' if j in x.anchor else 'X'}:{n}" for j, n in enumerate(x_names))
        y_names = tuple(f"Y:{name}" for name in y_names)
    positions = frozen(np.arange(len(x_names)), np.intp), frozen(y_positions, np.intp)
    return x_names + y_names, positions
