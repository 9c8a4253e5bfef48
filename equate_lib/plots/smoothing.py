"""Plots of how well log-linear models fit."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from equate_lib._util.arrays import Array
from equate_lib._util.validators import require_choice
from equate_lib.errors import InputError
from equate_lib.plots import style
from equate_lib.smoothing.comparison import SmoothingComparison
from equate_lib.smoothing.loglinear import LogLinearFit
from equate_lib.smoothing.presmoothing import CRITERIA, Presmoothed

# Models are not methods, so they borrow styles that stay apart in one figure.
_LOOKS = ("circle_arc", "linear", "equipercentile", "mean", "kernel")
_MARKERS = "os^Dv"


def smoothing_fit(
    smoothed: Presmoothed | Mapping[str, Presmoothed],
    *,
    form: str = "X",
    score: str = "total",
    ax: Axes | None = None,
) -> Axes:
    """Plot one form's observed counts as bars, and each model's fitted counts as a line.

    Returns the axes. Raises InputError for a batch, or fits to different data.

    Args:
        smoothed: A result of `presmooth`, or a mapping from labels to several.
        form: "X" or "Y".
        score: "total" or "anchor".

    >>> ax = smoothing_fit(eq.presmooth(eq.datasets.actmath(), "loglinear_4"))
    """
    fits, scores = _fits(smoothed, form, score)
    ax = style.axes(ax)
    observed, width = next(iter(fits.values())).margins(score)[0], 0.85 * scores[1]
    ax.bar(
        scores, observed, width, color=style.method_colour("group_x"), alpha=0.2, label="Observed"
    )
    for i, (label, fit) in enumerate(fits.items()):
        look = style.method_style(_LOOKS[i % len(_LOOKS)], label=label, linewidth=2)
        ax.plot(scores, fit.margins(score)[1], **look)
    ax.set_ylabel("Examinees")
    return _finish(ax, scores, form, score)


def smoothing_residuals(
    smoothed: Presmoothed | Mapping[str, Presmoothed],
    *,
    form: str = "X",
    score: str = "total",
    ax: Axes | None = None,
) -> Axes:
    """Plot each model's Freeman-Tukey residuals. A good fit leaves no pattern, and few beyond 2.

    The arguments are those of `smoothing_fit`.

    Returns the axes. Raises InputError as that does.

    >>> ax = smoothing_residuals(eq.presmooth(eq.datasets.actmath(), "loglinear_4"))
    """
    fits, scores = _fits(smoothed, form, score)
    ax = style.axes(ax)
    style.half_point_band(ax, 2)
    ax.patches[-1].set_label("Expected of noise")
    for i, (label, fit) in enumerate(fits.items()):
        marker = _MARKERS[i % len(_MARKERS)]
        look = style.method_style(_LOOKS[i % len(_LOOKS)], label=label, marker=marker, markersize=4)
        ax.plot(scores, fit.residuals(score), **look)
    ax.set_ylabel("Freeman–Tukey residual")
    return _finish(ax, scores, form, score)


def smoothing_criteria(
    comparison: SmoothingComparison, *, form: str = "X", ax: Axes | None = None
) -> Axes:
    """Plot how far each model's AIC and BIC lie above the best.

    Returns the axes. Raises InputError for any other input.

    Args:
        comparison: A result of `compare_smoothing`.
        form: "X" or "Y".

    >>> ax = smoothing_criteria(eq.compare_smoothing(eq.datasets.actmath()))
    """
    if not isinstance(comparison, SmoothingComparison):
        raise InputError("Give the result of compare_smoothing(data).")
    require_choice("form", form, ["X", "Y"])
    table = comparison.to_frame().loc[form]
    ax = style.axes(ax)
    rows = np.arange(len(table))
    for criterion, name, marker in zip(CRITERIA, _LOOKS, _MARKERS, strict=False):
        look = style.method_style(name, label=criterion.upper(), marker=marker, linestyle="none")
        look |= {"fillstyle": "none", "markersize": 9} if criterion == "bic" else {}
        ax.plot(table[criterion] - table[criterion].min(), rows, clip_on=False, **look)
    ax.grid(axis="y", alpha=0.3)
    ax.set_xscale("symlog", linthresh=10, linscale=1.5)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set_yticks(rows, table.index)
    ax.set(xlabel=f"Excess over form {form}'s best model (linear to 10, then logarithmic)")
    ax.set(xlim=(0, None), ylim=(len(table) - 0.5, -0.5))
    style.legend(ax)
    return ax


def _fits(
    smoothed: Presmoothed | Mapping[str, Presmoothed], form: str, score: str
) -> tuple[dict[str, LogLinearFit], Array]:
    require_choice("form", form, ["X", "Y"])
    given = dict(smoothed) if isinstance(smoothed, Mapping) else {"": smoothed}
    fits = {}
    for label, tables in given.items():
        if not isinstance(tables, Presmoothed) or not tables.fits or tables.x.ndim > 2:
            raise InputError("Give what presmooth(data, model) returns for one data set.")
        fit = tables.fits["XY".index(form)]
        fits[label or str(fit.model or "Unsmoothed")] = fit
    if not fits:
        raise InputError("There is no fit to plot.")
    if not all(np.array_equal(other.observed, fit.observed) for other in fits.values()):
        raise InputError("These models were fitted to different data; plot them apart.")
    return fits, np.arange(fit.margins(score)[0].size) * tables.step


def _finish(ax: Axes, scores: Array, form: str, score: str) -> Axes:
    style.score_axis(ax, scores, f"{score.capitalize()} score in group {form}")
    style.legend(ax)
    return ax
