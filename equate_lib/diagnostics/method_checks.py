"""The checks that depend on the method: how well smoothing fits, and sample size."""

import numpy as np
from scipy.special import chdtrc

from equate_lib.data import NeatData
from equate_lib.diagnostics.findings import Finding, status
from equate_lib.methods.base import Method
from equate_lib.smoothing.loglinear import LogLinearFit
from equate_lib.smoothing.presmoothing import presmooth
from equate_lib.uncertainty.sample_size import size_advice, size_wanted, smoothing_of


def sample_size(data: NeatData, method: Method | None) -> Finding:
    x, y = (float(group.n) for group in data.moments)
    smaller, wanted = min(x, y), size_wanted(method)
    return Finding(
        "sample_size",
        "Sample size",
        smaller,
        f"{x:,.0f} on X and {y:,.0f} on Y",
        f"Our limit for {method.name if method else 'any method'}: a warning under {wanted} a form",
        status(False, smaller < wanted),
        "small_sample",
        size_advice(smaller, wanted),
    )


def smoothing_fit(data: NeatData, method: Method | None) -> Finding:
    """The method's own log-linear model or, for information, the usual one."""
    smoothing = smoothing_of(method)
    used = smoothing != "none" and not str(smoothing).startswith("spline")
    usual = "loglinear_4_4_1" if data.design == "neat" else "loglinear_4"
    smoothed = presmooth(data, smoothing if used else usual)
    margins = ("total", "anchor") if data.design == "neat" else ("total",)
    misfits = [_misfit(fit, margin) for fit in smoothed.fits for margin in margins]
    largest = max(gap for gap, _ in misfits)
    poor = any(gap > 0.02 and p < 0.001 for gap, p in misfits)
    simplified = any(note.code == "smoothing_stepped_down" for note in smoothed.notes)
    x, y = (str(fit.model or "no model") for fit in smoothed.fits)
    advice = (
        "The model misses the shape of the scores. Plot the fit; try smoothing='aic' or a method "
        "that does not smooth."
        if poor
        else "The model asked for could not be fitted. Prefer a method that does not smooth."
    )
    return Finding(
        "smoothing_fit",
        "Smoothing fit",
        largest,
        f"{x if x == y else f'{x} on X and {y} on Y'} moves percentile ranks by up to "
        f"{100 * largest:.1f}",
        "Our limits: a model that cannot be fitted, or ranks moved by over 2 with p under 0.001; "
        "a warning only if the method itself smooths",
        status(poor or simplified, used and (poor or simplified)),
        "smoothing_misfit" if poor else "smoothing_stepped_down",
        advice
        if used
        else "This matters only to methods that smooth; plot the fit before using one.",
    )


def _misfit(fit: LogLinearFit, margin: str) -> tuple[float, float]:
    """A margin's largest change in percentile rank, as a share, and a chi-squared p-value."""
    observed, fitted = fit.margins(margin)
    excess = observed - fitted
    gap = float(np.abs(np.cumsum(excess) - excess / 2).max() / observed.sum())
    # Sparse scores are pooled, in stretches that each expect about ten people or more.
    stretch = np.minimum(np.cumsum(fitted) - fitted / 2, max(fitted.sum() - 10, 0)) // 10
    _, stretch = np.unique(stretch, return_inverse=True)
    expected = np.bincount(stretch, fitted)
    statistic = (np.bincount(stretch, excess) ** 2 / np.maximum(expected, 5)).sum()
    return gap, float(chdtrc(max(expected.size - 1, 1), statistic))
