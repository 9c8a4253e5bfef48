import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import equate_lib as eq

OLD = pd.DataFrame({"raw": range(5), "scale": [100.4, 110.4, 130.4, 160.4, 200.4]})
SAMPLE = Path(__file__).parents[1] / "formats" / "scale_table_v1.json"


def conversion(equated, y_max=4, step=1, counts=None):
    counts = np.ones(len(equated)) if counts is None else counts
    return eq.Conversion(np.arange(len(equated)) * step, equated, y_max=y_max, x_frequencies=counts)


def codes(result):
    return {note.code for note in result.notes}


def test_interpolation_and_ends_by_hand():
    table = eq.scale_table(conversion([-0.3, 0.5, 2.25, 4.4]), OLD)
    assert_allclose(table.scale, [100.4, 105.4, 137.9, 200.4])
    frame = table.to_frame()
    assert [*frame][:3] == ["raw", "scale", "reported"]
    assert [*frame.reported] == [100, 105, 138, 200]
    assert [*frame["flags"]] == ["held_at_end", "", "", "held_at_end"]
    assert table.warnings == ()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [1, 2, 3, 3]),
        ({"rounding": "down"}, [0, 1, 2, 3]),
        ({"rounding": "up"}, [1, 2, 3, 3]),
        ({"increment": 0.2}, [0.6, 1.6, 2.6, 3]),
        ({"increment": 2}, [0, 2, 2, 4]),
        ({"limits": (2, 3)}, [2, 2, 3, 3]),
        ({"ends": "pin"}, [0, 2, 3, 4]),
    ],
)
def test_rounding_takes_halves_up_and_forgives_floating_point(options, expected):
    table = eq.scale_table(conversion([0.5, 1.5, 2.5, 3 - 1e-14]), **options)
    assert table.reported.tolist() == expected


def test_the_same_exam_by_hand(inputs):
    folder = inputs / "same_exam"
    x, y = (pd.read_csv(folder / f"{form}_items.csv", index_col=0) for form in ("new", "old"))
    result = eq.equate(eq.NeatData.from_responses(x, y, anchor="internal"), "tucker_linear")
    old = pd.read_csv(folder / "old_raw_to_scale.csv")
    table = eq.scale_table(result, old)
    assert table.scale[10] == pytest.approx(462.694 + 0.480106 * (500 - 462.694), abs=1e-4)
    for same in (old.iloc[::-1], old.set_index("raw"), old.set_index("raw").scale):
        assert_allclose(eq.scale_table(result, same).scale, table.scale)


def test_a_decreasing_conversion_is_refused_or_repaired():
    falling = conversion([0, 2.4, 2.0, 4], counts=[1, 1, 3, 1])
    with pytest.raises(eq.InputError, match=r"scores 2 less.*repair=True"):
        eq.scale_table(falling)
    table = eq.scale_table(falling, repair=True)
    assert_allclose(table.equated, [0, 2.1, 2.1, 4], atol=1e-6)
    assert [note.code for note in table.warnings] == ["repaired"]


def test_a_score_that_nobody_obtained_cannot_drag_the_others():
    table = eq.scale_table(conversion([3.9, 1, 2, 3], counts=[0, 5, 5, 5]), repair=True)
    assert_allclose(table.equated, [1, 1, 2, 3], atol=1e-5)


@pytest.mark.parametrize(
    "name", ["ceiling", "sparse_a", "sparse_b", "partial_overlap", "identical"]
)
def test_hard_data_never_give_a_table_that_falls_or_leaves_the_scale(hard, name):
    data = hard(name)
    for method in eq.LEARNERS:
        result = eq.equate(data, method)
        table = eq.scale_table(result, raw_cuts=22, repair=True)
        assert (np.diff(table.scale) >= 0).all()
        assert 0 <= table.reported[0] <= table.reported[-1] <= 36
        altered = not np.allclose(table.equated, result.equated)
        assert altered == bool(codes(table) & {"held_at_end", "repaired"})


@given(
    equated=st.lists(st.floats(-2, 6), min_size=2, max_size=9),
    cut=st.floats(1, 3.9),
    on_scale=st.booleans(),
    rule=st.sampled_from(["rounded", "unrounded"]),
    rounding=st.sampled_from(["nearest", "down", "up"]),
    increment=st.sampled_from([0.1, 1, 2.5]),
)
def test_status_always_agrees_with_the_reported_score(
    equated, cut, on_scale, rule, rounding, increment
):
    cuts = {"scale_cuts": 100 + 25 * cut} if on_scale else {"raw_cuts": cut}
    options = {"cut_rule": rule, "rounding": rounding, "increment": increment, "repair": True}
    table = eq.scale_table(conversion(equated), OLD, **cuts, **options)
    rows = table.convert(table.raw)
    assert (np.diff(rows.reported) >= 0).all()
    assert ((rows.status == "pass") == (rows.reported >= table.cuts[0].mark)).all()
    assert eq.cut_scores(table).to_frame().passed["pass"] == (rows.status == "pass").sum()


