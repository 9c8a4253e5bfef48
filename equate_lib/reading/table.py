"""The table in a file: its headings, and rows that can be left out only with a reason."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.errors import InputError, Setting
from equate_lib.reading.cells import Cells, is_blank, is_number, is_option, number, on_lines, same
from equate_lib.reading.grid import MARGIN_ROWS, Grid
from equate_lib.reading.sources import Source

_SCORES = ("number", "option")


@dataclass(eq=False)
class Table:
    """A file's rows while they are being read.

    Attributes:
        names: The headings; "" where there is none.
        columns: The cells of the rows still in play.
        lines: Their lines.
        format: How the file was stored, in words.
        left_out: The lines left out so far, by reason.
        short: Lines written with fewer cells than the others.
        worths_line: A line above the headings that may say what the items are worth.
        key_row: A row that holds the answer key.
        gathered: If rows were gathered into one a candidate: their lines, and the candidates'.
    """

    names: list[str]
    columns: list[Cells]
    lines: Array
    format: str
    left_out: dict[str, Array] = field(default_factory=dict)
    short: Array = field(default_factory=lambda: np.empty(0, int))
    key_row: list[str] | None = None
    worths_line: int = 0
    gathered: tuple[Array, Array] | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def leave_out(self, rows: Array, reason: str) -> None:
        """Drop the rows of a mask."""
        if rows.any():
            self.account_for(self.lines[rows], reason)
            kept = ~rows
            for j, column in enumerate(self.columns):
                self.columns[j] = column.take(kept)
            self.lines = self.lines[kept]

    def account_for(self, lines: Array, reason: str) -> None:
        lines = self.in_file(lines)
        self.left_out[reason] = np.union1d(self.left_out.get(reason, lines), lines)

    def in_file(self, lines: Array) -> Array:
        """The file's lines behind these rows."""
        if self.gathered is None:
            return lines if (np.diff(lines) > 0).all() else np.unique(lines)
        return self.gathered[0][np.isin(self.gathered[1], lines)]

    def leave_out_placeholders(self) -> None:
        """Drop rows of nothing but dashes and the like, where a row is not a candidate."""
        blank = np.ones(len(self), dtype=bool)
        for column in sorted(self.columns, key=lambda cells: len(cells.values)):
            blank[blank] = column.take(blank).map(is_blank)
        self.leave_out(blank, "empty")

    def row(self, position: Any) -> list[str]:
        return [column.values[column.codes[position]] for column in self.columns]

    def label(self, j: int) -> str:
        """A column's name as messages give it."""
        name = " ".join(self.names[j].split())
        if not name or "@" in name:
            return f"column {j + 1}"
        return name if len(name) <= 60 else f"{name[:50]}… (column {j + 1})"

    def labels(self) -> str:
        return listed((self.label(j) for j in range(len(self.names))), 12)

    def find(self, name: str, setting: str) -> int:
        """The column that a setting names, by its heading or its number from 1."""
        found = [j for j, own in enumerate(self.names) if same(name) in (same(own), self.label(j))]
        if len(found) > 1:
            fits = f" fits columns {listed(j + 1 for j in found)}. Give the number."
            raise InputError(Setting(setting, name), fits)
        if not found and re.fullmatch("[0-9]{1,5}", name) and 0 < int(name) <= len(self.names):
            return int(name) - 1
        if not found:
            raise InputError(
                Setting(setting, name), f" is not one of its columns: {self.labels()}."
            )
        return found[0]

    def numbers(self, j: int) -> Array:
        """A column as floats, with NaN for a blank. Anything else is refused."""
        values = self.columns[j].numbers()
        if (wrong := np.isnan(values) & ~self.columns[j].map(is_blank)).any():
            raise InputError(
                f"{self.label(j)!r} is not a number in {on_lines(self.lines[wrong])}. Correct it."
            )
        return values


def read_table(
    source: Source,
    sheet: str | None = None,
    separator: str | None = None,
    header_line: int | None = None,
) -> Table:
    """A file's headings and rows. Titles, comments and notes are left out with their reason."""
    grid = Grid.of(source, sheet, separator)
    filled = sum((column.filled for column in grid.columns), np.zeros(len(grid.lines), np.int16))
    if not filled.any():
        raise InputError("It is empty. Export the results again.")
    opening = np.flatnonzero(filled)[: 2 * MARGIN_ROWS]
    rows = grid.rows(opening)
    kinds = _column_kinds(rows)
    line = grid.header_line if header_line is None else header_line
    at = _header_position(rows, grid.lines[opening].tolist(), kinds, line)
    table = Table([""] * len(grid.columns), grid.columns, grid.lines, grid.format)
    reasons = np.where(filled == 0, "empty", "").astype(object)
    if at is not None:
        # A heading that is merged downward stands in the row above.
        above = rows[at - 1] if at and sum(map(bool, rows[at - 1])) > 2 else rows[at]
        table.names = [name or upper for name, upper in zip(rows[at], above, strict=True)]
        numbers = [value for cell in rows[at - 1] if (value := number(cell)) is not None]
        if (
            at
            and not header_line
            and len(numbers) > len(kinds) / 2
            and max(numbers) > 1
            and len(set(numbers)) < len(numbers)
        ):
            table.worths_line = int(grid.lines[opening[at - 1]])
        if header_line and not _header_merit(rows[at], kinds):
            # This may be a candidate's row, whose name must not become a column's.
            table.names = ["" if " " in name else name for name in table.names]
        repeats = np.arange(len(filled))
        for name, column in zip(rows[at], grid.columns, strict=True):
            repeats = repeats[column.take(repeats).text == name]
        reasons[repeats], reasons[opening[:at]] = "header", "title"
    _mark_notes(table, kinds, reasons, filled)
    for reason in sorted(set(reasons) - {""}):
        table.account_for(grid.lines[reasons == reason], reason)
    kept = reasons == ""
    table.lines = grid.lines[kept]
    for j, column in enumerate(table.columns):
        table.columns[j] = column.take(kept)
    if not len(table):
        raise InputError("It has no rows. Check the export, or give ", Setting("header_line"), ".")
    if grid.widths is not None:
        _check_widths(table, grid.widths[kept], None if at is None else grid.widths[opening[at]])
    return table


