"""Zeros and blanks that may stand for an absence: declared as one, or asked about."""

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.reading.cells import ABSENT, among, as_ranges, is_blank, is_number, on_lines, same
from equate_lib.reading.form import Form, expanded
from equate_lib.reading.proposing import holds_scores
from equate_lib.reading.scoring import Scores


def _marked(form: Form, rows: Array, among_rows: Array) -> str:
    """A sentence, if a column of a few labels sets exactly these rows apart from the others."""
    for entry in form.having("ignore") if rows.any() else ():
        cells = form.table.columns[entry.column]
        if len(cells.distinct) <= (
            2 if holds_scores(form, entry.column) else min(15, len(rows) / 3)
        ):
            own = np.setdiff1d(cells.codes[rows], cells.codes[among_rows & ~rows])
            if (among_rows & ~rows).any() and np.isin(cells.codes[rows], own).mean() > 0.5:
                return f" {form.table.label(entry.column)!r} also sets them apart."
    return ""


def absentees(form: Form, scores: Scores) -> Array:
    """The zeros that stand for an absence. Doubtful zeros and blanks become questions."""
    table, options, sat = form.table, form.options, ~np.isnan(scores.total)
    earned = scores.total - sum(entry.points for entry in form.first_version("credited"))
    zero = (np.abs(earned) < 1e-9) & ~(scores.anchor > 0)
    absent = zero & (options.zeros == "absent")
    # In a column such as Status, a declared word rules out any score, and our own only a zero.
    declared = among(code for code in options.absent if not is_number(code))
    for cells in (table.columns[entry.column] for entry in form.having("ignore")):
        absent[zero] |= cells.take(zero).map(lambda text: same(text) == ABSENT)
        absent |= cells.map(declared) if options.absent else False
    zero &= ~absent
    if not form.settled:
        return absent
    sat &= ~absent
    if zero.any() and form.layout not in ("moodle", "canvas", "counts") and not options.zeros:
        marked = _marked(form, zero, sat)
        if marked or _stand_apart(earned[sat]):
            _ask_about_zeros(form, zero, "The total is 0", marked)
    if scores.steps is not None and options.zeros != "earned":
        _ask_about_blocks(form, scores.steps, sat & ~zero & (scores.blanks == 0))
    whole = sat & ~(np.isnan(scores.anchor) & (options.anchor == "external"))
    if scores.blanks is not None and not options.blanks and scores.blanks[whole].any():
        _ask_about_blanks(form, scores.blanks * whole, whole)
    for entry in (entry for entry in form.having("ignore") if entry.basis == "not needed"):
        cells = table.columns[entry.column]
        if len(cells.values) < 20 and (away := sat & cells.map(lambda t: same(t) == ABSENT)).any():
            form.ask(
                f"{table.label(entry.column)!r} says absent in {on_lines(table.lines[away])}.",
                ("If these candidates have no result, give", "absent", ABSENT),
                ("If they have, give", "ignore_columns", form.as_value([entry.column])),
            )
    return absent


def missed_the_anchor(form: Form, scores: Scores) -> Array:
    """The zeros on an external anchor that stand for an absence from it."""
    zero = (scores.anchor == 0) & (scores.total > 0)
    possible = form.options.anchor == "external" and form.settled and zero.sum() > 1
    if not possible or not _stand_apart(scores.anchor[(scores.total > 0) & (scores.anchor >= 0)]):
        return np.zeros_like(zero)
    if not form.options.zeros:
        _ask_about_zeros(form, zero, "The anchor score is 0")
    return zero & (form.options.zeros == "absent")


def _ask_about_zeros(form: Form, rows: Array, what: str, marked: str = "") -> None:
    form.ask(
        f"{what} in {on_lines(form.table.lines[rows])}, unlike the others.{marked}",
        ("If these candidates were absent, give", "zeros", "absent"),
        ("If not, give", "zeros", "earned"),
    )


def _ask_about_blocks(form: Form, steps: Array, sat: Array) -> None:
    """Weak candidates may earn such a block too, so it is settled line by line."""
    lines = form.table.lines[_block_of_zeros(steps, sat) | _block_of_zeros(steps[::-1], sat)]
    kept = set(expanded(form.options.keep_lines))
    if doubtful := [line for line in lines.tolist() if str(line) not in kept]:
        form.ask(
            f"A whole block of items is 0 in {on_lines(doubtful)}, unlike the others.",
            ("Leave out those who missed a paper, with", "ignore_lines", as_ranges(doubtful)),
            ("If they sat it, give", "keep_lines", as_ranges(doubtful)),
        )


def _block_of_zeros(steps: Array, sat: Array) -> Array:
    """Ordinary candidates who share a long first run of zeros, which few others come near."""
    run, unbroken = np.zeros(len(sat), np.int16), sat.copy()
    for scores in steps:
        unbroken &= scores == 0
        run += unbroken
    counts = np.bincount(run, minlength=len(steps) + 3)
    for k in range(max(len(steps) // 4, 8), len(steps) - 4):
        # A run outlasts the missed paper by a few wrong answers.
        if counts[k] and counts[k : k + 3].sum() >= 5 + 4 * counts[k - 4 : k].sum():
            rows, rest = run >= k, steps[k:].sum(axis=0)
            # Whoever earns such a run is weak on the rest too, as absentees are not.
            strong = rest[rows] > rest[sat].mean()
            if strong.sum() >= max(3, len(strong) / 4):
                return rows
    return np.zeros_like(sat)


def _stand_apart(totals: Array) -> bool:
    """Whether there are far more zeros than scores just above them."""
    gap = np.diff(np.unique(totals.round(6))).min(initial=totals.max()) or 1
    counts = np.bincount(np.rint(totals / gap).astype(int), minlength=4)
    low = counts[1 : len(counts) // 4].sum()
    heaped = counts[0] >= 2 + min(counts[1:4].sum(), 1 + 2 * counts[1:3].max())
    alone = low + counts[1:4].sum() == 0
    return len(counts) > 10 and (alone or (heaped and low <= counts[1:].sum() / 3))


def _ask_about_blanks(form: Form, blanks: Array, sat: Array) -> None:
    """A few scattered blanks are omitted items. Anything else may be unmarked, or not given."""
    items, marked = form.first_version("anchor", "scored"), _marked(form, blanks > 0, sat)
    counts = np.bincount(blanks, minlength=len(items) + 2)
    blocks = range(max(len(items) // 4, 2), len(items))
    fewest = 3 if counts[1 : blocks.start].any() else 1
    heaps = [k for k in blocks if counts[k] >= fewest + 2 * (counts[k - 1] + counts[k + 1])]
    columns = (form.table.columns[entry.column].take(form.sampled) for entry in items)
    emptiest = max(cells.map(is_blank).mean() for cells in columns) - (~sat).mean()
    many = blanks.sum() > 0.1 * len(items) * sat.sum() or emptiest > 0.5
    # A station or an essay is seldom omitted.
    large = (
        form.table.columns[e.column].take(sat) for e in items if (e.max or 1) > 3 and not e.key
    )
    many = many or any(cells.map(is_blank).any() for cells in large)
    # The platforms that number their questions write 0 for an omitted one.
    if heaps or marked or many or items[0].number:
        lines = form.table.lines[np.isin(blanks, heaps) if heaps else blanks > 0]
        form.ask(
            f"Items are blank in {on_lines(lines)}, more than omitting explains.{marked}",
            (
                "If they are unmarked or were missed, so that there is no result, give",
                "blanks",
                "absent",
            ),
            ("If they were omitted, give", "blanks", "zero"),
            ("If questions were drawn at random, give", "blanks", "not_given"),
        )
