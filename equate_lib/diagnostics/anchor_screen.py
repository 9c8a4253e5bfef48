"""The search for anchor items that behave differently on the two forms."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import ndtr

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.data import FormItems, NeatData
from equate_lib.diagnostics import item_statistics as statistics
from equate_lib.diagnostics.anchor_removal import require_anchor_responses
from equate_lib.notes import Note

MH_MODERATE, MH_LARGE = 1.0, 1.5
"""The customary sizes of a moderate and of a large Mantel-Haenszel delta."""

DISTANCE_LIMIT = 1.5
"""Angoff and Ford's limit for the distance from a delta plot's axis."""

_Z_LIMIT = 2.7
_LEVEL = 0.05
_FEWEST_FOR_OUTLIERS = 5
_SMALL_GROUP = 200

Columns: TypeAlias = dict[str, Array]


@dataclass(frozen=True, eq=False, repr=False)
class AnchorScreen:
    """Each anchor item's statistics, measured against the items that were not flagged.

    Attributes:
        flagged: The suspect items' names on form X: likely miskeys first, then by evidence.
        axis: The intercept and slope of the delta plot's line, from Y's deltas to X's.
    """

    _items: pd.DataFrame
    flagged: tuple[str, ...]
    axis: tuple[float, float]
    notes: tuple[Note, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """One row an item, the flagged ones first.

        `p` is the share of the item's points earned, and `r` its correlation with the other items.
        An item that became harder has a positive `delta_distance` and `robust_z`, and by custom a
        negative `mh_delta`.
        """
        return self._items.copy()

    def __repr__(self) -> str:
        head = f"AnchorScreen: {len(self.flagged)} of {len(self._items)} items flagged"
        return "\n".join([head, *map(str, self.notes)])


def screen_anchor(data: NeatData) -> AnchorScreen:
    """Find anchor items that drifted or were miskeyed. The data must hold responses.

    An item has drifted if its Mantel-Haenszel test is significant at 5% over the whole anchor,
    and the change is large, or moderate and an outlier by the delta plot or the robust z. It is a
    likely miskey if it correlates negatively with the other items on one form and significantly
    better on the other. The worst item is set aside and the rest judged again, so that one bad
    item does not cast suspicion on good ones.
    """
    x_items, y_items = require_anchor_responses(data, "The anchor screen")
    x, y = _Group.of(x_items, data.step), _Group.of(y_items, data.step)
    size = x.deltas.size
    miskeyed = _miskeyed(x, y)
    kept = np.ones(size, dtype=bool)
    found, axis = _statistics(x, y, kept)
    unstable = False
    while (suspect := kept & (miskeyed | _drifted(found))).any():
        worst = _worst_first(found, miskeyed, suspect)[0]
        # Drift is relative to the majority. Without one, nothing says which items moved.
        if unstable := kept.sum() - 1 < (1 if miskeyed[worst] else size // 2 + 1):
            break
        kept[worst] = False
        found, axis = _statistics(x, y, kept)
    while (cleared := ~kept & ~miskeyed & ~_drifted(found)).any():
        kept |= cleared
        found, axis = _statistics(x, y, kept)

    change = found["mh_delta"]
    reasons = ["" if kept[j] else _reason(x, y, j, change[j], miskeyed[j]) for j in range(size)]
    keys = np.array(["miskey" in reason for reason in reasons])
    order = [*_worst_first(found, keys, ~kept), *np.flatnonzero(kept)]
    del found["chi_squared"]
    verdicts = {"r_x": x.correlations, "r_y": y.correlations, "flagged": ~kept, "reason": reasons}
    index = pd.Index(x_items.anchor_names, name="item")
    frame = pd.DataFrame({**found, **verdicts}, index=index).iloc[order]
    notes = _notes(frame, data, min(x.n, y.n), bool(unstable))
    return AnchorScreen(frame, tuple(frame.index[frame.flagged]), axis, notes)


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
        "chi_squared": [test.chi_squared for test in tests],
    }
    return {name: np.asarray(values) for name, values in columns.items()}, axis


def _drifted(found: Columns) -> Array:
    size, distance, z = (np.abs(found[k]) for k in ("mh_delta", "delta_distance", "robust_z"))
    outlier = (distance >= DISTANCE_LIMIT) | (z >= _Z_LIMIT)
    matters = (size >= MH_LARGE) | ((size >= MH_MODERATE) & outlier)
    return np.asarray(matters & (found["mh_p"] < _LEVEL / size.size))


def _miskeyed(x: _Group, y: _Group) -> Array:
    """A wrong key can leave an item's difficulty as it was, but it reverses who gets it right."""
    r = np.clip([x.correlations, y.correlations], -0.999, 0.999)
    se = np.sqrt(1 / max(x.n - 3, 1) + 1 / max(y.n - 3, 1))
    p = 2 * ndtr(-np.abs(np.arctanh(r[0]) - np.arctanh(r[1])) / se)
    # An item that a few people miss, or a few get right, has a correlation that means little.
    minority = [np.minimum(group.shares, 1 - group.shares) * group.n for group in (x, y)]
    varied = np.min(minority, axis=0) >= 2.5
    return np.asarray(varied & (r[0] * r[1] < 0) & (p < _LEVEL / p.size))


def _worst_first(found: Columns, miskeyed: Array, among: Array) -> list[int]:
    evidence = found["chi_squared"]
    return sorted(np.flatnonzero(among).tolist(), key=lambda j: (not miskeyed[j], -evidence[j]))


def _reason(x: _Group, y: _Group, item: int, mh_delta: float, miskeyed: bool) -> str:
    for form, own, other, harder in (("new", x, y, mh_delta < 0), ("old", y, x, mh_delta > 0)):
        reversed_ = own.correlations[item] < 0 or own.shares[item] == 0
        # A leak also destroys an item's correlation, but it makes the item easier.
        if (miskeyed or harder) and reversed_ and other.correlations[item] > 0:
            return f"likely miskey on the {form} form"
    return f"{'harder' if mh_delta < 0 else 'easier'} on the new form"


def _notes(frame: pd.DataFrame, data: NeatData, smaller: int, unstable: bool) -> tuple[Note, ...]:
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
    if unstable or len(flagged) > len(frame) / 3:
        message = (
            "So much of the anchor differs between the forms that the screen cannot tell which "
            "items changed. Check that the items are paired correctly before equating."
        )
        notes.append(Note("anchor_unstable", message, "warning"))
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
