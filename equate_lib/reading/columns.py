"""Giving each column its job: identifier, total, anchor, item, or none."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.errors import InputError
from equate_lib.notes import Note
from equate_lib.reading.cells import (
    NO_SCORE,
    Cells,
    is_number,
    is_option,
    no_score_test,
    number,
)
from equate_lib.reading.headings import (
    family,
    is_only_descriptive,
    mentions,
    role,
    same,
    stem,
    words,
)
from equate_lib.reading.table import Table
from equate_lib.settings.reading import FileOptions

ASIDE = "set aside"
MAX_GROUPS = 50
_MOST_ITEM_POINTS = 10
_STAFF = {"tutor", "teacher", "examiner", "assessor", "marker", "supervisor", "instructor"}
_TITLE = re.compile(r"(Dr|Prof|Professor|Mr|Mrs|Ms|Mx)\.? \w")
_TWO_WORDS = re.compile(r"\D+[ ,]\D{3,}")


def pick(names: Sequence[str], wanted: Sequence[str], option: str) -> list[int]:
    """Positions from 0 of names, patterns such as A*, numbers from 1 and ranges such as 1-12.

    >>> pick(["N1", "A1", "N3", "A2"], ["a*"], "items"), pick(["N1", "A1", "N3"], ["2-3"], "items")
    ([1, 3], [1, 2])
    """
    plain = [same(name) for name in names]
    where = {name: j for j, name in reversed(list(enumerate(plain)))}
    parts = []
    for part in map(same, wanted):
        span = re.fullmatch(r"([^\d*]*)([0-9]{1,5}) ?[-–:] ?\1([0-9]{1,5})", part)
        if span and part not in where and int(span[2]) <= int(span[3]):
            digits = len(span[2]) if span[2].startswith("0") else 1
            parts += [f"{span[1]}{n:0{digits}}" for n in range(int(span[2]), int(span[3]) + 1)]
        else:
            parts.append(part)
    by_number = not all(part in where for part in parts if part.isdecimal())
    found: list[int] = []
    for part in parts:
        if by_number and re.fullmatch("[0-9]{1,5}", part) and 0 < int(part) <= len(names):
            found.append(int(part) - 1)
        elif part in where:
            found.append(where[part])
        elif "*" in part and (hits := [j for j, n in enumerate(plain) if fnmatchcase(n, part)]):
            found += hits
        else:
            typed = next((given for given in wanted if same(given) == part), part)
            raise InputError(
                f"{option}= names {typed}, which is not among these {len(names)}: {listed(names)}."
            )
    if repeated := [j for j, count in Counter(found).items() if count > 1]:
        raise InputError(f"{option}= names {names[repeated[0]]} twice. Name each once.")
    return found


def assign_named(table: Table, options: FileOptions) -> None:
    """Give their jobs to the columns that the options name."""
    for job in ("id", "total", "anchor", "count", "item", "response", "form", "group"):
        if (name := getattr(options, f"{job}_column")) is not None:
            try:
                j = table.find(name, f"{job}_column")
            except InputError as error:
                other = "old" if options.side == "new" else "new"
                raise InputError(
                    f"{error} If it is meant for the other file only, use {other}_{job}_column=."
                ) from None
            if table.roles.setdefault(j, job) != job:
                raise InputError(
                    f"{job}_column= and {table.roles[j]}_column= name the same column."
                )


def ignore(table: Table, names: Sequence[str]) -> set[str]:
    """Set the named columns aside, and return the names that this table does not have."""
    absent = set()
    for name in names:
        try:
            found = pick([table.label(j) for j in range(len(table.names))], [name], "")
        except InputError:
            absent.add(name)
        else:
            table.roles |= dict.fromkeys(found, ASIDE)
    return absent


def score_column(table: Table, job: str) -> int | None:
    """The one column of total or of anchor scores, if there is one."""
    if (named := table.having(job)) is not None:
        return named
    found = [j for j in table.free(job) if not _numbers_the_rows(table, j)]
    found = [j for j in found if table.columns[j].mostly(is_number)] or [
        j for j in found if not _is_vague(table.names[j])
    ]
    found = [j for j in found if not _is_vague(table.names[j])] or found
    # A column such as "Total items" is the same for everyone.
    found = [j for j in found if len(table.columns[j].distinct) > 1] or found
    values = [table.columns[j].numbers() for j in found]
    if any(not np.array_equal(values[0], other, equal_nan=True) for other in values[1:]):
        raise InputError(
            f"Any of the columns {listed(map(table.label, found))} could be the {job} score. "
            f"Choose one with {job}_column=."
        )
    if not found:
        return None
    table.roles[found[0]] = job
    return found[0]


def loosely_named(table: Table) -> dict[str, int]:
    """The only two columns of numbers, if one's name mentions a total and the other's an anchor."""
    free = [j for j in table.free() if role(table.names[j]) not in ("id", "person", "row")]
    numeric = [j for j in free if table.columns[j].mostly(is_number)]
    jobs = {job: j for job in ("total", "anchor") for j in numeric if mentions(table.names[j], job)}
    return jobs if len(jobs) == len(numeric) == 2 else {}


def _numbers_the_rows(table: Table, j: int) -> bool:
    if words(table.names[j]) != ["x"] or table.having("count") is not None:
        return False
    return bool((np.diff(table.columns[j].numbers()) > 0).all()) and len(table) > 5


def _is_vague(name: str) -> bool:
    """A grade may be a school year or a band, and X is also R's name for row numbers."""
    return words(name) in (["grade"], ["x"], ["y"], ["v"], ["link"])


