"""The work of `NeatData`'s constructors: from what users hold to the fields of the data."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib.data import usability
from equate_lib.data.items import AnchorItems, FormItems, counting_notes, pair_anchor
from equate_lib.data.parameters import as_parameters
from equate_lib.data.scores import (
    RowAccount,
    check_internal,
    check_step,
    code_notes,
    complete_rows,
    steps_in_scales,
    tabulate,
    to_steps,
)
from equate_lib.errors import InputError
from equate_lib.notes import Note

Fields: TypeAlias = dict[str, Any]
Columns: TypeAlias = tuple[Any, Any]


def neat(x: Columns, y: Columns, anchor: str, max_scores: Any, step: float, missing: Any) -> Fields:
    """From each group's totals and anchor scores."""
    step = check_step(step)
    (on_x, x_rows), (on_y, y_rows) = (
        complete_rows(form, {"total score": totals, "anchor score": anchors}, missing)
        for form, (totals, anchors) in (("X", x), ("Y", y))
    )
    x_top, y_top, v_top = steps_in_scales(max_scores, ["X", "Y", "the anchor"], step)
    tables = []
    for form, (totals, anchors), top in (("X", on_x, x_top), ("Y", on_y, y_top)):
        t = to_steps(totals, f"Form {form}'s total score", top, step)
        v = to_steps(anchors, f"Form {form}'s anchor score", v_top, step)
        if anchor == "internal":
            check_internal(form, t, v, totals.index, (top, v_top), step)
        tables.append(tabulate(t, v, (top + 1, v_top + 1)))
    fields = _fields(tables, "neat", anchor, step)
    return _with_rows(fields, (x_rows, y_rows), missing)


def random_groups(x_total: Any, y_total: Any, max_scores: Any, step: float, missing: Any) -> Fields:
    step = check_step(step)
    (x,), x_rows = complete_rows("X", {"total score": x_total}, missing)
    (y,), y_rows = complete_rows("Y", {"total score": y_total}, missing)
    tops = steps_in_scales(max_scores, ["X", "Y"], step)
    tables = [
        np.bincount(to_steps(s, f"Form {form}'s total score", top, step), None, top + 1)[:, None]
        for form, s, top in zip("XY", (x, y), tops, strict=True)
    ]
    fields = _fields(tables, "random_groups", "none", step)
    return _with_rows(fields, (x_rows, y_rows), missing)


def single_group(x_total: Any, y_total: Any, max_scores: Any, step: float, missing: Any) -> Fields:
    step = check_step(step)
    (x, y), rows = complete_rows("X", {"score on X": x_total, "score on Y": y_total}, missing)
    x_top, y_top = steps_in_scales(max_scores, ["X", "Y"], step)
    table = tabulate(
        to_steps(x, "The score on X", x_top, step),
        to_steps(y, "The score on Y", y_top, step),
        (x_top + 1, y_top + 1),
    )
    fields = _fields([table, table.T], "single_group", "none", step)
    return _with_rows(fields, (rows,), missing)


def from_items(x: FormItems, y: FormItems, anchor: str, step: float) -> Fields:
    maxima = [x.points[x.scored].sum(), y.points[y.scored].sum(), x.points[x.anchor].sum()]
    x_top, y_top, v_top = steps_in_scales(maxima, ["X", "Y", "the anchor"], step)
    tables = []
    for items, top in ((x, x_top), (y, y_top)):
        totals, anchors = (np.rint(scores / step) for scores in items.scores())
        tables.append(tabulate(totals, anchors, (top + 1, v_top + 1)))
    return _fields(tables, "neat", anchor, step) | {"x_items": x, "y_items": y}


def from_counts(x: Any, y: Any, anchor: str, max_scores: Any, step: float) -> Fields:
    """From count tables. Pandas labels are scores: a crosstab omits those that nobody obtained."""
    step = check_step(step)
    names = ["X", "Y"] if anchor == "none" else ["X", "Y", "the anchor"]
    declared = None if max_scores is None else steps_in_scales(max_scores, names, step)
    tables = [_counts("X", x), _counts("Y", y)]
    if any(_is_labelled(axis) for given in (x, y) for axis in getattr(given, "axes", ())):
        if any(table.ndim != len(names) - 1 for table in tables):
            raise InputError(
                "Give two tables of total by anchor score or, with anchor='none', two lists."
            )
        places = [_places("X", x, step), _places("Y", y, step)]
        tables = _spread_out(tables, places, steps_in_scales(max_scores, names, step), step)
    if anchor == "none":
        tables = [table[..., None] for table in tables]
    design = "random_groups" if anchor == "none" else "neat"
    usability.check_tables(tables[0], tables[1], design, anchor)
    if declared not in (None, covered := _tops(tables, design)):
        raise InputError(
            f"max_scores={max_scores!r}, but the tables cover scales that end at "
            f"{', '.join(f'{top * step:g}' for top in covered)}. Give a count for every score."
        )
    if anchor == "internal":
        usability.check_internal_cells(tables[0], tables[1], step)
    fields = _fields(tables, design, anchor, step)
    fields["notes"] += _share_notes(tables)
    return fields


