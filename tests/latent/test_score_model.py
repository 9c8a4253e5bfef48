import numpy as np
import pytest

import equate_lib as eq
from equate_lib.latent import score_model
from equate_lib.latent.score_model import ScoreModel


def test_the_gradient_matches_finite_differences(two_forms):
    data = two_forms(300, anchor="internal")
    model = ScoreModel.fit(data)
    tables = [model.layout.by_part(table) for table in (data.x_counts, data.y_counts)]
    at, way = np.random.default_rng(1).normal(0, 0.05, (2, model.posterior.mode.size))
    before, here, after = (
        score_model._likelihood(model.layout, tables, model.posterior.mode + at + step * way)
        for step in (-1e-4, 0, 1e-4)
    )
    assert here.gradient @ way == pytest.approx((after.value - before.value) / 2e-4, rel=1e-3)


def test_it_finds_the_gap_between_the_groups():
    model = ScoreModel.fit(eq.Population.simple(gap=0.5).expected(100_000))
    assert abs(model.posterior.contrasts[0]) == pytest.approx(0.5, abs=0.04)
