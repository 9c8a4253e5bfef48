from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import equate_lib as eq

QUICK = {"pool_size": 500, "learners": ["tucker_linear", "chained_mean"]}


@pytest.fixture(scope="module")
def result(kbneat):
    return eq.equate(kbneat, "3e", power=50, rng=1)


def test_the_drift_on_kbneat_rounds_to_the_papers(result):
    assert round(result.details["drift"], 1) == 0.3


def test_the_drift_is_the_learners_mean_gap_in_sds_of_y(kbneat):
    x, y = (pd.read_csv(path).total for path in eq.datasets.paths("kbneat"))
    learners = ["identity", lambda data: data.x_scores + 2]
    drift = eq.equate(kbneat, "3e", learners=learners, pool_size=100, rng=1).details["drift"]
    assert drift == pytest.approx((y.mean() - x.mean() - 1) / y.std(ddof=0))


def test_the_procedure_equals_one_written_out_examinee_by_examinee(kbneat):
    population = eq.Population(
        kbneat.x_items.parameters,
        kbneat.y_items.parameters,
        anchor="internal",
        y_ability=(0.3, 1.5),
    )
    pool = population.pool(10_000, rng=4)
    people = pool.to_frame().query("group == 'X'")
    for name in eq.LEARNERS:
        people[name] = abs(eq.equate(pool.data, name)(people.total) - people.other_form)
    precision = people.groupby("total")[list(eq.LEARNERS)].mean() ** -5.0
    weights = precision.div(precision.sum(axis=1), axis=0)
    expected = sum(weights[name] * eq.equate(kbneat, name)(weights.index) for name in eq.LEARNERS)
    assert_allclose(eq.equate(kbneat, "3e", power=5, drift=0.3, rng=4)(weights.index), expected)


@pytest.mark.parametrize("rng", [None, np.random.default_rng(3), np.random.SeedSequence(3)])
def test_the_settings_reproduce_the_result(kbneat, rng):
    first = eq.equate(kbneat, "3e", rng=rng, **QUICK)
    assert isinstance(first.settings["rng"], int)
    assert_array_equal(eq.equate(kbneat, "3e", **first.settings).equated, first.equated)


def test_unlinked_forms_bring_a_warning_only_when_their_scales_differ(kbneat, result):
    def warning(result):
        return {note.code: note.message for note in result.warnings}.get("forms_unlinked")

    linked = eq.Population.from_data(kbneat)
    assert "0.8 points easier on form Y" in warning(result)
    assert not warning(eq.equate(kbneat.with_parameters(linked.x, linked.y), "3e", rng=1, **QUICK))
    assert not warning(eq.equate(kbneat, "3e", linked=True, rng=1, **QUICK))


def test_every_decrease_is_flagged(kbneat):
    def high(data):
        return data.x_scores + 7

    result = eq.equate(kbneat, "3e", learners=["identity", high], power=np.inf, rng=1)
    falls = np.flatnonzero(np.diff(result.equated) < 0) + 1
    assert falls.size
    assert_array_equal(np.flatnonzero(result.to_frame()["flags"].str.contains("decreases")), falls)
    assert "decreasing" in [note.code for note in result.warnings]


def test_a_users_learner_that_knows_the_regression_takes_the_weight(kbneat):
    population = eq.Population.from_data(kbneat, linked=False)
    people = population.pool(20_000, rng=9).to_frame().query("group == 'X'")
    medians = people.groupby("total").other_form.median()

    def oracle(data):
        return np.interp(data.x_scores, medians.index, medians)

    result = eq.equate(kbneat, "3e", learners=["tucker_linear", oracle], rng=1)
    assert (result.weights.loc[5:20, "oracle"] > 0.9).all()


def test_a_failing_learner_is_left_out_and_named(kbneat):
    def broken(data):
        raise eq.FitError("No luck.")

    result = eq.equate(kbneat, "3e", learners=["tucker_linear", broken], rng=1, pool_size=500)
    assert_allclose(result.equated, eq.equate(kbneat, "tucker_linear").equated)
    assert any("broken was left out" in note.message for note in result.warnings)
    with pytest.raises(eq.FitError, match="None of the learners"):
        eq.equate(kbneat, "3e", learners=[broken], rng=1)


