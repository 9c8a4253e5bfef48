"""Both forms' items on Y's ability scale, by whichever route the data and the options allow."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from equate_lib._util.validators import require_choice
from equate_lib.data import NeatData
from equate_lib.data.categories import UNKNOWN, coded
from equate_lib.data.parameters import ItemParameters
from equate_lib.errors import FitError, InputError
from equate_lib.irt import linking
from equate_lib.irt.calibration import calibrate_concurrent, form_models, response_forms
from equate_lib.irt.priors import Priors, PriorsLike, resolve_priors
from equate_lib.irt.responses import name_items
from equate_lib.irt.separate import calibrate_form, form_parameters, of_form, own_group
from equate_lib.irt.specification import ModelLike
from equate_lib.notes import Note

LinkLike: TypeAlias = str | linking.Link | None

_FROM_RESPONSES = ("concurrent", "fixed_anchor")


@dataclass(frozen=True)
class CommonScale:
    """Each form's items, on Y's scale, where group X is N(mean, sd)."""

    x: ItemParameters
    y: ItemParameters
    mean: float
    sd: float
    notes: tuple[Note, ...]

    def scored(self, data: NeatData) -> tuple[ItemParameters, ItemParameters]:
        """The items that count toward each total, which an external anchor's do not."""
        assert data.x_items is not None
        assert data.y_items is not None
        return self.x.take(data.x_items.scored), self.y.take(data.y_items.scored)


def common_scale(
    data: NeatData, model: ModelLike, priors: PriorsLike, link: LinkLike
) -> CommonScale:
    """Calibrate and link, once for all the methods that ask with these options."""
    if link is None:
        link = "stocking_lord"
    if not isinstance(link, linking.Link):
        require_choice("link", link, (*_FROM_RESPONSES, *linking.LINKING_METHODS))
    route, resolved = link, resolve_priors(priors)
    key = ("common_scale", str(model), resolved, route)
    return data.shared(key, lambda: _build(data, model, resolved, route))


def _build(
    data: NeatData, model: ModelLike, priors: Priors, link: str | linking.Link
) -> CommonScale:
    if link in _FROM_RESPONSES and data.has_parameters and not data.has_responses:
        raise InputError(
            f"link={link!r} calibrates from item responses, and these data hold only parameters. "
            f"Choose from: {', '.join(linking.LINKING_METHODS)}."
        )
    if link == "concurrent":
        both = calibrate_concurrent(data, model=model, priors=priors)
        message = "The items were calibrated afresh; the parameters supplied were not used."
        notes = both.notes + (Note("parameters_unused", message),) * data.has_parameters
        return CommonScale(both.x, both.y, both.mean, both.sd, notes)
    if link == "fixed_anchor":
        return _fixed_anchor(data, model, priors)
    if data.has_parameters and (model != "3pl" or priors != Priors()):
        raise InputError(
            "model and priors apply to calibration, but these data bring their own item "
            "parameters. Leave both out or, with responses, ask for link='concurrent'."
        )
    x, y, notes = form_parameters(data, model=model, priors=priors)
    line = link
    if not isinstance(line, linking.Link):
        assert data.x_items is not None
        assert data.y_items is not None
        pairs = dict(zip(data.x_items.anchor_names, data.y_items.anchor_names, strict=True))
        line = linking.link(x, y, method=line, anchor_items=pairs)
    notes += line.notes
    mean, sd = own_group(x)
    mean, sd = line.slope * mean + line.intercept, line.slope * sd
    return CommonScale(line.apply(x), y, mean, sd, notes)


def _fixed_anchor(data: NeatData, model: ModelLike, priors: Priors) -> CommonScale:
    """Y keeps its parameters, supplied or calibrated alone, and X is fitted around the anchor."""
    x_items, y_items = response_forms(data)
    x_model, y_model = form_models(model, x_items, y_items)
    y = y_items.parameters
    message = "Form Y's parameters were taken as given, and form X's were calibrated afresh."
    notes: tuple[Note, ...] = (Note("parameters_supplied", message),)
    if y is None:
        old = calibrate_form(y_items, y_model, priors)
        y, notes = old.parameters, of_form("Y", old.notes)
    anchor = replace(y.take(y_items.anchor), names=x_items.anchor_names)
    answers = np.asarray(x_items.responses)[:, x_items.anchor]
    if (wider := (coded(answers, anchor.scores) == UNKNOWN).any(axis=0)).any():
        message = (
            f"Group X obtained scores on {name_items(anchor.names, wider)} that group Y did not, "
            "so those items could not be fixed. link='concurrent' uses them all."
        )
        if wider.all():
            raise FitError(message)
        notes += (Note("anchor_not_fixed", message, "warning"),)
    new = calibrate_form(x_items, x_model, priors, anchor.take(~wider))
    notes += of_form("X", new.notes)
    return CommonScale(new.parameters, y, new.mean, new.sd, notes)
