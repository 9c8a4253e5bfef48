"""Data as people hold them, on which a careless reading gives a wrong table without a word."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

import equate_lib as eq
from tests.expected import SAME_EXAM_TUCKER

Data = eq.NeatData


def warned(thing):
    return {note.code for note in thing.notes if note.level == "warning"}


@pytest.fixture
def frames(inputs):
    folder = inputs / "same_exam"
    return [pd.read_csv(folder / f"{form}_items.csv", index_col="id") for form in ("new", "old")]


@pytest.fixture
def common(frames):
    return [name for name in frames[0] if name in frames[1]]


@pytest.fixture
def scores(frames, common):
    return [column.sum(axis=1) for frame in frames for column in (frame, frame[common])]


def tucker(data):
    return eq.equate(data, "tucker_linear")([5, 10, 15])


TUCKER = pytest.approx(SAME_EXAM_TUCKER, abs=1e-6)


@pytest.mark.parametrize("dtype", ["boolean", "Int8", "Float32", "category", "string", "object"])
def test_the_type_of_a_column_and_repeated_row_labels_change_nothing(frames, dtype):
    x, y = (frame.astype(dtype).set_axis([7] * 80) for frame in frames)
    assert tucker(Data.from_responses(x, y, anchor="internal")) == TUCKER


def test_crosstabs_are_read_by_their_labels(scores):
    x, y = pd.crosstab(*scores[:2]), pd.crosstab(*scores[2:])
    assert len(x) < 21
    data = Data.from_counts(
        x[::-1], y.rename(columns=str), anchor="internal", max_scores=(20, 20, 6)
    )
    assert tucker(data) == TUCKER
    assert not data.notes
    with pytest.raises(eq.InputError, match="max_scores="):
        Data.from_counts(x, y, anchor="internal")


def test_value_counts_are_read_by_their_labels():
    x, y = pd.Series([1.5, 1.5, 0.5]).value_counts(), pd.Series([2, 1, 2, 2]).value_counts()
    data = Data.from_counts(x, y, anchor="none", step=0.5, max_scores=(2, 2))
    assert data.x_frequencies.tolist() == [0, 1, 0, 2, 0]
    assert data.y_frequencies.tolist() == [0, 0, 1, 0, 3]


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (pd.Series({0: 1, 1: 2, "All": 3}), {}, "'All' is not a score"),
        (pd.Series({1: 1, 3: 2}), {"max_scores": (2, 2)}, "reach 3 on X"),
        ([1, 2], {"max_scores": (2, 2)}, "end at 1, 2"),
        ([[1, 2], [3]], {}, "rectangular"),
    ],
)
def test_counts_that_do_not_fit_the_scale_are_refused(x, options, message):
    with pytest.raises(eq.InputError, match=message):
        Data.from_counts(x, [1, 2, 3], anchor="none", **options)


def test_shares_are_not_taken_for_counts():
    assert warned(Data.from_counts([0.2, 0.8], [30, 70], anchor="none")) == {"counts_are_shares"}
    assert not warned(Data.from_counts([20, 80], [30, 70], anchor="none"))


@pytest.mark.parametrize(("code", "expected"), [(9, {"missing_code_on_scale"}), (99, set())])
def test_a_missing_code_that_is_also_a_score_brings_a_warning(code, expected):
    data = Data.from_random_groups([8, code, 11], [8, 10], max_scores=(20, 20), missing=code)
    assert warned(data) == expected


def test_single_precision_tenths_are_scores():
    x = np.array([29.9, 21.3, 0.3], dtype=np.float32)
    data = Data.from_random_groups(x, x, max_scores=(30.3, 30.3), step=np.float32(0.1))
    result = eq.equate(data, "mean")
    assert data.max_scores[:2] == (30.3, 30.3)
    assert result.to_frame().query("examinees > 0").score.tolist() == [0.3, 21.3, 29.9]
    assert result(x) == pytest.approx([29.9, 21.3, 0.3])


@pytest.mark.parametrize("named", [False, True])
def test_an_external_anchor_item_that_one_group_lacks_stays_out_of_the_total(frames, common, named):
    x, y = frames[0].assign(**{common[0]: np.nan}), frames[1]
    options = {"anchor_items": common} if named else {}
    assert Data.from_responses(x, y, anchor="internal", **options).max_scores == (19, 20, 5)
    data = Data.from_responses(x, y, anchor="external", **options)
    assert data.max_scores == (14, 14, 5)
    assert data.moments[1].mean == pytest.approx(y.drop(columns=common).sum(axis=1).mean())
    assert "anchor_items_unseen" in warned(data)


def test_two_halves_of_one_matrix_keep_their_own_items(frames):
    both = pd.concat(frames)
    assert Data.from_responses(both[:80], both[80:], anchor="external").max_scores == (14, 14, 6)


def test_names_that_are_nearly_alike_are_refused(frames, common):
    x, y = frames
    misspelt = x.rename(columns={common[0]: f"{common[0].swapcase()} "})
    with pytest.raises(eq.InputError, match="differ only in case or spaces"):
        Data.from_responses(misspelt, y, anchor="external")


def test_positions_in_unnamed_items_are_said_to_count_from_zero(frames, kbneat):
    positions = {"anchor_items": range(2, 18, 3)}
    data = Data.from_responses(*(f.to_numpy() for f in frames), anchor="internal", **positions)
    assert tucker(data) == TUCKER
    x, y = (
        items.parameters.to_frame().reset_index(drop=True)
        for items in (kbneat.x_items, kbneat.y_items)
    )
    given = kbneat.scores_only().with_parameters(x, y, anchor_items=range(2, 36, 3))
    for result in (data, given, eq.link(x, y, **positions)):
        assert warned(result) == {"items_counted_from_zero"}


def test_namesakes_can_differ_in_worth():
    x = pd.DataFrame({"q1": [0, 1, 1], "q2": [0, 1, 1], "q3": [0, 3, 2]})
    y = x.assign(q3=[0, 1, 1])
    options = {"anchor": "internal", "anchor_items": ["q1", "q2"]}
    apart = Data.from_responses(x, y, item_max=(pd.Series({"q3": 3}), 1), **options)
    assert apart.max_scores == (5, 3, 2)
    assert not warned(apart)
    with pytest.raises(eq.InputError, match="a different item on each form"):
        Data.from_responses(x, y, item_max={"q3": 3}, **options)


@pytest.mark.parametrize(
    ("responses", "message"),
    [(csr_matrix(np.eye(3)), "one frame a form"), ([[1, 0], [1]], "frame")],
)
def test_what_is_not_a_frame_of_responses_is_refused(frames, responses, message):
    with pytest.raises(eq.InputError, match=message):
        Data.from_responses(responses, frames[1], anchor="internal")
    with pytest.raises(eq.InputError, match=message):
        eq.calibrate(responses)


@pytest.mark.parametrize("name", ["c", "C", "g", "Guessing"])
def test_guessing_is_found_under_its_usual_names(name):
    frame = pd.DataFrame({"a": [1], "b": [0], name: [0.2], "u": [1]})
    chance = eq.ItemParameters.from_frame(frame, D=1.7).probability(1)
    assert chance == pytest.approx([0.876], abs=5e-4)


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"g": -1.4}, "not a logit"), ({"g": 0.2, "c": 0.1}, "each be c"), ({"u": 0.9}, "upper")],
)
def test_parameters_that_are_not_plainly_a_3pl_are_refused(columns, message):
    with pytest.raises(eq.InputError, match=message):
        eq.ItemParameters.from_frame(pd.DataFrame({"a": [1], "b": [0]} | columns), D=1)


def test_calibrations_serve_as_parameters(frames):
    data = Data.from_responses(*frames, anchor="internal")
    given = data.scores_only().with_parameters(*map(eq.calibrate, frames))
    expected = eq.equate(data, "irt_true_score").equated
    assert eq.equate(given, "irt_true_score").equated == pytest.approx(expected)


@pytest.mark.parametrize("scores", [[1, pd.NA], [1, None], np.ma.array([1, 99], mask=[0, 1])])
def test_every_kind_of_blank_converts_to_a_blank(scores):
    table = eq.Conversion([0, 1], [0.5, 1.5], y_max=2)
    assert table(scores) == pytest.approx([1.5, np.nan], nan_ok=True)


def test_a_function_takes_its_options_however_it_declares_them(kbneat):
    result = eq.equate(kbneat, lambda data, shift=1: data.x_scores + shift, shift=2)
    assert (result(3), dict(result.settings)) == (5, {"shift": 2})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: eq.Conversion(["a", "b"], [1, 2], y_max=2), "scores must be numbers"),
        (lambda table: eq.Conversion([0, 1], [1, 2], y_max=None), "y_max=None"),
        (lambda table: table.save(""), "Cannot write"),
        (lambda table: eq.get_method(table), "finished table"),
        (lambda table: eq.method_names("NEAT"), "design='NEAT'"),
    ],
)
def test_slips_are_named(call, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(eq.InputError, match=message):
        call(eq.Conversion([0, 1], [0.5, 1.5], y_max=2))
