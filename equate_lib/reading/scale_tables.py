"""The old form's raw-to-scale table."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.errors import InputError, Setting
from equate_lib.notes import Note
from equate_lib.reading.cells import on_lines, words
from equate_lib.reading.results import FileAccount
from equate_lib.reading.sources import Source, naming
from equate_lib.reading.table import Table, read_table


def read_scale_table(
    source: Any,
    *,
    sheet: str | None = None,
    raw_column: str | None = None,
    scale_column: str | None = None,
) -> pd.Series:
    """Unrounded scale scores, indexed by raw score from the lowest up.

    Of several scale columns the unrounded one is taken, so last year's table can be read as it
    was written.

    Returns a series, whose `attrs` hold the file's "sha256", its "account" and any "notes". Raises
    InputError if a column or a number is unclear, or if the table has a blank, repeats a raw score
    or falls.

    >>> read_scale_table(pd.DataFrame({"Raw score": [1, 0], "Scale": [12.5, 10.0]})).tolist()
    [10.0, 12.5]
    """
    opened = Source.open(source, "scale table")
    with naming(opened.name):
        table = _table(opened, sheet)
        raw_at, scale_at = _columns(table, raw_column, scale_column)
        _without_thousands(table, scale_at)
        table.leave_out(
            np.isnan(table.numbers(raw_at)) & np.isnan(table.numbers(scale_at)), "no scores"
        )
        # Equating Recipes adds a row half a point beyond each end, which no score reaches.
        if len(raw := table.numbers(raw_at)) > 3 and raw.min() == -0.5 and raw.max() % 1:
            table.leave_out((raw < 0) | (raw == raw.max()), "beyond the scale")
        order = np.argsort(table.numbers(raw_at), kind="stable")
        raw, scale = table.numbers(raw_at)[order], table.numbers(scale_at)[order]
        _check(raw, scale, table.lines[order])
    notes = []
    if not (scale % 1).any() and np.ptp(np.diff(scale)):
        message = (
            f"{opened.name}: every scale score is a whole number. If they were rounded, use the "
            "unrounded table: rounding twice can move a reported score."
        )
        notes.append(Note("scale_rounded", message, "warning"))
    left_out = {why: tuple(lines.tolist()) for why, lines in table.left_out.items()}
    columns = {"raw": (table.label(raw_at),), "scale": (table.label(scale_at),)}
    about = opened.name, opened.sha256, table.format, "scale", len(raw), left_out, columns
    account = FileAccount("scale table", *about)
    series = pd.Series(scale, index=pd.Index(raw, name="raw"), name="scale")
    series.attrs = {"sha256": opened.sha256, "account": account, "notes": tuple(notes)}
    return series


def _table(source: Source, sheet: str | None) -> Table:
    """The table asked for, or a workbook's only sheet with raw and scale scores."""
    if isinstance(source.content, bytes) and source.content.startswith(b"{"):
        raise InputError("It looks like a table saved as JSON. Open it with ScaleTable.load.")
    tables = []
    for name in source.sheets if source.sheets and sheet is None else ():
        with suppress(InputError):
            tables.append(read_table(source, name))
    tables = [table for table in tables if _named(table, "raw") and _named(table, "scale")]
    tables = [table for table in tables if "raw" in table.names] or tables
    return tables[0] if len(tables) == 1 else read_table(source, sheet)


def _named(table: Table, job: str) -> list[int]:
    """The columns whose names best fit the job."""
    names = {j: "".join(words(name)) for j, name in enumerate(table.names)}
    scale = "(scaled?)(score)?s?"
    for pattern in {
        "raw": ["(old(form)?)?raw(score|mark)?s?", "(total)?(score)?"],
        "scale": [f"({scale})?unrounded({scale})?", scale],
    }[job]:
        if found := [j for j, name in names.items() if name and re.fullmatch(pattern, name)]:
            return found
    return []


def _columns(table: Table, raw_column: str | None, scale_column: str | None) -> tuple[int, int]:
    numeric = [
        j for j, cells in enumerate(table.columns) if cells.mostly(re.compile(r"-?\d").match)
    ]
    found: list[int] = []
    for job, given in (("raw", raw_column), ("scale", scale_column)):
        fitting = _named(table, job) if given is None else [table.find(str(given), f"{job}_column")]
        if not fitting and len(numeric) == 2:
            # Of two columns, the raw scores are those that count up from 0.
            fitting = [
                j for j in numeric if j not in found and "equated" not in words(table.names[j])
            ]
            fitting = [j for j in fitting if found or 0 in table.columns[j].numbers()]
        if len(fitting) != 1 or fitting[0] in found:
            raise InputError(
                f"Its column of {job} scores is unclear. Name the columns raw and scale, or choose "
                f"from {table.labels()} with ",
                *(Setting(f"{job}_column"), "."),
            )
        found += fitting
    return found[0], found[1]


def _without_thousands(table: Table, j: int) -> None:
    """Scale scores reach the thousands, so a point or a comma may be either mark."""
    cells = table.columns[j]
    marked = [text for text in cells.distinct if re.search("[.,]", text)]
    grouping = r"[1-9],[0-9]{3}" if "comma" in table.format else r"[1-9][.,][0-9]{3}"
    if (
        marked
        and table.format.startswith("text")
        and all(re.fullmatch(grouping, t) for t in marked)
    ):
        raise InputError(
            f"{marked[0]} may be a decimal or a number of thousands. Write the scores without "
            f"a thousands separator or, if they are decimals, with a fourth one: {marked[0]}0."
        )
    thousands = re.compile(r"(?<=[0-9])([,.](?=[0-9]{3}[.,][0-9])|[\s'’](?=[0-9]{3}\b))")
    table.columns[j] = cells.rewritten(lambda text: thousands.sub("", text))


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
