"""Rows that are no candidates, such as averages: left out if that is proved, else asked about."""

import re

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.errors import InputError
from equate_lib.reading.cells import Cells, as_ranges, is_blank, is_number, on_lines
from equate_lib.reading.form import Form, expanded
from equate_lib.reading.table import Table

_EDGE = 8
"""A summary that is labelled like a candidate is looked for in this many last rows."""
# Words may raise a question about a row among names. They never settle one.
_SUMMARY = re.compile(
    r"(?i)\b(maximum|minimum|average|mean|median|highest|lowest|possible|out of|total|correct"
    r"|scores?|marks|points|(pass|top) mark)\b"
)
_CODED = re.compile(r"[\d@]")


def leave_out_summaries(form: Form) -> None:
    table = form.table
    ignored, kept = (_lines(form, name) for name in ("ignore_lines", "keep_lines"))
    table.leave_out(np.isin(table.lines, ignored), "named in ignore_lines")
    if len(table) < 4:
        return
    (nobody, one_word), coded = _unlike_the_others(table), any(map(_is_code, table.columns))
    named = not coded and any(cells.mostly(lambda t: not is_number(t)) for cells in table.columns)
    places = np.arange(len(table))
    edge = (places == 0) | (places >= len(table) - min(_EDGE, len(table) // 3))
    suspects = np.flatnonzero((nobody | (edge & ~coded)) & ~np.isin(table.lines, kept))[-200:]
    columns = [c for c in table.columns if c.mostly(is_number) and not _is_code(c)]
    summaries, doubtful = np.zeros((2, len(table)), dtype=bool)
    for i in suspects:
        others = np.flatnonzero(
            nobody | summaries | doubtful | (places >= i if i and edge[i] else places == i)
        )
        facts = [fact for c in columns if (fact := _compare(c, i, others))]
        sums_up, unseen, fractional = np.array(facts or [(False, False, False)]).T
        if nobody[i]:
            proved = sums_up.all() and (unseen.any() or len(facts) > 4)
            summaries[i] = fractional.mean() > 0.5 or proved
        else:
            summaries[i] = sums_up.all() and unseen.sum() > 1
        label = table.columns[0].take([i])
        rare = table.columns[0].counts[label.codes[0]] == 1
        worded = (
            (rare and _SUMMARY.search(label.text[0]))
            or one_word[i]
            or summaries[i - 1]
            or doubtful[i - 1]
        )
        scored = any(not form.is_blank(c.values[c.codes[i]]) for c in columns)
        doubtful[i] = scored and not summaries[i] and bool(nobody[i] or (named and worded))
    if doubtful.any():
        lines = as_ranges(table.lines[doubtful])
        form.ask(
            f"What is in {on_lines(table.lines[doubtful])} may not be a candidate: it is labelled "
            "unlike the other rows, or sums them up. Worths in such a row are not read, and need "
            "declaring.",
            ("If it is not one, give", "ignore_lines", lines),
            ("If it is, give", "keep_lines", lines),
        )
    table.leave_out(summaries, "averages or totals")
    table.leave_out(doubtful[~summaries], "in doubt")


def _lines(form: Form, setting: str) -> list[int]:
    parts = expanded(getattr(form.options, setting))
    lines = [int(part) if re.fullmatch("[0-9]{1,9}", part) else 0 for part in parts]
    if lines and (absent := np.flatnonzero(~np.isin(lines, form.table.lines))).size:
        given = form.options.as_given(setting)
        raise InputError(given, f" names line {parts[absent[0]]}, which is no row of its table.")
    return lines


def _is_code(cells: Cells) -> bool:
    """Whether a column gives nearly every row a code or an address that few others have."""
    if len(set(cells.sample)) <= len(cells.sample) / 3:
        return False
    if cells.mostly(is_number):
        return cells.share(lambda text: text.isdigit() and len(text) > 2) > 0.8
    return cells.share(_CODED.search) >= 0.8


def _unlike_the_others(table: Table) -> tuple[Array, Array]:
    """The rows that lack what identifies the others, and those with one word for a full name."""
    votes, one_word = [], np.zeros(len(table), dtype=bool)
    for j, cells in enumerate(table.columns):
        if _is_code(cells) or (
            j == 0 and cells.mostly(is_number) and len(cells.values) > 0.9 * len(table)
        ):
            votes.append(~cells.map(_CODED.search))
        elif cells.share(lambda text: len(text) > 1 and not is_number(text)) > 0.8:
            votes.append(cells.map(is_blank))
            if cells.share(lambda text: " " in text) > 0.9:
                one_word |= cells.map(lambda text: " " not in text)
    votes = [odd for odd in votes if odd.sum() <= max(_EDGE, len(table) / 20) and odd.mean() < 0.4]
    return sum(votes, np.zeros(len(table))) > len(votes) / 2, one_word


def _compare(cells: Cells, i: int, others: Array) -> tuple[bool, bool, bool] | None:
    """Whether a number is the rest's mean or sum; unseen there; and a fraction too."""
    # The rest is tallied by distinct value, so that a long file costs no more than a short one.
    values = Cells(np.arange(len(cells.values)), cells.values).numbers()
    tally = cells.counts - np.bincount(cells.codes[others], minlength=len(values))
    value, counted = values[cells.codes[i]], (tally > 0) & ~np.isnan(values)
    if np.isnan(value) or not counted.any():
        return None
    total, unseen = values[counted] @ tally[counted], value not in values[counted]
    slack = 0.51 * 10.0 ** -min(len(re.split("[.,]", cells.values[cells.codes[i]] + ".")[1]), 6)
    # An omitted item may or may not have counted toward a mean.
    sums_up = min(abs(value - total / n) for n in (1, tally[counted].sum(), tally.sum())) <= slack
    fraction = bool(unseen and value % (0.5 if (values[counted] % 1).any() else 1))
    return sums_up, unseen, fraction
