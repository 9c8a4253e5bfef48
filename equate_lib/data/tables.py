"""Summaries of total-by-anchor count tables, of shape (..., K + 1, V + 1)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array


@dataclass(frozen=True)
class GroupMoments:
    """One group's moments in score points, each of shape (...). Variances divide by N."""

    n: Array
    mean: Array
    variance: Array
    anchor_mean: Array
    anchor_variance: Array
    covariance: Array

    @property
    def correlation(self) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.covariance / np.sqrt(self.variance * self.anchor_variance)


def total_margin(table: Array) -> Array:
    """The distribution of total scores, (..., K + 1)."""
    # A product with ones is several times faster than a sum over a short axis.
    rows = table.reshape(-1, table.shape[-1])
    return (rows @ np.ones(table.shape[-1])).reshape(table.shape[:-1])


def anchor_margin(table: Array) -> Array:
    """The distribution of anchor scores, (..., V + 1)."""
    return np.ones(table.shape[-2]) @ table


def group_moments(table: Array, step: float = 1.0) -> GroupMoments:
    """Means, variances and the covariance of total and anchor."""
    total, anchor = (np.vander(step * np.arange(size), 3, True) for size in table.shape[-2:])
    # sums[..., i, j] adds up total^i anchor^j over the examinees.
    sums = total.T @ table @ anchor
    n = sums[..., 0, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        t, tt, v, vv, tv = (
            sums[..., i, j] / n for i, j in [(1, 0), (2, 0), (0, 1), (0, 2), (1, 1)]
        )
    return GroupMoments(
        n[()], t, np.maximum(tt - t * t, 0), v, np.maximum(vv - v * v, 0), tv - t * v
    )


def obtained_range(counts: Array) -> Array:
    """Which scores lie between the lowest and the highest obtained, (..., K + 1)."""
    seen = counts > 0
    at_or_above = np.logical_or.accumulate(seen, axis=-1)
    return at_or_above & np.logical_or.accumulate(seen[..., ::-1], axis=-1)[..., ::-1]


def share_beyond(own: Array, other: Array) -> Array:
    """The share of one group with scores outside the range that the other group obtained."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return (own * ~obtained_range(other)).sum(axis=-1) / own.sum(axis=-1)


def describe_groups(
    totals: Sequence[Array], anchors: Sequence[Array], moments: Sequence[GroupMoments], step: float
) -> pd.DataFrame:
    """Both groups' descriptive statistics. `anchors` is empty if there is no anchor."""
    rows = {}
    for g, group in enumerate("XY"):
        rows[group, "total"] = _describe(totals[g], step)
        if anchors:
            correlation = {"correlation": float(moments[g].correlation)}
            rows[group, "anchor"] = _describe(anchors[g], step) | correlation
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["group", "score"])


def _describe(counts: Array, step: float) -> dict[str, float]:
    """Descriptive statistics of one distribution. The kurtosis of a normal distribution is 3."""
    scores = np.arange(counts.size) * step
    p = counts / counts.sum()
    centred = scores - p @ scores
    sd = np.sqrt(p @ centred**2)
    return {
        "n": round(counts.sum()),
        "mean": p @ scores,
        "sd": sd,
        "skewness": p @ centred**3 / sd**3,
        "kurtosis": p @ centred**4 / sd**4,
        "min": scores[counts > 0].min(),
        "max": scores[counts > 0].max(),
    }
