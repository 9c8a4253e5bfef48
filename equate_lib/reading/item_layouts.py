"""Files of item responses: one column an item, or one row a response."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.errors import InputError
from equate_lib.reading import grid
from equate_lib.reading.cells import (
    Cells,
    is_number,
    is_option,
    no_score_test,
    number,
    on_lines,
)
from equate_lib.reading.columns import item_columns, score_column
from equate_lib.reading.form import Form, compact, people_of
from equate_lib.reading.headings import role, same, words
from equate_lib.reading.keys import Key, score_options
from equate_lib.reading.table import Table
from equate_lib.settings.reading import FileOptions

_ITEM_NAME = re.compile(r"(?i)(q|item|question)\W*[0-9]{1,3}")


def split_response_strings(table: Table) -> Table:
    """A table whose responses stand in one column, as in ABCD, with one column an item."""
    run = re.compile(r"[A-KTXa-ktx0-9 *?._-]{5,5000}")
    found = [j for j in table.free("response") if table.columns[j].mostly(run.fullmatch)]
    if len(found) != 1 or table.free("item") or table.having("item") is not None:
        return table
    j, cells = found[0], table.columns[found[0]]
    lengths = cells.map(len, np.int64)
    count = int(np.bincount(lengths[lengths > 0]).argmax())
    if (wrong := (lengths > 0) & (lengths != count)).any():
        raise InputError(
            f"{table.label(j)!r} does not hold {count} responses in "
            f"{on_lines(table.lines[wrong])}, so they cannot be matched to items. Mark each "
            "omitted item with a dash."
        )
    grid.check_size(len(table), count)
    parts = [
        [(cells.codes, np.array([t[k : k + 1] for t in cells.values], object))]
        for k in range(count)
    ]
    return replace(
        table,
        names=[*table.names, *(f"Q{k + 1}" for k in range(count))],
        columns=[*table.columns, *map(Cells.joined, parts)],
        roles=table.roles | {j: "responses"},
        key_row=table.key_row and [*table.key_row, *table.key_row[j].ljust(count)[:count]],
    )


def read_wide(
    table: Table, options: FileOptions, key: Key | None, layout: str = "responses"
) -> Form:
    if options.items is None and 0 not in table.roles and _is_transposed(table):
        raise InputError(
            "It seems to have a row for each item and a column for each candidate. Turn it so "
            "that each row is a candidate; if it already is, list the columns with items=."
        )
    people = people_of(table)
    stated = _stated_scores(table, options)
    items, doubtful, notes = item_columns(table, options)
    if doubtful:
        items = _settle(table, options, items, doubtful, stated.get("total"))
    if len(items) < 2:
        raise InputError(
            f"It has neither total and anchor scores nor items that can be recognised; its "
            f"columns are {table.labels()}. Give total_column= and anchor_column=, or items=."
        )
    positional = layout == "fixed_width" or "responses" in table.roles.values()
    positional = positional or not any(table.names)
    names = [table.label(j) if table.names[j] else f"Q{n}" for n, j in enumerate(items, start=1)]
    if repeated := [name for name, count in Counter(map(same, names)).items() if count > 1]:
        twice = [j + 1 for j, name in zip(items, names, strict=True) if same(name) == repeated[0]]
        raise InputError(
            f"Columns {listed(twice)} have the same name, {table.label(twice[0] - 1)}. Rename one, "
            "or set it aside by number with ignore_columns=."
        )
    table.roles |= dict.fromkeys(items, "items")
    if key is None and table.key_row:
        key = Key(tuple(table.key_row[j] for j in items))
    cells = [table.columns[j] for j in items]
    if key:
        answers = key.for_items(names, ordered=True, positional=positional)
        scored = score_options(cells, answers, options.missing)
    else:
        _require_scored(cells, options)
        scored = (table.numbers(j, options.missing) for j in items)  # type: ignore[assignment]
    scores = pd.DataFrame(
        dict(zip(names, map(compact, scored), strict=True)), table.index, copy=False
    )
    cut = scores.loc[scores.index.intersection(table.short)].dropna(how="all")
    if len(cut) and cut.iloc[:, -1].isna().any():
        raise InputError(
            f"There are fewer cells than columns in {on_lines(cut.index)}, so responses may be "
            "lost or under the wrong item. Complete the row, with empty cells for omitted items."
        )
    form = Form(layout, table, scores, people.assign(**stated), positional=positional)
    form.notes += notes if "total" not in stated else []
    return form


def _is_transposed(table: Table) -> bool:
    if role(table.names[0]) == "item" or table.columns[0].mostly(_ITEM_NAME.fullmatch):
        return True
    if role(table.names[0]) in ("id", "person") and len(table) > len(table.names):
        return False
    people = sum(
        "@" in name or (name.istitle() and not re.search(r"\d", name) and len(name) > 3)
        for name in table.names
    )
    return people > 0.7 * len(table.names) and len(table.names) > max(len(table) / 2, 10)


def _stated_scores(table: Table, options: FileOptions) -> dict[str, Array]:
    """The file's own totals, against which its items will be checked."""
    stated = {}
    for job in ("total", "anchor"):
        if options.items and any(table.names[j] in options.items for j in table.free(job)):
            continue
        try:
            j = score_column(table, job)
        except InputError:
            continue
        if j is not None and words(table.names[j]) not in (["grade"], ["x"]):
            stated[job] = table.columns[j].numbers()
            stated[job][np.isin(stated[job], np.array([*map(number, options.missing)], float))] = (
                np.nan
            )
        elif j is not None:
            del table.roles[j]
    return stated


