"""Plots of conversions, their standard errors and the scores behind them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Protocol

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from equate_lib._util.arrays import Array
from equate_lib._util.validators import require_choice
from equate_lib.data import NeatData
from equate_lib.data.conversion import Conversion
from equate_lib.errors import InputError
from equate_lib.plots import style

_MARKERS = ("", "o", "s", "^", "D", "v", "x")


class Errors(Protocol):
    """What the bootstrap and the delta method both return."""

    @property
    def se(self) -> pd.DataFrame: ...
    @property
    def estimates(self) -> Mapping[str, Conversion]: ...


def differences(
    conversions: Conversion | Iterable[Conversion] | Mapping[str, Conversion | ArrayLike],
    *,
    baseline: Conversion | ArrayLike | None = None,
    baseline_label: str | None = None,
    se: Errors | pd.DataFrame | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot each conversion minus a baseline, over the half-point band and group X's scores.

    Returns the axes. Raises InputError if the curves are for different forms, or `se` names others.

    Args:
        conversions: One, a list, or a mapping from labels to conversions or to plain arrays.
        baseline: The criterion to subtract, one value a score. By default, the score itself.
        baseline_label: What the vertical axis calls the baseline.
        se: Standard errors, scores by labels. Each curve named there gets a band of two standard
            errors either side, which treats the baseline as fixed.

    >>> ax = differences(eq.equate(eq.datasets.kbneat(), "tucker_linear"))
    """
    curves = _labelled(conversions)
    tables = [c for c in (*curves.values(), baseline) if isinstance(c, Conversion)]
    scores = tables[0].scores if tables else np.arange(np.size(next(iter(curves.values()))))
    base = scores if baseline is None else _values(baseline, scores, "The baseline")
    gaps = {label: _values(curve, scores, label) - base for label, curve in curves.items()}
    errors = pd.DataFrame() if se is None else _errors(se)
    if se is not None and not set(errors) & set(curves):
        raise InputError(
            f"se has the columns {list(errors)}, but the curves are {list(curves)}. "
            "Give them the same labels."
        )
    bands = {k: 2 * _values(errors[k], scores, f"se for {k}") for k in curves if k in errors}

    ax = style.axes(ax)
    methods = {k: c.method if isinstance(c, Conversion) else "" for k, c in curves.items()}
    for label, look in _looks(methods).items():
        gap = gaps[label]
        ax.plot(scores, gap, **look)
        if label in bands:
            low, high = gap - bands[label], gap + bands[label]
            ax.fill_between(scores, low, high, color=look["color"], alpha=0.15, linewidth=0)
    if bands:
        ax.fill_between([], [], color="#555555", alpha=0.3, linewidth=0, label="±2 standard errors")
    style.half_point_band(ax, float(scores[1] - scores[0]) / 2)
    counts = next((t.x_frequencies for t in tables if t.x_frequencies is not None), None)
    if counts is not None:
        style.examinee_shading(ax, scores, counts)
    if baseline_label is None:
        baseline_label = "raw score" if baseline is None else "criterion"
        if isinstance(baseline, Conversion) and baseline.method:
            baseline_label = style.method_title(baseline.method)
    ax.set_ylabel(f"Equated score − {baseline_label} (points)")
    style.score_axis(ax, scores)
    style.legend(ax)
    return ax