@lru_cache(maxsize=4096)
def kind_of(text: str) -> str:
    if is_blank(text):
        return "blank"
    return "number" if is_number(text) else "option" if is_option(text) else "text"


def _column_kinds(rows: list[list[str]]) -> list[str]:
    """What each column mostly holds. The later rows decide, since titles may be many."""
    counts = [Counter(map(kind_of, cells)) for cells in zip(*rows[len(rows) // 4 :], strict=True)]
    return [max(("none", *_SCORES, "text"), key=count.__getitem__) for count in counts]


def _header_merit(row: list[str], kinds: list[str]) -> int:
    """How many columns of scores a row names, if it names most; otherwise 0."""
    cells = [(cell, kind) for cell, kind in zip(row, kinds, strict=True) if kind in _SCORES]
    headings = [cell for cell, kind in cells if kind_of(cell) not in ("blank", kind)]
    named, repeats = len(set(headings)), len(headings) - len(set(headings))
    # Items may be named by number or letter, and the anchor scores across a two-way table are.
    for kind, fewest in (("number", 3), ("option", 9)):
        alike = [cell for cell, own in cells if kind_of(cell) == own == kind]
        steps = set(np.diff([number(cell) or 0 for cell in alike]).round(6))
        counting = len(steps) == 1 or named or len(alike) > 8
        named += len(alike) * bool(len(set(alike)) == len(alike) >= fewest and counting)
    # Canvas heads each column of points with its worth, after the question's number and wording.
    named += sum(bool(re.match(r"\d+: ", cell)) for cell in row)
    named += sum(map(bool, row)) * (not cells)
    return named if named + repeats >= max(len(cells) / 2, 1) else 0


def _header_position(
    rows: list[list[str]], lines: list[int], kinds: list[str], line: int | None
) -> int | None:
    if line is not None:
        if line and line not in lines:
            given = Setting("header_line", str(line))
            raise InputError(given, f" is empty, or not among its first {len(rows)} rows.")
        return lines.index(line) if line else None
    scored = [
        all(kind_of(cell) == kind for cell, kind in zip(row, kinds, strict=True) if kind in _SCORES)
        for row in rows
    ]
    # The header is above the rows of scores. Among rows as good, the fullest is no title.
    above = min([*np.flatnonzero(scored)[2:3] + 1, MARGIN_ROWS])
    merits = [(_header_merit(row, kinds), sum(map(bool, row))) for row in rows[:above]]
    at = merits.index(max(merits))
    return at if merits[at][0] else None


def _mark_notes(table: Table, kinds: list[str], reasons: Array, filled: Array) -> None:
    """Comments anywhere, a key on top, and text without scores just above or below the rows."""
    valued, first = [j for j, kind in enumerate(kinds) if kind in _SCORES], table.columns[0]

    def has_scores(row: list[str]) -> bool:
        return any(kind_of(row[j]) == kinds[j] for j in valued)

    for i in np.flatnonzero(first.map(lambda text: text[:1] == "#") & (reasons == ""))[:1000]:
        if not has_scores(table.row(i)) and (filled[i] == 1 or table.row(i)[0][1:2] == " "):
            reasons[i] = "comment"
    body = np.flatnonzero(reasons == "")
    for i in body[:3]:
        if any(re.fullmatch(r"(answer )?key:?", same(cell)) for cell in table.row(i)[:3]):
            table.key_row, reasons[i] = table.row(i), "answer key"
    coded = first.share(re.compile(r"[\d@]").search) > 0.8
    for reason, edge in (("title", body), ("note below the table", body[::-1])):
        for i in (i for i in edge[:MARGIN_ROWS] if not reasons[i] and valued):
            row = table.row(i)
            label = next(cell for cell in row if cell)
            prose = filled[i] == 1 and len(label.split()) > (1 if coded else 4)
            # A candidate with a word for a score, or with none, is not a note.
            nobody = coded and 0 not in valued and not re.search(r"[\d@]", row[0])
            if not (prose or label.endswith(":") or (nobody and not has_scores(row))):
                break
            reasons[i] = reason


def _check_widths(table: Table, widths: Array, header: int | None) -> None:
    """Refuse rows with more cells than there are headings, unless the extra ones are row names."""
    usual = int(np.bincount(widths).argmax())
    named = usual if header is None else int(header)
    first, last = table.columns[0], table.columns[-1]
    if usual == named + 1 == len(table.names) and last.filled.any():
        # R's write.table gives its row names no heading at all.
        labels = not first.mostly(is_number) or (np.diff(first.numbers()) > 0).all()
        coded = not first.mostly(is_number) and same(table.names[0]) == "id"
        if len(first.distinct) == len(table) and labels and not coded:
            table.names, named = ["", *table.names[:-1]], usual
    beyond = sum((column.filled for column in table.columns[named:]), np.zeros(len(table), bool))
    if beyond.any():
        raise InputError(
            f"There are more cells than the {named} columns in {on_lines(table.lines[beyond])}. If "
            "a cell contains the separator, put it in quotation marks; if the columns were split "
            "wrongly, give ",
            *(Setting("separator"), " or ", Setting("header_line"), "."),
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
