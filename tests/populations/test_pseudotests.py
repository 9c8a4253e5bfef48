import numpy as np
import pandas as pd
import pytest

import equate_lib as eq
from equate_lib.data import FormItems


@pytest.fixture(scope="module")
def frame():
    return eq.datasets.adm_responses()[0]


def test_truth_by_hand():
    # Everyone scores one more on Y. The last person is never in group X.
    def form(rows):
        return FormItems.laid_out(["v", "a", "b"], ["v"], "internal", responses=np.array(rows))

    x = form([[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 1]])
    y = form([[0, 1, 0], [1, 1, 0], [1, 1, 1], [1, 0, 0]])
    test = eq.PseudoTest(x, y, "internal", np.array([0.25, 0.5, 0.25, 0]))
    assert test.x_distribution == pytest.approx([0.25, 0.5, 0.25, 0])
    assert test.truth.equated[:3] == pytest.approx([1, 2, 3])
    assert test.rmse([1, 4, 3, 99]) == pytest.approx(np.sqrt(2))


@pytest.mark.parametrize(("group_gap", "form_gap"), [(0.5, 0.4), (-0.3, -0.4), (0, 0)])
def test_samples_show_the_gaps_asked_for(frame, group_gap, form_gap):
    test = eq.pseudo_test(frame, group_gap=group_gap, form_gap=form_gap, rng=1)
    x, y = (
        frame[[*own, *test.anchor_items]].sum(axis=1).to_numpy()
        for own in (test.x_items, test.y_items)
    )
    assert not set(test.x_items) & set(test.y_items)
    assert (y.mean() - x.mean()) / x.std() == pytest.approx(form_gap, abs=0.05)
    in_x, in_y = test.sample(20_000, rng=2).moments
    # A group's mean is half the gap from everyone's.
    assert (x.mean() - in_x.mean) / x.std() == pytest.approx(group_gap / 2, abs=0.03)
    assert (in_y.mean - y.mean()) / y.std() == pytest.approx(group_gap / 2, abs=0.03)


def test_unequal_forms_external_anchor_and_batches(frame):
    test = eq.pseudo_test(frame, unique_items=(20, 30), anchor="external", rng=1)
    batch = test.sample((40, 60), reps=3, rng=1)
    assert batch.max_scores == (20, 30, 12)
    assert [group.n.tolist() for group in batch.moments] == [[40] * 3, [60] * 3]
    assert test.rmse(eq.equate(batch, "chained_linear")).shape == (3,)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"unique_items": 60}, "132 items"),
        ({"group_gap": 3}, "at most"),
        ({"group_gap": "wide"}, "must be a number"),
        ({"anchor": "both"}, "not known"),
    ],
)
def test_impossible_requests_are_refused(frame, options, cause):
    with pytest.raises(eq.InputError, match=cause):
        eq.pseudo_test(frame, rng=1, **options)


def test_blanks_are_refused():
    with pytest.raises(eq.InputError, match="Item b has a blank"):
        eq.pseudo_test(pd.DataFrame({"a": [0, 1], "b": [1, None], "c": [1, 0]}))
