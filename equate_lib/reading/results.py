"""What reading gives back besides the data: an account of every file, and the candidates."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from equate_lib._util.text import listed
from equate_lib._util.validators import require_choice
from equate_lib.data import NeatData
from equate_lib.notes import Note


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


@dataclass(frozen=True, eq=False, repr=False)
class Reading:
    """Two forms' data, with the evidence of how they were read.

    Attributes:
        data: What `read_neat` returns.
        files: The new and the old form's accounts, then those of any keys and parameters.
    """

    data: NeatData
    files: tuple[FileAccount, ...]
    _people: Mapping[str, pd.DataFrame]

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.data.notes

    def candidates(self, form: str = "new") -> pd.DataFrame:
        """One row a candidate, by line. The identifiers are personal: keep them out of reports.

        The columns are `id`, `total`, `anchor`, `used`, `reason` (why not) and, if a group column
        was named, `group`. Someone with a total but no anchor score is not used in the equating,
        yet still has a total to convert. The used rows are in the order of the data's responses.
        A frequency table has no candidates, and gives no rows.
        """
        people = self._form(form)
        return people.copy() if "id" in people else people.iloc[:0].assign(id="")

    def scores(self, form: str = "new") -> pd.DataFrame:
        """The `total`, `anchor` and any `group` of each examinee used, without identifiers."""
        people = self._form(form)
        return people[people["used"]].filter(["total", "anchor", "group"])

    def _form(self, form: str) -> pd.DataFrame:
        require_choice("form", form, self._people)
        return self._people[form]

    def to_frame(self) -> pd.DataFrame:
        """What became of the rows of both forms' files."""
        frames = {account.role: account.to_frame().set_index("fate") for account in self.files[:2]}
        return pd.concat(frames, names=["form"])

    def __repr__(self) -> str:
        return "\n".join([*map(repr, self.files), repr(self.data)])
