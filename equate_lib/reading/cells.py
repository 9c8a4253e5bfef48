"""Columns of text, and what one cell or heading means. Each distinct value is interpreted once."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed

BLANK = frozenset({"", "-", "--", "–", "—", "−", ".", "na", "n/a", "<na>", "nan", "null", "#null!"})
"""How programs write an empty cell. Any other code must be declared."""

ABSENT = "absent"

_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]{1,3})?")
_WORTH = re.compile(
    r"(?:(?<!\d)/|(?<=\D\d)/(?=\d$)|(?<=\D\d\d)/(?=\d$)|out of|\bmax\w*[.:=]?|(?<=\d )[x×]"
    r"|[(\[](?:0[-–]|[^\W\d]{1,9}\.?)?|(?<=\d)[ :_-]+(?=[\d.,]+ ?[^\W\d]{2}))"
    r" ?([0-9]{1,3}(?:[.,][0-9]+)?) ?[^\W\d]*\.?(?:[)\]]\D*)?$",
    re.IGNORECASE,
)
_PADDING = " \t\r\n\x1a\xa0\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"


@dataclass(frozen=True, eq=False)
class Cells:
    """One column: the text in row i is `values[codes[i]]`."""

    codes: Array
    values: Array

    @classmethod
    def of(cls, cells: Any) -> Self:
        codes, values = pd.factorize(cells if hasattr(cells, "dtype") else np.array(cells, object))
        return cls.joined([(codes, np.fromiter([*values, None], object))])

    @classmethod
    def joined(cls, parts: Sequence[tuple[Array, Array]]) -> Self:
        """One column from consecutive pieces, each as codes and the raw values that they index."""
        raw = np.concatenate([values for _, values in parts]).tolist()
        texts = [v.strip(_PADDING) if type(v) is str else cell_text(v) for v in raw]
        recode, distinct = pd.factorize(np.array(texts, object))
        recode = recode.astype(np.min_scalar_type(len(distinct)))
        pieces = np.split(recode, np.cumsum([len(values) for _, values in parts[:-1]], dtype=int))
        codes = [piece[codes] for piece, (codes, _) in zip(pieces, parts, strict=True)]
        return cls(np.concatenate(codes), distinct)

    def take(self, rows: Any) -> Self:
        return type(self)(self.codes[rows], self.values)

    def rewritten(self, change: Callable[[str], str]) -> Self:
        return self.joined([(self.codes, np.array([*map(change, self.values)], object))])

    @cached_property
    def counts(self) -> Array:
        """How often each of `values` occurs."""
        return np.bincount(self.codes, minlength=len(self.values))

    def map(self, function: Callable[[str], Any], dtype: Any = bool) -> Array:
        """`function` of every row's text."""
        present = np.flatnonzero(self.counts)
        results = np.zeros(len(self.values), dtype=dtype)
        results[present] = np.fromiter(map(function, self.values[present]), dtype)
        return results[self.codes]

    def numbers(self) -> Array:
        """Every row's number, with NaN for anything else."""
        return self.map(lambda text: np.nan if (value := number(text)) is None else value, float)

    @property
    def text(self) -> Array:
        return self.values[self.codes]

    @property
    def filled(self) -> Array:
        return (self.values != "")[self.codes]

    @cached_property
    def distinct(self) -> list[str]:
        """The values that occur, without the empty one."""
        return [text for text in self.values[self.counts > 0] if text]

    @cached_property
    def sample(self) -> list[str]:
        """Up to some hundreds of the cells that hold something, spread over the column."""
        spread = self.take(slice(None, None, len(self.codes) // 20_000 + 1))
        codes = spread.codes[spread.text != ""]
        return [text for text in self.values[codes[:: len(codes) // 200 + 1]] if not is_blank(text)]

    def share(self, test: Callable[[str], Any]) -> float:
        """The share of the sample that passes a test."""
        passing = sum(count for text, count in Counter(self.sample).items() if test(text))
        return passing / max(len(self.sample), 1)

    def mostly(self, test: Callable[[str], Any]) -> bool:
        return self.share(test) > 0.5


def cell_text(value: Any) -> str:
    """A cell of any type as trimmed text."""
    if isinstance(value, str):
        return value.strip(_PADDING)
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        whole = float(value).is_integer() and abs(float(value)) < 1e18
        return "" if np.isnan(value) else str(int(value) if whole else value)
    return str(value)


@lru_cache(maxsize=4096)
def number(text: str) -> float | None:
    """The number in a cell, with a point or a comma for decimals.

    >>> number("14,5"), number("−9"), number('="07"'), number("TRUE"), number("14/20")
    (14.5, -9.0, 7.0, 1.0, None)
    """
    if len(text) > 40:
        return None
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    text = text.lower().removeprefix("=").strip("\"' ")
    # Google Forms writes a score as 1.00 / 1.
    text = text.partition(" / ")[0] if text[-1:].isdigit() else text
    if not _NUMBER.fullmatch(text):
        return {"true": 1.0, "false": 0.0}.get(text)
    value = float(text.replace(",", "."))
    return value if abs(value) < 1e100 else None


def is_number(text: str) -> bool:
    return number(text) is not None


def is_blank(text: str) -> bool:
    return text.lower() in BLANK or text.lower() == ABSENT


def is_option(text: str) -> bool:
    """Whether a cell looks like the letter of a multiple-choice option."""
    return len(text) == 1 and (text in "*?" or text.isalpha())


@lru_cache(maxsize=4096)
def same(text: str) -> str:
    """A text without the differences of case and spacing that retyping brings."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def value_of(text: str) -> str | float:
    """A label or a code, so that 1 equals 1.00 and "First" equals "first"."""
    return same(text) if (value := number(text)) is None else value


def among(codes: Iterable[str]) -> Callable[[str], bool]:
    """A test for any of these labels or codes."""
    values = set(map(value_of, codes))
    return lambda text: value_of(text) in values


def words(heading: str) -> list[str]:
    """
    >>> words("totalScore (Año 2)")
    ['total', 'score', 'año', '2']
    """
    return re.findall(r"[^\W\d_]+|\d+", same(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:200])))


def split_worth(heading: str) -> tuple[str, float | None]:
    """A heading's name, and the number after it that may say what the column is out of.

    >>> split_worth("Q7 (2 marks)"), split_worth("Total out of 36"), split_worth("Total 2024/25")
    (('Q7', 2.0), ('Total', 36.0), ('Total 2024/25', None))
    """
    found = _WORTH.search(heading[:200])
    name = heading[: found.start()].strip(" ([-_") if found else ""
    return (name, number(found[1])) if found and name else (heading, None)


def on_lines(lines: Sequence[int] | Array) -> str:
    return f"line{'s' if len(lines) > 1 else ''} {listed(lines, 5)}"


def as_ranges(numbers: Iterable[int]) -> str:
    """Whole numbers as a setting takes them.

    >>> as_ranges([2, 3, 4, 7])
    '2-4,7'
    """
    values = np.unique(list(numbers))
    runs = np.split(values, np.flatnonzero(np.diff(values) > 1) + 1)
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