def _spread_out(
    tables: list[Array], places: list[list[Array]], tops: tuple[int, ...], step: float
) -> list[Array]:
    """Labelled counts on whole scales, with zeros for the scores that they omit."""
    reached = {"X": places[0][0].max(), "Y": places[1][0].max()}
    if len(tops) > 2:
        reached["the anchor"] = max(at[1].max() for at in places)
    for (name, highest), top in zip(reached.items(), tops, strict=True):
        if highest > top:
            raise InputError(
                f"The counts reach {highest * step:g} on {name}, but max_scores puts its maximum "
                f"at {top * step:g}."
            )
    wholes = []
    for table, at, top in zip(tables, places, tops, strict=False):
        wholes.append(np.zeros([size + 1 for size in (top, *tops[2:])]))
        wholes[-1][np.ix_(*at)] = table
    return wholes


def _counts(form: str, given: Any) -> Array:
    try:
        return np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"Form {form}'s counts must be a rectangular array of numbers.") from None


def _is_labelled(axis: pd.Index) -> bool:
    return axis.name is not None or not (
        isinstance(axis, pd.RangeIndex) and axis.equals(pd.RangeIndex(len(axis)))
    )


def _places(form: str, given: Any, step: float) -> list[Array]:
    """For each axis of a table, the scores of its entries, in steps."""
    places = []
    for axis in getattr(given, "axes", None) or map(pd.RangeIndex, np.shape(given)):
        if not len(axis):
            raise InputError(f"Form {form}'s table of counts is empty.")
        if not _is_labelled(axis):
            places.append(np.arange(len(axis)))
            continue
        # Counting one column of a frame labels each score with a tuple of one.
        labels = pd.Series(list(axis.get_level_values(0) if axis.nlevels == 1 else map(str, axis)))
        scores = pd.to_numeric(labels, errors="coerce")
        if (wrong := scores.isna() | scores.duplicated()).any():
            raise InputError(
                f"Form {form}'s counts are labelled by score, but {str(labels[wrong].iloc[0])!r} "
                "is not a score, or is repeated. Drop margins and other columns, or pass a plain "
                "array with a count for every score from 0 up."
            )
        places.append(to_steps(scores, f"A label of form {form}'s counts", None, step))
    return places


def _share_notes(tables: Sequence[Array]) -> tuple[Note, ...]:
    if not any(
        t.ndim == 2 and np.isclose(t.sum(), [1, 100]).any() and (t % 1).any() for t in tables
    ):
        return ()
    message = (
        "The tables hold shares, not counts. Standard errors, smoothing and ensembles depend on "
        "the groups' sizes, so give the numbers of examinees."
    )
    return (Note("counts_are_shares", message, "warning"),)


def parameters(
    given: Columns,
    known: Sequence[FormItems],
    anchor: str,
    anchor_items: AnchorItems,
    max_scores: Sequence[float],
    step: float,
) -> tuple[FormItems, FormItems, tuple[Note, ...]]:
    """Both forms' items with their parameters. `known` is empty unless there are responses."""
    x, y = map(as_parameters, given)
    notes: tuple[Note, ...] = ()
    if not known:
        on_x, on_y = pair_anchor(x.names, y.names, anchor_items)
        known = FormItems.laid_out(x.names, on_x, anchor), FormItems.laid_out(y.names, on_y, anchor)
        notes = counting_notes(x.names, on_x)
    elif anchor_items is not None:
        raise InputError("The responses already fix the anchor; leave out anchor_items.")
    return (
        known[0].with_parameters(x, "X", (max_scores[0], max_scores[2]), step),
        known[1].with_parameters(y, "Y", (max_scores[1], max_scores[2]), step),
        notes,
    )


def _tops(tables: Sequence[Array], design: str) -> tuple[int, ...]:
    x, y = (table.shape[-2] - 1 for table in tables)
    return (x, y, tables[0].shape[-1] - 1) if design == "neat" else (x, y)


def _fields(tables: Sequence[Array], design: str, anchor: str, step: float) -> Fields:
    counts = {"x_counts": tables[0], "y_counts": tables[1]}
    return counts | {"design": design, "anchor": anchor, "step": step, "notes": ()}


def _with_rows(fields: Fields, rows: tuple[RowAccount, ...], missing: Any) -> Fields:
    notes = fields["notes"]
    if any(account.left_out for account in rows):
        top = max(*fields["x_counts"].shape, *fields["y_counts"].shape) - 1
        notes += code_notes(missing, top * fields["step"], "left out")
    return fields | {"rows": rows, "notes": notes}
