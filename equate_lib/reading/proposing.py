"""Columns that nobody declared, told by the table's structure: items, or totals and counts."""

import re
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np

from equate_lib._util.arrays import Array, correlation
from equate_lib.data.scores import MAX_STEPS
from equate_lib.errors import InputError
from equate_lib.reading.cells import is_number, is_option, same, split_worth, words
from equate_lib.reading.form import BY_HEADING, GUESSED, Form

BY_SERIES, BY_MAXIMUM = "proved by its numbered series", "proved by max_scores"
# A score, 14/20 or a spreadsheet's error; but not a code such as 00100.
_SCORE = re.compile(r"[+-]?(0{1,2}|[1-9]|0[1-9])?[0-9]{0,2}([.,][0-9]+)?( ?/ ?[0-9]+| ?%)?|#.*")
_FEWEST_IN_SERIES = 3
# Words may raise a question about a numbered column. They never settle one.
_DOUBTFUL = re.compile(
    r"(?<![a-z])(flag(ged)?|check|sure|confidence|answered|consent|pilot|pretest|trial|survey"
    r"|feedback|bonus|time|year|attempt)(?![a-z])"
)


def agreement(a: Array, b: Array) -> float:
    """A column that does not vary goes with no other."""
    return correlation(a, b, undefined=0.0)


def follows_from(values: Array, sums: Array) -> bool:
    """Whether a column is fixed by the total, as a percentage, a rank or a pass flag is."""
    order = np.argsort(sums)
    steps, tied = np.diff(values[order]), np.diff(sums[order]) == 0
    return tied.sum() >= 5 and not steps[tied].any() and (steps.min() >= 0 or steps.max() <= 0)


def holds_scores(form: Form, j: int) -> bool:
    """Whether a column could be marks: numbers that are neither large nor count the rows."""
    cells = form.table.columns[j]
    marks = cells.share(lambda text: _SCORE.fullmatch(text) or text.lower() in ("true", "false"))
    return marks > 0.1 and not numbers_people(form, j)


def numbers_people(form: Form, j: int) -> bool:
    """Whether a column of small numbers is too varied, and too regular, to be marks."""
    cells, rows = form.table.columns[j], len(form.table)
    if {"total", "anchor"} & set(words(form.table.names[j])):
        return False
    varied = len(cells.values) > max(0.6 * rows, 8)
    if "id" in words(form.table.names[j]) or len(cells.values) > 10 * MAX_STEPS:
        return varied or len(cells.values) > 20
    if not (varied and all(map(str.isdecimal, cells.distinct))):
        return False
    values = cells.numbers()
    dense = len(cells.distinct) > 0.9 * np.ptp(values) and (j == 0 or values.min() > 100)
    return bool(dense or len(cells.distinct) == rows >= 30 or (np.diff(values) > 0).all())


def headed(form: Form, columns: list[int], word: str) -> list[int]:
    """The columns headed by this word alone or, if there are none, with others."""
    names = {j: words(split_worth(form.table.names[j])[0]) for j in columns}
    found = [j for j in columns if word in names[j] and "%" not in form.table.names[j]]
    found = [j for j in found if word == "anchor" or "anchor" not in names[j]]
    return [j for j in found if set(names[j]) <= {word, "score"}] or found


def _series(form: Form) -> dict[str, list[int]]:
    """Columns by what stands before their number, and by any words that several have after it."""
    parts = {}
    for j in sorted({*form.free(), *(entry.column for entry in form.items)}):
        name = same(split_worth(form.table.names[j])[0])
        if found := re.match(r"(\D*)(\d+)(.*)", name):
            parts[j] = found[1], found[2], " ".join(re.findall(r"[^\W\d_]{3,}", found[3]))
    endings = Counter((start, end) for start, _, end in parts.values())
    bare = {(start, number) for start, number, end in parts.values() if not end}
    series = defaultdict(list)
    for j, (start, number, end) in parts.items():
        apart = end and (endings[start, end] >= _FEWEST_IN_SERIES or (start, number) in bare)
        series[f"{start}#{end if apart else ''}"].append(j)
    # An item bank's codes have many beginnings, some of them rare.
    small = len(parts) < 8
    fewest = 1 if len(series) > max(len(parts) / 4, 6) else 2 if small else _FEWEST_IN_SERIES
    return {name: own for name, own in series.items() if len(own) >= fewest}


