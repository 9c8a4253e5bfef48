import numpy as np
import pytest
from scipy.stats import poisson

import equate_lib as eq
from equate_lib.smoothing import LogLinear
from equate_lib.smoothing.splines import smooth_values


def moments(table, powers):
    total, anchor = np.indices(table.shape) / np.reshape(table.shape, (2, 1, 1))
    return [(table * total**i * anchor**j).sum() / table.sum() for i, j in powers]


@pytest.mark.parametrize("name", ["loglinear_5_3_2", "loglinear_5_3_2_zeros"])
def test_a_model_keeps_its_own_moments_and_no_more(unequal_forms, name, close):
    data = unequal_forms["internal"]
    fitted = eq.presmooth(data, name).y
    kept = [(0, 0), (1, 0), (5, 0), (0, 3), (1, 1), (2, 1), (2, 2)]
    close(moments(fitted, kept), moments(data.y_counts, kept), 1e-9)
    assert abs(moments(fitted, [(0, 4)])[0] - moments(data.y_counts, [(0, 4)])[0]) > 1e-6


def test_structural_zeros_empty_exactly_the_impossible_cells(kbneat, close):
    smoothed = eq.presmooth(kbneat, "loglinear_4_4_1_zeros")
    total, anchor = np.indices((37, 13))
    possible = (total >= anchor) & (total - anchor <= 24)
    assert ((smoothed.x > 0) == possible).all()
    assert smoothed.to_frame().df["X"] == 25 * 13 - 10
    # A table that keeps the moments and whose logs lie in the model is the likelihood's maximum.
    x, v = total[possible] / 36, anchor[possible] / 12
    design = np.c_[np.vander(x, 5), np.vander(v, 5), x * v]
    logs = np.log(smoothed.x[possible])
    close(design @ np.linalg.lstsq(design, logs)[0], logs, 1e-7)
    close(smoothed.x[possible] @ design, kbneat.x_counts[possible] @ design, 1e-6)


def test_a_model_has_one_name():
    model = LogLinear(4, 3, 2, structural_zeros=True)
    assert LogLinear.parse(model.name) == model
    assert str(model) == "loglinear_4_3_2_zeros"


def test_fit_statistics_by_hand(close):
    # Counts that double at each score are log-linear already.
    data = eq.NeatData.from_counts([5, 10, 20, 40], [9, 3, 12, 6], anchor="none")
    smoothed = eq.presmooth(data, "loglinear_1")
    table, fitted = smoothed.to_frame(), smoothed.y[:, 0]
    close(table.deviance, [0, 2 * np.sum([9, 3, 12, 6] * np.log([9, 3, 12, 6] / fitted))])
    close(table.bic["Y"], -2 * poisson.logpmf([9, 3, 12, 6], fitted).sum() + 2 * np.log(30))
    close(smoothed.fits[0].residuals()[0], 5**0.5 + 6**0.5 - 21**0.5)


@pytest.mark.parametrize(("criterion", "x_model"), [("aic", 6), ("bic", 4)])
def test_each_form_gets_its_own_best_model(actmath, criterion, x_model, close):
    best = eq.compare_smoothing(actmath).best(criterion)
    assert best == {"X": f"loglinear_{x_model}", "Y": "loglinear_6"}
    chosen = eq.presmooth(actmath, criterion)
    close(chosen.x, eq.presmooth(actmath, best["X"]).x)
    close(chosen.y, eq.presmooth(actmath, best["Y"]).y)
    notes = eq.equate(actmath, "equipercentile", smoothing=criterion).notes
    assert any(best["X"] in note.message for note in notes if note.code == "smoothing_chosen")


def test_bic_finds_the_true_degree():
    x = np.linspace(-1, 1, 31)
    p = np.exp(-3 * x**2 + 2 * x**3)
    counts = np.random.default_rng(1).multinomial(5000, p / p.sum(), size=(2, 40))
    fit = eq.presmooth(eq.NeatData.from_counts(*counts, anchor="none"), "bic").fits[0]
    assert np.mean(fit.parameters == 4) >= 0.9


def test_models_that_cannot_fit_are_left_out_and_named(hard, codes):
    comparison = eq.compare_smoothing(hard("ceiling"))
    assert "loglinear_4_4_1" not in comparison.fits["Y"]
    assert "model_does_not_fit" in codes(comparison)
    with pytest.raises(eq.FitError, match="lower degrees"):
        eq.compare_smoothing(hard("ceiling"), "loglinear_6_6_2")


def test_two_distinct_scores_are_left_unsmoothed_with_a_warning(codes, close):
    data = eq.NeatData.from_counts([0, 4, 6, 0], [0, 5, 5, 0], anchor="none")
    smoothed = eq.presmooth(data, "aic")
    close(smoothed.x[:, 0], [0, 4, 6, 0])
    assert codes(smoothed) == {"smoothing_stepped_down"}
    assert smoothed.to_frame().model["X"] == "none"


def test_a_spline_runs_from_the_points_to_their_weighted_line(actmath, close):
    rng = np.random.default_rng(1)
    values, errors, x = rng.normal(size=12), rng.uniform(0.5, 2, 12), np.arange(12)
    line = np.polyval(np.polyfit(x, values, 1, w=1 / errors), x)
    close(smooth_values(values, errors, 100), line, 1e-8)
    close(np.mean(((smooth_values(values, errors, 0.1) - values) / errors) ** 2), 0.1)
    raw, weak = (eq.equate(actmath, "equipercentile", smoothing=s) for s in ("none", "spline_0"))
    close(weak.equated[8:36], raw.equated[8:36], 0.03)


@pytest.mark.parametrize(
    ("method", "smoothing", "message"),
    [
        ("frequency_estimation", "loglinear_4", "erase the relation"),
        ("frequency_estimation", "loglinear_4_4", "not known"),
        ("frequency_estimation", "loglinear_2_2_3", "exceeds"),
        ("frequency_estimation", "loglinear_13_4_1", "too flexible"),
        ("frequency_estimation", "AIC", "not known"),
        ("frequency_estimation", ["aic"], "must be a name"),
        ("frequency_estimation", 4, "must be a name"),
        ("frequency_estimation", "spline", "needs a strength"),
        ("frequency_estimation", "spline_-1", "needs a strength"),
        ("frequency_estimation", "bic_zeros", "internal anchor"),
        ("kernel_pse", "loglinear_4_4_1_zeros", "internal anchor"),
        ("kernel_pse", "spline_0.3", "applies only to"),
        ("levine_equipercentile", "spline_0.3", "applies only to"),
    ],
)
def test_unsuitable_smoothing_is_refused(unequal_forms, method, smoothing, message):
    with pytest.raises(eq.InputError, match=message):
        eq.equate(unequal_forms["external"], method, smoothing=smoothing)
