"""Rows of averages and totals, which must not be counted as candidates."""

import re

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.reading.cells import NO_SCORE, number
from equate_lib.reading.headings import is_summary, role, same
from equate_lib.reading.table import Table


def leave_out_summaries(table: Table, kinds: list[str]) -> None:
    """Rows of averages or totals, which are told by their label or, at the end, by their values."""
    summaries = np.zeros(len(table), dtype=bool)
    for j, column in enumerate(table.columns):
        if j < 2:
            labelled = np.flatnonzero(column.map(is_summary))
        else:
            last = range(len(table))[-5:] if kinds[j] == "text" else range(0)
            labelled = np.array([i for i in last if is_summary(column.values[column.codes[i]])])
        # A word that fills a column is a value, such as a group called "All", and not a label.
        if len(labelled) <= max(len(table) / 5, 6):
            rows = [i for i in labelled[-1000:] if _is_summary_row(table, i, j, kinds)]
            summaries[rows] |= not _is_band(table, j, rows, kinds)
    for i in range(len(table))[:-4:-1]:
        if not (summaries[i] or _sums_up(table, i, kinds, summaries)):
            break
        summaries[i] = True
    odd = [i for i in _oddly_labelled(table) if not summaries[i]]
    summaries[[i for i in odd if _holds_extremes_or_means(table, i, kinds, odd)]] = True
    table.odd = tuple(
        int(table.lines[i]) for i in odd if not summaries[i] and _numbers_in(table.row(i), kinds)
    )
    table.leave_out(summaries, "averages or totals")


def _is_band(table: Table, j: int, rows: list[int], kinds: list[str]) -> bool:
    """Whether a label such as "Average" is one of a few grades given to rows of whole scores."""
    cells = table.columns[j]
    if not rows or kinds[j] != "text" or len(cells.distinct) > min(len(table) / 5, 12):
        return False
    if table.free("id", "person", "name", "email"):
        return False
    whole = not any(v * 2 % 1 for i in rows for v in _numbers_in(table.row(i), kinds).values())
    return whole and all((cells.codes == code).sum() > 2 for code in set(cells.codes[rows]))


def _oddly_labelled(table: Table) -> list[int]:
    """Rows at either end that have no number for an identifier, when all the others have."""
    ids = table.free("id", "person")
    if not ids or len(table) < 20:
        return []
    cells = table.columns[ids[0]]
    if not all(
        re.search(r"\d", text) for text in cells.take(slice(3, -8)).text[:: len(table) // 200 + 1]
    ):
        return []
    rows = [*range(3), *range(len(table) - 8, len(table))]
    return [i for i in rows if not re.search(r"\d", cells.values[cells.codes[i]])]


def _holds_extremes_or_means(table: Table, i: int, kinds: list[str], odd: list[int]) -> bool:
    """Whether a row without a name heads the table with full marks, or ends it with the means."""
    row = table.row(i)
    if any(row[j] for j in table.free("name", "email")):
        return False
    cells = _numbers_in(row, kinds)
    others = {j: np.delete(table.columns[j].numbers(), odd) for j in cells}
    others = {j: values[~np.isnan(values)] for j, values in others.items()}
    if len(cells) < 2 or not all(values.size for values in others.values()):
        return False
    if i < 3:
        return all(value >= others[j].max() for j, value in cells.items())
    return all(abs(value - others[j].mean()) <= 0.5 for j, value in cells.items())


def _is_summary_row(table: Table, i: int, j: int, kinds: list[str]) -> bool:
    """Whether a label such as "Mean", "Max" or "SD" in column j is not just somebody's name."""
    row = ["" if cell.lower() in NO_SCORE else cell for cell in table.row(i)]
    label = same(row[j])
    for k, cell in enumerate(row):
        personal = role(table.names[k]) in ("id", "person", "name", "email")
        if (
            k != j
            and cell
            and not is_summary(cell)
            and (personal or (k < j and kinds[k] == "text"))
        ):
            return False
    if label in ("mode", "range"):
        return i >= len(table) - 8
    if kinds[j] == "number" or label not in ("max", "min", "sd", "n", "all"):
        return True
    cells = _numbers_in(row, kinds)
    if label in ("max", "min"):
        extreme = np.nanmax if label == "max" else np.nanmin
        return all(value == extreme(table.columns[k].numbers()) for k, value in cells.items())
    return i >= len(table) - 8 and any(v % 1 or v >= i - 8 for v in cells.values())


def _numbers_in(row: list[str], kinds: list[str]) -> dict[int, float]:
    found = {j: number(cell) for j, cell in enumerate(row) if kinds[j] == "number"}
    return {j: value for j, value in found.items() if value is not None}


def _sums_up(table: Table, i: int, kinds: list[str], later: Array) -> bool:
    """Whether one of the last rows holds the means or the sums of the rows above it."""
    row = table.row(i)
    cells = _numbers_in(row, kinds)
    if len(cells) < 2 or i < 5:
        return False
    nameless = not row[0] and table.columns[0].filled[:i].all()
    means, sums = nameless or any(value * 2 % 1 for value in cells.values()), True
    present = np.zeros(i, dtype=bool)
    for j in cells if means else ():
        present |= ~np.isnan(table.columns[j].numbers()[:i]) & ~later[:i]
    for j, value in cells.items():
        above = table.columns[j].numbers()[:i][~later[:i]]
        above = above[~np.isnan(above)]
        if not above.size:
            return False
        decimals = len(re.split("[.,]", row[j] + ".")[1])
        slack = 0.51 * 10.0 ** -min(decimals, 6)
        # An omitted item may or may not have counted toward the mean.
        sizes = (above.size, max(present.sum(), 1))
        means = means and min(abs(value - above.sum() / n) for n in sizes) <= slack
        sums = sums and abs(value - above.sum()) <= slack and (value == 0 or value > above.max())
        if not (means or sums):
            return False
    return bool(means) or any(cells.values())
