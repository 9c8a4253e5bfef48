import pytest

import equate_lib as eq


@pytest.fixture(scope="module")
def pairs():
    return eq.NeatData.from_scores(
        [3, 8], [1, 3], [4, 9], [1, 3], anchor="internal", max_scores=(10, 10, 4)
    )


@pytest.mark.parametrize(
    ("method", "n", "warned"),
    [("3e_plus", 49, True), ("3e_plus", 50, False), ("tucker_linear", 99, True)],
)
def test_equate_warns_of_a_small_sample_as_the_checks_do(method, n, warned, codes):
    data = eq.Population.simple().sample(n, rng=1)
    assert ("small_sample" in codes(eq.equate(data, method))) is warned
    assert ("small_sample" in codes(eq.check_data(data, method))) is warned


def test_two_candidates_get_a_table_and_no_standard_errors(pairs, codes):
    result = eq.equate(pairs, se_reps=20, rng=1)
    assert result.se is None
    assert {"small_sample", "too_few_for_errors"} <= codes(result)


@pytest.mark.parametrize("errors", [eq.bootstrap, eq.delta_method])
def test_two_candidates_cannot_show_their_own_sampling_error(pairs, errors):
    with pytest.raises(eq.InputError, match="at least 5 candidates"):
        errors(pairs, "chained_linear")
