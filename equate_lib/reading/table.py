"""Named columns whose rows can be left out only with a reason."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.errors import InputError
from equate_lib.reading.cells import Cells, no_score_test, number, shown
from equate_lib.reading.headings import role, same


@dataclass(eq=False)
class Table:
    """A file's rows while they are being read.

    Attributes:
        names: The column names; "" where there is none.
        columns: The cells of the rows still in play.
        lines: Their lines.
        format: How the file was stored, in words.
        short: Lines written with fewer cells than the others.
        odd: Lines at either end whose identifier is unlike all the others.
        left_out: The lines left out so far, by reason.
        roles: The job given to each column so far, by its position.
        key_row: A row that holds the answer key.
    """

    names: list[str]
    columns: list[Cells]
    lines: Array
    format: str
    short: Array = field(default_factory=lambda: np.empty(0, int))
    odd: tuple[int, ...] = ()
    left_out: dict[str, Array] = field(default_factory=dict)
    roles: dict[int, str] = field(default_factory=dict)
    key_row: list[str] | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def copy(self) -> Self:
        return replace(self, left_out=dict(self.left_out), roles=dict(self.roles))

    def leave_out(self, rows: Array, reason: str) -> None:
        """Drop the rows of a mask."""
        if rows.any():
            earlier = self.left_out.get(reason, self.lines[:0])
            self.left_out[reason] = np.sort(np.append(earlier, self.lines[rows]))
            self.columns = [column.take(~rows) for column in self.columns]
            self.lines = self.lines[~rows]

    def leave_out_placeholders(self) -> None:
        """Drop rows of nothing but dashes and the like, where a row is not a candidate."""
        blank = np.ones(len(self), dtype=bool)
        for column in sorted(self.columns, key=lambda cells: len(cells.values)):
            rows = np.flatnonzero(blank)
            blank[rows] = column.take(rows).map(no_score_test(()))
        self.leave_out(blank, "empty")

    def row(self, position: Any) -> list[str]:
        return [column.values[column.codes[position]] for column in self.columns]

    def label(self, j: int) -> str:
        """A column's name as messages give it."""
        name = " ".join(self.names[j].split())
        if not name or "@" in name:
            return f"column {j + 1}"
        return name if len(name) <= 60 else f"{name[:50]}… (column {j + 1})"

    def as_value(self, *columns: int) -> str:
        """Columns as an option takes them, in a form that a shell will not split or expand."""
        labels = {j: self.label(j) for j in columns}
        return ",".join(
            label if re.fullmatch(r"[^\W\d][\w./-]*", label) else str(j + 1)
            for j, label in labels.items()
        )

    def labels(self) -> str:
        return listed((self.label(j) for j in range(len(self.names))), 12)

    def find(self, name: str, option: str) -> int:
        """The column that an option names, by its name or its number from 1."""
        found = [j for j, own in enumerate(self.names) if same(name) in (same(own), self.label(j))]
        if len(found) > 1:
            raise InputError(
                f"{option}={name} fits columns {listed(j + 1 for j in found)}. Give the number."
            )
        if found:
            return found[0]
        if name.isascii() and name.isdigit() and len(name) < 9 and 0 < int(name) <= len(self.names):
            return int(name) - 1
        raise InputError(f"{option}={name} is not one of its columns, which are {self.labels()}.")

    def free(self, *meanings: str) -> list[int]:
        """The columns that have no job yet, and one of these meanings if any are given."""
        return [
            j
            for j, name in enumerate(self.names)
            if j not in self.roles and (not meanings or role(name) in meanings)
        ]

    def having(self, job: str) -> int | None:
        return next((j for j, own in self.roles.items() if own == job), None)

    @property
    def index(self) -> pd.Index:
        return pd.Index(self.lines, name="line")

    def numbers(self, j: int, missing: Any = None, *, cells: Cells | None = None) -> Array:
        """A column as floats, with NaN for no score."""
        cells, no_score = cells or self.columns[j], no_score_test(missing or ())

        def value(text: str) -> float:
            found = np.nan if no_score(text) else number(text)
            return np.inf if found is None else found

        values = cells.map(value, float)
        if (wrong := np.flatnonzero(np.isinf(values))).size:
            texts = cells.take(wrong[:5]).text
            places = [
                f"line {n} ({shown(t)})" for n, t in zip(self.lines[wrong], texts, strict=False)
            ]
            remedy = ", or declare a code for no score with missing=" if missing is not None else ""
            raise InputError(
                f"{self.label(j)!r} is not a number in {listed(places, 5, total=wrong.size)}. "
                f"Correct it{remedy}."
            )
        return values
