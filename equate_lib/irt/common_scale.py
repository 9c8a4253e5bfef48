"""Both forms' items on Y's ability scale, by whichever route the data and the options allow."""

from dataclasses import dataclass
from typing import TypeAlias

from equate_lib._util.validators import require_choice
from equate_lib.data import NeatData
from equate_lib.data.parameters import ItemParameters
from equate_lib.errors import InputError
from equate_lib.irt import linking
from equate_lib.irt.calibration import calibrate, calibrate_concurrent, response_forms
from equate_lib.irt.priors import Priors, PriorsLike, resolve_priors
from equate_lib.irt.separate import SUPPLIED, form_parameters, frame_of, of_form
from equate_lib.notes import Note

LinkLike: TypeAlias = str | linking.Link | None

_FROM_RESPONSES = ("concurrent", "fixed_anchor")


@dataclass(frozen=True)
class CommonScale:
    """Each form's items, on the scale where group Y is N(0, 1) and group X is N(mean, sd)."""

    x: ItemParameters
    y: ItemParameters
    mean: float
    sd: float
    link: str | linking.Link
    notes: tuple[Note, ...]


def common_scale(data: NeatData, model: str, priors: PriorsLike, link: LinkLike) -> CommonScale:
    """Calibrate and link, once for all the methods that ask with these options."""
    if link is None:
        link = "stocking_lord"
    if not isinstance(link, linking.Link):
        require_choice("link", link, (*_FROM_RESPONSES, *linking.LINKING_METHODS))
    route, resolved = link, resolve_priors(priors)
    key = ("common_scale", str(model), resolved, route)
    return data.shared(key, lambda: _build(data, model, resolved, route))


def _build(data: NeatData, model: str, priors: Priors, link: str | linking.Link) -> CommonScale:
    if link in _FROM_RESPONSES and data.has_parameters and not data.has_responses:
        raise InputError(
            f"link={link!r} calibrates from item responses, and these data hold only parameters. "
            f"Choose from: {', '.join(linking.LINKING_METHODS)}."
        )
    if link == "concurrent":
        both = calibrate_concurrent(data, model=model, priors=priors)
        message = "The items were calibrated afresh; the parameters supplied were not used."
        notes = both.notes + (Note("parameters_unused", message),) * data.has_parameters
        return CommonScale(both.x, both.y, both.mean, both.sd, link, notes)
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
    return CommonScale(line.apply(x), y, line.intercept, line.slope, link, notes)


def _fixed_anchor(data: NeatData, model: str, priors: Priors) -> CommonScale:
    """Y keeps its parameters, supplied or calibrated alone, and X is fitted around the anchor."""
    x_items, y_items = response_forms(data)
    y = y_items.parameters
    notes: tuple[Note, ...] = (SUPPLIED,)
    if y is None:
        old = calibrate(frame_of(y_items), model=model, priors=priors)
        y, notes = old.parameters, of_form("Y", old.notes)
    anchor = y.take(y_items.anchor)
    fixed = ItemParameters(anchor.a, anchor.b, anchor.c, x_items.anchor_names)
    new = calibrate(frame_of(x_items), model=model, priors=priors, fixed=fixed)
    notes += of_form("X", new.notes)
    return CommonScale(new.parameters, y, new.mean, new.sd, "fixed_anchor", notes)
