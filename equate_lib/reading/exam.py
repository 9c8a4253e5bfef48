"""Read a new and an old form's files into one data set, with an account of how."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.data import FormItems, NeatData, RowAccount
from equate_lib.data.scores import code_notes
from equate_lib.errors import InputError
from equate_lib.notes import Note
from equate_lib.reading.accounts import account_of, how_it_was_read
from equate_lib.reading.cells import on_lines, same
from equate_lib.reading.form import COUNTED, Form
from equate_lib.reading.grid import MAX_ROWS
from equate_lib.reading.joining import with_parameter_files
from equate_lib.reading.people import OTHER_ATTEMPT
from equate_lib.reading.reading import Reading
from equate_lib.reading.scoring import Scores
from equate_lib.reading.steps import Draft, draft_exam
from equate_lib.settings.reading import FileOptions
from equate_lib.settings.table import SIDES


def read_neat(new: Any, old: Any = None, *, anchor: str | None = None, **options: Any) -> NeatData:
    """Two forms' data from their files.

    Returns the `NeatData` of `read_exam`, which takes the same arguments. Raises InputError, with
    every open question, if a file can be read in more ways than one.

    >>> new = pd.DataFrame({"Total Score": [1, 2, 4], "Anchor": [0, 1, 2]})
    >>> old = pd.DataFrame({"total": [2, 3, 3], "anchor": [1, 1, 2]})
    >>> read_neat(new, old, anchor="internal", max_scores=(4, 4, 2)).x_counts.shape
    (5, 3)
    """
    return read_exam(new, old, anchor=anchor, **options).data


def read_exam(new: Any, old: Any = None, *, anchor: str | None = None, **options: Any) -> Reading:
    """Two forms' data from their files, with the candidates and an account of every row.

    Whatever decides who is counted or what is scored must be declared, by the item sheet or a
    setting, or proved by the file itself.

    Returns the exam: its `data` and `scores()` hold the equating sample, and `candidates()`
    everyone. Raises InputError with every open question, and the setting that settles each.

    Args:
        new: The new form's path or data frame.
        old: The old form's. Leave it out if `new` holds both forms.
        anchor: "internal" or "external", which must be given; "none" for random groups.
        options: The settings for reading, such as item_sheet, max_scores, anchor_items and
            equate_on. Most can be given for one file only, as new_sheet or old_sheet.

    >>> new = pd.DataFrame({"total": [1, 2, 4, 3], "anchor": [0, 1, 2, 2], "Resit": [*"nnny"]})
    >>> old = pd.DataFrame({"total": [2, 3, 3], "anchor": [1, 1, 2]})
    >>> exam = read_exam(new, old, anchor="internal", max_scores="4,4,2", new_equate_on="Resit=n")
    >>> len(exam.scores()), len(exam.candidates())
    (3, 4)
    """
    return finish(draft_exam(new, old, FileOptions.for_both(options | {"anchor": anchor})))


def finish(draft: Draft) -> Reading:
    """The exam, unless a question is open."""
    if len(questions := draft.open_questions) == 1:
        raise questions[0]
    if questions:
        pieces = [piece for n, own in enumerate(questions, 1) for piece in (f"\n{n}. ", *own.args)]
        sides = {question.form for question in questions}
        raise InputError(
            f"{len(questions)} questions are open.",
            *pieces,
            form=sides.pop() if len(sides) == 1 else None,
        )
    forms, tops = draft.forms, list(draft.maxima)
    accounts = [account_of(form) for form in forms]
    people = [_counted_out(form, own) for form, own in zip(forms, draft.people, strict=True)]
    _unify_groups(people)
    try:
        data = _data(draft, people, tops)
    except InputError as error:
        legend = f" (Form X is {forms[0].name}, and form Y is {forms[1].name}.)"
        raise InputError(*error.args, legend) from None
    notes = [
        note
        for form, scores in zip(forms, draft.scores, strict=True)
        for note in _notes(form, scores)
    ]
    data = replace(data, notes=(*map(how_it_was_read, forms, accounts), *notes, *data.notes))
    accounts += draft.files
    if any(form.options.parameters is not None for form in forms):
        data, files = with_parameter_files(data, forms)
        accounts += files
    by_side = dict(zip(SIDES, zip(forms, people, strict=True), strict=True))
    return Reading(data, tuple(accounts), draft.scores[1].grade, by_side)


def _counted_out(form: Form, people: pd.DataFrame) -> pd.DataFrame:
    """One row an examinee, where a row of the file stands for several."""
    if (cells := form.cells("count")) is None:
        return people
    counts = cells.rewritten(lambda text: re.sub(r"(?<=\d)[,. ](?=\d{3}\b)", "", text)).numbers()
    if (wrong := ~(counts >= 0) | (counts % 1 != 0)).any():
        where = on_lines(np.unique(form.table.lines[wrong]))
        raise InputError(
            f"{form.name}: The count is not a whole number in {where}. Write 0 for none."
        )
    if not 0 < counts.sum() <= MAX_ROWS:
        cause = f"Its counts add up to {counts.sum():,.0f}, not 1 to {MAX_ROWS:,} examinees."
        raise InputError(f"{form.name}: {cause} Check ", form.setting("count_column"), ".")
    return people.drop(columns="id").iloc[np.repeat(np.arange(len(counts)), counts.astype(int))]


def _data(draft: Draft, people: list[pd.DataFrame], tops: Any) -> NeatData:
    anchor, step = draft.forms[0].options.anchor, draft.step
    used = [own["reason"].to_numpy() == "" for own in people]
    x, y = (own.loc[rows, ["total", "anchor"]] for own, rows in zip(people, used, strict=True))
    if anchor == "none":
        data = NeatData.from_random_groups(x["total"], y["total"], max_scores=tops, step=step)
    else:
        columns = x["total"], x["anchor"], y["total"], y["anchor"]
        data = NeatData.from_scores(*columns, anchor=anchor, max_scores=tops, step=step)
    rows = []
    for letter, own, sample in zip("XY", people, used, strict=True):
        reasons = own["reason"][~sample]
        lines = {why: tuple(at.tolist()) for why, at in reasons.groupby(reasons).groups.items()}
        lines.pop(OTHER_ATTEMPT, None)
        rows.append(RowAccount(letter, int(sample.sum()), lines))
    data = replace(data, rows=tuple(rows), notes=(*rows[0].notes(), *rows[1].notes(), *data.notes))
    if anchor == "none" or any(scores.steps is None for scores in draft.scores):
        return data
    order = [entry.item for entry in draft.forms[0].first_version("anchor")]
    twins = {entry.twin: entry.item for entry in draft.forms[1].first_version("anchor")}
    anchors = order, [twins[name] for name in order]
    x_items, y_items = map(partial(_items, step), draft.forms, draft.scores, used, anchors)
    names = [listed(own, 12) for own in anchors]
    named = names[0] if names[0] == names[1] else f"{names[0]} on form X, and {names[1]} on form Y"
    notes = (Note("anchor_items", f"The anchor items are {named}."), *data.notes)
    return replace(data, x_items=x_items, y_items=y_items, notes=notes)


def _items(step: float, form: Form, scores: Scores, used: Array, anchor: list[str]) -> FormItems:
    entries, steps = form.first_version(*COUNTED), scores.steps
    assert steps is not None
    scores.steps, steps = None, np.ascontiguousarray(steps.T[used])
    if step != 1:
        steps = (steps * step).round(6)
        steps = steps.astype(np.int8) if steps.max() < 128 and not (steps % 1).any() else steps
    known = {"points": [entry.points for entry in entries], "responses": steps}
    return FormItems.laid_out(
        [entry.item for entry in entries], anchor, form.options.anchor, **known
    )


def _notes(form: Form, scores: Scores) -> list[Note]:
    if scores.omitted:
        form.note("omitted_as_wrong", f"{scores.omitted:,} omitted responses were scored 0.")
    if scores.grade:
        top = scores.tops[0]
        form.note(
            "marks_rescaled",
            f"scores are marks out of {top:g}; the file's total is out of {top * scores.grade:g}.",
        )
    for role in ("pretest", "withdrawn", "credited"):
        if names := [entry.item for entry in form.first_version(role)]:
            fate = "everyone has full marks on" if role == "credited" else "no score counts"
            form.note(f"items_{role}", f"{fate} the {role} items {listed(names, 12)}.")
    scored = form.items or form.having("total", "anchor_total")
    top = max((entry.max or 1 for entry in scored if not entry.key), default=-1)
    return [
        *form.notes,
        *code_notes(form.options.missing, top, "scored 0" if form.items else "left out"),
    ]


def _unify_groups(people: list[pd.DataFrame]) -> None:
    """Give "north" and "North" one spelling in both forms."""
    spellings: dict[str, str] = {}
    for frame in (frame for frame in people if "group" in frame):
        own = {label: spellings.setdefault(same(label), label) for label in frame["group"].unique()}
        frame["group"] = frame["group"].map(own)
