"""Files of total and anchor scores: one row an examinee, or a frequency table."""

import numpy as np
import pandas as pd

from equate_lib._util.text import listed
from equate_lib.errors import InputError
from equate_lib.notes import Note
from equate_lib.reading import grid
from equate_lib.reading.cells import is_number, number, on_lines, without_thousands
from equate_lib.reading.columns import groups, loosely_named, score_column
from equate_lib.reading.form import Form, people_of
from equate_lib.reading.headings import role, stated_maximum
from equate_lib.reading.table import Table
from equate_lib.settings.reading import FileOptions


def read_scores(table: Table, options: FileOptions) -> Form:
    scores, worth = _score_columns(table, options)
    form = Form("scores", table, scores, people_of(table), worth)
    for name, j in ((name, table.having(name)) for name in scores):
        assert j is not None
        codes = {number(code) for code in options.missing} & set(
            map(number, table.columns[j].distinct)
        )
        if inside := sorted(c for c in codes if c is not None and 0 <= c <= scores[name].max()):
            message = (
                f"Form {options.letter}: the missing code {inside[0]:g} is also a possible {name} "
                "score, and everyone who has it was left out. Check missing=."
            )
            form.notes.append(Note("missing_code_on_scale", message, "warning"))
    return form


def _score_columns(table: Table, options: FileOptions) -> tuple[pd.DataFrame, dict[str, float]]:
    scores, worth = {}, {}
    if table.having("total") is None and table.having("anchor") is None:
        table.roles |= {j: job for job, j in loosely_named(table).items()}
    for job in ("total",) if options.anchor == "none" else ("total", "anchor"):
        if (j := score_column(table, job)) is None:
            raise InputError(
                f"No column is named as the {job} score; its columns are {table.labels()}. Give "
                f"{job}_column=, by name or number, or list the columns of items with items=."
            )
        scores[job] = table.numbers(j, options.missing)
        if np.isnan(scores[job]).all():
            raise InputError(
                f"{table.label(j)!r} is empty. Choose another column with {job}_column=. If it "
                "holds formulas, open the workbook and save it, so that their values are stored."
            )
        if (maximum := stated_maximum(table.names[j])) and maximum <= 500:
            worth[job] = maximum
    return pd.DataFrame(scores, index=table.index), worth


def holds_counts(table: Table) -> bool:
    """Whether a table with a total column lists each score once, beside a count."""
    if table.having("count") is not None:
        return True
    keys = table.free("total", "anchor")
    keys += [j for j, job in table.roles.items() if job in ("total", "anchor", "group")]
    if not keys or table.free("id", "person", "name", "email") or table.having("id") is not None:
        return False
    once = not pd.DataFrame({j: table.columns[j].codes for j in keys}).duplicated().any()
    if once and table.free("count"):
        return True
    found = table.free("count")
    if once and len(table) >= 10 and any(_rises(table, j) for j in keys) and len(table.names) < 8:
        found = [j for j in table.free() if j not in keys and table.columns[j].mostly(str.isdigit)]
        found = [j for j in found if table.names[j] and not _rises(table, j)]
    if found:
        raise InputError(
            f"{table.label(found[0])!r} may count the examinees in each row. If it does, give "
            f"count_column={table.as_value(found[0])}; if each row is one person, layout=scores."
        )
    return False


def _rises(table: Table, j: int) -> bool:
    return not (np.diff(table.columns[j].numbers()) < 0).any()


def read_counts(table: Table, options: FileOptions) -> Form:
    """A list of scores with their counts, as one row an examinee."""
    table.leave_out_placeholders()
    if (j := table.having("count")) is None:
        if len(found := table.free("count")) != 1:
            raise InputError(f"Name its column of counts with count_column=: {table.labels()}.")
        table.roles[j := found[0]] = "count"
    if (blank := np.isnan(table.numbers(j, cells=without_thousands(table.columns[j])))).any():
        raise InputError(f"The count is blank in {on_lines(table.lines[blank])}. Write 0 for none.")
    scores, worth = _score_columns(table, options)
    people = pd.DataFrame(index=table.index)
    if (labels := groups(table)) is not None:
        people["group"] = labels
    return _expanded(Form("counts", table, scores, people, worth), _counts(table, j), options)


def is_two_way(table: Table, options: FileOptions) -> bool:
    """Whether the rows are total scores and the columns anchor scores."""
    heads = [number(table.names[j]) for j in _count_columns(table)]
    if options.anchor == "none" or len(heads) < 2 or None in heads or len(table) > 501:
        return False
    if not all(map(is_number, table.columns[0].text)) or role(table.names[0]) in ("id", "person"):
        return False
    if any((np.diff(np.array(v, float)) <= 0).any() for v in (heads, table.numbers(0))):
        return False
    if (
        options.layout == "counts"
        or "total" in table.names[0].lower()
        or role(table.names[0]) == "total"
    ):
        return True
    cells = np.array(
        [table.columns[j].map(lambda t: number(t) or 0, float) for j in _count_columns(table)]
    )
    if cells.max() <= 1:
        return False
    raise InputError(
        "Its rows and columns are both numbered. Give layout=counts if it counts examinees by "
        "total (down) and anchor score (across), or layout=responses if it holds item scores."
    )


def _count_columns(table: Table) -> list[int]:
    return [j for j in table.free() if j and table.names[j] and role(table.names[j]) != "total"]


def read_two_way(table: Table, options: FileOptions) -> Form:
    columns = _count_columns(table)
    counts = np.column_stack([_counts(table, j) for j in columns])
    table.roles |= {0: "total"} | dict.fromkeys(columns, "count")
    pairs = {
        "total": np.repeat(table.numbers(0), len(columns)),
        "anchor": np.tile([number(table.names[j]) or 0.0 for j in columns], len(table)),
    }
    scores = pd.DataFrame(pairs, index=table.index.repeat(len(columns)))
    return _expanded(Form("counts", table, scores, scores[[]]), counts.ravel(), options)


def _counts(table: Table, j: int) -> np.ndarray:
    counts = np.nan_to_num(table.numbers(j, cells=without_thousands(table.columns[j])))
    if (wrong := (counts < 0) | (counts % 1 != 0)).any():
        raise InputError(
            f"{table.label(j)!r} is not a whole number of examinees in "
            f"{on_lines(table.lines[wrong])} ({listed(counts[wrong], 5)}). Give counts, not shares."
        )
    return counts


def _expanded(form: Form, counts: np.ndarray, options: FileOptions) -> Form:
    if not 0 < counts.sum() <= grid.MAX_ROWS:
        raise InputError(
            f"Its counts add up to {counts.sum():,.0f}; a form needs from 1 to {grid.MAX_ROWS:,} "
            "examinees. Check count_column=."
        )
    # Rows for the top scores that nobody obtained show how long the scale is.
    totals = form.scores["total"]
    if options.max_scores is None and totals.max() > totals[counts > 0].max():
        form.worth.setdefault("total", totals.max())
    rows = np.repeat(np.arange(len(counts)), counts.astype(int))
    form.scores, form.people = form.scores.iloc[rows], form.people.iloc[rows]
    return form
