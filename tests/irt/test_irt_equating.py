import itertools
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import equate_lib as eq
from equate_lib.irt.scores import joint_distribution, lord_wingersky

BOTH = ["irt_true_score", "irt_observed_score"]
LINKS = ["concurrent", "fixed_anchor", "stocking_lord", "haebara", "mean_mean", "mean_sigma"]


@pytest.fixture(scope="module")
def forms(items):
    """Unequal forms that share six items: X has eight of its own, and Y has six."""
    return items.take(range(14)), items.take([19, 18, 17, 16, 15, 14, 5, 4, 3, 2, 1, 0])


@pytest.fixture(scope="module")
def sample(forms, simulate):
    def draw(n, anchor="internal"):
        x, y = simulate(forms[0], n, mean=0.5, sd=1.1, seed=1), simulate(forms[1], n, seed=2)
        return eq.NeatData.from_responses(x, y, anchor=anchor)

    return draw


def test_matches_every_textbook_row(kbneat, reference):
    curves = reference("kb_irt_equating").groupby(["A", "B", "method", "weight"])
    assert len(curves) == 8
    for (slope, intercept, method, weight), rows in curves:
        options = {} if weight == "none" else {"weight": float(weight)}
        result = eq.equate(kbneat, f"irt_{method}", link=eq.Link(slope, intercept), **options)
        assert_allclose(result.equated, rows.equated, atol=1e-8)
        assert not result.warnings
        if method == "true_score":
            assert_allclose(result.details["theta"], rows.theta, atol=1e-8)


def test_supplied_parameters_are_linked_by_stocking_lord(kbneat, reference):
    rows = reference("kb_irt_equating").query("link == 'stocking_lord_all'")
    for method, weight in zip(BOTH, ["none", "1"], strict=True):
        result = eq.equate(kbneat, method)
        assert_allclose(result.equated, rows[rows.weight == weight].equated, atol=1e-5)
        assert result.settings["link"] == "stocking_lord"


@pytest.mark.parametrize("scored", [[0, 1, 2, 3, 4], [0, 2, 4]])
def test_score_tables_match_an_enumeration_of_every_pattern(scored):
    chances, weights, anchor = np.random.default_rng(0).random((2, 3, 5)), [0.2, 0.5, 0.3], [3, 1]
    expected = np.zeros((2, len(scored) + 1, 3))
    for pattern in map(np.array, itertools.product([0, 1], repeat=5)):
        chance = np.where(pattern, chances, 1 - chances).prod(axis=-1) @ weights
        expected[:, pattern[scored].sum(), pattern[anchor].sum()] += chance
    chances, marks = np.stack([1 - chances, chances], axis=-1), np.tile([0, 1], (5, 1))
    table = joint_distribution(chances, *map(np.array, (weights, scored, anchor)), marks)
    assert_allclose(table, expected, atol=1e-15)
    totals = lord_wingersky(chances[:, :, scored], marks[scored])
    assert_allclose(weights @ totals, expected.sum(axis=-1))


def true_tables(x, y):
    """Both conversions for group X, N(0.5, 1.1), by root finding and polynomial products."""

    def true_score(score):
        if score <= x.c.sum() or score == len(x):
            return len(y) if score == len(x) else score * y.c.sum() / x.c.sum()
        return y.probability(
            optimize.brentq(lambda t: x.probability(t).sum() - score, -40, 40)
        ).sum()

    def distribution(form):
        nodes, weights = np.polynomial.hermite_e.hermegauss(99)
        total = np.zeros(len(form) + 1)
        for chances, weight in zip(form.probability(0.5 + 1.1 * nodes), weights, strict=True):
            product = np.ones(1)
            for p in chances:
                product = np.convolve(product, [1 - p, p])
            total += weight * product
        return total / total.sum()

    f, g = distribution(x), distribution(y)
    observed = np.interp(f.cumsum() - f / 2, np.append(0, g.cumsum()), np.arange(g.size + 1) - 0.5)
    return dict(zip(BOTH, ([true_score(s) for s in range(len(x) + 1)], observed), strict=True))


