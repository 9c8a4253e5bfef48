import numpy as np
import pandas as pd
import pytest

import equate_lib as eq


@pytest.fixture(scope="module")
def responses(inputs):
    folder = inputs / "same_exam"
    x, y = (pd.read_csv(folder / f"{form}_items.csv", index_col="id") for form in ("new", "old"))
    return eq.NeatData.from_responses(x, y, anchor="internal")


@pytest.mark.parametrize(("n", "expected"), [(400, 0.424), (20, 1.897), (1_000_000, 0.008485)])
def test_mean_equating_has_the_standard_error_of_two_means(n, expected):
    # Half at 10 and half at 22: an SD of 6, so the error is sqrt(2 * 36 / n).
    counts = np.zeros(31)
    counts[[10, 22]] = n / 2
    data = eq.NeatData.from_counts(counts, counts, anchor="none")
    se = eq.bootstrap(data, "mean", reps=4000, rng=1).se
    assert se["mean"].to_numpy() == pytest.approx(expected, rel=0.04)


def test_a_single_group_is_resampled_in_pairs():
    x = np.arange(20)
    data = eq.NeatData.from_single_group(x, x + 2, max_scores=(25, 25))
    assert eq.bootstrap(data, "mean", reps=50, rng=1).se.to_numpy() == pytest.approx(0, abs=1e-12)


def test_forms_of_8_and_10_points_give_nine_errors():
    data = eq.NeatData.from_scores(
        [1, 3, 4, 6, 7] * 8, [0, 1, 2, 2, 3] * 8, [2, 4, 5, 8, 9] * 8, [0, 1, 1, 2, 3] * 8,
        anchor="internal", max_scores=(8, 10, 3),
    )  # fmt: skip
    se = eq.bootstrap(data, ["chained_linear", "tucker_mean"], reps=50, rng=1).se
    assert se.shape == (9, 2)
    assert (se > 0).all(axis=None)


def test_one_seed_gives_the_same_numbers_whatever_the_chunks_and_company(kbneat):
    alone = eq.bootstrap(kbneat, "frequency_estimation", reps=60, rng=3)
    together = eq.bootstrap(kbneat, eq.LEARNERS, reps=60, rng=3, chunk_size=7)
    other = eq.bootstrap(kbneat, "frequency_estimation", reps=60, rng=4)
    tables = [run.replicates["frequency_estimation"] for run in (alone, together, other)]
    assert tables[1] == pytest.approx(tables[0], abs=1e-9)
    assert np.abs(tables[2] - tables[0]).max() > 0.1


def test_methods_share_their_resamples(kbneat):
    # With all weight on group X the two lines cross at its mean, in every resample.
    result = eq.bootstrap(kbneat, ["tucker_linear", "tucker_mean"], reps=300, rng=1)
    paired = result.difference("tucker_linear", "tucker_mean").loc[16, "se"]
    assert paired < 0.2 * result.se.loc[16, "tucker_mean"]


def test_resampled_responses_add_up_to_the_resampled_tables(responses):
    def from_items(data):
        return eq.equate(
            eq.NeatData.from_items(data.x_items, data.y_items, anchor="internal"), "tucker_linear"
        ).equated

    methods = [eq.Method("from_items", from_items, uses_responses=True), "tucker_linear"]
    both = eq.bootstrap(responses, methods, reps=30, rng=2).replicates
    alone = eq.bootstrap(responses, "tucker_linear", reps=30, rng=2).replicates
    assert both["from_items"] == pytest.approx(both["tucker_linear"])
    assert alone["tucker_linear"] == pytest.approx(both["tucker_linear"])


def test_an_items_mean_has_its_binomial_error(responses):
    def first_item(data):
        return np.full(21, data.x_items.responses[:, 0].mean())

    method = eq.Method("item", first_item, uses_responses=True)
    p = responses.x_items.responses[:, 0].mean()
    se = eq.bootstrap(responses, method, reps=600, rng=1).se_candidates.loc[0, "item"]
    assert se == pytest.approx(np.sqrt(p * (1 - p) / 80), rel=0.1)


def test_a_random_method_follows_the_one_seed(kbneat):
    def noisy(data, *, rng=None):
        return data.x_scores + np.random.default_rng(rng).normal()

    first, second = (eq.bootstrap(kbneat, noisy, reps=9, rng=5, chunk_size=c).se for c in (2, 9))
    assert first.equals(second)
    assert (first > 0).all(axis=None)


