"""What became of a form's rows and columns, as a record and in words."""

from collections import defaultdict

import numpy as np

from equate_lib.notes import Note, about_form
from equate_lib.reading.cells import on_lines
from equate_lib.reading.form import Form
from equate_lib.reading.results import FileAccount

_LAYOUTS = {
    "scores": "total and anchor scores",
    "counts": "a frequency table",
    "responses": "item responses",
    "long": "one row a response",
    "fixed_width": "fixed-width responses",
    "moodle": "a Moodle export",
    "canvas": "a Canvas export",
}


def account_of(form: Form) -> FileAccount:
    table, columns = form.table, defaultdict(list)
    jobs = {"ignore": "set aside", "anchor_total": "anchor"}
    for entry in form.first_version(*{entry.role for entry in form.sheet}):
        job = "items" if entry.role in ("anchor", "scored") else jobs.get(entry.role, entry.role)
        if entry.role != "ignore" or table.names[entry.column]:
            columns[job].append(table.label(entry.column))
    fates = sorted(table.left_out.items(), key=lambda pair: pair[1][0])
    left_out = {reason: tuple(lines.tolist()) for reason, lines in fates}
    unused = np.isin(table.in_file(table.lines), [n for own in left_out.values() for n in own])
    about = form.name, form.sha256, table.format, form.layout, int((~unused).sum()), left_out
    return FileAccount(form.options.side, *about, {job: tuple(own) for job, own in columns.items()})


def how_it_was_read(form: Form, account: FileAccount) -> Note:
    """The fate of every row, and of every column with what that rests on."""
    message = f"{account.name} was read as {_LAYOUTS.get(account.layout, 'a table')}; "
    message += f"{account.used:,} of its {account.read:,} rows were used."
    if others := [
        f"{reason} ({on_lines(lines) if len(lines) <= 3 else f'{len(lines):,} rows'})"
        for reason, lines in account.left_out.items()
    ]:
        message += f" The rest: {', '.join(others)}."
    bases = defaultdict(list)
    for entry in form.first_version(*{entry.role for entry in form.sheet}):
        role = {"ignore": "set aside", "anchor_total": "anchor total"}.get(entry.role, entry.role)
        if "role" in entry.open:
            bases["Open"].append(entry.column)
        elif entry.role != "ignore" or form.table.names[entry.column]:
            bases[f"{role.capitalize()} ({entry.basis})"].append(entry.column)
    message += "".join(f" {basis}: {form.labels(own)}." for basis, own in bases.items())
    return about_form(form.options.letter, Note("file_read", message))
