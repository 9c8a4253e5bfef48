import numpy as np
import pandas as pd
import pytest

import equate_lib as eq
from equate_lib.latent.anchor import AnchorFit


def mean_of(data, values):
    return np.average(values, weights=data.x_frequencies)


def test_shifts_are_measured_in_log_odds(two_forms):
    planted = np.r_[0.8, -0.8, np.zeros(10)]
    fit = AnchorFit.of(two_forms(8000, shifts=planted))
    assert fit.shifts.deviations == pytest.approx(planted, abs=0.15)
    assert fit.set_aside == ("v0", "v1")


def test_ordinary_differences_between_unlike_groups_are_no_fault(two_forms):
    data = two_forms(3000, gap=1, shifts=np.random.default_rng(1).normal(0, 0.45, 12))
    screen = eq.screen_anchor(data)
    # The customary rule would call one of these changes large.
    assert screen.to_frame().mh_delta.abs().max() > 1.5
    assert screen.flagged == eq.equate(data, rng=1).set_aside == ()


@pytest.mark.parametrize(("fault", "size"), [("leak", 0.5), ("drift", -1.5), ("miskey", 1 / 3)])
def test_the_default_does_as_well_as_being_told_and_says_what_it_did(fault, size):
    responses = eq.datasets.adm_responses()[0]
    test = eq.pseudo_test(
        responses, group_gap=0.3, fault=fault, fault_size=size, faulty_items=2, rng=1
    )
    data = test.sample(1000, rng=1)
    result = eq.equate(data, rng=1)
    told = eq.equate(eq.drop_anchor_items(data, test.faulty_items), rng=1)
    assert set(result.set_aside) == set(test.faulty_items)
    assert test.rmse(result) < test.rmse(told) + 0.03
    # Totals alone cannot show the fault, so their table is near the one that trusts every item.
    trusting = eq.equate(data.scores_only(), rng=1).equated
    effect = mean_of(data, result.anchor_effect)
    assert effect == pytest.approx(mean_of(data, result.equated - trusting), rel=0.25)
    (note,) = (note for note in result.warnings if note.code == "anchor_set_aside")
    assert all(word in note.message for word in (*test.faulty_items, f"{abs(effect):.2f}"))


def test_two_drifted_items_no_longer_pass_twenty_more_candidates(inputs, tmp_path):
    files = (inputs / "decisions" / "anchor_drift" / f"{form}.csv" for form in ("new", "old"))
    result = eq.equate(eq.read_neat(*files, anchor="internal"), rng=1)
    cut = eq.cut_scores(eq.scale_table(result, raw_cuts=24)).to_frame().iloc[0]
    # With A1 and A2 trusted the cut is 22, and 280 pass.
    assert (result.set_aside, cut.new_cut, cut.passed) == (("A1", "A2"), 24, 260)
    result.save(tmp_path / "table.json")
    assert list(eq.Conversion.load(tmp_path / "table.json").details["set_aside"]) == ["A1", "A2"]


def test_a_group_whose_items_all_go_together_oddly_is_not_taken_for_a_leak():
    # Sixty real students, drawn over and over, have quirks far beyond a sample of 1,000.
    booklet = eq.datasets.pisa_responses()[6]
    few = eq.datasets.pisa_students()[6]["language"] != "English"
    # Taking all their covariances at face value would set aside 21 of the 96 items.
    tests = (eq.pseudo_test(booklet, unique_items=20, groups=few, rng=seed) for seed in range(8))
    assert sum(len(AnchorFit.of(test.sample(1000, rng=1)).set_aside) for test in tests) < 12


def test_two_easy_items_known_to_the_same_people_give_each_other_away(two_forms):
    data = two_forms(1500)
    x, y = (pd.DataFrame(f.responses, columns=f.names) for f in (data.x_items, data.y_items))
    chances = []
    one, other = np.arange(1500) % 4, np.arange(1500) // 4 % 4
    for saw in (np.c_[one, one], np.c_[one, other]):
        leaked = x.copy()
        leaked[["v9", "v10"]] = np.where(saw == 0, 1, x[["v9", "v10"]])
        fit = AnchorFit.of(eq.NeatData.from_responses(leaked, y, anchor="external"))
        chances.append(fit.shifts.faulty[9:11].min())
    same_people, different_people = chances
    assert different_people < 0.95 < 0.999 < same_people
