"""The two calls with which a chapter checks its first cell and loads the reader's exam."""

from collections.abc import Callable, Mapping
from math import inf
from numbers import Integral
from typing import Any

from equate_lib import datasets
from equate_lib._util.validators import is_number, refusal
from equate_lib.data import NeatData
from equate_lib.errors import InputError, Setting
from equate_lib.reading.exam import read_neat

__all__ = ["check_settings", "load_exam"]


def check_settings(**settings: tuple[Any, ...]) -> None:
    """Check each setting, given as (value, lowest, highest) or as (value, lowest).

    The limits are allowed. A lowest value written as an integer asks for a whole number.

    Returns nothing. Raises InputError for a value outside its range.

    >>> check_settings(seed=(1, 0), cut=(22, 1, 36), share=(0.35, 0.0, 1.0))
    >>> check_settings(cut=(40, 1, 36))
    Traceback (most recent call last):
    equate_lib.errors.InputError: cut=40 must be a whole number from 1 to 36. See the first cell.
    """
    for name, (value, lowest, *rest) in settings.items():
        highest = rest[0] if rest else inf
        whole = isinstance(lowest, Integral)
        right_kind = is_number(value) and (isinstance(value, Integral) or not whole)
        if not (right_kind and lowest <= value <= highest):
            kind = "a whole number" if whole else "a number"
            span = f"from {lowest:.10g} to {highest:.10g}" if rest else f"of {lowest:.10g} or more"
            raise refusal(name, value, f"must be {kind} {span}. See the first cell.")


def load_exam(
    new_file: str,
    old_file: str,
    anchor: str,
    reading_options: Mapping[str, Any],
    *,
    default: Callable[[], NeatData] = datasets.kbneat,
    needs: str = "scores",
) -> NeatData:
    """The reader's exam as `read_neat` reads it, or the chapter's own if no file is named.

    Returns NEAT data. Raises InputError if the files cannot be read or lack what is needed.

    Args:
        default: Gives the chapter's own exam.
        needs: "scores"; "items" for item responses or parameters; or "responses".

    >>> load_exam("", "", "", {}).max_scores
    (36, 36, 12)
    >>> load_exam(*datasets.paths("adm"), "external", {}, needs="responses").max_scores
    (80, 80, 40)
    """
    if not isinstance(reading_options, Mapping):
        cause = 'must be a mapping such as {"missing": 9}. With papermill, give it under -y.'
        raise refusal("reading_options", reading_options, cause)
    if not new_file:
        if old_file or anchor or reading_options:
            raise InputError("To use your own exam, name its file with ", Setting("new_file"), ".")
        return default()
    if anchor not in ("internal", "external"):
        raise refusal("anchor", anchor, 'must be "internal" or "external" in this chapter.')
    data = read_neat(new_file, old_file or None, anchor=anchor, **reading_options)
    forms = data.x_items, data.y_items
    responses = all(form is not None and form.responses is not None for form in forms)
    parameters = all(form is not None and form.parameters is not None for form in forms)
    if not {"scores": True, "items": responses or parameters, "responses": responses}[needs]:
        raise InputError(
            "This chapter needs each candidate's score on each item"
            + (", or the items' parameters," if needs == "items" else "")
            + " for both forms, which these files do not hold. With total and anchor scores alone "
            "you can run the chapters neat_learners and medical_exam."
        )
    return data