def standard_errors(errors: Errors | pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot each method's standard error against the score.

    Returns the axes. Raises InputError if `errors` holds no standard errors.

    Args:
        errors: The result of `bootstrap` or `delta_method`, or a frame of scores by methods.

    >>> ax = standard_errors(eq.delta_method(eq.datasets.kbneat(), "tucker_linear"))
    """
    frame = _errors(errors)
    estimates = {} if isinstance(errors, pd.DataFrame) else errors.estimates
    scores = frame.index.to_numpy(dtype=float)
    ax = style.axes(ax)
    methods = {k: estimates[k].method if k in estimates else "" for k in frame}
    for label, look in _looks(methods).items():
        ax.plot(scores, frame[label].to_numpy(), **look)
    ax.update_datalim([(scores[0], 0)])
    counts = next((c.x_frequencies for c in estimates.values()), None)
    if counts is not None:
        style.examinee_shading(ax, scores, counts)
        ax.yaxis.set_major_formatter(lambda value, _: f"{value:zg}" if value > -1e-9 else "")
    ax.axhline(0, color="#999999", linewidth=0.7, zorder=1)
    ax.set_ylabel("Standard error (points)")
    style.score_axis(ax, scores)
    style.legend(ax)
    return ax


def score_distributions(data: NeatData, *, score: str = "total", ax: Axes | None = None) -> Axes:
    """Plot the percentage of each group at each score.

    Returns the axes. Raises InputError for a batch, or a score that the data lack.

    Args:
        score: "total", each group on its own form, or "anchor", the items that both took.

    >>> ax = score_distributions(eq.datasets.kbneat(), score="anchor")
    """
    require_choice("score", score, ("total", "anchor") if data.design == "neat" else ("total",))
    if data.batch_shape:
        raise InputError("A plot takes one data set; pick a replication with data[i].")
    totals = (data.x_frequencies, data.y_frequencies)
    groups = totals if score == "total" else data.anchor_frequencies
    ax = style.axes(ax)
    for form, counts in zip("XY", groups, strict=True):
        who = "Form" if data.design == "single_group" else "Group"
        look = style.method_style(f"group_{form.lower()}")
        look["label"] = f"{who} {form} (N = {counts.sum():,.0f})"
        edges = (np.arange(counts.size + 1) - 0.5) * data.step
        percent = 100 * counts / counts.sum()
        ax.stairs(percent, edges, fill=True, color=look["color"], alpha=0.15)
        ax.stairs(percent, edges, **look)
    ax.set_ylabel("Examinees (%)")
    scores = np.arange(max(counts.size for counts in groups)) * data.step
    style.score_axis(ax, scores, f"{score.capitalize()} score")
    style.legend(ax)
    return ax


def _labelled(conversions: Any) -> dict[str, Any]:
    if isinstance(conversions, Mapping | pd.DataFrame):
        curves = {str(label): curve for label, curve in conversions.items()}
    else:
        listed = list(conversions) if isinstance(conversions, Iterable) else [conversions]
        if not all(isinstance(curve, Conversion) for curve in listed):
            raise InputError("Give conversions, or name plain arrays: {'label': values}.")
        curves = {curve.method or "Conversion": curve for curve in listed}
        if len(curves) < len(listed):
            raise InputError("Two conversions share a method. Name them: {'label': conversion}.")
    if not curves:
        raise InputError("There is no conversion to plot.")
    return curves


def _values(curve: Any, scores: Array, label: str) -> Array:
    values = np.asarray(curve.equated if isinstance(curve, Conversion) else curve, dtype=float)
    other_scale = isinstance(curve, Conversion) and not np.array_equal(curve.scores, scores)
    if values.shape != scores.shape or other_scale or scores.size < 2:
        raise InputError(
            f"{label} has shape {values.shape}, and does not give one value for each of the "
            f"{scores.size} scores. Plot single tables for the same form together."
        )
    return values


def _errors(errors: Errors | pd.DataFrame) -> pd.DataFrame:
    frame = errors if isinstance(errors, pd.DataFrame) else getattr(errors, "se", None)
    if not isinstance(frame, pd.DataFrame) or frame.empty:
        raise InputError("Give standard errors as a bootstrap, or a frame of scores by methods.")
    return frame


def _looks(methods: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """Each label's style: its own if it names a method, else its method's, with markers to tell
    two uses of one method apart."""
    looks = {}
    uses: Counter[tuple[Any, Any]] = Counter()
    for label, method in methods.items():
        name = label if style.has_style(label) or not method else method
        look = style.method_style(name, label=style.method_title(label))
        line = (look["color"], look["linestyle"])
        if marker := _MARKERS[uses[line] % len(_MARKERS)]:
            look |= {"marker": marker, "markersize": 4.5, "markevery": 0.07}
        uses[line] += 1
        looks[label] = look
    return looks
