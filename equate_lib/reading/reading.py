"""What reading gives back: the data, the candidates, the items and the account of every file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pandas as pd

from equate_lib._util.validators import require_choice
from equate_lib.data import NeatData
from equate_lib.errors import InputError, Setting
from equate_lib.notes import Note
from equate_lib.reading.form import ITEM_ROLES, Entry, Form, option_of
from equate_lib.reading.latecomers import Scoring
from equate_lib.reading.people import OTHER_ATTEMPT
from equate_lib.reading.results import FileAccount
from equate_lib.reading.scoring import by_row, section_scores
from equate_lib.reading.sheet import sheet_frame


@dataclass(frozen=True, eq=False, repr=False)
class Reading:
    """Two forms' data, with the evidence of how they were read.

    Attributes:
        data: The equating sample, as `read_neat` returns it.
        files: The new and the old form's accounts, then those of any other files.
        old_grade: How much of the old file's own total one point makes, if that is another scale.
    """

    data: NeatData
    files: tuple[FileAccount, ...]
    old_grade: float | None
    _forms: Mapping[str, tuple[Form, pd.DataFrame]]

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.data.notes

    @property
    def sheet(self) -> pd.DataFrame:
        """The item sheet by which the files were scored, with what each row rests on."""
        return sheet_frame([form for form, _ in self._forms.values()])

    def candidates(self, form: str = "new") -> pd.DataFrame:
        """One row a candidate, by line. The identifiers are personal: keep them out of reports.

        The columns are `id`, `total`, `anchor`, `used`, `reason` (why not) and, if a group column
        was named, `group`. Someone outside `equate_on`, or without an anchor score, is not used in
        the equating, yet still has a total to convert. The used rows are in the order of the
        data's responses. A frequency table has no candidates, and gives no rows.
        """
        people = self._form(form)[1]
        people = (
            people[people["reason"] != OTHER_ATTEMPT]
            if "id" in people
            else people[:0].assign(id="")
        )
        people = people.assign(used=people["reason"] == "")
        return people.filter(["id", "total", "anchor", "used", "reason", "group"])

    def scores(self, form: str = "new") -> pd.DataFrame:
        """The `total`, `anchor` and any `group` of each examinee used, without identifiers."""
        people = self._form(form)[1]
        return people[people["reason"] == ""].filter(["total", "anchor", "group"])

    def sections(self, form: str = "new") -> pd.DataFrame:
        """Each line's points in the item sheet's sections, by (section, most possible)."""
        return section_scores(self._form(form)[0])

    @property
    def scoring(self) -> Scoring:
        """How to score more candidates on the new form."""
        return Scoring.of(self._form("new")[0])

    def items(self, form: str = "new") -> pd.DataFrame:
        """Every item's `role`, `points`, `key`, `section` and `column`, by name."""
        own = self._form(form)[0]
        rows = [
            (e.item, e.role, e.points, e.key.rstrip("!"), e.section, own.table.label(e.column))
            for e in own.first_version(*ITEM_ROLES)
        ]
        names = ["item", "role", "points", "key", "section", "column"]
        return pd.DataFrame(rows, columns=names).set_index("item")

    def responses(self, form: str = "new") -> pd.DataFrame:
        """The used candidates' points on every item as they answered it, NaN if they did not."""
        own = self._form(form)[0]

        def points(entry: Entry, text: str) -> float | None:
            return (
                None if (mark := own.mark(text, entry)) is None else round(mark * entry.weight, 4)
            )

        return self._by_item(form, own.first_version(*ITEM_ROLES), points, float)

    def options(self, form: str = "new") -> pd.DataFrame:
        """The options that the used candidates chose on the items with a key; "" for none."""
        own = self._form(form)[0]
        keyed = [entry for entry in own.first_version(*ITEM_ROLES) if entry.key]
        chosen = self._by_item(
            form, keyed, lambda _, t: "" if own.is_blank(t) else option_of(t), object
        )
        return chosen.astype("category")

    def _by_item(
        self, form: str, entries: list[Entry], read: Callable[[Entry, str], object], dtype: type
    ) -> pd.DataFrame:
        own, people = self._form(form)
        used = people["reason"].to_numpy() == ""
        columns = {entry.item: by_row(own, entry, read, dtype)[used] for entry in entries}
        return pd.DataFrame(columns, people.index[used] if entries else None)

    def in_marks(
        self, cuts: Mapping[str, float] | None, unit: str | None
    ) -> Mapping[str, float] | None:
        """Cuts on the old form in the unit of its scores. `unit` is the setting cut_unit."""
        if cuts and self.old_grade:
            top = self.data.max_scores[1]
            if unit is None:
                raise InputError(
                    f"The old form's items add up to {top:g} marks, but its file gives a total out "
                    f"of {top * self.old_grade:g}. Say which the cut is in: ",
                    *(Setting("cut_unit", "marks"), " or ", Setting("cut_unit", "grade"), "."),
                )
            divisor = self.old_grade if unit == "grade" else 1
            return {name: round(cut / divisor, 9) for name, cut in cuts.items()}
        if unit == "grade":
            cause = " needs a cut, and an old form whose total is on another scale than its items."
            raise InputError(Setting("cut_unit", unit), cause)
        return cuts

    def _form(self, form: str) -> tuple[Form, pd.DataFrame]:
        return self._forms[require_choice("form", form, self._forms)]

    def to_frame(self) -> pd.DataFrame:
        """What became of the rows of both forms' files."""
        frames = {account.role: account.to_frame().set_index("fate") for account in self.files[:2]}
        return pd.concat(frames, names=["form"])

    def __repr__(self) -> str:
        return "\n".join([*map(repr, self.files), repr(self.data)])
