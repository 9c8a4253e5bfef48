"""Every option of the readers, in one table from which flags and settings keys are made."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from math import isfinite
from typing import Any, Self

import pandas as pd

from equate_lib._util.text import suggest
from equate_lib._util.validators import require_choice
from equate_lib.data.parameters import ItemParameters
from equate_lib.errors import InputError

LAYOUTS = ("scores", "counts", "responses", "long", "fixed_width", "moodle", "canvas")
SIDES = ("new", "old")


@dataclass(frozen=True)
class Option:
    """One keyword of `read_neat`. Whatever its kind, it also accepts text as typed in a shell.

    Attributes:
        name: The keyword.
        kind: "text", "number", "integer", "numbers", "list", "points", "key" or "file". A "file",
            and a "key" that names one, are paths.
        help: One sentence.
        choices: The values allowed, if they are few.
        side: "new" or "old" if this is the one-file spelling of an option.
    """

    name: str
    kind: str
    help: str
    choices: tuple[str, ...] = ()
    side: str | None = None


def _option(
    kind: str, help: str, *, choices: tuple[str, ...] = (), files: str = "each", default: Any = None
) -> Any:
    """`files` is "both" (one value), "each" (also new_ and old_) or "apart" (only those)."""
    about = {"kind": kind, "help": help, "choices": choices, "files": files}
    return field(default=default, metadata=about)


@dataclass(frozen=True)
class FileOptions:
    """The options as they apply to one of the two files."""

    side: str = "new"
    anchor: str = _option(
        "text",
        "internal if the anchor counts toward the total, external if not; none for random groups.",
        choices=("internal", "external", "none"),
        files="both",
    )
    max_scores: tuple[float, ...] | None = _option(
        "numbers", "The most possible on the new form, the old form and the anchor.", files="both"
    )
    step: float = _option(
        "number", "The distance between scores: 0.5 for half points.", files="both", default=1.0
    )
    missing: tuple[str, ...] = _option("list", "Codes that mean no score, as in 99,-9.", default=())
    anchor_items: tuple[str, ...] | None = _option(
        "list", "The anchor items, by name (A1,A2 or A*) or by position from 1 (3,6,9 or 1-12)."
    )
    item_max: float | Mapping[str, float] | None = _option(
        "points", "What items are worth: one number, or by name as in Q7=2,Q8=3.", files="both"
    )
    key: Any = _option("key", "The key, as in ACBD, or its file.", files="apart")  # noqa: RUF009
    attempts: str | None = _option(
        "text",
        "Which row to use when an identifier is repeated; all takes each as a different person.",
        choices=("first", "last", "best", "all"),
    )
    group_column: str | None = _option("text", "A column of subgroups, for the invariance check.")
    layout: str | None = _option("text", "How the file is laid out.", choices=LAYOUTS)
    sheet: str | None = _option("text", "The sheet of a workbook, or the table in an R data file.")
    id_column: str | None = _option("text", "The column that identifies candidates.")
    total_column: str | None = _option("text", "The column of total scores.")
    anchor_column: str | None = _option("text", "The column of anchor scores.")
    count_column: str | None = _option("text", "The column of counts in a frequency table.")
    item_column: str | None = _option("text", "The column of item names in a long file.")
    response_column: str | None = _option("text", "The item scores or options in a long file.")
    items: tuple[str, ...] | None = _option(
        "list", "The columns that are items, by name (Q*) or by column number (2-41)."
    )
    ignore_columns: tuple[str, ...] = _option("list", "Columns to set aside.", default=())
    form_column: str | None = _option("text", "The column that says which form a row belongs to.")
    form: str | None = _option(
        "text",
        "In a file of several forms: this form's label, or an item that only this form has.",
        files="apart",
    )
    header_line: int | None = _option("integer", "The line of column names; 0 if there is none.")
    responses_start: int | None = _option(
        "integer", "In a fixed-width file, the character at which responses start, from 1."
    )
    separator: str | None = _option("text", "The character between columns, or tab, or space.")
    encoding: str | None = _option("text", "The text encoding, such as cp1250 or shift_jis.")
    parameters: Any = _option("file", "A file of IRT item parameters.", files="apart")  # noqa: RUF009
    D: float | None = _option("number", "The logistic constant of the item parameters: 1 or 1.7.")

    @classmethod
    def for_both(cls, given: Mapping[str, Any]) -> tuple[Self, Self]:
        """Check the keywords of `read_neat`, and share them out to the new and the old file."""
        known = {option.name: option for option in OPTIONS}
        if unknown := [name for name in given if name not in known]:
            sides = [f"{side}_{unknown[0]}" for side in SIDES]
            plain = [name for name, option in known.items() if not option.side]
            plain += [name for name in known if name[4:] not in known and name not in plain]
            advice = suggest(unknown[0], sides if sides[0] in known else plain)
            raise InputError(f"{unknown[0]}= is not an option for reading files. {advice}")
        given = {name: value for name, value in given.items() if value is not None}
        if isinstance(pairs := given.get("anchor_items"), Mapping):
            del given["anchor_items"]
            given = {"new_anchor_items": [*pairs], "old_anchor_items": [*pairs.values()]} | given
        values = {name: _parsed(known[name], value) for name, value in given.items()}
        if "anchor" not in values:
            raise InputError(
                "Say whether the anchor counts toward the total: anchor=internal if it does, "
                "anchor=external if not."
            )
        shared = {name: value for name, value in values.items() if not known[name].side}
        new, old = (
            cls(side, **shared | {n[4:]: v for n, v in values.items() if known[n].side == side})
            for side in SIDES
        )
        return new, old

    @property
    def letter(self) -> str:
        return "X" if self.side == "new" else "Y"


def _every_option() -> Iterable[Option]:
    for about in fields(FileOptions)[1:]:
        kind, text, choices, files = about.metadata.values()
        if files != "apart":
            yield Option(about.name, kind, text, choices)
        for side in SIDES if files != "both" else ():
            yield Option(
                f"{side}_{about.name}", kind, f"{side.title()} form: {text}", choices, side
            )


OPTIONS = tuple(_every_option())


def as_text(value: Any) -> str:
    """A value as it would be typed: 3.0 is "3"."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def as_list(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        value = value.split(",")
    parts = value if isinstance(value, Iterable) else [value]
    return tuple(text for part in parts if (text := as_text(part).strip()))


