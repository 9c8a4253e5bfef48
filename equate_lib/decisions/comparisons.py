"""What the choice between conversions does to scores and to candidates."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array, frozen
from equate_lib._util.validators import require_choice, require_number
from equate_lib.data.conversion import Conversion, tidy_numbers
from equate_lib.decisions.scale_tables import ScaleTable
from equate_lib.decisions.scales import TOLERANCE, falls, reportable, require_one_table
from equate_lib.errors import InputError
from equate_lib.notes import Note
from equate_lib.uncertainty.bootstrap import Bootstrap

Conversions: TypeAlias = Conversion | Iterable[Conversion] | Mapping[str, Conversion] | Bootstrap


@dataclass(frozen=True, eq=False, repr=False)
class PassRates:
    """Each method's cuts and pass rates, and who changes status against a chosen table."""

    _rows: pd.DataFrame
    notes: tuple[Note, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """One row a cut and method; `newly_pass`, `newly_fail` and `changed` count candidates."""
        return self._rows.copy()

    def __repr__(self) -> str:
        lines = [
            f"{name}: {rows.pass_rate.min():.1%} to {rows.pass_rate.max():.1%} over {len(rows)} "
            f"methods; up to {rows.changed.max():g} candidates change status"
            for name, rows in self._rows.groupby("cut", sort=False)
        ]
        return "\n".join([*lines, *map(str, self.notes)])


@dataclass(frozen=True, eq=False, repr=False)
class Differences:
    """Conversions minus a reference, in raw points of the old form.

    Attributes:
        reference: The reference's label.
        dtm: The difference that matters.
        x_frequencies: The candidates at each score, who weight the summaries.
    """

    _by_score: pd.DataFrame
    reference: str
    dtm: float
    x_frequencies: Array
    notes: tuple[Note, ...] = ()

    @property
    def by_score(self) -> pd.DataFrame:
        """The differences, scores by methods."""
        return self._by_score.copy()

    def to_frame(self) -> pd.DataFrame:
        """Over the candidates: `mean`, `rms`, `largest` and the share `beyond_dtm`, by method."""
        shares, gaps = self.x_frequencies / self.x_frequencies.sum(), self._by_score
        columns = {
            "mean": shares @ gaps,
            "rms": np.sqrt(shares @ gaps**2),
            "largest": gaps[shares > 0].abs().max(),
            "beyond_dtm": shares @ (gaps.abs() > self.dtm + TOLERANCE).astype(float),
        }
        return pd.DataFrame(columns).rename_axis("method")

    def __repr__(self) -> str:
        head = f"Differences from {self.reference}; {self.dtm:g} points matter"
        return "\n".join([head, self.to_frame().round(2).to_string(), *map(str, self.notes)])


def pass_rates(table: ScaleTable, conversions: Conversions) -> PassRates:
    """Apply a table's cuts and rules to other conversions, and count the table's candidates.

    Args:
        table: The table in use, with its cuts. Changes of status are counted against it.
        conversions: A list, a mapping from labels, or a `Bootstrap`.

    Returns:
        Each conversion's cut and pass rate, and how many candidates change status.

    Raises:
        InputError: If the table has no cuts or candidates, or a conversion is for other forms.

    >>> harder = eq.Conversion([0, 1, 2], [0.5, 1.5, 2], y_max=2, x_frequencies=[1, 2, 1])
    >>> same = eq.Conversion([0, 1, 2], [0, 1, 2], y_max=2)
    >>> rates = pass_rates(eq.scale_table(harder, raw_cuts=1.5), {"same": same}).to_frame()
    >>> rates.newly_fail[rates.method == "same"].tolist()
    [2]
    """
    counts = candidates_with_cuts(table)
    labelled = _labelled(conversions)
    _require_same_scales(labelled, table.conversion)
    tables = {
        label: reportable(conversion.equated, table.conversion, table.reporting.ends)
        for label, conversion in labelled.items()
    }
    rows = []
    for cut in table.cuts:
        before = cut.met(table.equated)
        for label, equated in tables.items():
            met = cut.met(equated)
            rows.append(
                {
                    "cut": cut.name,
                    "method": label,
                    "new_cut": table.raw[met][0] if met.any() else np.nan,
                    "passed": counts @ met,
                    "pass_rate": counts @ met / counts.sum(),
                    "newly_pass": counts @ (met & ~before),
                    "newly_fail": counts @ (before & ~met),
                    "changed": counts @ (met != before),
                }
            )
    frame = pd.DataFrame(rows)
    frame["new_cut"] = tidy_numbers(frame["new_cut"].to_numpy())
    falling = [k for k, c in labelled.items() if falls(np.clip(c.equated, 0, c.y_max)).any()]
    message = f"Tables that decrease were levelled out first: {', '.join(falling)}."
    return PassRates(frame, (Note("repaired", message),) if falling else ())


def compare_conversions(
    conversions: Conversions, reference: Conversion | str, *, dtm: float | None = None
) -> Differences:
    """How far conversions lie from a reference, against the difference that matters.

    Args:
        conversions: A list, a mapping from labels, or a `Bootstrap`.
        reference: A conversion, or the label of one of them.
        dtm: The difference that matters, in raw points; by default half a score step.

    Returns:
        Each conversion's gap at each score, and a summary for each.

    Raises:
        InputError: If the reference is unknown, or the conversions are for different forms.

    >>> harder = eq.Conversion([0, 1, 2], [0.5, 1.5, 2], y_max=2, x_frequencies=[1, 2, 1])
    >>> same = eq.Conversion([0, 1, 2], [0, 1, 2], y_max=2)
    >>> compare_conversions({"harder": harder}, same).by_score["harder"].tolist()
    [0.5, 0.5, 0.0]
    """
    labelled = _labelled(conversions)
    if isinstance(reference, str):
        require_choice("reference", reference, labelled)
        name, reference = reference, labelled[reference]
    else:
        require_one_table(reference, "The reference")
        own = (label for label, conversion in labelled.items() if conversion is reference)
        name = next(own, reference.method or "the reference")
    _require_same_scales(labelled, reference)
    dtm = difference_that_matters(dtm, reference.step)
    gaps = pd.DataFrame(
        {label: c.equated - reference.equated for label, c in labelled.items()},
        index=pd.Index(tidy_numbers(reference.scores), name="score"),
    )
    known = (c.x_frequencies for c in (reference, *labelled.values()))
    counts = next((counts for counts in known if counts is not None), None)
    if counts is not None:
        return Differences(gaps, name, dtm, counts)
    note = Note("unweighted", "No conversion knows its candidates, so every score counts alike.")
    return Differences(gaps, name, dtm, frozen(np.ones(len(gaps))), (note,))


def difference_that_matters(dtm: float | None, step: float) -> float:
    return step / 2 if dtm is None else require_number("dtm", dtm, above=0)


def candidates_with_cuts(table: Any) -> Array:
    """The candidates at each raw score of a table, which must have cuts."""
    if not isinstance(table, ScaleTable) or not table.cuts:
        raise InputError(
            "This needs a table with cuts. Build one with scale_table(conversion, raw_cuts=...) "
            "or scale_table(conversion, old, scale_cuts=...)."
        )
    if table.conversion.x_frequencies is None:
        raise InputError("The conversion does not know its candidates; give it x_frequencies.")
    return tidy_numbers(table.conversion.x_frequencies)


def _labelled(conversions: Any) -> dict[str, Conversion]:
    if isinstance(conversions, Bootstrap):
        conversions = conversions.estimates
    if isinstance(conversions, Mapping):
        labelled = {str(k): require_one_table(c, repr(k)) for k, c in conversions.items()}
    else:
        listed = list(conversions) if isinstance(conversions, Iterable) else [conversions]
        labelled = {require_one_table(c, "Each conversion").method: c for c in listed}
        if len(labelled) < len(listed):
            raise InputError("Two conversions have the same method; pass {label: conversion}.")
    if not labelled:
        raise InputError("The list of conversions is empty.")
    return labelled


def same_scales(first: Conversion, second: Conversion) -> bool:
    return np.array_equal(first.scores, second.scores) and first.y_max == second.y_max


def _require_same_scales(labelled: Mapping[str, Conversion], reference: Conversion) -> None:
    for label, conversion in labelled.items():
        if not same_scales(conversion, reference):
            raise InputError(
                f"{label} converts scores out of {conversion.scores[-1]:g} to a form out of "
                f"{conversion.y_max:g}, not {reference.scores[-1]:g} to {reference.y_max:g} in "
                f"steps of {reference.step:g}. Compare conversions between the same two forms."
            )