def test_failures_are_counted_and_left_out():
    # A resample of such a group has no variance with chance 0.8^5 + 0.2^5, so 55% of pairs fail.
    data = eq.NeatData.from_random_groups([1, 3, 3, 3, 3], [2, 4, 4, 4, 4], max_scores=(5, 5))
    result = eq.bootstrap(data, "linear", reps=400, rng=1)
    assert result.failures["linear"] == pytest.approx(219, abs=30)
    assert [note.code for note in result.notes] == ["failed"]
    assert result.se.notna().all(axis=None)


def test_intervals_cover_near_their_stated_rate():
    rng = np.random.default_rng(7)
    covered = []
    for _ in range(200):
        x, y = rng.binomial(20, 0.5, 150), rng.binomial(20, 0.6, 150)
        data = eq.NeatData.from_random_groups(x, y, max_scores=(20, 20))
        lower, upper = eq.bootstrap(data, "mean", reps=300, rng=rng).interval("mean").loc[10]
        covered.append(lower < 12 < upper)
    assert 0.90 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize(
    ("options", "message"),
    [({"reps": 1}, "reps=1"), ({"reps": 2.5}, "reps=2.5"), ({"rng": -1}, "rng=-1")],
)
def test_bad_options_are_named(kbneat, options, message):
    with pytest.raises(eq.InputError, match=message):
        eq.bootstrap(kbneat, "tucker_mean", **options)


@pytest.mark.parametrize("method", ["irt_true_score", "3e", "latent_trait", "tucker_mean"])
def test_errors_say_when_they_rest_on_given_parameters(kbneat, method):
    notes = eq.bootstrap(kbneat, method, reps=2, rng=1).notes
    assert ("parameters_fixed" in {note.code for note in notes}) is (method != "tucker_mean")


def test_a_plain_function_is_given_responses_in_every_resample(responses):
    def route(data):
        return data.x_scores + data.has_responses

    for method in (route, eq.Ensemble([route])):
        (tables,) = eq.bootstrap(responses, method, reps=3, rng=1).replicates.values()
        assert tables[:, 0].tolist() == [1, 1, 1]


def test_a_refused_resample_is_counted_whatever_the_chunks(kbneat):
    def picky(data):
        if data.moments[0].mean < kbneat.moments[0].mean:
            raise eq.InputError("The mean is too low.")
        return data.x_scores

    counts = {
        eq.bootstrap(kbneat, picky, reps=20, rng=1, chunk_size=size).failures["picky"]
        for size in (1, 20)
    }
    assert len(counts) == 1
    assert 3 < counts.pop() < 17


def test_a_method_that_refuses_every_resample_says_why(kbneat):
    def loyal(data):
        if data is not kbneat:
            raise eq.InputError("These are other data.")
        return data.x_scores

    with pytest.raises(eq.InputError, match="other data"):
        eq.bootstrap(kbneat, loyal, reps=4, rng=1, chunk_size=1)


def test_simpler_smoothing_in_resamples_is_mentioned():
    # Five scores support four powers, and a resample that loses one of them does not.
    data = eq.NeatData.from_counts([1, 9, 9, 9, 1], [9, 9, 9, 9, 9], anchor="none")
    method = eq.get_method("equipercentile", smoothing="loglinear_4")
    result = eq.bootstrap(data, {"smooth": method}, reps=30, rng=1)
    assert not result.estimates["smooth"].warnings
    assert [note.code for note in result.notes] == ["resamples_stepped_down"]


def test_the_frame_has_a_row_a_method_and_score(kbneat):
    result = eq.bootstrap(kbneat, ["identity", "tucker_mean"], reps=20, rng=1)
    frame = result.to_frame().set_index(["method", "score"])
    assert frame.loc["identity", 7].to_dict() == {"equated": 7, "se": 0}
    assert frame.se["tucker_mean"].tolist() == result.se["tucker_mean"].tolist()


def test_errors_and_differences_by_hand():
    estimates = {k: eq.Conversion([0, 1], [v, v], y_max=9) for k, v in {"a": 5, "b": 3}.items()}
    replicates = {"a": np.c_[[4, 6, 8], [4, 6, 8]], "b": np.c_[[2, 3, 4], [2, 3, 4]]}
    result = eq.Bootstrap(estimates, replicates)
    assert result.se.loc[0].tolist() == [2, 1]
    assert result.difference("a", "b").loc[0].tolist() == [2, 1]


def test_resampled_half_points_add_up_to_the_resampled_tables(responses):
    x, y = (
        pd.DataFrame(items.responses / 2, columns=items.names)
        for items in (responses.x_items, responses.y_items)
    )
    halves = eq.NeatData.from_responses(x, y, anchor="internal", step=0.5, item_max=0.5)

    def miss(data):
        return data.x_scores * 0 + data.x_items.scores()[0].mean() - data.moments[0].mean

    assert eq.bootstrap(halves, miss, reps=10, rng=1).replicates["miss"] == pytest.approx(0)
