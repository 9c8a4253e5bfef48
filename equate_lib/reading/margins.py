"""Finding the table in a grid: its header, and the titles and notes around it."""

import re
from collections import Counter
from functools import lru_cache

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.errors import InputError
from equate_lib.reading.cells import ABSENT, NO_SCORE, is_number, is_option, number, on_lines
from equate_lib.reading.grid import MARGIN_ROWS, Grid
from equate_lib.reading.headings import is_summary, role
from equate_lib.reading.summaries import leave_out_summaries
from equate_lib.reading.table import Table

_KEY_LABEL = re.compile(r"(answer |scoring )?key:?|correct answers?:?|answers:?", re.IGNORECASE)


def find_table(grid: Grid, header_line: int | None = None) -> Table:
    """The grid's named columns and rows of data. Every other row is left out with its reason."""
    table = Table([""] * len(grid.columns), grid.columns, grid.lines, grid.format)
    filled = sum((column.filled for column in grid.columns), np.zeros(len(table), np.int16))
    table.leave_out(filled == 0, "empty")
    if not len(table):
        raise InputError("It is empty. Export the results again.")
    rows = grid.rows(np.flatnonzero(filled)[: 2 * MARGIN_ROWS])
    kinds = _column_kinds(rows)
    at = _header_position(
        table, rows, kinds, grid.header_line if header_line is None else header_line
    )
    if at is not None:
        table.names = _names(rows, at, kinds, trusted=header_line is None)
        line = table.lines[at]
        table.leave_out(table.lines < line, "title")
        table.leave_out(table.lines == line, "header")
        repeats = np.ones(len(table), dtype=bool)
        for name, column in zip(rows[at], table.columns, strict=True):
            repeats &= (column.values == name)[column.codes]
        table.leave_out(repeats, "header")
    _leave_out_notes(table, kinds, filled[np.searchsorted(grid.lines, table.lines)])
    leave_out_summaries(table, kinds)
    if not len(table):
        raise InputError("It has no rows of scores. Check the export, or give header_line=.")
    if grid.widths is not None:
        widths = grid.widths[np.searchsorted(grid.lines, table.lines)]
        usual = int(np.bincount(widths).argmax())
        named = usual if at is None else grid.widths[np.searchsorted(grid.lines, line)]
        _check_widths(table, widths, int(named), usual)
    return table


@lru_cache(maxsize=4096)
def _kind(text: str) -> str:
    if text.lower() in NO_SCORE:
        return "blank"
    return "number" if is_number(text) else "option" if is_option(text) else "text"


