"""Questions about a sheet that is filled in: its items, its two forms, and idle settings."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from equate_lib._util.text import listed
from equate_lib.errors import InputError, Setting
from equate_lib.notes import Note
from equate_lib.reading.cells import ABSENT, among, is_number, on_lines, same
from equate_lib.reading.form import Form


def check_items(form: Form) -> None:
    table, items = form.table, form.items
    names = Counter((same(entry.item), entry.version) for entry in items)
    if twice := [entry for entry in items if names[same(entry.item), entry.version] > 1]:
        for entry in twice:
            entry.open["item"] = "a name that no other item of this form has"
        form.ask(
            f"Columns {listed(entry.column + 1 for entry in twice)} repeat the names "
            f"{listed(dict.fromkeys(entry.item for entry in twice))}.",
            ("Rename them in the item sheet, or set some aside by number with", "ignore_columns"),
        )
    unseen = [e for e in form.having("anchor", "scored") if not table.columns[e.column].sample]
    if unseen and not form.options.blanks and form.layout != "moodle":
        columns = [entry.column for entry in unseen]
        for entry in unseen:
            entry.open["role"] = "nobody has a score here: ignore, withdrawn or credited"
        form.ask(
            f"Nobody has a score on {form.labels(columns)}.",
            ("If that is no part of this form, give", "ignore_columns", form.as_value(columns)),
            ("If it scores 0, give", "blanks", "zero"),
        )
    worded = [e.column for e in items if e.key and _may_offer_absent(form, e.column)]
    if worded:
        form.ask(
            f"The options of {form.labels(worded)} are words, so Absent may be one of them. If it "
            "is, give it another name, in the key too.",
            ("If such a candidate has no result, give", "absent", ABSENT),
        )
    if table.worths_line and not (form.listed or form.options.item_max or form.options.max_scores):
        cause = f"Line {table.worths_line} may say what the items are worth, and is not read."
        form.ask(cause, ("Give the worths, even if they are all 1, with", "item_max"))
    first, last = (table.columns[items[k].column].filled for k in (0, -1))
    if (cut := np.isin(table.lines, table.short) & first & ~last).any():
        form.ask(
            f"There are fewer cells than columns in {on_lines(table.lines[cut])}, so responses may "
            "be lost or misplaced. Complete the row, with empty cells for omitted items."
        )


def _may_offer_absent(form: Form, j: int) -> bool:
    cells, declared = form.table.columns[j], among((*form.options.absent, *form.options.missing))
    undeclared = ABSENT in map(same, cells.distinct) and not declared(ABSENT)
    return undeclared and cells.mostly(lambda text: len(text) > 3 and not is_number(text))


def require_two_forms(new: Form, old: Form, one_file: bool) -> None:
    x, y = ([e.column for e in form.sheet if e.role != "ignore"] for form in (new, old))
    alike = x == y and np.array_equal(new.table.lines, old.table.lines)
    if not alike or any((new.table.columns[j].text != old.table.columns[j].text).any() for j in x):
        return
    if one_file or new.having("id") or new.shared:
        raise InputError(
            f"{new.name}: Both forms would be the same rows. Give the old form's file, or tell "
            "the forms apart with ",
            *(Setting("form_column"), ", ", Setting("new_form"), " and ", Setting("old_form")),
            *(", or with ", Setting("new_sheet"), " and ", Setting("old_sheet"), "."),
        )
    # Two files that name nobody may be alike on purpose, to see that a method gives the identity.
    message = "The two files are identical. Check that one is the new form and one the old."
    new.notes.append(Note("same_file", message, "warning"))


def _needs(form: Form) -> dict[str, tuple[object, str]]:
    """For each setting that could be idle: whether it can act on this file, and what it needs."""
    options, stored = form.options, form.table.format
    items, text = (form.items, "a file of items"), (stored.startswith("text"), "a text file")
    long = form.layout == "long", "a file of one row a response"
    anchored = options.anchor != "none" and (form.items or options.parameters is not None)
    return {
        "sheet": (", sheet " in stored, "a workbook or an R data file"),
        "anchor_items": (anchored, "a file of items, with an anchor"),
        "attempts": (form.having("id") or options.attempts == "all", "a file with identifiers"),
        "attempt_column": (
            options.attempts in ("first", "last") or long[0],
            "first or last attempts",
        ),
        "total_from": (form.items and form.having("total", "anchor_total"), "items beside totals"),
        "D": (options.parameters is not None, "item parameters"),
        **{"item_max": items, "blanks": items, "separator": text, "encoding": text},
        **{"item_column": long, "response_column": long},
    }


def refuse_idle_settings(forms: list[Form]) -> None:
    """Whoever gives a setting expects an effect, on its own file or on one of the two."""
    for form in forms:
        options = form.options
        for name, (_, needs) in _needs(form).items():
            meant = [form] if name in options.own else forms
            if getattr(options, name) is not None and not any(_needs(f)[name][0] for f in meant):
                raise InputError(options.as_given(name), f" applies only to {needs}. Leave it out.")
        worths = options.item_max if isinstance(options.item_max, Mapping) else ()
        keyed = form.key.names if form.key else ()
        for name, parts in {
            "ignore_columns": options.ignore_columns,
            "item_max": worths,
            "key": keyed,
        }.items():
            # One key may serve both forms.
            meant = [form] if name in options.own - {"key"} else forms
            if idle := [p for p in parts if not any(f"{name}:{p}" in f.acted for f in meant)]:
                cause = f" names {listed(idle)}, which is not one of its columns: "
                raise InputError(
                    f"{form.name}: ", options.as_given(name), cause, form.table.labels()
                )
