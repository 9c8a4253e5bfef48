"""The checks to make before equating. Their limits are this library's own rules of thumb."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from equate_lib.data import NeatData
from equate_lib.data.tables import share_beyond
from equate_lib.data.usability import link_warnings
from equate_lib.diagnostics.anchor_removal import require_one_data_set
from equate_lib.diagnostics.findings import Finding, status
from equate_lib.diagnostics.method_checks import sample_size, smoothing_fit
from equate_lib.diagnostics.reliability import reliability_of
from equate_lib.methods.registry import MethodLike, get_method
from equate_lib.notes import Note


@dataclass(frozen=True, eq=False, repr=False)
class Checks:
    """What the checks found. Each that is not "ok" has a note that says what to do."""

    _findings: tuple[Finding, ...]

    @property
    def notes(self) -> tuple[Note, ...]:
        """The warnings, then the remarks."""
        notes = [note for finding in self._findings for note in finding.notes()]
        return tuple(sorted(notes, key=lambda note: note.level != "warning"))

    @property
    def warnings(self) -> tuple[Note, ...]:
        """The notes that ask the reader to act."""
        return tuple(note for note in self.notes if note.level == "warning")

    def to_frame(self) -> pd.DataFrame:
        """One row a check: `check`, `label`, `value`, `finding`, `guide` and `status`."""
        return pd.DataFrame(self._findings).drop(columns=["code", "advice"])

    def __repr__(self) -> str:
        lines = [f"{f.status:8}{f.label}: {f.finding}" for f in self._findings]
        return "\n".join([*lines, *map(str, self.notes)])


def check_data(data: NeatData, method: MethodLike | None = None) -> Checks:
    """Check reliability, the anchor, the groups, smoothing and sample size.

    Args:
        method: The method that will be used, against which smoothing and sample size are judged.

    Returns:
        One finding for each check. Those to act on are also in `warnings`.

    Raises:
        InputError: For a batch of replications, or an unknown method.

    >>> check_data(eq.datasets.kbneat(), "tucker_linear").warnings
    ()
    """
    require_one_data_set(data, "check_data")
    data.require_usable()
    chosen = None if method is None else get_method(method)
    findings = [_reliability(data)]
    if data.design == "neat":
        checks = (_correlation, _anchor_length, _group_gap, _variance_ratio, _overlap)
        findings += [check(data) for check in checks]
    return Checks((*findings, smoothing_fit(data, chosen), sample_size(data, chosen)))


def _reliability(data: NeatData) -> Finding:
    (x, on_x), (y, on_y) = reliability_of(data, "new"), reliability_of(data, "old")
    estimator = on_x if on_x == on_y else f"on X {on_x}; on Y {on_y}"
    lowest = float(np.min([x, y]))
    unequal = abs(x - y) > 0.1
    advice = (
        "Equating cannot make up for imprecise scores: check the key and the weakest items, and "
        "be cautious with candidates near a cut."
    )
    if lowest >= 0.7:
        advice = "Forms that are not equally precise are not interchangeable: compare their items."
    if not data.has_responses:
        advice = "This estimate is rough: give item responses to get alpha."
    return Finding(
        "reliability",
        "Reliability",
        lowest,
        f"{x:.2f} on X and {y:.2f} on Y ({estimator})".replace("nan", "unknown"),
        "Our limits: a remark under 0.7 or over 0.1 apart; a warning if alpha is under 0.6",
        status(not lowest >= 0.7 or unequal, data.has_responses and lowest < 0.6),
        "low_reliability",
        advice,
    )


def _correlation(data: NeatData) -> Finding:
    x, y = (float(group.correlation) for group in data.moments)
    return Finding(
        "anchor_correlation",
        "Total-anchor correlation",
        min(x, y),
        f"{x:.2f} in group X and {y:.2f} in group Y",
        "Our limits: a remark under 0.7; a warning under 0.5",
        status(min(x, y) < 0.7, min(x, y) < 0.5),
        "weak_anchor",
        "Such an anchor corrects only part of a difference between the groups. Check the anchor "
        "columns and the key, and compare chained and Levine methods with Tucker.",
    )


def _anchor_length(data: NeatData) -> Finding:
    *totals, points = data.max_scores
    share = points / max(totals)
    length, size = points, f"{points:g} points"
    if data.x_items is not None and data.x_items.anchor.size != points:
        length = data.x_items.anchor.size
        size += f" from {length} items"
    slight = share < 0.2 - 1e-9
    return Finding(
        "anchor_length",
        "Anchor length",
        share,
        f"{size}, {share:.0%} of the {'longer ' * (totals[0] != totals[1])}form",
        "Our limits: a remark under 10 items, or under both 20% and 30 items; a warning under 5 "
        "items, or under both 20% and 15 items",
        status(length < 10 or (slight and length < 30), length < 5 or (slight and length < 15)),
        "short_anchor",
        "One drifting item can move the whole table. Screen the anchor, and plan more common "
        "items for the next form.",
    )


def _group_gap(data: NeatData) -> Finding:
    x, y = data.moments
    pooled = np.sqrt((x.anchor_variance + y.anchor_variance) / 2)
    gap = float((x.anchor_mean - y.anchor_mean) / pooled)
    return Finding(
        "group_gap",
        "Group gap",
        gap,
        f"group X is {abs(gap):.2f} SD {'above' if gap >= 0 else 'below'} group Y on the anchor",
        "Our limits: a remark over 0.25 SD; a warning over 0.5",
        status(abs(gap) > 0.25, abs(gap) > 0.5),
        "group_gap",
        "Methods part company as the gap grows: Tucker, frequency estimation and chained methods "
        "correct too little, while 3E+, Levine and IRT allow for it. Check who sat each form.",
    )


def _variance_ratio(data: NeatData) -> Finding:
    x, y = data.moments
    ratio = float(x.anchor_variance / y.anchor_variance)
    apart = max(ratio, 1 / ratio)
    beyond_chance = np.log(apart) > 2 * np.sqrt(2 / x.n + 2 / y.n)
    return Finding(
        "variance_ratio",
        "Variance ratio",
        ratio,
        f"group X's anchor variance is {ratio:.2f} times group Y's",
        "Our limits, if beyond chance: a remark outside 0.8 to 1.25; a warning outside 0.5 to 2",
        status(beyond_chance and apart > 1.25, beyond_chance and apart > 2),
        "unequal_spread",
        "The groups differ in spread. Check who sat each form (resitters, say) and whether the "
        "anchor is too easy or too hard for one group; compare methods at the cut.",
    )


def _overlap(data: NeatData) -> Finding:
    anchors = data.anchor_frequencies
    x, y = float(share_beyond(*anchors)), float(share_beyond(*anchors[::-1]))
    partial = any(n.code == "partial_overlap" for n in link_warnings(anchors, data.moments))
    return Finding(
        "overlap",
        "Overlap",
        max(x, y),
        f"{x:.0%} of group X and {y:.0%} of group Y have anchor scores that the other group never "
        "reached",
        "Our limit: a warning over 15%",
        status(False, partial),
        "partial_overlap",
        "Every method extrapolates here; compare several before using one.",
    )
