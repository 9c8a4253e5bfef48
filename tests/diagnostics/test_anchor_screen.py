import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import equate_lib as eq
from equate_lib.diagnostics.item_statistics import mantel_haenszel


def codes(result):
    return {note.code for note in result.notes}


@pytest.fixture
def kb36():
    if not (folder := os.environ.get("EQUATE_LIB_KB36")):
        pytest.skip("KBneat's responses are not distributed; see tests/reference/diagnostics.md")
    return [pd.read_csv(Path(folder) / f"kb36_{form}_items.csv") for form in "xy"]


def test_statistics_match_r(same_exam, neat, reference):
    found = eq.screen_anchor(neat(*same_exam)).to_frame()
    expected = reference("diagnostics_items").set_index("item")
    columns = ["delta_x", "delta_y", "delta_distance", "robust_z", "mh_delta", "mh_p", "r_x", "r_y"]
    assert_allclose(found[columns], expected.loc[found.index, columns], atol=1e-10)
    assert not found.flagged.any()


def test_mantel_haenszel_of_a_two_point_item_by_hand():
    # One stratum. X has 2, 1, 1 people on 0, 1, 2 points and Y has 1, 1, 2. The two splits give
    # (3*2 + 2*3) / (2*1 + 1*2). X's sum is 3 against 4 expected, with variance 4*4*6 / (8*7).
    zeros = np.zeros(4, dtype=int)
    test = mantel_haenszel(np.array([0, 0, 1, 2]), zeros, np.array([0, 1, 2, 2]), zeros)
    assert test.odds_ratio == pytest.approx(3)
    assert test.chi_squared == pytest.approx(0.5**2 / (96 / 56))


def test_kbneat_screens_clean_and_any_miskey_stands_alone(kb36, neat):
    x, y = kb36
    anchor = [f"i{j}" for j in range(3, 37, 3)]
    assert eq.screen_anchor(neat(x, y, anchor_items=anchor)).notes == ()
    for name in anchor:
        miskeyed = neat(x.assign(**{name: 1 - x[name]}), y, anchor_items=anchor)
        assert eq.screen_anchor(miskeyed).flagged == (name,)


def test_real_and_synthetic_anchors_screen_clean():
    assert eq.screen_anchor(eq.datasets.adm()).notes == ()
    assert eq.screen_anchor(eq.datasets.medical_exam()).flagged == ()


@pytest.mark.parametrize("item", ["A1", "A2", "A3", "A6"])
@pytest.mark.parametrize("form", ["new", "old"])
def test_a_miskey_is_found_even_when_it_leaves_the_difficulty_alone(same_exam, neat, item, form):
    wrong = same_exam[form == "old"]
    wrong[item] = 1 - wrong[item]
    screen = eq.screen_anchor(neat(*same_exam))
    assert screen.flagged == (item,)
    assert screen.to_frame().reason.iloc[0] == f"likely miskey on the {form} form"
    assert "anchor_miskeyed" in codes(screen)


@pytest.mark.parametrize("anchor", ["internal", "external"])
def test_a_miskey_comes_before_drift_and_drags_nothing_with_it(exam, neat, anchor):
    x, y = exam(3000, drift={3: -1.5, 8: 0.8})
    x["v5"] = 1 - x["v5"]
    screen = eq.screen_anchor(neat(x, y, anchor))
    assert screen.flagged == ("v5", "v3", "v8")
    frame = screen.to_frame()
    assert [*frame.reason[1:3]] == ["easier on the new form", "harder on the new form"]
    assert frame.mh_delta[~frame.flagged].abs().max() < 0.6


def test_an_item_that_nobody_or_everybody_gets_right(exam, neat):
    x, y = exam(300)
    frame = eq.screen_anchor(neat(x.assign(v2=0, v9=1), y)).to_frame()
    assert frame.reason[frame.flagged].to_dict() == {
        "v2": "likely miskey on the new form",
        "v9": "easier on the new form",
    }
    assert eq.screen_anchor(neat(x.assign(v2=1), y.assign(v2=1))).flagged == ()


