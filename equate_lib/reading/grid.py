"""A file's cells before anything is known of their meaning, and the limits on their number."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any, Self

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed, suggest
from equate_lib.errors import InputError, Setting
from equate_lib.reading.cells import Cells, cell_text, is_number, is_option, same
from equate_lib.reading.formats import Sheet, foreign
from equate_lib.reading.sources import SEPARATORS, Source

MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 5_000_000, 5_000, 250_000_000
MARGIN_ROWS = 100
"""Rows allowed beyond the limit for titles, the header and summaries."""

_CHUNK_CELLS = 400_000
_EMPTY = np.array([""], dtype=object)


def check_size(rows: int, columns: int) -> None:
    rows = max(rows - MARGIN_ROWS, 0)
    limits = {"rows": MAX_ROWS, "columns": MAX_COLUMNS, "cells": MAX_CELLS}
    for count, (what, limit) in zip((rows, columns, rows * columns), limits.items(), strict=True):
        if count > limit:
            raise InputError(
                f"It has more than {limit:,} {what}, which is the limit. Export only the rows and "
                "columns needed, or use a random sample."
            )


@dataclass(frozen=True, eq=False)
class Grid:
    """Every row of a file, titles and empty rows included.

    Attributes:
        lines: The line on which each row starts, from 1.
        format: How the file was stored, in words.
        widths: How many cells each row was written with, in a text file.
        header_line: The line of column names, if the format fixes it.
    """

    columns: list[Cells]
    lines: Array
    format: str
    widths: Array | None = None
    header_line: int | None = None

    @classmethod
    def of(cls, source: Source, sheet: str | None = None, separator: str | None = None) -> Self:
        """A text file's cells, or those of the sheet asked for, or of the only one with scores."""
        if source.sheets is None:
            by_name = {name: mark for mark, name in SEPARATORS.items()} | {"\\t": "\t"}
            mark = by_name.get(separator.lower(), separator) if separator else source.separator
            if len(mark) != 1 or mark in '"\r\n':
                raise InputError(
                    Setting("separator", mark), " must be one character, tab or space."
                )
            format = f"text, {source.encoding}, {SEPARATORS.get(mark, repr(mark))} separated"
            return cls.from_rows(source.rows(mark), format)
        name = _sheet_named(source, sheet)
        format = source.sheets[name].format + f", sheet {name!r}" * bool(name)
        with foreign("a table"):
            if isinstance(content := source.sheets[name].read(), pd.DataFrame):
                return cls.from_frame(content, format)
            return cls.from_rows(_up_to_the_last(content), format)

    @classmethod
    def from_rows(cls, rows: Iterator[tuple[int, Sequence[Any]]], format: str) -> Self:
        """From (line, cells) pairs, a chunk at a time so that repeated text is never all held."""
        parts: list[list[tuple[Array, Array]]] = []
        lines, widths, count = [], [], 0
        while (chunk := _next_chunk(rows, _CHUNK_CELLS // (len(parts) or 500) + 1)) is not None:
            lines.append(chunk[0])
            widths.append(chunk[1])
            block = chunk[2]
            # A stray blank cell far to the right must not widen the table.
            used = (
                j
                for j in range(block.shape[1], len(parts), -1)
                if any(map(cell_text, set(block[:, j - 1])))
            )
            width = next(used, max(len(parts), 1))
            check_size(count + len(block), width)
            parts += [[(np.zeros(count, np.int8), _EMPTY)] for _ in range(width - len(parts))]
            for part, column in zip(
                parts, chain(block.T, repeat(_EMPTY.repeat(len(block)))), strict=False
            ):
                codes, values = pd.factorize(column)
                small = codes.astype(np.min_scalar_type(-len(values) - 1))
                part.append((small, np.concatenate([values, _EMPTY])))
            count += len(block)
        if not parts:
            raise InputError("It is empty. Export the results again.")
        columns = [Cells.joined(parts.pop(0)) for _ in range(len(parts))]
        written_with = np.concatenate(widths) if format.endswith("separated") else None
        return cls(columns, np.concatenate(lines), format, written_with)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, format: str) -> Self:
        """A frame as it would be saved: its names on line 1, and any row labels first."""
        check_size(*frame.shape)
        named = [(name, frame.iloc[:, j]) for j, name in enumerate(frame.columns)]
        if frame.index.name is not None or frame.index.dtype.kind not in "iu":
            named.insert(0, (frame.index.name, frame.index.to_flat_index()))
        if not named:
            raise InputError("It has no columns.")
        columns = []
        for name, values in named:
            body = Cells.of(values.map(cell_text) if values.dtype == object else values)
            header = (np.zeros(1, np.int8), np.array([cell_text(name)], dtype=object))
            columns.append(Cells.joined([header, (body.codes, body.values)]))
        return cls(columns, np.arange(1, len(frame) + 2), format, header_line=1)

    def rows(self, positions: Any) -> list[list[str]]:
        return np.column_stack([c.values[c.codes[positions]] for c in self.columns]).tolist()


def sheets_of_scores(source: Source) -> list[str]:
    """The visible sheets, without those of notes if there are others."""
    shown = {name: sheet for name, sheet in (source.sheets or {}).items() if not sheet.hidden}
    if len(shown) < 2:
        return list(shown)
    return [name for name, sheet in shown.items() if _holds_scores(sheet)] or list(shown)


@foreign("a table")
def _holds_scores(sheet: Sheet) -> bool:
    if isinstance(rows := sheet.read(), pd.DataFrame):
        return True
    texts = (map(cell_text, row) for row in islice(rows, 120))
    return sum(any(is_number(text) or is_option(text) for text in row) for row in texts) >= 5


def _sheet_named(source: Source, name: str | None) -> str:
    if not (sheets := list(source.sheets or ())):
        raise InputError("It holds no table. Save the scores as a data frame, or as CSV.")
    if name is None or sheets == [""]:
        if len(found := sheets_of_scores(source)) != 1:
            several = f"It holds several tables: {listed(found)}. Choose one with "
            raise InputError(
                several,
                Setting("sheet"),
                ", ",
                Setting("new_sheet"),
                " or ",
                Setting("old_sheet"),
                ".",
            )
        return found[0]
    by_name = {str(n): sheet for n, sheet in enumerate(sheets, start=1)}
    by_name |= {same(sheet): sheet for sheet in sheets}
    if name not in sheets and same(name) not in by_name:
        raise InputError(Setting("sheet", name), f" is not in it. {suggest(name, sheets)}")
    return name if name in sheets else by_name[same(name)]


def _trimmed(row: Sequence[Any]) -> Sequence[Any]:
    return row[: next((n for n in range(len(row), 0, -1) if cell_text(row[n - 1])), 0)]


def _up_to_the_last(rows: Iterable[Sequence[Any]]) -> Iterator[tuple[int, Sequence[Any]]]:
    """A sheet's rows by number, without the empty cells and rows that formatting leaves behind."""
    last = 0
    for line, row in enumerate(map(_trimmed, rows), start=1):
        if row:
            yield from ((empty, ()) for empty in range(last + 1, line))
            yield (last := line), row


def _next_chunk(
    rows: Iterator[tuple[int, Sequence[Any]]], count: int
) -> tuple[Array, Array, Array] | None:
    """Some rows' lines, lengths and cells. One flat list spares the garbage collector."""
    lines, lengths, cells = [], [], list[Any]()
    for line, row in islice(rows, count):
        lines.append(line)
        lengths.append(len(row))
        cells += row
    if not lines:
        return None
    widths, block = np.array(lengths, np.int32), np.fromiter(cells, object, len(cells))
    if widths.min() < widths.max():
        written, block = block, np.full((len(lines), widths.max()), "", dtype=object)
        block[np.arange(widths.max()) < widths[:, None]] = written
    return np.array(lines, np.int32), widths, block.reshape(len(lines), widths.max())
