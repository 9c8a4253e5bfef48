"""Whether two count tables can be equated at all, and what weakens the link between them."""

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data.scores import MAX_STEPS, impossible_cells
from equate_lib.data.tables import GroupMoments, share_beyond
from equate_lib.errors import InputError
from equate_lib.notes import Note

# Small samples from one population differ in their extremes; these limits lie beyond that.
_SHARE_BEYOND_RANGE = 0.15
_WEAK_CORRELATION = 0.3
_TOO_MANY_FOR_CHANCE = 10


def check_tables(x: Array, y: Array, design: str, anchor: str) -> None:
    """Refuse arrays that are not a pair of count tables for this design."""
    if x.ndim < 2 or x.shape[:-2] != y.shape[:-2] or x.ndim != y.ndim:
        raise InputError(
            f"Count tables of shapes {x.shape} and {y.shape} do not pair up: each must be "
            "total by anchor score, after the same replication axes."
        )
    fits = {
        "neat": x.shape[-1] == y.shape[-1] > 1,
        "random_groups": x.shape[-1] == y.shape[-1] == 1,
        "single_group": x.shape[-2:] == y.shape[:-3:-1],
    }
    if not fits[design] or min(x.shape[-2], y.shape[-2]) < 2 or not x.size:
        raise InputError(
            f"Count tables of shapes {x.shape} and {y.shape} do not fit the {design} design. Give "
            "a row for every total score and a column for every anchor score, from 0 up."
        )
    if max(*x.shape[-2:], *y.shape[-2:]) > MAX_STEPS + 1:
        raise InputError(f"A scale has more than {MAX_STEPS} steps, which is the limit.")
    for form, table in (("X", x), ("Y", y)):
        if not (table.min() >= 0 and np.isfinite(table.max())):
            raise InputError(f"Form {form}'s table has a negative, missing or infinite count.")
        if anchor == "internal" and table.shape[-1] > table.shape[-2]:
            raise InputError(
                f"An internal anchor cannot be longer than form {form}. Check the order of "
                "max_scores (X, Y, anchor), and whether the anchor is external."
            )


def check_internal_cells(x: Array, y: Array, step: float) -> None:
    """Refuse counts in the cells that an internal anchor rules out."""
    for form, table in (("X", x), ("Y", y)):
        total, anchor = np.arange(table.shape[-2])[:, None], np.arange(table.shape[-1])
        wrong = impossible_cells(total, anchor, total.max(), anchor.max()) & (table > 0)
        if wrong.any():
            t, v = np.argwhere(wrong)[0][-2:] * step
            raise InputError(
                f"Form {form}'s table has examinees at total {t:g} with anchor {v:g}, which an "
                "internal anchor rules out. Rows must be totals and columns anchor scores; if the "
                "anchor does not count toward the total, it is external."
            )


def faults(totals: tuple[Array, Array], anchors: tuple[Array, Array] | None) -> dict[str, Array]:
    """For each reason that data cannot be equated, the replications to which it applies."""
    found = {}
    for column, groups in (("total", totals), ("anchor", anchors or ())):
        for form, counts in zip("XY", groups, strict=False):
            cause = (
                f"Form {form}'s {column} scores have no variance: everyone has the same one. "
                f"Check that the {column} column is the right one."
            )
            found[cause] = np.asarray(np.count_nonzero(counts, axis=-1) < 2)
    if anchors is not None:
        cause = (
            "The anchor cannot link these groups: all of one group scored higher on it than all "
            "of the other. Check the anchor columns; if they are right, no method applies."
        )
        x, y = (counts > 0 for counts in anchors)
        top = x.shape[-1] - 1
        lowest = np.maximum(x.argmax(axis=-1), y.argmax(axis=-1))
        highest = top - np.maximum(x[..., ::-1].argmax(axis=-1), y[..., ::-1].argmax(axis=-1))
        found[cause] = np.asarray(lowest > highest)
    return found


def link_warnings(
    anchors: tuple[Array, Array], moments: tuple[GroupMoments, GroupMoments]
) -> tuple[Note, ...]:
    """Warnings that hold for every method on one NEAT data set."""
    notes = []
    x_share, y_share = share_beyond(*anchors), share_beyond(*anchors[::-1])
    if max(x_share, y_share) > _SHARE_BEYOND_RANGE:
        message = (
            f"The groups overlap only in part: {x_share:.0%} of group X and {y_share:.0%} of "
            "group Y have anchor scores that the other group never reached. Every method "
            "extrapolates here; compare several before using one."
        )
        notes.append(Note("partial_overlap", message, "warning"))
    for form, group in zip("XY", moments, strict=True):
        if group.correlation < _WEAK_CORRELATION:
            message = (
                f"In group {form} the anchor correlates only {group.correlation:.2f} with the "
                "total, so it says little about the groups. Check the columns and the key."
            )
            notes.append(Note("weak_anchor", message, "warning"))
        if group.n >= _TOO_MANY_FOR_CHANCE and group.correlation > 1 - 1e-9:
            message = (
                f"In group {form} the anchor score fixes the total exactly. Check that the two "
                "are not the same column."
            )
            notes.append(Note("anchor_is_total", message, "warning"))
    return tuple(notes)
