import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import equate_lib as eq

SCORES = np.arange(7)


def shifted(shift, **fields):
    counts = [1, 2, 3, 4, 5, 3, 2]
    return eq.Conversion(SCORES, SCORES + shift, y_max=6, x_frequencies=counts, **fields)


def test_uncertainty_by_hand():
    shifts = np.repeat([-0.5, 0.25, 1.5, np.nan], [20, 70, 10, 3])
    result = eq.cut_scores(eq.scale_table(shifted(0.25), raw_cuts=4), SCORES + shifts[:, None])
    row = result.to_frame().loc["pass"]
    expected = {"new_cut": 4, "exact": 3.75, "passed": 10, "pass_rate": 0.5, "lower": 3, "upper": 5}
    expected |= {"same_cut": 0.7, "pass_rate_lower": 0.25, "pass_rate_upper": 0.7, "in_doubt": 9}
    expected["se"] = np.nanstd(shifts, ddof=1)
    assert row[list(expected)].to_dict() == pytest.approx(expected)
    assert result.shares.set_index("new_cut").share.to_dict() == {3: 0.1, 4: 0.7, 5: 0.2}
    assert "3 of 103" in result.notes[0].message


def test_a_cut_that_nobody_can_reach():
    table = eq.scale_table(shifted(-0.5), raw_cuts=6)
    result = eq.cut_scores(table, SCORES + np.array([[-0.5], [0.5]]))
    row = result.to_frame().loc["pass"]
    assert row[["new_cut", "exact", "upper"]].isna().all()
    assert (row.lower, row.pass_rate, row.pass_rate_upper) == (6, 0, 0.1)
    assert "cut_out_of_reach" in {note.code for note in result.notes}
    assert "beyond the top" in repr(result)


def test_the_error_of_a_cut_is_the_conversions_divided_by_its_slope(kbneat):
    boot = eq.bootstrap(kbneat, ["chained_mean", "tucker_linear"], reps=300, rng=1)
    result = eq.equate(kbneat, "tucker_linear")
    row = eq.cut_scores(eq.scale_table(result, raw_cuts=22), boot).to_frame().loc["pass"]
    slope = result.equated[1] - result.equated[0]
    assert row.se == pytest.approx(boot.se.tucker_linear[21] / slope, rel=0.03)
    other = eq.scale_table(eq.equate(kbneat, "tucker_linear", weight=0.5), raw_cuts=22)
    with pytest.raises(eq.InputError, match="gave this table"):
        eq.cut_scores(other, boot)


def test_3e_plus_brings_its_own_replicates(hard):
    result = eq.equate(hard("sparse_a"), "3e_plus", se_reps=20, rng=1)
    cuts = eq.cut_scores(eq.scale_table(result, raw_cuts=20))
    assert cuts.reps == 20
    assert cuts.to_frame().se["pass"] == pytest.approx(result.se[20], rel=0.5)


def test_the_method_alone_moves_kbneats_pass_rate_from_20_to_28_per_cent(kbneat):
    results = [eq.equate(kbneat, method) for method in eq.LEARNERS]
    table = eq.scale_table(results[0], raw_cuts=22)
    rates = eq.pass_rates(table, results).to_frame().set_index("method")
    assert rates.pass_rate.agg(["min", "max"]).round(2).tolist() == [0.20, 0.28]
    totals = pd.read_csv(eq.datasets.paths("kbneat")[0]).total
    passed = table.convert(totals).status == "pass"
    for result in results:
        other, row = result(totals) >= 22, rates.loc[result.method]
        assert (row.passed, row.changed) == (other.sum(), (other != passed).sum())
        assert row.newly_fail == (passed & ~other).sum()


def test_pass_rates_level_out_a_falling_table_and_say_so():
    falling = eq.Conversion(SCORES, [0, 1, 4.2, 3, 4, 5, 6], y_max=6)
    rates = eq.pass_rates(eq.scale_table(shifted(0), raw_cuts=[4, 6]), {"odd": falling})
    assert rates.to_frame().new_cut.tolist() == [4, 6]
    assert rates.notes[0].code == "repaired"


def test_differences_by_hand():
    bent = eq.Conversion(SCORES, [2, 1, 2, 3, 4.5, 5, 5], y_max=6)
    result = eq.compare_conversions({"bent": bent, "same": shifted(0)}, "same")
    assert_allclose(result.to_frame().loc["bent"], [2.5 / 20, np.sqrt(7.25 / 20), 2, 3 / 20])
    assert eq.compare_conversions([bent], shifted(0), dtm=1).to_frame().beyond_dtm.item() == 0.05
    halves = eq.Conversion(SCORES / 2, SCORES / 2, y_max=3)
    assert eq.compare_conversions(halves, halves).dtm == 0.25


