"""After the board signs: late and rescored candidates, and each candidate's page."""

import re
import shutil

import pandas as pd
import pytest

from equate_lib import InputError
from equate_lib.cli import main
from equate_lib.reports import Report

pytestmark = pytest.mark.usefixtures("no_figures")

BY_PLACE = {"anchor_items": "3,6,9,12,15,18"}
RESULT = ["id", "score", "equated", "reported", "status"]


@pytest.fixture
def apply(tmp_path):
    def run(file, *flags):
        words = ["apply", str(tmp_path / "signed"), str(file), "--out", str(tmp_path / "late")]
        status = main([*words, *flags])
        return status or pd.read_csv(tmp_path / "late" / "candidates.csv")

    return run


@pytest.fixture
def signed(exam, tmp_path, no_figures):
    """A report whose cut is 10: Tucker linear takes 9 to 10.41 and 10 to 11.48."""
    Report(**exam, cut=11).write(tmp_path / "signed")
    return tmp_path / "signed"


def text_of(page):
    return re.sub(r"(?s)<style>.*</style>|\s*<[^>]*>\s*", " ", page.read_text("utf-8"))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("new_items.csv", {}),
        ("new_scores.csv", {"old": "old_scores.csv", "max_scores": "20,20,6"}),
        ("new_long.csv", {}),
        ("new_moodle.csv", BY_PLACE),
        ("new_canvas.csv", BY_PLACE),
        ("new_letters.dat", BY_PLACE | {"new_key": "new_key.txt"}),
    ],
)
def test_a_few_rows_of_any_layout_get_the_reports_results(
    exam, inputs, tmp_path, apply, name, settings
):
    folder = shutil.copytree(inputs / "same_exam", tmp_path / "inputs")
    paths = {key: folder / value for key, value in settings.items() if "." in value}
    Report(**exam | settings | paths | {"new": folder / name}, cut=11).write(tmp_path / "signed")
    everyone = pd.read_csv(tmp_path / "signed" / "candidates.csv")
    pd.testing.assert_frame_equal(apply(folder / name)[RESULT], everyone[RESULT])
    lines = (folder / name).read_text("utf-8").splitlines(keepends=True)
    shutil.rmtree(folder)
    header = lines[: name.endswith(".csv")]
    for who in (["C001"], ["C001", "C002", "C003", "C004", "C005"]):
        own = [line for line in lines if any(candidate in line for candidate in who)]
        (late := tmp_path / name).write_text("".join(header + own), "utf-8")
        found = apply(late, "--blanks", "zero", *["--responses-start", "7"] * (not header))
        assert found.change.tolist() == ["unchanged"] * len(who)
        pd.testing.assert_frame_equal(
            found[RESULT], everyone.loc[everyone.id.isin(found.id), RESULT].reset_index(drop=True)
        )


def test_late_and_rescored_candidates_change_nobody_else(signed, exam, tmp_path, apply, contents):
    before, items = contents(signed), pd.read_csv(exam["new"], index_col="id")
    appealed = items.index[items.sum(axis=1) == 9][0]
    items.loc[appealed, items.loc[appealed].idxmin()] = 1
    items.loc["C081"] = [1] * 3 + [0] * 17
    items.to_csv(tmp_path / "all.csv")
    found = apply(tmp_path / "all.csv").set_index("id")
    assert found.score.equals(items.sum(axis=1))
    assert (found.status == "pass").equals(found.score >= 10)
    assert found.change[found.change != "unchanged"].to_dict() == {
        appealed: "rescored",
        "C081": "late",
    }
    assert found.loc[appealed, ["earlier_score", "earlier_status"]].tolist() == [9, "fail"]
    assert found.equated[appealed] == pytest.approx(11.480106)
    assert contents(signed) == before


def test_totals_serve_for_a_form_of_items_and_must_be_possible(signed, tmp_path, apply, capsys):
    (file := tmp_path / "appeals.csv").write_text("id,mark\nC002,10\nC099,\n")
    assert apply(file) == 1
    assert "--total-column" in capsys.readouterr().err
    assert apply(file, "--total-column", "mark").status.fillna("").tolist() == ["pass", ""]
    for impossible in ("21", "9.5", "-1"):
        file.write_text(f"id,mark\nC002,{impossible}\n")
        assert apply(file, "--total-column", "mark") == 1
        assert "line 2" in capsys.readouterr().err


def test_the_other_forms_file_is_refused(signed, exam, apply, capsys):
    assert apply(exam["old"]) == 1
    assert "'N1' is not one of its columns" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["conversion.csv", "scoring.json"])
