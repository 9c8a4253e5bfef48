"""What reports say, made without a kernel. Expected values come from tests/inputs/README.md."""

import re
import shutil
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest

import equate_lib as eq
from equate_lib.cli import main
from equate_lib.reports import Report
from tests.book import own_exams
from tests.expected import SAME_EXAM_SCORES, SAME_EXAM_TUCKER

pytestmark = pytest.mark.usefixtures("no_figures")

TUCKER = dict(zip(SAME_EXAM_SCORES, SAME_EXAM_TUCKER, strict=True))
POSITIONS = "3,6,9,12,15,18"


def said(report, name):
    return repr(report.section(name))


def test_partial_credit_is_compared_with_3e_too(tmp_path):
    exam = own_exams.half_points(tmp_path)
    files = {"new": exam["new_file"], "old": exam["old_file"], "anchor": "internal"}
    report = Report(**files, **exam["reading_options"], method="chained_linear")
    assert "3e" in report._analysis.compared


def test_the_cut_and_every_file_agree_with_a_hand_calculation(exam, inputs, tmp_path):
    scale = inputs / "same_exam" / "old_raw_to_scale.csv"
    report = Report(**exam, cut=11, scale_table=scale)
    report.write(tmp_path)
    table = pd.read_csv(tmp_path / "conversion.csv")
    assert list(table.columns[:2]) == ["score", "equated"]
    assert table.score.tolist() == list(range(21))
    assert table.equated[list(TUCKER)].tolist() == pytest.approx(list(TUCKER.values()))

    old, totals = pd.read_csv(scale), pd.read_csv(inputs / "same_exam" / "new_scores.csv")
    assert table.scale[10] == pytest.approx(np.interp(TUCKER[10], old.raw, old.scale))
    passed = int((totals.total >= 10).sum())
    assert "The cut is 10 on the new form" in said(report, "findings")
    assert f"Of the 80 candidates, {passed} ({passed / 80:.1%})" in said(report, "findings")
    assert "points harder on average" in said(report, "findings")
    for people in (
        pd.read_csv(tmp_path / "candidates.csv"),
        pd.read_excel(tmp_path / "candidates.xlsx"),
    ):
        assert people.id.tolist() == totals.id.tolist()
        assert (people.status == "pass").tolist() == (totals.total >= 10).tolist()
        assert people.reported.tolist() == table.reported[totals.total].tolist()
    sheets = pd.read_excel(tmp_path / "tables.xlsx", sheet_name=None)
    assert sorted(sheets) == sorted(
        p.stem for p in tmp_path.rglob("*.csv") if p.stem != "candidates"
    )
    assert sheets["conversion"].equated.tolist() == pytest.approx(table.equated.tolist())
    page = (tmp_path / "report.html").read_text("utf-8")
    for path in (exam["new"], exam["old"], scale, tmp_path / "conversion.csv"):
        assert sha256(path.read_bytes()).hexdigest() in page


@pytest.mark.parametrize(
    "layout",
    [
        {"new": "new_scores.csv", "old": "old_scores.csv", "max_scores": "20,20,6"},
        {"new": "new_long.csv"},
        {"new": "new_workbook.xlsx"},
        {"new": "new_moodle.csv", "anchor_items": POSITIONS},
        {"new": "new_canvas.csv", "anchor_items": POSITIONS},
        {"new": "new_letters.dat", "new_key": "new_key.txt", "anchor_items": POSITIONS},
    ],
    ids=lambda layout: layout["new"],
)
def test_every_layout_gives_the_same_table_and_names_nobody(
    exam, inputs, tmp_path, contents, layout
):
    paths = {k: inputs / "same_exam" / v for k, v in layout.items() if "." in v}
    Report(**exam | layout | paths, cut=11).write(tmp_path)
    table = pd.read_csv(tmp_path / "conversion.csv")
    assert table.equated[list(TUCKER)].tolist() == pytest.approx(list(TUCKER.values()))
    for name, content in contents(tmp_path).items():
        if name.endswith((".html", ".csv")) and name != "candidates.csv":
            text = re.sub('base64,[^"]*', "", content.decode())
            assert not re.search(r"C0\d\d|example\.org", text), name
            assert str(inputs) not in text


