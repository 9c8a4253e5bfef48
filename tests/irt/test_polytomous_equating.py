"""Linking, equating and simulating mixed formats, against plink and against enumeration."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import equate_lib as eq

WEIGHTS = [2, 0.5, 1, 1, 1.5, 1, 1, 1]


@pytest.fixture(scope="module")
def frames(reference):
    forms = reference("irt_polytomous_forms")
    return [forms[forms.form == name].drop(columns="form") for name in "xy"]


@pytest.fixture(scope="module")
def forms(frames):
    return [eq.ItemParameters.from_frame(frame, D=1.7) for frame in frames]


@pytest.fixture(scope="module")
def population(frames):
    """Weighted forms on one scale, which share X's anchor."""
    x, y = (frame.assign(weight=WEIGHTS).set_index("item") for frame in frames)
    y.update(x)
    x, y = (eq.ItemParameters.from_frame(frame, D=1.7) for frame in (x, y))
    return eq.Population(x, y, anchor="internal", x_ability=(0.4, 1.1), step=0.5)


def enumerated(items, mean, sd):
    """The distribution of the total in half points, from every pattern and the models' formulas."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(81)
    curves = []
    for row in items.to_frame().itertuples():
        b = [row.b] if np.isnan(row.b1) else pd.Series([row.b1, row.b2, row.b3]).dropna().tolist()
        z = 1.7 * row.a * (mean + sd * nodes - np.c_[b])
        if row.model == "gpcm":
            kernel = np.exp(np.vstack([0 * nodes, z.cumsum(axis=0)]))
            curves.append(kernel / kernel.sum(axis=0))
        else:
            reaching = np.vstack([nodes**0, row.c + (1 - row.c) * expit(z), 0 * nodes])
            curves.append(-np.diff(reaching, axis=0))
    shares = np.zeros(round(2 * items.max.sum()) + 1)
    for pattern in itertools.product(*(range(len(curve)) for curve in curves)):
        chance = np.prod([curve[k] for curve, k in zip(curves, pattern, strict=True)], axis=0)
        shares[round(2 * np.dot(pattern, WEIGHTS))] += chance @ weights / weights.sum()
    return shares


@pytest.mark.parametrize("method", ["mean_mean", "mean_sigma", "haebara", "stocking_lord"])
def test_links_are_plinks(method, forms, reference):
    expected = reference("irt_polytomous_links").set_index("method").loc[method]
    if method == "haebara":
        # We count both curves of a right-or-wrong item and plink one, so the others count double.
        frames = [form.to_frame() for form in forms]
        twins = (frame[frame.model != "3pl"].rename(index="{} again".format) for frame in frames)
        forms = [pd.concat(pair).assign(D=1.7) for pair in zip(frames, twins, strict=True)]
    line = eq.link(*forms, method=method)
    assert_allclose([line.slope, line.intercept], expected, atol=1e-5)


def test_true_scores_are_plinks(forms, reference):
    data = eq.Population(*forms, anchor="internal").expected().with_parameters(*forms)
    expected = reference("irt_polytomous_equating").true_score
    assert_allclose(eq.equate(data, "irt_true_score").equated, expected, atol=1e-4)


def test_weighted_observed_scores_match_an_enumeration_of_every_pattern(population):
    f, g = (enumerated(items, 0.4, 1.1) for items in (population.x, population.y))
    table = np.interp(f.cumsum() - f / 2, np.r_[0, g.cumsum()], np.arange(g.size + 1) - 0.5) / 2
    assert_allclose(population.distribution("X", group="X"), f, atol=1e-7)
    assert_allclose(population.expected(1).x_frequencies, f, atol=1e-7)
    assert_allclose(population.true_conversion().equated, table, atol=1e-5)
    own_scale = population.x.rescaled(1 / 1.1, -0.4 / 1.1)
    data = population.expected().with_parameters(own_scale, population.y)
    assert_allclose(eq.equate(data, "irt_observed_score").equated, table, atol=1e-4)
    drawn = population.pool(40_000, rng=1).data.x_frequencies
    assert abs((drawn - 40_000 * f) / np.sqrt(40_000 * f)).max() < 4


@pytest.mark.parametrize("link", ["stocking_lord", "haebara", "concurrent", "fixed_anchor"])
def test_responses_recover_the_true_conversion(link, population):
    data = population.sample(6000, responses=True, rng=2)
    model = dict.fromkeys(["v7", "x8", "y8"], "graded")
    result = eq.equate(data, "irt_observed_score", link=link, model=model)
    errors = result.equated - population.true_conversion().equated
    assert np.sqrt(np.average(errors**2, weights=data.x_frequencies)) < 0.12
    assert not result.warnings


def test_parameters_without_weights_take_those_that_the_responses_show(population, forms):
    data = population.sample(300, responses=True, rng=3)
    assert_allclose(data.with_parameters(*forms).x_items.parameters.scores, population.x.scores)
    right_or_wrong = eq.ItemParameters(forms[0].a, forms[0].b, forms[0].c, forms[0].names)
    with pytest.raises(eq.InputError, match=r"v5 has the scores 0, 1\.5, 3"):
        data.with_parameters(right_or_wrong, forms[1])


@pytest.mark.parametrize("link", ["stocking_lord", "mean_sigma", "concurrent", "fixed_anchor"])
@pytest.mark.parametrize("method", ["irt_true_score", "irt_observed_score"])
def test_scores_that_one_group_never_obtained_break_nothing(method, link, population):
    data = population.sample(400, responses=True, rng=4)
    x, y = (pd.DataFrame(i.responses, columns=i.names) for i in (data.x_items, data.y_items))
    x, y = x.assign(x6=x.x6.clip(1, 2)), y.assign(v7=y.v7.replace(1, 0))
    worth = tuple(dict(zip(i.names, i.points, strict=True)) for i in (data.x_items, data.y_items))
    data = eq.NeatData.from_responses(x, y, anchor="internal", item_max=worth, step=0.5)
    result = eq.equate(data, method, link=link)
    assert not result.decreases.any()
    assert abs(result.equated - data.x_scores)[6:-6].max() < 2.5
    assert eq.Population.from_data(data).sample(50, rng=1).max_scores == data.max_scores


def test_3e_and_studies_do_not_depend_on_the_unit(population):
    x, y = (replace(p, scores=p.scores * 2, max=p.max * 2) for p in (population.x, population.y))
    both = population, replace(population, x=x, y=y, step=1)
    halves, wholes = (
        eq.equate(p.sample(500, responses=True, rng=5), "3e", pool_size=2000, rng=1) for p in both
    )
    assert_allclose(2 * halves.equated, wholes.equated, atol=1e-4)
    grid = {"drifts": 0.3, "sizes": 200, "reps": 4, "pool_size": 1000, "rng": 1}
    halves, wholes = (eq.run_study("paper", population=p, **grid).to_frame() for p in both)
    assert_allclose(2 * halves.rmsd, wholes.rmsd, atol=1e-5)
