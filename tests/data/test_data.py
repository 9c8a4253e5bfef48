import numpy as np
import pandas as pd
import pytest

import equate_lib as eq
from tests.expected import SAME_EXAM_TUCKER

SCORES = {
    "x_total": [3, 5, 6, 8],
    "x_anchor": [1, 2, 2, 3],
    "y_total": [4, 5, 7, 9],
    "y_anchor": [1, 1, 3, 4],
    "anchor": "internal",
    "max_scores": (10, 10, 4),
}


def from_scores(**changes):
    return eq.NeatData.from_scores(**SCORES | changes)


def codes(thing):
    return {note.code for note in thing.notes}


@pytest.fixture
def frames(inputs):
    folder = inputs / "same_exam"
    return [pd.read_csv(folder / f"{form}_items.csv", index_col="id") for form in ("new", "old")]


def test_tables_cover_the_declared_scales():
    data = from_scores()
    assert data.x_counts.shape == (11, 5)
    assert np.argwhere(data.x_counts).tolist() == [[3, 1], [5, 2], [6, 2], [8, 3]]
    assert data.moments[0].covariance == pytest.approx(1.25)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x_total": [3, 99, 6, 8]}, r"row 1 \(99\).*missing="),
        ({"y_total": [4, 5, -9, 9]}, r"Form Y.*row 2 \(-9\)"),
        ({"x_total": [3, 5.5, 6, 8]}, r"row 1 \(5.5\).*step="),
        ({"x_total": [3, np.inf, 6, 8]}, r"row 1 \(inf\)"),
        ({"x_total": [3, "abs", 6, 8]}, r"row 1 \('abs'\)"),
        ({"x_total": [0, 5, 6, 8]}, "row 0.*total 0, anchor 1"),
        ({"x_total": [3, 5, 6, 10]}, "row 3.*total 10, anchor 3"),
        ({"x_anchor": [2, 2, 2, 2]}, "Form X's anchor scores have no variance"),
        ({"y_total": [5, 5, 5, 5]}, "Form Y's total scores have no variance"),
        ({"x_total": [3, 5, 6]}, "differ in length"),
        ({"x_total": [], "x_anchor": []}, "no examinee"),
        ({"x_total": [[3, 5], [6, 8]]}, "one list"),
        ({"x_total": [[3, 5], [6]]}, "one list"),
        ({"max_scores": (10, 10, 12)}, "anchor out of 12 cannot be part of a total out of 10"),
        ({"anchor": "inner"}, "internal"),
        ({"max_scores": (10, 10)}, "3 numbers"),
        ({"max_scores": (1000, 10, 4)}, "limit is 500"),
        ({"max_scores": (10.5, 10, 4)}, "multiple of the step"),
        ({"step": 0}, "above 0"),
        (
            {"x_total": pd.Series([3, 5, 6, 8]), "x_anchor": pd.Series([3, 2, 2, 1], [3, 2, 1, 0])},
            "different row labels",
        ),
    ],
)
def test_bad_scores_are_refused_by_name(changes, message):
    with pytest.raises(eq.InputError, match=message):
        from_scores(**changes)


def test_the_anchor_type_has_no_default():
    with pytest.raises(TypeError, match="anchor"):
        eq.NeatData.from_scores([1, 2], [0, 1], [1, 2], [0, 1])


def test_an_incomplete_examinee_is_left_out_of_everything_and_counted():
    data = from_scores(
        x_total=[3, 5, 6, 8, 10, 99, None], x_anchor=[1, 2, 2, 3, np.nan, 2, None], missing=[99]
    )
    assert np.array_equal(data.x_counts, from_scores().x_counts)
    assert (data.rows[0].read, data.rows[0].used) == (7, 4)
    assert data.rows[0].left_out == {
        "no scores": (6,),
        "no total score": (5,),
        "no anchor score": (4,),
    }
    assert "rows_left_out" in codes(eq.equate(data, "tucker_linear"))


def test_maxima_are_never_inferred():
    with pytest.raises(eq.InputError, match="max_scores= with the maxima"):
        from_scores(max_scores=None)


def test_an_anchor_that_copies_the_total_is_pointed_out():
    copied = {"y_total": [1, 2, 3, 4] * 3, "y_anchor": [1, 2, 3, 4] * 3}
    assert "anchor_is_total" in codes(from_scores(**copied))


def test_half_points_are_scores_like_any_other():
    halves = {k: np.divide(v, 2) for k, v in SCORES.items() if k != "anchor"}
    half = eq.equate(from_scores(**halves, step=0.5), "chained_linear")
    assert half.scores[:3].tolist() == [0, 0.5, 1]
    assert half.equated == pytest.approx(eq.equate(from_scores(), "chained_linear").equated / 2)


def test_data_are_immutable_and_share_nothing_with_the_caller():
    table = np.array(from_scores().x_counts)
    data = eq.NeatData.from_counts(table, table, anchor="internal")
    table[:] = 0
    assert data.x_counts.sum() == 4
    with pytest.raises(ValueError, match="read-only"):
        data.x_counts[0, 0] = 1


def test_counts_that_an_internal_anchor_rules_out_are_refused():
    with pytest.raises(eq.InputError, match="total 0 with anchor 1"):
        eq.NeatData.from_counts(np.ones((5, 3)), np.ones((5, 3)), anchor="internal")


def test_groups_that_the_anchor_cannot_link_are_refused(hard):
    with pytest.raises(eq.InputError, match="cannot link"):
        hard("no_overlap")


