from dataclasses import replace

import numpy as np
import pytest

import equate_lib as eq


def test_mean_equating_by_hand(close):
    counts = np.bincount([4, 16] * 200, minlength=21)
    data = eq.NeatData.from_counts(counts, np.roll(counts, 2), anchor="none")
    close(eq.delta_method(data, "mean").se["mean"], np.sqrt(36 / 400 + 36 / 400), 1e-8)


def test_normal_theory_for_random_groups(actmath, close):
    (x, y), scores = actmath.moments, actmath.x_scores
    variance = y.variance / 2 * (1 / x.n + 1 / y.n) * (2 + (scores - x.mean) ** 2 / x.variance)
    close(eq.delta_method(actmath, "linear", kind="normal").se["linear"], np.sqrt(variance), 1e-8)


def test_a_single_group_gains_from_its_correlation(close):
    data = eq.datasets.math20(design="single_group")
    group, scores = data.moments[0], data.x_scores
    r, z = group.correlation, (scores - group.mean) / np.sqrt(group.variance)
    variance = group.anchor_variance * (1 - r) / group.n * (2 + z**2 * (1 + r))
    close(eq.delta_method(data, "linear", kind="normal").se["linear"], np.sqrt(variance), 1e-8)
    paired = (group.variance + group.anchor_variance - 2 * group.covariance) / group.n
    close(eq.delta_method(data, "mean").se["mean"], np.sqrt(paired), 1e-8)


def test_exact_derivatives_match_numerical_ones(unequal, close):
    small = replace(unequal.scores_only(), step=0.5)
    paired = eq.datasets.math20(design="single_group")
    cases = [
        (small, eq.get_method("frequency_estimation", weight=0.3, smoothing="none")),
        (small, eq.get_method("frequency_estimation", weight=0.3)),
        (small, eq.get_method("chained_equipercentile", smoothing="none")),
        (small, eq.get_method("chained_equipercentile", smoothing="loglinear_3_2_1")),
        (paired, eq.get_method("equipercentile", smoothing="loglinear_3")),
    ]
    for data, method in cases:
        disguised = eq.Method("disguised", lambda d, m=method: m(d).equated, batched=True)
        errors = eq.delta_method(data, {"exact": method, "numerical": disguised})
        close(errors.difference("exact", "numerical").se.iloc[10:18], 0, 1e-6)
        assert errors.se["exact"].iloc[10:18].min() > 0.02


def test_an_anchor_score_that_one_group_lacks_is_differentiated_too(hard, close):
    method = eq.get_method("kernel_pse", weight=0.4, smoothing="none", bandwidth=2)
    disguised = eq.Method("disguised", lambda d: method(d).equated, batched=True)
    errors = eq.delta_method(hard("sparse_a"), {"exact": method, "numerical": disguised})
    close(errors.difference("exact", "numerical").se, 0, 1e-4)


def test_errors_and_differences_agree_with_the_bootstrap(kbneat):
    names = ["tucker_linear", "chained_linear", "frequency_estimation", "chained_equipercentile"]
    methods = {name: name for name in names} | {
        "ensemble": eq.Ensemble(eq.LEARNERS),
        "average": eq.average(names[:2]),
        "levine": "levine_equipercentile",
    }
    delta, resampled = eq.delta_method(kbneat, methods), eq.bootstrap(kbneat, methods, rng=1)
    # 1,000 resamples have a Monte Carlo error of 2.2%.
    np.testing.assert_allclose(delta.se.loc[10:28], resampled.se.loc[10:28], rtol=0.1)
    for pair in (names[:2], names[2:], names[::2], ["ensemble", "levine"]):
        ours, theirs = (result.difference(*pair).loc[10:28] for result in (delta, resampled))
        np.testing.assert_allclose(ours, theirs, rtol=0.12)


def test_model_based_differences_match_samples_from_the_model(kbneat, close):
    names, rng = ["frequency_estimation", "chained_equipercentile"], np.random.default_rng(1)
    fitted = eq.presmooth(kbneat, "loglinear_4_4_1")
    tables = [
        rng.multinomial(round(t.sum()), t.ravel() / t.sum(), 1000).reshape(-1, *t.shape)
        for t in (fitted.x, fitted.y)
    ]
    samples = eq.NeatData.from_counts(*tables, anchor="external")
    first, second = (eq.equate(samples, name).equated for name in names)
    errors = eq.delta_method(kbneat, [*names, "kernel_pse"], kind="loglinear")
    spread = (first - second).std(axis=0)
    np.testing.assert_allclose(errors.difference(*names).se.loc[10:28], spread[10:29], rtol=0.12)
    close(errors.se["kernel_pse"], eq.equate(kbneat, "kernel_pse").se)


def test_results_carry_their_errors_and_warnings(hard, codes):
    errors = eq.delta_method(hard("sparse_a"), ["frequency_estimation", "tucker_linear"])
    assert {"small_sample", "no_information"} <= codes(errors)
    frame = errors.to_frame()
    assert list(frame) == ["method", "score", "equated", "se"]
    assert frame.se.tolist() == errors.se.T.to_numpy().ravel().tolist()


@pytest.mark.parametrize(
    ("method", "kind", "message"),
    [
        ("irt_true_score", "general", "bootstrap"),
        ("3e", "general", "bootstrap"),
        (eq.Ensemble(["identity", "irt_true_score"]), "general", "bootstrap"),
        (eq.get_method("frequency_estimation", smoothing="spline_0.3"), "general", "bootstrap"),
        ("frequency_estimation", "normal", "uses more of the data"),
        ("braun_holland_linear", "normal", "uses more of the data"),
        ("tucker_linear", "loglinear", "needs"),
        ("tucker_linear", "exact", "not known"),
    ],
)
def test_what_the_delta_method_cannot_do_is_refused(kbneat, method, kind, message):
    with pytest.raises(eq.InputError, match=message):
        eq.delta_method(kbneat, method, kind=kind)


def test_a_jump_is_refused():
    data = eq.NeatData.from_counts([50, 0, 50], [50, 0, 50], anchor="none")
    with pytest.raises(eq.FitError, match="jumps"):
        eq.delta_method(data, lambda d: d.x_scores + (d.moments[0].mean > 1 + 1e-9))


def test_different_models_have_no_model_based_difference(kbneat):
    methods = {"a": "frequency_estimation", "b": eq.get_method("kernel_pse", smoothing="bic")}
    with pytest.raises(eq.InputError, match="different log-linear models"):
        eq.delta_method(kbneat, methods, kind="loglinear").difference("a", "b")


def test_an_error_that_cannot_be_computed_is_named(codes):
    # X's middle score has the rank of a wide gap in Y, where a narrow kernel has no density.
    gapped = np.bincount([0, 20] * 50)
    data = eq.NeatData.from_counts([30, 40, 30], gapped, anchor="none")
    method = eq.get_method("kernel", smoothing="none", bandwidth=0.01)
    for result in (method(data), eq.delta_method(data, method)):
        assert "se_undefined" in codes(result)
