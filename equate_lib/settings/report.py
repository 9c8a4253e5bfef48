"""A report's settings: one table for the command line, the settings file and the template."""

# `_setting` only calls `field`.
# ruff: noqa: RUF009

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from math import isfinite
from pathlib import Path
from typing import Any, Self

from equate_lib._util.text import public, suggest, with_text
from equate_lib._util.validators import require_choice
from equate_lib.equating import DEFAULT_METHOD
from equate_lib.errors import InputError
from equate_lib.methods.base import Method
from equate_lib.methods.registry import get_method
from equate_lib.settings.examples import EXAMPLES, example_settings
from equate_lib.settings.reading import OPTIONS, FileOptions, as_list, as_text
from equate_lib.storage import plain

READING = {option.name: option for option in OPTIONS}
FORMATS = ("html", "pdf", "docx")


def _text(name: str, value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float | os.PathLike):
        raise InputError(f"{name}={value!r} must be one piece of text.")
    return as_text(value)


def _path(name: str, value: Any) -> Path:
    if not (text := _text(name, value)).strip() or "\0" in text:
        raise InputError(f"{name}={text!r} must name a file or folder.")
    return Path(os.path.expanduser(text))


def _number(name: str, value: Any) -> float:
    number = typed(value)
    if isinstance(number, bool) or not isinstance(number, int | float) or not isfinite(number):
        raise InputError(f"{name}={value!r} must be a number, with a point for decimals.")
    return number


def _whole(least: int, most: int) -> Callable[[str, Any], int]:
    def parse(name: str, value: Any) -> int:
        if not re.fullmatch("[0-9]{1,20}", as_text(value)) or not least <= int(value) <= most:
            raise InputError(f"{name}={value!r} must be a whole number from {least} to {most:,}.")
        return int(value)

    return parse


def _yes_or_no(name: str, value: Any) -> bool:
    require_choice(name, answer := str(value).lower(), ["true", "false", "yes", "no"])
    return answer in ("true", "yes")


def _names(name: str, value: Any) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        raise InputError(f"{name}={value!r} must be a list of names.")
    return tuple(dict.fromkeys(as_list(value)))


def _numbers(name: str, value: Any) -> tuple[float, ...]:
    return tuple(_number(name, part) for part in as_list(value))


def _pairs(name: str, value: Any) -> dict[str, Any]:
    """A mapping, or name=value texts."""
    if isinstance(value, Mapping):
        return {as_text(key): item for key, item in value.items()}
    pairs = {}
    for part in value if isinstance(value, list | tuple) else [value]:
        key, equals, item = (text.strip() for text in str(part).partition("="))
        if not key or not equals:
            raise InputError(f"{name}= takes a name, an equals sign and a value; got {part!r}.")
        if key in pairs:
            raise InputError(f"{name}= gives {key!r} twice. Keep one.")
        pairs[key] = item
    return pairs


def _cuts(name: str, value: Any) -> dict[str, float]:
    # Several cuts need names; otherwise 21,5 would be two cuts where 21.5 was meant.
    if not isinstance(value, Mapping) and "=" not in str(value):
        if isinstance(typed(value), list):
            raise InputError(
                f"{name}={value!r} is unclear. Write decimals with a point, and name several "
                "cuts, as in pass=22,merit=28."
            )
        return {"pass": _number(name, value)}
    pairs = _pairs(name, value if isinstance(value, Mapping) else as_list(value))
    return {label: _number(name, cut) for label, cut in pairs.items()}


def _method_options(name: str, value: Any) -> dict[str, Any]:
    options = {key: typed(item) for key, item in _pairs(name, value).items()}
    for option, setting in (("rng", "seed"), ("se_reps", "reps")):
        if option in options:
            raise InputError(f"Use {setting}= in place of the method option {option}.")
    return options


def typed(value: Any) -> Any:
    """Text as the number, truth value or list that it spells.

    >>> typed("0.5"), typed("true"), typed("5,5"), typed("none")
    (0.5, True, [5, 5], 'none')
    """
    if isinstance(value, list | tuple):
        return [typed(item) for item in value]
    if not isinstance(value, str):
        return value
    if "," in value:
        return [typed(item) for item in as_list(value.strip("[]() "))]
    if re.fullmatch(r"[+-]?[0-9]{1,18}", text := value.strip()):
        return int(text)
    if re.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?", text):
        return float(text)
    return {"true": True, "false": False, "null": None}.get(text.lower(), text)


def _setting(parse: Callable[[str, Any], Any], help: str, default: Any = None) -> Any:
    return field(default=default, metadata={"parse": parse, "help": help})