@pytest.mark.parametrize("anchor", ["internal", "external"])
def test_unequal_forms_against_an_independent_calculation(anchor, forms, sample):
    x, y = forms
    truth = true_tables(
        *(forms if anchor == "internal" else (x.take(range(6, 14)), y.take(range(6))))
    )
    data = sample(8000, anchor)
    supplied = data.scores_only().with_parameters(x.rescaled(1 / 1.1, -0.5 / 1.1), y)
    for method in BOTH:
        assert_allclose(eq.equate(supplied, method).equated, truth[method], atol=1e-4)
        for link in LINKS:
            result = eq.equate(data, method, link=link)
            errors = (result.equated - truth[method]) ** 2
            assert np.sqrt(np.average(errors, weights=data.x_frequencies)) < 0.15
            assert not result.warnings


@pytest.mark.parametrize("method", BOTH)
@pytest.mark.parametrize("model", ["rasch", "2pl", "3pl"])
def test_identical_forms_and_groups_give_the_identity(method, model, answers):
    data = eq.NeatData.from_responses(
        answers, answers, anchor="internal", anchor_items=["v0", "v1", "v2"]
    )
    assert_allclose(eq.equate(data, method, model=model).equated, np.arange(21), atol=1e-6)


def test_a_long_test_gets_a_grid_fine_enough_for_it(simulate):
    b = np.linspace(-1, 1, 300)
    x = eq.ItemParameters(np.full(300, 1.5), b, np.zeros(300))
    y = replace(x, b=b + 0.1 * (np.arange(300) > 0))
    data = eq.NeatData.from_responses(
        simulate(x, 200), simulate(y, 200), anchor="internal", anchor_items=x.names[::3]
    ).with_parameters(x, y)
    observed, true = (eq.equate(data, m, link=eq.Link(1, 0)).equated for m in BOTH[::-1])
    assert abs(observed - true)[30:270].max() < 0.15


def test_the_bootstrap_recalibrates(sample):
    spread = [
        eq.bootstrap(sample(n), BOTH[1], reps=12, rng=1).se.loc[5:11].mean() for n in (100, 1600)
    ]
    assert (spread[0] / spread[1]).between(2, 8).all()


def test_fixed_anchor_keeps_the_old_forms_supplied_parameters(forms, sample, codes):
    data = sample(500).with_parameters(*forms)
    details = eq.equate(data, "irt_true_score", link="fixed_anchor").details
    assert_allclose(details["y_parameters"], forms[1].to_frame())
    assert_allclose(details["x_parameters"].iloc[:6], forms[0].to_frame().iloc[:6])
    assert "parameters_unused" in codes(eq.equate(data, "irt_true_score", link="concurrent"))


def test_parameters_that_miss_the_scores_bring_a_warning(forms, sample, codes):
    data = sample(2000).scores_only().with_parameters(*(f.rescaled(1, 1) for f in forms))
    assert "model_misfit" in codes(eq.equate(data, "irt_observed_score"))


def test_a_falling_item_stops_true_score_equating_only(forms, sample):
    x = replace(forms[0], a=np.append(forms[0].a[:-1], -0.5))
    data = sample(200).with_parameters(x, forms[1])
    with pytest.raises(eq.FitError, match="i13"):
        eq.equate(data, "irt_true_score")
    assert not eq.equate(data, "irt_observed_score").decreases.any()


@pytest.mark.parametrize("method", BOTH)
def test_what_cannot_be_done_is_refused(method, kbneat):
    with pytest.raises(eq.InputError, match="only scores"):
        eq.equate(kbneat.scores_only(), method)
    for options, message in [
        ({"link": "concurrent"}, "only parameters"),
        ({"model": "2pl"}, "their own item parameters"),
        ({"link": (1, 0)}, "not known"),
    ]:
        with pytest.raises(eq.InputError, match=message):
            eq.equate(kbneat, method, **options)


def test_a_conversion_is_saved_with_its_parameters(sample, tmp_path):
    result = eq.equate(sample(200), "irt_true_score", priors=eq.Priors(b=(0, 2)))
    result.save(tmp_path / "table.json")
    loaded = eq.Conversion.load(tmp_path / "table.json")
    assert loaded.settings["priors"]["b"] == [0, 2]
    assert_allclose(loaded.details["x_parameters"]["a"], result.details["x_parameters"].a)


@pytest.mark.parametrize("link", ["stocking_lord", "fixed_anchor", "concurrent"])
def test_results_say_when_parameters_were_taken_as_given(link, forms, sample, codes):
    data = sample(200)
    given = eq.equate(data.with_parameters(*forms), "irt_true_score", link=link)
    assert ("parameters_supplied" in codes(given)) == (link != "concurrent")
    assert "parameters_supplied" not in codes(eq.equate(data, "irt_true_score", link=link))