def _column_kinds(rows: list[list[str]]) -> list[str]:
    """What each column mostly holds. The later rows decide, since titles may be many."""
    kinds = []
    for cells in zip(*rows[len(rows) // 4 :], strict=True):
        counts = Counter(map(_kind, cells))
        kind = max(("number", "option", "text"), key=counts.__getitem__)
        kinds.append(kind if counts[kind] else "blank")
    return kinds


def _scores_in(row: list[str], kinds: list[str]) -> int:
    return sum(_kind(cell) == kind != "text" for cell, kind in zip(row, kinds, strict=True) if cell)


def _header_merit(row: list[str], kinds: list[str]) -> int:
    """How much a row looks like column names; 0 if it does not."""
    valued = [(c, kind) for c, kind in zip(row, kinds, strict=True) if kind in ("number", "option")]
    merit = len({cell for cell, kind in valued if _kind(cell) not in ("blank", kind)})
    known = len(
        {cell for cell in row if _kind(cell) == "text" and role(cell) not in (None, "other")}
    )
    numbers = [number(cell) or 0 for cell, kind in valued if _kind(cell) == kind == "number"]
    # Items may be named by number, and so are the anchor scores across a two-way table.
    if len(set(numbers)) == len(numbers) > 2 and not any(n * 2 % 1 for n in numbers):
        rising = np.diff(numbers)
        named = known and (not is_summary(row[0]) or (rising > 0).all())
        merit += len(numbers) if named or set(rising) in ({1}, {0.5}) else 0
    merit += sum(": " in cell and cell.partition(": ")[0].isdigit() for cell in row)  # Canvas
    enough = merit + known > max(len(valued) / 2, len(row) > 1) and (merit or known > 1)
    return merit + known if enough else 0


def _header_position(
    table: Table, rows: list[list[str]], kinds: list[str], line: int | None
) -> int | None:
    if line == 0:
        return None
    if line is not None:
        if line not in table.lines[: len(rows)]:
            raise InputError(
                f"header_line={line} is empty, or not among its first {len(rows)} rows."
            )
        return int(np.searchsorted(table.lines, line))
    merits = [_header_merit(row, kinds) for row in rows[:MARGIN_ROWS]]
    at = int(np.argmax(merits))
    if not merits[at]:
        return None
    valued = sum(kind in ("number", "option") for kind in kinds)
    if sum(_scores_in(row, kinds) >= max(valued, 2) for row in rows[:at]) > 2:
        raise InputError(
            f"Line {table.lines[at]} looks like the column names, but there are rows of scores "
            "above it. Keep one table in the file, or give header_line=."
        )
    return at


def _names(rows: list[list[str]], at: int, kinds: list[str], *, trusted: bool) -> list[str]:
    names = rows[at]
    if not trusted and not _header_merit(names, kinds):
        # This may be a candidate's row, whose name must not become a column's.
        return [name if _kind(name) != "text" or role(name) else "" for name in names]
    above = rows[at - 1] if at else names
    merged = [upper if role(upper) and sum(map(bool, above)) > 1 else "" for upper in above]
    return [name or upper for name, upper in zip(names, merged, strict=True)]


def _leave_out_notes(table: Table, kinds: list[str], filled: Array) -> None:
    """Comments anywhere, a key on top, and any text just above or below the rows."""
    first = table.columns[0]
    marked = np.array([text[:1] == "#" for text in first.values], dtype=bool)[first.codes]
    comments = marked & (filled == 1)
    for i in np.flatnonzero(marked & (filled > 1))[:MARGIN_ROWS]:
        comments[i] = not _scores_in(table.row(i), kinds)
    table.leave_out(comments, "comment")
    for i in range(min(len(table), 3)):
        row = table.row(i)
        if any(_KEY_LABEL.fullmatch(cell) for cell in row[:3]):
            table.key_row = row
            table.leave_out(table.lines == table.lines[i], "answer key")
            break
    for reason, direction in (("title", 1), ("note below the table", -1)):
        notes = np.zeros(len(table), dtype=bool)
        for i in range(len(table))[::direction][:MARGIN_ROWS]:
            if not _is_note(table.row(i), table.names, kinds):
                break
            notes[i] = True
        table.leave_out(notes, reason)


def _is_note(row: list[str], names: list[str], kinds: list[str]) -> bool:
    """Whether a row is prose, "label: value" or units, and not a candidate with a faulty score."""
    filled = [j for j, cell in enumerate(row) if cell]
    opening = row[filled[0]]
    if len(filled) <= 2 and (opening.endswith(":") or opening.startswith("```")):
        return True
    if len(filled) == 1 and kinds[filled[0]] == "text":
        named = role(names[filled[0]]) in ("name", "person")
        return len(opening.split()) > (4 if named else 1)
    valued = [j for j in filled if kinds[j] in ("number", "option")]
    if not valued or any(_kind(row[j]) in ("blank", kinds[j]) for j in valued):
        return False
    if len(valued) == len(filled):
        return len(row) > 1
    named = role(names[filled[0]]) in ("name", "person") and not is_summary(opening)
    if named and any(len(row[j]) <= 4 or row[j].lower() in ABSENT for j in valued):
        return False
    return not re.search(r"[0-9@]", opening) and (
        len(valued) > 1 or len(filled) <= len(row) * 2 / 3
    )


def _check_widths(table: Table, widths: Array, named: int, usual: int) -> None:
    """Refuse rows with more cells than there are names, unless the extra ones are row names."""
    if usual == named + 1 == len(table.names) and _starts_with_row_names(table):
        table.names, named = ["", *table.names[:-1]], usual
    beyond = np.zeros(len(table), dtype=bool)
    for column in table.columns[named:]:
        beyond |= column.filled
    if beyond.any():
        raise InputError(
            f"There are more cells than the {named} columns in {on_lines(table.lines[beyond])}. If "
            "a cell contains the separator, put it in quotation marks; if the columns were split "
            "wrongly, give separator= or header_line=."
        )
    short = widths < min(named, usual)
    if table.format.endswith("space separated") and (short & (widths > 1)).any():
        raise InputError(
            f"A cell is missing from {on_lines(table.lines[short])}, and with spaces between the "
            "columns there is no telling which. Write NA in its place, or save the file as CSV."
        )
    # Some programs leave off every row's trailing blanks; a lone short row has lost something.
    if short.sum() <= max(len(table) // 50, 1):
        table.short = table.lines[short]


def _starts_with_row_names(table: Table) -> bool:
    """R's write.table gives its row names no heading at all."""
    first, second = table.columns[:2]
    if len(first.distinct) < len(table) or not table.columns[-1].filled.any():
        return False
    if role(table.names[0]) in ("id", "person", "name"):
        return first.mostly(str.isdigit) and len(second.distinct) == len(table)
    return not first.mostly(is_number) or bool((np.diff(first.numbers()) > 0).all())