def _settle(
    table: Table, options: FileOptions, items: list[int], doubtful: list[int], total: Array | None
) -> list[int]:
    """Whether oddly named columns are items, if a total or a maximum tells."""
    for choice in (items, sorted(items + doubtful)):
        if total is not None:
            sums = sum(np.nan_to_num(table.columns[j].numbers()) for j in choice)
            if np.mean(sums == total) > 0.95:
                return choice
        elif options.max_scores and len(options.max_scores) > 1:
            outside = options.max_scores[-1] if options.anchor == "external" else 0
            if len(choice) == options.max_scores[options.side == "old"] + outside:
                return choice
    names = table.as_value(*doubtful)
    raise InputError(
        f"{listed(map(table.label, doubtful))} could be an item, but is not named like one. If it "
        f"is not, give ignore_columns={names}; if it is, list all the items with items=."
    )


def _require_scored(columns: Sequence[Cells], options: FileOptions) -> None:
    no_score = no_score_test(options.missing)
    letters = sum(c.mostly(lambda text: is_option(text) and not no_score(text)) for c in columns)
    values = {number(text) for c in columns for text in c.distinct[:20] if not no_score(text)}
    numbered = options.item_max is None and 0 not in values and {1, 2, 3} <= values
    if letters > len(columns) / 2 or numbered:
        raise InputError(
            f"It holds the options that candidates chose, not scores. Give the right ones with "
            f"{options.side}_key=." + " If these are scores, give item_max=." * numbered
        )


def is_long(table: Table) -> bool:
    if table.having("item") is not None:
        return True
    return any(1 < len(table.columns[j].distinct) <= len(table) / 2 for j in table.free("item"))


def read_long(table: Table, options: FileOptions, key: Key | None) -> Form:
    item = _long_column(table, "item", table.free("item")[:1])
    found = table.free("response") if key else table.free("total") or table.free("response")
    found = found or table.free("total")
    numeric = [j for j in found if table.columns[j].mostly(is_number)]
    response = _long_column(table, "response", found if key else numeric or found)
    _long_column(table, "id", (table.free("id") or table.free("person", "email", "name"))[:1])
    table.leave_out_placeholders()
    table.leave_out(~table.columns[item].filled & ~table.columns[response].filled, "no responses")
    people = people_of(table)
    if (blank := (people["id"] == "").to_numpy() | ~table.columns[item].filled).any():
        raise InputError(f"The candidate or the item is blank in {on_lines(table.lines[blank])}.")
    sittings = pd.factorize(people["id"].to_numpy())[0]
    if "order" in people:
        attempts, numbers = pd.factorize(people["order"], use_na_sentinel=False)
        sittings = pd.factorize(sittings * len(numbers) + attempts)[0]
    if role(table.names[item]) in ("name", "email", "person") or "@" in "".join(
        table.columns[item].sample
    ):
        raise InputError(f"{table.label(item)!r} names people, not items. Correct item_column=.")
    names, positions = _item_names(table.columns[item])
    first = np.unique(sittings, return_index=True)[1]
    grid.check_size(len(first), len(names))
    if key:
        answers = key.for_items(names, ordered=False, positional=False)
        rows = [np.flatnonzero(positions == k) for k in range(len(names))]
        scored = score_options(
            [table.columns[response].take(r) for r in rows], answers, options.missing
        )
        values = np.empty(len(table))
        values[np.concatenate(rows)] = np.concatenate(scored)
    else:
        _require_scored([table.columns[response]], options)
        values = table.numbers(response, options.missing)
    owners, index = table.lines[first][sittings], table.index[first]
    kept = ~_repeated_responses(table, sittings * len(names) + positions, options)
    matrix = np.full((len(first), len(names)), np.nan, np.result_type(compact(values), np.float32))
    matrix[sittings[kept], positions[kept]] = values[kept]
    scores = pd.DataFrame(matrix, index, names, copy=False)
    return Form("long", table, scores, people.iloc[first], owners=owners[kept])


def _long_column(table: Table, job: str, found: list[int]) -> int:
    if (j := table.having(job)) is None:
        if len(found) != 1:
            raise InputError(
                f"It has one row a response, but the {job} column is unclear. Choose from "
                f"{table.labels()} with {job}_column=."
            )
        table.roles[j := found[0]] = job
    return j


def _item_names(cells: Cells) -> tuple[list[str], Array]:
    """The items in natural order, whatever the order of the rows, and each row's item."""
    grid.check_size(0, len(cells.distinct))
    if len(cells.distinct) > len(cells.codes) / 2:
        raise InputError("Its column of items has a new value in most rows. Correct item_column=.")
    spellings = {same(name): name for name in reversed(cells.distinct)}
    order = sorted(spellings, key=lambda name: re.sub(r"\d+", lambda m: m[0].zfill(12), name))
    position = {name: k for k, name in enumerate(order)}
    return [spellings[name] for name in order], cells.map(lambda t: position[same(t)], np.int64)


def _repeated_responses(table: Table, pairs: Array, options: FileOptions) -> Array:
    repeats = pd.Series(pairs).duplicated(keep="last" if options.attempts == "last" else "first")
    surplus = repeats.to_numpy()
    if surplus.any() and options.attempts not in ("first", "last"):
        raise InputError(
            f"A candidate answers the same item more than once in {surplus.sum():,} rows, as in "
            f"{on_lines(table.lines[pairs == pairs[surplus][0]])}. Give attempts=first or "
            "attempts=last, or add a column named attempt."
        )
    table.leave_out(surplus, "another attempt was used")
    return surplus
