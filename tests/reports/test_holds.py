"""What holds a report, and that each remedy which a hold names releases it."""

import re

import numpy as np
import pandas as pd
import pytest

import equate_lib as eq
from equate_lib.cli import main
from equate_lib.reports import Report

pytestmark = pytest.mark.usefixtures("no_figures")

KEY = "wrong_key:new:A7"
RESULTS = {"conversion.csv", "raw_to_scale.csv", "next_year.json", "tables/methods.csv"}
RESULTS |= {"candidates.csv", "candidates.xlsx"}


def said(report, name="findings"):
    return repr(report.section(name))


def names(report):
    return [hold.name for hold in report.holds]


@pytest.fixture(scope="module")
def case(exam, inputs):
    def settings(name):
        files = {form: inputs / "decisions" / name / f"{form}.csv" for form in ("new", "old")}
        return exam | files | {"cut": 24, "reps": 20}

    return settings


def flags(settings):
    own = [f"--{name}={value}" for name, value in settings.items() if name not in ("new", "old")]
    return ["report", str(settings["new"]), str(settings["old"]), *own]


def test_a_miskeyed_anchor_item_gives_a_draft_with_no_results(case, tmp_path, contents):
    report = Report(**case("anchor_miskeyed") | {"method": "3e_plus"})
    report.write(tmp_path)
    files = contents(tmp_path)
    assert names(report) == [KEY]
    assert not RESULTS & set(files)
    assert not {"conversion", "methods"} & set(pd.read_excel(tmp_path / "tables.xlsx", None))
    assert said(report, "tables") == said(report, "sign_off") == ""
    items = pd.read_csv(tmp_path / "tables" / "items.csv").set_index(["form", "item"])
    assert f"correlates {items.correlation['new', 'A7']:.2f} with" in said(report)
    assert said(report, "heading").startswith("Draft")
    # With the right key the cut is 23 and 116 pass; crediting gives a few more the mark.
    cut, passed = re.search(r"would be (\d+) and (\d+) would reach", said(report)).groups()
    assert (int(cut), int(passed)) == (23, pytest.approx(116, abs=5))
    assert pd.read_csv(tmp_path / "tables" / "summary.csv").filter(["cut", "pass_rate"]).empty
    with pytest.raises(eq.InputError, match="A7"):
        report.to_frame()


def test_dropping_the_item_leaves_its_key_in_question(case):
    assert names(Report(**case("anchor_miskeyed"), drop_items="A7")) == [KEY]


def test_the_advised_flag_releases_a_draft_and_is_printed(no_kernel, case, tmp_path, contents):
    command = flags(case("anchor_miskeyed") | {"drop-items": "A7"})
    out = tmp_path / "out"
    assert main([*command, "--out", str(out)]) == 3
    page = (out / "report.html").read_text("utf-8")
    advice = re.search("--accept &quot;(.*?)your reason&quot;", page)[1]
    reason = "Checked, 3 June: x = 2 <b>"
    assert main([*command, "--out", str(out), "--accept", advice + reason]) == 0
    assert set(contents(out)) >= RESULTS
    page = (out / "report.html").read_text("utf-8")
    for part in (page.partition("The data")[0], page.rpartition("Sign-off")[2]):
        assert "Checked, 3 June: x = 2 &lt;b&gt;" in part
        assert "Taken out of the anchor" in part
    assert main(["report", "--settings", str(out / "rerun.yml"), "--out", str(out)]) == 0
    assert main([*command, "--out", str(out)]) == 3
    assert not RESULTS & set(contents(out))


def test_reasons_in_a_file_and_on_the_command_line_add_up(no_kernel, case, tmp_path):
    (path := tmp_path / "s.yml").write_text(f"accept:\n  {KEY}: The author confirmed it\n")
    command = [*flags(case("anchor_miskeyed")), "--settings", str(path), "--out", str(tmp_path)]
    assert main(command) == 3
    assert main([*command, "--accept", "anchor_outlier:A7=Kept, as agreed"]) == 0


@pytest.mark.parametrize("accept", ["wrong_key:new:A8=Fine", KEY, f"{KEY}= ", {KEY: None}])
def test_accept_needs_a_hold_and_a_reason(case, accept):
    with pytest.raises(eq.InputError) as refused:
        Report(**case("anchor_miskeyed"), accept=accept)
    assert refused.value.settings[0].name == "accept"


def test_an_outlying_anchor_item_holds_a_method_that_trusts_it(case):
    holds = Report(**case("anchor_drift")).holds
    assert {hold.code for hold in holds} == {"anchor_outlier"}
    released = Report(**case("anchor_drift"), drop_items=[hold.subject[0] for hold in holds])
    assert not released.holds
    assert not Report(**case("anchor_drift") | {"method": "3e_plus"}).holds


