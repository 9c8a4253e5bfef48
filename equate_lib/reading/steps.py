"""The steps of reading in their order: files to tables, tables to a sheet, the sheet to scores.

No step stops the others, so that one message can list every open question.
"""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from equate_lib._util.text import listed
from equate_lib.data.scores import steps_in_scales
from equate_lib.errors import InputError, Setting
from equate_lib.notes import Note
from equate_lib.reading import anchors, declaring, proposing, reshaping, sheet, worths
from equate_lib.reading.cells import on_lines, same, words
from equate_lib.reading.form import BY_HEADING, BY_SHEET, COUNTED, ITEM_ROLES, Form
from equate_lib.reading.grid import sheets_of_scores
from equate_lib.reading.keys import Key
from equate_lib.reading.people import people_of, propose_identifier
from equate_lib.reading.platforms import fill_in_platform
from equate_lib.reading.results import FileAccount
from equate_lib.reading.scoring import Scores, score
from equate_lib.reading.sources import Source, naming
from equate_lib.reading.splitting import keep_own_form, side_named
from equate_lib.reading.summaries import leave_out_summaries
from equate_lib.reading.table import read_table
from equate_lib.reading.versions import check_versions
from equate_lib.settings.reading import FileOptions


@dataclass(eq=False)
class Draft:
    """An exam as far as it could be read.

    Attributes:
        files: The accounts of any item sheet and keys.
        questions: Those that are not one form's own.
    """

    forms: list[Form] = field(default_factory=list)
    scores: list[Scores] = field(default_factory=list)
    people: list[pd.DataFrame] = field(default_factory=list)
    step: float = 1.0
    maxima: tuple[float, ...] = ()
    files: list[FileAccount] = field(default_factory=list)
    questions: list[InputError] = field(default_factory=list)

    @contextmanager
    def asking(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.questions.append(error)

    @property
    def open_questions(self) -> list[InputError]:
        every = [*(question for form in self.forms for question in form.questions), *self.questions]
        return list({str(question): question for question in every}.values())


def draft_exam(new: Any, old: Any, given: tuple[FileOptions, FileOptions]) -> Draft:
    draft, declared = Draft(), None
    if given[0].item_sheet is not None:
        declared, account = sheet.read_sheet(given[0].item_sheet, given)
        draft.files.append(account)
    together = old is None or old is new or _same_path(new, old)
    for path, options, other in zip(
        (new, new if old is None else old), given, given[::-1], strict=True
    ):
        with draft.asking():
            source = Source.open(path, options.side, options.encoding)
            with naming(source.name):
                form = open_form(source, options, other if together else None)
                del source
                draft.forms.append(form)
                draft.files += [form.key.file] if form.key and form.key.file else []
                fill_in(form, other if together else None, declared)
    if len(draft.forms) == 2 and not draft.questions:
        with draft.asking():
            _require_two_forms(draft.forms, together)
            _join(draft)
    return draft


def _same_path(*given: Any) -> bool:
    paths = [os.path.abspath(own) for own in given if isinstance(own, str | os.PathLike)]
    return len(paths) == 2 and paths[0] == paths[1]


def open_form(
    source: Source, options: FileOptions, other: FileOptions | None, items: int | None = None
) -> Form:
    """The file as a table. A key, or else `items`, says how long fixed-width responses are."""
    key = None if options.key is None else Key.of(options.key, options.side)
    unsplit = options.layout is None and not options.separator and options.header_line is None
    if (
        options.layout == "fixed_width"
        or options.responses_start
        or (unsplit and reshaping.is_fixed_width(source))
    ):
        table = reshaping.fixed_width_table(
            source, options.responses_start, len(key.answers) if key else items
        )
        return Form(source.name, source.sha256, table, options, key, "fixed_width", positional=True)
    name = options.sheet
    if name is None and other and len(sheets := sheets_of_scores(source)) > 1:
        name = next((own for own in sheets if side_named(own) == options.side), None)
    form = Form(
        source.name,
        source.sha256,
        read_table(source, name, options.separator, options.header_line),
        options,
        key,
    )
    form.acted |= (
        {"separator", "encoding"}
        if source.sheets is None
        else {"sheet"}
        if [*source.sheets] != [""]
        else set()
    )
    return form


def fill_in(form: Form, other: FileOptions | None, declared: pd.DataFrame | None) -> None:
    """One form's rows of the sheet: first what is declared, then what can be proved."""
    options = form.options
    fill_in_platform(form)
    if not form.layout and options.layout in (None, "long"):
        reshaping.widen_long(form)
    if form.layout != "long":
        leave_out_summaries(form)
    if not form.layout and options.layout in (None, "counts"):
        reshaping.unfold_two_way(form)
    if not form.layout and options.layout in (None, "responses"):
        reshaping.split_response_strings(form)
    if declared is not None and len(own := declared[declared["form"] == options.side]):
        sheet.fill_in_from_sheet(form, own)
    declaring.declare_columns(form)
    keep_own_form(form, other)
    for j in form.free("attempt")[:1] if not form.having("attempt") else ():
        if words(form.table.names[j])[1:] in ([], ["no"], ["number"]) and 0 not in form.values(j):
            form.assign(j, "attempt", BY_HEADING)
    by_layout = form.layout in ("moodle", "canvas", "long", "responses", "counts")
    totals_only = options.layout in ("scores", "counts") or form.having("count")
    if not (form.listed or by_layout or totals_only or options.items):
        proposing.propose_items(form)
    if form.items:
        form.layout = form.layout or "responses"
        with form.asking():
            declaring.declare_key(form)
        with form.asking():
            declaring.declare_worths(form)
        proposing.prove_columns(form)
        propose_identifier(form)
        _check_items(form)
    else:
        propose_identifier(form)
        proposing.propose_scores(form)
    for j in form.free():
        form.assign(
            j,
            "ignore",
            BY_SHEET
            if form.listed
            else "proved to hold no scores"
            if not proposing.holds_scores(form, j)
            else "not needed",
        )
    sheet.ask_about_open_cells(form)


def _check_items(form: Form) -> None:
    table, items = form.table, form.items
    worths.check_keys(form)
    names = Counter((same(entry.item), entry.version) for entry in items)
    if twice := [entry for entry in items if names[same(entry.item), entry.version] > 1]:
        for entry in twice:
            entry.open["item"] = "a name that no other item of this form has"
        form.ask(
            f"Columns {listed(entry.column + 1 for entry in twice)} repeat the names "
            f"{listed(dict.fromkeys(entry.item for entry in twice))}. Rename them in the item "
            "sheet, or set some aside by number with ",
            *(form.setting("ignore_columns"), "."),
        )
    unseen = [e for e in form.having(*COUNTED) if not table.columns[e.column].sample]
    if unseen := [
        e
        for e in unseen
        if e.role != "credited" and not form.options.blanks and form.layout != "moodle"
    ]:
        columns = [entry.column for entry in unseen]
        for entry in unseen:
            entry.open["role"] = "nobody has a score here: ignore, withdrawn or credited"
        form.ask(
            f"Nobody has a score on {form.labels(columns)}. If that is no part of this form, give ",
            *(form.setting("ignore_columns", form.as_value(columns)), "; if it scores 0, "),
            *(form.setting("blanks", "zero"), "."),
        )
    last = table.columns[items[-1].column]
    if len(
        cut := table.lines[
            np.isin(table.lines, table.short) & ~last.filled & table.columns[items[0].column].filled
        ]
    ):
        form.ask(
            f"There are fewer cells than columns in {on_lines(cut)}, so responses may be lost or "
            "under the wrong item. Complete the row, with empty cells for omitted items."
        )


def _require_two_forms(forms: list[Form], one_file: bool) -> None:
    new, old = forms
    columns = [[(e.column, e.role) for e in form.sheet if e.role != "ignore"] for form in forms]
    alike = columns[0] == columns[1] and np.array_equal(new.table.lines, old.table.lines)
    if alike and all(
        np.array_equal(new.table.columns[j].text, old.table.columns[j].text) for j, _ in columns[0]
    ):
        if one_file or new.having("id") or new.shared:
            raise InputError(
                f"{new.name}: Both forms would be the same rows. Give the old form's file, or tell "
                "the forms apart with ",
                *(Setting("form_column"), ", ", Setting("new_form"), " and ", Setting("old_form")),
                *(", or with ", Setting("new_sheet"), " and ", Setting("old_sheet"), "."),
            )
        message = "The two files are identical. Check that one is the new form and one the old."
        new.notes.append(Note("same_file", message, "warning"))


def _join(draft: Draft) -> None:
    """What needs both forms: the anchor, the worths, the scores and the maxima."""
    forms, options = draft.forms, draft.forms[0].options
    with draft.asking():
        _pair(forms)
    paired = not draft.questions
    for form, other in zip(forms, forms[::-1], strict=True):
        worths.settle_worths(form, other)
        check_versions(form)
    worths.check_shared_worths(forms)
    if paired and all(form.settled for form in forms):
        with draft.asking():
            anchors.check_pairing(forms)
    draft.step = worths.step_of(forms)
    if tops := options.max_scores:
        steps_in_scales(
            tops, ["X", "Y", "the anchor"][: 2 + (options.anchor != "none")], draft.step
        )
    for k, form in enumerate(forms):
        stated = worths.stated_maxima(form, (tops[k], tops[-1]) if tops else None)
        draft.scores.append(scores := score(form, draft.step, paired))
        scores.tops = scores.tops if form.items else stated
        draft.people.append(people_of(form, scores))
        _check_gaps(form, scores, draft.step)
    with draft.asking():
        _refuse_idle_settings(forms)
    if not draft.questions and all(form.settled for form in forms):
        draft.maxima = worths.maxima(forms, [scores.tops for scores in draft.scores])


def _pair(forms: list[Form]) -> None:
    try:
        anchors.pair_anchor(forms)
    except InputError:
        # Items whose anchor is unknown are not needed, where their file has both totals too.
        summed = [f for f in forms if f.items and f.having("total") and f.having("anchor_total")]
        asked_for = any(
            f.listed or f.options.anchor_items or f.options.items or f.key for f in summed
        )
        if asked_for or len(summed) < sum(bool(form.items) for form in forms):
            raise
        for form in summed:
            form.layout, form.questions = "scores", []
            for entry in form.having(*ITEM_ROLES):
                entry.role, entry.basis, entry.open = "ignore", "not needed", {}


def _check_gaps(form: Form, scores: Scores, step: float) -> None:
    obtained = np.unique(np.rint(scores.total[~np.isnan(scores.total)] / step)).astype(int)
    gap = np.gcd.reduce(obtained) * step if len(obtained) >= 8 else 0
    if gap > max(step, 1) and not form.items and form.options.step is None:
        form.ask(
            f"Every total is a multiple of {gap:g}. If they are percentages, name the marks with ",
            *(
                form.setting("total_column"),
                "; if they are marks, give ",
                Setting("step", "1"),
                ".",
            ),
        )


def _refuse_idle_settings(forms: list[Form]) -> None:
    """Whoever gives a setting expects an effect, on its own file or on one of the two."""
    for form in forms:
        options, has_items = form.options, bool(form.items)
        acts = {
            "anchor_items": options.anchor != "none"
            and (has_items or options.parameters is not None),
            "attempts": bool(form.having("id")) or options.attempts == "all",
            "attempt_column": options.attempts in ("first", "last") or form.layout == "long",
            "blanks": has_items,
            "total_from": has_items and bool(form.having("total", "anchor_total")),
            "D": options.parameters is not None,
            **dict.fromkeys(("item_column", "response_column"), form.layout == "long"),
        }
        form.acted |= {name for name, does in acts.items() if does}
    for form in forms:
        for name, needs in _NEEDS.items():
            value = form.key and form.key.names if name == "key" else getattr(form.options, name)
            acted = set().union(
                *(
                    f.acted
                    for f in forms
                    if f is form or name not in form.options.own or name == "key"
                )
            )
            if name in ("ignore_columns", "key") or isinstance(value, Mapping):
                if idle := [part for part in value or () if f"{name}:{part}" not in acted]:
                    cause = f" names {listed(idle)}, which is not one of its columns: "
                    cause += f"{form.table.labels()}."
                    raise InputError(f"{form.name}: ", form.options.as_given(name), cause)
            elif value is not None and name not in acted:
                raise InputError(
                    form.options.as_given(name),
                    f" was given, but applies only to {needs}. Leave it out.",
                )


_NEEDS = {
    "sheet": "a workbook or an R data file",
    **dict.fromkeys(("separator", "encoding"), "a text file"),
    "anchor_items": "a file of items, with an anchor",
    **dict.fromkeys(("item_max", "blanks", "key"), "a file of items"),
    **dict.fromkeys(("item_column", "response_column"), "a file of one row a response"),
    "total_from": "a file with both items and totals",
    "attempts": "a file that identifies candidates",
    "attempt_column": "the first or last attempt",
    "ignore_columns": "columns",
    "D": "item parameters",
}
