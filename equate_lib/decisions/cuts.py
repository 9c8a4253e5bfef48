"""`Cut`: a standard, as a point on the old form and as a reported score."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib._util.validators import is_number, refusal, require_choice
from equate_lib.decisions.scales import TOLERANCE, OldScale, Reporting
from equate_lib.errors import InputError, Setting
from equate_lib.notes import Note

Cuts: TypeAlias = float | Sequence[float] | Mapping[str, float] | None
RAW_CUTS, SCALE_CUTS = Setting("raw_cuts"), Setting("scale_cuts")
RESET = Setting("reset_standard", "True")


@dataclass(frozen=True)
class Cut:
    """One standard. A candidate meets it when their equivalent reaches `equivalent`.

    Attributes:
        name: The status of those who meet it, such as "pass".
        given: The cut as it was stated.
        on: "raw" if that is a raw score on the old form, "scale" if a scale score.
        rule: Whether the "unrounded" or the "rounded" score must reach it.
        equivalent: The point of the old form's raw scale from which it is met.
        threshold: The same point as an unrounded scale score.
        mark: The lowest reported score that meets it.
    """

    name: str
    given: float
    on: str
    rule: str
    equivalent: float
    threshold: float
    mark: float

    def met(self, equated: Array) -> Array:
        """Which of these old-form equivalents meet the standard."""
        return equated >= self.equivalent - TOLERANCE

    def carried_to(self, old: OldScale) -> "Cut":
        """The same standard a year on, when the form it was applied to is the old form."""
        stated = {"given": self.threshold, "on": "scale", "rule": "unrounded"}
        changes: dict[str, Any] = stated if self.on == "raw" else {}
        return replace(self, equivalent=old.first_reaching(self.threshold), **changes)

    def describe(self) -> str:
        score = "equivalent on the old form" if self.on == "raw" else "scale score"
        return (
            f"For {self.name}, a candidate's {self.rule} {score} must reach {self.given:g}. Those "
            f"who meet this are reported at {self.mark:g} or above, and all others below it."
        )


def stated_cuts(
    raw_cuts: Cuts,
    scale_cuts: Cuts,
    rule: str | None,
    old: OldScale,
    reporting: Reporting,
    step: float,
) -> tuple[Cut, ...]:
    """The user's cuts, lowest first. `step` is that of the old form's raw scores."""
    if raw_cuts is not None and scale_cuts is not None:
        raise InputError("Give ", RAW_CUTS, " or ", SCALE_CUTS, ", not both.")
    on, given = ("raw", raw_cuts) if raw_cuts is not None else ("scale", scale_cuts)
    if rule is None:
        rule = "unrounded" if on == "raw" else "rounded"
    require_choice("cut_rule", rule, ["unrounded", "rounded"])
    cuts = [
        _raw_cut(name, value, rule, old, reporting, step)
        if on == "raw"
        else _scale_cut(name, value, rule, old, reporting)
        for name, value in _named(given, f"{on}_cuts").items()
    ]
    lowest, highest = reporting.report(old.scale[[0, -1]])
    for cut in cuts:
        if not lowest < cut.mark <= highest or not 0 < cut.equivalent < np.inf:
            cause = (
                f"The {on} cut {cut.given:g} would be reported as {cut.mark:g}, but reported "
                f"scores run from {lowest:g} to {highest:g}, so it cannot divide the candidates. "
            )
            raise InputError(cause, "Check whether it belongs in ", RAW_CUTS, " or ", SCALE_CUTS)
    return _in_order(cuts)


def with_inherited(
    stated: Sequence[Cut], inherited: Sequence[Cut], *, reset: bool
) -> tuple[tuple[Cut, ...], list[Note]]:
    """Last year's cuts, with those stated in place of their namesakes, and what that changes."""
    cuts, notes = {cut.name: cut for cut in inherited}, []
    for cut in stated:
        before, cuts[cut.name] = cuts.get(cut.name), cut
        if before and abs(before.equivalent - cut.equivalent) <= TOLERANCE:
            continue
        was = f"starts at {before.equivalent:.2f}" if before else "has no such cut"
        change = (
            f"The cut given for {cut.name} starts at {cut.equivalent:.2f} on the old form, where "
            f"the standard that the saved table carries {was}."
        )
        if not reset:
            raise InputError(
                f"{change} To keep the standard, leave out ",
                *(RAW_CUTS if cut.on == "raw" else SCALE_CUTS, "; to change it, add ", RESET),
            )
        notes.append(Note("standard_reset", f"The standard was reset. {change}", "warning"))
    for lower, upper in pairwise(cuts[cut.name] for cut in inherited):
        if lower.equivalent > upper.equivalent:
            raise InputError(
                f"The cut for {lower.name} would lie above that for {upper.name}. State both."
            )
    return _in_order(cuts.values()), notes


def _in_order(given: Iterable[Cut]) -> tuple[Cut, ...]:
    cuts = sorted(given, key=lambda cut: (cut.mark, cut.threshold))
    for lower, upper in pairwise(cuts):
        if lower.mark == upper.mark:
            raise InputError(
                f"The cuts {lower.given:g} and {upper.given:g} are both reported as "
                f"{lower.mark:g}. Drop one, or report with a finer increment."
            )
    return tuple(cuts)


def _raw_cut(
    name: str, value: float, rule: str, old: OldScale, reporting: Reporting, step: float
) -> Cut:
    if not 0 < value <= old.raw[-1]:
        raise InputError(
            f"The raw cut {value:g} must be above 0 and at most {old.raw[-1]:g}, the old form's "
            "maximum. Give a cut on the reporting scale as ",
            SCALE_CUTS,
        )
    point = value if rule == "unrounded" else Reporting(step).at_least(value) - step / 2
    threshold = float(old(point))
    # On a scale of raw scores, a candidate who passes must not be shown less than the cut.
    shown = reporting.at_least(value) if np.array_equal(old.raw, old.scale) else threshold
    return Cut(name, value, "raw", rule, point, threshold, float(reporting.report(shown)))


def _scale_cut(name: str, value: float, rule: str, old: OldScale, reporting: Reporting) -> Cut:
    mark = reporting.at_least(value)
    threshold = value if rule == "unrounded" else reporting.lowest_reported_as(mark)
    return Cut(name, value, "scale", rule, old.first_reaching(threshold), threshold, mark)


def _named(cuts: Any, option: str) -> dict[str, float]:
    if cuts is None:
        return {}
    if isinstance(cuts, pd.Series) and not pd.api.types.is_numeric_dtype(cuts.index):
        cuts = cuts.to_dict()
    cuts = cuts.tolist() if isinstance(cuts, np.ndarray) else cuts
    several = isinstance(cuts, Iterable) and not isinstance(cuts, str)
    values = list(cuts.values() if isinstance(cuts, Mapping) else cuts if several else [cuts])
    if not all(map(is_number, values)):
        raise refusal(option, cuts, "must be a number, a list, or names with numbers.")
    if isinstance(cuts, Mapping):
        names = [str(name) for name in cuts]
    else:
        values.sort()
        names = ["pass"] if len(values) == 1 else [f"level {i + 1}" for i in range(len(values))]
    if "fail" in names:
        raise InputError(
            Setting(option), " names what a cut awards; 'fail' is for those below them all."
        )
    return dict(zip(names, map(float, values), strict=True))
