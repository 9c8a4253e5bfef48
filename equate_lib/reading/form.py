"""One form's scores as read, before they meet the other form's."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib.errors import InputError
from equate_lib.notes import Note
from equate_lib.reading.cells import ABSENT, on_lines
from equate_lib.reading.columns import ASIDE, groups, identifiers
from equate_lib.reading.headings import role, same
from equate_lib.reading.table import Table
from equate_lib.settings.reading import FileOptions

_YES, _NO = {"yes", "y", "true", "1", "x"}, {"no", "n", "false", "0"}
_ABSENT_UNDER = {"absent": _YES, "withdrawn": _YES, "present": _NO, "attended": _NO}


@dataclass(eq=False)
class Form:
    """One row an examinee, labelled by line.

    Attributes:
        layout: One of `LAYOUTS`.
        table: The rows behind the scores, with the account of all others.
        scores: One column an item, or the columns total and anchor.
        people: Whichever are known of id, group, order (of attempts), and the file's own total
            and anchor scores beside its items.
        worth: The most possible by column of `scores`, where the file says.
        owners: In a long file, the examinee's line for each row of `table`.
        positional: Whether the item names only count the items.
    """

    layout: str
    table: Table
    scores: pd.DataFrame
    people: pd.DataFrame
    worth: dict[str, float] = field(default_factory=dict)
    owners: Array | None = None
    positional: bool = False
    notes: list[Note] = field(default_factory=list)

    @property
    def has_items(self) -> bool:
        return self.layout not in ("scores", "counts")

    def leave_out(self, examinees: Array, reason: str) -> None:
        """Drop the examinees of a mask, and account for their rows."""
        if examinees.any():
            self.account_for(self.scores.index[examinees], reason)
            self.scores, self.people = self.scores[~examinees], self.people[~examinees]

    def account_for(self, lines: Array | pd.Index, reason: str) -> None:
        rows = np.isin(self.table.lines if self.owners is None else self.owners, lines)
        self.table.leave_out(rows, reason)
        if self.owners is not None:
            self.owners = self.owners[~rows]

    def columns(self) -> dict[str, tuple[str, ...]]:
        """The file's columns by job."""
        jobs: dict[str, list[str]] = {}
        for j, cells in enumerate(self.table.columns):
            if j in self.table.roles or self.table.names[j] or cells.filled.any():
                jobs.setdefault(self.table.roles.get(j, ASIDE), []).append(self.table.label(j))
        return {job: tuple(labels) for job, labels in jobs.items()}


def people_of(table: Table) -> pd.DataFrame:
    """What the table says of who each row is."""
    ids = identifiers(table)
    known = {"id": np.full(len(table), "", object) if ids is None else ids, "group": groups(table)}
    people = pd.DataFrame(
        {name: values for name, values in known.items() if values is not None},
        index=table.index,
        dtype=object,
    )
    for j in table.free("attempt")[:1]:
        if table.columns[j].mostly(str.isdigit):
            table.roles[j] = "attempt"
            people["order"] = table.numbers(j)
    return people


def compact(values: Array) -> Array:
    """Item scores in the smallest type that holds them exactly."""
    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in (np.int8, np.float32):
            if np.array_equal(small := values.astype(dtype), values, equal_nan=True):
                return small
    return values


def blank_absentees(form: Form, options: FileOptions) -> None:
    """Take the zeros of those whom another column marks as absent for no scores at all."""
    table = form.table
    if form.layout in ("counts", "long"):
        return
    for j in table.free():
        if not table.columns[j].filled.any() or role(table.names[j]) not in (None, "other"):
            continue
        marks = ABSENT | _ABSENT_UNDER.get(same(table.names[j]).rstrip("?"), set())
        absent = table.columns[j].map(lambda t, marks=marks: t.lower() in marks)  # type: ignore[misc]
        rows = form.scores[absent]
        zeros = rows.index[rows.notna().any(axis=1) & (rows.fillna(0) == 0).all(axis=1)]
        if len(zeros):
            form.scores = form.scores.astype(np.result_type(np.float32, *set(form.scores.dtypes)))
            form.scores.loc[zeros] = np.nan
            message = (
                f"Form {options.letter}: {table.label(j)!r} shows an absence in {on_lines(zeros)}, "
                "so the zeros there were not taken for scores."
            )
            form.notes.append(Note("absent_not_zero", message))


def choose_attempts(form: Form, options: FileOptions) -> None:
    """Keep one row for each identifier, as the options say. A row without scores is no attempt."""
    if "id" not in form.people or options.attempts == "all":
        return
    ids = form.people["id"].to_numpy()
    sat = (ids != "") & form.scores.notna().any(axis=1).to_numpy()
    codes = np.where(sat, pd.factorize(ids)[0], -1)
    repeated = sat & (np.bincount(codes + 1)[codes + 1] > 1)
    if not repeated.any():
        return
    if options.attempts is None:
        example = form.scores.index[codes == codes[repeated][0]]
        raise InputError(
            f"{len(set(codes[repeated])):,} of its identifiers ({', '.join(form.columns()['id'])}) "
            f"occur more than once, as in {on_lines(example)}. For repeated attempts, give "
            "attempts=first, last or best. If they are different people, give attempts=all, or "
            "name a better column with id_column=."
        )
    rows = np.flatnonzero(repeated)
    if "order" in form.people:
        rows = rows[np.argsort(form.people["order"].to_numpy()[rows], kind="stable")]
    if options.attempts == "best":
        scores = form.scores.iloc[rows]
        totals = scores.sum(axis=1) if form.has_items else scores["total"]
        rows = rows[np.argsort(-totals.to_numpy(float), kind="stable")]
    keep = "last" if options.attempts == "last" else "first"
    surplus = np.zeros(len(ids), dtype=bool)
    surplus[rows] = pd.Series(codes[rows]).duplicated(keep=keep)
    form.leave_out(surplus, "another attempt was used")
    if options.attempts != "best" and "order" not in form.people:
        message = f"Form {options.letter}: attempts were taken to be listed from first to last."
        form.notes.append(Note("attempts_in_file_order", message))