@pytest.mark.parametrize(
    ("pair", "method", "expected"),
    [
        ("ceiling", "chained_circle_arc", "held at its ends"),
        ("sparse_a", "frequency_estimation", "Sample size: 30"),
        ("partial_overlap", "tucker_linear", "overlap only in part"),
        ("identical", "3e_plus", "no clear difference"),
    ],
)
def test_hard_data_give_a_fit_table_and_say_why(exam, inputs, pair, method, expected):
    files = {form: inputs / "hard" / f"{pair}_{form}.csv" for form in ("new", "old")}
    report = Report(**exam | files | {"method": method, "reps": 20}, max_scores="36,36,12", cut=22)
    table = report.to_frame()
    assert (np.diff(table.equated) >= 0).all()
    assert table.equated.between(0, 36).all()
    assert ((table.lower <= table.equated) & (table.equated <= table.upper)).all()
    assert ((table.equated != table.unadjusted) <= (table["flags"] != "")).all()
    assert expected in said(report, "findings") + said(report, "messages")


def test_a_cut_that_rests_on_nobody_or_on_one_method_is_a_warning(exam):
    def codes(**settings):
        return {note.code for note in Report(**exam | settings).notes if note.level == "warning"}

    doubts = {"cut_extrapolated", "cut_stands_alone"}
    others = "tucker_mean,chained_mean,chained_linear"
    assert not codes(cut=11, compare=others) & doubts
    # The lowest score obtained is 3, and the new form is harder by more than a point.
    assert codes(cut=2) & doubts == {"cut_extrapolated"}
    assert codes(cut=11, compare=others, method="identity") & doubts == {"cut_stands_alone"}


def test_a_score_that_just_misses_the_cut_is_not_shown_reaching_it(exam):
    # A score of 15 is worth 16.81657, which two decimals would show as 16.82.
    page = Report(**exam, cut=16.82).section("findings")._repr_html_()
    assert ">16.817<" in page
    assert ">16.82<" not in page


def test_groups_that_the_anchor_cannot_link_get_no_report(exam, inputs):
    files = {form: inputs / "hard" / f"no_overlap_{form}.csv" for form in ("new", "old")}
    with pytest.raises(eq.InputError, match="cannot link"):
        Report(**exam | files, max_scores="36,36,12")


def test_the_example_uses_3e_plus_with_its_full_errors(kbneat):
    report = Report(example="kbneat", reps=20, compare="tucker_linear")
    result = eq.equate(kbneat, rng=1, se_reps=20)
    assert report.to_frame().unadjusted.tolist() == pytest.approx(result.equated.tolist())
    assert report.to_frame().se.tolist() == pytest.approx(result.se.tolist())
    assert "from the anchor's items" in said(report, "errors")
    assert "synthetic" not in said(report, "findings")


def test_fixed_weights_and_synthetic_data_say_so():
    report = Report(example="medical_exam", method="3e", reps=20, compare=[])
    assert "These data are synthetic" in said(report, "findings")
    assert "weights as known" in said(report, "findings")
    assert "weights held fixed" in said(report, "errors")


def test_an_exam_without_an_anchor_or_a_cut(exam, inputs, tmp_path):
    files = {form: inputs / "same_exam" / f"{form}_scores.csv" for form in ("new", "old")}
    report = Report(**files, anchor="none", max_scores="20,20", method="mean", reps=2000)
    report.write(tmp_path)
    x, y = (pd.read_csv(path).total for path in files.values())
    row = report.to_frame().iloc[10]
    assert row.equated == pytest.approx(10 - x.mean() + y.mean())
    assert row.se == pytest.approx(np.sqrt((x.var(ddof=0) + y.var(ddof=0)) / 80), rel=0.05)
    assert "passes and fails nobody" in said(report, "findings")
    assert said(report, "anchor") == said(report, "weights") == said(report, "cuts") == ""


@pytest.fixture(scope="module")
def miskeyed(tmp_path_factory):
    """ADM responses with one anchor item reversed, and subgroups, of which one is tiny."""
    folder = tmp_path_factory.mktemp("miskeyed")
    new, old = (frame.iloc[:600, np.r_[:12, 40:60]] for frame in eq.datasets.adm_responses())
    campus = ["Ada Lovelace", *np.resize(["north", "south"], 599)]
    new.assign(v03=1 - new.v03, campus=campus).to_csv(folder / "new.csv", index=False)
    old.assign(campus=campus).to_csv(folder / "old.csv", index=False)
    sound = eq.NeatData.from_responses(
        new.drop(columns="v03"), old.drop(columns="v03"), anchor="external"
    )
    files = {"new": folder / "new.csv", "old": folder / "old.csv"}
    settings = files | {"anchor": "external", "group_column": "campus", "cut": 10}
    settings["accept"] = {"wrong_key:new:v03": "It is wrong on purpose"}
    return settings, eq.equate(sound, "tucker_linear").equated