def _repeat_each_other(form: Form, first: list[int], second: list[int]) -> bool:
    """Whether two series give each item two columns, as Q1 and "Q1 flagged" do."""
    names = [[same(form.table.names[j]) for j in own] for own in (first, second)]
    numbers = [[re.findall(r"\d+", name)[:1] for name in own] for own in names]
    if numbers[0] != numbers[1] or len(first) < _FEWEST_IN_SERIES:
        return False
    alternate = len(first) > 4 and len({b - a for a, b in zip(first, second, strict=True)}) == 1
    if (
        (alternate and max(first) > min(second))
        or names[0][0] in names[1][0]
        or names[1][0] in names[0][0]
    ):
        return True
    # Two sections of one paper agree as wholes, but not column by column. Flags do neither.
    a, b = (np.array([*map(form.sample, own)]) for own in (first, second))
    matched = np.mean([*map(agreement, a, b)]) - np.mean([*map(agreement, a, b[::-1])])
    chance = 3 / np.sqrt(a.size)
    unrelated = len(a) > 5 and a.shape[1] >= 50 and agreement(a.sum(axis=0), b.sum(axis=0)) < 0.1
    return abs(matched) > 0.15 + chance or unrelated


def propose_items(form: Form) -> None:
    """Take numbered series for items. Any other column that could be one is left open."""
    table, keyed = form.table, bool(form.key or form.table.key_row)
    numeric = [j for j in range(len(table.names)) if holds_scores(form, j)]
    few = [j for j, cells in enumerate(table.columns) if len(cells.values) < 60]
    letters = [j for j in few if table.columns[j].mostly(is_option)]
    answers = {*numeric, *(few if keyed else letters)}
    series = _series(form) if any(table.names) else {"#": sorted({*numeric, *letters})}
    series = {name: own for name, own in series.items() if len(answers & {*own}) > len(own) / 3}
    series = series or ({"#": letters} if keyed else {})
    _refuse_transposed(form, bool(series), numeric)
    if not form.items and _holds_totals(form, numeric, {j for own in series.values() for j in own}):
        return
    doubled = _set_aside_extras(form, series, numeric, keyed)
    in_series = {j: name for name, own in series.items() for j in own}
    doubtful = _doubtful(form, series)
    anchors = headed(
        form, [j for j in form.free() if j in numeric and j not in in_series], "anchor"
    )
    if len(anchors) == 1 and not form.having("anchor_total") and form.options.anchor != "none":
        form.assign(anchors[0], "anchor_total", BY_HEADING)
    for j in (j for j in form.free() if j in numeric or j in in_series):
        name = split_worth(table.label(j))[0] if any(table.names) else f"Q{len(form.items) + 1}"
        entry = form.assign(j, "scored", BY_SERIES, item=name, series=in_series.get(j, ""))
        if j not in in_series or entry.series in doubled or j in doubtful:
            entry.series = "" if j in doubtful and entry.series not in doubled else entry.series
            entry.basis, entry.open["role"] = GUESSED, "scored if it is an item, otherwise ignore"
    form.positional |= not any(table.names)


def _doubtful(form: Form, series: dict[str, list[int]]) -> set[int]:
    """Numbered columns that extend another's heading, or that seem to measure something else."""
    free = set(form.free())
    names = {j: same(form.table.names[j]) for own in series.values() for j in own if j in free}
    known = set(names.values())
    found = {j for j, name in names.items() if _DOUBTFUL.search(name)}
    found = found if len(found) < len(names) else set()
    for j, name in names.items():
        ends = (match.end() for match in re.finditer(r"\d+(?=\D)", name))
        found |= {j} if any(name[:end] in known for end in ends) else set()
    sums = {name: form.sums(own) for name, own in series.items()}
    for name, own in series.items() if len(form.table) >= 100 else ():
        rest = sum(sums.values()) - sums[name]
        if 2 < len(own) < len(names) / 2 and np.ptp(rest) and agreement(sums[name], rest) < 0.08:
            found |= set(own)
    return found


def _holds_totals(form: Form, numeric: list[int], in_series: set[int]) -> bool:
    total = headed(form, numeric, "total") or form.having("total")
    if total and (form.options.anchor == "none" or headed(form, numeric, "anchor")):
        return len(in_series) < 5
    return len({*numeric, *in_series}) < (3 if in_series and any(form.table.names) else 4)


def _set_aside_extras(
    form: Form, series: dict[str, list[int]], numeric: list[int], keyed: bool
) -> set[str]:
    """Ignore the series that are plainly no items, and name those that repeat each other."""
    sums = {name: form.sums(own) for name, own in series.items()}
    short = [name for name, own in series.items() if 3 * len(own) < sum(map(len, series.values()))]
    extras = {n for n in short if sums[n].any() and np.allclose(2 * sums[n], sum(sums.values()))}
    doubled: set[str] = set()
    for pair in combinations(series, 2):
        if _repeat_each_other(form, series[pair[0]], series[pair[1]]):
            # Without a key, letters beside points are the answers that earned them.
            unwanted = {name for name in pair if (series[name][0] in numeric) == keyed}
            (extras if len(unwanted) == 1 else doubled).update(
                unwanted if len(unwanted) == 1 else pair
            )
    for j in {j for name in extras for j in series[name]} & set(form.free()):
        form.assign(j, "ignore", "proved to repeat the items")
    return doubled