@pytest.mark.parametrize(
    ("maxima", "held"), [("20,20,6", []), ("200,20,6", ["new"]), ("20,200,6", ["old"])]
)
def test_a_maximum_far_above_every_score(exam, inputs, maxima, held):
    files = {form: inputs / "same_exam" / f"{form}_scores.csv" for form in ("new", "old")}
    report = Report(**exam | files, max_scores=maxima)
    assert names(report) == [f"maximum_too_high:{form}" for form in held]


def with_sheet(settings, folder, *changes):
    """The report by a sheet of all the items, in which each (form, item, column, value) is set."""
    rows = [
        (form, name, "anchor" if name[0] == "A" else "scored", 1)
        for form in ("new", "old")
        for name in pd.read_csv(settings[form], index_col=0)
    ]
    sheet = pd.DataFrame(rows, columns=["form", "column", "role", "max"])
    for form, item, column, value in changes:
        sheet.loc[(sheet.form == form) & (sheet.column == item), column] = value
    sheet.to_csv(folder / "items.csv", index=False)
    return Report(**settings, item_sheet=folder / "items.csv")


@pytest.mark.parametrize(("typed", "held"), [(2, []), (20, ["maximum_too_high:new:N1"])])
def test_one_items_maximum_far_above_its_marks(case, tmp_path, typed, held):
    settings = case("anchor_drift") | {"method": "3e_plus", "new": tmp_path / "new.csv"}
    new = pd.read_csv(case("anchor_drift")["new"], index_col=0)
    new.assign(N1=new.N1 + new.N2).to_csv(settings["new"])
    assert names(with_sheet(settings, tmp_path, ("new", "N1", "max", typed))) == held


@pytest.mark.parametrize(
    ("anchor", "advice", "roles", "old_maximum"),
    [
        ("internal", "role scored on the old form", ("credited", "scored"), 40),
        ("external", "withdraw the item from both forms", ("withdrawn", "withdrawn"), 28),
    ],
)
def test_the_advice_for_an_anchor_item_leaves_the_old_totals_alone(
    case, tmp_path, anchor, advice, roles, old_maximum
):
    settings = case("anchor_miskeyed") | {"anchor": anchor, "cut": 17}
    assert advice in with_sheet(settings, tmp_path).holds[0].message
    changes = [(form, "A7", "role", role) for form, role in zip(("new", "old"), roles, strict=True)]
    report = with_sheet(settings, tmp_path, *changes)
    assert (names(report), report.conversion.y_max) == ([], old_maximum)


def test_nobody_is_advised_to_withdraw_an_item_of_the_old_form(case):
    settings = case("anchor_miskeyed")
    hold = Report(**settings | {"new": settings["old"], "old": settings["new"]}).holds[0]
    assert hold.name == "wrong_key:old:A7"
    assert "withdraw" not in hold.message


def test_items_that_were_set_aside_make_no_group_gap(case):
    report = Report(**case("anchor_drift") | {"method": "3e_plus"})
    dropped = Report(**case("anchor_drift"), drop_items=report.conversion.details["set_aside"])
    pages = [own.section("checks")._repr_html_() for own in (report, dropped)]
    first, second = (re.search(r"group X is [\d.]+ SD \w+", page)[0] for page in pages)
    assert first == second


def test_a_stated_reliability_gives_the_measurement_error(case):
    settings = case("anchor_miskeyed")
    sd = pd.read_csv(settings["new"], index_col=0).sum(axis=1).std(ddof=0)
    text = said(Report(**settings, reliability="0.75"), "precision")
    assert f"0.75 (given), and its standard error of measurement is {sd / 2:.2f}" in text


def test_a_list_goes_on_past_a_held_exam(no_kernel, case, exam, tmp_path):
    text = "anchor: internal\nmethod: tucker_linear\ncompare: ''\nreps: 20\ncut: 11\nexams:\n"
    for name, files in (("bad", case("anchor_miskeyed")), ("good", exam)):
        text += f"- name: {name}\n  new: {files['new']}\n  old: {files['old']}\n"
    (tmp_path / "term.yml").write_text(text)
    assert main(["report", "--settings", str(tmp_path / "term.yml"), "--out", str(tmp_path)]) == 3
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert summary.status.tolist() == ["held", "done"]
    assert np.isnan(summary.cut[0])
    assert KEY in summary.holds[0]


@pytest.mark.parametrize("example", ["kbneat", "adm", "medical_exam"])
def test_no_example_is_held(example):
    assert not Report(example=example, method="tucker_linear", reps=20, compare=[]).holds


