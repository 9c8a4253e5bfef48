"""The first page: which methods it compares with, and that it is one page."""

import re

import numpy as np
import pandas as pd
import pytest

import equate_lib as eq
from equate_lib.diagnostics.suitability import GAP, SPREAD, expected_bias
from equate_lib.reports import Report, documents

pytestmark = pytest.mark.usefixtures("no_figures")

FOUR_CUTS = "pass=12,credit=17,merit=22,distinction=27"


def said(report, name="findings"):
    return repr(report.section(name))


def form(mean, rng, n=3000, slope=1.0):
    """Totals out of 36 with an internal anchor of 10. Forms with one `slope` are identical."""
    steep = np.r_[np.ones(10), np.full(26, slope)]
    ability = rng.normal(mean, 1, (n, 1))
    right = rng.logistic(size=(n, 36)) < steep * (ability - np.resize([-1, 0, 1, 0.5], 36))
    return pd.DataFrame({"total": right.sum(axis=1), "anchor": right[:, :10].sum(axis=1)})


def scores(new, old):
    columns = new.total, new.anchor, old.total, old.anchor
    return eq.NeatData.from_scores(*columns, anchor="internal", max_scores=(36, 36, 10))


def saved(folder, new, old):
    new.to_csv(folder / "new.csv", index=False), old.to_csv(folder / "old.csv", index=False)
    files = {name: folder / f"{name}.csv" for name in ("new", "old")}
    return files | {"anchor": "internal", "max_scores": "36,36,10", "reps": 50}


def test_the_methods_called_biased_are_those_that_miss_the_truth():
    rng = np.random.default_rng(0)
    data = scores(form(-1, rng), form(0, rng))
    for name in (*eq.LEARNERS, "levine_linear", "levine_mean"):
        miss = np.average(eq.equate(data, name).equated - data.x_scores, weights=data.x_frequencies)
        assert (expected_bias(data, name) == GAP) == (miss > 0.5), name


def test_with_like_groups_only_a_fixed_slope_can_be_biased():
    rng = np.random.default_rng(0)
    alike, flatter = (scores(form(0, rng, slope=s), form(0, rng)) for s in (1, 0.5))
    assert not any(expected_bias(alike, name) for name in eq.LEARNERS)
    biased = [name for name in eq.LEARNERS if expected_bias(flatter, name) == SPREAD]
    assert biased == ["tucker_mean", "chained_mean", "tucker_circle_arc", "chained_circle_arc"]


def test_a_right_cut_across_a_wide_gap_does_not_stand_alone(tmp_path, codes):
    rng = np.random.default_rng(0)
    settings = saved(tmp_path, form(-1, rng), form(0, rng)) | {"cut": 15.5}
    report = Report(**settings)
    report.write(out := tmp_path / "out")
    page, table = said(report), pd.read_csv(out / "tables" / "method_differences.csv")
    assert "The cut is 16" in page
    assert not codes(report) & {"cut_stands_alone", "method_biased"}
    others = table[~table.method.isin(["3e_plus", "identity"])]
    assert others.method[others.expected_bias.isna()].tolist() == ["levine_linear"]
    assert f"Of {len(others)} other methods, 1 suits these data. By Levine linear" in page
    assert re.search(
        f"bias from {len(others) - 1} .* weaker, which tends to set cuts too low", page
    )
    assert "method_biased" in codes(Report(**settings, method="tucker_linear", compare=[]))


def test_subgroups_own_cuts_are_given_when_they_differ(tmp_path):
    rng = np.random.default_rng(0)
    new, old = (form(0, rng).assign(site=np.resize(["a", "b"], 3000)) for _ in range(2))
    # The new form's own items give site b up to four more points.
    new["total"] = np.minimum(new.total + 4 * (new.site == "b"), new.anchor + 26)
    settings = {"method": "chained_linear", "compare": [], "group_column": "site", "cut": 17.5}
    report = Report(**saved(tmp_path, new, old) | settings)
    assert re.search(r"own cuts for pass would be 18 for [^,]+, 22 for", said(report))


def test_a_change_in_who_sat_the_exam_is_not_blamed_on_the_subgroups(tmp_path):
    # Both sites answer by one model, so one conversion is true of both. Only their shares differ.
    rng = np.random.default_rng(0)
    new, old = (
        pd.concat([form(0.6, rng)[:n].assign(site="a"), form(-0.6, rng)[n:].assign(site="b")])
        for n in (600, 2400)
    )
    report = Report(**saved(tmp_path, new, old) | {"compare": [], "group_column": "site"})
    assert "not_invariant" not in {note.code for note in report.notes}


@pytest.mark.parametrize("cut", ["17", FOUR_CUTS])
def test_many_warnings_and_cuts_keep_to_one_page(inputs, cut):
    pytest.importorskip("typst")
    files = {name: inputs / "hard" / f"partial_overlap_{name}.csv" for name in ("new", "old")}
    settings = {"anchor": "internal", "max_scores": "36,36,12", "method": "frequency_estimation"}
    settings |= {"compare": [*eq.LEARNERS, "levine_linear"], "reps": 20, "synthetic": True}
    report = Report(**files, **settings, cut=cut)
    blocks = [*report.section("heading").blocks, *report.section("findings").blocks]
    assert len(re.findall(rb"/Type ?/Page\b", documents.pdf("", blocks))) == 1
    warnings = [note for note in report.notes if note.level == "warning"]
    assert len(warnings) > 3
    for note in warnings:
        assert note.code in said(report)
        assert f"{note.message} [{note.code}]" in said(report, "messages")
