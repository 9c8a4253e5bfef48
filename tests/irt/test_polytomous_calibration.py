"""Items of several categories, against R mirt; see tests/reference/irt.md."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import equate_lib as eq
from equate_lib.irt.curves import ItemModel
from equate_lib.irt.estimation import Settings, estimate
from equate_lib.irt.groups import Group
from equate_lib.irt.likelihood import Likelihood, NormalAbilities
from equate_lib.irt.priors import NO_PRIORS
from equate_lib.irt.specification import Specification

MIXED = dict(
    zip((f"s{j + 1}" for j in range(10)), ["2pl"] * 4 + ["gpcm", "graded"] * 3, strict=True)
)


@pytest.fixture(scope="module")
def sums():
    """Constructed items of up to five categories: sums of ADM items, with blanks."""
    answers = eq.datasets.adm_responses()[0].filter(like="x").to_numpy()[:800, :24]
    frame = pd.DataFrame(np.add.reduceat(answers, [0, 1, 2, 3, 4, 6, 9, 12, 16, 20], axis=1))
    row, column = np.indices(frame.shape) + 1
    return frame.mask((row + 3 * column) % 11 == 0).set_axis(list(MIXED), axis=1)


@pytest.fixture(scope="module")
def mixed(sums):
    return eq.calibrate(sums, model=MIXED, priors=None)


@pytest.fixture(scope="module")
def mirt(reference):
    return reference("irt_polytomous_fits").set_index("fit")


@pytest.mark.parametrize("booklet", [1, 6])
@pytest.mark.parametrize("model", ["gpcm", "graded", "pcm"])
def test_the_log_likelihood_on_pisa_is_mirts(model, booklet, mirt):
    fit = eq.calibrate(eq.datasets.pisa_responses()[booklet], model=model, priors=None)
    assert fit.convergence.converged
    assert fit.log_likelihood == pytest.approx(mirt.loglik[f"{model}_{booklet}"], abs=1e-3)


def test_estimates_and_errors_of_mixed_formats_are_mirts(mixed, mirt, reference):
    expected = reference("irt_polytomous_items").set_index(["item", "parameter"])
    assert mixed.log_likelihood == pytest.approx(mirt.loglik["mixed"], abs=1e-3)
    assert_allclose(
        mixed.to_frame().stack()[expected.index].astype(float), expected.estimate, atol=2e-3
    )
    assert_allclose(mixed.se.stack()[expected.index], expected.se, rtol=5e-3)


def test_a_score_that_nobody_obtained_has_no_category(sums, mirt):
    fit = eq.calibrate(sums.assign(s8=sums.s8.replace(1, 0)), model="gpcm", priors=None)
    assert fit.log_likelihood == pytest.approx(mirt.loglik["empty_category"], abs=1e-3)
    assert_allclose(fit.parameters.scores[7], [0, 2, 3, 4, np.nan])
    assert [name for name, flags in fit.flags.items() if "scores_unseen" in flags] == ["s8"]
    again = eq.ItemParameters.from_frame(fit.to_frame())
    assert_allclose(again.expected_scores(0.3), fit.parameters.expected_scores(0.3))


def test_one_parameter_is_fixed_as_in_mirt(sums, mirt):
    fit = eq.calibrate(sums, model=MIXED, priors=None, fixed={"s1": {"c": 0.2}})
    assert fit.log_likelihood == pytest.approx(mirt.loglik["one_c_fixed"], abs=1e-3)
    assert (fit.parameters.c[0], fit.se.c.iloc[0], fit.mean, fit.sd) == (0.2, 0, 0, 1)


@pytest.mark.parametrize(
    "fixed",
    [
        {"s1": {"b": 0.0}},
        {"s6": {"b2": 0.5}},
        {"s7": {"a": 0.5}},
        {"s7": {"b1": -1.0}, "s8": {"a": 1.0}},
        {"s8": {"b1": -1.5, "b4": 1.5}},
    ],
)
def test_fixing_only_the_scale_costs_no_likelihood(fixed, sums, mixed):
    fit = eq.calibrate(sums, model=MIXED, priors=None, fixed=fixed)
    assert fit.log_likelihood == pytest.approx(mixed.log_likelihood, abs=0.01)
    assert_allclose(mixed.parameters.rescaled(fit.sd, fit.mean).b, fit.parameters.b, atol=0.01)
    for item, values in fixed.items():
        for name, value in values.items():
            assert fit.to_frame().loc[item, name] == pytest.approx(value, abs=1e-12)
            assert fit.se.loc[item, name] == 0


def test_whole_fixed_items_keep_their_format(sums, mixed):
    fit = eq.calibrate(sums, model="gpcm", priors=None, fixed=mixed.parameters.take([9, 4, 5, 7]))
    assert fit.log_likelihood == pytest.approx(mixed.log_likelihood, abs=1e-3)


def test_three_groups_match_mirt(sums, mirt):
    blocks = np.split(sums.fillna(-1).to_numpy(np.int8), [250, 500])
    positions = [np.arange(10)] * 3
    items = Specification.of(tuple(MIXED), blocks, positions, sums.max().to_numpy(), MIXED)
    found = estimate(items, blocks, positions, [None] * 3, Settings(MIXED, NO_PRIORS))
    expected = mirt.loc[["three_groups_b", "three_groups_c"]]
    assert found.mode.fit.value == pytest.approx(expected.loglik.iloc[0], abs=1e-3)
    assert_allclose(np.c_[found.means, found.sds][:2], expected[["mean", "sd"]], atol=1e-3)


@pytest.mark.parametrize("model", ["pcm", "gpcm", "graded"])
def test_weights_multiply_scores_and_add_no_category(model, sums):
    weights = np.array([2, 0.5, 200, 1, 1.5, 10, 1, 0.1, 50, 1])
    plain, weighted = (eq.calibrate(frame, model=model) for frame in (sums, sums * weights))
    assert weighted.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-8)
    assert_allclose(weighted.to_frame().weight, weights)
    expected = plain.parameters.expected_scores(1.0) * weights
    assert_allclose(weighted.parameters.expected_scores(1.0), expected)


def test_the_likelihoods_derivatives_match_differences(sums):
    steps = sums.max().to_numpy(int)
    model = ItemModel(steps, graded=np.arange(10) % 2 == 1, logged=True, logit=steps == 1)
    group = Group(sums.fillna(-1).to_numpy(np.int8)[:60], np.arange(10), steps)
    likelihood = Likelihood(model, [group], NormalAbilities(np.linspace(-5, 5, 31), 1))
    vector = np.r_[0.2, -0.1, model.start(group.counts, 0.2)]
    fit, direction = likelihood(vector), np.random.default_rng(0).normal(size=vector.size)
    direction[2:][model.guesses][steps > 1] = 0
    below, above = (likelihood(vector + h * direction) for h in (-1e-6, 1e-6))
    assert fit.gradient @ direction == pytest.approx((above.value - below.value) / 2e-6, rel=1e-6)
    by_chances = np.random.default_rng(1).normal(size=fit.curves.chances.shape)
    change = np.vdot(by_chances, above.curves.chances - below.curves.chances) / 2e-6
    assert fit.curves.derivative(by_chances) @ direction[2:] == pytest.approx(change, rel=1e-6)


def test_item_fit_is_calibrated_and_finds_a_reversed_category(mixed):
    population = eq.Population(*[mixed.parameters] * 2, anchor="internal", anchor_items=["s1"])
    frame = pd.DataFrame(population.sample(2500, responses=True, rng=1).x_items.responses)
    sound = eq.calibrate(frame, model=dict(enumerate(MIXED.values()))).item_fit()
    assert sound.s_x2.sum() / sound.df.sum() == pytest.approx(1, abs=0.15)
    frame[8] = frame[8].replace({1: 3, 3: 1})
    assert eq.calibrate(frame, model="gpcm").item_fit().p.idxmin() == "8"


@pytest.mark.parametrize("model", ["pcm", "gpcm", "graded"])
@pytest.mark.parametrize("n", [8, 25])
def test_tiny_samples_with_empty_categories_converge(model, n, sums):
    fit = eq.calibrate(sums.head(n).assign(everyone=2), model=model)
    assert fit.convergence.converged
    assert fit.flags["everyone"] == "all_right"


@pytest.mark.parametrize(
    ("change", "message", "remedy"),
    [
        (lambda f: f.assign(s5=f.s5.fillna(9)), "'s5' jumps", {"missing": 9}),
        (lambda f: f.assign(s5=f.s5.fillna(-1)), "'s5' is not a score", {"missing": -1}),
        (lambda f: f.assign(total=f.sum(axis=1)), "'total' is the sum of 10", None),
        (lambda f: f.assign(id=f.index), "'id' has 799 different", None),
    ],
)
def test_columns_that_are_not_items_are_refused(change, message, remedy, sums):
    with pytest.raises(eq.InputError, match=message):
        eq.calibrate(change(sums), model="gpcm")
    if remedy:
        found = eq.calibrate(change(sums), model="gpcm", **remedy)
        assert found.log_likelihood == eq.calibrate(sums, model="gpcm").log_likelihood


def test_the_prior_on_a_suits_items_of_many_steps():
    rng = np.random.default_rng(1)
    steps = {f"b{k + 1}": b for k, b in enumerate(np.linspace(-4, 4, 10))}
    stations = pd.DataFrame({"a": np.full(10, 0.25), **steps, "model": "gpcm"})
    truth = eq.ItemParameters.from_frame(stations, D=1.7)
    below = truth.category_probabilities(rng.normal(size=100)).cumsum(axis=-1)[..., :-1]
    marks = (rng.random((100, 10, 1)) > below).sum(axis=-1)
    steadied, plain = (eq.calibrate(marks, model="gpcm", priors=p) for p in ("default", None))
    assert steadied.parameters.a.mean() == pytest.approx(plain.parameters.a.mean(), rel=0.1)


def test_partial_credit_is_declared_under_the_3pl(sums):
    with pytest.raises(eq.InputError, match=r"'s5'.*item_max="):
        eq.calibrate(sums)
    fit = eq.calibrate(sums, item_max=sums.max())
    assert fit.to_frame().model.tolist() == ["3pl"] * 4 + ["gpcm"] * 6


@pytest.mark.parametrize(
    "options",
    [
        {"fixed": {"s5": {"c": 0.2}}},
        {"fixed": {"s5": {"b3": 0}}},
        {"fixed": {"nobody": {"a": 1}}},
        {"fixed": {"s6": {"b1": 1, "b2": 0}}},
        {"model": {"nobody": "gpcm"}},
        {"item_max": {"s5": 1}},
    ],
)
def test_options_that_cannot_act_are_refused(options, sums):
    with pytest.raises(eq.InputError):
        eq.calibrate(sums, **{"model": MIXED} | options)


def test_more_parameters_than_the_answers_can_show_are_refused(inputs):
    frame = pd.read_csv(inputs / "item_models" / "three_items_3pl" / "responses.csv")
    with pytest.raises(eq.FitError, match=r"9 free parameters.*7 degrees"):
        eq.calibrate(frame, priors=None)
    assert eq.calibrate(frame, priors="default").convergence.converged
    assert eq.calibrate(frame, model="2pl", priors=None).convergence.converged


@pytest.mark.parametrize("priors", ["default", None])
def test_every_item_with_too_few_answers_is_named(priors, inputs):
    frame = pd.read_csv(inputs / "item_models" / "five_answers_3pl" / "sparse.csv")
    notes = eq.calibrate(frame, priors=priors).notes
    (note,) = (note for note in notes if note.code == "items_few_answers")
    assert note.level == "warning"
    assert note.message.endswith(f": {', '.join(frame.columns[frame.count() == 5])}.")
    assert (frame.count() == 5).sum() == 10


@pytest.mark.parametrize("method", ["eap", "map", "wle", "ml"])
def test_abilities_are_mirts_for_one_candidate_or_many(method, sums, mixed, reference):
    expected = reference("irt_polytomous_abilities").query("method == @method")
    found = eq.estimate_abilities(sums.head(12), mixed, method=method)
    assert_allclose(found[["theta", "se"]], expected[["theta", "se"]], atol=2e-3)
    alone = eq.estimate_abilities(sums.iloc[3].dropna()[::-1], mixed, method=method)
    assert_allclose(alone, found.iloc[[3]])


def test_abilities_of_perfect_blank_and_weighted_scripts(sums, mixed):
    scripts = pd.DataFrame([sums.max(), sums.min(), sums.max() * np.nan])
    by = {m: eq.estimate_abilities(scripts, mixed, method=m).theta for m in ("eap", "wle", "ml")}
    assert_allclose(by["ml"], [np.inf, -np.inf, np.nan])
    assert by["wle"][1] < by["eap"][1] < 0 < by["eap"][0] < by["wle"][0] < 6
    with pytest.raises(eq.InputError, match="item_max"):
        eq.estimate_abilities(scripts * 2.5, mixed)
    weighted = eq.estimate_abilities(scripts * 2.5, mixed, item_max=sums.max() * 2.5)
    assert_allclose(weighted.theta, by["eap"])
    with pytest.raises(eq.InputError, match="no parameters for id"):
        eq.estimate_abilities(scripts.assign(id=1), mixed)