def test_refusals():
    table = eq.scale_table(shifted(0), raw_cuts=3)
    with pytest.raises(eq.InputError, match="table with cuts"):
        eq.cut_scores(eq.scale_table(shifted(0)))
    with pytest.raises(eq.InputError, match="7 columns"):
        eq.cut_scores(table, np.zeros((10, 6)))
    with pytest.raises(eq.InputError, match="above 0 and below 1"):
        eq.cut_scores(table, level=95)
    with pytest.raises(eq.InputError, match="same two forms"):
        eq.pass_rates(table, [eq.Conversion(SCORES, SCORES, y_max=9)])
    with pytest.raises(eq.InputError, match="same method"):
        eq.pass_rates(table, [shifted(0), shifted(1)])
    with pytest.raises(eq.InputError, match="batch"):
        eq.scale_table(eq.Conversion(SCORES, [SCORES, SCORES], y_max=6))


def test_an_equivalent_short_of_the_cut_by_rounding_error_alone_passes():
    for shortfall, first in ((4e-15, 22), (1e-6, 23)):
        scores = np.arange(37)
        conversion = eq.Conversion(scores, scores - shortfall, y_max=36, x_frequencies=np.ones(37))
        assert conversion.equated[22] < 22
        table = eq.scale_table(conversion, raw_cuts=22)
        assert table.convert([first - 1, first]).status.tolist() == ["fail", "pass"]
        assert eq.cut_scores(table).to_frame().new_cut["pass"] == first


@pytest.mark.parametrize(
    ("cut", "rule", "equivalents", "mark"),
    [
        # 21.4 rounds to 21, which is short of 21.4; 21.5 is the first to round to 22.
        (21.4, "rounded", [21.49, 21.5], 22),
        (22, "rounded", [21.49, 21.5], 22),
        (22, "unrounded", [21.99, 22], 22),
        # Someone who passes with 21.4 must not be shown 21.
        (21.4, "unrounded", [21.39, 21.4], 22),
    ],
)
@pytest.mark.parametrize("kind", ["raw_cuts", "scale_cuts"])
def test_the_last_to_fail_and_the_first_to_pass(kind, cut, rule, equivalents, mark):
    conversion = eq.Conversion(range(4), [0, *equivalents, 36], y_max=36, x_frequencies=np.ones(4))
    old = pd.Series(np.arange(37.0)) if kind == "scale_cuts" else None
    table = eq.scale_table(conversion, old, cut_rule=rule, **{kind: cut})
    results = table.convert([1, 2])
    assert results.status.tolist() == ["fail", "pass"]
    assert results.reported.tolist() == [mark - 1, mark]


def evenly_taken(equated, y_max):
    counts = np.ones(len(equated))
    return eq.Conversion(range(len(equated)), equated, y_max=y_max, x_frequencies=counts)


def test_a_carried_standard_is_met_from_where_rounding_reaches_it():
    # In fives, 25 is reported from 22.5, which is a raw 2.25 on both old forms.
    tens = pd.DataFrame({"raw": range(5), "scale": np.arange(5) * 10.0})
    last_year = eq.scale_table(evenly_taken([0, 1, 2, 3, 4], 4), tens, scale_cuts=25, increment=5)
    results = eq.scale_table(evenly_taken([0, 2.24, 2.25, 2.4, 4], 4), last_year).convert([1, 2, 3])
    assert results.status.tolist() == ["fail", "pass", "pass"]
    assert results.reported.tolist() == [20, 25, 25]


def test_a_cut_in_hundredths_is_not_raised_by_binary_fractions():
    assert 0.07 / 0.01 > 7
    old = pd.DataFrame({"raw": [0, 10], "scale": [0, 0.1]})
    table = eq.scale_table(evenly_taken([0, 6, 7, 10], 10), old, scale_cuts=0.07, increment=0.01)
    assert table.convert([1, 2]).status.tolist() == ["fail", "pass"]


def test_a_level_stretch_of_the_old_scale_meets_the_cut_from_its_start():
    old = pd.DataFrame({"raw": range(4), "scale": [0, 22 - 4e-15, 22 - 4e-15, 30]})
    table = eq.scale_table(evenly_taken([0, 1, 2, 3], 3), old, scale_cuts=22, cut_rule="unrounded")
    assert table.convert([0, 1]).status.tolist() == ["fail", "pass"]


@pytest.mark.parametrize(("shift", "interval"), [(2, [1, 3]), (-2, [3, 5])])
def test_a_cuts_interval_holds_the_cut_itself(shift, interval):
    table = eq.scale_table(evenly_taken(np.arange(7), 6), raw_cuts=3)
    row = eq.cut_scores(table, np.tile(np.arange(7) + shift, (50, 1))).to_frame().loc["pass"]
    assert [row.lower, row.upper] == interval


def test_a_replicate_that_falls_is_levelled_before_its_cut_is_found():
    # 5, 2.9 and 2.9 level out at their mean of 3.6, so the cut of 3 is met from raw score 2.
    table = eq.scale_table(evenly_taken(np.arange(7), 6), raw_cuts=3)
    row = eq.cut_scores(table, np.tile([0, 1, 5, 2.9, 2.9, 5, 6], (50, 1))).to_frame().loc["pass"]
    assert [row.lower, row.upper] == [2, 3]
