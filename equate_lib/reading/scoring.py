"""The one scoring function: from a form's table and sheet to its candidates' scores."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.data.scores import MAX_STEPS, OFF_STEP
from equate_lib.reading.cells import cell_text, is_blank, is_number, on_lines, same, value_of
from equate_lib.reading.form import COUNTED, Entry, Form
from equate_lib.reading.platforms import ROUNDING
from equate_lib.reading.worths import in_total

# A cell is a whole number of steps, or one of these.
BLANK, OMITTED, ABSENT, NO_SCORE, OUTSIDE, BETWEEN = range(-1, -7, -1)


@dataclass(eq=False)
class Scores:
    """Each row's scores, with NaN where it has none.

    Attributes:
        tops: What the total and the anchor are out of, if the items show it.
        blanks: How many counted items were left blank.
        steps: The counted items' scores in steps (J, N), unless only totals can be used.
        omitted: How many responses were missing, and scored 0.
        grade: How much of the file's own total one point makes, if not 1.
    """

    total: Array
    anchor: Array
    tops: tuple[float, float] = (np.nan, np.nan)
    blanks: Array | None = None
    steps: Array | None = None
    omitted: int = 0
    grade: float | None = None


def by_row(form: Form, entry: Entry, read: Callable[[Entry, str], object], dtype: type) -> Array:
    """What `read` makes of each row's cell for one item, whichever version the row took."""
    result = form.table.columns[entry.column].map(partial(read, entry), dtype)
    for twin in form.items if entry.version else ():
        if twin is not entry and same(twin.item) == same(entry.item):
            took = form.cells("version").map(lambda t, v=twin.version: value_of(t) == value_of(v))  # type: ignore[misc,union-attr]
            result[took] = form.table.columns[twin.column].map(partial(read, twin), dtype)[took]
    return result


def _in_steps(form: Form, step: float, entry: Entry, text: str) -> int:
    if form.is_blank(text):
        declared = not is_blank(text) or form.layout == "moodle"
        return ABSENT if form.is_absent(text) else OMITTED if declared else BLANK
    if (mark := form.mark(text, entry)) is None:
        return NO_SCORE
    steps = mark * entry.weight / step
    slack = ROUNDING * entry.weight / step if form.layout in ("moodle", "canvas") else OFF_STEP
    if not 0 <= steps <= min((entry.max or np.inf) * entry.weight / step, MAX_STEPS) + slack:
        return OUTSIDE
    return BETWEEN if abs(steps - round(steps)) > slack else round(steps)


def score(form: Form, step: float, paired: bool) -> Scores:
    """Score every row by the sheet. Each cell that is not a score becomes a question."""
    faults: dict[int, list[tuple[Entry, Array]]] = {}

    def column(entry: Entry) -> Array:
        steps = by_row(form, entry, partial(_in_steps, form, step), np.int16)
        for fault in np.unique(steps[steps <= NO_SCORE]):
            faults.setdefault(fault, []).append((entry, np.flatnonzero(steps == fault)))
        return steps

    def stated(role: str) -> Array:
        steps = next(map(column, form.having(role)), np.full(len(form.table), BLANK))
        return np.where(steps < 0, np.nan, steps * step)

    if form.items:
        scores = _add_up(form, step, column)
        if form.options.total_from == "file":
            scores.total, scores.steps = stated("total"), None
    else:
        scores = Scores(stated("total"), stated("anchor_total"))
    for fault, places in faults.items():
        _ask_about_cells(form, fault, places, step)
    if form.items and form.settled and paired and not faults and not form.options.total_from:
        for entry in form.having("total", "anchor_total"):
            _check_total(form, entry, scores, step)
    return scores


def section_scores(form: Form) -> pd.DataFrame:
    """Each line's points toward the total, with a column for each (section, most possible)."""
    sections: dict[str, list[Entry]] = {}
    for entry in in_total(form) if form.options.blanks != "not_given" else ():
        sections.setdefault(entry.section, []).append(entry)

    def points(entry: Entry, text: str) -> float:
        earned = (form.mark(text, entry) or 0) * entry.weight
        return entry.points if entry.role == "credited" else earned

    columns = {
        (name or "Other items", sum(entry.points for entry in entries)): sum(
            by_row(form, entry, points, float) for entry in entries
        )
        for name, entries in sections.items()
        if any(sections)
    }
    return pd.DataFrame(columns, index=form.table.lines).round(2)


