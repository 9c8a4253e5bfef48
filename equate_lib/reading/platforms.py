"""The quiz exports of Moodle (the Grades report) and Canvas (Student Analysis)."""

import re
import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd

from equate_lib.errors import InputError
from equate_lib.notes import Note
from equate_lib.reading.cells import number, on_lines
from equate_lib.reading.form import Form, compact, people_of
from equate_lib.reading.headings import same, stated_maximum
from equate_lib.reading.table import Table
from equate_lib.settings.reading import FileOptions

# "Q. 1 /1.00" in English; other languages change the letter and the decimal mark.
_MOODLE_ITEM = re.compile(r"[^\W\d]{1,8}\.?\s+([0-9]{1,4})\s*/\s*([0-9]{1,4}(?:[.,][0-9]+)?)")
_CANVAS_ITEM = re.compile(r"[0-9]+:(\s|$)")
_UNFINISHED = ("in progress", "overdue", "never submitted", "abandoned")


def platform_of(table: Table) -> str | None:
    if sum(bool(re.fullmatch(r"response \d+", same(name))) for name in table.names) > 1 and any(
        same(name).startswith("grade/") for name in table.names
    ):
        raise InputError("It is Moodle's Responses report. Download the Grades report instead.")
    if sum(bool(_MOODLE_ITEM.fullmatch(name)) for name in table.names) > 1:
        return "moodle"
    return "canvas" if sum(map(bool, _canvas_items(table).values())) > 1 else None


def read_moodle(table: Table, options: FileOptions) -> Form:
    found = {j: m for j, name in enumerate(table.names) if (m := _MOODLE_ITEM.fullmatch(name))}
    if not found:
        raise InputError(
            "It has no columns like Moodle's Q. 1 /1.00. Export marks for each question."
        )
    grade = next(
        (j for j in table.free() if j not in found and stated_maximum(table.names[j])), None
    )
    for j in table.free():
        if same(table.names[j]) in ("state", "status"):
            table.leave_out(table.columns[j].map(lambda t: same(t) in _UNFINISHED), "not finished")
    if grade is not None:
        # In every language, an unfinished attempt has a dash for its grade.
        table.leave_out(table.columns[grade].map(lambda text: text == "-"), "not finished")
    for j in found:
        waiting = table.columns[j].map(lambda t: same(t) in ("requires grading", "not yet graded"))
        if waiting.any():
            raise InputError(
                f"{table.label(j)!r} has not been marked in {on_lines(table.lines[waiting])}. "
                "Finish the marking and export again."
            )
    items = {j: (f"Q{m[1]}", number(m[2]) or 0.0) for j, m in found.items()}
    form = _platform_form("moodle", table, items, grade, options)
    started = [j for j in table.free() if same(table.names[j]) in ("started on", "started")]
    if started and options.attempts in ("first", "last"):
        with warnings.catch_warnings(action="ignore"):
            dates = pd.Series(table.columns[started[0]].text)
            times = pd.to_datetime(dates, errors="coerce", format="mixed", utc=True)
        # A date in figures alone may be day first or month first.
        if times.notna().all() and dates.str.contains(r"[A-Za-z]{3}|^\d{4}-").all():
            form.people["order"] = times.rank().to_numpy()
    return form


def _canvas_items(table: Table) -> dict[int, float | None]:
    """The columns of points, each of which follows its question and is headed by its worth."""
    return {
        # pandas tells repeated names apart as 1.0, 1.0.1, 1.0.2 and so on.
        j: number(re.sub(r"(?<=[.,][0-9])\.[0-9]+$", "", name))
        for j, name in enumerate(table.names)
        if j and _CANVAS_ITEM.match(table.names[j - 1])
    }


def read_canvas(table: Table, options: FileOptions) -> Form:
    found = _canvas_items(table)
    if not found:
        raise InputError("It has no questions laid out as in Canvas's Student Analysis report.")
    if unworthy := [j + 1 for j, worth in found.items() if worth is None]:
        raise InputError(
            f"Column {unworthy[0]} follows a question, but is not headed by its points. Correct "
            "the heading, or export it again."
        )
    answered = np.logical_or.reduce(
        [
            table.columns[j - 1].filled | table.columns[j].map(lambda t: bool(number(t)))
            for j in found
        ]
    )
    # The wording of the questions is confidential, and must not reach a report.
    table.names = list(table.names)
    for n, j in enumerate(found, start=1):
        table.names[j - 1 : j + 1] = f"answer to Q{n}", f"Q{n}"
        table.roles[j - 1] = "answers"
    items = {j: (table.names[j], worth or 0.0) for j, worth in found.items()}
    total = next((j for j in table.free() if same(table.names[j]) == "score"), None)
    form = _platform_form("canvas", table, items, total, options)
    # Canvas gives 0 for every question to someone who answered none.
    if not answered.all():
        form.scores = form.scores.astype(float)
        form.scores.loc[~answered] = np.nan
    return form


def _platform_form(
    layout: str,
    table: Table,
    items: Mapping[int, tuple[str, float]],
    total: int | None,
    options: FileOptions,
) -> Form:
    if not len(table):
        raise InputError("It has no finished attempts. Export again after the quiz has closed.")
    ignored = {same(name) for name in options.ignore_columns}
    items = {
        j: (name, worth)
        for j, (name, worth) in items.items()
        if worth and j not in table.roles and same(name) not in ignored
    }
    worth = dict(items.values())
    if not worth or len(worth) < len(items):
        raise InputError("Its questions carry no marks, or share a number. Export it again.")
    complete = not any(job == "set aside" for job in table.roles.values()) and not ignored
    table.roles |= dict.fromkeys(items, "items")
    people = people_of(table)
    scores = {name: table.numbers(j, options.missing) for j, (name, _) in items.items()}
    if total is not None and complete:
        table.roles[total] = "total"
        people["total"] = table.columns[total].numbers()
    notes = []
    each = max(worth.values())
    all_or_nothing = all(np.isin(v[~np.isnan(v)], (0, each)).all() for v in scores.values())
    if set(worth.values()) == {each} != {1} and all_or_nothing and options.item_max != each:
        scores = {name: values / each for name, values in scores.items()}
        worth = dict.fromkeys(worth, 1.0)
        message = (
            f"Form {options.letter}: every question is worth {each:g} marks or none, so raw scores "
            f"count the questions answered correctly, out of {len(worth)}. To keep the marks, give "
            f"item_max={each:g}."
        )
        notes.append(Note("marks_rescaled", message, "warning"))
    elif options.item_max is None and options.step > 0:
        for name, points in worth.items():
            if abs(points / options.step - round(points / options.step, 0)) > 1e-6:
                raise InputError(
                    f"{name} is worth {points:g}, which is not a multiple of {options.step:g}. "
                    "Give step=, as in step=0.5, or set the quiz's maximum grade to the sum of "
                    "its marks and export again."
                )
    frame = pd.DataFrame({name: compact(v) for name, v in scores.items()}, table.index, copy=False)
    return Form(layout, table, frame, people, worth, positional=True, notes=notes)
