"""What a saved ensemble records of its forms and learners."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from equate_lib._util.validators import refusal
from equate_lib.data import NeatData
from equate_lib.errors import InputError
from equate_lib.methods.base import Method
from equate_lib.methods.registry import get_method, method_names
from equate_lib.storage import plain


@dataclass(frozen=True)
class Scales:
    """The scales for which weights were learned."""

    x_max: float
    y_max: float
    anchor_max: float
    anchor: str
    step: float

    @staticmethod
    def of(data: "NeatData | Scales") -> "Scales":
        if isinstance(data, Scales):
            return data
        if not isinstance(data, NeatData):
            raise refusal("scales", data, "must be the NeatData that the weights are for.")
        return Scales(*data.max_scores, data.anchor, data.step)

    def __str__(self) -> str:
        anchor = (
            f"an {self.anchor} anchor of {self.anchor_max:g}" if self.anchor_max else "no anchor"
        )
        steps = "" if self.step == 1 else f", in steps of {self.step:g}"
        return f"X out of {self.x_max:g}, Y out of {self.y_max:g} and {anchor}{steps}"


def is_registered(method: Method) -> bool:
    """Whether this is the library's method of that name, and not a namesake."""
    return method.name in method_names() and get_method(method.name).function is method.function


def describe_learner(label: str, method: Method) -> dict[str, Any]:
    """A learner as JSON. It is "built_in" if its name and options are enough to rebuild it."""
    # Defaults are recorded too, so that a later change to one cannot alter a saved ensemble.
    options = {k: v for k, v in method.defaults.items() if _is_literal(v)} | dict(method.options)
    built_in = is_registered(method) and all(map(_is_literal, options.values()))
    return {"label": label, "name": method.name, "options": plain(options), "built_in": built_in}


def restore_learners(
    entries: Sequence[Mapping[str, Any]], supplied: Mapping[str, Method]
) -> dict[str, Method]:
    """The learners that `describe_learner` described, taking the user's own from `supplied`."""
    own = [entry["label"] for entry in entries if not entry["built_in"]]
    if missing := [label for label in own if label not in supplied]:
        raise InputError(
            f"It uses learners of your own, whose code is not stored: {', '.join(missing)}. Give "
            f"them again, as in learners={{{missing[0]!r}: function}}."
        )
    if unknown := [label for label in supplied if label not in own]:
        raise InputError(
            f"It has no learner of your own labelled {unknown[0]!r}; it has "
            f"{', '.join(own) or 'none'}."
        )
    return {
        entry["label"]: _built_in(entry) if entry["built_in"] else _own(entry, supplied)
        for entry in entries
    }


def _built_in(entry: Mapping[str, Any]) -> Method:
    method = get_method(entry["name"])
    options = {key: _with_tuples(value) for key, value in entry["options"].items()}
    changed = {k: v for k, v in options.items() if method.defaults.get(k, ...) != v}
    return method.with_options(**changed)


def _own(entry: Mapping[str, Any], supplied: Mapping[str, Method]) -> Method:
    method = supplied[entry["label"]]
    given = describe_learner(entry["label"], method)["options"]
    for key, value in entry["options"].items():
        if key in given and given[key] != value:
            raise InputError(
                f"The weights were learned with {key}={value!r} for {entry['label']}, not "
                f"{given[key]!r}. Supply get_method(function, {key}=...) with the same value."
            )
    return method


def _is_literal(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_literal, value))
    if isinstance(value, float | np.floating):
        return bool(np.isfinite(value))
    return value is None or isinstance(value, str | int | np.integer)


def _with_tuples(value: Any) -> Any:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
