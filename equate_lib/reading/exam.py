"""Read a new and an old form's files into one data set, with an account of how."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from equate_lib.data import NeatData
from equate_lib.data.scores import to_steps
from equate_lib.errors import InputError
from equate_lib.reading.anchors import Items, UnknownAnchor, anchor_of_both, anchor_of_one
from equate_lib.reading.assembly import assemble, check_stated_scores
from equate_lib.reading.files import FormFile
from equate_lib.reading.form import Form
from equate_lib.reading.headings import same
from equate_lib.reading.joining import with_parameter_files
from equate_lib.reading.remarks import (
    how_it_was_read,
    notes_on_both,
    same_rows,
    suspicious_gaps,
    suspicious_zeros,
)
from equate_lib.reading.results import FileAccount, Reading
from equate_lib.reading.sources import Source, naming
from equate_lib.reading.splitting import OTHER_FORM
from equate_lib.settings.reading import FileOptions
from equate_lib.settings.table import SIDES

T = TypeVar("T")

_ABOUT_ONE_FILE = (
    *(f"{job}_column" for job in ("id", "total", "anchor", "count", "item", "response")),
    *("items", "ignore_columns", "layout", "header_line", "separator", "encoding"),
)


def read_neat(new: Any, old: Any = None, *, anchor: str | None = None, **options: Any) -> NeatData:
    """Two forms' data from their files.

    The format and layout are recognised, and what was assumed is in the notes. A file that could
    be read in two ways is refused with the option that settles it.

    Args:
        new: The new form's path or data frame.
        old: The old form's. Leave it out if `new` holds both forms.
        anchor: "internal" or "external", which must be given; "none" for random groups.
        options: The settings for reading, such as max_scores, anchor_items, missing
            and step. Most can be given for one file only, as new_sheet or old_sheet.

    >>> new = pd.DataFrame({"Total Score": [1, 2, 4], "Anchor": [0, 1, 2]})
    >>> old = pd.DataFrame({"total": [2, 3, 3], "anchor": [1, 1, 2]})
    >>> read_neat(new, old, anchor="internal", max_scores=(4, 4, 2)).x_counts.shape
    (5, 3)
    """
    return read_exam(new, old, anchor=anchor, **options).data


def read_exam(new: Any, old: Any = None, *, anchor: str | None = None, **options: Any) -> Reading:
    """As `read_neat`, with each file's checksum and row account, and the candidates' scores."""
    given = FileOptions.for_both(options | {"anchor": anchor})
    files = _open_both(new, old, given)
    forms = _for_each(lambda k: files[k].read(), given)
    _require_two_forms(files, forms, old is None)
    anchors = _anchors(files, forms)
    try:
        data, totals = assemble(forms, anchors, given[0])
        for letter, frame, top in zip("XY", totals, data.max_scores, strict=False):
            what = f"Form {letter}'s total score"
            to_steps(frame["total"].dropna(), what, round(top / data.step), data.step)
    except InputError as error:
        raise InputError(f"{error} {_legend(files, forms)}") from None
    notes, accounts, people = [], [], {}
    for side, file, form, frame, rows in zip(SIDES, files, forms, totals, data.rows, strict=True):
        with naming(file.name):
            form.notes += check_stated_scores(form, frame, file.options)
        people[side] = _people(form, frame, rows.left_out)
        accounts.append(_account(file, form, rows.left_out))
        notes += [how_it_was_read(accounts[-1], file.options.letter), *form.notes]
    _unify_groups(list(people.values()))
    notes += notes_on_both(files, forms, anchors)
    frequencies = data.x_frequencies, data.y_frequencies
    for letter, form, counts in zip("XY", forms, frequencies, strict=True):
        notes += suspicious_zeros(counts, letter)
        notes += [] if form.has_items else suspicious_gaps(counts, letter, data.step)
    accounts += [file.key.file for file in files if file.key and file.key.file]
    data = replace(data, notes=(*notes, *data.notes))
    if any(file.options.parameters is not None for file in files):
        data, parameter_files = with_parameter_files(data, given)
        accounts += parameter_files
    return Reading(data, tuple(accounts), people)


def _for_each(step: Callable[[int], T], given: Sequence[FileOptions]) -> list[T]:
    """A step for both files. If they fail differently, its advice must not touch the other file."""
    results, refusals = [], {}
    for k in (0, 1):
        try:
            results.append(step(k))
        except InputError as error:
            refusals[k] = str(error)
    if not refusals:
        return results
    k, message = next(iter(refusals.items()))
    advice = [re.findall(r"\w+=[\w,]*", text) for text in refusals.values()]
    if len(advice) == 1 or advice[0] != advice[1]:
        unset = "|".join(name for name in _ABOUT_ONE_FILE if not getattr(given[k], name))
        message = re.sub(rf"(?<= )(?=({unset})=)", f"{SIDES[k]}_", message)
    raise InputError(message)


def _open_both(new: Any, old: Any, given: tuple[FileOptions, FileOptions]) -> list[FormFile]:
    first = Source.open(new, "new")
    second = first if old is None or old is new else Source.open(old, "old")
    together = first is second or (first.sha256 == second.sha256 != "")
    _refuse_idle_options(given, (first, second))
    files = _for_each(
        lambda k: FormFile.open((first, second)[k], given[k], given[1 - k] if together else None),
        given,
    )
    known = {same(f"Q{n}") for file in files for n in range(1, len(file.table.names))}
    for file, other in zip(files, files[::-1], strict=True):
        for name in file.unmatched:
            elsewhere = name in other.options.ignore_columns and name not in other.unmatched
            if not elsewhere and not (same(name) in known and file.is_platform_export):
                raise InputError(
                    f"{file.name}: ignore_columns= names {name}, which is not one of its columns: "
                    f"{file.table.labels()}."
                )
    return files


def _refuse_idle_options(given: Sequence[FileOptions], sources: Sequence[Source]) -> None:
    """Refuse an option that applies to neither file, since whoever gave it expects an effect."""
    applies = {
        "sheet": [source.has_sheets for source in sources],
        "D": [options.parameters is not None for options in given],
    }
    for name, fits in applies.items():
        asked = [
            fit for fit, own in zip(fits, given, strict=True) if getattr(own, name) is not None
        ]
        if asked and not any(asked):
            needs = "a workbook or an R data file" if name == "sheet" else "item parameters"
            raise InputError(f"{name}= was given, but applies only to {needs}. Leave it out.")


def _require_two_forms(files: Sequence[FormFile], forms: Sequence[Form], alone: bool) -> None:
    if same_rows(files, forms) and (alone or OTHER_FORM in forms[0].table.left_out):
        raise InputError(
            f"{files[0].name}: Both forms would be the same rows. Give the old form's file too, or "
            "tell the forms apart with form_column=, new_form= and old_form=, or with new_sheet= "
            "and old_sheet=."
        )


def _anchors(files: Sequence[FormFile], forms: list[Form]) -> list[list[str]]:
    """Each form's anchor items in matching order; none for a file of scores."""
    options = files[0].options
    items = [
        Items(file.name, list(form.scores), file.options, form.positional, form.layout != "long")
        if form.has_items
        else None
        for file, form in zip(files, forms, strict=True)
    ]
    if options.anchor == "none" or not any(items):
        if any(f.options.anchor_items for f in files) and options.parameters is None:
            raise InputError(
                "anchor_items= was given, but there are no anchor items to choose: both files "
                "hold scores, or anchor=none. Leave it out."
            )
        return [[], []]
    try:
        if items[0] and items[1]:
            pairs = anchor_of_both(items[0], items[1], forms[0].notes)
            return [list(pairs), list(pairs.values())]
        scores = forms[items.index(None)]
        top = scores.worth.get("anchor", scores.scores["anchor"].max())
        top = options.max_scores[-1] if options.max_scores else top
        if any("anchor" in form.people for form in forms):
            top = np.nan  # The file's own anchor scores are better than a guess.
        return [anchor_of_one(own, top, forms[0].notes) if own else [] for own in items]
    except UnknownAnchor as error:
        summed = [
            k for k, form in enumerate(forms) if form.has_items and not files[k].options.layout
        ]
        summed = [k for k in summed if {"total", "anchor"} <= set(forms[k].people)]
        if sum(form.has_items for form in forms) > len(summed):
            raise InputError(str(error)) from None
    for k in summed:
        forms[k] = files[k].read("scores")
    return [[], []]


