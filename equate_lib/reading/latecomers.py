"""More candidates on a form that was read before. A few rows prove nothing, so all is declared."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from equate_lib.errors import InputError, Setting
from equate_lib.reading.form import ITEM_ROLES, Form
from equate_lib.reading.people import OTHER_ATTEMPT, people_of
from equate_lib.reading.scoring import score, section_scores
from equate_lib.reading.sheet import read_sheet, sheet_frame
from equate_lib.reading.sources import Source, naming
from equate_lib.reading.steps import fill_in, open_form
from equate_lib.reading.versions import check_versions
from equate_lib.settings.reading import FileOptions
from equate_lib.settings.table import APPLYING, READING

# The sheet names these columns already, and lines are those of one file alone.
_NOT_KEPT = ("id_column", "total_column", "ignore_lines", "keep_lines")
_KEPT_FOR_TOTALS = ("anchor", "missing", "absent", "zeros", "attempts")


@dataclass(frozen=True)
class Scoring:
    """How a form's file was turned into totals, in values that JSON can hold.

    Attributes:
        sheet: The rows of its item sheet that give a result.
        settings: Those for reading that hold for another file of the same kind.
        shared: Whether the old form's rows were in the file too.
        items: How many items it has.
    """

    sheet: list[dict[str, Any]]
    settings: dict[str, Any]
    shared: bool
    items: int

    @classmethod
    def of(cls, form: Form) -> Self:
        sheet = sheet_frame([form]).drop(columns="note").fillna("")
        sheet = sheet[sheet["role"].isin((*ITEM_ROLES, "id", "total", "form", "version"))]
        # The keys were checked on everyone; among a few candidates, nobody need have chosen them.
        sheet = sheet.assign(key=[key and key.rstrip("!") + "!" for key in sheet["key"]])
        names = {"anchor", *(APPLYING[name].plain_name for name in APPLYING if name in READING)}
        names -= {*_NOT_KEPT, *(() if form.having("form") else ("form",))}
        settings = {
            name: value
            for name in sorted(names)
            if (value := getattr(form.options, name)) not in (None, ())
        }
        items = len(form.table.names) - 1 if form.layout == "fixed_width" else len(form.items)
        return cls(sheet.to_dict("records"), settings | form.found, form.shared, items)

    def read(
        self, path: Path, given: Mapping[str, Any], top: float, step: float
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Each candidate's `id`, `total` and `reason` for having none, and their section scores.

        Args:
            given: Settings for this file. With a total_column, it is read as a file of totals.
        """
        typed = {READING[name].plain_name: value for name, value in given.items()}
        totals = "total_column" in typed
        kept = {n: v for n, v in self.settings.items() if not totals or n in _KEPT_FOR_TOTALS}
        options, other = FileOptions.for_both(
            {n if n == "anchor" else f"new_{n}": value for n, value in (kept | typed).items()}
        )
        sheet = None if totals else read_sheet(pd.DataFrame(self.sheet), (options, other))[0]
        if totals or not self.items:
            options = replace(options, anchor="none", layout="scores")
        sharing = other if self.shared and not totals else None
        source = Source.open(path, "new", options.encoding)
        with naming(source.name):
            form = open_form(source, options, sharing, self.items)
            try:
                fill_in(form, sharing, sheet)
            except InputError as error:
                advice = " It needs the columns of the report's own file, or else totals in "
                raise InputError(*error.args, advice, Setting("total_column")) from error
        check_versions(form)
        for entry in form.having("total") if not form.items else ():
            entry.max = top
        scores = score(form, step, paired=True)
        people = people_of(form, scores)
        if form.items and form.settled and abs(scores.tops[0] - top) > 1e-6:
            form.ask(f"Its items add up to {scores.tops[0]:g}, but the table is for {top:g}.")
        if form.questions:
            pieces = [piece for question in form.questions for piece in ("\n", *question.args)]
            raise InputError(*pieces[1:])
        people = people[people["reason"] != OTHER_ATTEMPT]
        reason = people["reason"].where(people["total"].isna(), "")
        return people[["id", "total"]].assign(reason=reason), section_scores(form)
