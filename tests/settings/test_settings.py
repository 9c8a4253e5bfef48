import re
from inspect import signature
from pathlib import Path

import nbformat
import pandas as pd
import papermill
import pytest
from hypothesis import given
from hypothesis import strategies as st

from book._ext import settings_tables
from equate_lib import InputError, run_study
from equate_lib.cli import main
from equate_lib.reports.folders import OutputFolder
from equate_lib.reports.notebook import TEMPLATE
from equate_lib.settings.files import overridden, read_settings, settings_text
from equate_lib.settings.report import Settings
from equate_lib.settings.table import REPORT, STUDY

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "tests" / "formats" / "settings_v1.yml"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"metod": "3e"}, "Did you mean 'method'"),
        ({"max_score": 20}, "Did you mean 'max_scores'"),
        ({"method": "tuker_linear"}, "Did you mean 'tucker_linear'"),
        ({"options": "wieght=1"}, "Did you mean 'weight'"),
        ({"options": ["weight=1", "weight=0"]}, "twice"),
        ({"options": {"rng": 3}}, "Use seed="),
        ({"compare": "nothing"}, "not a method"),
        ({"anchor": None}, "counts toward the total"),
        ({"new": None}, "Name the new and the old"),
        ({"example": "kbneat"}, "not both"),
        ({"cut": "11,5"}, "decimals with a point"),
        ({"cut": "pass=11,5"}, "equals sign"),
        ({"cut": "60%"}, "must be a number"),
        ({"cut": 11, "scale_cut": 300}, "not both"),
        ({"scale_cut": 300}, "give scale_table="),
        ({"seed": -1}, "whole number"),
        ({"reps": True}, "whole number"),
        ({"formats": "word"}, "docx"),
        ({"title": ["a"]}, "text"),
        ({"out": ""}, "must name"),
    ],
)
def test_bad_settings_are_refused(exam, change, message):
    with pytest.raises(InputError, match=message):
        Settings.of(exam | change)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cut: 22\nanchor: internal\ncut: 23", "Line 3 gives 'cut' a second time"),
        ("exams:\n- name: a\n  cut: 1\n  cut: 2", "Line 4 gives 'cut' a second time"),
        ("ancor: internal", "Did you mean 'anchor'"),
        ("version: 2", "upgrade"),
        ("title: Surgery: June", "not valid YAML near line 1"),
        ("", "should hold lines"),
        ("exams: []", "start each exam"),
        ("exams:\n- new: a.csv", "needs a `name`"),
        ("exams:\n- name: ../elsewhere", "needs a `name`"),
        ("exams:\n- name: Surgery\n- name: surgery", "is taken"),
        ("exams:\n- name: a\n  out: b", "its own `out`"),
        ("missing: &loop [*loop]", "alias"),
    ],
)
def test_bad_files_are_refused(tmp_path, text, message):
    (tmp_path / "exam.yml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_settings(tmp_path / "exam.yml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_values_stay_as_typed_and_paths_follow_the_file(tmp_path, encoding):
    (tmp_path / "key.txt").touch()
    text = "title: Médecine\nnew: a.csv\nnew_key: key.txt\nold_key: 0123\nmissing: [no, 010]\ncut:"
    (tmp_path / "exam.yml").write_text(text, encoding=encoding)
    assert read_settings(tmp_path / "exam.yml")[0] == {
        "title": "Médecine",
        "new": str(tmp_path / "a.csv"),
        "new_key": str(tmp_path / "key.txt"),
        "old_key": "0123",
        "missing": ["no", "010"],
        "cut": None,
    }


@given(st.text() | st.sampled_from(["null", "~", "", "007", "no", "1:30", "a\nb", "*", "<<"]))
def test_any_text_survives_a_settings_file(tmp_path_factory, title):
    path = tmp_path_factory.getbasetemp() / "title.yml"
    path.write_bytes(settings_text({"title": title}).encode())
    assert read_settings(path)[0] == {"title": title}


def test_a_later_layer_takes_what_belonged_to_the_setting_it_replaces():
    shared = {"method": "3e", "options": {"power": 5}, "cut": 22, "new_sheet": "a", "seed": 3}
    later = {"method": "chained_linear", "scale_cut": 300, "sheet": "b"}
    assert overridden(shared, later) == later | {"seed": 3}
    assert overridden(shared, {"method": "3e"}) == shared


def test_the_template_has_one_cell_with_every_setting():
    cells = nbformat.read(TEMPLATE, as_version=4).cells
    (cell,) = (cell for cell in cells if "parameters" in cell.metadata.get("tags", ()))
    assert cell.source == settings_tables.parameters(), "Run python tasks.py settings"
    assert papermill.inspect_notebook(str(TEMPLATE)).keys() == REPORT.keys()


def test_the_manual_has_every_setting_as_the_table_states_it():
    page = settings_tables.PAGE.read_text(encoding="utf-8")
    assert page == settings_tables.page(), "Run python tasks.py settings"
    options = (*REPORT.values(), *STUDY.values())
    assert [o.name for o in options if o.listed and f"`{o.name}`" not in page] == []


def test_a_studys_settings_are_keywords_of_run_study():
    assert STUDY.keys() - signature(run_study).parameters.keys() == {"seed", "out"}


def test_a_version_1_list_of_exams_runs(no_kernel, tmp_path):
    assert main(["report", "--settings", str(SAMPLE), "--out", str(tmp_path)]) == 0
    summary = pd.read_csv(tmp_path / "summary.csv", index_col="exam")
    assert summary.status.to_dict() == {"surgery": "done", "medicine": "done"}
    # Tucker linear takes 9 to 10.41 and 10 to 11.48.
    assert summary.cut["surgery"] == 10
    assert "<h1>Medicine, June</h1>" in (tmp_path / "medicine" / "report.html").read_text("utf-8")


def test_failing_exams_stop_no_others(no_kernel, exam, tmp_path, capsys, contents):
    def run(*exams):
        listed = [{"name": name} | own for name, own in zip("abc", exams, strict=True)]
        (tmp_path / "all.yml").write_text(settings_text(exam | {"out": "out", "exams": listed}))
        return main(["report", "--settings", str(tmp_path / "all.yml")])

    assert run({}, {"cutt": 11}, {"cut": 11}) == 1
    assert "Failed: b" in capsys.readouterr().err
    earlier = contents(tmp_path / "out" / "a")
    assert run({"new": "lost.csv"}, {}, {"cut": 99}) == 1
    summary = pd.read_csv(tmp_path / "out" / "summary.csv", index_col="exam")
    assert summary.status.tolist() == ["failed", "done", "failed"]
    assert re.search("lost.csv.*still holds an earlier report", summary.messages["a"])
    assert contents(tmp_path / "out" / "a") == earlier


def test_the_summary_agrees_with_the_reports_at_any_moment(no_kernel, exam, tmp_path, monkeypatch):
    """What is on the disk after each step is what a killed process would leave."""
    out, publish, seen = tmp_path / "out", OutputFolder.publish, []

    def run(cut):
        listed = {"out": "out", "cut": cut, "exams": [{"name": "a"}, {"name": "b"}]}
        (tmp_path / "all.yml").write_text(settings_text(exam | listed))
        assert main(["report", "--settings", str(tmp_path / "all.yml")]) == 0

    def watched(folder, files):
        publish(folder, files)
        summary = pd.read_csv(out / "summary.csv", index_col="exam")
        seen.append(tuple(summary.status))
        for name, row in summary.iterrows():
            if row.status == "done":
                assert row.cut == pd.read_csv(out / name / "tables" / "cuts.csv").new_cut[0]
            else:
                assert pd.isna(row.cut)
                assert "earlier" in row.messages

    run(11)
    monkeypatch.setattr(OutputFolder, "publish", watched)
    run(15)
    expected = [("unfinished", "not run"), ("done", "unfinished"), ("done", "done")]
    assert list(dict.fromkeys(seen)) == expected
