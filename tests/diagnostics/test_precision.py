import numpy as np
import pandas as pd
import pytest

import equate_lib as eq


@pytest.fixture(scope="module")
def sat_twice():
    """Simulated candidates who sit one form twice: items worth 1, 3 (all or nothing) and 0 to 4."""
    rng = np.random.default_rng(0)
    tries, worth = np.repeat([1, 1, 4], [20, 6, 4]), np.repeat([1, 3, 1], [20, 6, 4])
    chance = 1 / (1 + np.exp(rng.normal(-0.3, 1, 30) - 1.2 * rng.normal(size=(6000, 1))))
    first, second = (rng.binomial(tries, chance) * worth for _ in range(2))
    frame = pd.DataFrame(first).add_prefix("q")
    data = eq.NeatData.from_responses(
        frame,
        frame,
        anchor="internal",
        anchor_items=list(frame.columns[::3]),
        item_max=dict(zip(frame, tries * worth, strict=True)),
    )
    return data, first.sum(axis=1), second.sum(axis=1), chance @ (tries * worth)


@pytest.mark.parametrize("totals_only", [False, True])
@pytest.mark.parametrize("cuts", [[18], [30], [20, 32, 44]])
def test_decisions_agree_with_a_second_sitting_and_the_true_scores(sat_twice, cuts, totals_only):
    data, first, second, true = sat_twice
    quality = eq.precision(data.scores_only() if totals_only else data, cut=dict(enumerate(cuts)))
    grade, again, deserved = (np.digitize(s, np.add(cuts, -0.5)) for s in (first, second, true))
    assert quality.consistency == pytest.approx(np.mean(grade == again), abs=0.02)
    assert quality.accuracy == pytest.approx(np.mean(grade == deserved), abs=0.02)
    lowest = quality.cuts.iloc[0]
    assert lowest.false_pass == pytest.approx(np.mean((grade > 0) & (deserved == 0)), abs=0.01)
    assert lowest.just_below == ((first < cuts[0]) & (first >= cuts[0] - lowest.csem)).sum()


def test_the_conditional_error_is_the_real_one_for_items_of_any_worth(sat_twice):
    data, first, second, true = sat_twice
    quality = eq.precision(data)
    assert quality.csem.shape == (55,)
    assert quality.consistency is quality.accuracy is None
    assert quality.reliability == pytest.approx(np.corrcoef(first, second)[0, 1], abs=0.02)
    for low, high in ((0, 15), (15, 28), (28, 42), (42, 55)):
        band = (low <= true) & (true < high)
        said = np.sqrt(np.mean(quality.csem[first[band]] ** 2))
        assert said == pytest.approx(np.std((first - true)[band]), rel=0.05)


@pytest.mark.parametrize(
    ("cut", "accuracy", "consistency"),
    [(12, 0.8331, 0.7725), (18, 0.8775, 0.8295), (26, 0.9543, 0.9266)],
)
def test_livingston_and_lewis_agree_with_r(kbneat, cut, accuracy, consistency):
    # R's betafunctions 1.9.0: LL.CA(total, 0.8, cut, 0, 36, truecut = cut - 0.5). It rounds the
    # effective length and the cut to whole items, and does not adjust to the observed scores.
    quality = eq.precision(kbneat, cut=cut, reliability=0.8)
    assert (quality.accuracy, quality.consistency) == pytest.approx(
        (accuracy, consistency), abs=0.011
    )


def test_totals_alone_give_lords_binomial_error(actmath, codes):
    quality, x = eq.precision(actmath), np.arange(41)
    assert quality.csem == pytest.approx(np.sqrt(x * (40 - x) / 39))
    assert codes(quality) == {"precision_from_totals"}


def test_total_and_anchor_give_nearly_alpha(unequal):
    alpha = eq.precision(unequal.swapped())
    assert eq.precision(unequal.swapped().scores_only()).sem == pytest.approx(alpha.sem, rel=0.05)


def test_scale_errors_follow_the_slope_and_half_points_halve_them(kbneat):
    quality = eq.precision(kbneat, cut=20, reliability=0.85)
    assert quality.scale_csem(100 + 5 * np.arange(37)) == pytest.approx(5 * quality.csem)
    halves = eq.NeatData.from_counts(kbneat.x_counts, kbneat.y_counts, anchor="internal", step=0.5)
    halved = eq.precision(halves, cut=10, reliability=0.85)
    assert halved.csem == pytest.approx(quality.csem / 2)
    assert halved.consistency == pytest.approx(quality.consistency)


@pytest.mark.parametrize("n", [8, 20, 50])
def test_a_small_class_gets_sensible_figures(exam, neat, n):
    quality = eq.precision(neat(*exam(n)), cut=16)
    assert quality.csem[16] == pytest.approx(2.5, abs=0.5)
    assert 0.6 < quality.consistency <= quality.accuracy < 1


@pytest.mark.parametrize("options", [{"cut": 60}, {"cut": 0}, {"cut": "20"}, {"reliability": 1}])
def test_an_impossible_option_is_named(kbneat, options):
    with pytest.raises(eq.InputError) as refused:
        eq.precision(kbneat, **options)
    assert [setting.name for setting in refused.value.settings] == list(options)


def test_five_marks_an_item_change_only_the_unit():
    totals = np.random.default_rng(0).binomial(20, np.linspace(0.3, 0.9, 500))
    one, five = (
        eq.precision(
            eq.NeatData.from_random_groups(totals * k, totals * k, max_scores=(20 * k, 20 * k)),
            cut=11 * k + 1,
        )
        for k in (1, 5)
    )
    assert five.csem[::5] == pytest.approx(5 * one.csem)
    assert (five.consistency, five.accuracy) == pytest.approx((one.consistency, one.accuracy))
    assert [note.level for note in five.notes] == ["warning"]