def test_an_edited_report_is_refused(signed, exam, apply, capsys, name):
    (signed / name).write_text((signed / name).read_text().replace("1", "2", 1))
    assert apply(exam["new"]) == 1
    assert f"{name} is not" in capsys.readouterr().err


def test_a_draft_and_the_reports_own_folder_are_refused(exam, inputs, tmp_path, apply, capsys):
    files = {form: inputs / "same_exam" / f"{form}_scores.csv" for form in ("new", "old")}
    Report(**exam | files, max_scores="200,20,6").write(out := tmp_path / "signed")
    assert apply(files["new"]) == 1
    assert "draft" in capsys.readouterr().err
    Report(**exam).write(out)
    assert main(["apply", str(out), str(exam["new"]), "--out", str(out)]) == 1
    assert "stays as it was signed" in capsys.readouterr().err


def test_a_folder_of_the_first_release_is_applied(exam, inputs, tmp_path, apply):
    shutil.copytree(inputs / "same_exam", tmp_path / "same_exam")
    shutil.copytree(inputs.parent / "formats" / "report_v1", tmp_path / "signed")
    found = apply(exam["new"], "--candidate-pages")
    assert (found.status == "pass").equals(
        pd.read_csv(exam["new"], index_col="id").sum(axis=1).reset_index(drop=True) >= 10
    )
    assert "could not be estimated" in text_of(tmp_path / "late" / "candidates" / "line-2.html")


def test_each_page_has_one_candidates_result_error_and_sections(exam, inputs, tmp_path, apply):
    items = pd.read_csv(exam["new"])
    items["id"] = "<" + items.id + ">@example.org"
    items.to_csv(new := tmp_path / "new.csv", index=False)
    names = list(items.columns[1:])
    sheet = pd.DataFrame({"form": "new", "column": names, "section": ["Head"] * 8 + ["Foot"] * 12})
    sheet["role"] = ["anchor" if name[0] == "A" else "scored" for name in names]
    sheet.loc[1, "role"] = "credited"
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    settings = exam | {"new": new, "item_sheet": tmp_path / "sheet.csv", "cut": 11}
    scale = inputs / "same_exam" / "old_raw_to_scale.csv"
    Report(**settings, scale_table=scale, candidate_pages=True).write(out := tmp_path / "signed")

    assert len(list((out / "candidates").iterdir())) == 80
    page = text_of(out / "candidates" / "line-2.html")
    own = pd.read_csv(out / "candidates.csv").iloc[0]
    error = pd.read_csv(out / "tables" / "precision.csv").iloc[15]
    # The first row has 14 marks, 4 of them on the first eight items, and gains the credited one.
    assert re.findall(r"\S*C0\S*", page) == ["&lt;C001&gt;@example.org"]
    assert "Your result: pass" in page
    assert f"reported score is {own.reported}. You earned 15 of 20" in page
    assert f"{error.csem:.1f} marks, or {error.scale_csem:.1f} reported points" in page
    assert re.search(r"Head +5 +8 +Foot +10 +12", page)
    apply(new, "--candidate-pages")
    assert text_of(tmp_path / "late" / "candidates" / "line-2.html") == page


def test_a_frequency_table_has_no_candidates_for_pages(exam, inputs, tmp_path):
    files = {form: tmp_path / f"{form}.csv" for form in ("new", "old")}
    for form, path in files.items():
        pd.read_csv(inputs / "same_exam" / f"{form}_scores.csv").value_counts(
            ["total", "anchor"]
        ).to_csv(path)
    with pytest.raises(InputError, match="candidate_pages"):
        Report(**exam | files, max_scores="20,20,6", candidate_pages=True)


def test_chosen_options_in_a_long_file_are_scored_by_the_key(exam, tmp_path, apply):
    rows = pd.read_csv(exam["new"]).melt("id", var_name="item", value_name="score")
    rows["response"] = rows.score.map({0: "B", 1: "A"})
    rows.to_csv(new := tmp_path / "long.csv", index=False)
    key = dict.fromkeys(rows["item"], "A")
    Report(**exam | {"new": new}, new_key=key).write(tmp_path / "signed")
    rows[rows.id == "C001"].to_csv(new, index=False)
    assert apply(new).score.tolist() == [14]


def test_a_version_1_scoring_opens(signed, exam, inputs, apply):
    (signed / ".equate-lib-report.json").unlink()
    shutil.copy(inputs.parent / "formats" / "scoring_v1.json", signed / "scoring.json")
    totals = pd.read_csv(inputs / "same_exam" / "new_scores.csv").total
    assert apply(exam["new"]).score.equals(totals)
