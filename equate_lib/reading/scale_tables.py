"""The old form's raw-to-scale table."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.errors import InputError
from equate_lib.notes import Note
from equate_lib.reading.cells import Cells, is_number, on_lines
from equate_lib.reading.headings import role, words
from equate_lib.reading.margins import find_table
from equate_lib.reading.results import FileAccount
from equate_lib.reading.sources import Source, naming
from equate_lib.reading.table import Table


def read_scale_table(
    source: Any,
    *,
    sheet: str | None = None,
    raw_column: str | None = None,
    scale_column: str | None = None,
) -> pd.Series:
    """Unrounded scale scores, indexed by raw score from the lowest up.

    Of several scale columns the unrounded one is taken, so last year's table can be read as it
    was written. `attrs` holds the file's "sha256", its "account" and any "notes".

    >>> read_scale_table(pd.DataFrame({"Raw score": [1, 0], "Scale": [12.5, 10.0]})).tolist()
    [10.0, 12.5]
    """
    opened = Source.open(source, "scale table")
    with naming(opened.name):
        table = _table(opened, sheet)
        raw_at, scale_at = _columns(table, raw_column, scale_column)
        cells = _with_decimal_points(table, scale_at)
        raw, scale = table.numbers(raw_at), table.numbers(scale_at, cells=cells)
        blank = np.isnan(raw) & np.isnan(scale)
        table.leave_out(blank, "no scores")
        order = np.argsort(raw[~blank], kind="stable")
        raw, scale, lines = raw[~blank][order], scale[~blank][order], table.lines[order]
        _check(raw, scale, lines)
    notes = []
    if not (scale % 1).any() and np.ptp(np.diff(scale)):
        message = (
            f"{opened.name}: every scale score is a whole number. If they were rounded, use the "
            "unrounded table: rounding twice can move a reported score."
        )
        notes.append(Note("scale_rounded", message, "warning"))
    left_out = {why: tuple(lines.tolist()) for why, lines in table.left_out.items()}
    columns = {"raw": (table.label(raw_at),), "scale": (table.label(scale_at),)}
    account = FileAccount(
        "scale table",
        opened.name,
        opened.sha256,
        table.format,
        "scale",
        len(raw),
        left_out,
        columns,
    )
    series = pd.Series(scale, index=pd.Index(raw, name="raw"), name="scale")
    series.attrs = {"sha256": opened.sha256, "account": account, "notes": tuple(notes)}
    return series


def _table(source: Source, sheet: str | None) -> Table:
    """The table asked for, or a workbook's only sheet with raw and scale scores."""
    if isinstance(source.content, bytes) and source.content.startswith(b"{"):
        raise InputError("It looks like a table saved as JSON. Open it with ScaleTable.load.")
    if text := source.text(None):
        return find_table(text.grid(None))
    if sheet is None and len(sheets := source.sheets()) > 1:
        tables = []
        for read in sheets.values():
            with suppress(InputError):
                tables.append(find_table(read()))
        tables = [table for table in tables if _named(table, "raw") and _named(table, "scale")]
        tables = [table for table in tables if "raw" in table.names] or tables
        if len(tables) == 1:
            return tables[0]
    return find_table(source.sheet(sheet))


def _named(table: Table, job: str) -> list[int]:
    """The columns whose names best fit the job."""
    names = {j: "".join(words(name)) for j, name in enumerate(table.names)}
    if job == "raw":
        patterns = ["(old(form)?)?raw(score|mark)?s?"]
    else:
        scale = "(scaled?|standard|ss)(score)?s?"
        patterns = [
            f"({scale})?(unrounded|exact)({scale})?",
            scale,
            f"(rounded|reported)?({scale})?(rounded)?",
        ]
    for pattern in patterns:
        if found := [j for j, name in names.items() if name and re.fullmatch(pattern, name)]:
            return found
    return [j for j in names if job == "raw" and role(table.names[j]) == "total"]


def _columns(table: Table, raw_column: str | None, scale_column: str | None) -> tuple[int, int]:
    numeric = [j for j, cells in enumerate(table.columns) if cells.mostly(is_number)]
    found: list[int] = []
    for job, given in (("raw", raw_column), ("scale", scale_column)):
        fitting = _named(table, job) if given is None else [table.find(str(given), f"{job}_column")]
        if not fitting and len(numeric) == 2 and (found or not any(table.names)):
            fitting = [
                j for j in numeric if j not in found and "equated" not in words(table.names[j])
            ][:1]
        if len(fitting) != 1 or fitting[0] in found:
            raise InputError(
                f"Its column of {job} scores is unclear. Name the columns raw and scale, or choose "
                f"from {table.labels()} with {job}_column=."
            )
        found += fitting
    return found[0], found[1]


def _with_decimal_points(table: Table, j: int) -> Cells:
    """Scale scores reach the thousands, so a comma may be either mark."""
    cells = table.columns[j]
    marked = [text for text in cells.distinct if re.search("[.,]", text)]
    if marked and all(re.fullmatch(r"[1-9],[0-9]{3}", text) for text in marked):
        raise InputError(
            f"{marked[0]} may be a decimal or a number of thousands. Write the scale scores with a "
            "decimal point and no thousands separator."
        )
    values = [re.sub(r"(?<=[0-9])[,.\s'’](?=[0-9]{3}[.,][0-9])", "", text) for text in cells.values]
    return Cells(cells.codes, np.array(values, dtype=object))


def _check(raw: Array, scale: Array, lines: Array) -> None:
    if (blank := np.isnan(raw) | np.isnan(scale)).any():
        raise InputError(f"A score is blank in {on_lines(lines[blank])}. Complete the table.")
    if len(raw) < 2:
        raise InputError("It needs a row for each raw score of the old form.")
    if (twice := np.diff(raw) == 0).any():
        raise InputError(
            f"Raw score {listed(f'{v:g}' for v in raw[1:][twice])} is listed again in "
            f"{on_lines(lines[1:][twice])}. Give each raw score one row."
        )
    if (falls := np.diff(scale) < 0).any():
        raise InputError(
            f"The scale score falls as the raw score rises in {on_lines(lines[1:][falls])}. "
            "Correct the table."
        )
