"""Whether a column that may be an item counts: proved by a total or a maximum, or asked about."""

from collections import defaultdict

import numpy as np
from scipy.optimize import nnls

from equate_lib._util.arrays import Array
from equate_lib.reading.cells import split_worth, words
from equate_lib.reading.form import BY_HEADING, COUNTED, GUESSED, Entry, Form
from equate_lib.reading.proposing import BY_MAXIMUM, agreement, follows_from, headed, holds_scores


def _sure_and_guessed(form: Form) -> tuple[list[Entry], list[Entry]]:
    items = form.having(*COUNTED)
    return [e for e in items if e.basis != GUESSED], [e for e in items if e.basis == GUESSED]


def prove_columns(form: Form) -> None:
    if not form.listed and not form.having("total"):
        _find_total(form)
    sure, guessed = _sure_and_guessed(form)
    for entry in guessed:
        if np.ptp(marks := form.sample(entry)) and follows_from(marks, form.sums(sure)):
            _settle(entry, "ignore", "proved to follow from the total")
    sure, guessed = _sure_and_guessed(form)
    if guessed and (tops := form.options.max_scores):
        top = tops[form.options.side == "old"] + tops[-1] * (form.options.anchor == "external")
        for role, counted in (("ignore", sure), ("scored", sure + guessed)):
            if np.isclose(top, sum(e.max or max(form.highest(e.column), 1) for e in counted)):
                for entry in guessed:
                    _settle(entry, role, BY_MAXIMUM)
                return
    if not guessed:
        return
    # Of two columns for each item, the one with the longer heading is more likely the extra.
    names = sorted({entry.series for entry in guessed if entry.series}, key=len)
    extra = [name for name in names if len(name) > len(names[0])] or names[1:]
    spare = [entry.column for entry in guessed if entry.series in ("", *extra)]
    every = form.as_value([entry.column for entry in form.items])
    not_items = "If not, give", "ignore_columns", form.as_value(spare) if sure or names else ""
    cause = f"Nothing shows whether {form.labels(spare)} should count."
    totals = [("In a file of totals, name them with", "total_column")] * (not sure and not names)
    form.ask(cause, not_items, ("If so, give", "items", every), *totals)


def _settle(entry: Entry, role: str, basis: str) -> None:
    entry.role, entry.basis = role, basis
    del entry.open["role"]
    if role != "scored":
        entry.item, entry.key, entry.max = "", "", None


def _find_total(form: Form) -> None:
    """The column that items add up to, which then settles the guessed ones."""
    sure, guessed = _sure_and_guessed(form)
    loose = [entry.column for entry in guessed if not entry.series]
    marks = {
        j: form.sample(j) for j in (*loose, *(j for j in form.free() if holds_scores(form, j)))
    }
    for j in sorted(marks, key=lambda j: -marks[j].mean())[:12]:
        others = [entry for entry in guessed if entry.column != j]
        if (items := _adding_up(form, sure, others, marks[j])) is None:
            continue
        _take_for_total(form, j, "proved by adding up")
        # Only the whole total shows that a column does not count: a part's total leaves out much.
        whole = set(words(split_worth(form.table.names[j])[0])) - {"score"} == {"total"}
        for entry in others:
            if (
                entry in items
                or whole
                or entry.series
                or follows_from(form.sample(entry), marks[j])
            ):
                role = "scored" if entry in items else "ignore"
                _settle(entry, role, f"proved by adding up to {form.table.label(j)}")
        return
    # A total that disagrees must still be known for one, so that it is not passed over.
    named, sums = headed(form, [*marks], "total"), form.sums(sure if marks else [])
    near = [j for j in marks if agreement(marks[j], sums) > 0.9]
    near = [j for j in near if 0.8 < marks[j].mean() / sums.mean() < 1.25]
    # A grade out of 10 puts the unit of a cut in doubt. Nobody takes a percentage for marks.
    top = sum(entry.max or max(form.highest(entry.column), 1) for entry in sure)
    for j in marks if sums.any() and np.ptp(sums) else ():
        scale = marks[j].sum() / sums.sum()
        if (np.abs(marks[j] - scale * sums) < 0.45 * scale).all() and j not in (*named, *near):
            if abs(scale * top - 100) > 1:
                near = near or [j]
            for entry in (entry for entry in guessed if entry.column == j and j not in near):
                _settle(entry, "ignore", "proved to follow from the total")
    if len(found := named or near) == 1:
        _take_for_total(form, found[0], BY_HEADING if named else "proved by following the items")


def _adding_up(
    form: Form, sure: list[Entry], guessed: list[Entry], total: Array
) -> list[Entry] | None:
    """The guessed items that the sure ones need to make this total, found by least squares."""
    groups = defaultdict(list)
    for entry in guessed:
        groups[entry.series or entry.column].append(entry)
    # An external anchor, which is often a series of its own, is not part of the total.
    outside = {entry.series for entry in sure if form.options.anchor == "external"}
    less = [-form.sums(entry for entry in sure if entry.series == name) for name in outside]
    terms = np.column_stack([*map(form.sums, groups.values()), *less, 0 * total])
    rest = total - form.sums(sure)
    needed = nnls(terms, rest, maxiter=10_000)[0] > 0.5
    items = [e for own, need in zip(groups.values(), needed, strict=False) if need for e in own]
    adds_up = np.mean(np.abs(terms @ needed - rest) < 0.011) > 0.9
    return items if adds_up and np.ptp(total) and len(sure + items) > 1 else None


def _take_for_total(form: Form, j: int, basis: str) -> None:
    form.sheet = [entry for entry in form.sheet if entry.column != j]
    form.assign(j, "total", basis)
