"""The pieces of a report. They hold plain text only; each output format does its own escaping."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias
from unicodedata import east_asian_width

import pandas as pd


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2
    new_page: bool = False


@dataclass(frozen=True)
class Text:
    """A paragraph, whose `lead` is set in bold before it."""

    text: str
    lead: str = ""
    style: Literal["plain", "small", "banner", "warning", "code", "checksum"] = "plain"


@dataclass(frozen=True)
class Table:
    """Cells ready to print.

    Attributes:
        marked: The rows to stress.
        leading: How many columns stay side by side on a screen too narrow for all. The others
            then follow in each row, each with its heading.
        form: Whether its empty cells need room to write in.
        name: The file in which `frame`, the unrounded table, is also given.
    """

    caption: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    numeric: tuple[bool, ...]
    marked: tuple[int, ...] = ()
    leading: int = 1
    form: bool = False
    name: str = ""
    frame: pd.DataFrame | None = None

    @classmethod
    def of(
        cls, caption: str, frame: pd.DataFrame, columns: Mapping[str, str], **fields: Any
    ) -> Self:
        """Those of `columns` that the frame has, each given as "Heading" or "Heading|format"."""
        shown = {name: columns[name].partition("|") for name in columns if name in frame}
        cells = [[_cell(v, spec) for v in frame[name]] for name, (_, _, spec) in shown.items()]
        return cls(
            caption,
            tuple(heading for heading, _, _ in shown.values()),
            tuple(zip(*cells, strict=True)),
            tuple(bool(spec) for _, _, spec in shown.values()),
            frame=frame,
            **fields,
        )

    @classmethod
    def export(cls, name: str, frame: pd.DataFrame) -> Self:
        """A table that goes to a file, but is too large for the page."""
        return cls("", (), (), (), name=name, frame=frame)

    def least_letters(self) -> list[float]:
        """Each column's need: room for its longest word, and for half of its longest text."""
        needs = []
        for heading, *cells in zip(self.header, *self.rows, strict=True):
            words = (word for text in (heading, *cells) for word in text.replace("-", "- ").split())
            needs.append(min(max([1, *map(_width, words), *(_width(c) / 2 for c in cells)]), 24))
        return needs


def _width(text: str) -> int:
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def _cell(value: Any, spec: str) -> str:
    if pd.isna(value):
        return "–" if spec else ""
    if isinstance(value, str) or not spec:
        return str(value)
    return format(value, spec).replace("-", "−")


@dataclass(frozen=True)
class Figure:
    png: bytes
    caption: str
    alt: str


Block: TypeAlias = Heading | Text | Table | Figure