def _add_up(form: Form, step: float, column: Callable[[Entry], Array]) -> Scores:
    items, rows = [e for e in form.first_version(*COUNTED) if not e.open], len(form.table)
    small = max((entry.points for entry in items), default=0) / step < 127
    steps = np.empty((len(items), rows), np.int8 if small else np.int16)
    blanks, omitted = np.zeros((2, rows), np.int16)
    # These have one row for the total, and one for the anchor.
    parts = in_total(form), form.first_version("anchor")
    sums, given = np.zeros((2, 2, rows), np.int32)
    answered, absent = np.zeros((2, 2, rows), dtype=bool)
    for k, entry in enumerate(items):
        cells, full = column(entry), np.int16(min(round(entry.points / step), MAX_STEPS))
        credited = entry.role == "credited"
        steps[k] = full if credited else np.maximum(cells, 0)
        blank = (cells == BLANK) & (not credited)
        blanks += blank
        omitted += cells < 0
        for p in (p for p, part in enumerate(parts) if entry in part):
            sums[p] += steps[k]
            given[p] += full * ~blank
            answered[p] |= cells >= 0
            absent[p] |= (cells == ABSENT) | (blank & (form.options.blanks == "absent"))
    if form.options.anchor != "external":
        answered[1], absent[1] = answered[0], absent[0]
    # In Moodle only finished attempts remain, and one without answers has earned its zero.
    scored = (answered | bool(form.layout == "moodle" and form.having("total"))) & ~absent
    total, anchor = np.where(scored, sums * step, np.nan)
    top, link = (round(sum(entry.points for entry in part), 4) or np.nan for part in parts)
    if form.options.blanks != "not_given":
        return Scores(total, anchor, (top, link), blanks, steps, int(omitted[scored[0]].sum()))
    tops, links = (np.unique(own[scored[0]]) * step for own in given)
    if len(tops) > 1 or (links < link - OFF_STEP).any():
        cause = " needs every candidate to have had the whole anchor, and as many points in all."
        form.ask(form.setting("blanks", "not_given"), cause)
    return Scores(total, anchor, (tops.max(initial=0), link))


def _ask_about_cells(
    form: Form, fault: int, places: list[tuple[Entry, Array]], step: float
) -> None:
    table, (entry, rows) = form.table, places[0]
    cells = table.columns[entry.column]
    text = cells.text[rows[0]]
    # A cell is quoted only if it cannot be somebody's name.
    short = len(text) < 13 and not re.search(r"[A-Z][a-z]{2}|@", text) and cells.mostly(is_number)
    common = (cells.text[rows] == text).sum() > max(2, len(rows) / 2)
    code = cell_text(value_of(text)) if is_number(text) else text if short or common else ""
    where = f"{table.label(entry.column)!r} in {on_lines(table.lines[rows])}"
    where += f" ({code})" * bool(code)
    if others := listed(table.label(own.column) for own, _ in places[1:]):
        where += f", and also {others}"
    omitted = "If it is a code for no answer, give", "missing", code
    absent = "If such a candidate has no result, give", "absent", code
    if fault == BETWEEN:
        marks = np.array([v * e.weight / step for e, _ in places for v in form.values(e.column)])
        fits = (k for k in range(2, 21) if np.abs(marks * k - np.rint(marks * k)).max() < 0.006 * k)
        finer = "Correct it, or declare finer scores, as in", "step", f"{step / next(fits, 2)}"
        form.ask(f"A score is not a multiple of {step:g}: {where}.", finer)
    elif fault == OUTSIDE:
        top = f"{entry.max:g}" if entry.max else f"the limit of {MAX_STEPS} steps"
        weighted = " Its weight multiplies that, so a worth alone needs none." * (entry.weight != 1)
        cause = f"A score is outside 0 to {top}: {where}. Correct it or the maximum.{weighted}"
        form.ask(cause, omitted, absent)
    elif same(text) in map(same, table.names):
        form.ask(f"A heading stands among the scores: {where}. Give each table a file of its own.")
    elif text.startswith("#"):
        cause = f"A cell is an error, or a formula with no stored value: {where}."
        form.ask(f"{cause} Open the workbook, correct any errors and save it again.")
    else:
        form.ask(
            f"A cell is not a score: {where}. Correct it, or finish the marking.", omitted, absent
        )


def _check_total(form: Form, entry: Entry, scores: Scores, step: float) -> None:
    """A file's own total must be the sum of its items, before or after the sheet's changes."""
    external, is_total = form.options.anchor == "external", entry.role == "total"
    ours, items = scores.anchor, form.first_version("anchor")
    if is_total:
        every = form.first_version(*{own.role for own in form.sheet})
        ours, items = scores.total, [e for e in every if e.item and not (external and e in items)]
    stated = by_row(form, entry, lambda e, text: form.mark(text, e), float)
    known = ~np.isnan(stated + ours)
    slack = 0.011 + ROUNDING * len(items) * (form.layout in ("moodle", "canvas"))
    if not items or not (wrong := np.abs(stated - ours) > slack).any():
        return
    plain = sum(by_row(form, e, lambda e, text: form.mark(text, e) or 0, float) for e in items)
    scale = stated[known].sum() / max(ours[known].sum(), step)
    if (np.abs(stated - plain)[known] <= slack).all():
        if form.layout == "moodle" and entry.max and any(item.weight != 1 for item in items):
            scores.grade = entry.max / scores.tops[0]
    elif (
        abs(scale - 1) > 0.1 and (np.abs(stated - scale * ours)[known] < 0.45 * scale * step).all()
    ):
        scores.grade = round(scale * scores.tops[0]) / scores.tops[0] if is_total else scores.grade
    else:
        within = external and np.mean(np.abs(stated - ours - scores.anchor) < slack) > 0.9
        form.ask(
            f"{form.table.label(entry.column)!r} is not the sum of its items in "
            f"{on_lines(form.table.lines[wrong])} (there {stated[wrong][0]:g} against "
            f"{ours[wrong][0]:g}). Check the items, their worths and any key.",
            *[("It counts the anchor; if results do, give", "anchor", "internal")] * bool(within),
            ("If the sums hold, give", "total_from", "items"),
            *[("If the file's totals do, give", "total_from", "file")] * is_total,
        )
