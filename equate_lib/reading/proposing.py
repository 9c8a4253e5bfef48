"""The part of the sheet that nobody declared: proved from the table's structure, or left open."""

import re
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
from scipy.optimize import nnls

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.data.scores import MAX_STEPS
from equate_lib.errors import InputError, Setting
from equate_lib.reading.cells import is_number, is_option, same, split_worth, words
from equate_lib.reading.form import BY_HEADING, COUNTED, GUESSED, Entry, Form

BY_SERIES, BY_MAXIMUM = "proved by its numbered series", "proved by max_scores"
# A score, 14/20 or a spreadsheet's error; but not a code such as 00100.
_SCORE = re.compile(r"[+-]?(0{1,2}|[1-9]|0[1-9])?[0-9]{0,2}([.,][0-9]+)?( ?/ ?[0-9]+| ?%)?|#.*")
_FEWEST_IN_SERIES = 3


def correlation(a: Array, b: Array) -> float:
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) and np.ptp(b) else 0.0


def holds_scores(form: Form, j: int) -> bool:
    """Whether a column could be marks: numbers that are neither large nor count the rows."""
    cells = form.table.columns[j]
    marks = cells.share(lambda text: _SCORE.fullmatch(text) or text.lower() in ("true", "false"))
    return marks > 0.1 and not numbers_people(form, j)


def numbers_people(form: Form, j: int) -> bool:
    """Whether a column of small numbers is too varied, and too regular, to be marks."""
    cells, rows = form.table.columns[j], len(form.table)
    varied = len(cells.values) > max(0.6 * rows, 8)
    if "id" in words(form.table.names[j]) or len(cells.values) > 10 * MAX_STEPS:
        return varied or len(cells.values) > 20
    if not (varied and all(map(str.isdecimal, cells.distinct))):
        return False
    values = cells.numbers()
    dense = len(cells.distinct) > 0.9 * np.ptp(values) and (j == 0 or values.min() > 100)
    return bool(dense or (np.diff(values) > 0).all())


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
    numbers = [[re.findall(r"\d+", name)[0] for name in own] for own in names]
    if numbers[0] != numbers[1] or len(first) < _FEWEST_IN_SERIES:
        return False
    if max(first) > min(second) or names[0][0] in names[1][0] or names[1][0] in names[0][0]:
        return True
    # Two sections of one paper agree as wholes, but not column by column. Flags do neither.
    a, b = (np.array([form.sample(Entry(j, "", "")) for j in own]) for own in (first, second))
    matched = np.mean([*map(correlation, a, b)]) - np.mean([*map(correlation, a, b[::-1])])
    return abs(matched) > 0.25 or (len(first) > 5 and correlation(a.sum(0), b.sum(0)) < 0.1)


def propose_items(form: Form) -> None:
    """Take numbered series for items. Any other column that could be one is left open."""
    table, keyed = form.table, bool(form.key or form.table.key_row)
    numeric = {j for j in range(len(table.names)) if holds_scores(form, j)}
    few = [j for j, cells in enumerate(table.columns) if len(cells.distinct) < 40]
    options = {j for j in few if table.columns[j].mostly(lambda t: is_option(t) or keyed)}
    series = _series(form) if any(table.names) else {"#": sorted(numeric | options)}
    series = {
        n: own for n, own in series.items() if len({*own} & (numeric | options)) > len(own) / 3
    }
    if not series and keyed:
        series = {"#": [j for j in sorted(options) if table.columns[j].mostly(is_option)]}
    _refuse_transposed(form, series, numeric)
    named = bool(headed(form, sorted(numeric), "total") or form.having("total"))
    named &= bool(headed(form, sorted(numeric), "anchor") or form.options.anchor == "none")
    in_series = {j: name for name, own in series.items() for j in own}
    if not form.items and (
        len(in_series) < 5
        if named
        else len(numeric | {*in_series}) < (3 if in_series and any(table.names) else 4)
    ):
        return
    doubled = set()
    for pair in combinations(series, 2):
        if _repeat_each_other(form, series[pair[0]], series[pair[1]]):
            # Without a key, letters beside points are the answers that earned them.
            wanted = [name for name in pair if (series[name][0] in numeric) != keyed] or pair
            doubled |= set(pair) if len(wanted) == 2 else set()
            for j in (j for name in pair if name not in wanted for j in series[name]):
                in_series.pop(j, None)
                numeric.discard(j)
    sums = {name: form.sums(Entry(j, "", "") for j in own) for name, own in series.items()}
    for name, own in series.items():
        if (
            len(own) < len(in_series) / 3
            and sums[name].any()
            and np.allclose(2 * sums[name], sum(sums.values()))
        ):
            for j in set(own) & set(form.free()):
                form.assign(j, "ignore", "proved to be subtotals")
    anchors = headed(form, [j for j in form.free() if j in numeric - {*in_series}], "anchor")
    if len(anchors) == 1 and not form.having("anchor_total") and form.options.anchor != "none":
        form.assign(anchors[0], "anchor_total", BY_HEADING)
    for j in (j for j in form.free() if j in numeric or j in in_series):
        name = split_worth(table.label(j))[0] if any(table.names) else f"Q{len(form.items) + 1}"
        entry = form.assign(j, "scored", BY_SERIES, item=name, series=in_series.get(j, ""))
        if j not in in_series or entry.series in doubled:
            entry.basis, entry.open["role"] = GUESSED, "scored if it is an item, otherwise ignore"
    form.positional |= not any(table.names)


