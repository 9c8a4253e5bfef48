"""Cuts on the new form, and how far other candidates and anchor items would move them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equate_lib._util.arrays import Array
from equate_lib.data.conversion import Conversion, tidy_numbers
from equate_lib.decisions.comparisons import candidates_with_cuts, same_scales
from equate_lib.decisions.cuts import Cut
from equate_lib.decisions.scale_tables import ScaleTable
from equate_lib.decisions.scales import reportable
from equate_lib.errors import InputError
from equate_lib.notes import Note
from equate_lib.uncertainty.bootstrap import Bootstrap, interval_tails
from equate_lib.uncertainty.choice import Resampled

_FEW_REPLICATES = 100


@dataclass(frozen=True, eq=False, repr=False)
class CutScores:
    """A table's cuts as raw scores on the new form.

    Attributes:
        level: The intervals' coverage.
        reps: The number of replicate tables behind them; 0 if there were none.
    """

    _rows: pd.DataFrame
    _shares: pd.DataFrame
    level: float
    reps: int
    notes: tuple[Note, ...] = ()

    @property
    def shares(self) -> pd.DataFrame:
        """How often each raw score was the cut: columns `cut`, `new_cut` and `share`."""
        return self._shares.copy()

    def to_frame(self) -> pd.DataFrame:
        """One row a cut. A raw score is blank where no score on the new form meets the cut.

        `new_cut` is the lowest raw score that meets it, and `exact` the point between scores at
        which the conversion crosses it. With replicates there are also `se` (of `exact`), the
        interval `lower` to `upper` for `new_cut`, the share `same_cut` that agree with it, the
        pass rates at the interval's ends, and the candidates `in_doubt` between them. Unless the
        replicates are a plain array, `se_candidates` and `se_anchor` are the two parts of `se`.
        """
        return self._rows.copy()

    def __repr__(self) -> str:
        lines = []
        for name, row in self._rows.iterrows():
            line = f"{name}: from raw score {_shown(row.new_cut)}, met by {row.pass_rate:.1%}"
            if self.reps:
                line += f" ({self.level:.0%} interval {_shown(row.lower)} to {_shown(row.upper)})"
            lines.append(line)
        return "\n".join([*lines, *map(str, self.notes)])


def cut_scores(
    table: ScaleTable,
    replicates: Bootstrap | Resampled | ArrayLike | None = None,
    *,
    level: float = 0.95,
) -> CutScores:
    """Find each of a table's cuts on the new form, with its uncertainty.

    Every replicate goes through the table's own rules. The candidates are held fixed, so pass
    rates vary only because the cut does. The uncertainty includes the choice of anchor items if
    the replicates do, and leaves out the method's bias.

    Args:
        replicates: A `Bootstrap` that includes the table's method, or tables (reps, K + 1). By
            default the conversion's own, if it has any.
        level: The intervals' coverage.

    Returns:
        Each cut's raw score and pass rate, with intervals if there are replicates.

    Raises:
        InputError: If the table has no cuts, or the replicates are not of its conversion.

    >>> errors = eq.bootstrap(eq.datasets.kbneat(), "tucker_linear", reps=200, rng=1)
    >>> table = eq.scale_table(errors.estimates["tucker_linear"], raw_cuts=20)
    >>> cut_scores(table, errors).to_frame().new_cut.tolist()
    [19]
    """
    counts = candidates_with_cuts(table)
    tails = interval_tails(level)
    tables, notes = _replicate_tables(table.conversion, replicates)
    from_anchor = _anchor_share(table.conversion, replicates)
    if len(tables):
        tables = reportable(tables, table.conversion, table.reporting.ends)
    # One position past the top score stands for a cut that nobody can reach.
    raw, passed = np.r_[table.raw, np.nan], np.r_[np.cumsum(counts[::-1])[::-1], 0]
    rows, shares = {}, []
    for cut in table.cuts:
        position, exact = _crossing(cut, table.equated, table.raw)
        row = {"given": cut.given, "on": cut.on, "mark": cut.mark, "new_cut": raw[position]}
        row |= {"exact": float(exact) if position < table.raw.size else np.nan}
        row |= {"passed": passed[position], "pass_rate": passed[position] / passed[0]}
        if len(tables):
            positions, exacts = _crossing(cut, tables, table.raw)
            lower, upper = np.quantile(positions, tails, method="inverted_cdf").astype(int)
            lower, upper = min(lower, position), max(upper, position)
            row |= {"se": exacts.std(ddof=1), "lower": raw[lower], "upper": raw[upper]}
            if from_anchor is not None:
                share = from_anchor[min(position, from_anchor.size - 1)]
                row["se_candidates"], row["se_anchor"] = row["se"] * np.sqrt([1 - share, share])
            row["same_cut"] = (positions == position).mean()
            row["pass_rate_lower"], row["pass_rate_upper"] = passed[[upper, lower]] / passed[0]
            row["in_doubt"] = passed[lower] - passed[upper]
            found = zip(*np.unique(positions, return_counts=True), strict=True)
            shares += [(cut.name, raw[at], times / len(tables)) for at, times in found]
        rows[cut.name] = row
    frame = pd.DataFrame.from_dict(rows, orient="index").rename_axis("cut")
    for name in frame.columns.intersection(["given", "mark", "new_cut", "lower", "upper"]):
        frame[name] = tidy_numbers(frame[name].to_numpy())
    notes += [note for note in table.notes if note.code == "cut_out_of_reach"]
    by_score = pd.DataFrame(shares, columns=["cut", "new_cut", "share"])
    return CutScores(frame, by_score, level, len(tables), tuple(notes))


def _crossing(cut: Cut, tables: Array, raw: Array) -> tuple[Any, Array]:
    """Where tables (..., K + 1) first meet a cut: the row, and the point between raw scores."""
    position = np.count_nonzero(~cut.met(tables), axis=-1)
    above = np.clip(position, 1, raw.size - 1)
    low, high = (np.take_along_axis(tables, (above + i)[..., None], -1)[..., 0] for i in (-1, 0))
    with np.errstate(divide="ignore", invalid="ignore"):
        part = np.clip(np.nan_to_num((cut.equivalent - low) / (high - low)), 0, 1)
    return position, raw[above - 1] + part * (raw[above] - raw[above - 1])


def _replicate_tables(conversion: Conversion, replicates: Any) -> tuple[Array, list[Note]]:
    notes: list[Note] = []
    if replicates is None:
        replicates = getattr(conversion, "replicates", None)
    if replicates is None:
        message = "The cuts' uncertainty is not known. Pass a bootstrap of the same method."
        return np.empty(0), [Note("no_replicates", message)]
    if isinstance(replicates, Bootstrap):
        notes += [note for note in replicates.notes if note.code != "failed"]
        replicates = replicates.replicates[_own_label(conversion, replicates)]
    if isinstance(replicates, Resampled):
        replicates = replicates.replicates
    try:
        tables = np.asarray(replicates, dtype=float)
    except (TypeError, ValueError):
        tables = np.empty(0)
    if tables.ndim != 2 or tables.shape[1] != conversion.scores.size:
        raise InputError(
            "replicates must be a Bootstrap, or an array with one row a replicate and "
            f"{conversion.scores.size} columns, one a score."
        )
    usable = tables[np.isfinite(tables).all(axis=1)]
    if len(usable) < 2:
        raise InputError(f"Only {len(usable)} replicates have a table; an interval needs more.")
    if len(usable) < len(tables):
        message = (
            f"{len(tables) - len(usable)} of {len(tables)} replicates failed and were left out."
        )
        notes.append(Note("failed", f"{message} The intervals may be too narrow.", "warning"))
    if len(usable) < _FEW_REPLICATES:
        message = f"The intervals rest on only {len(usable)} replicates. Use several hundred."
        notes.append(Note("few_replicates", message))
    return usable, notes


def _anchor_share(conversion: Conversion, replicates: Any) -> Array | None:
    """The share of each score's variance that comes from the anchor's items, if that is known."""
    source: Any = conversion if replicates is None else replicates
    if (part := getattr(source, "se_anchor", None)) is None:
        return None
    whole = source.se
    if isinstance(source, Bootstrap):
        label = _own_label(conversion, source)
        part, whole = part[label].to_numpy(), source.se[label].to_numpy()
    return np.divide(part, whole, out=np.zeros(part.size), where=whole > 0).clip(max=1) ** 2


def _own_label(conversion: Conversion, bootstrap: Bootstrap) -> str:
    """The bootstrap's method that gave this very table: a name alone could hide other options."""
    same = [
        label
        for label, estimate in bootstrap.estimates.items()
        if same_scales(estimate, conversion) and np.allclose(estimate.equated, conversion.equated)
    ]
    if not same:
        raise InputError(
            f"None of the bootstrap's methods ({', '.join(bootstrap.estimates)}) gave this table. "
            "Bootstrap the same data by the same method and options, or build the table from "
            "the bootstrap's own .estimates."
        )
    return next((k for k in same if bootstrap.estimates[k].method == conversion.method), same[0])


def _shown(score: float) -> str:
    return "beyond the top" if np.isnan(score) else f"{score:g}"
