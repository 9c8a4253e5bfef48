"""Calibration by marginal maximum likelihood (Bock and Aitkin, 1981)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equate_lib._util.arrays import Array, frozen
from equate_lib.data import FormItems, NeatData
from equate_lib.data.parameters import as_parameters
from equate_lib.errors import FitError, InputError
from equate_lib.irt.estimation import Settings, Solution, estimate
from equate_lib.irt.priors import PriorsLike, resolve_priors
from equate_lib.irt.responses import checked_weights, read_answers, without_blanks
from equate_lib.irt.results import Calibration, ConcurrentCalibration
from equate_lib.irt.specification import FixedLike, ModelLike, Specification, item_models
from equate_lib.notes import Note


def calibrate(
    responses: pd.DataFrame | ArrayLike,
    *,
    model: ModelLike = "3pl",
    priors: PriorsLike = "default",
    fixed: FixedLike = None,
    item_max: float | Mapping[Any, float] | pd.Series | None = None,
    weights: ArrayLike | None = None,
    missing: Any = (),
    start: Calibration | None = None,
    points: int = 61,
    tolerance: float = 1e-6,
    max_iterations: int = 500,
) -> Calibration:
    """Estimate item parameters from one group's item scores.

    The group's ability is N(0, 1), unless fixed parameters set the scale. An item's categories
    are the scores that occur, so one scored 0 or 2 has two, and a weight of 2.

    Args:
        responses: One row an examinee and one column an item. A blank means not presented.
        model: For items of two categories, "3pl", "2pl" (c = 0) or "rasch" (also "1pl": one a for
            all); for items of more, "gpcm", "pcm" (one a for all) or "graded". Items of the other
            kind take the nearest model. A mapping gives single items theirs; the rest are "3pl".
        priors: "default" for `Priors()`, "beta" for a Beta(5, 17) on c in place of the
            logit-normal, a `Priors` of your own, or None for plain maximum likelihood.
        fixed: Known parameters. Items with these names keep them, and the group's mean and SD
            are estimated on their scale. A mapping such as {"Q1": {"c": 0.25}} fixes single
            parameters: a (for D = 1.7), b, c, or thresholds b1, b2, ...
        item_max: What items are worth: one number, or a mapping by name. By default 1 or, under a
            model for partial credit, the item's highest score.
        weights: How many examinees each row stands for.
        missing: Codes that mean not presented.
        start: An earlier calibration of these items, to begin from.
        points: The number of abilities, evenly spaced from -6 to 6, that are summed over.
        tolerance: Stop when the log-posterior is predicted to rise by less than this.
        max_iterations: Stop after this many steps, with a warning.

    Returns:
        The estimates, with their standard errors, fit and flags.

    Raises:
        InputError: If a column is not an item's scores, or an option cannot be used.
        FitError: If fewer than three items vary, or the model is not identified.

    >>> from equate_lib import ItemParameters
    >>> rng = np.random.default_rng(1)
    >>> truth = ItemParameters(np.ones(9), np.linspace(-1, 1, 9), np.zeros(9))
    >>> answers = rng.random((5000, 9)) < truth.probability(rng.normal(size=5000))
    >>> fit = calibrate(answers, model="2pl")
    >>> bool(abs(fit.parameters.b - truth.b).max() < 0.1)
    True
    """
    settings = Settings(model, resolve_priors(priors), points, tolerance, max_iterations)
    known = None if fixed is None or isinstance(fixed, Mapping) else as_parameters(fixed)
    given = read_answers(responses, missing, item_max, model, known)
    answers, counted, notes = without_blanks(given, weights)
    models = dict(zip(given.names, item_models(model, given.names), strict=True))
    models = {name: models[name] for name in answers.names}
    group = [answers.responses], [np.arange(len(answers.names))]
    items = Specification.of(answers.names, *group, answers.points, models, fixed)
    notes += () if known is None else (_fixed_note(items),)
    return Calibration(estimate(items, *group, [counted], settings, _start(start)), notes)


def calibrate_concurrent(
    data: NeatData,
    *,
    model: ModelLike = "3pl",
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

    Returns:
        A calibration, with each form's items as `x` and `y`.

    Raises:
        InputError: If the data hold no item responses, or an option cannot be used.
        FitError: If the anchor does not vary, or the model is not identified.

    >>> from equate_lib import datasets
    >>> both = calibrate_concurrent(datasets.adm(), model="2pl")
    >>> len(both.x), len(both.y), len(both.parameters)
    (120, 120, 200)
    """
    settings = Settings(model, resolve_priors(priors), points, tolerance, max_iterations)
    x, y = response_forms(data)
    if weights is not None and (not isinstance(weights, tuple | list) or len(weights) != 2):
        raise InputError("weights must be a pair: one list for group X and one for group Y.")
    names, positions = _pooled_items(x, y)
    worth, models = np.zeros(len(names)), np.empty(len(names), dtype=object)
    responses, counted = [], []
    own = zip((x, y), form_models(model, x, y), positions, weights or (None, None), strict=True)
    for form, form_model, at, given in own:
        worth[at], models[at] = form.points, item_models(form_model, form.names)
        answers = np.asarray(form.responses)
        row_weights = checked_weights(given, len(answers))
        responses.append(answers[row_weights > 0])
        counted.append(row_weights[row_weights > 0])
    if not np.ptp(np.r_[responses[0][:, x.anchor], responses[1][:, y.anchor]], axis=0).any():
        raise FitError("Everyone gave the same answers to the anchor, so it links nothing.")
    items = Specification.of(
        names, responses, positions, worth, dict(zip(names, models, strict=True))
    )
    solution = estimate(items, responses, positions, counted, settings, _start(start))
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
    return data.x_items, data.y_items


def form_models(model: ModelLike, x: FormItems, y: FormItems) -> tuple[ModelLike, ModelLike]:
    """Each form's part of a mapping of models. An anchor item may be named on either form."""
    if not isinstance(model, Mapping):
        return model, model
    item_models(model, (*x.names, *y.names))
    on_x, on_y = ({str(k): v for k, v in model.items() if str(k) in f.names} for f in (x, y))
    for name, twin in zip(x.anchor_names, y.anchor_names, strict=True):
        if chosen := on_x.get(name, on_y.get(twin)):
            on_x[name] = on_y[twin] = chosen
    return on_x, on_y


def _fixed_note(items: Specification) -> Note:
    if (held := items.placed.sum()) < len(items.names):
        return Note("items_fixed", f"{held} of {len(items.names)} items kept their given values.")
    message = (
        "Every item has a namesake among the fixed ones, so only the group's ability was "
        "estimated. If just the anchor is shared, fix those items alone."
    )
    return Note("all_items_fixed", message, "warning")


def _start(start: Calibration | None) -> Solution | None:
    if start is not None and not isinstance(start, Calibration):
        raise InputError(f"start must be an earlier calibration, not {type(start).__name__}.")
    return None if start is None else start._solution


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
