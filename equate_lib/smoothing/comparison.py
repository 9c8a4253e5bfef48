"""Log-linear models side by side, for choosing how much to smooth."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from equate_lib._util.arrays import ReadOnlyMapping
from equate_lib._util.validators import require_choice
from equate_lib.data import NeatData
from equate_lib.errors import FitError, InputError
from equate_lib.notes import Note
from equate_lib.smoothing.loglinear import LogLinear, LogLinearFit, candidate_models, fit_loglinear
from equate_lib.smoothing.presmoothing import CRITERIA, checked_model, presmooth


@dataclass(frozen=True, eq=False, repr=False)
class SmoothingComparison:
    """Several models fitted to both forms.

    Attributes:
        fits: For "X" and for "Y", the fits that converged, by the model's name.
        notes: The models that did not converge.
    """

    fits: Mapping[str, Mapping[str, LogLinearFit]]
    notes: tuple[Note, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """One row a form and model: `parameters`, `df`, `deviance`, `aic` and `bic`."""
        rows = [
            {"form": form, "model": name, **fit.statistics()}
            for form, fits in self.fits.items()
            for name, fit in fits.items()
        ]
        return pd.DataFrame(rows).set_index(["form", "model"])

    def best(self, criterion: str = "aic") -> dict[str, str]:
        """Each form's model with the least "aic" or "bic"; the first listed wins a tie."""
        require_choice("criterion", criterion, CRITERIA)
        values = self.to_frame()[criterion]
        return {
            form: values[form].index[values[form] <= values[form].min() + 1e-6][0]
            for form in self.fits
        }

    def __repr__(self) -> str:
        lines = [
            f"{name.upper()} prefers " + " and ".join(f"{m} for {f}" for f, m in chosen.items())
            for name, chosen in zip(CRITERIA, map(self.best, CRITERIA), strict=True)
        ]
        return "\n".join([*lines, *map(str, self.notes)])


def compare_smoothing(
    data: NeatData, models: Iterable[LogLinear | str] | None = None
) -> SmoothingComparison:
    """Fit several log-linear models to each form, with their fit statistics.

    Args:
        models: Names such as "loglinear_4_4_1". By default those among which `smoothing="aic"`
            chooses: degrees 2 to 6 for both margins with cross-products of degree 1 or 2, or
            degrees 2 to 10 without an anchor.

    Returns:
        Each model's deviance, AIC and BIC by form, and the `best` by either criterion.

    Raises:
        InputError: For a batch, or a model that does not suit the design.
        FitError: If none of the models fits one of the forms.

    >>> models = compare_smoothing(eq.datasets.actmath(), ["loglinear_2", "loglinear_4"])
    >>> models.best("aic")["X"]
    'loglinear_4'
    """
    if not isinstance(data, NeatData) or data.batch_shape:
        raise InputError("compare_smoothing takes one NeatData; pick a replication with data[i].")
    if models is None:
        models = candidate_models(anchor=data.design == "neat")
    named = [models] if isinstance(models, str | LogLinear) else models
    checked = [checked_model(data, model) for model in named]
    if not checked:
        raise InputError("The list of models is empty.")
    observed = presmooth(data, "none")
    fits, notes = {}, []
    for form, table in (("X", observed.x), ("Y", observed.y)):
        tried = {model.name: fit_loglinear(table, model, step_down=False) for model in checked}
        fits[form] = ReadOnlyMapping({name: fit for name, fit in tried.items() if fit.model})
        if not fits[form]:
            raise FitError(f"None of these models fits form {form}'s table. Try lower degrees.")
        if failed := [name for name in tried if name not in fits[form]]:
            message = f"Left out for form {form}, whose table they do not fit: {', '.join(failed)}."
            notes.append(Note("model_does_not_fit", message))
    return SmoothingComparison(ReadOnlyMapping(fits), tuple(notes))
