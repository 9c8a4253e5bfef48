from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import equate_lib as eq
from equate_lib.populations.measures import errors_by_score

NAN, INF = np.nan, np.inf


def test_the_first_row_of_the_papers_example():
    # 1/0.5, 1/0.3 and 1/0.4 are 12/6, 20/6 and 15/6.
    assert_allclose(eq.error_weights([0.5, 0.3, 0.4]), np.array([12, 20, 15]) / 47)
    assert_allclose(eq.error_weights([0.5, 0.3, 0.4], power=2), np.array([144, 400, 225]) / 769)


@given(
    st.lists(st.integers(1, 50), min_size=1, max_size=8),
    st.integers(0, 400),
    st.sampled_from([1e-200, 1.0, 1e200]),
)
def test_weights_equal_exact_fractions_on_any_scale(errors, power, scale):
    precisions = [Fraction(1, error**power) for error in errors]
    expected = [float(precision / sum(precisions)) for precision in precisions]
    assert_allclose(eq.error_weights(np.array(errors) * scale, power=power), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("errors", "power", "expected"),
    [
        ([0, 0.3, 0], 1, [0.5, 0, 0.5]),
        ([0, 0, 0, 0], 100, [0.25] * 4),
        ([0, 0.3], 0, [0.5, 0.5]),
        ([20.3 - 20, 1.3 - 1, 0.31], INF, [0.5, 0.5, 0]),
        ([NAN, 1, INF, 3], 1, [0, 0.75, 0, 0.25]),
        ([NAN, 1, INF, 3], 0, [0, 0.5, 0, 0.5]),
    ],
)
def test_zeros_ties_and_failures(errors, power, expected):
    assert_allclose(eq.error_weights(errors, power=power), expected)


def test_unobtained_scores_borrow_from_the_nearest_in_each_replication():
    errors = np.array([[NAN, NAN], [1, 3], [NAN, NAN], [1, 1], [NAN, NAN], [NAN, NAN]])
    expected = np.array([0.75, 0.75, 0.625, 0.5, 0.5, 0.5])
    assert_allclose(eq.error_weights([errors, errors[::-1]])[..., 0], [expected, expected[::-1]])


def test_a_frame_keeps_its_labels():
    weights = eq.error_weights(pd.DataFrame({"a": [1.0], "b": [3.0]}, index=[20]))
    assert weights.loc[20, "b"] == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("errors", "power", "message"),
    [
        ([-0.5, 1], 1, "absolute values"),
        ([1, 2], -1, "power=-1"),
        ([1, 2], NAN, "power=nan"),
        ([1, 2], "50", "power='50'"),
        ([NAN, NAN], 1, "No learner"),
        ([], 1, "one row a score"),
        (["a"], 1, "numbers"),
    ],
)
def test_bad_errors_and_powers_are_refused(errors, power, message):
    with pytest.raises(eq.InputError, match=message):
        eq.error_weights(errors, power=power)


def test_measures_by_hand():
    measures = eq.error_measures([[3, 0, NAN], [1, 1, 1]], [1, 1, 1], frequencies=[1, 3, 0])
    assert_allclose(measures.bias, [-0.25, 0])
    assert_allclose(measures.abs_bias, [1.25, 0])
    assert_allclose(measures.rmsd, [1.75**0.5, 0])


def test_measures_refuse_a_column_against_a_row_and_bad_frequencies():
    with pytest.raises(eq.InputError, match="same length"):
        eq.error_measures([[1], [2], [3]], [1, 2, 3])
    with pytest.raises(eq.InputError, match="frequencies"):
        eq.error_measures([1, 2], [1, 2], frequencies=[1, -1])


@pytest.mark.parametrize(
    ("error", "expected"),
    [("mean_absolute", 1.0), ("absolute_mean", 0.5), ("root_mean_square", 1.25**0.5)],
)
def test_a_learners_error_at_a_score(error, expected):
    # Two examinees with x = 0 scored 0 and 2 on Y, so e(0) = 0.5 misses by 0.5 and -1.5.
    errors = errors_by_score(np.array([[0.5, 1.0]]), np.array([[1, 0, 1], [0, 0, 0]]), error)
    assert_allclose(errors, [[expected], [NAN]])