def identifiers(table: Table) -> Array | None:
    """Each row's identifier: an ID if there is one, else an e-mail address, else a name."""
    found = [j] if (j := table.having("id")) is not None else _identifying(table)
    if not found:
        return None
    table.roles |= dict.fromkeys(found, "id")
    ids = _without_placeholders(table.columns[found[0]]).text
    for j in found[1:]:
        ids = ids + ", " + table.columns[j].text
    return ids if len(found) == 1 else np.array([text.strip(", ") for text in ids], dtype=object)


def _without_placeholders(cells: Cells) -> Cells:
    values = ["" if len(text) < 8 and text.lower() in NO_SCORE else text for text in cells.values]
    return Cells(cells.codes, np.array(values, dtype=object))


def _identifying(table: Table) -> list[int]:
    def variety(j: int) -> float:
        return len(table.columns[j].distinct) / len(table)

    for meaning, least in (("id", 0.0), ("person", 0.2), ("email", 0.0)):
        for j in table.free(meaning):
            if table.columns[j].filled.mean() > 0.9 and variety(j) > least:
                return [j]
    if names := [j for j in table.free("name") if table.columns[j].filled.any()]:
        return names[:3]
    unknown = [j for j in table.free()[:3] if role(table.names[j]) in (None, "row")]
    for j in table.free("id", "person") + unknown:
        cells = table.columns[j]
        labels = not table.names[j] and any(table.names)
        if variety(j) > 0.5 and (labels or role(table.names[j]) or not cells.mostly(is_number)):
            return [j]
    return []


def groups(table: Table) -> Array | None:
    """Each row's subgroup, if a column was named."""
    if (j := table.having("group")) is None:
        return None
    cells = _without_placeholders(table.columns[j])
    personal = role(table.names[j]) in ("id", "name", "email")
    if (
        personal
        or len(cells.distinct) > min(MAX_GROUPS, len(table) / 2)
        or "@" in "".join(cells.distinct)
    ):
        raise InputError(
            f"group_column={table.label(j)} has {len(cells.distinct):,} different values and may "
            f"identify people. Choose a column of at most {MAX_GROUPS} subgroups."
        )
    staff = not _STAFF.isdisjoint(words(table.names[j]))
    if any(_TITLE.match(t) or (staff and _TWO_WORDS.fullmatch(t)) for t in cells.distinct):
        raise InputError(
            f"group_column={table.label(j)} seems to hold people's names, which a report must not "
            "show. Replace them with codes, such as T1 and T2, in a copy of the file."
        )
    return cells.text


def item_columns(table: Table, options: FileOptions) -> tuple[list[int], list[int], list[Note]]:
    """The columns that are items, those that may be, and a warning about any left uncounted.

    Items are known by their company. One that is named like the others is an item whatever it
    holds, so that a faulty column is refused and not dropped.
    """
    if options.items is not None:
        labels = [table.label(j) for j in range(len(table.names))]
        return [j for j in pick(labels, options.items, "items") if j not in table.roles], [], []
    declared = set(map(same, options.item_max)) if isinstance(options.item_max, Mapping) else ()
    free = [j for j in table.free() if table.names[j] or not any(table.names)]
    like = _holding_responses(table, free, options)
    names = {j: table.names[j] for j in free}
    stems = Counter(stem(names[j]) for j in like if family(names[j]) is not None)
    families = Counter(family(names[j]) for j in like if not role(names[j]))
    numbered = families.total() - families[None] > families[None]
    strangers = [own for own, count in families.items() if count == 1 and own is not None]
    if len(strangers) > min(2, families.total() / 5):
        strangers = []
    items, doubtful, unknown = [], [], []
    for j, name in names.items():
        cells, kin = table.columns[j], family(name)
        binary = j in like and {number(text) for text in cells.distinct} - {None} == {0, 1}
        if same(name) in declared or stems[stem(name)] > max(len(like) / 2, 3):
            items.append(j)
        elif role(name):
            vague = role(name) == "other" and not numbered and not is_only_descriptive(name)
            doubtful += [j] if vague and binary else []
        elif kin in strangers and j in like:
            doubtful += (
                [j]
                if cells.mostly(lambda text: _size(text) * 2 % 1 == 0) or is_option(cells.sample[0])
                else []
            )
        elif (
            stems[stem(name)]
            or (kin is not None and families[kin] and not cells.sample)
            or (j in like and not numbered)
        ):
            items.append(j)
        elif binary:
            doubtful.append(j)
        elif 1 < len(cells.distinct) < len(table) and cells.mostly(lambda t: _size(t) <= 100):
            unknown.append(j)
    # Whatever its name, a column of zeros and ones in the midst of the items may be one of them.
    for j in range(min(items, default=0), max(items, default=0)):
        if (
            j in like
            and j not in (*items, *doubtful)
            and set(table.columns[j].distinct) == {"0", "1"}
        ):
            doubtful.append(j)
    if not unknown:
        return items, doubtful, []
    message = (
        f"Form {options.letter}: {listed(map(table.label, unknown))} did not look like an item and "
        "was not counted. If it is one, give its worth with item_max=; if not, name it in "
        "ignore_columns=."
    )
    return items, doubtful, [Note("column_not_counted", message, "warning")]


def _holding_responses(table: Table, among: list[int], options: FileOptions) -> set[int]:
    """The columns of small scores or of options. Given both and no key, the scores."""
    no_score = no_score_test(options.missing)
    most = max(_MOST_ITEM_POINTS, options.item_max if isinstance(options.item_max, float) else 0)
    letters = {j for j in among if table.columns[j].mostly(is_option)}
    scores = {
        j for j in among if table.columns[j].mostly(lambda t: no_score(t) or _size(t) <= most)
    }
    if options.key is None and table.key_row is None and len(scores) >= len(letters) - 1:
        return scores
    return scores | letters


def _size(text: str) -> float:
    value = number(text)
    return np.inf if value is None else abs(value)
