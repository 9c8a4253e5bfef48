"""Answer keys, typed or in a file."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from equate_lib.errors import InputError, Setting
from equate_lib.reading.cells import cell_text, is_number, number, words
from equate_lib.reading.grid import Grid
from equate_lib.reading.results import FileAccount
from equate_lib.reading.sources import Source, naming

_ANSWER = re.compile(r"([A-Ka-k]([,;+ ]*[A-Ka-k]){0,4}|\w|[0-9]{2})( ?[|/] ?\w{1,5})*!?")


@dataclass(frozen=True)
class Key:
    """The right options in item order, or by the items' names or numbers."""

    answers: tuple[str, ...]
    names: tuple[str, ...] = ()
    file: FileAccount | None = None

    @classmethod
    def of(cls, given: Any, side: str) -> Self:
        if isinstance(given, pd.Series) and given.index.dtype.kind not in "iu":
            given = given.to_dict()
        if isinstance(given, Mapping):
            return cls(tuple(map(cell_text, given.values())), tuple(map(cell_text, given)))
        if isinstance(given, str) and not os.path.exists(given) and (typed := _answers_in(given)):
            return cls(typed)
        if not isinstance(given, str | os.PathLike | pd.DataFrame):
            return cls(tuple(map(cell_text, given)))
        source = Source.open(given, f"{side} key")
        with naming(source.name):
            grid = Grid.of(source)
            rows = grid.rows(slice(6000))
            answers, names = _from_rows([row for row in rows if any(row)])
        empty = tuple(n for n, row in zip(grid.lines.tolist(), rows, strict=False) if not any(row))
        about = grid.format, "key", len(rows) - len(empty), {"empty": empty} if empty else {}
        return cls(answers, names, FileAccount(f"{side} key", source.name, source.sha256, *about))


def _answers_in(text: str) -> tuple[str, ...]:
    """The answers in a text; none if it is anything else.

    >>> _answers_in("ACB DA"), _answers_in("A,BD,B|D")
    (('A', 'C', 'B', 'D', 'A'), ('A', 'BD', 'B|D'))
    """
    parts = re.findall(r"[^\s,;\"]+", re.sub(r"(?i)^\W*(answer )?key\b:?", "", text))
    if not all(re.fullmatch(r"[A-Z]+|[a-kt]+|[0-9]+", p) or _ANSWER.fullmatch(p) for p in parts):
        return ()
    # Where most parts are single answers, a longer one is a choice of several options.
    listed = sum(len(part) == 1 for part in parts) > len(parts) / 2 or "," in text
    listed = listed and min(map(len, parts), default=0) < 4
    return tuple(a for p in parts for a in ([p] if listed or re.search("[|/!]", p) else p))


def _from_rows(rows: list[list[str]]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A key as columns of items and answers; as names over answers; or as answers alone."""
    while rows and sum(map(bool, rows[0])) == 1 and not _answers_in("".join(rows[0])):
        rows = rows[1:]
    cells = [cell for row in rows for cell in row if cell]
    alone = _answers_in(" ".join(cells))
    kinds = {is_number(answer[0]) for answer in alone}
    columns = [list(column) for column in zip(*rows, strict=True) if any(column)]
    counting = any(map(_counts, (*columns, *rows)))
    if len(kinds) == 1 and (not counting or 1 in (len(rows), len(columns))):
        return alone, ()
    if len(rows) == 2 and len(columns) > 2:
        columns = rows
    headings = [words(column[0]) for column in columns]
    if not any(_ANSWER.fullmatch(column[0]) for column in columns[1:]):
        columns = [column[1:] for column in columns]
    item = next((j for j, heading in enumerate(headings) if heading == ["item"]), 0)
    answers = [j for j, c in enumerate(columns) if all(_ANSWER.fullmatch(a or "A") for a in c)]
    numeric = [j for j, column in enumerate(columns) if any(map(is_number, column))]
    named = [j for j, heading in enumerate(headings) if j != item and "key" in heading]
    answers = [j for j in answers if j != item]
    if len(found := named or [j for j in answers if j not in numeric] or answers) != 1:
        raise InputError(
            "It is not a key. Give the answers in item order, as in ACBD, or two columns, item and "
            "key."
        )
    for j in set(numeric) & set(answers) - set(found):
        if {number(cell) for cell in columns[j]} != {1} and not _counts(columns[j]):
            raise InputError(
                f"Its column {j + 1} holds numbers, which may be what the items are worth. Delete "
                "it, or give keys and worths together in an ",
                *(Setting("item_sheet"), "."),
            )
    names = (
        [cell_text(number(n)) for n in columns[item]] if _counts(columns[item]) else columns[item]
    )
    return tuple(columns[found[0]]), tuple(names)


def _counts(cells: list[str]) -> bool:
    """Whether cells number the items, in any order."""
    found = sorted(value for cell in cells if (value := number(cell)) is not None)
    return len(found) > 2 and found == list(range(1, len(found) + 1))
