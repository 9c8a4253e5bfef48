"""The settings that name columns, items, keys and worths. They only fill in the sheet."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile

from equate_lib._util.text import listed
from equate_lib.errors import InputError, Setting
from equate_lib.reading.cells import is_number, same, split_worth
from equate_lib.reading.form import BY_LAYOUT, ITEM_ROLES, Entry, Form, expanded, pick

_JOBS = ("id", "total", "anchor", "count", "attempt", "form", "version", "group")


def _set_role(form: Form, j: int, role: str, setting: str) -> None:
    entries = [entry for entry in form.sheet if entry.column == j]
    for entry in entries or [form.assign(j, role, "")]:
        # A group, a form or an attempt may be read from a column that the sheet calls no item.
        if entry.role == "ignore" and role in ("group", "form", "attempt"):
            entry.fixed -= {"role"}
        form.declare(entry, "role", role, setting)
        if role in ITEM_ROLES:
            entry.item = entry.item or split_worth(form.table.label(j))[0]
        elif role not in ("total", "anchor_total"):
            entry.open.clear()


def _found(form: Form, names: Sequence[Sequence[str]], name: str, setting: str) -> list[int]:
    """What one part of a setting names here. It is enough that one of the files has it."""
    try:
        found = pick(names, [name], Setting(setting))
    except InputError:
        return []
    form.acted.add(f"{setting}:{name}")
    return found


def _column_names(form: Form) -> list[list[str]]:
    items = {entry.column: entry.item for entry in form.items}
    return [
        [form.table.label(j), name, items.get(j, split_worth(name)[0]), f"column {j + 1}"]
        for j, name in enumerate(form.table.names)
    ]


def item_names(form: Form, entries: Sequence[Entry]) -> list[list[str]]:
    return [[entry.item, form.table.names[entry.column]] for entry in entries]


def declare_columns(form: Form) -> None:
    """Give their roles to the columns that the settings name."""
    table, options, names = form.table, form.options, _column_names(form)
    for name in options.ignore_columns:
        for j in _found(form, names, name, "ignore_columns"):
            _set_role(form, j, "ignore", "ignore_columns")
    named: dict[int, str] = {}
    for job in _JOBS:
        setting, role = f"{job}_column", "anchor_total" if job == "anchor" else job
        if (name := getattr(options, setting)) is None or (job, name) == ("attempt", "line"):
            continue
        j = table.find(name, setting)
        if named.setdefault(j, setting) != setting:
            advice = " name the same column, which may identify people." if job == "group" else ""
            raise InputError(Setting(setting), " and ", Setting(named[j]), advice or " are alike.")
        for entry in form.having(role):
            if entry.column != j:
                form.declare(entry, "role", "ignore", setting)
        _set_role(form, j, role, setting)
    for name in options.equate_on or ():
        if (j := table.find(name, options.as_given("equate_on").name)) in form.free():
            form.assign(j, "ignore", "declared by equate_on")
    if options.items is not None:
        chosen = pick(names, options.items, options.as_given("items"))
        for entry in form.items:
            if entry.column not in chosen:
                form.declare(entry, "role", "ignore", "items")
        open_roles = {entry.column for entry in form.sheet if "role" in entry.open}
        for j in set(chosen) & {*form.free(), *open_roles}:
            _set_role(form, j, "scored", "items")
    elif not form.listed:
        # A column that is given a worth or an answer is an item.
        worths = options.item_max if isinstance(options.item_max, Mapping) else ()
        keyed = form.key.names if form.key else ()
        for setting, wanted in (("item_max", worths), ("key", keyed)):
            for name in (name for name in wanted if not name.isdecimal()):
                for j in set(_found(form, names, name, setting)) & set(form.free()):
                    _set_role(form, j, "scored", setting)


def by_place(
    form: Form, entries: list[Entry], wanted: Sequence[str], given: Setting
) -> list[Entry]:
    """The items meant by names or numbers. A number must mean the same item however it is read."""
    names = item_names(form, entries)
    parts = expanded(wanted, (same(name) for own in names for name in own))
    if all(part in (entry.number for entry in entries) for part in parts):
        return [entries[k] for k in pick([[entry.number] for entry in entries], parts, given)]
    found = [entries[k] for k in pick(names, wanted, given)]
    numbers = [part for part in parts if part.isdecimal()]
    if all(part in (entry.item for entry in entries) for part in numbers):
        return found
    # Canvas lists grouped questions last, and sorted text puts Q10 before Q2.
    ends = [extreme(same(entry.item) for entry in entries) for extreme in (min, max)]
    alike = takewhile(lambda pair: pair[0] == pair[1], zip(*ends, strict=False))
    stem = len("".join(letter for letter, _ in alike).rstrip("0123456789"))
    split = [re.match(r"(\D*)(\d{1,9})(?![.\d]*\d|[a-z]$)", same(e.item)[stem:]) for e in entries]
    own = {str(int(match[2])): e for match, e in zip(split, entries, strict=True) if match}
    if form.layout == "canvas":
        ordered = sorted(entries, key=lambda entry: entry.number.zfill(20))
        own = {str(n): entry for n, entry in enumerate(ordered, start=1)}
    if len({match and match[1] for match in split}) == 1 and all(part in own for part in parts):
        if (numbered := [own[part] for part in parts]) == found or form.layout == "long":
            return numbered
        ways = [",".join(entry.item for entry in way) for way in (numbered, found)]
        advice: tuple[str | Setting, ...] = ("Give the items' names.",)
        if given.name.endswith("anchor_items"):
            first, second = (form.setting("anchor_items", way) for way in ways)
            advice = "Give ", first, " to go by those numbers, or ", second, " by the columns."
        cause = " gives numbers, but the columns are not in the order of the questions' own. "
        raise InputError(given, cause, *advice)
    if form.layout == "long":
        cause = " must give names, since a long file has no item order: "
        raise InputError(given, cause, f"{listed(entry.item for entry in entries)}.")
    return found


def declare_key(form: Form) -> None:
    """Give the items their right answers, from the setting or from a row of the file."""
    table, key, given = form.table, form.key, form.setting("key")
    items = [entry for entry in form.items if "role" not in entry.open]
    if key is None:
        for entry in form.items if table.key_row else ():
            entry.key = entry.key or (table.key_row or [])[entry.column].strip()
        return
    if form.layout in ("moodle", "canvas") or not form.items:
        raise InputError("It is already scored, so leave out ", given, ".")
    letters = [entry for entry in items if not table.columns[entry.column].mostly(is_number)]
    if key.names:
        if len(pairs := dict(zip(key.names, key.answers, strict=True))) < len(key.names):
            raise InputError("The key lists an item twice. Give each item one row.")
        # One key may serve both forms.
        known = {same(name) for own in item_names(form, items) for name in own}
        pairs = {name: answer for name, answer in pairs.items() if same(name) in known} or pairs
        form.acted |= {f"key:{name}" for name in pairs}
        keyed, answers = by_place(form, items, list(pairs), given), tuple(pairs.values())
    elif form.layout == "long":
        raise InputError("A long file has no item order, so its key must name the items.")
    else:
        answers = key.answers
        if not (fitting := [own for own in (letters, items) if len(own) == len(answers)]):
            raise InputError(
                f"The key has {len(answers)} answers, but there are {len(letters or items)} items "
                f"({listed((entry.item for entry in items), 4)}). Correct ",
                *(given, ", or list the items' columns with ", form.setting("items"), "."),
            )
        keyed = fitting[0]
        places = [found[0] for entry in keyed if (found := re.findall(r"\d+", entry.item))]
        if places == sorted(places) != sorted(places, key=int) and len(set(places)) == len(keyed):
            cause = "Its columns are sorted as text, with 10 before 2, so "
            raise InputError(cause, given, " must name the items: give two columns, item and key.")
    for entry, answer in zip(keyed, answers, strict=True):
        form.declare(entry, "key", answer, "key")


def named_items(form: Form, setting: str, name: str) -> list[Entry]:
    """The items that one part of a setting names on this form."""
    entries = form.items
    found = _found(form, item_names(form, entries), name, setting)
    if found and name.isdecimal():
        return by_place(form, entries, [name], form.options.as_given(setting))
    return [entries[k] for k in found]


def declare_worths(form: Form) -> None:
    """Fill in `item_max`. Where a platform states the marks, another worth rescales them."""
    given = form.options.item_max
    if given is None:
        return
    for name, worth in given.items() if isinstance(given, Mapping) else [("", given)]:
        if worth <= 0:
            raise InputError(form.options.as_given("item_max"), " must be above 0.")
        for entry in named_items(form, "item_max", name) if name else form.items:
            if entry.max_basis == BY_LAYOUT and entry.max and "max" not in entry.fixed:
                form.declare(entry, "weight", worth / entry.max, "item_max")
            else:
                form.declare(entry, "max", float(worth), "item_max")