def test_a_flagged_item_is_shown_with_and_without(exam, miskeyed, tmp_path):
    settings, without = miskeyed
    accept = settings["accept"] | {"anchor_outlier:v03": "So is this"}
    report = Report(**exam | settings | {"accept": accept})
    report.write(tmp_path)
    assert "v03" in said(report, "findings")
    tables = pd.read_csv(tmp_path / "tables" / "anchor_conversions.csv")
    assert tables["Without the flagged items"].tolist() == pytest.approx(without.tolist())
    assert pd.read_csv(tmp_path / "tables" / "subgroups.csv").group.tolist() == ["G1", "G2"]
    assert "Lovelace" not in (tmp_path / "report.html").read_text("utf-8")


def test_dropping_the_item_changes_the_table_and_keeps_the_subgroups(exam, miskeyed):
    settings, without = miskeyed
    report = Report(**exam | settings, drop_items="v03")
    assert report.to_frame().unadjusted.tolist() == pytest.approx(without.tolist())
    assert "Not compared" not in said(report, "subgroups")


def test_a_report_reruns_in_place_and_feeds_next_year(no_kernel, exam, inputs, tmp_path, contents):
    folder = shutil.copytree(inputs / "same_exam", tmp_path / "exam")
    files = [str(folder / f"{form}_items.csv") for form in ("new", "old")]
    command = ["report", *files, "--anchor", "internal", "--method", "tucker_linear"]
    command += ["--option", "weight=0.5", "--reps", "50", "--compare", "", "--cut", "11"]
    scale = ["--scale-table", str(folder / "old_raw_to_scale.csv")]
    assert main([*command, *scale, "--out", str(folder / "out")]) == 0
    first = contents(folder / "out")

    out = folder.rename(tmp_path / "moved") / "out"
    assert main(["report", "--settings", str(out / "rerun.yml"), "--out", str(out)]) == 0
    assert contents(out)["conversion.csv"] == first["conversion.csv"]

    (tmp_path / "moved").rename(folder)
    out = folder / "out"
    before, scale = contents(out), ["--scale-table", str(out / "raw_to_scale.csv")]
    assert main([*command, *scale, "--out", str(out)]) == 1
    assert contents(out) == before
    assert main([*command, *scale, "--out", str(tmp_path / "next")]) == 0
    last, this = (pd.read_csv(path / "conversion.csv") for path in (out, tmp_path / "next"))
    assert this.scale[10] == pytest.approx(np.interp(this.equated[10], last.score, last.scale))


def test_an_answer_key_is_not_printed(exam, inputs):
    key = (inputs / "same_exam" / "new_key.txt").read_text().strip()
    new = {"new": inputs / "same_exam" / "new_letters.dat", "anchor_items": POSITIONS}
    assert key not in said(Report(**exam | new, new_key=key), "record")


@pytest.mark.parametrize(
    "standard",
    [
        {"cut": 11.6},
        {"cut": 11.6, "cut_rule": "rounded", "scale_table": "old_raw_to_scale.csv"},
        {"scale_cut": "pass=320,merit=350", "increment": 10, "scale_table": "old_raw_to_scale.csv"},
    ],
)
def test_next_years_file_keeps_the_standard(exam, inputs, tmp_path, standard):
    scale = {k: inputs / "same_exam" / v for k, v in standard.items() if k == "scale_table"}
    report = Report(**exam | standard | scale)
    report.write(tmp_path)
    # If next year's form is this year's again, every score must mean what it means now.
    again = {"old": exam["new"], "new": inputs / "same_exam" / "new_long.csv"}
    again |= {"anchor_items": "A*", "scale_table": tmp_path / "next_year.json"}
    columns = ["score", "reported", "status"]
    assert Report(**exam | again).to_frame()[columns].equals(report.to_frame()[columns])


def test_the_first_page_counts_those_without_a_result(exam, inputs, tmp_path):
    content = (inputs / "same_exam" / "new_moodle.csv").read_text("utf-8")
    blank = "C081,Candidate,c081@example.org,Finished,,,,0.00" + ",absent" * 20
    new = tmp_path / "new.csv"
    new.write_text(content.replace("Overall", f"{blank}\nOverall"), "utf-8")
    report = Report(**exam | {"new": new}, anchor_items=POSITIONS, new_group_column="State")
    page = said(report, "findings")
    assert "1 candidate without a total score and 1 unfinished attempt" in page
    assert "needs a group_column in both forms' files" in page
