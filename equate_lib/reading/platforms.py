"""Exports whose layout declares the items: Moodle, Canvas and Gradescope."""

import re
from collections.abc import Sequence

import numpy as np

from equate_lib.data.scores import MAX_STEPS
from equate_lib.errors import InputError, Setting
from equate_lib.reading.cells import is_blank, number, same
from equate_lib.reading.form import BY_LAYOUT, Form

_WORTH = r"([0-9]{1,4}(?:[.,][0-9]+)?)"
# "Q. 1 /1.00" in English; other languages change the letters, the spaces and the decimal mark.
_MOODLE_ITEM = re.compile(rf"([^\W\d]{{1,12}})(?:\.\s*|\s+|(?=\d))(\S{{1,16}})\s+/\s*{_WORTH}")
_MOODLE_GRADE = re.compile(rf"\D+/\s*{_WORTH}")
_GRADESCOPE_ITEM = re.compile(rf"([0-9.]+): (.*?) ?\({_WORTH} pts\)")
_CANVAS_ITEM = re.compile(r"([0-9]+):(\s|$)")
ROUNDING = 0.0051
"""Moodle prints marks to two decimals."""


def fill_in_platform(form: Form) -> None:
    wanted = form.options.layout
    for layout, fill in (("responses", _gradescope), ("moodle", _moodle), ("canvas", _canvas)):
        if wanted in (None, layout) and not form.items:
            fill(form)
            form.layout = layout if form.items else form.layout
    if wanted in ("moodle", "canvas") and form.layout != wanted:
        raise InputError(Setting("layout", wanted), " was given, but no columns are laid out so.")
    form.positional |= form.layout in ("moodle", "canvas")


def _add(form: Form, j: int, item: str, worth: float | None, own_number: str = "") -> None:
    """A question. One that carries no marks keeps its number, and is not counted."""
    role = "withdrawn" if worth == 0 else "scored"
    known = {"max": worth, "max_basis": BY_LAYOUT} if worth else {}
    form.assign(j, role, BY_LAYOUT, item=item, number=own_number, **known)


def _moodle(form: Form) -> None:
    table = form.table
    found = {j: m for j, name in enumerate(table.names) if (m := _MOODLE_ITEM.fullmatch(name))}
    if len(found) < 2 or len({match[1] for match in found.values()}) > 1:
        return
    for j, match in found.items():
        _add(form, j, f"Q{match[2]}", number(match[3]), match[2])
    grades = [j for j in form.free() if _MOODLE_GRADE.fullmatch(table.names[j])]
    if not grades:
        return
    # The quiz's grade is out of more than any part of it.
    grades.sort(key=lambda j: -(number(table.names[j].rpartition("/")[2].strip()) or 0))
    top = number(table.names[grades[0]].rpartition("/")[2].strip())
    form.assign(grades[0], "total", BY_LAYOUT, max=top, max_basis=BY_LAYOUT)
    # In every language, an unfinished attempt has a dash for its grade, and a finished one 0.
    table.leave_out(table.columns[grades[0]].map(is_blank), "not finished")
    if not len(table):
        raise InputError("It has no finished attempts. Export again after the quiz has closed.")
    items = form.having("scored")
    for entry, marks in zip(items, _unscaled([e.points for e in items], top or 0), strict=False):
        entry.weight = marks / entry.points


def _unscaled(worths: Sequence[float], grade: float) -> list[float]:
    """The whole marks behind worths that were scaled to the grade and then rounded, if they were.

    >>> _unscaled([1.43, 2.86, 5.71], 10), _unscaled([2.5, 2.5, 5], 10)
    ([1.0, 2.0, 4.0], [])
    """
    for total in range(max(len(worths), 1), MAX_STEPS + 1) if grade else ():
        marks = np.rint(np.multiply(worths, total / grade))
        error = np.abs(marks * grade / total - worths).max(initial=0)
        if marks.sum() == total and marks.all() and error <= ROUNDING:
            return marks.tolist() if error > 1e-9 else []
    return []


def _canvas(form: Form) -> None:
    """Student Analysis. Each question's wording is confidential, and must not reach a report."""
    table, found = form.table, {}
    # pandas tells repeated headings apart as 1.0, 1.0.1, 1.0.2 and so on.
    names = [re.sub(r"(?<=[.,][0-9]|[a-zA-Z]{2})\.[0-9]+$", "", name) for name in table.names]
    for j, name in enumerate(names):
        if j and (match := _CANVAS_ITEM.match(names[j - 1])) and number(name) is not None:
            found[j] = match[1], number(name)
        elif j > 2 and (same(names[j - 3]), same(name)) == ("itemid", "earnedpoints"):
            found[j] = next(iter(table.columns[j - 3].distinct), ""), None
    if len(found) < 2:
        return
    for n, (j, (identity, worth)) in enumerate(found.items(), start=1):
        table.names[j - 1 : j + 1] = f"answer to Q{n}", f"Q{n}"
        _add(form, j, f"Q{n}", worth, identity)
    for j in form.free():
        if min(found) - 2 < j < max(found) or table.names[j].startswith("answer to"):
            form.assign(j, "ignore", BY_LAYOUT)
    # The score comes last in every language.
    if later := [j for j in form.free() if j > max(found) and form.values(j)][2:5]:
        named = [j for j in later if same(table.names[j]) in ("score", "overallscore")]
        form.assign((named or later)[0], "total", BY_LAYOUT)


def _gradescope(form: Form) -> None:
    names = form.table.names
    found = {j: m for j, name in enumerate(names) if (m := _GRADESCOPE_ITEM.fullmatch(name))}
    titled = len({same(match[2]) for match in found.values()} - {""}) == len(found)
    for j, match in found.items():
        _add(form, j, match[2] if titled else f"Q{match[1]}", number(match[3]), match[1])
    form.positional |= not titled