def test_partial_credit_and_half_points_agree(exam, neat):
    x, y = exam(points=2, drift={4: 0.9})
    whole = eq.screen_anchor(neat(x, y, item_max=2))
    halves = eq.screen_anchor(neat(x / 2, y / 2, step=0.5))
    assert whole.flagged == ("v4",)
    pd.testing.assert_frame_equal(whole.to_frame(), halves.to_frame())


def test_the_anchor_may_have_other_names_and_places_on_the_old_form(exam, neat):
    x, y = exam(drift={2: 1})
    pairs = {f"v{j}": f"old_v{j}" for j in range(12)}
    data = neat(x, y.add_prefix("old_").iloc[:, ::-1], anchor_items=pairs)
    assert eq.screen_anchor(data).flagged == ("v2",)
    assert eq.drop_anchor_items(data, "v2").y_items.anchor_names[:3] == (
        "old_v0",
        "old_v1",
        "old_v3",
    )


@pytest.mark.parametrize(("n", "anchor"), [(15, 12), (60, 3), (400, 12)])
def test_false_alarms_are_rare(exam, neat, n, anchor):
    screens = [eq.screen_anchor(neat(*exam(n, anchor=anchor, seed=seed))) for seed in range(15)]
    assert sum(bool(screen.flagged) for screen in screens) <= 2
    assert ("anchor_screen_small_sample" in codes(screens[0])) == (n < 200)


def test_short_anchors(exam, neat):
    three = eq.screen_anchor(neat(*exam(anchor=3, drift={1: 2})))
    assert three.flagged == ("v1",)
    assert three.to_frame().robust_z.isna().all()
    two = eq.screen_anchor(neat(*exam(anchor=2, drift={0: 1.2})))
    assert two.flagged == ()
    assert codes(two) >= {"anchor_unstable", "anchor_screen_short"}
    assert codes(eq.screen_anchor(neat(*exam(anchor=1)))) == {"anchor_screen_short"}


def test_an_anchor_split_in_two_is_called_unstable(exam, neat):
    data = neat(*exam(2000, drift=dict.fromkeys(range(0, 12, 2), 1.5)))
    assert "anchor_unstable" in codes(eq.screen_anchor(data))


def test_totals_cannot_be_screened(kbneat):
    with pytest.raises(eq.InputError, match="item scores"):
        eq.screen_anchor(kbneat)


@pytest.mark.parametrize("anchor", ["internal", "external"])
def test_dropping_items_equals_scoring_the_shorter_anchor(same_exam, neat, anchor):
    data = eq.drop_anchor_items(neat(*same_exam, anchor), ["A2", "A5"])
    columns = []
    for frame in same_exam:
        scored = frame if anchor == "internal" else frame.filter(regex="^[^A]")
        columns += [scored.sum(axis=1), frame[["A1", "A3", "A4", "A6"]].sum(axis=1)]
    top = 20 if anchor == "internal" else 14
    expected = eq.NeatData.from_scores(*columns, anchor=anchor, max_scores=(top, top, 4))
    assert_allclose(data.x_counts, expected.x_counts)
    assert_allclose(data.y_counts, expected.y_counts)
    assert ("A2" in data.x_items.names) == (anchor == "internal")
    assert "anchor_items_dropped" in codes(eq.equate(data, "tucker_linear"))


def test_dropping_a_leaked_item_removes_its_bias(exam, neat):
    sound, leaked = (neat(*exam(4000, drift=d), "external") for d in ({}, {9: -2}))
    mended = eq.drop_anchor_items(leaked, eq.screen_anchor(leaked).flagged)
    truth, biased, repaired = (
        eq.equate(data, "chained_linear").equated[10] for data in (sound, leaked, mended)
    )
    assert biased - truth > 0.5
    assert abs(repaired - truth) < 0.1


def test_dropping_refuses_unknown_items_and_too_many(same_exam, neat):
    data = neat(*same_exam)
    assert eq.drop_anchor_items(data, ()) is data
    with pytest.raises(eq.InputError, match="'N1' is not an anchor item"):
        eq.drop_anchor_items(data, "N1")
    with pytest.raises(eq.InputError, match="fewer than 2"):
        eq.drop_anchor_items(data, ["A1", "A2", "A3", "A4", "A5"])
