"""Columns of text, and what one cell means. Each distinct value is interpreted only once."""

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

_NOT_SAT = {"absent", "abs", "dns", "no show", "no-show", "did not attend", "did not sit"}
ABSENT = _NOT_SAT | {"dna", "not attempted", "withdrawn", "deferred", "excused", "ill", "sick"}
NO_SCORE = frozenset(
    {"", "-", "--", "–", "—", "−", ".", "na", "n/a", "n.a.", "#n/a", "#null!", "<na>", "nan"}
    | {"null", "none", "\\n", "missing", "omit", "omitted", *_NOT_SAT}
)
_TRUTH = {"true": 1.0, "false": 0.0, "correct": 1.0, "incorrect": 0.0, "wahr": 1.0, "falsch": 0.0}
_TRUTH |= {"vrai": 1.0, "faux": 0.0, "right": 1.0, "wrong": 0.0}
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]{1,3})?")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([,.\s'’][0-9]{3})+")
_PADDING = " \t\r\n\x1a\xa0\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"

# Any other word in a column of scores could be somebody's name.
_HARMLESS = re.compile(
    r"[^A-Za-z@]*[A-Za-z]?[^A-Za-z@]*|#[A-Z/0]+[!?]|(?i:ill|sick|void|excused|exempt|withdrawn|"
    r"deferred|pending|incomplete|pass|fail|yes|no|tbc|tbd|inf|dnf|dna)"
)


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
        texts = np.array(
            [v.strip(_PADDING) if type(v) is str else cell_text(v) for v in raw], object
        )
        recode, distinct = pd.factorize(texts)
        recode = recode.astype(np.min_scalar_type(len(distinct)))
        ends = np.cumsum([len(values) for _, values in parts])
        pieces = np.split(recode, ends[:-1])
        codes = [piece[codes] for piece, (codes, _) in zip(pieces, parts, strict=True)]
        return cls(np.concatenate(codes), distinct)

    def take(self, rows: Any) -> Self:
        return type(self)(self.codes[rows], self.values)

    def map(self, function: Callable[[str], Any], dtype: Any = bool) -> Array:
        """`function` of every row's text."""
        present = np.flatnonzero(np.bincount(self.codes, minlength=len(self.values)))
        results = np.zeros(len(self.values), dtype=dtype)
        results[present] = [function(text) for text in self.values[present]]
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
        """The values that occur, in order of appearance, without the blank."""
        return [text for text in self.values[pd.unique(self.codes)] if text]

    @cached_property
    def sample(self) -> list[str]:
        """Up to some hundreds of the cells that hold something, spread over the column."""
        codes = self.codes[self.filled]
        texts = self.values[codes[:: len(codes) // 200 + 1]]
        return [text for text in texts if text.lower() not in NO_SCORE]

    @cached_property
    def _tally(self) -> Counter[str]:
        return Counter(self.sample)

    def mostly(self, test: Callable[[str], Any]) -> bool:
        return 2 * sum(n for text, n in self._tally.items() if test(text)) > len(self.sample)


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
    if not _NUMBER.fullmatch(text):
        return _TRUTH.get(text)
    value = float(text.replace(",", "."))
    return value if abs(value) < 1e100 else None


def is_number(text: str) -> bool:
    return number(text) is not None


def is_option(text: str) -> bool:
    """Whether a cell looks like the letter of a multiple-choice option."""
    return len(text) == 1 and (text in "*?" or (text.isascii() and text.isalpha()))


def without_thousands(cells: Cells) -> Cells:
    """A column of counts with 1,200 and 1.200 as 1200, unless every count is written as 12.000."""
    if all(re.search(r"[.,]000$", text) for text in cells.distinct):
        return cells
    values = [re.sub(r"\D", "", t) if _THOUSANDS.fullmatch(t) else t for t in cells.values]
    return Cells(cells.codes, np.array(values, dtype=object))


def no_score_test(missing: Iterable[str]) -> Callable[[str], bool]:
    """A test for blanks, the usual words for no score, and the declared codes."""
    words = NO_SCORE | {code.lower() for code in missing}
    codes = {number(code) for code in missing} - {None}
    return lambda text: text.lower() in words or (bool(codes) and number(text) in codes)


def shown(text: str) -> str:
    """A cell as a message may quote it.

    >>> shown("1O"), shown("sick"), shown("A. Candidate")
    ("'1O'", "'sick'", 'text of 12 characters')
    """
    if len(text) <= 10 and text.isascii() and text.isprintable() and _HARMLESS.fullmatch(text):
        return repr(text)
    return f"text of {len(text)} characters"


def on_lines(lines: Sequence[int] | Array) -> str:
    return f"line{'s' if len(lines) > 1 else ''} {listed(lines, 5)}"
