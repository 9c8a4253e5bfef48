from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import equate_lib as eq
from equate_lib.ensembles.plus import uncertainty
from equate_lib.ensembles.plus.learner import shrunk_conversion
from equate_lib.ensembles.plus.weighing import central_scores
from equate_lib.latent import item_model

PUBLISHED = {
    "linked": False,
    "criterion": "examinee",
    "variance": False,
    "latent_trait": False,
    "monotone": False,
}


def codes(result):
    return {note.code for note in result.notes}


def rmse(population, equated):
    errors = equated - population.true_conversion().equated
    return np.sqrt(np.mean(errors**2 @ population.distribution("X", group="X")))


def assert_reportable(result):
    assert (np.diff(result.equated) >= 0).all()
    assert -result.step / 2 <= result.equated[0]
    assert result.equated[-1] <= result.y_max + result.step / 2


def test_the_result_is_its_weighted_learners(sample, stacked, tmp_path):
    result = stacked
    assert result.route == "responses"
    assert list(result.weights) == [*eq.LEARNERS, "latent_trait"]
    assert (result.weights >= 0).all(axis=None)
    assert result.weights.sum(axis=1).to_numpy() == pytest.approx(1)
    by_hand = sum(result.weights[k] * result.learners[k].equated for k in result.weights)
    assert result.equated == pytest.approx(by_hand.to_numpy())
    result.ensemble.save(tmp_path / "weights.json")
    fixed = eq.Ensemble.load(tmp_path / "weights.json")(sample)
    assert fixed.equated == pytest.approx(result.equated)
    assert "fixed_weights" in fixed.method
    result.save(tmp_path / "table.json")
    assert eq.Conversion.load(tmp_path / "table.json").details["route"] == "responses"


def test_it_is_the_default_and_no_seed_moves_its_table(kbneat):
    first = eq.equate(kbneat)
    assert (first.method, first.route) == ("3e_plus", "scores")
    assert (eq.equate(kbneat).equated == first.equated).all()
    assert not first.monte_carlo_error.any()


def test_stacking_records_its_seed_which_hardly_matters(sample, stacked):
    central = central_scores(sample.x_frequencies)
    seeds = (stacked.settings["rng"], 2, 3)
    tables = [eq.equate(sample, learners=eq.LEARNERS, rng=seed).equated for seed in seeds]
    assert (tables[0] == stacked.equated).all()
    assert 0 < np.ptp(tables, axis=0)[central].max() < 0.05
    assert 0 < stacked.monte_carlo_error[central].max() < 0.01
    assert stacked.weights.latent_trait.between(2 / 3, 1).all()


def test_supplied_parameters_have_a_say_and_wrong_ones_are_refused(kbneat):
    alone = eq.equate(kbneat.scores_only(), rng=1).equated
    theirs = eq.equate(kbneat, "irt_observed_score").equated
    result = eq.equate(kbneat, rng=1)
    share = ((result.equated - alone) / (theirs - alone))[10:30]
    assert share == pytest.approx(share[0])
    assert 0.05 < share[0] < 0.5 + 1e-9
    assert "parameters_used" in codes(result)
    x = kbneat.x_items.parameters
    harder = x.b + 1.5 * ~np.isin(np.arange(36), kbneat.x_items.anchor)
    wrong = replace(kbneat.x_items, parameters=replace(x, b=harder))
    with pytest.raises(eq.InputError, match="do not describe these forms"):
        eq.equate(replace(kbneat, x_items=wrong))


@pytest.mark.parametrize(("n", "share"), [(30, 1 / 4), (50, 1 / 4), (100, 1 / 8), (150, 0)])
def test_a_small_sample_is_hedged_with_the_chained_arc(n, share):
    data = eq.Population.simple(length=12, anchor_length=5, difficulty=0.3).sample(n, rng=1)
    weights = eq.equate(data, rng=1).weights.loc[np.argmax(data.x_frequencies)]
    assert weights[["chained_circle_arc", "latent_trait"]].tolist() == pytest.approx(
        [share, 1 - share]
    )
    without = eq.equate(data, learners=["tucker_linear"], rng=1).weights
    assert without.sum(axis=1).to_numpy() == pytest.approx(1)


def test_it_escapes_the_bias_that_a_wide_gap_gives_every_learner(population):
    population = population.with_abilities(y=(-0.8, 1))
    samples = population.sample(1000, reps=8, rng=3)
    best = min(rmse(population, eq.equate(samples, name).equated) for name in eq.LEARNERS)
    assert rmse(population, eq.equate(samples, rng=1).equated) < 0.9 * best


@pytest.mark.parametrize("responses", [False, True])
def test_large_differences_survive_shrinkage(responses):
    population = eq.Population.simple(
        length=(20, 26), anchor_length=10, anchor="external", gap=-1, sd_ratio=1.4, difficulty=1
    )
    data = population.sample(3000, responses=responses, rng=1)
    assert rmse(population, data.x_scores * 26 / 20) > 3
    assert rmse(population, eq.equate(data, rng=1).equated) < 0.4


