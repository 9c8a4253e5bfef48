"""Answer keys, and scoring chosen options against them."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.errors import InputError
from equate_lib.reading.cells import Cells, cell_text, no_score_test, number
from equate_lib.reading.headings import role, same
from equate_lib.reading.results import FileAccount
from equate_lib.reading.sources import Source, naming
from equate_lib.reading.text import Text

_ANSWER = re.compile(r"[A-Za-z0-9]([|/][A-Za-z0-9])*")


@dataclass(frozen=True)
class Key:
    """The right options in item order, or by item name. "A|C" accepts either."""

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
        names: tuple[str, ...]
        with naming(source.name):
            text = source.text(None)
            if text and _is_plain(text):
                rows, lines = [[line] for line in text.lines()], None
                answers, names, format = _answers_in(" ".join(text.lines())), (), "text"
            else:
                grid = text.grid(None) if text else source.sheet(None)
                rows, lines, format = grid.rows(slice(6000)), grid.lines, grid.format
                answers, names = _from_table([[c for c in row if c] for row in rows if any(row)])
        numbers = range(1, len(rows) + 1) if lines is None else lines.tolist()
        empty = tuple(n for n, row in zip(numbers, rows, strict=False) if not "".join(row).strip())
        left_out = {"empty": empty} if empty else {}
        used = len(rows) - len(empty)
        file = FileAccount(f"{side} key", source.name, source.sha256, format, "key", used, left_out)
        return cls(answers, names, file)

    def for_items(self, items: Sequence[str], *, ordered: bool, positional: bool) -> list[str]:
        """Each item's right option."""
        by_name = dict(zip(map(same, self.names), self.answers, strict=False))
        counted = [number(name) for name in self.names] == list(range(1, len(self.names) + 1))
        if len(by_name) < len(self.names):
            raise InputError("The key lists an item twice. Give each item one row.")
        if all(same(item) in by_name for item in items):
            answers = [by_name[same(item)] for item in items]
        elif self.names and not (counted or positional):
            absent = [item for item in items if same(item) not in by_name]
            raise InputError(
                f"The key has no answer for {listed(absent)}. Add them, by these names."
            )
        elif not ordered:
            raise InputError("A long file has no item order, so its key must name the items.")
        elif len(answers := list(self.answers)) != len(items):
            raise InputError(
                f"The key has {len(answers)} answers, but there are {len(items)} items "
                f"({listed(items, 4)}). Correct the key, or list the items' columns with items=."
            )
        if blank := [item for item, answer in zip(items, answers, strict=True) if not answer]:
            raise InputError(f"The key is blank for {listed(blank)}. Give every item its answer.")
        return answers


def _answers_in(text: str) -> tuple[str, ...]:
    """The answers in "ACBD", "ACBDA BBDCA" or "A,C,B|D"; none if the text is anything else."""
    parts = re.split(r"[\s,;\"]+", re.sub(r"(?i)^\W*(answer )?key\b:?", "", text).strip())
    answers: list[str] = []
    for part in filter(None, parts):
        if _ANSWER.fullmatch(part):
            answers.append(part)
        elif re.fullmatch(r"[A-KTa-kt]+|[0-9]+", part):
            answers += part
        else:
            return ()
    return tuple(answers)


def _is_plain(text: Text) -> bool:
    """Whether a file holds answers alone: all letters or all digits."""
    marks = re.sub("[|/]", "", "".join(_answers_in(" ".join(text.opening))))
    numbered = marks.startswith("12345678910") or marks[:10:2] == "12345"
    return marks.isalpha() or (marks.isdigit() and not (numbered and len(text.opening) > 1))


def _from_table(rows: list[list[str]]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A key as two columns, item and answer; as names over answers; or as answers alone."""
    while rows and len(rows[0]) == 1 and not _answers_in(rows[0][0]):
        rows = rows[1:]
    if len(rows) == 2 and len(rows[0]) == len(rows[1]) > 2:
        rows = [list(pair) for pair in zip(*rows, strict=True)]
    item, answer = 0, 1
    if rows and len(rows[0]) > 1 and not _ANSWER.fullmatch(rows[0][-1]):
        meanings = [role(name) for name in rows[0]]
        item = meanings.index("item") if "item" in meanings else 0
        answer = next((meanings.index(m) for m in ("key", "response") if m in meanings), 1)
        rows = rows[1:]
    paired = len(rows) > 1 and all(len(row) > max(item, answer) for row in rows)
    if paired and all(_ANSWER.fullmatch(row[answer]) for row in rows):
        return tuple(row[answer] for row in rows), tuple(row[item] for row in rows)
    listed = len(rows) == 1 or all(len(row) == 1 for row in rows)
    if listed and (answers := _answers_in(" ".join(cell for row in rows for cell in row))):
        return answers, ()
    raise InputError(
        "It is not a key. Give the answers in item order, as in ACBD, or two columns, item and "
        "key, with an answer in every row."
    )


def _option(text: str) -> str | float:
    value = number(text)
    return same(text) if value is None else value


def score_options(
    columns: Sequence[Cells], answers: Sequence[str], missing: Sequence[str]
) -> list[Array]:
    """1 for the keyed option, NaN for none and 0 for any other, double marks included."""
    no_score = no_score_test(missing)
    chosen = {
        _option(text) for cells in columns for text in cells.distinct[:50] if not no_score(text)
    }
    keyed = [{_option(part.strip()) for part in re.split("[|/]", answer)} for answer in answers]
    wanted = set().union(*keyed)
    if not wanted & chosen or (chosen <= {0, 1} and not wanted <= {0, 1}):
        raise InputError(
            "The key and the responses use different options. If the items are already scored, "
            "leave out the key; otherwise write it as the responses are written."
        )
    return [
        cells.map(lambda t, right=right: np.nan if no_score(t) else _option(t) in right, np.float32)  # type: ignore[misc]
        for cells, right in zip(columns, keyed, strict=True)
    ]