@dataclass(frozen=True)
class Settings:
    """Everything that decides a report. `reading` holds the options of `read_neat`."""

    new: Path | None = _setting(_path, "The new form's file.")
    old: Path | None = _setting(_path, "The old form's file, unless one file holds both forms.")
    example: str | None = _setting(_text, f"Bundled data to use: {', '.join(EXAMPLES)}.")
    out: Path | None = _setting(_path, "The folder to write in.")
    title: str = _setting(_text, "The report's title.", "Equating report")
    method: str = _setting(_text, f"The method; by default {DEFAULT_METHOD}.", DEFAULT_METHOD)
    options: Mapping[str, Any] | None = _setting(_method_options, "Options of the method.")
    seed: int = _setting(_whole(0, 2**63), "The seed of all random numbers; by default 1.", 1)
    reps: int | None = _setting(_whole(20, 100_000), "Resamples behind the standard errors.")
    cut: Mapping[str, float] | None = _setting(
        _cuts, "The pass mark as a raw score on the old form: 22, or pass=22,merit=28."
    )
    scale_cut: Mapping[str, float] | None = _setting(_cuts, "The pass mark as a scale score.")
    cut_rule: str | None = _setting(_text, "Which score must reach a cut: unrounded or rounded.")
    scale_table: Path | None = _setting(
        _path, "The old form's unrounded table, or its next_year.json."
    )
    scale_sheet: str | None = _setting(_text, "That table's sheet in a workbook.")
    raw_column: str | None = _setting(_text, "That table's column of raw scores.")
    scale_column: str | None = _setting(_text, "That table's column of scale scores.")
    increment: float | None = _setting(_number, "Reported scores are multiples of this.")
    rounding: str | None = _setting(_text, "How they are rounded: nearest, down or up.")
    limits: tuple[float, ...] | None = _setting(_numbers, "The lowest and highest to report.")
    ends: str | None = _setting(_text, "pin gives zero and full marks the scale's ends; or hold.")
    drop_items: tuple[str, ...] = _setting(_names, "Items to take out of the anchor.", ())
    compare: tuple[str, ...] | None = _setting(_names, "The methods to compare the table with.")
    formats: tuple[str, ...] = _setting(_names, "Besides HTML: pdf, docx or pdf,docx.", ())
    synthetic: bool = _setting(_yes_or_no, "Say that the data are made up.", False)
    reading: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Check settings by name. Any may be text as typed in a shell; None means not given."""
        require_known(given)
        values = {name: value for name, value in given.items() if value is not None}
        if "example" in values:
            values = example_settings(values)
        reading = {name: value for name, value in values.items() if name in READING}
        own = {n: OWN[n].metadata["parse"](n, v) for n, v in values.items() if n in OWN}
        settings = cls(**own, reading=reading)
        settings._check()
        return settings

    def _check(self) -> None:
        if self.new is None:
            raise InputError("Name the new and the old form's files, or try example=kbneat.")
        FileOptions.for_both(self.reading)
        self.chosen_method()
        for name in self.compare or ():
            get_method(name)
        for name in self.formats:
            require_choice("formats", name, FORMATS)
        if self.cut and self.scale_cut:
            raise InputError("Give cut= or scale_cut=, not both.")
        for name in ("scale_cut", "scale_sheet", "raw_column", "scale_column"):
            if getattr(self, name) and self.scale_table is None:
                raise InputError(f"{name}= needs the old form's table: give scale_table= too.")

    def chosen_method(self) -> Method:
        """The method with its options, and with the seed if it draws random numbers."""
        return self.seeded(get_method(self.method, **self.options or {}))

    def seeded(self, method: Method) -> Method:
        return method.with_options(rng=self.seed) if "rng" in method.defaults else method

    def inputs(self) -> dict[str, Path]:
        """The files to be read, by setting."""
        named = {"new": self.new, "old": self.old, "scale_table": self.scale_table, **self.reading}
        return {name: Path(value) for name, value in named.items() if is_file(name, value)}

    def to_mapping(self, shown: Callable[[Path], str]) -> dict[str, Any]:
        """Plain values that give these settings again, with each input as `shown` spells it."""
        own = {name: getattr(self, name) for name in OWN if name != "out"}
        values = {
            name: value
            for name, value in own.items()
            if name in ("method", "seed") or value != OWN[name].default
        }
        values |= {**self.reading} | {name: shown(path) for name, path in self.inputs().items()}
        if self.example:
            brought = example_settings({"example": self.example})
            inputs = self.inputs()
            values = {n: v for n, v in values.items() if n not in inputs or n not in brought}
        return plain(values)

    def for_readers(self) -> dict[str, Any]:
        """The settings as a report shows them: no folders, addresses or answer keys."""
        values, inputs = self.to_mapping(lambda path: path.name), self.inputs()
        keys = [n for n in self.reading if READING[n].kind == "key" and n not in inputs]
        return with_text(public, values | dict.fromkeys(keys, "(withheld)"))


OWN = {about.name: about for about in fields(Settings) if about.metadata}


def is_file(name: str, value: Any, folder: Path = Path()) -> bool:
    """Whether a setting names an input file. An answer key may be a file or the key itself."""
    if not isinstance(value, str | os.PathLike):
        return False
    kind = READING[name].kind if name in READING else ""
    if kind == "key":
        return os.path.exists(folder / value) or bool(re.search(r"\.[a-z]{3,4}$", str(value)))
    return kind == "file" or name in ("new", "old", "scale_table")


def require_known(names: Any) -> None:
    """Refuse a misspelt setting, and name the nearest."""
    for name in names:
        if name not in OWN and name not in READING:
            guess = suggest(str(name).lower(), [*OWN, *READING]).partition("Choose from")[0]
            raise InputError(
                f"{name!r} is not a setting. {guess}`equate-lib report --help` lists them all."
            )