def _refuse_transposed(form: Form, series: dict[str, list[int]], numeric: set[int]) -> None:
    table = form.table
    items_down = table.columns[0].mostly(re.compile(r"(?i)(q|item|question)\W*\d+").fullmatch)
    worded = sum(len(re.findall(r"[^\W\d]{2,}", table.names[j])) > 1 for j in numeric)
    people_across = max(worded, 0 if series else len(numeric)) > max(len(table), 10)
    if items_down or people_across or words(table.names[0]) in (["item"], ["question"]):
        raise InputError(
            "It seems to have a row for each item and a column for each candidate. Turn it so "
            "that each row is a candidate; if it already is, list the items' columns with ",
            *(form.setting("items"), "."),
        )


def prove_columns(form: Form) -> None:
    """Settle the guessed columns by a total that adds up, or by max_scores. Ask about the rest."""
    guessed = [entry for entry in form.items if entry.basis == GUESSED]
    if not form.listed and not form.having("total"):
        _find_total(form, guessed)
    guessed = [entry for entry in form.items if entry.basis == GUESSED]
    sure = [entry for entry in form.having(*COUNTED) if entry not in guessed]
    sums = form.sums(sure) if guessed else np.empty(0)
    for entry in guessed:
        if _follows_from(form.sample(entry), sums) and np.ptp(form.sample(entry)):
            _settle(entry, "ignore", "proved to follow from the total")
    guessed = [entry for entry in form.items if entry.basis == GUESSED]
    if guessed and (tops := form.options.max_scores):
        top = tops[form.options.side == "old"] + tops[-1] * (form.options.anchor == "external")
        for role, counted in (("ignore", sure), ("scored", sure + guessed)):
            if np.isclose(top, sum(e.max or max(form.highest(e.column), 1) for e in counted)):
                for entry in guessed:
                    _settle(entry, role, BY_MAXIMUM)
                return
    if guessed:
        _ask_about(form, guessed, sure)


def _settle(entry: Entry, role: str, basis: str) -> None:
    entry.role, entry.basis = role, basis
    del entry.open["role"]
    if role != "scored":
        entry.item, entry.key, entry.max = "", "", None


def _follows_from(values: Array, sums: Array) -> bool:
    """Whether a column is fixed by the total, as a percentage, a rank or a pass flag is."""
    order = np.argsort(sums)
    steps, tied = np.diff(values[order]), np.diff(sums[order]) == 0
    return tied.sum() >= 5 and not steps[tied].any() and (steps.min() >= 0 or steps.max() <= 0)


def _find_total(form: Form, guessed: list[Entry]) -> None:
    """The column that items add up to. Least squares shows which of the guessed ones it needs."""
    sure = [entry for entry in form.having(*COUNTED) if entry not in guessed]
    groups = defaultdict(list)
    for entry in guessed:
        groups[entry.series or str(entry.column)].append(entry)
    parts = {name: form.sums(own) for name, own in groups.items()}
    loose = {entry.column: entry for entry in guessed if not entry.series}
    loose |= {j: Entry(j, "", "") for j in form.free() if holds_scores(form, j)}
    if not loose:
        return
    sums, named = form.sums(sure), headed(form, [*loose], "total")
    # An external anchor, which is often a series of its own, is not part of the total.
    outside = {entry.series for entry in sure if form.options.anchor == "external"}
    less = [-form.sums(entry for entry in sure if entry.series == name) for name in outside]
    for j in sorted(loose, key=lambda j: -form.sample(loose[j]).mean())[:12]:
        stated, others = form.sample(loose[j]), [name for name in parts if name != str(j)]
        terms = np.column_stack([*(parts[name] for name in others), *less, np.zeros(len(sums))])
        needed = nnls(terms, stated - sums, maxiter=10_000)[0] > 0.5
        adds_up = np.mean(np.abs(sums + terms @ needed - stated) < 0.011) > 0.9 and np.ptp(stated)
        items = [
            e for name, need in zip(others, needed, strict=False) if need for e in groups[name]
        ]
        if adds_up and len(sure + items) > 1:
            break
    else:
        # A total that disagrees must still be known for one, so that it is not passed over.
        near = [j for j in loose if correlation(form.sample(loose[j]), sums) > 0.9]
        near = [j for j in near if 0.8 < form.sample(loose[j]).mean() / sums.mean() < 1.25]
        if len(found := named or near) == 1:
            _take_for_total(form, loose[found[0]], BY_HEADING if named else GUESSED)
        return
    basis = f"proved by adding up to {form.table.label(j)}"
    _take_for_total(form, loose[j], "proved by adding up")
    # Only the whole total shows that a column does not count: a part's total leaves out much.
    whole = set(words(split_worth(form.table.names[j])[0])) in ({"total"}, {"total", "score"})
    for entry in (entry for entry in guessed if entry.column != j):
        if entry in items:
            _settle(entry, "scored", basis)
        elif whole or entry.series or _follows_from(form.sample(entry), stated):
            _settle(entry, "ignore", basis)


