"""Layouts that must be turned into one row a candidate and one column an item or a score."""

import re
from itertools import product

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib.errors import InputError, Setting
from equate_lib.reading.cells import Cells, is_number, number, on_lines, same, words
from equate_lib.reading.fixed_width import MARKS
from equate_lib.reading.form import BY_LAYOUT, Form
from equate_lib.reading.grid import check_size


def split_response_strings(form: Form) -> None:
    """Give each item a column, where one column headed "responses" holds them all, as in ABCD."""
    table, run = form.table, re.compile(f"{MARKS}{{5,5000}}")
    named = [j for word in ("responses", "response", "answers") for j in form.free(word)]
    if len(found := [j for j in named if table.columns[j].mostly(run.fullmatch)]) != 1:
        return
    j, cells = found[0], table.columns[found[0]]
    lengths = cells.map(len, np.int64)
    count = int(np.bincount(lengths[lengths > 0]).argmax())
    if (wrong := (lengths > 0) & (lengths != count)).any():
        raise InputError(
            f"{table.label(j)!r} has not {count} responses in {on_lines(table.lines[wrong])}, "
            "so they cannot be matched to items. Mark each omitted item with a dash."
        )
    check_size(len(table), count)
    table.names += [f"Q{k + 1}" for k in range(count)]
    table.columns += [cells.rewritten(lambda t, k=k: t[k : k + 1]) for k in range(count)]  # type: ignore[misc]
    table.key_row = table.key_row and [*table.key_row, *table.key_row[j].ljust(count)[:count]]
    form.assign(j, "ignore", BY_LAYOUT)
    form.positional = True


def unfold_two_way(form: Form) -> None:
    """Make a table of totals down and anchor scores across into total, anchor and count."""
    table, options = form.table, form.options
    columns = [j for j, name in enumerate(table.names) if j and is_number(name)]
    if options.anchor == "none" or len(columns) < max(2, len(table.names) - 3) or len(table) > 501:
        return
    heads, totals = [number(table.names[j]) or 0 for j in columns], table.columns[0].numbers()
    if not ((np.diff(heads) > 0).all() and (np.diff(totals) > 0).all()):
        return
    if options.layout != "counts" and "total" not in words(table.names[0]):
        if "id" in words(table.names[0]) or max(map(form.highest, columns)) <= 1:
            return
        raise InputError(
            "Its rows and columns are both numbered. Give ",
            *(Setting("layout", "counts"), " if it counts examinees by total (down) and anchor "),
            *("score (across), or ", Setting("layout", "responses"), " if it holds item scores."),
        )
    rows = np.repeat(np.arange(len(table)), len(columns))
    counts = np.column_stack([table.columns[j].text for j in columns]).ravel()
    counts[counts == ""] = "0"
    table.columns = [table.columns[0].take(rows), Cells.of(heads * len(table)), Cells.of(counts)]
    table.names, table.lines = ["total", "anchor", "count"], table.lines[rows]
    form.layout = "counts"


def _pairs(*columns: Cells) -> Array:
    """A number for each combination of values, in order of appearance."""
    codes = np.zeros(len(columns[0].codes), np.int64)
    for cells in columns:
        codes = pd.factorize(codes * len(cells.values) + cells.codes)[0]
    return codes


def _long_columns(form: Form) -> tuple[int, int] | None:
    """The columns of candidates and of items, if the file has one row a response."""
    table, options = form.table, form.options
    repeating = [j for j, c in enumerate(table.columns) if 1 < len(c.distinct) <= len(table) / 2]
    repeating = [j for j in repeating if not re.search(r"\d", table.names[j])]
    items = [
        j for j in repeating if words(table.names[j])[:1] in (["item"], ["question"], ["variable"])
    ]
    items = [table.find(options.item_column, "item_column")] if options.item_column else items
    others = [j for j in repeating if j not in items]
    people = [j for j in others if "id" in words(table.names[j])]
    people = [table.find(options.id_column, "id_column")] if options.id_column else people
    for item, who in product(items, people + others):
        # Most people answer most items, and nearly all of them once.
        once = _pairs(table.columns[who], table.columns[item]).max() + 1
        alone = options.item_column and len(table.columns[who].distinct) == 1
        named = (alone or item in repeating) and "@" not in "".join(table.columns[item].sample)
        if named and once > (0.4 if who in people else 0.9) * len(table):
            return who, item
    if options.item_column or options.layout == "long":
        raise InputError(
            f"Its columns ({table.labels()}) do not show one row a candidate and item. Give ",
            *(form.setting("id_column"), " and ", form.setting("item_column"), "."),
        )
    return None


