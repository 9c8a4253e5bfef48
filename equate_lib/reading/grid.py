"""A file's cells before anything is known of their meaning, and the limits on their number."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib.errors import InputError
from equate_lib.reading.cells import Cells, cell_text

MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 250_000_000
MAX_BYTES = 1_000_000_000

MARGIN_ROWS = 100
"""Rows allowed beyond the limit for titles, the header and summaries."""

_CHUNK_CELLS = 400_000


def check_size(rows: int, columns: int) -> None:
    for count, limit, spare, what in (
        (rows, MAX_ROWS, MARGIN_ROWS, "rows"),
        (columns, MAX_COLUMNS, 0, "columns"),
        (rows * columns, MAX_CELLS, 0, "cells"),
    ):
        if count > limit + spare:
            raise InputError(
                f"It has more than {limit:,} {what}, which is the limit. Export only the rows and "
                "columns needed, or use a random sample."
            )


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"It holds more than {MAX_BYTES / 1e6:,g} MB once unpacked, which is the limit. "
            "Export only the rows and columns needed."
        )


@dataclass(frozen=True, eq=False)
class Grid:
    """Every row of a file, titles and empty rows included.

    Attributes:
        columns: The cells.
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
    def from_rows(
        cls, rows: Iterable[tuple[int, Sequence[Any]]], format: str, *, ragged: bool = False
    ) -> Self:
        """From (line, cells) pairs, a chunk at a time so that repeated text is never all held."""
        parts: list[list[tuple[Array, Array]]] = []
        lines, widths, count = [], [], 0
        for chunk_lines, chunk_lengths, flat in _chunks(rows):
            lengths = np.array(chunk_lengths, np.int32)
            width = max(int(lengths.max()), len(parts), 1)
            check_size(count + len(lengths), width)
            while len(parts) < width:
                parts.append([(np.zeros(count, np.int8), np.array([""], dtype=object))])
            block = np.fromiter(flat, object, len(flat))
            if lengths.min() < width:
                written, block = block, np.full((len(lengths), width), "", dtype=object)
                block[np.arange(width) < lengths[:, None]] = written
            for part, cells in zip(parts, block.reshape(-1, width).T, strict=True):
                codes, values = pd.factorize(cells)
                small = codes.astype(np.min_scalar_type(-len(values) - 1))
                part.append((small, np.append(values, np.array([""], dtype=object))))
            lines.append(np.array(chunk_lines, np.int32))
            widths.append(lengths)
            count += len(lengths)
        if not count:
            raise InputError("It is empty. Export the results again.")
        columns = [Cells.joined(parts.pop(0)) for _ in range(len(parts))]
        return cls(
            columns, np.concatenate(lines), format, np.concatenate(widths) if ragged else None
        )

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
            try:
                body = Cells.of(values)
            except TypeError:
                body = Cells.of(values.map(cell_text))
            header = (np.zeros(1, np.int8), np.array([cell_text(name)], dtype=object))
            columns.append(Cells.joined([header, (body.codes, body.values)]))
        return cls(columns, np.arange(1, len(frame) + 2), format, header_line=1)

    def rows(self, positions: Any) -> list[list[str]]:
        return np.column_stack([c.values[c.codes[positions]] for c in self.columns]).tolist()


def _chunks(
    rows: Iterable[tuple[int, Sequence[Any]]],
) -> Iterator[tuple[list[int], list[int], list[Any]]]:
    """Lines, row lengths and cells. One flat list spares the garbage collector a million rows."""
    lines: list[int] = []
    lengths: list[int] = []
    cells: list[Any] = []
    widest = 1
    for line, row in rows:
        if (length := len(row)) > widest:
            check_size(0, widest := length)
        if len(lines) * widest > _CHUNK_CELLS:
            yield lines, lengths, cells
            lines, lengths, cells = [], [], []
        lines.append(line)
        lengths.append(length)
        cells += row
    if lines:
        yield lines, lengths, cells
