"""Layouts that must be turned into one row a candidate and one column an item or a score."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib.errors import InputError, Setting
from equate_lib.reading.cells import Cells, cell_text, is_number, number, on_lines, same, words
from equate_lib.reading.form import BY_LAYOUT, Form
from equate_lib.reading.grid import Grid, check_size
from equate_lib.reading.sources import Source
from equate_lib.reading.table import Table

_MARKS = r"[A-KTXa-ktx0-9 *?._-]"
_RUN = re.compile(rf"(?:[A-KTXa-ktx*]|[0-9](?![.,][0-9]+$)){{5}}{_MARKS}*$")


def is_fixed_width(source: Source) -> bool:
    """Whether most lines end in a long run of responses, and nothing else separates columns."""
    lines = [line.rstrip()[-600:] for line in _after_control_lines(source.opening)]
    # The comma in a padded "Surname, Name" is no separator.
    padded = sum(bool(re.fullmatch(r'[^,"]+, [^,"]+  [^,"]+', line)) for line in lines)
    if not lines or (source.separator != " " and padded <= len(lines) / 2):
        return False
    spaced = [len(parts := line.split()) > 2 and max(map(len, parts[1:])) < 4 for line in lines]
    runs = [
        bool(_RUN.search(line)) and not apart for line, apart in zip(lines, spaced, strict=True)
    ]
    return sum(runs) > len(lines) / 2


def _after_control_lines(lines: list[str]) -> list[str]:
    """Winsteps keeps its settings and the items' names above the data."""
    ends = [n for n, line in enumerate(lines) if re.fullmatch("end (names|labels)", same(line))]
    return lines[ends[0] + 1 :] if ends else lines


def fixed_width_table(source: Source, start: int | None, count: int | None) -> Table:
    """Columns id, Q1, Q2 and so on. `start` counts from 1; `count` is the length of the key."""
    body = _after_control_lines(source.opening)
    control = source.opening[: len(source.opening) - len(body)]
    stated = dict(re.findall(r"(?m)^\s*(\w+)\s*=\s*(\S+)", "\n".join(control).upper()))
    if stated.get("XWIDE", "1") != "1":
        raise InputError("Its responses are several characters wide. Save them as CSV.")
    start = start or int(number(stated.get("ITEM1", "")) or 0)
    count = count or int(number(stated.get("NI", "")) or 0)
    first, end = _span([line.rstrip() for line in body], start, count)
    strays: dict[int, str] = {}

    def rows() -> Iterator[tuple[int, list[str]]]:
        above = len(control)
        for n, line in enumerate(source.lines(), start=1):
            line = line.rstrip("\x1a \t\r\n")
            responses = line[first:end]
            aligned = start or (len(line) <= end and not line[max(first - 1, 0) : first].strip())
            if not cell_text(line):
                strays[n] = "empty"
            elif (above := above - 1) >= 0:
                strays[n] = "title"
            elif line.startswith("#") and not responses.strip().isalnum():
                strays[n] = "comment"
            elif not (aligned and re.fullmatch(f"{_MARKS}*", responses)):
                strays[n] = "text"
            yield n, [line[:first] or line[end:], *responses.ljust(end - first, "-")]

    grid = Grid.from_rows(
        rows(), f"text, fixed width, responses in characters {first + 1} to {end}"
    )
    names = ["id", *(f"Q{n}" for n in range(1, len(grid.columns)))]
    table = Table(names, grid.columns, grid.lines, grid.format)
    table.key_row = ["", *stated["KEY1"].ljust(end - first)] if "KEY1" in stated else None
    for reason in ("empty", "comment", "title"):
        table.leave_out(np.isin(table.lines, [n for n in strays if strays[n] == reason]), reason)
    stray = np.isin(table.lines, list(strays))
    above, below = np.cumsum(~stray) == 0, np.cumsum(~stray[::-1])[::-1] == 0
    for i in np.flatnonzero(stray):
        # Text may stand above or below the rows; a misaligned candidate may not, even there.
        marks = "".join(table.row(i)[1:])
        fitting = max(len(re.findall(kind, marks)) for kind in ("[A-E]", "[a-e]", r"\d"))
        if not (above[i] or below[i]) or fitting > 0.7 * (end - first):
            raise InputError(
                f"Line {table.lines[i]} does not have its responses in characters {first + 1} to "
                f"{end}, as the others do. Correct it, or give ",
                *(Setting("responses_start"), "."),
            )
    table.leave_out(above, "title")
    table.leave_out(below[~above], "note below the table")
    if (keys := table.columns[0].map(lambda label: same(label) in ("key", "answer key"))).any():
        table.key_row = table.row(int(keys.argmax()))
        table.leave_out(keys, "answer key")
    if not len(table):
        raise InputError("It has no rows of responses. Check ", Setting("responses_start"), ".")
    return table


def _span(lines: list[str], start: int, count: int) -> tuple[int, int]:
    """Where the responses lie, as a slice. Editors trim trailing blanks, so lines vary."""
    lengths = Counter(map(len, lines))
    usual = [n for n, times in lengths.items() if times >= max(len(lines) / 10, 2)]
    end = max(usual or lengths, default=0)
    advice = "Say at which character the responses begin with ", Setting("responses_start"), "."
    if start > end:
        raise InputError(f"Its lines end before character {start}. ", *advice)
    if start:
        return start - 1, start - 1 + count if count else end
    full = [line for line in lines if len(line) == end]
    gaps = [k for k in range(end) if sum(line[k] in " \t" for line in full) > 0.9 * len(full)]
    first = gaps[-1] + 1 if gaps else 0
    if count and end - first != count:
        found = f"the last block of its lines has {end - first} characters ({first + 1} to {end})"
        raise InputError(f"The key has {count} answers, but {found}. Is the key right? ", *advice)
    if not count and not first and not set("".join(full)) <= set("01 .-"):
        raise InputError("Nothing separates its identifiers from its responses. ", *advice)
    return first, end


def split_response_strings(form: Form) -> None:
    """Give each item a column, where one column headed "responses" holds them all, as in ABCD."""
    table, run = form.table, re.compile(f"{_MARKS}{{5,5000}}")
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
