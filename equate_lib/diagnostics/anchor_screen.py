"""The search for anchor items that behave differently on the two forms."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.data import FormItems, NeatData
from equate_lib.diagnostics import item_statistics as statistics
from equate_lib.diagnostics.anchor_removal import require_anchor_responses
from equate_lib.latent.anchor import AnchorFit
from equate_lib.notes import Note, note_where

MH_MODERATE, MH_LARGE = 1.0, 1.5
"""The customary sizes of a moderate and of a large Mantel-Haenszel delta."""

DISTANCE_LIMIT = 1.5
"""Angoff and Ford's limit for the distance from a delta plot's axis."""

_FEWEST_FOR_OUTLIERS = 5
_SMALL_GROUP = 200
# In log odds: the spread at which a typical sound item's change is moderate, and is large.
_WIDE_SPREAD, _UNSTABLE_SPREAD = MH_MODERATE / 2.35, MH_LARGE / 2.35

Columns: TypeAlias = dict[str, Array]


@dataclass(frozen=True, eq=False, repr=False)
class AnchorScreen:
    """Each anchor item's statistics, measured against the items that were not flagged.

    Attributes:
        flagged: The names on form X of the items that are far out of line with the rest: likely
            miskeys first, then by evidence. They are those that the default method sets aside.
        axis: The intercept and slope of the delta plot's line, from Y's deltas to X's.
        spread: The SD of the sound items' shifts in log odds, without their sampling error.
    """

    _items: pd.DataFrame
    flagged: tuple[str, ...]
    axis: tuple[float, float]
    spread: float
    notes: tuple[Note, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """One row an item, the flagged ones first.

        `shift` is how much easier the item is on the new form than the sound items are, in log
        odds, with its sampling error `shift_se`; `faulty` is the probability of a fault. `p` is
        the share of the item's points earned, and `r` its correlation with the other items. An
        item that became harder has a positive `delta_distance` and `robust_z`, and by custom a
        negative `mh_delta`.
        """
        return self._items.copy()

    def __repr__(self) -> str:
        head = f"AnchorScreen: {len(self.flagged)} of {len(self._items)} items flagged"
        return "\n".join([head, *map(str, self.notes)])


def screen_anchor(data: NeatData) -> AnchorScreen:
    """Find anchor items that leaked, drifted or were miskeyed. The data must hold responses.

    Between real groups every item shifts a little, so each is judged against the spread of the
    others' shifts, and is flagged if a fault is more likely than not. The customary statistics
    are given beside the verdict, and do not decide it.

    Returns:
        Each anchor item's shift, statistics and verdict, with notes on what to do.

    Raises:
        InputError: For totals without responses, or a batch of replications.

    >>> new, old = eq.datasets.adm_responses()
    >>> data = eq.NeatData.from_responses(new.assign(v07=1 - new.v07), old, anchor="external")
    >>> screen_anchor(data).flagged
    ('v07',)
    """
    x_items, y_items = require_anchor_responses(data, "The anchor screen")
    data.require_usable()
    x, y = _Group.of(x_items, data.step), _Group.of(y_items, data.step)
    fit = AnchorFit.of(data)
    kept, shifts = fit.kept, fit.shifts
    found, axis = _statistics(x, y, kept)
    shift, se = shifts.deviations, np.sqrt(shifts.changes.variances[0])
    reasons = ["" if kept[j] else _reason(x, y, j, shift[j]) for j in range(kept.size)]
    miskeyed = np.array(["miskey" in reason for reason in reasons])
    columns = {**found, "r_x": x.correlations, "r_y": y.correlations}
    columns |= {"shift": shift, "shift_se": se, "faulty": shifts.faulty, "flagged": ~kept}
    frame = pd.DataFrame(columns, index=pd.Index(x_items.anchor_names, name="item"))
    frame = frame.assign(reason=reasons).iloc[np.lexsort((~kept * -abs(shift / se), ~miskeyed))]
    notes = _notes(frame, data, min(x.n, y.n), shifts.spread)
    message = f"Somewhat out of line, though more likely sound than not: {listed(fit.doubted)}."
    notes += note_where(bool(fit.doubted), "anchor_doubted", message, "info")
    return AnchorScreen(frame, tuple(frame.index[frame.flagged]), axis, shifts.spread, notes)


@dataclass(frozen=True)
class _Group:
    n: int
    steps: Array
    shares: Array
    deltas: Array
    correlations: Array

    @classmethod
    def of(cls, items: FormItems, step: float) -> "_Group":
        assert items.responses is not None
        anchor, n = items.responses[:, items.anchor], len(items.responses)
        shares = anchor.mean(axis=0) / items.points[items.anchor]
        correlations = statistics.rest_correlations(anchor, items.responses.sum(1, dtype=float))
        steps = np.asfortranarray(np.rint(anchor / step), dtype=np.int16)
        return cls(n, steps, shares, statistics.deltas(shares, n), correlations)


def _statistics(x: _Group, y: _Group, kept: Array) -> tuple[Columns, tuple[float, float]]:
    """Every item against the kept ones. The matching score always includes the item studied."""
    x_sum, y_sum = x.steps[:, kept].sum(axis=1), y.steps[:, kept].sum(axis=1)
    tests = [
        statistics.mantel_haenszel(
            on_x, x_sum if inside else x_sum + on_x, on_y, y_sum if inside else y_sum + on_y
        )
        for on_x, on_y, inside in zip(x.steps.T, y.steps.T, kept, strict=True)
    ]
    change = x.deltas - y.deltas
    axis = float(change[kept].mean()), 1.0
    distance = z = np.full(kept.size, np.nan)
    if kept.sum() >= _FEWEST_FOR_OUTLIERS:
        axis = statistics.major_axis(y.deltas[kept], x.deltas[kept])
        distance = (x.deltas - axis[0] - axis[1] * y.deltas) / np.hypot(1, axis[1])
        z = statistics.robust_z(change, change[kept])
    columns: dict[str, Any] = {
        "p_x": x.shares,
        "p_y": y.shares,
        "delta_x": x.deltas,
        "delta_y": y.deltas,
        "delta_distance": distance,
        "robust_z": z,
        "mh_delta": [test.delta for test in tests],
        "mh_p": [test.p_value for test in tests],
    }
    return {name: np.asarray(values) for name, values in columns.items()}, axis


def _reason(x: _Group, y: _Group, item: int, shift: float) -> str:
    for form, own, other, easier in (("new", x, y, shift), ("old", y, x, -shift)):
        # A leak also destroys an item's correlation, but it makes the item easier.
        limit = -2 / np.sqrt(own.n) if easier > 0 else 0
        reversed_ = own.correlations[item] < limit or own.shares[item] == 0
        if reversed_ and other.correlations[item] > 0:
            return f"likely miskey on the {form} form"
    return f"{'easier' if shift > 0 else 'harder'} on the new form"


def _notes(frame: pd.DataFrame, data: NeatData, smaller: int, spread: float) -> tuple[Note, ...]:
    notes = []
    flagged = frame[frame.flagged]
    keys = flagged.reason.str.contains("miskey")
    if keys.any():
        message = f"Check the key of {_with_reasons(flagged[keys])}; if it is wrong, rescore."
        if data.anchor == "internal":
            message += " Taking an item out of the anchor does not take it out of the total."
        notes.append(Note("anchor_miskeyed", message, "warning"))
    if not keys.all():
        message = (
            f"Anchor items that changed: {_with_reasons(flagged[~keys])}. Look for a cause (a "
            "leak, new wording, position or teaching), and compare results with and without them."
        )
        notes.append(Note("anchor_drift", message, "warning"))
    undecided = (frame.faulty[~frame.flagged] > 0.5).any()
    # In a very short anchor a faulty item cannot stand out, and shows as spread.
    widest = _WIDE_SPREAD if len(frame) < _FEWEST_FOR_OUTLIERS else _UNSTABLE_SPREAD
    if undecided or len(flagged) > len(frame) / 3 or spread > widest:
        message = (
            "So much of the anchor differs between the forms that the screen cannot tell which "
            "items changed. Check that the items are paired correctly before equating."
        )
        notes.append(Note("anchor_unstable", message, "warning"))
    elif spread > _WIDE_SPREAD:
        message = (
            f"The anchor's items work differently in the two groups (their shifts have an SD of "
            f"{spread:.2f} in log odds). That is no fault of any one, but it widens the intervals."
        )
        notes.append(Note("anchor_spread", message))
    if len(frame) - len(flagged) < _FEWEST_FOR_OUTLIERS:
        message = (
            f"With fewer than {_FEWEST_FOR_OUTLIERS} sound anchor items there is no delta plot or "
            "robust z, and the screen is weak. Review the items themselves."
        )
        notes.append(Note("anchor_screen_short", message))
    if smaller < _SMALL_GROUP:
        message = (
            f"With {smaller} candidates in a group, the screen finds only gross changes. An item "
            "that is not flagged may still have drifted."
        )
        notes.append(Note("anchor_screen_small_sample", message))
    return tuple(notes)


def _with_reasons(items: pd.DataFrame) -> str:
    return listed((f"{name} ({reason})" for name, reason in items.reason.items()), 8)