def _legend(files: Sequence[FormFile], forms: Sequence[Form]) -> str:
    long = " In a long file, a line is where that candidate first appears."
    long *= any(form.layout == "long" for form in forms)
    return f"(Form X is {files[0].name}, and form Y is {files[1].name}.{long})"


def _people(form: Form, totals: pd.DataFrame, left_out: Any) -> pd.DataFrame:
    reasons = np.full(len(totals), "", dtype=object)
    for reason, lines in left_out.items():
        reasons[totals.index.isin(lines) & totals.isna().any(axis=1)] = reason
    known = {name: values.to_numpy() for name, values in (*form.people.items(), *totals.items())}
    known = {"anchor": np.nan} | known | {"used": reasons == "", "reason": reasons}
    order = [name for name in ("id", "total", "anchor", "used", "reason", "group") if name in known]
    return pd.DataFrame({name: known[name] for name in order}, index=totals.index)


def _unify_groups(people: list[pd.DataFrame]) -> None:
    """Give "north" and "North" one spelling in both forms."""
    spellings: dict[str, str] = {}
    for frame in people:
        if "group" in frame:
            own = {
                label: spellings.setdefault(same(label), label) for label in frame["group"].unique()
            }
            frame["group"] = frame["group"].map(own)


def _account(file: FormFile, form: Form, left_out: Any) -> FileAccount:
    columns = form.columns()
    for reason, lines in left_out.items():
        form.account_for(np.array(lines), reason)
    table = form.table
    reasons = sorted(table.left_out.items(), key=lambda pair: pair[1][0])
    by_reason = {reason: tuple(lines.tolist()) for reason, lines in reasons}
    side = file.options.side
    return FileAccount(
        side, file.name, file.sha256, table.format, form.layout, len(table), by_reason, columns
    )