def _number(name: str, value: Any) -> float:
    try:
        if not isinstance(value, bool) and isfinite(number := float(value)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name}={value!r} must be a number.")


def _parsed(option: Option, value: Any) -> Any:
    name = option.name
    if option.choices:
        value = value.strip().lower() if isinstance(value, str) else value
        require_choice(name, value, option.choices)
    match option.kind:
        case "text" if isinstance(value, str | int | float):
            return as_text(value)
        case "number":
            return _number(name, value)
        case "integer" if re.fullmatch(r"[0-9]{1,9}", as_text(value)):
            return int(value)
        case "numbers":
            return tuple(_number(name, part) for part in as_list(value))
        case "list" if not isinstance(value, Mapping):
            return as_list(value)
        case "points" if isinstance(value, str) and "=" in value:
            pairs = (part.rpartition("=") for part in as_list(value))
            return {item.strip(): _number(name, points) for item, _, points in pairs}
        case "points" if isinstance(value, Mapping):
            return {as_text(item): _number(name, points) for item, points in value.items()}
        case "points":
            return _number(name, value)
        case "key" if isinstance(value, int | os.PathLike | Iterable):
            return str(value) if isinstance(value, int) else value
        case "file" if isinstance(value, str | os.PathLike | pd.DataFrame | ItemParameters):
            return value
    wanted = {"integer": "a whole number", "list": "a list", "file": "a path", "key": "a key"}
    raise InputError(f"{name}={value!r} must be {wanted.get(option.kind, 'one name')}.")
