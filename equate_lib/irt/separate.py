"""Each form's item parameters on its own group's scale."""

import numpy as np
import pandas as pd

from equate_lib.data import FormItems, NeatData
from equate_lib.data.parameters import ItemParameters
from equate_lib.errors import InputError
from equate_lib.irt.calibration import calibrate, form_models, response_forms
from equate_lib.irt.priors import PriorsLike, resolve_priors
from equate_lib.irt.results import Calibration
from equate_lib.irt.specification import ModelLike
from equate_lib.notes import Note, about_form


def form_parameters(
    data: NeatData, *, model: ModelLike = "3pl", priors: PriorsLike = "default"
) -> tuple[ItemParameters, ItemParameters, tuple[Note, ...]]:
    """X's and Y's parameters, not linked: those supplied, or else each form calibrated alone."""
    x, y = data.x_items, data.y_items
    if x and y and x.parameters is not None and y.parameters is not None:
        note = Note("parameters_supplied", "The item parameters were taken as given.")
        return x.parameters, y.parameters, (note,)

    def calibrate_both() -> tuple[ItemParameters, ItemParameters, tuple[Note, ...]]:
        forms = response_forms(data)
        pairs = zip(forms, form_models(model, *forms), strict=True)
        x, y = (calibrate_form(form, own, priors) for form, own in pairs)
        return x.parameters, y.parameters, (*of_form("X", x.notes), *of_form("Y", y.notes))

    return data.shared(("form_parameters", str(model), resolve_priors(priors)), calibrate_both)


def own_group(parameters: ItemParameters) -> tuple[float, float]:
    """The mean and SD of the group on which these items were calibrated, on their scale."""
    mean, sd = parameters.group or (0.0, 1.0)
    return mean, sd


def require_spread(*sds: float) -> None:
    if np.isnan(sds).any():
        raise InputError(
            "The item parameters come from a Rasch calibration whose group's SD of ability is not "
            "in the file, and this needs it. Save mirt's mod2values(fit), or add a column "
            "group_sd with the square root of the fitted variance."
        )


def calibrate_form(
    items: FormItems, model: ModelLike, priors: PriorsLike, fixed: ItemParameters | None = None
) -> Calibration:
    frame = pd.DataFrame(items.responses, columns=list(items.names), copy=False)
    worth = dict(zip(items.names, items.points, strict=True))
    return calibrate(frame, model=model, priors=priors, fixed=fixed, item_max=worth)


def of_form(form: str, notes: tuple[Note, ...]) -> tuple[Note, ...]:
    return tuple(about_form(form, note) for note in notes)