def test_misfit_does_not_take_over_in_huge_samples():
    population = eq.Population.simple(gap=-0.5, difficulty=0.3)
    assert rmse(population, eq.equate(population.expected(10**6), rng=1).equated) < 0.08


def test_the_item_model_takes_a_sample_of_large_groups(population, monkeypatch):
    data = population.sample(3000, responses=True, rng=1)
    everyone = eq.equate(data, "latent_trait").equated
    monkeypatch.setattr(item_model, "MOST_EXAMINEES", 1000)
    some = eq.equate(population.sample(3000, responses=True, rng=1), "latent_trait").equated
    assert 0 < np.abs(some - everyone)[central_scores(data.x_frequencies)].max() < 0.1


@settings(max_examples=10)
@given(
    lengths=st.tuples(st.integers(5, 16), st.integers(5, 16)),
    anchor=st.sampled_from(["internal", "external"]),
    n=st.integers(15, 300),
    gap=st.floats(-1.5, 1.5),
    difficulty=st.floats(-3, 3),
    responses=st.booleans(),
)
def test_tables_rise_and_stay_on_the_scale(lengths, anchor, n, gap, difficulty, responses):
    population = eq.Population.simple(
        length=lengths, anchor_length=4, anchor=anchor, gap=gap, difficulty=difficulty
    )
    data = population.sample(n, responses=responses, rng=n)
    assume(not data.unusable)
    assert_reportable(eq.equate(data, rng=1))


@pytest.mark.parametrize("name", ["sparse_a", "sparse_b"])
def test_sparse_tables(hard, name):
    result = eq.equate(hard(name), rng=1)
    assert_reportable(result)
    assert result(22) == pytest.approx(22, abs=1.5)


def test_unhealthy_learners_are_left_out_with_the_reason(hard):
    result = eq.equate(hard("ceiling"), learners=eq.LEARNERS, rng=1)
    assert_reportable(result)
    assert "falls" in result.left_out["chained_circle_arc"]
    assert "outside the old form's scale" in result.left_out["tucker_mean"]
    assert (result.weights[list(result.left_out)] == 0).all(axis=None)
    assert "learner_left_out" in codes(result)


def test_identical_forms_give_the_identity(hard):
    result = eq.equate(hard("identical"), rng=1)
    assert result.equated == pytest.approx(result.scores, abs=1e-10)


def test_identical_responses_to_weak_items_give_the_identity():
    population = eq.Population.simple(length=16, anchor_length=4, discrimination=0.45)
    form = population.sample(200, responses=True, rng=1).x_items
    result = eq.equate(eq.NeatData.from_items(form, form, anchor="internal"), rng=1)
    assert result.route == "responses"
    assert result.equated == pytest.approx(result.scores, abs=1e-6)


def test_groups_picked_by_anchor_score_bring_warnings(hard, result):
    warned = {note.code for note in eq.equate(hard("partial_overlap"), rng=1).warnings}
    assert {"assumption_matters", "model_misfit"} <= warned
    assert not result.warnings
    assert (result.fit.largest_gap < 0.06).all()


def test_bad_learners_barely_move_the_table(sample, result):
    def spoiled(change):
        def table(data):
            return change(eq.equate(data, "tucker_circle_arc").equated).clip(0, 24)

        return eq.Method("spoiled", table, batched=True)

    bad = {
        "high": spoiled(lambda e: e + 2),
        "low": spoiled(lambda e: e - 2),
        "flat": spoiled(lambda e: 0 * e + 12),
        "broken": spoiled(lambda e: e * np.nan),
        "needs_items": "irt_true_score",
    }
    after = eq.equate(sample, learners={name: name for name in eq.LEARNERS} | bad, rng=1)
    assert np.abs(after.equated - result.equated).max() < 0.1
    assert {"flat", "broken", "needs_items"} <= set(after.left_out)


def test_joining_two_items_into_one_task_hardly_moves_the_table(sample, result):
    x, y = (
        pd.DataFrame(form.responses, columns=form.names)
        for form in (sample.x_items, sample.y_items)
    )
    x["x01"] += x.pop("x02")
    worth = {name: 1 + (name == "x01") for name in (*x, *y)}
    joined = eq.equate(eq.NeatData.from_responses(x, y, anchor="internal", item_max=worth), rng=1)
    assert joined.route == "responses"
    assert joined.equated[5:-3] == pytest.approx(result.equated[5:-3], abs=0.1)


def test_half_points_halve_the_table(sample):
    whole = eq.equate(sample.scores_only(), rng=1)
    halves = eq.NeatData.from_counts(sample.x_counts, sample.y_counts, anchor="internal", step=0.5)
    assert eq.equate(halves, rng=1).equated == pytest.approx(whole.equated / 2, abs=0.02)


