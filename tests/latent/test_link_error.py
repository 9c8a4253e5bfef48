import numpy as np
import pytest
from scipy.special import ndtri

import equate_lib as eq


def test_the_anchors_part_is_the_spread_of_tables_over_draws_of_its_items(two_forms):
    low, high = (eq.equate(two_forms(20_000, shifts=s), "chained_linear")(10) for s in (-0.2, 0.2))
    # The mean of 12 shifts, less that of the 20 that form Y's own items would have.
    expected = (high - low) / 0.4 * 0.3 * np.sqrt(1 / 12 + 1 / 20)
    data = two_forms(5000, shifts=0.3 * ndtri((np.arange(12) * 5 % 12 + 0.5) / 12))
    errors = eq.bootstrap(data, "chained_linear", reps=100, rng=1)
    whole, candidates, anchor = (
        part.loc[10].item() for part in (errors.se, errors.se_candidates, errors.se_anchor)
    )
    assert whole == pytest.approx(np.hypot(candidates, anchor))
    assert anchor == pytest.approx(expected, rel=0.25)


def test_from_totals_the_allowance_grows_with_the_gap_and_is_said_to_be_assumed(codes):
    near, far = (
        eq.equate(eq.Population.simple(gap=gap).sample(2000, rng=1), se_reps=20, rng=1)
        for gap in (0.1, 1.2)
    )
    assert 0 < 2 * near.se_anchor[24] < far.se_anchor[24]
    assert "anchor_error_assumed" in codes(far)


def test_a_method_that_trusts_a_faulty_item_has_its_effect_in_the_error(two_forms):
    sound, faulty = (two_forms(shifts=np.r_[shift, np.zeros(11)]) for shift in (0, 2))
    before, after = (eq.bootstrap(d, "chained_linear", reps=100, rng=1) for d in (sound, faulty))
    bias = after.estimates["chained_linear"](10) - before.estimates["chained_linear"](10)
    assert before.se_anchor.loc[10].item() < bias / 3
    assert after.se_anchor.loc[10].item() == pytest.approx(bias, rel=0.3)


def test_the_cut_and_the_pass_rate_carry_both_parts(two_forms):
    data = two_forms(4000, gap=1, shifts=np.random.default_rng(1).normal(0, 0.45, 12))
    rows = []
    for anchor_error in (True, False):
        errors = eq.bootstrap(data, "chained_linear", reps=200, anchor_error=anchor_error, rng=1)
        table = eq.scale_table(errors.estimates["chained_linear"], raw_cuts=8)
        rows.append(eq.cut_scores(table, errors).to_frame().iloc[0])
    both, alone = rows
    assert both.se == pytest.approx(np.hypot(both.se_candidates, both.se_anchor))
    assert both.se_candidates == pytest.approx(alone.se, rel=0.1)
    assert alone.se_anchor == 0
    assert both.in_doubt > alone.in_doubt
    assert (
        both.pass_rate_upper - both.pass_rate_lower > alone.pass_rate_upper - alone.pass_rate_lower
    )
