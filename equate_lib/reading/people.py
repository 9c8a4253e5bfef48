"""Who is counted: identifiers, attempts, subgroups and the equating sample."""

import re
import warnings
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.errors import InputError
from equate_lib.reading.absences import absentees, missed_the_anchor
from equate_lib.reading.cells import (
    Cells,
    among,
    as_ranges,
    is_blank,
    is_number,
    on_lines,
    same,
    words,
)
from equate_lib.reading.form import Form, expanded
from equate_lib.reading.proposing import holds_scores
from equate_lib.reading.scoring import Scores

OTHER_ATTEMPT, NOT_SAMPLED = "another attempt was used", "not in equate_on"
MAX_GROUPS = 50
_BY_NAME = "guessed, so attempts are not merged"
_MONTH = r"^\D*(\d+)\W+([^\W\d]{3,})\W+(\d{4})\D*"
_DATE = re.compile(r"\d{1,4}[-./ ]+\w+[-./, ]+\d{2,4}\b|\w+ \d{1,2}, \d{4}|\d:\d\d")


def propose_identifier(form: Form) -> None:
    """A column headed id; or else addresses; or else codes; or else names."""
    table = form.table
    if form.having("id"):
        return
    free = [j for j in form.free() if not table.columns[j].mostly(_DATE.search)]
    varied = [j for j in free if len(table.columns[j].values) > len(table) / 5]
    varied = [j for j in varied if not holds_scores(form, j) and table.columns[j].sample]
    coded = [j for j in varied if table.columns[j].mostly(re.compile(r"\S*\d\S*").fullmatch)]
    # A column that only counts the rows would hide that a candidate is there twice.
    coded.sort(key=lambda j: table.columns[j].sample[:2] in (["0", "1"], ["1", "2"]))
    addresses = [j for j in varied if table.columns[j].mostly(lambda text: "@" in text)]
    exact = [j for j in varied if same(table.names[j]) == "id"]
    # Codes that repeat are a school's if they follow the candidate's own, which comes first.
    headed = [j for j in coded if "id" in words(table.names[j]) and not _repeats(table.columns[j])]
    if found := [*(exact + headed)[:1], *addresses[:1]] or coded[:1]:
        # A code for each submission would hide a second attempt too.
        rivals = [j for j in (*found, *coded[: not addresses]) if _repeats(table.columns[j])]
        rivals = [
            j
            for j in rivals
            if j in found or (j < found[0] and not _shared_widely(table.columns[j]))
        ]
        j = (rivals or found)[0]
        sure = j in (*exact, *addresses) or (j in found and not _shared_widely(table.columns[j]))
        form.assign(j, "id", "proved by its cells" if sure else _BY_NAME)
        return
    names = [
        j for j in free if table.columns[j].share(lambda t: len(t) > 1 and t[0].isalpha()) > 0.9
    ]
    for columns in (names[:1], names[:2]):
        pairs = set(zip(*(table.columns[j].take(form.sampled).codes for j in columns), strict=True))
        if len(pairs) > (0.98 if columns != names[:2] else 0.3) * len(table.lines[form.sampled]):
            for j in columns:
                form.assign(j, "id", _BY_NAME)
            return


def _repeats(cells: Cells) -> bool:
    return not all(map(is_blank, cells.values[cells.counts > 1]))


def _shared_widely(cells: Cells) -> bool:
    return bool(np.count_nonzero(cells.counts) < 0.45 * len(cells.codes))


def people_of(form: Form, scores: Scores) -> pd.DataFrame:
    """One row for each of the table's: id, total, anchor, any group, and why it is not used."""
    table = form.table
    ids = [table.columns[entry.column].text for entry in form.having("id")]
    known = {"id": ids[0] + " " + ids[1] if len(ids) > 1 else ids[0] if ids else ""}
    with form.asking():
        known |= _groups(form)
    index = pd.Index(table.lines, name="line")
    people = pd.DataFrame(known, index, dtype=object).assign(
        total=scores.total, anchor=scores.anchor
    )
    absent = absentees(form, scores)
    _ask_about_keys_as_rows(form, people, scores.tops[0])
    people.loc[absent, ["total", "anchor"]] = np.nan
    people.loc[missed_the_anchor(form, scores), "anchor"] = np.nan
    no_total, no_anchor = people[["total", "anchor"]].isna().to_numpy().T
    no_anchor = no_anchor & (form.options.anchor != "none")
    reasons = {
        "absent": absent,
        "no scores": no_total & (no_anchor | (form.options.anchor == "none")),
        "no total score": no_total,
        "no anchor score": no_anchor,
    }
    with form.asking():
        reasons[OTHER_ATTEMPT] = _surplus_attempts(form, people)
    with form.asking():
        reasons[NOT_SAMPLED] = _outside_the_sample(form)
    order = sorted(reasons, key=lambda reason: reason != OTHER_ATTEMPT)
    codes = np.select([reasons[reason] for reason in order], range(1, len(order) + 1))
    for code in np.unique(codes[codes > 0]):
        table.account_for(table.lines[codes == code], order[code - 1])
    people["reason"] = pd.Series(np.array(["", *order], dtype=object)[codes], index, dtype=object)
    return people


def _groups(form: Form) -> dict[str, Array]:
    if (cells := form.cells("group")) is None:
        return {}
    labels = cells.rewritten(lambda text: "" if is_blank(text) else text)
    if len(labels.distinct) > min(MAX_GROUPS, len(form.table) / 2) or "@" in "".join(
        labels.distinct
    ):
        raise InputError(
            form.options.as_given("group_column"),
            f" has {len(labels.distinct):,} different values and may identify people. Choose a "
            f"column of at most {MAX_GROUPS} subgroups.",
        )
    return {"group": labels.text}


