import numpy as np
import pandas as pd
import pytest

import equate_lib as eq
from equate_lib.latent.item_model import ResponseModel


def mixed_form(rng, name, ability, harder):
    """Synthetic: an anchor of 8 items worth 0 or 2, and 10 partial-credit tasks worth 3."""
    theta = ability[:, None]
    anchor = 2 * (rng.logistic(size=(len(theta), 8)) < 1.3 * theta + np.linspace(-1, 1, 8))
    logits = (0.9 * theta - harder + np.linspace(-1, 1, 10))[..., None] * np.arange(4)
    tasks = (logits + np.array([0, 0.3, 0.3, 0]) + rng.gumbel(size=logits.shape)).argmax(axis=-1)
    columns = [f"v{j}" for j in range(8)] + [f"{name}{j}" for j in range(10)]
    return pd.DataFrame(np.c_[anchor, tasks], columns=columns)


def test_mixed_formats_give_the_true_conversion_across_a_wide_gap():
    rng = np.random.default_rng(1)
    many = rng.normal(-1, 1, 20_000)
    x, y = (mixed_form(rng, "x", many, harder).sum(axis=1) for harder in (0.3, 0))
    both = eq.NeatData.from_random_groups(x, y, max_scores=(46, 46))
    truth = eq.equate(both, "equipercentile").equated

    new = mixed_form(rng, "x", rng.normal(-1, 1, 4000), 0.3)
    old = mixed_form(rng, "y", rng.normal(0, 1, 4000), 0)
    worth = {name: 2 if name[0] == "v" else 3 for name in (*new, *old)}
    data = eq.NeatData.from_responses(new, old, anchor="internal", item_max=worth)
    model = ResponseModel.fit(data)

    def rmse(table):
        return np.sqrt(np.average((table - truth) ** 2, weights=both.x_frequencies))

    assert model.posterior.converged
    assert rmse(model.population(model.posterior.mode).conversion()) < 0.35
    result = eq.equate(data, rng=1)
    assert result.route == "responses"
    assert rmse(result.equated) < rmse(eq.equate(data, "chained_linear").equated) / 2


def test_a_weight_multiplies_the_table_and_adds_no_categories(two_forms):
    data = two_forms(300)
    forms = (data.x_items, data.y_items)
    tripled = [3 * pd.DataFrame(form.responses, columns=form.names) for form in forms]
    heavy = eq.NeatData.from_responses(*tripled, anchor="external", item_max=3)
    assert set(ResponseModel.fit(heavy).items.model.steps) == {1}
    light = eq.equate(data, "latent_trait").equated
    assert eq.equate(heavy, "latent_trait").equated[6:-6:3] == pytest.approx(
        3 * light[2:-2], abs=0.01
    )
