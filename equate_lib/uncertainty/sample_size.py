"""How many candidates each method wants. The limits are this library's own rules of thumb."""

import re
from typing import Any

from equate_lib.data import NeatData
from equate_lib.ensembles.ensemble import Ensemble
from equate_lib.methods.base import Method
from equate_lib.notes import Note, note_where

# The smaller group's size that we ask of each family; the first pattern that matches counts.
_SIZES = (
    (r"^identity$", 0),
    (r"^(3e_plus|latent_trait)$", 50),
    (r"^3e$", 200),
    (r"^irt_", 500),
    (r"equipercentile|frequency_estimation|kernel", 250),
    (r"linear$", 100),
)
_ANY_METHOD = 25
_UNSMOOTHED = 1000


def size_wanted(method: Method | None) -> int:
    """The fewest candidates a form that this method, or any, should have."""
    if method is None:
        return _ANY_METHOD
    if isinstance(method, Ensemble):
        return max(map(size_wanted, method.learners.values()))
    wanted = next((n for pattern, n in _SIZES if re.search(pattern, method.name)), _ANY_METHOD)
    percentile = re.search("equipercentile|frequency_estimation", method.name)
    return _UNSMOOTHED if percentile and smoothing_of(method) == "none" else wanted


def smoothing_of(method: Method | None) -> Any:
    options = {} if method is None else {**method.defaults, **method.options}
    return options.get("smoothing") or "none"


def size_advice(smaller: float, wanted: int) -> str:
    if smaller < _ANY_METHOD:
        return (
            "Sampling error may exceed the difference between the forms. Read the standard "
            "errors, and compare with not equating at all (identity)."
        )
    return (
        f"That is under the {wanted} that this method wants. Read the standard errors, and "
        "compare a method that estimates less, such as a circle-arc."
    )


def small_sample_notes(data: NeatData, method: Method) -> tuple[Note, ...]:
    """The warning that the report's check of sample size would give, for one data set."""
    if data.batch_shape:
        return ()
    x, y = (float(group.n) for group in data.moments)
    wanted = size_wanted(method)
    message = f"Sample size: {x:,.0f} on X and {y:,.0f} on Y. {size_advice(min(x, y), wanted)}"
    return note_where(round(min(x, y)) < wanted, "small_sample", message)