def test_partial_overlap_gives_each_groups_share(hard, inputs):
    x, y = (
        pd.read_csv(inputs / "hard" / f"partial_overlap_{f}.csv").anchor for f in ("new", "old")
    )
    (warning,) = eq.equate(hard("partial_overlap"), "tucker_mean").warnings
    assert (
        f"{(x < y.min()).mean():.0%} of group X and {(y > x.max()).mean():.0%}" in warning.message
    )


def test_responses_give_the_known_conversion_in_any_column_order(frames):
    x, y = frames
    data = eq.NeatData.from_responses(x, y[y.columns[::-1]], anchor="internal")
    assert data.max_scores == (20, 20, 6)
    assert data.x_items.anchor_names == data.y_items.anchor_names
    equated = eq.equate(data, "tucker_linear")([5, 10, 15])
    assert equated == pytest.approx(SAME_EXAM_TUCKER, abs=1e-6)


def test_an_external_anchor_stays_out_of_the_total(frames):
    data = eq.NeatData.from_responses(*frames, anchor="external")
    assert data.max_scores == (14, 14, 6)
    assert data.moments[0].mean == pytest.approx(frames[0].filter(like="N").sum(axis=1).mean())


def test_positional_names_need_the_anchor_named(frames):
    x, y = (frame.set_axis(range(1, 21), axis=1) for frame in frames)
    with pytest.raises(eq.InputError, match="anchor_items"):
        eq.NeatData.from_responses(x, y, anchor="internal")
    moved = y.iloc[:, ::-1].set_axis(range(1, 21), axis=1)
    pairs = {j: 21 - j for j in range(3, 19, 3)}
    data = eq.NeatData.from_responses(x, moved, anchor="internal", anchor_items=pairs)
    expected = eq.NeatData.from_responses(*frames, anchor="internal")
    assert np.array_equal(data.y_counts, expected.y_counts)


def test_an_absentee_is_not_a_zero_but_an_omitted_item_is(frames):
    x, y = frames
    blanks = x.astype(float).reindex([*x.index, "absent"])
    blanks.loc["C001", "N2"] = np.nan
    data = eq.NeatData.from_responses(blanks, y, anchor="internal")
    assert np.array_equal(
        data.x_counts, eq.NeatData.from_responses(x, y, anchor="internal").x_counts
    )
    assert codes(data) == {"rows_left_out", "omitted_as_wrong"}


def test_a_sparse_matrix_split_by_rows_is_understood(frames):
    both = pd.concat(frames)
    data = eq.NeatData.from_responses(both[:80], both[80:], anchor="internal")
    assert data.max_scores == (20, 20, 6)
    assert "items_unseen" in codes(data)


@pytest.mark.parametrize("stray", [2, 9, -1, 0.5])
def test_a_stray_value_does_not_make_an_item_worth_more(frames, stray):
    x, y = frames[0].astype(float), frames[1]
    x.loc["C007", "N4"] = stray
    with pytest.raises(eq.InputError, match=r"'N4'.*row C007"):
        eq.NeatData.from_responses(x, y, anchor="internal")


def test_a_total_column_is_not_taken_for_an_item(frames):
    x, y = frames
    with pytest.raises(eq.InputError, match="'sum'"):
        eq.NeatData.from_responses(x.assign(sum=x.sum(axis=1)), y, anchor="internal")


def test_items_of_several_points_must_be_declared(frames):
    x, y = frames
    x = x.assign(N1=x.N1 + x.N2).drop(columns="N2")
    with pytest.raises(eq.InputError, match=r"'N1'.*item_max="):
        eq.NeatData.from_responses(x, y, anchor="internal")
    declared = eq.NeatData.from_responses(x, y, anchor="internal", item_max={"N1": 3})
    assert (declared.max_scores[0], codes(declared)) == (21, set())


def test_parameters_must_declare_their_constant():
    frame = pd.DataFrame({"a": [1.0], "b": [0.0], "c": [0.2]})
    with pytest.raises(eq.InputError, match="logistic constant"):
        eq.ItemParameters.from_frame(frame)
    for constant, chance in ((1.7, 0.876), (1, 0.785)):
        items = eq.ItemParameters.from_frame(frame, D=constant)
        assert items.probability(1.0) == pytest.approx([chance], abs=5e-4)
    with pytest.raises(eq.InputError, match="not a logit"):
        eq.ItemParameters.from_frame(frame.assign(c=-1.4), D=1.7)


def test_parameters_must_account_for_the_scales():
    x, y = (eq.ItemParameters([1, 1], [0, 0], [0, 0], (own, "v")) for own in "xy")
    with pytest.raises(eq.InputError, match="2 scored and 1 anchor"):
        from_scores().with_parameters(x, y)


def test_kbneat_has_its_known_moments(kbneat):
    table = kbneat.describe()
    assert table["n"].tolist() == [1655, 1655, 1638, 1638]
    assert table["mean"].tolist() == pytest.approx([15.8205, 5.1063, 18.6728, 5.8626], abs=1e-4)


def test_descriptives_are_those_of_a_binomial_distribution():
    # Binomial(2, 1/4): variance 3/8, skewness (1 - 2p) / SD, kurtosis 3 + (1 - 6pq) / variance.
    row = eq.NeatData.from_counts([9, 6, 1], [1, 1], anchor="none").describe().loc["X", "total"]
    sd = np.sqrt(3 / 8)
    assert row.tolist() == pytest.approx([16, 0.5, sd, 0.5 / sd, 3 - 1 / 3, 0, 2])
