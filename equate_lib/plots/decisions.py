"""Figures of scale scores, cuts and pass rates."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from equate_lib._util.validators import require_choice
from equate_lib.decisions.comparisons import Differences, PassRates
from equate_lib.decisions.cut_scores import CutScores
from equate_lib.decisions.scale_tables import ScaleTable
from equate_lib.errors import InputError
from equate_lib.plots import style

_CUT: dict[str, Any] = {"color": "#555555", "linestyle": ":", "linewidth": 1.2}


def scale_scores(table: ScaleTable, *, ax: Axes | None = None) -> Axes:
    """The reported and the unrounded scale score for each raw score, with the cuts.

    Returns the axes.

    >>> result = eq.equate(eq.datasets.kbneat(), "tucker_linear")
    >>> ax = scale_scores(eq.scale_table(result, raw_cuts=22))
    """
    ax = style.axes(ax)
    ax.plot(table.raw, table.scale, **style.method_style("group_y", label="Unrounded"))
    ax.plot(
        table.raw, table.reported, "o", ms=3.5, c=style.method_colour("group_x"), label="Reported"
    )
    for cut in table.cuts:
        ax.axhline(cut.mark, **_CUT)
        place: dict[str, Any] = {
            "xycoords": ax.get_yaxis_transform(),
            "textcoords": "offset points",
        }
        ax.annotate(cut.name, (0, cut.mark), (4, 3), parse_math=False, **place)
    style.score_axis(ax, table.raw)
    ax.set_ylabel("Scale score")
    style.legend(ax)
    return ax


def differences_that_matter(
    differences: Differences, *, cuts: Iterable[float] = (), ax: Axes | None = None
) -> Axes:
    """Each method minus the reference, against the difference that matters.

    Returns the axes.

    Args:
        cuts: Raw scores on the new form to mark.

    >>> data = eq.datasets.kbneat()
    >>> tables = [eq.equate(data, name) for name in ("tucker_linear", "chained_linear")]
    >>> ax = differences_that_matter(eq.compare_conversions(tables, "tucker_linear"))
    """
    ax, gaps = style.axes(ax), differences.by_score
    style.half_point_band(ax, differences.dtm)
    for label, gap in gaps.items():
        if label != differences.reference or gap.any():
            ax.plot(gaps.index, gap, **style.method_style(str(label)))
    for i, cut in enumerate(cuts):
        ax.axvline(cut, label=None if i else "Cut", **_CUT)
    style.score_axis(ax, gaps.index)
    ax.set_ylabel(f"Points of difference from\n“{style.method_title(differences.reference)}”")
    style.examinee_shading(ax, gaps.index, differences.x_frequencies)
    style.legend(ax)
    return ax


def cut_uncertainty(result: CutScores, *, cut: str | None = None, ax: Axes | None = None) -> Axes:
    """How often each raw score was the cut among the replicates; by default for the lowest cut.

    Returns the axes. Raises InputError without replicates, or for an unknown cut.

    >>> errors = eq.bootstrap(eq.datasets.kbneat(), "tucker_linear", reps=50, rng=1)
    >>> table = eq.scale_table(errors.estimates["tucker_linear"], raw_cuts=22)
    >>> ax = cut_uncertainty(eq.cut_scores(table, errors))
    """
    if not result.reps:
        raise InputError("These cuts have no replicates to plot. Pass a bootstrap to cut_scores.")
    ax, shares = style.axes(ax), _one_cut(result.shares, cut)
    own = (shares.new_cut == result.to_frame().new_cut[shares.cut.iloc[0]]).to_numpy()
    places = np.arange(len(shares))
    for rows, name, label in ((own, "group_x", "The cut in use"), (~own, "group_y", "Other cuts")):
        if rows.any():
            bars = ax.bar(places[rows], shares.share[rows], 0.7, color=style.method_colour(name))
            bars.set_label(label)
            ax.bar_label(bars, fmt=lambda share: f"{share:.0%}" if share >= 0.005 else "<1%")
    ax.set_xticks(places, [_score(score) for score in shares.new_cut])
    ax.set(xlabel="Lowest raw score that meets the cut", ylabel="Share of replicates")
    ax.set(ylim=(0, 1.08), xlim=(-1, len(shares)))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    style.legend(ax)
    return ax


def pass_rates(rates: PassRates, *, cut: str | None = None, ax: Axes | None = None) -> Axes:
    """Each method's pass rate and its cut on the new form; by default for the lowest cut.

    Returns the axes. Raises InputError for an unknown cut.

    >>> data = eq.datasets.kbneat()
    >>> tables = [eq.equate(data, name) for name in ("tucker_linear", "chained_linear")]
    >>> ax = pass_rates(eq.pass_rates(eq.scale_table(tables[0], raw_cuts=22), tables))
    """
    ax, rows = style.axes(ax), _one_cut(rates.to_frame(), cut).iloc[::-1]
    places = np.arange(len(rows))
    bars = ax.barh(places, rows.pass_rate, 0.65, color=[*map(style.method_colour, rows.method)])
    labels = [f"{row.pass_rate:.1%} (cut {_score(row.new_cut)})" for row in rows.itertuples()]
    ax.bar_label(bars, labels, padding=4, fontsize="small")
    ax.set_yticks(places, [*map(style.method_title, rows.method)], parse_math=False)
    ax.set(xlabel="Candidates who meet the cut", xlim=(0, 1.3 * max(rows.pass_rate.max(), 0.01)))
    ax.set_xticks([tick for tick in ax.get_xticks() if tick <= min(1.001, ax.get_xlim()[1])])
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    return ax


def _one_cut(frame: pd.DataFrame, cut: str | None) -> pd.DataFrame:
    name = frame.cut.iloc[0] if cut is None else cut
    require_choice("cut", name, frame.cut.unique())
    return frame[frame.cut == name]


def _score(score: float) -> str:
    return "none" if np.isnan(score) else f"{score:g}"
