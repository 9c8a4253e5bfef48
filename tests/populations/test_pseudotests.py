import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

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
        ({"anchor_from": ["v01", "v02"]}, "more than the 2"),
        ({"anchor_from": ["essay"]}, "essay"),
        ({"anchor_from": "v01"}, "a list"),
        ({"groups": [True, False]}, "each of the 2000"),
        ({"groups": [1, 2] * 1000}, "True"),
        ({"groups": [True, None] * 1000}, "True"),
        ({"groups": [True] * 2000}, "one group"),
        ({"groups": pd.Series([True, False])}, "index"),
        ({"groups": [True, False] * 1000, "group_gap": 0.2}, "does not apply"),
        ({"fault": "theft"}, "not known"),
        ({"fault_size": 0.5}, "needs a fault"),
        ({"faulty_items": 2}, "needs a fault"),
        ({"fault": "leak", "fault_size": 50}, "share"),
        ({"fault": "leak", "faulty_items": 13}, "anchor's 12"),
    ],
)
def test_impossible_requests_are_refused(frame, options, cause):
    with pytest.raises(eq.InputError, match=cause):
        eq.pseudo_test(frame, rng=1, **options)


def test_blanks_are_refused():
    with pytest.raises(eq.InputError, match="Item b has a blank"):
        eq.pseudo_test(pd.DataFrame({"a": [0, 1], "b": [1, None], "c": [1, 0]}))


def test_the_truth_of_real_groups_is_that_of_group_x_alone(frame):
    in_x = frame["v01"] == 1
    test = eq.pseudo_test(frame, groups=in_x, rng=1)
    x, y = (
        frame.loc[in_x, [*own, *test.anchor_items]].sum(axis=1)
        for own in (test.x_items, test.y_items)
    )
    both_forms = eq.NeatData.from_single_group(x, y, max_scores=(40, 40))
    assert test.rmse(eq.equate(both_forms, "equipercentile")) == pytest.approx(0, abs=1e-9)


def test_real_groups_are_sampled_apart_and_matched_by_index(frame):
    in_x = (frame["v01"] == 1).sample(frac=1, random_state=1)
    test = eq.pseudo_test(frame, groups=in_x, anchor_items=1, anchor_from=["v01"], rng=1)
    assert [group.anchor_mean for group in test.sample(100, rng=1).moments] == [1, 0]


def test_the_anchor_comes_from_the_items_allowed_and_the_rest_stay_in_play(frame):
    allowed = frame.columns[:40]
    test = eq.pseudo_test(frame, anchor_from=allowed, form_gap=0.3, rng=1)
    own = {*test.x_items, *test.y_items}
    assert len(own) == 56
    assert set(test.anchor_items) <= set(allowed) - own
    assert own & set(allowed)


@pytest.mark.parametrize(("worth", "step"), [(0.5, 0.5), (2, 2)])
def test_the_truth_scales_with_the_items_worth(frame, worth, step):
    plain = eq.pseudo_test(frame, group_gap=0.3, rng=1)
    test = eq.pseudo_test(frame * worth, group_gap=0.3, step=step, rng=1)
    assert test.truth.equated == pytest.approx(worth * plain.truth.equated)
    errors = [t.rmse(eq.equate(t.sample(99, rng=1), "chained_linear")) for t in (plain, test)]
    assert errors[1] == pytest.approx(worth * errors[0])


def test_items_of_mixed_worth_keep_it(frame):
    worth = pd.Series(np.resize([1, 2, 5], 120), frame.columns)
    test = eq.pseudo_test(frame * worth, rng=1)
    anchor, x, y = (worth[[*own]].sum() for own in (test.anchor_items, test.x_items, test.y_items))
    assert test.sample(50, rng=1).max_scores == (anchor + x, anchor + y, anchor)


def _before_and_after(frame, **fault):
    """The faulty items' scores without and with the fault, which must touch nothing else."""
    sound, test = (eq.pseudo_test(frame, group_gap=0.3, rng=1, **given) for given in ({}, fault))
    bad = np.isin(test.x.names, test.faulty_items)
    assert set(test.faulty_items) <= set(test.anchor_items)
    np.testing.assert_array_equal(test.x.responses[:, ~bad], sound.x.responses[:, ~bad])
    np.testing.assert_array_equal(test.y.responses, sound.y.responses)
    np.testing.assert_array_equal(test.chance_of_x, sound.chance_of_x)
    return sound.x.responses[:, bad], test.x.responses[:, bad]


def test_a_leak_gives_one_share_of_the_people_full_marks_on_every_leaked_item(frame):
    before, after = _before_and_after(2 * frame, fault="leak", faulty_items=3, fault_size=0.3)
    helped = (after != before).any(axis=1)
    assert (after[helped] == 2).all()
    assert helped[before.sum(axis=1) < 6].mean() == pytest.approx(0.3, abs=0.04)


def test_a_wrong_key_rewards_only_some_wrong_answers(frame):
    before, after = _before_and_after(frame, fault="miskey")
    assert not after[before == 1].any()
    assert after[before == 0].mean() == pytest.approx(1 / 3, abs=0.06)


@pytest.mark.parametrize("logits", [1, -0.5])
def test_a_drift_moves_a_rasch_items_difficulty(logits):
    rng = np.random.default_rng(1)
    ability = rng.normal(size=(20_000, 1))
    frame = pd.DataFrame(ability > rng.logistic(size=(20_000, 80)))
    _, after = _before_and_after(frame, fault="drift", faulty_items=2, fault_size=logits)
    drifted = ability + logits > rng.logistic(size=(20_000, 20))
    assert logit(after.mean()) == pytest.approx(logit(drifted.mean()), abs=0.05)


def test_the_truth_takes_back_what_a_leak_gave_to_everyone(frame):
    options = {"faulty_items": 2, "fault_size": 1, "rng": 1}
    sound, test = eq.pseudo_test(frame, rng=1), eq.pseudo_test(frame, fault="leak", **options)
    gain = (1 - frame[[*test.faulty_items]].mean()).sum()
    shifts = [(t.truth.equated - t.truth.scores) @ t.x_distribution for t in (sound, test)]
    assert shifts[0] - shifts[1] == pytest.approx(gain, abs=0.03)
