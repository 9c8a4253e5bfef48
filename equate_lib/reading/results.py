"""The account of one input file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from equate_lib._util.text import listed


@dataclass(frozen=True)
class FileAccount:
    """One input file, how it was understood, and what became of its rows. It names nobody.

    Attributes:
        role: "new" or "old", or one of them followed by "key" or "parameters".
        name: The file's name, without its folder.
        sha256: The checksum of its bytes; empty for a data frame.
        format: How it was stored, in words.
        layout: What its rows and columns were taken to be, such as "scores" or "moodle".
        used: The number of rows used.
        left_out: For each reason, the lines left out for it, counted from 1.
        columns: For each role, such as "total" or "set aside", the columns that had it.
    """

    role: str
    name: str
    sha256: str
    format: str
    layout: str
    used: int
    left_out: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def read(self) -> int:
        """Every row of the file, the header and empty rows included."""
        return self.used + sum(len(lines) for lines in self.left_out.values())

    def to_frame(self) -> pd.DataFrame:
        """One row for each fate of a row, with a count and the first lines that met it."""
        rows = [("used", self.used, "")]
        rows += [(why, len(lines), listed(lines, 4)) for why, lines in self.left_out.items()]
        return pd.DataFrame(rows, columns=["fate", "rows", "lines"])

    def __repr__(self) -> str:
        return f"{self.role}: {self.name} ({self.layout}), {self.used:,} of {self.read:,} rows used"
