"""The notes that say how the files were understood."""

from collections.abc import Sequence

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.notes import Note
from equate_lib.reading.cells import on_lines
from equate_lib.reading.columns import ASIDE
from equate_lib.reading.files import FormFile
from equate_lib.reading.form import Form
from equate_lib.reading.results import FileAccount
from equate_lib.settings.reading import FileOptions

_LAYOUTS = {
    "scores": "total and anchor scores",
    "counts": "a frequency table",
    "responses": "item responses",
    "long": "one row a response",
    "fixed_width": "fixed-width responses",
    "moodle": "a Moodle export",
    "canvas": "a Canvas export",
}


def how_it_was_read(account: FileAccount, letter: str) -> Note:
    columns = account.columns
    found = [f"{len(columns['items'])} items"] if "items" in columns else []
    if account.layout in ("scores", "counts"):
        found += [f"{job} in {columns[job][0]!r}" for job in ("total", "anchor") if job in columns]
    message = f"Form {letter}: {account.name} was read as {_LAYOUTS[account.layout]}"
    message += f" ({', '.join(found)})" * bool(found)
    message += f"; {account.used:,} of its {account.read:,} rows were used."
    if others := [
        f"{reason} ({on_lines(lines) if len(lines) <= 3 else f'{len(lines):,} rows'})"
        for reason, lines in account.left_out.items()
    ]:
        message += f" The rest: {', '.join(others)}."
    unscored = [name for job in ("id", "total", "anchor", ASIDE) for name in columns.get(job, ())]
    if "items" in columns and unscored:
        message += f" Not taken as items: {listed(unscored, 12)}."
    elif ASIDE in columns:
        message += f" Columns set aside: {listed(columns[ASIDE], 12)}."
    return Note("file_read", message)


def suspicious_zeros(frequencies: Array, letter: str) -> list[Note]:
    """A warning if totals of zero stand apart from the scores just above them."""
    zeros, total = frequencies[0], frequencies.sum()
    near, lowest_quarter = frequencies[1:4].sum(), frequencies[1 : len(frequencies) // 4].sum()
    alone = zeros > 0 and near + lowest_quarter == 0
    heaped = zeros >= 2 + near and lowest_quarter <= (total - zeros) / 3
    if len(frequencies) < 11 or not (alone or heaped):
        return []
    message = (
        f"Form {letter}: {zeros:,.0f} candidate{'s' * bool(zeros > 1)} scored 0, "
        f"{'far more than' if heaped else 'and nobody'} scored just above it. If they were absent, "
        "leave their scores blank: false zeros distort the whole conversion."
    )
    return [Note("many_zeros", message, "warning")]


def suspicious_gaps(frequencies: Array, letter: str, step: float) -> list[Note]:
    """A warning if the totals skip evenly, as percentages of a short paper do."""
    obtained = np.flatnonzero(frequencies)
    if len(obtained) < 8 or (gap := np.gcd.reduce(obtained)) < 2 or gap * step <= 1:
        return []
    message = (
        f"Form {letter}: every total is a multiple of {gap * step:g}. If they are percentages, "
        "name the column of raw marks with total_column=."
    )
    return [Note("totals_skip", message, "warning")]


def same_rows(files: Sequence[FormFile], forms: Sequence[Form]) -> bool:
    new, old = (form.table for form in forms)
    alike = (new.format, new.roles) == (old.format, old.roles)
    return files[0].other is not None and alike and np.array_equal(new.lines, old.lines)


def notes_on_both(
    files: Sequence[FormFile], forms: Sequence[Form], anchors: Sequence[Sequence[str]]
) -> list[Note]:
    notes = []
    if any(anchors):
        named_here = [
            f"{listed(own, 12)} on form {k}" for k, own in zip("XY", anchors, strict=True) if own
        ]
        named_here = [listed(anchors[0], 12)] if anchors[0] == anchors[1] else named_here
        notes.append(Note("anchor_items", f"The anchor items are {', and '.join(named_here)}."))
    for file, form, own in zip(files, forms, anchors, strict=True):
        letter = file.options.letter
        if odd := [line for line in form.table.odd if line in form.table.lines]:
            message = (
                f"Form {letter}: the identifier in {on_lines(odd)} is unlike the others, but the "
                "scores were used. If that is not a candidate, delete the row from a copy."
            )
            notes.append(Note("odd_rows", message, "warning"))
        if _could_be_positions(own, list(form.scores), file.options):
            message = (
                f"Form {letter}: its items are named by number, so anchor_items= was taken to give "
                "their names, which differ from their positions. Check that this was meant."
            )
            notes.append(Note("anchor_by_name", message, "warning"))
    if same_rows(files, forms):
        message = "The two files are identical. Check that one is the new form and one the old."
        notes.append(Note("same_file", message, "warning"))
    return notes


def _could_be_positions(anchor: Sequence[str], names: list[str], options: FileOptions) -> bool:
    positions = [str(n) for n in range(1, len(names) + 1)]
    if not (anchor and options.anchor_items and set(anchor) <= set(positions) & set(names)):
        return False
    return (
        any(names[int(name) - 1] != name for name in anchor)
        and options.anchor_items[0][0].isdigit()
    )
