"""Files that hold both forms: told apart by a form column, or by which items each row has."""

import re

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.errors import InputError
from equate_lib.notes import Note
from equate_lib.reading.cells import number, on_lines
from equate_lib.reading.form import Form
from equate_lib.reading.headings import same
from equate_lib.reading.sources import side_named
from equate_lib.reading.table import Table
from equate_lib.settings.reading import FileOptions

OTHER_FORM = "another form"


def keep_labelled_rows(table: Table, options: FileOptions, other: FileOptions | None) -> bool:
    """Keep this form's rows if a column labels them. `other` is given if it shares the file."""
    if (j := table.having("form")) is None:
        j = next((j for j in table.free("form") if table.columns[j].sample), None)
    if j is None:
        return False
    cells = table.columns[j]
    labels = {_label(text): text for text in cells.distinct}
    if len(labels) < 2 and options.form is None:
        return False
    found = listed(labels.values()) if len(labels) <= min(12, len(table) / 3) else "many values"
    wanted = _label(options.form) if options.form else None
    if wanted is None:
        own = [label for label, text in labels.items() if side_named(text) == options.side]
        if other and other.form and len(labels) == 2 and _label(other.form) in labels:
            own = [label for label in labels if label != _label(other.form)]
        if len(own) != 1:
            raise InputError(
                f"{table.label(j)!r} shows that it holds several forms ({found}). Say which is "
                "which with new_form= and old_form=. If they are one form, set the column aside "
                "with ignore_columns=."
            )
        wanted = own[0]
    if wanted not in labels:
        raise InputError(
            f"{options.side}_form={options.form} is not in {table.label(j)!r}, which has {found}."
        )
    table.roles[j] = "form"
    table.leave_out(~cells.filled, "no form given")
    table.leave_out(table.columns[j].map(lambda text: _label(text) != wanted), OTHER_FORM)
    return True


def _label(text: str) -> str | float:
    value = number(text)
    return same(text) if value is None else value


def keep_own_pattern(form: Form, options: FileOptions, other: FileOptions | None) -> bool:
    """Keep this form's rows if the blanks show two forms."""
    if not form.has_items or (blocks := _exclusive_blocks(form.scores)) is None:
        return False
    names = [list(form.scores.columns[block]) for block in blocks]
    own = _own_block(names, options, other)
    mine, theirs = (
        form.scores.loc[:, blocks[k]].notna().any(axis=1).to_numpy() for k in (own, 1 - own)
    )
    if (both := mine & theirs).any():
        raise InputError(
            f"It holds two forms, but there are responses to both in "
            f"{on_lines(form.scores.index[both])}. Correct those rows, or add a column named form."
        )
    form.leave_out(theirs, OTHER_FORM)
    form.leave_out(~mine[~theirs], "no responses to either form's own items")
    message = (
        f"Form {options.letter} was taken to be the rows with responses to {listed(names[own], 3)}."
    )
    form.notes.append(Note("forms_split", message))
    return True


def drop_unseen_items(form: Form) -> None:
    """Drop the other form's items."""
    if form.has_items:
        unseen = form.scores.columns[form.scores.isna().all()]
        form.scores = form.scores.drop(columns=unseen)
        for j, job in form.table.roles.items():
            if job == "items" and form.table.label(j) in unseen:
                form.table.roles[j] = "items of another form"


def _exclusive_blocks(scores: pd.DataFrame) -> tuple[Array, Array] | None:
    """Masks of two sets of items that next to nobody has both of."""
    seen = scores.iloc[:: len(scores) // 20_000 + 1].notna().to_numpy(np.float32)
    together = seen.T @ seen
    sizes = together.diagonal()
    # Omitting two items by chance must not look like two forms.
    expected = np.outer(sizes, sizes) / max(len(seen), 1)
    apart = (together <= 0.05 * expected) & (expected >= 2.5)
    if not apart.any():
        return None
    second = apart[np.argmax(apart.sum(axis=1))]
    first = apart[:, second].mean(axis=1) > 0.5
    covered = seen[:, first | second].any(axis=1).sum() / seen.any(axis=1).sum()
    return (first, second) if min(first.sum(), second.sum()) > 1 and covered > 0.9 else None


def _own_block(names: list[list[str]], options: FileOptions, other: FileOptions | None) -> int:
    for given, flip in ((options, 0), (other, 1)):
        if given and given.form:
            for k, block in enumerate(names):
                if same(given.form) in map(same, block):
                    return k ^ flip
            raise InputError(
                f"{given.side}_form={given.form} is not an item that only one form has. Choose "
                f"from {listed(names[0], 3)}, or from {listed(names[1], 3)}."
            )
    prefixes = [{re.split(r"[\W\d_]", name.lower())[0] for name in block} for block in names]
    for new, old in (("new", "old"), ("x", "y"), ("n", "o")):
        if prefixes in ([{new}, {old}], [{old}, {new}]):
            return prefixes.index({new if options.side == "new" else old})
    raise InputError(
        f"It holds two forms: some rows have {listed(names[0], 3)}, and the others "
        f"{listed(names[1], 3)}. Name an item that only the {options.side} form has, as in "
        f"{options.side}_form={names[0][0]}. If candidates chose between these items, score the "
        "others 0."
    )
