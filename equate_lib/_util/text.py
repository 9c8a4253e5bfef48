"""Pieces of messages, and what text may be shown."""

import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any

_EMAIL = re.compile(r"[\w.+'%-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,}")
# Control characters break Word and Excel files, and direction overrides disguise text.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """`text` without the characters that documents cannot hold."""
    return _UNPRINTABLE.sub("\ufffd", text)


def public(text: str) -> str:
    """`text` as a report may show it.

    >>> public("Resit (ask a.b@example.org)")
    'Resit (ask [address withheld])'
    """
    return printable(_EMAIL.sub("[address withheld]", text))


def with_text(change: Callable[[str], str], value: Any) -> Any:
    """Nested lists and mappings, with `change` applied to every text in them."""
    if isinstance(value, dict):
        return {change(key): with_text(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_text(change, item) for item in value]
    return change(value) if isinstance(value, str) else value


def listed(names: Iterable[object], most: int = 6, *, total: int | None = None) -> str:
    """The first few names, and how many more there are, of `total` if not all are given.

    >>> listed(["Q1", "Q2", "Q3", "Q4"], 2)
    'Q1, Q2 and 2 more'
    """
    names = list(names)
    more = (len(names) if total is None else total) - most
    return ", ".join(map(str, names[:most])) + (f" and {more:,} more" if more > 0 else "")


def did_you_mean(given: object, choices: Iterable[str]) -> str:
    """The nearest choice, as a question and a space, if `given` looks like a slip for it."""
    close = get_close_matches(str(given), list(choices), n=1)
    return f"Did you mean {close[0]!r}? " if close else ""


def suggest(given: object, choices: Iterable[str]) -> str:
    """A sentence that lists the valid names, after the nearest if there is one."""
    names = list(choices)
    return f"{did_you_mean(given, names)}Choose from: {', '.join(names)}."