@pytest.mark.parametrize(
    ("old", "options", "reported", "first"),
    [
        (None, {"raw_cuts": 3}, [1, 2, 2, 3], 3),
        (None, {"raw_cuts": 3, "cut_rule": "rounded"}, [1, 2, 3, 3], 2),
        (None, {"raw_cuts": 2.3}, [1, 3, 3, 3], 1),
        (OLD, {"raw_cuts": 3}, [110, 142, 159, 168], 3),
        (OLD, {"scale_cuts": 160}, [110, 142, 160, 168], 2),
        (OLD, {"scale_cuts": 160, "cut_rule": "unrounded"}, [110, 142, 159, 168], 3),
    ],
)
def test_cut_rules_by_hand(old, options, reported, first):
    table = eq.scale_table(conversion([1, 2.4, 2.98, 3.2]), old, **options)
    assert table.reported.tolist() == reported
    assert eq.cut_scores(table).to_frame().new_cut["pass"] == first


def test_several_cuts_and_absent_candidates():
    table = eq.scale_table(conversion([0, 1, 2, 3, 4]), OLD, scale_cuts={"merit": 200, "pass": 130})
    rows = table.convert(pd.Series([4, None, 1, 2], index=[*"abca"]))
    assert [*rows.index] == [*"abca"]
    assert rows.status.fillna("").tolist() == ["merit", "", "fail", "pass"]
    assert rows.to_csv().splitlines()[1:3] == ["a,4,4.0,200.4,200,merit", "b,,,,,"]
    with pytest.raises(eq.InputError, match=r"2\.5 is not a score"):
        table.convert([2.5])


def test_half_points_on_forms_of_unequal_length():
    table = eq.scale_table(conversion([0.2, 0.8, 1.3, 2.9], y_max=3, step=0.5), raw_cuts=1.5)
    assert table.reported.tolist() == [0, 1, 1, 3]
    assert table.convert([1.0, 1.5]).status.tolist() == ["fail", "pass"]


def test_a_chain_accumulates_no_rounding_and_keeps_its_cut(tmp_path):
    # Each form is 0.3 points harder than the last: three tenths would round away every year.
    harder = conversion(np.arange(41) + 0.3, y_max=40)
    by_json = by_csv = eq.scale_table(harder, raw_cuts=22)
    for _ in range(7):
        by_json.save(tmp_path / "table.json")
        by_json = eq.scale_table(harder, eq.ScaleTable.load(tmp_path / "table.json"))
        by_csv.to_frame().to_csv(tmp_path / "table.csv", index=False)
        by_csv = eq.scale_table(harder, pd.read_csv(tmp_path / "table.csv"))
    assert_allclose(by_json.scale[:30], np.arange(30) + 2.4)
    assert_allclose(by_csv.scale, by_json.scale)
    cut = eq.cut_scores(by_json).to_frame().loc["pass"]
    assert (cut.new_cut, cut.exact, cut.mark) == (20, pytest.approx(19.6), 22)


def test_last_years_rules_are_inherited_but_not_silently_mixed():
    same = conversion(np.arange(5))
    last = eq.scale_table(same, OLD, increment=10, limits=(110, 190), scale_cuts=130)
    assert eq.scale_table(same, last).reported.tolist() == [110, 110, 130, 160, 190]
    assert eq.scale_table(same, last, increment=1, scale_cuts=[]).cuts == ()
    with pytest.raises(eq.InputError, match="State it again"):
        eq.scale_table(same, last, increment=1)
    again = eq.scale_table(same, last, increment=1, scale_cuts=130, reset_standard=True)
    assert again.cuts[0].threshold == 129.5


@pytest.fixture
def graded():
    return eq.scale_table(conversion(np.arange(5)), OLD, scale_cuts={"pass": 130, "merit": 160})


@pytest.mark.parametrize("cut", [{"raw_cuts": 2}, {"scale_cuts": 131}, {"scale_cuts": {"a": 190}}])
def test_a_cut_beside_an_inherited_standard_must_be_called_a_reset(graded, cut):
    with pytest.raises(eq.InputError, match="reset_standard=True"):
        eq.scale_table(graded.conversion, graded, **cut)
    table = eq.scale_table(graded.conversion, graded, **cut, reset_standard=True)
    assert codes(table) >= {"standard_reset"}
    assert [(c.name, c.mark) for c in table.cuts][1] == ("merit", 160)


def test_the_same_standard_may_be_stated_again_in_part(graded):
    table = eq.scale_table(graded.conversion, graded, scale_cuts=130)
    assert table.to_frame().status.tolist() == ["fail", "fail", "pass", "merit", "merit"]
    assert not table.warnings


def test_a_reset_needs_a_standard_and_keeps_the_grades_in_order(graded):
    with pytest.raises(eq.InputError, match="above that for merit"):
        eq.scale_table(graded.conversion, graded, scale_cuts=170, reset_standard=True)
    for old, cut in ((OLD, 130), (graded, None)):
        with pytest.raises(eq.InputError, match="needs a cut, and a saved table"):
            eq.scale_table(graded.conversion, old, scale_cuts=cut, reset_standard=True)