def _refuse_transposed(form: Form, has_series: bool, numeric: list[int]) -> None:
    table = form.table
    items_down = table.columns[0].mostly(re.compile(r"(?i)(q|item|question)\W*\d+").fullmatch)
    worded = sum(len(re.findall(r"[^\W\d]{2,}", table.names[j])) > 1 for j in numeric)
    people_across = (worded if has_series else len(numeric)) > max(len(table), 10)
    if items_down or people_across or words(table.names[0]) in (["item"], ["question"]):
        raise InputError(
            "It seems to have a row for each item and a column for each candidate. Turn it so "
            "that each row is a candidate; if it already is, list the items' columns with ",
            *(form.setting("items"), "."),
        )


def propose_scores(form: Form) -> None:
    """In a file without items: the columns of totals, of anchor scores and of any counts."""
    table, jobs = form.table, {"anchor": "anchor_total", "total": "total"}
    jobs = {"total": "total"} if form.options.anchor == "none" else jobs
    jobs = {word: role for word, role in jobs.items() if not form.having(role)}
    numeric = [j for j in form.free() if holds_scores(form, j) and "%" not in table.names[j]]
    by_maximum = form.options.max_scores and len(numeric) == len(jobs)
    for word, role in jobs.items():
        free = [j for j in form.free() if j in numeric]
        found, basis = headed(form, free, word), BY_HEADING
        if not found and role == "total":
            found = [j for j in free if words(table.names[j]) in (["score"], ["raw", "score"])]
        if not found and by_maximum:
            found, basis = [j for j in free if _fits(form, j, role, free)], BY_MAXIMUM
        if role == "total" and len(found) == 1:
            found += [j for j in free if _rivals(form, j, found[0])]
        if len(found) == 1:
            form.assign(found[0], role, basis)
            continue
        for j in found or free:
            form.assign(j, "ignore", GUESSED, open={"role": "total, anchor_total or ignore"})
        form.ask(
            f"Nothing shows which of {form.labels(found) or table.labels()} is the {word} score.",
            ("Name it with", f"{word}_column", form.as_value(found[:1])),
            ("If the file has items, list their columns with", "items"),
            ("If it has one row a response, name the column of items with", "item_column"),
        )
    if form.options.layout != "scores" and not form.questions and not form.having("count"):
        _propose_counts(form)
    form.layout = "counts" if form.having("count") else "scores"


def _fits(form: Form, j: int, role: str, free: list[int]) -> bool:
    """Whether a column suits a score's maximum and, for the anchor, goes with the total."""
    tops = form.options.max_scores or ()
    if role == "total":
        return form.highest(j) > tops[form.options.side == "old"] / 2
    both = [form.sample(entry) for entry in form.having("total")] + [*map(form.sample, free)]
    return (
        form.highest(j) <= tops[-1]
        and agreement(*both) > 0.4
        and not (follows_from(*both) or follows_from(*both[::-1]))
    )


def _rivals(form: Form, j: int, total: int) -> bool:
    """Whether a column holds the total and more, and so may be the real one."""
    tops, own, least = form.options.max_scores, form.sample(j), form.sample(total)
    # "MCQ total" may be one part, and this column another.
    partial = set(words(split_worth(form.table.names[total])[0])) - {"total", "score", "raw"}
    named = "total" in words(form.table.names[total]) and any(map(str.isalpha, partial))
    if named and j != total and 0.3 < agreement(own, least) < 0.95:
        return True
    within = not tops or own.max() <= tops[form.options.side == "old"]
    return bool(
        within and (own >= least).all() and (own > least).any() and agreement(own, least) > 0.5
    )


def _propose_counts(form: Form) -> None:
    """A table that lists each score once, and names nobody, may count the examinees."""
    table, keys = form.table, form.having("total", "anchor_total", "group")
    listing = np.column_stack([table.columns[entry.column].codes[:20_000] for entry in keys])
    if len(np.unique(listing, axis=0)) < len(table) and form.options.layout != "counts":
        return
    found = [j for j in form.free() if table.names[j] and table.columns[j].mostly(is_number)]
    named = [j for j in found if same(table.names[j]) in ("count", "freq", "frequency", "n")]
    ordered = any((np.diff(form.sample(entry)) >= 0).all() for entry in keys)
    if len(named) == 1:
        form.assign(named[0], "count", BY_HEADING)
    elif form.options.layout == "counts" or (
        found and (ordered or len(table) >= 15) and not form.having("id")
    ):
        for j in found:
            form.assign(j, "ignore", GUESSED, open={"role": "count if it counts examinees"})
        form.ask(
            "Each of its rows may count several examinees.",
            ("If so, name the counts with", "count_column", form.as_value(found[-1:])),
            ("If each row is one person, give", "layout", "scores"),
        )
