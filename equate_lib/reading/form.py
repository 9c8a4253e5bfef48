"""One form while it is being read: its table, its rows of the item sheet, and what is open."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, TypeAlias

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.errors import InputError, Setting
from equate_lib.notes import Note, about_form
from equate_lib.reading.cells import (
    ABSENT,
    BLANK,
    Cells,
    as_ranges,
    number,
    same,
    value_of,
    words,
)
from equate_lib.reading.keys import Key
from equate_lib.reading.table import Table
from equate_lib.settings.reading import FileOptions
from equate_lib.settings.table import READING

COUNTED = ("anchor", "scored", "credited")
ITEM_ROLES = (*COUNTED, "pretest", "withdrawn")
JOBS = ("id", "total", "anchor_total", "count", "attempt", "form", "version", "group", "ignore")
BY_SHEET, BY_LAYOUT = "declared by the item sheet", "declared by the layout"
BY_HEADING, GUESSED = "declared by its heading", "guessed"

Remedy: TypeAlias = tuple[str, str] | tuple[str, str, str]
"""Words that lead up to a setting, its name, and its value if that is known."""

_SAMPLE_ROWS = 2000
"""Proposals look at this many rows. Scoring then checks them all."""


@dataclass(eq=False)
class Entry:
    """One row of the item sheet.

    Attributes:
        column: The column's position in the table.
        role: One of `ITEM_ROLES` or `JOBS`; while it is open, the best guess.
        basis: What the role rests on.
        item: The item's name on this form.
        twin: An old anchor item's name on the new form.
        max: The highest score in the column, once it is known, and `max_basis` what says so.
        number: The question's own number on a platform.
        series: What it shares with the columns that are numbered like it.
        open: For each field that only the user can fill in, a hint.
        fixed: The fields that the user's sheet states.
    """

    column: int
    role: str
    basis: str
    item: str = ""
    twin: str = ""
    max: float | None = None
    max_basis: str = ""
    weight: float = 1.0
    key: str = ""
    section: str = ""
    version: str = ""
    number: str = ""
    series: str = ""
    open: dict[str, str] = field(default_factory=dict)
    fixed: frozenset[str] = frozenset()

    @property
    def points(self) -> float:
        """What the item adds to a perfect score."""
        return round((self.max or 1) * self.weight, 4)


@dataclass(eq=False)
class Form:
    """A form's table and sheet.

    Attributes:
        name: The file's name.
        key: The answer key that a setting gives.
        layout: One of `LAYOUTS`, or "" until it is known.
        positional: Whether the items' names only count them.
        listed: Whether the user's sheet has rows for this form.
        shared: Whether other forms' rows were in its table.
        questions: Refusals that wait for the others, so that one message can give them all.
        acted: The parts of settings that named something here, as in "item_max:Q7".
        found: Settings that would declare what was found of its layout.
    """

    name: str
    sha256: str
    table: Table
    options: FileOptions
    key: Key | None = None
    layout: str = ""
    positional: bool = False
    listed: bool = False
    shared: bool = False
    sheet: list[Entry] = field(default_factory=list)
    questions: list[InputError] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    acted: set[str] = field(default_factory=set)
    found: dict[str, str] = field(default_factory=dict)

    def ask(self, *pieces: str | Setting | Remedy) -> None:
        """Leave a question open. Each remedy becomes a sentence that ends in a setting."""
        said: list[str | Setting] = [f"{self.name}: "]
        for piece in pieces:
            plain = isinstance(piece, str | Setting)
            said += [piece] if plain else [f" {piece[0]} ", self.setting(*piece[1:]), "."]  # type: ignore[list-item]
        self.questions.append(InputError(*said, form=self.options.side))

    @contextmanager
    def asking(self) -> Iterator[None]:
        """Let a refusal wait, and go on to find the other questions."""
        try:
            yield
        except InputError as error:
            self.ask(*error.args)

    def note(self, code: str, message: str) -> None:
        self.notes.append(about_form(self.options.letter, Note(code, message)))

    def setting(self, name: str, value: str = "") -> Setting:
        """A setting for this file alone. A list keeps what was given before."""
        if f"new_{name}" not in READING:
            return Setting(name, value)
        before = getattr(self.options, name) if value else None
        kept = before if isinstance(before, tuple) and not name.endswith("items") else ()
        if isinstance(before, dict) and "=" in value:
            kept = tuple(f"{n}={x:g}" for n, x in before.items() if f",{n}=" not in f",{value}")
        return Setting(f"{self.options.side}_{name}", ",".join([*kept, value]))

    def having(self, *roles: str) -> list[Entry]:
        return [entry for entry in self.sheet if entry.role in roles]

    @property
    def items(self) -> list[Entry]:
        return self.having(*ITEM_ROLES)

    def first_version(self, *roles: str) -> list[Entry]:
        """Each item with one of these roles once, however many versions have it."""
        entries = self.having(*roles)
        version = next((entry.version for entry in self.items if entry.version), "")
        return [entry for entry in entries if entry.version in ("", version)]

    def cells(self, role: str) -> Cells | None:
        return next((self.table.columns[entry.column] for entry in self.having(role)), None)

    def free(self, word: str | None = None) -> list[int]:
        """The columns that have no role yet; or those of them with this word in their heading."""
        taken, names = {entry.column for entry in self.sheet}, self.table.names
        free = [j for j in range(len(names)) if j not in taken]
        return [j for j in free if word is None or word in words(names[j])]

    def assign(self, j: int, role: str, basis: str, **known: Any) -> Entry:
        self.sheet.append(entry := Entry(j, role, basis, **known))
        self.sheet.sort(key=lambda entry: entry.column)
        return entry

    def declare(self, entry: Entry, name: str, value: Any, setting: str) -> None:
        """Fill in a cell of the sheet from a setting, unless the user's sheet contradicts it."""
        if name in entry.fixed and getattr(entry, name) != value:
            raise InputError(
                self.options.as_given(setting),
                f" and the item sheet differ on the {name} of {self.table.label(entry.column)!r}. "
                "Keep one of them.",
            )
        setattr(entry, name, value)
        entry.open.pop(name, None)
        if name in ("role", "max"):
            setattr(entry, "basis" if name == "role" else "max_basis", f"declared by {setting}")

    @property
    def settled(self) -> bool:
        """Whether the sheet is complete, so that further checks would mean something."""
        return not any(entry.open for entry in self.sheet)

    def labels(self, columns: Iterable[int]) -> str:
        return listed(self.table.label(j) for j in columns)

    def as_value(self, columns: Sequence[int]) -> str:
        """Columns as a setting takes them: by heading if that is brief and safe, else by number."""
        names = [self.table.names[j] for j in columns]
        plain = all(re.fullmatch(r"[^\W\d][\w .]{0,30}", name) for name in names)
        once = all(sum(same(name) == same(own) for own in self.table.names) == 1 for name in names)
        if plain and once and len(names) < 5:
            return ",".join(names)
        if any(name.isdecimal() for name in self.table.names):
            return ",".join(f"column {j + 1}" for j in columns)
        return as_ranges(j + 1 for j in columns)

    def is_absent(self, text: str) -> bool:
        ours = text.lower() == ABSENT and not _is_code(text, self.options.missing)
        return ours or _is_code(text, self.options.absent)

    def is_blank(self, text: str) -> bool:
        return text.lower() in BLANK or _is_code(text, self.options.missing) or self.is_absent(text)

    def mark(self, text: str, entry: Entry) -> float | None:
        """What a cell earns before weighting, if it is a number or the item has a key."""
        if self.is_blank(text) or text.startswith("#"):
            return None
        if entry.key:
            return (option_of(text) in answers_of(entry.key)) * (entry.max or 1)
        return number(text)

    def sample(self, column: Entry | int) -> Array:
        """A column's marks in rows spread over the table, with 0 where there is none."""
        entry = column if isinstance(column, Entry) else Entry(column, "", "")
        cells = self.table.columns[entry.column].take(self.sampled)
        return cells.map(lambda text: self.mark(text.rstrip("% "), entry) or 0, float)

    @property
    def sampled(self) -> slice:
        return slice(None, None, len(self.table) // _SAMPLE_ROWS + 1)

    def sums(self, entries: Iterable[Entry | int]) -> Array:
        """The sampled rows' unweighted sums over these items."""
        return sum(map(self.sample, entries), np.zeros(len(self.table.lines[self.sampled])))

    def values(self, j: int) -> set[float]:
        """The numbers that occur in a column."""
        found = (number(t) for t in self.table.columns[j].distinct if not self.is_blank(t))
        return {value for value in found if value is not None}

    def highest(self, j: int) -> float:
        return max(self.values(j), default=0.0)


def _is_code(text: str, codes: Sequence[str]) -> bool:
    """Whether a cell is a declared code. SPSS's codes come with their labels, as in 9 (Ill)."""
    return bool(codes) and any(
        value_of(text) == value_of(code) or text.startswith(f"{code} (") for code in codes
    )


def option_of(text: str) -> str:
    """A chosen option in one spelling. Letters with marks between them count in any order.

    >>> option_of("c, a"), option_of("2.0"), option_of("True")
    ('AC', '2', '1')
    """
    if (value := number(text)) is not None:
        return f"{value:.12g}"
    if re.fullmatch(r"[A-Za-z]([ ,;+&]+[A-Za-z]){1,9}", text):
        return "".join(sorted(re.findall("[A-Z]", text.upper())))
    return same(text).upper()


def answers_of(key: str) -> set[str]:
    """The options that a key accepts: "B|D" accepts either, and "BD" only both together."""
    return {option_of(part.strip()) for part in re.split(r"\||(?<!\d)/", key.rstrip("!"))}


def expanded(wanted: Iterable[str], known: Iterable[str] = ()) -> list[str]:
    """Names and numbers, with ranges such as 1-12 and A01-A06 written out."""
    parts, known = [], set(known)
    for part in map(same, wanted):
        span = re.fullmatch(r"([^\d*]*)([0-9]{1,7}) ?[-–:] ?\1([0-9]{1,7})", part)
        if span and part not in known and int(span[2]) <= int(span[3]):
            digits = len(span[2]) if span[2].startswith("0") else 1
            parts += [f"{span[1]}{n:0{digits}}" for n in range(int(span[2]), int(span[3]) + 1)]
        else:
            parts.append(part)
    return parts


def pick(names: Sequence[Sequence[str]], wanted: Sequence[str], setting: Setting) -> list[int]:
    """Positions from 0 of names, patterns such as A*, numbers from 1 and ranges of these.

    Each thing may have several names. If every number given is a name, numbers mean names.

    >>> things = [["N1"], ["A1"], ["N3"], ["A2"]]
    >>> pick(things, ["a*"], Setting("items")), pick(things, ["2-3"], Setting("items"))
    ([1, 3], [1, 2])
    """
    where = {same(name): j for j in reversed(range(len(names))) for name in names[j] if name}
    parts = expanded(wanted, where)
    by_place = not all(part in where for part in parts if part.isdecimal())
    found: list[int] = []
    for part in parts:
        if by_place and re.fullmatch("[0-9]{1,5}", part) and 0 < int(part) <= len(names):
            found.append(int(part) - 1)
        elif part in where:
            found.append(where[part])
        elif "*" in part and (hits := {j for n, j in where.items() if fnmatchcase(n, part)}):
            found += sorted(hits)
        else:
            typed = next((given for given in wanted if same(given) == part), part)
            known = listed(own[0] for own in names)
            raise InputError(setting, f" names {typed}, not among these {len(names)}: {known}.")
    if repeated := [j for j, count in Counter(found).items() if count > 1]:
        raise InputError(setting, f" names {names[repeated[0]][0]} twice. Name each once.")
    return found