def _take_for_total(form: Form, entry: Entry, basis: str) -> None:
    form.sheet = [other for other in form.sheet if other is not entry]
    form.assign(entry.column, "total", basis)


def _ask_about(form: Form, guessed: list[Entry], sure: list[Entry]) -> None:
    columns = [entry.column for entry in guessed]
    every = form.setting("items", form.as_value([entry.column for entry in form.items]))
    if not sure and not guessed[0].series:
        form.ask(
            f"Nothing confirms what its columns {form.labels(columns)} are. If they are all items, "
            "give ",
            *(every, ", or else list those that are. For a file of totals, give "),
            *(form.setting("total_column"), " and ", form.setting("anchor_column"), "."),
        )
        return
    # Of two columns for each item, the one with the longer heading is more likely the extra.
    names = {entry.series for entry in guessed if entry.series}
    extra = [n for n in names if any(len(own) < len(n) for own in names)] or sorted(names)[1:]
    spare = [entry.column for entry in guessed if entry.series in ("", *extra)]
    twice = f" Each item seems to have several columns ({listed(sorted(names))})." * bool(names)
    form.ask(
        f"Nothing shows whether {form.labels(spare)} should count.{twice} If not, give ",
        *(form.setting("ignore_columns", form.as_value(spare)), "; if so, ", every, "."),
    )


def propose_scores(form: Form) -> None:
    """In a file without items: the columns of totals, of anchor scores and of any counts."""
    table, tops = form.table, form.options.max_scores
    numeric = [j for j in form.free() if holds_scores(form, j) or "total" in words(table.names[j])]
    values = {j: form.sample(Entry(j, "", "")) for j in numeric}
    jobs = {"anchor": "anchor_total", "total": "total"}
    jobs = {"total": "total"} if form.options.anchor == "none" else jobs
    for word, role in jobs.items():
        if form.having(role):
            continue
        free = [j for j in form.free() if j in numeric and "%" not in table.names[j]]
        found, basis = headed(form, free, word), BY_HEADING
        if not found and role == "total":
            found = [j for j in free if words(table.names[j]) in (["score"], ["raw", "score"])]
        if not found and tops and len(free) == sum(not form.having(r) for r in jobs.values()):
            found, basis = _fitting(form, free, role, tops), BY_MAXIMUM
        if role == "total" and len(found) == 1:
            # Another column that holds the total and more may be the real one.
            top, total = tops[form.options.side == "old"] if tops else np.inf, values[found[0]]
            more = [j for j in free if (values[j] >= total).all() and (values[j] > total).any()]
            found += [
                j for j in more if values[j].max() <= top and correlation(values[j], total) > 0.5
            ]
        if len(found) == 1:
            form.assign(found[0], role, basis)
            continue
        for j in found or free:
            form.assign(j, "ignore", GUESSED, open={"role": "total, anchor_total or ignore"})
        column = form.as_value(found[:1]) if found else ""
        form.ask(
            f"Nothing shows which of its columns ({form.labels(found) or table.labels()}) is the "
            f"{word} score. Name it with ",
            *(form.setting(f"{word}_column", column), ", or list the items' columns with "),
            *(form.setting("items"), ". In a file of one row a response, name the items' with "),
            *(form.setting("item_column"), "."),
        )
    if form.options.layout != "scores" and not form.questions and not form.having("count"):
        _propose_counts(form)
    form.layout = "counts" if form.having("count") else "scores"


def _fitting(form: Form, free: list[int], role: str, tops: tuple[float, ...]) -> list[int]:
    """The columns that fit a score's maximum; for the anchor, if it also follows the total."""
    if role == "total":
        return [j for j in free if form.highest(j) > tops[form.options.side == "old"] / 2]
    marks = [
        form.sample(entry) for entry in (*form.having("total"), *(Entry(j, "", "") for j in free))
    ]
    return [j for j in free if form.highest(j) <= tops[-1] and correlation(*marks) > 0.4]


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
    elif form.options.layout == "counts" or (found and ordered and not form.having("id")):
        for j in found:
            form.assign(j, "ignore", GUESSED, open={"role": "count if it counts examinees"})
        form.ask(
            "Each of its rows may count several examinees. If so, name the counts with ",
            *(form.setting("count_column", form.as_value(found[-1:]) if found else ""), "; if "),
            *(
                "each row is one person, give ",
                Setting(f"{form.options.side}_layout", "scores"),
                ".",
            ),
        )
