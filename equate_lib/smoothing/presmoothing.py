"""The `smoothing` option of the methods: both groups' tables, smoothed as asked."""

from dataclasses import dataclass
from typing import TypeAlias

import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib._util.validators import refusal
from equate_lib.data import NeatData
from equate_lib.errors import InputError
from equate_lib.notes import Note, note_where
from equate_lib.smoothing.loglinear import (
    ZEROS,
    LogLinear,
    LogLinearFit,
    candidate_models,
    choose_loglinear,
    fit_loglinear,
)

Smoothing: TypeAlias = str | LogLinear | None

CRITERIA = ("aic", "bic")


@dataclass(frozen=True, eq=False, repr=False)
class Presmoothed:
    """Both groups' tables after smoothing.

    Attributes:
        x: Group X's counts (..., K + 1, V + 1); one column without an anchor.
        y: Group Y's.
        fits: Each form's log-linear fit; empty if no smoothing was asked for.
        notes: Which models were chosen, and which did not fit.
        step: The distance between neighbouring scores.
    """

    x: Array
    y: Array
    fits: tuple[LogLinearFit, ...] = ()
    notes: tuple[Note, ...] = ()
    step: float = 1.0

    def to_frame(self) -> pd.DataFrame:
        """One row a form: `model`, `parameters`, `df`, `deviance`, `aic` and `bic`."""
        if not self.fits:
            raise InputError("Unsmoothed tables have no fit statistics; name a model.")
        rows = [fit.statistics() for fit in self.fits]
        frame = pd.DataFrame(rows, index=pd.Index(["X", "Y"], name="form"))
        frame.insert(0, "model", [str(fit.model or "none") for fit in self.fits])
        return frame

    def __repr__(self) -> str:
        fits = [f"Form {form}: {fit!r}" for form, fit in zip("XY", self.fits, strict=False)]
        return "\n".join([*(fits or ["Unsmoothed tables"]), *map(str, self.notes)])


def presmooth(data: NeatData, smoothing: Smoothing) -> Presmoothed:
    """Smooth both tables. Methods that ask for the same model on the same data share the fit.

    Args:
        smoothing: "none"; a model such as "loglinear_4_4_1" or, without an anchor,
            "loglinear_6"; or "aic" or "bic" to choose each form's model. The ending "_zeros"
            keeps empty the cells that an internal anchor makes impossible.

    Returns:
        The fitted tables `x` and `y`, with the fits and notes. A named model that does not converge
        gives way to a simpler one, with a warning.

    Raises:
        InputError: If the model is unknown, or does not suit the design.

    >>> round(float(presmooth(eq.datasets.kbneat(), "loglinear_4_4_1").x.sum()))
    1655
    """
    tables = (data.x_counts, data.y_counts)
    if data.design != "neat":
        tables = (data.x_frequencies[..., None], data.y_frequencies[..., None])
    if not isinstance(smoothing, Smoothing):
        raise refusal("smoothing", smoothing, "must be a name, such as 'none' or 'aic'.")
    if smoothing is None or smoothing == "none":
        return Presmoothed(*tables, step=data.step)
    if str(smoothing).startswith("spline"):
        raise refusal(
            "smoothing",
            smoothing,
            "smooths a finished conversion, and applies only to "
            "equipercentile, frequency_estimation and chained_equipercentile.",
        )
    if (criterion := str(smoothing).removesuffix(ZEROS)) in CRITERIA:
        zeros = criterion != smoothing
        models = candidate_models(anchor=data.design == "neat", structural_zeros=zeros)
        checked_model(data, models[0])

        def choose() -> Presmoothed:
            x, y = (choose_loglinear(table, models, criterion) for table in tables)
            notes = _choice_notes("X", x, criterion) + _choice_notes("Y", y, criterion)
            return Presmoothed(x.fitted, y.fitted, (x, y), notes, data.step)

        return data.shared((criterion, models), choose)
    model = checked_model(data, smoothing)

    def fit() -> Presmoothed:
        x, y = (fit_loglinear(table, model) for table in tables)
        notes = _step_notes("X", x) + _step_notes("Y", y)
        return Presmoothed(x.fitted, y.fitted, (x, y), notes, data.step)

    return data.shared(model, fit)


def checked_model(data: NeatData, model: LogLinear | str) -> LogLinear:
    """The model, if it suits the design and the anchor of these data."""
    model = model if isinstance(model, LogLinear) else LogLinear.parse(model)
    if data.design == "neat" and not model.cross:
        raise InputError(
            f"{model.name} would erase the relation between total and anchor. Use a model with a "
            "cross-product, such as 'loglinear_4_4_1'."
        )
    if data.design != "neat" and model.anchor:
        raise InputError(f"These data have no anchor; use smoothing='loglinear_{model.total}'.")
    if model.structural_zeros and data.anchor != "internal":
        raise InputError(f"Structural zeros arise only with an internal anchor; drop {ZEROS!r}.")
    return model


def _step_notes(form: str, fit: LogLinearFit) -> tuple[Note, ...]:
    outcomes = [f"{model.name} was used" for model in fit.models] + ["it was left unsmoothed"]
    return tuple(
        note
        for steps in range(1, len(outcomes))
        for note in note_where(
            fit.steps_down == steps,
            "smoothing_stepped_down",
            f"{fit.models[0].name} does not fit form {form}'s table, so {outcomes[steps]}.",
        )
    )


def _choice_notes(form: str, fit: LogLinearFit, criterion: str) -> tuple[Note, ...]:
    message = f"No log-linear model fits form {form}'s table, so it was left unsmoothed."
    notes = note_where(fit.steps_down == len(fit.models), "smoothing_stepped_down", message)
    for position, model in enumerate(fit.models):
        message = f"{criterion.upper()} chose {model} for form {form}."
        notes += note_where(fit.steps_down == position, "smoothing_chosen", message, "info")
    return notes