def widen_long(form: Form) -> None:
    """Gather a file of one row a response. What is the same in all of a person's rows is kept."""
    table, options = form.table, form.options
    if (found := _long_columns(form)) is None:
        return
    who, item = found
    table.leave_out_placeholders()
    if (blank := ~table.columns[who].filled | ~table.columns[item].filled).any():
        raise InputError(f"The candidate or the item is blank in {on_lines(table.lines[blank])}.")
    # Two forms in one file may use the same identifiers.
    apart = {who, *(j for word in ("attempt", "form") for j in form.free(word)[:1])}
    for job in ("attempt", "form"):
        if (name := getattr(options, f"{job}_column")) not in (None, "line"):
            apart.add(table.find(name, f"{job}_column"))
    person = _pairs(*(table.columns[j] for j in apart))
    first = np.unique(person, return_index=True)[1]
    constant = [j for j, c in enumerate(table.columns) if (c.codes == c.codes[first][person]).all()]
    response = _response_column(form, [j for j in form.free() if j not in (*constant, item)])
    jobs = {"id": who, "item": item, "response": response}
    form.found = {f"{job}_column": table.label(j) for job, j in jobs.items()}
    for j in set(range(len(table.names))) - {*constant, item, response}:
        by_item = _pairs(table.columns[item], table.columns[j]).max() < len(
            table.columns[item].distinct
        )
        if same(table.names[j]) in map(same, options.ignore_columns):
            form.acted |= {
                f"ignore_columns:{n}"
                for n in options.ignore_columns
                if same(n) == same(table.names[j])
            }
        elif (
            by_item
            and len(first) > 1
            and len(table.columns[j].distinct) < 5
            and options.item_sheet is None
        ):
            form.ask(
                f"{table.label(j)!r} may give each item's worth or role, and is not read.",
                ("If it does, declare these with", "item_sheet"),
                ("If not, give", "ignore_columns", table.names[j]),
            )
    spellings = {same(name): name for name in reversed(table.columns[item].distinct)}
    order = sorted(spellings, key=lambda name: re.sub(r"\d+", lambda m: m[0].zfill(12), name))
    check_size(len(first), len(order))
    positions = {name: k for k, name in enumerate(order)}
    place = table.columns[item].map(lambda text: positions[same(text)], np.int64)
    keep = "last" if options.attempts == "last" else "first"
    again = pd.Series(person * len(order) + place).duplicated(keep=keep).to_numpy()
    if again.any() and options.attempts != keep:
        twice = table.lines[(person == person[again][0]) & (place == place[again][0])]
        form.ask(
            f"A candidate answers the same item more than once, as in {on_lines(twice)}. Give ",
            *(form.setting("attempts", "first"), " or ", form.setting("attempts", "last")),
            ", or add a column named attempt.",
        )
    cells = table.columns[response]
    codes = np.full((len(order), len(first)), len(cells.values), cells.codes.dtype)
    codes[place[~again], person[~again]] = cells.codes[~again]
    if again.any():
        table.account_for(table.lines[again], "another attempt was used")
    table.gathered = table.lines[~again], table.lines[first][person[~again]]
    table.names = [table.names[j] for j in constant] + [spellings[name] for name in order]
    table.columns = [table.columns[j].take(first) for j in constant]
    table.columns += [Cells(row, np.append(cells.values, "")) for row in codes]
    table.lines, form.layout = table.lines[first], "long"
    form.assign(constant.index(who), "id", BY_LAYOUT)
    for j in range(len(constant), len(table.names)):
        form.assign(j, "scored", BY_LAYOUT, item=table.label(j))


def _response_column(form: Form, varying: list[int]) -> int:
    table, options = form.table, form.options
    if options.response_column:
        return table.find(options.response_column, "response_column")
    numeric = [j for j in varying if table.columns[j].mostly(is_number)]
    letters = [j for j in varying if j not in numeric and len(table.columns[j].distinct) < 40]
    found = letters or numeric if options.key is not None else numeric or letters
    heading = "score" if options.key is None else "response"
    found = [
        j for j in found if words(table.names[j])[-1:] == [heading] and len(found) > 1
    ] or found
    found = [j for j in found if "max" not in words(table.names[j])]
    if len(found) != 1:
        raise InputError(
            f"It has one row a response, which may be in any of {form.labels(found or varying)}. "
            "Choose with ",
            *(Setting("response_column"), "."),
        )
    return found[0]