def test_a_cut_on_a_flat_stretch_is_not_carried():
    same = conversion(np.arange(5))
    last = eq.scale_table(same, OLD.assign(scale=[1, 5.5, 5.5, 7, 9]), raw_cuts=2)
    with pytest.raises(eq.InputError, match="scale is flat"):
        eq.scale_table(same, last)


def test_whole_numbers_must_be_declared_unless_they_are_a_straight_line():
    same, raw = conversion(np.arange(9), y_max=8), np.arange(9)
    whole = pd.Series(np.round(raw**1.5))
    with pytest.raises(eq.InputError, match=r"whole_numbers=rounded.*whole_numbers=exact"):
        eq.scale_table(same, whole)
    assert codes(eq.scale_table(same, whole, whole_numbers="rounded")) == {"old_table_rounded"}
    assert codes(exact := eq.scale_table(same, whole, whole_numbers="exact")) == set()
    assert codes(eq.scale_table(same, exact)) == set()
    with pytest.raises(eq.InputError, match="only for an old table of whole numbers"):
        eq.scale_table(same, whole + 0.1, whole_numbers="exact")
    assert codes(eq.scale_table(same, pd.Series(100 + 5 * raw))) == set()


def test_version_1_opens():
    table = eq.ScaleTable.load(SAMPLE)
    assert table.reported.tolist() == [100, 120, 159, 200]
    assert table.to_frame().status.tolist() == ["fail", "fail", "fail", "pass"]
    assert table.reporting.limits == (100, 200)


@pytest.mark.parametrize("damage", [{"scale": [4, 3, 2, 1]}, {"cuts": [{}]}, {"reporting": 3}])
def test_a_damaged_file_is_refused(tmp_path, damage):
    (tmp_path / "t.json").write_text(json.dumps(json.loads(SAMPLE.read_text()) | damage))
    with pytest.raises(eq.InputError, match="damaged"):
        eq.ScaleTable.load(tmp_path / "t.json")


@pytest.mark.parametrize(
    ("old", "options", "message"),
    [
        (OLD[:4], {}, "runs from 0 to 3"),
        (OLD[1:], {}, "runs from 1 to 4"),
        (OLD.assign(scale=[1, 2, 4, 3, 5]), {}, "decreases at raw scores 3"),
        (OLD.assign(raw=[0, 1, 1, 3, 4]), {}, "1 twice"),
        (OLD.assign(scale=[1, 2, None, 4, 5]), {}, "blanks"),
        (OLD.rename(columns={"scale": "s"}), {}, "one column scale"),
        ("table.csv", {}, "Read a file"),
        (OLD, {"raw_cuts": 150}, "as scale_cuts"),
        (OLD, {"scale_cuts": 3}, "cannot divide"),
        (OLD, {"scale_cuts": 300}, "cannot divide"),
        (OLD, {"raw_cuts": 2, "scale_cuts": 150}, "not both"),
        (OLD, {"raw_cuts": "two"}, "must be a number"),
        (OLD, {"scale_cuts": [150.2, 150.7]}, "both reported"),
        (OLD, {"cut_rule": "rounded"}, "needs a cut: raw_cuts"),
        (OLD, {"increment": 0}, "above 0"),
        (OLD, {"limits": (100.5, 200)}, "multiples"),
        (OLD, {"limits": (1, 36)}, "reported alike"),
        (OLD, {"rounding": "even"}, "not known"),
    ],
)
def test_refusals(old, options, message):
    with pytest.raises(eq.InputError, match=message):
        eq.scale_table(conversion([0, 1, 2, 3, 4]), old, **options)


def test_overshooting_is_a_warning_only_if_many_candidates_are_affected():
    few, many = (eq.scale_table(conversion([1, 3, 5], counts=[50, 150, n])) for n in (1, 20))
    assert codes(few) == codes(many) == {"held_at_end"}
    assert (len(few.warnings), len(many.warnings)) == (0, 1)


def test_options_may_come_from_numpy_and_pandas():
    conversion = eq.Conversion([0, 1, 2], [0.34, 1.26, 2], y_max=2)
    cuts = pd.Series({"merit": 2, "pass": 1})
    table = eq.scale_table(conversion, raw_cuts=cuts, increment=np.float32(0.1), repair=np.True_)
    assert table.reported.tolist() == [0.3, 1.3, 2]
    assert table.to_frame().status.tolist() == ["fail", "pass", "merit"]
    assert eq.scale_table(conversion, raw_cuts=np.array(1)).cuts[0].given == 1


def test_a_rounded_raw_cut_is_met_from_half_a_step_below():
    conversion = eq.Conversion([0, 0.5, 1, 1.5], [0, 0.7, 0.75, 1.5], y_max=1.5)
    table = eq.scale_table(conversion, raw_cuts=1, cut_rule="rounded")
    assert table.to_frame().status.tolist() == ["fail", "fail", "pass", "pass"]
