import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import equate_lib as eq


@pytest.mark.parametrize("model", ["rasch", "2pl", "3pl"])
@pytest.mark.parametrize("priors", ["default", None])
def test_awkward_items_get_finite_estimates_and_flags(model, priors, answers, codes):
    coin = np.random.default_rng(1).integers(2, size=len(answers))
    frame = answers.assign(easy=1, hard=0, unseen=np.nan, coin=coin, miskeyed=1 - answers["v0"])
    fit = eq.calibrate(frame.drop(columns="v0"), model=model, priors=priors)
    assert fit.convergence.converged
    assert np.isfinite(fit.to_frame()).all(axis=None)
    assert "unseen" not in fit.to_frame().index
    assert "items_unseen" in codes(fit)
    expected = {"easy": "all_right", "hard": "all_wrong", "coin": "unrelated"}
    for item, flag in (expected | {"miskeyed": "reversed"}).items():
        assert [name for name, text in fit.flags.items() if flag in text] == [item]
        assert f"items_{flag}" in codes(fit)
    easy, hard = fit.parameters.probability(0.0)[-4:-2]
    assert easy > 0.99
    assert hard < 0.01
    assert fit.se.loc[["easy", "hard"]].isna().all(axis=None)
    assert fit.se.b.iloc[:19].median() > 0
    assert fit.item_fit().p.iloc[:19].notna().all()
    assert np.isfinite(fit.draw(5, rng=0).b).all()


def test_constant_items_and_blank_rows_change_nothing_else(answers, codes):
    padded = answers.assign(easy=1).reindex(range(len(answers) + 3))
    fit, plain = eq.calibrate(padded), eq.calibrate(answers)
    assert_allclose(fit.to_frame().iloc[:-1], plain.to_frame(), atol=1e-9)
    assert codes(fit) == {"rows_left_out", "items_all_right"}
    assert not plain.notes


def test_blanks_and_few_examinees_are_noted(answers, codes):
    gappy = answers.astype(float)
    gappy.iloc[:50, 0] = np.nan
    assert "blank_not_presented" in codes(eq.calibrate(gappy))
    assert "few_examinees" in codes(eq.calibrate(answers.head(100), priors=None))
    assert "few_examinees" in codes(eq.calibrate(answers.head(12)))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("priors", ["default", "beta"])
def test_tiny_samples_converge(seed, priors, items, simulate):
    fit = eq.calibrate(simulate(items, 8 + 5 * seed, mean=seed - 1.5, seed=seed), priors=priors)
    assert fit.convergence.converged
    assert np.isfinite(fit.log_posterior)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "3PL"}, "Choose from: rasch"),
        ({"priors": "flat"}, "priors='flat'"),
        ({"priors": False}, "priors=False"),
        ({"weights": [1, 2]}, "600 finite numbers"),
        ({"weights": -np.ones(600)}, "none negative"),
        ({"weights": pd.Series(np.ones(600), index=range(1, 601))}, "row labels"),
        ({"points": 5}, "at least 11"),
        ({"tolerance": 0}, "above 0"),
        ({"start": "warm"}, "earlier calibration"),
        ({"fixed": eq.ItemParameters([1], [0], [0], ["z"])}, r"No fixed item \(z\)"),
        ({"fixed": pd.DataFrame({"a": [1], "b": [0]}, index=["v0"])}, "logistic constant"),
        (
            {"model": "rasch", "fixed": eq.ItemParameters([1, 2], [0, 0], [0, 0], ["v0", "v1"])},
            "one a for all",
        ),
    ],
)
def test_bad_options_are_refused(options, message, answers):
    with pytest.raises(eq.InputError, match=message):
        eq.calibrate(answers, **options)


def test_bad_responses_are_refused(answers, kbneat):
    for frame, message in [
        (answers.assign(total=answers.sum(axis=1)), "'total' is not a score from 0 to 1 .* row 0"),
        (answers.assign(half=0.5), r"'half' is not a score .* in row 0 \(0.5\)"),
        (answers.assign(name="Ann"), "'name' is not a number"),
        (answers.rename(columns={"v1": "v0"}), "'v0' is repeated"),
        (answers.head(0), "no responses"),
        (answers * np.nan, "no responses"),
        ([0, 1, 1], "examinees by items"),
        (kbneat, "calibrate_concurrent"),
    ]:
        with pytest.raises(eq.InputError, match=message):
            eq.calibrate(frame)
    with pytest.raises(eq.FitError, match="at least 3 items"):
        eq.calibrate(answers.iloc[:, :2])


def test_forms_that_share_nothing_are_refused_as_one_matrix(answers):
    apart = pd.concat([answers.iloc[:300, :10], answers.iloc[300:, 10:]])
    with pytest.raises(eq.InputError, match="share no examinee"):
        eq.calibrate(apart)


def test_two_forms_in_one_matrix_bring_a_warning(answers, codes):
    stacked = pd.concat([answers.iloc[:300, :13], answers.iloc[300:, 7:]])
    assert "several_forms" in codes(eq.calibrate(stacked))


@pytest.mark.parametrize(
    "given",
    [{"log_a": (0, 0)}, {"b": 2}, {"beta_c": (1, 5)}, {"beta_c": (5, 17), "logit_c": (0, 1)}],
)
def test_bad_priors_are_refused(given):
    with pytest.raises(eq.InputError, match="prior"):
        eq.Priors(**given)


def test_responses_of_pure_noise_bring_a_warning():
    fit = eq.calibrate(np.random.default_rng(0).integers(2, size=(500, 12)))
    assert "items_unrelated" in {note.code for note in fit.notes if note.level == "warning"}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("priors", ["default", None])
def test_rasch_slopes_stay_equal_however_far_the_search_travels(seed, priors, simulate):
    rng = np.random.default_rng(seed)
    wild = eq.ItemParameters(rng.lognormal(0.7, 0.7, 15), rng.normal(0, 1.7, 15), np.zeros(15))
    x, y = simulate(wild, 100, mean=1.5, seed=seed), simulate(wild, 100, sd=2, seed=9)
    data = eq.NeatData.from_responses(x, y, anchor="internal", anchor_items=wild.names[:5])
    fit = eq.calibrate_concurrent(data, model="rasch", priors=priors)
    assert fit.convergence.converged
    assert np.ptp(fit.parameters.a) == 0


@pytest.mark.parametrize("link", ["concurrent", "fixed_anchor"])
@pytest.mark.parametrize("fault", [None, "miskey", "leak"])
def test_a_common_item_that_differs_between_the_groups_is_named(link, fault):
    new, old = eq.datasets.simulate_medical_exam(rng=1)
    shares = new.filter(like="v").mean()
    item = shares.idxmax() if fault == "miskey" else shares.idxmin()
    if fault:
        new[item] = 1 - new[item] if fault == "miskey" else 1
    data = eq.NeatData.from_responses(new, old, anchor="internal")
    notes = eq.equate(data, "irt_true_score", link=link).warnings
    named = [note.message.split(": ")[-1] for note in notes if note.code == "items_anchor_misfit"]
    assert named == ([f"{item}."] if fault else [])
