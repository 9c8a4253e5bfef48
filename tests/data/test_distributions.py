from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from equate_lib.data.distributions import (
    equipercentile,
    mean_and_variance,
    percentile_point,
    percentile_rank,
)

counts = st.lists(st.integers(0, 4), min_size=2, max_size=12).filter(any)


def exact_equipercentile(source, target):
    """The definition in rational arithmetic: the mean of the lower and upper percentile points."""
    cumulative = [Fraction(sum(target[:j]), sum(target)) for j in range(len(target) + 1)]
    half = Fraction(1, 2)
    for x, count in enumerate(source):
        rank = (sum(source[:x]) + half * count) / sum(source)
        if rank in (0, 1):
            yield -0.5 if rank == 0 else len(target) - 0.5
            continue
        cells = (
            max(j for j, share in enumerate(cumulative) if share < rank),
            max(j for j, share in enumerate(cumulative) if share <= rank),
        )
        ends = [j + (rank - cumulative[j]) / (cumulative[j + 1] - cumulative[j]) for j in cells]
        yield float(sum(ends) / 2 - half)


@given(counts, counts)
def test_equipercentile_matches_exact_arithmetic(source, target):
    expected = list(exact_equipercentile(source, target))
    assert equipercentile(source, target) == pytest.approx(expected, abs=1e-9)


def test_a_flat_inverse_is_averaged():
    # Half lie below every point from 0.5 to 2.5.
    assert percentile_point([5, 0, 0, 5], [0.5]) == pytest.approx([1.5])


def test_fractional_scores_are_spread_evenly():
    ranks = percentile_rank([2, 3, 5], [-1, -0.25, 1.25, 9])
    assert ranks == pytest.approx([0, 0.05, 0.2 + 0.75 * 0.3, 1])


def test_both_tails_keep_their_precision():
    thin = np.exp(-((np.arange(41) - 20) ** 2) / 4)
    assert equipercentile(thin, thin) == pytest.approx(np.arange(41), abs=1e-9)


def test_a_failed_replication_stays_in_its_own_row():
    tables = equipercentile([[1, 2, 1], [np.nan] * 3], [1, 2, 1])
    assert tables[0] == pytest.approx([0, 1, 2])
    assert np.isnan(tables[1]).all()


def test_the_variance_divides_by_n():
    assert mean_and_variance([1, 0, 1], [0, 1, 2]) == (1, 1)
