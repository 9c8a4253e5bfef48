import matplotlib.pyplot as plt
import numpy as np
import pytest

import equate_lib as eq
from equate_lib import plots


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def test_fit_and_residuals_show_the_margin_asked_for(kbneat, close):
    smoothed = eq.presmooth(kbneat, "loglinear_2_2_1")
    observed, fitted = kbneat.y_counts.sum(axis=0), smoothed.y.sum(axis=0)
    ax = plots.smoothing_fit(smoothed, form="Y", score="anchor")
    close([bar.get_height() for bar in ax.patches], observed)
    close(ax.lines[0].get_ydata(), fitted)
    ax = plots.smoothing_residuals({"normal": smoothed}, form="Y", score="anchor")
    close(ax.lines[-1].get_ydata(), observed**0.5 + (observed + 1) ** 0.5 - (4 * fitted + 1) ** 0.5)


def test_criteria_touch_zero_at_the_best_model(actmath):
    ax = plots.smoothing_criteria(eq.compare_smoothing(actmath))
    names = [label.get_text() for label in ax.get_yticklabels()]
    best = [names[np.argmin(line.get_xdata())] for line in ax.lines]
    assert best == ["loglinear_6", "loglinear_4"]


def test_what_cannot_be_plotted_is_refused(kbneat, actmath):
    mixed = {"a": eq.presmooth(kbneat, "bic"), "b": eq.presmooth(actmath, "bic")}
    for given in (kbneat, eq.presmooth(kbneat, "none"), mixed, {}):
        with pytest.raises(eq.InputError):
            plots.smoothing_fit(given)
    with pytest.raises(eq.InputError, match="score"):
        plots.smoothing_fit(mixed["b"], score="anchor")
