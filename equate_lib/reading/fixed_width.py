"""Files with an identifier and then one character an item, as scanners and Winsteps have."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from equate_lib.errors import InputError, Setting
from equate_lib.reading.cells import cell_text, number, same
from equate_lib.reading.grid import Grid
from equate_lib.reading.sources import Source
from equate_lib.reading.table import Table

MARKS = r"[A-KTXa-ktx0-9 *?._-]"
_RUN = re.compile(rf"(?:[A-KTXa-ktx*]|[0-9](?![.,][0-9]+$)){{5}}{MARKS}*$")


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
            elif not (aligned and re.fullmatch(f"{MARKS}*", responses)):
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