@pytest.fixture(scope="module")
def lettered(case, tmp_path_factory):
    """A sound exam whose new form holds options. A is always right, and N1 is worth 2."""
    settings, folder = case("anchor_miskeyed"), tmp_path_factory.mktemp("lettered")
    new, old = (
        pd.read_csv(settings[form], index_col=0).drop(columns="A7") for form in ("new", "old")
    )
    wrong = np.random.default_rng(0).choice(list("BCD"), new.shape)
    letters = pd.DataFrame(np.where(new, "A", wrong), new.index, new.columns)
    letters.iloc[:10, 0] = ""
    letters.to_csv(folder / "new.csv"), old.to_csv(folder / "old.csv")

    def with_n1(key, role="scored", anchor="internal"):
        def row(form, name):
            own = "anchor" if name[0] == "A" and anchor != "none" else "scored"
            about = (role, 2, key) if name == "N1" else (own, 1, "A" * (form == "new"))
            return form, name, *about

        rows = [row(form, name) for form, own in (("new", new), ("old", old)) for name in own]
        sheet = pd.DataFrame(rows, columns=["form", "column", "role", "weight", "key"])
        sheet.to_csv(folder / "items.csv", index=False)
        files = {"new": folder / "new.csv", "old": folder / "old.csv", "anchor": anchor}
        method = {"method": "linear", "compare": []} if anchor == "none" else {}
        return Report(**settings | files | method, item_sheet=folder / "items.csv")

    return with_n1


@pytest.mark.parametrize("anchor", ["internal", "none"])
def test_a_draft_names_the_right_option_and_foretells_the_mended_report(lettered, anchor):
    draft, mended = lettered("C", anchor=anchor), lettered("A", anchor=anchor)
    assert (names(draft), names(mended)) == (["wrong_key:new:N1"], [])
    assert "Option A looks right" in said(draft)
    cut, passed = re.search(r"The cut is (\d+).*candidates, (\d+)", said(mended)).groups()
    assert f"N1 keyed A, the cut for pass would be {cut} and {passed} would" in said(draft)
    assert "coefficient alpha" in said(mended, "precision")


@pytest.mark.parametrize("role", ["withdrawn", "credited"])
def test_withdrawing_or_crediting_releases_the_results_and_is_printed(lettered, role):
    report = lettered("C", role)
    assert not report.holds
    for section in ("findings", "sign_off"):
        assert f"{role.capitalize()} on the new form: N1." in said(report, section)


def test_a_pretest_items_key_is_named_but_holds_nothing(lettered, tmp_path):
    report = lettered("C", "pretest")
    report.write(tmp_path)
    assert not report.holds
    assert "pretest item N1 on the new form is likely wrong" in said(report)
    items = pd.read_csv(tmp_path / "tables" / "items.csv").set_index(["form", "item"])
    assert (len(items), items.omitted["new", "A1"]) == (78, 10 / 200)
    options = pd.read_csv(tmp_path / "options.csv").set_index(["item", "option"])
    assert options.candidates["A1", "(omitted)"] == 10
    assert options.keyed["N1"].to_dict() == {"A": False, "B": False, "C": True, "D": False}
    # The keys of sound items stay out of what is sent to the board.
    assert "options" not in pd.read_excel(tmp_path / "tables.xlsx", None)


def test_another_forms_key_is_one_hold(case, tmp_path):
    settings = case("anchor_drift") | {"method": "identity", "new": tmp_path / "new.csv"}
    new = pd.read_csv(case("anchor_drift")["new"], index_col=0)
    wrong = np.random.default_rng(0).choice(list("BCD"), new.shape)
    pd.DataFrame(np.where(new, "A", wrong), new.index, new.columns).to_csv(settings["new"])
    report = Report(**settings, new_key="A" * 24 + "BCDA" * 4)
    assert names(report) == ["wrong_key:new"]


def test_an_item_that_favours_a_subgroup_is_named_without_the_label(case, tmp_path):
    settings = case("anchor_drift") | {"method": "identity", "new": tmp_path / "new.csv"}
    new = pd.read_csv(case("anchor_drift")["new"], index_col=0)
    new["tutor"] = np.resize(["Ada Lovelace", "Alan Turing"], len(new))
    new.loc[new.tutor == "Ada Lovelace", "N3"] = 1
    new.to_csv(settings["new"])
    report = Report(**settings, new_group_column="tutor")
    (note,) = (note for note in report.notes if note.code == "differential_functioning")
    assert ": N3." in note.message
    assert not re.search("Lovelace|Turing", report.section("items")._repr_html_())