def test_a_random_learner_is_seeded_too(kbneat):
    def jittered(data, *, rng=None):
        return data.x_scores + np.random.default_rng(rng).random()

    options = {"learners": [jittered, "tucker_mean"], "pool_size": 200, "rng": 1}
    assert_array_equal(*(eq.equate(kbneat, "3e", **options).equated for _ in range(2)))


def test_identical_groups_give_the_identity(hard, kbneat):
    items = kbneat.x_items.parameters
    data = hard("identical").with_parameters(items, items, anchor_items=kbneat.x_items.anchor_names)
    assert_allclose(eq.equate(data, "3e", power=100, rng=1).equated, data.x_scores, atol=1e-5)


@pytest.mark.parametrize("anchor", ["internal", "external"])
def test_from_responses_on_unequal_forms(anchor):
    population = eq.Population.simple(length=(24, 22), anchor_length=10, anchor=anchor, gap=0.2)
    data = population.sample(1500, responses=True, rng=2)
    result = eq.equate(data, "3e", linked=True, ability_sd=1, rng=1)
    assert_allclose(result.equated[8:20], population.true_conversion().equated[8:20], atol=1)


@pytest.mark.parametrize(
    "reading",
    [
        {"ability_sd": 1.5**0.5},
        {"D": 1},
        {"linked": True},
        {"error": "absolute_mean"},
        {"error": "root_mean_square"},
        {"drift": 0},
    ],
)
def test_each_reading_changes_the_weights(kbneat, result, reading):
    other = eq.equate(kbneat, "3e", rng=1, **reading)
    assert (other.weights - result.weights).abs().to_numpy().max() > 0.05


def test_d_rescales_the_discriminations(kbneat):
    weaker = (
        replace(i.parameters, a=i.parameters.a / 1.7) for i in (kbneat.x_items, kbneat.y_items)
    )
    expected = eq.equate(kbneat.with_parameters(*weaker), "3e", rng=1, **QUICK)
    assert_allclose(eq.equate(kbneat, "3e", D=1, rng=1, **QUICK).equated, expected.equated)


def test_scores_alone_are_refused_with_the_remedy(kbneat):
    with pytest.raises(eq.InputError, match="3e_plus"):
        eq.equate(kbneat.scores_only(), "3e")


@pytest.mark.parametrize(
    "option",
    [
        {"power": -1},
        {"drift": np.nan},
        {"ability_sd": 0},
        {"pool_size": 5},
        {"error": "mse"},
        {"linked": "no"},
        {"D": 0},
        {"rng": -1},
    ],
)
def test_bad_options_are_refused(kbneat, option):
    with pytest.raises(eq.InputError, match=f"{next(iter(option))}="):
        eq.equate(kbneat, "3e", **option)


def test_the_bootstrap_relearns_the_weights_whatever_the_chunks(kbneat):
    method = eq.get_method("3e", **QUICK)
    first, second = (eq.bootstrap(kbneat, method, reps=6, rng=1, chunk_size=c) for c in (1, 4))
    assert_array_equal(first.se, second.se)
    assert (first.se > 0).all(axis=None)
    assert not first.failures.any()


def test_the_monte_carlo_error_is_the_spread_from_seed_to_seed(kbneat, codes):
    options = {"pool_size": 2000, "drift": 0.3}
    tables = [
        eq.equate(kbneat, "3e", pool_resamples=0, rng=k, **options).equated for k in range(16)
    ]
    result = eq.equate(kbneat, "3e", rng=0, **options)
    seen, reported = (
        np.sqrt(np.average(se**2, weights=kbneat.x_frequencies))
        for se in (np.std(tables, axis=0, ddof=1), result.details["monte_carlo_se"])
    )
    assert reported == pytest.approx(seen, rel=0.35)
    assert "monte_carlo_error" in codes(result)
    assert np.array_equal(result.equated, tables[0])