def _outside_the_sample(form: Form) -> Array:
    outside, given = np.zeros(len(form.table), dtype=bool), form.options.as_given("equate_on")
    for name, allowed in (form.options.equate_on or {}).items():
        cells = form.table.columns[form.table.find(name, given.name)]
        for value in allowed or [""]:
            if not any(map(among([value]), cells.values[cells.counts > 0])):
                found = listed(cells.distinct) if len(cells.distinct) <= 12 else "many values"
                raise InputError(given, f" asks for {value!r} in {name!r}, which has {found}.")
        outside |= ~cells.map(among(allowed or [""]))
    return outside


def _ask_about_keys_as_rows(form: Form, people: pd.DataFrame, top: float) -> None:
    """Full marks under an identifier unlike the others may be the key, or a trial run."""

    def shape(text: str) -> tuple[bool, ...]:
        return tuple(bool(re.search(kind, text.strip())) for kind in ("[1-9]", r"[^\W\d]", " "))

    usual = Counter(map(shape, people["id"].iloc[form.sampled])).most_common(1)[0]
    full = people["id"][people["total"] == top]
    odd = [line for line, text in full[:2000].items() if shape(text) != usual[0]]
    odd = [line for line in odd if str(line) not in expanded(form.options.keep_lines)]
    if odd and usual[1] > 0.9 * len(people.iloc[form.sampled]) and form.layout != "long":
        form.ask(
            f"What has full marks in {on_lines(odd)} is labelled unlike the other rows.",
            ("If it is not a candidate, give", "ignore_lines", as_ranges(odd)),
            ("If it is, give", "keep_lines", as_ranges(odd)),
        )


def _surplus_attempts(form: Form, people: pd.DataFrame) -> Array:
    """All but one row for each identifier. A row without scores is no attempt."""
    wanted, surplus = form.options.attempts, np.zeros(len(people), dtype=bool)
    if not (entries := form.having("id")) or wanted == "all":
        return surplus
    cells = form.cells("id") if len(entries) == 1 else Cells.of(people["id"].to_numpy())
    assert cells is not None
    who = cells.rewritten(str.lower) if len(cells.values) < 100_000 else cells
    sat = who.filled & people["total"].notna().to_numpy()
    sat[sat] = np.bincount(who.codes[sat])[who.codes[sat]] > 1
    sat[sat] = ~who.take(sat).map(is_blank)
    if not (rows := np.flatnonzero(sat)).size:
        return surplus
    if (guessed := entries[0].basis == _BY_NAME) or wanted is None:
        for entry in entries if guessed else ():
            entry.open["role"] = "id if it tells candidates apart, otherwise ignore"
        example = on_lines(form.table.lines[who.codes == who.codes[rows[0]]])
        name = form.labels(entry.column for entry in entries)
        form.ask(
            f"Some identifiers ({name}) occur more than once, as in {example}.",
            ("For repeated attempts, choose first, last or best, as in", "attempts", "first"),
            ("If they are different people, give", "attempts", "all"),
            (f"{'Confirm' if guessed else 'Or correct'} the identifier with", "id_column"),
        )
        return surplus
    order = -people["total"].to_numpy()[rows] if wanted == "best" else _order(form, who, rows)
    rows = rows[np.argsort(order, kind="stable")]
    surplus[rows] = pd.Series(who.codes[rows]).duplicated("last" if wanted == "last" else "first")
    return surplus


def _order(form: Form, who: Cells, rows: Array) -> Array:
    """Numbers that put each candidate's attempts in order: their own, or their dates'."""
    if form.options.attempt_column == "line":
        return rows
    declared, person = form.having("attempt"), who.codes[rows]
    others = [form.table.columns[entry.column] for entry in declared or form.having("ignore")]
    for cells in (cells for cells in others if cells.mostly(is_number)):
        numbers = pd.Series(cells.numbers()[rows])
        places = numbers.groupby(person).rank()
        if (places % 1 == 0).all() and (declared or (numbers == places).mean() > 0.8):
            return numbers.to_numpy()
    dated = [cells for cells in others if cells.mostly(_DATE.search)]
    differing = any(
        pd.Series(cells.codes[rows]).groupby(person).nunique().max() > 1 for cells in others
    )
    if not differing and not dated and not declared:
        form.note("attempts_in_file_order", "attempts were taken to be listed from first to last.")
        return rows
    for cells in dated[:1]:
        texts = pd.Series(cells.text[rows], dtype=object)
        # Attempts within one month need no knowledge of what the month is called.
        month = texts.str.extract(_MONTH)[1]
        if (month.groupby(person).nunique(dropna=False) == 1).all():
            texts = texts.str.replace(_MONTH, r"\1 Jan \3 ", regex=True)
        # 03/04 may be March or April, so both ways must give one order.
        dates = partial(pd.to_datetime, texts, format="mixed", errors="coerce", utc=True)
        with warnings.catch_warnings(action="ignore"):
            ways = dates(dayfirst=False), dates(dayfirst=not texts[0][:4].isdecimal())
        first, second = (way.groupby(person).rank() for way in ways)
        if (first == second).all() and (first % 1 == 0).all():
            return first.to_numpy()
    raise InputError(
        "The order of the attempts is unclear: their dates or numbers cannot be read, or are "
        "equal. Name a column that numbers them with ",
        *(form.setting("attempt_column"), ". If the file lists them from first to last, give "),
        *(form.setting("attempt_column", "line"), "."),
    )