@pytest.mark.parametrize(
    ("anchor", "total_marks", "anchor_marks"), [("internal", 2, 2), ("external", 5, 1)]
)
def test_the_marks_a_question_carries_do_not_matter(anchor, total_marks, anchor_marks):
    population = eq.Population.simple(
        length=12, anchor_length=6, anchor=anchor, gap=0.6, difficulty=0.5
    )
    pool = population.pool(400, rng=1)

    def table(m, v):
        scores = (m * pool.x.total, v * pool.x.anchor, m * pool.y.total, v * pool.y.anchor)
        data = eq.NeatData.from_scores(*scores, anchor=anchor, max_scores=(12 * m, 12 * m, 6 * v))
        return eq.equate(data, se_reps=10, rng=1)(m * np.arange(2, 11)) / m

    assert table(total_marks, anchor_marks) == pytest.approx(table(1, 1), abs=0.06)


def test_undoing_every_change_gives_the_published_method(kbneat):
    published = eq.equate(kbneat, "3e", rng=5).equated
    assert eq.equate(kbneat, rng=5, **PUBLISHED).equated == pytest.approx(published)


def test_the_same_holds_with_partial_credit():
    booklet, worth = eq.datasets.pisa_responses()[1].dropna(), eq.datasets.pisa_items()["points"]
    x, y = booklet.iloc[::2, :20], booklet.iloc[1::2, np.r_[:8, 20:32]]
    data = eq.NeatData.from_responses(x, y, anchor="internal", item_max=worth[booklet.columns[:32]])
    published = eq.equate(data, "3e", rng=5).equated
    assert eq.equate(data, rng=5, **PUBLISHED).equated == pytest.approx(published)


@pytest.mark.parametrize("option", ["linked", "criterion", "variance", "latent_trait"])
def test_each_change_can_be_undone_alone(sample, result, option):
    undone = eq.equate(sample, rng=1, **{option: PUBLISHED[option]})
    assert_reportable(undone)
    assert np.abs(undone.equated - result.equated).max() > 0.02


def test_standard_errors_match_the_real_error(population):
    data = population.sample(300, rng=1)
    result = eq.equate(data, se_reps=40, rng=1)
    assert (result.equated == eq.equate(data, rng=1).equated).all()
    assert result.se == pytest.approx(result.replicates.std(axis=0, ddof=1))
    assert (np.diff(result.replicates) >= 0).all()
    real = rmse(
        population, eq.equate(population.sample(300, reps=30, rng=2), "latent_trait").equated
    )
    assert 0.75 < np.sqrt(result.se_candidates**2 @ data.x_frequencies / 300) / real < 1.4
    lower, upper = result.interval(level=0.9).loc[12]
    assert (upper - lower) / 2 == pytest.approx(1.645 * result.se[12], rel=1e-3)


def test_errors_allow_for_having_shrunk_a_real_difference_away(monkeypatch):
    # Resampling alone shows a shrunken table as steady, although it may be steadily wrong.
    data = eq.Population.simple(length=16, anchor_length=5).sample(30, rng=1)
    full = eq.equate(data, se_reps=80, rng=1).se_candidates
    monkeypatch.setattr(uncertainty, "_doubted_conversion", lambda m, _: shrunk_conversion(m))
    plain = eq.equate(data, se_reps=80, rng=1).se_candidates
    assert np.average(full / plain, weights=data.x_frequencies) > 1.1


def test_standard_errors_from_responses_and_under_bootstrap(sample, result):
    full = eq.equate(sample, se_reps=12, rng=1).se[12]
    fixed = eq.bootstrap(sample, result.ensemble, reps=10, rng=1).se.iloc[12, 0]
    assert 0.4 < full / fixed < 2.5
    assert eq.bootstrap(sample, "3e_plus", reps=2, rng=1).failures.sum() == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"se_reps": 3}, "at least 10"),
        ({"se_reps": 20, "variance": False}, "whole of 3E"),
        ({"criterion": "truth"}, "not known"),
        ({"monotone": "yes"}, "True or False"),
        ({"linked": False}, "responses or parameters"),
        ({"learners": {"latent_trait": "identity"}}, "belongs to 3E"),
        ({"power": 50}, "not an option"),
    ],
)
def test_bad_options_are_refused(sample, options, cause):
    with pytest.raises(eq.InputError, match=cause):
        eq.equate(sample.scores_only(), **options)


def test_intervals_need_standard_errors(result):
    with pytest.raises(eq.InputError, match="se_reps=200"):
        result.interval()


def test_one_half_mark_does_not_hide_the_gap_between_the_groups():
    # Both groups take the same items, so the identity is the truth.
    rng = np.random.default_rng(0)
    difficulty, worth = rng.normal(-0.3, 0.8, 30), np.r_[np.ones(29), 0.5]
    logits = (1.3 * (rng.normal(mean, 1, (2000, 1)) - difficulty) for mean in (0.7, 0))
    new, old = (
        pd.DataFrame((rng.logistic(size=z.shape) < z) * worth).add_prefix("q") for z in logits
    )
    layout = {"anchor_items": list(new.columns[:10]), "item_max": {"q29": 0.5}, "step": 0.5}
    data = eq.NeatData.from_responses(new, old, anchor="internal", **layout)
    result = eq.equate(data, se_reps=20, rng=1)
    assert abs(np.average(result.equated - data.x_scores, weights=data.x_frequencies)) < 0.15
    assert "model_misfit" not in codes(result)
    assert "model_misfit" in codes(eq.equate(data.scores_only()))
