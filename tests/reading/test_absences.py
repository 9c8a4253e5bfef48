"""Synthetic exams in which zeros, or the word Absent, may or may not mean an absence."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import equate_lib as eq


def forms(seed, n=200, items=40, ordered=False):
    """Two Rasch forms whose every fourth item is the anchor."""
    rng = np.random.default_rng(seed)
    difficulty = rng.normal(-0.5, 1, items)
    difficulty = np.sort(difficulty) * 2 if ordered else difficulty
    return [
        pd.DataFrame(
            (rng.random((n, items)) < expit(rng.normal(size=(n, 1)) - difficulty)).astype(int),
            columns=[f"{letter if j % 4 else 'A'}{j + 1}" for j in range(items)],
        )
        for letter in "NO"
    ]


@pytest.mark.parametrize("paper", [slice(20), slice(20, None), slice(28, None)])
def test_zeros_for_a_missed_paper_are_asked_about(paper):
    new, old = forms(1)
    new.iloc[:15, paper] = 0
    with pytest.raises(eq.InputError, match="block of items") as refused:
        eq.read_exam(new, old, anchor="internal")
    kept = dict(refused.value.settings)["new_keep_lines"]
    for answer, sat in (({"new_ignore_lines": "2-16"}, new[15:]), ({"new_keep_lines": kept}, new)):
        totals = eq.read_exam(new, old, anchor="internal", **answer).scores("new")["total"]
        assert totals.tolist() == sat.sum(axis=1).tolist()


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_earned_runs_of_zeros_raise_no_question(seed, ordered):
    new, old = forms(seed, n=(40, 200, 1500)[seed % 3], ordered=ordered)
    assert len(eq.read_exam(new, old, anchor="internal").scores("new")) == len(new)


def test_zeros_for_a_missed_external_anchor_leave_the_total_to_be_converted():
    new, old = (
        pd.DataFrame(
            {"total": f.filter(regex="[NO]").sum(axis=1), "anchor": f.filter(like="A").sum(axis=1)}
        )
        for f in forms(2, items=120)
    )
    new.loc[:5, "anchor"] = 0
    options = {"anchor": "external", "max_scores": (90, 90, 30)}
    with pytest.raises(eq.InputError, match="anchor score is 0"):
        eq.read_exam(new, old, **options)
    exam = eq.read_exam(new, old, zeros="absent", **options)
    assert exam.scores("new")["anchor"].tolist() == new["anchor"][6:].tolist()
    assert exam.candidates("new")["total"].tolist() == new["total"].tolist()


def test_an_option_called_absent_costs_nobody_their_result():
    scored = forms(3, items=12)
    new, old = (frame.replace({1: "A", 0: "B"}) for frame in scored)
    new["N2"] = scored[0]["N2"].map({1: "Present", 0: "Absent"})
    options = {"anchor": "internal", "new_key": ["A", "Present", *"A" * 10], "old_key": "A" * 12}
    with pytest.raises(eq.InputError, match="Absent may be one"):
        eq.read_exam(new, old, **options)
    renamed = eq.read_exam(new.replace("Absent", "Not found"), old, **options)
    assert renamed.scores("new")["total"].tolist() == scored[0].sum(axis=1).tolist()
    declared = eq.read_exam(new, old, new_absent="absent", **options)
    assert len(declared.scores("new")) == scored[0]["N2"].sum()
