import numpy as np
import pandas as pd
import pytest

import equate_lib as eq


def rows(data, method=None):
    return eq.check_data(data, method).to_frame().set_index("check")


def test_kbneat_values_from_its_score_files(kbneat):
    x, y = (pd.read_csv(path) for path in eq.datasets.paths("kbneat"))
    found = rows(kbneat, "frequency_estimation")
    variances = x.anchor.var(ddof=0), y.anchor.var(ddof=0)
    # Feldt's (1975) form of the coefficient, for the anchor and the other items.
    parts = [np.cov(form.anchor, form.total - form.anchor) for form in (x, y)]
    feldt = [4 * c[0, 1] / (c.sum() - (c[0, 0] - c[1, 1]) ** 2 / c.sum()) for c in parts]
    expected = {
        "reliability": min(feldt),
        "anchor_correlation": x.total.corr(x.anchor),
        "anchor_length": 1 / 3,
        "group_gap": (x.anchor.mean() - y.anchor.mean()) / np.sqrt(np.mean(variances)),
        "variance_ratio": variances[0] / variances[1],
        "overlap": 0,
        "sample_size": 1638,
    }
    assert found.value[list(expected)].to_dict() == pytest.approx(expected)
    assert "approximation" in found.finding["reliability"]
    assert found.status[found.status != "ok"].to_dict() == {"group_gap": "info"}


def test_alpha_matches_r(same_exam, neat, reference):
    expected = reference("diagnostics_items").iloc[0]
    found = rows(neat(*same_exam)).loc["reliability"]
    assert found.value == pytest.approx(expected.alpha_x)
    assert found.finding == f"0.80 on X and {expected.alpha_y:.2f} on Y (coefficient alpha)"


def test_alpha_leaves_out_an_external_anchor(same_exam, neat):
    x, y = same_exam
    covariance = x.filter(regex="^N").cov().to_numpy()
    alpha = 14 / 13 * (1 - np.trace(covariance) / covariance.sum())
    assert rows(neat(x, y, "external")).finding["reliability"].startswith(f"{alpha:.2f} on X")


@pytest.mark.parametrize("name", ["adm", "medical_exam", "actmath", "math20"])
def test_ordinary_data_bring_no_warning(name):
    assert eq.check_data(getattr(eq.datasets, name)()).warnings == ()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("partial_overlap", {"partial_overlap", "group_gap", "small_sample"}),
        ("ceiling", {"weak_anchor", "smoothing_stepped_down", "small_sample"}),
        ("sparse_a", {"small_sample"}),
        ("sparse_b", {"small_sample"}),
        ("identical", {"small_sample"}),
    ],
)
def test_hard_data(hard, name, expected):
    checks = eq.check_data(hard(name), "frequency_estimation")
    assert {note.code for note in checks.warnings} == expected


@pytest.mark.parametrize(
    ("method", "status"),
    [
        ("chained_circle_arc", "ok"),
        ("tucker_linear", "ok"),
        ("chained_equipercentile", "warning"),
        ("irt_true_score", "warning"),
        (eq.Ensemble(["tucker_mean", "frequency_estimation"]), "warning"),
    ],
)
def test_sample_size_is_judged_against_the_method(method, status):
    assert rows(eq.datasets.medical_exam(), method).status["sample_size"] == status


def test_unsmoothed_percentiles_want_more_people(exam, neat):
    data = neat(*exam(400))
    unsmoothed = eq.get_method("frequency_estimation", smoothing="none")
    assert rows(data, "frequency_estimation").status["sample_size"] == "ok"
    assert rows(data, unsmoothed).status["sample_size"] == "warning"


def test_a_short_noisy_anchor_and_guessed_answers_are_warned_of(exam, neat):
    x, y = exam(300, anchor=3)
    x[:] = np.random.default_rng(0).integers(2, size=x.shape)
    found = rows(neat(x, y, "external")).status
    assert set(found[["reliability", "anchor_correlation", "anchor_length"]]) == {"warning"}


def test_unequal_spread(exam, neat):
    x, y = exam(1500)
    middling = x[x.filter(like="v").sum(axis=1).between(3, 7)]
    assert rows(neat(middling, y)).status["variance_ratio"] == "warning"


def test_a_spike_at_the_pass_mark_is_a_misfit_for_methods_that_smooth():
    x, y = np.random.default_rng(0).binomial(30, 0.6, (2, 1500))
    nudged = np.where((x == 16) | (x == 17), 18, x)
    data = eq.NeatData.from_random_groups(nudged, y, max_scores=(30, 30))
    smoothed = eq.get_method("equipercentile", smoothing="loglinear_4")
    assert rows(data, smoothed).status["smoothing_fit"] == "warning"
    assert rows(data, "linear").status["smoothing_fit"] == "info"


def test_half_points_leave_the_checks_as_they_were(exam, neat):
    x, y = exam(300, points=2)
    whole, halves = rows(neat(x, y, item_max=2)), rows(neat(x / 2, y / 2, step=0.5))
    assert np.allclose(whole.value, halves.value)
    assert whole.status.equals(halves.status)


def test_every_method_can_be_checked(kbneat):
    for name in eq.method_names("neat"):
        assert eq.check_data(kbneat, name).warnings == ()


def test_refusals(kbneat):
    with pytest.raises(eq.InputError, match="not a method"):
        eq.check_data(kbneat, "tuker")
    with pytest.raises(eq.InputError, match="takes NeatData"):
        eq.check_data("scores.csv")
