"""Both forms in one file: which rows are this form's."""

import re

import numpy as np

from equate_lib._util.text import listed
from equate_lib.errors import InputError, Setting
from equate_lib.reading.cells import (
    Cells,
    among,
    as_ranges,
    is_blank,
    on_lines,
    same,
    value_of,
    words,
)
from equate_lib.reading.form import BY_HEADING, Form
from equate_lib.settings.reading import FileOptions

OTHER_FORM = "another form"


def side_named(label: str) -> str | None:
    """Which form a label plainly stands for.

    >>> side_named("Form X"), side_named("old"), side_named("B")
    ('new', 'old', None)
    """
    word = re.sub(r".*\$|form|[\W_]", "", label.lower())
    return {"new": "new", "x": "new", "old": "old", "y": "old"}.get(word)


def side_of_items(names: list[str]) -> str | None:
    """The form whose own items these are, if they all start with its name or letter."""
    starts = {re.split(r"[\W\d_]", name.lower())[0] for name in names}
    sides = {{"n": "new", "o": "old"}.get(start) or side_named(start) for start in starts}
    return sides.pop() if len(sides) == 1 else None


def keep_own_form(form: Form, other: FileOptions | None) -> None:
    """Keep this form's rows. `other` is the other form's settings, if it shares the file."""
    table, options = form.table, form.options
    if not form.having("form") and not form.having("version"):
        for j in form.free():
            named = {"form", "version", "booklet"} & set(words(table.names[j])[:2])
            labels = len(table.columns[j].distinct)
            if named and (not options.form) < labels <= max(12, len(table) / 10):
                form.assign(j, "form", BY_HEADING)
                break
    if (cells := form.cells("form")) is not None:
        _keep_labelled(form, cells, other)
    elif other or options.form:
        _keep_by_pattern(form, other)
    if form.shared and not form.listed:
        empty = [j for j, cells in enumerate(table.columns) if not cells.sample]
        form.sheet = [entry for entry in form.sheet if entry.column not in empty]
        for j in empty:
            form.assign(j, "ignore", "proved to be another form's")


def _keep_labelled(form: Form, cells: Cells, other: FileOptions | None) -> None:
    table, options, entry = form.table, form.options, form.having("form")[0]
    labels = {value_of(text): text for text in cells.distinct}
    own = [text for text in labels.values() if other and side_named(text) == options.side]
    if other and other.form and len(labels) == 2 and value_of(other.form) in labels:
        own = [text for value, text in labels.items() if value != value_of(other.form)]
    own = [options.form] if options.form else own if len(labels) > 1 else cells.distinct
    found = listed(labels.values()) if len(labels) <= min(12, len(table) / 3) else "many values"
    name = table.label(entry.column)
    if len(own) != 1 and not other and entry.basis == BY_HEADING:
        entry.role = "version"
        entry.open["role"] = "version if these are shuffled versions, form if forms, else ignore"
    elif len(own) != 1:
        raise InputError(
            f"{name!r} shows that it holds several forms ({found}). Say which is which with ",
            *(Setting("new_form"), " and ", Setting("old_form"), "."),
        )
    elif value_of(own[0]) not in labels:
        raise InputError(form.setting("form", own[0]), f" is not in {name!r}, which has {found}.")
    else:
        if (unlabelled := ~cells.filled & (sum(c.filled for c in table.columns) > 2)).any():
            lines = table.lines[unlabelled]
            advice = "Fill it in, or leave these rows out with", "ignore_lines", as_ranges(lines)
            form.ask(f"{name!r} is blank in {on_lines(lines)}.", advice)
        table.leave_out(~cells.filled, "no form given")
        table.leave_out(~table.columns[entry.column].map(among(own)), OTHER_FORM)
        form.shared = len(labels) > 1


def _keep_by_pattern(form: Form, other: FileOptions | None) -> None:
    """In one sparse matrix, a form is a set of columns that the other form's rows leave blank."""
    table, options = form.table, form.options
    seen = np.column_stack([~c.take(form.sampled).map(is_blank) for c in table.columns])
    together = seen.T.astype(float) @ seen
    # Omitting two items by chance must not look like two forms.
    expected = np.outer(together.diagonal(), together.diagonal()) / len(seen)
    apart = (together <= 0.05 * expected) & (expected >= 2.5)
    second = apart[np.argmax(apart.sum(axis=1))]
    if second.sum() < 2 or (first := apart[:, second].mean(axis=1) > 0.5).sum() < 2:
        if options.form:
            cause = (
                " was given, but nothing in it tells forms apart. Name the column that does with "
            )
            raise InputError(form.setting("form"), cause, Setting("form_column"), ".")
        return
    blocks = [np.flatnonzero(block) for block in (first, second)]
    names = [[table.names[j] for j in block] for block in blocks]
    own = [side_of_items(block) == options.side for block in names]
    for given, mine in ((other, False), (options, True)):
        if given and given.form:
            own = [(same(given.form) in map(same, block)) == mine for block in names]
    if sum(own) != 1:
        raise InputError(
            f"It holds two forms: some rows have {listed(names[0], 3)}, and the others "
            f"{listed(names[1], 3)}. Name an item that only the new form has, as in ",
            *(Setting("new_form", names[0][0]), "."),
        )
    mine, theirs = (
        np.logical_or.reduce([~table.columns[j].map(is_blank) for j in blocks[k]])
        for k in (own.index(True), own.index(False))
    )
    if (both := mine & theirs).any():
        raise InputError(
            f"It holds two forms, but both are answered in {on_lines(table.lines[both])}. "
            "Correct those rows, or add a column named form."
        )
    table.leave_out(theirs, OTHER_FORM)
    table.leave_out(~mine[~theirs], "no responses to either form's own items")
    form.shared = True
